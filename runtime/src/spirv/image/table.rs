//! The search of the descriptor table and the report of a miss, as functions that a module holds once each.
//! `crate::shader::heap` has the layouts.

use rspirv::spirv::{Capability, Op as Spv, Scope};

use crate::model::{BindingKind, HASH_MULTIPLIER, KEY_WORDS, Value};
use crate::shader::heap::{ENTRY_WORDS, MISS_ENTRIES};
use crate::spirv::Emitter;
use crate::spirv::memory::{Memory, Storage, View, WORD, relaxed};
use crate::spirv::module::Scalar::{Bool, U32};
use crate::spirv::module::{Id, Module};

impl Emitter<'_, '_> {
    /// The words of the key with these first bits and this list of descriptor words.
    pub(in crate::spirv) fn key(&mut self, bits: Value, descriptor: Value) -> Vec<Id> {
        std::iter::once(bits).chain(self.ir.items::<8>(descriptor)).map(|word| self.bits(word)).collect()
    }
}

fn hash(module: &mut Module, key: &[Id]) -> Id {
    let sum = key[1..].iter().fold(key[0], |sum, &word| {
        let scaled = module.op_with(Spv::IMul, U32, sum, HASH_MULTIPLIER.into());
        module.op(Spv::IAdd, U32, &[scaled, word])
    });
    let hash = module.op_with(Spv::IMul, U32, sum, HASH_MULTIPLIER.into());
    let upper = module.op_with(Spv::ShiftRightLogical, U32, hash, 16);
    module.op(Spv::BitwiseXor, U32, &[hash, upper])
}

impl Memory<'_> {
    /// Gives the key's slot, or all ones.
    pub(in crate::spirv) fn define_find(&mut self, module: &mut Module, key: &[Id]) -> Id {
        let (word, quad, zero) = (module.scalar(U32), module.vector(U32, 4), module.word(0));
        // Lavapipe ends a loop once only helpers are left in it, and they would miss what is there. So all stay together.
        let keeps_together = self.ending.relays && self.host.lockstep_subgroups && self.host.pixel_subgroup_size != 0;
        let mut row = |module: &mut Module, index| {
            let pointer = self.element(module, Storage::Buffer(BindingKind::DescriptorTable), View::Words(4), index);
            module.typed(Spv::Load, quad, &[pointer.id])
        };
        let header = row(module, zero);
        let (mask, first) = (module.op(Spv::CompositeExtract, U32, &[header, 0]), hash(module, key));
        let mut found = [0; 2];
        module.repeat([(word, first)], |module, [probe]| {
            let entry = module.op(Spv::BitwiseAnd, U32, &[probe, mask]);
            let start = module.op_with(Spv::IMul, U32, entry, ENTRY_WORDS as u64 / 4);
            let rows = [1, 2, 3].map(|after_header| {
                let index = module.op_with(Spv::IAdd, U32, start, after_header);
                row(module, index)
            });
            let held: [Id; KEY_WORDS + 1] = std::array::from_fn(|index| {
                module.op(Spv::CompositeExtract, U32, &[rows[index / 4], index as u32 % 4])
            });
            let difference = key.iter().zip(held).fold(zero, |difference, (&wanted, held)| {
                let differs = module.op(Spv::BitwiseXor, U32, &[wanted, held]);
                module.op(Spv::BitwiseOr, U32, &[difference, differs])
            });
            let [is_other, is_taken] = [difference, held[0]].map(|word| module.op(Spv::INotEqual, Bool, &[word, zero]));
            found = [is_other, held[KEY_WORDS]];
            let next = module.op_with(Spv::IAdd, U32, entry, 1);
            let goes_on = module.op(Spv::LogicalAnd, Bool, &[is_other, is_taken]);
            if !keeps_together {
                return ([next], goes_on);
            }
            module.require(Capability::GroupNonUniformVote);
            let (scope, next) = (module.scope(Scope::Subgroup), module.op(Spv::Select, U32, &[goes_on, next, entry]));
            ([next], module.op(Spv::GroupNonUniformAny, Bool, &[scope, goes_on]))
        });
        let none = module.word(u32::MAX);
        module.op(Spv::Select, U32, &[found[0], none, found[1]])
    }

    pub(in crate::spirv) fn define_miss(&mut self, module: &mut Module, key: &[Id]) -> Option<Id> {
        let (hash, zero) = (hash(module, key), module.word(0));
        let entry = module.op_with(Spv::BitwiseAnd, U32, hash, MISS_ENTRIES as u64 - 1);
        let first = module.op_with(Spv::IMul, U32, entry, KEY_WORDS as u64);
        let misses = Storage::Buffer(BindingKind::Misses);
        let claim = self.element(module, misses, WORD, first);
        let earlier = relaxed(module, Spv::AtomicCompareExchange, claim, &[key[0], zero]);
        let is_first = module.op(Spv::IEqual, Bool, &[earlier, zero]);
        module.when(Some(is_first), |module| {
            for (pointer, &word) in self.words(module, misses, first, KEY_WORDS as u8).into_iter().zip(key).skip(1) {
                module.statement(Spv::Store, &[pointer.id, word]);
            }
        });
        None
    }
}
