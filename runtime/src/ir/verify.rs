//! Checks the invariants that the parent module lists, and the type of every operand.

use std::ops::Range;

use super::{Block, Body, Exit, Ir, Kind};
use crate::Type;
use crate::model::Value;
use crate::model::ids::Table;

/// Describes the first broken rule.
pub(crate) fn verify(ir: &Ir, body: &Body) -> Result<(), String> {
    let subtrees = dominator_subtrees(body);
    let dominates = |above: Block, block: Block| subtrees[above].contains(&subtrees[block].start);
    for (block, data) in body.reached() {
        let require = |holds: bool, rule: &str| if holds { Ok(()) } else { Err(format!("block {block}: {rule}")) };
        let available = |value: Value| ir[value].block().is_none_or(|b| dominates(b, block) && block < ir.nests[b].end);
        for &from in &data.predecessors {
            require(body.blocks[from].exit.successors().contains(&block), "a predecessor does not lead here")?;
            require(dominates(if from < block { data.dominator } else { block }, from), "wrong dominator")?;
        }
        for value in data.values().filter(|&value| !ir[value].is_planned()) {
            let mut in_reach = true;
            ir.for_each_operand(value, |operand| in_reach &= operand < value && available(operand));
            if !in_reach || !is_well_typed(ir, value) {
                let flaw = if in_reach { "has the wrong type" } else { "is not available" };
                return Err(format!("block {block}: an operand of {:?} {flaw}", ir[value].kind));
            }
        }
        match data.exit {
            Exit::Jump(to) => {
                let types = |values: &[Value]| values.iter().map(|&value| ir[value].ty).collect::<Vec<_>>();
                require(types(body.arguments(block)) == types(body.params(to)), "arguments do not match")?;
                require(body.arguments(block).iter().all(|&value| available(value)), "an argument is not available")?;
                require(to > block || ir.is_header(to) && block < ir.nests[to].end, "a back edge leaves its loop")?;
            }
            Exit::Branch(condition, targets) => {
                require(available(condition) && ir[condition].ty == Type::Bool, "bad condition")?;
                for to in targets {
                    let is_own = body.blocks[to].predecessors.len() == 1 && body.params(to).is_empty();
                    require(is_own && ir.nests[to].header == ir.nests[block].header, "a branch's edge is not split")?;
                }
            }
            Exit::Return | Exit::Trap | Exit::Unreached => {}
        }
    }
    Ok(())
}

/// For each block, the numbers of those that it dominates, in a preorder walk of the dominator tree.
fn dominator_subtrees(body: &Body) -> Table<Block, Range<usize>> {
    let mut sizes = Table::filled(0, body.blocks.len());
    for (block, data) in body.reached().rev() {
        sizes[block] += 1;
        if block != Block::ENTRY {
            sizes[data.dominator] += sizes[block];
        }
    }
    let (mut subtrees, mut next) = (Table::filled(0..0, sizes.len()), Table::filled(0, sizes.len()));
    for (block, data) in body.reached() {
        let start = next[data.dominator];
        next[data.dominator] += sizes[block];
        (subtrees[block], next[block]) = (start..start + sizes[block], start + 1);
    }
    subtrees
}

fn is_well_typed(ir: &Ir, value: Value) -> bool {
    let inst = &ir[value];
    match inst.kind {
        Kind::Op(op) => {
            let ty = ir[inst.operands[op.typed_operand()]].ty;
            let mut operands = op.operands().iter().zip(inst.operands);
            inst.ty == op.result_type(ty)
                && operands.all(|(slot, operand)| ir[operand].ty == slot.fixed().unwrap_or(ty))
        }
        Kind::Memory(index) => {
            let op = &ir.memory[index];
            let base = if ir.unit_op(op).is_some() { Type::B32 } else { Type::B64 };
            [op.when, op.base, op.offset, op.extent].map(|v| ir[v].ty) == [Type::Bool, base, Type::B32, Type::B32]
                && op.data.iter().all(|&data| ir[data].ty == op.element_type())
        }
        Kind::Element(element) => ir.memory_op(inst.operands[0]).is_some_and(|op| element < op.access.count),
        _ => true,
    }
}
