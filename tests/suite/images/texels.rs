//! Loads, stores, atomics and size queries.

use wavelift::{BindingKind, HostProfile, Mismatch};

use super::*;
use crate::harness::{WAVES, has_independent_lanes, to_words};
use crate::random::Random;

#[test]
fn each_shape_finds_its_texels_and_nothing_outside() {
    // Each shape, with its size, its DIM and its address registers. A lane has x, y, a slice and a level.
    let shapes = [
        (LINE, [8, 1, 1], "1D", "[v4, v7]"),
        (LINE_ARRAY, [8, 1, 3], "1D_ARRAY", "[v4, v6, v7]"),
        (PLANE, [8, 4, 1], "2D", "[v4, v5, v7]"),
        (PLANE_ARRAY, [8, 4, 3], "2D_ARRAY", "v[4:7]"),
        (CUBE, [4, 4, 6], "CUBE", "v[4:7]"),
        (VOLUME, [8, 4, 4], "3D", "v[4:7]"),
        // The T# decides: a plane has only layer 0, and the missing layer is 0.
        (PLANE, [8, 4, 1], "2D_ARRAY", "v[4:7]"),
        (PLANE_ARRAY, [8, 4, 3], "2D", "[v4, v5, v7]"),
    ];
    for ((kind, size, dim, address), wave) in shapes.into_iter().zip(WAVES.into_iter().cycle()) {
        let first_layer = u32::from(matches!(kind, LINE_ARRAY | PLANE_ARRAY));
        let texture = Texture { levels: 3, first_level: 1, first_layer, ..Texture::new(kind, R32_UINT, size) };
        let lanes =
            Vec::from_iter((0..135).map(|n| [[0, 1, 3, 4, u32::MAX][n as usize % 5], n / 5 % 3, n / 15 % 3, n / 45]));
        let place = |&[x, y, slice, level]: &[u32; 4]| {
            let y = if size[1] == 1 { 0 } else { y };
            let slice = if dim == "1D" || dim == "2D" { first_layer } else { slice + first_layer };
            let [width, height, depth] = size.map(|size| (size >> (level + 1)).max(1));
            let is_inside =
                level < 2 && x < width && y < height && slice < if kind == VOLUME { depth } else { size[2] };
            is_inside.then(|| texture.row(level + 1, y, slice) + x as usize)
        };
        let mut texels = Vec::from_iter(1..=texture.word_count() as u32);
        let body = format!(
            "image_load_mip v8, {address}, s[0:7] dmask:1 dim:{dim}; s_barrier; v_not_b32 v9, v8
            image_store_mip v9, {address}, s[0:7] dmask:1 dim:{dim}; v_mov_b32 v4, v8"
        );
        let case = case(wave, texture, texels.clone(), lanes.as_flattened(), &body);
        lanes.iter().filter_map(place).for_each(|word| texels[word] = !(word as u32 + 1));
        let loaded =
            lanes.iter().flat_map(|lane| [place(lane).map_or(0, |word| word as u32 + 1), lane[1], lane[2], lane[3]]);
        case.expect("out", loaded).expect("texels", texels).check();
    }
}

/// A robust host would give 1.
#[test]
fn outside_an_image_the_missing_fourth_channel_is_zero() {
    const BC4_UNORM: u32 = 175;
    let texture = Texture::new(PLANE, BC4_UNORM, [4, 4, 1]);
    let load = "v_mov_b32 v8, v4; image_load v[4:7], [v8, v8], s[0:7] dmask:15 dim:2D";
    for is_robust in [true, false] {
        case(Wave::Wave32, texture, vec![0xff; 256], &[4, 9, 9, 9, u32::MAX, 9, 9, 9], load)
            .profile(move |host| host.robust_images &= is_robust)
            .expect("out", [0; 8])
            .check_vulkan();
    }
}

#[test]
fn formats_convert_as_their_definitions_say() {
    // A format, a texel, and its channels, which repeat where it has fewer than four.
    let texels = [
        (1, [0x33, 0], reals([0.2; 4])),
        (15, [0x817f, 0], reals([1.0, -1.0, 1.0, -1.0])),
        (29, [0xc500_3800, 0], reals([0.5, -5.0, 0.5, -5.0])),
        (36, [0x3c0 | 0x400 << 11 | 0x1c0 << 22, 0], reals([1.0, 2.0, 0.5, 1.0])),
        (50, [0x3ff | 341 << 20 | 2 << 30, 0], reals([1.0, 0.0, 1.0 / 3.0, 2.0 / 3.0])),
        (RGBA8_SINT, [0x807f_ff01, 0], [1, -1i32 as u32, 127, -128i32 as u32]),
        (69, [0x0002_0001, 0xffff_0003], [1, 2, 3, 65535]),
        (133, [31 | 21 << 5 | 7 << 11, 0], reals([1.0, 1.0 / 3.0, 7.0 / 31.0, 1.0])),
        (134, [0x8000 | 31 << 10 | 3, 0], reals([3.0 / 31.0, 0.0, 1.0, 1.0])),
        (136, [0x3f05, 0], reals([1.0 / 3.0, 0.0, 1.0, 0.2])),
    ];
    for (format, texel, channels) in texels {
        let texture = Texture::new(LINE, format, [1, 1, 1]);
        let load = "v_mov_b32 v8, 0; image_load v[4:7], v8, s[0:7] dmask:15 dim:1D";
        case(Wave::Wave32, texture, texel.into(), &[9; 4], load).expect("out", channels).check();
        let store = "v_mov_b32 v8, 0; image_store v[4:7], v8, s[0:7] dmask:15 dim:1D";
        case(Wave::Wave32, texture, vec![0; 2], &channels, store).expect("texels", texel).check();
    }
}

#[test]
fn formats_that_only_a_host_converts_agree_with_the_interpreter() {
    require!(Llvm, Vulkan);
    let random = Random::new(1);
    // sRGB, a shared exponent, the 16-bit packings, and each block compression. Hosts interpolate blocks as they like.
    for format in [130, 132, 133, 134, 135, 136, 169, 170, 171, 173, 175, 176, 177, 179, 181] {
        let texture =
            Texture { swizzle: if format == 133 { 0x3ac } else { 0xfac }, ..Texture::new(PLANE, format, [8, 8, 1]) };
        // These bits keep BC6H and BC7 to modes that exist, and sRGB's errors small.
        let texels =
            (0..512).map(|word| if format >= 179 && word % 4 == 0 { random.word() & !0x1f | 3 } else { random.word() });
        let body = "v_and_b32 v8, 7, v0; v_lshrrev_b32 v9, 3, v0; v_cvt_f32_u32 v8, v8; v_cvt_f32_u32 v9, v9
            image_sample_lz v[4:7], v[8:9], s[0:7], s[12:15] dmask:15 dim:2D unorm";
        let case = case(Wave::Wave64, texture, texels.collect(), &[0; 256], body).user_data(sampler([0; 3], 0, 0, 0));
        let job = case.load().unwrap();
        let [ours, hosts] = [job.interpret(1000), case.on_vulkan(&job).unwrap()]
            .map(|outcome| to_words(outcome.unwrap().region("out").unwrap()));
        assert!(ours.iter().any(|&word| word != 0));
        for (ours, hosts) in ours.into_iter().zip(hosts).map(|(a, b)| (f32::from_bits(a), f32::from_bits(b))) {
            assert!(
                (ours - hosts).abs() <= if format >= 169 { 0.03 } else { 0.004 } * hosts.abs().max(1.0),
                "format {format}: {ours} and {hosts}"
            );
        }
    }
}

#[test]
fn swizzles_masks_halves_and_packing_apply() {
    let blue_first = Texture { swizzle: 6 | 5 << 3 | 4 << 6 | 1 << 9, ..Texture::new(LINE, RGBA8_SINT, [2, 1, 1]) };
    let run = |texture, body: &str, out: [u32; 4], texel: u32| {
        let case = case(
            Wave::Wave32,
            texture,
            vec![0x0403_02ff, 7],
            &[300, -300i32 as u32, 0xfffe_0005, 9],
            &format!("v_mov_b32 v8, 0; {body}"),
        );
        case.expect("out", out).expect("texels", [texel, 7]).check();
    };
    let kept = [300, -300i32 as u32, 0xfffe_0005, 9];
    run(blue_first, "image_load v[4:6], v8, s[0:7] dmask:13 dim:1D", [3, u32::MAX, 1, 9], 0x0403_02ff);
    run(blue_first, "image_load v[5:6], v8, s[0:7] dmask:7 dim:1D d16", [300, 0x2_0003, 0xfffe_ffff, 9], 0x0403_02ff);
    run(blue_first, "image_load_pck v4, v8, s[0:7] dmask:1 dim:1D", [0x0403_02ff, kept[1], kept[2], 9], 0x0403_02ff);
    run(
        Texture { format: 6, ..blue_first },
        "image_load_pck_sgn v7, v8, s[0:7] dmask:1 dim:1D",
        [300, kept[1], kept[2], u32::MAX],
        0x0403_02ff,
    );
    // Integers saturate, and a channel that no register names is 0.
    run(blue_first, "image_store v[4:5], v8, s[0:7] dmask:5 dim:1D", kept, 0x007f_0080);
    run(blue_first, "image_store v6, v8, s[0:7] dmask:3 dim:1D d16", kept, 0x0005_fe00);
    run(blue_first, "image_store_pck v6, v8, s[0:7] dmask:1 dim:1D", kept, 0xfffe_0005);
    // The second of two channels takes the register that selects W.
    run(Texture::new(LINE, 18, [2, 1, 1]), "image_store v[4:7], v8, s[0:7] dmask:15 dim:1D", kept, 0x0403_09ff);
    // A null descriptor loads zeros and stores nothing.
    let null = "image_store v4, v8, s[0:7] dmask:1 dim:1D; image_load v[4:7], v8, s[0:7] dmask:15 dim:1D";
    run(Texture { kind: 0, ..blue_first }, null, [0; 4], 0x0403_02ff);
}

#[test]
fn sizes_follow_the_level_and_the_layers() {
    let sizes = [
        (LINE_ARRAY, "1D_ARRAY", [[16, 11, 1, 2], [8, 11, 1, 2]]),
        (PLANE_ARRAY, "2D_ARRAY", [[16, 3, 11, 2], [8, 1, 11, 2]]),
        (VOLUME, "3D", [[16, 3, 6, 2], [8, 1, 3, 2]]),
        (PLANE_ARRAY, "2D", [[16, 3, 0, 2], [8, 1, 0, 2]]),
    ];
    for (kind, dim, [first, second]) in sizes {
        let texture = Texture {
            levels: 3,
            first_level: 1,
            first_layer: 1,
            tiling: 27,
            ..Texture::new(kind, R32_UINT, [33, 6, 12])
        };
        let body = format!("image_get_resinfo v[4:7], v0, s[0:7] dmask:15 dim:{dim}");
        case(Wave::Wave32, texture, vec![0], &[9; 12], &body)
            .expect("out", [first, second, [0, 0, 0, 2]].concat())
            .check();
    }
}

#[test]
fn each_atomic_updates_its_texel() {
    let [one, two] = [1f32, 2.0].map(f32::to_bits);
    // The old texel, the data, what is compared, and the new texel.
    let updates = [
        ("swap", 5, 9, 9),
        ("add", 5, 9, 14),
        ("sub", 5, 9, -4i32 as u32),
        ("smin", 5, u32::MAX, u32::MAX),
        ("umin", 5, u32::MAX, 5),
        ("smax", 5, u32::MAX, 5),
        ("umax", 5, u32::MAX, u32::MAX),
        ("and", 5, 9, 1),
        ("or", 5, 9, 13),
        ("xor", 5, 9, 12),
        ("inc", 5, 5, 0),
        ("dec", 0, 9, 9),
        ("fmin", two, one, one),
        ("fmax", two, one | 1 << 31, two),
        ("cmpswap", 5, 9, 9),
        ("fcmpswap", 1 << 31, one, one),
    ];
    let update = |(lane, (name, ..)): (usize, &(&str, _, _, _))| {
        let (data, mask) = if name.ends_with("cmpswap") { ("v[4:5]", 3) } else { ("v4", 1) };
        format!("s_mov_b32 exec_lo, {}; image_atomic_{name} {data}, v0, s[0:7] dmask:{mask} dim:1D glc;", 1 << lane)
    };
    let body = String::from_iter(updates.iter().enumerate().map(update)) + "s_mov_b32 exec_lo, 0xffff";
    let lanes = |first: fn(&(&str, u32, u32, u32)) -> u32| {
        updates.iter().flat_map(move |update| [first(update), update.1 & 0xff, 0, 0])
    };
    case(
        Wave::Wave32,
        Texture::new(LINE, R32_FLOAT, [16, 1, 1]),
        updates.map(|update| update.1).into(),
        &Vec::from_iter(lanes(|update| update.2)),
        &body,
    )
    .expect("texels", updates.map(|update| update.3))
    .expect("out", lanes(|update| update.1))
    .check();

    let body = "v_mov_b32 v8, 0; image_atomic_add v[4:5], v8, s[0:7] dmask:3 dim:1D";
    let long =
        case(Wave::Wave64, Texture::new(LINE, RG32_UINT, [1, 1, 1]), vec![1, 2], &[1 << 31, 1, 0, 0].repeat(64), body);
    long.expect("texels", [1, 98]).check();
}

#[test]
fn a_load_sees_the_store_of_another_lane_and_of_another_descriptor() {
    for wave in WAVES {
        let body = "v_xor_b32 v8, 31, v0; image_store v4, v0, s[0:7] dmask:1 dim:1D; image_load v4, v8, s[12:19] dmask:1 dim:1D";
        let texture = Texture::new(LINE, R32_UINT, [64, 1, 1]);
        let case = case(wave, texture, vec![0; 64], &Vec::from_iter((100..164).flat_map(|word| [word, 0, 0, 0])), body);
        let case = case.user_data(Texture { format: R32_FLOAT, ..texture }.words()).expect("texels", 100..164);
        for shader in case.expect("out", (0..64).flat_map(|lane| [100 + (lane ^ 31), 0, 0, 0])).check() {
            assert!(!has_independent_lanes(&shader));
        }
    }
}

#[test]
fn lanes_that_keep_to_their_texels_run_alone() {
    require!(Llvm, SpirvTools);
    let (texture, host) = (Texture::new(PLANE, R32_UINT, [8, 8, 1]), HostProfile::default());
    let other = Texture { address: Case::address(1), ..texture };
    let copy = |source: Texture, from: &str| {
        let text = format!(
            "v_add_nc_u32 v2, s16, v0\n image_load v4, {from}, s[8:15] dmask:1 dim:SQ_RSRC_IMG_2D
            image_store v4, [v2, v1], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D\n s_endpgm"
        );
        Case::assembly(Wave::Wave64, text)
            .workgroup([8, 8, 1])
            .user_data(texture.words())
            .user_data(source.words())
            .region("texels", texture.address, [0])
    };
    assert!(has_independent_lanes(&copy(texture, "[v2, v1]").translate(&host).unwrap()));
    assert!(!has_independent_lanes(&copy(texture, "[v1, v2]").translate(&host).unwrap()));

    // Two images that were apart may not be in the next dispatch.
    let apart = copy(other, "[v1, v2]").translate(&host).unwrap();
    assert!(has_independent_lanes(&apart));
    assert!(apart.interface().bindings.iter().any(|binding| matches!(binding.kind, BindingKind::SampledImage(_))));
    let evaluate = |source| apart.plan().evaluate(&copy(source, "[v1, v2]").load().unwrap().dispatch()).map(drop);
    assert!(evaluate(Texture { address: Case::address(2), size: [99, 3, 1], ..texture }).is_ok());
    assert!(matches!(evaluate(texture), Err(Mismatch { .. })));
}

#[test]
fn what_cannot_be_served_is_refused_by_name() {
    let (plain, load) = (Texture::new(PLANE, RGBA8_UNORM, [4, 4, 1]), "image_load v4, [v0, v0], s[0:7] dmask:1 dim:2D");
    let store = &load.replace("load", "store");
    let refusals = [
        (Texture { tiling: 9, ..plain }, load, "tiled (mode 9, 64KB_S)"),
        (Texture { format: 141, ..plain }, load, "unknown format"),
        (Texture { kind: MULTISAMPLED_ARRAY, ..plain }, load, "no linear layout for samples"),
        (Texture { size: [8, 8, 1], ..plain }, load, "mapped"),
        (Texture { format: 169, ..plain }, store, "can only be sampled"),
        (
            Texture { format: 1, ..plain },
            "image_atomic_add v4, [v0, v0], s[0:7] dmask:1 dim:2D",
            "not of the atomic's size",
        ),
    ];
    for (texture, body, cause) in refusals {
        case(Wave::Wave32, texture, vec![0; 256], &[0; 32], body).check_fails(&["entry + 0xc", "`image_", cause]);
    }
}
