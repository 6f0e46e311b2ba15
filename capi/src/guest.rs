//! Launch states, and a dispatch with its callbacks.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr;

use wavelift::heap::HeapKey;
use wavelift::image::{Conversion, ImagePolicy, ImageUse};
use wavelift::rdna2::{Chip, Wave};
use wavelift::{AsGuest, Dispatch, DrawValues, GuestMemory, Region, maxwell, rdna2};

use crate::abi::{Growing, borrow, create, free, items, pick, put, read};
use crate::blocks::Blocks;
use crate::error::{Failure, Result, WaveliftStatus, guard};
use crate::extensions::extended;
use crate::images::{WaveliftConversion, WaveliftDescriptor, WaveliftImageUse};
use crate::launch::WaveliftLaunch;
use crate::textures::WaveliftTexture;

#[expect(dead_code)]
#[repr(u32)]
pub enum WaveliftChip {
    Gfx1030 = 0,
    Gfx1013 = 1,
}

/// The launch state of an RDNA2 compute shader. A dispatch's arguments are its user data.
#[repr(C)]
pub struct WaveliftRdna2 {
    pub struct_size: u32,
    /// A `WaveliftChip`.
    pub chip: u32,
    /// 32 or 64.
    pub wave_size: u32,
    pub workgroup: [u32; 3],
    /// `COMPUTE_PGM_RSRC1`, which gives MODE.
    pub rsrc1: u32,
    /// `COMPUTE_PGM_RSRC2`, which gives the size of LDS and says which registers are filled.
    pub rsrc2: u32,
    /// For each lane.
    pub scratch_bytes: u32,
    /// If 1, the grid is given in threads, by the three arguments after the user data. Dispatch enough workgroups to
    /// cover them: the last along each axis has only those that are left.
    pub grid_in_threads: u32,
    /// If 1, no flat address reaches LDS or scratch, and flat accesses cost less.
    pub lacks_apertures: u32,
}

/// The launch state of a Maxwell compute shader. `wavelift_maxwell_arguments` makes a dispatch's arguments.
#[repr(C)]
pub struct WaveliftMaxwell {
    pub struct_size: u32,
    pub workgroup: [u32; 3],
    /// Shared memory for each workgroup.
    pub lds_bytes: u32,
    /// Local memory for each thread.
    pub local_bytes: u32,
    /// Where LD and ST reach shared and local memory. If both are 0, they are 0xfe000000 and 0xff000000.
    pub lds_window: u32,
    pub local_window: u32,
    /// The constant bank that holds the handles of bound textures and surfaces. NVN's is 2.
    pub handle_bank: u32,
    /// Nonzero if a handle's texture index also picks its sampler.
    pub linked_samplers: u32,
    /// These bytes of this bank list storage buffers, 16 apart: a 64-bit address, and then a 32-bit size.
    pub storage_bank: u32,
    pub storage_offset: u32,
    pub storage_bytes: u32,
}

/// What a Maxwell dispatch reaches besides its constant banks.
#[repr(C)]
pub struct WaveliftMaxwellPools {
    pub struct_size: u32,
    /// Nonzero if `code_segment` is given.
    pub has_code_segment: u32,
    /// The texture headers (TIC) and the samplers (TSC), which have 32 bytes each.
    pub textures: WaveliftRange,
    pub samplers: WaveliftRange,
    /// Where JMP, JMX, JCAL and LEPC count from.
    pub code_segment: u64,
}

/// Guest addresses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct WaveliftRange {
    pub address: u64,
    pub size: u64,
}

impl From<Range<u64>> for WaveliftRange {
    fn from(range: Range<u64>) -> Self {
        Self { address: range.start, size: range.end - range.start }
    }
}

impl From<WaveliftRange> for Range<u64> {
    fn from(range: WaveliftRange) -> Self {
        range.address..range.address.saturating_add(range.size)
    }
}

/// How the library reads guest memory. Addresses are below 2^48. Callbacks run on the thread of the call that needs them.
/// An evaluation asks `read` and `is_final` for the aligned 256 bytes around a word, and so seldom asks twice.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct WaveliftMemory {
    pub struct_size: u32,
    pub reserved: u32,
    /// The first argument of each callback.
    pub user: *mut c_void,
    /// Copies from `address` on, across adjacent regions, and returns how many bytes were mapped.
    pub read: Option<unsafe extern "C" fn(user: *mut c_void, address: u64, bytes: *mut u8, size: usize) -> usize>,
    /// Returns whether `address` is mapped. If so, it gives the run of memory around it that lies in one host buffer,
    /// and where that starts in the buffer. All three numbers are multiples of 4.
    pub region: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            address: u64,
            range: *mut WaveliftRange,
            buffer_offset: *mut u64,
        ) -> u32,
    >,
    /// Returns whether `read` gives what a dispatch recorded now will see: not so while the GPU may still write there.
    /// If null, all memory is final.
    pub is_final: Option<unsafe extern "C" fn(user: *mut c_void, address: u64, size: u64) -> u32>,
    /// Returns the `WaveliftConversion` flags of what the shader is to do itself for a `WaveliftImageUse` of the image
    /// with these eight words. They are null for every image that the shader picks while it runs. If the callback is
    /// null, the answer is `WAVELIFT_CONVERSION_FORMAT`.
    pub conversion: Option<unsafe extern "C" fn(user: *mut c_void, descriptor: *const u32, image_use: u32) -> u32>,
    /// Returns whether the host has the view or the sampler for a bound descriptor, given as the nine words of a
    /// `WaveliftKey`. If not, it is not bound, and a lane that uses it faults. If null, the host has all of them.
    pub serves: Option<unsafe extern "C" fn(user: *mut c_void, key: *const u32) -> u32>,
    /// Only a recorder asks. Returns whether a range of one region is mapped. If so, it gives the `VkBuffer` and the offset
    /// of the range's first byte, which is the region's modulo 256. `usage` has `WaveliftUsage` flags. Outside a render
    /// pass it may record an upload or a barrier.
    pub buffer: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            address: u64,
            size: u64,
            usage: u32,
            buffer: *mut u64,
            offset: *mut u64,
        ) -> u32,
    >,
    /// The same for the view or the sampler of a bound descriptor. If null, the recorder refuses a shader that binds one.
    pub texture: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            descriptor: *const WaveliftDescriptor,
            out: *mut WaveliftTexture,
        ) -> u32,
    >,
}

/// What changes from one dispatch or draw of a shader to the next.
#[repr(C)]
pub struct WaveliftDispatch {
    pub struct_size: u32,
    pub argument_count: u32,
    /// The guest address of the first instruction. Code is read from `memory`.
    pub entry: u64,
    pub arguments: *const u32,
    pub memory: *const WaveliftMemory,
    /// It may be null. Give each stage of a draw the same.
    pub values: *const WaveliftDrawValues,
}

/// What the option `scaling` and some `WaveliftStageOptions` read for each draw. They make no variants.
#[repr(C)]
pub struct WaveliftDrawValues {
    pub struct_size: u32,
    /// The host's pixels for each of the guest's, along each axis of the targets. 0 stands for 1.
    pub target_scale: f32,
    /// The factors of x, y, z and w for each user clip plane.
    pub clip_planes: [[f32; 4]; 8],
    /// With `clip_disable`, the guest's viewport: its x, y, width and height, as in a `VkViewport`.
    pub viewport: [f32; 4],
    /// The larger viewport that the host then draws with, in the guest's pixels too. Zeros stand for `viewport`.
    pub host_viewport: [f32; 4],
}

impl WaveliftDrawValues {
    fn to_rust(&self) -> DrawValues {
        let (mut values, given) = (DrawValues::default(), |sides| Some(sides).filter(|&sides| sides != [0.0; 4]));
        values.target_scale = if self.target_scale == 0.0 { 1.0 } else { self.target_scale };
        values.clip_planes = self.clip_planes;
        values.viewport = given(self.viewport).unwrap_or(values.viewport);
        values.host_viewport = given(self.host_viewport).unwrap_or(values.viewport);
        values
    }
}

// SAFETY: it is integers, with no padding.
unsafe impl Growing for WaveliftRdna2 {}
// SAFETY: as above.
unsafe impl Growing for WaveliftMaxwell {}
// SAFETY: as above.
unsafe impl Growing for WaveliftMaxwellPools {}
// SAFETY: it is integers and pointers that may be null, with no padding.
unsafe impl Growing for WaveliftMemory {}
// SAFETY: as above.
unsafe impl Growing for WaveliftDispatch {}
// SAFETY: it is numbers, with no padding.
unsafe impl Growing for WaveliftDrawValues {}

/// Callbacks that the caller has promised are valid, and the blocks of an evaluation.
pub struct Callbacks<'a>(pub WaveliftMemory, Option<&'a Blocks>);

impl Callbacks<'_> {
    pub unsafe fn new(memory: *const WaveliftMemory) -> Result<Self> {
        // SAFETY: the caller keeps the header's rules.
        match unsafe { read(memory, "memory") }? {
            memory @ WaveliftMemory { read: Some(_), region: Some(_), .. } => Ok(Self(memory, None)),
            _ => Err(Failure::invalid("`memory` needs both `read` and `region`")),
        }
    }
}

impl GuestMemory for Callbacks<'_> {
    fn read(&self, address: u64, bytes: &mut [u8]) -> usize {
        let blocks = self.1.filter(|_| bytes.len() == 4);
        if let Some(word) = blocks.and_then(|blocks| blocks.word(address, &Callbacks(self.0, None))) {
            bytes.copy_from_slice(word);
            return word.len();
        }
        // SAFETY: the callback is valid, and is given as many bytes as it is told.
        let count = self.0.read.map(|read| unsafe { read(self.0.user, address, bytes.as_mut_ptr(), bytes.len()) });
        count.unwrap_or(0).min(bytes.len())
    }

    fn region(&self, address: u64) -> Option<Region> {
        let (mut range, mut offset) = (WaveliftRange::default(), 0);
        // SAFETY: the callback is valid.
        let is_mapped = unsafe { self.0.region?(self.0.user, address, &mut range, &mut offset) } != 0;
        is_mapped.then(|| Region::new(range.into(), offset))
    }

    fn is_final(&self, range: Range<u64>) -> bool {
        if self.1.is_some_and(|blocks| blocks.hold(&range)) {
            return true;
        }
        let WaveliftRange { address, size } = range.into();
        // SAFETY: the callback is valid.
        self.0.is_final.is_none_or(|is_final| unsafe { is_final(self.0.user, address, size) } != 0)
    }

    fn serves(&self, key: HeapKey) -> std::result::Result<(), String> {
        // SAFETY: the callback is valid.
        let serves = self.0.serves.is_none_or(|serves| unsafe { serves(self.0.user, key.to_words().as_ptr()) } != 0);
        if serves { Ok(()) } else { Err("the host does not serve this descriptor".into()) }
    }
}

impl ImagePolicy for Callbacks<'_> {
    fn conversion(&self, descriptor: Option<&[u32; 8]>, usage: ImageUse) -> Conversion {
        let Some(callback) = self.0.conversion else { return Conversion::FORMAT };
        let usage = match usage {
            ImageUse::Sample => WaveliftImageUse::Sample,
            ImageUse::Store => WaveliftImageUse::Store,
            _ => WaveliftImageUse::Load,
        };
        // SAFETY: the callback is valid.
        let flags =
            unsafe { callback(self.0.user, descriptor.map_or(ptr::null(), |words| words.as_ptr()), usage as u32) };
        let mut conversion = Conversion::NONE;
        conversion.swizzle = flags & WaveliftConversion::Swizzle as u32 != 0;
        conversion.format = flags & WaveliftConversion::Format as u32 != 0;
        conversion.with_filter(flags & WaveliftConversion::Filter as u32 != 0)
    }

    fn picks_only_unwritten(&self) -> bool {
        self.0.conversion.is_some_and(|callback| {
            // SAFETY: the callback is valid.
            let flags = unsafe { callback(self.0.user, ptr::null(), WaveliftImageUse::Sample as u32) };
            flags & WaveliftConversion::Unwritten as u32 != 0
        })
    }
}

pub fn pick_wave(lanes: u32) -> Result<Wave> {
    match lanes {
        32 => Ok(Wave::Wave32),
        64 => Ok(Wave::Wave64),
        _ => Err(Failure::new(WaveliftStatus::InvalidLaunch, format!("a wave has 32 or 64 lanes, not {lanes}"))),
    }
}

pub fn pick_chip(chip: u32) -> Result<Chip> {
    pick([Chip::Gfx1030, Chip::Gfx1013], chip, "chip")
}

/// A caller's dispatch, for as long as the call lasts.
pub struct LentDispatch<'a> {
    entry: u64,
    arguments: &'a [u32],
    callbacks: Callbacks<'a>,
    values: Option<DrawValues>,
}

impl LentDispatch<'_> {
    pub unsafe fn new(dispatch: *const WaveliftDispatch) -> Result<Self> {
        // SAFETY: the caller keeps the header's rules.
        unsafe {
            let WaveliftDispatch { argument_count, entry, arguments, memory, values, .. } = read(dispatch, "dispatch")?;
            let arguments = items(arguments, argument_count as usize, "arguments")?;
            let values = if values.is_null() { None } else { Some(read(values, "values")?.to_rust()) };
            Ok(Self { entry, arguments, callbacks: Callbacks::new(memory)?, values })
        }
    }

    pub fn get(&self) -> Dispatch<'_> {
        self.on(&self.callbacks)
    }

    fn on<'a>(&'a self, callbacks: &'a Callbacks<'a>) -> Dispatch<'a> {
        let dispatch = Dispatch::new(self.entry, self.arguments, callbacks).with_images(callbacks);
        self.values.as_ref().map_or(dispatch, |values| dispatch.with_values(values))
    }

    /// Lends it to a `body` that evaluates plans, with memory that is read in blocks.
    pub fn for_plans<T>(&self, body: impl FnOnce(&Dispatch<'_>) -> T) -> T {
        body(&self.on(&Callbacks(self.callbacks.0, Some(&Blocks::default()))))
    }
}

/// Lends a caller's dispatch to `body`.
pub unsafe fn with_dispatch<T>(
    dispatch: *const WaveliftDispatch,
    body: impl FnOnce(&Dispatch<'_>) -> Result<T>,
) -> Result<T> {
    // SAFETY: the caller keeps the header's rules.
    body(&unsafe { LentDispatch::new(dispatch) }?.get())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_rdna2_launch_new(
    state: *const WaveliftRdna2,
    out: *mut *mut WaveliftLaunch,
) -> WaveliftStatus {
    let make = |state @ WaveliftRdna2 { chip, wave_size, workgroup, rsrc1, rsrc2, scratch_bytes, .. }| {
        let launch = extended!(RDNA2, rdna2::Launch::builder(pick_wave(wave_size)?, workgroup)).chip(pick_chip(chip)?);
        let launch = launch.grid_in_threads(state.grid_in_threads != 0).apertures(state.lacks_apertures == 0);
        Ok(WaveliftLaunch::from(launch.program_resources(rsrc1, rsrc2).scratch(scratch_bytes).build()?))
    };
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { create(out, || make(read(state, "state")?)) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_maxwell_launch_new(
    state: *const WaveliftMaxwell,
    out: *mut *mut WaveliftLaunch,
) -> WaveliftStatus {
    let make = |state @ WaveliftMaxwell { workgroup, lds_bytes, local_bytes, lds_window, local_window, .. }| {
        let resources =
            maxwell::Resources::default().handle_bank(state.handle_bank).linked_samplers(state.linked_samplers != 0);
        let listed = state.storage_offset..state.storage_offset.saturating_add(state.storage_bytes);
        let mut launch = extended!(MAXWELL, maxwell::Launch::builder(workgroup)).lds(lds_bytes).local(local_bytes);
        launch = launch.resources(resources.storage_buffers(state.storage_bank, listed));
        if lds_window | local_window != 0 {
            launch = launch.lds_window(lds_window).local_window(local_window);
        }
        Ok(WaveliftLaunch::from(launch.build()?))
    };
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { create(out, || make(read(state, "state")?)) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_launch_free(launch: *mut WaveliftLaunch) {
    // SAFETY: the caller keeps the header's rules.
    unsafe { free(launch) }
}

/// The arguments of a Maxwell dispatch.
pub const WAVELIFT_MAXWELL_ARGUMENTS: usize = 54;

/// Writes the `WAVELIFT_MAXWELL_ARGUMENTS` words of a dispatch whose constant banks, from bank 0 on, lie in these
/// ranges. There are at most 18. A bank that is empty or not given reads as zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_maxwell_arguments(
    banks: *const WaveliftRange,
    bank_count: usize,
    out: *mut u32,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let words = maxwell::arguments(items(banks, bank_count, "banks")?.iter().map(|&bank| bank.into()).enumerate())?;
        put::<[u32; WAVELIFT_MAXWELL_ARGUMENTS]>(out.cast(), std::array::from_fn(|index| words[index]))
    })
}

/// The arguments of a Maxwell dispatch that has pools.
pub const WAVELIFT_MAXWELL_POOL_ARGUMENTS: usize = 62;

/// As `wavelift_maxwell_arguments`, for a shader that may use textures. It writes `WAVELIFT_MAXWELL_POOL_ARGUMENTS` words.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_maxwell_pool_arguments(
    banks: *const WaveliftRange,
    bank_count: usize,
    pools: *const WaveliftMaxwellPools,
    out: *mut u32,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let WaveliftMaxwellPools { has_code_segment, textures, samplers, code_segment, .. } = read(pools, "pools")?;
        let banks = items(banks, bank_count, "banks")?.iter().map(|&bank| bank.into()).enumerate();
        let given = maxwell::Arguments::default().banks(banks).textures(textures.into()).samplers(samplers.into());
        let words = if has_code_segment != 0 { given.code_segment(code_segment) } else { given }.to_words()?;
        put::<[u32; WAVELIFT_MAXWELL_POOL_ARGUMENTS]>(out.cast(), std::array::from_fn(|index| words[index]))
    })
}

/// For RDNA2, this argument of a dispatch and the next may hold the address of the table of border colours, low word
/// first. Without them, a border from the table is left to the emulator's sampler.
#[allow(dead_code, reason = "the header names it")]
pub const WAVELIFT_BORDER_TABLE_ARGUMENT: usize = 64;

/// The words of the fault buffer.
pub const WAVELIFT_FAULT_WORDS: usize = 6;

/// Reads the `WAVELIFT_FAULT_WORDS` that a finished dispatch left in its fault buffer. After `WAVELIFT_STATUS_FAULT`,
/// the last error names the instruction.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_check_faults(
    words: *const u32,
    launch: *const WaveliftLaunch,
    dispatch: *const WaveliftDispatch,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let (words, launch) =
            (borrow::<[u32; WAVELIFT_FAULT_WORDS]>(words.cast(), "words")?, borrow(launch, "launch")?);
        with_dispatch(dispatch, |dispatch| Ok(wavelift::check_faults(*words, launch.as_guest(), dispatch)?))
    })
}
