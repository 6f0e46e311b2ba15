//! T# and S# as typed values. The spec says how they are read.

use wavelift_runtime::isa::Isa;
use wavelift_runtime::model::image::{DescriptorFormat, Image, Sampler};

use super::isa::{Chip, Wave};
use super::{DEFAULT_CHIP, Generation};

fn format(chip: Chip) -> DescriptorFormat {
    Generation::new(Wave::Wave64, chip).descriptors().expect("the spec describes its descriptors")
}

/// Decodes a T#. One whose type is not an image's is null, and gives `None`.
pub fn decode_image(chip: Chip, words: [u32; 8]) -> Option<Image> {
    format(chip).image(&words)
}

/// Decodes an S#. The shader applies what the result leaves out: unnormalised and truncated coordinates, forced and
/// skipped degamma, and a volume's own filter along z.
pub fn decode_sampler(words: [u32; 4]) -> Sampler {
    format(DEFAULT_CHIP).sampler(&words).expect("the spec describes the S#")
}
