//! The plan's parameters: the first are push constants, and the rest lie in a uniform buffer.

use std::ops::Range;

use rspirv::spirv::{Op as Spv, StorageClass};

use super::Memory;
use crate::model::{BindingKind, Cause};
use crate::planning::PlanBuilder;
use crate::spirv::module::{Id, Module, Scalar};

/// The words in the smallest uniform buffer that a host may have.
const MAX_PARAMETER_WORDS: u32 = 4096;

/// Both variables are declared last, once their sizes are known.
#[derive(Clone, Copy)]
pub(in crate::spirv) struct Parameters {
    pushed: Id,
    buffered: Id,
    /// The first byte of the push constants.
    offset: u32,
    /// The most words that they hold.
    room: u32,
}

impl Parameters {
    pub fn new(module: &mut Module, (offset, room): (u32, u32)) -> Self {
        Self { pushed: module.id(), buffered: module.id(), offset, room }
    }

    pub fn is_buffered(&self, slot: u32) -> bool {
        slot >= self.room
    }

    /// Loads the word of this index.
    pub fn load(&self, module: &mut Module, slot: u32) -> Id {
        let (word, member) = (module.scalar(Scalar::U32), module.word(0));
        let pointer = if let Some(slot) = slot.checked_sub(self.room) {
            let (ty, row, column) = (module.pointer(StorageClass::Uniform, word), slot / 4, slot % 4);
            let [row, column] = [row, column].map(|index| module.word(index));
            module.typed(Spv::AccessChain, ty, &[self.buffered, member, row, column])
        } else {
            let (ty, index) = (module.pointer(StorageClass::PushConstant, word), module.word(slot));
            module.typed(Spv::AccessChain, ty, &[self.pushed, member, index])
        };
        module.typed(Spv::Load, word, &[pointer])
    }

    /// Returns the bytes of the push constants.
    pub fn declare(
        &self,
        module: &mut Module,
        memory: &mut Memory<'_>,
        plan: &mut PlanBuilder<'_>,
    ) -> Result<Range<u32>, Cause> {
        let pushed = plan.push(self.room);
        if pushed > 0 {
            let word = module.scalar(Scalar::U32);
            let block = module.new_array_block(word, 4, Some(pushed), self.offset);
            module.variable(self.pushed, StorageClass::PushConstant, block);
        }
        match plan.parameter_words() - pushed {
            0 => {}
            words @ 1..=MAX_PARAMETER_WORDS => {
                let quad = module.vector(Scalar::U32, 4);
                let block = module.array_block(quad, 16, Some(words.div_ceil(4)));
                module.variable(self.buffered, StorageClass::Uniform, block);
                memory.bind(module, self.buffered, BindingKind::Parameters);
            }
            _ => return Err(Cause::Limit { what: "parameter words", limit: MAX_PARAMETER_WORDS.into() }),
        }
        Ok(self.offset..self.offset + 4 * pushed)
    }
}
