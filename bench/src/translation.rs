//! Measures one call of `translate`, from words and user data to SPIR-V words, the allocator included.
//!
//! Ir is callgrind's count of host instructions for the second call in a process. The time is the least of many calls.

use std::fs;
use std::hint::black_box;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use wavelift::job::Job;
use wavelift::{HostProfile, Pass, Shader};

use crate::Result;
use crate::callgrind::host_instructions;
use crate::kernels::PACKAGE;

/// Calls are timed until this has passed, and at least 11 and at most 2,000 times.
const TIMING: Duration = Duration::from_millis(500);

/// Compiles the shaders of `bench/translate` into jobs. The script's warnings go to the user.
pub fn prepare(folder: &Path) -> Result {
    let script = Path::new(PACKAGE).join("translate/build.sh");
    let status = Command::new("sh").arg(&script).arg(folder).status()?;
    if status.success() { Ok(()) } else { Err(format!("{} failed", script.display()).into()) }
}

/// Callgrind finds this function by its name.
#[inline(never)]
fn measured_translation(job: &Job) -> Result<Shader> {
    Ok(black_box(job.translate(&HostProfile::default(), &job.options())?))
}

pub fn twice(job: &Path) -> Result {
    let job = Job::load(job)?;
    (0..2).try_for_each(|_| measured_translation(&job).map(drop))
}

/// Visits the name and the path of each `FOLDER/*/job.yaml`, in the order of the names.
pub fn for_each_job(folder: &Path, mut visit: impl FnMut(&str, &Path) -> Result) -> Result {
    let mut jobs = Vec::new();
    for entry in fs::read_dir(folder).map_err(|error| format!("{}: {error}", folder.display()))? {
        let entry = entry?;
        let path = entry.path().join("job.yaml");
        jobs.extend(path.exists().then(|| (entry.file_name().display().to_string(), path)));
    }
    if jobs.is_empty() {
        return Err(format!("no folder in {} has a job.yaml", folder.display()).into());
    }
    jobs.sort();
    jobs.iter().try_for_each(|(name, path)| visit(name, path).map_err(|error| format!("{name}: {error}").into()))
}

pub fn table(folder: &Path) -> Result {
    let mut rows = Vec::new();
    for_each_job(folder, |name, path| row(name, path).map(|row| rows.push(row)))?;
    rows.sort();
    println!("| shader | guest instructions | Ir | Ir / instr. | µs | SPIR-V words | words / instr. |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: |");
    rows.iter().for_each(|(_, row)| println!("{row}"));
    profiles(folder)
}

/// Prints each pass's share of the time, in percent. A pass that takes under 1% of every shader's is left out.
fn profiles(folder: &Path) -> Result {
    let (mut names, mut columns) = (Vec::new(), Vec::new());
    for_each_job(folder, |name, path| {
        names.push(name.to_owned());
        pass_shares(&Job::load(path)?).map(|shares| columns.push(shares))
    })?;
    println!("\n| pass | {} |\n| --- |{}", names.join(" | "), " ---: |".repeat(names.len()));
    for (index, pass) in Pass::ALL.iter().enumerate() {
        if columns.iter().any(|shares| shares[index] >= 1.0) {
            let cells = Vec::from_iter(columns.iter().map(|shares| format!("{:.0}", shares[index])));
            println!("| {pass} | {} |", cells.join(" | "));
        }
    }
    Ok(())
}

/// From the least time that each pass took in many translations.
fn pass_shares(job: &Job) -> Result<Vec<f64>> {
    let mut least = vec![Duration::MAX; Pass::ALL.len()];
    for _ in 0..51 {
        let shader = job.translate(&HostProfile::default(), &job.options().time_passes(true))?;
        least.iter_mut().zip(&shader.report().pass_times).for_each(|(least, &(_, time))| *least = time.min(*least));
    }
    let total: Duration = least.iter().sum();
    Ok(least.iter().map(|time| 100.0 * time.div_duration_f64(total)).collect())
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
    let function = std::any::type_name_of_val(&measured_translation);
    let (count, micros) =
        (host_instructions(function, &["translate-twice".as_ref(), path.as_ref()])?, least.as_micros());
    let (count_each, words_each) = (count / instructions, words as f64 / instructions as f64);
    Ok((
        instructions,
        format!("| {name} | {instructions} | {count} | {count_each} | {micros} | {words} | {words_each:.1} |"),
    ))
}
