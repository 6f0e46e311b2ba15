//! Checks the integer expansions against the evaluator, and the evaluator against the CPU.

use super::*;
use crate::model::AtomicOp;
use crate::{Class, evaluate};

/// Computes integer primitives, and no others unless it is told what a host does with denormals.
#[derive(Default)]
pub(crate) struct Calculator {
    values: Vec<(Type, u64)>,
    hides_constants: bool,
    host_flushes: Option<bool>,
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
        assert!(op.class() == Class::Integer || op.class() == Class::HostFloat && self.host_flushes.is_some());
        let ty = self.values[operands[op.typed_operand()].index()].0;
        let mut bits = [0; 3];
        for (index, slot) in op.operands().iter().enumerate() {
            let (found, value) = self.values[operands[index].index()];
            assert_eq!(found, slot.fixed().unwrap_or(ty), "operand {index} of {op:?}");
            bits[index] = value;
        }
        let [a, b, _] = bits;
        let (op, bits) = match (op, self.host_flushes) {
            (Op::FAdd, Some(true)) => (Op::IeeeAdd, [a, b, Op::FLUSH]),
            (Op::FSub, Some(true)) => (Op::IeeeSub, [a, b, Op::FLUSH]),
            (Op::FMul, Some(true)) => (Op::IeeeMul, [a, b, Op::FLUSH]),
            (Op::FLt, Some(true)) => (Op::IeeeLt, [a, b, Op::FLUSH]),
            (Op::Fma, Some(true)) => (Op::IeeeFmaFtz, bits),
            _ => (op, bits),
        };
        self.constant(op.result_type(ty), evaluate(op, ty, bits).unwrap())
    }
}

pub(crate) fn updated(op: AtomicOp, ty: Type, values: [u64; 3]) -> u64 {
    let mut calculator = Calculator::default();
    let [old, a, b] = values.map(|bits| calculator.constant(ty, bits));
    let result = crate::ir::expand::atomics::update(&mut calculator, op, ty, old, [a, b]);
    calculator.values[result.index()].1
}

/// Checks `op` with its operands known and unknown, and returns the result.
fn check(op: Op, bits: [u64; 3]) -> u64 {
    let types = || op.operands().iter().map(|slot| slot.fixed().unwrap_or(Type::B64));
    let ty = types().next().unwrap();
    let expected = evaluate(op, ty, bits).unwrap();
    for hides_constants in [false, true] {
        let mut calculator = Calculator { values: Vec::with_capacity(512), hides_constants, host_flushes: None };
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

/// What `build` gives on a host that flushes denormals, or on one that keeps them.
fn on_host(flushes: bool, ty: Type, bits: [u64; 3], build: impl for<'w> Fn([Word<'w>; 3]) -> Word<'w>) -> u64 {
    let mut calculator = Calculator { host_flushes: Some(flushes), ..Calculator::default() };
    let values = bits.map(|bits| calculator.constant(ty, bits));
    let builder = Builder::new(&mut calculator);
    let result = build(values.map(|value| builder.word(ty, value))).value;
    calculator.values[result.index()].1
}

/// Operands whose product lies about the range of denormals, or up to two precisions above it.
fn tiny_operands(random: &mut fastrand::Rng, format: Format) -> [u64; 3] {
    let ([a, b, c], bits) = (fma_operands(random, format), format.fraction_bits);
    let with_field =
        |x: u64, field: i64| x & !format.infinity() as u64 | (field.clamp(0, 2 * format.bias()) << bits) as u64;
    let above = [random.i64(0..3), random.i64(-bits - 3..2 * bits + 5)][random.usize(..2)];
    let b = with_field(b, format.bias() + above - ((a & format.infinity() as u64) >> bits) as i64);
    let opposite = evaluate(Op::FMul, format.ty, [a, b, 0]).unwrap() ^ format.sign() as u64;
    let opposite = opposite.wrapping_add_signed(random.i64(-2..=2)) & format.ty.ones();
    [a, b, [c, opposite, with_field(c, random.i64(-2..4))][random.usize(..3)]]
}

#[test]
fn denormals_are_kept_or_flushed_on_a_host_that_does_otherwise() {
    let random = &mut fastrand::Rng::with_seed(5);
    for round in 0..4 * ROUNDS {
        let (format, flushes) = ([SINGLE, DOUBLE][round % 2], random.u8(..4) != 0);
        let operands = if round % 8 < 2 { fma_operands(random, format) } else { tiny_operands(random, format) };
        let is_nan = |bits| evaluate(Op::IsNan, format.ty, [bits, 0, 0]) == Some(1);
        let check = |op: Op, build: &dyn for<'w> Fn([Word<'w>; 3]) -> Word<'w>| {
            let (expected, found) = (evaluate(op, format.ty, operands), on_host(flushes, format.ty, operands, build));
            let agrees = expected == Some(found) || is_nan(found) && expected.is_some_and(is_nan);
            assert!(agrees, "{op:?} of {operands:#x?} is {found:#x}, not {expected:#x?}");
        };
        check(Op::Fma, &|[a, b, c]| {
            let is_tiny = format.is_tiny_operand(a) | format.is_tiny_operand(b) | format.is_tiny_operand(c);
            is_tiny.select(format.scaled_fma(a, b, c), a.ternary(Op::Fma, b, c))
        });
        check(Op::FAdd, &|[a, b, _]| format.is_tiny_sum(a, b).select(format.tiny_sum(a, b), a.binary(Op::FAdd, b)));
        check(Op::FLt, &|[a, b, _]| format.compare_keeping(Op::FLt, a, b));
        check(Op::IeeeFmaFtz, &|operands| {
            let [a, b, c] = operands.map(|x| format.flush(x));
            let doubled = a.binary(Op::FAdd, a).ternary(Op::Fma, b, c.binary(Op::FAdd, c));
            format.flush_product(a.ternary(Op::Fma, b, c), doubled)
        });
    }
}

#[test]
fn singles_round_to_the_nearest_half() {
    for half in 0..=0xfc00 {
        let exact = evaluate(Op::WidenF16, Type::B32, [half, 0, 0]).unwrap();
        let tie = exact.midpoint(evaluate(Op::WidenF16, Type::B32, [half + 1, 0, 0]).unwrap());
        let operands = [[exact, tie - 1, tie, tie + 1][half as usize / 2 % 4], 0, 0];
        let expected = evaluate(Op::F32ToF16, Type::B32, operands).unwrap();
        let found = on_host(true, Type::B32, operands, |[x, ..]| round_to_half(x));
        assert!(
            found == expected || (found & 0x7fff).min(expected & 0x7fff) > 0x7c00,
            "{operands:#x?} gives {found:#x}"
        );
    }
}

/// What a host with no doubles computes in their place.
fn without_doubles(op: Op, bits: [u64; 3]) -> u64 {
    let (mut calculator, ty) = (Calculator::default(), op.operands()[0].fixed().unwrap_or(Type::B64));
    let values = bits.map(|bits| calculator.constant(ty, bits));
    let builder = Builder::new(&mut calculator);
    let operands @ [a, b, _] = values.map(|value| builder.word(ty, value));
    let result = if matches!(op, Op::FDiv | Op::Sqrt) {
        let digits = if op == Op::FDiv { doubles::Digits::Quotient } else { doubles::Digits::Root };
        let [divisor, mut state @ ..] = digits.start(a, b);
        while !state[2].is(0) {
            state = digits.step([divisor, state[0], state[1], state[2]]);
        }
        digits.finish([a, b], state[0], state[1]).value
    } else {
        doubles::apply(op, operands).value
    };
    calculator.values[result.index()].1
}

#[test]
fn doubles_from_integers_are_the_processors() {
    let mut random = fastrand::Rng::with_seed(19);
    for _ in 0..1500 {
        let (bits, word) = (std::array::from_fn(|_| float(&mut random, DOUBLE)), random.u32(..) >> random.u32(..32));
        let ([a, b, c], single) = (bits.map(f64::from_bits), float(&mut random, SINGLE));
        for (op, bits, expected) in [
            (Op::FAdd, bits, a + b),
            (Op::FSub, bits, a - b),
            (Op::FMul, bits, a * b),
            (Op::Fma, bits, a.mul_add(b, c)),
            (Op::FDiv, bits, a / b),
            (Op::Sqrt, bits, a.sqrt()),
            (Op::Floor, bits, a.floor()),
            (Op::U32ToF64, [word.into(); 3], word.into()),
            (Op::I32ToF64, [(!word).into(); 3], (!word as i32).into()),
            (Op::F32ToF64, [single; 3], f32::from_bits(single as u32).into()),
        ] {
            let found = f64::from_bits(without_doubles(op, bits));
            assert!(
                found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan(),
                "{op:?} of {bits:#x?}"
            );
        }
        let answers = [Op::FEq, Op::FLt, Op::FLe, Op::IsNan].map(|op| without_doubles(op, bits) != 0);
        assert_eq!(answers, [a == b, a < b, a <= b, a.is_nan()], "{bits:#x?}");
        for (op, expected) in [(Op::FMin, a.min(b)), (Op::FMax, a.max(b))] {
            assert!(f64::from_bits(without_doubles(op, bits)) == expected || expected.is_nan(), "{op:?} of {bits:#x?}");
        }
        for number in [f64::from(word) + random.f64() / 2.0, -f64::from(word / 2) - random.f64() / 2.0] {
            assert_eq!(without_doubles(Op::FloatToI32, [number.to_bits(); 3]), u64::from(number as i64 as u32));
        }
    }
}
