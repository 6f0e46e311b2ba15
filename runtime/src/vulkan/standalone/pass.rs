//! A render pass of one subpass that loads and stores its targets, and the pipelines that draw in it.

use std::sync::Arc;

use ash::vk;

use super::state::{DrawState, has_dual_source};
use super::target::Target;
use super::vertices::VertexStream;
use crate::model::stage::{MAX_TARGETS, StageInterface};
use crate::shader::Shader;
use crate::vulkan::commands::Commands;
use crate::vulkan::graphics::{check_stages, pair};
use crate::vulkan::groups::topology;
use crate::vulkan::object::Owned;
use crate::vulkan::{Device, Error, GraphicsPipeline};

/// The targets that a draw renders to. Clones share them.
#[derive(Clone)]
pub struct Pass(pub(super) Arc<Framebuffer>);

pub(super) struct Framebuffer {
    framebuffer: Owned<vk::Framebuffer>,
    pub raw: Owned<vk::RenderPass>,
    /// Any one of the targets, for the size and the samples of all.
    pub first: Target,
    pub colours: Vec<Option<Target>>,
    _depth: Option<Target>,
}

/// Translated shaders with the state and the targets that they draw with.
pub struct DrawPipeline {
    pub(super) pipeline: GraphicsPipeline,
    pub(super) pass: Pass,
    pub(super) attributes: Vec<VertexStream>,
}

impl Pass {
    /// Up to 8 colour targets by their numbers, and one for depth and stencil. They are all different, and have one
    /// size and one number of samples.
    pub fn new(colours: &[Option<&Target>], depth: Option<&Target>) -> Result<Self, Error> {
        let invalid = |why: &str| Err(Error::Invalid(why.into()));
        let all = Vec::from_iter(colours.iter().flatten().copied().chain(depth));
        let Some(&Target(first)) = all.first() else { return invalid("a pass needs a target") };
        let device = &first.device;
        let most = device.shared.adapter.limits.max_color_attachments.min(MAX_TARGETS as u32);
        all.iter().try_for_each(|target| target.0.check_device(device))?;
        if colours.len() > most as usize {
            return Err(Error::Unsupported(format!("a pass has at most {most} colour targets")));
        } else if all.iter().any(|target| (target.0.size, target.0.samples) != (first.size, first.samples)) {
            return invalid("the targets of a pass differ in size or in samples");
        } else if colours.iter().flatten().any(|it| !it.0.is_colour()) || depth.is_some_and(|it| it.0.is_colour()) {
            return invalid("a pass was given a depth target for colours, or a colour target for depth");
        } else if (1..all.len()).any(|index| all[..index].iter().any(|other| Arc::ptr_eq(&other.0, &all[index].0))) {
            return invalid("a pass was given one target twice");
        }

        let layout = vk::ImageLayout::GENERAL;
        // The default is to load and to store.
        let attachments = Vec::from_iter(all.iter().map(|target| {
            let plain = vk::AttachmentDescription::default().initial_layout(layout).final_layout(layout);
            plain.format(target.0.format).samples(vk::SampleCountFlags::from_raw(first.samples))
        }));
        let mut numbers = 0..;
        let mut refer = |target: &Option<&Target>| {
            let attachment = target.and_then(|_| numbers.next()).unwrap_or(vk::ATTACHMENT_UNUSED);
            vk::AttachmentReference { attachment, layout }
        };
        let (references, last) = (Vec::from_iter(colours.iter().map(&mut refer)), refer(&depth));
        let subpasses =
            [vk::SubpassDescription::default().color_attachments(&references).depth_stencil_attachment(&last)];
        let info = vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
        // SAFETY: `info` borrows all that it points to, and the device renders to each format.
        let raw = device.own(unsafe { device.raw().create_render_pass(&info, None) }, "vkCreateRenderPass")?;
        let (views, [width, height, layers]) = (Vec::from_iter(all.iter().map(|target| *target.0.view)), first.size);
        let info = vk::FramebufferCreateInfo::default().render_pass(*raw).attachments(&views);
        let info = info.width(width).height(height).layers(layers);
        // SAFETY: as above, and every view has this size.
        let framebuffer = device.own(unsafe { device.raw().create_framebuffer(&info, None) }, "vkCreateFramebuffer")?;
        let colours = colours.iter().map(|target| target.cloned()).collect();
        Ok(Self(Arc::new(Framebuffer { framebuffer, raw, first: all[0].clone(), colours, _depth: depth.cloned() })))
    }

    /// Compiles a list of stages to draw to these targets. They are as [`GraphicsPipeline::of_stages`] asks.
    pub fn pipeline_of_stages(&self, stages: &[&Shader], state: &DrawState) -> Result<DrawPipeline, Error> {
        self.compile(stages, state, vk::PipelineCache::null())
    }

    /// The same for a vertex shader and perhaps a pixel shader.
    pub fn pipeline(&self, vertex: &Shader, pixel: Option<&Shader>, state: &DrawState) -> Result<DrawPipeline, Error> {
        self.pipeline_of_stages(&pair(vertex, pixel), state)
    }

    pub(in crate::vulkan) fn compile(
        &self,
        stages: &[&Shader],
        state: &DrawState,
        cache: vk::PipelineCache,
    ) -> Result<DrawPipeline, Error> {
        check_stages(stages)?;
        let (device, mut state) = (self.device(), state.clone());
        if let Some(topology) = topology(stages) {
            (state.topology, state.primitive_restart, state.patch) = (topology, false, 1);
            // Groups fetch their own.
            state.attributes.clear();
        } else {
            state.check_suits(stages)?;
        }
        let (mut is_sized, mut written) = (device.shared.adapter.drawing.default_point_size, None);
        for stage in stages {
            match &stage.interface().stage {
                StageInterface::Pixel(pixel) => written = Some(pixel),
                // It does not draw the points that it is given.
                StageInterface::Geometry(_) => is_sized = true,
                other => is_sized |= other.vertex_outputs().is_some_and(|outputs| outputs.point_size),
            }
        }
        if state.topology == vk::PrimitiveTopology::POINT_LIST && !is_sized {
            return Err(Error::Invalid("to draw points, the vertex shader's launch state needs a point size".into()));
        } else if state.blends.iter().any(has_dual_source) && !written.is_some_and(|pixel| pixel.dual_source) {
            return Err(Error::Invalid("blending needs a second source, and the pixel shader has none".into()));
        }
        state.blends = state.blends_of(self);
        for (number, (target, blend)) in self.0.colours.iter().zip(&mut state.blends).enumerate() {
            match (target, written.and_then(|pixel| pixel.targets[number])) {
                (Some(Target(target)), Some(texels)) if texels != target.texels => {
                    let format = target.format;
                    return Err(Error::Invalid(format!(
                        "the pixel shader writes {texels:?} values to target {number}, which is {format:?}"
                    )));
                }
                (Some(_), None) => blend.color_write_mask = vk::ColorComponentFlags::empty(),
                _ => {}
            }
        }
        // SAFETY: the state is checked against the shaders, the pass and the device.
        let pipeline = state.describe(self, |info| unsafe { GraphicsPipeline::cached(device, stages, info, cache) })?;
        Ok(DrawPipeline { pipeline, pass: self.clone(), attributes: state.attributes })
    }

    /// The device that its targets belong to.
    pub fn device(&self) -> &Device {
        &self.0.first.0.device
    }

    pub(super) fn area(&self) -> vk::Rect2D {
        let [width, height, _] = self.0.first.0.size;
        vk::Extent2D { width, height }.into()
    }

    /// Runs `record` between the pass's beginning and its end.
    pub(super) fn around<T>(&self, Commands { device, buffer }: Commands<'_>, record: impl FnOnce() -> T) -> T {
        let info = vk::RenderPassBeginInfo::default().render_pass(*self.0.raw).framebuffer(*self.0.framebuffer);
        // SAFETY: the buffer is recording, and the targets are in the general layout.
        unsafe {
            device.raw.cmd_begin_render_pass(buffer, &info.render_area(self.area()), vk::SubpassContents::INLINE)
        };
        let result = record();
        // SAFETY: the pass was begun.
        unsafe { device.raw.cmd_end_render_pass(buffer) };
        result
    }
}
