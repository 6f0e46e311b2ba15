//! The first pass: recovers the graph and lifts it, in rounds, until no indirect jump has a new target.

use super::Step;
use super::context::Context;
use super::strategy::Reason;
use crate::front::cfg::Barriers;
use crate::front::lift::{self, Known, Lifted, Recall, Settings};
use crate::guest::refusal::MAX_CALL_DEPTH;
use crate::ir::{Mode, Program};
use crate::model::Cause;
use crate::planning::Routing;
use crate::shader::plan::OwnCode;

const MAX_ROUNDS: usize = 1024;
/// From this round on, proposed targets are only added, so that the rounds end.
const REPLACING_ROUNDS: usize = 2 * MAX_CALL_DEPTH;

pub(super) fn lift(cx: &mut Context<'_>) -> Step {
    // The targets were settled before the graph was reshaped.
    let is_settled = cx.strategy.reshapes_graph();
    let mut work = 0;
    for round in 0..MAX_ROUNDS {
        let Lifted { body, mut guards, jumps, refusal, may_miss, changes_mode, early_writes } = lift_once(cx)?;
        if changes_mode {
            return cx.retry(Reason::ModeChanges, |strategy| strategy.assumes_modes = false);
        } else if cx.preview.reserves_shared && !cx.strategy.reserves_shared {
            return cx.retry(Reason::ReservedMemory, |strategy| strategy.reserves_shared = true);
        }
        work += cx.graph.instructions + cx.graph.nodes.len();
        let (found, only_adds) = ((&cx.graph, &body, &jumps[..]), round >= REPLACING_ROUNDS);
        if !is_settled && cx.recovery.propose((&mut cx.ir, &mut cx.preview), found, &mut work, only_adds)? {
            continue;
        }
        cx.recovery.guards.add_to(&mut cx.ir, &mut guards);
        if let Some(refusal) = refusal {
            return Err(cx.refusal(refusal));
        }
        (cx.guards, cx.early_writes, cx.may_miss, cx.waves) = (guards, early_writes, may_miss, cx.strategy.waves);
        return cx.advance(Program::new(&cx.ir, body));
    }
    Err(Cause::Limit { what: "rounds of finding jump targets", limit: MAX_ROUNDS as u64 }.into())
}

/// Lifts the graph of the targets that are known, into an empty arena.
fn lift_once(cx: &mut Context<'_>) -> Result<Lifted, Cause> {
    let Context { guest, host, options, recovery, strategy, graph, ir, preview, .. } = cx;
    let barriers = strategy.segments.as_ref().map_or(Barriers::AsWritten, |segments| Barriers::Joined {
        budgeted: options.loop_budget.is_some(),
        pauses: &segments.pauses,
    });
    *graph = recovery.graph(barriers, strategy.scheduled_contexts.as_deref().unwrap_or_default())?;
    let (stage, is_partial) = (guest.stage(), strategy.waves.is_partial());
    let mut shape = guest.shape();
    if strategy.reserves_shared {
        shape.shared_bytes = shape.reserved_shared().end;
    }
    let mode = Mode {
        shape,
        reserves_shared: strategy.reserves_shared,
        stage,
        per_lane: guest.isa().branches_per_lane(),
        is_partial,
        keeps_origins: strategy.keeps_origins || is_partial || stage.interpolates() && !host.barycentrics,
        plans_sparingly: strategy.plans_sparingly,
        plans_nothing: !options.specialise,
    };
    // A call's copy of a function makes fewer values than as much other code does.
    ir.restart(mode, &graph.nests, 8 * (recovery.code.instructions.len() + graph.instructions) + 256);
    let routing = Routing::new(strategy.routes.clone(), guest.descriptors());
    preview.restart(OwnCode::new(&recovery.code.sure_runs()), routing);
    let settings = Settings {
        float: options.float,
        assumes_modes: strategy.assumes_modes,
        tame_reciprocals: host.tame_reciprocals,
        resumable: strategy.segments.is_some(),
        late_loads: strategy.late_loads,
        open: options.looseness(),
        scaling: options.scaling,
        carried_clips: options.carried_clips,
    };
    if !strategy.reshapes_graph() {
        return lift::lift(ir, *guest, (&recovery.code, graph), preview, (settings, Recall::Nothing));
    }
    let (written, mut known) = (recovery.graph(Barriers::AsWritten, &[])?, Known::default());
    ir.switch_nests(written.nests.clone());
    let noting = (Settings { resumable: false, ..settings }, Recall::Notes(&mut known));
    let first = lift::lift(ir, *guest, (&recovery.code, &written), preview, noting)?;
    ir.switch_nests(graph.nests.clone());
    let mut lifted = lift::lift(ir, *guest, (&recovery.code, graph), preview, (settings, Recall::Restores(&known)))?;
    lifted.rely_on(first);
    Ok(lifted)
}
