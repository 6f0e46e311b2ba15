//! What emulators do to shaders: scaling, clip planes, clip disable and step rates, for each guest.

use std::fs;
use std::process::Command;

use tempfile::{TempDir, tempdir};
use wavelift::interpreter::Spot::{Centre, Centroid};
use wavelift::job::{DrawCapture, Drawing, Outcome};
use wavelift::{Cache, DrawValues, HostProfile, NamedHost, Options, Outlet, Reading, Role};

use super::jobs::drawn;
use super::*;
use crate::harness::{assemble_for, succeed, validate};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Isa {
    Rdna2,
    Gcn,
    Maxwell,
}

const GUESTS: [Isa; 3] = [Isa::Rdna2, Isa::Gcn, Isa::Maxwell];
const IMAGE: u32 = 0x10000;
const ONE: u32 = 0x3f80_0000;
const FRAME: &str = "{format: rgba8_unorm, size: [4, 4]}";
const FLOATS: &str = "format: rgba32_float, size: [4, 4]";

/// A shader, as AMD's assembly and as GLSL.
type Source<'a> = [&'a str; 2];

/// One triangle over all of the viewport, at a depth of a half.
const COVER: Source<'_> = [
    "v_and_b32 v4, 1, v0\n v_lshrrev_b32 v5, 1, v0\n v_cvt_f32_u32 v4, v4\n v_cvt_f32_u32 v5, v5\n v_mov_b32 v6, 0.5
     v_mov_b32 v7, 1.0\n v_fma_f32 v4, v4, 4.0, -1.0\n v_fma_f32 v5, v5, 4.0, -1.0\n exp pos0 v4, v5, v6, v7 done",
    "gl_Position = vec4((gl_VertexID & 1) * 4 - 1, (gl_VertexID >> 1) * 4 - 1, 0.5, 1);",
];
const RED: Source<'_> =
    ["v_mov_b32 v4, 1.0\n v_mov_b32 v5, 0\n v_mov_b32 v6, 0\n v_mov_b32 v7, 1.0", "result = vec4(1, 0, 0, 1);"];
/// AMD's pixel shaders start with the position in v2 and v3, as integers in v8 and v9, and end with a colour in v[4:7].
const POSITION: Source<'_> = [
    "v_mov_b32 v4, v2\n v_mov_b32 v5, v3\n v_mov_b32 v6, 0\n v_mov_b32 v7, 0",
    "result = vec4(gl_FragCoord.xy, 0, 0);",
];
const FETCH: Source<'_> = ["image_load v[4:7], v[8:9], s[0:7] dmask:15 DIM", "result = texelFetch(image, at, 0);"];

/// A job's folder. Its pixel shaders have an image of 4 x 4 texels of four floats, and a sampler that clamps.
struct Scene {
    isa: Isa,
    folder: TempDir,
    /// Further keys of the vertex shader.
    vertex: &'static str,
}

/// What the image holds in memory.
fn texel(x: i32, y: i32) -> [f32; 4] {
    let [x, y] = [x, y].map(|place| place.clamp(0, 3) as f32);
    [1.0 + x + 4.0 * y, x, y, 1.0]
}

impl Scene {
    /// The pixel shaders are `ps0.bin` and on.
    fn new(isa: Isa, vertex: Source<'_>, pixels: &[Source<'_>]) -> Self {
        let scene = Self { isa, folder: tempdir().unwrap(), vertex: "" };
        let rows = (0..4).flat_map(|y| (0..16).flat_map(move |x| texel(x, y)));
        scene.put("image", floats(&Vec::from_iter(rows)));
        // A header of pitched rows, a sampler, and the words by which nouveau turns a pixel's y.
        scene.put("header", to_bytes([0x58d7_ff81, IMAGE, 2 << 21, 8, 3 | 7 << 23, 3 | 1 << 31, 0, 0]));
        scene.put("sampler", to_bytes([0x92, 0x51, 0, 0, 0, 0, 0, 0]));
        scene.put("bank", to_bytes([ONE].into_iter().chain([0; 63])));
        for (number, pixel) in pixels.iter().enumerate() {
            let [vertex, pixel] = if isa == Isa::Maxwell {
                scene.compile(vertex[1], pixel[1])
            } else {
                scene.assemble(vertex[0], pixel[0])
            };
            scene.put("vs", vertex);
            scene.put(&format!("ps{number}"), pixel);
        }
        scene
    }

    fn put(&self, name: &str, bytes: Vec<u8>) {
        fs::write(self.folder.path().join(format!("{name}.bin")), bytes).unwrap();
    }

    fn assemble(&self, vertex: &str, pixel: &str) -> [Vec<u8>; 2] {
        let (processor, dim) = if self.isa == Isa::Gcn { ("gfx700", "") } else { ("gfx1030", "dim:SQ_RSRC_IMG_2D") };
        let pixel = format!(
            "v_cvt_u32_f32 v8, v2\n v_cvt_u32_f32 v9, v3\n {}\n s_waitcnt vmcnt(0)\n exp mrt0 v4, v5, v6, v7 done vm",
            pixel.replace("DIM", dim)
        );
        [vertex, &pixel].map(|text| to_bytes(assemble_for(processor, Wave::Wave64, &format!("{text}\n s_endpgm"))))
    }

    fn compile(&self, vertex: &str, pixel: &str) -> [Vec<u8>; 2] {
        let file = |name: &str| self.folder.path().join(name);
        let head = "layout(binding = 0) uniform sampler2D image; layout(location = 0) out vec4 result;";
        let start = "ivec2 at = ivec2(gl_FragCoord.xy);";
        let input = "layout(location = 0) in vec4 given;";
        fs::write(file("vert"), format!("#version 460\n{input} void main() {{ {vertex} }}")).unwrap();
        fs::write(file("frag"), format!("#version 460\n{head} void main() {{ {start} {pixel} }}")).unwrap();
        let mut compiler = Command::new("nouveau-compile");
        succeed(
            compiler
                .env_remove("LD_LIBRARY_PATH")
                .current_dir(&self.folder)
                .args(["-p", "2", "-o", ".", "vert", "frag"]),
        );
        ["vert.bin", "frag.bin"].map(|name| fs::read(file(name)).unwrap())
    }

    /// A draw with one of the pixel shaders, and further keys.
    fn draw(&self, pixel: usize, keys: &str) -> String {
        let image = match self.isa {
            Isa::Gcn => [IMAGE >> 8, 14 << 20 | 7 << 26, 3 | 3 << 14, 0xfac | 8 << 20 | 9 << 28, 15 << 13, 0, 0, 0],
            _ => texture(IMAGE.into(), 77),
        };
        let data = [&image[..], &[0x92, 0, 0, 0]].concat();
        let stages = match self.isa {
            Isa::Maxwell => format!(
                "pixel: {{code: ps{pixel}.bin, banks: {{0: bank, 15: bank}}}}, \
                 state: {{textures: header, samplers: sampler, handle_bank: 15}}"
            ),
            _ => format!("pixel: {{code: ps{pixel}.bin, user_data: {data:?}, inputs: [perspective_centre, x, y]}}"),
        };
        let count = if keys.contains("count") { "" } else { "count: 3, " };
        format!("{{vertex: {{code: vs.bin, {}}}, {stages}, {count}{keys}}}", self.vertex)
    }

    /// `image` has further keys of the image's region.
    fn load(&self, image: &str, targets: &[String], draws: &[String]) -> Result<Drawing, wavelift::job::Error> {
        let regions = [("header", 0x1000), ("sampler", 0x2000), ("bank", 0x3000)];
        let regions = regions.map(|(name, address)| format!("{name}: {{address: {address}, file: {name}.bin}}"));
        let targets = Vec::from_iter(targets.iter().zip(0..).map(|(keys, number)| format!("t{number}: {keys}")));
        let text = format!(
            "isa: {}\nmemory: {{image: {{address: {IMAGE}, file: image.bin, {image}}}, {}}}\ntargets: {{{}}}\ndraws: [{}]",
            format!("{:?}", self.isa).to_lowercase(),
            regions.join(", "),
            targets.join(", "),
            draws.join(", ")
        );
        fs::write(self.folder.path().join("job.yaml"), text).unwrap();
        Drawing::load(self.folder.path().join("job.yaml"))
    }

    /// A job in which each draw has a target of its own.
    #[track_caller]
    fn each(&self, image: &str, target: &str, draws: &[(usize, &str)]) -> Drawing {
        let draw = |(&(pixel, keys), number)| self.draw(pixel, &format!("colours: [t{number}], {keys}"));
        let draws = Vec::from_iter(draws.iter().zip(0..).map(draw));
        self.load(image, &vec![target.into(); draws.len()], &draws).unwrap_or_else(|error| panic!("{error}"))
    }
}

#[track_caller]
fn run(job: &Drawing, outlet: Outlet) -> Outcome {
    let outcome = job.run(&device(), &job.options().outlet(outlet)).unwrap_or_else(|error| panic!("{error}"));
    assert_validation_is_clean();
    outcome.shaders().iter().for_each(|shader| validate(shader, device().profile()));
    outcome
}

fn pictures(outcome: &Outcome) -> Vec<Vec<u32>> {
    outcome.pictures().iter().map(|picture| to_words(picture.bytes())).collect()
}

/// The channels of a square picture of floats.
fn channels(side: u32, pixel: impl Fn(u32, u32) -> [f32; 4]) -> Vec<f32> {
    (0..side * side).flat_map(|index| pixel(index % side, index / side)).collect()
}

#[track_caller]
fn assert_close(found: &[u32], expected: &[f32], what: impl std::fmt::Debug) {
    let found = Vec::from_iter(found.iter().copied().map(f32::from_bits));
    let are_close = found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4);
    assert!(are_close, "{what:?}: {found:?} is not {expected:?}");
}

/// The ways in which a guest's vertices can reach the rasteriser.
fn outlets(isa: Isa) -> &'static [Outlet] {
    if isa == Isa::Maxwell { &[Outlet::Auto] } else { &[Outlet::Auto, Outlet::Mesh, Outlet::Buffers] }
}

#[test]
fn clip_planes_and_clip_disable_draw_their_pixels() {
    require!(Llvm, Nouveau, Vulkan);
    // The triangle's corners are at -1 and 3.
    let cases = [
        ("options: {clip_planes: [[1, 0, 0, 0]]}", "..rr ..rr ..rr ..rr"),
        ("options: {clip_planes: [[0, -1, 0, 0.5]]}", "rrrr rrrr rrrr ...."),
        ("options: {clip_planes: [~, [1, 0, 1, 0], ~, [0, 1, 0, 0]], flip_y: true}", ".rrr .rrr .... ...."),
        ("options: {clip_planes: [[1, 0, 0, 0], [0, 1, 0, 0]], cull_planes: 1}", ".... .... rrrr rrrr"),
        ("options: {clip_planes: [[1, 0, 0, -4]], cull_planes: 1}", ".... .... .... ...."),
        ("viewports: [{area: [1, 1, 1.2, 1.2]}]", ".... .r.. .... ...."),
        ("options: {clip_disable: [1, 1, 1.2, 1.2]}", ".... .rr. .r.. ...."),
        ("options: {clip_disable: [1, 4, 1.2, -1.2]}, viewports: [{area: [-60, -28, 128, 64]}]", ".... .... .r.. .rr."),
    ];
    for isa in GUESTS {
        let job = Scene::new(isa, COVER, &[RED]).each("", FRAME, &cases.map(|(keys, _)| (0, keys)));
        for &outlet in outlets(isa) {
            let outcome = run(&job, outlet);
            assert_eq!(pictures(&outcome), cases.map(|(_, rows)| drawn(rows)), "{isa:?} through {outlet:?}");
            assert_eq!(outcome.shaders().iter().any(|it| it.role() == Role::Compute), outlet != Outlet::Auto);
        }
        for draw in [3, 8] {
            let check = job.check(draw, &device(), &job.options(), 1 << 20).unwrap();
            assert!(check.pixels > 0 && check.differing == 0, "{isa:?}: {check}");
        }
    }
}

#[test]
fn planes_share_the_distances_with_a_shaders_own() {
    require!(Nouveau, Vulkan);
    let distance = |index| format!("gl_ClipDistance[{index}] = {};", if index == 2 { "-gl_Position.x" } else { "1" });
    let own = format!("{} {}", COVER[1], String::from_iter((0..8).map(distance)));
    let scene = Scene::new(Isa::Maxwell, ["", &own], &[RED]);
    let job = scene.each("", FRAME, &[(0, "options: {clip_distances: 5, clip_planes: [[0, 1, 0, 0]]}")]);
    assert_eq!(pictures(&run(&job, Outlet::Auto)), [drawn(".... .... rr.. rr..")]);
    let job = scene.each("", FRAME, &[(0, "options: {clip_distances: 255, clip_planes: [[0, 1, 0, 0]]}")]);
    assert_mentions(job.translate(&HostProfile::default(), &job.options()).unwrap_err(), &["are 9, of 8 at most"]);
}

#[test]
fn a_clamped_depth_is_not_clipped() {
    require!(Llvm, Vulkan);
    let scene = Scene::new(Isa::Rdna2, [&COVER[0].replace("v6, 0.5", "v6, 2.0"), ""], &[RED]);
    let job = scene.each("", FRAME, &[(0, ""), (0, "depth_clamp: true")]);
    assert_eq!(pictures(&run(&job, Outlet::Auto)), [".", "r"].map(|letter| drawn(&letter.repeat(16))));
}

#[test]
fn values_make_no_variants_and_a_capture_keeps_them() {
    require!(Llvm, Vulkan);
    let scene = Scene::new(Isa::Rdna2, COVER, &[RED]);
    let job = scene.each("", FRAME, &[(0, "options: {clip_planes: [[1, 0, 0, 0]], clip_disable: [0, 0, 4, 4]}")]);
    let (stages, options) = (job.stages(1).unwrap(), Options::default().scaling(true));
    let modules = Cache::off().translate_draw(&stages, &HostProfile::default(), &options).unwrap();
    let mut values = DrawValues::default();
    (values.target_scale, values.clip_planes[0]) = (3.0, [0.0, -1.0, 0.0, 0.0]);
    (values.viewport, values.host_viewport) = ([1.0, 0.0, 4.0, 2.0], [0.0, 0.0, 4.0, 4.0]);
    let stages = Vec::from_iter(stages.into_iter().map(|(guest, dispatch)| (guest, dispatch.with_values(&values))));
    assert!(modules.iter().all(|module| module.shader.plan().evaluate(&stages[module.stage].1).is_ok()));

    let (folder, state) = (tempdir().unwrap(), DrawState::default());
    let captured = DrawCapture::new(&stages, DrawCall::new(3), &state, [4, 4]).colours(&[RGBA8]).write(folder.path());
    let replayed = run(&Drawing::load(captured.unwrap().path).unwrap(), Outlet::Auto);
    assert_eq!(pictures(&replayed), [drawn(".rrr .... .... ....")]);
}

#[test]
fn an_attribute_steps_at_its_rate() {
    require!(Nouveau, Vulkan);
    // Each instance draws a point in a column of its own, in the row that the image's first row gives it.
    let vertex = "gl_Position = vec4(gl_InstanceID * 0.5 - 0.75, given.x * 0.5 - 1.25, 0, 1);";
    let scene = Scene::new(Isa::Maxwell, ["", vertex], &[RED]);
    let keys = [(1, 0), (3, 0), (2, 1)].map(|(rate, first)| {
        format!(
            "count: 1, instances: 4, first_instance: {first}, topology: points, options: {{point_size: 1}}, \
             attributes: [{{format: rgba32_float, buffer: image, per_instance: true, step_rate: {rate}}}]"
        )
    });
    let job = scene.each("", FRAME, &keys.each_ref().map(|keys| (0, &**keys)));
    let expected = ["r... .r.. ..r. ...r", "rrr. ...r .... ....", ".... rr.. ..rr ...."];
    assert_eq!(pictures(&run(&job, Outlet::Auto)), expected.map(drawn));
}

#[test]
fn a_scaled_target_keeps_its_detail_for_the_next_draw() {
    require!(Llvm, Nouveau, Vulkan);
    for isa in GUESTS {
        let scene = Scene::new(isa, COVER, &[POSITION, FETCH]);
        let draws = [scene.draw(0, "colours: [t0]"), scene.draw(1, "colours: [t1]")];
        let mut modules = Vec::new();
        for scale in [1.0f32, 0.5, 1.5, 3.0] {
            let targets =
                [format!("{{{FLOATS}, scale: {scale}, attach: {IMAGE}}}"), format!("{{{FLOATS}, scale: {scale}}}")];
            let outcome = run(&scene.load("", &targets, &draws).unwrap(), Outlet::Auto);
            let centres =
                channels((4.0 * scale) as u32, |x, y| [x as f32 + 0.5, y as f32 + 0.5, 0.0, 0.0].map(|it| it / scale));
            pictures(&outcome).iter().for_each(|picture| assert_close(picture, &centres, (isa, scale)));
            modules.push(Vec::from_iter(outcome.shaders().iter().map(|shader| shader.spirv().to_vec())));
        }
        assert!(modules.windows(2).all(|pair| pair[0] == pair[1]), "a scale makes no variant");
    }
}

#[test]
fn scaled_images_give_the_unscaled_picture() {
    require!(Llvm, Nouveau, Vulkan);
    // A point near the centre of the pixel's own texel, in v11 and v12, and an offset of (1, -1) in v10.
    let place = "v_cvt_f32_u32 v11, v8\n v_cvt_f32_u32 v12, v9\n v_mov_b32 v10, 0x3e800000\n v_mov_b32 v13, 0x3e200000
        v_fma_f32 v11, v11, v10, v13\n v_fma_f32 v12, v12, v10, v13\n v_mov_b32 v10, 0x3f01";
    let uv = "(vec2(at) + 0.625) / 4";
    let sources = [
        FETCH.map(String::from),
        [
            format!("{place}\n image_sample_lz_o v[4:7], v[10:12], s[0:7], s[8:11] dmask:15 DIM"),
            format!("result = textureLodOffset(image, {uv}, 0, ivec2(1, -1));"),
        ],
        [
            format!("{place}\n image_gather4_lz v[4:7], v[11:12], s[0:7], s[8:11] dmask:1 DIM"),
            format!("result = textureGather(image, {uv});"),
        ],
        [
            "v_mov_b32 v10, 0\n image_get_resinfo v[4:5], v10, s[0:7] dmask:3 DIM\n s_waitcnt vmcnt(0)
             v_cvt_f32_u32 v4, v4\n v_cvt_f32_u32 v5, v5\n v_mov_b32 v6, 0\n v_mov_b32 v7, 0"
                .into(),
            "result = vec4(textureSize(image, 0), 0, 0);".into(),
        ],
    ];
    let models: [fn(i32, i32) -> [f32; 4]; 4] = [
        texel,
        |x, y| texel(x + 1, y - 1),
        |x, y| [(0, 1), (1, 1), (1, 0), (0, 0)].map(|(right, down)| texel(x + right, y + down)[0]),
        |_, _| [4.0, 4.0, 0.0, 0.0],
    ];
    for isa in GUESTS {
        let scene = Scene::new(isa, COVER, &sources.each_ref().map(|source| source.each_ref().map(String::as_str)));
        let job = scene.each("scale: 2", &format!("{{{FLOATS}}}"), &[(0, ""), (2, "")]);
        for host in NamedHost::ALL.iter().map(|host| host.profile()) {
            job.translate(&host, &job.options()).unwrap().iter().flatten().for_each(|shader| validate(shader, &host));
        }
        for (image, target) in [("", 1), ("scale: 3", 1), ("", 2), ("scale: 2", 2), ("scale: 2", 3)] {
            let scale = if target == 1 { String::new() } else { format!("scale: {target}") };
            let job = scene.each(image, &format!("{{{FLOATS}, {scale}}}"), &[0, 1, 2, 3].map(|pixel| (pixel, "")));
            for (number, (picture, model)) in pictures(&run(&job, Outlet::Auto)).iter().zip(models).enumerate() {
                let expected = channels(4 * target, |x, y| model((x / target) as i32, (y / target) as i32));
                assert_close(picture, &expected, (isa, number, image, target));
            }
        }
    }
}

#[test]
fn a_pixel_stores_its_part_of_a_texel() {
    require!(Llvm, Vulkan);
    let store = "v_cvt_f32_u32 v4, v9\n v_cvt_f32_u32 v5, v8\n v_mov_b32 v6, 2.0\n v_mov_b32 v7, 4.0
        image_store v[4:7], v[8:9], s[0:7] dmask:15 DIM unorm";
    let scene = Scene::new(Isa::Rdna2, COVER, &[[store, ""]]);
    for (image, target) in [(1.0, 1.0), (2.0, 2.0), (1.0, 2.0), (3.0, 1.0), (3.0, 2.0), (1.0, 0.5)] {
        let job = scene.each(&format!("scale: {image}"), &format!("{{{FLOATS}, scale: {target}}}"), &[(0, "")]);
        let words = to_words(run(&job, Outlet::Auto).region("image").unwrap());
        // At half the scale, only the odd columns and rows have a pixel.
        let has_pixel = |x, y| target >= 1.0 || x & y & 1 != 0;
        let stored = |x, y| if has_pixel(x, y) { [y as f32, x as f32, 2.0, 4.0] } else { texel(x as i32, y as i32) };
        let found = Vec::from_iter(words.chunks(64).flat_map(|row| row[..16].to_vec()));
        assert_close(&found, &channels(4, stored), (image, target));
    }
}

#[test]
fn a_store_to_one_place_fills_all_of_its_texel() {
    require!(Llvm, Vulkan);
    let code = format!(
        "v_mov_b32 v4, 4.0\n v_mov_b32 v5, 4.0\n v_mov_b32 v6, 4.0\n v_mov_b32 v7, 4.0\n v_mov_b32 v10, 1\n v_mov_b32 v11, 2
        image_store v[4:7], v[10:11], s[0:7] dmask:15 DIM unorm glc\n {} glc",
        FETCH[0]
    );
    for isa in [Isa::Rdna2, Isa::Gcn] {
        let job =
            Scene::new(isa, COVER, &[[&code, ""]]).each("scale: 3", &format!("{{{FLOATS}, scale: 3}}"), &[(0, "")]);
        let expected =
            channels(12, |x, y| if [x / 3, y / 3] == [1, 2] { [4.0; 4] } else { texel(x as i32 / 3, y as i32 / 3) });
        assert_close(&pictures(&run(&job, Outlet::Auto))[0], &expected, isa);
    }
}

#[test]
fn points_viewports_and_scissors_grow_with_their_target() {
    require!(Llvm, Nouveau, Vulkan);
    let point =
        ["v_mov_b32 v4, 0\n v_mov_b32 v7, 1.0\n exp pos0 v4, v4, v4, v7 done", "gl_Position = vec4(0, 0, 0, 1);"];
    let keys = "count: 1, topology: points, options: {point_size: 2}, viewports: [{area: [1, 0, 4, 4]}], scissors: [[0, 2, 4, 2]]";
    for isa in GUESTS {
        let job =
            Scene::new(isa, point, &[RED]).each("", "{format: rgba8_unorm, size: [4, 4], scale: 2}", &[(0, keys)]);
        let expected = drawn(&[".".repeat(32), "....rrrr".repeat(2), ".".repeat(16)].concat());
        for &outlet in outlets(isa) {
            assert_eq!(pictures(&run(&job, outlet))[0], expected, "{isa:?} through {outlet:?}");
        }
    }
}

#[test]
fn each_guest_counts_from_the_bottom_when_it_is_asked_to() {
    require!(Llvm, Nouveau, Vulkan);
    for isa in GUESTS {
        let scene = Scene::new(isa, COVER, &[POSITION]);
        let job = scene.each("", &format!("{{{FLOATS}, scale: 2}}"), &[(0, "options: {lower_left_origin: 4}")]);
        let expected = channels(8, |x, y| [x as f32 / 2.0 + 0.25, 3.75 - y as f32 / 2.0, 0.0, 0.0]);
        assert_close(&pictures(&run(&job, Outlet::Auto))[0], &expected, isa);
        let check = job.check(1, &device(), &job.options(), 1 << 20).unwrap();
        assert_eq!((check.pixels, check.differing), (16, 0), "{isa:?}: {check}");
    }
}

#[test]
fn a_wrong_effect_is_refused_with_its_cause() {
    require!(Llvm);
    let scene = Scene::new(Isa::Rdna2, COVER, &[RED]);
    let viewports = "viewports: [{area: [0, 0, 4, 4]}, {area: [0, 0, 4, 4]}], options: {clip_disable: [0, 0, 1, 1]}";
    for (image, target, keys, cause) in [
        ("scale: 0", "", "", "region `image`: a `scale` is from"),
        ("", "scale: .nan", "", "a `scale` is from"),
        ("", "scale: 2, store: {address: 0x10000, row_bytes: 256}", "", "use `attach`"),
        ("", "scale: 2", "depth: t1", "one `scale`"),
        ("", "", "options: {clip_planes: [~, ~, ~, ~, ~, ~, ~, ~, ~]}", "at most 8"),
        ("", "", viewports, "one viewport"),
    ] {
        let targets = [format!("{{{FLOATS}, {target}}}"), "{format: d32_float, size: [4, 4]}".into()];
        let job = scene.load(image, &targets, &[scene.draw(0, &format!("colours: [t0], {keys}"))]);
        assert_mentions(job.map(drop).unwrap_err(), &[cause]);
    }
}

#[test]
fn the_interface_gives_channels_and_interpolation() {
    require!(Llvm);
    let pixel = "s_mov_b32 m0, 0\n v_interp_mov_f32 v4, p0, attr0.x\n v_interp_p1_f32 v5, v0, attr1.x
        v_interp_p2_f32 v5, v1, attr1.x\n v_interp_p1_f32 v6, v2, attr2.y\n v_interp_p2_f32 v6, v3, attr2.y
        exp mrt0 v4, off, v5, off\n exp mrt1 v4, v5, v6, v6 done vm\n s_endpgm";
    let vertex = WHOLE.replace(
        "s_endpgm",
        &(0..3).map(|n| format!("exp param{n} v4, v5, v4, v5\n")).chain(["s_endpgm".into()]).collect::<String>(),
    );
    let folder = super::jobs::Folder::new(&[("vs", &vertex), ("ps", pixel)]);
    let job = Drawing::load(folder.write(&format!(
        "targets: {{a: {FRAME}, b: {FRAME}}}
        draws: [{{colours: [a, b], count: 3, vertex: {{code: vs.bin, user_data: [0]}}, pixel: {{code: ps.bin,
          inputs: [perspective_centre, linear_centroid], attributes: [{{parameter: 0, flat: true}}, {{parameter: 1}}, {{parameter: 2}}]}}}}]"
    )));
    let shaders = job.unwrap().translate(&HostProfile::default(), &Options::default()).unwrap();
    let StageInterface::Pixel(pixel) = &shaders[0][1].interface().stage else { panic!("it is no pixel shader") };
    assert_eq!(pixel.channels[..3], [0b0101, 0b1111, 0]);
    let interpolated = |linear, spot| Some(Reading::Interpolated { linear, spot: Some(spot) });
    assert_eq!(
        pixel.readings[..4],
        [Some(Reading::Flat), interpolated(false, Centre), interpolated(true, Centroid), None]
    );
}

#[test]
fn a_pixel_shader_clips_for_a_host_with_no_clip_distances() {
    require!(Llvm, Nouveau, Vulkan);
    let mut host = device().profile().clone();
    (host.clip_distances, host.cull_distances) = (false, false);
    let device = device().with_profile(host).unwrap();
    let own = [
        COVER[0].replace(" done", "\n exp pos1 v5, v7, v7, v7 done"),
        format!("{} gl_ClipDistance[0] = gl_Position.y;", COVER[1]),
    ];
    for isa in GUESTS {
        let mut scene = Scene::new(isa, own.each_ref().map(String::as_str), &[RED]);
        scene.vertex = if isa == Isa::Maxwell { "" } else { "pa_cl_vs_out_cntl: 0x400001" };
        let far = "[0, 0, 0, 1], ".repeat(4);
        let both = format!("options: {{clip_distances: 1, clip_planes: [{far}[1, 0, 0, 0]]}}");
        let job = scene.each("", FRAME, &[(0, "options: {clip_distances: 1}"), (0, &both)]);
        for &outlet in outlets(isa) {
            let outcome =
                job.run(&device, &job.options().outlet(outlet)).unwrap_or_else(|error| panic!("{isa:?}: {error}"));
            assert_validation_is_clean();
            outcome.shaders().iter().for_each(|shader| validate(shader, device.profile()));
            assert!(
                outcome
                    .shaders()
                    .iter()
                    .filter_map(|it| it.interface().stage.vertex_outputs())
                    .all(|it| it.clip_distances == 0)
            );
            let expected = [".... .... rrrr rrrr", ".... .... ..rr ..rr"].map(drawn);
            assert_eq!(pictures(&outcome), expected, "{isa:?} through {outlet:?}");
        }
    }
}
