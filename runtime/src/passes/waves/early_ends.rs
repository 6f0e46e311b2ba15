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
//! What lies within the tested mask is switched off already, so such a shader can still run lane-local. The wave
//! computes with junk, which must not keep it anywhere. So each loop must have an exit that every trip passes, and the
//! wave takes it at once. That splits a barrier in the loop, as junk does one that it decides on, and the caller then
//! drops the result.

use rustc_hash::FxHashSet;

use crate::Op;
use crate::analysis::{Level, Uniformity};
use crate::ir::{Block, Body, Builder, Exit, FALSE, Ir, Kind, MemoryOp, Program, Rewrite, ValueMap, rebuild};
use crate::model::Value;
use crate::model::ids::Table;

/// The most values that are searched to show that a condition lies within the tested mask.
const MAX_TERMS: usize = 64;

struct Idler<'a> {
    map: ValueMap,
    body: &'a Body,
    /// The block whose branch ends the wave.
    fork: Block,
    /// The branch's condition, and its value in the waves that go on.
    test: (Value, bool),
    /// The blocks that only those waves reach.
    beyond: Table<Block, bool>,
    /// For each loop's exit, the value of its condition that stays in the loop.
    stays: Table<Block, Option<bool>>,
}

/// Keeps the waves of the first branch that ends some before a barrier. Returns `None` if there is none that can be kept.
pub(crate) fn keep_ended_waves(ir: &mut Ir, program: &Program, uniformity: &Uniformity) -> Option<Program> {
    let Program { body, live } = program;
    let mut is_busy = Table::filled(false, body.blocks.len());
    let mut last_barrier = Block::ENTRY;
    for value in live.non_arithmetic().filter(|&value| ir.has_effect(value) || ir.memory_op(value).is_some()) {
        is_busy[ir[value].block()?] = true;
        last_barrier = if ir[value].kind == Kind::Barrier { ir[value].block()? } else { last_barrier };
    }
    let mut only_ends = Table::filled(false, body.blocks.len());
    for (block, data) in body.reached().rev() {
        only_ends[block] = !is_busy[block]
            && match data.exit {
                Exit::Jump(to) => only_ends[to],
                exit => exit == Exit::Return,
            };
    }
    let (fork, test, next) =
        body.reached().take_while(|&(block, _)| block < last_barrier).find_map(|(block, data)| {
            let Exit::Branch(condition, arms) = data.exit else { return None };
            let goes_on = usize::from(only_ends[arms[0]]);
            let parts_waves = ir.nests()[block].header.is_none() && uniformity.get(condition) == Level::Wave;
            (parts_waves && only_ends[arms[1 - goes_on]]).then_some((block, (condition, goes_on == 0), arms[goes_on]))
        })?;

    let mut beyond = Table::filled(false, body.blocks.len());
    body.reached().for_each(|(block, data)| beyond[block] = block == next || beyond[data.dominator]);
    let mut stays = Table::filled(None, body.blocks.len());
    for (block, data) in body.reached().filter(|&(block, _)| beyond[block]) {
        if data.exit == Exit::Trap || data.exit.successors().iter().any(|&to| !beyond[to] && !only_ends[to]) {
            return None;
        } else if body.is_loop(block) {
            let (exit, holds) = sure_exit(ir, body, block)?;
            stays[exit] = Some(holds);
        }
    }
    let body = rebuild(ir, body, live, &mut Idler { map: ValueMap::new(live), body, fork, test, beyond, stays });
    Some(Program::new(ir, body))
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
    /// Whether an old condition is false in every lane of a wave that has ended, given that the `assumed` ones are.
    fn is_off(&self, ir: &Ir, condition: Value, assumed: &mut Vec<Value>, seen: &mut FxHashSet<Value>) -> bool {
        let Some([mask, ..]) = ir.operands_of(Op::AnyLane, self.test.0).filter(|_| self.test.1) else { return false };
        if condition == mask || condition == FALSE || assumed.contains(&condition) {
            return true;
        } else if seen.len() == MAX_TERMS || !seen.insert(condition) {
            return false;
        }
        let (known, [a, b, _]) = (assumed.len(), ir[condition].operands);
        let is_off = match ir[condition].kind {
            Kind::Op(Op::AnyLane) => self.is_off(ir, a, assumed, seen),
            Kind::Op(Op::And) => self.is_off(ir, a, assumed, seen) || self.is_off(ir, b, assumed, seen),
            Kind::Op(Op::Or | Op::Xor) => self.is_off(ir, a, assumed, seen) && self.is_off(ir, b, assumed, seen),
            Kind::Param => {
                assumed.push(condition);
                self.body.incoming(ir, condition).all(|argument| self.is_off(ir, argument, assumed, seen))
            }
            _ => false,
        };
        if is_off {
            assumed.push(condition)
        } else {
            assumed.truncate(known)
        }
        is_off
    }

    /// The new value of `condition == holds`, which is false in a wave that has ended.
    fn switched(&self, builder: &mut Builder<'_>, condition: Value, holds: bool) -> Value {
        let [own, goes_on] = [(condition, holds), self.test].map(|(old, holds)| {
            let new = self.map.get(builder, old);
            if holds { new } else { builder.not(new) }
        });
        let is_off = holds && self.is_off(builder.ir, condition, &mut Vec::new(), &mut FxHashSet::default());
        if is_off { own } else { builder.and(own, goes_on) }
    }
}

impl Rewrite for Idler<'_> {
    const KEEPS_ARITHMETIC: bool = true;

    fn map(&mut self) -> &mut ValueMap {
        &mut self.map
    }

    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        let [when, address, pc] = builder.ir[old].operands;
        match builder.ir[old].kind {
            Kind::Memory(index) if self.beyond[builder.current()] => {
                let when = self.switched(builder, builder.ir.memory[index].when, true);
                let op = builder.ir.memory[index].map(|operand| self.map.get(builder, operand));
                self.map.results = builder.memory(MemoryOp { when, ..op });
            }
            Kind::Fault(_) if self.beyond[builder.current()] => {
                let operands = [self.switched(builder, when, true), self.map.get(builder, address), pc];
                builder.remake(old, operands);
            }
            _ => self.map.copy(builder, old),
        }
    }

    fn condition(&mut self, builder: &mut Builder<'_>, old: Value) -> Value {
        match self.stays[builder.current()] {
            _ if builder.current() == self.fork => Value(self.test.1.into()),
            Some(true) => self.switched(builder, old, true),
            Some(false) => {
                let stays = self.switched(builder, old, false);
                builder.not(stays)
            }
            None => self.map.get(builder, old),
        }
    }
}
