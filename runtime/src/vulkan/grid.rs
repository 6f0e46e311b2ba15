//! Fits a guest's grid to the device: whole, or in parts that each fit its limits and the buffer of spilled shared memory.

use super::device::Device;
use super::error::Error;
use crate::guest::{Groups, GuestMemory};
use crate::shader::{Interface, Spill};

/// The most dispatches that one grid is split into.
const MAX_PARTS: u128 = 1 << 16;
/// The most workgroups that take an indirect grid's groups in turn: enough to fill a large GPU.
const MAX_POOL: u32 = 2048;

/// The host dispatches that run a guest's grid.
#[derive(Clone, Copy)]
pub(super) enum Grid {
    Whole([u32; 3]),
    Indirect,
    Parts(Split),
    Pool(u32),
}

impl Grid {
    /// An indirect grid is split only if its counts are final now.
    #[inline]
    pub fn fit(device: &Device, shader: &Interface, groups: Groups, memory: &dyn GuestMemory) -> Result<Self, Error> {
        let limits = device.shared.adapter.limits.max_compute_work_group_count;
        let counts = groups.counts(memory).map_err(|error| Error::Invalid(error.to_string()))?;
        let Some(Spill { slice_bytes, pooled, .. }) = shader.spill else {
            return match (groups, fits(counts, limits)) {
                (Groups::Direct(_), true) => Ok(Self::Whole(counts)),
                (Groups::Indirect(_), true) => Ok(Self::Indirect),
                (Groups::Indirect(address), _) if !memory.is_final(address..address + 12) => Ok(Self::Indirect),
                _ if shader.first_group_words.is_some() => split(counts, limits, u64::MAX).map(Self::Parts),
                _ => Err(Error::Unsupported(format!(
                    "the grid has {} workgroups, the device runs at most {}, and this stored shader cannot run in parts",
                    text(counts),
                    text(limits)
                ))),
            };
        };
        let (budget, range) = (device.spill_budget, device.profile().max_buffer_range);
        let slices = budget.min(range.into()) as u32 / slice_bytes.max(1);
        match groups {
            _ if slices == 0 => Err(Error::Unsupported(format!(
                "one workgroup's LDS takes {slice_bytes} bytes of a buffer; the budget is {budget} bytes, and the \
                 device binds at most {range}"
            ))),
            _ if pooled => Ok(Self::Pool(slices.min(MAX_POOL))),
            Groups::Direct(_) => split(counts, limits, slices.into()).map(Self::Parts),
            Groups::Indirect(_) => Err(Error::Invalid(
                "this shader keeps its LDS in a buffer, so an indirect dispatch needs `Options::indirect(true)`".into(),
            )),
        }
    }

    /// How many slices of spilled shared memory it uses.
    pub fn slices(self) -> u64 {
        match self {
            Self::Whole(_) | Self::Indirect => 0,
            Self::Parts(split) => split.parts().next().map_or(0, |part| part.workgroups()),
            Self::Pool(size) => size.into(),
        }
    }
}

/// One host dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Part {
    /// The guest id of its first workgroup.
    pub first: [u32; 3],
    pub counts: [u32; 3],
}

impl Part {
    pub fn workgroups(&self) -> u64 {
        self.counts.iter().fold(1, |product, &count| product.saturating_mul(count.into()))
    }
}

#[inline]
fn fits(counts: [u32; 3], limits: [u32; 3]) -> bool {
    counts.iter().zip(limits).all(|(&count, limit)| count <= limit)
}

/// A grid cut into boxes. No box is larger than the first.
#[derive(Clone, Copy, Debug)]
pub(super) struct Split {
    counts: [u32; 3],
    step: [u32; 3],
}

impl Split {
    pub fn parts(self) -> impl Iterator<Item = Part> {
        let Self { counts, step } = self;
        let starts = move |axis: usize| (0..counts[axis]).step_by(step[axis] as usize);
        let firsts = starts(2).flat_map(move |z| starts(1).flat_map(move |y| starts(0).map(move |x| [x, y, z])));
        firsts.map(move |first| Part { first, counts: [0, 1, 2].map(|i| step[i].min(counts[i] - first[i])) })
    }
}

/// Covers a grid with boxes of at most `room` workgroups, which is not 0.
fn split(counts: [u32; 3], limits: [u32; 3], mut room: u64) -> Result<Split, Error> {
    if counts.contains(&0) {
        return Ok(Split { counts: [0; 3], step: [1; 3] });
    }
    let step = [0, 1, 2].map(|axis| {
        let step = room.min(counts[axis].min(limits[axis]).into());
        room /= step;
        step as u32
    });
    let parts: u128 = (0..3).map(|axis| u128::from(counts[axis].div_ceil(step[axis]))).product();
    if parts > MAX_PARTS {
        return Err(Error::Unsupported(format!(
            "the grid has {} workgroups, and the device has room for {} at a time: that takes {parts} dispatches, \
             over the limit of {MAX_PARTS}",
            text(counts),
            text(step)
        )));
    }
    Ok(Split { counts, step })
}

fn text([x, y, z]: [u32; 3]) -> String {
    format!("{x} x {y} x {z}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_cover_each_workgroup_once_within_the_limits() {
        for slices in 1..=110 {
            let (mut seen, limits) = ([[[0; 7]; 5]; 3], [6, 9, 2]);
            let parts: Vec<_> = split([7, 5, 3], limits, slices).unwrap().parts().collect();
            for part @ Part { first, counts } in &parts {
                assert!(part.workgroups() <= parts[0].workgroups().min(slices) && fits(*counts, limits));
                let along = |axis: usize| first[axis] as usize..(first[axis] + counts[axis]) as usize;
                for row in seen[along(2)].iter_mut().flat_map(|plane| &mut plane[along(1)]) {
                    row[along(0)].iter_mut().for_each(|visits| *visits += 1);
                }
            }
            assert_eq!(seen, [[[1; 7]; 5]; 3]);
        }
    }

    #[test]
    fn a_grid_that_fits_stays_whole() {
        assert!(split([7, 5, 3], [9; 3], 105).unwrap().parts().eq([Part { first: [0; 3], counts: [7, 5, 3] }]));
        assert_eq!(split([7, 0, 3], [9; 3], 1).unwrap().parts().count(), 0);
    }

    #[test]
    fn an_endless_split_is_refused() {
        let message = split([u32::MAX; 3], [u32::MAX; 3], 1).unwrap_err().to_string();
        assert!(message.contains("4294967295 x") && message.contains("65536"), "{message}");
    }
}
