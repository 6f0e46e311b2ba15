//! The disassembler against `llvm-mc-19`, which assembles GFX7 and cannot disassemble it.
//!
//! Mutated words of every opcode are printed and assembled again. Where LLVM takes the text, it must spell it as we do,
//! and its words must print as the first ones did. `WAVELIFT_ROUNDS` and `WAVELIFT_SEED` make a longer or a different run.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use wavelift::gcn::isa::{Chip, Gcn, Wave};
use wavelift::gcn::{Launch, disassemble};
use wavelift::{AddressSpace, Guest, PERSISTENT_BYTES};
use wavelift_runtime::model::Pc;

use crate::disassembly::{Format, VGPR_SOURCES, mnemonic, mutate, ours, seeds_of, setting};
use crate::harness::{assemble, to_bytes, to_words};

/// Three VGPRs, or two and an SGPR pair.
const SOURCES: &[u64] = &[0x100 << 32 | 0x104 << 41 | 0x108 << 50 | 0x10, 0x100 << 32 | 0x104 << 41 | 0x10];
const FORMATS: &[Format] = &[
    Format(0xc000_0000, 0x8000_0000, 0x3f80_0000, &[0]),
    Format(0xff80_0000, 0xbe80_0000, 0xff00, &[0]),
    Format(0xff80_0000, 0xbf00_0000, 0x7f_0000, &[0]),
    Format(0xff80_0000, 0xbf80_0000, 0x7f_0000, &[0]),
    Format(0xf800_0000, 0xc000_0000, 0x7c0_0000, &[0, 0x100]),
    Format(0xfc00_0000, 0xd000_0000, 0x3ff_0000, SOURCES),
    Format(0xff80_0000, 0xcc00_0000, 0x7f_0000, VGPR_SOURCES),
    Format(0xfc00_0000, 0xc800_0000, 0x3_0000, &[1]),
    Format(0xfc00_0000, 0xd800_0000, 0x3fc_0000, &[0, 1 << 17]),
    Format(0xfc00_0000, 0xe000_0000, 0x1fc_0000, &[0, 1 << 15]),
    Format(0xfc00_0000, 0xe800_0000, 0x7_0000, &[0]),
    Format(0xfc00_0000, 0xf000_0000, 0x1fc_0001, &[0x100, 0x300]),
    Format(0xfc00_0000, 0xdc00_0000, 0x1fc_0000, &[0, 1 << 16]),
    Format(0xfc00_0000, 0xf800_0000, 0, &[0]),
];

/// The opcodes that LLVM lacks for gfx700.
const BEYOND_LLVM: [&str; 5] =
    ["ds_condxchg32_rtn_b128", "s_getreg_regrd_b32", "s_mov_fed_b32", "s_mov_regrd_b32", "v_mov_fed_b32"];

/// LLVM's own spelling of each line that it takes, and its words.
fn reassemble(lines: &[&str]) -> Vec<Option<(String, Vec<u32>)>> {
    const SEPARATOR: &str = "s_sethalt 0x7e57";
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, String::from_iter(lines.iter().map(|line| format!("{line}\n{SEPARATOR}\n")))).unwrap();
    let output =
        Command::new("llvm-mc-19").args(["-triple=amdgcn", "-mcpu=gfx700", "-show-encoding"]).arg(file.path()).output();
    let text = String::from_utf8(output.unwrap().stdout).unwrap();
    let encoded = Vec::from_iter(text.lines().filter_map(|line| line.split_once("; encoding: [")));
    let answer = |&(spelled, bytes): &(&str, &str)| {
        let bytes = bytes.trim_end_matches(']').split(',').map(|byte| u8::from_str_radix(&byte[2..], 16).unwrap());
        (spelled.trim().into(), to_words(&Vec::from_iter(bytes)))
    };
    let mut answers =
        Vec::from_iter(encoded.split(|line| line.0.trim() == SEPARATOR).map(|own| own.first().map(answer)));
    answers.pop();
    assert_eq!(answers.len(), lines.len());
    answers
}

#[test]
fn text_assembles_to_the_same_instruction() {
    require!(Llvm);
    let (isa, mut random) =
        (Gcn::new(Wave::Wave64, Chip::Gfx700), fastrand::Rng::with_seed(setting("WAVELIFT_SEED", 1)));
    let mut cases = seeds_of(FORMATS);
    cases.retain(|case| ours(isa, &case.words).is_ok());
    let (mut tried, mut exact, mut wrong) = (cases.clone(), BTreeSet::new(), BTreeMap::new());
    let decoded = BTreeSet::from_iter(cases.iter().map(|case| mnemonic(&ours(isa, &case.words).unwrap().0).to_owned()));
    for _ in 0..setting("WAVELIFT_ROUNDS", 12) {
        let printed = Vec::from_iter(tried.iter().map(|case| ours(isa, &case.words).unwrap_or_default()));
        let answers = reassemble(&Vec::from_iter(printed.iter().map(|(text, _)| text.as_str())));
        for (index, ((text, length), answer)) in printed.iter().zip(answers).enumerate() {
            let (Some((spelled, words)), given) = (answer, &tried[index].words[..*length]) else { continue };
            // LLVM takes an inline constant, or the word's own field, in place of a literal that fits there.
            // It also has a shorter name for some swizzles.
            let is_shortened = words.len() < given.len() || text.contains("BITMASK_PERM");
            if !is_shortened && (spelled != *text || ours(isa, &words) != Ok((spelled.clone(), *length))) {
                wrong
                    .insert(mnemonic(text).to_owned(), format!("{given:08x?} `{text}` gives {words:08x?} `{spelled}`"));
            }
            exact.extend((words == given).then(|| mnemonic(text).to_owned()));
            cases[index] = tried[index];
        }
        tried = cases.iter().map(|&case| mutate(case, &mut random)).collect();
    }
    assert!(wrong.is_empty(), "{} differ:\n{}", wrong.len(), Vec::from_iter(wrong.into_values()).join("\n"));
    assert_eq!(Vec::from_iter(decoded.difference(&exact)), BEYOND_LLVM);
    assert_eq!(exact.len(), 880);
}

/// Where the Pro has RDNA2's bits, LLVM's gfx1030 is the oracle. Elsewhere the words follow shadPS4's decoder.
#[test]
fn only_the_pro_has_halves_and_short_extensions() {
    require!(Llvm);
    let same_bits = [
        "v_add_f16_e32 v1, 0.15915494, v3",
        "v_rcp_f16_e32 v1, v2",
        "v_cmp_lt_u16_e32 vcc, v2, v3",
        "v_pk_mad_u16 v1, v2, v3, s4 op_sel:[1,0,0] op_sel_hi:[1,0,1] clamp",
        "v_or_b32_sdwa v1, sext(v2), s3 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_2 src1_sel:DWORD",
        "v_mov_b32_dpp v1, v2 row_shr:3 row_mask:0x5 bank_mask:0xf bound_ctrl:1",
    ];
    let own_bits = [
        (vec![0xd2db_0001, 0x0412_0702], "v_add3_u32 v1, v2, v3, v4"),
        (vec![0xd20f_a001, 0x0002_0702], "v_lshrrev_b16 v1, v2, v3 op_sel:[0,1,1]"),
        (vec![0xf080_0101, 0x0082_1000], "image_sample_g16 v16, v[0:1], s[8:15], s[16:19] dmask:0x1"),
    ];
    let assembled = same_bits.map(|text| (assemble(crate::harness::Wave::Wave64, text), text));
    for (words, text) in assembled.into_iter().chain(own_bits) {
        let first = |chip| disassemble(chip, &words).next().unwrap().1;
        assert_eq!(first(Chip::Ps4Pro), text);
        assert!(first(Chip::Ps4).starts_with(".long"), "{text}");
    }
}

/// Whatever decodes also runs to a result or to an error, without a panic.
#[test]
fn stubs_survive_any_fields() {
    let mut random = fastrand::Rng::with_seed(setting("WAVELIFT_SEED", 1));
    let (launch, mut finished) = (Launch::builder([1, 1, 1]).chip(Chip::Ps4Pro).build().unwrap(), 0);
    for seed in seeds_of(FORMATS) {
        let words = (0..12).fold(seed, |case, _| mutate(case, &mut random)).words;
        let Ok(instruction) = launch.isa().decode(&words, Pc(0)) else { continue };
        let mut memory = AddressSpace::new();
        memory.map(0, to_bytes(words[..instruction.length.into()].iter().copied().chain([0xbf81_0000]))).unwrap();
        let mut persistent = vec![0; PERSISTENT_BYTES as usize];
        finished += usize::from(wavelift::interpret(&launch, 0, &[], [1; 3], &mut memory, &mut persistent, 4).is_ok());
    }
    assert!(finished > 880, "only {finished} ran to the end");
}
