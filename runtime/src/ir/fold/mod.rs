//! Constant folding and the algebra of integers. Booleans and lane masks are in `logic`.
//!
//! The builder applies these rules as each value is made, so the left side below is never in the IR. Each rule looks a
//! fixed distance into its operands, so folding takes constant time. Many use an operand's `bounds`.
//!
//! ```text
//! // asked for              // made
//! %0: b32 = LocalId(0)      %0: b32 = LocalId(0)
//! %1: b32 = mul %0, 4       %1: b32 = shl %0, 2
//! %2: b32 = add %1, 8       %2: b32 = add %1, 0xc
//! %3: b32 = add %2, 4
//! ```
//!
//! Other rules turn a 32-bit carry chain into one 64-bit `add`, so that pointers can be traced. An integer operation
//! whose operands are all planned is planned too.

mod bit_scans;
pub(super) mod logic;
mod multiplies;
pub(super) mod signatures;
mod truth_table;

use wavelift_primitives::Slot;

use super::{Builder, FALSE, Inst, Kind, MemoryOp, ONES, TRUE, ZERO};
use crate::model::{Ops, Space, Value};
use crate::{Class, Op, Type, evaluate};

impl Builder<'_> {
    /// The result, if all operands are constants.
    #[inline(always)]
    fn evaluate(&mut self, op: Op, ty: Type, [a, b, c]: [Value; 3]) -> Option<Value> {
        let bits = [self.ir.as_constant(a)?, self.ir.as_constant(b)?, self.ir.as_constant(c)?];
        Some(self.ir.constant(op.result_type(ty), evaluate(op, ty, bits)?))
    }

    /// A primitive on floats or across lanes.
    #[inline(never)]
    pub(super) fn fold_other(&mut self, op: Op, a: Value, b: Value, c: Value) -> Value {
        let (kind, first) = (Kind::Op(op), &self.ir[a]);
        let is_arithmetic = op.class() == Class::HostFloat && op.result() == Slot::Float && first.ty == Type::B32;
        if !is_arithmetic || first.is_constant() && self.ir[b].is_constant() {
            return self.fold_rare(op, a, b, c);
        }
        match self.find(kind, [a, b, c]) {
            Some(found) => found,
            None => self.append(kind, Type::B32, [a, b, c], (u32::MAX.into(), 0)),
        }
    }

    #[inline(never)]
    fn fold_rare(&mut self, op: Op, a: Value, b: Value, c: Value) -> Value {
        let (ty, operands) = (self.ir[a].ty, [a, b, c]);
        if let Some(constant) = self.evaluate(op, ty, operands) {
            return constant;
        }
        let (kind, result) = (Kind::Op(op), op.result_type(ty));
        match op.class() {
            Class::HostFloat if op == Op::MayBeDivisor => Value(self.may_be_divisor(a).into()),
            Class::HostFloat if op == Op::MayBeSignalling => Value(self.may_be_signalling(a, true).into()),
            Class::HostFloat if op == Op::Rarely && c <= TRUE => [a, b][c.index()],
            Class::HostFloat if op == Op::TruncToF16 && self.ir[a].kind == Kind::Op(Op::F16ToF32) => a,
            Class::HostFloat
                if op == Op::F16ToF32
                    && let Some([exact, ..]) = self.ir.operands_of(Op::PackF16, a) =>
            {
                exact
            }
            Class::HostFloat
                if result == Type::Bool || matches!(op, Op::F32ToF16 | Op::PackF16) || op.paired().is_some() =>
            {
                self.pure(kind, result, operands)
            }
            Class::HostFloat if !crate::ir::expand::softfloat::distrusts(op, ty) => {
                self.find(kind, operands).unwrap_or_else(|| self.append(kind, result, operands, (result.ones(), 0)))
            }
            Class::Wave => self.fold_wave(op, operands).unwrap_or_else(|| self.pure(kind, result, operands)),
            _ => crate::ir::expand::softfloat::expand(self, op, ty, &operands[..op.operands().len()]),
        }
    }

    /// Compilers convert a divisor, or convert its halves and join them with a factor of 2^32.
    fn may_be_divisor(&self, float: Value) -> bool {
        let is_factor = |&value: &Value| self.ir.as_constant(value) == Some(4_294_967_296_f32.to_bits().into());
        let plain = |value: Value| match self.ir[value].kind {
            Kind::Op(op) => Some(op.controlled().map_or(op, |(plain, _)| plain)),
            _ => None,
        };
        let may_be_half = |term: &Value| match plain(*term) {
            Some(Op::FMul) => self.ir[*term].operands.iter().any(is_factor),
            op => is_factor(term) || matches!(op, Some(Op::U32ToF32 | Op::I32ToF32)),
        };
        let unflushed = |value| self.ir.operands_of(Op::Ftz, value).map_or(value, |[inner, ..]| inner);
        let float = unflushed(unflushed(float));
        match plain(float) {
            Some(Op::FAdd | Op::FMul | Op::Fma) => self.ir[float].operands.iter().any(may_be_half),
            Some(Op::FSub | Op::FMin | Op::FMax | Op::Sqrt | Op::Rsqrt | Op::Exp2) => false,
            Some(Op::Log2 | Op::Log2NearOne | Op::F16ToF32) => false,
            // A pixel's 1/w.
            None if let Kind::Input(crate::model::Input::Stage(slot, None)) = self.ir[float].kind => {
                slot != crate::model::stage::Slot::Position(3)
            }
            _ => !self.is_data(float),
        }
    }

    /// Whether a word comes from a scalar load or an image. A compiler spills its own values elsewhere.
    fn is_data(&self, word: Value) -> bool {
        let Inst { kind, operands: [access, ..], .. } = self.ir[word];
        let is_loaded = |op: &MemoryOp| op.access.space == Space::Image || op.access.scalar;
        matches!(kind, Kind::PlanLoad { .. })
            || matches!(kind, Kind::Element(_)) && self.ir.memory_op(access).is_some_and(is_loaded)
    }

    /// The guest's arithmetic gives only quiet NaNs where it tells them apart.
    fn may_be_signalling(&self, float: Value, looks_into_select: bool) -> bool {
        let (inst, format) = (&self.ir[float], crate::ir::expand::softfloat::Format::of(self.ir[float].ty));
        match inst.kind {
            Kind::Constant => inst.max as i64 & (format.infinity() | format.quiet()) == format.infinity(),
            Kind::Op(Op::Select) if looks_into_select => {
                inst.operands[1..].iter().any(|&arm| self.may_be_signalling(arm, false))
            }
            Kind::Op(op) => op.controlled().is_none() && !matches!(op, Op::U32ToF32 | Op::I32ToF32),
            _ => true,
        }
    }

    /// A select whose condition is no constant.
    #[inline(always)]
    pub(super) fn fold_select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        // A masked write of the newest value, which nothing has used yet, is like no other select.
        if a.index() + 1 == self.ir.len() {
            self.new_select(condition, a, b)
        } else {
            self.fold_any_select(condition, a, b)
        }
    }

    /// The copy of a select, which was told from the others when it was first made.
    #[inline(always)]
    pub(super) fn copy_select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        match condition {
            TRUE => a,
            FALSE => b,
            _ => self.new_select(condition, a, b),
        }
    }

    /// A select that is not looked for among the earlier ones, if it is a plain one of words.
    #[inline(never)]
    fn new_select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        let (test, first, second) = (&self.ir[condition], &self.ir[a], &self.ir[b]);
        let is_repeated = matches!(second.kind, Kind::Op(Op::Select)) && second.operands[0] == condition;
        let kept = if is_repeated { second.operands[2] } else { b };
        let may_fold = a == b
            || a == kept
            || matches!(test.kind, Kind::Op(Op::Not))
            || matches!(first.kind, Kind::Op(Op::BitCount));
        if may_fold || first.ty != Type::B32 || test.is_planned() || self.ir.is_full() {
            return self.fold_any_select(condition, a, b);
        }
        let bounds = (first.max.max(second.max), first.zeros.min(second.zeros));
        self.append(Kind::Op(Op::Select), Type::B32, [condition, a, kept], bounds)
    }

    #[inline(never)]
    fn fold_any_select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        let (test, first, second) = (&self.ir[condition], &self.ir[a], &self.ir[b]);
        let (ty, bounds) = (first.ty, (first.max.max(second.max), first.zeros.min(second.zeros)));
        let b = match second.kind {
            _ if a == b => return a,
            _ if ty == Type::Bool => return self.fold_boolean(Op::Select, [condition, a, b]),
            _ if matches!(test.kind, Kind::Op(Op::Not)) => return self.select(test.operands[0], b, a),
            Kind::Op(Op::Select) if second.operands[0] == condition => second.operands[2],
            Kind::Op(Op::Add) if let Some(lane) = self.counted_lane([condition, a, b]) => return lane,
            Kind::Op(Op::Sub) if let Some(highest) = self.ir.unreversed_scan([condition, a, b]) => return highest,
            _ => b,
        };
        let is_split = |value| self.ir.operands_of(Op::Pack, value).is_some() || self.ir[value].is_constant();
        if a == b {
            a
        } else if ty == Type::B64 && is_split(a) && is_split(b) {
            self.by_halves(|builder, half| {
                let [a, b] = [a, b].map(|arm| builder.op(half, &[arm]));
                builder.select(condition, a, b)
            })
        } else if a.index() + 1 == self.ir.len() && !first.is_planned() {
            self.append(Kind::Op(Op::Select), ty, [condition, a, b], bounds)
        } else {
            self.integer(Op::Select, ty, condition, a, b)
        }
    }

    /// Any other integer primitive.
    #[inline(never)]
    pub(super) fn fold_integer(&mut self, op: Op, mut a: Value, mut b: Value, c: Value) -> Value {
        let ty = self.ir[a].ty;
        if self.ir[a].is_constant() {
            if let Some(constant) = self.evaluate(op, ty, [a, b, c]) {
                return constant;
            } else if is_commutative(op) {
                (a, b) = (b, a);
            }
        }
        if ty == Type::Bool {
            return self.fold_boolean(op, [a, b, c]);
        }
        if b != FALSE
            && let Some(bits) = self.ir.as_constant(b)
            && let Some(simpler) = self.fold_with_constant(op, ty, a, bits)
        {
            return simpler;
        }
        self.fold_algebra(op, ty, [a, b, c]).unwrap_or_else(|| self.integer(op, op.result_type(ty), a, b, c))
    }

    /// Rules for `a op bits`.
    fn fold_with_constant(&mut self, op: Op, ty: Type, a: Value, bits: u64) -> Option<Value> {
        let inst = &self.ir[a];
        let width = u64::from(ty.bits());
        // `a` as `inner op constant`, for the same `op`.
        let chained = self.ir.operands_of(op, a).and_then(|[inner, b, _]| Some((inner, self.ir.as_constant(b)?)));
        Some(match op {
            Op::Shl | Op::LShr | Op::AShr if bits >= width => self.op_with(op, a, bits % width),
            Op::Add | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr | Op::UMax if bits == 0 => a,
            // NVIDIA's compiler gets the magnitude of a negated denormal wrong.
            Op::And if bits <= ty.ones() >> 1 && matches!(inst.kind, Kind::Op(Op::FNeg | Op::FAbs)) => {
                self.op_with(op, inst.operands[0], bits)
            }
            Op::And => match self.ir.possible_bits(a) {
                possible if possible & bits == 0 => self.ir.constant(ty, 0),
                possible if possible & !bits == 0 => a,
                _ => return self.fold_field(a, bits).or_else(|| Some(self.op_with(op, chained?.0, chained?.1 & bits))),
            },
            Op::Or if bits == ty.ones() => self.ir.constant(ty, bits),
            Op::Xor if bits == ty.ones() => self.not(a),
            Op::Sub => self.op_with(Op::Add, a, bits.wrapping_neg()),
            Op::Mul | Op::UMulHigh | Op::SMulHigh | Op::UMin if bits == 0 => self.ir.constant(ty, 0),
            Op::Mul if bits.is_power_of_two() => self.op_with(Op::Shl, a, bits.trailing_zeros().into()),
            Op::LShr if inst.max >> bits == 0 => self.ir.constant(ty, 0),
            Op::LShr if let Some((upper, count)) = self.top_field(a, bits) => self.op_with(op, upper, count),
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
            Op::Add | Op::Or | Op::Xor | Op::Mul => {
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

    /// The same right shift of a packed word, as one of its top field alone. That field is a constant or shifted left.
    fn top_field(&self, word: Value, shift: u64) -> Option<(Value, u64)> {
        let [x, y, _] = self.ir.operands_of(Op::Or, word)?;
        let (upper, _) = [(x, y), (y, x)].into_iter().find(|&(_, low)| self.ir[low].max >> shift == 0)?;
        if self.ir[upper].is_constant() {
            return Some((upper, shift));
        }
        let [high, count, _] = self.ir.operands_of(Op::Shl, upper)?;
        (self.as_constant(count) == Some(shift) && self.ir[high].max <= self.ir[word].ty.ones() >> shift)
            .then_some((high, 0))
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

    #[inline(never)]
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

    #[inline(always)]
    fn fold_algebra(&mut self, op: Op, ty: Type, [a, b, c]: [Value; 3]) -> Option<Value> {
        let is_pack = |builder: &Self, value| builder.ir.operands_of(Op::Pack, value).is_some();
        Some(match op {
            Op::And | Op::Or | Op::UMin | Op::UMax | Op::SMin | Op::SMax if a == b => a,
            Op::Or if let Some(word) = self.rejoined(a, b) => word,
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
            Op::Sub => {
                let [x, y, _] = self.ir.operands_of(Op::Add, a)?;
                [(x, y), (y, x)].into_iter().find(|&(term, _)| term == b)?.1
            }
            Op::Add if ty == Type::B64 => {
                let lows = [a, b].map(|term| self.op(Op::Low, &[term]));
                let low = self.op(Op::Add, &lows);
                let fresh = self.ir.len();
                let sum = self.integer(op, ty, a, b, FALSE);
                // A sum that existed already may be used where this `low` is not available.
                if sum.index() >= fresh && (self.ir[low].is_planned() || !self.ir[sum].is_planned()) {
                    self.ir.insts[sum].low = low;
                }
                sum
            }
            Op::Add
                if self.ir.may_end_product(a.max(b))
                    && let Some(sum) = self.fold_product(a.min(b), a.max(b)) =>
            {
                sum
            }
            Op::Add if a > b && !self.ir[b].is_constant() => self.integer(op, ty, b, a, FALSE),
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
            Op::WholeQuads => return self.fold_whole_quads(a),
            Op::BitCount => self.op_with(Op::And, self.low_ones(a)?, 31),
            _ => return None,
        })
    }

    /// The word whose halves these are: `word & 0xffff`, and `word >> 16 << 16`.
    fn rejoined(&self, low: Value, high: Value) -> Option<Value> {
        let word = self.ir.under(self.ir.under(high, Op::Shl, 16)?, Op::LShr, 16)?;
        (self.ir.under(low, Op::And, 0xffff) == Some(word)).then_some(word)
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

    #[inline(never)]
    fn by_halves(&mut self, mut half: impl FnMut(&mut Self, Op) -> Value) -> Value {
        let halves = [half(self, Op::Low), half(self, Op::High)];
        self.op(Op::Pack, &halves)
    }

    /// Turns the upper half of a carry chain into the high word of a 64-bit sum, which tracing can follow.
    #[inline(never)]
    fn rebuild_wide_sum(&mut self, mut a: Value, mut b: Value, carry: Value) -> Option<Value> {
        let [x, y, FALSE] = self.ir.operands_of(Op::Carry, carry)? else { return None };
        // Either pairing gives the same sum. The one that keeps a pointer's halves together is the useful one.
        let affinity = |low: Value, high: Value| {
            let rejoins = self.ir.operands_of(Op::High, high).is_some_and(|[whole, ..]| self.is_low_of(low, whole));
            let is_given = |value| self.ir[value].is_planned() && self.as_constant(value).is_none();
            let are_params = [low, high].iter().all(|&value| self.ir[value].is_param());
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
