//! Runs a module that a shader compiler made on guest memory, as the baseline of benchmarks.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;

use super::{Batch, Memory};
use crate::plan::Usage;
use crate::vulkan::descriptors::{Descriptor, Slot};
use crate::vulkan::pipeline::Program;
use crate::vulkan::recorder::resolve;
use crate::vulkan::{Device, Error, grid};

const STORAGE: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER;

/// A compute module whose storage buffers are bindings 0 upward of set 0, with the values of its push constants.
pub struct NativePipeline {
    program: Arc<Program>,
    buffers: Vec<Range<u64>>,
    constants: Vec<u32>,
}

impl NativePipeline {
    /// Compiles a valid module, which will be given these ranges of guest memory and up to 32 push constants.
    pub fn new(device: &Device, spirv: &[u32], buffers: Vec<Range<u64>>, constants: Vec<u32>) -> Result<Self, Error> {
        let slots = (0..buffers.len() as u32).map(|binding| Slot { set: 0, binding, ty: STORAGE, count: 1 });
        let program = Program::new(
            device,
            spirv,
            slots.collect(),
            0..4 * constants.len() as u32,
            None,
            vk::PipelineCache::null(),
        )?;
        Ok(Self { program, buffers, constants })
    }

    /// Records a dispatch, which is ordered and timed as a translated one is.
    pub fn dispatch(&self, batch: &mut Batch<'_>, counts: [u32; 3]) -> Result<(), Error> {
        batch.record(|submission, Memory { recorder, guest, .. }| {
            let (device, commands) = (&recorder.device, submission.commands());
            self.program.check_device(device)?;
            grid::check(counts, device.shared.adapter.limits.max_compute_work_group_count)?;
            let describe =
                |range: &Range<u64>| Descriptor::buffer(device, STORAGE, resolve(guest, range, 0, Usage::default())?);
            let descriptors = self.buffers.iter().map(describe).collect::<Result<Vec<_>, _>>()?;
            recorder.frame.bind(device, commands, &self.program, &descriptors)?;
            commands.push(&self.program, 0, &self.constants);
            commands.dispatch(counts);
            recorder.frame.dispatches += 1;
            Ok(())
        })?;
        self.buffers.iter().for_each(|range| batch.memory.guest.mark_stale(range.clone()));
        Ok(())
    }
}
