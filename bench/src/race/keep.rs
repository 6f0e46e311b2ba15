//! Writes out what a race is made of, for study.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use wavelift::Shader;

use super::guest::{Guest, Stage};
use super::pipeline::Pipeline;
use super::resources::Resources;
use crate::Result;
use crate::timing::bytes;

/// Writes a dispatch as a job file, with its code and its memory. A draw has none.
pub fn job(pipeline: &Pipeline, guest: &dyn Guest, folder: &Path) -> Result {
    let mut resources = Resources::new(pipeline, guest)?;
    let stage = guest.load(pipeline, &mut resources)?.into_iter().next();
    let Some(Stage { job: Some(mut job), entry, .. }) = stage else { return Ok(()) };
    fs::create_dir_all(folder)?;
    write!(job, "code: at-{0:x}.bin\ncode_address: {0:#x}\nmemory:\n", entry)?;
    for (address, contents) in resources.memory.iter() {
        fs::write(folder.join(format!("at-{address:x}.bin")), contents)?;
        if address != entry {
            writeln!(job, "  at-{address:x}: {{address: {address:#x}, file: at-{address:x}.bin}}")?;
        }
    }
    Ok(fs::write(folder.join("job.yaml"), job)?)
}

/// Writes a translated module, and its report with its IR. Returns the module's file name.
pub fn module(shader: &Shader, folder: &Path, prefix: &str) -> Result<String> {
    let (stem, report) = (format!("{prefix}{}", shader.name()), shader.report());
    fs::create_dir_all(folder)?;
    fs::write(folder.join(format!("{stem}.ir")), format!("{report}{}", report.ir.as_deref().unwrap_or_default()))?;
    fs::write(folder.join(format!("{stem}.spv")), bytes(shader.spirv()))?;
    Ok(format!("{stem}.spv"))
}
