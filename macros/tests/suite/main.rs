//! Instruction sets made by the macro and by `build.rs`, run on the interpreter.

mod language;
mod rebuild;
mod toy;

use wavelift_runtime::address_space::AddressSpace;
use wavelift_runtime::error::Error;
use wavelift_runtime::guest::{Guest, GuestMemory, Shape};
use wavelift_runtime::isa::Isa;
use wavelift_runtime::machine::Machine;

const LANES: usize = 32;
const DATA: u64 = 0x1000;

struct OneWave<I>(I);

impl<I: Isa> Guest for OneWave<I> {
    fn isa(&self) -> &dyn Isa {
        &self.0
    }

    fn shape(&self) -> Shape {
        Shape { wave: LANES as u32, workgroup: [LANES as u32, 1, 1], shared_bytes: 0, private_bytes: 0 }
    }

    fn enter(&self, _: &mut dyn Machine) {}

    fn identify(&self, _: &mut dyn std::hash::Hasher) {}
}

/// Runs one wave with `data` at [`DATA`], and returns what is there afterwards.
fn run(isa: impl Isa, code: &[u32], data: &[u32]) -> Result<Vec<u32>, Error> {
    let mut memory = AddressSpace::new();
    for (address, words) in [(0, code), (DATA, data)] {
        memory.map(address, words.iter().flat_map(|word| word.to_le_bytes()).collect()).unwrap();
    }
    wavelift_runtime::interpreter::run(&OneWave(isa), 0, &[], [1; 3], &mut memory, &mut [], 1000)?;
    let mut bytes = vec![[0; 4]; data.len()];
    memory.read(DATA, bytes.as_flattened_mut());
    Ok(bytes.into_iter().map(u32::from_le_bytes).collect())
}

#[test]
fn errors_point_at_the_authors_tokens() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
