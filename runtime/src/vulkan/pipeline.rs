//! Compute pipelines, and the layouts that they share with graphics pipelines.

use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use ash::vk;

use super::adapter::SubgroupControl;
use super::descriptors::{SetLayout, Slot};
use super::device::Device;
use super::error::Error;
use super::heap::extension::{Mapping, Mappings, PIPELINE_FLAG};
use super::object::Owned;
use crate::model::stage::StageInterface;
use crate::shader::{Interface, Shader};

/// A translated shader, compiled for a device. It may be dropped while frames that use it are in flight.
pub struct Pipeline {
    pub(super) program: Arc<Compiled>,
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
        if interface.stage != StageInterface::Compute {
            return Err(Error::Invalid("a vertex or pixel shader needs a `GraphicsPipeline`".into()));
        }
        let stage = vk::ShaderStageFlags::COMPUTE;
        let (slots, binder) = (Vec::from_iter(Slot::all(&interface, stage)), Binder::of(device, &[&interface])?);
        let mut module = Module::new(device, stage, spirv, &slots, interface.subgroup_size)?;
        let push = interface.push_constants.clone();
        let program = Compiled::new(device, stage, &slots, binder, push, |layout, mappings| {
            let mut flags = heap_flags();
            let info = vk::ComputePipelineCreateInfo::default().stage(module.info(mappings)).layout(layout);
            let info = if mappings.is_some() { info.push_next(&mut flags) } else { info };
            // SAFETY: the layout or the mappings cover all that the module declares.
            let created = unsafe { device.raw().create_compute_pipelines(cache, &[info], None) };
            device.own(created.map(|pipelines| pipelines[0]).map_err(|(_, result)| result), "vkCreateComputePipelines")
        })?;
        Ok(Self { program, interface })
    }
}

/// What marks a pipeline that uses the device's heaps.
pub(super) fn heap_flags() -> vk::PipelineCreateFlags2CreateInfoKHR<'static> {
    vk::PipelineCreateFlags2CreateInfoKHR::default().flags(PIPELINE_FLAG)
}

/// One stage of a pipeline that is being made.
pub(super) struct Module {
    raw: Owned<vk::ShaderModule>,
    stage: vk::ShaderStageFlags,
    control: SubgroupControl,
    size: vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo<'static>,
    mappings: Mappings,
}

impl Module {
    /// Refuses a module that was plainly made for another profile.
    pub fn new(
        device: &Device,
        stage: vk::ShaderStageFlags,
        spirv: &[u32],
        slots: &[Slot],
        subgroup_size: Option<u32>,
    ) -> Result<Self, Error> {
        let (profile, adapter) = (device.profile(), &device.shared.adapter);
        let minor = spirv.get(1).map_or(0, |version| (version >> 8) as u8);
        let is_buffer = |slot: &&Slot| slot.ty == vk::DescriptorType::STORAGE_BUFFER && slot.stages.contains(stage);
        let buffers = slots.iter().filter(is_buffer).count();
        if minor > profile.spirv_minor {
            return Err(misfit(format!("SPIR-V 1.{minor}"), format!("1.{}", profile.spirv_minor)));
        } else if buffers > profile.max_buffers as usize {
            return Err(misfit(format!("{buffers} storage buffers"), profile.max_buffers));
        } else if let Some(size) = subgroup_size.filter(|&size| size != profile.subgroup_size) {
            return Err(misfit(format!("subgroups of {size}"), profile.subgroup_size));
        }
        let control = subgroup_size.map_or(SubgroupControl::None, |_| adapter.subgroup_control);
        let info = vk::ShaderModuleCreateInfo::default().code(spirv);
        // SAFETY: the words are valid SPIR-V, from the translator or a compiler.
        let raw = device.own(unsafe { device.raw().create_shader_module(&info, None) }, "vkCreateShaderModule")?;
        let size = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        let size = size.required_subgroup_size(profile.subgroup_size);
        Ok(Self { raw, stage, control, size, mappings: Mappings::default() })
    }

    pub fn info<'a>(&'a mut self, mappings: Option<&'a [Mapping]>) -> vk::PipelineShaderStageCreateInfo<'a> {
        let mut info = vk::PipelineShaderStageCreateInfo::default().stage(self.stage).module(*self.raw).name(c"main");
        if self.control != SubgroupControl::None {
            info = info.flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS);
        }
        if self.control == SubgroupControl::FullAndSized {
            info = info.push_next(&mut self.size);
        }
        if let Some(mappings) = mappings {
            self.mappings =
                Mappings { count: mappings.len() as u32, mappings: mappings.as_ptr(), ..Default::default() };
            info = info.push_next(&mut self.mappings);
        }
        info
    }
}

pub(super) fn misfit(needed: String, offered: impl Display) -> Error {
    Error::Unsupported(format!("the shader needs {needed}, and the device's profile has {offered}"))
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
    /// The way that suits all the stages of a pipeline.
    pub fn of(device: &Device, stages: &[&Interface]) -> Result<Self, Error> {
        let (profile, lacks) = (device.profile(), |what: &str| Error::Unsupported(format!("the shader needs {what}")));
        let differ = |what: &str| Error::Invalid(format!("the two shaders were translated with different {what}"));
        let mut layouts = stages.iter().filter_map(|stage| stage.heap);
        let mut arrays = stages.iter().flat_map(|stage| &stage.bindings).filter(|binding| binding.kind.is_array());
        let set = arrays.next().map(|binding| binding.set);
        if set.is_some() && (!profile.descriptor_indexing || profile.descriptor_heap.is_some()) {
            return Err(lacks("a profile with descriptor indexing and no descriptor heap"));
        } else if arrays.any(|binding| Some(binding.set) != set) {
            return Err(differ("sets for the arrays"));
        }
        let Some(layout) = layouts.next() else {
            return Ok(Self::Sets { arrays: set.map(|set| (set, device.heap_slots)) });
        };
        if layouts.any(|other| other != layout) {
            return Err(differ("heap layouts"));
        }
        let pushed = stages.iter().map(|stage| stage.push_constants.end).max().unwrap_or(0);
        let sizes =
            profile.descriptor_heap.ok_or_else(|| lacks("a descriptor heap, and the device's profile has none"))?;
        let stride = layout.stride(&sizes).map_err(|error| Error::Unsupported(error.to_string()))?;
        let (end, most) = (u64::from(pushed).next_multiple_of(8), device.shared.adapter.max_push_data);
        if end + 8 > most {
            return Err(lacks(&format!(
                "8 bytes of push data after its {end} of push constants, and the device has {most}"
            )));
        }
        Ok(Self::Heap { stride, list_offset: end as u32 })
    }
}

/// A pipeline with its layouts.
pub(super) struct Compiled {
    pub pipeline: Owned<vk::Pipeline>,
    pub binder: Binder,
    pub stages: vk::ShaderStageFlags,
    /// One that uses the device's heaps has none, and no sets.
    layout: Option<Owned<vk::PipelineLayout>>,
    /// By set number.
    pub sets: Vec<SetLayout>,
}

impl Compiled {
    /// A dispatch gives its descriptors in the order of `slots`. `push` is the bytes of the push constants. `create`
    /// makes the pipeline from its layout, which is null if it is given mappings into the heaps.
    pub fn new(
        device: &Device,
        stages: vk::ShaderStageFlags,
        slots: &[Slot],
        binder: Binder,
        push: Range<u32>,
        create: impl FnOnce(vk::PipelineLayout, Option<&[Mapping]>) -> Result<Owned<vk::Pipeline>, Error>,
    ) -> Result<Arc<Self>, Error> {
        let most = device.shared.adapter.limits.max_push_constants_size;
        if !push.is_empty() && push.end > most {
            return Err(misfit(format!("{} bytes of push constants", push.end), most));
        }
        let (layout, sets, mappings) = match binder {
            Binder::Sets { arrays } => {
                let (layout, sets) = layouts(device, stages, slots, arrays.map(|arrays| arrays.0), push)?;
                (Some(layout), sets, None)
            }
            Binder::Heap { stride, list_offset } => {
                let sampler_stride = device.profile().descriptor_heap.map_or(0, |sizes| sizes.sampler);
                let mapping = |(slot, index): (&Slot, u32)| {
                    let stride = if slot.ty == vk::DescriptorType::SAMPLER { sampler_stride } else { stride };
                    Mapping::listed(slot.set, slot.binding, list_offset, index, stride)
                };
                (None, Vec::new(), Some(Vec::from_iter(slots.iter().zip(0..).map(mapping))))
            }
        };
        let pipeline = create(layout.as_deref().copied().unwrap_or_default(), mappings.as_deref())?;
        Ok(Arc::new(Self { pipeline, binder, stages, layout, sets }))
    }

    pub fn point(&self) -> vk::PipelineBindPoint {
        bind_point(self.stages)
    }

    pub fn layout(&self) -> vk::PipelineLayout {
        self.layout.as_deref().copied().unwrap_or_default()
    }

    pub fn check_device(&self, device: &Device) -> Result<(), Error> {
        let is_same = Arc::ptr_eq(&device.shared, &self.pipeline.device);
        if is_same { Ok(()) } else { Err(Error::Invalid("the pipeline belongs to another device".into())) }
    }
}

fn bind_point(stages: vk::ShaderStageFlags) -> vk::PipelineBindPoint {
    if stages == vk::ShaderStageFlags::COMPUTE {
        vk::PipelineBindPoint::COMPUTE
    } else {
        vk::PipelineBindPoint::GRAPHICS
    }
}

fn layouts(
    device: &Device,
    stages: vk::ShaderStageFlags,
    slots: &[Slot],
    arrays: Option<u32>,
    push: Range<u32>,
) -> Result<(Owned<vk::PipelineLayout>, Vec<SetLayout>), Error> {
    let (raw, most) = (device.raw(), device.shared.adapter.limits.max_bound_descriptor_sets);
    if let Some(set) = slots.iter().map(|slot| slot.set).chain(arrays).find(|&set| set >= most) {
        return Err(misfit(format!("descriptor set {set}"), format!("{most} sets")));
    }
    let mut sets = SetLayout::all(device, slots, arrays)?;
    let handles: Vec<_> = sets.iter().map(SetLayout::raw).collect();
    let range = vk::PushConstantRange { stage_flags: stages, offset: push.start, size: push.len() as u32 };
    let push = (!push.is_empty()).then_some(range);
    let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&handles).push_constant_ranges(push.as_slice());
    // SAFETY: `info` borrows all that it points to.
    let layout = device.own(unsafe { raw.create_pipeline_layout(&info, None) }, "vkCreatePipelineLayout")?;
    sets.iter_mut().try_for_each(|set| set.make_template(device, slots, *layout, bind_point(stages)))?;
    Ok((layout, sets))
}
