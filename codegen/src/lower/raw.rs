//! Refuses a raw field where the author meant the operand that is decoded from it.
//!
//! An operand is decoded from the fields in its kind's parameter `code`, and in any parameter that picks a register.
//! If the kind reaches a register file, such a field holds a register's number, and a body that names it must show
//! that it knows: [`super::flow`] finds what the number is used for.
//! `raw_field(name)` gives any field with no questions asked.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::quote;
use syn::Expr;
use syn::spanned::Spanned;

use super::calls::Call;
use super::flow::{Mention, Purpose};
use super::slips::words;
use super::{Lowerer, Ty, Val};
use crate::diagnostic::Result;
use crate::expand::Instruction;
use crate::layout::{Definition, FlatEncoding};
use crate::model::{Global, Kind, Model, Operand};
use crate::scope::Scope;

/// An operand that is decoded from a field.
pub(super) struct Reader {
    operand: String,
    is_register: bool,
}

/// The readers of each of an encoding's fields and values.
pub(super) type Readers = BTreeMap<String, Vec<Reader>>;

/// The values and the fields of more than one bit that an expression is computed from.
fn fields_in(expr: &Expr, layout: &FlatEncoding) -> Vec<String> {
    let (mut pending, mut found) = (words(expr), Vec::new());
    while let Some(name) = pending.pop() {
        match layout.names.get(&name).filter(|_| !found.contains(&name)) {
            Some(Definition::Field(field)) if field.width() > 1 => {}
            Some(Definition::Value(code)) => pending.extend(words(&*code.syntax)),
            _ => continue,
        }
        found.push(name);
    }
    found
}

/// Whether one of these words is a register file, or a shared function that reaches one.
fn reaches_registers(mut pending: Vec<String>, model: &Model) -> bool {
    let mut seen = HashSet::new();
    while let Some(word) = pending.pop() {
        if matches!(model.globals.get(&word, Scope::Extension), Some(Global::File(_))) {
            return true;
        }
        if let Some(function) = model.functions.get(&word, Scope::Extension).filter(|_| seen.insert(word)) {
            pending.extend(words(&function.syntax.block));
        }
    }
    false
}

/// The words in the index of a register file, and in the arguments of a function that reaches one.
fn register_words(code: TokenStream, model: &Model, found: &mut Vec<String>) {
    let mut name = None;
    for token in code {
        match (&token, name.take()) {
            (TokenTree::Ident(ident), _) => name = Some(ident.to_string()),
            (TokenTree::Group(group), Some(name))
                if group.delimiter() != Delimiter::Brace && reaches_registers(vec![name.clone()], model) =>
            {
                found.extend(words(group));
            }
            (TokenTree::Group(group), _) => register_words(group.stream(), model, found),
            _ => {}
        }
    }
}

impl Lowerer<'_> {
    /// The parameters of a kind that hold a register's number.
    fn register_parameters(&mut self, kind: &Kind) -> &[String] {
        self.register_parameters.entry(kind.name.span).or_insert_with(|| {
            let statements = kind.read.iter().chain(&kind.write).flat_map(|code| code.syntax.iter());
            let (code, mut found) = (quote!(#(#statements)*), Vec::new());
            if !kind.has_parameter("code") {
                register_words(code, self.model, &mut found);
            } else if reaches_registers(words(&code), self.model) {
                found.push("code".into());
            }
            found
        })
    }

    fn readers(&mut self, layout: &FlatEncoding) -> Rc<Readers> {
        if let Some(known) = self.readers.get(&layout.id) {
            return known.clone();
        }
        let mut readers = Readers::new();
        for (operand, slot) in &layout.slots {
            let Some(kind) = self.model.kinds.get(&slot.kind, self.report.scope(slot.kind.span)) else { continue };
            for (parameter, argument) in &slot.arguments {
                let is_register = self.register_parameters(kind).iter().any(|name| **name == **parameter);
                if is_register || &**parameter == "code" {
                    for field in fields_in(&argument.syntax, layout) {
                        readers.entry(field).or_default().push(Reader { operand: operand.clone(), is_register });
                    }
                }
            }
        }
        self.readers.entry(layout.id).or_insert(Rc::new(readers)).clone()
    }

    /// Finds the fields that any operand is decoded from. A function serves many forms, so it notes them all.
    pub(super) fn find_operand_fields(&mut self, instructions: &[Instruction]) {
        for form in instructions.iter().flat_map(|instruction| &instruction.forms) {
            self.readers(&form.layout);
        }
        self.operand_fields = self.readers.values().flat_map(|readers| readers.keys().cloned()).collect();
    }

    /// The operands that the current forms decode from a field, with whether each is a register.
    fn readers_of(&mut self, field: &str) -> Vec<(String, bool)> {
        let mut found = Vec::new();
        for form in self.forms.clone() {
            let readers = self.readers(&form);
            let readers = readers.get(field).into_iter().flatten();
            found.extend(readers.map(|reader| (reader.operand.clone(), reader.is_register)));
        }
        found
    }

    /// The operand that takes its register's number from a field.
    pub(super) fn register_operand(&mut self, field: &str) -> Option<String> {
        let operands = self.readers_of(field).into_iter().filter(|(_, is_register)| *is_register);
        operands.map(|(operand, _)| operand).min_by_key(|operand| operand != field)
    }

    /// Notes that the author's code has named a field, whose value this is.
    pub(super) fn note_field(&mut self, name: &str, ident: &syn::Ident, value: &Val) {
        let origin = self.frame().origin.clone();
        if let Val::Scalar(Ty::Int { .. }, atom) = value
            && atom.is_variable()
            && self.report.is_own(origin.span)
            && self.operand_fields.contains(name)
        {
            let bytes = ident.span().byte_range();
            self.body.flow.mention(Mention { field: name.into(), origin, bytes, purpose: Purpose::Data }, atom);
        }
    }

    /// The same for an operand that the entry lists, if it is a bare field with no kind.
    pub(super) fn note_operand(&mut self, operand: &Operand, value: &Val) {
        let name = &operand.name;
        if operand.kind.is_none()
            && self.forms.iter().all(|form| !form.slots.contains_key(&**name))
            && self.register_operand(name).is_some()
            && let Some((_, atom)) = value.scalars().first()
        {
            let (field, origin) = (name.value.clone(), name.clone());
            self.body.flow.mention(Mention { field, origin, bytes: 0..name.len(), purpose: Purpose::Data }, atom);
        }
    }

    /// Notes `value == name`, which tests for one register if `name` is a constant's.
    pub(super) fn note_equality(&mut self, value: &Val, name: Option<&syn::Ident>) {
        if let (Val::Scalar(Ty::Int { .. }, atom), Some(name)) = (value, name)
            && atom.is_variable()
            && let Some(Global::Const(_)) = self.unhidden(&name.to_string())
        {
            self.body.flow.used(atom, Purpose::Register);
        }
    }

    /// `raw_field(name)`.
    pub(super) fn raw_field(&mut self, call: &Call) -> Result<Val> {
        self.arity(call.name, call.arguments.len(), 1)?;
        let name = if let Expr::Path(path) = call.arguments[0] { path.path.get_ident() } else { None };
        match name.map(|name| (name, name.to_string())) {
            Some((ident, name)) if self.forms.iter().any(|form| form.names.contains_key(&name)) => {
                self.encoded(&name, ident)
            }
            Some((ident, name)) if self.unused_function => Err(self.unknown(&name, "field", ident)),
            _ => Err(self.error(call.arguments[0], "this is no field of the encoding", "write `raw_field(name)`")),
        }
    }

    /// Whether the body picks a register by the field from which `operand` is decoded.
    pub(super) fn is_reached_by_number(&mut self, operand: &str, mentions: &[Mention]) -> bool {
        let mut numbers = mentions.iter().filter(|mention| mention.purpose == Purpose::Register);
        numbers.any(|mention| self.readers_of(&mention.field).iter().any(|(reader, _)| reader == operand))
    }

    /// Judges the fields that a body has named. `named` holds its words. An encoding's `does` has no instruction.
    pub(super) fn check_raw_fields(
        &mut self,
        instruction: Option<&Instruction>,
        named: &[String],
        mentions: &[Mention],
    ) {
        let operands = instruction.map_or(&[][..], |instruction| &instruction.entry.operands);
        let is_listed = |name: &str| operands.iter().any(|operand| *operand.name == *name);
        let is_used = |name: &str| is_listed(name) && named.iter().any(|word| word == name);
        for mention in mentions.iter().filter(|mention| mention.purpose != Purpose::Register) {
            let (field, readers) = (&*mention.field, self.readers_of(&mention.field));
            // One who picks a register by the field knows what it is. So does one who tests it and uses its operand.
            if mentions.iter().any(|other| *other.field == *field && other.purpose == Purpose::Register)
                || mention.purpose == Purpose::Compared && readers.iter().any(|(operand, _)| is_used(operand))
            {
                continue;
            }
            let is_ignored = |operand: &str| operand != field && is_listed(operand) && !is_used(operand);
            let suspects = readers.iter().filter(|(operand, is_register)| *is_register || is_ignored(operand));
            let Some((operand, is_register)) = suspects.min_by_key(|(name, _)| (!is_listed(name), name != field))
            else {
                continue;
            };
            let message = match is_register {
                true => format!("`{field}` is the number of a register here, not its value"),
                false => format!("`{field}` is the raw field from which the unused operand `{operand}` is decoded"),
            };
            let shared = instruction.filter(|instruction| !instruction.entry.holds(&mention.origin));
            let mut help = match operands.iter().find(|listed| listed.name.span == mention.origin.span) {
                Some(listed) => {
                    let ty = &listed.ty.origin[listed.ty.syntax.span().byte_range()];
                    let number = format!("for the number itself, write `{field}: Number<{ty}>`");
                    format!("name the operand `{operand}` in its place; {number}")
                }
                None => {
                    let advice = match (is_listed(operand), shared) {
                        (true, Some(_)) => format!("pass the operand `{operand}` as an argument"),
                        (true, None) => format!("use the operand `{operand}`"),
                        (false, _) => format!("list the operand `{operand}` and use that"),
                    };
                    format!("{advice}; for the field itself, write `raw_field({field})`")
                }
            };
            if let Some(instruction) = shared {
                help += &format!(" (found while checking {})", instruction.name);
            }
            self.report.error(mention.origin.locate(mention.bytes.clone(), self.report), message, help);
        }
    }
}
