//! Keeps a value that leaves a loop, for a driver that lets later trips overwrite it.
//!
//! SwiftShader runs a loop until its last invocation has left. Those that left earlier keep their phis and their
//! private memory, but what they loaded is loaded again as zeros. So each such result, if code after its loop depends
//! on it, is stored to a private array and read back. The driver's optimiser would remove a plain variable or a phi,
//! and leaves alone an array that is once indexed by a value.

use std::collections::BTreeMap;

use rspirv::spirv::{Op as Spv, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};

use super::instructions;
use crate::spirv::module::Scalar::U32;
use crate::spirv::module::{Id, Module};

/// Whether the result depends on more than the operands.
fn is_masked(op: Spv) -> bool {
    matches!(op, Spv::Load | Spv::FunctionCall)
        || [
            Spv::ImageSampleImplicitLod..=Spv::ImageRead,
            Spv::DPdx..=Spv::FwidthCoarse,
            Spv::AtomicLoad..=Spv::AtomicXor,
            Spv::GroupNonUniformElect..=Spv::GroupNonUniformQuadSwap,
        ]
        .iter()
        .any(|range| range.contains(&op))
}

/// The results to keep, with their types. A literal may be taken for an id, which only keeps more.
fn find(module: &Module) -> BTreeMap<Id, Id> {
    let mut is_number = FxHashMap::default();
    // A constant or a variable starts with a type that is declared already.
    for (op, operands) in instructions(&module.globals) {
        let is_plain = matches!(op, Spv::TypeBool | Spv::TypeInt | Spv::TypeFloat | Spv::TypeVector);
        is_number.entry(operands[0]).or_insert(is_plain);
    }
    // Each loop is known by its merge block, and lies in the code between its header and that.
    let (mut open, mut in_loops, mut leaving) = (Vec::new(), FxHashMap::default(), Vec::new());
    for (op, operands) in module.functions.iter().flat_map(|words| instructions(words)) {
        match (op, operands) {
            (Spv::LoopMerge, &[merge, ..]) => open.push(merge),
            (Spv::Label, &[label]) => _ = open.pop_if(|merge| *merge == label),
            _ => {}
        }
        let has_left = |id: &&Id| in_loops.get(*id).is_some_and(|(merge, _, _)| !open.contains(merge));
        leaving.extend(operands.iter().filter(has_left).copied());
        if let (Some(&merge), &[ty, result, ..]) = (open.last(), operands)
            && is_number.contains_key(&ty)
        {
            in_loops.insert(result, (merge, op, operands));
        }
    }
    let (mut seen, mut kept) = (FxHashSet::default(), BTreeMap::new());
    while let Some(id) = leaving.pop() {
        match in_loops.get(&id).filter(|_| seen.insert(id)) {
            Some(&(_, op, operands)) if is_masked(op) && is_number[&operands[0]] => _ = kept.insert(id, operands[0]),
            Some(&(_, _, operands)) => leaving.extend(&operands[2..]),
            None => {}
        }
    }
    kept
}

fn element(module: &mut Module, (ty, array): (Id, Id), index: Id) -> Id {
    let pointer = module.pointer(StorageClass::Private, ty);
    module.typed(Spv::AccessChain, pointer, &[array, index])
}

pub(super) fn lower(module: &mut Module, main: Id) {
    let kept = find(module);
    if kept.is_empty() {
        return;
    }
    let (word, zero) = (module.scalar(U32), module.word(0));
    let mut lengths = BTreeMap::from([(word, 1)]);
    let mut next_index = |ty| *lengths.entry(ty).and_modify(|length| *length += 1).or_insert(2) - 1;
    let places: FxHashMap<_, _> = kept.into_iter().map(|(id, ty)| (id, (ty, next_index(ty)))).collect();
    let declare = |(ty, length)| {
        let (variable, length) = (module.id(), module.word(length));
        let array = module.shared_type(Spv::TypeArray, &[ty, length]);
        module.variable(variable, StorageClass::Private, array);
        (ty, variable)
    };
    let (arrays, mut starts_main) = (BTreeMap::from_iter(lengths.into_iter().map(declare)), false);
    module.rewrite(|module, op, operands| {
        starts_main |= op == Spv::Function && operands[1] == main;
        if op == Spv::Label && std::mem::take(&mut starts_main) {
            module.statement(op, operands);
            let first = element(module, (word, arrays[&word]), zero);
            module.statement(Spv::Store, &[first, zero]);
            let index = module.op(Spv::Load, U32, &[first]);
            for (&ty, &array) in &arrays {
                let stored = [element(module, (ty, array), index), module.null(ty)];
                module.statement(Spv::Store, &stored);
            }
            return Some(());
        }
        let &(ty, index) = places.get(operands.get(1)?).filter(|place| place.0 == operands[0])?;
        let (value, index) = (module.typed(op, ty, &operands[2..]), module.word(index));
        let home = element(module, (ty, arrays[&ty]), index);
        module.statement(Spv::Store, &[home, value]);
        module.statement(Spv::Load, &[ty, operands[1], home]);
        Some(())
    });
}
