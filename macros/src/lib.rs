//! The procedural macros behind `wavelift::isa!` and `wavelift::instruction`. Use them through that crate.
//!
//! They call the generator and the checker that `build.rs` uses.

mod attribute;
mod transcribe;

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use proc_macro::{Group, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use wavelift_codegen::{Diagnostic, Spec};

use crate::transcribe::{Error, Input, is_word};

/// Stands for the `wavelift` crate in generated code, which cannot spell `$crate`.
const ROOT: &str = "__wavelift";

/// The generator switches `proc_macro2` to its own tokens for the whole process, and the author's need the compiler's.
/// An editor may expand macros on several threads, so each expansion holds this lock.
static TOKEN_MODE: Mutex<()> = Mutex::new(());

/// `wavelift::isa!`, which puts three keys before its input: `crate`, with its own path; `prelude`, with the files that
/// every spec starts with, as `["file" = "text"]`; and `built_in`, with the files of each spec that can be extended, as
/// `{ name: ["file" = "text", "file or folder to read"] }`.
#[doc(hidden)]
#[proc_macro]
pub fn isa(input: TokenStream) -> TokenStream {
    let _mode = TOKEN_MODE.lock();
    expand(input).unwrap_or_else(|errors| errors.into_iter().map(compile_error).collect())
}

/// Makes a function an instruction of the built-in instruction set that `isa` names.
///
/// It is short for an `isa!` that holds this one function. The extension is a constant with the function's name in
/// capitals.
#[proc_macro_attribute]
pub fn instruction(keys: TokenStream, item: TokenStream) -> TokenStream {
    let _mode = TOKEN_MODE.lock();
    attribute::expand(keys, item).unwrap_or_else(compile_error)
}

/// A spec, and for each of its files the token that brought it.
#[derive(Default)]
struct Files {
    spec: Spec,
    origins: Vec<Span>,
    /// Those that were read from the disk.
    read: Vec<PathBuf>,
}

impl Files {
    /// Adds text, or else the file or folder at `path` from the source file that `origin` is in.
    fn add(&mut self, path: &str, text: Option<&str>, origin: Span) -> Result<(), Vec<Error>> {
        if let Some(text) = text {
            self.spec.add(path, text);
        } else {
            let path = origin.local_file().unwrap_or_default().parent().unwrap_or(Path::new("")).join(path);
            self.spec.read(&path).map_err(|error| vec![Error::at(origin, format!("cannot read {error}"))])?;
            let new = self.spec.files().skip(self.origins.len());
            self.read.extend(new.filter_map(|(name, _)| std::path::absolute(name).ok()));
        }
        self.origins.resize(self.spec.files().count(), origin);
        Ok(())
    }

    /// A mistake in the macro's own tokens is shown at them, and one in a file at the token that brought the file.
    fn errors(&self, found: &Diagnostic, input: &Input) -> Vec<Error> {
        if let Some(origin) = self.origins.get(found.file) {
            return vec![Error::at(*origin, found.to_string())];
        }
        let at = |found: &Diagnostic, message| Error { spans: input.yaml.spans(found.bytes.clone()), message };
        let message = format!("{}\nhelp: {}", found.message, found.help);
        match found.other.as_deref() {
            Some(other) if other.file == found.file => vec![at(found, message), at(other, other.message.clone())],
            Some(other) => vec![at(found, format!("{message}\nnote: {other}"))],
            None => vec![at(found, message)],
        }
    }
}

fn expand(input: TokenStream) -> Result<TokenStream, Vec<Error>> {
    let input = Input::new(input).map_err(|error| vec![error])?;
    let mut files = Files::default();
    for (name, text) in &input.prelude {
        files.spec.add(name, text).make_prelude();
    }
    if let Some(base) = &input.extends {
        base.files.iter().try_for_each(|(path, text)| files.add(path, text.as_deref(), base.span))?;
        files.spec.start_extension(&format!("{ROOT}::{}::Extension", base.name));
    }
    input.includes.iter().try_for_each(|(path, span)| files.add(path, None, *span))?;
    // The tokens come last, so that a clash with an included file is shown at them.
    files.spec.add("isa!", &input.yaml.text);
    let generated = files.spec.tokens(&format!("{ROOT}::__private::runtime"));
    let code =
        generated.map_err(|errors| errors.iter().flat_map(|found| files.errors(found, &input)).collect::<Vec<_>>())?;
    // Including a file makes cargo build again when it changes.
    let read = files.read.iter().map(|file| file.to_string_lossy());
    Ok(with_root(quote!(#code #(const _: &[u8] = include_bytes!(#read);)*).into(), &input.root, 2))
}

/// Puts `root` in the place of [`ROOT`], down to `depth` groups deep.
fn with_root(tokens: TokenStream, root: &TokenStream, depth: u32) -> TokenStream {
    let replace = |token: TokenTree| match token {
        TokenTree::Group(group) if depth > 0 => {
            TokenTree::from(Group::new(group.delimiter(), with_root(group.stream(), root, depth - 1))).into()
        }
        _ if is_word(&token, &[ROOT]) => root.clone(),
        _ => token.into(),
    };
    tokens.into_iter().map(replace).collect()
}

/// The compiler marks everything from the call's first token to its last.
fn compile_error(Error { spans: (first, last), message }: Error) -> TokenStream {
    proc_macro2::fallback::unforce();
    let argument = quote_spanned!(last.into()=> { #message });
    quote_spanned!(first.into()=> ::core::compile_error! #argument).into()
}
