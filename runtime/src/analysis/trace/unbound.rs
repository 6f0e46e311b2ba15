//! Proves that nothing writes the range of a load whose descriptor got no binding.
//!
//! When a shader has more descriptors than the host has bindings, the remaining loads go through the page table.
//! `lockstep` would have to assume that such a load meets every store. But if both are range-checked, the plan can
//! compare their ranges:
//!
//! ```text
//! %2 = Store 1x4 Global[$7, %1, $2] <- %0 if true  // traced to [0]
//! %4 = Load 1x4 Global[$9, %3, $5] if true  // untraced
//! ```
//!
//! The plan checks that the `$2` bytes from `$7` and the `$5` bytes from `$9` do not overlap. No lane can then talk to
//! another through `%4`, so running out of bindings does not make the shader packed.

use crate::ir::{FALSE, Ir, Kind, MemoryOp, Program, ZERO};
use crate::model::{ADDRESS_MASK, Space, Value};
use crate::planning::Preview;
use crate::{Op, Type};

/// The most pairs of a load and a written range that a plan is given to check.
const MAX_PAIRS: usize = 1024;

/// The planned base and extent of a range that an access cannot leave.
pub(super) fn checked_range(ir: &Ir, op: &MemoryOp) -> Option<[Value; 2]> {
    let is_checked = op.access.space == Space::Global && op.window.is_some_and(|window| window.checked);
    Some([op.base, op.extent]).filter(|range| is_checked && range.iter().all(|&value| ir[value].is_planned()))
}

/// Those of `loads` whose ranges are not written. Adds the conditions for that to `guards`.
pub(super) fn unwritten(
    ir: &mut Ir,
    program: &Program,
    preview: &mut Preview<'_>,
    mut loads: Vec<Value>,
    guards: &mut Vec<(Value, u64)>,
) -> Vec<Value> {
    // An access that rounds its base down may start before its range.
    let range = |ir: &Ir, op: &MemoryOp| checked_range(ir, op).filter(|_| !op.access.aligns);
    let accesses = program.live.non_arithmetic().filter_map(|value| ir.memory_op(value));
    let writes = accesses.filter(|op| op.writes() && op.access.space == Space::Global).map(|op| range(ir, op));
    let Some(mut written) = writes.collect::<Option<Vec<_>>>() else { return Vec::new() };
    written.sort_unstable();
    written.dedup();
    loads.truncate(MAX_PAIRS / written.len().max(1));
    loads.retain(|&load| {
        let Some(own) = ir.memory_op(load).and_then(|op| range(ir, op)) else { return false };
        let overlaps = written.iter().flat_map(|&other| [(own, other), (other, own)]);
        let overlaps = Vec::from_iter(overlaps.map(|(range, [start, _])| holds(ir, range, start)));
        let is_apart = overlaps.iter().all(|&overlap| preview.value(ir, overlap) == Some(0));
        guards.extend(overlaps.into_iter().filter(|_| is_apart).map(|overlap| (overlap, 0)));
        is_apart
    });
    loads
}

/// Whether an address lies in a range.
fn holds(ir: &mut Ir, [base, extent]: [Value; 2], address: Value) -> Value {
    let mask = ir.constant(Type::B64, ADDRESS_MASK);
    let mut apply = |op, ty, a, b| ir.plan_only(Kind::Op(op), ty, [a, b, FALSE]);
    let distance = apply(Op::Sub, Type::B64, address, base);
    let (distance, size) = (apply(Op::And, Type::B64, distance, mask), apply(Op::Pack, Type::B64, extent, ZERO));
    apply(Op::ULt, Type::Bool, distance, size)
}
