//! Guest memory held on the CPU, for the interpreter and for callers that keep none of their own.

use std::collections::{BTreeMap, BTreeSet};

use super::{GuestMemory, Region};
use crate::model::ADDRESS_MASK;

/// Regions of bytes at guest addresses. They do not overlap, and their ends are multiples of 4 up to 2^48.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AddressSpace {
    regions: BTreeMap<u64, Vec<u8>>,
    /// The addresses of those that hold tiled images in linear form.
    linear: BTreeSet<u64>,
}

/// Why a region cannot be mapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MapError {
    /// Its address or its size is not a multiple of 4.
    #[error("a region's address and size must be multiples of 4, not {address:#x} and {size}")]
    Misaligned {
        /// Its address.
        address: u64,
        /// Its size in bytes.
        size: u64,
    },
    /// It ends past 2^48.
    #[error("the region at {address:#x} ends past the 48-bit address space")]
    OutOfRange {
        /// Its address.
        address: u64,
    },
    /// It shares bytes with a mapped region.
    #[error("the regions at {address:#x} and {other:#x} overlap")]
    Overlap {
        /// Its address.
        address: u64,
        /// The mapped region's address.
        other: u64,
    },
}

impl AddressSpace {
    /// An address space with nothing mapped.
    pub fn new() -> Self {
        Self::default()
    }

    /// Maps `bytes` at `address`. An empty region maps nothing.
    pub fn map(&mut self, address: u64, bytes: Vec<u8>) -> Result<(), MapError> {
        let size = bytes.len() as u64;
        if !(address | size).is_multiple_of(4) {
            return Err(MapError::Misaligned { address, size });
        }
        let end = address.saturating_add(size);
        if end > ADDRESS_MASK + 1 {
            return Err(MapError::OutOfRange { address });
        }
        match self.regions.range(..end).next_back() {
            _ if size == 0 => {}
            Some((&other, held)) if other + held.len() as u64 > address => {
                return Err(MapError::Overlap { address, other });
            }
            _ => drop(self.regions.insert(address, bytes)),
        }
        Ok(())
    }

    /// Says that the region which holds `address` [has its tiled images in linear form](GuestMemory::holds_linear_texels).
    pub fn mark_linear_texels(&mut self, address: u64) {
        self.linear.extend(self.region(address).map(|region| region.range.start));
    }

    /// Copies `bytes` to `address` on, across adjacent regions, and returns how many were mapped.
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> usize {
        let mut done = 0;
        while done < bytes.len() {
            let at = address + done as u64;
            let Some((start, held)) = self.regions.range_mut(..=at).next_back() else { break };
            let Some(rest) = offset_in(*start, held, at).map(|offset| &mut held[offset..]) else { break };
            done += copy(rest, &bytes[done..]);
        }
        done
    }

    /// Each region's address and bytes, in address order.
    pub fn iter(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.regions.iter().map(|(&address, bytes)| (address, bytes.as_slice()))
    }

    /// The same, to write to.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (u64, &mut [u8])> {
        self.regions.iter_mut().map(|(&address, bytes)| (address, bytes.as_mut_slice()))
    }

    /// The bytes of the region that holds `address`, and the address's offset in them.
    fn find(&self, address: u64) -> Option<(&[u8], usize)> {
        let (&start, held) = self.regions.range(..=address).next_back()?;
        Some((held, offset_in(start, held, address)?))
    }
}

fn offset_in(start: u64, region: &[u8], address: u64) -> Option<usize> {
    usize::try_from(address - start).ok().filter(|&offset| offset < region.len())
}

/// Copies as much as both slices hold, and returns how much that is.
pub(crate) fn copy(to: &mut [u8], from: &[u8]) -> usize {
    let count = to.len().min(from.len());
    to[..count].copy_from_slice(&from[..count]);
    count
}

impl GuestMemory for AddressSpace {
    fn read(&self, address: u64, bytes: &mut [u8]) -> usize {
        let mut done = 0;
        while done < bytes.len()
            && let Some((held, offset)) = self.find(address + done as u64)
        {
            done += copy(&mut bytes[done..], &held[offset..]);
        }
        done
    }

    fn region(&self, address: u64) -> Option<Region> {
        let (held, offset) = self.find(address)?;
        let start = address - offset as u64;
        Some(Region::new(start..start + held.len() as u64, 0))
    }

    fn holds_linear_texels(&self, address: u64) -> bool {
        self.region(address).is_some_and(|region| self.linear.contains(&region.range.start))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accesses_cross_adjacent_regions_and_stop_at_gaps() {
        let mut memory = AddressSpace::new();
        for address in [8, 12, 20] {
            memory.map(address, vec![0; 4]).unwrap();
        }
        assert_eq!(memory.write(10, &[1, 2, 3, 4, 5, 6, 7, 8]), 6);
        let mut bytes = [9; 8];
        assert_eq!(memory.read(9, &mut bytes), 7);
        assert_eq!(bytes, [0, 1, 2, 3, 4, 5, 6, 9]);
        assert_eq!(memory.read(u64::MAX, &mut bytes), 0);
        assert_eq!(memory.region(15), Some(Region::new(12..16, 0)));
        assert_eq!(memory.region(16), None);
    }

    #[test]
    fn bad_regions_are_refused() {
        let mut memory = AddressSpace::new();
        memory.map(16, vec![0; 8]).unwrap();
        for (address, size) in [(12, 8), (20, 4), (8, 32)] {
            assert_eq!(memory.map(address, vec![0; size]), Err(MapError::Overlap { address, other: 16 }));
        }
        assert_eq!(memory.map(2, vec![0; 4]), Err(MapError::Misaligned { address: 2, size: 4 }));
        assert_eq!(memory.map(!3, vec![0; 4]), Err(MapError::OutOfRange { address: !3 }));
        assert_eq!(memory.map((1 << 48) - 4, vec![0; 4]), Ok(()));
    }
}
