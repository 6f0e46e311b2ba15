//! The T# and the S# that RADV would write for a view or a sampler. A view lies on the guest's own linear texels.

use wavelift::heap::HeapKey;
use wavelift::image::{Format, ImageShape, SamplerUse, View, ViewFormat};
use wavelift::rdna2::{Chip, decode_image};
use wavelift::{AddressSpace, DescriptorType, GuestMemory, Region};

use super::Result;
use super::memory::DeviceMemory;

/// A T#'s codes for a channel: 0, 1, and X with Y, Z and W after it.
const ZERO: u32 = 0;
const ONE: u32 = 1;
const X: u32 = 4;

/// Guest memory that serves only the images that are mapped.
pub struct Served<'a>(pub &'a AddressSpace);

impl GuestMemory for Served<'_> {
    fn read(&self, address: u64, bytes: &mut [u8]) -> usize {
        self.0.read(address, bytes)
    }

    fn region(&self, address: u64) -> Option<Region> {
        self.0.region(address)
    }

    fn serves(&self, key: HeapKey) -> std::result::Result<(), String> {
        let HeapKey::Image(words, _) = key else { return Ok(()) };
        let unmapped = decode_image(Chip::Gfx1030, words).filter(|image| self.region(image.address).is_none());
        unmapped.map_or(Ok(()), |image| Err(format!("the image at {:#x} is not mapped", image.address)))
    }
}

fn set(word: &mut u32, low: u32, width: u32, value: u32) {
    let mask = (1 << width) - 1;
    *word = *word & !(mask << low) | (value & mask) << low;
}

/// One slot of this type. It is null unless `key` is of that type.
pub fn descriptor(key: Option<HeapKey>, ty: DescriptorType, memory: &DeviceMemory) -> Result<Vec<u32>> {
    let (mut words, size) = match (key, ty) {
        (Some(HeapKey::Sampler(words, usage)), DescriptorType::Sampler) => (sampler(words, usage).to_vec(), 4),
        (_, DescriptorType::Sampler) => (Vec::new(), 4),
        // A sampled image has room for a second descriptor.
        (Some(HeapKey::Image(words, view)), DescriptorType::SampledImage) => (image(words, view, memory)?.to_vec(), 16),
        (_, DescriptorType::SampledImage) => (Vec::new(), 16),
        (Some(HeapKey::Image(words, view)), _) => (image(words, view, memory)?.to_vec(), 8),
        _ => (Vec::new(), 8),
    };
    words.resize(size, 0);
    Ok(words)
}

fn image(mut words: [u32; 8], view: View, memory: &DeviceMemory) -> Result<[u32; 8]> {
    let Some(image) = decode_image(Chip::Gfx1030, words) else { return Ok([0; 8]) };
    let address = memory.address_of(image.address)? >> 8;
    words[0] = address as u32;
    set(&mut words[1], 0, 8, (address >> 32) as u32);
    let channels = match (view.format, image.format) {
        (ViewFormat::Raw | ViewFormat::Raw64, format) => {
            let (code, channels) = match format.element() {
                Some((1, 1)) => (5, 1),
                Some((2, 1)) => (11, 1),
                Some((4, 1)) => (20, 1),
                Some((8, 1)) => (62, 2),
                Some((16, 1)) => (75, 4),
                _ => return Err(format!("Vulkan has no raw view of {format:?}").into()),
            };
            set(&mut words[1], 20, 9, code);
            channels
        }
        (_, Format::Channels(widths, _)) => widths.iter().filter(|&&width| width != 0).count() as u32,
        _ => 4,
    };
    // In Vulkan, a channel that the format lacks is 0, or 1 for alpha.
    for index in 0..4 {
        let code = match if view.swizzled { words[3] >> (3 * index) & 7 } else { X + index } {
            code if code < X + channels => code,
            code if code == X + 3 => ONE,
            _ => ZERO,
        };
        set(&mut words[3], 3 * index, 3, code);
    }
    if let Some(level) = view.storage_level.filter(|_| image.samples == 1) {
        [12, 16].into_iter().for_each(|low| set(&mut words[3], low, 4, image.levels.start + level));
    }
    let is_cube = |shape| matches!(shape, ImageShape::Cube | ImageShape::CubeArray);
    if is_cube(image.shape) != is_cube(view.shape) {
        set(&mut words[3], 28, 4, if is_cube(view.shape) { 11 } else { 13 });
    }
    Ok(words)
}

/// A host's sampler has normalised coordinates, leaves gamma to the view, and does not blend integers.
fn sampler(mut words: [u32; 4], usage: SamplerUse) -> [u32; 4] {
    [15, 20, 31].into_iter().for_each(|bit| set(&mut words[0], bit, 1, 0));
    if usage.integers {
        let mip = (words[2] >> 26 & 3).min(1);
        set(&mut words[2], 20, 4, 0);
        set(&mut words[2], 26, 2, mip);
    }
    words
}
