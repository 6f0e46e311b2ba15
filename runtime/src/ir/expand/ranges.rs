//! Range checks that cannot wrap.

use crate::ir::{Builder, FALSE, Kind};
use crate::model::{Ops, Value};
use crate::{Op, Type};

/// The offsets at which `bytes` bytes fit into `extent` are those below this.
pub(crate) fn limit(builder: &mut Builder<'_>, bytes: u32, extent: Value) -> Value {
    if let Some(extent) = builder.as_constant(extent) {
        return builder.word((extent as u32).saturating_sub(bytes - 1));
    }
    if builder.ir[extent].is_planned() && builder.ir.can_plan() && bytes > 1 {
        let [last, back] = [bytes - 1, (bytes - 1).wrapping_neg()].map(|bits| builder.word(bits));
        let at_least = builder.ir.planned(Kind::Op(Op::UMax), Type::B32, [extent, last, FALSE]);
        return builder.ir.planned(Kind::Op(Op::Add), Type::B32, [at_least, back, FALSE]);
    }
    let at_least = builder.op_with(Op::UMax, extent, (bytes - 1).into());
    builder.op_with(Op::Sub, at_least, (bytes - 1).into())
}

/// Whether `offset + bytes <= extent`, with no wrapping.
pub(crate) fn fits(builder: &mut Builder<'_>, offset: Value, bytes: u32, extent: Value) -> Value {
    if let Some(offset) = builder.as_constant(offset) {
        let Ok(last) = u32::try_from(offset + u64::from(bytes - 1)) else { return FALSE };
        let last = builder.word(last);
        return builder.op(Op::ULt, &[last, extent]);
    }
    let limit = limit(builder, bytes, extent);
    builder.op(Op::ULt, &[offset, limit])
}
