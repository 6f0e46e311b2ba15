//! Serves linear and block-linear images from guest memory. Each dispatch gets host images of its own, which are filled before it and
//! copied back after it, so between dispatches guest memory is the only copy.

use std::collections::BTreeMap;
use std::ops::Range;

use ash::vk;
use rustc_hash::FxHashMap;

use super::memory::Memory;
use super::surface::{Piece, Surface, SurfaceKey};
use super::target::Target;
use crate::guest::GuestMemory;
use crate::model::image::{
    AddressMode, Border, DescriptorFormat, Image, Reduction, Sampler, SamplerUse, View, ViewFormat,
};
use crate::model::{HeapKey, Usage};
use crate::shader::plan::{Resource, overlap};
use crate::vulkan::object::Owned;
use crate::vulkan::textures::{HostSampler, HostView, Textures, sampler_info, view_info};
use crate::vulkan::{Device, Error};

/// The most levels and slices that one dispatch's images may have together.
const MAX_PIECES: usize = 1 << 20;

/// A descriptor that a dispatch may use.
pub(super) struct Wanted {
    pub key: HeapKey,
    pub is_written: bool,
    /// The first instruction that uses it, if that is known.
    pub offset: Option<i64>,
}

impl Wanted {
    /// One that a shader may pick, and through a storage view may write.
    pub fn picked(key: HeapKey, may_write: bool) -> Self {
        let is_storage = matches!(key, HeapKey::Image(_, view) if view.storage_level.is_some());
        Self { key, is_written: may_write && is_storage, offset: None }
    }

    pub fn refuse(&self, cause: String) -> Error {
        Error::Image { offset: self.offset, cause }
    }
}

struct ServedView {
    handle: Owned<vk::ImageView>,
    info: vk::ImageViewCreateInfo<'static>,
    usage: vk::ImageViewUsageCreateInfo<'static>,
    min_lod: vk::ImageViewMinLodCreateInfoEXT<'static>,
}

struct ServedSampler {
    handle: Owned<vk::Sampler>,
    info: vk::SamplerCreateInfo<'static>,
    reduction: vk::SamplerReductionModeCreateInfo<'static>,
}

/// The images and samplers of one dispatch.
#[derive(Default)]
pub(super) struct Served {
    views: FxHashMap<HeapKey, ServedView>,
    samplers: FxHashMap<HeapKey, ServedSampler>,
    pub surfaces: Vec<Surface>,
    /// Those that some of the views are of.
    targets: Vec<Target>,
}

/// The views of one host image, with the pieces that they reach by level and slice.
struct Group<'w> {
    views: Vec<(&'w Wanted, Image, View)>,
    pieces: BTreeMap<(u32, u32), Piece>,
}

impl Group<'_> {
    fn written(&self) -> impl Iterator<Item = &Range<u64>> {
        self.pieces.values().filter(|piece| piece.is_written).map(|piece| &piece.rows)
    }

    /// From its first byte to its last.
    fn extent(&self) -> Range<u64> {
        let rows = || self.pieces.values().map(|piece| &piece.rows);
        rows().map(|rows| rows.start).min().unwrap_or(0)..rows().map(|rows| rows.end).max().unwrap_or(0)
    }
}

impl Served {
    pub fn new(
        device: &Device,
        format: DescriptorFormat,
        wanted: &[Wanted],
        beside: Beside<'_>,
        attached: &BTreeMap<u64, Target>,
        memory: &Memory,
    ) -> Result<Self, Error> {
        let (mut served, mut groups, mut total) = (Self::default(), FxHashMap::<_, Group<'_>>::default(), 0);
        for one in wanted {
            let (words, view) = match one.key {
                HeapKey::Image(words, view) => (words, view),
                HeapKey::Sampler(..) | HeapKey::WideSampler(..) => {
                    served.samplers.insert(one.key, ServedSampler::new(device, format, one)?);
                    continue;
                }
                HeapKey::Scene(_) => return Err(one.refuse("guest memory holds no host acceleration structure".into())),
            };
            if let Some((image, target)) = find_target(format, words, attached) {
                let info = describe_target_view(target, &image, view, memory).map_err(|cause| one.refuse(cause))?;
                served.views.insert(one.key, ServedView::new(device, info, &image, view)?);
                served.targets.push(target.clone());
                continue;
            }
            let (image, key, pieces) = locate(format, words, view, memory).map_err(|cause| one.refuse(cause))?;
            let group = groups.entry(key).or_insert_with(|| Group { views: Vec::new(), pieces: BTreeMap::new() });
            total += pieces.len();
            if total > MAX_PIECES {
                return Err(one.refuse(too_many_pieces()));
            }
            for piece in pieces {
                group.pieces.entry((piece.level, piece.slice)).or_insert(piece).is_written |= one.is_written;
            }
            group.views.push((one, image, view));
        }
        check_aliasing(&Vec::from_iter(groups.values()), beside)?;
        for (key, Group { views, pieces }) in groups {
            let (first, layers) = (&views[0], views.iter().map(|view| view.1.layers.end).max().unwrap_or(1));
            let info = key.info(device, layers).map_err(|cause| first.0.refuse(cause))?;
            let mut described = Vec::new();
            for (one, image, view) in &views {
                described.push(describe_view(device, &info, image, *view).map_err(|cause| one.refuse(cause))?);
            }
            let surface = Surface::new(device, first.1.clone(), &info, pieces.into_values().collect())?;
            for ((one, image, view), info) in views.iter().zip(described) {
                served.views.insert(one.key, ServedView::new(device, info.image(*surface.host.handle), image, *view)?);
            }
            served.surfaces.push(surface);
        }
        Ok(served)
    }

    /// Says why [`Served::new`] would refuse a key, and makes nothing.
    pub fn check(
        device: &Device,
        format: DescriptorFormat,
        key: HeapKey,
        attached: &BTreeMap<u64, Target>,
        memory: &Memory,
    ) -> Result<(), String> {
        match key {
            HeapKey::Image(words, view) => {
                if let Some((image, target)) = find_target(format, words, attached) {
                    return describe_target_view(target, &image, view, memory).map(drop);
                }
                let (image, key, _) = locate(format, words, view, memory)?;
                describe_view(device, &key.info(device, image.layers.end)?, &image, view).map(drop)
            }
            HeapKey::Sampler(..) | HeapKey::WideSampler(..) => describe_sampler(device, format, key).map(drop),
            HeapKey::Scene(_) => Ok(()),
        }
    }
}

fn find_target(
    format: DescriptorFormat,
    words: [u32; 8],
    attached: &BTreeMap<u64, Target>,
) -> Option<(Image, &Target)> {
    let image = (!attached.is_empty()).then(|| format.image(&words))??;
    attached.get(&image.address).map(|target| (image, target))
}

fn describe_target_view(
    Target(target): &Target,
    image: &Image,
    view: View,
    memory: &Memory,
) -> Result<vk::ImageViewCreateInfo<'static>, String> {
    let [width, height, layers] = target.size;
    let is_native =
        view_info(image, View { format: ViewFormat::Native, ..view }).is_some_and(|it| it.format == target.format);
    let fits = |info: &vk::ImageViewCreateInfo<'_>| {
        matches!(info.view_type, vk::ImageViewType::TYPE_2D | vk::ImageViewType::TYPE_2D_ARRAY)
            && (info.format == target.format || is_native && view.format == ViewFormat::Raw)
            && (memory.host_size(image), image.samples) == ([width, height, 1], target.samples)
            && view.shape.is_multisampled() == (target.samples > 1)
            && image.levels == (0..1)
            && image.layers.end <= layers
            && view.storage_level.is_none()
    };
    let info = view_info(image, view).filter(fits).map(|info| info.image(*target.image.handle));
    info.ok_or_else(|| format!("the target at {:#x} has no {view:?} of {image:x?}", image.address))
}

fn too_many_pieces() -> String {
    format!("the dispatch's images have over {MAX_PIECES} levels and slices")
}

/// The image of a descriptor, its host image, and the pieces that a view reaches.
fn locate(
    format: DescriptorFormat,
    words: [u32; 8],
    view: View,
    memory: &Memory,
) -> Result<(Image, SurfaceKey, Vec<Piece>), String> {
    let image = format.served_image(&words, |address| memory.holds_linear_texels(address));
    let image = image.ok_or("the image's descriptor is null")?;
    let (key, mut pieces) = (SurfaceKey::of(&image, view.format, memory.host_size(&image))?, Vec::new());
    let only = view.storage_level.map(|level| image.levels.start + level);
    for level in image.levels.clone().filter(|&level| only.is_none_or(|only| only == level)) {
        for slice in image.slices(level) {
            let rows = image.rows(level, slice)?;
            if pieces.len() == MAX_PIECES {
                return Err(too_many_pieces());
            } else if !memory.is_mapped(&rows) {
                return Err(format!("the image's rows at {rows:#x?} are not mapped guest memory"));
            }
            pieces.push(Piece { level, slice, rows, is_written: false });
        }
    }
    Ok((image, key, pieces))
}

/// The buffers of the dispatch or the draw whose images are served.
#[derive(Clone, Copy, Default)]
pub(super) struct Beside<'a> {
    pub resources: &'a [Resource],
    /// Whether translation has seen every pair of a write and a read. It has not where they lie in different shaders.
    pub reads_are_safe: bool,
}

/// A host image is a copy, so it may not share bytes with something else where that would hide a write. Translation
/// moves such an image's accesses to guest memory, and this finds those that it could not know of.
fn check_aliasing(groups: &[&Group<'_>], Beside { resources, reads_are_safe }: Beside<'_>) -> Result<(), Error> {
    let clash = |a: bool, b: bool| if reads_are_safe { a && b } else { a || b };
    let extents: Vec<_> = groups.iter().map(|group| group.extent()).collect();
    for (index, group) in groups.iter().enumerate() {
        let meets_buffer = resources.iter().any(|Resource { range, descriptor, usage, .. }| {
            let range = if descriptor.is_some() { range.clone() } else { range.start..range.end.min(range.start + 1) };
            let mut pieces = group.pieces.values();
            overlap(&extents[index], &range)
                && pieces.any(|piece| clash(usage.written, piece.is_written) && overlap(&piece.rows, &range))
        });
        let meets_image = group.written().next().is_some()
            && (0..groups.len()).any(|other| {
                other != index
                    && overlap(&extents[index], &extents[other])
                    && group.written().filter(|rows| overlap(rows, &extents[other])).any(|rows| {
                        groups[other]
                            .pieces
                            .values()
                            .any(|piece| clash(true, piece.is_written) && overlap(rows, &piece.rows))
                    })
            });
        if meets_buffer || meets_image {
            let (one, image, _) = &group.views[0];
            let other = if meets_buffer { "a buffer" } else { "an image of another size or format" };
            let address = image.address;
            return Err(one
                .refuse(format!("the image at {address:#x} shares memory with {other}, and the dispatch writes one")));
        }
    }
    Ok(())
}

fn describe_view(
    device: &Device,
    surface: &vk::ImageCreateInfo<'_>,
    image: &Image,
    view: View,
) -> Result<vk::ImageViewCreateInfo<'static>, String> {
    let impossible = || format!("the device has no {:?} {:?} view of {image:x?}", view.format, view.shape);
    let info = view_info(image, view).ok_or_else(impossible)?;
    // SAFETY: the physical device comes from the instance.
    let features = unsafe { device.instance().get_physical_device_format_properties(device.physical(), info.format) };
    let is_storage = view.storage_level.is_some();
    let needed = if is_storage { vk::FormatFeatureFlags::STORAGE_IMAGE } else { vk::FormatFeatureFlags::SAMPLED_IMAGE };
    let range = info.subresource_range;
    let is_possible = features.optimal_tiling_features.contains(needed)
        && range.base_mip_level + range.level_count <= surface.mip_levels
        && (!view.shape.is_cube() || surface.flags.contains(vk::ImageCreateFlags::CUBE_COMPATIBLE))
        && (is_storage || image.min_lod <= image.levels.start as f32 || device.shared.adapter.sampling.view_min_lod);
    if is_possible { Ok(info) } else { Err(impossible()) }
}

impl ServedView {
    fn new(device: &Device, info: vk::ImageViewCreateInfo<'static>, image: &Image, view: View) -> Result<Self, Error> {
        let is_storage = view.storage_level.is_some();
        let usage = if is_storage { vk::ImageUsageFlags::STORAGE } else { vk::ImageUsageFlags::SAMPLED };
        let mut usage = vk::ImageViewUsageCreateInfo::default().usage(usage);
        let least = image.min_lod.min((image.levels.end - 1) as f32);
        let least = if is_storage || least <= image.levels.start as f32 { 0.0 } else { least };
        let mut min_lod = vk::ImageViewMinLodCreateInfoEXT::default().min_lod(least);
        // SAFETY: `describe_view` checked the view against the device and the image.
        let handle = unsafe { device.raw().create_image_view(&chain_view(info, &mut usage, &mut min_lod), None) };
        Ok(Self { handle: device.own(handle, "vkCreateImageView")?, info, usage, min_lod })
    }
}

fn chain_view<'a>(
    info: vk::ImageViewCreateInfo<'a>,
    usage: &'a mut vk::ImageViewUsageCreateInfo<'static>,
    min_lod: &'a mut vk::ImageViewMinLodCreateInfoEXT<'static>,
) -> vk::ImageViewCreateInfo<'a> {
    (usage.p_next, min_lod.p_next) = (std::ptr::null(), std::ptr::null());
    if min_lod.min_lod > 0.0 { info.push_next(usage).push_next(min_lod) } else { info.push_next(usage) }
}

fn describe_sampler(
    device: &Device,
    format: DescriptorFormat,
    key: HeapKey,
) -> Result<(Sampler, vk::SamplerCreateInfo<'static>), String> {
    let decoded = key.as_sampler().and_then(|(words, usage)| Some((format.sampler(words)?, usage)));
    let (sampler, usage) = decoded.ok_or("the guest's spec describes no sampler")?;
    let has_own_colour = sampler.has_border() && matches!(sampler.border.named(usage.integers), Border::Colour(_));
    let adapter = &device.shared.adapter;
    let (offered, limits) = (adapter.sampling, &adapter.limits);
    sampler.check_border()?;
    let lacks = [
        (has_own_colour, "a border other than clear, black or white"),
        (sampler.address.contains(&AddressMode::MirrorThenEdge) && !offered.mirror_once, "mirroring once"),
        (sampler.reduction != Reduction::Average && (usage.compares || !offered.min_max), "such a reduction"),
        (!sampler.seamless && !offered.cube_seams, "cubes with seams"),
        (sampler.bias.abs() > limits.max_sampler_lod_bias, "so large a bias"),
    ];
    let (info, lack) = (sampler_info(&sampler, usage), lacks.into_iter().find(|lack| lack.0));
    let Some(mut info) = info.filter(|_| lack.is_none()) else {
        let lack = lack.map_or_else(|| format!("the address modes {:?}", sampler.address), |lack| lack.1.into());
        return Err(format!("the device has no sampler with {lack}"));
    };
    info.anisotropy_enable &= vk::Bool32::from(offered.anisotropy);
    info.max_anisotropy = info.max_anisotropy.min(limits.max_sampler_anisotropy);
    if !sampler.seamless {
        info.flags |= vk::SamplerCreateFlags::NON_SEAMLESS_CUBE_MAP_EXT;
    }
    Ok((sampler, info))
}

impl ServedSampler {
    fn new(device: &Device, format: DescriptorFormat, one: &Wanted) -> Result<Self, Error> {
        let (sampler, info) = describe_sampler(device, format, one.key).map_err(|cause| one.refuse(cause))?;
        let mode = vk::SamplerReductionMode::from_raw(sampler.reduction as i32);
        let mut reduction = vk::SamplerReductionModeCreateInfo::default().reduction_mode(mode);
        // SAFETY: the device has all that the sampler uses.
        let handle = unsafe { device.raw().create_sampler(&chain_sampler(info, &mut reduction), None) };
        Ok(Self { handle: device.own(handle, "vkCreateSampler")?, info, reduction })
    }

    fn host(&mut self) -> HostSampler<'_> {
        HostSampler::new(*self.handle, chain_sampler(self.info, &mut self.reduction))
    }
}

fn chain_sampler<'a>(
    info: vk::SamplerCreateInfo<'a>,
    reduction: &'a mut vk::SamplerReductionModeCreateInfo<'static>,
) -> vk::SamplerCreateInfo<'a> {
    if reduction.reduction_mode == vk::SamplerReductionMode::WEIGHTED_AVERAGE {
        info
    } else {
        info.push_next(reduction)
    }
}

impl Textures for Served {
    fn view(&mut self, descriptor: &[u32; 8], view: View, _: Usage) -> Result<HostView<'_>, Error> {
        let ServedView { handle, info, usage, min_lod } =
            self.views.get_mut(&HeapKey::Image(*descriptor, view)).ok_or_else(unserved)?;
        Ok(HostView::new(**handle, chain_view(*info, usage, min_lod), vk::ImageLayout::GENERAL))
    }

    fn sampler(&mut self, descriptor: &[u32; 4], usage: SamplerUse) -> Result<HostSampler<'_>, Error> {
        self.samplers.get_mut(&HeapKey::Sampler(*descriptor, usage)).map(ServedSampler::host).ok_or_else(unserved)
    }

    fn wide_sampler(&mut self, descriptor: &[u32; 8], usage: SamplerUse) -> Result<HostSampler<'_>, Error> {
        self.samplers.get_mut(&HeapKey::WideSampler(*descriptor, usage)).map(ServedSampler::host).ok_or_else(unserved)
    }
}

fn unserved() -> Error {
    Error::Invalid("the dispatch did not list this descriptor".into())
}
