//! Evaluates values in every lane of a workgroup, and in every trip of the loops that the lane's index alone decides.
//!
//! A *row* is one lane in one trip. The rows start as one for each lane, and entering a loop replaces each by one for
//! every trip that its lane may make. For `for (i = lane; i < 100; i += 64)` in 64 lanes, that gives 164 rows. The test
//! `i < 100` then leaves 100.
//!
//! Rows are dropped only by tests that can be evaluated, so they take in all that can happen, and perhaps more.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavelift_primitives::evaluate_lanes;

use crate::analysis::decisions::decisions;
use crate::ir::{Block, Body, Ir, Kind, consequences};
use crate::model::{Input, Value};
use crate::{Class, Op};

/// The most rows that a loop may leave.
const MAX_ROWS: usize = 1 << 13;
/// The most values that one value may be computed from.
const MAX_VALUES: u32 = 48;

/// Booleans, each with the value that it has.
pub(super) type Tests = SmallVec<[(Value, bool); 4]>;

/// Whether lane ids, constants and the parameters that `is_bound` accepts decide a value.
pub(super) fn is_computable(ir: &Ir, value: Value, is_bound: &mut impl FnMut(Value) -> bool) -> bool {
    let (mut pending, mut seen) = (SmallVec::<[Value; 16]>::from_slice(&[value]), SmallVec::<[Value; 16]>::new());
    while let Some(value) = pending.pop() {
        let inst = &ir[value];
        match inst.kind {
            Kind::Constant | Kind::Input(Input::LocalId(_) | Input::LaneIndex | Input::WaveIndex) => {}
            Kind::Param if is_bound(value) => {}
            Kind::Op(_) if seen.contains(&value) => {}
            Kind::Op(op) if op.class() == Class::Integer && !inst.is_planned() && seen.len() < MAX_VALUES as usize => {
                seen.push(value);
                pending.extend(inst.operands);
            }
            _ => return false,
        }
    }
    true
}

/// What is known in the lanes where `condition` holds in `block`.
pub(super) fn tests_at(ir: &Ir, body: &Body, block: Block, (condition, holds): (Value, bool)) -> Tests {
    let mut tests = Tests::new();
    let mut note = |test: Value, holds| {
        let is_logic = matches!(ir[test].kind, Kind::Op(Op::Not | Op::AnyLane) | Kind::Constant);
        tests.extend((!is_logic && !ir[test].is_planned()).then_some((test, holds)));
    };
    consequences(ir, condition, holds, |test, holds| {
        note(test, holds);
        false
    });
    decisions(ir, body, block, note);
    tests
}

/// A parameter of a loop that is entered by one edge and repeated by one.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    param: Value,
    pub start: Value,
    pub next: Value,
    /// Lanes in which this does not hold keep their count.
    mask: (Value, bool),
}

impl Counter {
    pub fn of(ir: &Ir, body: &Body, param: Value) -> Option<Self> {
        let header = ir[param].block()?;
        let &[entry, latch] = &body.blocks[header].predecessors[..] else { return None };
        let mut incoming = body.incoming(ir, param);
        let (start, next) = (incoming.next()?, incoming.next().filter(|_| entry < header && latch >= header)?);
        let (next, mask) = match ir.operands_of(Op::Select, next) {
            Some([mask, next, kept]) if kept == param => (next, (mask, true)),
            Some([mask, kept, next]) if kept == param => (next, (mask, false)),
            _ => (next, (crate::ir::TRUE, true)),
        };
        Some(Self { param, start, next, mask })
    }
}

#[derive(Clone)]
pub(super) struct Rows {
    /// Each row's lane, counted through the workgroup.
    pub lanes: Vec<u32>,
    counters: Vec<(Value, Vec<u64>)>,
    /// The other values that have been evaluated.
    columns: FxHashMap<Value, Vec<u64>>,
}

impl Rows {
    pub fn new(lanes: u32) -> Self {
        Self { lanes: (0..lanes).collect(), counters: Vec::new(), columns: FxHashMap::default() }
    }

    fn counter(&self, param: Value) -> Option<&[u64]> {
        self.counters.iter().find(|counter| counter.0 == param).map(|counter| &counter.1[..])
    }

    fn knows(&self, ir: &Ir, value: Value) -> bool {
        is_computable(ir, value, &mut |param| self.counter(param).is_some())
    }

    /// A value in each row. Each cell that is computed is taken from `budget`.
    pub fn column(&mut self, ir: &Ir, value: Value, budget: &mut usize) -> Option<&[u64]> {
        self.knows(ir, value).then(|| self.evaluate(ir, value, budget))??;
        Some(&self.columns[&value])
    }

    fn evaluate(&mut self, ir: &Ir, value: Value, budget: &mut usize) -> Option<()> {
        if self.columns.contains_key(&value) {
            return Some(());
        }
        *budget = budget.checked_sub(self.lanes.len() + 16)?;
        let (inst, shape) = (&ir[value], ir.shape());
        let field = |below: u32, size: u32| self.lanes.iter().map(|lane| u64::from(lane / below % size)).collect();
        let column = match inst.kind {
            Kind::Constant => vec![inst.max; self.lanes.len()],
            Kind::Input(Input::LaneIndex) => field(1, shape.wave),
            Kind::Input(Input::WaveIndex) => field(shape.wave, u32::MAX),
            Kind::Input(Input::LocalId(axis)) => {
                field(shape.workgroup[..axis.into()].iter().product(), shape.workgroup[usize::from(axis)])
            }
            Kind::Op(op) => {
                inst.operands.iter().try_for_each(|&operand| self.evaluate(ir, operand, budget))?;
                let (mut results, ty) = (vec![0; self.lanes.len()], ir[inst.operands[op.typed_operand()]].ty);
                evaluate_lanes(op, ty, inst.operands.map(|operand| &self.columns[&operand][..]), &mut results);
                results
            }
            _ => self.counter(value)?.to_vec(),
        };
        self.columns.insert(value, column);
        Some(())
    }

    /// Drops the rows that fail a test.
    pub fn keep(&mut self, ir: &Ir, tests: &Tests, budget: &mut usize) {
        fn sift<T>(column: &mut Vec<T>, passes: &[bool]) {
            let mut passes = passes.iter();
            column.retain(|_| passes.next() == Some(&true));
        }
        let mut passes = vec![true; self.lanes.len()];
        for &(test, holds) in tests {
            let outcomes = self.column(ir, test, budget).unwrap_or_default();
            passes.iter_mut().zip(outcomes).for_each(|(passes, &outcome)| *passes &= (outcome != 0) == holds);
        }
        if passes.contains(&false) {
            sift(&mut self.lanes, &passes);
            self.counters.iter_mut().for_each(|(_, column)| sift(column, &passes));
            self.columns.clear();
        }
    }

    /// Enters the loop of `param`. The counters that step under the same mask are followed with it, since its end may
    /// depend on any of them.
    pub fn enter(mut self, ir: &Ir, body: &Body, param: Value, budget: &mut usize) -> Option<Self> {
        let (header, mask) = (ir[param].block()?, Counter::of(ir, body, param)?.mask);
        let all = body.params(header).iter().filter_map(|&param| Counter::of(ir, body, param));
        let mut counters: Vec<_> = all.filter(|own| own.mask == mask && self.knows(ir, own.start)).take(16).collect();
        let follows = |counters: &[Counter], value| {
            is_computable(ir, value, &mut |param| {
                self.counter(param).is_some() || counters.iter().any(|counter| counter.param == param)
            })
        };
        while let Some(index) = counters.iter().position(|counter| !follows(&counters, counter.next)) {
            counters.remove(index);
        }
        let mut repeats = tests_at(ir, body, body.blocks[header].predecessors[1], mask);
        repeats.retain(|&mut (test, _)| follows(&counters, test));
        if repeats.iter().all(|&(test, _)| self.knows(ir, test)) {
            return None;
        }

        let outer = self.counters.len();
        let advance = |rows: &mut Self, source: fn(&Counter) -> Value, budget: &mut usize| {
            let counts = counters.iter().map(|own| Some((own.param, rows.column(ir, source(own), budget)?.to_vec())));
            let counts: Vec<_> = counts.collect::<Option<_>>()?;
            rows.counters.splice(outer.., counts);
            rows.columns.clear();
            Some(())
        };
        advance(&mut self, |counter| counter.start, budget)?;
        let mut all = self.clone();
        while !self.lanes.is_empty() {
            self.keep(ir, &repeats, budget);
            advance(&mut self, |counter| counter.next, budget).filter(|()| all.lanes.len() <= MAX_ROWS)?;
            all.lanes.extend(&self.lanes);
            all.counters.iter_mut().zip(&self.counters).for_each(|(all, trip)| all.1.extend(&trip.1));
        }
        Some(all)
    }
}
