//! What a translation or an interpretation is given: a launch state and one dispatch.

mod address_space;
mod call;
pub(crate) mod fixed_function;
#[doc(hidden)]
pub mod groups;
pub(crate) mod refusal;
#[doc(hidden)]
pub mod stored;
mod values;

use std::hash::Hasher;
use std::ops::Range;

pub use self::address_space::*;
pub use self::call::{DrawCall, Indices};
use self::groups::{Grouped, StandIn};
use self::stored::StoredLaunch;
pub(crate) use self::values::DrawValue;
pub use self::values::DrawValues;
use crate::isa::{DecodeError, Instruction, Isa, MAX_INSTRUCTION_WORDS, Machine};
use crate::model::groups::Task;
use crate::model::image::{Conversion, DescriptorFormat, ImagePolicy, ImageUse};
use crate::model::stage::{Stage, StageInterface, StageOptions, VertexSource};
use crate::model::{ADDRESS_MASK, Cause, Error, HeapKey, Pc, Register, Site};

/// The most lanes in a workgroup.
pub const MAX_WORKGROUP_LANES: u32 = 1024;
/// The most shared memory that a workgroup may have.
pub const MAX_SHARED_BYTES: u32 = 1 << 16;
/// What `reserved_lds` adds to that.
pub(crate) const RESERVED_SHARED_BYTES: u32 = 64;
/// The most private memory that a lane may have.
pub const MAX_PRIVATE_BYTES: u32 = 1 << 17;

/// The sizes that a shader is launched with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    /// Lanes in a wave: 32 or 64.
    pub wave: u32,
    /// Lanes in a workgroup along each axis.
    pub workgroup: [u32; 3],
    /// Bytes of shared memory for each workgroup.
    pub shared_bytes: u32,
    /// Bytes of private memory for each lane.
    pub private_bytes: u32,
}

impl Shape {
    /// Lanes in a workgroup.
    pub fn lanes(&self) -> u32 {
        self.workgroup.iter().fold(1, |lanes, &size| lanes.saturating_mul(size))
    }

    /// Waves in a workgroup.
    pub fn waves(&self) -> u32 {
        self.lanes().div_ceil(self.wave)
    }

    /// The bytes of shared memory after the guest's that a spec may keep for itself. They start as zeros.
    pub(crate) fn reserved_shared(&self) -> Range<u32> {
        let start = self.shared_bytes.next_multiple_of(16);
        start..start + RESERVED_SHARED_BYTES
    }

    /// Refuses sizes past the limits.
    pub fn check(&self) -> Result<(), Error> {
        let [x, y, z] = self.workgroup;
        let problem = if !matches!(self.wave, 32 | 64) {
            format!("a wave has 32 or 64 lanes, not {}", self.wave)
        } else if !(1..=MAX_WORKGROUP_LANES).contains(&self.lanes()) {
            format!("a workgroup has 1 to {MAX_WORKGROUP_LANES} lanes, not {x} x {y} x {z}")
        } else if self.shared_bytes > MAX_SHARED_BYTES {
            format!("a workgroup has at most {MAX_SHARED_BYTES} bytes of LDS, not {}", self.shared_bytes)
        } else if self.private_bytes > MAX_PRIVATE_BYTES {
            format!("a lane has at most {MAX_PRIVATE_BYTES} bytes of scratch, not {}", self.private_bytes)
        } else {
            return Ok(());
        };
        Err(Cause::Launch(problem).into())
    }
}

/// Keeps other crates from implementing [`Guest`], whose hidden methods may change in any release.
#[doc(hidden)]
pub trait Sealed {}

/// A guest's launch state: all that is fixed about a shader besides its code.
///
/// It is sealed: only wavelift's own launch states implement it. An instruction set of your own runs as a `custom::Launch`.
pub trait Guest: Sealed {
    /// The instruction set.
    fn isa(&self) -> &dyn Isa;

    /// The sizes.
    fn shape(&self) -> Shape;

    /// Writes the registers that a wave starts with.
    #[doc(hidden)]
    fn enter(&self, machine: &mut dyn Machine);

    /// Whether `enter` may [end](Machine::end) a wave, which then runs no instruction.
    #[doc(hidden)]
    fn may_skip_waves(&self) -> bool {
        false
    }

    /// Whether a function that it calls through its arguments may lie somewhere else in each dispatch.
    #[doc(hidden)]
    fn callees_move(&self) -> bool {
        false
    }

    /// The kind of shader.
    #[doc(hidden)]
    fn stage(&self) -> Stage {
        Stage::Compute
    }

    /// The fixed-function state that is applied to its inputs and outputs.
    #[doc(hidden)]
    fn stage_options(&self) -> Option<&StageOptions> {
        None
    }

    /// A boolean register, if the hardware drops the writes of the lanes in which it does not hold. Those to a lane's
    /// private memory still take place.
    #[doc(hidden)]
    fn writers(&self) -> Option<Register> {
        None
    }

    /// The launch states of the modules that it becomes in a draw, in the pipeline's order, unless it is one as it
    /// stands. `before` is the module that comes before them, if any does.
    #[doc(hidden)]
    fn modules(&self, before: Option<&StageInterface>) -> Option<Vec<Box<dyn Guest + '_>>> {
        let _ = before;
        None
    }

    /// How it runs as groups, if it can.
    #[doc(hidden)]
    fn grouped(&self) -> Option<&dyn Grouped> {
        None
    }

    /// For a vertex shader whose attributes are the host's: where its vertices come from, and the first of the arguments
    /// that say where its attributes lie. Otherwise, why no compute shader can stand in for it.
    #[doc(hidden)]
    fn vertex_source(&self) -> Option<Result<(&VertexSource, u16), &'static str>> {
        None
    }

    /// Itself, if it stands in for another.
    #[doc(hidden)]
    fn stand_in(&self) -> Option<&StandIn<'_>> {
        None
    }

    /// What it does in a draw that runs as groups, if it is a module of one.
    #[doc(hidden)]
    fn task(&self) -> Option<Task> {
        None
    }

    /// Whether it is to be refused unless each of its lanes is proved to shade a vertex and to do nothing else.
    #[doc(hidden)]
    fn stands_for_groups(&self) -> bool {
        false
    }

    /// Stores the outputs that a wave ends with, and discards its pixels.
    #[doc(hidden)]
    fn leave(&self, machine: &mut dyn Machine) {
        let _ = machine;
    }

    /// Its fields by name, if a recipe can hold it.
    #[doc(hidden)]
    fn stored(&self) -> Option<StoredLaunch> {
        None
    }

    /// How its image and sampler descriptors are read, if it has any.
    fn descriptors(&self) -> Option<DescriptorFormat> {
        self.isa().descriptors()
    }

    /// Hashes all that the other methods depend on, for a [cache](crate::cache::Cache) key: every field, and the version
    /// of their code. It must be the same in every process, so it takes in no address.
    fn identify(&self, state: &mut dyn Hasher);
}

/// A run of mapped guest memory that lies in one host buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Region {
    /// Its guest addresses. Both ends are multiples of 4.
    pub range: Range<u64>,
    /// Where it starts in its host buffer, a multiple of 4.
    pub buffer_offset: u64,
}

impl Region {
    /// The region whose guest `range` starts at `buffer_offset` in its host buffer.
    pub fn new(range: Range<u64>, buffer_offset: u64) -> Self {
        Self { range, buffer_offset }
    }
}

/// The guest's address space, as the emulator keeps it. Addresses are below 2^48.
pub trait GuestMemory {
    /// Copies from `address` on, across adjacent regions, and returns how many bytes were mapped.
    fn read(&self, address: u64, bytes: &mut [u8]) -> usize;

    /// The region that holds `address`.
    fn region(&self, address: u64) -> Option<Region>;

    /// Whether `read` gives what a dispatch recorded now will see. It is false while the GPU may still write there.
    fn is_final(&self, range: Range<u64>) -> bool {
        let _ = range;
        true
    }

    /// Whether a tiled image at `address` lies there as it would if its descriptor said that it is linear. If so, the
    /// interpreter serves it.
    fn holds_linear_texels(&self, address: u64) -> bool {
        let _ = address;
        false
    }

    /// Whether the host has the view or the sampler for a bound descriptor, or else why not. A stale descriptor may hold
    /// anything. One that is not served is not bound, and is a [fault](crate::model::FaultKind::InvalidDescriptor) only
    /// if a lane uses it. It is asked during translation and for each evaluation of a plan.
    fn serves(&self, key: HeapKey) -> Result<(), String> {
        let _ = key;
        Ok(())
    }

    /// Whether shaders may pick a format or a sampler that Vulkan lacks. It turns [`Conversion::filter`] on.
    fn lacks_picked(&self) -> bool {
        false
    }
}

/// What changes from one dispatch of a shader to the next.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Dispatch<'a> {
    /// The guest address of the first instruction. Code is read from `memory`.
    pub entry: u64,
    /// The words that the launch state places in registers, such as user data.
    pub arguments: &'a [u32],
    /// Guest memory.
    pub memory: &'a dyn GuestMemory,
    images: Option<&'a dyn ImagePolicy>,
    pub(crate) values: &'a DrawValues,
}

impl<'a> Dispatch<'a> {
    /// A dispatch of the code at `entry`.
    pub fn new(entry: u64, arguments: &'a [u32], memory: &'a dyn GuestMemory) -> Self {
        Self { entry, arguments, memory, images: None, values: &DrawValues::DEFAULT }
    }

    /// The same dispatch, with the emulator's say in how its images are viewed.
    pub fn with_images(self, policy: &'a dyn ImagePolicy) -> Self {
        Self { images: Some(policy), ..self }
    }

    /// The same dispatch, with the draw's scale, clip planes and viewports. They make no variants.
    pub fn with_values(self, values: &'a DrawValues) -> Self {
        Self { values, ..self }
    }

    /// What it was [given](Self::with_values), or the default.
    pub fn values(&self) -> &'a DrawValues {
        self.values
    }

    pub(crate) fn conversion(&self, descriptor: Option<&[u32; 8]>, usage: ImageUse) -> Conversion {
        let Conversion { swizzle, format, filter } =
            self.images.map_or(Conversion::FORMAT, |policy| policy.conversion(descriptor, usage));
        // An answer that changes no module is not worth a variant.
        let samples = usage == ImageUse::Sample;
        let filter = samples && (filter || self.memory.lacks_picked());
        Conversion { swizzle: swizzle && samples, format: format && !samples, filter }
    }

    pub(crate) fn picks_only_unwritten(&self) -> bool {
        self.images.is_some_and(ImagePolicy::picks_only_unwritten)
    }

    pub(crate) fn argument(&self, index: u16) -> u32 {
        self.arguments.get(usize::from(index)).copied().unwrap_or_else(|| self.values.argument(index))
    }

    pub(crate) fn address_of(&self, pc: Pc) -> u64 {
        self.entry.wrapping_add_signed(pc.0) & ADDRESS_MASK
    }

    /// Reads and decodes the instruction at `pc`.
    pub(crate) fn fetch(&self, isa: &dyn Isa, pc: Pc) -> Result<Instruction, Cause> {
        CodeReader::<MAX_INSTRUCTION_WORDS>::new(self).fetch(isa, pc)
    }

    /// The same for many instructions, while guest memory does not change.
    pub(crate) fn code_reader(&self) -> CodeReader<'_, 64> {
        CodeReader::new(self)
    }

    /// An error that names the instruction at `pc`.
    pub(crate) fn error_at(&self, isa: &dyn Isa, pc: Pc, cause: Cause) -> Error {
        let instruction = self.fetch(isa, pc).ok().map(|instruction| {
            let mut text = String::new();
            isa.disassemble(&instruction, pc, &mut text);
            text
        });
        Error::at(Site { address: self.address_of(pc), offset: pc.0, instruction }, cause)
    }
}

/// Decodes from a window of `N` words of guest memory.
pub(crate) struct CodeReader<'a, const N: usize> {
    dispatch: &'a Dispatch<'a>,
    start: u64,
    words: [u32; N],
    /// How many of them are mapped.
    count: usize,
}

impl<'a, const N: usize> CodeReader<'a, N> {
    fn new(dispatch: &'a Dispatch<'a>) -> Self {
        Self { dispatch, start: 0, words: [0; N], count: 0 }
    }

    #[inline]
    pub fn fetch(&mut self, isa: &dyn Isa, pc: Pc) -> Result<Instruction, Cause> {
        let address = self.dispatch.address_of(pc);
        if !address.is_multiple_of(4) || pc.0 & 3 != 0 {
            return Err(Cause::NoCode { address });
        }
        let mut first = address.wrapping_sub(self.start) / 4;
        if first + MAX_INSTRUCTION_WORDS as u64 > self.count as u64 {
            let mut bytes = [[0; 4]; N];
            self.count = N.min(self.dispatch.memory.read(address, bytes.as_flattened_mut()) / 4);
            (self.start, self.words, first) = (address, bytes.map(u32::from_le_bytes), 0);
        }
        let words = &self.words[first as usize..self.count];
        let Some(&word) = words.first() else { return Err(Cause::NoCode { address }) };
        isa.decode(words, pc).map_err(|error| match error {
            DecodeError::Invalid => Cause::InvalidInstruction { word },
            DecodeError::Truncated => Cause::TruncatedInstruction,
        })
    }
}

/// How many workgroups a dispatch runs along each axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Groups {
    /// These counts.
    Direct([u32; 3]),
    /// The three 32-bit counts that this guest address holds when the dispatch starts.
    Indirect(u64),
}

impl Groups {
    /// The counts, as `memory` holds them now.
    pub fn counts(self, memory: &dyn GuestMemory) -> Result<[u32; 3], Error> {
        let address = match self {
            Self::Direct(counts) => return Ok(counts),
            Self::Indirect(address) => address,
        };
        let mut words = [[0; 4]; 3];
        if address <= ADDRESS_MASK && address.is_multiple_of(4) && memory.read(address, words.as_flattened_mut()) == 12
        {
            return Ok(words.map(u32::from_le_bytes));
        }
        let problem = format!("the indirect group counts at {address:#x} are not three aligned words of mapped memory");
        Err(Cause::Launch(problem).into())
    }
}
