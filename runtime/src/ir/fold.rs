//! Constant folding and the algebra of integers. Booleans and lane masks are in `logic`.
//!
//! Every rule looks a fixed distance into its operands, so folding takes constant time.

use super::{Builder, FALSE, Kind, ONES, TRUE, ZERO};
use crate::machine::{Ops, Value};
use crate::{Class, Op, Type, evaluate};

impl Builder<'_> {
    pub(crate) fn fold(&mut self, op: Op, mut operands: [Value; 3]) -> Value {
        match (op, operands) {
            (Op::Assume, [condition, value, _]) => return self.assume(condition, value),
            (Op::Select, [TRUE, value, _] | [FALSE, _, value]) => return value,
            (Op::LaneBit, [low, high, _]) => return self.lane_bit(low, high),
            _ => {}
        }
        let ty = self.ir[operands[op.typed_operand()]].ty;
        let result = op.result_type(ty);
        let known = operands.map(|operand| self.ir.as_constant(operand));
        if let [Some(a), Some(b), Some(c)] = known
            && let Some(bits) = evaluate(op, ty, [a, b, c])
        {
            return self.ir.constant(result, bits);
        }
        let mut constant = known[1];
        if known[0].is_some() && is_commutative(op) {
            operands.swap(0, 1);
            constant = known[0];
        }
        let simpler = match op.class() {
            Class::HostFloat if !crate::softfloat::distrusts(op, ty) => None,
            Class::HostFloat | Class::ExactFloat => {
                Some(crate::softfloat::expand(self, op, ty, &operands[..op.operands().len()]))
            }
            Class::Wave => self.fold_wave(op, operands),
            _ if ty == Type::Bool => return self.fold_boolean(op, operands),
            _ => constant
                .and_then(|bits| self.fold_with_constant(op, ty, operands[0], bits))
                .or_else(|| self.fold_integer(op, ty, operands)),
        };
        simpler.unwrap_or_else(|| self.pure(Kind::Op(op), result, operands))
    }

    /// Rules for `a op bits`.
    fn fold_with_constant(&mut self, op: Op, ty: Type, a: Value, bits: u64) -> Option<Value> {
        let inst = self.ir[a];
        let width = u64::from(ty.bits());
        // `a` as `inner op constant`, for the same `op`.
        let chained = self.ir.operands_of(op, a).and_then(|[inner, b, _]| Some((inner, self.ir.as_constant(b)?)));
        let may_be_set = || self.ir.possible_bits(a);
        Some(match op {
            Op::Shl | Op::LShr | Op::AShr if bits >= width => self.op_with(op, a, bits % width),
            Op::Add | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr | Op::UMax if bits == 0 => a,
            Op::And if may_be_set() & bits == 0 => self.ir.constant(ty, 0),
            Op::And if may_be_set() & !bits == 0 => a,
            Op::And if let Some(field) = self.fold_field(a, bits) => field,
            Op::Or if bits == ty.ones() => self.ir.constant(ty, bits),
            Op::Xor if bits == ty.ones() => self.not(a),
            Op::Sub => self.op_with(Op::Add, a, bits.wrapping_neg()),
            Op::Mul | Op::UMulHigh | Op::SMulHigh | Op::UMin if bits == 0 => self.ir.constant(ty, 0),
            Op::Mul if bits.is_power_of_two() => self.op_with(Op::Shl, a, bits.trailing_zeros().into()),
            Op::LShr if inst.max >> bits == 0 => self.ir.constant(ty, 0),
            Op::LShr | Op::AShr
                if let Some([inner, count, _]) = self.ir.operands_of(Op::Shl, a)
                    && self.ir.as_constant(count) == Some(bits)
                    && self.ir[inner].max <= ty.ones() >> 1 >> bits =>
            {
                inner
            }
            Op::UMin if inst.max <= bits => a,
            Op::ULt if inst.max < bits => TRUE,
            Op::ULt if bits == 0 => FALSE,
            Op::Eq if inst.max < bits => FALSE,
            Op::Eq => return self.fold_equality(a, bits),
            Op::Add | Op::And | Op::Or | Op::Xor | Op::Mul => {
                let (inner, first) = chained?;
                self.op_with(op, inner, evaluate(op, ty, [first, bits, 0])?)
            }
            Op::Shl | Op::LShr => {
                let (inner, first) = chained.filter(|&(_, first)| first + bits < width)?;
                self.op_with(op, inner, first + bits)
            }
            _ => return None,
        })
    }

    /// `a & mask`, without the parts of a packed word that lie outside the field.
    fn fold_field(&mut self, a: Value, mask: u64) -> Option<Value> {
        let shifted = self.ir.operands_of(Op::LShr, self.ir.operands_of(Op::Low, a).map_or(a, |[whole, ..]| whole));
        if shifted.is_some_and(|[word, ..]| mask == 1 && self.as_constant(word) == Some(self.ir[word].ty.ones())) {
            return Some(self.ir.constant(self.ir[a].ty, 1));
        }
        let field = self.ir.operands_of(Op::LShr, a).and_then(|[word, by, _]| Some((word, self.as_constant(by)?)));
        let (word, shift) = field.unwrap_or((a, 0));
        let [x, y, _] = self.ir.operands_of(Op::Or, word)?;
        let (part, _) =
            [(x, y), (y, x)].into_iter().find(|&(_, rest)| self.ir.possible_bits(rest) >> shift & mask == 0)?;
        // Only a word of a few fields is opened, so that this stays shallow.
        let inner = self.ir.operands_of(Op::Or, part).unwrap_or([FALSE; 3]);
        if inner.iter().any(|&term| self.ir.operands_of(Op::Or, term).is_some()) {
            return None;
        }
        let part = self.op_with(Op::LShr, part, shift);
        Some(self.op_with(Op::And, part, mask))
    }

    fn fold_equality(&mut self, a: Value, bits: u64) -> Option<Value> {
        if let Some([condition, x, y]) = self.ir.operands_of(Op::Select, a) {
            let [x, y] = [self.ir.as_constant(x)?, self.ir.as_constant(y)?].map(|arm| Value((arm == bits).into()));
            return Some(self.select(condition, x, y));
        }
        if let Some([low, ZERO, _]) = self.ir.operands_of(Op::Pack, a) {
            return Some(self.op_with(Op::Eq, low, bits));
        }
        let lanes = self.balloted(a).filter(|_| bits == 0)?;
        let any = self.op(Op::AnyLane, &[lanes]);
        Some(self.not(any))
    }

    fn fold_integer(&mut self, op: Op, ty: Type, [a, b, c]: [Value; 3]) -> Option<Value> {
        let is_pack = |builder: &Self, value| builder.ir.operands_of(Op::Pack, value).is_some();
        Some(match op {
            Op::And | Op::Or | Op::UMin | Op::UMax | Op::SMin | Op::SMax if a == b => a,
            Op::Xor | Op::Sub if a == b => self.ir.constant(ty, 0),
            Op::Eq if a == b => TRUE,
            Op::ULt | Op::SLt if a == b => FALSE,
            Op::ULt if self.ir.as_constant(a).is_some_and(|bits| bits >= self.ir[b].max) => FALSE,
            Op::ULt if a == ZERO => {
                let is_zero = self.op(Op::Eq, &[b, ZERO]);
                self.not(is_zero)
            }
            Op::ULt => {
                let narrow = |value| self.ir.operands_of(Op::Pack, value).filter(|halves| halves[1] == ZERO);
                self.op(Op::ULt, &[narrow(a)?[0], narrow(b)?[0]])
            }
            Op::Not if let Some([inner, ..]) = self.ir.operands_of(Op::Not, a) => inner,
            Op::And | Op::Or | Op::Xor if ty == Type::B64 && (is_pack(self, a) || is_pack(self, b)) => {
                self.by_halves(|builder, half| {
                    let halves = [builder.op(half, &[a]), builder.op(half, &[b])];
                    builder.op(op, &halves)
                })
            }
            Op::Not if is_pack(self, a) => self.by_halves(|builder, half| {
                let half = builder.op(half, &[a]);
                builder.not(half)
            }),
            Op::And | Op::Or | Op::Xor | Op::Not => return self.fold_ballots(op, a, b),
            Op::Select if b == c => b,
            Op::Select if let Some(lane) = self.counted_lane([a, b, c]) => lane,
            Op::Select if let Some([inverse, ..]) = self.ir.operands_of(Op::Not, a) => self.select(inverse, c, b),
            Op::Select if let Some([_, _, old]) = self.ir.operands_of(Op::Select, c).filter(|inner| inner[0] == a) => {
                self.select(a, b, old)
            }
            Op::Select
                if ty == Type::B64 && [b, c].iter().all(|&v| is_pack(self, v) || self.as_constant(v).is_some()) =>
            {
                self.by_halves(|builder, half| {
                    let [b, c] = [b, c].map(|arm| builder.op(half, &[arm]));
                    builder.select(a, b, c)
                })
            }
            Op::Sub => {
                let [x, y, _] = self.ir.operands_of(Op::Add, a)?;
                [(x, y), (y, x)].into_iter().find(|&(term, _)| term == b)?.1
            }
            Op::Add if ty == Type::B64 => {
                let lows = [a, b].map(|term| self.op(Op::Low, &[term]));
                let low = self.op(Op::Add, &lows);
                let fresh = self.ir.len();
                let sum = self.pure(Kind::Op(op), ty, [a, b, FALSE]);
                // A sum that existed already may be used where this `low` is not available.
                if sum.index() >= fresh && (self.ir[low].is_floating() || !self.ir[sum].is_floating()) {
                    self.ir.insts[sum.index()].low = low;
                }
                sum
            }
            Op::Add if a > b && self.as_constant(b).is_none() => self.op(op, &[b, a]),
            Op::AddWithCarry if c == FALSE => self.op(Op::Add, &[a, b]),
            Op::AddWithCarry => return self.rebuild_wide_sum(a, b, c),
            Op::Carry if self.ir[a].max + self.ir[b].max + self.ir[c].max <= u32::MAX.into() => FALSE,
            Op::FunnelShr if self.as_constant(c).is_some_and(|count| count % 32 == 0) => b,
            Op::FunnelShr => {
                // A field of a 64-bit value, which the host can shift whole.
                let [whole, ..] = self.ir.operands_of(Op::High, a).filter(|&[whole, ..]| self.is_low_of(b, whole))?;
                let count = self.op_with(Op::And, c, 31);
                let shifted = self.op(Op::LShr, &[whole, count]);
                self.op(Op::Low, &[shifted])
            }
            Op::Pack => self.ir.operands_of(Op::High, b).filter(|&[whole, ..]| self.is_low_of(a, whole))?[0],
            Op::Low => match self.ir[a].kind {
                Kind::Op(Op::Pack | Op::SignExtend) => self.ir[a].operands[0],
                Kind::Op(Op::Add) if self.ir[a].low != FALSE => self.ir[a].low,
                _ => return None,
            },
            Op::High => self.ir.operands_of(Op::Pack, a)?[1],
            Op::BitCount => self.op_with(Op::And, self.low_ones(a)?, 31),
            _ => return None,
        })
    }

    /// `count`, if `mask` is the word `(1 << count) - 1`.
    fn low_ones(&self, mask: Value) -> Option<Value> {
        let [power, ONES, _] = self.ir.operands_of(Op::Add, mask)? else { return None };
        let [one, count, _] = self.ir.operands_of(Op::Shl, power)?;
        (self.as_constant(one) == Some(1)).then_some(count)
    }

    /// The lane's index, if a select finds it by counting the lanes below in each half of a full mask.
    fn counted_lane(&self, [is_low, low, both]: [Value; 3]) -> Option<Value> {
        let [mask, ..] = self.ir.operands_of(Op::BitCount, low)?;
        let [test, below, ONES] = self.ir.operands_of(Op::Select, mask)? else { return None };
        let ([lane, half, _], [x, y, _]) = (self.ir.operands_of(Op::ULt, is_low)?, self.ir.operands_of(Op::Add, both)?);
        let (_, high) = [(x, y), (y, x)].into_iter().find(|&(term, _)| term == low)?;
        let [counted, in_half, _] = self.ir.operands_of(Op::And, high)?;
        let is_count = test == is_low && self.low_ones(below) == Some(lane) && counted == lane;
        let has_halves = [half, in_half].map(|bits| self.as_constant(bits)) == [Some(32), Some(31)];
        (is_count && has_halves && self.ir[lane].max < 64).then_some(lane)
    }

    fn is_low_of(&self, low: Value, whole: Value) -> bool {
        match self.ir[whole].kind {
            Kind::Op(Op::Add) if self.ir[whole].low != FALSE => self.ir[whole].low == low,
            Kind::Op(Op::SignExtend) => self.ir[whole].operands[0] == low,
            _ => self.ir.operands_of(Op::Low, low).is_some_and(|[own, ..]| own == whole),
        }
    }

    fn by_halves(&mut self, mut half: impl FnMut(&mut Self, Op) -> Value) -> Value {
        let halves = [half(self, Op::Low), half(self, Op::High)];
        self.op(Op::Pack, &halves)
    }

    /// Turns the upper half of a carry chain into the high word of a 64-bit sum, which tracing can follow.
    fn rebuild_wide_sum(&mut self, mut a: Value, mut b: Value, carry: Value) -> Option<Value> {
        let [x, y, FALSE] = self.ir.operands_of(Op::Carry, carry)? else { return None };
        // Either pairing gives the same sum. The one that keeps a pointer's halves together is the useful one.
        let affinity = |low: Value, high: Value| {
            let rejoins = self.ir.operands_of(Op::High, high).is_some_and(|[whole, ..]| self.is_low_of(low, whole));
            let is_given = |value| self.ir[value].is_floating() && self.as_constant(value).is_none();
            let are_params = [low, high].iter().all(|&value| self.ir[value].kind == Kind::Param);
            2 * u8::from(rejoins || is_given(low) && is_given(high)) + u8::from(are_params)
        };
        if affinity(x, b) + affinity(y, a) > affinity(x, a) + affinity(y, b) {
            std::mem::swap(&mut a, &mut b);
        }
        let terms = [self.op(Op::Pack, &[x, a]), self.op(Op::Pack, &[y, b])];
        let sum = self.op(Op::Add, &terms);
        Some(self.op(Op::High, &[sum]))
    }
}

fn is_commutative(op: Op) -> bool {
    use Op::{Add, And, Eq, Mul, Or, SMax, SMin, SMulHigh, UMax, UMin, UMulHigh, Xor};
    matches!(op, And | Or | Xor | Eq | Add | Mul | UMin | UMax | SMin | SMax | UMulHigh | SMulHigh)
}
