//! The passes on the inputs that the host gives a stage.

use super::Step;
use super::context::{Context, Outcome};
use super::strategy::Reason;
use crate::Op;
use crate::ir::Kind;
use crate::model::stage::Slot;
use crate::model::{Cause, FaultKind, Input, Space};
use crate::passes::{self, MissingInputs};

pub(super) fn drop_unread(cx: &mut Context<'_>) -> Step {
    let Some(costly) = cx.ir.stage().costly_input() else { return Ok(Outcome::Skipped) };
    cx.rewrite(|ir, program| passes::drop_unread_input(ir, program, costly))
}

pub(super) fn interpolate(cx: &mut Context<'_>) -> Step {
    if !cx.ir.stage().interpolates() {
        return Ok(Outcome::Skipped);
    }
    let has_barycentrics = cx.host.barycentrics;
    cx.rewrite(|ir, program| {
        let recognised =
            ir.stage().interpolates_by_fma().then(|| passes::recognise_interpolation(ir, program, has_barycentrics));
        let expanded =
            has_barycentrics.then(|| passes::expand_interpolation(ir, recognised.as_ref().unwrap_or(program)));
        expanded.flatten().or(recognised)
    })
}

/// Whether each lane's results follow from its own vertex alone, with nothing left that might refuse as it runs.
fn only_shades_vertices(cx: &Context<'_>) -> bool {
    let is_more = |value| match cx.ir[value].kind {
        Kind::Input(Input::Stage(Slot::PrimitiveIndex, _) | Input::LaneIndex) => true,
        Kind::Op(Op::LaneBit) | Kind::Fault(FaultKind::Unsupported) => true,
        _ => cx.ir.memory_op(value).is_some_and(|op| op.writes() && op.access.space != Space::Private),
    };
    cx.waves.obstacle().is_none() && !cx.program.live.all().any(is_more)
}

pub(super) fn check_missing(cx: &mut Context<'_>) -> Step {
    if cx.guest.stands_for_groups() && !only_shades_vertices(cx) {
        return Err(Cause::Refused("it does more than shade vertices").into());
    }
    if cx.ir.stage().picks_invocations() {
        return Ok(Outcome::Skipped);
    }
    let Some(missing) = MissingInputs::of(&cx.ir, &cx.program, cx.host) else { return Ok(Outcome::Unchanged) };
    if cx.ir.origins().is_none() {
        return cx.retry(Reason::MissingInput, |strategy| strategy.keeps_origins = true);
    }
    let program = passes::check_missing_inputs(&mut cx.ir, &cx.program, missing);
    cx.advance(program.map_err(|refusal| cx.refusal(refusal))?)
}
