//! How the interpreter schedules waves, and where it stops.

use crate::harness::{Case, Wave, assert_mentions};

#[test]
fn a_wave_that_spins_lets_the_others_run() {
    let text = "v_readfirstlane_b32 s4, v0\n v_mov_b32 v1, 0\n s_cmp_eq_u32 s4, 0\n s_cbranch_scc1 wait
                v_mov_b32 v2, 7\n ds_write_b32 v1, v2\n s_endpgm
          wait: ds_read_b32 v2, v1\n v_cmp_eq_u32 vcc_lo, 0, v2\n s_cbranch_vccnz wait
                global_store_dword v1, v2, s[0:1]\n s_endpgm";
    let case = Case::assembly(Wave::Wave32, text).workgroup([64, 1, 1]).key("lds", 4);
    case.pointer("out", [0]).expect("out", [7]).check_interpreter();
}

#[test]
fn the_step_limit_counts_every_wave() {
    // s_nop 0; s_endpgm
    let job = Case::words(Wave::Wave32, &[0xbf80_0000, 0xbf81_0000]).workgroup([64, 1, 1]).groups([3, 1, 1]);
    let job = job.load().unwrap();
    job.interpret(12).unwrap();
    assert_mentions(job.interpret(11).unwrap_err(), &["limit of 11", "s_endpgm"]);
}
