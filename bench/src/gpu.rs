//! Times translated kernels beside the same kernels in GLSL, by the device's timestamps.
//!
//! Each contender first runs once on fresh memory, and its whole output is compared with the CPU's. Then all run on
//! one memory, in rounds whose order alternates. The table gives each one's median.

use std::fs;
use std::path::Path;
use std::process::Command;

use clap::Args;
use wavelift::vulkan::{Device, Memory, Pipeline};
use wavelift::{Dispatch, LdsPlacement, Options, WaveLowering};

use crate::kernels::{KERNELS, Kernel, PACKAGE, Work};
use crate::native::NativePipeline;
use crate::timing::{self, Runner, medians, run_once, words};
use crate::{Result, tool};

const WAVES: [u32; 2] = [32, 64];

#[derive(Args)]
#[group(skip)]
pub struct Settings {
    /// Also times the optimistic translation, the packed lowering, LDS in a buffer, and tracing off
    #[arg(long)]
    variants: bool,
    #[command(flatten)]
    race: timing::Settings,
}

pub fn prepare(folder: &Path) -> Result {
    fs::create_dir_all(folder)?;
    fs::copy(KERNELS[0].source().with_file_name("prelude.h"), folder.join("prelude.h"))?;
    for kernel @ Kernel { name, .. } in KERNELS.iter().filter(|kernel| kernel.has_twin) {
        let (opencl_file, glsl_file) = (format!("{name}.cl"), format!("{name}.comp"));
        fs::copy(kernel.source(), folder.join(&opencl_file))?;
        fs::copy(Path::new(PACKAGE).join("glsl").join(&glsl_file), folder.join(&glsl_file))?;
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
    for kernel in KERNELS.iter().filter(|kernel| kernel.has_twin && settings.race.takes(kernel.name)) {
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
    let load =
        |wave: u32| work.job("rdna2", &folder.join(format!("{}-w{wave}.hsaco", kernel.name)), u64::from(wave) << 20);
    let jobs = WAVES.into_iter().map(load).collect::<Result<Vec<_>>>()?;
    let initial = work.memory(&jobs)?;
    let mut memory = Memory::new(device, initial.clone())?;

    let glsl = words(&fs::read(folder.join(format!("{}.spv", kernel.name)))?);
    let native = Runner::Native(NativePipeline::new(device, &glsl, work.ranges(), &[], work.scalars.clone())?);
    let (mut names, mut runners) = (vec![String::from("GLSL")], vec![native]);
    let variants = [
        ("", Options::default()),
        (", optimistic", Options::default().optimistic(true)),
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
                    Pipeline::new(device, &shader)?.into(),
                    shader.plan().evaluate(&dispatch)?.into(),
                ));
                names.push(format!("wave{wave}{variant}"));
            }
        }
    }
    for (name, runner) in names.iter().zip(&runners) {
        let memory = Memory::new(device, initial.clone())?;
        if run_once(memory, runner, work.groups, (jobs[0].guest(), &jobs[0].dispatch()), &work.output())?
            != work.expected
        {
            return Err(format!("{}, {name}: the results are wrong", kernel.name).into());
        }
    }
    Ok(names.into_iter().zip(medians(&mut memory, &runners, work.groups, settings.race.rounds)?).collect())
}
