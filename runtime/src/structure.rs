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

/// Each `If` and `Guard` is followed by its `Else` and its `EndIf`, and each `Loop` by its `EndLoop`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Statement {
    /// A block's values. A jump to it has just been taken, unless a branch leads there.
    Run(Block),
    /// This block's jump is taken. Control goes on to the next statement.
    Take(Block),
    If(Value),
    /// An if on whether the jump that was taken goes to this block.
    Guard(Block),
    Else,
    EndIf,
    /// Repeats from this header while control reaches its end.
    Loop(Block),
    /// With a block that a jump out of the loop goes to, if there is one that does not just trap.
    EndLoop(Option<Block>),
    Break,
    Return,
}

type Blocks = smallvec::SmallVec<[Block; 2]>;

enum Task {
    /// Places a block and all that it dominates, with its guard and its loop.
    Place(Block),
    /// The same, once those are open.
    Fill(Block),
    Else,
    EndIf,
    /// With the header, and how many breaks belong to outer loops.
    EndLoop(Block, usize),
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
    followers: Vec<Blocks>,
    /// The same for each header's loop.
    after_loop: Vec<Blocks>,
    /// The innermost loop that holds each block and still has a back edge.
    loops: Vec<Option<Block>>,
    /// Blocks that do nothing but return. A jump to one is a return itself.
    returns: Vec<bool>,
    doomed: Vec<bool>,
    tested: Vec<bool>,
    /// The targets of the breaks from the loops being built.
    breaks: Vec<Block>,
    /// The targets of the jumps that are open at the end of the statements.
    open: Blocks,
    /// For each construct being built, the jumps that will be open after it.
    set_aside: Vec<Blocks>,
    /// Last first.
    tasks: Vec<Task>,
    statements: Vec<Statement>,
}

pub(crate) fn structure(ir: &Ir, program: &Program) -> Result<Structure, Cause> {
    let Program { body, live } = program;
    let count = body.blocks.len();
    let mut builder = Builder {
        ir,
        program,
        followers: vec![Blocks::new(); count],
        after_loop: vec![Blocks::new(); count],
        loops: body.innermost_loops(ir),
        doomed: body.doomed(),
        returns: vec![false; count],
        tested: vec![false; count],
        breaks: Vec::new(),
        open: Blocks::new(),
        set_aside: Vec::with_capacity(8),
        tasks: Vec::with_capacity(32),
        statements: Vec::with_capacity(3 * count),
    };
    for (block, data) in body.reached().rev() {
        let is_empty = live.values(block).len() == 0;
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
    builder.tasks.push(Task::Place(0));
    while let Some(task) = builder.tasks.pop() {
        builder.perform(task);
        if builder.set_aside.len() > MAX_NESTING {
            return Err(Cause::Limit { what: "nested ifs and loops", limit: MAX_NESTING as u64 });
        }
    }
    Ok(Structure { statements: builder.statements, tested: builder.tested })
}

impl Builder<'_> {
    fn perform(&mut self, task: Task) {
        match task {
            Task::Place(block) if self.close_jumps_to(block) => {
                self.begin(Statement::Guard(block));
                self.tasks.extend([Task::EndIf, Task::Else, Task::Place(block)]);
            }
            Task::Place(header) if self.loops[header] == Some(header) => {
                self.begin(Statement::Loop(header));
                self.tasks.extend(self.after_loop[header].drain(..).map(Task::Place));
                self.tasks.extend([Task::EndLoop(header, self.breaks.len()), Task::Fill(header)]);
            }
            Task::Place(block) | Task::Fill(block) => self.fill(block),
            Task::Else => {
                self.statements.push(Statement::Else);
                self.set_aside.last_mut().into_iter().for_each(|after| after.append(&mut self.open));
            }
            Task::EndIf => self.end(Statement::EndIf),
            Task::EndLoop(header, outer_breaks) => {
                // Jumps from an inner loop to beyond this one have fallen to here.
                if self.close_jumps_to(header) {
                    self.statements.extend([
                        Statement::Guard(header),
                        Statement::Else,
                        Statement::Break,
                        Statement::EndIf,
                    ]);
                }
                self.open.extend(self.breaks.drain(outer_breaks..));
                self.end(Statement::EndLoop(self.open.iter().copied().find(|&to| !self.doomed[to])));
            }
        }
    }

    fn begin(&mut self, construct: Statement) {
        self.statements.push(construct);
        self.set_aside.push(std::mem::take(&mut self.open));
    }

    fn end(&mut self, end: Statement) {
        self.statements.push(end);
        self.open.extend(self.set_aside.pop().into_iter().flatten());
    }

    /// Returns whether other jumps are open too. All of them then meet a test.
    fn close_jumps_to(&mut self, block: Block) -> bool {
        self.open.retain(|target| *target != block);
        self.open.sort_unstable();
        self.open.dedup();
        self.open.iter().for_each(|&target| self.tested[target] = true);
        self.tested[block] |= !self.open.is_empty();
        !self.open.is_empty()
    }

    fn fill(&mut self, block: Block) {
        self.statements.push(Statement::Run(block));
        self.tasks.extend(self.followers[block].drain(..).map(Task::Place));
        match self.program.body.blocks[block].exit {
            Exit::Jump(to) if !self.returns[to] && self.breaks_out(block, to) => {
                self.statements.extend([Statement::Take(block), Statement::Break]);
                self.breaks.push(to);
            }
            Exit::Jump(to) if !self.returns[to] => {
                self.statements.push(Statement::Take(block));
                self.open.push(to);
            }
            Exit::Branch(condition, arms) => {
                self.begin(Statement::If(condition));
                let [taken, other] = arms.map(Task::Place);
                // If one arm never comes back, the other follows the if, and a run of early exits stays flat.
                self.tasks.extend(match arms.map(|arm| self.never_falls_out(arm)) {
                    [true, _] => [other, Task::EndIf, Task::Else, taken],
                    [_, true] => [taken, Task::EndIf, other, Task::Else],
                    _ => [Task::EndIf, other, Task::Else, taken],
                });
            }
            _ => self.statements.push(Statement::Return),
        }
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
