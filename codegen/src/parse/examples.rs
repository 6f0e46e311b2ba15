//! An entry's `examples`, and the section `example_setup` that says where their operands lie.

use super::{Parser, each};
use crate::diagnostic::Result;
use crate::examples::{Assignment, Bits, Example, FieldValue, Place};
use crate::model::Field;
use crate::text::Text;
use crate::yaml::Node;

const EXAMPLE_KEYS: &[&str] = &["text", "form", "fields", "with", "floats", "given", "gives"];
const SETUP_KEYS: &[&str] = &["given", "fields", "operands"];

impl Parser<'_> {
    pub(super) fn examples(&self, node: &Node) -> Result<Vec<Example>> {
        let Node::List(_, examples) = node else {
            return Err(self.report.error(node.span(), "expected a list", "start each example with `- `"));
        };
        each(examples, |node| {
            let record = self.record(node, EXAMPLE_KEYS)?;
            let Some(text) = record.optional("text", |node| self.scalar(node).cloned())? else {
                return Err(self.report.error(node.span(), "this example has no `text`", "give its disassembly"));
            };
            Ok(Example {
                text,
                form: record.optional("form", |node| self.scalar(node).cloned())?,
                fields: record.or_empty("fields", |node| self.field_values(self.map(node)?))?,
                with: record.or_empty("with", |node| self.list(node))?,
                floats: record.or_empty("floats", |node| self.list(node))?,
                given: record.or_empty("given", |node| self.assignments(node))?,
                gives: record.or_empty("gives", |node| self.assignments(node))?,
            })
        })
    }

    pub(super) fn example_setup(&mut self, node: &Node) -> Result<()> {
        let record = self.record(node, SETUP_KEYS)?;
        let given = record.or_empty("given", |node| self.assignments(node))?;
        let fields =
            record.or_empty("fields", |node| self.by_encoding(node, |node| self.field_values(self.map(node)?)))?;
        let places = |node: &Node| each(self.map(node)?, |(operand, node)| self.place(operand, node));
        let places = record.or_empty("operands", |node| self.by_encoding(node, places))?;
        let setup = &mut self.model.example_setup;
        setup.given.extend(given);
        setup.fields.extend(fields);
        setup.places.extend(places);
        Ok(())
    }

    /// A map whose keys each list some encodings, as one item for each encoding and value.
    fn by_encoding<T: Clone>(&self, node: &Node, read: impl Fn(&Node) -> Result<Vec<T>>) -> Result<Vec<(Text, T)>> {
        let groups = each(self.map(node)?, |(names, node)| Ok((names, read(node)?)))?;
        let mut all = Vec::new();
        for (names, items) in groups {
            for name in names.split(',') {
                let encoding = Text { value: name.trim().into(), span: names.span };
                all.extend(items.iter().map(|item| (encoding.clone(), item.clone())));
            }
        }
        Ok(all)
    }

    fn place(&self, operand: &Text, node: &Node) -> Result<Place> {
        let (holder, fields): (Vec<_>, Vec<_>) = self.map(node)?.into_iter().partition(|(key, _)| &***key == "in");
        let [(_, holder)] = holder[..] else {
            let help = "add `in:` with a register, or with the bits of the instruction that hold it";
            return Err(self.report.error(operand.span, "this does not say where the operand lies", help));
        };
        Ok(Place {
            operand: operand.clone(),
            holder: self.named_bits(self.scalar(holder)?)?,
            fields: self.field_values(fields)?,
        })
    }

    fn named_bits(&self, name: &Text) -> Result<Bits> {
        let literal = name.starts_with(|first: char| first.is_ascii_digit()).then(|| self.bits(name)).transpose()?;
        let literal = literal.map(|(range, _)| Field { parts: vec![range], signed: false, span: name.span });
        Ok(Bits { name: name.clone(), literal })
    }

    fn field_values(&self, entries: Vec<(&Text, &Node)>) -> Result<Vec<FieldValue>> {
        each(entries, |(name, value)| {
            Ok(FieldValue { bits: self.named_bits(name)?, value: self.scalar(value)?.clone() })
        })
    }

    fn assignments(&self, node: &Node) -> Result<Vec<Assignment>> {
        each(self.map(node)?, |(name, node)| Ok(Assignment { name: name.clone(), values: self.list(node)? }))
    }
}
