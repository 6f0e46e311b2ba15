//! Instruction sets and extensions that the macros make.

mod descriptors;
#[path = "../../../examples/toy_isa.rs"]
#[allow(dead_code)]
pub mod example;
pub mod extensions;
mod language;
mod partial_wave;
mod state;
mod toy;

use std::hash::Hash;

use wavelift::custom::{Isa, Launch};
use wavelift::job::{Job, Outcome};
use wavelift::{AddressSpace, Error, GuestMemory, WaveLowering};

use crate::harness::{Need, assert_validation_is_clean, device, to_bytes, to_words, validate};

const LANES: usize = 32;
const DATA: u64 = 0x1000;

/// Interprets one wave with `data` at [`DATA`], and returns what is there afterwards.
fn run(isa: impl Isa + Copy + Hash, code: &[u32], data: &[u32]) -> Result<Vec<u32>, Error> {
    let mut memory = AddressSpace::new();
    for (address, words) in [(0, code), (DATA, data)] {
        memory.map(address, to_bytes(words.iter().copied())).unwrap();
    }
    let launch = Launch::builder(isa, LANES as u32, [LANES as u32, 1, 1]).build()?;
    wavelift::interpret(&launch, 0, &[], [1; 3], &mut memory, &mut [], 1000)?;
    let mut bytes = vec![0; 4 * data.len()];
    memory.read(DATA, &mut bytes);
    Ok(to_words(&bytes))
}

/// What the interpreter gives, and what Vulkan gives by the best wave lowering and by the general one.
pub fn everywhere(job: &Job) -> Vec<Outcome> {
    let mut outcomes = vec![job.interpret(1_000_000).unwrap()];
    if let Some(device) = Need::Vulkan.is_met().then(device) {
        for options in [job.options(), job.options().waves(WaveLowering::Packed)] {
            validate(&job.translate(device.profile(), &options).unwrap(), device.profile());
            outcomes.push(job.run(&device, &options).unwrap());
        }
        assert_validation_is_clean();
    }
    outcomes
}

#[test]
fn the_toy_example_prints_and_runs_on_both_back_ends() {
    let launch = example::launch(60).unwrap();
    let text: Vec<_> = launch.disassemble(&example::PROGRAM).map(|(_, text)| text).collect();
    assert_eq!(
        text,
        ["get r2, r0", "max r3, r1, r2", "min r1, r1, r2", "sub r2, r3, r1", "jnz r2, -4", "put r0, r1", "stop"]
    );

    let divisor = |number: u32| (1..=60).rfind(|&factor| number.is_multiple_of(factor) && 60 % factor == 0).unwrap();
    for outcome in everywhere(&example::job(launch).unwrap()) {
        assert_eq!(example::array(&outcome), Vec::from_iter((1..=80).map(divisor)));
    }
}
