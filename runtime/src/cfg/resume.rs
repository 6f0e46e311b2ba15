//! Turns a program into resumable segments around one barrier in a loop.
//!
//! A guest's waves may meet at different barrier instructions, or end while others wait; a host's may not. Here a wave
//! notes where it stopped and goes to the one rendezvous. A wave that has ended keeps attending until all have.

use super::{Code, Node, Selector, Work, dispatch};

const ENDED: u32 = u32::MAX;

/// Node 0 is the entry, and a barrier is the last instruction of its node.
pub(super) fn join_barriers(nodes: &mut Vec<Node>, code: &Code) {
    let original = nodes.len();
    let (rendezvous, end, start) = (original, original + 1, original + 2);
    nodes.extend([Work::Rendezvous(ENDED), Work::End, Work::Set(Selector::Resume, 0)].map(|work| Node::new(work, &[])));
    let mut segments = vec![std::mem::replace(&mut nodes[0].next[0], start)];
    for node in 0..original {
        match &nodes[node].work {
            Work::End => nodes[node] = Node::new(Work::Set(Selector::Resume, ENDED), &[rendezvous]),
            Work::Run { instructions, .. } if code.instructions[instructions.end - 1].barrier => {
                let stop = nodes.len();
                nodes.push(Node::new(Work::Set(Selector::Resume, segments.len() as u32), &[rendezvous]));
                segments.push(std::mem::replace(&mut nodes[node].next[0], stop));
            }
            _ => {}
        }
    }
    let resume = dispatch(nodes, Selector::Resume, &segments, rendezvous);
    nodes[start].next.push(resume);
    nodes[rendezvous].next.extend([end, resume]);
}
