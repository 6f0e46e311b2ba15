//! The `descriptors:` section.

use super::{Parser, each};
use crate::diagnostic::Result;
use crate::model::{Descriptor, Global};
use crate::scope::Scope;
use crate::text::Text;
use crate::yaml::Node;

const KEYS: &[&str] = &["words", "fields", "image", "placement", "size", "sampler"];

/// As many as a key of the runtime's heap holds.
const MOST_WORDS: u32 = 8;

impl Parser<'_> {
    pub(super) fn descriptor(&mut self, name: &Text, node: &Node) -> Result<()> {
        let record = self.record(node, KEYS)?;
        let words = record.optional("words", |node| {
            let text = self.scalar(node)?;
            self.number::<u32>(text, &text.expression(self.report)?.syntax)
        })?;
        let Some(words @ 1..=MOST_WORDS) = words else {
            let (span, help) = (record.get("words").map_or(name.span, Node::span), "give that number as `words`");
            return Err(self.report.error(span, format!("a descriptor has 1 to {MOST_WORDS} words"), help));
        };
        let mut fields: Vec<(Text, std::ops::Range<u32>)> = Vec::new();
        each(record.or_empty("fields", |node| self.map(node))?, |(field, node)| {
            self.identifier(field)?;
            let text = self.scalar(node)?;
            let (bits, suffix) = self.bits_below(text, 32 * words)?;
            if suffix.is_some() || bits.len() > 32 {
                let help = "split a wider one in two, and convert it where it is read";
                return Err(self.report.error(
                    text.span,
                    "a descriptor's field is a plain range of 1 to 32 bits",
                    help,
                ));
            }
            if let Some((other, held)) = fields.iter().find(|(_, held)| held.start < bits.end && bits.start < held.end)
            {
                let bit = held.start.max(bits.start);
                let message = format!("field `{}` overlaps field `{}` at bit {bit}", field.value, other.value);
                let help = "a bit has one owner; derive a second view of it with `field_part` or `field_union`";
                return Err(self.report.error(field.span, message, help));
            }
            fields.push((field.clone(), bits));
            Ok(())
        })?;
        let [image, placement, size, sampler] =
            ["image", "placement", "size", "sampler"].map(|key| self.statements(&record, key));
        let descriptor = Descriptor {
            name: name.clone(),
            words,
            fields,
            image: image?,
            placement: placement?,
            size: size?,
            sampler: sampler?,
        };
        for (code, key) in [(&descriptor.placement, "placement"), (&descriptor.size, "size")] {
            if let (Some(code), None) = (code, &descriptor.image) {
                let message = format!("only an image has a {key}");
                return Err(self.report.error(code.origin.span, message, "add the key `image`"));
            }
        }
        for (key, _) in record.0.iter().filter(|(key, _)| matches!(&*key.value, "image" | "sampler")) {
            self.define("descriptor key", key)?;
        }
        self.global(name, Global::Descriptor(self.model.descriptors.len()))?;
        self.model.descriptors.push(descriptor);
        Ok(())
    }

    /// Defines the widths that the prelude's `Texels` and `Filtering` take, once every descriptor is known.
    pub(super) fn descriptor_widths(&mut self) {
        let widths = [
            ("IMAGE_DESCRIPTOR_WORDS", self.model.image_words()),
            ("SAMPLER_DESCRIPTOR_WORDS", self.model.sampler_words()),
        ];
        for (name, words) in widths {
            self.model.globals.insert(name, Scope::Prelude, Global::Number(words));
        }
    }
}
