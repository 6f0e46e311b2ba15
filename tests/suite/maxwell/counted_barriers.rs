//! Barriers for some of a workgroup's warps, with the meanings that the PTX manual gives them.

use crate::harness::{Case, at_subgroup_sizes};

const LANES: u32 = 128;

/// `%n` is the thread's index, `%w` its warp's, `%s` its word of LDS, and `%v` goes to its word of `out`.
fn check(body: &str, model: impl Fn(u32) -> u32) {
    let source = format!(
        ".version 7.0\n.target sm_53\n.address_size 64
        .visible .entry probe(.param .u64 out) {{
            .shared .align 4 .b32 words[{LANES}];
            .reg .b64 %p; .reg .b32 %n, %w, %s, %v, %i, %t; .reg .pred %yes, %no;
            mov.u32 %n, %tid.x; shr.u32 %w, %n, 5; mov.u32 %s, words; mad.lo.u32 %s, %n, 4, %s; mov.u32 %v, 0;
            {body}
            ld.param.u64 %p, [out]; mad.wide.u32 %p, %n, 4, %p; st.global.u32 [%p], %v;
            ret;
        }}"
    );
    let case = Case::ptx(source).workgroup([LANES, 1, 1]).pointer("out", [0; LANES as usize]);
    at_subgroup_sizes(&[8], || _ = case.clone().expect("out", (0..LANES).map(&model)).check());
}

#[test]
fn two_pairs_of_warps_meet_at_their_own_barriers() {
    // The first pair exchanges once and the second twice, so no barrier of the whole workgroup could stand for these.
    let body = "shr.u32 %i, %w, 1; add.u32 %i, %i, 1; mov.u32 %v, %n; mov.u32 %w, %i;
        again: st.volatile.shared.u32 [%s], %v; bar.sync %w, 64;
        xor.b32 %t, %s, 128; ld.volatile.shared.u32 %v, [%t]; add.u32 %v, %v, 1000; bar.sync %w, 64;
        sub.u32 %i, %i, 1; setp.ne.u32 %yes, %i, 0; @%yes bra again;";
    check(body, |lane| if lane < 64 { (lane ^ 32) + 1000 } else { lane + 2000 });
}

#[test]
fn a_producer_arrives_and_goes_on() {
    // The last warp fills a word for each lane of the first, three times. The other two take no part.
    let body = "mov.u32 %i, 0; setp.eq.u32 %yes, %w, 3; @%yes bra produce; setp.ne.u32 %yes, %w, 0; @%yes bra done;
        consume: bar.sync 1, 64; ld.volatile.shared.u32 %t, [%s+384]; add.u32 %v, %v, %t; bar.arrive 2, 64;
        add.u32 %i, %i, 1; setp.lt.u32 %yes, %i, 3; @%yes bra consume; bra done;
        produce: add.u32 %i, %i, 1; mul.lo.u32 %t, %i, %n; st.volatile.shared.u32 [%s], %t; bar.arrive 1, 64; bar.sync 2, 64;
        setp.lt.u32 %yes, %i, 3; @%yes bra produce;
        done: bar.sync 0;";
    check(body, |lane| if lane < 32 { 6 * (lane + 96) } else { 0 });
}

#[test]
fn a_reduction_takes_the_votes_of_its_own_warps() {
    let body = "shr.u32 %w, %w, 1; add.u32 %w, %w, 4; setp.lt.u32 %yes, %n, 70; bar.red.popc.u32 %v, %w, 64, %yes;
        bar.red.and.pred %no, %w, 64, %yes; @%no add.u32 %v, %v, 100;
        setp.eq.u32 %yes, %n, 99; bar.red.or.pred %no, %w, 64, %yes; @%no add.u32 %v, %v, 1000;";
    check(body, |lane| if lane < 64 { 164 } else { 1006 });
}
