//! A pixel shader's inputs, against the guest's arithmetic on the vertices' values and on weights that are worked out
//! from the geometry.

use std::fmt::Write;

use wavelift::job::Drawing;
use wavelift::{HostProfile, Options, Outlet, Role};

use super::jobs::Folder;
use super::*;
use crate::harness::validate;

const SIDE: usize = 16;
/// Each vertex has a position and three parameters.
const WORDS: usize = 12;
const VERTEX: &str = "
    buffer_load_dwordx4 v[4:7], v0, s[0:3], 0 idxen\n buffer_load_dwordx4 v[8:11], v0, s[0:3], 0 idxen offset:16
    buffer_load_dwordx4 v[12:15], v0, s[0:3], 0 idxen offset:32\n buffer_load_dwordx4 v[16:19], v0, s[0:3], 0 idxen offset:48
    s_waitcnt vmcnt(0)\n exp pos0 v4, v5, v6, v7 done\n exp param0 v8, v9, v10, v11\n exp param1 v12, v13, v14, v15
    exp param2 v16, v17, v18, v19\n";
const END: &str = "exp mrt0 v20, v21, v22, v23 done vm\n s_endpgm";

#[derive(Clone, Copy)]
struct Vertex {
    /// In pixels.
    at: [f32; 2],
    w: f32,
    words: [f32; WORDS],
}

impl Vertex {
    fn bytes(&self) -> Vec<u8> {
        let [x, y] = self.at.map(|at| (2.0 * at / SIDE as f32 - 1.0) * self.w);
        floats(&[&[x, y, 0.5 * self.w, self.w], &self.words[..]].concat())
    }
}

/// The weights of the second and third vertices at a point: with perspective, and with none.
fn weights([a, b, c]: &[Vertex; 3], point: [f32; 2]) -> [[f64; 2]; 2] {
    let area = |p: [f32; 2], q: [f32; 2], r: [f32; 2]| {
        f64::from((q[0] - p[0]) * (r[1] - p[1]) - (q[1] - p[1]) * (r[0] - p[0]))
    };
    let linear = [area(point, b.at, c.at), area(a.at, point, c.at), area(a.at, b.at, point)];
    let divided = [linear[0] / f64::from(a.w), linear[1] / f64::from(b.w), linear[2] / f64::from(c.w)];
    [divided, linear].map(|all| [all[1], all[2]].map(|one| one / all.iter().sum::<f64>()))
}

#[derive(Clone, Copy, Debug)]
enum Way {
    /// By the usual two instructions, with the weights of this index.
    Smooth(usize),
    /// The same by the shader's own multiply-adds, in the other order.
    Weighed(usize),
    /// P0, P10 or P20.
    Given(usize),
}

#[derive(Clone, Copy, Debug)]
struct Read {
    word: usize,
    way: Way,
    truncates: bool,
}

impl Read {
    fn code(self, to: usize) -> String {
        let attribute = format!("attr{}.{}", self.word / 4, ["x", "y", "z", "w"][self.word % 4]);
        let given =
            |to, which: usize| format!("v_interp_mov_f32 v{to}, {}, {attribute}\n", ["p0", "p10", "p20"][which]);
        let read = match self.way {
            Way::Smooth(kind) => {
                format!(
                    "v_interp_p1_f32 v{to}, v{}, {attribute}\n v_interp_p2_f32 v{to}, v{}, {attribute}\n",
                    2 * kind,
                    2 * kind + 1
                )
            }
            Way::Weighed(kind) => {
                let sums = format!("v_fmac_f32 v{to}, v11, v{}\n v_fmac_f32 v{to}, v10, v{}\n", 2 * kind + 1, 2 * kind);
                [given(to, 0), given(10, 1), given(11, 2), sums].concat()
            }
            Way::Given(which) => given(to, which),
        };
        read + &if self.truncates { format!("v_trunc_f32 v{to}, v{to}\n") } else { String::new() }
    }

    /// The value, and how far the weights' errors can move it.
    fn value(self, triangle: &[Vertex; 3], weights: [[f64; 2]; 2]) -> [f64; 2] {
        let [first, second, third] = triangle.map(|vertex| vertex.words[self.word]);
        let given = [first, second - first, third - first].map(f64::from);
        let [value, error] = match self.way {
            Way::Given(which) => [given[which], 0.0],
            Way::Smooth(kind) | Way::Weighed(kind) => [
                given[0] + given[1] * weights[kind][0] + given[2] * weights[kind][1],
                1e-4 * (given[1].abs() + given[2].abs()),
            ],
        };
        if self.truncates { [value.trunc(), (value + error).trunc() - (value - error).trunc()] } else { [value, error] }
    }
}

/// What gives one channel. Left of `split` it is the first read, whose arm then overwrites I; elsewhere the second.
#[derive(Clone, Copy, Debug)]
struct Channel {
    reads: [Read; 2],
    split: Option<u8>,
    /// Whether I gets its value back after the arms.
    restores: bool,
}

impl Channel {
    fn code(self, number: usize) -> String {
        let [first, second] = self.reads.map(|read| read.code(20 + number));
        let Some(split) = self.split else { return second };
        format!(
            "v_mov_b32 v12, v0\n s_mov_b64 s[10:11], exec\n v_cmpx_gt_f32 {split}.0, v4\n s_cbranch_execz other{number}
            {first} v_mov_b32 v0, 0.25\n other{number}: s_andn2_b64 exec, s[10:11], exec\n s_cbranch_execz join{number}
            {second} join{number}: s_mov_b64 exec, s[10:11]\n{}",
            if self.restores { "v_mov_b32 v0, v12\n" } else { "" }
        )
    }
}

struct Scene {
    /// A strip of two triangles over the whole target. Lavapipe cannot clip what has no perspective.
    vertices: [Vertex; 4],
    channels: [Channel; 4],
}

impl Scene {
    /// One in three uses nothing but the usual interpolation and P0.
    fn random(random: &mut fastrand::Rng) -> Self {
        let is_plain = random.u8(..3) == 0;
        let steady: [_; WORDS] = std::array::from_fn(|_| match random.u8(..3) {
            0 => Some(random.i32(-5000..5000) as f32),
            1 => Some(200.0 * random.f32() - 100.0),
            _ => None,
        });
        let vertices = [[0.0, 0.0], [16.0, 0.0], [0.0, 16.0], [16.0, 16.0]].map(|at| Vertex {
            at,
            w: 0.5 + 6.0 * random.f32(),
            words: steady.map(|word| word.unwrap_or_else(|| 200.0 * random.f32() - 100.0)),
        });
        let channels = [(); 4].map(|()| {
            let reads = [(); 2].map(|()| {
                let way = match random.u8(..if is_plain { 5 } else { 8 }) {
                    kind @ 0..4 => Way::Smooth(usize::from(kind / 3)),
                    4 => Way::Given(0),
                    5 => Way::Weighed(random.usize(..2)),
                    _ => Way::Given(random.usize(1..3)),
                };
                Read { word: random.usize(..WORDS), way, truncates: random.bool() }
            });
            Channel { reads, split: random.bool().then(|| random.u8(..18)), restores: is_plain || random.bool() }
        });
        Self { vertices, channels }
    }

    fn code(&self) -> String {
        self.channels.iter().enumerate().map(|(number, channel)| channel.code(number)).chain([END.into()]).collect()
    }

    fn check(&self, picture: &[u32], name: &str) {
        let [a, b, c, d] = self.vertices;
        for (index, texel) in picture.chunks(4).enumerate() {
            let point = [index % SIDE, index / SIDE].map(|at| at as f32 + 0.5);
            let beyond = weights(&[a, b, c], point)[1].iter().sum::<f64>() - 1.0;
            let triangle = if beyond < 0.0 { [a, b, c] } else { [b, d, c] };
            let mut weights = weights(&triangle, point);
            for (channel, &found) in self.channels.iter().zip(texel).filter(|_| beyond.abs() > 1e-3) {
                let is_first = channel.split.is_some_and(|split| point[0] < split.into());
                let [wanted, error] = channel.reads[usize::from(!is_first)].value(&triangle, weights);
                let found = f64::from(f32::from_bits(found));
                assert!((found - wanted).abs() <= error, "{name} at {point:?}: {found}, not {wanted}, in {channel:?}");
                if is_first && !channel.restores {
                    weights[0][0] = 0.25;
                }
            }
        }
    }
}

/// A job with a draw and a target for each scene.
fn job(scenes: &[Scene]) -> (Folder, String) {
    let folder = Folder::new(&[("vs", &format!("{VERTEX} s_endpgm"))]);
    folder.put("mesh", scenes.iter().flat_map(|scene| &scene.vertices).flat_map(Vertex::bytes).collect());
    let (mut targets, mut draws) = (String::new(), String::new());
    for (number, scene) in scenes.iter().enumerate() {
        folder.put(&format!("ps{number}"), to_bytes(crate::harness::assemble(Wave::Wave64, &scene.code())));
        _ = write!(targets, "t{number}: {{format: rgba32_float, size: [{SIDE}, {SIDE}]}}, ");
        _ = write!(
            draws,
            "{{vertex: {{code: vs.bin, user_data: [{}, 0x400000, 4, 0x11016fac]}}, colours: [t{number}], count: 4,
            topology: triangle_strip, pixel: {{code: ps{number}.bin, inputs: [perspective_centre, linear_centre, x]}}}}, ",
            0x1000 + 256 * number
        );
    }
    (folder, format!("memory: {{mesh: {{address: 0x1000, file: mesh.bin}}}}\ntargets: {{{targets}}}\ndraws: [{draws}]"))
}

#[test]
fn random_reads_of_random_parameters_give_what_the_guest_computes() {
    require!(Llvm, Vulkan);
    let seeds = 0..std::env::var("WAVELIFT_SCENES").map_or(12, |count| count.parse().unwrap());
    let scenes = Vec::from_iter(seeds.map(|seed| Scene::random(&mut fastrand::Rng::with_seed(seed))));
    let (folder, text) = job(&scenes);
    for (seed, (scene, picture)) in scenes.iter().zip(folder.run(&text)).enumerate() {
        scene.check(&picture, &format!("scene {seed}"));
    }
}

#[test]
fn both_outlets_of_groups_give_the_same_inputs() {
    require!(Llvm, Vulkan);
    use Way::{Given, Smooth, Weighed};
    let scenes =
        [[Smooth(0), Given(0), Smooth(1), Smooth(0)], [Given(1), Given(2), Weighed(0), Smooth(0)]].map(|ways| {
            let mut scene = steady_scene(std::array::from_fn(|word| (word, ways[word])));
            scene.vertices.iter_mut().zip([1.0, 9.0, 4.0, 25.0]).for_each(|(vertex, own)| vertex.words[..3].fill(own));
            scene
        });
    let (folder, text) = job(&scenes);
    for outlet in [Outlet::Mesh, Outlet::Buffers] {
        let outcome = Drawing::load(folder.write(&text)).unwrap().run(&device(), &Options::default().outlet(outlet));
        assert_validation_is_clean();
        for (scene, picture) in scenes.iter().zip(outcome.unwrap_or_else(|error| panic!("{error}")).pictures()) {
            scene.check(&to_words(picture.bytes()), &format!("{outlet:?}"));
        }
    }
}

/// The roles of each draw's modules on a host.
fn roles(folder: &Folder, text: &str, change: impl FnOnce(&mut HostProfile)) -> Result<Vec<Vec<Role>>, String> {
    let (drawing, mut host) = (Drawing::load(folder.write(text)).unwrap(), HostProfile::default());
    change(&mut host);
    let draws = drawing.translate(&host, &Options::default()).map_err(|error| error.to_string())?;
    draws.iter().flatten().for_each(|shader| validate(shader, &host));
    Ok(draws.iter().map(|modules| modules.iter().map(|shader| shader.role()).collect()).collect())
}

/// A scene whose channels are these reads, of words that are 3, 4, 5 and so on at every vertex.
fn steady_scene(reads: [(usize, Way); 4]) -> Scene {
    let channels = reads.map(|(word, way)| Read { word, way, truncates: true });
    let mut scene = Scene::random(&mut fastrand::Rng::with_seed(1));
    scene.vertices.iter_mut().for_each(|vertex| vertex.words = std::array::from_fn(|word| word as f32 + 3.0));
    Scene { channels: channels.map(|read| Channel { reads: [read; 2], split: None, restores: true }), ..scene }
}

#[test]
fn whole_numbers_that_all_vertices_share_survive_clipping_and_truncation() {
    require!(Llvm, Vulkan);
    let mut scene = steady_scene([0, 4, 7, 11].map(|word| (word, Way::Smooth(0))));
    let corners = [[-1.0, -2.0], [19.0, -1.0], [-3.0, 17.0], [18.0, 20.0]];
    scene.vertices.iter_mut().zip(corners).for_each(|(vertex, at)| vertex.at = at);
    let (folder, text) = job(&[scene]);
    assert_eq!(folder.run(&text), [[3.0, 7.0, 10.0, 14.0].map(f32::to_bits).repeat(SIDE * SIDE)]);
}

#[test]
fn a_geometry_shader_is_generated_only_for_what_takes_a_whole_primitive() {
    require!(Llvm, SpirvTools);
    use Way::{Given, Smooth};
    let mixed = steady_scene([(0, Smooth(0)), (1, Smooth(1)), (2, Given(0)), (2, Smooth(0))]);
    let (folder, text) = job(&[mixed, steady_scene([(0, Given(1)); 4])]);
    let (plain, relayed) = (vec![Role::Vertex, Role::Pixel], vec![Role::Vertex, Role::Geometry, Role::Pixel]);
    let without = |host: &mut HostProfile| host.barycentrics = false;
    assert_eq!(roles(&folder, &text, |host| host.barycentrics = true), Ok(vec![plain.clone(); 2]));
    assert_eq!(roles(&folder, &text, without), Ok(vec![plain.clone(), relayed]));
    assert_eq!(roles(&folder, &text.replace("triangle_strip", "points"), without), Ok(vec![plain; 2]));
    let refusal = roles(&folder, &text, |host| (host.barycentrics, host.geometry) = (false, false));
    assert_mentions(refusal.unwrap_err(), &["barycentrics", "exp mrt0"]);
}

#[test]
fn differences_and_weights_reach_points_and_lines_and_leave_layers_and_clipping_as_they_are() {
    require!(Llvm, Vulkan);
    // Word 1 is a clip distance, and word 2 the layer.
    let extras = "v_cvt_u32_f32 v20, v10\n exp pos1 off, off, v20, off\n exp pos2 v9, off, off, off\n s_endpgm";
    let reads = "v_interp_mov_f32 v20, p0, attr0.x\n v_interp_mov_f32 v21, p10, attr0.x\n v_mov_b32 v22, v0\n v_mov_b32 v23, 1.0\n";
    let folder = Folder::new(&[("vs", &format!("{VERTEX}{extras}")), ("ps", &format!("{reads}{END}"))]);
    let vertex = |x, first, distance| {
        let words = std::array::from_fn(|word| [first, distance, 1.0][word.min(2)]);
        Vertex { at: [x, 2.5], w: 1.0, words }.bytes()
    };
    folder.put("mesh", [vertex(0.5, 7.0, 1.0), vertex(16.5, 10.0, -1.125)].concat());
    let pictures = ["lines", "points"].map(|topology| {
        folder.run(&format!(
            "memory: {{mesh: {{address: 0x1000, file: mesh.bin}}}}
        targets: {{frame: {{format: rgba32_float, size: [{SIDE}, {SIDE}], layers: 2}}}}
        draws: [{{vertex: {{code: vs.bin, user_data: [0x1000, 0x400000, 2, 0x11016fac], outputs: {{layer: true, clip_distances: 1}}}},
            pixel: {{code: ps.bin}}, colours: [frame], count: 2, topology: {topology}}}]"
        ))
    });
    let texel = |picture: usize, layer: usize, x: usize| -> [f32; 4] {
        std::array::from_fn(|channel| {
            f32::from_bits(pictures[picture][0][4 * ((layer * SIDE + 2) * SIDE + x) + channel])
        })
    };
    for x in 1..7 {
        let [first, difference, weight, _] = texel(0, 1, x);
        assert!([first, difference] == [7.0, 3.0] && (weight - x as f32 / 16.0).abs() < 1e-3, "{:?}", texel(0, 1, x));
    }
    assert_eq!([texel(0, 1, 10), texel(0, 0, 3)], [[0.0; 4]; 2]);
    assert_eq!(texel(1, 1, 0), [7.0, 0.0, 0.0, 1.0]);
}

#[test]
fn all_32_attributes_arrive_on_a_host_that_has_31_locations() {
    require!(Llvm, Vulkan);
    let export = |number| format!("v_mov_b32 v8, {}.0\n exp param{number} v8, v8, v8, v8\n", number + 1);
    let exports = String::from_iter((0..32).map(export));
    let add = |number: usize| {
        let attribute = format!("attr{number}.{}", ["x", "y", "z", "w"][number % 4]);
        let weight = format!("v_fmac_f32 v20, {}.0, v2\n", number + 1);
        format!("v_interp_p1_f32 v2, v0, {attribute}\n v_interp_p2_f32 v2, v1, {attribute}\n {weight}")
    };
    let sum = format!(
        "v_mov_b32 v20, 0\n{} exp mrt0 v20, v20, v20, v20 done vm\n s_endpgm",
        String::from_iter((0..32).map(add))
    );
    let folder = Folder::new(&[("vs", &WHOLE.replace("s_endpgm", &format!("{exports} s_endpgm"))), ("ps", &sum)]);
    let pictures = folder.run(
        "targets: {frame: {format: rgba32_float, size: [4, 4]}}
        draws: [{vertex: {code: vs.bin, user_data: [0]}, pixel: {code: ps.bin}, colours: [frame], count: 3}]",
    );
    let squares = (1..=32).map(|number| number * number).sum::<u32>() as f32;
    assert_eq!(pictures, [[squares.to_bits(); 64]]);
}
