//! Runs a job on Vulkan.

use std::collections::HashSet;

use super::{Error, Job, Outcome};
use crate::heap::HeapKey;
use crate::vulkan::{self, Batch, Device, Memory, PipelineCache};
use crate::{AddressSpace, Cause, Dispatch, FaultKind, GuestMemory, Options, Shader};

/// The most times that a job runs again for descriptors that it missed. Each batch finds up to 256.
const MAX_ROUNDS: u64 = 1024;

/// Makes a second attempt, with no assumption, if one fails in the first.
pub(super) fn or_without_assumptions<T>(
    options: &Options,
    mut attempt: impl FnMut(&Options) -> Result<T, Error>,
) -> Result<T, Error> {
    let is_assumption =
        |error: &crate::Error| matches!(error.cause(), Cause::Fault { kind: FaultKind::Assumption, .. });
    match attempt(options) {
        Err(error) if error.shader().is_some_and(is_assumption) => attempt(&options.clone().optimistic(false)),
        result => result,
    }
}

/// Does `run` on `fresh` memory until the heap has every descriptor that it picks. `refuse` gives the error for one
/// that cannot be served, and is told the fault that the miss caused.
pub(super) fn until_none_is_missed(
    fresh: impl Fn() -> Result<Memory, vulkan::Error>,
    mut run: impl FnMut(&mut Memory, &mut Vec<HeapKey>) -> Result<(), Error>,
    refuse: impl FnOnce(vulkan::Error, Option<&Error>) -> Error,
) -> Result<AddressSpace, Error> {
    let (mut memory, mut picked, mut seen) = (fresh()?, Vec::new(), HashSet::new());
    for _ in 0..MAX_ROUNDS {
        let mut missed = Vec::new();
        let outcome = run(&mut memory, &mut missed);
        if missed.is_empty() {
            outcome?;
            return Ok(memory.into_address_space()?);
        }
        // A miss gives zeros, from which the shader may have picked nonsense. So a refusal stands only if it is all
        // that is left.
        memory = fresh()?;
        picked.iter().try_for_each(|&key| memory.add_descriptor(key))?;
        let (known, mut refusal) = (picked.len(), None);
        for key in missed {
            match memory.add_descriptor(key) {
                Ok(()) => picked.extend(seen.insert(key).then_some(key)),
                Err(vulkan::Error::Image { cause, .. }) => refusal = Some(cause),
                Err(error) => return Err(error.into()),
            }
        }
        if picked.len() == known {
            // A descriptor that was left to the shader's own filter has been missed again.
            let cause = refusal.or_else(|| picked.iter().find_map(|&key| memory.serves(key).err()));
            let Some(cause) = cause else { continue };
            let fault = outcome.as_ref().err();
            let offset = fault.and_then(|fault| Some(fault.shader()?.site()?.offset));
            return Err(refuse(vulkan::Error::Image { offset, cause }, fault));
        }
    }
    Err(crate::Error::from(Cause::Limit { what: "runs to find the descriptors that it picks", limit: MAX_ROUNDS })
        .into())
}

impl Job {
    /// Translates the job for `device` and runs it there. Start from [`Job::options`].
    ///
    /// If an assumption of the translation fails, the job runs again from its initial memory without any. It also
    /// does until the heap has every descriptor that the shader picks.
    pub fn run(&self, device: &Device, options: &Options) -> Result<Outcome, Error> {
        let mut shaders = Vec::new();
        let memory = or_without_assumptions(options, |options| self.attempt(device, options, &mut shaders))?;
        Ok(self.outcome(memory, shaders))
    }

    /// All of GDS, as the job starts.
    pub fn persistent(&self) -> Box<[u8]> {
        super::persistent(&self.gds)
    }

    /// The outcome of a run on a back end of the caller's own, which ran these shaders and left this memory.
    pub fn outcome(&self, memory: AddressSpace, shaders: Vec<Shader>) -> Outcome {
        Outcome { memory, named: self.named.clone(), shaders, pictures: Vec::new() }
    }

    fn attempt(&self, device: &Device, options: &Options, shaders: &mut Vec<Shader>) -> Result<AddressSpace, Error> {
        let mut compiled = None;
        let run = |memory: &mut Memory, missed: &mut Vec<HeapKey>| {
            let (pipeline, bindings, _) = match &compiled {
                Some(compiled @ (_, _, filters)) if *filters == memory.lacks_picked() => compiled,
                _ => {
                    let dispatch = Dispatch::new(self.program.entry, &self.program.arguments, memory);
                    let shader = self.cache.translate(self.guest(), &dispatch, device.profile(), options)?;
                    let bindings = shader.plan().evaluate(&dispatch);
                    let bindings = bindings.map_err(|it| crate::Error::from(Cause::Internal(it.to_string())))?;
                    let pipelines = PipelineCache::new(device, &self.cache)?;
                    let pipeline = pipelines.compile(&shader)?;
                    pipelines.save()?;
                    shaders.push(shader);
                    &*compiled.insert((pipeline, bindings, memory.lacks_picked()))
                }
            };
            let mut batch = Batch::new(memory)?;
            batch.dispatch(pipeline, bindings, self.groups).map_err(|error| self.locate(error))?;
            let finished = batch.submit()?;
            missed.extend(memory.missed());
            let checked = finished.iter().try_for_each(|finished| finished.check(self.guest(), &self.dispatch()));
            Ok(checked.map_err(|error| bindings.explain(error))?)
        };
        until_none_is_missed(|| self.device_memory(device), run, |refusal, _| self.locate(refusal))
    }

    fn device_memory(&self, device: &Device) -> Result<Memory, vulkan::Error> {
        let mut memory = Memory::new(device, self.memory.clone())?.with_images(self.guest().descriptors());
        super::layout::scale_images(&self.named, &mut memory)?;
        if !self.gds.is_empty() {
            memory.upload_persistent(&super::persistent(&self.gds))?;
        }
        Ok(memory)
    }

    fn locate(&self, error: vulkan::Error) -> Error {
        error.at_instruction(self.guest(), &self.dispatch()).map_or_else(|| error.into(), Error::from)
    }
}
