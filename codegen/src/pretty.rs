//! Lays tokens out as Rust that a person can read.
//!
//! A formatter that parses its input first would take longer than the rest of the generator, so this one decides from
//! neighbouring tokens alone. A block with statements gets a line for each. So does a list that ends in a comma.

use std::fmt::Write;

use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};

/// A list goes on to a new line after this column.
const WIDTH: usize = 110;

/// Items, whose `#[doc]` attributes stay documentation.
pub(crate) fn items(tokens: TokenStream) -> String {
    Writer::new(0, false, &mut |_| {}).finish(tokens)
}

/// Statements at `depth`, whose `#[doc]` attributes become plain comments. `visit` sees each identifier.
pub(crate) fn statements(tokens: TokenStream, depth: usize, visit: &mut dyn FnMut(&str)) -> String {
    Writer::new(depth, true, visit).finish(tokens)
}

/// What the last token was, which decides the space before the next.
#[derive(Clone, Copy, PartialEq)]
enum Last {
    /// The start of a line or a group, or a sign such as `.` that joins what follows.
    Tight,
    /// A keyword, a separator or a binary operator.
    Loose,
    Operand,
    /// A name with a capital, after which `<` opens a list of types.
    Type,
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Inline,
    Statements,
    Rows,
}

struct Writer<'a> {
    text: String,
    line_start: usize,
    depth: usize,
    in_function: bool,
    visit: &'a mut dyn FnMut(&str),
}

fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}

fn is_block(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace)
}

/// The text of a `#[doc]` attribute, as it is escaped in its literal.
fn documentation(attribute: &Group) -> Option<String> {
    match &Vec::from_iter(attribute.stream())[..] {
        [TokenTree::Ident(name), _, TokenTree::Literal(text)] if name == "doc" => {
            Some(text.to_string().trim_start_matches('r').strip_prefix('"')?.strip_suffix('"')?.into())
        }
        _ => None,
    }
}

impl<'a> Writer<'a> {
    fn new(depth: usize, in_function: bool, visit: &'a mut dyn FnMut(&str)) -> Self {
        Self { text: String::new(), line_start: 0, depth, in_function, visit }
    }

    fn finish(mut self, tokens: TokenStream) -> String {
        self.sequence(Vec::from_iter(tokens), Style::Statements);
        self.end_line();
        self.text
    }

    fn end_line(&mut self) {
        if self.text.len() > self.line_start {
            self.text.push('\n');
            self.line_start = self.text.len();
        }
    }

    /// Writes what comes before a token: the indentation, a space or nothing.
    fn gap(&mut self, spaced: bool) {
        if self.text.len() == self.line_start {
            (0..self.depth).for_each(|_| self.text.push_str("    "));
        } else if spaced {
            self.text.push(' ');
        }
    }

    fn sequence(&mut self, tokens: Vec<TokenTree>, style: Style) {
        let (mut tokens, mut last, mut open_angles) = (tokens.into_iter(), Last::Tight, 0);
        while let Some(token) = tokens.next() {
            last = match token {
                TokenTree::Ident(ident) => self.word(&ident, last),
                TokenTree::Literal(literal) => {
                    self.gap(last != Last::Tight);
                    _ = write!(self.text, "{literal}");
                    Last::Operand
                }
                TokenTree::Group(group) => {
                    let is_block = group.delimiter() == Delimiter::Brace;
                    self.gap(last == Last::Loose || is_block && last != Last::Tight);
                    self.group(group);
                    if is_block && style == Style::Statements {
                        self.after_block(tokens.as_slice().first());
                    }
                    Last::Operand
                }
                TokenTree::Punct(punct) if punct.as_char() == '#' => {
                    self.attribute(tokens.next());
                    Last::Tight
                }
                TokenTree::Punct(mut punct) => {
                    let mut sign = String::from(punct.as_char());
                    while punct.spacing() == Spacing::Joint
                        && let [TokenTree::Punct(next), ..] = tokens.as_slice()
                    {
                        punct = next.clone();
                        sign.push(punct.as_char());
                        tokens.next();
                    }
                    self.sign(&sign, last, style, &mut open_angles)
                }
            };
        }
    }

    fn word(&mut self, ident: &proc_macro2::Ident, last: Last) -> Last {
        self.gap(last != Last::Tight);
        let start = self.text.len();
        _ = write!(self.text, "{ident}");
        let word = &self.text[start..];
        (self.visit)(word);
        match word.as_bytes() {
            b"let" | b"if" | b"else" | b"mut" | b"as" | b"return" | b"match" | b"in" | b"use" => Last::Loose,
            [b'A'..=b'Z', ..] => Last::Type,
            _ => Last::Operand,
        }
    }

    fn sign(&mut self, sign: &str, last: Last, style: Style, open_angles: &mut u32) -> Last {
        let follows_operand = matches!(last, Last::Operand | Last::Type);
        let (spaced, now) = match sign.as_bytes() {
            b"," | b";" | b":" => (false, Last::Loose),
            b"." => (false, Last::Tight),
            b"::" | b".." => (last == Last::Loose, Last::Tight),
            b"'" => (last != Last::Tight, Last::Tight),
            // The `!` of a macro.
            b"!" if follows_operand => (false, Last::Operand),
            b"&" | b"*" | b"-" | b"!" if !follows_operand => (last == Last::Loose, Last::Tight),
            b"<" if last != Last::Operand => {
                *open_angles += 1;
                (last == Last::Loose, Last::Tight)
            }
            b">" if *open_angles > 0 => {
                *open_angles -= 1;
                (false, Last::Operand)
            }
            _ => (last != Last::Tight, Last::Loose),
        };
        self.gap(spaced);
        self.text.push_str(sign);
        match (sign.as_bytes(), style) {
            (b";", Style::Statements) | (b",", Style::Rows) => self.end_line(),
            (b",", _) if self.text.len() - self.line_start > WIDTH => {
                self.end_line();
                self.gap(false);
                self.text.push_str("    ");
                return Last::Tight;
            }
            _ => {}
        }
        now
    }

    fn group(&mut self, group: Group) {
        // Once the group is gone, its tokens move and are not copied.
        let (delimiter, stream) = (group.delimiter(), group.stream());
        drop(group);
        let tokens = Vec::from_iter(stream);
        let is_statement = |token: &TokenTree| is_punct(token, ';') || is_punct(token, '#') || is_block(token);
        let style = match (delimiter, tokens.last()) {
            (Delimiter::Brace | Delimiter::Bracket, Some(last)) if is_punct(last, ',') => Style::Rows,
            (Delimiter::Brace, _) if tokens.iter().any(is_statement) => Style::Statements,
            _ => Style::Inline,
        };
        let (open, close) = match delimiter {
            Delimiter::Brace if style == Style::Inline && !tokens.is_empty() => ("{ ", " }"),
            Delimiter::Brace => ("{", "}"),
            Delimiter::Bracket => ("[", "]"),
            Delimiter::Parenthesis | Delimiter::None => ("(", ")"),
        };
        self.text.push_str(open);
        if style == Style::Inline {
            self.sequence(tokens, style);
        } else {
            self.end_line();
            self.depth += 1;
            self.sequence(tokens, style);
            self.depth -= 1;
            self.end_line();
            self.gap(false);
        }
        self.text.push_str(close);
    }

    /// Ends the line unless the statement goes on, and leaves an empty one between items.
    fn after_block(&mut self, next: Option<&TokenTree>) {
        match next {
            Some(TokenTree::Ident(word)) if word == "else" => {}
            Some(TokenTree::Punct(punct)) if punct.as_char() != '#' => {}
            Some(_) if !self.in_function => {
                self.text.push('\n');
                self.end_line();
            }
            _ => self.end_line(),
        }
    }

    fn attribute(&mut self, contents: Option<TokenTree>) {
        let Some(TokenTree::Group(contents)) = contents else { unreachable!("`#` starts an outer attribute") };
        self.end_line();
        self.gap(false);
        match documentation(&contents) {
            Some(text) if self.in_function => _ = write!(self.text, "//{}", text.replace("\\\"", "\"")),
            Some(text) if !text.contains('\\') && text.is_ascii() => _ = write!(self.text, "/// {}", text.trim()),
            _ => {
                self.text.push('#');
                self.group(contents);
            }
        }
        self.end_line();
    }
}
