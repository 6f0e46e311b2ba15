//! Compute pipelines.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;

use super::adapter::SubgroupControl;
use super::descriptors::{SetLayout, Slot};
use super::device::Device;
use super::error::Error;
use super::heap::extension::{Mapping, Mappings, PIPELINE_FLAG};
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
        Self::of_module(device, shader.spirv(), shader.interface().clone(), vk::PipelineCache::null())
    }

    pub(super) fn of_module(
        device: &Device,
        spirv: &[u32],
        interface: Interface,
        cache: vk::PipelineCache,
    ) -> Result<Self, Error> {
        let push = interface.push_constants.clone();
        let slots = interface.bindings.iter().filter(|binding| !binding.kind.is_array()).map(Slot::of).collect();
        let binder = Binder::of(device, &interface)?;
        Ok(Self {
            program: Program::new(device, spirv, slots, binder, push, interface.subgroup_size, cache)?,
            interface,
        })
    }
}

/// How a program gets its descriptors.
#[derive(Clone, Copy)]
pub(super) enum Binder {
    /// In sets. One may be the heap's arrays: this is its number, and their length.
    Sets { arrays: Option<(u32, u32)> },
    /// In the device's heaps. The address of a list with each binding's slot is pushed at `list_offset`.
    Heap { stride: u32, list_offset: u32 },
}

impl Binder {
    fn of(device: &Device, interface: &Interface) -> Result<Self, Error> {
        let (profile, lacks) = (device.profile(), |what: &str| Error::Unsupported(format!("the shader needs {what}")));
        let Some(layout) = interface.heap else {
            let arrays = interface.bindings.iter().find(|binding| binding.kind.is_array());
            if arrays.is_some() && (!profile.descriptor_indexing || profile.descriptor_heap.is_some()) {
                return Err(lacks("a profile with descriptor indexing and no descriptor heap"));
            }
            return Ok(Self::Sets { arrays: arrays.map(|binding| (binding.set, device.heap_slots)) });
        };
        let sizes =
            profile.descriptor_heap.ok_or_else(|| lacks("a descriptor heap, and the device's profile has none"))?;
        let stride = layout.stride(&sizes).map_err(|error| Error::Unsupported(error.to_string()))?;
        let (end, most) =
            (u64::from(interface.push_constants.end).next_multiple_of(8), device.shared.adapter.max_push_data);
        if end + 8 > most {
            return Err(lacks(&format!(
                "8 bytes of push data after its {end} of push constants, and the device has {most}"
            )));
        }
        Ok(Self::Heap { stride, list_offset: end as u32 })
    }
}

/// A pipeline with its layouts.
pub(super) struct Program {
    pub pipeline: Owned<vk::Pipeline>,
    pub binder: Binder,
    /// One that uses the device's heaps has none, and no sets.
    layout: Option<Owned<vk::PipelineLayout>>,
    /// By set number.
    pub sets: Vec<SetLayout>,
}

impl Program {
    /// A dispatch gives its descriptors in the order of `slots`. `push` is the bytes of the push constants.
    pub fn new(
        device: &Device,
        spirv: &[u32],
        slots: Vec<Slot>,
        binder: Binder,
        push: Range<u32>,
        subgroup_size: Option<u32>,
        cache: vk::PipelineCache,
    ) -> Result<Arc<Self>, Error> {
        check_fit(device, spirv, &slots, binder, &push, subgroup_size)?;
        let (raw, stage) = (device.raw(), vk::ShaderStageFlags::COMPUTE);
        let (layout, sets, mappings) = match binder {
            Binder::Sets { arrays } => {
                let (layout, sets) = layouts(device, &slots, arrays.map(|arrays| arrays.0), push)?;
                (Some(layout), sets, Vec::new())
            }
            Binder::Heap { stride, list_offset } => {
                let sampler_stride = device.profile().descriptor_heap.map_or(0, |sizes| sizes.sampler);
                let mapping = |(slot, index): (&Slot, u32)| {
                    let stride = if slot.ty == vk::DescriptorType::SAMPLER { sampler_stride } else { stride };
                    Mapping::listed(slot.set, slot.binding, list_offset, index, stride)
                };
                (None, Vec::new(), slots.iter().zip(0..).map(mapping).collect())
            }
        };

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
        let mut mappings = Mappings { count: mappings.len() as u32, mappings: mappings.as_ptr(), ..Default::default() };
        let mut flags = vk::PipelineCreateFlags2CreateInfoKHR::default().flags(PIPELINE_FLAG);
        let info = match &layout {
            Some(layout) => vk::ComputePipelineCreateInfo::default().stage(stage).layout(**layout),
            None => {
                vk::ComputePipelineCreateInfo::default().stage(stage.push_next(&mut mappings)).push_next(&mut flags)
            }
        };
        // SAFETY: the layout or the mappings cover all that the module declares.
        let created = unsafe { raw.create_compute_pipelines(cache, &[info], None) };
        let created = created.map(|pipelines| pipelines[0]).map_err(|(_, result)| result);
        Ok(Arc::new(Self { pipeline: device.own(created, "vkCreateComputePipelines")?, binder, layout, sets }))
    }

    pub fn layout(&self) -> vk::PipelineLayout {
        self.layout.as_deref().copied().unwrap_or_default()
    }

    pub fn check_device(&self, device: &Device) -> Result<(), Error> {
        let is_same = Arc::ptr_eq(&device.shared, &self.pipeline.device);
        if is_same { Ok(()) } else { Err(Error::Invalid("the pipeline belongs to another device".into())) }
    }
}

fn layouts(
    device: &Device,
    slots: &[Slot],
    arrays: Option<u32>,
    push: Range<u32>,
) -> Result<(Owned<vk::PipelineLayout>, Vec<SetLayout>), Error> {
    let (raw, stage) = (device.raw(), vk::ShaderStageFlags::COMPUTE);
    let mut sets = SetLayout::all(device, slots, arrays)?;
    let handles: Vec<_> = sets.iter().map(SetLayout::raw).collect();
    let range = vk::PushConstantRange { stage_flags: stage, offset: push.start, size: push.len() as u32 };
    let push = (!push.is_empty()).then_some(range);
    let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&handles).push_constant_ranges(push.as_slice());
    // SAFETY: `info` borrows all that it points to.
    let layout = device.own(unsafe { raw.create_pipeline_layout(&info, None) }, "vkCreatePipelineLayout")?;
    sets.iter_mut().try_for_each(|set| set.make_template(device, slots, *layout))?;
    Ok((layout, sets))
}

/// Refuses a module that was plainly made for another profile.
fn check_fit(
    device: &Device,
    spirv: &[u32],
    slots: &[Slot],
    binder: Binder,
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
    } else if let Binder::Sets { arrays } = binder
        && let Some(set) = slots.iter().map(|slot| slot.set).chain(arrays.map(|arrays| arrays.0)).max()
        && set >= limits.max_bound_descriptor_sets
    {
        (format!("descriptor set {set}"), format!("{} sets", limits.max_bound_descriptor_sets))
    } else if !push.is_empty() && push.end > limits.max_push_constants_size {
        (format!("{} bytes of push constants", push.end), limits.max_push_constants_size.to_string())
    } else {
        return Ok(());
    };
    Err(Error::Unsupported(format!("the shader needs {needed}, and the device's profile has {offered}")))
}
