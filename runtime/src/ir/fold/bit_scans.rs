//! Finds the highest set bit again, where a guest has counted the zeros above it and turned the count round.
//!
//! ```text
//! // asked for                                     // made
//! %4: b32 = select (eq %0, 0), 0xffffffff, (sub 0x1f, (find_msb %0))
//! %5: b1 = ult 0x1f, %4
//! %6: b32 = sub 0x1f, %4
//! %7: b32 = select %5, %4, %6                      %2: b32 = find_msb %0
//! ```

use crate::Op;
use crate::ir::{Ir, ONES, ZERO};
use crate::model::Value;

impl Ir {
    /// The `find_msb` that a select with these operands equals.
    pub(super) fn unreversed_scan(&self, [is_none, zeros, turned]: [Value; 3]) -> Option<Value> {
        let after_31 = |op, value| self.operands_of(op, value).filter(|it| self.as_constant(it[0]) == Some(31));
        let [is_zero, ONES, count] = self.operands_of(Op::Select, zeros)? else { return None };
        let [_, highest, _] = after_31(Op::Sub, count)?;
        let [word, ..] = self.operands_of(Op::FindMsb, highest)?;
        let is_match = after_31(Op::ULt, is_none)?[1] == zeros
            && after_31(Op::Sub, turned)?[1] == zeros
            && self.operands_of(Op::Eq, is_zero)?[..2] == [word, ZERO];
        is_match.then_some(highest)
    }
}
