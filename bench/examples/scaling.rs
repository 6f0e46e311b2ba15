//! How the time and the memory of translation grow with the code. Build it with `--release`.

#[path = "../src/callgrind.rs"]
mod callgrind;

use std::thread;
use std::time::{Duration, Instant};

use peak_alloc::PeakAlloc;
use wavelift::rdna2::{Launch, Wave};
use wavelift::{AddressSpace, Dispatch, HostProfile, Options};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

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

/// Callgrind finds this function by its name.
#[inline(never)]
fn translate(launch: &Launch, memory: &AddressSpace) -> Result<()> {
    let dispatch = Dispatch::new(0, &[BUFFER, 0, 128, 0x3101_6fac], memory);
    std::hint::black_box(wavelift::translate(launch, &dispatch, &HostProfile::default(), &Options::default())?);
    Ok(())
}

/// The least time of some translations, and the most heap that one holds, for `unit` repeated to about `size` words.
fn measure(unit: &[u32], size: usize, translations: usize) -> Result<[f64; 2]> {
    let code = [&unit.repeat(size / unit.len())[..], &END].concat();
    let mut memory = AddressSpace::new();
    memory.map(0, Vec::from_iter(code.into_iter().flat_map(u32::to_le_bytes)))?;
    memory.map(BUFFER.into(), vec![0; 128])?;
    let launch = Launch::builder(Wave::Wave32, [32, 1, 1]).user_data(4).group_ids([true, false, false]).build()?;
    HEAP.reset_peak_usage();
    let (before, mut least) = (HEAP.current_usage(), Duration::MAX);
    let repeat = || {
        for _ in 0..translations {
            let start = Instant::now();
            translate(&launch, &memory).map_err(|error| error.to_string())?;
            least = least.min(start.elapsed());
        }
        Ok::<_, String>(())
    };
    // A thread keeps its arena, so that of an earlier size would hide part of the peak.
    thread::scope(|scope| scope.spawn(repeat).join()).map_err(|_| "a translation panicked")??;
    Ok([least.as_secs_f64(), (HEAP.peak_usage() - before) as f64])
}

fn main() -> Result<()> {
    let patterns = [("straight", straight()), ("nests", nests()), ("branches", branches()), ("calls", calls())];
    if let [pattern, size] = &Vec::from_iter(std::env::args().skip(1))[..] {
        let (_, unit) = patterns.iter().find(|(name, _)| name == pattern).ok_or("there is no such pattern")?;
        return measure(unit, size.parse()?, 1).map(drop);
    }
    println!(
        "| code | 3,072 instructions, ms | MiB | 1k to 10k: Ir | time | memory | 10k to 100k: Ir | time | memory |"
    );
    println!("| --- |{}", " ---: |".repeat(8));
    for (name, unit) in &patterns {
        let [seconds, bytes] = measure(unit, 3072, 15)?;
        print!("| {name} | {:.1} | {:.1} |", 1e3 * seconds, bytes / f64::from(1 << 20));
        let costs = |times: usize| -> Result<_> {
            let (size, function) = (times * (1024 / unit.len() * unit.len()), std::any::type_name_of_val(&translate));
            let [seconds, bytes] = measure(unit, size, 15)?;
            Ok([
                callgrind::host_instructions(function, &[name.as_ref(), size.to_string().as_ref()])? as f64,
                seconds,
                bytes,
            ])
        };
        for pair in [costs(1)?, costs(10)?, costs(100)?].windows(2) {
            pair[1].iter().zip(pair[0]).for_each(|(more, less)| print!(" {:.1} |", more / less));
        }
        println!();
    }
    Ok(())
}
