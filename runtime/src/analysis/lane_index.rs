//! Evaluates values that depend on nothing but the lane's index, such as the index of a fixed shuffle.

use crate::ir::{Ir, Kind};
use crate::model::{Input, Value};
use crate::{Op, evaluate};

/// How many values are evaluated to learn which lane a shuffle reads.
const MAX_STEPS: u32 = 64;

/// The value in one lane, if nothing but the lane's index decides it.
pub(crate) fn in_lane(ir: &Ir, value: Value, lane: u32) -> Option<u64> {
    in_lane_within(ir, value, lane, &mut { MAX_STEPS })
}

/// The lane that `lane` reads in a shuffle by `index`, if that is fixed.
pub(crate) fn lane_read(ir: &Ir, index: Value, lane: u32) -> Option<u32> {
    Some(in_lane(ir, index, lane)? as u32 % ir.shape().wave)
}

/// The bits in which each lane differs from the one that it reads, if they are the same for all.
pub(crate) fn flipped_bits(ir: &Ir, index: Value) -> Option<u32> {
    let bits = lane_read(ir, index, 0)?;
    (1..ir.shape().wave).all(|lane| lane_read(ir, index, lane) == Some(lane ^ bits)).then_some(bits)
}

fn in_lane_within(ir: &Ir, value: Value, lane: u32, steps: &mut u32) -> Option<u64> {
    let inst = &ir[value];
    match inst.kind {
        Kind::Constant => Some(inst.max),
        Kind::Input(Input::LaneIndex) => Some(lane.into()),
        Kind::Op(op) => {
            *steps = steps.checked_sub(1)?;
            let [a, b, c] = inst.operands.map(|operand| in_lane_within(ir, operand, lane, steps));
            if op == Op::LaneBit {
                return Some(if lane < 32 { a? } else { b? } >> (lane % 32) & 1);
            }
            evaluate(op, ir[inst.operands[op.typed_operand()]].ty, [a?, b?, c?])
        }
        _ => None,
    }
}
