//! Default floats on Vulkan against the exact interpreter, on operands at the edges of underflow and of rounding.
//!
//! Each lane has a record: three operands of 64 bits, a gap, and 64 bits for each instruction's result. Only a NaN's
//! bits may differ. `WAVELIFT_SEED` changes the operands, and `WAVELIFT_FOLDER` keeps each job, to run on another host.

mod controls;
mod long_runs;
mod mixed;
mod operands;
mod rdna2;
mod sparing;

use std::path::Path;
use std::{env, fs};

use fastrand::Rng;
pub use operands::Format;
use wavelift::{FloatControls, HostProfile};

use crate::harness::Case;

pub const LANES: u32 = 1024;
/// The 64-bit words of a record, and the first that holds a result.
pub const RECORD: usize = 32;
pub const FIRST_RESULT: usize = 4;

/// An instruction's text, and the format of its result if that is a float.
pub type Checked = (String, Option<Format>);

pub fn seeded() -> Rng {
    Rng::with_seed(env::var("WAVELIFT_SEED").map_or(0, |seed| seed.parse().unwrap()))
}

/// The words of every lane's record.
pub fn records(random: &mut Rng, format: Format) -> Vec<u32> {
    let mut record = |_| format.operands(random).into_iter().chain([0; RECORD - 3]);
    (0..LANES).flat_map(&mut record).flat_map(|word| [word as u32, (word >> 32) as u32]).collect()
}

/// A host of which nothing is known.
pub fn forget_floats(host: &mut HostProfile) {
    (host.singles, host.doubles) = (FloatControls::default(), FloatControls::default());
    (host.float16, host.keeps_half_denormals, host.orders_zeros) = (false, false, false);
}

/// Runs a case whose region `records` holds the records, and compares the two back ends.
#[track_caller]
pub fn assert_agree(name: &str, case: &Case, instructions: &[Checked]) {
    if let Some(folder) = env::var_os("WAVELIFT_FOLDER").map(|folder| Path::new(&folder).join(name)) {
        fs::create_dir_all(&folder).unwrap();
        case.write(&folder);
        let lines = instructions.iter().map(|(text, format)| format!("{} {text}\n", format.map_or(0, Format::width)));
        fs::write(folder.join("results.txt"), String::from_iter(lines)).unwrap();
    }
    let job = case.load().unwrap();
    let [expected, found] = [job.interpret(1 << 20), case.on_vulkan(&job).unwrap()].map(|outcome| {
        let outcome = outcome.unwrap_or_else(|error| panic!("{name}: {error}"));
        Vec::from_iter(outcome.region("records").unwrap().as_chunks().0.iter().copied().map(u64::from_le_bytes))
    });
    let difference = |(index, (text, format)): (usize, &Checked)| {
        let result = |record: &[u64]| format.map_or(record[index], |format| format.with_one_nan(record[index]));
        let (expected, found) =
            expected.chunks(RECORD).zip(found.chunks(RECORD)).find(|(a, b)| result(a) != result(b))?;
        Some(format!("`{text}` of {:x?} gives {:#x}, not {:#x}", &expected[..3], found[index], expected[index]))
    };
    let differences = Vec::from_iter((FIRST_RESULT..).zip(instructions).filter_map(difference));
    assert!(differences.is_empty(), "{name}:\n{}", differences.join("\n"));
    assert!(expected.chunks(RECORD).any(|record| record[FIRST_RESULT] != 0), "{name} stores nothing");
}
