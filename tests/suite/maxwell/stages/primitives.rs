//! Tessellation and geometry.

use wavelift::interpreter::{Invocation, Slot};
use wavelift::maxwell::StreamOut;
use wavelift::{Primitive, StageOptions};

use super::*;

/// Sets the triangle's levels to 1, and copies the lane's own position. It leaves the invocation's id in R8.
const PLAIN_PATCH: &str = "S2R R8, 17; ISBERD R9, [R8]; ALD.128 R0, a[0x70], R9; AST.128 a[0x70], R0
    MOV32I R0, 1.0; MOV R1, R0; MOV R2, R0; MOV R3, R0; AST.P.128 a[0], R0; AST.P a[0x10], R0\n";

/// Leaves in R0 to R3 a vector of the corner whose weight is 1.
fn corner(address: u32) -> String {
    format!(
        "S2R R9, 0; ALD.O.64 R10, a[0x2f0], R9; FADD R11, R11, R11; FADD R10, R10, R11; F2I R10, R10; ALD.128 R0, a[{address:#x}], R10\n"
    )
}

/// Runs a control shader, and shows the first words of its patch: two from 0x18, and the first of vertices 0 and 2.
fn tessellated(draw: Draw, control: &str) -> Draw {
    let loads = "ALD.P.64 R4, a[0x18]; ALD R6, a[0x80], RZ; MOV32I R7, 2; ALD R7, a[0x80], R7";
    let evaluation = format!("{}{loads}; I2F R4, R4; I2F R5, R5; I2F R6, R6; I2F R7, R7; {STORES}", corner(0x70));
    let draw = draw.stage(
        Sph::new(Role::Control).patch(3, 16).reads(0x70..0x80).writes(0x80..0x88),
        &format!("{PLAIN_PATCH}{control}"),
    );
    let draw = draw.stage(Sph::new(Role::Evaluation).reads(0x70..0x84).writes(0x80..0x90), &evaluation);
    draw.with(|it| it.state.topology = vk::PrimitiveTopology::PATCH_LIST)
}

/// Control shaders that rely on lockstep, each with what [`tessellated`] shows.
const LOCKSTEP: [(&str, [u32; 4]); 3] = [
    // Each lane reads its neighbour's word, and then overwrites its own.
    (
        "IADD.I R10, R8, 5; AST a[0x80], R10; IADD.I R9, R8, 1; ISETP.EQ.I P0, R9, 3; @P0 MOV R9, RZ
        ALD.O R10, a[0x80], R9; AST a[0x80], R10; AST.P a[0x18], RZ; @P0 AST.P a[0x18], R10; AST.P a[0x1c], RZ; EXIT",
        [5, 0, 6, 5],
    ),
    // The same inside a branch that lane 1 does not take.
    (
        "AST.P a[0x18], RZ; AST.P a[0x1c], RZ; ISETP.EQ.I P0, R8, 1; SSY on; @P0 SYNC; IADD.I R10, R8, 5; AST a[0x80], R10
        MOV32I R9, 2; ISETP.EQ.I P1, R8, 2; @P1 MOV R9, RZ; ALD.O R10, a[0x80], R9; AST a[0x80], R10; SYNC; on: EXIT",
        [0, 0, 7, 5],
    ),
    // Lane n goes round n + 1 times, and in its last trip adds to a word of the patch that all of them read.
    (
        "MOV32I R10, 1; AST.P a[0x18], R10; AST.P a[0x1c], RZ; MOV R11, RZ; MOV R12, RZ; SSY on
        again: ALD.O.P R10, a[0x18]; IADD R12, R12, R10; ISETP.EQ P0, R11, R8; SHL.I R10, R10, 1; @P0 AST.P a[0x18], R10
        @P0 SYNC; IADD.I R11, R11, 1; BRA again; on: AST a[0x80], R12; EXIT",
        [8, 0, 1, 7],
    ),
];

#[test]
fn the_lanes_of_a_patch_run_in_lockstep() {
    require!(Vulkan);
    for (source, expected) in LOCKSTEP {
        for draw in Draw::variants().into_iter().step_by(2) {
            tessellated(draw, source).run().assert_shows(|_, _| expected.map(|word| word as f32));
        }
    }
}

#[test]
fn the_interpreter_runs_a_patch() {
    for (source, expected) in LOCKSTEP {
        let mut patch = Invocations::from_iter(vec![Invocation::default(); 3]);
        tessellated(Draw::without_device(), source).interpret(1, &mut patch);
        // The words at 0x18 come after the eight from 0x20.
        let [first, second] = [8, 9].map(|word| patch.patch.get(&Slot::Patch(word)).copied().unwrap_or(0));
        let [third, fourth] = [0, 2].map(|lane| patch.lanes[lane].outputs[&Slot::Parameter(0)]);
        assert_eq!([first, second, third, fourth], expected);
    }
}

#[test]
fn an_evaluation_shader_needs_no_control_shader() {
    require!(Vulkan);
    let source = format!(
        "{}AST.128 a[0x70], R0; ALD.128 R4, a[0x80], R10; ALD.P R6, a[0xc]; S2R R7, 16; I2F R7, R7; {STORES}",
        corner(0x70)
    );
    let mut draw = Draw::new().stage(Sph::new(Role::Evaluation).reads(0x70..0x90).writes(0x80..0x90), &source);
    (draw.state.topology, draw.pipeline.default_levels[3]) = (vk::PrimitiveTopology::PATCH_LIST, 7.0);
    let drawn = draw.run();
    assert_eq!(
        Vec::from_iter(drawn.shaders.iter().map(Shader::role)),
        [Role::Vertex, Role::Control, Role::Evaluation, Role::Pixel]
    );
    drawn.assert_shows(|x, y| [x, y, 7.0, 768.0]);
    draw.with(|it| it.host.tessellation = false).assert_fails(&["no tessellation shaders"]);
}

fn passthrough() -> Sph {
    Sph::new(Role::Geometry).writes(0x70..0x80).set(24, 1)
}

#[test]
fn a_passthrough_shader_picks_the_layer_of_what_it_passes_on() {
    require!(Vulkan);
    let header = passthrough().reads(0x88..0x8c).writes(0x64..0x68).writes(0x88..0x8c);
    let source = "MOV32I R0, 1; AST a[0x64], R0; ALD R1, a[0x88], R0; FADD R1, R1, R1; AST a[0x88], R1; EXIT";
    let mut draw = Draw::new().stage(header, source);
    // The shader replaces z, and w is not passed on.
    (draw.layers, draw.pipeline.passthrough_mask[1]) = (2, 0b1100);
    draw.pipeline.options = StageOptions::default().flip_y(true);
    draw.run().assert_shows(|x, y| if y < 8.0 { [0.0; 4] } else { [x, 16.0 - y, 1.0, 1.0] });
}

#[test]
fn a_viewport_mask_picks_the_viewports() {
    require!(Vulkan);
    let columns = Vec::from_iter(
        (0..4).map(|index| vk::Viewport::default().x(2.0 * index as f32).width(2.0).height(8.0).max_depth(1.0)),
    );
    let shown = |mask: u32| {
        move |x: f32, y| if mask >> (x as u32 / 2) & 1 != 0 { [x % 2.0 * 4.0, y, 0.5, 1.0] } else { [0.0; 4] }
    };
    let draw = Draw::new().with(|it| it.state.viewports = columns);
    for mask in [0, 0b1101] {
        let source = format!("MOV32I R0, {mask}; AST a[0x3a0], R0; EXIT");
        draw.clone().stage(passthrough().writes(0x3a0..0x3a4), &source).run().assert_shows(shown(mask));
    }
    let vertex = |mask| format!("{CORNERS}MOV32I R8, {mask}; AST a[0x3a0], R8; {STORES}");
    let header = vertex_header().writes(0x3a0..0x3a4);
    draw.clone().stage(header, &vertex(4)).run().assert_shows(shown(4));
    draw.stage(header, &vertex(5)).assert_fails(&["several", "AST"]);
}

#[test]
fn each_stream_fills_its_own_buffer_and_no_more_is_emitted_than_the_header_allows() {
    require!(Vulkan);
    let header = Sph::new(Role::Geometry).reads(0x70..0x80).writes(0x80..0x88).set(120, 1).set(128, 3).set(88, 2);
    let source = "S2R R8, 17; MOV32I R3, 1.0; AST.128 a[0x70], R0; AST a[0x80], R8; OUT.EMIT R0, RZ, 0
        IADD.I R8, R8, 10; AST a[0x84], R8; OUT.EMIT R0, R0, 2; OUT.EMIT.CUT R0, R0, 2; OUT.EMIT R0, R0, 0; EXIT";
    let mut draw = Draw::new().stage(header, source);
    draw.pipeline.feedback[0] = Some(StreamOut { stream: 0, stride: 4, attributes: vec![32] });
    draw.pipeline.feedback[1] = Some(StreamOut { stream: 2, stride: 8, attributes: vec![33, 32] });
    (draw.pipeline.primitive, draw.pipeline.options) = (Primitive::Triangle, StageOptions::default().point_size(1.0));
    (draw.data, draw.feedback) = (vec![99; DATA_WORDS], vec![DATA..DATA + 64, DATA + 64..DATA + 128]);
    let data = draw.run().data;
    assert_eq!((&data[..3], &data[16..25]), (&[0, 1, 99][..], &[10, 0, 10, 0, 11, 1, 11, 1, 99][..]));
}
