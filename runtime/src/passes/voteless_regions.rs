//! Masked regions that an invocation of a packed wave may enter or skip by itself, with no vote.
//!
//! Such a region is one block. Nothing in it crosses lanes, and all that it leaves behind lies under its mask.

use super::Program;
use crate::ir::{Block, Exit, Ir, Kind, Place, implies};
use crate::machine::Value;
use crate::{Class, Op};

/// The lanes that want the region, if `block` ends by skipping one when there are none.
pub(super) fn lanes_of_region(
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
