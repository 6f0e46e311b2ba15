//! Lifts the recovered graph to SSA, in one pass over its nodes.
//!
//! Each instruction's stub runs against the lifter, which builds IR as its `machine`. The registers written so far are
//! the variables that the builder carries along each edge. A loop's header gets parameters only for the registers that
//! the loop writes, so constants and descriptors stay visible inside it.

mod bit_sources;
mod cases;
mod control;
mod known;
mod machine;
mod planned;
mod reach;
mod registers;
mod resume;
mod scaling;
mod stage;
mod stand_in;
mod units;

use self::cases::Cases;
use self::control::AddedRegisters;
pub(crate) use self::known::{Known, Recall};
pub(crate) use self::planned::LateLoads;
use self::planned::Planning;
use self::registers::Registers;
use super::cfg::{CallSite, Code, ContextId, Graph, Jump, MovingCall, Work};
use crate::guest::Guest;
use crate::guest::groups::{CHANGING_REGISTERS, StandIn};
use crate::host::{FloatMode, Looseness};
use crate::ir::{Block, Body, Builder, Exit, FALSE, Ir, Kind, MAX_VALUES, TRUE, ZERO64};
use crate::isa::probe::{RegisterSet, written_registers};
use crate::model::ids::{Id, Table};
use crate::model::stage::{CarriedClips, StageOptions};
use crate::model::{ADDRESS_MASK, Cause, FaultKind, Input, Ops, Pc, Register, Value};
use crate::planning::Preview;
use crate::{Op, Type};

/// The choices that lifting depends on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub float: FloatMode,
    /// Whether to assume that each loop leaves the mode registers as it found them, so that they stay constants.
    pub assumes_modes: bool,
    pub tame_reciprocals: bool,
    /// Barriers are left to the graph's rendezvous.
    pub resumable: bool,
    pub late_loads: LateLoads,
    pub open: Option<Looseness>,
    pub scaling: bool,
    pub carried_clips: Option<CarriedClips>,
}

pub(crate) struct Lifted {
    pub body: Body,
    /// Planned values that the module is specialised on, with their bits.
    pub guards: Vec<(Value, u64)>,
    pub jumps: Vec<Jump>,
    /// The first thing that cannot run and that every wave reaches, or that the host lacks. It stands only if the graph is final.
    pub refusal: Option<(Pc, Cause)>,
    /// Whether some jump may go to none of its proposed targets, or to what cannot run.
    pub may_miss: bool,
    /// Whether a loop changes a mode register after all. The rest is then worthless.
    pub changes_mode: bool,
    /// If the plan loads words that a store may come before, the instructions whose writes may, sorted.
    pub early_writes: Option<Vec<Pc>>,
}

impl Lifted {
    /// Takes on all that another lifting assumed, for one that uses its planned values.
    pub fn rely_on(&mut self, other: Self) {
        self.guards.extend(other.guards);
        self.changes_mode |= other.changes_mode;
        if let Some(theirs) = other.early_writes {
            let pcs = self.early_writes.get_or_insert_default();
            pcs.extend(theirs);
            pcs.sort_unstable();
        }
    }
}

struct Lifter<'a, 'p> {
    builder: Builder<'a>,
    preview: &'a mut Preview<'p>,
    settings: Settings,
    /// The guest's registers, and then those that recovery adds.
    registers: Registers,
    added: AddedRegisters,
    /// Some wave may not come to the current block.
    has_branched: bool,
    /// Every lane in it has faulted.
    has_trapped: bool,
    site: CallSite,
    condition: Value,
    /// The graph holds the current instruction's barrier.
    waits_on_edge: bool,
    /// A global store may come before the current instruction.
    after_store: bool,
    /// While a pixel shader ends, whether its pixel is kept.
    keeps: Option<Value>,
    /// Whether the guest has been given an unknown primitive, which it may take apart and put together again.
    has_primitive: bool,
    options: Option<&'a StageOptions>,
    /// It does the guest's stage operations, once its lane has started.
    stand_in: Option<&'a StandIn<'a>>,
    /// See [`Guest::writers`].
    writers: Option<Register>,
    planning: Planning,
    cases: Cases,
    guards: Vec<(Value, u64)>,
    jumps: Vec<Jump>,
    refusal: Option<(Pc, Cause)>,
    moving: Option<MovingCall>,
}

/// What a loop may change.
#[derive(Clone, Default)]
struct LoopEffects {
    written: RegisterSet,
    stores: bool,
}

pub(crate) fn lift(
    ir: &mut Ir,
    guest: &dyn Guest,
    (code, graph): (&Code, &Graph),
    preview: &mut Preview<'_>,
    (settings, mut recall): (Settings, Recall<'_>),
) -> Result<Lifted, Cause> {
    if ir.stage().role().is_none() {
        return Err(Cause::Launch(format!("a {} shader runs only on the interpreter", ir.stage().name())));
    }
    let isa = guest.isa();
    let added = AddedRegisters::new(isa.registers(), graph);
    let lane_registers = guest.stand_in().map_or(0, |_| CHANGING_REGISTERS.end);
    let mut registers = Registers::new(isa.registers(), added.count() + lane_registers, settings.assumes_modes);
    let (target, register_of) = (added.target, |selector| added.selector(selector));
    registers.set(target, ZERO64);
    let loops = loop_effects(guest, code, graph, settings, &added);
    let mut builder = Builder::new(ir, 2 * graph.instructions);
    builder.folds_quads = guest.stage().has_quads();
    let mut lifter = Lifter {
        builder,
        preview,
        settings,
        registers,
        added,
        has_branched: false,
        has_trapped: false,
        site: CallSite { context: ContextId::ROOT, pc: Pc(0) },
        condition: TRUE,
        waits_on_edge: false,
        after_store: false,
        keeps: None,
        has_primitive: false,
        options: guest.stand_in().map_or(guest, StandIn::guest).stage_options(),
        stand_in: None,
        writers: guest.writers(),
        planning: Planning::default(),
        cases: Cases::default(),
        guards: Vec::new(),
        jumps: Vec::new(),
        moving: code.moving,
        refusal: None,
    };
    let (mut may_miss, mut changes_mode) = (false, false);
    let mut is_skipped = FALSE;
    for (block, node) in graph.nodes.entries() {
        lifter.after_store |= loops[block].stores;
        if !lifter.registers.begin(&mut lifter.builder, block, &loops[block].written) {
            continue;
        }
        let mut exit = Exit::Return;
        match node.work {
            Work::Enter => {
                lifter.condition = FALSE;
                lifter.enter_any(guest);
                is_skipped = lifter.condition;
            }
            Work::Run { ref instructions } => {
                lifter.condition = FALSE;
                let mut may_start_node = true;
                for decoded in &code.instructions[instructions.clone()] {
                    if std::mem::replace(&mut may_start_node, decoded.barrier) {
                        lifter.recall(&mut recall, decoded.pc);
                    }
                    lifter.site = CallSite { context: node.context, pc: decoded.pc };
                    lifter.waits_on_edge = decoded.waits_on_edge();
                    lifter.builder.ir.mark(block, decoded.pc);
                    isa.execute(&decoded.instruction, decoded.pc, &mut lifter);
                    if lifter.cases.are_open() {
                        lifter.finish_cases(|lifter| isa.execute(&decoded.instruction, decoded.pc, lifter));
                    }
                    if lifter.builder.ir.len() > MAX_VALUES {
                        return Err(Cause::Limit { what: "IR values", limit: MAX_VALUES as u64 });
                    } else if lifter.has_trapped {
                        break;
                    }
                }
            }
            Work::Match(pc) => lifter.compare_target(Op::Eq, pc),
            Work::Before(pc) => lifter.compare_target(Op::ULt, pc),
            Work::Descend(number) => lifter.descend(number),
            Work::Ascend => lifter.ascend(),
            Work::Schedule(step) => lifter.schedule(step),
            Work::Set(selector, number) => lifter.registers.set(register_of(selector), lifter.builder.word(number)),
            Work::Below(selector, number) => {
                lifter.condition =
                    lifter.builder.op_with(Op::ULt, lifter.registers.get(register_of(selector)), number.into());
            }
            Work::Rendezvous(first_pause) => lifter.rendezvous(first_pause),
            Work::Held(ref holds) => lifter.test_holds(holds),
            Work::Skip => lifter.condition = is_skipped,
            Work::Spend(pc) => {
                lifter.condition = lifter.builder.emit(Kind::Spend, Type::Bool, [FALSE; 3]);
                lifter.builder.fault(lifter.condition, FaultKind::LoopBudget, pc, ZERO64);
            }
            Work::Wait => lifter.wait(),
            Work::Nothing | Work::Pause(_) => {}
            Work::End => lifter.leave(guest),
            Work::Miss(pc) => {
                may_miss = true;
                let entry = lifter.builder.input(Input::EntryAddress);
                let address = lifter.builder.op(Op::Add, &[entry, lifter.registers.get(target)]);
                let address = lifter.builder.op_with(Op::And, address, ADDRESS_MASK);
                lifter.builder.fault(TRUE, FaultKind::BadJump, pc, address);
                exit = Exit::Trap;
            }
            Work::Refuse(pc, ref cause) => {
                may_miss = true;
                lifter.reach_refusal(TRUE, pc, cause);
                exit = Exit::Trap;
            }
        }
        let defs = lifter.registers.take_defs();
        match node.next[..] {
            _ if std::mem::take(&mut lifter.has_trapped) => lifter.builder.leave(Exit::Trap),
            [taken, other] => {
                lifter.has_branched |= lifter.builder.resolve(lifter.condition) > TRUE;
                lifter.builder.branch(lifter.condition, [taken, other], defs);
            }
            [next] => {
                for changed in lifter.builder.jump(next, defs) {
                    let register = lifter.registers.in_variable(changed);
                    if lifter.registers.is_assumed_invariant(register) {
                        changes_mode = true;
                    } else if register != target && !matches!(recall, Recall::Restores(_)) {
                        return Err(Cause::Internal("a loop writes a register that its effects do not name".into()));
                    }
                }
            }
            _ => lifter.builder.leave(exit),
        }
    }
    let Lifter { builder, guards, jumps, refusal, planning, .. } = lifter;
    Ok(Lifted {
        body: builder.finish(),
        guards,
        jumps,
        refusal,
        may_miss,
        changes_mode,
        early_writes: planning.early_writes(),
    })
}

/// The effects of each loop, at its header's index.
fn loop_effects(
    guest: &dyn Guest,
    code: &Code,
    graph: &Graph,
    settings: Settings,
    added: &AddedRegisters,
) -> Table<Block, LoopEffects> {
    let mut loops = Table::filled(LoopEffects::default(), graph.nodes.len());
    for ((block, node), nest) in graph.nodes.entries().zip(graph.nests.iter()).rev() {
        let Some(header) = nest.header else { continue };
        let effects = &mut loops[header];
        match node.work {
            Work::Run { ref instructions, .. } => {
                if guest.stand_in().is_some() {
                    CHANGING_REGISTERS.for_each(|register| effects.written.insert(added.end() + register));
                }
                for decoded in &code.instructions[instructions.clone()] {
                    let declared = guest.isa().effects(&decoded.instruction);
                    effects.stores |= declared.stores || declared.barrier;
                    if declared.writes != 0 {
                        let written = &mut effects.written;
                        let strict = settings.float != FloatMode::Fast;
                        written_registers(guest.isa(), &decoded.instruction, decoded.pc, strict, written);
                    }
                }
            }
            ref work => added.add_written(work, &mut effects.written),
        }
        if let Some(outer) = nest.outer.filter(|_| block == header)
            && let Ok([outer, inner]) = loops.get_disjoint_mut([outer, header].map(Id::to_index))
        {
            outer.stores |= inner.stores;
            outer.written.add(&inner.written);
        }
    }
    loops
}
