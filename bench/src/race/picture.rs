//! Shows a draw's targets as one picture: the source's above, and the translation's below.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::Path;

use wavelift::image::Number;

use super::compare::Output;
use super::format::{Format, float_value};
use crate::Result;

/// The pixels between two targets, and their shade.
const GAP: usize = 2;
const GREY: u8 = 96;

/// Fractions from 0 to 1 fill the range, and an integer shows its low byte. One channel is grey.
fn colour(format: Format, texel: &[u8]) -> [u8; 3] {
    let shade = |(width, bits): (u32, u32)| match format.number {
        Number::Float => (float_value(bits, width) * 255.0).round() as u8,
        Number::Uint | Number::Sint => bits as u8,
        _ => (bits << (32 - width) >> 24) as u8,
    };
    match Vec::from_iter(format.unpack(texel).map(shade))[..] {
        [grey] => [grey; 3],
        [red, green] => [red, green, 0],
        [red, green, blue, ..] => [red, green, blue],
        [] => [0; 3],
    }
}

/// Each layer of each target, with its format.
fn tiles(outputs: &[Output], height: usize) -> Vec<(Format, &[u8])> {
    let targets = outputs.iter().filter_map(|output| Some((output, output.width? * height * output.format.bytes())));
    targets.flat_map(|(output, bytes)| output.bytes.chunks(bytes).map(|layer| (output.format, layer))).collect()
}

/// Writes a row of targets for each run. A dispatch has no picture.
pub fn write(file: &Path, size: [u32; 2], runs: &[&[Output]]) -> Result {
    let [width, height] = size.map(|side| side as usize);
    let rows = Vec::from_iter(runs.iter().map(|outputs| tiles(outputs, height)));
    let Some(columns) = rows.iter().map(Vec::len).max().filter(|&columns| columns > 0) else { return Ok(()) };
    let (pitch, lines) = (columns * (width + GAP) - GAP, rows.len() * (height + GAP) - GAP);
    let mut pixels = vec![[GREY; 3]; pitch * lines];
    for (row, tiles) in rows.iter().enumerate() {
        for (column, &(format, texels)) in tiles.iter().enumerate() {
            let corner = row * (height + GAP) * pitch + column * (width + GAP);
            for (index, texel) in texels.chunks(format.bytes()).enumerate() {
                pixels[corner + index / width * pitch + index % width] = colour(format, texel);
            }
        }
    }
    file.parent().map(fs::create_dir_all).transpose()?;
    let mut encoder = png::Encoder::new(BufWriter::new(File::create(file)?), pitch as u32, lines as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    Ok(writer.finish()?)
}
