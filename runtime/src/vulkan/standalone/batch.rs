//! Dispatches that run in order: one frame of a recorder, with a full barrier and two timestamps for each.

use std::time::Duration;

use super::memory::Memory;
use super::queue::{Stopwatch, Submission};
use crate::guest::{Dispatch, Groups, Guest};
use crate::plan::Bindings;
use crate::shader::{FAULT_WORDS, check_faults};
use crate::vulkan::{Error, Pipeline};

/// Dispatches that run in order, in one submission. Dropping the batch runs none of them.
pub struct Batch<'a> {
    pub(super) submission: Submission,
    pub(super) memory: &'a mut Memory,
    /// One for each dispatch, if the queue has timestamps.
    stopwatches: Vec<Option<Stopwatch>>,
    /// Those that refused dispatches started.
    abandoned: Vec<Stopwatch>,
}

impl<'a> Batch<'a> {
    /// Starts an empty batch.
    pub fn new(memory: &'a mut Memory) -> Result<Self, Error> {
        // What an earlier batch recorded and never submitted.
        memory.recorder.discard_frame();
        let submission = Submission::begin(&memory.recorder.device)?;
        Ok(Self { submission, memory, stopwatches: Vec::new(), abandoned: Vec::new() })
    }

    /// The memory to translate and to evaluate plans against. What recorded dispatches may write is not final in it.
    pub fn memory(&self) -> &Memory {
        self.memory
    }

    /// Records a dispatch, with the bindings that its shader's plan gave. A refusal leaves the batch usable.
    ///
    /// Indirect counts are checked against the device's limits only if they are final now.
    pub fn dispatch(&mut self, pipeline: &Pipeline, bindings: &Bindings, groups: Groups) -> Result<(), Error> {
        self.record(|submission, Memory { recorder, guest, .. }| {
            // SAFETY: the buffer is recording, and the memory's buffers stay until the batch has been waited for.
            unsafe { recorder.dispatch(submission.buffer, pipeline, bindings, groups, guest) }.map(drop)
        })?;
        // A store that leaves its binding goes through the page table, and may land anywhere.
        if pipeline.interface.paged_writes {
            self.memory.guest.mark_stale(0..u64::MAX);
        }
        let written = bindings.resources.iter().filter(|resource| resource.usage.written);
        written.for_each(|resource| self.memory.guest.mark_stale(resource.range.clone()));
        Ok(())
    }

    /// Times one of the recorder's dispatches, and orders it before the next.
    pub(super) fn record(
        &mut self,
        dispatch: impl FnOnce(&Submission, &mut Memory) -> Result<(), Error>,
    ) -> Result<(), Error> {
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

    /// Runs the batch and waits for it. Returns what came of each dispatch, in order.
    pub fn submit(self) -> Result<Vec<Finished>, Error> {
        let recorder = &mut self.memory.recorder;
        // SAFETY: the buffer is recording, and the frame is kept until the wait ends.
        let frame = unsafe { recorder.end_frame(self.submission.buffer) };
        self.submission.submit()?;
        // SAFETY: the commands have run.
        let feedback = unsafe { recorder.retire(frame) };
        let times = self.stopwatches.iter().map(|stopwatch| stopwatch.as_ref().map(Stopwatch::elapsed).transpose());
        let finished = times.map(|time| Ok(Finished { faults: [0; FAULT_WORDS], time: time? }));
        let mut finished = finished.collect::<Result<Vec<_>, Error>>()?;
        feedback.faults.iter().for_each(|fault| finished[fault.dispatch].faults = fault.words);
        Ok(finished)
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
