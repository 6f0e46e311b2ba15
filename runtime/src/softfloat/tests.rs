//! Checks the integer expansions against the evaluator, and the evaluator against the CPU.

use super::*;
use crate::access::AtomicOp;
use crate::{Class, evaluate};

/// Computes integer primitives, and no others.
#[derive(Default)]
pub(crate) struct Calculator {
    values: Vec<(Type, u64)>,
    hides_constants: bool,
}

impl Ops for Calculator {
    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.values.push((ty, bits & ty.ones()));
        Value(self.values.len() as u32 - 1)
    }

    fn as_constant(&self, value: Value) -> Option<u64> {
        (!self.hides_constants).then(|| self.values[value.index()].1)
    }

    fn op(&mut self, op: Op, operands: &[Value]) -> Value {
        assert_eq!(op.class(), Class::Integer);
        let ty = self.values[operands[op.typed_operand()].index()].0;
        let mut bits = [0; 3];
        for (index, slot) in op.operands().iter().enumerate() {
            let (found, value) = self.values[operands[index].index()];
            assert_eq!(found, slot.fixed().unwrap_or(ty), "operand {index} of {op:?}");
            bits[index] = value;
        }
        self.constant(op.result_type(ty), evaluate(op, ty, bits).unwrap())
    }
}

pub(crate) fn updated(op: AtomicOp, ty: Type, values: [u64; 3]) -> u64 {
    let mut calculator = Calculator::default();
    let [old, a, b] = values.map(|bits| calculator.constant(ty, bits));
    let result = crate::atomics::update(&mut calculator, op, ty, old, [a, b]);
    calculator.values[result.index()].1
}

/// Checks `op` with its operands known and unknown, and returns the result.
fn check(op: Op, bits: [u64; 3]) -> u64 {
    let types = || op.operands().iter().map(|slot| slot.fixed().unwrap_or(Type::B64));
    let ty = types().next().unwrap();
    let expected = evaluate(op, ty, bits).unwrap();
    for hides_constants in [false, true] {
        let mut calculator = Calculator { values: Vec::with_capacity(512), hides_constants };
        let operands: Vec<_> = types().zip(bits).map(|(ty, bits)| calculator.constant(ty, bits)).collect();
        let result = expand(&mut calculator, op, ty, &operands);
        let (found_type, found) = calculator.values[result.index()];
        assert_eq!(found_type, op.result_type(ty));
        assert!(found == expected, "{op:?} of {bits:#x?} is {found:#x}, not {expected:#x}");
    }
    expected
}

/// A float that favours the edges: extreme exponents, and fractions that are runs of ones.
fn float(random: &mut fastrand::Rng, format: Format) -> u64 {
    let (bias, fraction_bits) = (format.bias() as u64, format.fraction_bits as u32);
    let top = 2 * bias + 1;
    let field = match random.u8(..8) {
        0 => random.u64(..3),
        1 => top - random.u64(..3),
        2 => bias / 2 + random.u64(..3),
        3..6 => bias - 4 + random.u64(..8),
        _ => random.u64(..=top),
    };
    let mut run = || (1u64 << random.u32(..=fraction_bits)) - 1;
    let fractions = [0, run(), run() ^ run(), !(run() ^ run()), random.u64(..), random.u64(..)];
    let fraction = fractions[random.usize(..fractions.len())] & ((1 << fraction_bits) - 1);
    u64::from(random.bool()) << (format.width - 1) | field << fraction_bits | fraction
}

/// Operands for a sum, a product or an fma, which often nearly cancel.
fn fma_operands(random: &mut fastrand::Rng, format: Format) -> [u64; 3] {
    let (sign, ones) = (format.sign() as u64, format.ty.ones());
    let a = float(random, format);
    let b = if random.u8(..4) == 0 { format.one() as u64 } else { float(random, format) };
    let c = match random.u8(..4) {
        0 => sign,
        1 => (evaluate(Op::FMul, format.ty, [a, b, 0]).unwrap() ^ sign).wrapping_add_signed(random.i64(-2..=2)) & ones,
        _ => float(random, format),
    };
    [a, b, c]
}

fn assert_matches_cpu(format: Format, operands: [u64; 3], found: u64) {
    let expected = evaluate(Op::Fma, format.ty, operands).unwrap();
    let is_nan = |bits| evaluate(Op::IsNan, format.ty, [bits, 0, 0]) == Some(1);
    assert!(found == expected || is_nan(found) && is_nan(expected), "fma of {operands:#x?} is not {found:#x}");
}

const ROUNDS: usize = 15_000;

#[test]
fn single_arithmetic_is_exact() {
    let random = &mut fastrand::Rng::with_seed(1);
    for _ in 0..ROUNDS {
        let operands = fma_operands(random, SINGLE);
        let wide = check(Op::FmaToOdd, operands);
        check(Op::NarrowToF32, [wide, random.u64(..8), 0]);
        check(Op::NarrowToF16, [wide, random.u64(..8), 0]);
        assert_matches_cpu(SINGLE, operands, check(Op::NarrowToF32, [wide, 0, 0]));
    }
}

#[test]
fn double_arithmetic_is_exact() {
    let random = &mut fastrand::Rng::with_seed(2);
    for _ in 0..ROUNDS {
        let operands = fma_operands(random, DOUBLE);
        let (fraction, exponent) = (check(Op::FmaFraction, operands), check(Op::FmaExponent, operands));
        check(Op::RoundToF64, [fraction, exponent, random.u64(..8)]);
        check(Op::RoundToF64, [random.u64(..), random.u32(..).into(), random.u64(..8)]);
        assert_matches_cpu(DOUBLE, operands, check(Op::RoundToF64, [fraction, exponent, 0]));
    }
}

#[test]
fn conversions_are_exact() {
    let random = &mut fastrand::Rng::with_seed(3);
    for _ in 0..ROUNDS {
        let single = check(Op::WidenF16, [float(random, HALF) | random.u64(..2) << 20, 0, 0]);
        for (op, single) in [(Op::NarrowToF16, single), (Op::NarrowToF32, float(random, SINGLE))] {
            let extra = float(random, DOUBLE) & ((1 << random.u32(..44)) - 1);
            check(op, [check(Op::WidenF32, [single, 0, 0]) | extra, random.u64(..8), 0]);
            check(op, [float(random, DOUBLE), random.u64(..8), 0]);
        }
    }
}

#[test]
fn flushing_is_judged_after_rounding() {
    let product = |a| check(Op::NarrowToF32, [check(Op::FmaToOdd, a), 4, 0]);
    assert_eq!(product([0x3f7f_fffe, 0x0080_0001, 1 << 31]), 0x0080_0000);
    assert_eq!(product([0x3f7f_ffff, 0x0080_0000, 1 << 31]), 0);
}

#[test]
fn doubles_round_to_integers_as_on_the_cpu() {
    let random = &mut fastrand::Rng::with_seed(4);
    for _ in 0..ROUNDS {
        let x = f64::from_bits(float(random, DOUBLE)) * f64::from(1u32 << random.u32(..28)).powi(random.i32(0..3));
        for op in [Op::Floor, Op::Ceil, Op::Trunc, Op::RoundEven].into_iter().filter(|_| !x.is_nan()) {
            check(op, [x.to_bits(), 0, 0]);
        }
    }
}
