//! Calls, returns and indirect jumps. Each routine appends a digit to v1, so the result spells the path taken.

mod compiled;
mod tables;

use wavelift::HostProfile;

use crate::harness::{Case, WAVES, Wave, assemble, assert_mentions, lanes, pointer};

const MACROS: &str = r"
    .macro digit n
        v_mad_u32_u24 v1, v1, 10, \n
    .endm
    .macro address_of label
        s_getpc_b64 s[10:11]
    .Lhere\@:
        s_add_u32 s10, s10, (\label - .Lhere\@) & 0xffffffff
        s_addc_u32 s11, s11, (\label - .Lhere\@) >> 32
    .endm
    .macro finish
        v_lshlrev_b32 v0, 2, v0
        buffer_store_dword v1, v0, s[0:3], 0 offen
        s_endpgm
    .endm
    v_mov_b32 v1, 0
";

fn program(wave: Wave, text: &str) -> Case {
    Case::assembly(wave, format!("{MACROS}{text}")).buffer("out", (0..lanes(wave)).map(|_| 0))
}

fn spelling(wave: Wave, text: &str, digits: u32) -> Case {
    program(wave, text).expect("out", (0..lanes(wave)).map(|_| digits))
}

#[test]
fn calls_go_forward_backward_and_nest() {
    let text = "
        s_branch start
    before:
        digit 1
        s_setpc_b64 s[22:23]
    start:
        s_call_b64 s[22:23], before
        address_of after
        s_swappc_b64 s[20:21], s[10:11]
        s_call_b64 s[20:21], after
        finish
        .long 0xffffffff
    after:
        digit 2
        s_call_b64 s[22:23], before
        digit 3
        s_setpc_b64 s[20:21]";
    for shader in WAVES.into_iter().flat_map(|wave| spelling(wave, text, 1_213_213).check()) {
        assert_eq!(shader.report().packed, None);
    }
}

#[test]
fn a_link_survives_in_lanes_across_a_loop() {
    let text = "
        s_call_b64 s[30:31], outer
        digit 9
        finish
    outer:
        v_writelane_b32 v7, s30, 3
        v_writelane_b32 v7, s31, 4
    again:
        s_call_b64 s[30:31], inner
        v_writelane_b32 v7, s4, 5
        s_sub_u32 s4, s4, 1
        s_cmp_lg_u32 s4, 0
        s_cbranch_scc1 again
        v_readlane_b32 s30, v7, 3
        v_readlane_b32 s31, v7, 4
        s_setpc_b64 s[30:31]
    inner:
        digit s4
        s_setpc_b64 s[30:31]";
    WAVES.into_iter().for_each(|wave| _ = spelling(wave, text, 3219).user_data([3]).check());
}

#[test]
fn a_table_behind_a_range_test_and_a_selected_callee_are_found() {
    let text = "
        address_of one
        s_mov_b64 s[12:13], s[10:11]
        address_of two
        s_cmp_eq_u32 s4, 1
        s_cselect_b64 s[12:13], s[12:13], s[10:11]
        s_swappc_b64 s[20:21], s[12:13]
        s_cmp_lt_u32 s4, 3
        s_cbranch_scc0 done
        address_of table
        s_lshl_b32 s12, s4, 2
        s_load_dword s12, s[10:11], s12
        s_add_u32 s10, s10, s12
        s_addc_u32 s11, s11, 0
        s_setpc_b64 s[10:11]
    table:
        .long five - table, six - table, seven - table
    five:
        digit 5
    six:
        digit 6
    seven:
        digit 7
    done:
        finish
    one:
        digit 1
        s_setpc_b64 s[20:21]
    two:
        digit 2
        s_setpc_b64 s[20:21]";
    // Without the test, the table is read up to its first entry that leads to no code.
    let untested = text.replace("s_cmp_lt_u32 s4, 3", "s_cmp_lg_u32 s4, 3");
    // s4 is the group id, which translation does not know. One group does the work.
    for (group, digits) in [2567, 167, 27, 2].into_iter().enumerate() {
        let only_one = format!("s_cmp_eq_u32 s4, {group}\n s_cbranch_scc1 go\n s_endpgm\n go:\n");
        for text in [text, &untested] {
            spelling(Wave::Wave32, &format!("{only_one}{text}"), digits).groups([4, 1, 1]).check();
        }
    }
}

#[test]
fn a_callee_may_lie_far_away_behind_a_pointer_and_faults_name_its_pc() {
    require!(Llvm);
    let call = |callee: &str| {
        spelling(Wave::Wave64, "s_swappc_b64 s[20:21], s[4:5]\n digit 2\n finish", 72)
            .user_data(pointer(0x7f00_0000_1000))
            .region("callee", 0x7f00_0000_1000, assemble(Wave::Wave64, callee))
    };
    call("v_mov_b32 v1, 7\n s_setpc_b64 s[20:21]").check();
    call("s_nop 0\n global_store_dword v1, v1, s[4:5] offset:-8\n s_setpc_b64 s[20:21]").check_fails(&[
        "pc 0x7f0000001004",
        "global_store_dword",
        "unmapped",
        "0x7f0000000ff8",
    ]);
}

const COUNT_DOWN: &str = "
        s_call_b64 s[30:31], down
        finish
    down:
        v_writelane_b32 v6, s30, s4
        v_writelane_b32 v7, s31, s4
        digit s4
        s_sub_u32 s4, s4, 1
        s_cmp_eq_u32 s4, 0
        s_cbranch_scc1 leave
        s_call_b64 s[30:31], down
    leave:
        s_add_u32 s4, s4, 1
        v_readlane_b32 s30, v6, s4
        v_readlane_b32 s31, v7, s4
        s_setpc_b64 s[30:31]";

#[test]
fn a_function_may_call_itself() {
    spelling(Wave::Wave32, &format!("s_mov_b32 s4, 4\n{COUNT_DOWN}"), 4321).check();
    let digits = (1..=20).rev().fold(0_u32, |digits, n| (digits & 0xff_ffff) * 10 + n);
    spelling(Wave::Wave32, COUNT_DOWN, digits).user_data([20]).check();
}

#[test]
fn a_return_that_goes_wrong_at_run_time_is_a_fault() {
    require!(Llvm, SpirvTools, Vulkan);
    let text = "
        s_call_b64 s[20:21], callee
        digit 1
        finish
    callee:
        buffer_load_dword v2, v0, s[4:7], 0 offen
        v_readfirstlane_b32 s12, v2
        s_add_u32 s20, s20, s12
        s_setpc_b64 s[20:21]";
    // The table is indexed by lane, so translation cannot read what is added.
    spelling(Wave::Wave32, text, 1).buffer("skip", [0]).check();
    let skipping = program(Wave::Wave32, text).buffer("skip", [8]);
    let fault = skipping.on_vulkan(&skipping.load().unwrap()).unwrap().map(drop).unwrap_err();
    assert_mentions(fault, &["unforeseen target", "s_setpc_b64", "0x800000010"]);
}

#[test]
fn data_that_a_call_never_picks_may_be_written() {
    let text = "
        address_of callee
        v_readfirstlane_b32 s12, v0
        s_cmp_eq_u32 s12, 0
        s_cselect_b64 s[10:11], s[10:11], s[0:1]
        s_swappc_b64 s[20:21], s[10:11]
        finish
    callee:
        digit 7
        s_setpc_b64 s[20:21]";
    spelling(Wave::Wave32, text, 7).check();
}

#[test]
fn a_jump_with_no_known_target_is_refused() {
    require!(Llvm, SpirvTools);
    let text = "v_readfirstlane_b32 s10, v0\n s_mul_i32 s11, s4, s4\n s_setpc_b64 s[10:11]";
    let refusal = program(Wave::Wave32, text).translate(&HostProfile::default()).unwrap_err();
    assert_mentions(refusal, &["targets of this jump", "s_setpc_b64", "entry + 0xc"]);
}
