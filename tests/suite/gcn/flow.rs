//! Forks, joins and VSKIP, and what else needs a whole wave.

use super::each_lane;

/// Each side notes its turn, by a counter that both step.
#[test]
fn the_smaller_side_of_a_fork_runs_first() {
    // The taken side is first on a tie, and the only one if the other has no lane.
    for (taken, turns) in [(10, [1, 2]), (50, [2, 1]), (32, [1, 2]), (64, [1, 0]), (0, [0, 1])] {
        for fork in [
            "s_cbranch_i_fork s[22:23], taken",
            "s_getpc_b64 s[24:25]\nhere: s_add_u32 s24, s24, taken - here\ns_addc_u32 s25, s25, 0\ns_cbranch_g_fork s[22:23], s[24:25]",
        ] {
            let code = format!(
                "s_getreg_b32 s20, hwreg(HW_REG_MODE, 29, 3)
                s_mov_b32 s21, 0
                v_cmp_gt_u32 s[22:23], {taken}, v0
                {fork}
                s_add_u32 s21, s21, 1
                v_mov_b32 v1, s21
                s_branch join
                taken: s_add_u32 s21, s21, 1
                s_or_b32 s26, s21, 0x100
                v_mov_b32 v1, s26
                join: s_cbranch_join s20"
            );
            each_lane(&code, |lane| if lane < taken { 0x100 | turns[0] } else { turns[1] }).check();
        }
    }
}

#[test]
fn forks_nest() {
    let code = "
        v_and_b32 v2, 3, v0
        v_cmp_eq_u32 s[22:23], 0, v2
        v_cmp_gt_u32 s[24:25], 8, v0
        s_getreg_b32 s20, hwreg(HW_REG_MODE, 29, 3)
        s_cbranch_i_fork s[22:23], fourth
        v_mov_b32 v1, 1
        s_branch outer
        fourth: s_getreg_b32 s21, hwreg(HW_REG_MODE, 29, 3)
        s_cbranch_i_fork s[24:25], early
        v_mov_b32 v1, 2
        s_branch inner
        early: v_mov_b32 v1, 3
        inner: s_cbranch_join s21
        outer: s_cbranch_join s20";
    each_lane(code, |lane| if lane % 4 != 0 { 1 } else { 2 + u32::from(lane < 8) }).check();
}

/// The loop skips its vector instructions in the trips whose bit is set, while its scalar ones go on.
#[test]
fn vskip_skips_arithmetic_masks_and_memory() {
    let code = "
        s_mov_b32 m0, -1
        s_mov_b32 s20, 0
        v_mov_b32 v1, v0
        v_lshlrev_b32 v2, 2, v0
        v_mov_b32 v3, 0x100
        ds_write_b32 v2, v0
        again: s_setvskip 6, s20
        v_add_i32 v1, vcc, 1, v1
        ds_add_u32 v2, v3
        s_add_u32 s20, s20, 1
        s_cmp_lt_u32 s20, 5
        s_cbranch_scc1 again
        s_setvskip 1, 0
        v_cmpx_f_u32 vcc, v0, v0
        s_setvskip 0, 0
        ds_read_b32 v3, v2
        s_waitcnt lgkmcnt(0)
        v_add_i32 v1, vcc, v3, v1";
    each_lane(code, |lane| 2 * lane + 0x303).key("lds", 256).check();
}

#[test]
fn lanes_are_read_and_written_by_short_instructions() {
    let code = "s_mov_b32 m0, 37\nv_readlane_b32 s20, v0, m0\nv_mov_b32 v1, 0\nv_writelane_b32 v1, s20, 5";
    each_lane(code, |lane| if lane == 5 { 37 } else { 0 }).check();
}

/// RDNA2 would rotate lanes by this pattern.
#[test]
fn a_swizzle_with_its_top_bit_permutes_quads() {
    each_lane("ds_swizzle_b32 v1, v0 offset:0xc01b\ns_waitcnt lgkmcnt(0)", |lane| lane ^ 3).check();
}

/// A quarter of a turn past each whole number of turns, from 250 on.
#[test]
fn a_sine_is_zero_past_256_turns() {
    let code =
        "v_cvt_f32_u32 v1, v0\nv_add_f32 v1, 250.25, v1\nv_sin_f32 v1, v1\nv_rndne_f32 v1, v1\nv_cvt_u32_f32 v1, v1";
    each_lane(code, |lane| u32::from(lane < 6)).check();
}

/// The Pro's DPP and SDWA, whose bits are RDNA2's.
#[test]
fn the_pro_moves_between_lanes_and_bytes() {
    let code = "
        .long 0x7e0402fa, 0xff091100 // v_mov_b32_dpp v2, v0 row_shr:1 bound_ctrl:1
        v_mov_b32 v1, -1
        .long 0x7e0202f9, 0x00061202 // v_mov_b32_sdwa v1, v2 dst_sel:BYTE_2 dst_unused:UNUSED_PRESERVE";
    let case = each_lane(code, |lane| 0xff00_ffff | if lane % 16 == 0 { 0 } else { (lane - 1) << 16 });
    case.clone().key("chip", "ps4pro").check();
    case.check_fails(&["7e0402fa"]);
}
