//! The stages of a pipeline: what a vertex or pixel shader is given, and what its pipeline needs.

use serde::{Deserialize, Serialize};

use crate::image::TexelType;

/// The most colour targets.
pub const MAX_TARGETS: usize = 8;
/// The most parameters, of four words each, that pass from a vertex shader to a pixel shader.
pub const MAX_PARAMETERS: usize = 32;

/// The kind of shader that a guest launches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Stage {
    /// A compute shader.
    #[default]
    Compute,
    /// A vertex shader.
    Vertex {
        /// Whether loads at the vertex's or the instance's index become vertex attributes.
        attributes: bool,
    },
    /// A pixel shader.
    Pixel(PixelState),
}

/// What the back end needs to know of a pixel shader's pipeline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PixelState {
    /// What each colour target holds.
    pub targets: [TexelType; MAX_TARGETS],
    /// Whether colour 1 is the second source of target 0's blending.
    pub dual_source: bool,
    /// Whether the depth and stencil tests come before the shader.
    pub early_tests: bool,
    /// Whether they do if the shader cannot change them. Only a shader that writes memory can tell.
    pub prefers_early_tests: bool,
    /// A bit for each parameter that the vertex shader exports.
    pub fed: u32,
}

/// What a stage can do. The translator and the interpreter ask these questions, so a new stage answers them here.
impl Stage {
    /// Its name in messages.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Compute => "compute",
            Self::Vertex { .. } => "vertex",
            Self::Pixel(_) => "pixel",
        }
    }

    /// Whether it is part of a draw. If not, it is dispatched over a grid of workgroups.
    pub fn is_drawn(&self) -> bool {
        match self {
            Self::Compute => false,
            Self::Vertex { .. } | Self::Pixel(_) => true,
        }
    }

    /// Whether the translator picks the invocations, as a workgroup with an id and a size. If not, the host makes one
    /// for each lane, and groups them as it likes.
    pub fn picks_invocations(&self) -> bool {
        match self {
            Self::Compute => true,
            Self::Vertex { .. } | Self::Pixel(_) => false,
        }
    }

    /// Whether its lanes have memory that they share.
    pub fn has_shared_memory(&self) -> bool {
        match self {
            Self::Compute => true,
            Self::Vertex { .. } | Self::Pixel(_) => false,
        }
    }

    /// Whether a barrier has other waves to wait for. If not, a wave is alone in its group.
    pub fn has_barriers(&self) -> bool {
        match self {
            Self::Compute => true,
            Self::Vertex { .. } | Self::Pixel(_) => false,
        }
    }

    /// Whether its lanes come in quads of two by two, which helper lanes fill, and which give samples their gradients.
    pub fn has_quads(&self) -> bool {
        match self {
            Self::Pixel(_) => true,
            Self::Compute | Self::Vertex { .. } => false,
        }
    }

    /// Whether the host interpolates its inputs over a primitive.
    pub fn interpolates(&self) -> bool {
        match self {
            Self::Pixel(_) => true,
            Self::Compute | Self::Vertex { .. } => false,
        }
    }

    /// Whether the host's vertex fetch may make its loads at the vertex's or the instance's index.
    pub fn fetches_attributes(&self) -> bool {
        matches!(self, Self::Vertex { attributes: true })
    }

    /// Whether it can write this output.
    pub fn has_output(&self, output: Output) -> bool {
        use Output::{Colour, Depth, Keep, SampleMask, Stencil};
        let is_of_pixel = matches!(output, Colour | Depth | Stencil | SampleMask | Keep);
        match self {
            Self::Compute => false,
            Self::Vertex { .. } => !is_of_pixel,
            Self::Pixel(_) => is_of_pixel,
        }
    }

    /// The state of the pipeline's pixel operations, for the stage that feeds them.
    pub fn pixel_state(&self) -> Option<PixelState> {
        match *self {
            Self::Pixel(state) => Some(state),
            Self::Compute | Self::Vertex { .. } => None,
        }
    }
}

/// Where in a pixel a value is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spot {
    /// At its centre.
    Centre,
    /// Somewhere that the primitive covers.
    Centroid,
    /// At the sample that is being shaded.
    Sample,
}

/// How a value varies over a primitive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interpolation {
    /// Linearly on the screen, with no perspective.
    pub linear: bool,
    /// Where it is taken.
    pub spot: Spot,
}

/// A value that a vertex or a pixel starts with. A `slot` is four times a parameter's number, plus a channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StageInput {
    /// The host's `VertexIndex`.
    VertexIndex,
    /// The host's `InstanceIndex`.
    InstanceIndex,
    /// The index of a vertex's primitive. No host has it, so a shader that depends on it is refused.
    PrimitiveIndex,
    /// A word of a [`VertexAttribute`], by slot.
    Attribute(u8),
    /// A boolean: false in a lane that only helps its quad, and in one that does not exist.
    Covered,
    /// A float of the host's `FragCoord`.
    Position(u8),
    /// The same at the pixel's centre, even where each sample is shaded.
    Centre(u8),
    /// A boolean.
    FrontFacing,
    /// The sample that is being shaded.
    SampleIndex,
    /// The samples that are covered.
    SampleMask,
    /// The layer of the targets.
    Layer,
    /// The float weight of the primitive's vertex 1 or 2.
    Weight(Interpolation, u8),
    /// A slot as vertex 0, 1 or 2 of the primitive exported it.
    Vertex(u8, u8),
    /// A slot as the host interpolates it.
    Interpolated(u8, Interpolation),
}

/// What an export writes. The order is that of the prelude's `Output`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the spec language documents each")]
pub enum Output {
    Position,
    PointSize,
    Layer,
    Viewport,
    Clip,
    Cull,
    Parameter,
    Colour,
    Depth,
    Stencil,
    SampleMask,
    /// Ends a pixel shader. The lanes that do not export it are discarded.
    Keep,
}

impl Output {
    /// Each output with its number of words.
    pub(crate) const ALL: [(Self, usize); 12] = [
        (Self::Position, 4),
        (Self::PointSize, 1),
        (Self::Layer, 1),
        (Self::Viewport, 1),
        (Self::Clip, 8),
        (Self::Cull, 8),
        (Self::Parameter, 4 * MAX_PARAMETERS),
        (Self::Colour, 4 * MAX_TARGETS),
        (Self::Depth, 1),
        (Self::Stencil, 1),
        (Self::SampleMask, 1),
        (Self::Keep, 1),
    ];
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
