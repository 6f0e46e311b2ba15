//! The device's memory. Nothing lies at its guest address, so a module that uses one as a device address faults.

use wavelift::{AddressSpace, GuestMemory, PageTable};

use super::Result;

/// From one buffer to the next. No region is half as large.
const SPACING: u64 = 1 << 34;
/// The code reaches tables through 32-bit pointers, and adds the rest of this address.
const TABLES: u64 = 0x8000_0000_1000;

pub struct DeviceMemory {
    pub space: AddressSpace,
    pub page_table: PageTable,
    /// Each guest region's guest address and device address, in order.
    regions: Vec<(u64, u64)>,
    next_buffer: u64,
    next_table: u64,
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

pub fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

impl DeviceMemory {
    pub fn new(guest: &AddressSpace) -> Result<Self> {
        let (space, page_table, regions) = Default::default();
        let mut memory = Self { space, page_table, regions, next_buffer: SPACING + (SPACING >> 1), next_table: TABLES };
        for (start, held) in guest.iter() {
            // Images and atomics keep their alignment.
            let address = memory.place(start % 256, held.to_vec())?;
            memory.page_table.map(start..start + held.len() as u64, address)?;
            memory.regions.push((start, address));
        }
        Ok(memory)
    }

    fn place(&mut self, offset: u64, bytes: Vec<u8>) -> Result<u64> {
        self.next_buffer += SPACING;
        self.space.map(self.next_buffer + offset, bytes)?;
        Ok(self.next_buffer + offset)
    }

    /// Makes a buffer, and gives its address.
    pub fn add(&mut self, words: &[u32]) -> Result<u64> {
        self.place(0, bytes(words))
    }

    /// Makes a table, and gives its 32-bit pointer. ACO may load more of it than it uses.
    pub fn add_table(&mut self, words: &[u32]) -> Result<u32> {
        let (address, mut bytes) = (self.next_table, bytes(words));
        bytes.resize(bytes.len().next_multiple_of(256) + 256, 0);
        self.next_table += bytes.len() as u64;
        self.space.map(address, bytes)?;
        Ok(address as u32)
    }

    /// The device address of a guest address.
    pub fn address_of(&self, guest: u64) -> Result<u64> {
        let region = self.regions.iter().rfind(|region| region.0 <= guest);
        let address = region.map(|&(start, address)| (address, address + (guest - start)));
        let mapped = address.filter(|&(first, own)| own - first < SPACING / 2 && self.space.region(own).is_some());
        Ok(mapped.ok_or_else(|| format!("{guest:#x} is not mapped guest memory"))?.1)
    }

    pub fn read(&self, address: u64, count: usize) -> Vec<u32> {
        let mut bytes = vec![0; 4 * count];
        self.space.read(address, &mut bytes);
        words(&bytes)
    }

    /// The regions of `guest`, as the device has them now.
    pub fn download(&self, guest: &AddressSpace) -> AddressSpace {
        let mut guest = guest.clone();
        for ((_, bytes), &(_, address)) in guest.iter_mut().zip(&self.regions) {
            self.space.read(address, bytes);
        }
        guest
    }
}
