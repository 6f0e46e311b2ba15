//! What a host offers, as plain data, so that translation needs no device and every fallback can be forced.

use super::{Denormals, DescriptorSizes, FloatControls};
use crate::model::Cause;

/// The limits and features of a Vulkan device that translation depends on.
///
/// The default is a desktop GPU with 32-wide subgroups.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct HostProfile {
    /// The minor version of the SPIR-V to write, from 3 to 6.
    pub spirv_minor: u8,
    /// The size of full subgroups that a pipeline can count on: a power of two from 4 to 128.
    pub subgroup_size: u32,
    /// Whether a subgroup's invocations always run together, so that no control barrier is needed among them.
    /// Lavapipe's do, and it would pair such a barrier with another subgroup's workgroup barrier.
    pub lockstep_subgroups: bool,
    /// Whether 64-bit values must be joined and masked by arithmetic on their halves. With subgroups of 16, lavapipe 26
    /// aborts on the usual forms.
    pub splits_long_logic: bool,
    /// Whether the driver may load through a device address that all invocations share, even if none of them runs the
    /// load. Lavapipe 26 does, and crashes.
    pub speculates_uniform_loads: bool,
    /// Whether compute shaders have arithmetic subgroup operations.
    pub subgroup_arithmetic: bool,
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
    pub device_addresses: bool,
    /// Whether `robustBufferAccess2` is on, checks ranges more cheaply than a shader can, and rounds the end of a
    /// uniform buffer to 16 bytes at most. Each resource must then be bound with exactly its padding and its range.
    pub robust_buffers: bool,
    /// `shaderFloat64`. Without it, doubles are computed with integers.
    pub float64: bool,
    /// `shaderBufferInt64Atomics`.
    pub buffer_atomics64: bool,
    /// `shaderSharedInt64Atomics`.
    pub shared_atomics64: bool,
    /// `storageBuffer8BitAccess` and `storageBuffer16BitAccess`, with `shaderInt8` and `shaderInt16`.
    pub narrow_storage: bool,
    /// `workgroupMemoryExplicitLayout`, with its 8-bit and 16-bit access.
    pub explicit_layout: bool,
    /// `shaderSignedZeroInfNanPreserveFloat32`, and `Float64` too unless `drops_special_doubles` is set.
    pub preserves_special_floats: bool,
    /// Whether `NMin` and `NMax` are known to put -0 below +0.
    pub orders_zeros: bool,
    /// Whether a conversion of an f32 to a 32-bit integer is known to saturate, and to give 0 for a NaN.
    pub saturates_conversions: bool,
    /// Whether `Fma` is known to be fused, or a quotient never to be too large. Otherwise fast reciprocals are rounded
    /// in integers, so that integer division stays exact.
    pub tame_reciprocals: bool,
    /// Whether the driver is known to respect `Aliased`. NVIDIA's keeps a load from a variable that is never written
    /// across loop trips and barriers, so elsewhere each buffer load is made visible on its own.
    pub honours_aliasing: bool,
    /// The sampled and storage images that one shader can bind.
    pub max_images: u32,
    /// The samplers that one shader can bind.
    pub max_samplers: u32,
    /// `shaderStorageImageWriteWithoutFormat`. Without it, stores go through raw views that name their formats.
    pub storage_images: bool,
    /// `shaderStorageImageMultisample`.
    pub multisampled_storage: bool,
    /// `shaderImageInt64Atomics`.
    pub image_atomics64: bool,
    /// `imageCubeArray`.
    pub cube_arrays: bool,
    /// `shaderResourceMinLod`. Without it, the shader picks the levels of a clamped sample itself.
    pub min_lod: bool,
    /// Partly bound arrays of images and samplers that can be updated while in use, and indexed lane by lane.
    pub descriptor_indexing: bool,
    /// The sizes of descriptors, if the device has `VK_EXT_descriptor_heap`. It is then used in place of indexing.
    pub descriptor_heap: Option<DescriptorSizes>,
    /// `rayQuery` and `accelerationStructure`.
    pub ray_queries: bool,
    /// The largest subgroup of a fragment shader, if it has ballots, votes, shuffles and arithmetic, and helpers take
    /// part in them under `shaderMaximalReconvergence`. Otherwise 0, and each quad is a wave of its own.
    pub pixel_subgroup_size: u32,
    /// Whether fragment shaders have quad operations.
    pub pixel_quads: bool,
    /// `vertexPipelineStoresAndAtomics`. A vertex shader needs it to write memory or to report a fault.
    pub vertex_stores: bool,
    /// `fragmentStoresAndAtomics`. The same holds for a pixel shader.
    pub pixel_stores: bool,
    /// `fragmentShaderBarycentric`.
    pub barycentrics: bool,
    /// `VK_EXT_shader_stencil_export`.
    pub stencil_export: bool,
    /// `VK_EXT_shader_viewport_index_layer` or its core features, with `multiViewport`.
    pub vertex_layers: bool,
    /// `geometryShader`, without which a fragment shader cannot read its layer.
    pub pixel_layers: bool,
    /// `tessellationShader`, with `shaderTessellationAndGeometryPointSize`.
    pub tessellation: bool,
    /// `geometryShader`, with `shaderTessellationAndGeometryPointSize`.
    pub geometry: bool,
    /// `transformFeedback` and `geometryStreams`.
    pub transform_feedback: bool,
    /// `shaderDemoteToHelperInvocation`.
    pub demotes: bool,
    /// `shaderDrawParameters`.
    pub draw_parameters: bool,
    /// `fragmentShaderPixelInterlock`.
    pub pixel_interlock: bool,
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
    /// `shaderClipDistance`.
    pub clip_distances: bool,
    /// `sampleRateShading`.
    pub sample_shading: bool,
    /// `dualSrcBlend`.
    pub dual_source_blend: bool,
    /// `shaderSubgroupUniformControlFlow`. It serves compute shaders where `pixel_subgroup_size` is 0, since any other
    /// size stands for `shaderMaximalReconvergence`.
    pub uniform_control_flow: bool,
    /// Whether the driver ends a shader's loops after some number of trips in all, as lavapipe 22 does. Modules then
    /// report a fault when it has.
    pub cuts_loops_short: bool,
    /// The bits in the widest float that the driver is known to round to a whole number rightly: 64, 32 or 0.
    pub widest_rounded_float: u32,
    /// `maxVertexOutputComponents`.
    pub max_vertex_outputs: u32,
    /// `maxFragmentInputComponents`.
    pub max_pixel_inputs: u32,
    /// Whether the subgroups of a workgroup are known to make progress side by side. Otherwise a wave that waits for
    /// another's write lets the others run, through a barrier.
    pub concurrent_subgroups: bool,
    /// Whether the device lacks `shaderSignedZeroInfNanPreserveFloat64`.
    pub drops_special_doubles: bool,
    /// `shaderFloat16`, with `shaderRoundingModeRTEFloat16`, `shaderDenormPreserveFloat16` and
    /// `shaderSignedZeroInfNanPreserveFloat16`. Without it, a float is rounded to f16 in integers.
    pub float16: bool,
    /// Whether `PackHalf2x16` and `UnpackHalf2x16` are known to keep denormal halves.
    pub keeps_half_denormals: bool,
    /// How the device computes f32.
    pub singles: FloatControls,
    /// How the device computes f64.
    pub doubles: FloatControls,
    /// Whether the driver may unroll a loop too few times, as Mesa 22 and 26 do. Modules then ask it to unroll none.
    pub unrolls_wrongly: bool,
    /// Whether the driver may misjudge the range of a word that a loop carries, as Mesa 22 does. Modules then hide it.
    pub misjudges_ranges: bool,
    /// Whether `Fma` of f16 is known to be fused. It counts only with `float16`.
    pub fuses_halves: bool,
    /// `shaderInt64`. Without it, a 64-bit integer is two words, and no 64-bit atomic is the host's.
    pub int64: bool,
    /// `vulkanMemoryModel`. Without it, modules use GLSL's model, and there can be no descriptor heap.
    pub memory_model: bool,
    /// Whether compute shaders have votes, ballots and shuffles. Without them, a shader that must be packed is refused.
    pub subgroup_operations: bool,
    /// Whether a pipeline's subgroups may be wider than `subgroup_size`, which is then at most 32. No size is required.
    pub varying_subgroups: bool,
    /// `shaderStorageImageReadWithoutFormat`. It counts only with `storage_images`.
    pub storage_reads: bool,
    /// `shaderCullDistance`. It counts only with `clip_distances`.
    pub cull_distances: bool,
    /// Whether `robustImageAccess2` is on. Each view must then have exactly its descriptor's width, height and layers.
    pub robust_images: bool,
    /// Whether the error of `Log2` is known to be relative near 1 too, as AMD's is.
    pub precise_logarithm: bool,
    /// Whether f16 is known to keep denormals and round to nearest unasked. Modules then do not ask, since NVIDIA's
    /// driver would stop flushing f32.
    pub implicit_half_controls: bool,
    /// Whether a value that is loaded in a loop may be lost to an invocation that leaves it early, as on SwiftShader.
    pub loses_loop_values: bool,
    /// Whether `Log2`, `Exp2` and conversions to f32 are right only for ordinary operands, as on SwiftShader.
    pub rough_float_edges: bool,
    /// Whether groups are known to run more slowly as mesh shaders than through buffers, which are then the default.
    pub slow_mesh_shaders: bool,
    /// Whether a subgroup's barrier in a mesh shader may wait for the whole workgroup, as with NVIDIA's driver.
    pub widens_mesh_barriers: bool,
}

impl HostProfile {
    /// The most that is bound of a resource in a uniform buffer.
    pub(crate) fn uniform_bytes(&self) -> u32 {
        self.max_uniform_range.clamp(16, 1 << 16) & !15
    }

    /// How doubles are computed, by the device or with integers in its place.
    pub(crate) fn double_controls(&self) -> FloatControls {
        let exact = FloatControls { rounds_to_nearest: false, ..FloatControls::desktop(Denormals::Kept) };
        if self.float64 { self.doubles } else { exact }
    }

    pub(crate) fn has_cull_distances(&self) -> bool {
        self.clip_distances && self.cull_distances
    }

    /// Whether a storage image can be read with no format.
    pub(crate) fn reads_unformatted(&self) -> bool {
        self.storage_images && self.storage_reads
    }

    /// Refuses values that no device has.
    pub(crate) fn check(&self) -> Result<(), Cause> {
        let Self { spirv_minor, subgroup_size, buffer_alignment, .. } = *self;
        Err(Cause::Host(if !(3..=6).contains(&spirv_minor) {
            format!("SPIR-V 1.{spirv_minor} is not one of 1.3 to 1.6")
        } else if !subgroup_size.is_power_of_two() || !(4..=128).contains(&subgroup_size) {
            format!("the subgroup size {subgroup_size} is not a power of two from 4 to 128")
        } else if !buffer_alignment.is_power_of_two() || buffer_alignment > 256 {
            format!("the buffer alignment {buffer_alignment} is not a power of two up to 256")
        } else if self.varying_subgroups && subgroup_size > 32 {
            format!("subgroups that vary are taken to be of 32 at most, and not of {subgroup_size}")
        } else if self.descriptor_heap.is_some() && !self.memory_model {
            "a descriptor heap needs the Vulkan memory model".into()
        } else {
            return Ok(());
        }))
    }
}

impl Default for HostProfile {
    fn default() -> Self {
        Self {
            spirv_minor: 5,
            subgroup_size: 32,
            lockstep_subgroups: false,
            splits_long_logic: false,
            speculates_uniform_loads: false,
            subgroup_arithmetic: true,
            max_invocations: 1024,
            max_shared_bytes: 48 << 10,
            max_buffer_range: u32::MAX,
            buffer_alignment: 16,
            max_uniform_range: 1 << 16,
            max_buffers: 1 << 10,
            device_addresses: true,
            robust_buffers: false,
            float64: true,
            buffer_atomics64: true,
            shared_atomics64: true,
            narrow_storage: true,
            explicit_layout: true,
            preserves_special_floats: true,
            orders_zeros: true,
            saturates_conversions: false,
            tame_reciprocals: true,
            honours_aliasing: false,
            max_images: 1 << 10,
            max_samplers: 1 << 10,
            storage_images: true,
            multisampled_storage: true,
            image_atomics64: true,
            cube_arrays: true,
            min_lod: true,
            descriptor_indexing: true,
            descriptor_heap: None,
            ray_queries: false,
            pixel_subgroup_size: 32,
            pixel_quads: true,
            vertex_stores: true,
            pixel_stores: true,
            barycentrics: true,
            stencil_export: false,
            vertex_layers: true,
            pixel_layers: true,
            tessellation: true,
            geometry: true,
            transform_feedback: true,
            demotes: true,
            draw_parameters: true,
            pixel_interlock: true,
            max_mesh_invocations: 128,
            max_mesh_size: 256,
            max_mesh_shared_bytes: 28 << 10,
            max_mesh_output_bytes: 32 << 10,
            max_mesh_components: 128,
            max_mesh_layers: 2048,
            max_groups: 65_535,
            clip_distances: true,
            sample_shading: true,
            dual_source_blend: true,
            uniform_control_flow: false,
            cuts_loops_short: false,
            unrolls_wrongly: false,
            misjudges_ranges: false,
            widest_rounded_float: 64,
            max_vertex_outputs: 128,
            max_pixel_inputs: 128,
            concurrent_subgroups: true,
            drops_special_doubles: false,
            float16: false,
            fuses_halves: false,
            int64: true,
            memory_model: true,
            subgroup_operations: true,
            varying_subgroups: false,
            storage_reads: true,
            cull_distances: true,
            robust_images: false,
            precise_logarithm: false,
            implicit_half_controls: false,
            loses_loop_values: false,
            rough_float_edges: false,
            slow_mesh_shaders: false,
            widens_mesh_barriers: false,
            keeps_half_denormals: true,
            singles: FloatControls::desktop(Denormals::Flushed),
            doubles: FloatControls::desktop(Denormals::Kept),
        }
    }
}
