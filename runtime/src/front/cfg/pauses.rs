//! Lets a wave that polls memory give way to the other waves of its workgroup.
//!
//! A *pause* ends a resumable segment, as a barrier does in `resume`, but waits for nobody. One goes before each poll.
//! With b9 as the block of the rendezvous, and the poll's block as segment 1:
//!
//! ```text
//! // before                       // after
//! loop b2():                      block b7():
//!     %3 = Load 1x4 Shared..          %3 = Load 1x4 Shared..
//!     branch %5, b3, b4               branch %5, b8, b4
//! block b3():                     block b8():
//!     jump b2()                       jump b9(1)
//! ```
//!
//! A *round* runs one segment of every wave. If some wave paused in it, the waves at a real barrier are *held* there
//! for another round. Where lanes branch one by one, those that have left the poll behind pause where the control stack
//! joins them again. They are held while a lane of their wave is paused under more tokens.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Code, ContextId, Contexts, Node, Nodes, Work};
use crate::ir::Block;
use crate::model::Pc;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pause {
    pub pc: Pc,
    /// The tokens on the control stack.
    pub(super) depth: u32,
    /// Lanes rejoin here.
    pub(super) joins: bool,
}

/// Who may not go on from where they stopped. Places are numbered as [`Selector::Resume`](super::Selector) has them.
#[derive(Clone, Debug)]
pub(crate) struct Holds {
    pub barriers: Range<u32>,
    /// Each place where lanes rejoin, and the deeper pauses that it waits for.
    pub joins: Vec<(u32, Range<u32>)>,
}

/// Puts a pause before each node that runs one of `polls`. `joins` has each block's node if lanes branch one by one.
pub(super) fn add_pauses(
    nodes: &mut Nodes,
    (code, contexts): (&Code, &Contexts),
    polls: &FxHashSet<Pc>,
    joins: Option<&FxHashMap<(ContextId, Pc), Block>>,
) {
    let (mut places, mut seen) = (std::collections::BTreeMap::new(), FxHashSet::default());
    for (index, node) in nodes.entries() {
        let Work::Run { instructions } = &node.work else { continue };
        if code.instructions[instructions.clone()].iter().any(|decoded| polls.contains(&decoded.pc)) {
            places.entry(index).or_insert(false);
            let frames = contexts.stack(node.context).take_while(|&(context, _)| seen.insert(context));
            let links = frames.filter_map(|(_, frame)| joins?.get(&(frame.caller, frame.link)));
            places.extend(links.map(|&link| (link, true)));
        }
    }
    for (index, joins) in places {
        let (Some(pc), context) = (nodes[index].first_pc(code), nodes[index].context) else { continue };
        let work = Work::Pause(Pause { pc, depth: contexts.depth(context), joins });
        let pause = Node { context, ..Node::new(work, &[nodes.next_id()]) };
        let moved = std::mem::replace(&mut nodes[index], pause);
        nodes.push(moved);
    }
}

impl Holds {
    /// `pauses` are in order of depth, and numbered from `first`.
    pub(super) fn new(first: u32, pauses: &[Pause]) -> Self {
        let number = |index: usize| first + index as u32;
        let deeper = |depth| number(pauses.partition_point(|other| other.depth <= depth))..number(pauses.len());
        let joins = (first..).zip(pauses).filter(|(_, pause)| pause.joins);
        Self { barriers: 1..first, joins: joins.map(|(own, pause)| (own, deeper(pause.depth))).collect() }
    }
}
