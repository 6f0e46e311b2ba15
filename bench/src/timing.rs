//! Times programs that do the same work, by the device's timestamps.

use std::ops::Range;
use std::time::{Duration, Instant};

use clap::Args;
use wavelift::vulkan::{Batch, Memory, Pipeline};
use wavelift::{Bindings, Dispatch, Groups, Guest, GuestMemory};

use crate::Result;
use crate::native::NativePipeline;

pub const WARM_UP_ROUNDS: usize = 3;
/// An idle GPU runs at a sixth of its clock, and takes a while to rise.
pub const WARM_UP: Duration = Duration::from_millis(500);

#[derive(Args)]
pub struct Settings {
    /// Halves each side of the work this many times; a software device needs about 3
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=6))]
    pub shrink: u32,
    /// Timed runs of each program
    #[arg(long, value_name = "N", default_value_t = 21, value_parser = clap::value_parser!(u16).range(1..))]
    pub rounds: u16,
    /// Runs only these shaders
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
}

impl Settings {
    pub fn takes(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|only| only == name)
    }
}

pub enum Runner {
    Native(NativePipeline),
    Translated(Box<Pipeline>, Box<Bindings>),
}

impl Runner {
    fn record(&self, batch: &mut Batch<'_>, groups: [u32; 3]) -> Result {
        Ok(match self {
            Runner::Native(pipeline) => pipeline.dispatch(batch, groups),
            Runner::Translated(pipeline, bindings) => batch.dispatch(pipeline, bindings, Groups::Direct(groups)),
        }?)
    }
}

/// Runs a program once on fresh memory, and returns the words that it leaves in `output`.
pub fn run_once(
    mut memory: Memory,
    runner: &Runner,
    groups: [u32; 3],
    (guest, dispatch): (&dyn Guest, &Dispatch<'_>),
    output: &Range<u64>,
) -> Result<Vec<u32>> {
    let mut batch = Batch::new(&mut memory)?;
    runner.record(&mut batch, groups)?;
    for finished in batch.submit()? {
        finished.check(guest, dispatch).map_err(|error| error.cause().to_string())?;
    }
    let mut bytes = vec![0; (output.end - output.start) as usize];
    memory.download()?.read(output.start, &mut bytes);
    Ok(words(&bytes))
}

/// Each program's median time in microseconds, over rounds whose order alternates. One submission keeps the device
/// busy, and so at full clock, from the warm-up to the last round.
pub fn medians(memory: &mut Memory, runners: &[Runner], groups: [u32; 3], rounds: u16) -> Result<Vec<f64>> {
    medians_by(memory, runners.len(), rounds, |index, batch| runners[index].record(batch, groups))
}

/// The same for `count` programs, each of which `record` makes one dispatch or one draw of.
pub fn medians_by(
    memory: &mut Memory,
    count: usize,
    rounds: u16,
    record: impl Fn(usize, &mut Batch<'_>) -> Result,
) -> Result<Vec<f64>> {
    let rounds = 0..WARM_UP_ROUNDS + usize::from(rounds);
    let order: Vec<_> =
        rounds.flat_map(|round| (0..count).map(move |i| if round % 2 == 0 { i } else { count - 1 - i })).collect();
    let mut submit = |order: &[usize]| -> Result<_> {
        let mut batch = Batch::new(memory)?;
        order.iter().try_for_each(|&index| record(index, &mut batch))?;
        Ok(batch.submit()?)
    };
    let (start, mut times) = (Instant::now(), vec![Vec::new(); count]);
    while start.elapsed() < WARM_UP {
        submit(&order[..WARM_UP_ROUNDS * count])?;
    }
    for (&index, finished) in order.iter().zip(submit(&order)?).skip(WARM_UP_ROUNDS * count) {
        times[index].push(finished.time().ok_or("the device has no timestamps")?.as_secs_f64() * 1e6);
    }
    Ok(times.into_iter().map(median).collect())
}

pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// Prints the geometric mean of each column as a table's last row, after `skipped` empty cells, and returns them.
pub fn print_means<const N: usize>(rows: &[[f64; N]], skipped: usize) -> [f64; N] {
    let mean = |column: usize| (rows.iter().map(|row| row[column].ln()).sum::<f64>() / rows.len() as f64).exp();
    let means = std::array::from_fn(mean);
    println!("| geometric mean |{}{}", " |".repeat(skipped), means.map(|mean| format!(" {mean:.2} |")).concat());
    means
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

pub fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
