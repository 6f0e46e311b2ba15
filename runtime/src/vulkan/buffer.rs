//! Buffers with their memory.

use std::{ptr, slice};

use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme};

use super::device::Device;
use super::error::{During, Error};
use super::object::Owned;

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

    pub fn new(device: &Device, size: u64, name: &str, location: MemoryLocation) -> Result<Self, Error> {
        Self::create(device, size, name, location, vk::BufferUsageFlags::empty(), ALIGNMENT)
    }

    /// A mapped buffer with one more use, at an address that is a multiple of `alignment`.
    pub fn for_heap(device: &Device, size: u64, usage: vk::BufferUsageFlags, alignment: u64) -> Result<Self, Error> {
        Self::create(device, size, "descriptor heap", MemoryLocation::CpuToGpu, usage, alignment.max(ALIGNMENT))
    }

    fn create(
        device: &Device,
        size: u64,
        name: &str,
        location: MemoryLocation,
        usage: vk::BufferUsageFlags,
        alignment: u64,
    ) -> Result<Self, Error> {
        use vk::BufferUsageFlags as Usage;
        let adapter = &device.shared.adapter;
        let exhausted = |why: String| Error::OutOfMemory(format!("{size} bytes of {name} ({why})"));
        if size > adapter.max_allocation {
            return Err(exhausted(format!("one allocation has at most {} bytes", adapter.max_allocation)));
        }
        let usage = usage | device.scratch_usage();
        // Commands of the caller's own may view guest memory as texels.
        let usage = usage | Usage::UNIFORM_TEXEL_BUFFER | Usage::STORAGE_TEXEL_BUFFER;
        let usage = if device.has_feedback() { usage | Usage::TRANSFORM_FEEDBACK_BUFFER_EXT } else { usage };
        let info = vk::BufferCreateInfo::default().size(size).usage(usage);
        // SAFETY: no caller asks for an empty buffer, and every usage is enabled.
        let handle = device.own(unsafe { device.raw().create_buffer(&info, None) }, "vkCreateBuffer")?;
        // SAFETY: the buffer comes from this device.
        let requirements = unsafe { device.raw().get_buffer_memory_requirements(*handle) };
        let requirements = requirements.alignment(requirements.alignment.max(alignment));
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

    /// Where `count` words at `offset` lie in a buffer that is not device-local.
    pub fn words(&self, offset: u64, count: usize) -> *mut u32 {
        assert!(offset.is_multiple_of(4) && offset + 4 * count as u64 <= self.size, "the words lie in the buffer");
        self.allocation.mapped_ptr().expect("the memory is mapped").as_ptr().wrapping_byte_add(offset as usize).cast()
    }

    /// Writes words that no submitted command uses. The device may be using others.
    pub fn write(&mut self, offset: u64, words: &[u32]) {
        // SAFETY: the words lie in the mapping, which nothing else on the host refers to.
        unsafe { ptr::copy_nonoverlapping(words.as_ptr(), self.words(offset, words.len()), words.len()) }
    }

    /// Words that the device has finished with.
    pub fn read(&self, offset: u64, count: usize) -> &[u32] {
        // SAFETY: the words lie in the mapping, which the host writes only through `&mut self`.
        unsafe { slice::from_raw_parts(self.words(offset, count), count) }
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

/// The least that an arena grows by.
const CHUNK_BYTES: u64 = 256 << 10;

/// Hands out spans one after another, and takes them all back at once. It keeps its buffers for the next time.
pub(super) struct Arena {
    name: &'static str,
    location: MemoryLocation,
    chunks: Vec<Buffer>,
    /// The next free byte.
    next: Place,
}

/// Where a span lies in its arena.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    chunk: usize,
    offset: u64,
}

impl Arena {
    pub fn new(name: &'static str, location: MemoryLocation) -> Self {
        Self { name, location, chunks: Vec::new(), next: Place::default() }
    }

    /// Takes `bytes`, which is not 0, where a buffer of any kind can be bound.
    pub fn take(&mut self, device: &Device, bytes: u64) -> Result<(Span, Place), Error> {
        if self.chunks.get(self.next.chunk).is_none_or(|chunk| self.next.offset + bytes > chunk.size) {
            self.make_room(device, bytes)?;
        }
        let limits = &device.shared.adapter.limits;
        let alignment = limits.min_uniform_buffer_offset_alignment.max(device.profile().buffer_alignment.into());
        let (place, mask) = (self.next, alignment.max(ALIGNMENT) - 1);
        self.next.offset += (bytes + mask) & !mask;
        Ok((self.chunks[place.chunk].span(place.offset, bytes), place))
    }

    /// Moves to the start of an unused chunk that is large enough.
    #[cold]
    fn make_room(&mut self, device: &Device, bytes: u64) -> Result<(), Error> {
        let chunk = self.next.chunk + usize::from(self.next.offset > 0);
        if self.chunks.get(chunk).is_none_or(|unused| unused.size < bytes) {
            let larger = Buffer::new(device, bytes.next_power_of_two().max(CHUNK_BYTES), self.name, self.location)?;
            match self.chunks.get_mut(chunk) {
                Some(unused) => *unused = larger,
                None => self.chunks.push(larger),
            }
        }
        self.next = Place { chunk, offset: 0 };
        Ok(())
    }

    /// Takes a span that holds these words, from an arena that is not device-local.
    pub fn put(&mut self, device: &Device, words: &[u32]) -> Result<(Span, Place), Error> {
        let (span, place) = self.take(device, size_of_val(words) as u64)?;
        self.chunks[place.chunk].write(place.offset, words);
        Ok((span, place))
    }

    /// Zeroes whole words of an arena that is not device-local.
    pub fn clear(&mut self, place: Place, bytes: u64) {
        let words = self.chunks[place.chunk].words(place.offset, bytes as usize / 4);
        // SAFETY: the words lie in the mapping, and no submitted command uses them.
        unsafe { words.write_bytes(0, bytes as usize / 4) }
    }

    pub fn read(&self, place: Place, count: usize) -> &[u32] {
        self.chunks[place.chunk].read(place.offset, count)
    }

    pub fn reset(&mut self) {
        self.next = Place::default();
    }
}
