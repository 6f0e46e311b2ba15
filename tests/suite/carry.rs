//! Lets the random tests run where there is only a device: their code is assembled beforehand, into a folder.

use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

use wavelift::vulkan::Device;

use crate::harness::{Wave, assemble};

/// Where programs run.
pub enum Host {
    /// The harness's device, with every module and call validated.
    Validated,
    Bare(Box<Device>),
}

pub fn folder() -> PathBuf {
    let folder = env::var_os("WAVELIFT_FOLDER").expect("set WAVELIFT_FOLDER");
    fs::create_dir_all(&folder).unwrap();
    folder.into()
}

/// Assembles texts that share no label. The assembler is slow to start, so it takes all at once, each after its length.
pub fn assemble_all(wave: Wave, texts: &[String]) -> Vec<Vec<u32>> {
    let mut all = String::new();
    for (index, text) in texts.iter().enumerate() {
        writeln!(all, ".long (end{index} - start{index}) / 4\nstart{index}:\n{text}\nend{index}:").unwrap();
    }
    let mut words = assemble(wave, &all).into_iter();
    std::iter::from_fn(|| words.next().map(|length| words.by_ref().take(length as usize).collect())).collect()
}
