//! Scalars that remember where they came from, and the Rust syntax inside them.

use std::ops::{Deref, Range};
use std::rc::Rc;

use syn::parse::Parser;

use crate::diagnostic::{Report, Reported, Result, Span};

/// A YAML scalar.
#[derive(Clone, Debug, Default)]
pub(crate) struct Text {
    pub value: Rc<str>,
    pub span: Span,
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.value
    }
}

/// Finds the end of `value` in `source`, starting at `from`.
///
/// YAML's quoting, indenting and folding only add characters or change white space, so the other characters of a
/// scalar appear in its source in order.
pub(crate) fn align(source: &str, from: usize, value: &str) -> usize {
    let visible = value.chars().filter(|character| !character.is_whitespace());
    visible.fold(from, |at, character| source[at..].find(character).map_or(at, |skip| at + skip + character.len_utf8()))
}

impl Text {
    /// Where bytes of the value lie in the file.
    pub fn locate(&self, bytes: Range<usize>, report: &Report) -> Span {
        let source = report.source(self.span.file);
        let inside = self.value.get(bytes.clone()).map(str::trim_start).unwrap_or_default();
        let Some(first) = inside.chars().next() else { return self.span };
        let before = align(source, self.span.start, &self.value[..bytes.start]);
        let start = before + source[before..].find(first).unwrap_or(0);
        Span { start, end: align(source, start, inside), ..self.span }
    }

    /// A piece of the value.
    pub fn slice(&self, bytes: Range<usize>, report: &Report) -> Text {
        Text { value: self.value[bytes.clone()].into(), span: self.locate(bytes, report) }
    }

    pub fn syntax_error(&self, error: &syn::Error, report: &Report) -> Reported {
        let span = self.locate(error.span().byte_range(), report);
        report.error(span, error.to_string(), "this is read as Rust syntax")
    }

    pub fn parse_with<P: Parser>(&self, parser: P, report: &Report) -> Result<Code<P::Output>> {
        let syntax = parser.parse_str(self).map_err(|error| self.syntax_error(&error, report))?;
        Ok(self.code(syntax))
    }

    pub fn expression(&self, report: &Report) -> Result<Code<syn::Expr>> {
        self.parse_with(<syn::Expr as syn::parse::Parse>::parse, report)
    }

    pub fn statements(&self, report: &Report) -> Result<Statements> {
        self.parse_with(syn::Block::parse_within, report)
    }

    /// Pairs syntax that was parsed from this text with it.
    pub fn code<T>(&self, syntax: T) -> Code<T> {
        Code { origin: self.clone(), syntax: Rc::new(syntax) }
    }

    /// Whether `name` appears as a whole word.
    pub fn mentions(&self, name: &str) -> bool {
        self.split(|character: char| !character.is_alphanumeric() && character != '_').any(|word| word == name)
    }
}

/// Syntax whose spans count bytes of `origin`.
pub(crate) struct Code<T> {
    pub origin: Text,
    pub syntax: Rc<T>,
}

pub(crate) type Statements = Code<Vec<syn::Stmt>>;

impl<T> Clone for Code<T> {
    fn clone(&self) -> Self {
        Self { origin: self.origin.clone(), syntax: self.syntax.clone() }
    }
}
