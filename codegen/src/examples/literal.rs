//! The bits of an example's literals. They are read without the generator's evaluator, which is under test.

use crate::diagnostic::{Report, Result};
use crate::lower::Ty;
use crate::text::Text;

/// The bits of `text` as a value of type `ty`, which has at most 64.
pub(super) fn bits(text: &Text, ty: &Ty, report: &Report) -> Result<u64> {
    let refuse = |help: &str| report.error(text.span, format!("`{}` is no value of type `{ty}`", text.value), help);
    let number = integer(text);
    let Some(width) = ty.bits().filter(|width| (1..=64).contains(width)) else {
        return match (ty, number) {
            (Ty::Bool, Some(bit @ (0 | 1))) => Ok(bit as u64),
            (Ty::Bool, _) => Err(refuse("write `true` or `false`")),
            _ => Err(refuse("list its elements, or give its registers by name")),
        };
    };
    let has_floats = has_floats(ty);
    // YAML has turned some hexadecimal numbers into decimal ones.
    let is_hex = text.starts_with("0x") || report.source(text.span.file)[text.span.start..].starts_with("0x");
    let float = text.replace('_', "");
    let bits = match (number, ty) {
        (Some(number), _) if has_floats && number != 0 && !is_hex => None,
        (Some(number), _) => fitted(number, width),
        (None, Ty::Float(32)) => float.parse().ok().map(|value: f32| value.to_bits().into()),
        (None, Ty::Float(64)) => float.parse().ok().map(f64::to_bits),
        _ => None,
    };
    bits.ok_or_else(|| match has_floats {
        true => refuse("write its bits in hexadecimal, or an `f32` or `f64` with a point"),
        false => refuse(&format!("write an integer of at most {width} bits")),
    })
}

pub(super) fn has_floats(ty: &Ty) -> bool {
    matches!(if let Ty::Array(element, _) = ty { element } else { ty }, Ty::Float(_))
}

/// The bits of `text` in a field of this width.
pub(super) fn field_bits(text: &Text, width: u32, report: &Report) -> Result<u64> {
    integer(text).and_then(|number| fitted(number, width.min(64))).ok_or_else(|| {
        let help = format!("write an integer of at most {width} bits, `true` or `false`");
        report.error(text.span, format!("`{}` does not fit in this field", text.value), help)
    })
}

/// An integer in Rust's syntax, or a boolean.
pub(super) fn integer(text: &str) -> Option<i128> {
    if let Ok(truth) = text.parse::<bool>() {
        return Some(truth.into());
    }
    syn::parse_str::<syn::LitInt>(text).ok().filter(|literal| literal.suffix().is_empty())?.base10_parse().ok()
}

/// A number may be signed or unsigned.
fn fitted(number: i128, width: u32) -> Option<u64> {
    (-1 << (width - 1)..1 << width).contains(&number).then_some(number as u64 & u64::MAX >> (64 - width))
}
