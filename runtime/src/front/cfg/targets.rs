//! Lists the values that an indirect jump's target may have.
//!
//! The target is evaluated once for each combination of choices: the edge that a block was entered by, a condition, or
//! the value of a small index. One choice holds for the whole evaluation, so the two halves of an address that come from
//! one table entry stay together. The list only proposes; the shader checks the real target.

use rustc_hash::{FxHashMap, FxHashSet};

use super::formula::{Finding, Formulas};
use crate::ir::{Action, Block, Body, Exit, Kind, MemoryOp, consequences};
use crate::model::{Input, Pc, Space, Value};
use crate::{Op, Type};

/// The most entries in a jump table.
pub(super) const MAX_ENTRIES: u64 = 1024;
/// The most values that are visited for one jump.
const MAX_STEPS: usize = 1 << 16;
/// And for the choices that lead to a value of which nothing is known.
const MAX_WASTED_STEPS: usize = 1 << 11;
const MAX_DEPTH: usize = 192;
/// How many blocks above the jump are searched for a test of the table's index.
const MAX_GUARDS: usize = 16;

struct Search<'s, 'a, 'p> {
    formulas: &'s mut Formulas<'a, 'p>,
    body: &'s Body,
    site: Block,
    /// An odometer: each choice made so far, and how many there were to choose from.
    choices: Vec<(u64, u64)>,
    made: usize,
    /// By value, and by lane where a single lane is being read.
    known: FxHashMap<(Value, Option<u64>), Option<Value>>,
    edges: FxHashMap<Block, usize>,
    /// Loops whose back edge is being followed. Their parameters are then those of an earlier trip.
    reentered: Vec<Block>,
    steps: usize,
    /// How many loads' addresses are being evaluated.
    open_loads: usize,
    /// Which of the choices counts an index of unknown range up from 0.
    scan: Option<usize>,
    /// The address of a load has been worked out under these choices.
    has_loaded: bool,
}

/// The formulas of a jump's target, and whether there are no others.
pub(super) type Targets = (Vec<(Value, Finding)>, bool);

/// What is found for the jump at `pc`, whose target `site` computes. Adds the values that it visits to `steps`.
///
/// A table of unknown length is read up to its first entry that does not lead forward to what `is_code`.
pub(super) fn possible_values(
    formulas: &mut Formulas<'_, '_>,
    body: &Body,
    (pc, site, target): (Pc, Block, Value),
    is_code: impl Fn(Pc) -> bool,
    steps: &mut usize,
) -> Targets {
    let (choices, known, edges, reentered) = Default::default();
    let mut search = Search {
        formulas,
        body,
        site,
        choices,
        made: 0,
        known,
        edges,
        reentered,
        steps: 0,
        open_loads: 0,
        scan: None,
        has_loaded: false,
    };
    let (mut found, mut seen, mut is_complete) = (Vec::new(), FxHashSet::default(), true);
    let mut wasted = 0;
    loop {
        let before = search.steps;
        let formula = search.value(target, None, 0);
        wasted += if formula.is_none() && !search.has_loaded { search.steps - before } else { 0 };
        let finding = if search.scan.is_some() { Finding::Scanned(pc) } else { Finding::Derived };
        found.extend(formula.filter(|&formula| seen.insert(formula)).map(|formula| (formula, finding)));
        is_complete &= formula.is_some() && search.scan.is_none();
        if let Some(scan) = search.scan {
            let address = formula.and_then(|formula| search.formulas.address(formula));
            let to = address.map(|address| search.formulas.place(address));
            // One scan sees the whole table, whatever else the index depends on.
            if !to.is_some_and(|to| to > pc && is_code(to)) || search.choices[scan].0 + 1 == MAX_ENTRIES {
                break;
            }
        }
        if !search.advance() {
            break;
        } else if search.steps > MAX_STEPS || wasted > MAX_WASTED_STEPS || found.len() as u64 > MAX_ENTRIES {
            is_complete = false;
            break;
        }
    }
    *steps += search.steps;
    (found, is_complete)
}

impl Search<'_, '_, '_> {
    fn choose(&mut self, options: u64) -> u64 {
        if self.made == self.choices.len() {
            self.choices.push((0, options));
        }
        self.made += 1;
        self.choices[self.made - 1].0
    }

    fn advance(&mut self) -> bool {
        (self.made, self.scan, self.has_loaded) = (0, None, false);
        self.known.clear();
        self.edges.clear();
        while let Some((choice, options)) = self.choices.pop() {
            if choice + 1 < options {
                self.choices.push((choice + 1, options));
                return true;
            }
        }
        false
    }

    fn value(&mut self, value: Value, lane: Option<u64>, depth: usize) -> Option<Value> {
        let ir = &*self.formulas.ir;
        if ir[value].is_planned() {
            return self.formulas.bits(value).map(|_| value);
        }
        if ir[value].kind == Kind::Param && self.reentered.contains(&self.body.position(ir, value).0) {
            return None;
        }
        if let Some(&known) = self.known.get(&(value, lane)) {
            return known;
        }
        self.steps += 1;
        if depth > MAX_DEPTH || self.steps > MAX_STEPS {
            return None;
        }
        // An index is enumerated where it is narrowed, and not wherever some flag feeds it.
        let formula = self.enumerate(value, lane).or_else(|| self.compute(value, lane, depth + 1));
        self.known.insert((value, lane), formula);
        formula
    }

    fn compute(&mut self, value: Value, lane: Option<u64>, depth: usize) -> Option<Value> {
        let ir = &*self.formulas.ir;
        let [a, b, c] = ir[value].operands;
        match ir[value].kind {
            Kind::Input(Input::LaneIndex) => Some(self.formulas.ir.constant(Type::B32, lane?)),
            Kind::Op(Op::Select) => {
                let is_lane_test = lane.is_some() && ir.operands_of(Op::Eq, a).is_some();
                let known = if is_lane_test { self.value(a, lane, depth) } else { None };
                let holds = known.and_then(|known| self.formulas.ir.as_constant(known));
                let holds = holds.unwrap_or_else(|| self.condition(a, lane));
                self.value(if holds != 0 { b } else { c }, lane, depth)
            }
            Kind::Op(Op::Assume) => self.value(b, lane, depth),
            Kind::Op(Op::Shuffle) => {
                let lane = ir.as_constant(b).map(|lane| lane % u64::from(ir.shape().wave));
                self.value(a, lane, depth)
            }
            Kind::Op(Op::Shl) if let Some(2 | 3) = ir.as_constant(b) => {
                let ty = ir[a].ty;
                let index = self.value(a, lane, depth).or_else(|| self.scan(lane, ty))?;
                Some(self.formulas.binary(Op::Shl, index, b))
            }
            Kind::Op(op) => {
                let operands = [self.value(a, lane, depth)?, self.value(b, lane, depth)?, self.value(c, lane, depth)?];
                let formula = self.formulas.apply(op, operands);
                self.formulas.bits(formula).map(|_| formula)
            }
            Kind::Param => self.parameter(value, lane, depth),
            Kind::Element(element) => {
                let op = *ir.memory_op(a).filter(|op| op.action == Action::Load && op.access.space == Space::Global)?;
                self.load(&op, element, lane, depth)
            }
            _ => None,
        }
    }

    fn load(&mut self, op: &MemoryOp, element: u8, lane: Option<u64>, depth: usize) -> Option<Value> {
        self.open_loads += 1;
        let [base, offset] = [op.base, op.offset].map(|part| self.value(part, lane, depth));
        self.open_loads -= 1;
        let (base, offset) = (base?, offset?);
        self.has_loaded = true;
        if op.window.is_some_and(|window| window.checked) {
            let extent = self.value(op.extent, lane, depth)?;
            let is_inside = self.formulas.binary(Op::ULt, offset, extent);
            if self.formulas.bits(is_inside) != Some(1) {
                self.formulas.forbid(is_inside);
                return None;
            }
        }
        let offset = self.formulas.widen(offset);
        let offset = self.formulas.with(Op::Add, offset, 4 * u64::from(element));
        let address = self.formulas.binary(Op::Add, base, offset);
        self.formulas.load(address, op.access.size)
    }

    /// Chooses an entry of a table whose index nothing bounds.
    fn scan(&mut self, lane: Option<u64>, ty: Type) -> Option<Value> {
        (lane.is_none() && self.open_loads > 0).then(|| {
            self.scan = Some(self.made);
            let index = self.choose(MAX_ENTRIES);
            self.formulas.ir.constant(ty, index)
        })
    }

    fn condition(&mut self, condition: Value, lane: Option<u64>) -> u64 {
        let known = self.known.get(&(condition, lane)).copied().flatten();
        let holds = known.and_then(|known| self.formulas.ir.as_constant(known)).unwrap_or_else(|| self.choose(2));
        self.known.insert((condition, lane), Some(self.formulas.ir.constant(Type::Bool, holds)));
        holds
    }

    fn parameter(&mut self, param: Value, lane: Option<u64>, depth: usize) -> Option<Value> {
        let (block, position) = self.body.position(self.formulas.ir, param);
        let predecessors = &self.body.blocks[block].predecessors;
        let edge = self.edges.get(&block).copied().unwrap_or_else(|| self.choose(predecessors.len() as u64) as usize);
        self.edges.insert(block, edge);
        let from = predecessors[edge];
        let argument = self.body.arguments(from)[position];
        if from < block {
            return self.value(argument, lane, depth);
        }
        // The earlier trip makes its own choices.
        let this_trip = (std::mem::take(&mut self.known), std::mem::take(&mut self.edges));
        self.reentered.push(block);
        let formula = self.value(argument, lane, depth);
        self.reentered.pop();
        (self.known, self.edges) = this_trip;
        formula
    }

    /// Chooses a value for an index that a mask, a minimum or a test above the jump keeps small.
    fn enumerate(&mut self, value: Value, lane: Option<u64>) -> Option<Value> {
        let inst = self.formulas.ir[value];
        let narrows = matches!(inst.kind, Kind::Op(Op::And | Op::UMin | Op::LShr)) && inst.ty != Type::Bool;
        let tested = self.tested_bound(value).map(|max| max.min(inst.max));
        let options = tested.or(narrows.then_some(inst.max))?.checked_shr(inst.zeros.into())?.checked_add(1)?;
        let bits = (options <= MAX_ENTRIES && lane.is_none()).then(|| self.choose(options) << inst.zeros)?;
        Some(self.formulas.ir.constant(inst.ty, bits))
    }

    fn tested_bound(&self, value: Value) -> Option<u64> {
        let (ir, mut bound) = (&*self.formulas.ir, None);
        let above = |&block: &Block| (block != Block::ENTRY).then(|| self.body.blocks[block].dominator);
        for block in std::iter::successors(Some(self.site), above).take(MAX_GUARDS) {
            let Exit::Branch(condition, arms) = self.body.blocks[self.body.blocks[block].dominator].exit else {
                continue;
            };
            if bound.is_none() && arms.contains(&block) {
                consequences(ir, condition, arms[0] == block, |term, holds| {
                    bound = match ir.operands_of(Op::ULt, term) {
                        Some([a, b, _]) if holds && a == value => ir.as_constant(b).and_then(|b| b.checked_sub(1)),
                        Some([a, b, _]) if !holds && b == value => ir.as_constant(a),
                        _ => None,
                    };
                    bound.is_some()
                });
            }
        }
        bound
    }
}
