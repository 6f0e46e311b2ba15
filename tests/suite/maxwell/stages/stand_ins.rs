//! Compute shaders in place of vertex and geometry shaders. The host's own stages give the expected pictures.

use wavelift::maxwell::StreamOut;
use wavelift::vulkan::{Indices, VertexStream};
use wavelift::{NamedHost, Primitive, Recipe, StageOptions};

use super::*;

impl Draw {
    /// For a host with no geometry shaders, no stores in the vertex stage and no transform feedback.
    fn weakened(mut self) -> Self {
        (self.host.geometry, self.host.vertex_stores, self.host.transform_feedback) = (false, false, false);
        self.pipeline.vertex_source = Some(self.state.vertex_source(&self.call));
        self
    }

    /// Draws on both hosts, and gives the picture on which they agree.
    #[track_caller]
    fn run_both_ways(&self) -> Vec<f32> {
        let [own, computed] = [self.clone(), self.clone().weakened()].map(|draw| draw.run());
        assert_eq!([own.shaders[0].role(), computed.shaders[0].role()], [Role::Vertex, Role::Compute]);
        assert_eq!(own.data, computed.data);
        let [expected, found] = [own, computed].map(|it| reals(&to_words(&it.colours[0].read().unwrap())));
        let is_near = |(a, b): (&f32, &f32)| (a - b).abs() <= 1e-5 * a.abs().max(1.0);
        assert!(expected.iter().zip(&found).all(is_near), "{found:?}, not {expected:?}");
        expected
    }
}

fn passed_on() -> (Sph, &'static str) {
    (Sph::new(Role::Geometry).writes(0x70..0x80).set(24, 1), "EXIT")
}

fn through_geometry(draw: Draw) -> Draw {
    let (header, source) = passed_on();
    draw.stage(header, source)
}

/// Triangle strips, of at most six vertices for each of two invocations.
fn strips() -> Sph {
    Sph::new(Role::Geometry).reads(0x70..0x90).writes(0x70..0x90).set(120, 7).set(128, 6).set(88, 2)
}

#[test]
fn a_vertex_fetches_what_the_host_would() {
    require!(Vulkan);
    use vk::Format as Host;
    let formats = [
        [Host::R8G8_SNORM, Host::B8G8R8A8_UNORM, Host::R16G16B16A16_SFLOAT, Host::R32G32B32_SFLOAT],
        [Host::A2B10G10R10_SNORM_PACK32, Host::A2R10G10B10_UNORM_PACK32, Host::R16_SSCALED, Host::R8G8B8_USCALED],
    ];
    for formats in formats {
        // Each channel of the result adds up those of the four attributes.
        let sums = (1..4).map(|location| {
            let adds = (0..4).map(|channel| format!("FADD R{0}, R{0}, R{1}; ", 4 + channel, 12 + channel));
            format!("ALD.128 R12, a[{:#x}]; {}", 0x80 + 16 * location, String::from_iter(adds))
        });
        let source = format!("{CORNERS}ALD.128 R4, a[0x80]; {}{STORES}", String::from_iter(sums));
        let mut draw = through_geometry(Draw::new().stage(vertex_header(), &source));
        draw.data =
            (1..=DATA_WORDS as u32).map(|word| word.wrapping_mul(0x9e37_79b1) & 0x83ff_bfff | 0x3c00_0000).collect();
        for (format, location) in formats.into_iter().zip(0..) {
            let start =
                DATA + if location == 3 && format == Host::R8G8B8_USCALED { 1 } else { 16 * u64::from(location) };
            draw.state.attributes.push(VertexStream::new(location, format, start..DATA + 400, 12));
        }
        (draw.state.attributes[1].per_instance, draw.state.attributes[1].step_rate) = (true, 2);
        (draw.call.instances, draw.call.first_instance) = (4, 5);
        assert!(draw.run_both_ways().iter().all(|&word| word != 0.0));
    }
}

#[test]
fn emitted_strips_keep_their_order_and_their_faces() {
    require!(Vulkan);
    // Each invocation goes seven times round its triangle's corners, of which six fit. It cuts after the fourth.
    let source = "S2R R8, 17; I2F R12, R8; ALD R13, a[0x60]; I2F R13, R13; MOV R9, RZ; MOV R10, RZ; MOV32I R14, 0.25
        again: ALD.128 R0, a[0x70], R10; I2F R4, R9; FFMA R0, R4, R14, R0; FFMA R1, R12, R14, R1
        MOV R5, R12; MOV R6, R13; ALD R7, a[0x80], R10; AST.128 a[0x70], R0; AST.128 a[0x80], R4; OUT.EMIT R0, RZ, 0
        ISETP.EQ.I P0, R9, 3; @P0 OUT.CUT R0, RZ, 0; IADD.I R10, R10, 1; ISETP.EQ.I P0, R10, 3; @P0 MOV R10, RZ
        IADD.I R9, R9, 1; ISETP.LT.I P0, R9, 7; @P0 BRA again; EXIT";
    let mut draw = Draw::new().stage(strips(), source);
    draw.data[..4].copy_from_slice(&[0x0001_0000, 0xffff_0002, 0x0001_0002, 0x0003_0000]);
    (draw.call.count, draw.call.instances, draw.call.indices) = (8, 20, Some(Indices::U16(DATA)));
    (draw.state.topology, draw.state.primitive_restart) = (vk::PrimitiveTopology::TRIANGLE_STRIP, true);
    let pictures = [vk::CullModeFlags::BACK, vk::CullModeFlags::FRONT].map(|cull| {
        let picture = draw.clone().with(|it| it.state.cull = cull).run_both_ways();
        assert!(picture.iter().any(|&word| word != 0.0));
        picture
    });
    assert_ne!(pictures[0], pictures[1]);
}

#[test]
fn a_vertex_shader_that_writes_runs_as_compute() {
    require!(Vulkan);
    // It also works out the rest of a quad, as for a sample with gradients.
    let quad = "SAM; SHFL.IDX R13, R4, 0, 0x1c03; MOV32I R14, 3.0; FSWZADD R13, R14, R13, 0xcc; SHFL.IDX R6, R13, 1, 0x1c03; RAM";
    let store = "MOV.C R16, 0, 0; MOV.C R17, 1, 0; SHL.I R9, R8, 2; IADD R16, R16, R9; STG.E [R16], R4";
    let draw = Draw::new().stage(vertex_header(), &format!("{CORNERS}{quad}; {store}; {STORES}"));
    let drawn = draw.clone().weakened().run();
    drawn.assert_shows(|x, y| [x, y, x + 3.0, 1.0]);
    assert_eq!(reals(&drawn.data[..4]), [0.0, 16.0, 0.0, 0.0]);
    let pixel = pixel_header().reads(0x60..0x64);
    draw.stage(pixel, &show(0x80)).weakened().assert_fails(&["no stores in the vertex stage", "primitive's id"]);
}

#[test]
fn feedback_takes_whole_primitives_in_order_while_all_buffers_have_room() {
    require!(Vulkan);
    let source = format!("{CORNERS}ALD R9, a[0x2f8]; I2F R6, R8; I2F R7, R9; {STORES}");
    let mut draw = Draw::new().stage(vertex_header(), &source);
    draw.pipeline.feedback[0] = Some(StreamOut { stream: 0, stride: 12, attributes: vec![34, 0xff, 29] });
    draw.pipeline.feedback[1] = Some(StreamOut { stream: 0, stride: 4, attributes: vec![35] });
    // The second buffer has room for 7 of the 8 triangles, and for part of the last.
    (draw.data, draw.feedback) = (vec![99; DATA_WORDS], vec![DATA..DATA + 320, DATA + 320..DATA + 412]);
    (draw.call.count, draw.call.instances, draw.state.topology) = (6, 2, vk::PrimitiveTopology::TRIANGLE_STRIP);
    (draw.pipeline.options, draw.options) = (StageOptions::default().flip_y(true), draw.options.group_primitives(3));
    let data = draw.clone().weakened().run().data;
    // This is Vulkan's order, in which the first vertex provokes.
    let vertices = [0, 1, 2, 1, 3, 2, 2, 3, 4, 3, 5, 4].repeat(2).into_iter().take(21);
    let records = vertices.flat_map(|vertex| [vertex as f32, f32::from_bits(99), (vertex / 2 * 4 - 1) as f32]);
    assert_eq!(reals(&data[..63]), Vec::from_iter(records));
    assert_eq!(reals(&data[80..101]), [[0.0; 12].as_slice(), &[1.0; 9]].concat());
    assert!(data[63..80].iter().chain(&data[101..]).all(|&word| word == 99));
    draw.clone().with(|it| it.state.topology = vk::PrimitiveTopology::TRIANGLE_LIST).run_both_ways();
    draw.weakened().with(|it| it.feedback.truncate(1)).assert_fails(&["arguments", "buffer 1"]);
}

#[test]
fn a_stand_in_takes_the_options_and_the_viewport_mask() {
    require!(Vulkan);
    let vertex = format!("{CORNERS}MOV32I R8, -3.0; FADD R8, R4, R8; AST a[0x2c0], R8; AST a[0x2c4], R5; {STORES}");
    let draw = Draw::new().stage(vertex_header().writes(0x2c0..0x2c8), &vertex);
    let mut draw = draw.stage(passed_on().0.writes(0x3a0..0x3a4), "MOV32I R0, 2; AST a[0x3a0], R0; EXIT");
    draw.state.viewports = vec![vk::Viewport::default().width(8.0).height(8.0).max_depth(1.0); 2];
    draw.pipeline.options = StageOptions::default().flip_y(true).distances(1, 2);
    for clip_distances in [true, false] {
        let draw = draw.clone().weakened().with(|it| it.host.clip_distances = clip_distances);
        draw.run().assert_shows(|x, y| if x < 3.0 { [0.0; 4] } else { [x, 8.0 - y, 0.5, 1.0] });
    }
    // Now the distance that culls is negative at every corner.
    let vertex = format!("{CORNERS}MOV32I R8, -1.0; AST a[0x2c0], R3; AST a[0x2c4], R8; {STORES}");
    let draw = draw.stage(vertex_header().writes(0x2c0..0x2c8), &vertex).weakened();
    draw.with(|it| it.host.cull_distances = false).run().assert_shows(|_, _| [0.0; 4]);
}

#[test]
fn only_a_host_that_needs_them_gets_stand_ins_and_a_recipe_has_them() {
    let draw = through_geometry(Draw::without_device());
    let translate = |draw: &Draw, host: &HostProfile| {
        let (launches, arguments, memory) = draw.load().unwrap();
        let stages = launches.iter().enumerate();
        let stages =
            Vec::from_iter(stages.map(|(n, it)| (it as &dyn Guest, Dispatch::new(entry(n), &arguments, &memory))));
        let recipe = Recipe::of_draw(&stages, &HostProfile::default(), &Options::default()).unwrap();
        let recipe = Recipe::from_bytes(&recipe.to_bytes()).unwrap();
        recipe.translate(&Cache::off(), host, &wavelift::Extensions::default()).unwrap()
    };
    let (told, able, mac) = (draw.clone().weakened(), HostProfile::default(), NamedHost::MoltenVk.profile());
    assert_eq!(translate(&told, &able), translate(&draw, &able));
    let modules = translate(&told, &mac);
    modules.iter().for_each(|module| validate(&module.shader, &mac));
    let roles = Vec::from_iter(modules.iter().map(|module| (module.stage, module.shader.role())));
    assert_eq!(roles, [(0, Role::Compute), (1, Role::Compute), (1, Role::Vertex), (2, Role::Pixel)]);
}

#[test]
fn what_no_compute_shader_can_do_is_named() {
    let draw = through_geometry(Draw::without_device()).weakened();
    let with = |change: fn(&mut Draw)| draw.clone().with(change);
    with(|it| it.pipeline.vertex_source = None).assert_fails(&["no geometry shaders", "no vertex source"]);
    with(|it| it.pipeline.primitive = Primitive::Line).assert_fails(&["Triangles", "Line"]);
    with(|it| it.pipeline.feedback[0] = Some(StreamOut { stream: 0, stride: 4, attributes: vec![28] }))
        .assert_fails(&["transform feedback"]);
    draw.clone().stage(Sph::new(Role::Evaluation), "EXIT").assert_fails(&["no geometry shaders", "tessellates"]);
    let reading = draw.stage(vertex_header(), &format!("{CORNERS}ALD R4, a[0x90]; {STORES}"));
    reading.assert_fails(&["lacks attribute 1"]);
    let stream = VertexStream::new(1, vk::Format::R8_SRGB, DATA..DATA + 4, 1);
    let reading = reading.with(|it| it.state.attributes.push(stream)).weakened();
    reading.assert_fails(&["attribute 1", "no vertex format"]);
    reading.with(|it| it.state.attributes.clear()).assert_fails(&["arguments", "attribute 1"]);
}
