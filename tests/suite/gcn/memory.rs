//! Accesses whose lanes go to different places, or fall on both sides of a limit.

use super::{descriptor, each_lane};
use crate::harness::{Case, Wave, pointer};

const INPUT: u64 = 0x2_0000_0000;

/// Word `n` of the input holds `1000 + n`.
fn with_input(case: Case, words: [u32; 4]) -> Case {
    case.user_data(words).region("input", INPUT, 1000..1256)
}

#[test]
fn m0_ends_lds() {
    let code = "
        v_lshlrev_b32 v2, 2, v0
        v_add_i32 v3, vcc, 7, v0
        s_mov_b32 m0, -1
        ds_write_b32 v2, v0
        s_movk_i32 m0, 40
        ds_write_b32 v2, v3
        s_movk_i32 m0, 100
        ds_read_b32 v1, v2
        s_waitcnt lgkmcnt(0)";
    let expected = |lane| match lane {
        0..10 => lane + 7,
        10..25 => lane,
        _ => 0,
    };
    each_lane(code, expected).key("lds", 256).check();
}

#[test]
fn a_raw_buffer_counts_the_scalar_offset() {
    let case = each_lane("v_lshlrev_b32 v2, 2, v0\nbuffer_load_dword v1, v2, s[4:7], 16 offen", |lane| {
        if lane < 21 { 1004 + lane } else { 0 }
    });
    with_input(case, descriptor(INPUT, 100)).check();
}

#[test]
fn add_tid_adds_to_an_index() {
    let [low, high, records, word] = descriptor(INPUT, 40);
    let case = each_lane("v_mov_b32 v2, 5\nbuffer_load_dword v1, v2, s[4:7], 0 idxen offset:4", |lane| {
        if lane < 35 { 1011 + 2 * lane } else { 0 }
    });
    with_input(case, [low, high | 8 << 16, records, word | 1 << 23]).check();
}

#[test]
fn addr64_takes_a_pointer_from_each_lane() {
    let code = "
        v_lshlrev_b32 v2, 3, v0
        v_add_i32 v2, vcc, s8, v2
        v_mov_b32 v3, s9
        buffer_load_dword v1, v[2:3], s[4:7], 8 addr64 offset:4";
    with_input(each_lane(code, |lane| 1007 + 2 * lane), descriptor(16, 0)).user_data(pointer(INPUT)).check();
}

/// The PS4 keeps a memory type in the top bits of a V#'s base.
#[test]
fn a_base_has_40_bits() {
    let [low, high, records, word] = descriptor(INPUT, 1024);
    let code = "s_buffer_load_dword s20, s[4:7], 3\nbuffer_load_dword v1, off, s[4:7], 0\nv_add_i32 v1, vcc, s20, v1";
    with_input(each_lane(code, |_| 2003), [low, high | 0x6000, records, word]).check();
}

/// LLVM reads the apertures from the queue in version 4 of a code object, and from hidden arguments in version 5.
#[test]
fn flat_pointers_reach_lds_scratch_and_memory() {
    let source = "
        kernel void pick(global uint *out) {
            local uint shared[64];
            uint own[4], lane = __builtin_amdgcn_workitem_id_x();
            volatile uint *places[] = {&shared[lane], &own[lane & 3], &out[lane]};
            *places[lane % 3] = lane + 1;
            if (lane % 3 < 2) out[lane] = 2 * (lane % 3 ? own[lane & 3] : shared[lane]);
        }";
    for version in ["-mcode-object-version=4", "-mcode-object-version=5"] {
        let case = Case::opencl(Wave::Wave64, source, &["-mcpu=gfx700", "-cl-std=CL2.0", version]).gcn();
        let expected = (0..64).map(|lane| (lane + 1) * if lane % 3 < 2 { 2 } else { 1 });
        case.pointer("out", [0; 64]).expect("out", expected).check();
    }
}
