//! Translates and runs a job's draws.
//!
//! Each draw is a batch of its own, and what it wrote is read back before the next is translated. So every plan reads
//! final memory, and only one draw's images are on the device at a time.

use super::file::Store;
use super::{Draw, Drawing, Picture, Stage};
use crate::heap::HeapKey;
use crate::job::run::{or_without_assumptions, until_none_is_missed};
use crate::job::{Error, Outcome};
use crate::rdna2::PixelLaunch;
use crate::vulkan::{self, Batch, Device, DrawPipeline, Memory, Pass, PipelineCache, Target};
use crate::{
    Bindings, Cache, Cause, Dispatch, Guest, GuestMemory, HostProfile, Layout, Options, Shader, StageInterface,
};

const VERTEX: &str = "vertex";
const PIXEL: &str = "pixel";

/// What went wrong in a draw, and in which of its shaders.
struct Problem(Option<&'static str>, Error);

impl From<vulkan::Error> for Problem {
    fn from(error: vulkan::Error) -> Self {
        Self(None, error.into())
    }
}

impl Problem {
    fn of(stage: &'static str) -> impl Fn(crate::Error) -> Self {
        move |error| Self(Some(stage), error.into())
    }

    fn at(self, index: usize) -> Error {
        Error::Draw { number: index + 1, stage: self.0, error: self.1.into() }
    }
}

impl<L> Stage<L> {
    fn on<'a>(&'a self, memory: &'a dyn GuestMemory) -> Dispatch<'a> {
        Dispatch::new(self.entry, &self.arguments, memory)
    }
}

struct Translated {
    vertex: Shader,
    pixel: Option<(PixelLaunch, Shader)>,
}

type Bound = (Bindings, Option<Bindings>);

impl Draw {
    fn translate(
        &self,
        cache: &Cache,
        memory: &dyn GuestMemory,
        host: &HostProfile,
        options: &Options,
    ) -> Result<Translated, Problem> {
        let translate = |launch: &dyn Guest, dispatch, layout| {
            cache.translate(launch, &dispatch, host, &options.clone().layout(layout))
        };
        let vertex = translate(&self.vertex.launch, self.vertex.on(memory), Layout::vertex());
        let vertex = vertex.map_err(Problem::of(VERTEX))?;
        let fed = if let StageInterface::Vertex(outputs) = &vertex.interface().stage { outputs.parameters } else { 0 };
        let pixel = self.pixel.as_ref().map(|pixel| {
            let launch = pixel.launch.clone().fed(fed).build()?;
            translate(&launch, pixel.on(memory), Layout::pixel()).map(|shader| (launch, shader))
        });
        Ok(Translated { vertex, pixel: pixel.transpose().map_err(Problem::of(PIXEL))? })
    }

    fn evaluate(&self, shaders: &Translated, memory: &Memory) -> Result<Bound, Problem> {
        let evaluate = |shader: &Shader, dispatch| {
            let bindings = shader.plan().evaluate(&dispatch);
            bindings.map_err(|mismatch| Problem(None, crate::Error::from(Cause::Internal(mismatch.to_string())).into()))
        };
        let pixel = shaders.pixel.as_ref().zip(self.pixel.as_ref());
        let pixel = pixel.map(|((_, shader), stage)| evaluate(shader, stage.on(memory))).transpose()?;
        Ok((evaluate(&shaders.vertex, self.vertex.on(memory))?, pixel))
    }

    /// Names the instruction of a refused image.
    fn locate(&self, stage: Option<&'static str>, memory: &dyn GuestMemory, error: vulkan::Error) -> Problem {
        let located = match (stage, &self.pixel) {
            (Some(VERTEX), _) => error.at_instruction(&self.vertex.launch, &self.vertex.on(memory)),
            (Some(_), Some(pixel)) => {
                pixel.launch.clone().build().ok().and_then(|launch| error.at_instruction(&launch, &pixel.on(memory)))
            }
            _ => None,
        };
        Problem(stage, located.map_or_else(|| error.into(), Error::from))
    }
}

/// The stage that uses a refused image, unless both use one at that offset.
fn stage_of(error: &vulkan::Error, (vertex, pixel): &Bound) -> Option<&'static str> {
    let &vulkan::Error::Image { offset: Some(offset), .. } = error else { return None };
    let uses = |bindings: &Bindings| {
        bindings.images.iter().any(|it| it.offset == offset) || bindings.samplers.iter().any(|it| it.offset == offset)
    };
    match (uses(vertex), pixel.as_ref().is_some_and(uses)) {
        (true, false) => Some(VERTEX),
        (false, true) => Some(PIXEL),
        _ => None,
    }
}

/// A job on a device, with what lasts from one of its runs to the next.
struct Runner<'a> {
    job: &'a Drawing,
    device: &'a Device,
    options: &'a Options,
    targets: &'a [Target],
    pipelines: &'a PipelineCache,
    compiled: Vec<Option<(Translated, DrawPipeline)>>,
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

    /// Goes on after a draw that misses descriptors, so that one run finds those of all draws.
    fn run(&mut self, memory: &mut Memory, missed: &mut Vec<HeapKey>) -> Result<(), Error> {
        let mut batch = Batch::new(memory)?;
        for (index, target) in self.targets.iter().enumerate() {
            batch.clear(target, self.job.targets[index].clear)?;
            self.store(&mut batch, index)?;
        }
        batch.submit()?;
        let mut outcome = Ok(());
        for index in 0..self.job.draws.len() {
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
        let compiled = match self.compiled[index].take() {
            Some(compiled) if draw.evaluate(&compiled.0, memory).is_ok() => compiled,
            _ => {
                let shaders = draw.translate(&self.job.cache, memory, self.device.profile(), self.options)?;
                let target = |index: &Option<usize>| index.map(|index| &self.targets[index]);
                let pass = Pass::new(&Vec::from_iter(draw.colours.iter().map(target)), target(&draw.depth))?;
                let pixel = shaders.pixel.as_ref().map(|(_, shader)| shader);
                let pipeline = self.pipelines.compile_draw(&pass, &shaders.vertex, pixel, &draw.state)?;
                (shaders, pipeline)
            }
        };
        let (shaders, pipeline) = &compiled;
        let (bound, mut batch) = (draw.evaluate(shaders, memory)?, Batch::new(memory)?);
        let recorded = batch.draw(pipeline, &bound.0, bound.1.as_ref(), &draw.call);
        recorded.map_err(|error| draw.locate(stage_of(&error, &bound), batch.memory(), error))?;
        draw.colours.iter().flatten().chain(&draw.depth).try_for_each(|&target| self.store(&mut batch, target))?;
        let finished = batch.submit()?;
        missed.extend(memory.missed());
        let (shaders, _) = self.compiled[index].insert(compiled);
        for finished in finished {
            let checked = finished.check(&draw.vertex.launch, &draw.vertex.on(memory));
            checked.map_err(|error| bound.0.explain(error)).map_err(Problem::of(VERTEX))?;
            if let (Some((launch, _)), Some(pixel), Some(bindings)) = (&shaders.pixel, &draw.pixel, &bound.1) {
                let checked = finished.check_pixel(launch, &pixel.on(memory));
                checked.map_err(|error| bindings.explain(error)).map_err(Problem::of(PIXEL))?;
            }
        }
        Ok(())
    }
}

impl Translated {
    fn into_pair(self) -> (Shader, Option<Shader>) {
        (self.vertex, self.pixel.map(|(_, shader)| shader))
    }
}

impl Drawing {
    /// Translates each draw's vertex shader and pixel shader, on the job's initial memory. Start from
    /// [`Drawing::options`]; their layouts become [`Layout::vertex`] and [`Layout::pixel`].
    pub fn translate(&self, host: &HostProfile, options: &Options) -> Result<Vec<(Shader, Option<Shader>)>, Error> {
        let translate = |(index, draw): (usize, &Draw)| {
            let translated = draw.translate(&self.cache, &self.memory, host, options);
            translated.map(Translated::into_pair).map_err(|problem| problem.at(index))
        };
        self.draws.iter().enumerate().map(translate).collect()
    }

    /// Translates the draws for `device` and runs them there, again from the start where [`Job::run`](crate::job::Job::run)
    /// would. The outcome has the targets, and the shaders of the last run.
    pub fn run(&self, device: &Device, options: &Options) -> Result<Outcome, Error> {
        let targets = self.targets.iter().map(|it| Target::new(device, it.format.host(), it.size, it.samples));
        let (targets, pipelines) =
            (&targets.collect::<Result<Vec<_>, _>>()?, &PipelineCache::new(device, &self.cache)?);
        let descriptors = self.draws.first().and_then(|draw| draw.vertex.launch.descriptors());
        let (memory, compiled) = or_without_assumptions(options, |options| {
            let compiled = self.draws.iter().map(|_| None).collect();
            let mut runner = Runner { job: self, device, options, targets, pipelines, compiled };
            let fresh = || Ok(Memory::new(device, self.memory.clone())?.with_images(descriptors));
            let memory = until_none_is_missed(
                fresh,
                |memory, missed| runner.run(memory, missed),
                |refusal, fault| {
                    let Some(&Error::Draw { number, stage, .. }) = fault else { return refusal.into() };
                    self.draws[number - 1].locate(stage, &self.memory, refusal).at(number - 1)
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
                    size: surface.size,
                    bytes,
                });
            }
        }
        let pairs = compiled.into_iter().flatten().map(|(shaders, _)| shaders.into_pair());
        let shaders = pairs.flat_map(|(vertex, pixel)| [vertex].into_iter().chain(pixel)).collect();
        Ok(Outcome { memory, named: self.named.clone(), shaders, pictures })
    }
}
