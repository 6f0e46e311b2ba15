//! Jobs that describe draws: targets, and the shaders that render to them in order.

mod file;
mod format;
mod raster;
mod run;
mod stages;
mod trace;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use self::file::{DrawEntry, DrawingFile, Store, TargetEntry};
use self::format::Format;
use self::stages::Machine;
pub use self::trace::{DrawWave, Subject};
use super::file::{Isa, Word};
use super::layout::{self, Named};
use super::{Error, Extensions, JobMemory, MAX_CODE_BYTES, extensions, float_mode, rdna2};
use crate::vulkan::ash::vk;
use crate::vulkan::{Clear, DrawCall, DrawState};
use crate::{AddressSpace, Cache, Dispatch, FloatMode, Guest, GuestMemory, Options};

const MAX_TARGETS: usize = 64;
const MAX_TARGET_BYTES: u128 = 1 << 30;
const MAX_DRAWS: usize = 1024;
/// Over all instances of all draws.
const MAX_VERTICES: u64 = 1 << 28;

/// A loaded job that describes draws. Running it leaves it unchanged.
pub struct Drawing {
    targets: Vec<Surface>,
    draws: Vec<Draw>,
    float: FloatMode,
    memory: AddressSpace,
    named: Vec<Named>,
    cache: Cache,
}

/// A target, as the job describes it.
struct Surface {
    name: String,
    format: Format,
    /// Its width, height and layers.
    size: [u32; 3],
    samples: u32,
    clear: Clear,
    store: Option<Store>,
}

struct Stage {
    launch: Box<dyn Guest + Send + Sync>,
    entry: u64,
    arguments: Vec<u32>,
}

impl Stage {
    fn name(&self) -> &'static str {
        self.launch.stage().name()
    }

    fn on<'a>(&'a self, memory: &'a dyn GuestMemory) -> Dispatch<'a> {
        Dispatch::new(self.entry, &self.arguments, memory)
    }
}

struct Draw {
    /// In the pipeline's order, from the vertex shader on.
    stages: Vec<Stage>,
    /// Places in the job's targets.
    colours: Vec<Option<usize>>,
    depth: Option<usize>,
    state: DrawState,
    call: DrawCall,
}

impl Draw {
    fn on<'a>(&'a self, memory: &'a dyn GuestMemory) -> Vec<(&'a dyn Guest, Dispatch<'a>)> {
        self.stages.iter().map(|stage| (&*stage.launch as &dyn Guest, stage.on(memory))).collect()
    }
}

/// What the draws left in a target.
#[derive(Clone, Debug)]
pub struct Picture {
    name: String,
    format: Format,
    size: [u32; 3],
    bytes: Vec<u8>,
}

impl Picture {
    /// The target's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its width, height and layers.
    pub fn size(&self) -> [u32; 3] {
        self.size
    }

    /// Its resolved texels, row after row and layer after layer. Stencil values follow all the depths.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Each texel as red, green, blue and alpha. Fractions from 0 to 1 and integers from 0 to 255 fill the range, and
    /// the rest are clamped. A depth is grey.
    pub fn colours(&self) -> Vec<[u8; 4]> {
        let texels = self.bytes.chunks(self.format.texel_bytes() as usize);
        texels.take(self.size.iter().product::<u32>() as usize).map(|texel| self.format.show(texel)).collect()
    }
}

impl Surface {
    fn new(name: String, entry: TargetEntry) -> Result<Self, String> {
        let (Word(format), [width, height]) = (entry.format, entry.size);
        let (size, samples) = ([width, height, entry.layers.unwrap_or(1)], entry.samples.unwrap_or(1));
        if size.contains(&0) || !samples.is_power_of_two() {
            return Err("its `size` and `layers` are at least 1, and its `samples` a power of two".into());
        }
        let clear = format.clear(entry.clear.as_deref().unwrap_or_default())?;
        Ok(Self { name, format, size, samples, clear, store: entry.store })
    }

    fn bytes(&self) -> u128 {
        let factors = self.size.into_iter().chain([self.samples, self.format.texel_bytes()]);
        factors.map(u128::from).fold(1, u128::saturating_mul)
    }
}

fn surfaces(entries: Vec<(String, TargetEntry)>, regions: &[(String, impl Sized)]) -> Result<Vec<Surface>, String> {
    if entries.len() > MAX_TARGETS {
        return Err(format!("a job has at most {MAX_TARGETS} targets"));
    }
    let (mut names, mut total) = (regions.iter().map(|region| region.0.to_lowercase()).collect::<HashSet<_>>(), 0u128);
    let surface = |(name, entry): (String, TargetEntry)| {
        layout::check_name("target", &name)?;
        if !names.insert(name.to_lowercase()) {
            return Err(format!("two targets or regions are named `{name}`, letter case aside"));
        }
        let surface = Surface::new(name.clone(), entry).map_err(|problem| format!("target `{name}`: {problem}"))?;
        total = total.saturating_add(surface.bytes());
        if total > MAX_TARGET_BYTES {
            return Err(format!("with `{name}`, the targets pass the limit of {MAX_TARGET_BYTES} bytes"));
        }
        Ok(surface)
    };
    entries.into_iter().map(surface).collect()
}

struct Loader<'a> {
    folder: &'a Path,
    machine: Machine,
    targets: Vec<Surface>,
    layout: JobMemory,
    /// Where each file of code went, by the address that was asked for.
    placed: HashMap<(PathBuf, Option<u64>), u64>,
    code_bytes: u64,
}

impl Loader<'_> {
    /// Draws that name one file share its one copy.
    fn place(&mut self, file: &Path, address: Option<u64>) -> Result<u64, String> {
        if let Some(&entry) = self.placed.get(&(file.into(), address)) {
            return Ok(entry);
        }
        let code = layout::read(&self.folder.join(file), MAX_CODE_BYTES)?;
        self.code_bytes += code.len() as u64;
        if self.code_bytes > MAX_CODE_BYTES {
            return Err(format!("the shaders pass the limit of {MAX_CODE_BYTES} bytes of code"));
        } else if code.starts_with(b"\x7fELF") {
            return Err(format!("{} is an ELF file, and a draw takes raw instruction words", file.display()));
        }
        rdna2::check_words(file, &code)?;
        let entry = self.layout.place(&format!("the code of {}", file.display()), address, code)?;
        self.placed.insert((file.into(), address), entry);
        Ok(entry)
    }

    fn target(&self, name: &Option<String>, is_depth: bool) -> Result<Option<usize>, String> {
        let Some(name) = name else { return Ok(None) };
        match self.targets.iter().position(|target| target.name == *name) {
            Some(index) if self.targets[index].format.has_depth() == is_depth => Ok(Some(index)),
            Some(_) => Err(format!("target `{name}` holds no {}", if is_depth { "depth" } else { "colour" })),
            None => Err(format!("`{name}` is none of the `targets`")),
        }
    }

    fn draw(&mut self, entry: &DrawEntry) -> Result<Draw, String> {
        entry.check_stages()?;
        let (mut state, vertex) = (entry.state()?, entry.vertex.as_ref().ok_or("`vertex` is missing")?);
        let colours = entry.colours.iter().map(|name| self.target(name, false)).collect::<Result<Vec<_>, _>>()?;
        let depth = self.target(&entry.depth, true)?;
        if colours.iter().flatten().chain(&depth).next().is_none() {
            return Err("it needs a target, in `colours` or `depth`".into());
        } else if state.stencil.is_some() && depth.is_some_and(|index| !self.targets[index].format.has_stencil()) {
            return Err("a stencil test needs a `depth` target of d32_float_s8".into());
        }
        let list = match state.topology {
            _ if entry.indices.is_some() => None,
            vk::PrimitiveTopology::POINT_LIST => Some(1),
            vk::PrimitiveTopology::LINE_LIST => Some(2),
            vk::PrimitiveTopology::TRIANGLE_LIST => Some(3),
            _ => None,
        };
        let launch = vertex.launch(&self.machine, state.topology == vk::PrimitiveTopology::POINT_LIST, list);
        let launch = Box::new(launch.map_err(|problem| format!("`vertex`: {problem}"))?);
        let mut stages = vec![Stage {
            launch,
            entry: self.place(&vertex.code, vertex.code_address)?,
            arguments: vertex.arguments(),
        }];
        if let Some(pixel) = &entry.pixel {
            let formats = colours.iter().map(|index| index.map(|it| self.targets[it].format));
            let launch = pixel.launch(&self.machine, formats, entry.has_dual_source(), state.alpha_to_coverage);
            let launch = Box::new(launch.map_err(|problem| format!("`pixel`: {problem}"))?);
            state.alpha_to_coverage &= launch.allows_alpha_to_coverage();
            let entry = self.place(&pixel.code, pixel.code_address)?;
            stages.push(Stage { launch, entry, arguments: pixel.user_data.clone() });
        }
        Ok(Draw { stages, colours, depth, state, call: entry.call()? })
    }
}

impl Drawing {
    /// Reads a job file that has `draws`, and the files that it names.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::load_with(path, &Extensions::default())
    }

    /// The same, for a job that may name `extensions`.
    pub fn load_with(path: impl AsRef<Path>, extensions: &Extensions) -> Result<Self, Error> {
        super::load(path.as_ref(), |text, folder| Self::from_text(text, folder, extensions))
    }

    fn from_text(text: &[u8], folder: &Path, offered: &Extensions) -> Result<Self, String> {
        let job: DrawingFile = super::file::parse(text)?;
        if !matches!(job.isa, Word(Isa::Rdna2)) {
            return Err("only RDNA2 has vertex and pixel shaders".into());
        } else if !(1..=MAX_DRAWS).contains(&job.draws.len()) {
            return Err(format!("a job has 1 to {MAX_DRAWS} `draws`"));
        }
        let extensions = extensions::needed(&job.extensions, &offered.rdna2)?;
        let mut loader = Loader {
            folder,
            machine: Machine { chip: rdna2::chip(job.chip), extensions },
            targets: surfaces(job.targets, &job.memory)?,
            layout: JobMemory::new(job.memory, folder)?,
            placed: HashMap::new(),
            code_bytes: 0,
        };
        let draw = |(entry, number)| loader.draw(entry).map_err(|problem| format!("draw {number}: {problem}"));
        let draws = job.draws.iter().zip(1..).map(draw).collect::<Result<Vec<_>, _>>()?;
        let vertices = draws.iter().map(|draw| u64::from(draw.call.count.max(1)) * u64::from(draw.call.instances));
        if vertices.fold(0, u64::saturating_add) > MAX_VERTICES {
            return Err(format!("the draws pass the limit of {MAX_VERTICES} vertices over all their instances"));
        }
        let Loader { targets, layout: JobMemory { memory, named, .. }, .. } = loader;
        Ok(Self { targets, draws, float: float_mode(job.float), memory, named, cache: Cache::off() })
    }

    /// Makes the job translate through `cache`.
    #[must_use]
    pub fn with_cache(self, cache: Cache) -> Self {
        Self { cache, ..self }
    }

    /// The launch state of each stage of a draw, in order, with its dispatch on the job's initial memory. Draws are
    /// numbered from 1.
    pub fn stages(&self, draw: usize) -> Result<Vec<(&dyn Guest, Dispatch<'_>)>, Error> {
        Ok(self.draw(draw)?.on(&self.memory))
    }

    fn draw(&self, number: usize) -> Result<&Draw, Error> {
        let draw = number.checked_sub(1).and_then(|index| self.draws.get(index));
        draw.ok_or_else(|| Error::Missing(format!("the job has the draws 1 to {}", self.draws.len())))
    }

    /// The options that the job asks for: its float mode.
    pub fn options(&self) -> Options {
        Options::default().float(self.float)
    }
}
