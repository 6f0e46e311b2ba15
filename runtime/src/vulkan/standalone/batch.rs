//! Dispatches and draws that run in order: one frame of a recorder, with a full barrier and two timestamps for each.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use super::blocks::{TiledBuffer, Tiler};
use super::images::{Beside, Served, Wanted};
use super::memory::Memory;
use super::queue::{Stopwatch, Submission};
use crate::guest::{Dispatch, Groups, Guest};
use crate::model::image::Layout;
use crate::model::{BindingKind, HeapKey, Usage};
use crate::shader::plan::Bindings;
use crate::shader::{Interface, check_faults};
use crate::vulkan::buffer::Span;
use crate::vulkan::{Error, Fault, Pipeline, Textures};

/// The most modules in a draw.
const MAX_MODULES: usize = 16;

/// Dispatches and draws that run in order, in one submission. Dropping the batch runs none of them.
pub struct Batch<'a> {
    pub(super) submission: Submission,
    pub(super) memory: &'a mut Memory,
    /// One for each dispatch, if the queue has timestamps.
    stopwatches: Vec<Option<Stopwatch>>,
    /// Those that refused dispatches started.
    abandoned: Vec<Stopwatch>,
    /// The images of its dispatches.
    served: Vec<Served>,
    /// The targets and passes that its commands use.
    pub(super) kept: Vec<Arc<dyn Any + Send + Sync>>,
}

impl<'a> Batch<'a> {
    /// Starts an empty batch.
    pub fn new(memory: &'a mut Memory) -> Result<Self, Error> {
        // What an earlier batch recorded and never submitted.
        memory.recorder.discard_frame();
        let submission = Submission::begin(&memory.recorder.device)?;
        Ok(Self {
            submission,
            memory,
            stopwatches: Vec::new(),
            abandoned: Vec::new(),
            served: Vec::new(),
            kept: Vec::new(),
        })
    }

    /// The memory to translate and to evaluate plans against. What recorded dispatches may write is not final in it.
    pub fn memory(&self) -> &Memory {
        self.memory
    }

    /// Records a dispatch, with the bindings that its shader's plan gave. A refusal leaves the batch usable.
    ///
    /// A grid past the device's limits runs in parts, unless its counts are indirect and not yet final.
    pub fn dispatch(&mut self, pipeline: &Pipeline, bindings: &Bindings, groups: Groups) -> Result<(), Error> {
        self.run(&[(&pipeline.interface, bindings)], |submission, Memory { recorder, guest, .. }| {
            // SAFETY: the buffer is recording, and the memory's buffers stay until the batch has been waited for.
            unsafe { recorder.dispatch(submission.buffer, pipeline, bindings, groups, guest) }.map(drop)
        })
    }

    /// Records the commands that run some shaders, between the copies of their images.
    pub(super) fn run(
        &mut self,
        stages: &[(&Interface, &Bindings)],
        commands: impl FnOnce(&Submission, &mut Memory) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let tiled = self.serve_images(stages)?;
        let recorded = self.time(commands);
        let served = std::mem::take(&mut self.memory.guest.served);
        if recorded.is_ok() {
            self.copy_back(&served, &tiled);
        }
        self.kept.push(Arc::new(tiled));
        self.served.push(served);
        recorded?;
        // A store that leaves its binding goes through the page table, and may land anywhere.
        if stages.iter().any(|stage| stage.0.paged_writes) {
            self.memory.guest.mark_stale(0..u64::MAX);
        }
        let written = stages.iter().flat_map(|stage| &stage.1.resources).filter(|resource| resource.usage.written);
        written.for_each(|resource| self.memory.guest.mark_stale(resource.range.clone()));
        Ok(())
    }

    /// Makes and fills the dispatch's images, and puts those that it may pick into the heap. Returns the index and
    /// the staging buffer of each that is block-linear.
    fn serve_images(&mut self, stages: &[(&Interface, &Bindings)]) -> Result<Vec<(usize, TiledBuffer)>, Error> {
        let picks = stages
            .iter()
            .flat_map(|stage| &stage.0.bindings)
            .any(|binding| binding.kind == BindingKind::DescriptorTable);
        let picked = if picks { self.memory.picked.clone() } else { Vec::new() };
        let images = stages
            .iter()
            .flat_map(|stage| &stage.1.images)
            .map(|image| (HeapKey::Image(image.descriptor, image.view), image.usage.written, image.offset));
        let samplers =
            stages.iter().flat_map(|stage| &stage.1.samplers).map(|sampler| (sampler.into(), false, sampler.offset));
        let bound =
            images.chain(samplers).map(|(key, is_written, offset)| Wanted { key, is_written, offset: Some(offset) });
        let may_write = stages.iter().any(|stage| stage.1.through_picked_views != Some(false));
        // A write that goes to guest memory where it can still takes the view of an image in blocks.
        let is_in_blocks = |key: HeapKey| {
            let HeapKey::Image(words, _) = key else { return false };
            let image = self.memory.descriptors.and_then(|format| format.image(&words));
            image.is_some_and(|image| matches!(image.layout, Layout::Blocks(_)))
        };
        let wanted = picked.iter().map(|&key| Wanted::picked(key, may_write || is_in_blocks(key)));
        let wanted = Vec::from_iter(bound.chain(wanted));
        let resources = Vec::from_iter(stages.iter().flat_map(|stage| &stage.1.resources).cloned());
        // A vertex shader's writes come before the reads of its own pixels.
        let writes = |stage: &Bindings| {
            let mut usages = stage.resources.iter().map(|it| it.usage).chain(stage.images.iter().map(|it| it.usage));
            usages.any(|usage| usage.written) || stage.through_picked_views == Some(true)
        };
        let reads_are_safe = stages.iter().all(|stage| stage.1.through_picked_views.is_some())
            && !stages.iter().rev().skip(1).any(|stage| writes(stage.1));
        let mut served = self.memory.serve(&wanted, Beside { resources: &resources, reads_are_safe })?;
        let mut tiled = Vec::new();
        for (index, surface) in served.surfaces.iter().enumerate().filter(|(_, it)| !it.moves(false).is_empty()) {
            let device = &self.memory.recorder.device;
            let tiler = self.memory.tiler.take().map_or_else(|| Tiler::new(device), Ok)?;
            tiled.push((
                index,
                self.memory.tiler.insert(tiler).bind(device, surface.staging.whole(), &surface.moves(false))?,
            ));
        }
        for key in picked {
            let heap = self.memory.recorder.heap()?;
            // SAFETY: the batch keeps what was served, and the next dispatch that picks replaces every key.
            unsafe {
                match key {
                    HeapKey::Image(words, view) => {
                        heap.insert_image(words, view, served.view(&words, view, Usage::default())?)
                    }
                    HeapKey::Sampler(words, usage) => heap.insert_sampler(words, usage, served.sampler(&words, usage)?),
                    HeapKey::WideSampler(words, usage) => {
                        heap.insert_wide_sampler(words, usage, served.wide_sampler(&words, usage)?)
                    }
                    HeapKey::Scene(_) => Ok(()),
                }
            }?;
        }
        if !served.surfaces.is_empty() {
            let commands = self.submission.commands();
            self.each_part(&served, false, |guest, staged| commands.copy(guest, staged));
            commands.barrier();
            self.move_blocks(&served, &tiled, false);
            served.surfaces.iter().for_each(|surface| surface.fill(commands));
            commands.barrier();
        }
        self.memory.guest.served = served;
        Ok(tiled)
    }

    /// Turns staged blocks into rows, or the written rows back into blocks.
    fn move_blocks(&self, served: &Served, tiled: &[(usize, TiledBuffer)], to_blocks: bool) {
        if let Some(tiler) = self.memory.tiler.as_ref().filter(|_| !tiled.is_empty()) {
            let commands = self.submission.commands();
            for (index, buffer) in tiled {
                tiler.record(commands, buffer, &served.surfaces[*index].moves(to_blocks), to_blocks);
            }
            commands.barrier();
        }
    }

    fn copy_back(&mut self, served: &Served, tiled: &[(usize, TiledBuffer)]) {
        let pieces = served.surfaces.iter().flat_map(|surface| &surface.pieces);
        let mut written = pieces.filter(|(piece, _)| piece.is_written).peekable();
        if written.peek().is_some() {
            let commands = self.submission.commands();
            served.surfaces.iter().for_each(|surface| surface.drain(commands));
            commands.barrier();
            self.move_blocks(served, tiled, true);
            self.each_part(served, true, |guest, staged| commands.copy(staged, guest));
            commands.barrier();
            written.for_each(|(piece, _)| self.memory.guest.mark_stale(piece.rows.clone()));
        }
    }

    /// Visits each run of an image's rows that lies in one region, with the place where it is staged.
    fn each_part(&self, served: &Served, only_written: bool, mut visit: impl FnMut(Span, Span)) {
        for surface in &served.surfaces {
            for placed in surface.pieces.iter().filter(|(piece, _)| piece.is_written || !only_written) {
                let mut offset = 0;
                for guest in self.memory.guest.spans(placed.0.rows.clone()) {
                    visit(guest, surface.staged(placed).part(offset, guest.0.range));
                    offset += guest.0.range;
                }
            }
        }
    }

    /// Times one of the recorder's dispatches, and orders it before the next.
    fn time(&mut self, dispatch: impl FnOnce(&Submission, &mut Memory) -> Result<(), Error>) -> Result<(), Error> {
        let stopwatch = self.submission.start_stopwatch()?;
        if let Err(refusal) = dispatch(&self.submission, self.memory) {
            self.abandoned.extend(stopwatch);
            return Err(refusal);
        }
        stopwatch.iter().for_each(|stopwatch| self.submission.stop(stopwatch));
        self.submission.commands().barrier();
        self.stopwatches.push(stopwatch);
        Ok(())
    }

    /// Runs the batch and waits for it. Returns what came of each dispatch and draw, in order.
    pub fn submit(self) -> Result<Vec<Finished>, Error> {
        let recorder = &mut self.memory.recorder;
        // SAFETY: the buffer is recording, and the frame is kept until the wait ends.
        let frame = unsafe { recorder.end_frame(self.submission.buffer) };
        self.submission.submit()?;
        // SAFETY: the commands have run.
        let feedback = unsafe { recorder.retire(frame) };
        let times = self.stopwatches.iter().map(|stopwatch| stopwatch.as_ref().map(Stopwatch::elapsed).transpose());
        let finished = times.map(|time| Ok(Finished { faults: [None; MAX_MODULES], time: time? }));
        let mut finished = finished.collect::<Result<Vec<_>, Error>>()?;
        feedback.faults.iter().for_each(|&fault| {
            _ = finished[fault.dispatch].faults[fault.stage.min(MAX_MODULES - 1)].get_or_insert(fault)
        });
        self.memory.missed = feedback.missed;
        Ok(finished)
    }
}

/// What came of one dispatch or draw.
#[derive(Clone, Copy, Debug)]
#[must_use = "a dispatch may have faulted"]
pub struct Finished {
    /// The first of each stage.
    faults: [Option<Fault>; MAX_MODULES],
    time: Option<Duration>,
}

impl Finished {
    /// Fails if the shader at this place in the pipeline's list of stages faulted. The launch state and the dispatch
    /// serve to name the instruction.
    pub fn check_stage(
        &self,
        stage: usize,
        guest: &dyn Guest,
        dispatch: &Dispatch<'_>,
    ) -> Result<(), crate::model::Error> {
        self.faults.get(stage).copied().flatten().map_or(Ok(()), |fault| check_faults(fault.words, guest, dispatch))
    }

    /// The same for the first stage: the compute or the vertex shader.
    pub fn check(&self, guest: &dyn Guest, dispatch: &Dispatch<'_>) -> Result<(), crate::model::Error> {
        self.check_stage(0, guest, dispatch)
    }

    /// The same for a draw's pixel shader.
    pub fn check_pixel(&self, guest: &dyn Guest, dispatch: &Dispatch<'_>) -> Result<(), crate::model::Error> {
        let fault = self.faults.iter().flatten().find(|fault| fault.is_pixel);
        fault.map_or(Ok(()), |fault| check_faults(fault.words, guest, dispatch))
    }

    /// How long the device took by its own timestamps, if it has them.
    pub fn time(&self) -> Option<Duration> {
        self.time
    }
}
