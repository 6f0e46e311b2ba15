//! Shapes that would nest a hundred deep, where lavapipe has room for 80.

use crate::harness::{Case, Wave};

const DEPTH: u32 = 100;
const LANES: u32 = 128;
const STORE: &str = "buffer_store_dword v1, v2, s[0:3], 0 offen\n";

fn each(line: impl Fn(u32) -> String) -> String {
    (0..DEPTH).map(line).collect()
}

/// v0 is the lane's number, and `text` stores v1 for it. It has a loop budget, as in the command.
fn check(text: &str, model: impl Fn(u32) -> u32) {
    Case::assembly(Wave::Wave32, format!("v_lshlrev_b32 v2, 2, v0\n v_mov_b32 v1, 0\n{text}s_endpgm"))
        .workgroup([LANES, 1, 1])
        .buffer("out", [0; LANES as usize])
        .expect("out", (0..LANES).map(model))
        .options(|it| it.loop_budget(Some(1 << 24)))
        .check();
}

#[test]
fn early_exits() {
    let step = |n| format!("v_cmpx_ne_u32 {n}, v0\n s_cbranch_execz done\n v_add_nc_u32 v1, 3, v1\n{STORE}");
    check(&format!("{}done:\n", each(step)), |lane| 3 * lane.min(DEPTH));
}

#[test]
fn nested_ifs_whose_values_outlive_them() {
    let open = |n| format!("v_cmpx_lt_u32 {n}, v0\n s_cbranch_execz e{n}\n v_mad_u32_u24 v{}, v0, {n}, v1\n", 10 + n);
    let close = |n| format!("v_xor_b32 v1, v{}, v1\n e{}: v_cmp_le_u32 vcc_lo, {1}, v0\n", 109 - n, 99 - n);
    let text = each(open) + &each(|n| format!("s_mov_b32 exec_lo, -1\n v_cmpx_lt_u32 {}, v0\n{}", 99 - n, close(n)));
    check(&(text + "s_mov_b32 exec_lo, -1\n" + STORE), |lane| (0..lane.min(DEPTH)).fold(0, |sum, n| sum ^ (lane * n)));
}

#[test]
fn breaks_from_one_loop() {
    let step = |n| format!("v_add_nc_u32 v1, 1, v1\n v_cmpx_le_u32 v1, v0\n s_cbranch_execz done\n{STORE} // {n}\n");
    check(&format!("top:\n{} s_branch top\n done:\n", each(step)), |lane| lane);
}

#[test]
fn loops_in_a_row() {
    // Each wave makes another number of trips.
    let step = |n| {
        format!(
            "v_readfirstlane_b32 s8, v0\n l{n}: v_add_nc_u32 v1, 1, v1\n s_sub_u32 s8, s8, 32\n s_cbranch_scc0 l{n}\n"
        )
    };
    check(&(each(step) + STORE), |lane| DEPTH * (lane / 32 + 1));
}

#[test]
fn loops_that_never_end_and_that_no_wave_enters() {
    let step = |n| {
        format!(
            "s_cmp_eq_u32 s4, {n} + 1\n s_cbranch_scc0 g{n}\n l{n}: s_branch l{n}\n g{n}: v_add_nc_u32 v1, v0, v1\n"
        )
    };
    check(&(each(step) + STORE), |lane| DEPTH * lane);
}

#[test]
fn nested_loops() {
    // Loop `n` repeats once, when the count in s8 has reached it.
    let open = |n| format!("h{n}: v_add_nc_u32 v1, v0, v1\n");
    let close = |n| {
        format!("s_cmp_eq_u32 s8, {n}\n s_addc_u32 s8, s8, 0\n s_cmp_eq_u32 s8, {n} + 1\n s_cbranch_scc0 e{n}\n")
            + &format!("s_cmp_eq_u32 s9, s8\n s_mov_b32 s9, s8\n s_cbranch_scc0 h{}\n e{n}:\n", DEPTH - 1 - n)
    };
    let text = format!("s_mov_b32 s8, s4\n s_mov_b32 s9, s4\n{}{}{STORE}", each(open), each(close));
    check(&text, |lane| lane * (DEPTH + (1..=DEPTH).sum::<u32>()));
}
