//! Finds the guest memory that a dispatch needs, without changing any.
//!
//! The dispatch is translated and then interpreted on a copy of guest memory that is made as it is touched. That finds
//! code on paths that do not run, and accesses that no analysis can trace. The buffers of its plan are added, since a
//! device may reach parts of them that the interpreter did not. So is the whole of each image, which a device loads.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::ops::{ControlFlow, Range};

use super::{Run, TraceStep, WritableMemory, run_observed};
use crate::front::cfg::Code;
use crate::guest::{AddressSpace, Dispatch, Groups, Guest, GuestMemory, Region};
use crate::host::{HostProfile, Options};
use crate::model::image::Image;
use crate::model::{ADDRESS_MASK, Cause, Error};
use crate::pipeline::{Context, translate};

/// Memory is taken in aligned chunks of this size, cut to their regions.
pub const CHUNK_BYTES: u64 = 64 << 10;
/// The most that is taken of a buffer besides what was touched. A pointer's buffer runs to its region's end.
const MAX_BUFFER_BYTES: u64 = 16 << 20;
/// The most levels and slices in all images, with each region that one lies in counted.
const MAX_IMAGE_PIECES: u64 = 1 << 22;
/// Padding or data of this size does not end the code.
const MAX_CODE_GAP: i64 = 256;

/// What a dispatch needs.
#[derive(Debug, Default)]
pub struct Footprint {
    /// Mapped ranges, in no order. Each lies in one region.
    pub ranges: Vec<Range<u64>>,
    /// The bytes of code that follow the entry point.
    pub code_bytes: u64,
    /// The [extensions](crate::isa::Instruction::extension) that it has instructions of.
    pub extensions: BTreeSet<u8>,
    /// Why the interpreter did not finish.
    pub stopped: Option<Error>,
}

/// Finds the footprint of a dispatch. It fails only if that touches more than `max_bytes`, or too many images.
pub fn footprint(
    guest: &dyn Guest,
    dispatch: &Dispatch<'_>,
    (groups, options): (Groups, &Options),
    persistent: &mut [u8],
    step_limit: u64,
    max_bytes: u64,
) -> Result<Footprint, Error> {
    let mut memory = Copied {
        original: dispatch.memory,
        copy: RefCell::default(),
        images: BTreeSet::new(),
        room: Cell::new(Some(max_bytes)),
    };
    let (mut footprint, host) = (Footprint::default(), HostProfile::default());
    let on_copy = Dispatch::new(dispatch.entry, dispatch.arguments, &memory);
    if let Ok(mut cx) = Context::new(guest, &on_copy, &host, options) {
        _ = cx.recover();
        let code = &cx.recovery.code;
        footprint.code_bytes = leading_bytes(code);
        footprint.extensions.extend(code.instructions.iter().map(|decoded| decoded.instruction.extension));
    }
    let shader = translate(guest, &on_copy, &host, options).ok();
    if let Some(bindings) = shader.and_then(|shader| shader.plan().evaluate(&on_copy).ok()) {
        for Range { start, end } in bindings.resources.iter().map(|resource| resource.range.clone()) {
            footprint.ranges.extend((start < end).then_some(start & !3..end.min((start & !3) + MAX_BUFFER_BYTES)));
        }
        memory.images.extend(bindings.images.iter().map(|image| image.descriptor));
    }
    let mut observer = |step: &TraceStep<'_>| {
        footprint.extensions.insert(step.instruction.extension);
        ControlFlow::Continue(())
    };
    let result = groups.counts(&memory).and_then(|groups| {
        let run = Run { guest, entry: dispatch.entry, arguments: dispatch.arguments, groups, step_limit };
        run_observed(run, &mut memory, persistent, Some(&mut observer))
    });
    if memory.room.get().is_none() {
        return Err(Cause::Limit { what: "bytes in a job", limit: max_bytes }.into());
    }
    footprint.ranges.extend(of_images(guest, dispatch.memory, &memory.images)?);
    footprint.stopped = result.err();
    footprint.ranges.extend(memory.copy.into_inner().iter().map(|(start, bytes)| start..start + bytes.len() as u64));
    Ok(footprint)
}

/// The mapped ranges that hold the images of these descriptors. Each lies in one region.
pub fn of_images(
    guest: &dyn Guest,
    memory: &dyn GuestMemory,
    descriptors: &BTreeSet<[u32; 8]>,
) -> Result<Vec<Range<u64>>, Error> {
    let (mut ranges, mut steps_left) = (Vec::new(), MAX_IMAGE_PIECES);
    let is_linear = |address| memory.holds_linear_texels(address);
    let mut images = descriptors.iter().filter_map(|words| guest.descriptors()?.served_image(words, is_linear));
    images.try_for_each(|image| add_image(&image, memory, &mut ranges, &mut steps_left))?;
    Ok(ranges)
}

/// Adds what is mapped of an image's rows. One that is not linear has none, and cannot be replayed.
fn add_image(
    image: &Image,
    memory: &dyn GuestMemory,
    ranges: &mut Vec<Range<u64>>,
    left: &mut u64,
) -> Result<(), Cause> {
    for level in image.levels.clone() {
        for slice in image.slices(level) {
            let Ok(mut rest) = image.rows(level, slice) else { return Ok(()) };
            while !rest.is_empty() {
                *left =
                    left.checked_sub(1).ok_or(Cause::Limit { what: "pieces of images", limit: MAX_IMAGE_PIECES })?;
                let Some(end) = region_of(memory, rest.start).map(|region| region.end) else { break };
                ranges.push(rest.start..end.min(rest.end));
                rest.start = end;
            }
        }
    }
    Ok(())
}

fn region_of(memory: &dyn GuestMemory, address: u64) -> Option<Range<u64>> {
    memory
        .region(address)
        .map(|region| region.range)
        .filter(|range| range.contains(&address) && address <= ADDRESS_MASK)
}

fn leading_bytes(code: &Code) -> u64 {
    let mut runs = code.runs();
    runs.sort_unstable();
    let extend = |end: i64, (start, bytes): (i64, u32)| {
        if start <= end + MAX_CODE_GAP { end.max(start + i64::from(bytes)) } else { end }
    };
    runs.into_iter().fold(0, extend) as u64
}

/// Guest memory whose chunks are copied when they are first touched.
struct Copied<'a> {
    original: &'a dyn GuestMemory,
    copy: RefCell<AddressSpace>,
    images: BTreeSet<[u32; 8]>,
    /// The bytes that may still be copied, or `None` once a chunk did not fit.
    room: Cell<Option<u64>>,
}

impl Copied<'_> {
    /// Copies the chunk that holds `address`, unless that is unmapped.
    fn fetch(&self, address: u64) -> Option<()> {
        let (region, first) = (region_of(self.original, address)?, address & !(CHUNK_BYTES - 1));
        let start = region.start.max(first);
        let size = region.end.min(first + CHUNK_BYTES) - start;
        self.room.set(self.room.get()?.checked_sub(size));
        let mut bytes = vec![0; size as usize];
        let mapped = self.original.read(start, &mut bytes);
        bytes.truncate(mapped & !3);
        let holds_address = address - start < bytes.len() as u64;
        holds_address.then(|| self.copy.borrow_mut().map(start, bytes).ok())?
    }

    /// Repeats an access of `size` bytes until all that is mapped of it has been copied.
    fn access(&self, address: u64, size: usize, mut attempt: impl FnMut(&mut AddressSpace) -> usize) -> usize {
        loop {
            let done = attempt(&mut self.copy.borrow_mut());
            if done == size || self.fetch(address + done as u64).is_none() {
                return done;
            }
        }
    }
}

impl GuestMemory for Copied<'_> {
    fn read(&self, address: u64, bytes: &mut [u8]) -> usize {
        self.access(address, bytes.len(), |copy| copy.read(address, bytes))
    }

    fn region(&self, address: u64) -> Option<Region> {
        self.original.region(address)
    }

    fn holds_linear_texels(&self, address: u64) -> bool {
        self.original.holds_linear_texels(address)
    }
}

impl WritableMemory for Copied<'_> {
    fn write(&mut self, address: u64, bytes: &[u8]) -> usize {
        self.access(address, bytes.len(), |copy| copy.write(address, bytes))
    }

    fn note_image(&mut self, descriptor: [u32; 8]) {
        self.images.insert(descriptor);
    }
}
