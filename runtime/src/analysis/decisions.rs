//! What the branches on the way to a block have decided.

use crate::ir::{Block, Body, Exit, Ir, consequences};
use crate::model::Value;

/// The most dominators whose branches are looked at.
const MAX_BLOCKS: usize = 16;

/// Visits booleans with the value that they have whenever `block` is entered, the latest first.
pub(crate) fn decisions(ir: &Ir, body: &Body, block: Block, mut visit: impl FnMut(Value, bool)) {
    let blocks = &body.blocks;
    let above = std::iter::successors(Some(block), |&own| (own != Block::ENTRY).then(|| blocks[own].dominator));
    for arm in above.take(MAX_BLOCKS) {
        if let Some(Exit::Branch(condition, [taken, _])) =
            blocks[arm].predecessors.first().map(|&from| blocks[from].exit)
        {
            consequences(ir, condition, taken == arm, |term, holds| {
                visit(term, holds);
                false
            });
        }
    }
}
