//! Graphics pipelines.
//!
//! The caller gives the fixed-function state. The stages, the layout and the vertex input are ours. Each attribute has
//! a vertex buffer binding of its own, numbered by its place in the list. A vertex shader with typed
//! [inputs](crate::model::stage::VertexInterface::inputs) keeps the caller's vertex input instead.

use std::sync::Arc;

use ash::vk;
use smallvec::SmallVec;

use super::descriptors::Slot;
use super::device::Device;
use super::error::Error;
use super::groups::{Preparer, topology};
use super::heap::extension::Mapping;
use super::object::Owned;
use super::pipeline::{Binder, Compiled, Module, heap_flags, misfit};
use crate::host::HostProfile;
use crate::model::stage::{Role, StageInterface, VertexAttribute};
use crate::shader::plan::Bindings;
use crate::shader::schedule::first_drawn;
use crate::shader::{Interface, Shader};

/// The stages of a graphics pipeline, in order.
pub(super) const STAGES: [vk::ShaderStageFlags; 5] = {
    use vk::ShaderStageFlags as Host;
    [Host::VERTEX, Host::TESSELLATION_CONTROL, Host::TESSELLATION_EVALUATION, Host::GEOMETRY, Host::FRAGMENT]
};

/// The translated shaders of a draw, compiled for a device. It may be dropped while frames that use it are in flight.
pub struct GraphicsPipeline {
    pub(super) program: Arc<Compiled>,
    /// Those of all of the draw's modules.
    pub(super) stages: Vec<Interface>,
    /// The pipelines that prepare a draw of groups, each with the place of its first module.
    pub(super) preparers: Vec<(usize, Preparer)>,
    /// The profile and the budget that its schedules keep to.
    pub(super) limits: Box<(HostProfile, u64)>,
}

/// The list of a vertex shader's item and any pixel shader's.
pub(super) fn pair<T>(vertex: T, pixel: Option<T>) -> SmallVec<[T; 2]> {
    [vertex].into_iter().chain(pixel).collect()
}

impl GraphicsPipeline {
    /// Compiles a list of stages, in the pipeline's order. They were translated for the device's
    /// [profile](Device::profile), with layouts that do not meet, as
    /// [`Cache::translate_draw`](crate::cache::Cache::translate_draw) makes them. Any thread may do so.
    ///
    /// `info` gives the fixed-function state, the dynamic state, and the render pass or the formats of dynamic
    /// rendering. Its stages and layout are replaced. So is its vertex input, unless the vertex shader has typed
    /// [inputs](crate::model::stage::VertexInterface::inputs), whose buffers the caller then binds.
    ///
    /// # Safety
    /// The rest of `info` is valid on the device, and suits the shaders' interfaces. It chains no
    /// `VkPipelineCreateFlags2CreateInfo`, and leaves a vertex input that is replaced out of its dynamic state.
    pub unsafe fn of_stages(
        device: &Device,
        stages: &[&Shader],
        info: vk::GraphicsPipelineCreateInfo<'_>,
    ) -> Result<Self, Error> {
        // SAFETY: the caller promises the same.
        unsafe { Self::cached(device, stages, info, vk::PipelineCache::null()) }
    }

    /// [`of_stages`](Self::of_stages) for a vertex shader and perhaps a pixel shader.
    ///
    /// # Safety
    /// As for that function.
    pub unsafe fn new(
        device: &Device,
        vertex: &Shader,
        pixel: Option<&Shader>,
        info: vk::GraphicsPipelineCreateInfo<'_>,
    ) -> Result<Self, Error> {
        // SAFETY: the caller promises the same.
        unsafe { Self::of_stages(device, &pair(vertex, pixel), info) }
    }

    /// # Safety
    /// As for [`of_stages`](Self::of_stages).
    pub(super) unsafe fn cached(
        device: &Device,
        shaders: &[&Shader],
        info: vk::GraphicsPipelineCreateInfo<'_>,
        cache: vk::PipelineCache,
    ) -> Result<Self, Error> {
        let (every, flags) = (shaders, check_stages(shaders)?);
        let (earlier, shaders) = every.split_at(every.len() - flags.len());
        let assembly =
            vk::PipelineInputAssemblyStateCreateInfo::default().topology(topology(every).unwrap_or_default());
        let patches = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(1);
        let info = if topology(every).is_some() {
            info.input_assembly_state(&assembly).tessellation_state(&patches)
        } else {
            info
        };
        let interfaces = Vec::from_iter(shaders.iter().map(|shader| shader.interface()));
        let attributes = attributes_of(interfaces[0]).iter().map(|attribute| Attribute::of(device, attribute));
        let attributes = attributes.collect::<Result<Vec<_>, _>>()?;
        let has_inputs = interfaces[0].stage.vertex_outputs().is_some_and(|vertex| !vertex.inputs.is_empty());
        if has_inputs && info.p_vertex_input_state.is_null() && info.p_dynamic_state.is_null() {
            return Err(Error::Invalid(
                "the vertex shader has typed inputs, and no vertex input state is given".into(),
            ));
        }
        for (index, later) in interfaces.iter().enumerate() {
            check_limits(device, &later.stage)?;
            interfaces[..index].iter().try_for_each(|earlier| check_apart(earlier, later))?;
        }
        let stages = || shaders.iter().zip(flags.iter().copied());
        let slots = Vec::from_iter(stages().flat_map(|(shader, stage)| Slot::all(shader.interface(), stage)));
        let modules = stages()
            .map(|(shader, stage)| Module::new(device, stage, shader.spirv(), &slots, shader.interface().subgroup_size))
            .collect::<Result<_, _>>()?;
        let pushed = interfaces.iter().map(|stage| stage.push_constants.clone()).filter(|bytes| !bytes.is_empty());
        let push = pushed.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default();
        let binder = Binder::of(device, &interfaces)?;
        let all = flags.iter().fold(vk::ShaderStageFlags::empty(), |all, &stage| all | stage);
        let program = Compiled::new(device, all, &slots, binder, push, |layout, mappings| {
            // SAFETY: the caller promises the state, and the layout or the mappings cover every module.
            unsafe {
                let info = info.layout(layout);
                match has_inputs {
                    true => link(device, modules, info, mappings, cache),
                    false => create(device, modules, &attributes, info, mappings, cache),
                }
            }
        })?;
        let stages = every.iter().map(|shader| shader.interface().clone()).collect();
        let limits = Box::new((device.profile().clone(), device.scratch_budget));
        Ok(Self { program, stages, preparers: Preparer::all(device, earlier, cache)?, limits })
    }

    pub(super) fn check_count(&self, bindings: &[&Bindings]) -> Result<(), Error> {
        match (self.stages.len(), bindings.len()) {
            (has, given) if has == given => Ok(()),
            (has, given) => {
                Err(Error::Invalid(format!("the pipeline has {has} stages, and bindings are given for {given}")))
            }
        }
    }
}

/// The vertex attributes of a pipeline's first stage.
pub(super) fn attributes_of(first: &Interface) -> &[VertexAttribute] {
    if let StageInterface::Vertex(vertex) = &first.stage { &vertex.attributes } else { &[] }
}

/// The host's stage for each shader but those that prepare. It refuses a list that is no pipeline, and a shader that reads a parameter which
/// the one before it does not write.
pub(super) fn check_stages(shaders: &[&Shader]) -> Result<Vec<vk::ShaderStageFlags>, Error> {
    let has_steps = shaders.iter().any(|shader| shader.interface().step.is_some());
    let shaders = &shaders[if has_steps { first_drawn(shaders.iter().map(|shader| shader.role())) } else { 0 }..];
    let roles = Vec::from_iter(shaders.iter().map(|shader| shader.role()));
    let starts_well =
        roles.first() == Some(&Role::Mesh) || roles.first() == Some(&Role::Vertex) && !roles.contains(&Role::Mesh);
    let is_paired = roles.contains(&Role::Control) == roles.contains(&Role::Evaluation);
    if !starts_well || !is_paired || !roles.is_sorted_by(|earlier, later| earlier < later) {
        let given = Vec::from_iter(roles.iter().map(|role| role.name())).join(", ");
        return Err(Error::Invalid(format!(
            "a graphics pipeline takes a vertex shader, then perhaps a control and an evaluation shader, a geometry \
             shader and a pixel shader, and its stages are [{given}]"
        )));
    }
    for [earlier, later] in shaders.array_windows() {
        let unfed = later.interface().stage.parameters_read() & !earlier.interface().stage.parameters_written();
        if unfed != 0 {
            return Err(Error::Invalid(format!(
                "the {} shader reads parameter {}, which is not exported; its launch state must say which are fed",
                later.role().name(),
                unfed.trailing_zeros()
            )));
        }
    }
    let host_stage = |role| match role {
        Role::Compute => vk::ShaderStageFlags::COMPUTE,
        Role::Vertex => vk::ShaderStageFlags::VERTEX,
        Role::Control => vk::ShaderStageFlags::TESSELLATION_CONTROL,
        Role::Evaluation => vk::ShaderStageFlags::TESSELLATION_EVALUATION,
        Role::Geometry => vk::ShaderStageFlags::GEOMETRY,
        Role::Mesh => vk::ShaderStageFlags::MESH_EXT,
        Role::Pixel => vk::ShaderStageFlags::FRAGMENT,
    };
    Ok(roles.into_iter().map(host_stage).collect())
}

/// Refuses a geometry shader that makes more than the device allows.
fn check_limits(device: &Device, stage: &StageInterface) -> Result<(), Error> {
    let (StageInterface::Geometry(geometry), limits) = (stage, &device.shared.adapter.limits) else { return Ok(()) };
    let (outputs, vertices) = (&geometry.outputs, u32::from(geometry.max_vertices));
    let scalars = [outputs.clip_distances, outputs.cull_distances, outputs.point_size.into()].map(u32::from);
    let components = 4 * (1 + outputs.parameters.count_ones()) + scalars.iter().sum::<u32>();
    let needs = [
        (geometry.invocations.into(), limits.max_geometry_shader_invocations, "invocations"),
        (vertices, limits.max_geometry_output_vertices, "vertices"),
        (vertices * components, limits.max_geometry_total_output_components, "output components"),
    ];
    match needs.into_iter().find(|(needed, limit, _)| needed > limit) {
        Some((needed, limit, what)) => Err(misfit(format!("a geometry shader with {needed} {what}"), limit)),
        None => Ok(()),
    }
}

/// Refuses two stages that claim one descriptor or one push constant.
fn check_apart(earlier: &Interface, later: &Interface) -> Result<(), Error> {
    let mut pairs = earlier.bindings.iter().flat_map(|a| later.bindings.iter().map(move |b| (a, b)));
    let shared = pairs.find(|(a, b)| {
        let arrays = [a, b].map(|binding| binding.kind.is_array());
        a.set == b.set && arrays != [true; 2] && (a.binding == b.binding || arrays != [false; 2])
    });
    let (a, b) = (&earlier.push_constants, &later.push_constants);
    let what = match shared {
        Some((binding, _)) => format!("binding {} of set {}", binding.binding, binding.set),
        None if a.start.max(b.start) < a.end.min(b.end) => format!("the push constant at {}", a.start.max(b.start)),
        None => return Ok(()),
    };
    Err(Error::Invalid(format!(
        "both shaders use {what}; translate them with `Layout::vertex()` and `Layout::pixel()`, or `Layout::of`"
    )))
}

/// A vertex attribute, as a pipeline sees it.
pub(super) struct Attribute {
    pub location: u32,
    pub format: vk::Format,
    pub offset: u32,
    pub stride: u32,
    pub per_instance: bool,
}

impl Attribute {
    fn of(device: &Device, attribute: &VertexAttribute) -> Result<Self, Error> {
        use vk::Format as Host;
        let VertexAttribute { location, stride, words, per_instance, .. } = *attribute;
        let formats = [Host::R32_UINT, Host::R32G32_UINT, Host::R32G32B32_UINT, Host::R32G32B32A32_UINT];
        let format = formats.get(usize::from(words).wrapping_sub(1));
        let format = *format.ok_or_else(|| Error::Invalid(format!("no vertex attribute has {words} words")))?;
        Ok(Self { location, format, offset: attribute.offset - excess(device, attribute), stride, per_instance })
    }
}

/// The part of an attribute's offset that is added to its buffer's, since a pipeline cannot hold it.
pub(super) fn excess(device: &Device, attribute: &VertexAttribute) -> u32 {
    if attribute.offset > device.shared.adapter.limits.max_vertex_input_attribute_offset { attribute.offset } else { 0 }
}

/// # Safety
/// `info` is valid but for its stages and vertex input. Its layout or the mappings cover the modules.
pub(super) unsafe fn create(
    device: &Device,
    modules: Vec<Module>,
    attributes: &[Attribute],
    info: vk::GraphicsPipelineCreateInfo<'_>,
    mappings: Option<&[Mapping]>,
    cache: vk::PipelineCache,
) -> Result<Owned<vk::Pipeline>, Error> {
    let (limits, mut buffers, mut inputs) = (&device.shared.adapter.limits, Vec::new(), Vec::new());
    let most = limits.max_vertex_input_attributes.min(limits.max_vertex_input_bindings);
    for (&Attribute { location, format, offset, stride, per_instance }, binding) in attributes.iter().zip(0..) {
        if location.max(binding) >= most {
            return Err(misfit(format!("vertex attribute {}", location.max(binding)), format!("{most} attributes")));
        } else if stride > limits.max_vertex_input_binding_stride {
            return Err(misfit(format!("a vertex stride of {stride}"), limits.max_vertex_input_binding_stride));
        }
        let input_rate = if per_instance { vk::VertexInputRate::INSTANCE } else { vk::VertexInputRate::VERTEX };
        buffers.push(vk::VertexInputBindingDescription { binding, stride, input_rate });
        inputs.push(vk::VertexInputAttributeDescription { location, binding, format, offset });
    }
    let input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&buffers)
        .vertex_attribute_descriptions(&inputs);
    // SAFETY: the caller promises the rest of the state.
    unsafe { link(device, modules, info.vertex_input_state(&input), mappings, cache) }
}

/// # Safety
/// `info` is valid but for its stages. Its layout or the mappings cover the modules.
unsafe fn link(
    device: &Device,
    mut modules: Vec<Module>,
    info: vk::GraphicsPipelineCreateInfo<'_>,
    mappings: Option<&[Mapping]>,
    cache: vk::PipelineCache,
) -> Result<Owned<vk::Pipeline>, Error> {
    let stages = Vec::from_iter(modules.iter_mut().map(|module| module.info(mappings)));
    // The wide flags replace the caller's, whose bits they share.
    let mut flags = heap_flags();
    flags.flags |= vk::PipelineCreateFlags2KHR::from_raw(info.flags.as_raw().into());
    let info = info.stages(&stages);
    let info = if mappings.is_some() { info.push_next(&mut flags) } else { info };
    // SAFETY: the caller promises the state, and the rest is borrowed.
    let created = unsafe { device.raw().create_graphics_pipelines(cache, &[info], None) };
    device.own(created.map(|pipelines| pipelines[0]).map_err(|(_, result)| result), "vkCreateGraphicsPipelines")
}
