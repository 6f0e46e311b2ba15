//! Finds where masks alone would not order a wave's lanes as its control stack does.
//!
//! This concerns a guest whose lanes branch one by one. The *region* of a token is the code that runs while that token
//! is on the stack. On the guest, lanes that a branch separates stay apart until they leave the region, and those that
//! fall through run first. `linearise` would run each block once, for all lanes that have arrived. Only an *observer*
//! can tell the two apart: a vote, a shuffle, or an access to memory that lanes share.
//!
//! ```text
//!     branch %3, b2, b3
//! block b2():
//!     jump b4()
//! block b3():
//!     jump b4()
//! block b4():
//!     %4: b1 = Converged
//!     %5: b32 = ballot_low %4
//! ```
//!
//! If the token is popped before b4, both agree that all lanes vote together. If b4 is still in the region, the guest
//! votes once for each arm, and the shader is lifted again with its lanes scheduled: see `cfg::schedule`. A region may
//! be run by masks if:
//!
//! - no observer in it is reached from both arms of a branch that may separate lanes,
//! - the accesses of an arm that falls through lie before those of the arm that is taken,
//! - its observers lie before the places that it is left for, and
//! - no loop starts inside it and takes in code outside it.

use crate::Op;
use crate::front::cfg::{ContextId, Contexts, Graph, MAX_LOOP_DEPTH};
use crate::ir::{Action, Block, Exit, Ir, Kind, MemoryOp, Program};
use crate::model::ids::Table;
use crate::model::{Input, Space, Value};

/// Past this many visits for each block, the lanes of the whole program are scheduled.
const VISITS_PER_BLOCK: usize = 256;
/// Sweeps after which every branch is taken to part lanes.
const MAX_SWEEPS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Observer {
    None,
    /// It sees which lanes are together.
    Vote,
    /// It also sees in which order groups run.
    Access,
}

struct Analysis<'a> {
    ir: &'a Ir,
    program: &'a Program,
    graph: &'a Graph,
    contexts: &'a Contexts,
    observers: Table<Block, Observer>,
    /// The values that may differ among lanes that run together.
    varies: Table<Value, bool>,
    /// For each block, the latest branch whose first and whose second arm reach it.
    reached: Table<Block, [Block; 2]>,
    visits_left: usize,
}

/// The contexts in whose regions lanes must be scheduled, sorted. None holds another.
pub(crate) fn early_rejoins(ir: &Ir, program: &Program, graph: &Graph, contexts: &Contexts) -> Vec<ContextId> {
    let (count, observers) = (program.body.blocks.len(), observers(ir, program));
    if observers.iter().all(|&observer| observer == Observer::None) {
        return Vec::new();
    }
    let mut analysis = Analysis {
        ir,
        program,
        graph,
        contexts,
        observers,
        varies: Table::filled(false, ir.len()),
        reached: Table::filled([Block::MAX; 2], count),
        visits_left: VISITS_PER_BLOCK * count,
    };
    let mut chosen = Table::filled(false, contexts.all().len());
    // The blocks of such loops lie in no one region. Scheduling and resumable barriers add a loop each.
    let is_tangled = graph.was_irreducible || graph.return_bits != 0 || graph.loop_depth + 2 >= MAX_LOOP_DEPTH;
    if is_tangled || analysis.check_regions(&mut chosen).and_then(|()| analysis.check_branches(&mut chosen)).is_none() {
        return vec![ContextId::ROOT];
    }
    let is_outermost = |context| !contexts.outward(context).skip(1).any(|outer| chosen[outer]);
    contexts.all().filter(|&context| chosen[context] && is_outermost(context)).collect()
}

fn observers(ir: &Ir, Program { body, live }: &Program) -> Table<Block, Observer> {
    let accesses = live.non_arithmetic().filter_map(|value| ir.memory_op(value));
    let mut written = Vec::new();
    for op in accesses.filter(|op| op.writes() && op.access.space != Space::Private) {
        written.extend((!written.contains(&op.access.space)).then_some(op.access.space));
    }
    let is_shared = |op: &MemoryOp| written.contains(&op.access.space) && !op.window.is_some_and(|own| own.constant);
    let mut observers = Table::filled(Observer::None, body.blocks.len());
    for value in live.non_arithmetic() {
        let observer = match ir[value].kind {
            Kind::Converged | Kind::Op(Op::Shuffle) => Observer::Vote,
            _ if ir.memory_op(value).is_some_and(is_shared) => Observer::Access,
            _ => Observer::None,
        };
        ir[value].block().into_iter().for_each(|block| observers[block] = observers[block].max(observer));
    }
    observers
}

impl Analysis<'_> {
    fn context(&self, block: Block) -> ContextId {
        self.graph.nodes[block].context
    }

    fn is_within(&self, block: Block, outer: Block) -> bool {
        self.contexts.holds(self.context(outer), self.context(block))
    }

    /// The regions that hold `block` and not `other`.
    fn regions_apart(&self, block: Block, other: Block) -> impl Iterator<Item = ContextId> {
        let (contexts, other) = (self.contexts, self.context(other));
        contexts.outward(self.context(block)).take_while(move |&own| !contexts.holds(own, other))
    }

    /// Checks the last two conditions. Gives `None` if that takes too long.
    fn check_regions(&mut self, chosen: &mut Table<ContextId, bool>) -> Option<()> {
        let (nests, body) = (self.ir.nests(), &self.program.body);
        // For each region, where the lanes that have left it first run again.
        let mut ends = Table::filled(Block::MAX, chosen.len());
        for (block, data) in body.reached() {
            self.visits_left = self.visits_left.checked_sub(self.contexts.depth(self.context(block)) as usize)?;
            for &to in data.exit.successors() {
                let end = if to > block { to } else { nests[to].end };
                self.regions_apart(block, to).for_each(|region| ends[region] = ends[region].min(end));
            }
            let header = if self.ir.is_header(block) { nests[block].outer } else { nests[block].header };
            header.into_iter().flat_map(|header| self.regions_apart(header, block)).for_each(|own| chosen[own] = true);
        }
        for (block, _) in body.reached().filter(|&(block, _)| self.observers[block] != Observer::None) {
            let regions = self.contexts.outward(self.context(block));
            regions.for_each(|region| chosen[region] |= block >= ends[region]);
        }
        Some(())
    }

    /// Checks the first two.
    fn check_branches(&mut self, chosen: &mut Table<ContextId, bool>) -> Option<()> {
        let is_settled = (0..MAX_SWEEPS).any(|_| !self.sweep());
        for (block, data) in self.program.body.reached() {
            let region = self.context(block);
            if let Exit::Branch(condition, _) = data.exit
                && (!is_settled || self.varies_in(block, condition))
                && !chosen[region]
            {
                chosen[region] = self.arms_interfere(block)?;
            }
        }
        Some(())
    }

    fn arms_interfere(&mut self, branch: Block) -> Option<bool> {
        let arms = &self.graph.nodes[branch].next;
        let [taken, other] = [self.reach(branch, arms[0], 0)?, self.reach(branch, arms[1], 1)?];
        let is_access = |block: &&Block| self.observers[**block] == Observer::Access;
        let (first_taken, last_other) = (taken.iter().filter(is_access).min(), other.iter().filter(is_access).max());
        let meet = other.iter().any(|&block| self.reached[block][0] == branch);
        Some(meet || first_taken.zip(last_other).is_some_and(|(taken, other)| taken < other))
    }

    /// The observers that an arm reaches within its branch's region.
    fn reach(&mut self, branch: Block, arm: Block, slot: usize) -> Option<Vec<Block>> {
        let (mut pending, mut found) = (vec![arm], Vec::new());
        while let Some(block) = pending.pop() {
            if self.reached[block][slot] != branch && self.is_within(block, branch) {
                self.visits_left = self.visits_left.checked_sub(1)?;
                self.reached[block][slot] = branch;
                found.extend((self.observers[block] != Observer::None).then_some(block));
                pending.extend(self.program.body.blocks[block].exit.successors());
            }
        }
        Some(found)
    }

    /// A value from a region that has been left was computed by several groups.
    fn varies_in(&self, block: Block, value: Value) -> bool {
        self.varies[value] || self.ir[value].block().is_some_and(|home| !self.is_within(block, home))
    }

    /// Returns whether more values were found to vary.
    fn sweep(&mut self) -> bool {
        let (ir, Program { body, live }, mut changed) = (self.ir, self.program, false);
        for (block, data) in body.reached() {
            let rejoins = data.predecessors.iter().any(|&from| !self.is_within(block, from));
            for value in live.values(block) {
                let is_own =
                    |op: &MemoryOp| op.access.space == Space::Private || matches!(op.action, Action::Atomic(_));
                let varies = match ir[value].kind {
                    Kind::Input(Input::GroupId(_) | Input::WaveIndex) => false,
                    Kind::Op(Op::BallotLow | Op::BallotHigh | Op::AnyLane) => false,
                    Kind::Input(_) | Kind::Op(Op::LaneBit) | Kind::Converged => true,
                    Kind::Op(Op::Shuffle) => self.varies_in(block, ir[value].operands[1]),
                    Kind::Param => rejoins || body.incoming(ir, value).any(|argument| self.varies_in(block, argument)),
                    _ => {
                        let mut varies = ir.memory_op(value).is_some_and(is_own);
                        ir.for_each_operand(value, |operand| varies |= self.varies_in(block, operand));
                        varies
                    }
                };
                changed |= varies && !std::mem::replace(&mut self.varies[value], true);
            }
        }
        changed
    }
}
