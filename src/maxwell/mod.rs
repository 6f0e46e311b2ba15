//! NVIDIA Maxwell (SM 5.3), as in the Nintendo Switch.
//!
//! Code starts with a scheduling word, and has one in every four. A dispatch's arguments say where the constant banks
//! and the pools of textures and samplers are; [`Arguments`] makes them.
//!
//! A compute shader has a [`Launch`]. The stages of a draw each have a [`StageLaunch`], which follows from their
//! [`Header`]s and a [`PipelineState`].
//!
//! ```
//! use wavelift::maxwell::{self, Launch};
//! use wavelift::{AddressSpace, Dispatch, HostProfile, Options};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! // MOV R0, c[0x1][0x0]; STG [R0], RZ; EXIT
//! let code = [0x001f_8000_fc00_07e0u64, 0x4c98_0784_0007_0000, 0xeedc_0000_0007_00ff, 0xe300_0000_0007_000f];
//! let mut memory = AddressSpace::new();
//! memory.map(0x1000, code.iter().flat_map(|word| word.to_le_bytes()).collect())?;
//! memory.map(0x2000, 0x3000u32.to_le_bytes().into())?;
//! memory.map(0x3000, vec![1; 4])?;
//!
//! let launch = Launch::builder([32, 1, 1]).build()?;
//! let arguments = maxwell::arguments([(1, 0x2000..0x2004)])?;
//! let dispatch = Dispatch::new(0x1000, &arguments, &memory);
//! let shader = wavelift::translate(&launch, &dispatch, &HostProfile::default(), &Options::default())?;
//! assert_eq!(shader.plan().evaluate(&dispatch)?.resources[0].range, 0x3000..0x3004);
//! # Ok(()) }
//! ```

mod attributes;
mod header;
#[doc(hidden)]
pub mod isa;
pub(crate) mod launch;
mod pipeline;
pub(crate) mod resources;
mod stage_launch;
mod stage_source;

pub use header::Header;
pub use launch::{Launch, LaunchBuilder};
pub use pipeline::{PipelineState, ProgramA, StreamOut, tessellation_mode};
pub use resources::{Arguments, Resources, arguments, decode_image, decode_sampler};
pub use stage_launch::StageLaunch;
pub(crate) use stage_source::StageSource;

use wavelift_runtime::isa::Isa;
use wavelift_runtime::model::Pc;

/// Instructions to add to Maxwell or to override in it, for [`LaunchBuilder::extension`]. The macros make one.
pub type Extension = wavelift_runtime::isa::Extension<isa::Maxwell>;

/// Disassembles code that starts with a scheduling word, in nvdisasm's syntax. There is one line for each word.
/// A scheduling word is given as a comment, and a word that is no instruction as `.quad`.
pub fn disassemble(code: &[u64]) -> impl Iterator<Item = String> {
    listing(isa::Maxwell::new(isa::Driver::Other), code)
}

fn listing(isa: impl Isa, code: &[u64]) -> impl Iterator<Item = String> {
    /// The bits of a scheduling word for each instruction.
    const CONTROL_BITS: usize = 21;

    code.iter().enumerate().map(move |(index, &word)| {
        let pc = Pc(8 * index as i64);
        let Ok(mut instruction) = isa.decode(&[word as u32, (word >> 32) as u32], pc) else {
            return format!(".quad {word:#018x}");
        };
        let mut text = String::new();
        let slot = (index % 4).checked_sub(1);
        instruction.words[2] = slot.map_or(0, |slot| code[index & !3] >> (CONTROL_BITS * slot)) as u32;
        isa.disassemble(&instruction, pc, &mut text);
        if slot.is_some() { text.trim_end().to_owned() + " ;" } else { text }
    })
}
