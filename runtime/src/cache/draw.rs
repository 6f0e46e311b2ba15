//! Translates the stages of a guest's draw together.

use super::Cache;
use super::groups::{GroupedStage, Pending};
use super::link::{Linked, per_primitive};
use crate::guest::{Dispatch, Guest};
use crate::host::{HostProfile, Layout, Options};
use crate::model::groups::Outlet;
use crate::model::stage::link::Link;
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

/// How a module came from its stage.
enum Made<'a> {
    Whole,
    /// From a launch state of its own.
    Part(Box<dyn Guest + 'a>),
    /// From a stage that can run as groups, and that took this.
    Grouped(Pending),
}

impl Made<'_> {
    fn launch<'a>(&'a self, stage: &'a dyn Guest) -> &'a dyn Guest {
        if let Self::Part(own) = self { &**own } else { stage }
    }
}

impl Cache {
    /// Translates a draw's stages, which are given in the pipeline's order, and returns its modules in that order. A
    /// stage may become several. Each is told what the one before it exports, and has an entry of its own in the cache.
    ///
    /// A pixel shader may need more of the module before it than the guest exports. That is then translated again, or is
    /// followed by a generated geometry shader, which counts as part of the pixel stage.
    ///
    /// If the launch has a [`VertexSource`](crate::model::stage::VertexSource), compute shaders stand in for vertex and
    /// geometry shaders that the host cannot run.
    ///
    /// Their layouts replace that of `options`: each has [`Layout::of`] its role.
    pub fn translate_draw(
        &self,
        stages: &[(&dyn Guest, Dispatch<'_>)],
        host: &HostProfile,
        options: &Options,
    ) -> Result<Vec<DrawShader>, DrawError> {
        self.translate_stages(stages, host, options).or_else(|refusal| {
            let may_carry = !host.clip_distances && matches!(refusal.error.cause(), Cause::Host(_));
            may_carry.then(|| self.carrying_clips(stages, host, options)).flatten().ok_or(refusal)
        })
    }

    pub(super) fn translate_stages(
        &self,
        stages: &[(&dyn Guest, Dispatch<'_>)],
        host: &HostProfile,
        options: &Options,
    ) -> Result<Vec<DrawShader>, DrawError> {
        self.translate_as_given(stages, host, options)
            .or_else(|refusal| self.with_stand_ins(refusal, stages, host, options))
    }

    pub(super) fn translate_as_given(
        &self,
        stages: &[(&dyn Guest, Dispatch<'_>)],
        host: &HostProfile,
        options: &Options,
    ) -> Result<Vec<DrawShader>, DrawError> {
        let (mut shaders, mut pending, mut latest) = (Vec::<DrawShader>::new(), None, Made::Whole);
        for (stage, &(guest, ref dispatch)) in stages.iter().enumerate() {
            let refusal = |error| DrawError { stage, error };
            if let Some(grouped) = guest.grouped().filter(|_| stage == 0 || pending.is_some()) {
                latest = Made::Grouped(pending);
                let own = GroupedStage { cache: self, guest, grouped, dispatch, host, options }.translate(&mut pending);
                shaders.extend(own.map_err(refusal)?.into_iter().map(|shader| DrawShader { stage, shader }));
                if pending.is_some() && stages.get(stage + 1).is_none_or(|next| next.0.grouped().is_none()) {
                    return Err(refusal(
                        Cause::Launch("no stage after it takes its patches or its results".into()).into(),
                    ));
                }
                continue;
            }
            let modules = guest.modules(shaders.last().map(|last| &last.shader.interface().stage));
            for made in modules.map_or(vec![Made::Whole], |all| all.into_iter().map(Made::Part).collect()) {
                let module = made.launch(guest);
                let feeds = |last: &&DrawShader| last.shader.interface().stage.vertex_outputs().is_some();
                if let Some(last) = shaders.last().filter(feeds).filter(|_| module.stage().interpolates_by_fma()) {
                    let write =
                        |link| self.translate_again(&latest, &stages[last.stage], &shaders, host, options, link);
                    let linked = self.translate_linked(&shaders, write, (module, dispatch), host, options);
                    let Some(Linked { writer, relay, pixel }) = linked.map_err(refusal)? else {
                        return self.translate_as_given(stages, host, &options.clone().outlet(Outlet::Buffers));
                    };
                    shaders.last_mut().zip(writer).into_iter().for_each(|(last, writer)| last.shader = writer);
                    shaders.extend(relay.into_iter().chain([pixel]).map(|shader| DrawShader { stage, shader }));
                } else {
                    let shader = self.translate_module(module, dispatch, host, options, shaders.last());
                    shaders.push(DrawShader { stage, shader: shader.map_err(refusal)? });
                }
                latest = made;
            }
        }
        Ok(shaders)
    }

    /// Translates the last of `shaders` again, with a link.
    fn translate_again(
        &self,
        made: &Made<'_>,
        &(guest, ref dispatch): &(&dyn Guest, Dispatch<'_>),
        shaders: &[DrawShader],
        host: &HostProfile,
        options: &Options,
        link: Link,
    ) -> Result<Shader, Error> {
        let options = &Options { link, ..options.clone() };
        match (made, guest.grouped()) {
            (&Made::Grouped(taken), Some(grouped)) => {
                GroupedStage { cache: self, guest, grouped, dispatch, host, options }.last_again(shaders, taken)
            }
            _ => self.translate_module(made.launch(guest), dispatch, host, options, None),
        }
    }

    fn translate_module(
        &self,
        module: &dyn Guest,
        dispatch: &Dispatch<'_>,
        host: &HostProfile,
        options: &Options,
        before: Option<&DrawShader>,
    ) -> Result<Shader, Error> {
        let per_primitive = before.map_or(0, |before| per_primitive(&before.shader.interface().stage));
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
