//! Finds the regions of a packed shader, loops and nests included, that run as ordinary divergent code.
//!
//! A shader is packed if it crosses lanes anywhere. Elsewhere its invocations need not vote on each branch:
//!
//! ```text
//! // before                            // after packing
//! loop b2(%1, %2):                     loop b2(%1, %2):
//!     %3: b1 = ult %1, 0x64                %3: b1 = ult %1, 0x64
//!     %4: b1 = and %2, %3                  %4: b1 = and %2, %3
//!     %5: b1 = any_lane %4                 branch %4, b4, b3
//!     branch %5, b4, b3
//! ```
//!
//! A *region* starts at a mask test or a loop's header, and ends at the first block that all paths from there meet in.
//! It is one construct of the module, so the subgroup is whole again after it. Its tests need no vote if:
//!
//! - It is entered only at its start, and left only at its end. It does not return, trap, or leave a loop around it.
//! - Nothing in it needs the rest of the wave: no exchange, no mask as a number, no barrier, and no access that
//!   `lockstep` orders, since that has a wave barrier by now.
//! - `branch_proof` shows for each test that an inactive lane cannot tell which edge it takes. Other lanes must not
//!   tell either, so no value that differs may reach an operation across lanes.
//!
//! The proof holds whichever lanes drag an inactive one along. So an invocation with several slots follows any of them.

use rustc_hash::FxHashMap;

use super::branch_proof::Prover;
use super::decisions::branches_above;
use super::voteless_regions::lanes_of_region;
use super::{Level, Uniformity};
use crate::ir::{Action, Block, Exit, Ir, Kind, Program, consequences};
use crate::model::Value;
use crate::model::ids::{IdRange, Table};
use crate::{Class, Op};

/// All searches for regions together may visit each block about this often.
const VISITS_PER_BLOCK: usize = 16;

struct Search<'a, R> {
    ir: &'a Ir,
    program: &'a Program,
    uniformity: &'a Uniformity,
    is_reduction: R,
    may_loop: bool,
    /// Whether a block's values keep to their own lanes, once that has been asked.
    keeps_to_itself: Table<Block, Option<bool>>,
    /// The blocks whose tests failed their proofs.
    is_refuted: Table<Block, bool>,
    /// The start of the latest search that reached each block.
    reached_from: Table<Block, Block>,
    visits_left: usize,
}

/// For each block whose test needs no vote, the lanes that it asks about. Without `may_loop`, no region holds a loop.
pub(crate) fn voteless_tests(
    ir: &Ir,
    (program, uniformity): (&Program, &Uniformity),
    is_reduction: impl Fn(Value) -> bool,
    may_loop: bool,
) -> FxHashMap<Block, Value> {
    let count = program.body.blocks.len();
    let mut search = Search {
        ir,
        program,
        uniformity,
        is_reduction,
        may_loop,
        keeps_to_itself: Table::filled(None, count),
        is_refuted: Table::filled(false, count),
        reached_from: Table::filled(Block::MAX, count),
        visits_left: VISITS_PER_BLOCK * count,
    };
    let (mut prover, mut found) = (None, FxHashMap::default());
    for (start, _) in program.body.reached() {
        // A header that is a test too may start either kind of region.
        for is_loop in [true, false] {
            let opens = if is_loop { program.body.is_loop(start) } else { search.tested(start).is_some() };
            if !opens || found.contains_key(&start) {
                continue;
            }
            let Some(tests) = search.region(start, is_loop) else { continue };
            let failed = tests.iter().find(|&&(block, lanes)| {
                !found.contains_key(&block) && lanes_of_region(ir, program, block, &search.is_reduction).is_none() && {
                    let prover = prover.get_or_insert_with(|| Prover::packed(program, uniformity));
                    let facts = search.facts(start, block);
                    let known = |value| facts.iter().find(|fact| fact.0 == value).map(|fact| fact.1);
                    prover.may_branch_alone(ir, block, lanes, &known).is_err()
                }
            });
            match failed {
                Some(&(block, _)) => search.is_refuted[block] = true,
                None => found.extend(tests),
            }
        }
    }
    found
}

impl<R: Fn(Value) -> bool> Search<'_, R> {
    /// The lanes that a block's branch takes a vote of.
    fn tested(&self, block: Block) -> Option<Value> {
        let Exit::Branch(condition, _) = self.program.body.blocks[block].exit else { return None };
        let [lanes, ..] = self.ir.operands_of(Op::AnyLane, condition)?;
        (self.uniformity.get(lanes) == Level::Lane).then_some(lanes)
    }

    /// The tests of the region that opens at `start`, if it is closed and needs no other lane.
    fn region(&mut self, start: Block, is_loop: bool) -> Option<Vec<(Block, Value)>> {
        let (ir, body) = (self.ir, &self.program.body);
        let around = if is_loop { ir.nests()[start].outer } else { Some(start) };
        let limit = around.map_or(body.blocks.next_id(), |block| ir.nests()[block].end);
        // The values of the block that forks are computed before the invocations part.
        let inside = if is_loop { start } else { start.plus(1) };
        let (mut tests, mut end) = (Vec::new(), if is_loop { ir.nests()[start].end } else { inside });
        self.reached_from[start] = inside;
        for block in IdRange::new(start, limit) {
            self.visits_left = self.visits_left.checked_sub(1)?;
            let data = &body.blocks[block];
            let is_inner = |from: &Block| *from >= start && self.reached_from[*from] == inside;
            if block == end {
                return Some(tests);
            } else if block != start && !data.predecessors.iter().any(is_inner) {
                self.reached_from[block] = Block::MAX;
                continue;
            }
            let is_entered_once =
                block == start || data.predecessors.iter().all(|from| *from >= block || is_inner(from));
            let successors = data.exit.successors();
            let stays =
                !successors.is_empty() && successors.iter().all(|&to| to >= inside && (self.may_loop || to > block));
            if !is_entered_once || !stays || self.is_refuted[block] || block >= inside && !self.is_local(block, inside)
            {
                return None;
            }
            self.reached_from[block] = inside;
            let last = successors.iter().map(|&to| if to <= block { ir.nests()[to].end } else { to });
            end = last.fold(end, Ord::max);
            tests.extend(self.tested(block).map(|lanes| (block, lanes)));
        }
        None
    }

    /// Whether a block needs no other lane, but for votes that only branches use. Those before `inside` have been taken.
    fn is_local(&mut self, block: Block, inside: Block) -> bool {
        let (ir, Program { body, live }) = (self.ir, self.program);
        let varies = |value| self.uniformity.get(value) == Level::Lane;
        let keeps_to_itself = |value: Value| match ir[value].kind {
            Kind::Op(Op::AnyLane | Op::LaneBit) => true,
            Kind::Op(op) if op.class() == Class::Wave => !varies(ir[value].operands[0]),
            Kind::Op(_) => !(self.is_reduction)(value),
            Kind::Memory(index) => {
                let op = &ir.memory[index];
                varies(value) && op.action == Action::Store || !op.access.coherent
            }
            Kind::Param | Kind::Input(_) | Kind::Element(_) | Kind::List | Kind::Fault(_) | Kind::Find | Kind::Miss => {
                true
            }
            _ => false,
        };
        if !*self.keeps_to_itself[block].get_or_insert_with(|| live.values(block).all(keeps_to_itself)) {
            return false;
        }
        let mut reads_vote = false;
        let mut note = |used: Value| {
            let vote = ir.operands_of(Op::AnyLane, used);
            reads_vote |= vote.is_some_and(|[lanes, ..]| varies(lanes) && ir[used].block() >= Some(inside));
        };
        live.values(block).for_each(|value| ir.for_each_operand(value, &mut note));
        if let Exit::Jump(to) = body.blocks[block].exit {
            let edges = body.params(to).iter().zip(body.arguments(block));
            edges.filter(|edge| live.contains(*edge.0)).for_each(|edge| note(*edge.1));
        }
        !reads_vote
    }

    /// What a lane knows at `block`, if it has taken its own way through the tests from `start` on.
    fn facts(&self, start: Block, block: Block) -> Vec<(Value, bool)> {
        let mut facts = Vec::new();
        for branch in branches_above(&self.program.body, block).take_while(|branch| branch.fork >= start) {
            let Some(lanes) = self.tested(branch.fork) else { continue };
            consequences(self.ir, lanes, branch.holds, |term, holds| {
                facts.push((term, holds));
                false
            });
        }
        facts
    }
}
