//! What a frame's dispatches use until they have run, and what they leave behind.
//!
//! All storage is kept when a frame is reset, so a frame that is no larger than an earlier one allocates nothing.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use ash::vk::PipelineStageFlags as Stage;
use gpu_allocator::MemoryLocation;

use super::buffer::{Arena, Buffer, Place, Span};
use super::commands::Commands;
use super::descriptors::{Descriptor, Pools};
use super::device::Device;
use super::error::Error;
use super::pipeline::Compiled;
use crate::guest::{Dispatch, Guest, GuestMemory};
use crate::model::{FaultKind, HeapKey};
use crate::shader::heap::MISS_WORDS;
use crate::shader::page_table::Snapshot;
use crate::shader::{FAULT_WORDS, check_faults};

/// All of wavelift's that some recorded dispatches use: parameters, descriptors, page tables and pipelines.
///
/// Keep it until their commands have run, and then give it to [`Recorder::retire`](super::Recorder::retire). Drop it
/// instead if they were never submitted, or if the device was lost.
#[must_use = "the recorded commands use what the frame holds"]
pub struct Frame {
    pub(super) dispatches: usize,
    /// What the host writes for shaders to read.
    pub(super) upload: Arena,
    /// What only the device touches.
    pub(super) local: Arena,
    /// What the device writes for the host to read.
    readback: Arena,
    pools: Pools,
    programs: Vec<Arc<Compiled>>,
    /// The recorder's buffers, which it may replace before the frame has run.
    buffers: Vec<Arc<Buffer>>,
    /// Heaps, and the chunks of their slots that it uses.
    held: Vec<Arc<dyn Any + Send + Sync>>,
    /// Where its dispatches list the descriptors that they miss.
    misses: Option<(Span, Place)>,
    /// The dispatches that can fault.
    pub(super) watched: Vec<Watched>,
    /// One for each page table through which a dispatch can write.
    writes: Vec<PagedWrites>,
}

pub(super) struct Watched {
    pub dispatch: usize,
    pub stage: usize,
    pub is_pixel: bool,
    pub entry: u64,
    pub faults: Place,
}

struct PagedWrites {
    table: Arc<Snapshot>,
    /// The bitmap of written pages, with its copy for the host, which may be the same bytes.
    bitmap: Option<(Span, (Span, Place))>,
    /// Whether a shader that marks no pages can write.
    untracked: bool,
}

impl Frame {
    pub(super) fn new() -> Self {
        Self {
            dispatches: 0,
            upload: Arena::new("parameters", MemoryLocation::CpuToGpu),
            local: Arena::new("group counts and written pages", MemoryLocation::GpuOnly),
            readback: Arena::new("feedback", MemoryLocation::GpuToCpu),
            pools: Pools::default(),
            programs: Vec::new(),
            buffers: Vec::new(),
            held: Vec::new(),
            misses: None,
            watched: Vec::new(),
            writes: Vec::new(),
        }
    }

    /// Numbers a dispatch or a draw.
    pub(super) fn number(&mut self) -> usize {
        self.dispatches += 1;
        self.dispatches - 1
    }

    /// Keeps a buffer until the frame has run.
    pub(super) fn keep(&mut self, buffer: &Arc<Buffer>) {
        if !self.buffers.iter().rev().any(|kept| Arc::ptr_eq(kept, buffer)) {
            self.buffers.push(buffer.clone());
        }
    }

    /// Shares a part of a heap until the frame has run.
    pub(super) fn hold(&mut self, part: &Arc<impl Any + Send + Sync>) {
        if !self.held.iter().rev().take(4).any(|held| std::ptr::addr_eq(Arc::as_ptr(held), Arc::as_ptr(part))) {
            self.held.push(part.clone());
        }
    }

    pub(super) fn miss_buffer(&mut self, device: &Device) -> Result<Span, Error> {
        let misses = self.misses.map_or_else(|| self.readback.put(device, &[0; MISS_WORDS]), Ok)?;
        Ok(self.misses.insert(misses).0)
    }

    /// Binds a program, and keeps it until the frame has run.
    pub(super) fn bind(
        &mut self,
        device: &Device,
        commands: Commands<'_>,
        program: &Arc<Compiled>,
        descriptors: &[Descriptor],
    ) -> Result<(), Error> {
        if self.programs.last().is_none_or(|last| !Arc::ptr_eq(last, program)) {
            self.programs.push(program.clone());
        }
        self.pools.bind(device, commands, program, descriptors)
    }

    /// A cleared fault buffer.
    pub(super) fn fault_buffer(&mut self, device: &Device) -> Result<(Span, Place), Error> {
        self.readback.put(device, &[0; FAULT_WORDS])
    }

    fn writes_through(&mut self, table: &Arc<Snapshot>) -> usize {
        if self.writes.last().is_none_or(|last| !Arc::ptr_eq(&last.table, table)) {
            self.writes.push(PagedWrites { table: table.clone(), bitmap: None, untracked: false });
        }
        self.writes.len() - 1
    }

    /// Notes that a dispatch may write anything in a page table, and will not say what.
    pub(super) fn may_write_all(&mut self, table: &Arc<Snapshot>) {
        let index = self.writes_through(table);
        self.writes[index].untracked = true;
    }

    /// The bitmap in which dispatches mark the pages of a table that they write. It is cleared on first use.
    /// A render pass allows no `transfers`, so there the host clears its own copy, and shaders mark that.
    pub(super) fn written_pages(
        &mut self,
        device: &Device,
        transfers: Option<Commands<'_>>,
        table: &Arc<Snapshot>,
    ) -> Result<Span, Error> {
        let index = self.writes_through(table);
        if let Some((bitmap, _)) = self.writes[index].bitmap {
            return Ok(bitmap);
        }
        let bytes = 4 * table.bitmap_words() as u64;
        let copy = self.readback.take(device, bytes)?;
        let bitmap = match transfers {
            Some(commands) => {
                let (bitmap, _) = self.local.take(device, bytes)?;
                commands.clear(bitmap);
                commands.order(Stage::TRANSFER, Stage::ALL_COMMANDS);
                bitmap
            }
            None => {
                self.readback.clear(copy.1, bytes);
                copy.0
            }
        };
        self.writes[index].bitmap = Some((bitmap, copy));
        Ok(bitmap)
    }

    /// Makes what the dispatches leave behind visible to the host.
    pub(super) fn end(&self, commands: Commands<'_>) {
        let mut bitmaps = self.writes.iter().filter_map(|writes| writes.bitmap).peekable();
        let has_bitmaps = bitmaps.peek().is_some();
        if has_bitmaps {
            commands.order(Stage::ALL_COMMANDS, Stage::TRANSFER);
            let apart = bitmaps.filter(|(bitmap, (copy, _))| bitmap.0.buffer != copy.0.buffer);
            apart.for_each(|(bitmap, (copy, _))| commands.copy(bitmap, copy));
        }
        if has_bitmaps || !self.watched.is_empty() {
            commands.order(Stage::ALL_COMMANDS, Stage::HOST);
        }
    }

    /// Reads what the dispatches left behind, once they have run.
    pub(super) fn feedback(&self) -> Feedback {
        let faults = self.watched.iter().filter_map(|&Watched { dispatch, stage, is_pixel, entry, faults }| {
            let words = *self.readback.read(faults, FAULT_WORDS).first_chunk()?;
            Some(Fault { dispatch, stage, is_pixel, entry, words }).filter(|fault| fault.words[0] != 0)
        });
        let mut written = Vec::new();
        for PagedWrites { table, bitmap, untracked } in &self.writes {
            if *untracked {
                written.extend(table.mapped());
            } else if let Some((_, (_, copy))) = bitmap {
                written.extend(table.written(self.readback.read(*copy, table.bitmap_words())));
            }
        }
        written.sort_unstable_by_key(|range| range.start);
        written.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            kept.end = if touches { kept.end.max(next.end) } else { kept.end };
            touches
        });
        let missed = self.misses.iter().flat_map(|&(_, place)| HeapKey::missed(self.readback.read(place, MISS_WORDS)));
        Feedback { faults: faults.collect(), written, missed: missed.collect() }
    }

    /// Empties the frame, once no command uses it.
    pub(super) fn reset(&mut self) {
        self.dispatches = 0;
        [&mut self.upload, &mut self.local, &mut self.readback].into_iter().for_each(Arena::reset);
        self.pools.reset();
        self.programs.clear();
        self.buffers.clear();
        self.held.clear();
        self.misses = None;
        self.watched.clear();
        self.writes.clear();
    }
}

/// What came of a frame's dispatches.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[must_use = "a dispatch may have faulted"]
pub struct Feedback {
    /// The first fault of each dispatch, and of each stage of a draw, that had one, in the order of recording.
    pub faults: Vec<Fault>,
    /// Guest memory that was written through the page table, and so perhaps outside the written resources of the plans:
    /// ranges that are sorted and apart. With [`Options::track_writes`](crate::host::Options::track_writes) they
    /// are the pages that really were written. A shader that can write that way without it counts as writing all.
    pub written: Vec<Range<u64>>,
    /// Descriptors that shaders picked and the [heap](super::Heap) lacked: up to 256 a frame, each once.
    pub missed: Vec<HeapKey>,
}

/// The first fault of one dispatch, or of one stage of a draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The number of the dispatch or the draw in its frame, as the [`Recorder`](super::Recorder) gave it.
    pub dispatch: usize,
    /// The shader's place in its pipeline's list of stages, or 0 for a dispatch.
    pub stage: usize,
    /// Whether it is a draw's pixel shader that faulted.
    pub is_pixel: bool,
    /// The guest address of the shader.
    pub entry: u64,
    /// The fault buffer, as [`FAULT_WORDS`] lays it out.
    pub words: [u32; FAULT_WORDS],
}

impl Fault {
    /// What the shader did, unless its fault buffer was overwritten.
    pub fn kind(&self) -> Option<FaultKind> {
        FaultKind::ALL.iter().copied().find(|&kind| kind as u32 == self.words[0])
    }

    /// The fault as an error with its address and pc. It names the instruction that `memory` holds there now.
    pub fn error(&self, guest: &dyn Guest, memory: &dyn GuestMemory) -> crate::model::Error {
        let checked = check_faults(self.words, guest, &Dispatch::new(self.entry, &[], memory));
        checked.err().unwrap_or_else(|| crate::model::Cause::Internal("the fault has no kind".into()).into())
    }
}
