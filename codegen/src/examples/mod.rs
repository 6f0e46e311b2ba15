//! Turns the examples of a spec's entries into a table for `tests/suite/examples`, which runs them.
//!
//! An example names operands. `example_setup` says which register holds each operand in an example, and which fields
//! choose that register. From the two come an instruction's words, the words that registers and memory start with, and
//! those that they must hold afterwards. Nothing here reaches the library's code.

mod assemble;
mod literal;
mod table;

use crate::diagnostic::{Report, Result, suggest};
use crate::expand::Instruction;
use crate::layout::Encodings;
use crate::model::{Entry, Field, Model};
use crate::parse::each;
use crate::text::Text;

/// An example as it is written.
pub(crate) struct Example {
    pub text: Text,
    pub form: Option<Text>,
    pub fields: Vec<FieldValue>,
    /// Values of settings.
    pub with: Vec<Text>,
    pub floats: Vec<Text>,
    pub given: Vec<Assignment>,
    pub gives: Vec<Assignment>,
}

/// What all examples of a spec start from. Fields and places are listed with the encoding that they are for.
#[derive(Default)]
pub(crate) struct Setup {
    pub given: Vec<Assignment>,
    pub fields: Vec<(Text, FieldValue)>,
    pub places: Vec<(Text, Place)>,
}

/// The value of an operand, a register or memory: one literal, or a list.
pub(crate) struct Assignment {
    pub name: Text,
    pub values: Vec<Text>,
}

/// A name, or else a range of an instruction's bits.
#[derive(Clone)]
pub(crate) struct Bits {
    pub name: Text,
    pub literal: Option<Field>,
}

#[derive(Clone)]
pub(crate) struct FieldValue {
    pub bits: Bits,
    pub value: Text,
}

/// Where an operand lies, and the fields that say so.
#[derive(Clone)]
pub(crate) struct Place {
    pub operand: Text,
    /// Its first register, or the bits that hold it.
    pub holder: Bits,
    pub fields: Vec<FieldValue>,
}

/// Reports each instruction that has examples.
pub(crate) fn refuse(instructions: &[Instruction], report: &Report) {
    for example in instructions.iter().filter_map(|instruction| instruction.entry.examples.first()) {
        let help = "only the built-in specs' examples run; test this instruction with a `Job`";
        report.error(example.text.span, "nothing would run this example", help);
    }
}

/// Checks the examples, and gives their table as a Rust expression.
pub(crate) fn table(
    model: &Model,
    encodings: &Encodings,
    instructions: &[Instruction],
    report: &Report,
) -> Result<String> {
    let setup = &model.example_setup;
    let named = setup.fields.iter().map(|(name, _)| name).chain(setup.places.iter().map(|(name, _)| name));
    each(named, |name| encodings.find(name, report))?;
    let families = instructions.chunk_by(|a, b| std::ptr::eq(a.entry, b.entry));
    let examples = families.flat_map(|family| family[0].entry.examples.iter().map(move |example| (family, example)));
    let rows = each(examples, |(family, example)| {
        let instruction = member(family[0].entry, family, &example.text, report)?;
        assemble::assemble(model, instruction, example, report).map(|trial| table::row(model, example, &trial, report))
    })?;
    Ok(crate::pretty::items(quote::quote!(&[#(#rows)*])))
}

/// The member of a family whose mnemonic is the longest to start a word of `text`.
fn member<'a>(entry: &Entry, family: &'a [Instruction], text: &Text, report: &Report) -> Result<&'a Instruction<'a>> {
    let spelled = text.to_uppercase();
    let is_named = |one: &&Instruction| {
        entry.variables.is_empty() || spelled.split_whitespace().any(|word| word.starts_with(&one.name.to_uppercase()))
    };
    family.iter().filter(is_named).max_by_key(|one| one.name.len()).ok_or_else(|| {
        let help = suggest(text.split_whitespace().next().unwrap_or_default(), family.iter().map(|one| &one.name));
        report.error(text.span, format!("this text names no member of {}", entry.name.value), help)
    })
}
