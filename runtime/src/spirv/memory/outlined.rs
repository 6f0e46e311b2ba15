//! Outlined accesses: atomics and untraced accesses, whose code is long once a driver has inlined it.
//!
//! A packed wave has one copy of each for every slot. The copies share one body in a loop, in which an invocation
//! takes those that it needs in their order. So do loads through the page table that lie side by side: see `gather`.

use rspirv::spirv::Op as Spv;

use super::Memory;
use super::atomics::Cell;
use super::paging::{CodeGuard, Routine};
use crate::ir::{Action, MemoryOp, Place, TRUE};
use crate::spirv::Emitter;
use crate::spirv::module::Scalar::{Bool, U32, U64};
use crate::spirv::module::{Id, Module, Scalar};

/// The most accesses in one loop: each has a bit of a word.
pub(in crate::spirv) const MAX_COPIES: usize = 32;

impl MemoryOp {
    pub(in crate::spirv) fn is_outlined(&self) -> bool {
        self.place == Place::Paged || matches!(self.action, Action::Atomic(_))
    }

    /// Whether one body can make both. A paged load takes its size and its pc as operands.
    pub(in crate::spirv) fn is_like(&self, other: &Self) -> bool {
        if [self, other].iter().all(|op| op.place == Place::Paged && op.action == Action::Load) {
            return self.access.coherent == other.access.coherent;
        }
        (self.action, self.access, self.place, self.pc) == (other.action, other.access, other.place, other.pc)
    }

    fn result_count(&self) -> usize {
        if self.action == Action::Store { 0 } else { self.access.count.into() }
    }
}

impl Memory<'_> {
    /// Makes the access. `operands` are its offset, its address, size and pc if it is paged, and then its data.
    fn outlined(&mut self, module: &mut Module, op: &MemoryOp, operands: &[Id]) -> Vec<Id> {
        let (words, coherent, ty) = (u32::from(op.access.count), op.access.coherent, op.element_type());
        if let (Action::Atomic(atomic), &[index, a, b]) = (op.action, operands) {
            return vec![self.atomic(module, Cell::Indexed(op.place, index), atomic, ty, [a, b], op.pc)];
        }
        let (place, data) = ([operands[1], operands[2], operands[3], operands[0]], &operands[4..]);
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
        let (is_paged, all) = (op.place == Place::Paged, [op.offset, op.base, op.extent]);
        let values = all[..if is_paged { 3 } else { 1 }].iter().chain(&op.data[..data]);
        let mut operands = Vec::from_iter(values.map(|&value| (Scalar::bits_of(self.ir[value].ty), self.bits(value))));
        if is_paged {
            operands.insert(3, (U64, self.module.constant(U64, op.pc.0 as u64)));
        }
        operands
    }

    /// Makes like accesses whose operands are all at hand. Returns as many results for each in turn as the widest
    /// has. They are zeros where it did not take place.
    pub(in crate::spirv) fn outlined(&mut self, ops: &[&MemoryOp]) -> Vec<Id> {
        let op = ops.iter().copied().max_by_key(|op| op.access.count).unwrap_or(ops[0]);
        let rows = Vec::from_iter(ops.iter().map(|op| self.outlined_operands(op)));
        if op.place == Place::Paged && op.writes() && self.memory.code.is_none() {
            let (entry_slot, code) = (self.plan.slot(self.entry), self.plan.code().clone());
            self.memory.code = Some(CodeGuard { parameters: self.parameters, entry_slot, code });
        }
        let wanted = Vec::from_iter(ops.iter().map(|op| self.bits(op.when)));
        let Self { module, memory, .. } = self;
        let when = match ops.iter().any(|op| op.when == TRUE) {
            true => None,
            false => wanted.iter().copied().reduce(|any, own| module.op(Spv::LogicalOr, Bool, &[any, own])),
        };
        let (before, mut after, mut results) = (module.label, 0, Vec::new());
        module.when(when, |module| {
            results = match &rows[..] {
                [only] => memory.outlined(module, op, &Vec::from_iter(only.iter().map(|operand| operand.1))),
                _ => loop_over(module, memory, op, &rows, &wanted),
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

/// Makes the access once with each row of operands that is `wanted`. One at least must be.
fn loop_over(module: &mut Module, memory: &mut Memory<'_>, op: &MemoryOp, rows: &[Operands], wanted: &[Id]) -> Vec<Id> {
    let none = module.word(0);
    let pending = wanted.iter().zip(0..).fold(none, |pending, (&when, copy)| {
        let bit = module.word(1 << copy);
        let bit = module.op(Spv::Select, U32, &[when, bit, none]);
        module.op(Spv::BitwiseOr, U32, &[pending, bit])
    });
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
