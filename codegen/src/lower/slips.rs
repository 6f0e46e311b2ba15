//! Code that is well typed, but cannot be what its author meant.
//!
//! These checks run on the author's own code alone. They report, and lowering goes on.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Expr, Pat, Stmt};
use wavelift_primitives::Op;

use super::flow::Mention;
use super::{Lowerer, Role, Ty, Val};
use crate::diagnostic::{nearest, suggest};
use crate::expand::Instruction;
use crate::layout::Definition;
use crate::model::{Entry, Global, Meaning};
use crate::text::Text;

/// Tokens in the order that they are written, without the brackets around them.
fn flatten(tokens: TokenStream, flat: &mut Vec<TokenTree>) {
    for token in tokens {
        match token {
            TokenTree::Group(group) => flatten(group.stream(), flat),
            _ => flat.push(token),
        }
    }
}

/// The identifiers in some syntax, as often as they appear.
pub(super) fn words(syntax: &impl ToTokens) -> Vec<String> {
    let mut flat = Vec::new();
    flatten(syntax.to_token_stream(), &mut flat);
    flat.iter().filter(|token| matches!(token, TokenTree::Ident(_))).map(TokenTree::to_string).collect()
}

/// Whether statements name a variable other than to assign it. An arm that is not taken counts too.
fn reads(statements: &[Stmt], name: &str) -> bool {
    let mut flat = Vec::new();
    flatten(quote!(#(#statements)*), &mut flat);
    let sign = |index: usize| match flat.get(index) {
        Some(TokenTree::Punct(punct)) => punct.as_char(),
        _ => ' ',
    };
    let is_assigned = |index: usize| sign(index + 1) == '=' && !matches!(sign(index + 2), '=' | '>');
    flat.iter().enumerate().any(|(index, token)| match token {
        TokenTree::Ident(ident) => ident == name && !is_assigned(index),
        TokenTree::Literal(text) => text.to_string().contains(&format!("{{{name}")),
        _ => false,
    })
}

/// The alternatives of a pattern.
fn cases(pattern: &Pat) -> Vec<&Pat> {
    match pattern {
        Pat::Or(either) => either.cases.iter().flat_map(cases).collect(),
        Pat::Paren(inner) => cases(&inner.pat),
        _ => vec![pattern],
    }
}

/// A pattern that is one name, path or number, in a form that can be compared.
fn spelling(pattern: &Pat) -> Option<String> {
    match pattern {
        Pat::Ident(name) => Some(name.ident.to_string()),
        Pat::Lit(syn::ExprLit { lit: syn::Lit::Int(number), .. }) => Some(number.base10_digits().into()),
        Pat::Path(path) => Some(words(path).join("::")),
        _ => None,
    }
}

/// What the names of a row of operands share, such as `src0` and `src1`, or `a` and `b`.
fn stem(name: &str) -> &str {
    name.char_indices().next_back().map_or(name, |(last, _)| &name[..last])
}

impl Entry {
    /// Whether this is the entry's body, or one of its other pieces of code.
    pub(super) fn holds(&self, code: &Text) -> bool {
        let expressions = self.opcodes.iter().chain(&self.shape.values).map(|(_, code)| code).chain(&self.condition);
        let mut origins = expressions.map(|code| &code.origin).chain(self.operands.iter().map(|operand| &operand.name));
        matches!(&self.meaning, Meaning::Does(body) if body.origin.span == code.span)
            || origins.any(|origin| origin.span == code.span)
    }
}

impl Lowerer<'_> {
    pub(super) fn is_in_own_code(&self) -> bool {
        self.frames.last().is_some_and(|frame| self.report.is_own(frame.origin.span))
    }

    /// `let scc = ..;` where `scc = ..;` was meant. The `let` has declared the variables from `first` on.
    pub(super) fn check_hiding(&self, local: &syn::Local, first: usize, rest: &[Stmt]) {
        let Some(frame) = self.frames.last().filter(|_| self.is_in_own_code()) else { return };
        for name in frame.variables[first..].iter().map(|variable| &variable.name) {
            let hidden = match frame.variables[..first].iter().rfind(|variable| variable.name == *name) {
                Some(variable) if matches!(variable.role, Role::Output { .. }) => "output",
                None if matches!(self.model.globals.get(name, self.scope()), Some(Global::Register { .. })) => {
                    "register"
                }
                _ => continue,
            };
            if !reads(rest, name) {
                let message =
                    format!("this makes a new variable that hides the {hidden} `{name}`, and nothing reads it");
                self.error(&local.pat, message, format!("to write the {hidden}, drop the `let`: `{name} = ..;`"));
            }
        }
    }

    /// A statement that only computes, such as `scc == x;` or `vdst.min(9);`.
    pub(super) fn check_discarded(&self, statement: &Expr, value: &Val) {
        if *value == Val::UNIT || !self.is_in_own_code() {
            return;
        }
        let only_computes = |name: String| match self.model.functions.get(&name, self.scope()) {
            Some(function) => self.report.is_prelude(function.origin.span),
            None => Op::ALL.iter().any(|op| op.name() == name),
        };
        let help = match statement {
            Expr::Binary(syn::ExprBinary { op: syn::BinOp::And(_) | syn::BinOp::Or(_), .. }) => return,
            Expr::Binary(syn::ExprBinary { op: syn::BinOp::Eq(_), .. }) => "an assignment has one `=`",
            Expr::Binary(_) | Expr::Unary(_) | Expr::Cast(_) => "assign it, as in `a = a + b;` or `a += b;`",
            Expr::MethodCall(call) if only_computes(call.method.to_string()) => {
                "it changes nothing in place: assign it"
            }
            Expr::Call(call) if words(&call.func).into_iter().next().is_some_and(only_computes) => "assign it",
            _ => return,
        };
        self.error(statement, "this value is computed and never used", help);
    }

    /// Whether a name in a pattern makes a variable, and so matches any value.
    fn binds(&self, name: &str, subject: &Val) -> bool {
        let is_key = matches!(subject, Val::Key(..)) && self.keys.contains(name);
        !is_key && !name.starts_with(char::is_uppercase) && Ty::named(name).is_none()
    }

    /// Arms that can never be taken.
    pub(super) fn check_arms(&self, syntax: &syn::ExprMatch, subject: &Val) {
        if !self.is_in_own_code() {
            return;
        }
        let has_fallback = syntax.arms.last().is_some_and(|arm| matches!(arm.pat, Pat::Wild(_)));
        let mut seen = Vec::new();
        for (index, arm) in syntax.arms.iter().enumerate() {
            let is_last = index + 1 == syntax.arms.len();
            for case in cases(&arm.pat) {
                match (case, spelling(case)) {
                    (Pat::Wild(_), _) if !is_last => {
                        self.error(case, "this takes every value, so no later arm is reached", "put it last");
                    }
                    (Pat::Ident(_), Some(name)) if self.binds(&name, subject) => {
                        // A key may start with `_`, as a variable may.
                        let is_like_a_key = matches!(subject, Val::Key(..)) && name.contains(char::is_uppercase);
                        if !is_last || is_like_a_key {
                            let message = format!("`{name}` is a new variable here, and matches every value");
                            self.error(case, message, self.pattern_help(&name, subject));
                        }
                    }
                    (_, Some(name)) if seen.contains(&name) => {
                        self.error(case, "an earlier arm takes this value", "change one of the two");
                    }
                    (_, name) => {
                        if let (Pat::Ident(key), true) = (case, has_fallback) {
                            self.check_key(subject, &key.ident);
                        }
                        seen.extend(name);
                    }
                }
            }
        }
    }

    fn pattern_help(&self, name: &str, subject: &Val) -> String {
        match subject {
            Val::Key(..) => suggest(name, &self.keys),
            Val::Scalar(Ty::Enum(ty), _) => suggest(name, &ty.variants),
            _ => format!("to compare with a value, write a guard: `_ if x == {name} =>`"),
        }
    }

    /// A key of some other family, which a `for` variable of this entry can never equal.
    pub(super) fn check_key(&self, subject: &Val, name: &syn::Ident) {
        let (Val::Key(key, _), Some(frame)) = (subject, self.frames.last()) else { return };
        let before = |entry: &&Entry| entry.name.span.file == frame.origin.span.file;
        let mut entries = self.model.entries.iter().filter(before).filter(|entry| !entry.variables.is_empty());
        let Some(entry) = entries.find(|entry| entry.holds(&frame.origin)) else { return };
        let variables = entry.variables.iter().filter(|variable| variable.rows.iter().any(|row| row.0.value == *key));
        let keys: Vec<_> = variables.flat_map(|variable| &variable.rows).map(|row| &*row.0).collect();
        let name_text = name.to_string();
        if self.keys.contains(name_text.as_str()) && !keys.contains(&name_text.as_str()) && self.is_in_own_code() {
            self.error(name, format!("this `for` variable has no key `{name}`"), suggest(&name_text, keys));
        }
    }

    /// `src0 + src0`, where the entry also lists a `src1` that it never uses. `named` holds the body's words.
    pub(super) fn check_operands(&mut self, instruction: &Instruction, named: &[String], mentions: &[Mention]) {
        let entry = instruction.entry;
        let count = |name: &str| named.iter().filter(|word| *word == name).count();
        let inputs = || entry.operands.iter().zip(&instruction.types).filter(|(operand, _)| !operand.writes);
        for (unused, ty) in inputs().filter(|(operand, _)| count(&operand.name) == 0) {
            let name = &*unused.name;
            let repeated = inputs()
                .find(|(other, other_ty)| *other_ty == ty && stem(&other.name) == stem(name) && count(&other.name) > 1);
            if let Some((repeated, _)) = repeated
                && !self.is_reached_by_number(name, mentions)
            {
                let message = format!(
                    "{} never uses `{name}`, and uses `{}` more than once",
                    instruction.name, repeated.name.value
                );
                let help = format!("write `{name}` where it is meant, or ignore it with `_ = {name};`");
                self.report.error(unused.name.span, message, help);
            }
        }
        for operand in &entry.operands {
            if entry.variables.iter().any(|variable| variable.names.iter().any(|name| **name == *operand.name)) {
                let message = format!("`{}` is both an operand and a `for` variable", operand.name.value);
                self.report.error(operand.name.span, message, "rename the variable");
            }
        }
    }

    /// A field or a value that an entry gives and nothing reads, with a name close to one that its encoding reads.
    pub(super) fn check_changes(&self, instruction: &Instruction) {
        for name in
            instruction.entry.shape.names().filter(|name| !name.starts_with('_') && !self.field_names.is_read(name))
        {
            let inherited = self.model.encodings.iter().flat_map(|encoding| encoding.shape.names());
            let mut others = inherited.chain(instruction.entry.operands.iter().map(|operand| &operand.name));
            let is_known = self.model.globals.contains(name) || others.any(|other| other.value == name.value);
            let names = instruction.forms.iter().flat_map(|form| &form.layout.names);
            let defaults = names.filter(|(_, definition)| matches!(definition, Definition::Value(_)));
            if let Some(meant) = nearest(name, defaults.map(|(name, _)| name)).filter(|_| !is_known) {
                self.report.error(
                    name.span,
                    format!("nothing reads `{}`", name.value),
                    format!("did you mean `{meant}`?"),
                );
            }
        }
    }

    /// `for i in 3..0`.
    pub(super) fn check_range(&self, range: &syn::ExprRange, start: i128, end: i128) {
        let is_literal = |bound: &Option<Box<Expr>>| matches!(bound.as_deref(), Some(Expr::Lit(_)));
        if start > end && is_literal(&range.start) && is_literal(&range.end) && self.is_in_own_code() {
            self.error(
                &range.span(),
                "this loop never runs",
                "a range counts up: write `for i in 0..n`, and use `n - 1 - i`",
            );
        }
    }
}
