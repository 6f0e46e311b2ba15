//! Three places where uam's code would not do what its GLSL says, on any Maxwell, and how each is mended.
//!
//! uam is Mesa's compiler without Mesa's driver, which takes the first two steps when it draws.

use wavelift::maxwell;

use super::compiled::number;

/// Each word of some code, with its text.
pub struct Listing<'a>(Vec<(&'a mut [u8; 8], String)>);

fn change(word: &mut [u8; 8], to: impl FnOnce(u64) -> u64) {
    *word = to(u64::from_le_bytes(*word)).to_le_bytes();
}

impl<'a> Listing<'a> {
    pub fn new(code: &'a mut [u8]) -> Self {
        let code = code.as_chunks_mut().0;
        let words = Vec::from_iter(code.iter().copied().map(u64::from_le_bytes));
        Self(code.iter_mut().zip(maxwell::disassemble(&words)).collect())
    }

    /// The direction of y is the one word of the compiler's constants that is read at a fixed place. It is left as 0.
    pub fn set_y_direction(&self, constants: &mut [u8]) {
        let offsets = self.0.iter().filter_map(|(_, text)| number(text.split_once("c[0x1][")?.1.split(']').next()?));
        for offset in offsets {
            if let Some(word @ [0, 0, 0, 0]) = constants.get_mut(offset as usize..).and_then(<[u8]>::first_chunk_mut) {
                *word = 1f32.to_le_bytes();
            }
        }
    }

    /// `gl_SampleMaskIn` is a `SEL` between the pixel's coverage and that of one sample. It is left on the latter.
    pub fn select_whole_coverage(&mut self) {
        const NEGATED: u64 = 1 << 42;
        if self.0.iter().any(|(_, text)| text.contains("PIXLD.COVMASK")) {
            let selects = self.0.iter_mut().filter(|(_, text)| text.starts_with("SEL ") && text.contains(", !PT"));
            selects.for_each(|(word, _)| change(word, |word| word & !NEGATED));
        }
    }

    /// An offset into a uniform buffer is rounded down to its vector, which loses an index of a component. Where a word
    /// is loaded with no displacement to name its component, the offset is rounded to a word instead.
    pub fn keep_component_indices(&mut self) {
        const LOW_BITS_OF_MASK: u64 = 0xc << 20;
        for index in 0..self.0.len() {
            let masks = self.0[index].1.strip_prefix("LOP.AND ").filter(|operands| operands.contains(", -0x10"));
            let Some((register, _)) = masks.and_then(|operands| operands.split_once(',')) else { continue };
            let names_it =
                |text: &&str| text.split(|it: char| !it.is_ascii_alphanumeric()).any(|word| word == register);
            let user = self.0[index + 1..].iter().map(|(_, text)| &**text).find(names_it);
            if user.is_some_and(|text| text.starts_with("LDC ") && text.contains(&format!("][{register}]"))) {
                change(self.0[index].0, |word| word | LOW_BITS_OF_MASK);
            }
        }
    }
}
