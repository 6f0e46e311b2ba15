//! The tests' scenes at the size of a frame, drawn by their GLSL and by way of RDNA2 and wavelift.

#[path = "../../tests/scenes/mod.rs"]
mod scenes;

use std::fs;
use std::path::Path;

use wavelift::Options;
use wavelift::vulkan::Device;

use self::scenes::{Picture, SCENES, Studio, Way};
use crate::timing::{Settings, bytes, medians_by, print_means, words};
use crate::{Result, tool};

const GLSL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/scenes/glsl");
const WAVES: [u32; 2] = [32, 64];
const SIZE: [u32; 2] = [1280, 720];
/// The scenes whose pixel shaders loop over lights, steps or samples.
const HEAVY: [&str; 9] =
    ["normalmap", "shadow", "raymarch", "tiled", "waterfall", "lightmask", "parallax", "terrain", "bokeh"];

pub fn prepare(folder: &Path) -> Result {
    SCENES.iter().try_for_each(|scene| scene.compile(folder))
}

/// Times the heavy scenes, and then the others. The translated modules and their IR are left in the folder.
pub fn run(folder: &Path, settings: &Settings) -> Result {
    let (device, size) = (Device::builder().open()?, SIZE.map(|side| side >> settings.shrink));
    println!("{device}; {} by {}; medians of {} runs; every picture checked", size[0], size[1], settings.rounds);
    let mut wrong = Vec::new();
    for (title, is_heavy) in [("heavy", true), ("light", false)] {
        let mut rows = Vec::new();
        for scene in SCENES.iter().filter(|scene| settings.takes(scene.name) && HEAVY.contains(&scene.name) == is_heavy)
        {
            if rows.is_empty() {
                println!(
                    "\n| {title} scene | GLSL, µs | waves | speed, wave32 | wave64 |\n| --- | ---: | --- | ---: | ---: |"
                );
            }
            let row =
                Studio::new(&device, scene, folder, size).and_then(|studio| race(studio, settings.rounds, &mut wrong));
            rows.push(row.map_err(|error| format!("{}: {error}", scene.name))?);
        }
        if !rows.is_empty() {
            print_means(&rows, 2);
        }
    }
    if wrong.is_empty() { Ok(()) } else { Err(wrong.join("\n").into()) }
}

/// Prints a scene's row, and returns its speeds as shares of the GLSL's. Pictures that differ are added to `wrong`.
fn race(mut studio: Studio<'_>, rounds: u16, wrong: &mut Vec<String>) -> Result<[f64; 2]> {
    let (name, options) = (studio.scene.name, Options::default().keep_ir(true));
    let mut draws = vec![studio.prepare(Way::Glsl, &options)?];
    let expected: Picture = studio.picture(&draws[0])?;
    for wave in WAVES {
        let draw = studio.prepare(Way::Translated { wave, attributes: false }, &options)?;
        for (shader, stage) in draw.shaders().zip(["vs", "ps"]) {
            let (path, report) = (studio.folder.join(format!("{name}-{stage}-translated{wave}")), shader.report());
            fs::write(path.with_extension("spv"), bytes(shader.spirv()))?;
            fs::write(path.with_extension("ir"), format!("{report}{}", report.ir.as_deref().unwrap_or_default()))?;
        }
        wrong.extend(studio.picture(&draw)?.check(&expected).err().map(|error| format!("{name}, wave{wave}: {error}")));
        draws.push(draw);
    }
    let times = medians_by(&mut studio.memory, draws.len(), rounds, |index, batch| draws[index].record(batch))?;
    let row @ [a, b] = [times[0] / times[1], times[0] / times[2]];
    let is_local = draws.iter().flat_map(|draw| draw.shaders()).all(|shader| shader.report().packed.is_none());
    println!("| {name} | {:.0} | {} | {a:.2} | {b:.2} |", times[0], if is_local { "lane-local" } else { "subgroups" });
    Ok(row)
}
