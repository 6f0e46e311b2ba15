//! Finds upper bounds of an access's offset, from the comparisons that hold wherever it takes place.
//!
//! ```text
//! loop b2(%1):
//!     %2: b1 = slt %1, 0x100              %1 counts up from 0, so it is never negative
//!     branch %2, b4, b3
//! block b4():
//!     %3: b32 = shl %1, 4                 at most 0xff0
//!     %4 = Load 4x4 Shared[0, %3, 0] if true
//! ```
//!
//! A bound is a constant plus a few planned words, each with a constant factor.

use smallvec::{SmallVec, smallvec};

use super::decisions::{branches_above, decisions};
use crate::ir::{Block, Body, Ir, Kind, TRUE, ZERO, consequences};
use crate::model::Value;
use crate::{Op, Type};

/// How deep an address is taken apart.
pub(super) const MAX_DEPTH: u32 = 8;
/// These keep every sum far from wrapping.
const MAX_TERMS: usize = 4;
const MAX_FACTOR: u64 = 1 << 24;
const MAX_CONSTANT: u64 = 1 << 40;

/// A loop's counter is followed only if its start, its step and its end are below this.
const MAX_COUNT: u64 = 1 << 30;

/// Planned words, each with its factor.
pub(super) type Terms = SmallVec<[(Value, u64); 2]>;

/// The sum of `terms` and `constant`.
pub(super) struct Bound {
    pub terms: Terms,
    pub constant: i64,
}

impl Bound {
    pub fn constant(bits: u64) -> Option<Self> {
        (bits < MAX_CONSTANT).then(|| Self { terms: Terms::new(), constant: bits as i64 })
    }

    pub fn word(ir: &Ir, word: Value, bias: i64) -> Self {
        match ir.as_constant(word) {
            Some(bits) => Self { terms: Terms::new(), constant: bits as i64 + bias },
            None => Self { terms: smallvec![(word, 1)], constant: bias },
        }
    }

    pub fn plus(mut self, other: Self) -> Option<Self> {
        self.terms.extend(other.terms);
        self.constant += other.constant;
        (self.terms.len() <= MAX_TERMS && self.constant.unsigned_abs() < MAX_CONSTANT).then_some(self)
    }

    fn times(mut self, factor: u64) -> Option<Self> {
        for term in &mut self.terms {
            term.1 = term.1.checked_mul(factor).filter(|&product| product <= MAX_FACTOR)?;
        }
        self.constant = self.constant.checked_mul(factor.try_into().ok()?)?;
        (self.constant.unsigned_abs() < MAX_CONSTANT).then_some(self)
    }
}

/// The highest offset of an access, if that is a constant. Unless it `is_masked`, lanes that take no part count too.
pub(crate) fn highest_offset(ir: &Ir, body: &Body, access: Value, is_masked: bool) -> Option<u64> {
    let op = ir.memory_op(access)?;
    let limits = Limits::at(ir, body, ir[access].block()?, if is_masked { op.when } else { TRUE });
    let bound = limits.bound(op.offset, MAX_DEPTH).filter(|bound| bound.terms.is_empty())?;
    bound.constant.try_into().ok()
}

/// The most that a loop's parameter can be, if each trip adds a constant and the loop ends at another.
fn highest_count(ir: &Ir, body: &Body, param: Value) -> Option<u64> {
    let header = ir[param].block().filter(|&block| ir[param].is_param() && body.is_loop(block))?;
    let (&[_, latch], mut incoming) = (&body.blocks[header].predecessors[..], body.incoming(ir, param)) else {
        return None;
    };
    let (start, next) = (incoming.next().filter(|&start| ir[start].max < MAX_COUNT)?, incoming.next()?);
    let small = |value| ir.as_constant(value).filter(|&bits| bits < MAX_COUNT);
    let step = small(ir.operands_of(Op::Add, next).filter(|terms| terms[0] == param)?[1])?;
    let mut highest = None;
    decisions(ir, body, latch, |term, holds| {
        // The most that the back edge carries, which lies `ahead` of what is compared.
        let most = || {
            let [a, b, _] = ir[term].operands;
            let ahead = |count| [(param, step), (next, 0)].into_iter().find(|own| own.0 == count).map(|own| own.1);
            match (ir[term].kind, holds) {
                (Kind::Op(Op::ULt | Op::SLt), true) => Some(small(b)?.checked_sub(1)? + ahead(a)?),
                (Kind::Op(Op::ULt | Op::SLt), false) => Some(small(a)? + ahead(b)?),
                (Kind::Op(Op::Eq), false) => {
                    let last = (small(b)? + ahead(a)?).checked_sub(step)?;
                    last.checked_sub(small(start)?)?.is_multiple_of(step).then_some(last)
                }
                _ => None,
            }
        };
        highest = highest.or_else(most);
    });
    highest.map(|highest: u64| highest.max(ir[start].max))
}

/// The word and the count, if these are the halves of a word that is widened and shifted left.
fn widened_shift(ir: &Ir, [low, high]: [Value; 2]) -> Option<(Value, u64)> {
    let [word, count, _] = ir.operands_of(Op::Shl, low)?;
    let (source, rest) = match (ir[high].kind, ir[high].operands) {
        (Kind::Op(Op::LShr), [source, rest, _]) | (Kind::Op(Op::FunnelShr), [ZERO, source, rest]) => (source, rest),
        _ => return None,
    };
    let count = ir.as_constant(count).filter(|count| (1..32).contains(count))?;
    (source == word && ir.as_constant(rest) == Some(32 - count)).then_some((word, count))
}

/// The comparisons with planned words that hold wherever an access takes place.
pub(super) struct Limits<'a> {
    ir: &'a Ir,
    body: &'a Body,
    /// A value is at most a word plus a bias.
    known: SmallVec<[(Value, Value, i64); 4]>,
    /// The first word is no less than the second, so their difference does not wrap.
    ordered: SmallVec<[[Value; 2]; 2]>,
}

impl<'a> Limits<'a> {
    pub fn at(ir: &'a Ir, body: &'a Body, block: Block, when: Value) -> Self {
        let branches = branches_above(body, block).map(|branch| (branch.condition, branch.holds));
        let (mut known, mut ordered) = (SmallVec::new(), SmallVec::new());
        for (condition, holds) in branches.chain([(when, true)]) {
            consequences(ir, condition, holds, |term, holds| {
                let (kind, [a, b, _]) = (ir[term].kind, ir[term].operands);
                let limit @ (value, word, _) = if holds { (a, b, -1) } else { (b, a, 0) };
                let is_limit = matches!(kind, Kind::Op(Op::ULt | Op::SLt))
                    && ir[a].ty == Type::B32
                    && ir[word].is_planned()
                    && !ir[value].is_constant();
                let is_unsigned =
                    || kind == Kind::Op(Op::ULt) || ir[value].max < 1 << 31 || highest_count(ir, body, value).is_some();
                ordered.extend((kind == Kind::Op(Op::ULt)).then_some([word, value]));
                known.extend((is_limit && is_unsigned()).then_some(limit));
                false
            });
        }
        Self { ir, body, known, ordered }
    }

    /// An upper bound of `sum - term`, if `term` is one of its terms.
    pub fn past(&self, sum: Value, term: Value, depth: u32) -> Option<Bound> {
        if sum == term {
            return Bound::constant(0);
        }
        let [a, b, _] = self.ir.operands_of(Op::Add, sum).filter(|_| depth > 0)?;
        [(a, b), (b, a)].into_iter().find_map(|(x, y)| self.past(x, term, depth - 1)?.plus(self.bound(y, depth - 1)?))
    }

    /// The bound of an offset with no useful one of its own, from a check of where its access ends that cannot wrap.
    fn below_checked_end(&self, offset: Value) -> Option<Bound> {
        let most = Some(self.ir[offset].max).filter(|&most| most >= MAX_COUNT)?;
        self.known.iter().find_map(|&(end, word, bias)| {
            let lead = self.ir.lead(end, offset).filter(|&lead| most.saturating_add(lead) <= u32::MAX.into())?;
            Some(Bound::word(self.ir, word, bias - lead as i64))
        })
    }

    /// An upper bound of an unsigned value. A sum or a product that wraps only gets smaller.
    pub fn bound(&self, value: Value, depth: u32) -> Option<Bound> {
        let (ir, inst) = (self.ir, &self.ir[value]);
        if let Some(&(_, word, bias)) = self.known.iter().find(|known| known.0 == value) {
            return Some(Bound::word(ir, word, bias));
        } else if inst.is_planned() && inst.ty == Type::B32 {
            return Some(Bound::word(ir, value, 0));
        } else if let Some(bound) = self.below_checked_end(value) {
            return Some(bound);
        }
        let ([a, b, _], of) = (inst.operands, |operand| self.bound(operand, depth - 1));
        match (inst.kind, ir.as_constant(b)) {
            _ if depth == 0 => Bound::constant(inst.max),
            (Kind::Op(Op::Add | Op::Or), _) => of(a)?.plus(of(b)?),
            (Kind::Op(Op::Sub), _) if self.ordered.contains(&[a, b]) => of(a),
            (Kind::Op(Op::Mul), Some(factor)) => of(a)?.times(factor),
            (Kind::Op(Op::Shl), Some(count)) => of(a)?.times(1 << (count % u64::from(inst.ty.bits()))),
            (Kind::Param, _) if let Some(count) = highest_count(ir, self.body, value) => Bound::constant(count),
            (Kind::Op(Op::Pack), Some(0)) => of(a),
            (Kind::Op(Op::Pack), _) if let Some((word, count)) = widened_shift(ir, [a, b]) => {
                of(word)?.times(1 << count)
            }
            // A mask that only aligns.
            (Kind::Op(Op::And), Some(mask)) if mask >> (inst.ty.bits() - 1) != 0 => of(a),
            (Kind::Op(Op::UMin), _) if let Some(&word) = [a, b].iter().find(|&&own| ir[own].is_planned()) => of(word),
            _ => Bound::constant(inst.max),
        }
    }
}
