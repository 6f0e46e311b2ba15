//! Guest memory on a device.
//!
//! Each region has a device-local buffer of its own, and a copy on the host from which translation and plans read.
//! The buffer starts a few bytes early, so that what is aligned for the guest is aligned on the device.
//! The copy is right except in the stale ranges, which recorded dispatches may write; a download clears them.

use std::collections::BTreeMap;
use std::iter;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use ash::vk;

use super::blocks::Tiler;
use super::images::{Beside, Served, Wanted};
use super::queue::Submission;
use super::target::Target;
use crate::guest::{AddressSpace, GuestMemory, Region};
use crate::model::image::{DescriptorFormat, Image, ViewFormat};
use crate::model::{HeapKey, PERSISTENT_BYTES, Usage};
use crate::shader::page_table::PageTable;
use crate::vulkan::buffer::{ALIGNMENT, Buffer, Span};
use crate::vulkan::{Device, Error, GuestBuffers, Heap, Recorder, Textures};

/// The most that one transfer stages.
const STAGING_BYTES: usize = 32 << 20;
const SCALES: RangeInclusive<f32> = 0.125..=16.0;

/// Guest memory on a device, with the persistent memory (GDS) that its dispatches share.
pub struct Memory {
    pub(super) recorder: Recorder,
    pub(super) guest: Regions,
    host_persistent: Vec<u8>,
    pub(super) descriptors: Option<DescriptorFormat>,
    /// The images and samplers that shaders can pick while they run.
    pub(super) picked: Vec<HeapKey>,
    pub(super) missed: Vec<HeapKey>,
    /// The targets that stand for images, by their guest addresses.
    attached: BTreeMap<u64, Target>,
    /// The ranges whose images have another size on the device. The last that holds an address counts.
    scales: Vec<(Range<u64>, f32)>,
    /// It is made for the first block-linear image.
    pub(super) tiler: Option<Tiler>,
    /// See [`GuestMemory::lacks_picked`].
    lacks_picked: bool,
    /// The scratch that draws take in turn.
    scratch: Option<Arc<Buffer>>,
}

/// What an emulator would keep itself.
pub(super) struct Regions {
    host: AddressSpace,
    /// By guest address.
    regions: BTreeMap<u64, DeviceRegion>,
    page_table: PageTable,
    /// Those of the dispatch being recorded.
    pub served: Served,
}

struct DeviceRegion {
    range: Range<u64>,
    buffer: Buffer,
    /// Covers the guest addresses that may differ from the host's copy.
    stale: Option<Range<u64>>,
}

impl DeviceRegion {
    /// The bytes of the buffer before the region.
    fn lead(&self) -> u64 {
        self.range.start % ALIGNMENT
    }

    fn contents(&self) -> Span {
        self.buffer.span(self.lead(), self.range.end - self.range.start)
    }
}

impl Memory {
    /// Uploads every region. Persistent memory starts as zeros.
    pub fn new(device: &Device, mut host: AddressSpace) -> Result<Self, Error> {
        let (mut regions, mut page_table) = (BTreeMap::new(), PageTable::new());
        for (address, bytes) in host.iter() {
            let range = address..address + bytes.len() as u64;
            let buffer = Buffer::local(device, range.end - address / ALIGNMENT * ALIGNMENT, "guest memory")?;
            let region = DeviceRegion { range: range.clone(), buffer, stale: None };
            // SAFETY: every buffer of ours has the usage, and is bound.
            let device_address = unsafe { device.buffer_address(region.buffer.raw()) } + region.lead();
            page_table.map(range, device_address).map_err(|error| Error::Invalid(error.to_string()))?;
            regions.insert(address, region);
        }
        let pairs = regions.values().zip(host.iter_mut()).map(|(region, (_, bytes))| (region.contents(), bytes));
        transfer(device, Direction::Upload, pairs)?;
        let guest = Regions { host, regions, page_table, served: Served::default() };
        Ok(Self {
            recorder: Recorder::new(device)?,
            guest,
            host_persistent: vec![0; PERSISTENT_BYTES as usize],
            descriptors: None,
            picked: Vec::new(),
            missed: Vec::new(),
            attached: BTreeMap::new(),
            scales: Vec::new(),
            tiler: None,
            lacks_picked: false,
            scratch: None,
        })
    }

    /// A buffer of at least so many bytes, unless they are 0.
    pub(super) fn scratch(&mut self, bytes: u64) -> Result<Option<Arc<Buffer>>, Error> {
        if bytes > self.scratch.as_ref().map_or(0, |buffer| buffer.size()) {
            self.scratch = Some(Arc::new(Buffer::local(&self.recorder.device, bytes, "a draw's scratch")?));
        }
        Ok(self.scratch.clone())
    }

    /// The same memory, which serves linear and block-linear images to shaders whose descriptors have this
    /// [format](crate::guest::Guest::descriptors).
    pub fn with_images(self, descriptors: Option<DescriptorFormat>) -> Self {
        Self { descriptors, ..self }
    }

    /// Serves the image at a guest address from a [sampled](Target::sampled) colour target, and not from memory. So it
    /// may be tiled or multisampled. Its descriptors must have the target's format, size and samples. Shaders cannot write
    /// it, and a draw to the target must not read it.
    pub fn attach(&mut self, address: u64, target: &Target) -> Result<(), Error> {
        target.0.check_device(&self.recorder.device)?;
        if !(target.0.can_sample && target.0.is_colour()) {
            return Err(Error::Invalid("only a sampled colour target can stand for an image".into()));
        }
        self.attached.insert(address, target.clone());
        Ok(())
    }

    /// Serves the image at a guest address from memory again.
    pub fn detach(&mut self, address: u64) {
        self.attached.remove(&address);
    }

    /// Gives each plane that starts in `range` a host image that is `scale` times as wide and as high, to the nearest
    /// texel. Shaders need [`Options::scaling`](crate::host::Options::scaling) then.
    ///
    /// Guest memory keeps the guest's size, so only an [attached](Self::attach) target, which must be of the scaled size,
    /// keeps its detail from draw to draw. Compressed images and depths are not scaled.
    pub fn scale_images(&mut self, range: Range<u64>, scale: f32) -> Result<(), Error> {
        if !SCALES.contains(&scale) {
            return Err(Error::Invalid(format!("a scale is from {} to {}, not {scale}", SCALES.start(), SCALES.end())));
        }
        self.scales.retain(|(known, _)| *known != range);
        self.scales.push((range, scale));
        Ok(())
    }

    /// The size that the device has for an image that can be scaled.
    pub(super) fn host_size(&self, image: &Image) -> [u32; 3] {
        let scale = self.scales.iter().rfind(|(range, _)| range.contains(&image.address)).map_or(1.0, |it| it.1);
        let [width, height, depth] = image.size;
        let [width, height] = [width, height].map(|side| ((side as f32 * scale).round() as u32).max(1));
        [width, height, depth]
    }

    /// Lets shaders pick this image or sampler while they run, or says why it cannot be served.
    ///
    /// If the device lacks it and a shader can filter in its place, [`GuestMemory::lacks_picked`] holds from then on.
    /// The plans of shaders that sample then give `Mismatch` once.
    pub fn add_descriptor(&mut self, key: HeapKey) -> Result<(), Error> {
        let can_filter = match key {
            HeapKey::Image(words, view) if view.format == ViewFormat::Native && view.storage_level.is_none() => {
                self.serves(HeapKey::Image(words, view.raw())).is_ok()
            }
            _ => key.as_sampler().is_some(),
        };
        if can_filter && self.serves(key).is_err() {
            self.lacks_picked = true;
        } else if !self.picked.contains(&key) {
            self.serve(&[Wanted::picked(key, true)], Beside::default())?;
            self.picked.push(key);
        }
        Ok(())
    }

    /// Descriptors that the latest batch's shaders picked, and that had not been added.
    pub fn missed(&self) -> &[HeapKey] {
        &self.missed
    }

    /// The heap, for acceleration structures. Its images and samplers are this memory's to manage.
    pub fn heap(&mut self) -> Result<&mut Heap, Error> {
        self.recorder.heap()
    }

    /// Replaces the heap, such as by one with a stride of the caller's own.
    pub fn set_heap(&mut self, heap: Heap) {
        self.recorder.set_heap(heap);
    }

    pub(super) fn serve(&self, wanted: &[Wanted], beside: Beside<'_>) -> Result<Served, Error> {
        let Some(first) = wanted.first() else { return Ok(Served::default()) };
        let format =
            self.descriptors.ok_or_else(|| first.refuse("guest memory was given no format of descriptors".into()))?;
        Served::new(&self.recorder.device, format, wanted, beside, &self.attached, self)
    }

    pub(super) fn is_mapped(&self, range: &Range<u64>) -> bool {
        self.guest.spans(range.clone()).map(|span| span.0.range).sum::<u64>() == range.end - range.start
    }

    /// Reads back what dispatches may have written, and returns all of guest memory.
    pub fn download(&mut self) -> Result<&AddressSpace, Error> {
        let Regions { host, regions, .. } = &mut self.guest;
        let stale = regions.values().zip(host.iter_mut()).filter(|(region, _)| region.stale.is_some());
        let pairs = stale.map(|(region, (_, bytes))| (region.contents(), bytes));
        transfer(&self.recorder.device, Direction::Download, pairs)?;
        regions.values_mut().for_each(|region| region.stale = None);
        Ok(host)
    }

    /// Reads back guest memory, and frees the device's.
    pub fn into_address_space(mut self) -> Result<AddressSpace, Error> {
        self.download()?;
        Ok(self.guest.host)
    }

    /// Reads back persistent memory.
    pub fn download_persistent(&mut self) -> Result<&[u8], Error> {
        self.transfer_persistent(Direction::Download)?;
        Ok(&self.host_persistent)
    }

    /// Replaces persistent memory.
    pub fn upload_persistent(&mut self, bytes: &[u8; PERSISTENT_BYTES as usize]) -> Result<(), Error> {
        self.host_persistent.copy_from_slice(bytes);
        self.transfer_persistent(Direction::Upload)
    }

    fn transfer_persistent(&mut self, direction: Direction) -> Result<(), Error> {
        let pair = (self.recorder.persistent.whole(), &mut self.host_persistent[..]);
        transfer(&self.recorder.device, direction, iter::once(pair))
    }
}

impl GuestMemory for Memory {
    fn read(&self, address: u64, bytes: &mut [u8]) -> usize {
        self.guest.read(address, bytes)
    }

    fn region(&self, address: u64) -> Option<Region> {
        self.guest.region(address)
    }

    fn is_final(&self, range: Range<u64>) -> bool {
        self.guest.is_final(range)
    }

    fn holds_linear_texels(&self, address: u64) -> bool {
        self.guest.host.holds_linear_texels(address)
    }

    fn serves(&self, key: HeapKey) -> Result<(), String> {
        let check = |format| Served::check(&self.recorder.device, format, key, &self.attached, self);
        self.descriptors.map_or(Ok(()), check)
    }

    fn lacks_picked(&self) -> bool {
        self.lacks_picked
    }
}

impl Regions {
    /// The parts of a range, up to its first byte that is not mapped.
    pub fn spans(&self, mut range: Range<u64>) -> impl Iterator<Item = Span> {
        iter::from_fn(move || {
            let (_, region) = self.regions.range(..=range.start).next_back()?;
            let size = range.end.min(region.range.end).checked_sub(range.start).filter(|&size| size > 0)?;
            range.start += size;
            Some(region.contents().part(range.start - size - region.range.start, size))
        })
    }

    /// Notes that a dispatch may write a range.
    pub fn mark_stale(&mut self, range: Range<u64>) {
        let touched = self.regions.range_mut(..range.end).rev();
        for (_, region) in touched.take_while(|(_, region)| region.range.end > range.start) {
            let old = region.stale.take().unwrap_or(range.clone());
            region.stale = Some(old.start.min(range.start)..old.end.max(range.end));
        }
    }
}

impl GuestBuffers for Regions {
    fn buffer(&mut self, range: Range<u64>, _: Usage) -> Option<(vk::Buffer, u64)> {
        let (start, region) = self.regions.range(..=range.start).next_back()?;
        (range.end <= region.range.end).then(|| (region.buffer.raw(), region.lead() + range.start - start))
    }

    fn page_table(&self) -> &PageTable {
        &self.page_table
    }

    fn textures(&mut self) -> Option<&mut dyn Textures> {
        Some(&mut self.served)
    }
}

impl GuestMemory for Regions {
    fn read(&self, address: u64, bytes: &mut [u8]) -> usize {
        self.host.read(address, bytes)
    }

    fn region(&self, address: u64) -> Option<Region> {
        let (_, region) = self.regions.range(..=address).next_back()?;
        region.range.contains(&address).then(|| Region::new(region.range.clone(), region.lead()))
    }

    fn is_final(&self, range: Range<u64>) -> bool {
        let touched = self.regions.range(..range.end).rev();
        touched
            .take_while(|(_, region)| region.range.end > range.start)
            .filter_map(|(_, region)| region.stale.as_ref())
            .all(|stale| stale.end <= range.start || range.end <= stale.start)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Upload,
    Download,
}

/// Copies between spans and the host, with as many as fit the staging buffer in each submission.
fn transfer<'a>(
    device: &Device,
    direction: Direction,
    pairs: impl Iterator<Item = (Span, &'a mut [u8])>,
) -> Result<(), Error> {
    let pieces = pairs.flat_map(|(span, bytes)| {
        let chunks = bytes.chunks_mut(STAGING_BYTES).zip((0..).step_by(STAGING_BYTES));
        chunks.map(move |(chunk, offset)| (span.part(offset, chunk.len() as u64), chunk))
    });
    let pieces: Vec<_> = pieces.collect();
    let capacity = pieces.iter().map(|(_, bytes)| bytes.len()).sum::<usize>().min(STAGING_BYTES);
    if capacity == 0 {
        return Ok(());
    }
    let mut staging = Buffer::staging(device, capacity as u64)?;
    let mut pieces = pieces.into_iter().peekable();
    while pieces.peek().is_some() {
        let submission = Submission::begin(device)?;
        let (mut used, mut arrivals) = (0, Vec::new());
        while let Some((span, bytes)) = pieces.next_if(|(_, bytes)| used + bytes.len() <= capacity) {
            let (place, stage) = (used..used + bytes.len(), staging.span(used as u64, bytes.len() as u64));
            used = place.end;
            if direction == Direction::Upload {
                staging.mapped()[place].copy_from_slice(bytes);
                submission.commands().copy(stage, span);
            } else {
                submission.commands().copy(span, stage);
                arrivals.push((place, bytes));
            }
        }
        submission.submit()?;
        for (place, bytes) in arrivals {
            bytes.copy_from_slice(&staging.mapped()[place]);
        }
    }
    Ok(())
}
