//! What the branches on the way to a block have decided.

use crate::ir::{Block, Body, Exit, Ir, consequences};
use crate::model::Value;

/// The most dominators whose branches are looked at.
const MAX_BLOCKS: usize = 32;

/// A branch that lies on every path to some block.
#[derive(Clone, Copy)]
pub(crate) struct Decision {
    /// The block that it ends.
    pub fork: Block,
    pub condition: Value,
    /// The condition's value on those paths.
    pub holds: bool,
}

/// The branches that have gone one way whenever `block` is entered, the latest first.
pub(crate) fn branches_above(body: &Body, block: Block) -> impl Iterator<Item = Decision> {
    let blocks = &body.blocks;
    let above = std::iter::successors(Some(block), |&own| (own != Block::ENTRY).then(|| blocks[own].dominator));
    above.take(MAX_BLOCKS).filter_map(|arm| {
        let fork = *blocks[arm].predecessors.first()?;
        let Exit::Branch(condition, [taken, _]) = blocks[fork].exit else { return None };
        Some(Decision { fork, condition, holds: taken == arm })
    })
}

/// Visits booleans with the value that they have whenever `block` is entered, the latest first.
pub(crate) fn decisions(ir: &Ir, body: &Body, block: Block, mut visit: impl FnMut(Value, bool)) {
    for Decision { condition, holds, .. } in branches_above(body, block) {
        consequences(ir, condition, holds, |term, holds| {
            visit(term, holds);
            false
        });
    }
}
