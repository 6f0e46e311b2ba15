//! A spec's `state`: what Rust gives is what bodies read.

use wavelift::rdna2::{self, Wave};
use wavelift::{AddressSpace, GuestMemory};

use super::run;
use crate::harness::{to_bytes, to_words};

wavelift::isa! {
    name: Stateful,
    state: { flag: bool, wide: u64, narrow: i8, real: f32, slots: [Slot; 40], pair: (u16, Colour) },
    encodings: { ONLY: { match: { 31: 1 }, fields: { op: 24..=30, index: 0..=23 } } },

    enum Colour { Red, Green, Blue }

    struct Slot { colour: Colour, sizes: [u32; 2] }

    fn put<const N: u32>(words: [u32; N]) {
        for i in 0..N { store(Location { space: Space::Global, when: true, base: 0x1000, offset: 4 * i, .. }, words[i]); }
        end();
    }

    #[instruction(encoding = ONLY, op = 0)]
    fn scalars() {
        put([flag as u32, low(wide), high(wide), narrow as u32, real.to_bits(), pair.0 as u32, pair.1 as u32]);
    }

    #[instruction(encoding = ONLY, op = 1)]
    fn element(index: u32) {
        let picked = slots[load::<u32>(Location { space: Space::Global, when: true, base: 0x1000, .. })];
        put([slots[index].colour as u32, slots[index].sizes[1], picked.sizes[0]]);
    }
}

fn isa() -> Stateful {
    let mut state = StatefulState { flag: true, wide: 5 << 32 | 4, narrow: -3, real: 1.5, ..Default::default() };
    (state.slots[39], state.pair) = (Slot { colour: Colour::Green, sizes: [11, 12] }, (9, Colour::Blue));
    Stateful::new().with_state(&state)
}

#[test]
fn every_type_of_state_reaches_a_body() {
    assert_eq!(run(isa(), &[0x8000_0000], &[!0; 7]).unwrap(), [1, 4, 5, -3i32 as u32, 0x3fc0_0000, 9, 2]);
    assert_eq!(run(Stateful::new(), &[0x8000_0000], &[!0; 7]).unwrap(), [0; 7]);
}

#[test]
fn an_index_past_an_array_gives_zeros_and_not_the_next_field() {
    assert_eq!(run(isa(), &[0x8100_0000 | 39], &[39, 0, 0]).unwrap(), [1, 12, 11]);
    assert_eq!(run(isa(), &[0x8100_0000 | 40], &[40, 7, 7]).unwrap(), [0; 3]);
}

/// It has every name by which launch state reaches an extension.
#[wavelift::instruction(isa = rdna2, encoding = SOPP, op = 0x7f)]
fn s_report() {
    let is_graphics = pipeline[STAGE] == STAGE_PIXEL || pipeline[INPUTS + 3] != 0 || pipeline[LACKS_SCRATCH] != 0;
    let is_compute = shader_stage == ShaderStage::Compute && !is_graphics && ring_offset == 0;
    store(
        Location { space: Space::Global, when: true, base: 0x1000, .. },
        [is_compute as u32, trap_handler, lds_bytes, last_wave],
    );
    end();
}

#[test]
fn an_extension_reads_the_state_of_its_launch() {
    let launch = rdna2::Launch::builder(Wave::Wave32, [96, 1, 1]).lds(1024).trap_handler(true).extension(S_REPORT);
    let (mut memory, mut bytes) = (AddressSpace::new(), [0; 16]);
    memory.map(0, to_bytes([0xbfff_0000])).unwrap();
    memory.map(0x1000, bytes.into()).unwrap();
    wavelift::interpret(&launch.build().unwrap(), 0, &[], [1; 3], &mut memory, &mut [], 100).unwrap();
    memory.read(0x1000, &mut bytes);
    assert_eq!(to_words(&bytes), [1, 1, 1024, 2]);
}
