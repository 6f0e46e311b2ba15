//! Flat apertures, scratch, GDS, and the DS instructions that compilers seldom emit.

use super::{Probe, Wave, each_lane};
use crate::harness::{WAVES, lanes};

#[test]
fn each_lane_of_a_flat_access_picks_its_own_space() {
    // Lanes take memory, LDS and scratch in turn. Each stores, adds and loads, and then looks in LDS and scratch.
    Probe {
        code: "v_lshlrev_b32 v4, 2, v0; v_mov_b32 v5, 1; ds_write_b32 v4, v5 offset:8; scratch_store_dword v4, v5, off offset:8;
               v_add_nc_u32 v2, s4, v4; v_mov_b32 v3, s5;
               s_mov_b64 s[10:11], src_shared_base; s_mov_b32 vcc_lo, 0x12;
               v_cndmask_b32 v2, v2, v4, vcc_lo; v_cndmask_b32 v3, v3, s11, vcc_lo;
               s_mov_b64 s[10:11], src_private_base; s_mov_b32 vcc_lo, 0x24;
               v_cndmask_b32 v2, v2, v4, vcc_lo; v_cndmask_b32 v3, v3, s11, vcc_lo;
               flat_load_dword v8, v[2:3] offset:8; flat_store_dword v[2:3], v4 offset:8; flat_atomic_add v[2:3], v5 offset:8;
               ds_read_b32 v9, v4 offset:8; scratch_load_dword v10, v4, off offset:8",
        rows: [[102, 1, 1], [1, 5, 1], [1, 1, 9], [105, 1, 1], [1, 17, 1], [1, 1, 21]].map(Vec::from).into(),
        stored: Probe::changed([(2, 1), (5, 13)]),
        keys: &[("lds", "64"), ("scratch", "32")],
        ..Probe::default()
    }
    .check();
}

#[test]
fn scratch_is_the_same_by_address_and_by_descriptor() {
    for wave in WAVES {
        Probe {
            wave,
            code: "s_mov_b32 s10, 8 * WAVE; s_mov_b32 s11, 12; v_mov_b32 v2, v0; v_not_b32 v3, v0;
                   buffer_store_dwordx2 v[2:3], off, s[0:3], s10 offset:4;
                   scratch_load_dword v8, off, s11; scratch_load_sbyte v9, off, off offset:17;
                   v_and_b32 v4, 4, v0; v_add_nc_u32 v4, 20, v4; scratch_store_short v4, v2, off offset:-6;
                   buffer_load_dwordx2 v[10:11], off, s[0:3], 0 offset:12",
            descriptor: [0, 0x8000_0000, !0, 0x3181_6fac | (1 + lanes(wave) / 32) << 21],
            rows: each_lane(70, |i| {
                let (first, second) = if i & 4 == 0 { (i << 16 | i, !i) } else { (i, i << 16 | !i & 0xffff) };
                [i, !0, first, second]
            }),
            keys: &[("scratch", "32")],
            ..Probe::default()
        }
        .check();
    }
}

#[test]
fn m0_opens_a_range_of_gds() {
    // The range is 8 bytes at 0x100, and then 0x200 bytes at 0.
    Probe {
        code: "s_mov_b32 m0, 0x1000008; v_mov_b32 v2, 0; v_mov_b32 v4, 5; v_mov_b32 v5, 6;
               ds_write_b64 v2, v[4:5] offset:4 gds; ds_add_rtn_u32 v8, v2, v5 offset:4 gds;
               ds_add_rtn_u32 v9, v2, v5 offset:8 gds; ds_append v10 offset:4 gds; ds_write_b32 v2, v5 offset:0x104;
               s_mov_b32 m0, 0x200; ds_read_b64 v[11:12], v2 offset:0x104 gds",
        rows: vec![vec![5, 0, 11, 12, 0]],
        keys: &[("lds", "512")],
        ..Probe::default()
    }
    .check();
}

#[test]
fn equal_offsets_write_once_and_a_counter_in_lds_ignores_m0() {
    Probe {
        code: "v_mov_b32 v2, 0; v_mov_b32 v4, 5; v_mov_b32 v5, 6; v_mov_b32 v6, 7; v_mov_b32 v7, 8;
               ds_write2_b32 v2, v4, v5 offset0:1 offset1:1; ds_write2st64_b64 v2, v[4:5], v[6:7] offset0:1 offset1:1;
               ds_read_b64 v[8:9], v2 offset:512; s_mov_b32 m0, 0x200;
               ds_append v10 offset:4; ds_append v10 offset:4; ds_consume v11 offset:4",
        rows: vec![vec![5, 6, 8, 11]; 3],
        keys: &[("lds", "1024")],
        ..Probe::default()
    }
    .check();
}

#[test]
fn addtid_addresses_by_lane() {
    Probe {
        wave: Wave::Wave64,
        code: "s_mov_b32 m0, 16; global_load_dword_addtid v8, s[4:5] offset:8; ds_write_addtid_b32 v8 offset:4;
               ds_read_addtid_b32 v9 offset:8; global_store_dword_addtid v0, s[4:5] offset:512;
               v_mov_b32 v2, 0; ds_read_b32 v10, v2 offset:24",
        rows: each_lane(40, |lane| [102 + lane, if lane < 39 { 103 + lane } else { 0 }, 103]),
        stored: Probe::changed((0..40).map(|lane| (128 + lane, lane))),
        keys: &[("lds", "180")],
        ..Probe::default()
    }
    .check();
}

#[test]
fn rare_lds_atomics_follow_their_formulas() {
    Probe {
        code: "v_mov_b32 v2, 0; v_mov_b32 v4, 10; v_mov_b32 v5, 7; v_mov_b32 v6, 0x80000002; v_mov_b32 v7, 3;
               ds_write_b64 v2, v[4:5]; ds_write_b32 v2, v7 offset:256;
               ds_wrap_rtn_b32 v8, v2, v5, v4; ds_wrap_rtn_b32 v9, v2, v5, v4;
               ds_condxchg32_rtn_b64 v[10:11], v2, v[6:7];
               ds_wrxchg2st64_rtn_b32 v[12:13], v2, v4, v5 offset1:1;
               ds_rsub_u32 v2, v4 offset:256; ds_read2_b32 v[14:15], v2 offset0:1 offset1:64",
        rows: vec![vec![10, 3, 13, 7, 2, 3, 7, 3]],
        keys: &[("lds", "260")],
        ..Probe::default()
    }
    .check();
}

#[test]
fn swizzles_rotate_and_reverse() {
    // FFT with the masks 0 and 0x10, then rotations by one to the left and, in eights, right.
    let fft = [0, 16, 8, 24, 4, 20, 12, 28, 2, 18, 10, 26, 6, 22, 14, 30];
    Probe {
        wave: Wave::Wave64,
        code: "ds_swizzle_b32 v8, v0 offset:0xe000; ds_swizzle_b32 v9, v0 offset:0xe010;
               ds_swizzle_b32 v10, v0 offset:0xc020; ds_swizzle_b32 v11, v0 offset:0xc438",
        rows: each_lane(64, |i| {
            let reversed = fft[i as usize % 16];
            [i & 32 | reversed | i >> 4 & 1, i & 48 | (reversed / 2), i & 32 | ((i + 1) % 32), i & 56 | ((i + 7) % 8)]
        }),
        ..Probe::default()
    }
    .check();
}

#[test]
fn the_highest_lane_wins_a_permute() {
    // Four lanes push to each of the first of every four, but the last lane does not exist.
    Probe {
        wave: Wave::Wave64,
        code: "v_and_b32 v2, 28, v0; v_lshlrev_b32 v2, 2, v2; ds_permute_b32 v8, v2, v0",
        rows: each_lane(63, |i| [if i % 4 == 0 { (i + 3).min(62) } else { 0 }]),
        ..Probe::default()
    }
    .check();
}

#[test]
fn a_misaligned_conditional_exchange_is_a_fault() {
    let code = "v_mov_b32 v2, 4; ds_condxchg32_rtn_b64 v[8:9], v2, v[0:1]";
    Probe { code, keys: &[("lds", "16")], ..Probe::default() }
        .case("")
        .check_fails(&["ds_condxchg32_rtn_b64", "align"]);
}

#[test]
fn a_resident_buffer_leaves_the_status_word_alone() {
    let code = "v_mov_b32 v9, 0; buffer_load_dword v[8:9], off, s[0:3], 0 offset:4 tfe";
    Probe { code, rows: vec![vec![101, 0]], ..Probe::default() }.check();
}

#[test]
fn lds_direct_gives_every_lane_what_m0_names() {
    Probe {
        code: "v_lshlrev_b32 v2, 2, v0; v_add_nc_u32 v3, 0x8281f000, v0; ds_write_b32 v2, v3;
               s_mov_b32 m0, 0x00005; v_mov_b32 v8, lds_direct; s_mov_b32 m0, 0x10006; v_mov_b32 v9, lds_direct;
               s_mov_b32 m0, 0x20008; v_add_nc_u32 v10, lds_direct, v0; s_mov_b32 m0, 0x40003; v_mov_b32 v11, lds_direct;
               s_mov_b32 m0, 0x5000c; v_mov_b32 v12, lds_direct; s_mov_b32 m0, 0x28000; v_mov_b32 v13, lds_direct",
        rows: each_lane(20, |i| [0xf0, 0x8281, 0x8281_f002 + i, 0xffff_ff82, 0xffff_f003, 0]),
        keys: &[("lds", "512")],
        ..Probe::default()
    }
    .check();
}

#[test]
fn what_needs_real_hardware_is_refused_by_name() {
    let probe = Probe { code: "ds_gws_barrier v0 gds", ..Probe::default() };
    probe.case("").check_fails(&["ds_gws_barrier", "global wave sync"]);
}
