//! Waves that wait for each other through memory, with no barrier.

use wavelift::Obstacle;

use crate::harness::{Case, WAVES, Wave, lanes};

/// The waves pass a count from the last to the first: each waits for its own number, and then writes the one before.
/// Then all meet at a barrier, which none may pass early, and store the final count plus what they saw.
fn relay(wave: Wave, waves: u32, read: &str, write: &str) -> Case {
    let text = format!(
        "v_mov_b32 v1, 0\n v_mov_b32 v2, {waves}\n {write}\n s_waitcnt 0\n s_barrier
        v_readfirstlane_b32 s10, v0\n s_lshr_b32 s10, s10, 4 + WAVE / 32\n s_add_u32 s11, s10, 1
    wait:
        s_sleep 1\n {read}\n s_waitcnt 0\n v_readfirstlane_b32 s12, v3\n s_cmp_eq_u32 s12, s11\n s_cbranch_scc0 wait
        v_mov_b32 v2, s10\n {write}\n s_waitcnt 0\n s_barrier
        {read}\n s_waitcnt 0\n v_lshl_add_u32 v3, v3, 8, s12\n v_lshlrev_b32 v0, 2, v0
        buffer_store_dword v3, v0, s[0:3], 0 offen\n s_endpgm"
    );
    let size = waves * lanes(wave);
    let case = Case::assembly(wave, text).workgroup([size, 1, 1]).key("lds", 4).buffer("out", vec![!0; size as usize]);
    let case = case.buffer("flag", [0]).expect("out", (0..size).map(|lane| lane / lanes(wave) + 1));
    case.options(|options| options.loop_budget(Some(1 << 24)))
}

#[test]
fn a_wave_that_waits_for_a_later_one_ends() {
    let forms = [
        ("ds_read_b32 v3, v1", "ds_write_b32 v1, v2"),
        ("ds_or_rtn_b32 v3, v1, v1", "ds_write_b32 v1, v2"),
        ("buffer_load_dword v3, off, s[4:7], 0 glc", "buffer_store_dword v2, off, s[4:7], 0"),
        // A plain load of one address counts as uniform, but not where it waits for another wave's store.
        ("buffer_load_dword v3, off, s[4:7], 0", "buffer_store_dword v2, off, s[4:7], 0"),
    ];
    for (wave, (read, write)) in WAVES.into_iter().cycle().zip(forms) {
        let shaders = relay(wave, 3, read, write).check();
        assert!(shaders.iter().all(|shader| shader.report().packed == Some(Obstacle::Poll)));
    }
}

#[test]
fn so_does_one_that_shares_its_subgroup() {
    for (waves, subgroups) in [(3, 1), (4, 2)] {
        let case = relay(Wave::Wave32, waves, "ds_read_b32 v3, v1", "ds_write_b32 v1, v2");
        case.profile(move |host| host.max_invocations = subgroups * host.subgroup_size).check_vulkan();
    }
}

#[test]
fn the_rest_of_a_warp_waits_for_the_lane_that_polls() {
    let source = ".version 6.0\n .target sm_53\n .address_size 64\n .visible .entry relay(.param .u64 out) {
        .shared .u32 flag; .reg .b64 at, offset; .reg .b32 id, word; .reg .pred is;
        mov.u32 id, %tid.x; mov.u32 word, 0; st.volatile.shared.u32 [flag], word; bar.sync 0;
        setp.eq.u32 is, id, 40; @is st.volatile.shared.u32 [flag], id;
        setp.ne.u32 is, id, 0; @is bra done;
    wait: ld.volatile.shared.u32 word, [flag]; setp.eq.u32 is, word, 0; @is bra wait;
    done: shfl.sync.idx.b32 word, word, 0, 31, -1;
        ld.param.u64 at, [out]; cvta.to.global.u64 at, at; mul.wide.u32 offset, id, 4; add.u64 at, at, offset;
        st.global.u32 [at], word; ret; }";
    let case = Case::ptx(source).workgroup([64, 1, 1]).pointer("out", [!0; 64]);
    case.options(|options| options.loop_budget(Some(1 << 24))).expect("out", [[40; 32], [0; 32]].concat()).check();
}

#[test]
fn a_search_through_lds_is_no_poll() {
    let text = "
        v_lshlrev_b32 v1, 2, v0\n ds_write_b32 v1, v0\n s_waitcnt 0\n s_barrier\n s_mov_b32 s10, 0
    search:
        v_mov_b32 v2, s10\n ds_read_b32 v3, v2\n s_waitcnt 0\n v_readfirstlane_b32 s11, v3\n s_add_u32 s10, s10, 4
        s_cmp_eq_u32 s11, 9\n s_cbranch_scc0 search
        v_mov_b32 v2, s10\n buffer_store_dword v2, v1, s[0:3], 0 offen\n s_endpgm";
    let case = Case::assembly(Wave::Wave32, text).workgroup([64, 1, 1]).key("lds", 256).buffer("out", [0; 64]);
    assert!(case.expect("out", [40; 64]).check().iter().all(|shader| !shader.report().resumable));
}
