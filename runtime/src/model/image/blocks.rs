//! Block-linear images.
//!
//! A level is cut into *GOBs* (groups of bytes) of 64 bytes by 8 rows. A *block* is a column of GOBs, in one or more
//! slices of a volume. Blocks follow one another along x, then y, then z. Inside a GOB, the bits of an offset are, from
//! the lowest, `x0 x1 x2 x3 y0 x4 y1 y2 x5`.

use super::{Image, Layout, LinearLayout};

pub(crate) const GOB_WIDTH: u32 = 64;
pub(crate) const GOB_HEIGHT: u32 = 8;
const GOB_BYTES: u64 = GOB_WIDTH as u64 * GOB_HEIGHT as u64;

/// Where the levels of a block-linear image lie.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BlockLayout {
    /// The bytes from one layer to the next, and for each level its offset in a layer and the bytes in a padded row.
    /// A level of a volume holds all its depths.
    pub sizes: LinearLayout,
    /// For each level, the logarithms of the GOBs in a block along y and z.
    pub blocks: Vec<[u32; 2]>,
    /// The samples of a texel lie side by side, as in a larger image. This has the x and y of each among them.
    pub samples: Vec<[u32; 2]>,
}

/// The GOBs of one level of one layer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gobs {
    /// How many lie along each axis, in whole blocks.
    pub counts: [u32; 3],
    /// As in [`BlockLayout::blocks`].
    pub block: [u32; 2],
}

impl Gobs {
    pub fn bytes(self) -> u64 {
        self.counts.into_iter().map(u64::from).fold(GOB_BYTES, u64::saturating_mul)
    }

    /// The offset of byte `x` of row `y` at depth `z`.
    pub fn offset(self, place: [u32; 3]) -> u64 {
        let ([x, y, z], [across, down, _], [height, depth]) =
            (place.map(u64::from), self.counts.map(u64::from), self.block);
        let row = y / u64::from(GOB_HEIGHT);
        let block = ((z >> depth) * (down >> height) + (row >> height)) * across + x / u64::from(GOB_WIDTH);
        let gob = (((block << depth) | (z % (1 << depth))) << height) | (row % (1 << height));
        gob * GOB_BYTES + (x & 15 | (y & 1) << 4 | (x & 16) << 1 | (y & 6) << 5 | (x & 32) << 3)
    }
}

impl Image {
    /// The GOBs of a level, if the image is block-linear and has it.
    pub(crate) fn gobs(&self, level: u32) -> Option<Gobs> {
        let Layout::Blocks(BlockLayout { sizes, blocks, .. }) = &self.layout else { return None };
        let (row_bytes, block) = (sizes.levels.get(level as usize)?.1, blocks.get(level as usize)?.map(|it| it & 7));
        let ([_, height, depth], (_, side)) = (self.size_of(level), self.format.element()?);
        let down = height.saturating_mul(self.sample_grid()[1]).div_ceil(side).div_ceil(GOB_HEIGHT);
        let [down, deep] = [(down, block[0]), (depth, block[1])].map(|(count, bits)| count.div_ceil(1 << bits) << bits);
        Some(Gobs { counts: [row_bytes / GOB_WIDTH, down, deep], block })
    }

    /// A multisampled image lies as a larger one, with this many samples of each texel along x and y.
    fn sample_grid(&self) -> [u32; 2] {
        let bits = self.samples.max(1).ilog2();
        [1 << bits.div_ceil(2), 1 << (bits / 2)]
    }

    /// Where a sample of a texel lies in that image.
    pub(crate) fn sample_position(&self, [x, y]: [u32; 2], sample: u32) -> [u32; 2] {
        let Layout::Blocks(layout) = &self.layout else { return [x, y] };
        let ([across, down], cell) = (self.sample_grid(), layout.samples.get(sample as usize).unwrap_or(&[0; 2]));
        [x * across + cell[0], y * down + cell[1]]
    }
}
