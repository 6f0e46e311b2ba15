//! What a shader needs of an image or a sampler, and what an emulator may leave to the shader.

use super::ImageShape;
use crate::model::Usage;

/// The emulator's say in how images are viewed. It is asked during translation, and again each time a plan is
/// evaluated: a different answer is a [`Mismatch`](crate::shader::plan::Mismatch).
///
/// With none, loads and stores convert formats in the shader, and sampled views swizzle.
pub trait ImagePolicy {
    /// What the shader is to do itself for the image of this descriptor. `None` stands for every image that the
    /// shader picks while it runs.
    fn conversion(&self, descriptor: Option<&[u32; 8]>, usage: ImageUse) -> Conversion;

    /// Promises that the dispatch writes none of the memory of the images that it picks to sample. Such samples then
    /// need no second path. A sample that breaks the promise may miss the write.
    fn picks_only_unwritten(&self) -> bool {
        false
    }
}

/// How an instruction uses an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ImageUse {
    /// It samples or gathers.
    Sample,
    /// It loads a texel.
    Load,
    /// It stores a texel.
    Store,
}

/// What a shader does itself, in place of the host's view.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Conversion {
    /// It swizzles what it samples. Loads and stores always do, since a storage view cannot.
    pub swizzle: bool,
    /// It converts the format of what it loads or stores, through a [raw](ViewFormat::Raw) view. Filtering needs the
    /// host's conversion, and so do compressed, shared-exponent and sRGB formats.
    pub format: bool,
    /// Where it picks a sample's image or sampler, it has a second path for those that Vulkan lacks. That makes each
    /// such sample much longer. A bound descriptor needs no second path.
    pub filter: bool,
}

impl Conversion {
    /// The view does all that it can.
    pub const NONE: Self = Self { swizzle: false, format: false, filter: false };
    /// The shader swizzles.
    pub const SWIZZLE: Self = Self { swizzle: true, ..Self::NONE };
    /// The shader converts formats.
    pub const FORMAT: Self = Self { format: true, ..Self::NONE };
    /// The shader does both.
    pub const BOTH: Self = Self { swizzle: true, ..Self::FORMAT };

    /// The same, with [`filter`](Self::filter) on or off.
    #[must_use]
    pub const fn with_filter(self, filter: bool) -> Self {
        Self { filter, ..self }
    }
}

/// The view that a shader needs of an image. It starts at the descriptor's first layer and first level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct View {
    /// The view's type. It may be the array or the single form of the image's own, and layers for a cube's texels.
    pub shape: ImageShape,
    /// What the shader takes its texels to be.
    pub texels: TexelType,
    /// Its format.
    pub format: ViewFormat,
    /// Whether it applies the descriptor's swizzle. Otherwise its own is the identity.
    pub swizzled: bool,
    /// For a storage image, its one level, counted from the descriptor's first. `None` for a sampled image.
    pub storage_level: Option<u32>,
}

/// The type of the values that a view gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TexelType {
    /// Floats.
    #[default]
    Float,
    /// Unsigned integers.
    Uint,
    /// Signed integers.
    Sint,
}

impl TexelType {
    pub(crate) const ALL: [Self; 3] = [Self::Float, Self::Uint, Self::Sint];
}

/// The format of a view.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ViewFormat {
    /// The host's equal of the guest's.
    #[default]
    Native,
    /// The same, as a format that depth comparisons can use.
    Depth,
    /// A texel's bits: `R8_UINT`, `R16_UINT`, `R32_UINT`, `R32G32_UINT` or `R32G32B32A32_UINT`, by its size.
    Raw,
    /// `R64_UINT`, for atomics.
    Raw64,
}

impl View {
    pub(crate) const TEXELS_SHIFT: u32 = 4;
    pub(crate) const LEVEL_SHIFT: u32 = 10;

    /// The view through which a shader loads the same texels' bits.
    pub(crate) fn raw(self) -> Self {
        let shape = if self.shape.is_cube() { ImageShape::PlaneArray } else { self.shape };
        Self { shape, texels: TexelType::Uint, format: ViewFormat::Raw, ..Self::default() }
    }

    /// The view as the bits of a table key: from the lowest, 4 for the shape, 2 for the texels, 2 for the format, 1
    /// each for a swizzle and for storage, and 4 for the level.
    pub fn to_bits(self) -> u32 {
        let storage = self.storage_level.map_or(0, |level| 1 << 9 | (level & 15) << Self::LEVEL_SHIFT);
        let texels = (self.texels as u32) << Self::TEXELS_SHIFT;
        self.shape as u32 | texels | (self.format as u32) << 6 | u32::from(self.swizzled) << 8 | storage
    }

    /// The view with these bits.
    pub fn from_bits(bits: u32) -> Self {
        use ViewFormat::{Depth, Native, Raw, Raw64};
        Self {
            shape: ImageShape::from_number((bits & 15).into()),
            texels: TexelType::ALL[(bits >> Self::TEXELS_SHIFT & 3).min(2) as usize],
            format: [Native, Depth, Raw, Raw64][(bits >> 6 & 3) as usize],
            swizzled: bits >> 8 & 1 != 0,
            storage_level: (bits >> 9 & 1 != 0).then_some(bits >> Self::LEVEL_SHIFT & 15),
        }
    }
}

/// What a shader needs of a sampler. Its coordinates are always normalised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SamplerUse {
    /// Whether it compares depths.
    pub compares: bool,
    /// Whether it reads integers, and so has an integer border and no filter.
    pub integers: bool,
}

impl SamplerUse {
    /// The two flags as bits 0 and 1 of a table key.
    pub fn to_bits(self) -> u32 {
        u32::from(self.compares) | u32::from(self.integers) << 1
    }

    /// The use with these bits.
    pub fn from_bits(bits: u32) -> Self {
        Self { compares: bits & 1 != 0, integers: bits & 2 != 0 }
    }
}

/// An image to bind for a dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImageBinding {
    /// The guest's descriptor. Zeros pad a shorter one.
    pub descriptor: [u32; 8],
    /// The view to bind.
    pub view: View,
    /// What the shader does with it.
    pub usage: Usage,
    /// The first instruction that uses it, in bytes from the entry point.
    pub offset: i64,
}

/// A sampler to bind for a dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SamplerBinding {
    /// The guest's descriptor. The shader may have changed its filters and limits for one instruction.
    pub descriptor: [u32; 4],
    /// The whole descriptor, if the guest's samplers have more than four words. `descriptor` is then its start.
    pub wide: Option<[u32; 8]>,
    /// What the shader needs of it.
    pub usage: SamplerUse,
    /// The first instruction that uses it, in bytes from the entry point.
    pub offset: i64,
}
