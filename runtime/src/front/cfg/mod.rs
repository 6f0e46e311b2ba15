//! Control-flow recovery: from guest code to a reducible graph in the order that the IR wants.
//!
//! Code is found by following branches. A callee is copied for each chain of calls that reaches it, so that a return
//! has one expected target. The targets of an indirect jump are only proposed: the shader compares the real target
//! with each in turn, and faults if none fits.

mod code;
mod formula;
mod graph;
mod moving;
mod order;
mod pauses;
mod pointers;
mod propose;
mod resume;
mod schedule;
mod stack;
mod targets;

use std::ops::Range;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

pub(crate) use self::code::{Code, Decoded};
pub(crate) use self::graph::{CallSite, Recovery};
pub(crate) use self::moving::MovingCall;
pub(crate) use self::pauses::{Holds, Pause};
pub(crate) use self::propose::Jump;
pub(crate) use self::resume::ENDED;
pub(crate) use self::schedule::Scheduling;
pub(crate) use self::stack::{ContextId, Contexts};

use crate::ir::{Block, Nests};
use crate::model::ids::Table;
use crate::model::{Cause, Pc};

/// The most instructions in a shader, with each copy of a callee counted.
pub const MAX_INSTRUCTIONS: usize = 1 << 18;
/// The most blocks, counted in the same way. Each target of an indirect jump adds one.
pub const MAX_BLOCKS: usize = 1 << 18;
/// Each round finds the targets of the indirect jumps that the last one reached. Together they may lift this
/// many instructions, with each value that the search for targets visits counted as one.
pub const MAX_WORK: usize = 8 * MAX_INSTRUCTIONS;
/// The most loops that lie one inside another. Deeper ones share the innermost.
pub const MAX_LOOP_DEPTH: usize = 10;

/// A register that recovery adds to the guest's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Selector {
    /// Which entry of an irreducible loop is meant, or which recursive call a return answers.
    Entry,
    /// Which barrier the wave goes on from.
    Resume,
    /// Where a scheduled lane goes on when it next runs.
    Continuation,
}

/// What a node does. With two successors, the first is taken when its condition holds.
#[derive(Clone, Debug)]
pub(crate) enum Work {
    /// Writes the launch registers.
    Enter,
    /// Runs these instructions of the [`Code`]. The last one gives the condition or the indirect target.
    Run {
        instructions: Range<usize>,
    },
    /// Tests whether the latest indirect target is this one.
    Match(Pc),
    /// Tests whether it lies before this one. Places before the entry point come last.
    Before(Pc),
    /// Notes the number of a call of a recursive function, and tests whether too many are open.
    Descend(u32),
    /// Moves the latest such number to [`Selector::Entry`].
    Ascend,
    Schedule(Scheduling),
    Set(Selector, u32),
    /// Tests whether the selector is below this number.
    Below(Selector, u32),
    /// The barrier of an instruction that waits only under a condition.
    Wait,
    /// Waits for the other waves, and tests whether all have ended. Any pauses are numbered from this number on.
    Rendezvous(Option<u32>),
    /// Lets the other waves run. It stands in the graph only until barriers are joined.
    Pause(Pause),
    /// Tests whether a wave must stay where it stopped.
    Held(Holds),
    /// Tests whether the launch ended the wave.
    Skip,
    /// Tests whether the loop budget is spent, and if so faults at this pc.
    Spend(Pc),
    Nothing,
    End,
    /// Faults: the jump at this pc went to none of its proposed targets.
    Miss(Pc),
    /// Faults: the instruction at this pc cannot run.
    Refuse(Pc, Cause),
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub work: Work,
    pub next: SmallVec<[Block; 2]>,
    /// The control stack that it runs under. It is the root in the nodes that make loops reducible or resumable.
    pub context: ContextId,
}

/// Their ids mean nothing until they are put in order.
pub(crate) type Nodes = Table<Block, Node>;

impl Node {
    fn new(work: Work, next: &[Block]) -> Self {
        Self { work, next: next.into(), context: ContextId::ROOT }
    }

    /// Whether it is a branch of the guest's own.
    fn may_part(&self) -> bool {
        self.next.len() == 2 && matches!(self.work, Work::Run { .. } | Work::Match(_) | Work::Before(_))
    }

    fn first_pc(&self, code: &Code) -> Option<Pc> {
        match self.work {
            Work::Run { ref instructions, .. } => Some(code.instructions[instructions.start].pc),
            Work::Schedule(Scheduling::Wait(pc)) | Work::Pause(Pause { pc, .. }) => Some(pc),
            _ => None,
        }
    }
}

/// The recovered graph. Its nodes become the IR's blocks, one for one.
#[derive(Default)]
pub(crate) struct Graph {
    pub nodes: Nodes,
    pub nests: Nests,
    /// How many instructions its nodes run.
    pub instructions: usize,
    /// Whether an irreducible loop was given a single entry.
    pub was_irreducible: bool,
    /// The most loops around a node.
    pub loop_depth: usize,
    /// The bits in the number of a [`Work::Descend`], or 0 if there is none.
    pub return_bits: u32,
}

/// Whether all barriers become one, around which waves run as resumable segments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Barriers<'a> {
    AsWritten,
    Joined {
        /// Whether a wave that has spent the loop budget ends.
        budgeted: bool,
        /// The reads before which a wave lets the others run.
        pauses: &'a FxHashSet<Pc>,
    },
}

/// Appends a binary search for the target whose number `selector` holds, and returns its root. Targets are numbered
/// from `first`, and the last takes all higher numbers too.
fn dispatch(nodes: &mut Nodes, selector: Selector, first: usize, targets: &[Block]) -> Block {
    if let &[only] = targets {
        return only;
    }
    let (low, high) = targets.split_at(targets.len() / 2);
    let middle = first + low.len();
    let next = [dispatch(nodes, selector, first, low), dispatch(nodes, selector, middle, high)];
    nodes.push(Node::new(Work::Below(selector, middle as u32), &next))
}
