//! Bodies mean what Rust means, whether their operands are known at build time, at decode time or at run time.

use super::{LANES, run};

const CONSTANTS: [u32; 2] = [0x8765_f0a1, 0x0000_8113];

/// Each row is an expression of `a` and `b`, and then the same in Rust where it must be spelled otherwise.
macro_rules! cases {
    (|$a:ident, $b:ident| $({ $($spec:tt)* } $(=> $rust:expr)?,)*) => {
        wavelift::isa! {
            name: Stages,
            encodings: { ONLY: { match: { 8: 1 }, words: 3, fields: { op: 0..=7 } } },

            fn lane_word(row: u32) -> Location {
                Location { space: Space::Global, when: true, base: 0x1000, offset: 4 * (32 * row + lane_index()), .. }
            }

            const fn operand(stage: Key, index: u32) -> u32 {
                match stage {
                    BUILD => [0x8765_f0a1, 0x0000_8113][index],
                    DECODE => word(1 + index),
                    RUN => load::<u32>(lane_word(index)),
                }
            }

            fn divide(x: u32, halves: (u16, bool)) -> (u32, u32) {
                if halves.1 { (x >> 16, halves.0 as u32) } else { (7, x) }
            }

            #[instruction(
                name = "{left}_{right}",
                for = { left: [BUILD, DECODE, RUN], right: [BUILD, DECODE, RUN] },
                encoding = ONLY,
                op = 3 * left + right,
            )]
            fn evaluate() {
                let ($a, $b) = (operand(left, 0), operand(right, 1));
                let mut row = 2;
                $(
                    let result: u32 = { $($spec)* };
                    store(lane_word(row), result);
                    row += 1;
                )*
                end();
            }
        }

        const SOURCES: &[&str] = &[$(stringify!($($spec)*)),*];

        fn expected($a: u32, $b: u32) -> Vec<u32> {
            vec![$(cases!(@first $($rust,)? { $($spec)* },)),*]
        }
    };
    (@first $chosen:expr, $($other:expr,)?) => { $chosen };
}

cases! { |a, b|
    { a + b * 3 - 5 } => a.wrapping_add(b.wrapping_mul(3)).wrapping_sub(5),
    { (a & !0xff) ^ (!b | 1) },
    { a << b } => a.wrapping_shl(b),
    { (a as i32 >> b) as u32 } => (a as i32).wrapping_shr(b) as u32,
    { (a as u8 + b as u8) as u32 } => (a as u8).wrapping_add(b as u8).into(),
    { (a as i8 * b as i8) as u32 } => (a as i8).wrapping_mul(b as i8) as u32,
    { (-(a as i16) >> b) as u32 } => (a as i16).wrapping_neg().wrapping_shr(b) as u32,
    { ((a as i16) << b) as u32 } => (a as i16).wrapping_shl(b) as u32,
    { !(a as u16) as u32 ^ !(b as i8) as u32 },
    { a as i8 as u16 as u32 ^ b as u8 as i16 as u32 ^ a as u16 as i16 as u32 },
    { ((a as i32 as i64 * b as i64) >> 29) as u32 },
    { ((a as i8 as u64) >> 40) as u32 },
    { (((a as u64) << b) >> 20) as u32 } => (u64::from(a).wrapping_shl(b) >> 20) as u32,
    { (a < b) as u32 | ((a as i32 >= b as i32) as u32) << 1 | ((a as i8 > b as i8) as u32) << 2 },
    { (a as u64 <= b as u64) as u32 + 2 * (a as i32 as i64 > -5) as u32 + 4 * ((a < 9) == (b > 9)) as u32 },
    { (a & 1 != 0 && b & 1 != 0 || a & 2 == 0) as u32 },
    { min(a as i16, b as i16) as u32 ^ max(a, b) } => (a as i16).min(b as i16) as u32 ^ a.max(b),
    { abs(a as i8) as u32 } => (a as i8).wrapping_abs() as u32,
    { bits(a as i32, b & 15, 9) as u32 ^ bits(b, 4, 28) } => ((a >> (b & 15) << 23) as i32 >> 23) as u32 ^ b >> 4,
    { umul_high(a, b) ^ bit_count(a) } => ((u64::from(a) * u64::from(b)) >> 32) as u32 ^ a.count_ones(),
    { bitcast::<[i8; 4]>(a)[b & 3] as u32 } => a.to_le_bytes()[b as usize & 3] as i8 as u32,
    { bitcast::<[i16; 4]>(pack(a, b))[2] as u32 } => b as i16 as u32,
    { bitcast::<u32>([a as i16, b as i16]) } => a & 0xffff | b << 16,
    { high(resize::<u64>([a as i16, 1, b as i16])) + resize::<u32>(a as i8) } => (b & 0xffff) + (a & 0xff),
    { [a, b, 3][b & 3] } => [a, b, 3, 0][b as usize & 3],
    { let mut words = [1, 2, 3]; words[a & 3] = b; words[0] ^ words[2] } => [b ^ 3, 2, 1 ^ b, 2][a as usize & 3],
    { match a & 15 { 0 | 5 => b, 1..=3 if b & 1 == 1 => 10, 2..7 => 20, other => other } },
    { match (a & 1 == 0, b & 1 == 0) { (true, true) => 1, (false, _) => 2, (true, false) => a } },
    {
        let (mut x, mut y) = (a, 0);
        for i in 0..4 {
            if (b >> i) & 1 != 0 {
                x ^= a >> (i + 1);
                if x & 1 == 0 { y += 1 << i } else { (x, y) = (y, x & 0xff) }
            }
        }
        x ^ y << 8
    },
    { let (x, y) = divide(a, (b as u16, b & 2 != 0)); x ^ y } => if b & 2 != 0 { a >> 16 ^ b & 0xffff } else { 7 ^ a },
    // What the generator's hints give in the place of Rust's methods.
    { a + min(b, !a) ^ a - min(a, b) } => a.saturating_add(b) ^ a.saturating_sub(b),
    { if umul_high(a, b) != 0 { u32::MAX } else { a * b } } => a.saturating_mul(b),
    { max(a, b) - min(a, b) ^ (a & b) + ((a ^ b) >> 1) } => a.abs_diff(b) ^ a.midpoint(b),
    { 31 - find_msb(a) | min(find_lsb(b), 32) << 8 } => a.leading_zeros() | b.trailing_zeros() << 8,
    { funnel_shr(a, a, 32 - b) ^ funnel_shr(b, b, a) } => a.rotate_left(b) ^ b.rotate_right(a),
    { funnel_shr(a, a, 8) & 0xff00_ff00 | funnel_shr(a, a, 24) & 0x00ff_00ff } => a.swap_bytes(),
    { (u32_to_f32(a) * 0.5 - u32_to_f32(b)).to_bits() } => (a as f32 * 0.5 - b as f32).to_bits(),
    { (-u32_to_f64(a) >= i32_to_f64(b)) as u32 } => (-f64::from(a) >= f64::from(b as i32)).into(),
}

#[test]
fn every_stage_agrees_with_rust() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut sample = || match random.u8(..3) {
        0 => random.choice([0, 1, 0x7f, 0x80, 0x8000, 0xffff, 1 << 31, u32::MAX]).unwrap(),
        _ => random.u32(..),
    };
    for round in 0..9 * 40 {
        let (stages, decoded) = ([round % 9 / 3, round % 3], [sample(), sample()]);
        let mut data: Vec<_> = (0..2 * LANES).map(|_| sample()).collect();
        data.resize((2 + SOURCES.len()) * LANES, 0);
        let data = run(Stages::new(), &[(0x100 | (round % 9)) as u32, decoded[0], decoded[1]], &data).unwrap();
        for lane in 0..LANES {
            let [a, b] = [0, 1].map(|side| [CONSTANTS[side], decoded[side], data[side * LANES + lane]][stages[side]]);
            for (row, (expected, source)) in expected(a, b).into_iter().zip(SOURCES).enumerate() {
                assert_eq!(data[(2 + row) * LANES + lane], expected, "{source} of {a:#x}, {b:#x} at stages {stages:?}");
            }
        }
    }
}
