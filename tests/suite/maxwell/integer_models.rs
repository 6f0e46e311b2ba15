//! What the integer kernels compute, in arithmetic wide enough to need no carries.

use super::kernels::{mask, pair, words};

fn saturated(value: i64) -> i32 {
    value.clamp(i32::MIN.into(), i32::MAX.into()) as i32
}

pub fn carries(thread: usize, group: &[[u32; 4]]) -> Vec<u32> {
    let [a, b, c, d] = group[thread];
    let [sa, sb, sc] = [a, b, c].map(|word| i64::from(word as i32));
    let (x, y, same_high, other) = (pair(a, b), pair(c, d), pair(c, b), pair(d, a));
    let (left, right) = (u128::from(c) << 64 | u128::from(x), u128::from(a) << 64 | u128::from(y));
    let three_words = |value: u128| words![value][..3].to_vec();
    let accumulated = u128::from(a) * u128::from(b) + u128::from(y);
    let sums = [left + right, left.wrapping_sub(right), accumulated].map(three_words).concat();
    let others = words![
        ((sa * sb) >> 32) as u32,
        (((sa & !0xffff) * sb) >> 32) as u32,
        (((sa * sb) >> 32) + sc) as u32,
        saturated(((sa * sb) >> 32) + sc),
        saturated(sa + sb),
        saturated(sa - sb),
        ((sa << 40 >> 40) * (sb << 40 >> 40)) as u32,
        ((((sa & 0xff_ffff) * (sb & 0xff_ffff)) >> 16) + sc) as u32,
        ((sa - sb).abs() + sc) as u32,
        ((u128::from(x) * u128::from(y)) >> 64) as u64,
        ((i128::from(x as i64) * i128::from(y as i64)) >> 64) as u64,
        (sa * sb).wrapping_add(y as i64),
        (x as i64).min(y as i64),
        x.max(same_high),
        (x as i64).wrapping_abs(),
        x.wrapping_add(y).wrapping_add(same_high),
        other.wrapping_sub(y).wrapping_sub(same_high),
        y.wrapping_sub(other << 5),
        mask((x as i64) < same_high as i64),
        mask(x as i64 >= y as i64),
        f32::from(x > same_high).to_bits(),
        if sc >= 0 { a } else { b },
    ];
    [sums, others].concat()
}

pub fn bits(thread: usize, group: &[[u32; 4]]) -> Vec<u32> {
    let [a, b, c, d] = group[thread];
    let (x, start, width, long, mode) = (pair(a, b), c & 63, d & 63, c & 127, c & 3);
    let permuted = |source: &dyn Fn(u32) -> u32| {
        u32::from_le_bytes([0, 1, 2, 3].map(|index| {
            let (selector, bytes) = (source(index), x.to_le_bytes());
            let byte = bytes[selector as usize & 7];
            if selector & 8 != 0 { (byte as i8 >> 7) as u8 } else { byte }
        }))
    };
    let from_bits = |bit: &dyn Fn(u32) -> bool| (0..32).map(|index| u32::from(bit(index)) << index).sum::<u32>();
    let bit = |word: u32, index: u32| word >> index & 1 != 0;
    let field = |fill: bool| from_bits(&|i| if i < width && start + i < 32 { bit(a, start + i) } else { fill });
    let table = |table: u32, b: u32| from_bits(&|i| bit(table, 4 * (a >> i & 1) + 2 * (b >> i & 1) + (c >> i & 1)));
    let significant = if (a as i32) < 0 { !a } else { a };
    let shift_amount = |word: u32| if word == 0 { u32::MAX } else { word.leading_zeros() };
    words![
        permuted(&|index| c >> (4 * index) & 15),
        permuted(&|index| mode + index),
        permuted(&|index| (mode + 8 - index) % 8),
        permuted(&|_| mode),
        permuted(&|index| index.max(mode)),
        permuted(&|index| index.min(mode)),
        permuted(&|index| mode % 2 * 2 + index % 2),
        field(false),
        field(width != 0 && bit(a, (start + width - 1).min(31))),
        from_bits(&|i| if (start..start + width).contains(&i) { bit(a, i - start) } else { bit(b, i) }),
        significant.checked_ilog2().unwrap_or(u32::MAX),
        shift_amount(a),
        shift_amount(significant),
        (x << start.min(32) >> 32) as u32,
        (x >> start.min(32)) as u32,
        (x << (c & 31) >> 32) as u32,
        (x >> (c & 31)) as u32,
        a.unbounded_shl(start),
        a.unbounded_shr(start),
        (a as i32).unbounded_shr(start),
        x.unbounded_shl(long),
        x.unbounded_shr(long),
        (x as i64).unbounded_shr(long),
        x.reverse_bits(),
        x.count_ones(),
        x.leading_zeros(),
        table(0x1b, b),
        table(0xe8, b),
        table(0x69, b),
        table(0xf4, 0x1234),
        table(0x40, b),
        a == 0,
    ]
}

pub fn video(thread: usize, group: &[[u32; 4]]) -> Vec<u32> {
    let [a, b, c, _] = group[thread];
    let (t, [ua, ub, uc]) = (thread as i64, [a, b, c].map(i64::from));
    let [sa, sb, sc] = [a, b, c].map(|word| i64::from(word as i32));
    let byte = |word: u32, index: u32| i64::from((word >> (8 * index)) as u8);
    let signed_byte = |word: u32, index: u32| i64::from((word >> (8 * index)) as i8);
    let half = |word: u32, index: u32| i64::from((word >> (16 * index)) as u16);
    let signed_half = |word: u32, index: u32| i64::from((word >> (16 * index)) as i16);
    let merged = |value: i64, low: u32, ones: u32| c & !(ones << low) | (value as u32 & ones) << low;
    let unsigned = |value: i64| value.clamp(0, u32::MAX.into());
    words![
        saturated(ua + sb),
        (unsigned(signed_byte(a, 1) + half(b, 1)) + uc) as u32,
        merged(signed_half(a, 0) - half(b, 1), 0, 0xffff),
        merged((byte(a, 2) + byte(b, 3)).min(0xff), 0, 0xff),
        (sa - sb).unsigned_abs() as u32,
        (half(a, 1) - signed_byte(b, 0)).abs().min(sc) as u32,
        half(a, 0).min(sb).max(sc) as u32,
        merged(half(a, 1).max(signed_byte(b, 1)).clamp(0, 0xff), 16, 0xff),
        // The intermediate result has 34 bits, and a sign.
        unsigned(byte(a, 0) << t.min(32) << 30 >> 30) as u32,
        ((signed_half(a, 1) << (b & 31)) + sc) as u32,
        (sa >> t.min(32)) as u32,
        merged(ua >> (byte(b, 1) & 31), 0, 0xffff),
        sa < ub,
        c.wrapping_add((byte(a, 3) >= byte(b, 0)).into()),
        saturated(signed_half(a, 0) * half(b, 1) - sc),
        ((byte(a, 1) * half(b, 0) + t + 1) >> 7) as u32,
        ((sc - signed_half(a, 1) * signed_half(b, 0)) >> 15) as u32,
        (uc + (0..4).map(|index| (byte(a, index) - byte(b, index)).abs()).sum::<i64>()) as u32,
        u32::from_le_bytes([0, 1, 2, 3].map(|i| (signed_byte(a, i) - signed_byte(b, i)).abs().min(127) as u8)),
        sa.min(sb).max(sc) as u32,
    ]
}
