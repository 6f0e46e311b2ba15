//! Translates the stages of a guest's draw together.

use super::Cache;
use super::groups::GroupedStage;
use crate::guest::{Dispatch, Guest};
use crate::host::{HostProfile, Layout, Options};
use crate::model::stage::StageInterface;
use crate::model::{Cause, Error};
use crate::shader::Shader;

/// One of the modules that a guest's draw translates to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DrawShader {
    /// The place in the list of the guest's stage that it comes from. Its plan is evaluated with that stage's dispatch.
    pub stage: usize,
    /// An ordinary shader, whose [role](Shader::role) says what to do with it.
    pub shader: Shader,
}

/// Why a draw cannot be translated.
#[derive(Debug, thiserror::Error)]
#[error("stage {stage} of the draw: {error}")]
#[non_exhaustive]
pub struct DrawError {
    /// The place in the list of the stage that was refused.
    pub stage: usize,
    /// The refusal.
    pub error: Error,
}

impl Cache {
    /// Translates a draw's stages, which are given in the pipeline's order, and returns its modules in that order. A
    /// stage may become several. Each is told what the one before it exports, and has an entry of its own in the cache.
    ///
    /// Their layouts replace that of `options`: each has [`Layout::of`] its role.
    pub fn translate_draw(
        &self,
        stages: &[(&dyn Guest, Dispatch<'_>)],
        host: &HostProfile,
        options: &Options,
    ) -> Result<Vec<DrawShader>, DrawError> {
        let mut shaders: Vec<DrawShader> = Vec::new();
        let mut patches = None;
        for (stage, &(guest, ref dispatch)) in stages.iter().enumerate() {
            if let Some(grouped) = guest.grouped().filter(|_| stage == 0 || patches.is_some()) {
                let own = GroupedStage { cache: self, guest, grouped, dispatch, host, options }.translate(&mut patches);
                let own = own.map_err(|error| DrawError { stage, error })?;
                shaders.extend(own.into_iter().map(|shader| DrawShader { stage, shader }));
                if patches.is_some() && stages.get(stage + 1).is_none_or(|next| next.0.grouped().is_none()) {
                    let error = Cause::Launch("no stage after it takes its patches".into()).into();
                    return Err(DrawError { stage, error });
                }
                continue;
            }
            let modules = guest.modules(shaders.last().map(|last| &last.shader.interface().stage));
            let modules = modules.as_ref().map_or(vec![guest], |all| all.iter().map(|one| &**one).collect());
            for module in modules {
                let shader = self.translate_module(module, dispatch, host, options, shaders.last());
                shaders.push(DrawShader { stage, shader: shader.map_err(|error| DrawError { stage, error })? });
            }
        }
        Ok(shaders)
    }

    fn translate_module(
        &self,
        module: &dyn Guest,
        dispatch: &Dispatch<'_>,
        host: &HostProfile,
        options: &Options,
        before: Option<&DrawShader>,
    ) -> Result<Shader, Error> {
        let per_primitive = match before.map(|before| &before.shader.interface().stage) {
            Some(StageInterface::Mesh(mesh)) => mesh.state.per_primitive,
            _ => 0,
        };
        let (stage, before) = (module.stage(), before.map(|before| before.shader.role()));
        let problem = match (stage.role(), before) {
            _ if !stage.is_drawn() => format!("a {} shader is no stage of a draw", stage.name()),
            (Some(role), Some(before)) if role <= before => {
                format!("a {} shader cannot follow a {} shader", role.name(), before.name())
            }
            (role, _) => {
                let options =
                    Options { per_primitive, ..options.clone() }.layout(role.map(Layout::of).unwrap_or_default());
                return self.translate(module, dispatch, host, &options);
            }
        };
        Err(Cause::Launch(problem).into())
    }
}
