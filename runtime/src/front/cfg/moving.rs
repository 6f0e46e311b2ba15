//! A callee that may lie anywhere, such as a fetch shader that the CPU writes afresh for each draw.
//!
//! A shader is specialised on its callees' distances from the entry point. But a straight run of instructions that never
//! reads its own address does the same wherever it lies. So the plan checks its words instead, through the call's pointer.

use super::formula::Formulas;
use super::{ContextId, Jump, Recovery};
use crate::isa::probe::{self, Control};
use crate::model::Pc;

/// The plan reads this many words at most.
const MAX_WORDS: usize = 256;

/// The call, outside any function, whose callee may move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MovingCall {
    pub site: Pc,
    /// Where the callee lay during translation.
    pub callee: Pc,
}

impl Recovery<'_> {
    /// Has the plan check the callee's words, if this jump is such a call. The callee must be all the code that direct
    /// branches do not reach, and no other jump may go there.
    pub(super) fn watch_moving(&self, formulas: &mut Formulas<'_, '_>, (site, _, target): Jump) -> Option<MovingCall> {
        let (near, far) = self.code.instructions.split_at(self.code.near);
        let (last, straight) = far.split_last()?;
        let is_call = near.get(self.code.find(site.pc).ok()?)?.control == Some(Control::Call { target: None });
        let is_leaf = last.control == Some(Control::Branch { target: None, conditional: false })
            && straight.iter().zip(&far[1..]).all(|(one, next)| one.control.is_none() && one.next_pc() == next.pc);
        if !(is_call && is_leaf && site.context == ContextId::ROOT && formulas.ir[target].is_planned()) {
            return None;
        }
        let (origin, address) = (formulas.origin(target), formulas.address(target)?);
        let (span, words) =
            (far[0].pc..last.next_pc(), Vec::from_iter(far.iter().flat_map(|one| one.words()).copied()));
        let mut other_targets = self.targets.iter().filter(|other| *other.0 != site).flat_map(|other| other.1);
        let moves = origin.data
            && !origin.entry
            && formulas.place(address) == span.start
            && words.len() <= MAX_WORDS
            && !other_targets.any(|pc| span.contains(pc))
            && !far.iter().any(|one| probe::reads_own_address(self.isa, &one.instruction, one.pc));
        (moves && formulas.demand_words(target, &words)).then_some(MovingCall { site: site.pc, callee: span.start })
    }
}
