//! Wave multiplexing: one subgroup runs several waves, where the host has too few subgroups for one each.
//!
//! The shader is resumable, so it is some pure code and then one loop, each trip of which runs a wave up to its next
//! barrier. Here that loop is widened to take in the pure code, and each trip belongs to the subgroup's next wave.
//! Between its trips, a wave's loop parameters are saved in private arrays. Every wave has had trip `n` before any has trip
//! `n + 1`, which is all that a barrier asks.

use rspirv::spirv::{BuiltIn, Capability, Op as Spv, StorageClass};

use super::Emitter;
use super::module::Scalar::{Bool, U32};
use super::module::{Id, Loop};

/// The widened loop.
pub(super) struct WaveLoop {
    labels: Loop,
    /// Where each parameter of the current wave is saved.
    homes: Vec<Id>,
}

impl Emitter<'_, '_> {
    /// The index of the wave that a packed invocation is running.
    pub(super) fn wave_index(&mut self) -> Id {
        self.module.require(Capability::GroupNonUniform);
        let subgroup = self.memory.built_in(&mut self.module, BuiltIn::SubgroupId, None);
        if self.waves_per_subgroup == 1 {
            return subgroup;
        }
        let first = self.module.op_with(Spv::IMul, U32, subgroup, self.waves_per_subgroup.into());
        let wave_in_subgroup = self.memory.wave_in_subgroup.unwrap_or_else(|| self.module.word(0));
        self.module.op(Spv::IAdd, U32, &[first, wave_in_subgroup])
    }

    /// Opens the loop, before the first statement. If no wave can end or wait, only the first ever runs.
    pub(super) fn open_wave_loop(&mut self) -> Option<WaveLoop> {
        self.memory.placement.ended_waves.filter(|_| self.waves_per_subgroup > 1)?;
        let module = &mut self.module;
        let (wave_in_subgroup, is_new) =
            ((module.scalar(U32), module.word(0)), (module.scalar(Bool), module.constant(Bool, 1)));
        let labels = module.open_loop(&[wave_in_subgroup, is_new]);
        self.memory.wave_in_subgroup = Some(labels.phis[0]);
        Some(WaveLoop { labels, homes: Vec::new() })
    }

    /// Stands in for the shader's own loop header. Takes each parameter's type and first value, and gives its value now.
    pub(super) fn begin_wave(&mut self, wave_loop: &mut WaveLoop, carried: &[(Id, Id)]) -> Loop {
        let (module, wave_in_subgroup, is_new) = (&mut self.module, wave_loop.labels.phis[0], wave_loop.labels.phis[1]);
        let parameter = |&(ty, first): &(Id, Id)| {
            let (variable, length) = (module.id(), module.word(self.waves_per_subgroup));
            let array = module.shared_type(Spv::TypeArray, &[ty, length]);
            module.variable(variable, StorageClass::Private, array);
            let pointer = module.pointer(StorageClass::Private, ty);
            let home = module.typed(Spv::AccessChain, pointer, &[variable, wave_in_subgroup]);
            wave_loop.homes.push(home);
            let rested = module.typed(Spv::Load, ty, &[home]);
            module.typed(Spv::Select, ty, &[is_new, first, rested])
        };
        Loop { phis: carried.iter().map(parameter).collect(), ..wave_loop.labels }
    }

    /// Saves the current wave's next parameters, and moves on to the next wave.
    pub(super) fn end_wave(&mut self, wave_loop: &WaveLoop, next: impl Iterator<Item = Id>) {
        let (module, wave_in_subgroup, is_new) = (&mut self.module, wave_loop.labels.phis[0], wave_loop.labels.phis[1]);
        wave_loop.homes.iter().zip(next).for_each(|(&home, value)| module.statement(Spv::Store, &[home, value]));
        let (following, zero) = (module.op_with(Spv::IAdd, U32, wave_in_subgroup, 1), module.word(0));
        let goes_on = module.compare(Spv::ULessThan, U32, following, self.waves_per_subgroup.into());
        let next = [
            module.op(Spv::Select, U32, &[goes_on, following, zero]),
            module.op(Spv::LogicalAnd, Bool, &[is_new, goes_on]),
        ];
        module.feed_back(&wave_loop.labels, next);
    }
}
