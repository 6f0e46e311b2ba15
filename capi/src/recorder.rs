//! Writes dispatches and draws into the emulator's command buffers.

use std::ffi::c_void;
use std::ops::Range;

use smallvec::SmallVec;
use wavelift::heap::HeapKey;
use wavelift::vulkan::ash::vk::{self, Handle};
use wavelift::vulkan::{Device, Error, GraphicsPipeline, GuestBuffers, Recorder, ScheduledDraw, Textures};
use wavelift::{Bindings, Groups, GuestMemory, PageTable, Region, Usage};

use crate::abi::{Growing, borrow, borrow_mut, create, free, put, read};
use crate::device::{WaveliftDevice, WaveliftPipeline};
use crate::error::{Failure, Result, WaveliftStatus, guard};
use crate::frames::Retired;
use crate::guest::{Callbacks, WaveliftMemory, WaveliftRange};
use crate::images::WaveliftDescriptor;
use crate::plan::{WaveliftBindings, usage_flags};
use crate::schedule::{WaveliftDrawCall, WaveliftSchedule};
use crate::textures::WaveliftTexture;

/// Records dispatches and draws for one queue, on one thread at a time. It never submits or waits. Barriers between
/// dispatches are yours.
///
/// In each of its functions, `commands` is a `VkCommandBuffer` that is recording and will be submitted once at most.
/// The bound pipeline, descriptor sets, push constants and vertex buffers are replaced. `number` may be null, and is
/// given the number that the frame's faults name. After a failure, recording can go on. Its callbacks must not call
/// its own functions, so map a buffer that one of them creates once the call has returned.
pub struct WaveliftRecorder {
    pub recorder: Recorder,
    pub retired: Retired,
    device: Device,
    memory: Memory,
}

/// One batch of a draw's schedule.
#[repr(C)]
pub struct WaveliftBatch {
    pub struct_size: u32,
    pub index: u32,
    /// A `VkBuffer` with the device's `scratch_usage`, and a multiple of 256 from which it has the schedule's
    /// `scratch_bytes`. Nothing else may use them until the last batch has been drawn.
    pub scratch: u64,
    pub scratch_offset: u64,
    /// It was made from the pipeline's draw, for the device's profile.
    pub schedule: *const WaveliftSchedule,
}

// SAFETY: it is integers and a pointer, with no padding.
unsafe impl Growing for WaveliftBatch {}

struct Memory {
    callbacks: Callbacks<'static>,
    page_table: PageTable,
}

impl GuestMemory for Memory {
    fn read(&self, address: u64, bytes: &mut [u8]) -> usize {
        self.callbacks.read(address, bytes)
    }

    fn region(&self, address: u64) -> Option<Region> {
        self.callbacks.region(address)
    }

    fn is_final(&self, range: Range<u64>) -> bool {
        self.callbacks.is_final(range)
    }
}

impl GuestBuffers for Memory {
    fn buffer(&mut self, range: Range<u64>, usage: Usage) -> Option<(vk::Buffer, u64)> {
        let (WaveliftMemory { user, buffer: find, .. }, WaveliftRange { address, size }) =
            (self.callbacks.0, range.into());
        let (mut buffer, mut offset) = (0, 0);
        // SAFETY: the callback is valid for as long as the recorder is.
        let is_mapped = unsafe { find?(user, address, size, usage_flags(usage), &mut buffer, &mut offset) } != 0;
        (is_mapped && buffer != 0).then(|| (Handle::from_raw(buffer), offset))
    }

    fn page_table(&self) -> &PageTable {
        &self.page_table
    }

    fn textures(&mut self) -> Option<&mut dyn Textures> {
        Some(&mut self.callbacks)
    }
}

pub fn command_buffer(commands: *mut c_void) -> Result<vk::CommandBuffer> {
    (!commands.is_null())
        .then(|| Handle::from_raw(commands as u64))
        .ok_or_else(|| Failure::invalid("`commands` is null"))
}

/// The recorder keeps a copy of `memory`, which needs `buffer`. Its callbacks and its `user` must outlive the recorder.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_recorder_new(
    device: *const WaveliftDevice,
    memory: *const WaveliftMemory,
    out: *mut *mut WaveliftRecorder,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        create(out, || {
            let (device, callbacks) = (borrow(device, "device")?.device.clone(), Callbacks::new(memory)?);
            callbacks.0.buffer.ok_or_else(|| Failure::invalid("a recorder's `memory` needs `buffer`"))?;
            let memory = Memory { callbacks, page_table: PageTable::new() };
            Ok(WaveliftRecorder { recorder: Recorder::new(&device)?, retired: Retired::default(), device, memory })
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_recorder_free(recorder: *mut WaveliftRecorder) {
    // SAFETY: the caller keeps the header's rules.
    unsafe { free(recorder) }
}

/// Maps guest addresses to a `VkBuffer` from an offset on, for accesses that were not traced. All are multiples of 4.
/// A buffer of 0 unmaps them. The buffer must outlive the frames that saw it mapped. The first use after a change
/// uploads the whole page table, so make changes between frames.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_recorder_map(
    recorder: *mut WaveliftRecorder,
    range: WaveliftRange,
    buffer: u64,
    offset: u64,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules, and its buffer has the device's usage and is bound to memory.
    guard(|| unsafe {
        let WaveliftRecorder { device, memory, .. } = borrow_mut(recorder, "recorder")?;
        if buffer == 0 {
            memory.page_table.unmap(range.into());
            return Ok(());
        }
        let address = device.buffer_address(Handle::from_raw(buffer)).wrapping_add(offset);
        memory.page_table.map(range.into(), address).map_err(Failure::invalid)
    })
}

/// Puts a texture in the heap of those that shaders pick while they run, or with null removes it. It must live until it
/// has been removed and every frame that was recorded before then has run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_recorder_set_texture(
    recorder: *mut WaveliftRecorder,
    descriptor: *const WaveliftDescriptor,
    texture: *const WaveliftTexture,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules, and its texture is the device's and is what the descriptor asks for.
    guard(|| unsafe {
        let (key, heap) = (read(descriptor, "descriptor")?.key()?, borrow_mut(recorder, "recorder")?.recorder.heap()?);
        if texture.is_null() {
            heap.remove(&key);
            return Ok(());
        }
        let texture = read(texture, "texture")?;
        Ok(match key {
            HeapKey::Image(words, view) => heap.insert_image(words, view, texture.view()?),
            HeapKey::Sampler(words, usage) => heap.insert_sampler(words, usage, texture.sampler()?),
            HeapKey::WideSampler(words, usage) => heap.insert_wide_sampler(words, usage, texture.sampler()?),
            HeapKey::Scene(words) => heap.insert_scene(words, Handle::from_raw(texture.handle), texture.address),
            other => Err(Error::Invalid(format!("the C API cannot set {other:?}"))),
        }?)
    })
}

/// The `VkBuffer` of the recorder's GDS, which starts as zeros. You may fill it, or copy to and from it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_recorder_persistent(
    recorder: *const WaveliftRecorder,
    out: *mut u64,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { put(out, borrow(recorder, "recorder")?.recorder.persistent().as_raw()) })
}

/// Runs the body of a function that records, and hands over its number.
///
/// # Safety
/// The pointers keep the header's rules.
unsafe fn record(
    (recorder, commands, number): (*mut WaveliftRecorder, *mut c_void, *mut u32),
    body: impl FnOnce(&mut Recorder, vk::CommandBuffer, &mut Memory) -> Result<usize>,
) -> WaveliftStatus {
    // SAFETY: the caller promises the same.
    guard(|| unsafe {
        let WaveliftRecorder { recorder, memory, .. } = borrow_mut(recorder, "recorder")?;
        let given = body(recorder, command_buffer(commands)?, memory)?;
        if number.is_null() { Ok(()) } else { put(number, given as u32) }
    })
}

/// Records a dispatch of the guest's three group counts, outside a render pass.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_recorder_dispatch(
    recorder: *mut WaveliftRecorder,
    commands: *mut c_void,
    pipeline: *const WaveliftPipeline,
    bindings: *const WaveliftBindings,
    groups: *const u32,
    number: *mut u32,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules, and the recorder's.
    unsafe {
        record((recorder, commands, number), |recorder, commands, memory| {
            let (pipeline, bindings) = (borrow(pipeline, "pipeline")?.compute()?, &borrow(bindings, "bindings")?.0);
            let groups = Groups::Direct(*borrow(groups.cast(), "groups")?);
            Ok(recorder.dispatch(commands, pipeline, bindings, groups, memory)?)
        })
    }
}

/// The same with the counts that a guest address holds when it starts. Translate its shader with the option `indirect`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_recorder_dispatch_indirect(
    recorder: *mut WaveliftRecorder,
    commands: *mut c_void,
    pipeline: *const WaveliftPipeline,
    bindings: *const WaveliftBindings,
    address: u64,
    number: *mut u32,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules, and the recorder's.
    unsafe {
        record((recorder, commands, number), |recorder, commands, memory| {
            let (pipeline, bindings) = (borrow(pipeline, "pipeline")?.compute()?, &borrow(bindings, "bindings")?.0);
            Ok(recorder.dispatch(commands, pipeline, bindings, Groups::Indirect(address), memory)?)
        })
    }
}

type ModuleBindings<'a> = SmallVec<[&'a Bindings; 8]>;

/// # Safety
/// The pointers keep the header's rules.
unsafe fn read_draw<'a>(
    pipeline: *const WaveliftPipeline,
    bindings: *const WaveliftBindings,
) -> Result<(&'a GraphicsPipeline, ModuleBindings<'a>)> {
    // SAFETY: the caller promises the same.
    let (pipeline, bindings) = unsafe { (borrow(pipeline, "pipeline")?, borrow(bindings, "bindings")?) };
    Ok((pipeline.graphics()?, bindings.1.modules().iter().map(|module| &module.0).collect()))
}

/// Records a draw that needs no scratch, inside a render pass, with what `wavelift_draw_evaluate` gave. If `call` is
/// null it only binds, for draws that you record next. Vertex attributes need `robustBufferAccess`, unless the draw
/// stays inside its buffers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_recorder_draw(
    recorder: *mut WaveliftRecorder,
    commands: *mut c_void,
    pipeline: *const WaveliftPipeline,
    bindings: *const WaveliftBindings,
    call: *const WaveliftDrawCall,
    number: *mut u32,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules, and the recorder's.
    unsafe {
        record((recorder, commands, number), |recorder, commands, memory| {
            let (pipeline, bindings) = read_draw(pipeline, bindings)?;
            Ok(match call.is_null() {
                true => recorder.bind_stages(commands, pipeline, &bindings, memory),
                false => recorder.draw_stages(commands, pipeline, &bindings, &read(call, "call")?.to_rust()?, memory),
            }?)
        })
    }
}

/// Lends a caller's batch to `body`.
///
/// # Safety
/// The pointers keep the header's rules.
unsafe fn with_batch(
    (pipeline, bindings, batch): (*const WaveliftPipeline, *const WaveliftBindings, *const WaveliftBatch),
    body: impl FnOnce(&ScheduledDraw<'_>, u32) -> std::result::Result<usize, Error>,
) -> Result<usize> {
    // SAFETY: the caller promises the same.
    unsafe {
        let ((pipeline, bindings), batch) = (read_draw(pipeline, bindings)?, read(batch, "batch")?);
        let (schedule, scratch) = (&borrow(batch.schedule, "schedule")?.0, Handle::from_raw(batch.scratch));
        Ok(body(&ScheduledDraw::new(pipeline, &bindings, schedule, (scratch, batch.scratch_offset)), batch.index)?)
    }
}

/// Records all that comes before a batch of any draw, outside the render pass. Compute shaders read the guest's vertices
/// and indices here, so order the writes to those first. If the draw needs scratch, it ends with a full barrier.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_recorder_prepare(
    recorder: *mut WaveliftRecorder,
    commands: *mut c_void,
    pipeline: *const WaveliftPipeline,
    bindings: *const WaveliftBindings,
    batch: *const WaveliftBatch,
    number: *mut u32,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules, and the recorder's.
    unsafe {
        record((recorder, commands, number), |recorder, commands, memory| {
            with_batch((pipeline, bindings, batch), |draw, index| recorder.prepare(commands, draw, index, memory))
        })
    }
}

/// Records the draw of a batch that has been prepared, inside the render pass.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_recorder_draw_batch(
    recorder: *mut WaveliftRecorder,
    commands: *mut c_void,
    pipeline: *const WaveliftPipeline,
    bindings: *const WaveliftBindings,
    batch: *const WaveliftBatch,
    number: *mut u32,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules, and the recorder's.
    unsafe {
        record((recorder, commands, number), |recorder, commands, memory| {
            with_batch((pipeline, bindings, batch), |draw, index| recorder.draw_batch(commands, draw, index, memory))
        })
    }
}
