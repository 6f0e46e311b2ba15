//! Arithmetic on pairs of f16, as the host's own.
//!
//! The IR holds a pair as a word, and swaps and negates its halves with integer operations. Those are undone here, since
//! a host has them for free as modifiers of its operands.

use rspirv::spirv::{Decoration, GlslStd450Op as Glsl, Op as Spv};

use crate::Op;
use crate::model::{Cause, Value};
use crate::spirv::Emitter;
use crate::spirv::module::Id;
use crate::spirv::module::Scalar::{F16, F32, U32};

const HALF: u64 = 0xffff;
const SIGN: u64 = 0x8000;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Modifiers {
    negates: bool,
    drops_sign: bool,
}

impl Emitter<'_, '_> {
    /// A primitive named `pair_`. It is scalar if no operand has a high half.
    pub(in crate::spirv) fn pair_arithmetic(&mut self, value: Value, plain: Op) -> Result<(), Cause> {
        if !self.memory.host.float16 {
            return Err(Cause::Host("it has no 16-bit floats".into()));
        }
        let ir = self.ir;
        let operands = &ir[value].operands[..plain.operands().len()];
        let is_scalar = operands.iter().all(|&operand| ir[operand].max <= HALF);
        let ids = operands.iter().map(|&own| if is_scalar { self.low_half(own) } else { self.pair(own) });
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

    fn as_pair(&mut self, word: Value) -> Id {
        let (ty, bits) = (self.module.vector(F16, 2), self.bits(word));
        self.module.typed(Spv::Bitcast, ty, &[bits])
    }

    fn pair(&mut self, word: Value) -> Id {
        let halves = self.ir.operands_of(Op::Or, word).and_then(|[low, high, _]| {
            Some([low, self.ir.under(high, Op::Shl, 16)?]).filter(|_| self.ir[low].max <= HALF)
        });
        let Some(halves) = halves else { return self.as_pair(word) };
        let (ty, [low, high]) = (self.module.vector(F16, 2), halves.map(|half| self.unmodified(half)));
        if low.1 != high.1 {
            let halves = halves.map(|half| self.low_half(half));
            return self.module.typed(Spv::CompositeConstruct, ty, &halves);
        }
        let halves = [self.plain_half(low.0), self.plain_half(high.0)];
        let pair = self.module.typed(Spv::CompositeConstruct, ty, &halves);
        self.modified(ty, pair, low.1)
    }

    /// A half without its negation and its magnitude, and which of those it had.
    fn unmodified(&self, half: Value) -> (Value, Modifiers) {
        let negated = self.ir.under(half, Op::Xor, SIGN);
        let sized = self.ir.under(negated.unwrap_or(half), Op::And, SIGN - 1);
        (sized.or(negated).unwrap_or(half), Modifiers { negates: negated.is_some(), drops_sign: sized.is_some() })
    }

    fn modified(&mut self, ty: Id, mut id: Id, modifiers: Modifiers) -> Id {
        if modifiers.drops_sign {
            id = self.module.glsl(Glsl::FAbs, ty, &[id]);
        }
        if modifiers.negates { self.module.typed(Spv::FNegate, ty, &[id]) } else { id }
    }

    fn low_half(&mut self, word: Value) -> Id {
        let (plain, modifiers) = self.unmodified(word);
        let (ty, half) = (self.module.scalar(F16), self.plain_half(plain));
        self.modified(ty, half, modifiers)
    }

    fn plain_half(&mut self, word: Value) -> Id {
        if let Some([single, ..]) = self.ir.operands_of(Op::F32ToF16, word) {
            let single = self.operand(single, F32);
            let half = self.module.op(Spv::FConvert, F16, &[single]);
            self.module.decorate(half, Decoration::NoContraction, &[]);
            return half;
        }
        let (whole, index) = match self.ir.under(word, Op::LShr, 16) {
            Some(whole) => (whole, 1),
            None => (self.ir.under(word, Op::And, HALF).unwrap_or(word), 0),
        };
        let pair = self.as_pair(whole);
        self.module.op(Spv::CompositeExtract, F16, &[pair, index])
    }
}
