//! T# and S# as typed values. The linear layout is that of AMD's addrlib for gfx10.

mod placement;

use wavelift_runtime::image::{
    AddressMode, Border, Compression, DescriptorFormat, Filter, Format, Image, ImageShape, Layout, LinearLayout,
    Number, Reduction, Sampler, Swizzle,
};

use self::placement::place;
use super::Chip;
use super::field;

/// A linear image's rows start at multiples of this.
const ROW_ALIGNMENT: u32 = 256;

#[rustfmt::skip]
const TILINGS: [&str; 32] = [
    "LINEAR", "256B_S", "256B_D", "256B_R", "4KB_Z", "4KB_S", "4KB_D", "4KB_R", "64KB_Z", "64KB_S", "64KB_D", "64KB_R",
    "reserved", "reserved", "reserved", "reserved", "64KB_Z_T", "64KB_S_T", "64KB_D_T", "64KB_R_T", "4KB_Z_X", "4KB_S_X",
    "4KB_D_X", "4KB_R_X", "64KB_Z_X", "64KB_S_X", "64KB_D_X", "64KB_R_X", "VAR_Z_X", "reserved", "reserved", "VAR_R_X",
];

pub(super) fn descriptor_format(chip: Chip) -> DescriptorFormat {
    match chip {
        Chip::Gfx1013 => DescriptorFormat::new(|words| decode_image(Chip::Gfx1013, words), decode_sampler)
            .with_placement(|ops, words, level| place(Chip::Gfx1013, ops, words, level)),
        _ => DescriptorFormat::new(|words| decode_image(Chip::Gfx1030, words), decode_sampler)
            .with_placement(|ops, words, level| place(Chip::Gfx1030, ops, words, level)),
    }
}

/// Decodes a T#. One whose type is not an image's is null, and gives `None`.
pub fn decode_image(chip: Chip, words: [u32; 8]) -> Option<Image> {
    use ImageShape::{Cube, CubeArray, Line, LineArray, Multisampled, MultisampledArray, Plane, PlaneArray, Volume};
    let shape = ImageShape::ALL[(words[3] >> 28).checked_sub(8)? as usize];
    let (first_level, last_level, last) = (field(words[3], 12, 4), field(words[3], 16, 4), field(words[4], 0, 13));
    let height = if matches!(shape, Line | LineArray) { 1 } else { field(words[2], 14, 14) + 1 };

    let mut image = Image::default();
    image.address = (u64::from(words[1] & 0xff) << 32 | u64::from(words[0])) << 8;
    image.format = decode_format(field(words[1], 20, 9));
    // With ARRAY_PITCH, a volume's DEPTH is the last slice of its first level in view.
    let depth = if shape == Volume { (last + 1) << (first_level * field(words[5], 0, 1)) } else { 1 };
    image.size = [(words[1] >> 30 | field(words[2], 0, 12) << 2) + 1, height, depth];
    let has_layers = matches!(shape, Cube | LineArray | PlaneArray | MultisampledArray);
    image.layers = match field(words[4], 16, 13) {
        first if shape == Cube && first == last => first..first + 6,
        first if has_layers => first..last + 1,
        _ => 0..1,
    };
    image.shape = if shape == Cube && image.layers.len() > 6 { CubeArray } else { shape };
    (image.levels, image.total_levels, image.samples) = match shape {
        Multisampled | MultisampledArray => (0..1, 1, 1 << last_level),
        _ => (first_level..last_level + 1, field(words[5], 4, 4) + 1, 1),
    };
    image.min_lod = field(words[1], 8, 12) as f32 / 256.0;
    // A format repeats its channels, as XXXX, XYXY or XYZX.
    let channels = match image.format {
        Format::Channels(widths, _) => widths.iter().filter(|&&width| width != 0).count(),
        _ => 4,
    };
    image.swizzle = [0, 3, 6, 9].map(|low| match field(words[3], low, 3) {
        1 => Swizzle::One,
        channel @ 4.. => [Swizzle::X, Swizzle::Y, Swizzle::Z, Swizzle::W][(channel as usize - 4) % channels],
        _ => Swizzle::Zero,
    });
    // On gfx1030, a plain image with one level may have a pitch where an array has its last layer.
    let has_pitch = chip == Chip::Gfx1030 && matches!(shape, Line | Plane) && image.total_levels == 1;
    image.layout = match field(words[3], 20, 5) {
        mode @ 1.. => Layout::Tiled(mode, TILINGS[mode as usize]),
        0 if matches!(shape, Multisampled | MultisampledArray) => {
            Layout::Opaque("hardware has no linear layout for samples")
        }
        0 if field(words[6], 21, 1) != 0 => Layout::Opaque("it has compression metadata"),
        0 => Layout::Linear(linear_layout(&image, if has_pitch { field(words[4], 0, 14) + 1 } else { 0 })),
    };
    Some(image)
}

/// A slice holds its levels from the smallest up. Each is laid out with its size in elements rounded up.
fn linear_layout(image: &Image, least_pitch: u32) -> LinearLayout {
    let (bytes, side) = image.format.element().unwrap_or((1, 1));
    let mut layout = LinearLayout::default();
    for level in (0..image.total_levels).rev() {
        let [width, height, _] = image.size.map(|size| size.div_ceil(side).div_ceil(1 << level));
        let pitch = (width.max(least_pitch) * bytes).next_multiple_of(if bytes == 12 {
            3 * ROW_ALIGNMENT
        } else {
            ROW_ALIGNMENT
        });
        layout.levels.push((layout.slice_bytes, pitch));
        layout.slice_bytes += u64::from(pitch) * u64::from(height);
    }
    layout.levels.reverse();
    layout
}

fn decode_format(code: u32) -> Format {
    use Compression::{Bc1, Bc2, Bc3, Bc4, Bc5, Bc6, Bc7};
    use Number::{Float, Sint, Snorm, Srgb, Sscaled, Ufloat, Uint, Unorm, Uscaled};
    // Each layout runs through these from the code that its UNORM has or would have.
    let run = |widths, unorm: u32| {
        Format::Channels(widths, [Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float][(code - unorm) as usize])
    };
    let pair = |scheme, numbers: [Number; 2]| Format::Blocks(scheme, numbers[1 - code as usize % 2]);
    match code {
        1..=6 => run([8, 0, 0, 0], 1),
        7..=13 => run([16, 0, 0, 0], 7),
        14..=19 => run([8, 8, 0, 0], 14),
        20..=22 => run([32, 0, 0, 0], 16),
        23..=29 => run([16, 16, 0, 0], 23),
        30..=36 => run([11, 11, 10, 0], 30),
        37..=43 => run([10, 11, 11, 0], 37),
        44..=49 => run([2, 10, 10, 10], 44),
        50..=55 => run([10, 10, 10, 2], 50),
        56..=61 => run([8; 4], 56),
        62..=64 => run([32, 32, 0, 0], 58),
        65..=71 => run([16; 4], 65),
        72..=74 => run([32, 32, 32, 0], 68),
        75..=77 => run([32; 4], 71),
        128..=130 => Format::Channels([[8, 0, 0, 0], [8, 8, 0, 0], [8; 4]][code as usize - 128], Srgb),
        132 => Format::SharedExponent,
        133..=137 => Format::Channels(
            [[5, 6, 5, 0], [5, 5, 5, 1], [1, 5, 5, 5], [4; 4], [4, 4, 0, 0]][code as usize - 133],
            Unorm,
        ),
        169..=174 => pair([Bc1, Bc2, Bc3][(code as usize - 169) / 2], [Unorm, Srgb]),
        175..=178 => pair([Bc4, Bc5][(code as usize - 175) / 2], [Unorm, Snorm]),
        179..=180 => pair(Bc6, [Ufloat, Float]),
        181..=182 => pair(Bc7, [Unorm, Srgb]),
        _ => Format::Other(code),
    }
}

/// Decodes an S#. The shader applies what the result leaves out: unnormalised and truncated coordinates, forced and
/// skipped degamma, and a volume's own filter along z.
pub fn decode_sampler(words: [u32; 4]) -> Sampler {
    use AddressMode::{Edge, HalfBorder, Mirror, MirrorThenBorder, MirrorThenEdge, MirrorThenHalfBorder, Repeat};
    let modes =
        [Repeat, Mirror, Edge, MirrorThenEdge, HalfBorder, MirrorThenHalfBorder, AddressMode::Border, MirrorThenBorder];
    let filters = [Filter::Nearest, Filter::Linear];
    let mut sampler = Sampler::default();
    sampler.address = [0, 3, 6].map(|low| modes[field(words[0], low, 3) as usize]);
    [sampler.magnify, sampler.minify] = [20, 22].map(|low| filters[field(words[2], low, 1) as usize]);
    sampler.mip = field(words[2], 26, 2).checked_sub(1).map(|mode| filters[usize::from(mode == 1)]);
    sampler.anisotropy = if field(words[2], 23, 1) != 0 { 1 << field(words[0], 9, 3).min(4) } else { 1 };
    sampler.bias = ((words[2] << 18) as i32 >> 18) as f32 / 256.0;
    [sampler.min_lod, sampler.max_lod] = [0, 12].map(|low| field(words[1], low, 12) as f32 / 256.0);
    sampler.compare = field(words[0], 12, 3) as u8;
    sampler.reduction = [Reduction::Average, Reduction::Min, Reduction::Max][field(words[0], 29, 2) as usize % 3];
    sampler.border =
        [Border::Clear, Border::Black, Border::White, Border::Table(words[3] & 0xfff)][words[3] as usize >> 30];
    sampler.seamless = field(words[0], 28, 1) == 0;
    sampler
}
