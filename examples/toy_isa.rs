//! A whole instruction set in one macro. A program in it finds greatest common divisors, on both back ends.
//!
//!     cargo run --example toy_isa

use std::error::Error;

use wavelift::custom::Launch;
use wavelift::job::{Job, Outcome};
use wavelift::vulkan::Device;
use wavelift::{AddressSpace, Groups};

wavelift::isa! {
    name: Toy,
    // A body describes one lane, and each lane takes its own path.
    branches: per_lane,
    registers: { r: [u32; 16], group_size: u32, array: [u32; 2] },

    // The launch's builder sets `group_size`. The arguments change with each dispatch.
    launch: {
        r[0] = group_id(0) * group_size + local_id(0);
        array[0] = argument(0);
        array[1] = argument(1);
    },

    kinds: {
        Reg: { parameters: (code: u32), print: print!("r{code}"), read: r[code], write: r[code] = value },
    },
    encodings: {
        ALU: { match: { 31: 0 }, fields: { op: 24..=30, d: 16..=19 as Reg, a: 8..=11 as Reg, b: 0..=3 as Reg } },
        JUMP: { match: { 31: 1 }, fields: { op: 24..=30, a: 16..=19 as Reg, words: 0..=15 } },
    },

    fn element(index: u32) -> Location {
        Location { space: Space::Global, when: true, base: pack(array[0], array[1]), offset: 4 * index, .. }
    }

    #[instruction(encoding = ALU, op = 0)]
    fn stop() {
        end();
    }

    #[instruction(encoding = ALU, op = 1)]
    fn get(d: Out<u32>, a: u32) {
        d = load::<u32>(element(a));
    }

    #[instruction(encoding = ALU, op = 2)]
    fn put(a: u32, b: u32) {
        store(element(a), b);
    }

    #[instruction(name = "{kind}", for = { kind: { SUB: 3, MIN: 4, MAX: 5 } }, encoding = ALU, op = kind)]
    fn arithmetic(d: Out<u32>, a: u32, b: u32) {
        d = match kind { SUB => a - b, MIN => min(a, b), MAX => max(a, b) };
    }

    #[instruction(encoding = JUMP, op = 0)]
    fn jnz(a: u32, words: i16) {
        if a != 0 { branch(next_pc + 4 * words as i64) }
    }
}

/// Replaces element r0 of the array, which is not 0, with the greatest common divisor of it and r1.
pub const PROGRAM: [u32; 7] =
    [0x0102_0000, 0x0503_0102, 0x0401_0102, 0x0302_0301, 0x8002_fffc, 0x0200_0001, 0x0000_0000];
const CODE: u64 = 0x1000;
const ARRAY: u64 = 0x2000;
/// No multiple of the wave size, so each workgroup has a partial wave.
const GROUP_SIZE: u32 = 40;

fn bytes(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// The launch state, with `divisor` in r1.
pub fn launch(divisor: u32) -> Result<Launch<Toy>, wavelift::Error> {
    let builder = Launch::builder(Toy::new(), 32, [GROUP_SIZE, 1, 1]);
    builder.registers(Toy::GROUP_SIZE, &[GROUP_SIZE]).registers(Toy::R, &[0, divisor]).build()
}

/// Two workgroups, on the numbers from 1 to 80.
pub fn job(launch: Launch<Toy>) -> Result<Job, Box<dyn Error>> {
    let mut memory = AddressSpace::new();
    memory.map(CODE, bytes(PROGRAM))?;
    memory.map(ARRAY, bytes(1..=2 * GROUP_SIZE))?;
    Ok(Job::new(launch, CODE, &[ARRAY as u32, 0], Groups::Direct([2, 1, 1]), memory))
}

/// What a run left in the array.
pub fn array(outcome: &Outcome) -> Vec<u32> {
    let bytes = outcome.region(&format!("{ARRAY:#x}")).unwrap_or_default();
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// Prints the program, and its results.
pub fn main() -> Result<(), Box<dyn Error>> {
    let launch = launch(60)?;
    launch.disassemble(&PROGRAM).for_each(|(_, text)| println!("    {text}"));
    let job = job(launch)?;
    println!("interpreter: {:?}", array(&job.interpret(1_000_000)?));
    let device = Device::builder().open()?;
    println!("{device}: {:?}", array(&job.run(&device, &job.options())?));
    Ok(())
}
