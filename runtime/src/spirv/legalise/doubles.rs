//! Computes doubles with 64-bit integers. Each operation becomes a call of a function that the module holds once.
//!
//! The results are those of IEEE 754, to nearest and with denormals, and the back end takes such a host's doubles to
//! be so. A reciprocal square root is rounded twice.
//!
//! Drivers inline each call, and a packed wave repeats each operation for every lane that an invocation holds. So a
//! *run* of like calls that do not depend on each other becomes a loop around one.

use std::mem::take;

use rspirv::spirv::{Decoration, GlslStd450Op as Glsl, Op as Spv, StorageClass};
use rustc_hash::FxHashMap;

use super::{Values, instructions};
use crate::ir::expand::softfloat::doubles::{self, Digits};
use crate::ir::expand::softfloat::{Builder, Format, Word};
use crate::spirv::module::Scalar::{F64, U32, U64};
use crate::spirv::module::{Id, Module, Scalar, write};
use crate::spirv::primitives::Direct;
use crate::{Op, Type};

/// The fewest and the most calls that share a loop.
const MIN_RUN: usize = 4;
const MAX_RUN: usize = 16;

/// The primitive of an instruction that makes or takes a double, and its operands.
fn primitive(op: Spv, operands: &[u32], gives_double: bool) -> Option<(Op, Vec<Id>)> {
    let primitive = match op {
        Spv::FAdd => Op::FAdd,
        Spv::FSub => Op::FSub,
        Spv::FMul => Op::FMul,
        Spv::FDiv => Op::FDiv,
        Spv::FNegate => Op::FNeg,
        Spv::FOrdEqual => Op::FEq,
        Spv::FOrdLessThan => Op::FLt,
        Spv::FOrdLessThanEqual => Op::FLe,
        Spv::FOrdGreaterThan => return Some((Op::FLt, vec![operands[1], operands[0]])),
        Spv::FOrdGreaterThanEqual => return Some((Op::FLe, vec![operands[1], operands[0]])),
        Spv::IsNan => Op::IsNan,
        Spv::ConvertUToF => Op::U32ToF64,
        Spv::ConvertSToF => Op::I32ToF64,
        Spv::ConvertFToU | Spv::ConvertFToS => Op::FloatToI32,
        Spv::FConvert if gives_double => Op::F32ToF64,
        Spv::FConvert => Op::F64ToF32,
        Spv::ExtInst => {
            let primitive = match Glsl::from_u32(operands[1])? {
                Glsl::Fma => Op::Fma,
                Glsl::FAbs => Op::FAbs,
                Glsl::NMin => Op::FMin,
                Glsl::NMax => Op::FMax,
                Glsl::Floor => Op::Floor,
                Glsl::Ceil => Op::Ceil,
                Glsl::Trunc => Op::Trunc,
                Glsl::RoundEven => Op::RoundEven,
                Glsl::Sqrt => Op::Sqrt,
                Glsl::InverseSqrt => Op::Rsqrt,
                _ => return None,
            };
            return Some((primitive, operands[2..].to_vec()));
        }
        _ => return None,
    };
    Some((primitive, operands.to_vec()))
}

/// The same as [`Module::words`], for several results.
fn build<const N: usize, const M: usize>(
    module: &mut Module,
    ids: [Id; N],
    make: impl for<'w> FnOnce([Word<'w>; N]) -> [Word<'w>; M],
) -> [Id; M] {
    let mut direct = Direct::new(module);
    let values = ids.map(|id| direct.value(id, Type::B64));
    let builder = Builder::new(&mut direct);
    let results = make(values.map(|value| builder.word(Type::B64, value))).map(|word| word.value);
    results.map(|value| direct.id(value))
}

/// A quotient, or the square root of `a`, a bit at a time.
fn by_digits(module: &mut Module, digits: Digits, [a, b]: [Id; 2]) -> Id {
    let long = module.scalar(U64);
    let [divisor, first @ ..] = build(module, [a, b], |[a, b]| digits.start(a, b));
    let [remainder, found, _] = module.repeat(first.map(|id| (long, id)), |module, [remainder, found, bit]| {
        let next = build(module, [divisor, remainder, found, bit], |state| digits.step(state));
        (next, module.compare(Spv::INotEqual, U64, next[2], 0))
    });
    module
        .words(Type::B64, [a, b, remainder, found], |[a, b, remainder, found]| digits.finish([a, b], remainder, found))
}

fn operand_type(op: Op) -> Type {
    op.operands()[0].fixed().unwrap_or(Type::B64)
}

fn define(module: &mut Module, op: Op, result: Id) -> Id {
    let (ty, count) = (operand_type(op), op.operands().len());
    let bits = module.scalar(Scalar::bits_of(ty));
    let (suspended, function, parameters) = module.open_function(result, &vec![bits; count]);
    let operands @ [a, b, _] = std::array::from_fn(|index| parameters[index.min(count - 1)]);
    let value = match op {
        Op::FDiv => by_digits(module, Digits::Quotient, [a, b]),
        Op::Sqrt => by_digits(module, Digits::Root, [a, a]),
        Op::Rsqrt => {
            let (one, root) =
                (module.constant(U64, Format::of(ty).one() as u64), by_digits(module, Digits::Root, [a, a]));
            by_digits(module, Digits::Quotient, [one, root])
        }
        _ => module.words(ty, operands, |operands| doubles::apply(op, operands)),
    };
    module.statement(Spv::ReturnValue, &[value]);
    module.close_function(suspended);
    function
}

/// The calls that a module makes in place of its operations.
#[derive(Default)]
struct Calls {
    functions: FxHashMap<Op, Id>,
    /// The functions that apply an operation to several rows of `table`.
    loops: FxHashMap<Op, Id>,
    /// A private array with the operands of each call of a run. A result replaces its first operand.
    table: Option<Id>,
    /// Calls of one operation whose results nothing has used yet: each result with its operands.
    run: Vec<(Op, Id, Vec<Id>)>,
}

impl Calls {
    fn call(&mut self, module: &mut Module, op: Op, arguments: &[Id]) -> Id {
        let bits = module.scalar(Scalar::bits_of(op.result_type(operand_type(op))));
        let function = *self.functions.entry(op).or_insert_with(|| define(module, op, bits));
        module.typed(Spv::FunctionCall, bits, &[&[function], arguments].concat())
    }

    fn cell(&mut self, module: &mut Module, row: Id, column: usize) -> Id {
        let long = module.scalar(U64);
        let table = *self.table.get_or_insert_with(|| {
            let variable = module.id();
            let lengths = [3, MAX_RUN as u32].map(|length| module.word(length));
            let ty = lengths.into_iter().fold(long, |ty, length| module.shared_type(Spv::TypeArray, &[ty, length]));
            module.variable(variable, StorageClass::Private, ty);
            variable
        });
        let (pointer, column) = (module.pointer(StorageClass::Private, long), module.word(column as u32));
        module.typed(Spv::AccessChain, pointer, &[table, row, column])
    }

    /// Defines the function that takes a number of rows.
    fn define_loop(&mut self, module: &mut Module, op: Op) -> Id {
        let (void, word, zero) = (module.shared_type(Spv::TypeVoid, &[]), module.scalar(U32), module.word(0));
        let (suspended, function, rows) = module.open_function(void, &[word]);
        module.repeat([(word, zero)], |module, [row]| {
            let cells = Vec::from_iter((0..op.operands().len()).map(|column| self.cell(module, row, column)));
            let arguments = Vec::from_iter(cells.iter().map(|&cell| module.op(Spv::Load, U64, &[cell])));
            let result = self.call(module, op, &arguments);
            module.statement(Spv::Store, &[cells[0], result]);
            let next = module.op_with(Spv::IAdd, U32, row, 1);
            ([next], module.op(Spv::ULessThan, Scalar::Bool, &[next, rows[0]]))
        });
        module.statement(Spv::Return, &[]);
        module.close_function(suspended);
        function
    }

    fn end_run(&mut self, module: &mut Module) {
        let (run, long) = (take(&mut self.run), module.scalar(U64));
        if run.len() < MIN_RUN {
            for (op, result, arguments) in run {
                let value = self.call(module, op, &arguments);
                module.statement(Spv::CopyObject, &[long, result, value]);
            }
            return;
        }
        let (op, mut results) = (run[0].0, Vec::new());
        for ((_, result, arguments), row) in run.into_iter().zip(0..) {
            let row = module.word(row);
            for (column, argument) in arguments.into_iter().enumerate() {
                let cell = self.cell(module, row, column);
                module.statement(Spv::Store, &[cell, argument]);
                results.extend((column == 0).then_some([long, result, cell]));
            }
        }
        let function = self.loops.get(&op).copied().unwrap_or_else(|| self.define_loop(module, op));
        self.loops.insert(op, function);
        let (void, rows) = (module.shared_type(Spv::TypeVoid, &[]), module.word(results.len() as u32));
        module.typed(Spv::FunctionCall, void, &[function, rows]);
        results.iter().for_each(|load| module.statement(Spv::Load, load));
    }
}

fn ends_block(op: Spv) -> bool {
    matches!(op, Spv::LoopMerge | Spv::SelectionMerge) || (Spv::Branch..=Spv::Unreachable).contains(&op)
}

pub(super) fn lower(module: &mut Module) {
    let (double, long) = (module.scalar(F64), module.scalar(U64));
    let (doubles, longs, mut calls) = (Values::of(module, double), Values::of(module, long), Calls::default());
    module.rewrite(|module, op, words| {
        if ends_block(op) || calls.run.iter().any(|call| words.contains(&call.1)) {
            calls.end_run(module);
        }
        let &[ty, result, ref operands @ ..] = words else { return None };
        if op == Spv::Bitcast && (ty == double && longs.has(operands[0]) || ty == long && doubles.has(operands[0])) {
            module.statement(Spv::CopyObject, words);
            return Some(());
        }
        let (op, mut arguments) = primitive(op, operands, ty == double)?;
        if ty != double && !doubles.has(arguments[0]) {
            return None;
        } else if matches!(op, Op::FAdd | Op::FSub | Op::FMul | Op::Fma | Op::FDiv | Op::Sqrt | Op::Rsqrt) {
            if calls.run.len() == MAX_RUN || calls.run.last().is_some_and(|call| call.0 != op) {
                calls.end_run(module);
            }
            calls.run.push((op, result, arguments));
            return Some(());
        } else if op == Op::F32ToF64 {
            arguments[0] = module.op(Spv::Bitcast, U32, &arguments);
        }
        let value = calls.call(module, op, &arguments);
        module.statement(if op == Op::F64ToF32 { Spv::Bitcast } else { Spv::CopyObject }, &[ty, result, value]);
        Some(())
    });
    for (op, operands) in instructions(&take(&mut module.annotations)) {
        if op != Spv::Decorate || operands[1] != Decoration::NoContraction as u32 || !doubles.has(operands[0]) {
            write(&mut module.annotations, op, &[], operands);
        }
    }
    module.replace_type(double, long);
}
