//! Encodings with their inheritance applied.

use std::collections::BTreeMap;
use std::rc::Rc;

use syn::Expr;

use crate::diagnostic::{Report, Result, suggest};
use crate::lower::Val;
use crate::model::{Encoding, Field, Model, Pattern, Shape, Slot};
use crate::text::{Code, Statements, Text};

/// What a name of an encoding stands for.
#[derive(Clone)]
pub(crate) enum Definition {
    Field(Field),
    Value(Code<Expr>),
    /// A value that an instruction gave.
    Constant(Val),
}

/// An encoding, perhaps with one instruction's changes.
#[derive(Clone, Default)]
pub(crate) struct FlatEncoding {
    /// Equal only for layouts that are the same in all ways.
    pub id: usize,
    /// The index of the encoding, by which a stub tells its instruction's forms apart.
    pub encoding: usize,
    pub name: Text,
    /// Its name, and those of the encodings that it extends.
    pub lineage: Vec<Rc<str>>,
    pub carved_from: Vec<Text>,
    pub pattern: Option<Pattern>,
    pub names: BTreeMap<String, Definition>,
    pub slots: BTreeMap<String, Slot>,
    pub brings: Vec<(Text, Code<Expr>)>,
    pub valid: Vec<Statements>,
    pub words: Option<Statements>,
    pub print: Option<Statements>,
    pub does: Option<Statements>,
}

impl Slot {
    /// An operand whose `code` is a field.
    pub fn of_field(kind: Text, field: &Text, report: &Report) -> Result<Self> {
        Ok(Self { kind, arguments: vec![(Text { value: "code".into(), span: field.span }, field.expression(report)?)] })
    }
}

impl FlatEncoding {
    pub fn apply(&mut self, shape: &Shape) {
        if let Some(pattern) = shape.pattern {
            self.pattern = Some(self.pattern.unwrap_or_default().and(pattern));
        }
        for (name, field) in &shape.fields {
            match field {
                Some(field) => _ = self.names.insert(name.to_string(), Definition::Field(field.clone())),
                None => _ = (self.names.remove(&**name), self.slots.remove(&**name)),
            }
        }
        self.names.extend(shape.values.iter().map(|(name, code)| (name.to_string(), Definition::Value(code.clone()))));
        self.slots.extend(shape.slots.iter().map(|(name, slot)| (name.to_string(), slot.clone())));
        self.valid.extend(shape.valid.clone());
        self.print = shape.print.clone().or(self.print.take());
    }

    fn all_fields(&self) -> impl Iterator<Item = (&str, &Field)> {
        self.names.iter().filter_map(|(name, definition)| match definition {
            Definition::Field(field) => Some((name.as_str(), field)),
            _ => None,
        })
    }

    /// The fields that own their bits. `prefix`, and ignored fields such as `_spare`, yield theirs to any other.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &Field)> {
        self.all_fields().filter(|(name, _)| *name != "prefix" && !name.starts_with('_'))
    }

    /// The bits that `match` fixes, the field that holds the opcode, and the bits of it that other fields have taken.
    pub fn opcode_field(&self) -> Option<(Pattern, &Field, u64)> {
        let named = |wanted| self.all_fields().find_map(|(name, field)| (name == wanted).then_some(field));
        let Some(prefix) = named("prefix") else { return Some((self.pattern?, named("op")?, 0)) };
        let others = self.all_fields().filter(|(name, _)| *name != "prefix");
        Some((self.pattern.unwrap_or_default(), prefix, others.fold(0, |bits, (_, field)| bits | field.mask() as u64)))
    }
}

/// Every encoding, in the model's order.
pub(crate) struct Encodings(pub Vec<Rc<FlatEncoding>>);

impl Encodings {
    pub fn find(&self, name: &Text, report: &Report) -> Result<&Rc<FlatEncoding>> {
        self.0.iter().find(|layout| layout.name.value == name.value).ok_or_else(|| {
            let help = suggest(name, self.0.iter().map(|layout| &*layout.name));
            report.error(name.span, format!("unknown encoding `{}`", name.value), help)
        })
    }
}

pub(crate) fn flatten(model: &Model, report: &Report) -> Encodings {
    let flatten_one = |(index, encoding): (usize, &Encoding)| {
        let mut chain = vec![encoding];
        while let Some(name) = &chain[chain.len() - 1].extends {
            let Some(parent) = model.encodings.iter().find(|other| other.name.value == name.value) else { break };
            if chain.iter().any(|child| child.name.value == name.value) {
                report.error(name.span, format!("{} extends itself", name.value), "break the cycle");
                break;
            }
            chain.push(parent);
        }
        let mut layout =
            FlatEncoding { id: index, encoding: index, name: encoding.name.clone(), ..FlatEncoding::default() };
        for link in chain.into_iter().rev() {
            layout.apply(&link.shape);
            layout.lineage.push(link.name.value.clone());
            layout.carved_from.extend(link.carved_from.iter().cloned());
            layout.brings.extend(link.brings.iter().cloned());
            layout.words = link.words.clone().or(layout.words);
            layout.does = link.does.clone().or(layout.does);
        }
        Rc::new(layout)
    };
    let encodings = Encodings(model.encodings.iter().enumerate().map(flatten_one).collect());
    for encoding in &model.encodings {
        for name in encoding.extends.iter().chain(&encoding.carved_from) {
            _ = encodings.find(name, report);
        }
    }
    encodings
}
