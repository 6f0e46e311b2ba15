//! How the time and the memory of translation grow with the code. Build it with `--release`.

use std::time::{Duration, Instant};

use peak_alloc::PeakAlloc;
use wavelift::rdna2::{Launch, Wave};
use wavelift::{AddressSpace, Dispatch, HostProfile, Options};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// `v_add_nc_u32 v1, v0, v1`
const ADD: u32 = 0x4a02_0300;
/// `v_xor_b32 v1, v0, v1`
const XOR: u32 = 0x3a02_0300;
/// Stores v1 at the lane's word of the buffer in s[0:3], and ends.
const END: [u32; 4] = [0x3400_0082, 0xe070_1000, 0x8000_0100, 0xbf81_0000];
const BUFFER: u32 = 0x1000_0000;

fn straight() -> Vec<u32> {
    vec![ADD, XOR]
}

/// Ifs on the group's id, 256 deep.
fn nests() -> Vec<u32> {
    (0..256).rev().fold(Vec::new(), |inner, level| {
        // s_cmpk_gt_u32 s4, level; s_cbranch_scc0
        [&[0xb584_0000 | level, 0xbf84_0000 | (inner.len() as u32 + 1), ADD], &inner[..], &[XOR]].concat()
    })
}

/// An if on a value that differs between lanes.
fn branches() -> Vec<u32> {
    // v_cmp_gt_u32 vcc_lo, s4, v1; s_and_saveexec_b32 s5, vcc_lo; s_cbranch_execz; s_mov_b32 exec_lo, s5
    vec![0x7d88_0204, 0xbe85_3c6a, 0xbf88_0001, ADD, 0xbefe_0305]
}

/// A function, and twenty calls of it.
fn calls() -> Vec<u32> {
    // s_branch; s_setpc_b64 s[10:11]; s_call_b64 s[10:11]
    let call = |number: u16| [0xbb0a_0000 | u32::from((3 + 2 * number).wrapping_neg()), ADD];
    [0xbf82_0002, XOR, 0xbe80_200a].into_iter().chain((0..20).flat_map(call)).collect()
}

/// The least time of a few translations, and the most heap that one holds, for `unit` repeated to about `size` words.
fn measure(unit: &[u32], size: usize) -> Result<(Duration, usize), Box<dyn std::error::Error>> {
    let code = [&unit.repeat(size / unit.len())[..], &END].concat();
    let mut memory = AddressSpace::new();
    memory.map(0, Vec::from_iter(code.into_iter().flat_map(u32::to_le_bytes)))?;
    memory.map(BUFFER.into(), vec![0; 128])?;
    let launch = Launch::builder(Wave::Wave32, [32, 1, 1]).user_data(4).group_ids([true, false, false]).build()?;
    let (user_data, mut least) = ([BUFFER, 0, 128, 0x3101_6fac], Duration::MAX);
    HEAP.reset_peak_usage();
    let before = HEAP.current_usage();
    for _ in 0..7 {
        let (dispatch, start) = (Dispatch::new(0, &user_data, &memory), Instant::now());
        wavelift::translate(&launch, &dispatch, &HostProfile::default(), &Options::default())?;
        least = least.min(start.elapsed());
    }
    Ok((least, HEAP.peak_usage() - before))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("| code | 3,072 instructions, ms | MiB | 1k to 10k, time | memory | 10k to 100k, time | memory |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: |");
    for (name, unit) in [("straight", straight()), ("nests", nests()), ("branches", branches()), ("calls", calls())] {
        let (time, bytes) = measure(&unit, 3072)?;
        print!("| {name} | {:.1} | {:.1} |", 1e3 * time.as_secs_f64(), bytes as f64 / f64::from(1 << 20));
        let base = 1024 / unit.len() * unit.len();
        let mut last = measure(&unit, base)?;
        for size in [10 * base, 100 * base] {
            match measure(&unit, size) {
                Ok(next @ (time, bytes)) => {
                    print!(" {:.1} | {:.1} |", time.div_duration_f64(last.0), bytes as f64 / last.1 as f64);
                    last = next;
                }
                Err(error) => print!(" {error} | |"),
            }
        }
        println!();
    }
    Ok(())
}
