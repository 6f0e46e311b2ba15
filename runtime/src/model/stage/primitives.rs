//! The states of the stages that work on whole patches and primitives.

use serde::{Deserialize, Serialize};

/// The most vertices in a patch.
pub const MAX_PATCH_VERTICES: u8 = 32;
/// The most words that a patch has of its own, beside its tessellation levels.
pub const MAX_PATCH_WORDS: u8 = 124;

/// What the translator needs to know of a tessellation control shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ControlState {
    /// The vertices of the patch that it writes, from 1 to 32. It has a lane for each.
    pub vertices: u8,
    /// A bit for each parameter that the stage before it exports. The others read as 0.
    pub fed: u32,
}

impl Default for ControlState {
    fn default() -> Self {
        Self { vertices: 1, fed: u32::MAX }
    }
}

/// What the translator needs to know of a tessellation evaluation shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct EvaluationState {
    /// How patches are cut up.
    pub tessellation: Tessellation,
    /// A bit for each parameter that the control shader exports for a vertex. The others read as 0.
    pub fed: u32,
    /// The same for the patch's own. Their locations follow from both masks, so to read any, both must be exact.
    pub fed_patch: u32,
}

impl Default for EvaluationState {
    fn default() -> Self {
        Self { tessellation: Tessellation::default(), fed: u32::MAX, fed_patch: 0 }
    }
}

/// How the tessellator cuts up a patch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tessellation {
    /// The shape that is cut up.
    pub domain: Domain,
    /// How a level that is no whole number is rounded.
    pub spacing: Spacing,
    /// Whether triangles wind clockwise, in a domain whose origin is at its upper left, as Vulkan's is by default.
    pub clockwise: bool,
    /// Whether it makes points in place of lines or triangles.
    pub points: bool,
}

impl Tessellation {
    /// What it makes.
    pub fn primitive(self) -> Primitive {
        match self.domain {
            _ if self.points => Primitive::Point,
            Domain::Isolines => Primitive::Line,
            Domain::Triangles | Domain::Quads => Primitive::Triangle,
        }
    }
}

/// The shape that the tessellator cuts up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Domain {
    /// A square, into parallel lines.
    Isolines,
    /// A triangle.
    #[default]
    Triangles,
    /// A square, into triangles.
    Quads,
}

/// How the tessellator rounds a level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spacing {
    /// Up, to a number of equal segments.
    #[default]
    Equal,
    /// Up to an odd number of segments, of which two are shorter.
    Odd,
    /// The same for an even number.
    Even,
}

/// What the translator needs to know of a geometry shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct GeometryState {
    /// What each lane is given.
    pub input: Primitive,
    /// What it emits: points, or strips of lines or of triangles.
    pub output: Primitive,
    /// The most vertices that a lane emits. A module drops any more.
    pub max_vertices: u16,
    /// How many lanes run for each primitive.
    pub invocations: u8,
    /// A bit for each parameter that the stage before it exports. The others read as 0.
    pub fed: u32,
}

impl Default for GeometryState {
    fn default() -> Self {
        Self { input: Primitive::Triangle, output: Primitive::Triangle, max_vertices: 3, invocations: 1, fed: u32::MAX }
    }
}

/// What a geometry shader takes or makes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Primitive {
    /// One vertex.
    Point,
    /// Two vertices.
    Line,
    /// Three vertices.
    #[default]
    Triangle,
    /// A line between its two neighbours.
    LineAdjacency,
    /// A triangle with a neighbour after each corner.
    TriangleAdjacency,
}

impl Primitive {
    /// How many vertices it has, with its neighbours.
    pub fn vertices(self) -> u32 {
        match self {
            Self::Point => 1,
            Self::Line => 2,
            Self::Triangle => 3,
            Self::LineAdjacency => 4,
            Self::TriangleAdjacency => 6,
        }
    }

    /// The same without its neighbours.
    pub fn without_adjacency(self) -> Self {
        match self {
            Self::LineAdjacency => Self::Line,
            Self::TriangleAdjacency => Self::Triangle,
            plain => plain,
        }
    }
}
