//! Loads any bytes as an AMDHSA code object or a cubin.
//!
//! The input is an ELF file and a last 16 bytes that make its job: a byte of flags, the lanes in a workgroup less one,
//! and the kind of each argument, up to a zero.
#![no_main]

use wavelift::job::Job;
use wavelift_fuzz::{scratch_file, start, with_heap};

const ARGUMENTS: [&str; 6] = ["{ptr: a}", "{u32: 7}", "{u64: 7}", "{lds: 64}", "{bytes: [1]}", "{bytes: [1, 2]}"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((file, [flags, lanes, kinds @ ..])) = bytes.split_last_chunk::<16>() else { return };
    let arguments = kinds.iter().map_while(|kind| Some(ARGUMENTS[usize::from(kind.checked_sub(1)?) % ARGUMENTS.len()]));
    let mut job = format!(
        "isa: {}\ncode: code.elf\nworkgroup: [{}, 1, 1]\ngroups: [1, 1, 1]\nargs: [{}]\n",
        [["rdna2", "gcn"][usize::from(flags >> 7)], "maxwell"][usize::from(flags & 1)],
        u32::from(*lanes) + 1,
        arguments.collect::<Vec<_>>().join(", "),
    );
    job += "memory: {a: {address: 0x10000, size: 64}}\n";
    let extras = ["stack: 64\n", "entry: k\n", "code_address: 0xfffffffff000\n"];
    job.extend((1..).zip(extras).filter_map(|(bit, line)| (flags >> bit & 1 == 1).then_some(line)));
    scratch_file("code.elf", file);
    let path = scratch_file("job.yaml", job.as_bytes());
    start(with_heap(256 << 20, || Job::load(path)));
});
