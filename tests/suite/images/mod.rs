//! Images, samplers, the descriptor heap and ray queries.

mod bvh;
mod descriptors;
mod emulator;
mod fields;
mod forms;
mod gaps;
mod heap;
mod linear_form;
mod named_formats;
mod rows;
mod sharing;
mod stride;
mod targets;
mod texels;
mod variants;

use crate::harness::{Case, Wave};

// A T#'s types and formats.
const LINE: u32 = 8;
const PLANE: u32 = 9;
const VOLUME: u32 = 10;
const CUBE: u32 = 11;
const LINE_ARRAY: u32 = 12;
const PLANE_ARRAY: u32 = 13;
const MULTISAMPLED_ARRAY: u32 = 15;
const R32_UINT: u32 = 20;
const R32_FLOAT: u32 = 22;
const RGBA8_UNORM: u32 = 56;
const RGBA8_UINT: u32 = 60;
const RGBA8_SINT: u32 = 61;
const RG32_UINT: u32 = 62;

/// The fields of a T#.
#[derive(Clone, Copy)]
struct Texture {
    address: u64,
    kind: u32,
    format: u32,
    /// The third is the depth or the layers.
    size: [u32; 3],
    levels: u32,
    first_level: u32,
    /// The last in view, unless that is the last of all.
    last_level: Option<u32>,
    first_layer: u32,
    swizzle: u32,
    tiling: u32,
}

impl Texture {
    /// One that lies in the first region of a case.
    fn new(kind: u32, format: u32, size: [u32; 3]) -> Self {
        Self {
            address: Case::address(0),
            kind,
            format,
            size,
            levels: 1,
            first_level: 0,
            last_level: None,
            first_layer: 0,
            swizzle: 0xfac,
            tiling: 0,
        }
    }

    fn words(self) -> [u32; 8] {
        let ([width, height, last], last_level) = (self.size.map(|size| size - 1), self.levels - 1);
        [
            (self.address >> 8) as u32,
            (self.address >> 40) as u32 | self.format << 20 | width << 30,
            width >> 2 | height << 14 | 1 << 31,
            self.swizzle
                | self.first_level << 12
                | self.last_level.unwrap_or(last_level) << 16
                | self.tiling << 20
                | self.kind << 28,
            last | self.first_layer << 16,
            last_level << 4,
            0,
            0,
        ]
    }

    /// The word at which a row starts, in a narrow image whose sizes are powers of two. Its rows are 256 bytes apart.
    fn row(self, level: u32, y: u32, slice: u32) -> usize {
        let rows_from = |first: u32| (first..self.levels).map(|level| (self.size[1] >> level).max(1)).sum::<u32>();
        64 * (slice * rows_from(0) + rows_from(level + 1) + y) as usize
    }

    fn word_count(self) -> usize {
        self.row(self.levels - 1, 0, self.size[2])
    }
}

/// An S#, from its three address modes and its filters. It compares by "less than".
fn sampler([x, y, z]: [u32; 3], magnify: u32, minify: u32, mip: u32) -> [u32; 4] {
    [x | y << 3 | z << 6 | 1 << 12, 0xfff << 12, magnify << 20 | minify << 22 | mip << 26, 0]
}

/// The texels are the first region, with their T# in `s[0:7]`. `s[8:11]` is the V# of `out`, v1 is 16 times the lane,
/// and `v[4:7]` is stored there at the end. `out` starts with `data`, which is in `v[4:7]` too.
fn case(wave: Wave, texture: Texture, texels: Vec<u32>, data: &[u32], body: &str) -> Case {
    let text = format!(
        "v_lshlrev_b32 v1, 4, v0\n buffer_load_dwordx4 v[4:7], v1, s[8:11], 0 offen\n {}
        buffer_store_dwordx4 v[4:7], v1, s[8:11], 0 offen\n s_endpgm",
        body.replace("dim:", "dim:SQ_RSRC_IMG_").replace(';', "\n")
    );
    let case = Case::assembly(wave, text).workgroup([data.len() as u32 / 4, 1, 1]);
    case.region("texels", texture.address, texels).user_data(texture.words()).buffer("out", data.iter().copied())
}

fn reals(values: [f32; 4]) -> [u32; 4] {
    values.map(f32::to_bits)
}

/// The case by the device's own way to index descriptors, and by descriptor indexing.
fn by_both_models(case: Case) -> [Case; 2] {
    [case.clone(), case.profile(|host| host.descriptor_heap = None)]
}
