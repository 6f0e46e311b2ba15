//! Commands, written into a command buffer that someone else begins, ends and submits.

use ash::vk;

use super::buffer::Span;
use super::device::Shared;
use super::heap::extension::{HostRange, PushData};
use super::pipeline::{Binder, Compiled};

/// A command buffer that is recording. Barriers, transfers and dispatches need it to be outside a render pass.
#[derive(Clone, Copy)]
pub(super) struct Commands<'a> {
    pub device: &'a Shared,
    pub buffer: vk::CommandBuffer,
}

impl<'a> Commands<'a> {
    /// # Safety
    /// The buffer is the device's, can take the commands that it is given, and is recording for as long as the result is used.
    pub unsafe fn new(device: &'a Shared, buffer: vk::CommandBuffer) -> Self {
        Self { device, buffer }
    }

    /// Orders all earlier work before all later work, and before the host's reads.
    pub fn barrier(self) {
        use vk::PipelineStageFlags as Stage;
        self.order(Stage::ALL_COMMANDS, Stage::ALL_COMMANDS | Stage::HOST);
    }

    /// Orders the work of some stages before that of others, and makes its writes visible to them.
    pub fn order(self, before: vk::PipelineStageFlags, after: vk::PipelineStageFlags) {
        use vk::AccessFlags as Access;
        let host = if after.contains(vk::PipelineStageFlags::HOST) { Access::HOST_READ } else { Access::NONE };
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE | host);
        let flags = vk::DependencyFlags::empty();
        // SAFETY: the buffer is recording.
        unsafe { self.device.raw.cmd_pipeline_barrier(self.buffer, before, after, flags, &[barrier], &[], &[]) }
    }

    pub fn copy(self, Span(from): Span, Span(to): Span) {
        let region = vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size: from.range.min(to.range) };
        // SAFETY: the buffer is recording, and the bytes lie in both spans.
        unsafe { self.device.raw.cmd_copy_buffer(self.buffer, from.buffer, to.buffer, &[region]) }
    }

    pub fn clear(self, Span(span): Span) {
        // SAFETY: the buffer is recording, and the span is whole words.
        unsafe { self.device.raw.cmd_fill_buffer(self.buffer, span.buffer, span.offset, span.range, 0) }
    }

    /// Writes a few words at the start of a span.
    pub fn update(self, span: Span, words: &[u32]) {
        let Span(to) = span.part(0, size_of_val(words) as u64);
        // SAFETY: the buffer is recording, and the bytes lie in the span.
        unsafe { self.device.raw.cmd_update_buffer(self.buffer, to.buffer, to.offset, bytemuck::cast_slice(words)) }
    }

    /// Sets push constants, from the byte at `offset`.
    pub fn push(self, program: &Compiled, offset: u32, words: &[u32]) {
        match (program.binder, &self.device.heap_functions) {
            _ if words.is_empty() => {}
            (Binder::Heap { .. }, Some(functions)) => {
                let data = HostRange { address: words.as_ptr().cast(), size: size_of_val(words) };
                // SAFETY: the buffer is recording, and the program checked that the words fit the push data.
                unsafe { (functions.push_data)(self.buffer, &PushData { offset, data, ..Default::default() }) }
            }
            _ => {
                let (stage, bytes) = (program.stages, bytemuck::cast_slice(words));
                // SAFETY: the buffer is recording, and the layout's range holds the words.
                unsafe { self.device.raw.cmd_push_constants(self.buffer, program.layout(), stage, offset, bytes) }
            }
        }
    }

    pub fn dispatch(self, [x, y, z]: [u32; 3]) {
        // SAFETY: a program is bound, and the counts were checked against the device's limits.
        unsafe { self.device.raw.cmd_dispatch(self.buffer, x, y, z) }
    }

    pub fn dispatch_indirect(self, Span(counts): Span) {
        // SAFETY: a program is bound, and the span holds three words.
        unsafe { self.device.raw.cmd_dispatch_indirect(self.buffer, counts.buffer, counts.offset) }
    }
}
