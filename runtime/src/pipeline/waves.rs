//! The passes that choose how waves run, and rewrite the program for that.
//!
//! Where we pick the invocations, a shader that cannot run lane-local goes on as packed. Where the host picks them, the
//! guest's hardware may group lanes into waves as it likes, so the shader is lifted again for waves that are partly filled.

use std::cell::OnceCell;

use super::context::{Context, Outcome};
use super::strategy::{Reason, Segments, Waves};
use super::{Step, lone_waves, memory};
use crate::analysis::quads::parted_quads;
use crate::analysis::{self, Lockstep, Uniformity};
use crate::front::cfg::ContextId;
use crate::host::{HostProfile, WaveLowering};
use crate::ir::{Kind, Program};
use crate::model::Cause;
use crate::passes::{self, Barriers, Group};
use crate::shader::Obstacle;

/// `maxComputeWorkGroupSize[2]` on every host.
const MAX_WORKGROUP_DEPTH: u32 = 64;
/// The most branches that may end waves before a barrier, in a shader that is not resumable.
const MAX_EARLY_ENDS: usize = 4;

pub(super) fn simplify_lane_reads(cx: &mut Context<'_>) -> Step {
    let program = passes::simplify_lane_reads(&mut cx.ir, &cx.program, &cx.uniformity);
    cx.advance(program)
}

pub(super) fn undo_waterfalls(cx: &mut Context<'_>) -> Step {
    let program = passes::undo_waterfalls(&mut cx.ir, &cx.program, &cx.uniformity);
    cx.advance(program)
}

pub(super) fn write_for_helpers(cx: &mut Context<'_>) -> Step {
    if !cx.ir.stage().has_quads() || cx.strategy.whole_waves {
        return Ok(Outcome::Skipped);
    }
    match passes::write_for_helpers(&mut cx.ir, &cx.program, cx.host) {
        // A helper may read back what was written for it, and only a wave orders the two.
        Some(_) if cx.waves == Waves::LaneLocal => fall_back(cx, Obstacle::CrossLane),
        program => cx.advance(program),
    }
}

pub(super) fn expose_polls(cx: &mut Context<'_>) -> Step {
    if !cx.ir.stage().has_barriers() {
        return Ok(Outcome::Skipped);
    }
    cx.polls = match &cx.strategy.segments {
        Some(segments) => segments.polls.clone(),
        None => analysis::polls(&cx.ir, &cx.program, cx.uniformity()),
    };
    let runs_one_wave_at_a_time = || !cx.host.concurrent_subgroups || waves_per_subgroup(cx) > 1;
    if orders_waves(cx)
        && cx.ir.shape().waves() > 1
        && let Some(poll) = cx.polls.first()
    {
        let cause = Cause::Refused(
            "it may wait for a later wave, and the shader's waves must run in the order of their launch",
        );
        return Err(cx.refusal((poll.pc, cause)));
    } else if cx.strategy.segments.is_none() && !cx.polls.is_empty() && runs_one_wave_at_a_time() {
        let pauses = cx.polls.iter().map(|poll| poll.pc).collect();
        return resume(cx, Obstacle::Poll, Segments { polls: Vec::new(), pauses });
    } else if !has_fixed_poll(cx) {
        return Ok(Outcome::Unchanged);
    }
    analysis::expose_polls(&mut cx.ir, &cx.program, &cx.polls);
    cx.uniformity.take();
    Ok(Outcome::Changed)
}

/// Whether a workgroup's own waves take turns. A draw's group has one turn for all of its waves.
fn orders_waves(cx: &Context<'_>) -> bool {
    cx.ir.keeps_launch_order && cx.ir.stage().group_state().is_none()
}

/// If so, each wave needs a subgroup of its own.
fn has_fixed_poll(cx: &Context<'_>) -> bool {
    cx.polls.iter().any(|poll| poll.is_fixed)
}

pub(super) fn prove_barriers(cx: &mut Context<'_>) -> Step {
    if !cx.ir.stage().has_barriers() {
        return Ok(Outcome::Skipped);
    } else if !splits_barrier(cx) {
        return Ok(Outcome::Unchanged);
    } else if keep_ended_waves(cx) {
        return Ok(Outcome::Changed);
    }
    // Segments would hide the rejoins.
    cx.strategy.scheduled_contexts = scheduled_contexts(cx);
    resume(cx, Obstacle::Barrier, Segments { polls: cx.polls.clone(), ..Segments::default() })
}

pub(super) fn splits_barrier(cx: &Context<'_>) -> bool {
    cx.ir.shape().waves() > 1 && cx.uniformity().splits_barrier(&cx.ir, &cx.program)
}

/// Keeps the waves that end early in the control flow, if no barrier is split then. Returns whether it has.
pub(super) fn keep_ended_waves(cx: &mut Context<'_>) -> bool {
    if !cx.polls.is_empty() {
        return false;
    }
    let mut latest: Option<(Program, Uniformity)> = None;
    for _ in 0..MAX_EARLY_ENDS {
        let (program, uniformity) = match &latest {
            Some((program, uniformity)) => (program, uniformity),
            None => (&cx.program, cx.uniformity.get_or_init(|| Uniformity::of(&cx.ir, &cx.program))),
        };
        let Some(program) = passes::keep_ended_waves(&mut cx.ir, program, uniformity) else { break };
        let uniformity = Uniformity::of(&cx.ir, &program);
        if !uniformity.splits_barrier(&cx.ir, &program) {
            (cx.program, cx.uniformity) = (program, uniformity.into());
            return true;
        }
        latest = Some((program, uniformity));
    }
    false
}

/// Retries with resumable segments.
fn resume(cx: &Context<'_>, obstacle: Obstacle, segments: Segments) -> Step {
    cx.retry(Reason::Waves(obstacle), |strategy| {
        (strategy.waves, strategy.segments) = (cx.waves.blocked(cx.ir.stage(), obstacle), Some(segments));
    })
}

pub(super) fn run_lanes_alone(cx: &mut Context<'_>) -> Step {
    if let Some(obstacle) = cx.waves.obstacle() {
        check_general_path(cx, obstacle)?;
        return Ok(Outcome::Skipped);
    }
    match prove_lane_local(cx) {
        Ok(program) => cx.advance(program),
        Err(obstacle) => fall_back(cx, obstacle),
    }
}

/// The program comes back only if it had to change. Where we pick the invocations, the proof analyses memory too.
fn prove_lane_local(cx: &mut Context<'_>) -> Result<Option<Program>, Obstacle> {
    let (has_workgroup, shape) = (cx.ir.stage().fills_waves(), cx.ir.shape());
    if has_workgroup && (shape.lanes() > cx.host.max_invocations || shape.workgroup[2] > MAX_WORKGROUP_DEPTH) {
        return Err(Obstacle::Shape);
    } else if has_fixed_poll(cx) {
        return Err(Obstacle::Poll);
    } else if cx.ir.keeps_launch_order {
        return Err(Obstacle::LaunchOrder);
    } else if lone_waves::shares_memory(cx) {
        return Err(Obstacle::CrossLane);
    }
    let Context { ir, program, uniformity, .. } = cx;
    let uniformity = uniformity.get_or_init(|| Uniformity::of(ir, program));
    let rewritten = passes::lane_local(ir, program, uniformity)?;
    let alone = rewritten.as_ref().unwrap_or(program);
    if !has_workgroup {
        let stay_together = parted_quads(ir, alone).next().is_none();
        return if stay_together { Ok(rewritten) } else { Err(Obstacle::Quad) };
    }
    prove_memory(cx, rewritten, true)
}

/// How many barriers cost less than packing. That costs little, unless an invocation would hold several lanes or all
/// of a shader's branches would become masks.
fn room_for_barriers(cx: &Context<'_>, lockstep: &Lockstep) -> Option<Barriers> {
    let shape = cx.ir.shape();
    if lockstep.conflicts.len() < lockstep.pairs.len() || !cx.polls.is_empty() || !cx.ir.stage().has_barriers() {
        None
    } else if cx.ir.per_lane() {
        let rejoins_as_written = scheduled_contexts(cx).is_none_or(|contexts| contexts.is_empty());
        (rejoins_as_written && !lockstep.signals.exist()).then_some(Barriers { most: 4, in_loops: false })
    } else {
        (shape.waves() == 1 && shape.lanes() > cx.host.subgroup_size).then_some(Barriers { most: 32, in_loops: true })
    }
}

/// Proves that lanes which run alone talk through memory only across barriers. `rewritten` stands for the program.
fn prove_memory(
    cx: &mut Context<'_>,
    rewritten: Option<Program>,
    may_add_barriers: bool,
) -> Result<Option<Program>, Obstacle> {
    let Context { ir, program, preview, uniformity, host, options, .. } = cx;
    let (alone, own_uniformity) = (rewritten.as_ref().unwrap_or(program), OnceCell::new());
    let known = if rewritten.is_some() { &own_uniformity } else { &*uniformity };
    let traces = memory::traces(ir, alone, preview, host, options);
    let uniformity = || known.get_or_init(|| Uniformity::of(ir, alone));
    let has_barrier = alone.live.non_arithmetic().any(|value| matches!(ir[value].kind, Kind::Barrier));
    if has_barrier && uniformity().splits_barrier(ir, alone) {
        return Err(Obstacle::Barrier);
    }
    let are_apart = memory::are_apart(ir, &traces, preview, options);
    let lockstep =
        analysis::lockstep(ir, alone, (uniformity, &traces), are_apart, &mut |value| preview.value(ir, value));
    if let Some(pcs) = lockstep.pairs.first() {
        let obstacle = Obstacle::Lockstep(pcs.map(|pc| pc.0));
        let barriers = room_for_barriers(cx, &lockstep).filter(|_| may_add_barriers).ok_or(obstacle)?;
        let (alone, known) = rewritten.as_ref().map_or((&cx.program, &cx.uniformity), |alone| (alone, &own_uniformity));
        let uniformity = known.get_or_init(|| Uniformity::of(&cx.ir, alone));
        let ordered = passes::order_lanes(&mut cx.ir, alone, uniformity, &lockstep.conflicts, barriers);
        return prove_memory(cx, Some(ordered.ok_or(obstacle)?), false).map_err(|_| obstacle);
    }
    cx.guards.extend(lockstep.guards(&mut cx.ir));
    (cx.memory.traces, cx.memory.lockstep) = (traces, lockstep);
    Ok(rewritten)
}

/// Takes the stage's general path.
fn fall_back(cx: &mut Context<'_>, obstacle: Obstacle) -> Step {
    check_general_path(cx, obstacle)?;
    cx.waves = cx.waves.blocked(cx.ir.stage(), obstacle);
    if cx.waves.is_partial() {
        return cx.retry(Reason::Waves(obstacle), |strategy| strategy.waves = cx.waves);
    }
    Ok(Outcome::Unchanged)
}

fn check_general_path(cx: &Context<'_>, obstacle: Obstacle) -> Result<(), Cause> {
    let HostProfile { subgroup_size, max_invocations, .. } = cx.host;
    if cx.options.waves == WaveLowering::LaneLocal {
        Err(Cause::Forced(format!("the shader cannot run lane-local, because {obstacle}")))
    } else if cx.ir.stage().fills_waves() && !cx.host.subgroup_operations {
        Err(Cause::Host(format!("it has no votes, ballots and shuffles in subgroups of 4 or more, and {obstacle}")))
    } else if cx.ir.stage().fills_waves() && subgroup_size > max_invocations {
        Err(Cause::Host(format!("a subgroup of {subgroup_size} exceeds its {max_invocations} invocations")))
    } else {
        Ok(())
    }
}

/// Retries if the lanes of a wave must be scheduled, or if waves must be multiplexed on a subgroup.
pub(super) fn find_rejoins(cx: &mut Context<'_>) -> Step {
    if !(cx.waves.is_packed() || needs_masks(cx) && cx.ir.stage().has_quads()) {
        return Ok(Outcome::Skipped);
    }
    let contexts = scheduled_contexts(cx);
    let are_new = cx.strategy.scheduled_contexts.is_none() && contexts.iter().any(|contexts| !contexts.is_empty());
    let shares_subgroups = waves_per_subgroup(cx) > 1 && cx.strategy.segments.is_none();
    if !are_new && !shares_subgroups {
        return Ok(Outcome::Unchanged);
    }
    cx.retry(if are_new { Reason::EarlyRejoin } else { Reason::FewSubgroups }, |strategy| {
        (strategy.waves, strategy.scheduled_contexts) = (cx.waves, contexts);
        if shares_subgroups {
            strategy.segments = Some(Segments { polls: cx.polls.clone(), ..Segments::default() });
        }
    })
}

/// The contexts in which masks would rejoin lanes too early, for a guest whose lanes branch one by one.
fn scheduled_contexts(cx: &Context<'_>) -> Option<Vec<ContextId>> {
    let find = || analysis::early_rejoins(&cx.ir, &cx.program, &cx.graph, &cx.recovery.contexts);
    cx.strategy.scheduled_contexts.clone().or_else(|| cx.ir.per_lane().then(find))
}

/// The fewest packed waves that a subgroup must run in turn, if all are to run equally many.
pub(super) fn waves_per_subgroup(cx: &Context<'_>) -> u32 {
    let waves = cx.ir.shape().waves();
    let subgroups = if orders_waves(cx) { 1 } else { cx.host.max_invocations / cx.host.subgroup_size };
    (1..waves).find(|&count| waves.is_multiple_of(count) && waves / count <= subgroups).unwrap_or(waves)
}

/// Whether lanes that branch one by one are to share a wave.
fn needs_masks(cx: &Context<'_>) -> bool {
    cx.ir.per_lane() && cx.waves != Waves::LaneLocal
}

pub(super) fn linearise(cx: &mut Context<'_>) -> Step {
    if !needs_masks(cx) {
        return Ok(Outcome::Skipped);
    }
    cx.rewrite(|ir, program| Some(passes::linearise(ir, program)))
}

pub(super) fn fill_in_part(cx: &mut Context<'_>) -> Step {
    let Waves::Partial(obstacle) = cx.waves else { return Ok(Outcome::Skipped) };
    let size = cx.host.pixel_subgroup_size;
    let group = if !cx.ir.stage().has_quads() {
        Group::Lane
    } else if !cx.host.pixel_quads {
        return Err(Cause::Host(format!("it has no quad operations in fragment shaders, and {obstacle}")).into());
    } else if size.is_power_of_two() && (4..=cx.ir.shape().wave).contains(&size) && !lone_waves::shares_memory(cx) {
        Group::Subgroup(size)
    } else {
        Group::Quad
    };
    lone_waves::fill(cx, group)
}

pub(super) fn order_patch(cx: &mut Context<'_>) -> Step {
    if cx.ir.stage().patch_lanes().is_none() {
        return Ok(Outcome::Skipped);
    }
    cx.rewrite(passes::add_patch_barriers)
}

pub(super) fn pack(cx: &mut Context<'_>) -> Step {
    if !cx.waves.is_packed() {
        return Ok(Outcome::Skipped);
    }
    let program = passes::pack(&mut cx.ir, &cx.program, cx.host, cx.options.loop_budget.is_some())?;
    cx.advance(program)
}
