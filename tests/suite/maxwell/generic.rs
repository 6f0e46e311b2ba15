//! Storage buffers as Mesa reaches them: by a generic access, under a check of where that ends.

use wavelift::{AccessPath, HostProfile};

use super::raw::without_banks;
use crate::harness::Case;

const WINDOW: u64 = 0x500_0000;

/// Each lane stores its index to local word 2. It then loads at `(lane << shift) + bias` from a buffer, if that lies
/// within `size`. The eight words from 200 up are mapped at `pointer`.
fn checked_load(pointer: u64, size: u32, shift: u64, bias: i32) -> Case {
    let body = [
        0xef54_0000_0087_ff00,                                // STL [0x8], R0
        0x3848_0000_0007_0006 | shift << 20,                  // SHL R6, R0, shift
        0x1c00_0000_0007_0606 | u64::from(bias as u32) << 20, // IADD32I R6, R6, bias
        0x4c10_8008_0007_0604,                                // IADD R4.CC, R6, c[0x2][0x0]
        0x4c10_0808_0017_ff05,                                // IADD.X R5, RZ, c[0x2][0x4]
        0x1c00_0000_0047_0607,                                // IADD32I R7, R6, 0x4
        0x4b68_0388_0027_0707,                                // ISETP.GT.U32.AND P0, PT, R7, c[0x2][0x8], PT
        0x9c90_0000_0008_0401,                                // @!P0 LD.E R1, [R4]
    ];
    without_banks(&body)
        .region("list", 0x3000, [pointer as u32, (pointer >> 32) as u32, size, 0])
        .region("buffer", pointer, 200..208)
        .key("banks", "{1: pointers, 2: list}")
        .key("storage_buffers", "{bank: 2, offset: 0, count: 1}")
        .key("local", 16)
        .key("local_window", WINDOW)
}

fn padded(words: impl IntoIterator<Item = u32>) -> impl Iterator<Item = u32> {
    words.into_iter().chain(std::iter::repeat(0)).take(32)
}

#[test]
fn a_buffer_that_reaches_a_window_gets_another_variant() {
    let reaching = checked_load(WINDOW - 32, 44, 2, 0);
    reaching.clone().expect("out", padded((200..208).chain([0, 0, 10]))).check();
    require!(SpirvTools);
    for pointer in [0x10_0000, 2 * WINDOW, Case::address(1)] {
        let apart = checked_load(pointer, 32, 2, 0).expect("out", padded(200..208));
        apart.check();
        let shader = apart.translate(&HostProfile::default()).unwrap();
        let serves = |case: &Case| shader.plan().evaluate(&case.load().unwrap().dispatch()).is_ok();
        assert!(serves(&checked_load(pointer + 0x1000, 32, 2, 0)));
        assert!(!serves(&checked_load(WINDOW + 0x1000, 32, 2, 0)));
    }
}

#[test]
fn a_check_of_the_end_proves_an_access_unless_it_can_wrap() {
    let pointer = Case::address(1);
    // Lane 0 has the offset -4, whose end is 0.
    let wrapping = checked_load(pointer, 32, 2, -4).region("far", pointer + 0xffff_fffc, [7]);
    let wrapping = wrapping.expect("out", padded([7].into_iter().chain(200..208)));
    let plain = checked_load(pointer, 32, 3, -8).expect("out", padded([0, 200, 202, 204, 206]));
    for (case, path) in [(wrapping, AccessPath::Traced), (plain, AccessPath::Proved)] {
        for shader in case.check() {
            assert_eq!(shader.report().accesses.iter().find(|access| !access.writes).unwrap().path, path);
        }
    }
}
