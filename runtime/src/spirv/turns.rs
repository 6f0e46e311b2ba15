//! Lets a subgroup run several waves in turn, where the host has too few subgroups for one each.
//!
//! The shader is resumable, so it is some pure code and then one loop, each trip of which runs a wave up to its next
//! barrier. Here that loop is widened to take in the pure code, and each trip belongs to the subgroup's next wave.
//! Between its trips, a wave's loop parameters rest in private arrays. Every wave has had trip `n` before any has trip
//! `n + 1`, which is all that a barrier asks.

use rspirv::spirv::{BuiltIn, Capability, Op as Spv, StorageClass};

use super::Emitter;
use super::module::Scalar::{Bool, U32};
use super::module::{Id, Loop};

/// The widened loop.
pub(super) struct Rota {
    labels: Loop,
    /// Where each parameter of the current wave rests.
    homes: Vec<Id>,
}

impl Emitter<'_, '_> {
    /// The index of the wave that a packed invocation is running.
    pub(super) fn wave_index(&mut self) -> Id {
        self.module.require(Capability::GroupNonUniform);
        let subgroup = self.memory.built_in(&mut self.module, BuiltIn::SubgroupId, None);
        if self.turns == 1 {
            return subgroup;
        }
        let first = self.module.op_with(Spv::IMul, U32, subgroup, self.turns.into());
        let turn = self.memory.turn.unwrap_or_else(|| self.module.word(0));
        self.module.op(Spv::IAdd, U32, &[first, turn])
    }

    /// Opens the loop, before the first statement. A shader in which no wave can end or wait gets no further than turn 0.
    pub(super) fn open_rota(&mut self) -> Option<Rota> {
        self.memory.placement.roll.filter(|_| self.turns > 1)?;
        let module = &mut self.module;
        let (turn, is_new) = ((module.scalar(U32), module.word(0)), (module.scalar(Bool), module.constant(Bool, 1)));
        let labels = module.open_loop(&[turn, is_new]);
        self.memory.turn = Some(labels.phis[0]);
        Some(Rota { labels, homes: Vec::new() })
    }

    /// Stands in for the shader's own loop header. Takes each parameter's type and first value, and gives its value now.
    pub(super) fn begin_turn(&mut self, rota: &mut Rota, carried: &[(Id, Id)]) -> Loop {
        let (module, turn, is_new) = (&mut self.module, rota.labels.phis[0], rota.labels.phis[1]);
        let parameter = |&(ty, first): &(Id, Id)| {
            let (variable, length) = (module.id(), module.word(self.turns));
            let array = module.shared_type(Spv::TypeArray, &[ty, length]);
            module.variable(variable, StorageClass::Private, array);
            let pointer = module.pointer(StorageClass::Private, ty);
            let home = module.typed(Spv::AccessChain, pointer, &[variable, turn]);
            rota.homes.push(home);
            let rested = module.typed(Spv::Load, ty, &[home]);
            module.typed(Spv::Select, ty, &[is_new, first, rested])
        };
        Loop { phis: carried.iter().map(parameter).collect(), ..rota.labels }
    }

    /// Puts the current wave's next parameters to rest, and passes the turn on.
    pub(super) fn end_turn(&mut self, rota: &Rota, next: impl Iterator<Item = Id>) {
        let (module, turn, is_new) = (&mut self.module, rota.labels.phis[0], rota.labels.phis[1]);
        rota.homes.iter().zip(next).for_each(|(&home, value)| module.statement(Spv::Store, &[home, value]));
        let (following, zero) = (module.op_with(Spv::IAdd, U32, turn, 1), module.word(0));
        let goes_on = module.compare(Spv::ULessThan, U32, following, self.turns.into());
        let next = [
            module.op(Spv::Select, U32, &[goes_on, following, zero]),
            module.op(Spv::LogicalAnd, Bool, &[is_new, goes_on]),
        ];
        module.feed_back(&rota.labels, next);
    }
}
