//! Turns the Maxwell fields of a job into a program, from a cubin or from raw words, and a launch back into fields.

use std::ops::Range;

use wavelift_runtime::guest::Shape;

use super::capture::Describe;
use super::elf::cubin::Kernel;
use super::file::{Bank, JobFile, StorageBuffers};
use super::keys::{arguments, forbid, keys};
use super::{Argument, Extensions, JobMemory, LoadedCode};
use crate::maxwell::resources::STORAGE_ENTRY_BYTES;
use crate::maxwell::{self, Arguments, Extension, Launch, Resources};

/// The bank of `.const` variables, which generic addresses reach too.
const VARIABLE_BANK: usize = 3;
/// LDS is allocated in these units, as `%total_smem_size` shows.
const LDS_UNIT: u32 = 256;

pub(super) fn load(
    job: &JobFile,
    code: Vec<u8>,
    layout: &mut JobMemory,
    extensions: &Extensions,
) -> Result<LoadedCode, String> {
    forbid(
        keys!(job: threads chip wave user_data scratch mode rsrc1 rsrc2 group_ids local_ids tg_size scratch_offset trap_handler apertures gds border_table),
        "is for RDNA2 and GCN",
    )?;
    let mut launch = Launch::builder(job.workgroup).lds(job.lds.unwrap_or(0)).local(job.local.unwrap_or(0));
    launch = super::extensions::needed(&job.extensions, &extensions.maxwell)?
        .into_iter()
        .fold(launch, maxwell::LaunchBuilder::extension);
    if let Some(base) = job.lds_window {
        launch = launch.lds_window(base);
    }
    if let Some(base) = job.local_window {
        launch = launch.local_window(base);
    }
    let is_cubin = code.starts_with(b"\x7fELF");
    // A kernel's handles are its parameters, which lie in bank 0.
    let handle_bank = job.handle_bank.or(is_cubin.then_some(0));
    let launch = launch.resources(resources(handle_bank, job.linked_samplers, job.storage_buffers));
    if is_cubin { cubin(job, &code, launch, layout) } else { raw(job, code, launch, layout) }
}

pub(super) fn resources(
    handle_bank: Option<u32>,
    links_samplers: Option<bool>,
    list: Option<StorageBuffers>,
) -> Resources {
    let resources = Resources::default().linked_samplers(links_samplers.unwrap_or(false));
    let resources = handle_bank.map_or(resources, |bank| resources.handle_bank(bank));
    list.map_or(resources, |StorageBuffers { bank, offset, count }| {
        resources.storage_buffers(bank, offset..offset.saturating_add(count.saturating_mul(STORAGE_ENTRY_BYTES)))
    })
}

/// The job's arguments, without its banks.
fn addresses(job: &JobFile, layout: &JobMemory) -> Result<Arguments, String> {
    let pool = |place: &Option<Bank>, what| place.as_ref().map_or(Ok(0..0), |place| layout.range(place, what));
    let pools =
        Arguments::default().textures(pool(&job.textures, "`textures`")?).samplers(pool(&job.samplers, "`samplers`")?);
    Ok(Arguments { code_segment: job.code_segment, ..pools })
}

fn cubin(
    job: &JobFile,
    file: &[u8],
    launch: maxwell::LaunchBuilder,
    layout: &mut JobMemory,
) -> Result<LoadedCode, String> {
    forbid(keys!(job: banks local), "is for raw code; a cubin supplies its own launch state")?;
    let kernel = Kernel::parse(file, job.entry.as_deref()).map_err(|error| error.to_string())?;
    let (name, [x, y, z]) = (kernel.name, job.workgroup);
    if let Some([a, b, c]) = kernel.required_workgroup.filter(|&required| required != job.workgroup) {
        return Err(format!("`{name}` needs a workgroup of {a} x {b} x {c}, not {x} x {y} x {z}"));
    } else if let Some(most) = kernel.max_lanes.filter(|&most| x.saturating_mul(y).saturating_mul(z) > most) {
        return Err(format!("`{name}` has at most {most} lanes in a workgroup, not {x} x {y} x {z}"));
    } else if kernel.stack_bytes.or(job.stack).is_none() {
        return Err(format!("`{name}` recurses, so its stack has no known size; give `stack` in bytes a lane"));
    }
    let stack = kernel.stack_bytes.unwrap_or(0).saturating_add(job.stack.unwrap_or(0));
    let dynamic_lds = job.lds.unwrap_or(0);
    let lds = kernel.lds_bytes.saturating_add(dynamic_lds);
    let launch = launch.cuda().lds(lds.checked_next_multiple_of(LDS_UNIT).unwrap_or(lds));
    // The stack pointer starts at the top, and stays aligned for the widest access.
    let launch = launch.local(stack.saturating_add(15) & !15).build().map_err(|error| error.to_string())?;

    let groups = job.groups()?.counts(&layout.memory).map_err(|error| error.to_string())?;
    let parameters = arguments(job, layout)?;
    let entry = layout.place("the code", job.code_address, kernel.code.into())?;
    let mut place = |bank: usize, mut bytes: Vec<u8>| {
        bytes.resize(bytes.len().next_multiple_of(16), 0);
        let size = bytes.len() as u64;
        layout.place(&format!("constant bank {bank}"), None, bytes).map(|start| (bank, start..start + size))
    };
    let others = kernel.banks.iter().filter(|(bank, _)| *bank != 0).map(|&(bank, bytes)| place(bank, bytes.into()));
    let mut banks = others.collect::<Result<Vec<_>, _>>()?;
    let variables = banks.iter().find(|(bank, _)| *bank == VARIABLE_BANK).map_or(0, |(_, range)| range.start);
    let driver_words = launch.driver_words(groups, dynamic_lds, variables).into_iter().flat_map(u32::to_le_bytes);
    banks.push(place(0, fill_parameters(driver_words.collect(), &kernel, &parameters)?)?);
    let arguments = addresses(job, layout)?.banks(banks).to_words().map_err(|error| error.to_string())?;
    Ok(LoadedCode { guest: Box::new(launch), entry, arguments })
}

fn fill_parameters(mut bank: Vec<u8>, kernel: &Kernel<'_>, arguments: &[Argument]) -> Result<Vec<u8>, String> {
    let (name, wanted, given) = (kernel.name, kernel.parameters.len(), arguments.len());
    if wanted != given {
        return Err(format!("`{name}` takes {wanted} arguments, and `args` has {given}"));
    }
    for (number, (&(offset, size), argument)) in (1..).zip(kernel.parameters.iter().zip(arguments)) {
        let Argument::Value(bytes) = argument else {
            return Err(format!("argument {number} is `lds`; a cubin takes its dynamic LDS from the job's own `lds`"));
        };
        if bytes.len() != size {
            return Err(format!("argument {number} of `{name}` has {size} bytes, not {}", bytes.len()));
        }
        bank.resize(bank.len().max(offset + size), 0);
        bank[offset..offset + size].copy_from_slice(bytes);
    }
    Ok(bank)
}

fn raw(
    job: &JobFile,
    code: Vec<u8>,
    launch: maxwell::LaunchBuilder,
    layout: &mut JobMemory,
) -> Result<LoadedCode, String> {
    forbid(keys!(job: entry args stack), "is for cubins, and `code` is not an ELF file")?;
    super::check_raw_code(&job.code, &code)?;
    if let Ok(header) = maxwell::Header::parse(&code) {
        let (path, stage) = (job.code.display(), header.role().name());
        return Err(format!("{path} starts with the header of a {stage} shader, so it needs a job with `draws`"));
    } else if code.is_empty() || !code.len().is_multiple_of(8) {
        let (path, size) = (job.code.display(), code.len());
        return Err(format!("raw code is one or more 64-bit words, and {path} has {size} bytes"));
    }
    let banks =
        job.banks.iter().flatten().map(|(&bank, place)| Ok((bank, layout.range(place, &format!("bank {bank}"))?)));
    let banks = banks.collect::<Result<Vec<_>, String>>()?;
    let arguments = addresses(job, layout)?.banks(banks).to_words().map_err(|error| error.to_string())?;
    let guest = Box::new(launch.build().map_err(|error| error.to_string())?);
    Ok(LoadedCode { guest, entry: layout.place("the code", job.code_address, code)?, arguments })
}

impl Describe for Launch {
    fn word_bytes(&self) -> u64 {
        8
    }

    fn job_keys(&self, words: &[u32]) -> Result<String, String> {
        let Self { isa: _, shape: Shape { shared_bytes, private_bytes, .. }, shared_window, local_window, resources } =
            *self;
        let given = Arguments::from_words(words);
        given.to_words().map_err(|error| error.to_string())?;
        let place = |range: &Range<u64>| format!("{{address: {:#x}, size: {}}}", range.start, range.end - range.start);
        let banks = Vec::from_iter(given.banks.iter().map(|(bank, range)| format!("{bank}: {}", place(range))));
        let mut keys = format!(
            "isa: maxwell\nbanks: {{{}}}\nlds: {shared_bytes}\nlocal: {private_bytes}\n\
             lds_window: {shared_window:#x}\nlocal_window: {local_window:#x}\n",
            banks.join(", ")
        );
        let Resources { handle_bank, links_samplers, storage_bank, storage_offsets: [offset, end] } = resources;
        let count = (end - offset).div_ceil(STORAGE_ENTRY_BYTES);
        for (is_given, line) in [
            (!given.textures.is_empty(), format!("textures: {}\nhandle_bank: {handle_bank}\n", place(&given.textures))),
            (
                !given.samplers.is_empty(),
                format!("samplers: {}\nlinked_samplers: {links_samplers}\n", place(&given.samplers)),
            ),
            (count != 0, format!("storage_buffers: {{bank: {storage_bank}, offset: {offset:#x}, count: {count}}}\n")),
        ] {
            keys.extend(is_given.then_some(line));
        }
        keys.extend(given.code_segment.map(|address| format!("code_segment: {address:#x}\n")));
        Ok(keys)
    }

    fn extension_names(&self) -> Vec<&'static str> {
        self.isa.extensions.iter().map(Extension::name).collect()
    }
}
