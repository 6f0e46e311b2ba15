//! The stride of the descriptor heap.

use serde::{Deserialize, Serialize};

use crate::model::Cause;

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
/// [`Options::heap`](crate::host::Options::heap) widens that to a layout which several shaders share.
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
    pub fn stride(self, sizes: &DescriptorSizes) -> Result<u32, crate::model::Error> {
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
