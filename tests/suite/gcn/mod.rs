//! GCN. The spec's examples cover what one lane can show.

mod descriptors;
mod disassembly;
mod draws;
mod flow;
mod jobs;
mod memory;

use crate::harness::{Case, Wave};

/// A buffer of 32-bit floats with no stride.
fn descriptor(address: u64, bytes: u32) -> [u32; 4] {
    [address as u32, (address >> 32) as u32, bytes, 0x2_7fac]
}

/// One wave of GFX7 assembly, which then stores v1 through the V# that starts in `s[0:3]`. It must be `expected` of the lane's index.
fn each_lane(code: &str, expected: impl Fn(u32) -> u32) -> Case {
    let store = "s_mov_b64 exec, -1\nv_lshlrev_b32 v0, 2, v0\nbuffer_store_dword v1, v0, s[40:43], 0 offen\ns_endpgm";
    let text = format!("s_mov_b64 s[40:41], s[0:1]\ns_mov_b64 s[42:43], s[2:3]\n{code}\n{store}");
    let case = Case::assembly(Wave::Wave64, text).gcn().user_data(descriptor(Case::address(0), 256));
    case.region("out", Case::address(0), [0; 64]).expect("out", (0..64).map(expected))
}
