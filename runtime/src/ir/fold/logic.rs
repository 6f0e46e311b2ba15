//! The algebra of booleans and lane masks.
//!
//! A *mask* is one or two words with a bit for each lane, and a *ballot* of a boolean is one way to make it. Logic on
//! ballots moves inside them, and a lane's bit of a ballot is the boolean again. So a mask that is only used bit by bit
//! leaves no number behind:
//!
//! ```text
//! // asked for                  // left alive
//! %2: b32 = ballot_low %0       %2: b1 = and %0, %1
//! %3: b32 = ballot_low %1
//! %4: b32 = and %2, %3
//! %5: b1 = lane_bit %4, %4
//! ```
//!
//! A masked write is a select. An instruction that reads it under the same mask, or under one that implies it, sees
//! through the select to the written value.

use smallvec::SmallVec;

use super::signatures::apply;
use super::truth_table::TruthTables;
use crate::ir::{Builder, FALSE, Ir, Kind, ONES, TRUE, ZERO};
use crate::model::{Input, Ops, Value};
use crate::{Op, Type};

/// How many terms of a condition are searched for a consequence.
const MAX_TERMS: usize = 24;
/// How deep logic on masks is followed. Past it a mask stays a number, which is slower and still exact.
const MAX_MASK_DEPTH: u32 = 64;
/// How many writes to a register are looked through.
const MAX_WRITES: usize = 128;

/// Visits what follows from `term` being `holds` in a lane, until `visit` returns true.
pub(crate) fn consequences(ir: &Ir, mut term: Value, mut holds: bool, mut visit: impl FnMut(Value, bool) -> bool) {
    let mut waiting = SmallVec::<[(Value, bool); 8]>::new();
    for _ in 0..MAX_TERMS {
        if visit(term, holds) {
            return;
        }
        let [a, b, _] = ir[term].operands;
        (term, holds) = match (ir[term].kind, holds) {
            (Kind::Op(Op::Not), _) => (a, !holds),
            (Kind::Op(Op::AnyLane) | Kind::Subgroup(crate::ir::SubgroupOp::Any), false) => (a, false),
            (Kind::Op(Op::And), true) | (Kind::Op(Op::Or), false) => {
                waiting.push((a, holds));
                (b, holds)
            }
            _ if let Some(next) = waiting.pop() => next,
            _ => return,
        };
    }
}

/// Whether a term that `is_wanted` plainly holds wherever `condition` does.
pub(crate) fn implies(ir: &Ir, condition: Value, is_wanted: impl Fn(Value) -> bool) -> bool {
    let mut is_found = false;
    consequences(ir, condition, true, |term, holds| {
        is_found = holds && is_wanted(term);
        is_found
    });
    is_found
}

pub(in crate::ir) fn is_logic(kind: Kind) -> bool {
    matches!(kind, Kind::Op(Op::And | Op::Or | Op::Xor | Op::Not | Op::Select))
}

impl Builder<'_> {
    /// What `question` is in the lanes where `condition` holds, if that is plain.
    fn implied(&self, condition: Value, question: Value) -> Option<bool> {
        let (cases, asked) = (self.ir[condition].signature, self.ir[question].signature);
        if cases & asked != 0 && cases & !asked != 0 {
            return None;
        }
        let mut answer = None;
        consequences(self.ir, condition, true, |term, holds| {
            answer = (term == question).then_some(holds);
            answer.is_some()
        });
        answer.or_else(|| (self.ir.stage().has_quads() && self.lies_within(condition, question, 2)).then_some(true))
    }

    /// Whether `question` is a whole-quad mask round lanes that `condition` implies, or a conjunction of such.
    fn lies_within(&self, condition: Value, question: Value, depth: u32) -> bool {
        let [a, b, _] = self.ir[question].operands;
        let is_implied = |part| {
            implies(self.ir, condition, |term| term == part)
                || depth > 0 && self.lies_within(condition, part, depth - 1)
        };
        match self.ir[question].kind {
            Kind::Op(Op::Or) => is_implied(a) || is_implied(b),
            Kind::Op(Op::And) => is_implied(a) && is_implied(b),
            Kind::Input(Input::LaneExists) => {
                implies(self.ir, condition, |term| self.ir[term].kind == Kind::Input(Input::COVERED))
            }
            _ => false,
        }
    }

    #[inline]
    pub(in crate::ir) fn assume(&self, condition: Value, value: Value) -> Value {
        let inst = &self.ir[value];
        match inst.kind {
            Kind::Op(Op::Select) if inst.operands[0] == condition => match self.ir[inst.operands[1]].kind {
                Kind::Op(Op::Select | Op::And) => self.see_through(condition, inst.operands[1]),
                _ => inst.operands[1],
            },
            Kind::Op(Op::Select | Op::And) => self.see_through(condition, value),
            _ => value,
        }
    }

    #[inline(never)]
    fn see_through(&self, condition: Value, mut value: Value) -> Value {
        for _ in 0..MAX_WRITES {
            let inst = &self.ir[value];
            let [a, b, c] = inst.operands;
            value = match inst.kind {
                Kind::Op(Op::Select) if a == condition => b,
                Kind::Op(Op::Select) if let Some(holds) = self.implied(condition, a) => [c, b][usize::from(holds)],
                Kind::Op(Op::And) if inst.ty == Type::Bool && self.implied(condition, a) == Some(true) => b,
                Kind::Op(Op::And) if inst.ty == Type::Bool && self.implied(condition, b) == Some(true) => a,
                _ => break,
            };
        }
        value
    }

    #[inline(never)]
    pub(in crate::ir) fn fold_boolean(&mut self, op: Op, [a, b, c]: [Value; 3]) -> Value {
        match (op, b, c) {
            (Op::And, TRUE, _) | (Op::Or | Op::Xor, FALSE, _) | (Op::Select, TRUE, FALSE) => return a,
            (Op::And, FALSE, _) | (Op::Or, TRUE, _) => return b,
            (Op::Xor, TRUE, _) | (Op::Select, FALSE, TRUE) => return self.not(a),
            (Op::Not, ..) => {
                let inverse = self.ir.operands_of(Op::Not, a);
                return inverse.map_or_else(|| self.integer(op, Type::Bool, a, FALSE, FALSE), |[a, ..]| a);
            }
            (Op::Eq, ..) => {
                let differ = self.op(Op::Xor, &[a, b]);
                return self.not(differ);
            }
            (Op::Select, _, FALSE) => return self.and(a, b),
            (Op::Select, TRUE, _) => return self.or(a, c),
            _ => {}
        }
        let signature = apply(op, [self.ir[a].signature, self.ir[b].signature, self.ir[c].signature]);
        if self.ir.signatures.may_hold(signature)
            && let Some(simpler) =
                self.absorb(op, a, b).or_else(|| self.reduce_by_truth_table(op, [a, b, c], signature))
        {
            return simpler;
        }
        if op == Op::Xor {
            // The mask of an `else`: as a conjunction, it shows which writes a lane has seen.
            for (whole, part) in [(a, b), (b, a)] {
                if self.implied(part, whole) == Some(true) {
                    let rest = self.not(part);
                    return self.and(whole, rest);
                }
            }
        }
        let (a, b) = if op == Op::Select { (a, b) } else { (a.min(b), a.max(b)) };
        self.integer(op, Type::Bool, a, b, c)
    }

    /// The commonest cases: a mask is joined with, or cut to, a part of itself.
    fn absorb(&self, op: Op, a: Value, b: Value) -> Option<Value> {
        let is_part = |part, whole| {
            part == whole || self.ir.operands_of(Op::And, part).is_some_and(|[x, y, _]| x == whole || y == whole)
        };
        let (part, whole) = [(a, b), (b, a)].into_iter().find(|&(part, whole)| is_part(part, whole))?;
        match op {
            Op::And => Some(part),
            Op::Or => Some(whole),
            _ => None,
        }
    }

    /// Finds a constant, or a nearby value or its inverse, that equals the operation.
    #[inline(never)]
    fn reduce_by_truth_table(&mut self, op: Op, operands: [Value; 3], signature: u64) -> Option<Value> {
        let (value, is_inverse) = TruthTables::new(self.ir, signature).equal(op, operands)?;
        Some(if is_inverse { self.not(value) } else { value })
    }

    /// The boolean whose whole ballot `mask` is.
    pub(in crate::ir) fn balloted(&self, mask: Value) -> Option<Value> {
        if self.ir.shape().wave == 32 {
            return Some(self.ir.operands_of(Op::BallotLow, mask)?[0]);
        }
        let [low, high, _] = self.ir.operands_of(Op::Pack, mask)?;
        let [lanes, ..] = self.ir.operands_of(Op::BallotLow, low)?;
        (self.ir.operands_of(Op::BallotHigh, high)?[0] == lanes).then_some(lanes)
    }

    pub(in crate::ir) fn fold_ballots(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        let (half, a, b) = match (self.ir[a].kind, self.ir[b].kind) {
            (Kind::Op(half @ (Op::BallotLow | Op::BallotHigh)), _) => (half, a, b),
            (_, Kind::Op(half @ (Op::BallotLow | Op::BallotHigh))) => (half, b, a),
            _ => return None,
        };
        let b = match self.ir.operands_of(half, b) {
            _ if op == Op::Not => FALSE,
            Some([lanes, ..]) => lanes,
            None => self.all_or_none(b)?,
        };
        let lanes = self.apply(op, self.ir[a].operands[0], b, FALSE);
        Some(self.op(half, &[lanes]))
    }

    /// The planned boolean by which a word of a mask holds every lane or none.
    fn all_or_none(&mut self, word: Value) -> Option<Value> {
        let inverse = self.ir.operands_of(Op::Not, word).map(|[inverse, ..]| inverse);
        let is_planned = |operands: &[Value; 3]| self.ir[operands[0]].is_planned();
        let (condition, is_inverse) =
            match self.ir.operands_of(Op::Select, inverse.unwrap_or(word)).filter(is_planned)? {
                [condition, ONES, ZERO] => (condition, inverse.is_some()),
                [condition, ZERO, ONES] => (condition, inverse.is_none()),
                _ => return None,
            };
        Some(if is_inverse { self.not(condition) } else { condition })
    }

    /// A pixel shader's masks stay ballots in whole-quad mode.
    pub(in crate::ir) fn fold_whole_quads(&mut self, mask: Value) -> Option<Value> {
        let Kind::Op(half @ (Op::BallotLow | Op::BallotHigh)) = self.ir[mask].kind else { return None };
        let lanes = self.folds_quads.then(|| self.anywhere_in_quad(self.ir[mask].operands[0]))?;
        Some(self.op(half, &[lanes]))
    }

    /// Whether a mask plainly holds in all of a quad or in none of it.
    fn is_whole_quads(&self, mask: Value, depth: u32) -> bool {
        let [a, b, _] = self.ir[mask].operands;
        match self.ir[mask].kind {
            Kind::Input(Input::LaneExists) => true,
            Kind::Op(Op::And) if depth > 0 && [a, b].iter().all(|&part| self.is_whole_quads(part, depth - 1)) => true,
            _ => self.ir[mask].is_planned() || self.quad_masks.iter().rev().take(MAX_TERMS).any(|&known| known == mask),
        }
    }

    fn anywhere_in_quad(&mut self, holds: Value) -> Value {
        match self.ir[holds].kind {
            Kind::Input(Input::LaneExists | Input::COVERED) => return self.input(Input::LaneExists),
            _ if self.is_whole_quads(holds, 2) => return holds,
            _ => {}
        }
        let (lane, one) = (self.input(Input::LaneIndex), self.word(1));
        let own = self.select(holds, one, ZERO);
        let some = [1, 2].into_iter().fold(own, |some, distance| {
            let neighbour = self.op_with(Op::Xor, lane, distance);
            let theirs = self.op(Op::Shuffle, &[some, neighbour]);
            self.or(some, theirs)
        });
        // The first term shows that a lane's own mask lies inside this one.
        let some = self.op(Op::ULt, &[ZERO, some]);
        let mask = self.or(holds, some);
        self.quad_masks.push(mask);
        mask
    }

    pub(in crate::ir) fn fold_wave(&mut self, op: Op, [a, b, _]: [Value; 3]) -> Option<Value> {
        match op {
            Op::BallotHigh if self.ir.shape().wave == 32 => Some(ZERO),
            Op::BallotLow | Op::BallotHigh if self.ir[a].is_planned() => Some(self.select(a, ONES, ZERO)),
            Op::AnyLane | Op::Shuffle if self.ir[a].is_planned() => Some(a),
            Op::Shuffle => {
                // A read of one lane sees through writes to single lanes.
                let lane = self.ir.as_constant(b)? % u64::from(self.ir.shape().wave);
                let mut source = a;
                for _ in 0..MAX_WRITES {
                    let Some((written, new, old)) = self.write_to_one_lane(source) else { break };
                    source = if written == lane { new } else { old };
                }
                let plain = [source, b, FALSE];
                Some(if self.ir[source].is_planned() { source } else { self.pure(Kind::Op(op), Type::B32, plain) })
            }
            _ => None,
        }
    }

    fn write_to_one_lane(&self, value: Value) -> Option<(u64, Value, Value)> {
        let [condition, new, old] = self.ir.operands_of(Op::Select, value)?;
        let [index, lane, _] = self.ir.operands_of(Op::Eq, condition)?;
        (self.ir[index].kind == Kind::Input(Input::LaneIndex)).then_some((self.ir.as_constant(lane)?, new, old))
    }

    /// The two words that decide a lane's bit. A 32-lane wave has one, which stands for both.
    pub(crate) fn mask_words(ir: &Ir, low: Value, high: Value) -> [Value; 2] {
        [low, if ir.shape().wave == 32 { low } else { high }]
    }

    /// Says that `bit` is the lane's bit of the mask.
    pub(crate) fn know_lane_bit(&mut self, words: [Value; 2], bit: Value) {
        if self.lane_bits.capacity() == 0 {
            self.lane_bits.reserve(4 * self.ir.nests.len());
        }
        self.lane_bits.insert(words, bit);
    }

    #[inline]
    pub(crate) fn lane_bit(&mut self, low: Value, high: Value) -> Value {
        let words = Self::mask_words(self.ir, low, high);
        if self.latest_bit.0 == words { self.latest_bit.1 } else { self.new_lane_bit(words[0], words[1]) }
    }

    #[inline(never)]
    fn new_lane_bit(&mut self, low: Value, high: Value) -> Value {
        self.latest_bit = ([low, high], self.lane_bit_within([low, high], MAX_MASK_DEPTH));
        self.latest_bit.1
    }

    fn lane_bit_within(&mut self, words: [Value; 2], depth: u32) -> Value {
        match words {
            [ZERO, ZERO] => return FALSE,
            [ONES, ONES] => return TRUE,
            _ => {}
        }
        let high_half = if self.ir.shape().wave == 32 { Op::BallotLow } else { Op::BallotHigh };
        let balloted = |half, word| match word {
            ZERO => Some(FALSE),
            ONES => Some(TRUE),
            _ => self.ir.operands_of(half, word).map(|[lanes, ..]| lanes),
        };
        let ballots = [balloted(Op::BallotLow, words[0]), balloted(high_half, words[1])];
        if let [Some(low), Some(high)] = ballots
            && low == high
        {
            return low;
        }
        if let Some(&bit) = self.lane_bits.get(&words).filter(|&&bit| self.is_available(bit)) {
            return bit;
        }
        let (low, high) = (self.ir[words[0]], self.ir[words[1]]);
        let bit = match low.kind {
            Kind::Op(op)
                if is_logic(low.kind)
                    && low.kind == high.kind
                    && depth > 0
                    && (op != Op::Select || low.operands[0] == high.operands[0]) =>
            {
                let mut bits = low.operands;
                for (index, bit) in bits.iter_mut().enumerate().take(op.operands().len()).skip(op.typed_operand()) {
                    *bit = self.lane_bit_within([low.operands[index], high.operands[index]], depth - 1);
                }
                self.op(op, &bits)
            }
            Kind::Op(Op::WholeQuads) if low.kind == high.kind && depth > 0 && self.folds_quads => {
                let own = self.lane_bit_within([low.operands[0], high.operands[0]], depth - 1);
                self.anywhere_in_quad(own)
            }
            _ if ballots == [None; 2] => self.pure(Kind::Op(Op::LaneBit), Type::Bool, [words[0], words[1], FALSE]),
            _ => {
                let [low, high] = [0, 1].map(|half| {
                    let alone = [words[half], words[half], FALSE];
                    ballots[half].unwrap_or_else(|| self.pure(Kind::Op(Op::LaneBit), Type::Bool, alone))
                });
                let lane = self.input(Input::LaneIndex);
                let is_low = self.op_with(Op::ULt, lane, 32);
                self.select(is_low, low, high)
            }
        };
        self.know_lane_bit(words, bit);
        bit
    }
}
