//! wavelift's benchmarks. Build them with `--release`.

mod boot;
mod callgrind;
mod check;
mod cuda;
mod gpu;
mod kernels;
mod maxwell;
#[path = "../../tests/native/mod.rs"]
mod native;
#[path = "../../tests/probes/mod.rs"]
mod probes;
mod race;
mod textures;
mod timing;
mod translation;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap::{Args, Parser};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// wavelift's benchmarks.
#[derive(Parser)]
enum Cli {
    /// Compiles pipelines for a guest, and compares and times their translations beside their sources
    Race(race::Race),
    /// Compiles the translations of compute pipelines back to RDNA2, and counts their instructions
    RoundTrip {
        /// Each is a pipeline, or holds pipelines
        #[arg(value_name = "FOLDER", default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/pipelines/suite"))]
        folders: Vec<PathBuf>,
        /// Keeps the modules, their IR and their disassembly here
        #[arg(long, value_name = "FOLDER")]
        keep: Option<PathBuf>,
    },
    /// Times clang's kernels beside their GLSL twins, by each path of the translator
    Kernels {
        #[command(flatten)]
        stage: Stage,
        #[command(flatten)]
        settings: gpu::Settings,
    },
    /// Times kernels that ptxas compiled for Maxwell beside their PTX; needs an NVIDIA GPU with CUDA 12.4 or later
    Maxwell {
        #[command(flatten)]
        stage: Stage,
        #[command(flatten)]
        settings: timing::Settings,
    },
    /// Compares ptxas's code for textures and surfaces with its PTX; needs an NVIDIA GPU with CUDA 12.4 or later
    Textures(Stage),
    /// Compares the modules that `translate` measures with the interpreter; needs a device like the default host
    Check(Jobs),
    /// Measures the cost of translating each job; needs valgrind
    Translate(Jobs),
    /// Times the rebuild of many shaders at boot, from the recipes in a cache
    Boot {
        #[command(flatten)]
        jobs: Jobs,
        /// How many
        #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..))]
        shaders: u32,
        /// The threads of the rebuild, or 0 for one on each core
        #[arg(short = 'j', long, value_name = "N", default_value_t = 0)]
        threads: usize,
    },
    /// Translates one job twice, for callgrind
    #[command(hide = true)]
    TranslateTwice { job: PathBuf },
}

/// Compiling and timing can be done apart, for a machine that has a GPU and no compilers.
#[derive(Args)]
#[group(multiple = false)]
struct Stage {
    /// Only compiles, into this folder
    #[arg(long, value_name = "FOLDER")]
    prepare: Option<PathBuf>,
    /// Only times what this folder was prepared with
    #[arg(long, value_name = "FOLDER")]
    prepared: Option<PathBuf>,
}

impl Stage {
    fn perform(self, prepare: fn(&Path) -> Result, run: impl FnOnce(&Path) -> Result) -> Result {
        match (self.prepare, self.prepared) {
            (Some(folder), _) => prepare(&folder),
            (_, Some(folder)) => run(&folder),
            _ => {
                let folder = tempfile::tempdir()?;
                prepare(folder.path()).and_then(|()| run(folder.path()))
            }
        }
    }
}

#[derive(Args)]
struct Jobs {
    /// Takes FOLDER/*/job.yaml, in place of the eight shaders of bench/translate, which need LLVM 19
    folder: Option<PathBuf>,
}

impl Jobs {
    fn perform(self, run: impl FnOnce(&Path) -> Result) -> Result {
        Stage { prepare: None, prepared: self.folder }.perform(translation::prepare, run)
    }
}

fn main() -> ExitCode {
    if cfg!(debug_assertions) {
        eprintln!("warning: this is a debug build");
    }
    execute(Cli::parse()).inspect_err(|error| eprintln!("error: {error}")).unwrap_or(ExitCode::FAILURE)
}

fn execute(cli: Cli) -> Result<ExitCode> {
    match cli {
        Cli::Race(race) => return race.run(),
        Cli::RoundTrip { folders, keep } => {
            let scratch = tempfile::tempdir()?;
            race::round_trip::run(&folders, keep.as_deref().unwrap_or(scratch.path()))
        }
        Cli::Kernels { stage, settings } => stage.perform(gpu::prepare, |folder| gpu::run(folder, &settings)),
        Cli::Maxwell { stage, settings } => stage.perform(maxwell::prepare, |folder| maxwell::run(folder, &settings)),
        Cli::Textures(stage) => stage.perform(textures::prepare, textures::run),
        Cli::Check(jobs) => jobs.perform(check::table),
        Cli::Translate(jobs) => jobs.perform(translation::table),
        Cli::Boot { jobs, shaders, threads } => jobs.perform(|folder| boot::table(folder, shaders, threads)),
        Cli::TranslateTwice { job } => translation::twice(&job),
    }?;
    Ok(ExitCode::SUCCESS)
}

/// Runs a tool, and fails with what it said.
fn tool(command: &mut Command) -> Result {
    let name = command.get_program().display().to_string();
    let output = command.output().map_err(|error| format!("cannot run {name}: {error}"))?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() { Ok(()) } else { Err(format!("{name} failed:\n{said}").into()) }
}
