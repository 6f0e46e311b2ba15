//! Jobs that describe draws: targets, and the shaders that render to them in order.

mod assembly;
mod capture;
mod check;
mod domain;
mod file;
mod format;
mod front;
#[cfg(feature = "gcn")]
mod gcn;
mod guest;
#[cfg(feature = "maxwell")]
mod maxwell;
mod options;
mod raster;
#[cfg(feature = "rdna2")]
mod rdna2;
mod run;
mod trace;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub use self::capture::DrawCapture;
pub use self::check::{DrawCheck, PixelDifference};
use self::file::{DrawEntry, DrawingFile, Store, TargetEntry};
use self::format::Format;
use self::guest::{DrawKeys, Loader, Setup};
use self::options::DrawOptions;
pub use self::trace::{DrawWave, Subject};
use super::file::{Isa, Word};
use super::keys::{forbid, keys};
use super::layout::{self, Named};
use super::shape::{Shape, with_all_missing};
use super::{Error, Extensions, JobMemory, float_mode};
use crate::interpreter::StageInterpreter;
use crate::vulkan::{Clear, DrawCall, DrawState};
use crate::{AddressSpace, Cache, Dispatch, DrawValues, FloatMode, Guest, GuestMemory, Options};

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
#[derive(Clone)]
struct Surface {
    name: String,
    format: Format,
    /// Its width, height and layers.
    size: [u32; 3],
    samples: u32,
    clear: Clear,
    store: Option<Store>,
    scale: Option<f32>,
    /// The address of the image that it stands for.
    attach: Option<u64>,
}

struct Stage {
    launch: Box<dyn Guest + Send + Sync>,
    entry: u64,
    arguments: Vec<u32>,
    values: DrawValues,
}

impl Stage {
    fn name(&self) -> &'static str {
        self.launch.stage().name()
    }

    fn on<'a>(&'a self, memory: &'a dyn GuestMemory) -> Dispatch<'a> {
        Dispatch::new(self.entry, &self.arguments, memory).with_values(&self.values)
    }

    /// `launch` is its own, or one that stands for it.
    fn interpreter<'a>(&'a self, launch: &'a dyn Guest, step_limit: u64) -> StageInterpreter<'a> {
        StageInterpreter::new(launch, self.entry, &self.arguments, step_limit).with_values(&self.values)
    }
}

#[derive(Clone)]
struct Draw {
    /// In the pipeline's order, from the vertex shader on.
    stages: Vec<Arc<Stage>>,
    /// Places in the job's targets.
    colours: Vec<Option<usize>>,
    depth: Option<usize>,
    state: DrawState,
    call: DrawCall,
    /// Whether its topology is one that Vulkan lacks, and so not the state's.
    has_own_topology: bool,
    /// The formats of the state's vertex attributes.
    attributes: Vec<Format>,
    /// The buffers of transform feedback.
    feedback: Vec<Range<u64>>,
    warnings: Vec<String>,
}

impl Draw {
    /// Any of its targets, for the size and the samples of all.
    fn first_target(&self) -> usize {
        self.colours.iter().flatten().chain(&self.depth).next().copied().unwrap_or(0)
    }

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

    /// Its width, height and layers, with any `scale` applied.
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
        let scale = layout::check_scale(entry.scale)?;
        if scale.is_some() && entry.store.is_some() {
            return Err("a target with a `scale` does not fit guest memory: use `attach` in place of `store`".into());
        } else if entry.attach.is_some() && format.has_depth() {
            return Err("only a colour target can `attach`".into());
        }
        Ok(Self { name, format, size, samples, clear, store: entry.store, scale, attach: entry.attach })
    }

    /// A length in the guest's pixels, to the nearest of the device's.
    fn scaled(&self, length: u32) -> u32 {
        self.scale.map_or(length, |scale| (length as f32 * scale).round() as u32)
    }

    fn host_size(&self) -> [u32; 3] {
        let [width, height, layers] = self.size;
        [self.scaled(width).max(1), self.scaled(height).max(1), layers]
    }

    /// A draw's state in the device's pixels.
    fn host_state(&self, state: &DrawState) -> DrawState {
        let (mut state, scale) = (state.clone(), self.scale.unwrap_or(1.0));
        for it in &mut state.viewports {
            [it.x, it.y, it.width, it.height] = [it.x, it.y, it.width, it.height].map(|length| length * scale);
        }
        for it in &mut state.scissors {
            let (x, y) = (it.offset.x as u32, it.offset.y as u32);
            let [left, top, right, bottom] =
                [x, y, x + it.extent.width, y + it.extent.height].map(|it| self.scaled(it));
            (it.offset.x, it.offset.y, it.extent.width, it.extent.height) =
                (left as i32, top as i32, right - left, bottom - top);
        }
        state
    }

    fn bytes(&self) -> u128 {
        let factors = self.host_size().into_iter().chain([self.samples, self.format.texel_bytes()]);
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

fn find_target(targets: &[Surface], name: &Option<String>, is_depth: bool) -> Result<Option<usize>, String> {
    let Some(name) = name else { return Ok(None) };
    match targets.iter().position(|target| target.name == *name) {
        Some(index) if targets[index].format.has_depth() == is_depth => Ok(Some(index)),
        Some(_) => Err(format!("target `{name}` holds no {}", if is_depth { "depth" } else { "colour" })),
        None => Err(format!("`{name}` is none of the `targets`")),
    }
}

impl Draw {
    fn new<G: DrawKeys>(entry: &DrawEntry<G>, targets: &[Surface], loader: &mut Loader<'_>) -> Result<Self, String> {
        let state = entry.state(&loader.layout)?;
        let colours = entry.colours.iter().map(|name| find_target(targets, name, false));
        let (colours, depth) = (colours.collect::<Result<Vec<_>, _>>()?, find_target(targets, &entry.depth, true)?);
        let Some(&first) = colours.iter().flatten().chain(&depth).next() else {
            return Err("it needs a target, in `colours` or `depth`".into());
        };
        if state.stencil.is_some() && depth.is_some_and(|index| !targets[index].format.has_stencil()) {
            return Err("a stencil test needs a `depth` target of d32_float_s8".into());
        }
        let (options, feedback) =
            DrawOptions::new(&entry.options, (&entry.feedback, entry.recipe.is_some()), &loader.layout)?;
        if colours.iter().flatten().chain(&depth).any(|&other| targets[other].scale != targets[first].scale) {
            return Err("its targets must have one `scale`".into());
        }
        let mut values = entry.options.values(&state, targets[first].size)?;
        values.target_scale = targets[first].scale.unwrap_or(1.0);
        let mut setup = Setup {
            options,
            state,
            call: entry.call()?,
            feedback,
            formats: colours.iter().map(|index| index.map(|index| targets[index].format)).collect(),
            samples: targets[first].samples,
            layers: targets[first].size[2],
            dual_source: entry.has_dual_source(),
        };
        let stages = match &entry.recipe {
            Some(file) => {
                forbid(keys!(entry: vertex control evaluation geometry mesh pixel state), "is set by `recipe`")?;
                capture::stages(file, loader)?
            }
            None => G::stages(entry, &mut setup, loader)?,
        };
        let has_own_topology = entry.console_topology().is_some();
        if has_own_topology && stages.first().is_some_and(|first| first.launch.grouped().is_none()) {
            return Err("its `topology` is not supported for the job's `isa`".into());
        }
        let stages = stages
            .into_iter()
            .filter(|stage| setup.state.rasterize || !stage.launch.stage().interpolates())
            .map(|stage| Arc::new(Stage { values, ..stage }))
            .collect();
        let attributes = entry.attributes.iter().map(|attribute| attribute.format.0).collect();
        Ok(Self {
            stages,
            colours,
            depth,
            state: setup.state,
            call: setup.call,
            has_own_topology,
            attributes,
            feedback: setup.feedback,
            warnings: std::mem::take(&mut loader.warnings),
        })
    }
}

/// The shape of each instruction set's jobs, after its name.
pub(super) fn shapes() -> Vec<(&'static str, Shape)> {
    vec![
        #[cfg(feature = "gcn")]
        ("gcn", Shape::of::<DrawingFile<gcn::Gcn>>()),
        #[cfg(feature = "maxwell")]
        ("maxwell", Shape::of::<DrawingFile<maxwell::Maxwell>>()),
        #[cfg(feature = "rdna2")]
        ("rdna2", Shape::of::<DrawingFile<rdna2::Rdna2>>()),
    ]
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
        match super::file::isa(text)? {
            #[cfg(feature = "gcn")]
            Isa::Gcn => Self::of_isa::<gcn::Gcn>(text, folder, offered),
            #[cfg(feature = "rdna2")]
            Isa::Rdna2 => Self::of_isa::<rdna2::Rdna2>(text, folder, offered),
            #[cfg(feature = "maxwell")]
            Isa::Maxwell => Self::of_isa::<maxwell::Maxwell>(text, folder, offered),
            #[allow(unreachable_patterns, reason = "a build may lack an instruction set")]
            other => Err(super::loader(other).err().unwrap_or_else(|| "this `isa` has no draws".into())),
        }
    }

    fn of_isa<G: DrawKeys>(text: &[u8], folder: &Path, offered: &Extensions) -> Result<Self, String> {
        Self::read::<G>(text, folder, offered).map_err(|problem| with_all_missing::<DrawingFile<G>>(text, problem))
    }

    fn read<G: DrawKeys>(text: &[u8], folder: &Path, offered: &Extensions) -> Result<Self, String> {
        let job: DrawingFile<G> = super::file::parse(text)?;
        if !(1..=MAX_DRAWS).contains(&job.draws.len()) {
            return Err(format!("a job has 1 to {MAX_DRAWS} `draws`"));
        }
        let targets = surfaces(job.targets, &job.memory)?;
        let mut loader = Loader {
            chip: job.chip,
            extensions: (&job.extensions, offered),
            layout: JobMemory::new(job.memory, folder)?,
            folder,
            placed: HashMap::new(),
            code_bytes: 0,
            warnings: Vec::new(),
        };
        let draw = |(entry, number)| {
            Draw::new(entry, &targets, &mut loader).map_err(|problem| format!("draw {number}: {problem}"))
        };
        let draws = job.draws.iter().zip(1..).map(draw).collect::<Result<Vec<_>, _>>()?;
        let vertices = draws.iter().map(|draw| u64::from(draw.call.count.max(1)) * u64::from(draw.call.instances));
        if vertices.fold(0, u64::saturating_add) > MAX_VERTICES {
            return Err(format!("the draws pass the limit of {MAX_VERTICES} vertices over all their instances"));
        }
        let JobMemory { memory, named, .. } = loader.layout;
        Ok(Self { targets, draws, float: float_mode(job.float), memory, named, cache: Cache::off() })
    }

    /// Makes the job translate through `cache`.
    #[must_use]
    pub fn with_cache(self, cache: Cache) -> Self {
        Self { cache, ..self }
    }

    /// What the job leaves out that it probably needs. It runs all the same.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let numbered = self.draws.iter().zip(1..);
        numbered.flat_map(|(draw, number)| draw.warnings.iter().map(move |text| format!("draw {number}: {text}")))
    }

    /// How many draws it has.
    pub fn draws(&self) -> usize {
        self.draws.len()
    }

    /// The launch state of each stage of a draw, in order, with its dispatch on the job's initial memory. Draws are
    /// numbered from 1.
    pub fn stages(&self, draw: usize) -> Result<Vec<(&dyn Guest, Dispatch<'_>)>, Error> {
        Ok(self.draw(draw)?.on(&self.memory))
    }

    /// The width, the height and the layers of a draw's targets.
    fn size_of(&self, draw: &Draw) -> [u32; 3] {
        self.targets[draw.first_target()].size
    }

    fn draw(&self, number: usize) -> Result<&Draw, Error> {
        let draw = number.checked_sub(1).and_then(|index| self.draws.get(index));
        draw.ok_or_else(|| Error::Missing(format!("the job has the draws 1 to {}", self.draws.len())))
    }

    /// The options that the job asks for: its float mode, and scaling if anything has a `scale`.
    pub fn options(&self) -> Options {
        let mut scales = self.targets.iter().map(|it| it.scale).chain(self.named.iter().map(|it| it.scale));
        Options::default().float(self.float).scaling(scales.any(|scale| scale.is_some()))
    }
}
