//! Tracing pointers to storage buffers, what escapes a traced base, and what the plan says.

use wavelift::{AccessPath, AddressSpace, Dispatch, HostProfile, Options, Shader, rdna2::Launch};

use crate::harness::{Case, WAVES, Wave, assemble, assert_mentions, descriptor, pointer, to_bytes};

fn paths(shader: &Shader) -> Vec<AccessPath> {
    shader.report().accesses.iter().map(|access| access.path).collect()
}

/// The paths of a kernel that takes this many pointers, and then `numbers`.
fn kernel_paths(wave: Wave, source: &str, lanes: u32, pointers: usize, numbers: &[u32]) -> Vec<AccessPath> {
    let case = Case::opencl(wave, source, &[]).workgroup([lanes, 1, 1]);
    let case = (0..pointers).fold(case, |case, index| case.pointer(&format!("p{index}"), [0; 256]));
    paths(&case.user_data(numbers.iter().copied()).translate(&HostProfile::default()).unwrap())
}

#[test]
fn selected_and_spilled_pointers_are_traced() {
    require!(Llvm, SpirvTools);
    let kernels: [(&str, u32, &[u32]); 3] = [
        (include_str!("../kernels/pointer-select.cl"), 64, &[1]),
        (include_str!("../kernels/pointer-via-lds.cl"), 128, &[]),
        (include_str!("../kernels/pointer-via-private.cl"), 64, &[20]),
    ];
    for wave in WAVES {
        for (source, lanes, numbers) in kernels {
            let paths = kernel_paths(wave, source, lanes, 5, numbers);
            assert!(paths.len() >= 3 && paths.iter().all(|&path| path == AccessPath::Traced), "{paths:?}\n{source}");
        }
    }
}

#[test]
fn chased_pointers_are_not_traced() {
    require!(Llvm, SpirvTools);
    for wave in WAVES {
        let paths = kernel_paths(wave, include_str!("../kernels/pointer-chase.cl"), 64, 3, &[]);
        // The heads and the results are reached through arguments, and the nodes through memory.
        assert_eq!((paths[0], paths[paths.len() - 1]), (AccessPath::Traced, AccessPath::Traced));
        assert!(paths.contains(&AccessPath::Untraced), "{paths:?}");
    }
}

#[test]
fn a_difference_of_pointers_leaves_the_traced_base() {
    let text = "
        v_lshlrev_b32 v0, 2, v0
        v_mov_b32 v2, s2
        v_mov_b32 v3, s3
        v_add_nc_u32 v2, v2, v0
        v_subrev_co_u32 v2, vcc_lo, s0, v2
        v_subrev_co_ci_u32 v3, vcc_lo, s1, v3, vcc_lo
        v_add_co_u32 v2, vcc_lo, s0, v2
        v_add_co_ci_u32 v3, vcc_lo, s1, v3, vcc_lo
        global_load_dword v1, v[2:3], off
        global_store_dword v0, v1, s[0:1]
        s_endpgm";
    let case = Case::assembly(Wave::Wave32, text).pointer("a", 0..32).pointer("b", 100..132).expect("a", 100..132);
    for shader in case.check() {
        assert_eq!(paths(&shader), [AccessPath::Traced, AccessPath::Proved]);
    }
}

#[test]
fn an_overwritten_spill_slot_leaves_the_traced_base() {
    // Odd lanes replace the spilled pointer with one that only memory holds.
    let text = "
        v_lshlrev_b32 v1, 3, v0
        v_lshlrev_b32 v6, 2, v0
        v_mov_b32 v2, s0
        v_mov_b32 v3, s1
        ds_write_b64 v1, v[2:3]
        v_and_b32 v4, 1, v0
        v_cmpx_eq_u32 1, v4
        v_mov_b32 v4, 0
        global_load_dwordx2 v[2:3], v4, s[2:3]
        ds_write_b64 v1, v[2:3]
        s_mov_b32 exec_lo, -1
        ds_read_b64 v[4:5], v1
        global_load_dword v5, v[4:5], off offset:4
        global_store_dword v6, v5, s[4:5]
        s_endpgm";
    let case = Case::assembly(Wave::Wave32, text)
        .key("lds", 256)
        .pointer("named", [10, 11])
        .pointer("link", pointer(0x7000))
        .pointer("out", [0; 32])
        .region("hidden", 0x7000, [20, 21])
        .expect("out", (0..32).map(|lane| [11, 21][lane % 2]));
    for shader in case.check() {
        assert_eq!(paths(&shader), [AccessPath::Proved, AccessPath::Traced, AccessPath::Proved]);
    }
}

#[test]
fn a_host_without_device_addresses_refuses_the_untraced_and_reports_a_miss() {
    require!(Llvm, SpirvTools, Vulkan);
    let without = |text: &str| {
        let case = Case::assembly(Wave::Wave32, text).pointer("a", [0; 8]);
        let case = case.profile(|host| host.device_addresses = false);
        case.on_vulkan(&case.load().unwrap()).unwrap().map(drop).unwrap_err()
    };
    let chase =
        "v_mov_b32 v0, 0\n global_load_dwordx2 v[0:1], v0, s[0:1]\n global_store_dword v[0:1], v0, off\n s_endpgm";
    assert_mentions(without(chase), &["entry + 0xc", "global_store_dword", "cannot be traced"]);
    let overrun = "v_lshlrev_b32 v0, 2, v0\n global_store_dword v0, v0, s[0:1]\n s_endpgm";
    assert_mentions(without(overrun), &["entry + 0x4", "global_store_dword", "outside the bound buffer"]);
}

#[test]
fn the_plan_describes_each_resource_and_serves_other_addresses() {
    require!(Llvm);
    let text = "
        v_lshlrev_b32 v1, 2, v0
        buffer_load_format_x v2, v1, s[0:3], 0 offen
        buffer_atomic_add v2, v1, s[4:7], 0 offen
        global_store_dword v1, v2, s[8:9]
        s_endpgm";
    let mut memory = AddressSpace::new();
    memory.map(0x1000, to_bytes(assemble(Wave::Wave32, text))).unwrap();
    memory.map(0x1_0000, vec![0; 0x1_0000]).unwrap();
    let launch = Launch::builder(Wave::Wave32, [32, 1, 1]).user_data(10).build().unwrap();
    let arguments = |at: u64| [&descriptor(at, 128)[..], &descriptor(at + 0x104, 64), &pointer(0x1_ff00)].concat();
    let (first, moved) = (arguments(0x1_0000), arguments(0x1_4000));
    let dispatch = |arguments| Dispatch::new(0x1000, arguments, &memory);
    let shader = wavelift::translate(&launch, &dispatch(&first), &HostProfile::default(), &Options::default()).unwrap();

    let bindings = shader.plan().evaluate(&dispatch(&moved)).unwrap();
    let described = bindings.resources.iter().map(|resource| {
        let usage = resource.usage;
        let usage = [usage.read, usage.written, usage.atomic, usage.formatted];
        (resource.range.clone(), resource.padding, usage, resource.descriptor)
    });
    let expected = [
        (0x1_4000..0x1_4080, 0, [true, false, false, true], Some(descriptor(0x1_4000, 128))),
        (0x1_4104..0x1_4144, 4, [true, true, true, false], Some(descriptor(0x1_4104, 64))),
        (0x1_ff00..0x2_0000, 0, [false, true, false, false], None),
    ];
    assert_eq!(described.collect::<Vec<_>>(), expected);
    assert!(!bindings.untraced_writes);

    let mut other_format = first.clone();
    other_format[3] ^= 2 << 12;
    assert!(shader.plan().evaluate(&dispatch(&other_format)).is_err());
    let options = Options::default().tracing(false);
    let untraced = wavelift::translate(&launch, &dispatch(&first), &HostProfile::default(), &options).unwrap();
    assert!(untraced.plan().evaluate(&dispatch(&first)).unwrap().untraced_writes);
}
