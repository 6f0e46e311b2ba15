//! A ray query that Mesa 22's ACO compiled, on two levels of trees that are laid out as its RADV does.

use std::fs;
use std::process::Command;

use wavelift::heap::HeapLayout;

use super::*;
use crate::harness::{
    Case, Need, WAVES, Wave, assert_validation_is_clean, descriptor, lanes, own_device, pointer, succeed, to_words,
};
use crate::images::stride::example;
use crate::random::Random;

const QUERY: &str = "#version 460
#extension GL_EXT_ray_query : require
layout(local_size_x = 64) in;
layout(binding = 0) uniform accelerationStructureEXT scene;
layout(binding = 1) readonly buffer Rays { vec4 rays[]; };
layout(binding = 2) writeonly buffer Hits { uvec4 hits[]; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    vec4 from = rays[2 * i], along = rays[2 * i + 1];
    rayQueryEXT query;
    rayQueryInitializeEXT(query, scene, gl_RayFlagsOpaqueEXT, 0xff, from.xyz, from.w, along.xyz, along.w);
    while (rayQueryProceedEXT(query)) {}
    hits[i] = uvec4(~0u);
    if (rayQueryGetIntersectionTypeEXT(query, true) == gl_RayQueryCommittedIntersectionTriangleEXT) {
        uint id = rayQueryGetIntersectionInstanceIdEXT(query, true) << 16 | rayQueryGetIntersectionPrimitiveIndexEXT(query, true);
        vec3 place = vec3(rayQueryGetIntersectionTEXT(query, true), rayQueryGetIntersectionBarycentricsEXT(query, true));
        hits[i] = uvec4(id, floatBitsToUint(place));
    }
}";
/// Its bindings, with Vulkan's numbers for their types.
const LAYOUT: &str = "binding 0 0 1000150000 1\nbinding 0 1 7 1\nbinding 0 2 7 1\n";

/// The code finds its set through the low half of this address.
const SET: u64 = 0x8000_0001_0000;
const SCENE: u64 = 0x8100_0000_0000;
const MESH: u64 = 0x8200_0000_0000;
const RAYS: u64 = 0x10_0000;
const HITS: u64 = 0x20_0000;
const INSTANCE: u32 = 6;
/// A structure's first word says where its nodes start.
const HEADER_WORDS: usize = 16;

fn compile(wave: Wave) -> Vec<u32> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("query.comp"), QUERY).unwrap();
    fs::write(folder.path().join("layout"), LAYOUT).unwrap();
    succeed(Command::new("glslangValidator").args(["--target-env", "vulkan1.2", "query.comp"]).current_dir(&folder));
    let mut aco = Command::new("aco-compile");
    aco.env_remove("VK_DRIVER_FILES").env_remove("LD_LIBRARY_PATH").current_dir(&folder);
    succeed(aco.args(["-w", &lanes(wave).to_string(), "-s", "layout", "-o", "query", "comp.spv"]));
    to_words(&fs::read(folder.path().join("query.cs.bin")).unwrap())
}

/// A node that is no box: its type, its words and its bounds.
type Leaf = (u32, Vec<u32>, Bounds);

/// The bounds of some points, on a grid that halves can hold.
fn bounds_of(points: impl Iterator<Item = Point>) -> Bounds {
    points.fold([[f32::MAX; 3], [f32::MIN; 3]], |[least, greatest], point| {
        [
            from_fn(|axis| least[axis].min((point[axis] * 16.0).floor() / 16.0)),
            from_fn(|axis| greatest[axis].max((point[axis] * 16.0).ceil() / 16.0)),
        ]
    })
}

/// Appends the tree of some leaves, and gives its root. Its levels have boxes of floats and of halves in turn.
fn build(nodes: &mut Vec<u32>, leaves: &mut [Leaf], depth: usize) -> (u32, Bounds) {
    let start = nodes.len();
    if let (1.., [(kind, words, bounds)]) = (depth, &*leaves) {
        nodes.extend(words);
        return (start as u32 / 2 + kind, *bounds);
    }
    let kind = [FLOAT_BOXES, HALF_BOXES][depth % 2];
    nodes.extend(box_node(kind, &[]));
    leaves.sort_by(|a, b| a.2[0][depth % 3].total_cmp(&b.2[0][depth % 3]));
    let quarter = leaves.len().div_ceil(4);
    let children = Vec::from_iter(leaves.chunks_mut(quarter).map(|part| build(nodes, part, depth + 1)));
    let words = box_node(kind, &children);
    nodes[start..][..words.len()].copy_from_slice(&words);
    (start as u32 / 2 + kind, bounds_of(children.iter().flat_map(|child| child.1)))
}

fn structure(mut leaves: Vec<Leaf>) -> (Vec<u32>, Bounds) {
    let mut nodes = Vec::new();
    let (_, bounds) = build(&mut nodes, &mut leaves, 0);
    ([vec![4 * HEADER_WORDS as u32; HEADER_WORDS], nodes].concat(), bounds)
}

/// RADV keeps a triangle's number where a fifth vertex would lie, so only the first two types can be used.
fn triangle_leaf((number, triangle): (usize, &Triangle)) -> Leaf {
    let kind = number as u32 % 2;
    let mut words = triangle_node(kind, triangle, number % 3);
    words[12..14].copy_from_slice(&[number as u32, 0]);
    (kind, words, bounds_of(triangle.iter().copied()))
}

fn moved(point: Point, offset: Point) -> Point {
    from_fn(|axis| point[axis] + offset[axis])
}

fn instance_leaf(number: usize, offset @ [x, y, z]: Point, mesh: Bounds) -> Leaf {
    let to_object = [1.0, 0.0, 0.0, -x, 0.0, 1.0, 0.0, -y, 0.0, 0.0, 1.0, -z].map(f32::to_bits);
    let root = pointer(MESH + 4 * HEADER_WORDS as u64);
    let mut words = [&root[..], &[0xff << 24, 0], &to_object, &[number as u32]].concat();
    words.resize(32, 0);
    (INSTANCE, words, mesh.map(|corner| moved(corner, offset)))
}

/// The instance and the triangle of the nearest hit, by a search of them all.
fn nearest(ray: &Ray, mesh: &[Triangle], offsets: &[Point]) -> Option<(u32, Crossing)> {
    let crossings = offsets.iter().zip(0..).flat_map(|(&offset, instance)| {
        let placed = mesh.iter().map(move |triangle| triangle.map(|vertex| moved(vertex, offset)));
        placed.zip(instance << 16..).map(|(triangle, id)| (id, cross_plane(ray, &triangle)))
    });
    let hits = crossings.filter(|(_, crossing)| crossing.is_hit() && crossing.distance < ray.extent.into());
    hits.min_by(|a, b| a.1.distance.total_cmp(&b.1.distance))
}

#[test]
fn a_compiled_traversal_agrees_with_a_search_and_with_the_hosts_ray_query() {
    require!(Aco, Vulkan);
    let random = Random::new(5);
    let near = |centre: Point, reach: f32| centre.map(|it| it + reach * (random.below(2049) as f32 / 1024.0 - 1.0));
    let mesh = Vec::from_iter((0..150).map(|_| near([0.0; 3], 4.0)).map(|centre| from_fn(|_| near(centre, 1.0))));
    let offsets = [[0.0, 0.0, 0.0], [6.0, 1.0, 0.5], [-3.0, 5.0, 2.0], [1.0, -7.0, -2.0], [2.5, 2.5, 8.0]];
    let rays: [Ray; 128] = from_fn(|_| {
        let (origin, target) = (near([0.0; 3], 14.0), near(random.pick(&offsets), 4.0));
        Ray { origin, direction: from_fn(|axis| target[axis] - origin[axis]), extent: random.pick(&[1.0, 50.0]) }
    });
    let expected = rays.map(|ray| nearest(&ray, &mesh, &offsets));
    assert!((32..120).contains(&expected.iter().flatten().count()));

    let (mesh_words, bounds) = structure(mesh.iter().enumerate().map(triangle_leaf).collect());
    let (scene_words, _) = structure((0..).zip(offsets).map(|(n, offset)| instance_leaf(n, offset, bounds)).collect());
    let floats = rays.iter().flat_map(|ray| [&ray.origin[..], &[0.0], &ray.direction, &[ray.extent]].concat());
    let set = [&pointer(SCENE)[..], &[0; 2], &descriptor(RAYS, 32 * 128), &descriptor(HITS, 16 * 128)].concat();
    for wave in WAVES {
        let case = (Case::words(wave, &compile(wave)).workgroup([64, 1, 1]).groups([2, 1, 1]))
            .key("scratch", 320)
            .key("scratch_offset", true)
            .key("group_ids", "[true, false, false]")
            .user_data([0, 0, SET as u32])
            .region("set", SET, set.clone())
            .region("scene", SCENE, scene_words.clone())
            .region("mesh", MESH, mesh_words.clone())
            .region("rays", RAYS, floats.clone().map(f32::to_bits))
            .region("hits", HITS, [0; 4 * 128]);
        let job = case.load().unwrap();
        // A host takes long to compile it, so it gets one of the two.
        let on_host = (wave == Wave::Wave32).then(|| case.on_vulkan(&job).unwrap());
        for outcome in [job.interpret(10_000_000)].into_iter().chain(on_host) {
            for (found, expected) in to_words(outcome.unwrap().region("hits").unwrap()).chunks(4).zip(expected) {
                assert_eq!(found[0], expected.map_or(u32::MAX, |hit| hit.0), "{expected:?}");
                let place = expected.iter().flat_map(|(_, hit)| [hit.distance, hit.weights[1], hit.weights[2]]);
                let mut errors = place.zip(&found[1..]).map(|(exact, &word)| exact - f64::from(f32::from_bits(word)));
                assert!(errors.all(|error| error.abs() < 1e-3), "{found:x?}, not {expected:?}");
            }
        }
    }

    if !Need::Rays.is_met() {
        return;
    }
    let device = own_device();
    let scene = example::Scene::of_mesh(&device, mesh.as_flattened(), &offsets).unwrap();
    for (rays, expected) in rays.as_chunks::<32>().0.iter().zip(expected.chunks(32)) {
        let rays = rays.map(|Ray { origin: [x, y, z], direction: [u, v, w], extent }| [x, y, z, u, v, w, 0.0, extent]);
        let hits = example::trace_any(&device, &scene, HeapLayout::default(), rays).unwrap();
        let ids = hits.map(|hit| hit.map(|(_, instance, triangle)| instance << 16 | triangle));
        assert_eq!(ids, from_fn(|lane| expected[lane].map(|hit| hit.0)));
    }
    assert_validation_is_clean();
}
