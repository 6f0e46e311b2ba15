//! All that a translation works on, and the wrapper through which every pass runs.

use std::cell::{Cell, OnceCell};
use std::time::Instant;

use super::Step;
use super::dump::Log;
use super::memory::{Lowered, MemoryFacts};
use super::strategy::{Stop, Strategy, Waves};
use crate::analysis::{Poll, Uniformity};
use crate::front::cfg::{Graph, Recovery};
use crate::guest::{Dispatch, Guest};
use crate::host::{HostProfile, Options, Pass};
use crate::ir::{self, Ir, Program};
use crate::model::stage::link::Supply;
use crate::model::{Cause, Error, Pc, Value};
use crate::planning::Preview;
use crate::shader::Shader;

/// An arena with room for more values than this is freed, and not kept for the thread's next translation.
const MAX_KEPT_VALUES: usize = 1 << 17;

thread_local! {
    static SPARE_ARENA: Cell<Option<Ir>> = const { Cell::new(None) };
}

/// What a pass did to the program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    /// It does not apply to this stage, or to the way that waves run.
    Skipped,
    Unchanged,
    Changed,
}

/// One translation. Its arena serves each run of the passes, and then the thread's next translation.
pub(crate) struct Context<'a> {
    pub(super) guest: &'a dyn Guest,
    pub(super) dispatch: &'a Dispatch<'a>,
    pub(super) host: &'a HostProfile,
    pub(super) options: &'a Options,
    /// The code and the jump targets found so far. A retry keeps them.
    pub recovery: Recovery<'a>,
    pub(super) strategy: Strategy,
    pub(super) log: Log,

    // Lifting starts these afresh.
    pub(super) graph: Graph,
    pub(super) ir: Ir,
    pub(super) program: Program,
    pub(super) preview: Preview<'a>,
    /// Planned values that the plan must find to have these bits.
    pub(super) guards: Vec<(Value, u64)>,
    /// See [`Lifted::early_writes`](crate::front::lift::Lifted::early_writes).
    pub(super) early_writes: Option<Vec<Pc>>,
    /// Whether some jump may go to none of its proposed targets.
    pub may_miss: bool,
    /// The strategy's, or the general path once an obstacle is found.
    pub(super) waves: Waves,

    // Each of these is filled by the pass that it is named for.
    /// That of the current program, once some pass has asked for it.
    pub(super) uniformity: OnceCell<Uniformity>,
    pub(super) polls: Vec<Poll>,
    pub(super) supplies: Vec<Supply>,
    pub(super) memory: MemoryFacts,
    pub(super) lowered: Lowered,
    pub(super) shader: Option<Shader>,
}

impl<'a> Context<'a> {
    /// Decodes the code that direct branches reach.
    pub fn new(
        guest: &'a dyn Guest,
        dispatch: &'a Dispatch<'a>,
        host: &'a HostProfile,
        options: &'a Options,
    ) -> Result<Self, Error> {
        guest.shape().check()?;
        guest.stage().check(guest.stage_options())?;
        host.check()?;
        if let Some(state) = guest.stage().group_state() {
            let most =
                if state.is_mesh { host.max_mesh_invocations.min(host.max_invocations) } else { host.max_invocations };
            if guest.shape().waves() * host.subgroup_size > most || state.is_mesh && host.spirv_minor < 4 {
                return Err(
                    Cause::Host(format!("the group's waves do not fit its {most} invocations side by side")).into()
                );
            }
        }
        let strategy = Strategy::first(guest.stage(), options);
        Ok(Self {
            guest,
            dispatch,
            host,
            options,
            recovery: Recovery::new(guest, dispatch)?,
            waves: strategy.waves,
            strategy,
            log: Log::default(),
            graph: Graph::default(),
            ir: SPARE_ARENA.try_with(Cell::take).ok().flatten().unwrap_or_default(),
            program: Program::default(),
            preview: Preview::new(dispatch, host),
            guards: Vec::new(),
            early_writes: None,
            may_miss: false,
            uniformity: OnceCell::new(),
            polls: Vec::new(),
            supplies: Vec::new(),
            memory: MemoryFacts::default(),
            lowered: Lowered::default(),
            shader: None,
        })
    }

    /// Runs a pass. Then, as the build and the options ask, it verifies the IR, prints it, and notes the time taken.
    pub(super) fn run(&mut self, pass: Pass, step: fn(&mut Self) -> Step) -> Result<(), Stop> {
        let start = self.options.time_passes.then(Instant::now);
        let outcome = step(self);
        if let Some(start) = start {
            self.log.add_time(pass, start.elapsed());
        }
        let outcome = outcome?;
        if outcome == Outcome::Changed && (cfg!(debug_assertions) || self.options.kept_ir.is_some()) {
            ir::verify(&self.ir, &self.program.body)
                .map_err(|rule| Cause::Internal(format!("after {pass}: {rule}")))?;
        }
        if self.options.kept_ir.is_some_and(|kept| kept.pass() == pass) {
            self.log.ir = Some(self.dump(pass, outcome));
        }
        Ok(())
    }

    /// Makes a pass's result the current program, if it has one.
    pub(super) fn advance(&mut self, program: impl Into<Option<Program>>) -> Step {
        let Some(program) = program.into() else { return Ok(Outcome::Unchanged) };
        (self.program, self.uniformity) = (program, OnceCell::new());
        Ok(Outcome::Changed)
    }

    pub(super) fn rewrite(&mut self, pass: impl FnOnce(&mut Ir, &Program) -> Option<Program>) -> Step {
        let program = pass(&mut self.ir, &self.program);
        self.advance(program)
    }

    pub(super) fn uniformity(&self) -> &Uniformity {
        self.uniformity.get_or_init(|| Uniformity::of(&self.ir, &self.program))
    }

    pub(super) fn refusal(&self, (pc, cause): (Pc, Cause)) -> Stop {
        Stop::Refuse(self.dispatch.error_at(self.guest.isa(), pc, cause))
    }
}

impl Drop for Context<'_> {
    fn drop(&mut self) {
        if self.ir.capacity() <= MAX_KEPT_VALUES {
            // A thread that is ending has no use for it.
            _ = SPARE_ARENA.try_with(|spare| spare.set(Some(std::mem::take(&mut self.ir))));
        }
    }
}
