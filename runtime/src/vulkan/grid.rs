//! Fits a guest's grid to the device: whole, or in parts that each fit the buffer of spilled shared memory.

use super::error::Error;

/// The most dispatches that one grid is split into.
const MAX_PARTS: u128 = 1 << 16;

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

/// Refuses counts that are beyond the device's.
pub(super) fn check(counts: [u32; 3], limits: [u32; 3]) -> Result<(), Error> {
    if counts.iter().zip(limits).all(|(&count, limit)| count <= limit) {
        return Ok(());
    }
    let (counts, limits) = (text(counts), text(limits));
    Err(Error::Unsupported(format!("the grid has {counts} workgroups, and the device runs at most {limits}")))
}

/// Covers a grid with boxes of at most `slices` workgroups, which is not 0. No box is larger than the first.
pub(super) fn split(counts: [u32; 3], limits: [u32; 3], slices: u32) -> Result<Vec<Part>, Error> {
    if counts.contains(&0) {
        return Ok(Vec::new());
    }
    let mut room = slices;
    let step = [0, 1, 2].map(|axis| {
        let step = counts[axis].min(limits[axis]).min(room);
        room /= step;
        step
    });
    let parts: u128 = (0..3).map(|axis| u128::from(counts[axis].div_ceil(step[axis]))).product();
    if parts > MAX_PARTS {
        return Err(Error::Unsupported(format!(
            "the grid has {} workgroups, and there is room for the LDS of {slices} at a time: that takes {parts} \
             dispatches, over the limit of {MAX_PARTS}",
            text(counts)
        )));
    }
    let starts = move |axis: usize| (0..counts[axis]).step_by(step[axis] as usize);
    let firsts = starts(2).flat_map(|z| starts(1).flat_map(move |y| starts(0).map(move |x| [x, y, z])));
    Ok(firsts.map(|first| Part { first, counts: [0, 1, 2].map(|i| step[i].min(counts[i] - first[i])) }).collect())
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
            let parts = split([7, 5, 3], limits, slices).unwrap();
            for part @ Part { first, counts } in &parts {
                assert!(part.workgroups() <= parts[0].workgroups().min(slices.into()));
                check(*counts, limits).unwrap();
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
        assert_eq!(split([7, 5, 3], [9; 3], 105), Ok(vec![Part { first: [0; 3], counts: [7, 5, 3] }]));
        assert_eq!(split([7, 0, 3], [9; 3], 1), Ok(vec![]));
    }

    #[test]
    fn an_endless_split_is_refused() {
        let message = split([u32::MAX; 3], [u32::MAX; 3], 1).unwrap_err().to_string();
        assert!(message.contains("4294967295 x") && message.contains("65536"), "{message}");
    }
}
