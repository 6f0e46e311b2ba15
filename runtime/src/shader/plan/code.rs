//! Where a shader's own code lies, so that a write to it is never made unnoticed.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::model::ADDRESS_MASK;

/// Further runs are joined over the smallest gaps between them.
pub(super) const MAX_RUNS: usize = 16;

/// Runs of code in order, each as its distance from the entry point and its bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct OwnCode(pub Vec<(i64, u64)>);

impl OwnCode {
    pub fn new(runs: &[(i64, u32)]) -> Self {
        let mut runs = Vec::from_iter(runs.iter().map(|&(start, bytes)| (start, start + i64::from(bytes))));
        runs.sort_unstable();
        let mut gaps = Vec::from_iter(runs.array_windows().map(|[first, second]| second.0 - first.1));
        gaps.sort_unstable();
        let widest_joined = gaps.len().checked_sub(MAX_RUNS).map_or(0, |index| gaps[index].max(0));
        runs.dedup_by(|next, run| {
            let is_joined = next.0 - run.1 <= widest_joined;
            run.1 = if is_joined { run.1.max(next.1) } else { run.1 };
            is_joined
        });
        Self(runs.into_iter().map(|(start, end)| (start, (end - start) as u64)).collect())
    }

    fn ranges(&self, entry: u64) -> impl Iterator<Item = Range<u64>> {
        self.0.iter().map(move |&(offset, bytes)| {
            let start = entry.wrapping_add_signed(offset) & ADDRESS_MASK;
            start..start.saturating_add(bytes)
        })
    }

    /// The distance from the entry point of its first byte, and the bytes from there to its last.
    pub fn hull(&self) -> (i64, u64) {
        let (&(first, _), &(last, bytes)) = self.0.first().zip(self.0.last()).unwrap_or((&(0, 0), &(0, 0)));
        (first, last.abs_diff(first) + bytes)
    }

    /// The bytes from `address` up to the next code.
    #[inline]
    pub fn room(&self, entry: u64, address: u64) -> u64 {
        let ahead = self.ranges(entry).filter(|code| code.end > address);
        ahead.map(|code| code.start.saturating_sub(address)).min().unwrap_or(u64::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_are_joined_over_the_smallest_gaps() {
        assert_eq!(OwnCode::new(&[(40, 8), (0, 16), (16, 4), (8, 4)]).0, [(0, 20), (40, 8)]);
        let widening = Vec::from_iter((0..40).map(|run| (8 * run * run, 4)));
        let OwnCode(joined) = OwnCode::new(&widening);
        assert_eq!((joined.len(), joined[0], joined[1]), (MAX_RUNS, (0, 8 * 24 * 24 + 4), (8 * 25 * 25, 4)));
    }
}
