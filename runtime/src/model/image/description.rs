//! What the code under a spec's `descriptors:` gives, and how that becomes an [`Image`] or a [`Sampler`].
//!
//! Generated code builds these by their names, which are those of `codegen/src/descriptors.yaml`. That file says what
//! each field means.
#![allow(missing_docs)]

use super::placement::Placement;
pub use super::placement::{Placement as ImagePlacement, Specializer};
pub use super::{
    AddressMode as WrapMode, Filter as TexelFilter, Number as TexelNumber, Reduction as TexelReduction,
    Swizzle as ChannelSource,
};
use super::{
    Aspect, BlockLayout, Border, Compression, DepthStencil, Format, Image, ImageShape, Layout, LinearLayout, Sampler,
};
use crate::model::Value;

/// The most words in a descriptor. Inside the runtime, zeros pad a shorter one.
pub const MAX_DESCRIPTOR_WORDS: usize = 8;

type Words<Word> = [Word; MAX_DESCRIPTOR_WORDS];
type Place = fn(u32, &mut dyn Specializer, Words<Value>, Value) -> Placement;
type Measure = fn(u32, &mut dyn Specializer, Words<Value>, Value) -> [Value; 3];

/// The words in a guest's descriptors.
#[derive(Clone, Copy, Debug)]
pub struct Widths {
    pub image: usize,
    pub sampler: usize,
}

impl Widths {
    /// For a spec that describes no descriptors, they are the generator's defaults.
    pub(crate) fn of(format: Option<DescriptorFormat>) -> Self {
        format.map_or(Self { image: 8, sampler: 4 }, |format| format.decoders.widths)
    }

    /// Whether samplers have more words than a `[u32; 4]` holds.
    pub(crate) fn has_wide_samplers(self) -> bool {
        self.sampler > 4
    }
}

/// A spec's generated code. Each function first takes the settings of the instruction set.
#[derive(Debug)]
pub struct Decoders {
    pub widths: Widths,
    pub image: Option<fn(u32, &Words<u32>) -> ImageDescription>,
    pub sampler: Option<fn(u32, &Words<u32>) -> SamplerDescription>,
    pub placement: Option<Place>,
    pub size: Option<Measure>,
}

/// How a guest's descriptors are read. Its spec says so, under `descriptors:`.
#[derive(Clone, Copy, Debug)]
pub struct DescriptorFormat {
    pub(crate) decoders: &'static Decoders,
    pub(crate) settings: u32,
}

/// The first words of a descriptor, with zeros after them.
pub(crate) fn padded<Word: Copy>(words: &[Word], zero: Word) -> Words<Word> {
    std::array::from_fn(|index| words.get(index).copied().unwrap_or(zero))
}

impl DescriptorFormat {
    /// The words in an image's descriptor: 8 at most.
    pub fn image_words(&self) -> usize {
        self.decoders.widths.image
    }

    /// The words in a sampler's descriptor: 8 at most.
    pub fn sampler_words(&self) -> usize {
        self.decoders.widths.sampler
    }

    /// Decodes an image's descriptor, and gives `None` for a null one. Missing words count as zeros.
    pub fn image(&self, words: &[u32]) -> Option<Image> {
        self.served_image(words, |_| false)
    }

    /// The same for a host that serves images from guest memory. `is_linear` says whether a tiled image at an address
    /// lies there in linear form, which has no compression metadata.
    pub(crate) fn served_image(&self, words: &[u32], is_linear: impl FnOnce(u64) -> bool) -> Option<Image> {
        let mut description = self.decoders.image?(self.settings, &padded(words, 0));
        let has_rows = description.samples <= 1 && description.row_bytes[0] != 0;
        if !description.tiling_name.is_empty() && has_rows && is_linear(description.address) {
            (description.tiling_name, description.why_opaque) = ("", "");
        }
        description.exists.then(|| description.into())
    }

    /// Decodes a sampler's descriptor. Missing words count as zeros. It is `None` only if the guest has no samplers.
    pub fn sampler(&self, words: &[u32]) -> Option<Sampler> {
        Some(self.decoders.sampler?(self.settings, &padded(words, 0)).into())
    }

    /// Where a descriptor's image lies, and one level of it, counted from the descriptor's first. It is `None` if the
    /// spec does not say.
    pub(crate) fn place(&self, ops: &mut dyn Specializer, words: Words<Value>, level: Value) -> Option<Placement> {
        Some(self.decoders.placement?(self.settings, ops, words, level))
    }

    /// The width and the height of such a level, if the spec says.
    pub(crate) fn size(&self, ops: &mut dyn Specializer, words: Words<Value>, level: Value) -> Option<[Value; 2]> {
        let [width, height, _] = self.decoders.size?(self.settings, ops, words, level);
        Some([width, height])
    }
}

#[derive(Clone, Copy)]
pub enum TexelPacking {
    Other,
    Channels,
    SharedExponent,
    Bc1,
    Bc2,
    Bc3,
    Bc4,
    Bc5,
    Bc6,
    Bc7,
    Etc2Rgb,
    Etc2RgbA1,
    Etc2Rgba,
    EacR,
    EacRg,
    Astc,
    Depth,
    Stencil,
}

pub struct FormatDescription {
    pub packing: TexelPacking,
    pub widths: u32,
    pub number: TexelNumber,
    pub code: u32,
}

impl From<FormatDescription> for Format {
    fn from(FormatDescription { packing, widths, number, code }: FormatDescription) -> Self {
        let depth_stencil = match widths.to_le_bytes()[0] {
            8 => DepthStencil::S8D24,
            24 => DepthStencil::D24S8,
            _ => DepthStencil::D32S8,
        };
        match packing {
            TexelPacking::Other => Self::Other(code),
            TexelPacking::Channels => Self::Channels(widths.to_le_bytes(), number),
            TexelPacking::SharedExponent => Self::SharedExponent,
            TexelPacking::Bc1 => Self::Blocks(Compression::Bc1, number),
            TexelPacking::Bc2 => Self::Blocks(Compression::Bc2, number),
            TexelPacking::Bc3 => Self::Blocks(Compression::Bc3, number),
            TexelPacking::Bc4 => Self::Blocks(Compression::Bc4, number),
            TexelPacking::Bc5 => Self::Blocks(Compression::Bc5, number),
            TexelPacking::Bc6 => Self::Blocks(Compression::Bc6, number),
            TexelPacking::Bc7 => Self::Blocks(Compression::Bc7, number),
            TexelPacking::Etc2Rgb => Self::Blocks(Compression::Etc2Rgb, number),
            TexelPacking::Etc2RgbA1 => Self::Blocks(Compression::Etc2RgbA1, number),
            TexelPacking::Etc2Rgba => Self::Blocks(Compression::Etc2Rgba, number),
            TexelPacking::EacR => Self::Blocks(Compression::EacR, number),
            TexelPacking::EacRg => Self::Blocks(Compression::EacRg, number),
            TexelPacking::Astc => Self::Blocks(Compression::Astc([widths as u8, (widths >> 8) as u8]), number),
            TexelPacking::Depth => Self::DepthStencil(depth_stencil, Aspect::Depth),
            TexelPacking::Stencil => Self::DepthStencil(depth_stencil, Aspect::Stencil),
        }
    }
}

pub struct ImageDescription {
    pub exists: bool,
    pub address: u64,
    pub shape: u32,
    pub format: FormatDescription,
    pub size: [u32; 3],
    pub total_levels: u32,
    pub levels: [u32; 2],
    pub layers: [u32; 2],
    pub samples: u32,
    pub swizzle: [ChannelSource; 4],
    pub min_lod: u32,
    pub tiling: u32,
    pub tiling_name: &'static str,
    pub why_opaque: &'static str,
    pub slice_bytes: u64,
    pub level_offsets: [u64; 16],
    pub row_bytes: [u32; 16],
    pub level_slice_bytes: [u64; 16],
    pub is_in_blocks: bool,
    pub blocks: [[u32; 2]; 16],
    pub sample_cells: u64,
}

/// A level of detail that counts 256ths.
fn level_of_detail(fixed: impl Into<i64>) -> f32 {
    fixed.into() as f32 / 256.0
}

impl From<ImageDescription> for Image {
    fn from(image: ImageDescription) -> Self {
        let layout = match (image.tiling_name, image.why_opaque) {
            ("", "") => {
                let levels = image.level_offsets.into_iter().zip(image.row_bytes).take(image.total_levels as usize);
                let (slice_bytes, levels) = (image.slice_bytes, Vec::from_iter(levels));
                let apart = &image.level_slice_bytes[..if slice_bytes == 0 { levels.len() } else { 0 }];
                let sizes = LinearLayout { slice_bytes, level_slice_bytes: apart.into(), levels };
                let cell = |sample: u32| [0, 2].map(|low| (image.sample_cells >> (4 * sample + low)) as u32 & 3);
                let samples = (0..image.samples.min(16)).map(cell);
                match image.is_in_blocks {
                    true => Layout::Blocks(BlockLayout {
                        blocks: image.blocks[..sizes.levels.len()].into(),
                        samples: samples.collect(),
                        sizes,
                    }),
                    false => Layout::Linear(sizes),
                }
            }
            ("", why) => Layout::Opaque(why),
            (name, _) => Layout::Tiled(image.tiling, name),
        };
        Self {
            address: image.address,
            shape: ImageShape::from_number(image.shape.into()),
            format: image.format.into(),
            size: image.size,
            total_levels: image.total_levels,
            levels: image.levels[0]..image.levels[1],
            layers: image.layers[0]..image.layers[1],
            samples: image.samples,
            swizzle: image.swizzle,
            min_lod: level_of_detail(image.min_lod),
            layout,
        }
    }
}

#[derive(Clone, Copy)]
pub enum BorderKind {
    Clear,
    Black,
    White,
    Table,
    Colour,
}

pub struct SamplerDescription {
    pub address: [WrapMode; 3],
    pub magnify: TexelFilter,
    pub minify: TexelFilter,
    pub has_mip: bool,
    pub mip: TexelFilter,
    pub anisotropy: u32,
    pub bias: i32,
    pub min_lod: u32,
    pub max_lod: u32,
    pub compare: u32,
    pub reduction: TexelReduction,
    pub border: BorderKind,
    pub border_entry: u32,
    pub border_colour: [u32; 4],
    pub seamless: bool,
}

impl From<SamplerDescription> for Sampler {
    fn from(sampler: SamplerDescription) -> Self {
        Self {
            address: sampler.address,
            magnify: sampler.magnify,
            minify: sampler.minify,
            mip: sampler.has_mip.then_some(sampler.mip),
            anisotropy: sampler.anisotropy.max(1),
            bias: level_of_detail(sampler.bias),
            min_lod: level_of_detail(sampler.min_lod),
            max_lod: level_of_detail(sampler.max_lod),
            compare: sampler.compare as u8 & 7,
            reduction: sampler.reduction,
            border: match sampler.border {
                BorderKind::Clear => Border::Clear,
                BorderKind::Black => Border::Black,
                BorderKind::White => Border::White,
                BorderKind::Table => Border::Table(sampler.border_entry),
                BorderKind::Colour => Border::Colour(sampler.border_colour),
            },
            seamless: sampler.seamless,
        }
    }
}
