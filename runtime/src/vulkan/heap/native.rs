//! The two heaps of `VK_EXT_descriptor_heap`: mapped buffers into which the driver writes descriptors.

use std::ptr;

use ash::vk;

use super::Content;
use super::extension::{
    BUFFER_USAGE, BindHeap, DeviceRange, Functions, HostRange, ImageDescriptor, ResourceDescriptor,
};
use crate::host::DescriptorSizes;
use crate::vulkan::buffer::{Buffer, Span};
use crate::vulkan::commands::Commands;
use crate::vulkan::error::During;
use crate::vulkan::{Device, Error};

/// What a device asks of one of the heaps, in bytes.
#[derive(Clone, Copy, Default)]
pub(in crate::vulkan) struct HeapLimits {
    pub alignment: u64,
    pub reserved: u64,
    pub most: u64,
}

struct Storage {
    buffer: Buffer,
    stride: u32,
    range: DeviceRange,
    /// Where the driver's own part starts. It runs to the end.
    reserved: u64,
}

impl Storage {
    fn new(device: &Device, limits: HeapLimits, slots: u32, stride: u32) -> Result<Self, Error> {
        let reserved = (u64::from(slots) * u64::from(stride)).next_multiple_of(limits.alignment.max(256));
        let size = reserved + limits.reserved;
        if size > limits.most {
            let most = limits.most;
            return Err(Error::Unsupported(format!(
                "a heap of {slots} slots takes {size} bytes, and the device's has at most {most}"
            )));
        }
        let buffer = Buffer::for_heap(device, size, BUFFER_USAGE, limits.alignment)?;
        // SAFETY: every buffer of ours has the usage, and is bound.
        let address = unsafe { device.buffer_address(buffer.raw()) };
        Ok(Self { buffer, stride, range: DeviceRange { address, size }, reserved })
    }

    fn slot(&self, slot: u32, size: u32) -> HostRange {
        let words = self.buffer.words(u64::from(slot) * u64::from(self.stride), size as usize / 4);
        HostRange { address: words.cast(), size: size as usize }
    }

    fn binding(&self) -> BindHeap {
        let (reserved_offset, reserved_size) = (self.reserved, self.range.size - self.reserved);
        BindHeap { heap: self.range, reserved_offset, reserved_size, ..Default::default() }
    }
}

pub(super) struct Native {
    resources: Storage,
    samplers: Storage,
    sizes: DescriptorSizes,
}

fn functions(device: &Device) -> Result<&Functions, Error> {
    let missing = || Error::Invalid("the device was created without VK_EXT_descriptor_heap".into());
    device.shared.heap_functions.as_ref().ok_or_else(missing)
}

impl Native {
    pub fn new(device: &Device, sizes: DescriptorSizes, slots: u32, stride: u32) -> Result<Self, Error> {
        let [resources, samplers] = device.shared.adapter.heap_limits;
        Ok(Self {
            resources: Storage::new(device, resources, slots, stride)?,
            samplers: Storage::new(device, samplers, super::SAMPLER_SLOTS, sizes.sampler)?,
            sizes,
        })
    }

    pub fn stride(&self) -> u32 {
        self.resources.stride
    }

    /// # Safety
    /// The content is valid on the device, and no command in flight uses the slot.
    pub unsafe fn write(&self, device: &Device, slot: u32, content: Content<'_>) -> Result<(), Error> {
        let (functions, handle) = (functions(device)?, device.raw().handle());
        let (image, range);
        let (ty, data, size) = match &content {
            Content::Sampler(sampler) => {
                let (info, place) = (ptr::from_ref(&sampler.info).cast(), self.samplers.slot(slot, self.sizes.sampler));
                // SAFETY: the caller promises the sampler and the slot, which has room for one descriptor.
                return unsafe { (functions.write_samplers)(handle, 1, info, &place) }
                    .result()
                    .during("vkWriteSamplerDescriptorsEXT");
            }
            Content::Image(ty, view) => {
                image = ImageDescriptor {
                    view: ptr::from_ref(&view.info).cast(),
                    layout: view.layout,
                    ..Default::default()
                };
                (*ty, ptr::from_ref(&image).cast(), self.sizes.image)
            }
            &Content::Buffer(ty, Span(span)) => {
                // SAFETY: the caller promises a buffer with the usage.
                let start = unsafe { device.buffer_address(span.buffer) };
                range = DeviceRange { address: start + span.offset, size: span.range };
                (ty, ptr::from_ref(&range).cast(), self.sizes.buffer)
            }
            &Content::Scene(_, address) => {
                range = DeviceRange { address, size: 0 };
                let ty = vk::DescriptorType::ACCELERATION_STRUCTURE_KHR;
                (ty, ptr::from_ref(&range).cast(), self.sizes.acceleration_structure)
            }
        };
        let (info, place) = (ResourceDescriptor { ty, data, ..Default::default() }, self.resources.slot(slot, size));
        // SAFETY: `data` points to what its type asks for, and the stride leaves room for the descriptor.
        unsafe { (functions.write_resources)(handle, 1, &info, &place) }
            .result()
            .during("vkWriteResourceDescriptorsEXT")
    }

    pub fn bind(&self, device: &Device, commands: Commands<'_>) -> Result<(), Error> {
        let functions = functions(device)?;
        // SAFETY: the buffer is recording, and each range is a heap with its reserved part.
        unsafe {
            (functions.bind_resource_heap)(commands.buffer, &self.resources.binding());
            (functions.bind_sampler_heap)(commands.buffer, &self.samplers.binding());
        }
        Ok(())
    }
}
