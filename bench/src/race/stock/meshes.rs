//! Meshes, made from parametric surfaces.

use std::f32::consts::{PI, TAU};

use glam::{Vec2, Vec3, Vec4, vec2, vec3};

/// The attributes at locations 0 to 5. Each has four words.
#[derive(Clone, Copy, Default)]
pub struct Vertex {
    pub position: Vec3,
    pub normal: Vec3,
    pub uv: Vec2,
    pub tangent: Vec3,
    pub ids: [u32; 4],
    pub weights: Vec4,
}

impl Vertex {
    pub fn words(&self) -> [[u32; 4]; 6] {
        let bits = |vector: Vec4| vector.to_array().map(f32::to_bits);
        let [position, normal, uv, tangent] =
            [self.position, self.normal, self.uv.extend(0.0), self.tangent].map(|vector| bits(vector.extend(1.0)));
        [position, normal, uv, tangent, self.ids, bits(self.weights)]
    }
}

#[derive(Default)]
pub struct Mesh {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
    objects: u32,
}

impl Mesh {
    /// Adds an object: a grid of `cells` over the unit square, across which its texture `repeats`.
    pub fn surface(mut self, cells: [u32; 2], repeats: Vec2, place: impl Fn(f32, f32) -> Vec3) -> Self {
        const STEP: f32 = 0.002;
        let (first, [columns, rows]) = (self.vertices.len() as u32, cells);
        for (row, column) in (0..=rows).flat_map(|row| (0..=columns).map(move |column| (row, column))) {
            let (u, v) = (column as f32 / columns as f32, row as f32 / rows as f32);
            // A pole has no tangent of its own.
            let inner = v.clamp(STEP, 1.0 - STEP);
            let tangent = (place(u + STEP, inner) - place(u - STEP, inner)).normalize();
            self.vertices.push(Vertex {
                position: place(u, v),
                normal: (place(u, inner + STEP) - place(u, inner - STEP)).cross(tangent).normalize(),
                uv: vec2(u, v) * repeats,
                tangent,
                ids: [self.objects; 4],
                weights: Vec4::X,
            });
            if row < rows && column < columns {
                let (here, below) = (first + row * (columns + 1) + column, columns + 1);
                self.indices.extend([0, below, 1, 1, below, below + 1].map(|step| here + step));
            }
        }
        self.objects += 1;
        self
    }

    /// A square from -4 to 4.
    pub fn ground(self, cells: u32) -> Self {
        self.surface([cells; 2], Vec2::splat(4.0), |u, v| vec3(8.0 * u - 4.0, 0.0, 8.0 * v - 4.0))
    }

    pub fn sphere(self, centre: Vec3, radius: f32) -> Self {
        self.surface([24, 12], vec2(2.0, 1.0), |u, v| {
            let (ring, height) = (PI * v).sin_cos();
            centre + radius * vec3(ring * (TAU * u).sin(), height, ring * (TAU * u).cos())
        })
    }

    /// A tube around a trefoil knot.
    pub fn knot(self, centre: Vec3, scale: f32) -> Self {
        let curve = |t: f32| {
            let reach = 2.0 + (3.0 * t).cos();
            vec3(reach * (2.0 * t).sin(), reach * (2.0 * t).cos(), (3.0 * t).sin()) / 3.0
        };
        self.surface([96, 12], vec2(8.0, 1.0), |u, v| {
            let along = (curve(TAU * u + 0.01) - curve(TAU * u - 0.01)).normalize();
            let side = along.cross(Vec3::Z).normalize();
            centre + scale * (curve(TAU * u) + 0.22 * (side * (TAU * v).sin() + side.cross(along) * (TAU * v).cos()))
        })
    }

    /// A knot and three spheres on the ground.
    pub fn still_life() -> Self {
        let spheres = [(vec3(-2.1, 0.8, 0.9), 0.8), (vec3(2.2, 0.7, 0.2), 0.7), (vec3(1.0, 0.45, 2.0), 0.45)];
        let mesh = spheres.into_iter().fold(Self::default(), |mesh, (centre, radius)| mesh.sphere(centre, radius));
        mesh.knot(vec3(0.0, 1.3, 0.0), 1.15).ground(8)
    }

    /// Tapering tubes that stand in a row. Each is bound to four bones of its own, from the bottom up.
    pub fn tentacles(count: u32) -> Self {
        let mut mesh = (0..count).fold(Self::default(), |mesh, _| {
            mesh.surface([16, 24], Vec2::ONE, |u, v| {
                let radius = 0.65 * v.max(0.0).sqrt();
                vec3(radius * (TAU * u).sin(), 3.4 * (1.0 - v), radius * (TAU * u).cos())
            })
        });
        for vertex in &mut mesh.vertices {
            let (up, down) = (1.0 - vertex.uv.y, vertex.uv.y);
            vertex.ids = [0, 1, 2, 3].map(|bone| 4 * vertex.ids[0] + bone);
            vertex.weights = Vec4::new(down.powi(3), 3.0 * up * down * down, 3.0 * up * up * down, up.powi(3));
        }
        mesh
    }
}
