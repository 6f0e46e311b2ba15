//! Host images that draws render to. They stay in the general layout, and keep their samples from draw to draw.

use std::sync::Arc;

use ash::vk::{self, ImageAspectFlags as Aspect};

use super::queue::Submission;
use super::surface::HostImage;
use crate::model::image::TexelType;
use crate::vulkan::buffer::{Buffer, Span};
use crate::vulkan::commands::Commands;
use crate::vulkan::object::Owned;
use crate::vulkan::{Device, Error};

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// An image that draws render colours, or depth and stencil, to. Clones share it.
#[derive(Clone)]
pub struct Target(pub(super) Arc<Attachment>);

pub(super) struct Attachment {
    pub device: Device,
    pub view: Owned<vk::ImageView>,
    pub image: HostImage,
    /// Where samples are resolved to be read.
    resolved: Option<HostImage>,
    pub format: vk::Format,
    pub size: [u32; 3],
    pub samples: u32,
    /// Of a colour or a depth, once it is read.
    pub texel_bytes: u32,
    pub texels: TexelType,
    pub can_blend: bool,
    pub can_sample: bool,
}

/// What a [`Target`] is cleared to.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Clear {
    /// A colour in a float or normalised format.
    Float([f32; 4]),
    /// A colour in unsigned integers.
    Uint([u32; 4]),
    /// A colour in signed integers.
    Sint([i32; 4]),
    /// A depth from 0 to 1, and a stencil value if the format has one.
    Depth(f32, u8),
}

/// The bytes in a texel, its type and its aspects. Vulkan numbers the colour formats of one layout in a run.
fn describe(format: vk::Format) -> Option<(u32, TexelType, Aspect)> {
    let raw = format.as_raw();
    let (bytes, unsigned) = match raw {
        2..=8 => (2, None),
        9..=15 => (1, Some(13)),
        16..=22 => (2, Some(20)),
        37..=43 => (4, Some(41)),
        44..=50 => (4, Some(48)),
        58..=63 => (4, Some(62)),
        64..=69 => (4, Some(68)),
        70..=76 => (2, Some(74)),
        77..=83 => (4, Some(81)),
        91..=97 => (8, Some(95)),
        98..=100 => (4, Some(98)),
        101..=103 => (8, Some(101)),
        107..=109 => (16, Some(107)),
        122 => (4, None),
        _ => {
            let (bytes, aspect) = match format {
                vk::Format::D16_UNORM => (2, Aspect::DEPTH),
                vk::Format::D32_SFLOAT => (4, Aspect::DEPTH),
                vk::Format::D24_UNORM_S8_UINT | vk::Format::D32_SFLOAT_S8_UINT => (4, Aspect::DEPTH | Aspect::STENCIL),
                _ => return None,
            };
            return Some((bytes, TexelType::Float, aspect));
        }
    };
    let texels = match unsigned.map(|unsigned| raw - unsigned) {
        Some(0) => TexelType::Uint,
        Some(1) => TexelType::Sint,
        _ => TexelType::Float,
    };
    Some((bytes, texels, Aspect::COLOR))
}

impl Target {
    /// A target of zeros, whose size is its width, height and layers. The format is a colour format of one, two or
    /// four channels or a packed one, or has a depth.
    pub fn new(device: &Device, format: vk::Format, size: [u32; 3], samples: u32) -> Result<Self, Error> {
        Self::create(device, format, size, samples, false)
    }

    /// The same, for a target that shaders can read once it is [attached](super::Memory::attach).
    pub fn sampled(device: &Device, format: vk::Format, size: [u32; 3], samples: u32) -> Result<Self, Error> {
        Self::create(device, format, size, samples, true)
    }

    fn create(
        device: &Device,
        format: vk::Format,
        size: [u32; 3],
        samples: u32,
        can_sample: bool,
    ) -> Result<Self, Error> {
        use vk::ImageUsageFlags as Usage;
        device.check_draws()?;
        let [width, height, layers] = size;
        let lacks = || {
            Error::Unsupported(format!(
                "the device has no {format:?} target of {width} x {height} in {layers} layers with {samples} samples"
            ))
        };
        let (texel_bytes, texels, aspect) = describe(format).ok_or_else(lacks)?;
        let attached = if aspect == Aspect::COLOR { Usage::COLOR_ATTACHMENT } else { Usage::DEPTH_STENCIL_ATTACHMENT };
        let usage = attached | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let usage = if can_sample { usage | Usage::SAMPLED } else { usage };
        let (instance, physical, limits) = (device.instance(), device.physical(), &device.shared.adapter.limits);
        let (kind, tiling) = (vk::ImageType::TYPE_2D, vk::ImageTiling::OPTIMAL);
        // A shader may load its texels through a raw view.
        let has_views = can_sample && aspect == Aspect::COLOR;
        let flags = if has_views { vk::ImageCreateFlags::MUTABLE_FORMAT } else { vk::ImageCreateFlags::empty() };
        // SAFETY: the physical device comes from the instance.
        let (offered, features) = unsafe {
            (
                instance.get_physical_device_image_format_properties(physical, format, kind, tiling, usage, flags),
                instance.get_physical_device_format_properties(physical, format).optimal_tiling_features,
            )
        };
        let fits = offered.is_ok_and(|offered| {
            (1..=offered.max_extent.width.min(limits.max_framebuffer_width)).contains(&width)
                && (1..=offered.max_extent.height.min(limits.max_framebuffer_height)).contains(&height)
                && (1..=offered.max_array_layers.min(limits.max_framebuffer_layers)).contains(&layers)
                && samples.is_power_of_two()
                && offered.sample_counts.contains(vk::SampleCountFlags::from_raw(samples))
                && size.into_iter().chain([samples, texel_bytes]).map(u128::from).product::<u128>()
                    <= offered.max_resource_size.min(device.shared.adapter.max_allocation).into()
        });
        if !fits {
            return Err(lacks());
        }
        let info =
            vk::ImageCreateInfo::default().flags(flags).image_type(kind).format(format).usage(usage).mip_levels(1);
        let info = info.extent(vk::Extent3D { width, height, depth: 1 }).array_layers(layers);
        let create = |samples| HostImage::new(device, &info.samples(vk::SampleCountFlags::from_raw(samples)), aspect);
        let (image, resolved) = (create(samples)?, (samples > 1 && aspect == Aspect::COLOR).then(|| create(1)));
        let info = vk::ImageViewCreateInfo::default().image(*image.handle).format(format);
        let info = info.view_type(vk::ImageViewType::TYPE_2D_ARRAY).subresource_range(image.all());
        // SAFETY: the view is all of the image, in its own format.
        let view = device.own(unsafe { device.raw().create_image_view(&info, None) }, "vkCreateImageView")?;
        let target = Attachment {
            device: device.clone(),
            view,
            image,
            resolved: resolved.transpose()?,
            format,
            size,
            samples,
            texel_bytes,
            texels,
            can_blend: features.contains(vk::FormatFeatureFlags::COLOR_ATTACHMENT_BLEND),
            can_sample,
        };
        let submission = Submission::begin(device)?;
        target.resolved.iter().chain([&target.image]).for_each(|image| image.make_general(submission.commands()));
        let zeros = match texels {
            _ if !target.is_colour() => Clear::Depth(0.0, 0),
            TexelType::Float => Clear::Float([0.0; 4]),
            TexelType::Uint => Clear::Uint([0; 4]),
            TexelType::Sint => Clear::Sint([0; 4]),
        };
        target.clear(submission.commands(), zeros)?;
        submission.submit()?;
        Ok(Self(Arc::new(target)))
    }

    /// Reads back the colours or the depths that submitted batches left, row after row and layer after layer. The
    /// samples of a colour are resolved; those of a depth cannot be read.
    pub fn read(&self) -> Result<Vec<u8>, Error> {
        self.0.read(self.0.first_aspect(), self.0.texel_bytes)
    }

    /// The same for stencil values, a byte each.
    pub fn read_stencil(&self) -> Result<Vec<u8>, Error> {
        self.0.read(Aspect::STENCIL, 1)
    }
}

impl Attachment {
    pub fn is_colour(&self) -> bool {
        self.image.aspect == Aspect::COLOR
    }

    pub fn first_aspect(&self) -> Aspect {
        self.image.aspect & !Aspect::STENCIL
    }

    pub fn check_device(&self, device: &Device) -> Result<(), Error> {
        let is_same = Arc::ptr_eq(&device.shared, &self.device.shared);
        if is_same { Ok(()) } else { Err(Error::Invalid("the target belongs to another device".into())) }
    }

    pub fn clear(&self, Commands { device, buffer }: Commands<'_>, value: Clear) -> Result<(), Error> {
        let (image, all) = (*self.image.handle, [self.image.all()]);
        let colour = match (value, self.is_colour().then_some(self.texels)) {
            (Clear::Float(float32), Some(TexelType::Float)) => vk::ClearColorValue { float32 },
            (Clear::Uint(uint32), Some(TexelType::Uint)) => vk::ClearColorValue { uint32 },
            (Clear::Sint(int32), Some(TexelType::Sint)) => vk::ClearColorValue { int32 },
            (Clear::Depth(depth @ 0.0..=1.0, stencil), None) => {
                let value = vk::ClearDepthStencilValue { depth, stencil: stencil.into() };
                // SAFETY: the buffer is recording, and the image has a depth.
                unsafe { device.raw.cmd_clear_depth_stencil_image(buffer, image, GENERAL, &value, &all) };
                return Ok(());
            }
            _ => return Err(Error::Invalid(format!("a {:?} target cannot be cleared to {value:?}", self.format))),
        };
        // SAFETY: the buffer is recording, and the image has colours.
        unsafe { device.raw.cmd_clear_color_image(buffer, image, GENERAL, &colour, &all) };
        Ok(())
    }

    /// Copies one aspect to a span that is aligned and large enough, with these texels from row to row and these
    /// bytes from layer to layer.
    pub fn copy_out(
        &self,
        commands: Commands<'_>,
        aspect: Aspect,
        Span(to): Span,
        row_texels: u32,
        layer_bytes: u64,
    ) -> Result<(), Error> {
        if !self.image.aspect.contains(aspect) {
            return Err(Error::Invalid(format!("a {:?} target has no stencil", self.format)));
        } else if self.samples > 1 && self.resolved.is_none() {
            return Err(Error::Unsupported("a depth target with several samples cannot be read".into()));
        }
        let (raw, [width, height, layers]) = (&commands.device.raw, self.size);
        let extent = vk::Extent3D { width, height, depth: 1 };
        let level = vk::ImageSubresourceLayers::default().aspect_mask(aspect);
        if let Some(resolved) = &self.resolved {
            let (all, from, to) = (level.layer_count(layers), *self.image.handle, *resolved.handle);
            let region = vk::ImageResolve::default().src_subresource(all).dst_subresource(all).extent(extent);
            // SAFETY: the buffer is recording, and the images differ only in their samples.
            unsafe { raw.cmd_resolve_image(commands.buffer, from, GENERAL, to, GENERAL, &[region]) };
            commands.barrier();
        }
        let regions = Vec::from_iter((0..layers).map(|layer| {
            vk::BufferImageCopy::default()
                .buffer_offset(to.offset + u64::from(layer) * layer_bytes)
                .buffer_row_length(row_texels)
                .image_subresource(level.base_array_layer(layer).layer_count(1))
                .image_extent(extent)
        }));
        let image = *self.resolved.as_ref().unwrap_or(&self.image).handle;
        // SAFETY: the buffer is recording, and each region lies in both the image and the span.
        unsafe { raw.cmd_copy_image_to_buffer(commands.buffer, image, GENERAL, to.buffer, &regions) };
        Ok(())
    }

    fn read(&self, aspect: Aspect, texel_bytes: u32) -> Result<Vec<u8>, Error> {
        let [width, height, layers] = self.size.map(u64::from);
        let bytes = width * height * u64::from(texel_bytes);
        // A copy of depth or stencil starts at a whole word.
        let stride = bytes.next_multiple_of(4);
        let mut staging = Buffer::staging(&self.device, stride * layers)?;
        let submission = Submission::begin(&self.device)?;
        self.copy_out(submission.commands(), aspect, staging.whole(), self.size[0], stride)?;
        submission.submit()?;
        Ok(Vec::from_iter(staging.mapped().chunks(stride as usize).map(|layer| &layer[..bytes as usize])).concat())
    }
}
