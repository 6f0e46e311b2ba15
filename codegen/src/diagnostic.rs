//! Errors that point at what the spec's author wrote.

use std::cell::RefCell;
use std::fmt::{self, Write};
use std::ops::Range;

/// A file of the spec, without a byte-order mark or carriage returns.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub name: String,
    pub text: String,
    pub prelude: bool,
}

impl Source {
    pub fn new(name: &str, text: &str) -> Self {
        Self { name: name.into(), text: text.trim_start_matches('\u{feff}').replace("\r\n", "\n"), prelude: false }
    }
}

/// Bytes of a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Span {
    pub file: usize,
    pub start: usize,
    pub end: usize,
}

/// One mistake in a spec. It displays with its place and its source line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Diagnostic {
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub help: String,
    /// Which of the spec's [files](crate::Spec::files) it is in.
    pub file: usize,
    /// The bytes of that file, once its line ends are LF.
    pub bytes: Range<usize>,
    /// A second place that has a part in the mistake, such as the other entry with the same opcode.
    pub other: Option<Box<Diagnostic>>,
    excerpt: String,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.message, self.excerpt)?;
        self.other.iter().try_for_each(|other| write!(f, "\nnote: {other}"))
    }
}

/// Every mistake in a spec, in file order.
#[derive(Clone, Debug)]
pub struct Errors(Vec<Diagnostic>);

impl Errors {
    /// The mistakes.
    pub fn iter(&self) -> impl Iterator<Item = &Diagnostic> {
        self.0.iter()
    }
}

impl fmt::Display for Errors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().try_for_each(|diagnostic| writeln!(f, "error: {diagnostic}\n"))
    }
}

impl std::error::Error for Errors {}

/// Proof that an error is in the [`Report`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reported;

pub(crate) type Result<T> = std::result::Result<T, Reported>;

/// Collects errors. It keeps one for each place, since a family repeats its mistakes.
pub(crate) struct Report<'a> {
    sources: &'a [Source],
    /// How many sources, from the first, are the spec that an extension extends.
    inherited: usize,
    found: RefCell<Vec<Diagnostic>>,
}

impl<'a> Report<'a> {
    pub fn new(sources: &'a [Source], inherited: usize) -> Self {
        Self { sources, inherited, found: RefCell::default() }
    }

    pub fn source(&self, file: usize) -> &'a str {
        &self.sources[file].text
    }

    pub fn name(&self, file: usize) -> &'a str {
        &self.sources[file].name
    }

    pub fn is_prelude(&self, span: Span) -> bool {
        self.sources[span.file].prelude
    }

    pub fn is_extension(&self) -> bool {
        self.inherited > 0
    }

    pub fn is_inherited(&self, span: Span) -> bool {
        span.file < self.inherited
    }

    /// Whether the author of the spec or of the extension wrote this.
    pub fn is_own(&self, span: Span) -> bool {
        !self.is_inherited(span) && !self.is_prelude(span)
    }

    /// The start of the author's first file.
    pub fn start(&self) -> Span {
        Span { file: self.inherited, ..Span::default() }
    }

    /// The line's number and text, and the text before `span` in it.
    fn line(&self, span: Span) -> (usize, &str, &str) {
        let text = self.source(span.file);
        let before = &text[..span.start];
        let start = before.rfind('\n').map_or(0, |newline| newline + 1);
        (before.matches('\n').count() + 1, text[start..].lines().next().unwrap_or_default(), &before[start..])
    }

    /// `file:line:column`.
    pub fn place(&self, span: Span) -> String {
        let (number, _, before) = self.line(span);
        format!("{}:{number}:{}", self.sources[span.file].name, before.chars().count() + 1)
    }

    fn describe(&self, span: Span, message: String, help: String) -> Diagnostic {
        let (number, line, before) = self.line(span);
        let marked = self.source(span.file)[span.start..span.end].lines().next().unwrap_or_default();
        let (indent, marks) = (" ".repeat(before.chars().count()), "^".repeat(marked.chars().count().max(1)));
        let margin = " ".repeat(number.to_string().len());
        let mut excerpt = format!("{margin}--> {}\n{margin} |\n", self.place(span));
        _ = write!(excerpt, "{number} | {line}\n{margin} | {indent}{marks}");
        if !help.is_empty() {
            _ = write!(excerpt, "\n{margin} = help: {help}");
        }
        Diagnostic { message, help, file: span.file, bytes: span.start..span.end, other: None, excerpt }
    }

    fn add(&self, span: Span, describe: impl FnOnce() -> Diagnostic) -> Reported {
        let mut found = self.found.borrow_mut();
        if found.iter().all(|known| (known.file, &known.bytes) != (span.file, &(span.start..span.end))) {
            found.push(describe());
        }
        Reported
    }

    pub fn error(&self, span: Span, message: impl Into<String>, help: impl Into<String>) -> Reported {
        self.add(span, || self.describe(span, message.into(), help.into()))
    }

    /// An error that also shows the entry of the instruction `name`.
    pub fn clash(&self, span: Span, message: String, help: impl Into<String>, name: &str, entry: Span) -> Reported {
        self.add(span, || {
            let other = self.describe(entry, format!("this is the entry of {name}"), String::new());
            Diagnostic { other: Some(other.into()), ..self.describe(span, message, help.into()) }
        })
    }

    pub fn is_empty(&self) -> bool {
        self.found.borrow().is_empty()
    }

    pub fn into_errors(self) -> Errors {
        let mut found = self.found.into_inner();
        found.sort_by_key(|diagnostic| (diagnostic.file, diagnostic.bytes.start));
        Errors(found)
    }
}

/// The candidate that `name` is probably a slip for.
pub(crate) fn nearest<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> Option<String> {
    let distance = |other: &str| strsim::damerau_levenshtein(&name.to_lowercase(), &other.to_lowercase());
    let ranked = candidates.into_iter().map(|other| {
        let other = other.as_ref();
        (distance(other), std::cmp::Reverse(other.len()), other.to_owned())
    });
    ranked.min().filter(|(distance, ..)| *distance <= name.len().div_ceil(3)).map(|(.., best)| best)
}

/// Names the [`nearest`] candidate, or else lists a few.
pub(crate) fn suggest<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> String {
    const MOST_LISTED: usize = 16;
    let mut names: Vec<String> = candidates.into_iter().map(|candidate| candidate.as_ref().into()).collect();
    names.sort();
    names.dedup();
    match nearest(name, &names) {
        Some(best) => format!("did you mean `{best}`?"),
        None if (1..=MOST_LISTED).contains(&names.len()) => format!("expected one of `{}`", names.join("`, `")),
        None => "nothing of that name is defined".into(),
    }
}
