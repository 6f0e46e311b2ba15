//! The driver's pipeline cache, kept as one entry of the disk cache for each device and driver version.

use std::sync::Arc;

use ash::vk;

use super::device::Device;
use super::error::{During, Error};
use super::graphics::{GraphicsPipeline, pair};
use super::object::Owned;
use super::pipeline::Pipeline;
use super::standalone::{DrawPipeline, DrawState, Pass};
use crate::cache::Cache;
use crate::shader::Shader;

/// Compiles pipelines, and keeps what the driver made of them from one run to the next. Threads may share it.
pub struct PipelineCache {
    device: Device,
    cache: Cache,
    raw: Owned<vk::PipelineCache>,
}

impl PipelineCache {
    /// Starts from what `cache` holds for this device and driver, if anything.
    pub fn new(device: &Device, cache: &Cache) -> Result<Self, Error> {
        let stored = cache.load(&device.shared.adapter.pipeline_cache_name).unwrap_or_default();
        Ok(Self { device: device.clone(), cache: cache.clone(), raw: create(device, &stored)? })
    }

    /// Does what [`Pipeline::new`] does, through this cache.
    pub fn compile(&self, shader: &Shader) -> Result<Pipeline, Error> {
        Pipeline::of_module(&self.device, shader.spirv(), shader.interface().clone(), *self.raw)
    }

    /// Does what [`GraphicsPipeline::of_stages`] does, through this cache.
    ///
    /// # Safety
    /// As for that function.
    pub unsafe fn compile_stages(
        &self,
        stages: &[&Shader],
        info: vk::GraphicsPipelineCreateInfo<'_>,
    ) -> Result<GraphicsPipeline, Error> {
        // SAFETY: the caller promises the same.
        unsafe { GraphicsPipeline::cached(&self.device, stages, info, *self.raw) }
    }

    /// Does what [`GraphicsPipeline::new`] does, through this cache.
    ///
    /// # Safety
    /// As for that function.
    pub unsafe fn compile_graphics(
        &self,
        vertex: &Shader,
        pixel: Option<&Shader>,
        info: vk::GraphicsPipelineCreateInfo<'_>,
    ) -> Result<GraphicsPipeline, Error> {
        // SAFETY: the caller promises the same.
        unsafe { self.compile_stages(&pair(vertex, pixel), info) }
    }

    /// Does what [`Pass::pipeline_of_stages`] does, through this cache.
    pub fn compile_draw(&self, pass: &Pass, stages: &[&Shader], state: &DrawState) -> Result<DrawPipeline, Error> {
        if !Arc::ptr_eq(&pass.device().shared, &self.device.shared) {
            return Err(Error::Invalid("the pass belongs to another device".into()));
        }
        pass.compile(stages, state, *self.raw)
    }

    /// Adds its pipelines to those in the disk cache, where another process may have put some meanwhile.
    ///
    /// A write that fails is no error; [`Cache::stats`] counts it.
    pub fn save(&self) -> Result<(), Error> {
        let (raw, name) = (self.device.raw(), &self.device.shared.adapter.pipeline_cache_name);
        let stored = self.cache.load(name).unwrap_or_default();
        let merged = create(&self.device, &stored)?;
        // SAFETY: both caches are the device's, and nothing else has the one that is written.
        unsafe { raw.merge_pipeline_caches(*merged, &[*self.raw]) }.during("vkMergePipelineCaches")?;
        // SAFETY: as above.
        let data = unsafe { raw.get_pipeline_cache_data(*merged) }.during("vkGetPipelineCacheData")?;
        if data != stored {
            _ = self.cache.store(name, &data);
        }
        Ok(())
    }
}

fn create(device: &Device, stored: &[u8]) -> Result<Owned<vk::PipelineCache>, Error> {
    let create = |data| {
        let info = vk::PipelineCacheCreateInfo::default().initial_data(data);
        // SAFETY: the data is none, or what this driver gave: the disk cache checks its name and its checksum.
        device.own(unsafe { device.raw().create_pipeline_cache(&info, None) }, "vkCreatePipelineCache")
    };
    create(stored).or_else(|error| if stored.is_empty() { Err(error) } else { create(&[]) })
}
