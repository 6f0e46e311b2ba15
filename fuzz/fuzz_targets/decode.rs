//! Decodes and disassembles any words, as each instruction set. Every word must be accounted for.
#![no_main]

use wavelift::rdna2::{Chip, Wave};
use wavelift::{gcn, maxwell, rdna2};
use wavelift_fuzz::to_words;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let code = to_words(bytes);
    let later = [(Wave::Wave32, Chip::Gfx1030), (Wave::Wave64, Chip::Gfx1013)];
    let later = later.map(|(wave, chip)| Vec::from_iter(rdna2::disassemble(wave, chip, &code)));
    let earlier = [gcn::Chip::Ps4, gcn::Chip::Ps4Pro].map(|chip| Vec::from_iter(gcn::disassemble(chip, &code)));
    for listing in later.into_iter().chain(earlier) {
        let mut taken = Vec::new();
        for (words, text) in listing {
            assert!(!words.is_empty() && !text.is_empty());
            taken.extend_from_slice(words);
        }
        assert_eq!(taken, code);
    }
    let code: Vec<_> = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
    assert_eq!(maxwell::disassemble(&code).filter(|text| !text.is_empty()).count(), code.len());
});
