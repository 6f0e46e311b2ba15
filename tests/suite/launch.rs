//! The registers that a wave starts with.

use wavelift::rdna2::{Chip, Launch, LaunchBuilder};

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
fn a_grid_in_threads_has_partial_last_workgroups() {
    // Each lane's row is its global id. Every wave that starts also counts itself in the first word, whatever its EXEC.
    let row = "
        s_mov_b64 s[12:13], exec\n s_mov_b64 exec, 1\n v_mov_b32 v9, 1\n buffer_atomic_add v9, off, s[4:7], 0
        s_mov_b64 exec, s[12:13]\n s_and_b32 s14, s11, 63\n s_barrier
        v_mbcnt_lo_u32_b32 v3, -1, 0\n .if WAVE == 64\n v_mbcnt_hi_u32_b32 v3, -1, v3\n .endif
        v_mad_u32_u24 v8, s10, Z, v2\n v_mad_u32_u24 v7, s9, Y, v1\n v_mad_u32_u24 v6, s8, X, v0
        s_movk_i32 s15, HEIGHT\n v_mad_u32_u24 v8, v8, s15, v7\n s_movk_i32 s15, WIDTH\n v_mad_u32_u24 v8, v8, s15, v6";
    let grids = [([64, 2, 1], [70, 2, 1]), ([6, 5, 4], [8, 7, 5]), ([8, 16, 1], [16, 19, 1]), ([6, 5, 4], [12, 5, 4])];
    for (wave, (size, threads)) in [WAVES; 2].concat().into_iter().zip(grids) {
        let ([x, y, z], [width, height, depth]): ([u32; 3], [u32; 3]) = (size, threads);
        let own = |at: [u32; 3]| [0, 1, 2].map(|i| size[i].min(threads[i] - at[i] / size[i] * size[i]));
        let waves = |at| own(at).iter().product::<u32>().div_ceil(lanes(wave));
        let places = (0..width * height * depth).map(|i| [i % width, i / width % height, i / width / height]);
        let firsts = places.clone().filter(|at| (0..3).all(|i| at[i] % size[i] == 0));
        let expected = places.flat_map(|at| {
            let index = (at[2] % z * own(at)[1] + at[1] % y) * own(at)[0] + at[0] % x;
            [index % lanes(wave), waves(at)]
        });
        let sizes = format!("X = {x}\n Y = {y}\n Z = {z}\n WIDTH = {width}\n HEIGHT = {height}\n {row}");
        let case = Case::assembly(wave, dump(&sizes, &["v3", "s14"])).workgroup(size).key("tg_size", true);
        let case = case.groups([0, 1, 2].map(|i| threads[i].div_ceil(size[i]))).key("threads", format!("{threads:?}"));
        let case = case.buffer("out", vec![!0; (2 * width * height * depth) as usize]).buffer("waves", [0]);
        case.expect("out", expected).expect("waves", [firsts.map(waves).sum()]).check();
    }
}

#[test]
fn a_kernel_sees_the_size_of_its_partial_workgroup() {
    let source = "#include \"prelude.h\"
        KERNEL k(__global uint *out) {
            // The hidden arguments: the count of whole workgroups, their size, and what is left.
            __constant ushort *hidden = (__constant ushort *)__builtin_amdgcn_implicitarg_ptr();
            out[get_global_id(0)] = get_group_id(0) < hidden[0] ? hidden[6] : hidden[9];
        }";
    let case = Case::opencl(Wave::Wave32, source, &["-mcode-object-version=5"]).workgroup([64, 1, 1]);
    let case = case.groups([2, 1, 1]).key("threads", "[70, 1, 1]").pointer("out", [0; 128]);
    case.expect("out", [[64; 64].as_slice(), &[6; 6], &[0; 58]].concat()).check();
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
fn each_bit_of_the_registers_is_honoured_harmless_or_refused_by_name() {
    type Setter = fn(LaunchBuilder, u32) -> LaunchBuilder;
    let start = || Launch::builder(Wave::Wave64, [64, 1, 1]);
    // One letter for each bit from 0 on, after Mesa's tables: it changes the launch, changes nothing, or is refused.
    let registers: [(&str, &str, Setter); 3] = [
        ("RSRC1", "............ccccccccRcRc.RcRR...", |launch, word| launch.program_resources(word, 0)),
        ("RSRC2", "cccccccccccccccccccccccccccccccR", |launch, word| launch.program_resources(0, word)),
        ("MODE", "cccccccccccccccccccccRRcRRRcRRRR", LaunchBuilder::mode),
    ];
    for (name, uses, set) in registers {
        let plain = set(start(), 0).build().unwrap();
        for (bit, usage) in uses.chars().enumerate() {
            match (set(start(), 1 << bit).build(), usage) {
                (Err(error), 'R') => assert_mentions(error, &[name]),
                // No chip has that much LDS.
                (Err(error), _) if (name, bit) == ("RSRC2", 23) => assert_mentions(error, &["LDS"]),
                (launch, _) => assert_eq!(if launch.unwrap() == plain { '.' } else { 'c' }, usage, "{name} {bit}"),
            }
        }
    }
    assert_mentions(start().program_resources(0, 1 << 6 | 1 << 24).build().unwrap_err(), &["EXCP_EN"]);
}

#[test]
fn scratch_through_a_ring_is_each_lanes_own() {
    const RING: u64 = 0x3_0030_0000;
    // s11 is the wave's offset. ACO passes it as the scalar offset, and LLVM adds it to the base.
    let forms = [
        ("", "s11"),
        ("s_add_u32 s11, s11, 4 * WAVE", "s11"),
        ("s_add_u32 s4, s4, s11\n s_addc_u32 s5, s5, 0", "0"),
        ("s_add_u32 s4, s4, s11\n s_addc_u32 s5, s5, 0\n s_mov_b32 s12, 4 * WAVE", "s12"),
    ];
    for wave in WAVES {
        for (prologue, offset) in forms {
            let text = format!(
                "{prologue}\n v_lshl_add_u32 v1, s8, 7, v0\n v_and_b32 v2, 4, v0
                buffer_store_dword v1, v2, s[4:7], {offset} offen offset:4\n s_barrier
                buffer_load_dword v3, v2, s[4:7], {offset} offen offset:4\n v_lshlrev_b32 v1, 2, v1
                buffer_store_dword v3, v1, s[0:3], 0 offen\n s_endpgm"
            );
            let ring = [RING as u32, 1 << 31 | (RING >> 32) as u32, !0, 0x3181_6fac | (1 + lanes(wave) / 32) << 21];
            let case = Case::assembly(wave, text).workgroup([128, 1, 1]).groups([2, 1, 1]).key("scratch_offset", true);
            let case = case.buffer("out", [!0; 256]).user_data(ring).region("ring", RING, [0; 256]);
            case.clone().key("scratch", 16).expect("out", 0..256).check();
            if prologue.is_empty() {
                case.check_fails(&["buffer_store_dword", "scratch"]);
            }
        }
    }
}

#[test]
fn a_buffer_that_is_swizzled_by_lane_stays_memory_beside_a_ring() {
    let text = "buffer_store_dword v0, off, s[0:3], 0 offset:4\n s_endpgm";
    let case = Case::assembly(Wave::Wave32, text).key("scratch_offset", true).key("scratch", 16);
    let case = case.user_data([0x1000, 1 << 31, !0, 0x31c1_6fac]).region("out", 0x1000, [77; 64]);
    case.expect("out", [77; 32].into_iter().chain(0..32)).check();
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
