//! Rewrites a finished module for a host that lacks something which the back end takes for granted.
//!
//! | the host lacks | pass |
//! | --- | --- |
//! | the Vulkan memory model | `memory_model` |
//! | a subgroup size that can be required | `clusters` |
//! | `shaderFloat64` | `doubles` |
//! | `shaderInt64` | `longs` |
//! | right floats for all operands | `float_edges` |
//! | right values after a loop | `loop_values` |
//!
//! Each pass may use what a later one removes. An instruction that is replaced leaves its result's id to the last of
//! its replacements, and no block is split, so no user or phi has to change.

mod clusters;
mod doubles;
mod float_edges;
mod longs;
mod loop_values;
mod memory_model;

use std::mem::take;

use rspirv::spirv::{ExecutionModel, Op as Spv};
use rustc_hash::FxHashMap;

use super::module::{Id, Module, Scalar, write};
use crate::host::HostProfile;

/// The opcode and the operands of each instruction.
fn instructions(mut words: &[u32]) -> impl Iterator<Item = (Spv, &[u32])> {
    std::iter::from_fn(move || {
        let (instruction, rest) = words.split_at((words.first()? >> 16) as usize);
        words = rest;
        Some((Spv::from_u32(instruction[0] & 0xffff).expect("the back end wrote it"), &instruction[1..]))
    })
}

/// The values of one type. The first operand of an instruction is a type only if that is its result's.
struct Values(Vec<bool>);

impl Values {
    fn of(module: &Module, ty: Id) -> Self {
        let mut values = vec![false; module.bound() as usize];
        for (op, operands) in module.functions.iter().chain([&module.globals]).flat_map(|words| instructions(words)) {
            if let [first, result, ..] = *operands
                && first == ty
                && !matches!(op, Spv::TypeInt | Spv::TypeVector)
            {
                values[result as usize] = true;
            }
        }
        Self(values)
    }

    fn has(&self, id: Id) -> bool {
        self.0.get(id as usize) == Some(&true)
    }
}

impl Module {
    /// `packed` says that each subgroup runs a wave.
    #[inline]
    pub(super) fn legalise(&mut self, host: &HostProfile, (model, main): (ExecutionModel, Id), packed: bool) {
        if !host.memory_model {
            memory_model::lower(self, model == ExecutionModel::TessellationControl);
        }
        if packed && host.varying_subgroups {
            clusters::lower(self, host.subgroup_size);
        }
        if !host.float64 && self.uses(Scalar::F64) {
            doubles::lower(self);
        }
        if !host.int64 && self.uses(Scalar::U64) {
            longs::lower(self);
        }
        if host.rough_float_edges && self.uses(Scalar::F32) {
            float_edges::lower(self);
        }
        if host.loses_loop_values {
            loop_values::lower(self, main);
        }
    }

    /// Offers each instruction of each function to `replace`, and keeps those for which it gives `None`.
    fn rewrite(&mut self, mut replace: impl FnMut(&mut Self, Spv, &[u32]) -> Option<()>) {
        for index in 0..self.functions.len() {
            let old = take(&mut self.functions[index]);
            for (op, operands) in instructions(&old) {
                replace(self, op, operands).unwrap_or_else(|| self.statement(op, operands));
            }
            self.functions[index] = take(&mut self.code);
        }
    }

    /// The bits of each constant number.
    fn numbers(&self) -> FxHashMap<Id, u64> {
        let constants = instructions(&self.globals).filter(|(op, _)| *op == Spv::Constant);
        constants
            .map(|(_, words)| (words[1], words[2..].iter().rfold(0, |bits, &word| bits << 32 | u64::from(word))))
            .collect()
    }

    /// Puts the type `new` wherever `old` is named. `old` has no declaration, and `new` is declared before its uses.
    fn replace_type(&mut self, old: Id, new: Id) {
        let (mut signatures, mut merged) = (FxHashMap::default(), FxHashMap::default());
        for (op, operands) in instructions(&take(&mut self.globals)) {
            let mut operands = operands.to_vec();
            let types = match op {
                Spv::TypePointer => 2..3,
                Spv::TypeArray | Spv::TypeRuntimeArray | Spv::TypeVector => 1..2,
                Spv::TypeFunction | Spv::TypeStruct => 1..operands.len(),
                _ => 0..1,
            };
            operands[types].iter_mut().filter(|ty| **ty == old).for_each(|ty| *ty = new);
            // SPIR-V forbids two function types that are alike.
            if op == Spv::TypeFunction {
                let first = *signatures.entry(operands[1..].to_vec()).or_insert(operands[0]);
                if first != operands[0] {
                    merged.insert(operands[0], first);
                    continue;
                }
            }
            write(&mut self.globals, op, &[], &operands);
        }
        self.long_types.values_mut().for_each(|ty| *ty = *merged.get(ty).unwrap_or(ty));
        self.rewrite(|module, op, operands| {
            let (&ty, rest) = operands.split_first()?;
            let ty = if ty == old { new } else { ty };
            match (op, rest) {
                (Spv::Function, &[id, control, signature]) => {
                    module.statement(op, &[ty, id, control, *merged.get(&signature).unwrap_or(&signature)])
                }
                _ => write(&mut module.code, op, &[ty], rest),
            }
            Some(())
        });
    }
}
