//! Translates and runs a job's draws.
//!
//! Each draw is a batch of its own, and what it wrote is read back before the next is translated. So every plan reads
//! final memory, and only one draw's images are on the device at a time.

use super::file::Store;
use super::{Draw, Drawing, Picture, Stage};
use crate::heap::HeapKey;
use crate::job::run::{or_without_assumptions, until_none_is_missed};
use crate::job::{Error, Outcome, layout};
use crate::vulkan::{self, Batch, Device, DrawPipeline, Memory, Pass, PipelineCache, Target};
use crate::{
    AddressSpace, BindingKind, Bindings, Cache, Cause, DrawShader, GuestMemory, HostProfile, Interface, Options, Role,
    Shader,
};

/// What went wrong in a draw, and in which of its stages.
pub(super) struct Problem(Option<&'static str>, Error);

impl From<vulkan::Error> for Problem {
    fn from(error: vulkan::Error) -> Self {
        Self(None, error.into())
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self(None, error)
    }
}

impl Problem {
    pub fn of(stage: &Stage, error: crate::Error) -> Self {
        Self(Some(stage.name()), error.into())
    }

    pub fn at(self, index: usize) -> Error {
        Error::Draw { number: index + 1, stage: self.0, error: self.1.into() }
    }
}

impl Draw {
    fn translate(
        &self,
        cache: &Cache,
        memory: &dyn GuestMemory,
        host: &HostProfile,
        options: &Options,
    ) -> Result<Vec<DrawShader>, Problem> {
        let shaders = cache.translate_draw(&self.on(memory), host, options);
        shaders.map_err(|refusal| Problem::of(&self.stages[refusal.stage], refusal.error))
    }

    fn evaluate(&self, shaders: &[DrawShader], memory: &dyn GuestMemory) -> Result<Vec<Bindings>, Problem> {
        let evaluate = |DrawShader { stage, shader, .. }: &DrawShader| {
            let bindings = shader.plan().evaluate(&self.stages[*stage].on(memory));
            bindings.map_err(|mismatch| Problem(None, crate::Error::from(Cause::Internal(mismatch.to_string())).into()))
        };
        shaders.iter().map(evaluate).collect()
    }

    /// Whether its shaders may write the job's initial memory.
    fn may_write(&self, job: &Drawing, options: &Options) -> Result<bool, Problem> {
        let shaders = self.translate(&job.cache, &job.memory, &HostProfile::default(), options)?;
        let writes = |bindings: &Bindings| {
            let mut usages =
                bindings.resources.iter().map(|it| it.usage).chain(bindings.images.iter().map(|it| it.usage));
            usages.any(|usage| usage.written)
        };
        // Neither the page table nor an image that it picks is in the plan.
        let may_stray = |interface: &Interface| {
            interface.paged_writes || interface.bindings.iter().any(|it| it.kind == BindingKind::DescriptorTable)
        };
        Ok(!self.feedback.is_empty()
            || shaders.iter().any(|module| may_stray(module.shader.interface()))
            || self.evaluate(&shaders, &job.memory)?.iter().any(writes))
    }

    /// The stage that uses a refused image, unless several use one at that offset.
    fn stage_of(&self, error: &vulkan::Error, shaders: &[DrawShader], bound: &[Bindings]) -> Option<&Stage> {
        let &vulkan::Error::Image { offset: Some(offset), .. } = error else { return None };
        let mut users = shaders.iter().zip(bound).filter(|(_, bindings)| {
            bindings.images.iter().any(|it| it.offset == offset)
                || bindings.samplers.iter().any(|it| it.offset == offset)
        });
        let stage = users.next()?.0.stage;
        users.all(|(other, _)| other.stage == stage).then(|| &*self.stages[stage])
    }
}

/// Names the instruction of a refused image.
fn locate(stage: Option<&Stage>, memory: &dyn GuestMemory, error: vulkan::Error) -> Problem {
    let located = stage.and_then(|stage| error.at_instruction(&*stage.launch, &stage.on(memory)));
    Problem(stage.map(Stage::name), located.map_or_else(|| error.into(), Error::from))
}

fn modules(shaders: Vec<DrawShader>) -> impl Iterator<Item = Shader> {
    shaders.into_iter().map(|module| module.shader)
}

/// A job on a device, with what lasts from one of its runs to the next.
struct Runner<'a> {
    job: &'a Drawing,
    device: &'a Device,
    options: &'a Options,
    targets: &'a [Target],
    pipelines: &'a PipelineCache,
    /// One for each draw that is to run.
    compiled: Vec<Option<(Vec<DrawShader>, DrawPipeline)>>,
}

impl Runner<'_> {
    fn store(&self, batch: &mut Batch<'_>, index: usize) -> Result<(), vulkan::Error> {
        let surface = &self.job.targets[index];
        surface.store.map_or(Ok(()), |Store { address, row_bytes, layer_bytes }| {
            let layer_bytes = layer_bytes.unwrap_or(u64::from(row_bytes) * u64::from(surface.size[1]));
            let stored = batch.store(&self.targets[index], address, row_bytes, layer_bytes);
            stored.map_err(|error| vulkan::Error::Invalid(format!("target `{}`: {error}", surface.name)))
        })
    }

    /// Has each target stand for its image, unless the draw renders to it.
    fn attach(&self, draw: &Draw, memory: &mut Memory) -> Result<(), vulkan::Error> {
        for (index, surface) in self.job.targets.iter().enumerate() {
            let Some(address) = surface.attach else { continue };
            memory.scale_images(address..address.saturating_add(1), surface.scale.unwrap_or(1.0))?;
            match draw.colours.contains(&Some(index)) {
                true => memory.detach(address),
                false => memory.attach(address, &self.targets[index])?,
            }
        }
        Ok(())
    }

    /// Goes on after a draw that misses descriptors, so that one run finds those of all draws.
    fn run(&mut self, memory: &mut Memory, missed: &mut Vec<HeapKey>) -> Result<(), Error> {
        let mut batch = Batch::new(memory)?;
        for (index, target) in self.targets.iter().enumerate() {
            batch.clear(target, self.job.targets[index].clear)?;
            self.store(&mut batch, index)?;
        }
        batch.submit()?;
        let mut outcome = Ok(());
        for index in 0..self.compiled.len() {
            outcome = outcome.and(self.draw(index, memory, missed).map_err(|problem| problem.at(index)));
            if outcome.is_err() && missed.is_empty() {
                break;
            }
        }
        outcome
    }

    fn draw(&mut self, index: usize, memory: &mut Memory, missed: &mut Vec<HeapKey>) -> Result<(), Problem> {
        let draw = &self.job.draws[index];
        memory.download()?;
        self.attach(draw, memory)?;
        let compiled = match self.compiled[index].take() {
            Some(compiled) if draw.evaluate(&compiled.0, memory).is_ok() => compiled,
            _ => {
                let shaders = draw.translate(&self.job.cache, memory, self.device.profile(), self.options)?;
                let target = |index: &Option<usize>| index.map(|index| &self.targets[index]);
                let pass = Pass::new(&Vec::from_iter(draw.colours.iter().map(target)), target(&draw.depth))?;
                let stages = Vec::from_iter(shaders.iter().map(|module| &module.shader));
                let state = self.job.targets[draw.first_target()].host_state(&draw.state);
                let pipeline = self.pipelines.compile_draw(&pass, &stages, &state)?;
                (shaders, pipeline)
            }
        };
        let (shaders, pipeline) = &compiled;
        let (bound, mut batch) = (draw.evaluate(shaders, memory)?, Batch::new(memory)?);
        // A compute shader that stands in for a vertex shader fills the buffers itself.
        let mut outputs = shaders.iter().filter_map(|module| module.shader.interface().stage.vertex_outputs());
        let fills_itself = shaders[0].shader.role() == Role::Compute && outputs.all(|it| it.feedback_buffers == 0);
        let recorded = match if fills_itself { &[] } else { &draw.feedback[..] } {
            [] => batch.draw_stages(pipeline, &Vec::from_iter(&bound), &draw.call),
            buffers => batch.draw_with_feedback(pipeline, &Vec::from_iter(&bound), &draw.call, buffers),
        };
        recorded.map_err(|error| locate(draw.stage_of(&error, shaders, &bound), batch.memory(), error))?;
        draw.colours.iter().flatten().chain(&draw.depth).try_for_each(|&target| self.store(&mut batch, target))?;
        let finished = batch.submit()?;
        missed.extend(memory.missed());
        let (shaders, _) = self.compiled[index].insert(compiled);
        for finished in finished {
            for (place, (module, bindings)) in shaders.iter().zip(&bound).enumerate() {
                let stage = &draw.stages[module.stage];
                let checked = finished.check_stage(place, &*stage.launch, &stage.on(memory));
                checked.map_err(|error| Problem::of(stage, bindings.explain(error)))?;
            }
        }
        Ok(())
    }
}

impl Drawing {
    /// Translates each draw to its modules, on the job's initial memory. Start from [`Drawing::options`]. Each module
    /// has the layout of its role.
    pub fn translate(&self, host: &HostProfile, options: &Options) -> Result<Vec<Vec<Shader>>, Error> {
        let translate = |(index, draw): (usize, &Draw)| {
            let shaders =
                draw.translate(&self.cache, &self.memory, host, options).map_err(|problem| problem.at(index))?;
            Ok(modules(shaders).collect())
        };
        self.draws.iter().enumerate().map(translate).collect()
    }

    /// Translates the draws for `device` and runs them there, again from the start where [`Job::run`](crate::job::Job::run)
    /// would. The outcome has the targets, and the shaders of the last run.
    pub fn run(&self, device: &Device, options: &Options) -> Result<Outcome, Error> {
        self.run_first(self.draws.len(), device, options)
    }

    /// Guest memory as a draw finds it. Draws are numbered from 1.
    ///
    /// If a target is stored there or an earlier draw may write it, what comes before the draw runs on the device that
    /// `open` gives. Otherwise it is the initial memory, and `open` is not called.
    pub fn memory_before(
        &self,
        draw: usize,
        open: impl FnOnce() -> Result<Device, vulkan::Error>,
        options: &Options,
    ) -> Result<AddressSpace, Error> {
        self.draw(draw)?;
        let only_reads = |earlier: &Draw| earlier.may_write(self, options).is_ok_and(|writes| !writes);
        if self.targets.iter().all(|target| target.store.is_none()) && self.draws[..draw - 1].iter().all(only_reads) {
            return Ok(self.memory.clone());
        }
        Ok(self.run_first(draw - 1, &open()?, options)?.memory)
    }

    fn run_first(&self, count: usize, device: &Device, options: &Options) -> Result<Outcome, Error> {
        let targets = self.targets.iter().map(|it| {
            let create = if it.attach.is_some() { Target::sampled } else { Target::new };
            create(device, it.format.host(), it.host_size(), it.samples)
        });
        let (targets, pipelines) =
            (&targets.collect::<Result<Vec<_>, _>>()?, &PipelineCache::new(device, &self.cache)?);
        let descriptors = self.draws.first().and_then(|draw| draw.stages[0].launch.descriptors());
        let (memory, compiled) = or_without_assumptions(options, |options| {
            let compiled = (0..count).map(|_| None).collect();
            let mut runner = Runner { job: self, device, options, targets, pipelines, compiled };
            let fresh = || {
                let mut memory = Memory::new(device, self.memory.clone())?.with_images(descriptors);
                layout::scale_images(&self.named, &mut memory).map(|()| memory)
            };
            let memory = until_none_is_missed(
                fresh,
                |memory, missed| runner.run(memory, missed),
                |refusal, fault| {
                    let Some(&Error::Draw { number, stage, .. }) = fault else { return refusal.into() };
                    let stage = self.draws[number - 1].stages.iter().find(|own| Some(own.name()) == stage);
                    locate(stage.map(|stage| &**stage), &self.memory, refusal).at(number - 1)
                },
            )?;
            Ok((memory, runner.compiled))
        })?;
        pipelines.save()?;

        let mut pictures = Vec::new();
        for (surface, target) in self.targets.iter().zip(targets) {
            if surface.samples == 1 || !surface.format.has_depth() {
                let mut bytes = target.read()?;
                if surface.format.has_stencil() {
                    bytes.extend(target.read_stencil()?);
                }
                pictures.push(Picture {
                    name: surface.name.clone(),
                    format: surface.format,
                    size: surface.host_size(),
                    bytes,
                });
            }
        }
        let shaders = compiled.into_iter().flatten().flat_map(|(shaders, _)| modules(shaders)).collect();
        Ok(Outcome { memory, named: self.named.clone(), shaders, pictures })
    }
}
