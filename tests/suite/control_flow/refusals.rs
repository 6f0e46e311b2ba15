//! What cannot run costs nothing until a lane reaches it, and is then a fault that says why.

use wavelift::{Cause, FaultKind, HostProfile};

use super::rejoin::Program;
use crate::harness::{Case, Wave};

/// The lanes from `first` on run `text`, which starts at 0xc. The others store their number.
fn reached_from(first: u32, text: &str) -> Case {
    let code = "v_cmp_le_u32 vcc_lo, s4, v0\n s_and_saveexec_b32 s8, vcc_lo\n s_cbranch_execz skip";
    let rest = "skip: s_mov_b32 exec_lo, s8\n v_lshlrev_b32 v1, 2, v0\n buffer_store_dword v0, v1, s[0:3], 0 offen";
    Case::assembly(Wave::Wave32, format!("{code}\n{text}\n{rest}\n s_endpgm"))
        .workgroup([64, 1, 1])
        .buffer("out", [0; 64])
        .user_data([first])
}

#[test]
fn rdna2_code_that_cannot_run_waits_for_a_lane() {
    let cases: [(&str, &[&str]); 4] = [
        ("s_sethalt 1", &["entry + 0xc", "`s_sethalt 1`", "only a debugger"]),
        ("ds_gws_barrier v0 gds", &["entry + 0xc", "`ds_gws_barrier", "global wave sync"]),
        (".long 0xffffffff", &["entry + 0xc", "0xffffffff is not a valid instruction"]),
        ("s_branch 0x4000", &["entry + 0xc", "`s_branch", "no readable, aligned code"]),
    ];
    for (text, message) in cases {
        for shader in reached_from(64, text).expect("out", 0..64).check() {
            assert_eq!(shader.report().packed, None);
        }
        reached_from(63, text).check_fails(message);
    }
}

#[test]
fn a_wave_that_faults_leaves_no_other_waiting_at_a_barrier() {
    let text = "s_cmp_eq_u32 s4, 63\n s_cbranch_scc0 wait\n s_sethalt 1\n wait: s_barrier";
    reached_from(62, text).expect("out", 0..64).check();
    reached_from(63, text).check_fails(&["`s_sethalt 1`", "only a debugger"]);
}

#[test]
fn a_guard_keeps_maxwell_lanes_from_a_refused_instruction() {
    let case = |mask| {
        let mut program = Program::new();
        program.test(mask);
        // @P0 TEX R4, R8, ...; IADD32I R1, R0, 0x1
        program.add(&[0xc038_0000_0000_0804, 0x1c00_0000_0017_0001]);
        program.case()
    };
    case(32).expect("out", 1..33).check();
    case(16).check_fails(&["`@P0 TEX R4", "pool of textures", "entry + 0x48"]);
}

#[test]
fn the_fault_holds_its_cause_and_what_every_wave_reaches_is_refused_at_once() {
    require!(Llvm, SpirvTools, Vulkan);
    let case = reached_from(0, ".long 0xffffffff");
    let error = case.on_vulkan(&case.load().unwrap()).unwrap().map(drop).unwrap_err();
    let error = error.shader().unwrap();
    assert_eq!(error.cause(), &Cause::Fault { kind: FaultKind::Unsupported, address: None });
    assert_eq!(error.refusal(), Some(&Cause::InvalidInstruction { word: u32::MAX }));
    let refusal =
        Case::assembly(Wave::Wave32, "s_sethalt 1\n s_endpgm").translate(&HostProfile::default()).unwrap_err();
    assert!(matches!(refusal.shader().unwrap().cause(), Cause::Refused(_)));
}
