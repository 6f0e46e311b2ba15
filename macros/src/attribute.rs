//! Rewrites a function under `#[instruction(isa = .., ..)]` as a call of `isa!`, with the author's tokens.

use proc_macro::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};

use crate::transcribe::{Error, comma_separated, is_key, is_word, pair};

fn fixed(text: &str) -> TokenStream {
    text.parse().expect("these are tokens")
}

fn group(delimiter: Delimiter, parts: impl IntoIterator<Item = TokenStream>) -> TokenStream {
    TokenTree::from(Group::new(delimiter, parts.into_iter().collect())).into()
}

pub fn expand(keys: TokenStream, item: TokenStream) -> Result<TokenStream, Error> {
    let (keys, item) = (Vec::from_iter(keys), Vec::from_iter(item));
    let function = item.iter().position(|token| is_word(token, &["fn"])).map(|start| &item[start..]);
    let Some(function @ [_, name, ..]) = function else {
        return Err(Error::at(Span::call_site(), "a function must follow this attribute"));
    };
    let (mut isa, mut others) = (None, TokenStream::new());
    for entry in comma_separated(&keys) {
        match pair(entry, '=')? {
            (key, value) if is_key(key, &["isa"]) && isa.is_none() => {
                isa = Some(TokenStream::from_iter(value.to_vec()))
            }
            _ => others.extend(entry.iter().cloned().chain(fixed(","))),
        }
    }
    let isa =
        isa.ok_or_else(|| Error::at(Span::call_site(), "say which instruction set this extends, with `isa = NAME`"))?;
    let constant = Ident::new(&name.to_string().trim_start_matches("r#").to_uppercase(), name.span());
    let input = [
        fixed("name:"),
        TokenTree::from(constant).into(),
        fixed(", extends:"),
        isa,
        fixed(", #"),
        group(Delimiter::Bracket, [fixed("instruction"), group(Delimiter::Parenthesis, [others])]),
        function.iter().cloned().collect(),
    ];
    Ok([fixed("::wavelift::isa!"), group(Delimiter::Brace, input)].into_iter().collect())
}
