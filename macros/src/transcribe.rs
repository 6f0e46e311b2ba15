//! Writes the macro's tokens out as a YAML document, and remembers which token each byte came from.
//!
//! Maps and lists become YAML's flow style, and everything else a quoted scalar. The document then takes the same path
//! as any spec file, and an error's bytes lead back to the tokens.

use std::ops::Range;

use proc_macro::{Delimiter, Spacing, Span, TokenStream, TokenTree};

/// Keys whose value is code, even when it is in braces or brackets.
const CODE_KEYS: &[&str] = &["does", "print", "read", "write", "valid", "fit", "trailing", "words", "where", "launch"];
const ITEM_KEYWORDS: &[&str] = &["fn", "const", "struct", "enum", "type"];

pub struct Error {
    /// The first and the last token.
    pub spans: (Span, Span),
    pub message: String,
}

impl Error {
    pub fn at(span: Span, message: impl Into<String>) -> Self {
        Self { spans: (span, span), message: message.into() }
    }
}

pub type Tokens = [TokenTree];

/// A key, and its value.
pub type Pair<'t> = (&'t Tokens, &'t Tokens);

fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if *punct == character)
}

pub fn is_word(token: &TokenTree, words: &[&str]) -> bool {
    matches!(token, TokenTree::Ident(ident) if words.contains(&ident.to_string().as_str()))
}

pub fn is_key(key: &Tokens, words: &[&str]) -> bool {
    matches!(key, [word] if is_word(word, words))
}

/// The contents of `tokens`, if they are one group with this delimiter.
fn inside(tokens: &Tokens, delimiter: Delimiter) -> Option<Vec<TokenTree>> {
    match tokens {
        [TokenTree::Group(group)] if group.delimiter() == delimiter => Some(group.stream().into_iter().collect()),
        _ => None,
    }
}

fn string(tokens: &Tokens) -> Option<String> {
    let [TokenTree::Literal(literal)] = tokens else { return None };
    syn::parse_str::<syn::LitStr>(&literal.to_string()).ok().map(|literal| literal.value())
}

pub fn comma_separated(tokens: &Tokens) -> impl Iterator<Item = &Tokens> {
    tokens.split(|token| is_punct(token, ',')).filter(|part| !part.is_empty())
}

pub fn pair(tokens: &Tokens, separator: char) -> Result<Pair<'_>, Error> {
    match tokens.iter().position(|token| is_punct(token, separator)) {
        Some(middle) if middle > 0 && middle + 1 < tokens.len() => Ok((&tokens[..middle], &tokens[middle + 1..])),
        _ => {
            Err(Error::at(tokens[0].span(), format!("expected `key{separator} value`; put code with commas in braces")))
        }
    }
}

#[derive(Default)]
pub struct Yaml {
    pub text: String,
    origins: Vec<(Range<usize>, Span)>,
}

impl Yaml {
    /// The first and the last token in some bytes of the text.
    pub fn spans(&self, bytes: Range<usize>) -> (Span, Span) {
        let mut later = self.origins.iter().skip_while(|(written, _)| written.end <= bytes.start);
        let first = later.next().filter(|_| bytes.end > 0).map_or(Span::call_site(), |(_, span)| *span);
        (first, later.take_while(|(written, _)| written.start < bytes.end).last().map_or(first, |(_, span)| *span))
    }

    /// Adds text inside a quoted scalar.
    fn quoted(&mut self, text: &str, span: Span) {
        let start = self.text.len();
        for character in text.chars() {
            match character {
                '"' | '\\' => self.text.extend(['\\', character]),
                _ if character.is_control() => self.text += &format!("\\u{:04x}", u32::from(character)),
                _ => self.text.push(character),
            }
        }
        self.origins.push((start..self.text.len(), span));
    }

    fn code(&mut self, tokens: &Tokens) {
        for (index, token) in tokens.iter().enumerate() {
            if index > 0 && !matches!(&tokens[index - 1], TokenTree::Punct(punct) if punct.spacing() == Spacing::Joint)
            {
                self.text.push(' ');
            }
            let TokenTree::Group(group) = token else {
                self.quoted(&token.to_string(), token.span());
                continue;
            };
            let contents: Vec<_> = group.stream().into_iter().collect();
            let (open, close) = match group.delimiter() {
                Delimiter::Brace => ("{", "}"),
                Delimiter::Bracket => ("[", "]"),
                // A fragment from `macro_rules!` binds tighter than what is around it.
                Delimiter::None if contents.len() == 1 => ("", ""),
                Delimiter::Parenthesis | Delimiter::None => ("(", ")"),
            };
            self.quoted(open, group.span_open());
            self.code(&contents);
            self.quoted(close, group.span_close());
        }
    }

    fn scalar(&mut self, tokens: &Tokens) {
        self.text.push('"');
        match string(tokens) {
            Some(text) => self.quoted(&text, tokens[0].span()),
            None => self.code(tokens),
        }
        self.text.push('"');
    }

    fn value(&mut self, tokens: &Tokens) -> Result<(), Error> {
        let list = inside(tokens, Delimiter::Bracket).filter(|items| !items.iter().any(|token| is_punct(token, ';')));
        if let Some(entries) = inside(tokens, Delimiter::Brace) {
            self.text.push('{');
            comma_separated(&entries).try_for_each(|entry| self.entry(pair(entry, ':')?))?;
            self.text.push('}');
        } else if let Some(items) = list {
            self.text.push('[');
            for item in comma_separated(&items) {
                self.scalar(item);
                self.text.push(',');
            }
            self.text.push(']');
        } else if matches!(tokens, [tilde] if is_punct(tilde, '~')) {
            self.text.push('~');
        } else {
            self.scalar(tokens);
        }
        Ok(())
    }

    fn entry(&mut self, (key, value): Pair) -> Result<(), Error> {
        self.scalar(key);
        self.text += ": ";
        if is_key(key, CODE_KEYS) {
            self.scalar(inside(value, Delimiter::Brace).as_deref().unwrap_or(value));
        } else if let Some(list) =
            inside(value, Delimiter::Parenthesis).filter(|_| is_key(key, &["parameters", "operands"]))
        {
            self.scalar(&list);
        } else {
            self.value(value)?;
        }
        self.text += ",\n";
        Ok(())
    }

    fn instruction(&mut self, attribute: &Tokens, function: &Tokens) -> Result<(), Error> {
        let malformed = || Error::at(function[0].span(), "expected `fn name(operands) { meaning }`");
        let [_, name, operands, body] = function else { return Err(malformed()) };
        let contents = |group, delimiter| inside(std::slice::from_ref(group), delimiter).ok_or_else(malformed);
        let (operands, body) = (contents(operands, Delimiter::Parenthesis)?, contents(body, Delimiter::Brace)?);
        let mut keys = comma_separated(attribute).map(|entry| pair(entry, '=')).collect::<Result<Vec<_>, _>>()?;
        let refused = keys.iter().any(|(key, _)| is_key(key, &["refused"]));
        let mut take = |word| keys.iter().position(|(key, _)| is_key(key, &[word])).map(|index| keys.remove(index).1);

        self.scalar(take("name").unwrap_or(std::slice::from_ref(name)));
        self.text += ": {";
        if let Some(opcode) = take("op") {
            let encoding = take("encoding").ok_or_else(|| Error::at(opcode[0].span(), "`op` needs an `encoding`"))?;
            self.text += "encoding: {";
            self.entry((encoding, opcode))?;
            self.text += "},\n";
        }
        keys.into_iter().try_for_each(|entry| self.entry(entry))?;
        self.text += "operands: ";
        self.scalar(&operands);
        if !(refused && body.is_empty()) {
            self.text += ", does: ";
            self.scalar(&body);
        }
        self.text += "},\n";
        Ok(())
    }
}

#[derive(Default)]
pub struct Input {
    pub yaml: Yaml,
    pub includes: Vec<(String, Span)>,
    pub extends: Option<Extends>,
    /// The name and the text of each file that every spec starts with.
    pub prelude: Vec<(String, String)>,
    /// The path of the `wavelift` crate.
    pub root: TokenStream,
    /// The pairs of the key `built_in`. They are long, and only those that are extended are read.
    built_in: Vec<TokenTree>,
}

/// The built-in spec that the input extends.
pub struct Extends {
    pub name: String,
    pub span: Span,
    /// The name of each file, with its text unless it is to be read.
    pub files: Vec<(String, Option<String>)>,
}

/// The length of the item that `tokens` start with.
fn item_length(tokens: &Tokens) -> usize {
    let braced = tokens.iter().take(2).any(|token| is_word(token, &["fn", "struct", "enum"]));
    let ends = |token: &TokenTree| match token {
        TokenTree::Group(group) => braced && group.delimiter() == Delimiter::Brace,
        _ => is_punct(token, ';'),
    };
    tokens.iter().position(ends).map_or(tokens.len(), |last| last + 1)
}

impl Input {
    pub fn new(input: TokenStream) -> Result<Self, Error> {
        let mut this = Self::default();
        let tokens: Vec<_> = input.into_iter().collect();
        let (mut rest, mut attribute, mut items, mut instructions) = (&tokens[..], None, Vec::new(), Yaml::default());
        this.yaml.text.push('{');
        while let [first, after @ ..] = rest {
            if let (true, Some(contents)) =
                (is_punct(first, '#'), after.get(..1).and_then(|next| inside(next, Delimiter::Bracket)))
            {
                match contents.split_first() {
                    Some((name, arguments)) if is_word(name, &["instruction"]) => {
                        attribute = Some((name.span(), inside(arguments, Delimiter::Parenthesis).unwrap_or_default()));
                    }
                    Some((name, _)) if is_word(name, &["doc"]) => {}
                    _ => return Err(Error::at(after[0].span(), "the only attribute is `#[instruction(..)]`")),
                }
                rest = &after[1..];
            } else if is_word(first, &["pub"]) {
                rest = after;
            } else if is_word(first, ITEM_KEYWORDS) {
                let (item, after) = rest.split_at(item_length(rest));
                match attribute.take() {
                    Some((_, keys)) => instructions.instruction(&keys, item)?,
                    None => items.extend_from_slice(item),
                }
                rest = after;
            } else if attribute.is_some() {
                break;
            } else {
                let length = rest.iter().position(|token| is_punct(token, ',')).unwrap_or(rest.len());
                comma_separated(&rest[..length]).try_for_each(|entry| this.section(pair(entry, ':')?))?;
                rest = rest.get(length + 1..).unwrap_or_default();
            }
        }
        if let Some((span, _)) = attribute {
            return Err(Error::at(span, "a function must follow this attribute"));
        }
        let yaml = &mut this.yaml;
        yaml.text += "functions: ";
        yaml.scalar(&items);
        if !instructions.text.is_empty() {
            yaml.text += ",\ninstructions: {";
            let shift = yaml.text.len();
            yaml.origins.extend(
                instructions.origins.into_iter().map(|(bytes, span)| (bytes.start + shift..bytes.end + shift, span)),
            );
            yaml.text += &(instructions.text + "}");
        }
        yaml.text.push('}');
        Ok(this)
    }

    fn find_built_in(&self, wanted: &Tokens) -> Result<Extends, Error> {
        let text =
            |tokens: &Tokens| string(tokens).unwrap_or_else(|| TokenStream::from_iter(tokens.to_vec()).to_string());
        let specs = comma_separated(&self.built_in).map(|spec| pair(spec, ':')).collect::<Result<Vec<_>, _>>()?;
        let span = wanted[0].span();
        let Some((name, files)) = specs.iter().find(|(name, _)| text(name).eq_ignore_ascii_case(&text(wanted))) else {
            let known: Vec<_> = specs.iter().map(|(name, _)| text(name)).collect();
            let help = match known.is_empty() {
                true => "turn on the cargo feature of that name".into(),
                false => format!("expected one of `{}`; each needs its cargo feature", known.join("`, `")),
            };
            return Err(Error::at(span, format!("unknown instruction set `{}`\nhelp: {help}", text(wanted))));
        };
        let files = inside(files, Delimiter::Bracket).unwrap_or_default();
        let files = comma_separated(&files).map(|file| (text(&file[..1]), file.get(2..).and_then(string)));
        Ok(Extends { name: text(name), span, files: files.collect() })
    }

    fn section(&mut self, (key, value): Pair) -> Result<(), Error> {
        if is_key(key, &["crate"]) {
            self.root = value.iter().cloned().collect();
        } else if is_key(key, &["prelude"]) {
            let files = inside(value, Delimiter::Bracket).unwrap_or_default();
            let file = |file: &Tokens| string(&file[..1]).zip(string(file.get(2..)?));
            self.prelude = comma_separated(&files).filter_map(file).collect();
        } else if is_key(key, &["built_in"]) {
            self.built_in = inside(value, Delimiter::Brace).unwrap_or_default();
        } else if is_key(key, &["extends"]) {
            if self.extends.replace(self.find_built_in(value)?).is_some() {
                return Err(Error::at(key[0].span(), "the key `extends` appears twice"));
            }
        } else if is_key(key, &["include"]) {
            for path in comma_separated(inside(value, Delimiter::Bracket).as_deref().unwrap_or(value)) {
                let text = string(path).ok_or_else(|| Error::at(path[0].span(), "expected a path in quotes"))?;
                self.includes.push((text, path[0].span()));
            }
        } else {
            self.yaml.entry((key, value))?;
        }
        Ok(())
    }
}
