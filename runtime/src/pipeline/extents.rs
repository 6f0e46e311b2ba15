//! Finds how far a shader reaches into each resource, for its interface.

use crate::Op;
use crate::analysis::Traces;
use crate::ir::{Ir, Program};
use crate::model::Value;
use crate::model::ids::{Id, Table};
use crate::planning::Traced;
use crate::shader::Extent;
use crate::shader::plan::ResourceId;

/// A larger offset is one that has wrapped, or that nothing bounds.
const MAX_OFFSET: u64 = i32::MAX as u64;

pub(super) fn of(ir: &Ir, program: &Program, traces: &Traces, resources: &Table<ResourceId, Traced>) -> Vec<Extent> {
    let mut extents = vec![Extent { bytes: Some(0), record_bytes: 0 }; resources.len()];
    for (value, op) in program.live.non_arithmetic().filter_map(|value| Some((value, ir.memory_op(value)?))) {
        let length = u32::from(op.access.size) * u32::from(op.access.count);
        let end = |offset: u64| (offset <= MAX_OFFSET).then(|| offset as u32 + length);
        for &resource in traces.of(value) {
            let (extent, start) = (&mut extents[resource.to_index()], resources[resource].base);
            let (rest, moved) = if op.base == start { (start, 0) } else { split(ir, op.base) };
            let furthest = end(moved.saturating_add(ir[op.offset].max)).filter(|_| rest == start);
            extent.bytes = extent.bytes.zip(furthest).map(|(known, own)| known.max(own));
            let constant = end(moved.saturating_add(split(ir, op.offset).1));
            extent.record_bytes = extent.record_bytes.max(constant.unwrap_or(length));
        }
    }
    extents
}

/// A value as a sum of something and a constant. Dropping its low bits changes little, so that is seen through.
fn split(ir: &Ir, value: Value) -> (Value, u64) {
    let with_constant = |op| ir.operands_of(op, value).and_then(|[rest, last, _]| Some((rest, ir.as_constant(last)?)));
    match (ir.as_constant(value), with_constant(Op::And)) {
        (Some(bits), _) => (value, bits),
        (_, Some((inner, mask))) if mask as u32 >= !3 => (value, split(ir, inner).1 & mask),
        _ => with_constant(Op::Add).unwrap_or((value, 0)),
    }
}
