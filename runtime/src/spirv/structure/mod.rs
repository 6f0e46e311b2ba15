//! Turns a reducible graph into the nested ifs and loops that SPIR-V needs, with no block copied.
//!
//! Each block is placed after the construct that its dominator opens. A jump falls out of the ifs around it, or breaks
//! out of its loop, and stays *open* until its target is placed. If jumps to other targets are open there too, the
//! target gets a *guard*: a test of which jump was taken. Here both arms may reach b5, and only one may skip it:
//!
//! ```text
//! // the IR                  // the statements
//!     branch %0, b1, b2      if %0 {
//! block b1():                    take b5
//!     jump b5()              } else {
//! block b2():                    if %1 { take b5 } else { take b6 }
//!     branch %1, b3, b4      }
//! block b3():                if the jump taken goes to b5 {
//!     jump b5()                  b5
//! block b4():                    take b6
//!     jump b6()              }
//! block b5():                b6
//!     jump b6()
//! ```
//!
//! Graphs from structured source need no guard. A program that would nest too deep is *flattened*: deep blocks are
//! hoisted, a return becomes a jump to the end, and a loop with many exits has one break, which they all fall to.

mod depth;
mod flatten;

use self::depth::depth;
use self::flatten::{Hoisting, Spills};
use crate::ir::{Block, Exit, FALSE, Ir, Program};
use crate::model::ids::Table;
use crate::model::{Cause, Value};

/// Lavapipe has room for 80 ifs, with those of accesses and of its own unrolling, and silently drops further ones.
const MAX_NESTING: usize = 64;
/// A deeper program is flattened.
const MAX_PLAIN_DEPTH: usize = 32;
/// The most exits that break by themselves from a loop of a flattened program.
const MAX_BREAKS: usize = 2;

/// Each `If` and `Guard` is followed by its `Else` and its `EndIf`, and each `Loop` by its `EndLoop`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Statement {
    /// A block's values. A jump to it has just been taken, unless a branch leads there.
    Run(Block),
    /// This block's jump is taken. Control goes on to the next statement.
    Take(Block),
    /// A jump with no arguments is taken to this block: a hoisted arm, or the end, which is one past the last block.
    Goto(Block),
    /// Keeps a value in a variable, for the blocks that its own does not dominate in the module.
    Spill(Value),
    Reload(Value),
    If(Value),
    /// An if on whether the jump that was taken goes to this block.
    Guard(Block),
    Else,
    EndIf,
    /// Repeats from this header while control reaches its end.
    Loop(Block),
    /// With a block that a jump out of the loop goes to, if there is one that does not just trap.
    EndLoop(Option<Block>),
    /// An invocation that has spent its budget in the loop of this header may return here.
    MayReturn(Block),
    Break,
    Return,
}

type Blocks = smallvec::SmallVec<[Block; 2]>;

enum Task {
    /// Places a block and all that it dominates, with its guard and its loop.
    Place(Block),
    /// The same, once those are open.
    Fill(Block),
    /// Jumps to a hoisted arm.
    Goto(Block),
    Else,
    EndIf,
    /// With the header, and how many breaks belong to outer loops.
    EndLoop(Block, usize),
}

pub(crate) struct Structure {
    pub statements: Vec<Statement>,
    /// The blocks whose jumps meet a test of which was taken.
    pub tested: Table<Block, bool>,
}

struct Builder<'a> {
    ir: &'a Ir,
    program: &'a Program,
    /// Set if the program is flattened.
    hoisting: Option<&'a Hoisting>,
    spills: Spills,
    /// If so, how many jumps leave each header's loop.
    exits: Table<Block, usize>,
    /// The blocks that follow each block's own construct, last first.
    followers: Table<Block, Blocks>,
    /// The same for each header's loop.
    after_loop: Table<Block, Blocks>,
    /// The innermost loop that holds each block and still has a back edge.
    loops: &'a Table<Block, Option<Block>>,
    /// Blocks that do nothing but return. A jump to one is a return itself.
    returns: Table<Block, bool>,
    must_trap: Table<Block, bool>,
    tested: Table<Block, bool>,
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
    let loops = program.body.innermost_loops(ir);
    build(ir, program, &loops, None, MAX_PLAIN_DEPTH)
        .or_else(|| build(ir, program, &loops, Some(&Hoisting::of(ir, program, &loops)), MAX_NESTING))
        .ok_or(Cause::Limit { what: "nested ifs, once they are flattened", limit: MAX_NESTING as u64 })
}

/// The outermost loop that holds `from` and ends before `to`.
fn outermost_left(ir: &Ir, loops: &Table<Block, Option<Block>>, from: Block, to: Block) -> Option<Block> {
    let around = |&header: &Block| loops[ir.nests()[header].outer?];
    std::iter::successors(loops[from], around).take_while(|&header| ir.nests()[header].end <= to).last()
}

/// Gives `None` if the statements nest deeper than `limit`.
fn build(
    ir: &Ir,
    program: &Program,
    loops: &Table<Block, Option<Block>>,
    hoisting: Option<&Hoisting>,
    limit: usize,
) -> Option<Structure> {
    let Program { body, live } = program;
    let count = body.blocks.len();
    let mut builder = Builder {
        ir,
        program,
        hoisting,
        spills: hoisting.map(|hoisting| hoisting.spills(ir, program)).unwrap_or_default(),
        exits: Table::filled(0, if hoisting.is_some() { count } else { 0 }),
        followers: Table::filled(Blocks::new(), count),
        after_loop: Table::filled(Blocks::new(), count),
        loops,
        must_trap: body.must_trap(),
        returns: Table::filled(false, count),
        tested: Table::filled(false, count + 1),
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
        if let (Some(_), Some(header)) = (hoisting, loops[block]) {
            let leaves = data.exit.successors().iter().all(|&to| to >= ir.nests()[header].end);
            builder.exits[header] += usize::from(leaves);
        }
        let is_arm = || matches!(body.blocks[data.predecessors[0]].exit, Exit::Branch(..));
        if block == Block::ENTRY || builder.returns[block] || is_arm() && !builder.is_hoisted(block) {
            continue;
        }
        let parent = hoisting.map_or(data.dominator, |hoisting| hoisting.parents[block]);
        match outermost_left(ir, loops, parent, block) {
            Some(header) => builder.after_loop[header].push(block),
            None => builder.followers[parent].push(block),
        }
    }
    builder.tasks.push(Task::Place(Block::ENTRY));
    while let Some(task) = builder.tasks.pop() {
        builder.perform(task);
        if builder.set_aside.len() > limit + crate::front::cfg::MAX_LOOP_DEPTH {
            return None;
        }
    }
    let Builder { mut statements, tested, open, .. } = builder;
    statements.extend((!open.is_empty()).then_some(Statement::Return));
    (depth(&statements) <= limit).then_some(Structure { statements, tested })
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
            Task::Goto(arm) => {
                self.statements.push(Statement::Goto(arm));
                self.open.push(arm);
            }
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
                let mut exit = self.open.iter().copied().find(|&to| self.must_trap.get(to) != Some(&true));
                // The budget needs a way out that is no return.
                if exit.is_none() && self.hoisting.is_some() {
                    let end = *exit.insert(self.program.body.blocks.next_id());
                    let start =
                        self.statements.iter().rposition(|it| matches!(*it, Statement::Run(own) if own == header));
                    let never = [
                        Statement::If(FALSE),
                        Statement::Goto(end),
                        Statement::Break,
                        Statement::Else,
                        Statement::EndIf,
                    ];
                    let after = start.map_or(self.statements.len(), |start| start + 1);
                    self.statements.splice(after..after, never);
                    self.open.push(end);
                }
                self.end(Statement::EndLoop(exit));
                self.statements.extend(self.hoisting.is_none().then_some(Statement::MayReturn(header)));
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
        self.statements.extend(self.spills.loaded_by(block).map(Statement::Reload));
        self.statements.push(Statement::Run(block));
        self.statements.extend(self.spills.stored_by(block).map(Statement::Spill));
        self.tasks.extend(self.followers[block].drain(..).map(Task::Place));
        let end = self.program.body.blocks.next_id();
        match self.program.body.blocks[block].exit {
            Exit::Jump(to) if !self.returns[to] => self.jump(Statement::Take(block), block, to),
            Exit::Branch(condition, arms) => {
                self.begin(Statement::If(condition));
                let [taken, other] =
                    arms.map(|arm| if self.is_hoisted(arm) { Task::Goto(arm) } else { Task::Place(arm) });
                // If one arm never comes back, the other follows the if, and a run of early exits stays flat.
                self.tasks.extend(match arms.map(|arm| self.never_falls_out(arm)) {
                    [true, _] => [other, Task::EndIf, Task::Else, taken],
                    [_, true] => [taken, Task::EndIf, other, Task::Else],
                    _ => [Task::EndIf, other, Task::Else, taken],
                });
            }
            _ if self.hoisting.is_some() => self.jump(Statement::Goto(end), block, end),
            _ => self.statements.push(Statement::Return),
        }
    }

    fn jump(&mut self, statement: Statement, from: Block, to: Block) {
        self.statements.push(statement);
        if self.breaks_out(from, to) {
            self.statements.push(Statement::Break);
            self.breaks.push(to);
        } else {
            self.open.push(to);
        }
    }

    fn is_hoisted(&self, block: Block) -> bool {
        self.hoisting.is_some_and(|hoisting| hoisting.hoisted[block])
    }

    fn breaks_out(&self, from: Block, to: Block) -> bool {
        let has_few_exits = |header| self.exits.get(header).is_none_or(|&exits: &usize| exits <= MAX_BREAKS);
        self.loops[from].is_some_and(|header| to >= self.ir.nests()[header].end && has_few_exits(header))
    }

    /// Whether a plain run of blocks leads from `block` to a return or a break.
    fn never_falls_out(&self, mut block: Block) -> bool {
        let blocks = &self.program.body.blocks;
        let returns_from = |block| self.hoisting.is_none() || self.breaks_out(block, blocks.next_id());
        loop {
            match blocks[block].exit {
                Exit::Jump(to) if self.returns[to] => return returns_from(block),
                Exit::Jump(to) if self.breaks_out(block, to) => return true,
                Exit::Jump(to) if blocks[to].predecessors.len() == 1 => block = to,
                exit => return matches!(exit, Exit::Return | Exit::Trap) && returns_from(block),
            }
        }
    }
}
