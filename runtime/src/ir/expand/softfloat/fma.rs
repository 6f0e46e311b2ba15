//! `a * b + c` before rounding.
//!
//! Each term is put in a 64-bit significand (128 bits for a product of doubles) with its leading one at the point or
//! just below. The term with the smaller exponent is shifted right, and what it loses leaves a sticky bit. Bits are
//! lost only where the terms are too far apart to cancel, so the sticky bit always stays below the bits that are kept.

use super::format::{DOUBLE, Format, Number};
use super::word::Word;
use crate::Op;
use crate::Type::{B32, B64};

/// The point of a term, which leaves room for a carry and a sign.
const TERM_POINT: i64 = 61;
/// The point of a result.
pub(super) const POINT: i64 = 62;
/// The exponent of a zero term: below any other.
const ZERO_EXPONENT: i64 = -8192;

pub(super) struct Unrounded<'a> {
    /// The result unless it is special, with its leading one at [`POINT`].
    pub number: Number<'a>,
    /// Whether the result is a zero, an infinity or a NaN.
    pub is_special: Word<'a>,
    /// That result, as a double.
    pub special: Word<'a>,
}

pub(super) fn fma<'a>(format: Format, a: Word<'a>, b: Word<'a>, c: Word<'a>) -> Unrounded<'a> {
    let (multiplies, adds) = (!b.is(format.one()), !c.is(format.sign()));
    let number = if multiplies && format.ty == B64 {
        finish(double_product(a, b), adds.then(|| term(format, c).map(Pair::from_high)))
    } else {
        let product = if multiplies { single_product(format, a, b) } else { term(format, a) };
        finish(product, adds.then(|| term(format, c)))
    };

    let [size_a, size_b, size_c] = [a, b, c].map(|x| format.magnitude(x));
    let (product_negative, addend_negative) = (format.is_negative(a ^ b), format.is_negative(c));
    let larger_factor = size_a.umax(size_b);
    let largest = larger_factor.umax(size_c);
    let (finite, finite_product) = (largest.ult(format.infinity()), larger_factor.ult(format.infinity()));
    let opposed = size_c.eq(format.infinity()) & (product_negative ^ addend_negative);
    let invalid = !finite_product & (size_a.umin(size_b).eq(0) | opposed);
    let nan = invalid | !largest.ult(format.infinity() + 1);

    let negative = addend_negative.unless(!finite_product, product_negative) & (!finite | product_negative);
    let special = DOUBLE.with_sign(negative, (!finite).then(B64, DOUBLE.infinity()));
    Unrounded {
        number,
        is_special: !finite | number.significand.eq(0),
        special: special.unless(nan, DOUBLE.infinity() | DOUBLE.quiet()),
    }
}

impl<'a> Number<'a> {
    fn map<S>(self, convert: impl FnOnce(Word<'a>) -> S) -> Number<'a, S> {
        Number { negative: self.negative, exponent: self.exponent, significand: convert(self.significand) }
    }
}

/// `x` with its point at `point`, and a zero's exponent below all others.
fn factor(format: Format, x: Word, point: i64) -> Number {
    let number = format.unpack(x, point);
    Number { exponent: number.exponent.unless(number.significand.eq(0), ZERO_EXPONENT), ..number }
}

fn term(format: Format, x: Word) -> Number {
    if format.ty == B64 {
        return factor(format, x, TERM_POINT);
    }
    factor(format, x, TERM_POINT - 32).map(|high| high.constant(B32, 0).binary(Op::Pack, high))
}

/// The product of two numbers whose points lie so that `multiply` leaves the product's one below a term's.
fn product<'a, S>(a: Number<'a>, b: Number<'a>, multiply: impl FnOnce(Word<'a>, Word<'a>) -> S) -> Number<'a, S> {
    Number {
        negative: a.negative ^ b.negative,
        exponent: a.exponent + b.exponent + 1,
        significand: multiply(a.significand, b.significand),
    }
}

fn single_product<'a>(format: Format, a: Word<'a>, b: Word<'a>) -> Number<'a> {
    product(factor(format, a, 30), factor(format, b, 30), |a, b| a.resize(B64) * b.resize(B64))
}

fn double_product<'a>(a: Word<'a>, b: Word<'a>) -> Number<'a, Pair<'a>> {
    product(factor(DOUBLE, a, 62), factor(DOUBLE, b, 62), |a, b| {
        let [(a_high, a_low), (b_high, b_low)] = [a, b].map(|x| (x >> 32, x & 0xffff_ffff));
        // The high halves have 31 bits, so this cannot overflow.
        let middle = a_high * b_low + a_low * b_high + ((a_low * b_low) >> 32);
        Pair { high: a_high * b_high + (middle >> 32), low: a * b }
    })
}

/// Adds the terms, and moves the leading one to [`POINT`].
fn finish<'a, S: Significand<'a>>(first: Number<'a, S>, second: Option<Number<'a, S>>) -> Number<'a> {
    let total = second.map_or(first, |second| sum(first, second));
    let (significand, shift) = total.significand.normalize();
    Number { negative: total.negative, exponent: total.exponent + (POINT - TERM_POINT) - shift, significand }
}

fn sum<'a, S: Significand<'a>>(a: Number<'a, S>, b: Number<'a, S>) -> Number<'a, S> {
    let swap = a.exponent.slt(b.exponent);
    let exponent = a.exponent.smax(b.exponent);
    let aligned = S::choose(swap, a.significand, b.significand).align(exponent - a.exponent.smin(b.exponent));
    let total = S::choose(swap, b.significand, a.significand).plus(aligned.negate_if(a.negative ^ b.negative));
    let overdrawn = total.is_negative();
    let negative = swap.select(b.negative, a.negative) ^ overdrawn;
    Number { negative, exponent, significand: total.negate_if(overdrawn) }
}

/// A two's complement integer.
trait Significand<'a>: Copy {
    fn choose(condition: Word<'a>, yes: Self, no: Self) -> Self;
    fn plus(self, other: Self) -> Self;
    fn negate_if(self, condition: Word<'a>) -> Self;
    fn is_negative(self) -> Word<'a>;
    /// Shifts right by any count, with a sticky bit.
    fn align(self, count: Word<'a>) -> Self;
    /// The top 64 bits, with a sticky bit, once the leading one is at [`POINT`]; and the shift that put it there.
    fn normalize(self) -> (Word<'a>, Word<'a>);
}

impl<'a> Significand<'a> for Word<'a> {
    fn choose(condition: Self, yes: Self, no: Self) -> Self {
        condition.select(yes, no)
    }

    fn plus(self, other: Self) -> Self {
        self + other
    }

    fn negate_if(self, condition: Self) -> Self {
        self.unless(condition, 0 - self)
    }

    fn is_negative(self) -> Self {
        self.slt(0)
    }

    fn align(self, count: Self) -> Self {
        self.shr_sticky(count.umin(63))
    }

    fn normalize(self) -> (Self, Self) {
        let shift = POINT - self.top_bit();
        (self << shift, shift)
    }
}

/// 128 bits.
#[derive(Clone, Copy)]
struct Pair<'a> {
    high: Word<'a>,
    low: Word<'a>,
}

impl<'a> Pair<'a> {
    fn from_high(high: Word<'a>) -> Self {
        Self { high, low: high.constant(B64, 0) }
    }
}

impl<'a> Significand<'a> for Pair<'a> {
    fn choose(condition: Word<'a>, yes: Self, no: Self) -> Self {
        Self { high: condition.select(yes.high, no.high), low: condition.select(yes.low, no.low) }
    }

    fn plus(self, other: Self) -> Self {
        let low = self.low + other.low;
        Self { high: self.high + other.high + low.ult(self.low).then(B64, 1), low }
    }

    fn negate_if(self, condition: Word<'a>) -> Self {
        Self::choose(condition, Self { high: !self.high + self.low.eq(0).then(B64, 1), low: 0 - self.low }, self)
    }

    fn is_negative(self) -> Word<'a> {
        self.high.slt(0)
    }

    fn align(self, count: Word<'a>) -> Self {
        // Shifts take their count modulo 64.
        let count = count.umin(127);
        let (high, spilled) = (self.high >> count, (self.high << 1) << !count);
        let near = Self { high, low: spilled | self.low.shr_sticky(count) };
        let far = Self { high: high.constant(B64, 0), low: high.sticky((spilled | self.low).eq(0)) };
        Self::choose(count.ult(64), near, far)
    }

    fn normalize(self) -> (Word<'a>, Word<'a>) {
        let empty = self.high.eq(0);
        let Self { high, low } = Self::choose(empty, Self { high: self.low >> 1, low: self.low << 63 }, self);
        let (top, shift) = high.normalize();
        ((top | (low >> 1) >> !shift).sticky((low << shift).eq(0)), shift + empty.then(B32, 63))
    }
}
