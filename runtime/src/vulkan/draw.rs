//! Writes draws into the caller's command buffers. Nothing here is a barrier or a transfer, so all of it may be
//! recorded inside a render pass.

use ash::vk;
use smallvec::SmallVec;

use super::buffer::Span;
use super::commands::Commands;
use super::error::Error;
use super::graphics::{GraphicsPipeline, STAGES, attributes_of, excess, pair};
use super::groups::ScheduledDraw;
use super::recorder::{GuestBuffers, Recorder, Recording, foreign, resolve};
use crate::guest::{DrawCall, Indices};
use crate::model::Usage;
use crate::shader::Interface;
use crate::shader::plan::Bindings;

impl DrawCall {
    pub(super) fn bind_indices(&self, commands: Commands<'_>, memory: &mut dyn GuestBuffers) -> Result<(), Error> {
        let (address, bytes, ty) = match self.indices.filter(|_| self.count > 0) {
            None => return Ok(()),
            Some(Indices::U16(address)) => (address, 2, vk::IndexType::UINT16),
            Some(Indices::U32(address)) => (address, 4, vk::IndexType::UINT32),
        };
        let range = address..address.saturating_add((u64::from(self.first) + u64::from(self.count)) * bytes);
        let Span(span) = resolve(memory, &range, 0, Usage { read: true, ..Usage::default() })?;
        if !span.offset.is_multiple_of(bytes) {
            return Err(Error::Invalid(format!("the indices at {address:#x} are not aligned to {bytes} bytes")));
        }
        // SAFETY: the buffer is recording, and the indices are aligned in a buffer with the usage.
        unsafe { commands.device.raw.cmd_bind_index_buffer(commands.buffer, span.buffer, span.offset, ty) };
        Ok(())
    }

    /// Draws with the pipeline and the indices that are bound.
    pub(super) fn record(&self, Commands { device, buffer }: Commands<'_>) {
        let Self { count, instances, first, first_instance, vertex_offset, indices, .. } = *self;
        // SAFETY: the buffer is recording in a render pass, and all that the draw uses is bound.
        unsafe {
            match indices {
                _ if count == 0 => {}
                None => device.raw.cmd_draw(buffer, count, instances, first, first_instance),
                Some(_) => device.raw.cmd_draw_indexed(buffer, count, instances, first, vertex_offset, first_instance),
            }
        }
    }
}

pub(super) fn bind_attribute(commands: Commands<'_>, number: u32, Span(span): Span) {
    // SAFETY: the buffer is recording, and the span starts inside a buffer with the usage.
    unsafe { commands.device.raw.cmd_bind_vertex_buffers(commands.buffer, number, &[span.buffer], &[span.offset]) }
}

impl Recorder {
    /// Records a draw, with the bindings that each stage's plan gave, and returns its number in the frame.
    ///
    /// It does what [`bind_stages`](Self::bind_stages) does, and replaces the index buffer too if the call has indices.
    /// A draw that needs scratch is refused, and takes [`prepare`](Self::prepare) and [`draw_batch`](Self::draw_batch).
    ///
    /// # Safety
    /// As for `bind_stages`. `commands` is inside a render pass that suits the pipeline, and has its dynamic state.
    pub unsafe fn draw_stages(
        &mut self,
        commands: vk::CommandBuffer,
        pipeline: &GraphicsPipeline,
        bindings: &[&Bindings],
        call: &DrawCall,
        memory: &mut dyn GuestBuffers,
    ) -> Result<usize, Error> {
        pipeline.program.check_device(&self.device)?;
        if pipeline.has_steps() || call.indirect.is_some() {
            let schedule = pipeline.schedule(call, memory)?;
            let draw = ScheduledDraw::new(pipeline, bindings, &schedule, Default::default());
            return match schedule.batches() {
                0 => Ok(self.frame.number()),
                // SAFETY: the caller promises the same, and a draw that needs scratch is refused.
                _ => unsafe { self.draw_batch(commands, &draw, 0, memory) },
            };
        }
        // SAFETY: the caller promises that the buffer is recording.
        let commands = unsafe { Commands::new(&pipeline.program.pipeline.device, commands) };
        call.bind_indices(commands, memory)?;
        // SAFETY: the caller promises the same.
        let number = unsafe { self.bind_stages(commands.buffer, pipeline, bindings, memory) }?;
        call.record(commands);
        Ok(number)
    }

    /// [`draw_stages`](Self::draw_stages) for a vertex shader and perhaps a pixel shader.
    ///
    /// # Safety
    /// As for that function.
    pub unsafe fn draw(
        &mut self,
        commands: vk::CommandBuffer,
        pipeline: &GraphicsPipeline,
        vertex: &Bindings,
        pixel: Option<&Bindings>,
        call: &DrawCall,
        memory: &mut dyn GuestBuffers,
    ) -> Result<usize, Error> {
        // SAFETY: the caller promises the same.
        unsafe { self.draw_stages(commands, pipeline, &pair(vertex, pixel), call, memory) }
    }

    /// Binds all that a pipeline's shaders use, for draws that the caller records next, such as indirect ones. They
    /// share the number in the frame that it returns.
    ///
    /// It replaces the command buffer's graphics pipeline, descriptor sets or heaps, push constants and vertex
    /// buffers. After an error, recording can go on.
    ///
    /// # Safety
    /// As for [`dispatch`](Self::dispatch), but `commands` can take graphics commands, and may be inside a render
    /// pass. If the vertex shader has attributes, the device has `robustBufferAccess` on, or the draws' vertices and
    /// instances lie in their buffers.
    pub unsafe fn bind_stages(
        &mut self,
        commands: vk::CommandBuffer,
        pipeline @ GraphicsPipeline { program, stages, .. }: &GraphicsPipeline,
        bindings: &[&Bindings],
        memory: &mut dyn GuestBuffers,
    ) -> Result<usize, Error> {
        program.check_device(&self.device)?;
        pipeline.check_count(bindings)?;
        if pipeline.has_steps() {
            return Err(Error::Invalid("a pipeline of groups is bound only by the recorder's own draws".into()));
        }
        // SAFETY: the caller promises that the buffer is recording.
        let commands = unsafe { Commands::new(&program.pipeline.device, commands) };
        let recordings = stages.iter().zip(bindings).map(|(stage, own)| Recording::new(commands, program, stage, own));
        let mut recordings = SmallVec::<[_; STAGES.len()]>::from_iter(recordings);
        self.bind(&mut recordings, memory)?;
        self.bind_attributes(commands, &stages[0], bindings[0], memory)?;
        Ok(self.watch(&recordings, memory))
    }

    /// [`bind_stages`](Self::bind_stages) for a vertex shader and perhaps a pixel shader.
    ///
    /// # Safety
    /// As for that function.
    pub unsafe fn bind_draw(
        &mut self,
        commands: vk::CommandBuffer,
        pipeline: &GraphicsPipeline,
        vertex: &Bindings,
        pixel: Option<&Bindings>,
        memory: &mut dyn GuestBuffers,
    ) -> Result<usize, Error> {
        // SAFETY: the caller promises the same.
        unsafe { self.bind_stages(commands, pipeline, &pair(vertex, pixel), memory) }
    }

    pub(super) fn bind_attributes(
        &mut self,
        commands: Commands<'_>,
        first: &Interface,
        bindings: &Bindings,
        memory: &mut dyn GuestBuffers,
    ) -> Result<(), Error> {
        for (attribute, number) in attributes_of(first).iter().zip(0..) {
            let resource = bindings.resources.get(attribute.resource as usize).ok_or_else(foreign)?;
            let range = resource.range.start + u64::from(excess(&self.device, attribute))..resource.range.end;
            let span = if range.is_empty() { self.unused() } else { resolve(memory, &range, 0, resource.usage)? };
            if !span.0.offset.is_multiple_of(4) {
                let address = resource.range.start;
                return Err(Error::Unsupported(format!("the vertex buffer at {address:#x} is not aligned to 4 bytes")));
            }
            bind_attribute(commands, number, span);
        }
        Ok(())
    }
}
