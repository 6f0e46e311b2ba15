//! Translates a stage that can run as groups, with the modules that are generated around it.

use super::{Cache, DrawShader};
use crate::guest::groups::{Choices, Generated, Grouped, Tessellator};
use crate::guest::{Dispatch, Guest};
use crate::host::{HostProfile, Layout, Options, WaveLowering};
use crate::model::groups::{Assembly, Feed, Outlet, Patches, Source, Task, Topology};
use crate::model::stage::Role;
use crate::model::stage::StageOptions;
use crate::model::{Cause, Error};
use crate::shader::Shader;

/// What one stage leaves for the next.
#[derive(Clone, Copy)]
pub(super) enum Left {
    Patches(Tessellator, Patches),
    Groups(Feed),
}

pub(super) type Pending = Option<Left>;

/// One stage's translation.
pub(super) struct GroupedStage<'a> {
    pub cache: &'a Cache,
    pub guest: &'a dyn Guest,
    pub grouped: &'a dyn Grouped,
    pub dispatch: &'a Dispatch<'a>,
    pub host: &'a HostProfile,
    pub options: &'a Options,
}

fn refusal(problem: &str) -> Error {
    Cause::Launch(problem.into()).into()
}

fn check(assembly: Assembly, leaves_patches: bool) -> Result<(), Error> {
    Err(refusal(match assembly.topology {
        _ if !matches!(assembly.index_bytes, 0 | 2 | 4) => "an index has 2 or 4 bytes",
        _ if assembly.restart && assembly.index_bytes == 0 => "only a draw with indices can restart",
        Topology::Patches(0 | 33..) => "a patch has 1 to 32 vertices",
        topology if matches!(topology, Topology::Patches(_)) != leaves_patches => {
            "patches and tessellation go together"
        }
        _ => return Ok(()),
    }))
}

fn feed_of(modules: &[Shader]) -> Result<Feed, Error> {
    match modules.first().and_then(|first| first.interface().step.as_ref()).map(|step| step.task) {
        Some(Task::Groups(feed)) => Ok(feed),
        _ => Err(Cause::Internal("a module of groups has no feed".into()).into()),
    }
}

impl GroupedStage<'_> {
    fn module(&self, module: &dyn Guest, options: &Options) -> Result<Shader, Error> {
        let layout = module.stage().role().map(Layout::of).unwrap_or_default();
        self.cache.translate(module, self.dispatch, self.host, &options.clone().layout(layout))
    }

    /// They have no loops, and take no notice of how the guest's waves are to run.
    fn generate(&self, modules: impl IntoIterator<Item = Generated>) -> Result<Vec<Shader>, Error> {
        let options = self.options.clone().waves(WaveLowering::Auto).loop_budget(None);
        modules.into_iter().map(|module| self.module(&module, &options)).collect()
    }

    fn groups(&self, source: Source, is_mesh: bool) -> Result<Vec<Shader>, Error> {
        let is_counted_late = !matches!(source, Source::Draw(assembly) if !assembly.is_counted_late());
        let options = self.options.clone().indirect(is_counted_late);
        let modules = self.grouped.groups(Choices { source, primitives: self.options.group_primitives, is_mesh })?;
        modules.iter().map(|module| self.module(&**module, &options)).collect()
    }

    /// The guest's own modules, with any vertex shader that draws their buffers.
    fn through_outlet(&self, source: Source) -> Result<Vec<Shader>, Error> {
        // Only a stage whose invocations the host makes can take a stage's options.
        let stage_options = self.guest.stage_options();
        let prefers_mesh = match self.options.outlet {
            Outlet::Auto => !self.host.slow_mesh_shaders,
            Outlet::Mesh => true,
            Outlet::Buffers => false,
        };
        let may_be_mesh = prefers_mesh && stage_options.is_none_or(|it| *it == StageOptions::default());
        if may_be_mesh && self.host.max_mesh_invocations > 0 && self.grouped.tessellator().is_none() {
            match self.groups(source, true) {
                Err(error) if matches!(error.cause(), Cause::Host(_) | Cause::Refused(_)) => {}
                result => return result,
            }
        }
        let mut shaders = self.groups(source, false)?;
        let outputs = shaders.last().and_then(|last| last.interface().step.as_ref()?.outputs.clone());
        shaders.extend(self.generate(outputs.map(|outputs| Generated::Outlet(outputs, stage_options.cloned())))?);
        if shaders
            .last()
            .and_then(|last| last.interface().stage.vertex_outputs())
            .is_some_and(|it| it.feedback_buffers != 0)
        {
            return Err(refusal("the host's transform feedback cannot take the primitives of groups"));
        }
        Ok(shaders)
    }

    fn plain(&self, tessellator: Option<&Tessellator>) -> Option<Shader> {
        let module = self.grouped.plain(tessellator).filter(|_| self.options.outlet == Outlet::Auto)?;
        // Groups can report what the host's own stage cannot.
        self.module(&*module, self.options).ok().filter(|shader| !shader.report().unreported_faults)
    }

    /// Translates the last of the stage's modules again, under the present options. `pending` is what the stage took.
    pub fn last_again(&self, own: &[DrawShader], pending: Pending) -> Result<Shader, Error> {
        let mut steps = own.iter().rev().map(|module| module.shader.interface().step.as_ref());
        let again = match steps.clone().next().flatten().map(|step| step.task) {
            Some(Task::Groups(feed)) => self.groups(feed.source, true)?.pop(),
            Some(Task::Outlet) => {
                let outputs = steps.find_map(|step| step?.outputs.clone());
                self.generate(outputs.map(|outputs| Generated::Outlet(outputs, self.guest.stage_options().cloned())))?
                    .pop()
            }
            _ if pending.is_none() && self.grouped.assembly().is_none() => Some(self.module(self.guest, self.options)?),
            _ => {
                let tessellator =
                    if let Some(Left::Patches(tessellator, _)) = &pending { Some(tessellator) } else { None };
                let plain = self.grouped.plain(tessellator);
                plain.map(|module| self.module(&*module, self.options)).transpose()?
            }
        };
        again.ok_or_else(|| refusal("the stage has no module"))
    }

    /// The stage's modules. It takes what the stage before it left, and leaves its own.
    pub fn translate(&self, pending: &mut Pending) -> Result<Vec<Shader>, Error> {
        match (pending.take(), self.grouped.assembly()) {
            (Some(Left::Patches(tessellator, patches)), _) if self.grouped.follows_patches() => {
                self.after_patches(tessellator, patches, pending)
            }
            (Some(Left::Patches(..)), _) => Err(refusal("the stage after the patches takes none")),
            (Some(Left::Groups(feed)), _) if self.grouped.takes_over() => self.take_over(feed, pending),
            (Some(Left::Groups(_)), _) => Err(refusal("it does not take what the stage before it hands on")),
            (None, _) if self.grouped.takes_over() => Err(refusal("no stage before it hands on what it takes")),
            (None, _) if self.grouped.follows_patches() => {
                Err(refusal("no stage before it makes the patches that it takes"))
            }
            (None, Some(assembly)) => self.first(assembly, pending),
            (None, None) => Ok(vec![self.module(self.guest, self.options)?]),
        }
    }

    fn left(&self, feed: Feed) -> Pending {
        match (self.grouped.tessellator(), feed.source) {
            _ if self.grouped.hands_on() => Some(Left::Groups(feed)),
            (Some(tessellator), Source::Draw(assembly)) => {
                Some(Left::Patches(tessellator, tessellator.patches(assembly, &feed)))
            }
            _ => None,
        }
    }

    fn take_over(&self, earlier: Feed, pending: &mut Pending) -> Result<Vec<Shader>, Error> {
        let own = self.through_outlet(earlier.source)?;
        let (feed, size) = (feed_of(&own)?, |feed: Feed| (feed.primitives, feed.repeats, feed.ring_bytes));
        if size(feed) != size(earlier) {
            return Err(refusal("its groups differ from those of the stage before it"));
        }
        *pending = self.left(feed);
        Ok(own)
    }

    fn first(&self, assembly: Assembly, pending: &mut Pending) -> Result<Vec<Shader>, Error> {
        let tessellator = self.grouped.tessellator();
        check(assembly, tessellator.is_some())?;
        if let Some(shader) = assembly.suits_host().then(|| self.plain(None)).flatten() {
            return Ok(vec![shader]);
        }
        let own = self.through_outlet(Source::Draw(assembly))?;
        let feed = feed_of(&own)?;
        *pending = self.left(feed);
        let needed = [
            (assembly.restart, Generated::SumIndices(assembly)),
            (assembly.restart, Generated::ListPrimitives(assembly)),
            (assembly.is_counted_late(), Generated::Count(assembly, feed)),
        ];
        Ok([self.generate(needed.into_iter().filter_map(|(is_needed, module)| is_needed.then_some(module)))?, own]
            .concat())
    }

    fn after_patches(
        &self,
        tessellator: Tessellator,
        patches: Patches,
        pending: &mut Pending,
    ) -> Result<Vec<Shader>, Error> {
        let mut shaders =
            self.generate([Generated::PatchVertex(tessellator, patches), Generated::PatchControl(tessellator)])?;
        if let Some(shader) = self.plain(Some(&tessellator)) {
            debug_assert_eq!(shader.role(), Role::Evaluation);
            shaders.push(shader);
            return Ok(shaders);
        }
        let own = self.through_outlet(Source::Patches(patches))?;
        let feed = feed_of(&own)?;
        *pending = self.left(feed);
        shaders.extend(self.generate([Generated::Capture(tessellator), Generated::Split(patches, feed)])?);
        Ok([shaders, own].concat())
    }
}
