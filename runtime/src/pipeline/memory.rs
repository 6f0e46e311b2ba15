//! The passes that analyse the guest's accesses, and lower them to the host's.

use super::Step;
use super::context::{Context, Outcome};
use super::strategy::{Reason, Waves};
use crate::analysis::{self, BufferUsage, Confinement, Lockstep, Sharing, Traces, Uniformity};
use crate::front::lift::LateLoads;
use crate::host::{HostProfile, Options};
use crate::ir::{Ir, Program};
use crate::model::ids::Table;
use crate::model::stage::VertexAttribute;
use crate::model::{Pc, Space};
use crate::passes::Lowering;
use crate::planning::Preview;
use crate::shader::plan::{ResourceId, ResourceSet, overlap};
use crate::shader::{AccessPath, AccessReport, Extent};
use crate::spirv::Budget;
use crate::{ir, passes};

/// The most resources in a shader. Further pointers go untraced.
const MAX_RESOURCES: u32 = ResourceSet::CAPACITY;
/// The storage buffers that a shader may need for itself.
const HIDDEN_BUFFERS: u32 = 6;

/// What is known of the accesses of the program that goes to [`lower`].
#[derive(Default)]
pub(super) struct MemoryFacts {
    pub traces: Traces,
    pub lockstep: Lockstep,
    pub usage: BufferUsage,
    pub sharing: Sharing,
}

/// What [`lower`] leaves for the back end, besides the program.
#[derive(Default)]
pub(super) struct Lowered {
    pub accesses: Vec<AccessReport>,
    pub attributes: Vec<VertexAttribute>,
    pub extents: Vec<Extent>,
    /// It weighs the guest's own accesses, so that it does not depend on their lowering.
    pub budget: Option<Budget>,
}

impl Lowered {
    pub fn has_untraced_writes(&self) -> bool {
        self.accesses.iter().any(|access| access.writes && access.path == AccessPath::Untraced)
    }
}

/// Whether the proof that lanes may run alone has traced the accesses and compared them already.
fn is_analysed(cx: &Context<'_>) -> bool {
    cx.waves == Waves::LaneLocal && cx.ir.stage().fills_waves()
}

fn writes_guest_memory(ir: &Ir, program: &Program) -> bool {
    let mut accesses = program.live.non_arithmetic().filter_map(|value| ir.memory_op(value));
    accesses.any(|op| op.writes() && op.access.space == Space::Global)
}

pub(super) fn trace(cx: &mut Context<'_>) -> Step {
    if !is_analysed(cx) {
        cx.memory.traces = traces(&mut cx.ir, &cx.program, &mut cx.preview, cx.host, cx.options);
    }
    Ok(Outcome::Unchanged)
}

pub(super) fn traces(
    ir: &mut Ir,
    program: &Program,
    preview: &mut Preview<'_>,
    host: &HostProfile,
    options: &Options,
) -> Traces {
    ir::refine_bounds(ir, &program.body, &program.live);
    let room = host.max_buffers.saturating_sub(HIDDEN_BUFFERS).min(MAX_RESOURCES);
    let mut traces = analysis::trace(ir, program, preview, if options.tracing { room as usize } else { 0 });
    if !options.optimistic && writes_guest_memory(ir, program) {
        traces.confinement = Confinement::of(ir, program, &traces, preview);
    }
    traces
}

/// Whether the accesses of two resources cannot meet, as long as the plan finds their bindings apart.
pub(super) fn are_apart(
    ir: &Ir,
    traces: &Traces,
    preview: &mut Preview<'_>,
    options: &Options,
) -> impl Fn(ResourceId, ResourceId) -> bool + use<> {
    let ranges: Table<_, _> = preview.resources.ids().map(|resource| preview.range(ir, resource)).collect();
    let (confined, assumed) = (traces.confinement.confined(), traces.confinement.assumed);
    let confined = if options.optimistic { ResourceSet::ALL } else { confined };
    move |a, b| {
        [a, b].iter().all(|&own| confined.contains(own) || assumed.contains(own)) && !overlap(&ranges[a], &ranges[b])
    }
}

pub(super) fn find_lockstep(cx: &mut Context<'_>) -> Step {
    if is_analysed(cx) {
        return Ok(Outcome::Unchanged);
    }
    // An ordering would keep a packed region from running as divergent code, so it is worth a check in the plan.
    let Context { ir, program, preview, uniformity, memory: MemoryFacts { traces, .. }, options, waves, .. } = cx;
    let (is_packed, are_apart) = (waves.is_packed(), are_apart(ir, traces, preview, options));
    let uniformity = || uniformity.get_or_init(|| Uniformity::of(ir, program));
    let pitch = &mut |value| is_packed.then(|| preview.value(ir, value))?;
    let mut lockstep =
        analysis::lockstep(ir, program, (uniformity, traces), |a, b| is_packed && are_apart(a, b), pitch);
    cx.guards.extend(lockstep.guards(&mut cx.ir));
    // A lane that cannot tell who shares its wave cannot rely on them either.
    let has_neighbours = cx.waves.is_packed() || cx.waves.is_partial() && cx.ir.stage().has_quads();
    if !has_neighbours {
        lockstep.ordered.clear();
    }
    cx.memory.lockstep = lockstep;
    Ok(Outcome::Unchanged)
}

pub(super) fn find_usage(cx: &mut Context<'_>) -> Step {
    let MemoryFacts { traces, lockstep, usage, .. } = &mut cx.memory;
    let are_apart = are_apart(&cx.ir, traces, &mut cx.preview, cx.options);
    *usage = analysis::buffer_usage(&cx.ir, &cx.program, traces, lockstep, are_apart);
    Ok(Outcome::Unchanged)
}

pub(super) fn find_sharing(cx: &mut Context<'_>) -> Step {
    let Context { ir, program, preview, guards, early_writes, memory, .. } = cx;
    memory.sharing = analysis::sharing(ir, (program, &memory.traces), preview, guards, early_writes.as_deref());
    if !rely_on_confinement(cx) || cx.memory.sharing.may_write_plan {
        return cx.retry(Reason::WrittenWord, |strategy| strategy.late_loads = LateLoads::Constants);
    }
    let mut routes = cx.strategy.routes.clone();
    if routes.add(cx.memory.sharing.routes.iter().copied()) {
        return cx.retry(Reason::SharedImage, |strategy| strategy.routes = routes);
    }
    Ok(Outcome::Unchanged)
}

/// Has the plan check what confines the accesses that translation relies on. Returns whether the plan's late words
/// are safe from all others.
fn rely_on_confinement(cx: &mut Context<'_>) -> bool {
    let Context { ir, preview, guards, early_writes, memory: MemoryFacts { traces, lockstep, .. }, .. } = cx;
    guards.extend(traces.confinement.guards(ir, &preview.resources, |resource| {
        early_writes.is_some() && preview.resources[resource].usage.written
            || lockstep.disjoint.as_flattened().contains(&resource)
    }));
    // A shader that synchronises through memory may wait for a store that comes anywhere in its code.
    let is_early = |early: &Vec<Pc>, pc| lockstep.signals.exist() || early.binary_search(pc).is_ok();
    early_writes.as_ref().is_none_or(|early| !traces.confinement.unconfined_writes.iter().any(|pc| is_early(early, pc)))
}

pub(super) fn lower(cx: &mut Context<'_>) -> Step {
    let Context { ir, program, options, memory: MemoryFacts { traces, lockstep, sharing, .. }, .. } = cx;
    let local_barriers = if lockstep.signals.exist() { Vec::new() } else { analysis::local_barriers(ir, program) };
    let uniformity = cx.uniformity.get().filter(|_| cx.waves.is_packed());
    let budget = options.loop_budget.map(|amount| Budget::new(amount, ir, program, cx.waves.is_packed()));
    // A host's vertex fetch sees none of the shader's own writes.
    let fetches = ir.stage().fetches_attributes() && !writes_guest_memory(ir, program);
    let trusts_stores = options.optimistic && cx.early_writes.is_some();
    let extents = super::extents::of(ir, program, traces, &cx.preview.resources);
    let mut lowering = Lowering {
        host: cx.host,
        traces,
        lockstep,
        sharing,
        preview: &mut cx.preview,
        guards: &mut cx.guards,
        trusts_stores,
        local_barriers: &local_barriers,
        uniformity,
        assumed_apart: if options.optimistic { &lockstep.disjoint } else { &[] },
        accesses: Vec::new(),
        attributes: fetches.then(Vec::new),
        refusal: None,
    };
    let program = passes::lower_memory(ir, program, &mut lowering);
    let Lowering { accesses, attributes, refusal, .. } = lowering;
    cx.lowered = Lowered { accesses, attributes: attributes.unwrap_or_default(), extents, budget };
    if trusts_stores && cx.lowered.has_untraced_writes() {
        return cx.retry(Reason::WrittenWord, |strategy| strategy.late_loads = LateLoads::Constants);
    }
    refusal.map_or(Ok(()), |refusal| Err(cx.refusal(refusal)))?;
    cx.advance(program)
}
