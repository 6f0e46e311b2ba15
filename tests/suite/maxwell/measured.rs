//! Rules that ReinUsesLisp measured on a Switch, in nxgpucatch. The programs and their data are ours.
//! Those that one instruction shows with fixed values are examples in the spec.

use super::kernels::{mask, pair, words};
use super::{EXIT, SCHEDULE, bundled, inputs};
use crate::harness::{Case, pointer};

const LANES: usize = 128;

/// Loads R4 to R7 from the lane's 16 bytes of `in`, and points R2 to its 16 bytes of `out`.
const PROLOGUE: [u64; 6] = [
    0xf0c8_0000_0217_0000, // S2R R0, SR_TID.X
    0x4c18_8204_0007_0002, // ISCADD R2.CC, R0, c[0x1][0x0], 0x4
    0x4c10_0804_0017_ff03, // IADD.X R3, RZ, c[0x1][0x4]
    0xeed6_2000_0007_0204, // LDG.E.128 R4, [R2]
    0x4c18_8204_0027_0002, // ISCADD R2.CC, R0, c[0x1][0x8], 0x4
    0x4c10_0804_0037_ff03, // IADD.X R3, RZ, c[0x1][0xc]
];
/// STG.E.128 [R2], R8
const STORE: u64 = 0xeede_2000_0007_0208;

/// Word `index` of bank 2, which has the greatest size.
fn constant(index: u32) -> u32 {
    0x4010_0001 + 0x11 * index
}

/// `body` must leave what `model` gives in R8 to R11. The lanes take the rows of `given` in turn.
fn check(body: &[u64], given: &[[u32; 4]], model: impl Fn([u32; 4]) -> Vec<u32>) {
    let rows: Vec<_> = given.iter().copied().cycle().take(LANES).collect();
    let expected = rows.iter().flat_map(|&row| model(row).into_iter().chain([0; 4]).take(4));
    let zero = |register: u64| 0x5c98_0780_0ff7_0000 | register; // MOV Rn, RZ
    Case::maxwell(&bundled(&[&PROLOGUE[..], &[8, 9, 10, 11].map(zero), body, &[STORE, EXIT]].concat(), SCHEDULE))
        .workgroup([LANES as u32, 1, 1])
        .region("in", Case::address(0), rows.concat())
        .region("out", Case::address(1), [0; 4 * LANES])
        .region("pointers", 0x1000, [0, 1].map(|index| pointer(Case::address(index))).concat())
        .region("table", 0x1_0000, (0..0x4000).map(constant))
        .key("banks", "{1: pointers, 2: table}")
        .expect("out", expected)
        .check();
}

fn any_rows() -> Vec<[u32; 4]> {
    inputs(4 * LANES).as_chunks().0.into()
}

#[test]
fn an_extended_compare_takes_in_the_borrow_and_sets_flags_from_its_own_result() {
    let body = [
        0x38f0_0100_00f7_0600, // R2P CC, R6, 0xf
        0x5b55_0b80_0057_0408, // ISET.EQ.X.AND R8, R4, R5, PT
        0x5b68_0b80_0057_0407, // ISETP.GT.U32.X.AND P0, PT, R4, R5, PT
        0x38a0_0400_0017_ff09, // SEL R9, RZ, 0x1, !P0
        0x5b57_8b80_0057_040a, // ISET.LE.X.AND R10.CC, R4, R5, PT
        0x38e8_0100_00f7_ff0b, // P2R R11, CC, RZ, 0xf
    ];
    let sides = [0, 9, 1 << 31].into_iter().flat_map(|a| (0..5).map(move |step| (a + 2, a + step)));
    let rows: Vec<_> = sides.flat_map(|(a, b)| [0, 1, 4, 5].map(|flags| [a, b, flags, 0])).collect();
    check(&body, &rows, |[a, b, flags, _]| {
        let (zero, difference) = (flags & 1 != 0, i64::from(a) - i64::from(b) - i64::from(flags & 4 == 0));
        let at_most = difference < 0 || difference == 0 && zero;
        words![mask(difference == 0 && zero), !at_most, mask(at_most), if at_most { 2u32 } else { 1 }]
    });
}

#[test]
fn iadd3_keeps_its_two_carries_in_the_overflow_and_carry_flags() {
    let body = [
        0x5cc0_8300_0057_0408, // IADD3 R8.CC, R4, R5, R6
        0x38e8_0100_00f7_ff09, // P2R R9, CC, RZ, 0xf
        0x5ccc_8300_0057_040a, // IADD3 R10.CC, -R4, -R5, R6
        0x5ccd_0380_0ff7_ff0b, // IADD3.X R11, -RZ, -RZ, R7
    ];
    let rows = [&[[0, 0, 5, 5], [1, u32::MAX, 0, 0], [u32::MAX; 4]], &any_rows()[..]].concat();
    check(&body, &rows, |[a, b, c, d]| {
        let (first, overflow) = a.overflowing_add(b);
        let (sum, carry) = first.overflowing_add(c);
        let flags = u32::from(sum == 0) | sum >> 31 << 1 | u32::from(carry) << 2 | u32::from(overflow) << 3;
        words![sum, flags, pair(c, d).wrapping_sub(a.into()).wrapping_sub(b.into())]
    });
}

#[test]
fn the_second_result_of_psetp_negates_only_its_first_source() {
    let body = [
        0x38f0_0000_0077_0400, // R2P PR, R4, 0x7
        0x5090_2100_2007_001c, // PSETP.AND.OR P3, P4, P0, P1, P2
        0x5090_0100_2107_002e, // PSETP.OR.AND P5, P6, P0, P1, P2
        0x38e8_0000_0787_ff08, // P2R R8, PR, RZ, 0x78
    ];
    check(&body, &Vec::from_iter((0..8).map(|bits| [bits; 4])), |[bits, ..]| {
        let [a, b, c] = [0, 1, 2].map(|index| bits >> index & 1);
        vec![(a & b | c) << 3 | (a ^ 1) << 4 & b << 4 | c << 4 | ((a | b) & c) << 5 | ((a ^ 1 | b) & c) << 6]
    });
}

#[test]
fn the_modifiers_of_i2f_wrap_in_the_width_of_its_source() {
    let body = [
        0x5cb8_2200_0047_2208, // I2F.F32.S8 R8, -R4.B1
        0x5cba_0000_0047_2609, // I2F.F32.S16 R9, |R4|
        0x5cb8_2000_0057_2a0a, // I2F.F32.S32 R10, -R5
        0x5cba_0000_0067_2e0b, // I2F.F32.S64 R11, |R6|
    ];
    check(&body, &[&[[0x8000, 1 << 31, 0, 1 << 31]], &any_rows()[..]].concat(), |[a, b, c, d]| {
        let narrow = [((a >> 8) as i8).wrapping_neg().into(), (a as i16).wrapping_abs().into()];
        let wide = [(b as i32).wrapping_neg() as f32, (pair(c, d) as i64).wrapping_abs() as f32];
        [narrow, wide].concat().into_iter().map(f32::to_bits).collect()
    });
}

#[test]
fn a_wide_source_takes_an_odd_constant_as_its_high_word() {
    let body = [
        0x4c70_0008_0057_ff08, // DADD R8, RZ, c[0x2][0x14]
        0x4ca8_0008_0057_0a0a, // F2F.F32.F32 R10, c[0x2][0x14]
    ];
    check(&body, &[[0; 4]], |_| vec![0, constant(5), constant(5)]);
}

#[test]
fn ldc_drops_low_bits_and_does_not_wrap() {
    let body = [
        0xef94_0020_0007_0408, // LDC R8, c[0x2][R4]
        0xef92_0029_0007_0409, // LDC.U16 R9, c[0x2][R4-0x7000]
        0xef95_0020_0047_040a, // LDC.64 R10, c[0x2][R4+0x4]
    ];
    let rows = [0, 3, 5, 0x7003, 0xfff9, 0xffff, 0x1_0000, 0x1_6fff, 0x1_7000, -4i32 as u32].map(|index| [index; 4]);
    let word = |offset: u32| if offset < 0x1_0000 { constant(offset / 4) } else { 0 };
    check(&body, &rows, |[index, ..]| {
        let (half, wide) = (index.wrapping_sub(0x7000), index.wrapping_add(4) & !7);
        vec![word(index), word(half) >> (8 * (half & 2)) & 0xffff, word(wide), word(wide + 4)]
    });
}

/// No such access was measured. It follows LDC, and the first of the two outcomes that the PTX manual allows.
#[test]
fn a_global_access_drops_low_bits_too() {
    let body = [
        0xeede_2000_0077_0204, // STG.E.128 [R2+0x7], R4
        0x3847_0000_00f7_0400, // LOP.AND R0, R4, 0xf
        0x5c10_8000_0007_020c, // IADD R12.CC, R2, R0
        0x5c10_0800_0ff7_030d, // IADD.X R13, R3, RZ
        0xeed5_2000_0007_0c08, // LDG.E.64 R8, [R12]
        0xeed2_2000_0007_0c0a, // LDG.E.U16 R10, [R12]
        0x4c98_0784_0007_000c, // MOV R12, c[0x1][0x0]
        0x4c98_0784_0017_000d, // MOV R13, c[0x1][0x4]
        0xeed4_2000_0067_0c0b, // LDG.E R11, [R12+0x6]
    ];
    let rows = any_rows();
    check(&body, &rows, |row| {
        let offset = row[0] as usize & 15;
        vec![row[offset / 8 * 2], row[offset / 8 * 2 + 1], row[offset / 4] >> (8 * (offset & 2)) & 0xffff, rows[0][1]]
    });
}

#[test]
fn the_second_stage_of_a_video_instruction_compares_words() {
    let body = [
        0x3b6c_0360_6057_0408, // VMNMX.SD.U32.U32.MX.MIN R8, R4, R5, R6
        0x3a37_0360_6057_0409, // VMNMX.UD.S32.S32.MN.MAX R9, R4, R5, R6
    ];
    check(&body, &any_rows(), |[a, b, c, _]| {
        words![(a.max(b) as i32).min(c as i32), ((a as i32).min(b as i32) as u32).max(c)]
    });
}

#[test]
fn an_atomic_that_its_type_lacks_leaves_memory_alone() {
    let body = [
        0xeedd_2000_0007_0204, // STG.E.64 [R2], R4
        0xebf9_0000_0197_0206, // RED.E.INC.S32 [R2], R6
        0xebf9_0000_0227_0206, // RED.E.DEC.U64 [R2], R6
        0xebf9_0000_0057_0206, // RED.E.ADD.S64 [R2], R6
        0xebf9_0000_02d7_0206, // RED.E.AND.S64 [R2], R6
        0xebf9_0000_0137_0206, // RED.E.MAX.F32.FTZ.RN [R2], R6
        0xed7b_0000_0067_0208, // ATOM.E.XOR.S64 R8, [R2], R6
        0xed1b_0000_0067_020a, // ATOM.E.MIN.S64 R10, [R2], R6
    ];
    check(&body, &any_rows(), |[a, b, ..]| vec![a, b, a, b]);
}
