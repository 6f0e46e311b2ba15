//! Records a draw by its [`Schedule`]: the passes that prepare each batch, and the commands that draw it.

use std::ptr;
use std::sync::Arc;

use ash::vk;

use super::buffer::Span;
use super::commands::Commands;
use super::device::Device;
use super::error::Error;
use super::graphics::GraphicsPipeline;
use super::grid::Grid;
use super::object::Owned;
use super::pipeline::Pipeline;
use super::recorder::{GuestBuffers, Recorder, Recording, resolve};
use crate::guest::{DrawCall, Groups, GuestMemory};
use crate::model::Usage;
use crate::model::groups::{Task, Topology};
use crate::model::stage::Role;
use crate::shader::plan::Bindings;
use crate::shader::schedule::{Action, Command, Count, Schedule, drawn_topology};
use crate::shader::{Interface, Shader};

/// A pipeline that runs before a draw's own.
pub(super) enum Preparer {
    Compute(Pipeline),
    Capture(GraphicsPipeline, Arc<EmptyPass>),
}

/// A render pass with no attachments.
pub(super) struct EmptyPass {
    framebuffer: Owned<vk::Framebuffer>,
    raw: Owned<vk::RenderPass>,
}

impl EmptyPass {
    fn new(device: &Device) -> Result<Self, Error> {
        let subpasses = [vk::SubpassDescription::default()];
        let info = vk::RenderPassCreateInfo::default().subpasses(&subpasses);
        // SAFETY: `info` borrows all that it points to.
        let raw = device.own(unsafe { device.raw().create_render_pass(&info, None) }, "vkCreateRenderPass")?;
        let info = vk::FramebufferCreateInfo::default().render_pass(*raw).width(1).height(1).layers(1);
        // SAFETY: the pass has no attachments.
        let framebuffer = device.own(unsafe { device.raw().create_framebuffer(&info, None) }, "vkCreateFramebuffer")?;
        Ok(Self { framebuffer, raw })
    }
}

fn task_of(interface: &Interface) -> Option<Task> {
    interface.step.as_ref().map(|step| step.task)
}

/// What the host assembles for the last pipeline of a list of modules, if that is not the draw's own topology.
pub(super) fn topology(shaders: &[&Shader]) -> Option<vk::PrimitiveTopology> {
    Some(match drawn_topology(&Vec::from_iter(shaders.iter().map(|shader| shader.interface())))? {
        Topology::Patches(_) => vk::PrimitiveTopology::PATCH_LIST,
        Topology::Points => vk::PrimitiveTopology::POINT_LIST,
        Topology::Lines => vk::PrimitiveTopology::LINE_LIST,
        _ => vk::PrimitiveTopology::TRIANGLE_LIST,
    })
}

impl Preparer {
    /// Compiles the modules that come before a draw's own pipeline. Each has the place of its first.
    pub fn all(device: &Device, shaders: &[&Shader], cache: vk::PipelineCache) -> Result<Vec<(usize, Self)>, Error> {
        let (mut all, mut place) = (Vec::new(), 0);
        while let Some(shader) = shaders.get(place) {
            let (own, count) = match (shader.role(), task_of(shader.interface()), shaders.get(place..place + 3)) {
                (Role::Compute, Some(_), _) => {
                    (Self::Compute(Pipeline::of_module(device, shader.spirv(), shader.interface().clone(), cache)?), 1)
                }
                (Role::Vertex, Some(Task::Patches(_)), Some(stages)) => (Self::capture(device, stages, cache)?, 3),
                (role, ..) => {
                    return Err(Error::Invalid(format!("this {} shader is no part of the draw", role.name())));
                }
            };
            all.push((place, own));
            place += count;
        }
        Ok(all)
    }

    fn capture(device: &Device, stages: &[&Shader], cache: vk::PipelineCache) -> Result<Self, Error> {
        let pass = EmptyPass::new(device)?;
        let raster =
            vk::PipelineRasterizationStateCreateInfo::default().rasterizer_discard_enable(true).line_width(1.0);
        let info = vk::GraphicsPipelineCreateInfo::default().rasterization_state(&raster).render_pass(*pass.raw);
        // SAFETY: a pipeline with its rasteriser off needs no other state, and its assembly is filled in.
        Ok(Self::Capture(unsafe { GraphicsPipeline::cached(device, stages, info, cache) }?, Arc::new(pass)))
    }
}

impl GraphicsPipeline {
    /// Plans a draw: how much scratch it needs, and in how many batches it runs. That follows the
    /// [budget](Device::with_scratch_budget) of the device that the pipeline was made with.
    pub fn schedule(&self, call: &DrawCall, memory: &dyn GuestMemory) -> Result<Schedule, Error> {
        let (host, budget) = &*self.limits;
        Schedule::new(&Vec::from_iter(&self.stages), call, memory, host, *budget)
            .map_err(|error| Error::Invalid(error.to_string()))
    }

    /// Whether only a schedule can run it.
    pub(super) fn has_steps(&self) -> bool {
        self.stages.iter().any(|stage| stage.step.is_some())
    }
}

/// A draw that is recorded batch by batch.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct ScheduledDraw<'a> {
    /// Its pipeline.
    pub pipeline: &'a GraphicsPipeline,
    /// What the plan of each of the pipeline's shaders gave.
    pub bindings: &'a [&'a Bindings],
    /// What [`GraphicsPipeline::schedule`] gave.
    pub schedule: &'a Schedule,
    /// A buffer with the [usage](Device::scratch_usage), and the offset there of the schedule's
    /// [scratch](Schedule::scratch_bytes), which is a multiple of 256. It may be null if none is needed.
    pub scratch: (vk::Buffer, u64),
}

impl<'a> ScheduledDraw<'a> {
    /// The draw with these fields.
    pub fn new(
        pipeline: &'a GraphicsPipeline,
        bindings: &'a [&'a Bindings],
        schedule: &'a Schedule,
        scratch: (vk::Buffer, u64),
    ) -> Self {
        Self { pipeline, bindings, schedule, scratch }
    }

    pub(super) fn span(&self) -> Span {
        Span(vk::DescriptorBufferInfo {
            buffer: self.scratch.0,
            offset: self.scratch.1,
            range: self.schedule.scratch_bytes(),
        })
    }

    /// The buffer and the offset of a byte of the scratch.
    fn at(&self, offset: u32) -> (vk::Buffer, u64) {
        (self.scratch.0, self.scratch.1 + u64::from(offset))
    }

    fn check(&self, device: &Device, batch: u32) -> Result<(), Error> {
        self.pipeline.program.check_device(device)?;
        self.pipeline.check_count(self.bindings)?;
        let (batches, bytes) = (self.schedule.batches(), self.schedule.scratch_bytes());
        if batch >= batches {
            Err(Error::Invalid(format!("the draw has {batches} batches, and none is number {batch}")))
        } else if bytes > 0 && (self.scratch.0 == vk::Buffer::null() || !self.scratch.1.is_multiple_of(256)) {
            Err(Error::Invalid(format!("the draw needs {bytes} bytes of scratch, at a multiple of 256")))
        } else {
            Ok(())
        }
    }

    /// Records the command that draws, with the pipeline that is bound.
    ///
    /// # Safety
    /// All that it uses is bound, and the schedule's counts fit the device.
    unsafe fn record(&self, commands @ Commands { device, buffer }: Commands<'_>, action: &Action) {
        let (raw, call) = (&device.raw, self.schedule.call());
        // SAFETY: the caller promises the same, and each indirect command lies in the scratch.
        unsafe {
            let indirect = |offset, has_indices| match (self.at(offset), has_indices) {
                ((scratch, offset), true) => raw.cmd_draw_indexed_indirect(buffer, scratch, offset, 1, 0),
                ((scratch, offset), false) => raw.cmd_draw_indirect(buffer, scratch, offset, 1, 0),
            };
            match *action {
                Action::DrawCall if call.indirect.is_some() && call.count > 0 => indirect(0, call.indices.is_some()),
                Action::DrawMesh(Count::Direct(groups)) => device.mesh.cmd_draw_mesh_tasks(buffer, groups, 1, 1),
                Action::DrawMesh(Count::Indirect(offset)) => {
                    device.mesh.cmd_draw_mesh_tasks_indirect(buffer, self.scratch.0, self.at(offset).1, 1, 0);
                }
                Action::Draw(count) | Action::Capture { patches: count, .. } => match count {
                    Count::Direct(vertices) => raw.cmd_draw(buffer, vertices, 1, 0, 0),
                    Count::Indirect(offset) => indirect(offset, false),
                },
                Action::DrawIndexed(count, indices) => {
                    raw.cmd_bind_index_buffer(buffer, self.scratch.0, self.at(indices).1, vk::IndexType::UINT32);
                    match count {
                        Count::Direct(count) => raw.cmd_draw_indexed(buffer, count, 1, 0, 0, 0),
                        Count::Indirect(offset) => indirect(offset, true),
                    }
                }
                _ => call.record(commands),
            }
        }
    }
}

impl Recorder {
    /// Records all that a batch needs before it is drawn, and returns the number in the frame that its faults have.
    /// There is nothing to record if the schedule needs no scratch.
    ///
    /// Compute shaders read the guest's vertices and indices here, so order the writes to those first. It ends with a
    /// full barrier. It replaces the compute and graphics pipelines, and what is bound for them.
    ///
    /// # Safety
    /// As for [`dispatch`](Self::dispatch), and `commands` can take graphics commands. The schedule is the pipeline's.
    /// The scratch is as large as it asks, and nothing else uses it until the draw's last batch has been drawn. The
    /// earlier batches have been recorded, each with its [`draw_batch`](Self::draw_batch).
    pub unsafe fn prepare(
        &mut self,
        commands: vk::CommandBuffer,
        draw: &ScheduledDraw<'_>,
        batch: u32,
        memory: &mut dyn GuestBuffers,
    ) -> Result<usize, Error> {
        // SAFETY: the caller promises that the buffer is recording.
        let commands = unsafe { Commands::new(&draw.pipeline.program.pipeline.device, commands) };
        self.prepare_unnumbered(commands, draw, batch, memory)?;
        Ok(self.frame.number())
    }

    /// Records the draw of a batch that has been [prepared](Self::prepare), and returns its number in the frame. As with
    /// [`draw_stages`](Self::draw_stages), nothing in it is a barrier.
    ///
    /// # Safety
    /// As for both of those.
    pub unsafe fn draw_batch(
        &mut self,
        commands: vk::CommandBuffer,
        draw: &ScheduledDraw<'_>,
        batch: u32,
        memory: &mut dyn GuestBuffers,
    ) -> Result<usize, Error> {
        // SAFETY: the caller promises that the buffer is recording.
        let commands = unsafe { Commands::new(&draw.pipeline.program.pipeline.device, commands) };
        self.draw_unnumbered(commands, draw, batch, memory)?;
        Ok(self.frame.number())
    }

    /// Any faults take the frame's next number.
    pub(super) fn draw_unnumbered(
        &mut self,
        commands: Commands<'_>,
        draw: &ScheduledDraw<'_>,
        batch: u32,
        memory: &mut dyn GuestBuffers,
    ) -> Result<(), Error> {
        draw.check(&self.device, batch)?;
        for command in draw.schedule.draw(batch) {
            if command.action == Action::DrawCall {
                let call = draw.schedule.call();
                DrawCall { first: if call.indirect.is_some() { 0 } else { call.first }, ..*call }
                    .bind_indices(commands, memory)?;
            }
            self.bind_command(commands, draw.pipeline, (draw, &command), memory)?;
            // SAFETY: the pipeline and all that it uses are bound, and the schedule was made for this device.
            unsafe { draw.record(commands, &command.action) };
        }
        Ok(())
    }

    /// The same.
    pub(super) fn prepare_unnumbered(
        &mut self,
        commands: Commands<'_>,
        draw: &ScheduledDraw<'_>,
        batch: u32,
        memory: &mut dyn GuestBuffers,
    ) -> Result<(), Error> {
        draw.check(&self.device, batch)?;
        for command in draw.schedule.prepare(batch) {
            let preparer = draw.pipeline.preparers.iter().find(|(place, _)| *place == command.shaders.start);
            match (&command.action, preparer.map(|(_, preparer)| preparer)) {
                (Action::Barrier, _) => {
                    commands.order(vk::PipelineStageFlags::ALL_COMMANDS, vk::PipelineStageFlags::ALL_COMMANDS)
                }
                (Action::Copy(range), _) => {
                    // Its words may lie in two regions.
                    for (address, offset) in range.clone().step_by(4).zip((0..).step_by(4)) {
                        let word =
                            resolve(memory, &(address..address + 4), 0, Usage { read: true, ..Usage::default() })?;
                        commands.copy(word, draw.span().part(offset, 4));
                    }
                }
                (&Action::Dispatch(groups), Some(Preparer::Compute(pipeline))) => {
                    self.dispatch_command(commands, (pipeline, groups), (draw, &command), memory)?;
                }
                (Action::Capture { buffer, counter, .. }, Some(Preparer::Capture(pipeline, pass))) => {
                    self.frame.hold(pass);
                    self.bind_command(commands, pipeline, (draw, &command), memory)?;
                    let (start, bytes, counter) = (draw.at(buffer.start), buffer.len() as u64, draw.at(*counter));
                    let (device, functions) = (&commands.device.raw, commands.device.feedback.fp());
                    let info = vk::RenderPassBeginInfo::default().render_pass(*pass.raw).framebuffer(*pass.framebuffer);
                    let info = info.render_area(vk::Extent2D { width: 1, height: 1 }.into());
                    // SAFETY: the buffer is recording outside a render pass, and the pipeline is bound. The device has
                    // transform feedback, since it took the pipeline, and both ranges lie in the scratch.
                    unsafe {
                        device.cmd_begin_render_pass(commands.buffer, &info, vk::SubpassContents::INLINE);
                        (functions.cmd_bind_transform_feedback_buffers_ext)(
                            commands.buffer,
                            0,
                            1,
                            &start.0,
                            &start.1,
                            &bytes,
                        );
                        (functions.cmd_begin_transform_feedback_ext)(commands.buffer, 0, 0, ptr::null(), ptr::null());
                        draw.record(commands, &command.action);
                        (functions.cmd_end_transform_feedback_ext)(commands.buffer, 0, 1, &counter.0, &counter.1);
                        device.cmd_end_render_pass(commands.buffer);
                    }
                }
                _ => return Err(Error::Invalid("the schedule is another pipeline's".into())),
            }
        }
        Ok(())
    }

    /// Binds a graphics pipeline that has the shaders of a command.
    fn bind_command(
        &mut self,
        commands: Commands<'_>,
        pipeline: &GraphicsPipeline,
        (draw, command): (&ScheduledDraw<'_>, &Command),
        memory: &mut dyn GuestBuffers,
    ) -> Result<(), Error> {
        let (stages, bindings) =
            (&draw.pipeline.stages[command.shaders.clone()], &draw.bindings[command.shaders.clone()]);
        let recording = |(stage, own)| Recording::new(commands, &pipeline.program, stage, own).within(draw, command);
        let mut recordings = Vec::from_iter(stages.iter().zip(bindings.iter().copied()).map(recording));
        self.bind(&mut recordings, memory)?;
        self.bind_attributes(commands, &stages[0], bindings[0], memory)?;
        self.watch_from(command.shaders.start, &recordings, memory);
        Ok(())
    }

    fn dispatch_command(
        &mut self,
        commands: Commands<'_>,
        (Pipeline { program, interface }, groups): (&Pipeline, Count),
        (draw, command): (&ScheduledDraw<'_>, &Command),
        memory: &mut dyn GuestBuffers,
    ) -> Result<(), Error> {
        let direct = [if let Count::Direct(groups) = groups { groups } else { 1 }, 1, 1];
        let (grid, counts) = match (groups, Grid::fit(&self.device, interface, Groups::Direct(direct), memory)?) {
            (Count::Indirect(offset), Grid::Whole(_)) => (Grid::Indirect, Some(draw.span().part(offset.into(), 12))),
            (Count::Indirect(offset), grid @ Grid::Pool(_)) => {
                // A binding could not start at that offset.
                let (counts, _) = self.frame.local.take(&self.device, 12)?;
                commands.copy(draw.span().part(offset.into(), 12), counts);
                commands.order(vk::PipelineStageFlags::TRANSFER, vk::PipelineStageFlags::COMPUTE_SHADER);
                (grid, Some(counts))
            }
            (Count::Indirect(_), _) => return Err(Error::Invalid("the shader cannot be dispatched indirectly".into())),
            (Count::Direct(_), grid @ Grid::Pool(_)) => (grid, Some(self.frame.upload.put(&self.device, &direct)?.0)),
            (Count::Direct(_), grid) => (grid, None),
        };
        let place = command.shaders.start;
        let recording = Recording::new(commands, program, interface, draw.bindings[place]).within(draw, command);
        self.run_grid(place, recording, (grid, counts), memory)
    }
}
