//! The same dispatch through ash alone.

use std::slice;

use wavelift::vulkan::ash::{self, khr, vk};
use wavelift::vulkan::{Device, GuestBuffers};
use wavelift::{Bindings, Shader};

use crate::Result;

const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
const STAGE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;
const STORAGE: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER;

/// A pipeline with four storage buffers, whose descriptors and push constants are known beforehand.
pub struct Bare {
    raw: ash::Device,
    pusher: khr::push_descriptor::Device,
    set_layout: vk::DescriptorSetLayout,
    layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
    pool: vk::DescriptorPool,
    /// Written once, unless descriptors are pushed.
    set: Option<vk::DescriptorSet>,
    buffers: [(u32, vk::DescriptorBufferInfo); 4],
    constants: Vec<u8>,
}

impl Bare {
    pub fn new(
        device: &Device,
        (shader, bindings): (&Shader, &Bindings),
        memory: &mut dyn GuestBuffers,
        pushes: bool,
    ) -> Result<Self> {
        let buffers = shader.interface().bindings.iter().zip(&bindings.resources).filter_map(|(binding, resource)| {
            let (buffer, offset) = memory.buffer(resource.range.clone(), resource.usage)?;
            let range = resource.range.end - resource.range.start;
            Some((binding.binding, vk::DescriptorBufferInfo { buffer, offset, range }))
        });
        let buffers: [_; 4] = Vec::from_iter(buffers).try_into().map_err(|_| "the shader has four buffers")?;
        let constants = Vec::from_iter(bindings.push_constants.iter().flat_map(|word| word.to_le_bytes()));
        let slots = buffers.map(|(binding, _)| {
            let slot = vk::DescriptorSetLayoutBinding::default().binding(binding);
            slot.descriptor_type(STORAGE).descriptor_count(1).stage_flags(STAGE)
        });
        let mut info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&slots);
        if pushes {
            info = info.flags(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR);
        }
        let raw = device.raw().clone();
        // SAFETY: each structure borrows all that it points to, and the layout is the module's.
        unsafe {
            let set_layouts = [raw.create_descriptor_set_layout(&info, None)?];
            let ranges = [vk::PushConstantRange { stage_flags: STAGE, offset: 0, size: constants.len() as u32 }];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts).push_constant_ranges(&ranges);
            let layout = raw.create_pipeline_layout(&info, None)?;
            let module = raw.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(shader.spirv()), None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default().stage(STAGE).module(module).name(c"main");
            let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
            let pipeline = raw.create_compute_pipelines(Default::default(), &[info], None).map_err(|error| error.1)?[0];
            raw.destroy_shader_module(module, None);
            let sizes = [vk::DescriptorPoolSize { ty: STORAGE, descriptor_count: 4 }];
            let pool = raw.create_descriptor_pool(
                &vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes),
                None,
            )?;
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&set_layouts);
            let set = if pushes { None } else { Some(raw.allocate_descriptor_sets(&info)?[0]) };
            let (pusher, [set_layout]) = (khr::push_descriptor::Device::new(device.instance(), &raw), set_layouts);
            let bare = Self { raw, pusher, set_layout, layout, pipeline, pool, set, buffers, constants };
            set.iter().for_each(|&set| bare.raw.update_descriptor_sets(&bare.writes(set), &[]));
            Ok(bare)
        }
    }

    fn writes(&self, set: vk::DescriptorSet) -> [vk::WriteDescriptorSet<'_>; 4] {
        self.buffers.each_ref().map(|(binding, buffer)| {
            let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(*binding);
            write.descriptor_type(STORAGE).buffer_info(slice::from_ref(buffer))
        })
    }

    pub fn record(&self, commands: vk::CommandBuffer, dispatches: u32) {
        let Self { raw, layout, .. } = self;
        // SAFETY: the buffer is recording, and the descriptors are the pipeline's.
        unsafe {
            raw.cmd_push_constants(commands, *layout, STAGE, 0, &self.constants);
            for _ in 0..dispatches {
                raw.cmd_bind_pipeline(commands, COMPUTE, self.pipeline);
                if let Some(set) = self.set {
                    raw.cmd_bind_descriptor_sets(commands, COMPUTE, *layout, 0, &[set], &[]);
                } else {
                    self.pusher.cmd_push_descriptor_set(
                        commands,
                        COMPUTE,
                        *layout,
                        0,
                        &self.writes(Default::default()),
                    );
                    raw.cmd_push_constants(commands, *layout, STAGE, 0, &self.constants);
                }
                raw.cmd_dispatch(commands, 1, 1, 1);
            }
        }
    }
}

impl Drop for Bare {
    fn drop(&mut self) {
        // SAFETY: each submission has been waited for.
        unsafe {
            self.raw.destroy_descriptor_pool(self.pool, None);
            self.raw.destroy_pipeline(self.pipeline, None);
            self.raw.destroy_pipeline_layout(self.layout, None);
            self.raw.destroy_descriptor_set_layout(self.set_layout, None);
        }
    }
}
