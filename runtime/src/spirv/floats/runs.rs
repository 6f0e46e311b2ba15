//! Keeps f32 denormals through long runs of arithmetic, on a host that flushes them.
//!
//! Drivers inline every call, so a branch to an exact routine at each of thousands of operations takes them minutes to
//! compile. In such a shader, a *run* of operations in one block is computed by the host's arithmetic, and notes its
//! least operand. One branch follows, taken if that was tiny. It writes the run's inputs and a word for each operation
//! to a private array, and computes the run again in a loop that holds the only copy of the routine.
//!
//! A run takes in what is computed from its results, and ends before anything else uses one. In any other shader only
//! a long run is treated so, since one branch is also faster than many.
//!
//! If an fma's factors are at least 2^-40, and its addend is a multiple of the least normal number, then so is its
//! result. So in a chain of fmas only the factors and the first addend are looked at.

use rspirv::spirv::{GlslStd450Op as Glsl, LoopControl, Op as Spv, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};
use wavelift_primitives::Slot;

use super::modes::{Environment, control_of};
use super::rare::RarePaths;
use super::{Routine, size_of};
use crate::ir::expand::softfloat::{SINGLE, Word};
use crate::ir::{Exit, Ir, Kind, Program};
use crate::model::{Cause, Value};
use crate::spirv::Emitter;
use crate::spirv::module::{Id, Module, Scalar};
use crate::{Class, Op, Type};

/// The most operations that keep denormals in a shader that can afford a branch for each.
const MAX_BRANCHES: usize = 96;
/// The fewest such operations in a run, in that shader and in a larger one.
const MIN_CHECKED: [usize; 2] = [12, 6];
/// A step names its operands by bytes. Three of those slots hold constants.
const SLOTS: usize = 256;
const MAX_STEPS: usize = 160;
/// The inputs that the shader computes stay in registers until the run ends.
const MAX_HELD: usize = 40;

/// How the loop computes a member.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    /// This sum, difference, product or fma keeps denormals, so its operands are checked.
    Checked(Op),
    /// Any other primitive, with the type of its typed operand.
    Plain(Op, Type),
}

impl Step {
    fn of(ir: &Ir, value: Value) -> Option<Self> {
        use Op::{Exp2, FAbs, FAdd, FDiv, FEq, FLe, FLt, FMul, FNeg, FSub, Fma, Log2, Rsqrt, Sqrt};
        let inst = &ir[value];
        let Kind::Op(op) = inst.kind else { return None };
        if inst.ty == Type::B64 || inst.operands.iter().any(|&operand| ir[operand].ty == Type::B64) {
            return None;
        }
        let plain = Step::Plain(op, ir[inst.operands[op.typed_operand()]].ty);
        match control_of(ir, op, inst) {
            Some((op @ (FAdd | FSub | FMul | Fma), 0)) => {
                // A tiny constant would send every invocation to the loop.
                let is_tiny = |(&operand, limit): (&Value, i64)| {
                    size_of(ir, operand).is_some_and(|size| (1..limit).contains(&size))
                };
                (!inst.operands.iter().zip(limits(op)).any(is_tiny)).then_some(Step::Checked(op))
            }
            Some((_, control)) => (control == 0).then_some(plain),
            None => (op.class() == Class::Integer && op != Op::Assume
                || matches!(op, FAdd | FSub | FMul | Fma | FDiv | FNeg | FAbs | FEq | FLt | FLe)
                || matches!(op, Sqrt | Rsqrt | Exp2 | Log2 | Op::IsNan | Op::IeeeNeg | Op::IeeeAbs | Op::Ftz))
            .then_some(plain),
        }
    }

    fn operand_count(self) -> usize {
        match self {
            Step::Checked(op) => op.operands().len(),
            Step::Plain(op, _) => op.controlled().map_or(op, |(plain, _)| plain).operands().len(),
        }
    }
}

/// The magnitude below which each operand of `op` is tiny.
fn limits(op: Op) -> [i64; 3] {
    let exponents = match op {
        Op::FAdd | Op::FSub => [-95; 3],
        Op::FMul => [-63; 3],
        _ => [-40, -40, -95],
    };
    exponents.map(|exponent| (SINGLE.bias() + exponent) << SINGLE.fraction_bits)
}

/// A plain step on words, of which a boolean is 0 or 1.
fn apply<'w>(op: Op, ty: Type, words: [Word<'w>; 3]) -> Word<'w> {
    let [a, b, _] = words;
    let result = match (op, op.controlled()) {
        (_, Some((plain @ (Op::FMin | Op::FMax), _))) => SINGLE.extreme_keeping(plain, a, b),
        (_, Some((plain, _))) => SINGLE.compare_keeping(plain, a, b),
        (Op::IeeeNeg, _) => a ^ SINGLE.sign(),
        (Op::IeeeAbs, _) => SINGLE.magnitude(a),
        (Op::Ftz, _) => SINGLE.flush(a),
        _ => {
            let operand = |(slot, word): (&Slot, Word<'w>)| {
                if slot.fixed().unwrap_or(ty) == Type::Bool { word.eq(1).value } else { word.value }
            };
            let operands = Vec::from_iter(op.operands().iter().zip(words).map(operand));
            a.build(op.result_type(ty), |ops| ops.op(op, &operands))
        }
    };
    if result.ty == Type::Bool { result.then(Type::B32, 1) } else { result }
}

#[derive(Default)]
struct Run {
    members: Vec<(Value, Step)>,
    inputs: Vec<Value>,
    /// How many of those the shader computes.
    held: usize,
}

#[derive(Default)]
pub(in crate::spirv) struct Runs {
    runs: Vec<Run>,
    /// For each value, its run, counted from 1. It is empty if there is no run.
    numbers: Vec<u32>,
    /// The members that something outside their run uses.
    results: FxHashSet<Value>,
    /// For the run being emitted: the least key of each limit, and the greatest limit that each operand has met.
    least: Vec<(i64, Id)>,
    checked: FxHashMap<Value, i64>,
    array: Option<Id>,
    /// The fewest checked members that make a run.
    min_checked: usize,
}

impl Runs {
    /// `keeping` operations of the program keep f32 denormals, which the host may flush.
    pub fn find(
        ir: &Ir,
        Program { body, live }: &Program,
        rare: &RarePaths,
        singles: Environment,
        keeping: usize,
    ) -> Self {
        let min_checked = MIN_CHECKED[usize::from(keeping > MAX_BRANCHES)];
        if keeping < min_checked {
            return Self::default();
        }
        let (mut found, mut run) =
            (Self { numbers: vec![0; ir.len()], min_checked, ..Self::default() }, Run::default());
        for (block, _) in body.reached() {
            for value in live.values(block) {
                let (number, mut depends) = (found.runs.len() as u32 + 1, false);
                ir.for_each_operand(value, |operand| depends |= found.numbers[operand.index()] == number);
                match Step::of(ir, value).filter(|_| !rare.defers(value)) {
                    Some(step) if depends || matches!(step, Step::Checked(op) if !singles.serves(op, 0)) => {
                        found.add(ir, &mut run, value, step)
                    }
                    _ if depends => found.close(&mut run),
                    _ => {}
                }
            }
            found.close(&mut run);
        }
        let mut note = |operand: Value, user: u32| {
            if ![0, user].contains(&found.numbers[operand.index()]) {
                found.results.insert(operand);
            }
        };
        for (block, data) in body.reached() {
            for value in live.values(block) {
                ir.for_each_operand(value, |operand| note(operand, found.numbers[value.index()]));
            }
            body.arguments(block).iter().for_each(|&argument| note(argument, 0));
            if let Exit::Branch(condition, _) = data.exit {
                note(condition, 0);
            }
        }
        found
    }

    fn add(&mut self, ir: &Ir, run: &mut Run, value: Value, step: Step) {
        let number = self.runs.len() as u32 + 1;
        for &operand in &ir[value].operands[..step.operand_count()] {
            if self.numbers[operand.index()] != number && !run.inputs.contains(&operand) {
                run.inputs.push(operand);
                run.held += usize::from(!ir[operand].is_planned());
            }
        }
        run.members.push((value, step));
        self.numbers[value.index()] = number;
        // The next member may take four slots.
        if run.members.len() == MAX_STEPS || run.members.len() + run.inputs.len() + 7 > SLOTS || run.held >= MAX_HELD {
            self.close(run);
        }
    }

    fn close(&mut self, run: &mut Run) {
        let run = std::mem::take(run);
        if run.members.iter().filter(|(_, step)| matches!(step, Step::Checked(_))).count() >= self.min_checked {
            self.runs.push(run);
        } else {
            run.members.iter().for_each(|(member, _)| self.numbers[member.index()] = 0);
        }
    }

    #[inline]
    pub fn holds(&self, value: Value) -> bool {
        self.numbers.get(value.index()).is_some_and(|&number| number != 0)
    }
}

impl Module {
    fn slot(&mut self, array: Id, index: Id) -> Id {
        let word = self.scalar(Scalar::U32);
        let pointer = self.pointer(StorageClass::Private, word);
        self.typed(Spv::AccessChain, pointer, &[array, index])
    }

    fn read_slot(&mut self, array: Id, index: Id) -> Id {
        let pointer = self.slot(array, index);
        self.op(Spv::Load, Scalar::U32, &[pointer])
    }

    fn write_slot(&mut self, array: Id, index: Id, word: Id) {
        let pointer = self.slot(array, index);
        self.statement(Spv::Store, &[pointer, word]);
    }

    /// Computes slots 0 to `count` from the steps that follow the slots. A step's top byte is 0 for `fma`, and
    /// otherwise counts through `others`.
    fn replay(&mut self, array: Id, count: usize, fma: Id, others: &[(Op, Type)]) {
        let (word, first) = (self.scalar(Scalar::U32), self.word(0));
        let usual = std::mem::replace(&mut self.loop_control, LoopControl::DONT_UNROLL);
        let the_loop = self.open_loop(&[(word, first)]);
        self.loop_control = usual;
        let index = the_loop.phis[0];
        let place = self.op_with(Spv::IAdd, Scalar::U32, index, SLOTS as u64);
        let step = self.read_slot(array, place);
        let [a, b, c] = [0, 8, 16].map(|low| {
            let slot = self.words(Type::B32, [step], |[step]| (step >> low) & 0xff);
            self.read_slot(array, slot)
        });
        let sum = self.op(Spv::FunctionCall, Scalar::U32, &[fma, a, b, c]);
        let result = self.words(Type::B32, [step, sum, a, b, c], |[step, sum, a, b, c]| {
            let kinds = others.iter().zip(1_i64..);
            kinds.fold(sum, |result, (&(op, ty), kind)| result.unless((step >> 24).eq(kind), apply(op, ty, [a, b, c])))
        });
        self.write_slot(array, index, result);
        let next = self.op_with(Spv::IAdd, Scalar::U32, index, 1);
        let again = self.compare(Spv::ULessThan, Scalar::U32, next, count as u64);
        self.close_loop(&the_loop, [next], again);
    }
}

impl Emitter<'_, '_> {
    /// Emits a member of a run, and after the last one the run's branch.
    pub(in crate::spirv) fn in_run(&mut self, value: Value, op: Op) -> Result<(), Cause> {
        if let Some(Step::Checked(plain)) = Step::of(self.ir, value) {
            let operands = self.ir[value].operands;
            if !self.floats.environment(Type::B32).serves(plain, 0) {
                let checked = operands.into_iter().zip(limits(plain)).take(plain.operands().len());
                checked.for_each(|(operand, limit)| self.check(operand, limit));
                if plain == Op::Fma {
                    self.floats.runs.checked.insert(value, limits(plain)[2]);
                }
            }
            let (scalar, id) = self.host_operation(plain, operands, false);
            self.define(value, scalar, id);
        } else {
            self.primitive(value, op)?;
        }
        let runs = &mut self.floats.runs;
        let run = &mut runs.runs[runs.numbers[value.index()] as usize - 1];
        if run.members.last().is_some_and(|last| last.0 == value) {
            let run = std::mem::take(run);
            self.finish_run(&run);
        }
        Ok(())
    }

    /// An operand's key is twice its magnitude less 1, so that a zero has the greatest.
    fn check(&mut self, operand: Value, limit: i64) {
        if self.ir[operand].is_constant() || self.floats.runs.checked.get(&operand) >= Some(&limit) {
            return;
        }
        self.floats.runs.checked.insert(operand, limit);
        let (bits, word) = (self.bits(operand), self.module.scalar(Scalar::U32));
        let twice = self.module.op(Spv::IAdd, Scalar::U32, &[bits, bits]);
        let key = self.module.op_with(Spv::ISub, Scalar::U32, twice, 1);
        match self.floats.runs.least.iter_mut().find(|least| least.0 == limit) {
            Some((_, least)) => *least = self.module.glsl(Glsl::UMin, word, &[*least, key]),
            None => self.floats.runs.least.push((limit, key)),
        }
    }

    fn finish_run(&mut self, run: &Run) {
        let (ir, mut is_tiny) = (self.ir, self.module.constant(Scalar::Bool, 0));
        self.floats.runs.checked.clear();
        for (limit, least) in self.floats.runs.least.drain(..) {
            let own = self.module.compare(Spv::ULessThan, Scalar::U32, least, 2 * limit as u64 - 1);
            is_tiny = self.module.op(Spv::LogicalOr, Scalar::Bool, &[is_tiny, own]);
        }
        let members = run.members.iter().map(|member| member.0).zip(0..);
        let results = Vec::from_iter(members.filter(|(member, _)| self.floats.runs.results.contains(member)));
        let usual = Vec::from_iter(results.iter().map(|&(result, _)| self.bits(result)));

        let (before, arm, merge, scope) = (self.module.label, self.module.id(), self.module.id(), self.cached.len());
        self.module.split(is_tiny, [arm, merge], merge);
        self.module.open(arm);
        let array = self.replay_run(run);
        let module = &mut self.module;
        let exact = Vec::from_iter(results.iter().map(|&(result, slot)| {
            let slot = module.word(slot);
            let word = module.read_slot(array, slot);
            if ir[result].ty == Type::Bool { module.compare(Spv::IEqual, Scalar::U32, word, 1) } else { word }
        }));
        let last = self.module.label;
        self.forget_cached(scope);
        self.module.statement(Spv::Branch, &[merge]);
        self.module.open(merge);

        // The members' casts are stale now. All were made in this block, so no open scope starts after one.
        let Runs { numbers, .. } = &self.floats.runs;
        let number = numbers[run.members[0].0.index()];
        self.cached.retain(|value| numbers[value.index()] != number);
        for (((result, _), usual), exact) in results.into_iter().zip(usual).zip(exact) {
            let scalar = Scalar::bits_of(ir[result].ty);
            let id = self.module.op(Spv::Phi, scalar, &[usual, before, exact, last]);
            self.define(result, scalar, id);
        }
    }

    /// Computes the members exactly, into the first slots of the array that it returns.
    fn replay_run(&mut self, run: &Run) -> Id {
        let (ir, module) = (self.ir, &mut self.module);
        let array = *self.floats.runs.array.get_or_insert_with(|| {
            let (id, shape) = (module.id(), [module.scalar(Scalar::U32), module.word((SLOTS + MAX_STEPS) as u32)]);
            let ty = module.new_type(Spv::TypeArray, &shape);
            module.variable(id, StorageClass::Private, ty);
            id
        });
        let values = run.members.iter().map(|member| member.0).chain(run.inputs.iter().copied());
        let slots = FxHashMap::<Value, u32>::from_iter(values.zip(0..));
        let [one, minus_one, minus_zero] = [1, 2, 3].map(|back| SLOTS as u32 - back);
        let constants = [(one, 1_f32), (minus_one, -1.0), (minus_zero, -0.0)];
        let mut words = Vec::from(constants.map(|(slot, number)| (slot, self.module.word(number.to_bits()))));
        for &input in &run.inputs {
            let mut id = self.bits(input);
            if ir[input].ty == Type::Bool {
                let choice = [id, self.module.word(1), self.module.word(0)];
                id = self.module.op(Spv::Select, Scalar::U32, &choice);
            }
            words.push((slots[&input], id));
        }
        let mut others = Vec::new();
        for (&(member, step), place) in run.members.iter().zip(SLOTS as u32..) {
            let [a, b, c] = ir[member].operands.map(|operand| slots.get(&operand).copied().unwrap_or(one));
            let bytes = match step {
                Step::Checked(Op::FAdd) => [a, one, b, 0],
                Step::Checked(Op::FSub) => [b, minus_one, a, 0],
                Step::Checked(Op::FMul) => [a, b, minus_zero, 0],
                Step::Checked(_) => [a, b, c, 0],
                Step::Plain(op, ty) => {
                    if !others.contains(&(op, ty)) {
                        others.push((op, ty));
                    }
                    [a, b, c, 1 + others.iter().take_while(|&&other| other != (op, ty)).count() as u32]
                }
            };
            words.push((place, self.module.word(u32::from_le_bytes(bytes.map(|byte| byte as u8)))));
        }
        for (slot, word) in words {
            let slot = self.module.word(slot);
            self.module.write_slot(array, slot, word);
        }
        let fuses = self.floats.environment(Type::B32).controls.fuses;
        let fma = self.routine(if fuses { Routine::Scaled(Op::Fma) } else { Routine::Integer(Op::Fma, 0) }, Type::B32);
        self.module.replay(array, run.members.len(), fma, &others);
        array
    }
}
