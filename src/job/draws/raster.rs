//! Works out a pixel's inputs from the outputs of three vertices, by Vulkan's rules of rasterisation.
//!
//! It works on homogeneous coordinates, after Olano and Greer, so a triangle that passes behind the eye needs no
//! clipping. A pixel is covered if its centre is. Vertices are not snapped to a grid, as a device's are.

use std::array;
use std::ops::RangeInclusive;

use crate::interpreter::{Interpolation, Invocation, Invocations, Slot, Slots, Spot};
use crate::vulkan::DrawState;
use crate::vulkan::ash::vk;

/// The state that places triangles on the targets.
pub(super) struct Screen<'a> {
    pub state: &'a DrawState,
    /// The targets' width and height.
    pub size: [u32; 2],
    pub samples: u32,
}

/// A triangle that is not culled.
pub(super) struct Triangle<'a> {
    vertices: [&'a Slots; 3],
    /// For each vertex, `[a, b, c]` such that its weight over w is `(a * x + b * y + c) / scale` on the screen.
    planes: [[f64; 3]; 3],
    /// It is positive. Dividing last keeps a point on an edge exactly there.
    scale: f64,
    viewport: vk::Viewport,
    scissor: vk::Rect2D,
    /// Each vertex on the screen, times its w, and then that w.
    corners: [[f64; 3]; 3],
    primitive: u32,
    is_front: bool,
    clamps_depth: bool,
    samples: u32,
}

fn word(vertex: &Slots, slot: Slot) -> u32 {
    vertex.get(&slot).copied().unwrap_or(0)
}

fn real(vertex: &Slots, slot: Slot) -> f64 {
    f32::from_bits(word(vertex, slot)).into()
}

fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    array::from_fn(|axis| a[(axis + 1) % 3] * b[(axis + 2) % 3] - a[(axis + 2) % 3] * b[(axis + 1) % 3])
}

impl Screen<'_> {
    /// `primitive` is the index that its pixels get.
    pub fn place<'a>(&self, vertices: [&'a Slots; 3], primitive: u32) -> Option<Triangle<'a>> {
        let Self { state, size: [width, height], samples } = *self;
        let number = word(vertices[0], Slot::Viewport) as usize;
        let whole = vk::Viewport::default().width(width as f32).height(height as f32).max_depth(1.0);
        let viewport = state.viewports.get(number).copied().unwrap_or(whole);
        let scissor = state.scissors.get(number).copied().unwrap_or(vk::Extent2D { width, height }.into());
        let corners = vertices.map(|vertex| {
            let [x, y, w] = [0, 1, 3].map(|axis| real(vertex, Slot::Position(axis)));
            let scale = |clip: f64, start: f32, size: f32| 0.5 * f64::from(size) * (clip + w) + f64::from(start) * w;
            [scale(x, viewport.x, viewport.width), scale(y, viewport.y, viewport.height), w]
        });
        let edges: [_; 3] = array::from_fn(|own| cross(corners[(own + 1) % 3], corners[(own + 2) % 3]));
        let determinant = dot(corners[0], edges[0]);
        let is_front = (determinant < 0.0) == (state.front_face == vk::FrontFace::COUNTER_CLOCKWISE);
        let is_culled = state.cull.contains(if is_front { vk::CullModeFlags::FRONT } else { vk::CullModeFlags::BACK })
            || (0..8).any(|index| vertices.iter().all(|vertex| real(vertex, Slot::Cull(index)) < 0.0));
        let (planes, scale) = (edges.map(|edge| edge.map(|factor| factor * determinant.signum())), determinant.abs());
        (determinant.is_normal() && !is_culled).then_some(Triangle {
            vertices,
            planes,
            scale,
            viewport,
            scissor,
            corners,
            primitive,
            is_front,
            clamps_depth: state.depth_clamp,
            samples,
        })
    }
}

fn centre(pixel: [u32; 2]) -> [f64; 2] {
    pixel.map(|place| f64::from(place) + 0.5)
}

impl Triangle<'_> {
    /// Each vertex's weight over w.
    fn weights(&self, pixel: [u32; 2]) -> [f64; 3] {
        let [x, y] = centre(pixel);
        self.planes.map(|plane| dot(plane, [x, y, 1.0]) / self.scale)
    }

    /// An output of the vertices at a pixel, over w.
    fn over_w(&self, slot: Slot, pixel: [u32; 2]) -> f64 {
        dot(self.weights(pixel), self.vertices.map(|vertex| real(vertex, slot)))
    }

    /// The columns and the rows outside which it covers nothing.
    pub fn bounds(&self) -> [RangeInclusive<u32>; 2] {
        [0, 1].map(|axis| match self.corners.map(|corner| (corner[2] > 0.0).then(|| corner[axis] / corner[2])) {
            [Some(a), Some(b), Some(c)] => a.min(b).min(c) as u32..=a.max(b).max(c) as u32,
            _ => 0..=u32::MAX,
        })
    }

    pub fn layer(&self) -> u32 {
        word(self.vertices[0], Slot::Layer)
    }

    pub fn covers(&self, pixel: [u32; 2]) -> bool {
        let (viewport, vk::Rect2D { offset, extent }, [x, y]) = (self.viewport, self.scissor, centre(pixel));
        let within = |place: f64, start: f64, size: f64| (0.0..=1.0).contains(&((place - start) / size));
        // A centre on an edge belongs to the triangle to its right, or else below it.
        let is_inside = |(weight, [a, b, _]): (f64, [f64; 3])| [weight, a, b] > [0.0; 3];
        self.weights(pixel).into_iter().zip(self.planes).all(is_inside)
            && (self.clamps_depth || within(self.over_w(Slot::Position(2), pixel), -1e-9, 1.0 + 2e-9))
            && (0..8).all(|index| self.over_w(Slot::Clip(index), pixel) >= 0.0)
            && within(x, viewport.x.into(), viewport.width.into())
            && within(y, viewport.y.into(), viewport.height.into())
            && within(x, offset.x.into(), extent.width.into())
            && within(y, offset.y.into(), extent.height.into())
    }

    pub fn depth(&self, pixel: [u32; 2]) -> f32 {
        let vk::Viewport { min_depth, max_depth, .. } = self.viewport;
        let depth = self.over_w(Slot::Position(2), pixel) as f32;
        min_depth + (max_depth - min_depth) * if self.clamps_depth { depth.clamp(0.0, 1.0) } else { depth }
    }

    /// The four lanes that shade a pixel and its neighbours.
    pub fn quad(&self, [x, y]: [u32; 2]) -> Invocations {
        (0..4).map(|lane| self.invocation([x & !1 | lane & 1, y & !1 | lane >> 1])).collect()
    }

    /// The inputs of a pixel, which helps its quad if it is not covered. Every spot is its centre.
    fn invocation(&self, pixel: [u32; 2]) -> Invocation {
        let (weights, [x, y], is_covered) = (self.weights(pixel), centre(pixel), self.covers(pixel));
        let reciprocal: f64 = weights.iter().sum();
        let mut lane = Invocation::new([
            (Slot::Covered, is_covered.into()),
            (Slot::FrontFacing, self.is_front.into()),
            (Slot::SampleMask, if is_covered { u32::MAX >> (32 - self.samples.min(32)) } else { 0 }),
            (Slot::Layer, self.layer()),
            (Slot::PrimitiveIndex, self.primitive),
        ]);
        for (float, axis) in [x as f32, y as f32, self.depth(pixel), reciprocal as f32].into_iter().zip(0..) {
            lane.inputs.extend([Slot::Position(axis), Slot::Centre(axis)].map(|slot| (slot, float.to_bits())));
        }
        for (vertex, linear) in [(1, false), (2, false), (1, true), (2, true)] {
            let scale = if linear { real(self.vertices[vertex], Slot::Position(3)) } else { reciprocal.recip() };
            let bits = ((weights[vertex] * scale) as f32).to_bits();
            lane.inputs
                .extend(Spot::ALL.map(|spot| (Slot::Weight(Interpolation { linear, spot }, vertex as u8), bits)));
        }
        lane.vertices = self.vertices.map(Slots::clone).into();
        lane
    }
}
