//! The emulator's views and samplers, and how a guest's descriptors read in Vulkan.

use std::ffi::c_void;

use wavelift::heap::HeapKey;
use wavelift::image::{DescriptorFormat, SamplerUse, View};
use wavelift::vulkan::ash::vk::{self, Handle};
use wavelift::vulkan::{Error, HostSampler, HostView, Textures, sampler_info, view_info};
use wavelift::{AsGuest, Usage};

use crate::abi::{Growing, borrow, fill, put, read};
use crate::error::{Failure, Result, WaveliftStatus, guard};
use crate::guest::Callbacks;
use crate::images::WaveliftDescriptor;
use crate::launch::WaveliftLaunch;
use crate::plan::usage_flags;

/// Your view, sampler or top-level acceleration structure for a `WaveliftDescriptor`.
#[repr(C)]
pub struct WaveliftTexture {
    pub struct_size: u32,
    /// The `VkImageLayout` that a view's image has whenever a shader uses it.
    pub layout: u32,
    /// The `VkImageView`, `VkSampler` or `VkAccelerationStructureKHR`.
    pub handle: u64,
    /// An acceleration structure's device address.
    pub address: u64,
    /// The `VkImageViewCreateInfo` or `VkSamplerCreateInfo` that made it, which a descriptor heap takes in place of the
    /// handle. After a callback it must last until the next one, or until the recorder's function returns.
    pub create_info: *const c_void,
}

/// The image that a descriptor names.
#[repr(C)]
pub struct WaveliftImageInfo {
    pub struct_size: u32,
    /// The image's own `WaveliftImageShape`.
    pub shape: u32,
    pub address: u64,
    /// The texels of level 0 along each axis. Layers are not among them.
    pub size: [u32; 3],
    pub samples: u32,
    /// The levels that it has, and the layers up to the last in view.
    pub levels: u32,
    pub layers: u32,
}

// SAFETY: it is integers and a pointer that may be null, with no padding.
unsafe impl Growing for WaveliftTexture {}
// SAFETY: it is integers, with no padding.
unsafe impl Growing for WaveliftImageInfo {}

impl WaveliftTexture {
    /// # Safety
    /// `create_info` is null or a `T`.
    unsafe fn info<T: Copy>(&self) -> std::result::Result<T, Error> {
        // SAFETY: the caller promises the same.
        let info = unsafe { self.create_info.cast::<T>().as_ref() };
        info.copied().ok_or_else(|| Error::Invalid("a texture's `create_info` is null".into()))
    }

    /// # Safety
    /// It is a view's.
    pub unsafe fn view<'a>(&self) -> std::result::Result<HostView<'a>, Error> {
        let layout = vk::ImageLayout::from_raw(self.layout as i32);
        // SAFETY: the caller promises the same.
        Ok(HostView::new(Handle::from_raw(self.handle), unsafe { self.info() }?, layout))
    }

    /// # Safety
    /// It is a sampler's.
    pub unsafe fn sampler<'a>(&self) -> std::result::Result<HostSampler<'a>, Error> {
        // SAFETY: the caller promises the same.
        Ok(HostSampler::new(Handle::from_raw(self.handle), unsafe { self.info() }?))
    }
}

impl Callbacks<'_> {
    fn texture(&self, wanted: WaveliftDescriptor) -> std::result::Result<WaveliftTexture, Error> {
        let wanted = WaveliftDescriptor { struct_size: size_of_val(&wanted) as u32, ..wanted };
        let mut found = WaveliftTexture { struct_size: size_of::<WaveliftTexture>() as u32, ..Growing::fallback() };
        // SAFETY: the callback is valid.
        match self.0.texture.is_some_and(|texture| unsafe { texture(self.0.user, &wanted, &mut found) } != 0) {
            true => Ok(found),
            false => {
                Err(Error::Image { offset: None, cause: format!("`texture` has nothing for {:08x?}", wanted.words) })
            }
        }
    }
}

impl Textures for Callbacks<'_> {
    fn view(&mut self, descriptor: &[u32; 8], view: View, usage: Usage) -> std::result::Result<HostView<'_>, Error> {
        let wanted = WaveliftDescriptor { usage: usage_flags(usage), ..WaveliftDescriptor::image(*descriptor, view) };
        // SAFETY: the callback gives what it is asked for.
        unsafe { self.texture(wanted)?.view() }
    }

    fn sampler(&mut self, descriptor: &[u32; 4], usage: SamplerUse) -> std::result::Result<HostSampler<'_>, Error> {
        // SAFETY: as above.
        unsafe { self.texture(WaveliftDescriptor::sampler(descriptor, usage))?.sampler() }
    }

    fn wide_sampler(&mut self, words: &[u32; 8], usage: SamplerUse) -> std::result::Result<HostSampler<'_>, Error> {
        // SAFETY: as above.
        unsafe { self.texture(WaveliftDescriptor::sampler(words, usage))?.sampler() }
    }
}

fn format_of(launch: &WaveliftLaunch) -> Result<DescriptorFormat> {
    launch.as_guest().descriptors().ok_or_else(|| Failure::invalid("the guest has no descriptors"))
}

fn lacks(what: &str, words: &[u32]) -> Failure {
    Failure::new(WaveliftStatus::Host, format!("Vulkan has no {what} for {words:08x?}"))
}

/// Decodes an image's descriptor, as the guest of `launch` reads it. It also writes the `VkImageViewCreateInfo` of the
/// view that is asked for, but for its image, which has all the levels and layers of the guest's. It gives
/// `WAVELIFT_STATUS_HOST` for a null descriptor, and where Vulkan has no such view.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_image_info(
    launch: *const WaveliftLaunch,
    descriptor: *const WaveliftDescriptor,
    view_create_info: *mut c_void,
    out: *mut WaveliftImageInfo,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let HeapKey::Image(words, view) = read(descriptor, "descriptor")?.key()? else {
            return Err(Failure::invalid("`descriptor` is no image's"));
        };
        let image = format_of(borrow(launch, "launch")?)?.image(&words).ok_or_else(|| lacks("image", &words))?;
        put(view_create_info.cast(), view_info(&image, view).ok_or_else(|| lacks("such view", &words))?)?;
        let (shape, levels, layers) = (image.shape as u32, image.total_levels, image.layers.end);
        let (address, size, samples) = (image.address, image.size, image.samples);
        fill(out, WaveliftImageInfo { struct_size: 0, shape, address, size, samples, levels, layers })
    })
}

/// Writes the `VkSamplerCreateInfo` of a sampler's descriptor, or gives `WAVELIFT_STATUS_HOST`. It leaves out what needs
/// an extension or a limit of the device: the reduction, a border that Vulkan does not name, a cube that is not
/// seamless, and the bounds on the bias and the anisotropy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_sampler_info(
    launch: *const WaveliftLaunch,
    descriptor: *const WaveliftDescriptor,
    sampler_create_info: *mut c_void,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let key = read(descriptor, "descriptor")?.key()?;
        let (words, usage) = key.as_sampler().ok_or_else(|| Failure::invalid("`descriptor` is no sampler's"))?;
        let info = format_of(borrow(launch, "launch")?)?.sampler(words).and_then(|it| sampler_info(&it, usage));
        put(sampler_create_info.cast(), info.ok_or_else(|| lacks("sampler", words))?)
    })
}
