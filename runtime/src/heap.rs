//! Descriptors that a shader picks while it runs: the table that gives each its slot, and the heap's stride.
//!
//! The table is open-addressed. Its first row of four words starts with the number of entries less one, a power of two
//! less one. Each entry is three rows: a [key](HeapKey::to_words), the slot, and two spare words. The search starts at
//! the key's hash and goes on until it meets the key or an entry whose first word is 0.

use serde::{Deserialize, Serialize};

use crate::error::Cause;
use crate::image::{SamplerBinding, SamplerUse, View};

/// The words in a key.
pub(crate) const KEY_WORDS: usize = 9;
pub(crate) const ENTRY_WORDS: usize = 12;
const HEADER_WORDS: usize = 4;
/// The keys that one dispatch can report. Each goes to the entry of its hash, if that is free.
pub(crate) const MISS_ENTRIES: usize = 256;
/// The words of the buffer in which a shader lists the keys that it missed. The host zeroes it.
pub const MISS_WORDS: usize = MISS_ENTRIES * KEY_WORDS;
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

    /// The keys that a dispatch left in its buffer of [`MISS_WORDS`].
    pub fn missed(words: &[u32]) -> impl Iterator<Item = Self> {
        words.as_chunks().0.iter().filter_map(|&key| Self::from_words(key))
    }
}

/// The words of the table that gives these distinct keys their slots.
pub fn descriptor_table(slots: impl ExactSizeIterator<Item = (HeapKey, u32)>) -> Vec<u32> {
    let mask = (2 * slots.len() + 1).next_power_of_two() - 1;
    let mut table = vec![0; HEADER_WORDS + ENTRY_WORDS * (mask + 1)];
    table[0] = mask as u32;
    let entries = table[HEADER_WORDS..].as_chunks_mut::<ENTRY_WORDS>().0;
    for (key, slot) in slots {
        let key = key.to_words();
        let hash = key.iter().fold(0_u32, |hash, &word| hash.wrapping_add(word).wrapping_mul(HASH_MULTIPLIER));
        let mut index = (hash ^ hash >> 16) as usize & mask;
        while entries[index][0] != 0 {
            index = (index + 1) & mask;
        }
        entries[index][..KEY_WORDS].copy_from_slice(&key);
        entries[index][KEY_WORDS] = slot;
    }
    table
}

/// The sizes that a device with `VK_EXT_descriptor_heap` gives its descriptors, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct DescriptorSizes {
    /// `imageDescriptorSize`.
    pub image: u32,
    /// `bufferDescriptorSize`.
    pub buffer: u32,
    /// What `OpConstantSizeOfEXT` gives for an acceleration structure. A conformant device gives a buffer's size.
    pub acceleration_structure: u32,
    /// `samplerDescriptorSize`.
    pub sampler: u32,
    /// The greater of `imageDescriptorAlignment` and `bufferDescriptorAlignment`.
    pub alignment: u32,
}

impl DescriptorSizes {
    /// The sizes of a conformant device.
    pub fn new(image: u32, buffer: u32, sampler: u32, alignment: u32) -> Self {
        Self { image, buffer, acceleration_structure: buffer, sampler, alignment }
    }
}

/// What decides the stride that all arrays over the resource heap share.
///
/// The default holds images and buffers. [`Interface::heap`](crate::shader::Interface::heap) has a shader's own, and
/// [`Options::heap`](crate::options::Options::heap) widens that to a layout which several shaders share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct HeapLayout {
    /// Whether the heap holds acceleration structures too.
    pub acceleration_structures: bool,
    /// A stride in bytes to use in place of the inferred one.
    pub explicit_stride: Option<u32>,
}

impl HeapLayout {
    /// The same layout, with room for acceleration structures.
    pub fn with_acceleration_structures(self) -> Self {
        Self { acceleration_structures: true, ..self }
    }

    /// The same layout, with this stride in bytes.
    pub fn with_stride(self, stride: u32) -> Self {
        Self { explicit_stride: Some(stride), ..self }
    }

    /// The layout that holds what either does. Of two explicit strides it takes the greater.
    pub fn union(self, other: Self) -> Self {
        Self {
            acceleration_structures: self.acceleration_structures || other.acceleration_structures,
            explicit_stride: self.explicit_stride.max(other.explicit_stride),
        }
    }

    /// The bytes from one slot to the next, as the shader computes them on a device with these sizes.
    pub fn stride(self, sizes: &DescriptorSizes) -> Result<u32, crate::error::Error> {
        let DescriptorSizes { image, buffer, acceleration_structure, alignment, .. } = *sizes;
        let third = self.acceleration_structures.then_some(acceleration_structure);
        let least = image.max(buffer).max(third.unwrap_or(0));
        let stride = self.explicit_stride.unwrap_or(least);
        if stride >= least.max(1) && stride.is_multiple_of(alignment) {
            return Ok(stride);
        }
        let fault = if stride < least.max(1) { "too small" } else { "misaligned" };
        let third = third.map(|size| format!(", acceleration structures {size}")).unwrap_or_default();
        Err(Cause::Host(format!(
            "a heap stride of {stride} bytes is {fault}: images take {image}, buffers {buffer}{third}, each at a \
             multiple of {alignment}"
        ))
        .into())
    }
}
