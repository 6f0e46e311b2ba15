//! Targets and fixed-function state, under shaders that need no translation.

use wavelift::heap::HeapKey;
use wavelift::image::{SamplerUse, View, ViewFormat};
use wavelift::rdna2::Launch;

use wavelift::vulkan::VertexStream;

use super::*;
use crate::harness::compile_glsl_stage;
use crate::native::{NativeAttribute, NativeBinding, NativeDraw, NativeInputs};

const VERTICES: u64 = 0x1000;
const INDICES: u64 = 0x2000;
const IMAGE: u64 = 0x3000;

/// Draws over the left half, at a depth of 0.25.
const VERTEX: &str = "#version 450
    #extension GL_ARB_shader_viewport_layer_array : require
    layout(location = 0) in vec2 place;
    void main() { gl_Position = vec4(place, 0.25, 1); }";
const PIXEL: &str = "#version 450
    layout(push_constant) uniform Constants { vec4 given; };
    layout(location = 0) out vec4 colour;
    void main() { colour = given; }";

/// `right` is where the quad ends.
fn memory(right: f32) -> Memory {
    let mut guest = AddressSpace::new();
    guest.map(VERTICES, floats(&[-1.0, -1.0, -1.0, 1.0, right, -1.0, right, 1.0])).unwrap();
    guest.map(INDICES, [0u16, 1, 2, 2, 1, 3].map(u16::to_le_bytes).concat()).unwrap();
    guest.map(IMAGE, vec![0xee; 1024]).unwrap();
    let launch = Launch::builder(Wave::Wave64, [1; 3]).build().unwrap();
    Memory::new(&device(), guest).unwrap().with_images(launch.descriptors())
}

fn inputs(colour: [f32; 4]) -> NativeInputs {
    let (format, bytes) = (vk::Format::R32G32_SFLOAT, VERTICES..VERTICES + 32);
    let attributes = vec![NativeAttribute { location: 0, format, bytes, stride: 8, per_instance: false }];
    NativeInputs { attributes, constants: colour.map(f32::to_bits).into(), ..NativeInputs::default() }
}

fn quad() -> DrawCall {
    let mut call = DrawCall::new(6);
    call.indices = Some(Indices::U16(INDICES));
    call
}

#[test]
fn samples_are_kept_between_draws_and_resolved_in_each_layer() {
    require!(Aco, Vulkan);
    // The edge runs down the middle of the third column, with two of its four samples on each side.
    let (mut memory, target) = (memory(0.25), Target::new(&device(), RGBA8, [4, 4, 3], 4).unwrap());
    let (pass, mut call) = (Pass::new(&[Some(&target)], None).unwrap(), quad());
    let layered = VERTEX.replace("gl_Position", "gl_Layer = gl_InstanceIndex; gl_Position");
    let (vertex, pixel) = (compile_glsl_stage("vert", &layered), compile_glsl_stage("frag", PIXEL));
    let mut batch = Batch::new(&mut memory).unwrap();
    batch.clear(&target, Clear::Float([0.0, 1.0, 0.0, 0.0])).unwrap();
    call.instances = 2;
    for red in [1.0, 0.4] {
        let draw = NativeDraw::new(&pass, &vertex, Some(&pixel), &DrawState::default(), inputs([red, 1.0, 0.0, 0.0]));
        draw.unwrap().draw(&mut batch, &call).unwrap();
    }
    assert!(batch.submit().unwrap().iter().map(|finished| finished.time().is_some()).eq([true; 2]));
    let drawn = picture(|x, _| 0xff00 | [102, 102, 51, 0][x as usize]);
    assert_eq!(to_words(&target.read().unwrap()), [&drawn[..], &drawn, &[0xff00; 16]].concat());
    assert_validation_is_clean();
}

#[test]
fn a_stored_depth_is_a_shadow_map_for_the_next_draw() {
    require!(Aco, Vulkan);
    let (mut memory, mut state) = (memory(0.0), DrawState::default());
    let [depth, colour] = [vk::Format::D32_SFLOAT, RGBA8].map(|it| Target::new(&device(), it, [4, 4, 1], 1).unwrap());
    let vertex = compile_glsl_stage("vert", VERTEX);
    let pixel = "#version 450
        layout(set = 1, binding = 3) uniform sampler2DShadow maps[2];
        layout(location = 0) out vec4 colour;
        void main() { colour = vec4(texture(maps[1], vec3(gl_FragCoord.yx / 4, 0.5)), 0, 0, 1); }";
    let (mut view, mut usage, mut lit) = (View::default(), SamplerUse::default(), inputs([0.0; 4]));
    (view.format, usage.compares, state.depth_write) = (ViewFormat::Depth, true, true);
    let less = HeapKey::Sampler([1 << 12, 0, 0, 0], usage);
    lit.bindings = vec![(1, 3, NativeBinding::Combined(HeapKey::Image(texture(IMAGE, 22), view), less)); 2];
    let first = NativeDraw::new(&Pass::new(&[], Some(&depth)).unwrap(), &vertex, None, &state, inputs([0.0; 4]));
    let (pass, pixel) = (Pass::new(&[Some(&colour)], None).unwrap(), compile_glsl_stage("frag", pixel));
    let second = NativeDraw::new(&pass, &vertex, Some(&pixel), &state, lit);

    let mut batch = Batch::new(&mut memory).unwrap();
    batch.clear(&depth, Clear::Depth(1.0, 0)).unwrap();
    first.unwrap().draw(&mut batch, &quad()).unwrap();
    batch.store(&depth, IMAGE, 256, 0).unwrap();
    second.unwrap().draw(&mut batch, &quad()).unwrap();
    assert_eq!(batch.submit().unwrap().len(), 2);
    assert_eq!(to_words(&colour.read().unwrap()), picture(|x, y| if x > 1 { 0 } else { 255 << 24 | (y / 2 * 255) }));
    let (_, stored) = memory.download().unwrap().iter().last().unwrap();
    assert_eq!(stored[256..276], [floats(&[0.25, 0.25, 1.0, 1.0]), vec![0xee; 4]].concat());
    assert_validation_is_clean();
}

#[test]
fn what_vulkan_forbids_is_refused_first() {
    require!(Aco, Vulkan);
    let target = |format, size, samples| Target::new(&device(), format, size, samples);
    for (size, samples) in [([0, 4, 1], 1), ([4, u32::MAX, 1], 1), ([4, 4, 0], 1), ([4, 4, 1], 3), ([4, 4, 1], 128)] {
        assert_mentions(target(RGBA8, size, samples).err().unwrap(), &["has no R8G8B8A8_UNORM target"]);
    }
    let (colour, wide) = (target(vk::Format::R32_UINT, [4, 4, 1], 1).unwrap(), target(RGBA8, [8, 4, 1], 1).unwrap());
    for (colours, depth, cause) in [
        (&[None][..], None, "needs a target"),
        (&[Some(&colour), Some(&wide)], None, "differ in size"),
        (&[Some(&colour), Some(&colour)], None, "twice"),
        (&[Some(&colour); 9], None, "at most"),
        (&[], Some(&colour), "colour target for depth"),
    ] {
        assert_mentions(Pass::new(colours, depth).err().unwrap(), &[cause]);
    }
    let (pass, vertex) = (Pass::new(&[Some(&colour)], None).unwrap(), compile_glsl_stage("vert", VERTEX));
    let refusal = |change: fn(&mut DrawState)| {
        let mut state = DrawState::default();
        change(&mut state);
        NativeDraw::new(&pass, &vertex, None, &state, inputs([0.0; 4])).err().unwrap()
    };
    assert_mentions(refusal(|it| it.topology = vk::PrimitiveTopology::from_raw(11)), &["core Vulkan lacks"]);
    assert_mentions(
        refusal(|it| (it.topology, it.patch) = (vk::PrimitiveTopology::PATCH_LIST, 0)),
        &["a patch has 1 to"],
    );
    let unaligned = |it: &mut DrawState| it.attributes.push(VertexStream::new(0, vk::Format::R16_UINT, 1..9, 2));
    assert_mentions(refusal(unaligned), &["attribute 0", "multiples of 2"]);
    assert_mentions(refusal(|it| it.primitive_restart = true), &["only strips"]);
    assert_mentions(refusal(|it| it.viewports.push(vk::Viewport::default().width(f32::NAN))), &["has no Viewport"]);
    assert_mentions(refusal(|it| it.scissors = vec![Default::default(); 2]), &["scissor has no viewport"]);
    let blended =
        |it: &mut DrawState| it.blends = vec![vk::PipelineColorBlendAttachmentState::default().blend_enable(true)];
    assert_mentions(refusal(blended), &["cannot blend R32_UINT"]);

    let (mut memory, mut call) = (memory(0.0), quad());
    let mut batch = Batch::new(&mut memory).unwrap();
    assert_mentions(batch.clear(&colour, Clear::Float([0.0; 4])).unwrap_err(), &["cannot be cleared"]);
    assert_mentions(batch.store(&colour, IMAGE + 2, 256, 0).unwrap_err(), &["multiples of 4"]);
    assert_mentions(batch.store(&colour, IMAGE, 8, 0).unwrap_err(), &["overlap"]);
    assert_mentions(batch.store(&colour, IMAGE, 512, 0).unwrap_err(), &["not mapped"]);
    call.first = 1;
    let draw = NativeDraw::new(&pass, &vertex, None, &DrawState::default(), inputs([0.0; 4])).unwrap();
    assert_mentions(draw.draw(&mut batch, &call).unwrap_err(), &["0x2000..0x200e is not mapped"]);
    assert!(batch.submit().unwrap().is_empty());
    assert_mentions(colour.read_stencil().unwrap_err(), &["no stencil"]);
    assert_validation_is_clean();
}
