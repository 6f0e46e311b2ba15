//! Guest memory on a device.
//!
//! Each region has a device-local buffer of its own, and a copy on the host from which translation and plans read.
//! The buffer starts a few bytes early, so that what is aligned for the guest is aligned on the device.
//! The copy is right except in the stale ranges, which recorded dispatches may write; a download clears them.

use std::collections::BTreeMap;
use std::iter;
use std::ops::Range;

use super::buffer::{ALIGNMENT, Buffer, Span};
use super::commands::Commands;
use super::device::Device;
use super::error::Error;
use crate::access::PERSISTENT_BYTES;
use crate::address_space::AddressSpace;
use crate::guest::{GuestMemory, Region};
use crate::page_table::{self, Mapping};

/// The most that one transfer stages.
const STAGING_BYTES: usize = 32 << 20;

/// Guest memory on a device, with the persistent memory (GDS) that its dispatches share.
pub struct Memory {
    pub(super) device: Device,
    host: AddressSpace,
    host_persistent: Vec<u8>,
    /// By guest address.
    regions: BTreeMap<u64, DeviceRegion>,
    pub(super) persistent: Buffer,
    pub(super) page_table: Buffer,
    /// Spilled shared memory, kept for the next dispatch.
    pub(super) slices: Option<Buffer>,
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
        let mut regions = BTreeMap::new();
        let mut mappings = Vec::new();
        for (address, bytes) in host.iter() {
            let range = address..address + bytes.len() as u64;
            let buffer = Buffer::local(device, range.end - address / ALIGNMENT * ALIGNMENT, "guest memory")?;
            let region = DeviceRegion { range: range.clone(), buffer, stale: None };
            let device_address = region.buffer.device_address().map(|start| start + region.lead());
            mappings.extend(device_address.map(|device_address| Mapping { range, device_address }));
            regions.insert(address, region);
        }
        let mut table: Vec<u8> = page_table::build(&mappings).into_iter().flat_map(u32::to_le_bytes).collect();
        let page_table = Buffer::local(device, table.len() as u64, "page table")?;
        let persistent = Buffer::local(device, PERSISTENT_BYTES.into(), "persistent memory")?;
        let mut host_persistent = vec![0; PERSISTENT_BYTES as usize];

        let guest = regions.values().zip(host.iter_mut()).map(|(region, (_, bytes))| (region.contents(), bytes));
        let hidden = [(page_table.whole(), &mut table[..]), (persistent.whole(), &mut host_persistent[..])];
        transfer(device, Direction::Upload, guest.chain(hidden))?;
        Ok(Self { device: device.clone(), host, host_persistent, regions, persistent, page_table, slices: None })
    }

    /// Reads back what dispatches may have written, and returns all of guest memory.
    pub fn download(&mut self) -> Result<&AddressSpace, Error> {
        let pairs = self.regions.values().zip(self.host.iter_mut());
        let stale = pairs.filter(|(region, _)| region.stale.is_some());
        transfer(&self.device, Direction::Download, stale.map(|(region, (_, bytes))| (region.contents(), bytes)))?;
        self.regions.values_mut().for_each(|region| region.stale = None);
        Ok(&self.host)
    }

    /// Reads back guest memory, and frees the device's.
    pub fn into_address_space(mut self) -> Result<AddressSpace, Error> {
        self.download()?;
        Ok(self.host)
    }

    /// Reads back persistent memory.
    pub fn download_persistent(&mut self) -> Result<&[u8], Error> {
        transfer(
            &self.device,
            Direction::Download,
            iter::once((self.persistent.whole(), &mut self.host_persistent[..])),
        )?;
        Ok(&self.host_persistent)
    }

    /// Replaces persistent memory.
    pub fn upload_persistent(&mut self, bytes: &[u8; PERSISTENT_BYTES as usize]) -> Result<(), Error> {
        self.host_persistent.copy_from_slice(bytes);
        transfer(&self.device, Direction::Upload, iter::once((self.persistent.whole(), &mut self.host_persistent[..])))
    }

    /// The bytes of a guest range within one region, from `padding` bytes before it.
    pub(super) fn span(&self, range: Range<u64>, padding: u32) -> Result<Span, Error> {
        let found = self.regions.range(..=range.start).next_back().and_then(|(start, region)| {
            let first = start - region.lead();
            let (from, to) = ((range.start - first).checked_sub(padding.into())?, range.end.checked_sub(first)?);
            (from < to && to <= region.buffer.size()).then(|| region.buffer.span(from, to - from))
        });
        found.ok_or_else(|| Error::Invalid(format!("{:#x}..{:#x} is not mapped guest memory", range.start, range.end)))
    }

    /// Notes that a dispatch may write a range.
    pub(super) fn mark_stale(&mut self, range: Range<u64>) {
        let touched = self.regions.range_mut(..range.end).rev();
        for (_, region) in touched.take_while(|(_, region)| region.range.end > range.start) {
            let old = region.stale.take().unwrap_or(range.clone());
            region.stale = Some(old.start.min(range.start)..old.end.max(range.end));
        }
    }
}

impl GuestMemory for Memory {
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
        let mut commands = Commands::begin(device)?;
        let (mut used, mut arrivals) = (0, Vec::new());
        while let Some((span, bytes)) = pieces.next_if(|(_, bytes)| used + bytes.len() <= capacity) {
            let (place, stage) = (used..used + bytes.len(), staging.span(used as u64, bytes.len() as u64));
            used = place.end;
            if direction == Direction::Upload {
                staging.mapped()[place].copy_from_slice(bytes);
                commands.copy(stage, span);
            } else {
                commands.copy(span, stage);
                arrivals.push((place, bytes));
            }
        }
        commands.submit()?;
        for (place, bytes) in arrivals {
            bytes.copy_from_slice(&staging.mapped()[place]);
        }
    }
    Ok(())
}
