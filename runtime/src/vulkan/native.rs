//! Runs a module that a shader compiler made on guest memory, as the baseline of benchmarks.

use std::ops::Range;

use ash::vk;

use super::batch::{Batch, Recorded};
use super::commands::Stopwatch;
use super::descriptors::Descriptors;
use super::device::Device;
use super::error::Error;
use super::grid;
use super::pipeline::{Program, Slot};

/// A compute module whose storage buffers are bindings 0 upward of set 0, with the values of its push constants.
pub struct NativePipeline {
    program: Program,
    buffers: Vec<Range<u64>>,
    constants: Vec<u32>,
}

impl NativePipeline {
    /// Compiles a valid module, which will be given these ranges of guest memory and up to 32 push constants.
    pub fn new(device: &Device, spirv: &[u32], buffers: Vec<Range<u64>>, constants: Vec<u32>) -> Result<Self, Error> {
        let slots =
            (0..buffers.len() as u32).map(|binding| Slot { set: 0, binding, ty: vk::DescriptorType::STORAGE_BUFFER });
        let program = Program::new(device, spirv, slots.collect(), constants.len() as u32, None)?;
        Ok(Self { program, buffers, constants })
    }

    /// Records a dispatch, which is ordered and timed as a translated one is.
    pub fn dispatch<'a>(&'a self, batch: &mut Batch<'a>, counts: [u32; 3]) -> Result<(), Error> {
        let device = &batch.memory.device;
        grid::check(counts, device.shared.adapter.limits.max_compute_work_group_count)?;
        let spans: Result<Vec<_>, _> = self.buffers.iter().map(|range| batch.memory.span(range.clone(), 0)).collect();
        let descriptors = Descriptors::new(device, &self.program, &spans?)?;
        let stopwatch = Stopwatch::new(device)?;
        batch.commands.bind(&self.program, &descriptors.sets);
        batch.commands.push(&self.program, &self.constants);
        batch.commands.time(&stopwatch, |commands| commands.dispatch(counts));
        batch.commands.barrier();
        batch.recorded.push(Recorded { control: None, stopwatch, _descriptors: descriptors });
        self.buffers.iter().for_each(|range| batch.memory.mark_stale(range.clone()));
        Ok(())
    }
}
