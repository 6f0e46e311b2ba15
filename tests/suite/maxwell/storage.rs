//! Storage buffers whose sizes the guest's driver lists after their addresses.

use wavelift::HostProfile;

use crate::harness::{Case, assert_mentions};

/// Each thread loads an index from one buffer, stores to that word of another, and then loads from the first again. It
/// checks no size. The parameters start at 0x140 of bank 0.
const SCATTER: &str = ".version 7.0\n.target sm_53\n.address_size 64
    .visible .entry scatter(.param .u64 from, .param .u64 from_size, .param .u64 to, .param .u64 to_size) {
        .reg .b64 %p, %q, %r; .reg .b32 %n, %v; .reg .pred %yes;
        ld.param.u64 %p, [from]; ld.param.u64 %q, [to]; mov.u32 %n, %tid.x;
        mad.wide.u32 %r, %n, 4, %p; ld.global.u32 %v, [%r];
        mad.wide.u32 %r, %v, 4, %q; st.global.u32 [%r], %n;
        mad.wide.u32 %r, %v, 4, %p; ld.global.u32 %v, [%r+128];
        setp.eq.u32 %yes, %v, 7; @%yes trap;
        ret;
    }";

const HEAP: u64 = 0x1_0000_0000;
/// The first word of an `OpControlBarrier`.
const CONTROL_BARRIER: u32 = 4 << 16 | 224;

/// One region holds `from` at word 0, and `to` at word `to`. The first 32 words are `indices`.
fn case(to: u32, indices: impl Fn(u32) -> u32) -> Case {
    let words = Vec::from_iter((0..4096).map(|word| if word < 32 { indices(word) } else { 0 }));
    let mut expected = words.clone();
    (0..32).for_each(|thread| expected[(to + indices(thread)) as usize] = thread);
    Case::ptx(SCATTER)
        .region("heap", HEAP, words)
        .argument("ptr: heap")
        .argument("u64: 256")
        .argument(format!("ptr: heap, offset: {}", 4 * to))
        .argument("u64: 128")
        .expect("heap", expected)
}

fn listed(case: Case) -> Case {
    case.key("storage_buffers", "{bank: 0, offset: 0x140, count: 2}")
}

#[test]
fn a_listed_buffer_is_bound_by_its_size_and_needs_no_lockstep() {
    require!(Cuda, SpirvTools);
    // Whether its accesses are ordered across lanes, and the sizes of its bindings.
    let ranges = |case: &Case| {
        let (shader, job) = (case.translate(&HostProfile::default()).unwrap(), case.load().unwrap());
        let resources = shader.plan().evaluate(&job.dispatch()).unwrap().resources;
        (
            shader.report().packed.is_some() || shader.spirv().contains(&CONTROL_BARRIER),
            Vec::from_iter(resources.into_iter().map(|it| it.range.end - it.range.start)),
        )
    };
    let plain = case(1024, |thread| 31 - thread);
    assert_eq!(ranges(&plain), (true, vec![16384, 12288]));
    assert_eq!(ranges(&listed(plain.clone())), (false, vec![256, 128]));
    listed(plain).check();
    // Buffers that overlap are not taken to be apart.
    assert!(ranges(&listed(case(32, |thread| thread))).0);
}

#[test]
fn an_access_past_the_size_is_made_and_one_into_another_buffer_is_reported() {
    listed(case(1024, |thread| 20 * thread)).check();
    require!(Cuda, Vulkan);
    let case = listed(case(1024, |thread| 1000 + thread));
    assert_mentions(case.on_vulkan(&case.load().unwrap()).unwrap().map(drop).unwrap_err(), &["`LDG", "assumption"]);
}
