//! Guest memory with an emulator's texels laid over it, each image in the form in which jobs serve it.

use std::ops::Range;

use crate::guest::{AddressSpace, GuestMemory, Region};
use crate::model::image::{DescriptorFormat, Image, Layout};

/// The most bytes from an image's address to its end.
const MAX_IMAGE_BYTES: u64 = 1 << 31;

/// An image as the emulator's texture cache has it.
#[derive(Clone, Copy, Debug)]
pub struct Texels<'a> {
    descriptor: [u32; 8],
    bytes: &'a [u8],
}

impl<'a> Texels<'a> {
    /// `bytes` has each level that the descriptor views, and in that each layer or depth, row after row with no gaps.
    /// Its texels, or compressed blocks, are in the guest's format.
    pub fn new(descriptor: [u32; 8], bytes: &'a [u8]) -> Self {
        Self { descriptor, bytes }
    }
}

/// The same memory, in which each of some images is a region of its own.
pub struct Overlay<'a> {
    original: &'a dyn GuestMemory,
    images: AddressSpace,
    /// The addresses of those that guest memory holds in tiles.
    tiled: Vec<u64>,
}

/// A level's elements along a row, its rows, and its slices in view.
fn extent(image: &Image, level: u32, side: u32) -> (u32, u32, Range<u32>) {
    let [width, height, depth] = image.size_of(level);
    (width.div_ceil(side), height.div_ceil(side), image.layers.start..image.layers.end.max(depth))
}

/// Where an image lies, if `bytes` are just enough for it.
fn span(image: &Image, bytes: usize) -> Result<Range<u64>, String> {
    let ((_, element, side), address) = (image.linear()?, image.address);
    let sizes = image.levels.clone().map(|level| {
        let (columns, rows, slices) = extent(image, level, side);
        u64::from(columns) * u64::from(rows) * slices.len() as u64 * u64::from(element)
    });
    match (sizes.sum::<u64>(), image.bytes()) {
        (size, _) if size != bytes as u64 => {
            Err(format!("the image at {address:#x} has {size} bytes of texels, and {bytes} are given"))
        }
        (_, Some(size @ ..=MAX_IMAGE_BYTES)) => Ok(address & !3..(address + size).next_multiple_of(4)),
        _ => Err(format!("the image at {address:#x} spans more than {MAX_IMAGE_BYTES} bytes")),
    }
}

fn write(image: &Image, texels: &[u8], memory: &mut AddressSpace) -> Result<(), String> {
    let ((_, element, side), mut rest) = (image.linear()?, texels);
    for level in image.levels.clone() {
        let (columns, rows, slices) = extent(image, level, side);
        let run = if matches!(image.layout, Layout::Linear(_)) { columns } else { 1 };
        for (slice, row) in slices.flat_map(|slice| (0..rows).map(move |row| (slice, row))) {
            for column in (0..columns).step_by(run as usize) {
                let bytes;
                (bytes, rest) = rest.split_at((run * element) as usize);
                memory.write(image.element_address(level, [column * side, row * side, slice])?, bytes);
            }
        }
    }
    Ok(())
}

impl<'a> Overlay<'a> {
    /// Views of one image may share an address. Images at two addresses must lie apart.
    pub fn new(
        original: &'a dyn GuestMemory,
        format: Option<DescriptorFormat>,
        given: &[Texels<'_>],
    ) -> Result<Self, String> {
        let (mut overlay, mut views) = (Self { original, images: AddressSpace::new(), tiled: Vec::new() }, Vec::new());
        for Texels { descriptor, bytes } in given {
            let forms = format.and_then(|it| it.image(descriptor).zip(it.served_image(descriptor, |_| true)));
            let (own, served) = forms.ok_or("texels are given for a descriptor that has no image")?;
            overlay.tiled.extend((own.layout != served.layout).then_some(own.address));
            views.push((span(&served, bytes.len())?, served, bytes));
        }
        views.sort_by_key(|(span, ..)| (span.start, span.end));
        for image in views.chunk_by(|a, b| a.0.start == b.0.start) {
            let Range { start, end } = image[image.len() - 1].0;
            let mut bytes = vec![0; (end - start) as usize];
            original.read(start, &mut bytes);
            overlay.images.map(start, bytes).map_err(|error| format!("with the images' texels in rows, {error}"))?;
            overlay.images.mark_linear_texels(start);
        }
        views.iter().try_for_each(|(_, image, texels)| write(image, texels, &mut overlay.images))?;
        Ok(overlay)
    }

    /// The regions of the images.
    pub fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.images.iter().map(|(start, bytes)| start..start + bytes.len() as u64)
    }

    /// Refuses an address whose bytes the rows of a tiled image have replaced.
    pub fn check_clear(&self, address: u64) -> Result<(), String> {
        match self.images.region(address).filter(|region| self.tiled.contains(&region.range.start)) {
            Some(Region { range, .. }) => Err(format!(
                "in rows, the tiled image at {:#x} covers {address:#x}, which a shader also uses as plain memory",
                range.start
            )),
            None => Ok(()),
        }
    }

    /// The addresses between the images on both sides of one that lies in none.
    fn gap(&self, address: u64) -> Range<u64> {
        let start = self.ranges().map(|image| image.end).filter(|&end| end <= address).max();
        start.unwrap_or(0)..self.ranges().map(|image| image.start).find(|&start| start > address).unwrap_or(u64::MAX)
    }
}

#[doc(hidden)]
impl GuestMemory for Overlay<'_> {
    fn read(&self, address: u64, bytes: &mut [u8]) -> usize {
        let mut done = 0;
        loop {
            done += self.images.read(address + done as u64, &mut bytes[done..]);
            let at = address + done as u64;
            let room = (self.gap(at).end - at).min((bytes.len() - done) as u64) as usize;
            let count = if room == 0 { 0 } else { self.original.read(at, &mut bytes[done..][..room]) };
            done += count;
            if count == 0 || count < room || done == bytes.len() {
                return done;
            }
        }
    }

    fn region(&self, address: u64) -> Option<Region> {
        self.images.region(address).or_else(|| {
            let (Region { range, buffer_offset }, gap) = (self.original.region(address)?, self.gap(address));
            let start = range.start.max(gap.start);
            Some(Region::new(start..range.end.min(gap.end), buffer_offset + (start - range.start)))
        })
    }

    fn is_final(&self, range: Range<u64>) -> bool {
        self.images.region(range.start).is_some_and(|region| range.end <= region.range.end)
            || self.original.is_final(range)
    }

    fn holds_linear_texels(&self, address: u64) -> bool {
        self.images.holds_linear_texels(address) || self.original.holds_linear_texels(address)
    }
}
