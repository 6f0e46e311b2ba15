//! Rewrites a function under `#[instruction(isa = .., ..)]` as a call of `isa!`, with the author's tokens.

use proc_macro::{Span, TokenStream, TokenTree};
use quote::{format_ident, quote};

use crate::transcribe::{Error, Tokens, comma_separated, is_key, is_word, pair};

fn quotable(tokens: &Tokens) -> proc_macro2::TokenStream {
    TokenStream::from_iter(tokens.iter().cloned()).into()
}

pub fn expand(keys: TokenStream, item: TokenStream) -> Result<TokenStream, Error> {
    proc_macro2::fallback::unforce();
    let (keys, item) = (Vec::from_iter(keys), Vec::from_iter(item));
    let function = item.iter().position(|token| is_word(token, &["fn"])).map(|start| &item[start..]);
    let Some(function @ [_, TokenTree::Ident(name), ..]) = function else {
        return Err(Error::at(Span::call_site(), "a function must follow this attribute"));
    };
    let (mut isa, mut others) = (None, Vec::new());
    for entry in comma_separated(&keys) {
        match pair(entry, '=')? {
            (key, value) if is_key(key, &["isa"]) && isa.is_none() => isa = Some(quotable(value)),
            _ => others.push(quotable(entry)),
        }
    }
    let isa =
        isa.ok_or_else(|| Error::at(Span::call_site(), "say which instruction set this extends, with `isa = NAME`"))?;
    let constant = name.to_string().trim_start_matches("r#").to_uppercase();
    let (constant, function) = (format_ident!("{constant}", span = name.span().into()), quotable(function));
    Ok(quote!(::wavelift::isa! { name: #constant, extends: #isa, #[instruction(#(#others),*)] #function }).into())
}
