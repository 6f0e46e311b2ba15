//! The choice between the two wave lowerings. Each program that must be packed would go wrong lane by lane.

use wavelift::{HostProfile, Obstacle, WaveLowering};

use crate::harness::{Case, WAVES, Wave, assert_mentions, at_subgroup_sizes, has_independent_lanes};

/// Runs `body` in wave64 with v1 = 4 * lane, and stores v2 from every lane.
fn program(body: &str, lanes: u32, result: impl Fn(u32) -> u32) -> Case {
    let text = format!(
        "v_lshlrev_b32 v1, 2, v0\n v_mov_b32 v2, 0\n s_mov_b64 s[30:31], exec\n{body}
        s_mov_b64 exec, s[30:31]\n buffer_store_dword v2, v1, s[0:3], 0 offen\n s_endpgm"
    );
    let expected = (0..256).map(|lane| if lane < lanes { result(lane) } else { 0xdead });
    Case::assembly(Wave::Wave64, text)
        .workgroup([lanes, 1, 1])
        .key("lds", 1024)
        .buffer("out", [0xdead; 256])
        .expect("out", expected)
}

#[track_caller]
fn assert_lowering(case: &Case, obstacle: Option<Obstacle>) {
    case.check().iter().for_each(|shader| assert_eq!(shader.report().packed, obstacle));
}

/// Each lane counts to its own index, with the counter in a scalar register, as LLVM would have it.
const COUNT: &str = "
        s_mov_b32 s10, 0
        s_mov_b64 s[12:13], 0
    again:
        v_mov_b32 v2, s10
        v_cmp_gt_u32 vcc, v0, s10
        s_mov_b64 s[16:17], -1
        s_and_saveexec_b64 s[14:15], vcc
        s_cbranch_execz flow
        s_add_i32 s10, s10, 1
        s_not_b64 s[16:17], exec
    flow:
        s_or_b64 exec, exec, s[14:15]
        s_and_b64 s[14:15], exec, s[16:17]
        s_or_b64 s[12:13], s[14:15], s[12:13]
        s_andn2_b64 exec, exec, s[12:13]
        s_cbranch_execnz again
        s_or_b64 exec, exec, s[12:13]";

#[test]
fn a_skipped_scalar_write_is_harmless_only_if_no_inactive_lane_sees_it() {
    assert_lowering(&program(COUNT, 100, |lane| lane), None);
    let seen = format!("{COUNT}\n v_mov_b32 v2, s10");
    assert_lowering(&program(&seen, 100, |lane| if lane < 64 { 63 } else { 99 }), Some(Obstacle::SkippedValue));
}

#[test]
fn a_region_that_widens_the_mask_is_packed() {
    let body = "
        v_cmpx_eq_u32 70, v0
        s_cbranch_execz skip
        s_mov_b64 exec, -1
        ds_write_b32 v1, v0
    skip:
        s_mov_b64 exec, -1
        s_barrier
        v_cmpx_le_u32 64, v0
        ds_read_b32 v2, v1";
    assert_lowering(&program(body, 128, |lane| if lane < 64 { 0 } else { lane }), Some(Obstacle::SkippedEffect));
}

#[test]
fn lanes_past_the_end_act_if_the_mask_takes_them_in() {
    let body = "
        s_mov_b64 exec, -1
        v_mov_b32 v3, 1
        v_mov_b32 v4, 1020
        buffer_atomic_add v3, v4, s[0:3], 0 offen";
    let counted = (0..256).map(|index| [0, 0xdead, 0xdead + 64][usize::from(index >= 10) + usize::from(index == 255)]);
    assert_lowering(&program(body, 10, |_| 0).expect("out", counted), Some(Obstacle::AbsentLanes));
}

#[test]
fn an_exchange_needs_a_barrier_or_packing() {
    let exchange = |between| format!("ds_write_b32 v1, v0\n {between}\n v_xor_b32 v3, 0xfc, v1\n ds_read_b32 v2, v3");
    assert_lowering(&program(&exchange("s_barrier"), 128, |lane| lane ^ 63), None);
    assert_lowering(&program(&exchange(""), 128, |lane| lane ^ 63), Some(Obstacle::Lockstep([0xc, 0x1c])));
    let own_word = "ds_write_b32 v1, v0\n ds_add_u32 v1, v0\n ds_read_b32 v2, v1";
    assert_lowering(&program(own_word, 128, |lane| 2 * lane), None);
    let shift_down = "buffer_store_dword v0, v1, s[0:3], 0 offen\n buffer_load_dword v2, v1, s[0:3], 0 offen offset:4";
    let shifted = program(shift_down, 64, |lane| if lane < 63 { lane + 1 } else { 0xdead });
    assert!(shifted.check_obstacle().is_none_or(|packed| packed == Some(Obstacle::Lockstep([0xc, 0x14]))));
}

#[test]
fn packed_waves_are_exact_at_each_subgroup_size() {
    at_subgroup_sizes(&[4, 8, 16], || {
        let ballot = "v_and_b32 v3, 3, v0\n v_cmp_eq_u32 vcc, 1, v3\n s_bcnt1_i32_b64 s10, vcc\n v_mov_b32 v2, s10";
        assert_lowering(&program(ballot, 90, |lane| if lane < 64 { 16 } else { 7 }), Some(Obstacle::MaskAsNumber));
        let read = "v_readlane_b32 s10, v0, 37\n v_mov_b32 v2, s10";
        assert_lowering(&program(read, 128, |lane| lane / 64 * 64 + 37), Some(Obstacle::CrossLane));
    });
}

/// Wave 0 ends at once, and waves 1 and 2 swap words across different barrier instructions.
const SPLIT_BARRIERS: &str = "
        v_readfirstlane_b32 s10, v0
        s_cmp_eq_u32 s10, 0
        s_cbranch_scc1 done
        ds_write_b32 v1, v0
        s_cmp_eq_u32 s10, 64
        s_cbranch_scc1 first
        s_barrier
        v_subrev_nc_u32 v3, 256, v1
        ds_read_b32 v2, v3
        s_branch done
    first:
        s_barrier
        ds_read_b32 v2, v1 offset:256
    done:";

#[test]
fn waves_may_end_early_and_meet_at_different_barriers() {
    let case = program(SPLIT_BARRIERS, 192, |lane| [0, lane + 64, lane.wrapping_sub(64)][lane as usize / 64]);
    assert!(case.check().iter().all(|shader| shader.report().resumable));
}

/// Three times over, each lane adds the word of the lane 64 further on to its own, and to a cell of its scratch.
const RING: &str = "
        v_add_nc_u32 v3, 256, v1
        v_and_b32 v3, 1023, v3
        v_and_b32 v4, 4, v1
        v_mov_b32 v2, v0
        s_mov_b32 s10, 2
        scratch_store_dword v4, v0, off
    again:
        ds_write_b32 v1, v2
        s_barrier
        ds_read_b32 v5, v3
        s_barrier
        v_add_nc_u32 v2, v2, v5
        s_sub_u32 s10, s10, 1
        s_cbranch_scc0 again
        scratch_load_dword v5, v4, off
        v_mad_u32_u24 v2, v5, 0x10000, v2";

#[test]
fn waves_take_turns_where_the_host_has_too_few_subgroups() {
    let with_subgroups = |case: &Case, count: u32| {
        let case = case.clone().profile(move |host| host.max_invocations = count * host.subgroup_size);
        assert!(case.check().iter().all(|shader| shader.report().resumable));
    };
    let ahead = |lane: u32, steps: u32| (lane + 64 * steps) % 256;
    let ring =
        program(RING, 256, |lane| (lane << 16) + lane + 3 * ahead(lane, 1) + 3 * ahead(lane, 2) + ahead(lane, 3));
    let ring = ring.key("scratch", 8);
    [1, 3].into_iter().for_each(|count| with_subgroups(&ring, count));
    with_subgroups(&program(SPLIT_BARRIERS, 192, |lane| [0, lane + 64, lane.wrapping_sub(64)][lane as usize / 64]), 2);
    let read = "v_readlane_b32 s10, v0, 7\n v_mov_b32 v2, s10";
    with_subgroups(&program(read, 200, |lane| lane / 64 * 64 + 7), 2);
}

#[test]
fn subgroups_wider_than_a_wave_give_valid_modules() {
    require!(Llvm, SpirvTools);
    let text = "
        v_readfirstlane_b32 s10, v0
        v_lshlrev_b32 v1, 2, v0
        ds_bpermute_b32 v2, v0, v1
        v_mov_b32_dpp v3, v2 row_shr:1
        s_cmp_eq_u32 s10, 0
        s_cbranch_scc1 done
        s_barrier
        v_cmpx_lt_u32 v3, v0
        v_mbcnt_lo_u32_b32 v3, exec_lo, v3
        buffer_store_dword v3, v1, s[0:3], 0 offen
    done:
        s_barrier
        s_endpgm";
    for (wave, subgroup_size) in WAVES.into_iter().flat_map(|wave| [(wave, 64), (wave, 128)]) {
        let mut host = HostProfile::default();
        host.subgroup_size = subgroup_size;
        let shader =
            Case::assembly(wave, text).workgroup([1024, 1, 1]).buffer("out", [0; 100]).translate(&host).unwrap();
        assert_eq!((shader.interface().subgroup_size, shader.report().resumable), (Some(subgroup_size), true));
    }
}

#[test]
fn lane_local_is_refused_where_it_is_not_proved() {
    require!(Llvm, SpirvTools);
    let case = program("v_readlane_b32 s10, v0, 1\n v_mov_b32 v2, s10", 64, |_| 1);
    let refusal = case.options(|options| options.waves(WaveLowering::LaneLocal)).translate(&HostProfile::default());
    assert_mentions(refusal.unwrap_err(), &["lane-local", "another lane's value"]);
}

#[test]
fn a_wave_that_ends_before_a_barrier_does_nothing_more() {
    let text = "
            v_lshlrev_b32 v1, 2, v0
            v_cmpx_gt_u32 s4, v0
            s_cbranch_execz done
            ds_write_b32 v1, v0
            s_barrier
            v_xor_b32 v2, 4, v1
            ds_read_b32 v2, v2
            buffer_store_dword v2, v1, s[0:3], 0 offen
            WIDEN
        done:
            s_endpgm";
    let widen = "s_mov_b32 exec_lo, -1\n buffer_store_dword v0, v1, s[0:3], 0 offen offset:512";
    for (widen, marked) in [("", 0), (widen, 64)] {
        let exchanged = (0..128).map(|lane| if lane < 40 { lane ^ 1 } else { 0xdead });
        let marks = (0..128).map(|lane| if lane < marked { lane } else { 0xdead });
        let case = Case::assembly(Wave::Wave32, text.replace("WIDEN", widen)).workgroup([128, 1, 1]).key("lds", 512);
        for shader in case.buffer("out", [0xdead; 256]).user_data([40]).expect("out", exchanged.chain(marks)).check() {
            assert_eq!((shader.report().resumable, shader.report().packed.is_some()), (false, marked > 0));
        }
    }
}

/// The second dispatch has the first one's code, and rows that overlap.
#[test]
fn a_pitch_that_is_too_small_gets_another_variant() {
    require!(Llvm);
    let text = "
        v_mul_lo_u32 v2, s4, v1
        v_add_lshl_u32 v2, v2, v0, 2
        buffer_load_dword v3, v2, s[0:3], 0 offen
        v_add_nc_u32 v3, 1, v3
        buffer_store_dword v3, v2, s[0:3], 0 offen
        s_endpgm";
    let case = |pitch: u32| {
        let touched = (0..64).map(move |word| (0..4).any(|y| (y * pitch..y * pitch + 8).contains(&word)).into());
        let case = Case::assembly(Wave::Wave32, text).workgroup([8, 4, 1]).buffer("out", [0; 64]);
        case.user_data([pitch]).expect("out", touched)
    };
    let wide = case(10).translate(&HostProfile::default()).unwrap();
    for (pitch, is_apart) in [(8, true), (16, true), (7, false), (0, false)] {
        case(pitch).check().iter().for_each(|shader| assert_eq!(has_independent_lanes(shader), is_apart));
        assert_eq!(wide.plan().evaluate(&case(pitch).load().unwrap().dispatch()).is_ok(), is_apart);
    }
}

#[test]
fn the_report_can_list_every_obstacle() {
    require!(Llvm);
    let text = "
            v_lshlrev_b32 v1, 2, v0
            ds_write_b32 v1, v0
            ds_read_b32 v2, v1 offset:4
            v_mov_b32 v2, v2 row_mirror
            v_cmp_gt_u32 vcc_lo, 9, v2
            s_bcnt1_i32_b32 s8, vcc_lo
            s_cbranch_vccz skip
            s_barrier
        skip:
            s_barrier
            v_add_nc_u32 v2, s8, v2
            ds_write_b32 v1, v2
            s_endpgm";
    let case = || Case::assembly(Wave::Wave32, text).workgroup([64, 1, 1]).key("lds", 512);
    let plain = case().translate(&HostProfile::default()).unwrap();
    let listed = case().options(|options| options.list_obstacles(true)).translate(&HostProfile::default()).unwrap();
    assert_eq!((plain.spirv(), &plain.report().obstacles[..]), (listed.spirv(), &[][..]));
    let found: Vec<_> = listed.report().obstacles.iter().map(|own| (own.offset.unwrap(), own.obstacle)).collect();
    let expected = [
        (0x04, Obstacle::Lockstep([0x04, 0x0c])),
        (0x14, Obstacle::CrossLane),
        (0x20, Obstacle::MaskAsNumber),
        (0x24, Obstacle::Barrier),
        (0x28, Obstacle::Barrier),
    ];
    assert_eq!(
        found.iter().filter(|own| !matches!(own.1, Obstacle::Lockstep([0x0c, _]))).collect::<Vec<_>>(),
        expected.each_ref()
    );
    assert_mentions(listed.report(), &["obstacle at entry +0x14: a lane reads another lane's value"]);
}
