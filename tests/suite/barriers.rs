//! Barriers that stay structured though some waves end early, those that translation adds, and what segments keep.

use wavelift::{AccessPath, WaveLowering};

use crate::harness::{Case, WAVES, Wave};

/// The first `count` lanes of the dispatch add their neighbour's sum to their own, `count - 1` times and in a loop that
/// no other count ends. A workgroup past the count would go round for ever.
fn doubling(wave: Wave, count: u32) -> Case {
    let text = "
            v_lshl_add_u32 v2, s5, 7, v0
            v_lshlrev_b32 v1, 2, v0
            v_lshlrev_b32 v4, 2, v2
            v_cmpx_gt_u32 s4, v2
            s_cbranch_execz done
            s_lshl_b32 s10, s5, 1
        again:
            ds_write_b32 v1, v2
            s_barrier
            v_xor_b32 v3, 4, v1
            ds_read_b32 v3, v3
            v_add_nc_u32 v2, v2, v3
            s_barrier
            s_add_u32 s10, s10, 2
            s_cmp_lg_u32 s10, 4
            s_cbranch_scc1 again
            buffer_store_dword v2, v4, s[0:3], 0 offen
        done:
            s_endpgm";
    let sum = |lane: u32| (lane + (lane ^ 1)) * if lane < 128 { 2 } else { 1 };
    let case = Case::assembly(wave, text).workgroup([128, 1, 1]).groups([3, 1, 1]).key("lds", 512);
    let expected = (0..384).map(|lane| if lane < count { sum(lane) } else { 0xdead });
    case.buffer("out", [0xdead; 384]).user_data([count]).expect("out", expected)
}

#[test]
fn waves_that_have_ended_go_round_a_loop_of_barriers_only_while_another_does() {
    for (wave, count) in WAVES.into_iter().zip([150, 40]) {
        let case = doubling(wave, count);
        for shader in case.check() {
            assert_eq!((shader.report().resumable, shader.report().packed), (false, None));
        }
        let packed = case.options(|options| options.waves(WaveLowering::Packed));
        assert!(packed.check_vulkan().iter().all(|shader| !shader.report().resumable));
    }
}

fn kernel(parameters: &str, body: &str) -> Case {
    Case::ptx(format!(
        ".version 7.0\n.target sm_53\n.address_size 64
        .entry kernel({parameters}) {{
            .reg .b32 %lane, %count, %trips, %word, %other, %place;
            .reg .b64 %from, %to, %offset;
            .reg .pred %p;
            .shared .align 4 .b32 words[128];
            mov.u32 %lane, %tid.x;
            mul.wide.u32 %offset, %lane, 4;
            {body}
        }}"
    ))
    .workgroup([128, 1, 1])
}

#[test]
fn lanes_that_end_one_by_one_hold_up_no_barrier() {
    let body = "
            ld.param.u32 %count, [count];
            ld.param.u32 %trips, [trips];
            setp.ge.u32 %p, %lane, %count;
            @%p exit;
            mov.u32 %word, %lane;
            mov.u32 %place, words;
            mad.lo.u32 %place, %lane, 4, %place;
        again:
            .pragma \"nounroll\";
            st.shared.u32 [%place], %word;
            bar.sync 0;
            xor.b32 %other, %place, 4;
            ld.shared.u32 %other, [%other];
            add.u32 %word, %word, %other;
            bar.sync 0;
            sub.u32 %trips, %trips, 1;
            setp.ne.u32 %p, %trips, 0;
            @%p bra again;
            ld.param.u64 %to, [out];
            add.u64 %to, %to, %offset;
            st.global.u32 [%to], %word;";
    // With no lane left, a count of 0 trips would never end.
    for (count, trips) in [(42, 3), (0, 0)] {
        let expected = (0..128).map(|lane| if lane < count { 4 * (lane + (lane ^ 1)) } else { 0xdead });
        let case = kernel(".param .u64 out, .param .u32 count, .param .u32 trips", body).pointer("out", [0xdead; 128]);
        for shader in case.user_data([count, trips]).expect("out", expected).check() {
            assert_eq!((shader.report().resumable, shader.report().packed), (false, None));
        }
    }
}

/// Each lane overwrites the word that the lane before it reads, in each of its warp's own 64 words.
#[test]
fn a_barrier_stands_in_for_lockstep_between_a_read_and_a_write() {
    let body = "
            ld.param.u32 %count, [count];
            ld.param.u64 %from, [words_in];
            and.b32 %other, %lane, 96;
            add.u32 %place, %lane, %other;
            mul.wide.u32 %offset, %place, 4;
            add.u64 %from, %from, %offset;
            ld.global.u32 %word, [%from + 4];
            GUARD
            st.global.u32 [%from], %word;";
    let in_a_branch = "setp.ge.u32 %p, %lane, %count; @%p exit; ld.volatile.global.u32 %word, [%from + 4];";
    for (guard, is_local) in [("", true), (in_a_branch, false)] {
        let case = kernel(".param .u64 words_in, .param .u32 count", &body.replace("GUARD", guard));
        let expected = (0..256).map(|word| word + u32::from(word % 64 < 32));
        for shader in case.pointer("words", 0..256).user_data([128]).expect("words", expected).check() {
            assert_eq!(shader.report().packed.is_none(), is_local);
        }
    }
}

/// The first wave meets the others at another instruction. Both load a descriptor first, and use it afterwards.
#[test]
fn a_descriptor_stays_the_plans_from_one_segment_to_the_next() {
    let text = "
            s_load_dwordx4 s[0:3], s[0:1], 0
            v_lshlrev_b32 v1, 2, v0
            s_mov_b32 s8, 5
            v_readfirstlane_b32 s10, v0
            s_cmp_eq_u32 s10, 0
            s_cbranch_scc1 first
            s_mov_b32 s8, 9
            s_barrier
            s_branch both
        first:
            s_barrier
        both:
            v_add_nc_u32 v2, s8, v0
            buffer_store_dword v2, v1, s[0:3], 0 offen
            s_endpgm";
    let case = Case::assembly(Wave::Wave32, text).workgroup([64, 1, 1]);
    let case = case.pointer("table", crate::harness::descriptor(Case::address(1), 256));
    let expected = (0..64).map(|lane| lane + if lane < 32 { 5 } else { 9 });
    for shader in case.region("out", Case::address(1), [0; 64]).expect("out", expected).check() {
        assert!(shader.report().resumable);
        assert_eq!(Vec::from_iter(shader.report().accesses.iter().map(|access| access.path)), [AccessPath::Proved]);
    }
}
