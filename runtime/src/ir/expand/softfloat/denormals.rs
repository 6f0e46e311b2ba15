//! Keeps or flushes denormals around a host's arithmetic that does otherwise. The host rounds to nearest.
//!
//! To keep them, tiny operands are counted in *units*, where the least denormal is 1. No number of units is denormal,
//! and a denormal result is a whole number of them.

use super::{Format, HALF, SINGLE, Word, expand};
use crate::Op;
use crate::Type::{B32, B64};

impl Format {
    /// The bits of `2^n`.
    fn power(self, n: i64) -> i64 {
        (self.bias() + n) << self.fraction_bits
    }

    /// What counting in units adds to a normal number's exponent.
    fn unit_exponent(self) -> i64 {
        self.bias() + self.fraction_bits - 1
    }

    /// Whether it is a zero or a denormal.
    fn is_tiny(self, x: Word) -> Word {
        (x & self.infinity()).eq(0)
    }

    /// Whether it is not zero, and its exponent field is below `field`.
    fn is_below(self, x: Word, field: i64) -> Word {
        ((x << 1) - 1).ult((field << (self.fraction_bits + 1)) - 1)
    }

    pub fn flush(self, x: Word) -> Word {
        x.unless(self.is_tiny(x), x & self.sign())
    }

    /// Flushes a product or an fma, given the same operation with twice the result. That one has all its bits where
    /// `result`, as a denormal, may have been rounded up to the least normal number.
    pub fn flush_product<'a>(self, result: Word<'a>, doubled: Word<'a>) -> Word<'a> {
        let (size, least) = (self.magnitude(doubled), self.smallest_normal());
        result.unless(size.ult(2 * least + 1), result & self.sign() | size.eq(2 * least).then(self.ty, least))
    }

    /// Whether a sum that is rounded to nearest may depend on a denormal, or be one.
    pub fn is_tiny_sum<'a>(self, a: Word<'a>, b: Word<'a>) -> Word<'a> {
        self.is_below(a | b, self.width)
    }

    /// Whether it is so small that a product or an fma of it may depend on a denormal, or be one.
    pub fn is_tiny_operand(self, x: Word) -> Word {
        self.is_below(x, (self.bias() + 1) / 2)
    }

    fn to_units(self, x: Word) -> Word {
        let (size, least) = (self.magnitude(x), x.constant(self.ty, self.power(self.fraction_bits)));
        let normal = size + (self.unit_exponent() << self.fraction_bits);
        x & self.sign() | normal.unless(self.is_tiny(x), (size | least).binary(Op::FSub, least))
    }

    /// The float of so many `units`. If that is a denormal, `denormal` is its magnitude.
    fn leave_units<'a>(self, units: Word<'a>, denormal: Word<'a>) -> Word<'a> {
        let is_denormal = self.magnitude(units).ult(self.power(self.fraction_bits));
        (units - (self.unit_exponent() << self.fraction_bits)).unless(is_denormal, units & self.sign() | denormal)
    }

    /// A normal number in the place of a denormal, where only its sign and its being there matter.
    fn as_sticky(self, x: Word) -> Word {
        x.unless(self.is_below(x, 1), x | self.smallest_normal())
    }

    /// The sum, where `is_tiny_sum` holds.
    pub fn tiny_sum<'a>(self, a: Word<'a>, b: Word<'a>) -> Word<'a> {
        let (sum, least) = (self.to_units(a).binary(Op::FAdd, self.to_units(b)), self.power(self.fraction_bits));
        self.leave_units(sum, self.magnitude(sum).binary(Op::FAdd, a.constant(self.ty, least)) - least)
    }

    /// `a * b + c` of any operands, on a host that fuses.
    pub fn scaled_fma<'a>(self, a: Word<'a>, b: Word<'a>, c: Word<'a>) -> Word<'a> {
        let (precision, power) = (self.fraction_bits + 1, |n| a.constant(self.ty, self.power(n)));
        let in_order = self.magnitude(a).ult(self.magnitude(b));
        let (lesser, greater) = (in_order.select(a, b), self.as_sticky(in_order.select(b, a)));
        let (factor, addend) = (self.to_units(lesser), self.to_units(c));
        let units = factor.ternary(Op::Fma, greater, addend);

        // A bias moves a denormal result to where floats are whole numbers, so that it is rounded only once. It
        // opposes the addend, so that adding the two is exact. With a larger addend, the first result was exact.
        let sign = units & self.sign();
        let bias = (units ^ c).slt(0).select(sign | power(precision - 1), (sign ^ self.sign()) | power(precision));
        let biased = factor.ternary(Op::Fma, greater, addend.binary(Op::FAdd, bias));
        let biased = biased.unless(power(2 * precision - 1).ult(self.magnitude(addend)), units.binary(Op::FAdd, bias));
        let small = self.leave_units(units, biased.umax(bias) - biased.umin(bias));

        // Otherwise the result is not denormal, and a denormal factor borrows from the other one.
        let borrows = self.is_below(lesser, 1);
        let raised = lesser.unless(borrows, factor.binary(Op::FMul, power(precision - self.unit_exponent())));
        let lowered = greater.unless(borrows, greater.binary(Op::FMul, power(-precision)));
        let fits = self.magnitude(lesser).umax(self.magnitude(c)).ult(power(-precision - 6));
        let is_small = fits & self.magnitude(units).ult(self.infinity());
        is_small.select(small, raised.ternary(Op::Fma, lowered, self.as_sticky(c)))
    }

    /// `a * b + c` under a control word that rounds to nearest or toward zero, from integers alone.
    pub fn integer_fma(self, operands: [Word; 3], control: u64) -> Word {
        let operands = operands.map(|x| if control & Op::FLUSH != 0 && !x.is_constant() { self.flush(x) } else { x });
        let (operands, control) = (operands.map(|x| x.value), operands[0].constant(B32, control as i64));
        control.build(self.ty, |ops| {
            if self.ty == B64 {
                let [fraction, exponent] = [Op::FmaFraction, Op::FmaExponent].map(|op| expand(ops, op, B64, &operands));
                expand(ops, Op::RoundToF64, B64, &[fraction, exponent, control.value])
            } else {
                let odd = expand(ops, Op::FmaToOdd, B32, &operands);
                expand(ops, Op::NarrowToF32, B64, &[odd, control.value])
            }
        })
    }

    /// `op` is `FEq`, `FLt` or `FLe`. A host that flushes is wrong only about two tiny numbers.
    pub fn compare_keeping<'a>(self, op: Op, a: Word<'a>, b: Word<'a>) -> Word<'a> {
        let [x, y] = [a, b].map(|x| x.unless(x.slt(0), self.sign() - x));
        let exact = match op {
            Op::FEq => x.eq(y),
            Op::FLt => x.slt(y),
            _ => !y.slt(x),
        };
        self.is_tiny(a | b).select(exact, a.binary(op, b))
    }

    /// `op` is `FMin` or `FMax`.
    pub fn extreme_keeping<'a>(self, op: Op, a: Word<'a>, b: Word<'a>) -> Word<'a> {
        // Two negative floats are ordered against their bits.
        let b_wins = (if op == Op::FMax { a.slt(b) } else { b.slt(a) }) ^ (a & b).slt(0);
        a.unless((b_wins | a.unary(Op::IsNan)) & !b.unary(Op::IsNan), b)
    }
}

/// Rounds an f32 to the nearest f16. A sum with 0.5 leaves a denormal one in its low bits.
pub(crate) fn round_to_half(x: Word) -> Word {
    let (size, half) = (SINGLE.magnitude(x), SINGLE.power(-1));
    let lost = SINGLE.fraction_bits - HALF.fraction_bits;
    let rebiased = size + ((1 << (lost - 1)) - 1 - SINGLE.power(-HALF.bias()));
    let normal = ((rebiased + ((size >> lost) & 1)) >> lost).umin(HALF.infinity());
    let denormal = size.binary(Op::FAdd, x.constant(B32, half)) - half;
    let number = normal.unless(size.ult(SINGLE.power(1 - HALF.bias())), denormal);
    (x >> 16) & HALF.sign() | number.unless(SINGLE.is_nan(x), HALF.infinity() | HALF.quiet())
}
