//! The `wavelift` command. It exits with 0 when done, 1 when refused or failed, and 2 on wrong usage.

mod check;
mod flags;
mod folder;
mod inspect;
mod output;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::mpsc;

use clap::Parser;
use serde_json::json;
use wavelift::job::{Job, Outcome};
use wavelift::vulkan::{self, Device};
use wavelift::{Cache, CacheStats, HostProfile, Options, Report, Shader, maxwell, rdna2};

use crate::flags::{
    Backend, Chip, Cli, Command, Disasm, Execution, Format, Isa, Profile, Run, Translate, Translation, Wave,
};
use crate::output::{Failure, Output};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const MAX_DISASM_BYTES: u64 = 256 << 20;

fn main() -> ExitCode {
    let (command, out) = (Cli::parse().command, &mut Output::new());
    let result = match &command {
        Command::Run(flags) => run(flags, out),
        Command::Translate(flags) if flags.job.is_dir() => folder::translate(flags, out),
        Command::Translate(flags) => translate(flags, out),
        Command::Check(flags) => check::check(flags, out),
        Command::Trace(flags) => inspect::trace(flags, out),
        Command::Graph(flags) => inspect::graph(flags, out),
        Command::Disasm(flags) => disasm(flags, out),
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
        device.warning().into_iter().for_each(|warning| eprintln!("warning: {warning}"));
        Ok(Self { device, messages })
    }

    /// Runs a job with `options` as `flags` change them. A message from the layer is a failure.
    fn run(self, job: &Job, options: Options, flags: &Translation) -> Result<Outcome> {
        let outcome = job.run(&self.device, &flags.apply(options.loop_budget(Some(flags::LOOP_BUDGET))));
        // The layer finds leaks as the device closes.
        drop(self.device);
        let messages: Vec<_> = self.messages.try_iter().collect();
        if !messages.is_empty() {
            return Err(format!("the validation layer says:\n{}", messages.join("\n")).into());
        }
        Ok(outcome?)
    }
}

fn run(flags: &Run, out: &mut Output) -> Result {
    let cache = flags.translation.cache();
    let job = Job::load(&flags.job)?.with_cache(cache.clone());
    let (back_end, gpu) = match (flags.backend != Backend::Interp).then(|| Gpu::open(&flags.execution, &flags.profile))
    {
        Some(Ok(gpu)) => (format!("Vulkan on {}", gpu.device), Some(gpu)),
        Some(Err(why @ vulkan::Error::NoDevice(_))) if flags.backend == Backend::Auto => {
            (format!("interpreter, since there is {why}"), None)
        }
        Some(Err(error)) => return Err(error.into()),
        None => ("interpreter".into(), None),
    };
    if !flags.translation.json {
        writeln!(out, "back end: {back_end}")?;
        out.flush()?;
    }
    let device = gpu.as_ref().map(|gpu| gpu.device.to_string());
    let outcome = match gpu {
        Some(gpu) => gpu.run(&job, job.options(), &flags.translation),
        None => job.interpret(flags.execution.step_limit).map_err(Into::into),
    };
    report_cache(&cache);
    let outcome = outcome?;
    explain_all(&outcome, &flags.translation, out)?;
    flags.print.iter().try_for_each(|(name, format)| print_region(&outcome, name, *format, out))?;
    fs::create_dir_all(&flags.out).map_err(|error| format!("cannot create {}: {error}", flags.out.display()))?;
    for (name, bytes) in outcome.regions() {
        write(&flags.out.join(format!("{name}.bin")), bytes)?;
    }
    if flags.translation.json {
        out.json(
            &json!({ "device": device, "reports": Vec::from_iter(outcome.shaders().iter().map(Shader::report)) }),
        )?;
    }
    Ok(())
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
    let shader = translate_job(&flags.job, flags, &cache)?;
    report_cache(&cache);
    flags.output.iter().try_for_each(|path| write_module(path, &shader))?;
    if flags.translation.json {
        out.json(&json!({ "report": shader.report() }))?;
    }
    Ok(explain(shader.report(), &flags.translation, out)?)
}

fn translate_job(path: &Path, flags: &Translate, cache: &Cache) -> Result<Shader> {
    let job = Job::load(path)?.with_cache(cache.clone());
    Ok(job.translate(&flags.profile.apply(HostProfile::default()), &flags.translation.apply(job.options()))?)
}

fn write_module(path: &Path, shader: &Shader) -> Result {
    write(path, &shader.spirv().iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
}

fn report_cache(cache: &Cache) {
    let stats @ CacheStats { hits, misses, damaged, failed_writes, .. } = cache.stats();
    if stats != CacheStats::default() {
        eprintln!("cache: {hits} found, {misses} translated, {damaged} damaged, {failed_writes} not written");
    }
}

fn explain_all(outcome: &Outcome, flags: &Translation, out: &mut impl Write) -> io::Result<()> {
    for (attempt, shader) in outcome.shaders().iter().enumerate() {
        if attempt > 0 && !flags.json {
            writeln!(out, "an assumption of the translation failed, so the job ran again without any")?;
        }
        explain(shader.report(), flags, out)?;
    }
    Ok(())
}

/// Prints what the flags ask for as text.
fn explain(report: &Report, flags: &Translation, out: &mut impl Write) -> io::Result<()> {
    if let Some(ir) = report.ir.as_ref().filter(|_| flags.ir && !flags.json) {
        writeln!(out, "{}", ir.trim_end())?;
    }
    if flags.report && !flags.json {
        writeln!(out, "{}", report.to_string().trim_end())?;
    }
    Ok(())
}

fn disasm(flags: &Disasm, out: &mut impl Write) -> Result {
    let (path, mut bytes) = (flags.file.display(), Vec::new());
    File::open(&flags.file)
        .and_then(|file| file.take(MAX_DISASM_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot read {path}: {error}"))?;
    if bytes.len() as u64 > MAX_DISASM_BYTES {
        return Err(format!("{path} is over the limit of {MAX_DISASM_BYTES} bytes").into());
    } else if bytes.starts_with(b"\x7fELF") {
        let section = if matches!(flags.isa, Isa::Maxwell) { ".text.KERNEL" } else { ".text" };
        let command = format!("llvm-objcopy -O binary -j {section}");
        return Err(format!("{path} is an ELF file; take out its code with `{command}`").into());
    }
    match flags.isa {
        Isa::Rdna2 => disasm_rdna2(flags, &bytes, out),
        Isa::Maxwell => disasm_maxwell(flags, &bytes, out),
    }
}

fn disasm_maxwell(flags: &Disasm, bytes: &[u8], out: &mut impl Write) -> Result {
    let (words, []) = bytes.as_chunks() else {
        return Err(
            format!("code is whole 64-bit words, and {} has {} bytes", flags.file.display(), bytes.len()).into()
        );
    };
    let code: Vec<_> = words.iter().map(|&word| u64::from_le_bytes(word)).collect();
    for (index, (text, word)) in maxwell::disassemble(&code).zip(&code).enumerate() {
        writeln!(out, "{text:<60} // {:06x}: {word:016x}", 8 * index)?;
    }
    Ok(())
}

fn disasm_rdna2(flags: &Disasm, bytes: &[u8], out: &mut impl Write) -> Result {
    let path = flags.file.display();
    if !bytes.len().is_multiple_of(4) {
        return Err(format!("code is whole 32-bit words, and {path} has {} bytes", bytes.len()).into());
    }
    let wave = match flags.wave {
        Wave::Wave32 => rdna2::Wave::Wave32,
        Wave::Wave64 => rdna2::Wave::Wave64,
    };
    let chip = match flags.chip {
        Chip::Gfx1030 => rdna2::Chip::Gfx1030,
        Chip::Gfx1013 => rdna2::Chip::Gfx1013,
    };
    let (code, mut offset) = (words(bytes), 0);
    for (words, text) in rdna2::disassemble(wave, chip, &code) {
        write!(out, "{text:<60} // {offset:06x}:")?;
        words.iter().try_for_each(|word| write!(out, " {word:08x}"))?;
        writeln!(out)?;
        offset += size_of_val(words);
    }
    Ok(())
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

fn write(path: &Path, bytes: &[u8]) -> Result {
    Ok(fs::write(path, bytes).map_err(|error| format!("cannot write {}: {error}", path.display()))?)
}
