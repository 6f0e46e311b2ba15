//! Keeps constructs shallow, by moving blocks that would lie too deep to the top of their loop.
//!
//! ```text
//! if a { A; if b { B; if c { C } } }   becomes   if a { A; if b { next = B } }
//!                                                if next == B { B; if c { C } }
//! ```
//!
//! A *hoisted* block is placed as if the top of its loop had an edge to it. So the tree of placement is the dominator
//! tree of the graph with those edges. A value may then be used where its definition does not dominate in the module;
//! it goes through a variable, which the driver turns back into phis.

use crate::ir::{Block, Exit, Ir, Kind, Program};
use crate::model::Value;
use crate::model::ids::Table;

/// The levels that one nest of loops shares out.
const ROOM: usize = 24;

/// Where each block of a flattened program goes.
pub(super) struct Hoisting {
    /// The block whose construct each one follows or lies in.
    pub parents: Table<Block, Block>,
    pub hoisted: Table<Block, bool>,
}

/// The values that go through variables, each with a block. Both lists are sorted.
#[derive(Default)]
pub(super) struct Spills {
    stores: Vec<(Block, Value)>,
    loads: Vec<(Block, Value)>,
}

impl Spills {
    /// Those that a block defines.
    pub fn stored_by(&self, block: Block) -> impl Iterator<Item = Value> {
        run_of(&self.stores, block)
    }

    /// Those that a block uses.
    pub fn loaded_by(&self, block: Block) -> impl Iterator<Item = Value> {
        run_of(&self.loads, block)
    }
}

fn run_of(list: &[(Block, Value)], block: Block) -> impl Iterator<Item = Value> {
    let rest = &list[list.partition_point(|entry| entry.0 < block)..];
    rest.iter().take_while(move |entry| entry.0 == block).map(|entry| entry.1)
}

impl Hoisting {
    /// `loops` gives each block's innermost loop.
    pub fn of(ir: &Ir, Program { body, .. }: &Program, loops: &Table<Block, Option<Block>>) -> Self {
        let count = body.blocks.len();
        let around = |header: Block| loops[ir.nests()[header].outer?];
        let headers = body.reached().map(|(block, _)| block).filter(|&block| body.is_loop(block));
        let deepest = headers.map(|header| std::iter::successors(Some(header), |&h| around(h)).count()).max();
        let room = (ROOM / (1 + deepest.unwrap_or(0))).max(1);
        let (mut parents, mut hoisted, mut depths) =
            (Table::filled(Block::ENTRY, count), Table::filled(false, count), Table::filled(0, count));
        for (block, data) in body.reached().skip(1) {
            let forward = data.predecessors.iter().rev().copied().filter(|&from| from < block);
            let common = forward.reduce(|mut a, mut b| {
                while a != b {
                    if a > b { a = parents[a] } else { b = parents[b] }
                }
                a
            });
            let parent = common.unwrap_or(Block::ENTRY);
            let left = super::outermost_left(ir, loops, parent, block);
            // Any block but a plain continuation may be an arm, or get a guard.
            let continues = left.is_none() && body.blocks[parent].exit == Exit::Jump(block);
            let depth = depths[left.unwrap_or(parent)] + usize::from(!continues);
            let top = if body.is_loop(block) { around(block) } else { loops[block] }.unwrap_or(Block::ENTRY);
            let opens_construct = body.is_loop(block) || matches!(data.exit, Exit::Branch(..));
            hoisted[block] = opens_construct && depth > depths[top] + room;
            (parents[block], depths[block]) = if hoisted[block] { (top, depths[top] + 1) } else { (parent, depth) };
        }
        Self { parents, hoisted }
    }

    pub fn spills(&self, ir: &Ir, Program { body, live }: &Program) -> Spills {
        let spans = self.spans();
        let (mut spills, mut used) = (Spills::default(), Vec::new());
        for (block, data) in body.reached() {
            live.values(block).for_each(|value| ir.for_each_operand(value, |operand| used.push(operand)));
            match data.exit {
                Exit::Branch(condition, _) => used.push(condition),
                Exit::Jump(to) => {
                    let edge = crate::ir::Edge { body, live, from: block, to };
                    used.extend(edge.live_arguments().map(|(_, argument)| argument));
                }
                _ => {}
            }
            while let Some(value) = used.pop() {
                let Some(home) = ir[value].block() else { continue };
                // A list is no value of the module: its user reads its items.
                if ir[value].kind == Kind::List {
                    used.extend(ir[value].operands);
                } else if !spans[home].contains(&spans[block].start) {
                    spills.stores.push((home, value));
                    spills.loads.push((block, value));
                }
            }
        }
        for list in [&mut spills.stores, &mut spills.loads] {
            list.sort_unstable();
            list.dedup();
        }
        spills
    }

    /// For each block, the numbers of its subtree in a preorder.
    fn spans(&self) -> Table<Block, std::ops::Range<usize>> {
        let mut sizes = Table::filled(1, self.parents.len());
        self.parents.ids().skip(1).rev().for_each(|block| sizes[self.parents[block]] += sizes[block]);
        let mut spans = Table::filled(0..1, sizes.len());
        for block in self.parents.ids().skip(1) {
            let start = spans[self.parents[block]].end;
            spans[self.parents[block]].end += sizes[block];
            spans[block] = start..start + 1;
        }
        spans
    }
}
