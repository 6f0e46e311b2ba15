//! The descriptors that shaders pick while they run, with the table that gives each its slot.
//!
//! A table on the device never changes: a change makes another, which later dispatches use. A removed descriptor keeps
//! its slot until no frame shares a table that names it. With `VK_EXT_descriptor_heap` a pipeline has no sets, so a
//! dispatch's bindings take slots too, from chunks that its frame holds on to.

pub(super) mod arrays;
pub(super) mod extension;
mod native;

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use ash::vk;
use gpu_allocator::MemoryLocation;
use rustc_hash::FxHashMap;

use self::arrays::Arrays;
pub(super) use self::native::HeapLimits;
use self::native::Native;
use super::buffer::{Buffer, Span};
use super::commands::Commands;
use super::frame::Frame;
use super::pipeline::{Binder, Compiled};
use super::textures::{HostSampler, HostView, image_descriptor_type};
use super::{Device, Error};
use crate::host::HeapLayout;
use crate::model::HeapKey;
use crate::model::image::{SamplerUse, View};
use crate::shader::heap::descriptor_table;

/// Every device with a heap or with descriptor indexing has room for these.
const SAMPLER_SLOTS: u32 = 2000;
/// The slots that a frame takes at a time for bindings, and how many such chunks there are.
const CHUNK_SLOTS: u32 = 64;
const CHUNKS: u32 = 2048;

/// What a slot or a binding holds.
#[derive(Clone, Copy)]
pub(super) enum Content<'a> {
    Buffer(vk::DescriptorType, Span),
    Image(vk::DescriptorType, HostView<'a>),
    Sampler(HostSampler<'a>),
    /// With its device address.
    Scene(vk::AccelerationStructureKHR, u64),
}

/// Whether it is a sampler's, and its number.
type Slot = (bool, u32);

enum Backing {
    Arrays(Arrays),
    Native(Box<Native>),
}

/// The slots of one heap that hold nothing.
struct FreeSlots {
    returned: Vec<u32>,
    untouched: std::ops::Range<u32>,
}

/// The images, samplers and acceleration structures that shaders can pick while they run.
///
/// The emulator fills it: ahead of time from the guest's own tables, or from the keys that a frame
/// [missed](super::Feedback::missed). A dispatch sees it as it is when recorded.
pub struct Heap {
    device: Device,
    backing: Arc<Backing>,
    slots: FxHashMap<HeapKey, u32>,
    /// Of resources, and of samplers.
    free: [FreeSlots; 2],
    /// `None` after a change.
    table: Option<Arc<Buffer>>,
    /// Earlier tables from the oldest on, each with the slots that no later one names.
    retired: VecDeque<(Weak<Buffer>, Vec<Slot>)>,
    /// The samplers that dispatches have bound. They are plain data in a heap, so they stay.
    bound_samplers: FxHashMap<HeapKey, u32>,
    /// A chunk is free while nothing else shares its token.
    chunks: Vec<Arc<()>>,
    /// The next slot for a binding, counted from the first chunk.
    next: u32,
}

impl Heap {
    /// An empty heap with the device's [slots](Device::with_heap_slots), for shaders whose layouts give this one's
    /// stride. A device with descriptor indexing has no stride.
    pub fn new(device: &Device, layout: HeapLayout) -> Result<Self, Error> {
        let backing = match device.profile().descriptor_heap {
            Some(sizes) => {
                let stride = layout.stride(&sizes).map_err(|error| Error::Unsupported(error.to_string()))?;
                Backing::Native(Native::new(device, sizes, device.heap_slots + CHUNKS * CHUNK_SLOTS, stride)?.into())
            }
            None if device.profile().descriptor_indexing => Backing::Arrays(Arrays::new(device)?),
            None => return Err(Error::Unsupported("the device has no descriptor heap or descriptor indexing".into())),
        };
        let (slots, table, retired, bound_samplers, chunks) = Default::default();
        let free =
            [device.heap_slots, SAMPLER_SLOTS].map(|count| FreeSlots { returned: Vec::new(), untouched: 0..count });
        Ok(Self {
            device: device.clone(),
            backing: Arc::new(backing),
            slots,
            free,
            table,
            retired,
            bound_samplers,
            chunks,
            next: 0,
        })
    }

    /// Adds a view of the image that a descriptor names, or replaces it.
    ///
    /// # Safety
    /// `host` is the device's, and is what `view` asks for. It lives until it has been removed and every frame that
    /// was recorded before then has run.
    pub unsafe fn insert_image(&mut self, descriptor: [u32; 8], view: View, host: HostView<'_>) -> Result<(), Error> {
        // SAFETY: the caller promises the same.
        unsafe { self.insert(HeapKey::Image(descriptor, view), Content::Image(image_descriptor_type(view), host)) }
    }

    /// Adds the sampler that a descriptor describes, or replaces it.
    ///
    /// # Safety
    /// As for [`insert_image`](Self::insert_image).
    pub unsafe fn insert_sampler(
        &mut self,
        descriptor: [u32; 4],
        usage: SamplerUse,
        host: HostSampler<'_>,
    ) -> Result<(), Error> {
        // SAFETY: the caller promises the same.
        unsafe { self.insert(HeapKey::Sampler(descriptor, usage), Content::Sampler(host)) }
    }

    /// The same for a guest whose samplers have more than four words.
    ///
    /// # Safety
    /// As for [`insert_image`](Self::insert_image).
    pub unsafe fn insert_wide_sampler(
        &mut self,
        descriptor: [u32; 8],
        usage: SamplerUse,
        host: HostSampler<'_>,
    ) -> Result<(), Error> {
        // SAFETY: the caller promises the same.
        unsafe { self.insert(HeapKey::WideSampler(descriptor, usage), Content::Sampler(host)) }
    }

    /// Adds the top-level acceleration structure that these words of a `trace_ray` name, or replaces it.
    ///
    /// # Safety
    /// As for [`insert_image`](Self::insert_image). `address` is its device address.
    pub unsafe fn insert_scene(
        &mut self,
        words: [u32; 4],
        handle: vk::AccelerationStructureKHR,
        address: u64,
    ) -> Result<(), Error> {
        let fits = match (&*self.backing, self.device.profile().descriptor_heap) {
            (Backing::Native(native), Some(sizes)) => native.stride() >= sizes.acceleration_structure,
            _ => true,
        };
        if !fits || !self.device.profile().ray_queries {
            return Err(Error::Unsupported("the device or the heap's layout has no acceleration structures".into()));
        }
        // SAFETY: the caller promises the same.
        unsafe { self.insert(HeapKey::Scene(words), Content::Scene(handle, address)) }
    }

    /// The keys that it holds.
    pub fn keys(&self) -> impl Iterator<Item = HeapKey> {
        self.slots.keys().copied()
    }

    /// Removes a key, if it is there. Dispatches that are recorded already still see it.
    pub fn remove(&mut self, key: &HeapKey) {
        let Some(slot) = self.slots.remove(key) else { return };
        self.retire_table();
        let is_sampler = key.as_sampler().is_some();
        match self.retired.back_mut() {
            Some((_, slots)) => slots.push((is_sampler, slot)),
            None => self.free[usize::from(is_sampler)].returned.push(slot),
        }
    }

    /// # Safety
    /// The content is valid on the device.
    unsafe fn insert(&mut self, key: HeapKey, content: Content<'_>) -> Result<(), Error> {
        self.remove(&key);
        // SAFETY: the caller promises the same.
        let slot = unsafe { self.fill_free_slot(content) }?;
        self.retire_table();
        self.slots.insert(key, slot);
        Ok(())
    }

    /// # Safety
    /// The content is valid on the device.
    unsafe fn fill_free_slot(&mut self, content: Content<'_>) -> Result<u32, Error> {
        while let Some((_, slots)) = self.retired.pop_front_if(|(table, _)| table.strong_count() == 0) {
            slots.into_iter().for_each(|(is_sampler, slot)| self.free[usize::from(is_sampler)].returned.push(slot));
        }
        let is_sampler = matches!(content, Content::Sampler(_));
        let free = &mut self.free[usize::from(is_sampler)];
        let Some(slot) = free.returned.pop().or_else(|| free.untouched.next()) else {
            let what = if is_sampler { "samplers" } else { "images and acceleration structures" };
            return Err(Error::OutOfMemory(format!("more than {} {what} in the heap", free.untouched.end)));
        };
        // SAFETY: the caller promises the content, and no table that a frame shares names the slot.
        let written = unsafe {
            match &*self.backing {
                Backing::Arrays(arrays) => {
                    arrays.write(slot, content);
                    Ok(slot)
                }
                Backing::Native(native) => native.write(&self.device, slot, content).map(|()| slot),
            }
        };
        written.inspect_err(|_| free.returned.push(slot))
    }

    fn retire_table(&mut self) {
        self.retired.extend(self.table.take().map(|table| (Arc::downgrade(&table), Vec::new())));
    }

    /// The descriptor table, which the frame then shares.
    pub(super) fn table(&mut self, frame: &mut Frame) -> Result<Span, Error> {
        let table = match &self.table {
            Some(table) => table,
            None => {
                let words = descriptor_table(self.slots.iter().map(|(&key, &slot)| (key, slot)));
                let bytes = size_of_val(&words[..]) as u64;
                let mut buffer = Buffer::new(&self.device, bytes, "descriptor table", MemoryLocation::CpuToGpu)?;
                buffer.write(0, &words);
                self.table.insert(Arc::new(buffer))
            }
        };
        frame.keep(table);
        Ok(table.whole())
    }

    /// Gives a binding a slot that lasts as long as the frame. A sampler comes with its key.
    ///
    /// # Safety
    /// The content is valid on the device.
    pub(super) unsafe fn lend(
        &mut self,
        frame: &mut Frame,
        content: Content<'_>,
        key: Option<HeapKey>,
    ) -> Result<u32, Error> {
        if let Some(key) = key {
            if let Some(&slot) = self.bound_samplers.get(&key) {
                return Ok(slot);
            }
            // SAFETY: the caller promises the same.
            let slot = unsafe { self.fill_free_slot(content) }?;
            return Ok(*self.bound_samplers.entry(key).or_insert(slot));
        }
        let Backing::Native(native) = &*self.backing else { return Err(other_model()) };
        if self.next.is_multiple_of(CHUNK_SLOTS) {
            let idle = self.chunks.iter().position(|token| Arc::strong_count(token) == 1).unwrap_or(self.chunks.len());
            if idle == CHUNKS as usize {
                return Err(Error::OutOfMemory(format!("more than {} bindings in flight", CHUNKS * CHUNK_SLOTS)));
            }
            self.chunks.resize_with(self.chunks.len().max(idle + 1), Arc::default);
            self.next = idle as u32 * CHUNK_SLOTS;
        }
        frame.hold(&self.chunks[(self.next / CHUNK_SLOTS) as usize]);
        let slot = self.device.heap_slots + self.next;
        // SAFETY: the caller promises the content, and the slot has not been lent since its chunk was last free.
        unsafe { native.write(&self.device, slot, content) }?;
        self.next += 1;
        Ok(slot)
    }

    /// Binds the heap for a program that picks from it.
    pub(super) fn bind(&self, frame: &mut Frame, commands: Commands<'_>, program: &Compiled) -> Result<(), Error> {
        frame.hold(&self.backing);
        match (&*self.backing, program.binder) {
            (Backing::Arrays(arrays), Binder::Sets { arrays: Some((set, slots)) })
                if slots == self.device.heap_slots =>
            {
                arrays.bind(commands, program, set);
                Ok(())
            }
            // Every access through the heap turned out to be dead.
            (_, Binder::Sets { arrays: None }) => Ok(()),
            (Backing::Native(native), Binder::Heap { stride, .. }) if stride == native.stride() => {
                native.bind(&self.device, commands)
            }
            (Backing::Native(native), Binder::Heap { stride, .. }) => Err(Error::Invalid(format!(
                "the shader's heap stride is {stride} bytes, and the heap's {}; translate with the heap's layout",
                native.stride()
            ))),
            _ => Err(other_model()),
        }
    }
}

fn other_model() -> Error {
    Error::Invalid("the pipeline and the heap were made for different profiles or numbers of slots".into())
}
