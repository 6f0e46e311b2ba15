//! A translated shader's role, and what a graphics pipeline must know of it.

use serde::{Deserialize, Serialize};

use super::MAX_TARGETS;
use crate::model::image::TexelType;

/// What a host does with a translated module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Role {
    /// It is dispatched.
    Compute,
    /// It is a graphics pipeline's vertex shader.
    Vertex,
    /// It is a graphics pipeline's fragment shader.
    Pixel,
}

impl Role {
    /// Its name in messages and in the names of files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Compute => "compute",
            Self::Vertex => "vertex",
            Self::Pixel => "pixel",
        }
    }
}

/// The stage of a translated shader, with what its pipeline needs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StageInterface {
    /// A compute shader.
    #[default]
    Compute,
    /// A vertex shader.
    Vertex(VertexInterface),
    /// A fragment shader.
    Pixel(PixelInterface),
}

impl StageInterface {
    /// What a host does with the module.
    pub fn role(&self) -> Role {
        match self {
            Self::Compute => Role::Compute,
            Self::Vertex(_) => Role::Vertex,
            Self::Pixel(_) => Role::Pixel,
        }
    }

    /// A bit for each parameter that it reads from the stage before it.
    pub fn parameters_read(&self) -> u32 {
        match self {
            Self::Pixel(pixel) => pixel.parameters,
            Self::Compute | Self::Vertex(_) => 0,
        }
    }

    /// A bit for each parameter that it hands to the stage after it.
    pub fn parameters_written(&self) -> u32 {
        match self {
            Self::Vertex(vertex) => vertex.parameters,
            Self::Compute | Self::Pixel(_) => 0,
        }
    }
}

/// What a vertex shader reads and writes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct VertexInterface {
    /// Its vertex attributes, in the order of their locations. It has none unless its launch state asks for them.
    pub attributes: Vec<VertexAttribute>,
    /// A bit for each parameter that it exports. Parameter `n` is four floats at location `n`, if the host has that
    /// location. If not, it takes a free one, which a pixel shader that is told of these bits finds again.
    pub parameters: u32,
    /// How many clip distances it writes.
    pub clip_distances: u8,
    /// How many cull distances it writes.
    pub cull_distances: u8,
    /// Whether it writes the size of points.
    pub point_size: bool,
    /// Whether it picks the layer.
    pub layer: bool,
    /// Whether it picks the viewport.
    pub viewport: bool,
}

/// A vertex attribute of raw words. The shader converts them, and ignores those that lie past the resource's end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct VertexAttribute {
    /// Its location.
    pub location: u32,
    /// The evaluated plan's resource whose range is the vertex buffer.
    pub resource: u32,
    /// Its first byte in each record.
    pub offset: u32,
    /// The bytes in a record.
    pub stride: u32,
    /// 1 to 4, for the formats from `R32_UINT` to `R32G32B32A32_UINT`.
    pub words: u8,
    /// Whether there is a record for each instance, and not for each vertex.
    pub per_instance: bool,
}

/// What a pixel shader reads and writes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PixelInterface {
    /// A bit for each parameter that it reads.
    pub parameters: u32,
    /// What it writes to each colour target. The others need a write mask of 0.
    pub targets: [Option<TexelType>; MAX_TARGETS],
    /// Whether it writes a second source for target 0.
    pub dual_source: bool,
    /// Whether it writes the depth.
    pub depth: bool,
    /// Whether it writes the stencil reference.
    pub stencil: bool,
    /// Whether it writes the sample mask.
    pub sample_mask: bool,
    /// Whether it can discard a pixel.
    pub discards: bool,
    /// Whether the depth and stencil tests come before it.
    pub early_tests: bool,
    /// Whether it runs for each sample.
    pub per_sample: bool,
    /// Whether it uses `VK_KHR_fragment_shader_barycentric`.
    pub barycentrics: bool,
}
