//! Edge and random operands, and how far apart two results may be.

use fastrand::Rng;

/// The first SGPR and the first VGPR that hold operands. Each kind has [`WORDS_PER_KIND`] registers.
pub const FIRST: u32 = 8;
const WORDS_PER_KIND: u32 = 8;
pub const WORDS: u32 = 4 * WORDS_PER_KIND;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Integer,
    Half,
    Single,
    Double,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Integer, Self::Half, Self::Single, Self::Double];

    pub fn first_register(self) -> u32 {
        FIRST + self as u32 * WORDS_PER_KIND
    }

    /// The bits in a number, and in its fraction.
    fn layout(self) -> (u32, u32) {
        match self {
            Self::Half => (16, 10),
            Self::Integer | Self::Single => (32, 23),
            Self::Double => (64, 52),
        }
    }

    /// 64 bits of numbers. Tame floats are no denormals and no signalling NaNs.
    fn numbers(self, random: &mut Rng, tame: bool) -> u64 {
        let (width, _) = self.layout();
        (0..64 / width).fold(0, |bits, index| {
            bits | (if self == Self::Integer { integer(random).into() } else { self.float(random, tame) })
                << (index * width)
        })
    }

    fn float(self, random: &mut Rng, tame: bool) -> u64 {
        let (width, fraction_bits) = self.layout();
        let top = (1 << (width - 1 - fraction_bits)) - 1;
        let field = match random.u8(..12) {
            0 => 0,
            1 => top,
            2 => [1, 2, top - 2, top - 1][random.usize(..4)],
            3 | 4 => random.u64(..=top),
            5 => (top / 2 + random.u64(..34)).min(top),
            _ => top / 2 - 3 + random.u64(..7),
        };
        let edges = [0, 0, 1, u64::MAX, 1 << random.u32(..fraction_bits), u64::MAX << random.u32(..fraction_bits)];
        let fraction = edges.get(random.usize(..10)).copied().unwrap_or(random.u64(..)) & ((1 << fraction_bits) - 1);
        let fraction = match field {
            0 if tame => 0,
            _ if tame && field == top && fraction != 0 => fraction | 1 << (fraction_bits - 1),
            _ => fraction,
        };
        u64::from(random.bool()) << (width - 1) | field << fraction_bits | fraction
    }

    /// Whether each float in two 64-bit results agrees.
    pub fn agree(self, expected: u64, found: u64, tolerance: Tolerance) -> bool {
        let (width, fraction_bits) = self.layout();
        let (sign, normal) = (1u64 << (width - 1), 1u64 << fraction_bits);
        let one_agrees = |[expected, found]: [u64; 2]| {
            let sizes = [expected & (sign - 1), found & (sign - 1)];
            let same_sign = (expected ^ found) & sign == 0;
            let gap = || (f32::from_bits(expected as u32) - f32::from_bits(found as u32)).abs();
            match sizes.map(|size| size > sign - normal) {
                [false, false] => {
                    same_sign && sizes[0].abs_diff(sizes[1]) <= tolerance.places
                        || tolerance.fast && sizes[0].max(sizes[1]) <= normal && same_sign
                        || self == Self::Single && gap() < tolerance.absolute
                }
                [true, true] => tolerance.any_nan || same_sign && sizes[0] == sizes[1],
                _ => false,
            }
        };
        match self {
            Self::Integer => expected == found,
            _ => (0..64).step_by(width as usize).all(|low| one_agrees([expected >> low, found >> low])),
        }
    }
}

/// How a float may differ from the interpreter's.
#[derive(Clone, Copy, Default)]
pub struct Tolerance {
    /// NaNs are alike.
    pub any_nan: bool,
    /// So are the numbers up to the least normal one.
    pub fast: bool,
    /// Units in the last place.
    pub places: u64,
    /// An absolute error, for an f32.
    pub absolute: f32,
}

fn integer(random: &mut Rng) -> u32 {
    let mut half = || [0, 1, 0x7f, 0x80, 0xff, 0x7fff, 0x8000, 0xffff][random.usize(..8)];
    let edges = half() << 16 | half();
    match random.u8(..6) {
        0 => edges,
        1 => random.u32(..70),
        2 => random.i32(-300..300).cast_unsigned(),
        3 => (1u32 << random.u32(..32)).wrapping_sub(random.u32(..2)),
        _ => random.u32(..),
    }
}

/// One lane's or one wave's operands.
pub fn fill(random: &mut Rng, tame: bool, words: &mut Vec<u32>) {
    for kind in Kind::ALL {
        for _ in 0..WORDS_PER_KIND / 2 {
            let bits = kind.numbers(random, tame);
            words.extend([bits as u32, (bits >> 32) as u32]);
        }
    }
}

/// A register that holds a `kind`, and that starts an aligned pair if one is needed.
pub fn register(random: &mut Rng, kind: Kind, pair: bool) -> u32 {
    kind.first_register() + (random.u32(..WORDS_PER_KIND - 2) & !u32::from(pair || kind == Kind::Double))
}

pub fn literal(random: &mut Rng, kind: Kind, tame: bool) -> u32 {
    (kind.numbers(random, tame) >> 32) as u32
}
