//! The disassembler against `llvm-mc-19`.
//!
//! Every opcode number of every format is a seed, whether the spec knows it or not. Each round mutates the last word
//! that LLVM accepted for a seed, so the words drift through the operand fields. Whatever LLVM prints, we must print.
//! We may also accept words that it refuses, as hardware does, but only under a name that it knows.
//!
//! `WAVELIFT_ROUNDS` and `WAVELIFT_SEED` make a longer or a different run.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::process::{Command, Stdio};

use wavelift::rdna2::Launch;
use wavelift::rdna2::isa::{Chip, Rdna2, Wave};
use wavelift::{AddressSpace, Guest, PERSISTENT_BYTES};
use wavelift_runtime::isa::{DecodeError, Isa};
use wavelift_runtime::model::Pc;

pub type Words = [u32; 5];

/// The bits that select a format and their value, the opcode's bits, and other bits that some opcodes insist on.
pub struct Format(pub u64, pub u64, pub u64, pub &'static [u64]);

pub const VGPR_SOURCES: &[u64] = &[0, 0x100 << 32, 0x100 << 41, 0x100 << 41 | 0x100 << 50];
const FORMATS: &[Format] = &[
    Format(0xc000_0000, 0x8000_0000, 0x3f80_0000, &[0]),
    Format(0xff80_0000, 0xbe80_0000, 0xff00, &[0]),
    Format(0xff80_0000, 0xbf00_0000, 0x7f_0000, &[0]),
    Format(0xff80_0000, 0xbf80_0000, 0x7f_0000, &[0]),
    Format(0xfc00_0000, 0xf400_0000, 0x3fc_0000, &[0]),
    Format(0xfc00_0000, 0xd400_0000, 0x3ff_0000, VGPR_SOURCES),
    Format(0xff80_0000, 0xcc00_0000, 0x7f_0000, &[0, 1 << 14]),
    Format(0xfc00_0000, 0xc800_0000, 0x3_0000, &[0]),
    Format(0xfc00_0000, 0xd800_0000, 0x3fc_0000, &[0, 1 << 17]),
    Format(0xfc00_0000, 0xe000_0000, 0x3fc_0000, &[0, 1 << 14]),
    Format(0xfc00_0000, 0xe800_0000, 0x7_0000 | 1 << 53, &[0]),
    Format(0xfc00_0000, 0xf000_0000, 0x1fc_0001, &[0x100, 0x9f00]),
    Format(0xfc00_0000, 0xdc00_0000, 0x1fc_c000, &[0, 0x7d << 48, 1 << 16]),
    Format(0xfc00_0000, 0xf800_0000, 0, &[0]),
];
/// VOP2, VOP1 and VOPC, and the first sources that announce their SDWA and DPP forms.
const SHORT_VECTOR: [(u64, u64, u64); 3] =
    [(0x8000_0000, 0, 0x7e00_0000), (0xfe00_0000, 0x7e00_0000, 0x1_fe00), (0xfe00_0000, 0x7c00_0000, 0x1fe_0000)];
const EXTENSIONS: [u64; 4] = [0xf9, 0xfa, 0xe9, 0xea];

/// Values that mean something as a source, and as a literal.
const SOURCES: &[u32] =
    &[106, 107, 108, 124, 125, 126, 127, 128, 192, 193, 208, 235, 240, 243, 248, 251, 254, 255, 255];
const LITERALS: &[u32] =
    &[0, 64, 65, !15, !16, 0xfff0, 0x3c00, 0x3118, 0x3c00_3c00, 0x3f80_0000, 0x3e22_f983, 0x3ff0_0000];

#[derive(Clone, Copy)]
pub struct Case {
    pub words: Words,
    /// The bits that mutation leaves alone.
    fixed: u64,
}

fn seeds() -> Vec<Case> {
    seeds_of(FORMATS)
}

/// Every opcode of these formats, and of the short vector ones.
pub fn seeds_of(formats: &[Format]) -> Vec<Case> {
    let short = SHORT_VECTOR.into_iter().flat_map(|(mask, bits, opcode)| {
        let extended = EXTENSIONS.map(|source| Format(mask | 0x1ff, bits | source, opcode, &[0]));
        extended.into_iter().chain([Format(mask, bits, opcode, &[0, 0x100])])
    });
    let mut seeds = Vec::new();
    for &Format(mask, bits, opcodes, variants) in short.collect::<Vec<_>>().iter().chain(formats) {
        let subsets = std::iter::successors(Some(opcodes), |subset| subset.checked_sub(1).map(|lower| lower & opcodes));
        for word in subsets.flat_map(|opcode| variants.iter().map(move |variant| bits | opcode | variant)) {
            seeds.push(Case { words: [word as u32, (word >> 32) as u32, 0, 0, 0], fixed: mask | opcodes });
        }
    }
    seeds
}

pub fn mutate(Case { mut words, fixed }: Case, random: &mut fastrand::Rng) -> Case {
    let old = u64::from(words[1]) << 32 | u64::from(words[0]);
    let pick = |values: &[u32], random: &mut fastrand::Rng| values[random.usize(..values.len())];
    let (low, width, value) = match random.u8(..8) {
        0 | 1 => {
            let (low, width) = [(0, 9), (0, 8), (8, 8), (16, 7), (32, 9), (41, 9), (50, 9), (56, 8)][random.usize(..8)];
            (low, width, pick(SOURCES, random).into())
        }
        2 => (32, 32, pick(LITERALS, random).into()),
        3 => (random.u32(..64), random.u32(1..10), 0),
        4 | 5 => (random.u32(..64), 1, u64::MAX),
        _ => (random.u32(..64), random.u32(1..17), random.u64(..)),
    };
    let changed = ((1 << width) - 1) << low & !fixed;
    let new = old & !changed | value << low & changed;
    (words[0], words[1]) = (new as u32, (new >> 32) as u32);
    words[2..].fill_with(|| if random.bool() { pick(LITERALS, random) } else { random.u32(..) });
    Case { words, fixed }
}

/// What LLVM prints for each run of words, up to the first that it refuses.
fn llvm(isa: Rdna2, runs: &[&[u32]]) -> Vec<Vec<String>> {
    const SEPARATOR: (u32, &str) = (0xbf8d_7e57, "s_sethalt 0x7e57");
    let mut input = String::new();
    for run in runs.iter().flat_map(|run| [run, &[SEPARATOR.0][..]]) {
        input.push('[');
        run.iter().flat_map(|word| word.to_le_bytes()).for_each(|byte| write!(input, "{byte} ").unwrap());
        input.push_str("]\n");
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    let output = Command::new("llvm-mc-19")
        .args(["--disassemble", "-triple=amdgcn"])
        .arg(format!("-mcpu={:?}", isa.chip()).to_lowercase())
        .arg(if isa.wave() == Wave::Wave64 { "-mattr=+wavefrontsize64" } else { "-mattr=+wavefrontsize32" })
        .arg(file.path())
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .stderr(Stdio::null())
        .output()
        .expect("llvm-mc-19 is installed");
    // A few words crash it. They count as refused.
    match (output.status.code(), runs.split_at(runs.len() / 2)) {
        (None, ([], _)) => return vec![Vec::new()],
        (None, (first, second)) => return [llvm(isa, first), llvm(isa, second)].concat(),
        _ => {}
    }
    let text = String::from_utf8_lossy(&output.stdout);
    let lines = text.lines().map(|line| line.split(';').next().unwrap().trim().to_owned());
    let lines: Vec<_> = lines.filter(|line| !line.is_empty() && line != ".text").collect();
    let mut answers: Vec<_> = lines.split(|line| line == SEPARATOR.1).map(<[_]>::to_vec).collect();
    answers.pop();
    assert_eq!(answers.len(), runs.len());
    answers
}

pub fn ours(isa: impl Isa, words: &[u32]) -> Result<(String, usize), DecodeError> {
    let (instruction, mut text) = (isa.decode(words, Pc(0))?, String::new());
    isa.disassemble(&instruction, Pc(0), &mut text);
    Ok((text, instruction.length.into()))
}

pub fn mnemonic(text: &str) -> &str {
    let name = text.split(' ').next().unwrap();
    ["_e32", "_e64", "_sdwa", "_dpp"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
}

/// LLVM's printer reads past a table when an SDWA selector is 7. It also takes the SDWA or DPP word of a `v_nop` for
/// the next instruction, unless that word is zero.
fn upsets_llvm(words: &Words) -> bool {
    let extended_nop = words[0] & 0xfe01_fe00 == 0x7e00_0000 && EXTENSIONS.contains(&u64::from(words[0] & 0x1ff));
    extended_nop || words[0] & 0x8000_01ff == 0xf9 && [8, 16, 24].iter().any(|low| words[1] >> low & 7 == 7)
}

/// The instructions that hardware runs and LLVM lacks.
fn is_beyond_llvm(name: &str) -> bool {
    name.starts_with("image_")
        && ["_a", "_by2", "_by4", "_pck2", "_pck4", "h_pck"].iter().any(|end| name.ends_with(end))
        || ["v_min_legacy_f32", "v_max_legacy_f32"].contains(&name)
}

pub fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |value| value.parse().unwrap())
}

/// Returns the number of mnemonics seen.
fn compare(isa: Rdna2) -> usize {
    let mut random =
        fastrand::Rng::with_seed(setting("WAVELIFT_SEED", 1) << 2 | (isa.wave() as u64) << 1 | isa.chip() as u64);
    let (mut live, mut differences) = (seeds(), BTreeMap::new());
    let (mut known, mut accepted, mut compared) = (BTreeSet::new(), BTreeSet::new(), 0);
    for round in 0..=setting("WAVELIFT_ROUNDS", 12) {
        let cases = live.iter().map(|&case| if round == 0 { case } else { mutate(case, &mut random) });
        let cases: Vec<_> =
            cases.zip(&live).map(|(new, &old)| if upsets_llvm(&new.words) { old } else { new }).collect();
        let decoded: Vec<_> = cases.iter().map(|case| ours(isa, &case.words).ok()).collect();
        // LLVM gets all the words, to show the instruction, and then only ours, to show its length.
        let runs = cases.iter().zip(&decoded).flat_map(|(case, decoded)| {
            [&case.words[..], &case.words[..decoded.as_ref().map_or(1, |(_, length)| *length)]]
        });
        let answers = llvm(isa, &runs.collect::<Vec<_>>());
        let mut next = Vec::new();
        for (((case, decoded), answers), parent) in cases.iter().zip(&decoded).zip(answers.chunks(2)).zip(&live) {
            let text = decoded.as_ref().map(|(text, _)| text);
            accepted.extend(text.map(|text| mnemonic(text).to_owned()));
            // A comment in an operand marks it as invalid.
            let Some(expected) = answers[0].first().filter(|expected| !expected.contains("/*")) else {
                next.extend((round > 0).then_some(*parent));
                continue;
            };
            if text != Some(expected) || answers[1] != answers[0][..1] {
                let report = format!("{:08x?}\n  llvm: {expected}\n  ours: {decoded:?}\n", case.words);
                differences.entry(expected.split(' ').next().unwrap().to_owned()).or_insert(report);
            }
            known.insert(mnemonic(expected).to_owned());
            compared += 1;
            next.push(*case);
        }
        live = next;
    }
    println!("{isa:?}: {compared} instructions compared, under {} mnemonics", known.len());
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.into_values().collect::<String>());
    let unknown = accepted.difference(&known).filter(|name| !is_beyond_llvm(name));
    assert_eq!(unknown.collect::<Vec<_>>(), [""; 0], "LLVM does not know these");
    known.len()
}

#[test]
fn gfx1030_wave32_prints_as_llvm_does() {
    require!(Llvm);
    assert_eq!(compare(Rdna2::new(Wave::Wave32, Chip::Gfx1030)), 1139);
}

#[test]
fn gfx1030_wave64_prints_as_llvm_does() {
    require!(Llvm);
    assert_eq!(compare(Rdna2::new(Wave::Wave64, Chip::Gfx1030)), 1139);
}

#[test]
fn gfx1013_prints_as_llvm_does() {
    require!(Llvm);
    for &wave in Wave::ALL {
        assert!(compare(Rdna2::new(wave, Chip::Gfx1013)) > 1139);
    }
}

/// `s_version`, `s_getreg_b32`, `s_waitcnt`, `s_sendmsg`, `s_waitcnt_depctr` and `ds_swizzle_b32`.
#[test]
fn every_immediate_with_a_notation_prints_as_llvm_does() {
    require!(Llvm);
    for &chip in Chip::ALL {
        let isa = Rdna2::new(Wave::Wave32, chip);
        for opcode in [0xb080_0000, 0xb900_0000, 0xbf8c_0000, 0xbf90_0000, 0xbfa3_0000, 0xd8d4_0000] {
            let length = 1 + usize::from(opcode >> 30 == 3);
            let words: Vec<_> =
                (0..1 << 16).flat_map(|immediate| [opcode | immediate, 0].into_iter().take(length)).collect();
            let expected = llvm(isa, &[&words]).concat();
            assert_eq!(expected.len(), 1 << 16);
            for (words, expected) in words.chunks(length).zip(expected) {
                assert_eq!(ours(isa, words), Ok((expected, length)), "{words:08x?} on {chip:?}");
            }
        }
    }
}

#[test]
fn accepts_what_hardware_runs_and_llvm_refuses() {
    require!(Llvm);
    let isa = Rdna2::new(Wave::Wave32, Chip::Gfx1030);
    for (words, text) in [
        ([0xd569_0001, 0x0202_0b04], "v_mul_lo_u32 v1, v4, v5"),
        ([0xe030_0000, 0x801a_0100], "buffer_load_dword v1, off, s[104:107], 0"),
    ] {
        assert_eq!(llvm(isa, &[&words])[0], [""; 0]);
        assert_eq!(ours(isa, &words), Ok((text.into(), 2)));
    }
}

/// Whatever decodes also runs to a result or to an error, without a panic.
#[test]
fn stubs_survive_any_fields() {
    let mut random = fastrand::Rng::with_seed(setting("WAVELIFT_SEED", 1));
    let (launch, mut finished) = (Launch::builder(Wave::Wave32, [1, 1, 1]).build().unwrap(), 0);
    for seed in seeds() {
        let words = (0..12).fold(seed, |case, _| mutate(case, &mut random)).words;
        let Ok(instruction) = launch.isa().decode(&words, Pc(0)) else { continue };
        let code = words[..instruction.length.into()].iter().chain(&[0xbf81_0000]).flat_map(|word| word.to_le_bytes());
        let mut memory = AddressSpace::new();
        memory.map(0, code.collect()).unwrap();
        let mut persistent = vec![0; PERSISTENT_BYTES as usize];
        finished += usize::from(wavelift::interpret(&launch, 0, &[], [1; 3], &mut memory, &mut persistent, 4).is_ok());
    }
    assert!(finished > 1139, "only {finished} ran to the end");
}

#[test]
fn tells_truncated_words_from_invalid_ones() {
    let isa = Rdna2::new(Wave::Wave32, Chip::Gfx1030);
    assert_eq!(ours(isa, &[0xbe84_03ff, 0x1234]), Ok(("s_mov_b32 s4, 0x1234".into(), 2)));
    assert_eq!(ours(isa, &[0xbe84_03ff]), Err(DecodeError::Truncated));
    assert_eq!(ours(isa, &[]), Err(DecodeError::Truncated));
    assert_eq!(ours(isa, &[0xffff_ffff, 0]), Err(DecodeError::Invalid));
}

#[test]
fn the_reference_pages_are_current() {
    for isa in ["gcn", "rdna2", "maxwell"] {
        let generated = std::fs::read_to_string(format!("{}/{isa}.md", env!("OUT_DIR"))).unwrap();
        let path = format!("{}/docs/{isa}-opcodes.md", env!("CARGO_MANIFEST_DIR"));
        if std::env::var_os("WAVELIFT_BLESS").is_some() {
            std::fs::write(&path, &generated).unwrap();
        }
        let committed = std::fs::read_to_string(path).unwrap();
        assert!(
            committed.lines().eq(generated.lines()),
            "run `WAVELIFT_BLESS=1 cargo test --test suite reference_page`"
        );
    }
}
