//! Ties generated code to the lines of YAML that it came from.

use std::collections::HashMap;
use std::rc::Rc;

use proc_macro2::TokenStream;
use quote::quote;
use syn::spanned::Spanned;
use syn::{Expr, Stmt};

use super::Lowerer;
use crate::diagnostic::{Report, Span};
use crate::text::{Text, align};

/// The most characters of a line that a comment repeats.
const QUOTED: usize = 100;

/// A line of a spec's file.
pub(crate) struct Line {
    pub file: usize,
    /// A `#[doc]` attribute with its place and its text.
    pub comment: TokenStream,
}

#[derive(Default)]
pub(super) struct Lines {
    /// The lines that have been asked for, by file and number.
    known: HashMap<(usize, usize), Rc<Line>>,
    /// Where each line of a file starts.
    starts: HashMap<usize, Vec<usize>>,
    /// The line of the file for each line of a scalar.
    scalars: HashMap<Span, Rc<[Rc<Line>]>>,
}

impl Lines {
    fn at(&mut self, file: usize, byte: usize, report: &Report) -> Rc<Line> {
        let text = report.source(file);
        let line_starts = || [0].into_iter().chain(text.match_indices('\n').map(|(end, _)| end + 1)).collect();
        let starts = self.starts.entry(file).or_insert_with(line_starts);
        let number = starts.partition_point(|start| *start <= byte);
        let describe = || {
            let quoted = text[starts[number - 1]..].lines().next().unwrap_or_default().trim();
            let quoted = &quoted[..quoted.floor_char_boundary(QUOTED)];
            // A control character could end the comment, and rustc refuses some others there.
            let comment = format!(" {}:{number}: {quoted}", report.name(file))
                .replace(|character: char| !matches!(character, ' '..='~') && !character.is_alphanumeric(), " ");
            Rc::new(Line { file, comment: quote!(#[doc = #comment]) })
        };
        self.known.entry((file, number)).or_insert_with(describe).clone()
    }

    fn of(&mut self, scalar: &Text, report: &Report) -> Rc<[Rc<Line>]> {
        if let Some(known) = self.scalars.get(&scalar.span) {
            return known.clone();
        }
        let (file, mut end) = (scalar.span.file, scalar.span.start);
        let lines = scalar.split('\n').map(|line| {
            end = align(report.source(file), end, line);
            self.at(file, end.saturating_sub(1), report)
        });
        let lines: Rc<[_]> = lines.collect();
        self.scalars.insert(scalar.span, lines.clone());
        lines
    }
}

/// The span of an expression's first token. That of the whole would take a walk over all of it.
pub(super) fn first_token(expr: &Expr) -> proc_macro2::Span {
    match expr {
        Expr::Assign(syn::ExprAssign { left: first, .. })
        | Expr::Binary(syn::ExprBinary { left: first, .. })
        | Expr::Call(syn::ExprCall { func: first, .. })
        | Expr::MethodCall(syn::ExprMethodCall { receiver: first, .. })
        | Expr::Field(syn::ExprField { base: first, .. })
        | Expr::Index(syn::ExprIndex { expr: first, .. })
        | Expr::Cast(syn::ExprCast { expr: first, .. }) => first_token(first),
        Expr::Path(syn::ExprPath { path, .. }) | Expr::Struct(syn::ExprStruct { path, .. }) => {
            path.segments[0].ident.span()
        }
        Expr::If(choice) => choice.if_token.span,
        Expr::Match(choice) => choice.match_token.span,
        Expr::ForLoop(repetition) => repetition.for_token.span,
        Expr::Block(block) => block.block.brace_token.span.open(),
        Expr::Paren(syn::ExprParen { paren_token, .. }) | Expr::Tuple(syn::ExprTuple { paren_token, .. }) => {
            paren_token.span.open()
        }
        Expr::Array(array) => array.bracket_token.span.open(),
        Expr::Lit(literal) => literal.lit.span(),
        _ => expr.span(),
    }
}

impl Lowerer<'_> {
    /// Says that what is written next comes from this place in a file.
    pub(super) fn mark(&mut self, span: Span) {
        let line = self.lines.at(span.file, span.start, self.report);
        self.body.comes_from(line);
    }

    /// The same for a token of the code being lowered. What the prelude expands in place keeps its caller's line.
    pub(super) fn mark_token(&mut self, token: proc_macro2::Span) {
        let frame = self.frames.last_mut().expect("code is lowered inside a frame");
        let is_elsewhere = self.body.home.as_ref().is_some_and(|home| home.file != frame.origin.span.file);
        if is_elsewhere && self.report.is_prelude(frame.origin.span) {
            return;
        }
        let lines = frame.lines.get_or_insert_with(|| self.lines.of(&frame.origin, self.report));
        if let Some(line) = lines.get(token.start().line.saturating_sub(1)) {
            self.body.comes_from(line.clone());
        }
    }

    pub(super) fn mark_statement(&mut self, statement: &Stmt) {
        self.mark_token(match statement {
            Stmt::Local(local) => local.let_token.span,
            Stmt::Expr(expr, _) => first_token(expr),
            Stmt::Macro(call) => call.mac.bang_token.span,
            Stmt::Item(item) => item.span(),
        });
    }

    /// Goes back to the current line afterwards.
    pub(super) fn keeping_line<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let line = self.body.line.clone();
        let result = lower(self);
        self.body.line = line.or(self.body.line.take());
        result
    }
}
