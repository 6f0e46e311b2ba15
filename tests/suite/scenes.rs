//! The scene of `examples/frame`. The tests of `bench` draw those of `bench/pipelines/scenes`.

use std::error::Error;
use std::fs::{self, File};
use std::io::BufReader;
use std::path::Path;
use std::process::Command;

use crate::harness::{self, Need, succeed};

#[test]
fn the_example_is_its_glsl_compiled_and_draws_the_picture_of_the_readme() -> Result<(), Box<dyn Error>> {
    if !(Need::Aco.is_met() && Need::Vulkan.is_met()) {
        return Ok(());
    }
    let (root, scratch) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir()?);
    let (example, out) = (root.join("examples/frame"), scratch.path());
    for stage in ["vert", "frag"] {
        let mut glslang = Command::new("glslangValidator");
        glslang.current_dir(out).args(["--target-env", "vulkan1.1", "-o", &format!("{stage}.spv")]);
        succeed(glslang.arg(example.join(format!("frame.{stage}"))));
    }
    let mut aco = Command::new("aco-compile");
    aco.env_remove("VK_DRIVER_FILES").env_remove("LD_LIBRARY_PATH").current_dir(out);
    succeed(aco.args(["-w", "64", "-o", "frame-w64", "vert.spv", "frag.spv"]));
    for stage in ["vs", "ps"] {
        let kept = fs::read(example.join(format!("frame.{stage}.bin")))?;
        assert!(kept == fs::read(out.join(format!("frame-w64.{stage}.bin")))?, "frame.{stage}.bin is out of date");
    }

    draws_the_picture("job.yaml")
}

/// nouveau's code differs from run to run, so this does not compile it again.
#[test]
fn maxwell_code_draws_the_picture_of_the_readme() -> Result<(), Box<dyn Error>> {
    if Need::Vulkan.is_met() { draws_the_picture("maxwell/job.yaml") } else { Ok(()) }
}

fn draws_the_picture(job: &str) -> Result<(), Box<dyn Error>> {
    let (root, scratch) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir()?);
    let out = scratch.path();
    succeed(harness::wavelift().arg("run").arg(root.join("examples/frame").join(job)).arg("--out").arg(out));
    let (drawn, mut reader) = (
        fs::read(out.join("frame.bin"))?,
        png::Decoder::new(BufReader::new(File::open(root.join("docs/frame.png"))?)).read_info()?,
    );
    let mut shown = vec![0; drawn.len()];
    reader.next_frame(&mut shown)?;
    // Another host may cover other samples along an edge.
    let differing = drawn.iter().zip(&shown).filter(|(a, b)| a.abs_diff(**b) > 2).count();
    assert!(differing < drawn.len() / 100, "{differing} channels differ from the README's");
    Ok(())
}
