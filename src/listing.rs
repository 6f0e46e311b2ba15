//! Disassembles a run of words from first to last.

use wavelift_runtime::isa::Isa;
use wavelift_runtime::model::Pc;

/// Each instruction's words and its text. A word that starts no instruction is given as `.long`.
pub(crate) fn listing(isa: impl Isa, code: &[u32]) -> impl Iterator<Item = (&[u32], String)> {
    let mut rest = code;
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
