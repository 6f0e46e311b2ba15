//! Descriptors that a shader picks while it runs: the table that gives each its slot, and the heap's stride.
//!
//! The table is open-addressed. Its first row of four words starts with the number of entries less one, a power of two
//! less one. Each entry is three rows: a [key](HeapKey::to_words), the slot, and two spare words. The search starts at
//! the key's hash and goes on until it meets the key or an entry whose first word is 0.

pub use crate::host::{DescriptorSizes, HeapLayout};
pub use crate::model::HeapKey;
use crate::model::{HASH_MULTIPLIER, KEY_WORDS};

pub(crate) const ENTRY_WORDS: usize = 12;
const HEADER_WORDS: usize = 4;
/// The keys that one dispatch can report. Each goes to the entry of its hash, if that is free.
pub(crate) const MISS_ENTRIES: usize = 256;
/// The words of the buffer in which a shader lists the keys that it missed. The host zeroes it.
pub const MISS_WORDS: usize = MISS_ENTRIES * KEY_WORDS;
/// The words of the table that gives these distinct keys their slots.
pub fn descriptor_table(slots: impl ExactSizeIterator<Item = (HeapKey, u32)>) -> Vec<u32> {
    let mask = (2 * slots.len() + 1).next_power_of_two() - 1;
    let mut table = vec![0; HEADER_WORDS + ENTRY_WORDS * (mask + 1)];
    table[0] = mask as u32;
    let entries = table[HEADER_WORDS..].as_chunks_mut::<ENTRY_WORDS>().0;
    for (key, slot) in slots {
        let key = key.to_words();
        let hash = key.iter().fold(0_u32, |hash, &word| hash.wrapping_add(word).wrapping_mul(HASH_MULTIPLIER));
        let mut index = (hash ^ hash >> 16) as usize & mask;
        while entries[index][0] != 0 {
            index = (index + 1) & mask;
        }
        entries[index][..KEY_WORDS].copy_from_slice(&key);
        entries[index][KEY_WORDS] = slot;
    }
    table
}
