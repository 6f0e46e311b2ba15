//! What a physical device offers, the profile that follows from it, and what to enable on it.
//!
//! Each feature is asked for through its own structure, which serves both the extension and the core version.

use std::ffi::CStr;
use std::ptr;

use ash::{ext, khr, vk};

use super::error::{During, Error};
use super::instance::API_MINOR;
use crate::host::HostProfile;

/// An extension, and the minor version of Vulkan that took it in.
type Extension = (&'static CStr, u32);

const NOT_CORE: u32 = u32::MAX;
/// The PCI vendor id.
const NVIDIA: u32 = 0x10de;

const DRIVER_PROPERTIES: Extension = (khr::driver_properties::NAME, 2);
const FLOAT_CONTROLS: Extension = (khr::shader_float_controls::NAME, 2);
const SPIRV_1_4: Extension = (khr::spirv_1_4::NAME, 2);
const SIZE_CONTROL: Extension = (ext::subgroup_size_control::NAME, 3);

/// A device's version and extensions.
struct Offer {
    minor: u32,
    extensions: Vec<vk::ExtensionProperties>,
}

impl Offer {
    fn has(&self, (name, core): Extension) -> bool {
        self.minor >= core || self.extensions.iter().any(|offered| offered.extension_name_as_c_str() == Ok(name))
    }
}

macro_rules! features {
    ($($field:ident: $structure:ident = $extension:expr;)*) => {
        #[derive(Clone, Copy, Default)]
        struct Features {
            core: vk::PhysicalDeviceFeatures,
            $($field: vk::$structure<'static>,)*
        }

        impl Features {
            const EXTENSIONS: &[Extension] = &[FLOAT_CONTROLS, SPIRV_1_4, $($extension),*];

            /// Links the structures that the device knows.
            fn chain(&mut self, offer: &Offer) -> vk::PhysicalDeviceFeatures2<'_> {
                let mut chain = vk::PhysicalDeviceFeatures2::default().features(self.core);
                $(if offer.has($extension) {
                    self.$field.p_next = ptr::null_mut();
                    chain = chain.push_next(&mut self.$field);
                })*
                chain
            }
        }
    };
}

features! {
    storage16: PhysicalDevice16BitStorageFeatures = (khr::_16bit_storage::NAME, 1);
    storage8: PhysicalDevice8BitStorageFeatures = (khr::_8bit_storage::NAME, 2);
    int8: PhysicalDeviceShaderFloat16Int8Features = (khr::shader_float16_int8::NAME, 2);
    memory_model: PhysicalDeviceVulkanMemoryModelFeatures = (khr::vulkan_memory_model::NAME, 2);
    addresses: PhysicalDeviceBufferDeviceAddressFeatures = (khr::buffer_device_address::NAME, 2);
    atomics64: PhysicalDeviceShaderAtomicInt64Features = (khr::shader_atomic_int64::NAME, 2);
    size_control: PhysicalDeviceSubgroupSizeControlFeatures = SIZE_CONTROL;
    explicit_layout: PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR =
        (khr::workgroup_memory_explicit_layout::NAME, NOT_CORE);
}

/// How a pipeline gets full subgroups of the profile's size.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SubgroupControl {
    /// The device has one size and no way to ask.
    None,
    /// The pipeline asks for full subgroups, whose size is fixed.
    Full,
    /// The pipeline asks for their size too.
    FullAndSized,
}

/// A physical device that can run our shaders.
pub(super) struct Adapter {
    pub physical: vk::PhysicalDevice,
    pub name: String,
    pub kind: vk::PhysicalDeviceType,
    pub driver: String,
    pub api_minor: u32,
    pub limits: vk::PhysicalDeviceLimits,
    /// `maxMemoryAllocationSize`.
    pub max_allocation: u64,
    pub queue_family: u32,
    pub timestamp_bits: u32,
    pub subgroup_control: SubgroupControl,
    pub profile: HostProfile,
}

/// An adapter, with what its device must enable.
pub(super) struct Candidate {
    pub adapter: Adapter,
    offer: Offer,
    features: Features,
}

fn text<E>(name: Result<&CStr, E>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

impl Candidate {
    /// Fails with a sentence that says what the device lacks.
    pub fn examine(instance: &ash::Instance, physical: vk::PhysicalDevice) -> Result<Self, String> {
        // SAFETY: `physical` comes from `instance`.
        let (properties, extensions, families) = unsafe {
            (
                instance.get_physical_device_properties(physical),
                instance.enumerate_device_extension_properties(physical).unwrap_or_default(),
                instance.get_physical_device_queue_family_properties(physical),
            )
        };
        let name = text(properties.device_name_as_c_str());
        let require = |offered: bool, what: &str| if offered { Ok(()) } else { Err(format!("{name} lacks {what}")) };
        let offer = Offer { minor: vk::api_version_minor(properties.api_version).min(API_MINOR), extensions };
        require(offer.minor >= 1, "Vulkan 1.1")?;

        let mut subgroups = vk::PhysicalDeviceSubgroupProperties::default();
        let mut memory = vk::PhysicalDeviceMaintenance3Properties::default();
        let mut sizes = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
        let mut floats = vk::PhysicalDeviceFloatControlsProperties::default();
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut subgroups).push_next(&mut memory);
        if offer.has(SIZE_CONTROL) {
            chain = chain.push_next(&mut sizes);
        }
        if offer.has(FLOAT_CONTROLS) {
            chain = chain.push_next(&mut floats);
        }
        if offer.has(DRIVER_PROPERTIES) {
            chain = chain.push_next(&mut driver);
        }
        let mut features = Features::default();
        let mut feature_chain = features.chain(&offer);
        // SAFETY: both chains borrow their links, and hold only structures that the device knows.
        unsafe {
            instance.get_physical_device_properties2(physical, &mut chain);
            instance.get_physical_device_features2(physical, &mut feature_chain);
        }
        let core = feature_chain.features;
        features.core = vk::PhysicalDeviceFeatures {
            robust_buffer_access: core.robust_buffer_access,
            shader_int16: core.shader_int16,
            shader_int64: core.shader_int64,
            shader_float64: core.shader_float64,
            ..Default::default()
        };
        features.addresses.buffer_device_address_capture_replay = vk::FALSE;
        features.addresses.buffer_device_address_multi_device = vk::FALSE;

        use vk::SubgroupFeatureFlags as Subgroup;
        let operations = Subgroup::BASIC | Subgroup::VOTE | Subgroup::BALLOT | Subgroup::SHUFFLE;
        require(all([core.shader_int64]), "shaderInt64")?;
        require(all([features.memory_model.vulkan_memory_model]), "vulkanMemoryModel")?;
        require(subgroups.supported_operations.contains(operations), "subgroup vote, ballot or shuffle")?;
        require(subgroups.subgroup_size >= 4, "subgroups of 4 or more")?;
        let (family, queue_family) = (families.iter().zip(0..))
            .find(|(family, _)| family.queue_flags.contains(vk::QueueFlags::COMPUTE))
            .ok_or_else(|| format!("{name} lacks a compute queue"))?;

        let limits = properties.limits;
        let mut subgroup_size = subgroups.subgroup_size;
        let mut max_invocations = limits.max_compute_work_group_invocations.min(limits.max_compute_work_group_size[0]);
        let subgroup_control = if !all([features.size_control.compute_full_subgroups]) {
            SubgroupControl::None
        } else if sizes.min_subgroup_size == sizes.max_subgroup_size {
            SubgroupControl::Full
        } else {
            let stages = sizes.required_subgroup_size_stages;
            require(stages.contains(vk::ShaderStageFlags::COMPUTE), "a way to fix the subgroup size")?;
            // No guest wave is narrower than 32, so 32 leaves no invocation idle.
            subgroup_size = sizes.max_subgroup_size.min(32).max(sizes.min_subgroup_size);
            max_invocations = max_invocations.min(sizes.max_compute_workgroup_subgroups.saturating_mul(subgroup_size));
            SubgroupControl::FullAndSized
        };

        let small_integers = all([features.int8.shader_int8, core.shader_int16]);
        let spirv_minor = match offer.minor {
            1 => 3 + u8::from(offer.has(SPIRV_1_4)),
            2 => 5,
            _ => 6,
        };
        let is_lavapipe = properties.vendor_id == vk::VendorId::MESA.as_raw() as u32
            && properties.device_type == vk::PhysicalDeviceType::CPU;
        let profile = HostProfile {
            spirv_minor,
            subgroup_size,
            tame_reciprocals: is_lavapipe || properties.vendor_id == NVIDIA,
            honours_aliasing: is_lavapipe,
            lockstep_subgroups: is_lavapipe,
            splits_long_logic: is_lavapipe && subgroup_size >= 16,
            max_invocations,
            max_shared_bytes: limits.max_compute_shared_memory_size,
            max_buffer_range: limits.max_storage_buffer_range,
            max_uniform_range: limits.max_uniform_buffer_range,
            buffer_alignment: limits.min_storage_buffer_offset_alignment as u32,
            max_buffers: (limits.max_per_stage_descriptor_storage_buffers)
                .min(limits.max_descriptor_set_storage_buffers)
                .min(limits.max_per_stage_resources - 1),
            device_addresses: all([features.addresses.buffer_device_address]),
            float64: all([core.shader_float64]),
            buffer_atomics64: all([features.atomics64.shader_buffer_int64_atomics]),
            shared_atomics64: all([features.atomics64.shader_shared_int64_atomics]),
            narrow_storage: small_integers
                && all([features.storage8.storage_buffer8_bit_access, features.storage16.storage_buffer16_bit_access]),
            explicit_layout: small_integers
                && all([
                    features.explicit_layout.workgroup_memory_explicit_layout,
                    features.explicit_layout.workgroup_memory_explicit_layout8_bit_access,
                    features.explicit_layout.workgroup_memory_explicit_layout16_bit_access,
                ]),
            preserves_special_floats: all([
                floats.shader_signed_zero_inf_nan_preserve_float32,
                floats.shader_signed_zero_inf_nan_preserve_float64,
            ]),
        };
        let adapter = Adapter {
            physical,
            name,
            kind: properties.device_type,
            driver: text(driver.driver_info_as_c_str()),
            api_minor: offer.minor,
            limits,
            max_allocation: memory.max_memory_allocation_size,
            queue_family,
            timestamp_bits: family.timestamp_valid_bits,
            subgroup_control,
            profile,
        };
        Ok(Self { adapter, offer, features })
    }

    /// Creates a device with one compute queue and every feature of the profile.
    pub fn create_device(&mut self, instance: &ash::Instance) -> Result<ash::Device, Error> {
        let extensions: Vec<_> = (Features::EXTENSIONS.iter())
            .filter(|&&extension| self.offer.minor < extension.1 && self.offer.has(extension))
            .map(|(name, _)| name.as_ptr())
            .collect();
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(self.adapter.queue_family)
            .queue_priorities(&[1.0])];
        let mut features = self.features.chain(&self.offer);
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .push_next(&mut features);
        // SAFETY: `info` borrows all that it points to, and asks only for what the device offered.
        unsafe { instance.create_device(self.adapter.physical, &info, None) }.during("vkCreateDevice")
    }
}

fn all<const N: usize>(flags: [vk::Bool32; N]) -> bool {
    !flags.contains(&vk::FALSE)
}
