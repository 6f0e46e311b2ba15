//! Runs a job on Vulkan.

use super::{Error, Job, Outcome};
use crate::vulkan::{self, Batch, Device, Memory, PipelineCache};
use crate::{AddressSpace, Cause, Dispatch, FaultKind, Options, Shader};

/// The most times that a job runs again for descriptors that it missed. Each run finds up to 256.
const MAX_ROUNDS: u64 = 1024;

impl Job {
    /// Translates the job for `device` and runs it there. Start from [`Job::options`].
    ///
    /// If an assumption of the translation fails, the job runs again from its initial memory without any. It also
    /// does until the heap has every descriptor that the shader picks.
    pub fn run(&self, device: &Device, options: &Options) -> Result<Outcome, Error> {
        let mut shaders = Vec::new();
        let memory = match self.attempt(device, options, &mut shaders) {
            Err(Error::Shader(error)) if matches!(error.cause(), Cause::Fault { kind: FaultKind::Assumption, .. }) => {
                self.attempt(device, &options.clone().optimistic(false), &mut shaders)?
            }
            result => result?,
        };
        Ok(Outcome { memory, named: self.named.clone(), shaders })
    }

    fn attempt(&self, device: &Device, options: &Options, shaders: &mut Vec<Shader>) -> Result<AddressSpace, Error> {
        let mut memory = self.device_memory(device)?;
        if !self.gds.is_empty() {
            memory.upload_persistent(&super::persistent(&self.gds))?;
        }
        let dispatch = Dispatch::new(self.program.entry, &self.program.arguments, &memory);
        let shader = self.cache.translate(self.guest(), &dispatch, device.profile(), options)?;
        let bindings = shader.plan().evaluate(&dispatch);
        let bindings = bindings.map_err(|mismatch| crate::Error::from(Cause::Internal(mismatch.to_string())))?;
        let pipelines = PipelineCache::new(device, &self.cache)?;
        let pipeline = pipelines.compile(&shader)?;
        pipelines.save()?;
        shaders.push(shader);
        let mut picked = Vec::new();
        for _ in 0..MAX_ROUNDS {
            let mut batch = Batch::new(&mut memory)?;
            batch.dispatch(&pipeline, &bindings, self.groups).map_err(|error| self.locate(error))?;
            let outcome =
                batch.submit()?.iter().try_for_each(|finished| finished.check(self.guest(), &self.dispatch()));
            let missed = memory.missed().to_vec();
            if missed.is_empty() {
                outcome?;
                return Ok(memory.into_address_space()?);
            }
            // A miss gives zeros, from which the shader may have picked nonsense. So a refusal stands only if it is all
            // that is left.
            memory = self.device_memory(device)?;
            picked.iter().try_for_each(|&key| memory.add_descriptor(key))?;
            let (known, mut refusal) = (picked.len(), None);
            for key in missed {
                match memory.add_descriptor(key) {
                    Ok(()) => picked.push(key),
                    Err(vulkan::Error::Image { cause, .. }) => refusal = Some(cause),
                    Err(error) => return Err(error.into()),
                }
            }
            if let Some(cause) = refusal.filter(|_| picked.len() == known) {
                let offset = outcome.err().and_then(|fault| Some(fault.site()?.offset));
                return Err(self.locate(vulkan::Error::Image { offset, cause }));
            }
        }
        Err(crate::Error::from(Cause::Limit { what: "runs to find the descriptors that it picks", limit: MAX_ROUNDS })
            .into())
    }

    fn device_memory(&self, device: &Device) -> Result<Memory, vulkan::Error> {
        Ok(Memory::new(device, self.memory.clone())?.with_images(self.guest().descriptors()))
    }

    fn locate(&self, error: vulkan::Error) -> Error {
        error.at_instruction(self.guest(), &self.dispatch()).map_or_else(|| error.into(), Error::from)
    }
}
