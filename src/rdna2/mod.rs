//! AMD RDNA2, as in the PlayStation 5, the Xbox Series and the Steam Deck.

// The files of `src/amd` are compiled once for each generation, against its `Generation` and `SpecState`.
#[path = "../amd/borders.rs"]
pub(crate) mod borders;
#[path = "../amd/extent.rs"]
mod extent;
#[path = "../amd/fields.rs"]
mod fields;
mod group;
mod hull;
#[path = "../amd/image.rs"]
mod image;
#[doc(hidden)]
pub mod isa;
#[path = "../amd/launch.rs"]
mod launch;
mod merged;
#[path = "../amd/pixel.rs"]
mod pixel;
#[path = "../amd/plain.rs"]
mod plain;
#[path = "../amd/program.rs"]
pub(crate) mod program;
mod registers;
#[path = "../amd/rings.rs"]
mod rings;
mod vertex;
#[path = "../amd/wave.rs"]
mod wave;

pub use borders::with_border_table;
pub use group::GroupRegisters;
pub use hull::{HullLaunch, HullLaunchBuilder};
pub use image::{decode_image, decode_sampler};
pub use isa::{Chip, Wave};
pub use launch::{Launch, LaunchBuilder};
pub use pixel::{ExportFormat, PixelAttribute, PixelInput, PixelLaunch, PixelLaunchBuilder};
pub use plain::VertexOutputs;
pub use vertex::{VertexLaunch, VertexLaunchBuilder};

use self::fields::{bit, field};
use self::isa::{Rdna2 as Generation, Rdna2State as SpecState};
use crate::listing::listing;

/// Instructions to add to RDNA2 or to override in it, for [`LaunchBuilder::extension`]. The macros make one.
pub type Extension = wavelift_runtime::isa::Extension<isa::Rdna2>;

/// Disassembles words from first to last, in LLVM's syntax. Each item is an instruction's words and its text.
/// A word that starts no instruction is given as `.long`.
pub fn disassemble(wave: Wave, chip: Chip, code: &[u32]) -> impl Iterator<Item = (&[u32], String)> {
    listing(isa::Rdna2::new(wave, chip), code)
}

const NAME: &str = "rdna2";
const CHIPS: [Chip; 2] = [Chip::Gfx1030, Chip::Gfx1013];
const WAVES: [Wave; 2] = [Wave::Wave32, Wave::Wave64];
const DEFAULT_CHIP: Chip = Chip::Gfx1030;
const MAX_USER_DATA: usize = 32;

fn offered(extensions: &crate::Extensions) -> &[Extension] {
    &extensions.rdna2
}

fn lanes(wave: Wave) -> u32 {
    if wave == Wave::Wave32 { 32 } else { 64 }
}

/// Whether the TG_SIZE word has the wave's index at bit 20 too.
fn repeats_wave_index(chip: Chip) -> bool {
    chip == Chip::Gfx1030
}

impl Launch {
    /// Starts from a gfx1030 with no user data, LDS or scratch, all group and local ids, and a MODE of `0x1c0`.
    pub fn builder(wave: Wave, workgroup: [u32; 3]) -> LaunchBuilder {
        LaunchBuilder::new(wave, workgroup)
    }
}

impl PixelLaunch {
    /// Starts from a gfx1030 with no user data or scratch and a MODE of `0x1c0`. I and J are those of the centre,
    /// attribute `n` is parameter `n`, every colour is four floats, and depth, stencil and the mask may be exported.
    pub fn builder(wave: Wave) -> PixelLaunchBuilder {
        PixelLaunchBuilder::new(wave)
    }
}
