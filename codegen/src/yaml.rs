//! Reads YAML into a tree whose nodes have positions. This is the only use of serde_yaml.
//!
//! serde_yaml reports no positions, but it hands over scalars in file order, and lends those that appear verbatim as
//! slices of the input. A slice gives its position exactly. Any other scalar is the next thing after the previous one.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::diagnostic::{Report, Result, Span};
use crate::text::{Text, align};

#[derive(Debug)]
pub(crate) enum Node {
    Null(Span),
    Scalar(Text),
    List(Span, Vec<Node>),
    Map(Span, Vec<(Node, Node)>),
}

impl Node {
    pub fn span(&self) -> Span {
        match self {
            Node::Scalar(text) => text.span,
            Node::Null(span) | Node::List(span, _) | Node::Map(span, _) => *span,
        }
    }
}

pub(crate) fn read(file: usize, report: &Report) -> Result<Node> {
    let source = report.source(file);
    let mut reader = Reader { source, file, cursor: 0 };
    reader.deserialize(serde_yaml::Deserializer::from_str(source)).map_err(|error| {
        let start = source.floor_char_boundary(error.location().map_or(0, |location| location.index()));
        report.error(Span { file, start, end: start }, format!("this is not valid YAML: {error}"), help(source, start))
    })
}

/// The likely cause of a syntax error at `start`.
fn help(source: &str, start: usize) -> String {
    let (before, rest) = source.split_at(start);
    // The parser notices a key that lost its space only some lines later.
    if let Some(line) = before.lines().position(|line| line.contains(":\u{a0}")) {
        format!("line {} has a no-break space; use a plain one", line + 1)
    } else if rest.starts_with('\t') {
        "indent with spaces, not tabs".into()
    } else if rest.starts_with("```") {
        "remove the Markdown fence".into()
    } else {
        "code that holds `: ` or ` #`, or starts with a bracket or a sign, needs quotes or a `|` block".into()
    }
}

struct Reader<'a> {
    source: &'a str,
    file: usize,
    /// The end of the previous scalar.
    cursor: usize,
}

impl Reader<'_> {
    /// Where the next scalar starts: past punctuation, comments and a block's header.
    fn next_start(&self) -> usize {
        let mut rest = &self.source[self.cursor..];
        loop {
            rest =
                rest.trim_start_matches(|character: char| character.is_whitespace() || ":,[]{}'\"".contains(character));
            if let Some(item) = rest.strip_prefix("- ") {
                rest = item;
            } else if rest.starts_with(['#', '|', '>']) {
                let (header, block) = rest.split_at(rest.find('\n').unwrap_or(rest.len()));
                rest = block.trim_start();
                if !header.starts_with('#') {
                    break;
                }
            } else {
                break;
            }
        }
        self.source.len() - rest.len()
    }

    fn here(&self) -> Span {
        let start = self.next_start();
        Span { file: self.file, start, end: start }
    }

    fn scalar(&mut self, value: &str, start: usize, end: usize) -> Node {
        self.cursor = end;
        Node::Scalar(Text { value: value.into(), span: Span { file: self.file, start, end } })
    }

    /// A number or a boolean, which may be spelled otherwise in the file.
    fn word(&mut self, value: impl ToString) -> Node {
        let start = self.next_start();
        let rest = self.source[start..]
            .trim_start_matches(|character: char| character.is_alphanumeric() || "+-._".contains(character));
        self.scalar(&value.to_string(), start, self.source.len() - rest.len())
    }
}

impl<'de> DeserializeSeed<'de> for &mut Reader<'de> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> std::result::Result<Node, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Reader<'de> {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map, a list or a scalar without a leading `!`")
    }

    fn visit_bool<E>(self, value: bool) -> std::result::Result<Node, E> {
        Ok(self.word(value))
    }

    fn visit_i64<E>(self, value: i64) -> std::result::Result<Node, E> {
        Ok(self.word(value))
    }

    fn visit_u64<E>(self, value: u64) -> std::result::Result<Node, E> {
        Ok(self.word(value))
    }

    fn visit_f64<E>(self, value: f64) -> std::result::Result<Node, E> {
        Ok(self.word(format!("{value:?}")))
    }

    fn visit_unit<E>(self) -> std::result::Result<Node, E> {
        let (span, start) = (Span { file: self.file, start: self.cursor, end: self.cursor }, self.next_start());
        if let Some(spelling) = ["~", "null"].iter().find(|spelling| self.source[start..].starts_with(**spelling)) {
            self.cursor = start + spelling.len();
        }
        Ok(Node::Null(span))
    }

    fn visit_none<E: serde::de::Error>(self) -> std::result::Result<Node, E> {
        self.visit_unit()
    }

    fn visit_str<E>(self, value: &str) -> std::result::Result<Node, E> {
        let start = self.next_start();
        Ok(self.scalar(value, start, align(self.source, start, value)))
    }

    fn visit_borrowed_str<E: serde::de::Error>(self, value: &'de str) -> std::result::Result<Node, E> {
        let start = value.as_ptr().addr().wrapping_sub(self.source.as_ptr().addr());
        if start > self.source.len() {
            return self.visit_str(value);
        }
        Ok(self.scalar(value, start, start + value.len()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> std::result::Result<Node, A::Error> {
        let (span, mut items) = (self.here(), Vec::new());
        while let Some(item) = access.next_element_seed(&mut *self)? {
            items.push(item);
        }
        Ok(Node::List(span, items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> std::result::Result<Node, A::Error> {
        let (span, mut entries) = (self.here(), Vec::new());
        while let Some(key) = access.next_key_seed(&mut *self)? {
            entries.push((key, access.next_value_seed(&mut *self)?));
        }
        Ok(Node::Map(span, entries))
    }
}
