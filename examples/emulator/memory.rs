//! Guest memory as the emulator keeps it: one mapped Vulkan buffer, from which regions are cut.

use std::error::Error;
use std::ops::Range;

use wavelift::vulkan::ash::vk;
use wavelift::vulkan::{Device, GuestBuffers};
use wavelift::{GuestMemory, PageTable, Region, Usage};

pub struct Memory {
    device: Device,
    buffer: vk::Buffer,
    allocation: vk::DeviceMemory,
    bytes: *mut u8,
    size: u64,
    /// In address order.
    mappings: Vec<Mapping>,
    page_table: PageTable,
}

struct Mapping {
    region: Region,
    /// Whether a recorded dispatch writes it.
    is_written: bool,
}

// SAFETY: the host writes the bytes only through `&mut self`.
unsafe impl Sync for Memory {}

impl Memory {
    /// The console's RAM, with nothing mapped.
    pub fn new(device: &Device, size: u64) -> Result<Self, Box<dyn Error + Send + Sync>> {
        let (raw, usage) = (device.raw(), device.buffer_usage() | vk::BufferUsageFlags::TRANSFER_DST);
        let shared = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let mut flags = vk::MemoryAllocateFlagsInfo::default();
        if usage.contains(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS) {
            flags = flags.flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        }
        // SAFETY: the memory meets the buffer's requirements.
        unsafe {
            let buffer = raw.create_buffer(&vk::BufferCreateInfo::default().size(size).usage(usage), None)?;
            let needs = raw.get_buffer_memory_requirements(buffer);
            let types = device.instance().get_physical_device_memory_properties(device.physical()).memory_types;
            let fits =
                |&n: &u32| needs.memory_type_bits >> n & 1 == 1 && types[n as usize].property_flags.contains(shared);
            let index = (0..32).find(fits).ok_or("the device has no memory that the host can map")?;
            let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
            let allocation = raw.allocate_memory(&info.push_next(&mut flags), None)?;
            raw.bind_buffer_memory(buffer, allocation, 0)?;
            let bytes = raw.map_memory(allocation, 0, size, Default::default())?.cast();
            let (mappings, page_table) = Default::default();
            Ok(Self { device: device.clone(), buffer, allocation, bytes, size, mappings, page_table })
        }
    }

    /// Maps unmapped guest addresses to the RAM at `offset`.
    pub fn map(&mut self, range: Range<u64>, offset: u64) -> Result<(), Box<dyn Error + Send + Sync>> {
        assert!(offset + (range.end - range.start) <= self.size, "the region lies in RAM");
        // SAFETY: the buffer has wavelift's usage, and is bound.
        self.page_table.map(range.clone(), unsafe { self.device.buffer_address(self.buffer) } + offset)?;
        let index = self.mappings.partition_point(|mapping| mapping.region.range.start < range.start);
        self.mappings.insert(index, Mapping { region: Region::new(range, offset), is_written: false });
        Ok(())
    }

    /// Unmaps a whole region. Frames in flight still see it, so its RAM stays theirs until they have run.
    pub fn unmap(&mut self, range: Range<u64>) {
        self.mappings.retain(|mapping| mapping.region.range != range);
        self.page_table.unmap(range);
    }

    /// Writes words of one region, as the guest's CPU would.
    pub fn write(&mut self, address: u64, words: &[u32]) {
        let (index, offset) = self.find(address).expect("the address is mapped");
        assert!(address + size_of_val(words) as u64 <= self.mappings[index].region.range.end);
        // SAFETY: the bytes lie in RAM.
        unsafe { self.bytes.add(offset as usize).copy_from(words.as_ptr().cast(), size_of_val(words)) }
    }

    /// The index of the mapping that holds an address, and the address's offset in RAM.
    fn find(&self, address: u64) -> Option<(usize, u64)> {
        let index = self.mappings.partition_point(|mapping| mapping.region.range.end <= address);
        let Region { range, buffer_offset, .. } = &self.mappings.get(index)?.region;
        Some((index, buffer_offset + address.checked_sub(range.start)?))
    }
}

impl GuestMemory for Memory {
    fn read(&self, address: u64, bytes: &mut [u8]) -> usize {
        let Some((index, offset)) = self.find(address).filter(|_| !bytes.is_empty()) else { return 0 };
        let count = bytes.len().min((self.mappings[index].region.range.end - address) as usize);
        // SAFETY: the bytes lie in RAM.
        unsafe { self.bytes.add(offset as usize).copy_to(bytes.as_mut_ptr(), count) };
        count + self.read(address + count as u64, &mut bytes[count..])
    }

    fn region(&self, address: u64) -> Option<Region> {
        self.find(address).map(|(index, _)| self.mappings[index].region.clone())
    }

    fn is_final(&self, range: Range<u64>) -> bool {
        let first = self.mappings.partition_point(|mapping| mapping.region.range.end <= range.start);
        let mut touched = self.mappings[first..].iter().take_while(|mapping| mapping.region.range.start < range.end);
        touched.all(|mapping| !mapping.is_written)
    }
}

impl GuestBuffers for Memory {
    fn buffer(&mut self, range: Range<u64>, usage: Usage) -> Option<(vk::Buffer, u64)> {
        let (index, offset) = self.find(range.start)?;
        self.mappings[index].is_written |= usage.written;
        Some((self.buffer, offset))
    }

    fn page_table(&self) -> &PageTable {
        &self.page_table
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: the buffer is destroyed only once the device has finished with it.
        unsafe {
            _ = self.device.raw().device_wait_idle();
            self.device.raw().destroy_buffer(self.buffer, None);
            self.device.raw().free_memory(self.allocation, None);
        }
    }
}
