//! Finds how widely each value is shared, and which blocks a whole workgroup enters together.
//!
//! A value's *level* is the widest group of lanes that agree on it: the workgroup, the wave, or only the lane itself.
//! The pass changes nothing, and the dump shows what it found:
//!
//! ```text
//! %0: b32 = GroupId(0)  // uniform in the workgroup
//! %1: b32 = LocalId(0)
//! %2: b1 = ult %1, %0
//! %3: b1 = any_lane %2  // uniform in the wave
//! ```
//!
//! Every value starts as uniform in the workgroup. Sweeps over the blocks then narrow each value to the level of its
//! operands, until nothing changes. A branch on `%3` would narrow, to the wave, the choice to enter each block up to
//! where its paths must have met, and the parameters there. A barrier in such a block is *split*: only some waves may
//! reach it, which no host allows.
//!
//! A scalar load has the level of its operands. So may any other: see `settled_loads`.

use std::cell::OnceCell;

use super::SettledLoads;
use crate::ir::{Block, Exit, Ir, Kind, OutputOp, Program};
use crate::model::ids::{Id, IdRange, SpanTable, Table};
use crate::model::{Input, Value};
use crate::{Class, Op};

/// Sweeps after which levels are settled in a way that costs more to set up and is less precise.
const MAX_SWEEPS: usize = 12;

/// The widest group of lanes that agree on a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    Workgroup,
    Wave,
    Lane,
}

pub(crate) struct Uniformity {
    values: SpanTable<Level>,
    /// The level of the choice to enter each block.
    entered: Table<Block, Level>,
    /// The level of the choice among each block's predecessors.
    joined: Table<Block, Level>,
    /// They are found when a load first has uniform operands.
    settled: OnceCell<SettledLoads>,
}

/// Whether a block heads a loop with no way out. A lane that enters it is lost to the others, as if it had returned.
fn is_endless(ir: &Ir, body: &crate::ir::Body, must_trap: &Table<Block, bool>, header: Block) -> bool {
    let blocks = ir.loop_blocks(header);
    let leaves = |block: Block| match body.blocks[block].exit {
        Exit::Jump(to) => !blocks.contains(to) && !must_trap[to],
        _ => false,
    };
    body.is_loop(header) && !blocks.clone().rev().any(leaves)
}

impl Uniformity {
    pub fn of(ir: &Ir, program: &Program) -> Self {
        Self::ignoring(ir, program, program.body.must_trap())
    }

    /// The levels among the lanes that enter none of the blocks in `must_trap`.
    pub fn ignoring(ir: &Ir, program @ Program { body, live }: &Program, must_trap: Table<Block, bool>) -> Self {
        let blocks = Table::filled(Level::Workgroup, body.blocks.len());
        let values = SpanTable::filled(Level::Workgroup, live.span());
        let mut levels = Self { values, entered: blocks.clone(), joined: blocks, settled: OnceCell::new() };
        let mut spread = Table::filled(Level::Workgroup, body.blocks.len());
        let mut start = Block::ENTRY;
        for sweep in 0.. {
            // The first loop whose header saw a level that has risen since.
            let mut stale = Block::MAX;
            for (block, data) in body.reached().skip_while(|&(block, _)| block < start) {
                for value in live.values(block) {
                    let inst = &ir[value];
                    let [a, b, c] = inst.operands;
                    let level = match inst.kind {
                        _ if levels.values[value] == Level::Lane => continue,
                        Kind::Op(op) if op.class() != Class::Wave => match levels.get(a) {
                            Level::Lane => Level::Lane,
                            first => first.max(levels.get(b)).max(levels.get(c)),
                        },
                        Kind::Param => {
                            body.incoming(ir, value).map(|v| levels.get(v)).fold(levels.joined[block], Ord::max)
                        }
                        _ => levels.compute(ir, program, value),
                    };
                    levels.values[value] = level.max(levels.values[value]);
                }
                match data.exit {
                    Exit::Branch(condition, arms) if !arms.iter().any(|&arm| must_trap[arm]) => {
                        let level = levels.get(condition);
                        if level > spread[block].max(levels.entered[block]) {
                            spread[block] = level;
                            let first = levels.diverge(ir, body, &must_trap, block, level);
                            stale = if first <= block { stale.min(first) } else { stale };
                        }
                    }
                    Exit::Jump(header) if header <= block => {
                        let mut edges = body.params(header).iter().zip(body.arguments(block));
                        if edges.any(|(&param, &v)| live.contains(param) && levels.get(v) > levels.get(param)) {
                            stale = stale.min(header);
                        }
                    }
                    _ => {}
                }
            }
            if stale == Block::MAX {
                break;
            }
            start = stale;
            if sweep == MAX_SWEEPS {
                levels.settle_by_worklist(ir, program);
                start = Block::ENTRY;
            }
        }
        levels
    }

    #[inline]
    pub fn get(&self, value: Value) -> Level {
        self.values.get(value).copied().unwrap_or(Level::Workgroup)
    }

    fn raise(&mut self, value: Value, level: Level) {
        let own = &mut self.values[value];
        *own = level.max(*own);
    }

    /// Whether the whole workgroup enters a block together.
    pub fn is_common(&self, block: Block) -> bool {
        self.entered[block] == Level::Workgroup
    }

    /// Whether some lanes of a workgroup may reach a barrier and others not.
    pub fn splits_barrier(&self, ir: &Ir, program: &Program) -> bool {
        self.split_barriers(ir, program).next().is_some()
    }

    pub fn split_barriers(&self, ir: &Ir, program: &Program) -> impl Iterator<Item = Value> {
        let barriers =
            program.live.non_arithmetic().filter(|&value| matches!(ir[value].kind, Kind::Barrier | Kind::AnyInGroup));
        barriers.filter(|&barrier| ir[barrier].block().is_some_and(|block| !self.is_common(block)))
    }

    fn compute(&self, ir: &Ir, program: &Program, value: Value) -> Level {
        let [a, b, c] = ir[value].operands.map(|operand| self.get(operand));
        match ir[value].kind {
            Kind::Input(Input::GroupId(_) | Input::Draw(_)) | Kind::Rendezvous | Kind::AnyInGroup | Kind::Paused => {
                Level::Workgroup
            }
            Kind::Input(Input::WaveIndex) | Kind::Spend => Level::Wave,
            Kind::Input(_) | Kind::Op(Op::LaneBit) | Kind::CrossLane(_) | Kind::Converged | Kind::Subgroup(_) => {
                Level::Lane
            }
            Kind::Output(OutputOp::Load(_) | OutputOp::LoadAt(_)) | Kind::InputAt(_) | Kind::InterpolateAt(..) => {
                Level::Lane
            }
            Kind::Op(Op::BallotLow | Op::BallotHigh | Op::AnyLane) => a.min(Level::Wave),
            Kind::Op(Op::Shuffle) => a.min(b.max(Level::Wave)),
            Kind::Memory(index) => {
                let op = &ir.memory[index];
                let least = if op.access.coherent { Level::Wave } else { Level::Workgroup };
                let operands = op.operands().into_iter().map(|operand| self.get(operand));
                if op.access.scalar && !op.writes() {
                    return operands.fold(least, Ord::max);
                } else if self.get(op.offset) == Level::Lane || !SettledLoads::may_hold(ir, op) {
                    return Level::Lane;
                }
                match operands.fold(least, Ord::max) {
                    Level::Lane => Level::Lane,
                    level => level.max(self.settled.get_or_init(|| SettledLoads::of(ir, program)).level(ir, value)),
                }
            }
            _ => a.max(b).max(c),
        }
    }

    /// Marks the shortest run of blocks that every path from `branch` leaves by one block, and returns its start.
    /// A path that goes round or out of a loop holding the branch brings the whole loop in.
    fn diverge(
        &mut self,
        ir: &Ir,
        body: &crate::ir::Body,
        must_trap: &Table<Block, bool>,
        branch: Block,
        level: Level,
    ) -> Block {
        let (mut start, mut end) = (branch.plus(1), branch.plus(1));
        let mut pending = smallvec::SmallVec::<[_; 8]>::new();
        pending.push(IdRange::new(branch, branch.plus(1)));
        while let Some(run) = pending.pop() {
            for block in run {
                let (old_start, old_end) = (start, end);
                if matches!(body.blocks[block].exit, Exit::Return) || is_endless(ir, body, must_trap, block) {
                    end = body.blocks.next_id();
                }
                for &to in body.blocks[block].exit.successors().iter().filter(|&&to| !must_trap[to]) {
                    end = end.max(if to <= block { ir.nests()[to].end } else { to });
                    start = start.min(to);
                }
                let mut nest = ir.nests()[branch.min(start)];
                while let Some(header) = nest.header.filter(|_| nest.end <= end) {
                    start = start.min(header);
                    let Some(outer) = nest.outer else { break };
                    nest = ir.nests()[outer];
                }
                for run in [IdRange::new(start, old_start), IdRange::new(old_end, end)] {
                    if !run.is_empty() {
                        pending.push(run);
                    }
                }
            }
        }
        let marked = start.to_index()..end.to_index();
        self.entered.as_mut_slice()[marked.clone()].iter_mut().for_each(|own| *own = level.max(*own));
        self.joined.iter_mut().take(marked.end + 1).skip(marked.start).for_each(|own| *own = level.max(*own));
        start
    }

    /// Settles a long chain of loop parameters at once, by following uses instead of sweeping.
    fn settle_by_worklist(&mut self, ir: &Ir, program @ Program { body, live }: &Program) {
        let mut users = SpanTable::filled(Vec::new(), live.span());
        for value in live.all() {
            let mut note = |used: Value| users.get_mut(used).map(|list| list.push(value));
            match ir[value].kind {
                Kind::Param => body.incoming(ir, value).for_each(|used| _ = note(used)),
                _ => ir.for_each_operand(value, |used| _ = note(used)),
            }
        }
        // Giving up on which waves go where is safe: it only makes barriers resumable.
        self.entered.iter_mut().chain(self.joined.iter_mut()).for_each(|own| *own = Level::Wave.max(*own));
        let mut pending: Vec<_> = live.all().filter(|&value| self.get(value) == Level::Lane).collect();
        while let Some(value) = pending.pop() {
            for &user in &users[value] {
                let is_lane = ir[user].kind == Kind::Param || self.compute(ir, program, user) == Level::Lane;
                if is_lane && self.get(user) != Level::Lane {
                    self.raise(user, Level::Lane);
                    pending.push(user);
                }
            }
        }
    }
}
