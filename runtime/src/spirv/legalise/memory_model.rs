//! Turns a module of the Vulkan memory model into one of GLSL's.
//!
//! The one orders single accesses, and the other whole variables. So a buffer or an image becomes `Coherent` if any
//! access to it is not private, and `Volatile` if any is volatile. A device address has no variable, so its access goes
//! through a block whose member is coherent. Barriers make writes available and visible without being told.

use std::collections::BTreeSet;

use rspirv::spirv::{
    Decoration, ImageOperands, MemoryAccess, MemorySemantics as Semantics, Op as Spv, Scope, StorageClass,
};
use rustc_hash::FxHashMap;

use super::instructions;
use crate::spirv::module::{Id, Module};

#[derive(Default)]
struct Accesses {
    /// The variable that each pointer or image comes from.
    variables: FxHashMap<Id, Id>,
    /// The type and the address of each pointer that was made from one.
    addresses: FxHashMap<Id, [Id; 2]>,
    /// The coherent block for each such type.
    blocks: FxHashMap<Id, Id>,
    decorations: BTreeSet<(Id, Decoration)>,
}

impl Accesses {
    fn note(&mut self, accessed: Id, is_shared: bool, is_volatile: bool) {
        let Some(&variable) = self.variables.get(&accessed) else { return };
        self.decorations.extend(is_shared.then_some((variable, Decoration::Coherent)));
        self.decorations.extend(is_volatile.then_some((variable, Decoration::Volatile)));
    }

    fn coherent_pointer(&mut self, module: &mut Module, [ty, address]: [Id; 2]) -> Id {
        let block = *self.blocks.entry(ty).or_insert_with(|| {
            let pointer = instructions(&module.globals).find(|(op, words)| *op == Spv::TypePointer && words[0] == ty);
            let pointee = pointer.expect("a pointer's type is declared").1[2];
            let block = module.new_type(Spv::TypeStruct, &[pointee]);
            module.decorate(block, Decoration::Block, &[]);
            module.decorate_member(block, Decoration::Offset, &[0]);
            module.decorate_member(block, Decoration::Coherent, &[]);
            module.pointer(StorageClass::PhysicalStorageBuffer, block)
        });
        let (block, member) = (module.typed(Spv::ConvertUToPtr, block, &[address]), module.word(0));
        module.typed(Spv::AccessChain, ty, &[block, member])
    }

    /// A load or a store, whose pointer is `fixed[at]`.
    fn plain(&mut self, module: &mut Module, op: Spv, (fixed, at): (&[u32], usize), rest: &[u32]) -> Option<()> {
        let (flags, mut words) = (MemoryAccess::from_bits_retain(*rest.first()?), fixed.to_vec());
        let is_shared = flags.contains(MemoryAccess::NON_PRIVATE_POINTER);
        self.note(fixed[at], is_shared, flags.contains(MemoryAccess::VOLATILE));
        if let Some(&address) = self.addresses.get(&fixed[at]).filter(|_| is_shared) {
            words[at] = self.coherent_pointer(module, address);
        }
        let kept = flags & (MemoryAccess::VOLATILE | MemoryAccess::ALIGNED);
        words.extend((!kept.is_empty()).then_some(kept.bits()));
        words.extend(kept.contains(MemoryAccess::ALIGNED).then(|| rest[1]));
        module.statement(op, &words);
        Some(())
    }

    /// A read or a write of a texel. A scope is its last operand.
    fn texel(&mut self, module: &mut Module, op: Spv, (fixed, image): (&[u32], Id), rest: &[u32]) -> Option<()> {
        let (&flags, announced) = rest.split_first()?;
        let flags = ImageOperands::from_bits_retain(flags);
        let scoped = ImageOperands::MAKE_TEXEL_AVAILABLE | ImageOperands::MAKE_TEXEL_VISIBLE;
        let [shared, volatile] = [ImageOperands::NON_PRIVATE_TEXEL, ImageOperands::VOLATILE_TEXEL];
        self.note(image, flags.contains(shared), flags.contains(volatile));
        let kept = flags.difference(scoped | shared | volatile);
        let announced = &announced[..announced.len() - usize::from(flags.intersects(scoped))];
        module.statement(op, &[fixed, (!kept.is_empty()).then_some(kept.bits()).as_slice(), announced].concat());
        Some(())
    }
}

pub(super) fn lower(module: &mut Module, is_control_stage: bool) {
    let is_bound = |class| matches!(class, StorageClass::StorageBuffer | StorageClass::UniformConstant);
    let bound = module.variables.iter().filter(|variable| is_bound(variable.1));
    let mut accesses = Accesses { variables: bound.map(|it| (it.0, it.0)).collect(), ..Accesses::default() };
    let numbers = module.numbers();
    // A control shader has no workgroup in this model, and its barrier orders its outputs by itself.
    let scope = |module: &mut Module, id: Id| match Scope::from_u32(numbers[&id] as u32) {
        Some(Scope::QueueFamily) => module.scope(Scope::Device),
        Some(Scope::Workgroup) if is_control_stage => module.scope(Scope::Device),
        _ => id,
    };
    let ordering = |module: &mut Module, memory: Id, semantics: Id| {
        let unknown = Semantics::MAKE_AVAILABLE | Semantics::MAKE_VISIBLE | Semantics::OUTPUT_MEMORY;
        let kept = Semantics::from_bits_retain(numbers[&semantics] as u32).difference(unknown);
        let has_storage = !kept.difference(Semantics::ACQUIRE_RELEASE).is_empty();
        has_storage.then(|| [scope(module, memory), module.word(kept.bits())])
    };
    module.rewrite(|module, op, operands| {
        if let (Spv::AccessChain | Spv::Load, &[_, result, base, ..]) = (op, operands)
            && let Some(&variable) = accesses.variables.get(&base)
        {
            accesses.variables.insert(result, variable);
        }
        match (op, operands) {
            (Spv::ConvertUToPtr, &[ty, result, address]) => {
                accesses.addresses.insert(result, [ty, address]);
                return None;
            }
            (Spv::Load, _) => accesses.plain(module, op, (&operands[..3], 2), &operands[3..])?,
            (Spv::Store, _) => accesses.plain(module, op, (&operands[..2], 0), &operands[2..])?,
            (Spv::ImageRead, _) => accesses.texel(module, op, (&operands[..4], operands[2]), &operands[4..])?,
            (Spv::ImageWrite, _) => accesses.texel(module, op, (&operands[..3], operands[0]), &operands[3..])?,
            (Spv::ControlBarrier, &[execution, memory, semantics]) => {
                let ordering = ordering(module, memory, semantics);
                let [memory, semantics] = ordering.unwrap_or_else(|| [module.scope(Scope::Invocation), module.word(0)]);
                module.statement(op, &[execution, memory, semantics]);
            }
            (Spv::MemoryBarrier, &[memory, semantics]) => {
                ordering(module, memory, semantics).into_iter().for_each(|kept| module.statement(op, &kept))
            }
            _ if (Spv::AtomicLoad..=Spv::AtomicXor).contains(&op) => {
                let (mut words, at) = (operands.to_vec(), if op == Spv::AtomicStore { 1 } else { 3 });
                words[at] = scope(module, words[at]);
                module.statement(op, &words);
            }
            _ => return None,
        }
        Some(())
    });
    accesses.decorations.into_iter().for_each(|(variable, decoration)| module.decorate(variable, decoration, &[]));
}
