//! Fast paths that translation takes by itself, each beside a program that is too close to it and must not take it.
//!
//! These tests check the results. The cases of `tests/passes` check what each pass makes of such programs.

use wavelift::{AccessPath, Obstacle, WaveLowering};

use crate::harness::{Case, WAVES, Wave, descriptor, lanes};

type Unary = fn(u32) -> u32;
type Binary = fn(u32, u32) -> u32;

/// Sums `lane * lane` by a butterfly whose third step is `third`.
fn butterfly(wave: Wave, third: &str, sum: impl Fn(u32) -> u32) -> Case {
    let text = format!(
        "v_mul_lo_u32 v2, v0, v0
        v_add_nc_u32 v2, v2, v2 quad_perm:[1,0,3,2]
        v_add_nc_u32 v2, v2, v2 quad_perm:[2,3,0,1]
        v_add_nc_u32 v2, v2, v2 {third}
        v_add_nc_u32 v2, v2, v2 row_mirror
        v_permlanex16_b32 v3, v2, 0, 0
        v_add_nc_u32 v2, v2, v3
        v_lshlrev_b32 v1, 2, v0
        buffer_store_dword v2, v1, s[0:3], 0 offen
        s_endpgm"
    );
    let count = lanes(wave);
    Case::assembly(wave, text).buffer("out", vec![0; count as usize]).expect("out", (0..count).map(sum))
}

#[test]
fn a_butterfly_adds_each_lane_as_often_as_it_meets_it() {
    let squares = |first: u32, count: u32| (first..first + count).map(|lane| lane * lane).sum::<u32>();
    for wave in WAVES {
        let whole = butterfly(wave, "row_half_mirror", |lane| squares(lane & !31, 32));
        whole.check();
        whole.profile(|host| host.subgroup_arithmetic = false).check_vulkan();

        // The third step stays in the quad, so it only doubles.
        let in_row = |lane: u32| 2 * (squares(lane & !3, 4) + squares((lane ^ 15) & !3, 4));
        butterfly(wave, "quad_perm:[3,2,1,0]", |lane| in_row(lane) + in_row(!lane & 16 | lane & 32)).check();
    }
}

/// Each lane combines `lane * lane % 61` with that of the lane each of `steps` before it, within runs of `run`.
fn prefixes(op: &str, run: u32, steps: &[u32], combine: fn(u32, u32) -> u32) -> Case {
    let step = |by| {
        format!(
            "v_subrev_nc_u32 v3, 4 * {by}, v5; ds_bpermute_b32 v3, v3, v2; {op} v3, v3, v2
            v_cmp_le_u32 vcc_lo, {by}, v4; v_cndmask_b32 v2, v2, v3, vcc_lo\n"
        )
    };
    let text = format!(
        "v_lshlrev_b32 v1, 2, v0; buffer_load_dword v2, v1, s[0:3], 0 offen
        v_mbcnt_lo_u32_b32 v4, -1, 0; v_lshlrev_b32 v5, 2, v4; v_and_b32 v4, {run} - 1, v4
        {} buffer_store_dword v2, v1, s[0:3], 0 offen; s_endpgm",
        String::from_iter(steps.iter().map(step))
    );
    let given = Vec::from_iter((0..32).map(|lane| lane * lane % 61));
    let expected = steps.iter().fold(given.clone(), |words, &by| {
        let before = |lane: u32| (lane % run >= by).then(|| words[(lane - by) as usize]);
        (0..).zip(&words).map(|(lane, &own)| before(lane).map_or(own, |other| combine(own, other))).collect()
    });
    Case::assembly(Wave::Wave32, text.replace("; ", "\n")).buffer("words", given).expect("words", expected)
}

#[test]
fn whole_scans_and_those_that_miss_or_repeat_a_step_are_right() {
    require!(Llvm, Vulkan);
    let run = crate::harness::device().profile().subgroup_size.min(32);
    let steps = Vec::from_iter((0..run.ilog2()).map(|step| 1 << step));
    let [twice, repeated] = [[&[1], &steps[..]].concat(), [&steps[..], &[1]].concat()];
    for steps in [&steps, &steps[..steps.len() - 1], &twice] {
        prefixes("v_add_nc_u32", run, steps, u32::wrapping_add).check();
    }
    for steps in [twice, repeated] {
        prefixes("v_max_u32", run, &steps, u32::max).check();
    }
}

/// Four times, each lane adds its trip's number to a word and moves on by `step` words.
fn strided(step: u32) -> Case {
    let text = format!(
        "v_lshlrev_b32 v1, 2, v0
        s_mov_b32 s8, 1
    again:
        buffer_load_dword v2, v1, s[0:3], 0 offen
        v_add_nc_u32 v2, s8, v2
        buffer_store_dword v2, v1, s[0:3], 0 offen
        v_add_nc_u32 v1, 4 * {step}, v1
        s_add_u32 s8, s8, 1
        s_cmp_le_u32 s8, 4
        s_cbranch_scc1 again
        s_endpgm"
    );
    let total = |word: u32| (0..4).filter(|trip| word.wrapping_sub(trip * step) < 64).map(|trip| trip + 1).sum();
    Case::assembly(Wave::Wave64, text).buffer("words", [0; 256]).expect("words", (0..256).map(total))
}

#[test]
fn a_loop_that_strides_past_the_wave_is_lane_local() {
    for shader in strided(64).check() {
        assert_eq!(shader.report().packed, None);
        assert!(shader.report().accesses.iter().all(|access| access.path == AccessPath::Proved));
    }
    for step in [32, 63] {
        check_lockstep(&strided(step), true);
    }
}

/// In two waves, each lane stores at its local id, and loads `ahead` words past the id that it counts.
fn counted(wave: Wave, ahead: u32) -> Case {
    let text = format!(
        "v_mbcnt_lo_u32_b32 v3, -1, 0
        v_mbcnt_hi_u32_b32 v3, -1, v3
        s_bfe_u32 s5, s4, 0x60006
        s_mul_i32 s5, s5, WAVE
        v_add_lshl_u32 v3, v3, s5, 2
        v_lshlrev_b32 v1, 2, v0
        ds_write_b32 v1, v0
        ds_read_b32 v2, v3 offset:4 * {ahead}
        v_and_b32 v4, WAVE - 1, v0
        v_cmp_gt_u32 vcc_lo, WAVE - {ahead}, v4
        v_cndmask_b32 v2, 0, v2, vcc_lo
        buffer_store_dword v2, v1, s[0:3], 0 offen
        s_endpgm"
    );
    let (size, text) = (lanes(wave), if wave == Wave::Wave64 { text.replace("vcc_lo", "vcc") } else { text });
    let expected = (0..2 * size).map(|lane| if lane % size + ahead < size { lane + ahead } else { 0 });
    let case = Case::assembly(wave, text).workgroup([2 * size, 1, 1]).key("tg_size", true).key("lds", 1024);
    let case = case.key("group_ids", "[false, false, false]");
    case.buffer("out", vec![0; 2 * size as usize]).expect("out", expected)
}

#[test]
fn an_index_counted_from_a_full_mask_is_the_lanes_own() {
    for wave in WAVES {
        assert!(counted(wave, 0).check().iter().all(|shader| shader.report().packed.is_none()));
        assert!(counted(wave, 1).check().iter().all(|shader| shader.report().packed.is_some()));
    }
}

#[test]
fn a_barrier_parts_a_read_from_a_write_in_one_buffer_or_two() {
    let text = "
        v_lshlrev_b32 v1, 2, v0
        v_sub_nc_u32 v3, 508, v1
        buffer_load_dword v2, v3, s[0:3], 0 offen
        s_barrier
        buffer_store_dword v2, v1, s[4:7], 0 offen
        s_endpgm";
    let case = Case::assembly(Wave::Wave64, text).workgroup([128, 1, 1]).buffer("in", 0..128);
    case.clone().buffer("out", [0; 128]).expect("out", (0..128).rev()).check();
    case.user_data(descriptor(Case::address(0), 512)).expect("in", (0..128).rev()).check();
}

#[test]
fn an_offset_near_the_top_does_not_wrap_into_a_robust_hosts_padding() {
    let text = "
        v_lshlrev_b32 v1, 2, v0
        v_subrev_nc_u32 v2, 16, v1
        buffer_load_dwordx2 v[4:5], v2, s[0:3], 0 offen
        v_add_nc_u32 v4, v4, v5
        buffer_store_dword v4, v1, s[4:7], 0 offen
        s_endpgm";
    let word = |index: u32| if index < 8 { index + 4 } else { 0 };
    let sums = (0..32).map(|lane: u32| lane.checked_sub(4).map_or(0, |index| word(index) + word(index + 1)));
    Case::assembly(Wave::Wave32, text)
        .user_data([descriptor(Case::address(0) + 12, 32), descriptor(Case::address(1), 128)].concat())
        .region("in", Case::address(0), 1..=32)
        .region("out", Case::address(1), [7; 32])
        .expect("out", sums)
        .check();
}

#[test]
fn a_robust_host_checks_ranges_as_the_guest_does() {
    let text = "
        v_lshlrev_b32 v1, 4, v0
        v_subrev_nc_u32 v2, 32, v1
        buffer_load_dwordx4 v[4:7], v2, s[0:3], 0 offen
        buffer_store_dwordx4 v[4:7], v1, s[4:7], 0 offen
        s_endpgm";
    // Both descriptors end before their regions do.
    let case = Case::assembly(Wave::Wave32, text)
        .user_data([descriptor(Case::address(0), 64), descriptor(Case::address(1), 128)].concat())
        .region("in", Case::address(0), 1..=128)
        .region("out", Case::address(1), [7; 128])
        .expect("out", [0; 8].into_iter().chain(1..=16).chain([0; 8]).chain([7; 96]));
    case.check();
    case.profile(|host| host.robust_buffers = false).check_vulkan();
}

/// A wave that runs `text` with its lanes' byte offsets in v1, and then stores v2.
fn storing(wave: Wave, text: &str, expected: impl Fn(u32) -> u32) -> Case {
    let text = format!("v_lshlrev_b32 v1, 2, v0\n{text}\nbuffer_store_dword v2, v1, s[0:3], 0 offen\ns_endpgm");
    let case = Case::assembly(wave, text).key("lds", 512).buffer("out", vec![0; lanes(wave) as usize]);
    case.expect("out", (0..lanes(wave)).map(expected))
}

/// Runs a case, which must be packed exactly if it `needs_lockstep`.
#[track_caller]
fn check_lockstep(case: &Case, needs_lockstep: bool) {
    if let Some(packed) = case.check_obstacle() {
        assert!(if needs_lockstep { matches!(packed, Some(Obstacle::Lockstep(_))) } else { packed.is_none() });
    }
}

#[test]
fn accesses_need_lockstep_only_if_a_path_with_no_barrier_joins_them() {
    let (read, write) = ("ds_read_b32 v2, v3", "v_add_nc_u32 v4, 64, v2\nds_write_b32 v1, v4");
    let trips = |lane: u32| (lane ^ 1) + 2 * 64;
    let (once, thrice): (&dyn Fn(u32) -> u32, &dyn Fn(u32) -> u32) = (&|lane| lane ^ 1, &trips);
    for (before, body, expected, needs_lockstep) in [
        (read, ["s_barrier", write, "", ""], once, false),
        (read, [write, "s_barrier", "", ""], once, true),
        ("", [read, "s_barrier", write, "s_barrier"], thrice, false),
        // Only the back edge leads from the write to the read.
        ("", [read, "s_barrier", write, ""], thrice, true),
    ] {
        let text = format!(
            "v_xor_b32 v3, 4, v1
            ds_write_b32 v1, v0
            s_barrier
            {before}
            s_mov_b32 s8, 3
        again:
            {}
            s_sub_u32 s8, s8, 1
            s_cmp_lg_u32 s8, 0
            s_cbranch_scc1 again",
            body.join("\n")
        );
        check_lockstep(&storing(Wave::Wave32, &text, expected), needs_lockstep);
    }
}

/// Runs `body` between barriers for each step in s8 from 16 down to 1, on 64 words of LDS that start as squares.
/// `model` is given the words before the step, and changes a copy.
fn stepped(body: &str, model: impl Fn(usize, &[u32], &mut [u32])) -> Case {
    let text = format!(
        "v_mul_u32_u24 v2, v0, v0
        ds_write_b32 v1, v2
        ds_write_b32 v1, v2 offset:128
        s_mov_b32 s8, 16
    again:
        s_barrier
        {body}
        s_mov_b32 exec_lo, -1
        s_lshr_b32 s8, s8, 1
        s_cbranch_scc1 again
        s_barrier
        ds_read_b32 v2, v1"
    );
    let mut words: Vec<u32> = (0..128).map(|word| if word < 64 { (word % 32) * (word % 32) } else { 0 }).collect();
    [16, 8, 4, 2, 1].into_iter().for_each(|step| model(step, &words.clone(), &mut words));
    storing(Wave::Wave32, &text, |lane| words[lane as usize])
}

#[test]
fn a_tree_reduction_is_lane_local_only_if_its_guard_parts_readers_from_writers() {
    for (test, extra) in [("gt", 0), ("ge", 1)] {
        let body = format!(
            "v_cmpx_{test}_u32 s8, v0
            v_add_lshl_u32 v3, s8, v0, 2
            ds_read_b32 v3, v3
            ds_read_b32 v2, v1
            v_add_nc_u32 v2, v2, v3
            ds_write_b32 v1, v2"
        );
        let case = stepped(&body, |step, old, new| (0..step + extra).for_each(|lane| new[lane] += old[lane + step]));
        check_lockstep(&case, extra != 0);
    }
}

#[test]
fn a_butterfly_of_exchanges_is_lane_local_only_if_its_pairs_are_apart() {
    // A partner that is always the next word is another lane's own, for every step but 1.
    for (partner, is_next) in [("s8", false), ("1", true)] {
        let body = format!(
            "s_sub_u32 s9, s8, 1
            v_and_b32 v3, s9, v0
            v_lshlrev_b32 v4, 1, v0
            v_sub_nc_u32 v3, v4, v3
            v_add_lshl_u32 v4, {partner}, v3, 2
            v_lshlrev_b32 v3, 2, v3
            ds_read_b32 v5, v3
            ds_read_b32 v6, v4
            v_add_nc_u32 v6, v5, v6
            ds_write_b32 v3, v6
            ds_write_b32 v4, v5"
        );
        let case = stepped(&body, |step, old, new| {
            let firsts = (0..32).map(|lane| 2 * lane - (lane & (step - 1)));
            let pairs = firsts.map(|first| (first, first + if is_next { 1 } else { step }));
            pairs.clone().for_each(|(a, b)| new[a] = old[a] + old[b]);
            pairs.for_each(|(a, b)| new[b] = old[a]);
        });
        check_lockstep(&case, is_next);
    }
}

#[test]
fn a_packed_region_may_reach_past_its_mask() {
    let in_region: [(&str, Unary); 3] = [
        ("v_add_nc_u32 v2, 100, v2", |lane| lane + if lane < 4 { 100 } else { 0 }),
        ("s_mov_b32 s9, 100", |lane| lane + 100),
        ("v_mov_b32 v2, v2 quad_perm:[1,0,3,2]", |lane| lane ^ u32::from(lane < 4)),
    ];
    for (body, expected) in in_region {
        let text = format!(
            "v_mov_b32 v2, v0
            s_mov_b32 s9, 0
            v_cmpx_gt_u32 4, v0
            s_cbranch_execz skip
            {body}
        skip:
            s_mov_b32 exec_lo, -1
            v_add_nc_u32 v2, s9, v2"
        );
        storing(Wave::Wave32, &text, expected).options(|options| options.waves(WaveLowering::Packed)).check();
    }
}

#[test]
fn sums_of_halves_add_up_whichever_halves_are_read() {
    for (lane, total) in [(63, (0..64).sum()), (31, 2 * (0..32).sum::<u32>())] {
        let text = format!(
            "v_add_nc_u32 v2, v0, v0 quad_perm:[1,0,3,2]
            v_add_nc_u32 v2, v2, v2 quad_perm:[2,3,0,1]
            v_add_nc_u32 v2, v2, v2 row_half_mirror
            v_add_nc_u32 v2, v2, v2 row_mirror
            v_permlanex16_b32 v3, v2, 0, 0
            v_add_nc_u32 v2, v2, v3
            v_readlane_b32 s8, v2, 0
            v_readlane_b32 s9, v2, {lane}
            s_add_u32 s8, s8, s9
            v_mov_b32 v2, s8"
        );
        storing(Wave::Wave64, &text, |_| total).check();
    }
}

#[test]
fn an_offset_stays_aligned_in_a_loop_only_if_all_that_feeds_it_does() {
    // The step itself grows, so a growth of 2 reaches the offset only on the third trip.
    for (growth, path) in [(4, AccessPath::Proved), (2, AccessPath::Traced)] {
        let text = format!(
            "v_mov_b32 v2, 0
            v_mov_b32 v3, v1
            s_mov_b32 s9, 4
            s_mov_b32 s8, 3
        again:
            buffer_load_dword v4, v3, s[4:7], 0 offen
            v_add_nc_u32 v2, v2, v4
            v_add_nc_u32 v3, s9, v3
            s_add_u32 s9, s9, {growth}
            s_sub_u32 s8, s8, 1
            s_cmp_lg_u32 s8, 0
            s_cbranch_scc1 again"
        );
        let word_at = |byte: u32| u32::from_le_bytes([0, 1, 2, 3].map(|next| (byte + next) as u8 & 63));
        let sum = |lane: u32| [0, 4, 8 + growth].map(|offset| word_at(4 * lane + offset)).iter().sum();
        let case = storing(Wave::Wave32, &text, sum).buffer("in", (0..64).map(|word| word_at(4 * word)));
        assert!(case.check().iter().all(|shader| shader.report().accesses[0].path == path));
    }
}

#[test]
fn an_index_that_a_loop_shifts_reads_zeros_once_it_leaves_lds() {
    // LDS has 128 words, and reads as zero past them.
    for (shift, sum) in [("lshr", 16 + 8 + 4 + 2 + 1), ("lshl", 16 + 32 + 64)] {
        let text = format!(
            "v_add_nc_u32 v3, 32, v0
            v_add_nc_u32 v4, 64, v0
            ds_write_b32 v1, v0
            ds_write_b32 v1, v3 offset:128
            ds_write_b32 v1, v4 offset:256
            s_barrier
            v_mov_b32 v2, 0
            s_mov_b32 s9, 16
            s_mov_b32 s8, 5
        again:
            v_lshlrev_b32 v3, 2, s9
            ds_read_b32 v3, v3
            v_add_nc_u32 v2, v2, v3
            s_{shift}_b32 s9, s9, 1
            s_sub_u32 s8, s8, 1
            s_cmp_lg_u32 s8, 0
            s_cbranch_scc1 again"
        );
        storing(Wave::Wave32, &text, |_| sum).check();
    }
}

#[test]
fn a_counter_reads_zeros_once_it_leaves_lds() {
    // Words 120 to 127 are the last of LDS, and hold 1. Each loop ends at `end`, by the count before or after its step.
    let tests = ["s_cmp_lt_i32 s9, END", "s_cmp_lt_u32 s9, END", "s_cmp_lg_u32 s9, END", "s_cmp_gt_i32 END, s9"];
    for (index, (test, end)) in tests.into_iter().flat_map(|test| [(test, 128), (test, 129)]).enumerate() {
        let (test, step) = (test.replace("END", &end.to_string()), "s_add_u32 s9, s9, 1");
        let read = "v_lshlrev_b32 v3, 2, s9\nds_read_b32 v3, v3\nv_add_nc_u32 v2, v2, v3";
        let trip = match index / 2 % 2 {
            0 => format!("{read}\n{step}\n{test}\ns_cbranch_scc1 again"),
            _ => format!("{test}\ns_cbranch_scc0 done\n{read}\n{step}\ns_branch again"),
        };
        let text = format!(
            "v_mov_b32 v2, 1\nds_write_b32 v1, v2\nds_write_b32 v1, v2 offset:384\ns_barrier
            s_mov_b32 s9, 120\nagain:\n{trip}\ndone:"
        );
        for shader in storing(Wave::Wave32, &text, |_| 9).options(|options| options.keep_ir(true)).check() {
            assert_eq!(shader.report().ir.as_ref().unwrap().contains("0x1fd"), end == 129, "{text}");
        }
    }
}

#[test]
fn zeros_are_ordered_whether_or_not_the_host_orders_them() {
    const MINUS: u32 = 1 << 31;
    let results: [(&str, Binary); 4] = [
        ("v_min_f32 v2, v3, v4", |a, b| a | b),
        ("v_max_f32 v2, v3, v4", |a, b| a & b),
        ("v_add_f32 v2, v3, v4 clamp", |_, _| 0),
        ("v_add_f32 v2, v3, v4 mul:2", |_, _| 0),
    ];
    for (instruction, result) in results {
        let text =
            format!("v_lshlrev_b32 v3, 31, v0\nv_lshrrev_b32 v4, 1, v0\nv_lshlrev_b32 v4, 31, v4\n{instruction}");
        let case =
            storing(Wave::Wave32, &text, |lane| result(lane % 2 * MINUS, lane / 2 % 2 * MINUS)).key("mode", 0x100);
        case.check();
        case.profile(|host| host.orders_zeros = false).check_vulkan();
    }
}

#[test]
fn products_of_halves_are_right_whether_or_not_they_make_a_whole_one() {
    let (a, b) = (|lane: u32| lane.wrapping_mul(0x9e37_79b9), |lane: u32| lane.wrapping_mul(0x85eb_ca6b) ^ 0xffff);
    // The near miss takes the second word's high half twice.
    for factor in ["v7", "v8"] {
        let text = format!(
            "v_mul_lo_u32 v3, 0x9e3779b9, v0
            v_mul_lo_u32 v4, 0x85ebca6b, v0
            v_xor_b32 v4, 0xffff, v4
            v_and_b32 v5, 0xffff, v3
            v_lshrrev_b32 v6, 16, v3
            v_and_b32 v7, 0xffff, v4
            v_lshrrev_b32 v8, 16, v4
            v_mul_lo_u32 v2, v5, v7
            v_mul_lo_u32 v9, v5, v8
            v_lshl_add_u32 v2, v9, 16, v2
            v_mul_lo_u32 v9, v6, {factor}
            v_lshl_add_u32 v2, v9, 16, v2"
        );
        let last = |lane| (a(lane) & !0xffff).wrapping_mul(if factor == "v7" { b(lane) } else { b(lane) >> 16 });
        let case =
            storing(Wave::Wave32, &text, |lane| (a(lane) & 0xffff).wrapping_mul(b(lane)).wrapping_add(last(lane)));
        case.check();
    }
}

#[test]
fn the_products_of_a_16_bit_multiplier_are_right_at_the_edges() {
    let edges = [0, 1, 0xffff, 0x1_0000, 0x7fff_ffff, 0x8000_0000, 0xffff_0000, 0xffff_ffff, 0x9e37_79b9, 0x1234_8765];
    let pairs = edges.into_iter().flat_map(|a| edges.map(|b| [a, b]));
    let products: [(&str, Binary); 3] = [
        ("lo.u32", u32::wrapping_mul),
        ("hi.u32", |a, b| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        ("hi.s32", |a, b| ((i64::from(a as i32) * i64::from(b as i32)) >> 32) as u32),
    ];
    for (form, product) in products {
        let source = format!(
            ".version 7.0\n.target sm_53\n.address_size 64
            .entry product(.param .u64 words) {{
                .reg .b32 %a, %b;
                .reg .b64 %at, %offset;
                ld.param.u64 %at, [words];
                mov.u32 %a, %tid.x;
                mul.wide.u32 %offset, %a, 8;
                add.u64 %at, %at, %offset;
                ld.global.v2.u32 {{%a, %b}}, [%at];
                mul.{form} %a, %a, %b;
                st.global.u32 [%at], %a;
            }}"
        );
        let case = Case::ptx(source).workgroup([100, 1, 1]).pointer("words", pairs.clone().flatten());
        case.expect("words", pairs.clone().flat_map(|[a, b]| [product(a, b), b])).check();
    }
}

#[test]
fn three_words_are_loaded_whether_or_not_a_fourth_is_in_range_with_them() {
    let text = "
        v_lshlrev_b32 v1, 4, v0
        buffer_load_dwordx3 v[4:6], v1, s[4:7], 0 offen
        buffer_store_dwordx4 v[4:7], v1, s[0:3], 0 offen
        s_endpgm";
    for words in [40, 43] {
        let expected = (0..128).map(|word| if word % 4 < 3 && word < words { word + 1 } else { 0 });
        let case = Case::assembly(Wave::Wave32, text).buffer("out", [9; 128]).buffer("in", 1..=words);
        case.expect("out", expected).check();
    }
}
