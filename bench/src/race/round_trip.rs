//! Compiles translations back to RDNA2, for a host whose subgroups are the guest's waves, and counts instructions.

use std::fs;
use std::path::{Path, PathBuf};

use wavelift::rdna2::Wave;
use wavelift::{HostProfile, Options};

use super::guest::radv::STATE;
use super::guest::rdna2::Rdna2;
use super::guest::{Guest, GuestName};
use super::pipeline::{Pipeline, module_file};
use super::resources::Resources;
use super::{Skip, folders, keep, skip, track};
use crate::Result;
use crate::timing::print_means;

const GUESTS: [(GuestName, Rdna2); 2] =
    [(GuestName::Rdna2Wave32, Rdna2::plain(Wave::Wave32)), (GuestName::Rdna2Wave64, Rdna2::plain(Wave::Wave64))];

/// The instructions of the source, and those of its translation as a share of them.
fn measure(pipeline: &Pipeline, guest: &Rdna2) -> Result<(u32, f64)> {
    if !pipeline.is_compute() {
        return Err(skip("only compute shaders make the round trip"));
    }
    let mut resources = Resources::new(pipeline, guest)?;
    let (stages, mut host) = (guest.load(pipeline, &mut resources)?, HostProfile::default());
    (host.subgroup_size, host.max_shared_bytes, host.buffer_alignment) = (guest.lanes(), 64 << 10, 4);
    // Mesa 22 has no maximal reconvergence.
    (host.honours_aliasing, host.robust_buffers, host.pixel_subgroup_size) = (true, true, 0);
    (host.robust_images, host.precise_logarithm, host.float16, host.fuses_halves) = (true, true, true, true);
    let shaders = track::translate(&stages, &resources.memory, &host, &Options::default().keep_ir(true))?;
    let translated = keep::module(&shaders[0].1, &pipeline.folder, &format!("{}-", guest.prefix()))?;
    let count = |flags: &[&str], prefix: String, module: String| -> Result<u32> {
        guest.run_aco(&pipeline.folder, flags, &prefix, &[module])?;
        let text = fs::read_to_string(pipeline.folder.join(format!("{prefix}.cs.stats")))?;
        let count = text.lines().find_map(|line| line.strip_prefix("Instructions: ")?.parse().ok());
        Ok(count.ok_or("the statistics have no count of instructions")?)
    };
    let before = count(&["-s", STATE], guest.prefix(), module_file("comp"))?;
    let after = count(&["-r"], format!("{}-again", guest.prefix()), translated)?;
    Ok((before, f64::from(after) / f64::from(before)))
}

/// The modules, their IR and their disassembly stay under `root`.
pub fn run(folders: &[PathBuf], root: &Path) -> Result {
    println!("| shader | instructions, wave32 | wave64 | after the round trip, wave32 | wave64 |");
    println!("| --- | ---: | ---: | ---: | ---: |");
    let (mut rows, mut failed) = (Vec::new(), 0);
    for source in folders::find(folders)? {
        source.prepare(root, &GUESTS.map(|guest| guest.0))?;
        match GUESTS.map(|(name, guest)| measure(&source.load(root, name, false)?, &guest)) {
            [Ok(narrow), Ok(wide)] => {
                println!("| {} | {} | {} | {:.2} | {:.2} |", source.name, narrow.0, wide.0, narrow.1, wide.1);
                rows.push([narrow.1, wide.1]);
            }
            [Err(error), _] | [_, Err(error)] => {
                failed += usize::from(!error.is::<Skip>());
                println!("| {} | {} |", source.name, error.to_string().trim().replace('\n', "; "));
            }
        }
    }
    if !rows.is_empty() {
        print_means(&rows, 2);
    }
    if failed == 0 { Ok(()) } else { Err(format!("{failed} of the pipelines failed").into()) }
}
