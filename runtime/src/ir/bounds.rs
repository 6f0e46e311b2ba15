//! Gives every value an unsigned upper bound, and a count of low bits that are zero. They prove accesses in range and
//! aligned.
//!
//! The builder works both out from the operands, as it makes a value. In a workgroup of 32 lanes:
//!
//! ```text
//! // the IR                   // bounds
//! %0: b32 = LocalId(0)        at most 31
//! %1: b32 = shl %0, 2         at most 124, with two zeros
//! %2: b32 = and %1, 0xfc      folds to %1
//! ```
//!
//! The parameters of a loop start with no bounds, and [`refine_bounds`] finds theirs once the body is whole.

use super::{Block, Body, Inst, Ir, Kind, Live, SubgroupOp};
use crate::model::ids::{IdRange, SpanTable};
use crate::model::stage::{MAX_PATCH_VERTICES, Slot};
use crate::model::{Input, Value};
use crate::{Class, Op, Type};

/// Sweeps that alignment may take to settle before every loop is given up on.
const MAX_SWEEPS: usize = 8;
/// The most by which a range check looks past an offset.
const MAX_LEAD: u64 = 1 << 16;

/// The upper bound and the number of low zero bits of a new value.
#[inline(always)]
pub(super) fn of(ir: &Ir, kind: Kind, ty: Type, operands: [Value; 3]) -> (u64, u8) {
    let shape = &ir.mode.shape;
    match kind {
        Kind::Op(op) => of_op(ir, op, ty, operands),
        Kind::Input(Input::LocalId(axis)) => (u64::from(shape.workgroup[usize::from(axis)] - 1), 0),
        Kind::Input(Input::LaneIndex) => (u64::from(shape.wave - 1), 0),
        Kind::Input(Input::Stage(Slot::InvocationIndex, None)) if let Some(lanes) = ir.stage().patch_lanes() => {
            (u64::from(lanes - 1), 0)
        }
        Kind::Input(Input::Stage(Slot::PatchSize, None)) => (MAX_PATCH_VERTICES.into(), 0),
        Kind::Input(Input::WaveIndex) => (u64::from(shape.waves() - 1), 0),
        Kind::Subgroup(SubgroupOp::Invocation) => (127, 0),
        _ => (ty.ones(), 0),
    }
}

#[inline(always)]
fn of_op(ir: &Ir, op: Op, ty: Type, operands: [Value; 3]) -> (u64, u8) {
    let (a, b) = (&ir[operands[0]], &ir[operands[1]]);
    let (ones, bits) = (ty.ones(), ty.bits() as u8);
    let fit = |max: Option<u64>| max.filter(|&max| max <= ones).unwrap_or(ones);
    let count = || b.is_constant().then(|| b.max as u8 & (bits - 1));
    let common = a.zeros.min(b.zeros);
    let (max, zeros) = match op {
        Op::And => (a.max.min(b.max), a.zeros.max(b.zeros)),
        Op::Or | Op::Xor => (filled(a.max | b.max).min(a.max.saturating_add(b.max)), common),
        Op::Add => (fit(a.max.checked_add(b.max)), common),
        Op::Sub | Op::SMin | Op::SMax => (ones, common),
        Op::Mul => (fit(a.max.checked_mul(b.max)), a.zeros + b.zeros),
        Op::Shl => count().map_or((ones, a.zeros), |count| (fit(a.max.checked_mul(1 << count)), a.zeros + count)),
        Op::LShr => count().map_or((a.max, 0), |count| (a.max >> count, a.zeros.saturating_sub(count))),
        Op::AShr => (ones, count().map_or(0, |count| a.zeros.saturating_sub(count))),
        Op::UMin => (a.max.min(b.max), common),
        Op::UMax => (a.max.max(b.max), common),
        Op::Select => (b.max.max(ir[operands[2]].max), b.zeros.min(ir[operands[2]].zeros)),
        Op::Pack => (b.max << 32 | a.max, a.zeros),
        Op::Low => (a.max.min(ones), a.zeros),
        Op::High => (a.max >> 32, 0),
        Op::SignExtend => (ones, a.zeros),
        Op::Shuffle => (a.max, a.zeros),
        Op::BitCount => (32, 0),
        Op::F32ToF16 | Op::PackF16 => (0xffff, 0),
        _ if op.paired().is_some() && a.max.max(b.max).max(ir[operands[2]].max) <= 0xffff => (0xffff, 0),
        _ => return (ones, 0),
    };
    let zeros = zeros.min(bits);
    (max & u64::MAX.checked_shl(zeros.into()).unwrap_or(0), zeros)
}

impl Ir {
    /// Gives the copy of a parameter what [`refine_bounds`] found for the original.
    pub fn inherit_bounds(&mut self, copy: Value, original: Value) {
        let Inst { max, zeros, .. } = self[original];
        let inst = &mut self.insts[copy];
        (inst.max, inst.zeros) = (inst.max.min(max), inst.zeros.max(zeros));
    }

    /// How far one word is ahead of another, if they differ by a small constant. The sum may wrap.
    pub fn lead(&self, ahead: Value, behind: Value) -> Option<u64> {
        let split = |word| {
            let sum = self.operands_of(Op::Add, word).and_then(|[a, b, _]| Some((a, self.as_constant(b)? as u32)));
            sum.unwrap_or((word, 0))
        };
        let [(root, more), (other_root, less)] = [ahead, behind].map(split);
        Some(more.wrapping_sub(less).into()).filter(|&lead| root == other_root && lead <= MAX_LEAD)
    }

    /// The bits that may be set in a value.
    pub fn possible_bits(&self, value: Value) -> u64 {
        let from_bounds = |value: Value| match &self[value] {
            inst if inst.is_constant() => inst.max,
            inst => filled(inst.max) & u64::MAX.checked_shl(inst.zeros.into()).unwrap_or(0),
        };
        let [a, b, c] = self[value].operands;
        match self[value].kind {
            Kind::Op(Op::Or | Op::Xor) => from_bounds(a) | from_bounds(b),
            Kind::Op(Op::And) => from_bounds(a) & from_bounds(b),
            Kind::Op(Op::Select) => from_bounds(b) | from_bounds(c),
            _ => from_bounds(value),
        }
    }
}

/// The number with every bit set up to the highest of `bits`.
fn filled(bits: u64) -> u64 {
    u64::MAX.checked_shr(bits.leading_zeros()).unwrap_or(0)
}

/// Finds the bounds of values that loops carry, which the builder cannot see when it meets their headers.
///
/// It starts from each loop's entry values and lowers alignments until every back edge bears them out. A parameter
/// that each trip only shifts right stays below its entry value.
pub(crate) fn refine_bounds(ir: &mut Ir, body: &Body, live: &Live) {
    let Some(first) = body.blocks.ids().find(|&block| body.is_loop(block)) else { return };

    // Only what depends on a loop's parameter can change.
    let mut is_touched = SpanTable::filled(false, live.span());
    let mut assumed = Vec::new();
    for sweep in 0..=MAX_SWEEPS {
        for block in IdRange::new(first, body.blocks.next_id()) {
            for value in live.values(block) {
                let inst = &ir[value];
                let touched = |value: Value| is_touched.get(value) == Some(&true);
                let [a, b, c] = inst.operands;
                let bounds = match inst.kind {
                    _ if inst.ty == Type::Bool => continue,
                    Kind::Op(op) if op.class() != Class::HostFloat && (touched(a) || touched(b) || touched(c)) => {
                        of_op(ir, op, inst.ty, inst.operands)
                    }
                    Kind::Param if body.is_loop(block) => {
                        let (max, zeros) = carried_bounds(ir, body, block, value);
                        let zeros = match sweep {
                            0 => zeros,
                            MAX_SWEEPS => 0,
                            _ => zeros.min(inst.zeros),
                        };
                        assumed.extend((sweep == 0 && zeros > 0).then_some(value));
                        (max, zeros)
                    }
                    Kind::Param if body.incoming(ir, value).any(touched) => join(ir, body.incoming(ir, value)),
                    _ => continue,
                };
                let inst = &mut ir.insts[value];
                is_touched[value] |= (inst.max, inst.zeros) != bounds;
                (inst.max, inst.zeros) = bounds;
            }
        }
        let mut is_settled = true;
        for &param in &assumed {
            let zeros = join(ir, body.incoming(ir, param)).1;
            is_settled &= zeros >= ir[param].zeros;
            ir.insts[param].zeros = zeros.min(ir[param].zeros);
        }
        if is_settled {
            return;
        }
    }
}

fn join(ir: &Ir, values: impl Iterator<Item = Value>) -> (u64, u8) {
    values.fold((0, u8::MAX), |(max, zeros), value| (max.max(ir[value].max), zeros.min(ir[value].zeros)))
}

/// The bound of a loop's parameter, and the alignment that it may turn out to keep.
fn carried_bounds(ir: &Ir, body: &Body, header: Block, param: Value) -> (u64, u8) {
    let (mut max, mut zeros) = (0, u8::MAX);
    for (&from, argument) in body.blocks[header].predecessors.iter().zip(body.incoming(ir, param)) {
        let inst = &ir[argument];
        match inst.kind {
            _ if from < header => (max, zeros) = (max.max(inst.max), zeros.min(inst.zeros)),
            Kind::Op(Op::LShr) if inst.operands[0] == param => zeros = 0,
            Kind::Op(op) if op.class() != Class::HostFloat => max = inst.ty.ones(),
            Kind::Param | Kind::Constant => max = inst.ty.ones(),
            _ => (max, zeros) = (inst.ty.ones(), zeros.min(inst.zeros)),
        }
    }
    (max, zeros)
}
