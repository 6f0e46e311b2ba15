//! The IEEE formats: taking a float apart, widening it, and rounding into it.

use super::word::Word;
use crate::Type::{B32, B64};
use crate::{Op, Type};

/// A binary interchange format.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    pub ty: Type,
    pub width: i64,
    pub fraction_bits: i64,
}

pub(crate) const HALF: Format = Format { ty: B32, width: 16, fraction_bits: 10 };
pub(crate) const SINGLE: Format = Format { ty: B32, width: 32, fraction_bits: 23 };
pub(crate) const DOUBLE: Format = Format { ty: B64, width: 64, fraction_bits: 52 };

/// `significand * 2^(exponent - point)`, where each function says which bit is the point.
#[derive(Clone, Copy)]
pub(super) struct Number<'a, S = Word<'a>> {
    pub negative: Word<'a>,
    pub exponent: Word<'a>,
    pub significand: S,
}

impl Format {
    pub fn of(ty: Type) -> Self {
        if ty == B64 { DOUBLE } else { SINGLE }
    }

    pub fn sign(self) -> i64 {
        1 << (self.width - 1)
    }

    pub fn smallest_normal(self) -> i64 {
        1 << self.fraction_bits
    }

    pub fn quiet(self) -> i64 {
        self.smallest_normal() / 2
    }

    pub fn infinity(self) -> i64 {
        self.sign().wrapping_sub(self.smallest_normal())
    }

    pub fn bias(self) -> i64 {
        self.infinity() >> (self.fraction_bits + 1)
    }

    pub fn one(self) -> i64 {
        self.bias() << self.fraction_bits
    }

    pub fn magnitude(self, x: Word) -> Word {
        x & self.sign().wrapping_sub(1)
    }

    pub fn is_negative(self, x: Word) -> Word {
        if self.width == 16 { !(x & self.sign()).eq(0) } else { x.slt(0) }
    }

    pub fn is_nan(self, x: Word) -> Word {
        !self.magnitude(x).ult(self.infinity() + 1)
    }

    pub fn with_sign<'a>(self, negative: Word<'a>, magnitude: Word<'a>) -> Word<'a> {
        negative.then(self.ty, self.sign()) | magnitude
    }

    /// Takes `x` apart, with the leading one and the point at bit `point`. A zero's exponent means nothing.
    pub(super) fn unpack(self, x: Word, point: i64) -> Number {
        let magnitude = self.magnitude(x);
        let below = (magnitude >> self.fraction_bits).resize(B32).umax(1) - 1;
        let significand = magnitude - (below.resize(self.ty) << self.fraction_bits);
        let top = significand.top_bit();
        Number {
            negative: self.is_negative(x),
            exponent: below + top + (1 - self.bias() - self.fraction_bits),
            significand: significand << (point - top),
        }
    }

    /// `x` in a format where it is normal.
    pub(super) fn widen(self, x: Word, to: Format) -> Word {
        let Number { negative, exponent, significand } = self.unpack(x, self.fraction_bits);
        // The leading one adds 1 to the field.
        let field = (exponent + (to.bias() - 1)).unless(exponent.eq(self.bias() + 1), 2 * to.bias());
        let field = field.unless(significand.eq(0), 0).resize(to.ty) << to.fraction_bits;
        to.with_sign(negative, field + (significand.resize(to.ty) << (to.fraction_bits - self.fraction_bits)))
    }

    /// Applies one of the four primitives that round to an integer.
    pub(super) fn round_to_integer(self, x: Word, op: Op) -> Word {
        let (size, negative) = (self.magnitude(x), self.is_negative(x));
        let places = ((self.bias() + self.fraction_bits) - (size >> self.fraction_bits).resize(B32)).smax(0);
        let below_point = (x.constant(self.ty, 1) << places) - 1;
        let (increment, reaches_one) = if op == Op::RoundEven {
            let half = self.one() - self.smallest_normal();
            ((below_point + ((size >> places) & 1)) >> 1, !size.ult(half + 1))
        } else {
            let away = match op {
                Op::Floor => negative,
                Op::Ceil => !negative,
                _ => x.constant(Type::Bool, 0),
            };
            (away.select(below_point, 0), away & !size.eq(0))
        };
        let rounded = (size + increment) & !below_point;
        self.with_sign(negative, rounded.unless(size.ult(self.one()), reaches_one.then(self.ty, self.one())))
    }

    /// Rounds the double `x` to this narrower format.
    pub(super) fn narrow<'a>(self, x: Word<'a>, control: Word<'a>) -> Word<'a> {
        const POINT: i64 = 30;
        let (high, low) = (x.unary(Op::High), x.unary(Op::Low));
        let (negative, field) = (high.slt(0), (high >> 20) & 0x7ff);
        let fraction = ((high & 0xf_ffff) << 10 | low >> 22).sticky((low << 10).eq(0));
        let significand = fraction | field.umin(1) << POINT;
        let finite = self.round(Number { negative, exponent: field - DOUBLE.bias(), significand }, POINT, control);
        let nan = fraction >> (POINT - self.fraction_bits) | (self.infinity() | self.quiet());
        self.with_sign(negative, finite.unless(field.eq(0x7ff), nan.unless(fraction.eq(0), self.infinity())))
    }

    /// Rounds a number whose leading one is at `point`, or that is far too small to matter. Returns the magnitude.
    pub(super) fn round<'a>(self, x: Number<'a>, point: i64, control: Word<'a>) -> Word<'a> {
        let (direction, keeps) = (control & 3, (control & 4).eq(0));
        let nearest = direction.eq(0);
        let away = if nearest.is(1) { !nearest } else { direction.eq(x.negative.then(B32, 1) + 1) };
        let extra = point - self.fraction_bits;
        let field = x.exponent.smin(self.bias() + 1).smax(-2 * self.bias() - 64) + self.bias();

        let mut significand = x.significand;
        if !keeps.is(0) {
            let denormal_shift = (1 - field).smax(0).smin(i64::from(self.ty.bits()) - 1);
            significand = significand.shr_sticky(keeps.select(denormal_shift, 0));
        }
        let to_even = ((significand >> extra) & 1) + ((1 << (extra - 1)) - 1);
        let rounded = (significand + nearest.select(to_even, away.then(self.ty, (1 << extra) - 1))) >> extra;

        // The leading one, and a carry out of it, add to the field.
        let scaled = (field.smax(1) - 1).resize(self.ty) << self.fraction_bits;
        let largest = (nearest | away).then(self.ty, 1) + (self.infinity() - 1);
        let magnitude = (scaled + rounded).umin(largest);
        if keeps.is(1) {
            return magnitude;
        }
        let carried = field + (rounded >> (self.fraction_bits + 1)).resize(B32);
        magnitude.unless(!keeps & field.slt(1), carried.eq(1).then(self.ty, self.smallest_normal()))
    }
}
