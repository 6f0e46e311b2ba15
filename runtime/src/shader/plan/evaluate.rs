//! Runs a plan for one dispatch.

use std::ops::Range;

use super::{Bindings, Limits, Mismatch, OwnCode, Plan, Resource, ResourceId, Step, StepId};
use crate::guest::{Dispatch, GuestMemory};
use crate::model::ids::Id;
use crate::model::{ADDRESS_MASK, Usage};

/// Which condition a dispatch breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Broken {
    /// The guard with this index has other bits.
    Guard(u32),
    /// A step has no result, as when it reads a word that is unmapped or not final.
    Step(StepId),
    /// The shader may write a word before it loads it, so the plan cannot load it.
    WrittenWord,
    /// The pair with this index, of the resources that were taken to be apart, overlaps.
    Overlap(u32),
    /// The emulator answers otherwise for an image or a sampler.
    Images,
}

pub(crate) fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

pub(crate) fn read_word(memory: &dyn GuestMemory, address: u64) -> Option<u64> {
    let (address, mut bytes) = (address & ADDRESS_MASK, [0; 4]);
    let is_there = memory.read(address, &mut bytes) == 4 && memory.is_final(address..address + 4);
    is_there.then_some(u32::from_le_bytes(bytes).into())
}

/// As much from `base` on as lies in its region, in `extent` and in one binding, and before the code if it is written.
/// Returns the size beside it.
#[inline]
pub(crate) fn bind(
    (dispatch, code): (&Dispatch<'_>, &OwnCode),
    (limits, usage): (Limits, Usage),
    base: u64,
    extent: Option<u64>,
) -> (Resource, u64) {
    let base = base & ADDRESS_MASK;
    let mut resource = Resource { range: base..base, padding: 0, usage, descriptor: None };
    let most = extent.unwrap_or(u64::MAX).min(if usage.written { code.room(dispatch.entry, base) } else { u64::MAX });
    let Some(region) = dispatch.memory.region(base).filter(|region| region.range.contains(&base) && most != 0) else {
        return (resource, 0);
    };
    let padding = region.buffer_offset.wrapping_add(base - region.range.start) & u64::from(limits.alignment - 1);
    let room = u64::from(limits.max_range & !3).saturating_sub(padding);
    let size = (region.range.end - base).min(room).min(most);
    (resource.range.end, resource.padding) = ((base + size).next_multiple_of(4), padding as u32);
    (resource, size)
}

impl Plan {
    /// Works out the parameters and buffers of a dispatch.
    pub fn evaluate(&self, dispatch: &Dispatch<'_>) -> Result<Bindings, Mismatch> {
        let mut bindings = Bindings::default();
        self.evaluate_into(dispatch, &mut bindings).map(|()| bindings)
    }

    /// The same, into bindings whose storage is used again. After a mismatch they hold nothing of use.
    pub fn evaluate_into(&self, dispatch: &Dispatch<'_>, bindings: &mut Bindings) -> Result<(), Mismatch> {
        self.run_into(dispatch, bindings).map_err(|broken| self.mismatch(broken, &bindings.values))
    }

    pub(crate) fn run(&self, dispatch: &Dispatch<'_>) -> Result<Bindings, Broken> {
        let mut bindings = Bindings::default();
        self.run_into(dispatch, &mut bindings).map(|()| bindings)
    }

    pub(crate) fn run_into(&self, dispatch: &Dispatch<'_>, bindings: &mut Bindings) -> Result<(), Broken> {
        (bindings.entry, bindings.untraced_writes) = (dispatch.entry, self.untraced_writes);
        let Bindings { push_constants, parameters, resources, values, .. } = bindings;
        resources.clear();
        let mut has_late_words = false;
        self.bytecode.of(&self.steps).run(dispatch, values, |step, values| {
            let value = |step: StepId| values[step.to_index()];
            Ok(match self.steps[step] {
                Step::Constant(bits) => bits,
                Step::Argument(index) => dispatch.argument(index).into(),
                Step::EntryAddress => dispatch.entry,
                Step::Op(op, ty, operands) => crate::evaluate(op, ty, operands.map(value)).ok_or(Broken::Step(step))?,
                Step::Load { when, .. } if value(when) == 0 => 0,
                Step::Load { address, after_store, .. } => {
                    has_late_words |= after_store;
                    read_word(dispatch.memory, value(address)).ok_or(Broken::Step(step))?
                }
                Step::IsReadable(address) => read_word(dispatch.memory, value(address)).is_some().into(),
                Step::Bind { base, extent, limits } => {
                    let usage = self.resources[ResourceId::from_index(resources.len())].usage;
                    let (resource, size) =
                        bind((dispatch, &self.code), (limits, usage), value(base), extent.map(value));
                    resources.push(resource);
                    size
                }
                Step::Padding(resource) => resources[resource.to_index()].padding.into(),
            })
        })?;
        let results = &*values;
        let value = |step: StepId| results[step];
        if let Some(index) = self.guards.iter().position(|&(step, bits)| value(step) != bits) {
            return Err(Broken::Guard(index as u32));
        }
        let is_loaded_late = |range: &Range<u64>| {
            self.steps.iter().any(|step| match *step {
                Step::Load { when, address, after_store: true } if value(when) != 0 => {
                    let word = value(address) & ADDRESS_MASK;
                    overlap(range, &(word..word + 4))
                }
                _ => false,
            })
        };
        for (resource, planned) in resources.iter_mut().zip(self.resources.iter()) {
            resource.descriptor = planned.descriptor.map(|words| words.map(|step| value(step) as u32));
            if resource.usage.written && has_late_words && is_loaded_late(&resource.range) {
                return Err(Broken::WrittenWord);
            }
        }
        let range = |resource: ResourceId| &resources[resource.to_index()].range;
        if let Some(index) = self.disjoint.iter().position(|&[a, b]| overlap(range(a), range(b))) {
            return Err(Broken::Overlap(index as u32));
        }
        let image = |[start, bytes]: [StepId; 2]| value(start)..value(start).saturating_add(value(bytes));
        if has_late_words && self.images.written_early().any(|span| is_loaded_late(&image(span))) {
            return Err(Broken::WrittenWord);
        }
        let word = |&(step, high): &(StepId, bool)| (value(step) >> (32 * u32::from(high))) as u32;
        let (pushed, buffered) = self.parameters.split_at(self.pushed as usize);
        push_constants.clear();
        push_constants.extend(pushed.iter().map(word));
        parameters.clear();
        parameters.extend(buffered.iter().map(word));
        parameters.resize(parameters.len().next_multiple_of(4), 0);
        let mut values = std::mem::take(values);
        let is_answered = self.images.evaluate(dispatch, |step| values[step] as u32, bindings);
        values.clear();
        bindings.values = values;
        if is_answered { Ok(()) } else { Err(Broken::Images) }
    }
}
