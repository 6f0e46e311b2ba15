//! Rebuilds whole multiplications from the pieces that a guest with a 16-bit multiplier computes.
//!
//! A word is its low half plus 2^16 times its high half. So if two terms of a sum differ only in taking one half or the
//! other, they are one term that takes the word:
//!
//! ```text
//! // asked for                  // left alive
//! %2: b32 = and %0, 0xffff      %2: b32 = mul %0, %1
//! %3: b32 = mul %2, %1
//! %4: b32 = lshr %0, 0x10
//! %5: b32 = mul %4, %1
//! %6: b32 = shl %5, 0x10
//! %7: b32 = add %3, %6
//! ```
//!
//! The low word of a product needs that rule twice, once for each factor. The sequence for the high word is matched
//! whole, and becomes `umul_high` or `smul_high`.

use crate::Op;
use crate::ir::{Builder, FALSE, Ir, Kind, ZERO};
use crate::model::{Ops, Value};

const HALF: u32 = 16;
const LOW_HALF: u64 = 0xffff;

/// A constant times one or two values. A missing factor is [`FALSE`].
#[derive(Clone, Copy)]
struct Term(u32, [Value; 2]);

impl Ir {
    /// `x`, if `value` is `x op bits`.
    fn operand_with(&self, op: Op, value: Value, bits: u64) -> Option<Value> {
        self.operands_of(op, value).filter(|&[_, b, _]| self.as_constant(b) == Some(bits)).map(|[a, ..]| a)
    }

    /// Whether `op` computes `value` from operands that pass these tests, in either order.
    fn is_either_way(
        &self,
        op: Op,
        value: Value,
        first: impl Fn(Value) -> bool,
        second: impl Fn(Value) -> bool,
    ) -> bool {
        self.operands_of(op, value).is_some_and(|[a, b, _]| first(a) && second(b) || first(b) && second(a))
    }

    /// The two words whose low halves `value` holds: the first below, and the second above.
    fn merged_halves(&self, value: Value) -> Option<[Value; 2]> {
        let [low, high, _] = self.operands_of(Op::Or, value)?;
        Some([self.operand_with(Op::And, low, LOW_HALF)?, self.operand_with(Op::Shl, high, HALF.into())?])
    }

    /// The word that `value` is the low half of.
    fn word_of_low(&self, value: Value) -> Option<Value> {
        let merged = || Some(self.merged_halves(self.operand_with(Op::LShr, value, HALF.into())?)?[1]);
        self.operand_with(Op::And, value, LOW_HALF).or_else(merged)
    }

    fn term(&self, value: Value) -> Term {
        let shift =
            self.operands_of(Op::Shl, value).and_then(|[a, count, _]| Some((a, self.as_constant(count)? as u32)));
        let (value, count) = shift.unwrap_or((value, 0));
        let value = self.merged_halves(value).filter(|_| count >= HALF).map_or(value, |[low, _]| low);
        let scale = 1_u32.wrapping_shl(count);
        match self.operands_of(Op::Mul, value) {
            Some([a, b, _]) if let Some(by) = self.as_constant(b) => Term(scale.wrapping_mul(by as u32), [a, FALSE]),
            Some([a, b, _]) => Term(scale, [a, b]),
            None => Term(scale, [value, FALSE]),
        }
    }

    /// The term that two add up to, if one takes the low half of a word and the other its high half.
    fn joined(&self, Term(scale, [a, b]): Term, Term(upper_scale, [c, d]): Term) -> Option<Term> {
        // The halves of a constant, with one word.
        if [b, d] == [FALSE; 2] && upper_scale.trailing_zeros() >= HALF && self.word_of_low(c) == Some(a) {
            return Some(Term(scale.wrapping_add(upper_scale), [a, FALSE]));
        } else if upper_scale != scale << HALF {
            return None;
        }
        let mut pairings = [[a, b, c, d], [a, b, d, c], [b, a, c, d], [b, a, d, c]].into_iter();
        pairings.find_map(|[low, rest, high, upper_rest]| {
            let word = self.operand_with(Op::LShr, high, HALF.into())?;
            // Only the low half of the upper term's factor counts.
            let has_same_rest = upper_rest == rest || self.word_of_low(upper_rest) == Some(rest);
            (has_same_rest && self.word_of_low(low) == Some(word)).then_some(Term(scale, [word, rest]))
        })
    }

    /// The operation and factors of a high product that is `top` plus the `middle` terms' sum, shifted down by a half.
    fn high_product(&self, top: Value, middle: Value) -> Option<(Op, [Value; 2])> {
        let [carry, sum, count] = self.operands_of(Op::FunnelShr, middle)?;
        let [carry, one, ZERO] = self.operands_of(Op::Select, carry)? else { return None };
        let [x, y, FALSE] = self.operands_of(Op::Carry, carry)? else { return None };
        let is = |own: Value| move |value| value == own;
        let are_plain = [count, one].map(|bits| self.as_constant(bits)) == [Some(HALF.into()), Some(1)];
        if !are_plain || !self.is_either_way(Op::Add, sum, is(x), is(y)) {
            return None;
        }
        // With signs, the sum of the middle terms has borrowed from the top once for each that is negative.
        let (op, shift, product, borrows) = match self.operands_of(Op::Add, top) {
            Some([product, borrows, _]) => (Op::SMulHigh, Op::AShr, product, Some(borrows)),
            None => (Op::UMulHigh, Op::LShr, top, None),
        };
        let high = |word| move |value| self.operand_with(shift, value, HALF.into()) == Some(word);
        let low = |word| move |value| self.operand_with(Op::And, value, LOW_HALF) == Some(word);
        let [a, b, _] = self.operands_of(Op::Mul, product)?;
        let [a, b] = [self.operand_with(shift, a, HALF.into())?, self.operand_with(shift, b, HALF.into())?];
        let is_cross = |a, b| move |value| self.is_either_way(Op::Mul, value, high(a), low(b));
        let is_bottom = |value| {
            let product = self.operand_with(Op::LShr, value, HALF.into());
            product.is_some_and(|product| self.is_either_way(Op::Mul, product, low(a), low(b)))
        };
        let has_middle = [(a, b), (b, a)].into_iter().any(|(a, b)| {
            let is_first = |value| self.is_either_way(Op::Add, value, is_cross(a, b), is_bottom);
            self.is_either_way(Op::Add, sum, is_first, is_cross(b, a))
        });
        let is_borrow = |value, a, b| {
            let is_negative = |test| self.operand_with(Op::SLt, test, 0) == Some(a);
            let is_zero = |test| self.operand_with(Op::Eq, test, 0).is_some_and(low(b));
            let is_not_zero = |test| self.operands_of(Op::Not, test).is_some_and(|[test, ..]| is_zero(test));
            self.operands_of(Op::Select, value).is_some_and(|[test, borrow, none]| {
                (self.as_constant(borrow), none) == (Some(1 << HALF), ZERO)
                    && self.is_either_way(Op::And, test, is_negative, is_not_zero)
            })
        };
        if let Some(borrows) = borrows {
            let [negated, second, _] = self.operands_of(Op::Sub, borrows)?;
            let [ZERO, first, _] = self.operands_of(Op::Sub, negated)? else { return None };
            [(a, b), (b, a)].into_iter().find(|&(a, b)| is_borrow(first, a, b) && is_borrow(second, b, a))?;
        }
        has_middle.then_some((op, [a, b]))
    }

    /// Whether a term of a sum may be the last part of a product.
    #[inline]
    pub(in crate::ir) fn may_end_product(&self, term: Value) -> bool {
        let inst = &self[term];
        inst.zeros >= HALF as u8 && matches!(inst.kind, Kind::Op(Op::Shl))
            || matches!(inst.kind, Kind::Op(Op::FunnelShr))
    }
}

impl Builder<'_> {
    /// `earlier + last`, if that completes a product.
    #[inline(never)]
    pub(in crate::ir) fn fold_product(&mut self, earlier: Value, last: Value) -> Option<Value> {
        if let Some((op, factors)) = self.ir.high_product(earlier, last) {
            return Some(self.op(op, &factors));
        }
        let upper = self.ir.term(last);
        let terms = self.ir.operands_of(Op::Add, earlier).map(|[a, b, _]| [(a, b), (b, a)]);
        let mut splits = std::iter::once((earlier, ZERO)).chain(terms.into_iter().flatten());
        let (Term(scale, [word, factor]), rest) =
            splits.find_map(|(lower, rest)| Some((self.ir.joined(self.ir.term(lower), upper)?, rest)))?;
        let product = if factor == FALSE { word } else { self.op(Op::Mul, &[word, factor]) };
        let product = self.op_with(Op::Mul, product, scale.into());
        Some(self.op(Op::Add, &[rest, product]))
    }
}
