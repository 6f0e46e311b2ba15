//! Multisampled textures. Guest memory has no layout for them, so each is a target that a draw fills.

use std::fs;
use std::path::Path;
use std::process::Command;

use wavelift::AddressSpace;
use wavelift::vulkan::{Batch, Device, DrawCall, DrawState, Memory, Pass, Target};

use super::format::Format;
use super::pipeline::Image;
use crate::native::{NativeDraw, NativeInputs};
use crate::timing::words;
use crate::{Result, tool};

pub const SAMPLES: u32 = 4;

/// The standard places of 1, 2, 4 and 8 samples, in sixteenths of a pixel.
#[rustfmt::skip]
pub const PLACES: [[u8; 2]; 15] = [
    [8, 8],
    [12, 12], [4, 4],
    [6, 2], [14, 6], [2, 10], [10, 14],
    [9, 5], [7, 11], [13, 9], [5, 3], [3, 13], [1, 7], [11, 15], [15, 1],
];

/// Those of one count of samples.
pub fn places(samples: u32) -> &'static [[u8; 2]] {
    PLACES.get((samples as usize).saturating_sub(1)..(2 * samples as usize).saturating_sub(1)).unwrap_or_default()
}

/// Each instance covers one layer.
const VERTEX: &str = "#version 460
#extension GL_ARB_shader_viewport_layer_array : require
layout(location = 0) flat out uint layer;
void main() {
    gl_Layer = gl_InstanceIndex;
    layer = gl_InstanceIndex;
    gl_Position = vec4(vec2(gl_VertexIndex << 1 & 2, gl_VertexIndex & 2) * 2 - 1, 0, 1);
}";

const PIXEL: &str = "#version 460
layout(location = 0) flat in uint layer;
layout(location = 0) out vec4 colour;
layout(push_constant) uniform Constants { uint seed; };
void main() {
    uint hash = seed;
    uvec4 place = uvec4(gl_FragCoord.xy, layer, gl_SampleID);
    for (int i = 0; i < 5; i++) hash = ((hash ^ hash >> 15) + place[i & 3]) * 0x2c1b3c6d;
    colour = unpackUnorm4x8(hash ^ hash >> 15);
}";

/// Writes the modules that fill such textures into a pipeline's folder.
pub fn compile(folder: &Path) -> Result {
    [("fill.vert", VERTEX), ("fill.frag", PIXEL)].into_iter().try_for_each(|(name, glsl)| {
        fs::write(folder.join(name), glsl)?;
        let mut glslang = Command::new("glslangValidator");
        tool(glslang.current_dir(folder).args(["--target-env", "vulkan1.1", "-o", &format!("{name}.spv"), name]))
    })
}

/// A target in which every sample has a colour of its own.
pub fn filled(device: &Device, folder: &Path, image: Image, format: Format, seed: u32) -> Result<Target> {
    // The vertex shader picks a layer, so there must be several.
    let target = Target::sampled(device, format.host, [image.sides[0], image.sides[1], image.slices.max(2)], SAMPLES)?;
    let (vertex, pixel) = (fs::read(folder.join("fill.vert.spv"))?, fs::read(folder.join("fill.frag.spv"))?);
    let (pass, inputs) =
        (Pass::new(&[Some(&target)], None)?, NativeInputs { constants: vec![seed], ..Default::default() });
    let draw = NativeDraw::new(&pass, &words(&vertex), Some(&words(&pixel)), &DrawState::default(), inputs)?;
    let (mut memory, mut call) = (Memory::new(device, AddressSpace::new())?, DrawCall::new(3));
    call.instances = image.slices;
    let mut batch = Batch::new(&mut memory)?;
    draw.draw(&mut batch, &call)?;
    batch.submit()?;
    Ok(target)
}
