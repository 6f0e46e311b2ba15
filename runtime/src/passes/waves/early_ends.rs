//! Keeps a wave that ends before a barrier in the control flow, with its effects masked.
//!
//! `if (id >= count) return;` before a barrier ends some waves while others wait, which no host allows. An ended wave
//! does nothing and holds up no barrier. Nor does a wave that goes along with every access and fault switched off:
//!
//! ```text
//! // before                                // after
//!     %2: b1 = any_lane %1                     %2: b1 = any_lane %1
//!     branch %2, b3, b2                        jump b3()
//! block b2():                              block b3():
//!     return                                   %3 = Store .. if %1
//! block b3():                                  %4: b1 = Barrier
//!     %3 = Store .. if %1                      %5 = Store .. if %2
//!     %4: b1 = Barrier
//!     %5 = Store .. if true
//! ```
//!
//! What lies within the tested mask is switched off already, so such a shader can still run lane-local. Where lanes
//! branch one by one, the same is done for each lane that ends.
//!
//! The wave computes with junk, which must not keep it anywhere. So each loop must have an exit that every trip passes,
//! and the wave takes it at once. That would split a barrier in the loop. But a loop or a load on which all waves
//! that go on agree can stay as it is, as long as one of them really does go on. The branch then remains, and asks
//! that of the whole workgroup:
//!
//! ```text
//!     %2: b1 = AnyInGroup %1, 0
//!     branch %2, b3, b2
//! ```
//!
//! If junk still decides a barrier, the caller drops the result.

use rustc_hash::FxHashSet;

use super::lane_local::involves_wave;
use crate::analysis::{Level, Uniformity};
use crate::ir::{Block, Body, Builder, Exit, FALSE, Ir, Kind, MemoryOp, Program, Rewrite, TRUE, ValueMap, rebuild};
use crate::model::Value;
use crate::model::ids::Table;
use crate::{Op, Type};

/// The most values that are searched to show that a condition lies within the tested mask.
const MAX_TERMS: usize = 64;

/// A branch that ends some waves.
#[derive(Clone, Copy)]
struct Fork {
    block: Block,
    condition: Value,
    /// The condition's value in the waves that go on.
    holds: bool,
    /// Where those go, and where the others do.
    arms: [Block; 2],
}

/// What a condition is to be false in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outside {
    /// Every lane of a wave that has ended.
    Waves,
    /// Every lane that the tested mask leaves out.
    Lanes,
}

struct Idler<'a> {
    map: ValueMap,
    body: &'a Body,
    fork: Fork,
    /// The lanes whose presence lets a wave go on, if the branch tests a mask.
    mask: Option<Value>,
    /// The blocks that only the waves which go on reach.
    beyond: Table<Block, bool>,
    /// Those of them that an ended wave now goes through.
    idle: Table<Block, bool>,
    /// For each branch that an ended wave must not follow, the value of its condition that would keep it.
    stays: Table<Block, Option<bool>>,
    /// The levels among the waves that go on, and the number of the vote by which the workgroup learns that one does.
    vote: Option<(Uniformity, u32)>,
    /// Whether nothing depends on what the lanes outside the mask hold.
    drops_masked_writes: bool,
}

/// Keeps the waves of the first branch that ends some before a barrier. Returns `None` if there is none that can be kept.
pub(crate) fn keep_ended_waves(ir: &mut Ir, program: &Program, uniformity: &Uniformity) -> Option<Program> {
    let Program { body, live } = program;
    let only_ends = only_ends(ir, program);
    let last_barrier = live.non_arithmetic().filter(|&value| ir[value].kind == Kind::Barrier).last()?;
    let before_barrier = body.reached().take_while(|&(block, _)| Some(block) < ir[last_barrier].block());
    let forks = Vec::from_iter(before_barrier.filter_map(|(block, data)| {
        let Exit::Branch(condition, [taken, other]) = data.exit else { return None };
        let arms = if only_ends[taken] { [other, taken] } else { [taken, other] };
        let parts_waves = ir.nests()[block].header.is_none() && uniformity.get(condition) != Level::Workgroup;
        (parts_waves && only_ends[arms[1]]).then_some(Fork { block, condition, holds: arms[0] == taken, arms })
    }));
    let (&fork, later) = forks.split_first()?;
    let none = Table::filled(false, body.blocks.len());
    let mut idler = Idler {
        map: ValueMap::new(live),
        body,
        fork,
        mask: ir.operands_of(Op::AnyLane, fork.condition).filter(|_| fork.holds && !ir.per_lane()).map(|any| any[0]),
        beyond: none.clone(),
        idle: none,
        stays: Table::filled(None, body.blocks.len()),
        vote: None,
        drops_masked_writes: false,
    };
    idler.find_blocks(ir);
    // A lane that has ended takes no part in what its wave still does together.
    if ir.per_lane() && live.non_arithmetic().any(|value| idler.is_beyond(ir, value) && involves_wave(ir, value)) {
        return None;
    } else if uniformity.is_common(fork.block) {
        idler.consider_vote(ir, program, &forks);
    }
    for (block, data) in body.reached().filter(|&(block, _)| idler.beyond[block]) {
        if data.exit == Exit::Trap || data.exit.successors().iter().any(|&to| !idler.beyond[to] && !only_ends[to]) {
            return None;
        } else if idler.idle[block] && body.is_loop(block) && !idler.is_agreed(block) {
            let (exit, holds) = sure_exit(ir, body, block)?;
            idler.stays[exit] = Some(holds);
        }
    }
    for other in later.iter().filter(|other| idler.idle[other.block]) {
        idler.stays[other.block] = Some(other.holds);
    }
    idler.drops_masked_writes = idler.ignores_other_lanes(ir, program, uniformity);
    let body = rebuild(ir, body, live, &mut idler);
    Some(Program::new(ir, body))
}

/// For each block, whether it leads to a return with nothing left to do.
fn only_ends(ir: &Ir, Program { body, live }: &Program) -> Table<Block, bool> {
    let mut is_busy = Table::filled(false, body.blocks.len());
    let busy = live.non_arithmetic().filter(|&value| ir.has_effect(value) || ir.memory_op(value).is_some());
    busy.filter_map(|value| ir[value].block()).for_each(|block| is_busy[block] = true);
    let mut only_ends = Table::filled(false, body.blocks.len());
    for (block, data) in body.reached().rev() {
        only_ends[block] = !is_busy[block]
            && match data.exit {
                Exit::Jump(to) => only_ends[to],
                exit => exit == Exit::Return,
            };
    }
    only_ends
}

/// A branch that every trip of a loop passes and that can leave it, and the value of its condition that does not.
fn sure_exit(ir: &Ir, body: &Body, header: Block) -> Option<(Block, bool)> {
    let blocks = &body.blocks;
    let latches = blocks[header].predecessors.iter().copied().filter(|&from| from >= header);
    let last = latches.reduce(|mut a, mut b| {
        while a != b {
            if a > b { a = blocks[a].dominator } else { b = blocks[b].dominator }
        }
        a
    });
    let leaves = |arm: Block| matches!(blocks[arm].exit, Exit::Jump(to) if to >= ir.nests()[header].end);
    let passed = std::iter::successors(last, |&block| (block > header).then(|| blocks[block].dominator));
    let exits = passed.filter_map(|block| match blocks[block].exit {
        Exit::Branch(_, arms) if ir.nests()[block].header == Some(header) && arms.into_iter().any(leaves) => {
            Some((block, !leaves(arms[0])))
        }
        _ => None,
    });
    exits.last()
}

impl Idler<'_> {
    fn find_blocks(&mut self, ir: &Ir) {
        for (block, data) in self.body.reached() {
            let is_first = block == self.fork.arms[0];
            let is_skipped = || match self.body.blocks[data.dominator].exit {
                Exit::Branch(condition, [taken, _]) => taken == block && self.is_off(ir, condition, Outside::Waves),
                _ => false,
            };
            let is_idle = is_first || self.idle[data.dominator] && !is_skipped();
            (self.beyond[block], self.idle[block]) = (is_first || self.beyond[data.dominator], is_idle);
        }
    }

    fn is_beyond(&self, ir: &Ir, value: Value) -> bool {
        ir[value].block().is_some_and(|block| self.beyond[block])
    }

    /// Has the workgroup vote, if that lets some loop or load stay as it is.
    fn consider_vote(&mut self, ir: &Ir, program @ Program { body, live }: &Program, forks: &[Fork]) {
        let mut ignored = body.must_trap();
        forks.iter().for_each(|fork| ignored[fork.arms[1]] = true);
        let number = live.non_arithmetic().filter(|&value| ir[value].kind == Kind::AnyInGroup).count();
        self.vote = Some((Uniformity::ignoring(ir, program, ignored), number as u32));
        let keeps_loop = body.reached().any(|(block, _)| body.is_loop(block) && self.is_agreed(block));
        if !keeps_loop && !live.non_arithmetic().any(|value| self.is_agreed_load(ir, value)) {
            self.vote = None;
        }
    }

    /// Whether an ended wave goes through a block just as those that go on do.
    fn is_agreed(&self, block: Block) -> bool {
        self.idle[block] && self.vote.as_ref().is_some_and(|(levels, _)| levels.is_common(block))
    }

    /// Whether a value is a load that an ended wave may make, since another wave makes the same.
    fn is_agreed_load(&self, ir: &Ir, value: Value) -> bool {
        ir.memory_op(value).is_some_and(|op| !op.writes())
            && ir[value].block().is_some_and(|block| self.is_agreed(block))
            && self.vote.as_ref().is_some_and(|(levels, _)| levels.get(value) == Level::Workgroup)
    }

    /// Whether all that the code beyond the fork does, and every vote that it takes, keeps to the tested mask.
    fn ignores_other_lanes(&self, ir: &Ir, program: &Program, uniformity: &Uniformity) -> bool {
        let keeps_to_mask = |value: Value| match ir[value].kind {
            Kind::Memory(_) if uniformity.get(value) != Level::Lane => true,
            Kind::Memory(index) => self.is_off(ir, ir.memory[index].when, Outside::Lanes),
            Kind::Fault(_) | Kind::Output(_) | Kind::Op(Op::AnyLane) => {
                self.is_off(ir, ir[value].operands[0], Outside::Lanes)
            }
            kind => matches!(kind, Kind::Barrier | Kind::Fence | Kind::Input(_) | Kind::List | Kind::Op(Op::LaneBit)),
        };
        self.mask.is_some() && program.live.non_arithmetic().filter(|&own| self.is_beyond(ir, own)).all(keeps_to_mask)
    }

    /// Whether an old condition is false in all that lies `outside`.
    fn is_off(&self, ir: &Ir, condition: Value, outside: Outside) -> bool {
        self.mask.is_some_and(|mask| {
            self.is_off_given(ir, condition, outside, (&mut vec![mask, FALSE], &mut FxHashSet::default()))
        })
    }

    /// The same, given that the `assumed` conditions are.
    fn is_off_given(
        &self,
        ir: &Ir,
        condition: Value,
        outside: Outside,
        (assumed, seen): (&mut Vec<Value>, &mut FxHashSet<Value>),
    ) -> bool {
        if assumed.contains(&condition) {
            return true;
        } else if seen.len() == MAX_TERMS || !seen.insert(condition) {
            return false;
        }
        let (known, [a, b, _]) = (assumed.len(), ir[condition].operands);
        assumed.extend(ir[condition].is_param().then_some(condition));
        let mut is_off = |part| self.is_off_given(ir, part, outside, (assumed, seen));
        let is_off = match ir[condition].kind {
            Kind::Op(Op::AnyLane) => outside == Outside::Waves && is_off(a),
            Kind::Op(Op::And) => is_off(a) || is_off(b),
            Kind::Op(Op::Or | Op::Xor) => is_off(a) && is_off(b),
            Kind::Param => self.body.incoming(ir, condition).all(is_off),
            _ => false,
        };
        if is_off {
            assumed.push(condition)
        } else {
            assumed.truncate(known)
        }
        is_off
    }

    /// The new value of `old == holds`.
    fn equals(&self, builder: &mut Builder<'_>, old: Value, holds: bool) -> Value {
        let new = self.map.get(builder, old);
        if holds { new } else { builder.not(new) }
    }

    /// The new value of `condition == holds`, which is false in a wave that has ended.
    fn switched(&self, builder: &mut Builder<'_>, condition: Value, holds: bool) -> Value {
        let own = self.equals(builder, condition, holds);
        if holds && self.is_off(builder.ir, condition, Outside::Waves) {
            return own;
        }
        let goes_on = self.equals(builder, self.fork.condition, self.fork.holds);
        builder.and(own, goes_on)
    }

    /// Whether the workgroup goes on from the fork.
    fn group_goes_on(&self, builder: &mut Builder<'_>) -> Value {
        let Some((_, number)) = self.vote else { return TRUE };
        let (tested, holds) = self.mask.map_or((self.fork.condition, self.fork.holds), |mask| (mask, true));
        let operands = [self.equals(builder, tested, holds), builder.word(number), FALSE];
        builder.emit(Kind::AnyInGroup, Type::Bool, operands)
    }
}

impl Rewrite for Idler<'_> {
    const KEEPS_ARITHMETIC: bool = true;

    fn map(&mut self) -> &mut ValueMap {
        &mut self.map
    }

    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        let (inst, block) = (builder.ir[old], builder.current());
        let [a, b, c] = inst.operands;
        match inst.kind {
            Kind::Memory(index) if self.idle[block] && !self.is_agreed_load(builder.ir, old) => {
                let when = self.switched(builder, builder.ir.memory[index].when, true);
                let op = builder.ir.memory[index].map(|operand| self.map.get(builder, operand));
                self.map.results = builder.memory(MemoryOp { when, ..op });
            }
            Kind::Fault(_) | Kind::Output(_) if self.idle[block] => {
                let operands = [self.switched(builder, a, true), self.map.get(builder, b), self.map.get(builder, c)];
                self.map.set(old, builder.remake(old, operands));
            }
            Kind::Op(Op::Select)
                if self.drops_masked_writes && self.beyond[block] && Some(a) == self.mask && inst.ty != Type::Bool =>
            {
                self.map.set(old, self.map.get(builder, b));
            }
            _ => self.map.copy(builder, old),
        }
    }

    fn condition(&mut self, builder: &mut Builder<'_>, old: Value) -> Value {
        let (goes_on, holds) = match self.stays[builder.current()] {
            _ if builder.current() == self.fork.block => (self.group_goes_on(builder), self.fork.holds),
            Some(holds) => (self.switched(builder, old, holds), holds),
            None => return self.map.get(builder, old),
        };
        if holds { goes_on } else { builder.not(goes_on) }
    }
}
