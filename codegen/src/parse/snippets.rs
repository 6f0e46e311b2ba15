//! The small notations inside scalars: bit ranges, slots, parameters and operand lists.

use std::fmt::Display;
use std::ops::Range;
use std::str::FromStr;

use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Token};

use super::{Parser, each};
use crate::diagnostic::{Reported, Result};
use crate::model::{Field, Operand, Pattern, Slot};
use crate::text::{Code, Text};
use crate::yaml::Node;

/// Fields lie in an instruction's first four words.
const FIELD_BITS: u32 = 128;

/// `X<T>` as `X` and `T`.
fn unwrap_generic(ty: &syn::Type) -> Option<(&syn::Ident, &syn::Type)> {
    let syn::Type::Path(path) = ty else { return None };
    let segment = path.path.segments.first()?;
    let syn::PathArguments::AngleBracketed(arguments) = &segment.arguments else { return None };
    match arguments.args.first()? {
        syn::GenericArgument::Type(inner) if arguments.args.len() == 1 => Some((&segment.ident, inner)),
        _ => None,
    }
}

impl Parser<'_> {
    /// The part of `text` that `syntax` was parsed from.
    pub(super) fn piece(&self, text: &Text, syntax: &impl Spanned) -> Text {
        text.slice(syntax.span().byte_range(), self.report)
    }

    pub(super) fn unexpected(&self, text: &Text, syntax: &impl Spanned, expected: &str) -> Reported {
        self.report.error(self.piece(text, syntax).span, "this does not belong here", format!("expected {expected}"))
    }

    pub(super) fn number<N: FromStr<Err: Display>>(&self, text: &Text, syntax: &Expr) -> Result<N> {
        match syntax {
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(number), .. }) => {
                number.base10_parse().map_err(|error| text.syntax_error(&error, self.report))
            }
            _ => Err(self.unexpected(text, syntax, "a number")),
        }
    }

    pub(super) fn bits(&self, text: &Text) -> Result<(Range<u32>, Option<Text>)> {
        self.bits_below(text, FIELD_BITS)
    }

    /// `3` or `3..=7`, with the name after an `as`.
    pub(super) fn bits_below(&self, text: &Text, end: u32) -> Result<(Range<u32>, Option<Text>)> {
        let notation = |input: ParseStream| {
            let low: u32 = input.parse::<syn::LitInt>()?.base10_parse()?;
            let high = match input.parse::<Option<Token![..=]>>()? {
                Some(_) => input.parse::<syn::LitInt>()?.base10_parse()?,
                None => low,
            };
            let name = input.parse::<Option<Token![as]>>()?.map(|_| input.parse::<syn::Ident>()).transpose()?;
            Ok((low, high, name))
        };
        let parsed = syn::parse::Parser::parse_str(notation, text).ok();
        let Some((low, high, name)) = parsed.filter(|(low, high, _)| low <= high && *high < end) else {
            let help = format!("write a bit as `3` and a range as `3..=7`, low to high and below {end}");
            return Err(self.report.error(text.span, format!("`{}` is not a range of bits", text.value), help));
        };
        Ok((low..high + 1, name.map(|name| self.piece(text, &name))))
    }

    pub(super) fn pattern(&self, node: &Node) -> Result<Pattern> {
        let mut pattern = Pattern::default();
        each(self.map(node)?, |(bits, value)| {
            let (field, text) =
                (Field { parts: vec![self.bits(bits)?.0], signed: false, span: bits.span }, self.scalar(value)?);
            let part = field.holding(self.number(text, &text.expression(self.report)?.syntax)?).ok_or_else(|| {
                let help = "fixed bits lie below bit 64, and their value must fit in them";
                self.report.error(text.span, format!("this does not fit in bits {}", bits.value), help)
            })?;
            if pattern.mask & part.mask != 0 {
                return Err(self.report.error(bits.span, "these bits are fixed twice", "give each bit one value"));
            }
            pattern = pattern.and(part);
            Ok(())
        })?;
        Ok(pattern)
    }

    /// A field, and the operand that it offers with `as Kind`.
    pub(super) fn field(&self, name: &Text, node: &Node) -> Result<(Option<Field>, Option<Slot>)> {
        if let Node::Null(_) = node {
            return Ok((None, None));
        }
        let (parts, suffixes): (Vec<_>, Vec<_>) = each(self.list(node)?, |part| self.bits(&part))?.into_iter().unzip();
        let suffix = suffixes.into_iter().flatten().last();
        let signed = matches!(suffix.as_deref(), Some("i32" | "i64"));
        let field = Field { parts, signed, span: name.span };
        if !(1..=64).contains(&field.width()) || field.mask().count_ones() != field.width() {
            return Err(self.report.error(name.span, "a field has 1 to 64 different bits", "check its ranges"));
        }
        let slot = suffix.filter(|_| !signed).map(|kind| Slot::of_field(kind, name, self.report)).transpose()?;
        Ok((Some(field), slot))
    }

    /// `Kind` or `Kind { parameter: value }`.
    pub(super) fn slot(&self, text: &Text) -> Result<Slot> {
        match &*text.expression(self.report)?.syntax {
            Expr::Path(kind) => Ok(Slot { kind: self.piece(text, kind), arguments: Vec::new() }),
            Expr::Struct(literal) => {
                let argument =
                    |field: &syn::FieldValue| (self.piece(text, &field.member), text.code(field.expr.clone()));
                Ok(Slot {
                    kind: self.piece(text, &literal.path),
                    arguments: literal.fields.iter().map(argument).collect(),
                })
            }
            other => Err(self.unexpected(text, other, "`Kind { parameter: value }`")),
        }
    }

    fn typed_names(&self, text: &Text) -> Result<Vec<(Vec<syn::Attribute>, syn::Ident, syn::Type)>> {
        let one = |input: ParseStream| {
            let (attributes, name) = (input.call(syn::Attribute::parse_outer)?, input.parse()?);
            input.parse::<Token![:]>()?;
            Ok((attributes, name, input.parse()?))
        };
        let list = text.parse_with(
            |input: ParseStream| Punctuated::<_, Token![,]>::parse_terminated_with(input, one),
            self.report,
        )?;
        let names: Vec<(_, syn::Ident, _)> = list.syntax.iter().cloned().collect();
        match names.iter().enumerate().find(|(index, one)| names[..*index].iter().any(|other| other.1 == one.1)) {
            Some((_, (_, name, _))) => {
                Err(self.report.error(self.piece(text, name).span, format!("`{name}` appears twice"), "list it once"))
            }
            None => Ok(names),
        }
    }

    pub(super) fn parameters(&self, text: &Text) -> Result<Vec<(String, Code<syn::Type>)>> {
        Ok(self.typed_names(text)?.into_iter().map(|(_, name, ty)| (name.to_string(), text.code(ty))).collect())
    }

    pub(super) fn operands(&self, text: &Text) -> Result<Vec<Operand>> {
        let operand = |(attributes, name, ty): (Vec<syn::Attribute>, syn::Ident, syn::Type)| {
            let (reads, writes, ty) = match unwrap_generic(&ty) {
                Some((wrapper, inner)) if wrapper == "Out" => (false, true, inner),
                Some((wrapper, inner)) if wrapper == "InOut" => (true, true, inner),
                _ => (true, false, &ty),
            };
            let (kind, ty) =
                unwrap_generic(ty).map_or((None, ty), |(kind, inner)| (Some(self.piece(text, kind)), inner));
            let flags = attributes.iter().map(|attribute| self.piece(text, &attribute.meta)).collect();
            Operand { name: self.piece(text, &name), reads, writes, kind, flags, ty: text.code(ty.clone()) }
        };
        Ok(self.typed_names(text)?.into_iter().map(operand).collect())
    }
}
