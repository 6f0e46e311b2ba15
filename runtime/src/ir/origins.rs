//! Which guest instruction each value came from, kept only for debug output and for passes that may refuse.
//!
//! Values are numbered in the order that they are made, so a run of them shares one mark. A pass marks where it starts
//! on each old value, and all that it makes for that value takes the same origin.

use super::{Block, Ir};
use crate::model::ids::Table;
use crate::model::{Pc, Value};

#[derive(Default)]
pub(crate) struct Origins {
    /// The first value of each run, in order. The launch's values have no pc.
    marks: Vec<(u32, Option<Pc>)>,
    /// The last instruction of each block, while blocks are the guest's.
    exits: Table<Block, Option<Pc>>,
}

impl Origins {
    pub fn of(&self, value: Value) -> Option<Pc> {
        self.marks[..self.marks.partition_point(|mark| mark.0 <= value.0)].last()?.1
    }

    /// The instruction that a block's branch on `condition` stands for.
    pub fn of_branch(&self, block: Block, condition: Value) -> Option<Pc> {
        self.exits.get(block).copied().flatten().or_else(|| self.of(condition))
    }

    pub(super) fn forget_blocks(&mut self) {
        self.exits.clear();
    }

    #[cold]
    fn mark(&mut self, next: usize, pc: Option<Pc>) {
        self.marks.pop_if(|mark| mark.0 as usize == next);
        if self.marks.last().is_none_or(|mark| mark.1 != pc) {
            self.marks.push((next as u32, pc));
        }
    }
}

impl Ir {
    /// Says that the values made from now on come from the instruction at `pc`, which is in `block`.
    #[inline]
    pub fn mark(&mut self, block: Block, pc: Pc) {
        if let Some(origins) = &mut self.origins {
            origins.mark(self.insts.len(), Some(pc));
            origins.exits.resize(self.nests.len(), None);
            origins.exits[block] = Some(pc);
        }
    }

    /// The instruction that a value comes from, if origins are kept. Otherwise it is the first.
    pub fn pc_of(&self, value: Value) -> Pc {
        self.origins.as_ref().and_then(|origins| origins.of(value)).unwrap_or_default()
    }

    /// Says that the values made from now on stand for `old`.
    #[inline]
    pub fn inherit(&mut self, old: Value) {
        if let Some(origins) = &mut self.origins {
            origins.mark(self.insts.len(), origins.of(old));
        }
    }
}
