//! `wavelift translate FOLDER`: every job in parallel, and then the refusals by cause.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;
use walkdir::WalkDir;
use wavelift::{Cache, Report, Shader, StageInterface};

use crate::flags::Translate;
use crate::output::{Failure, Output};
use crate::{Result, explain, is_yaml, report_cache, translate_job, write_modules};

/// How many of a cause's mnemonics the table lists.
const MOST_LISTED: usize = 4;

#[derive(Serialize)]
struct Entry {
    /// From the folder.
    job: String,
    #[serde(flatten)]
    verdict: Verdict,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Report(Box<Report>),
    /// Those of draws.
    Reports(Vec<Report>),
    Error(Failure),
}

impl Verdict {
    pub fn of(shaders: &[Shader]) -> Self {
        match shaders {
            [shader] if shader.interface().stage == StageInterface::Compute => {
                Self::Report(shader.report().clone().into())
            }
            _ => Self::Reports(shaders.iter().map(|shader| shader.report().clone()).collect()),
        }
    }
}

/// The jobs that were refused for one cause.
#[derive(Default, Serialize)]
struct Refusals<'a> {
    cause: &'a str,
    jobs: Vec<&'a str>,
    instructions: BTreeSet<&'a str>,
}

pub fn translate(flags: &Translate, out: &mut Output) -> Result {
    let (jobs, cache) = (find_jobs(&flags.job)?, flags.translation.cache());
    let pool = rayon::ThreadPoolBuilder::new().num_threads(flags.threads.map_or(0, usize::from)).build()?;
    // It draws on standard error, and only if that is a terminal.
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} jobs, {eta} left")?;
    let bar = ProgressBar::new(jobs.len() as u64).with_style(style);
    let one =
        |job: &PathBuf| translate_one(job, flags, &cache).inspect(|_| bar.inc(1)).map_err(|error| error.to_string());
    let entries = pool.install(|| jobs.par_iter().with_max_len(1).map(one).collect::<std::result::Result<Vec<_>, _>>());
    bar.finish_and_clear();
    let entries = entries?;
    report_cache(&cache);

    let refusals = by_cause(&entries);
    let refused: usize = refusals.iter().map(|refusals| refusals.jobs.len()).sum();
    let translated = entries.len() - refused;
    if flags.translation.json {
        out.json(&json!({ "translated": translated, "refused": refused, "refusals": refusals, "jobs": entries }))?;
    } else {
        for Entry { job, verdict } in &entries {
            match verdict {
                // A job that cannot be loaded is named in its message.
                Verdict::Error(Failure { message, .. }) if message.contains(job) => {
                    writeln!(out, "{}", plain(message))?
                }
                Verdict::Error(failure) => writeln!(out, "{}", plain(&format!("{job}: {}", failure.message)))?,
                Verdict::Report(report) if flags.translation.explains() => {
                    writeln!(out, "{}:", plain(job))?;
                    explain(report, &flags.translation, out)?;
                }
                Verdict::Reports(reports) if flags.translation.explains() => {
                    writeln!(out, "{}:", plain(job))?;
                    reports.iter().try_for_each(|report| explain(report, &flags.translation, out))?;
                }
                Verdict::Report(_) | Verdict::Reports(_) => {}
            }
        }
        writeln!(out, "{translated} of {} jobs translated", entries.len())?;
        table(&refusals, out)?;
    }
    if refused == 0 { Ok(()) } else { Err(format!("{refused} of {} jobs were refused", entries.len()).into()) }
}

/// The YAML files under a folder, as paths from it, in order.
fn find_jobs(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut jobs = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let entry = entry?;
        if !entry.file_type().is_dir() && is_yaml(entry.path()) {
            jobs.push(entry.path().strip_prefix(folder)?.into());
        }
    }
    if jobs.is_empty() { Err(format!("{} holds no `.yaml` job file", folder.display()).into()) } else { Ok(jobs) }
}

/// A refusal is a verdict. Only a module that cannot be written is an error.
fn translate_one(job: &Path, flags: &Translate, cache: &Cache) -> Result<Entry> {
    let verdict = match translate_job(&flags.job.join(job), flags, cache) {
        Ok(shaders) => {
            if let Some(folder) = &flags.output {
                // Only the usual ending is dropped, so that `a.yml` does not take the module of `a.yaml`.
                let stem =
                    if job.extension().is_some_and(|ending| ending == "yaml") { &job.with_extension("") } else { job };
                let path = folder.join(stem).with_added_extension("spv");
                let parent = path.parent().unwrap_or(folder);
                fs::create_dir_all(parent).map_err(|error| format!("cannot create {}: {error}", parent.display()))?;
                write_modules(&path, &shaders)?;
            }
            Verdict::of(&shaders)
        }
        Err(error) => Verdict::Error(Failure::new(&*error)),
    };
    Ok(Entry { job: job.display().to_string(), verdict })
}

/// The commonest cause comes first.
fn by_cause(entries: &[Entry]) -> Vec<Refusals<'_>> {
    let mut causes = BTreeMap::new();
    for Entry { job, verdict } in entries {
        let Verdict::Error(Failure { cause, site, .. }) = verdict else { continue };
        let refusals = causes.entry(cause).or_insert_with(|| Refusals { cause, ..Refusals::default() });
        refusals.jobs.push(job);
        // A guard, such as `@P0`, comes before the mnemonic.
        let text = site.as_ref().and_then(|site| site.instruction.as_deref());
        refusals.instructions.extend(text.and_then(|text| text.split_whitespace().find(|word| !word.starts_with('@'))));
    }
    let mut refusals = Vec::from_iter(causes.into_values());
    refusals.sort_by_key(|refusals| Reverse(refusals.jobs.len()));
    refusals
}

fn table(refusals: &[Refusals<'_>], out: &mut Output) -> io::Result<()> {
    let Some(width) = refusals.iter().map(|refusals| refusals.cause.chars().count()).max() else { return Ok(()) };
    writeln!(out, "\n{:>6}  {:width$}  instructions", "jobs", "cause")?;
    for Refusals { cause, jobs, instructions } in refusals {
        let mut listed = Vec::from_iter(instructions.iter().copied().take(MOST_LISTED)).join(", ");
        if instructions.len() > MOST_LISTED {
            listed += &format!(" and {} more", instructions.len() - MOST_LISTED);
        }
        writeln!(out, "{}", plain(&format!("{:>6}  {cause:width$}  {listed}", jobs.len())).trim_end())?;
    }
    Ok(())
}

/// One line, whatever a file's name or its contents hold.
fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}
