//! Lists the values that an indirect jump's target may have.
//!
//! The target is evaluated once for each combination of choices: the edge that a block was entered by, a condition, or
//! the value of a small index. One choice holds for the whole evaluation, so the two halves of an address that come from
//! one table entry stay together. The list only proposes; the shader checks the real target.

use rustc_hash::FxHashMap;

use crate::access::{ADDRESS_MASK, Space};
use crate::ir::{Action, Block, Body, Exit, Ir, Kind, consequences};
use crate::machine::{Input, Value};
use crate::plan::Preview;
use crate::{Op, evaluate};

/// The most entries in a jump table.
const MAX_CHOICES: u64 = 256;
/// The most values that are visited for one jump.
const MAX_STEPS: usize = 1 << 16;
const MAX_DEPTH: usize = 192;
/// How many blocks above the jump are searched for a test of the table's index.
const MAX_GUARDS: usize = 16;

struct Search<'a, 'p> {
    ir: &'a Ir,
    body: &'a Body,
    preview: &'a mut Preview<'p>,
    site: Block,
    /// An odometer: each choice made so far, and how many there were to choose from.
    choices: Vec<(u64, u64)>,
    made: usize,
    /// By value, and by lane where a single lane is being read.
    known: FxHashMap<(Value, Option<u64>), Option<u64>>,
    edges: FxHashMap<Block, usize>,
    /// Loops whose back edge is being followed. Their parameters are then those of an earlier trip.
    reentered: Vec<Block>,
    steps: usize,
    /// How many loads' addresses are being evaluated.
    open_loads: usize,
    /// An index of unknown range was counted up from 0.
    scanned: bool,
}

/// How sure a list of targets is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Coverage {
    /// There are no others.
    Complete,
    /// There may be others.
    Partial,
    /// They are the entries of a table of unknown length, in order, and whatever follows it.
    Scanned,
}

/// The addresses found for `target`, which `site` computes. Adds the values that it visits to `steps`.
pub(crate) fn possible_values(
    ir: &Ir,
    body: &Body,
    preview: &mut Preview<'_>,
    site: Block,
    target: Value,
    steps: &mut usize,
) -> (Vec<u64>, Coverage) {
    let (choices, known, edges, reentered) = Default::default();
    let mut search = Search {
        ir,
        body,
        preview,
        site,
        choices,
        made: 0,
        known,
        edges,
        reentered,
        steps: 0,
        open_loads: 0,
        scanned: false,
    };
    let (mut found, mut coverage) = (Vec::new(), Coverage::Complete);
    loop {
        match search.value(target, None, 0).map(|address| address & ADDRESS_MASK) {
            Some(address) if found.contains(&address) => {}
            Some(address) => found.push(address),
            None => coverage = Coverage::Partial,
        }
        if !search.advance() {
            break;
        }
        // One scan has seen the whole table, whatever else the index depends on.
        let has_scanned = search.scanned && search.choices.last().is_some_and(|choice| choice.1 != MAX_CHOICES);
        if has_scanned || search.steps > MAX_STEPS || found.len() as u64 >= MAX_CHOICES {
            coverage = Coverage::Partial;
            break;
        }
    }
    *steps += search.steps;
    (found, if search.scanned { Coverage::Scanned } else { coverage })
}

impl Search<'_, '_> {
    fn choose(&mut self, options: u64) -> u64 {
        if self.made == self.choices.len() {
            self.choices.push((0, options));
        }
        self.made += 1;
        self.choices[self.made - 1].0
    }

    fn advance(&mut self) -> bool {
        self.made = 0;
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

    fn value(&mut self, value: Value, lane: Option<u64>, depth: usize) -> Option<u64> {
        if self.ir[value].is_floating() {
            return self.preview.value(self.ir, value);
        }
        if self.ir[value].kind == Kind::Param && self.reentered.contains(&self.body.position(self.ir, value).0) {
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
        let bits = self.enumerate(value, lane).or_else(|| self.compute(value, lane, depth + 1));
        self.known.insert((value, lane), bits);
        bits
    }

    fn compute(&mut self, value: Value, lane: Option<u64>, depth: usize) -> Option<u64> {
        let inst = &self.ir[value];
        let [a, b, c] = inst.operands;
        match inst.kind {
            Kind::Input(Input::LaneIndex) => lane,
            Kind::Op(Op::Select) => {
                let is_lane_test = lane.is_some() && self.ir.operands_of(Op::Eq, a).is_some();
                let known = if is_lane_test { self.value(a, lane, depth) } else { None };
                let holds = known.unwrap_or_else(|| self.condition(a, lane));
                self.value(if holds != 0 { b } else { c }, lane, depth)
            }
            Kind::Op(Op::Shuffle) => {
                let lane = self.ir.as_constant(b).map(|lane| lane % u64::from(self.ir.shape.wave));
                self.value(a, lane, depth)
            }
            Kind::Op(Op::Shl) if let Some(scale @ (2 | 3)) = self.ir.as_constant(b) => {
                let index = self.value(a, lane, depth).or_else(|| self.scan(lane));
                Some(index? << scale & inst.ty.ones())
            }
            Kind::Op(op) => {
                let operands = [self.value(a, lane, depth)?, self.value(b, lane, depth)?, self.value(c, lane, depth)?];
                evaluate(op, self.ir[inst.operands[op.typed_operand()]].ty, operands)
            }
            Kind::Param => self.parameter(value, lane, depth),
            Kind::Element(element) => {
                let op =
                    self.ir.memory_op(a).filter(|op| op.action == Action::Load && op.access.space == Space::Global)?;
                self.open_loads += 1;
                let [base, offset] = [op.base, op.offset].map(|part| self.value(part, lane, depth));
                self.open_loads -= 1;
                if op.window.is_some_and(|window| window.checked) && offset? >= self.value(op.extent, lane, depth)? {
                    return None;
                }
                let start = base?.wrapping_add(offset?);
                let mut bytes = [0; 8];
                let size = usize::from(op.access.size);
                let address = start.wrapping_add(4 * u64::from(element)) & ADDRESS_MASK;
                let mapped = self.preview.dispatch.memory.read(address, &mut bytes[..size]);
                (mapped == size).then_some(u64::from_le_bytes(bytes))
            }
            _ => None,
        }
    }

    /// Chooses an entry of a table whose index nothing bounds.
    fn scan(&mut self, lane: Option<u64>) -> Option<u64> {
        let is_index = lane.is_none() && self.open_loads > 0;
        self.scanned |= is_index;
        is_index.then(|| self.choose(MAX_CHOICES))
    }

    fn condition(&mut self, condition: Value, lane: Option<u64>) -> u64 {
        let holds = self.known.get(&(condition, lane)).copied().flatten().unwrap_or_else(|| self.choose(2));
        self.known.insert((condition, lane), Some(holds));
        holds
    }

    fn parameter(&mut self, param: Value, lane: Option<u64>, depth: usize) -> Option<u64> {
        let (block, position) = self.body.position(self.ir, param);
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
        let bits = self.value(argument, lane, depth);
        self.reentered.pop();
        (self.known, self.edges) = this_trip;
        bits
    }

    /// Chooses a value for an index that a mask, a minimum or a test above the jump keeps small.
    fn enumerate(&mut self, value: Value, lane: Option<u64>) -> Option<u64> {
        let inst = &self.ir[value];
        let narrows = matches!(inst.kind, Kind::Op(Op::And | Op::UMin | Op::LShr)) && inst.ty != crate::Type::Bool;
        let tested = self.tested_bound(value).map(|max| max.min(inst.max));
        let options = tested.or(narrows.then_some(inst.max))?.checked_shr(inst.zeros.into())?.checked_add(1)?;
        (options <= MAX_CHOICES && lane.is_none()).then(|| self.choose(options) << inst.zeros)
    }

    fn tested_bound(&self, value: Value) -> Option<u64> {
        let mut bound = None;
        let above = |&block: &Block| (block != 0).then(|| self.body.blocks[block].dominator);
        for block in std::iter::successors(Some(self.site), above).take(MAX_GUARDS) {
            let Exit::Branch(condition, arms) = self.body.blocks[self.body.blocks[block].dominator].exit else {
                continue;
            };
            if bound.is_none() && arms.contains(&block) {
                consequences(self.ir, condition, arms[0] == block, |term, holds| {
                    bound = match self.ir.operands_of(Op::ULt, term) {
                        Some([a, b, _]) if holds && a == value => self.ir.as_constant(b).and_then(|b| b.checked_sub(1)),
                        Some([a, b, _]) if !holds && b == value => self.ir.as_constant(a),
                        _ => None,
                    };
                    bound.is_some()
                });
            }
        }
        bound
    }
}
