//! The emulator's Vulkan device, and pipelines on it.

use std::ffi::c_void;
use std::sync::Arc;

use wavelift::vulkan::ash::vk::{self, Handle};
use wavelift::vulkan::{Device, GraphicsPipeline, Pipeline, PipelineCache, ash};

use crate::abi::{Growing, borrow, create, fill, free, read, read_or_default};
use crate::cache::WaveliftCache;
use crate::draw::WaveliftDraw;
use crate::error::{Failure, Result, WaveliftStatus, guard};
use crate::host::{WaveliftHost, WaveliftRequirements};
use crate::shader::{WaveliftShader, read_cache};

/// Your `VkDevice`, with a pipeline cache. Free all that was made from it before you destroy the `VkDevice`: pipelines,
/// recorders, frames, variant tables, and the bindings of their lookups.
pub struct WaveliftDevice {
    pub device: Device,
    pub pipelines: Arc<PipelineCache>,
}

/// The choices for a device. Zeros and nulls stand for the defaults.
#[repr(C)]
pub struct WaveliftDeviceSetup {
    pub struct_size: u32,
    /// The images and acceleration structures that a recorder's heap holds: 16,384 by default, and at most 200,000.
    pub heap_slots: u32,
    /// The most bytes of the buffer that holds spilled shared memory. The default is 256 MiB.
    pub spill_budget: u64,
    /// Where the driver's compiled pipelines are kept from one run to the next.
    pub cache: *const WaveliftCache,
    /// A weaker profile than the device's own, which forces the translator's fallbacks.
    pub host: *const WaveliftHost,
}

/// What a device needs of your buffers. With `VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT`, their memory needs
/// `VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT`.
#[repr(C)]
pub struct WaveliftDeviceInfo {
    pub struct_size: u32,
    /// The `VkBufferUsageFlags` of guest memory.
    pub buffer_usage: u32,
    /// Those of a draw's scratch.
    pub scratch_usage: u32,
}

// SAFETY: it is integers and pointers that may be null, with no padding.
unsafe impl Growing for WaveliftDeviceSetup {}
// SAFETY: it is words, with no padding.
unsafe impl Growing for WaveliftDeviceInfo {}

/// A compute shader or a draw's modules, compiled for the recorder. It may be freed while frames that use it are in flight.
pub struct WaveliftPipeline(Compiled);

enum Compiled {
    Compute(Box<Pipeline>),
    Graphics(Box<GraphicsPipeline>),
}

impl From<Pipeline> for WaveliftPipeline {
    fn from(pipeline: Pipeline) -> Self {
        Self(Compiled::Compute(Box::new(pipeline)))
    }
}

impl WaveliftPipeline {
    pub fn compute(&self) -> Result<&Pipeline> {
        match &self.0 {
            Compiled::Compute(pipeline) => Ok(pipeline),
            Compiled::Graphics(_) => Err(Failure::invalid("`pipeline` is no compute pipeline")),
        }
    }

    pub fn graphics(&self) -> Result<&GraphicsPipeline> {
        match &self.0 {
            Compiled::Graphics(pipeline) => Ok(pipeline),
            Compiled::Compute(_) => Err(Failure::invalid("`pipeline` is no graphics pipeline")),
        }
    }
}

/// Uses a `VkDevice` that was created with the requirements, and touches none of its queues. `setup` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_device_new(
    requirements: *const WaveliftRequirements,
    device: *mut c_void,
    setup: *const WaveliftDeviceSetup,
    out: *mut *mut WaveliftDevice,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules, and its device has the requirements and outlives the result.
    guard(|| unsafe {
        create(out, || {
            let (WaveliftRequirements(requirements, instance), setup) =
                (borrow(requirements, "requirements")?, read_or_default(setup, "setup")?);
            borrow(device, "device")?;
            let raw = ash::Device::load(instance.fp_v1_0(), Handle::from_raw(device as u64));
            let mut device = Device::wrap(instance, &raw, requirements)?;
            if setup.heap_slots != 0 {
                device = device.with_heap_slots(setup.heap_slots);
            }
            if setup.spill_budget != 0 {
                device = device.with_spill_budget(setup.spill_budget);
            }
            if !setup.host.is_null() {
                device = device.with_profile(read(setup.host, "host")?.to_rust()?)?;
            }
            Ok(WaveliftDevice { pipelines: Arc::new(PipelineCache::new(&device, &read_cache(setup.cache))?), device })
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_device_free(device: *mut WaveliftDevice) {
    // SAFETY: the caller keeps the header's rules.
    unsafe { free(device) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_device_info(
    device: *const WaveliftDevice,
    out: *mut WaveliftDeviceInfo,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let device = &borrow(device, "device")?.device;
        let (buffer_usage, scratch_usage) = (device.buffer_usage().as_raw(), device.scratch_usage().as_raw());
        fill(out, WaveliftDeviceInfo { struct_size: 0, buffer_usage, scratch_usage })
    })
}

/// Adds the pipelines that the driver has compiled to the cache. A write that fails is only counted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_device_save(device: *const WaveliftDevice) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| Ok(unsafe { borrow(device, "device") }?.pipelines.save()?))
}

/// Compiles a compute shader that was translated for the device's profile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_compute_pipeline_new(
    device: *const WaveliftDevice,
    shader: *const WaveliftShader,
    out: *mut *mut WaveliftPipeline,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        create(out, || Ok(borrow(device, "device")?.pipelines.compile(&borrow(shader, "shader")?.0)?.into()))
    })
}

/// Compiles a draw's modules. Your `VkGraphicsPipelineCreateInfo` gives the fixed-function and dynamic state, and the
/// render pass or the formats of dynamic rendering. It chains no `VkPipelineCreateFlags2CreateInfo`. Its stages and its
/// layout are replaced. So is its vertex input, which must then not be dynamic, unless the vertex shader has `inputs`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_graphics_pipeline_new(
    device: *const WaveliftDevice,
    draw: *const WaveliftDraw,
    pipeline_create_info: *const c_void,
    out: *mut *mut WaveliftPipeline,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules, and gives state that is valid and suits the shaders.
    guard(|| unsafe {
        create(out, || {
            let info =
                borrow(pipeline_create_info.cast::<vk::GraphicsPipelineCreateInfo<'_>>(), "pipeline_create_info");
            let shaders = Vec::from_iter(borrow(draw, "draw")?.0.iter().map(|module| &module.shader));
            let pipeline = borrow(device, "device")?.pipelines.compile_stages(&shaders, *info?)?;
            Ok(WaveliftPipeline(Compiled::Graphics(Box::new(pipeline))))
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_pipeline_free(pipeline: *mut WaveliftPipeline) {
    // SAFETY: the caller keeps the header's rules.
    unsafe { free(pipeline) }
}
