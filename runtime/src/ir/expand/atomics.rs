//! The value that each atomic stores, in integer primitives: the same on every host and in the interpreter.

use super::softfloat::{Builder, Format, HALF, Word, expand};
use crate::model::{AtomicOp, Ops, Value};
use crate::{Op, Type};

/// Bits of a float atomic's options.
const KEEP_INPUTS: i64 = 1;
const KEEP_RESULTS: i64 = 2;

/// What `op` makes of `old`. All values have type `ty`.
pub(crate) fn update(ops: &mut dyn Ops, op: AtomicOp, ty: Type, old: Value, operands: [Value; 2]) -> Value {
    let builder = Builder::new(ops);
    let [old, a, b] = [old, operands[0], operands[1]].map(|value| builder.word(ty, value));
    let format = Format::of(ty);
    let new = match op {
        AtomicOp::Exchange => a,
        AtomicOp::CompareExchange => old.eq(b).select(a, old),
        AtomicOp::Add => old + a,
        AtomicOp::Sub => old - a,
        AtomicOp::ReverseSub => a - old,
        AtomicOp::SaturatingSub => old.umax(a) - a,
        AtomicOp::Wrap => old.ult(a).select(old + b, old - a),
        AtomicOp::Increment => old.ult(a).select(old + 1, 0),
        AtomicOp::Decrement => (old - 1).umin(a),
        AtomicOp::SMin => old.smin(a),
        AtomicOp::SMax => old.smax(a),
        AtomicOp::UMin => old.umin(a),
        AtomicOp::UMax => old.umax(a),
        AtomicOp::And => old & a,
        AtomicOp::Or => old | a,
        AtomicOp::Xor => old ^ a,
        AtomicOp::MaskedOr => old & !a | b,
        AtomicOp::FAdd => float_sum(format, input(format, old, b), input(format, a, b), b),
        AtomicOp::FMin | AtomicOp::FMax => float_extreme(format, input(format, old, b), input(format, a, b), op),
        AtomicOp::FCompareExchange => float_equal(format, old, b).select(a, old),
        AtomicOp::FCompareExchangeFlushed => float_equal(format, flush(format, old), flush(format, b)).select(a, old),
        AtomicOp::PackedHalfAdd => on_halves([old, a, b], |old, data| float_sum(HALF, old, data, b)),
        AtomicOp::PackedHalfMin => on_halves([old, a, b], |old, data| float_extreme(HALF, old, data, AtomicOp::FMin)),
        AtomicOp::PackedHalfMax => on_halves([old, a, b], |old, data| float_extreme(HALF, old, data, AtomicOp::FMax)),
    };
    new.value
}

/// Applies `rule` to each 16-bit half of a word. Any further bits stay.
fn on_halves<'a>([old, data, options]: [Word<'a>; 3], rule: impl Fn(Word<'a>, Word<'a>) -> Word<'a>) -> Word<'a> {
    let half = |word: Word<'a>, shift: i64| input(HALF, word.resize(Type::B32) >> shift & 0xffff, options);
    let [low, high] = [0, 16].map(|shift| rule(half(old, shift), half(data, shift)));
    old & !0xffff_ffff | (low | high << 16).resize(old.ty)
}

fn flush(format: Format, x: Word) -> Word {
    x.unless((x & format.infinity()).eq(0), x & format.sign())
}

fn input<'a>(format: Format, x: Word<'a>, options: Word<'a>) -> Word<'a> {
    x.unless((options & KEEP_INPUTS).eq(0), flush(format, x))
}

fn float_equal<'a>(format: Format, a: Word<'a>, b: Word<'a>) -> Word<'a> {
    a.eq(b) & !format.is_nan(a) | format.magnitude(a | b).eq(0)
}

/// A NaN operand is stored quieted, the data's first. An invalid sum is the negative quiet NaN.
fn float_sum<'a>(format: Format, old: Word<'a>, data: Word<'a>, options: Word<'a>) -> Word<'a> {
    let terms = [old, old.constant(format.ty, format.one()), data];
    let control = (options & KEEP_RESULTS).eq(0).then(Type::B32, 4);
    let sum = if format.ty == Type::B64 {
        exact(Op::RoundToF64, [exact(Op::FmaFraction, terms), exact(Op::FmaExponent, terms), control])
    } else if format.width == HALF.width {
        exact(Op::NarrowToF16, [exact(Op::FmaToOdd, terms.map(|term| exact(Op::WidenF16, [term]))), control])
    } else {
        exact(Op::NarrowToF32, [exact(Op::FmaToOdd, terms), control])
    };
    let nan = format.is_nan(old).select(old, format.sign() | format.infinity()).unless(format.is_nan(data), data);
    sum.unless(format.is_nan(sum), nan | format.quiet())
}

fn exact<const N: usize>(op: Op, operands: [Word; N]) -> Word {
    let ty = operands[0].ty;
    operands[0].build(op.result_type(ty), |ops| expand(ops, op, ty, &operands.map(|word| word.value)))
}

/// A signalling NaN is stored quieted, the data's first. A quiet NaN loses, the old one first, and -0 is below +0.
fn float_extreme<'a>(format: Format, old: Word<'a>, data: Word<'a>, op: AtomicOp) -> Word<'a> {
    let rank = |x: Word<'a>| (x & format.sign()).eq(0).select(x, x.constant(x.ty, -1) - format.magnitude(x));
    let signals = |x: Word<'a>| format.is_nan(x) & (x & format.quiet()).eq(0);
    let beats = if op == AtomicOp::FMin { rank(data).slt(rank(old)) } else { rank(old).slt(rank(data)) };
    let winner = old.unless(beats & !format.is_nan(data) | format.is_nan(old), data);
    winner.unless(signals(old), old | format.quiet()).unless(signals(data), data | format.quiet())
}

#[cfg(test)]
mod tests {
    use super::AtomicOp::*;
    use super::*;
    use crate::ir::expand::softfloat::tests::updated;

    #[test]
    fn each_rule_gives_its_value() {
        let (one, two, minus_zero) = (0x3f80_0000, 0x4000_0000, 0x8000_0000);
        for (op, values, expected) in [
            (SaturatingSub, [3, 5, 0], 0),
            (Wrap, [3, 5, 9], 12),
            (Wrap, [5, 5, 9], 0),
            (Increment, [5, 5, 0], 0),
            (Decrement, [0, 5, 0], 5),
            (Decrement, [7, 5, 0], 5),
            (Decrement, [5, 5, 0], 4),
            (MaskedOr, [0xff, 0x0f, 0x101], 0x1f1),
            (FAdd, [one, one, 0], two),
            (FAdd, [1, 1, 3], 2),
            (FAdd, [1, 1, 1], 0),
            (FAdd, [0x80_0000, 1, 2], 0x80_0000),
            (FAdd, [0x7f80_0001, 0x7f80_0002, 0], 0x7fc0_0002),
            (FAdd, [0x7f80_0000, 0xff80_0000, 0], 0xffc0_0000),
            (FMin, [0, minus_zero, 0], minus_zero),
            (FMin, [0x7fc0_0000, two, 0], two),
            (FMin, [0x7fc0_0000, 0xffc0_0123, 0], 0xffc0_0123),
            (FMin, [minus_zero | one, minus_zero | two, 0], minus_zero | two),
            (FMax, [one, 0x7f80_0001, 0], 0x7fc0_0001),
            (FMax, [1, minus_zero, 0], 0),
            (PackedHalfAdd, [0x4200_3c00, 0x4700_4400, 0], 0x4900_4500),
            (PackedHalfAdd, [0x0001_6800, 0x0001_3c00, 0], 0x0000_6800),
            (PackedHalfMin, [0x4200_bc00, 0xc000_c400, 0], 0xc000_c400),
            (PackedHalfMax, [0x7e00_bc00, 0xc000_c400, 0], 0xc000_bc00),
            (FCompareExchange, [0, two, minus_zero], two),
            (FCompareExchange, [1, two, 0], 1),
            (FCompareExchange, [0x7fc0_0000, two, 0x7fc0_0000], 0x7fc0_0000),
            (FCompareExchangeFlushed, [1, two, 0], two),
        ] {
            assert_eq!(updated(op, Type::B32, values), expected, "{op:?} of {values:#x?}");
        }
        let double =
            |op, old: f64, data: f64| f64::from_bits(updated(op, Type::B64, [old.to_bits(), data.to_bits(), 3]));
        assert_eq!([FAdd, FMin, FMax].map(|op| double(op, 0.1, -0.3)), [0.1 - 0.3, -0.3, 0.1]);
    }
}
