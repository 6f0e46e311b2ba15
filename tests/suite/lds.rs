//! LDS placement, and the fallbacks for narrow stores and 64-bit atomics.

use wavelift::{HostProfile, LdsPlacement};

use crate::harness::{Case, Wave, assert_mentions};

/// Each of 128 lanes stores one byte, and then reads a word of them.
fn bytes() -> Case {
    let text = "
        ds_write_b8 v0, v0
        s_barrier
        v_lshlrev_b32 v1, 2, v0
        ds_read_b32 v2, v1
        buffer_store_dword v2, v1, s[0:3], 0 offen
        s_endpgm";
    let word = |lane: u32| if lane < 32 { 0x0302_0100 + 0x0404_0404 * lane } else { 0 };
    let case = Case::assembly(Wave::Wave64, text).workgroup([128, 1, 1]).key("lds", 128);
    case.buffer("out", [7; 128]).expect("out", (0..128).map(word))
}

#[test]
fn narrow_stores_keep_their_neighbours_with_views_and_without() {
    bytes().check();
    for placement in [LdsPlacement::Shared, LdsPlacement::Buffer] {
        let case = bytes().options(move |options| options.lds(placement));
        case.clone().profile(|host| host.explicit_layout = false).check_vulkan();
        case.profile(|host| host.narrow_storage = false).check_vulkan();
    }
}

#[test]
fn lds_that_the_shader_never_touches_takes_no_memory() {
    require!(Llvm, SpirvTools);
    let unused = Case::assembly(Wave::Wave32, "s_endpgm").key("lds", 65536).translate(&HostProfile::default()).unwrap();
    assert_eq!((unused.report().shared, unused.interface().bindings.len()), (None, 0));
}

#[test]
fn a_view_that_is_only_read_sees_each_trips_stores() {
    let text = "
        v_lshlrev_b32 v1, 2, v0
        v_mov_b32 v2, 0
        v_mov_b32 v3, 0
    again:
        v_add_nc_u32 v8, s4, v0
        ds_write_b32 v1, v8
        s_barrier
        ds_read_b128 v[4:7], v3
        v_add3_u32 v2, v2, v4, v7
        s_barrier
        s_sub_u32 s4, s4, 1
        s_cbranch_scc0 again
        buffer_store_dword v2, v1, s[0:3], 0 offen
        s_endpgm";
    let total = (0..=4).map(|trip| 2 * trip + 3).sum();
    let case = Case::assembly(Wave::Wave32, text).key("lds", 128).buffer("out", [0; 32]).user_data([4]);
    let case = case.expect("out", [total; 32]).options(|options| options.lds(LdsPlacement::Buffer));
    case.check();
    case.profile(|host| host.honours_aliasing = false).check_vulkan();
}

/// Every lane adds 2^32 - 1 to a 64-bit cell, in LDS and in a buffer, and 5 to the cell's high word.
fn mixed_atomics(lds: u32) -> Case {
    let text = "
        v_mov_b32 v1, 0
        v_mov_b32 v2, 0
        ds_write_b64 v1, v[1:2]
        s_barrier
        v_mov_b32 v4, -1
        v_mov_b32 v5, 0
        v_mov_b32 v6, 5
        ds_add_u64 v1, v[4:5]
        ds_add_u32 v1, v6 offset:4
        buffer_atomic_add_x2 v[4:5], off, s[0:3], 0
        buffer_atomic_add v6, off, s[0:3], 0 offset:4
        s_barrier
        ds_read_b64 v[4:5], v1
        buffer_store_dwordx2 v[4:5], off, s[0:3], 0 offset:8
        s_endpgm";
    let total = |lanes: u32| [lanes.wrapping_neg(), 6 * lanes - 1];
    let case = Case::assembly(Wave::Wave32, text).workgroup([96, 1, 1]).groups([5, 1, 1]).key("lds", lds);
    case.buffer("out", [0; 4]).expect("out", [total(5 * 96), total(96)].concat())
}

#[test]
fn atomics_of_both_widths_serialise_on_a_host_without_wide_ones() {
    mixed_atomics(8).check();
    let without = mixed_atomics(8).profile(|host| (host.buffer_atomics64, host.shared_atomics64) = (false, false));
    without.check_vulkan();
    without.options(|options| options.lds(LdsPlacement::Buffer)).check_vulkan();
}

#[test]
fn the_lock_word_counts_toward_the_limit() {
    require!(Llvm, SpirvTools);
    let mut host = HostProfile::default();
    let placed = |case: Case, host: &HostProfile| {
        case.translate(host).map(|shader| shader.report().shared.map(|shared| (shared.bytes, shared.spilled)))
    };
    assert_eq!(placed(mixed_atomics(49152), &host).unwrap(), Some((49152, false)));
    (host.shared_atomics64, host.buffer_atomics64) = (false, false);
    assert_eq!(placed(mixed_atomics(49148), &host).unwrap(), Some((49152, false)));
    assert_eq!(placed(mixed_atomics(49152), &host).unwrap(), Some((49156, true)));
    let forced = mixed_atomics(49152).options(|options| options.lds(LdsPlacement::Shared));
    assert_mentions(placed(forced, &host).unwrap_err(), &["49156", "49152"]);
}

#[test]
fn scratch_at_constant_offsets_needs_no_array() {
    let text = |offset: &str| {
        format!(
            "v_lshlrev_b32 v1, 2, v0\n v_and_b32 v3, 4, v1\n v_mov_b32 v4, 0
            scratch_store_dword v4, v0, off\n scratch_store_dword v4, v1, off offset:4
            scratch_load_dword v2, {offset}, off\n buffer_store_dword v2, v1, s[0:3], 0 offen\n s_endpgm"
        )
    };
    let case = |offset| Case::assembly(Wave::Wave32, text(offset)).key("scratch", 8).buffer("out", [0; 32]);
    assert!(case("v4").expect("out", 0..32).check().iter().all(|shader| shader.report().private_bytes == 0));
    let indexed = case("v3").expect("out", (0..32).map(|lane| lane << (2 * (lane % 2))));
    assert!(indexed.check().iter().all(|shader| shader.report().private_bytes == 8));
}
