//! Rounds floats to whole numbers by arithmetic, for a driver whose own rounding is wrong.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use crate::spirv::module::{Id, Module, Scalar};
use crate::{Op, Type};

impl Module {
    /// `op` is `Floor`, `Ceil`, `Trunc` or `RoundEven`.
    pub(in crate::spirv) fn round_by_adding(&mut self, op: Op, ty: Type, value: Id) -> Id {
        let (float, integer) = (Scalar::float_of(ty), Scalar::bits_of(ty));
        // From the second of these on, every float is whole. So a sum with it is rounded to a whole number.
        let [one, whole] = match ty {
            Type::B64 => [1.0, 1.0 / f64::EPSILON].map(f64::to_bits),
            _ => [1.0, 1.0 / f32::EPSILON].map(|number| number.to_bits().into()),
        }
        .map(|bits| self.constant(float, bits));
        let float_type = self.scalar(float);
        let size = self.glsl(Glsl::FAbs, float_type, &[value]);
        let sum = self.precise(Op::FAdd, float, [size, whole, 0]);
        let mut rounded = self.precise(Op::FSub, float, [sum, whole, 0]);
        if op != Op::RoundEven {
            let [down, up] = [(Spv::FOrdGreaterThan, Op::FSub), (Spv::FOrdLessThan, Op::FAdd)].map(|(test, step)| {
                let (is_past, back) =
                    (self.op(test, Scalar::Bool, &[rounded, size]), self.precise(step, float, [rounded, one, 0]));
                self.op(Spv::Select, float, &[is_past, back, rounded])
            });
            let test = if op == Op::Floor { Spv::FOrdLessThan } else { Spv::FOrdGreaterThan };
            let grows =
                if op == Op::Trunc { self.constant(Scalar::Bool, 0) } else { self.compare(test, float, value, 0) };
            rounded = self.op(Spv::Select, float, &[grows, up, down]);
        }
        let [bits, rounded] = [value, rounded].map(|id| self.op(Spv::Bitcast, integer, &[id]));
        let top = self.word(ty.bits() - 1);
        let sign = self.op(Spv::ShiftRightLogical, integer, &[bits, top]);
        let sign = self.op(Spv::ShiftLeftLogical, integer, &[sign, top]);
        let signed = self.op(Spv::IAdd, integer, &[rounded, sign]);
        let (signed, has_fraction) =
            (self.op(Spv::Bitcast, float, &[signed]), self.op(Spv::FOrdLessThan, Scalar::Bool, &[size, whole]));
        self.op(Spv::Select, float, &[has_fraction, signed, value])
    }
}
