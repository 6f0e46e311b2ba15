//! Mends the f32 operations that a driver gets right only for ordinary operands, as Vulkan allows.
//!
//! | operation | SwiftShader | here |
//! | --- | --- | --- |
//! | `Log2` of a zero, a negative number or a NaN | Some number. | Minus infinity, or a NaN. |
//! | `Exp2` of a NaN, or below -126 | Some number. | A NaN, or 0. |
//! | An integer from 2^31 on as a float | Rounded twice. | Its halves are converted, and their sum is rounded. |
//! | `Fma(x, positive, 0)` that underflows | The sum loses its sign. | `(x + 0) * positive` |

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use crate::Op;
use crate::spirv::module::Scalar::{F32, U32};
use crate::spirv::module::{Id, Module};

fn single(module: &mut Module, number: f32) -> Id {
    module.constant(F32, number.to_bits().into())
}

/// `value`, but `number` where `x` compares so with `bound`.
fn unless(module: &mut Module, value: Id, (test, x, bound): (Spv, Id, f32), number: f32) -> Id {
    let operands = [module.compare(test, F32, x, bound.to_bits().into()), single(module, number), value];
    module.op(Spv::Select, F32, &operands)
}

pub(super) fn lower(module: &mut Module) {
    let (float, numbers) = (module.scalar(F32), module.numbers());
    let number = |id| numbers.get(&id).map(|&bits| f32::from_bits(bits as u32));
    module.rewrite(|module, op, words| {
        let value = match (op, words.strip_prefix(&[float])?) {
            (Spv::ExtInst, &[_, _, name, x]) if name == Glsl::Log2 as u32 => {
                let hosts = module.glsl(Glsl::Log2, float, &[x]);
                let value = unless(module, hosts, (Spv::FOrdLessThan, x, f32::MIN_POSITIVE), f32::NEG_INFINITY);
                unless(module, value, (Spv::FUnordLessThanEqual, x, -f32::MIN_POSITIVE), f32::NAN)
            }
            (Spv::ExtInst, &[_, _, name, x]) if name == Glsl::Exp2 as u32 => {
                let hosts = module.glsl(Glsl::Exp2, float, &[x]);
                let value = unless(module, hosts, (Spv::FUnordLessThan, x, -126.0), f32::NAN);
                unless(module, value, (Spv::FOrdLessThan, x, -126.0), 0.0)
            }
            (Spv::ExtInst, &[_, _, name, x, factor, zero])
                if name == Glsl::Fma as u32
                    && numbers.get(&zero) == Some(&0)
                    && number(factor)?.is_normal()
                    && number(factor)? > 0.0 =>
            {
                let sum = module.precise(Op::FAdd, F32, [x, zero, 0]);
                module.precise(Op::FMul, F32, [sum, factor, 0])
            }
            (Spv::ConvertUToF, &[_, x]) => {
                let halves = [(Spv::ShiftRightLogical, 16), (Spv::BitwiseAnd, 0xffff)].map(|(op, bits)| {
                    let half = module.op_with(op, U32, x, bits);
                    module.op(Spv::ConvertSToF, F32, &[half])
                });
                let scale = single(module, 65536.0);
                let high = module.precise(Op::FMul, F32, [halves[0], scale, 0]);
                module.precise(Op::FAdd, F32, [high, halves[1], 0])
            }
            _ => return None,
        };
        module.statement(Spv::CopyObject, &[float, words[1], value]);
        Some(())
    });
}
