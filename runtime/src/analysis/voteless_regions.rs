//! Finds the masked regions that an invocation of a packed wave may enter or skip by itself, with no vote.
//!
//! Such a region is one block, which the guest skips if no lane wants it. Nothing in it crosses lanes, its stores are
//! under its mask, and each result is a select by that mask. So an invocation with no active lane loses nothing by
//! skipping it:
//!
//! ```text
//! // before                            // after
//!     %2: b1 = any_lane %1                 branch %1, b3, b2
//!     branch %2, b3, b2                block b2():
//! block b2():                              jump b4(%0)
//!     jump b4(%0)                      block b3():
//! block b3():                              %2: b32 = mul %0, %0
//!     %3: b32 = mul %0, %0                 jump b4(%2)
//!     %4: b32 = select %1, %3, %0
//!     jump b4(%4)
//! ```
//!
//! With several slots, the invocation enters if any of its lanes is active, and the selects stay. Larger regions
//! take a proof: see `divergent_regions`.

use crate::ir::{Block, Exit, Ir, Kind, Place, Program, implies};
use crate::model::Value;
use crate::{Class, Op};

/// The lanes that want the region, if `block` ends by skipping one when there are none.
pub(crate) fn lanes_of_region(
    ir: &Ir,
    Program { body, live }: &Program,
    block: Block,
    is_reduction: impl Fn(Value) -> bool,
) -> Option<Value> {
    let Exit::Branch(condition, [region, skip]) = body.blocks[block].exit else { return None };
    let [lanes, ..] = ir.operands_of(Op::AnyLane, condition)?;
    let Exit::Jump(merge) = body.blocks[region].exit else { return None };
    let is_diamond = body.blocks[skip].exit == Exit::Jump(merge) && region < merge && merge < ir.nests()[block].end;
    if !is_diamond || body.blocks[merge].predecessors.len() != 2 || live.values(skip).len() != 0 {
        return None;
    }
    let is_masked = |when| implies(ir, when, |term| term == lanes);
    let keeps_to_itself = live.values(region).all(|value| match ir[value].kind {
        Kind::Op(op) => (op.class() != Class::Wave || op == Op::LaneBit) && !is_reduction(value),
        Kind::Memory(index) => {
            let op = &ir.memory[index];
            is_masked(op.when) || !op.writes() && !op.access.coherent && op.place != Place::Paged
        }
        Kind::Element(_) => ir.memory_op(ir[value].operands[0]).is_some_and(|op| !op.access.coherent),
        kind => matches!(kind, Kind::Input(_) | Kind::List),
    });
    let mut results = body.params(merge).iter().zip(body.arguments(region).iter().zip(body.arguments(skip)));
    let merges_under_mask = results.all(|(&param, (&new, &old))| {
        !live.contains(param)
            || ir.operands_of(Op::Select, new).is_some_and(|[when, _, kept]| kept == old && is_masked(when))
    });
    (keeps_to_itself && merges_under_mask).then_some(lanes)
}
