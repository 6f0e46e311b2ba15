//! Where a shader finds its constant banks, its textures and its storage buffers.

use std::ops::Range;

use wavelift_runtime::guest::groups::RANGE_ARGUMENTS;
use wavelift_runtime::isa::Isa;
use wavelift_runtime::model::image::{DescriptorFormat, Image, Sampler};
use wavelift_runtime::model::stage::{MAX_FEEDBACK_BUFFERS, MAX_PARAMETERS};
use wavelift_runtime::model::{ADDRESS_MASK, Cause, Error};

use super::isa::{Driver, Maxwell, MaxwellState};
use crate::stored::{Fields, visit};

pub(crate) const BANKS: usize = 18;
pub(crate) const MAX_BANK_BYTES: u64 = 1 << 16;
/// The bytes in a texture header, and in a sampler.
const ENTRY_BYTES: u64 = 32;
/// A handle's index has 20 bits.
const MAX_ENTRIES: u64 = 1 << 20;
/// The bytes from one storage buffer's address and size to the next's.
pub(crate) const STORAGE_ENTRY_BYTES: u32 = 16;

/// The banks, the two pools and the code segment come before it.
pub(super) const FIRST_ATTRIBUTE_ARGUMENT: usize = 3 * (BANKS + 2) + 2;

fn refuse<T>(problem: String) -> Result<T, Error> {
    Err(Cause::Launch(problem).into())
}

/// How a guest's driver hands textures and storage buffers to its shaders. It is part of every stage's launch state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Resources {
    pub(crate) handle_bank: u32,
    pub(crate) links_samplers: bool,
    pub(crate) storage_bank: u32,
    pub(crate) storage_offsets: [u32; 2],
}

/// Handles lie in bank 2, as Nintendo's NVN has them. Samplers have their own index, and no buffer's size is known.
impl Default for Resources {
    fn default() -> Self {
        Self { handle_bank: 2, links_samplers: false, storage_bank: 0, storage_offsets: [0; 2] }
    }
}

impl Resources {
    /// Sets the constant bank in which bound instructions find their handles: `SET_BINDLESS_TEXTURE`.
    pub fn handle_bank(self, handle_bank: u32) -> Self {
        Self { handle_bank, ..self }
    }

    /// Sets whether a handle's texture index also picks its sampler: `SET_SAMPLER_BINDING`.
    pub fn linked_samplers(self, links_samplers: bool) -> Self {
        Self { links_samplers, ..self }
    }

    /// Says that these bytes of a bank list storage buffers, 16 bytes apart: a 64-bit address, and then a 32-bit size.
    ///
    /// Each is then bound by its size. An access past that size goes through the page table. Translation takes it that an
    /// access through one of these addresses stays clear of the shader's other buffers. If it relied on that and an
    /// access does not, the dispatch reports [`FaultKind::Assumption`](crate::FaultKind::Assumption).
    pub fn storage_buffers(self, bank: u32, offsets: Range<u32>) -> Self {
        Self { storage_bank: bank, storage_offsets: [offsets.start, offsets.end], ..self }
    }

    pub(super) fn visit(&mut self, fields: &mut Fields) {
        visit!(fields, self => Self { handle_bank links_samplers storage_bank storage_offsets });
    }

    /// Sets the spec's state, or refuses what the hardware cannot have.
    pub(crate) fn fill(&self, state: &mut MaxwellState) -> Result<(), Error> {
        let Self { handle_bank, links_samplers, storage_bank, storage_offsets: storage_offsets @ [start, end] } = *self;
        if let Some(bank) = [handle_bank, storage_bank].into_iter().find(|&bank| bank as usize >= BANKS) {
            return refuse(no_such_bank(bank as usize));
        } else if !start.is_multiple_of(4) || start > end || u64::from(end) > MAX_BANK_BYTES {
            return refuse(format!(
                "the storage buffers at {start:#x}..{end:#x} do not start at a word and end in their bank"
            ));
        }
        (state.handle_bank, state.links_samplers) = (handle_bank, links_samplers);
        (state.storage_bank, state.storage_offsets) = (storage_bank, storage_offsets);
        Ok(())
    }
}

fn no_such_bank(bank: usize) -> String {
    format!("the constant banks are numbered 0 to {}, not {bank}", BANKS - 1)
}

/// The guest addresses that may change from one dispatch or draw to the next.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Arguments {
    pub(crate) banks: Vec<(usize, Range<u64>)>,
    pub(crate) textures: Range<u64>,
    pub(crate) samplers: Range<u64>,
    pub(crate) code_segment: Option<u64>,
    pub(crate) attributes: Vec<(usize, Range<u64>)>,
    pub(crate) feedback: Vec<(usize, Range<u64>)>,
}

impl Arguments {
    /// Adds constant banks, numbered 0 to 17. A bank has at most 64 KiB. Past its end, or if it is not given, it reads
    /// as zeros. Of two ranges for a bank, the later holds.
    pub fn banks(mut self, banks: impl IntoIterator<Item = (usize, Range<u64>)>) -> Self {
        self.banks.extend(banks);
        self
    }

    /// Sets the pool of texture headers (TIC), which have 32 bytes each. A handle past its end is an error.
    pub fn textures(self, textures: Range<u64>) -> Self {
        Self { textures, ..self }
    }

    /// Sets the pool of samplers (TSC) in the same way.
    pub fn samplers(self, samplers: Range<u64>) -> Self {
        Self { samplers, ..self }
    }

    /// Sets the address from which `JMP`, `JMX`, `JCAL` and `LEPC` count: `SET_PROGRAM_REGION`.
    pub fn code_segment(self, address: u64) -> Self {
        Self { code_segment: Some(address), ..self }
    }

    /// Adds the bytes of vertex attributes, each from its first element on, by their locations from 0 to 31. A vertex
    /// shader needs them if its pipeline has a [vertex source](super::PipelineState::vertex_source). Past its end, an
    /// attribute reads as zeros. Of two ranges for a location, the later holds.
    pub fn attributes(mut self, attributes: impl IntoIterator<Item = (usize, Range<u64>)>) -> Self {
        self.attributes.extend(attributes);
        self
    }

    /// Adds buffers of transform feedback in the same way, numbered 0 to 3. Each range starts where the draw's first
    /// vertex goes. A compute shader that stands in for the vertex shader fills them itself.
    pub fn feedback(mut self, buffers: impl IntoIterator<Item = (usize, Range<u64>)>) -> Self {
        self.feedback.extend(buffers);
        self
    }

    /// The [arguments](crate::Dispatch::arguments) of a dispatch.
    pub fn to_words(&self) -> Result<Vec<u32>, Error> {
        let check = |what: &dyn Fn() -> String, address: u64| match address.is_multiple_of(4) && address <= ADDRESS_MASK
        {
            true => Ok([address as u32, (address >> 32) as u32]),
            false => refuse(format!("{} is at {address:#x}, which is not a multiple of 4 below 2^48", what())),
        };
        let mut words = [[0; 3]; BANKS + 2];
        for &(bank, Range { start, end }) in &self.banks {
            let size = end.saturating_sub(start);
            if bank >= BANKS {
                return refuse(no_such_bank(bank));
            } else if size > MAX_BANK_BYTES {
                return refuse(format!(
                    "a constant bank has at most {MAX_BANK_BYTES} bytes, and bank {bank} has {size}"
                ));
            }
            let [low, high] = check(&|| format!("bank {bank}"), start)?;
            words[bank] = [low, high, size as u32];
        }
        for (words, (name, pool)) in
            words[BANKS..].iter_mut().zip([("textures", &self.textures), ("samplers", &self.samplers)])
        {
            let [low, high] = check(&|| format!("the pool of {name}"), pool.start)?;
            *words = [low, high, (pool.end.saturating_sub(pool.start) / ENTRY_BYTES).min(MAX_ENTRIES) as u32];
        }
        // Bit 0 says that it is given.
        let segment = self.code_segment.map(|address| check(&|| "the code segment".into(), address)).transpose()?;
        let mut ranges = Vec::new();
        for (what, given, first, count) in [
            ("attribute", &self.attributes, 0, MAX_PARAMETERS),
            ("feedback buffer", &self.feedback, MAX_PARAMETERS, MAX_FEEDBACK_BUFFERS),
        ] {
            for &(number, Range { start, end }) in given {
                if number >= count {
                    return refuse(format!("the {what}s are numbered 0 to {}, not {number}", count - 1));
                } else if start > ADDRESS_MASK {
                    return refuse(format!("{what} {number} is at {start:#x}, which is not below 2^48"));
                }
                ranges.resize(ranges.len().max(first + number + 1), [0; RANGE_ARGUMENTS]);
                let size = end.saturating_sub(start).try_into().unwrap_or(u32::MAX);
                ranges[first + number] = [start as u32, (start >> 32) as u32, size];
            }
        }
        let segment = segment.map_or([0; 2], |[low, high]| [low | 1, high]);
        Ok([words.as_flattened(), &segment, ranges.as_flattened()].concat())
    }

    /// What [`Arguments::to_words`] made the words of a compute shader from.
    #[cfg(feature = "jobs")]
    pub(crate) fn from_words(words: &[u32]) -> Self {
        let word = |index: usize| u64::from(words.get(index).copied().unwrap_or(0));
        let address = |index: usize| word(3 * index + 1) << 32 | word(3 * index);
        let range = |index: usize, unit: u64| address(index)..address(index).saturating_add(word(3 * index + 2) * unit);
        Self {
            banks: (0..BANKS).map(|bank| (bank, range(bank, 1))).filter(|(_, range)| !range.is_empty()).collect(),
            textures: range(BANKS, ENTRY_BYTES),
            samplers: range(BANKS + 1, ENTRY_BYTES),
            code_segment: Some(address(BANKS + 2)).filter(|address| address & 1 != 0).map(|address| address & !1),
            ..Self::default()
        }
    }
}

/// The arguments of a dispatch that has only [constant banks](Arguments::banks).
pub fn arguments(banks: impl IntoIterator<Item = (usize, Range<u64>)>) -> Result<Vec<u32>, Error> {
    Arguments::default().banks(banks).to_words()
}

fn format() -> DescriptorFormat {
    Maxwell::new(Driver::Other).descriptors().expect("the spec describes its descriptors")
}

/// Decodes a texture header (TIC). One with no format or no address is null, and gives `None`.
pub fn decode_image(words: &[u32; 8]) -> Option<Image> {
    format().image(words)
}

/// Decodes a sampler (TSC). The shader applies what the result leaves out: coordinates that count texels.
pub fn decode_sampler(words: &[u32; 8]) -> Sampler {
    format().sampler(words).expect("the spec describes the sampler")
}
