//! The evaluator behind constant folding, resource plans and the interpreter.

use half::f16;

use crate::{Op, Type, exact};

/// Computes one lane of `op`. `ty` is the type of its [typed operand](Op::typed_operand); unused operands are ignored.
///
/// Operands and the result are zero-extended. Returns `None` for [wave operations](crate::Class::Wave).
/// It never panics, even for operands that are wider than their types.
pub fn evaluate(op: Op, ty: Type, operands: [u64; 3]) -> Option<u64> {
    one_lane(op, ty, operands)
}

#[inline(always)]
pub(crate) fn each_lane(op: Op, ty: Type, [a, b, c]: [&[u64]; 3], results: &mut [u64]) {
    for (((result, &a), &b), &c) in results.iter_mut().zip(a).zip(b).zip(c) {
        *result = one_lane(op, ty, [a, b, c]).unwrap_or(0);
    }
}

#[inline(always)]
fn one_lane(op: Op, ty: Type, [a, b, c]: [u64; 3]) -> Option<u64> {
    let signed = |bits: u64| (bits << (64 - ty.bits())) as i64 >> (64 - ty.bits());
    let count = b as u32 & (ty.bits() - 1);
    let single = f32::from_bits(a as u32);
    let approximate = |function: fn(f64) -> f64| u64::from((function(single.into()) as f32).to_bits());
    macro_rules! float {
        (|$x:pat_param, $y:pat_param, $z:pat_param| $body:expr) => {
            if ty == Type::B64 {
                let [$x, $y, $z] = [a, b, c].map(f64::from_bits);
                u64::from($body)
            } else {
                let [$x, $y, $z] = [a, b, c].map(|bits| f32::from_bits(bits as u32));
                u64::from($body)
            }
        };
    }
    let bits = match op {
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Not => !a,
        Op::Select => [c, b][usize::from(a != 0)],
        Op::Assume => b,
        Op::Eq => (a == b).into(),
        Op::ULt => (a < b).into(),
        Op::SLt => (signed(a) < signed(b)).into(),
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::Shl => a << count,
        Op::LShr => a >> count,
        Op::AShr => (signed(a) >> count) as u64,
        Op::UMin => a.min(b),
        Op::UMax => a.max(b),
        Op::SMin => signed(a).min(signed(b)) as u64,
        Op::SMax => signed(a).max(signed(b)) as u64,
        Op::UMulHigh => a.wrapping_mul(b) >> 32,
        Op::SMulHigh => (signed(a).wrapping_mul(signed(b)) >> 32) as u64,
        Op::AddWithCarry => a.wrapping_add(b).wrapping_add(c),
        Op::Carry => a.wrapping_add(b).wrapping_add(c) >> 32,
        Op::FunnelShr => (a << 32 | b) >> (c & 31),
        Op::BitCount => a.count_ones().into(),
        Op::BitReverse => (a as u32).reverse_bits().into(),
        Op::FindMsb => a.checked_ilog2().unwrap_or(u32::MAX).into(),
        Op::FindLsb => (a & a.wrapping_neg()).checked_ilog2().unwrap_or(u32::MAX).into(),
        Op::Pack => b << 32 | a,
        Op::Low => a,
        Op::High => a >> 32,
        Op::SignExtend => signed(a) as u64,
        Op::FAdd => float!(|x, y, _| (x + y).to_bits()),
        Op::FSub => float!(|x, y, _| (x - y).to_bits()),
        Op::FMul => float!(|x, y, _| (x * y).to_bits()),
        Op::Fma => float!(|x, y, z| x.mul_add(y, z).to_bits()),
        Op::FDiv => float!(|x, y, _| (x / y).to_bits()),
        Op::FNeg | Op::IeeeNeg => float!(|x, _, _| (-x).to_bits()),
        Op::FAbs | Op::IeeeAbs => float!(|x, _, _| x.abs().to_bits()),
        Op::FMin => float!(|x, y, _| if x == y { x.to_bits() | y.to_bits() } else { x.min(y).to_bits() }),
        Op::FMax => float!(|x, y, _| if x == y { x.to_bits() & y.to_bits() } else { x.max(y).to_bits() }),
        Op::MayBeDivisor | Op::MayBeSignalling => 1,
        Op::WholeQuads => ((a | a >> 1 | a >> 2 | a >> 3) & 0x1111_1111) * 15,
        Op::Floor => float!(|x, _, _| x.floor().to_bits()),
        Op::Ceil => float!(|x, _, _| x.ceil().to_bits()),
        Op::Trunc => float!(|x, _, _| x.trunc().to_bits()),
        Op::RoundEven => float!(|x, _, _| x.round_ties_even().to_bits()),
        Op::Sqrt => float!(|x, _, _| x.sqrt().to_bits()),
        Op::Rsqrt if ty == Type::B64 => f64::from_bits(a).sqrt().recip().to_bits(),
        Op::Rsqrt => approximate(|x| x.sqrt().recip()),
        Op::Exp2 => approximate(f64::exp2),
        Op::Log2 | Op::Log2NearOne => approximate(f64::log2),
        Op::Sin => approximate(f64::sin),
        Op::Cos => approximate(f64::cos),
        Op::FEq => float!(|x, y, _| x == y),
        Op::FLt => float!(|x, y, _| x < y),
        Op::FLe => float!(|x, y, _| x <= y),
        Op::IsNan => float!(|x, _, _| x.is_nan()),
        Op::U32ToF32 => (a as u32 as f32).to_bits().into(),
        Op::I32ToF32 => (a as i32 as f32).to_bits().into(),
        Op::U32ToF64 => f64::from(a as u32).to_bits(),
        Op::I32ToF64 => f64::from(a as i32).to_bits(),
        Op::FloatToU32 => float!(|x, _, _| x as u32),
        Op::FloatToI32 => float!(|x, _, _| x as i32 as u32),
        Op::F32ToF64 => f64::from(single).to_bits(),
        Op::F64ToF32 => (f64::from_bits(a) as f32).to_bits().into(),
        Op::F16ToF32 => f16::from_bits(a as u16).to_f32().to_bits().into(),
        Op::F32ToF16 | Op::PackF16 => f16::from_f32(single).to_bits().into(),
        Op::TruncToF16 => {
            exact::widen_f16(exact::narrow_to_f16(exact::widen_f32(a as u32), Op::TOWARD_ZERO) as u16).into()
        }
        Op::PairAdd | Op::PairMul | Op::PairFma | Op::PairMin | Op::PairMax => pair(op.paired()?, [a, b, c])?,
        Op::IeeeAdd | Op::IeeeSub | Op::IeeeMul | Op::IeeeMin | Op::IeeeMax => controlled(op, ty, [a, b, c])?,
        Op::IeeeFma | Op::IeeeFmaFtz | Op::IeeeFmaRtz | Op::IeeeFmaRtzFtz => controlled(op, ty, [a, b, c])?,
        Op::IeeeEq | Op::IeeeLt | Op::IeeeLe => controlled(op, ty, [a, b, c])?,
        Op::Ftz => flushed(ty, a),
        Op::Rarely => [a, b][usize::from(c != 0)],
        Op::WidenF16 => exact::widen_f16(a as u16).into(),
        Op::WidenF32 => exact::widen_f32(a as u32),
        Op::FmaToOdd => exact::fma_to_odd([a, b, c].map(|bits| f32::from_bits(bits as u32))),
        Op::NarrowToF16 => exact::narrow_to_f16(a, b),
        Op::NarrowToF32 => exact::narrow_to_f32(a, b),
        Op::FmaFraction => exact::unrounded_fma([a, b, c]).0,
        Op::FmaExponent => exact::unrounded_fma([a, b, c]).1 as u64,
        Op::RoundToF64 => exact::round_to_f64(a, b as i32, c),
        Op::BallotLow | Op::BallotHigh | Op::LaneBit | Op::AnyLane | Op::Shuffle => return None,
    };
    Some(bits & op.result_type(ty).ones())
}

fn flushed(ty: Type, bits: u64) -> u64 {
    let exponent = if ty == Type::B64 { f64::INFINITY.to_bits() } else { f32::INFINITY.to_bits().into() };
    if bits & exponent == 0 { bits & !(ty.ones() >> 1) } else { bits }
}

/// `plain` on the 16-bit floats in each half of the words.
#[inline(never)]
fn pair(plain: Op, words: [u64; 3]) -> Option<u64> {
    let half = |shift: u32| {
        let singles = words.map(|word| f16::from_bits((word >> shift) as u16).to_f32());
        let bits = match plain {
            Op::Fma => exact::narrow_to_f16(exact::fma_to_odd(singles), 0),
            _ => evaluate(
                Op::F32ToF16,
                Type::B32,
                [evaluate(plain, Type::B32, singles.map(|x| x.to_bits().into()))?, 0, 0],
            )?,
        };
        Some(bits << shift)
    };
    Some(half(0)? | half(16)?)
}

/// A primitive that obeys a control word.
#[inline(never)]
fn controlled(op: Op, ty: Type, operands: [u64; 3]) -> Option<u64> {
    let (plain, control) = op.controlled()?;
    let control = control.unwrap_or(operands[2]);
    let [a, b, c] = operands.map(|bits| if control & Op::FLUSH != 0 { flushed(ty, bits) } else { bits });
    let (sign, one) = (1 << (ty.bits() - 1), if ty == Type::B64 { 1f64.to_bits() } else { 1f32.to_bits().into() });
    let terms = match plain {
        Op::FAdd => [a, one, b],
        Op::FSub => [a, one, b ^ sign],
        Op::FMul => [a, b, sign],
        Op::Fma => [a, b, c],
        _ => return evaluate(plain, ty, [a, b, 0]),
    };
    Some(if ty == Type::B64 {
        let (fraction, exponent) = exact::unrounded_fma(terms);
        exact::round_to_f64(fraction, exponent, control)
    } else {
        exact::narrow_to_f32(exact::fma_to_odd(terms.map(|bits| f32::from_bits(bits as u32))), control)
    })
}
