//! Defines an instruction set in Rust source, with the generator and the checker that `build.rs` uses.

mod transcribe;

use std::path::Path;

use proc_macro::{Delimiter, Group, Literal, Span, TokenStream, TokenTree};
use wavelift_codegen::Spec;

use crate::transcribe::{Error, Input};

/// Generates a type that implements `wavelift_runtime::isa::Isa`.
///
/// The input is a spec's sections as `key: value,` pairs, with maps in braces and code as plain tokens. Between them
/// may come shared items (`fn`, `const`, `struct`, `enum`, `type`), and instructions as functions. The attribute
/// `#[instruction(..)]` takes the other keys of an instruction's entry, and `name` where the function's will not do.
///
/// Two keys are the macro's own. `include: ["toy.yaml"]` adds YAML files or folders, relative to the source file.
/// `runtime: path` says where `wavelift-runtime` is, if it is not `::wavelift_runtime`.
///
/// ```
/// use wavelift_runtime::isa::Isa;
/// use wavelift_runtime::machine::Pc;
///
/// wavelift_macros::isa! {
///     name: Toy,
///     registers: { r: [u32; 16] },
///     kinds: {
///         Reg: { parameters: (code: u32), print: print!("r{code}"), read: r[code], write: r[code] = value },
///     },
///     encodings: {
///         IMMEDIATE: { match: { 31: 1 }, fields: { op: 24..=30, rd: 16..=19 as Reg, imm: 0..=15 } },
///     },
///
///     #[instruction(encoding = IMMEDIATE, op = 0x01)]
///     fn addi(rd: InOut<u32>, imm: i16) {
///         rd += imm as u32;
///     }
/// }
///
/// # fn main() {
/// let (toy, mut text) = (Toy::new(), String::new());
/// toy.disassemble(&toy.decode(&[0x8103_fffe], Pc(0)).unwrap(), Pc(0), &mut text);
/// assert_eq!(text, "addi r3, -2");
/// # }
/// ```
#[proc_macro]
pub fn isa(input: TokenStream) -> TokenStream {
    expand(input).unwrap_or_else(|errors| errors.into_iter().map(compile_error).collect())
}

fn expand(input: TokenStream) -> Result<TokenStream, Vec<Error>> {
    let input = Input::new(input).map_err(|error| vec![error])?;
    let mut spec = Spec::new();
    // For each file, the `include` that brought it.
    let mut includes = Vec::new();
    for (path, span) in &input.includes {
        let source = span.local_file().unwrap_or_default();
        let path = source.parent().unwrap_or(Path::new("")).join(path);
        spec.read(&path).map_err(|error| vec![Error::at(*span, format!("cannot read {error}"))])?;
        includes.resize(spec.files().count(), *span);
    }
    // The tokens come last, so that a clash with an included file is shown at them.
    spec.add("isa!", &input.yaml.text);
    let generated = spec.generate(&input.runtime).map_err(|errors| {
        let error = |found: &wavelift_codegen::Diagnostic| match includes.get(found.file) {
            None => Error {
                spans: input.yaml.spans(found.bytes.clone()),
                message: format!("{}\nhelp: {}", found.message, found.help),
            },
            Some(include) => Error::at(*include, found.to_string()),
        };
        errors.iter().map(error).collect::<Vec<_>>()
    })?;
    // Including a file makes cargo build again when it changes.
    let files = spec.files().take(includes.len()).filter_map(|file| std::path::absolute(file).ok());
    let code = files.fold(generated.code, |code, file| code + &format!("const _: &[u8] = include_bytes!({file:?});\n"));
    code.parse().map_err(|error| vec![Error::at(Span::call_site(), format!("internal error: {error}"))])
}

/// The compiler marks everything from the call's first token to its last.
fn compile_error(Error { spans: (first, last), message }: Error) -> TokenStream {
    let path: TokenStream = "::core::compile_error!".parse().expect("this is a path");
    let argument = Group::new(Delimiter::Brace, TokenTree::from(Literal::string(&message)).into());
    let tokens = path.into_iter().map(|token| (token, first)).chain([(argument.into(), last)]);
    let place = |(mut token, span): (TokenTree, Span)| {
        token.set_span(span);
        token
    };
    tokens.map(place).collect()
}
