//! Lists the images and samplers that a shader binds, and turns their words into a plan's steps.

use crate::ir::{Action, MemoryOp};
use crate::model::image::description::Widths;
use crate::model::{Usage, Value};
use crate::shader::plan::{Descriptor, StepId};

impl<const N: usize> Descriptor<[Value; N]> {
    /// Notes that `op` uses a descriptor, and returns its index in the list.
    pub fn add(list: &mut Vec<Self>, words: [Value; N], bits: u32, op: &MemoryOp) -> u16 {
        let index = list.iter().position(|known| (known.words, known.bits) == (words, bits)).unwrap_or_else(|| {
            list.push(Self { words, bits, usage: Usage::default(), offset: op.pc.0 });
            list.len() - 1
        });
        let usage = &mut list[index].usage;
        usage.read |= op.action != Action::Store;
        usage.written |= op.writes();
        usage.atomic |= matches!(op.action, Action::Atomic(_));
        index as u16
    }

    pub(super) fn with_steps(&self, step: impl FnMut(Value) -> StepId) -> Descriptor<[StepId; N]> {
        Descriptor { words: self.words.map(step), bits: self.bits, usage: self.usage, offset: self.offset }
    }

    pub(super) fn with_sampler_steps(
        &self,
        widths: Widths,
        step: impl FnMut(Value) -> StepId,
    ) -> Descriptor<Vec<StepId>> {
        let words = self.words.into_iter().take(if widths.has_wide_samplers() { 8 } else { 4 }).map(step).collect();
        Descriptor { words, bits: self.bits, usage: self.usage, offset: self.offset }
    }
}
