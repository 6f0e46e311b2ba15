//! A job's guest memory: the regions that it names, and those that a loader adds clear of them.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use super::file::{Bank, BankRange, RegionEntry};
#[cfg(feature = "vulkan")]
use crate::vulkan;
use crate::{AddressSpace, MapError};

/// The most bytes in all of a job's regions.
pub(super) const MAX_MEMORY_BYTES: u64 = 8 << 30;
const MAX_NAME_BYTES: usize = 64;
/// Where the search for room starts.
const FIRST_FREE: u64 = 0x8_0000_0000;
/// Unmapped bytes on each side of an added region, so that a stray access faults. Also its alignment.
const GUARD: u64 = 1 << 16;

/// A region of the job file.
#[derive(Clone, Debug)]
pub(super) struct Named {
    pub name: String,
    pub address: u64,
    /// Before it is padded to whole words.
    pub size: usize,
    pub scale: Option<f32>,
}

/// Refuses a scale that a device's memory would.
pub(super) fn check_scale(scale: Option<f32>) -> Result<Option<f32>, String> {
    match scale {
        Some(scale) if !(0.125..=16.0).contains(&scale) => Err(format!("a `scale` is from 0.125 to 16, not {scale}")),
        _ => Ok(scale),
    }
}

/// Has a device's memory scale the images of the regions that ask for it.
#[cfg(feature = "vulkan")]
pub(super) fn scale_images(named: &[Named], memory: &mut vulkan::Memory) -> Result<(), vulkan::Error> {
    let mut scaled = named.iter().filter_map(|it| Some((it.address..it.address + it.size as u64, it.scale?)));
    scaled.try_for_each(|(range, scale)| memory.scale_images(range, scale))
}

#[derive(Default)]
pub(super) struct JobMemory {
    pub(super) memory: AddressSpace,
    pub(super) named: Vec<Named>,
    /// What to call each mapped region, by address.
    labels: BTreeMap<u64, String>,
}

impl JobMemory {
    /// Every name and size is checked before anything is read or allocated.
    pub(super) fn new(entries: Vec<(String, RegionEntry)>, folder: &Path) -> Result<Self, String> {
        let (mut layout, mut names, mut total) = (Self::default(), HashSet::new(), 0u64);
        for (name, entry) in &entries {
            check_name("region", name)?;
            if !names.insert(name.to_lowercase()) {
                return Err(format!("two regions are named `{name}`, letter case aside"));
            }
            let stored = entry.file.as_ref().map(|file| file_size(&folder.join(file))).transpose()?;
            let size = entry.size.or(stored).ok_or_else(|| format!("region `{name}` needs a `file` or a `size`"))?;
            if let Some(stored) = stored.filter(|&stored| stored > size) {
                return Err(format!("region `{name}` has a size of {size}, and its file has {stored} bytes"));
            }
            total = total.saturating_add(size);
            let size = usize::try_from(size).ok().filter(|_| total <= MAX_MEMORY_BYTES);
            let size =
                size.ok_or_else(|| format!("with `{name}`, the regions pass the limit of {MAX_MEMORY_BYTES} bytes"))?;
            let scale = check_scale(entry.scale).map_err(|problem| format!("region `{name}`: {problem}"))?;
            layout.named.push(Named { name: name.clone(), address: entry.address, size, scale });
        }
        for (index, (name, entry)) in entries.into_iter().enumerate() {
            let (size, mut bytes) = (layout.named[index].size, Vec::new());
            let padded = size.next_multiple_of(4);
            bytes
                .try_reserve_exact(padded)
                .map_err(|_| format!("there is no memory for the {size} bytes of `{name}`"))?;
            let is_linear = entry.linear.unwrap_or(entry.file.is_none()) && size != 0;
            if let Some(file) = entry.file {
                read_into(&folder.join(file), size as u64, &mut bytes)?;
            }
            bytes.resize(padded, 0);
            layout.place(&format!("region `{name}`"), Some(entry.address), bytes)?;
            if is_linear {
                layout.memory.mark_linear_texels(entry.address);
            }
        }
        Ok(layout)
    }

    /// The bytes of a region that is named, or those that are given. `what` is their use, for a message.
    pub fn range(&self, place: &Bank, what: &str) -> Result<Range<u64>, String> {
        let name = match *place {
            Bank::Region(ref name) => name,
            Bank::Range(BankRange { address, size }) => return Ok(address..address.saturating_add(size)),
        };
        let region = self.named.iter().find(|region| region.name == *name);
        let region = region.ok_or_else(|| format!("{what} is `{name}`, which is no region of `memory`"))?;
        Ok(region.address..region.address + region.size.next_multiple_of(4) as u64)
    }

    /// An address where `size` bytes lie well clear of every region.
    pub fn find_room(&self, size: usize) -> u64 {
        let mut address = FIRST_FREE;
        for (start, bytes) in self.memory.iter() {
            if start < address + size as u64 + GUARD {
                address = address.max((start + bytes.len() as u64 + GUARD).next_multiple_of(GUARD));
            }
        }
        address
    }

    /// Maps whole words at `address`, or wherever there is room, and returns where.
    pub fn place(&mut self, label: &str, address: Option<u64>, bytes: Vec<u8>) -> Result<u64, String> {
        let (address, empty) = (address.unwrap_or_else(|| self.find_room(bytes.len())), bytes.is_empty());
        match self.memory.map(address, bytes) {
            Ok(()) if empty => {}
            Ok(()) => drop(self.labels.insert(address, label.into())),
            Err(MapError::Overlap { other, .. }) => {
                return Err(format!("{label} at {address:#x} overlaps {} at {other:#x}", self.labels[&other]));
            }
            Err(error) => return Err(format!("{label}: {error}")),
        }
        Ok(address)
    }
}

/// A name becomes a file name, so it must be a plain one on every system.
pub(super) fn check_name(kind: &str, name: &str) -> Result<(), String> {
    let plain = name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c)) && !name.starts_with('.');
    let stem = name.split('.').next().unwrap_or_default().to_lowercase();
    if !plain || !(1..=MAX_NAME_BYTES).contains(&name.len()) {
        Err(format!(
            "the {kind} name {name:?} becomes a file name: use 1 to {MAX_NAME_BYTES} letters, digits, `_`, `-` and `.`, \
             with no `.` first"
        ))
    } else if cfg!(windows)
        && matches!(
            stem.as_bytes(),
            b"con" | b"prn" | b"aux" | b"nul" | [b'c', b'o', b'm', b'1'..=b'9'] | [b'l', b'p', b't', b'1'..=b'9']
        )
    {
        Err(format!("the {kind} name {name:?} becomes a file name, and Windows keeps that one for a device"))
    } else {
        Ok(())
    }
}

/// Pipes and devices are refused: reading one might never end.
fn file_size(path: &Path) -> Result<u64, String> {
    match fs::metadata(path) {
        Ok(metadata) if metadata.is_file() => Ok(metadata.len()),
        Ok(_) => Err(format!("{} is not a regular file", path.display())),
        Err(error) => Err(format!("cannot read {}: {error}", path.display())),
    }
}

fn read_into(path: &Path, most: u64, bytes: &mut Vec<u8>) -> Result<(), String> {
    let read = File::open(path).and_then(|file| file.take(most).read_to_end(bytes));
    read.map(drop).map_err(|error| format!("cannot read {}: {error}", path.display()))
}

/// Reads a regular file of at most `limit` bytes.
pub(super) fn read(path: &Path, limit: u64) -> Result<Vec<u8>, String> {
    let (size, mut bytes) = (file_size(path)?, Vec::new());
    if size > limit {
        return Err(format!("{} has {size} bytes, over the limit of {limit}", path.display()));
    }
    read_into(path, size, &mut bytes).map(|()| bytes)
}
