//! Whole functions: each is lowered once for a shape of its arguments, and emitted once for its code.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::rc::Rc;

use heck::ToSnakeCase;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use twox_hash::XxHash3_128;
use wavelift_primitives::Effects;

use super::code::{Body, Uses, braces, tuple};
use super::flow::Summary;
use super::{Atom, Lowerer, Ty, Val};
use crate::diagnostic::{Reported, Result};
use crate::pretty;

/// A function of this many steps costs no more to run than to skip.
const SKIPPED_STEPS: usize = 4;

/// A lowered function.
pub(super) struct Instance {
    /// `None` if it does nothing, and its result is known.
    pub name: Option<Ident>,
    /// Whether it takes each scalar of its arguments. It leaves out those that it does not read.
    pub takes: Vec<bool>,
    pub result: Val,
    pub uses: Uses,
    flow: Summary,
}

/// An emitted function.
pub(crate) struct Function {
    /// The spec's file that defines it.
    pub file: usize,
    /// Empty unless the caller asked for tokens.
    pub tokens: TokenStream,
    pub text: String,
    /// A hash of its code without its name and its comments.
    pub hash: u128,
}

#[derive(Default)]
pub(super) struct Functions {
    pub emitted: Vec<Function>,
    pub keeps_tokens: bool,
    by_hash: HashMap<u128, Ident>,
    names: HashSet<String>,
}

impl Functions {
    /// A new name. It does not count the functions before it, so an edit leaves the code of others as it was, and the
    /// compiler can reuse its work on them.
    fn name(&mut self, wanted: &str, hash: u128) -> Ident {
        let plain = wanted.replace(|character: char| !character.is_ascii(), "").to_snake_case();
        let prefix = if plain.starts_with(char::is_alphabetic) { "" } else { "f" };
        let digits = format!("{hash:032x}");
        let mut names = ["0", &digits[..4], &digits].into_iter().map(|suffix| format!("{prefix}{plain}_{suffix}"));
        format_ident!("{}", names.find(|name| self.names.insert(name.clone())).expect("hashes differ"))
    }
}

/// A build-time value of a type with few values selects an instance. Other scalars are passed to it.
fn is_passed(ty: &Ty, atom: &Atom) -> bool {
    match ty {
        Ty::Bool => atom.is_variable(),
        Ty::Enum(ty) => atom.is_variable() || ty.variants.len() > 4,
        _ => true,
    }
}

fn rust_type(ty: &Ty, atom: &Atom) -> TokenStream {
    match (ty, atom) {
        (_, Atom::Run(_)) => quote!(Value),
        (Ty::Str, _) => quote!(&'static str),
        _ => quote!(u64),
    }
}

impl Body {
    /// Calls a function with the arguments that it was lowered for.
    pub fn invoke(&mut self, instance: &Instance, arguments: &[Val]) -> Val {
        self.uses.add(&instance.uses);
        let Some(name) = &instance.name else { return instance.result.clone() };
        let scalars: Vec<_> = arguments.iter().flat_map(Val::scalars).map(|(_, atom)| atom).collect();
        let passed = scalars.iter().zip(&instance.takes).filter_map(|(atom, taken)| taken.then_some(atom));
        let mut results = Vec::new();
        let value = instance.result.map(&mut |_, atom| {
            if !atom.is_variable() {
                return atom.clone();
            }
            results.push(self.fresh(atom.is_run()));
            results[results.len() - 1].clone()
        });
        let pattern = (!results.is_empty()).then(|| tuple(&results)).into_iter();
        self.statement(quote!(#(let #pattern =)* #name(x #(, #passed)*)));
        self.flow.call(&instance.flow, &scalars, &results);
        value
    }

    /// The function's statements, and then its result.
    fn take_code(&mut self, returned: &[(&Ty, &Atom)]) -> TokenStream {
        // A machine that skims knows nothing of a word, so a function that only makes words need not run for it.
        let Effects { control, writes, .. } = self.uses.effects;
        let only_makes_words = returned.iter().all(|(ty, atom)| atom.is_run() && !matches!(ty, Ty::Bool));
        let is_worth_skipping = self.uses.machine && self.steps > SKIPPED_STEPS;
        let mut code = TokenStream::new();
        if is_worth_skipping && only_makes_words && !control && writes == 0 && !self.wraps {
            let unused = (!returned.is_empty()).then(|| tuple(&vec![quote!(Stub::UNUSED); returned.len()]));
            code = quote!(if x.skims { return #unused });
        }
        code.extend(std::mem::take(&mut self.block.code));
        if !returned.is_empty() {
            code.extend(tuple(&returned.iter().map(|(_, atom)| atom).collect::<Vec<_>>()));
        }
        code
    }
}

impl Lowerer<'_> {
    /// Lowers a function for the shape of `arguments`, unless `key` has been lowered so before.
    pub(super) fn function(
        &mut self,
        name: &str,
        key: impl Display,
        arguments: &[Val],
        lower: impl FnOnce(&mut Self, Vec<Val>) -> Result<Val>,
    ) -> Result<Rc<Instance>> {
        let mut body = Body::default();
        // Scalar `n` is variable `n` or no variable, so instances that differ in a scalar they ignore come out equal.
        let mut parameter = |ty: &Ty, atom: &Atom| {
            let parameter = body.fresh(atom.is_run());
            if is_passed(ty, atom) { parameter } else { atom.clone() }
        };
        let parameters: Vec<_> = arguments.iter().map(|argument| argument.map(&mut parameter)).collect();
        let key = format!("{name} {key} {parameters:?}");
        if let Some(known) = self.known_instance(&key) {
            return Ok(known);
        }
        let attempt = (key, self.forms.iter().map(|form| form.id).collect());
        if self.failed.contains(&attempt) {
            return Err(Reported);
        }
        let outer = std::mem::replace(&mut self.body, body);
        let result = lower(self, parameters.clone());
        let body = std::mem::replace(&mut self.body, outer);
        let Ok(result) = result else {
            self.failed.insert(attempt);
            return Err(Reported);
        };
        let instance = Rc::new(self.finish(name, &parameters, body, &result));
        self.keep_instance(attempt.0, instance.clone());
        Ok(instance)
    }

    fn finish(&mut self, name: &str, parameters: &[Val], mut body: Body, result: &Val) -> Instance {
        let returned: Vec<_> = result.scalars().into_iter().filter(|(_, atom)| atom.is_variable()).collect();
        let shape = result.map(&mut |_, atom| match atom {
            Atom::Decode(_) => Atom::Decode(0),
            Atom::Run(_) => Atom::Run(0),
            known => known.clone(),
        });
        if body.block.code.is_empty() && returned.is_empty() && !body.in_table {
            return Instance {
                name: None,
                takes: Vec::new(),
                result: shape,
                uses: body.uses,
                flow: Summary::default(),
            };
        }
        let parameters: Vec<_> = parameters.iter().flat_map(Val::scalars).collect();
        let (code, mut takes) = (body.take_code(&returned), vec![false; parameters.len()]);
        let kept = if self.functions.keeps_tokens { code.clone() } else { TokenStream::new() };
        let statements = pretty::statements(code, 1, &mut |word| {
            if let Some(taken) = Atom::position(word).and_then(|position| takes.get_mut(position)) {
                *taken = true;
            }
        });
        let context = match body.uses {
            Uses { machine: true, .. } => quote!(&mut Stub),
            Uses { printer: true, .. } => quote!(&mut Printer),
            _ => quote!(&Fields),
        };
        let taken = parameters.iter().zip(&takes).filter(|(_, taken)| **taken);
        let (names, types): (Vec<&Atom>, Vec<_>) = taken.map(|((ty, atom), _)| (*atom, rust_type(ty, atom))).unzip();
        let results: Vec<_> = returned.iter().map(|(ty, atom)| rust_type(ty, atom)).collect();
        let results = (!results.is_empty()).then(|| tuple(&results)).into_iter();
        let signature = quote!((x: #context #(, #names: #types)*) #(-> #results)*);
        let name = self.emit(name, signature, &statements, kept, &body);
        Instance { name: Some(name), flow: body.summary(takes.len()), takes, result: shape, uses: body.uses }
    }

    /// Adds a function, unless one has the same code. `statements` is the text of `code`.
    fn emit(&mut self, name: &str, signature: TokenStream, statements: &str, code: TokenStream, body: &Body) -> Ident {
        let mut plain = signature.to_string();
        plain.extend(statements.split_inclusive('\n').filter(|line| !line.trim_ascii_start().starts_with("//")));
        let hash = XxHash3_128::oneshot(plain.as_bytes());
        if let Some(known) = self.functions.by_hash.get(&hash) {
            return known.clone();
        }
        let (name, home) = (self.functions.name(name, hash), body.home.as_ref().or(self.body.line.as_ref()));
        let comment = home.map(|line| &line.comment);
        let mut tokens = quote!(#comment pub(super) fn #name #signature);
        let text = format!("{} {{\n{statements}}}\n\n", pretty::statements(tokens.clone(), 0, &mut |_| {}).trim_end());
        match self.functions.keeps_tokens {
            true => tokens.extend([braces(code, quote!())]),
            false => tokens = TokenStream::new(),
        }
        self.functions.emitted.push(Function { file: home.map_or(0, |line| line.file), tokens, text, hash });
        self.functions.by_hash.insert(hash, name.clone());
        name
    }
}
