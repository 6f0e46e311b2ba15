//! Atomics: the host's own where it has them, else a compare-exchange loop, else a lock.
//!
//! A lock stands in for 64-bit atomics. Every atomic of that memory then takes it, so that the widths serialise.

use rspirv::spirv::{Capability, Op as Spv, StorageClass};

use super::{Memory, Pointer, Storage, View, WORD, relaxed, scope_of};
use crate::Type;
use crate::ir::Place;
use crate::model::{AtomicOp, BindingKind, Pc};
use crate::shader::FAULT_WORDS;
use crate::spirv::budget::Retry;
use crate::spirv::module::{Id, Module, Scalar};
use crate::spirv::primitives::Direct;

/// The element that an atomic updates.
#[derive(Clone, Copy)]
pub(in crate::spirv) enum Cell {
    /// By its index, in units of its size.
    Indexed(Place, Id),
    /// By its device address.
    Physical(Id),
}

pub(in crate::spirv) fn updated(module: &mut Module, op: AtomicOp, ty: Type, old: Id, operands: [Id; 2]) -> Id {
    let mut direct = Direct::new(module);
    let (old, operands) = (direct.value(old, ty), operands.map(|id| direct.value(id, ty)));
    let new = crate::ir::expand::atomics::update(&mut direct, op, ty, old, operands);
    direct.id(new)
}

impl Memory<'_> {
    /// Returns the old value.
    pub fn atomic(&mut self, module: &mut Module, cell: Cell, op: AtomicOp, ty: Type, operands: [Id; 2], pc: Pc) -> Id {
        let lock = match cell {
            Cell::Indexed(Place::Private, _) => return self.update_words(module, cell, op, ty, operands),
            Cell::Indexed(Place::Shared, _) => {
                self.placement.lock.map(|word| self.word_at(module, self.storage(Place::Shared), word))
            }
            _ => self.placement.locks_buffers.then(|| self.buffer_lock(module)),
        };
        if let Some(lock) = lock {
            return self
                .locked(module, lock, ty, pc, |memory, module| memory.update_words(module, cell, op, ty, operands));
        }
        if ty == Type::B64 {
            module.require(Capability::Int64Atomics);
        }
        let view = if ty == Type::B64 { View::Long } else { WORD };
        let pointer = match cell {
            Cell::Indexed(place, index) => self.element(module, self.storage(place), view, index),
            Cell::Physical(address) => super::paging::physical(module, view, address),
        };
        self.update(module, pointer, op, ty, operands, pc)
    }

    /// The lock of all memory but the workgroup's.
    pub fn buffer_lock(&mut self, module: &mut Module) -> Pointer {
        self.word_at(module, Storage::Buffer(BindingKind::Faults), FAULT_WORDS as u32 - 1)
    }

    /// Updates an element by the host's atomics, and returns its old value.
    pub fn update(
        &mut self,
        module: &mut Module,
        pointer: Pointer,
        op: AtomicOp,
        ty: Type,
        operands: [Id; 2],
        pc: Pc,
    ) -> Id {
        let native = match op {
            AtomicOp::CompareExchange => return relaxed(module, Spv::AtomicCompareExchange, pointer, &operands),
            AtomicOp::Exchange => Spv::AtomicExchange,
            AtomicOp::Add => Spv::AtomicIAdd,
            AtomicOp::Sub => Spv::AtomicISub,
            AtomicOp::SMin => Spv::AtomicSMin,
            AtomicOp::SMax => Spv::AtomicSMax,
            AtomicOp::UMin => Spv::AtomicUMin,
            AtomicOp::UMax => Spv::AtomicUMax,
            AtomicOp::And => Spv::AtomicAnd,
            AtomicOp::Or => Spv::AtomicOr,
            AtomicOp::Xor => Spv::AtomicXor,
            _ => {
                let first_guess = (pointer.view.element(module), relaxed(module, Spv::AtomicLoad, pointer, &[]));
                return module.repeat([first_guess], |module, [guess]| {
                    let new = updated(module, op, ty, guess, operands);
                    let old = relaxed(module, Spv::AtomicCompareExchange, pointer, &[new, guess]);
                    let failed = module.op(Spv::INotEqual, Scalar::Bool, &[old, guess]);
                    ([old], self.may_retry(module, failed, Retry::Overtaken, pc))
                })[0];
            }
        };
        relaxed(module, native, pointer, &operands[..1])
    }

    /// Runs `body` while holding `lock`. The body lies inside the loop, so a lane never waits for one of its own
    /// subgroup that cannot run.
    pub fn locked(
        &mut self,
        module: &mut Module,
        lock: Pointer,
        ty: Type,
        pc: Pc,
        body: impl FnOnce(&mut Self, &mut Module) -> Id,
    ) -> Id {
        let (ty, [free, held]) = (module.scalar(Scalar::bits_of(ty)), [0, 1].map(|bits| module.word(bits)));
        let mut result = 0;
        module.repeat([], |module, []| {
            let before = relaxed(module, Spv::AtomicCompareExchange, lock, &[held, free]);
            let won = module.op(Spv::IEqual, Scalar::Bool, &[before, free]);
            result = module.when_else_zero(Some(won), ty, |module| {
                self.barrier(module, None, scope_of(lock));
                let old = body(self, module);
                self.barrier(module, None, scope_of(lock));
                relaxed(module, Spv::AtomicExchange, lock, &[free]);
                old
            });
            // Asking the lock's value again, and not `won`, keeps a compiler from moving the body out of the loop.
            let still_free = module.op(Spv::BitwiseAnd, Scalar::U32, &[before, held]);
            let failed = module.op(Spv::INotEqual, Scalar::Bool, &[still_free, free]);
            ([], self.may_retry(module, failed, Retry::Locked, pc))
        });
        result
    }

    /// Reads, updates and writes an element word by word, with nothing else able to reach it.
    fn update_words(&mut self, module: &mut Module, cell: Cell, op: AtomicOp, ty: Type, operands: [Id; 2]) -> Id {
        let count = ty.bits() as u8 / 32;
        let words: Vec<_> = match cell {
            Cell::Indexed(place, index) => {
                let first = module.op_with(Spv::IMul, Scalar::U32, index, count.into());
                self.words(module, self.storage(place), first, count)
            }
            Cell::Physical(address) => {
                let word = |number: u64| {
                    let address = module.op_with(Spv::IAdd, Scalar::U64, address, 4 * number);
                    super::paging::physical(module, WORD, address)
                };
                (0..count.into()).map(word).collect()
            }
        };
        let coherent = words[0].class != StorageClass::Private;
        let halves: Vec<_> = words.iter().map(|&word| self.read(module, word, coherent)).collect();
        let old = if count == 1 { halves[0] } else { module.pack(halves[0], halves[1]) };
        let new = updated(module, op, ty, old, operands);
        let halves = if count == 1 { [new; 2] } else { module.halves(new, [0, 1]) };
        for (word, half) in words.into_iter().zip(halves) {
            self.write(module, word, half, coherent);
        }
        old
    }
}
