//! Job files: a guest's dispatch, or its draws, with code, launch state and memory, to replay outside an emulator.
//!
//! `docs/jobs.md` describes the format.

// A job file has the same keys in every build, so a build that lacks an instruction set leaves some unread.
#![cfg_attr(
    not(all(feature = "gcn", feature = "maxwell", feature = "rdna2")),
    allow(dead_code, unused_imports, unused_macros, unused_variables)
)]

mod capture;
mod compare;
#[cfg(feature = "vulkan")]
mod draws;
mod elf;
mod extensions;
mod file;
mod foreign;
#[cfg(feature = "gcn")]
mod gcn;
mod keys;
mod layout;
#[cfg(feature = "maxwell")]
mod maxwell;
#[cfg(feature = "rdna2")]
mod rdna2;
#[cfg(feature = "vulkan")]
mod run;
mod shape;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

pub use wavelift_runtime::interpreter::overlay::Texels;
use wavelift_runtime::interpreter::{Observer, Run, WritableMemory, run_observed};
pub use wavelift_runtime::interpreter::{RegisterUse, TraceStep};

pub use self::capture::{Capture, Captured};
pub use self::compare::{Difference, Writer};
#[cfg(feature = "vulkan")]
pub use self::draws::{DrawCapture, DrawCheck, DrawWave, Drawing, Picture, PixelDifference, Subject};
use self::file::{Float, Isa, Word};
pub use self::foreign::check_raw_code;
use self::layout::{JobMemory, Named};
pub use self::shape::schema;
pub use crate::Extensions;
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
    #[error("{} describes draws, which can be translated, traced, checked and run on Vulkan, but not interpreted whole", .0.display())]
    Draws(PathBuf),
    /// The job has no such draw, stage, vertex or pixel.
    #[error("{0}")]
    Missing(String),
    /// One of a job's draws failed.
    #[error("draw {number}{}: {error}", stage.map(|stage| format!(", {stage} shader")).unwrap_or_default())]
    Draw {
        /// Its number, from 1.
        number: usize,
        /// The stage's name, if the cause lies in one shader.
        stage: Option<&'static str>,
        /// Why.
        error: Box<Error>,
    },
    /// A dispatch or a draw cannot be written as a job.
    #[error("cannot capture it: {0}")]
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

type Loader = fn(&file::JobFile, Vec<u8>, &mut JobMemory, &Extensions) -> Result<LoadedCode, String>;

fn loader(isa: Isa) -> Result<Loader, String> {
    match isa {
        #[cfg(feature = "gcn")]
        Isa::Gcn => Ok(gcn::load),
        #[cfg(not(feature = "gcn"))]
        Isa::Gcn => Err(lacks_feature("gcn")),
        #[cfg(feature = "rdna2")]
        Isa::Rdna2 => Ok(rdna2::load),
        #[cfg(not(feature = "rdna2"))]
        Isa::Rdna2 => Err(lacks_feature("rdna2")),
        #[cfg(feature = "maxwell")]
        Isa::Maxwell => Ok(maxwell::load),
        #[cfg(not(feature = "maxwell"))]
        Isa::Maxwell => Err(lacks_feature("maxwell")),
    }
}

#[allow(dead_code, reason = "a build may have every instruction set")]
fn lacks_feature(feature: &str) -> String {
    format!("it needs the cargo feature `{feature}`, which this build of wavelift lacks")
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
        let named = memory.iter().map(|(address, bytes)| Named {
            name: format!("{address:#x}"),
            address,
            size: bytes.len(),
            scale: None,
        });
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
        let parse = |text: &[u8], folder: &Path| {
            Self::from_text(text, folder, extensions).map_err(|it| shape::with_all_missing::<file::JobFile>(text, it))
        };
        load(path.as_ref(), parse).map_err(|error| match error {
            Error::Invalid { path, problem } if file::is_about_draws(&problem) => Error::Draws(path),
            other => other,
        })
    }

    fn from_text(text: &[u8], folder: &Path, extensions: &Extensions) -> Result<Self, String> {
        let mut job: file::JobFile = file::parse(text).map_err(|problem| {
            let lack = file::is_about_draws(&problem).then(|| loader(file::isa(text).ok()?).err());
            lack.flatten().unwrap_or(problem)
        })?;
        let code = layout::read(&folder.join(&job.code), MAX_CODE_BYTES)?;
        let mut layout = JobMemory::new(std::mem::take(&mut job.memory), folder)?;
        let program = loader(job.isa.0)?(&job, code, &mut layout, extensions)?;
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
        let options = Options::default().float(self.float).indirect(matches!(self.groups, Groups::Indirect(_)));
        options.scaling(self.named.iter().any(|region| region.scale.is_some()))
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
        self.named.iter().map(move |Named { name, address, size, .. }| {
            (name.as_str(), mapped.get(address).map_or(&[][..], |bytes| &bytes[..*size]))
        })
    }

    /// For each of those regions, how many of its bytes differ from what `before` holds there.
    pub fn changed_bytes(&self, before: &dyn crate::GuestMemory) -> impl Iterator<Item = usize> {
        self.named.iter().zip(self.regions()).map(move |(named, (_, bytes))| {
            let mut old = [0; 4096];
            let pieces = bytes.chunks(old.len()).zip((named.address..).step_by(old.len()));
            let changed = pieces.map(|(new, address)| {
                before.read(address, &mut old[..new.len()]);
                new.iter().zip(&old).filter(|(new, old)| new != old).count()
            });
            changed.sum::<usize>()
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

#[cfg(test)]
mod tests {
    use super::*;

    /// `.ci/run` also runs this in a build with no instruction set.
    #[test]
    fn a_job_needs_the_feature_of_its_instruction_set() {
        let (folder, examples) = (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("examples"));
        let maxwell = folder.path().join("job.yaml");
        std::fs::write(&maxwell, "{isa: maxwell, code: code, workgroup: [1, 1, 1], groups: [1, 1, 1]}").unwrap();
        std::fs::write(folder.path().join("code"), [0; 8]).unwrap();
        for (job, feature, is_built) in [
            (maxwell, "maxwell", cfg!(feature = "maxwell")),
            (examples.join("collatz/job.yaml"), "rdna2", cfg!(feature = "rdna2")),
            (examples.join("frame/job.yaml"), "rdna2", cfg!(feature = "rdna2")),
        ] {
            match Job::load(&job) {
                Ok(_) | Err(Error::Draws(_)) => assert!(is_built, "{}", job.display()),
                Err(error) => {
                    assert!(!is_built && error.to_string().contains(&format!("feature `{feature}`")), "{error}")
                }
            }
        }
    }
}
