//! The commands of a batch that use targets. Each draw has a render pass to itself.

use super::batch::Batch;
use super::memory::Memory;
use super::pass::{DrawPipeline, Pass};
use super::target::{Clear, Target};
use super::vertices;
use crate::model::Usage;
use crate::shader::Interface;
use crate::shader::plan::Bindings;
use crate::vulkan::commands::Commands;
use crate::vulkan::graphics::pair;
use crate::vulkan::recorder::resolve;
use crate::vulkan::{DrawCall, Error, ScheduledDraw};

impl Batch<'_> {
    /// Records a draw, with the bindings that each stage's plan gave. A refusal leaves the batch usable.
    pub fn draw_stages(
        &mut self,
        drawn @ DrawPipeline { pipeline, pass, attributes }: &DrawPipeline,
        bindings: &[&Bindings],
        call: &DrawCall,
    ) -> Result<(), Error> {
        let stages = Vec::from_iter(pipeline.stages.iter().zip(bindings.iter().copied()));
        if pipeline.has_steps() || call.indirect.is_some() {
            return self.draw_batches(drawn, (&stages, bindings), call);
        }
        self.render(pass, &stages, |commands, Memory { recorder, guest, .. }| {
            vertices::bind(commands, attributes, guest)?;
            // SAFETY: the buffer is recording in the pipeline's pass, the memory's buffers stay until the batch has
            // been waited for, and a device with a queue has robust buffer access.
            unsafe { recorder.draw_stages(commands.buffer, pipeline, bindings, call, guest) }.map(drop)
        })
    }

    /// Runs a draw by its schedule, with a render pass for each batch.
    fn draw_batches(
        &mut self,
        DrawPipeline { pipeline, pass, attributes }: &DrawPipeline,
        (stages, bindings): (&[(&Interface, &Bindings)], &[&Bindings]),
        call: &DrawCall,
    ) -> Result<(), Error> {
        let schedule = pipeline.schedule(call, &*self.memory)?;
        let scratch = self.memory.scratch(schedule.scratch_bytes())?;
        let draw = ScheduledDraw::new(
            pipeline,
            bindings,
            &schedule,
            (scratch.as_ref().map(|it| it.raw()).unwrap_or_default(), 0),
        );
        self.kept.extend(scratch.map(|buffer| buffer as _));
        self.keep(&pass.0.first)?;
        self.kept.push(pass.0.clone());
        self.run(stages, |submission, Memory { recorder, guest, .. }| {
            let commands = submission.commands();
            for batch in 0..schedule.batches() {
                recorder.prepare_unnumbered(commands, &draw, batch, guest)?;
                vertices::bind(commands, attributes, guest)?;
                pass.around(commands, || recorder.draw_unnumbered(commands, &draw, batch, guest))?;
            }
            recorder.frame.number();
            Ok(())
        })
    }

    /// The same for a vertex shader and perhaps a pixel shader.
    pub fn draw(
        &mut self,
        pipeline: &DrawPipeline,
        vertex: &Bindings,
        pixel: Option<&Bindings>,
        call: &DrawCall,
    ) -> Result<(), Error> {
        self.draw_stages(pipeline, &pair(vertex, pixel), call)
    }

    /// Runs some shaders inside a pass.
    pub(super) fn render(
        &mut self,
        pass: &Pass,
        stages: &[(&Interface, &Bindings)],
        draw: impl FnOnce(Commands<'_>, &mut Memory) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.keep(&pass.0.first)?;
        self.kept.push(pass.0.clone());
        self.run(stages, |submission, memory| {
            pass.around(submission.commands(), || draw(submission.commands(), memory))
        })
    }

    fn keep(&mut self, Target(target): &Target) -> Result<(), Error> {
        let device = &self.memory.recorder.device;
        device.check_draws()?;
        target.check_device(device)?;
        self.kept.push(target.clone());
        Ok(())
    }

    /// Sets every texel of a target to a value of its own type.
    pub fn clear(&mut self, target: &Target, value: Clear) -> Result<(), Error> {
        self.keep(target)?;
        target.0.clear(self.submission.commands(), value)?;
        self.submission.commands().barrier();
        Ok(())
    }

    /// Copies what [`Target::read`] would give into one region of guest memory, as a linear image that later shaders
    /// can use. The address and both strides are whole texels and whole words.
    pub fn store(&mut self, target: &Target, address: u64, row_bytes: u32, layer_bytes: u64) -> Result<(), Error> {
        self.keep(target)?;
        let Target(target) = target;
        let ([width, height, layers], texel) = (target.size.map(u64::from), u64::from(target.texel_bytes));
        let (row, alignment) = (u64::from(row_bytes), texel.max(4));
        let layer = (height - 1) * row + width * texel;
        if !(address | row | layer_bytes).is_multiple_of(alignment) || row_bytes > i32::MAX as u32 {
            let why = format!("a target is stored at multiples of {alignment} bytes, with rows under 2 GiB");
            return Err(Error::Invalid(why));
        } else if row < width * texel || (layers > 1 && layer_bytes < layer) {
            return Err(Error::Invalid(format!("the rows or layers of the target at {address:#x} would overlap")));
        }
        let range = address..address.saturating_add(layer_bytes.saturating_mul(layers - 1)).saturating_add(layer);
        let span = resolve(&mut self.memory.guest, &range, 0, Usage { written: true, ..Usage::default() })?;
        let commands = self.submission.commands();
        target.copy_out(commands, target.first_aspect(), span, row_bytes / target.texel_bytes, layer_bytes)?;
        commands.barrier();
        self.memory.guest.mark_stale(range);
        Ok(())
    }
}
