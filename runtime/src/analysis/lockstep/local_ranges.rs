//! Proves accesses to LDS in range by evaluating their offsets in each lane that makes them.
//!
//! An offset's upper bound knows nothing of the tests that lead to its access. With 256 lanes and 256 bytes of LDS:
//!
//! ```text
//! %1: b1 = ult %0, 0x40
//! %2: b32 = shl %0, 2                        at most 1,020
//! %3 = Load 1x4 Shared[0, %2, 0] if %1       at most 252
//! ```

use rustc_hash::FxHashMap;

use super::trips::{Rows, Tests, is_computable, tests_at};
use crate::Op;
use crate::ir::{Body, Ir, TRUE};
use crate::model::{Space, Value};

/// The most cells that are computed in one program.
const MAX_WORK: usize = 1 << 18;

#[derive(Default)]
pub(crate) struct LocalRanges {
    /// The lanes that pass some tests, with all that has been evaluated in them.
    rows: FxHashMap<Tests, Rows>,
    work: usize,
}

impl LocalRanges {
    /// The highest offset of an access to LDS, in the lanes that take part or in all that reach it.
    pub fn highest_offset(&mut self, ir: &Ir, body: &Body, access: Value, is_masked: bool) -> Option<u64> {
        let (shape, op, block) = (ir.shape(), ir.memory_op(access)?, ir[access].block()?);
        let sum = ir.operands_of(Op::Add, op.offset).and_then(|[rest, term, _]| Some((rest, ir.as_constant(term)?)));
        let (rest, term) = sum.filter(|&(_, term)| term < shape.shared_bytes.into()).unwrap_or((op.offset, 0));
        let has_lanes = ir.stage().picks_invocations() && shape.lanes().is_multiple_of(shape.wave);
        let is_worth_trying = has_lanes && op.access.space == Space::Shared && self.work < MAX_WORK;
        if !is_worth_trying || !is_computable(ir, rest, &mut |_| false) {
            return None;
        }
        let (tests, mut budget) =
            (tests_at(ir, body, block, (if is_masked { op.when } else { TRUE }, true)), MAX_WORK - self.work);
        let rows = self.rows.entry(tests).or_insert_with_key(|tests| {
            let mut rows = Rows::new(shape.lanes());
            rows.keep(ir, tests, &mut budget);
            rows
        });
        let greatest = rows.column(ir, rest, &mut budget).map(|column| column.iter().copied().max().unwrap_or(0));
        self.work = if greatest.is_some() { MAX_WORK - budget } else { MAX_WORK };
        greatest.map(|greatest| greatest + term)
    }
}
