//! The one pipeline that translates every stage: a flat list of passes over a [`Context`], under a [`Strategy`].
//!
//! A pass that finds the strategy too hopeful stops with a more careful one, and the list runs again from lifting.

mod context;
mod dot;
mod dump;
mod emit;
mod extents;
mod inputs;
mod lift;
mod lone_waves;
mod memory;
mod obstacles;
mod strategy;
mod waves;

pub(crate) use self::context::Context;
use self::context::Outcome;
pub use self::dot::{control_flow_graph, instructions_used};
use self::strategy::{Stop, Strategy};
use crate::guest::{Dispatch, Guest};
use crate::host::{HostProfile, Options, Pass};
use crate::model::Error;
use crate::passes;
use crate::shader::Shader;

/// Translates the shader at `dispatch.entry`.
///
/// The result serves `dispatch`, and every other whose [plan](Shader::plan) evaluates.
pub fn translate(
    guest: &dyn Guest,
    dispatch: &Dispatch<'_>,
    host: &HostProfile,
    options: &Options,
) -> Result<Shader, Error> {
    Context::new(guest, dispatch, host, options)?.translate()
}

/// The passes that come before any choice of how waves run.
fn simplify(cx: &mut Context<'_>) -> Result<(), Stop> {
    cx.run(Pass::Lift, lift::lift)?;
    cx.run(Pass::PromotePrivate, |cx| cx.rewrite(passes::promote_private))?;
    cx.run(Pass::RecoverMasks, |cx| cx.rewrite(passes::recover_masks))?;
    cx.run(Pass::MergeWrites, |cx| cx.rewrite(passes::merge_writes))?;
    cx.run(Pass::SplitLds, lone_waves::split_shared)?;
    cx.run(Pass::LaneReads, waves::simplify_lane_reads)?;
    cx.run(Pass::Waterfalls, waves::undo_waterfalls)
}

/// Each pass decides for itself whether it applies to the stage and to the way that waves run.
fn compile(cx: &mut Context<'_>) -> Result<(), Stop> {
    simplify(cx)?;
    cx.run(Pass::HelperWrites, waves::write_for_helpers)?;
    cx.run(Pass::Polls, waves::expose_polls)?;
    cx.run(Pass::Uniformity, waves::prove_barriers)?;
    cx.run(Pass::LaneLocal, waves::run_lanes_alone)?;
    cx.run(Pass::Rejoins, waves::find_rejoins)?;
    cx.run(Pass::Linearise, waves::linearise)?;
    cx.run(Pass::PartialWave, waves::fill_in_part)?;
    cx.run(Pass::PatchBarriers, waves::order_patch)?;
    cx.run(Pass::UnreadInputs, inputs::drop_unread)?;
    cx.run(Pass::Interpolate, inputs::interpolate)?;
    cx.run(Pass::MissingInputs, inputs::check_missing)?;
    cx.run(Pass::Supplies, inputs::supply)?;
    cx.run(Pass::Trace, memory::trace)?;
    cx.run(Pass::Lockstep, memory::find_lockstep)?;
    cx.run(Pass::BufferUsage, memory::find_usage)?;
    cx.run(Pass::Sharing, memory::find_sharing)?;
    cx.run(Pass::LowerMemory, memory::lower)?;
    cx.run(Pass::Pack, waves::pack)?;
    cx.run(Pass::Emit, emit::emit)
}

type Step = Result<Outcome, Stop>;

impl Context<'_> {
    pub fn translate(&mut self) -> Result<Shader, Error> {
        self.settle(compile)?;
        let mut shader = self.shader.take().expect("the last pass makes the shader");
        self.log.fill(&mut shader.report);
        if let Some(first) = shader.report.packed.filter(|_| self.options.list_obstacles) {
            shader.report.obstacles = obstacles::list(self, first);
        }
        Ok(shader)
    }

    /// Goes only as far as finding the targets of indirect jumps. `recovery` keeps what was found, even after an error.
    pub fn recover(&mut self) -> Result<(), Error> {
        self.settle(|cx| cx.run(Pass::Lift, lift::lift))
    }

    /// Runs `passes` under ever more careful strategies. Each retry gives something up for good, so the retries end.
    fn settle(&mut self, passes: fn(&mut Self) -> Result<(), Stop>) -> Result<(), Error> {
        loop {
            match passes(self) {
                Ok(()) => return Ok(()),
                Err(Stop::Refuse(error)) => return Err(error),
                Err(Stop::Retry(strategy, reason)) => {
                    self.strategy = *strategy;
                    self.log.retries.push(reason);
                }
            }
        }
    }

    /// Stops for a retry under the strategy as `change` leaves it.
    fn retry(&self, reason: strategy::Reason, change: impl FnOnce(&mut Strategy)) -> Step {
        let mut strategy = Box::new(self.strategy.clone());
        change(&mut strategy);
        Err(Stop::Retry(strategy, reason))
    }
}
