//! The `wavelift` command. It exits with 0 when done, 1 when refused or failed, and 2 on wrong usage.

// It has the same flags in every build, so without RDNA2 some go unread.
#![cfg_attr(not(feature = "rdna2"), allow(dead_code))]

mod check;
mod disasm;
mod dump;
mod flags;
mod folder;
mod inspect;
mod output;

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::mpsc;

use clap::Parser;
use serde_json::json;
use wavelift::job::{self, Job, Outcome};
use wavelift::vulkan::{self, Device};
use wavelift::{Cache, CacheStats, Cause, FaultKind, HostProfile, Options, Report, Role, Shader};

use crate::flags::{Backend, Cli, Command, Execution, Format, Profile, Run, Translate, Translation};
use crate::output::{Failure, Output};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    let (command, out) = (Cli::parse().command, &mut Output::new());
    let result = match &command {
        Command::Run(flags) => run(flags, out),
        Command::Translate(flags) if flags.dump.isa.is_some() => dump::translate(flags, out),
        Command::Translate(flags) if flags.job.is_dir() => folder::translate(flags, out),
        Command::Translate(flags) => translate(flags, out),
        Command::Check(flags) => check::check(flags, out),
        Command::Trace(flags) => inspect::trace(flags, out),
        Command::Graph(flags) => inspect::graph(flags, out),
        Command::Disasm(flags) => disasm::disasm(flags, out),
        Command::Init(flags) => dump::init(flags, out),
        Command::Schema => out.write_all(job::schema().as_bytes()).map_err(Into::into),
    };
    if let (Err(error), true) = (&result, command.wants_json() && out.is_empty()) {
        _ = out.json(&json!({ "error": Failure::new(&**error) }));
    }
    match result.and(out.flush().map_err(Into::into)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// A device, and what its validation layer says.
struct Gpu {
    device: Device,
    messages: mpsc::Receiver<String>,
}

impl Gpu {
    fn open(flags: &Execution, profile: &Profile) -> std::result::Result<Self, vulkan::Error> {
        let (sender, messages) = mpsc::channel();
        let mut builder = Device::builder().name(flags.device.as_deref().unwrap_or_default());
        if flags.validate {
            builder = builder.validation(move |message| drop(sender.send(message.into())));
        }
        let device = builder.open()?;
        let profile = profile.apply(device.profile().clone());
        let device = device.with_profile(profile)?;
        Ok(Self { device, messages })
    }

    /// Runs a job with `options` as `flags` change them. A message from the layer is a failure.
    fn run(
        self,
        options: Options,
        flags: &Translation,
        run: impl FnOnce(&Device, &Options) -> std::result::Result<Outcome, job::Error>,
    ) -> Result<Outcome> {
        let outcome = run(&self.device, &flags.apply(options.loop_budget(Some(flags::LOOP_BUDGET))));
        // The layer finds leaks as the device closes.
        drop(self.device);
        let messages: Vec<_> = self.messages.try_iter().collect();
        if !messages.is_empty() {
            return Err(format!("the validation layer says:\n{}", messages.join("\n")).into());
        }
        Ok(outcome?)
    }
}

/// A job of either kind.
enum Loaded {
    Dispatch(Job),
    Draws(job::Drawing),
}

impl Loaded {
    fn new(path: &Path, cache: &Cache) -> Result<Self> {
        Self::load(path, cache).map_err(|error| match error {
            job::Error::Invalid { .. } | job::Error::Unreadable(_) if path.is_file() && !is_yaml(path) => format!(
                "{error}\nIf this is a shader's code, give its instruction set to `translate`, `graph` or `init`, as in \
                 `--isa rdna2`."
            )
            .into(),
            error => error.into(),
        })
    }

    fn load(path: &Path, cache: &Cache) -> std::result::Result<Self, job::Error> {
        match Job::load(path) {
            Err(job::Error::Draws(_)) => {
                let drawing = job::Drawing::load(path)?;
                drawing.warnings().for_each(|warning| eprintln!("warning: {warning}"));
                Ok(Self::Draws(drawing.with_cache(cache.clone())))
            }
            job => Ok(Self::Dispatch(job?.with_cache(cache.clone()))),
        }
    }
}

fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ["yaml", "yml"].iter().any(|yaml| ending.eq_ignore_ascii_case(yaml)))
}

fn warn_of_no_effect(shaders: &[Shader]) {
    for (label, _) in
        labelled(shaders).filter(|(_, shader)| shader.has_no_effect() && shader.interface().step.is_none())
    {
        let name = label.map_or("the shader".into(), |(draw, stage)| format!("the {stage} shader of draw {draw}"));
        eprintln!(
            "warning: {name} has no effect: it writes nothing, or only through descriptors that are null, as those of \
             zeros are"
        );
    }
}

fn run(flags: &Run, out: &mut Output) -> Result {
    let cache = flags.translation.cache();
    let job = Loaded::new(&flags.job, &cache)?;
    let can_interpret = matches!(job, Loaded::Dispatch(_));
    let (back_end, gpu) = match (flags.backend != Backend::Interp).then(|| Gpu::open(&flags.execution, &flags.profile))
    {
        Some(Ok(gpu)) => (format!("Vulkan on {}", gpu.device), Some(gpu)),
        Some(Err(why @ vulkan::Error::NoDevice(_))) if flags.backend == Backend::Auto && can_interpret => {
            (format!("interpreter, since there is {why}"), None)
        }
        Some(Err(error)) => return Err(error.into()),
        None if can_interpret => ("interpreter".into(), None),
        None => return Err(job::Error::Draws(flags.job.clone()).into()),
    };
    if !flags.translation.json {
        writeln!(out, "back end: {back_end}")?;
        out.flush()?;
    }
    let mut device = gpu.as_ref().map(|gpu| gpu.device.to_string());
    let outcome = match (&job, gpu) {
        (Loaded::Dispatch(job), Some(gpu)) => {
            match gpu.run(job.options(), &flags.translation, |on, options| job.run(on, options)) {
                outcome
                    if flags.backend == Backend::Auto
                        && let Some(flaw) = flaw_of_device(&outcome) =>
                {
                    device = None;
                    if !flags.translation.json {
                        writeln!(out, "back end: interpreter, {flaw}")?;
                    }
                    job.interpret(flags.execution.step_limit).map_err(Into::into)
                }
                outcome => outcome,
            }
        }
        (Loaded::Draws(job), Some(gpu)) => {
            gpu.run(job.options(), &flags.translation, |on, options| job.run(on, options))
        }
        (Loaded::Dispatch(job), None) => job.interpret(flags.execution.step_limit).map_err(Into::into),
        (Loaded::Draws(_), None) => unreachable!("draws were refused without a device"),
    };
    report_cache(&cache);
    let outcome = outcome?;
    warn_of_no_effect(outcome.shaders());
    explain_all(&outcome, &flags.translation, out)?;
    flags.print.iter().try_for_each(|(name, format)| print_region(&outcome, name, *format, out))?;
    fs::create_dir_all(&flags.out).map_err(|error| format!("cannot create {}: {error}", flags.out.display()))?;
    let written = write_outcome(&job, &outcome, &flags.out)?;
    if flags.translation.json {
        let reports = Vec::from_iter(outcome.shaders().iter().map(Shader::report));
        return Ok(out.json(&json!({ "device": device, "reports": reports, "written": written }))?);
    } else if written.is_empty() {
        writeln!(out, "wrote nothing, since the job has no `memory`")?;
    }
    for Written { file, bytes, changed } in written {
        match changed {
            Some(0) => writeln!(out, "wrote {file}: {bytes} bytes, unchanged"),
            Some(changed) => writeln!(out, "wrote {file}: {bytes} bytes, of which {changed} changed"),
            None => writeln!(out, "wrote {file}: {bytes} bytes"),
        }?;
    }
    Ok(())
}

/// A file that `run` wrote.
#[derive(serde::Serialize)]
struct Written {
    file: String,
    bytes: usize,
    /// For a region, how many of them the job changed.
    changed: Option<usize>,
}

fn write_outcome(job: &Loaded, outcome: &Outcome, folder: &Path) -> Result<Vec<Written>> {
    let before = match job {
        Loaded::Dispatch(job) => job.dispatch().memory,
        Loaded::Draws(job) => job.stages(1)?[0].1.memory,
    };
    let save = |name: String, bytes: &[u8], changed| {
        let path = folder.join(name);
        write(&path, bytes).map(|()| Written { file: path.display().to_string(), bytes: bytes.len(), changed })
    };
    let mut written = Vec::new();
    for ((name, bytes), changed) in outcome.regions().zip(outcome.changed_bytes(before)) {
        written.push(save(format!("{name}.bin"), bytes, Some(changed))?);
    }
    for picture in outcome.pictures() {
        written.push(save(format!("{}.bin", picture.name()), picture.bytes(), None)?);
        written.push(save(format!("{}.png", picture.name()), &png(picture)?, None)?);
    }
    Ok(written)
}

/// Why the interpreter would do better than the device did.
fn flaw_of_device(outcome: &Result<Outcome>) -> Option<String> {
    match outcome {
        Ok(outcome) => (outcome.shaders().iter().any(|shader| shader.report().host_denormals))
            .then(|| "since the device may flush denormals that this shader keeps".into()),
        Err(error) => {
            let cause = error.downcast_ref::<job::Error>()?.shader()?.cause();
            matches!(cause, Cause::Fault { kind: FaultKind::LoopsCut, .. }).then(|| format!("after {error}"))
        }
    }
}

/// Each layer lies below the one before.
fn png(picture: &job::Picture) -> Result<Vec<u8>> {
    let ([width, height, layers], mut bytes) = (picture.size(), Vec::new());
    let mut encoder = png::Encoder::new(&mut bytes, width, height * layers);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(picture.colours().as_flattened())?;
    writer.finish()?;
    Ok(bytes)
}

fn print_region(outcome: &Outcome, name: &str, format: Format, out: &mut impl Write) -> Result {
    let bytes = outcome.region(name).ok_or_else(|| format!("--print: the job has no region `{name}`"))?;
    for (row, words) in words(bytes).chunks(8).enumerate() {
        write!(out, "{name}[{:>4}]", row * 8)?;
        for &word in words {
            match format {
                Format::Hex => write!(out, " {word:08x}"),
                Format::U32 => write!(out, " {word:>10}"),
                Format::I32 => write!(out, " {:>11}", word.cast_signed()),
                Format::F32 => write!(out, " {:>12?}", f32::from_bits(word)),
            }?;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn translate(flags: &Translate, out: &mut Output) -> Result {
    let cache = flags.translation.cache();
    let shaders = translate_job(&flags.job, flags, &cache)?;
    report_cache(&cache);
    warn_of_no_effect(&shaders);
    flags.output.iter().try_for_each(|path| write_modules(path, &shaders))?;
    if flags.translation.json {
        out.json(&folder::Verdict::of(&shaders))?;
    }
    Ok(explain_each(&shaders, &flags.translation, out)?)
}

fn translate_job(path: &Path, flags: &Translate, cache: &Cache) -> Result<Vec<Shader>> {
    let host = flags.profile.apply(HostProfile::default());
    Ok(match Loaded::new(path, cache)? {
        Loaded::Dispatch(job) => vec![job.translate(&host, &flags.translation.apply(job.options()))?],
        Loaded::Draws(job) => {
            job.translate(&host, &flags.translation.apply(job.options()))?.into_iter().flatten().collect()
        }
    })
}

/// Each shader, after its draw's number and its name if it is part of a draw.
fn labelled(shaders: &[Shader]) -> impl Iterator<Item = (Option<(usize, &str)>, &Shader)> {
    shaders.iter().scan((0, false), |(draw, is_prepared), shader| {
        let (role, step) = (shader.role(), shader.interface().step.as_ref());
        // A draw starts at a vertex shader or a step, unless the modules before it prepare for it.
        *draw += usize::from((role == Role::Vertex || step.is_some()) && !*is_prepared);
        let captures = shader.interface().stage.vertex_outputs().is_some_and(|outputs| outputs.feedback_buffers != 0);
        *is_prepared = match role {
            Role::Compute => step.is_some(),
            Role::Vertex | Role::Control | Role::Evaluation => {
                *is_prepared && (captures || shader.name() == "patches" || role == Role::Control)
            }
            _ => false,
        };
        Some(((role != Role::Compute || step.is_some()).then(|| (*draw, shader.name())), shader))
    })
}

/// For `OUT.spv`, the modules of draws go to `OUT.1.vertex.spv`, `OUT.1.pixel.spv` and so on.
fn write_modules(path: &Path, shaders: &[Shader]) -> Result {
    labelled(shaders).try_for_each(|(label, shader)| {
        let path = label.map_or(path.into(), |(draw, stage)| path.with_extension(format!("{draw}.{stage}.spv")));
        write(&path, &bytes(shader.spirv()))
    })
}

fn report_cache(cache: &Cache) {
    let stats @ CacheStats { hits, misses, damaged, failed_writes, .. } = cache.stats();
    if stats != CacheStats::default() {
        eprintln!("cache: {hits} found, {misses} translated, {damaged} damaged, {failed_writes} not written");
    }
}

fn explain_all(outcome: &Outcome, flags: &Translation, out: &mut impl Write) -> io::Result<()> {
    explain_each(outcome.shaders(), flags, out)
}

fn explain_each(shaders: &[Shader], flags: &Translation, out: &mut impl Write) -> io::Result<()> {
    for (attempt, (label, shader)) in labelled(shaders).enumerate().filter(|_| !flags.json) {
        match label {
            Some((draw, stage)) if flags.explains() => writeln!(out, "draw {draw}, {stage} shader:")?,
            None if attempt > 0 => {
                writeln!(out, "an assumption of the translation failed, so the job ran again without any")?
            }
            _ => {}
        }
        explain(shader.report(), flags, out)?;
    }
    Ok(())
}

/// Prints what the flags ask for as text.
fn explain(report: &Report, flags: &Translation, out: &mut impl Write) -> io::Result<()> {
    if let Some(ir) = report.ir.as_ref().filter(|_| !flags.json) {
        writeln!(out, "{}", ir.trim_end())?;
    }
    if flags.report && !flags.json {
        writeln!(out, "{}", report.to_string().trim_end())?;
    }
    report
        .pass_times
        .iter()
        .try_for_each(|(pass, time)| writeln!(out, "{pass:<16}{:>10.1} µs", time.as_secs_f64() * 1e6))
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn write(path: &Path, bytes: &[u8]) -> Result {
    Ok(fs::write(path, bytes).map_err(|error| format!("cannot write {}: {error}", path.display()))?)
}
