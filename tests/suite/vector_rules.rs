//! Vector instructions against values worked out from the ISA manual and IEEE 754, with no help from the spec.

use crate::harness::{Case, WAVES, Wave, lanes};

/// An instruction, the words in v1 upward, and what it leaves in v[8:9]. Both start as `OLD`.
type Row = (&'static str, &'static [u32], [u32; 2]);

const OLD: u32 = 0xabcd_1234;
const ONE: u32 = 0x3f80_0000;
const TWO: u32 = 0x4000_0000;
const MINUS: u32 = 0x8000_0000;

/// One lane runs each row, with its operands loaded from memory.
fn case(rows: &[Row], mode: u32, float: &str) -> Case {
    let mut text = String::new();
    for (index, (instruction, ..)) in rows.iter().enumerate() {
        let (input, output) = (32 * index, 8 * index);
        text += &format!(
            "buffer_load_dwordx4 v[1:4], off, s[0:3], 0 offset:{input}
             buffer_load_dword v5, off, s[0:3], 0 offset:{input}+16
             v_mov_b32 v8, {OLD}\n v_mov_b32 v9, {OLD}\n {instruction}
             buffer_store_dwordx2 v[8:9], off, s[4:7], 0 offset:{output}\n"
        );
    }
    Case::assembly(Wave::Wave32, text + "s_endpgm")
        .workgroup([1, 1, 1])
        .key("mode", mode)
        .key("float", float)
        .buffer("in", rows.iter().flat_map(|row| row.1.iter().copied().chain([0; 8]).take(8)))
        .buffer("out", vec![0; 2 * rows.len()])
        .expect("out", rows.iter().flat_map(|row| row.2))
}

#[test]
fn integer_instructions_follow_the_manual() {
    let rows: &[Row] = &[
        ("v_lerp_u8 v8, v1, v2, v3", &[0xff01_0100, 0xff02_02ff, 0x0001_0000], [0xff02_017f, OLD]),
        ("v_sad_u8 v8, v1, v2, v3", &[0x0a00_ff01, 0x0005_0003, 100], [372, OLD]),
        ("v_msad_u8 v8, v1, v2, v3", &[0x0a00_ff01, 0x0005_0003, 100], [107, OLD]),
        ("v_sad_hi_u8 v8, v1, v2, v3", &[1, 4, 7], [0x3_0007, OLD]),
        ("v_sad_u16 v8, v1, v2, v3", &[0xffff_0001, 0x0001_0003, 1], [0x1_0001, OLD]),
        ("v_sad_u32 v8, v1, v2, v3 clamp", &[0, 0xffff_fff0, 0x20], [u32::MAX, OLD]),
        ("v_qsad_pk_u16_u8 v[8:9], v[1:2], v3, v[4:5]", &[0x0403_0201, 0x0807_0605, 0, 1, 0], [0xe_000b, 0x16_0012]),
        ("v_mqsad_pk_u16_u8 v[8:9], v[1:2], v3, v[4:5]", &[0x0403_0201, 0x0807_0605, 1, 0, 0], [0x1_0000, 0x3_0002]),
        ("v_dot2_i32_i16 v8, v1, v2, v3", &[0xffff_0002, 0x0003_0004, 10], [15, OLD]),
        ("v_dot2_u32_u16 v8, v1, v2, v3 clamp", &[u32::MAX, u32::MAX, 0], [u32::MAX, OLD]),
        ("v_dot4_i32_i8 v8, v1, v2, v3", &[0x80ff_0102, 0x0102_0304, 0], [-119i32 as u32, OLD]),
        ("v_dot8_u32_u4 v8, v1, v2, v3", &[u32::MAX, 0x1234_5678, 1], [541, OLD]),
        ("v_dot8_i32_i4 v8, v1, v2, v3", &[u32::MAX, 0x1234_5678, 1], [-19i32 as u32, OLD]),
        ("v_mad_i64_i32 v[8:9], vcc_lo, v1, v2, v[3:4]", &[u32::MAX, 3, 1, 0], [0xffff_fffe, u32::MAX]),
        ("v_mad_u64_u32 v[8:9], vcc_lo, v1, v1, v[2:3] clamp", &[u32::MAX, 0, 2], [u32::MAX, u32::MAX]),
        ("v_add_nc_i32 v8, v1, v2 clamp", &[0x7fff_fff0, 0x20], [0x7fff_ffff, OLD]),
        ("v_sub_nc_u32 v8, v1, v2 clamp", &[1, 2], [0, OLD]),
        ("v_mad_i32_i16 v8, v1, v2, v3 op_sel:[1,0,0,0]", &[0xfffe_0000, 3, 1], [-5i32 as u32, OLD]),
        ("v_pk_ashrrev_i16 v8, v1, v2", &[0x0011_0004, 0x8000_7ff0], [0xc000_07ff, OLD]),
        ("v_swap_b32 v8, v1\n v_mov_b32 v9, v1", &[7], [7, OLD]),
        ("s_mov_b32 m0, 2\n v_movrels_b32 v8, v1", &[1, 2, 3], [3, OLD]),
        ("s_mov_b32 m0, -1\n v_movrels_b32 v8, v1\n v_movreld_b32 v10, v1", &[1], [0, OLD]),
        ("s_mov_b32 m0, 0x10002\n v_movrelsd_2_b32 v8, v1", &[1, 2, 3], [OLD, 3]),
        ("s_mov_b32 m0, 0x10002\n v_swaprel_b32 v8, v1\n v_mov_b32 v8, v3", &[1, 2, 3], [OLD, 3]),
        ("s_mov_b32 m0, 0x3ff\n v_swaprel_b32 v8, v1", &[1], [OLD, OLD]),
    ];
    case(rows, 0x1c0, "fast").check();
}

#[test]
fn both_float_modes_keep_the_guests_rules() {
    const NAN: u32 = 0x7fc0_0000;
    const DIRECTION: &[u32] = &[ONE, MINUS | 0x4040_0000, TWO];
    let rows: &[Row] = &[
        ("v_min_f32 v8, v1, v2\n v_min_f32 v9, v2, v1", &[0, MINUS], [MINUS, MINUS]),
        ("v_max_f32 v8, v1, v2\n v_max_f32 v9, v3, v1", &[0, MINUS, NAN], [0, 0]),
        ("v_med3_f32 v8, v1, v2, v3\n v_med3_f32 v9, v2, v3, v1", &[NAN, TWO, ONE], [ONE, ONE]),
        ("v_add_f32 v8, v1, v1 clamp\n v_add_f32 v9, v2, v2 clamp", &[NAN, TWO], [0, ONE]),
        ("v_mul_legacy_f32 v8, v1, v2\n v_fma_legacy_f32 v9, v2, v1, v3", &[NAN, MINUS, TWO], [0, TWO]),
        ("v_cubeid_f32 v8, v1, v2, v3\n v_cubema_f32 v9, v1, v2, v3", DIRECTION, [0x4040_0000, 0xc0c0_0000]),
        ("v_cubesc_f32 v8, v1, v2, v3\n v_cubetc_f32 v9, v1, v2, v3", DIRECTION, [ONE, MINUS | TWO]),
        ("v_cubesc_f32 v8, v2, v1, v3\n v_cubesc_f32 v9, v1, v3, v2", DIRECTION, [TWO, MINUS | ONE]),
        ("v_cvt_pkrtz_f16_f32 v8, v1, v2", &[0x3f80_3fff, 0xd000_0000], [0xfbff_3c01, OLD]),
        ("v_cvt_pkrtz_f16_f32 v8, v1, v2", &[0xc0ff_f800, 0x7f80_0000], [0x7c00_c7ff, OLD]),
        ("v_cvt_pknorm_u16_f32 v8, v1, v2", &[0x3e80_0000, TWO], [0xffff_4000, OLD]),
        ("v_cvt_pk_u8_f32 v8, v1, v2, v3", &[0x4060_0000, 5, u32::MAX], [0xffff_04ff, OLD]),
        (
            "v_ldexp_f32 v8, v1, v2\n v_ldexp_f32 v9, v1, v3",
            &[0x0080_0000, 253, 0x7fff_ffff],
            [0x7f00_0000, 0x7f80_0000],
        ),
        ("v_fma_mixhi_f16 v8, v1, v2, v3 op_sel_hi:[1,0,0]", &[0x4000, TWO, ONE], [0x4500_1234, OLD]),
        (
            "v_cndmask_b32 v8, -v1, -v1, vcc_lo\n v_cndmask_b32 v9, -v2, -v2, vcc_lo",
            &[1, 0x7f80_0001],
            [MINUS | 1, 0xff80_0001],
        ),
        ("v_trunc_f64 v[8:9], v[1:2]", &[u32::MAX, 0x41bf_ffff], [0xff00_0000, 0x41bf_ffff]),
        // The first 53 bits of 2/pi, and the next 53.
        ("v_trig_preop_f64 v[8:9], v[1:2], 0", &[0, 0x3ff0_0000], [0x6dc9_c882, 0x3fe4_5f30]),
        ("v_trig_preop_f64 v[8:9], v[1:2], 1", &[0, 0x3ff0_0000], [0x9d5f_47d4, 0x3c94_a7f0]),
    ];
    for float in ["fast", "strict"] {
        case(rows, 0x1c0, float).check();
    }
}

#[test]
fn strict_floats_round_in_modes_direction() {
    // To nearest, up, down and toward zero.
    let rows: [(&str, &[u32], [u32; 4]); 8] = [
        ("v_add_f32 v8, v1, v2", &[ONE, 1], [ONE, ONE + 1, ONE, ONE]),
        ("v_sub_f32 v8, v1, v1", &[ONE], [0, 0, MINUS, 0]),
        ("v_mul_f32 v8, v1, v2", &[0, ONE], [0; 4]),
        ("v_mul_f32 v8, -v1, v1", &[0x7f00_0000], [0xff80_0000, 0xff7f_ffff, 0xff80_0000, 0xff7f_ffff]),
        ("v_cvt_f32_i32 v8, v1", &[0xfeff_ffff], [0xcb80_0000, 0xcb80_0000, 0xcb80_0001, 0xcb80_0000]),
        ("v_ldexp_f32 v8, v1, -1", &[3], [2, 2, 1, 1]),
        ("v_add_f64 v[10:11], v[1:2], v[3:4]\n v_mov_b32 v8, v10", &[5, 0x3ff0_0000, 1, MINUS], [5, 5, 4, 4]),
        // Rounding to f32 first would give 0xf89e to nearest.
        (
            "v_fma_f16 v8, v1, v2, v3\n v_and_b32 v8, 0xffff, v8",
            &[0x62e9, 0xd159, 0x23ec],
            [0xf89f, 0xf89e, 0xf89f, 0xf89e],
        ),
    ];
    for direction in 0..4 {
        let rows = rows.map(|(instruction, operands, results)| (instruction, operands, [results[direction], OLD]));
        case(&rows, 0x3f0 | (5 * direction as u32), "strict").check();
    }
}

#[test]
fn a_pair_of_sgprs_is_aligned_by_an_index_and_refused_at_an_odd_number() {
    let relative = "v_readfirstlane_b32 m0, v1\n s_mov_b32 s22, 4\n s_mov_b32 s23, 5\n s_movrels_b64 s[30:31], s[20:21]
                    s_movreld_b64 s[24:25], s[30:31]\n v_mov_b32 v8, s26\n v_mov_b32 v9, s27";
    case(&[(relative, &[3], [4, 5])], 0x1c0, "fast").check();
    // s_mov_b64 s[23:24], s[21:22].
    case(&[(".long 0xbe970415", &[], [OLD; 2])], 0x1c0, "fast").check_fails(&["s_mov_b64", "even"]);
}

#[test]
fn permlane_treats_inactive_sources_by_its_flags() {
    for wave in WAVES {
        let text = "v_mul_u32_u24 v1, 16, v0\n v_add_nc_u32 v2, 100, v0
             .irp n, 4, 5, 6, 7\n v_mov_b32 v\\n, 7\n .endr
             s_mov_b32 s4, 0x89abcdef\n s_mov_b32 s5, 0x01234567\n s_bitset0_b32 exec_lo, 3
             v_permlane16_b32 v4, v2, s4, s5\n v_permlane16_b32 v5, v2, s4, s5 op_sel:[1,0]
             v_permlanex16_b32 v6, v2, s4, s5 op_sel:[0,1]\n v_mbcnt_lo_u32_b32 v7, exec_lo, 0
             v_mbcnt_hi_u32_b32 v7, -1, v7\n s_bitset1_b32 exec_lo, 3
             global_store_dwordx4 v1, v[4:7], s[0:1]\n s_endpgm";
        let expected = (0..lanes(wave)).flat_map(|lane| {
            let from = |source, inactive| if source == 3 { inactive } else { 100 + source };
            let words = [from(lane ^ 15, 7), 100 + (lane ^ 15), from(lane ^ 31, 0), lane - u32::from(lane > 3)];
            if lane == 3 { [7; 4] } else { words }
        });
        Case::assembly(wave, text).pointer("out", vec![0; 4 * lanes(wave) as usize]).expect("out", expected).check();
    }
}
