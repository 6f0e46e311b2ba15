//! The translator's pipeline: recover control flow and lift, simplify, choose how waves run, lower memory, emit.

mod graphics;
mod polls;

use std::cell::OnceCell;

use crate::access::Space;
use crate::cfg::{Barriers, Graph, Recovery};
use crate::error::{Cause, Error};
use crate::guest::{Dispatch, Guest};
use crate::host::HostProfile;
use crate::image::routes::{Routes, Routing};
use crate::ir::{self, Ir, Kind};
use crate::lift::{LateLoads, Settings, lift};
use crate::machine::{Input, Pc, Value};
use crate::options::{Options, WaveLowering};
use crate::passes::{self, Confinement, Lockstep, Lowering, Program, Traces, Uniformity};
use crate::plan::{Broken, OwnCode, PlanBuilder, Preview, overlap};
use crate::report::{AccessPath, Obstacle, Report};
use crate::shader::Shader;
use crate::spirv;
use crate::stage::Stage;

const MAX_ROUNDS: usize = 1024;
/// From this round on, proposed targets are only added, so that the rounds end.
const REPLACING_ROUNDS: usize = 2 * crate::cfg::MAX_CALL_DEPTH;
/// The most resources in a shader. Further pointers go untraced.
const MAX_RESOURCES: u32 = 128;
/// The storage buffers that a shader may need for itself.
const HIDDEN_BUFFERS: u32 = 6;
/// `maxComputeWorkGroupSize[2]` on every host.
const MAX_WORKGROUP_DEPTH: u32 = 64;

/// Translates the shader at `dispatch.entry`.
///
/// The result serves `dispatch`, and every other whose [plan](Shader::plan) evaluates.
pub fn translate(
    guest: &dyn Guest,
    dispatch: &Dispatch<'_>,
    host: &HostProfile,
    options: &Options,
) -> Result<Shader, Error> {
    Translator::new(guest, dispatch, host, options)?.run()
}

pub(crate) struct Translator<'a> {
    guest: &'a dyn Guest,
    dispatch: &'a Dispatch<'a>,
    host: &'a HostProfile,
    options: &'a Options,
    pub recovery: Recovery<'a>,
    settings: Settings,
    /// Whether some jump of the latest program may go to none of its proposed targets.
    pub may_miss: bool,
    /// Why a resumable shader is packed.
    obstacle: Obstacle,
    /// The contexts under which the lanes of a packed wave take turns, once they have been found.
    turn_contexts: Option<Vec<u32>>,
    /// Whether the waves of a vertex or pixel shader are lifted as partly filled.
    is_partial: bool,
    /// The reads that may wait for another wave, unless waves pause there.
    polls: Vec<passes::Poll>,
    /// Whether a vertex shader may depend on its primitive's id, so that a refusal or a fault must find its instruction.
    reads_primitive: bool,
    routes: Routes,
    /// Whether the shader has read too many floating values, so that fewer must be made.
    is_short_of_parameters: bool,
}

/// One attempt's program, and what goes with it.
struct Unit<'a> {
    ir: Ir,
    program: Program,
    graph: Graph,
    preview: Preview<'a>,
    guards: Vec<(Value, u64)>,
    /// See [`Lifted::early_writes`](crate::lift::Lifted::early_writes).
    early_writes: Option<Vec<Pc>>,
}

impl<'a> Translator<'a> {
    /// Decodes the code that direct branches reach.
    pub fn new(
        guest: &'a dyn Guest,
        dispatch: &'a Dispatch<'a>,
        host: &'a HostProfile,
        options: &'a Options,
    ) -> Result<Self, Error> {
        guest.shape().check()?;
        host.check()?;
        let settings = Settings {
            float: options.float,
            guesses_modes: true,
            tame_reciprocals: host.tame_reciprocals,
            resumable: false,
            late_loads: LateLoads::All,
        };
        let mut recovery = Recovery::new(guest.isa(), dispatch)?;
        recovery.skips_waves = guest.may_skip_waves();
        Ok(Self {
            guest,
            dispatch,
            host,
            options,
            recovery,
            settings,
            may_miss: false,
            obstacle: Obstacle::Barrier,
            turn_contexts: None,
            is_partial: false,
            polls: Vec::new(),
            reads_primitive: false,
            routes: Routes::default(),
            is_short_of_parameters: false,
        })
    }

    pub fn run(&mut self) -> Result<Shader, Error> {
        // Each retry switches off a setting for good.
        loop {
            if let Some(shader) = self.attempt()? {
                return Ok(shader);
            }
        }
    }

    /// Goes only as far as finding the targets of indirect jumps.
    pub fn recover(mut self) -> Result<Recovery<'a>, Error> {
        self.lift()?;
        Ok(self.recovery)
    }

    /// The same, and gives what was found even if the shader is refused.
    pub fn explore(mut self) -> Recovery<'a> {
        _ = self.lift();
        self.recovery
    }

    fn refuse(&self, (pc, cause): (Pc, Cause)) -> Error {
        self.dispatch.error_at(self.guest.isa(), pc, cause)
    }

    /// Makes a pass's result the current program.
    fn advance(&self, unit: &mut Unit<'_>, pass: &str, program: Program) -> Result<(), Cause> {
        if self.options.keep_ir {
            ir::verify(&unit.ir, &program.body).map_err(|rule| Cause::Internal(format!("after {pass}: {rule}")))?;
        }
        unit.program = program;
        Ok(())
    }

    /// Lifts until no indirect jump has a new target.
    fn lift(&mut self) -> Result<Unit<'a>, Error> {
        let (mut work, per_lane) = (0, self.guest.isa().branches_per_lane());
        let budgeted = self.options.loop_budget.is_some();
        let barriers = if self.settings.resumable { Barriers::Joined { budgeted } } else { Barriers::AsWritten };
        let turns = self.turn_contexts.as_deref().unwrap_or_default();
        for round in 0..MAX_ROUNDS {
            let graph = self.recovery.graph(barriers, turns)?;
            work += graph.instructions + graph.nodes.len();
            // A call's copy of a function makes fewer values than as much other code does.
            let values = 8 * (self.recovery.code.instructions.len() + graph.instructions) + 256;
            let mut ir = Ir::new(self.guest.shape(), per_lane, graph.nests.clone(), values);
            (ir.stage, ir.is_partial) = (self.guest.stage(), self.is_partial);
            ir.folds_quads = ir.stage.is_pixel();
            let may_be_refused =
                self.is_partial || self.reads_primitive || ir.stage.is_pixel() && !self.host.barycentrics;
            ir.origins = (self.options.debug_info || may_be_refused).then(Default::default);
            let mut preview = Preview::new(self.dispatch, self.host, OwnCode::new(&self.recovery.code.sure_runs()));
            preview.routing =
                Routing::new(self.routes.clone(), self.guest.descriptors().and_then(|format| format.place));
            if !self.is_short_of_parameters {
                ir.float_generously();
            }
            let mut lifted = lift(&mut ir, self.guest, (&self.recovery.code, &graph), &mut preview, self.settings)?;
            if lifted.guessed_wrong {
                self.settings.guesses_modes = false;
                continue;
            }
            // Resumable segments and turns hide where values come from, and the targets were settled before.
            if !self.settings.resumable && turns.is_empty() {
                let found = (&graph, &lifted.body, &lifted.jumps[..]);
                if self.recovery.propose((&mut ir, &mut preview), found, &mut work, round >= REPLACING_ROUNDS)? {
                    continue;
                }
            }
            self.recovery.guards.add_to(&mut ir, &mut lifted.guards);
            if let Some(refusal) = lifted.refusal {
                return Err(self.refuse(refusal));
            }
            if self.options.keep_ir {
                ir::verify(&ir, &lifted.body).map_err(|rule| Cause::Internal(format!("after lifting: {rule}")))?;
            }
            self.may_miss = lifted.may_miss;
            let (program, guards, early_writes) = (Program::new(&ir, lifted.body), lifted.guards, lifted.early_writes);
            return Ok(Unit { program, ir, graph, preview, guards, early_writes });
        }
        Err(Cause::Limit { what: "rounds of finding jump targets", limit: MAX_ROUNDS as u64 }.into())
    }

    /// Returns `None` after changing a setting that the shader or the dispatch does not allow.
    fn attempt(&mut self) -> Result<Option<Shader>, Error> {
        let mut unit = self.lift()?;
        if let Some(program) = passes::promote_private(&mut unit.ir, &unit.program) {
            self.advance(&mut unit, "promoting private memory", program)?;
        }
        if let Some(program) = passes::recover_masks(&mut unit.ir, &unit.program) {
            self.advance(&mut unit, "recovering masks", program)?;
        }
        if !unit.ir.stage.is_compute() {
            return self.graphics(unit);
        }
        let mut uniformity = Uniformity::of(&unit.ir, &unit.program);
        if !self.heed_polls(&mut unit, &mut uniformity) {
            return Ok(None);
        }
        if unit.ir.shape.waves() > 1 && uniformity.splits_barrier(&unit.ir, &unit.program) {
            self.find_turns(&unit);
            self.settings.resumable = true;
            return Ok(None);
        }
        let (packed, traces, lockstep) = match self.lane_local(&mut unit, &uniformity) {
            Ok((program, traces, lockstep)) => {
                if let Some(program) = program {
                    self.advance(&mut unit, "running lanes alone", program)?;
                }
                (None, traces, lockstep)
            }
            Err(obstacle) => {
                self.check_packing(obstacle)?;
                let multiplexes = self.turns() > 1 && !self.settings.resumable;
                if self.find_turns(&unit) || multiplexes {
                    self.settings.resumable |= multiplexes;
                    self.obstacle = obstacle;
                    return Ok(None);
                }
                if unit.ir.per_lane {
                    let program = passes::linearise(&mut unit.ir, &unit.program);
                    self.advance(&mut unit, "turning branches into masks", program)?;
                    uniformity = Uniformity::of(&unit.ir, &unit.program);
                }
                let traces = self.trace(&mut unit.ir, &unit.program, &mut unit.preview);
                let lockstep = passes::lockstep(&unit.ir, &unit.program, (|| &uniformity, &traces), |_, _| false);
                (Some(obstacle), traces, lockstep)
            }
        };
        self.finish(unit, packed, &traces, lockstep)
    }

    /// Looks once for the code in which masks would rejoin lanes too early. Returns whether it has just found any.
    fn find_turns(&mut self, Unit { ir, program, graph, .. }: &Unit<'_>) -> bool {
        let is_due = ir.per_lane && self.turn_contexts.is_none();
        is_due
            && !self.turn_contexts.insert(passes::early_rejoins(ir, program, graph, &self.recovery.contexts)).is_empty()
    }

    fn trace(&self, ir: &mut Ir, program: &Program, preview: &mut Preview<'_>) -> Traces {
        ir::refine_bounds(ir, &program.body, &program.live);
        let room = self.host.max_buffers.saturating_sub(HIDDEN_BUFFERS).min(MAX_RESOURCES);
        let mut traces = passes::trace(ir, program, preview, if self.options.tracing { room as usize } else { 0 });
        let writes = |value| ir.memory_op(value).is_some_and(|op| op.writes() && op.access.space == Space::Global);
        if !self.options.optimistic && program.live.notable().any(writes) {
            traces.confinement = Confinement::of(ir, program, &traces, preview);
        }
        traces
    }

    /// Whether the accesses of two resources cannot meet, as long as the plan finds their bindings apart.
    fn are_apart(&self, ir: &Ir, traces: &Traces, preview: &mut Preview<'_>) -> impl Fn(u16, u16) -> bool + use<> {
        let ranges: Vec<_> = (0..preview.resources.len()).map(|resource| preview.range(ir, resource as u16)).collect();
        let confined = if self.options.optimistic { u128::MAX } else { traces.confinement.confined() };
        move |a, b| confined >> a & confined >> b & 1 != 0 && !overlap(&ranges[usize::from(a)], &ranges[usize::from(b)])
    }

    /// Has the plan check what confines the accesses that translation relies on. Returns whether the plan's late words
    /// are safe from all others.
    fn rely_on_confinement(unit: &mut Unit<'_>, traces: &Traces, lockstep: &Lockstep) -> bool {
        let Unit { ir, preview, guards, early_writes, .. } = unit;
        guards.extend(traces.confinement.guards(ir, &preview.resources, |resource| {
            early_writes.is_some() && preview.resources[usize::from(resource)].usage.written
                || lockstep.disjoint.as_flattened().contains(&resource)
        }));
        // A shader that synchronises through memory may wait for a store that comes anywhere in its code.
        let is_early = |early: &Vec<Pc>, pc| lockstep.needs_fences || early.binary_search(pc).is_ok();
        early_writes.as_ref().is_none_or(|early| !traces.confinement.stray_writes.iter().any(|pc| is_early(early, pc)))
    }

    /// The program comes back only if it had to change.
    fn lane_local(
        &self,
        unit: &mut Unit<'_>,
        uniformity: &Uniformity,
    ) -> Result<(Option<Program>, Traces, Lockstep), Obstacle> {
        let Unit { ir, program, preview, .. } = unit;
        if self.options.waves == WaveLowering::Packed {
            return Err(Obstacle::Requested);
        } else if self.settings.resumable || self.turn_contexts.as_ref().is_some_and(|turns| !turns.is_empty()) {
            return Err(self.obstacle);
        } else if ir.shape.lanes() > self.host.max_invocations || ir.shape.workgroup[2] > MAX_WORKGROUP_DEPTH {
            return Err(Obstacle::Shape);
        } else if self.has_fixed_poll() {
            return Err(Obstacle::Poll);
        }
        let rewritten = passes::lane_local(ir, program, uniformity)?;
        let alone = rewritten.as_ref().unwrap_or(program);
        let traces = self.trace(ir, alone, preview);
        let own_uniformity = OnceCell::new();
        let uniformity =
            || rewritten.as_ref().map_or(uniformity, |alone| own_uniformity.get_or_init(|| Uniformity::of(ir, alone)));
        let has_barrier = alone.live.notable().any(|value| matches!(ir[value].kind, Kind::Barrier));
        if has_barrier && uniformity().splits_barrier(ir, alone) {
            return Err(Obstacle::Barrier);
        }
        let lockstep = passes::lockstep(ir, alone, (uniformity, &traces), self.are_apart(ir, &traces, preview));
        match lockstep.example {
            Some(pcs) => Err(Obstacle::Lockstep(pcs.map(|pc| pc.0))),
            None => Ok((rewritten, traces, lockstep)),
        }
    }

    /// The fewest packed waves that a subgroup must run in turn, if all are to run equally many.
    fn turns(&self) -> u32 {
        let (waves, subgroups) = (self.guest.shape().waves(), self.host.max_invocations / self.host.subgroup_size);
        (1..waves).find(|&turns| waves.is_multiple_of(turns) && waves / turns <= subgroups).unwrap_or(waves)
    }

    fn check_packing(&self, obstacle: Obstacle) -> Result<(), Cause> {
        let HostProfile { subgroup_size, max_invocations, .. } = self.host;
        if self.options.waves == WaveLowering::LaneLocal {
            Err(Cause::Forced(format!("the shader cannot run lane-local, because {obstacle}")))
        } else if subgroup_size > max_invocations {
            Err(Cause::Host(format!("a subgroup of {subgroup_size} exceeds its {max_invocations} invocations")))
        } else {
            Ok(())
        }
    }

    fn finish(
        &mut self,
        mut unit: Unit<'_>,
        obstacle: Option<Obstacle>,
        traces: &Traces,
        mut lockstep: Lockstep,
    ) -> Result<Option<Shader>, Error> {
        let packed = obstacle.filter(|_| unit.ir.stage.is_compute());
        // A host's vertex fetch sees none of the shader's own writes.
        let fetches = unit.ir.stage == Stage::Vertex { attributes: true }
            && !unit.program.live.notable().any(|value| {
                unit.ir.memory_op(value).is_some_and(|op| op.writes() && op.access.space == Space::Global)
            });
        let are_apart = self.are_apart(&unit.ir, traces, &mut unit.preview);
        let hazards = passes::hazards(&unit.ir, &unit.program, traces, &mut lockstep, are_apart);
        let Unit { ir, program, preview, guards, early_writes, .. } = &mut unit;
        let sharing = passes::sharing(ir, (program, traces), preview, guards, early_writes.as_deref());
        if !Self::rely_on_confinement(&mut unit, traces, &lockstep) || sharing.strays_into_plan {
            self.settings.late_loads = LateLoads::Constants;
            return Ok(None);
        } else if self.routes.add(sharing.routes.iter().copied()) {
            return Ok(None);
        }
        let budget = self
            .options
            .loop_budget
            .map(|amount| spirv::Budget::new(amount, &unit.ir, &unit.program, packed.is_some()));
        let turns = if packed.is_some() { self.turns() } else { 1 };
        let trusts_stores = self.options.optimistic && unit.early_writes.is_some();
        let mut lowering = Lowering {
            host: self.host,
            traces,
            lockstep: &lockstep,
            sharing: &sharing,
            preview: &mut unit.preview,
            guards: &mut unit.guards,
            trusts_stores,
            assumed_apart: if self.options.optimistic { &lockstep.disjoint } else { &[] },
            accesses: Vec::new(),
            attributes: fetches.then(Vec::new),
            refusal: None,
        };
        let program = passes::lower_memory(&mut unit.ir, &unit.program, &mut lowering);
        let Lowering { accesses, attributes, refusal, .. } = lowering;
        let untraced_writes = accesses.iter().any(|access| access.writes && access.path == AccessPath::Untraced);
        if trusts_stores && untraced_writes {
            self.settings.late_loads = LateLoads::Constants;
            return Ok(None);
        }
        if let Some(refusal) = refusal {
            return Err(self.refuse(refusal));
        }
        self.advance(&mut unit, "lowering memory", program)?;
        if packed.is_some() {
            let program = passes::pack(&mut unit.ir, &unit.program, self.host)?;
            self.advance(&mut unit, "packing", program)?;
        }

        let entry = unit.ir.float(Kind::Input(Input::EntryAddress), crate::Type::B64, [ir::FALSE; 3]);
        let Unit { ir, program, graph, preview, guards, early_writes } = &unit;
        let placement = spirv::place(ir, (&program.live, hazards), self.host, self.options, budget.as_ref())?;
        let listing = self.options.debug_info.then(|| spirv::Listing::new(self.guest.isa(), &self.recovery.code));
        let target = spirv::Target {
            listing: listing.as_ref(),
            host: self.host,
            placement,
            packed: packed.is_some(),
            turns,
            entry,
            indirect: self.options.indirect,
            budget: budget.as_ref(),
            layout: &self.options.layout,
            attributes: attributes.as_deref().unwrap_or_default(),
        };
        let mut plan = PlanBuilder::new(ir, preview, guards);
        let emitted = spirv::emit(ir, program, &mut plan, target);
        if emitted.is_err() && plan.parameter_words() > ir::FLOATING_WORDS && !self.is_short_of_parameters {
            self.is_short_of_parameters = true;
            return Ok(None);
        }
        let (spirv, interface, host_denormals) = emitted?;
        let plan = plan.finish(lockstep.disjoint, untraced_writes);
        match plan.run(self.dispatch) {
            Ok(_) => {}
            Err(Broken::WrittenWord) => {
                let has_late_words = self.settings.late_loads == LateLoads::All && early_writes.is_some();
                self.settings.late_loads = if has_late_words { LateLoads::Constants } else { LateLoads::None };
                return Ok(None);
            }
            Err(_) => return Err(Cause::Launch("guest memory changed while the shader was translated".into()).into()),
        }
        let report = Report {
            instructions: graph.instructions,
            packed: obstacle,
            resumable: self.settings.resumable,
            irreducible: graph.was_irreducible,
            host_denormals,
            shared: placement.shared,
            private_bytes: if placement.uses_private { ir.shape.private_bytes } else { 0 },
            accesses,
            ir: self.options.keep_ir.then(|| ir::print(ir, &program.body, &program.live)),
        };
        Ok(Some(Shader { spirv, plan, interface, report, code: self.recovery.code.examined_runs() }))
    }
}
