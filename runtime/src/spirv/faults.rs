//! Emits a run of faults, and of missed descriptors, under one branch and with one report.
//!
//! A fault stops nothing, and only the first is kept. So each waits until something else could report, or has an effect.

use rspirv::spirv::Op as Spv;

use super::Emitter;
use super::memory::paging::Routine;
use super::module::Id;
use super::module::Scalar::{Bool, U32, U64};
use crate::ir::{Ir, Kind, Place};
use crate::model::Value;

/// The most that wait, since their conditions stay in registers.
const MAX_WAITING: usize = 8;

/// Whether the faults that wait must be reported before `next` is emitted.
#[inline]
pub(super) fn are_due(ir: &Ir, waiting: &[Value], next: Value) -> bool {
    match ir[next].kind {
        _ if waiting.is_empty() => false,
        Kind::Fault(_) | Kind::Miss => waiting.len() == MAX_WAITING,
        _ => ir.has_effect(next) || ir.memory_op(next).is_some_and(|op| op.place == Place::Paged),
    }
}

impl Emitter<'_, '_> {
    /// Empties `waiting`.
    pub(super) fn report(&mut self, waiting: &mut Vec<Value>) {
        let (mut faults, mut misses) = (Vec::new(), Vec::new());
        for value in waiting.drain(..) {
            let [when, b, c] = self.ir[value].operands;
            match self.ir[value].kind {
                Kind::Fault(kind) => faults.push((when, [self.module.word(kind as u32), self.bits(c), self.bits(b)])),
                _ => misses.push((when, self.key(b, c))),
            }
        }
        // Lowering follows each miss with a fault of the same condition, but a run may end between the two.
        let (own, lone): (Vec<_>, Vec<_>) =
            misses.into_iter().partition(|miss| faults.iter().any(|fault| fault.0 == miss.0));
        for (when, key) in lone {
            let when = self.condition(when);
            self.module.when(when, |module| _ = self.memory.call(module, Routine::Miss, &key));
        }
        let Some(&(last_condition, last)) = faults.last() else { return };
        let earlier = Vec::from_iter(faults.iter().rev().skip(1).map(|&(when, words)| (self.bits(when), words)));
        let own = Vec::from_iter(own.into_iter().map(|(when, key)| (self.bits(when), key)));
        let any = self.condition(last_condition).map(|last| {
            earlier.iter().fold(last, |any, &(when, _)| self.module.op(Spv::LogicalOr, Bool, &[any, when]))
        });
        self.module.when(any, |module| {
            for (when, key) in &own {
                let when = (!earlier.is_empty()).then_some(*when);
                module.when(when, |module| _ = self.memory.call(module, Routine::Miss, key));
            }
            let first: [Id; 3] = earlier.iter().fold(last, |later, &(when, words)| {
                std::array::from_fn(|index| match [words[index], later[index]] {
                    [own, other] if own == other => own,
                    [own, other] => module.op(Spv::Select, [U32, U64, U64][index], &[when, own, other]),
                })
            });
            self.memory.call(module, Routine::Report, &first);
        });
    }
}
