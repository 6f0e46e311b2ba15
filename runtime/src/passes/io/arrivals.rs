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

use super::input_of;
use crate::analysis::decisions::{Decision, branches_above};
use crate::ir::{Block, Body, Ir};
use crate::model::{Input, Value};

/// How many arguments are followed.
const MAX_ARGUMENTS: u32 = 32;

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
        let is_excluded = |way: Decision| {
            branches_above(body, user).any(|fact| fact.condition == way.condition && fact.holds != way.holds)
        };
        if !branches_above(body, from).any(is_excluded) {
            let input = follow(ir, body, user, argument, budget)?;
            if found.replace(input).is_some_and(|other| other != input) {
                return None;
            }
        }
    }
    found
}
