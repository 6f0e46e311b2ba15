//! What a pixel exports.

use wavelift::image::TexelType;
use wavelift::rdna2::{ExportFormat, PixelInput};

use super::*;

const POSITION: [PixelInput; 2] = [PixelInput::X, PixelInput::Y];

#[test]
fn each_format_of_export_reaches_its_target() {
    use ExportFormat::*;
    require!(Llvm, Vulkan);
    let (unsigned, signed) = (vk::Format::R32G32B32A32_UINT, vk::Format::R32G32B32A32_SINT);
    let words =
        "v_mov_b32 v0, 1.0; v_mov_b32 v1, 2.0; v_mov_b32 v2, 4.0; v_mov_b32 v3, -0.5; exp mrt0 v0, v1, v2, v3 done vm";
    let halves = "v_mov_b32 v0, 0xc0003c00; v_mov_b32 v1, 0x80007bff; exp mrt0 v0, v0, v1, v1 done compr vm";
    let cases = [
        (R32, words, FLOATS, bits([1.0, 0.0, 0.0, 1.0])),
        (Rg32, words, FLOATS, bits([1.0, 2.0, 0.0, 1.0])),
        (Ra32, words, FLOATS, bits([1.0, 0.0, 0.0, 2.0])),
        (Rgba32, words, unsigned, bits([1.0, 2.0, 4.0, -0.5])),
        (Float16, halves, FLOATS, bits([1.0, -2.0, 65504.0, -0.0])),
        (Float16, "v_mov_b32 v0, 0xc0003c00; .long 0xf8001c05, 0", FLOATS, bits([1.0, -2.0, 1.0, -2.0])),
        (Unorm16, halves, FLOATS, bits([15360.0, 49152.0, 31743.0, 32768.0].map(|it| it / 65535.0))),
        (Snorm16, halves, FLOATS, bits([15360.0, -16384.0, 31743.0, -32767.0].map(|it| it / 32767.0))),
        (Uint16, halves, unsigned, [0x3c00, 0xc000, 0x7bff, 0x8000]),
        (Sint16, halves, signed, [0x3c00, 0xffff_c000, 0x7bff, 0xffff_8000]),
    ];
    for (format, code, target, expected) in cases {
        let texels = if format == Rgba32 { TexelType::Uint } else { TexelType::Float };
        let mut draw = Draw::new(Wave::Wave32)
            .pixel(&format!("{code}; s_endpgm"), |it| it.colours(&[format]).target_type(0, texels));
        draw.colours = vec![Some(target)];
        let (found, slack) = (draw.run().words(0), if matches!(format, Unorm16 | Snorm16) { 2 } else { 0 });
        assert!((0..4).all(|n| found[n].abs_diff(expected[n]) <= slack), "{format:?}: {:x?}", &found[..4]);
    }
}

#[test]
fn a_packed_colour_is_truncated_and_a_normalised_target_cannot_tell_how() {
    use ExportFormat::Float16;
    require!(Llvm, Vulkan);
    let code = "v_cvt_u32_f32 v0, v0; v_cvt_u32_f32 v1, v1; v_lshl_add_u32 v0, v1, 3, v0; v_lshlrev_b32 v0, 4, v0
        buffer_load_dwordx4 v[0:3], v0, s[0:3], 0 offen; v_cvt_pkrtz_f16_f32 v0, v0, v1; v_cvt_pkrtz_f16_f32 v1, v2, v3
        exp mrt0 v0, v0, v1, v1 done compr vm; s_endpgm";
    let edges =
        [0.0, 1e-40, 5e-8, 7e-8, 3e-5, 6.2e-5, 1.0, 65519.0, 65536.0, f32::MAX, f32::INFINITY].map(f32::to_bits);
    let edges = edges.into_iter().chain([0x7f80_0001, 0x7fc0_0000]).flat_map(|word| [word, word | 1 << 31]);
    // The others lie just above a point where 8 bits round up, and truncation takes most of them back below it.
    let mut draw = Draw::new(Wave::Wave32);
    draw.data = edges.chain((0..230).map(|step| ((step as f32 + 0.501) / 255.0).to_bits())).collect();
    draw.arguments = crate::harness::descriptor(DATA, 1024).into();
    let drawn = |format, normalised| {
        let set_up = |it: PixelLaunchBuilder| it.inputs(&POSITION).user_data(4).colours(&[Float16]);
        let mut draw = draw.clone().pixel(code, |it| set_up(it).normalised_targets(normalised));
        draw.colours = vec![Some(format)];
        draw.run()
    };
    for (word, found) in draw.data.iter().zip(drawn(FLOATS, 0).words(0)) {
        let exact = f64::from(f32::from_bits(*word));
        let place = 2_f64.powi(exact.abs().log2().floor().clamp(-14.0, 15.0) as i32 - 10);
        let expected =
            if exact.is_finite() { ((exact / place).trunc() * place).clamp(-65504.0, 65504.0) } else { exact };
        assert!(found == (expected as f32).to_bits() || exact.is_nan() && f32::from_bits(found).is_nan(), "{word:#x}");
    }
    for format in [vk::Format::R8G8B8A8_UNORM, vk::Format::R8G8B8A8_SRGB, vk::Format::A2B10G10R10_UNORM_PACK32] {
        let [general, short] = [0, 1].map(|normalised| drawn(format, normalised));
        assert_eq!(general.words(0), short.words(0), "{format:?}");
        assert!(short.shaders[1].spirv().len() + 100 < general.shaders[1].spirv().len());
    }
}

#[test]
fn a_shader_that_may_fault_is_tested_early_where_the_guest_is() {
    require!(Llvm, Vulkan);
    let load = "v_cvt_u32_f32 v2, v0; v_lshlrev_b32 v2, 12, v2; global_load_dword v2, v2, s[0:1]";
    let mut draw = Draw::new(Wave::Wave32);
    (draw.depth, draw.state.depth_test) = (Some(vk::Format::D32_SFLOAT), Some(vk::CompareOp::GREATER));
    draw.arguments = vec![DATA as u32, 0];
    for (control, discard, is_early) in [(0x10, "", true), (0, "", false), (0x10, "v_cmpx_lt_f32 1.0, v1", false)] {
        let code = format!("{load}; {discard}; exp mrt0 v2, v2, v2, v2 done vm; s_endpgm");
        let draw = draw.clone().pixel(&code, |it| it.inputs(&POSITION).user_data(2).depth_control(control));
        let StageInterface::Pixel(pixel) = draw.pixel_shader().unwrap().interface().stage.clone() else { panic!() };
        assert_eq!(pixel.early_tests, is_early, "{control:#x}, `{discard}`");
        if is_early {
            // Every pixel is hidden, so none makes its unmapped load.
            draw.run().assert_shows(|_, _| [0.0; 4]);
        }
    }
}

#[test]
fn exports_fill_the_targets_of_the_mask_through_their_swizzles() {
    require!(Llvm, Vulkan);
    let code = "v_mov_b32 v2, 2.0; v_mov_b32 v3, 4.0; exp mrt0 v0, v1, v2, v3; exp mrt1 v1, v2, v3, v0; exp mrt2 v0, v0, v0, v0 done vm; s_endpgm";
    for mut draw in Draw::variants() {
        draw.colours = vec![None, Some(FLOATS), None, Some(FLOATS)];
        let set_up = |it: PixelLaunchBuilder| {
            it.inputs(&POSITION).colour_formats(0x99).shader_mask(0xf0f0).swizzle(3, [2, 1, 0, 3])
        };
        let drawn = draw.pixel(code, set_up).run();
        drawn.assert_shows(|x, y| [x, y, 2.0, 4.0]);
        drawn.assert_target_shows(1, |x, y| [4.0, 2.0, y, x]);
    }
}

#[test]
fn the_second_colour_can_be_a_source_of_blending() {
    require!(Llvm, Vulkan);
    let code =
        "v_cvt_pkrtz_f16_f32 v0, 1.0, 0.5; v_cvt_pkrtz_f16_f32 v1, 0x3e4ccccd, 0; v_cvt_pkrtz_f16_f32 v2, 1.0, 1.0
        exp mrt0 v2, v2, v0, v0 compr; exp mrt1 v1, v1, v2, v2 done compr vm; s_endpgm";
    let mut draw = Draw::new(Wave::Wave64).pixel(code, |it| it.colour_formats(0x44).shader_mask(0xf).dual_source(true));
    let blend = vk::PipelineColorBlendAttachmentState::default()
        .blend_enable(true)
        .color_write_mask(vk::ColorComponentFlags::RGBA);
    draw.state.blends = vec![blend.src_color_blend_factor(vk::BlendFactor::SRC1_COLOR)];
    draw.colours = vec![Some(vk::Format::R8G8B8A8_UNORM)];
    assert_eq!(draw.run().words(0), [0x00ff_0033; 64]);
    draw.host.dual_source_blend = false;
    draw.assert_fails(&["dual-source", "exp mrt1"]);
}

#[test]
fn the_last_valid_mask_discards() {
    require!(Llvm, Vulkan);
    let code = "s_mov_BW SA, EXEC; v_cmpx_gt_f32 1.0, v1; exp null off, off, off, off vm; s_mov_BW EXEC, SA
        v_cmp_lt_f32 VCC, v0, v1; s_andn2_BW EXEC, EXEC, VCC; s_cbranch_scc0 none
        exp mrt0 v0, v1, v0, v1 done vm; s_endpgm; none: exp null off, off, off, off done vm; s_endpgm";
    for mut draw in Draw::variants() {
        (draw.depth, draw.state.depth_test, draw.state.depth_write) =
            (Some(vk::Format::D32_SFLOAT), Some(vk::CompareOp::LESS), true);
        for early in [false, true] {
            let drawn = draw.clone().pixel(code, |it| it.inputs(&POSITION).early_tests(early)).run();
            drawn.assert_shows(|x, y| if x < y { [0.0; 4] } else { [x, y, x, y] });
            let depths = (0..64).map(|index| if !early && index % 8 < index / 8 { 1_f32 } else { 0.5 }.to_bits());
            assert_eq!(drawn.depth.unwrap().read().unwrap(), to_bytes(depths));
        }
    }
}

#[test]
fn a_hidden_pixel_writes_only_under_a_late_order() {
    require!(Llvm, Vulkan);
    let code = "v_mov_b32 v2, 1.0; buffer_store_dword v2, off, s[0:3], 0; exp mrt0 v2, v2, v2, v2 done vm; s_endpgm";
    let mut draw = Draw::new(Wave::Wave32);
    (draw.depth, draw.state.depth_test) = (Some(vk::Format::D32_SFLOAT), Some(vk::CompareOp::GREATER));
    draw.arguments = crate::harness::descriptor(DATA, 4).into();
    for (control, covers, writes) in
        [(0x200, false, true), (0x10, false, false), (0x10, true, true), (0x830, true, false)]
    {
        let drawn =
            draw.clone().pixel(code, |it| it.user_data(4).depth_control(control).alpha_to_coverage(covers)).run();
        assert_eq!(drawn.data[0] != 0, writes, "{control:#x}");
        drawn.assert_shows(|_, _| [0.0; 4]);
    }
}

#[test]
fn depth_stencil_and_the_sample_mask_are_exported_if_they_are_enabled() {
    require!(Llvm, Vulkan);
    let set = "v_mul_f32 v2, 0x3d800000, v0; v_cvt_u32_f32 v3, v1; v_and_b32 v4, 1, v3; v_lshlrev_b32 v5, 16, v3";
    let replace = vk::StencilOpState::default().compare_op(vk::CompareOp::ALWAYS).pass_op(vk::StencilOp::REPLACE);
    for (export, control) in [
        ("v2, v3, v4, off", 0x103),
        ("v2, v3, v4, off", 0x101),
        ("v2, v3, v4, off", 0),
        ("v5, v5, v4, v4 compr", 0x102),
    ] {
        let code = format!("{set}; exp mrtz {export}; exp mrt0 v0, v0, v0, v0 done vm; s_endpgm");
        let mut draw = Draw::new(Wave::Wave32).pixel(&code, |it| it.inputs(&POSITION).depth_control(control));
        (draw.depth, draw.state.depth_write) = (Some(vk::Format::D32_SFLOAT_S8_UINT), true);
        (draw.state.depth_test, draw.state.stencil) =
            (Some(vk::CompareOp::ALWAYS), Some([replace.write_mask(255).reference(99); 2]));
        if control & 2 != 0 && !draw.host.stencil_export {
            draw.assert_fails(&["stencil export", "exp mrtz"]);
            continue;
        }
        let (drawn, is_kept) = (draw.run(), |row: u32| control & 0x100 == 0 || row % 2 == 1);
        drawn.assert_shows(|x, y| [if is_kept(y as u32) { x } else { 0.0 }; 4]);
        let depth = |index: u32| if control & 1 == 0 { 0.5 } else { ((index % 8) as f32 + 0.5) / 16.0 };
        let depths = (0..64).map(|index| if is_kept(index / 8) { depth(index) } else { 1.0 }.to_bits());
        let stencils =
            (0..64).map(|index| u8::from(is_kept(index / 8)) * if control & 2 == 0 { 99 } else { index as u8 / 8 });
        let target = drawn.depth.unwrap();
        assert_eq!((target.read().unwrap(), target.read_stencil().unwrap()), (to_bytes(depths), stencils.collect()));
    }
}

#[test]
fn a_channel_that_the_mask_leaves_out_is_0_or_for_alpha_1() {
    require!(Llvm, Vulkan);
    let code = "v_mov_b32 v0, 4.0; exp mrt0 v0, v0, v0, v0 done vm; s_endpgm";
    Draw::new(Wave::Wave32).pixel(code, |it| it.shader_mask(5)).run().assert_shows(|_, _| [4.0, 0.0, 4.0, 1.0]);
    let mut draw = Draw::new(Wave::Wave32).pixel(code, |it| it.shader_mask(2).target_type(0, TexelType::Uint));
    draw.colours = vec![Some(vk::Format::R32G32B32A32_UINT)];
    assert_eq!(draw.run().words(0)[..4], [0, 4_f32.to_bits(), 0, 1]);
}
