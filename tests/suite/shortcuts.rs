//! Fast paths that translation takes by itself, each beside a program that is too close to it and must not take it.

use rspirv::spirv::{Decoration, MemorySemantics, Op};
use wavelift::{AccessPath, Obstacle, Shader};

use crate::harness::{Case, WAVES, Wave, descriptor, lanes};

/// The operands of each instruction with this opcode.
fn instructions(shader: &Shader, op: Op) -> Vec<&[u32]> {
    let mut rest = &shader.spirv()[5..];
    let all = std::iter::from_fn(|| rest.split_off(..(*rest.first()? >> 16) as usize));
    all.filter(|words| words[0] & 0xffff == op as u32).map(|words| &words[1..]).collect()
}

fn orders_buffers(shader: &Shader) -> bool {
    let constants = instructions(shader, Op::Constant);
    let bits = |id| constants.iter().find(|constant| constant[1] == id).unwrap()[2];
    let barriers = instructions(shader, Op::ControlBarrier);
    barriers.iter().any(|barrier| bits(barrier[2]) & MemorySemantics::UNIFORM_MEMORY.bits() != 0)
}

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
fn a_butterfly_becomes_a_reduction_only_if_it_meets_each_lane_once() {
    let squares = |first: u32, count: u32| (first..first + count).map(|lane| lane * lane).sum::<u32>();
    let reduces = |shader: &Shader| !instructions(shader, Op::GroupNonUniformIAdd).is_empty();
    for wave in WAVES {
        let whole = butterfly(wave, "row_half_mirror", |lane| squares(lane & !31, 32));
        assert!(whole.check().iter().all(reduces));
        assert!(!whole.profile(|host| host.subgroup_arithmetic = false).check_vulkan().iter().any(reduces));

        // The third step stays in the quad, so it only doubles.
        let in_row = |lane: u32| 2 * (squares(lane & !3, 4) + squares((lane ^ 15) & !3, 4));
        let repeating = butterfly(wave, "quad_perm:[3,2,1,0]", |lane| in_row(lane) + in_row(!lane & 16 | lane & 32));
        let is_wide = |shader: &&Shader| shader.interface().subgroup_size > Some(4);
        assert!(!repeating.check().iter().filter(is_wide).any(reduces));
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
        let shaders = strided(step).check();
        assert!(shaders.iter().all(|shader| matches!(shader.report().packed, Some(Obstacle::Lockstep(_)))));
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
fn barriers_order_buffers_only_if_they_may_overlap() {
    let text = "
        v_lshlrev_b32 v1, 2, v0
        v_sub_nc_u32 v3, 508, v1
        buffer_load_dword v2, v3, s[0:3], 0 offen
        s_barrier
        buffer_store_dword v2, v1, s[4:7], 0 offen
        s_endpgm";
    let case = Case::assembly(Wave::Wave64, text).workgroup([128, 1, 1]).buffer("in", 0..128);
    let is_read_only = |shader: &Shader| {
        instructions(shader, Op::Decorate).iter().any(|words| words[1] == Decoration::NonWritable as u32)
    };
    let apart = case.clone().buffer("out", [0; 128]).expect("out", (0..128).rev());
    assert!(apart.check().iter().all(|shader| !orders_buffers(shader) && is_read_only(shader)));
    let in_place = case.user_data(descriptor(Case::address(0), 512)).expect("in", (0..128).rev());
    for case in [in_place, apart.options(|options| options.optimistic(false))] {
        assert!(case.check().iter().all(|shader| orders_buffers(shader) && !is_read_only(shader)));
    }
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
    case.clone().profile(|host| host.robust_buffers = false).check_vulkan();
    if crate::harness::Need::Llvm.is_met() {
        for robust in [false, true] {
            let mut host = wavelift::HostProfile::default();
            host.robust_buffers = robust;
            assert_eq!(instructions(&case.translate(&host).unwrap(), Op::ULessThan).is_empty(), robust);
        }
    }
}
