//! The tests' device, made to report what MoltenVK does of its subgroups, its features and its extensions.

use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute;
use std::{iter, ptr};

use wavelift::vulkan::ash::vk::TaggedStructure;
use wavelift::vulkan::ash::{self, khr};

use super::*;

fn real() -> ash::Instance {
    device().instance().clone()
}

/// # Safety
/// The chain is valid and writable.
unsafe fn links<'a, T: TaggedStructure + 'a>(chain: *mut c_void) -> impl Iterator<Item = &'a mut T> {
    let first = ptr::NonNull::new(chain.cast::<vk::BaseOutStructure<'_>>());
    // SAFETY: every link starts with its type and the next link.
    unsafe {
        let links = iter::successors(first, |link| ptr::NonNull::new(link.as_ref().p_next));
        links.filter(|link| link.as_ref().s_type == T::STRUCTURE_TYPE).map(|link| link.cast().as_mut())
    }
}

unsafe extern "system" fn extensions(
    physical: vk::PhysicalDevice,
    _: *const c_char,
    count: &mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    // SAFETY: the caller has room for as many as it was told of.
    unsafe {
        let mut all = real().enumerate_device_extension_properties(physical).unwrap();
        all.push(vk::ExtensionProperties::default().extension_name(khr::portability_subset::NAME).unwrap());
        *count = all.len() as u32;
        if !out.is_null() {
            out.copy_from(all.as_ptr(), all.len());
        }
    }
    vk::Result::SUCCESS
}

unsafe extern "system" fn features(physical: vk::PhysicalDevice, out: &mut vk::PhysicalDeviceFeatures2<'_>) {
    // SAFETY: the caller gives a valid chain.
    unsafe {
        real().get_physical_device_features2(physical, out);
        (out.features.shader_int64, out.features.shader_float64, out.features.shader_cull_distance) = (0, 0, 0);
        out.features.shader_storage_image_read_without_format = 0;
        links::<vk::PhysicalDeviceVulkanMemoryModelFeatures<'_>>(out.p_next).for_each(|it| it.vulkan_memory_model = 0);
        links::<vk::PhysicalDevicePortabilitySubsetFeaturesKHR<'_>>(out.p_next)
            .for_each(|it| it.image_view_format_swizzle = 1);
    }
}

unsafe extern "system" fn properties(physical: vk::PhysicalDevice, out: &mut vk::PhysicalDeviceProperties2<'_>) {
    // SAFETY: the caller gives a valid chain.
    unsafe {
        real().get_physical_device_properties2(physical, out);
        for sizes in links::<vk::PhysicalDeviceSubgroupSizeControlProperties<'_>>(out.p_next) {
            (sizes.min_subgroup_size, sizes.max_subgroup_size) = (4, 32);
            sizes.required_subgroup_size_stages = vk::ShaderStageFlags::empty();
        }
    }
}

#[test]
fn a_portability_device_is_taken_with_what_it_has() {
    require!(Vulkan);
    // SAFETY: each function is the instance's own, or has its signature and passes its arguments to that.
    let wanted = unsafe {
        let loader = ash::Entry::load().unwrap();
        let load = |name: &CStr| match name.to_bytes() {
            b"vkEnumerateDeviceExtensionProperties" => extensions as *const c_void,
            b"vkGetPhysicalDeviceFeatures2" => features as *const c_void,
            b"vkGetPhysicalDeviceProperties2" => properties as *const c_void,
            _ => transmute::<vk::PFN_vkVoidFunction, *const c_void>(
                loader.get_instance_proc_addr(real().handle(), name.as_ptr()),
            ),
        };
        Requirements::new(&ash::Instance::load_with(load, real().handle()), device().physical(), API_VERSION).unwrap()
    };
    assert!(wanted.extensions().contains(&khr::portability_subset::NAME));
    let asks = |name| wanted.features().contains(&name);
    assert!(
        ["image_view_format_swizzle", "shader_clip_distance", "shader_storage_image_write_without_format"]
            .into_iter()
            .all(asks)
    );
    assert!(!["triangle_fans", "shader_int64", "vulkan_memory_model", "shader_cull_distance"].into_iter().any(asks));
    let host = wanted.profile();
    assert_eq!([host.int64, host.float64, host.memory_model, host.cull_distances, host.storage_reads], [false; 5]);
    assert_eq!([host.clip_distances, host.storage_images, host.varying_subgroups], [true; 3]);
    assert_eq!((host.subgroup_size, host.descriptor_heap), (4, None));
}
