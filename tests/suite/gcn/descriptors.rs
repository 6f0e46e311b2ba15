//! T#s and S#s as typed values, and images that shaders reach through them. The bits are those of CLRX's guide.

use wavelift::gcn::{Chip, decode_image, decode_sampler};
use wavelift::image::{Compression, Format, ImageShape, Layout, Number};

use super::each_lane;
use crate::harness::{Case, pointer};

const TEXELS: u64 = 0x2_0000_0000;
const PLANE: u32 = 9;
const VOLUME: u32 = 10;
const CUBE: u32 = 11;
const PLANES: u32 = 13;
/// Pairs of a data format and a number format.
const R32_UINT: [u32; 2] = [4, 4];
const R32_FLOAT: [u32; 2] = [4, 7];

/// A linear image of one level, whose pitch is its width.
fn image(kind: u32, [data, number]: [u32; 2], [width, height, depth]: [u32; 3]) -> [u32; 8] {
    let (address, last_layer) = (TEXELS >> 8, if kind == CUBE { 6 * depth } else { depth } - 1);
    [
        address as u32,
        (address >> 32) as u32 | data << 20 | number << 26,
        (width - 1) | (height - 1) << 14,
        0xfac | 8 << 20 | kind << 28,
        (depth - 1) | (width - 1) << 13,
        last_layer << 13,
        0,
        0,
    ]
}

#[test]
fn pairs_decode_to_the_formats_of_other_guests() {
    for (pair, format) in [
        ([1, 0], Format::Channels([8, 0, 0, 0], Number::Unorm)),
        ([3, 9], Format::Channels([8, 8, 0, 0], Number::Srgb)),
        ([5, 7], Format::Channels([16, 16, 0, 0], Number::Float)),
        ([6, 7], Format::Channels([11, 11, 10, 0], Number::Float)),
        ([9, 4], Format::Channels([10, 10, 10, 2], Number::Uint)),
        ([10, 9], Format::Channels([8; 4], Number::Srgb)),
        ([14, 5], Format::Channels([32; 4], Number::Sint)),
        ([16, 0], Format::Channels([5, 6, 5, 0], Number::Unorm)),
        ([19, 0], Format::Channels([4; 4], Number::Unorm)),
        ([34, 7], Format::SharedExponent),
        ([35, 9], Format::Blocks(Compression::Bc1, Number::Srgb)),
        ([39, 1], Format::Blocks(Compression::Bc5, Number::Snorm)),
        ([40, 0], Format::Blocks(Compression::Bc6, Number::Ufloat)),
        ([41, 0], Format::Blocks(Compression::Bc7, Number::Unorm)),
        // No host has 32-bit fractions, or those of old OpenGL.
        ([4, 0], Format::Other(4)),
        ([2, 6], Format::Other(6 << 6 | 2)),
    ] {
        assert_eq!(decode_image(Chip::Ps4, image(PLANE, pair, [8, 8, 1])).unwrap().format, format, "{pair:?}");
    }
}

#[test]
fn a_level_holds_all_its_slices() {
    let mut words = image(CUBE, [10, 0], [20, 20, 2]);
    words[3] |= 2 << 16;
    let decoded = decode_image(Chip::Ps4, words).unwrap();
    assert_eq!((decoded.address, decoded.shape, decoded.layers), (TEXELS, ImageShape::CubeArray, 0..12));
    // Rows have multiples of 16 texels, and slices of 64: 32 x 20, 32 x 10 and 64 x 5.
    let Layout::Linear(layout) = decoded.layout else { panic!("it is linear") };
    assert_eq!(layout.levels, [(0, 128), (12 * 2560, 128), (12 * 3840, 256)]);
    assert_eq!(layout.offset(1, 3), 12 * 2560 + 3 * 1280);

    words[3] ^= (8 ^ 14) << 20;
    assert_eq!(decode_image(Chip::Ps4, words).unwrap().layout, Layout::Tiled(14, "2D thin"));
    assert_eq!(decode_image(Chip::Ps4, [0; 8]), None);
}

#[test]
fn a_sampler_decodes_as_on_rdna2() {
    let words = [0x4000_3651, 0x0020_0080, 0x08f0_3f00, 0x8000_0000];
    assert_eq!(decode_sampler(words), wavelift::rdna2::decode_sampler(words));
}

/// Texel `n` holds `n`. Rows have 16 texels, and slices 64.
fn with_texels(case: Case, words: impl IntoIterator<Item = u32>) -> Case {
    case.user_data(words).region("texels", TEXELS, 0..384)
}

#[test]
fn the_type_and_da_say_which_registers_are_coordinates() {
    for (kind, flag, slice) in [(PLANE, "", 0), (PLANES, "", 0), (PLANES, "da", 2), (VOLUME, "", 2)] {
        let code = format!(
            "v_and_b32 v2, 15, v0\nv_lshrrev_b32 v3, 4, v0\nv_mov_b32 v4, 2\nimage_load v1, v[2:4], s[4:11] dmask:1 unorm {flag}"
        );
        let words = image(kind, R32_UINT, [16, 4, if kind == PLANE { 1 } else { 3 }]);
        with_texels(each_lane(&code, |lane| 64 * slice + lane), words).check();
    }
}

/// The T# is one of a table, by a word that the shader itself has stored.
#[test]
fn a_picked_image_may_be_of_any_type() {
    for (index, slice) in [(0, 0), (1, 2)] {
        let code = format!(
            "s_mov_b32 m0, -1
            v_mov_b32 v5, {index} * 32
            v_lshlrev_b32 v6, 2, v0
            ds_write_b32 v6, v5
            ds_read_b32 v5, v6
            v_readlane_b32 s20, v5, 3
            s_load_dwordx8 s[24:31], s[4:5], s20
            v_and_b32 v2, 15, v0
            v_lshrrev_b32 v3, 4, v0
            v_mov_b32 v4, 2
            image_load v1, v[2:4], s[24:31] dmask:1 unorm"
        );
        let table = [image(PLANE, R32_UINT, [16, 4, 1]), image(VOLUME, R32_UINT, [16, 4, 3])].concat();
        let case = each_lane(&code, |lane| 64 * slice + lane).key("lds", 256).region("table", 0x3_0000_0000, table);
        with_texels(case, pointer(0x3_0000_0000)).check();
    }
}

/// At the corner of texels 4, 5, 20 and 21, a gather's first result is the lower left one.
#[test]
fn a_gather_of_integers_is_half_a_texel_late() {
    for (format, [s, t]) in [(R32_FLOAT, [5.0, 1.0]), (R32_UINT, [4.5, 0.5]), (R32_UINT, [4.1, 0.1])] {
        let code = format!(
            "v_mov_b32 v2, {:?}\nv_mov_b32 v3, {:?}\nimage_gather4_lz v[4:7], v[2:3], s[4:11], s[12:15] dmask:1\nv_mov_b32 v1, v4",
            s / 16.0,
            t / 4.0
        );
        let words = image(PLANE, format, [16, 4, 1]).into_iter().chain([0x92, 0, 0, 0]);
        let texels = (0..64).map(|texel| 0x4000_0000 + texel);
        each_lane(&code, |_| 0x4000_0014).user_data(words).region("texels", TEXELS, texels).check();
    }
}

/// A buffer reads what an image's store wrote, which only a right placement of the level allows.
#[test]
fn a_stored_level_is_seen_through_a_buffer() {
    let mut words = image(PLANES, R32_UINT, [32, 8, 2]);
    words[3] |= 1 << 12 | 1 << 16;
    words[5] |= 1;
    let code = "
        v_and_b32 v2, 15, v0
        v_lshrrev_b32 v3, 4, v0
        v_mov_b32 v4, 0
        v_not_b32 v5, v0
        image_store v5, v[2:4], s[4:11] dmask:1 unorm glc da
        s_waitcnt vmcnt(0)
        v_lshlrev_b32 v2, 2, v0
        buffer_load_dword v1, v2, s[12:15], 0 offen offset:2304 glc";
    let case = each_lane(code, |lane| !lane).user_data(words).user_data(super::descriptor(TEXELS, 2560));
    case.region("texels", TEXELS, [0; 640])
        .expect("texels", [0; 576].into_iter().chain((0..64).map(|lane| !lane)))
        .check();
}
