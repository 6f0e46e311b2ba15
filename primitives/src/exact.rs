//! Evaluates the [exact float primitives](crate::Class::ExactFloat).
//!
//! It uses the CPU's arithmetic and `rustc_apfloat`, and shares nothing with the integer code that the translator
//! emits for them, so each checks the other.

use half::f16;
use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

use crate::Op;

const SIGN: u64 = 1 << 63;
const QUIET_NAN: u64 = 0x7ff8 << 48;
/// The width of an unrounded fraction, and how many more bits a quad's has.
const FRACTION_BITS: u32 = 55;
const QUAD_EXTRA_BITS: u32 = 112 - FRACTION_BITS;

pub(crate) fn widen_f16(bits: u16) -> u32 {
    let (value, bits) = (f16::from_bits(bits), u32::from(bits));
    if value.is_nan() { (bits >> 15) << 31 | 0xff << 23 | (bits & 0x3ff) << 13 } else { value.to_f32().to_bits() }
}

pub(crate) fn widen_f32(bits: u32) -> u64 {
    let (value, bits) = (f32::from_bits(bits), u64::from(bits));
    if value.is_nan() {
        (bits >> 31) << 63 | 0x7ff << 52 | (bits & 0x7f_ffff) << 29
    } else {
        f64::from(value).to_bits()
    }
}

/// The product is exact in a double, and Knuth's two-sum gives what the sum lost.
#[inline]
pub(crate) fn fma_to_odd(operands: [f32; 3]) -> u64 {
    let [a, b, c] = operands.map(f64::from);
    let product = a * b;
    let sum = product + c;
    let part = sum - product;
    let lost = (product - (sum - part)) + (c - part);
    if sum.is_nan() {
        QUIET_NAN
    } else if sum.is_infinite() || lost == 0.0 {
        sum.to_bits()
    } else {
        (sum.to_bits() - u64::from((lost < 0.0) != (sum < 0.0))) | 1
    }
}

pub(crate) fn narrow_to_f16(bits: u64, control: u64) -> u64 {
    round::<Half>(quad(bits), control)
}

#[inline]
pub(crate) fn narrow_to_f32(bits: u64, control: u64) -> u64 {
    let value = f64::from_bits(bits);
    if control & 3 == 0 && (value == 0.0 || value.abs() >= f32::MIN_POSITIVE.into()) {
        return (value as f32).to_bits().into();
    }
    round::<Single>(quad(bits), control)
}

pub(crate) fn unrounded_fma(operands: [u64; 3]) -> (u64, i32) {
    let [a, b, c] = operands.map(quad);
    let sum = (a * b).value.add_r(c, Round::TowardZero);
    if !sum.value.is_finite_non_zero() {
        return (if sum.value.is_nan() { QUIET_NAN } else { round::<Double>(sum.value, 0) }, 1 << 24);
    }
    let bits = sum.value.to_bits();
    let inexact = sum.status.contains(Status::INEXACT) || bits.trailing_zeros() < QUAD_EXTRA_BITS;
    let fraction = (bits >> QUAD_EXTRA_BITS) as u64 & ((1 << FRACTION_BITS) - 1);
    ((bits >> 64) as u64 & SIGN | fraction | u64::from(inexact), sum.value.ilogb())
}

pub(crate) fn round_to_f64(fraction: u64, exponent: i32, control: u64) -> u64 {
    if exponent >= 1 << 23 {
        return fraction;
    }
    let field = (exponent.clamp(-4096, 4096) + Quad::MAX_EXP) as u128;
    let magnitude = field << 112 | u128::from(fraction & ((1 << FRACTION_BITS) - 1)) << QUAD_EXTRA_BITS;
    round::<Double>(Quad::from_bits(u128::from(fraction & SIGN) << 64 | magnitude), control)
}

fn quad(double: u64) -> Quad {
    Double::from_bits(double.into()).convert(&mut false).value
}

fn round<F: Float>(value: Quad, control: u64) -> u64
where
    Quad: FloatConvert<F>,
{
    let directions = [Round::NearestTiesToEven, Round::TowardPositive, Round::TowardNegative, Round::TowardZero];
    let narrow = |value: Quad| -> F { value.convert_r(directions[control as usize & 3], &mut false).value };
    // Scaling lifts the one binade that can round up to a normal number into the normal range.
    let tiny = || narrow(value.scalbn(2)).abs() < F::smallest_normalized().scalbn(2);
    let flushed = control & Op::FLUSH != 0 && tiny();
    narrow(if flushed { Quad::ZERO.copy_sign(value) } else { value }).to_bits() as u64
}
