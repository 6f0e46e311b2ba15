//! The words that a stage reads and writes.

use super::{MAX_PARAMETERS, MAX_PATCH_WORDS, MAX_TARGETS};

/// Where in a pixel a value is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spot {
    /// At its centre.
    Centre,
    /// Somewhere that the primitive covers.
    Centroid,
    /// At the sample that is being shaded.
    Sample,
}

impl Spot {
    /// In the order of the prelude's `PixelSpot`.
    pub const ALL: [Self; 3] = [Self::Centre, Self::Centroid, Self::Sample];
}

/// How a value varies over a primitive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Interpolation {
    /// Linearly on the screen, with no perspective.
    pub linear: bool,
    /// Where it is taken.
    pub spot: Spot,
}

/// One word of a stage's inputs or outputs. Where there are several vectors of a kind, word `n` is channel `n % 4` of
/// vector `n / 4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Slot {
    /// The host's `VertexIndex`.
    VertexIndex,
    /// The host's `InstanceIndex`.
    InstanceIndex,
    /// The index of the primitive. No host gives it to a vertex, so a vertex shader that depends on it is refused.
    PrimitiveIndex,
    /// A word of the vertex attributes: the [raw](super::VertexAttribute) or the [typed](super::VertexInput) ones.
    Attribute(u8),
    /// A float of a vertex's position in clip space, or of a pixel's `FragCoord`.
    Position(u8),
    /// A float of `FragCoord` at the pixel's centre, even where each sample is shaded.
    Centre(u8),
    /// The size of a point, as a float.
    PointSize,
    /// The layer of the targets.
    Layer,
    /// The number of the viewport.
    Viewport,
    /// One of eight clip distances.
    Clip(u8),
    /// One of eight cull distances.
    Cull(u8),
    /// A word of the parameters that one stage hands to the next.
    Parameter(u8),
    /// One of the three vertex numbers of a mesh's primitive.
    Index(u8),
    /// A boolean: false in a lane that only helps its quad, and in one that does not exist.
    Covered,
    /// A boolean: whether the primitive faces the front.
    FrontFacing,
    /// The sample that is being shaded.
    SampleIndex,
    /// The samples that are covered, or that are kept.
    SampleMask,
    /// The float weight of the primitive's vertex 1 or 2.
    Weight(Interpolation, u8),
    /// A word of the colours.
    Colour(u8),
    /// A pixel's depth, as a float.
    Depth,
    /// A pixel's stencil reference.
    Stencil,
    /// A float from 0 to 1 across a point, or down it.
    PointCoordinate(u8),
    /// The host's `BaseInstance`: the index of the draw's first instance.
    BaseInstance,
    /// The vertex that a control shader's lane writes, or the lane's place among a geometry shader's invocations.
    InvocationIndex,
    /// How many vertices the patch has that is given.
    PatchSize,
    /// The float u or v of a point in the tessellator's domain.
    DomainPoint(u8),
    /// A float: one of the four outer tessellation levels, or of the two inner ones after them.
    TessLevel(u8),
    /// A word of the parameters that a patch has of its own.
    Patch(u8),
    /// A word that transform feedback takes, counted through its buffers.
    Captured(u8),
}

impl Slot {
    /// Word `index` of a value of the prelude's `StageInput`.
    pub(super) fn input(number: u64, index: u64) -> Option<Self> {
        use Slot::*;
        match (number, u8::try_from(index).ok()?) {
            (0, index) if usize::from(index) < 4 * MAX_PARAMETERS => Some(Parameter(index)),
            (1, index @ 0..4) => Some(Position(index)),
            (10, index @ 0..2) => Some(PointCoordinate(index)),
            (11, index @ 0..4) => Some(Centre(index)),
            (12, 0) => Some(InvocationIndex),
            (13, 0) => Some(PatchSize),
            (14, index @ 0..2) => Some(DomainPoint(index)),
            (15, index @ 0..6) => Some(TessLevel(index)),
            (16, index @ 0..MAX_PATCH_WORDS) => Some(Patch(index)),
            (17, 0) => Some(BaseInstance),
            (18, index) if usize::from(index) < 4 * MAX_PARAMETERS => Some(Attribute(index)),
            (2..10, 0) => {
                [VertexIndex, InstanceIndex, PrimitiveIndex, Covered, FrontFacing, SampleIndex, SampleMask, Layer]
                    .into_iter()
                    .nth(number as usize - 2)
            }
            _ => None,
        }
    }

    /// Word `index` of a value of the prelude's `Output`.
    pub(super) fn output(number: u64, index: u64) -> Option<Self> {
        use Slot::*;
        let index = u8::try_from(index).ok()?;
        let (slot, words) = match number {
            0 => (Position(index), 4),
            1 => (PointSize, 1),
            2 => (Layer, 1),
            3 => (Viewport, 1),
            4 => (Clip(index), 8),
            5 => (Cull(index), 8),
            6 => (Parameter(index), 4 * MAX_PARAMETERS),
            7 => (Colour(index), 4 * MAX_TARGETS),
            8 => (Depth, 1),
            9 => (Stencil, 1),
            10 => (SampleMask, 1),
            11 => (Index(index), 3),
            12 => (TessLevel(index), 6),
            13 => (Patch(index), MAX_PATCH_WORDS.into()),
            _ => return None,
        };
        (usize::from(index) < words).then_some(slot)
    }

    /// Whether it is an output with a word that its kind has.
    pub(super) fn exists(self) -> bool {
        (0..=u8::MAX.into()).any(|kind| Self::output(kind, self.word().into()) == Some(self))
    }

    /// Its place among the words of its kind.
    pub(crate) fn word(self) -> u8 {
        use Slot::*;
        match self {
            Attribute(word)
            | Position(word)
            | Centre(word)
            | Clip(word)
            | Cull(word)
            | Parameter(word)
            | Index(word)
            | Colour(word)
            | PointCoordinate(word)
            | DomainPoint(word)
            | TessLevel(word)
            | Patch(word)
            | Captured(word) => word,
            _ => 0,
        }
    }

    pub(crate) fn is_boolean(self) -> bool {
        matches!(self, Self::Covered | Self::FrontFacing)
    }

    /// Whether all the lanes of a patch share it.
    pub(crate) fn is_of_patch(self) -> bool {
        matches!(self, Self::TessLevel(_) | Self::Patch(_))
    }

    /// Whether a vertex hands it on.
    pub(super) fn is_of_vertex(self) -> bool {
        use Slot::*;
        matches!(self, Position(_) | PointSize | Layer | Viewport | Clip(_) | Cull(_) | Parameter(_))
    }
}
