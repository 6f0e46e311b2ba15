//! Barriers under a guard. A whole warp arrives if any of its lanes' guards holds, as the PTX manual says of SM 5.

use wavelift::Shader;

use super::{EXIT, SCHEDULE, bundled};
use crate::harness::{Case, at_subgroup_sizes, pointer};

const LANES: u32 = 128;

/// R0 is the thread's index, R1 four times that, and R2 points to its word of `out`. P0 holds if the bits of the index
/// under a mask are not zero, and P1 if the mask is not.
const PROLOGUE: [u64; 7] = [
    0xf0c8_0000_0217_0000, // S2R R0, SR_TID.X
    0x4c18_8104_0007_0002, // ISCADD R2.CC, R0, c[0x1][0x0], 0x2
    0x4c10_0804_0017_ff03, // IADD.X R3, RZ, c[0x1][0x4]
    0x3848_0000_0027_0001, // SHL R1, R0, 0x2
    0x4c47_0004_0027_0004, // LOP.AND R4, R0, c[0x1][0x8]
    0x5b6b_0380_0ff7_0407, // ISETP.NE.AND P0, PT, R4, RZ, PT
    0x4b6b_0384_0027_ff0f, // ISETP.NE.AND P1, PT, RZ, c[0x1][0x8], PT
];
/// STG.E [R2], R4
const STORE: u64 = 0xeedc_2000_0007_0204;

fn check(body: &[u64], mask: u32, model: impl Fn(u32) -> u32) -> Vec<Shader> {
    Case::maxwell(&bundled(&[&PROLOGUE, body, &[STORE, EXIT]].concat(), SCHEDULE))
        .workgroup([LANES, 1, 1])
        .region("out", Case::address(0), [0; LANES as usize])
        .region("bank", 0x1000, pointer(Case::address(0)).into_iter().chain([mask]))
        .key("banks", "{1: bank}")
        .key("lds", 4 * LANES)
        .expect("out", (0..LANES).map(model))
        .check()
}

/// Reads the index that a thread of the neighbouring warp wrote.
fn exchange(barriers: &[u64]) -> Vec<u64> {
    let [write, partner, read] = [
        0xef5c_0000_0007_0100, // STS [R1], R0
        0x3847_0400_0807_0105, // LOP.XOR R5, R1, 0x80
        0xef4c_0000_0007_0504, // LDS R4, [R5]
    ];
    [&[write, partner], barriers, &[read]].concat()
}

/// BAR.SYNC 0x0, and BAR.RED.POPC 0x0, P2.
const SYNC: u64 = 0xf0a8_1b80_0000_0000;
const COUNT: u64 = 0xf0a8_1902_0000_0000;
/// B2R.RESULT R4
const RESULT: u64 = 0xf0b8_e001_0007_ff04;
const IF_P0: u64 = 0;
const IF_P1: u64 = 1 << 16;
const ALWAYS: u64 = 7 << 16;
const UNLESS_P0: u64 = 8 << 16;

#[test]
fn a_guard_from_a_constant_keeps_the_shader_lane_local() {
    let shaders = check(&exchange(&[SYNC | IF_P1]), 1, |lane| lane ^ 32);
    assert!(shaders.iter().all(|shader| shader.report().packed.is_none()));
    check(&[SYNC | IF_P1], 0, |_| 0);
}

#[test]
fn guards_may_differ_between_lanes_and_warps() {
    at_subgroup_sizes(&[8], || {
        // Half of each warp's lanes name the barrier.
        check(&exchange(&[SYNC | IF_P0]), 4, |lane| lane ^ 32);
        // Neighbouring warps meet at different instructions.
        check(&exchange(&[SYNC | IF_P0, SYNC | UNLESS_P0]), 32, |lane| lane ^ 32);
        // The first two warps skip it and end.
        let forget = [
            0x5c98_0780_0ff8_0004, // @!P0 MOV R4, RZ
        ];
        check(&[&exchange(&[SYNC | IF_P0])[..], &forget].concat(), 64, |lane| if lane < 64 { 0 } else { lane ^ 32 });
    });
}

#[test]
fn a_reduction_counts_the_lanes_whose_guards_hold() {
    let [vote, forget, read, add] = [
        0x366c_0380_0157_0017, // ISETP.GE.U32.AND P2, PT, R0, 0x15, PT
        0x5c98_0780_0ff8_0004, // @!P0 MOV R4, RZ
        0xef4c_0000_0007_ff05, // LDS R5, [RZ]
        0x5c10_0000_0057_0404, // IADD R4, R4, R5
    ];
    let votes = |mask: u32| (21..LANES).filter(|lane| lane & mask != 0).count() as u32;
    at_subgroup_sizes(&[8], || {
        check(&[vote, COUNT | IF_P1, RESULT], 1, |_| LANES - 21);
        check(&[vote, COUNT | IF_P0, RESULT], 2, |_| votes(2));
        check(&[vote, COUNT | IF_P0, RESULT, forget], 32, |lane| if lane & 32 == 0 { 0 } else { votes(32) });
        // The word of LDS that a reduction borrows is the guest's again as soon as any warp goes on.
        let [write, first, overwrite] = [
            0xef5c_0000_0007_0100, // STS [R1], R0
            0x5b65_0380_0ff7_001f, // ISETP.EQ.AND P3, PT, R0, RZ, PT
            0xef5c_0000_0003_ff03, // @P3 STS [RZ], R3
        ];
        let body = [write, vote, first, COUNT | IF_P0, COUNT | UNLESS_P0, RESULT, overwrite, SYNC | ALWAYS, read, add];
        check(&body, 32, |_| LANES - 21 + pointer(Case::address(0))[1]);
    });
}
