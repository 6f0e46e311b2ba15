//! The passes for what a guest's wave has and the host's vertices and pixels lack: shared memory, and spare lanes.

use super::Step;
use super::context::{Context, Outcome};
use super::strategy::Reason;
use crate::passes::{self, Group, UnknownLane};

pub(super) fn split_shared(cx: &mut Context<'_>) -> Step {
    if cx.ir.stage().has_shared_memory() {
        return Ok(Outcome::Skipped);
    }
    cx.rewrite(|ir, program| {
        let split = passes::split_shared(ir, program)?;
        Some(passes::promote_private(ir, &split).unwrap_or(split))
    })
}

/// Whether lanes may talk through shared memory, of which each invocation must then keep a copy.
pub(super) fn shares_memory(cx: &Context<'_>) -> bool {
    passes::wave_accesses(&cx.ir, &cx.program).next().is_some()
}

/// Runs a group as a wave. It retries with all of the wave's lanes if the missing ones cannot be worked out.
pub(super) fn fill(cx: &mut Context<'_>, group: Group) -> Step {
    let program = if cx.strategy.whole_waves {
        passes::run_whole_waves(&mut cx.ir, &cx.program, cx.host)?
    } else {
        let unknown = if cx.guest.isa().branches_per_lane() {
            UnknownLane::Anything
        } else if passes::can_run_whole_waves(&cx.ir, &cx.program) {
            UnknownLane::Refusal
        } else {
            UnknownLane::Fault
        };
        match passes::partial_wave(&mut cx.ir, &cx.program, group, unknown) {
            Err(_) if unknown == UnknownLane::Refusal => {
                return cx.retry(Reason::MissingLanes, |strategy| strategy.whole_waves = true);
            }
            program => program.map_err(|refusal| cx.refusal(refusal))?,
        }
    };
    let replicated = passes::replicate_shared(&mut cx.ir, &program);
    cx.advance(replicated.unwrap_or(program))
}
