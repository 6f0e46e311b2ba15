//! Reads the launch's state.
//!
//! The fields of `state:` make one struct. The instruction set holds its scalars in order, as 32-bit words, and a stub
//! reads those at decode time. [`crate::state`] emits the Rust that fills them.

use std::rc::Rc;

use quote::quote;
use wavelift_primitives::{Op, Type};

use super::value::StructType;
use super::{Atom, Lowerer, Ty, Val};
use crate::diagnostic::Result;
use crate::model::Global;
use crate::parse::each;

/// Where the struct is kept among the lowered globals. No name of a spec has a colon.
const KEY: &str = "state:";
const MOST_WORDS: u64 = 4096;

/// The words that a type takes, unless a launch cannot give it.
fn words(ty: &Ty) -> Option<u64> {
    let sum =
        |parts: &mut dyn Iterator<Item = &Ty>| parts.map(words).try_fold(0u64, |sum, part| sum.checked_add(part?));
    match ty {
        Ty::Array(element, length) => words(element)?.checked_mul(*length as u64),
        Ty::Tuple(parts) => sum(&mut parts.iter()),
        Ty::Struct(ty) => sum(&mut ty.fields.iter().map(|(_, ty)| ty)),
        Ty::Enum(ty) => (!ty.variants.is_empty()).then_some(1),
        Ty::Str | Ty::Pc | Ty::Key | Ty::Float(16) => None,
        Ty::Bool | Ty::Int { .. } | Ty::Float(_) => Some(if ty.held_in() == Type::B64 { 2 } else { 1 }),
    }
}

impl Lowerer<'_> {
    /// The struct that has the fields of `state:`.
    pub(super) fn state_type(&mut self) -> Result<Ty> {
        if !self.globals.contains_key(KEY) {
            let forms = std::mem::take(&mut self.forms);
            let ty = self.check_state().map(Val::Type);
            self.forms = forms;
            self.globals.insert(KEY.into(), ty);
        }
        Ok(self.globals[KEY].clone()?.as_type().expect("a type was stored"))
    }

    fn check_state(&mut self) -> Result<Ty> {
        let mut total = 0;
        let fields = each(&self.model.state, |(name, code)| {
            self.within(code, &[], |this, syntax| {
                let ty = this.ty(syntax)?;
                let help = "use `bool`, integers, `f32`, `f64` and enums, or arrays, tuples and structs of them";
                let size = words(&ty).ok_or_else(|| this.error(syntax, format!("state cannot hold `{ty}`"), help))?;
                total = size.saturating_add(total);
                if total > MOST_WORDS {
                    return Err(this.error(
                        syntax,
                        "the state is too large",
                        format!("it may have {MOST_WORDS} words"),
                    ));
                }
                Ok((name.to_string(), ty))
            })
        })?;
        let name = format!("{}State", self.model.name.as_deref().unwrap_or_default());
        Ok(Ty::Struct(Rc::new(StructType { name, fields })))
    }

    /// A field's type, and its first word.
    fn state_field(&mut self, field: usize) -> Result<(Ty, u64)> {
        let Ty::Struct(state) = self.state_type()? else { unreachable!("the state is a struct") };
        Ok((state.fields[field].1.clone(), state.fields[..field].iter().filter_map(|(_, ty)| words(ty)).sum()))
    }

    pub(super) fn read_state(&mut self, field: usize) -> Result<Val> {
        let (ty, first) = self.state_field(field)?;
        Ok(self.state_words(&ty, &Atom::Const(first)))
    }

    /// The field of the state that `array` names, if that is an array.
    pub(super) fn state_array(&mut self, array: &syn::Expr) -> Result<Option<usize>> {
        let syn::Expr::Path(path) = array else { return Ok(None) };
        match path.path.get_ident().and_then(|name| self.unhidden(&name.to_string())) {
            Some(&Global::State(field)) => Ok(matches!(self.state_field(field)?.0, Ty::Array(..)).then_some(field)),
            _ => Ok(None),
        }
    }

    /// Reads one element of an array and no other, by an index that is known at decode time.
    pub(super) fn state_element(&mut self, field: usize, index: &Atom) -> Result<Val> {
        let (Ty::Array(element, length), first) = self.state_field(field)? else { unreachable!("it is an array") };
        let stride = Atom::Const(words(&element).unwrap_or(0));
        let distance = self.body.op(Op::Mul, Type::B32, &[index, &stride]);
        let start = self.body.op(Op::Add, Type::B32, &[&distance, &Atom::Const(first)]);
        let exists = self.body.op(Op::ULt, Type::B32, &[index, &Atom::Const(length as u64)]);
        // Words past the state's end read as 0.
        let start = self.body.op(Op::Select, Type::B32, &[&exists, &start, &Atom::Const(MOST_WORDS)]);
        Ok(self.state_words(&element, &start))
    }

    fn state_words(&mut self, ty: &Ty, start: &Atom) -> Val {
        self.body.uses.machine = true;
        let mut offsets = (0..).map(Atom::Const);
        ty.assemble(&mut |scalar| {
            let mut next = || {
                let offset = offsets.next().expect("the range has no end");
                let index = self.body.op(Op::Add, Type::B32, &[start, &offset]);
                self.body.decode(quote!(x.state(#index)))
            };
            let low = next();
            if scalar.held_in() != Type::B64 {
                return low;
            }
            let high = next();
            self.body.op(Op::Pack, Type::B32, &[&low, &high])
        })
    }
}
