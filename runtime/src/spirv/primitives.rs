//! Each IR primitive as SPIR-V.

use rspirv::spirv::{Decoration, GlslStd450Op as Glsl, Op as Spv};
use wavelift_primitives::Slot;

use super::module::{Id, Module, Scalar};
use crate::model::{Ops, Value};
use crate::{Class, Op, Type};

/// The type that a slot of an operation on `ty` has in the module.
#[inline]
pub(super) fn scalar_of(slot: Slot, ty: Type) -> Scalar {
    match slot {
        Slot::Float => Scalar::float_of(ty),
        Slot::F32 => Scalar::F32,
        Slot::F64 => Scalar::F64,
        _ => Scalar::bits_of(slot.fixed().unwrap_or(ty)),
    }
}

/// Which operand of `op` is a shift count, and the mask that the IR applies to it and SPIR-V does not.
#[inline]
pub(super) fn shift_count(op: Op, ty: Type) -> Option<(usize, u64)> {
    let index = match op {
        Op::Shl | Op::LShr | Op::AShr => 1,
        Op::FunnelShr => 2,
        _ => return None,
    };
    Some((index, u64::from(ty.bits() - 1)))
}

enum Form {
    Core(Spv),
    Extended(Glsl),
}

impl Module {
    /// The operands have the types of [`scalar_of`], and a shift count is in range.
    /// Returns `None` for a primitive that must have been lowered before.
    pub(super) fn primitive(&mut self, op: Op, ty: Type, operands: &[Id]) -> Option<Id> {
        use Form::{Core, Extended};
        let result = scalar_of(op.result(), ty);
        let logic = |on_bools, on_bits| Core(if ty == Type::Bool { on_bools } else { on_bits });
        let form = match op {
            Op::And if ty == Type::B64 => return Some(self.long_logic(Spv::BitwiseAnd, [operands[0], operands[1]])),
            Op::Or if ty == Type::B64 => return Some(self.long_logic(Spv::BitwiseOr, [operands[0], operands[1]])),
            Op::And => logic(Spv::LogicalAnd, Spv::BitwiseAnd),
            Op::Or => logic(Spv::LogicalOr, Spv::BitwiseOr),
            Op::Xor => logic(Spv::LogicalNotEqual, Spv::BitwiseXor),
            Op::Not => logic(Spv::LogicalNot, Spv::Not),
            Op::Eq => logic(Spv::LogicalEqual, Spv::IEqual),
            Op::Select => Core(Spv::Select),
            Op::ULt => Core(Spv::ULessThan),
            Op::SLt => Core(Spv::SLessThan),
            Op::Add => Core(Spv::IAdd),
            Op::Sub => Core(Spv::ISub),
            Op::Mul => Core(Spv::IMul),
            Op::Shl => Core(Spv::ShiftLeftLogical),
            Op::LShr => Core(Spv::ShiftRightLogical),
            Op::AShr => Core(Spv::ShiftRightArithmetic),
            Op::UMin => Extended(Glsl::UMin),
            Op::UMax => Extended(Glsl::UMax),
            Op::SMin => Extended(Glsl::SMin),
            Op::SMax => Extended(Glsl::SMax),
            Op::BitCount => Core(Spv::BitCount),
            Op::BitReverse => Core(Spv::BitReverse),
            Op::FindMsb => Extended(Glsl::FindUMsb),
            Op::FindLsb => Extended(Glsl::FindILsb),
            Op::Low => Core(Spv::UConvert),
            Op::SignExtend => Core(Spv::SConvert),
            Op::FAdd | Op::FSub | Op::FMul => return Some(self.precise(op, result, [operands[0], operands[1], 0])),
            Op::Fma => return Some(self.precise(op, result, [operands[0], operands[1], operands[2]])),
            Op::FDiv => Core(Spv::FDiv),
            Op::FNeg => Core(Spv::FNegate),
            Op::FAbs => Extended(Glsl::FAbs),
            Op::FMin => Extended(Glsl::NMin),
            Op::FMax => Extended(Glsl::NMax),
            Op::Floor => Extended(Glsl::Floor),
            Op::Ceil => Extended(Glsl::Ceil),
            Op::Trunc => Extended(Glsl::Trunc),
            Op::RoundEven => Extended(Glsl::RoundEven),
            Op::Sqrt => Extended(Glsl::Sqrt),
            Op::Rsqrt => Extended(Glsl::InverseSqrt),
            Op::Exp2 => Extended(Glsl::Exp2),
            Op::Log2 => Extended(Glsl::Log2),
            Op::Sin => Extended(Glsl::Sin),
            Op::Cos => Extended(Glsl::Cos),
            Op::FEq => Core(Spv::FOrdEqual),
            Op::FLt => Core(Spv::FOrdLessThan),
            Op::FLe => Core(Spv::FOrdLessThanEqual),
            Op::IsNan => Core(Spv::IsNan),
            Op::U32ToF32 | Op::U32ToF64 => Core(Spv::ConvertUToF),
            Op::I32ToF32 | Op::I32ToF64 => Core(Spv::ConvertSToF),
            Op::F32ToF64 | Op::F64ToF32 => Core(Spv::FConvert),
            _ => return self.composite(op, ty, operands),
        };
        let result = self.scalar(result);
        Some(match form {
            Core(spv) => self.typed(spv, result, operands),
            Extended(glsl) => self.glsl(glsl, result, operands),
        })
    }

    /// A sum, a difference, a product or an fma. The guest has fused what it wanted fused, and its sequences must not
    /// be reassociated.
    #[inline(always)]
    pub(super) fn precise(&mut self, op: Op, float: Scalar, [a, b, c]: [Id; 3]) -> Id {
        let ty = self.scalar(float);
        let id = match op {
            Op::FAdd => self.typed(Spv::FAdd, ty, &[a, b]),
            Op::FSub => self.typed(Spv::FSub, ty, &[a, b]),
            Op::FMul => self.typed(Spv::FMul, ty, &[a, b]),
            _ => self.glsl(Glsl::Fma, ty, &[a, b, c]),
        };
        self.decorate(id, Decoration::NoContraction, &[]);
        id
    }

    /// The primitives that take several instructions.
    fn composite(&mut self, op: Op, ty: Type, operands: &[Id]) -> Option<Id> {
        use Scalar::{Bool, F32, U32, U64};
        Some(match (op, operands) {
            (Op::Assume, &[_, value]) => value,
            (Op::UMulHigh | Op::SMulHigh, _) => {
                let word = self.scalar(U32);
                let pair = self.shared_type(Spv::TypeStruct, &[word, word]);
                let product =
                    self.typed(if op == Op::UMulHigh { Spv::UMulExtended } else { Spv::SMulExtended }, pair, operands);
                self.op(Spv::CompositeExtract, U32, &[product, 1])
            }
            (Op::AddWithCarry, &[a, b, carry]) => {
                let [one, zero] = [1, 0].map(|bits| self.word(bits));
                let terms = [self.op(Spv::IAdd, U32, &[a, b]), self.op(Spv::Select, U32, &[carry, one, zero])];
                self.op(Spv::IAdd, U32, &terms)
            }
            (Op::Carry, &[a, b, carry]) => {
                let room = self.op(Spv::Not, U32, &[a]);
                let beyond = self.op(Spv::UGreaterThan, Bool, &[b, room]);
                if carry == self.constant(Bool, 0) {
                    return Some(beyond);
                }
                let reaches = self.op(Spv::UGreaterThanEqual, Bool, &[b, room]);
                self.op(Spv::Select, Bool, &[carry, reaches, beyond])
            }
            (Op::FunnelShr, &[high, low, count]) => {
                let whole = self.pack(low, high);
                let shifted = self.op(Spv::ShiftRightLogical, U64, &[whole, count]);
                self.op(Spv::UConvert, U32, &[shifted])
            }
            (Op::WholeQuads, &[mask]) => {
                let gathered = [1, 2].into_iter().fold(mask, |bits, count| {
                    let shifted = self.op_with(Spv::ShiftRightLogical, U32, bits, count);
                    self.op(Spv::BitwiseOr, U32, &[bits, shifted])
                });
                let firsts = self.op_with(Spv::BitwiseAnd, U32, gathered, 0x1111_1111);
                self.op_with(Spv::IMul, U32, firsts, 15)
            }
            (Op::Pack, &[low, high]) => self.pack(low, high),
            (Op::High, &[whole]) => self.halves(whole, [1])[0],
            (Op::FloatToU32 | Op::FloatToI32, &[value]) => {
                self.saturate(op == Op::FloatToI32, Scalar::float_of(ty), value)
            }
            (Op::F16ToF32, _) => {
                let pair = self.vector(F32, 2);
                let pair = self.glsl(Glsl::UnpackHalf2x16, pair, operands);
                self.op(Spv::CompositeExtract, F32, &[pair, 0])
            }
            (Op::PackF16, &[value]) => {
                let (pair, zero, word) = (self.vector(F32, 2), self.constant(F32, 0), self.scalar(U32));
                let pair = self.typed(Spv::CompositeConstruct, pair, &[value, zero]);
                self.glsl(Glsl::PackHalf2x16, word, &[pair])
            }
            _ => return None,
        })
    }

    /// In the form that hosts know for a rotation.
    pub(super) fn rotate_right(&mut self, word: Id, count: u32) -> Id {
        let counts = [count, count.wrapping_neg()].map(|count| self.word(count % 32));
        let low = self.op(Spv::ShiftRightLogical, Scalar::U32, &[word, counts[0]]);
        let high = self.op(Spv::ShiftLeftLogical, Scalar::U32, &[word, counts[1]]);
        self.op(Spv::BitwiseOr, Scalar::U32, &[low, high])
    }

    /// The 64-bit value with these halves.
    pub(super) fn pack(&mut self, low: Id, high: Id) -> Id {
        if high == self.word(0) {
            self.op(Spv::UConvert, Scalar::U64, &[low])
        } else if self.splits_long_logic {
            let ([low, high], count) =
                ([low, high].map(|half| self.op(Spv::UConvert, Scalar::U64, &[half])), self.word(32));
            let high = self.op(Spv::ShiftLeftLogical, Scalar::U64, &[high, count]);
            self.op(Spv::IAdd, Scalar::U64, &[low, high])
        } else {
            let pair = self.vector(Scalar::U32, 2);
            let pair = self.typed(Spv::CompositeConstruct, pair, &[low, high]);
            self.op(Spv::Bitcast, Scalar::U64, &[pair])
        }
    }

    /// The wanted halves of a 64-bit value; 0 is the low one.
    pub(super) fn halves<const N: usize>(&mut self, whole: Id, wanted: [u32; N]) -> [Id; N] {
        let pair = self.vector(Scalar::U32, 2);
        let pair = self.typed(Spv::Bitcast, pair, &[whole]);
        wanted.map(|half| self.op(Spv::CompositeExtract, Scalar::U32, &[pair, half]))
    }

    fn long_logic(&mut self, op: Spv, operands: [Id; 2]) -> Id {
        if !self.splits_long_logic {
            return self.op(op, Scalar::U64, &operands);
        }
        let [a, b] = operands.map(|whole| self.halves(whole, [0, 1]));
        let [low, high] = [0, 1].map(|half| self.op(op, Scalar::U32, &[a[half], b[half]]));
        self.pack(low, high)
    }

    /// A 64-bit value under a constant mask.
    pub(super) fn masked(&mut self, value: Id, mask: u64) -> Id {
        let mask = self.constant(Scalar::U64, mask);
        self.long_logic(Spv::BitwiseAnd, [value, mask])
    }

    /// Converts a float to an integer. SPIR-V leaves every case out of range undefined.
    fn saturate(&mut self, signed: bool, float: Scalar, value: Id) -> Id {
        let bits = |number: f64| if float == Scalar::F64 { number.to_bits() } else { (number as f32).to_bits().into() };
        let (convert, least, greatest) = match signed {
            true => (Spv::ConvertFToS, i32::MIN.into(), i32::MAX as u32),
            false => (Spv::ConvertFToU, 0.0, u32::MAX),
        };
        let (ty, least) = (self.scalar(float), self.constant(float, bits(least)));
        let raised = self.glsl(Glsl::NMax, ty, &[value, least]);
        let converted = self.op(convert, Scalar::U32, &[raised]);
        let is_huge = self.compare(Spv::FOrdGreaterThanEqual, float, value, bits(f64::from(greatest) + 1.0));
        let (greatest, zero) = (self.word(greatest), self.word(0));
        let clamped = self.op(Spv::Select, Scalar::U32, &[is_huge, greatest, converted]);
        if !signed {
            // A NaN was raised to 0.
            return clamped;
        }
        let is_nan = self.op(Spv::IsNan, Scalar::Bool, &[value]);
        self.op(Spv::Select, Scalar::U32, &[is_nan, zero, clamped])
    }
}

/// Lets code that is written against [`Ops`] append to the module directly.
pub(super) struct Direct<'a> {
    module: &'a mut Module,
    /// The id of each value's bits, its type, and the bits themselves for a constant.
    values: Vec<(Id, Type, Option<u64>)>,
}

impl<'a> Direct<'a> {
    pub fn new(module: &'a mut Module) -> Self {
        Self { module, values: Vec::new() }
    }

    pub fn value(&mut self, id: Id, ty: Type) -> Value {
        self.values.push((id, ty, None));
        Value(self.values.len() as u32 - 1)
    }

    pub fn id(&self, value: Value) -> Id {
        self.values[value.index()].0
    }
}

impl Ops for Direct<'_> {
    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let bits = bits & ty.ones();
        self.values.push((self.module.constant(Scalar::bits_of(ty), bits), ty, Some(bits)));
        Value(self.values.len() as u32 - 1)
    }

    fn as_constant(&self, value: Value) -> Option<u64> {
        self.values[value.index()].2
    }

    fn op(&mut self, op: Op, operands: &[Value]) -> Value {
        let ty = self.values[operands[op.typed_operand()].index()].1;
        if op.class() == Class::ExactFloat {
            return crate::ir::expand::softfloat::expand(self, op, ty, operands);
        }
        let mut ids: Vec<_> = operands.iter().map(|&operand| self.id(operand)).collect();
        for (id, &slot) in ids.iter_mut().zip(op.operands()).filter(|(_, slot)| scalar_of(**slot, ty).is_float()) {
            *id = self.module.op(Spv::Bitcast, scalar_of(slot, ty), &[*id]);
        }
        if let Some((index, mask)) = shift_count(op, ty) {
            ids[index] = self.module.op_with(Spv::BitwiseAnd, Scalar::U32, ids[index], mask);
        }
        let result = op.result_type(ty);
        let mut id = self.module.primitive(op, ty, &ids).expect("code written against `Ops` alone has no wave to use");
        if scalar_of(op.result(), ty).is_float() {
            id = self.module.op(Spv::Bitcast, Scalar::bits_of(result), &[id]);
        }
        self.value(id, result)
    }
}
