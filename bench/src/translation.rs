//! Measures one call of `translate`, from words and user data to SPIR-V words, the allocator included.
//!
//! Ir is callgrind's count of host instructions for the second call in a process. The time is the least of many calls.

use std::hint::black_box;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use wavelift::job::Job;
use wavelift::{HostProfile, Shader};

use crate::{Result, tool};

/// Calls are timed until this has passed, and at least 11 and at most 2,000 times.
const TIMING: Duration = Duration::from_millis(500);

/// Callgrind finds this function by its name.
#[inline(never)]
fn measured_translation(job: &Job) -> Result<Shader> {
    Ok(black_box(job.translate(&HostProfile::default(), &job.options())?))
}

pub fn twice(job: &Path) -> Result {
    let job = Job::load(job)?;
    (0..2).try_for_each(|_| measured_translation(&job).map(drop))
}

pub fn table(folder: &Path) -> Result {
    let mut rows = Vec::new();
    for entry in fs::read_dir(folder).map_err(|error| format!("{}: {error}", folder.display()))? {
        let entry = entry?;
        let path = entry.path().join("job.yaml");
        if path.exists() {
            let name = entry.file_name().display().to_string();
            rows.push(row(&name, &path).map_err(|error| format!("{name}: {error}"))?);
        }
    }
    if rows.is_empty() {
        return Err(format!("no folder in {} has a job.yaml", folder.display()).into());
    }
    rows.sort();
    println!("| shader | guest instructions | Ir | Ir / instr. | µs | SPIR-V words | words / instr. |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: |");
    rows.iter().for_each(|(_, row)| println!("{row}"));
    Ok(())
}

/// A line of the table, after the number of instructions to sort it by.
fn row(name: &str, path: &Path) -> Result<(usize, String)> {
    let job = Job::load(path)?;
    let shader = measured_translation(&job)?;
    let (instructions, words) = (shader.report().instructions, shader.spirv().len());

    let (start, mut least) = (Instant::now(), Duration::MAX);
    for _ in (0..2000).take_while(|&call| call < 11 || start.elapsed() < TIMING) {
        let call = Instant::now();
        let _shader = measured_translation(&job)?;
        least = least.min(call.elapsed());
    }
    let (count, micros) = (host_instructions(path)?, least.as_micros());
    let (count_each, words_each) = (count / instructions, words as f64 / instructions as f64);
    Ok((
        instructions,
        format!("| {name} | {instructions} | {count} | {count_each} | {micros} | {words} | {words_each:.1} |"),
    ))
}

fn host_instructions(job: &Path) -> Result<usize> {
    const FUNCTION: &str = "wavelift_bench::translation::measured_translation";
    let profile = tempfile::NamedTempFile::new()?;
    tool(
        Command::new("valgrind")
            .args(["--tool=callgrind", &format!("--toggle-collect={FUNCTION}"), &format!("--zero-before={FUNCTION}")])
            .arg(format!("--callgrind-out-file={}", profile.path().display()))
            .arg(env::current_exe()?)
            .arg("translate-twice")
            .arg(job),
    )?;
    let profile = fs::read_to_string(profile)?;
    let total = profile.lines().find_map(|line| line.strip_prefix("totals: ")?.parse().ok());
    Ok(total.filter(|&total| total > 0).ok_or("callgrind counted nothing; is the binary stripped?")?)
}
