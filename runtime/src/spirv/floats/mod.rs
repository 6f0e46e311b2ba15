//! The float primitives whose code depends on the host and on the module's float controls.
//!
//! | the operation | the host's arithmetic | code |
//! | --- | --- | --- |
//! | keeps or flushes denormals | does the same | The host's operation. |
//! | flushes | may keep | The same, with its operands and its result flushed. |
//! | keeps | may flush | The same, and a call of an exact routine if an operand is tiny. See also `float_runs`. |
//! | is one of very many fmas that keep | flushes only those | The same, or a product and a sum if it meets a denormal. |
//! | rounds toward zero | rounds to nearest | A call of an exact routine. |

mod composite;
mod halves;
pub(super) mod modes;
pub(super) mod rare;
mod rounding;
mod runs;
mod visible;

use rspirv::spirv::{Decoration, GlslStd450Op as Glsl, Op as Spv};

use self::modes::control_of;
use super::Emitter;
use super::module::{Id, Module, Scalar};
use super::primitives::Direct;
use crate::ir::expand::softfloat::{Builder, Format, Word, expand, round_to_half};
use crate::ir::{Body, Ir, Kind};
use crate::model::Value;
use crate::{Op, Type};

/// How far to look for the operation that made a value.
const MAX_DEPTH: u32 = 3;

/// A function of the module that computes a sum, a difference, a product or an fma exactly.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Routine {
    /// To nearest with denormals, from the host's arithmetic on scaled operands.
    Scaled(Op),
    /// Under this control word, from integers.
    Integer(Op, u64),
}

/// The magnitude of a constant.
pub(super) fn size_of(ir: &Ir, value: Value) -> Option<i64> {
    ir.as_constant(value).map(|bits| (bits & ir[value].ty.ones() >> 1) as i64)
}

#[inline]
pub(super) fn is_zero_or_unit(ir: &Ir, value: Value) -> bool {
    size_of(ir, value).is_some_and(|size| size == 0 || size == Format::of(ir[value].ty).one())
}

/// Whether the value is known to be no denormal.
fn is_flushed(ir: &Ir, value: Value, depth: u32) -> bool {
    let inst = &ir[value];
    let all = |operands: &[Value]| depth > 0 && operands.iter().all(|&operand| is_flushed(ir, operand, depth - 1));
    match inst.kind {
        Kind::Op(Op::Ftz | Op::U32ToF32 | Op::I32ToF32 | Op::U32ToF64 | Op::I32ToF64 | Op::F16ToF32) => true,
        Kind::Op(Op::Floor | Op::Ceil | Op::Trunc | Op::RoundEven | Op::TruncToF16) => true,
        Kind::Op(Op::FNeg | Op::FAbs | Op::IeeeNeg | Op::IeeeAbs) => all(&inst.operands[..1]),
        Kind::Op(Op::Select) => all(&inst.operands[1..]),
        Kind::Op(op) => control_of(ir, op, inst).is_some_and(|(_, control)| control & Op::FLUSH != 0),
        _ => size_of(ir, value).is_some_and(|size| size == 0 || size >= Format::of(inst.ty).smallest_normal()),
    }
}

/// Whether the value is a sum, a difference or an fma, but for its sign.
fn is_sum(ir: &Ir, value: Value, depth: u32) -> bool {
    match ir[value].kind {
        Kind::Op(Op::Ftz | Op::FNeg | Op::IeeeNeg) => depth > 0 && is_sum(ir, ir[value].operands[0], depth - 1),
        Kind::Op(op) => matches!(op.controlled().map_or(op, |(plain, _)| plain), Op::FAdd | Op::FSub | Op::Fma),
        _ => false,
    }
}

/// Whether the value has been through an `Ftz` that may have left a denormal to the next operation.
fn awaits_flush(ir: &Ir, body: &Body, mut value: Value) -> bool {
    for op in [Op::FNeg, Op::FAbs] {
        value = ir.operands_of(op, value).map_or(value, |[inner, ..]| inner);
    }
    let may_be_denormal = |value| !is_flushed(ir, value, MAX_DEPTH);
    ir.operands_of(Op::Ftz, value).is_some_and(|[inner, ..]| match ir[inner].is_param() {
        true => body.incoming(ir, inner).any(|argument| argument != inner && may_be_denormal(argument)),
        false => may_be_denormal(inner),
    })
}

/// `x`, if the comparison holds for every number because it is of `|x|` or `-|x|` and a constant of the other sign.
fn decided_by_sign(ir: &Ir, plain: Op, [a, b, _]: [Value; 3]) -> Option<Value> {
    let inner = |ops: [Op; 2], value| ops.into_iter().find_map(|op| Some(ir.operands_of(op, value)?[0]));
    let [abs, neg] = [[Op::FAbs, Op::IeeeAbs], [Op::FNeg, Op::IeeeNeg]];
    let has_sign = |value: Value, negative: bool| match ir.as_constant(value) {
        _ if size_of(ir, value) == Some(0) => plain == Op::FLe,
        bits => plain != Op::FEq && bits.is_some_and(|bits| (bits > ir[value].ty.ones() >> 1) == negative),
    };
    inner(abs, b).filter(|_| has_sign(a, true)).or_else(|| inner(abs, inner(neg, a)?).filter(|_| has_sign(b, false)))
}

/// Whether a driver may replace the operation by one of its operands, which it then does not flush.
fn may_vanish(ir: &Ir, plain: Op, [a, b, c]: [Value; 3]) -> bool {
    let format = Format::of(ir[a].ty);
    let either = |size| [a, b].iter().any(|&operand| size_of(ir, operand) == Some(size));
    match plain {
        Op::FAdd | Op::FSub => either(0),
        Op::FMul => either(format.one()),
        Op::Fma => either(0) || either(format.one()) && size_of(ir, c) == Some(0),
        _ => a == b || [a, b].iter().any(|&operand| size_of(ir, operand) >= Some(format.infinity())),
    }
}

impl Module {
    /// Appends what `build` makes of these bits.
    pub(super) fn words<const N: usize>(
        &mut self,
        ty: Type,
        ids: [Id; N],
        build: impl for<'w> FnOnce([Word<'w>; N]) -> Word<'w>,
    ) -> Id {
        let mut direct = Direct::new(self);
        let values = ids.map(|id| direct.value(id, ty));
        let builder = Builder::new(&mut direct);
        let result = build(values.map(|value| builder.word(ty, value))).value;
        direct.id(result)
    }

    /// Defines a routine. It takes three operands, whether it uses them or not.
    fn float_routine(&mut self, routine: Routine, ty: Type) -> Id {
        let (format, bits) = (Format::of(ty), self.scalar(Scalar::bits_of(ty)));
        let (suspended, function, parameters) = self.open_function(bits, &[bits; 3]);
        let result = self.words(ty, [parameters[0], parameters[1], parameters[2]], |[a, b, c]| {
            let (Routine::Scaled(op) | Routine::Integer(op, _)) = routine;
            let terms = match op {
                Op::FAdd => [a, a.constant(ty, format.one()), b],
                Op::FSub => [a, a.constant(ty, format.one()), b ^ format.sign()],
                Op::FMul => [a, b, a.constant(ty, format.sign())],
                _ => [a, b, c],
            };
            match routine {
                Routine::Scaled(Op::FAdd | Op::FSub) => format.tiny_sum(a, terms[2]),
                Routine::Scaled(_) => format.scaled_fma(a, b, terms[2]),
                Routine::Integer(_, control) => format.integer_fma(terms, control),
            }
        });
        self.statement(Spv::ReturnValue, &[result]);
        self.close_function(suspended);
        function
    }

    /// Rounds an f32 to the bits of an f16, with the host's conversion.
    fn convert_to_half(&mut self, single: Id) -> Id {
        let half = self.op(Spv::FConvert, Scalar::F16, &[single]);
        self.decorate(half, Decoration::NoContraction, &[]);
        let (pair, zero) = (self.vector(Scalar::F16, 2), self.constant(Scalar::F16, 0));
        let pair = self.typed(Spv::CompositeConstruct, pair, &[half, zero]);
        self.op(Spv::Bitcast, Scalar::U32, &[pair])
    }

    /// NVIDIA's compiler drops a packing that is unpacked again. It cannot drop this, which changes some NaNs' bits.
    fn pinned_half(&mut self, bits: Id) -> Id {
        let (limit, word) = (self.word(0xfe00), self.scalar(Scalar::U32));
        self.glsl(Glsl::UMin, word, &[bits, limit])
    }

    fn convert_from_half(&mut self, bits: Id) -> Id {
        let pair = self.vector(Scalar::F16, 2);
        let pair = self.typed(Spv::Bitcast, pair, &[bits]);
        let half = self.op(Spv::CompositeExtract, Scalar::F16, &[pair, 0]);
        self.op(Spv::FConvert, Scalar::F32, &[half])
    }
}

impl Emitter<'_, '_> {
    /// Emits a host float primitive, unless it is the same on every host. Returns whether it did.
    pub(super) fn float_primitive(&mut self, value: Value, op: Op) -> bool {
        let (ir, host) = (self.ir, self.memory.host);
        let (operands @ [a, ..], ty) = (ir[value].operands, ir[ir[value].operands[0]].ty);
        let (format, environment) = (Format::of(ty), self.floats.environment(ty));
        let (scalar, id) = match (op, control_of(ir, op, &ir[value])) {
            (_, Some((plain @ (Op::FMin | Op::FMax), Op::FLUSH))) if environment.defers_flushes(host) => {
                self.extreme_flushed_late(value, plain)
            }
            (_, Some((plain @ (Op::FMin | Op::FMax), control))) => self.extreme(plain, operands, Some(control)),
            (_, Some((plain @ (Op::FEq | Op::FLt | Op::FLe), control))) => self.comparison(plain, operands, control),
            (_, Some((plain, control))) => self.rounded(plain, operands, control),
            (Op::FMin | Op::FMax, _) => self.extreme(op, operands, None),
            (Op::FAdd | Op::FSub | Op::FMul | Op::Fma, _) => self.host_operation(op, operands, false),
            (Op::IeeeNeg | Op::IeeeAbs, _) if environment.matches(0) && !environment.flushes_fma => {
                self.host_operation(if op == Op::IeeeNeg { Op::FNeg } else { Op::FAbs }, operands, false)
            }
            (Op::IeeeNeg, _) => self.on_bits([a], |[x]| x ^ format.sign()),
            (Op::IeeeAbs, _) => self.on_bits([a], |[x]| format.magnitude(x)),
            (Op::FloatToU32 | Op::FloatToI32, _) if host.saturates_conversions && ty == Type::B32 => {
                let (single, convert) = (
                    self.operand(a, Scalar::F32),
                    if op == Op::FloatToU32 { Spv::ConvertFToU } else { Spv::ConvertFToS },
                );
                (Scalar::U32, self.module.op(convert, Scalar::U32, &[single]))
            }
            (Op::Log2NearOne, _) => (Scalar::F32, self.log2_near_one(value)),
            (Op::TruncToF16, _) => (Scalar::F32, self.trunc_to_f16(value)),
            (Op::Ftz, _) => {
                let float = Scalar::float_of(ty);
                (float, if environment.matches(Op::FLUSH) { self.operand(a, float) } else { self.flushed(a) })
            }
            (Op::Floor | Op::Ceil, _) if environment.spares_selections && awaits_flush(ir, &self.program.body, a) => {
                let (_, bits) = self.on_bits([a], |[x]| format.flush(x));
                let operand = self.module.op(Spv::Bitcast, Scalar::float_of(ty), &[bits]);
                (Scalar::float_of(ty), self.on_floats(op, ty, [operand, 0, 0]))
            }
            (Op::F32ToF16, _) if host.keeps_half_denormals && environment.controls.packs_to_nearest => {
                let (_, half) = self.host_operation(Op::PackF16, operands, false);
                (Scalar::U32, self.module.pinned_half(half))
            }
            (Op::PackF16 | Op::F16ToF32, _) if host.keeps_half_denormals => return false,
            (Op::F32ToF16 | Op::PackF16, _) if host.float16 => {
                let single = self.operand(a, Scalar::F32);
                (Scalar::U32, self.module.convert_to_half(single))
            }
            (Op::F16ToF32, _) if host.float16 => {
                let bits = self.bits(a);
                (Scalar::F32, self.module.convert_from_half(bits))
            }
            (Op::F32ToF16 | Op::PackF16, _) => self.on_bits([a], |[x]| round_to_half(x)),
            (Op::F16ToF32, _) => self.on_bits([a], |[x]| x.build(ty, |ops| expand(ops, Op::WidenF16, ty, &[x.value]))),
            _ => return false,
        };
        self.define(value, scalar, id);
        true
    }

    /// What `build` makes of the operands' bits, for a result of their type.
    fn on_bits<const N: usize>(
        &mut self,
        operands: [Value; N],
        build: impl for<'w> FnOnce([Word<'w>; N]) -> Word<'w>,
    ) -> (Scalar, Id) {
        let (ty, ids) = (self.ir[operands[0]].ty, operands.map(|operand| self.bits(operand)));
        (Scalar::bits_of(ty), self.module.words(ty, ids, build))
    }

    /// The value as a float that is no denormal.
    fn flushed(&mut self, value: Value) -> Id {
        let ty = self.ir[value].ty;
        if is_flushed(self.ir, value, MAX_DEPTH) {
            return self.operand(value, Scalar::float_of(ty));
        }
        let (_, bits) = self.on_bits([value], |[x]| Format::of(ty).flush(x));
        self.module.op(Spv::Bitcast, Scalar::float_of(ty), &[bits])
    }

    fn float_operands(&mut self, plain: Op, operands: [Value; 3], flushes: bool) -> [Id; 3] {
        let (ir, ty, mut ids) = (self.ir, self.ir[operands[0]].ty, [0; 3]);
        let operands = &operands[..plain.operands().len()];
        let may_fold = matches!(plain, Op::FAdd | Op::FSub | Op::FMul | Op::Fma)
            && !self.floats.environment(ty).controls.honours_zeros;
        let unknown = operands.iter().copied().find(|&operand| may_fold && !ir[operand].is_constant());
        for (index, &operand) in operands.iter().enumerate() {
            ids[index] = if flushes { self.flushed(operand) } else { self.operand(operand, Scalar::float_of(ty)) };
            let cancels = plain == Op::FSub && index == 1 && operand == operands[0];
            if let Some(unknown) = unknown.filter(|_| cancels || size_of(ir, operand) == Some(0)) {
                ids[index] = self.disguised(ids[index], unknown);
            }
        }
        ids
    }

    /// The same float, in a form that a driver does not recognise: no word of `unknown` has 64 bits set.
    fn disguised(&mut self, float: Id, unknown: Value) -> Id {
        let ty = self.ir[unknown].ty;
        let ids = [self.module.op(Spv::Bitcast, Scalar::bits_of(ty), &[float]), self.bits(unknown)];
        let bits =
            self.module.words(ty, ids, |[x, other]| x ^ (other.resize(Type::B32).unary(Op::BitCount) >> 6).resize(ty));
        self.module.op(Spv::Bitcast, Scalar::float_of(ty), &[bits])
    }

    fn on_floats(&mut self, plain: Op, ty: Type, ids: [Id; 3]) -> Id {
        self.module.primitive(plain, ty, &ids[..plain.operands().len()]).expect("it is one host instruction")
    }

    pub(super) fn host_operation(&mut self, plain: Op, operands: [Value; 3], flushes: bool) -> (Scalar, Id) {
        let (ty, ids) = (self.ir[operands[0]].ty, self.float_operands(plain, operands, flushes));
        (super::primitives::scalar_of(plain.result(), ty), self.on_floats(plain, ty, ids))
    }

    fn comparison(&mut self, plain: Op, operands @ [a, b, _]: [Value; 3], control: u64) -> (Scalar, Id) {
        let (format, environment) = (Format::of(self.ir[a].ty), self.floats.environment(self.ir[a].ty));
        let has_normal = [a, b].iter().any(|&operand| size_of(self.ir, operand) >= Some(format.smallest_normal()));
        let is_plain = |operand: Value| {
            size_of(self.ir, operand).is_none_or(|size| size == 0 || has_normal && size <= format.infinity())
        };
        if let Some(number) = decided_by_sign(self.ir, plain, operands).filter(|_| is_plain(a) && is_plain(b)) {
            // NVIDIA's compiler takes such a comparison to hold for a NaN too.
            (Scalar::Bool, self.on_bits([number], |[x]| !format.is_nan(x)).1)
        } else if control & Op::FLUSH != 0
            && let Some(id) = self.sign_of_sum(plain, [a, b])
        {
            (Scalar::Bool, id)
        } else if has_normal || environment.matches(control) && !environment.flushes_fma {
            self.host_operation(plain, operands, false)
        } else if control & Op::FLUSH != 0 {
            self.host_operation(plain, operands, true)
        } else {
            (Scalar::Bool, self.on_bits([a, b], |[a, b]| format.compare_keeping(plain, a, b)).1)
        }
    }

    /// A comparison of a flushed sum with zero, as one with the least normal number. Mesa turns `0 < a - b` into
    /// `b < a`, which holds also where the difference is flushed.
    fn sign_of_sum(&mut self, plain: Op, sides: [Value; 2]) -> Option<Id> {
        let (ir, ty) = (self.ir, self.ir[sides[0]].ty);
        let zero = sides.iter().position(|&side| size_of(ir, side) == Some(0))?;
        if !is_sum(ir, sides[1 - zero], MAX_DEPTH) {
            return None;
        }
        let (format, float) = (Format::of(ty), Scalar::float_of(ty));
        let least = format.smallest_normal() as u64;
        let [above, below] =
            [least, least | (ty.ones() ^ ty.ones() >> 1)].map(|bits| self.module.constant(float, bits));
        let sum = self.operand(sides[1 - zero], float);
        let (op, left, right) = match (plain, zero) {
            (Op::FEq, _) => (Op::FLt, self.on_floats(Op::FAbs, ty, [sum, 0, 0]), above),
            (Op::FLt, 0) => (Op::FLe, above, sum),
            (Op::FLt, _) => (Op::FLe, sum, below),
            (_, 0) => (Op::FLt, below, sum),
            _ => (Op::FLt, sum, above),
        };
        Some(self.on_floats(op, ty, [left, right, 0]))
    }

    /// A minimum or a maximum that flushes, on a host that flushes in all else. It takes one flush at most, and none
    /// unless a user can tell.
    fn extreme_flushed_late(&mut self, value: Value, plain: Op) -> (Scalar, Id) {
        let (ir, ty, operands) = (self.ir, self.ir[value].ty, self.ir[value].operands);
        let is_visible = ty == Type::B64 || self.floats.visible.has(value, visible::DENORMAL);
        if !is_visible || operands[..2].iter().any(|&operand| is_flushed(ir, operand, MAX_DEPTH)) {
            return self.host_operation(plain, operands, is_visible);
        }
        let ((_, hosts), bits) = (self.host_operation(plain, operands, false), Scalar::bits_of(ty));
        let hosts = self.module.op(Spv::Bitcast, bits, &[hosts]);
        (bits, self.module.words(ty, [hosts], |[x]| Format::of(ty).flush(x)))
    }

    /// A minimum or a maximum. With no control word, its denormals are the host's.
    fn extreme(&mut self, plain: Op, operands @ [a, b, _]: [Value; 3], control: Option<u64>) -> (Scalar, Id) {
        let (ir, ty, orders_zeros) = (self.ir, self.ir[a].ty, self.memory.host.orders_zeros);
        let is_obeyed = control.is_none_or(|control| self.floats.environment(ty).matches(control));
        let flushes = control.is_some_and(|control| control & Op::FLUSH != 0);
        // Ordering the zeros takes a comparison.
        if !flushes && (!is_obeyed || control.is_some() && !orders_zeros && self.floats.environment(ty).flushes_fma) {
            return self.on_bits([a, b], |[a, b]| Format::of(ty).extreme_keeping(plain, a, b));
        }
        // A host that does not order zeros may also choose an operand without flushing it.
        let spares = self.floats.environment(ty).spares_selections;
        let may_leak = !is_obeyed || !orders_zeros || spares || may_vanish(ir, plain, operands);
        let floats = self.float_operands(plain, operands, flushes && may_leak);
        let hosts = self.on_floats(plain, ty, floats);
        if orders_zeros || [a, b].iter().any(|&operand| size_of(ir, operand) > Some(0)) {
            return (Scalar::float_of(ty), hosts);
        }
        let (module, integer) = (&mut self.module, Scalar::bits_of(ty));
        let [x, y, hosts] = [floats[0], floats[1], hosts].map(|id| module.op(Spv::Bitcast, integer, &[id]));
        let (are_equal, bits) = (module.op(Spv::FOrdEqual, Scalar::Bool, &floats[..2]), module.scalar(integer));
        let tie = module.glsl(if plain == Op::FMin { Glsl::SMin } else { Glsl::SMax }, bits, &[x, y]);
        (integer, module.op(Spv::Select, integer, &[are_equal, tie, hosts]))
    }

    /// A sum, a difference, a product or an fma.
    fn rounded(&mut self, plain: Op, operands: [Value; 3], control: u64) -> (Scalar, Id) {
        let environment = self.floats.environment(self.ir[operands[0]].ty);
        let flushes = control & Op::FLUSH != 0;
        if control & Op::TOWARD_ZERO != 0 && !environment.toward_zero {
            let call = self.call(Routine::Integer(plain, control), plain, operands);
            let bits = Scalar::bits_of(self.ir[operands[0]].ty);
            (bits, self.module.op(Spv::FunctionCall, bits, &call))
        } else if environment.serves(plain, control) {
            self.host_operation(plain, operands, flushes && may_vanish(self.ir, plain, operands))
        } else if flushes {
            self.flushing(plain, operands)
        } else if environment.splits_tiny_fmas {
            self.unfused_if_tiny(operands)
        } else {
            self.keeping(plain, operands, control)
        }
    }

    pub(super) fn routine(&mut self, routine: Routine, ty: Type) -> Id {
        *self.floats.routines.entry((routine, ty)).or_insert_with(|| self.module.float_routine(routine, ty))
    }

    /// The operands of a routine's call.
    fn call(&mut self, routine: Routine, plain: Op, [a, b, c]: [Value; 3]) -> [Id; 4] {
        let function = self.routine(routine, self.ir[a].ty);
        [function, self.bits(a), self.bits(b), self.bits(if plain == Op::Fma { c } else { b })]
    }

    fn flushing(&mut self, plain: Op, operands: [Value; 3]) -> (Scalar, Id) {
        let ty = self.ir[operands[0]].ty;
        let (format, float, bits) = (Format::of(ty), Scalar::float_of(ty), Scalar::bits_of(ty));
        let ids @ [a, b, c] = self.float_operands(plain, operands, true);
        let result = self.on_floats(plain, ty, ids);
        let result = self.module.op(Spv::Bitcast, bits, &[result]);
        if matches!(plain, Op::FAdd | Op::FSub) {
            return (bits, self.module.words(ty, [result], |[sum]| format.flush(sum)));
        }
        let mut twice = |id| self.module.precise(Op::FAdd, float, [id, id, 0]);
        let ids = [twice(a), b, if plain == Op::Fma { twice(c) } else { 0 }];
        let doubled = self.on_floats(plain, ty, ids);
        let doubled = self.module.op(Spv::Bitcast, bits, &[doubled]);
        (bits, self.module.words(ty, [result, doubled], |[result, doubled]| format.flush_product(result, doubled)))
    }

    /// An fma on a host that keeps denormals only in a product and in a sum. With a zero operand, both forms agree.
    fn unfused_if_tiny(&mut self, operands: [Value; 3]) -> (Scalar, Id) {
        let ty = self.ir[operands[0]].ty;
        let (float, ids @ [a, b, c]) = (Scalar::float_of(ty), self.float_operands(Op::Fma, operands, false));
        let (fused, product) = (self.on_floats(Op::Fma, ty, ids), self.on_floats(Op::FMul, ty, [a, b, 0]));
        let unfused = self.on_floats(Op::FAdd, ty, [product, c, 0]);
        let mut least = self.on_floats(Op::FAbs, ty, [fused, 0, 0]);
        for operand in ids {
            let size = self.on_floats(Op::FAbs, ty, [operand, 0, 0]);
            least = self.on_floats(Op::FMin, ty, [least, size, 0]);
        }
        let normal = self.module.constant(float, Format::of(ty).smallest_normal() as u64);
        let is_tiny = self.on_floats(Op::FLt, ty, [least, normal, 0]);
        (float, self.module.op(Spv::Select, float, &[is_tiny, unfused, fused]))
    }

    fn keeping(&mut self, plain: Op, operands @ [a, b, _]: [Value; 3], control: u64) -> (Scalar, Id) {
        let (ir, ty) = (self.ir, self.ir[a].ty);
        let (format, bits) = (Format::of(ty), Scalar::bits_of(ty));
        let is_nearest_sum = control == 0 && matches!(plain, Op::FAdd | Op::FSub);
        let is_large = |operand: Value| size_of(ir, operand) >= Some(format.one() / 2 + format.smallest_normal());
        let usual = self.host_operation(plain, operands, false);
        let mut is_tiny = None;
        if !is_nearest_sum {
            for &operand in &operands[..plain.operands().len()] {
                if !is_large(operand) && size_of(ir, operand) != Some(0) {
                    let (_, own) = self.on_bits([operand], |[x]| format.is_tiny_operand(x));
                    is_tiny = Some(
                        is_tiny.map_or(own, |others| self.module.op(Spv::LogicalOr, Scalar::Bool, &[others, own])),
                    );
                }
            }
        } else if !is_large(a) && !is_large(b) {
            is_tiny = Some(self.on_bits([a, b], |[a, b]| format.is_tiny_sum(a, b)).1);
        }
        let Some(is_tiny) = is_tiny else { return usual };

        let scales = is_nearest_sum || control == 0 && self.floats.environment(ty).controls.fuses;
        let call =
            self.call(if scales { Routine::Scaled(plain) } else { Routine::Integer(plain, control) }, plain, operands);
        let mut incoming = [self.module.op(Spv::Bitcast, bits, &[usual.1]), self.module.label, 0, 0];
        self.module.when(Some(is_tiny), |module| {
            (incoming[2], incoming[3]) = (module.op(Spv::FunctionCall, bits, &call), module.label);
        });
        (bits, self.module.op(Spv::Phi, bits, &incoming))
    }
}
