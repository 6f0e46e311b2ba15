//! Lanes and workgroups that pass data to each other, with the release and acquire sequences that compilers emit.

use wavelift::rdna2::Wave;

use crate::harness::{Case, WAVES};

/// Each workgroup posts a word and takes a ticket. The last to do so sums the words of all.
#[test]
fn the_last_workgroup_sees_what_the_others_released() {
    const GROUPS: u32 = 500;
    let text = format!(
        "v_mov_b32 v1, 0
        s_lshl_b32 s7, s4, 2
        v_mov_b32 v2, s7
        v_add_nc_u32 v3, 1, v2
        global_store_dword v2, v3, s[0:1]
        s_waitcnt_vscnt null, 0
        v_mov_b32 v4, 1
        global_atomic_add v4, v1, v4, s[2:3] glc
        s_waitcnt vmcnt(0)
        buffer_gl1_inv
        buffer_gl0_inv
        v_cmpx_eq_u32 {GROUPS} - 1, v4
        s_cbranch_execz done
        v_mov_b32 v5, 0
        s_movk_i32 s8, 4 * ({GROUPS} - 1)
    next:
        v_mov_b32 v2, s8
        global_load_dword v3, v2, s[0:1]
        s_waitcnt vmcnt(0)
        v_add_nc_u32 v5, v5, v3
        s_sub_u32 s8, s8, 4
        s_cbranch_scc0 next
        global_store_dword v1, v5, s[2:3] offset:4
    done:
        s_endpgm"
    );
    let posted = || (0..GROUPS).map(|group| 4 * group + 1);
    for wave in WAVES {
        let case = Case::assembly(wave, &text)
            .workgroup([1, 1, 1])
            .groups([GROUPS, 1, 1])
            .pointer("posted", [0; GROUPS as usize])
            .pointer("totals", [0, 0])
            .expect("posted", posted())
            .expect("totals", [GROUPS, posted().sum()]);
        case.check();
        case.options(|options| options.tracing(false)).check_vulkan();
    }
}

/// A workgroup of one wave has no barriers. Each trip reads a neighbour's word, and only some lanes write.
#[test]
fn the_lanes_of_a_lone_wave_pass_words_round_and_still_run_alone() {
    let text = "v_lshlrev_b32 v1, 2, v0
        v_add_nc_u32 v2, 4, v1
        v_and_b32 v2, 0xff, v2
        ds_write_b32 v1, v0
        s_mov_b32 s8, 4
    again:
        ds_read_b32 v3, v2
        v_cmp_gt_u32 vcc, 50, v0
        s_and_saveexec_b64 s[10:11], vcc
        s_cbranch_execz skipped
        v_add_nc_u32 v3, v3, v0
        ds_write_b32 v1, v3
    skipped:
        s_mov_b64 exec, s[10:11]
        s_sub_u32 s8, s8, 1
        s_cbranch_scc0 again
        ds_read_b32 v3, v2
        buffer_store_dword v3, v1, s[0:3], 0 offen
        s_endpgm";
    let step = |words: [u32; 64]| {
        std::array::from_fn(|lane| if lane < 50 { words[lane + 1] + lane as u32 } else { words[lane] })
    };
    let words = (0..5).fold(std::array::from_fn(|lane| lane as u32), |words, _| step(words));
    let case = Case::assembly(Wave::Wave64, text).workgroup([64, 1, 1]).key("lds", 256).buffer("out", [0; 64]);
    for shader in case.expect("out", (0..64).map(|lane| words[(lane + 1) % 64])).check() {
        assert_eq!(shader.report().packed, None);
    }
}

/// The limits lie on both sides of the last lane that is in range.
#[test]
fn a_guarded_access_to_lds_is_checked_unless_every_lane_is_inside() {
    let random = &mut fastrand::Rng::with_seed(2);
    for round in 0..8 {
        let (wave, shift, offset) = (WAVES[round % 2], random.u32(4..7), 4 * random.u32(..40));
        let inside = (1020 - offset) / (1 << shift) + 1;
        let limit = inside + round as u32 / 2 % 2;
        let text = format!(
            "v_lshlrev_b32 v1, {shift}, v0
            v_lshlrev_b32 v2, 2, v0
            v_cmpx_gt_u32 {limit}, v0
            v_add_nc_u32 v3, 1, v0
            ds_write_b32 v1, v3 offset:{offset}
            ds_read_b32 v4, v1 offset:{offset}
            buffer_store_dword v4, v2, s[0:3], 0 offen
            s_endpgm"
        );
        let loaded = |lane| if lane < inside { lane + 1 } else { 999 * u32::from(lane >= limit) };
        let case = Case::assembly(wave, text).workgroup([128, 1, 1]).key("lds", 1024).buffer("out", [999; 128]);
        case.expect("out", (0..128).map(loaded)).check();
    }
}
