//! The loop budget: counters that end a shader that would loop for ever.
//!
//! Each trip takes its loop's cost from a counter. An invocation whose counter is spent reports a fault, leaves the
//! loop and returns.
//! Once a dispatch has a fault, workgroups return as they start, so a large grid takes no longer than a small one.
//!
//! No invocation may return while others go on to a barrier. So where there are barriers, the loops that the whole
//! workgroup runs together have a counter of their own, which is spent everywhere at once. An invocation that spends the
//! other counter leaves its loop with zeros for results, and goes on. Those results are not uniform, so they decide
//! no barrier. A resumable shader needs none of this: its graph ends the wave.

use rspirv::spirv::{BuiltIn, Capability, GlslStd450Op as Glsl, Op as Spv, Scope, StorageClass};

use super::Emitter;
use super::memory::paging::Routine;
use super::memory::{Memory, Storage, relaxed};
use super::module::Scalar::{Bool, U32, U64};
use super::module::{Id, Module};
use crate::analysis::Uniformity;
use crate::ir::{Action, Block, Ir, Kind, Place, Program};
use crate::model::ids::Table;
use crate::model::{BindingKind, FaultKind, Pc, Value};

/// Costs, in plain operations. They follow the time that each takes when a whole device is doing it.
const TRIP: u32 = 4;
const ACCESS: u32 = 32;
const BARRIER: u32 = 256;
const COHERENT_ACCESS: u32 = 256;
const ATOMIC: u32 = 128;
/// Atomics may queue for one word, so they also pay for the *contention*: 1 for each 128 invocations of the dispatch.
const CONTENTION_SHIFT: u32 = 7;
const MAX_CONTENTION: u32 = 1920;
/// A draw does not tell its shaders how large it is.
const DRAW_CONTENTION: u32 = 512;
const RETRY: u32 = 4;

/// Why an emulated atomic tries again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Retry {
    /// A lock's holder may be descheduled, so waiting for it is cheap.
    Locked,
    /// An exchange failed. It pays for an eighth of the contention.
    Overtaken,
}

/// A price: so many plain operations, and so many times the contention.
#[derive(Clone, Copy)]
struct Cost {
    plain: u32,
    contended: u32,
}

impl Cost {
    const fn plain(plain: u32) -> Self {
        Self { plain, contended: 0 }
    }

    /// The caps keep a price within a word.
    fn plus(self, other: Self) -> Self {
        Self {
            plain: (self.plain + other.plain).min(1 << 30),
            contended: (self.contended + other.contended).min(1 << 19),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Counter {
    /// The same in the whole workgroup.
    Together,
    /// The same in a packed wave.
    Alone,
    /// For the loops of emulated atomics.
    Retries,
}

/// What the back end must know to keep a budget.
pub(crate) struct Budget {
    amount: u32,
    has_loops: bool,
    resumable: bool,
    /// Whether an invocation that returned alone could miss a barrier.
    pub(super) has_barriers: bool,
    /// If so, the blocks that the whole workgroup enters together.
    together: Table<Block, bool>,
}

impl Budget {
    /// `program` is the one whose barriers were proved uniform, or made resumable.
    pub fn new(amount: u32, ir: &Ir, program: &Program, packed: bool) -> Self {
        let has = |kind| program.live.non_arithmetic().any(|value| ir[value].kind == kind);
        let is_repeated = |(block, _)| program.body.is_loop(block);
        let resumable = has(Kind::Spend);
        let has_loops = resumable || !has(Kind::Rendezvous) && program.body.reached().any(is_repeated);
        let has_barriers = resumable || has_loops && has(Kind::Barrier) && !(packed && ir.shape().waves() == 1);
        let uniformity = has_barriers.then(|| Uniformity::of(ir, program));
        let together = uniformity.iter().flat_map(|levels| ir.nests().ids().map(|block| levels.is_common(block)));
        Self { amount, has_loops, resumable, has_barriers, together: together.collect() }
    }

    /// Whether a workgroup must agree to skip its work. It does so through the first word of shared memory.
    pub(super) fn agrees_to_start(&self, pooled: bool) -> bool {
        self.has_barriers || self.has_loops && pooled
    }
}

/// The budget while a module is written.
pub(super) struct Meter<'a> {
    budget: &'a Budget,
    /// For each block, the cost of a trip round its innermost loop, without the loops inside that.
    costs: Table<Block, Cost>,
}

impl<'a> Meter<'a> {
    pub fn new(budget: &'a Budget, ir: &Ir, Program { body, live }: &Program) -> Self {
        let (loops, mut totals) = (body.innermost_loops(ir), Table::filled(Cost::plain(TRIP), body.blocks.len()));
        for (header, block) in body.reached().filter_map(|(block, _)| Some((loops[block]?, block))) {
            let mut latest = None;
            let costs = live.values(block).map(|value| cost(ir, value, &mut latest));
            totals[header] = costs.fold(totals[header], Cost::plus);
        }
        Self {
            budget,
            costs: loops.iter().map(|header| header.map_or(Cost::plain(TRIP), |header| totals[header])).collect(),
        }
    }
}

/// `latest` is the instruction of the latest access. Its copies for other slots and paths count as plain accesses.
fn cost(ir: &Ir, value: Value, latest: &mut Option<Pc>) -> Cost {
    Cost::plain(match (ir[value].kind, ir.memory_op(value)) {
        (Kind::Barrier | Kind::Rendezvous | Kind::Fence, _) => BARRIER,
        (_, Some(op)) if latest.replace(op.pc) == Some(op.pc) || matches!(op.place, Place::Shared | Place::Private) => {
            ACCESS
        }
        (_, Some(op)) if matches!(op.action, Action::Atomic(_)) => return Cost { plain: ATOMIC, contended: 1 },
        (_, Some(op)) if op.access.coherent => COHERENT_ACCESS,
        (_, Some(_)) => ACCESS,
        _ => 1,
    })
}

impl Memory<'_> {
    fn counter(&mut self, module: &mut Module, counter: Counter) -> Id {
        *self.counters[counter as usize].get_or_insert_with(|| {
            let (variable, word) = (module.id(), module.scalar(U32));
            module.variable(variable, StorageClass::Private, word);
            variable
        })
    }

    fn set_counter(&mut self, module: &mut Module, counter: Counter, value: Id) {
        let variable = self.counter(module, counter);
        module.statement(Spv::Store, &[variable, value]);
    }

    /// Whether a counter is in use and has something left.
    pub fn has_left(&self, module: &mut Module, counter: Counter) -> Option<Id> {
        let left = module.op(Spv::Load, U32, &[self.counters[counter as usize]?]);
        Some(module.compare(Spv::INotEqual, U32, left, 0))
    }

    fn contention(&mut self, module: &mut Module) -> Id {
        if self.placement.stage.is_drawn() {
            return module.word(DRAW_CONTENTION);
        }
        let word = module.scalar(U32);
        let at_most = |module: &mut Module, value, limit| {
            let limit = module.word(limit);
            module.glsl(Glsl::UMin, word, &[value, limit])
        };
        let most = MAX_CONTENTION << CONTENTION_SHIFT;
        // Two factors of this size would overflow, and so are capped before they meet.
        let invocations = (0..3).fold(module.word(self.placement.lanes), |product, axis| {
            let count = self.built_in(module, BuiltIn::NumWorkgroups, Some(axis));
            let count = at_most(module, count, if axis == 0 { most } else { u32::MAX / most });
            let product = module.op(Spv::IMul, U32, &[product, count]);
            at_most(module, product, most)
        });
        module.op_with(Spv::ShiftRightLogical, U32, invocations, CONTENTION_SHIFT.into())
    }

    fn price(&mut self, module: &mut Module, Cost { plain, contended }: Cost) -> Id {
        if contended == 0 {
            return module.word(plain);
        }
        let contention = self.contention(module);
        let queueing = module.op_with(Spv::IMul, U32, contention, contended.into());
        module.op_with(Spv::IAdd, U32, queueing, plain.into())
    }

    /// Takes `price` from a counter, and gives whether it is spent.
    fn spend(&mut self, module: &mut Module, counter: Counter, price: Id) -> Id {
        let (variable, zero) = (self.counter(module, counter), module.word(0));
        let left = module.op(Spv::Load, U32, &[variable]);
        let is_spent = module.op(Spv::ULessThanEqual, Bool, &[left, price]);
        let rest = module.op(Spv::ISub, U32, &[left, price]);
        let rest = module.op(Spv::Select, U32, &[is_spent, zero, rest]);
        self.set_counter(module, counter, rest);
        is_spent
    }

    pub fn report_endless(&mut self, module: &mut Module, pc: Pc) {
        let kind = module.word(FaultKind::LoopBudget as u32);
        let [pc, address] = [pc.0 as u64, 0].map(|bits| module.constant(U64, bits));
        self.call(module, Routine::Report, &[kind, pc, address]);
    }

    /// Whether an emulated atomic that has `failed` may try again.
    pub fn may_retry(&mut self, module: &mut Module, failed: Id, why: Retry, pc: Pc) -> Id {
        if self.counters[Counter::Retries as usize].is_none() {
            return failed;
        }
        let boolean = module.scalar(Bool);
        module.when_else_zero(Some(failed), boolean, |module| {
            let mut price = module.word(RETRY);
            if why == Retry::Overtaken {
                let contention = self.contention(module);
                let share = module.op_with(Spv::ShiftRightLogical, U32, contention, 3);
                price = module.op(Spv::IAdd, U32, &[price, share]);
            }
            let is_spent = self.spend(module, Counter::Retries, price);
            module.when(Some(is_spent), |module| self.report_endless(module, pc));
            module.op(Spv::LogicalNot, Bool, &[is_spent])
        })
    }

    fn first_fault(&mut self, module: &mut Module) -> Id {
        if self.placement.drops_faults {
            return module.word(0);
        }
        let kind = self.word_at(module, Storage::Buffer(BindingKind::Faults), 0);
        relaxed(module, Spv::AtomicLoad, kind, &[])
    }

    /// The answer is the same in a packed wave.
    fn has_fault(&mut self, module: &mut Module, packed: bool) -> Id {
        let mut fault = self.first_fault(module);
        if packed {
            module.require(Capability::GroupNonUniformBallot);
            let scope = module.word(Scope::Subgroup as u32);
            fault = module.op(Spv::GroupNonUniformBroadcastFirst, U32, &[scope, fault]);
        }
        module.compare(Spv::INotEqual, U32, fault, 0)
    }
}

fn return_if(module: &mut Module, condition: Id) {
    let [stop, go] = [module.id(), module.id()];
    module.split(condition, [stop, go], go);
    module.open(stop);
    module.statement(Spv::Return, &[]);
    module.open(go);
}

impl Emitter<'_, '_> {
    /// Fills the counters, and returns if the dispatch has a fault already.
    pub(super) fn start_budget(&mut self, pooled: bool) {
        let Self { module, memory, ir, program, meter: Some(Meter { budget, .. }), .. } = self else { return };
        let (amount, zero) = (module.word(budget.amount.max(1)), module.word(0));
        let is_atomic = |value| ir.memory_op(value).is_some_and(|op| matches!(op.action, Action::Atomic(_)));
        if program.live.non_arithmetic().any(is_atomic) {
            memory.set_counter(module, Counter::Retries, amount);
        }
        if !budget.has_loops {
            return;
        }
        memory.set_counter(module, Counter::Alone, amount);
        let has_fault = if budget.agrees_to_start(pooled) {
            let word = memory.word_at(module, memory.storage(Place::Shared), 0);
            let index = memory.built_in(module, BuiltIn::LocalInvocationIndex, None);
            let is_first = module.compare(Spv::IEqual, U32, index, 0);
            module.when(Some(is_first), |module| {
                let fault = memory.first_fault(module);
                relaxed(module, Spv::AtomicExchange, word, &[fault]);
            });
            memory.barrier(module, Some(Scope::Workgroup), Scope::Workgroup);
            let fault = relaxed(module, Spv::AtomicLoad, word, &[]);
            memory.barrier(module, Some(Scope::Workgroup), Scope::Workgroup);
            let has_fault = module.compare(Spv::INotEqual, U32, fault, 0);
            let amount = module.op(Spv::Select, U32, &[has_fault, zero, amount]);
            memory.set_counter(module, Counter::Together, amount);
            has_fault
        } else {
            memory.has_fault(module, self.packed)
        };
        // An atomic load gives a helper any value.
        let has_fault = if ir.stage().has_quads() {
            let is_covered = self.ports.is_covered(module);
            module.op(Spv::LogicalAnd, Bool, &[has_fault, is_covered])
        } else {
            has_fault
        };
        return_if(module, has_fault);
    }

    /// Comes before each loop. Between barriers, lavapipe runs subgroups one after another, and each would spend its
    /// whole counter after the first has faulted.
    pub(super) fn heed_faults(&mut self) {
        let Self { module, memory, meter: Some(Meter { budget, .. }), .. } = self else { return };
        if budget.has_barriers && memory.host.lockstep_subgroups {
            let (has_fault, variable) = (memory.has_fault(module, self.packed), memory.counter(module, Counter::Alone));
            let (left, zero) = (module.op(Spv::Load, U32, &[variable]), module.word(0));
            let left = module.op(Spv::Select, U32, &[has_fault, zero, left]);
            memory.set_counter(module, Counter::Alone, left);
        }
    }

    /// The counter of the loop of `header`, unless its graph pays, and whether an invocation that spends it may return.
    fn counter_of(&self, header: Block) -> Option<(Counter, bool)> {
        let budget = self.meter.as_ref().map(|meter| meter.budget).filter(|own| own.has_loops && !own.resumable)?;
        let is_together = budget.has_barriers && budget.together[header];
        Some(if is_together { (Counter::Together, true) } else { (Counter::Alone, !budget.has_barriers) })
    }

    /// Pays for a trip round the loop of `header`, and gives whether its counter is spent.
    pub(super) fn pay_for_trip(&mut self, header: Block) -> Option<Id> {
        let ((counter, _), cost) = (self.counter_of(header)?, self.meter.as_ref()?.costs[header]);
        let price = self.memory.price(&mut self.module, cost);
        Some(self.memory.spend(&mut self.module, counter, price))
    }

    /// Comes after the loop of `header`. NVIDIA 580 has miscompiled the code after a loop that returned by itself.
    pub(super) fn return_if_spent(&mut self, header: Block) {
        if let Some((counter, true)) = self.counter_of(header)
            && let Some(has_left) = self.memory.has_left(&mut self.module, counter)
        {
            let is_spent = self.module.op(Spv::LogicalNot, Bool, &[has_left]);
            return_if(&mut self.module, is_spent);
        }
    }

    /// A [`Kind::Spend`] in this block.
    pub(super) fn spend(&mut self, block: Block) -> Id {
        let cost = self.meter.as_ref().map_or(Cost::plain(0), |meter| meter.costs[block]);
        let price = self.memory.price(&mut self.module, cost);
        self.memory.spend(&mut self.module, Counter::Alone, price)
    }
}
