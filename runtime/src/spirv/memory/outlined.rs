//! Outlined accesses: atomics and untraced accesses, whose code is long once a driver has inlined it.
//!
//! A packed wave has one copy of each for every slot. The copies share one body in a loop, in which an invocation
//! takes those that it needs in their order.

use rspirv::spirv::Op as Spv;

use super::Memory;
use super::atomics::Cell;
use super::paging::{CodeGuard, Routine};
use crate::ir::{Action, MemoryOp, Place};
use crate::spirv::Emitter;
use crate::spirv::module::Scalar::{U32, U64};
use crate::spirv::module::{Id, Module, Scalar};

/// The most accesses in one loop: each has a bit of a word.
pub(in crate::spirv) const MAX_COPIES: usize = 32;

impl MemoryOp {
    pub(in crate::spirv) fn is_outlined(&self) -> bool {
        self.place == Place::Paged || matches!(self.action, Action::Atomic(_))
    }

    /// Whether the two differ only in their operands.
    pub(in crate::spirv) fn is_like(&self, other: &Self) -> bool {
        (self.action, self.access, self.place, self.pc) == (other.action, other.access, other.place, other.pc)
    }

    fn result_count(&self) -> usize {
        if self.action == Action::Store { 0 } else { self.access.count.into() }
    }
}

impl Memory<'_> {
    /// Makes the access. `operands` are its offset, its address and size if it is paged, and then its data.
    fn outlined(&mut self, module: &mut Module, op: &MemoryOp, operands: &[Id]) -> Vec<Id> {
        let (words, coherent, ty) = (u32::from(op.access.count), op.access.coherent, op.element_type());
        if let (Action::Atomic(atomic), &[index, a, b]) = (op.action, operands) {
            return vec![self.atomic(module, Cell::Indexed(op.place, index), atomic, ty, [a, b], op.pc)];
        }
        let (place, data) =
            ([operands[1], operands[2], module.constant(U64, op.pc.0 as u64), operands[0]], &operands[3..]);
        match op.action {
            Action::Atomic(atomic) => {
                let (device, element) =
                    (self.call(module, Routine::Resolve, &place), module.scalar(Scalar::bits_of(ty)));
                let is_there = Some(module.compare(Spv::INotEqual, U64, device, 0));
                let update =
                    |module: &mut _| self.atomic(module, Cell::Physical(device), atomic, ty, [data[0], data[1]], op.pc);
                vec![module.when_else_zero(is_there, element, update)]
            }
            Action::Load => {
                let whole = self.call(module, Routine::Load { words, coherent }, &place);
                let word =
                    |index| if words == 1 { whole } else { module.op(Spv::CompositeExtract, U32, &[whole, index]) };
                (0..words).map(word).collect()
            }
            Action::Store => {
                let vector = module.vector(U32, words);
                let whole = if words == 1 { data[0] } else { module.typed(Spv::CompositeConstruct, vector, data) };
                self.call(module, Routine::Store { words, coherent }, &[&place[..], &[whole]].concat());
                Vec::new()
            }
        }
    }
}

/// An access's operands, with their types.
type Operands = Vec<(Scalar, Id)>;

impl Emitter<'_, '_> {
    fn outlined_operands(&mut self, op: &MemoryOp) -> Operands {
        let data = match op.action {
            Action::Load => 0,
            Action::Store => op.access.count.into(),
            Action::Atomic(_) => 2,
        };
        let place = &[op.offset, op.base, op.extent][..if op.place == Place::Paged { 3 } else { 1 }];
        place
            .iter()
            .chain(&op.data[..data])
            .map(|&value| (Scalar::bits_of(self.ir[value].ty), self.bits(value)))
            .collect()
    }

    /// Makes like accesses whose operands are all at hand. Returns the results of each in turn, which are zeros where
    /// it did not take place.
    pub(in crate::spirv) fn outlined(&mut self, ops: &[&MemoryOp]) -> Vec<Id> {
        let (op, rows) = (ops[0], Vec::from_iter(ops.iter().map(|op| self.outlined_operands(op))));
        if op.place == Place::Paged && op.writes() && self.memory.code.is_none() {
            let (entry_slot, code) = (self.plan.slot(self.entry), self.plan.code().clone());
            self.memory.code = Some(CodeGuard { parameters: self.parameters, entry_slot, code });
        }
        let (when, pending) = if ops.len() == 1 {
            (self.condition(op.when), None)
        } else {
            let none = self.module.word(0);
            let pending = ops.iter().zip(0..).fold(none, |pending, (op, copy)| {
                let (when, bit) = (self.bits(op.when), self.module.word(1 << copy));
                let bit = self.module.op(Spv::Select, U32, &[when, bit, none]);
                self.module.op(Spv::BitwiseOr, U32, &[pending, bit])
            });
            (Some(self.module.compare(Spv::INotEqual, U32, pending, 0)), Some(pending))
        };
        let Self { module, memory, .. } = self;
        let (before, mut after, mut results) = (module.label, 0, Vec::new());
        module.when(when, |module| {
            results = match pending {
                Some(pending) => loop_over(module, memory, op, &rows, pending),
                None => memory.outlined(module, op, &Vec::from_iter(rows[0].iter().map(|operand| operand.1))),
            };
            after = module.label;
        });
        let element = Scalar::bits_of(op.element_type());
        for result in results.iter_mut().filter(|_| when.is_some()) {
            let zero = module.constant(element, 0);
            *result = module.op(Spv::Phi, element, &[*result, after, zero, before]);
        }
        results
    }
}

/// Makes the access once for each bit of `pending`, with that row of operands.
fn loop_over(module: &mut Module, memory: &mut Memory<'_>, op: &MemoryOp, rows: &[Operands], pending: Id) -> Vec<Id> {
    let (element, count) = (Scalar::bits_of(op.element_type()), op.result_count());
    let mut carried = vec![(module.scalar(element), module.constant(element, 0)); rows.len() * count];
    carried.push((module.scalar(U32), pending));
    let the_loop = module.open_loop(&carried);
    let mut next = the_loop.phis.clone();
    let pending = next[rows.len() * count];
    let lower = module.op_with(Spv::ISub, U32, pending, 1);
    let rest = module.op(Spv::BitwiseAnd, U32, &[pending, lower]);
    let current = module.op(Spv::BitwiseXor, U32, &[pending, rest]);
    let is_current = Vec::from_iter((0..rows.len()).map(|copy| module.compare(Spv::IEqual, U32, current, 1 << copy)));
    let operand = |(column, &(scalar, first)): (usize, &(Scalar, Id))| {
        let differing = rows.iter().zip(&is_current).filter(|(row, _)| row[column].1 != first);
        differing.fold(first, |other, (row, &is_current)| {
            module.op(Spv::Select, scalar, &[is_current, row[column].1, other])
        })
    };
    let operands = Vec::from_iter(rows[0].iter().enumerate().map(operand));
    let results = memory.outlined(module, op, &operands);
    for (index, kept) in next.iter_mut().enumerate().take(rows.len() * count) {
        *kept = module.op(Spv::Select, element, &[is_current[index / count], results[index % count], *kept]);
    }
    let again = module.compare(Spv::INotEqual, U32, rest, 0);
    next.pop();
    module.close_loop(&the_loop, next.iter().copied().chain([rest]), again);
    next
}
