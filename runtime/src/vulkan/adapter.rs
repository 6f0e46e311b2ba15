//! What a physical device offers, and the profile that follows from it.

use std::ffi::CStr;

use ash::vk;

use super::features::{
    DRIVER_PROPERTIES, FLOAT_CONTROLS, Features, HEAP, MESH, MIN_MAX, MIRROR_ONCE, Offer, PORTABILITY,
    PUSH_DESCRIPTORS, ROBUSTNESS, SIZE_CONTROL, SPIRV_1_4, STENCIL_EXPORT, VERTEX_LAYERS,
};
use super::floats::{self, Driver};
use super::heap::{HeapLimits, extension};
use crate::host::{DescriptorSizes, HostProfile};

/// The newest Vulkan whose rules we follow. Newer devices run it too.
pub(super) const API_MINOR: u32 = 3;
/// PCI vendor ids.
const NVIDIA: u32 = 0x10de;
const AMD: u32 = 0x1002;
const INTEL: u32 = 0x8086;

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

/// What a device's views and samplers can do, beyond what translation depends on.
#[derive(Clone, Copy)]
pub(super) struct Sampling {
    pub anisotropy: bool,
    pub mirror_once: bool,
    pub min_max: bool,
    pub cube_seams: bool,
    pub view_min_lod: bool,
}

/// What a device's graphics pipelines can do, beyond what translation depends on.
#[derive(Clone, Copy)]
pub(super) struct Drawing {
    pub independent_blend: bool,
    pub depth_clamp: bool,
    pub step_rates: bool,
    /// Whether a vertex shader may leave the size of its points unwritten.
    pub default_point_size: bool,
    /// The stages that a pipeline may have.
    pub stages: vk::ShaderStageFlags,
    /// Whether it has transform feedback, and a geometry shader's further streams.
    pub feedback: bool,
}

/// A physical device that can run our shaders.
#[derive(Clone)]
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
    /// `maxPushDescriptors`, or 0.
    pub max_push_descriptors: u32,
    /// Names the device and the driver that a pipeline cache is good for.
    pub pipeline_cache_name: Vec<u8>,
    pub subgroup_control: SubgroupControl,
    pub sampling: Sampling,
    pub drawing: Drawing,
    /// Of the resource heap and the sampler heap.
    pub heap_limits: [HeapLimits; 2],
    /// `maxPushDataSize`, or 0.
    pub max_push_data: u64,
    pub profile: HostProfile,
}

fn text<E>(name: Result<&CStr, E>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

impl Adapter {
    /// Fails with a sentence that says what the device lacks.
    ///
    /// # Safety
    /// `physical` comes from `instance`, which was created for this minor version of Vulkan.
    pub unsafe fn examine(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        api_minor: u32,
    ) -> Result<(Self, Offer, Features), String> {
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
        let minor = vk::api_version_minor(properties.api_version).min(api_minor).min(API_MINOR);
        let offer = Offer::new(minor, extensions);
        require(api_minor >= 1, "an instance of Vulkan 1.1")?;
        require(offer.minor >= 1, "Vulkan 1.1")?;

        let mut subgroups = vk::PhysicalDeviceSubgroupProperties::default();
        let mut memory = vk::PhysicalDeviceMaintenance3Properties::default();
        let mut sizes = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
        let mut floats = vk::PhysicalDeviceFloatControlsProperties::default();
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        let mut push = vk::PhysicalDevicePushDescriptorPropertiesKHR::default();
        let mut heap = extension::Properties::default();
        let mut robustness = vk::PhysicalDeviceRobustness2PropertiesEXT::default();
        let mut mesh = vk::PhysicalDeviceMeshShaderPropertiesEXT::default();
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
        if offer.has(PUSH_DESCRIPTORS) {
            chain = chain.push_next(&mut push);
        }
        if offer.has(HEAP) {
            chain = chain.push_next(&mut heap);
        }
        if offer.has(MESH) {
            chain = chain.push_next(&mut mesh);
        }
        if offer.has(ROBUSTNESS) {
            chain = chain.push_next(&mut robustness);
        }
        // SAFETY: the chain borrows its links, and holds only structures that the device knows.
        let mut features = unsafe {
            instance.get_physical_device_properties2(physical, &mut chain);
            Features::query(instance, physical, &offer)
        };
        let core = features.core;

        use vk::SubgroupFeatureFlags as Subgroup;
        let operations = Subgroup::BASIC | Subgroup::VOTE | Subgroup::BALLOT | Subgroup::SHUFFLE;
        let (_, queue_family) = (families.iter().zip(0..))
            .filter(|(family, _)| family.queue_flags.contains(vk::QueueFlags::COMPUTE))
            .min_by_key(|(family, _)| !family.queue_flags.contains(vk::QueueFlags::GRAPHICS))
            .ok_or_else(|| format!("{name} lacks a compute queue"))?;

        let limits = properties.limits;
        let mut subgroup_size = subgroups.subgroup_size;
        let mut max_invocations = limits.max_compute_work_group_invocations.min(limits.max_compute_work_group_size[0]);
        let subgroup_control = if !all([features.size_control.compute_full_subgroups]) {
            SubgroupControl::None
        } else if sizes.min_subgroup_size == sizes.max_subgroup_size {
            SubgroupControl::Full
        } else if !sizes.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE) {
            SubgroupControl::None
        } else {
            // No guest wave is narrower than 32, so 32 leaves no invocation idle.
            subgroup_size = sizes.max_subgroup_size.min(32).max(sizes.min_subgroup_size);
            max_invocations = max_invocations.min(sizes.max_compute_workgroup_subgroups.saturating_mul(subgroup_size));
            SubgroupControl::FullAndSized
        };

        let varying_subgroups =
            subgroup_control == SubgroupControl::None && sizes.min_subgroup_size != sizes.max_subgroup_size;
        if varying_subgroups {
            subgroup_size = sizes.min_subgroup_size.min(32);
        }
        let subgroup_operations = subgroups.supported_operations.contains(operations) && subgroup_size >= 4;
        let subgroup_size = subgroup_size.max(4);
        // What is known of a vendor's GPUs does not hold through Metal.
        let vendor = if driver.driver_id == vk::DriverId::MOLTENVK { 0 } else { properties.vendor_id };
        // Its 64-bit integers, float controls and explicit layout are known to be faulty.
        let is_qualcomm = driver.driver_id == vk::DriverId::QUALCOMM_PROPRIETARY;
        let is_nvidia_driver = driver.driver_id == vk::DriverId::NVIDIA_PROPRIETARY;
        if is_qualcomm {
            floats = vk::PhysicalDeviceFloatControlsProperties::default();
        }
        let is_swiftshader = driver.driver_id == vk::DriverId::GOOGLE_SWIFTSHADER;
        let memory_model = all([features.memory_model.vulkan_memory_model]);
        let sized_stages = sizes.required_subgroup_size_stages;
        let widest_subgroup = subgroups.subgroup_size.max(sizes.max_subgroup_size);
        let small_integers = all([features.int8.shader_int8, core.shader_int16]);
        let spirv_minor = match offer.minor {
            1 => 3 + u8::from(offer.has(SPIRV_1_4)),
            2 => 5,
            _ => 6,
        };
        let is_lavapipe = properties.vendor_id == vk::VendorId::MESA.as_raw() as u32
            && properties.device_type == vk::PhysicalDeviceType::CPU;
        // With `LP_NATIVE_VECTOR_WIDTH=1024` it reports subgroups of 32, and runs 16 invocations of each.
        require(
            !is_lavapipe || subgroup_size <= 16,
            "the subgroups that it reports, past an LP_NATIVE_VECTOR_WIDTH of 512",
        )?;
        let driver_info = text(driver.driver_info_as_c_str());
        let mesa = driver_info.strip_prefix("Mesa ").and_then(|version| version.split('.').next()?.parse::<u32>().ok());
        // These check a range for one compare at most. On other devices it might slow all the caller's shaders.
        let robust_buffers = (is_lavapipe || matches!(vendor, AMD | NVIDIA))
            && all([features.robustness.robust_buffer_access2])
            && robustness.robust_uniform_buffer_access_size_alignment <= 16;
        features.core.robust_buffer_access = robust_buffers.into();
        features.robustness.robust_buffer_access2 = robust_buffers.into();
        let robust_images = robust_buffers && all([features.robustness.robust_image_access2]);
        features.robustness.robust_image_access2 = robust_images.into();
        let heap_alignment = heap.image_alignment.max(heap.buffer_alignment) as u32;
        let sizes = DescriptorSizes::new(
            heap.image_size as u32,
            heap.buffer_size as u32,
            heap.sampler_size as u32,
            heap_alignment,
        );
        let has_heap =
            memory_model && all([features.heap.descriptor_heap, features.untyped_pointers.shader_untyped_pointers]);
        let indexing = &features.indexing;
        let pixels_have = |wanted| {
            subgroups.supported_stages.contains(vk::ShaderStageFlags::FRAGMENT)
                && subgroups.supported_operations.contains(wanted)
        };
        let has_pixel_waves = pixels_have(operations | Subgroup::ARITHMETIC)
            && all([features.reconvergence.shader_maximal_reconvergence]);
        let known = match mesa {
            Some(version) if is_lavapipe => Driver::Lavapipe { version, subgroup_size },
            _ if is_nvidia_driver => Driver::Nvidia,
            _ => Driver::Other,
        };
        let (float16, [singles, doubles]) =
            floats::examine(&floats, [features.int8.shader_float16, core.shader_float64], known);
        let has_mesh = all([features.mesh.mesh_shader])
            && !varying_subgroups
            && subgroups.supported_stages.contains(vk::ShaderStageFlags::MESH_EXT)
            && (subgroup_control != SubgroupControl::FullAndSized
                || sized_stages.contains(vk::ShaderStageFlags::MESH_EXT));
        let mesh_groups = mesh.max_mesh_work_group_count[0].min(mesh.max_mesh_work_group_total_count);
        let profile = HostProfile {
            spirv_minor,
            subgroup_size,
            varying_subgroups,
            loses_loop_values: is_swiftshader,
            rough_float_edges: is_swiftshader,
            // So they are on an H200. Other cards have not been tried.
            slow_mesh_shaders: vendor == NVIDIA,
            widens_mesh_barriers: is_nvidia_driver,
            subgroup_operations,
            memory_model,
            int64: all([core.shader_int64]) && !is_qualcomm,
            saturates_conversions: is_nvidia_driver,
            orders_zeros: matches!(vendor, NVIDIA | AMD),
            tame_reciprocals: is_lavapipe || vendor == NVIDIA,
            honours_aliasing: is_lavapipe || driver.driver_id == vk::DriverId::MESA_RADV,
            lockstep_subgroups: is_lavapipe,
            speculates_uniform_loads: is_lavapipe,
            splits_long_logic: is_lavapipe && subgroup_size >= 16,
            subgroup_arithmetic: subgroups.supported_operations.contains(Subgroup::ARITHMETIC),
            robust_buffers,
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
                && !is_qualcomm
                && all([
                    features.explicit_layout.workgroup_memory_explicit_layout,
                    features.explicit_layout.workgroup_memory_explicit_layout8_bit_access,
                    features.explicit_layout.workgroup_memory_explicit_layout16_bit_access,
                ]),
            preserves_special_floats: all([floats.shader_signed_zero_inf_nan_preserve_float32]),
            drops_special_doubles: !all([floats.shader_signed_zero_inf_nan_preserve_float64]),
            float16,
            // NVIDIA's chips, and AMD's with subgroups of 32, have no multiply-add of f16 but the fused one.
            fuses_halves: driver.driver_id == vk::DriverId::MESA_RADV && subgroup_size == 32
                || matches!(known, Driver::Nvidia),
            implicit_half_controls: matches!(known, Driver::Nvidia),
            precise_logarithm: vendor == AMD,
            robust_images,
            keeps_half_denormals: is_lavapipe || matches!(vendor, NVIDIA | AMD | INTEL),
            singles,
            doubles,
            max_images: limits
                .max_per_stage_descriptor_sampled_images
                .min(limits.max_per_stage_descriptor_storage_images),
            max_samplers: limits.max_per_stage_descriptor_samplers,
            storage_images: all([core.shader_storage_image_write_without_format]),
            storage_reads: all([core.shader_storage_image_read_without_format]),
            multisampled_storage: all([core.shader_storage_image_multisample]),
            image_atomics64: all([features.image_atomics64.shader_image_int64_atomics]),
            cube_arrays: all([core.image_cube_array]),
            min_lod: all([core.shader_resource_min_lod]),
            descriptor_indexing: all([
                indexing.runtime_descriptor_array,
                indexing.descriptor_binding_partially_bound,
                indexing.descriptor_binding_update_unused_while_pending,
                indexing.descriptor_binding_sampled_image_update_after_bind,
                indexing.descriptor_binding_storage_image_update_after_bind,
                indexing.shader_sampled_image_array_non_uniform_indexing,
                indexing.shader_storage_image_array_non_uniform_indexing,
            ]),
            descriptor_heap: has_heap.then_some(sizes),
            ray_queries: all([
                features.ray_queries.ray_query,
                features.scenes.acceleration_structure,
                features.scenes.descriptor_binding_acceleration_structure_update_after_bind,
            ]),
            pixel_subgroup_size: if has_pixel_waves { widest_subgroup } else { 0 },
            pixel_quads: pixels_have(Subgroup::QUAD),
            vertex_stores: all([core.vertex_pipeline_stores_and_atomics]),
            pixel_stores: all([core.fragment_stores_and_atomics]),
            barycentrics: all([features.barycentrics.fragment_shader_barycentric]),
            stencil_export: offer.has(STENCIL_EXPORT),
            vertex_layers: offer.has(VERTEX_LAYERS) && all([core.multi_viewport]),
            pixel_layers: all([core.geometry_shader]),
            tessellation: all([core.tessellation_shader, core.shader_tessellation_and_geometry_point_size]),
            geometry: all([core.geometry_shader, core.shader_tessellation_and_geometry_point_size]),
            transform_feedback: all([features.feedback.transform_feedback, features.feedback.geometry_streams]),
            demotes: all([features.demote.shader_demote_to_helper_invocation]),
            draw_parameters: all([features.draw_parameters.shader_draw_parameters]),
            max_mesh_invocations: mesh.max_mesh_work_group_invocations.min(mesh.max_mesh_work_group_size[0])
                * u32::from(has_mesh),
            max_mesh_size: mesh.max_mesh_output_vertices.min(mesh.max_mesh_output_primitives),
            max_mesh_shared_bytes: mesh.max_mesh_shared_memory_size,
            max_mesh_output_bytes: mesh.max_mesh_output_memory_size,
            max_mesh_components: mesh.max_mesh_output_components,
            max_mesh_layers: mesh.max_mesh_output_layers,
            max_groups: limits.max_compute_work_group_count[0].min(if has_mesh { mesh_groups } else { u32::MAX }),
            pixel_interlock: all([features.interlock.fragment_shader_pixel_interlock]),
            clip_distances: all([core.shader_clip_distance]),
            cull_distances: all([core.shader_cull_distance]),
            sample_shading: all([core.sample_rate_shading])
                && (!offer.has(PORTABILITY) || all([features.portability.shader_sample_rate_interpolation_functions])),
            dual_source_blend: all([core.dual_src_blend]),
            uniform_control_flow: all([features.uniform_flow.shader_subgroup_uniform_control_flow]),
            // Mesa 22 overlooks which arm of a test leaves the loop, and Mesa 26 that a counter may wrap before its test.
            unrolls_wrongly: mesa.is_some(),
            misjudges_ranges: mesa.is_some_and(|major| major < 25),
            cuts_loops_short: is_lavapipe && mesa.is_none_or(|major| major < 26),
            // Lavapipe rounds rightly only a subgroup of floats that fills one of the processor's registers.
            widest_rounded_float: match subgroup_size {
                _ if !is_lavapipe => 64,
                ..16 => 32,
                _ => 0,
            },
            max_vertex_outputs: limits.max_vertex_output_components,
            max_pixel_inputs: limits.max_fragment_input_components,
            concurrent_subgroups: matches!(vendor, NVIDIA | AMD),
        };
        let ids = [properties.vendor_id, properties.device_id, properties.driver_version].map(u32::to_le_bytes);
        let adapter = Adapter {
            physical,
            name,
            kind: properties.device_type,
            driver: driver_info,
            api_minor: offer.minor,
            limits,
            max_allocation: memory.max_memory_allocation_size,
            queue_family,
            max_push_descriptors: push.max_push_descriptors,
            pipeline_cache_name: [&b"vulkan pipelines"[..], ids.as_flattened(), &properties.pipeline_cache_uuid]
                .concat(),
            subgroup_control,
            sampling: Sampling {
                anisotropy: all([core.sampler_anisotropy]),
                mirror_once: offer.has(MIRROR_ONCE),
                min_max: offer.has(MIN_MAX),
                cube_seams: all([features.cube_seams.non_seamless_cube_map]),
                view_min_lod: all([features.view_min_lod.min_lod]),
            },
            drawing: Drawing {
                independent_blend: all([core.independent_blend]),
                depth_clamp: all([core.depth_clamp]),
                step_rates: all([features.step_rates.vertex_attribute_instance_rate_divisor]),
                default_point_size: all([features.maintenance5.maintenance5]),
                stages: stages(&features),
                feedback: all([features.feedback.transform_feedback, features.feedback.geometry_streams]),
            },
            heap_limits: [
                HeapLimits {
                    alignment: heap.resource_heap_alignment,
                    reserved: heap.resource_reserved,
                    most: heap.max_resource_heap,
                },
                HeapLimits {
                    alignment: heap.sampler_heap_alignment,
                    reserved: heap.sampler_reserved,
                    most: heap.max_sampler_heap,
                },
            ],
            max_push_data: heap.max_push_data,
            profile,
        };
        Ok((adapter, offer, features))
    }
}

fn stages(features: &Features) -> vk::ShaderStageFlags {
    use vk::ShaderStageFlags as Stage;
    let optional = [
        (features.core.tessellation_shader, Stage::TESSELLATION_CONTROL | Stage::TESSELLATION_EVALUATION),
        (features.core.geometry_shader, Stage::GEOMETRY),
        (features.mesh.task_shader, Stage::TASK_EXT),
        (features.mesh.mesh_shader, Stage::MESH_EXT),
    ];
    let offered = optional.into_iter().filter(|&(flag, _)| flag != vk::FALSE);
    offered.fold(Stage::COMPUTE | Stage::VERTEX | Stage::FRAGMENT, |all, (_, stage)| all | stage)
}

fn all<const N: usize>(flags: [vk::Bool32; N]) -> bool {
    !flags.contains(&vk::FALSE)
}
