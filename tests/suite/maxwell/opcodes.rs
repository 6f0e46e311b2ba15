//! Every form of every computing instruction, with random modifiers and operands, on Vulkan against the interpreter.

use std::collections::BTreeMap;

use wavelift::__private::runtime::isa::Isa;

use super::{EXIT, ISA, SCHEDULE, bundled, decode, inputs, random_word, text};
use crate::harness::{Case, at_subgroup_sizes, to_words};

const SAMPLES: usize = 2;
const BATCH: usize = 12;
const LANES: usize = 64;

/// Loads R0 to R7 from 32 bytes of `in` for each lane, and points R12 to the lane's 16 bytes of `out`.
const PROLOGUE: [u64; 7] = [
    0xf0c8_0000_0217_000e, // S2R R14, SR_TID.X
    0x4c18_8284_0007_0e0c, // ISCADD R12.CC, R14, c[0x1][0x0], 0x5
    0x4c10_0804_0017_ff0d, // IADD.X R13, RZ, c[0x1][0x4]
    0xeed6_2000_0007_0c00, // LDG.E.128 R0, [R12]
    0xeed6_2000_0107_0c04, // LDG.E.128 R4, [R12+0x10]
    0x4c18_8204_0027_0e0c, // ISCADD R12.CC, R14, c[0x1][0x8], 0x4
    0x4c10_0804_0037_ff0d, // IADD.X R13, RZ, c[0x1][0xc]
];

/// Runs `word` with random predicates and flags, and stores R8, R9 and those.
fn probe(index: usize, word: u64) -> [u64; 8] {
    [
        0x38f0_0000_07f7_0700, // R2P PR, R7, 0x7f
        0x38f0_0100_00f7_0600, // R2P CC, R6, 0xf
        0x5c98_0780_0057_0008, // MOV R8, R5
        0x5c98_0780_0047_0009, // MOV R9, R4
        word,
        0x38e8_0000_07f7_ff0a,                                       // P2R R10, PR, RZ, 0x7f
        0x38e8_0100_00f7_ff0b,                                       // P2R R11, CC, RZ, 0xf
        0xeede_2000_0007_0c08 | ((index * LANES * 16) as u64) << 20, // STG.E.128 [R12+...], R8
    ]
}

fn case(words: &[u64]) -> Case {
    let probes = words.iter().enumerate().flat_map(|(index, &word)| probe(index, word));
    let code: Vec<_> = PROLOGUE.into_iter().chain(probes).chain([EXIT]).collect();
    let pointers = [0, 1].into_iter().flat_map(|index| crate::harness::pointer(Case::address(index)));
    Case::maxwell(&bundled(&code, SCHEDULE))
        .workgroup([LANES as u32, 1, 1])
        .region("in", Case::address(0), inputs(8 * LANES))
        .region("out", Case::address(1), vec![0; words.len() * LANES * 4])
        .region("pointers", 0x1000, pointers)
        .region("constants", 0x2000, inputs(16))
        .key("banks", "{0: constants, 1: pointers}")
        .key("float", "strict")
}

/// Moves the result to R8, the sources to R0 to R7 and a constant to the start of bank 0, where the word has them.
fn confined(mut word: u64) -> u64 {
    let outline = |word: u64| {
        let operands = text(word).replace("RZ", "R0");
        let pieces =
            operands.split_inclusive([' ', '.', '|']).map(|piece| match piece.find("c[").or(piece.find("[0x")) {
                Some(start) => piece[..start].to_owned(),
                None if piece.trim_start_matches(['-', '~']).starts_with('R') => piece.replace(char::is_numeric, ""),
                None => piece.to_owned(),
            });
        pieces.collect::<String>()
    };
    for (mask, bits) in [(0xff, 8), (0xf8 << 8, 0), (0x7fff << 24, 0), (0xf8 << 20, 0), (0xf8 << 39, 0)] {
        let moved = word & !mask | bits;
        let has_constant = text(word).contains("c[");
        if outline(moved) == outline(word) && (mask != 0x7fff << 24 || has_constant) {
            word = moved;
        }
    }
    word
}

/// Some words of each form that neither branches, stores, loads by a register nor approximates.
fn samples() -> Vec<u64> {
    let (mut random, mut forms) = (fastrand::Rng::with_seed(3), BTreeMap::<u16, Vec<u64>>::new());
    for round in 0..12 {
        let mut tops: Vec<_> = (0..1 << 13).collect();
        random.shuffle(&mut tops);
        for top in tops {
            // Most samples run in every lane.
            let word = random_word(&mut random, top) & !(u64::from(round % 4 != 3) << 19)
                | (u64::from(round % 4 != 3) * (7 << 16));
            let Some(instruction) = decode(word) else { continue };
            let (effects, found) = (ISA.effects(&instruction), forms.entry(instruction.id).or_default());
            let wanted = found.len() < SAMPLES && effects.writes != 0 && !effects.control && !effects.stores;
            if wanted && !["LD", "MUFU"].iter().any(|name| text(word).contains(name)) {
                let word = confined(word);
                let runs = case(&[word]).load().unwrap().interpret(1000).is_ok();
                found.extend(runs.then_some(word));
            }
        }
    }
    forms.into_values().flatten().collect()
}

#[test]
fn vulkan_agrees_with_the_interpreter() {
    require!(Vulkan);
    at_subgroup_sizes(&[8], compare_samples);
}

fn compare_samples() {
    let (samples, mut wrong) = (samples(), Vec::new());
    assert!(samples.len() > 185 * SAMPLES, "there are only {} samples", samples.len());
    for words in samples.chunks(BATCH) {
        let case = case(words);
        let job = case.load().unwrap();
        let results = [job.interpret(1 << 20), case.on_vulkan(&job).unwrap()];
        let [wanted, found] = results.map(|outcome| to_words(outcome.unwrap().region("out").unwrap()));
        for (word, (wanted, found)) in words.iter().zip(wanted.chunks(4 * LANES).zip(found.chunks(4 * LANES))) {
            if let Some(index) = (0..4 * LANES).find(|&index| wanted[index] != found[index]) {
                let (lane, part, found, wanted) = (index / 4, index % 4, found[index], wanted[index]);
                wrong.push(format!(
                    "{} gives {found:#x}, not {wanted:#x}, in R{} of lane {lane}",
                    text(*word),
                    8 + part
                ));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
