//! The images and samplers of a plan, and the emulator's answers that the module relies on.

use serde::{Deserialize, Serialize};

use super::{StepId, Usage};
use crate::guest::Dispatch;
use crate::image::{Conversion, ImageBinding, ImageUse, SamplerBinding, SamplerUse, View};
use crate::ir::{Action, MemoryOp};
use crate::machine::Value;

/// A descriptor to bind. Its words are floating values during translation, and steps in a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Descriptor<Words> {
    pub words: Words,
    /// Those of its [`View`] or [`SamplerUse`].
    pub bits: u32,
    pub usage: Usage,
    pub offset: i64,
}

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

    pub(super) fn planned(&self, step: impl FnMut(Value) -> StepId) -> Descriptor<[StepId; N]> {
        Descriptor { words: self.words.map(step), bits: self.bits, usage: self.usage, offset: self.offset }
    }
}

/// A question to the [`ImagePolicy`](crate::image::ImagePolicy), with its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Asked<Word> {
    pub descriptor: Option<[Word; 8]>,
    pub usage: ImageUse,
    pub answer: Conversion,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PlannedImages {
    pub images: Vec<Descriptor<[StepId; 8]>>,
    pub samplers: Vec<Descriptor<[StepId; 4]>>,
    pub asked: Vec<Asked<StepId>>,
}

impl PlannedImages {
    /// Every step that it reads.
    pub fn steps(&self) -> impl Iterator<Item = StepId> {
        let images = self.images.iter().flat_map(|image| image.words);
        let samplers = self.samplers.iter().flat_map(|sampler| sampler.words);
        images.chain(samplers).chain(self.asked.iter().filter_map(|asked| asked.descriptor).flatten())
    }

    /// Fills in the images and samplers. Returns whether the emulator still answers as it did.
    pub fn evaluate(
        &self,
        dispatch: &Dispatch<'_>,
        word: impl Fn(StepId) -> u32,
        images: &mut Vec<ImageBinding>,
        samplers: &mut Vec<SamplerBinding>,
    ) -> bool {
        images.clear();
        images.extend(self.images.iter().map(|&Descriptor { words, bits, usage, offset }| ImageBinding {
            descriptor: words.map(&word),
            view: View::from_bits(bits),
            usage,
            offset,
        }));
        samplers.clear();
        samplers.extend(self.samplers.iter().map(|&Descriptor { words, bits, offset, .. }| SamplerBinding {
            descriptor: words.map(&word),
            usage: SamplerUse::from_bits(bits),
            offset,
        }));
        self.asked.iter().all(|&Asked { descriptor, usage, answer }| {
            dispatch.conversion(descriptor.map(|words| words.map(&word)).as_ref(), usage) == answer
        })
    }
}
