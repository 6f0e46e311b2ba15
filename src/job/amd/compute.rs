//! Turns the AMD fields of a job into a program, from a code object or from raw words, and a launch back into fields.
//!
//! It is compiled once for each generation, whose `guest` module and names its parent gives.

use wavelift_runtime::guest::Shape;

use super::guest::{Extension, Launch, LaunchBuilder, program};
use super::{FAMILY, ISA, chip, offered, wave};
use crate::job::capture::Describe;
use crate::job::elf::hsa;
use crate::job::file::JobFile;
use crate::job::keys::{arguments, check_words, forbid, keys};
use crate::job::{Extensions, JobMemory, LoadedCode};

pub(in crate::job) fn load(
    job: &JobFile,
    code: Vec<u8>,
    layout: &mut JobMemory,
    extensions: &Extensions,
) -> Result<LoadedCode, String> {
    forbid(
        keys!(job: banks local lds_window local_window handle_bank linked_samplers storage_buffers textures samplers code_segment),
        "is for Maxwell",
    )?;
    let mut loaded = if code.starts_with(b"\x7fELF") {
        code_object(job, &code, layout)
    } else {
        raw(job, code, layout, extensions)
    }?;
    if let Some(address) = job.border_table {
        loaded.arguments = super::guest::with_border_table(&loaded.arguments, address);
    }
    Ok(loaded)
}

fn code_object(job: &JobFile, code: &[u8], layout: &mut JobMemory) -> Result<LoadedCode, String> {
    let why = "is for raw code; a code object supplies its own launch state";
    forbid(
        keys!(job: chip wave user_data lds scratch mode rsrc1 rsrc2 group_ids local_ids tg_size scratch_offset trap_handler apertures extensions),
        why,
    )?;
    let request = hsa::Request {
        entry: job.entry.as_deref(),
        code_address: job.code_address,
        workgroup: job.workgroup,
        groups: job.groups()?.counts(&layout.memory).map_err(|error| error.to_string())?,
        threads: job.threads,
        arguments: &arguments(job, layout)?,
        stack: job.stack,
    };
    let kernel = hsa::load(code, &request, &FAMILY, layout).map_err(|error| error.to_string())?;
    let mut launch = LaunchBuilder::new(wave(Some(kernel.lanes))?, job.workgroup)
        .chip(kernel.chip)
        .program_resources(kernel.rsrc1, kernel.rsrc2)
        // The runtime's handler ends a kernel that traps, though its descriptor leaves the bit clear.
        .trap_handler(true)
        .apertures(kernel.has_apertures)
        .lds(kernel.lds_bytes)
        .scratch(kernel.scratch_bytes);
    let mut arguments = kernel.user_data;
    for words in kernel.constant {
        launch = launch.fixed_user_data(words.start, &arguments[words]);
    }
    let launch = launch.grid_in_threads(job.threads.is_some()).build().map_err(|error| error.to_string())?;
    if let Some(threads) = job.threads {
        arguments.resize(launch.user_data(), 0);
        arguments.extend(threads);
    }
    Ok(LoadedCode { guest: Box::new(launch), entry: kernel.entry, arguments })
}

fn raw(job: &JobFile, code: Vec<u8>, layout: &mut JobMemory, extensions: &Extensions) -> Result<LoadedCode, String> {
    forbid(keys!(job: entry args stack), "is for code objects, and `code` is not an ELF file")?;
    check_words(&job.code, &code)?;
    let (wave, chip) = (wave(job.wave)?, chip(job.chip)?);
    let mut arguments = job.user_data.clone().unwrap_or_default();
    let mut launch = LaunchBuilder::new(wave, job.workgroup).chip(chip).scratch(job.scratch.unwrap_or(0));
    launch = crate::job::extensions::needed(&job.extensions, offered(extensions))?
        .into_iter()
        .fold(launch, LaunchBuilder::extension);
    launch = launch.apertures(job.apertures.unwrap_or(true));
    match (job.rsrc1, job.rsrc2) {
        (Some(rsrc1), Some(rsrc2)) => {
            forbid(
                keys!(job: lds mode group_ids local_ids tg_size scratch_offset trap_handler),
                "is set by `rsrc1` and `rsrc2`; give one or the other",
            )?;
            launch = launch.program_resources(rsrc1, rsrc2);
        }
        (None, None) => {
            launch = launch.user_data(arguments.len()).lds(job.lds.unwrap_or(0));
            launch = launch.group_ids(job.group_ids.unwrap_or([true; 3])).local_ids(job.local_ids.unwrap_or(3));
            launch = launch.tg_size(job.tg_size.unwrap_or(false)).scratch_offset(job.scratch_offset.unwrap_or(false));
            launch = launch.trap_handler(job.trap_handler.unwrap_or(false));
            if let Some(mode) = job.mode {
                launch = launch.mode(mode);
            }
        }
        _ => return Err("`rsrc1` and `rsrc2` go together".into()),
    }
    let launch = launch.grid_in_threads(job.threads.is_some()).build().map_err(|error| error.to_string())?;
    if launch.user_data() != arguments.len() {
        return Err(format!(
            "`rsrc2` takes {} words of user data, and `user_data` has {}",
            launch.user_data(),
            arguments.len()
        ));
    }
    arguments.extend(job.threads.iter().flatten());
    Ok(LoadedCode { guest: Box::new(launch), entry: layout.place("the code", job.code_address, code)?, arguments })
}

impl Describe for Launch {
    fn word_bytes(&self) -> u64 {
        4
    }

    fn job_keys(&self, arguments: &[u32]) -> Result<String, String> {
        let Self { ref program, fixed: _, group_ids, tg_size, local_ids, grid_in_threads, lacks_apertures } = *self;
        let program::CommonState { ref isa, shape, user_data, mode, trap_handler, scratch_offset, options: _ } =
            *program;
        let Shape { wave, shared_bytes, private_bytes, .. } = shape;
        let word =
            |index: usize| format!("{:#x}", self.fixed_word(index).or(arguments.get(index).copied()).unwrap_or(0));
        let counts = [0, 1, 2].map(|axis| arguments.get(user_data + axis).copied().unwrap_or(0));
        let threads = if grid_in_threads { format!("threads: {counts:?}\n") } else { String::new() };
        let apertures = if lacks_apertures { "apertures: false\n" } else { "" };
        let user_data = Vec::from_iter((0..user_data).map(word)).join(", ");
        let table = super::guest::borders::border_table(arguments);
        let table = table.map(|address| format!("border_table: {address:#x}\n")).unwrap_or_default();
        let chip = format!("{:?}", isa.base.chip()).to_lowercase();
        Ok(format!(
            "isa: {ISA}\nchip: {chip}\nwave: {wave}\nuser_data: [{user_data}]\ngroup_ids: {group_ids:?}\n\
             tg_size: {tg_size}\nscratch_offset: {scratch_offset}\nlocal_ids: {local_ids}\nmode: {mode:#x}\n\
             lds: {shared_bytes}\nscratch: {private_bytes}\ntrap_handler: {trap_handler}\n{threads}{apertures}{table}"
        ))
    }

    fn extension_names(&self) -> Vec<&'static str> {
        self.program.isa.extensions.iter().map(Extension::name).collect()
    }
}
