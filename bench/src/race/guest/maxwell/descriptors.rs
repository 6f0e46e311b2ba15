//! Texture headers (TIC) and samplers (TSC), as nouveau writes them.

use std::ops::Range;

use wavelift::image::{ImageShape, Number, TexelType};

use crate::Result;
use crate::race::format::Format;
use crate::race::pipeline::{Image, Sampler};
use crate::race::samples::SAMPLES;
use crate::race::skip;

/// Word 5's bit for coordinates that run from 0 to 1.
const NORMALISED: u32 = 1 << 31;

/// The layout, each channel's type of number, and the sources, by which missing channels are 0, or 1 for alpha.
fn first_word(format: Format) -> Result<u32> {
    let layout = match format.widths {
        [32, 32, 32, 32] => 0x01,
        [32, 32, 32, 0] => 0x02,
        [16, 16, 16, 16] => 0x03,
        [32, 32, 0, 0] => 0x04,
        [8, 8, 8, 8] => 0x08,
        [10, 10, 10, 2] => 0x09,
        [16, 16, 0, 0] => 0x0c,
        [32, 0, 0, 0] => 0x0f,
        [8, 8, 0, 0] => 0x18,
        [16, 0, 0, 0] => 0x1b,
        [8, 0, 0, 0] => 0x1d,
        [11, 11, 10, 0] => 0x21,
        widths => return Err(skip(format!("Maxwell has no texels of {widths:?} bits"))),
    };
    let number = match format.number {
        Number::Snorm => 1,
        Number::Sint => 3,
        Number::Uint => 4,
        Number::Float => 7,
        _ => 2,
    };
    let one = if format.texels() == TexelType::Float { 7 } else { 6 };
    let channel = |index: u32| {
        let source = if format.widths[index as usize] > 0 { 2 + index } else { one * u32::from(index == 3) };
        number << (7 + 3 * index) | source << (19 + 3 * index)
    };
    Ok((0..4).map(channel).sum::<u32>() | layout)
}

/// A block-linear image. A storage image's cubes are plain layers.
pub fn image(image: Image, format: Format, address: u64) -> Result<[u32; 8]> {
    let (shape, slices) = match image.shape {
        ImageShape::Line => (0, 1),
        ImageShape::Plane | ImageShape::Multisampled => (1, 1),
        ImageShape::Volume => (2, image.slices),
        ImageShape::Cube if !image.is_storage => (3, 1),
        ImageShape::LineArray => (4, image.slices),
        ImageShape::CubeArray if !image.is_storage => (8, image.slices / 6),
        _ => (5, image.slices),
    };
    // A block has just enough groups of 8 rows, and enough slices, up to a limit.
    let enough = |count: u32, most: u32| count.next_power_of_two().ilog2().min(most);
    let groups = image.sides[1].div_ceil(8);
    let block = if shape == 2 { enough(groups, 2) << 3 | enough(slices, 4) << 6 } else { enough(groups, 4) << 3 };
    let (last_level, samples) = if image.is_multisampled() { (0, SAMPLES.ilog2()) } else { (image.levels - 1, 0) };
    Ok([
        first_word(format)?,
        address as u32,
        (address >> 32) as u32 | 3 << 21,
        block | 7 << 16 | last_level << 28,
        (image.sides[0] - 1) | u32::from(format.number == Number::Srgb) << 22 | shape << 23 | 0xe800_0000,
        (image.sides[1] - 1) | (slices - 1) << 16 | NORMALISED,
        0x0300_0000,
        last_level << 4 | samples << 8,
    ])
}

pub fn texel_buffer(range: &Range<u64>, format: Format) -> Result<[u32; 8]> {
    let last = ((range.end - range.start) as u32 / format.bytes() as u32).saturating_sub(1);
    let (low, high) = (range.start as u32, (range.start >> 32) as u32);
    Ok([first_word(format)?, low, high, last >> 16 | 1 << 16, last & 0xffff | 0xeb00_0000, 0, 0, 0])
}

/// The same image, with its one channel declared as a depth.
pub fn as_depths(mut image: [u32; 8], format: Format) -> [u32; 8] {
    image[0] = if format.widths[0] == 16 { 0x7014_913a } else { 0x7014_93af };
    image
}

/// The same image's first level, with coordinates in texels.
pub fn as_rectangle(mut image: [u32; 8]) -> [u32; 8] {
    (image[3], image[5], image[7]) = (image[3] << 4 >> 4, image[5] & !NORMALISED, 0);
    image
}

pub fn sampler(Sampler { filters, clamps, compares, bias }: Sampler) -> [u32; 8] {
    const SEAMLESS_CUBES: u32 = 1 << 9;
    let first = 0x2_6000 | if clamps { 0x92 } else { 0 } | if compares { 0xe00 } else { 0 };
    let second = if filters { 0xe2 } else { 0x91 } | SEAMLESS_CUBES | (bias as u32 & 0x1fff) << 12;
    [first, second, 0xf0_0000, 0, 0, 0, 0, 0]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The words are those that Mesa 22.3.6 writes for a Tegra X1.
    #[test]
    fn headers_are_the_drivers() {
        let format = |name: &str| Format::try_from(name.to_string()).unwrap();
        let words = ["r8", "rg16f", "rgba8_snorm", "rg32i", "rgb10_a2ui", "r11f_g11f_b10f"].map(format).map(first_word);
        let expected = [0x7012_491d, 0x70d7_ff8c, 0x58d1_2488, 0x60d3_6d84, 0x58d4_9209, 0x78d7_ffa1];
        assert_eq!(words.map(Result::unwrap), expected);

        let cubes = Image { shape: ImageShape::CubeArray, sides: [32; 2], slices: 18, levels: 1, is_storage: false };
        let expected = [0x58d2_4908, 0x02e8_0000, 0x0060_0001, 0x0007_0010, 0xec00_001f, 0x8002_001f, 0x0300_0000, 0];
        assert_eq!(image(cubes, format("rgba8"), 0x1_02e8_0000).unwrap(), expected);
        let volume = Image { shape: ImageShape::Volume, sides: [100, 60], slices: 20, levels: 3, is_storage: false };
        let expected = [0x2007_0110, 0xe900_0063, 0x8013_003b, 0x0300_0000, 0x20];
        assert_eq!(image(volume, format("rgba8"), 0).unwrap()[3..], expected);
        let buffer = texel_buffer(&(0x1_02f2_0000..0x1_02f2_0000 + 400_000), format("r32f")).unwrap();
        assert_eq!(buffer, [0x7017_ff8f, 0x02f2_0000, 1, 0x0001_0001, 0xeb00_869f, 0, 0, 0]);
    }
}
