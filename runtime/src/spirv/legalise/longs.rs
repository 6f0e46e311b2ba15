//! Computes 64-bit integers as vectors of two words, the low one first.
//!
//! What only moves a value, such as a phi, a call or a load, stays as it is. A device address may be such a vector too.

use std::mem::take;

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};
use rustc_hash::FxHashMap;

use super::{Values, instructions};
use crate::spirv::module::Scalar::{Bool, U32, U64};
use crate::spirv::module::{Id, Module, write};

type Halves = [Id; 2];

impl Module {
    fn on_words(&mut self, op: Spv, a: Id, b: Id) -> Id {
        self.op(op, U32, &[a, b])
    }

    fn on_halves(&mut self, op: Spv, a: Halves, b: Halves) -> Halves {
        [0, 1].map(|half| self.on_words(op, a[half], b[half]))
    }

    fn select_halves(&mut self, condition: Id, yes: Halves, no: Halves) -> Halves {
        [0, 1].map(|half| self.op(Spv::Select, U32, &[condition, yes[half], no[half]]))
    }

    /// `op` is `IAdd` or `ISub`.
    fn add_halves(&mut self, op: Spv, a: Halves, b: Halves) -> Halves {
        let ([low, high], [zero, one]) = (self.on_halves(op, a, b), [0, 1].map(|bits| self.word(bits)));
        let wraps = self.op(Spv::ULessThan, Bool, &if op == Spv::IAdd { [low, a[0]] } else { [a[0], b[0]] });
        let carry = self.op(Spv::Select, U32, &[wraps, one, zero]);
        [low, self.on_words(op, high, carry)]
    }

    fn multiply_halves(&mut self, a: Halves, b: Halves) -> Halves {
        let word = self.scalar(U32);
        let pair = self.shared_type(Spv::TypeStruct, &[word, word]);
        let product = self.typed(Spv::UMulExtended, pair, &[a[0], b[0]]);
        let [low, high] = [0, 1].map(|half| self.op(Spv::CompositeExtract, U32, &[product, half]));
        let crossed = self.on_halves(Spv::IMul, a, [b[1], b[0]]);
        [low, crossed.into_iter().fold(high, |sum, term| self.on_words(Spv::IAdd, sum, term))]
    }

    /// `less` is `ULessThan` or `SLessThan`.
    fn is_less(&mut self, less: Spv, a: Halves, b: Halves) -> Id {
        let tests = [(Spv::IEqual, 1), (Spv::ULessThan, 0), (less, 1)];
        let tests = tests.map(|(op, half)| self.op(op, Bool, &[a[half], b[half]]));
        self.op(Spv::Select, Bool, &tests)
    }

    /// Shifts by a count below 64, which may be `known`.
    fn shift_halves(&mut self, op: Spv, value: Halves, count: Id, known: Option<u64>) -> Halves {
        // Bits leave the `leading` half and enter the `trailing` one.
        let (is_left, [left, right]) = (op == Spv::ShiftLeftLogical, [Spv::ShiftLeftLogical, Spv::ShiftRightLogical]);
        let in_order = |[a, b]: Halves| if is_left { [a, b] } else { [b, a] };
        let ([leading, trailing], [forward, back]) =
            (in_order(value), if is_left { [left, right] } else { [right, left] });
        let within = match known {
            Some(0) => return value,
            Some(count) => self.word(count as u32 % 32),
            None => self.op_with(Spv::BitwiseAnd, U32, count, 31),
        };
        let shifted = self.on_words(op, leading, within);
        let far = |module: &mut Self| match op {
            Spv::ShiftRightArithmetic => [module.op_with(op, U32, leading, 31), shifted],
            _ => [module.word(0), shifted],
        };
        let crossing = match known {
            Some(32..) => return in_order(far(self)),
            Some(count) => self.op_with(back, U32, leading, 32 - count),
            // In two steps, since a shift by 32 is undefined.
            None => {
                let (once, rest) =
                    (self.op_with(back, U32, leading, 1), self.op_with(Spv::BitwiseXor, U32, within, 31));
                self.on_words(back, once, rest)
            }
        };
        let kept = self.on_words(forward, trailing, within);
        let near = [shifted, self.on_words(Spv::BitwiseOr, kept, crossing)];
        if known.is_some() {
            return in_order(near);
        }
        let (is_near, far) = (self.compare(Spv::ULessThan, U32, count, 32), far(self));
        in_order(self.select_halves(is_near, near, far))
    }

    /// A function that divides one 64-bit number by another below 2^63, a bit at a time.
    fn define_division(&mut self) -> Id {
        let (word, long) = (self.scalar(U32), self.scalar(U64));
        let (suspended, function, parameters) = self.open_function(long, &[long; 2]);
        let (first, divisor) =
            ([(word, self.word(0)), (long, self.constant(U64, 0)), (long, parameters[0])], parameters[1]);
        // The quotient's bits enter where the dividend's have left.
        let [_, _, quotient] = self.repeat(first, |module, [count, remainder, bits]| {
            let top = module.op_with(Spv::ShiftRightLogical, U64, bits, 63);
            let [remainder, bits] = [remainder, bits].map(|it| module.op_with(Spv::ShiftLeftLogical, U64, it, 1));
            let remainder = module.op(Spv::BitwiseOr, U64, &[remainder, top]);
            let is_short = module.op(Spv::ULessThan, Bool, &[remainder, divisor]);
            let taken =
                [module.op(Spv::ISub, U64, &[remainder, divisor]), module.op_with(Spv::BitwiseOr, U64, bits, 1)];
            let [remainder, bits] =
                [[remainder, taken[0]], [bits, taken[1]]].map(|[a, b]| module.op(Spv::Select, U64, &[is_short, a, b]));
            let count = module.op_with(Spv::IAdd, U32, count, 1);
            ([count, remainder, bits], module.compare(Spv::ULessThan, U32, count, 64))
        });
        self.statement(Spv::ReturnValue, &[quotient]);
        self.close_function(suspended);
        function
    }
}

struct Longs {
    long: Id,
    values: Values,
    numbers: FxHashMap<Id, u64>,
    /// Those of the values that this pass has made.
    halves: FxHashMap<Id, Halves>,
}

impl Longs {
    fn halves(&self, module: &mut Module, id: Id) -> Halves {
        match (self.halves.get(&id), self.numbers.get(&id)) {
            (Some(&halves), _) => halves,
            (_, Some(&bits)) => [bits as u32, (bits >> 32) as u32].map(|half| module.word(half)),
            _ => [0, 1].map(|half| module.op(Spv::CompositeExtract, U32, &[id, half])),
        }
    }

    fn both(&self, module: &mut Module, operands: &[Id]) -> [Halves; 2] {
        [operands[0], operands[1]].map(|id| self.halves(module, id))
    }

    /// The result of an instruction that gives a 64-bit value.
    fn wide(&self, module: &mut Module, op: Spv, operands: &[Id]) -> Option<Halves> {
        Some(match op {
            Spv::UConvert => [operands[0], module.word(0)],
            Spv::SConvert => [operands[0], module.op_with(Spv::ShiftRightArithmetic, U32, operands[0], 31)],
            Spv::Not => self.halves(module, operands[0]).map(|half| module.op(op, U32, &[half])),
            Spv::ShiftLeftLogical | Spv::ShiftRightLogical | Spv::ShiftRightArithmetic => {
                let (value, count) = (self.halves(module, operands[0]), operands[1]);
                let low = if self.values.has(count) { self.halves(module, count)[0] } else { count };
                module.shift_halves(op, value, low, self.numbers.get(&count).copied())
            }
            Spv::Select => {
                let [yes, no] = self.both(module, &operands[1..]);
                module.select_halves(operands[0], yes, no)
            }
            Spv::ExtInst => {
                let ([a, b], extreme) = (self.both(module, &operands[2..]), Glsl::from_u32(operands[1])?);
                let less = if matches!(extreme, Glsl::SMin | Glsl::SMax) { Spv::SLessThan } else { Spv::ULessThan };
                let is_less = module.is_less(less, a, b);
                let [yes, no] = if matches!(extreme, Glsl::SMin | Glsl::UMin) { [a, b] } else { [b, a] };
                module.select_halves(is_less, yes, no)
            }
            Spv::IAdd | Spv::ISub | Spv::IMul | Spv::BitwiseAnd | Spv::BitwiseOr | Spv::BitwiseXor => {
                let [a, b] = self.both(module, operands);
                match op {
                    Spv::IAdd | Spv::ISub => module.add_halves(op, a, b),
                    Spv::IMul => module.multiply_halves(a, b),
                    _ => module.on_halves(op, a, b),
                }
            }
            _ => return None,
        })
    }

    /// The result of an instruction that takes 64-bit values, and gives a boolean or a word.
    fn narrow(&self, module: &mut Module, op: Spv, operands: &[Id]) -> Option<Id> {
        let (less, swaps, negates) = match op {
            Spv::UConvert => return Some(self.halves(module, operands[0])[0]),
            Spv::IEqual | Spv::INotEqual => {
                let [a, b] = self.both(module, operands);
                let tests = [0, 1].map(|half| module.op(op, Bool, &[a[half], b[half]]));
                return Some(module.op(if op == Spv::IEqual { Spv::LogicalAnd } else { Spv::LogicalOr }, Bool, &tests));
            }
            Spv::ULessThan | Spv::SLessThan => (op, false, false),
            Spv::UGreaterThan => (Spv::ULessThan, true, false),
            Spv::SGreaterThan => (Spv::SLessThan, true, false),
            Spv::UGreaterThanEqual => (Spv::ULessThan, false, true),
            Spv::SGreaterThanEqual => (Spv::SLessThan, false, true),
            Spv::ULessThanEqual => (Spv::ULessThan, true, true),
            Spv::SLessThanEqual => (Spv::SLessThan, true, true),
            _ => return None,
        };
        let [a, b] = self.both(module, operands);
        let is_less = if swaps { module.is_less(less, b, a) } else { module.is_less(less, a, b) };
        Some(if negates { module.op(Spv::LogicalNot, Bool, &[is_less]) } else { is_less })
    }

    fn replace(&mut self, module: &mut Module, op: Spv, words: &[u32]) -> Option<()> {
        let &[ty, result, first, ..] = words else { return None };
        if ty == self.long
            && let Some(halves) = self.wide(module, op, &words[2..])
        {
            self.halves.insert(result, halves);
            module.statement(Spv::CompositeConstruct, &[ty, result, halves[0], halves[1]]);
        } else if op == Spv::ConvertUToPtr {
            module.statement(Spv::Bitcast, words);
        } else {
            let value = self.values.has(first).then(|| self.narrow(module, op, &words[2..]))??;
            module.statement(Spv::CopyObject, &[ty, result, value]);
        }
        Some(())
    }
}

pub(super) fn lower(module: &mut Module) {
    let (long, pair) = (module.scalar(U64), module.vector(U32, 2));
    let (values, pairs, mut division) = (Values::of(module, long), Values::of(module, pair), None);
    module.rewrite(|module, op, words| {
        match (op, words) {
            (Spv::Bitcast, &[ty, _, from]) if ty == long && pairs.has(from) || ty == pair && values.has(from) => {
                module.statement(Spv::CopyObject, words)
            }
            (Spv::UDiv | Spv::UMod, &[ty, result, a, b]) if ty == long => {
                let function = *division.get_or_insert_with(|| module.define_division());
                let quotient = module.typed(Spv::FunctionCall, long, &[function, a, b]);
                if op == Spv::UDiv {
                    module.statement(Spv::CopyObject, &[ty, result, quotient]);
                } else {
                    let product = module.op(Spv::IMul, U64, &[quotient, b]);
                    module.statement(Spv::ISub, &[ty, result, a, product]);
                }
            }
            _ => return None,
        }
        Some(())
    });
    let mut longs =
        Longs { long, values: Values::of(module, long), numbers: module.numbers(), halves: FxHashMap::default() };
    module.rewrite(|module, op, words| longs.replace(module, op, words));
    for (op, operands) in instructions(&take(&mut module.globals)) {
        if let (Spv::Constant, &[ty, id, low, high]) = (op, operands)
            && ty == long
        {
            let halves = [low, high].map(|bits| module.global(Spv::Constant, U32, &[bits]));
            write(&mut module.globals, Spv::ConstantComposite, &[ty, id], &halves);
        } else {
            write(&mut module.globals, op, &[], operands);
        }
    }
    module.replace_type(long, pair);
}
