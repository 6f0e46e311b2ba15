//! Meshes, textures and buffers that a description can name, where random contents would not make a game's picture.

mod meshes;
mod textures;

use std::f32::consts::TAU;

use fastrand::Rng;
use glam::camera::rh::{proj, view::look_at_mat4};
use glam::{Mat4, Quat, Vec2, Vec3, Vec4, vec2, vec3};

use self::meshes::Mesh;
pub use self::textures::Texture;
use self::textures::palette;
use crate::Result;

const EYE: Vec3 = vec3(1.1, 3.2, 5.6);
const SUN: Vec3 = vec3(-0.6, 0.64, 0.48);
const MATERIALS: u32 = 11;
/// The count and the radius of `many_lights`.
const LIGHTS: u32 = 160;
const RADIUS: f32 = 1.3;

pub fn mesh(name: &str) -> Result<Mesh> {
    Ok(match name {
        "still_life" => Mesh::still_life(),
        "tentacles" => Mesh::tentacles(4),
        "knot" => Mesh::default().knot(Vec3::ZERO, 1.0),
        "ground" => Mesh::default().ground(64),
        "field" => Mesh::default().ground(16),
        // The ground's material changes from one cell to the next.
        "patchwork" => {
            let mut mesh = Mesh::still_life();
            mesh.vertices.iter_mut().rev().zip(0..81).for_each(|(vertex, index)| vertex.ids[0] = index % MATERIALS);
            mesh
        }
        // The first sphere shows its back faces.
        "inside_out" => {
            let mut mesh = Mesh::still_life();
            mesh.indices[..24 * 12 * 6].reverse();
            mesh
        }
        _ => return Err(format!("the stock has no mesh named `{name}`").into()),
    })
}

/// `element` is its place in an array of textures.
pub fn texture(name: &str, element: u32) -> Result<Texture> {
    Ok(match name {
        "bricks" => Texture::bricks(),
        "relief" => Texture::relief(),
        "tints" => Texture::tints(),
        "leaves" => Texture::leaves(),
        "patterns" => Texture::material(element),
        "paints" => Texture::paints(4),
        "surroundings" => Texture::surroundings(),
        "heights" => Texture::heights(),
        "lamps" => Texture::lamps(),
        "shadow_map" => Texture::depths(256, &Mesh::still_life(), sun_view()),
        _ => return Err(format!("the stock has no texture named `{name}`").into()),
    })
}

/// `size` is that of the targets.
pub fn buffer(name: &str, size: [u32; 2]) -> Result<Vec<u32>> {
    Ok(match name {
        "frame" => frame(size),
        "to_shadow_map" => {
            let to_map =
                Mat4::from_scale_rotation_translation(vec3(0.5, 0.5, 1.0), Quat::IDENTITY, vec3(0.5, 0.5, -0.004));
            floats(columns(to_map * sun_view()))
        }
        "lights" => floats((0..16).flat_map(|i| {
            [spiral(i, 16, 4.0, 1.0 + (i % 3) as f32).extend(5.0), (palette(0.29 * i as f32) * 9.0).extend(0.0)]
        })),
        "many_lights" => floats(
            (0..LIGHTS)
                .flat_map(|i| [light_place(i).extend(RADIUS), (palette(0.31 * i as f32).powf(3.0) * 9.0).extend(0.0)]),
        ),
        "light_tiles" => light_tiles(),
        "bones" => floats((0..16).map(bone).flat_map(columns)),
        "instances" => instances(),
        "spheres" => {
            let mut rng = Rng::with_seed(2);
            floats((0..64).map(|i| spiral(i, 64, 2.6, 0.4 + 1.2 * rng.f32()).extend(0.35 + 0.35 * rng.f32())))
        }
        "materials" => (0..MATERIALS).flat_map(material).collect(),
        _ => return Err(format!("the stock has no buffer named `{name}`").into()),
    })
}

fn floats(vectors: impl IntoIterator<Item = Vec4>) -> Vec<u32> {
    vectors.into_iter().flat_map(|vector| vector.to_array().map(f32::to_bits)).collect()
}

fn columns(matrix: Mat4) -> [Vec4; 4] {
    [0, 1, 2, 3].map(|column| matrix.col(column))
}

/// The `index`th of `count` points that fill a disc evenly.
fn spiral(index: u32, count: u32, radius: f32, height: f32) -> Vec3 {
    let Vec2 { x, y } = Vec2::from_angle(2.4 * index as f32) * radius * ((index as f32 + 0.5) / count as f32).sqrt();
    vec3(x, height, y)
}

/// The camera's matrix, the eye, the sun, and the targets' size with its reciprocals.
fn frame(size: [u32; 2]) -> Vec<u32> {
    let [width, height] = size.map(|side| side as f32);
    let view =
        proj::vulkan::perspective(0.75, width / height, 2.0, 20.0) * look_at_mat4(EYE, vec3(0.0, 0.7, 0.4), Vec3::Y);
    let rest = [EYE.extend(1.0), SUN.extend(0.0), Vec4::new(width, height, 1.0 / width, 1.0 / height)];
    floats(columns(view).into_iter().chain(rest))
}

fn sun_view() -> Mat4 {
    proj::vulkan::orthographic(-5.0, 5.0, -5.0, 5.0, 2.0, 18.0) * look_at_mat4(SUN * 10.0, Vec3::ZERO, Vec3::Y)
}

fn bone(index: u32) -> Mat4 {
    let (tentacle, height) = ((index / 4) as f32, (index % 4) as f32);
    let turn =
        Quat::from_rotation_z(0.3 * height * (2.0 * tentacle + height).sin()) * Quat::from_rotation_y(0.5 * height);
    Mat4::from_rotation_translation(turn, vec3(1.5 * tentacle - 2.2, -0.3, 1.0 - 0.3 * tentacle))
}

/// A matrix and a colour for each of 32.
fn instances() -> Vec<u32> {
    let mut rng = Rng::with_seed(1);
    floats((0..32).flat_map(|i| {
        let turn = Quat::from_rotation_y(TAU * rng.f32()) * Quat::from_rotation_x(TAU * rng.f32());
        let model = Mat4::from_scale_rotation_translation(Vec3::splat(0.55), turn, spiral(i, 32, 3.4, 1.8 * rng.f32()));
        columns(model).into_iter().chain([palette(rng.f32()).extend(1.0)])
    }))
}

/// A tint, two numbers of textures, and a scale.
fn material(index: u32) -> Vec<u32> {
    let tint = floats([(0.6 + 0.4 * palette(0.13 * index as f32)).extend(1.0)]);
    [tint, vec![index * 3 % 8, index, (1.0 + (index % 3) as f32).to_bits(), 0]].concat()
}

fn light_place(index: u32) -> Vec3 {
    spiral(index, LIGHTS, 4.2, [0.3, 0.5, 1.4, 2.4][index as usize % 4])
}

/// Where the list of each of 16 by 16 tiles of the ground starts, and then the lists of the lights that reach them.
fn light_tiles() -> Vec<u32> {
    let (places, mut starts, mut lists) = (Vec::from_iter((0..LIGHTS).map(light_place)), vec![257], Vec::new());
    for tile in 0..256 {
        let centre = vec2((tile % 16) as f32, (tile / 16) as f32) / 2.0 - 3.75;
        let reaches = |place: Vec3| centre.distance(vec2(place.x, place.z)) < RADIUS + 0.36;
        lists.extend((0..LIGHTS).filter(|&i| reaches(places[i as usize])));
        starts.push(257 + lists.len() as u32);
    }
    [starts, lists].concat()
}
