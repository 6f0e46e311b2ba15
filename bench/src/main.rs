//! wavelift's benchmarks. Build them with `--release`.

mod gpu;
mod kernels;
mod translation;

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use clap::Parser;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// wavelift's benchmarks.
#[derive(Parser)]
enum Cli {
    /// Times translated kernels beside their GLSL twins: `prepare`, then `run`
    Gpu(gpu::Settings),
    /// Compiles the kernels into a folder; needs clang-19, lld-19 and glslangValidator
    Prepare { folder: PathBuf },
    /// Times the kernels of a prepared folder; needs only a Vulkan device
    Run {
        folder: PathBuf,
        #[command(flatten)]
        settings: gpu::Settings,
    },
    /// Measures the cost of translating FOLDER/*/job.yaml; needs valgrind
    Translate { folder: PathBuf },
    /// Translates one job twice, for callgrind
    #[command(hide = true)]
    TranslateTwice { job: PathBuf },
}

fn main() -> ExitCode {
    if cfg!(debug_assertions) {
        eprintln!("warning: this is a debug build");
    }
    execute(Cli::parse())
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn execute(cli: Cli) -> Result {
    match cli {
        Cli::Gpu(settings) => {
            let folder = tempfile::tempdir()?;
            gpu::prepare(folder.path())?;
            gpu::run(folder.path(), &settings)
        }
        Cli::Prepare { folder } => gpu::prepare(&folder),
        Cli::Run { folder, settings } => gpu::run(&folder, &settings),
        Cli::Translate { folder } => translation::table(&folder),
        Cli::TranslateTwice { job } => translation::twice(&job),
    }
}

/// Runs a tool, and fails with what it said.
fn tool(command: &mut Command) -> Result {
    let name = command.get_program().display().to_string();
    let output = command.output().map_err(|error| format!("cannot run {name}: {error}"))?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() { Ok(()) } else { Err(format!("{name} failed:\n{said}").into()) }
}
