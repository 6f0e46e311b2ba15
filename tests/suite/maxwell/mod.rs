//! NVIDIA Maxwell.

mod barriers;
mod counted_barriers;
mod disassembly;
mod driver;
mod float_models;
mod float_modes;
mod generic;
mod integer_models;
mod kernels;
mod measured;
mod opcodes;
mod raw;
pub mod stages;
mod storage;
mod textures;
mod thread_models;

use wavelift::__private::runtime::isa::{Instruction, Isa};
use wavelift::__private::runtime::model::Pc;
use wavelift::maxwell::isa::{Driver, Maxwell};

const ISA: Maxwell = Maxwell::new(Driver::Other);
/// No stalls, dependencies or reuse.
pub const SCHEDULE: u64 = 0x001f_8400_fc20_07e1;
const NOP: u64 = 0x50b0_0000_0007_0f00;
const EXIT: u64 = 0xe300_0000_0007_000f;

/// Puts a scheduling word before every three instructions.
pub fn bundled(instructions: &[u64], schedule: u64) -> Vec<u64> {
    let bundle = |three: &[u64]| [schedule, three[0], *three.get(1).unwrap_or(&NOP), *three.get(2).unwrap_or(&NOP)];
    instructions.chunks(3).flat_map(bundle).collect()
}

fn decode(word: u64) -> Option<Instruction> {
    ISA.decode(&[word as u32, (word >> 32) as u32], Pc(8)).ok()
}

fn text(word: u64) -> String {
    wavelift::maxwell::disassemble(&[SCHEDULE, word]).last().unwrap()
}

/// A word with these top 13 bits. Its other bits favour zeros, RZ and PT, which have syntax and meanings of their own.
fn random_word(random: &mut fastrand::Rng, top: u64) -> u64 {
    let thinning = if random.bool() { random.u64(..) } else { u64::MAX };
    let mut word = top << 51 | random.u64(..1 << 51) & thinning;
    for (low, mask, bits) in
        [(0, 255, 255), (8, 255, 255), (20, 255, 255), (39, 255, 255), (39, 15, 7), (20, 0xff_ffff, 0)]
    {
        if random.u32(..6) == 0 {
            word = word & !(mask << low) | bits << low;
        }
    }
    word
}

/// Words that are zeros, ones, infinities, denormals or limits as integers, as floats, and as an f64's high word.
const EDGES: [u32; 26] = [
    0,
    1,
    2,
    0x7fff_ffff,
    0x8000_0000,
    0x8000_0001,
    0xffff_ffff,
    0xffff_0000,
    0x8000,
    0x3f80_0000,
    0xbf00_0000,
    0x4020_0000,
    0x7f80_0000,
    0xff80_0000,
    0x7f7f_ffff,
    0x007f_ffff,
    0x0080_0000,
    0x4f00_0000,
    0xcf00_0000,
    0x477f_f000,
    0x7ff0_0000,
    0x3ff0_0000,
    0x43e0_0000,
    0xc1e0_0000,
    0x3c00_bc00,
    0x7c00_0001,
];

/// A quarter are edges, a quarter are floats of moderate size, and the rest are any bits.
fn inputs(count: usize) -> Vec<u32> {
    let mut state = 1u64;
    let mut next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 32) as u32
    };
    let word = |_| match (next(), next()) {
        (kind, bits) if kind % 4 == 0 => EDGES[bits as usize % EDGES.len()],
        (kind, bits) if kind % 4 == 1 => (bits & 0x87ff_ffff | 0x4000_0000) - (kind & 4) * 0x100_0000,
        (_, bits) => bits,
    };
    (0..count).map(word).collect()
}
