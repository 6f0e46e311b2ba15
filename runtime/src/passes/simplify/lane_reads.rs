//! Turns a read of one lane into a read of a uniform value, where the lane is sure to hold one.
//!
//! Later passes drop a shuffle of a uniform value, so the shader need not be packed for it. There are two kinds.
//!
//! **The first active lane** holds what was written under the mask, if the mask is not empty:
//!
//! ```text
//! // before                                // after
//!     branch (any_lane %1), b3, b2             branch (any_lane %1), b3, b2
//! block b3():                              block b3():
//!     %3: b32 = select %1, %2, %0              %3: b32 = shuffle %2, 0
//!     %4: b32 = find_lsb (ballot_low %1)
//!     %5: b32 = shuffle %3, %4
//! ```
//!
//! `%2` may come from a load of one address under a mask that is not empty. All lanes then make that load, which reads
//! nothing that the guest does not. Such a mask also drops out of `any_lane (and %1, uniform)`, by which a compiler
//! moves a comparison of uniform floats to the scalar unit.
//!
//! **A spilled scalar** lies in one lane of a vector, which other writes to single lanes pass by. The builder sees
//! through those, but not through a block parameter. So the lane gets a parameter of its own beside the vector's. In a
//! loop it is first assumed not to change: see `loop_invariants`.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::decisions::decisions;
use crate::analysis::{Level, SettledLoads, Uniformity};
use crate::ir::{
    Block, Builder, Edge, Exit, Ir, Kind, MemoryOp, Program, Rewrite, TRUE, ValueMap, ZERO, consequences, implies,
    rebuild,
};
use crate::model::{Input, Ops, Value};
use crate::passes::loop_invariants::LoopInvariants;
use crate::{Class, Op};

/// The most values that all searches together visit. Past it, reads stay as they are.
const MAX_STEPS: usize = 1 << 18;
/// How many operations may lie between a load and the read of its first lane.
const MAX_OPERATIONS: u32 = 16;
/// How many parameters a mask is followed through.
const MAX_JOINS: u32 = 8;

/// One lane of a vector.
type Cell = (Value, u64);

#[derive(Default)]
struct Findings {
    /// What each shuffle reads. The value is uniform, or a parameter whose lane is carried.
    reads: FxHashMap<Value, Cell>,
    /// The uniform boolean that each `any_lane` comes to.
    tests: FxHashMap<Value, Value>,
    /// The lanes of each block's parameters that get parameters of their own.
    carried: FxHashMap<Block, Vec<Cell>>,
    /// The loads that all lanes are to make, with the uniform part of their conditions.
    widened: FxHashMap<Value, Value>,
}

struct Search<'a> {
    ir: &'a Ir,
    program: &'a Program,
    uniformity: &'a OnceCell<Uniformity>,
    settled: OnceCell<SettledLoads>,
    steps: usize,
    carried: FxHashSet<Cell>,
    found: Findings,
}

/// Returns `None` if there is nothing to do. `uniformity` is that of the program, and is filled if it is needed.
pub(crate) fn simplify_lane_reads(
    ir: &mut Ir,
    program: &Program,
    uniformity: &OnceCell<Uniformity>,
) -> Option<Program> {
    if ir.per_lane() {
        return None;
    }
    let (settled, carried, found) = Default::default();
    let mut search = Search { ir, program, uniformity, settled, steps: 0, carried, found };
    for read in program.live.non_arithmetic() {
        if let Some(test) = search.uniform_test(read) {
            search.found.tests.insert(read, test);
        }
        let Some([source, index, _]) = ir.operands_of(Op::Shuffle, read) else { continue };
        let cell = match ir.as_constant(index) {
            Some(lane) => search.spilled((source, lane % u64::from(ir.shape().wave))),
            None => search.first_active(read, source, index).map(|uniform| (uniform, 0)),
        };
        search.found.reads.extend(cell.map(|cell| (read, cell)));
    }
    let found = search.found;
    if found.reads.is_empty() && found.tests.is_empty() {
        return None;
    }
    let mut invariants = LoopInvariants::default();
    loop {
        let (map, cells) = (ValueMap::new(&program.live), FxHashMap::default());
        let mut pass = Reads { map, program, found: &found, cells, invariants: &mut invariants };
        let body = rebuild(ir, &program.body, &program.live, &mut pass);
        if !invariants.is_refuted() {
            return Some(Program::new(ir, body));
        }
        invariants.next_round();
    }
}

/// The values that a lane has held, from now back through the writes to single lanes.
fn history(ir: &Ir, (vector, lane): Cell) -> impl Iterator<Item = Value> {
    std::iter::successors(Some(vector), move |&value| {
        let [condition, new, old] = ir.operands_of(Op::Select, value)?;
        let [index, written, _] = ir.operands_of(Op::Eq, condition)?;
        let written = ir.as_constant(written).filter(|_| ir[index].kind == Kind::Input(Input::LaneIndex))?;
        Some(if written == lane { new } else { old })
    })
}

/// The mask whose first lane `index` is, whenever it has one.
fn mask_of_first(ir: &Ir, index: Value) -> Option<Value> {
    let first_of = |half, index| Some(ir.operands_of(half, ir.operands_of(Op::FindLsb, index)?[0])?[0]);
    let Some([test, a, b]) = ir.operands_of(Op::Select, index) else {
        return first_of(Op::BallotLow, index).filter(|_| ir.shape().wave == 32);
    };
    if ir.shape().wave == 32 {
        return first_of(Op::BallotLow, a)
            .filter(|&mask| ir.operands_of(Op::AnyLane, test).is_some_and(|any| any[0] == mask));
    }
    let is_empty = |half, test, mask| {
        let ballot = ir.operands_of(Op::Eq, test).filter(|operands| operands[1] == ZERO);
        ballot.and_then(|[word, ..]| ir.operands_of(half, word)).is_some_and(|[lanes, ..]| lanes == mask)
    };
    let mask = first_of(Op::BallotLow, b).filter(|&mask| is_empty(Op::BallotLow, test, mask))?;
    let [_, _, high] = ir.operands_of(Op::Select, a).filter(|&[test, ..]| is_empty(Op::BallotHigh, test, mask))?;
    let [high, ..] = ir.operands_of(Op::Add, high).filter(|sum| ir.as_constant(sum[1]) == Some(32))?;
    (first_of(Op::BallotHigh, high)? == mask).then_some(mask)
}

impl Search<'_> {
    fn is_uniform(&self, value: Value) -> bool {
        self.uniformity.get_or_init(|| Uniformity::of(self.ir, self.program)).get(value) < Level::Lane
    }

    fn step(&mut self) -> Option<()> {
        self.steps += 1;
        (self.steps <= MAX_STEPS).then_some(())
    }

    /// Carries a lane through the parameters that it passes, if it holds a uniform value on every path.
    fn spilled(&mut self, read @ (vector, lane): Cell) -> Option<Cell> {
        let ir = self.ir;
        let (mut pending, mut passed) = (vec![vector], FxHashSet::default());
        if !ir[vector].is_param() || self.is_uniform(vector) {
            return None;
        }
        while let Some(value) = pending.pop() {
            let source = history(ir, (value, lane)).try_fold(value, |_, earlier| self.step().map(|()| earlier))?;
            if self.is_uniform(source) || self.carried.contains(&(source, lane)) {
                continue;
            } else if !ir[source].is_param() {
                return None;
            } else if passed.insert(source) {
                pending.extend(self.program.body.incoming(ir, source));
            }
        }
        for param in passed {
            self.carried.insert((param, lane));
            self.found.carried.entry(ir[param].block()?).or_default().push((param, lane));
        }
        Some(read)
    }

    /// The uniform value that a shuffle reads from the first lane of a mask.
    fn first_active(&mut self, read: Value, mut source: Value, index: Value) -> Option<Value> {
        let (ir, mask) = (self.ir, mask_of_first(self.ir, index)?);
        while let Some([condition, a, b]) = ir.operands_of(Op::Select, source) {
            self.step()?;
            let mut arm = None;
            consequences(ir, mask, true, |term, holds| {
                arm = (term == condition).then_some(if holds { a } else { b });
                arm.is_some()
            });
            let Some(arm) = arm else { break };
            source = arm;
        }
        let mut loads = Vec::new();
        let is_move = self.has_lane(mask, ir[read].block()?, &mut { MAX_JOINS })
            && self.is_uniform_with(source, &mut loads, &mut { MAX_OPERATIONS });
        is_move.then(|| {
            self.found.widened.extend(loads);
            source
        })
    }

    /// The uniform boolean that a vote asks of a mask's lanes. A branch's vote is left to the passes that follow.
    fn uniform_test(&mut self, vote: Value) -> Option<Value> {
        let (ir, block) = (self.ir, self.ir[vote].block()?);
        let [a, b, _] = ir.operands_of(Op::And, ir.operands_of(Op::AnyLane, vote)?[0])?;
        if matches!(self.program.body.blocks[block].exit, Exit::Branch(condition, _) if condition == vote) {
            return None;
        }
        [(a, b), (b, a)].into_iter().find_map(|(mask, test)| {
            let mut loads = Vec::new();
            let is_uniform = self.has_lane(mask, block, &mut { MAX_JOINS })
                && self.is_uniform_with(test, &mut loads, &mut { MAX_OPERATIONS });
            is_uniform.then(|| {
                self.found.widened.extend(loads);
                test
            })
        })
    }

    /// Whether a mask holds in some lane whenever `block` runs.
    fn has_lane(&self, mask: Value, block: Block, budget: &mut u32) -> bool {
        let (ir, body) = (self.ir, &self.program.body);
        let mut is_tested = mask == TRUE || ir[mask].kind == Kind::Input(Input::LaneExists);
        decisions(ir, body, block, |test, holds| {
            let lanes = ir.operands_of(Op::AnyLane, test).filter(|_| holds);
            is_tested |= lanes.is_some_and(|[lanes, ..]| implies(ir, lanes, |term| term == mask));
        });
        let Some(join) = ir[mask].block().filter(|_| !is_tested && ir[mask].is_param() && *budget > 0) else {
            return is_tested;
        };
        *budget -= 1;
        let mut edges = body.blocks[join].predecessors.iter().zip(body.incoming(ir, mask));
        edges.all(|(&from, argument)| argument == mask || self.has_lane(argument, from, budget))
    }

    /// Whether a value is uniform, once all lanes make the `loads` that this adds.
    fn is_uniform_with(&self, value: Value, loads: &mut Vec<(Value, Value)>, budget: &mut u32) -> bool {
        let inst = &self.ir[value];
        match inst.kind {
            _ if self.is_uniform(value) => true,
            Kind::Op(op) if op.class() != Class::Wave && *budget > 0 => {
                *budget -= 1;
                inst.operands.iter().all(|&operand| self.is_uniform_with(operand, loads, budget))
            }
            Kind::Element(_) if let Some(when) = self.widen(inst.operands[0]) => {
                loads.push((inst.operands[0], when));
                true
            }
            _ => false,
        }
    }

    /// A uniform condition under which some lane makes a load, if only its mask keeps the load from being uniform.
    fn widen(&self, load: Value) -> Option<Value> {
        let (ir, op) = (self.ir, self.ir.memory_op(load)?);
        let (mask, rest) = match ir.operands_of(Op::And, op.when) {
            Some([a, b, _]) if self.is_uniform(b) => (a, b),
            Some([a, b, _]) if self.is_uniform(a) => (b, a),
            _ => (op.when, TRUE),
        };
        let is_one_address = [op.base, op.offset, op.extent].into_iter().all(|operand| self.is_uniform(operand));
        let is_settled =
            || self.settled.get_or_init(|| SettledLoads::of(ir, self.program)).level(ir, load) < Level::Lane;
        (is_one_address && self.has_lane(mask, ir[load].block()?, &mut { MAX_JOINS }) && is_settled()).then_some(rest)
    }
}

struct Reads<'a> {
    map: ValueMap,
    program: &'a Program,
    found: &'a Findings,
    /// The new value of each carried lane.
    cells: FxHashMap<Cell, Value>,
    invariants: &'a mut LoopInvariants,
}

impl Reads<'_> {
    fn in_lane(&self, builder: &Builder<'_>, cell @ (vector, lane): Cell) -> Value {
        let source = history(builder.ir, cell).last().unwrap_or(vector);
        self.cells.get(&(source, lane)).copied().unwrap_or_else(|| self.map.get(builder, source))
    }
}

impl Rewrite for Reads<'_> {
    const KEEPS_ARITHMETIC: bool = true;

    fn map(&mut self) -> &mut ValueMap {
        &mut self.map
    }

    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        match builder.ir[old].kind {
            // The shuffle stays for a value that is uniform only until its load is lowered.
            Kind::Op(Op::Shuffle) if let Some(&cell) = self.found.reads.get(&old) => {
                let uniform = self.in_lane(builder, cell);
                self.map.set(old, builder.op(Op::Shuffle, &[uniform, ZERO]));
            }
            Kind::Op(Op::AnyLane) if let Some(&test) = self.found.tests.get(&old) => {
                self.map.set(old, builder.op(Op::AnyLane, &[self.map.get(builder, test)]));
            }
            Kind::Memory(index) if let Some(&when) = self.found.widened.get(&old) => {
                let op = MemoryOp { when, ..builder.ir.memory[index] }.map(|operand| self.map.get(builder, operand));
                self.map.results = builder.memory(op);
            }
            _ => self.map.copy(builder, old),
        }
    }

    fn arguments(&mut self, builder: &mut Builder<'_>, edge: Edge<'_>, defs: &mut Vec<Value>) {
        self.map.push_arguments(builder, edge, defs);
        for &(param, lane) in self.found.carried.get(&edge.to).into_iter().flatten() {
            let argument = edge.body.arguments(edge.from)[edge.body.position(builder.ir, param).1];
            defs.push(self.in_lane(builder, (argument, lane)));
        }
    }

    fn parameters(&mut self, builder: &mut Builder<'_>, block: Block, params: &[Value], defs: &[Value]) {
        let lanes = self.map.bind(builder, params, defs).iter().copied();
        self.cells.extend(self.found.carried.get(&block).into_iter().flatten().copied().zip(lanes));
    }

    fn assume_invariant(&self, _: &Ir, header: Block, variable: usize, _: Value) -> bool {
        let Program { body, live } = self.program;
        let own = || body.params(header).iter().filter(|&&param| live.contains(param)).count();
        self.found.carried.contains_key(&header) && variable >= own() && self.invariants.allows(header, variable)
    }

    fn refute_invariant(&mut self, header: Block, variable: usize) {
        self.invariants.refute(header, variable);
    }
}
