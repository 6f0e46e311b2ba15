//! Runs `nouveau-compile` on a pipeline's GLSL, or on OpenGL's form of its modules.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::opengl;
use super::units::{Class, Units};
use crate::race::description::FrontEnd;
use crate::race::pipeline::{Module, Pipeline};
use crate::race::reflection::Resource;
use crate::race::skip;
use crate::{Result, tool};

/// The folder of a prepared pipeline that has the compiler's files, and the file there that has the units.
pub const FOLDER: &str = "maxwell";
pub const UNITS: &str = "units.json";

/// Compiles the files `STEM.STAGE` into `folder`.
fn run(pipeline: &Pipeline, stem: &Path, units: &Units, folder: &Path) -> Result {
    let mut command = Command::new("nouveau-compile");
    command.env_remove("LD_LIBRARY_PATH").env_remove("NV50_PROG_USE_TGSI");
    if pipeline.description.front_end == FrontEnd::Tgsi {
        command.env("NV50_PROG_USE_TGSI", "1");
    }
    command.args(["-s", &pipeline.samples().to_string(), "-p", &pipeline.patch().to_string(), "-o"]).arg(folder);
    tool(command.args(pipeline.stages().iter().map(|stage| stem.with_extension(stage))))?;
    Ok(fs::write(folder.join(UNITS), serde_json::to_vec(units)?)?)
}

/// Whether a module's GLSL is there, and would mean the same if OpenGL compiled it. Their default layouts of a storage
/// buffer differ.
fn suits_opengl(pipeline: &Pipeline, module: &Module) -> bool {
    let declared = module.reflection.bindings.values();
    let buffers = declared.filter(|it| matches!(it.resource, Resource::Buffer { is_storage: true, .. })).count();
    let glsl = fs::read_to_string(pipeline.folder.join(format!("shader.{}", module.stage)));
    glsl.is_ok_and(|glsl| glsl.matches("std430").count() >= buffers)
}

fn as_written(pipeline: &Pipeline, folder: &Path) -> Result {
    let units = Units::as_written(pipeline).filter(|_| pipeline.modules.iter().all(|it| suits_opengl(pipeline, it)));
    run(pipeline, &pipeline.folder.join("shader"), &units.ok_or("its GLSL is only Vulkan's")?, folder)
}

fn adapted(pipeline: &Pipeline, constants: Class, folder: &Path) -> Result {
    let mut units = Units::default();
    pipeline.modules.iter().try_for_each(|module| opengl::write(pipeline, module, constants, &mut units, folder))?;
    run(pipeline, &folder.join(opengl::STEM), &units, folder)
}

pub fn compile(pipeline: &Pipeline) -> Result {
    let folder = pipeline.folder.join(FOLDER);
    let in_fresh_folder = |attempt: &dyn Fn() -> Result| {
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir(&folder)?;
        attempt()
    };
    // Push constants may be packed more tightly than a uniform buffer can be.
    in_fresh_folder(&|| as_written(pipeline, &folder))
        .or_else(|_| in_fresh_folder(&|| adapted(pipeline, Class::UniformBuffer, &folder)))
        .or_else(|_| in_fresh_folder(&|| adapted(pipeline, Class::StorageBuffer, &folder)))
        // A compiler that is missing is no fault of the pipeline's.
        .map_err(|error| if error.to_string().starts_with("cannot run") { error } else { skip(error.to_string()) })
}
