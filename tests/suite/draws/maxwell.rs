//! Jobs that draw with Maxwell code, which nouveau compiles from GLSL.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::{TempDir, tempdir};
use wavelift::Options;
use wavelift::job::{DrawCheck, Drawing, Outcome};

use super::jobs::drawn;
use super::*;
use crate::harness::{succeed, validate, wavelift};

const VERTEX: &str = "
    layout(location = 0) in vec4 place; layout(location = 1) in vec4 tint; layout(location = 0) out vec4 colour;
    void main() { gl_Position = place; colour = tint; gl_ClipDistance[0] = place.x; }";
const PIXEL: &str = "
    layout(location = 0) flat in vec4 colour; layout(location = 0) out vec4 result;
    void main() { result = colour; }";
/// A patch is two opposite corners of a rectangle.
const CONTROL: &str = "
    layout(vertices = 2) out; layout(location = 0) in vec4 tint[]; layout(location = 0) out vec4 colour[];
    void main() {
        gl_out[gl_InvocationID].gl_Position = gl_in[1 - gl_InvocationID].gl_Position;
        colour[gl_InvocationID] = tint[0];
        gl_TessLevelOuter = float[](1, 2, 3, 4);
        gl_TessLevelInner = float[](3, 2);
    }";
const EVALUATION: &str = "
    layout(quads) in; layout(location = 0) in vec4 tint[]; layout(location = 0) out vec4 colour;
    void main() {
        gl_Position = vec4(mix(gl_in[0].gl_Position.xy, gl_in[1].gl_Position.xy, gl_TessCoord.xy), 0.5, 1);
        colour = tint[1];
    }";
/// The second invocation moves its copy by half of the target, and swaps red and green.
const GEOMETRY: &str = "
    layout(triangles, invocations = 2) in; layout(triangle_strip, max_vertices = 3) out;
    layout(location = 0) in vec4 tint[]; layout(location = 0) out vec4 colour;
    void main() {
        for (int i = 0; i < 3; i++) {
            gl_Position = gl_in[i].gl_Position + vec4(gl_InvocationID, gl_InvocationID, 0, 0);
            colour = gl_InvocationID == 0 ? tint[i] : tint[i].yxzw;
            EmitVertex();
        }
    }";
/// Each place is three floats, and each instance has a colour: red, and then green.
const ATTRIBUTES: &str = "attributes: [{format: rgb32_float, buffer: places}, \
                          {format: rgba8_unorm, buffer: tints, per_instance: true}]";
const SHADERS: &str = "vertex: {code: vert.bin}, pixel: {code: frag.bin}";

/// A job's folder, with `STAGE.bin` for each shader.
struct Folder(TempDir);

impl Folder {
    fn new(shaders: &[(&str, &str)], places: &[[f32; 3]]) -> Self {
        let folder = Self(tempdir().unwrap());
        folder.compile(shaders);
        fs::write(folder.file("places.bin"), floats(places.as_flattened())).unwrap();
        fs::write(folder.file("tints.bin"), to_bytes(drawn("rg"))).unwrap();
        folder
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn compile(&self, shaders: &[(&str, &str)]) {
        let mut compiler = Command::new("nouveau-compile");
        compiler.env_remove("LD_LIBRARY_PATH").current_dir(&self.0).args(["-p", "2", "-o", "."]);
        for (stage, glsl) in shaders {
            fs::write(self.file(stage), format!("#version 460\n{glsl}")).unwrap();
            compiler.arg(stage);
        }
        succeed(&mut compiler);
    }

    /// Each draw gets a target of its own.
    fn write(&self, side: u32, draws: &[String]) -> PathBuf {
        let targets = (0..draws.len()).map(|it| format!("t{it}: {{format: rgba8_unorm, size: [{side}, {side}]}}, "));
        let draws = draws.iter().enumerate().map(|(number, keys)| format!("{{colours: [t{number}], {keys}}}, "));
        let memory = "places: {address: 0x1000, file: places.bin}, tints: {address: 0x2000, file: tints.bin}, \
                      out: {address: 0x3000, size: 64}";
        let (targets, draws) = (String::from_iter(targets), String::from_iter(draws));
        let text = format!("isa: maxwell\nmemory: {{{memory}}}\ntargets: {{{targets}}}\ndraws: [{draws}]");
        fs::write(self.file("job.yaml"), text).unwrap();
        self.file("job.yaml")
    }

    fn load(&self, side: u32, draws: &[String]) -> Drawing {
        Drawing::load(self.write(side, draws)).unwrap_or_else(|error| panic!("{error}"))
    }
}

#[track_caller]
fn run(job: &Drawing) -> Outcome {
    let outcome = job.run(&device(), &Options::default()).unwrap_or_else(|error| panic!("{error}"));
    assert_validation_is_clean();
    outcome.shaders().iter().for_each(|shader| validate(shader, device().profile()));
    outcome
}

fn pictures(outcome: &Outcome) -> Vec<Vec<u32>> {
    outcome.pictures().iter().map(|picture| to_words(picture.bytes())).collect()
}

#[track_caller]
fn check(job: &Drawing, draw: usize) -> DrawCheck {
    let check = job.check(draw, &device(), &Options::default(), 1 << 20).unwrap_or_else(|error| panic!("{error}"));
    assert_validation_is_clean();
    check
}

/// A strip of two triangles.
fn rectangle([left, top, right, bottom]: [f32; 4], z: f32) -> [[f32; 3]; 4] {
    [[left, top, z], [left, bottom, z], [right, top, z], [right, bottom, z]]
}

#[test]
fn each_option_draws_its_pixels() {
    require!(Nouveau, Vulkan);
    let upper = [-1.0, -1.0, 0.5, 0.0];
    let places = [rectangle(upper, 0.5), rectangle(upper, -0.5), rectangle([1.0, 1.0, 3.0, 4.0], 0.5), [[0.0; 3]; 4]];
    let folder = Folder::new(&[("vert", VERTEX), ("frag", PIXEL)], places.as_flattened());
    let cases = [
        ("first: 0", "rrr. rrr. .... ...."),
        ("first_instance: 1", "ggg. ggg. .... ...."),
        ("rasterize: false", ".... .... .... ...."),
        ("options: {flip_y: true}", ".... .... rrr. rrr."),
        ("options: {clip_distances: 1}", "..r. ..r. .... ...."),
        ("options: {cull_distances: 1}", "rrr. rrr. .... ...."),
        ("options: {alpha_test: [greater, 0.5]}", "rrr. rrr. .... ...."),
        ("options: {alpha_test: [less, 0.5]}", ".... .... .... ...."),
        ("first: 4", ".... .... .... ...."),
        ("first: 4, options: {symmetric_depth: true}", "rrr. rrr. .... ...."),
        ("first: 8, options: {window_position: [4, 4]}", ".... .rr. .rr. .rr."),
        ("first: 12, options: {point_size: 2}", ".... .rr. .rr. ...."),
    ];
    let draws = cases.map(|(keys, _)| {
        let topology = if keys.contains("point") { "points" } else { "triangle_strip" };
        format!("{SHADERS}, {ATTRIBUTES}, count: 4, topology: {topology}, {keys}")
    });
    assert_eq!(pictures(&run(&folder.load(4, &draws))), cases.map(|(_, rows)| drawn(rows)));
}

#[test]
fn feedback_takes_the_outputs_that_are_named() {
    require!(Nouveau, Vulkan);
    let folder =
        Folder::new(&[("vert", VERTEX), ("frag", PIXEL)], &[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]]);
    let feedback = "feedback: [{buffer: {address: 0x3000, size: 48}, outputs: [position.zx, ~, Parameter0.y]}, \
                    {buffer: {address: 0x3030, size: 12}, outputs: [clip0]}]";
    let draw =
        format!("vertex: {{code: vert.bin}}, {ATTRIBUTES}, count: 3, first_instance: 1, rasterize: false, {feedback}");
    let expected = [3.0, 1.0, 0.0, 1.0, 6.0, 4.0, 0.0, 1.0, 9.0, 7.0, 0.0, 1.0, 1.0, 4.0, 7.0, 0.0];
    assert_eq!(run(&folder.load(4, &[draw])).region("out").unwrap(), floats(&expected));
}

#[test]
fn every_stage_is_run_translated_and_checked() {
    require!(Nouveau, Vulkan);
    let shaders = [("vert", VERTEX), ("tesc", CONTROL), ("tese", EVALUATION), ("geom", GEOMETRY), ("frag", PIXEL)];
    let folder = Folder::new(&shaders, &[[-1.0, -1.0, 0.0], [0.0; 3]]);
    let patches =
        format!("{SHADERS}, {ATTRIBUTES}, evaluation: {{code: tese.bin}}, topology: patches, patch: 2, count: 2");
    let draws = [
        format!(
            "{patches}, control: {{code: tesc.bin}}, geometry: {{code: geom.bin}}, state: {{tessellation_mode: 0x202}}"
        ),
        format!(
            "{patches}, state: {{tessellation: {{domain: quads, spacing: odd}}, default_levels: [3, 3, 3, 3, 3, 3]}}"
        ),
    ];
    let job = folder.load(4, &draws);
    assert_eq!(pictures(&run(&job)), ["rr.. rr.. ..gg ..gg", "rr.. rr.. .... ...."].map(drawn));

    let command =
        |arguments: &[&str]| wavelift().current_dir(&folder.0).args(arguments).arg("job.yaml").output().unwrap();
    assert!(command(&["translate", "-o", "m.spv"]).status.success());
    for role in ["vertex", "control", "evaluation", "geometry", "pixel"] {
        assert!([1, 2].iter().all(|draw| folder.file(&format!("m.{draw}.{role}.spv")).exists() == (*draw == 1 || role != "geometry")));
    }
    let checked = command(&["check", "--validate"]);
    assert!(checked.status.success(), "{checked:?}");
    assert_mentions(String::from_utf8_lossy(&checked.stdout), &["draw 1: 8 of 8 pixels agree", "draw 2: 4 of 4"]);
}

#[test]
fn program_a_runs_before_the_vertex_shader() {
    require!(Nouveau, Vulkan);
    let first = "layout(location = 0) out vec4 place; layout(location = 1) out vec4 tint;
        void main() { place = vec4(gl_VertexID & 1, (gl_VertexID & 2) - 1, 0, 1); tint = vec4(0, 1, 0, 1); }";
    let folder = Folder::new(&[("vert", first)], &[[0.0; 3]]);
    fs::rename(folder.file("vert.bin"), folder.file("a.bin")).unwrap();
    folder.compile(&[("vert", VERTEX), ("frag", PIXEL)]);
    let draw = format!("{SHADERS}, state: {{program_a: a.bin}}, topology: triangle_strip, count: 4");
    assert_eq!(pictures(&run(&folder.load(4, &[draw]))), [drawn("..gg ..gg ..gg ..gg")]);
}

/// Each primitive fills a row of its own with the numbers of its vertices, so the device checks the interpreter's order.
#[test]
fn the_interpreter_assembles_primitives_as_a_device_does() {
    require!(Nouveau, Vulkan);
    let vertex = "layout(location = 0) out vec4 number; void main() { number = vec4(gl_VertexID / 16.0); }";
    for (input, topologies) in [
        ("lines", &["lines", "line_strip"][..]),
        ("lines_adjacency", &["lines_adjacency", "line_strip_adjacency"]),
        ("triangles", &["triangles", "triangle_strip", "triangle_fan"]),
        ("triangles_adjacency", &["triangles_adjacency", "triangle_strip_adjacency"]),
    ] {
        let geometry = format!(
            "layout({input}) in; layout(triangle_strip, max_vertices = 24) out;
            layout(location = 0) in vec4 numbers[]; layout(location = 0) out vec4 colour;
            void main() {{
                for (int i = 0; i < 4 * numbers.length(); i++) {{
                    gl_Position = vec4(vec2(i / 4 + (i & 1), gl_PrimitiveIDIn + (i >> 1 & 1)) / 8.0 - 1.0, 0.5, 1);
                    colour = numbers[i / 4];
                    EmitVertex();
                    if ((i & 3) == 3) EndPrimitive();
                }}
            }}"
        );
        let folder = Folder::new(&[("vert", vertex), ("geom", &geometry), ("frag", PIXEL)], &[[0.0; 3]]);
        for topology in topologies {
            let draw = format!("{SHADERS}, geometry: {{code: geom.bin}}, topology: {topology}, count: 12");
            let found = check(&folder.load(16, &[draw]), 1);
            assert!(found.pixels >= 12 && found.differing == 0, "{topology}: {found}");
        }
    }
}

/// The interpreter shades only some of the pixels, so it counts fewer.
#[test]
fn check_names_the_first_pixel_that_differs() {
    require!(Nouveau, Vulkan);
    let pixel = "layout(binding = 0, std430) buffer Counter { uint count; }; layout(location = 0) out vec4 result;
        void main() { result = vec4(0, atomicAdd(count, 1u) / 4096.0, 0, 1); }";
    let folder = Folder::new(&[("vert", VERTEX), ("frag", pixel)], &rectangle([-1.0, -1.0, 1.0, 1.0], 0.5));
    // The driver's bank has the buffer's address and its size at 0x2a0.
    fs::write(folder.file("tints.bin"), to_bytes([0; 0x2a0 / 4].into_iter().chain([0x3000, 0, 4, 0]))).unwrap();
    let draw =
        format!("vertex: {{code: vert.bin}}, pixel: {{code: frag.bin, banks: {{15: tints}}}}, {ATTRIBUTES}, count: 4");
    let job = folder.load(64, &[format!("{draw}, topology: triangle_strip"), format!("{draw}, topology: lines")]);
    let found = check(&job, 1);
    assert!(found.pixels == 21 * 21 && !found.agrees(), "{found}");
    assert_mentions(found, &["the first difference is at", "channel 1 of `t0`"]);
    assert_mentions(check(&job, 2), &["draw 2 is not compared", "points or lines"]);
}

#[test]
fn a_wrong_job_is_refused_with_its_cause() {
    require!(Nouveau, Vulkan);
    let folder =
        Folder::new(&[("vert", VERTEX), ("tese", EVALUATION), ("geom", GEOMETRY), ("frag", PIXEL)], &[[0.0; 3]]);
    fs::write(folder.file("blank.bin"), [0; 88]).unwrap();
    for (old, new, cause) in [
        ("vert.bin", "frag.bin", "`vertex`: the header of frag.bin is that of a pixel shader"),
        ("vert.bin", "blank.bin", "`vertex`: blank.bin: "),
        ("vert.bin", "places.bin", "a header of 80 bytes and then 64-bit words"),
        ("vert.bin", "vert.bin, code_address: 0x10000", "16 bytes past a multiple of 32"),
        ("frag.bin", "frag.bin, banks: {1: nowhere}", "`pixel`: bank 1 is `nowhere`"),
        ("frag.bin", "frag.bin, banks: {18: out}", "numbered 0 to 17"),
        ("vertex:", "mesh:", "not supported for the job's `isa`"),
        ("vertex:", "control:", "`vertex` is missing"),
        ("count: 3", "count: 3, evaluation: {code: tese.bin}", "`tessellation_mode` go together"),
        ("count: 3", "count: 3, evaluation: {code: tese.bin}, state: {tessellation_mode: 3}", "no tessellation mode"),
        (
            "count: 3",
            "count: 3, evaluation: {code: tese.bin}, state: {tessellation_mode: 2}",
            "list of patches go together",
        ),
        ("count: 3", "count: 3, topology: patches, patch: 3", "list of patches go together"),
        ("count: 3", "count: 3, state: {erly_tests: true}", "did you mean `early_tests`?"),
        ("count: 3", "count: 3, feedback: [{buffer: out, outputs: [position.q]}]", "`position.q` is no output"),
        ("count: 3", "count: 3, feedback: [{buffer: out, outputs: [position], stream: 1}]", "no stream 1"),
        ("count: 3", "count: 3, feedback: [{buffer: {address: 0x9000, size: 4}, outputs: [position]}]", "not mapped"),
        ("buffer: places", "buffer: places, offset: 2", "multiples of 4"),
        ("buffer: places", "buffer: places, location: 1", "attribute 1 is given twice"),
    ] {
        let path = folder.write(4, &[format!("{SHADERS}, {ATTRIBUTES}, count: 3").replacen(old, new, 1)]);
        let outcome = Drawing::load(path).and_then(|job| job.run(&device(), &Options::default()));
        assert_mentions(outcome.expect_err(cause), &[cause]);
    }
    assert_validation_is_clean();
}

#[test]
fn a_job_draws_the_same_where_compute_shaders_stand_in() {
    require!(Nouveau, Vulkan);
    let places = rectangle([-1.0, -1.0, 0.0, -0.5], 0.5);
    let folder = Folder::new(&[("vert", VERTEX), ("geom", GEOMETRY), ("frag", PIXEL)], &places);
    // An indirect command for the second instance follows the colours.
    fs::write(folder.file("tints.bin"), to_bytes(drawn("rg").into_iter().chain([4, 1, 0, 1]))).unwrap();
    let draws = [
        "geometry: {code: geom.bin}",
        "geometry: {code: geom.bin}, indirect: 0x2008, instances: 2",
        "feedback: [{buffer: out, outputs: [position]}]",
    ];
    let job = folder
        .load(4, &draws.map(|keys| format!("{SHADERS}, {ATTRIBUTES}, count: 4, topology: triangle_strip, {keys}")));
    let mut host = device().profile().clone();
    (host.geometry, host.transform_feedback) = (false, false);
    let outcome = job.run(&device().with_profile(host).unwrap(), &Options::default()).unwrap();
    assert_validation_is_clean();
    assert!(outcome.shaders().iter().all(|shader| shader.role() != wavelift::Role::Geometry));
    assert_eq!(pictures(&outcome), ["rr.. .... ..gg ....", "gg.. .... ..rr ....", "rr.. .... .... ...."].map(drawn));
    // There is room for one triangle.
    let mut captured = Vec::from_iter(places[..3].iter().flat_map(|&[x, y, z]| [x, y, z, 1.0]));
    captured.resize(16, 0.0);
    assert_eq!(outcome.region("out").unwrap(), floats(&captured));
}
