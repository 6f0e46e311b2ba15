//! The f32 primitives that take a few of the host's operations, and fewer where their users [cannot tell](super::visible).

use rspirv::spirv::Op as Spv;

use super::visible::{LOG_ERROR, RANGE};
use crate::model::Value;
use crate::spirv::Emitter;
use crate::spirv::module::Id;
use crate::spirv::module::Scalar::{F32, U32};
use crate::{Op, Type};

/// The centre and the radius of the numbers whose logarithm is a series: from 7/8 to 5/4.
const NEAR_ONE: [f32; 2] = [1.0625, 0.1875];
/// The minimax polynomial of `log2(1 + d) / d` there, from the highest power down. Its relative error is 1.2e-8.
const LOGARITHM: [f32; 7] =
    [0.149_178_22, -0.239_400_68, 0.290_008_43, -0.360_760_24, 0.480_888_28, -0.721_347_1, std::f32::consts::LOG2_E];

const LARGEST_HALF: f32 = 65504.0;
/// How many of the least f16 make 1.
const HALF_UNITS: f32 = (1 << 24) as f32;
/// The bits of an f32 that a normal f16 has.
const HALF_BITS: u64 = 0xffff_e000;

impl Emitter<'_, '_> {
    fn single(&mut self, number: f32) -> Id {
        self.module.constant(F32, number.to_bits().into())
    }

    fn with_single(&mut self, op: Op, x: Id, number: f32) -> Id {
        let number = self.single(number);
        self.on_floats(op, Type::B32, [x, number, 0])
    }

    /// [`Op::Log2NearOne`]. The series is short enough to cost less than a branch.
    pub(super) fn log2_near_one(&mut self, value: Value) -> Id {
        let x = self.operand(self.ir[value].operands[0], F32);
        let hosts = self.on_floats(Op::Log2, Type::B32, [x, 0, 0]);
        if self.memory.host.precise_logarithm || !self.floats.visible.has(value, LOG_ERROR) {
            return hosts;
        }
        let (step, [highest, lower @ ..]) = (self.with_single(Op::FSub, x, 1.0), LOGARITHM.map(|it| self.single(it)));
        let ratio = lower.into_iter().fold(highest, |sum, term| self.on_floats(Op::Fma, Type::B32, [sum, step, term]));
        let series = self.on_floats(Op::FMul, Type::B32, [ratio, step, 0]);
        let distance = self.with_single(Op::FSub, x, NEAR_ONE[0]);
        let distance = self.on_floats(Op::FAbs, Type::B32, [distance, 0, 0]);
        let is_near = self.with_single(Op::FLe, distance, NEAR_ONE[1]);
        self.module.op(Spv::Select, F32, &[is_near, series, hosts])
    }

    /// [`Op::TruncToF16`].
    pub(super) fn trunc_to_f16(&mut self, value: Value) -> Id {
        let (x, has_range) = (self.operand(self.ir[value].operands[0], F32), self.floats.visible.has(value, RANGE));
        let mut clamped = x;
        if has_range {
            clamped = self.with_single(Op::FMax, clamped, -LARGEST_HALF);
            clamped = self.with_single(Op::FMin, clamped, LARGEST_HALF);
        }
        let bits = self.module.op(Spv::Bitcast, U32, &[clamped]);
        let bits = self.module.op_with(Spv::BitwiseAnd, U32, bits, HALF_BITS);
        let mut short = self.module.op(Spv::Bitcast, F32, &[bits]);
        if has_range {
            // Every f16 is a whole number of the least one.
            let units = self.with_single(Op::FMul, short, HALF_UNITS);
            let whole = match self.memory.host.widest_rounded_float {
                ..32 => self.module.round_by_adding(Op::Trunc, Type::B32, units),
                _ => self.on_floats(Op::Trunc, Type::B32, [units, 0, 0]),
            };
            short = self.with_single(Op::FMul, whole, HALF_UNITS.recip());
        }
        // The clamp loses an infinity, and the mask may make one of a NaN. AMD's arithmetic would not quiet that NaN.
        let size = self.on_floats(Op::FAbs, Type::B32, [x, 0, 0]);
        let is_finite = self.with_single(Op::FLe, size, f32::MAX);
        self.module.op(Spv::Select, F32, &[is_finite, short, x])
    }
}
