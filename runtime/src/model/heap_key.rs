//! The key by which a shader and its host name a descriptor in the heap.

use super::image::{SamplerBinding, SamplerUse, View};

/// The words in a key.
pub(crate) const KEY_WORDS: usize = 9;
/// Each word is added to the hash, which is then multiplied by this. The upper half is folded into the lower last.
pub(crate) const HASH_MULTIPLIER: u32 = 0x9e37_79b1;

pub(crate) const IMAGE_TAG: u32 = 1 << 28;
pub(crate) const SAMPLER_TAG: u32 = 2 << 28;
pub(crate) const SCENE_TAG: u32 = 3 << 28;
/// Beside [`SAMPLER_TAG`], it marks a [`HeapKey::WideSampler`].
pub(crate) const WIDE_TAG: u32 = 1 << 27;

/// A guest's descriptor, with what the shader needs of it. Zeros pad one that is shorter than its array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum HeapKey {
    /// A view of an image. Its slot is in the resource heap.
    Image([u32; 8], View),
    /// A sampler. Its slot is in the sampler heap.
    Sampler([u32; 4], SamplerUse),
    /// The acceleration structure that these words of a `trace_ray` name. Its slot is in the resource heap.
    Scene([u32; 4]),
    /// A sampler of a guest whose samplers have more than four words. Its slot is in the sampler heap.
    WideSampler([u32; 8], SamplerUse),
}

impl From<&SamplerBinding> for HeapKey {
    fn from(&SamplerBinding { descriptor, wide, usage, .. }: &SamplerBinding) -> Self {
        wide.map_or(Self::Sampler(descriptor, usage), |words| Self::WideSampler(words, usage))
    }
}

impl HeapKey {
    /// The key as a table holds it: 1, 2 or 3 shifted left by 28 plus the bits of its use, then its descriptor.
    /// A wide sampler has bit 27 set too.
    pub fn to_words(self) -> [u32; KEY_WORDS] {
        let (first, descriptor): (_, &[u32]) = match &self {
            Self::Image(descriptor, view) => (IMAGE_TAG | view.to_bits(), descriptor),
            Self::Sampler(descriptor, usage) => (SAMPLER_TAG | usage.to_bits(), descriptor),
            Self::WideSampler(descriptor, usage) => (SAMPLER_TAG | WIDE_TAG | usage.to_bits(), descriptor),
            Self::Scene(descriptor) => (SCENE_TAG, descriptor),
        };
        let mut words = [0; KEY_WORDS];
        words[0] = first;
        words[1..=descriptor.len()].copy_from_slice(descriptor);
        words
    }

    /// The key with these words, unless they are no key.
    pub fn from_words([first, descriptor @ ..]: [u32; KEY_WORDS]) -> Option<Self> {
        let [a, b, c, d, ..] = descriptor;
        match first & 15 << 28 {
            IMAGE_TAG => Some(Self::Image(descriptor, View::from_bits(first))),
            SAMPLER_TAG if first & WIDE_TAG != 0 => Some(Self::WideSampler(descriptor, SamplerUse::from_bits(first))),
            SAMPLER_TAG => Some(Self::Sampler([a, b, c, d], SamplerUse::from_bits(first))),
            SCENE_TAG => Some(Self::Scene([a, b, c, d])),
            _ => None,
        }
    }

    /// The words of a sampler of any width, and what the shader needs of it.
    pub fn as_sampler(&self) -> Option<(&[u32], SamplerUse)> {
        match self {
            Self::Sampler(words, usage) => Some((words, *usage)),
            Self::WideSampler(words, usage) => Some((words, *usage)),
            Self::Image(..) | Self::Scene(_) => None,
        }
    }

    /// The keys that a dispatch left in its buffer of [`MISS_WORDS`](crate::shader::heap::MISS_WORDS).
    pub fn missed(words: &[u32]) -> impl Iterator<Item = Self> {
        words.as_chunks().0.iter().filter_map(|&key| Self::from_words(key))
    }
}
