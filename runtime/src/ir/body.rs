//! Control flow in the IR: blocks, the loops that they lie in, and the body that holds them.

use std::ops::Range;

use smallvec::SmallVec;

use super::Ir;
use crate::model::ids::{IdRange, Table, id};
use crate::model::{Pc, Value};

id! {
    /// A block of the IR, or a node of the graph that it is lifted from.
    pub(crate) struct Block(u32);
}

impl Block {
    pub const ENTRY: Self = Self(0);
    /// It comes after every block.
    pub const MAX: Self = Self(u32::MAX);

    /// The block that lies `count` places later.
    #[inline(always)]
    pub fn plus(self, count: u32) -> Self {
        Self(self.0 + count)
    }
}

/// Where a block lies among the loops.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Nest {
    /// The header of the innermost loop that holds the block. A header names itself.
    pub header: Option<Block>,
    /// One past that loop's last block, or past every block.
    pub end: Block,
    /// The header of the loop around that one.
    pub outer: Option<Block>,
    /// For a header, an instruction of its loop.
    pub pc: Pc,
}

pub(crate) type Nests = Table<Block, Nest>;

impl Nest {
    /// Fills in each `end` from the headers.
    pub fn find_ends(nests: &mut Nests) {
        let (end, mut ends) = (nests.next_id(), Table::filled(Block::ENTRY, nests.len()));
        for (block, nest) in nests.ids().zip(nests.iter_mut()).rev() {
            let Some(header) = nest.header else {
                nest.end = end;
                continue;
            };
            ends[header] = ends[header].max(block.plus(1));
            nest.end = ends[header];
            if let Some(outer) = nest.outer {
                ends[outer] = ends[outer].max(nest.end);
            }
        }
    }
}

/// How a block ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Exit {
    /// No path leads here.
    #[default]
    Unreached,
    Jump(Block),
    Branch(Value, [Block; 2]),
    Return,
    /// Returns after a fault, so no analysis need be exact about it.
    Trap,
}

impl Exit {
    #[inline]
    pub fn successors(&self) -> &[Block] {
        match self {
            Exit::Jump(target) => std::slice::from_ref(target),
            Exit::Branch(_, targets) => targets,
            Exit::Unreached | Exit::Return | Exit::Trap => &[],
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct BlockData {
    /// In order, so back edges come last.
    pub predecessors: SmallVec<[Block; 2]>,
    pub dominator: Block,
    /// Its depth in the dominator tree.
    pub depth: usize,
    /// A run of its body's `lists`.
    pub(super) params: Range<u32>,
    /// Its run of the arena. Planned values in the run are not its own.
    pub(super) values: IdRange<Value>,
    pub exit: Exit,
    /// Another run of the `lists`.
    pub(super) arguments: Range<u32>,
}

impl BlockData {
    pub fn values(&self) -> IdRange<Value> {
        self.values.clone()
    }
}

/// One version of the program. Block 0 is the entry.
#[derive(Clone, Debug, Default)]
pub(crate) struct Body {
    pub blocks: Table<Block, BlockData>,
    pub(super) lists: Vec<Value>,
    /// The values that must be computed even if nothing uses them.
    pub(super) effects: Vec<Value>,
}

impl Body {
    #[inline]
    fn list(&self, run: &Range<u32>) -> &[Value] {
        &self.lists[run.start as usize..run.end as usize]
    }

    #[inline]
    pub fn params(&self, block: Block) -> &[Value] {
        self.list(&self.blocks[block].params)
    }

    /// One for each parameter of the block that this one jumps to.
    #[inline]
    pub fn arguments(&self, block: Block) -> &[Value] {
        self.list(&self.blocks[block].arguments)
    }

    /// The blocks that some path reaches.
    pub fn reached(&self) -> impl DoubleEndedIterator<Item = (Block, &BlockData)> {
        self.blocks.entries().filter(|(_, data)| !matches!(data.exit, Exit::Unreached))
    }

    /// Whether a back edge leads to the block.
    #[inline]
    pub fn is_loop(&self, block: Block) -> bool {
        self.blocks[block].predecessors.last().is_some_and(|&last| last >= block)
    }

    /// For each block, the header of the innermost loop that holds it and still has a back edge.
    pub fn innermost_loops(&self, ir: &Ir) -> Table<Block, Option<Block>> {
        let mut loops = Table::filled(None, self.blocks.len());
        for (block, _) in self.reached() {
            let nest = ir.nests[block];
            let around = if nest.header == Some(block) { nest.outer } else { nest.header };
            loops[block] = if self.is_loop(block) { Some(block) } else { around.and_then(|outer| loops[outer]) };
        }
        loops
    }

    /// The block of a parameter, and its position there.
    #[inline]
    pub fn position(&self, ir: &Ir, param: Value) -> (Block, usize) {
        (ir[param].own_block(), ir[param].low.index())
    }

    /// A parameter's argument from each predecessor.
    #[inline]
    pub fn incoming<'a>(&'a self, ir: &Ir, param: Value) -> impl Iterator<Item = Value> + use<'a> {
        let (block, position) = self.position(ir, param);
        self.blocks[block]
            .predecessors
            .iter()
            .map(move |&from| self.lists[self.blocks[from].arguments.start as usize + position])
    }

    /// For each block, whether every path from it ends in a trap with no further choice.
    pub fn must_trap(&self) -> Table<Block, bool> {
        let mut must_trap = Table::filled(false, self.blocks.len());
        for (block, data) in self.reached().rev() {
            must_trap[block] = match data.exit {
                Exit::Trap => true,
                Exit::Jump(target) => must_trap[target],
                _ => false,
            };
        }
        must_trap
    }
}
