//! A vertex shader's attributes, its two programs and what becomes of its position.

use wavelift::interpreter::{Invocation, Slot};
use wavelift::maxwell::{ProgramA, StreamOut};
use wavelift::vulkan::VertexStream;
use wavelift::{AttributeType, StageOptions};

use super::assembler::label;
use super::*;

#[test]
fn an_attribute_is_read_as_its_type_says() {
    require!(Vulkan);
    use vk::Format as Host;
    let source = format!("{CORNERS}ALD.128 R4, a[0x90]; {STORES}");
    let integers = "ALD.128 R4, a[0x90]; I2F R4, R4; I2F R5, R5; I2F R6, R6; I2F R7, R7";
    let integers = format!("{CORNERS}{integers}; {STORES}");
    for (ty, format, source, expected) in [
        (AttributeType::Float, Host::R8G8_UNORM, &source, [1.0, 0.2, 0.0, 1.0]),
        (AttributeType::UnsignedScaled, Host::R8G8_UINT, &source, [255.0, 51.0, 0.0, 1.0]),
        (AttributeType::SignedScaled, Host::R8G8_SINT, &source, [-1.0, 51.0, 0.0, 1.0]),
        (AttributeType::Uint, Host::R8G8_UINT, &integers, [255.0, 51.0, 0.0, 1.0]),
        (AttributeType::Sint, Host::R8G8_SINT, &integers, [-1.0, 51.0, 0.0, 1.0]),
        (AttributeType::Absent, Host::R8G8_UNORM, &source, [0.0; 4]),
    ] {
        let mut draw = Draw::new().stage(vertex_header(), source);
        (draw.data, draw.pipeline.options) = (vec![0x33ff; DATA_WORDS], StageOptions::default().attribute(1, ty));
        draw.state.attributes.push(VertexStream::new(1, format, DATA..DATA + 16, 4));
        draw.run().assert_shows(|_, _| expected);
    }
}

#[test]
fn a_word_that_no_stage_writes_has_its_default() {
    require!(Vulkan);
    let header = Sph::new(Role::Vertex).writes(0x84..0x88);
    Draw::new().stage(header, &format!("{CORNERS}{STORES}")).run().assert_shows(|_, y| [0.0, y, 0.0, 1.0]);
}

#[test]
fn program_b_reads_what_program_a_stored() {
    require!(Vulkan);
    // A leaves early for one corner, from under a token. B overwrites an attribute before it loads it.
    let first = format!(
        "{CORNERS}AST.128 a[0x80], R0; SSY on; AST.128 a[0x90], R4; ISETP.EQ.I P0, R8, 1; @P0 EXIT; SYNC; on: EXIT"
    );
    let second = "ALD.128 R4, a[0x90]; AST.128 a[0x80], R4; ALD.128 R0, a[0x80]; AST.128 a[0x70], R0; EXIT";
    let header = Sph::new(Role::Vertex).writes(0x70..0xa0).parse().unwrap();
    for distance in [0x400, -0x400] {
        let mut draw = Draw::new().stage(vertex_header(), &first);
        draw.other_code = Some((entry(0).wrapping_add_signed(distance.into()), second.into()));
        draw.pipeline.program_a = Some(ProgramA { header, distance });
        draw.run().assert_shows(|x, y| [x, y, 0.5, 1.0]);
        let mut lanes = Invocations::from_iter((0..3).map(|index| Invocation::new([(Slot::VertexIndex, index)])));
        draw.interpret(0, &mut lanes);
        assert_eq!(
            reals(&Vec::from_iter(lanes.lanes.iter().map(|lane| lane.outputs[&Slot::Position(0)]))),
            [-1.0, 3.0, -1.0]
        );
    }
}

#[test]
fn a_jump_table_lies_in_bank_1_and_no_primitive_is_culled_early() {
    require!(Vulkan);
    let source = format!(
        "{CORNERS}AST.128 a[0x70], R0; VOTE.VTG; BRA.FCSM_TR culled
        IMNMX.I R9, R8, 2; SHL.I R9, R9, 2; IADD.I R9, R9, 16; LDC R9, c[1][R9]; BRX R9, start
        first: MOV32I R6, 2.0; BRA done; second: MOV32I R6, 18.0; BRA done; third: MOV32I R6, 34.0
        done: AST.128 a[0x80], R4; culled: EXIT"
    );
    let mut draw = Draw::new().stage(vertex_header(), &source);
    draw.bank[4..7].copy_from_slice(&["first", "second", "third"].map(|name| label(&source, name)));
    draw.run().assert_shows(|x, y| [x, y, 2.0 + x + 2.0 * y, 1.0]);
}

#[test]
fn a_vertex_works_out_the_rest_of_a_quad_that_it_wakes() {
    require!(Vulkan);
    // This is how compilers give a sample its gradients: lane 1 adds a step to what lane 0 has.
    let quad = "SAM; SHFL.IDX R13, R4, 0, 0x1c03; MOV32I R14, 3.0; FSWZADD R13, R14, R13, 0xcc; SHFL.IDX R15, R13, 1, 0x1c03; RAM";
    let source = format!("{CORNERS}{quad}; MOV R6, R15; {STORES}");
    Draw::new().stage(vertex_header(), &source).run().assert_shows(|x, y| [x, y, x + 3.0, 1.0]);
}

#[test]
fn the_options_move_the_position() {
    require!(Vulkan);
    let with = |options| Draw::new().with(|it| it.pipeline.options = options);
    assert_eq!(with(StageOptions::default()).run().depths(), [0.5; 64]);
    assert_eq!(with(StageOptions::default().symmetric_depth(true)).run().depths(), [0.75; 64]);
    with(StageOptions::default().flip_y(true)).run().assert_shows(|x, y| [x, 8.0 - y, 0.5, 1.0]);
    let in_pixels = format!("{CORNERS}AST.128 a[0x70], R4; AST.128 a[0x80], R4; EXIT");
    let draw = with(StageOptions::default().window_position([8.0; 2])).stage(vertex_header(), &in_pixels);
    draw.run().assert_shows(|x, y| [x, y, 0.5, 1.0]);
}

#[test]
fn only_the_distances_that_are_enabled_clip_or_cull() {
    require!(Vulkan);
    // Distance 1 is x - 4, and distance 3 is negative everywhere.
    let distances = "MOV32I R13, -4.0; FADD R13, R4, R13; AST a[0x2c4], R13; AST a[0x2cc], R12";
    let draw = Draw::new().stage(vertex_header().writes(0x2c0..0x2d0), &format!("{CORNERS}{distances}; {STORES}"));
    for (clip, cull, first_column) in [(0, 0, 0.0), (0x13, 0, 4.0), (0, 2, 0.0), (2, 8, 8.0)] {
        let drawn = draw.clone().with(|it| it.pipeline.options = StageOptions::default().distances(clip, cull)).run();
        drawn.assert_shows(|x, y| if x < first_column { [0.0; 4] } else { [x, y, 0.5, 1.0] });
    }
}

#[test]
fn a_fixed_point_size_replaces_the_shader_s() {
    require!(Vulkan);
    let source = "MOV32I R3, 1.0; AST.128 a[0x70], R0; MOV32I R4, 2.0; AST a[0x6c], R4; AST.128 a[0x80], R0; EXIT";
    let mut draw = Draw::new().stage(vertex_header().writes(0x6c..0x70), source);
    (draw.state.topology, draw.call.count) = (vk::PrimitiveTopology::POINT_LIST, 1);
    let square =
        |half: f32| move |x: f32, y: f32| [0.0, 0.0, 0.0, ((x - 4.0).abs().max((y - 4.0).abs()) < half).into()];
    draw.run().assert_shows(square(1.0));
    draw.with(|it| it.pipeline.options = StageOptions::default().point_size(4.0)).run().assert_shows(square(2.0));
}

#[test]
fn feedback_takes_any_words_as_the_guest_wrote_them() {
    require!(Vulkan);
    let header = vertex_header().writes(0x280..0x284);
    let mut draw = Draw::new().stage(header, &format!("{CORNERS}AST a[0x280], R8; {STORES}"));
    draw.pipeline.options = StageOptions::default().symmetric_depth(true);
    draw.pipeline.feedback[0] = Some(StreamOut { stream: 0, stride: 20, attributes: vec![33, 30, 0xff, 32] });
    draw.pipeline.feedback[1] = Some(StreamOut { stream: 0, stride: 4, attributes: vec![160] });
    (draw.data, draw.feedback) = (vec![9_f32.to_bits(); DATA_WORDS], vec![DATA..DATA + 64, DATA + 64..DATA + 128]);
    let drawn = draw.run();
    drawn.assert_shows(|x, y| [x, y, 0.5, 1.0]);
    assert_eq!(
        reals(&drawn.data[..15]),
        [[0.0, 0.5, 9.0, 0.0, 9.0], [0.0, 0.5, 9.0, 16.0, 9.0], [16.0, 0.5, 9.0, 0.0, 9.0]].concat()
    );
    assert_eq!(drawn.data[16..19], [0, 1, 2]);
    draw.with(|it| it.host.transform_feedback = false).assert_fails(&["transform feedback"]);
}

#[test]
fn an_instruction_of_another_stage_is_refused_by_name() {
    require!(Vulkan);
    for (code, cause) in [
        ("IPA.PASS R0, a[0x70]", "pixel shader"),
        ("KIL", "only a pixel shader"),
        ("OUT.EMIT R0, RZ, 0", "only a geometry shader"),
        ("ALD.O R0, a[0x90]", "read back"),
    ] {
        let mnemonic = code.split(' ').next().unwrap();
        let draw = Draw::new().stage(vertex_header().writes(0x90..0x94), &format!("{code}; EXIT"));
        draw.assert_fails(&[cause, "entry + 0x8", mnemonic]);
    }
    Draw::new().stage(pixel_header(), "AST a[0x80], R0; EXIT").assert_fails(&["in registers", "AST"]);
}
