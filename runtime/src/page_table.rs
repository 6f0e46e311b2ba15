//! The table through which a shader finds the device address of a guest address that was not traced.
//!
//! It is an open-addressed hash table of `u32` words, keyed by page:
//!
//! | words | hold |
//! | --- | --- |
//! | 4 | `page_shift`, `hash_shift`, `slot_mask`, 0 |
//! | 8 for each of `slot_mask + 1` slots | a region's start, size and device address, low word first, then 0, 0 |
//!
//! A slot describes a whole region, and there is one for each page that the region touches. So regions may share a
//! page, and bounds are exact to the byte. A slot of size 0 is empty. The number of slots is a power of two, at least
//! 2, and at most half of them are full. `page_shift` is below 48.
//!
//! A lookup starts at slot `((address >> page_shift) as u32).wrapping_mul(HASH_MULTIPLIER) >> hash_shift`. It steps by
//! 1, under `slot_mask`, to a slot whose region holds the address, or to an empty one: then the address is unmapped.

use std::ops::{Range, RangeInclusive};

/// The words before the first slot.
pub const HEADER_WORDS: usize = 4;
/// The words in a slot.
pub const SLOT_WORDS: usize = 8;
/// Spreads page numbers over the slots.
pub const HASH_MULTIPLIER: u32 = 0x9e37_79b1;

/// Pages are made as small as this many full slots allow, so that the table stays in the GPU's caches.
const WANTED_ENTRIES: u64 = 1024;

/// A guest region and where it lies on the device.
#[derive(Clone, Debug)]
pub struct Mapping {
    /// Its guest addresses: not empty, and below 2^48.
    pub range: Range<u64>,
    /// The device address of its first byte.
    pub device_address: u64,
}

impl Mapping {
    fn pages(&self, page_shift: u32) -> RangeInclusive<u64> {
        self.range.start >> page_shift..=(self.range.end - 1) >> page_shift
    }
}

/// Builds the table of regions that do not overlap. Its size grows with their number, not with their bytes.
pub fn build(mappings: &[Mapping]) -> Vec<u32> {
    let entries = |shift| mappings.iter().map(|m| m.pages(shift)).map(|p| p.end() - p.start() + 1).sum::<u64>();
    let most = WANTED_ENTRIES.max(4 * mappings.len() as u64);
    let page_shift = (8..47).find(|&shift| entries(shift) <= most).unwrap_or(47);
    let count = (2 * entries(page_shift) as usize).next_power_of_two().max(2);
    let hash_shift = 32 - count.ilog2();

    let mut slots = vec![None; count];
    for mapping in mappings {
        for page in mapping.pages(page_shift) {
            let mut slot = ((page as u32).wrapping_mul(HASH_MULTIPLIER) >> hash_shift) as usize;
            while slots[slot].is_some() {
                slot = (slot + 1) % count;
            }
            slots[slot] =
                Some([mapping.range.start, mapping.range.end - mapping.range.start, mapping.device_address, 0]);
        }
    }
    let fields = slots.into_iter().flat_map(Option::unwrap_or_default);
    let header = [page_shift, hash_shift, count as u32 - 1, 0];
    header.into_iter().chain(fields.flat_map(|field| [field as u32, (field >> 32) as u32])).collect()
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
        let table = build(&mappings);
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
            assert_eq!(look_up(&table, address), expected, "{address:#x}");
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
}
