//! The one barrier of a resumable shader, and the hidden words of shared memory through which waves learn of each other.
//!
//! One word has a bit for each wave that has ended. Where waves may pause, two more words follow it. A wave that
//! pauses in round `n` writes `n + 1` to word `(n + 1) % 2`, and the others look there as that round starts.
//!
//! A shader that is not resumable may have a word for each vote of its workgroup.

use rspirv::spirv::{Op as Spv, StorageClass};

use super::Emitter;
use super::memory::{Pointer, WORD, relaxed, scope_of};
use super::module::Id;
use super::module::Scalar::{Bool, U32};
use crate::ir::{Kind, Place};
use crate::model::Value;

impl Emitter<'_, '_> {
    /// Starts the count of this invocation's rendezvous, if waves may pause.
    pub(super) fn start_rounds(&mut self) {
        if self.memory.placement.pauses {
            let (variable, word, zero) = (self.module.id(), self.module.scalar(U32), self.module.word(0));
            self.module.variable(variable, StorageClass::Private, word);
            self.module.statement(Spv::Store, &[variable, zero]);
            self.rendezvous_count = Some(variable);
        }
    }

    /// The rendezvous so far, and the round that they make.
    fn round(&mut self, rendezvous_count: Id) -> [Id; 2] {
        let count = self.module.op(Spv::Load, U32, &[rendezvous_count]);
        [count, self.module.op_with(Spv::UDiv, U32, count, self.waves_per_subgroup.into())]
    }

    fn pause_word(&mut self, round: Id) -> Pointer {
        let parity = self.module.op_with(Spv::BitwiseAnd, U32, round, 1);
        let first = self.memory.placement.ended_waves.unwrap_or(0) + 1;
        let index = self.module.op_with(Spv::IAdd, U32, parity, first.into());
        self.memory.element(&mut self.module, self.memory.storage(Place::Shared), WORD, index)
    }

    /// The second barrier keeps a wave that ends later from setting its bit while another still reads the word.
    pub(super) fn rendezvous(&mut self, has_ended: Value, pauses: Value) -> Id {
        if let Some(rendezvous_count) = self.rendezvous_count {
            let (pauses, [count, round]) = (self.condition(pauses), self.round(rendezvous_count));
            let [count, next] = [count, round].map(|number| self.module.op_with(Spv::IAdd, U32, number, 1));
            let word = self.pause_word(next);
            self.module.when(pauses, |module| _ = relaxed(module, Spv::AtomicExchange, word, &[next]));
            self.module.statement(Spv::Store, &[rendezvous_count, count]);
        }
        let has_ended = self.condition(has_ended);
        let storage = self.memory.storage(Place::Shared);
        let ended_waves =
            self.memory.word_at(&mut self.module, storage, self.memory.placement.ended_waves.unwrap_or(0));
        let (one, wave) = (self.module.word(1), self.wave_index());
        let own_bit = self.module.op(Spv::ShiftLeftLogical, U32, &[one, wave]);
        self.module.when(has_ended, |module| _ = relaxed(module, Spv::AtomicOr, ended_waves, &[own_bit]));
        self.barrier(Kind::Barrier);
        let ended = relaxed(&mut self.module, Spv::AtomicLoad, ended_waves, &[]);
        self.barrier(Kind::Barrier);
        self.module.compare(Spv::IEqual, U32, ended, (1 << self.ir.shape().waves()) - 1)
    }

    /// Whether a condition holds in any invocation of the workgroup. Each vote is taken once, so its word is still 0.
    pub(super) fn any_in_group(&mut self, holds: Value, number: Value) -> Id {
        let (holds, index) = (self.condition(holds), self.memory.placement.first_vote + self.ir[number].max as u32);
        let word = self.memory.word_at(&mut self.module, self.memory.storage(Place::Shared), index);
        let [scope, no_order, one] = [scope_of(word) as u32, 0, 1].map(|bits| self.module.word(bits));
        self.module.when(holds, |module| module.statement(Spv::AtomicStore, &[word.id, scope, no_order, one]));
        self.memory.local_barrier(&mut self.module);
        let cast = relaxed(&mut self.module, Spv::AtomicLoad, word, &[]);
        self.module.compare(Spv::INotEqual, U32, cast, 0)
    }

    /// Whether some wave paused in the round before this one.
    pub(super) fn some_wave_paused(&mut self) -> Id {
        let Some(rendezvous_count) = self.rendezvous_count else { return self.module.constant(Bool, 0) };
        let [_, round] = self.round(rendezvous_count);
        let word = self.pause_word(round);
        let written = relaxed(&mut self.module, Spv::AtomicLoad, word, &[]);
        self.module.op(Spv::IEqual, Bool, &[written, round])
    }
}
