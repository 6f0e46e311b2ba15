//! Proves that lanes keep to their own bytes in tree reductions, scans and butterflies, whose addresses are not linear.
//!
//! An address is written as a *form*: a constant, plus a *weight* for each bit that is set in the lane's index. That
//! also covers `and`, `or`, `xor` and shifts with constants. The address may depend on one *step*: a uniform value that
//! is a power of two or zero. Each case of the step is tried. This is one level of a tree reduction over 32 lanes, with
//! the step `%2`:
//!
//! ```text
//! %1: b32 = shl %0, 2
//! %4: b1 = ult %0, %2
//! %5: b32 = add %0, %2
//! %6: b32 = shl %5, 2
//! %7 = Load 1x4 Shared[0, %6, 0] if %4
//! %9 = Store 1x4 Shared[0, %1, 0] <- %8 if %4
//! ```
//!
//! Where `%2` is 16, both forms have the weights 4, 8, 16, 32 and 64, and the load's has the constant 64. The *guard*
//! `%4` fixes the top bit of the index at 0. A search over the other bits looks for two different lanes of a wave whose
//! accesses overlap, and finds none. It gives up after a fixed number of choices.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::{Level, Uniformity};
use crate::ir::{Block, Exit, Ir, Kind, MemoryOp, Program, consequences};
use crate::model::{Input, Value};
use crate::{Class, Op, Type, evaluate};

/// The bits of a lane's index in its workgroup.
const BITS: usize = 10;
/// The most values in an address or a test.
const MAX_VALUES: u32 = 32;
/// The most blocks above an access whose branches are looked at.
const MAX_GUARDS: usize = 8;
/// The most choices that one search makes.
const MAX_CHOICES: u32 = 512;

/// `constant + factor * term`, plus the weight of each set bit of the index, modulo 2^32.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Form {
    weights: [u32; BITS],
    constant: u32,
    term: Option<(Value, u32)>,
}

impl Form {
    fn as_constant(&self) -> Option<u32> {
        (self.weights == [0; BITS] && self.term.is_none()).then_some(self.constant)
    }

    fn times(mut self, by: u32) -> Self {
        self.weights.iter_mut().for_each(|weight| *weight = weight.wrapping_mul(by));
        let term = self.term.map(|(term, factor)| (term, factor.wrapping_mul(by)));
        Self { constant: self.constant.wrapping_mul(by), term, ..self }
    }

    fn plus(mut self, other: &Self) -> Option<Self> {
        self.weights.iter_mut().zip(other.weights).for_each(|(own, theirs)| *own = own.wrapping_add(theirs));
        let term = self.term.xor(other.term);
        (term.is_some() || self.term.is_none()).then_some(Self {
            term,
            constant: self.constant.wrapping_add(other.constant),
            ..self
        })
    }

    /// A bitwise operation with a constant, if no two parts of the sum share a bit.
    fn with_bits(mut self, op: Op, bits: u32) -> Option<Self> {
        let apply = |word: u32| match op {
            Op::And => word & bits,
            Op::Or => word | bits,
            Op::Xor => word ^ bits,
            _ => word >> (bits % 32),
        };
        let (mut taken, base) = (self.constant, apply(self.constant));
        for weight in &mut self.weights {
            if taken & *weight != 0 {
                return None;
            }
            taken |= *weight;
            *weight = apply(self.constant | *weight).wrapping_sub(base);
        }
        self.term.is_none().then_some(Self { constant: base, ..self })
    }

    /// Its least and greatest sums, with weights read as signed.
    fn range(&self) -> (i64, i64) {
        let weights = self.weights.iter().map(|&weight| i64::from(weight as i32));
        let start = i64::from(self.constant);
        weights.fold((start, start), |(least, most), weight| (least + weight.min(0), most + weight.max(0)))
    }
}

/// For each value of a bit, the bits of the index that may have it.
type Allowed = [u32; 2];

/// The step, and the case of it that is being tried.
type Case = Option<(Value, u32)>;

pub(super) struct Bitwise<'a> {
    ir: &'a Ir,
    program: &'a Program,
    uniformity: &'a Uniformity,
    /// The step of each offset less its constant, and its form in each case of that step.
    offsets: FxHashMap<Value, (Option<Value>, Vec<Form>)>,
    /// Whether two such offsets may meet if nothing guards them, by their sizes and the gap between their constants.
    unguarded: FxHashMap<([Value; 2], [u32; 2], u32), bool>,
}

impl<'a> Bitwise<'a> {
    pub fn new(ir: &'a Ir, program: &'a Program, uniformity: &'a Uniformity) -> Self {
        Self { ir, program, uniformity, offsets: FxHashMap::default(), unguarded: FxHashMap::default() }
    }

    /// Whether no lane of a wave touches another's bytes. `is_steady` says whether both see one instance of a value.
    pub fn keep_apart(&mut self, accesses: [(Value, &MemoryOp); 2], is_steady: impl Fn(Value) -> bool) -> bool {
        let ([(_, a), (_, b)], shape) = (accesses, self.ir.shape());
        let is_one_base = a.base == b.base && self.uniformity.get(a.base) < Level::Lane && is_steady(a.base);
        if !is_one_base || !shape.lanes().is_multiple_of(shape.wave) {
            return false;
        }
        let parts = [a, b].map(|op| {
            let sum = self.ir.operands_of(Op::Add, op.offset);
            sum.and_then(|[rest, term, _]| Some((rest, self.ir.as_constant(term)? as u32))).unwrap_or((op.offset, 0))
        });
        let (rests, gap) = (parts.map(|part| part.0), parts[1].1.wrapping_sub(parts[0].1));
        for offset in rests {
            if !self.offsets.contains_key(&offset) {
                self.offsets.insert(offset, self.cases_of(offset));
            }
        }
        let offsets = rests.map(|rest| &self.offsets[&rest]);
        let is_usable = |(step, forms): &&(Option<Value>, Vec<Form>)| {
            step.is_none_or(&is_steady)
                && forms.first().is_some_and(|form| form.term.is_none_or(|term| is_steady(term.0)))
        };
        let step = offsets[0].0.or(offsets[1].0);
        if !offsets.iter().all(is_usable) || offsets[1].0.is_some_and(|other| Some(other) != step) {
            return false;
        }
        let sizes = [a.access.bytes(), b.access.bytes()];
        let forms = |case: usize| offsets.map(|(_, forms)| &forms[case.min(forms.len() - 1)]);
        let (wave, free) = (shape.wave, [u32::MAX, shape.lanes().next_power_of_two() - 1]);
        let may_meet_freely = *self.unguarded.entry((rests, sizes, gap)).or_insert_with(|| {
            let mut cases = 0..offsets[0].1.len().max(offsets[1].1.len());
            cases.any(|case| may_meet(forms(case), [free; 2], (gap, sizes), wave))
        });
        if !may_meet_freely {
            return true;
        }
        let guards = accesses.map(|(access, op)| self.guards(access, op));
        let step = step.or_else(|| {
            let tests = guards.iter().flatten().flat_map(|&(test, _)| &self.ir[test].operands[..2]);
            tests.filter_map(|&operand| self.step_in(operand, &mut { MAX_VALUES })).find(|&step| is_steady(step))
        });
        guards.iter().any(|tests| !tests.is_empty())
            && self.cases(step).enumerate().all(|(index, case)| {
                let allowed =
                    |tests: &[(Value, bool)]| tests.iter().fold(free, |all, &test| self.narrow(all, test, case));
                let these = allowed(&guards[0]);
                let those = if guards[0] == guards[1] { these } else { allowed(&guards[1]) };
                !may_meet(forms(index), [these, those], (gap, sizes), wave)
            })
    }

    fn cases(&self, step: Option<Value>) -> impl Iterator<Item = Case> + use<> {
        let max = step.map_or(0, |step| self.ir[step].max);
        let powers = (0..u32::BITS).map(|shift| 1 << shift).take_while(move |&power| u64::from(power) <= max);
        std::iter::once(0).chain(powers).map(move |bits| Some((step?, bits)))
    }

    /// It has no forms unless each case has one.
    fn cases_of(&self, offset: Value) -> (Option<Value>, Vec<Form>) {
        let step = self.step_in(offset, &mut { MAX_VALUES });
        let forms: Option<Vec<_>> = self.cases(step).map(|case| self.form(offset, case, &mut { MAX_VALUES })).collect();
        let has_one_term =
            |forms: &Vec<Form>| forms.iter().all(|form| form.term.map(|t| t.0) == forms[0].term.map(|t| t.0));
        (step, forms.filter(has_one_term).unwrap_or_default())
    }

    /// The step that a value is computed from.
    fn step_in(&self, value: Value, budget: &mut u32) -> Option<Value> {
        let inst = &self.ir[value];
        if inst.is_planned() {
            return None;
        }
        *budget = budget.checked_sub(1)?;
        let is_source = inst.is_param() || self.ir[inst.operands[0]].is_constant();
        if is_source && inst.ty == Type::B32 && self.uniformity.get(value) < Level::Lane {
            return self.is_power(value, &mut SmallVec::new()).then_some(value);
        }
        let Kind::Op(op) = inst.kind else { return None };
        inst.operands[..op.operands().len()].iter().find_map(|&operand| self.step_in(operand, budget))
    }

    /// Whether a value is a power of two or zero, given that the `assumed` ones are.
    fn is_power(&self, value: Value, assumed: &mut SmallVec<[Value; 8]>) -> bool {
        let inst = &self.ir[value];
        if assumed.contains(&value) || assumed.len() == MAX_VALUES as usize {
            return assumed.contains(&value);
        }
        assumed.push(value);
        match inst.kind {
            Kind::Constant => inst.max.count_ones() <= 1,
            Kind::Op(Op::Shl | Op::LShr) => self.is_power(inst.operands[0], assumed),
            Kind::Param => self.program.body.incoming(self.ir, value).all(|argument| self.is_power(argument, assumed)),
            _ => false,
        }
    }

    /// `count` bits of the index, from `first` on.
    fn field(&self, first: u32, count: u32) -> Form {
        let end = (first + count).min(self.ir.shape().lanes().next_power_of_two().ilog2());
        let field = (1 << end) - 1;
        Form { weights: std::array::from_fn(|bit| (1 << bit & field) >> first), ..Form::default() }
    }

    fn form(&self, value: Value, case: Case, budget: &mut u32) -> Option<Form> {
        let (inst, shape) = (&self.ir[value], self.ir.shape());
        let constant = |constant| Some(Form { constant, ..Form::default() });
        *budget = budget.checked_sub(1).filter(|_| inst.ty == Type::B32)?;
        let exact = match inst.kind {
            Kind::Constant => return constant(inst.max as u32),
            _ if let Some((_, bits)) = case.filter(|&(step, _)| step == value) => return constant(bits),
            Kind::Input(Input::LaneIndex) => return Some(self.field(0, shape.wave.ilog2())),
            Kind::Input(Input::WaveIndex) => return Some(self.field(shape.wave.ilog2(), u32::BITS)),
            Kind::Input(Input::LocalId(axis)) => {
                let below: u32 = shape.workgroup[..axis.into()].iter().product();
                let size = shape.workgroup[usize::from(axis)];
                let is_field = below.is_power_of_two() && (size.is_power_of_two() || below * size == shape.lanes());
                return is_field.then(|| self.field(below.ilog2(), size.next_power_of_two().ilog2()));
            }
            Kind::Op(op) if op.class() == Class::Integer && op.operands().len() <= 2 && !inst.is_planned() => {
                self.operation(op, inst.operands, case, budget)
            }
            _ => None,
        };
        exact.or_else(|| {
            (self.uniformity.get(value) < Level::Lane).then_some(Form { term: Some((value, 1)), ..Form::default() })
        })
    }

    fn operation(&self, op: Op, [a, b, _]: [Value; 3], case: Case, budget: &mut u32) -> Option<Form> {
        let a = self.form(a, case, budget)?;
        if op == Op::Not {
            return a.times(u32::MAX).plus(&Form { constant: u32::MAX, ..Form::default() });
        }
        match (op, self.ir.as_constant(b)) {
            (Op::Add, Some(term)) => return Some(Form { constant: a.constant.wrapping_add(term as u32), ..a }),
            (Op::Shl, Some(count)) => return Some(a.times(1 << (count % 32))),
            _ => {}
        }
        let b = self.form(b, case, budget)?;
        match (op, a.as_constant(), b.as_constant()) {
            (Op::Add, ..) => a.plus(&b),
            (Op::Sub, ..) => a.plus(&b.times(u32::MAX)),
            (_, Some(x), Some(y)) => {
                Some(Form { constant: evaluate(op, Type::B32, [x.into(), y.into(), 0])? as u32, ..Form::default() })
            }
            (Op::Shl, _, Some(count)) => Some(a.times(1 << (count % 32))),
            (Op::Mul, _, Some(by)) => Some(a.times(by)),
            (Op::Mul, Some(by), _) => Some(b.times(by)),
            (Op::And | Op::Or | Op::Xor | Op::LShr, _, Some(bits)) => a.with_bits(op, bits),
            (Op::And | Op::Or | Op::Xor, Some(bits), _) => b.with_bits(op, bits),
            (Op::Or | Op::Xor, ..) => {
                let sum = a.plus(&b)?;
                let parts = [a, b].into_iter().flat_map(|form| form.weights.into_iter().chain([form.constant]));
                let mut parts = parts.scan(0, |taken, part| Some(std::mem::replace(taken, *taken | part) & part));
                (sum.term.is_none() && parts.all(|shared| shared == 0)).then_some(sum)
            }
            _ => None,
        }
    }

    /// The comparisons that a lane has passed or failed when it makes an access.
    fn guards(&self, access: Value, op: &MemoryOp) -> SmallVec<[(Value, bool); 4]> {
        let (ir, blocks, mut tests) = (self.ir, &self.program.body.blocks, SmallVec::new());
        let mut note = |test: Value, holds| {
            let is_comparison = matches!(ir[test].kind, Kind::Op(Op::ULt | Op::SLt | Op::Eq));
            tests.extend((is_comparison && self.uniformity.get(test) == Level::Lane).then_some((test, holds)));
            false
        };
        consequences(ir, op.when, true, &mut note);
        let above = std::iter::successors(ir[access].block(), |&block| {
            (block != Block::ENTRY).then(|| blocks[block].dominator)
        });
        for block in above.take(MAX_GUARDS) {
            if let Some(Exit::Branch(condition, [taken, _])) =
                blocks[block].predecessors.first().map(|&from| blocks[from].exit)
            {
                consequences(ir, condition, taken == block, &mut note);
            }
        }
        tests
    }

    /// Rules out each value of a bit with which a comparison cannot come out as it did.
    fn narrow(&self, mut allowed: Allowed, (test, holds): (Value, bool), case: Case) -> Allowed {
        let side = |index: usize| {
            let form = self.form(self.ir[test].operands[index], case, &mut { MAX_VALUES })?;
            let (least, most) = form.range();
            (form.term.is_none() && least >= 0 && most <= i32::MAX.into()).then_some(form)
        };
        let (Some(a), Some(b)) = (side(0), side(1)) else { return allowed };
        // The values of `b - a` that agree.
        let wanted = match (self.ir[test].kind == Kind::Op(Op::Eq), holds) {
            (true, true) => 0..=0,
            (true, false) => return allowed,
            (false, true) => 1..=i64::MAX,
            (false, false) => i64::MIN..=0,
        };
        let weights: [i64; BITS] =
            std::array::from_fn(|bit| i64::from(b.weights[bit] as i32) - i64::from(a.weights[bit] as i32));
        let start = i64::from(b.constant) - i64::from(a.constant);
        let (least, most) =
            weights.iter().fold((start, start), |(least, most), &w| (least + w.min(0), most + w.max(0)));
        if wanted.contains(&least) && wanted.contains(&most) {
            return allowed;
        }
        for (bit, weight) in
            weights.into_iter().enumerate().take(self.ir.shape().lanes().next_power_of_two().ilog2() as usize)
        {
            for (lanes, added) in allowed.iter_mut().zip([0, weight]) {
                if most - weight.max(0) + added < *wanted.start() || least - weight.min(0) + added > *wanted.end() {
                    *lanes &= !(1 << bit);
                }
            }
        }
        allowed
    }
}

/// One bit of the two lanes' indices.
#[derive(Clone, Copy, Default)]
struct Choice {
    /// What each possible pair of values adds to the distance, and whether the two differ.
    options: [(i64, bool); 4],
    count: usize,
    /// The least and the most that the lower bits add.
    below: (i64, i64),
}

/// Whether each lane has a slot of its own: its bits move to distinct bits of both addresses, and the two lie either
/// together or apart by bits that no lane sets. So it is in a butterfly.
fn have_own_slots([a, b]: [&Form; 2], distance: i64, size: u32, wave: u32) -> bool {
    let own = &a.weights[..wave.ilog2().min(BITS as u32) as usize];
    let (taken, sum) = own.iter().fold((0, 0), |(taken, sum), &weight| (taken | weight, sum + u64::from(weight)));
    let (distance, within_slot) = (distance.unsigned_abs() as u32, size.next_power_of_two() - 1);
    let are_distinct = sum == u64::from(taken) && own.iter().all(|&weight| weight != 0);
    are_distinct && (taken | distance) & within_slot == 0 && taken & distance == 0 && a.weights == b.weights
}

/// Whether two lanes of one wave may touch the same byte, the first by the first access. The second lies `gap` bytes
/// past its form.
fn may_meet([a, b]: [&Form; 2], [these, those]: [Allowed; 2], (gap, sizes): (u32, [u32; 2]), wave: u32) -> bool {
    let signed = |word: u32| i64::from(word as i32);
    let distance = signed(b.constant.wrapping_add(gap).wrapping_sub(a.constant));
    if a.term == b.term && have_own_slots([a, b], distance, sizes[0].max(sizes[1]), wave) {
        return false;
    }
    let reach: i64 = a.weights.iter().chain(&b.weights).map(|&weight| signed(weight).abs()).sum();
    if a.term != b.term || reach >= 1 << 30 {
        return true;
    } else if distance.abs() >= reach + i64::from(sizes[0].max(sizes[1])) {
        return false;
    }
    let (mut choices, mut count, mut below) = ([Choice::default(); BITS], 0, (0, 0));
    // Above the index's own bits, all lanes have zeros.
    for bit in 0..BITS.min((u32::BITS - (these[1] | those[1] | (wave - 1)).leading_zeros()) as usize) {
        let (choice, mut range) = (&mut choices[count], (i64::MAX, i64::MIN));
        *choice = Choice { below, ..Choice::default() };
        for &(x, y) in &[(0, 0), (1, 1), (0, 1), (1, 0)][..if 1 << bit < wave { 4 } else { 2 }] {
            let added = signed(b.weights[bit]) * y as i64 - signed(a.weights[bit]) * x as i64;
            let is_repeat = choice.count == 1 && choice.options[0] == (added, x != y);
            if (these[x] & those[y]) >> bit & 1 != 0 && !is_repeat {
                choice.options[choice.count] = (added, x != y);
                (choice.count, range) = (choice.count + 1, (range.0.min(added), range.1.max(added)));
            }
        }
        if choice.count == 0 {
            return false;
        }
        below = (below.0 + range.0, below.1 + range.1);
        count += usize::from(choice.count > 1 || choice.options[0] != (0, false));
    }
    search(&choices[..count], (distance, false), (-i64::from(sizes[1]), sizes[0].into()), &mut { MAX_CHOICES })
}

/// Whether some choices for two lanes that differ bring the distance strictly between the `bounds`, or may do.
fn search(choices: &[Choice], (distance, differ): (i64, bool), bounds: (i64, i64), budget: &mut u32) -> bool {
    let Some((choice, rest)) = choices.split_last() else {
        return differ && bounds.0 < distance && distance < bounds.1;
    };
    *budget = budget.saturating_sub(1);
    *budget == 0
        || choice.options[..choice.count].iter().any(|&(added, differs)| {
            let distance = distance + added;
            let is_in_reach = bounds.0 < distance + choice.below.1 && distance + choice.below.0 < bounds.1;
            is_in_reach && search(rest, (distance, differ | differs), bounds, budget)
        })
}
