//! What a pixel starts with, and interpolation.

use rspirv::spirv::Decoration;
use wavelift::rdna2::{PixelAttribute, PixelInput};

use super::*;

/// The same triangle with a w of 2 at its second vertex. Each parameter is the pixel's x and y at the vertices, and
/// the last has 5 more than the vertex id in x, and in y the 16-bit floats of x and 2.
fn tilted(draw: Draw) -> Draw {
    let code = format!(
        "{CORNERS} v_fma_f32 v13, v14, 0x3d800000, 1.0; v_mul_f32 v10, v13, v10; v_mul_f32 v11, v13, v11; v_mul_f32 v12, v13, v12
        v_add_nc_u32 v1, 5, v0; v_cvt_pkrtz_f16_f32 v2, v14, 2.0; exp pos0 v10, v11, v12, v13 done
        exp param0 v14, v15, off, off; exp param1 v14, v15, off, off; exp param7 v1, v2, off, off; s_endpgm"
    );
    draw.vertex(&code, |it| it)
}

/// I, J and w at a pixel of that triangle.
fn weights(x: f32, y: f32) -> [f32; 3] {
    let reciprocal = 1.0 - x / 32.0;
    [x / 32.0 / reciprocal, y / 16.0 / reciprocal, 1.0 / reciprocal]
}

fn interpolate(to: u32, weights: u32, attribute: &str) -> String {
    format!(
        "v_interp_p1_f32 v{to}, v{weights}, attr{attribute}; v_interp_p2_f32 v{to}, v{}, attr{attribute}\n",
        weights + 1
    )
}

const SHOWN: &str = "exp mrt0 v20, v21, v22, v23 done vm; s_endpgm";

#[test]
fn attributes_are_perspective_linear_or_flat() {
    require!(Llvm, Vulkan);
    let [x, y, linear] =
        [(20, 0, "1.x"), (21, 0, "1.y"), (22, 2, "2.x")].map(|(to, from, name)| interpolate(to, from, name));
    let code = format!("{x}{y}{linear} v_interp_mov_f32 v23, p0, attr0.x; v_cvt_f32_u32 v23, v23; {SHOWN}");
    let attributes = [PixelAttribute::parameter(7).flat(), PixelAttribute::parameter(0), PixelAttribute::parameter(1)];
    for draw in Draw::variants() {
        let inputs = [PixelInput::PerspectiveCentre, PixelInput::LinearCentre];
        let drawn = tilted(draw).pixel(&code, |it| it.inputs(&inputs).attributes(&attributes)).run();
        drawn.assert_shows(|x, y| [16.0 * weights(x, y)[0], 16.0 * weights(x, y)[1], x, 5.0]);
        let StageInterface::Pixel(interface) = &drawn.shaders[1].interface().stage else { unreachable!() };
        assert_eq!((interface.parameters, interface.barycentrics, interface.discards), (0x83, false, false));
    }
}

#[test]
fn the_second_arm_interpolates_after_the_first_overwrote_a_weight() {
    require!(Llvm, Vulkan);
    let [x, y] = ["0.x", "0.y"].map(|name| interpolate(0, 0, name));
    let code = format!(
        "s_mov_BW SA, EXEC; v_cmpx_gt_f32 4.0, v2; s_cbranch_execz other; {x} other: s_andn2_BW EXEC, SA, EXEC
        s_cbranch_execz join; {y} join: s_mov_BW EXEC, SA; exp mrt0 v0, v0, v0, v0 done vm; s_endpgm"
    );
    for wave in WAVES {
        let draw = Draw::new(wave).pixel(&code, |it| it.inputs(&[PixelInput::PerspectiveCentre, PixelInput::X]));
        draw.run().assert_shows(|x, y| [if x < 4.0 { x } else { y }; 4]);
    }
}

#[test]
fn a_sprites_attribute_runs_across_its_point() {
    require!(Llvm, Vulkan);
    let centred = "v_mov_b32 v1, 0; v_mov_b32 v2, 1.0; exp pos0 v1, v1, v1, v2 done; s_endpgm";
    for (wave, top_is_one) in WAVES.into_iter().zip([false, true]) {
        let mut draw = Draw::new(wave).vertex(centred, |it| it.point_size(8.0));
        draw.pixel = draw.pixel.input_control(&[1 << 17 | 0x20]).point_sprites(top_is_one);
        (draw.state.topology, draw.call.count) = (vk::PrimitiveTopology::POINT_LIST, 1);
        draw.run().assert_shows(|x, y| [x / 8.0, if top_is_one { 1.0 - y / 8.0 } else { y / 8.0 }, 0.0, 1.0]);
    }
}

#[test]
fn an_attribute_that_nothing_feeds_has_its_default() {
    require!(Llvm, Vulkan);
    for (control, expected) in [
        (0x020, [0.0, 0.0, 0.0, 0.0]),
        (0x120, [0.0, 0.0, 0.0, 1.0]),
        (0x209, [1.0, 1.0, 1.0, 0.0]),
        (0x701, [1.0, 1.0, 1.0, 1.0]),
    ] {
        let mut draw = Draw::new(Wave::Wave64).pixel(&SHOW.replace("exp ", "v_add_f32 v2, 2.0, v2; exp "), |it| it);
        draw.pixel = draw.pixel.input_control(&[control]);
        draw.run().assert_shows(|_, _| [expected[0] + 2.0, expected[1], expected[2], expected[3]]);
    }
    let typed =
        [PixelAttribute::unfed().default_ones(false, true), PixelAttribute::parameter(9).default_ones(true, false)];
    let builder = || PixelLaunch::builder(Wave::Wave32);
    assert_eq!(builder().attributes(&typed).build(), builder().input_control(&[0x120, 0x209]).build());
}

#[test]
fn inputs_lie_where_their_addresses_put_them() {
    require!(Llvm, Vulkan);
    // Weights and the pull model take up v0 to v6, and z takes up v9, though none is enabled but the centre.
    let code = "v_lshrrev_b32 v13, 16, v12; v_and_b32 v12, 0xffff, v12; v_mad_u32_u24 v12, v13, 100, v12; v_cvt_f32_u32 v12, v12
        v_mul_f32 v10, v11, v10; exp mrt0 v7, v8, v10, v12 done vm; s_endpgm";
    for (wave, face, sign) in
        [(Wave::Wave32, vk::FrontFace::CLOCKWISE, 1.0), (Wave::Wave64, vk::FrontFace::COUNTER_CLOCKWISE, -1.0)]
    {
        let mut draw = tilted(Draw::new(wave)).pixel(code, |it| it.input_enable(0x9b02, 0x9f0b));
        draw.state.front_face = face;
        draw.run().assert_shows(|x, y| [x, y, sign * weights(x, y)[2], 100.0 * y.floor() + x.floor()]);
    }
    let code = "v_cvt_f32_u32 v1, v1; v_bfe_u32 v2, v2, 16, 11; v_cvt_f32_u32 v2, v2; v_cvt_f32_u32 v3, v3
        exp mrt0 v0, v1, v2, v3 done vm; s_endpgm";
    let inputs = [PixelInput::Z, PixelInput::FrontFace, PixelInput::Ancillary, PixelInput::SampleCoverage];
    let mut draw = Draw::new(Wave::Wave32).pixel(code, |it| it.inputs(&inputs).barycentric_control(1 << 24));
    draw.state.front_face = vk::FrontFace::CLOCKWISE;
    draw.run().assert_shows(|_, _| [0.5, 1.0, 0.0, 1.0]);
}

#[test]
fn a_value_is_taken_at_the_centroid_or_at_each_sample() {
    require!(Llvm, Vulkan);
    // The triangle starts at x = 0.625, so it covers the two right-hand samples of the first column, and not its centre.
    let vertex = format!("{CORNERS} v_add_f32 v10, 0x3e100000, v10; v_add_f32 v14, 0x3f100000, v14; {EXPORTS}");
    let reads = [interpolate(20, 0, "0.x"), interpolate(21, 2, "0.x")].concat();
    let inside = "v_cmp_lt_f32 VCC, 0x3f100000, v20; v_cndmask_b32 v22, 0, 1.0, VCC; v_cmp_lt_f32 VCC, 0x3f100000, v21; v_cndmask_b32 v23, 0, 1.0, VCC";
    for wave in WAVES {
        let mut draw = Draw::new(wave).vertex(&vertex, |it| it);
        (draw.samples, draw.colours) = (4, vec![Some(vk::Format::R8G8B8A8_UNORM)]);
        let code = format!("{reads}{inside}; exp mrt0 v22, v23, off, off done vm; s_endpgm");
        let centroid = draw
            .clone()
            .pixel(&code, |it| it.inputs(&[PixelInput::PerspectiveCentre, PixelInput::PerspectiveCentroid]));
        let words = centroid.run().words(0);
        assert!(matches!(words[0] & 0xffff, 0x7f00 | 0x8000) && words[1] & 0xffff == 0xffff, "{words:x?}");

        // Three of the standard samples lie right of 0.25, and one has the index 2.
        let code = format!(
            "{} v_fract_f32 v20, v20; v_cmp_lt_f32 VCC, 0x3e800000, v20; v_cndmask_b32 v22, 0, 1.0, VCC
            v_bfe_u32 v2, v2, 8, 4; v_cmp_eq_u32 VCC, 2, v2; v_cndmask_b32 v23, 0, 1.0, VCC; exp mrt0 v22, v23, off, off done vm; s_endpgm",
            interpolate(20, 0, "0.x")
        );
        let drawn = draw.pixel(&code, |it| it.inputs(&[PixelInput::LinearSample, PixelInput::Ancillary])).run();
        assert_eq!(drawn.words(0)[3] & 0xffff, 64 << 8 | 191);
        assert!(matches!(&drawn.shaders[1].interface().stage, StageInterface::Pixel(it) if it.per_sample));
    }
}

#[test]
fn raw_barycentrics_need_a_host_that_has_them() {
    require!(Llvm, Vulkan);
    let own = format!("v_mul_f32 v4, 0.5, v0; v_mov_b32 v5, v1; {}", interpolate(20, 4, "0.x"));
    let mixed =
        [interpolate(20, 0, "0.x"), "v_interp_mov_f32 v21, p10, attr0.x; v_interp_mov_f32 v22, p20, attr0.y\n".into()];
    let halves = "v_interp_p1ll_f16 v4, v0, attr1.y; v_interp_p2_f16 v4, v1, attr1.y, v4; v_cvt_f32_f16 v4, v4; v_mul_f32 v20, 0x3d800000, v4
        v_interp_p1ll_f16 v5, v0, attr1.y high; v_interp_p2_f16 v5, v1, attr1.y, v5 high; v_cvt_f32_f16 v21, v5\n";
    type Expected = fn([f32; 3]) -> [f32; 4];
    let cases: [(String, u32, Expected); 6] = [
        ("v_interp_mov_f32 v20, p0, attr2.x; v_interp_mov_f32 v21, p20, attr2.x; v_sub_nc_u32 v21, v21, v20; v_cvt_f32_u32 v21, v21; v_cvt_f32_u32 v20, v20\n".into(), 2, |_| [5.0, 2.0, 0.0, 0.0]),
        ("v_mov_b32 v20, v0; v_mov_b32 v21, v1\n".into(), 2, |[i, j, _]| [i, j, 0.0, 0.0]),
        ("v_mov_b32 v20, v0; v_mov_b32 v21, v1; v_mov_b32 v22, v2\n".into(), 8, |[i, j, w]| {
            [i / w, j / w, 1.0 / w, 0.0]
        }),
        (own, 2, |[i, ..]| [8.0 * i, 0.0, 0.0, 0.0]),
        (mixed.concat(), 2, |[i, ..]| [16.0 * i, 16.0, 16.0, 0.0]),
        (halves.into(), 2, |[i, ..]| [i, 2.0, 0.0, 0.0]),
    ];
    for (code, inputs, expected) in cases {
        let set_up = |it: PixelLaunchBuilder| it.input_enable(inputs, inputs).input_control(&[0, 7 | 1 << 19, 0x427]);
        let mut draw = tilted(Draw::new(Wave::Wave64)).pixel(&(code + SHOWN), set_up);
        if draw.host.barycentrics {
            draw.run().assert_shows(|x, y| expected(weights(x, y)));
        }
        draw.host.barycentrics = true;
        assert!(
            matches!(&draw.pixel_shader().unwrap().interface().stage, StageInterface::Pixel(it) if it.barycentrics)
        );
        draw.host.barycentrics = false;
        draw.assert_fails(&["barycentrics", "exp mrt0"]);
    }
}

#[test]
fn a_weight_that_masked_writes_leave_behind_matters_only_if_it_is_read() {
    require!(Llvm, Vulkan);
    // Two masked regions overwrite I between them, unless the second starts further right.
    let code = |from: &str| {
        format!(
            "{} s_mov_BW SA, EXEC; v_cmpx_gt_f32 4.0, v20; s_cbranch_execz left; v_mov_b32 v0, 2.0
            left: s_mov_BW EXEC, SA; v_cmpx_lt_f32 {from}, v20; s_cbranch_execz right; v_mov_b32 v0, 4.0
            right: s_mov_BW EXEC, SA; v_mov_b32 v21, v0; {SHOWN}",
            interpolate(20, 0, "0.x")
        )
    };
    for mut draw in Draw::variants() {
        draw.host.barycentrics = false;
        draw.clone()
            .pixel(&code("4.0"), |it| it)
            .run()
            .assert_shows(|x, _| [x, if x < 4.0 { 2.0 } else { 4.0 }, 0.0, 0.0]);
        draw.pixel(&code("5.0"), |it| it).assert_fails(&["fault", "barycentrics", "exp mrt0"]);
    }
}

#[test]
fn a_small_table_of_scalar_loads_is_a_uniform_buffer_and_ends_where_its_descriptor_does() {
    require!(Llvm, Vulkan);
    // Sums the table's rows from well before its start to well past its end. It starts a row into the data.
    let code = "s_mov_b32 s8, -32; v_mov_b32 v20, 0; v_mov_b32 v21, 0
        again: s_lshl_b32 s9, s8, 4; s_buffer_load_dwordx4 s[4:7], s[0:3], s9; v_add_f32 v20, s4, v20; v_add_f32 v21, s7, v21
        s_add_i32 s8, s8, 1; s_cmp_lt_i32 s8, 32; s_cbranch_scc1 again; exp mrt0 v20, v21, v20, v21 done vm; s_endpgm";
    for (bytes, [firsts, lasts], is_uniform) in
        [(48, [24.0, 33.0], true), (44, [24.0, 18.0], true), (1 << 16, [84.0, 102.0], false)]
    {
        for robust in [false, device().profile().robust_buffers] {
            let mut draw = Draw::new(Wave::Wave32).pixel(code, |it| it.user_data(4));
            draw.data = (0..1 << 15).map(|word| if word < 28 { word as f32 } else { 0.0 }.to_bits()).collect();
            (draw.arguments, draw.host.robust_buffers) = (crate::harness::descriptor(DATA + 16, bytes).into(), robust);
            let drawn = draw.run();
            drawn.assert_shows(|_, _| [firsts, lasts, firsts, lasts]);
            let mut kinds = drawn.shaders[1].interface().bindings.iter().map(|binding| binding.kind);
            assert_eq!(kinds.any(|kind| kind == wavelift::BindingKind::Constants(0)), is_uniform);
        }
    }
}

#[test]
fn reading_the_layer_does_not_shade_each_sample() {
    require!(Llvm, Vulkan);
    for (read, per_sample) in [
        ("v_bfe_u32 v0, v0, 16, 11", false),
        ("v_lshrrev_b32 v0, 16, v0", false),
        ("v_and_b32 v0, 0x7ff0000, v0", false),
        ("v_mov_b32_sdwa v0, v0 src0_sel:WORD_1", false),
        ("v_bfe_u32 v0, v0, 11, 16", true),
    ] {
        let code = format!("{read}; v_add_nc_u32 v1, 1, v0; buffer_atomic_add v1, off, s[0:3], 0; s_endpgm");
        for draw in Draw::variants().step_by(2) {
            let mut draw = draw.pixel(&code, |it| it.inputs(&[PixelInput::Ancillary]).user_data(4));
            (draw.samples, draw.arguments) = (4, crate::harness::descriptor(DATA, 4).into());
            // A host that clips the triangle in two shades the 8 pixels of the seam twice.
            let (runs, expected) = (draw.run().data[0], if per_sample { 256..=256 } else { 64..=72 });
            assert!(expected.contains(&runs), "{read}: {runs}");
        }
    }
}

#[test]
fn the_position_is_at_the_centre_the_sample_or_the_corner() {
    require!(Llvm, Vulkan);
    use PixelInput::{Ancillary, X, Y, Z};
    // Sample 0 of four lies at 0.375, 0.125. It alone is shown, and four times as bright.
    let code = "v_bfe_u32 v3, v3, 8, 4; v_cmp_eq_u32 VCC, 0, v3; v_cndmask_b32 v3, 0, 4.0, VCC
        v_mul_f32 v0, v3, v0; v_mul_f32 v1, v3, v1; v_mul_f32 v2, v3, v2; exp mrt0 v0, v1, v2, v3 done vm; s_endpgm";
    for (control, [across, down, of_z]) in
        [(0, [0.0; 3]), (2 << 16, [-0.125, -0.375, -0.125]), (1 << 20, [-0.5, -0.5, 0.0])]
    {
        let set_up = |it: PixelLaunchBuilder| it.inputs(&[X, Y, Z, Ancillary]).barycentric_control(control);
        let slope = format!("{CORNERS} v_mul_f32 v12, 0x3d800000, v14; {EXPORTS}");
        let mut draw = Draw::new(Wave::Wave32).vertex(&slope, |it| it).pixel(code, set_up);
        draw.samples = 4;
        draw.run().assert_shows(|x, y| [x + across, y + down, (x + of_z) / 16.0, 1.0]);
    }
}

#[test]
fn an_upper_half_may_have_a_default_of_its_own() {
    require!(Llvm, Vulkan);
    let half = |to, attribute, high| {
        format!(
            "v_interp_p1ll_f16 v4, v0, attr0.{attribute} {high}; v_interp_p2_f16 v4, v1, attr0.{attribute}, v4 {high}
            v_cvt_f32_f16 v{to}, v4\n"
        )
    };
    let code = [half(20, "x", ""), half(21, "w", ""), half(22, "x", "high"), half(23, "w", "high"), SHOWN.into()];
    let draw = Draw::new(Wave::Wave32).pixel(&code.concat(), |it| it.input_control(&[0x358_0120]));
    draw.run().assert_shows(|_, _| [0.0, 1.0, 1.0, 0.0]);
}

#[test]
fn parameters_past_the_hosts_locations_take_free_ones() {
    require!(Llvm, Vulkan);
    let with = |numbers: &[u32], read, inputs| {
        let export =
            |number| format!("v_mov_b32 v1, {number}; v_cvt_f32_u32 v1, v1; exp param{number} v14, v15, v1, v13\n");
        let exports = String::from_iter(numbers.iter().map(export));
        let vertex = format!("{CORNERS} exp pos0 v10, v11, v12, v13 done\n{exports} s_endpgm");
        let mut draw = Draw::new(Wave::Wave32).vertex(&vertex, |it| it).pixel(SHOW, |it| it.input_control(&[read]));
        draw.host.max_pixel_inputs = inputs;
        draw
    };
    let full = Vec::from_iter(0..25);
    for (numbers, read, inputs) in
        [(&[31][..], 31, 128), (&[0, 2, 24, 30], 30, 96), (&[0, 2, 24, 30], 2, 96), (&full, 20, 96)]
    {
        let drawn = with(numbers, read, inputs).run();
        drawn.assert_shows(|x, y| [x, y, read as f32, 1.0]);
        for shader in &drawn.shaders {
            let module = rspirv::dr::load_words(shader.spirv()).unwrap();
            let mut locations = module.annotations.iter().filter(|it| it.operands[1] == Decoration::Location.into());
            assert!(locations.all(|it| 4 * it.operands[2].unwrap_literal_bit32() < inputs));
        }
    }
    with(&full, 24, 96).assert_fails(&["24 locations", "parameter 24"]);
    let mut crowded = with(&[30], 30, 128);
    (crowded.host.max_vertex_outputs, crowded.vertex) = (128, crowded.vertex.point_size(1.0));
    crowded.assert_fails(&["128 output components", "129"]);
}
