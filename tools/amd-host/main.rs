//! Runs a compute job as an AMD GPU would, with no GPU. `docs/hosts.md` says how.
//!
//! It takes the arguments of `wavelift run`, so a runner of cases can call it in that command's place.

mod host;

use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::{env, fs};

use clap::Parser;
use wavelift::job::Job;
use wavelift::vulkan::Device;
use wavelift::{FloatMode, LdsPlacement, WaveLowering};

#[derive(Parser)]
enum Cli {
    /// Translates a job for RADV, compiles the module with ACO, and runs that code on the interpreter.
    Run {
        job: PathBuf,
        /// The folder that gets each region as NAME.bin.
        #[arg(long)]
        out: PathBuf,
        #[arg(long, value_parser = ["vulkan"])]
        backend: Option<String>,
        #[arg(long, value_parser = ["auto", "shared", "buffer"])]
        lds: Option<String>,
        #[arg(long, value_parser = ["auto", "packed"])]
        waves: Option<String>,
        #[arg(long, value_parser = ["strict"])]
        float: Option<String>,
        /// The host's wave size for packed shaders: 32 or 64.
        #[arg(long, default_value_t = 32)]
        subgroup: u32,
        /// The default is that of `wavelift run`, and 0 means no limit.
        #[arg(long, default_value_t = 1 << 28)]
        loop_budget: u32,
    },
}

fn run(Cli::Run { job, out, backend: _, lds, waves, float, subgroup, loop_budget }: Cli) -> host::Result<()> {
    let job = Job::load(job)?;
    let mut profile = Device::builder().open()?.profile().clone();
    profile.subgroup_size = subgroup;
    let options = job.options().loop_budget((loop_budget > 0).then_some(loop_budget));
    let options = options.lds(match lds.as_deref() {
        Some("shared") => LdsPlacement::Shared,
        Some("buffer") => LdsPlacement::Buffer,
        _ => LdsPlacement::Auto,
    });
    let options = if waves.as_deref() == Some("packed") { options.waves(WaveLowering::Packed) } else { options };
    let options = if float.is_some() { options.float(FloatMode::Strict) } else { options };
    let outcome = host::run(&job, &profile, &options)?;
    fs::create_dir_all(&out)?;
    Ok(outcome.regions().try_for_each(|(name, bytes)| fs::write(out.join(format!("{name}.bin")), bytes))?)
}

fn main() -> host::Result<ExitCode> {
    let cli = Cli::parse();
    if !host::is_chosen() {
        let status = host::choose(Command::new(env::current_exe()?).args(env::args_os().skip(1))).status()?;
        return Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE });
    }
    Ok(run(cli).inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}
