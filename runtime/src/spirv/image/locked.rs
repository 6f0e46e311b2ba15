//! A 64-bit atomic on an image, for a host that has none: a load and a store of the texel's two words, under a lock.

use rspirv::spirv::{ImageOperands, Op as Spv, Scope};

use super::Operands;
use crate::Type;
use crate::ir::ImageOp;
use crate::model::{AtomicOp, Pc};
use crate::spirv::memory::Memory;
use crate::spirv::memory::atomics::updated;
use crate::spirv::module::Scalar::U32;
use crate::spirv::module::{Id, Module};

impl Memory<'_> {
    /// Returns the old value.
    pub(super) fn update_texel(
        &mut self,
        module: &mut Module,
        (image, operands): (&ImageOp, &Operands),
        op: AtomicOp,
        pc: Pc,
    ) -> Id {
        let coherent = |module: &mut Module, flag, data| {
            let mut operands = Operands { data, announced: operands.announced.clone(), ..*operands };
            let flags = flag | ImageOperands::NON_PRIVATE_TEXEL | ImageOperands::VOLATILE_TEXEL;
            operands.announce(flags, &[module.scope(Scope::QueueFamily)]);
            operands
        };
        let lock = self.buffer_lock(module);
        self.locked(module, lock, Type::B64, pc, |memory, module| {
            let load = coherent(module, ImageOperands::MAKE_TEXEL_VISIBLE, Vec::new());
            let texel = memory.read_texel(module, image, &load);
            let [low, high] = [0, 1].map(|half| module.op(Spv::CompositeExtract, U32, &[texel, half]));
            let old = module.pack(low, high);
            let new = updated(module, op, Type::B64, old, [operands.data[0], operands.data[1]]);
            let ([low, high], quad) = (module.halves(new, [0, 1]), module.vector(U32, 4));
            let texel = module.typed(Spv::CompositeConstruct, quad, &[low, high, low, high]);
            let store = coherent(module, ImageOperands::MAKE_TEXEL_AVAILABLE, vec![texel]);
            memory.write_texel(module, image, &store);
            old
        })
    }
}
