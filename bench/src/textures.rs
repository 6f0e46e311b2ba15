//! Compares ptxas's code for textures and surfaces, on the interpreter and once translated, with its PTX as CUDA runs it.

use std::fs;
use std::path::Path;
use std::process::Command;

use wavelift::job::{Job, Outcome};
use wavelift::vulkan::Device;

use crate::cuda::Cuda;
use crate::probes::{PROBES, Probe, THREADS, inputs};
use crate::{Result, tool};

const IMAGE: u64 = 0x7_0000_0000;

fn to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Each probe with its handle as a parameter, and from memory. A picked surface has texels of the access's own size.
fn variants() -> impl Iterator<Item = (&'static Probe, bool, String)> {
    let both = PROBES.iter().flat_map(|probe| [(probe, false), (probe, true)]);
    let both =
        both.filter(|(probe, picks)| !(*picks && ["read-parts", "write-bytes", "write-pairs"].contains(&probe.name)));
    both.map(|(probe, picks)| (probe, picks, format!("{}{}", probe.name, if picks { "-picked" } else { "" })))
}

pub fn prepare(folder: &Path) -> Result {
    for (probe, picks, name) in variants() {
        let (own, picture) = (folder.join(name), probe.picture);
        let job = format!(
            "isa: maxwell\ncode: probe.cubin\nworkgroup: [{THREADS}, 1, 1]\ngroups: [1, 1, 1]\n\
             args: [{{ptr: in}}, {{ptr: out}}, {{u64: 0}}]\ntextures: header\nsamplers: sampler\nmemory:\n  \
             header: {{address: 0x1000, file: header.bin}}\n  sampler: {{address: 0x2000, file: sampler.bin}}\n  \
             in: {{address: 0x10000, file: in.bin}}\n  out: {{address: 0x20000, size: {}}}\n  \
             image: {{address: {IMAGE:#x}, file: image.bin}}\n",
            16 * THREADS
        );
        fs::create_dir_all(&own)?;
        for (file, bytes) in [
            ("job.yaml", job.into_bytes()),
            ("probe.ptx", probe.ptx(picks).into_bytes()),
            ("header.bin", to_bytes(&picture.header(IMAGE))),
            ("sampler.bin", to_bytes(&picture.sampler())),
            ("in.bin", to_bytes(&inputs(0))),
            ("image.bin", picture.memory()),
        ] {
            fs::write(own.join(file), bytes)?;
        }
        tool(Command::new("ptxas").args(["-arch=sm_53", "probe.ptx", "-o", "probe.cubin"]).current_dir(own))?;
    }
    Ok(())
}

pub fn run(folder: &Path) -> Result {
    let (device, cuda, mut failed) = (Device::builder().open()?, Cuda::open()?, 0);
    println!("{device}\n\n| kernel | interpreted | translated |\n| --- | --- | --- |");
    for (probe, picks, name) in variants() {
        let (job, wanted) = (Job::load(folder.join(&name).join("job.yaml"))?, cuda.probe(probe, picks));
        let wanted = wanted.map_err(|error| format!("{name}: {error}"))?;
        let [interpreted, translated] = [job.interpret(1 << 20), job.run(&device, &job.options())].map(|outcome| {
            let problem = outcome.map_or_else(|error| Some(error.to_string()), |it| difference(probe, &it, &wanted));
            failed += usize::from(problem.is_some());
            problem.unwrap_or("agrees".into())
        });
        println!("| {name} | {interpreted} | {translated} |");
    }
    println!("\n{} agree, {failed} differ", 2 * variants().count() - failed);
    if failed == 0 { Ok(()) } else { Err("some results differ from CUDA's".into()) }
}

/// `wanted` is the output, and the rows of the image's first level.
fn difference(probe: &Probe, outcome: &Outcome, (out, rows): &(Vec<u32>, Vec<u8>)) -> Option<String> {
    let [found, image] = ["out", "image"].map(|name| outcome.region(name).expect("the job has the region"));
    let found = Vec::from_iter(found.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
    let changed =
        probe.picture.rows(image).into_iter().zip(rows).enumerate().find(|&(_, (own, &theirs))| own != theirs);
    let changed =
        changed.map(|(index, (own, theirs))| format!("byte {index} of the image is {own:#x}, not {theirs:#x}"));
    probe.difference(&found, out).or(changed)
}
