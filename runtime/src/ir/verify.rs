//! Checks the invariants that the parent module lists, and the type of every operand.

use super::{Block, Body, Exit, Ir, Kind};
use crate::Type;
use crate::machine::Value;

/// Describes the first broken rule.
pub(crate) fn verify(ir: &Ir, body: &Body) -> Result<(), String> {
    let dominates = |above: Block, mut block: Block| {
        while block > above {
            block = body.blocks[block].dominator;
        }
        block == above
    };
    for (block, data) in body.reached() {
        let require = |holds: bool, rule: &str| if holds { Ok(()) } else { Err(format!("block {block}: {rule}")) };
        let available = |value: Value| ir[value].block().is_none_or(|b| dominates(b, block) && block < ir.nests[b].end);
        for &from in &data.predecessors {
            require(body.blocks[from].exit.successors().contains(&block), "a predecessor does not lead here")?;
            require(dominates(if from < block { data.dominator } else { block }, from), "wrong dominator")?;
        }
        for value in data.values().filter(|&value| !ir[value].is_floating()) {
            let mut in_reach = true;
            ir.for_each_operand(value, |operand| in_reach &= operand < value && available(operand));
            require(in_reach, &format!("an operand of {:?} is not available", ir[value].kind))?;
            require(is_well_typed(ir, value), &format!("{:?} has an operand of the wrong type", ir[value].kind))?;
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
            let op = &ir.memory[index as usize];
            let base = if ir.unit_op(op).is_some() { Type::B32 } else { Type::B64 };
            [op.when, op.base, op.offset, op.extent].map(|v| ir[v].ty) == [Type::Bool, base, Type::B32, Type::B32]
                && op.data.iter().all(|&data| ir[data].ty == op.element_type())
        }
        Kind::Element(element) => ir.memory_op(inst.operands[0]).is_some_and(|op| element < op.access.count),
        _ => true,
    }
}
