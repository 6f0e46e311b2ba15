//! Times translated kernels beside the same kernels in GLSL, by the device's timestamps.
//!
//! Each contender first runs once on fresh memory, and its whole output is compared with the CPU's. Then all run on
//! one memory, in rounds whose order alternates. The table gives each one's median.

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use clap::Args;
use wavelift::job::Job;
use wavelift::vulkan::{Device, Memory, Pipeline};
use wavelift::{AddressSpace, Dispatch, GuestMemory, LdsPlacement, Options, WaveLowering};
use wavelift_runtime::vulkan::native::NativePipeline;

use crate::kernels::{KERNELS, Kernel, OPENCL_FOLDER, Work};
use crate::race::{self, Runner, medians, run_once, words};
use crate::{Result, tool};

const WAVES: [u32; 2] = [32, 64];

#[derive(Args)]
pub struct Settings {
    /// Also times the packed lowering, LDS in a buffer, and tracing off
    #[arg(long)]
    variants: bool,
    #[command(flatten)]
    race: race::Settings,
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

pub fn run(folder: &Path, settings: &Settings) -> Result {
    let device = Device::builder().open()?;
    println!("{device}; medians of {} runs; every result checked\n", settings.race.rounds);
    println!("| kernel | size | program | µs | speed / GLSL's |\n| --- | --- | --- | ---: | ---: |");
    for kernel in KERNELS.iter().filter(|kernel| settings.race.takes(kernel.name)) {
        let work = (kernel.work)(settings.race.shrink);
        let times = race(&device, folder, kernel, &work, settings)?;
        for (name, time) in &times {
            println!("| {} | {} | {name} | {time:.1} | {:.2} |", kernel.name, work.size, times[0].1 / time);
        }
    }
    Ok(())
}

/// Each program's name and median time. The GLSL comes first.
fn race(
    device: &Device,
    folder: &Path,
    kernel: &Kernel,
    work: &Work,
    settings: &Settings,
) -> Result<Vec<(String, f64)>> {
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
    let (mut names, mut runners) = (vec![String::from("GLSL")], vec![native]);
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
                runners.push(Runner::Translated(
                    Pipeline::new(device, &shader)?,
                    shader.plan().evaluate(&dispatch)?.into(),
                ));
                names.push(format!("wave{wave}{variant}"));
            }
        }
    }
    for (name, runner) in names.iter().zip(&runners) {
        let (output, memory) = (ranges.last().ok_or("a kernel has an output")?, Memory::new(device, initial.clone())?);
        if run_once(memory, runner, work.groups, (jobs[0].guest(), &jobs[0].dispatch()), output)? != work.expected {
            return Err(format!("{}, {name}: the results are wrong", kernel.name).into());
        }
    }
    Ok(names.into_iter().zip(medians(&mut memory, &runners, work.groups, settings.race.rounds)?).collect())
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
