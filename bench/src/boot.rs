//! Times the rebuild of a game's worth of shaders at boot, from the recipes in a cache. It compiles no pipeline.
//!
//! The shaders are a few RDNA2 jobs in turn. Each copy starts with a move of its own number, so that it is new code.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use wavelift::job::Job;
use wavelift::{Cache, Dispatch, Extensions, HostProfile, NamedHost, Recipe};

use crate::Result;
use crate::translation::for_each_job;

/// `s_mov_b32 s100`, with a literal.
const MOVE: u32 = 0xbee4_03ff;
/// Room for the modules of both hosts.
const MAX_BYTES: u64 = 16 << 30;

pub fn table(folder: &Path, shaders: u32, threads: usize) -> Result {
    let (mut jobs, scratch, host) = (Vec::new(), tempfile::tempdir()?, HostProfile::default());
    for_each_job(folder, |_, path| {
        jobs.push(Job::load(path)?);
        Ok(())
    })?;
    let (cache, extensions) = (Cache::new(scratch.path(), MAX_BYTES), Extensions::default());
    let (mut recording, mut bytes) = (Duration::ZERO, 0);
    for (number, job) in (0..shaders).zip(jobs.iter().cycle()) {
        let (mut memory, entry) = (job.memory().clone(), job.dispatch().entry - 8);
        memory.map(entry, [MOVE, number].map(u32::to_le_bytes).concat())?;
        let (dispatch, start) = (Dispatch::new(entry, job.dispatch().arguments, &memory), Instant::now());
        let recipe =
            Recipe::of_shader(job.guest(), &dispatch, &host, &job.options())?.with_state(&number.to_le_bytes());
        recording += start.elapsed();
        bytes += recipe.to_bytes().len();
        cache.keep(&recipe, [&recipe.translate(&cache, &host, &extensions)?[0].shader]);
    }
    println!("A recipe has {} bytes on average.\n", bytes / shaders as usize);
    println!("| step | shaders | translated | s | µs / shader |\n| --- | ---: | ---: | ---: | ---: |");
    let row = |step: &str, count: usize, translated: u64, time: Duration| {
        let seconds = time.as_secs_f64();
        println!("| {step} | {count} | {translated} | {seconds:.2} | {:.0} |", 1e6 * seconds / f64::from(shaders));
    };
    row("record, on one thread", shaders as usize, shaders.into(), recording);
    let other = "radv".parse::<NamedHost>()?.profile();
    for (step, host) in [("boot", &host), ("boot on another GPU", &other)] {
        let (cache, start) = (Cache::new(scratch.path(), MAX_BYTES), Instant::now());
        let built = cache.rebuild(host, &extensions, threads, |_, _| Ok(()), |_| ControlFlow::Continue(()));
        if let Some(failure) = built.failures.first() {
            return Err(failure.clone().into());
        }
        row(step, built.done, cache.stats().misses, start.elapsed());
    }
    Ok(())
}
