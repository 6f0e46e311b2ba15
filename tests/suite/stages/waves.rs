//! Quads and waves in vertex and pixel shaders. No expected value depends on how lanes are grouped.

use wavelift::rdna2::PixelInput;

use super::*;

/// A triangle whose edge runs through quads, so that they have helpers. It covers the pixels with x + y below 8.25.
fn with_helpers(draw: Draw, code: &str) -> Draw {
    let vertex = CORNERS.replace("4.0, -1.0", "0x40040000, -1.0") + EXPORTS;
    draw.vertex(&vertex, |it| it).pixel(code, |it| it.inputs(&[PixelInput::X, PixelInput::Y]).user_data(2))
}

fn covered(shown: impl Fn(f32, f32) -> [f32; 4]) -> impl Fn(f32, f32) -> [f32; 4] {
    move |x, y| if x + y < 8.25 { shown(x, y) } else { [0.0; 4] }
}

fn lanes(wave: Wave) -> u32 {
    if wave == Wave::Wave32 { 32 } else { 64 }
}

/// Leaves in v20 to v23 the coarse slope of v2 along x, its fine slope along y, and its values in two lanes of the quad.
const SLOPES: &str = "
    v_mov_b32_dpp v3, v2 quad_perm:[0,0,0,0]; v_sub_f32_dpp v20, v2, v3 quad_perm:[1,1,1,1]
    ds_swizzle_b32 v3, v2 offset:swizzle(QUAD_PERM,0,1,0,1); ds_swizzle_b32 v4, v2 offset:swizzle(QUAD_PERM,2,3,2,3)
    v_sub_f32 v21, v4, v3; v_mov_b32_dpp v22, v2 quad_perm:[3,2,1,0] fi:1; v_mov_b32_dpp v23, v2 quad_perm:[1,2,3,0]\n";
const SHOWN: &str = "exp mrt0 v20, v21, v22, v23 done vm; s_endpgm";

/// What `SLOPES` gives for x times y.
fn slopes(x: f32, y: f32) -> [f32; 4] {
    let (left, top, lane) = (x - x.floor() % 2.0, y - y.floor() % 2.0, x as usize % 2 + y as usize % 2 * 2);
    let in_lane = |lane: usize| (left + (lane % 2) as f32) * (top + (lane / 2) as f32);
    [top, x, in_lane(3 - lane), in_lane((lane + 1) % 4)]
}

#[test]
fn helpers_serve_their_quads_in_whole_quad_mode() {
    require!(Llvm, Vulkan);
    let code = format!(
        "s_mov_BW SA, EXEC; s_wqm_BW EXEC, EXEC; v_mul_f32 v2, v0, v1; {SLOPES} s_and_BW EXEC, EXEC, SA; {SHOWN}"
    );
    for draw in Draw::variants() {
        with_helpers(draw, &code).run().assert_shows(covered(slopes));
    }
    assert!(with_helpers(Draw::new(Wave::Wave64), &code).run().is_lane_local(1));
}

#[test]
fn a_whole_quad_mask_may_come_from_a_number_and_fill_one_word() {
    require!(Llvm, Vulkan);
    let code = format!(
        "s_mov_BW SA, EXEC; v_mov_b32 v20, 0; s_mov_b32 exec_hi, -1; s_wqm_b32 exec_lo, s0; v_mov_b32 v20, v0
        s_mov_BW EXEC, SA; v_mov_b32 v21, v1; v_mov_b32 v22, 0; v_mov_b32 v23, 0; {SHOWN}"
    );
    for draw in Draw::variants() {
        let mut draw = with_helpers(draw, &code);
        // One lane of each quad.
        draw.arguments = vec![0x1248_8421, 0];
        draw.run().assert_shows(covered(|x, y| [x, y, 0.0, 0.0]));
    }
}

#[test]
fn a_discarded_pixel_goes_on_helping_and_an_inactive_one_keeps_its_registers() {
    require!(Llvm, Vulkan);
    let demoted = format!(
        "s_mov_BW SA, EXEC; s_wqm_BW EXEC, EXEC; v_cmp_gt_f32 VCC, 1.0, v0; s_andn2_BW SA, SA, VCC; s_cbranch_scc0 none
        s_wqm_BW SB, SA; s_and_BW EXEC, EXEC, SB; v_mul_f32 v2, v0, v1; {SLOPES} s_mov_BW EXEC, SA; {SHOWN}
        none: s_mov_BW EXEC, 0; exp null off, off, off, off done vm; s_endpgm"
    );
    // Only odd columns enter. They read the even ones' old value with FI, and 0 without.
    let divergent = format!(
        "s_mov_BW SA, EXEC; s_wqm_BW EXEC, EXEC; v_mov_b32 v2, v0; v_cvt_u32_f32 v3, v0; v_and_b32 v3, 1, v3
        v_cmpx_eq_u32 1, v3; s_cbranch_execz skip; v_add_f32 v2, 100.0, v2; v_mov_b32_dpp v20, v2 quad_perm:[1,0,3,2] fi:1
        v_add_f32_dpp v21, v2, v1 quad_perm:[1,0,3,2] bound_ctrl:1; skip: s_mov_BW EXEC, SA; {SHOWN}"
    );
    for draw in Draw::variants() {
        let shown = |x, y| if x < 1.0 { [0.0; 4] } else { slopes(x, y) };
        with_helpers(draw.clone(), &demoted).run().assert_shows(covered(shown));
        let drawn = with_helpers(draw, &divergent).run();
        drawn.assert_shows(covered(|x, y| if x % 2.0 > 1.0 { [x - 1.0, y, 0.0, 0.0] } else { [0.0; 4] }));
        assert!(!drawn.is_lane_local(1));
    }
}

#[test]
fn ballots_and_first_lane_loops_see_the_covered_pixels() {
    require!(Llvm, Vulkan);
    // Each row in turn takes a scalar load, and one lane adds the row's pixels to a counter.
    let code = format!(
        "v_cvt_u32_f32 v2, v1; s_mov_BW SA, EXEC; v_mov_b32 v4, 0
        again: v_readfirstlane_b32 s4, v2; v_cmp_eq_u32 VCC, s4, v2; s_and_saveexec_BW SB, VCC
        s_lshl_b32 s4, s4, 3; s_load_dword s5, s[0:1], s4; v_mov_b32 v20, s5; s_bcnt1_i32_BW s5, EXEC; s_ff1_i32_BW s6, EXEC
        s_xor_BW SB, SB, EXEC; s_lshl_BW VCC, 1, s6; s_and_BW EXEC, EXEC, VCC; v_mov_b32 v3, s5; v_mov_b32 v4, s4
        global_atomic_add v4, v3, s[0:1] offset:68; s_mov_BW EXEC, SB; s_cbranch_execnz again; s_mov_BW EXEC, SA; {SHOWN}"
    );
    for draw in Draw::variants() {
        let mut draw = with_helpers(draw, &code);
        draw.data = (0..32).map(|index| if index < 16 { (index as f32).to_bits() } else { 0 }).collect();
        (draw.arguments, draw.options) = (vec![DATA as u32, 0], draw.options.optimistic(false));
        let drawn = draw.run();
        drawn.assert_shows(covered(|_, y| [2.0 * y.floor(), 0.0, 0.0, 0.0]));
        assert_eq!(Vec::from_iter(drawn.data[17..].iter().copied().step_by(2)), [8, 7, 6, 5, 4, 3, 2, 1]);
    }
}

/// Leaves in s4 the sum of v4 over the whole wave, as ACO does.
fn whole_sum(wave: Wave) -> String {
    let steps = ["quad_perm:[1,0,3,2]", "quad_perm:[2,3,0,1]", "row_half_mirror", "row_mirror"];
    let rows = steps.map(|step| format!("v_add_nc_u32_dpp v4, v4, v4 {step} fi:1\n")).concat();
    let halves = if wave == Wave::Wave64 { "v_readlane_b32 s4, v4, 0; v_add_nc_u32 v4, s4, v4" } else { "" };
    format!(
        "{rows} v_permlanex16_b32 v5, v4, 0, 0; v_add_nc_u32 v4, v4, v5; {halves}; v_readlane_b32 s4, v4, {}\n",
        lanes(wave) - 1
    )
}

/// Leaves in v20 to v23: 0, from a sum over the active lanes; the wave's size, from a sum over the others; 93, from the
/// index of lane 31; and 0, from a scan.
fn whole_wave(wave: Wave) -> String {
    let sum = whole_sum(wave);
    let high = if wave == Wave::Wave64 { "v_mbcnt_hi_u32_b32 v6, -1, v6" } else { "" };
    let scan = [1, 2, 4, 8].map(|by| format!("v_add_nc_u32_dpp v7, v7, v7 row_shr:{by} bound_ctrl:1\n")).concat();
    format!(
        "s_bcnt1_i32_BW s5, EXEC; s_or_saveexec_BW SA, -1; v_cndmask_b32 v4, 0, 1, SA; {sum} s_sub_u32 s6, s4, s5
        v_cndmask_b32 v4, 1, 0, SA; {sum} s_add_u32 s7, s4, s5
        v_mbcnt_lo_u32_b32 v6, -1, 0; {high}; v_mul_u32_u24 v7, 3, v6; v_readlane_b32 s8, v7, 31
        v_mov_b32 v7, 1; {scan} v_readlane_b32 s9, v7, 30; v_cmp_gt_u32 VCC, 20, v6; s_bcnt1_i32_BW s10, VCC; s_mov_BW EXEC, SA
        v_cvt_f32_i32 v20, s6; v_cvt_f32_i32 v21, s7; v_cvt_f32_i32 v22, s8
        v_and_b32 v6, 15, v6; v_sub_nc_u32 v7, v7, v6; s_add_u32 s9, s9, s10; v_add3_u32 v7, v7, s9, -36; v_cvt_f32_i32 v23, v7\n"
    )
}

#[test]
fn whole_wave_code_reads_lanes_that_have_no_invocation() {
    require!(Llvm, Vulkan);
    for draw in Draw::variants().step_by(3).chain(Draw::variants().skip(2).step_by(3)) {
        let (code, expected) = (whole_wave(draw.wave), [0.0, lanes(draw.wave) as f32, 93.0, 0.0]);
        with_helpers(draw.clone(), &format!("{code}{SHOWN}")).run().assert_shows(covered(|_, _| expected));
        let vertex =
            format!("{CORNERS}{code} exp pos0 v10, v11, v12, v13 done; exp param0 v20, v21, v22, v23; s_endpgm");
        draw.vertex(&vertex, |it| it).run().assert_shows(|_, _| expected);
    }
}

#[test]
fn a_recognised_reduction_is_one_subgroup_operation() {
    require!(Llvm, Vulkan);
    for wave in WAVES {
        let code = format!(
            "s_or_saveexec_BW SA, -1; v_cndmask_b32 v4, 0, v0, SA; {} s_mov_BW EXEC, SA; v_mov_b32 v20, s4; {SHOWN}",
            whole_sum(wave)
        );
        let mut draw = with_helpers(Draw::new(wave), &code);
        draw.host.pixel_subgroup_size = 32;
        let ir = draw.pixel_shader().unwrap().report().ir.clone().unwrap();
        assert_eq!((ir.matches("Reduce(Add, All)").count(), ir.matches("Shuffle").count()), (1, 0), "{ir}");
    }
}

/// Leaves in v7 the sum of v7 over each lane and those before it, as ACO does.
fn prefix_sum(wave: Wave) -> String {
    let rows = [1, 2, 4, 8].map(|by| format!("v_add_nc_u32_dpp v7, v7, v7 row_shr:{by} fi:1\n")).concat();
    let (high, halves) = match wave {
        Wave::Wave64 => {
            ("s_bfm_b32 exec_hi, 16, 16", "s_bfm_b64 exec, 32, 32; v_readlane_b32 s4, v7, 31; v_add_nc_u32 v7, s4, v7")
        }
        _ => ("", ""),
    };
    format!(
        "{rows} s_bfm_b32 exec_lo, 16, 16; {high}; v_permlanex16_b32 v8, v7, -1, -1 op_sel:[1,0]
        v_add_nc_u32 v7, v7, v8; {halves}; s_mov_BW EXEC, -1\n"
    )
}

#[test]
fn a_recognised_scan_counts_the_lanes_before_each_and_is_one_subgroup_operation() {
    require!(Llvm, Vulkan);
    for draw in Draw::variants() {
        // Each lane adds 3. Its sum is compared with its rank, and the last lane's with the count.
        let (scan, last) = (prefix_sum(draw.wave), lanes(draw.wave) - 1);
        let rank = if draw.wave == Wave::Wave64 { "v_mbcnt_hi_u32_b32 v6, exec_hi, v6" } else { "" };
        let code = format!(
            "v_mbcnt_lo_u32_b32 v6, exec_lo, 0; {rank}; s_bcnt1_i32_BW s5, EXEC; s_or_saveexec_BW SA, -1
            v_cndmask_b32 v7, 0, 3, SA; {scan} v_readlane_b32 s6, v7, {last}; s_mov_BW EXEC, SA
            v_mad_i32_i24 v20, v6, -3, v7; s_mul_i32 s5, s5, 3; s_sub_u32 s6, s6, s5
            v_cvt_f32_i32 v20, v20; v_cvt_f32_i32 v21, s6; v_mov_b32 v22, 0; v_mov_b32 v23, 0\n"
        );
        let mut pixels = with_helpers(draw.clone(), &format!("{code}{SHOWN}"));
        pixels.run().assert_shows(covered(|_, _| [3.0, 0.0, 0.0, 0.0]));
        pixels.host.pixel_subgroup_size = 32;
        let ir = pixels.pixel_shader().unwrap().report().ir.clone().unwrap();
        assert_eq!(ir.matches("Reduce(Add, Inclusive)").count(), 1, "{ir}");
        assert!(ir.matches("Shuffle").count() <= 1, "{ir}");
        let vertex =
            format!("{CORNERS}{code} exp pos0 v10, v11, v12, v13 done; exp param0 v20, v21, v22, v23; s_endpgm");
        draw.vertex(&vertex, |it| it).run().assert_shows(|_, _| [3.0, 0.0, 0.0, 0.0]);
    }
}

#[test]
fn missing_lanes_load_and_store_unless_the_shader_has_scratch() {
    require!(Llvm, Vulkan);
    let whole = "s_or_saveexec_BW SA, -1; v_mbcnt_lo_u32_b32 v6, -1, 0; v_lshlrev_b32 v6, 2, v6";
    let load = "global_load_dword v7, v6, s[0:1]";
    let store = "global_store_dword v6, v6, s[0:1] offset:128; v_readlane_b32 s4, v6, 3";
    for (code, result, mentions) in [
        (store.into(), 12.0, ["no invocation", "global_store_dword"]),
        (format!("{load}; v_cmp_gt_u32 VCC, 120, v7; s_bcnt1_i32_BW s4, VCC"), 20.0, ["no invocation", "v_cmp_gt_u32"]),
        (
            format!("{load}; v_readlane_b32 s4, v7, 31"),
            131.0,
            ["fault: read of a lane that has no invocation", "v_readlane_b32"],
        ),
    ] {
        let draw = |more: &str| {
            let text = format!("{CORNERS}{whole}; {code}; s_mov_BW EXEC, SA; v_cvt_f32_u32 v14, s4; {more}{EXPORTS}");
            let mut draw = Draw::new(Wave::Wave32).vertex(&text, |it| it.user_data(2).scratch(64));
            (draw.arguments, draw.data) = (vec![DATA as u32, 0], (100..164).collect());
            draw
        };
        let drawn = draw("").run();
        drawn.assert_shows(|_, y| [result, y, 0.5, 1.0]);
        assert_eq!(drawn.data[32..].iter().copied().eq((0..128).step_by(4)), code == store);
        draw("v_lshlrev_b32 v8, 2, v0; scratch_store_dword v8, v8, off\n").assert_fails(&mentions);
    }
    let mut draw =
        with_helpers(Draw::new(Wave::Wave32), &format!("s_wqm_BW EXEC, EXEC; {SLOPES}{SHOWN}").replace("v2", "v0"));
    draw.host.pixel_quads = false;
    draw.assert_fails(&["quad operations"]);
}

#[test]
fn an_endless_loop_spends_the_budget() {
    require!(Llvm, Vulkan);
    let spin = "again: v_add_f32 v14, 1.0, v14; v_cmp_lt_f32 VCC, 0, v14; s_cbranch_vccnz again\n";
    let mut draw = Draw::new(Wave::Wave64);
    draw.options = draw.options.loop_budget(Some(1 << 12));
    draw.clone().vertex(&format!("{CORNERS}{spin}{EXPORTS}"), |it| it).assert_fails(&["loop budget"]);
    draw.pixel(&format!("{spin} exp mrt0 v14, v14, v14, v14 done vm; s_endpgm"), |it| it)
        .assert_fails(&["loop budget"]);
}
