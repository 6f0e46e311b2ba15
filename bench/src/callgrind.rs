//! Counts host instructions with callgrind.

use std::error::Error;
use std::ffi::OsStr;
use std::process::Command;
use std::{env, fs};

/// Runs this program again with `arguments`, and counts the instructions of its last call of `function`.
pub fn host_instructions(function: &str, arguments: &[&OsStr]) -> Result<usize, Box<dyn Error>> {
    let profile = tempfile::NamedTempFile::new()?;
    let output = Command::new("valgrind")
        .args(["--tool=callgrind", &format!("--toggle-collect={function}"), &format!("--zero-before={function}")])
        .arg(format!("--callgrind-out-file={}", profile.path().display()))
        .arg(env::current_exe()?)
        .args(arguments)
        .output()
        .map_err(|error| format!("cannot run valgrind: {error}"))?;
    if !output.status.success() {
        return Err(format!("valgrind failed:\n{}", String::from_utf8_lossy(&output.stderr)).into());
    }
    let profile = fs::read_to_string(profile)?;
    let total = profile.lines().find_map(|line| line.strip_prefix("totals: ")?.parse().ok());
    Ok(total.filter(|&total| total > 0).ok_or("callgrind counted nothing; is the binary stripped?")?)
}
