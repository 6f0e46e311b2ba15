//! Host profiles, and what to enable on a Vulkan device.

use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute;

use wavelift::heap::DescriptorSizes;
use wavelift::vulkan::Requirements;
use wavelift::vulkan::ash::vk::{self, Handle};
use wavelift::vulkan::ash::{Instance, StaticFn};
use wavelift::{FloatControls, HostProfile, NamedHost};

use crate::abi::{Growing, borrow, borrow_mut, create, fill, free, put};
use crate::error::{Failure, Result, WaveliftStatus, guard};
use crate::floats::WaveliftFloatControls;

/// The limits and features of a Vulkan device that translation depends on. Take it from `wavelift_requirements_host`,
/// or start from `wavelift_host_default`.
#[repr(C)]
pub struct WaveliftHost {
    pub struct_size: u32,
    /// The minor version of the SPIR-V to write, from 3 to 6.
    pub spirv_minor: u32,
    /// The size of full subgroups that a pipeline can count on: a power of two from 4 to 128.
    pub subgroup_size: u32,
    /// Whether a subgroup's invocations always run together, so that no control barrier is needed among them.
    /// Lavapipe's do, and it would pair such a barrier with another subgroup's workgroup barrier.
    pub lockstep_subgroups: u32,
    /// Whether 64-bit values must be joined and masked by arithmetic on their halves. With subgroups of 16, lavapipe 26
    /// aborts on the usual forms.
    pub splits_long_logic: u32,
    /// Whether the driver may load through a device address that all invocations share, even if none of them runs the
    /// load. Lavapipe 26 does, and crashes.
    pub speculates_uniform_loads: u32,
    /// `maxComputeWorkGroupInvocations`, and no more than `maxComputeWorkGroupSize[0]`.
    pub max_invocations: u32,
    /// `maxComputeSharedMemorySize`.
    pub max_shared_bytes: u32,
    /// `maxStorageBufferRange`.
    pub max_buffer_range: u32,
    /// `minStorageBufferOffsetAlignment`.
    pub buffer_alignment: u32,
    /// `maxUniformBufferRange`.
    pub max_uniform_range: u32,
    /// The storage buffers that one shader can bind.
    pub max_buffers: u32,
    /// `bufferDeviceAddress`. Without it, an untraced load reads a copy of guest memory, an untraced write is refused,
    /// and leaving a binding is a fault.
    pub device_addresses: u32,
    /// `shaderFloat64`. Without it, doubles are computed with integers.
    pub float64: u32,
    /// `shaderBufferInt64Atomics`.
    pub buffer_atomics64: u32,
    /// `shaderSharedInt64Atomics`.
    pub shared_atomics64: u32,
    /// `storageBuffer8BitAccess` and `storageBuffer16BitAccess`, with `shaderInt8` and `shaderInt16`.
    pub narrow_storage: u32,
    /// `workgroupMemoryExplicitLayout`, with its 8-bit and 16-bit access.
    pub explicit_layout: u32,
    /// `shaderSignedZeroInfNanPreserveFloat32`, and `Float64` too unless `drops_special_doubles` is set.
    pub preserves_special_floats: u32,
    /// Whether `Fma` is known to be fused, or a quotient never to be too large. Otherwise fast reciprocals are rounded
    /// in integers, so that integer division stays exact.
    pub tame_reciprocals: u32,
    /// Whether the driver is known to respect `Aliased`. NVIDIA's keeps a load from a variable that is never written
    /// across loop trips and barriers, so elsewhere each buffer load is made visible on its own.
    pub honours_aliasing: u32,
    /// The sampled and storage images that one shader can bind.
    pub max_images: u32,
    /// The samplers that one shader can bind.
    pub max_samplers: u32,
    /// `shaderStorageImageWriteWithoutFormat`. Without it, stores go through raw views that name their formats.
    pub storage_images: u32,
    /// `shaderStorageImageMultisample`.
    pub multisampled_storage: u32,
    /// `shaderImageInt64Atomics`.
    pub image_atomics64: u32,
    /// `imageCubeArray`.
    pub cube_arrays: u32,
    /// `shaderResourceMinLod`. Without it, the shader picks the levels of a clamped sample itself.
    pub min_lod: u32,
    /// Partly bound arrays of images and samplers that can be updated while in use, and indexed lane by lane.
    pub descriptor_indexing: u32,
    /// `rayQuery` and `accelerationStructure`.
    pub ray_queries: u32,
    /// Whether `VK_EXT_descriptor_heap` is used in place of indexing. The sizes that follow count only then.
    pub descriptor_heap: u32,
    /// `imageDescriptorSize`.
    pub image_descriptor_size: u32,
    /// `bufferDescriptorSize`.
    pub buffer_descriptor_size: u32,
    /// What `OpConstantSizeOfEXT` gives for an acceleration structure. A conformant device gives a buffer's size.
    pub acceleration_structure_descriptor_size: u32,
    /// `samplerDescriptorSize`.
    pub sampler_descriptor_size: u32,
    /// The greater of `imageDescriptorAlignment` and `bufferDescriptorAlignment`.
    pub descriptor_alignment: u32,
    /// Whether compute shaders have arithmetic subgroup operations.
    pub subgroup_arithmetic: u32,
    /// Whether `robustBufferAccess2` is on, checks ranges more cheaply than a shader can, and rounds the end of a
    /// uniform buffer to 16 bytes at most. Each resource must then be bound with exactly its padding and its range.
    pub robust_buffers: u32,
    /// Whether `NMin` and `NMax` are known to put -0 below +0.
    pub orders_zeros: u32,
    /// The largest subgroup of a fragment shader, if it has ballots, votes, shuffles and arithmetic, and helpers take
    /// part in them under `shaderMaximalReconvergence`. Otherwise 0, and each quad is a wave of its own.
    pub pixel_subgroup_size: u32,
    /// Whether fragment shaders have quad operations.
    pub pixel_quads: u32,
    /// `vertexPipelineStoresAndAtomics`. A vertex shader needs it to write memory or to report a fault.
    pub vertex_stores: u32,
    /// `fragmentStoresAndAtomics`. The same holds for a pixel shader.
    pub pixel_stores: u32,
    /// `fragmentShaderBarycentric`.
    pub barycentrics: u32,
    /// `VK_EXT_shader_stencil_export`.
    pub stencil_export: u32,
    /// `VK_EXT_shader_viewport_index_layer` or its core features, with `multiViewport`.
    pub vertex_layers: u32,
    /// `geometryShader`, without which a fragment shader cannot read its layer.
    pub pixel_layers: u32,
    /// `shaderClipDistance`.
    pub clip_distances: u32,
    /// `sampleRateShading`.
    pub sample_shading: u32,
    /// `dualSrcBlend`.
    pub dual_source_blend: u32,
    /// `shaderSubgroupUniformControlFlow`. It serves compute shaders where `pixel_subgroup_size` is 0, since any other
    /// size stands for `shaderMaximalReconvergence`.
    pub uniform_control_flow: u32,
    /// Whether the driver ends a shader's loops after some number of trips in all, as lavapipe 22 does. Modules then
    /// report a fault when it has.
    pub cuts_loops_short: u32,
    /// The bits in the widest float that the driver is known to round to a whole number rightly: 64, 32 or 0.
    pub widest_rounded_float: u32,
    /// `maxVertexOutputComponents`.
    pub max_vertex_outputs: u32,
    /// `maxFragmentInputComponents`.
    pub max_pixel_inputs: u32,
    /// Whether the subgroups of a workgroup are known to make progress side by side.
    pub concurrent_subgroups: u32,
    /// Whether the device lacks `shaderSignedZeroInfNanPreserveFloat64`.
    pub drops_special_doubles: u32,
    /// `shaderFloat16`, with `shaderRoundingModeRTEFloat16`, `shaderDenormPreserveFloat16` and
    /// `shaderSignedZeroInfNanPreserveFloat16`. Without it, a float is rounded to f16 in integers.
    pub float16: u32,
    /// Whether `PackHalf2x16` and `UnpackHalf2x16` are known to keep denormal halves.
    pub keeps_half_denormals: u32,
    /// How the device computes f32.
    pub singles: WaveliftFloatControls,
    /// How the device computes f64.
    pub doubles: WaveliftFloatControls,
    /// Whether the driver may unroll a loop too few times, as Mesa 22 and 26 do. Modules then ask it to unroll none.
    pub unrolls_wrongly: u32,
    /// Whether the driver may misjudge the range of a word that a loop carries, as Mesa 22 does. Modules then hide it.
    pub misjudges_ranges: u32,
    /// Whether `Fma` of f16 is known to be fused. It counts only with `float16`.
    pub fuses_halves: u32,
    /// `tessellationShader`, with `shaderTessellationAndGeometryPointSize`.
    pub tessellation: u32,
    /// `geometryShader`, with `shaderTessellationAndGeometryPointSize`.
    pub geometry: u32,
    /// `transformFeedback` and `geometryStreams`.
    pub transform_feedback: u32,
    /// `shaderDemoteToHelperInvocation`.
    pub demotes: u32,
    /// `shaderDrawParameters`.
    pub draw_parameters: u32,
    /// `fragmentShaderPixelInterlock`.
    pub pixel_interlock: u32,
    /// `shaderInt64`. Without it, a 64-bit integer is two words, and no 64-bit atomic is the host's.
    pub int64: u32,
    /// `vulkanMemoryModel`. Without it, modules use GLSL's model, and there can be no descriptor heap.
    pub memory_model: u32,
    /// Whether compute shaders have votes, ballots and shuffles. Without them, a shader that must be packed is refused.
    pub subgroup_operations: u32,
    /// Whether a pipeline's subgroups may be wider than `subgroup_size`, which is then at most 32. No size is required.
    pub varying_subgroups: u32,
    /// `shaderStorageImageReadWithoutFormat`. It counts only with `storage_images`.
    pub storage_reads: u32,
    /// `shaderCullDistance`. It counts only with `clip_distances`.
    pub cull_distances: u32,
    /// `maxMeshWorkGroupInvocations`, or 0 unless mesh shaders have all that compute shaders have of subgroups.
    pub max_mesh_invocations: u32,
    /// The lower of `maxMeshOutputVertices` and `maxMeshOutputPrimitives`.
    pub max_mesh_size: u32,
    /// `maxMeshSharedMemorySize`.
    pub max_mesh_shared_bytes: u32,
    /// `maxMeshOutputMemorySize`.
    pub max_mesh_output_bytes: u32,
    /// `maxMeshOutputComponents`.
    pub max_mesh_components: u32,
    /// `maxMeshOutputLayers`.
    pub max_mesh_layers: u32,
    /// The most workgroups along x, of a dispatch and of any mesh shader.
    pub max_groups: u32,
    /// Whether `robustImageAccess2` is on. Each view must then have exactly its descriptor's width, height and layers.
    pub robust_images: u32,
    /// Whether the error of `Log2` is known to be relative near 1 too, as AMD's is.
    pub precise_logarithm: u32,
    /// Whether f16 is known to keep denormals and round to nearest unasked. Modules then do not ask, since NVIDIA's
    /// driver would stop flushing f32.
    pub implicit_half_controls: u32,
    /// Whether a value that is loaded in a loop may be lost to an invocation that leaves it early, as on SwiftShader.
    pub loses_loop_values: u32,
    /// Whether `Log2`, `Exp2` and conversions to f32 are right only for ordinary operands, as on SwiftShader.
    pub rough_float_edges: u32,
    /// Whether groups are known to run more slowly as mesh shaders than through buffers, which are then the default.
    pub slow_mesh_shaders: u32,
    /// Whether a conversion of an f32 to a 32-bit integer is known to saturate, and to give 0 for a NaN.
    pub saturates_conversions: u32,
    /// Whether a subgroup's barrier in a mesh shader may wait for the whole workgroup, as with NVIDIA's driver.
    pub widens_mesh_barriers: u32,
}

// SAFETY: it is words, with no padding.
unsafe impl Growing for WaveliftHost {
    /// A caller that does not know of a feature has not enabled it.
    fn fallback() -> Self {
        Self::from_rust(&weakest())
    }
}

macro_rules! convert {
    (numbers: $($number:ident)*; flags: $($flag:ident)*;) => {
        /// The default limits, with no feature.
        fn weakest() -> HostProfile {
            let mut profile = HostProfile::default();
            $(profile.$flag = false;)*
            (profile.pixel_subgroup_size, profile.max_mesh_invocations) = (0, 0);
            // A caller that does not know these fields has the features, or says otherwise by the older field.
            (profile.int64, profile.memory_model, profile.subgroup_operations) = (true, true, true);
            (profile.storage_reads, profile.cull_distances) = (true, true);
            (profile.singles, profile.doubles) = (FloatControls::default(), FloatControls::default());
            profile
        }

        impl WaveliftHost {
            pub fn from_rust(profile: &HostProfile) -> Self {
                let sizes = profile.descriptor_heap.unwrap_or(DescriptorSizes::new(0, 0, 0, 0));
                Self {
                    struct_size: 0,
                    spirv_minor: profile.spirv_minor.into(),
                    $($number: profile.$number,)*
                    $($flag: profile.$flag.into(),)*
                    descriptor_heap: profile.descriptor_heap.is_some().into(),
                    image_descriptor_size: sizes.image,
                    buffer_descriptor_size: sizes.buffer,
                    acceleration_structure_descriptor_size: sizes.acceleration_structure,
                    sampler_descriptor_size: sizes.sampler,
                    descriptor_alignment: sizes.alignment,
                    singles: WaveliftFloatControls::from_rust(profile.singles),
                    doubles: WaveliftFloatControls::from_rust(profile.doubles),
                }
            }

            pub fn to_rust(&self) -> Result<HostProfile> {
                let (mut profile, minor) = (HostProfile::default(), self.spirv_minor);
                profile.spirv_minor =
                    minor.try_into().map_err(|_| Failure::invalid(format!("there is no SPIR-V 1.{minor}")))?;
                $(profile.$number = self.$number;)*
                $(profile.$flag = self.$flag != 0;)*
                let (image, buffer) = (self.image_descriptor_size, self.buffer_descriptor_size);
                let mut sizes = DescriptorSizes::new(image, buffer, self.sampler_descriptor_size, self.descriptor_alignment);
                sizes.acceleration_structure = self.acceleration_structure_descriptor_size;
                profile.descriptor_heap = (self.descriptor_heap != 0).then_some(sizes);
                (profile.singles, profile.doubles) = (self.singles.to_rust()?, self.doubles.to_rust()?);
                Ok(profile)
            }
        }
    };
}

convert! {
    numbers:
        subgroup_size max_invocations max_shared_bytes max_buffer_range buffer_alignment max_uniform_range max_buffers
        max_images max_samplers pixel_subgroup_size widest_rounded_float max_vertex_outputs max_pixel_inputs
        max_mesh_invocations max_mesh_size max_mesh_shared_bytes max_mesh_output_bytes max_mesh_components
        max_mesh_layers max_groups;
    flags:
        concurrent_subgroups tessellation geometry transform_feedback demotes draw_parameters pixel_interlock
        lockstep_subgroups splits_long_logic speculates_uniform_loads device_addresses float64 buffer_atomics64
        shared_atomics64 narrow_storage explicit_layout preserves_special_floats tame_reciprocals honours_aliasing
        storage_images multisampled_storage image_atomics64 cube_arrays min_lod descriptor_indexing ray_queries
        subgroup_arithmetic robust_buffers orders_zeros pixel_quads vertex_stores pixel_stores barycentrics stencil_export
        vertex_layers pixel_layers clip_distances sample_shading dual_source_blend uniform_control_flow cuts_loops_short
        drops_special_doubles float16 keeps_half_denormals unrolls_wrongly misjudges_ranges fuses_halves
        int64 memory_model subgroup_operations varying_subgroups storage_reads cull_distances
        robust_images precise_logarithm implicit_half_controls
        loses_loop_values rough_float_edges slow_mesh_shaders saturates_conversions widens_mesh_barriers;
}

/// A desktop GPU with 32-wide subgroups.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_host_default(out: *mut WaveliftHost) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { fill(out, WaveliftHost::from_rust(&HostProfile::default())) })
}

/// The profile of a driver on a typical device: `radv`, `nvidia`, `anv`, `turnip` or `moltenvk`, in any letter case.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_host_named(name: *const c_char, out: *mut WaveliftHost) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules, and ends the name with a zero.
    guard(|| unsafe {
        borrow(name, "name")?;
        let host: NamedHost = CStr::from_ptr(name).to_string_lossy().parse().map_err(Failure::invalid)?;
        fill(out, WaveliftHost::from_rust(&host.profile()))
    })
}

/// What wavelift wants enabled on a physical device.
pub struct WaveliftRequirements(pub Requirements, pub Instance);

/// Examines a `VkPhysicalDevice` of a `VkInstance` that was created with `api_version`. `get_instance_proc_addr` is
/// `vkGetInstanceProcAddr`, cast. After `WAVELIFT_STATUS_HOST`, the last error names what the device lacks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_requirements_new(
    get_instance_proc_addr: Option<unsafe extern "C" fn()>,
    instance: *mut c_void,
    physical_device: *mut c_void,
    api_version: u32,
    out: *mut *mut WaveliftRequirements,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules, and gives that function and valid handles.
    guard(|| unsafe {
        create(out, || {
            let loader = get_instance_proc_addr.filter(|_| !instance.is_null() && !physical_device.is_null());
            let loader = loader.ok_or_else(|| Failure::invalid("the loader, the instance or the device is null"))?;
            let get_instance_proc_addr = transmute::<unsafe extern "C" fn(), vk::PFN_vkGetInstanceProcAddr>(loader);
            let instance = Instance::load(&StaticFn { get_instance_proc_addr }, Handle::from_raw(instance as u64));
            let found = Requirements::new(&instance, Handle::from_raw(physical_device as u64), api_version);
            Ok(WaveliftRequirements(found?, instance))
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_requirements_free(requirements: *mut WaveliftRequirements) {
    // SAFETY: the caller keeps the header's rules.
    unsafe { free(requirements) }
}

/// The profile of a device that is created with the requirements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_requirements_host(
    requirements: *const WaveliftRequirements,
    out: *mut WaveliftHost,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { fill(out, WaveliftHost::from_rust(borrow(requirements, "requirements")?.0.profile())) })
}

/// The first queue family that can both draw and dispatch, or else the first that can dispatch. Any other will do for the
/// work that it can run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_requirements_queue_family(
    requirements: *const WaveliftRequirements,
    out: *mut u32,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { put(out, borrow(requirements, "requirements")?.0.queue_family()) })
}

/// Adds the extensions and features to a `VkDeviceCreateInfo`, once, and keeps all that it asks for already.
/// It writes to the feature structures of its chain, and points it to memory that lasts as long as `requirements`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_requirements_enable(
    requirements: *mut WaveliftRequirements,
    device_create_info: *mut c_void,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules, and gives a valid structure whose chain may be written.
    guard(|| unsafe {
        let info = borrow_mut(device_create_info.cast::<vk::DeviceCreateInfo<'_>>(), "device_create_info")?;
        *info = borrow_mut(requirements, "requirements")?.0.enable(*info);
        Ok(())
    })
}
