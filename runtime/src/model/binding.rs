//! The bindings that a module declares.

use serde::{Deserialize, Serialize};

/// One descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Binding {
    /// Its descriptor set.
    pub set: u32,
    /// Its number in the set.
    pub binding: u32,
    /// What to bind there.
    pub kind: BindingKind,
}

/// What a descriptor holds. It is a storage buffer unless noted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum BindingKind {
    /// A uniform buffer with those of the evaluated plan's parameters that are not push constants.
    Parameters,
    /// [`FAULT_WORDS`](crate::shader::FAULT_WORDS) words.
    Faults,
    /// The page table, for accesses that were not traced or that leave their buffer.
    PageTable,
    /// The bitmap of pages that were written through the page table. The host zeroes it.
    WrittenPages,
    /// [`PERSISTENT_BYTES`](crate::model::PERSISTENT_BYTES) that the caller keeps between dispatches.
    Persistent,
    /// The evaluated plan's resource of this index.
    Resource(u32),
    /// The same, as a uniform buffer.
    Constants(u32),
    /// The slices of spilled shared memory. They need no initial value.
    SharedSlices,
    /// The buffer that holds an indirect dispatch's three group counts, for a [pooled](crate::shader::Spill::pooled) shader.
    GroupCounts,
    /// The evaluated plan's image of this index, as a sampled image.
    SampledImage(u32),
    /// The same, as a storage image.
    StorageImage(u32),
    /// The evaluated plan's sampler of this index.
    Sampler(u32),
    /// The [table](crate::shader::heap::descriptor_table) that gives each descriptor that the shader picks its slot.
    DescriptorTable,
    /// [`MISS_WORDS`](crate::shader::heap::MISS_WORDS) words, for the keys that the table lacks. The host zeroes it.
    Misses,
    /// With descriptor indexing, the sampled images of the resource heap, by slot.
    SampledImageArray,
    /// The same for its storage images.
    StorageImageArray,
    /// The same for its acceleration structures.
    SceneArray,
    /// The same for the sampler heap.
    SamplerArray,
    /// The [scratch](crate::shader::schedule::Schedule::scratch_bytes) of a draw that runs as groups.
    DrawScratch,
    /// The [indices](crate::shader::schedule::Schedule::indices) of such a draw.
    DrawIndices,
}

/// The type of a descriptor. Its number is that of the `VkDescriptorType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u32)]
pub enum DescriptorType {
    /// `VK_DESCRIPTOR_TYPE_SAMPLER`.
    Sampler = 0,
    /// `VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE`.
    SampledImage = 2,
    /// `VK_DESCRIPTOR_TYPE_STORAGE_IMAGE`.
    StorageImage = 3,
    /// `VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER`.
    UniformBuffer = 6,
    /// `VK_DESCRIPTOR_TYPE_STORAGE_BUFFER`.
    StorageBuffer = 7,
    /// `VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR`.
    AccelerationStructure = 1_000_150_000,
}

impl BindingKind {
    /// The type of its descriptor, or of each in its array.
    #[inline]
    pub fn descriptor_type(self) -> DescriptorType {
        match self {
            Self::Parameters | Self::Constants(_) => DescriptorType::UniformBuffer,
            Self::SampledImage(_) | Self::SampledImageArray => DescriptorType::SampledImage,
            Self::StorageImage(_) | Self::StorageImageArray => DescriptorType::StorageImage,
            Self::Sampler(_) | Self::SamplerArray => DescriptorType::Sampler,
            Self::SceneArray => DescriptorType::AccelerationStructure,
            _ => DescriptorType::StorageBuffer,
        }
    }

    /// Whether it is an array that stands in for a heap. Those lie in a set of their own.
    pub fn is_array(self) -> bool {
        matches!(self, Self::SampledImageArray | Self::StorageImageArray | Self::SceneArray | Self::SamplerArray)
    }
}
