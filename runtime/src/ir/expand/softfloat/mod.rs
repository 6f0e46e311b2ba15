//! Builds the [exact float primitives](crate::Class::ExactFloat) from integer ones, with no branches.
//!
//! No host float is used, so the result depends neither on float controls nor on `shaderFloat64`. Constant operands
//! leave out the work that they make needless. `fma_fraction` and `fma_exponent` build the same operations, which value
//! numbering then shares.

mod denormals;
pub(crate) mod doubles;
mod fma;
mod format;
#[cfg(test)]
pub(crate) mod tests;
mod word;

pub(crate) use self::denormals::round_to_half;
use self::format::{DOUBLE, Number};
pub(crate) use self::format::{Format, HALF, SINGLE};
pub(crate) use self::word::{Builder, Word};

use crate::model::{Ops, Value};
use crate::{Op, Type};

/// The width of the fraction that [`Op::FmaFraction`] gives.
const FRACTION_BITS: i64 = 55;
/// The exponent of a zero, an infinity or a NaN.
const SPECIAL_EXPONENT: i64 = 1 << 24;

/// Whether a host float primitive is built from integers too. Lavapipe leaves doubles above 2^24 unrounded.
pub(crate) fn distrusts(op: Op, ty: Type) -> bool {
    ty == Type::B64 && matches!(op, Op::Floor | Op::Ceil | Op::Trunc | Op::RoundEven)
}

/// Applies `op`, whose typed operand is a `ty`. An exact or distrusted float primitive reaches `ops` as integer ones.
pub(crate) fn expand(ops: &mut dyn Ops, op: Op, ty: Type, operands: &[Value]) -> Value {
    let builder = Builder::new(ops);
    let operand = |index: usize| builder.word(op.operands()[index].fixed().unwrap_or(ty), operands[index]);
    let fma = || fma::fma(Format::of(operand(0).ty), operand(0), operand(1), operand(2));
    let result = match op {
        Op::WidenF16 => HALF.widen(operand(0), SINGLE),
        Op::WidenF32 => SINGLE.widen(operand(0), DOUBLE),
        Op::NarrowToF16 => HALF.narrow(operand(0), operand(1)),
        Op::NarrowToF32 => SINGLE.narrow(operand(0), operand(1)),
        Op::FmaToOdd => {
            let fma::Unrounded { number, is_special, special } = fma();
            let field = (number.exponent + (DOUBLE.bias() - 1)).resize(Type::B64) << DOUBLE.fraction_bits;
            let magnitude = field + number.significand.shr_sticky(fma::POINT - DOUBLE.fraction_bits);
            DOUBLE.with_sign(number.negative, magnitude).unless(is_special, special)
        }
        Op::FmaFraction => {
            let fma::Unrounded { number, is_special, special } = fma();
            let fraction = number.significand.shr_sticky(fma::POINT - FRACTION_BITS) ^ 1 << FRACTION_BITS;
            DOUBLE.with_sign(number.negative, fraction).unless(is_special, special)
        }
        Op::FmaExponent => {
            let unrounded = fma();
            unrounded.number.exponent.unless(unrounded.is_special, SPECIAL_EXPONENT)
        }
        Op::RoundToF64 => {
            let (fraction, exponent) = (operand(0), operand(1));
            let significand = fraction & ((1 << FRACTION_BITS) - 1) | 1 << FRACTION_BITS;
            let number = Number { negative: fraction.slt(0), exponent, significand };
            let rounded = fraction & DOUBLE.sign() | DOUBLE.round(number, FRACTION_BITS, operand(2));
            exponent.slt(SPECIAL_EXPONENT / 2).select(rounded, fraction)
        }
        _ if distrusts(op, ty) => DOUBLE.round_to_integer(operand(0), op),
        _ => return ops.op(op, operands),
    };
    result.value
}
