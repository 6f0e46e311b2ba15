//! The features and extensions that we want, and how they join the caller's `VkDeviceCreateInfo`.
//!
//! Each feature is asked for through its own structure, which serves both the extension and the core version. Vulkan
//! forbids that structure beside a second copy, or beside the `VkPhysicalDeviceVulkanNNFeatures` that took it in, so
//! where the caller chains either, the flags are set there.

use std::ffi::{CStr, c_char, c_void};
use std::{fmt, iter, ptr, slice};

use ash::vk::TaggedStructure;
use ash::{ext, khr, vk};

use super::adapter::Adapter;
use super::error::Error;
use super::heap::extension as heap;
use crate::host::HostProfile;

/// An extension, and the minor version of Vulkan that took it in.
pub(super) type Extension = (&'static CStr, u32);

const NOT_CORE: u32 = u32::MAX;

pub(super) const DRIVER_PROPERTIES: Extension = (khr::driver_properties::NAME, 2);
pub(super) const FLOAT_CONTROLS: Extension = (khr::shader_float_controls::NAME, 2);
pub(super) const SPIRV_1_4: Extension = (khr::spirv_1_4::NAME, 2);
pub(super) const SIZE_CONTROL: Extension = (ext::subgroup_size_control::NAME, 3);
pub(super) const ROBUSTNESS: Extension = (ext::robustness2::NAME, NOT_CORE);
pub(super) const PUSH_DESCRIPTORS: Extension = (khr::push_descriptor::NAME, 4);
// Vulkan 1.2 took these three in as optional features, which the extensions still stand for.
pub(super) const MIRROR_ONCE: Extension = (khr::sampler_mirror_clamp_to_edge::NAME, NOT_CORE);
pub(super) const MIN_MAX: Extension = (ext::sampler_filter_minmax::NAME, NOT_CORE);
pub(super) const VERTEX_LAYERS: Extension = (ext::shader_viewport_index_layer::NAME, NOT_CORE);
pub(super) const STENCIL_EXPORT: Extension = (ext::shader_stencil_export::NAME, NOT_CORE);
pub(super) const HEAP: Extension = (heap::NAME, NOT_CORE);
pub(super) const MESH: Extension = (ext::mesh_shader::NAME, NOT_CORE);
pub(super) const PORTABILITY: Extension = (khr::portability_subset::NAME, NOT_CORE);
const MAINTENANCE_5: Extension = (khr::maintenance5::NAME, 4);
const SCENES: Extension = (khr::acceleration_structure::NAME, NOT_CORE);
const RAY_QUERIES: Extension = (khr::ray_query::NAME, NOT_CORE);
const DEFERRED_OPERATIONS: Extension = (khr::deferred_host_operations::NAME, NOT_CORE);

/// The extensions that we want and that have no features.
const PLAIN_EXTENSIONS: &[Extension] = &[
    FLOAT_CONTROLS,
    SPIRV_1_4,
    PUSH_DESCRIPTORS,
    MIRROR_ONCE,
    MIN_MAX,
    DEFERRED_OPERATIONS,
    VERTEX_LAYERS,
    STENCIL_EXPORT,
];

/// Extensions that we take only together, and from the minor version of Vulkan that has all else that they need.
const BUNDLES: [(&[Extension], u32); 3] = [
    (&[HEAP, MAINTENANCE_5, (heap::UNTYPED_POINTERS, NOT_CORE)], 3),
    (&[SCENES, RAY_QUERIES, DEFERRED_OPERATIONS], 2),
    (&[MESH], 2),
];

/// A device's version and extensions.
pub(super) struct Offer {
    pub minor: u32,
    pub extensions: Vec<vk::ExtensionProperties>,
}

impl Offer {
    pub fn new(minor: u32, extensions: Vec<vk::ExtensionProperties>) -> Self {
        let mut offer = Self { minor, extensions };
        for (bundle, least) in BUNDLES {
            if minor < least || !bundle.iter().all(|&extension| offer.has(extension)) {
                offer
                    .extensions
                    .retain(|offered| bundle.iter().all(|(name, _)| offered.extension_name_as_c_str() != Ok(name)));
            }
        }
        offer
    }

    pub fn has(&self, (name, core): Extension) -> bool {
        self.minor >= core || self.extensions.iter().any(|offered| offered.extension_name_as_c_str() == Ok(name))
    }
}

type Vulkan11 = vk::PhysicalDeviceVulkan11Features<'static>;
type Vulkan12 = vk::PhysicalDeviceVulkan12Features<'static>;
type Vulkan13 = vk::PhysicalDeviceVulkan13Features<'static>;

/// `VkPhysicalDeviceVulkan14Features`, which ash lacks.
#[repr(C)]
struct Vulkan14 {
    s_type: vk::StructureType,
    p_next: *mut c_void,
    before: [vk::Bool32; 11],
    vertex_attribute_instance_rate_divisor: vk::Bool32,
    after_divisor: [vk::Bool32; 3],
    maintenance5: vk::Bool32,
    between: [vk::Bool32; 4],
    push_descriptor: vk::Bool32,
}

// SAFETY: the structure has Vulkan's layout for this type.
unsafe impl TaggedStructure for Vulkan14 {
    const STRUCTURE_TYPE: vk::StructureType = vk::StructureType::from_raw(55);
}

/// Sets each of these flags that is set in `$from`.
macro_rules! raise {
    ($to:expr, $from:expr, [$($flag:ident),*]) => {{ $($to.$flag |= $from.$flag;)* }};
}

/// The names of those of these flags that are set.
macro_rules! raised {
    ($from:expr, [$($flag:ident),*]) => {
        [$((stringify!($flag), $from.$flag)),*].into_iter().filter(|flag| flag.1 != vk::FALSE).map(|flag| flag.0)
    };
}

macro_rules! features {
    (core $core:tt; $($field:ident: $structure:ty $(| $version:ty)? = $extension:expr, $flags:tt;)*) => {
        /// Those of the features that we want which a device has.
        #[derive(Default)]
        pub(super) struct Features {
            pub core: vk::PhysicalDeviceFeatures,
            $(pub $field: $structure,)*
        }

        impl Features {
            const EXTENSIONS: &[Extension] = &[$($extension),*];

            /// # Safety
            /// `physical` comes from `instance`, and both have Vulkan 1.1.
            pub unsafe fn query(instance: &ash::Instance, physical: vk::PhysicalDevice, offer: &Offer) -> Self {
                let (mut offered, mut wanted) = (Self::default(), Self::default());
                let mut chain = vk::PhysicalDeviceFeatures2::default();
                $(if offer.has($extension) {
                    chain = chain.push_next(&mut offered.$field);
                })*
                // SAFETY: the chain borrows its links, and holds only structures that the device knows.
                unsafe { instance.get_physical_device_features2(physical, &mut chain) };
                raise!(wanted.core, chain.features, $core);
                $(raise!(wanted.$field, offered.$field, $flags);)*
                wanted
            }

            fn names(&self) -> Vec<&'static str> {
                raised!(self.core, $core)$(.chain(raised!(self.$field, $flags)))*.collect()
            }

            fn raise_core(&self, theirs: &mut vk::PhysicalDeviceFeatures) {
                raise!(theirs, self.core, $core)
            }

            /// Sets our flags in the chain's structures, and links ours where it has none. Returns the new chain.
            ///
            /// # Safety
            /// As for [`find`].
            unsafe fn join(&mut self, mut chain: *const c_void) -> *const c_void {
                // SAFETY: the caller promises a valid chain, and each link that is added is ours.
                unsafe {
                    $($(if let Some(theirs) = find::<$version>(chain) {
                        raise!(theirs, self.$field, $flags)
                    } else)? if let Some(theirs) = find::<$structure>(chain) {
                        raise!(theirs, self.$field, $flags)
                    } else if raised!(self.$field, $flags).next().is_some() {
                        self.$field.p_next = chain.cast_mut();
                        chain = ptr::from_mut(&mut self.$field).cast();
                    })*
                }
                chain
            }
        }
    };
}

features! {
    core [
        robust_buffer_access,
        shader_int16, shader_int64, shader_float64, image_cube_array, sampler_anisotropy, texture_compression_bc,
        shader_image_gather_extended, shader_resource_min_lod, shader_storage_image_extended_formats, shader_storage_image_multisample,
        shader_storage_image_read_without_format, shader_storage_image_write_without_format,
        shader_sampled_image_array_dynamic_indexing, shader_storage_image_array_dynamic_indexing,
        vertex_pipeline_stores_and_atomics, fragment_stores_and_atomics, shader_clip_distance, shader_cull_distance,
        sample_rate_shading, dual_src_blend, independent_blend, multi_viewport, large_points, depth_clamp,
        draw_indirect_first_instance, tessellation_shader, shader_tessellation_and_geometry_point_size,
        // A pixel shader needs it to read its layer or its primitive's id.
        geometry_shader
    ];
    mesh: vk::PhysicalDeviceMeshShaderFeaturesEXT<'static> = MESH, [mesh_shader, task_shader];
    feedback: vk::PhysicalDeviceTransformFeedbackFeaturesEXT<'static> = (ext::transform_feedback::NAME, NOT_CORE),
        [transform_feedback, geometry_streams];
    draw_parameters: vk::PhysicalDeviceShaderDrawParametersFeatures<'static> | Vulkan11 =
        (khr::shader_draw_parameters::NAME, 1), [shader_draw_parameters];
    step_rates: vk::PhysicalDeviceVertexAttributeDivisorFeaturesEXT<'static> | Vulkan14 =
        (ext::vertex_attribute_divisor::NAME, NOT_CORE), [vertex_attribute_instance_rate_divisor];
    barycentrics: vk::PhysicalDeviceFragmentShaderBarycentricFeaturesKHR<'static> =
        (khr::fragment_shader_barycentric::NAME, NOT_CORE), [fragment_shader_barycentric];
    reconvergence: vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR<'static> =
        (khr::shader_maximal_reconvergence::NAME, NOT_CORE), [shader_maximal_reconvergence];
    uniform_flow: vk::PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR<'static> =
        (khr::shader_subgroup_uniform_control_flow::NAME, NOT_CORE), [shader_subgroup_uniform_control_flow];
    demote: vk::PhysicalDeviceShaderDemoteToHelperInvocationFeatures<'static> | Vulkan13 =
        (ext::shader_demote_to_helper_invocation::NAME, 3), [shader_demote_to_helper_invocation];
    interlock: vk::PhysicalDeviceFragmentShaderInterlockFeaturesEXT<'static> =
        (ext::fragment_shader_interlock::NAME, NOT_CORE), [fragment_shader_pixel_interlock];
    indexing: vk::PhysicalDeviceDescriptorIndexingFeatures<'static> | Vulkan12 = (ext::descriptor_indexing::NAME, 2),
        [
            runtime_descriptor_array,
            descriptor_binding_partially_bound,
            descriptor_binding_update_unused_while_pending,
            descriptor_binding_sampled_image_update_after_bind,
            descriptor_binding_storage_image_update_after_bind,
            shader_sampled_image_array_non_uniform_indexing,
            shader_storage_image_array_non_uniform_indexing
        ];
    image_atomics64: vk::PhysicalDeviceShaderImageAtomicInt64FeaturesEXT<'static> =
        (ext::shader_image_atomic_int64::NAME, NOT_CORE), [shader_image_int64_atomics];
    cube_seams: vk::PhysicalDeviceNonSeamlessCubeMapFeaturesEXT<'static> = (ext::non_seamless_cube_map::NAME, NOT_CORE),
        [non_seamless_cube_map];
    view_min_lod: vk::PhysicalDeviceImageViewMinLodFeaturesEXT<'static> = (ext::image_view_min_lod::NAME, NOT_CORE),
        [min_lod];
    heap: heap::Features = HEAP, [descriptor_heap];
    untyped_pointers: heap::UntypedFeatures = (heap::UNTYPED_POINTERS, NOT_CORE), [shader_untyped_pointers];
    maintenance5: vk::PhysicalDeviceMaintenance5FeaturesKHR<'static> | Vulkan14 = MAINTENANCE_5, [maintenance5];
    scenes: vk::PhysicalDeviceAccelerationStructureFeaturesKHR<'static> = SCENES,
        [acceleration_structure, descriptor_binding_acceleration_structure_update_after_bind];
    ray_queries: vk::PhysicalDeviceRayQueryFeaturesKHR<'static> = RAY_QUERIES, [ray_query];
    robustness: vk::PhysicalDeviceRobustness2FeaturesEXT<'static> = ROBUSTNESS,
        [robust_buffer_access2, robust_image_access2];
    storage16: vk::PhysicalDevice16BitStorageFeatures<'static> | Vulkan11 = (khr::_16bit_storage::NAME, 1),
        [storage_buffer16_bit_access];
    storage8: vk::PhysicalDevice8BitStorageFeatures<'static> | Vulkan12 = (khr::_8bit_storage::NAME, 2),
        [storage_buffer8_bit_access];
    int8: vk::PhysicalDeviceShaderFloat16Int8Features<'static> | Vulkan12 = (khr::shader_float16_int8::NAME, 2),
        [shader_int8, shader_float16];
    // Without the device scope, enabling the memory model would make the caller's own atomics invalid.
    memory_model: vk::PhysicalDeviceVulkanMemoryModelFeatures<'static> | Vulkan12 = (khr::vulkan_memory_model::NAME, 2),
        [vulkan_memory_model, vulkan_memory_model_device_scope];
    addresses: vk::PhysicalDeviceBufferDeviceAddressFeatures<'static> | Vulkan12 = (khr::buffer_device_address::NAME, 2),
        [buffer_device_address];
    atomics64: vk::PhysicalDeviceShaderAtomicInt64Features<'static> | Vulkan12 = (khr::shader_atomic_int64::NAME, 2),
        [shader_buffer_int64_atomics, shader_shared_int64_atomics];
    // A portability driver must be told that we know it for one, and has all of this switched off unless it is asked.
    portability: vk::PhysicalDevicePortabilitySubsetFeaturesKHR<'static> = PORTABILITY,
        [
            constant_alpha_color_blend_factors, image_view_format_reinterpretation, image_view_format_swizzle,
            multisample_array_image, mutable_comparison_samplers, sampler_mip_lod_bias, separate_stencil_mask_ref,
            shader_sample_rate_interpolation_functions, tessellation_isolines, tessellation_point_mode, triangle_fans,
            vertex_attribute_access_beyond_stride
        ];
    size_control: vk::PhysicalDeviceSubgroupSizeControlFeatures<'static> | Vulkan13 = SIZE_CONTROL,
        [subgroup_size_control, compute_full_subgroups];
    explicit_layout: vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR<'static> =
        (khr::workgroup_memory_explicit_layout::NAME, NOT_CORE),
        [
            workgroup_memory_explicit_layout,
            workgroup_memory_explicit_layout8_bit_access,
            workgroup_memory_explicit_layout16_bit_access
        ];
}

/// The structure of a type in a `pNext` chain.
///
/// # Safety
/// The chain is valid and writable, and nothing else uses the structure during `'a`.
unsafe fn find<'a, T: TaggedStructure>(chain: *const c_void) -> Option<&'a mut T> {
    let first = ptr::NonNull::new(chain.cast_mut().cast::<vk::BaseOutStructure<'_>>());
    // SAFETY: every link starts with its type and the next link.
    unsafe {
        let mut links = iter::successors(first, |link| ptr::NonNull::new(link.as_ref().p_next));
        links.find(|link| link.as_ref().s_type == T::STRUCTURE_TYPE).map(|link| link.cast().as_mut())
    }
}

/// What wavelift wants enabled on a physical device: all that it needs, and all that it can use of what is offered.
///
/// [`enable`](Self::enable) adds them to the caller's `VkDeviceCreateInfo`, and [`Device::wrap`](super::Device::wrap)
/// takes the device that results.
pub struct Requirements {
    pub(super) adapter: Adapter,
    features: Features,
    extensions: Vec<&'static CStr>,
    /// What the last `enable` pointed its result to.
    all_extensions: Vec<*const c_char>,
    all_core: vk::PhysicalDeviceFeatures,
}

impl Requirements {
    /// Examines a physical device. [`Error::NoDevice`] names what it lacks.
    ///
    /// # Safety
    /// `physical` comes from `instance`, which was created with this `api_version`.
    pub unsafe fn new(instance: &ash::Instance, physical: vk::PhysicalDevice, api_version: u32) -> Result<Self, Error> {
        // SAFETY: the caller promises the same.
        let examined = unsafe { Adapter::examine(instance, physical, vk::api_version_minor(api_version)) };
        let (adapter, offer, features) = examined.map_err(Error::NoDevice)?;
        let wanted = PLAIN_EXTENSIONS.iter().chain(Features::EXTENSIONS);
        let extensions = wanted.filter(|&&wanted| offer.minor < wanted.1 && offer.has(wanted)).map(|wanted| wanted.0);
        let (all_extensions, all_core) = Default::default();
        Ok(Self { adapter, features, extensions: extensions.collect(), all_extensions, all_core })
    }

    /// The profile that the device will have. Translation can start before the device exists.
    pub fn profile(&self) -> &HostProfile {
        &self.adapter.profile
    }

    /// The first queue family that can both draw and dispatch, or else the first that can dispatch. Any other will do
    /// for the work that it can run.
    pub fn queue_family(&self) -> u32 {
        self.adapter.queue_family
    }

    /// The device extensions that are wanted.
    pub fn extensions(&self) -> &[&'static CStr] {
        &self.extensions
    }

    /// The features that are wanted, by the names of ash's fields, such as `shader_int64`.
    pub fn features(&self) -> Vec<&'static str> {
        self.features.names()
    }

    /// Does without `VK_KHR_push_descriptor`. Descriptor sets then come from pools that frames recycle.
    pub fn without_push_descriptors(mut self) -> Self {
        self.adapter.max_push_descriptors = 0;
        self.extensions.retain(|&name| name != PUSH_DESCRIPTORS.0);
        self
    }

    /// Adds the extensions and features to `info`, and keeps all that it asks for already.
    ///
    /// A feature is set in the structure that `info` chains for it, if there is one, such as
    /// `VkPhysicalDeviceFeatures2` or `VkPhysicalDeviceVulkan12Features`. Otherwise a structure is added.
    ///
    /// # Safety
    /// `info` is valid, and the structures of its chain may be written, as they may if `push_next` linked them.
    pub unsafe fn enable<'a>(&'a mut self, mut info: vk::DeviceCreateInfo<'a>) -> vk::DeviceCreateInfo<'a> {
        // SAFETY: the caller promises that all of `info`'s pointers are valid, and that its chain may be written.
        unsafe {
            let theirs = match info.enabled_extension_count {
                0 => &[],
                count => slice::from_raw_parts(info.pp_enabled_extension_names, count as usize),
            };
            let added = self.extensions.iter().filter(|&&ours| theirs.iter().all(|&name| CStr::from_ptr(name) != ours));
            self.all_extensions = theirs.iter().copied().chain(added.map(|name| name.as_ptr())).collect();

            if let Some(theirs) = find::<vk::PhysicalDeviceFeatures2<'_>>(info.p_next) {
                self.features.raise_core(&mut theirs.features);
            } else {
                self.all_core = info.p_enabled_features.as_ref().copied().unwrap_or_default();
                self.features.raise_core(&mut self.all_core);
                info = info.enabled_features(&self.all_core);
            }
            if let Some(theirs) = find::<Vulkan14>(info.p_next) {
                theirs.push_descriptor |= vk::Bool32::from(self.adapter.max_push_descriptors > 0);
            }
            if let Some(theirs) = find::<Vulkan12>(info.p_next) {
                theirs.sampler_mirror_clamp_to_edge |= vk::Bool32::from(self.adapter.sampling.mirror_once);
                theirs.sampler_filter_minmax |= vk::Bool32::from(self.adapter.sampling.min_max);
                let has_layers = vk::Bool32::from(self.extensions.contains(&VERTEX_LAYERS.0));
                theirs.shader_output_layer |= has_layers;
                theirs.shader_output_viewport_index |= has_layers;
            }
            info.p_next = self.features.join(info.p_next);
        }
        info.enabled_extension_names(&self.all_extensions)
    }
}

impl fmt::Debug for Requirements {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Requirements");
        fields.field("extensions", &self.extensions).field("features", &self.features()).finish_non_exhaustive()
    }
}
