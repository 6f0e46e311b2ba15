//! Times translated kernels beside the same kernels in GLSL, by the device's timestamps.
//!
//! Each contender first runs once on fresh memory, and its whole output is compared with the CPU's. Then all run on
//! one memory, in rounds whose order alternates. The table gives each one's median.

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use clap::Args;
use wavelift::job::Job;
use wavelift::vulkan::{Batch, Device, Memory, Pipeline};
use wavelift::{AddressSpace, Bindings, Dispatch, Groups, GuestMemory, LdsPlacement, Options, WaveLowering};
use wavelift_runtime::vulkan::native::NativePipeline;

use crate::kernels::{KERNELS, Kernel, OPENCL_FOLDER, Work};
use crate::{Result, tool};

const WAVES: [u32; 2] = [32, 64];
const WARM_UP_ROUNDS: usize = 3;

#[derive(Args)]
pub struct Settings {
    /// Also times the packed lowering, LDS in a buffer, and tracing off
    #[arg(long)]
    variants: bool,
    /// Halves each side of the work this many times; a software device needs about 3
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=6))]
    shrink: u32,
    /// Timed runs of each contender
    #[arg(long, value_name = "N", default_value_t = 21, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// Runs only this kernel
    #[arg(long, value_parser = KERNELS.map(|kernel| kernel.name))]
    only: Option<String>,
}

pub fn prepare(folder: &Path) -> Result {
    fs::create_dir_all(folder)?;
    let copy = |file: &str| fs::copy(Path::new(OPENCL_FOLDER).join(file), folder.join(file));
    copy("prelude.h")?;
    for Kernel { name, glsl, .. } in KERNELS {
        let (opencl_file, glsl_file) = (format!("{name}.cl"), format!("{name}.comp"));
        copy(&opencl_file)?;
        fs::write(folder.join(&glsl_file), glsl)?;
        for wave in WAVES {
            tool(
                Command::new("clang-19")
                    .args(["-cl-std=CL1.2", "-O2", "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx1030", "-nogpulib"])
                    .arg(if wave == 64 { "-mwavefrontsize64" } else { "-mno-wavefrontsize64" })
                    .args([&opencl_file, "-o", &format!("{name}-w{wave}.hsaco")])
                    .current_dir(folder),
            )?;
        }
        tool(
            Command::new("glslangValidator")
                .args(["--target-env", "vulkan1.1", &glsl_file, "-o", &format!("{name}.spv")])
                .current_dir(folder),
        )?;
    }
    Ok(())
}

enum Runner {
    Native(NativePipeline),
    Translated(Pipeline, Bindings),
}

struct Contender {
    name: String,
    runner: Runner,
    times: Vec<Duration>,
}

impl Runner {
    fn record<'a>(&'a self, batch: &mut Batch<'a>, groups: [u32; 3]) -> Result {
        Ok(match self {
            Runner::Native(pipeline) => pipeline.dispatch(batch, groups),
            Runner::Translated(pipeline, bindings) => batch.dispatch(pipeline, bindings, Groups::Direct(groups)),
        }?)
    }
}

pub fn run(folder: &Path, settings: &Settings) -> Result {
    let device = Device::builder().open()?;
    println!("{device}; medians of {} runs; every result checked\n", settings.rounds);
    println!("| kernel | size | program | µs | speed / GLSL's |\n| --- | --- | --- | ---: | ---: |");
    for kernel in KERNELS.iter().filter(|kernel| settings.only.as_ref().is_none_or(|only| only == kernel.name)) {
        let work = (kernel.work)(settings.shrink);
        let mut contenders = race(&device, folder, kernel, &work, settings)?;
        contenders.iter_mut().for_each(|contender| contender.times.sort());
        let median = |contender: &Contender| contender.times[contender.times.len() / 2].as_secs_f64() * 1e6;
        for contender in &contenders {
            let (time, ratio) = (median(contender), median(&contenders[0]) / median(contender));
            println!("| {} | {} | {} | {time:.1} | {ratio:.2} |", kernel.name, work.size, contender.name);
        }
    }
    Ok(())
}

/// The GLSL contender comes first.
fn race(device: &Device, folder: &Path, kernel: &Kernel, work: &Work, settings: &Settings) -> Result<Vec<Contender>> {
    let ranges = work.buffers.iter().zip(1u64..).map(|(words, n)| n << 40..(n << 40) + size_of_val(&words[..]) as u64);
    let ranges: Vec<_> = ranges.collect();
    let mut initial = AddressSpace::new();
    for (range, words) in ranges.iter().zip(&work.buffers) {
        initial.map(range.start, words.iter().flat_map(|word| word.to_le_bytes()).collect())?;
    }
    let jobs = WAVES.iter().map(|&wave| load(folder, kernel, work, wave, &ranges)).collect::<Result<Vec<_>>>()?;
    for (address, bytes) in jobs.iter().flat_map(|job| job.memory().iter()) {
        // The jobs' own regions are empty, and they share their kernel arguments.
        if initial.region(address).is_none() {
            initial.map(address, bytes.into())?;
        }
    }
    let mut memory = Memory::new(device, initial.clone())?;

    let glsl = words(&fs::read(folder.join(format!("{}.spv", kernel.name)))?);
    let native = Runner::Native(NativePipeline::new(device, &glsl, ranges.clone(), work.scalars.clone())?);
    let mut contenders = vec![Contender { name: "GLSL".into(), runner: native, times: Vec::new() }];
    let variants = [
        ("", Options::default()),
        (", packed", Options::default().waves(WaveLowering::Packed)),
        (", LDS in a buffer", Options::default().lds(LdsPlacement::Buffer)),
        (", untraced", Options::default().tracing(false)),
    ];
    for (job, wave) in jobs.iter().zip(WAVES) {
        let dispatch = Dispatch::new(job.dispatch().entry, job.dispatch().arguments, &memory);
        let mut modules = Vec::new();
        for (variant, options) in &variants[..if settings.variants { variants.len() } else { 1 }] {
            let shader = wavelift::translate(job.guest(), &dispatch, device.profile(), options)?;
            if !modules.iter().any(|module: &Vec<u32>| module == shader.spirv()) {
                modules.push(shader.spirv().into());
                let runner = Runner::Translated(Pipeline::new(device, &shader)?, shader.plan().evaluate(&dispatch)?);
                contenders.push(Contender { name: format!("wave{wave}{variant}"), runner, times: Vec::new() });
            }
        }
    }
    for Contender { name, runner, .. } in &contenders {
        let output = ranges.last().ok_or("a kernel has an output")?;
        let checked = check(Memory::new(device, initial.clone())?, runner, &jobs[0], work, output);
        checked.map_err(|error| format!("{}, {name}: {error}", kernel.name))?;
    }

    // One submission keeps the device busy, and so at full clock, from the warm-up to the last round.
    let count = contenders.len();
    let rounds = 0..WARM_UP_ROUNDS + usize::from(settings.rounds);
    let order: Vec<_> =
        rounds.flat_map(|round| (0..count).map(move |i| if round % 2 == 0 { i } else { count - 1 - i })).collect();
    let mut batch = Batch::new(&mut memory)?;
    order.iter().try_for_each(|&index| contenders[index].runner.record(&mut batch, work.groups))?;
    for (index, finished) in order.into_iter().zip(batch.submit()?).skip(WARM_UP_ROUNDS * count) {
        contenders[index].times.push(finished.time().ok_or("the device has no timestamps")?);
    }
    Ok(contenders)
}

/// Loads a code object as a job whose buffers are empty, since all contenders share one memory.
fn load(folder: &Path, kernel: &Kernel, work: &Work, wave: u32, ranges: &[Range<u64>]) -> Result<Job> {
    let scratch = tempfile::tempdir()?;
    let code = folder.join(format!("{}-w{wave}.hsaco", kernel.name));
    fs::copy(&code, scratch.path().join("code")).map_err(|error| format!("{}: {error}", code.display()))?;
    let pointers = ranges.iter().map(|range| format!("{{u64: {}}}", range.start));
    let arguments: Vec<_> = pointers.chain(work.scalars.iter().map(|word| format!("{{u32: {word}}}"))).collect();
    let (Work { workgroup, groups, .. }, arguments) = (work, arguments.join(", "));
    let address = u64::from(wave) << 20;
    let text = format!(
        "{{isa: rdna2, code: code, code_address: {address}, workgroup: {workgroup:?}, groups: {groups:?}, args: [{arguments}]}}"
    );
    fs::write(scratch.path().join("job.yaml"), text)?;
    Ok(Job::load(scratch.path().join("job.yaml"))?)
}

fn check(mut memory: Memory, runner: &Runner, job: &Job, work: &Work, output: &Range<u64>) -> Result {
    let mut batch = Batch::new(&mut memory)?;
    runner.record(&mut batch, work.groups)?;
    for finished in batch.submit()? {
        finished.check(job.guest(), &job.dispatch()).map_err(|error| error.cause().to_string())?;
    }
    let mut bytes = vec![0; (output.end - output.start) as usize];
    memory.download()?.read(output.start, &mut bytes);
    let found = words(&bytes);
    match (0..found.len()).find(|&index| found[index] != work.expected[index]) {
        Some(index) => Err(format!("word {index} is {:#x}, not {:#x}", found[index], work.expected[index]).into()),
        None => Ok(()),
    }
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}
