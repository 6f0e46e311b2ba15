//! AMD GCN of the GFX7 generation, as in the PlayStation 4 and its Pro. Every wave has 64 lanes.

// The files of `src/amd` are compiled once for each generation, against its `Generation` and `SpecState`.
#![allow(clippy::duplicate_mod)]

mod binary;
#[path = "../amd/borders.rs"]
pub(crate) mod borders;
#[path = "../amd/extent.rs"]
mod extent;
#[path = "../amd/fields.rs"]
mod fields;
mod group;
#[path = "../amd/image.rs"]
mod image;
#[doc(hidden)]
pub mod isa;
#[path = "../amd/launch.rs"]
mod launch;
#[path = "../amd/pixel.rs"]
mod pixel;
#[path = "../amd/plain.rs"]
mod plain;
#[path = "../amd/program.rs"]
pub(crate) mod program;
mod registers;
#[path = "../amd/rings.rs"]
mod rings;
mod stages;
mod vertex;
#[path = "../amd/wave.rs"]
mod wave;

pub use binary::ShaderRecord;
pub use borders::with_border_table;
pub use image::{decode_image, decode_sampler};
pub use isa::Chip;
pub use launch::{Launch, LaunchBuilder};
pub use pixel::{ExportFormat, PixelAttribute, PixelInput, PixelLaunch, PixelLaunchBuilder};
pub use plain::VertexOutputs;
pub use stages::{HardwareStage, StageRegisters};
pub use vertex::{VertexLaunch, VertexLaunchBuilder};

use self::fields::{bit, field};
use self::isa::{Gcn as Generation, GcnState as SpecState, Wave};
use crate::listing::listing;

/// Instructions to add to GCN or to override in it, for [`LaunchBuilder::extension`]. The macros make one.
pub type Extension = wavelift_runtime::isa::Extension<isa::Gcn>;

/// Disassembles words from first to last, in LLVM's syntax. Each item is an instruction's words and its text.
/// A word that starts no instruction is given as `.long`.
pub fn disassemble(chip: Chip, code: &[u32]) -> impl Iterator<Item = (&[u32], String)> {
    listing(isa::Gcn::new(Wave::Wave64, chip), code)
}

const NAME: &str = "gcn";
const CHIPS: [Chip; 3] = [Chip::Ps4, Chip::Ps4Pro, Chip::Gfx700];
const WAVES: [Wave; 1] = [Wave::Wave64];
const DEFAULT_CHIP: Chip = Chip::Ps4;
const MAX_USER_DATA: usize = 16;

fn offered(extensions: &crate::Extensions) -> &[Extension] {
    &extensions.gcn
}

fn lanes(_: Wave) -> u32 {
    64
}

fn repeats_wave_index(_: Chip) -> bool {
    false
}

impl Launch {
    /// Starts from a PS4 with no user data, LDS or scratch, all group and local ids, and a MODE of `0x1c0`.
    pub fn builder(workgroup: [u32; 3]) -> LaunchBuilder {
        LaunchBuilder::new(Wave::Wave64, workgroup)
    }
}

impl PixelLaunch {
    /// Starts from a PS4 with no user data or scratch and a MODE of `0x1c0`. I and J are those of the centre,
    /// attribute `n` is parameter `n`, every colour is four floats, and depth, stencil and the mask may be exported.
    pub fn builder() -> PixelLaunchBuilder {
        PixelLaunchBuilder::new(Wave::Wave64)
    }
}
