//! Compares the very modules that `translation` measures with the interpreter, on seeded inputs.
//!
//! Each region that starts as zeros is filled with floats of either sign, none of them zero. Inputs are searched for:
//! each try draws part of the best input afresh, and is better if the interpreter gets to more instructions on it.
//! Such data may hold a cycle, so a try counts only if the interpreter comes to an end.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::Path;

use wavelift::job::Job;
use wavelift::vulkan::{Batch, Device, Memory, Pipeline};
use wavelift::{AddressSpace, Cause, Dispatch, FloatMode, HostProfile, PERSISTENT_BYTES};
use wavelift_runtime::interpreter::{Run, TraceStep, run_observed};

use crate::Result;
use crate::timing::words;
use crate::translation::for_each_job;

/// The first inputs are all compared. Later tries are compared only if they reach instructions that none has before.
const INPUTS: usize = 6;
const TRIES: usize = 600;
const STEP_LIMIT: u64 = 150_000;
/// How far a float may be off: this share of it, or of 1 if it is smaller.
const TOLERANCE: f32 = 1e-3;
/// Where floats decide, a close test may go the other way. One in this many written words may be further off.
const OUTLIERS: usize = 500;

/// The words that either side changed.
#[derive(Default)]
struct Tally {
    equal: usize,
    close: usize,
    apart: usize,
}

pub fn table(folder: &Path) -> Result {
    let device = Device::builder().open()?;
    println!("{device}\n");
    println!("| shader | inputs | instructions run | words equal | within the tolerance | beyond it |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: |");
    let mut wrong = Vec::new();
    for_each_job(folder, |name, path| {
        wrong.extend((!check(&device, name, &Job::load(path)?)?).then(|| name.to_owned()));
        Ok(())
    })?;
    if wrong.is_empty() { Ok(()) } else { Err(format!("the interpreter disagrees on {}", wrong.join(", ")).into()) }
}

/// Prints a shader's row, and returns whether it agrees.
fn check(device: &Device, name: &str, job: &Job) -> Result<bool> {
    let shader = job.translate(&HostProfile::default(), &job.options())?;
    let strict = job.translate(&HostProfile::default(), &job.options().float(FloatMode::Strict))?;
    let (inputs, reached) = inputs(job, shader.report().instructions)?;
    print!("| {name} | {} | {reached} of {} |", inputs.len(), shader.report().instructions);
    let (pipeline, mut tally) = (Pipeline::new(device, &shader)?, Tally::default());
    let Dispatch { entry, arguments, .. } = job.dispatch();
    for [initial, expected] in &inputs {
        let mut memory = Memory::new(device, initial.clone())?;
        let bindings = shader.plan().evaluate(&Dispatch::new(entry, arguments, &memory))?;
        let mut batch = Batch::new(&mut memory)?;
        batch.dispatch(&pipeline, &bindings, job.groups())?;
        batch.submit()?.iter().try_for_each(|finished| finished.check(job.guest(), &job.dispatch()))?;
        tally.add([initial, expected, &memory.into_address_space()?]);
    }
    let (Tally { equal, close, apart }, has_floats) = (tally, shader.spirv() != strict.spirv());
    println!(" {equal} | {close} | {apart} |");
    Ok(equal + close > 0 && if has_floats { apart * OUTLIERS <= equal + close } else { close + apart == 0 })
}

/// Memories before and after the interpreter, and how many of the job's `instructions` it ran on them.
fn inputs(job: &Job, instructions: usize) -> Result<(Vec<[AddressSpace; 2]>, usize)> {
    let (Dispatch { entry, arguments, .. }, groups) = (job.dispatch(), job.groups().counts(job.memory())?);
    let run = Run { guest: job.guest(), entry, arguments, groups, step_limit: STEP_LIMIT };
    let (mut inputs, mut reached, mut random) = (Vec::new(), HashSet::new(), fastrand::Rng::with_seed(1));
    let mut best = (0, job.memory().clone());
    for _ in 0..TRIES {
        let initial = redrawn(job, best.1.clone(), inputs.len() < INPUTS, &mut random);
        let (mut expected, mut steps) = (initial.clone(), HashSet::new());
        let mut observer = |step: &TraceStep<'_>| {
            steps.insert(step.site().offset);
            ControlFlow::Continue(())
        };
        match run_observed(run, &mut expected, &mut vec![0; PERSISTENT_BYTES as usize], Some(&mut observer)) {
            Err(error) if matches!(error.cause(), Cause::Limit { .. }) => continue,
            result => result?,
        }
        if steps.len() >= best.0 {
            best = (steps.len(), initial.clone());
        }
        if inputs.len() < INPUTS || !steps.is_subset(&reached) {
            reached.extend(steps);
            inputs.push([initial, expected]);
        }
        if inputs.len() >= INPUTS && reached.len() >= instructions {
            break;
        }
    }
    Ok((inputs, reached.len()))
}

/// Draws all words afresh, or a share of them. Their magnitudes vary, so that tests against constants go both ways.
fn redrawn(job: &Job, mut memory: AddressSpace, is_whole: bool, random: &mut fastrand::Rng) -> AddressSpace {
    let (most, share) = (2_f32.powi(random.i32(-1..4)), if is_whole { 1.0 } else { random.f32() / 2.0 });
    for ((_, bytes), (_, given)) in memory.iter_mut().zip(job.memory().iter()) {
        if given.iter().any(|&byte| byte != 0) {
            continue;
        }
        for word in bytes.as_chunks_mut().0 {
            let magnitude = (1.0 - random.f32()) * most;
            if random.f32() < share {
                *word = (if random.bool() { magnitude } else { -magnitude }).to_le_bytes();
            }
        }
    }
    memory
}

impl Tally {
    fn add(&mut self, memories: [&AddressSpace; 3]) {
        let [initial, expected, found] =
            memories.map(|memory| Vec::from_iter(memory.iter().flat_map(|region| words(region.1))));
        for ((initial, expected), found) in initial.into_iter().zip(expected).zip(found) {
            let (a, b) = (f32::from_bits(expected), f32::from_bits(found));
            if expected == found {
                self.equal += usize::from(found != initial);
            } else if (a - b).abs() <= TOLERANCE * a.abs().max(1.0) || a.is_nan() && b.is_nan() {
                self.close += 1;
            } else {
                self.apart += 1;
            }
        }
    }
}
