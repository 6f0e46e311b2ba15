//! The last pass: writes the module and its plan, and tries the plan on the dispatch being translated.

use std::mem::take;

use super::context::{Context, Outcome};
use super::strategy::Reason;
use super::{Step, waves};
use crate::front::lift::LateLoads;
use crate::ir::Kind;
use crate::model::stage::StageInterface;
use crate::model::{Cause, Input};
use crate::planning::PlanBuilder;
use crate::shader::plan::Broken;
use crate::shader::{Extent, Report, Shader};
use crate::{Type, ir, spirv};

pub(super) fn emit(cx: &mut Context<'_>) -> Step {
    let entry = cx.ir.planned(Kind::Input(Input::EntryAddress), Type::B64, [ir::FALSE; 3]);
    let disjoint = take(&mut cx.memory.lockstep.disjoint);
    spirv::gather_paged_loads(&cx.ir, &mut cx.program);
    let Context { host, options, ir, program, lowered, .. } = &*cx;
    let (budget, packed) = (lowered.budget.as_ref(), cx.waves.is_packed());
    let placement = spirv::place(ir, (&program.live, cx.memory.usage), host, options, budget)?;
    let listing = options.debug_info.then(|| spirv::Listing::new(cx.guest.isa(), &cx.recovery.code));
    let carrying = cx.guest.stage_options().zip(options.carried_clips).map(|(own, clips)| own.carrying(clips));
    let target = spirv::Target {
        listing: listing.as_ref(),
        host,
        placement,
        packed,
        waves_per_subgroup: if packed { waves::waves_per_subgroup(cx) } else { 1 },
        entry,
        indirect: options.indirect,
        budget,
        layout: &options.layout,
        attributes: &lowered.attributes,
        stage_options: carrying.as_ref().or(cx.guest.stage_options()),
        task: cx.guest.task(),
        per_primitive: options.per_primitive,
    };
    let mut plan = PlanBuilder::new(ir, &cx.preview, &cx.guards);
    let emitted = spirv::emit(ir, program, &mut plan, target);
    if emitted.is_err() && plan.parameter_words() > ir::PLANNED_WORDS && !cx.strategy.plans_sparingly {
        return cx.retry(Reason::ManyParameters, |strategy| strategy.plans_sparingly = true);
    }
    let (spirv, mut interface, spirv::Shortfalls { host_denormals, unreported_faults }) = emitted?;
    if let StageInterface::Pixel(pixel) = &mut interface.stage {
        pixel.supplies.clone_from(&cx.supplies);
    }
    if let Some((step, own)) = interface.step.as_mut().zip(cx.guest.stand_in()) {
        step.outputs = own.outputs().cloned();
    }
    let plan = plan.finish(disjoint, lowered.has_untraced_writes());
    match plan.run(cx.dispatch) {
        Ok(_) => {}
        Err(Broken::WrittenWord) => {
            let has_late_words = cx.strategy.late_loads == LateLoads::All && cx.early_writes.is_some();
            let late_loads = if has_late_words { LateLoads::Constants } else { LateLoads::None };
            return cx.retry(Reason::WrittenWord, |strategy| strategy.late_loads = late_loads);
        }
        Err(_) => return Err(Cause::Launch("guest memory changed while the shader was translated".into()).into()),
    }
    interface.extents = lowered.extents.clone();
    interface.extents.resize(plan.resources.len(), Extent::default());
    let report = Report {
        instructions: cx.graph.instructions,
        packed: cx.waves.obstacle(),
        obstacles: Vec::new(),
        resumable: cx.strategy.segments.is_some(),
        irreducible: cx.graph.was_irreducible,
        host_denormals,
        unreported_faults,
        shared: placement.shared,
        private_bytes: if placement.uses_private { ir.shape().private_bytes } else { 0 },
        accesses: take(&mut cx.lowered.accesses),
        ir: None,
        pass_times: Vec::new(),
    };
    cx.shader = Some(Shader { spirv, plan, interface, report, code: cx.recovery.code.examined_runs() });
    Ok(Outcome::Unchanged)
}
