//! Finds the input that a block's parameter holds where an earlier branch is known to have gone one way.
//!
//! A guest runs the two arms of an `if` one after the other. If the first overwrites a register, the second reads it
//! through a parameter, though only in the lanes that passed the first by:
//!
//! ```text
//! b1: branch %c, b2, b3
//! b2: jump b4(%x)
//! b3: jump b4(%input)
//! b4(%p): branch %c, b5, b6
//! b6: ...                       // here %p is %input
//! ```
//!
//! A condition has the same value at both branches, even in a loop. Its definition comes before the parameter's block,
//! which dominates the use, so no path from a later definition reaches the use but through that block.

use std::iter;

use super::input_of;
use crate::ir::{Block, Body, Exit, Ir};
use crate::model::{Input, Value};

/// How many dominators are searched for branches, and how many arguments are followed.
const MAX_DOMINATORS: usize = 32;
const MAX_ARGUMENTS: u32 = 32;

/// Conditions that are known in a block, with their values.
fn known(body: &Body, block: Block) -> impl Iterator<Item = (Value, bool)> {
    let dominators =
        iter::successors(Some(block), |&block| (block != Block::ENTRY).then(|| body.blocks[block].dominator));
    dominators.take(MAX_DOMINATORS).filter_map(|block| {
        let [from] = body.blocks[block].predecessors[..] else { return None };
        match body.blocks[from].exit {
            Exit::Branch(condition, [yes, no]) if yes != no => Some((condition, block == yes)),
            _ => None,
        }
    })
}

/// The input that a value is whenever a block uses it.
pub(super) fn input_in(ir: &Ir, body: &Body, block: Block, value: Value) -> Option<Input> {
    follow(ir, body, block, value, &mut { MAX_ARGUMENTS })
}

fn follow(ir: &Ir, body: &Body, user: Block, value: Value, budget: &mut u32) -> Option<Input> {
    if !ir[value].is_param() {
        return input_of(ir, value);
    }
    let (join, mut found) = (body.position(ir, value).0, None);
    if body.is_loop(join) {
        return None;
    }
    for (&from, argument) in body.blocks[join].predecessors.iter().zip(body.incoming(ir, value)) {
        *budget = budget.checked_sub(1)?;
        if !known(body, from).any(|(condition, holds)| known(body, user).any(|fact| fact == (condition, !holds))) {
            let input = follow(ir, body, user, argument, budget)?;
            if found.replace(input).is_some_and(|other| other != input) {
                return None;
            }
        }
    }
    found
}
