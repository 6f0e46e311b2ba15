//! Ties the module to guest pcs: the disassembly is its source text, and `OpLine` names lines of that.
//!
//! The emitter only notes places in the guest function's code. The `OpLine`s are put in once that is whole, so the
//! module is otherwise the same with them and without. A line ends with its block, so each block gets its own.

use std::fmt::Write;

use rspirv::binary::Assemble;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Op, SourceLanguage};

use super::module::Module;
use crate::front::cfg::Code;
use crate::isa::Isa;
use crate::model::Pc;

const FILE_NAME: &str = "guest.s";
/// An instruction has at most 65,535 words.
const MAX_STRING_BYTES: usize = 1 << 17;

/// The guest's code, with one line for each instruction.
pub(crate) struct Listing {
    pcs: Vec<Pc>,
    text: String,
}

impl Listing {
    pub fn new(isa: &dyn Isa, code: &Code) -> Self {
        let (mut sorted, mut text) = (Vec::from_iter(&code.instructions), String::new());
        sorted.sort_unstable_by_key(|decoded| decoded.pc);
        for decoded in &sorted {
            _ = writeln!(text, "{}  {}", decoded.pc, isa.line(&decoded.instruction, decoded.pc));
        }
        Self { pcs: sorted.iter().map(|decoded| decoded.pc).collect(), text }
    }

    fn line(&self, pc: Pc) -> Option<u32> {
        self.pcs.binary_search(&pc).ok().map(|index| index as u32 + 1)
    }

    /// The instructions that hold the text, as the file `file`.
    fn source(&self, file: u32) -> Vec<u32> {
        let mut words = Instruction::new(Op::String, None, Some(file), vec![FILE_NAME.into()]).assemble();
        let mut head = vec![SourceLanguage::Unknown.into(), 0u32.into(), Operand::IdRef(file)];
        let mut rest = self.text.as_str();
        while !rest.is_empty() {
            let (op, part) = (
                if head.is_empty() { Op::SourceContinued } else { Op::Source },
                rest.floor_char_boundary(MAX_STRING_BYTES),
            );
            head.push(rest[..part].into());
            Instruction::new(op, None, None, std::mem::take(&mut head)).assemble_into(&mut words);
            rest = &rest[part..];
        }
        words
    }
}

impl Module {
    /// Says that the code from here on is for this instruction, if lines are kept.
    #[inline]
    pub fn mark(&mut self, pc: Option<Pc>) {
        if let Some(marks) = &mut self.marks {
            // Code that was taken back takes its marks with it.
            while marks.pop_if(|mark| mark.0 >= self.code.len()).is_some() {}
            marks.push((self.code.len(), pc));
        }
    }

    /// Adds the lines to the function being written, and the listing to the module.
    pub fn add_lines(&mut self, listing: &Listing) {
        let (code, file) = (std::mem::take(&mut self.code), self.id());
        let mut marks = self.marks.take().into_iter().flatten().peekable();
        let (mut at, mut wanted, mut current, mut previous) = (0, None, None, Op::Nop as u32);
        while let Some(&first) = code.get(at) {
            while let Some((_, pc)) = marks.next_if(|mark| mark.0 <= at) {
                wanted = pc.and_then(|pc| listing.line(pc));
            }
            let (op, end) = (first & 0xffff, at + (first >> 16) as usize);
            let is = |op: u32, ops: &[Op]| ops.iter().any(|&other| other as u32 == op);
            if is(op, &[Op::Label]) {
                current = None;
            } else if wanted != current && !is(op, &[Op::Phi]) && !is(previous, &[Op::SelectionMerge, Op::LoopMerge]) {
                match wanted {
                    Some(line) => self.statement(Op::Line, &[file, line, 0]),
                    None => self.statement(Op::NoLine, &[]),
                }
                current = wanted;
            }
            self.code.extend(&code[at..end]);
            (at, previous) = (end, op);
        }
        self.prepend_debug(listing.source(file));
    }
}
