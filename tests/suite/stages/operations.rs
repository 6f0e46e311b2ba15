//! The operations on a stage's inputs and outputs, called by a small instruction set of its own.

use std::hash::Hasher;

use wavelift::__private::runtime::guest::{Sealed, Shape};
use wavelift::__private::runtime::isa::Machine;
use wavelift::custom::{Isa, Launch};
use wavelift::interpreter::{Interpolation, Invocation, Invocations, Slot, Slots, Spot, StageInterpreter};
use wavelift::{Cache, Cause, Error, GeometryState, PixelState, Role, Stage};

use super::*;

wavelift::isa! {
    name: Staged,
    branches: per_lane,
    registers: { r: [u32; 8] },
    kinds: {
        Reg: { parameters: (code: u32), print: print!("r{code}"), read: bitcast::<T>(r[code]), write: r[code] = bitcast::<u32>(value) },
    },
    encodings: {
        ANY: { match: { 31: 0 }, fields: { op: 24..=30, d: 20..=23 as Reg, a: 16..=19 as Reg, n: 0..=15 } },
    },

    #[instruction(encoding = ANY, op = 0)]
    fn stop() { end(); }

    // The upper half of a word, which is enough for short floats.
    #[instruction(encoding = ANY, op = 1)]
    fn set(d: Out<u32>, n: u32) { d = n << 16; }

    #[instruction(encoding = ANY, op = 2)]
    fn lane(d: Out<u32>, n: u32) { d = local_id(0) ^ n; }

    #[instruction(encoding = ANY, op = 3)]
    fn corner(d: Out<f32>, n: u32) { d = u32_to_f32(load_input(true, StageInput::VertexIndex, 0) >> n & 1); }

    #[instruction(encoding = ANY, op = 4)]
    fn to_clip(d: Out<f32>, a: f32) { d = fma(a, 4.0, -1.0); }

    #[instruction(encoding = ANY, op = 5)]
    fn position(a: u32, n: u32) { export(true, Output::Position, n, a); }

    #[instruction(encoding = ANY, op = 6)]
    fn parameter(a: u32, n: u32) { export(true, Output::Parameter, n, a); }

    #[instruction(encoding = ANY, op = 7)]
    fn reload(d: Out<u32>, n: u32) { d = load_output(true, Output::Position, n); }

    #[instruction(encoding = ANY, op = 8)]
    fn ipa(d: Out<f32>, n: u32) { d = interpolate(true, n & 0xff, n > 0xff, PixelSpot::Centre); }

    #[instruction(encoding = ANY, op = 9)]
    fn colour(a: u32, n: u32) { export(true, Output::Colour, n, a); }

    #[instruction(encoding = ANY, op = 10)]
    fn kill_below(a: f32) { if flt(a, 0.0) { discard(true); } }

    #[instruction(encoding = ANY, op = 11)]
    fn fetch(d: Out<u32>, a: u32, n: u32) { d = load_input_at(true, StageInput::Parameter, n, a); }

    #[instruction(encoding = ANY, op = 12)]
    fn emit(n: u32) { emit_vertex(true, n); }

    #[instruction(encoding = ANY, op = 13)]
    fn cut(n: u32) { end_primitive(true, n); }

    #[instruction(encoding = ANY, op = 14)]
    fn counts(n: u32) { set_mesh_counts(true, n >> 8, n & 0xff); }

    #[instruction(encoding = ANY, op = 15)]
    fn put_index(a: u32, n: u32) { export_at(true, Output::Index, n, local_id(0), a); }

    #[instruction(encoding = ANY, op = 16)]
    fn get_index(d: Out<u32>, a: u32, n: u32) { d = load_output_at(true, Output::Index, n, a); }

    #[instruction(encoding = ANY, op = 17)]
    fn wait() { barrier(); }

    #[instruction(encoding = ANY, op = 18)]
    fn facing(d: Out<f32>) { d = u32_to_f32(load_input(true, StageInput::FrontFacing, 0)); }

    #[instruction(encoding = ANY, op = 19)]
    fn again(n: i16) { branch(next_pc + 4 * n as i64); }

    #[instruction(encoding = ANY, op = 20)]
    fn neighbour(d: Out<u32>, a: u32) { d = shuffle(a, lane_index() ^ 1); }
}

#[rustfmt::skip]
const NAMES: [&str; 21] = [
    "stop", "set", "lane", "corner", "to_clip", "position", "parameter", "reload", "ipa", "colour", "kill_below", "fetch",
    "emit", "cut", "counts", "put_index", "get_index", "wait", "facing", "again", "neighbour",
];
const VERTEX: Stage = Stage::Vertex { attributes: false };

/// A triangle over the whole target. Parameter 0 has x and y in clip space, which it reads back from the position.
const TRIANGLE: &str = "corner 0 0 0; to_clip 0 0; position 0 0 0; corner 0 0 1; to_clip 0 0; position 0 0 1
    set 0 0 0x3f00; position 0 0 2; set 0 0 0x3f80; position 0 0 3
    reload 1 0 0; parameter 0 1 0; reload 1 0 1; parameter 0 1 1; stop";
/// Shows them and the facing, and discards the left half before it has stored anything.
const RIGHT_HALF: &str = "ipa 0 0 0; kill_below 0 0; colour 0 0 0; ipa 0 0 1; colour 0 0 1
    facing 0; colour 0 0 2; set 0 0 0x3f80; colour 0 0 3; stop";

fn geometry() -> Stage {
    Stage::Geometry(GeometryState::default())
}

fn pixel() -> Stage {
    Stage::Pixel(PixelState::default())
}

/// Each instruction is its name, and then d, a and n.
fn code(programs: &[&str]) -> AddressSpace {
    let encode = |line: &str| {
        let mut words = line.split_whitespace();
        let name = words.next().unwrap();
        let number =
            |word: &str| word.strip_prefix("0x").map_or_else(|| word.parse(), |hex| u32::from_str_radix(hex, 16));
        let fields = words.zip([20, 16, 0]).map(|(word, shift)| number(word).unwrap() << shift);
        fields.sum::<u32>() | (NAMES.iter().position(|&known| known == name).unwrap() as u32) << 24
    };
    let mut memory = AddressSpace::new();
    for (address, program) in CODE.into_iter().zip(programs) {
        memory.map(address, to_bytes(program.split([';', '\n']).map(encode))).unwrap();
    }
    memory
}

fn launch(stage: Stage, lanes: u32) -> Launch<Staged> {
    Launch::builder(Staged::new(), 32, [if stage.picks_invocations() { lanes } else { 32 }, 1, 1])
        .stage(stage)
        .build()
        .unwrap()
}

fn interpret(stage: Stage, program: &str, lanes: impl IntoIterator<Item = Invocation>) -> Result<Invocations, Error> {
    let mut lanes = Invocations::from_iter(lanes);
    let launch = launch(stage, lanes.lanes.len() as u32);
    StageInterpreter::new(&launch, CODE[0], &[], 10_000).run(&mut lanes, &mut code(&[program]), None)?;
    Ok(lanes)
}

fn translate(stage: Stage, program: &str, host: &HostProfile) -> Result<Shader, Error> {
    let (memory, options) = (code(&[program]), Options::default().keep_ir(true));
    let shader = wavelift::translate(&launch(stage, 4), &Dispatch::new(CODE[0], &[], &memory), host, &options)?;
    validate(&shader, host);
    Ok(shader)
}

fn floats<const N: usize>(values: [(Slot, f32); N]) -> Slots {
    values.into_iter().map(|(slot, value)| (slot, value.to_bits())).collect()
}

#[test]
fn a_vertex_wave_stores_its_outputs_and_loads_them_back() {
    let vertices = (0..3).map(|index| Invocation::new([(Slot::VertexIndex, index)]));
    let found = interpret(VERTEX, TRIANGLE, vertices).unwrap();
    for (lane, [x, y]) in found.lanes.iter().zip([[-1.0, -1.0], [3.0, -1.0], [-1.0, 3.0]]) {
        use Slot::{Parameter, Position};
        let position = [(Position(0), x), (Position(1), y), (Position(2), 0.5), (Position(3), 1.0)];
        let expected = floats(position).into_iter().chain(floats([(Parameter(0), x), (Parameter(1), y)]));
        assert_eq!(lane.outputs, expected.collect());
    }
}

#[test]
fn a_pixel_wave_interpolates_and_runs_on_after_a_discard() {
    let how = Interpolation { linear: false, spot: Spot::Centre };
    let quad = [0.0, 0.125, 0.25, 0.5].map(|i| {
        let mut lane = Invocation::new(floats([(Slot::Weight(how, 1), i), (Slot::Weight(how, 2), 0.25)]));
        lane.inputs.insert(Slot::FrontFacing, 1);
        lane.vertices = [-2.0, 6.0, 0.0].map(|x| floats([(Slot::Parameter(0), x)])).into();
        lane
    });
    let found = interpret(pixel(), RIGHT_HALF, quad).unwrap();
    // -2 + 8 i + 2 j
    for (lane, x) in found.lanes.iter().zip([-1.5, -0.5, 0.5, 2.5]) {
        let colour =
            floats([(Slot::Colour(0), x), (Slot::Colour(1), 0.0), (Slot::Colour(2), 1.0), (Slot::Colour(3), 1.0)]);
        assert_eq!((&lane.outputs, lane.is_discarded), (&colour, x < 0.0));
    }
}

#[test]
fn a_geometry_wave_emits_strips_from_the_vertices_that_each_lane_picks() {
    let primitive = |first: u32| {
        let mut lane = Invocation::default();
        lane.vertices = (first..first + 2).map(|word| Slots::from([(Slot::Parameter(5), word)])).collect();
        lane
    };
    let program = "lane 1 0 0; fetch 0 1 5; position 0 0 0; emit 0 0 0; lane 1 0 1; fetch 0 1 5; position 0 0 0
        emit 0 0 2; cut 0 0 0; emit 0 0 0; stop";
    let found = interpret(geometry(), program, [primitive(10), primitive(20)]).unwrap();
    for (lane, [own, other]) in found.lanes.iter().zip([[10, 11], [21, 20]]) {
        let emitted = lane.emitted.iter().map(|it| (it.stream, it.outputs[&Slot::Position(0)], it.ends_strip));
        assert_eq!(Vec::from_iter(emitted), [(0, own, true), (2, other, false), (0, other, false)]);
    }
    let refusal = |program| interpret(geometry(), program, [primitive(0)]).unwrap_err();
    assert_mentions(refusal("emit 0 0 0; again 0 0 0xfffe"), &["1024", "vertices that one lane emits"]);
    assert_mentions(refusal("emit 0 0 4; stop"), &["stream"]);
    assert_mentions(refusal("lane 1 0 6; fetch 0 1 0; stop"), &["parameter", "entry + 0x4"]);
}

#[test]
fn the_waves_of_a_mesh_read_each_other_s_outputs_after_a_barrier() {
    let program =
        "counts 0 0 0x0740; lane 0 0 0; put_index 0 0 0; wait; lane 1 0 32; get_index 0 1 0; put_index 0 0 1; stop";
    let found = interpret(Stage::Mesh, program, vec![Invocation::default(); 64]).unwrap();
    let indices = |lane: u32| (lane, Slots::from([(Slot::Index(0), lane), (Slot::Index(1), lane ^ 32)]));
    assert_eq!((found.mesh_counts, found.mesh), (Some([7, 64]), (0..64).map(indices).collect()));
}

#[test]
fn a_stage_refuses_an_operation_that_it_lacks_by_name_on_both_back_ends() {
    require!(SpirvTools);
    for (stage, instruction, cause) in [
        (Stage::Compute, "corner", "loads an input"),
        (Stage::Compute, "position", "exports something"),
        (VERTEX, "ipa", "interpolates"),
        (VERTEX, "kill_below 0 7", "discards"),
        (VERTEX, "fetch", "reads a parameter"),
        (VERTEX, "emit", "emits a vertex"),
        (VERTEX, "colour", "exports something"),
        (VERTEX, "position 0 0 4", "exports something"),
        (VERTEX, "put_index", "exports something"),
        (pixel(), "reload", "loads an output"),
        (pixel(), "corner", "loads an input"),
        (pixel(), "cut", "ends a primitive"),
        (pixel(), "counts", "sets mesh counts"),
    ] {
        let program = format!("set 7 0 0xbf80; {instruction}; stop");
        let interpreted = interpret(stage, &program, vec![Invocation::default(); 4]).unwrap_err();
        assert_mentions(&interpreted, &[cause, "entry + 0x4", instruction.split(' ').next().unwrap()]);
        assert_eq!(
            translate(stage, &program, &HostProfile::default()).unwrap_err().to_string(),
            interpreted.to_string()
        );
    }
    assert_mentions(translate(Stage::Mesh, "stop", &HostProfile::default()).unwrap_err(), &["mesh", "interpreter"]);
}

#[test]
fn a_wave_has_lanes_that_its_stage_can_have() {
    for (stage, lanes, cause) in
        [(VERTEX, 0, "1 to 32 lanes"), (VERTEX, 33, "1 to 32 lanes"), (pixel(), 6, "whole quads")]
    {
        assert_mentions(interpret(stage, "stop", vec![Invocation::default(); lanes]).unwrap_err(), &[cause]);
    }
    assert_mentions(Launch::builder(Staged::new(), 32, [64, 1, 1]).stage(VERTEX).build().unwrap_err(), &["one wave"]);
}

#[test]
fn a_parameter_that_is_interpolated_in_two_ways_needs_barycentrics() {
    require!(SpirvTools);
    let (program, mut host) = ("ipa 0 0 0; colour 0 0 0; ipa 0 0 0x101; colour 0 0 1; stop", HostProfile::default());
    let uses_them = |shader: Shader| matches!(&shader.interface().stage, StageInterface::Pixel(it) if it.barycentrics);
    host.barycentrics = true;
    assert!(uses_them(translate(pixel(), program, &host).unwrap()));
    assert!(!uses_them(translate(pixel(), &program.replace("0x101", "0x104"), &host).unwrap()));
    host.barycentrics = false;
    let refusal = translate(pixel(), program, &host).unwrap_err();
    assert!(matches!(refusal.cause(), Cause::Host(_)) && refusal.site().unwrap().offset == 12, "{refusal}");
}

/// A guest's stage that becomes two modules.
struct Merged(Launch<Staged>);

impl Sealed for Merged {}

impl Guest for Merged {
    fn isa(&self) -> &dyn Isa {
        self.0.isa()
    }

    fn shape(&self) -> Shape {
        self.0.shape()
    }

    fn enter(&self, _: &mut dyn Machine) {}

    fn identify(&self, _: &mut dyn Hasher) {}

    fn modules(&self, _: Option<&StageInterface>) -> Option<Vec<Box<dyn Guest + '_>>> {
        Some(vec![Box::new(launch(VERTEX, 32)), Box::new(launch(pixel(), 32))])
    }
}

#[test]
fn one_stage_may_become_several_modules_each_with_its_cache_entry() {
    let (memory, folder) = (code(&["stop"]), tempfile::tempdir().unwrap());
    let (guest, cache) = (Merged(launch(VERTEX, 32)), Cache::new(folder.path(), Cache::DEFAULT_MAX_BYTES));
    let translate = |guests: &[&dyn Guest]| {
        let stages = Vec::from_iter(guests.iter().map(|&guest| (guest, Dispatch::new(CODE[0], &[], &memory))));
        cache.translate_draw(&stages, &HostProfile::default(), &Options::default())
    };
    for hits in [0, 2] {
        let roles = translate(&[&guest]).unwrap().into_iter().map(|module| (module.stage, module.shader.role()));
        assert_eq!(Vec::from_iter(roles), [(0, Role::Vertex), (0, Role::Pixel)]);
        assert_eq!((cache.stats().hits, cache.stats().misses), (hits, 2));
    }
    assert_mentions(translate(&[&guest, &guest.0]).unwrap_err(), &["stage 1", "vertex shader cannot follow a pixel"]);
    assert_mentions(translate(&[&launch(Stage::Compute, 32)]).unwrap_err(), &["stage 0", "no stage of a draw"]);
}

#[test]
fn a_list_of_stages_draws_what_its_operations_say() {
    require!(Vulkan);
    let (memory, launches) = (code(&[TRIANGLE, RIGHT_HALF]), [VERTEX, pixel()].map(|stage| launch(stage, 32)));
    let stages = [0, 1].map(|stage| (&launches[stage] as &dyn Guest, Dispatch::new(CODE[stage], &[], &memory)));
    let modules = Cache::off().translate_draw(&stages, device().profile(), &Options::default().keep_ir(true)).unwrap();
    let shaders = Vec::from_iter(modules.iter().map(|module| &module.shader));
    shaders.iter().for_each(|shader| validate(shader, device().profile()));
    let bindings = Vec::from_iter(modules.iter().map(|it| it.shader.plan().evaluate(&stages[it.stage].1).unwrap()));

    let (target, mut state) = (Target::new(&device(), FLOATS, [SIDE, SIDE, 1], 1).unwrap(), DrawState::default());
    state.front_face = vk::FrontFace::CLOCKWISE;
    let pass = Pass::new(&[Some(&target)], None).unwrap();
    assert_mentions(pass.pipeline_of_stages(&shaders[1..], &state).err().unwrap(), &["its stages are [pixel]"]);
    assert_mentions(pass.pipeline_of_stages(&[], &state).err().unwrap(), &["its stages are []"]);
    let (pipeline, mut on_device) =
        (pass.pipeline_of_stages(&shaders, &state), Memory::new(&device(), memory.clone()).unwrap());
    let mut batch = Batch::new(&mut on_device).unwrap();
    batch.draw_stages(&pipeline.unwrap(), &Vec::from_iter(&bindings), &DrawCall::new(3)).unwrap();
    let finished = batch.submit().unwrap();
    (0..2).for_each(|stage| finished[0].check_stage(stage, stages[stage].0, &stages[stage].1).unwrap());
    assert_validation_is_clean();
    let drawn =
        Drawn { shaders: [0, 1].map(|stage| shaders[stage].clone()), colours: vec![target], depth: None, data: vec![] };
    drawn.assert_shows(|x, y| if x < 4.0 { [0.0; 4] } else { [x / 4.0 - 1.0, y / 4.0 - 1.0, 1.0, 1.0] });
}
