//! The disassembler against nvdisasm, on ptxas's code, on that code with bits flipped, and on random words.

use std::collections::BTreeSet;
use std::process::Command;

use object::LittleEndian as Le;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader};

use super::{NOP, SCHEDULE, bundled, kernels, random_word};
use crate::harness::{compile_ptx, wavelift};

/// The address that a line gives in hex after `marker`, as the index of a word.
fn word_index(line: &str, marker: &str) -> Option<usize> {
    let digits = line.split_once(marker)?.1.split(|c: char| !c.is_ascii_hexdigit()).next()?;
    Some(usize::from_str_radix(digits, 16).ok()? / 8)
}

/// Without dual-issue braces, the semicolon, or runs of spaces.
fn plain(text: &str) -> String {
    let text = text.trim().trim_start_matches('{').trim_end_matches(';');
    let text = if text.matches('}').count() > text.matches('{').count() { &text[..text.len() - 1] } else { text };
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// nvdisasm's text for each word, or `None` for one that it rejects or that has a reserved value in a field.
fn reference(code: &[u64]) -> Vec<Option<String>> {
    let (file, mut kept) = (tempfile::NamedTempFile::new().unwrap(), code.to_vec());
    // It prints nothing while any word is illegal, so those become NOPs.
    let listing = loop {
        std::fs::write(&file, kept.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>()).unwrap();
        let output = Command::new("nvdisasm").args(["-b", "SM53"]).arg(file.path()).output().unwrap();
        if output.status.success() {
            break String::from_utf8(output.stdout).unwrap();
        }
        let (errors, before) = (String::from_utf8(output.stderr).unwrap(), kept.clone());
        errors.lines().filter_map(|line| word_index(line, "at address 0x")).for_each(|index| kept[index] = NOP);
        assert!(kept != before, "{errors}");
    };
    let mut texts = vec![None; code.len()];
    for (index, line) in listing.lines().filter_map(|line| Some((word_index(line, "/*")?, line))) {
        let legal = kept[index] == code[index] && !line.contains("INVALID") && !line.contains("???");
        texts[index] = legal.then(|| plain(line.split_once("*/").unwrap().1));
    }
    texts
}

/// Returns the mnemonics that it met.
#[track_caller]
fn compare(code: &[u64]) -> BTreeSet<String> {
    let (mut wrong, mut mnemonics) = (Vec::new(), BTreeSet::new());
    let lines = wavelift::maxwell::disassemble(code).zip(reference(code)).enumerate();
    for (index, (ours, theirs)) in lines.filter(|(index, _)| index % 4 != 0) {
        let ours = (!ours.starts_with(".quad")).then(|| plain(&ours));
        let name = ours.iter().flat_map(|text| text.split([' ', '.'])).find(|part| !part.starts_with('@'));
        mnemonics.extend(name.map(String::from));
        if ours != theirs {
            wrong.push(format!("{:#018x} is {theirs:?}, not {ours:?}", code[index]));
        }
    }
    assert!(wrong.is_empty(), "{} words differ:\n{}", wrong.len(), wrong[..wrong.len().min(40)].join("\n"));
    mnemonics
}

#[test]
fn compiled_and_mutated_code_matches_nvdisasm() {
    require!(Cuda);
    let mut code = Vec::new();
    for name in kernels::NAMES {
        let cubin = compile_ptx(&kernels::source(name));
        let sections = FileHeader64::<Le>::parse(&*cubin).unwrap().sections(Le, &*cubin).unwrap();
        let text = sections.section_by_name(Le, b".text.probe").unwrap().1.data(Le, &*cubin).unwrap();
        code.extend(text.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)));
    }
    assert!(compare(&code).len() > 70);

    let mut random = fastrand::Rng::with_seed(1);
    let instructions = code.chunks(4).flat_map(|bundle| &bundle[1..]).cycle().take(30_000);
    let mutated: Vec<_> = instructions.map(|word| word ^ 1 << random.u32(..64) ^ 1 << random.u32(..64)).collect();
    compare(&bundled(&mutated, SCHEDULE));
}

#[test]
fn the_whole_opcode_map_matches_nvdisasm() {
    require!(Cuda);
    let (mut random, mut code) = (fastrand::Rng::with_seed(2), Vec::new());
    // The ranges that hold many short opcodes get more words.
    let tops = (0..1 << 13).chain(
        [0x0700..0x0740, 0x0960..0x09a0, 0x0a00..0x0bc0, 0x1bd0..0x1e20].into_iter().flatten().cycle().take(20_000),
    );
    for reuse in [0, 0b101, 0b010] {
        let words: Vec<_> = tops.clone().map(|top| random_word(&mut random, top)).collect();
        code.extend(bundled(&words, SCHEDULE | reuse << 17 | reuse << 38 | reuse << 59));
    }
    assert_eq!(compare(&code).len(), MNEMONICS);
}

/// How many nvdisasm 12 knows for SM 5.3.
const MNEMONICS: usize = 153;

#[test]
fn the_command_lists_scheduling_words_as_comments() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let code = [0x081f_c840_fec0_07f5u64, 0x3828_0000_01e7_0000, 0x4c10_8000_0507_0204, u64::MAX];
    std::fs::write(&file, code.map(u64::to_le_bytes).concat()).unwrap();
    let output = wavelift().args(["disasm", "--isa", "maxwell"]).arg(file.path()).output().unwrap();
    let listing = String::from_utf8(output.stdout).unwrap();
    let texts: Vec<_> = listing.lines().map(|line| line.split("//").next().unwrap().trim()).collect();
    assert_eq!(
        texts,
        ["", "SHR.U32 R0, R0, 0x1e ;", "IADD R4.CC, R2.reuse, c[0x0][0x140] ;", ".quad 0xffffffffffffffff"]
    );
    assert!(listing.starts_with("// scheduling: stall 5, stall 6, stall 2"), "{listing}");
}
