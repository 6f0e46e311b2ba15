//! The shader program header, which comes before a graphics stage's code. NVIDIA's open-gpu-doc describes it.

use wavelift_runtime::guest::MAX_PRIVATE_BYTES;
use wavelift_runtime::model::stage::{MAX_PATCH_VERTICES, Primitive, Role};
use wavelift_runtime::model::{Cause, Error};

use super::attributes::{self as attribute, AttributeSet, Mode};

/// The most words of a patch: its levels, two spare words, and the 120 that every host has.
const MAX_PATCH_WORDS: u32 = 128;
const MAX_EMITTED: u32 = 1024;
const MAX_INVOCATIONS: u32 = 32;

/// A graphics stage's program header. It says which stage the code is, and which attributes it reads and writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Header {
    words: [u32; Self::BYTES / 4],
    role: Role,
}

impl Header {
    /// Its size. The code follows it, and starts at a multiple of 32 bytes.
    pub const BYTES: usize = 80;

    /// Reads the header that `bytes` start with. It refuses one that no stage can have.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let refusal = |problem| Cause::Launch(format!("the program header is invalid: {problem}")).into();
        let Some(words) = bytes.as_chunks().0.first_chunk() else {
            return Err(refusal(format!("it has {} bytes, not {}", bytes.len(), Self::BYTES)));
        };
        let mut header = Self { words: words.map(u32::from_le_bytes), role: Role::Vertex };
        header.role = match header.field(10, 4) {
            1 => Role::Vertex,
            2 => Role::Control,
            3 => Role::Evaluation,
            4 => Role::Geometry,
            5 => Role::Pixel,
            other => return Err(refusal(format!("its stage is {other}, and the graphics stages are 1 to 5"))),
        };
        header.problem().map_or(Ok(header), |problem| Err(refusal(problem)))
    }

    fn problem(&self) -> Option<String> {
        let (layout, stage) = (self.field(0, 5), self.role.name());
        let within = |what: &str, count: u32, least: u32, most: u32| {
            (!(least..=most).contains(&count))
                .then(|| format!("a {stage} shader has {least} to {most} {what}, not {count}"))
        };
        if layout != 1 + u32::from(self.role == Role::Pixel) {
            return Some(format!("layout {layout} is not that of a {stage} shader"));
        }
        let own = match self.role {
            Role::Control => within("output vertices", self.threads(), 1, MAX_PATCH_VERTICES.into())
                .or_else(|| within("words for its patch", self.patch_words(), 0, MAX_PATCH_WORDS)),
            Role::Geometry if self.passes_through() => None,
            Role::Geometry if self.output().is_none() => {
                Some(format!("a geometry shader's output is 1, 6 or 7, not {}", self.field(120, 4)))
            }
            Role::Geometry => within("vertices to emit", self.max_vertices(), 0, MAX_EMITTED)
                .or_else(|| within("invocations", self.threads(), 0, MAX_INVOCATIONS)),
            _ => None,
        };
        own.or_else(|| within("bytes of local memory", self.local_bytes(), 0, MAX_PRIVATE_BYTES))
    }

    /// The stage of its code.
    pub fn role(&self) -> Role {
        self.role
    }

    pub(super) fn words(&self) -> [u32; Self::BYTES / 4] {
        self.words
    }

    /// Bits of one word, from this bit of the whole header on.
    fn field(&self, first: u32, width: u32) -> u32 {
        self.words[first as usize / 32] >> (first % 32) & u32::MAX >> (32 - width)
    }

    fn flag(&self, bit: u32) -> bool {
        self.field(bit, 1) != 0
    }

    /// If not, colour 0 goes to every target.
    pub(super) fn has_several_targets(&self) -> bool {
        self.flag(14)
    }

    pub(super) fn passes_through(&self) -> bool {
        self.role == Role::Geometry && self.flag(24)
    }

    pub(super) fn local_bytes(&self) -> u32 {
        self.field(32, 24) + self.field(64, 24)
    }

    /// From SM 5.0 on, the count has a second place.
    pub(super) fn patch_words(&self) -> u32 {
        self.field(56, 8).max(self.field(124, 4) | self.field(148, 4) << 4)
    }

    /// A control shader's output vertices, or a geometry shader's invocations.
    pub(super) fn threads(&self) -> u32 {
        self.field(88, 8)
    }

    pub(super) fn output(&self) -> Option<Primitive> {
        match self.field(120, 4) {
            1 => Some(Primitive::Point),
            6 => Some(Primitive::Line),
            7 => Some(Primitive::Triangle),
            _ => None,
        }
    }

    pub(super) fn max_vertices(&self) -> u32 {
        self.field(128, 12)
    }

    /// The outputs that the stage itself loads.
    pub(super) fn read_back(&self) -> AttributeSet {
        let words = self.field(140, 8) as u8..=self.field(152, 8) as u8;
        if self.role == Role::Control { self.outputs() } else { self.outputs() & words.collect() }
    }

    pub(super) fn inputs(&self) -> AttributeSet {
        match self.role {
            Role::Pixel => (0..=u8::MAX).filter(|&word| self.mode(word).is_some()).collect(),
            _ => self.map(160),
        }
    }

    pub(super) fn outputs(&self) -> AttributeSet {
        if self.role == Role::Pixel { AttributeSet::default() } else { self.map(400) }
    }

    fn map(&self, first: u32) -> AttributeSet {
        (0..attribute::MAPPED).filter(|&word| self.flag(first + u32::from(word))).collect()
    }

    /// How a pixel shader has an attribute interpolated, if it reads it.
    pub(super) fn mode(&self, word: u8) -> Option<Mode> {
        use attribute::{BACK_COLOURS, DISTANCES, GENERICS, TEXTURE_COORDINATES, VIEWPORT_MASK};
        let two_bits = |first: u32, from: u8| Mode::from_bits(self.field(first + 2 * u32::from(word - from), 2));
        match word {
            0..GENERICS => self.flag(160 + u32::from(word)).then_some(Mode::Flat),
            // The front colours follow the generic attributes.
            GENERICS..BACK_COLOURS => two_bits(192, GENERICS),
            DISTANCES..TEXTURE_COORDINATES => self.flag(464 + u32::from(word - DISTANCES)).then_some(Mode::Perspective),
            TEXTURE_COORDINATES..VIEWPORT_MASK => two_bits(480, TEXTURE_COORDINATES),
            _ => None,
        }
    }

    /// A bit for each channel that a pixel shader writes to a target.
    pub(super) fn channels(&self, target: usize) -> u32 {
        self.field(576 + 4 * target as u32, 4)
    }

    pub(super) fn writes_sample_mask(&self) -> bool {
        self.flag(608)
    }

    pub(super) fn writes_depth(&self) -> bool {
        self.flag(609)
    }

    /// Whether a pixel shader uses fragment shader interlock.
    pub(super) fn takes_ticket(&self) -> bool {
        self.role == Role::Pixel && self.flag(610)
    }
}
