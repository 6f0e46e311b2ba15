//! Finds the reads by which a wave may wait for another wave of its workgroup.
//!
//! A guest's waves all make progress, and see each other's writes without a barrier. A host promises neither: it may
//! hoist the read out of its loop, or run one subgroup at a time. A read is a *poll* if it decides when a loop with no
//! barrier ends, and the loop does not step its address on each trip. LDS that nothing writes in the read's phase is
//! not waited for.
//!
//! ```text
//! // a poll                                      // no poll, since the address advances
//! loop b2():                                     loop b2(%2):
//!     %3 = Load 1x4 Shared[0, 0, 0] if true          %3 = Load 1x4 Shared[0, %2, 0] if true
//!     %4: b32 = Element(0) %3                        %4: b32 = Element(0) %3
//!     %5: b1 = eq %4, 0                              %5: b1 = eq %4, 0
//!     branch %5, b3, b4                              branch %5, b3, b4
//! block b3():                                    block b3():
//!     jump b2()                                      %6: b32 = add %2, 4
//!                                                    jump b2(%6)
//! ```
//!
//! A poll of one fixed address is made coherent, and so are the stores that it may wait for. On a host that runs one
//! wave at a time, the wave also pauses before each poll: see `cfg::pauses`.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Level, SettledLoads, Uniformity};
use crate::Op;
use crate::ir::{Action, Block, Exit, Ir, Kind, MemoryOp, Program};
use crate::model::ids::{IdRange, SpanTable};
use crate::model::{AtomicOp, Pc, Space, Value};

/// The most values that all searches together visit. Past it, every read that may be a poll is taken for one.
const MAX_STEPS: usize = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Poll {
    pub pc: Pc,
    pub space: Space,
    /// It reads one address again and again.
    pub is_fixed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Trend {
    Fixed,
    /// It depends on what the loop carries.
    Varies,
    /// Some of that is stepped on every trip.
    Advances,
}

/// Those of a loop's values.
struct Trends(SpanTable<Trend>);

impl Trends {
    fn of(&self, value: Value) -> Trend {
        self.0.get(value).copied().unwrap_or(Trend::Fixed)
    }
}

struct Search<'a> {
    ir: &'a Ir,
    program: &'a Program,
    steps: usize,
    trends: FxHashMap<Block, Trends>,
    /// By a loop's header and a block.
    choices: FxHashMap<[Block; 2], Option<Value>>,
}

pub(crate) fn polls(ir: &Ir, program: &Program, uniformity: &Uniformity) -> Vec<Poll> {
    let Program { body, live } = program;
    if ir.shape().waves() == 1 || !body.blocks.ids().any(|block| body.is_loop(block)) {
        return Vec::new();
    }
    let loops = |value: Value| {
        std::iter::successors(ir.nests()[ir[value].block().unwrap_or(Block::ENTRY)].header, |&h| ir.nests()[h].outer)
    };
    let (mut written, mut with_barrier, mut with_store) = (Vec::new(), FxHashSet::default(), FxHashSet::default());
    for value in live.non_arithmetic() {
        match (ir[value].kind, ir.memory_op(value)) {
            (Kind::Barrier, _) if ir[value].block().is_some_and(|block| uniformity.is_common(block)) => {
                loops(value).all(|header| with_barrier.insert(header));
            }
            (_, Some(op)) if op.writes() && op.access.space != Space::Private => {
                written.extend((!written.contains(&op.access.space)).then_some(op.access.space));
                loops(value).all(|header| with_store.insert((header, op.access.space)));
            }
            _ => {}
        }
    }
    let (mut search, mut deciders, mut polls) = (
        Search { ir, program, steps: 0, trends: FxHashMap::default(), choices: FxHashMap::default() },
        FxHashMap::default(),
        Vec::new(),
    );
    let settled = OnceCell::new();
    let is_settled = |read| {
        let find = || (!uniformity.splits_barrier(ir, program)).then(|| SettledLoads::of(ir, program));
        settled.get_or_init(find).as_ref().is_some_and(|loads| loads.level(ir, read) == Level::Workgroup)
    };
    for value in live.non_arithmetic().filter(|&value| live.is_used(value)) {
        let Some(op) = ir.memory_op(value).filter(|op| written.contains(&op.access.space)) else { continue };
        let (space, is_plain) = (op.access.space, op.action == Action::Load && !op.access.coherent);
        // A compiler loads a buffer again in a loop that may have stored to it, and hoists the load out of any other.
        let is_reload = |header| is_plain && space != Space::Shared && with_store.contains(&(header, space));
        for header in loops(value).filter(|&header| !with_barrier.contains(&header) && !is_reload(header)) {
            let Some(is_fixed) = search.stalls(header, op) else { continue };
            let deciders = deciders.entry(header).or_insert_with(|| search.deciders(header));
            if deciders.contains(&value) || search.steps > MAX_STEPS {
                polls.extend((!is_settled(value)).then_some(Poll { pc: op.pc, space, is_fixed }));
                break;
            }
        }
    }
    polls
}

/// Makes the polls of one address coherent, and the stores that they may wait for, so that a host hoists or delays none.
pub(crate) fn expose_polls(ir: &mut Ir, program: &Program, polls: &[Poll]) {
    let fixed = polls.iter().filter(|poll| poll.is_fixed);
    let (pcs, spaces): (FxHashSet<_>, FxHashSet<_>) = fixed.map(|poll| (poll.pc, poll.space)).unzip();
    for value in program.live.non_arithmetic() {
        if let Kind::Memory(index) = ir[value].kind {
            let op = &mut ir.memory[index];
            op.access.coherent |=
                pcs.contains(&op.pc) || op.action == Action::Store && spaces.contains(&op.access.space);
        }
    }
}

impl Search<'_> {
    fn is_inside(&self, header: Block, value: Value) -> bool {
        self.ir[value].block().is_some_and(|block| self.ir.loop_blocks(header).contains(block))
    }

    fn is_carried(&self, header: Block, value: Value) -> bool {
        self.ir[value].is_param() && self.ir[value].block() == Some(header)
    }

    /// The values of a loop that `pending` depend on, in any trip.
    fn sources(&mut self, header: Block, mut pending: Vec<Value>) -> FxHashSet<Value> {
        let (ir, body, mut found) = (self.ir, &self.program.body, FxHashSet::default());
        while let Some(value) = pending.pop().filter(|_| self.steps <= MAX_STEPS) {
            self.steps += 1;
            if !self.is_inside(header, value) || !found.insert(value) {
                continue;
            }
            match ir[value].block().filter(|_| ir[value].is_param()) {
                None => ir.for_each_operand(value, |operand| pending.push(operand)),
                Some(block) => {
                    pending.extend(body.incoming(ir, value));
                    pending
                        .extend(body.blocks[block].predecessors.iter().filter_map(|&from| self.choice(header, from)));
                }
            }
        }
        found
    }

    /// How each value changes from one trip of a loop to the next. The second sweep follows inner loops' back edges.
    fn trends(&mut self, header: Block) -> Trends {
        let (ir, Program { body, live }) = (self.ir, self.program);
        let values = || ir.loop_blocks(header).flat_map(|block| live.values(block));
        let ends = values().next().zip(values().next_back());
        let span = ends.map_or_else(IdRange::default, |(first, last)| IdRange::new(first, Value(last.0 + 1)));
        self.steps += span.len();
        let span = if self.steps <= MAX_STEPS { span } else { IdRange::default() };
        let mut trends = Trends(SpanTable::filled(Trend::Fixed, span));
        let has_inner_loops = ir.loop_blocks(header).skip(1).any(|block| body.is_loop(block));
        let sweeps = if trends.0.span().is_empty() { 0 } else { 1 + usize::from(has_inner_loops) };
        for value in std::iter::repeat_with(values).take(sweeps).flatten() {
            let mut trend = Trend::Fixed;
            if self.is_carried(header, value) {
                trend = if self.advances(header, value) { Trend::Advances } else { Trend::Varies };
            } else if ir[value].is_param() {
                body.incoming(ir, value).for_each(|argument| trend = trend.max(trends.of(argument)));
            } else {
                ir.for_each_operand(value, |operand| trend = trend.max(trends.of(operand)));
            }
            trends.0[value] = trend;
        }
        trends
    }

    /// The condition of the nearest branch in a loop that lies on every path to a block, and whose paths have not all met
    /// again by then.
    fn choice(&mut self, header: Block, block: Block) -> Option<Value> {
        let (blocks, steps) = (&self.program.body.blocks, &mut self.steps);
        let mut dominators =
            std::iter::successors(Some(block), |&own| Some(blocks[own].dominator)).take_while(|&own| own > header);
        let nearest = || {
            dominators.find_map(|below| {
                let fork = blocks[below].dominator;
                let Exit::Branch(condition, _) = blocks[fork].exit else { return None };
                let stays = |own: Block| {
                    *steps += 1;
                    let exit = &blocks[own].exit;
                    *steps <= MAX_STEPS
                        && !matches!(exit, Exit::Return | Exit::Trap)
                        && exit.successors().iter().all(|&to| fork < to && to <= below)
                };
                (!IdRange::new(fork, below).all(stays)).then_some(condition)
            })
        };
        *self.choices.entry([header, block]).or_insert_with(nearest)
    }

    /// The values that decide whether a loop is left or repeated.
    fn deciders(&mut self, header: Block) -> FxHashSet<Value> {
        let blocks = self.ir.loop_blocks(header);
        self.steps += blocks.len();
        let ends_trip = |&block: &Block| match self.program.body.blocks[block].exit {
            Exit::Jump(to) => to == header || !blocks.contains(to),
            _ => false,
        };
        let ends: Vec<_> = blocks.clone().filter(ends_trip).collect();
        let conditions = ends.into_iter().filter_map(|block| self.choice(header, block)).collect();
        self.sources(header, conditions)
    }

    /// `None` if each trip of a loop gets on with this access by itself. Otherwise, whether its address is fixed.
    fn stalls(&mut self, header: Block, op: &MemoryOp) -> Option<bool> {
        use AtomicOp::{Add, CompareExchange, Decrement, FCompareExchange, FCompareExchangeFlushed, Increment, Sub};
        match op.action {
            Action::Atomic(Increment | Decrement) => return None,
            Action::Atomic(Add | Sub) if self.ir.as_constant(op.data[0]) != Some(0) => return None,
            // It tries again with the value that it found, and fails only if another lane succeeded.
            Action::Atomic(CompareExchange | FCompareExchange | FCompareExchangeFlushed)
                if self.is_inside(header, op.data[1]) && !self.ir[op.data[1]].is_planned() =>
            {
                return None;
            }
            _ => {}
        }
        if !self.trends.contains_key(&header) {
            let trends = self.trends(header);
            self.trends.insert(header, trends);
        }
        let trend = self.trends[&header].of(op.base).max(self.trends[&header].of(op.offset));
        (trend != Trend::Advances).then_some(trend == Trend::Fixed)
    }

    /// Whether each trip steps a loop's parameter, in every lane that is still in the loop.
    fn advances(&self, header: Block, param: Value) -> bool {
        let (ir, body) = (self.ir, &self.program.body);
        let latches = body.blocks[header].predecessors.iter().zip(body.incoming(ir, param));
        let is_own = |value| value == param || ir.operands_of(Op::Low, value).is_some_and(|[whole, ..]| whole == param);
        latches.filter(|(from, _)| **from >= header).all(|(_, next)| {
            let is_masked = |&[mask, ..]: &[Value; 3]| self.is_carried(header, mask) || !self.is_inside(header, mask);
            let next = ir.operands_of(Op::Select, next).filter(is_masked).map_or(next, |[_, written, _]| written);
            let [a, b, _] = ir[next].operands;
            let is_step = matches!(ir[next].kind, Kind::Op(Op::Add | Op::Sub | Op::Shl | Op::LShr));
            is_step && (is_own(a) && !self.is_inside(header, b) || is_own(b) && !self.is_inside(header, a))
        })
    }
}
