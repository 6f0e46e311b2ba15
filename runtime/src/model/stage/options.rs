//! The fixed-function state that a host lacks or must be told of, and that a stage's shader therefore carries.

use std::collections::BTreeMap;

use super::{MAX_PARAMETERS, Role, Slot, Stage};
use crate::model::image::TexelType;

/// The buffers of transform feedback, and the streams that fill them.
pub const MAX_FEEDBACK_BUFFERS: usize = 4;
/// The most words that transform feedback takes of a vertex.
const MAX_CAPTURED_WORDS: usize = 128;

/// Fixed-function state that is applied to a stage's inputs and outputs, in the same way for every guest.
///
/// The default changes nothing. What concerns a finished vertex belongs to the last stage before the rasteriser.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct StageOptions {
    pub(crate) attributes: [AttributeType; MAX_PARAMETERS],
    pub(crate) symmetric_depth: bool,
    pub(crate) flip_y: bool,
    // Floats are kept as their bits, so that they can be hashed.
    pub(crate) window: Option<[u32; 2]>,
    pub(crate) point_size: Option<u32>,
    /// The distances that clip, and those that cull.
    pub(crate) distances: Option<[u8; 2]>,
    /// The same for the user clip planes.
    pub(crate) planes: [u8; 2],
    pub(crate) clip_disable: bool,
    pub(crate) feedback: BTreeMap<usize, FeedbackBuffer>,
    pub(crate) alpha_test: Option<(Comparison, u32)>,
    pub(crate) flipped_height: Option<u32>,
    /// The parameters that are exported, stored or not, of a vertex and of a patch.
    pub(crate) exports: Option<[u32; 2]>,
}

/// What the host's vertex input gives a shader for an attribute.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AttributeType {
    /// Floats, from a float, normalised or scaled format.
    #[default]
    Float,
    /// Unsigned integers.
    Uint,
    /// Signed integers.
    Sint,
    /// Unsigned integers that the shader turns into floats, for a host that lacks the scaled format.
    UnsignedScaled,
    /// The same for signed integers.
    SignedScaled,
    /// Nothing. All four words read as 0.
    Absent,
}

impl AttributeType {
    /// The kind of the host's format.
    pub(crate) fn texels(self) -> TexelType {
        match self {
            Self::Float | Self::Absent => TexelType::Float,
            Self::Uint | Self::UnsignedScaled => TexelType::Uint,
            Self::Sint | Self::SignedScaled => TexelType::Sint,
        }
    }
}

/// When a value passes a test against a reference. They are in Vulkan's order, and only `NotEqual` and `Always` pass a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs)]
pub enum Comparison {
    Never,
    Less,
    Equal,
    LessOrEqual,
    Greater,
    NotEqual,
    GreaterOrEqual,
    Always,
}

/// What transform feedback writes to one buffer for each vertex.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FeedbackBuffer {
    /// The stream whose vertices it takes. Only a geometry shader has any but 0.
    pub stream: u8,
    /// The bytes from one vertex to the next.
    pub stride: u32,
    /// The output for each word from a vertex's first byte on. `None` leaves a word as it is.
    pub words: Vec<Option<Slot>>,
}

/// A word that transform feedback takes. Its place in the list is its [`Slot::Captured`].
#[derive(Clone, Copy)]
pub(crate) struct Capture {
    pub source: Slot,
    pub buffer: u32,
    pub stream: u8,
    pub stride: u32,
    pub offset: u32,
}

/// The parameters that stand for a draw's clip distances, on a host that has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CarriedClips {
    pub parameters: [u8; 2],
    /// How many distances reach the pixel shader.
    pub count: u8,
}

impl CarriedClips {
    /// The word of the parameters that holds a distance.
    pub fn word(self, index: u8) -> u8 {
        4 * self.parameters[usize::from(index >= 4)] + index % 4
    }

    /// A bit for each parameter that reaches the pixel shader.
    pub fn mask(self) -> u32 {
        (0..self.count).fold(0, |mask, index| mask | 1 << (self.word(index) / 4))
    }
}

impl StageOptions {
    /// Says what the host gives for the vertex attribute at a location below 32. The default is floats.
    pub fn attribute(mut self, location: usize, ty: AttributeType) -> Self {
        self.attributes.get_mut(location).into_iter().for_each(|own| *own = ty);
        self
    }

    /// Says that z runs from -w to w in the guest's clip space. It is moved to Vulkan's range, from 0 to w.
    pub fn symmetric_depth(self, symmetric_depth: bool) -> Self {
        Self { symmetric_depth, ..self }
    }

    /// Negates each position's y.
    pub fn flip_y(self, flip_y: bool) -> Self {
        Self { flip_y, ..self }
    }

    /// Says that the guest's viewport transform is off, so that x and y are in pixels. The host's viewport starts at
    /// the origin, and has this width and height.
    pub fn window_position(self, size: [f32; 2]) -> Self {
        Self { window: Some(size.map(f32::to_bits)), ..self }
    }

    /// Gives points this size, whatever the shader says.
    pub fn point_size(self, pixels: f32) -> Self {
        Self { point_size: Some(pixels.to_bits()), ..self }
    }

    /// Says with a bit for each of the shader's eight clip distances which of them clip, and which only cull. The others
    /// do nothing.
    pub fn distances(self, clip: u8, cull: u8) -> Self {
        Self { distances: Some([clip, cull & !clip]), ..self }
    }

    /// Says with a bit for each of the draw's [clip planes](crate::guest::DrawValues::clip_planes) which of them clip,
    /// and which only cull. They apply to the position as the guest wrote it. With the shader's own distances, there are
    /// at most eight.
    pub fn clip_planes(self, clip: u8, cull: u8) -> Self {
        Self { planes: [clip, cull & !clip], ..self }
    }

    /// Keeps what lies outside the guest's [viewport](crate::guest::DrawValues::viewport), by moving each position to a
    /// larger one that the host draws with. To keep what lies outside the depth range, the pipeline clamps depths.
    pub fn clip_disable(self, clip_disable: bool) -> Self {
        Self { clip_disable, ..self }
    }

    /// Has the host's transform feedback fill one of its four buffers. It takes positions as the guest wrote them.
    pub fn feedback(mut self, buffer: usize, layout: FeedbackBuffer) -> Self {
        self.feedback.insert(buffer, layout);
        self
    }

    /// Discards a pixel unless the alpha that it stores to colour 0 passes a test.
    pub fn alpha_test(self, comparison: Comparison, reference: f32) -> Self {
        Self { alpha_test: (comparison != Comparison::Always).then_some((comparison, reference.to_bits())), ..self }
    }

    /// Counts a pixel's y up from the bottom of a target of this height.
    pub fn lower_left_origin(self, height: f32) -> Self {
        Self { flipped_height: Some(height.to_bits()), ..self }
    }

    /// Exports exactly these parameters of a vertex and of a patch. Others can still be stored, read back and captured.
    #[doc(hidden)]
    pub fn exporting(self, parameters: u32, patch_parameters: u32) -> Self {
        Self { exports: Some([parameters, patch_parameters]), ..self }
    }

    /// The part of a pipeline's options that concerns one stage, so that the rest makes no variants of it.
    /// `distances` has a bit for each that it writes, if it is the last stage before the rasteriser.
    #[doc(hidden)]
    pub fn of_stage(&self, role: Role, distances: Option<u8>) -> Self {
        let attributes = if role == Role::Vertex { self.attributes } else { Default::default() };
        match distances {
            _ if role == Role::Pixel => {
                Self { alpha_test: self.alpha_test, flipped_height: self.flipped_height, ..Self::default() }
            }
            None => Self { attributes, ..Self::default() },
            Some(written) => {
                let distances = Some(self.distances.unwrap_or_default().map(|mask| mask & written));
                Self { attributes, distances, alpha_test: None, flipped_height: None, ..self.clone() }
            }
        }
    }

    /// The same options, with the distances' parameters among any that they list as exported to the rasteriser.
    pub(crate) fn carrying(&self, clips: CarriedClips) -> Self {
        let added = if self.distances.is_some() { clips.mask() } else { 0 };
        Self { exports: self.exports.map(|[parameters, patch]| [parameters | added, patch]), ..self.clone() }
    }

    /// Whether an input of the stage is counted from the bottom.
    pub(crate) fn flips(&self, stage: Stage, slot: Slot) -> bool {
        self.flipped_height.is_some() && stage.interpolates() && matches!(slot, Slot::Position(1) | Slot::Centre(1))
    }

    pub(crate) fn captures(&self) -> impl Iterator<Item = Capture> {
        self.feedback.iter().flat_map(|(&buffer, &FeedbackBuffer { stream, stride, ref words })| {
            let taken = words.iter().zip((0..).step_by(4)).filter_map(|(&source, offset)| Some((source?, offset)));
            taken.map(move |(source, offset)| Capture { source, buffer: buffer as u32, stream, stride, offset })
        })
    }

    /// What is wrong with them, if anything, for a stage that has this many streams.
    pub(crate) fn problem(&self, streams: u8) -> Option<String> {
        for (&buffer, FeedbackBuffer { stream, stride, words }) in &self.feedback {
            let problem = if buffer >= MAX_FEEDBACK_BUFFERS {
                format!("there are only {MAX_FEEDBACK_BUFFERS}")
            } else if *stream >= streams {
                format!("this stage has no stream {stream}")
            } else if !stride.is_multiple_of(4) || (*stride as usize) / 4 < words.len() {
                format!("its stride of {stride} bytes is not {} whole words or more", words.len())
            } else if let Some(slot) = words.iter().flatten().find(|slot| !slot.is_of_vertex() || !slot.exists()) {
                format!("a vertex has no output {slot:?}")
            } else {
                continue;
            };
            return Some(format!("transform feedback cannot fill buffer {buffer}: {problem}"));
        }
        (self.captures().count() > MAX_CAPTURED_WORDS)
            .then(|| format!("transform feedback takes at most {MAX_CAPTURED_WORDS} words of a vertex"))
    }
}
