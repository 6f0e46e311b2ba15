//! A host's operations on doubles, from integers. They round to nearest and keep denormals.

use super::format::{DOUBLE, Number, SINGLE};
use super::{Word, expand};
use crate::Op;
use crate::Type::{B32, B64};

/// The point of a quotient or a root before it is rounded.
const POINT: i64 = 55;

/// Applies a host float primitive other than a quotient or a root. `FloatToI32` serves every number from -2^31 to 2^32.
pub(crate) fn apply<'a>(op: Op, [a, b, c]: [Word<'a>; 3]) -> Word<'a> {
    let constant = |bits| a.constant(B64, bits);
    match op {
        Op::FAdd => DOUBLE.integer_fma([a, constant(DOUBLE.one()), b], 0),
        Op::FSub => DOUBLE.integer_fma([a, constant(DOUBLE.one()), b ^ DOUBLE.sign()], 0),
        Op::FMul => DOUBLE.integer_fma([a, b, constant(DOUBLE.sign())], 0),
        Op::Fma => DOUBLE.integer_fma([a, b, c], 0),
        Op::FNeg => a ^ DOUBLE.sign(),
        Op::FAbs => DOUBLE.magnitude(a),
        Op::IsNan => DOUBLE.is_nan(a),
        Op::FEq | Op::FLt | Op::FLe => {
            let [x, y] = [a, b].map(|x| x.unless(x.slt(0), DOUBLE.sign() - x));
            let holds = match op {
                Op::FEq => x.eq(y),
                Op::FLt => x.slt(y),
                _ => !y.slt(x),
            };
            holds & !(DOUBLE.is_nan(a) | DOUBLE.is_nan(b))
        }
        Op::FMin | Op::FMax => {
            // Two negative floats are ordered against their bits.
            let b_wins = (if op == Op::FMax { a.slt(b) } else { b.slt(a) }) ^ (a & b).slt(0);
            a.unless((b_wins | DOUBLE.is_nan(a)) & !DOUBLE.is_nan(b), b)
        }
        Op::U32ToF64 => from_word(a),
        Op::I32ToF64 => DOUBLE.with_sign(a.slt(0), from_word(a.unless(a.slt(0), 0 - a))),
        Op::FloatToI32 => {
            let field = (DOUBLE.magnitude(a) >> DOUBLE.fraction_bits).resize(B32);
            let significand = a & (DOUBLE.smallest_normal() - 1) | DOUBLE.smallest_normal();
            let size = (significand >> ((DOUBLE.bias() + DOUBLE.fraction_bits) - field).umin(63)).resize(B32);
            size.unless(a.slt(0), 0 - size)
        }
        Op::F32ToF64 => SINGLE.widen(a, DOUBLE),
        Op::F64ToF32 => SINGLE.narrow(a, a.constant(B32, 0)),
        _ => a.build(B64, |ops| expand(ops, op, B64, &[a.value])),
    }
}

fn from_word(x: Word) -> Word {
    // The leading one adds 1 to the field.
    let (top, point) = (x.top_bit(), DOUBLE.fraction_bits);
    let field = (top + (DOUBLE.bias() - 1)).resize(B64) << point;
    (field + (x.resize(B64) << (point - top))).unless(x.eq(0), 0)
}

/// What is worked out a bit at a time, as by hand. Its state is a divisor, a remainder, the bits that are found, and
/// the next bit, which is 0 at the end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Digits {
    /// `a / b`.
    Quotient,
    /// The square root of `a`.
    Root,
}

impl Digits {
    pub fn start<'a>(self, a: Word<'a>, b: Word<'a>) -> [Word<'a>; 4] {
        let [x, y] = [a, b].map(|it| DOUBLE.unpack(it, POINT));
        let remainder = if self == Self::Root { x.significand << (x.exponent & 1) } else { x.significand };
        [y.significand, remainder, a.constant(B64, 0), a.constant(B64, 1 << POINT)]
    }

    /// Gives the next state, without the divisor.
    pub fn step<'a>(self, [divisor, remainder, found, bit]: [Word<'a>; 4]) -> [Word<'a>; 3] {
        let cost = if self == Self::Root { (found << 1) + bit } else { divisor };
        let is_short = remainder.ult(cost);
        [is_short.select(remainder, remainder - cost) << 1, is_short.select(found, found | bit), bit >> 1]
    }

    pub fn finish<'a>(self, [a, b]: [Word<'a>; 2], remainder: Word<'a>, found: Word<'a>) -> Word<'a> {
        let ([x, y], [size_a, size_b]) =
            ([a, b].map(|it| DOUBLE.unpack(it, POINT)), [a, b].map(|it| DOUBLE.magnitude(it)));
        let (infinity, nan) = (DOUBLE.infinity(), DOUBLE.infinity() | DOUBLE.quiet());
        let round = |negative, exponent, bits: Word<'a>| {
            let number = Number { negative, exponent, significand: bits.sticky(remainder.eq(0)) };
            DOUBLE.round(number, POINT, a.constant(B32, 0))
        };
        if self == Self::Root {
            let root = round(x.negative, x.exponent.binary(Op::AShr, a.constant(B32, 1)), found);
            return root.unless(x.negative | DOUBLE.is_nan(a), nan).unless(size_a.eq(0) | a.eq(infinity), a);
        }
        let (negative, shift) = (x.negative ^ y.negative, found.ult(1 << POINT).then(B32, 1));
        let (is_zero, is_infinite) = (size_a.eq(0) | size_b.eq(infinity), size_a.eq(infinity) | size_b.eq(0));
        let size = round(negative, x.exponent - y.exponent - shift, found << shift);
        let size = size.unless(is_zero, 0).unless(is_infinite, infinity);
        DOUBLE.with_sign(negative, size).unless(is_zero & is_infinite | DOUBLE.is_nan(a) | DOUBLE.is_nan(b), nan)
    }
}
