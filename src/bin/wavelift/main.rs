//! The `wavelift` command. It exits with 0 when done, 1 when refused or failed, and 2 on wrong usage.

mod flags;

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::mpsc;

use clap::Parser;
use wavelift::job::{Job, Outcome};
use wavelift::vulkan::{self, Device};
use wavelift::{Cache, CacheStats, HostProfile, Shader, maxwell, rdna2};

use crate::flags::{Backend, Chip, Cli, Command, Disasm, Format, Isa, Run, Translate, Translation, Wave};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const MAX_DISASM_BYTES: u64 = 256 << 20;

fn main() -> ExitCode {
    let out = &mut Output(BufWriter::new(io::stdout().lock()));
    let result = match Cli::parse().command {
        Command::Run(flags) => run(&flags, out),
        Command::Translate(flags) => translate(&flags, out),
        Command::Disasm(flags) => disasm(&flags, out),
    };
    match result.and(out.flush().map_err(Into::into)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Standard output. A reader that leaves early, as `head` does, is no failure.
struct Output<W>(W);

fn unless_closed<T>(result: io::Result<T>, closed: T) -> io::Result<T> {
    result.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(closed) } else { Err(error) })
}

impl<W: Write> Write for Output<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_closed(self.0.write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_closed(self.0.flush(), ())
    }
}

fn run(flags: &Run, out: &mut impl Write) -> Result {
    let cache = flags.translation.cache();
    let job = Job::load(&flags.job)?.with_cache(cache.clone());
    let (sender, messages) = mpsc::channel();
    let outcome = match open_device(flags, sender) {
        Some(Ok(device)) => {
            let profile = flags.profile.apply(device.profile().clone());
            let device = device.with_profile(profile)?;
            writeln!(out, "back end: Vulkan on {device}")?;
            device.warning().into_iter().for_each(|warning| eprintln!("warning: {warning}"));
            out.flush()?;
            job.run(&device, &flags.translation.apply(job.options().loop_budget(Some(flags::LOOP_BUDGET))))
        }
        Some(Err(why @ vulkan::Error::NoDevice(_))) if flags.backend == Backend::Auto => {
            writeln!(out, "back end: interpreter, since there is {why}")?;
            job.interpret(flags.step_limit)
        }
        Some(Err(error)) => return Err(error.into()),
        None => {
            writeln!(out, "back end: interpreter")?;
            job.interpret(flags.step_limit)
        }
    };
    let messages: Vec<_> = messages.try_iter().collect();
    if !messages.is_empty() {
        return Err(format!("the validation layer says:\n{}", messages.join("\n")).into());
    }
    report_cache(&cache);
    let outcome = outcome?;
    for (attempt, shader) in outcome.shaders().iter().enumerate() {
        if attempt > 0 {
            writeln!(out, "an assumption of the translation failed, so the job ran again without any")?;
        }
        explain(shader, &flags.translation, out)?;
    }
    flags.print.iter().try_for_each(|(name, format)| print_region(&outcome, name, *format, out))?;
    fs::create_dir_all(&flags.out).map_err(|error| format!("cannot create {}: {error}", flags.out.display()))?;
    for (name, bytes) in outcome.regions() {
        write(&flags.out.join(format!("{name}.bin")), bytes)?;
    }
    Ok(())
}

fn open_device(flags: &Run, messages: mpsc::Sender<String>) -> Option<std::result::Result<Device, vulkan::Error>> {
    let mut builder = Device::builder().name(flags.device.as_deref().unwrap_or_default());
    if flags.validate {
        builder = builder.validation(move |message| drop(messages.send(message.into())));
    }
    (flags.backend != Backend::Interp).then(|| builder.open())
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

fn translate(flags: &Translate, out: &mut impl Write) -> Result {
    let cache = flags.translation.cache();
    let job = Job::load(&flags.job)?.with_cache(cache.clone());
    let host = flags.profile.apply(HostProfile::default());
    let shader = job.translate(&host, &flags.translation.apply(job.options()))?;
    report_cache(&cache);
    write(&flags.output, &shader.spirv().iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())?;
    Ok(explain(&shader, &flags.translation, out)?)
}

fn report_cache(cache: &Cache) {
    let stats @ CacheStats { hits, misses, damaged, failed_writes, .. } = cache.stats();
    if stats != CacheStats::default() {
        eprintln!("cache: {hits} found, {misses} translated, {damaged} damaged, {failed_writes} not written");
    }
}

fn explain(shader: &Shader, flags: &Translation, out: &mut impl Write) -> io::Result<()> {
    if let Some(ir) = shader.report().ir.as_ref().filter(|_| flags.ir) {
        writeln!(out, "{}", ir.trim_end())?;
    }
    if flags.report {
        writeln!(out, "{}", shader.report().to_string().trim_end())?;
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
