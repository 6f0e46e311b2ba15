//! Hosts that lack what most have. The expected values are the processor's.

use wavelift::{HostProfile, LdsPlacement, WaveLowering};

use crate::harness::{Case, WAVES, Wave, assert_mentions, at_subgroup_sizes, disassemble, lanes, pointer};
use crate::random::Random;

/// Some instructions, and the bits that they give.
type Row<T> = (&'static str, fn(T, T) -> u64);

/// Each lane runs every instruction on its `v[4:5]` and `v[6:7]`, and stores the `v[8:9]` that it leaves.
fn on_pairs<T: Copy>(inputs: &[[u64; 2]], rows: &[Row<T>], read: fn(u64) -> T) -> Case {
    let mut text = format!(
        "v_lshlrev_b32 v1, 4, v0\n v_mul_u32_u24 v2, {}, v0\n buffer_load_dwordx4 v[4:7], v1, s[0:3], 0 offen\n",
        8 * rows.len()
    );
    for (index, (code, _)) in rows.iter().enumerate() {
        text += &format!(
            "{}\n buffer_store_dwordx2 v[8:9], v2, s[4:7], 0 offen offset:{}\n",
            code.replace(';', "\n"),
            8 * index
        );
    }
    let results = inputs.iter().flat_map(|&[a, b]| rows.iter().map(move |row| row.1(read(a), read(b))));
    Case::assembly(Wave::Wave32, text + "s_endpgm")
        .workgroup([inputs.len() as u32, 1, 1])
        .buffer("in", inputs.as_flattened().iter().copied().flat_map(pointer))
        .buffer("out", vec![0; 2 * inputs.len() * rows.len()])
        .expect("out", results.flat_map(pointer))
}

fn pairs_of(values: &[u64]) -> Vec<[u64; 2]> {
    values.iter().flat_map(|&a| values.iter().map(move |&b| [a, b])).collect()
}

#[test]
fn long_integers_are_pairs_of_words() {
    let edges =
        [0, 1, 31, 32, 33, 63, 0xffff_ffff, 1 << 32, 1 << 63, u64::MAX, 0x8765_4321_fedc_ba98, 0x1234_5678_9abc_def1];
    let rows: [Row<u64>; 12] = [
        ("v_add_co_u32 v8, vcc_lo, v4, v6; v_add_co_ci_u32 v9, vcc_lo, v5, v7, vcc_lo", u64::wrapping_add),
        ("v_sub_co_u32 v8, vcc_lo, v4, v6; v_sub_co_ci_u32 v9, vcc_lo, v5, v7, vcc_lo", u64::wrapping_sub),
        ("v_lshlrev_b64 v[8:9], v6, v[4:5]", |a, b| a << (b % 64)),
        ("v_lshrrev_b64 v[8:9], v6, v[4:5]", |a, b| a >> (b % 64)),
        ("v_ashrrev_i64 v[8:9], v6, v[4:5]", |a, b| (a as i64 >> (b % 64)) as u64),
        ("v_lshlrev_b64 v[8:9], 5, v[4:5]; v_ashrrev_i64 v[8:9], 37, v[8:9]", |a, _| ((a << 5) as i64 >> 37) as u64),
        ("v_ashrrev_i64 v[8:9], 7, v[4:5]; v_lshlrev_b64 v[8:9], 33, v[8:9]", |a, _| ((a as i64 >> 7) << 33) as u64),
        ("v_mad_u64_u32 v[8:9], s20, v4, v6, v[4:5]", |a, b| ((a as u32 as u64) * (b as u32 as u64)).wrapping_add(a)),
        ("v_mad_i64_i32 v[8:9], s20, v4, v6, v[6:7]", |a, b| {
            ((a as i32 as i64 * b as i32 as i64) as u64).wrapping_add(b)
        }),
        ("v_cmp_lt_i64 vcc_lo, v[4:5], v[6:7]; v_cndmask_b32 v8, 0, 1, vcc_lo; v_mov_b32 v9, 0", |a, b| {
            ((a as i64) < b as i64).into()
        }),
        ("v_cmp_ge_u64 vcc_lo, v[4:5], v[6:7]; v_cndmask_b32 v8, 0, 1, vcc_lo", |a, b| (a >= b).into()),
        ("v_cmp_eq_u64 vcc_lo, v[4:5], v[6:7]; v_cndmask_b32 v8, 0, 1, vcc_lo", |a, b| (a == b).into()),
    ];
    let case = on_pairs(&pairs_of(&edges), &rows, |bits| bits).profile(|host| host.int64 = false);
    case.check();
    case.profile(|host| (host.spirv_minor, host.explicit_layout) = (3, false)).check_vulkan();
}

#[test]
fn doubles_are_computed_with_integers() {
    let edges = [5e-324, 2.5e-308, -0.1, 1.0 / 3.0, -1.0, 2.5, 4e9, -2e9 - 0.5, 1e300, -1e-160].map(f64::to_bits);
    let rows: [Row<f64>; 12] = [
        ("v_add_f64 v[8:9], v[4:5], -v[6:7]", |a, b| (a - b).to_bits()),
        ("v_mul_f64 v[8:9], |v[4:5]|, v[6:7]", |a, b| (a.abs() * b).to_bits()),
        ("v_fma_f64 v[8:9], v[4:5], v[6:7], v[4:5]", |a, b| a.mul_add(b, a).to_bits()),
        ("v_min_f64 v[8:9], v[4:5], v[6:7]", |a, b| a.min(b).to_bits()),
        ("v_rcp_f64 v[8:9], v[4:5]", |a, _| a.recip().to_bits()),
        ("v_sqrt_f64 v[8:9], |v[4:5]|", |a, _| a.abs().sqrt().to_bits()),
        ("v_floor_f64 v[8:9], v[4:5]", |a, _| a.floor().to_bits()),
        ("v_cvt_f64_i32 v[8:9], v5", |a, _| f64::from((a.to_bits() >> 32) as i32).to_bits()),
        ("v_cvt_f32_f64 v8, v[4:5]; v_cvt_f64_f32 v[8:9], v8", |a, _| f64::from(a as f32).to_bits()),
        ("v_cvt_i32_f64 v8, v[4:5]; v_mov_b32 v9, 0", |a, _| (a as i32 as u32).into()),
        ("v_cvt_u32_f64 v8, v[4:5]", |a, _| (a as u32).into()),
        ("v_cmp_gt_f64 vcc_lo, v[4:5], v[6:7]; v_cndmask_b32 v8, 0, 1, vcc_lo", |a, b| (a > b).into()),
    ];
    let case =
        on_pairs(&pairs_of(&edges), &rows, f64::from_bits).key("mode", "0x3f0").profile(|host| host.float64 = false);
    case.check_vulkan();
    // Packed, each operation is a run of calls.
    case.options(|options| options.waves(WaveLowering::Packed)).profile(|host| host.int64 = false).check_vulkan();
}

/// A pool of workgroups divides 64-bit numbers to find each group's ids.
#[test]
fn an_indirect_grid_with_spilled_lds_needs_no_long_integers() {
    let text = "
        v_lshlrev_b32 v1, 2, v0\n s_mul_i32 s8, s6, 2\n s_add_u32 s8, s8, s5\n s_mul_i32 s8, s8, 3\n s_add_u32 s8, s8, s4
        v_mov_b32 v2, s8\n ds_write_b32 v1, v2\n s_lshl_b32 s8, s8, 2\n ds_read_b32 v3, v1
        buffer_store_dword v3, off, s[0:3], s8\n s_endpgm";
    Case::assembly(Wave::Wave32, text)
        .workgroup([1, 1, 1])
        .key("lds", 4)
        .buffer("out", [99; 12])
        .region("counts", Case::address(1), [3, 2, 2])
        .indirect(Case::address(1))
        .options(|options| options.lds(LdsPlacement::Buffer))
        .profile(|host| host.int64 = false)
        .expect("out", 0..12)
        .check();
}

#[test]
fn shared_memory_is_coherent_in_glsls_model() {
    let text = "
        v_lshlrev_b32 v1, 2, v0\n v_xor_b32 v2, 128, v1\n global_store_dword v1, v0, s[0:1]
        s_waitcnt_vscnt null, 0\n s_barrier\n global_load_dword v3, v2, s[0:1] glc
        global_atomic_add v1, v3, s[0:1] offset:256\n s_endpgm";
    let case = Case::assembly(Wave::Wave32, text).workgroup([64, 1, 1]).pointer("words", [0; 128]);
    let case = case.profile(|host| (host.memory_model, host.descriptor_heap) = (false, None));
    let case = case.expect("words", (0..64).chain((0..64).map(|lane| lane ^ 32)));
    for (traces, decoration) in [(true, " Volatile"), (false, " 0 Coherent")] {
        for shader in case.clone().options(move |options| options.tracing(traces)).check_vulkan() {
            assert_mentions(disassemble(&shader), &["GLSL450", decoration]);
        }
    }
}

/// Three waves make different numbers of trips, so the clusters of a subgroup part.
fn parting_waves(wave: Wave) -> Case {
    let source = r#"
        #include "prelude.h"
        KERNEL part(__global uint *words) {
            uint id = get_local_id(0), own = words[id];
            for (uint trip = __builtin_amdgcn_readfirstlane(id) / 32; trip < 5; trip++) {
                ulong odd = __builtin_amdgcn_uicmp(own & 1, 0, 33 /* not equal */);
                own = own / 2 + (uint)odd + (uint)(odd >> 32) + __builtin_amdgcn_ds_bpermute(4 * (own % 32), id % 32 * 3);
            }
            words[id] = own;
        }"#;
    let (size, random) = (lanes(wave) as usize, Random::new(19));
    let first = Vec::from_iter((0..3 * size).map(|_| random.below(1 << 30)));
    let mut words = first.clone();
    for (index, own) in words.chunks_mut(size).enumerate() {
        for _ in index * size / 32..5 {
            let odd = own.iter().rev().fold(0, |bits, word| bits << 1 | u64::from(word & 1));
            let [low, high] = pointer(odd);
            own.iter_mut().for_each(|word| *word = (*word / 2 + *word % 32 * 3).wrapping_add(low).wrapping_add(high));
        }
    }
    Case::opencl(wave, source, &[]).workgroup([3 * size as u32, 1, 1]).pointer("words", first).expect("words", words)
}

#[test]
fn one_module_runs_on_subgroups_of_any_size() {
    at_subgroup_sizes(&[4, 16], || {
        for wave in WAVES {
            let case = parting_waves(wave).profile(|host| (host.varying_subgroups, host.subgroup_size) = (true, 4));
            assert!(
                case.check()
                    .iter()
                    .all(|shader| shader.report().packed.is_some() && shader.interface().subgroup_size.is_none())
            );
        }
    });
}

#[test]
fn only_a_packed_shader_needs_subgroup_operations() {
    require!(Llvm, SpirvTools);
    let mut host = HostProfile::default();
    host.subgroup_operations = false;
    let case =
        Case::assembly(Wave::Wave32, "v_lshlrev_b32 v1, 2, v0\n buffer_store_dword v0, v1, s[0:3], 0 offen\n s_endpgm");
    let case = case.buffer("out", [0; 32]);
    assert!(!disassemble(&case.translate(&host).unwrap()).contains("GroupNonUniform"));
    assert_mentions(
        case.options(|options| options.waves(WaveLowering::Packed)).translate(&host).unwrap_err(),
        &["ballots"],
    );
}

#[test]
fn without_device_addresses_a_load_reads_a_copy_and_never_a_stale_one() {
    require!(Llvm, Vulkan);
    let text = "
        v_lshlrev_b32 v1, 3, v0\n buffer_load_dwordx2 v[2:3], v1, s[0:3], 0 offen\n global_load_dword v4, v[2:3], off
        v_lshlrev_b32 v1, 2, v0\n buffer_store_dword v4, v1, s[4:7], 0 offen\n s_endpgm";
    let chase = |addresses: [u64; 3]| {
        Case::assembly(Wave::Wave32, text)
            .workgroup([3, 1, 1])
            .buffer("pointers", addresses.into_iter().flat_map(pointer))
            .buffer("out", [0; 3])
            .region("far", 0x7000_1000, [0x4433_2211, 0x8877_6655])
            .profile(|host| host.device_addresses = false)
    };
    chase([0x7000_1004, 0x7000_1001, Case::address(0)]).expect("out", [0x8877_6655, 0x5544_3322, 0x7000_1004]).check();
    for (address, cause) in [(Case::address(1) + 8, "outside the bound buffer"), (0x7000_1008, "unmapped")] {
        let case = chase([0x7000_1000, address, 0x7000_1000]);
        assert_mentions(case.on_vulkan(&case.load().unwrap()).unwrap().map(drop).unwrap_err(), &[cause]);
    }
}
