//! The passes on the inputs that the host gives a stage.

use super::Step;
use super::context::{Context, Outcome};
use super::strategy::Reason;
use crate::passes::graphics;
use crate::stage::StageInput;

pub(super) fn drop_unread(cx: &mut Context<'_>) -> Step {
    if !cx.ir.stage.is_drawn() {
        return Ok(Outcome::Skipped);
    }
    let costly = if cx.ir.stage.interpolates() { StageInput::SampleIndex } else { StageInput::PrimitiveIndex };
    cx.rewrite(|ir, program| graphics::without_unread(ir, program, costly))
}

pub(super) fn check_missing(cx: &mut Context<'_>) -> Step {
    if cx.ir.stage.picks_invocations() || cx.ir.stage.interpolates() {
        return Ok(Outcome::Skipped);
    } else if !graphics::has_input(&cx.ir, &cx.program, StageInput::PrimitiveIndex) {
        return Ok(Outcome::Unchanged);
    } else if cx.ir.origins.is_none() {
        return cx.retry(Reason::MissingInput, |strategy| strategy.keeps_origins = true);
    }
    let program = graphics::withhold_primitive(&mut cx.ir, &cx.program).map_err(|refusal| cx.refusal(refusal))?;
    cx.advance(program)
}

pub(super) fn interpolate(cx: &mut Context<'_>) -> Step {
    if !cx.ir.stage.interpolates() {
        return Ok(Outcome::Skipped);
    }
    let program = graphics::interpolate(&mut cx.ir, &cx.program, cx.host.barycentrics);
    cx.advance(program.map_err(|refusal| cx.refusal(refusal))?)
}
