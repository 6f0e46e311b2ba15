//! Draws whose vertices transform feedback writes to guest memory.

use std::ops::Range;
use std::ptr;

use ash::vk;

use super::batch::Batch;
use super::memory::Memory;
use super::pass::DrawPipeline;
use super::vertices;
use crate::model::Usage;
use crate::model::stage::MAX_FEEDBACK_BUFFERS;
use crate::shader::plan::Bindings;
use crate::vulkan::buffer::Span;
use crate::vulkan::recorder::resolve;
use crate::vulkan::{Device, DrawCall, Error};

fn check_buffers(device: &Device, buffers: &[Range<u64>]) -> Result<(), Error> {
    if !device.has_feedback() {
        return Err(Error::Unsupported("the device has no transform feedback".into()));
    }
    let mut limits = vk::PhysicalDeviceTransformFeedbackPropertiesEXT::default();
    let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut limits);
    // SAFETY: the physical device comes from the instance, and has the extension.
    unsafe { device.instance().get_physical_device_properties2(device.physical(), &mut chain) };
    let (most, largest) = (limits.max_transform_feedback_buffers, limits.max_transform_feedback_buffer_size);
    if buffers.len() > most as usize || buffers.iter().any(|it| it.end.saturating_sub(it.start) > largest) {
        Err(Error::Unsupported(format!("the device has {most} feedback buffers, of at most {largest} bytes")))
    } else if let Some(range) = buffers.iter().find(|range| !range.start.is_multiple_of(4)) {
        Err(Error::Invalid(format!("the feedback buffer at {:#x} is not aligned to 4 bytes", range.start)))
    } else {
        Ok(())
    }
}

impl Batch<'_> {
    /// [`draw_stages`](Self::draw_stages) for a pipeline that captures vertices. Each feedback buffer is a range in one
    /// region of guest memory, and is filled from its start with the primitives that fit. One that the shader does not fill may be empty.
    pub fn draw_with_feedback(
        &mut self,
        DrawPipeline { pipeline, pass, attributes }: &DrawPipeline,
        bindings: &[&Bindings],
        call: &DrawCall,
        buffers: &[Range<u64>],
    ) -> Result<(), Error> {
        check_buffers(pass.device(), buffers)?;
        let last = pipeline.stages.iter().rev().find_map(|interface| interface.stage.vertex_outputs());
        let filled = last.map_or(0, |outputs| outputs.feedback_buffers);
        let is_given = |number: usize| buffers.get(number).is_some_and(|range| !range.is_empty());
        if filled == 0 || (0..MAX_FEEDBACK_BUFFERS).any(|number| filled >> number & 1 != 0 && !is_given(number)) {
            return Err(Error::Invalid(
                "the last stage before the rasteriser must fill feedback buffers, and only those that are given".into(),
            ));
        }
        let stages = Vec::from_iter(pipeline.stages.iter().zip(bindings.iter().copied()));
        self.render(pass, &stages, |commands, Memory { recorder, guest, .. }| {
            let functions = commands.device.feedback.fp();
            for (range, number) in buffers.iter().zip(0..).filter(|(range, _)| !range.is_empty()) {
                let Span(span) = resolve(guest, range, 0, Usage { written: true, ..Usage::default() })?;
                let bind = functions.cmd_bind_transform_feedback_buffers_ext;
                // SAFETY: the buffer is recording, and the span is aligned in a buffer with the usage.
                unsafe { bind(commands.buffer, number, 1, &span.buffer, &span.offset, &span.range) };
            }
            vertices::bind(commands, attributes, guest)?;
            call.bind_indices(commands, guest)?;
            // SAFETY: as for `draw_stages`. The pipeline is bound before feedback begins, and there are no counters.
            unsafe {
                recorder.bind_stages(commands.buffer, pipeline, bindings, guest)?;
                (functions.cmd_begin_transform_feedback_ext)(commands.buffer, 0, 0, ptr::null(), ptr::null());
                call.record(commands);
                (functions.cmd_end_transform_feedback_ext)(commands.buffer, 0, 0, ptr::null(), ptr::null());
            }
            Ok(())
        })?;
        buffers.iter().filter(|range| !range.is_empty()).for_each(|range| self.memory.guest.mark_stale(range.clone()));
        Ok(())
    }
}
