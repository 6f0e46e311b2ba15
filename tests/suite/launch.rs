//! The registers that a wave starts with.

use wavelift::rdna2::{Chip, Launch};

use crate::harness::{Case, WAVES, Wave, assert_mentions, lanes};

/// Every lane stores the named registers, at the row that `row` computes in v8. s[0:3] is the output.
fn dump(row: &str, registers: &[&str]) -> String {
    let stores = registers.iter().zip(0..).map(|(register, column)| {
        format!("v_mov_b32 v9, {register}\nbuffer_store_dword v9, v8, s[0:3], 0 offen offset:{}\n", 4 * column)
    });
    format!("{row}\nv_mul_u32_u24 v8, {}, v8\n{}s_endpgm", 4 * registers.len(), stores.collect::<String>())
}

#[test]
fn ids_user_data_and_exec_follow_the_job() {
    // 5 x 7 x 2 lanes leave the last wave partial. s4 is user data, and the group ids follow it.
    let row = "
        s_mul_i32 s8, s7, 3\n s_add_u32 s8, s8, s6\n s_lshl1_add_u32 s8, s8, s5
        v_lshl_add_u32 v8, s8, 1, v2\n v_mad_u32_u24 v8, v8, 7, v1\n v_mad_u32_u24 v8, v8, 5, v0
        .if WAVE == 64\n s_bcnt1_i32_b64 s9, exec\n .else\n s_bcnt1_i32_b32 s9, exec_lo\n .endif
        v_mbcnt_lo_u32_b32 v3, -1, 0
        .if WAVE == 64\n v_mbcnt_hi_u32_b32 v3, -1, v3\n .endif
        s_getreg_b32 s10, hwreg(HW_REG_MODE, 0, 10)";
    for wave in WAVES {
        let size = lanes(wave);
        let expected = (0..12).flat_map(|group| {
            (0..70).flat_map(move |i| {
                let active = size.min(70 - i / size * size);
                [77, group % 2, group / 2 % 3, group / 6, i % 5, i / 5 % 7, i / 35, i % size, active, 0x2f0]
            })
        });
        Case::assembly(wave, dump(row, &["s4", "s5", "s6", "s7", "v0", "v1", "v2", "v3", "s9", "s10"]))
            .workgroup([5, 7, 2])
            .groups([2, 3, 2])
            .key("mode", 0x2f0)
            .buffer("out", vec![!0; 12 * 70 * 10])
            .user_data([77])
            .expect("out", expected)
            .check();
    }
}

#[test]
fn program_resources_choose_the_registers() {
    // Scratch, four words of user data, only the y id, and TG_SIZE.
    let rsrc2 = 1 | 4 << 1 | 1 << 8 | 1 << 10;
    // Round toward zero, denormals kept, and IEEE.
    let rsrc1 = 0xff << 12 | 1 << 23;
    let row = "v_mad_u32_u24 v8, s4, 100, v0\ns_getreg_b32 s10, hwreg(HW_REG_MODE, 0, 10)";
    for wave in WAVES {
        let tg_size =
            |index: u32| 100u32.div_ceil(lanes(wave)) | index << 6 | index << 20 | u32::from(index == 0) << 31;
        Case::assembly(wave, dump(row, &["s4", "s5", "s6", "s10"]))
            .workgroup([100, 1, 1])
            .groups([1, 2, 1])
            .key("rsrc1", rsrc1)
            .key("rsrc2", rsrc2)
            .buffer("out", [!0; 800])
            .expect("out", (0..200).flat_map(|i| [i / 100, tg_size(i % 100 / lanes(wave)), 0, 0x2ff]))
            .check();
    }
}

#[test]
fn program_resources_agree_with_the_builder() {
    let start = || Launch::builder(Wave::Wave32, [8, 8, 1]).chip(Chip::Gfx1013);
    // The register counts, WGP_MODE and MEM_ORDERED in the first word change nothing.
    let raw = start().program_resources(0x642c_00c3, 0x0003_8a90).build();
    let built = start().mode(0x80_01c0).user_data(8).group_ids([true, false, true]).local_ids(2).lds(3584).build();
    assert_eq!(raw.unwrap(), built.unwrap());
}

#[test]
fn impossible_states_are_refused() {
    let start = || Launch::builder(Wave::Wave64, [64, 1, 1]);
    for (builder, part) in [
        (start().user_data(33), "at most 32 words of user data, not 33"),
        (start().local_ids(0), "1 to 3 local ids, not 0"),
        (start().program_resources(0, 3 << 11), "1 to 3 local ids, not 4"),
        (start().program_resources(0, 129 << 15), "LDS, not 66048"),
        (Launch::builder(Wave::Wave64, [1 << 16, 1 << 16, 1]), "1 to 1024 lanes"),
    ] {
        assert_mentions(builder.build().unwrap_err(), &[part]);
    }
}
