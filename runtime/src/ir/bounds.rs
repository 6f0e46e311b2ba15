//! An upper bound and an alignment for every value. They prove accesses in range and aligned.

use super::{Body, Ir, Kind, Live, SubgroupOp};
use crate::machine::{Input, Value};
use crate::{Op, Type};

/// Sweeps that alignment may take to settle before every loop is given up on.
const MAX_SWEEPS: usize = 8;

/// The upper bound and the number of low zero bits of a new value.
#[inline]
pub(super) fn of(ir: &Ir, kind: Kind, ty: Type, operands: [Value; 3]) -> (u64, u8) {
    let shape = &ir.shape;
    match kind {
        _ if ty == Type::Bool => (1, 0),
        Kind::Op(op) => of_op(ir, op, ty, operands),
        Kind::Input(Input::LocalId(axis)) => (u64::from(shape.workgroup[usize::from(axis)] - 1), 0),
        Kind::Input(Input::LaneIndex) => (u64::from(shape.wave - 1), 0),
        Kind::Input(Input::WaveIndex) => (u64::from(shape.waves() - 1), 0),
        Kind::Subgroup(SubgroupOp::Invocation) => (127, 0),
        Kind::Element(_) => {
            let size = ir.memory_op(operands[0]).map_or(8, |op| op.access.size);
            (ty.ones() & u64::MAX >> (64 - 8 * size), 0)
        }
        _ => (ty.ones(), 0),
    }
}

fn of_op(ir: &Ir, op: Op, ty: Type, operands: [Value; 3]) -> (u64, u8) {
    let (a, b, c) = (&ir[operands[0]], &ir[operands[1]], &ir[operands[2]]);
    let (ones, bits) = (ty.ones(), ty.bits() as u8);
    let fit = |max: Option<u64>| max.filter(|&max| max <= ones).unwrap_or(ones);
    let count = || ir.as_constant(operands[1]).map(|count| count as u8 & (bits - 1));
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
        Op::Select => (b.max.max(c.max), b.zeros.min(c.zeros)),
        Op::Pack => (b.max << 32 | a.max, a.zeros),
        Op::Low => (a.max.min(ones), a.zeros),
        Op::High => (a.max >> 32, 0),
        Op::SignExtend => (ones, a.zeros),
        Op::Shuffle => (a.max, a.zeros),
        Op::BitCount => (32, 0),
        Op::F32ToF16 => (0xffff, 0),
        _ => return (ones, 0),
    };
    let zeros = zeros.min(bits);
    (max & u64::MAX.checked_shl(zeros.into()).unwrap_or(0), zeros)
}

impl Ir {
    /// Gives the copy of a parameter what [`refine_alignment`] found for the original.
    pub fn inherit_alignment(&mut self, copy: Value, original: Value) {
        self.insts[copy.index()].zeros = self[copy].zeros.max(self[original].zeros);
    }

    /// The bits that may be set in a value.
    pub fn possible_bits(&self, value: Value) -> u64 {
        let from_bounds = |value: Value| match &self[value] {
            inst if inst.kind == Kind::Constant => inst.max,
            inst => filled(inst.max) & u64::MAX.checked_shl(inst.zeros.into()).unwrap_or(0),
        };
        let [a, b, c] = self[value].operands.map(from_bounds);
        match self[value].kind {
            Kind::Op(Op::Or | Op::Xor) => a | b,
            Kind::Op(Op::And) => a & b,
            Kind::Op(Op::Select) => b | c,
            _ => from_bounds(value),
        }
    }
}

/// The number with every bit set up to the highest of `bits`.
fn filled(bits: u64) -> u64 {
    u64::MAX.checked_shr(bits.leading_zeros()).unwrap_or(0)
}

/// Finds the alignment of values that loops carry, which the builder cannot see when it meets their headers.
///
/// It starts from each loop's entry values and lowers alignments until a sweep changes none.
pub(crate) fn refine_alignment(ir: &mut Ir, body: &Body, live: &Live) {
    let Some(first) = (0..body.blocks.len()).find(|&block| body.is_loop(block)) else { return };
    for sweep in 0..=MAX_SWEEPS {
        let mut changed = false;
        for (block, data) in body.reached().skip_while(|&(block, _)| block < first) {
            for value in live.values(data) {
                let inst = ir[value];
                let zeros = match inst.kind {
                    Kind::Op(op) if inst.ty != Type::Bool => of_op(ir, op, inst.ty, inst.operands).1,
                    Kind::Param if sweep == MAX_SWEEPS && body.is_loop(block) => 0,
                    Kind::Param => {
                        let edges = data.predecessors.iter().zip(body.incoming(ir, value));
                        let seen = edges.filter(|&(&from, _)| sweep > 0 || from < block);
                        seen.map(|(_, argument)| ir[argument].zeros).min().unwrap_or(0)
                    }
                    _ => continue,
                };
                changed |= zeros != inst.zeros;
                ir.insts[value.index()].zeros = zeros;
            }
        }
        if !changed && sweep > 0 {
            return;
        }
    }
}
