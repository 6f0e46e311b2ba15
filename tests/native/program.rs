//! A pipeline with its layout, and the descriptor sets that bind guest memory to it.

use std::ffi::CString;
use std::ops::Range;
use std::sync::Arc;

use wavelift::Usage;
use wavelift::heap::HeapKey;
use wavelift::vulkan::ash::{self, vk};
use wavelift::vulkan::{Batch, Device, Error, GuestBuffers, Pass};

/// What one descriptor holds.
#[derive(Clone, Debug)]
#[allow(dead_code, reason = "only the benchmarks bind every kind")]
pub enum NativeBinding {
    Uniform(Range<u64>),
    Storage(Range<u64>),
    UniformTexels(Range<u64>, vk::Format),
    StorageTexels(Range<u64>, vk::Format),
    /// An image or a sampler.
    Texture(HeapKey),
    /// An image with its sampler.
    Combined(HeapKey, HeapKey),
}

impl NativeBinding {
    fn descriptor_type(&self) -> vk::DescriptorType {
        match *self {
            Self::Uniform(_) => vk::DescriptorType::UNIFORM_BUFFER,
            Self::Storage(_) => vk::DescriptorType::STORAGE_BUFFER,
            Self::UniformTexels(..) => vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
            Self::StorageTexels(..) => vk::DescriptorType::STORAGE_TEXEL_BUFFER,
            Self::Texture(HeapKey::Image(_, view)) if view.storage_level.is_some() => vk::DescriptorType::STORAGE_IMAGE,
            Self::Texture(HeapKey::Image(..)) => vk::DescriptorType::SAMPLED_IMAGE,
            Self::Texture(_) => vk::DescriptorType::SAMPLER,
            Self::Combined(..) => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
        }
    }

    fn keys(&self) -> Vec<HeapKey> {
        match *self {
            Self::Uniform(_) | Self::Storage(_) | Self::UniformTexels(..) | Self::StorageTexels(..) => Vec::new(),
            Self::Texture(key) => vec![key],
            Self::Combined(image, sampler) => vec![image, sampler],
        }
    }

    fn image(&self, memory: &mut dyn GuestBuffers) -> Result<vk::DescriptorImageInfo, Error> {
        let (textures, mut info) =
            (memory.textures().expect("a batch serves images"), vk::DescriptorImageInfo::default());
        for key in self.keys() {
            match key {
                HeapKey::Image(words, view) => {
                    info = textures.view(&words, view, Usage::default())?.descriptor().sampler(info.sampler);
                }
                HeapKey::Sampler(words, usage) => info.sampler = textures.sampler(&words, usage)?.descriptor().sampler,
                HeapKey::WideSampler(words, usage) => {
                    info.sampler = textures.wide_sampler(&words, usage)?.descriptor().sampler;
                }
                other => return Err(Error::Unsupported(format!("a native module cannot bind {other:x?}"))),
            }
        }
        Ok(info)
    }
}

pub fn called<T>(call: &'static str, result: Result<T, vk::Result>) -> Result<T, Error> {
    result.map_err(|result| Error::Call { call, result: format!("{result:?}") })
}

pub fn buffer(memory: &mut dyn GuestBuffers, range: &Range<u64>) -> Result<vk::DescriptorBufferInfo, Error> {
    let unmapped = || Error::Invalid(format!("{:#x}..{:#x} is not mapped guest memory", range.start, range.end));
    let (buffer, offset) = memory.buffer(range.clone(), Usage::default()).ok_or_else(unmapped)?;
    Ok(vk::DescriptorBufferInfo { buffer, offset, range: range.end - range.start })
}

/// The name of a module's first entry point.
fn entry_name(spirv: &[u32]) -> CString {
    const OP_ENTRY_POINT: u32 = 15;
    let next = |&at: &usize| Some(at + (*spirv.get(at)? >> 16).max(1) as usize);
    let entry = std::iter::successors(Some(5), next)
        .find(|&at| spirv.get(at).is_some_and(|word| word & 0xffff == OP_ENTRY_POINT));
    let letters = entry.into_iter().flat_map(|at| spirv.iter().skip(at + 3)).flat_map(|word| word.to_le_bytes());
    CString::from(Vec::from_iter(letters.map_while(std::num::NonZero::new)))
}

/// Its handles are null until they are made.
pub struct Program {
    device: Device,
    stages: vk::ShaderStageFlags,
    /// Sorted by set and binding.
    bindings: Vec<(u32, u32, NativeBinding)>,
    constants: Vec<u32>,
    modules: Vec<vk::ShaderModule>,
    sets: Vec<vk::DescriptorSetLayout>,
    layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
}

impl Program {
    /// `create` makes the pipeline from its layout and its stages.
    pub fn new(
        device: &Device,
        modules: &[(vk::ShaderStageFlags, &[u32])],
        mut bindings: Vec<(u32, u32, NativeBinding)>,
        constants: Vec<u32>,
        create: impl FnOnce(vk::PipelineLayout, &[vk::PipelineShaderStageCreateInfo<'_>]) -> Result<vk::Pipeline, Error>,
    ) -> Result<Arc<Self>, Error> {
        bindings.sort_by_key(|&(set, binding, _)| (set, binding));
        let (raw, stages) = (device.raw(), modules.iter().fold(Default::default(), |all, module| module.0 | all));
        let (made, sets, layout, pipeline) = Default::default();
        let mut program =
            Self { device: device.clone(), stages, bindings, constants, modules: made, sets, layout, pipeline };
        let (mut infos, names) = (Vec::new(), Vec::from_iter(modules.iter().map(|module| entry_name(module.1))));
        for (&(stage, spirv), name) in modules.iter().zip(&names) {
            // SAFETY: the words are valid SPIR-V.
            let module = unsafe { raw.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(spirv), None) };
            let module = called("vkCreateShaderModule", module)?;
            program.modules.push(module);
            infos.push(vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(name));
        }
        for set in 0..program.bindings.last().map_or(0, |last| last.0 + 1) {
            let arrays = Vec::from_iter(program.arrays().filter(|array| array[0].0 == set).map(|array| {
                let entry = vk::DescriptorSetLayoutBinding::default().binding(array[0].1).stage_flags(stages);
                entry.descriptor_type(array[0].2.descriptor_type()).descriptor_count(array.len() as u32)
            }));
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&arrays);
            // SAFETY: `info` borrows all that it points to.
            let layout = unsafe { raw.create_descriptor_set_layout(&info, None) };
            program.sets.push(called("vkCreateDescriptorSetLayout", layout)?);
        }
        let size = 4 * program.constants.len() as u32;
        let push = (size > 0).then_some(vk::PushConstantRange { stage_flags: stages, offset: 0, size });
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&program.sets);
        // SAFETY: as above.
        let layout = unsafe { raw.create_pipeline_layout(&info.push_constant_ranges(push.as_slice()), None) };
        program.layout = called("vkCreatePipelineLayout", layout)?;
        program.pipeline = create(program.layout, &infos)?;
        Ok(Arc::new(program))
    }

    /// The descriptors of each binding.
    fn arrays(&self) -> impl Iterator<Item = &[(u32, u32, NativeBinding)]> {
        self.bindings.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1))
    }

    /// Binds everything, and lets `run` record a dispatch or a draw. The batch is on the program's device.
    pub fn record(
        self: &Arc<Self>,
        batch: &mut Batch<'_>,
        pass: Option<&Pass>,
        run: impl FnOnce(&ash::Device, vk::CommandBuffer, &mut dyn GuestBuffers) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let held = self.bindings.iter().map(|(.., held)| held);
        let textures = Vec::from_iter(held.clone().flat_map(NativeBinding::keys));
        let written = held.filter_map(|held| match held {
            NativeBinding::Storage(range) | NativeBinding::StorageTexels(range, _) => Some(range.clone()),
            _ => None,
        });
        let (raw, constants) =
            (self.device.raw(), Vec::from_iter(self.constants.iter().flat_map(|word| word.to_ne_bytes())));
        let point = if pass.is_some() { vk::PipelineBindPoint::GRAPHICS } else { vk::PipelineBindPoint::COMPUTE };
        let mut bound = None;
        let result = batch.record(pass, &Vec::from_iter(written), &textures, |commands, memory| {
            let sets = bound.insert(Sets::new(self, memory)?);
            // SAFETY: the buffer is recording, and the batch keeps the sets and the program until it has run.
            unsafe {
                raw.cmd_bind_pipeline(commands, point, self.pipeline);
                if !sets.sets.is_empty() {
                    raw.cmd_bind_descriptor_sets(commands, point, self.layout, 0, &sets.sets, &[]);
                }
                if !constants.is_empty() {
                    raw.cmd_push_constants(commands, self.layout, self.stages, 0, &constants);
                }
            }
            run(raw, commands, memory)
        });
        batch.retain(Arc::new(bound));
        result
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let raw = self.device.raw();
        // SAFETY: each handle is ours or null, and every batch that used them has ended.
        unsafe {
            raw.destroy_pipeline(self.pipeline, None);
            raw.destroy_pipeline_layout(self.layout, None);
            self.sets.iter().for_each(|&set| raw.destroy_descriptor_set_layout(set, None));
            self.modules.iter().for_each(|&module| raw.destroy_shader_module(module, None));
        }
    }
}

/// The descriptors of one dispatch or draw.
struct Sets {
    program: Arc<Program>,
    pool: vk::DescriptorPool,
    sets: Vec<vk::DescriptorSet>,
    views: Vec<vk::BufferView>,
}

impl Sets {
    fn new(program: &Arc<Program>, memory: &mut dyn GuestBuffers) -> Result<Self, Error> {
        let (raw, mut own) = (
            program.device.raw(),
            Self { program: program.clone(), pool: Default::default(), sets: vec![], views: vec![] },
        );
        if program.sets.is_empty() {
            return Ok(own);
        }
        let size = |(.., held): &(_, _, NativeBinding)| vk::DescriptorPoolSize {
            ty: held.descriptor_type(),
            descriptor_count: 1,
        };
        let sizes = Vec::from_iter(program.bindings.iter().map(size));
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(program.sets.len() as u32).pool_sizes(&sizes);
        // SAFETY: `info` borrows all that it points to.
        own.pool = called("vkCreateDescriptorPool", unsafe { raw.create_descriptor_pool(&info, None) })?;
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(own.pool).set_layouts(&program.sets);
        // SAFETY: as above.
        own.sets = called("vkAllocateDescriptorSets", unsafe { raw.allocate_descriptor_sets(&info) })?;
        for ((set, binding, held), element) in program.arrays().flat_map(|array| array.iter().zip(0..)) {
            let write = vk::WriteDescriptorSet::default().dst_set(own.sets[*set as usize]).dst_binding(*binding);
            let write = write.dst_array_element(element).descriptor_type(held.descriptor_type());
            let (buffers, views, images);
            let write = match held {
                NativeBinding::Uniform(range) | NativeBinding::Storage(range) => {
                    buffers = [buffer(memory, range)?];
                    write.buffer_info(&buffers)
                }
                NativeBinding::UniformTexels(range, format) | NativeBinding::StorageTexels(range, format) => {
                    let vk::DescriptorBufferInfo { buffer, offset, range } = buffer(memory, range)?;
                    let info = vk::BufferViewCreateInfo::default().buffer(buffer).offset(offset).range(range);
                    // SAFETY: guest memory's buffers can hold texels, and the range lies in this one.
                    let view = unsafe { raw.create_buffer_view(&info.format(*format), None) };
                    views = [called("vkCreateBufferView", view)?];
                    own.views.extend(views);
                    write.texel_buffer_view(&views)
                }
                _ => {
                    images = [held.image(memory)?];
                    write.image_info(&images)
                }
            };
            // SAFETY: no command uses the set yet, and the batch keeps what it names.
            unsafe { raw.update_descriptor_sets(&[write], &[]) };
        }
        Ok(own)
    }
}

impl Drop for Sets {
    fn drop(&mut self) {
        let raw = self.program.device.raw();
        // SAFETY: each handle is ours or null, and the batch that used them has ended.
        unsafe {
            raw.destroy_descriptor_pool(self.pool, None);
            self.views.iter().for_each(|&view| raw.destroy_buffer_view(view, None));
        }
    }
}
