//! One node for each lane.

use super::*;
use crate::harness::{Case, WAVES, Wave, lanes, to_words};
use crate::random::Random;

const TREE: u64 = 0x12_3456_7800;
const LANES: usize = 64;
/// Bits of the descriptor's second and last words.
const SORTS: u32 = 1 << 31;
const GIVES_WEIGHTS: u32 = 1 << 24;
const BVH: u32 = 8 << 28;

#[derive(Clone, Copy)]
struct Form {
    wave: Wave,
    is_long: bool,
    has_halves: bool,
    /// Those of the descriptor's second and last words.
    flags: [u32; 2],
}

impl Form {
    fn plain(flags: [u32; 2]) -> Self {
        Self { wave: Wave::Wave32, is_long: false, has_halves: false, flags }
    }

    /// Each lane tests its ray against its node. A long pointer holds the whole address, under a base of 0.
    fn case(self, tree: &[u32], tests: &[(u32, Ray)]) -> Case {
        let (base, start) = if self.is_long { (0, TREE >> 3) } else { (TREE >> 8, 0) };
        let last = (start >> 3) + tree.len() as u64 / 16 - 1;
        let operands = tests.iter().flat_map(|&(node, ray)| {
            let (pointer, along) = (start + u64::from(node), [ray.direction, ray.direction.map(f32::recip)].concat());
            let mut words = vec![pointer as u32];
            words.extend(self.is_long.then_some((pointer >> 32) as u32));
            words.extend([ray.extent].into_iter().chain(ray.origin).map(f32::to_bits));
            match self.has_halves {
                true => words.extend(halves(&along)),
                false => words.extend(along.into_iter().map(f32::to_bits)),
            }
            words.resize(12, 0);
            words
        });
        let code = format!(
            "v_mul_u32_u24 v1, 48, v0\n v_lshlrev_b32 v2, 4, v0\n buffer_load_dwordx4 v[4:7], v1, s[0:3], 0 offen
            buffer_load_dwordx4 v[8:11], v1, s[0:3], 0 offen offset:16
            buffer_load_dwordx4 v[12:15], v1, s[0:3], 0 offen offset:32
            image_bvh{}_intersect_ray v[4:7], v[4:{}], s[8:11] {}
            buffer_store_dwordx4 v[4:7], v2, s[4:7], 0 offen\n s_endpgm",
            if self.is_long { "64" } else { "" },
            14 + u32::from(self.is_long) - 3 * u32::from(self.has_halves),
            if self.has_halves { "a16" } else { "" },
        );
        (Case::assembly(self.wave, code).workgroup([tests.len() as u32, 1, 1]))
            .buffer("rays", operands)
            .buffer("out", vec![7; 4 * tests.len()])
            .user_data([base as u32, self.flags[0], last as u32, (last >> 32) as u32 | self.flags[1]])
            .region("tree", TREE, tree.iter().copied())
    }

    /// The interpreter's results, once Vulkan has given the same.
    fn run(self, tree: &[u32], tests: &[(u32, Ray)]) -> Vec<[u32; 4]> {
        let case = self.case(tree, tests);
        let words = to_words(case.load().unwrap().interpret(1000).unwrap().region("out").unwrap());
        case.expect("out", words.clone()).check_vulkan();
        words.as_chunks().0.into()
    }
}

/// A multiple of an eighth, from -4 to 4.
fn coordinate(random: &Random) -> f32 {
    random.below(65) as f32 / 8.0 - 4.0
}

/// A ray through `target`, whose direction and its inverse are halves.
fn ray_through(random: &Random, target: Point) -> Ray {
    let direction = from_fn(|_| random.pick(&[0.25, 0.5, 1.0, 2.0]) * random.pick(&[-1.0, 1.0]));
    let distance = random.below(16) as f32 / 2.0 - 1.0;
    let origin = from_fn(|axis| target[axis] - distance * direction[axis]);
    Ray { origin, direction, extent: random.pick(&[2.25, 100.0, f32::INFINITY]) }
}

fn forms() -> impl Iterator<Item = Form> {
    (0..4).map(|number| Form {
        wave: WAVES[number % 2],
        is_long: number >= 2,
        has_halves: number % 3 == 0,
        flags: [[SORTS, BVH | GIVES_WEIGHTS], [0, BVH]][number % 2],
    })
}

/// Where a ray enters a box, found by stepping along it. Every face lies on a step.
fn entry(ray: &Ray, [least, greatest]: &Bounds) -> Option<f32> {
    let holds = |distance: &f32| {
        (0..3).all(|axis| (least[axis]..=greatest[axis]).contains(&(ray.origin[axis] + distance * ray.direction[axis])))
    };
    (0..1600).map(|step| step as f32 / 16.0).take_while(|&distance| distance <= ray.extent).find(holds)
}

#[test]
fn boxes_give_the_children_that_are_hit() {
    require!(Llvm);
    let random = Random::new(1);
    for form in forms() {
        let (mut tree, mut tests, mut entries) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..LANES {
            let (kind, ray) = (random.pick(&[HALF_BOXES, FLOAT_BOXES]), ray_through(&random, [0.0; 3]));
            let children = Vec::from_iter((0..random.pick(&[2, 4, 4])).map(|child| {
                let least: Point =
                    from_fn(|_| coordinate(&random) / 2.0 - 1.0).map(|bound| (bound * 8.0).floor() / 8.0);
                (100 + child, [least, least.map(|bound| bound + 1.0 + random.below(3) as f32)])
            }));
            tests.push((tree.len() as u32 / 2 + kind, ray));
            tree.extend(box_node(kind, &children));
            entries.push(from_fn::<_, 4, _>(|child| entry(&ray, &children.get(child)?.1)));
        }
        assert!(entries.iter().filter(|hits| hits.iter().flatten().count() > 1).count() > 5);
        for (mut found, entries) in form.run(&tree, &tests).into_iter().zip(entries) {
            let mut expected: [u32; 4] = from_fn(|child| entries[child].map_or(NO_NODE, |_| 100 + child as u32));
            if form.flags[0] == SORTS {
                let distance = |child: u32| entries.get(child as usize - 100).copied().flatten().unwrap_or(f32::MAX);
                assert!(found.map(distance).is_sorted(), "{found:?} at {entries:?}");
                expected.sort_unstable();
                found.sort_unstable();
            }
            assert_eq!(found, expected, "{entries:?}");
        }
    }
}

#[test]
fn triangles_give_their_distance_and_weights_or_id() {
    require!(Llvm);
    let random = Random::new(2);
    for form in forms() {
        let (mut tree, mut tests, mut crossings) = (Vec::new(), Vec::new(), Vec::new());
        while tests.len() < LANES {
            let (triangle, kind) = (from_fn(|_| from_fn(|_| coordinate(&random))), tests.len() as u32 % 4);
            let ray = ray_through(&random, from_fn(|axis| triangle.iter().map(|it: &Point| it[axis] / 4.0).sum()));
            let crossing = cross_plane(&ray, &triangle);
            if crossing.weights.iter().chain([&crossing.distance]).all(|it| (1e-6..1e3).contains(&it.abs())) {
                tests.push((tree.len() as u32 / 2 + kind, ray));
                tree.extend(triangle_node(kind, &triangle, random.below(3) as usize));
                crossings.push(crossing);
            }
        }
        assert!((10..LANES - 10).contains(&crossings.iter().filter(|crossing| crossing.is_hit()).count()));
        for ((found, crossing), node) in form.run(&tree, &tests).into_iter().zip(crossings).zip(tree.chunks(16)) {
            let floats = found.map(|word| f64::from(f32::from_bits(word)));
            let is_near = |word: usize, expected: f64| (floats[word] / floats[1] - expected).abs() < 1e-4;
            let gives_weights = form.flags[1] & GIVES_WEIGHTS != 0;
            assert!(gives_weights || found[2..] == [node[15], crossing.is_hit().into()], "{found:x?}");
            if crossing.is_hit() {
                assert!(is_near(0, crossing.distance) && (floats[1] > 0.0) == crossing.is_front, "{floats:?}");
                assert!(!gives_weights || is_near(2, crossing.weights[1]) && is_near(3, crossing.weights[2]));
            } else {
                assert_eq!(floats[..2], [f64::INFINITY, 1.0], "{crossing:?}");
            }
        }
    }
}

#[test]
fn no_ray_slips_between_the_triangles_of_a_fan() {
    require!(Llvm);
    let random = Random::new(3);
    let jitter = |size: f32| size * (random.word() as f32 / 2_f32.powi(32) - 0.5);
    let (mut tree, mut tests) = (Vec::new(), Vec::new());
    for number in 0..256 {
        let hub: Point = from_fn(|_| jitter(100.0));
        let rim = [[1.0, 0.0], [0.0, 1.0], [-1.0, 0.0], [0.0, -1.0]]
            .map(|[x, y]| [hub[0] + x + jitter(0.3), hub[1] + y + jitter(0.3), hub[2] + jitter(0.3)]);
        // The rays aim at the hub, or at a spoke.
        let share = if number % 2 == 0 { 0.0 } else { 0.5 + jitter(0.8) };
        let origin = [hub[0] + jitter(20.0), hub[1] + jitter(20.0), hub[2] + 40.0 + jitter(10.0)];
        let direction = from_fn(|axis| hub[axis] + share * (rim[0][axis] - hub[axis]) - origin[axis]);
        for side in 0..4 {
            tests.push((tree.len() as u32 / 2, Ray { origin, direction, extent: 2.0 }));
            tree.extend(triangle_node(0, &[hub, rim[side], rim[(side + 1) % 4]], side % 3));
        }
    }
    let results = Form::plain([0, BVH]).run(&tree, &tests);
    assert!(results.chunks(4).all(|fan| fan.iter().any(|result| result[3] == 1)));
}

#[test]
fn a_box_grows_and_a_ray_in_its_face_hits() {
    require!(Llvm);
    let tree = box_node(FLOAT_BOXES, &[(9, [[0.0, 0.0, 1.0], [1.0, 1.0, 2.0]])]);
    let ray = |x, extent: f32| (FLOAT_BOXES, Ray { origin: [x, 0.5, 0.0], direction: [0.0, -0.0, 1.0], extent });
    let short = |steps| f32::from_bits(1_f32.to_bits() - steps);
    let tests = [ray(0.0, 5.0), ray(1.0, 5.0), ray(1.5, 5.0), ray(0.5, 1.0), ray(0.5, short(4)), ray(0.5, short(9))];
    for (growth, hits) in [(0, [true, true, false, true, false, false]), (6, [true, true, false, true, true, false])] {
        let results = Form::plain([growth << 23, BVH]).run(&tree, &tests);
        assert_eq!(results, hits.map(|is_hit| [if is_hit { 9 } else { NO_NODE }, NO_NODE, NO_NODE, NO_NODE]));
    }
}

#[test]
fn other_nodes_are_not_read_and_other_descriptors_are_refused() {
    require!(Llvm);
    let tree = box_node(HALF_BOXES, &[(9, [[-1.0; 3], [1.0; 3]])]);
    let ray = Ray { origin: [0.0; 3], direction: [1.0; 3], extent: 1.0 };
    // The tree has one unit, so the second half of a node of floats lies past its end.
    let tests = [HALF_BOXES, 6, 7, FLOAT_BOXES, 8, 8 + HALF_BOXES, NO_NODE].map(|node| (node, ray));
    let results = Form::plain([0, BVH]).run(&tree, &tests);
    assert!(results[0][0] == 9 && results[1..].as_flattened().iter().all(|&word| word == NO_NODE), "{results:x?}");
    let whole_wave = vec![tests[0]; lanes(Wave::Wave32) as usize];
    Form::plain([0, 9 << 28]).case(&tree, &whole_wave).check_fails(&["not that of a BVH", "image_bvh_intersect_ray"]);
}
