//! Reads guest memory in blocks, for one evaluation of a plan.
//!
//! A plan reads word by word, and asks of each whether it is final. Those words lie close together, in a few tables of
//! descriptors, and a callback into another language is slow. A block is aligned, so it touches no further page.

use std::cell::OnceCell;
use std::ops::Range;

use wavelift::GuestMemory;

const BLOCK_BYTES: u64 = 256;

/// The blocks that have been read. Once it is full, other words are left to the caller.
#[derive(Default)]
pub struct Blocks([OnceCell<Block>; 16]);

struct Block {
    address: u64,
    /// The part that is known to be mapped and final.
    known: Range<u64>,
    bytes: [u8; BLOCK_BYTES as usize],
}

impl Block {
    /// The block around a word. Its start may be unmapped, and is then left out.
    fn read(word: u64, memory: &dyn GuestMemory) -> Self {
        let (address, mut bytes) = (word - word % BLOCK_BYTES, [0; _]);
        let mut read_from =
            |start: u64| start..start + memory.read(start, &mut bytes[(start - address) as usize..]) as u64;
        let mapped = match read_from(address) {
            mapped if mapped.end <= word && word > address => read_from(word),
            mapped => mapped,
        };
        let known = if !mapped.is_empty() && memory.is_final(mapped.clone()) { mapped } else { 0..0 };
        Self { address, known, bytes }
    }

    fn holds(&self, range: &Range<u64>) -> bool {
        self.known.contains(&range.start) && range.end <= self.known.end
    }
}

impl Blocks {
    /// The word at an address below 2^48, if its block says that it is mapped and final.
    pub fn word(&self, address: u64, memory: &dyn GuestMemory) -> Option<&[u8]> {
        let mut blocks = self.0.iter().map(|block| block.get_or_init(|| Block::read(address, memory)));
        let block = blocks.find(|block| block.address == address - address % BLOCK_BYTES)?;
        block.holds(&(address..address + 4)).then(|| &block.bytes[(address - block.address) as usize..][..4])
    }

    /// Whether a range is known to be final.
    pub fn hold(&self, range: &Range<u64>) -> bool {
        self.0.iter().map_while(OnceCell::get).any(|block| block.holds(range))
    }
}
