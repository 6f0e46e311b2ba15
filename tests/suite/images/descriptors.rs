//! T# and S# as typed values.

use wavelift::image::{
    AddressMode, Border, Compression, Filter, Format, ImageShape, Layout, Number, Reduction, Swizzle,
};
use wavelift::rdna2::{Chip, decode_image, decode_sampler};

use super::*;

#[test]
fn every_field_of_a_t_sharp_is_read() {
    let words = [0x3456_789a, 0x8aa1_8012, 0x8004_c018, 0xd1b3_1e0e, 0x0002_0005, 0x0040_0040, 0, 0];
    let image = decode_image(Chip::Gfx1030, words).unwrap();
    assert_eq!((image.address, image.shape, image.size), (0x1234_5678_9a00, ImageShape::PlaneArray, [99, 20, 1]));
    assert_eq!((image.format, image.min_lod), (Format::Blocks(Compression::Bc1, Number::Srgb), 1.5));
    assert_eq!((image.total_levels, image.levels, image.layers, image.samples), (5, 1..4, 2..6, 1));
    assert_eq!(image.swizzle, [Swizzle::Z, Swizzle::One, Swizzle::Zero, Swizzle::W]);
    assert_eq!(image.layout, Layout::Tiled(27, "64KB_R_X"));
    assert_eq!(decode_image(Chip::Gfx1030, [0; 8]), None);
}

#[test]
fn every_field_of_an_s_sharp_is_read() {
    let sampler = decode_sampler([0x5000_679a, 0x0040_0080, 0x04d0_3f80, 0xc000_0007]);
    assert_eq!(sampler.address, [AddressMode::Edge, AddressMode::MirrorThenEdge, AddressMode::Border]);
    assert_eq!((sampler.magnify, sampler.minify, sampler.mip), (Filter::Linear, Filter::Linear, Some(Filter::Nearest)));
    assert_eq!((sampler.anisotropy, sampler.bias, sampler.min_lod, sampler.max_lod), (8, -0.5, 0.5, 4.0));
    assert_eq!(
        (sampler.compare, sampler.reduction, sampler.border, sampler.seamless),
        (6, Reduction::Max, Border::Table(7), false)
    );
}

/// The figures are those of AMD's addrlib.
#[test]
fn linear_levels_lie_from_the_smallest_up() {
    let layout = |chip, words| match decode_image(chip, words).unwrap().layout {
        Layout::Linear(layout) => (layout.slice_bytes, layout.levels),
        other => panic!("{other:?}"),
    };
    let chain = Texture { levels: 7, ..Texture::new(PLANE, R32_FLOAT, [128, 72, 1]) }.words();
    let levels = vec![(18_688, 512), (9472, 256), (4864, 256), (2560, 256), (1280, 256), (512, 256), (0, 256)];
    assert_eq!(layout(Chip::Gfx1030, chain), (55_552, levels));

    let pitched = Texture::new(PLANE, R32_FLOAT, [10, 2, 192]).words();
    assert_eq!(layout(Chip::Gfx1030, pitched), (1536, vec![(0, 768)]));
    assert_eq!(layout(Chip::Gfx1013, pitched), (512, vec![(0, 256)]));
}

#[test]
fn a_format_with_three_channels_repeats_its_first() {
    use Swizzle::{X, Y, Z};
    // 11_11_10_FLOAT, 32_32_32_FLOAT and 5_6_5_UNORM.
    for format in [36, 74, 133] {
        let image = decode_image(Chip::Gfx1030, [0, format << 20, 0, 0x9000_0fac, 0, 0, 0, 0]).unwrap();
        assert_eq!(image.swizzle, [X, Y, Z, X], "{format}");
    }
}
