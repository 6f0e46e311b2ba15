//! The scenes: their shaders, the stage state that a driver would derive from them, and what they draw.

use std::f32::consts::TAU;

use fastrand::Rng;
use glam::camera::rh::{proj, view::look_at_mat4};
use glam::{Mat4, Quat, Vec2, Vec3, Vec4, vec2, vec3, vec4};

use super::driver::{CENTROID, FACING, LINEAR, PERSPECTIVE, POSITION, XY, Y};
use super::meshes::Mesh;
use super::textures::{Texture, palette};

pub const EYE: Vec3 = vec3(1.1, 3.2, 5.6);
pub const SUN: Vec3 = vec3(-0.6, 0.64, 0.48);

/// What a binding of set 0 holds. Binding 0 is the frame's constants, and the rest follow it in order.
pub enum Resource {
    Uniform(Vec<u32>),
    Storage(Vec<u32>),
    /// With a sampler.
    Sampled(Texture),
    Sampler,
    Textures(Vec<Texture>),
}
use Resource::{Sampled, Storage, Uniform};

/// What a scene draws.
pub struct Content {
    pub geometry: Geometry,
    pub instances: u32,
    pub resources: Vec<Resource>,
    /// Each scene pushes constants to one stage at most.
    pub vertex_constants: Vec<u32>,
    pub pixel_constants: Vec<u32>,
    /// The view from which a first pass draws the shadow map.
    pub sun_view: Option<Mat4>,
}

pub enum Geometry {
    Mesh(Mesh),
    /// So many vertices, which the shader makes from their indices.
    Bare(u32),
}

pub struct Scene {
    /// The fragment shader is `NAME.frag`.
    pub name: &'static str,
    /// The vertex shader is `VERTEX.vert`.
    pub vertex: &'static str,
    /// SPI_PS_INPUT_ENA.
    pub inputs: u32,
    /// How many parameters pass between the stages, and which one is flat.
    pub parameters: (u32, Option<u32>),
    /// How many targets hold colours, and how many after them hold integers.
    pub targets: (usize, usize),
    pub writes_depth: bool,
    /// How many clip distances and cull distances there are.
    pub distances: (u32, u32),
    pub content: fn() -> Content,
}

const PLAIN: Scene = Scene {
    name: "",
    vertex: "mesh",
    inputs: PERSPECTIVE,
    parameters: (2, None),
    targets: (1, 0),
    writes_depth: false,
    distances: (0, 0),
    content: || still_life(vec![], &[]),
};

#[rustfmt::skip]
pub const SCENES: &[Scene] = &[
    Scene { name: "textured", content: textured, ..PLAIN },
    Scene { name: "normalmap", parameters: (3, None), content: normalmap, ..PLAIN },
    Scene { name: "skinning", vertex: "skinning", content: skinning, ..PLAIN },
    Scene { name: "instancing", vertex: "instancing", parameters: (3, Some(2)), content: instancing, ..PLAIN },
    Scene { name: "foliage", inputs: PERSPECTIVE | FACING, content: foliage, ..PLAIN },
    Scene { name: "cutout", content: cutout, ..PLAIN },
    Scene { name: "shadow", vertex: "shadow", content: shadow, ..PLAIN },
    Scene { name: "gbuffer", vertex: "gbuffer", inputs: PERSPECTIVE | XY, parameters: (4, Some(3)), targets: (3, 1), content: gbuffer, ..PLAIN },
    Scene { name: "bindless", vertex: "bindless", inputs: PERSPECTIVE | XY, parameters: (3, Some(2)), content: bindless, ..PLAIN },
    Scene { name: "raymarch", vertex: "screen", inputs: PERSPECTIVE | XY, parameters: (0, None), content: raymarch, ..PLAIN },
    Scene { name: "tiled", content: tiled_lights, ..PLAIN },
    Scene { name: "waterfall", content: tiled_lights, ..PLAIN },
    Scene { name: "lightmask", content: tiled_lights, ..PLAIN },
    Scene { name: "derivatives", vertex: "derivatives", inputs: PERSPECTIVE | LINEAR, parameters: (3, None), ..PLAIN },
    Scene { name: "varyings", vertex: "varyings", inputs: PERSPECTIVE | CENTROID | LINEAR | POSITION | FACING, parameters: (4, Some(2)), content: varyings, ..PLAIN },
    Scene { name: "impostors", vertex: "impostors", parameters: (2, Some(1)), writes_depth: true, content: impostors, ..PLAIN },
    Scene { name: "clipping", vertex: "clipping", inputs: PERSPECTIVE | FACING, distances: (2, 1), content: clipping, ..PLAIN },
    Scene { name: "parallax", parameters: (3, None), content: parallax, ..PLAIN },
    Scene { name: "reflections", inputs: PERSPECTIVE | Y, content: reflections, ..PLAIN },
    Scene { name: "terrain", vertex: "terrain", content: terrain, ..PLAIN },
    Scene { name: "bokeh", vertex: "screen", inputs: PERSPECTIVE | XY, parameters: (1, None), content: bokeh, ..PLAIN },
];

pub fn floats(vectors: impl IntoIterator<Item = Vec4>) -> Vec<u32> {
    vectors.into_iter().flat_map(|vector| vector.to_array().map(f32::to_bits)).collect()
}

pub fn columns(matrix: Mat4) -> [Vec4; 4] {
    [0, 1, 2, 3].map(|column| matrix.col(column))
}

fn content(geometry: Geometry, resources: Vec<Resource>, constants: &[u32]) -> Content {
    let (vertex_constants, pixel_constants) = (Vec::new(), constants.to_vec());
    Content { geometry, instances: 1, resources, vertex_constants, pixel_constants, sun_view: None }
}

fn still_life(resources: Vec<Resource>, constants: &[u32]) -> Content {
    content(Geometry::Mesh(Mesh::still_life()), resources, constants)
}

fn brickwork() -> Vec<Resource> {
    vec![Sampled(Texture::bricks()), Sampled(Texture::relief())]
}

/// The `index`th of `count` points that fill a disc evenly.
fn spiral(index: u32, count: u32, radius: f32, height: f32) -> Vec3 {
    let Vec2 { x, y } = Vec2::from_angle(2.4 * index as f32) * radius * ((index as f32 + 0.5) / count as f32).sqrt();
    vec3(x, height, y)
}

fn textured() -> Content {
    still_life(vec![Sampled(Texture::bricks()), Sampled(Texture::tints())], &[])
}

fn normalmap() -> Content {
    let light =
        |i| [spiral(i, 16, 4.0, 1.0 + (i % 3) as f32).extend(5.0), (palette(0.29 * i as f32) * 9.0).extend(0.0)];
    let mut resources = brickwork();
    resources.push(Uniform(floats((0..16).flat_map(light))));
    still_life(resources, &[16, 0.04f32.to_bits()])
}

fn skinning() -> Content {
    let bone = |index: u32| {
        let (tentacle, height) = ((index / 4) as f32, (index % 4) as f32);
        let turn =
            Quat::from_rotation_z(0.3 * height * (2.0 * tentacle + height).sin()) * Quat::from_rotation_y(0.5 * height);
        Mat4::from_rotation_translation(turn, vec3(1.5 * tentacle - 2.2, -0.3, 1.0 - 0.3 * tentacle))
    };
    content(Geometry::Mesh(Mesh::tentacles(4)), vec![Uniform(floats((0..16).map(bone).flat_map(columns)))], &[])
}

fn instancing() -> Content {
    let mut rng = Rng::with_seed(1);
    let instances = (0..32).flat_map(|i| {
        let turn = Quat::from_rotation_y(TAU * rng.f32()) * Quat::from_rotation_x(TAU * rng.f32());
        let model = Mat4::from_scale_rotation_translation(Vec3::splat(0.55), turn, spiral(i, 32, 3.4, 1.8 * rng.f32()));
        columns(model).into_iter().chain([palette(rng.f32()).extend(1.0)])
    });
    let mesh = Geometry::Mesh(Mesh::default().knot(Vec3::ZERO, 1.0));
    Content { instances: 28, ..content(mesh, vec![Storage(floats(instances))], &[]) }
}

fn foliage() -> Content {
    still_life(vec![Sampled(Texture::leaves()), Sampled(Texture::tints())], &[])
}

fn cutout() -> Content {
    still_life(vec![Sampled(Texture::leaves()), Sampled(Texture::bricks())], &[0.7f32.to_bits(), 5])
}

fn shadow() -> Content {
    let view =
        proj::vulkan::orthographic(-5.0, 5.0, -5.0, 5.0, 2.0, 18.0) * look_at_mat4(SUN * 10.0, Vec3::ZERO, Vec3::Y);
    let to_map =
        Mat4::from_scale_rotation_translation(vec3(0.5, 0.5, 1.0), Quat::IDENTITY, vec3(0.5, 0.5, -0.004)) * view;
    let resources =
        vec![Uniform(floats(columns(to_map))), Sampled(Texture::shadow_map(256)), Sampled(Texture::bricks())];
    Content { sun_view: Some(view), ..still_life(resources, &[]) }
}

fn gbuffer() -> Content {
    Content { vertex_constants: vec![7], ..still_life(brickwork(), &[]) }
}

fn bindless() -> Content {
    let mut mesh = Mesh::still_life();
    // The ground's material changes from one cell to the next.
    for (vertex, index) in mesh.vertices.iter_mut().rev().zip(0..81) {
        vertex.ids[0] = index % 11;
    }
    let material = |i: u32| {
        let tint = floats([(0.6 + 0.4 * palette(0.13 * i as f32)).extend(1.0)]);
        [tint, vec![i * 3 % 8, i, (1.0 + (i % 3) as f32).to_bits(), 0]].concat()
    };
    let textures = Resource::Textures((0..8).map(Texture::material).collect());
    content(Geometry::Mesh(mesh), vec![Storage((0..11).flat_map(material).collect()), Resource::Sampler, textures], &[])
}

fn raymarch() -> Content {
    content(Geometry::Bare(3), vec![], &[96, 0.5f32.to_bits()])
}

fn tiled_lights() -> Content {
    const COUNT: u32 = 160;
    const RADIUS: f32 = 1.3;
    let places = Vec::from_iter((0..COUNT).map(|i| spiral(i, COUNT, 4.2, [0.3, 0.5, 1.4, 2.4][i as usize % 4])));
    let (mut starts, mut lists) = (vec![257], Vec::new());
    for tile in 0..256 {
        let centre = vec2((tile % 16) as f32, (tile / 16) as f32) / 2.0 - 3.75;
        let reaches = |place: Vec3| centre.distance(vec2(place.x, place.z)) < RADIUS + 0.36;
        lists.extend((0..COUNT).filter(|&i| reaches(places[i as usize])));
        starts.push(257 + lists.len() as u32);
    }
    let light =
        |(i, place): (usize, &Vec3)| [place.extend(RADIUS), (palette(0.31 * i as f32).powf(3.0) * 9.0).extend(0.0)];
    let lights = Storage(floats(places.iter().enumerate().flat_map(light)));
    still_life(vec![Sampled(Texture::bricks()), lights, Storage([starts, lists].concat())], &[])
}

fn varyings() -> Content {
    let mut mesh = Mesh::still_life();
    // The first sphere shows its back faces.
    mesh.indices[..24 * 12 * 6].reverse();
    content(Geometry::Mesh(mesh), vec![], &[])
}

fn impostors() -> Content {
    let mut rng = Rng::with_seed(2);
    let spheres = floats((0..64).map(|i| spiral(i, 64, 2.6, 0.4 + 1.2 * rng.f32()).extend(0.35 + 0.35 * rng.f32())));
    Content { instances: 60, ..content(Geometry::Bare(6), vec![Storage(spheres)], &[]) }
}

fn clipping() -> Content {
    let planes = [vec4(0.1, -0.5, -0.8, 1.55), vec4(0.3, -1.0, 0.1, 1.9), vec4(-1.0, 0.2, 0.3, 1.9)];
    Content { vertex_constants: floats(planes), ..still_life(vec![], &[]) }
}

fn parallax() -> Content {
    still_life(brickwork(), &[32, 0.06f32.to_bits()])
}

fn reflections() -> Content {
    still_life(vec![Sampled(Texture::surroundings()), Sampled(Texture::paints(4))], &[])
}

fn terrain() -> Content {
    content(Geometry::Mesh(Mesh::default().ground(64)), vec![Sampled(Texture::heights())], &[7])
}

fn bokeh() -> Content {
    content(Geometry::Bare(3), vec![Sampled(Texture::lamps())], &[48, 0.06f32.to_bits()])
}
