//! Binding guest memory: alignment, many buffers, and accesses that leave their region.

use wavelift::BindingKind;

use crate::harness::{Case, WAVES, Wave, descriptor, pointer};

/// Copies a word for each lane from the pointer in s[0:1] to the pointer in s[2:3].
const COPY: &str = "
    v_lshlrev_b32 v0, 2, v0
    global_load_dword v1, v0, s[0:1]
    s_waitcnt vmcnt(0)
    global_store_dword v0, v1, s[2:3]
    s_endpgm";

fn copy(wave: Wave, from: u64, to: u64) -> Case {
    Case::assembly(wave, COPY).workgroup([64, 1, 1]).user_data(pointer(from)).user_data(pointer(to))
}

/// The case as it is, and with every access through the page table.
fn traced_and_not(case: Case) -> [Case; 2] {
    [case.clone(), case.options(|options| options.tracing(false))]
}

#[test]
fn bases_need_only_four_byte_alignment() {
    let wide = "
        v_lshlrev_b32 v0, 4, v0
        buffer_load_dwordx4 v[1:4], v0, s[0:3], 0 offen
        s_waitcnt vmcnt(0)
        global_store_dwordx4 v0, v[1:4], s[4:5]
        s_endpgm";
    for alignment in [16, 64, 256] {
        // In words from each region's start, which is itself off alignment. The last two words are out of range.
        for (from, to) in [(1, 2), (67, 126), (128, 15)] {
            let copied = |i: u32| match i.checked_sub(to) {
                Some(word @ 0..126) => 1000 + from + word,
                Some(126..128) => 0,
                _ => 7,
            };
            let case = Case::assembly(Wave::Wave32, wide)
                .region("from", 0x1_0004, 1000..1300)
                .region("to", 0x2_0008, [7; 300])
                .user_data(descriptor(0x1_0004 + 4 * u64::from(from), 4 * 126))
                .user_data(pointer(0x2_0008 + 4 * u64::from(to)))
                .profile(move |host| host.buffer_alignment = host.buffer_alignment.max(alignment));
            case.expect("to", (0..300).map(copied)).check();
        }
    }
}

/// Sums 24 buffers into a 25th.
fn many_buffers(wave: Wave) -> Case {
    let parameters: String = (0..24).map(|n| format!("__global const uint *p{n}, ")).collect();
    let sum: String = (0..24).map(|n| format!(" + p{n}[i]")).collect();
    let source = format!(
        "#include \"prelude.h\"\nKERNEL k({parameters}__global uint *out) {{ uint i = get_local_id(0); out[i] = 0{sum}; }}"
    );
    let case = Case::opencl(wave, source, &[]).workgroup([64, 1, 1]);
    let case = (0..24).fold(case, |case, n| case.pointer(&format!("p{n}"), (0..64).map(|i| (i + 1) << n)));
    case.pointer("out", [0; 64]).expect("out", (0..64).map(|i| (i + 1) * 0xff_ffff))
}

fn resources(shader: &wavelift::Shader) -> usize {
    shader.interface().bindings.iter().filter(|binding| matches!(binding.kind, BindingKind::Resource(_))).count()
}

#[test]
fn more_than_sixteen_buffers_are_bound() {
    for wave in WAVES {
        many_buffers(wave).check().iter().for_each(|shader| assert!(resources(shader) > 16));
    }
}

#[test]
fn more_buffers_than_the_host_binds_go_through_the_page_table() {
    for (wave, most) in [(Wave::Wave32, 4), (Wave::Wave64, 12)] {
        let shaders = many_buffers(wave).profile(move |host| host.max_buffers = most).check_vulkan();
        shaders.iter().for_each(|shader| assert!(resources(shader) < most as usize));
    }
}

#[test]
fn two_regions_may_share_a_page() {
    let case = copy(Wave::Wave64, 0x5000, 0x5104).region("from", 0x5000, 0..64).region("to", 0x5104, [0; 64]);
    traced_and_not(case.expect("to", 0..64)).iter().for_each(|case| drop(case.check()));
}

#[test]
fn lanes_may_run_on_into_an_adjacent_region() {
    let case = copy(Wave::Wave64, 0x5000, 0x9000).region("a", 0x5000, 0..21).region("b", 0x5054, 21..64);
    let case = case.region("c", 0x9000, [0; 63]).region("d", 0x90fc, [0]).expect("c", 0..63).expect("d", [63]);
    traced_and_not(case).iter().for_each(|case| drop(case.check()));
}

#[test]
fn one_vector_access_may_span_adjacent_regions() {
    let code = "
        global_load_dwordx4 v[1:4], v0, s[0:1]\n s_waitcnt vmcnt(0)
        global_store_dwordx4 v0, v[1:4], s[2:3]\n s_endpgm";
    let case = Case::assembly(Wave::Wave32, code).workgroup([1; 3]).user_data([0x5000, 0, 0x9000, 0]);
    let case = case.region("a", 0x5000, [1]).region("b", 0x5004, [2, 3, 4]);
    let case = case.region("c", 0x9000, [0; 3]).region("d", 0x900c, [0]).expect("c", [1, 2, 3]).expect("d", [4]);
    traced_and_not(case).iter().for_each(|case| drop(case.check()));
}

#[test]
fn a_region_may_exceed_the_buffer_range() {
    // Lane n adds 1 to the first word of the nth 16 KiB, through a pointer and through a descriptor.
    let code = "
        v_lshlrev_b32 v0, 14, v0
        v_mov_b32 v1, 1
        global_atomic_add v0, v1, s[0:1]
        buffer_atomic_add v1, v0, s[0:3], 0 offen
        s_endpgm";
    let words = 1 << 18;
    Case::assembly(Wave::Wave64, code)
        .buffer("large", 0..words)
        .profile(|host| host.max_buffer_range = 1 << 18)
        .expect("large", (0..words).map(|i| if i % 4096 == 0 { i + 2 } else { i }))
        .check();
}

#[test]
fn a_region_larger_than_the_staging_buffer_goes_both_ways() {
    let (words, start) = (9 << 20, 0x1_0000_0000);
    let last = words - 64;
    copy(Wave::Wave64, start + 4 * u64::from(last - 64), start + 4 * u64::from(last))
        .region("large", start, 0..words)
        .expect("large", (0..last).chain(last - 64..last))
        .check_vulkan();
}

#[test]
fn one_word_past_the_end_is_a_fault() {
    for wave in WAVES {
        // Another region lies in the same page, one word further on.
        let case = |from: u32, to: u32| {
            let case = copy(wave, 0x5000, 0x9000).key("code_address", 0x100).region("near", 0x5104, [0]);
            traced_and_not(case.region("from", 0x5000, 0..from).region("to", 0x9000, 0..to))
        };
        case(63, 64)
            .iter()
            .for_each(|case| case.check_fails(&["pc 0x104", "global_load_dword", "unmapped memory at 0x50fc"]));
        case(64, 63)
            .iter()
            .for_each(|case| case.check_fails(&["pc 0x110", "global_store_dword", "unmapped memory at 0x90fc"]));
    }
}

#[test]
fn a_shader_may_rewrite_its_own_descriptor_table() {
    // The table at s[0:1] holds a V# of `old`. The shader moves its base to s2, then stores through it.
    let code = "
        v_mov_b32 v1, 0\n v_mov_b32 v2, s2
        global_store_dword v1, v2, s[4:5]
        s_waitcnt_vscnt null, 0\n s_dcache_inv
        s_load_dwordx4 s[8:11], s[0:1], 0 glc\n s_waitcnt lgkmcnt(0)
        v_lshlrev_b32 v1, 2, v0
        buffer_store_dword v0, v1, s[8:11], 0 offen
        s_endpgm";
    Case::assembly(Wave::Wave32, code)
        .user_data([0x1000, 0, 0x3000, 0, 0x1000, 0])
        .region("table", 0x1000, descriptor(0x2000, 128))
        .region("old", 0x2000, [99; 32])
        .region("new", 0x3000, [99; 32])
        .expect("table", descriptor(0x3000, 128))
        .expect("new", 0..32)
        .check();
}

#[test]
fn a_store_that_strays_onto_a_descriptor_needs_a_second_run_only_if_optimistic() {
    // The store to the table starts from another region's pointer, so only the running shader can see where it lands.
    // The counter shows whether the first attempt was undone.
    let code = "
        v_mov_b32 v1, 0\n v_mov_b32 v2, 1
        global_atomic_add v1, v2, s[4:5]
        global_load_dword v3, v1, s[4:5] offset:4\n s_waitcnt vmcnt(0)
        v_mov_b32 v2, s2
        global_store_dword v3, v2, s[4:5]
        s_waitcnt_vscnt null, 0\n s_dcache_inv
        s_load_dwordx4 s[8:11], s[0:1], 0\n s_waitcnt lgkmcnt(0)
        v_lshlrev_b32 v1, 2, v0
        buffer_store_dword v0, v1, s[8:11], 0 offen
        s_endpgm";
    let case = Case::assembly(Wave::Wave32, code)
        .user_data([0x1000, 0, 0x3000, 0, 0x800, 0])
        .region("counter", 0x800, [0, 0x800])
        .region("table", 0x1000, descriptor(0x2000, 128))
        .region("old", 0x2000, [99; 32])
        .region("new", 0x3000, [99; 32])
        .expect("counter", [32, 0x800])
        .expect("table", descriptor(0x3000, 128))
        .expect("new", 0..32);
    assert!(case.check().len() <= 1, "the default made an assumption");
    let shaders = case.options(|options| options.optimistic(true)).check_vulkan();
    assert!(matches!(shaders.len(), 0 | 2), "the job ran only once");
}
