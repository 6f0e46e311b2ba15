//! Guests that loop for ever end in a fault that names their loop, and those that do not are left alone.

use wavelift::job::Error;
use wavelift::{Cause, FaultKind, LdsPlacement, WaveLowering};

use crate::harness::{Case, Wave, assert_mentions, device, wavelift};

/// Far below the 65,535 trips after which lavapipe 22 ends a loop by itself.
const BUDGET: u32 = 50_000;

/// Runs `body` with v1 = 4 * lane and s4 = 1, and then has each lane store v2. Only its loops hold `s_nop 7`.
fn program(body: &str) -> Case {
    let text = format!(
        "v_lshlrev_b32 v1, 2, v0\n v_mov_b32 v2, 0\n{body}\n buffer_store_dword v2, v1, s[0:3], 0 offen\n s_endpgm"
    );
    Case::assembly(Wave::Wave32, text)
        .workgroup([96, 1, 1])
        .key("lds", 512)
        .buffer("out", [0xdead; 96])
        .user_data([1])
        .options(|options| options.loop_budget(Some(BUDGET)))
}

#[track_caller]
fn assert_ends(case: &Case, instruction: &str) {
    let result = case.on_vulkan(&case.load().unwrap()).unwrap();
    let Err(Error::Shader(error)) = result else { panic!("no fault: {:?}", result.map(drop)) };
    assert!(matches!(error.cause(), Cause::Fault { kind: FaultKind::LoopBudget, .. }), "{error}");
    assert_mentions(error, &["pc 0x", instruction, "loop budget"]);
}

const SELF: &str = "top: s_nop 7\n s_branch top";
const AGAIN: &str = "s_cmp_eq_u32 s4, 1\n s_cbranch_scc1 top";
const ONE_WAVE: &str = "v_readfirstlane_b32 s10, v0\n s_cmp_eq_u32 s10, 32\n s_cbranch_scc0 on";
const EXCHANGE: &str = "ds_write_b32 v1, v2\n s_barrier\n v_xor_b32 v3, 4, v1\n ds_read_b32 v2, v3\n s_barrier";
/// Lane 5 alone never counts down to 0.
const ONE_LANE: &str = "
        s_mov_b32 s12, exec_lo
        v_cmp_eq_u32 vcc_lo, 5, v0
        v_cndmask_b32 v4, 6, 7, vcc_lo
    lane:
        s_nop 7
        v_add_nc_u32 v2, 1, v2
        v_add_nc_u32 v4, -2, v4
        v_cmpx_ne_u32 0, v4
        s_cbranch_execnz lane
        s_mov_b32 exec_lo, s12";

#[test]
fn endless_loops_end_in_a_fault_with_their_pc() {
    require!(Llvm, Vulkan);
    for body in [
        SELF.into(),
        ONE_LANE.into(),
        format!("top: s_nop 7\n {EXCHANGE}\n {AGAIN}"),
        format!("{ONE_LANE}\n {EXCHANGE}"),
        format!("top: s_nop 7\n {EXCHANGE}\n {ONE_LANE}\n {AGAIN}"),
        format!("{ONE_WAVE}\n {SELF}\n on: {EXCHANGE}"),
        format!("{ONE_WAVE}\n top: s_nop 7\n {AGAIN}\n on: {EXCHANGE}"),
        format!("{ONE_WAVE}\n top: s_nop 7\n s_barrier\n {AGAIN}\n on:"),
        format!(
            "s_cmp_eq_u32 s5, 1\n s_cbranch_scc1 on\n top: s_nop 7\n v_add_nc_u32 v2, 1, v2\n on: s_nop 7\n {AGAIN}"
        ),
    ] {
        println!("{body}");
        for waves in [WaveLowering::Auto, WaveLowering::Packed] {
            assert_ends(&program(&body).options(move |options| options.waves(waves)), "s_nop 7");
        }
    }
}

/// It would take hours if each group spent a budget of its own.
#[test]
fn a_large_grid_stops_after_its_first_fault() {
    require!(Llvm, Vulkan);
    if device().warning().is_some() {
        return assert_ends(&program(SELF).groups([4096, 1, 1]), "s_nop 7");
    }
    let large = |case: Case| case.options(|options| options.loop_budget(Some(1 << 24)));
    let with_barriers = large(program(&format!("top: s_nop 7\n {EXCHANGE}\n {AGAIN}")));
    assert_ends(&large(program(SELF)).groups([65_535, 2, 1]), "s_nop 7");
    assert_ends(&with_barriers.clone().groups([65_535, 1, 1]), "s_nop 7");
    let pooled = with_barriers.region("counts", 0x9000, [u32::MAX; 3]).indirect(0x9000);
    assert_ends(&pooled.options(|options| options.lds(LdsPlacement::Buffer)), "s_nop 7");
}

#[test]
fn a_budget_changes_neither_the_result_nor_the_lowering() {
    let finite = ONE_LANE.replace("6, 7,", "6, 8,");
    let case = program(&format!("{finite}\n {EXCHANGE}")).expect("out", (0..96).map(|lane| 3 + u32::from(lane == 4)));
    assert!(case.check().iter().all(|shader| shader.report().packed.is_none()));
}

#[test]
fn the_budget_covers_all_loops_together() {
    require!(Llvm, Vulkan);
    let count = |label| {
        format!(
            "s_mov_b32 s10, 3000\n {label}: s_nop 7\n s_sub_u32 s10, s10, s4\n s_cmp_eq_u32 s10, 0\n s_cbranch_scc0 {label}\n"
        )
    };
    program(&count("a")).expect("out", [0; 96]).check();
    assert_ends(&program(&["a", "b", "c", "d", "e"].map(count).concat()), "s_nop 7");
}

#[test]
fn the_commands_budget_lets_a_small_grid_make_many_atomics() {
    require!(Llvm, Vulkan);
    const TRIPS: u32 = 400_000;
    if device().warning().is_some() {
        return;
    }
    let text = "
        v_mov_b32 v1, 1
    top:
        buffer_atomic_add v1, off, s[0:3], 0\n buffer_atomic_add v1, off, s[0:3], 0 offset:4
        s_sub_u32 s4, s4, 1\n s_cmp_eq_u32 s4, 0\n s_cbranch_scc0 top\n s_endpgm";
    let case = Case::assembly(Wave::Wave32, text).workgroup([2, 1, 1]).buffer("sums", [0; 2]).user_data([TRIPS]);
    case.options(|options| options.loop_budget(Some(1 << 28))).expect("sums", [2 * TRIPS; 2]).check_vulkan();
}

#[test]
fn a_per_lane_guest_is_stopped_too() {
    require!(Cuda, Vulkan);
    for crossing in ["", "shfl.sync.bfly.b32 word, word, 1, 31, -1;"] {
        let source = format!(
            ".version 6.0\n .target sm_53\n .address_size 64\n .visible .entry spin(.param .u64 out) {{
                .reg .b64 at; .reg .b32 word; .reg .pred again;
                ld.param.u64 at, [out]; cvta.to.global.u64 at, at; mov.u32 word, %tid.x; {crossing}
            top: mad.lo.u32 word, word, word, word; setp.ne.u32 again, word, 1; @again bra top;
                bar.sync 0; st.global.u32 [at], word; ret; }}"
        );
        let case = Case::ptx(source).workgroup([64, 1, 1]).pointer("out", [0]);
        assert_ends(&case.options(|options| options.loop_budget(Some(BUDGET))), "");
    }
}

#[test]
fn the_command_stops_an_endless_guest_on_both_back_ends() {
    require!(Llvm, Vulkan);
    let folder = tempfile::tempdir().unwrap();
    let job = program(SELF).write(folder.path());
    // Lavapipe 22 would leave the loop before the default budget is spent.
    let default: &[&str] = if device().warning().is_some() { &["--loop-budget", "1000"] } else { &[] };
    for (flags, cause) in [(default, "loop budget"), (&["--backend=interp", "--step-limit=9999"], "limit of 9999")] {
        let output = wavelift().arg("run").arg(&job).arg("--out").arg(folder.path()).args(flags).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert_mentions(String::from_utf8_lossy(&output.stderr), &["pc 0x", cause]);
    }
}
