//! Painted textures with their mip levels.

use std::f32::consts::{PI, TAU};

use glam::{Mat4, Vec2, Vec3, Vec4, vec2, vec3};

use super::meshes::Mesh;

pub struct Texture {
    pub side: u32,
    /// Each layer's levels.
    pub layers: Vec<Vec<Vec<Vec4>>>,
}

/// A smooth run of colours with a period of 1.
pub fn palette(t: f32) -> Vec3 {
    0.55 + 0.45 * vec3(t, t + 0.33, t + 0.67).map(|phase| (TAU * phase).cos())
}

fn ramp(low: f32, high: f32, value: f32) -> f32 {
    let t = ((value - low) / (high - low)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

/// Hills from 0 to 1 that tile the unit square.
fn hills(at: Vec2) -> f32 {
    let waves = [(1.0, 1.0, 0.16), (2.0, -1.0, 0.14), (-1.0, 3.0, 0.09), (4.0, 3.0, 0.06), (7.0, -5.0, 0.03)];
    0.5 + waves.iter().map(|&(x, y, height)| height * (TAU * at.dot(vec2(x, y)) + x * x).sin()).sum::<f32>()
}

/// Which brick a point is in, and how far it stands above the mortar.
fn brick(at: Vec2) -> (f32, f32) {
    let row = (at.y * 4.0).floor();
    let cell = vec2(at.x * 2.0 + 0.5 * row, at.y * 4.0);
    let edge = (0.5 - (cell - cell.floor() - 0.5).abs()) * vec2(2.0, 1.0);
    (cell.x.floor().rem_euclid(2.0) + 2.0 * row, ramp(0.0, 0.25, edge.min_element()))
}

impl Texture {
    fn paint(side: u32, layers: u32, colour: impl Fn(u32, Vec2) -> Vec4) -> Self {
        let centre = |i: u32| (vec2((i % side) as f32, (i / side) as f32) + 0.5) / side as f32;
        let halve = |above: &Vec<Vec4>| {
            let side = above.len().isqrt() / 2;
            let corners =
                |i| [0, 1, 2 * side, 2 * side + 1].map(|step| above[i / side * 4 * side + i % side * 2 + step]);
            (side > 0).then(|| (0..side * side).map(|i| corners(i).iter().sum::<Vec4>() / 4.0).collect())
        };
        let levels =
            |layer| std::iter::successors(Some((0..side * side).map(|i| colour(layer, centre(i))).collect()), halve);
        Self { side, layers: (0..layers).map(|layer| levels(layer).collect()).collect() }
    }

    fn plane(side: u32, colour: impl Fn(Vec2) -> Vec4) -> Self {
        Self::paint(side, 1, |_, at| colour(at))
    }

    /// Colour, and roughness in alpha.
    pub fn bricks() -> Self {
        Self::plane(128, |at| {
            let (index, height) = brick(at);
            let clay = vec3(0.62, 0.3, 0.2).lerp(palette(0.37 * index), 0.2) * (0.8 + 0.4 * hills(at * 3.0));
            Vec4::new(0.16, 0.16, 0.17, 0.9).lerp(clay.extend(0.4), height)
        })
    }

    /// The bricks' normals, and their height in alpha.
    pub fn relief() -> Self {
        let height = |at: Vec2| brick(at).1 * (0.8 + 0.2 * hills(at * 2.0));
        let slope = |at: Vec2, step: Vec2| height(at - step / 128.0) - height(at + step / 128.0);
        Self::plane(128, |at| {
            (0.5 + 0.5 * vec3(slope(at, Vec2::X), slope(at, Vec2::Y), 0.6).normalize()).extend(height(at))
        })
    }

    /// Each level has a colour of its own, so a wrong level of detail shows.
    pub fn tints() -> Self {
        let mut texture = Self::plane(128, |_| Vec4::ONE);
        for (level, texels) in texture.layers[0].iter_mut().enumerate() {
            texels.fill((0.35 + 0.65 * palette(0.23 * level as f32)).extend(1.0));
        }
        texture
    }

    /// Rosettes, cut out by alpha.
    pub fn leaves() -> Self {
        Self::plane(64, |at| {
            let (reach, petal) = ((at - 0.5).length(), (5.0 * (at - 0.5).to_angle()).cos());
            vec3(0.25 + reach, 0.75 + 0.15 * petal, 0.2).extend(ramp(-0.1, 0.1, 0.36 + 0.12 * petal - reach))
        })
    }

    fn stripes(index: u32, at: Vec2) -> Vec4 {
        let wave = (TAU * at.dot(vec2((index % 3) as f32, (1 + index / 2) as f32))).sin();
        (palette(index as f32 * 0.38) * (0.5 + 0.5 * ramp(-0.4, 0.4, wave))).extend(1.0)
    }

    /// One of a series, which differ in size too.
    pub fn material(index: u32) -> Self {
        Self::plane(16 << (index % 3), |at| Self::stripes(index, at))
    }

    pub fn paints(layers: u32) -> Self {
        Self::paint(32, layers, Self::stripes)
    }

    /// A cube of sky, clouds and ground.
    pub fn surroundings() -> Self {
        Self::paint(32, 6, |face, at| {
            let [s, t] = (2.0 * at - 1.0).to_array();
            let ways = [[1.0, -t, -s], [-1.0, -t, s], [s, 1.0, t], [s, -1.0, -t], [s, -t, 1.0], [-s, -t, -1.0]];
            let way = Vec3::from(ways[face as usize]).normalize();
            let sky = vec3(0.2, 0.4, 0.9).lerp(Vec3::ONE, ramp(0.45, 0.8, hills(vec2(way.x, way.z) * 0.7)));
            (0.6 * palette(way.x.atan2(way.z) / PI)).lerp(sky, ramp(-0.15, 0.15, way.y)).extend(1.0)
        })
    }

    pub fn heights() -> Self {
        Self::plane(64, |at| Vec4::new(hills(at), hills(at + 0.3), hills(at + 0.6), 1.0))
    }

    /// Coloured lamps before a wall.
    pub fn lamps() -> Self {
        Self::plane(128, |at| {
            let (cell, glow) = ((at * 6.0).floor(), ramp(0.3, 0.1, ((at * 6.0).fract() - 0.5).length()));
            Vec3::splat(0.08 + 0.15 * brick(at).1).lerp(palette(cell.dot(vec2(0.21, 0.34))), glow).extend(1.0)
        })
    }

    /// The nearest depths of a mesh, in a view with no perspective.
    pub fn depths(side: u32, mesh: &Mesh, view: Mat4) -> Self {
        let (mut texels, scale) = (vec![Vec4::ONE; (side * side) as usize], side as f32);
        for corners in mesh.indices.as_chunks::<3>().0 {
            let corners = corners.map(|index| view.transform_point3(mesh.vertices[index as usize].position));
            let [a, b, c] = corners.map(|corner| (corner.truncate() + 1.0) * 0.5 * scale);
            let (low, high) = (a.min(b).min(c), a.max(b).max(c).min(Vec2::splat(scale - 1.0)));
            for (x, y) in
                (low.y as u32..=high.y as u32).flat_map(|y| (low.x as u32..=high.x as u32).map(move |x| (x, y)))
            {
                let [a, b, c] = [a, b, c].map(|corner| corner - vec2(x as f32, y as f32) - 0.5);
                let areas = vec3(b.perp_dot(c), c.perp_dot(a), a.perp_dot(b));
                let weights = areas / areas.element_sum();
                if weights.cmpge(Vec3::ZERO).all() {
                    let texel = &mut texels[(y * side + x) as usize];
                    texel.x = texel.x.min(weights.dot(Vec3::from(corners.map(|corner| corner.z))));
                }
            }
        }
        Self { side, layers: vec![vec![texels]] }
    }
}
