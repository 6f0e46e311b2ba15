//! The fixed-function state of a draw. All of it is checked before Vulkan sees it.

use ash::vk::{self, BlendFactor, PrimitiveTopology as Topology, ShaderStageFlags as Stage};

use super::pass::Pass;
use super::vertices::{self, VertexStream};
use crate::model::groups::{self, Assembly};
use crate::model::stage::{AttributeLayout, VertexSource};
use crate::vulkan::{DrawCall, Error};

type Blend = vk::PipelineColorBlendAttachmentState;

/// The fixed-function state of a draw, in the terms of core Vulkan. The default draws a list of triangles over all of
/// the targets, with no culling, test or blending.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DrawState {
    /// The attributes of a vertex shader that takes them from the host's vertex input.
    pub attributes: Vec<VertexStream>,
    /// How vertices make primitives. A mesh pipeline ignores it.
    pub topology: Topology,
    /// The vertices of each patch, in a list of patches.
    pub patch: u32,
    /// Whether primitives go on to become pixels. If not, the pipeline has no pixel shader.
    pub rasterize: bool,
    /// Whether an index of all ones starts another strip or fan.
    pub primitive_restart: bool,
    /// The faces that are not drawn.
    pub cull: vk::CullModeFlags,
    /// Which triangles face the front: by default, those that run counter-clockwise.
    pub front_face: vk::FrontFace,
    /// The viewports. With none, there is one that covers the targets.
    pub viewports: Vec<vk::Viewport>,
    /// The scissor of each viewport. One that is missing covers the targets.
    pub scissors: Vec<vk::Rect2D>,
    /// The depth test, if there is one.
    pub depth_test: Option<vk::CompareOp>,
    /// Whether depths are written.
    pub depth_write: bool,
    /// Whether depths outside the viewport's range are clamped, and not clipped.
    pub depth_clamp: bool,
    /// The stencil tests of front and of back faces.
    pub stencil: Option<[vk::StencilOpState; 2]>,
    /// How each colour target is written. Where one is missing, all channels are replaced.
    pub blends: Vec<Blend>,
    /// The constant colour of blending.
    pub blend_constants: [f32; 4],
    /// Whether the first target's alpha gives the samples that are covered.
    pub alpha_to_coverage: bool,
}

impl Default for DrawState {
    fn default() -> Self {
        Self {
            attributes: Vec::new(),
            topology: Topology::TRIANGLE_LIST,
            patch: 3,
            rasterize: true,
            primitive_restart: false,
            cull: vk::CullModeFlags::NONE,
            front_face: vk::FrontFace::COUNTER_CLOCKWISE,
            viewports: Vec::new(),
            scissors: Vec::new(),
            depth_test: None,
            depth_write: false,
            depth_clamp: false,
            stencil: None,
            blends: Vec::new(),
            blend_constants: [0.0; 4],
            alpha_to_coverage: false,
        }
    }
}

fn factors(blend: &Blend) -> [i32; 4] {
    [
        blend.src_color_blend_factor,
        blend.dst_color_blend_factor,
        blend.src_alpha_blend_factor,
        blend.dst_alpha_blend_factor,
    ]
    .map(BlendFactor::as_raw)
}

/// All of a blend, to compare.
fn fields(blend: &Blend) -> impl PartialEq + use<> {
    (blend.blend_enable, factors(blend), blend.color_blend_op, blend.alpha_blend_op, blend.color_write_mask)
}

pub(super) fn has_dual_source(blend: &Blend) -> bool {
    factors(blend).iter().any(|&factor| factor >= BlendFactor::SRC1_COLOR.as_raw())
}

impl DrawState {
    /// How a draw with this state puts its primitives together.
    pub fn assembly(&self, call: &DrawCall) -> Assembly {
        let topology = groups::Topology::numbered(self.topology.as_raw() as u32, self.patch.try_into().unwrap_or(0));
        let bytes = call.indices.map_or(0, |indices| indices.layout().1);
        let assembly = Assembly::new(topology.unwrap_or_default()).indirect(call.indirect.is_some());
        assembly.indexed(bytes, self.primitive_restart && bytes != 0)
    }

    /// Where the vertices of a draw with this state come from.
    pub fn vertex_source(&self, call: &DrawCall) -> VertexSource {
        let attributes = self.attributes.iter().map(|stream| {
            let layout = AttributeLayout::new(stream.location, stream.format.as_raw() as u32, stream.stride);
            if stream.per_instance { layout.per_instance(stream.step_rate) } else { layout }
        });
        VertexSource::new(self.assembly(call), attributes)
    }

    /// A blend for each colour target of a pass, and any that have none.
    pub(super) fn blends_of(&self, pass: &Pass) -> Vec<Blend> {
        let mut blends = self.blends.clone();
        blends.resize(
            pass.0.colours.len().max(blends.len()),
            Blend::default().color_write_mask(vk::ColorComponentFlags::RGBA),
        );
        blends
    }

    /// Whether every enumeration has a value of core Vulkan.
    fn is_core(&self) -> bool {
        let within = |values: &[i32], last: i32| values.iter().all(|value| (0..=last).contains(value));
        let is_stencil = |face: &vk::StencilOpState| {
            within(&[face.fail_op, face.pass_op, face.depth_fail_op].map(vk::StencilOp::as_raw), 7)
                && within(&[face.compare_op.as_raw()], vk::CompareOp::ALWAYS.as_raw())
        };
        let is_blend = |blend: &Blend| {
            within(&factors(blend), BlendFactor::ONE_MINUS_SRC1_ALPHA.as_raw())
                && within(&[blend.color_blend_op.as_raw(), blend.alpha_blend_op.as_raw()], vk::BlendOp::MAX.as_raw())
                && blend.blend_enable <= vk::TRUE
                && vk::ColorComponentFlags::RGBA.contains(blend.color_write_mask)
        };
        within(&[self.topology.as_raw()], Topology::PATCH_LIST.as_raw())
            && within(&[self.front_face.as_raw()], vk::FrontFace::CLOCKWISE.as_raw())
            && within(&[self.depth_test.unwrap_or_default().as_raw()], vk::CompareOp::ALWAYS.as_raw())
            && vk::CullModeFlags::FRONT_AND_BACK.contains(self.cull)
            && self.stencil.iter().flatten().all(is_stencil)
            && self.blends.iter().all(is_blend)
    }

    fn check(&self, pass: &Pass, blends: &[Blend]) -> Result<(), Error> {
        let (adapter, colours) = (&pass.device().shared.adapter, &pass.0.colours);
        let (limits, [low, high]) = (&adapter.limits, adapter.limits.viewport_bounds_range);
        let is_viewport = |&vk::Viewport { x, y, width, height, min_depth, max_depth }: &vk::Viewport| {
            let [widest, tallest] = limits.max_viewport_dimensions.map(|most| most as f32);
            (width > 0.0 && width <= widest && height.abs() <= tallest)
                && [x, y, x + width, y + height].iter().all(|edge| (low..=high).contains(edge))
                && [min_depth, max_depth].iter().all(|depth| (0.0..=1.0).contains(depth))
        };
        let is_scissor = |&vk::Rect2D { offset, extent }: &vk::Rect2D| {
            let fits = |start: i32, size| start >= 0 && start.checked_add_unsigned(size).is_some();
            fits(offset.x, extent.width) && fits(offset.y, extent.height)
        };
        let (can_restart, stage) = match self.topology {
            Topology::POINT_LIST | Topology::LINE_LIST | Topology::TRIANGLE_LIST => (false, Stage::VERTEX),
            Topology::LINE_STRIP | Topology::TRIANGLE_STRIP | Topology::TRIANGLE_FAN => (true, Stage::VERTEX),
            Topology::LINE_STRIP_WITH_ADJACENCY | Topology::TRIANGLE_STRIP_WITH_ADJACENCY => (true, Stage::GEOMETRY),
            Topology::PATCH_LIST => (false, Stage::TESSELLATION_CONTROL),
            _ => (false, Stage::GEOMETRY),
        };
        let most_in_patch = limits.max_tessellation_patch_size;
        let mut blended = colours.iter().zip(blends).filter(|(_, blend)| blend.blend_enable == vk::TRUE);
        let is_dual = blends.iter().any(has_dual_source);
        Err(Error::Unsupported(if !self.is_core() {
            "the draw's state has a value that core Vulkan lacks".into()
        } else if !adapter.drawing.stages.contains(stage) {
            format!("the device cannot draw a {:?}", self.topology)
        } else if self.topology == Topology::PATCH_LIST && !(1..=most_in_patch).contains(&self.patch) {
            format!("a patch has 1 to {most_in_patch} vertices, not {}", self.patch)
        } else if self.primitive_restart && !can_restart {
            "only strips and fans can restart".into()
        } else if self.depth_clamp && !adapter.drawing.depth_clamp {
            "the device cannot clamp depths".into()
        } else if self.viewports.len() > limits.max_viewports as usize {
            format!("the draw has {} viewports, and the device {}", self.viewports.len(), limits.max_viewports)
        } else if let Some(viewport) = self.viewports.iter().find(|viewport| !is_viewport(viewport)) {
            format!("the device has no {viewport:?}")
        } else if self.scissors.len() > self.viewports.len().max(1) || !self.scissors.iter().all(is_scissor) {
            "a scissor has no viewport, or lies outside 0 to 2^31".into()
        } else if self.blends.len() > colours.len() {
            format!("the draw has {} blends for {} colour targets", self.blends.len(), colours.len())
        } else if let Some(target) = blended.find_map(|(target, _)| target.as_ref().filter(|it| !it.0.can_blend)) {
            format!("the device cannot blend {:?}", target.0.format)
        } else if is_dual && (!adapter.profile.dual_source_blend || colours.len() > 1) {
            "dual-source blending needs a device that has it, and a single colour target".into()
        } else if !adapter.drawing.independent_blend && blends.iter().any(|it| fields(it) != fields(&blends[0])) {
            "the device cannot blend each target in its own way".into()
        } else {
            return Ok(());
        }))
    }

    /// Checks the state, and gives it to `create` as that of a pipeline that draws in a pass. The stages and the
    /// layout are left to the caller.
    pub fn describe<T>(
        &self,
        pass: &Pass,
        create: impl FnOnce(vk::GraphicsPipelineCreateInfo<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (blends, area) = (self.blends_of(pass), pass.area());
        self.check(pass, &blends)?;
        let whole = vk::Viewport::default().width(area.extent.width as f32).height(area.extent.height as f32);
        let whole = [whole.max_depth(1.0)];
        let viewports = if self.viewports.is_empty() { &whole[..] } else { &self.viewports };
        let mut scissors = self.scissors.clone();
        scissors.resize(viewports.len(), area);
        let [front, back] = self.stencil.unwrap_or_default();

        let (buffers, attributes) = vertices::input_state(pass.device(), &self.attributes)?;
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&buffers)
            .vertex_attribute_descriptions(&attributes);
        let divisors = vertices::divisors(&self.attributes);
        let mut steps = vk::PipelineVertexInputDivisorStateCreateInfoEXT::default().vertex_binding_divisors(&divisors);
        let input = if divisors.is_empty() { input } else { input.push_next(&mut steps) };
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(self.topology)
            .primitive_restart_enable(self.primitive_restart);
        let patches = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(self.patch);
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(viewports).scissors(&scissors);
        let raster = vk::PipelineRasterizationStateCreateInfo::default()
            .rasterizer_discard_enable(!self.rasterize)
            .depth_clamp_enable(self.depth_clamp)
            .cull_mode(self.cull)
            .front_face(self.front_face)
            .line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::from_raw(pass.0.first.0.samples))
            .alpha_to_coverage_enable(self.alpha_to_coverage);
        // Vulkan writes no depth without a test.
        let depth = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(self.depth_test.is_some() || self.depth_write)
            .depth_compare_op(self.depth_test.unwrap_or(vk::CompareOp::ALWAYS))
            .depth_write_enable(self.depth_write)
            .stencil_test_enable(self.stencil.is_some())
            .front(front)
            .back(back);
        let blend =
            vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends).blend_constants(self.blend_constants);
        create(
            vk::GraphicsPipelineCreateInfo::default()
                .vertex_input_state(&input)
                .input_assembly_state(&assembly)
                .tessellation_state(&patches)
                .viewport_state(&viewport)
                .rasterization_state(&raster)
                .multisample_state(&samples)
                .depth_stencil_state(&depth)
                .color_blend_state(&blend)
                .render_pass(*pass.0.raw),
        )
    }
}
