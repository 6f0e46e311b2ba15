//! `print!`, and the built-in functions that speak of an instruction's syntax.

use std::rc::Rc;

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::punctuated::Punctuated;
use syn::{Expr, Token};

use super::calls::Call;
use super::{At, Atom, Lowerer, Ty, Val, habits};
use crate::diagnostic::{Result, suggest};

/// What an encoding's code can ask about the instruction.
pub(super) struct Facts {
    pub operands: Vec<Rc<str>>,
    pub forms: Vec<Rc<str>>,
    /// The functions that print the operands, in order.
    pub printers: Vec<Ident>,
}

impl Lowerer<'_> {
    fn printer(&mut self, call: TokenStream) {
        self.body.uses.printer = true;
        self.body.statement(quote!(x.#call));
    }

    fn print_text(&mut self, text: &mut String) {
        if !text.is_empty() {
            self.printer(quote!(text(#text)));
            text.clear();
        }
    }

    pub(super) fn print(&mut self, call: &syn::Macro) -> Result<()> {
        if !call.path.is_ident("print") {
            let name = call.path.get_ident().map(Ident::to_string).unwrap_or_default();
            return Err(self.error(&call.path, "unknown macro", habits::invocation(&name)));
        }
        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
        let arguments =
            arguments.map_err(|error| self.error(&error.span(), error.to_string(), "this is read as Rust syntax"))?;
        let mut arguments = arguments.iter();
        let Some(Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(template), .. })) = arguments.next() else {
            return Err(self.error(call, "`print!` starts with a string", "write `print!(\"{}\", x)`"));
        };
        let malformed = |this: &Self| {
            this.error(
                template,
                "this does not fit its arguments",
                "it takes `{}`, `{name}`, `{:x}`, `{:#x}`, `{:.6e}` and `{:.6g}`",
            )
        };
        let (spelling, mut text) = (template.value(), String::new());
        let mut rest = spelling.as_str();
        while let Some(brace) = rest.find(['{', '}']) {
            text += &rest[..brace];
            rest = &rest[brace..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                text += &rest[..1];
                rest = &rest[2..];
                continue;
            }
            let (inside, after) =
                rest.strip_prefix('{').and_then(|rest| rest.split_once('}')).ok_or_else(|| malformed(self))?;
            let (name, style) = inside.split_once(':').unwrap_or((inside, ""));
            let value = if name.is_empty() {
                let argument = arguments.next().ok_or_else(|| malformed(self))?;
                self.expr(argument, None)?
            } else {
                syn::parse_str::<syn::Ident>(name).map_err(|_| malformed(self))?;
                self.name(&syn::Ident::new(name.trim().trim_start_matches("r#"), template.span()), "name")?
            };
            if style == "#x" {
                text += "0x";
            }
            self.print_text(&mut text);
            let digits = style.strip_prefix('.').and_then(|style| style.strip_suffix(['e', 'g'])?.parse::<u8>().ok());
            match (style, digits, value) {
                ("" | "x" | "#x", _, value) => self.print_value(value, !style.is_empty(), call)?,
                (_, Some(digits @ 1..), Val::Scalar(Ty::Float(64), bits)) if !bits.is_run() => {
                    let method = if style.ends_with('e') { quote!(scientific) } else { quote!(general) };
                    let digits = usize::from(digits);
                    self.printer(quote!(#method(f64::from_bits(#bits), #digits)));
                }
                _ => return Err(malformed(self)),
            }
            rest = after;
        }
        self.print_text(&mut (text + rest));
        arguments.next().map_or(Ok(()), |_| Err(malformed(self)))
    }

    fn print_value(&mut self, value: Val, hex: bool, at: At) -> Result<()> {
        match self.settle(value, None, at)?.1 {
            Val::Scalar(_, Atom::Run(_)) => return Err(self.too_late(at, "decode")),
            Val::Scalar(Ty::Str, text) => self.printer(quote!(text(#text))),
            Val::Scalar(Ty::Int { bits, .. }, number) if hex => {
                let ty = format_ident!("u{bits}");
                self.printer(quote!(hex(#number as #ty as u64)))
            }
            Val::Scalar(Ty::Pc, offset) if hex => self.printer(quote!(hex(#offset))),
            Val::Scalar(ty @ Ty::Int { .. }, number) => {
                let ty = format_ident!("{}", ty.to_string());
                self.printer(quote!(decimal(#number as #ty as i128)))
            }
            other => return Err(self.mismatch(at, "an integer or a string", &other)),
        }
        Ok(())
    }

    fn print_operands(&mut self) {
        self.body.uses.printer = true;
        for printer in self.body.facts.clone().iter().flat_map(|facts| &facts.printers) {
            self.printer(quote!(operand(#printer)));
        }
    }

    /// What an encoding without `print` prints.
    pub(super) fn print_usually(&mut self) {
        self.printer(quote!(text(x.mnemonic)));
        self.print_operands();
    }

    pub(super) fn syntax_built_in(&mut self, name: &str, call: &Call) -> Result<Val> {
        self.arity(call.name, call.arguments.len(), name.starts_with("has_").into())?;
        let Some(facts) = self.body.facts.clone() else {
            let help = "use it directly in the `print` or `valid` of an encoding or an instruction";
            return Err(self.error(call.name, format!("`{name}` is not available here"), help));
        };
        match name {
            "mnemonic" => self.printer(quote!(text(x.mnemonic))),
            "spelled_name" => self.printer(quote!(text(x.name))),
            "operands" => self.print_operands(),
            _ => {
                let Atom::Text(wanted) = self.atom(call.arguments[0], &Ty::Str)? else {
                    return Err(self.too_late(call.arguments[0], "build"));
                };
                let encodings = self.model.encodings.iter().map(|encoding| &*encoding.name);
                if name == "has_form" && encodings.clone().all(|encoding| *encoding != *wanted) {
                    return Err(self.error(
                        call.arguments[0],
                        format!("unknown encoding `{wanted}`"),
                        suggest(&wanted, encodings),
                    ));
                }
                return Ok(Val::bool(
                    if name == "has_form" { &facts.forms } else { &facts.operands }.contains(&wanted),
                ));
            }
        }
        Ok(Val::UNIT)
    }
}
