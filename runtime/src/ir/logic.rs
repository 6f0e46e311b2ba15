//! The algebra of booleans and lane masks.
//!
//! A mask is a pair of numbers, and a ballot of a boolean is one way to make it. Logic on ballots moves inside them,
//! and a lane's bit of a ballot is the boolean again, so a mask that is only used bit by bit leaves no number behind.

use smallvec::SmallVec;

use super::{Builder, FALSE, Ir, Kind, ONES, TRUE, ZERO};
use crate::machine::{Input, Ops, Value};
use crate::{Op, Type};

/// How many terms of a condition are searched for a consequence.
const MAX_TERMS: usize = 24;
/// How deep logic on masks is followed. Past it a mask stays a number, which is slower and still exact.
const MAX_MASK_DEPTH: u32 = 64;
/// How many writes to a register are looked through.
const MAX_WRITES: usize = 128;
/// The columns of a truth table of six variables.
const VARIABLES: [u64; 6] = [
    0xaaaa_aaaa_aaaa_aaaa,
    0xcccc_cccc_cccc_cccc,
    0xf0f0_f0f0_f0f0_f0f0,
    0xff00_ff00_ff00_ff00,
    0xffff_0000_ffff_0000,
    0xffff_ffff_0000_0000,
];

/// Visits what follows from `condition` being `holds` in a lane, until `visit` returns true.
pub(crate) fn consequences(ir: &Ir, condition: Value, holds: bool, mut visit: impl FnMut(Value, bool) -> bool) {
    let mut terms: SmallVec<[(Value, bool); 8]> = smallvec::smallvec![(condition, holds)];
    for _ in 0..MAX_TERMS {
        let Some((term, holds)) = terms.pop() else { return };
        if visit(term, holds) {
            return;
        }
        let [a, b, _] = ir[term].operands;
        match (ir[term].kind, holds) {
            (Kind::Op(Op::Not), _) => terms.push((a, !holds)),
            (Kind::Op(Op::AnyLane), false) => terms.push((a, false)),
            (Kind::Op(Op::And), true) | (Kind::Op(Op::Or), false) => terms.extend([(a, holds), (b, holds)]),
            _ => {}
        }
    }
}

fn is_logic(kind: Kind) -> bool {
    matches!(kind, Kind::Op(Op::And | Op::Or | Op::Xor | Op::Not | Op::Select))
}

fn apply(op: Op, [a, b, c]: [u64; 3]) -> u64 {
    match op {
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Not => !a,
        _ => a & b | !a & c,
    }
}

/// A set of a few booleans that are not constant, in the order of their arrival.
#[derive(Clone, Copy)]
struct Few<const N: usize> {
    values: [Value; N],
    count: usize,
}

impl<const N: usize> Few<N> {
    fn new() -> Self {
        Self { values: [FALSE; N], count: 0 }
    }

    fn all(&self) -> &[Value] {
        &self.values[..self.count]
    }

    fn add<const M: usize>(&mut self, values: [Value; M]) {
        for value in values {
            if value > TRUE && !self.values.contains(&value) {
                self.values[self.count] = value;
                self.count += 1;
            }
        }
    }

    fn without(&self, left_out: Value) -> Self {
        let mut rest = Self::new();
        for &value in self.all().iter().filter(|&&value| value != left_out) {
            rest.values[rest.count] = value;
            rest.count += 1;
        }
        rest
    }
}

impl Builder<'_> {
    /// What `question` is in the lanes where `condition` holds, if that is plain.
    fn implied(&self, condition: Value, question: Value) -> Option<bool> {
        let mut answer = None;
        consequences(self.ir, condition, true, |term, holds| {
            answer = (term == question).then_some(holds);
            answer.is_some()
        });
        answer
    }

    pub(super) fn assume(&mut self, condition: Value, mut value: Value) -> Value {
        if condition == TRUE {
            return value;
        }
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

    pub(super) fn fold_boolean(&mut self, op: Op, [a, b, c]: [Value; 3]) -> Value {
        match (op, b, c) {
            (Op::And, TRUE, _) | (Op::Or | Op::Xor, FALSE, _) | (Op::Select, TRUE, FALSE) => return a,
            (Op::And, FALSE, _) | (Op::Or, TRUE, _) => return b,
            (Op::Xor, TRUE, _) | (Op::Select, FALSE, TRUE) => return self.not(a),
            (Op::Not, ..) => {
                let inverse = self.ir.operands_of(Op::Not, a);
                return inverse.map_or_else(|| self.pure(Kind::Op(op), Type::Bool, [a, FALSE, FALSE]), |[a, ..]| a);
            }
            (Op::Eq, ..) => {
                let differ = self.op(Op::Xor, &[a, b]);
                return self.not(differ);
            }
            (Op::Select, _, FALSE) => return self.and(a, b),
            (Op::Select, TRUE, _) => return self.or(a, c),
            _ => {}
        }
        if let Some(simpler) = self.reduce_by_truth_table(op, [a, b, c]) {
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
        let operands = if op == Op::Select { [a, b, c] } else { [a.min(b), a.max(b), FALSE] };
        self.pure(Kind::Op(op), Type::Bool, operands)
    }

    /// Finds a constant, or a nearby value or its inverse, that equals the operation.
    ///
    /// It opens up the newest operands until six unknowns are left, and compares truth tables.
    fn reduce_by_truth_table(&mut self, op: Op, operands: [Value; 3]) -> Option<Value> {
        const MAX_OPENED: usize = 12;
        let (mut unknowns, mut opened) = (Few::<{ VARIABLES.len() + 3 }>::new(), Few::<MAX_OPENED>::new());
        unknowns.add(operands);
        while opened.count < MAX_OPENED {
            let newest = unknowns.all().iter().copied().filter(|&value| is_logic(self.ir[value].kind)).max();
            let Some(newest) = newest else { break };
            let mut wider = unknowns.without(newest);
            wider.add(self.ir[newest].operands);
            if wider.count > VARIABLES.len() {
                break;
            }
            unknowns = wider;
            opened.add([newest]);
        }
        let mut tables = [(FALSE, 0); 2 + VARIABLES.len() + MAX_OPENED];
        tables[1] = (TRUE, u64::MAX);
        tables[2..].iter_mut().zip(unknowns.all().iter().zip(VARIABLES)).for_each(|(own, (&v, bits))| *own = (v, bits));
        let table_of = |tables: &[(Value, u64)], op, operands: [Value; 3]| {
            apply(op, operands.map(|operand| tables.iter().find(|entry| entry.0 == operand).map_or(0, |entry| entry.1)))
        };
        for (&value, index) in opened.all().iter().rev().zip(2 + unknowns.count..) {
            if let Kind::Op(op) = self.ir[value].kind {
                tables[index] = (value, table_of(&tables, op, self.ir[value].operands));
            }
        }
        let tables = &tables[..2 + unknowns.count + opened.count];
        let table = table_of(tables, op, operands);
        let find = |table| tables.iter().find(|entry| entry.1 == table).map(|entry| entry.0);
        find(table).or_else(|| Some(self.not(find(!table)?)))
    }

    /// The boolean whose whole ballot `mask` is.
    pub(super) fn balloted(&self, mask: Value) -> Option<Value> {
        if self.ir.shape.wave == 32 {
            return Some(self.ir.operands_of(Op::BallotLow, mask)?[0]);
        }
        let [low, high, _] = self.ir.operands_of(Op::Pack, mask)?;
        let [lanes, ..] = self.ir.operands_of(Op::BallotLow, low)?;
        (self.ir.operands_of(Op::BallotHigh, high)?[0] == lanes).then_some(lanes)
    }

    pub(super) fn fold_ballots(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        let Kind::Op(half @ (Op::BallotLow | Op::BallotHigh)) = self.ir[a].kind else { return None };
        let b = if op == Op::Not { FALSE } else { self.ir.operands_of(half, b)?[0] };
        let lanes = self.fold(op, [self.ir[a].operands[0], b, FALSE]);
        Some(self.op(half, &[lanes]))
    }

    pub(super) fn fold_wave(&mut self, op: Op, [a, b, _]: [Value; 3]) -> Option<Value> {
        match op {
            Op::BallotHigh if self.ir.shape.wave == 32 => Some(ZERO),
            Op::BallotLow | Op::BallotHigh if self.ir[a].is_floating() => Some(self.select(a, ONES, ZERO)),
            Op::AnyLane | Op::Shuffle if self.ir[a].is_floating() => Some(a),
            Op::Shuffle => {
                // A read of one lane sees through writes to single lanes.
                let lane = self.ir.as_constant(b)? % u64::from(self.ir.shape.wave);
                let mut source = a;
                for _ in 0..MAX_WRITES {
                    let Some((written, new, old)) = self.write_to_one_lane(source) else { break };
                    source = if written == lane { new } else { old };
                }
                let plain = [source, b, FALSE];
                Some(if self.ir[source].is_floating() { source } else { self.pure(Kind::Op(op), Type::B32, plain) })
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
        [low, if ir.shape.wave == 32 { low } else { high }]
    }

    /// Says that `bit` is the lane's bit of the mask.
    pub(crate) fn know_lane_bit(&mut self, words: [Value; 2], bit: Value) {
        self.lane_bits.insert(words, bit);
    }

    pub(crate) fn lane_bit(&mut self, low: Value, high: Value) -> Value {
        self.lane_bit_within(Self::mask_words(self.ir, low, high), MAX_MASK_DEPTH)
    }

    fn lane_bit_within(&mut self, words: [Value; 2], depth: u32) -> Value {
        match words {
            [ZERO, ZERO] => return FALSE,
            [ONES, ONES] => return TRUE,
            _ => {}
        }
        let high_half = if self.ir.shape.wave == 32 { Op::BallotLow } else { Op::BallotHigh };
        let ballots = [(Op::BallotLow, words[0]), (high_half, words[1])].map(|(half, word)| match word {
            ZERO => Some(FALSE),
            ONES => Some(TRUE),
            _ => self.ir.operands_of(half, word).map(|[lanes, ..]| lanes),
        });
        if let [Some(low), Some(high)] = ballots
            && low == high
        {
            return low;
        }
        if let Some(&bit) = self.lane_bits.get(&words).filter(|&&bit| self.is_available(bit)) {
            return bit;
        }
        let [low, high] = words.map(|word| self.ir[word]);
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
                self.fold(op, bits)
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
        self.lane_bits.insert(words, bit);
        bit
    }
}
