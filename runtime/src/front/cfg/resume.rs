//! Turns a program into resumable segments around one barrier in a loop.
//!
//! A guest's waves may meet at different barrier instructions, or end while others wait. A host's may not. So the code
//! is cut at its barriers into numbered *segments*. At the end of one, a wave notes the number of the next and goes to
//! the *rendezvous*, which is the only barrier left. A wave that has ended or faulted keeps going there until all have.
//!
//! ```text
//! // before                 // after
//! block A():                loop b2(%0):
//!     %0: b1 = Barrier          // Branches on %0: to A for 0, to B for 1, and else on to b9(%0).
//!     jump B()              block A():
//! block B():                    jump b9(1)
//!     return                block B():
//!                               jump b9(0xffffffff)
//!                           block b9(%1):
//!                               %2: b1 = eq %1, 0xffffffff
//!                               %3: b1 = Rendezvous %2
//!                               // Returns if %3 says that all waves have ended, and else jumps to b2(%1).
//! ```

use super::{Code, Holds, Node, Nodes, Selector, Work, dispatch};
use crate::ir::Block;
use crate::model::ids::Table;

/// What [`Selector::Resume`] holds in a wave that has ended.
pub(crate) const ENDED: u32 = u32::MAX;

/// Puts a test of the loop budget on each edge that closes a cycle in a depth-first search. A wave that fails it ends.
pub(super) fn pay_for_loops(nodes: &mut Nodes, code: &Code) {
    let (mut seen, mut on_path) = (Table::filled(false, nodes.len()), Table::filled(false, nodes.len()));
    let (mut path, end) = (vec![(Block::ENTRY, 0)], nodes.push(Node::new(Work::End, &[])));
    while let Some((node, slot)) = path.pop() {
        let next = nodes[node].next.get(slot).copied();
        (seen[node], on_path[node]) = (true, next.is_some());
        let Some(to) = next else { continue };
        path.push((node, slot + 1));
        if !seen[to] {
            path.push((to, 0));
        } else if let Some(pc) = nodes[to].first_pc(code).filter(|_| on_path[to]) {
            nodes[node].next[slot] = nodes.push(Node::new(Work::Spend(pc), &[end, to]));
        }
    }
}

/// A barrier is the last instruction of its node.
pub(super) fn join_barriers(nodes: &mut Nodes, code: &Code) {
    let original = nodes.ids();
    let [rendezvous, end, start] = [Work::Rendezvous(None), Work::End, Work::Set(Selector::Resume, 0)]
        .map(|work| nodes.push(Node::new(work, &[])));
    let mut segments = vec![std::mem::replace(&mut nodes[Block::ENTRY].next[0], start)];
    let mut pauses = Vec::new();
    for node in original {
        match &nodes[node].work {
            Work::End => nodes[node] = Node::new(Work::Set(Selector::Resume, ENDED), &[rendezvous]),
            Work::Miss(_) | Work::Refuse(..) => {
                let ended = nodes.push(Node::new(Work::Set(Selector::Resume, ENDED), &[rendezvous]));
                nodes[node].next.push(ended);
            }
            Work::Wait => {
                nodes[node].work = Work::Set(Selector::Resume, segments.len() as u32);
                segments.push(std::mem::replace(&mut nodes[node].next[0], rendezvous));
            }
            Work::Run { instructions, .. } if code.instructions[instructions.end - 1].barrier => {
                let stop = nodes.push(Node::new(Work::Set(Selector::Resume, segments.len() as u32), &[rendezvous]));
                segments.push(std::mem::replace(&mut nodes[node].next[0], stop));
            }
            &Work::Pause(pause) => pauses.push((node, pause)),
            _ => {}
        }
    }
    pauses.sort_by_key(|(_, pause)| pause.depth);
    let (first_pause, (places, pauses)): (_, (Vec<_>, Vec<_>)) = (segments.len() as u32, pauses.into_iter().unzip());
    for node in places {
        nodes[node].work = Work::Set(Selector::Resume, segments.len() as u32);
        segments.push(std::mem::replace(&mut nodes[node].next[0], rendezvous));
    }
    segments.push(rendezvous);
    let mut resume = dispatch(nodes, Selector::Resume, 0, &segments);
    if !pauses.is_empty() {
        nodes[rendezvous].work = Work::Rendezvous(Some(first_pause));
        resume = nodes.push(Node::new(Work::Held(Holds::new(first_pause, &pauses)), &[rendezvous, resume]));
    }
    nodes[start].next.push(resume);
    nodes[rendezvous].next.extend([end, resume]);
}
