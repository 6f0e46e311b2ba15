//! The images and samplers of a plan, and the emulator's answers that the module relies on.

use serde::{Deserialize, Serialize};

use super::{Bindings, StepId, Unserved};
use crate::guest::Dispatch;
use crate::model::image::{Conversion, ImageBinding, ImageUse, SamplerBinding, SamplerUse, View};
use crate::model::{HeapKey, Usage};

/// A descriptor to bind. Its words are planned values during translation, and steps in a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Descriptor<Words> {
    pub words: Words,
    /// Those of its [`View`] or [`SamplerUse`].
    pub bits: u32,
    pub usage: Usage,
    pub offset: i64,
}

/// A question to the [`ImagePolicy`](crate::model::image::ImagePolicy), with its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Asked<Word> {
    pub descriptor: Option<[Word; 8]>,
    pub usage: ImageUse,
    pub answer: Conversion,
}

/// What the module does about writes that its images may hide.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ImageWrites<Word> {
    /// The first byte and the size of each image that may be written before the shader would load a word of the plan.
    pub early: Vec<[Word; 2]>,
    /// Whether it writes linear images that it picks through their views, and not in guest memory.
    pub through_picked_views: bool,
    /// The answer of [`picks_only_unwritten`](crate::model::image::ImagePolicy::picks_only_unwritten), if it picks.
    pub trusts_picked: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PlannedImages {
    pub images: Vec<Descriptor<[StepId; 8]>>,
    /// Each has four words, or eight if it is wide.
    pub samplers: Vec<Descriptor<Vec<StepId>>>,
    pub asked: Vec<Asked<StepId>>,
    /// The descriptors that the host did not serve. Their bits are the first word of their [`HeapKey`].
    #[serde(default)]
    pub unserved: Vec<Descriptor<[StepId; 8]>>,
    /// With none, the module does nothing about them.
    #[serde(default)]
    pub writes: Option<ImageWrites<StepId>>,
}

impl PlannedImages {
    /// Every step that it reads.
    pub fn steps(&self) -> impl Iterator<Item = StepId> {
        let images = self.images.iter().chain(&self.unserved).flat_map(|image| image.words);
        let samplers = self.samplers.iter().flat_map(|sampler| sampler.words.iter().copied());
        let asked = self.asked.iter().filter_map(|asked| asked.descriptor).flatten();
        images.chain(samplers).chain(asked).chain(self.written_early().flatten())
    }

    /// See [`ImageWrites::early`].
    pub fn written_early(&self) -> impl Iterator<Item = [StepId; 2]> {
        self.writes.iter().flat_map(|writes| writes.early.iter().copied())
    }

    /// Fills in the images and samplers. Returns whether the emulator still answers as it did.
    pub fn evaluate(&self, dispatch: &Dispatch<'_>, word: impl Fn(StepId) -> u32, bindings: &mut Bindings) -> bool {
        let Bindings { images, samplers, unserved, .. } = bindings;
        images.clear();
        images.extend(self.images.iter().map(|&Descriptor { words, bits, usage, offset }| ImageBinding {
            descriptor: words.map(&word),
            view: View::from_bits(bits),
            usage,
            offset,
        }));
        samplers.clear();
        samplers.extend(self.samplers.iter().map(|&Descriptor { ref words, bits, offset, .. }| SamplerBinding {
            descriptor: std::array::from_fn(|index| word(words[index])),
            wide: words.as_array().map(|words| words.map(&word)),
            usage: SamplerUse::from_bits(bits),
            offset,
        }));
        unserved.clear();
        unserved.extend(self.unserved.iter().filter_map(|&Descriptor { words, bits, offset, .. }| {
            let [a, b, c, d, e, f, g, h] = words.map(&word);
            let key = HeapKey::from_words([bits, a, b, c, d, e, f, g, h])?;
            Some(Unserved { key, offset, cause: dispatch.memory.serves(key).err()? })
        }));
        let views = images.iter().map(|image| HeapKey::Image(image.descriptor, image.view));
        let mut keys = views.chain(samplers.iter().map(HeapKey::from));
        let trusts_picked = self.writes.as_ref().and_then(|writes| writes.trusts_picked);
        bindings.through_picked_views = self.writes.as_ref().map(|writes| writes.through_picked_views);
        unserved.len() == self.unserved.len()
            && keys.all(|key| dispatch.memory.serves(key).is_ok())
            && trusts_picked.is_none_or(|trusts| trusts == dispatch.picks_only_unwritten())
            && self.asked.iter().all(|&Asked { descriptor, usage, answer }| {
                dispatch.conversion(descriptor.map(|words| words.map(&word)).as_ref(), usage) == answer
            })
    }
}
