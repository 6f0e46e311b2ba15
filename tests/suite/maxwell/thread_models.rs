//! What the kernels compute whose threads share memory, exchange values or take different paths.

use super::kernels::{THREADS, pair, words};
use crate::harness::{to_bytes, to_words};

pub fn widths(t: usize, group: &[[u32; 4]]) -> Vec<u32> {
    let filled = |[a, b, c, d]: [u32; 4]| to_bytes([a, b, c, d, c, d, b, c & 0xffff | (d & 0xff) << 16 | a << 24]);
    let (neighbour, own, [a, b, c, d]) = (filled(group[t ^ 1]), filled(group[t]), group[t]);
    let half = |bytes: &[u8], at: usize| u16::from_le_bytes([bytes[at], bytes[at + 1]]);
    let changed = |space: usize| if t % 3 == space { b & 0xffff | (t as u32) << 16 } else { b };
    let step = [1u16, 65534, 3, 40000, 5, 32768, 7, 32767][t / 2 % 8];
    [
        words![neighbour[t & 31] as i8, neighbour[t & 31], half(&neighbour, t & 30) as i16, half(&neighbour, t & 30)],
        to_words(&neighbour[t & 24..][..8]),
        to_words(&neighbour[16..]),
        words![own[t & 31] as i8, own[t & 31 ^ 5], half(&own, t & 30) as i16, half(&own, t & 30 ^ 6)],
        to_words(&own[t & 24..][..8]),
        to_words(&own[t & 16..][..16]),
        words![(a >> 24) as i8, c, d, changed(0), changed(1), changed(2), t.is_multiple_of(3), t % 3 == 1],
        words![step as i16, (step >> 8) as i8, (b >> 16) as i16],
    ]
    .concat()
}

pub fn atomics(t: usize, group: &[[u32; 4]]) -> Vec<u32> {
    let [a, b, c, d] = group[t];
    let (x, y) = (pair(a, b) as i64, pair(c, d) as i64);
    let increment = |old: u32, limit: u32| if old >= limit { 0 } else { old + 1 };
    let first = increment(a, b);
    let second = if first == 0 || first > c { c } else { first - 1 };
    let third = (second as i32).max(d as i32) as u32;
    let fourth = if third == d { 0 } else { third };
    let fifth = if fourth == 0 { b } else { fourth };
    let in_lds = t % 2 == 1;
    let total = group.iter().fold(0u64, |total, &[a, b, ..]| total.wrapping_add(pair(a, b)));
    let least = group.iter().map(|&[.., c, d]| pair(c, d) as i64).fold(0, i64::min);
    [
        words![a, first, second, third, fourth, fifth, 1.5f32.to_bits(), y, y.min(x)],
        words![(1.5 + t as f32).to_bits(), increment(b, 7), y.min(x) & y],
        words![a, first, y, x, if in_lds { b } else { increment(b, 7) }],
        words![second, if in_lds { b ^ d } else { b }, x.max(y)],
        words![((THREADS * (THREADS - 1) / 2) as f32).to_bits(), THREADS as u32 % 11, total, least],
    ]
    .concat()
}

pub fn warps(t: usize, group: &[[u32; 4]]) -> Vec<u32> {
    let (lane, warp, b) = (t % 32, &group[t & !31..][..32], group[t][1] as usize);
    let shuffled = |source: usize, valid: bool| words![warp[if valid { source } else { lane }][0], valid];
    let ballot = |holds: &dyn Fn(usize) -> bool| (0..32).map(|lane| u32::from(holds(lane)) << lane).sum::<u32>();
    let mut values: Vec<_> = warp.iter().map(|words| words[0]).collect();
    for first in [0, 8, 16, 24] {
        let (votes, before) = (ballot(&|lane| lane >= first && values[lane] & 4 != 0), values.clone());
        (first..32).for_each(|lane| values[lane] = before[lane ^ 5].wrapping_add(votes));
    }
    let (own, odd) = (1u32 << lane, group.iter().filter(|words| words[2] & 1 == 1).count() as u32);
    [
        words![warp[lane & 24 | b & 7][0]],
        shuffled(lane.wrapping_sub(b & 7), lane % 16 >= b & 7),
        shuffled(lane + 3, lane % 8 < 5),
        // A butterfly may reach into an earlier segment, but not into a later one.
        shuffled(lane ^ b & 31, (lane ^ b & 31) <= (lane | 15)),
        words![ballot(&|lane| warp[lane][2] & 1 == 0), t < 32, t / 32 != 1, t < 64],
        words![own, own | (own - 1), !(own | (own - 1)), !(own - 1), values[lane]],
        words![odd, false, true, true, false, group[0][3]],
    ]
    .concat()
}

fn collatz(start: u32) -> u32 {
    let next = |&n: &u32| Some(if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    std::iter::successors(Some(start), next).take(20).take_while(|&n| n > 1).count() as u32
}

pub fn flow(t: usize, group: &[[u32; 4]]) -> Vec<u32> {
    let [a, b, mut value, d] = group[t];
    let mut turn = 1;
    while turn <= 12 {
        let mixed = match (d >> turn).wrapping_add(t as u32) % 5 {
            0 => Some(value.wrapping_add(b)),
            2 => Some(!value),
            3 if value % 4 == 0 => break,
            4 => Some((value >> 1).unbounded_shr((value >> 1).trailing_ones())),
            _ => None,
        };
        value = mixed.map_or(value, |mixed| mixed.wrapping_mul(33).wrapping_add(turn));
        turn += 1;
    }
    let steps = collatz(a & 255);
    if t % 8 == 5 { vec![value] } else { words![steps, b % 2 * collatz(steps + 3), value, turn, turn > 12] }
}
