//! Exchanges among the four invocations of a quad.

use rspirv::spirv::{BuiltIn, Capability, Op as Spv, Scope};

use crate::spirv::Emitter;
use crate::spirv::module::Scalar::U32;
use crate::spirv::module::{Id, Module};

impl Emitter<'_, '_> {
    /// A word from the lane of the quad that two bits of `pattern` name for each.
    pub(in crate::spirv) fn quad_exchange(&mut self, word: Id, pattern: u8) -> Id {
        let scope = self.module.word(Scope::Subgroup as u32);
        let quad_op = |module: &mut Module, op, number: u8| {
            let number = module.word(number.into());
            module.op(op, U32, &[scope, word, number])
        };
        let source = |lane: u8| pattern >> (2 * lane) & 3;
        if (0..4).all(|lane| source(lane) ^ lane == source(0)) {
            let direction = source(0).checked_sub(1);
            return direction
                .map_or(word, |direction| quad_op(&mut self.module, Spv::GroupNonUniformQuadSwap, direction));
        }
        let first = quad_op(&mut self.module, Spv::GroupNonUniformQuadBroadcast, source(0));
        (0..4).filter(|&read| read != source(0) && (1..4).any(|lane| source(lane) == read)).fold(
            first,
            |others, read| {
                let readers = (0..4).fold(0, |mask, lane| mask | u32::from(source(lane) == read) << lane);
                let (lane, readers) = (self.lane_in_quad(), self.module.word(readers));
                let module = &mut self.module;
                let shifted = module.op(Spv::ShiftRightLogical, U32, &[readers, lane]);
                let bit = module.op_with(Spv::BitwiseAnd, U32, shifted, 1);
                let operands = [
                    module.compare(Spv::INotEqual, U32, bit, 0),
                    quad_op(module, Spv::GroupNonUniformQuadBroadcast, read),
                    others,
                ];
                module.op(Spv::Select, U32, &operands)
            },
        )
    }

    /// The index of a lane that runs alone. It cannot tell which wave it is in, so any that fits its quad will do.
    pub(in crate::spirv) fn lane_in_quad(&mut self) -> Id {
        if !self.ir.stage().has_quads() || !self.memory.host.pixel_quads {
            return self.module.word(0);
        }
        self.module.require(Capability::GroupNonUniform);
        let invocation = self.memory.built_in(&mut self.module, BuiltIn::SubgroupLocalInvocationId, None);
        self.module.op_with(Spv::BitwiseAnd, U32, invocation, 3)
    }
}
