//! Times kernels that ptxas compiled for Maxwell, once translated, beside their own PTX as CUDA runs it.
//!
//! Both outputs are compared with the CPU's. The two interfaces cannot share a submission, so they take turns: CUDA,
//! Vulkan twice, and CUDA again, each after its own warm-up. A time is the mean of the two medians.

use std::fs;
use std::path::Path;
use std::process::Command;

use wavelift::vulkan::{Device, Memory, Pipeline};
use wavelift::{Dispatch, Options};

use crate::cuda::Cuda;
use crate::kernels::{KERNELS, Kernel, PACKAGE};
use crate::timing::{Runner, Settings, medians, print_means, run_once};
use crate::{Result, tool};

pub fn prepare(folder: &Path) -> Result {
    fs::create_dir_all(folder)?;
    fs::copy(Path::new(PACKAGE).join("opencl/prelude.h"), folder.join("prelude.h"))?;
    for kernel in &KERNELS {
        let [source, ptx, cubin] = ["cl", "ptx", "cubin"].map(|kind| format!("{}.{kind}", kernel.name));
        fs::copy(kernel.source(), folder.join(&source))?;
        tool(
            Command::new("clang-19")
                .args(["-cl-std=CL1.2", "-O2", "-target", "nvptx64-nvidia-cuda", "-march=sm_53", "-S"])
                .args([&source, "-o", &ptx])
                .current_dir(folder),
        )?;
        tool(Command::new("ptxas").args(["-arch=sm_53", &ptx, "-o", &cubin]).current_dir(folder))?;
    }
    Ok(())
}

pub fn run(folder: &Path, settings: &Settings) -> Result {
    let (device, cuda) = (Device::builder().open()?, Cuda::open()?);
    println!("{device}; medians of {} runs; every result checked\n", settings.rounds);
    println!("| kernel | size | waves | CUDA, µs | translated, µs | speed |\n| --- | --- | --- | ---: | ---: | ---: |");
    let mut rows = Vec::new();
    for kernel in KERNELS.iter().filter(|kernel| settings.takes(kernel.name)) {
        let speed = race((&device, &cuda), folder, kernel, settings);
        rows.push([speed.map_err(|error| format!("{}: {error}", kernel.name))?]);
    }
    print_means(&rows, 4);
    Ok(())
}

/// Prints a kernel's row, and returns its speed as a share of CUDA's.
fn race((device, cuda): (&Device, &Cuda), folder: &Path, kernel: &Kernel, settings: &Settings) -> Result<f64> {
    let (work, file) = ((kernel.work)(settings.shrink), folder.join(kernel.name));
    let job = work.job("maxwell", &file.with_extension("cubin"), 1 << 20)?;
    let initial = work.memory(std::slice::from_ref(&job))?;
    let mut memory = Memory::new(device, initial.clone())?;
    let dispatch = Dispatch::new(job.dispatch().entry, job.dispatch().arguments, &memory);
    let shader = wavelift::translate(job.guest(), &dispatch, device.profile(), &Options::default())?;
    let runner =
        [Runner::Translated(Pipeline::new(device, &shader)?.into(), shader.plan().evaluate(&dispatch)?.into())];
    let (fresh, guest) = (Memory::new(device, initial)?, (job.guest(), &job.dispatch()));
    if run_once(fresh, &runner[0], work.groups, guest, &work.output())? != work.expected {
        return Err("the results are wrong".into());
    }

    let ptx = fs::read_to_string(file.with_extension("ptx"))?;
    let native = || cuda.time(&ptx, &work, settings.rounds);
    let mut translated = || medians(&mut memory, &runner, work.groups, settings.rounds).map(|times| times[0]);
    let [a, b, c, d] = [native()?, translated()?, translated()?, native()?];
    let (native, translated) = (a.midpoint(d), b.midpoint(c));
    let waves = if shader.report().packed.is_some() { "packed" } else { "lane-local" };
    let speed = native / translated;
    println!("| {} | {} | {waves} | {native:.0} | {translated:.0} | {speed:.2} |", kernel.name, work.size);
    Ok(speed)
}
