//! Finds what the users of each f32 can tell about it, so that nothing is spent on what none of them can.
//!
//! ```text
//! %1: b32 = ieee_max %0, 0, 4       a product flushes its operands, so this need not flush %0
//! %2: b32 = ieee_mul %1, %1, 4
//! %3: b32 = log2_near_one %2        a power needs only a small absolute error, so this needs no series
//! %4: b32 = ieee_mul %3, 0.5, 4
//! %5: b32 = exp2 %4
//! %6: b32 = trunc_to_f16 %5         an 8-bit target clamps and rounds, so this needs only the precision of f16
//! %7 = store_output Colour(0) <- %6 if true
//! ```
//!
//! One backward sweep gives each operand the union of what its users can tell. A user that is not listed here can tell
//! everything, and so can an edge to another block.

use super::modes::control_of;
use super::{may_vanish, size_of};
use crate::Op;
use crate::ir::{Exit, Ir, Kind, OutputOp, Program};
use crate::model::Value;
use crate::model::ids::Table;
use crate::model::stage::Slot;

/// A set of details.
type Details = u8;

/// That it is a denormal and not a zero, on a host whose arithmetic flushes.
pub(super) const DENORMAL: Details = 1;
/// Its size beyond 1, and its bits below 2^-24.
pub(super) const RANGE: Details = 2;
/// An absolute error as small as that of a host's logarithm.
pub(super) const LOG_ERROR: Details = 4;
/// An absolute error of [`MAX_POWER`] times that.
const SCALED_ERROR: Details = 8;
const ALL: Details = DENORMAL | RANGE | LOG_ERROR | SCALED_ERROR;

/// The largest constant power of a host's own logarithm. Its error then stays in the last four bits of the result.
const MAX_POWER: f32 = 5.0;

/// The default says that every detail is visible.
#[derive(Default)]
pub(in crate::spirv) struct Visible(Table<Value, Details>);

impl Visible {
    pub fn find(ir: &Ir, Program { body, live }: &Program) -> Self {
        let mut seen = Table::filled(0, ir.len());
        for (block, data) in body.reached() {
            body.arguments(block).iter().for_each(|&argument| seen[argument] = ALL);
            if let Exit::Branch(condition, _) = data.exit {
                seen[condition] = ALL;
            }
        }
        for value in body.reached().rev().flat_map(|(block, _)| live.values(block).rev()) {
            match told(ir, value, seen[value]) {
                Some(details) => ir[value].operands.into_iter().zip(details).for_each(|(own, new)| seen[own] |= new),
                None => ir.for_each_operand(value, |operand| seen[operand] = ALL),
            }
        }
        Self(seen)
    }

    #[inline]
    pub(super) fn has(&self, value: Value, detail: Details) -> bool {
        self.0.get(value).is_none_or(|details| details & detail != 0)
    }
}

/// What a value can tell of each operand, if its own users can tell `seen`.
#[inline]
fn told(ir: &Ir, value: Value, seen: Details) -> Option<[Details; 3]> {
    const FLUSHED: Details = ALL & !DENORMAL;
    let inst = &ir[value];
    let op = match inst.kind {
        Kind::Op(op) => op,
        Kind::Output(OutputOp::Store(Slot::Colour(word))) if ir.stage().pixel_state()?.is_normalised(word / 4) => {
            return Some([ALL, LOG_ERROR | SCALED_ERROR, ALL]);
        }
        _ => return None,
    };
    let Some((plain, control)) = control_of(ir, op, inst) else {
        return Some(match op {
            Op::Select => [ALL, seen, seen],
            Op::Ftz | Op::FNeg | Op::FAbs => [seen; 3],
            Op::Exp2 => [RANGE; 3],
            Op::Sqrt | Op::Rsqrt | Op::Log2 | Op::Log2NearOne | Op::FDiv | Op::IsNan => [FLUSHED; 3],
            Op::FloatToU32 | Op::FloatToI32 | Op::F32ToF16 | Op::TruncToF16 => [FLUSHED; 3],
            _ => [ALL; 3],
        });
    };
    let mut details = match plain {
        _ if control != Op::FLUSH => [ALL; 3],
        // A flush keeps the order of numbers, so it may as well come after these.
        Op::FMin | Op::FMax => [FLUSHED | seen; 3],
        Op::FEq | Op::FLt | Op::FLe => [FLUSHED; 3],
        _ if may_vanish(ir, plain, inst.operands) => [ALL; 3],
        _ => [FLUSHED; 3],
    };
    if matches!(plain, Op::FMul | Op::Fma) && seen & SCALED_ERROR == 0 {
        for (own, other) in [(0, 1), (1, 0)] {
            if size_of(ir, inst.operands[other]).is_some_and(|size| size <= MAX_POWER.to_bits().into()) {
                details[own] &= !LOG_ERROR;
            }
        }
    }
    Some(details)
}
