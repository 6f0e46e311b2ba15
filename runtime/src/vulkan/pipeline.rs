//! Compute pipelines.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;

use super::adapter::SubgroupControl;
use super::descriptors::{SetLayout, Slot};
use super::device::Device;
use super::error::Error;
use super::object::Owned;
use crate::shader::{Interface, Shader};

/// A translated shader, compiled for a device. It may be dropped while frames that use it are in flight.
pub struct Pipeline {
    pub(super) program: Arc<Program>,
    pub(super) interface: Interface,
}

impl Pipeline {
    /// Compiles a shader that was translated for the device's [profile](Device::profile). Any thread may do so.
    pub fn new(device: &Device, shader: &Shader) -> Result<Self, Error> {
        Self::compile(device, shader, vk::PipelineCache::null())
    }

    pub(super) fn compile(device: &Device, shader: &Shader, cache: vk::PipelineCache) -> Result<Self, Error> {
        let interface = shader.interface().clone();
        let push = interface.push_constants.clone();
        let slots = interface.bindings.iter().map(Slot::of).collect();
        Ok(Self {
            program: Program::new(device, shader.spirv(), slots, push, interface.subgroup_size, cache)?,
            interface,
        })
    }
}

/// A pipeline with its layouts.
pub(super) struct Program {
    pub pipeline: Owned<vk::Pipeline>,
    pub layout: Owned<vk::PipelineLayout>,
    /// By set number.
    pub sets: Vec<SetLayout>,
}

impl Program {
    /// A dispatch gives its descriptors in the order of `slots`. `push` is the bytes of the push constants.
    pub fn new(
        device: &Device,
        spirv: &[u32],
        slots: Vec<Slot>,
        push: Range<u32>,
        subgroup_size: Option<u32>,
        cache: vk::PipelineCache,
    ) -> Result<Arc<Self>, Error> {
        check_fit(device, spirv, &slots, &push, subgroup_size)?;
        let (raw, stage) = (device.raw(), vk::ShaderStageFlags::COMPUTE);
        let mut sets = SetLayout::all(device, &slots)?;
        let handles: Vec<_> = sets.iter().map(SetLayout::raw).collect();
        let range = vk::PushConstantRange { stage_flags: stage, offset: push.start, size: push.len() as u32 };
        let push = (!push.is_empty()).then_some(range);
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&handles).push_constant_ranges(push.as_slice());
        // SAFETY: `info` borrows all that it points to.
        let layout = device.own(unsafe { raw.create_pipeline_layout(&info, None) }, "vkCreatePipelineLayout")?;
        sets.iter_mut().try_for_each(|set| set.make_template(device, &slots, *layout))?;

        let info = vk::ShaderModuleCreateInfo::default().code(spirv);
        // SAFETY: the words are valid SPIR-V, from the translator or a compiler.
        let module = device.own(unsafe { raw.create_shader_module(&info, None) }, "vkCreateShaderModule")?;
        let mut stage = vk::PipelineShaderStageCreateInfo::default().stage(stage).module(*module).name(c"main");
        let mut size = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
            .required_subgroup_size(device.profile().subgroup_size);
        let control = subgroup_size.map_or(SubgroupControl::None, |_| device.shared.adapter.subgroup_control);
        if control != SubgroupControl::None {
            stage = stage.flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS);
        }
        if control == SubgroupControl::FullAndSized {
            stage = stage.push_next(&mut size);
        }
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(*layout);
        // SAFETY: the layout covers all that the module declares.
        let created = unsafe { raw.create_compute_pipelines(cache, &[info], None) };
        let created = created.map(|pipelines| pipelines[0]).map_err(|(_, result)| result);
        Ok(Arc::new(Self { pipeline: device.own(created, "vkCreateComputePipelines")?, layout, sets }))
    }

    pub fn check_device(&self, device: &Device) -> Result<(), Error> {
        let is_same = Arc::ptr_eq(&device.shared, &self.pipeline.device);
        if is_same { Ok(()) } else { Err(Error::Invalid("the pipeline belongs to another device".into())) }
    }
}

/// Refuses a module that was plainly made for another profile.
fn check_fit(
    device: &Device,
    spirv: &[u32],
    slots: &[Slot],
    push: &Range<u32>,
    subgroup_size: Option<u32>,
) -> Result<(), Error> {
    let (profile, limits) = (device.profile(), &device.shared.adapter.limits);
    let minor = spirv.get(1).map_or(0, |version| (version >> 8) as u8);
    let buffers = slots.iter().filter(|slot| slot.ty == vk::DescriptorType::STORAGE_BUFFER).count();
    let (needed, offered) = if minor > profile.spirv_minor {
        (format!("SPIR-V 1.{minor}"), format!("1.{}", profile.spirv_minor))
    } else if buffers > profile.max_buffers as usize {
        (format!("{buffers} storage buffers"), profile.max_buffers.to_string())
    } else if let Some(size) = subgroup_size.filter(|&size| size != profile.subgroup_size) {
        (format!("subgroups of {size}"), profile.subgroup_size.to_string())
    } else if let Some(slot) = slots.iter().find(|slot| slot.set >= limits.max_bound_descriptor_sets) {
        (format!("descriptor set {}", slot.set), format!("{} sets", limits.max_bound_descriptor_sets))
    } else if !push.is_empty() && push.end > limits.max_push_constants_size {
        (format!("{} bytes of push constants", push.end), limits.max_push_constants_size.to_string())
    } else {
        return Ok(());
    };
    Err(Error::Unsupported(format!("the shader needs {needed}, and the device's profile has {offered}")))
}
