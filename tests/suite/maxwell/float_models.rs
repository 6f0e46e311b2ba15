//! What the float kernels compute, by LLVM's software floats.

use rustc_apfloat::Round::{
    NearestTiesToEven as NEAREST, TowardNegative as DOWN, TowardPositive as UP, TowardZero as ZERO,
};
use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round, StatusAnd};

use super::kernels::{mask, pair, words};

/// An f16 or f32 result. Every NaN is all ones but the sign.
fn narrow<T: Float>(value: T) -> u32 {
    if value.is_nan() { (1 << (T::BITS - 1)) - 1 } else { value.to_bits() as u32 }
}

/// An f64 result, in which the kernels replace a NaN with 1.
fn wide(value: Double) -> u64 {
    if value.is_nan() { 1 } else { value.to_bits() as u64 }
}

fn flushed<T: Float>(value: T) -> T {
    if value.is_denormal() { T::ZERO.copy_sign(value) } else { value }
}

fn unit<T: Float>(value: T) -> T {
    let one = T::from_u128(1).value;
    if value.is_nan() || value.is_negative() {
        T::ZERO
    } else if value > one {
        one
    } else {
        value
    }
}

/// A NaN loses to a number, and -0 is below +0.
fn extreme<T: Float>(a: T, b: T, pick: fn(T, T) -> T) -> T {
    if a.is_nan() {
        b
    } else if b.is_nan() {
        a
    } else {
        pick(a, b)
    }
}

fn converted<T: FloatConvert<U>, U: Float>(value: T, round: Round) -> U {
    value.convert_r(round, &mut false).value
}

fn single(bits: u32) -> Single {
    Single::from_bits(bits.into())
}

fn double(low: u32, high: u32) -> Double {
    Double::from_bits(pair(low, high).into())
}

fn split(bits: u32) -> [Half; 2] {
    [bits & 0xffff, bits >> 16].map(|half| Half::from_bits(half.into()))
}

pub fn rounding(thread: usize, group: &[[u32; 4]]) -> Vec<u32> {
    let words @ [first, second, third, fourth] = group[thread];
    let [a, b, c, _] = words.map(single);
    let (x, y, z) = (double(first, second), double(third, fourth), double(fourth, first));
    let result = |result: StatusAnd<Single>| narrow(result.value);
    words![
        result(a.add_r(b, DOWN)),
        result(a.add_r(b, UP)),
        result(a.sub_r(b, ZERO)),
        result(a.sub_r(a, DOWN)),
        result(a.mul_r(b, DOWN)),
        result(a.mul_r(b, UP)),
        result(a.mul_add_r(b, c, ZERO)),
        result(a.mul_add_r(b, c, DOWN)),
        result(a.mul_add(b, c)),
        result((flushed(a) + flushed(b)).map(flushed)),
        result((a * b).map(unit)),
        narrow(extreme(a, b, Float::minimum)),
        narrow(extreme(flushed(a), flushed(b), Float::maximum)),
        result(a / b),
        result(a.div_r(b, ZERO)),
        narrow(single(f32::from_bits(first).sqrt().to_bits())),
        result(single(1f32.to_bits()) / a),
        mask(a.partial_cmp(&b).is_none_or(|order| order.is_lt())),
        f32::from(flushed(a).partial_cmp(&flushed(b)).is_some_and(|order| order.is_ne())).to_bits(),
        if c >= Single::ZERO { first } else { second },
        wide(x.add_r(y, DOWN).value),
        wide(x.mul_r(y, UP).value),
        wide(x.mul_add_r(y, z, ZERO).value),
        wide((x / y).value),
        wide(Double::from_bits(f64::from_bits(pair(first, second)).sqrt().to_bits().into())),
        wide(extreme(x, y, Float::maximum)),
        mask(x.partial_cmp(&y).is_none_or(|order| order.is_le())),
    ]
}

pub fn conversions(thread: usize, group: &[[u32; 4]]) -> Vec<u32> {
    let [a, b, ..] = group[thread];
    let (signed, long, [low_half, high_half]) = (a as i32, pair(a, b), split(b));
    // Rust's casts saturate, and make 0 of a NaN. So does PTX, unless a side has 64 bits.
    let (value, x) = (f32::from_bits(a), f64::from_bits(long));
    let unless_nan = |is_nan: bool, result: u64, width: u32| if is_nan { 1 << (width - 1) } else { result };
    let from_integer = |integer: i128, round| narrow(Single::from_i128_r(integer, round).value);
    let small = |round| narrow(Half::from_i128_r((signed >> 14).into(), round).value);
    let to_half = |round| narrow(converted::<_, Half>(single(a), round));
    let narrowed: Single = converted(double(a, b), UP);
    words![
        from_integer(signed.into(), DOWN),
        from_integer(a.into(), UP),
        from_integer((long as i64).into(), ZERO),
        from_integer(long.into(), NEAREST),
        wide(Double::from_i128_r((long as i64).into(), UP).value),
        f64::from(a).to_bits(),
        small(NEAREST) | small(ZERO) << 16,
        value.round_ties_even() as i32,
        value.floor() as i32,
        value.ceil() as u32,
        if value.is_subnormal() { 0 } else { value.ceil() as i32 },
        u32::from(value as i16 as u16) | u32::from(value.round_ties_even() as u16) << 16,
        unless_nan(value.is_nan(), value.floor() as i64 as u64, 64),
        unless_nan(x.is_nan(), x.round_ties_even() as u64, 64),
        unless_nan(x.is_nan(), x.ceil() as i32 as u64, 32) as u32,
        unless_nan(x.is_nan(), (x as u32).into(), 32) as u32,
        to_half(NEAREST) | to_half(DOWN) << 16,
        narrow(converted::<_, Single>(high_half, NEAREST)),
        f32::from_bits(narrow(converted::<_, Single>(low_half, NEAREST))).floor() as i32,
        if narrowed.is_nan() { 1 } else { narrow(narrowed) },
        wide(converted(single(a), NEAREST)),
        narrow(single(value.floor().to_bits())),
        narrow(single(value.round_ties_even().to_bits())),
        narrow(unit(single(a))),
        signed.clamp(-0x80, 0x7f) as u8,
        signed.clamp(0, 0xffff) as u32 | a.min(0x7fff) << 16,
        signed.max(0),
        (long as i64).clamp(i32::MIN.into(), i32::MAX.into()) as i32,
        a as i8,
        signed.wrapping_abs(),
    ]
}

pub fn halves(thread: usize, group: &[[u32; 4]]) -> Vec<u32> {
    let [a, b, c, _] = group[thread].map(split);
    let (uneven, short) = (split(0x4248_b555), split(0xc000_3800));
    let both = |half: &dyn Fn(usize) -> u32| half(0) | half(1) << 16;
    let result = |half: &dyn Fn(usize) -> StatusAnd<Half>| both(&|i| narrow(half(i).value));
    words![
        result(&|i| a[i] + b[i]),
        result(&|i| (flushed(a[i]) - flushed(b[i])).map(flushed)),
        result(&|i| a[i] * b[i]),
        result(&|i| (a[i] * b[i]).map(unit)),
        result(&|i| a[i].mul_add(b[i], c[i])),
        result(&|i| a[i].mul_add(b[i], c[i]).map(unit)),
        result(&|i| a[i] + uneven[i]),
        result(&|i| a[i] * uneven[i]),
        result(&|i| a[i].mul_add(short[i], c[i])),
        result(&|i| if i == 0 { a[0] * b[1] } else { a[1] + b[0] }),
        both(&|i| if a[i] < b[i] { 0x3c00 } else { 0 }),
        both(&|i| if a[i] < b[i] { 0 } else { 0xffff }),
        a[0] > b[0],
        a[1] > b[1],
        flushed(a[0]).partial_cmp(&flushed(a[1])).is_some_and(|order| order.is_ne()),
    ]
}
