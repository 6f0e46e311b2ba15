//! Buffers with their memory.

use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme};

use super::device::{Device, Owned};
use super::error::{During, Error};

/// What every buffer's device address is a multiple of: the size of the widest access.
pub(super) const ALIGNMENT: u64 = 16;

/// A buffer that serves any use.
pub(super) struct Buffer {
    handle: Owned<vk::Buffer>,
    allocation: Allocation,
    size: u64,
}

impl Buffer {
    /// A buffer in device-local memory.
    pub fn local(device: &Device, size: u64, name: &str) -> Result<Self, Error> {
        Self::new(device, size, name, MemoryLocation::GpuOnly)
    }

    /// A buffer in mapped, coherent host memory.
    pub fn staging(device: &Device, size: u64) -> Result<Self, Error> {
        Self::new(device, size, "staging", MemoryLocation::GpuToCpu)
    }

    fn new(device: &Device, size: u64, name: &str, location: MemoryLocation) -> Result<Self, Error> {
        use vk::BufferUsageFlags as Usage;
        let adapter = &device.shared.adapter;
        let exhausted = |why: String| Error::OutOfMemory(format!("{size} bytes of {name} ({why})"));
        if size > adapter.max_allocation {
            return Err(exhausted(format!("one allocation has at most {} bytes", adapter.max_allocation)));
        }
        let mut usage = Usage::STORAGE_BUFFER | Usage::UNIFORM_BUFFER | Usage::INDIRECT_BUFFER;
        usage |= Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        if adapter.profile.device_addresses {
            usage |= Usage::SHADER_DEVICE_ADDRESS;
        }
        let info = vk::BufferCreateInfo::default().size(size).usage(usage);
        // SAFETY: no caller asks for an empty buffer, and every usage is enabled.
        let handle = device.own(unsafe { device.raw().create_buffer(&info, None) }, "vkCreateBuffer")?;
        // SAFETY: the buffer comes from this device.
        let requirements = unsafe { device.raw().get_buffer_memory_requirements(*handle) };
        let requirements = requirements.alignment(requirements.alignment.max(ALIGNMENT));
        let allocation_scheme = AllocationScheme::GpuAllocatorManaged;
        let wanted = AllocationCreateDesc { name, requirements, location, linear: true, allocation_scheme };
        let allocation = device.shared.allocator().allocate(&wanted).map_err(|error| exhausted(error.to_string()))?;
        let buffer = Self { handle, allocation, size };
        // SAFETY: the allocation meets the buffer's requirements, and lives as long as it does.
        unsafe {
            device.raw().bind_buffer_memory(buffer.raw(), buffer.allocation.memory(), buffer.allocation.offset())
        }
        .during("vkBindBufferMemory")?;
        Ok(buffer)
    }

    pub fn raw(&self) -> vk::Buffer {
        *self.handle
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// The bytes of a staging buffer.
    pub fn mapped(&mut self) -> &mut [u8] {
        &mut self.allocation.mapped_slice_mut().expect("staging memory is mapped")[..self.size as usize]
    }

    /// Where shaders find the buffer, on a device that has addresses.
    pub fn device_address(&self) -> Option<u64> {
        let device = &self.handle.device;
        let info = vk::BufferDeviceAddressInfo::default().buffer(self.raw());
        // SAFETY: with the feature on, the buffer was made and bound for this use.
        device.adapter.profile.device_addresses.then(|| unsafe { device.buffer_address(&info) })
    }

    pub fn span(&self, offset: u64, size: u64) -> Span {
        self.whole().part(offset, size)
    }

    pub fn whole(&self) -> Span {
        Span(vk::DescriptorBufferInfo { buffer: self.raw(), offset: 0, range: self.size })
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // Freeing fails only for an allocation of another allocator.
        let _ = self.handle.device.allocator().free(std::mem::take(&mut self.allocation));
    }
}

/// Some bytes of a buffer. Whoever records a command with it keeps the buffer until the command has run.
#[derive(Clone, Copy)]
pub(super) struct Span(pub vk::DescriptorBufferInfo);

impl Span {
    pub fn part(self, offset: u64, size: u64) -> Self {
        assert!(size > 0 && offset + size <= self.0.range, "a part lies inside its span");
        Self(self.0.offset(self.0.offset + offset).range(size))
    }
}
