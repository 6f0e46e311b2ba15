//! A guest's image and sampler descriptors, as typed values.

use std::ops::Range;

use super::BlockLayout;

/// A guest's view of an image.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Image {
    /// The guest address of the whole image.
    pub address: u64,
    /// How it is addressed.
    pub shape: ImageShape,
    /// What its texels hold.
    pub format: Format,
    /// The texels of level 0 along each axis. Layers are not among them.
    pub size: [u32; 3],
    /// The levels that the whole image has.
    pub total_levels: u32,
    /// The levels in view.
    pub levels: Range<u32>,
    /// The layers in view, six to a cube.
    pub layers: Range<u32>,
    /// The samples in a texel.
    pub samples: u32,
    /// Where each channel of a result comes from.
    pub swizzle: [Swizzle; 4],
    /// The least level of detail that sampling may use, counted from level 0.
    pub min_lod: f32,
    /// How it lies in memory.
    pub layout: Layout,
}

/// How an image is addressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ImageShape {
    /// 1D.
    Line,
    /// 2D.
    #[default]
    Plane,
    /// 3D.
    Volume,
    /// Six 2D faces.
    Cube,
    /// Layers of 1D.
    LineArray,
    /// Layers of 2D.
    PlaneArray,
    /// 2D, with several samples in a texel.
    Multisampled,
    /// Layers of the same.
    MultisampledArray,
    /// Layers of cubes.
    CubeArray,
    /// A row of texels that shaders read as plain memory. It has no view.
    Buffer,
}

impl ImageShape {
    /// Every shape, in the order that specs and table keys number them.
    pub const ALL: &[Self] = &[
        Self::Line,
        Self::Plane,
        Self::Volume,
        Self::Cube,
        Self::LineArray,
        Self::PlaneArray,
        Self::Multisampled,
        Self::MultisampledArray,
        Self::CubeArray,
        Self::Buffer,
    ];

    pub(crate) fn from_number(number: u64) -> Self {
        Self::ALL.get(number as usize).copied().unwrap_or_default()
    }

    /// The coordinates of a position in one layer. A cube takes a direction.
    pub(crate) fn axes(self) -> usize {
        match self {
            Self::Line | Self::LineArray | Self::Buffer => 1,
            Self::Volume | Self::Cube | Self::CubeArray => 3,
            _ => 2,
        }
    }

    pub(crate) fn is_array(self) -> bool {
        matches!(self, Self::LineArray | Self::PlaneArray | Self::MultisampledArray | Self::CubeArray)
    }

    pub(crate) fn is_cube(self) -> bool {
        matches!(self, Self::Cube | Self::CubeArray)
    }

    pub(crate) fn is_multisampled(self) -> bool {
        matches!(self, Self::Multisampled | Self::MultisampledArray)
    }
}

/// What an image's texels hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// The bits in each channel, the first lowest and 0 for one that is missing, and how they are read.
    Channels([u8; 4], Number),
    /// Three 9-bit fractions with a 5-bit exponent.
    SharedExponent,
    /// Blocks of 4 x 4 texels, or for ASTC of the size that it names.
    Blocks(Compression, Number),
    /// Depth beside stencil, and the one of them that is in view. That is the texel's only channel.
    DepthStencil(DepthStencil, Aspect),
    /// A format that wavelift does not describe, by the guest's code. An emulator can still supply a view of it.
    Other(u32),
}

impl Default for Format {
    fn default() -> Self {
        Self::Other(0)
    }
}

impl Format {
    /// The bytes in a texel or a block, and the texels along each side of that. It is `None` if the sides differ.
    pub fn element(self) -> Option<(u32, u32)> {
        match self {
            Self::Channels(widths, _) => Some((widths.into_iter().map(u32::from).sum::<u32>() / 8, 1)),
            Self::SharedExponent => Some((4, 1)),
            Self::DepthStencil(DepthStencil::D32S8, _) => Some((8, 1)),
            Self::DepthStencil(..) => Some((4, 1)),
            Self::Blocks(Compression::Astc([width, height]), _) => {
                (width == height && width != 0).then_some((16, width.into()))
            }
            Self::Blocks(Compression::Bc1 | Compression::Bc4, _) => Some((8, 4)),
            Self::Blocks(Compression::Etc2Rgb | Compression::Etc2RgbA1 | Compression::EacR, _) => Some((8, 4)),
            Self::Blocks(..) => Some((16, 4)),
            Self::Other(_) => None,
        }
    }
}

/// How a channel's bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Number {
    /// From 0 to 1.
    Unorm,
    /// From -1 to 1.
    Snorm,
    /// An unsigned integer, as a float.
    Uscaled,
    /// A signed integer, as a float.
    Sscaled,
    /// An unsigned integer.
    Uint,
    /// A signed integer.
    Sint,
    /// A float. One of 10 or 11 bits has no sign.
    Float,
    /// A float with no sign, in a block.
    Ufloat,
    /// From 0 to 1, with all but the fourth channel encoded as sRGB.
    Srgb,
}

/// A block compression scheme.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "these are the standard's names")]
pub enum Compression {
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
    /// With a block's width and height.
    Astc([u8; 2]),
}

/// How a texel holds depth and stencil, from its lowest bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DepthStencil {
    /// A normalised depth of 24 bits, and then 8 of stencil.
    D24S8,
    /// The same in the other order.
    S8D24,
    /// A float, 8 bits of stencil, and 24 that are unused.
    D32S8,
}

/// One part of a [`DepthStencil`] texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Aspect {
    /// Its depth, which reads as a float.
    Depth,
    /// Its stencil, which reads as an unsigned integer.
    Stencil,
}

/// Where a channel of a result comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Swizzle {
    /// It is 0.
    #[default]
    Zero,
    /// It is 1.
    One,
    /// The texel's first channel.
    X,
    /// Its second.
    Y,
    /// Its third.
    Z,
    /// Its fourth.
    W,
}

/// How an image lies in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// Row after row.
    Linear(LinearLayout),
    /// In blocks of rows.
    Blocks(BlockLayout),
    /// In tiles, with the guest's number and name for their kind.
    Tiled(u32, &'static str),
    /// Row after row, but with metadata that changes their meaning, or in no way that hardware defines.
    Opaque(&'static str),
}

impl Default for Layout {
    fn default() -> Self {
        Self::Opaque("it has no layout")
    }
}

/// Where the rows of a linear image lie. A slice is a layer, or one depth of a volume.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LinearLayout {
    /// The bytes from one slice to the next, where each holds every level. Otherwise it is 0.
    pub slice_bytes: u64,
    /// The same for each level, where each holds every slice. Otherwise it is empty.
    pub level_slice_bytes: Vec<u64>,
    /// For each level, its offset in the first slice and the bytes from one row of texels or blocks to the next.
    pub levels: Vec<(u64, u32)>,
}

impl LinearLayout {
    /// The bytes from the image's address to one level of one slice.
    ///
    /// # Panics
    /// If the image has no such level.
    pub fn offset(&self, level: u32, slice: u32) -> u64 {
        let step = self.level_slice_bytes.get(level as usize).unwrap_or(&self.slice_bytes);
        step.wrapping_mul(slice.into()).wrapping_add(self.levels[level as usize].0)
    }
}

impl Image {
    /// The texels of a level along each axis.
    pub fn size_of(&self, level: u32) -> [u32; 3] {
        self.size.map(|size| size.checked_shr(level).unwrap_or(0).max(1))
    }

    /// The bytes from its address to the end of all its levels and layers. It is `None` where wavelift cannot address its texels.
    pub fn bytes(&self) -> Option<u64> {
        let end = |level| self.rows(level, self.slices(level).end - 1).ok().map(|rows| rows.end);
        let levels = self.linear().ok()?.0.levels.len() as u32;
        (0..levels).filter_map(end).max()?.checked_sub(self.address)
    }

    /// The guest address of a texel, or of the compressed block that holds it. Its third coordinate is its layer or its
    /// depth. Levels and layers count from the whole image's first.
    pub fn texel_address(&self, level: u32, position @ [x, y, slice]: [u32; 3]) -> Option<u64> {
        let [width, height, depth] = self.size_of(level);
        let is_inside = level < self.total_levels && x < width && y < height && slice < self.layers.end.max(depth);
        (is_inside && self.samples == 1).then(|| self.element_address(level, position).ok())?
    }

    /// The slices of a level that are in view, and that each have [rows](Self::rows) of their own.
    pub(crate) fn slices(&self, level: u32) -> Range<u32> {
        let depth = if self.gobs(level).is_some() { 1 } else { self.size_of(level)[2] };
        self.layers.start..self.layers.end.max(depth)
    }

    /// The layout, and the element's bytes and side, of an image that can be served from guest memory as it lies.
    pub(crate) fn linear(&self) -> Result<(&LinearLayout, u32, u32), String> {
        let address = self.address;
        let layout = match &self.layout {
            Layout::Linear(layout) | Layout::Blocks(BlockLayout { sizes: layout, .. }) => layout,
            Layout::Tiled(mode, name) => {
                return Err(format!(
                    "the image at {address:#x} is tiled (mode {mode}, {name}), and only linear ones are served; a job \
                     can give its texels in a region with `linear: true`"
                ));
            }
            Layout::Opaque(why) => return Err(format!("the image at {address:#x} cannot be served: {why}")),
        };
        let Some((bytes @ 1..=16, side)) = self.format.element() else {
            return Err(format!("the image at {address:#x} has the unknown format {:?}", self.format));
        };
        if self.levels.is_empty() || self.layers.is_empty() || self.levels.end as usize > layout.levels.len() {
            return Err(format!(
                "the image at {address:#x} has no levels {:?} of layers {:?}",
                self.levels, self.layers
            ));
        }
        Ok((layout, bytes, side))
    }

    /// The guest addresses of the rows of one level in one slice, from the first's start to the last's end. The
    /// depths of a block-linear volume lie among one another, and make one slice.
    pub(crate) fn rows(&self, level: u32, slice: u32) -> Result<Range<u64>, String> {
        let (layout, bytes, side) = self.linear()?;
        let ([width, height, _], (_, pitch)) = (self.size_of(level), layout.levels[level as usize]);
        let start = self.address.wrapping_add(layout.offset(level, slice));
        let size = u64::from(height.div_ceil(side) - 1) * u64::from(pitch) + u64::from(width.div_ceil(side) * bytes);
        Ok(start..start.saturating_add(self.gobs(level).map_or(size, |gobs| gobs.bytes())))
    }

    /// The guest address of the element that holds a texel. Its third coordinate is its slice.
    pub(crate) fn element_address(&self, level: u32, [x, y, slice]: [u32; 3]) -> Result<u64, String> {
        let (layout, bytes, side) = self.linear()?;
        if let Some(gobs) = self.gobs(level) {
            let (z, layer) = if self.shape == ImageShape::Volume { (slice, 0) } else { (0, slice) };
            return Ok(self.rows(level, layer)?.start.wrapping_add(gobs.offset([x / side * bytes, y / side, z])));
        }
        let within = u64::from(y / side) * u64::from(layout.levels[level as usize].1) + u64::from(x / side * bytes);
        Ok(self.rows(level, slice)?.start.wrapping_add(within))
    }

    /// The bytes of that element, or the address at which `read` could not fill all that it was given.
    pub(crate) fn read_element(
        &self,
        address: u64,
        read: impl FnOnce(u64, &mut [u8]) -> usize,
    ) -> Result<[u8; 16], u64> {
        let (mut element, bytes) = ([0; 16], self.format.element().map_or(0, |element| element.0 as usize));
        if read(address, &mut element[..bytes]) == bytes { Ok(element) } else { Err(address) }
    }
}

/// A guest's sampler.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Sampler {
    /// What lies outside the image along each axis.
    pub address: [AddressMode; 3],
    /// The filter where the image is magnified.
    pub magnify: Filter,
    /// The filter where it is minified.
    pub minify: Filter,
    /// The filter between levels, or `None` to use the first level alone.
    pub mip: Option<Filter>,
    /// The most anisotropy: 1 for none.
    pub anisotropy: u32,
    /// What is added to the level of detail.
    pub bias: f32,
    /// The least level of detail.
    pub min_lod: f32,
    /// The greatest level of detail.
    pub max_lod: f32,
    /// The test of a depth comparison, numbered as `VkCompareOp`: bits 0 to 2 pass less, equal and greater.
    pub compare: u8,
    /// How a filter joins its texels.
    pub reduction: Reduction,
    /// The colour of the border.
    pub border: Border,
    /// Whether filtering crosses from one face of a cube to the next.
    pub seamless: bool,
}

/// What lies outside an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AddressMode {
    /// The image again.
    #[default]
    Repeat,
    /// Its mirror image, and so on.
    Mirror,
    /// Its edge.
    Edge,
    /// One mirror image, then the edge.
    MirrorThenEdge,
    /// What lies halfway between the edge and the border.
    HalfBorder,
    /// One mirror image, then the same.
    MirrorThenHalfBorder,
    /// The border.
    Border,
    /// One mirror image, then the border.
    MirrorThenBorder,
}

/// A filter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Filter {
    /// The nearest one.
    #[default]
    Nearest,
    /// A weighted sum.
    Linear,
}

/// How a filter joins its texels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// By their weights.
    #[default]
    Average,
    /// It takes the least.
    Min,
    /// It takes the greatest.
    Max,
}

/// The colour of a border.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Border {
    /// All zeros.
    #[default]
    Clear,
    /// Opaque black.
    Black,
    /// Opaque white.
    White,
    /// This entry of a table that the emulator knows.
    Table(u32),
    /// This colour: the bits of four floats, or four integers for an image of integers.
    Colour([u32; 4]),
}

#[cfg(feature = "vulkan")]
impl Border {
    /// The same border by its name, if it is a colour that has one.
    pub(crate) fn named(self, integers: bool) -> Self {
        let one = if integers { 1 } else { 1f32.to_bits() };
        match self {
            Self::Colour([0, 0, 0, 0]) => Self::Clear,
            Self::Colour(colour) if colour == [0, 0, 0, one] => Self::Black,
            Self::Colour(colour) if colour == [one; 4] => Self::White,
            other => other,
        }
    }
}

impl Sampler {
    pub(crate) fn has_border(&self) -> bool {
        use AddressMode::{Edge, Mirror, MirrorThenEdge, Repeat};
        self.address.iter().any(|mode| !matches!(mode, Repeat | Mirror | Edge | MirrorThenEdge))
    }

    /// Refuses a sampler whose border colour no descriptor holds.
    pub(crate) fn check_border(&self) -> Result<(), String> {
        match self.border {
            Border::Table(entry) if self.has_border() => {
                Err(format!("the sampler's border colour is entry {entry} of a table that only the emulator knows"))
            }
            _ => Ok(()),
        }
    }
}
