//! Lays a scene out in guest memory as RADV 22.3 would, and names the same bytes for the GLSL to bind.
//!
//! In a descriptor set, a buffer takes 16 bytes, a sampler 16, an image 64, and an image with its sampler 96. The last
//! two start at multiples of 32. User data is the scratch base, and then those of these that a stage uses: a pointer
//! to the vertex buffer's V#, the base vertex, the first instance, a pointer to the set, and the push constants.

use std::ops::Range;

use glam::camera::rh::{proj, view::look_at_mat4};
use glam::{Mat4, Vec3, Vec4, vec3};
use wavelift::AddressSpace;
use wavelift::heap::HeapKey;
use wavelift::image::{Layout, SamplerUse, View, ViewFormat};
use wavelift::rdna2::{Chip, decode_image};
use wavelift::vulkan::ash::vk;
use wavelift::vulkan::{DrawCall, Indices};

use super::catalogue::{Content, EYE, Geometry, Resource, SUN, columns, floats};
use super::meshes::Vertex;
use super::textures::{Texels, Texture};
use super::{Result, bytes};
use crate::native::{NativeAttribute, NativeBinding, NativeInputs};

// Bits of SPI_PS_INPUT_ENA.
pub const PERSPECTIVE: u32 = 1 << 1;
pub const CENTROID: u32 = 1 << 2;
pub const LINEAR: u32 = 1 << 5;
pub const Y: u32 = 1 << 9;
pub const XY: u32 = 3 << 8;
pub const POSITION: u32 = 15 << 8;
pub const FACING: u32 = 1 << 12;

/// The code reaches its tables through 32-bit pointers, under this high half.
const TABLES: u64 = 0x8000 << 32;
/// The words of a V# that say how its records are read: as raw bytes, or as vertices.
const RAW: u32 = 0x3101_6fac;
const STRUCTURED: u32 = 0x1101_4fac;
/// Trilinear and repeating.
const TRILINEAR: [u32; 4] = [0, 0xfff << 12, 0x850_0000, 0];
/// Bilinear, clamped to the edge, and passing where the reference is less.
const COMPARING: [u32; 4] = [0x1092, 0, 0x50_0000, 0];
/// Draws skip these, so that a shader must add its bases.
const BASE_VERTEX: u32 = 5;
const FIRST_INSTANCE: u32 = 3;

/// What the shaders of one pass are given.
pub struct Inputs {
    pub vertex_data: Vec<u32>,
    pub pixel_data: Vec<u32>,
    pub native: NativeInputs,
}

pub struct Driver {
    pub memory: AddressSpace,
    /// The draw as Vulkan takes it. The guest's has no bases, since those are in user data.
    pub call: DrawCall,
    pub inputs: Inputs,
    /// The first pass, and the address and side of the map that it draws.
    pub shadow: Option<(Inputs, u64, u32)>,
}

/// Guest memory that is handed out in order.
struct Arena {
    memory: AddressSpace,
    next: u64,
}

impl Arena {
    fn place(&mut self, bytes: Vec<u8>) -> Result<Range<u64>> {
        let range = self.next..self.next + bytes.len() as u64;
        self.next = (range.end + 1).next_multiple_of(1 << 16);
        self.memory.map(range.start, bytes)?;
        Ok(range)
    }

    /// The pointer to a table.
    fn table(&mut self, words: &[u32]) -> Result<u32> {
        Ok(self.place(bytes(words))?.start as u32)
    }

    /// Stores a linear image, and returns its T# and the view that the GLSL samples.
    fn texture(&mut self, texture: &Texture) -> Result<([u32; 8], HeapKey)> {
        let (format, texel_bytes, swizzle) = match texture.texels {
            Texels::Unorm8 => (56, 4, 0xfac),
            Texels::Float32 => (77, 16, 0xfac),
            Texels::Depth => (22, 4, 0x204),
        };
        let (last, last_level) = (texture.side - 1, texture.layers[0].len() as u32 - 1);
        let words = [
            (self.next >> 8) as u32,
            (self.next >> 40) as u32 | format << 20 | last << 30,
            last >> 2 | last << 14 | 1 << 31,
            swizzle | last_level << 16 | (8 + texture.shape as u32) << 28,
            texture.layers.len() as u32 - 1,
            last_level << 4,
            0,
            0,
        ];
        let Some(Layout::Linear(layout)) = decode_image(Chip::Gfx1030, words).map(|image| image.layout) else {
            return Err("the T# is not that of a linear image".into());
        };
        let mut stored = vec![0; layout.slice_bytes as usize * texture.layers.len()];
        for (levels, slice) in texture.layers.iter().zip(stored.chunks_mut(layout.slice_bytes as usize)) {
            for (texels, &(offset, pitch)) in levels.iter().zip(&layout.levels) {
                let rows = texels.chunks(texels.len().isqrt()).zip(slice[offset as usize..].chunks_mut(pitch as usize));
                for (texel, place) in rows.flat_map(|(row, line)| row.iter().zip(line.chunks_mut(texel_bytes))) {
                    if texture.texels == Texels::Unorm8 {
                        place.copy_from_slice(&texel.to_array().map(|channel| (channel * 255.0).round() as u8));
                    } else {
                        place.copy_from_slice(&texel.to_array().map(f32::to_le_bytes).as_flattened()[..texel_bytes]);
                    }
                }
            }
        }
        self.place(stored)?;
        let mut view = View::default();
        (view.shape, view.swizzled) = (texture.shape, true);
        view.format = if texture.texels == Texels::Depth { ViewFormat::Depth } else { ViewFormat::Native };
        Ok((words, HeapKey::Image(words, view)))
    }
}

fn raw_buffer(range: &Range<u64>) -> [u32; 4] {
    [range.start as u32, (range.start >> 32) as u32, (range.end - range.start) as u32, RAW]
}

impl Driver {
    pub fn new(content: &Content, size: [u32; 2]) -> Result<Self> {
        let mut arena = Arena { memory: AddressSpace::new(), next: TABLES + (1 << 16) };
        let constants = [&content.vertex_constants[..], &content.pixel_constants].concat();
        let mut native = NativeInputs { constants, ..NativeInputs::default() };

        // Each pass fills in the first descriptor.
        let (mut set, mut map) = (vec![0; 4], None);
        for (resource, binding) in content.resources.iter().zip(1..) {
            let mut bind = |what| native.bindings.push((0, binding, what));
            match resource {
                Resource::Uniform(words) | Resource::Storage(words) => {
                    let range = arena.place(bytes(words))?;
                    set.extend(raw_buffer(&range));
                    let is_uniform = matches!(resource, Resource::Uniform(_));
                    bind(if is_uniform { NativeBinding::Uniform(range) } else { NativeBinding::Storage(range) });
                }
                Resource::Sampled(texture) => {
                    let mut usage = SamplerUse::default();
                    usage.compares = texture.texels == Texels::Depth;
                    map = usage.compares.then_some((arena.next, texture.side)).or(map);
                    let (sampler, (words, image)) =
                        (if usage.compares { COMPARING } else { TRILINEAR }, arena.texture(texture)?);
                    set.resize(set.len().next_multiple_of(8), 0);
                    set.extend(words.into_iter().chain([0; 12]).chain(sampler));
                    bind(NativeBinding::Combined(image, HeapKey::Sampler(sampler, usage)));
                }
                Resource::Sampler => {
                    set.extend(TRILINEAR);
                    bind(NativeBinding::Texture(HeapKey::Sampler(TRILINEAR, SamplerUse::default())));
                }
                Resource::Textures(textures) => {
                    set.resize(set.len().next_multiple_of(8), 0);
                    for texture in textures {
                        let (words, image) = arena.texture(texture)?;
                        set.extend(words.into_iter().chain([0; 8]));
                        bind(NativeBinding::Texture(image));
                    }
                }
            }
        }

        let (mut call, mut bases);
        match &content.geometry {
            Geometry::Bare(count) => (call, bases) = (DrawCall::new(*count), vec![0]),
            Geometry::Mesh(mesh) => {
                let vertices = [&[Vertex::default(); BASE_VERTEX as usize][..], &mesh.vertices].concat();
                let range =
                    arena.place(bytes(Vec::from_iter(vertices.iter().flat_map(Vertex::words)).as_flattened()))?;
                let [low, high, ..] = raw_buffer(&range);
                bases = vec![
                    arena.table(&[low, high | Vertex::BYTES << 16, vertices.len() as u32, STRUCTURED])?,
                    BASE_VERTEX,
                ];
                call = DrawCall::new(mesh.indices.len() as u32);
                call.indices = Some(Indices::U32(arena.place(bytes(&mesh.indices))?.start));
                call.vertex_offset = BASE_VERTEX as i32;
                native.attributes.extend((0..6).map(|location| NativeAttribute {
                    location,
                    format: if location == 4 { vk::Format::R32G32B32A32_UINT } else { vk::Format::R32G32B32A32_SFLOAT },
                    bytes: range.start + u64::from(16 * location)..range.end,
                    stride: Vertex::BYTES,
                    per_instance: false,
                }));
            }
        }
        if content.instances > 1 {
            (call.instances, call.first_instance) = (content.instances, FIRST_INSTANCE);
            bases.push(FIRST_INSTANCE);
        }

        let [width, height] = size.map(|side| side as f32);
        let mut pass = |view: Mat4| -> Result<Inputs> {
            let rest = [EYE.extend(1.0), SUN.extend(0.0), Vec4::new(width, height, 1.0 / width, 1.0 / height)];
            let frame = arena.place(bytes(&floats(columns(view).into_iter().chain(rest))))?;
            set[..4].copy_from_slice(&raw_buffer(&frame));
            let (pointer, mut native) = (arena.table(&set)?, native.clone());
            native.bindings.insert(0, (0, 0, NativeBinding::Uniform(frame)));
            Ok(Inputs {
                vertex_data: [&[0, 0], &bases[..], &[pointer], &content.vertex_constants].concat(),
                pixel_data: [&[0, 0, pointer], &content.pixel_constants[..]].concat(),
                native,
            })
        };
        let lens = proj::vulkan::perspective(0.75, width / height, 2.0, 20.0);
        let inputs = pass(lens * look_at_mat4(EYE, vec3(0.0, 0.7, 0.4), Vec3::Y))?;
        let shadow = content.sun_view.map(pass).transpose()?.zip(map).map(|(inputs, (at, side))| (inputs, at, side));
        Ok(Self { memory: arena.memory, call, inputs, shadow })
    }
}
