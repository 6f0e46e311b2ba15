//! Arithmetic on pairs of f16, as the host's own.
//!
//! The IR holds a pair as a word, and swaps and negates its halves with integer operations. Those are undone here, since
//! a host has them for free as modifiers of its operands.

use rspirv::spirv::{Decoration, GlslStd450Op as Glsl, Op as Spv};

use crate::Op;
use crate::model::{Cause, Value};
use crate::spirv::Emitter;
use crate::spirv::module::Id;
use crate::spirv::module::Scalar::{F16, U32};

const HALF: u64 = 0xffff;
const SIGN: u64 = 0x8000;
/// A negation of a magnitude.
const MAX_MODIFIERS: u32 = 2;

impl Emitter<'_, '_> {
    /// A primitive named `pair_`. It is scalar if no operand has a high half.
    pub(in crate::spirv) fn pair_arithmetic(&mut self, value: Value, plain: Op) -> Result<(), Cause> {
        if !self.memory.host.float16 {
            return Err(Cause::Host("it has no 16-bit floats".into()));
        }
        let ir = self.ir;
        let operands = &ir[value].operands[..plain.operands().len()];
        let is_scalar = operands.iter().all(|&operand| ir[operand].max <= HALF);
        let ids =
            operands.iter().map(|&own| if is_scalar { self.low_half(own, MAX_MODIFIERS) } else { self.pair(own) });
        let (ids, module) = (Vec::from_iter(ids), &mut self.module);
        let (ty, pair) = (module.vector(F16, if is_scalar { 1 } else { 2 }), module.vector(F16, 2));
        let mut result = match plain {
            Op::FAdd => module.typed(Spv::FAdd, ty, &ids),
            Op::FMul => module.typed(Spv::FMul, ty, &ids),
            Op::Fma => module.glsl(Glsl::Fma, ty, &ids),
            Op::FMin => module.glsl(Glsl::NMin, ty, &ids),
            _ => module.glsl(Glsl::NMax, ty, &ids),
        };
        module.decorate(result, Decoration::NoContraction, &[]);
        if is_scalar {
            let zero = module.constant(F16, 0);
            result = module.typed(Spv::CompositeConstruct, pair, &[result, zero]);
        }
        let word = module.op(Spv::Bitcast, U32, &[result]);
        self.define(value, U32, word);
        Ok(())
    }

    /// `inner`, if the value is `inner op bits`.
    fn under(&self, value: Value, op: Op, bits: u64) -> Option<Value> {
        let [inner, constant, _] = self.ir.operands_of(op, value)?;
        (self.ir.as_constant(constant) == Some(bits)).then_some(inner)
    }

    fn as_pair(&mut self, word: Value) -> Id {
        let (ty, bits) = (self.module.vector(F16, 2), self.bits(word));
        self.module.typed(Spv::Bitcast, ty, &[bits])
    }

    fn pair(&mut self, word: Value) -> Id {
        let halves = self.ir.operands_of(Op::Or, word).and_then(|[low, high, _]| {
            Some([low, self.under(high, Op::Shl, 16)?]).filter(|_| self.ir[low].max <= HALF)
        });
        let Some(halves) = halves else { return self.as_pair(word) };
        let (ty, halves) = (self.module.vector(F16, 2), halves.map(|half| self.low_half(half, MAX_MODIFIERS)));
        self.module.typed(Spv::CompositeConstruct, ty, &halves)
    }

    fn low_half(&mut self, word: Value, modifiers: u32) -> Id {
        if let Some(inner) = self.under(word, Op::Xor, SIGN).filter(|_| modifiers > 0) {
            let half = self.low_half(inner, modifiers - 1);
            return self.module.op(Spv::FNegate, F16, &[half]);
        } else if let Some(inner) = self.under(word, Op::And, SIGN - 1).filter(|_| modifiers > 0) {
            let (half, ty) = (self.low_half(inner, modifiers - 1), self.module.scalar(F16));
            return self.module.glsl(Glsl::FAbs, ty, &[half]);
        }
        let (whole, index) = match self.under(word, Op::LShr, 16) {
            Some(whole) => (whole, 1),
            None => (self.under(word, Op::And, HALF).unwrap_or(word), 0),
        };
        let pair = self.as_pair(whole);
        self.module.op(Spv::CompositeExtract, F16, &[pair, index])
    }
}
