//! Job files: a guest's dispatch, or its draws, with code, launch state and memory, to replay outside an emulator.
//!
//! `docs/jobs.md` describes the format.

mod capture;
mod compare;
#[cfg(feature = "vulkan")]
mod draws;
mod elf;
mod extensions;
mod file;
mod keys;
mod layout;
mod maxwell;
mod rdna2;
#[cfg(feature = "vulkan")]
mod run;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use wavelift_runtime::interpreter::{Observer, Run, WritableMemory, run_observed};
pub use wavelift_runtime::interpreter::{RegisterUse, TraceStep};

pub use self::capture::{Capture, Captured};
pub use self::compare::{Difference, Writer};
#[cfg(feature = "vulkan")]
pub use self::draws::{DrawWave, Drawing, Picture, Subject};
pub use self::extensions::Extensions;
use self::file::{Float, Isa, Word};
use self::layout::{JobMemory, Named};
use crate::{AddressSpace, Cache, Dispatch, FloatMode, Groups, Guest, HostProfile, Options, PERSISTENT_BYTES, Shader};

const MAX_CODE_BYTES: u64 = 64 << 20;

/// Why a job was refused, or failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The job file cannot be read.
    #[error("{0}")]
    Unreadable(String),
    /// The job file, or a file that it names, is wrong.
    #[error("{}: {problem}", path.display())]
    Invalid {
        /// The job file.
        path: PathBuf,
        /// What is wrong.
        problem: String,
    },
    /// The job file describes draws, which `Drawing::load` reads.
    #[error("{} describes draws, which can be translated, traced, and run on Vulkan, but not interpreted whole", .0.display())]
    Draws(PathBuf),
    /// The job has no such draw, stage, vertex or pixel.
    #[error("{0}")]
    Missing(String),
    /// One of a job's draws failed.
    #[error("draw {number}{}: {error}", stage.map(|stage| format!(", {stage} shader")).unwrap_or_default())]
    Draw {
        /// Its number, from 1.
        number: usize,
        /// `vertex` or `pixel`, if the cause lies in one shader.
        stage: Option<&'static str>,
        /// Why.
        error: Box<Error>,
    },
    /// A dispatch cannot be written as a job.
    #[error("cannot capture the dispatch: {0}")]
    Capture(String),
    /// The shader was refused, or faulted.
    #[error(transparent)]
    Shader(#[from] crate::Error),
    /// The device failed.
    #[cfg(feature = "vulkan")]
    #[error(transparent)]
    Vulkan(#[from] crate::vulkan::Error),
}

impl Error {
    /// The refusal or the fault of a shader, whether a dispatch's or a draw's.
    pub fn shader(&self) -> Option<&crate::Error> {
        match self {
            Self::Shader(error) => Some(error),
            Self::Draw { error, .. } => error.shader(),
            _ => None,
        }
    }
}

/// Gives `parse` a job file's text and its folder.
fn load<T>(path: &Path, parse: impl FnOnce(&[u8], &Path) -> Result<T, String>) -> Result<T, Error> {
    let text = layout::read(path, file::MAX_BYTES).map_err(Error::Unreadable)?;
    parse(&text, path.parent().unwrap_or(Path::new("")))
        .map_err(|problem| Error::Invalid { path: path.into(), problem })
}

fn float_mode(float: Option<Word<Float>>) -> FloatMode {
    match float {
        Some(Word(Float::Guest)) | None => FloatMode::Guest,
        Some(Word(Float::Fast)) => FloatMode::Fast,
        Some(Word(Float::Strict)) => FloatMode::Strict,
    }
}

/// What a loader makes of a job's code.
struct LoadedCode {
    pub guest: Box<dyn Guest + Send + Sync>,
    pub entry: u64,
    pub arguments: Vec<u32>,
}

/// An argument of a kernel.
enum Argument {
    Value(Vec<u8>),
    /// A pointer to this many bytes of LDS.
    Lds(u32),
}

/// A loaded job of one dispatch. Running it leaves it unchanged.
pub struct Job {
    program: LoadedCode,
    groups: Groups,
    float: FloatMode,
    memory: AddressSpace,
    named: Vec<Named>,
    /// What GDS starts with, before its zeros.
    gds: Vec<u8>,
    cache: Cache,
}

impl Job {
    /// A job that is in no file, for any guest. Each region of `memory` is named by its address, as in `0x1000`.
    pub fn new(
        guest: impl Guest + Send + Sync + 'static,
        entry: u64,
        arguments: &[u32],
        groups: Groups,
        memory: AddressSpace,
    ) -> Self {
        let named =
            memory.iter().map(|(address, bytes)| Named { name: format!("{address:#x}"), address, size: bytes.len() });
        let program = LoadedCode { guest: Box::new(guest), entry, arguments: arguments.into() };
        Self {
            program,
            groups,
            float: FloatMode::default(),
            named: named.collect(),
            memory,
            gds: Vec::new(),
            cache: Cache::off(),
        }
    }

    /// Reads a job file and the files that it names.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::load_with(path, &Extensions::default())
    }

    /// The same, for a job that may name `extensions`.
    pub fn load_with(path: impl AsRef<Path>, extensions: &Extensions) -> Result<Self, Error> {
        load(path.as_ref(), |text, folder| Self::from_text(text, folder, extensions)).map_err(|error| match error {
            Error::Invalid { path, problem } if file::is_about_draws(&problem) => Error::Draws(path),
            other => other,
        })
    }

    fn from_text(text: &[u8], folder: &Path, extensions: &Extensions) -> Result<Self, String> {
        let mut job: file::JobFile = file::parse(text)?;
        let code = layout::read(&folder.join(&job.code), MAX_CODE_BYTES)?;
        let mut layout = JobMemory::new(std::mem::take(&mut job.memory), folder)?;
        let program = match job.isa {
            Word(Isa::Rdna2) => rdna2::load(&job, code, &mut layout, extensions)?,
            Word(Isa::Maxwell) => maxwell::load(&job, code, &mut layout, extensions)?,
        };
        let gds = job
            .gds
            .as_ref()
            .map_or(Ok(Vec::new()), |file| layout::read(&folder.join(file), PERSISTENT_BYTES.into()))?;
        Ok(Self {
            program,
            groups: job.groups()?,
            float: float_mode(job.float),
            memory: layout.memory,
            named: layout.named,
            gds,
            cache: Cache::off(),
        })
    }

    /// Makes the job translate through `cache`.
    #[must_use]
    pub fn with_cache(self, cache: Cache) -> Self {
        Self { cache, ..self }
    }

    /// The launch state.
    pub fn guest(&self) -> &dyn Guest {
        &*self.program.guest
    }

    /// The dispatch, on the job's initial memory.
    pub fn dispatch(&self) -> Dispatch<'_> {
        Dispatch::new(self.program.entry, &self.program.arguments, &self.memory)
    }

    /// The grid.
    pub fn groups(&self) -> Groups {
        self.groups
    }

    /// The initial memory, with the code and all else that the loader placed.
    pub fn memory(&self) -> &AddressSpace {
        &self.memory
    }

    /// The options that the job asks for: its float mode, and whether its grid is indirect.
    pub fn options(&self) -> Options {
        Options::default().float(self.float).indirect(matches!(self.groups, Groups::Indirect(_)))
    }

    /// Translates the job's shader. Start from [`Job::options`].
    pub fn translate(&self, host: &HostProfile, options: &Options) -> Result<Shader, Error> {
        Ok(self.cache.translate(self.guest(), &self.dispatch(), host, options)?)
    }

    /// Runs the job on the interpreter, for at most `step_limit` instructions over all waves.
    pub fn interpret(&self, step_limit: u64) -> Result<Outcome, Error> {
        self.observe(step_limit, None)
    }

    /// The same, and shows `observer` each instruction once it has run or failed.
    ///
    /// A break ends the run with [`Cause::Forced`](crate::Cause::Forced).
    pub fn trace(
        &self,
        step_limit: u64,
        mut observer: impl FnMut(&TraceStep<'_>) -> ControlFlow<()>,
    ) -> Result<Outcome, Error> {
        self.observe(step_limit, Some(&mut observer))
    }

    fn observe(&self, step_limit: u64, observer: Option<Observer<'_>>) -> Result<Outcome, Error> {
        let mut memory = self.memory.clone();
        self.interpret_on(&mut memory, step_limit, observer)?;
        Ok(Outcome {
            memory,
            named: self.named.clone(),
            shaders: Vec::new(),
            #[cfg(feature = "vulkan")]
            pictures: Vec::new(),
        })
    }

    fn interpret_on(
        &self,
        memory: &mut dyn WritableMemory,
        step_limit: u64,
        observer: Option<Observer<'_>>,
    ) -> Result<(), crate::Error> {
        let (LoadedCode { entry, arguments, .. }, groups) = (&self.program, self.groups.counts(&self.memory)?);
        let run = Run { guest: self.guest(), entry: *entry, arguments, groups, step_limit };
        run_observed(run, memory, &mut *persistent(&self.gds), observer.map(|observer| observer as _))
    }
}

/// The whole of GDS, when it starts with these bytes.
fn persistent(start: &[u8]) -> Box<[u8; PERSISTENT_BYTES as usize]> {
    let mut bytes = Box::new([0; PERSISTENT_BYTES as usize]);
    bytes.iter_mut().zip(start).for_each(|(byte, &given)| *byte = given);
    bytes
}

/// What a job left in memory.
#[derive(Debug)]
pub struct Outcome {
    memory: AddressSpace,
    named: Vec<Named>,
    shaders: Vec<Shader>,
    #[cfg(feature = "vulkan")]
    pictures: Vec<Picture>,
}

impl Outcome {
    /// The name and bytes of each region of the job file, in its order.
    pub fn regions(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let mapped: std::collections::HashMap<_, _> = self.memory.iter().collect();
        self.named.iter().map(move |Named { name, address, size }| {
            (name.as_str(), mapped.get(address).map_or(&[][..], |bytes| &bytes[..*size]))
        })
    }

    /// All of guest memory.
    pub fn memory(&self) -> &AddressSpace {
        &self.memory
    }

    /// The bytes of one region.
    pub fn region(&self, name: &str) -> Option<&[u8]> {
        self.regions().find_map(|(found, bytes)| (found == name).then_some(bytes))
    }

    /// What draws left in each target, in the job's order. A depth target with several samples has no picture.
    #[cfg(feature = "vulkan")]
    pub fn pictures(&self) -> &[Picture] {
        &self.pictures
    }

    /// The shaders that ran. A dispatch has none on the interpreter, and a second where the first one's assumptions
    /// failed. Each draw has its modules, in the pipeline's order.
    pub fn shaders(&self) -> &[Shader] {
        &self.shaders
    }
}
