//! Random C kernels, compiled for each guest, against the same source built by the host's C compiler.
//!
//! A seed fixes a kernel and its compiler options. `WAVELIFT_PROGRAMS` is the number of kernels and `WAVELIFT_SEED` the
//! first seed. `WAVELIFT_FOLDER` keeps the sources, the jobs and their expected outputs; jobs that it already has are
//! not built again.

mod build;
mod expressions;
mod generate;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::{env, fs};

use wavelift::job::{Error, Job, Outcome};

use self::build::{Guest, VARIANTS, build};
use crate::harness::{Case, Wave, at_subgroup_sizes, to_words};
use crate::random::seeds;

/// The most kernels in one call of a compiler.
const BATCH: usize = 25;
const STEP_LIMIT: u64 = 20_000_000;

type BackEnd = fn(&Job) -> Result<Outcome, Error>;

fn on_the_interpreter(job: &Job) -> Result<Outcome, Error> {
    job.interpret(STEP_LIMIT)
}

/// The case supplies only the default options and the validation.
fn on_vulkan(job: &Job) -> Result<Outcome, Error> {
    Case::words(Wave::Wave32, &[]).on_vulkan(job).expect("there is a device")
}

fn check(back_end: BackEnd, folder: &Path, seed: u64) -> Result<(), String> {
    let expected = to_words(&fs::read(folder.join(format!("{seed}.expected"))).unwrap());
    let run = || back_end(&Job::load(folder.join(format!("{seed}.yaml")))?);
    let outcome = catch_unwind(AssertUnwindSafe(run)).map_err(|_| "a panic")?;
    let found = to_words(outcome.map_err(|error| error.to_string())?.region("out").unwrap());
    assert_eq!(found.len(), expected.len());
    let wrong: Vec<_> = (0..found.len()).filter(|&index| found[index] != expected[index]).collect();
    let Some(&index) = wrong.first() else { return Ok(()) };
    Err(format!("out[{index}] is {:#x}, not {:#x} ({} differ)", found[index], expected[index], wrong.len()))
}

/// Groups the seeds that pick the same options.
fn batches(seeds: Range<u64>) -> Vec<Vec<u64>> {
    let alike = |first: u64| Vec::from_iter((first..seeds.end).step_by(VARIANTS as usize));
    let variants: Vec<_> = seeds.clone().take(VARIANTS as usize).map(alike).collect();
    let mut batches: Vec<_> = variants.iter().flat_map(|seeds| seeds.chunks(BATCH).map(Vec::from)).collect();
    batches.sort_unstable();
    batches
}

fn agree(guest: Guest, back_end: BackEnd, seeds: Range<u64>) {
    let temporary = tempfile::tempdir().unwrap();
    let root = env::var_os("WAVELIFT_FOLDER").map_or(temporary.path().into(), PathBuf::from);
    let root = std::path::absolute(root).unwrap().join(guest.name());
    let mut failures = Vec::new();
    for batch in batches(seeds) {
        let folder = root.join(format!("{}-{}", batch[0], batch[batch.len() - 1]));
        if !batch.iter().all(|seed| folder.join(format!("{seed}.yaml")).exists()) {
            build(guest, &batch, &folder);
        }
        for seed in batch {
            failures.extend(check(back_end, &folder, seed).err().map(|problem| format!("seed {seed}: {problem}")));
        }
    }
    assert!(failures.is_empty(), "{} kernels failed:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn rdna2_agrees_with_the_host_on_the_interpreter() {
    require!(Llvm);
    agree(Guest::Rdna2, on_the_interpreter, seeds(0, 20));
}

#[test]
fn gcn_agrees_with_the_host_on_the_interpreter() {
    require!(Llvm);
    agree(Guest::Gcn, on_the_interpreter, seeds(0, 10));
}

#[test]
fn maxwell_agrees_with_the_host_on_the_interpreter() {
    require!(Llvm, Cuda);
    agree(Guest::Maxwell, on_the_interpreter, seeds(0, 20));
}

// Lavapipe takes seconds to compile each kernel, so these runs are short.

#[test]
fn rdna2_agrees_with_the_host_on_vulkan() {
    require!(Llvm, Vulkan);
    at_subgroup_sizes(&[8], || agree(Guest::Rdna2, on_vulkan, seeds(3, 4)));
}

#[test]
fn gcn_agrees_with_the_host_on_vulkan() {
    require!(Llvm, Vulkan);
    at_subgroup_sizes(&[8], || agree(Guest::Gcn, on_vulkan, seeds(3, 1)));
}

#[test]
fn maxwell_agrees_with_the_host_on_vulkan() {
    require!(Llvm, Cuda, Vulkan);
    at_subgroup_sizes(&[8], || agree(Guest::Maxwell, on_vulkan, seeds(1, 3)));
}
