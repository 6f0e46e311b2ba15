//! Targets that stand for guest images. The tests of `bench` sample multisampled ones beside their GLSL.

use wavelift::AddressSpace;
use wavelift::heap::HeapKey;
use wavelift::image::{ImageShape, View};
use wavelift::rdna2::PixelLaunch;
use wavelift::vulkan::ash::vk;
use wavelift::vulkan::{Memory, Target};

use crate::harness::{Wave, assert_mentions, assert_validation_is_clean, device};

const ADDRESS: u64 = 0x10_0000;

/// A tiled image of one row, with a format and the logarithm of its samples.
fn key(format: u32, width: u32, samples: u32) -> HeapKey {
    let mut view = View::default();
    view.shape = ImageShape::Multisampled;
    let (second, fourth) = (format << 20 | (width - 1) << 30, 14 << 28 | 27 << 20 | samples << 16 | 0xfac);
    HeapKey::Image([(ADDRESS >> 8) as u32, second, (width - 1) >> 2, fourth, 0, samples << 4, 0, 0], view)
}

#[test]
fn a_target_serves_only_the_descriptors_that_it_fits() {
    require!(Vulkan);
    let descriptors = wavelift::Guest::descriptors(&PixelLaunch::builder(Wave::Wave64).build().unwrap());
    let mut memory = Memory::new(&device(), AddressSpace::new()).unwrap().with_images(descriptors);
    assert_mentions(memory.add_descriptor(key(56, 8, 2)).unwrap_err(), &["tiled"]);

    let [plain, sampled] =
        [Target::new, Target::sampled].map(|make| make(&device(), vk::Format::R8G8B8A8_UNORM, [8, 1, 1], 4).unwrap());
    assert_mentions(memory.attach(ADDRESS, &plain).unwrap_err(), &["sampled"]);
    memory.attach(ADDRESS, &sampled).unwrap();
    memory.add_descriptor(key(56, 8, 2)).unwrap();
    for misfit in [key(22, 8, 2), key(56, 12, 2), key(56, 8, 1)] {
        assert_mentions(memory.add_descriptor(misfit).unwrap_err(), &["the target at 0x100000"]);
    }
    assert_validation_is_clean();
}
