//! The record that the PlayStation 4's compiler puts after each shader. Its layout is as shadPS4 reads it.

use wavelift_runtime::guest::GuestMemory;

/// `s_mov_b32 vcc_hi, N` starts a shader whose record lies `8 * (N + 1)` bytes on.
const POINTER: [u8; 4] = 0xbeeb_03ff_u32.to_le_bytes();
const SIGNATURE: &[u8] = b"OrbShdr";
const RECORD_BYTES: usize = 28;
/// How far a record is sought if nothing points to it.
const SEARCHED_BYTES: usize = 64 << 10;

/// What a PS4 shader's `OrbShdr` record says. Translation needs none of it, but the hash is a ready key for a shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ShaderRecord {
    /// The version of the record's format.
    pub version: u8,
    /// The console's number for the shader's type.
    pub kind: u8,
    /// The length of the code, from the entry point.
    pub code_bytes: u32,
    /// The compiler's hash of the shader.
    pub hash: u64,
    /// Its CRC.
    pub crc: u32,
}

impl ShaderRecord {
    /// Finds the record of the shader whose code starts at `entry`, which is its address register times 256.
    pub fn read(memory: &dyn GuestMemory, entry: u64) -> Option<Self> {
        Self::find(|offset, bytes| memory.read(entry.wrapping_add(offset), bytes))
    }

    /// The same in a dump that starts with the code.
    pub fn parse(dump: &[u8]) -> Option<Self> {
        Self::find(|offset, bytes| {
            let rest = usize::try_from(offset).ok().and_then(|offset| dump.get(offset..)).unwrap_or_default();
            let count = rest.len().min(bytes.len());
            bytes[..count].copy_from_slice(&rest[..count]);
            count
        })
    }

    /// `read` fills bytes from a distance past the entry point, and says how many there were.
    fn find(read: impl Fn(u64, &mut [u8]) -> usize) -> Option<Self> {
        let (mut start, mut record) = ([[0; 4]; 2], [0; RECORD_BYTES]);
        let is_pointed = read(0, start.as_flattened_mut()) == 8
            && start[0] == POINTER
            && read(8 * (u64::from(u32::from_le_bytes(start[1])) + 1), &mut record) == RECORD_BYTES;
        Self::decode(&record).filter(|_| is_pointed).or_else(|| {
            let mut bytes = vec![0; SEARCHED_BYTES + RECORD_BYTES];
            let count = read(0, &mut bytes);
            bytes[..count].array_windows().step_by(4).find_map(Self::decode)
        })
    }

    fn decode(bytes: &[u8; RECORD_BYTES]) -> Option<Self> {
        let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
        bytes.starts_with(SIGNATURE).then(|| Self {
            version: bytes[SIGNATURE.len()],
            kind: super::field(word(2), 2, 4) as u8,
            code_bytes: word(2) >> 8,
            hash: u64::from(word(5)) << 32 | u64::from(word(4)),
            crc: word(6),
        })
    }
}
