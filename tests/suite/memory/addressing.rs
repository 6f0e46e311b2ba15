//! Buffer addresses and range checks.

use super::{ADD_TID, FORMAT, Probe, RAW, SWIZZLED, UNSET, Wave, describe, each_lane};

#[test]
fn a_wide_access_is_cut_at_the_end_of_its_record() {
    Probe {
        code: "v_mov_b32 v2, 1; v_lshlrev_b32 v3, 2, v0; buffer_load_dwordx4 v[8:11], v[2:3], s[0:3], 0 idxen offen;
               buffer_store_dwordx4 v[8:11], v0, s[0:3], 64 idxen offset:4",
        descriptor: describe(12, 2, 0),
        rows: vec![vec![103, 104, 105, 0], vec![104, 105, 0, 0], vec![105, 0, 0, 0], vec![0; 4]],
        stored: Probe::changed([(17, 103), (18, 104), (20, 104), (21, 105)]),
        ..Probe::default()
    }
    .check();
}

#[test]
fn an_access_must_end_inside_its_record() {
    // Records of 6 bytes. Lane `i` reads at offset `i`, but the pair always at 0.
    let bytes = |offset: u32, size: u32| {
        let inside = if offset + size <= 6 { offset..offset + size } else { 0..0 };
        inside.rev().fold(0, |value, byte| value << 8 | (0x11 * (byte + 1)))
    };
    Probe {
        code: "buffer_load_ubyte v8, v0, s[0:3], 0 offen; buffer_load_ushort v9, v0, s[0:3], 0 offen;
               buffer_load_dword v10, v0, s[0:3], 0 offen; buffer_load_dwordx2 v[11:12], off, s[0:3], 0;
               buffer_store_dword v0, off, s[0:3], 0 offset:4; buffer_atomic_add v0, off, s[0:3], 0 offset:4;
               buffer_store_format_x v0, off, s[0:3], 0 offset:4",
        descriptor: describe(6, 2, 0),
        data: vec![0x4433_2211, 0x8877_6655, UNSET],
        rows: each_lane(8, |i| [bytes(i, 1), bytes(i, 2), bytes(i, 4), bytes(0, 4), 0]),
        ..Probe::default()
    }
    .check();
}

#[test]
fn each_mode_checks_its_own_terms() {
    // Four records of 8 bytes, or 4 bytes. The lanes read offset 8 of records 3 and 4, and then byte 0.
    for (mode, rows) in
        [[0, 100, 0, 100], [108, 100, 0, 100], [108, 100, 110, 100], [0, 100, 0, 100]].into_iter().enumerate()
    {
        Probe {
            code: "v_add_nc_u32 v2, 3, v0; buffer_load_dword v8, v2, s[0:3], 0 idxen offset:8; buffer_load_dword v9, off, s[0:3], 0",
            descriptor: describe(8, 4, (mode as u32) << 28),
            rows: rows.chunks(2).map(Vec::from).collect(),
            ..Probe::default()
        }
        .check();
    }
}

#[test]
fn a_raw_range_counts_the_scalar_offset_and_whole_elements() {
    Probe {
        code: "buffer_load_dword v8, off, s[0:3], 4; buffer_load_dword v9, off, s[0:3], 8;
               buffer_load_ushort v10, off, s[0:3], 8; buffer_load_ubyte v11, off, s[0:3], 8 offset:2;
               v_mov_b32 v12, 1; buffer_atomic_add v12, off, s[0:3], 8 glc",
        descriptor: describe(0, 10, RAW),
        rows: vec![vec![101, 0, 102, 0, 0]],
        ..Probe::default()
    }
    .check();
}

#[test]
fn swizzling_interleaves_the_words_of_records() {
    // With 16-byte records in blocks of 8, word w of record r is word 32 * (r / 8) + 8 * w + r % 8.
    // With an index, the later words of a wide access follow its first, as AnyPS5 found on RDNA2.
    let place = |record: u32, word: u32| 32 * (record / 8) + 8 * word + record % 8;
    Probe {
        code: "buffer_load_dwordx3 v[8:10], v0, s[0:3], 0 idxen offset:4; buffer_load_ubyte v11, v0, s[0:3], 0 idxen offset:8;
               buffer_store_dword v11, v0, s[0:3], 0 idxen",
        descriptor: describe(16 | SWIZZLED, 18, 0),
        rows: each_lane(20, |r| [0, 1, 2, 8].map(|later| if r < 18 { 100 + place(r, 1) + later } else { 0 })),
        stored: Probe::changed((0..18).map(|r| (place(r, 0), 100 + place(r, 2)))),
        ..Probe::default()
    }
    .check();
}

#[test]
fn add_tid_adds_the_lane_within_its_wave() {
    let code = "buffer_load_dwordx2 v[8:9], off, s[0:3], 4";
    let linear = each_lane(40, |lane| [1, 2].map(|word| if lane % 32 < 30 { 100 + 3 * (lane % 32) + word } else { 0 }));
    Probe { code, descriptor: describe(12, 30, ADD_TID | 1 << 28), rows: linear, ..Probe::default() }.check();

    // As scratch lies in memory: a word of each of 64 lanes in turn. The raw range ends inside the second words.
    let rows = each_lane(64, |lane| [101 + lane, if lane < 35 { 165 + lane } else { 0 }]);
    let descriptor = describe(SWIZZLED, 400, ADD_TID | 3 << 21 | RAW);
    Probe { wave: Wave::Wave64, code, descriptor, rows, ..Probe::default() }.check();
}

#[test]
fn an_index_replaces_the_lane_and_swizzling_needs_one_of_them() {
    let code = "v_mov_b32 v2, 2; buffer_load_dword v8, v2, s[0:3], 0 idxen";
    Probe { code, descriptor: describe(12, 30, ADD_TID), rows: vec![vec![106]; 3], ..Probe::default() }.check();
    let code = "buffer_load_dwordx2 v[8:9], off, s[0:3], 0 offset:4";
    Probe { code, descriptor: describe(16 | SWIZZLED, 4, 0), rows: vec![vec![101, 102]], ..Probe::default() }.check();
}

#[test]
fn with_no_stride_the_records_bound_the_offset() {
    Probe {
        code: "v_lshlrev_b32 v2, 2, v0; buffer_load_dwordx2 v[8:9], v2, s[0:3], 0 offen",
        descriptor: describe(0, 8, 0),
        rows: vec![vec![100, 101], vec![101, 0], vec![0, 0]],
        ..Probe::default()
    }
    .check();
}

/// Every kind of access, to registers that hold 7.
const EACH_ACCESS: &str = ".irp n, 8, 9, 10, 11, 12, 13, 14; v_mov_b32 v\\n, 7; .endr
    buffer_store_dword v8, off, s[0:3], 0; buffer_store_format_x v8, off, s[0:3], 0 offset:4
    tbuffer_store_format_x v8, off, s[0:3], 0 format:[BUF_FMT_32_UINT] offset:8
    buffer_load_dwordx2 v[8:9], off, s[0:3], 0; buffer_load_short_d16 v10, off, s[0:3], 0
    buffer_load_format_x v11, off, s[0:3], 0; buffer_load_format_d16_x v12, off, s[0:3], 0
    tbuffer_load_format_x v13, off, s[0:3], 0 format:[BUF_FMT_32_UINT]; buffer_atomic_add v14, off, s[0:3], 0 glc
    s_buffer_load_dword s10, s[0:3], 4; v_mov_b32 v15, s10";

#[test]
fn format_zero_and_other_types_reach_no_memory_but_by_scalar_loads() {
    let [low, high, records, control] = describe(0, 64, RAW | 0xfac);
    for (control, word) in [(control & !FORMAT, 0), (control | 2 << 30, 7), (control | FORMAT | 3 << 30, 7)] {
        let rows = vec![[[word; 7].as_slice(), &[101]].concat()];
        Probe { code: EACH_ACCESS, descriptor: [low, high, records, control], rows, ..Probe::default() }.check();
    }
    let descriptor = [low, high, records, control | 1 << 30];
    let probe = Probe { code: EACH_ACCESS, descriptor, rows: vec![vec![0]], ..Probe::default() };
    probe.case("").check_fails(&["buffer_store_dword"]);
}

#[test]
fn a_ps5_drops_the_low_bits_that_a_pc_keeps() {
    for (chip, word) in [("gfx1030", 0x5544_3322), ("gfx1013", 0x3322_1100)] {
        Probe {
            code: "buffer_load_dword v8, off, s[0:3], 0 offset:2; buffer_load_ushort v9, off, s[0:3], 0 offset:2",
            data: vec![0x3322_1100, 0x7766_5544],
            rows: vec![vec![word, 0x3322]],
            keys: &[("chip", chip)],
            ..Probe::default()
        }
        .check();
    }
}

#[test]
fn scalar_loads_drop_low_bits_and_scale_the_range_by_the_stride() {
    Probe {
        code: "s_mov_b32 s9, 7; s_buffer_load_dwordx8 s[16:23], s[0:3], s9;
               s_add_u32 s4, s4, 35; s_load_dword s10, s[4:5], s9 offset:-8;
               v_mov_b32 v8, s16; v_mov_b32 v9, s20; v_mov_b32 v10, s21; v_mov_b32 v11, s10",
        descriptor: describe(13, 2, 0),
        rows: vec![vec![101, 105, 0, 107]],
        ..Probe::default()
    }
    .check();
}

#[test]
fn half_loads_keep_the_other_half() {
    Probe {
        code: "v_mov_b32 v8, 0xdeadbeef; v_mov_b32 v9, v8; v_mov_b32 v10, v8; v_mov_b32 v11, v8; v_mov_b32 v2, 0;
               buffer_load_sbyte_d16 v8, off, s[0:3], 0; buffer_load_ubyte_d16_hi v9, off, s[0:3], 0;
               global_load_sbyte_d16_hi v10, v2, s[4:5]; global_load_short_d16 v11, v2, s[4:5] offset:2;
               global_store_byte_d16_hi v2, v11, s[4:5] offset:5",
        data: vec![0x1234_5687, UNSET],
        stored: Some(vec![0x1234_5687, 0xdead_adef]),
        rows: vec![vec![0xdead_ff87, 0x0087_beef, 0xff87_beef, 0xdead_1234]],
        ..Probe::default()
    }
    .check();
}

#[test]
fn loads_can_go_straight_to_lds() {
    Probe {
        code: "s_mov_b32 m0, 32; v_lshlrev_b32 v2, 3, v0; v_mov_b32 v9, 7; buffer_load_dword v2, s[0:3], 0 offen offset:4 lds;
               v_lshlrev_b32 v3, 2, v0; ds_read_b32 v8, v3 offset:36",
        rows: each_lane(8, |lane| [101 + 2 * lane, 7]),
        keys: &[("lds", "128")],
        ..Probe::default()
    }
    .check();
}

#[test]
fn atomics_saturate_and_compare_floats() {
    // 1.0, -0.0 and a quiet NaN meet 2.0, a comparison with +0.0, and -1.0.
    Probe {
        code: "v_mov_b32 v2, 0; v_mov_b32 v3, 6; global_atomic_csub v8, v2, v3, s[4:5] glc;
               global_atomic_csub v9, v2, v3, s[4:5] glc;
               v_mov_b32 v10, 2.0; buffer_atomic_fmax v10, off, s[0:3], 0 offset:4 glc;
               v_mov_b32 v11, 4.0; v_mov_b32 v12, 0; buffer_atomic_fcmpswap v[11:12], off, s[0:3], 0 offset:8 glc;
               v_mov_b32 v3, -1.0; global_atomic_fmin v2, v3, s[4:5] offset:12",
        data: vec![10, 0x3f80_0000, 0x8000_0000, 0x7fc0_0000],
        stored: Some(vec![0, 0x4000_0000, 0x4080_0000, 0xbf80_0000]),
        rows: vec![vec![10, 4, 0x3f80_0000, 0x8000_0000, 0]],
        ..Probe::default()
    }
    .check();
}
