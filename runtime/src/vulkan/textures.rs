//! The emulator's texture cache, and how a guest's descriptors read in Vulkan.

use ash::vk;

use super::error::Error;
use crate::model::image::{
    AddressMode, Aspect, Border, Compression, DepthStencil, Filter, Format, Image, ImageShape, Number, Sampler,
    SamplerUse, Swizzle, View, ViewFormat,
};
use crate::model::{HeapKey, Usage};

/// The emulator's images and samplers. Each guest has functions that decode the descriptors.
///
/// It is asked for each bound image and sampler before the dispatch is bound, so it may record an upload or a barrier.
/// [`ImagePolicy`](crate::model::image::ImagePolicy) decides which views it will be asked for.
pub trait Textures {
    /// This view of the image that a descriptor names.
    fn view(&mut self, descriptor: &[u32; 8], view: View, usage: Usage) -> Result<HostView<'_>, Error>;

    /// The sampler that a descriptor describes.
    fn sampler(&mut self, descriptor: &[u32; 4], usage: SamplerUse) -> Result<HostSampler<'_>, Error>;

    /// The same for a guest whose samplers have more than four words. By default there is none.
    fn wide_sampler(&mut self, descriptor: &[u32; 8], usage: SamplerUse) -> Result<HostSampler<'_>, Error> {
        let _ = (descriptor, usage);
        Err(Error::Invalid("the guest's samplers have over four words, and its textures lack `wide_sampler`".into()))
    }
}

/// The sampler of a key, whatever its width.
pub(super) fn sampler_of(textures: &mut dyn Textures, key: HeapKey) -> Result<HostSampler<'_>, Error> {
    match key {
        HeapKey::Sampler(words, usage) => textures.sampler(&words, usage),
        HeapKey::WideSampler(words, usage) => textures.wide_sampler(&words, usage),
        HeapKey::Image(..) | HeapKey::Scene(_) => Err(Error::Invalid(format!("{key:x?} is no sampler"))),
    }
}

/// An image view. A descriptor set takes its handle, and a descriptor heap what it was created from.
#[derive(Clone, Copy, Debug)]
pub struct HostView<'a> {
    pub(super) handle: vk::ImageView,
    pub(super) info: vk::ImageViewCreateInfo<'a>,
    pub(super) layout: vk::ImageLayout,
}

impl<'a> HostView<'a> {
    /// The view that `info` created, of an image that will be in `layout` whenever a dispatch uses it.
    pub fn new(handle: vk::ImageView, info: vk::ImageViewCreateInfo<'a>, layout: vk::ImageLayout) -> Self {
        Self { handle, info, layout }
    }

    /// What a descriptor set takes.
    pub fn descriptor(&self) -> vk::DescriptorImageInfo {
        vk::DescriptorImageInfo::default().image_view(self.handle).image_layout(self.layout)
    }
}

/// A sampler. A descriptor set takes its handle, and a descriptor heap what it was created from.
#[derive(Clone, Copy, Debug)]
pub struct HostSampler<'a> {
    pub(super) handle: vk::Sampler,
    pub(super) info: vk::SamplerCreateInfo<'a>,
}

impl<'a> HostSampler<'a> {
    /// The sampler that `info` created.
    pub fn new(handle: vk::Sampler, info: vk::SamplerCreateInfo<'a>) -> Self {
        Self { handle, info }
    }

    /// What a descriptor set takes.
    pub fn descriptor(&self) -> vk::DescriptorImageInfo {
        vk::DescriptorImageInfo::default().sampler(self.handle)
    }
}

pub(super) fn image_descriptor_type(view: View) -> vk::DescriptorType {
    if view.storage_level.is_some() { vk::DescriptorType::STORAGE_IMAGE } else { vk::DescriptorType::SAMPLED_IMAGE }
}

/// The format of a view, with the host channel that holds each of the guest's.
pub(super) fn view_format(format: Format, view: ViewFormat) -> Option<(vk::Format, [usize; 4])> {
    use Number::{Float, Sint, Snorm, Srgb, Sscaled, Ufloat, Uint, Unorm, Uscaled};
    use vk::Format as Host;
    // Vulkan numbers the formats of one layout in a run.
    let in_run = |first: Host, run: &[Number], number| {
        Some(Host::from_raw(first.as_raw() + run.iter().position(|&other| other == number)? as i32))
    };
    let [bytes, halves] = [Srgb, Float].map(|last| [Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, last]);
    let words = [Uint, Sint, Float];
    let host = match (view, format) {
        (ViewFormat::Raw, _) => match format.element()? {
            (1, 1) => Host::R8_UINT,
            (2, 1) => Host::R16_UINT,
            (4, 1) => Host::R32_UINT,
            (8, 1) => Host::R32G32_UINT,
            (16, 1) => Host::R32G32B32A32_UINT,
            _ => return None,
        },
        (ViewFormat::Raw64, _) => (format.element()? == (8, 1)).then_some(Host::R64_UINT)?,
        (ViewFormat::Depth, Format::Channels([16, 0, 0, 0], Unorm)) => Host::D16_UNORM,
        (ViewFormat::Depth, Format::Channels([32, 0, 0, 0], Float)) => Host::D32_SFLOAT,
        (_, Format::DepthStencil(DepthStencil::D32S8, _)) => Host::D32_SFLOAT_S8_UINT,
        (_, Format::DepthStencil(..)) => Host::D24_UNORM_S8_UINT,
        (ViewFormat::Depth, _) | (_, Format::Other(_)) => return None,
        (_, Format::SharedExponent) => Host::E5B9G9R9_UFLOAT_PACK32,
        (_, Format::Blocks(scheme, number)) => match scheme {
            Compression::Bc1 => in_run(Host::BC1_RGBA_UNORM_BLOCK, &[Unorm, Srgb], number)?,
            Compression::Bc2 => in_run(Host::BC2_UNORM_BLOCK, &[Unorm, Srgb], number)?,
            Compression::Bc3 => in_run(Host::BC3_UNORM_BLOCK, &[Unorm, Srgb], number)?,
            Compression::Bc4 => in_run(Host::BC4_UNORM_BLOCK, &[Unorm, Snorm], number)?,
            Compression::Bc5 => in_run(Host::BC5_UNORM_BLOCK, &[Unorm, Snorm], number)?,
            Compression::Bc6 => in_run(Host::BC6H_UFLOAT_BLOCK, &[Ufloat, Float], number)?,
            Compression::Bc7 => in_run(Host::BC7_UNORM_BLOCK, &[Unorm, Srgb], number)?,
            Compression::Etc2Rgb => in_run(Host::ETC2_R8G8B8_UNORM_BLOCK, &[Unorm, Srgb], number)?,
            Compression::Etc2RgbA1 => in_run(Host::ETC2_R8G8B8A1_UNORM_BLOCK, &[Unorm, Srgb], number)?,
            Compression::Etc2Rgba => in_run(Host::ETC2_R8G8B8A8_UNORM_BLOCK, &[Unorm, Srgb], number)?,
            Compression::EacR => in_run(Host::EAC_R11_UNORM_BLOCK, &[Unorm, Snorm], number)?,
            Compression::EacRg => in_run(Host::EAC_R11G11_UNORM_BLOCK, &[Unorm, Snorm], number)?,
            Compression::Astc(size) => {
                let before = 2 * ASTC_SIZES.iter().position(|&other| other == size)? as i32;
                in_run(Host::from_raw(Host::ASTC_4X4_UNORM_BLOCK.as_raw() + before), &[Unorm, Srgb], number)?
            }
        },
        (_, Format::Channels(widths, number)) => match (widths, number) {
            ([8, 0, 0, 0], _) => in_run(Host::R8_UNORM, &bytes, number)?,
            ([8, 8, 0, 0], _) => in_run(Host::R8G8_UNORM, &bytes, number)?,
            ([8, 8, 8, 8], _) => in_run(Host::R8G8B8A8_UNORM, &bytes, number)?,
            ([10, 10, 10, 2], _) => in_run(Host::A2B10G10R10_UNORM_PACK32, &bytes[..6], number)?,
            ([16, 0, 0, 0], _) => in_run(Host::R16_UNORM, &halves, number)?,
            ([16, 16, 0, 0], _) => in_run(Host::R16G16_UNORM, &halves, number)?,
            ([16, 16, 16, 16], _) => in_run(Host::R16G16B16A16_UNORM, &halves, number)?,
            ([32, 0, 0, 0], _) => in_run(Host::R32_UINT, &words, number)?,
            ([32, 32, 0, 0], _) => in_run(Host::R32G32_UINT, &words, number)?,
            ([32, 32, 32, 32], _) => in_run(Host::R32G32B32A32_UINT, &words, number)?,
            ([11, 11, 10, 0], Float) => Host::B10G11R11_UFLOAT_PACK32,
            ([5, 6, 5, 0], Unorm) => return Some((Host::R5G6B5_UNORM_PACK16, [2, 1, 0, 3])),
            ([5, 5, 5, 1], Unorm) => return Some((Host::A1R5G5B5_UNORM_PACK16, [2, 1, 0, 3])),
            ([1, 5, 5, 5], Unorm) => return Some((Host::R5G5B5A1_UNORM_PACK16, [3, 2, 1, 0])),
            ([4, 4, 4, 4], Unorm) => return Some((Host::B4G4R4A4_UNORM_PACK16, [3, 0, 1, 2])),
            _ => return None,
        },
    };
    Some((host, IN_ORDER))
}

const IN_ORDER: [usize; 4] = [0, 1, 2, 3];
/// In the order of Vulkan's formats.
#[rustfmt::skip]
const ASTC_SIZES: [[u8; 2]; 14] =
    [[4, 4], [5, 4], [5, 5], [6, 5], [6, 6], [8, 5], [8, 6], [8, 8], [10, 5], [10, 6], [10, 8], [10, 10], [12, 10], [12, 12]];

/// How to create a view of a host image that has all the levels and layers of the guest's. The caller adds that image.
/// It is `None` where Vulkan has no such format, or the descriptor no such shape, levels or layers.
pub fn view_info(image: &Image, view: View) -> Option<vk::ImageViewCreateInfo<'static>> {
    use vk::{ComponentSwizzle as Host, ImageViewType as Kind};
    let (format, places) = view_format(image.format, view.format)?;
    let swizzle = if view.swizzled { image.swizzle } else { [Swizzle::X, Swizzle::Y, Swizzle::Z, Swizzle::W] };
    let [r, g, b, a] = swizzle.map(|swizzle| match swizzle {
        Swizzle::Zero => Host::ZERO,
        Swizzle::One => Host::ONE,
        channel => [Host::R, Host::G, Host::B, Host::A][places[channel as usize - Swizzle::X as usize]],
    });
    let layers = image.layers.len() as u32;
    let (kind, layer_count) = match view.shape {
        ImageShape::Line => (Kind::TYPE_1D, 1),
        ImageShape::LineArray => (Kind::TYPE_1D_ARRAY, layers),
        ImageShape::Plane | ImageShape::Multisampled => (Kind::TYPE_2D, 1),
        ImageShape::PlaneArray | ImageShape::MultisampledArray => (Kind::TYPE_2D_ARRAY, layers),
        ImageShape::Volume => (Kind::TYPE_3D, 1),
        ImageShape::Cube => (Kind::CUBE, 6),
        ImageShape::CubeArray => (Kind::CUBE_ARRAY, layers / 6 * 6),
        ImageShape::Buffer => return None,
    };
    let first = image.levels.start + view.storage_level.unwrap_or(0);
    let aspect_mask = match (view.format, image.format) {
        (ViewFormat::Native, Format::DepthStencil(_, Aspect::Stencil)) => vk::ImageAspectFlags::STENCIL,
        (ViewFormat::Depth, _) | (ViewFormat::Native, Format::DepthStencil(..)) => vk::ImageAspectFlags::DEPTH,
        _ => vk::ImageAspectFlags::COLOR,
    };
    let range = vk::ImageSubresourceRange {
        aspect_mask,
        base_mip_level: first,
        level_count: view.storage_level.map_or(image.levels.len() as u32, |_| 1),
        base_array_layer: image.layers.start,
        layer_count,
    };
    let family = |shape: ImageShape| (if shape.is_cube() { 2 } else { shape.axes() }, shape.is_multisampled());
    let is_possible = family(view.shape) == family(image.shape)
        && image.levels.contains(&first)
        && (1..=layers).contains(&layer_count)
        && (view.storage_level.is_none() || places == IN_ORDER);
    let info = vk::ImageViewCreateInfo::default().view_type(kind).format(format).subresource_range(range);
    is_possible.then_some(info.components(vk::ComponentMapping { r, g, b, a }))
}

/// How to create a sampler. It is `None` for an address mode that Vulkan lacks.
///
/// The caller adds what needs an extension or a limit of the device: the reduction, a border from a table or of a
/// colour that Vulkan does not name, a cube that is not seamless, and the bounds on the bias and the anisotropy.
pub fn sampler_info(sampler: &Sampler, usage: SamplerUse) -> Option<vk::SamplerCreateInfo<'static>> {
    use vk::{BorderColor as Colour, SamplerAddressMode as Host, SamplerMipmapMode as Mip};
    let [u, v, w] = sampler.address.map(|mode| match mode {
        AddressMode::Repeat => Some(Host::REPEAT),
        AddressMode::Mirror => Some(Host::MIRRORED_REPEAT),
        AddressMode::Edge => Some(Host::CLAMP_TO_EDGE),
        AddressMode::MirrorThenEdge => Some(Host::MIRROR_CLAMP_TO_EDGE),
        AddressMode::Border => Some(Host::CLAMP_TO_BORDER),
        _ => None,
    });
    let blends = |filter| filter == Filter::Linear && !usage.integers;
    let filter = |filter| if blends(filter) { vk::Filter::LINEAR } else { vk::Filter::NEAREST };
    let colours = match sampler.border.named(usage.integers) {
        Border::Black => [Colour::FLOAT_OPAQUE_BLACK, Colour::INT_OPAQUE_BLACK],
        Border::White => [Colour::FLOAT_OPAQUE_WHITE, Colour::INT_OPAQUE_WHITE],
        Border::Clear | Border::Table(_) | Border::Colour(_) => {
            [Colour::FLOAT_TRANSPARENT_BLACK, Colour::INT_TRANSPARENT_BLACK]
        }
    };
    // A quarter of a level keeps to the first, and still tells minifying from magnifying.
    let max_lod = if sampler.mip.is_some() { sampler.max_lod } else { sampler.max_lod.min(0.25) };
    let info = vk::SamplerCreateInfo::default()
        .mag_filter(filter(sampler.magnify))
        .min_filter(filter(sampler.minify))
        .mipmap_mode(if sampler.mip.is_some_and(blends) { Mip::LINEAR } else { Mip::NEAREST })
        .address_mode_u(u?)
        .address_mode_v(v?)
        .address_mode_w(w?)
        .mip_lod_bias(sampler.bias)
        .anisotropy_enable(sampler.anisotropy > 1 && !usage.integers)
        .max_anisotropy(sampler.anisotropy as f32)
        .compare_enable(usage.compares)
        .compare_op(vk::CompareOp::from_raw((sampler.compare & 7).into()))
        .min_lod(sampler.min_lod.min(max_lod))
        .max_lod(max_lod)
        .border_color(colours[usize::from(usage.integers)]);
    Some(info)
}
