//! The guest. Each frame it maps a page, works on it with many dispatches, and scatters a word through pointers.

use std::ops::Range;

use wavelift::rdna2::{Launch, Wave};
use wavelift::{Dispatch, GuestMemory};

use crate::{Emulator, FRAMES_IN_FLIGHT, Result};

const FRAMES: u32 = 12;
const STEPS: u32 = 200;
const PAGE: u64 = 0x1000;

/// Where the two shaders lie. The first adds s4 to each word of s[0:3], until the game patches it.
const STEP: u64 = 0x10_0000;
const SCATTER: u64 = STEP + 0x100;
const STEP_CODE: [u32; 8] = [
    0x3400_0082, // v_lshlrev_b32 v0, 2, v0
    0xe030_1000, // buffer_load_dword v1, v0, s[0:3], 0 offen
    0x8000_0100,
    0xbf8c_3f70, // s_waitcnt vmcnt(0)
    0x4a02_0204, // v_add_nc_u32 v1, s4, v1
    0xe070_1000, // buffer_store_dword v1, v0, s[0:3], 0 offen
    0x8000_0100,
    0xbf81_0000, // s_endpgm
];
const SUBTRACT: u32 = 0x4c02_0204; // v_sub_nc_u32 v1, s4, v1
const PATCHED_FROM: u32 = FRAMES / 2;
const SCATTER_CODE: [u32; 8] = [
    0x3400_0083, // v_lshlrev_b32 v0, 3, v0
    0xe034_1000, // buffer_load_dwordx2 v[0:1], v0, s[0:3], 0 offen
    0x8000_0000,
    0x7e04_0204, // v_mov_b32 v2, s4
    0xbf8c_3f70, // s_waitcnt vmcnt(0)
    0xdc70_8000, // global_store_dword v[0:1], v2, off
    0x007d_0200,
    0xbf81_0000, // s_endpgm
];

/// A dispatch as a command processor finds it in the guest's registers.
pub struct Packet {
    pub launch: Launch,
    pub entry: u64,
    pub user_data: [u32; 5],
    pub groups: [u32; 3],
}

impl Packet {
    fn new(entry: u64, buffer: Range<u64>, word: u32) -> Result<Self> {
        let launch = Launch::builder(Wave::Wave64, [64, 1, 1]).user_data(5).build()?;
        let (address, size) = (buffer.start, buffer.end - buffer.start);
        let user_data = [address as u32, (address >> 32) as u32, size as u32, 0x3101_6fac, word];
        Ok(Self { launch, entry, user_data, groups: [1; 3] })
    }

    pub fn dispatch<'a>(&'a self, memory: &'a dyn GuestMemory) -> Dispatch<'a> {
        Dispatch::new(self.entry, &self.user_data, memory)
    }
}

/// A frame's page: 64 counters, then 64 pointers at 0x400 to the words at 0x800.
fn page(frame: u32) -> Range<u64> {
    let start = (u64::from(frame) + 1) << 32;
    start..start + PAGE
}

pub fn play(emulator: &mut Emulator) -> Result {
    emulator.memory.map(STEP..STEP + PAGE, 0)?;
    emulator.write(STEP, &STEP_CODE);
    emulator.write(SCATTER, &SCATTER_CODE);
    let lag = FRAMES_IN_FLIGHT as u32;
    for frame in 0..FRAMES + lag {
        if let Some(old) = frame.checked_sub(lag) {
            let written = emulator.finish_frame()?;
            check(emulator, old, &written)?;
            emulator.unmap(page(old));
        }
        if frame == PATCHED_FROM {
            emulator.write(STEP + 16, &[SUBTRACT]);
        }
        if frame < FRAMES {
            let start = page(frame).start;
            emulator.memory.map(page(frame), PAGE * u64::from(1 + frame % lag))?;
            emulator.write(start, &Vec::from_iter(0..64));
            let pointers = (0..64).map(|lane| start + 0x800 + 4 * lane).flat_map(|at| [at as u32, (at >> 32) as u32]);
            emulator.write(start + 0x400, &Vec::from_iter(pointers));
            let steps = (0..STEPS).map(|step| Packet::new(STEP, start..start + 256, frame + step));
            let scatter = Packet::new(SCATTER, start + 0x400..start + 0x600, frame);
            emulator.submit_frame(&steps.chain([scatter]).collect::<Result<Vec<_>>>()?)?;
        }
    }
    println!("{FRAMES} frames of {} dispatches gave the right results", STEPS + 1);
    Ok(())
}

fn check(emulator: &Emulator, frame: u32, written: &[Range<u64>]) -> Result {
    let words = |offset| {
        let mut bytes = [[0; 4]; 64];
        emulator.memory.read(page(frame).start + offset, bytes.as_flattened_mut());
        bytes.map(u32::from_le_bytes)
    };
    let step = |word: u32, s4: u32| if frame < PATCHED_FROM { s4.wrapping_add(word) } else { s4.wrapping_sub(word) };
    let counters = std::array::from_fn(|lane| (frame..frame + STEPS).fold(lane as u32, step));
    let is_right = words(0) == counters && words(0x800) == [frame; 64] && written == [page(frame)];
    if is_right { Ok(()) } else { Err(format!("frame {frame} is wrong").into()) }
}
