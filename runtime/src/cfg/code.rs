//! The instructions that control may reach, each decoded once. Data among them is never looked at.

use rustc_hash::FxHashMap;

use super::MAX_INSTRUCTIONS;
use super::probe::{self, Control};
use crate::error::Cause;
use crate::guest::Dispatch;
use crate::isa::{Instruction, Isa};
use crate::machine::Pc;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Decoded {
    pub instruction: Instruction,
    pub pc: Pc,
    pub(super) control: Option<Control>,
    pub(super) barrier: bool,
    /// Control may arrive here other than from the entry before this one in the list.
    pub(super) leader: bool,
}

impl Decoded {
    pub fn words(&self) -> &[u32] {
        &self.instruction.words[..self.instruction.length.into()]
    }

    pub fn next_pc(&self) -> Pc {
        Pc(self.pc.0 + 4 * i64::from(self.instruction.length))
    }
}

#[derive(Default)]
pub(crate) struct Code {
    /// In runs that follow the guest's order.
    pub instructions: Vec<Decoded>,
    indices: FxHashMap<Pc, u32>,
    failures: FxHashMap<Pc, Cause>,
}

impl Code {
    /// Decodes all that can be reached from `start` by falling through and by direct branches and calls.
    pub(super) fn explore(&mut self, isa: &dyn Isa, dispatch: &Dispatch<'_>, start: Pc) -> Result<(), Cause> {
        let mut pending = vec![start];
        while let Some(mut pc) = pending.pop() {
            let mut leader = true;
            loop {
                if let Some(&index) = self.indices.get(&pc) {
                    self.instructions[index as usize].leader = true;
                    break;
                }
                let instruction = match dispatch.fetch(isa, pc) {
                    Ok(instruction) => instruction,
                    Err(cause) => {
                        self.failures.insert(pc, cause);
                        break;
                    }
                };
                if self.instructions.len() == MAX_INSTRUCTIONS {
                    return Err(Cause::Limit { what: "instructions", limit: MAX_INSTRUCTIONS as u64 });
                }
                let effects = isa.effects(&instruction);
                let control = effects.control.then(|| probe::control(isa, &instruction, pc)).flatten();
                let decoded = Decoded { instruction, pc, control, barrier: effects.barrier, leader };
                self.indices.insert(pc, self.instructions.len() as u32);
                self.instructions.push(decoded);
                (pc, leader) = (decoded.next_pc(), false);
                let (target, goes_on) = match control {
                    None => continue,
                    Some(Control::Branch { target, conditional }) => (target, conditional),
                    Some(Control::Call { target }) => (target, true),
                    Some(Control::Push { target, .. }) => (Some(target), true),
                    Some(Control::End { conditional } | Control::Pop { conditional, .. }) => (None, conditional),
                };
                pending.extend(target.into_iter().chain(goes_on.then_some(pc)));
                break;
            }
        }
        Ok(())
    }

    /// Each run of instructions that follow one another: its distance from the entry point, and its bytes.
    pub fn runs(&self) -> Vec<(i64, u32)> {
        let runs = self.instructions.chunk_by(|first, second| first.next_pc() == second.pc);
        runs.map(|run| (run[0].pc.0, (run[run.len() - 1].next_pc().0 - run[0].pc.0) as u32)).collect()
    }

    /// The index of the instruction at an explored pc, or why there is none.
    pub(super) fn find(&self, pc: Pc) -> Result<usize, Cause> {
        let failure = || self.failures.get(&pc).cloned().unwrap_or(Cause::UnknownTarget);
        self.indices.get(&pc).map(|&index| index as usize).ok_or_else(failure)
    }
}
