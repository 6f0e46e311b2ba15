//! A translated shader's role, and what a graphics pipeline must know of it.

use serde::{Deserialize, Serialize};

use super::link::Supply;
use super::{MAX_PARAMETERS, MAX_TARGETS, Primitive, Spot, Tessellation};
use crate::model::groups::GroupOutputs;
use crate::model::image::TexelType;

/// What a host does with a translated module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Role {
    /// It is dispatched.
    Compute,
    /// It is a graphics pipeline's vertex shader.
    Vertex,
    /// It is a graphics pipeline's tessellation control shader.
    Control,
    /// It is a graphics pipeline's tessellation evaluation shader.
    Evaluation,
    /// It is a graphics pipeline's geometry shader.
    Geometry,
    /// It is a graphics pipeline's mesh shader, in place of all those.
    Mesh,
    /// It is a graphics pipeline's fragment shader.
    Pixel,
}

impl Role {
    /// Its name in messages and in the names of files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Compute => "compute",
            Self::Vertex => "vertex",
            Self::Control => "control",
            Self::Evaluation => "evaluation",
            Self::Geometry => "geometry",
            Self::Mesh => "mesh",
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
    /// A tessellation control shader.
    Control(ControlInterface),
    /// A tessellation evaluation shader.
    Evaluation(EvaluationInterface),
    /// A geometry shader.
    Geometry(GeometryInterface),
    /// A mesh shader.
    Mesh(GroupOutputs),
}

impl StageInterface {
    /// What a host does with the module.
    pub fn role(&self) -> Role {
        match self {
            Self::Compute => Role::Compute,
            Self::Vertex(_) => Role::Vertex,
            Self::Control(_) => Role::Control,
            Self::Evaluation(_) => Role::Evaluation,
            Self::Geometry(_) => Role::Geometry,
            Self::Mesh(_) => Role::Mesh,
            Self::Pixel(_) => Role::Pixel,
        }
    }

    /// A bit for each parameter that it reads from the stage before it.
    pub fn parameters_read(&self) -> u32 {
        match self {
            Self::Pixel(pixel) => pixel.parameters,
            Self::Control(control) => control.parameters_read,
            Self::Evaluation(evaluation) => evaluation.parameters_read,
            Self::Geometry(geometry) => geometry.parameters_read,
            Self::Compute | Self::Vertex(_) | Self::Mesh(_) => 0,
        }
    }

    /// A bit for each parameter that it hands to the stage after it.
    pub fn parameters_written(&self) -> u32 {
        match self {
            Self::Control(control) => control.parameters,
            _ => self.vertex_outputs().map_or(0, |outputs| outputs.parameters),
        }
    }

    /// A bit for each parameter of the patch that it hands to the stage after it.
    pub fn patch_parameters_written(&self) -> u32 {
        if let Self::Control(control) = self { control.patch_parameters } else { 0 }
    }

    /// What its vertices hold, if they can go to the rasteriser.
    pub fn vertex_outputs(&self) -> Option<&VertexInterface> {
        match self {
            Self::Vertex(outputs)
            | Self::Mesh(GroupOutputs { outputs, .. })
            | Self::Evaluation(EvaluationInterface { outputs, .. })
            | Self::Geometry(GeometryInterface { outputs, .. }) => Some(outputs),
            _ => None,
        }
    }
}

/// What a vertex shader reads and writes, or what the vertices of a later stage hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
    /// The attributes that the caller's own vertex input state must supply, in the order of their locations.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<VertexInput>,
    /// A bit for each buffer of transform feedback that it fills.
    #[serde(skip_serializing_if = "is_zero")]
    pub feedback_buffers: u8,
}

fn is_zero(bits: &u8) -> bool {
    *bits == 0
}

/// A vertex attribute that the host fetches and converts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct VertexInput {
    /// Its location.
    pub location: u32,
    /// The kind of number that its format must give.
    pub texels: TexelType,
}

/// What a tessellation control shader reads and writes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ControlInterface {
    /// A bit for each parameter that it reads.
    pub parameters_read: u32,
    /// A bit for each parameter that it exports for a vertex.
    pub parameters: u32,
    /// A bit for each that it exports for the patch.
    pub patch_parameters: u32,
    /// The vertices of the patch that it writes.
    pub vertices: u8,
}

/// What a tessellation evaluation shader reads and writes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct EvaluationInterface {
    /// A bit for each parameter that it reads of a vertex.
    pub parameters_read: u32,
    /// A bit for each that it reads of the patch.
    pub patch_parameters_read: u32,
    /// How it has patches cut up.
    pub tessellation: Tessellation,
    /// What its vertices hold.
    pub outputs: VertexInterface,
}

/// What a geometry shader reads and writes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct GeometryInterface {
    /// A bit for each parameter that it reads.
    pub parameters_read: u32,
    /// What the stage before it must make.
    pub input: Primitive,
    /// What it emits.
    pub output: Primitive,
    /// The most vertices that an invocation emits.
    pub max_vertices: u16,
    /// How many invocations run for each primitive.
    pub invocations: u8,
    /// What its vertices hold.
    pub outputs: VertexInterface,
}

/// A vertex attribute of raw words. The shader converts them, and ignores those that lie past the resource's end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
    /// How it reads each of those.
    pub readings: [Option<Reading>; MAX_PARAMETERS],
    /// What it writes to each colour target. The others need a write mask of 0.
    pub targets: [Option<TexelType>; MAX_TARGETS],
    /// A bit for each channel that it writes to each target, as in `VkColorComponentFlags`.
    #[serde(default = "every_channel")]
    pub channels: [u8; MAX_TARGETS],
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
    /// What it needs of the modules before it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) supplies: Vec<Supply>,
}

/// What a stored shader that does not list its channels may write.
fn every_channel() -> [u8; MAX_TARGETS] {
    [0xf; MAX_TARGETS]
}

/// How a pixel shader reads a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Reading {
    /// As the provoking vertex has it.
    Flat,
    /// As each vertex has it. The shader interpolates for itself.
    PerVertex,
    /// As the host interpolates it.
    Interpolated {
        /// Whether that is without perspective.
        linear: bool,
        /// Where, unless it is read at several places.
        spot: Option<Spot>,
    },
}
