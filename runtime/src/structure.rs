//! Turns a reducible graph into nested ifs and loops, with no block copied.
//!
//! Each block goes after the construct that its dominator opens. A jump falls out of the ifs around it, or breaks out
//! of its loop, and stays *open* until its target is placed. Where jumps to other targets are open too, the target is
//! guarded by a test of which jump was taken. Graphs from structured source need no guard.

use crate::error::Cause;
use crate::ir::{Block, Exit, Ir};
use crate::machine::Value;
use crate::passes::Program;

/// SPIR-V allows 1,023 levels, and a memory access may add a few of its own.
pub const MAX_NESTING: usize = 1000;

#[derive(Debug)]
pub(crate) enum Statement {
    /// A block's values. A jump to it has just been taken, unless a branch leads there.
    Run(Block),
    /// This block's jump is taken. Control goes on to the next statement.
    Take(Block),
    If(Value, [Vec<Statement>; 2]),
    /// Runs if the jump that was taken goes to this block.
    Guard(Block, Vec<Statement>),
    /// Repeats from this header while control reaches its end.
    Loop(Block, Vec<Statement>),
    Break,
    /// Leaves the loop unless the jump that was taken goes to this header.
    BreakUnless(Block),
    Return,
}

pub(crate) struct Structure {
    pub statements: Vec<Statement>,
    /// The blocks whose jumps meet a test of which was taken.
    pub tested: Vec<bool>,
}

struct Builder<'a> {
    ir: &'a Ir,
    program: &'a Program,
    /// The blocks that follow each block's own construct, last first.
    followers: Vec<Vec<Block>>,
    /// The same for each header's loop.
    after_loop: Vec<Vec<Block>>,
    /// The innermost loop that holds each block and still has a back edge.
    loops: Vec<Option<Block>>,
    /// Blocks that do nothing but return. A jump to one is a return itself.
    returns: Vec<bool>,
    tested: Vec<bool>,
    /// The targets of the breaks from the loops being built.
    breaks: Vec<Block>,
}

pub(crate) fn structure(ir: &Ir, program: &Program) -> Result<Structure, Cause> {
    let Program { body, live } = program;
    let count = body.blocks.len();
    let mut builder = Builder {
        ir,
        program,
        followers: vec![Vec::new(); count],
        after_loop: vec![Vec::new(); count],
        loops: vec![None; count],
        returns: vec![false; count],
        tested: vec![false; count],
        breaks: Vec::new(),
    };
    for (block, _) in body.reached() {
        let nest = ir.nests[block];
        let around = if nest.header == Some(block) { nest.outer } else { nest.header };
        builder.loops[block] =
            if body.is_loop(block) { Some(block) } else { around.and_then(|outer| builder.loops[outer]) };
    }
    for (block, data) in body.reached().rev() {
        let is_empty = live.values(data).next().is_none();
        builder.returns[block] = match data.exit {
            Exit::Return | Exit::Trap => is_empty,
            Exit::Jump(to) => is_empty && builder.returns[to],
            _ => false,
        };
        if block == 0 || builder.returns[block] || matches!(body.blocks[data.predecessors[0]].exit, Exit::Branch(..)) {
            continue;
        }
        let around = |&header: &Block| builder.loops[ir.nests[header].outer?];
        let left =
            std::iter::successors(builder.loops[data.dominator], around).take_while(|&h| ir.nests[h].end <= block);
        match left.last() {
            Some(header) => builder.after_loop[header].push(block),
            None => builder.followers[data.dominator].push(block),
        }
    }
    let (statements, _) = builder.sequence(0, false, 0)?;
    Ok(Structure { statements, tested: builder.tested })
}

impl Builder<'_> {
    /// Places `first` and all that it dominates. Returns the targets of the jumps that stay open.
    /// With `is_body`, `first` is the header of the loop being built.
    fn sequence(&mut self, first: Block, is_body: bool, depth: usize) -> Result<(Vec<Statement>, Vec<Block>), Cause> {
        if depth > MAX_NESTING {
            return Err(Cause::Limit { what: "nested ifs and loops", limit: MAX_NESTING as u64 });
        }
        let (mut statements, mut open, mut waiting) = (Vec::new(), Vec::new(), vec![first]);
        while let Some(block) = waiting.pop() {
            if open.iter().any(|&target| target != block) {
                self.test(&mut open, block);
                let (guarded, still_open) = self.sequence(block, false, depth + 1)?;
                statements.push(Statement::Guard(block, guarded));
                open.extend(still_open);
            } else if self.loops[block] == Some(block) && !(is_body && block == first) {
                open = self.place_loop(block, depth, &mut statements)?;
                waiting.append(&mut self.after_loop[block]);
            } else {
                waiting.append(&mut self.followers[block]);
                open = self.place_block(block, depth, &mut statements, &mut waiting)?;
            }
        }
        Ok((statements, open))
    }

    /// Closes the jumps to `block`, and notes that all open jumps meet a test.
    fn test(&mut self, open: &mut Vec<Block>, block: Block) {
        open.sort_unstable();
        open.dedup();
        open.iter().for_each(|&target| self.tested[target] = true);
        open.retain(|&target| target != block);
    }

    fn place_loop(
        &mut self,
        header: Block,
        depth: usize,
        statements: &mut Vec<Statement>,
    ) -> Result<Vec<Block>, Cause> {
        let outer_breaks = self.breaks.len();
        let (mut body, mut open) = self.sequence(header, true, depth + 1)?;
        if open.iter().all(|&target| target == header) {
            open.clear();
        } else {
            self.test(&mut open, header);
            body.push(Statement::BreakUnless(header));
        }
        statements.push(Statement::Loop(header, body));
        open.extend(self.breaks.drain(outer_breaks..));
        Ok(open)
    }

    fn place_block(
        &mut self,
        block: Block,
        depth: usize,
        statements: &mut Vec<Statement>,
        waiting: &mut Vec<Block>,
    ) -> Result<Vec<Block>, Cause> {
        statements.push(Statement::Run(block));
        match self.program.body.blocks[block].exit {
            Exit::Jump(to) if !self.returns[to] => {
                statements.push(Statement::Take(block));
                if !self.breaks_out(block, to) {
                    return Ok(vec![to]);
                }
                self.breaks.push(to);
                statements.push(Statement::Break);
            }
            Exit::Branch(condition, arms) => {
                // If one arm never comes back, the other follows the if, and a run of early exits stays flat.
                let follows = [1, 0].into_iter().find(|&arm| self.never_falls_out(arms[1 - arm]));
                let (mut bodies, mut open) = ([Vec::new(), Vec::new()], Vec::new());
                for arm in (0..2).filter(|&arm| Some(arm) != follows) {
                    let still_open;
                    (bodies[arm], still_open) = self.sequence(arms[arm], false, depth + 1)?;
                    open.extend(still_open);
                }
                statements.push(Statement::If(condition, bodies));
                waiting.extend(follows.map(|arm| arms[arm]));
                return Ok(open);
            }
            _ => statements.push(Statement::Return),
        }
        Ok(Vec::new())
    }

    fn breaks_out(&self, from: Block, to: Block) -> bool {
        self.loops[from].is_some_and(|header| to >= self.ir.nests[header].end)
    }

    /// Whether a plain run of blocks leads from `block` to a return or a break.
    fn never_falls_out(&self, mut block: Block) -> bool {
        let blocks = &self.program.body.blocks;
        loop {
            match blocks[block].exit {
                Exit::Jump(to) if self.returns[to] || self.breaks_out(block, to) => return true,
                Exit::Jump(to) if blocks[to].predecessors.len() == 1 => block = to,
                exit => return matches!(exit, Exit::Return | Exit::Trap),
            }
        }
    }
}
