//! What the generator makes of a spec.

mod extension;
mod machine;
pub(crate) mod probe;
#[doc(hidden)]
pub mod stub;

pub use wavelift_primitives::Effects;

pub use self::extension::*;
pub use self::machine::*;
use crate::Type;
use crate::model::image::DescriptorFormat;
use crate::model::{Pc, Register};

/// The most 32-bit words in one instruction.
pub const MAX_INSTRUCTION_WORDS: usize = 5;

/// A decoded instruction. Only the ISA that made it can read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// Its words; those past its length are zero.
    pub words: [u32; MAX_INSTRUCTION_WORDS],
    /// Which instruction and form it is.
    pub id: u16,
    /// Its length in words, at least 1.
    pub length: u8,
    /// Which extension it is from, counted from 1, or 0 for none.
    pub extension: u8,
}

/// Why words are not an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DecodeError {
    /// They match no encoding.
    Invalid,
    /// They end inside the instruction.
    Truncated,
}

/// A run of like registers.
#[derive(Clone, Copy, Debug)]
pub struct RegisterFile {
    /// Its name in the spec.
    pub name: &'static str,
    /// How many registers it has.
    pub count: u16,
    /// What each holds: a boolean or 32 bits.
    pub ty: Type,
}

/// An instruction set, with its settings (such as a wave size or a chip) chosen. Only generated code implements it.
pub trait Isa {
    /// A hash of the spec's text and of the code generated from it, with the settings and any added instructions.
    /// It leaves out the launch's state, and is the same in every process and on every platform.
    fn fingerprint(&self) -> u128;

    /// How its image and sampler descriptors are read, if its spec describes any.
    fn descriptors(&self) -> Option<DescriptorFormat> {
        None
    }

    /// Its registers.
    #[doc(hidden)]
    fn registers(&self) -> &[RegisterFile];

    /// The name that a register has besides its place in its file.
    #[doc(hidden)]
    fn alias(&self, register: Register) -> Option<&str> {
        let _ = register;
        None
    }

    /// Whether each lane follows its own path. A stub then describes one lane: its conditions and targets may differ
    /// from lane to lane, and its writes, effects and ballots take in only the lanes that are at its pc.
    #[doc(hidden)]
    fn branches_per_lane(&self) -> bool {
        false
    }

    /// Runs the spec's `launch` code.
    #[doc(hidden)]
    fn launch(&self, machine: &mut dyn Machine) {
        let _ = machine;
    }

    /// Decodes the instruction that `words` start with.
    #[doc(hidden)]
    fn decode(&self, words: &[u32], pc: Pc) -> Result<Instruction, DecodeError>;

    /// Appends the instruction in the vendor's syntax.
    #[doc(hidden)]
    fn disassemble(&self, instruction: &Instruction, pc: Pc, out: &mut String);

    /// What the instruction may do.
    #[doc(hidden)]
    fn effects(&self, instruction: &Instruction) -> Effects;

    /// Runs the instruction's stub.
    #[doc(hidden)]
    fn execute(&self, instruction: &Instruction, pc: Pc, machine: &mut dyn Machine);
}

impl dyn Isa + '_ {
    /// The instruction's text on one line.
    pub(crate) fn line(&self, instruction: &Instruction, pc: Pc) -> String {
        let mut text = String::new();
        self.disassemble(instruction, pc, &mut text);
        text.trim_end().replace(char::is_control, " ")
    }

    /// The file that holds a register, and its index there.
    #[doc(hidden)]
    pub fn locate(&self, Register(mut index): Register) -> Option<(&RegisterFile, u16)> {
        for file in self.registers() {
            match index.checked_sub(file.count) {
                Some(rest) => index = rest,
                None => return Some((file, index)),
            }
        }
        None
    }
}
