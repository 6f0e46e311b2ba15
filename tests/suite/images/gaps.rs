//! Sampling that Vulkan lacks, which the shader does itself.

use super::*;

const SAMPLE: &str = "image_sample_lz v[4:7], v[4:5], s[0:7], s[12:15] dmask:15 dim:2D";
/// The same with an S# from the table at `s[12:13]`, at an offset that only the shader knows.
const SAMPLE_PICKED: &str = "v_readfirstlane_b32 s14, v6; s_load_dwordx4 s[16:19], s[12:13], s14
    image_sample_lz v[4:7], v[4:5], s[0:7], s[16:19] dmask:15 dim:2D";

/// Positions along the middle of an image, in sixteenths from -1.5 to 1.5.
fn positions() -> impl Iterator<Item = f32> + Clone {
    (-24..=24).map(|step| step as f32 / 16.0)
}

fn along_the_middle(texture: Texture, texel: u32, body: &str) -> Case {
    let data = Vec::from_iter(positions().flat_map(|x| reals([x, 0.5, 0.0, 0.0])));
    case(Wave::Wave64, texture, vec![texel; texture.word_count()], &data, body)
}

/// The share of a linear filter that falls inside a row of four texels.
fn inside(x: f32) -> f32 {
    (4.0 * x + 0.5).clamp(0.0, 1.0).min((4.5 - 4.0 * x).clamp(0.0, 1.0))
}

#[test]
fn half_borders_and_mirrored_borders_hold_for_bound_and_picked_samplers() {
    type Mode = (u32, fn(f32) -> f32);
    let modes: [Mode; 3] = [(4, |x| x.clamp(0.0, 1.0)), (5, |x| x.abs().clamp(0.5, 1.0)), (7, |x| x.abs().max(0.5))];
    let white = Texture::new(PLANE, RGBA8_UNORM, [4, 4, 1]);
    for (mode, fold) in modes {
        let (words, expected) = (sampler([mode, 2, 2], 1, 1, 0), positions().flat_map(|x| reals([inside(fold(x)); 4])));
        along_the_middle(white, u32::MAX, SAMPLE).user_data(words).expect("out", expected.clone()).check();
        if mode == 5 {
            along_the_middle(white, u32::MAX, SAMPLE_PICKED).pointer("table", words).expect("out", expected).check();
        }
    }
}

#[test]
fn a_compressed_image_takes_a_half_border_through_the_hosts_view() {
    // Both colours of each BC1 block are white, and so is every texel but those of the last index.
    let texture = Texture::new(PLANE, 169, [4, 4, 1]);
    let data = Vec::from_iter(positions().flat_map(|x| reals([x, 0.5, 0.0, 0.0])));
    let case =
        case(Wave::Wave64, texture, [u32::MAX, 0].repeat(32), &data, SAMPLE).user_data(sampler([4, 2, 2], 1, 1, 0));
    case.expect("out", positions().flat_map(|x| reals([inside(x.clamp(0.0, 1.0)); 4]))).check();
}

#[test]
fn a_border_comes_from_the_dispatchs_table() {
    const TABLE: u64 = 0x5000;
    let mut words = sampler([6, 2, 2], 1, 1, 0);
    words[3] = 3 << 30 | 2;
    let bare = along_the_middle(Texture::new(PLANE, RGBA8_UNORM, [4, 4, 1]), 0, SAMPLE).user_data(words);
    bare.check_fails(&["`image_sample_lz", "table"]);
    // A normalised format clamps the third channel.
    let table = [[0; 4], [0; 4], reals([0.25, 0.5, 3.0, 0.75])];
    let expected = positions().flat_map(|x| reals([0.25, 0.5, 1.0, 0.75].map(|border| border * (1.0 - inside(x)))));
    bare.region("borders", TABLE, table.concat()).key("border_table", TABLE).expect("out", expected).check();
}

#[test]
fn formats_with_no_view_are_decoded_by_the_shader() {
    for (format, texel, colour) in [
        // 11_11_10 floats have 10 bits first, and 2_10_10_10 has 2. Three channels repeat the first.
        (43, 0x1e0 | 0x400 << 10 | 0x380 << 21, [1.0, 2.0, 0.5, 1.0]),
        (44, 3 | 1023 << 12, [1.0, 0.0, 1.0, 0.0]),
        (58, 0x0403_02ff, [255.0, 2.0, 3.0, 4.0]),
        (129, 0xff00_ff00, [0.0, 1.0, 0.0, 1.0]),
        (137, 0xf0f0_f0f0, [0.0, 1.0, 0.0, 1.0]),
    ] {
        let case = along_the_middle(Texture::new(PLANE, format, [4, 4, 1]), texel, SAMPLE);
        case.user_data(sampler([0; 3], 1, 1, 0)).expect("out", positions().flat_map(|_| reals(colour))).check();
    }
}
