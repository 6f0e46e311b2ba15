//! Tools for hunting faults, as ignored tests: `cargo test --test suite -- --ignored --nocapture NAME`.
//!
//! - `write_folder` assembles programs into the folder `WAVELIFT_FOLDER`.
//! - `run_folder` runs them from there. It needs only this binary and a device. With `WAVELIFT_MOST_WORDS` it is a cheap
//!   run: each program runs once, every other one with its fallbacks, and those with larger modules are passed over.
//! - `shrink` cuts down the failing program of `WAVELIFT_SEED`, and leaves it as a job. On lavapipe,
//!   `LP_NATIVE_VECTOR_WIDTH` set to 32 times the subgroup size gives the size at which it failed.
//! - `write_jobs` leaves programs as jobs, for the command line.
//!
//! Programs run in a child process, so a driver that crashes or hangs costs one program.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use wavelift::vulkan::Device;

use super::fallbacks::Fallbacks;
use super::generate::{Program, assembly};
use super::tree::Node;
use super::{report, seeds, setting};
use crate::carry::{Host, assemble_all, folder};
use crate::harness::{WAVES, to_bytes, to_words};

/// Holds a child's task.
const TASK: &str = "WAVELIFT_TASK";
/// A child that is silent for this long is taken to hang.
const PATIENCE: Duration = Duration::from_secs(300);
const FAILED: &str = "FAILED ";
const CRASH: &str = "a crash or a hang";

fn task() -> Option<Vec<u64>> {
    Some(env::var(TASK).ok()?.split(' ').map(|number| number.parse().unwrap()).collect())
}

/// Starts the running tool again with a task, and hands over what it prints. Returns whether it ended well.
fn delegate(task: &[u64], mut listen: impl FnMut(String)) -> bool {
    let mut child = Command::new(env::current_exe().unwrap())
        .args(["--ignored", "--nocapture", "--quiet", "--exact", thread::current().name().unwrap()])
        .env(TASK, Vec::from_iter(task.iter().map(u64::to_string)).join(" "))
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (output, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
    thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
    loop {
        match lines.recv_timeout(PATIENCE) {
            Ok(line) => listen(line),
            Err(mpsc::RecvTimeoutError::Timeout) => child.kill().unwrap(),
            Err(mpsc::RecvTimeoutError::Disconnected) => return child.wait().unwrap().success(),
        }
    }
}

fn write_job(program: &Program, tree: &Node) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("seed-{}", program.seed));
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("code.s"), assembly(&program.launch, tree).0).unwrap();
    program.case(tree, &program.code(tree)).write(&folder)
}

#[test]
#[ignore = "a tool"]
fn write_jobs() {
    for program in seeds(0, 1).map(Program::new) {
        println!("{} {:?}", write_job(&program, &program.tree).display(), Fallbacks::of_seed(program.seed));
    }
}

/// Only the code is kept: a seed gives the rest again.
#[test]
#[ignore = "a tool"]
fn write_folder() {
    let text_of = |program: &Program| {
        let (seed, text) = (program.seed, assembly(&program.launch, &program.tree).0);
        let starts =
            BTreeSet::from_iter(text.lines().filter_map(|line| line.strip_suffix(':')).map(|label| &label[..2]));
        starts.iter().fold(text.clone(), |text, start| text.replace(start, &format!("p{seed}_{start}")))
    };
    let programs = Vec::from_iter(
        seeds(0, 1000).map(Program::new).map(|program| (program.seed, program.wave(), text_of(&program))),
    );
    for wave in WAVES {
        let own = programs.iter().filter(|program| program.1 == wave);
        let (seeds, texts): (Vec<_>, Vec<_>) = own.map(|(seed, _, text)| (seed, text.clone())).unzip();
        for (seed, code) in seeds.into_iter().zip(assemble_all(wave, &texts)) {
            fs::write(folder().join(u64::to_string(seed)), to_bytes(code)).unwrap();
        }
    }
}

/// Prints a line before each program and one after it.
fn run_from_folder(seeds: std::ops::Range<u64>) {
    let device = Device::builder().open().unwrap();
    println!("Vulkan on {device}");
    for seed in seeds {
        println!("seed {seed}");
        let (program, start) = (Program::new(seed), Instant::now());
        let case = program.case(&program.tree, &to_words(&fs::read(folder().join(seed.to_string())).unwrap()));
        let mut runs = program.runs();
        if let Some(most) = setting("WAVELIFT_MOST_WORDS") {
            runs = vec![runs.swap_remove(seed as usize % 2)];
            let (job, device) = (case.load().unwrap(), runs[0].weaken(device.clone()));
            let shader = job.translate(device.profile(), &runs[0].options(job.options()));
            if let Some(words) = shader.ok().map(|shader| shader.spirv().len()).filter(|&words| words as u64 > most) {
                println!("passed over seed {seed}: {words} words");
                continue;
            }
        }
        match program.compare(case, &Host::Bare(device.clone().into()), &runs) {
            Ok(Some(outcome)) => println!(
                "agreed seed {seed}: wave{}, {}, {} words, {} ms",
                program.launch.wave,
                if report(&outcome).packed.is_some() { "packed" } else { "lane-local" },
                outcome.shaders()[0].spirv().len(),
                start.elapsed().as_millis()
            ),
            Ok(None) => println!("passed over seed {seed}: it needs device addresses"),
            Err(failure) => println!("{FAILED}seed {seed}: {failure}"),
        }
    }
}

#[test]
#[ignore = "a tool"]
fn run_folder() {
    if let Some(&[first, end]) = task().as_deref() {
        return run_from_folder(first..end);
    }
    let (mut left, mut agreed, mut failures) = (seeds(0, 1000), 0, Vec::new());
    while !left.is_empty() {
        let mut current = None;
        let ended_well = delegate(&[left.start, left.end], |line| match line.strip_prefix("seed ") {
            Some(seed) => current = seed.parse::<u64>().ok(),
            None => {
                println!("{line}");
                agreed += u32::from(line.starts_with("agreed"));
                failures.extend(line.strip_prefix(FAILED).map(String::from));
            }
        });
        let seed = current.expect("no program started");
        if !ended_well {
            println!("{FAILED}seed {seed}: {CRASH}");
            failures.push(format!("seed {seed}: {CRASH}"));
        }
        left.start = seed + 1;
    }
    println!("{agreed} programs agreed");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// A task of `shrink` is a mask of the seed's fallbacks to keep, and then the number of each simplification in turn.
fn shrunk(program: &Program, task: &[u64]) -> (Fallbacks, Node) {
    let simplify = |tree: Node, &number: &u64| tree.simplifications().swap_remove(number as usize);
    (Fallbacks::of_seed(program.seed).subset(task[0]), task[1..].iter().fold(program.tree.clone(), simplify))
}

#[test]
#[ignore = "a tool"]
fn shrink() {
    let program = Program::new(setting("WAVELIFT_SEED").expect("set WAVELIFT_SEED"));
    if let Some((fallbacks, tree)) = task().map(|task| shrunk(&program, &task)) {
        let host = Host::Bare(Device::builder().open().unwrap().into());
        let result = program.compare(program.case(&tree, &program.code(&tree)), &host, &[fallbacks]);
        return result.err().into_iter().for_each(|failure| println!("{FAILED}{}", failure.kind));
    }
    let failure_of = |task: &[u64]| {
        let mut kind = None;
        let ended_well = delegate(task, |line| kind = line.strip_prefix(FAILED).map(String::from).or(kind.take()));
        if ended_well { kind } else { Some(CRASH.into()) }
    };
    let count = Fallbacks::of_seed(program.seed).count();
    let failing = [0, (1 << count) - 1].into_iter().find_map(|kept| Some((vec![kept], failure_of(&[kept])?)));
    let (mut task, kind) = failing.expect("this program passes");
    let fails_alike = |task: &[u64]| failure_of(task).as_ref() == Some(&kind);

    // After a success the search goes on from the same place, and it ends after a whole round without one.
    let candidates_after = |task: &[u64]| shrunk(&program, task).1.simplifications().len() as u64;
    let (mut candidates, mut next, mut tried) = (candidates_after(&task), 0, 0);
    while tried < candidates {
        next %= candidates;
        task.push(next);
        if fails_alike(&task) {
            (candidates, tried) = (candidates_after(&task), 0);
            println!("{candidates} simplifications are left");
        } else {
            task.pop();
            (next, tried) = (next + 1, tried + 1);
        }
    }
    for bit in (0..count).map(|index| 1 << index) {
        let fewer = [&[task[0] & !bit], &task[1..]].concat();
        if fewer != task && fails_alike(&fewer) {
            task = fewer;
        }
    }
    let (fallbacks, tree) = shrunk(&program, &task);
    let (text, job) = (assembly(&program.launch, &tree).0, write_job(&program, &tree));
    println!("{kind} with {fallbacks:?}:\n{text}\nThe job is {}", job.display());
}
