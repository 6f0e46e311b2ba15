//! AMD RDNA2, as in the PlayStation 5, the Xbox Series and the Steam Deck.

// The files of `src/amd` are compiled once for each generation, against its `Generation` and `SpecState`.
#[path = "../amd/extent.rs"]
mod extent;
mod image;
#[doc(hidden)]
pub mod isa;
#[path = "../amd/launch.rs"]
mod launch;
#[path = "../amd/pixel.rs"]
mod pixel;
#[path = "../amd/program.rs"]
pub(crate) mod program;
mod registers;
mod vertex;

pub use image::{decode_image, decode_sampler};
pub use isa::{Chip, Wave};
pub use launch::{Launch, LaunchBuilder};
pub use pixel::{ExportFormat, PixelAttribute, PixelInput, PixelLaunch, PixelLaunchBuilder};
pub use vertex::{VertexLaunch, VertexLaunchBuilder, VertexOutputs};

use self::isa::{Rdna2 as Generation, Rdna2State as SpecState};
use crate::listing::listing;

/// Instructions to add to RDNA2 or to override in it, for [`LaunchBuilder::extension`]. The macros make one.
pub type Extension = wavelift_runtime::isa::Extension<isa::Rdna2>;

/// Disassembles words from first to last, in LLVM's syntax. Each item is an instruction's words and its text.
/// A word that starts no instruction is given as `.long`.
pub fn disassemble(wave: Wave, chip: Chip, code: &[u32]) -> impl Iterator<Item = (&[u32], String)> {
    listing(isa::Rdna2::new(wave, chip), code)
}

/// `width` bits of a register or a descriptor's word, from bit `low`.
fn field(word: u32, low: u32, width: u32) -> u32 {
    word >> low & ((1 << width) - 1)
}

fn bit(word: u32, index: u32) -> bool {
    field(word, index, 1) == 1
}
