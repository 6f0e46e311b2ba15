//! Operands whose sums and products underflow, cancel or end halfway between two floats.

use fastrand::Rng;
use rustc_apfloat::Float;
use rustc_apfloat::ieee::{Double, Half, Single};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    F16,
    F32,
    F64,
}

impl Format {
    pub const ALL: [Self; 3] = [Self::F16, Self::F32, Self::F64];

    pub fn width(self) -> u32 {
        16 << self as u32
    }

    fn fraction_bits(self) -> u32 {
        [10, 23, 52][self as usize]
    }

    fn sign(self) -> u64 {
        1 << (self.width() - 1)
    }

    fn top_field(self) -> i64 {
        ((self.sign() - 1) >> self.fraction_bits()) as i64
    }

    /// Each NaN among the floats in `bits` becomes all ones.
    pub fn with_one_nan(self, bits: u64) -> u64 {
        let (sign, infinity) = (self.sign(), (self.top_field() as u64) << self.fraction_bits());
        let nans = (0..64).step_by(self.width() as usize).filter(|low| bits >> low & (sign - 1) > infinity);
        nans.fold(bits, |bits, low| bits | (sign | (sign - 1)) << low)
    }

    /// A float with about this exponent field, whose fraction is often short or a run of ones.
    fn float(self, random: &mut Rng, field: i64) -> u64 {
        let bits = self.fraction_bits();
        let [a, b] = [(); 2].map(|()| random.u32(..=bits));
        let fractions = [0, 0, 1, !0, !1, 1 << a, !0 << a, 1 << a | 1 << b, random.u64(..) << a, random.u64(..)];
        let fraction = fractions[random.usize(..fractions.len())] & ((1 << bits) - 1);
        (u64::from(random.bool()) * self.sign()) | (field.clamp(0, self.top_field()) as u64) << bits | fraction
    }

    fn product(self, a: u64, b: u64) -> u64 {
        fn of<T: Float>(a: u64, b: u64) -> u64 {
            (T::from_bits(a.into()) * T::from_bits(b.into())).value.to_bits() as u64
        }
        [of::<Half>, of::<Single>, of::<Double>][self as usize](a, b)
    }

    fn triple(self, random: &mut Rng) -> [u64; 3] {
        let (top, precision) = (self.top_field(), i64::from(self.fraction_bits()) + 1);
        let bias = top / 2;
        let field = |random: &mut Rng| match random.u8(..10) {
            0..3 => random.i64(-1..3),
            3 => random.i64(0..2 * precision),
            4 => top - random.i64(0..3),
            5 => random.i64(0..top),
            // The edges of the next narrower format.
            6 if self == Self::F64 => bias + random.i64(-151..-124),
            6 => bias + [random.i64(-26..-12), 15][random.usize(..2)],
            _ => bias + random.i64(-3..3),
        };
        let first = field(random).clamp(0, top);
        let second = match random.u8(..6) {
            0 => bias - first + random.i64(0..2),
            1 => bias - first + random.i64(-precision - 2..2 * precision),
            2 => first + random.i64(-1..2),
            _ => field(random),
        };
        let (a, b, third) = (self.float(random, first), self.float(random, second), field(random));
        let opposite = (self.product(a, b) ^ self.sign()).wrapping_add_signed(random.i64(-2..=2));
        let c =
            if random.u8(..4) == 0 { opposite & (u64::MAX >> (64 - self.width())) } else { self.float(random, third) };
        if random.bool() { [a, b, c] } else { [b, a, c] }
    }

    /// Three operands. Halves come in pairs.
    pub fn operands(self, random: &mut Rng) -> [u64; 3] {
        let (low, high) = (self.triple(random), if self == Self::F16 { self.triple(random) } else { [0; 3] });
        std::array::from_fn(|index| low[index] | high[index] << 16)
    }
}
