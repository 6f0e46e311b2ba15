//! Runs the cases of `tests/passes`: guest assembly, and the IR that one pass makes of it. `docs/testing.md` has their
//! format.
//!
//! `WAVELIFT_BLESS=1` rewrites each case's IR, and `WAVELIFT_CASE=TEXT` picks the cases whose paths hold the text.

mod file;
mod translation;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{env, fs};

use wavelift::Pass;

use self::file::CaseFile;
use crate::harness::assert_mentions;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/passes");

/// The path of each case, from [`FOLDER`].
fn paths() -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(FOLDER).min_depth(2).sort_by_file_name().into_iter().map(Result::unwrap);
    let cases = entries.filter(|entry| entry.path().extension().is_some_and(|extension| extension == "case"));
    cases.map(|entry| entry.path().strip_prefix(FOLDER).unwrap().into()).collect()
}

fn read(path: &Path) -> Result<CaseFile, String> {
    CaseFile::parse(path, &fs::read_to_string(Path::new(FOLDER).join(path)).unwrap())
}

fn run(path: &Path, blesses: bool) -> Result<(), String> {
    let case = read(path)?;
    let ir = translation::ir_of(&case)?;
    if blesses && ir != case.ir {
        fs::write(Path::new(FOLDER).join(path), case.with_ir(&ir)).unwrap();
    }
    case.check_claims(&ir)?;
    if blesses { Ok(()) } else { case.check_ir(&ir) }
}

#[test]
fn each_case_gives_the_ir_that_it_expects() {
    require!(Llvm, SpirvTools);
    let (blesses, wanted) = (env::var_os("WAVELIFT_BLESS").is_some(), env::var("WAVELIFT_CASE").unwrap_or_default());
    let paths = Vec::from_iter(paths().into_iter().filter(|path| path.to_string_lossy().contains(&wanted)));
    assert!(!paths.is_empty(), "no case's path holds `{wanted}`");
    let failure = |path: &PathBuf| {
        // If a tool fails, the last of these lines names the case.
        println!("{}", path.display());
        run(path, blesses).err().map(|problem| format!("tests/passes/{}: {problem}", path.display()))
    };
    let failures = Vec::from_iter(paths.iter().filter_map(failure));
    assert!(failures.is_empty(), "{} of {} cases failed\n\n{}", failures.len(), paths.len(), failures.join("\n\n"));
}

fn cases() -> impl Iterator<Item = (PathBuf, CaseFile)> {
    paths().into_iter().map(|path| {
        let case = read(&path).unwrap_or_else(|problem| panic!("{}: {problem}", path.display()));
        (path, case)
    })
}

#[test]
fn each_pass_and_each_part_of_one_has_a_case_that_fires_and_one_that_must_not() {
    let mut kinds = BTreeMap::from_iter(Pass::ALL.iter().map(|pass| (PathBuf::from(pass.name()), BTreeSet::new())));
    for (path, case) in cases() {
        for folder in path.ancestors().skip(1).filter(|folder| *folder != Path::new("")) {
            kinds.entry(folder.into()).or_default().insert(if case.fires() { "fires" } else { "must_not_fire" });
        }
    }
    kinds.retain(|_, kinds| kinds.len() < 2);
    assert!(kinds.is_empty(), "these folders need cases of both kinds, and have only: {kinds:?}");
}

/// A misspelt or renamed text is absent from all IR, so a claim of its absence could never fail.
#[test]
fn a_text_that_one_case_forbids_appears_in_another() {
    let cases = Vec::from_iter(cases());
    for (path, case) in &cases {
        for text in case.claims().keys() {
            assert!(cases.iter().any(|(_, other)| other.ir.contains(text)), "{}: no IR has `{text}`", path.display());
        }
    }
}

#[test]
fn blessing_keeps_the_claims_and_they_catch_what_it_hides() {
    let top = "# Why.\nfires:\n  add: 1\n  mul: 0\n  block: some\n--- code\ns_endpgm\n--- ir\n";
    let parse = |text: &str| CaseFile::parse(Path::new("pack/example.case"), text).unwrap();
    let good = "// pack: changed\nblock\nadd\n";
    let case = parse(&format!("{top}{good}"));
    assert_eq!((case.check_claims(good), case.check_ir(good)), (Ok(()), Ok(())));
    for (right, wrong, complaint) in [
        ("changed", "skipped", "no claim expects"),
        ("add\n", "add\nadd\n", "2 lines hold `add`"),
        ("add\n", "add mul\n", "1 lines hold `mul`"),
        ("block\n", "", "0 lines hold `block`"),
    ] {
        let bad = good.replace(right, wrong);
        assert_mentions(case.check_ir(&bad).unwrap_err(), &["WAVELIFT_BLESS"]);
        assert_eq!(case.with_ir(&bad), format!("{top}{bad}"));
        assert_mentions(parse(&case.with_ir(&bad)).check_claims(&bad).unwrap_err(), &[complaint]);
    }
    let from_windows = format!("\u{feff}{top}{good}\n\n").replace('\n', "\r\n");
    assert_eq!(parse(&from_windows).check_ir(good), Ok(()));
}
