//! Compute pipelines.

use ash::vk;

use super::device::{Device, Owned};
use super::error::Error;
use super::features::SubgroupControl;
use crate::shader::{BindingKind, Interface, Shader};

/// The push constants of a shader whose shared memory is spilled.
const SPILL_PUSH_WORDS: u32 = 3;

/// A translated shader, compiled for a device.
pub struct Pipeline {
    pub(super) program: Program,
    pub(super) interface: Interface,
}

impl Pipeline {
    /// Compiles a shader that was translated for the device's [profile](Device::profile).
    pub fn new(device: &Device, shader: &Shader) -> Result<Self, Error> {
        let interface = shader.interface().clone();
        let push_words = if interface.spill.is_some() { SPILL_PUSH_WORDS } else { 0 };
        let slots = interface.bindings.iter().map(|binding| Slot {
            set: binding.set,
            binding: binding.binding,
            ty: match binding.kind {
                BindingKind::Parameters | BindingKind::Constants(_) => vk::DescriptorType::UNIFORM_BUFFER,
                _ => vk::DescriptorType::STORAGE_BUFFER,
            },
        });
        let program = Program::new(device, shader.spirv(), slots.collect(), push_words, interface.subgroup_size)?;
        Ok(Self { program, interface })
    }
}

/// Where a descriptor goes.
pub(super) struct Slot {
    pub set: u32,
    pub binding: u32,
    pub ty: vk::DescriptorType,
}

/// A pipeline with its layouts.
pub(super) struct Program {
    pub pipeline: Owned<vk::Pipeline>,
    pub layout: Owned<vk::PipelineLayout>,
    pub set_layouts: Vec<Owned<vk::DescriptorSetLayout>>,
    pub slots: Vec<Slot>,
}

impl Program {
    pub fn new(
        device: &Device,
        spirv: &[u32],
        slots: Vec<Slot>,
        push_words: u32,
        subgroup_size: Option<u32>,
    ) -> Result<Self, Error> {
        check_fit(device, spirv, &slots, subgroup_size)?;
        let (raw, stage) = (device.raw(), vk::ShaderStageFlags::COMPUTE);
        let set_layout = |set| {
            let bindings = slots.iter().filter(|slot| slot.set == set).map(|slot| {
                let binding = vk::DescriptorSetLayoutBinding::default().binding(slot.binding);
                binding.descriptor_type(slot.ty).descriptor_count(1).stage_flags(stage)
            });
            let bindings: Vec<_> = bindings.collect();
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            // SAFETY: `info` borrows all that it points to.
            device.own(unsafe { raw.create_descriptor_set_layout(&info, None) }, "vkCreateDescriptorSetLayout")
        };
        let sets = slots.iter().map(|slot| slot.set + 1).max().unwrap_or(0);
        let set_layouts = (0..sets).map(set_layout).collect::<Result<Vec<_>, _>>()?;

        let handles: Vec<_> = set_layouts.iter().map(|layout| **layout).collect();
        let push =
            (push_words > 0).then_some(vk::PushConstantRange { stage_flags: stage, offset: 0, size: 4 * push_words });
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&handles).push_constant_ranges(push.as_slice());
        // SAFETY: `info` borrows all that it points to.
        let layout = device.own(unsafe { raw.create_pipeline_layout(&info, None) }, "vkCreatePipelineLayout")?;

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
        let created = unsafe { raw.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
        let created = created.map(|pipelines| pipelines[0]).map_err(|(_, result)| result);
        Ok(Self { pipeline: device.own(created, "vkCreateComputePipelines")?, layout, set_layouts, slots })
    }
}

/// Refuses a module that was plainly made for another profile.
fn check_fit(device: &Device, spirv: &[u32], slots: &[Slot], subgroup_size: Option<u32>) -> Result<(), Error> {
    let profile = device.profile();
    let minor = spirv.get(1).map_or(0, |version| (version >> 8) as u8);
    let buffers = slots.iter().filter(|slot| slot.ty == vk::DescriptorType::STORAGE_BUFFER).count();
    let (needed, offered) = if minor > profile.spirv_minor {
        (format!("SPIR-V 1.{minor}"), format!("1.{}", profile.spirv_minor))
    } else if buffers > profile.max_buffers as usize {
        (format!("{buffers} storage buffers"), profile.max_buffers.to_string())
    } else if let Some(size) = subgroup_size.filter(|&size| size != profile.subgroup_size) {
        (format!("subgroups of {size}"), profile.subgroup_size.to_string())
    } else {
        return Ok(());
    };
    Err(Error::Unsupported(format!("the shader needs {needed}, and the device's profile has {offered}")))
}
