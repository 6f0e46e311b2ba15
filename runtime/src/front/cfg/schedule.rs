//! Schedules the divergent lanes of a wave, so that they run in the order that a control stack gives them.
//!
//! Turning branches into masks rejoins lanes wherever their paths meet. A control stack rejoins them only at a token's
//! target. Where `rejoin` finds that the difference may show, the code under the token becomes one loop. A lane *stops*
//! when it takes a branch or pops a token. It then notes its *continuation*, which is the number of the place where it
//! goes on, and its *rank*. Each trip of the loop runs the lanes of the highest rank:
//!
//! ```text
//! // before                    // after
//!     branch %0, L, A          loop b5(%rank, %continuation):
//! block A():                       // Jumps back unchanged unless %rank is the wave's highest.
//!     jump L()                     // Branches on %continuation: out for 0, to b6 for 1, and to L for 2.
//! block L():                   block b6():
//!     // Votes, and pops.          branch %0, b7, A
//!                              block b7():
//!                                  jump b5(%lower, 2)
//!                              block A():
//!                                  jump L()
//!                              block L():
//!                                  // Votes.
//!                                  jump b5(0xffffffff, 0)
//! ```
//!
//! So L runs twice: for the lanes that fell through, and then for the others. Lanes with more tokens rank higher. Among
//! equals, those that came by a token go first, and then those that left the smallest group, which is the latest.

use rustc_hash::FxHashMap;

use super::{Code, ContextId, Contexts, Node, Nodes, Selector, Work, dispatch};
use crate::ir::Block;
use crate::model::Pc;
use crate::model::ids::Table;

/// A step of scheduling lanes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Scheduling {
    /// Notes how many lanes run on together.
    Count,
    /// Ranks a lane that has taken a branch, with this many tokens.
    Part(u32),
    /// Ranks a lane that has come by a token, with this many left.
    Rejoin(u32),
    /// Ranks a lane that leaves the loop.
    Leave,
    /// Tests whether no lane ranks higher. The pc is that of the loop.
    Wait(Pc),
}

/// The edges that go through one loop's header.
#[derive(Default)]
struct Stops {
    /// Each with its node, its slot there, and whether it comes from outside.
    edges: Vec<(Block, usize, Scheduling, bool)>,
    pc: Option<Pc>,
}

/// Makes a loop of the code under each of the `chosen` contexts, none of which holds another. They are sorted.
pub(super) fn schedule_lanes(nodes: &mut Nodes, code: &Code, contexts: &Contexts, chosen: &[ContextId]) {
    let is_chosen = |context: &ContextId| chosen.binary_search(context).is_ok();
    let loop_of = |node: &Node| {
        let is_inside = !node.next.is_empty() && !matches!(node.work, Work::Enter);
        contexts.outward(node.context).find(is_chosen).filter(|_| is_inside)
    };
    let loops: Table<Block, _> = nodes.iter().map(loop_of).collect();
    let (mut stops, mut counted) = (FxHashMap::<ContextId, Stops>::default(), Vec::new());
    for (from, node) in nodes.entries() {
        for (slot, &to) in node.next.iter().enumerate() {
            let depth = contexts.depth(nodes[to].context);
            let is_return = matches!(node.work, Work::Below(..)) && !matches!(nodes[to].work, Work::Below(..));
            let (own, step) = match (loops[from], loops[to]) {
                (None, None) => continue,
                (None, Some(own)) => (own, Scheduling::Rejoin(depth)),
                (Some(own), other) if other != Some(own) => (own, Scheduling::Leave),
                (Some(own), _) if is_return || depth < contexts.depth(node.context) => (own, Scheduling::Rejoin(depth)),
                (Some(own), _) if node.may_part() && slot == 0 => (own, Scheduling::Part(depth)),
                _ => {
                    counted.extend(node.may_part().then_some(from));
                    continue;
                }
            };
            let stops = stops.entry(own).or_default();
            stops.edges.push((from, slot, step, loops[from].is_none()));
            stops.pc = stops.pc.or(nodes[to].first_pc(code));
        }
    }
    for from in counted {
        let next = nodes[from].next[1];
        nodes[from].next[1] = add(nodes, Work::Schedule(Scheduling::Count), &[next]);
    }
    for stops in chosen.iter().filter_map(|context| stops.get(context)) {
        close_loop(nodes, contexts, stops);
    }
}

fn add(nodes: &mut Nodes, work: Work, next: &[Block]) -> Block {
    nodes.push(Node::new(work, next))
}

fn close_loop(nodes: &mut Nodes, contexts: &Contexts, Stops { edges, pc }: &Stops) {
    // The first target is placed last, and the targets of older tokens must run last.
    let place = |nodes: &Nodes, from: Block, slot: usize| {
        let to = nodes[from].next[slot];
        (contexts.depth(nodes[to].context), to)
    };
    let mut targets: Vec<_> = edges.iter().map(|&(from, slot, ..)| place(nodes, from, slot)).collect();
    targets.sort_unstable();
    targets.dedup();
    let resume = dispatch(nodes, Selector::Continuation, 0, &Vec::from_iter(targets.iter().map(|target| target.1)));
    let run = add(nodes, Work::Schedule(Scheduling::Count), &[resume]);
    let header = nodes.next_id();
    add(nodes, Work::Schedule(Scheduling::Wait(pc.unwrap_or_default())), &[run, header]);
    // A loop around this one must not share its header.
    let entry = add(nodes, Work::Nothing, &[header]);
    for &(from, slot, step, enters) in edges {
        let number = targets.partition_point(|&target| target < place(nodes, from, slot));
        let set = add(nodes, Work::Set(Selector::Continuation, number as u32), &[if enters { entry } else { header }]);
        nodes[from].next[slot] = add(nodes, Work::Schedule(step), &[set]);
    }
}
