//! The table through which a shader finds the device address of a guest address that was not traced.
//!
//! It is an open-addressed hash table of `u32` words, keyed by page:
//!
//! | words | hold |
//! | --- | --- |
//! | 4 | `page_shift`, `hash_shift`, `slot_mask`, `track_shift` |
//! | 8 for each of `slot_mask + 1` slots | a region's start, size and device address, low word first, then `bit_bias`, 0 |
//!
//! A slot describes a whole region, and there is one for each page that the region touches. So regions may share a
//! page, and bounds are exact to the byte. A slot of size 0 is empty. The number of slots is a power of two, at least
//! 2, and at most half of them are full. `page_shift` is below 48.
//!
//! A lookup starts at slot `((address >> page_shift) as u32).wrapping_mul(HASH_MULTIPLIER) >> hash_shift`. It steps by
//! 1, under `slot_mask`, to a slot whose region holds the address, or to an empty one: then the address is unmapped.
//!
//! On a host with no device addresses, shaders only load through the table. A device address is then an offset in the
//! table's own buffer, in bytes, where a copy of the region follows the slots.
//!
//! A shader that [tracks its writes](crate::host::Options::track_writes) sets bit
//! `((address >> track_shift) as u32).wrapping_add(bit_bias)` of a bitmap of `u32` words for each address that it writes.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, OnceLock};

use crate::guest::{GuestMemory, MapError};
use crate::model::ADDRESS_MASK;

/// The words before the first slot.
const HEADER_WORDS: usize = 4;
/// The words in a slot.
const SLOT_WORDS: usize = 8;
/// Spreads page numbers over the slots.
pub(crate) const HASH_MULTIPLIER: u32 = 0x9e37_79b1;

/// Pages are made as small as this many full slots allow, so that the table stays in the GPU's caches.
const WANTED_ENTRIES: u64 = 1024;
/// Writes are tracked by pages of 4 KiB, or larger ones if the bitmap would pass this many bits: 8 MiB, for 256 GiB.
const LEAST_TRACK_SHIFT: u32 = 12;
const MAX_TRACKED_PAGES: u64 = 1 << 26;

/// Where mapped guest memory lies on the device. Its size grows with the number of regions, not with their bytes.
#[derive(Clone, Debug, Default)]
pub struct PageTable {
    /// By guest address. They do not overlap.
    mappings: BTreeMap<u64, Mapping>,
    snapshot: OnceLock<Arc<Snapshot>>,
}

/// A guest region and where it lies on the device.
#[derive(Clone, Debug)]
struct Mapping {
    /// Its guest addresses: not empty, and below 2^48.
    range: Range<u64>,
    /// The device address of its first byte.
    device_address: u64,
}

fn pages(range: &Range<u64>, shift: u32) -> RangeInclusive<u64> {
    range.start >> shift..=(range.end - 1) >> shift
}

fn page_count(range: &Range<u64>, shift: u32) -> u64 {
    ((range.end - 1) >> shift) - (range.start >> shift) + 1
}

impl PageTable {
    /// A table that maps nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Maps `range` to the bytes at `device_address`, in place of whatever it mapped before.
    ///
    /// Both ends and the device address are multiples of 4. A 64-bit atomic faults unless the device address and the
    /// range's start are equal modulo 8.
    pub fn map(&mut self, range: Range<u64>, device_address: u64) -> Result<(), MapError> {
        let size = range.end.saturating_sub(range.start);
        if let Some(address) = [range.start, device_address].into_iter().find(|at| !(at | size).is_multiple_of(4)) {
            return Err(MapError::Misaligned { address, size });
        } else if range.end > ADDRESS_MASK + 1 {
            return Err(MapError::OutOfRange { address: range.start });
        }
        self.unmap(range.clone());
        self.insert(range, device_address);
        Ok(())
    }

    /// Unmaps every word that `range` touches. It may take parts of regions, and gaps.
    pub fn unmap(&mut self, range: Range<u64>) {
        let (start, end) = (range.start & !3, range.end.min(ADDRESS_MASK + 1).next_multiple_of(4));
        while !range.is_empty()
            && let Some((_, last)) = self.mappings.range(..end).next_back()
            && last.range.end > start
        {
            let Mapping { range: old, device_address } = last.clone();
            self.mappings.remove(&old.start);
            self.snapshot.take();
            self.insert(old.start..start, device_address);
            self.insert(end..old.end, device_address.wrapping_add(end - old.start));
        }
    }

    fn insert(&mut self, range: Range<u64>, device_address: u64) {
        if !range.is_empty() {
            self.snapshot.take();
            self.mappings.insert(range.start, Mapping { range, device_address });
        }
    }

    /// The table as it is now. It is built on the first call after a change, and is the same `Arc` until the next.
    pub fn snapshot(&self) -> &Arc<Snapshot> {
        self.snapshot.get_or_init(|| Arc::new(Snapshot::new(&self.mappings)))
    }
}

/// A page table at one moment, as shaders read it.
#[derive(Debug)]
pub struct Snapshot {
    words: Vec<u32>,
    track_shift: u32,
    /// Each region in address order, with its first bit in the bitmap.
    regions: Vec<(Range<u64>, u64)>,
    bits: u64,
}

impl Snapshot {
    fn new(mappings: &BTreeMap<u64, Mapping>) -> Self {
        let entries = |shift| mappings.values().map(|mapping| page_count(&mapping.range, shift)).sum::<u64>();
        let least_shift = |from, most: u64| {
            (from..47).find(|&shift| entries(shift) <= most.max(4 * mappings.len() as u64)).unwrap_or(47)
        };
        let (page_shift, track_shift) =
            (least_shift(8, WANTED_ENTRIES), least_shift(LEAST_TRACK_SHIFT, MAX_TRACKED_PAGES));
        let count = (2 * entries(page_shift) as usize).next_power_of_two().max(2);
        let hash_shift = 32 - count.ilog2();

        let (mut slots, mut regions, mut bits) = (vec![None; count], Vec::with_capacity(mappings.len()), 0u64);
        for Mapping { range, device_address } in mappings.values() {
            let bit_bias = u64::from(bits.wrapping_sub(range.start >> track_shift) as u32);
            for page in pages(range, page_shift) {
                let mut slot = ((page as u32).wrapping_mul(HASH_MULTIPLIER) >> hash_shift) as usize;
                while slots[slot].is_some() {
                    slot = (slot + 1) % count;
                }
                slots[slot] = Some([range.start, range.end - range.start, *device_address, bit_bias]);
            }
            regions.push((range.clone(), bits));
            bits += page_count(range, track_shift);
        }
        let mut words = Vec::with_capacity(HEADER_WORDS + SLOT_WORDS * count);
        words.extend([page_shift, hash_shift, count as u32 - 1, track_shift]);
        let fields = slots.into_iter().flat_map(Option::unwrap_or_default);
        words.extend(fields.flat_map(|field| [field as u32, (field >> 32) as u32]));
        Self { words, track_shift, regions, bits }
    }

    /// The contents of a [`BindingKind::PageTable`](crate::model::BindingKind::PageTable).
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// The same for a host with no device addresses: the table, and then a copy of every region. It is `None` if they
    /// exceed `max_bytes`, or if `memory` cannot give all of a region as it is now.
    pub fn with_contents(&self, memory: &dyn GuestMemory, max_bytes: u32) -> Option<Vec<u32>> {
        let (mut mappings, mut end) = (BTreeMap::new(), size_of_val(self.words()) as u64);
        for range in self.mapped() {
            let device_address = end;
            end += range.end - range.start;
            mappings.insert(range.start, Mapping { range, device_address });
        }
        let mut words = (end <= max_bytes.into()).then(|| Self::new(&mappings).words)?;
        for range in self.mapped() {
            let mut bytes = vec![0; (range.end - range.start) as usize];
            (memory.is_final(range.clone()) && memory.read(range.start, &mut bytes) == bytes.len()).then_some(())?;
            words.extend(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes));
        }
        Some(words)
    }

    /// The words of a [`BindingKind::WrittenPages`](crate::model::BindingKind::WrittenPages) that goes with it.
    pub fn bitmap_words(&self) -> usize {
        self.bits.div_ceil(32).max(1) as usize
    }

    /// Every mapped range, in order.
    pub fn mapped(&self) -> impl Iterator<Item = Range<u64>> {
        self.regions.iter().map(|(range, _)| range.clone())
    }

    /// The pages that such a bitmap marks, in order, each cut to its region.
    pub fn written(&self, bitmap: &[u32]) -> impl Iterator<Item = Range<u64>> {
        let marked = bitmap.iter().zip((0u64..).step_by(32)).filter(|(word, _)| **word != 0);
        let bits = marked.flat_map(|(word, first)| (0..32).filter(move |n| word >> n & 1 == 1).map(move |n| first + n));
        bits.take_while(|&bit| bit < self.bits).map(|bit| {
            let (range, first) = &self.regions[self.regions.partition_point(|&(_, first)| first <= bit) - 1];
            let page = (range.start >> self.track_shift) + bit - first;
            range.start.max(page << self.track_shift)..range.end.min((page + 1) << self.track_shift)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The lookup as the module's documentation states it.
    fn look_up(table: &[u32], address: u64) -> Option<u64> {
        let mut slot = ((address >> table[0]) as u32).wrapping_mul(0x9e37_79b1) >> table[1];
        loop {
            let words = &table[4 + 8 * slot as usize..];
            let [start, size, device] = [0, 2, 4].map(|i| u64::from(words[i]) | u64::from(words[i + 1]) << 32);
            if size == 0 {
                return None;
            } else if (start..start + size).contains(&address) {
                return Some(device + address - start);
            }
            slot = (slot + 1) & table[2];
        }
    }

    fn check(ranges: impl IntoIterator<Item = Range<u64>>) {
        let mappings: Vec<_> =
            ranges.into_iter().zip(1..).map(|(range, n)| Mapping { range, device_address: n << 50 }).collect();
        let mut table = PageTable::new();
        mappings.iter().for_each(|mapping| table.map(mapping.range.clone(), mapping.device_address).unwrap());
        let table = table.snapshot().words();
        let slots = table[2] as usize + 1;
        assert_eq!(table.len(), HEADER_WORDS + SLOT_WORDS * slots);
        assert!(slots.is_power_of_two() && (2..=2048.max(16 * mappings.len())).contains(&slots) && table[0] < 48);
        let full = table[HEADER_WORDS..].chunks(SLOT_WORDS).filter(|slot| slot[2] | slot[3] != 0).count();
        assert!(2 * full <= slots);

        let edges = mappings.iter().flat_map(|Mapping { range: Range { start, end }, .. }| {
            [start.saturating_sub(1), *start, start.midpoint(*end), end - 1, *end]
        });
        for address in edges.chain([0, 0x1234_5678_9abc]) {
            let owner = mappings.iter().find(|mapping| mapping.range.contains(&address));
            let expected = owner.map(|mapping| mapping.device_address + address - mapping.range.start);
            assert_eq!(look_up(table, address), expected, "{address:#x}");
        }
    }

    #[test]
    fn an_empty_table_maps_nothing() {
        check([]);
    }

    #[test]
    fn regions_may_share_a_page() {
        check([0x1000..0x1004, 0x1004..0x1010, 0x1020..0x2104, 0x2108..0x210c]);
    }

    #[test]
    fn huge_and_many_regions_keep_the_table_small() {
        check([0..4, 8..1 << 48]);
        check((0..1000).map(|n| n << 38 | 0xffc..n << 38 | (0x1000 + 4 * n * n)));
    }

    #[test]
    fn mapping_and_unmapping_agree_with_a_list_of_words() {
        let (mut random, mut table, mut model) = (fastrand::Rng::with_seed(7), PageTable::new(), [None; 64]);
        for round in 1..500 {
            let (start, end, is_map) = (random.u64(..64), random.u64(..=64), random.bool());
            match is_map {
                true => table.map(4 * start..4 * end, round << 20).unwrap(),
                false => table.unmap(4 * start..4 * end),
            }
            (start..end).for_each(|word| model[word as usize] = is_map.then(|| (round << 20) + 4 * (word - start)));
            assert!((0..64).map(|word| look_up(table.snapshot().words(), 4 * word)).eq(model));
        }
        table.unmap(0..u64::MAX);
        assert_eq!(table.snapshot().mapped().count(), 0);
    }

    #[test]
    fn bad_mappings_are_refused() {
        let mut table = PageTable::new();
        assert_eq!(table.map(2..6, 0), Err(MapError::Misaligned { address: 2, size: 4 }));
        assert_eq!(table.map(4..8, 6), Err(MapError::Misaligned { address: 6, size: 4 }));
        assert_eq!(table.map(4..(1 << 48) + 4, 0), Err(MapError::OutOfRange { address: 4 }));
    }

    #[test]
    fn marked_pages_are_cut_to_their_regions() {
        let mut table = PageTable::new();
        table.map(0x1800..0x3004, 0).unwrap();
        table.map(0x3008..0x10_0000, 0).unwrap();
        let snapshot = table.snapshot();
        assert_eq!(snapshot.bitmap_words(), (3 + 0xfd) / 32);
        assert!(snapshot.written(&[0b1101, 1]).eq([
            0x1800..0x2000,
            0x3000..0x3004,
            0x3008..0x4000,
            0x2_0000..0x2_1000
        ]));
    }
}
