//! Records dispatches into one command buffer.
//!
//! Each dispatch has a small control buffer for its faults, group counts and parameters, which the command buffer
//! fills. A full barrier follows each, so it may feed the next, and all may share one buffer of spilled shared memory.
//! All that can fail is done before a dispatch's first command, so a refusal leaves the batch as it was.

use std::time::Duration;

use super::buffer::{Buffer, Span};
use super::commands::{Commands, Stopwatch};
use super::descriptors::Descriptors;
use super::error::Error;
use super::grid::{self, Part};
use super::memory::Memory;
use super::pipeline::Pipeline;
use crate::guest::{Dispatch, Groups, Guest, GuestMemory};
use crate::plan::Bindings;
use crate::shader::{BindingKind, FAULT_WORDS, Spill, check_faults};

/// The parts of a control buffer, at offsets that any device can bind.
const FAULTS: u64 = 0;
const COUNTS: u64 = 256;
const UNUSED: u64 = 512;
const PARAMETERS: u64 = 768;
/// The size of each part but the parameters.
const PART_BYTES: u64 = 4 * FAULT_WORDS as u64;

/// The most workgroups that take an indirect grid's groups in turn: enough to fill a large GPU.
const MAX_POOL: u32 = 2048;

/// Dispatches that run in order, in one submission. Dropping the batch runs none of them.
pub struct Batch<'a> {
    pub(super) commands: Commands,
    pub(super) memory: &'a mut Memory,
    pub(super) recorded: Vec<Recorded>,
    /// Outgrown slice buffers that recorded dispatches still use.
    retired: Vec<Buffer>,
}

/// What a dispatch needs until it has run.
pub(super) struct Recorded {
    pub control: Option<Buffer>,
    pub stopwatch: Stopwatch,
    pub _descriptors: Descriptors,
}

/// The host dispatches that run a guest's grid.
enum Launch {
    Whole([u32; 3]),
    Indirect,
    Parts(Vec<Part>),
    Pool(u32),
}

impl<'a> Batch<'a> {
    /// Starts an empty batch.
    pub fn new(memory: &'a mut Memory) -> Result<Self, Error> {
        Ok(Self { commands: Commands::begin(&memory.device)?, memory, recorded: Vec::new(), retired: Vec::new() })
    }

    /// The memory to translate and to evaluate plans against. What recorded dispatches may write is not final in it.
    pub fn memory(&self) -> &Memory {
        self.memory
    }

    /// Records a dispatch, with the bindings that its shader's plan gave.
    ///
    /// Indirect counts are checked against the device's limits only if they are final now.
    pub fn dispatch(&mut self, pipeline: &'a Pipeline, bindings: &Bindings, groups: Groups) -> Result<(), Error> {
        let Pipeline { program, interface } = pipeline;
        let device = self.memory.device.clone();
        let launch = self.launch(interface.spill, groups)?;
        let count_words = match groups {
            Groups::Direct(_) => Vec::new(),
            Groups::Indirect(address) => {
                let word = |offset| self.memory.span(address + offset..address + offset + 4, 0);
                vec![word(0)?, word(4)?, word(8)?]
            }
        };
        let slices = self.reserve_slices(interface.spill, &launch)?;
        let parameter_bytes = PART_BYTES.max(size_of_val(&bindings.parameters[..]) as u64);
        let control = Buffer::local(&device, PARAMETERS + parameter_bytes, "parameters")?;
        let [faults, counts, unused] = [FAULTS, COUNTS, UNUSED].map(|offset| control.span(offset, PART_BYTES));
        let parameters = control.span(PARAMETERS, parameter_bytes);

        let span_of = |kind| match kind {
            BindingKind::Parameters => Ok(parameters),
            BindingKind::Faults => Ok(faults),
            BindingKind::GroupCounts => Ok(counts),
            BindingKind::PageTable => Ok(self.memory.page_table.whole()),
            BindingKind::Persistent => Ok(self.memory.persistent.whole()),
            BindingKind::SharedSlices => Ok(slices.unwrap_or(unused)),
            BindingKind::Resource(index) | BindingKind::Constants(index) => {
                match bindings.resources.get(index as usize) {
                    None => Err(Error::Invalid("the bindings come from another shader's plan".into())),
                    Some(resource) if resource.range.is_empty() => Ok(unused),
                    Some(resource) => self.memory.span(resource.range.clone(), resource.padding),
                }
            }
        };
        let spans = interface.bindings.iter().map(|binding| span_of(binding.kind)).collect::<Result<Vec<_>, _>>()?;
        let descriptors = Descriptors::new(&device, program, &spans)?;
        let stopwatch = Stopwatch::new(&device)?;

        let commands = &mut self.commands;
        commands.update(faults, &[0; FAULT_WORDS]);
        commands.update(parameters, &bindings.parameters);
        if let Groups::Direct(direct) = groups {
            commands.update(counts, &direct);
        }
        // Counts are copied, since they may straddle regions and the shader may overwrite them.
        for (word, offset) in count_words.into_iter().zip((COUNTS..).step_by(4)) {
            commands.copy(word, control.span(offset, 4));
        }
        commands.barrier();
        commands.bind(program, &descriptors.sets);
        commands.time(&stopwatch, |commands| match launch {
            Launch::Whole(counts) => commands.dispatch(counts),
            Launch::Indirect => commands.dispatch_indirect(counts),
            Launch::Pool(size) => {
                commands.push(program, &[0; 3]);
                commands.dispatch([size, 1, 1]);
            }
            Launch::Parts(parts) => {
                for (index, part) in parts.into_iter().enumerate() {
                    if index > 0 {
                        commands.barrier();
                    }
                    commands.push(program, &part.first);
                    commands.dispatch(part.counts);
                }
            }
        });
        commands.barrier();
        self.recorded.push(Recorded { control: Some(control), stopwatch, _descriptors: descriptors });

        // A store that leaves its binding goes through the page table, and may land anywhere.
        let written = || bindings.resources.iter().filter(|resource| resource.usage.written);
        let may_stray = interface.bindings.iter().any(|binding| binding.kind == BindingKind::PageTable);
        if bindings.untraced_writes || may_stray && written().next().is_some() {
            self.memory.mark_stale(0..u64::MAX);
        }
        written().for_each(|resource| self.memory.mark_stale(resource.range.clone()));
        Ok(())
    }

    /// Runs the batch and waits for it. Returns what came of each dispatch, in order.
    pub fn submit(mut self) -> Result<Vec<Finished>, Error> {
        let mut report = Buffer::staging(&self.memory.device, PART_BYTES * self.recorded.len().max(1) as u64)?;
        report.mapped().fill(0);
        for (recorded, offset) in self.recorded.iter().zip((0..).step_by(PART_BYTES as usize)) {
            if let Some(control) = &recorded.control {
                self.commands.copy(control.span(FAULTS, PART_BYTES), report.span(offset, PART_BYTES));
            }
        }
        self.commands.submit()?;
        let faults = report.mapped().as_chunks::<4>().0.as_chunks::<FAULT_WORDS>().0;
        let finished = self.recorded.iter().zip(faults).map(|(recorded, faults)| {
            Ok(Finished { faults: faults.map(u32::from_le_bytes), time: recorded.stopwatch.elapsed()? })
        });
        finished.collect()
    }

    fn launch(&self, spill: Option<Spill>, groups: Groups) -> Result<Launch, Error> {
        let device = &self.memory.device;
        let limits = device.shared.adapter.limits.max_compute_work_group_count;
        let counts = groups.counts(self.memory).map_err(|error| Error::Invalid(error.to_string()))?;
        let Some(Spill { slice_bytes, pooled }) = spill else {
            return match groups {
                Groups::Direct(_) => grid::check(counts, limits).map(|()| Launch::Whole(counts)),
                Groups::Indirect(address) if !self.memory.is_final(address..address + 12) => Ok(Launch::Indirect),
                Groups::Indirect(_) => grid::check(counts, limits).map(|()| Launch::Indirect),
            };
        };
        let (budget, range) = (device.spill_budget, device.profile().max_buffer_range);
        let slices = budget.min(range.into()) as u32 / slice_bytes.max(1);
        match groups {
            _ if slices == 0 => Err(Error::Unsupported(format!(
                "one workgroup's LDS takes {slice_bytes} bytes of a buffer; the budget is {budget} bytes, and the \
                 device binds at most {range}"
            ))),
            _ if pooled => Ok(Launch::Pool(slices.min(MAX_POOL))),
            Groups::Direct(_) => grid::split(counts, limits, slices).map(Launch::Parts),
            Groups::Indirect(_) => Err(Error::Invalid(
                "this shader keeps its LDS in a buffer, so an indirect dispatch needs `Options::indirect(true)`".into(),
            )),
        }
    }

    /// Makes the buffer of spilled shared memory large enough, and returns the part to bind.
    fn reserve_slices(&mut self, spill: Option<Spill>, launch: &Launch) -> Result<Option<Span>, Error> {
        let slices = match launch {
            Launch::Whole(_) | Launch::Indirect => 0,
            Launch::Parts(parts) => parts.first().map_or(0, Part::workgroups),
            Launch::Pool(size) => u64::from(*size),
        };
        let bytes = slices * spill.map_or(0, |spill| u64::from(spill.slice_bytes));
        if bytes == 0 {
            return Ok(None);
        }
        if self.memory.slices.as_ref().is_none_or(|buffer| buffer.size() < bytes) {
            let larger = Buffer::local(&self.memory.device, bytes, "spilled LDS")?;
            self.retired.extend(self.memory.slices.replace(larger));
        }
        Ok(self.memory.slices.as_ref().map(|buffer| buffer.span(0, bytes)))
    }
}

/// What came of one dispatch.
#[derive(Clone, Copy, Debug)]
#[must_use = "a dispatch may have faulted"]
pub struct Finished {
    faults: [u32; FAULT_WORDS],
    time: Option<Duration>,
}

impl Finished {
    /// Fails if the shader faulted. The launch state and the dispatch serve to name the instruction.
    pub fn check(&self, guest: &dyn Guest, dispatch: &Dispatch<'_>) -> Result<(), crate::error::Error> {
        check_faults(self.faults, guest, dispatch)
    }

    /// How long the device took by its own timestamps, if it has them.
    pub fn time(&self) -> Option<Duration> {
        self.time
    }
}
