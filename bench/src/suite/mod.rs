//! Game-like GLSL shaders, run as they are and by way of RDNA2 and wavelift.

mod chart;
mod guest;
mod shaders;

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use wavelift::vulkan::{Device, Memory, Pipeline};
use wavelift::{Guest as _, HostProfile, Options};

use self::guest::{Guest, WAVES};
use self::shaders::{SHADERS, Shader};
use crate::native::NativePipeline;
use crate::race::{Runner, Settings, bytes, medians, print_means, run_once, words};
use crate::{Result, tool};

/// Compiles each shader to SPIR-V, and that to RDNA2.
pub fn prepare(folder: &Path) -> Result {
    fs::create_dir_all(folder)?;
    for Shader { name, glsl, .. } in SHADERS {
        let (source, module) = (format!("{name}.comp"), format!("{name}.spv"));
        fs::write(folder.join(&source), glsl)?;
        tool(
            Command::new("glslangValidator")
                .args(["--target-env", "vulkan1.1", &source, "-o", &module])
                .current_dir(folder),
        )?;
        WAVES.iter().try_for_each(|&wave| guest::compile(folder, name, wave, &[]))?;
    }
    Ok(())
}

/// Times each shader, and the driver's compilation of it.
pub fn run(folder: &Path, settings: &Settings, chart: Option<&Path>) -> Result {
    let device = Device::builder().open()?;
    println!("{device}; medians of {} runs; every result checked\n", settings.rounds);
    println!(
        "| shader | GLSL, µs | compiled in, ms | waves | speed, wave32 | wave64 | compile time, wave32 | wave64 |"
    );
    println!("| --- | ---: | ---: | --- | ---: | ---: | ---: | ---: |");
    // The driver loads its compiler on first use, which neither side should pay for.
    let empty = wavelift::rdna2::Launch::builder(wavelift::rdna2::Wave::Wave32, [32, 1, 1]).build()?;
    let mut code = wavelift::AddressSpace::new();
    code.map(0, bytes(&[0xbf81_0000]))?;
    Pipeline::new(
        &device,
        &wavelift::translate(&empty, &wavelift::Dispatch::new(0, &[], &code), device.profile(), &Options::default())?,
    )?;
    let chosen = SHADERS.iter().filter(|shader| settings.takes(shader.name));
    let rows = chosen
        .clone()
        .map(|shader| race(&device, folder, shader, settings).map_err(|error| format!("{}: {error}", shader.name)));
    let mut rows = rows.collect::<std::result::Result<Vec<_>, _>>()?;
    rows.push(print_means(&rows, 3));
    if let Some(file) = chart {
        let names = chosen.map(|shader| shader.name).chain(["geometric mean"]);
        let speeds = Vec::from_iter(names.zip(rows.iter().map(|row| [row[0], row[1]])));
        fs::write(file, chart::draw(&device.to_string(), &speeds))?;
    }
    Ok(())
}

/// Prints a shader's row, and returns its speeds and compile times as shares of the GLSL's.
fn race(device: &Device, folder: &Path, shader: &Shader, settings: &Settings) -> Result<[f64; 4]> {
    let work = (shader.work)(settings.shrink);
    let guest = Guest::new(folder, shader.name, &work)?;
    let fresh = || {
        Ok::<_, wavelift::vulkan::Error>(
            Memory::new(device, guest.memory.clone())?.with_images(guest.launches[0].descriptors()),
        )
    };
    let (mut memory, glsl) = (fresh()?, words(&fs::read(folder.join(format!("{}.spv", shader.name)))?));

    let (buffers, start) = (if guest.textures.is_empty() { guest.ranges.clone() } else { Vec::new() }, Instant::now());
    let mut runners =
        vec![Runner::Native(NativePipeline::new(device, &glsl, buffers, &guest.textures, work.constants.clone())?)];
    let (mut compiles, mut lowerings, mut previous) = (vec![start.elapsed().as_secs_f64()], Vec::new(), Vec::new());
    for (launch, wave) in guest.launches.iter().zip(WAVES) {
        let dispatch = guest.dispatch(wave, &memory);
        let (translated, start) =
            (wavelift::translate(launch, &dispatch, device.profile(), &Options::default())?, Instant::now());
        let pipeline = Pipeline::new(device, &translated)?;
        // The driver remembers a module that both wave sizes give, so only its first compilation is cold.
        compiles.push(if previous == translated.spirv() { compiles[1] } else { start.elapsed().as_secs_f64() });
        previous = translated.spirv().to_vec();
        runners.push(Runner::Translated(pipeline, Box::new(translated.plan().evaluate(&dispatch)?)));
        lowerings.push(if translated.report().packed.is_some() { "packed" } else { "lane-local" });
    }

    let (output, dispatch) = (&guest.ranges[guest.ranges.len() - 1], guest.dispatch(WAVES[0], &guest.memory));
    let result = |runner| run_once(fresh()?, runner, work.groups, (&guest.launches[0], &dispatch), output);
    let expected = result(&runners[0])?;
    for (runner, wave) in runners[1..].iter().zip(WAVES) {
        if !work.results.agree(&expected, &result(runner)?) {
            return Err(format!("wave{wave} gives other results than the GLSL").into());
        }
    }
    let times = medians(&mut memory, &runners, work.groups, settings.rounds)?;
    let row @ [a, b, c, d] =
        [times[0] / times[1], times[0] / times[2], compiles[1] / compiles[0], compiles[2] / compiles[0]];
    lowerings.dedup();
    let (name, compile, lowerings) = (shader.name, 1e3 * compiles[0], lowerings.join(", "));
    println!("| {name} | {:.0} | {compile:.1} | {lowerings} | {a:.2} | {b:.2} | {c:.2} | {d:.2} |", times[0]);
    Ok(row)
}

/// Compiles each translation back to RDNA2, for a host whose subgroups are the guest's waves, and counts instructions.
/// The modules and their IR stay in the folder.
pub fn round_trip(folder: &Path) -> Result {
    println!(
        "| shader | instructions, wave32 | wave64 | after the round trip, wave32 | wave64 |\n| --- | ---: | ---: | ---: | ---: |"
    );
    let mut rows = Vec::new();
    for Shader { name, work, .. } in SHADERS {
        let guest = Guest::new(folder, name, &work(4))?;
        let (mut originals, mut ratios) = ([0; 2], [0.0; 2]);
        for (index, wave) in WAVES.into_iter().enumerate() {
            let mut host = HostProfile::default();
            (host.subgroup_size, host.max_shared_bytes, host.buffer_alignment, host.honours_aliasing) =
                (wave, 64 << 10, 4, true);
            // Mesa 22 has no maximal reconvergence.
            (host.robust_buffers, host.pixel_subgroup_size) = (true, 0);
            let options = Options::default().keep_ir(true);
            let shader =
                wavelift::translate(&guest.launches[index], &guest.dispatch(wave, &guest.memory), &host, &options)?;
            let (module, report) = (format!("{name}-translated{wave}"), shader.report());
            fs::write(folder.join(format!("{module}.spv")), bytes(shader.spirv()))?;
            fs::write(
                folder.join(format!("{module}.ir")),
                format!("{report}{}", report.ir.as_deref().unwrap_or_default()),
            )?;
            guest::compile(folder, &module, wave, &["-r"])?;
            originals[index] = guest::statistic(folder, name, wave, "Instructions")?;
            ratios[index] =
                f64::from(guest::statistic(folder, &module, wave, "Instructions")?) / f64::from(originals[index]);
        }
        println!("| {name} | {} | {} | {:.2} | {:.2} |", originals[0], originals[1], ratios[0], ratios[1]);
        rows.push(ratios);
    }
    print_means(&rows, 2);
    Ok(())
}
