//! The BVH instructions. Expected hits come from geometry in doubles, which shares no formula with the spec.

mod nodes;
mod traversal;

use std::array::from_fn;

type Point = [f32; 3];
type Triangle = [Point; 3];
/// Its least and its greatest corner.
type Bounds = [Point; 2];

const HALF_BOXES: u32 = 4;
const FLOAT_BOXES: u32 = 5;
const NO_NODE: u32 = u32::MAX;
/// The node's vertices that each type of triangle takes.
const VERTICES: [[usize; 3]; 4] = [[0, 1, 2], [1, 3, 2], [2, 3, 4], [2, 4, 0]];

#[derive(Clone, Copy, Debug)]
struct Ray {
    origin: Point,
    direction: Point,
    extent: f32,
}

#[derive(Clone, Copy, Debug)]
struct Crossing {
    distance: f64,
    /// One for each vertex. Outside the triangle, one is negative.
    weights: [f64; 3],
    is_front: bool,
}

impl Crossing {
    fn is_hit(&self) -> bool {
        self.distance >= 0.0 && self.weights.iter().all(|&weight| weight >= 0.0)
    }
}

/// Where a ray's line meets a triangle's plane. A vertex's weight is the share of the area that lies opposite it.
fn cross_plane(ray: &Ray, triangle: &Triangle) -> Crossing {
    let minus = |a: [f64; 3], b: [f64; 3]| -> [f64; 3] { from_fn(|axis| a[axis] - b[axis]) };
    let dot = |a: [f64; 3], b: [f64; 3]| (0..3).map(|axis| a[axis] * b[axis]).sum::<f64>();
    let normal_of = |a, b, c| -> [f64; 3] {
        let (u, v) = (minus(b, a), minus(c, a));
        from_fn(|i| u[(i + 1) % 3] * v[(i + 2) % 3] - u[(i + 2) % 3] * v[(i + 1) % 3])
    };
    let (corners, [origin, direction]) =
        (triangle.map(|point| point.map(f64::from)), [ray.origin, ray.direction].map(|point| point.map(f64::from)));
    let normal = normal_of(corners[0], corners[1], corners[2]);
    let distance = dot(normal, minus(corners[0], origin)) / dot(normal, direction);
    let point = from_fn(|axis| origin[axis] + distance * direction[axis]);
    let weights =
        from_fn(|i| dot(normal, normal_of(point, corners[(i + 1) % 3], corners[(i + 2) % 3])) / dot(normal, normal));
    Crossing { distance, weights, is_front: dot(normal, direction) < 0.0 }
}

/// The bits of a 16-bit float that is exactly this normal number, or zero.
fn half(number: f32) -> u32 {
    let bits = number.to_bits();
    assert_eq!(bits & 0x1fff, 0, "{number} is no half");
    bits >> 16 & 0x8000 | (bits >> 13 & 0x3_ffff).saturating_sub(112 << 10)
}

fn halves(numbers: &[f32]) -> impl Iterator<Item = u32> {
    numbers.chunks(2).map(|pair| half(pair[0]) | half(pair[1]) << 16)
}

/// The 16 or 32 words of a node of up to four boxes. The others are NaNs.
fn box_node(kind: u32, children: &[(u32, Bounds)]) -> Vec<u32> {
    let mut words = Vec::from_iter((0..4).map(|index| children.get(index).map_or(NO_NODE, |child| child.0)));
    for (_, bounds) in children {
        match kind {
            HALF_BOXES => words.extend(halves(bounds.as_flattened())),
            _ => words.extend(bounds.as_flattened().iter().map(|bound| bound.to_bits())),
        }
    }
    words.resize(if kind == HALF_BOXES { 16 } else { 32 }, 0x7fff_7fff);
    words
}

/// The 16 words of a node whose triangle of this type is `triangle`, with its vertices rotated by `turn`.
fn triangle_node(kind: u32, triangle: &Triangle, turn: usize) -> Vec<u32> {
    let mut words = vec![99_f32.to_bits(); 16];
    for (corner, vertex) in triangle.iter().enumerate() {
        words[3 * VERTICES[kind as usize][(corner + turn) % 3]..][..3].copy_from_slice(&vertex.map(f32::to_bits));
    }
    let places = ((1 + turn as u32) % 3) | (((2 + turn as u32) % 3) << 2);
    words[15] = places << (8 * kind);
    words
}
