//! Scenes drawn by their GLSL, and by what ACO makes of it in each wave size. The pictures must be the same.
//!
//! `WAVELIFT_SCENES` names a folder that keeps the compiled files and the pictures. A host with no compilers takes the
//! files from there, and needs no validation layer.

#[path = "../scenes/mod.rs"]
mod shared;

use std::collections::HashSet;
use std::env;
use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use wavelift::Options;
use wavelift::StageInterface;
use wavelift::vulkan::Device;

use self::shared::catalogue::Resource;
use self::shared::compile::compile_pair;
use self::shared::{Picture, SCENES, Studio, Way};
use crate::harness::{self, Need, assert_mentions, to_words as words};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const GLSL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scenes/glsl");
const WAVES: [u32; 2] = [32, 64];
const SIZE: [u32; 2] = [256, 192];

fn bytes(words: &[u32]) -> Vec<u8> {
    harness::to_bytes(words.iter().copied())
}

fn tool(command: &mut Command) -> Result {
    harness::succeed(command);
    Ok(())
}

fn save(picture: &Picture, stem: &Path) -> Result {
    for (target, pixels) in picture.colours.iter().enumerate() {
        let mut encoder =
            png::Encoder::new(File::create(stem.with_extension(format!("{target}.png")))?, SIZE[0], SIZE[1]);
        encoder.set_color(png::ColorType::Rgba);
        encoder.write_header()?.write_image_data(pixels)?;
    }
    Ok(())
}

/// A fifth of the picture is drawn, and each target is varied.
fn assert_shows_something(picture: &Picture) {
    let drawn = words(&picture.depth).into_iter().filter(|&depth| f32::from_bits(depth) < 1.0).count();
    assert!(drawn as u32 > SIZE[0] * SIZE[1] / 5, "only {drawn} pixels are drawn");
    for target in picture.colours.iter().chain(&picture.integers) {
        let values = HashSet::<u32>::from_iter(words(target)).len();
        assert!(values > 1000, "a target has only {values} values");
    }
}

/// With `attributes`, the scene is drawn a third time, with vertex attributes.
fn compare(name: &str, attributes: bool) -> Result {
    static UNCHECKED: LazyLock<Device> = LazyLock::new(|| Device::builder().open().unwrap());
    let (kept, scratch) = (env::var_os("WAVELIFT_SCENES").map(PathBuf::from), tempfile::tempdir()?);
    let (compiles, validates) = (Need::Aco.is_met(), Need::Vulkan.is_met());
    if kept.is_none() && !(compiles && validates) {
        return Ok(());
    }
    let (scene, folder) =
        (SCENES.iter().find(|scene| scene.name == name).unwrap(), kept.as_deref().unwrap_or(scratch.path()));
    if compiles {
        scene.compile(folder)?;
    }
    let device = if validates { harness::device() } else { UNCHECKED.clone() };
    let picks = (scene.content)().resources.iter().any(|resource| matches!(resource, Resource::Textures(_)));
    if picks && validates && !Need::Indexing.is_met() {
        return Ok(());
    }
    let mut studio = Studio::new(&device, scene, folder, SIZE)?;
    let expected = studio.picture(&studio.prepare(Way::Glsl, &Options::default())?)?;
    save(&expected, &folder.join(name))?;
    assert_shows_something(&expected);

    for (wave, attributes) in WAVES.map(|wave| (wave, false)).into_iter().chain(attributes.then_some((64, true))) {
        let draw = studio.prepare(Way::Translated { wave, attributes }, &Options::default())?;
        if validates {
            draw.shaders().for_each(|shader| harness::validate(shader, device.profile()));
        }
        let fetches = draw.shaders().any(|shader| matches!(&shader.interface().stage, StageInterface::Vertex(vertex) if !vertex.attributes.is_empty()));
        assert_eq!(fetches, attributes, "whether the pipeline has vertex attributes");
        let (picture, label) =
            (studio.picture(&draw)?, format!("{name}-w{wave}{}", if attributes { "-attributes" } else { "" }));
        save(&picture, &folder.join(&label))?;
        picture.check(&expected).unwrap_or_else(|error| panic!("{label} on {device}: {error}"));
    }
    harness::assert_validation_is_clean();
    Ok(())
}

macro_rules! scenes {
    ($($name:ident $attributes:literal),*) => {
        $(#[test]
        fn $name() {
            compare(stringify!($name), $attributes).unwrap_or_else(|error| panic!("{error}"));
        })*

        #[test]
        fn every_scene_has_a_test() {
            assert_eq!(Vec::from_iter(SCENES.iter().map(|scene| scene.name)), [$(stringify!($name)),*]);
        }
    };
}

scenes! {
    textured true, normalmap false, skinning true, instancing true, foliage false, cutout false, shadow false,
    gbuffer true, bindless false, raymarch false, tiled false, waterfall false, lightmask false, derivatives false,
    varyings true, impostors false, clipping false, parallax false, reflections false, terrain true, bokeh false
}

#[test]
fn pictures_may_differ_by_one_step_of_colour_and_no_more() {
    let picture = |red, id, depth: f32| Picture {
        size: [2, 1],
        colours: vec![vec![0, 0, 0, 0, red, 0, 0, 0]],
        integers: vec![bytes(&[0, 0, 0, id, 0, 0, 0, 0])],
        depth: bytes(&[0, depth.to_bits()]),
    };
    let expected = picture(100, 7, 0.5);
    picture(101, 7, 0.500001).check(&expected).unwrap();
    assert_mentions(picture(98, 7, 0.5).check(&expected).unwrap_err(), &["colour target 0", "(1, 0)"]);
    assert_mentions(picture(100, 6, 0.5).check(&expected).unwrap_err(), &["integer", "(0, 0)"]);
    assert_mentions(picture(100, 7, 0.501).check(&expected).unwrap_err(), &["depth", "(1, 0)"]);
}

#[test]
fn the_example_is_its_glsl_compiled_and_draws_the_picture_of_the_readme() -> Result {
    if !(Need::Aco.is_met() && Need::Vulkan.is_met()) {
        return Ok(());
    }
    let (root, scratch) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir()?);
    let (example, out) = (root.join("examples/frame"), scratch.path());
    compile_pair([example.join("frame.vert"), example.join("frame.frag")], out, "frame")?;
    for stage in ["vs", "ps"] {
        let kept = fs::read(example.join(format!("frame.{stage}.bin")))?;
        assert!(kept == fs::read(out.join(format!("frame-w64.{stage}.bin")))?, "frame.{stage}.bin is out of date");
    }

    tool(harness::wavelift().arg("run").arg(example.join("job.yaml")).arg("--out").arg(out))?;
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
