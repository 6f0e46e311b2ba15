//! Traps, hardware registers and clocks. The fields are those of Mesa's `gfx103.json`.

use std::collections::BTreeSet;

use crate::harness::{Case, WAVES, Wave, lanes, to_words};

/// Runs `code`, and has each wave report s20 to s23.
fn report(wave: Wave, code: &str, waves: u32, groups: u32) -> Case {
    let text = format!(
        "{}
        v_readfirstlane_b32 s8, v0
        s_lshr_b32 s8, s8, {}
        s_mul_i32 s9, s4, {waves}
        s_add_u32 s8, s8, s9
        v_lshlrev_b32 v1, 4, s8
        v_mov_b32 v4, s20\n v_mov_b32 v5, s21\n v_mov_b32 v6, s22\n v_mov_b32 v7, s23
        buffer_store_dwordx4 v[4:7], v1, s[0:3], 0 offen
        s_endpgm",
        code.replace(';', "\n"),
        lanes(wave).ilog2()
    );
    let case = Case::assembly(wave, text).workgroup([waves * lanes(wave), 1, 1]).groups([groups, 1, 1]);
    case.buffer("out", vec![0; (4 * waves * groups) as usize])
}

/// What the interpreter reports, once Vulkan is seen to agree.
fn reported(case: Case) -> Vec<[u32; 4]> {
    let words = to_words(case.load().unwrap().interpret(1 << 20).unwrap().region("out").unwrap());
    case.expect("out", words.clone()).check_vulkan();
    words.chunks(4).map(|row| row.try_into().unwrap()).collect()
}

#[test]
fn a_trap_is_taken_only_with_a_handler() {
    let case = || report(Wave::Wave32, "s_trap 2; s_mov_b64 s[20:21], 5; s_mov_b64 s[22:23], 6", 1, 1);
    case().expect("out", [5, 0, 6, 0]).check();
    case().key("rsrc1", 0).key("rsrc2", 0x88).expect("out", [5, 0, 6, 0]).check();
    case().key("rsrc1", 0).key("rsrc2", 0xc8).check_fails(&["s_trap 2", "the shader trapped"]);
    case().key("trap_handler", true).check_fails(&["s_trap 2", "the shader trapped"]);
    let kernel = "kernel void k(global uint *p) { if (*p) __builtin_trap(); }";
    Case::opencl(Wave::Wave32, kernel, &[]).pointer("p", [1]).check_fails(&["s_trap 2", "the shader trapped"]);
}

#[test]
fn waves_have_slots_of_their_own_and_a_workgroup_lies_in_one_processor() {
    require!(Llvm);
    let code = "s_getreg_b32 s20, hwreg(HW_REG_HW_ID1); s_getreg_b32 s21, hwreg(HW_REG_HW_ID2)
                s_getreg_b32 s22, hwreg(HW_REG_HW_ID1, 8, 2); s_getreg_b32 s23, hwreg(4)";
    let rows = reported(report(Wave::Wave32, code, 3, 100));
    assert_eq!(BTreeSet::from_iter(rows.iter().map(|row| row[0])).len(), 300);
    let workgroup = |row: &[u32; 4]| (row[0] >> 10, row[1] >> 16 & 31);
    assert!(rows.chunks(3).all(|waves| waves.iter().all(|row| workgroup(row) == workgroup(&waves[0]))));
    assert_eq!(BTreeSet::from_iter(rows.iter().map(workgroup)).len(), 100);
    for [id, _, simd, legacy] in rows {
        assert_eq!((id & !0xd_3f1f, id >> 8 & 3, legacy >> 4 & 3), (0, simd, simd));
    }
}

#[test]
fn status_and_allocations_describe_the_wave() {
    let code = "s_setprio 2; s_mov_b64 vcc, 0; s_cmp_eq_u32 1, 1; s_getreg_b32 s20, hwreg(HW_REG_STATUS)
                s_getreg_b32 s21, hwreg(HW_REG_LDS_ALLOC, 12, 9)
                s_setreg_imm32_b32 hwreg(HW_REG_STATUS), 0";
    for wave in WAVES {
        // SCC, USER_PRIO, VCCZ, IN_TG and VALID.
        let row = [1 | 2 << 3 | 1 << 10 | 1 << 11 | 1 << 16, 2048 / 256, 0, 0];
        report(wave, code, 2, 1).key("lds", 2048).expect("out", [row, row].concat()).check();
    }
    report(Wave::Wave32, "s_getreg_b32 s20, hwreg(HW_REG_TRAPSTS)", 1, 1).check_fails(&["TRAPSTS"]);
}

#[test]
fn clocks_advance_until_a_wait_ends() {
    require!(Llvm);
    for clock in ["s_memtime", "s_memrealtime"] {
        let code = format!(
            "{clock} s[20:21]; 1: s_sleep 1; {clock} s[22:23]; s_sub_u32 s8, s22, s20; s_cmp_lt_u32 s8, 50000; s_cbranch_scc1 1b"
        );
        let [start, 0, end, 0] = reported(report(Wave::Wave64, &code, 1, 1))[0] else { panic!("a high word is set") };
        assert!(start > 0 && (50_000..60_000).contains(&(end - start)), "{clock}: {start} to {end}");
    }
    // The second wave reads the clock more often before the barrier.
    let code = "v_readfirstlane_b32 s8, v0; 1: s_memtime s[20:21]; s_sub_u32 s8, s8, 1; s_cbranch_scc0 1b
                s_barrier; s_memtime s[22:23]; s_getreg_b32 s21, hwreg(HW_REG_SHADER_CYCLES); s_getreg_b32 s23, hwreg(HW_REG_SHADER_CYCLES)";
    let rows = reported(report(Wave::Wave32, code, 2, 1));
    assert!(rows[0][2] > rows[1][0] && rows[1][0] > rows[0][0], "{rows:x?}");
    assert!(rows[0][1] != rows[0][3] && rows[0][1] < 1 << 20, "{rows:x?}");
}
