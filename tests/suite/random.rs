//! Seeded random numbers, by SplitMix64.

use std::cell::Cell;
use std::env;
use std::ops::Range;

/// A number from the environment.
pub fn setting(name: &str) -> Option<u64> {
    env::var(name).ok().map(|value| value.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

/// `count` seeds from `first`, unless `WAVELIFT_PROGRAMS` and `WAVELIFT_SEED` say otherwise.
pub fn seeds(first: u64, count: u64) -> Range<u64> {
    let first = setting("WAVELIFT_SEED").unwrap_or(first);
    first..first + setting("WAVELIFT_PROGRAMS").unwrap_or(count)
}

/// Its methods take `&self`, so that draws can be nested in one expression.
pub struct Random(Cell<u64>);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Cell::new(seed))
    }

    pub fn word(&self) -> u32 {
        self.0.set(self.0.get().wrapping_add(0x9e37_79b9_7f4a_7c15));
        let mix = |x: u64, shift: u32, factor: u64| (x ^ x >> shift).wrapping_mul(factor);
        (mix(mix(self.0.get(), 30, 0xbf58_476d_1ce4_e5b9), 27, 0x94d0_49bb_1331_11eb) >> 32) as u32
    }

    pub fn below(&self, limit: u32) -> u32 {
        ((u64::from(self.word()) * u64::from(limit)) >> 32) as u32
    }

    pub fn one_in(&self, count: u32) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize].clone()
    }
}
