//! Counters that waves update in the order of their launch.

use crate::harness::{Case, WAVES, Wave, lanes};

/// v1 is the lane's place in the dispatch, and v8 is stored there. `s[0:3]` is the buffer.
fn case(wave: Wave, [size, groups]: [u32; 2], code: &str) -> Case {
    let text = format!(
        "v_mad_u32_u24 v1, s4, {size}, v0\n v_lshlrev_b32 v2, 2, v1\n v_mov_b32 v8, 0\n {}
        s_waitcnt lgkmcnt(0)\n buffer_store_dword v8, v2, s[0:3], 0 offen\n s_endpgm",
        code.replace(';', "\n")
    );
    Case::assembly(wave, text)
        .workgroup([size, 1, 1])
        .groups([groups, 1, 1])
        .buffer("out", vec![7; (size * groups) as usize])
}

#[test]
fn each_wave_gets_the_sum_of_those_before_it_however_long_they_take() {
    // A group's first wave dawdles. Each wave adds its first lane's place, and then swaps that into another counter.
    let code = "v_readfirstlane_b32 s8, v0; s_cmp_eq_u32 s8, 0; s_cselect_b32 s8, 200, 1
        again: s_sub_u32 s8, s8, 1; s_cmp_lg_u32 s8, 0; s_cbranch_scc1 again
        s_mov_b32 m0, 0x100000; ds_ordered_count v8, v1 offset:4 gds; s_barrier; ds_ordered_count v9, v1 offset:0x1308 gds
        s_waitcnt lgkmcnt(0); v_lshl_add_u32 v8, v9, 16, v8";
    for (wave, size) in WAVES.into_iter().zip([96, 128]) {
        let first_places = |place: u32| (0..place / lanes(wave)).map(|earlier| earlier * lanes(wave));
        let expected = (0..5 * size)
            .map(|place| first_places(place).sum::<u32>() + (first_places(place).next_back().unwrap_or(0) << 16));
        case(wave, [size, 5], code).expect("out", expected).check();
    }
}

#[test]
fn further_counters_go_to_the_next_active_lanes() {
    let code =
        "s_mov_b32 m0, 0; s_mov_b32 exec_lo, 0xa4; ds_ordered_count v8, v0 offset:0x8300 gds; s_mov_b32 exec_lo, -1";
    let expected = (0..96).map(|place| if 0xa4 >> (place % 32) & 1_u32 != 0 { place / 32 * (place % 32) } else { 0 });
    case(Wave::Wave32, [32, 3], code).expect("out", expected).check();
}

#[test]
fn an_operation_that_the_manual_reserves_is_refused() {
    case(Wave::Wave64, [64, 1], "ds_ordered_count v8, v0 offset:0x2300 gds")
        .check_fails(&["ds_ordered_count", "exchange"]);
}
