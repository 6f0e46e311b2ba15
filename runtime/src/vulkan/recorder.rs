//! Writes dispatches, and the bindings of draws, into the caller's command buffers.
//!
//! Whatever a dispatch needs for itself comes from the current [`Frame`], so recording creates no Vulkan object and
//! allocates nothing once frames have reached their size. A page table on the device never changes: new mappings get
//! another buffer, and the old one is used again when no frame shares it. So frames may be submitted late, or never.

use std::borrow::Cow;
use std::mem;
use std::ops::Range;
use std::sync::Arc;

use ash::vk::{self, PipelineStageFlags as Stage};
use gpu_allocator::MemoryLocation;

use super::buffer::{ALIGNMENT, Buffer, Place, Span};
use super::commands::Commands;
use super::descriptors::{Descriptor, descriptor_type};
use super::device::Device;
use super::error::Error;
use super::frame::{Feedback, Frame, Watched};
use super::grid::{Grid, Part};
use super::groups::ScheduledDraw;
use super::heap::{Content, Heap};
use super::pipeline::{Binder, Compiled, Pipeline};
use super::textures::Textures;
use crate::guest::{Groups, GuestMemory};
use crate::host::HeapLayout;
use crate::model::stage::Role;
use crate::model::{BindingKind, HeapKey, PERSISTENT_BYTES, Usage};
use crate::shader::Interface;
use crate::shader::page_table::{PageTable, Snapshot};
use crate::shader::plan::Bindings;
use crate::shader::schedule::Command;

/// Guest memory as the emulator keeps it on the device, in buffers with the [usage](Device::buffer_usage).
pub trait GuestBuffers: GuestMemory {
    /// The buffer that holds `range`, and the offset there of its first byte. The range lies in one
    /// [region](GuestMemory::region), and the offset equals the one that the region implies, modulo 256.
    ///
    /// It is called for each resource before the dispatch or the draw is bound, so outside a render pass it may record
    /// an upload or a barrier.
    fn buffer(&mut self, range: Range<u64>, usage: Usage) -> Option<(vk::Buffer, u64)>;

    /// Where all mapped memory lies, for accesses that were not traced. A dispatch sees it as it is when recorded.
    fn page_table(&self) -> &PageTable;

    /// The texture cache. Without one, a shader that binds an image is refused.
    fn textures(&mut self) -> Option<&mut dyn Textures> {
        None
    }
}

/// The bytes of a guest range within one region, from `padding` bytes before it.
#[inline]
pub(super) fn resolve(
    memory: &mut dyn GuestBuffers,
    range: &Range<u64>,
    padding: u32,
    usage: Usage,
) -> Result<Span, Error> {
    let found = memory.buffer(range.clone(), usage).and_then(|(buffer, offset)| {
        let (offset, range) = (offset.checked_sub(padding.into())?, range.end - range.start + u64::from(padding));
        Some(Span(vk::DescriptorBufferInfo { buffer, offset, range }))
    });
    found.ok_or_else(|| Error::Invalid(format!("{:#x}..{:#x} is not mapped guest memory", range.start, range.end)))
}

/// Records dispatches and draws into the caller's command buffers. It never submits or waits.
///
/// They are gathered into frames: [`end_frame`](Self::end_frame) closes one, and [`retire`](Self::retire) takes
/// it back once the caller's fence says that it has run. Any number may be in flight.
///
/// A recorder's command buffers all go to one queue. It orders its own buffers itself; the barriers between dispatches
/// that share guest memory or persistent memory are the caller's.
pub struct Recorder {
    pub(super) device: Device,
    pub(super) frame: Frame,
    /// Retired frames, to use again.
    spare: Vec<Frame>,
    /// Those of the dispatch being recorded.
    pub(super) descriptors: Vec<Descriptor>,
    /// Their slots instead, where it uses the device's heaps.
    pub(super) slots: Vec<u32>,
    heap: Option<Heap>,
    pub(super) persistent: Arc<Buffer>,
    /// Stands in for a resource that is empty.
    unused: Arc<Buffer>,
    /// Spilled shared memory, which dispatches take in turn.
    slices: Option<Arc<Buffer>>,
    /// The page table that was last uploaded, and its buffer.
    table: Option<(Arc<Snapshot>, Arc<Buffer>)>,
    /// The buffers of earlier tables.
    old_tables: Vec<Arc<Buffer>>,
}

/// A shader of the dispatch or the draw being recorded.
pub(super) struct Recording<'a> {
    commands: Commands<'a>,
    program: &'a Arc<Compiled>,
    interface: &'a Interface,
    bindings: &'a Bindings,
    /// The slices of spilled shared memory.
    slices: u64,
    /// The group counts, if the device reads them.
    counts: Option<Span>,
    parameters: Option<Span>,
    faults: Option<Place>,
    tracks_writes: bool,
    /// The draw of groups that it is part of, and the command there.
    within: Option<(&'a ScheduledDraw<'a>, &'a Command)>,
}

impl<'a> Recording<'a> {
    pub fn new(
        commands: Commands<'a>,
        program: &'a Arc<Compiled>,
        interface: &'a Interface,
        bindings: &'a Bindings,
    ) -> Self {
        let (counts, parameters, faults, tracks_writes) = Default::default();
        Self {
            commands,
            program,
            interface,
            bindings,
            slices: 0,
            counts,
            parameters,
            faults,
            tracks_writes,
            within: None,
        }
    }

    pub fn within(self, draw: &'a ScheduledDraw<'a>, command: &'a Command) -> Self {
        Self { within: Some((draw, command)), ..self }
    }

    /// Runs part of a grid, once the last user of any slices has finished. The plan's words suit the first part.
    fn dispatch_part(&self, Part { first, counts }: Part) {
        let Self { commands, program, interface, .. } = *self;
        let words = &first[..interface.first_group_words.map_or(3, |words| words.min(3) as usize)];
        let rewritten = self.parameters.filter(|_| interface.push_constants.is_empty() && !words.is_empty());
        if interface.spill.is_some() || rewritten.is_some() {
            commands.order(Stage::COMPUTE_SHADER, Stage::COMPUTE_SHADER | Stage::TRANSFER);
        }
        match rewritten {
            _ if first == [0; 3] => {}
            Some(parameters) => {
                commands.update(parameters, words);
                commands.order(Stage::TRANSFER, Stage::COMPUTE_SHADER);
            }
            None => commands.push(program, interface.push_constants.start, words),
        }
        commands.dispatch(counts);
    }
}

pub(super) fn foreign() -> Error {
    Error::Invalid("the bindings come from another shader's plan".into())
}

fn heap_of<'a>(heap: &'a mut Option<Heap>, device: &Device) -> Result<&'a mut Heap, Error> {
    let layout = HeapLayout { acceleration_structures: device.profile().ray_queries, explicit_stride: None };
    match heap {
        Some(heap) => Ok(heap),
        None => Ok(heap.insert(Heap::new(device, layout)?)),
    }
}

fn textures(memory: &mut dyn GuestBuffers) -> Result<&mut dyn Textures, Error> {
    memory
        .textures()
        .ok_or_else(|| Error::Invalid("the shader binds an image, and guest memory has no textures".into()))
}

impl Recorder {
    /// A recorder with an empty frame, and persistent memory that is all zeros.
    pub fn new(device: &Device) -> Result<Self, Error> {
        let zeroed = |bytes: u64, name| {
            let mut buffer = Buffer::new(device, bytes, name, MemoryLocation::CpuToGpu)?;
            buffer.mapped().fill(0);
            Ok(Arc::new(buffer))
        };
        Ok(Self {
            device: device.clone(),
            frame: Frame::new(),
            spare: Vec::new(),
            descriptors: Vec::new(),
            slots: Vec::new(),
            heap: None,
            persistent: zeroed(PERSISTENT_BYTES.into(), "persistent memory")?,
            unused: zeroed(ALIGNMENT, "an empty resource")?,
            slices: None,
            table: None,
            old_tables: Vec::new(),
        })
    }

    /// The buffer of persistent memory (GDS), which the caller may copy to and from or fill.
    pub fn persistent(&self) -> vk::Buffer {
        self.persistent.raw()
    }

    /// The descriptors that shaders can pick while they run. The first use makes an empty heap, whose layout has room
    /// for all that the device can trace or sample.
    pub fn heap(&mut self) -> Result<&mut Heap, Error> {
        heap_of(&mut self.heap, &self.device)
    }

    /// Replaces the heap, such as by one with a stride of the caller's own.
    pub fn set_heap(&mut self, heap: Heap) {
        self.heap = Some(heap);
    }

    /// Records a dispatch, with the bindings that its shader's plan gave, and returns its number in the frame.
    ///
    /// It replaces the command buffer's compute pipeline, descriptor sets or heaps, and push constants. After an error nothing
    /// has been dispatched, and recording can go on. A grid past the device's limits runs in parts. Indirect counts are
    /// read after a full barrier, and must be within those limits unless they are [final](GuestMemory::is_final) now.
    ///
    /// # Safety
    /// `commands` is the device's, is recording outside a render pass, and will be submitted once at most. The buffers
    /// that `memory` gives and that its page table maps hold their ranges, and live until the commands have run. So
    /// do its textures, and the frame: the recorder, and then what [`end_frame`](Self::end_frame) returns.
    pub unsafe fn dispatch(
        &mut self,
        commands: vk::CommandBuffer,
        pipeline: &Pipeline,
        bindings: &Bindings,
        groups: Groups,
        memory: &mut dyn GuestBuffers,
    ) -> Result<usize, Error> {
        let Pipeline { program, interface } = pipeline;
        program.check_device(&self.device)?;
        // SAFETY: the caller promises that the buffer is recording.
        let commands = unsafe { Commands::new(&program.pipeline.device, commands) };
        let grid = Grid::fit(&self.device, interface, groups, memory)?;
        let counts = match (groups, grid) {
            (Groups::Indirect(address), _) => Some(self.copy_counts(commands, address, memory)?),
            (Groups::Direct(counts), Grid::Pool(_)) => Some(self.frame.upload.put(&self.device, &counts)?.0),
            (Groups::Direct(_), _) => None,
        };
        self.run_grid(0, Recording::new(commands, program, interface, bindings), (grid, counts), memory)?;
        Ok(self.frame.number())
    }

    /// Binds and dispatches the shader at a place in its list. Any faults take the frame's next number.
    #[inline]
    pub(super) fn run_grid(
        &mut self,
        place: usize,
        recording: Recording<'_>,
        (grid, counts): (Grid, Option<Span>),
        memory: &mut dyn GuestBuffers,
    ) -> Result<(), Error> {
        let Recording { commands, interface, .. } = recording;
        let mut stages = [Recording { counts, slices: grid.slices(), ..recording }];
        self.bind(&mut stages, memory)?;
        let keep_apart = || {
            if interface.locks_atomics {
                commands.order(Stage::COMPUTE_SHADER, Stage::COMPUTE_SHADER);
            }
        };
        keep_apart();
        match grid {
            Grid::Whole(counts) => commands.dispatch(counts),
            Grid::Indirect => counts.into_iter().for_each(|counts| commands.dispatch_indirect(counts)),
            Grid::Pool(size) => stages[0].dispatch_part(Part { first: [0; 3], counts: [size, 1, 1] }),
            Grid::Parts(split) => split.parts().for_each(|part| stages[0].dispatch_part(part)),
        }
        keep_apart();
        self.watch_from(place, &stages, memory);
        Ok(())
    }

    /// Binds the program of some stages, with all their descriptors and push constants.
    #[inline]
    pub(super) fn bind(&mut self, stages: &mut [Recording<'_>], memory: &mut dyn GuestBuffers) -> Result<(), Error> {
        let Recording { commands, program, .. } = stages[0];
        self.descriptors.clear();
        self.slots.clear();
        for stage in &mut *stages {
            if 4 * stage.bindings.push_constants.len() != stage.interface.push_constants.len() {
                return Err(foreign());
            }
            for binding in &stage.interface.bindings {
                self.describe(binding.kind, stage, memory)?;
            }
        }
        self.frame.bind(&self.device, commands, program, &self.descriptors)?;
        if !matches!(program.binder, Binder::Sets { arrays: None }) {
            heap_of(&mut self.heap, &self.device)?.bind(&mut self.frame, commands, program)?;
        }
        if let Binder::Heap { list_offset, .. } = program.binder {
            let (Span(list), _) = self.frame.upload.put(&self.device, &self.slots)?;
            // SAFETY: every buffer of ours has the usage, and is bound.
            let address = unsafe { self.device.buffer_address(list.buffer) } + list.offset;
            commands.push(program, list_offset, &[address as u32, (address >> 32) as u32]);
        }
        for Recording { interface, bindings, within, .. } in stages {
            let mut words = Cow::from(&bindings.push_constants);
            within.iter().for_each(|(_, command)| command.fill(interface, words.to_mut()));
            commands.push(program, interface.push_constants.start, &words);
        }
        Ok(())
    }

    /// Notes what the stages will leave behind, and gives them the frame's next number.
    #[inline]
    pub(super) fn watch(&mut self, stages: &[Recording<'_>], memory: &dyn GuestBuffers) -> usize {
        self.watch_from(0, stages, memory);
        self.frame.number()
    }

    /// The same for stages from a place in their list on, but it leaves the number unused.
    #[inline]
    pub(super) fn watch_from(&mut self, place: usize, stages: &[Recording<'_>], memory: &dyn GuestBuffers) {
        let dispatch = self.frame.dispatches;
        for (index, stage) in (place..).zip(stages) {
            let (entry, is_pixel) = (stage.bindings.entry, stage.interface.stage.role() == Role::Pixel);
            self.frame.watched.extend(stage.faults.map(|faults| Watched {
                dispatch,
                stage: index,
                is_pixel,
                entry,
                faults,
            }));
            if stage.interface.paged_writes && !stage.tracks_writes {
                self.frame.may_write_all(memory.page_table().snapshot());
            }
        }
    }

    /// Adds the descriptors of one binding to the dispatch's.
    #[inline]
    fn describe(
        &mut self,
        kind: BindingKind,
        recording: &mut Recording<'_>,
        memory: &mut dyn GuestBuffers,
    ) -> Result<(), Error> {
        let (binder, ty) = (recording.program.binder, descriptor_type(kind));
        let span = match kind {
            BindingKind::SampledImage(index) | BindingKind::StorageImage(index) => {
                let image = recording.bindings.images.get(index as usize).ok_or_else(foreign)?;
                let view = textures(memory)?.view(&image.descriptor, image.view, image.usage)?;
                return self.add(binder, Descriptor { image: view.descriptor() }, Content::Image(ty, view), None);
            }
            BindingKind::Sampler(index) => {
                let key = HeapKey::from(recording.bindings.samplers.get(index as usize).ok_or_else(foreign)?);
                let (sampler, key) = (super::textures::sampler_of(textures(memory)?, key)?, Some(key));
                return self.add(binder, Descriptor { image: sampler.descriptor() }, Content::Sampler(sampler), key);
            }
            BindingKind::SampledImageArray
            | BindingKind::StorageImageArray
            | BindingKind::SamplerArray
            | BindingKind::SceneArray => return Ok(()),
            BindingKind::DescriptorTable => heap_of(&mut self.heap, &self.device)?.table(&mut self.frame)?,
            BindingKind::Misses => self.frame.miss_buffer(&self.device)?,
            BindingKind::Resource(index) | BindingKind::Constants(index) => {
                match recording.bindings.resources.get(index as usize).ok_or_else(foreign)? {
                    resource if resource.range.is_empty() => self.unused(),
                    resource => resolve(memory, &resource.range, resource.padding, resource.usage)?,
                }
            }
            BindingKind::Parameters if recording.bindings.parameters.is_empty() => return Err(foreign()),
            BindingKind::Parameters => {
                *recording.parameters.insert(self.frame.upload.put(&self.device, &recording.bindings.parameters)?.0)
            }
            BindingKind::Faults => {
                let (span, place) = self.frame.fault_buffer(&self.device)?;
                recording.faults = Some(place);
                span
            }
            BindingKind::PageTable if !self.device.profile().device_addresses => self.copy_of_memory(memory)?,
            BindingKind::PageTable => self.page_table(memory.page_table().snapshot())?,
            BindingKind::WrittenPages => {
                recording.tracks_writes = true;
                let is_dispatch = recording.program.point() == vk::PipelineBindPoint::COMPUTE;
                let transfers = is_dispatch.then_some(recording.commands);
                self.frame.written_pages(&self.device, transfers, memory.page_table().snapshot())?
            }
            BindingKind::Persistent => {
                self.frame.keep(&self.persistent);
                self.persistent.whole()
            }
            BindingKind::SharedSlices => {
                let slice_bytes = recording.interface.spill.map_or(0, |spill| spill.slice_bytes);
                self.slices(recording.slices * u64::from(slice_bytes))?
            }
            BindingKind::GroupCounts => recording.counts.ok_or_else(foreign)?,
            BindingKind::DrawScratch => match recording.within.ok_or_else(foreign)?.0.span() {
                span if span.0.range == 0 => self.unused(),
                span => span,
            },
            BindingKind::DrawIndices => match recording.within.ok_or_else(foreign)?.0.schedule.indices() {
                Some(indices) => resolve(memory, &indices.range, indices.padding, indices.usage)?,
                None => self.unused(),
            },
        };
        self.add(binder, Descriptor::buffer(&self.device, ty, span)?, Content::Buffer(ty, span), None)
    }

    /// Adds one descriptor, for a set or in the heap.
    #[inline(always)]
    fn add(
        &mut self,
        binder: Binder,
        descriptor: Descriptor,
        content: Content<'_>,
        key: Option<HeapKey>,
    ) -> Result<(), Error> {
        if let Binder::Heap { .. } = binder {
            // SAFETY: the caller of `dispatch` promises its buffers and textures, and the frame keeps ours.
            self.slots.push(unsafe { heap_of(&mut self.heap, &self.device)?.lend(&mut self.frame, content, key) }?);
        } else {
            self.descriptors.push(descriptor);
        }
        Ok(())
    }

    pub(super) fn unused(&mut self) -> Span {
        self.frame.keep(&self.unused);
        self.unused.whole()
    }

    /// Counts are copied, since they may straddle regions and the shader may overwrite them.
    fn copy_counts(
        &mut self,
        commands: Commands<'_>,
        address: u64,
        memory: &mut dyn GuestBuffers,
    ) -> Result<Span, Error> {
        let read = Usage { read: true, ..Usage::default() };
        let mut word = |offset| resolve(memory, &(address + offset..address + offset + 4), 0, read);
        let (words, (counts, _)) = ([word(0)?, word(4)?, word(8)?], self.frame.local.take(&self.device, 12)?);
        commands.order(Stage::ALL_COMMANDS, Stage::TRANSFER);
        words.into_iter().zip([0, 4, 8]).for_each(|(word, offset)| commands.copy(word, counts.part(offset, 4)));
        commands.order(Stage::TRANSFER, Stage::DRAW_INDIRECT | Stage::COMPUTE_SHADER);
        Ok(counts)
    }

    /// Makes the buffer of spilled shared memory large enough, and returns the part to bind.
    fn slices(&mut self, bytes: u64) -> Result<Span, Error> {
        let buffer = match &self.slices {
            _ if bytes == 0 => return Ok(self.unused()),
            Some(buffer) if buffer.size() >= bytes => buffer,
            _ => {
                let size = bytes.next_power_of_two().min(self.device.spill_budget).max(bytes);
                self.slices.insert(Arc::new(Buffer::local(&self.device, size, "spilled LDS")?))
            }
        };
        self.frame.keep(buffer);
        Ok(buffer.span(0, bytes))
    }

    /// A page table that holds what it maps.
    #[cold]
    fn copy_of_memory(&mut self, memory: &dyn GuestBuffers) -> Result<Span, Error> {
        let most = self.device.profile().max_buffer_range;
        let words = memory.page_table().snapshot().with_contents(memory, most).ok_or_else(|| {
            Error::Unsupported(format!(
                "with no device addresses, an untraced load needs a copy of all mapped memory, \
                 which must be final and fit {most} bytes"
            ))
        })?;
        Ok(self.frame.upload.put(&self.device, &words)?.0)
    }

    /// A page table on the device.
    fn page_table(&mut self, snapshot: &Arc<Snapshot>) -> Result<Span, Error> {
        let bytes = size_of_val(snapshot.words()) as u64;
        let (_, buffer) = match &self.table {
            Some(table) if Arc::ptr_eq(&table.0, snapshot) => table,
            _ => {
                self.old_tables.extend(self.table.take().map(|(_, buffer)| buffer));
                let is_idle = |buffer: &Arc<Buffer>| Arc::strong_count(buffer) == 1;
                self.old_tables.retain(|buffer| !is_idle(buffer) || buffer.size() >= bytes);
                let idle = self.old_tables.iter().position(is_idle).map(|index| self.old_tables.swap_remove(index));
                let mut buffer = match idle {
                    Some(buffer) => buffer,
                    None => Arc::new(Buffer::new(&self.device, bytes, "page table", MemoryLocation::CpuToGpu)?),
                };
                Arc::get_mut(&mut buffer).expect("no frame shares the buffer").write(0, snapshot.words());
                self.table.insert((snapshot.clone(), buffer))
            }
        };
        self.frame.keep(buffer);
        Ok(buffer.span(0, bytes))
    }

    /// Closes the frame of all dispatches and draws since the last call, with commands that bring their feedback to the host.
    ///
    /// # Safety
    /// `commands` is the device's, is recording outside a render pass, and runs after all of those dispatches, if at
    /// all. The result lives until the commands have run.
    pub unsafe fn end_frame(&mut self, commands: vk::CommandBuffer) -> Frame {
        // SAFETY: the caller promises that the buffer is recording.
        self.frame.end(unsafe { Commands::new(&self.device.shared, commands) });
        mem::replace(&mut self.frame, self.spare.pop().unwrap_or_else(Frame::new))
    }

    /// Reads what a frame's dispatches left behind, and keeps its storage for a later frame.
    ///
    /// # Safety
    /// The frame is this recorder's, and the caller has seen that all of its commands have run, such as by a fence.
    pub unsafe fn retire(&mut self, mut frame: Frame) -> Feedback {
        let feedback = frame.feedback();
        frame.reset();
        self.spare.push(frame);
        feedback
    }

    /// Forgets the current frame, whose commands will never be submitted.
    pub(super) fn discard_frame(&mut self) {
        self.frame.reset();
    }
}
