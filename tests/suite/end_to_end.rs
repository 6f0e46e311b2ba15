//! Compiled kernels, from source to results, on every path that options and profiles can force.

use wavelift::{LdsPlacement, WaveLowering};

use crate::harness::{Case, WAVES, Wave, assert_mentions, at_subgroup_sizes};

/// Small integers as floats, whose sums and products are exact whether or not the host fuses them.
fn floats(values: impl IntoIterator<Item = u32>) -> Vec<u32> {
    values.into_iter().map(|value| (value as f32).to_bits()).collect()
}

fn saxpy_expected() -> Vec<u32> {
    floats((0..192).map(|i| if i < 150 { 3 * i + 1000 - i } else { 1000 - i }))
}

fn saxpy(wave: Wave) -> Case {
    Case::opencl(wave, include_str!("../kernels/saxpy.cl"), &[])
        .workgroup([64, 1, 1])
        .groups([3, 1, 1])
        .pointer("x", floats(0..192))
        .pointer("y", floats((0..192).map(|i| 1000 - i)))
        .argument("f32: 3")
        .user_data([150])
        .expect("y", saxpy_expected())
}

fn matmul(wave: Wave) -> Case {
    let (a, b) = (|i: u32| i * 7 % 11, |i: u32| i * 5 % 13);
    let product = |i: u32| (0..48).map(|k| a(i / 32 * 48 + k) * b(k * 32 + i % 32)).sum();
    Case::opencl(wave, include_str!("../kernels/matmul.cl"), &[])
        .workgroup([16, 16, 1])
        .groups([2, 1, 1])
        .pointer("a", floats((0..16 * 48).map(a)))
        .pointer("b", floats((0..48 * 32).map(b)))
        .pointer("c", [0; 16 * 32])
        .user_data([32, 48])
        .expect("c", floats((0..16 * 32).map(product)))
}

/// Two-dimensional groups, loops that lanes leave at different times, and 64-bit products.
fn mandelbrot(wave: Wave) -> Case {
    let (left, top, step) = (-2 << 24, -1 << 24, 1 << 21);
    let times = |a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 24) as i32;
    let escape = |i: i32| {
        let next = |&(x, y): &_| {
            Some((times(x, x) - times(y, y) + left + i % 24 * step, 2 * times(x, y) + top + i / 24 * step))
        };
        let bounded = |point: &(i32, i32)| times(point.0, point.0) + times(point.1, point.1) <= 4 << 24;
        let orbit = std::iter::successors(Some((0, 0)), |point| next(point).filter(bounded));
        orbit.take(40).count() as u32
    };
    Case::opencl(wave, include_str!("../kernels/mandelbrot.cl"), &[])
        .workgroup([8, 8, 1])
        .groups([3, 2, 1])
        .pointer("out", [0; 24 * 16])
        .user_data([left, top, step, 24, 40].map(i32::cast_unsigned))
        .expect("out", (0..24 * 16).map(escape))
}

/// Each wave stores its ballot, so the lanes' grouping shows. The second wave is partial.
fn ballots(wave: Wave) -> Case {
    let source = r#"
        #include "prelude.h"
        KERNEL ballots(__global ulong *out) {
            out[get_local_id(0)] = __builtin_amdgcn_uicmp(get_local_id(0) % 3, 0, 32 /* equal */);
        }"#;
    let size = crate::harness::lanes(wave);
    let ballot =
        |i: u32| (i / size * size..80).take(size as usize).filter(|j| j % 3 == 0).map(|j| 1u64 << (j % size)).sum();
    Case::opencl(wave, source, &[])
        .workgroup([80, 1, 1])
        .pointer("out", [0; 160])
        .expect("out", (0..80).map(ballot).flat_map(crate::harness::pointer))
}

fn kernels() -> impl Iterator<Item = Case> {
    WAVES.into_iter().flat_map(|wave| [saxpy, matmul, mandelbrot, ballots].map(|kernel| kernel(wave)))
}

#[test]
fn kernels_run_on_both_back_ends() {
    kernels().for_each(|case| drop(case.check()));
}

#[test]
fn kernels_run_packed_at_each_subgroup_size() {
    at_subgroup_sizes(&[4, 8, 16], || {
        kernels().for_each(|case| drop(case.options(|options| options.waves(WaveLowering::Packed)).check_vulkan()));
    });
}

#[test]
fn kernels_run_untraced_with_lds_in_a_buffer() {
    kernels()
        .for_each(|case| drop(case.options(|options| options.tracing(false).lds(LdsPlacement::Buffer)).check_vulkan()));
}

#[test]
fn kernels_run_on_the_weakest_host() {
    for case in kernels() {
        let weakest = case.profile(|host| {
            (host.spirv_minor, host.buffer_alignment, host.max_shared_bytes) = (3, 256, 1024);
            (host.device_addresses, host.float64, host.buffer_atomics64) = (false, false, false);
            (host.shared_atomics64, host.narrow_storage, host.explicit_layout) = (false, false, false);
            (host.preserves_special_floats, host.int64) = (false, false);
            (host.memory_model, host.descriptor_heap) = (false, None);
        });
        weakest.check_vulkan();
    }
}

#[test]
fn modules_are_valid_for_each_spirv_version_and_subgroup_size() {
    require!(Llvm, SpirvTools);
    for (minor, subgroup_size) in [(3, 32), (4, 64), (5, 128), (6, 4)] {
        let mut host = wavelift::HostProfile::default();
        (host.spirv_minor, host.subgroup_size) = (minor, subgroup_size);
        for case in [matmul(Wave::Wave64), ballots(Wave::Wave32)] {
            assert_eq!(case.translate(&host).unwrap().spirv()[1], 0x10000 | u32::from(minor) << 8);
        }
    }
}

/// The negative control: the comparison can fail, on both back ends.
#[test]
fn one_flipped_expected_bit_fails() {
    require!(Llvm, Vulkan);
    let mut expected = saxpy_expected();
    expected[77] ^= 1;
    let case = saxpy(Wave::Wave64).expect("y", expected);
    let checks: [fn(&Case); 2] = [Case::check_interpreter, |case| drop(case.check_vulkan())];
    for check in checks {
        let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(&case))).unwrap_err();
        assert_mentions(panic.downcast::<String>().unwrap(), &["y[77] is 0x44904000, not 0x44904001 (1 differ)"]);
    }
}
