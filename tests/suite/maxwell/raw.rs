//! Raw code as an emulator holds it: constant banks, windows, the control stack and refusals. Also the cubin loader.

use wavelift::{BindingKind, HostProfile};

use super::{EXIT, SCHEDULE, bundled, kernels};
use crate::harness::{Case, assert_mentions, compile_ptx, pointer};

/// R0 is the thread's index, and R2 points to its word of `out`.
const PROLOGUE: [u64; 3] = [
    0xf0c8_0000_0217_0000, // S2R R0, SR_TID.X
    0x4c18_8104_0007_0002, // ISCADD R2.CC, R0, c[0x1][0x0], 0x2
    0x4c10_0804_0017_ff03, // IADD.X R3, RZ, c[0x1][0x4]
];
/// STG.E [R2], R1
const STORE: u64 = 0xeedc_2000_0007_0201;

/// `body` starts at 0x28, and what it leaves in R1 goes to `out`.
pub(super) fn without_banks(body: &[u64]) -> Case {
    Case::maxwell(&bundled(&[&PROLOGUE, body, &[STORE, EXIT]].concat(), SCHEDULE))
        .region("out", Case::address(0), [0; 32])
        .region("pointers", 0x1004, pointer(Case::address(0)))
        .region("table", 0x2000, (0..8).map(|index| 100 + index))
}

fn case(body: &[u64]) -> Case {
    without_banks(body).key("banks", "{1: pointers, 17: table}")
}

#[test]
fn an_indexed_bank_is_a_uniform_buffer_and_a_bank_of_pointers_is_not_bound() {
    // SHL R1, R0, 0x2; LDC R1, c[0x11][R1]
    let case = case(&[0x3848_0000_0027_0001, 0xef94_0110_0007_0101]);
    case.clone().expect("out", (0..32).map(|lane| if lane < 8 { 100 + lane } else { 0 })).check();

    require!(SpirvTools);
    let (shader, job) = (case.translate(&HostProfile::default()).unwrap(), case.load().unwrap());
    let resources = shader.plan().evaluate(&job.dispatch()).unwrap().resources;
    let mut starts: Vec<_> = resources.iter().map(|resource| resource.range.start).collect();
    starts.sort_unstable();
    assert_eq!(starts, [0x2000, Case::address(0)]);
    let table = resources.iter().position(|resource| resource.range.start == 0x2000).unwrap();
    let is_table = |kind| matches!(kind, BindingKind::Constants(index) if index as usize == table);
    assert!(shader.interface().bindings.iter().any(|binding| is_table(binding.kind)));
}

#[test]
fn a_guarded_constant_and_a_guarded_address_reach_only_their_lanes() {
    // ISETP.EQ.U32.AND P0, PT, R0, RZ, PT; MOV32I R1, 0x7
    let start = [0x5b64_0380_0ff7_0007, 0x0100_0000_0077_f001];
    // @P0 LDC R1, c[0x11][0x4]
    let constant = [0xef94_0110_0040_ff01];
    // @P0 LDC.64 R4, c[0x1][0x0]; @P0 LDG.E R1, [R4]
    let through_pointer = [0xef95_0010_0000_ff04, 0xeed4_2000_0000_0401];
    for (body, first) in [(&constant[..], 101), (&through_pointer, 0)] {
        let shaders = case(&[&start, body].concat()).expect("out", [first].into_iter().chain([7; 31])).check();
        let mut bindings = shaders.iter().flat_map(|shader| &shader.interface().bindings);
        assert!(!bindings.any(|binding| matches!(binding.kind, BindingKind::Constants(_))));
    }
}

#[test]
fn words_of_a_banks_row_are_zeros_past_its_end() {
    // SHL R1, R0, 0x4; LDC.64 R4, c[0x11][R1+-0x8]; LDC R1, c[0x11][R1+0x4]; IADD R1, R1, R5
    let body = [0x3848_0000_0047_0001, 0xef95_011f_ff87_0104, 0xef94_0110_0047_0101, 0x5c10_0000_0057_0101];
    let word = |index: u32| if index < 8 { 100 + index } else { 0 };
    case(&body).expect("out", (0..32u32).map(|lane| word(4 * lane + 1) + word((4 * lane).wrapping_sub(1)))).check();
}

#[test]
fn a_flushing_product_with_a_constant_has_the_right_zeros() {
    let floats = |values: [f32; 8]| values.map(f32::to_bits);
    let given = floats([-0.0, -1e-40, 1e-40, f32::INFINITY, -2.0, 0.125, 0.0, f32::NEG_INFINITY]);
    // FMUL32I.FMZ R1, R1, 5.0, and FMUL32I.FTZ.SAT R1, R1, 5.0
    for (product, expected) in [
        (0x1e44_0a00_0007_0101, [0.0, 0.0, 0.0, f32::INFINITY, -10.0, 0.625, 0.0, f32::NEG_INFINITY]),
        (0x1ea4_0a00_0007_0101, [0.0, 0.0, 0.0, 1.0, 0.0, 0.625, 0.0, 0.0]),
    ] {
        // SHL R1, R0, 0x2; LDC R1, c[0x11][R1]
        let case =
            without_banks(&[0x3848_0000_0027_0001, 0xef94_0110_0007_0101, product]).region("given", 0x3000, given);
        case.key("banks", "{1: pointers, 17: given}")
            .expect("out", floats(expected).into_iter().chain([0; 24]))
            .check();
    }
}

#[test]
fn an_index_can_choose_the_bank() {
    // MOV32I R1, 0x100004; LDC.IS R1, c[0x1][R1+0x8]
    case(&[0x0100_0100_0047_f001, 0xef94_2010_0087_0101]).expect("out", [103; 32]).check();
}

#[test]
fn generic_addresses_reach_the_windows_that_the_job_gives() {
    let body = [
        0x3848_0000_0027_0004, // SHL R4, R0, 0x2
        0xef5c_0000_0007_0400, // STS [R4], R0
        0xef54_0000_0087_ff04, // STL [0x8], R4
        0x9c80_2000_0007_0401, // LD R1, [R4+0x2000000]
        0x9c80_5000_0087_ff05, // LD R5, [0x5000008]
        0x5c10_0000_0057_0101, // IADD R1, R1, R5
    ];
    let case =
        case(&body).key("lds", 128).key("local", 16).key("lds_window", 0x200_0000).key("local_window", 0x500_0000);
    case.expect("out", (0..32).map(|lane| 5 * lane)).check();
}

#[test]
fn a_misaligned_lds_address_loses_its_low_bits() {
    // SHL R4, R0, 0x2; STS [R4], R0; BAR.SYNC 0x0; LDS R1, [R0]
    let body = [0x3848_0000_0027_0004, 0xef5c_0000_0007_0400, 0xf0a8_1b80_0007_0000, 0xef4c_0000_0007_0001];
    case(&body).key("lds", 128).expect("out", (0..32).map(|lane| lane / 4)).check();
}

#[test]
fn lanes_rejoin_at_the_targets_of_continue_and_break() {
    let body = [
        0xe2a0_0000_0700_0000, // 0x28: PBK 0xa0
        0x5c98_0780_0ff7_0004, // 0x30: MOV R4, RZ
        0xe2b0_0fff_ff80_0000, // 0x38: PCNT 0x38
        0x1c00_0000_0017_0404, // 0x48: IADD32I R4, R4, 0x1
        0x50d9_e380_0007_0005, // 0x50: VOTE.ANY R5, PT, PT
        0x5c10_0000_0057_0101, // 0x58: IADD R1, R1, R5
        0x5b68_0380_0007_0407, // 0x68: ISETP.GT.U32.AND P0, PT, R4, R0, PT
        0xe340_0000_0000_000f, // 0x70: @P0 BRK
        0x366c_0380_0147_0007, // 0x78: ISETP.GE.U32.AND P0, PT, R0, 0x14, PT
        0xe350_0000_0000_000f, // 0x88: @P0 CONT
        0x1c00_0000_0037_0101, // 0x90: IADD32I R1, R1, 0x3
        0xe350_0000_0007_000f, // 0x98: CONT
        0x50d9_e380_0007_0005, // 0xa8: VOTE.ANY R5, PT, PT
        0x5c47_0400_0057_0101, // 0xb0: LOP.XOR R1, R1, R5
    ];
    // In turn `n`, the lanes from `n` up are still in the loop.
    let total =
        |lane: u32| (0..=lane).fold(if lane < 20 { 3 * lane } else { 0 }, |sum, n| sum.wrapping_add(u32::MAX << n));
    case(&body).expect("out", (0..32).map(|lane| !total(lane))).check();
}

#[test]
fn absolute_targets_count_from_the_code_segment() {
    let body = [
        0xe220_0000_1680_0040, // 0x28: JCAL 0x168
        0xe210_0000_1507_000f, // 0x30: JMP 0x150
        EXIT,                  // 0x38
        EXIT,                  // 0x48
        0x0100_0000_1707_f004, // 0x50: MOV32I R4, 0x170
        0xe200_0000_0087_040f, // 0x58: JMX R4 0x8
        0x50d0_0000_0007_0001, // 0x68: LEPC R1
        0xe320_0000_0007_000f, // 0x70: RET
    ];
    let case = case(&body).key("code_address", 0x8_0100);
    case.check_fails(&["`JCAL 0x168`", "code segment"]);
    case.key("code_segment", 0x8_0000).expect("out", [0x168; 32]).check();
}

#[test]
fn what_cannot_run_is_refused_by_name() {
    case(&[0xc038_0000_0007_0804]).check_fails(&["entry + 0x28", "`TEX R4", "past the end of the pool of textures"]);
    case(&[0xdf40_0000_0007_0804]).check_fails(&["`TXA R4", "no meaning is known"]);
    case(&[0xe330_0000_0007_000f]).check_fails(&["`KIL`", "pixel shader"]);
    case(&[0xf0a8_1b83_0407_0000]).check_fails(&["`BAR.SCAN 0x0, 0x40", "no meaning is known"]);
    case(&[u64::MAX]).check_fails(&["entry + 0x28", "not a valid instruction"]);
    // A SYNC with no SSY before it.
    case(&[0xf0f8_0000_0007_000f]).check_fails(&["`SYNC`"]);
}

#[test]
fn wrong_launch_states_are_named() {
    let plain = || Case::maxwell(&bundled(&[EXIT], SCHEDULE)).region("big", 0x1000, vec![0; 0x4001]);
    for (key, value, message) in [
        ("banks", "{18: big}", "0 to 17"),
        ("banks", "{2: big}", "at most 65536 bytes"),
        ("banks", "{2: none}", "`none`, which is no region"),
        ("lds_window", "0x1000", "multiples of 16 MiB"),
        ("user_data", "[1]", "`user_data` is for RDNA2"),
        ("entry", "main", "`entry` is for cubins"),
    ] {
        assert_mentions(plain().key(key, value).load().err().expect(key), &[message]);
    }
}

#[test]
fn a_job_must_fit_its_cubin() {
    require!(Cuda);
    let kernel = || Case::ptx(kernels::source("bits")).argument("u64: 0");
    let problem = |case: Case| case.load().err().unwrap();
    assert_mentions(problem(kernel()), &["takes 2 arguments, and `args` has 1"]);
    assert_mentions(problem(kernel().argument("u32: 0")), &["argument 2 of `probe` has 8 bytes, not 4"]);
    assert_mentions(problem(kernel().key("entry", "other")), &["no kernel `other`, only `probe`"]);
    let global = kernels::source("bits").replace(".visible", ".global .u32 counter;\n.visible");
    let global = global.replace("ret;", "st.global.u32 [counter], %a; ret;");
    assert_mentions(problem(Case::ptx(global)), &["relocations", "global variables"]);
}

#[test]
fn a_damaged_cubin_never_panics() {
    require!(Cuda);
    let (folder, source) = (tempfile::tempdir().unwrap(), kernels::source("widths"));
    let job = Case::ptx(&*source).argument("u64: 0").argument("u64: 0").write(folder.path());
    let (cubin, mut random, mut refused) = (compile_ptx(&source), fastrand::Rng::with_seed(4), 0);
    for _ in 0..1000 {
        let mut damaged = cubin.clone();
        (0..8).for_each(|_| damaged[random.usize(..cubin.len())] = [0, 0xff, random.u8(..)][random.usize(..3)]);
        std::fs::write(folder.path().join("code"), damaged).unwrap();
        refused += usize::from(wavelift::job::Job::load(&job).is_err());
    }
    assert!((50..950).contains(&refused), "{refused} were refused");
}
