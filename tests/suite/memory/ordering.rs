//! Workgroups that pass data to each other, with the release and acquire sequences that compilers emit.

use crate::harness::{Case, WAVES};

/// Each workgroup posts a word and takes a ticket. The last to do so sums the words of all.
#[test]
fn the_last_workgroup_sees_what_the_others_released() {
    const GROUPS: u32 = 500;
    let text = format!(
        "v_mov_b32 v1, 0
        s_lshl_b32 s7, s4, 2
        v_mov_b32 v2, s7
        v_add_nc_u32 v3, 1, v2
        global_store_dword v2, v3, s[0:1]
        s_waitcnt_vscnt null, 0
        v_mov_b32 v4, 1
        global_atomic_add v4, v1, v4, s[2:3] glc
        s_waitcnt vmcnt(0)
        buffer_gl1_inv
        buffer_gl0_inv
        v_cmpx_eq_u32 {GROUPS} - 1, v4
        s_cbranch_execz done
        v_mov_b32 v5, 0
        s_movk_i32 s8, 4 * ({GROUPS} - 1)
    next:
        v_mov_b32 v2, s8
        global_load_dword v3, v2, s[0:1]
        s_waitcnt vmcnt(0)
        v_add_nc_u32 v5, v5, v3
        s_sub_u32 s8, s8, 4
        s_cbranch_scc0 next
        global_store_dword v1, v5, s[2:3] offset:4
    done:
        s_endpgm"
    );
    let posted = || (0..GROUPS).map(|group| 4 * group + 1);
    for wave in WAVES {
        let case = Case::assembly(wave, &text)
            .workgroup([1, 1, 1])
            .groups([GROUPS, 1, 1])
            .pointer("posted", [0; GROUPS as usize])
            .pointer("totals", [0, 0])
            .expect("posted", posted())
            .expect("totals", [GROUPS, posted().sum()]);
        case.check();
        case.options(|options| options.tracing(false)).check_vulkan();
    }
}
