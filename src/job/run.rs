//! Runs a job on Vulkan.

use super::{Error, Job, Outcome};
use crate::vulkan::{Batch, Device, Memory, Pipeline};
use crate::{AddressSpace, Cause, FaultKind, Options, Shader};

impl Job {
    /// Translates the job for `device` and runs it there. Start from [`Job::options`].
    ///
    /// If an assumption of the translation fails, the job runs again from its initial memory without any.
    pub fn run(&self, device: &Device, options: &Options) -> Result<Outcome, Error> {
        let mut shaders = vec![self.translate(device.profile(), options)?];
        let memory = match self.run_shader(device, &shaders[0]) {
            Err(Error::Shader(error)) if matches!(error.cause(), Cause::Fault { kind: FaultKind::Assumption, .. }) => {
                shaders.push(self.translate(device.profile(), &options.clone().optimistic(false))?);
                self.run_shader(device, &shaders[1])?
            }
            result => result?,
        };
        Ok(Outcome { memory, named: self.named.clone(), shaders })
    }

    fn run_shader(&self, device: &Device, shader: &Shader) -> Result<AddressSpace, Error> {
        let dispatch = self.dispatch();
        let bindings = shader.plan().evaluate(&dispatch);
        let bindings = bindings.map_err(|mismatch| crate::Error::from(Cause::Internal(mismatch.to_string())))?;
        let pipeline = Pipeline::new(device, shader)?;
        let mut memory = Memory::new(device, self.memory.clone())?;
        let mut batch = Batch::new(&mut memory)?;
        batch.dispatch(&pipeline, &bindings, self.groups)?;
        batch.submit()?.iter().try_for_each(|finished| finished.check(self.guest(), &dispatch))?;
        Ok(memory.into_address_space()?)
    }
}
