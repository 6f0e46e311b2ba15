//! Compiles a scene to SPIR-V with glslang, and that to RDNA2 with Mesa's ACO, and reads the results back.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{GLSL, Result, Scene, WAVES, bytes, tool, words};

/// Writes `NAME.{vert,frag}.spv` and `NAME-wWAVE.{vs,ps}.*` into a folder.
pub fn compile_pair(sources: [PathBuf; 2], folder: &Path, name: &str) -> Result {
    fs::create_dir_all(folder)?;
    let modules = ["vert", "frag"].map(|stage| format!("{name}.{stage}.spv"));
    for (source, module) in sources.iter().zip(&modules) {
        let mut command = Command::new("glslangValidator");
        tool(command.current_dir(folder).args(["--target-env", "vulkan1.1", "-o", module]).arg(source))?;
    }
    WAVES.iter().try_for_each(|wave| {
        let mut command = Command::new("aco-compile");
        command.env_remove("VK_DRIVER_FILES").env_remove("LD_LIBRARY_PATH").current_dir(folder);
        tool(command.args(["-w", &wave.to_string(), "-o", &format!("{name}-w{wave}")]).args(&modules))
    })
}

impl Scene {
    pub fn compile(&self, folder: &Path) -> Result {
        let sources = [format!("{}.vert", self.vertex), format!("{}.frag", self.name)];
        compile_pair(sources.map(|source| Path::new(GLSL).join(source)), folder, self.name)
    }

    /// The SPIR-V of the stage `vert` or `frag`.
    pub fn spirv(&self, folder: &Path, stage: &str) -> Result<Vec<u32>> {
        Ok(words(&fs::read(folder.join(format!("{}.{stage}.spv", self.name)))?))
    }

    /// The stage `vs` or `ps` as the driver would upload it: its code, three cache lines of padding and its constants.
    pub fn code(&self, folder: &Path, wave: u32, stage: &str) -> Result<Vec<u8>> {
        const CODE_END: u32 = 0xbf9f_0000;
        let path = |suffix| folder.join(format!("{}-w{wave}.{stage}.{suffix}", self.name));
        let mut code = words(&fs::read(path("bin"))?);
        code.resize((code.len() + 48).next_multiple_of(16), CODE_END);
        for row in fs::read_to_string(path("s"))?.lines().filter(|line| line.starts_with('[')) {
            for word in row.split_whitespace().skip(1) {
                code.push(u32::from_str_radix(word, 16)?);
            }
        }
        Ok(bytes(&code))
    }
}
