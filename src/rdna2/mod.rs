//! AMD RDNA2, as in the PlayStation 5, the Xbox Series and the Steam Deck.

#[cfg(feature = "jobs")]
pub(crate) mod hsa;
#[doc(hidden)]
pub mod isa;
mod launch;

pub use isa::{Chip, Wave};
pub use launch::{Launch, LaunchBuilder};

use wavelift_runtime::isa::Isa;
use wavelift_runtime::machine::Pc;

/// Disassembles words from first to last, in LLVM's syntax. Each item is an instruction's words and its text.
/// A word that starts no instruction is given as `.long`.
pub fn disassemble(wave: Wave, chip: Chip, code: &[u32]) -> impl Iterator<Item = (&[u32], String)> {
    let (isa, mut rest) = (isa::Rdna2::new(wave, chip), code);
    std::iter::from_fn(move || {
        let (first, pc) = (rest.first()?, Pc(4 * (code.len() - rest.len()) as i64));
        let (length, text) = match isa.decode(rest, pc) {
            Ok(instruction) => {
                let mut text = String::new();
                isa.disassemble(&instruction, pc, &mut text);
                (instruction.length.into(), text)
            }
            Err(_) => (1, format!(".long {first:#010x}")),
        };
        Some((rest.split_off(..length)?, text))
    })
}
