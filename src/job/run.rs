//! Runs a job on Vulkan.

use super::{Error, Job, Outcome};
use crate::vulkan::{Batch, Device, Memory, PipelineCache};
use crate::{AddressSpace, Cause, Dispatch, FaultKind, Options, Shader};

impl Job {
    /// Translates the job for `device` and runs it there. Start from [`Job::options`].
    ///
    /// If an assumption of the translation fails, the job runs again from its initial memory without any.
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
        let mut memory = Memory::new(device, self.memory.clone())?;
        let dispatch = Dispatch::new(self.program.entry, &self.program.arguments, &memory);
        let shader = self.cache.translate(self.guest(), &dispatch, device.profile(), options)?;
        let bindings = shader.plan().evaluate(&dispatch);
        let bindings = bindings.map_err(|mismatch| crate::Error::from(Cause::Internal(mismatch.to_string())))?;
        let pipelines = PipelineCache::new(device, &self.cache)?;
        let pipeline = pipelines.compile(&shader)?;
        pipelines.save()?;
        shaders.push(shader);
        let mut batch = Batch::new(&mut memory)?;
        batch.dispatch(&pipeline, &bindings, self.groups)?;
        batch.submit()?.iter().try_for_each(|finished| finished.check(self.guest(), &self.dispatch()))?;
        Ok(memory.into_address_space()?)
    }
}
