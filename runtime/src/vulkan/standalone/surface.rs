//! A host image that holds a guest image for the length of one dispatch.

use std::ops::Range;

use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme};

use super::blocks::Move;
use crate::model::image::blocks::{GOB_HEIGHT, Gobs};
use crate::model::image::{Format, Image, ImageShape, Number, ViewFormat};
use crate::vulkan::buffer::{Buffer, Span};
use crate::vulkan::commands::Commands;
use crate::vulkan::error::During;
use crate::vulkan::object::Owned;
use crate::vulkan::textures::view_format;
use crate::vulkan::{Device, Error};

/// What the views of one host image agree on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct SurfaceKey {
    address: u64,
    kind: vk::ImageType,
    format: vk::Format,
    /// The host's.
    size: [u32; 3],
    levels: Vec<(u64, u32)>,
    /// As many as the guest's size allows.
    most_levels: u32,
    block: Option<[u32; 2]>,
}

fn is_plain(format: vk::Format) -> bool {
    format.as_raw() < vk::Format::D16_UNORM.as_raw()
}

impl SurfaceKey {
    /// Views of one size of texel share an image of plain integers. Depths and blocks have their own formats.
    /// A plane of plain texels takes the `scaled` size.
    pub fn of(image: &Image, view: ViewFormat, scaled: [u32; 3]) -> Result<Self, String> {
        let (layout, ..) = image.linear()?;
        let format = match (view, image.format) {
            _ if image.samples > 1 => {
                return Err(format!("the image at {:#x} is multisampled, and no target stands for it", image.address));
            }
            (ViewFormat::Native | ViewFormat::Depth, Format::DepthStencil(..)) => {
                return Err("depth beside stencil is served only as raw texels".into());
            }
            (ViewFormat::Depth, format) => view_format(format, view),
            (_, Format::Blocks(scheme, number)) => {
                let plain =
                    if matches!(number, Number::Float | Number::Ufloat) { Number::Ufloat } else { Number::Unorm };
                view_format(Format::Blocks(scheme, plain), view)
            }
            (_, format) => view_format(format, ViewFormat::Raw),
        };
        let (format, _) =
            format.ok_or_else(|| format!("Vulkan has no {view:?} view of the format {:?}", image.format))?;
        let kind = match image.shape {
            ImageShape::Line | ImageShape::LineArray => vk::ImageType::TYPE_1D,
            ImageShape::Volume => vk::ImageType::TYPE_3D,
            _ => vk::ImageType::TYPE_2D,
        };
        let (levels, block) = (layout.levels.clone(), image.gobs(0).map(|gobs| gobs.block));
        let size = if kind == vk::ImageType::TYPE_2D && is_plain(format) { scaled } else { image.size };
        let most_levels = image.size.into_iter().fold(1, u32::max).ilog2() + 1;
        Ok(Self { address: image.address, kind, format, size, levels, most_levels, block })
    }

    /// How to create the image with this many layers, if the device can.
    pub fn info(&self, device: &Device, layers: u32) -> Result<vk::ImageCreateInfo<'static>, String> {
        use vk::{ImageCreateFlags as Flags, ImageUsageFlags as Usage};
        let [width, height, depth] = self.size;
        let usage = Usage::SAMPLED
            | Usage::TRANSFER_DST
            | if is_plain(self.format) { Usage::STORAGE | Usage::TRANSFER_SRC } else { Usage::empty() };
        let can_be_cube = self.kind == vk::ImageType::TYPE_2D && width == height && layers >= 6;
        let flags = Flags::MUTABLE_FORMAT | if can_be_cube { Flags::CUBE_COMPATIBLE } else { Flags::empty() };
        // The guest may lay out more levels than its size allows a host.
        let levels = (self.levels.len() as u32).min(self.most_levels).min(width.max(height).max(depth).ilog2() + 1);
        let (instance, tiling) = (device.instance(), vk::ImageTiling::OPTIMAL);
        // SAFETY: the physical device comes from the instance.
        let limits = unsafe {
            instance.get_physical_device_image_format_properties(
                device.physical(),
                self.format,
                self.kind,
                tiling,
                usage,
                flags,
            )
        };
        let fits = limits.is_ok_and(|limits| {
            let vk::Extent3D { width: x, height: y, depth: z } = limits.max_extent;
            width <= x
                && height <= y
                && depth <= z
                && layers <= limits.max_array_layers
                && levels <= limits.max_mip_levels
        });
        if !fits {
            return Err(format!(
                "the device has no image of {width} x {height} x {depth} in {layers} layers of {:?}",
                self.format
            ));
        }
        let info = vk::ImageCreateInfo::default().flags(flags).image_type(self.kind).format(self.format).usage(usage);
        let info = info.extent(vk::Extent3D { width, height, depth }).samples(vk::SampleCountFlags::TYPE_1);
        Ok(info.mip_levels(levels).array_layers(layers))
    }
}

/// One level of one slice, and where its rows lie in guest memory.
pub(super) struct Piece {
    pub level: u32,
    pub slice: u32,
    pub rows: Range<u64>,
    pub is_written: bool,
}

/// An image with its memory.
pub(super) struct HostImage {
    pub handle: Owned<vk::Image>,
    allocation: Allocation,
    pub aspect: vk::ImageAspectFlags,
}

impl HostImage {
    /// The device has said that it has such an image.
    pub fn new(device: &Device, info: &vk::ImageCreateInfo<'_>, aspect: vk::ImageAspectFlags) -> Result<Self, Error> {
        // SAFETY: the device has such an image.
        let handle = device.own(unsafe { device.raw().create_image(info, None) }, "vkCreateImage")?;
        // SAFETY: the image comes from this device.
        let requirements = unsafe { device.raw().get_image_memory_requirements(*handle) };
        let (location, allocation_scheme) = (MemoryLocation::GpuOnly, AllocationScheme::GpuAllocatorManaged);
        let wanted = AllocationCreateDesc { name: "image", requirements, location, linear: false, allocation_scheme };
        let allocation = device.shared.allocator().allocate(&wanted);
        let allocation = allocation.map_err(|error| Error::OutOfMemory(format!("an image ({error})")))?;
        let image = Self { handle, allocation, aspect };
        // SAFETY: the allocation meets the image's requirements, and lives as long as it does.
        unsafe { device.raw().bind_image_memory(*image.handle, image.allocation.memory(), image.allocation.offset()) }
            .during("vkBindImageMemory")?;
        Ok(image)
    }

    /// All its levels and layers.
    pub fn all(&self) -> vk::ImageSubresourceRange {
        let all = vk::ImageSubresourceRange::default().aspect_mask(self.aspect);
        all.level_count(vk::REMAINING_MIP_LEVELS).layer_count(vk::REMAINING_ARRAY_LAYERS)
    }

    /// Readies a new image for a transfer. It stays in the general layout from then on.
    pub fn make_general(&self, commands: Commands<'_>) {
        let (stage, flags) = (vk::PipelineStageFlags::TRANSFER, vk::DependencyFlags::empty());
        let barrier = vk::ImageMemoryBarrier::default()
            .image(*self.handle)
            .subresource_range(self.all())
            .new_layout(vk::ImageLayout::GENERAL)
            .dst_access_mask(vk::AccessFlags::TRANSFER_WRITE)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED);
        // SAFETY: the buffer is recording.
        unsafe { commands.device.raw.cmd_pipeline_barrier(commands.buffer, stage, stage, flags, &[], &[], &[barrier]) }
    }
}

pub(super) struct Surface {
    pub host: HostImage,
    /// If that is scaled, its size, and an image of the guest's size that rows pass through.
    scaled: Option<([u32; 2], HostImage)>,
    image: Image,
    /// A copy's offset in its buffer must be a multiple of a texel, and rows may straddle regions, so they pass
    /// through here. It holds each piece at the offset beside it, and after a block-linear one its plain rows.
    pub staging: Buffer,
    pub pieces: Vec<(Piece, u64)>,
}

impl Surface {
    /// `image` is any of its views, and `info` comes from its key.
    pub fn new(
        device: &Device,
        image: Image,
        info: &vk::ImageCreateInfo<'_>,
        pieces: Vec<Piece>,
    ) -> Result<Self, Error> {
        let mut bytes = 0;
        let placed = |piece: Piece| {
            let offset = bytes;
            bytes += (piece.rows.end - piece.rows.start).next_multiple_of(16)
                + image.gobs(piece.level).map_or(0, Gobs::bytes);
            (piece, offset)
        };
        let pieces = pieces.into_iter().map(placed).collect();
        let staging = Buffer::local(device, bytes, "an image's rows")?;
        let is_depth = matches!(info.format, vk::Format::D16_UNORM | vk::Format::D32_SFLOAT);
        let aspect = if is_depth { vk::ImageAspectFlags::DEPTH } else { vk::ImageAspectFlags::COLOR };
        let (size, [width, height, depth]) = ([info.extent.width, info.extent.height], image.size);
        let unscaled = info.extent(vk::Extent3D { width, height, depth });
        let scaled = (size != [width, height]).then(|| HostImage::new(device, &unscaled, aspect).map(|it| (size, it)));
        Ok(Self { host: HostImage::new(device, info, aspect)?, scaled: scaled.transpose()?, image, staging, pieces })
    }

    /// Where a piece's rows are staged.
    pub fn staged(&self, (piece, offset): &(Piece, u64)) -> Span {
        self.staging.span(*offset, piece.rows.end - piece.rows.start)
    }

    /// What turns a block-linear image's staged pieces into rows, or back.
    pub fn moves(&self, only_written: bool) -> Vec<Move> {
        let pieces = self.pieces.iter().filter(|(piece, _)| piece.is_written || !only_written);
        let to_move =
            |&(Piece { level, .. }, start): &(Piece, u64)| Some(Move { gobs: self.image.gobs(level)?, start });
        pieces.filter_map(to_move).collect()
    }

    fn regions(&self, only_written: bool) -> Vec<vk::BufferImageCopy> {
        let Ok((layout, bytes, side)) = self.image.linear() else { return Vec::new() };
        let region = |&(Piece { level, slice, .. }, buffer_offset): &(Piece, u64)| {
            let ([width, height, depth], gobs) = (self.image.size_of(level), self.image.gobs(level));
            let (z, layer) = if self.image.shape == ImageShape::Volume { (slice, 0) } else { (0, slice) };
            vk::BufferImageCopy {
                buffer_offset: buffer_offset + gobs.map_or(0, Gobs::bytes),
                buffer_row_length: layout.levels[level as usize].1 / bytes * side,
                buffer_image_height: gobs.map_or(0, |gobs| gobs.counts[1] * GOB_HEIGHT * side),
                image_subresource: vk::ImageSubresourceLayers {
                    aspect_mask: self.host.aspect,
                    mip_level: level,
                    base_array_layer: layer,
                    layer_count: 1,
                },
                image_offset: vk::Offset3D { x: 0, y: 0, z: z as i32 },
                image_extent: vk::Extent3D { width, height, depth: gobs.map_or(1, |_| depth) },
            }
        };
        self.pieces.iter().filter(|(piece, _)| piece.is_written || !only_written).map(region).collect()
    }

    /// The image that has the guest's size.
    fn unscaled(&self) -> vk::Image {
        *self.scaled.as_ref().map_or(&self.host, |scaled| &scaled.1).handle
    }

    /// Stretches each piece over the scaled image, or takes the written ones back from it.
    fn stretch(&self, commands: Commands<'_>, is_back: bool) {
        let Some((size, _)) = self.scaled else { return };
        let blits = Vec::from_iter(self.regions(is_back).into_iter().map(|region| {
            let (part, guest) = (region.image_subresource, [region.image_extent.width, region.image_extent.height]);
            let area = |[x, y]: [u32; 2]| [vk::Offset3D::default(), vk::Offset3D { x: x as i32, y: y as i32, z: 1 }];
            let areas = [guest, size.map(|side| (side >> part.mip_level).max(1))].map(area);
            let blit = vk::ImageBlit::default().src_subresource(part).dst_subresource(part);
            blit.src_offsets(areas[usize::from(is_back)]).dst_offsets(areas[usize::from(!is_back)])
        }));
        let (images, general) = ([self.unscaled(), *self.host.handle], vk::ImageLayout::GENERAL);
        let [from, to] = [is_back, !is_back].map(|is_scaled| images[usize::from(is_scaled)]);
        commands.barrier();
        // SAFETY: the buffer is recording, each area lies in its image, and every device blits plain integers.
        unsafe {
            commands.device.raw.cmd_blit_image(commands.buffer, from, general, to, general, &blits, vk::Filter::NEAREST)
        };
        commands.barrier();
    }

    /// Fills the image from the staged rows, once they are there. It stays in the general layout.
    pub fn fill(&self, commands: Commands<'_>) {
        let (raw, general) = (&commands.device.raw, vk::ImageLayout::GENERAL);
        self.host.make_general(commands);
        self.scaled.iter().for_each(|scaled| scaled.1.make_general(commands));
        // SAFETY: the buffer is recording, the image is new, and each region lies in both it and the staging buffer.
        unsafe {
            raw.cmd_copy_buffer_to_image(
                commands.buffer,
                self.staging.raw(),
                self.unscaled(),
                general,
                &self.regions(false),
            );
        }
        self.stretch(commands, false);
    }

    /// Copies the written pieces over their staged rows, whose padding stays.
    pub fn drain(&self, commands: Commands<'_>) {
        let (regions, general) = (self.regions(true), vk::ImageLayout::GENERAL);
        if !regions.is_empty() {
            self.stretch(commands, true);
            // SAFETY: the buffer is recording, and each region lies in both the image and the staging buffer.
            unsafe {
                commands.device.raw.cmd_copy_image_to_buffer(
                    commands.buffer,
                    self.unscaled(),
                    general,
                    self.staging.raw(),
                    &regions,
                )
            }
        }
    }
}

impl Drop for HostImage {
    fn drop(&mut self) {
        // Freeing fails only for an allocation of another allocator.
        let _ = self.handle.device.allocator().free(std::mem::take(&mut self.allocation));
    }
}
