//! Keeps planned values planned in a graph that hides where values come from.
//!
//! All segments of a resumable shader meet at one rendezvous, where every register that any of them writes becomes a
//! parameter. A descriptor would then no longer be the plan's. But a wave that comes to an instruction holds what it
//! would in the code as written. So that code is lifted first, to learn which registers hold planned values where each
//! node starts. The second lifting, into the same arena, gives them those values again.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::Lifter;
use crate::model::{Pc, Value};

/// The most registers that are noted, in all places together.
const MAX_NOTED: usize = 1 << 20;

/// What holds before an instruction, in every chain of calls that reaches it.
struct State {
    registers: Vec<(usize, Value)>,
    after_store: bool,
}

#[derive(Default)]
pub(crate) struct Known {
    states: FxHashMap<Pc, State>,
    noted: usize,
}

/// What a lifting does with that knowledge.
pub(crate) enum Recall<'k> {
    Nothing,
    Notes(&'k mut Known),
    Restores(&'k Known),
}

impl Lifter<'_, '_> {
    /// Comes before an instruction that may start a node.
    pub(super) fn recall(&mut self, recall: &mut Recall<'_>, pc: Pc) {
        match recall {
            Recall::Nothing => {}
            Recall::Notes(known) => self.note(known, pc),
            Recall::Restores(known) => {
                let state = known.states.get(&pc);
                self.after_store = state.is_none_or(|state| state.after_store);
                for &(register, value) in state.iter().flat_map(|state| &state.registers) {
                    self.registers.set(register, value);
                }
            }
        }
    }

    fn note(&self, known: &mut Known, pc: Pc) {
        match known.states.entry(pc) {
            Entry::Occupied(entry) => {
                let state = entry.into_mut();
                state.registers.retain(|&(register, value)| self.registers.get(register) == value);
                state.after_store |= self.after_store;
            }
            Entry::Vacant(entry) => {
                let is_kept = |&(register, value): &(usize, Value)| {
                    register < self.added.first && self.builder.ir[value].is_planned()
                };
                let registers = Vec::from_iter(self.registers.written().filter(is_kept).take(MAX_NOTED - known.noted));
                known.noted += registers.len();
                entry.insert(State { registers, after_store: self.after_store });
            }
        }
    }
}
