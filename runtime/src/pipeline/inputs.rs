//! The passes on the inputs that the host gives a stage.

use super::Step;
use super::context::{Context, Outcome};
use super::strategy::Reason;
use crate::Op;
use crate::ir::{Ir, Kind, Program};
use crate::model::stage::link::Link;
use crate::model::stage::{Primitive, Slot};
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
    let primitive = match cx.options.link {
        Link::Reader { primitive, .. } => primitive,
        _ => cx.ir.stage().pixel_state().and_then(|state| state.primitive),
    };
    if cx.ir.stage().interpolates_by_fma() && primitive == Some(Primitive::Point) {
        let recognised = passes::recognise_interpolation(&mut cx.ir, &cx.program, false);
        return cx.rewrite(|ir, _| Some(passes::flatten_interpolation(ir, &recognised)));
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
    let mut checked = passes::check_missing_inputs(&mut cx.ir, &cx.program, missing);
    let may_be_used =
        |ir: &Ir, checked: Option<&Program>| checked.is_none_or(|checked| missing.may_be_used(ir, checked));
    // Supplies are worth their cost only if the shader may use them.
    if let Link::Reader { room: 4.., has_relay, .. } = cx.options.link
        && may_be_used(&cx.ir, checked.as_ref().ok())
    {
        checked = passes::check_missing_inputs(&mut cx.ir, &cx.program, MissingInputs::beyond_copies());
        if has_relay && may_be_used(&cx.ir, checked.as_ref().ok()) {
            return Ok(Outcome::Unchanged);
        }
    }
    cx.advance(checked.map_err(|refusal| cx.refusal(refusal))?)
}

pub(super) fn supply(cx: &mut Context<'_>) -> Step {
    if let Link::Writer(supplies) = &cx.options.link {
        let program = passes::write_supplies(&mut cx.ir, &cx.program, supplies)?;
        return cx.advance(program);
    } else if !cx.ir.stage().interpolates_by_fma() {
        return Ok(Outcome::Skipped);
    }
    let delicate = if cx.host.barycentrics { 0 } else { passes::delicate_words(&cx.ir, &cx.program) };
    let (program, supplies) =
        passes::read_supplies(&mut cx.ir, &cx.program, (&cx.options.link, cx.host), delicate)?.unzip();
    cx.supplies = supplies.unwrap_or_default();
    cx.advance(program)
}
