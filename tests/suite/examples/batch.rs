//! A guest of one lane that runs examples one after another, for any instruction set.
//!
//! Its code is the examples' numbers. Each of them is an instruction that sets the registers and memory that the example
//! starts with, runs the example's own instruction, and stores what that left.

use std::hash::Hasher;

use wavelift::__private::runtime::guest::{Sealed, Shape};
use wavelift::__private::runtime::isa::Machine;
use wavelift::__private::runtime::isa::{DecodeError, Effects, Instruction, Isa, RegisterFile};
use wavelift::__private::runtime::model::{Access, Input, Location, Pc, Register, Space, Value};
use wavelift::__private::runtime::{Op, Type};
use wavelift::job::{Job, Outcome};
use wavelift::{AddressSpace, Groups, Guest};

use super::{Cell, Example, PC, Word};
use crate::harness::{to_bytes, to_words};

/// The size of the examples' shared memory, and of their global memory.
const MEMORY_BYTES: u32 = 0x100;
const MEMORY: u32 = 0x1000;
const CODE: u32 = 0x100_0000;
/// Each example's starting words in turn.
const INPUTS: u32 = 0x200_0000;
const RESULTS: u32 = 0x300_0000;

/// Examples with the same settings.
#[derive(Clone)]
pub struct Batch(Vec<(Example, Instruction)>);

impl Batch {
    pub fn new(examples: Vec<(Example, Instruction)>) -> Self {
        Self(examples)
    }

    pub fn job(&self) -> Job {
        let (examples, mut memory) = (|| self.0.iter().map(|(example, _)| example), AddressSpace::new());
        let inputs = examples().flat_map(|example| example.start).map(|word| word.bits);
        for (address, bytes) in [
            (MEMORY, vec![0; MEMORY_BYTES as usize]),
            (CODE, to_bytes(0..self.0.len() as u32)),
            (INPUTS, to_bytes(inputs.chain([0]))),
            (RESULTS, to_bytes(examples().flat_map(|example| example.end).map(|word| !word.bits))),
        ] {
            memory.map(address.into(), bytes).unwrap();
        }
        Job::new(self.clone(), CODE.into(), &[], Groups::Direct([1; 3]), memory)
    }

    /// Each word that an example expects, with the one that it left.
    pub fn results(&self, outcome: &Outcome) -> impl Iterator<Item = (&Example, &Word, u32)> {
        let expected = self.0.iter().flat_map(|(example, _)| example.end.iter().map(move |word| (example, word)));
        let found = to_words(outcome.region(&format!("{RESULTS:#x}")).unwrap());
        expected.zip(found).map(|((example, word), found)| (example, word, found))
    }

    fn inner(&self) -> &dyn Isa {
        self.0[0].0.isa
    }

    fn holds_boolean(&self, register: u16) -> bool {
        self.inner().locate(Register(register)).unwrap().0.ty == Type::Bool
    }

    fn write(&self, cell: Cell, word: Value, machine: &mut dyn Machine) {
        if let Cell::Register(register) = cell {
            let one = machine.constant(Type::B32, 1);
            let value = if self.holds_boolean(register) { machine.op(Op::Eq, &[word, one]) } else { word };
            machine.write(Register(register), value);
        } else {
            let (access, at) = self.word_at(cell, machine);
            machine.store(access, at, &[word]);
        }
    }

    fn read(&self, cell: Cell, machine: &mut dyn Machine) -> Value {
        let Cell::Register(register) = cell else {
            let (access, at) = self.word_at(cell, machine);
            return machine.load(access, at)[0];
        };
        let value = machine.read(Register(register));
        let [zero, one] = [0, 1].map(|bits| machine.constant(Type::B32, bits));
        if self.holds_boolean(register) { machine.op(Op::Select, &[value, one, zero]) } else { value }
    }

    fn word_at(&self, cell: Cell, machine: &mut dyn Machine) -> (Access, Location) {
        let (space, base, offset) = match cell {
            Cell::Shared(address) => (Space::Shared, 0, address),
            Cell::Global(address) => (Space::Global, address & !0xfff, address & 0xfff),
            Cell::Register(_) => unreachable!("a register has no address"),
        };
        // Where lanes branch together, those past the workgroup's end run too.
        let when =
            if self.branches_per_lane() { machine.constant(Type::Bool, 1) } else { machine.input(Input::LaneExists) };
        let (base, offset) = (machine.constant(Type::B64, base.into()), machine.constant(Type::B32, offset.into()));
        let access = Access { space, size: 4, count: 1, scalar: false, coherent: false, aligns: false };
        (access, Location { when, base, offset, window: None })
    }
}

impl Isa for Batch {
    fn fingerprint(&self) -> u128 {
        !self.inner().fingerprint()
    }

    fn registers(&self) -> &[RegisterFile] {
        self.inner().registers()
    }

    fn branches_per_lane(&self) -> bool {
        self.inner().branches_per_lane()
    }

    fn decode(&self, words: &[u32], _: Pc) -> Result<Instruction, DecodeError> {
        let id = *words.first().ok_or(DecodeError::Truncated)? as u16;
        Ok(Instruction { words: Default::default(), id, length: 1, extension: 0 })
    }

    fn disassemble(&self, instruction: &Instruction, _: Pc, out: &mut String) {
        let (example, _) = self.0[usize::from(instruction.id)];
        *out += &format!("{} // {}", example.text, example.place);
    }

    fn effects(&self, instruction: &Instruction) -> Effects {
        let control = usize::from(instruction.id) + 1 == self.0.len();
        Effects { control, barrier: false, loads: true, stores: true, reads: u32::MAX, writes: u32::MAX }
    }

    fn execute(&self, instruction: &Instruction, _: Pc, machine: &mut dyn Machine) {
        let (before, [(example, instruction), after @ ..]) = self.0.split_at(instruction.id.into()) else { return };
        let address = |first: u32, words: fn(&Example) -> usize| {
            let skipped: usize = before.iter().map(|(example, _)| words(example)).sum();
            (first + 4 * skipped as u32..).step_by(4)
        };
        let zero = machine.constant(Type::B32, 0);
        for register in 0..self.registers().iter().map(|file| file.count).sum() {
            self.write(Cell::Register(register), zero, machine);
        }
        for (word, address) in example.start.iter().zip(address(INPUTS, |example| example.start.len())) {
            let value = if word.is_operand {
                // It may go to a register that all lanes share.
                let (access, at) = self.word_at(Cell::Global(address), machine);
                let when = machine.constant(Type::Bool, 1);
                machine.load(Access { scalar: true, ..access }, Location { when, ..at })[0]
            } else {
                machine.constant(Type::B32, word.bits.into())
            };
            self.write(word.cell, value, machine);
        }
        example.isa.execute(instruction, PC, machine);
        for (word, address) in example.end.iter().zip(address(RESULTS, |example| example.end.len())) {
            let value = self.read(word.cell, machine);
            self.write(Cell::Global(address), value, machine);
        }
        if after.is_empty() {
            let always = machine.constant(Type::Bool, 1);
            machine.end(always);
        }
    }
}

impl Sealed for Batch {}

impl Guest for Batch {
    fn isa(&self) -> &dyn Isa {
        self
    }

    fn shape(&self) -> Shape {
        Shape { wave: 32, workgroup: [1; 3], shared_bytes: MEMORY_BYTES, private_bytes: 0 }
    }

    fn enter(&self, _: &mut dyn Machine) {}

    fn identify(&self, state: &mut dyn Hasher) {
        self.0.iter().for_each(|(example, _)| state.write(example.place.as_bytes()));
    }
}
