//! Writes a dispatch from an emulator as a job folder.
//!
//! The dispatch's footprint is the memory that it needs. Its ranges are joined into the job's regions, which keep
//! the emulator's own boundaries unless there are too many of those.

use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use wavelift_runtime::interpreter::footprint::{CHUNK_BYTES, footprint, of_images};
use wavelift_runtime::interpreter::overlay::{Overlay, Texels};
use wavelift_runtime::model::ADDRESS_MASK;

use super::layout::MAX_MEMORY_BYTES;
use super::{Error, MAX_CODE_BYTES, persistent};
use crate::{AccessPath, BindingKind, HostProfile, Recipe, Shader};
use crate::{Dispatch, FloatMode, Groups, Guest, GuestMemory, Options, PERSISTENT_BYTES};

/// A job has room for these, and for one more where the code parts a region.
const MAX_REGIONS: usize = 4000;
/// The most that a draw takes of one buffer. A pointer's buffer runs to its region's end.
const MAX_BUFFER_BYTES: u64 = 64 << 20;

/// A launch state that a job file can hold.
#[expect(unnameable_types, reason = "it is sealed")]
pub trait Describe: Guest {
    /// The bytes in a word of its code.
    fn word_bytes(&self) -> u64;

    /// The lines of a job that give this state, with these arguments.
    fn job_keys(&self, arguments: &[u32]) -> Result<String, String>;

    /// The names of its extensions, in order.
    fn extension_names(&self) -> Vec<&'static str>;
}

/// Writes a dispatch as a job folder, with all the guest memory that it needs.
///
/// ```no_run
/// # use wavelift::{job::Capture, Dispatch, Groups};
/// # #[cfg(feature = "rdna2")]
/// # fn example(launch: &wavelift::rdna2::Launch, dispatch: &Dispatch<'_>) -> Result<(), wavelift::job::Error> {
/// Capture::new(launch, dispatch, Groups::Direct([8, 8, 1])).write("dumps/frame12-dispatch3")?;
/// # Ok(()) }
/// ```
#[derive(Clone, Copy)]
#[must_use]
pub struct Capture<'a> {
    launch: &'a dyn Describe,
    dispatch: Dispatch<'a>,
    groups: Groups,
    float: FloatMode,
    gds: &'a [u8],
    images: &'a [Texels<'a>],
    step_limit: u64,
}

/// A job that was captured.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Captured {
    /// The job file.
    pub path: PathBuf,
    /// Why the interpreter did not finish the dispatch, or why the draw was refused. The job replays up to that point.
    pub stopped: Option<crate::Error>,
    /// Whether the job may lack memory that its shaders reach. That is so if it stopped. For a draw, it is also so if an
    /// access was not traced, a shader picks its images as it runs, or a buffer has more than 64 MiB.
    pub may_lack_memory: bool,
}

impl<'a> Capture<'a> {
    /// `launch` is the compute `Launch` of a built-in instruction set, such as [`rdna2::Launch`](crate::rdna2::Launch).
    pub fn new(launch: &'a impl Describe, dispatch: &Dispatch<'a>, groups: Groups) -> Self {
        Self {
            launch,
            dispatch: *dispatch,
            groups,
            float: FloatMode::default(),
            gds: &[],
            images: &[],
            step_limit: 100_000_000,
        }
    }

    /// Sets the job's float mode.
    pub fn float(self, float: FloatMode) -> Self {
        Self { float, ..self }
    }

    /// Gives what GDS holds before the dispatch. Without it, GDS starts as zeros.
    pub fn gds(self, bytes: &'a [u8; PERSISTENT_BYTES as usize]) -> Self {
        Self { gds: bytes, ..self }
    }

    /// Gives images from the emulator's texture cache, in place of what guest memory holds. A tiled image needs this.
    pub fn images(self, images: &'a [Texels<'a>]) -> Self {
        Self { images, ..self }
    }

    /// Sets how many instructions the interpreter may run to find the memory. The default is 100,000,000.
    pub fn step_limit(self, step_limit: u64) -> Self {
        Self { step_limit, ..self }
    }

    /// Writes `job.yaml` and its files into `folder`. Call it before the dispatch runs, while nothing changes guest
    /// memory. It changes none itself, and a dispatch that is refused or faults is captured too.
    pub fn write(self, folder: impl AsRef<Path>) -> Result<Captured, Error> {
        self.write_into(folder.as_ref()).map_err(Error::Capture)
    }

    fn write_into(&self, folder: &Path) -> Result<Captured, String> {
        let Self { launch, groups, .. } = *self;
        let memory = &Overlay::new(self.dispatch.memory, launch.descriptors(), self.images)?;
        let dispatch = Dispatch::new(self.dispatch.entry, self.dispatch.arguments, memory);
        let (mut keys, options) = (launch.job_keys(dispatch.arguments)?, Options::default().float(self.float));
        if !self.images.is_empty() {
            let host = HostProfile::default();
            let recipe = Recipe::of_shader(launch, &dispatch, &host, &options).map_err(|error| error.to_string())?;
            let mut planned = Planned::new(&recipe, memory)?;
            if let Ok(shader) = crate::translate(launch, &dispatch, &host, &options) {
                planned.add(&shader, &(launch as &dyn Guest, dispatch), memory)?;
            }
        }
        let mut gds = persistent(self.gds);
        let found = footprint(launch, &dispatch, (groups, &options), &mut *gds, self.step_limit, MAX_MEMORY_BYTES);
        let found = found.map_err(|error| error.to_string())?;
        let code = self.code(found.code_bytes)?;
        let regions = regions(found.ranges.into_iter().chain(memory.ranges()).collect(), memory, &code)?;
        check_final(memory, &code)?;

        let names = launch.extension_names().into_iter().zip(1..=u8::MAX);
        let used: Vec<_> =
            names.filter(|(_, number)| found.extensions.contains(number)).map(|(name, _)| name).collect();
        if !used.is_empty() {
            keys += &format!("extensions: {used:?}\n");
        }
        let mut words = vec![0; (code.end - code.start) as usize];
        memory.read(code.start, &mut words);
        let files = [("code.bin", &words[..]), ("gds.bin", self.gds)];
        let path = store(folder, self.text(keys, &code, found.stopped.as_ref()), (memory, &regions), &files)?;
        Ok(Captured { path, may_lack_memory: found.stopped.is_some(), stopped: found.stopped })
    }

    /// The whole words of mapped code from the entry point on: at least one, even if it is no instruction.
    fn code(&self, found: u64) -> Result<Range<u64>, String> {
        let (entry, word) = (self.dispatch.entry & ADDRESS_MASK, self.launch.word_bytes());
        let mapped = self.dispatch.memory.read(entry, &mut vec![0; found.clamp(word, MAX_CODE_BYTES) as usize]) as u64;
        if mapped < word || !entry.is_multiple_of(4) {
            return Err(crate::Cause::NoCode { address: entry }.to_string());
        }
        Ok(entry..entry + mapped / word * word)
    }

    fn text(&self, mut keys: String, code: &Range<u64>, stopped: Option<&crate::Error>) -> String {
        if let Some(error) = stopped {
            let why = error.to_string().replace(|character: char| !character.is_ascii_graphic(), " ");
            keys.insert_str(0, &format!("# The interpreter stopped early while this was captured: {why}\n"));
        }
        let groups = match self.groups {
            Groups::Direct(counts) => format!("{counts:?}"),
            Groups::Indirect(address) => format!("{{indirect: {address:#x}}}"),
        };
        let (workgroup, float) = (self.launch.shape().workgroup, float_name(self.float));
        keys += &format!("workgroup: {workgroup:?}\ngroups: {groups}\nfloat: {float}\n");
        keys += &format!("code: code.bin\ncode_address: {:#x}\n", code.start);
        keys += if self.gds.is_empty() { "" } else { "gds: gds.bin\n" };
        keys
    }
}

pub(super) fn float_name(float: FloatMode) -> &'static str {
    match float {
        FloatMode::Fast => "fast",
        FloatMode::Strict => "strict",
        _ => "guest",
    }
}

/// The memory that translations read, and that their plans name. None of it may lie under a tiled image's rows.
#[cfg_attr(not(feature = "vulkan"), allow(dead_code))]
pub(super) struct Planned {
    pub ranges: Vec<Range<u64>>,
    /// Whether a shader may reach more.
    pub is_partial: bool,
}

impl Planned {
    pub fn new(recipe: &Recipe, memory: &Overlay<'_>) -> Result<Self, String> {
        let mut ranges = Vec::new();
        recipe.stages().for_each(|stage| ranges.extend(stage.ranges()));
        ranges.iter().try_for_each(|range| memory.check_clear(range.start))?;
        Ok(Self { ranges, is_partial: false })
    }

    pub fn add(
        &mut self,
        shader: &Shader,
        (guest, dispatch): &(&dyn Guest, Dispatch<'_>),
        memory: &Overlay<'_>,
    ) -> Result<(), String> {
        let bindings = shader.plan().evaluate(dispatch).map_err(|mismatch| mismatch.to_string())?;
        for Range { start, end } in bindings.resources.into_iter().map(|it| it.range).filter(|it| !it.is_empty()) {
            memory.check_clear(start)?;
            self.is_partial |= end - start > MAX_BUFFER_BYTES;
            self.ranges.push(start..end.min(start + MAX_BUFFER_BYTES));
        }
        let images = bindings.images.iter().map(|image| image.descriptor).collect();
        self.ranges.extend(of_images(*guest, memory, &images).map_err(|error| error.to_string())?);
        self.is_partial |= shader.report().accesses.iter().any(|access| access.path == AccessPath::Untraced)
            || shader.interface().bindings.iter().any(|binding| binding.kind == BindingKind::DescriptorTable);
        Ok(())
    }
}

/// The whole words of a range that are mapped from its start on, region by region.
#[cfg(feature = "vulkan")]
pub(super) fn mapped(memory: &dyn GuestMemory, range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let end = range.end.min(ADDRESS_MASK).next_multiple_of(4);
    let piece = move |start: u64| {
        let region = (start < end).then(|| memory.region(start))??;
        region.range.contains(&start).then(|| start..end.min(region.range.end))
    };
    std::iter::successors(piece(range.start & !3), move |last| piece(last.end))
}

fn check_final(memory: &dyn GuestMemory, range @ Range { start, end }: &Range<u64>) -> Result<(), String> {
    match memory.is_final(range.clone()) {
        true => Ok(()),
        false => Err(format!("the GPU may still write between {start:#x} and {end:#x}; wait for it first")),
    }
}

/// Writes a job of this text and these regions, with those of the files that are not empty, and returns its path.
/// The job file goes first and comes back last, so that a folder that has one is whole.
pub(super) fn store(
    folder: &Path,
    mut text: String,
    (memory, regions): (&dyn GuestMemory, &[Range<u64>]),
    files: &[(&str, &[u8])],
) -> Result<PathBuf, String> {
    regions.iter().try_for_each(|range| check_final(memory, range))?;
    text += if regions.is_empty() { "" } else { "memory:\n" };
    text.extend(regions.iter().enumerate().map(|(n, &Range { start, .. })| {
        let form = if memory.holds_linear_texels(start) { ", linear: true" } else { "" };
        format!("  m{n}: {{address: {start:#x}, file: m{n}.bin{form}}}\n")
    }));
    let path = folder.join("job.yaml");
    let write = || {
        fs::create_dir_all(folder)?;
        if path.try_exists()? {
            fs::remove_file(&path)?;
        }
        for (name, bytes) in files.iter().filter(|file| !file.1.is_empty()) {
            fs::write(folder.join(name), bytes)?;
        }
        for (number, range) in regions.iter().enumerate() {
            copy(memory, range, &folder.join(format!("m{number}.bin")))?;
        }
        fs::write(&path, text)
    };
    write().map_err(|error: io::Error| format!("cannot write {}: {error}", folder.display()))?;
    Ok(path)
}

fn copy(memory: &dyn GuestMemory, range: &Range<u64>, path: &Path) -> io::Result<()> {
    let (mut file, mut chunk) = (File::create(path)?, vec![0; CHUNK_BYTES as usize]);
    for start in range.clone().step_by(chunk.len()) {
        let bytes = &mut chunk[..(range.end - start).min(CHUNK_BYTES) as usize];
        if memory.read(start, bytes) < bytes.len() {
            return Err(io::Error::other(format!("guest memory at {start:#x} is in a region, and cannot be read")));
        }
        file.write_all(bytes)?;
    }
    Ok(())
}

/// The job's regions: all of `ranges` but the code. Where they are too many, adjacent ones join and all grow.
pub(super) fn regions(
    mut ranges: Vec<Range<u64>>,
    memory: &dyn GuestMemory,
    code: &Range<u64>,
) -> Result<Vec<Range<u64>>, String> {
    ranges.sort_unstable_by_key(|range| range.start);
    let coarser = (0..=32).step_by(2).map(|shift| (CHUNK_BYTES << shift, true));
    let mut attempts =
        [(4, false)].into_iter().chain(coarser).map(|(grain, joins)| widen(&ranges, memory, grain, joins));
    let regions = attempts.find(|regions| regions.len() <= MAX_REGIONS);
    let regions = regions.ok_or_else(|| format!("it touches more than {MAX_REGIONS} regions that lie apart"))?;
    if regions.iter().map(|range| range.end - range.start).sum::<u64>() > MAX_MEMORY_BYTES {
        return Err(format!("it needs more than the {MAX_MEMORY_BYTES} bytes that a job may have"));
    }
    let around_code = |Range { start, end }: Range<u64>| [start..end.min(code.start), start.max(code.end)..end];
    Ok(regions.into_iter().flat_map(around_code).filter(|range| !range.is_empty()).collect())
}

/// Rounds sorted ranges out to `grain` within their regions, and joins those that meet.
fn widen(ranges: &[Range<u64>], memory: &dyn GuestMemory, grain: u64, joins_regions: bool) -> Vec<Range<u64>> {
    let mut joined: Vec<Range<u64>> = Vec::new();
    for range in ranges {
        let region = memory.region(range.start).map_or(range.clone(), |region| region.range);
        let wide = (range.start / grain * grain).max(region.start)..range.end.next_multiple_of(grain).min(region.end);
        match joined.last_mut() {
            Some(last)
                if wide.start < last.end || wide.start == last.end && (joins_regions || wide.start > region.start) =>
            {
                last.end = last.end.max(wide.end);
            }
            _ => joined.push(wide),
        }
    }
    joined
}
