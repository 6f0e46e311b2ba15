//! Accesses that leave the buffer which they were traced to, and writes that must not go unnoticed.

use crate::harness::{Case, WAVES, Wave, descriptor, has_independent_lanes, pointer};

/// Each lane stores its index at `s[0:1]`, and then loads its neighbour's word from `s[2:3]` plus `s6` bytes.
/// `guard` may keep lanes out by a comparison with `s7`.
fn exchange(guard: &str, distance: u32) -> Case {
    let text = format!(
        "v_lshlrev_b32 v1, 2, v0\n v_xor_b32 v2, 4, v1\n {guard}
        global_store_dword v1, v0, s[0:1]\n s_waitcnt_vscnt null, 0
        global_load_dword v3, v2, s[2:3]\n s_waitcnt vmcnt(0)
        global_store_dword v1, v3, s[4:5]\n s_endpgm"
    );
    let case = Case::assembly(Wave::Wave32, text).user_data([0x2000, 0, 0x1000, 0, 0x3000, 0, distance, 32]);
    case.region("written", 0x2000, [77; 32]).region("read", 0x1000, 100..132).region("out", 0x3000, [0; 32])
}

#[test]
fn a_load_that_strays_into_a_written_buffer_sees_the_write() {
    // The distance comes from memory, so no plan can bound it.
    let guard = "global_load_dword v4, v5, s[4:5]\n s_waitcnt vmcnt(0)\n v_add_nc_u32 v2, v4, v2";
    let case = exchange("", 0).expect("written", 0..32).expect("out", (0..32).map(|lane| 100 + (lane ^ 1)));
    assert!(case.check().iter().all(has_independent_lanes));
    let text = format!("v_mov_b32 v5, 0x1000\n {guard}");
    let strays = exchange(&text, 0).region("distance", 0x4000, [0x1000]);
    let shaders = strays.expect("written", 0..32).expect("out", (0..32).map(|lane| lane ^ 1)).check();
    assert!(shaders.len() <= 1 && !shaders.iter().any(has_independent_lanes));
}

#[test]
fn the_plan_checks_an_offset_that_the_dispatch_decides() {
    let add = "v_add_nc_u32 v2, s6, v2";
    let apart = exchange(add, 0).expect("written", 0..32).expect("out", (0..32).map(|lane| 100 + (lane ^ 1)));
    let strays = exchange(add, 0x1000).expect("written", 0..32).expect("out", (0..32).map(|lane| lane ^ 1));
    assert!(!strays.check().iter().any(has_independent_lanes));
    for shader in apart.check() {
        assert!(has_independent_lanes(&shader));
        assert!(shader.plan().evaluate(&strays.load().unwrap().dispatch()).is_err());
    }
}

#[test]
fn a_write_to_the_shaders_own_code_is_reported() {
    const CODE: u64 = 0x8000;
    let stores = [
        ("global_store_dword v1, v0, s[0:1] offset:8", "global_store_dword"),
        ("global_store_byte v1, v0, s[0:1] offset:3", "global_store_byte"),
        ("global_atomic_add v1, v0, s[0:1]", "global_atomic_add"),
        ("buffer_store_dword v0, off, s[0:3], 0 offset:4", "buffer_store_dword"),
        ("global_store_dwordx2 v1, v[0:1], s[0:1] offset:-4", "global_store_dwordx2"),
    ];
    for (store, name) in stores {
        let case = Case::assembly(Wave::Wave32, format!("v_mov_b32 v1, 0\n {store}\n s_endpgm"));
        let case = case.key("code_address", CODE).user_data(descriptor(CODE, 16)).region("before", CODE - 8, [0; 2]);
        for tracing in [true, false] {
            let case = case.clone().options(move |options| options.tracing(tracing));
            case.check_fails(&["pc 0x8004", name, "own code"]);
        }
    }
}

#[test]
fn data_beside_the_code_may_be_written() {
    let text = "
        v_mov_b32 v1, 0\n v_mov_b32 v2, 9
        global_store_dword v1, v2, s[0:1] offset:64\n s_waitcnt_vscnt null, 0
        global_load_dword v3, v1, s[0:1] offset:64\n s_waitcnt vmcnt(0)
        global_store_dword v1, v3, s[2:3]\n s_endpgm
        .fill 16, 4, 0";
    let case = Case::assembly(Wave::Wave32, text).key("code_address", 0x8000).user_data(pointer(0x8000));
    case.pointer("out", [0]).expect("out", [9]).check();
}

#[test]
fn scratch_past_the_launchs_size_is_reported() {
    for wave in WAVES {
        for access in ["scratch_store_dword v1, v0, off", "scratch_load_dwordx2 v[2:3], v1, off"] {
            for offset in ["v_mov_b32 v1, 64", "v_lshlrev_b32 v1, 2, v0"] {
                let text = format!("{offset}\n {access}\n buffer_store_dword v2, off, s[0:3], 0\n s_endpgm");
                let case = Case::assembly(wave, text).key("scratch", 64).buffer("out", [0]);
                case.check_fails(&[access.split(' ').next().unwrap(), "past the lane's scratch"]);
            }
        }
    }
}
