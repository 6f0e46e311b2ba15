//! Puts a graph in the IR's order, and gives each irreducible loop a single entry.
//!
//! Loops are found as nested strongly connected components (Bourdoncle, "Efficient chaotic iteration strategies with
//! widenings", 1993). A *region* is the whole graph, or one loop without its back edges. Its components are sorted, and
//! each cyclic one is a loop and a further region.
//!
//! A loop with several entries gets a new header, which branches on a *selector*. Each edge to an entry sets the
//! selector and goes to that header. No code is copied:
//!
//! ```text
//! // before                  // after
//!     branch %0, b2, b3          branch %0, b2, b3
//! block b2():                block b2():
//!     jump A()                   jump b4(0)
//! block b3():                block b3():
//!     jump B()                   jump b4(1)
//! block A():                 loop b4(%1):
//!     jump B()                   %2: b1 = ult %1, 1
//! block B():                     branch %2, A, B
//!     jump A()               block A():
//!                                jump b4(1)
//!                            block B():
//!                                jump b4(0)
//! ```
//!
//! A loop at the greatest depth gets such a header too, and its inner loops all repeat through it.

use super::{Graph, MAX_LOOP_DEPTH, Node, Nodes, Selector, Work, dispatch};
use crate::ir::{Block, Nest, Nests};
use crate::model::Pc;
use crate::model::ids::{IdRange, Table};

const NONE: Block = Block::MAX;

#[derive(Clone, Copy, Default)]
struct Mark {
    /// The header of the innermost region found so far that holds the node; the entry for the whole graph.
    region: Block,
    /// Its number in the latest search that met it.
    number: usize,
    lowest: usize,
    /// Counts the nodes that were left before it. Only a back edge leads to a node with no lower count.
    left: usize,
    /// The root of its component in that search, once the component is closed.
    component: Block,
    /// Whether that component has a cycle.
    is_cyclic: bool,
}

enum Step {
    Place(Block),
    /// Sorts the region of this header.
    Open(Block),
    Close,
}

struct Sorter {
    nodes: Nodes,
    marks: Table<Block, Mark>,
    numbered: usize,
    left: usize,
    was_irreducible: bool,
}

pub(super) fn arrange(nodes: Nodes, instructions: usize) -> Graph {
    let mut sorter = Sorter {
        marks: Table::filled(Mark::default(), nodes.len()),
        nodes,
        numbered: 0,
        left: 0,
        was_irreducible: false,
    };
    let (mut steps, mut headers) = (Vec::with_capacity(sorter.nodes.len() + 1), Vec::new());
    // Each node with its innermost header and the one around that.
    let mut order = Vec::with_capacity(sorter.nodes.len());
    let mut loop_depth = 0;
    sorter.sort_region(Block::ENTRY, 0, &mut steps);
    while let Some(step) = steps.pop() {
        match step {
            Step::Place(node) => order.push((node, headers.last().copied(), headers.iter().rev().nth(1).copied())),
            Step::Open(header) => {
                headers.push(header);
                loop_depth = loop_depth.max(headers.len());
                steps.push(Step::Close);
                sorter.sort_region(header, headers.len(), &mut steps);
            }
            Step::Close => drop(headers.pop()),
        }
    }
    let (nodes, nests) = split_edges(sorter.nodes, &order);
    Graph { nodes, nests, instructions, was_irreducible: sorter.was_irreducible, loop_depth, return_bits: 0 }
}

impl Sorter {
    /// Pushes the steps for a region that lies in `depth` loops, last first.
    fn sort_region(&mut self, header: Block, depth: usize, steps: &mut Vec<Step>) {
        let members = self.components(header);
        // Edges that enter each cyclic component, by the component's root.
        let mut entering: Vec<(Block, Block, usize)> = Vec::new();
        for &node in &members {
            for (slot, &to) in self.nodes[node].next.iter().enumerate() {
                let mark = self.marks[to];
                if mark.is_cyclic
                    && mark.region == header
                    && to != header
                    && mark.component != self.marks[node].component
                {
                    entering.push((mark.component, node, slot));
                }
            }
        }
        entering.sort_unstable();
        let roots: Vec<_> = members.iter().map(|&node| (self.marks[node].component, node)).collect();
        for component in roots.chunk_by(|a, b| a.0 == b.0) {
            let root = component[0].0;
            if !self.marks[root].is_cyclic {
                steps.push(Step::Place(root));
                continue;
            }
            let edges = &entering[entering.partition_point(|edge| edge.0 < root)..];
            let edges: Vec<_> = edges.iter().take_while(|edge| edge.0 == root).map(|edge| (edge.1, edge.2)).collect();
            let members: Vec<_> = component.iter().map(|member| member.1).collect();
            let inner_headers = if depth + 1 < MAX_LOOP_DEPTH { Vec::new() } else { self.repeated(&members) };
            self.open_loop(members, &edges, inner_headers, steps);
        }
    }

    /// The targets of the back edges within a component. Every cycle there has one.
    fn repeated(&self, members: &[Block]) -> Vec<Block> {
        let targets = members.iter().flat_map(|&from| {
            let own = self.marks[from];
            self.nodes[from].next.iter().copied().filter(move |&to| {
                let mark = self.marks[to];
                (mark.region, mark.component) == (own.region, own.component) && mark.left >= own.left
            })
        });
        targets.collect()
    }

    fn open_loop(
        &mut self,
        mut members: Vec<Block>,
        entering: &[(Block, usize)],
        mut entries: Vec<Block>,
        steps: &mut Vec<Step>,
    ) {
        entries.extend(entering.iter().map(|&(from, slot)| self.nodes[from].next[slot]));
        entries.sort_unstable();
        entries.dedup();
        let (mut header, mut outside) = (entries[0], IdRange::default());
        if entries.len() > 1 {
            self.was_irreducible = true;
            let first_added = self.nodes.next_id();
            header = dispatch(&mut self.nodes, Selector::Entry, 0, &entries);
            let inner_edges = members.iter().flat_map(|&from| (0..self.nodes[from].next.len()).map(move |s| (from, s)));
            self.redirect(&inner_edges.collect::<Vec<_>>(), &entries, header);
            members.extend(IdRange::new(first_added, self.nodes.next_id()));
            let first_outside = self.nodes.next_id();
            self.redirect(entering, &entries, header);
            outside = IdRange::new(first_outside, self.nodes.next_id());
            self.marks.resize(self.nodes.len(), Mark { region: NONE, ..Mark::default() });
        }
        members.iter().for_each(|&member| self.marks[member].region = header);
        steps.push(Step::Open(header));
        steps.extend(outside.map(Step::Place));
    }

    /// Sends those of `edges` that go to an entry through a node that selects it, and then to `header`.
    fn redirect(&mut self, edges: &[(Block, usize)], entries: &[Block], header: Block) {
        for &(from, slot) in edges {
            if let Ok(number) = entries.binary_search(&self.nodes[from].next[slot]) {
                self.nodes[from].next[slot] =
                    self.nodes.push(Node::new(Work::Set(Selector::Entry, number as u32), &[header]));
            }
        }
    }

    /// Tarjan's search of a region, ignoring edges to its header. Returns its nodes by component, last first.
    fn components(&mut self, header: Block) -> Vec<Block> {
        let earlier = self.numbered;
        let (mut closed, mut open, mut path) = (Vec::with_capacity(32), Vec::with_capacity(32), Vec::with_capacity(32));
        path.push((header, 0));
        while let Some(&mut (node, ref mut slot)) = path.last_mut() {
            if *slot == 0 {
                self.numbered += 1;
                let number = self.numbered;
                self.marks[node] = Mark { region: header, number, lowest: number, component: NONE, ..Mark::default() };
                open.push(node);
            }
            *slot += 1;
            if let Some(&to) = self.nodes[node].next.get(*slot - 1) {
                let mark = self.marks[to];
                if to == header || mark.region != header {
                    continue;
                } else if mark.number <= earlier {
                    path.push((to, 0));
                } else if mark.component == NONE {
                    self.marks[node].lowest = self.marks[node].lowest.min(mark.number);
                }
                continue;
            }
            path.pop();
            self.marks[node].left = self.left;
            self.left += 1;
            let Mark { number, lowest, .. } = self.marks[node];
            if let Some(&(parent, _)) = path.last() {
                self.marks[parent].lowest = self.marks[parent].lowest.min(lowest);
            }
            if lowest == number {
                let start = open.iter().rposition(|&member| member == node).unwrap_or(0);
                let is_cyclic = node != header && (start + 1 < open.len() || self.nodes[node].next.contains(&node));
                for &member in &open[start..] {
                    (self.marks[member].component, self.marks[member].is_cyclic) = (node, is_cyclic);
                }
                closed.extend(open.drain(start..));
            }
        }
        closed
    }
}

/// Numbers the nodes in order, with an empty node on each branch edge that joins others or changes loop.
fn split_edges(mut nodes: Nodes, order: &[(Block, Option<Block>, Option<Block>)]) -> (Nodes, Nests) {
    let mut arrivals = Table::filled(0_u32, nodes.len());
    let mut header_of = Table::filled(None, nodes.len());
    for &(node, header, _) in order {
        header_of[node] = header;
        nodes[node].next.iter().for_each(|&to| arrivals[to] += 1);
    }
    let mut placed = Table::<Block, _>::with_capacity(2 * order.len());
    for &(node, header, outer) in order {
        placed.push((node, header, outer));
        if nodes[node].next.len() < 2 {
            continue;
        }
        for slot in 0..2 {
            let to = nodes[node].next[slot];
            if arrivals[to] > 1 || header_of[to] != header {
                let split = nodes.push(Node { context: nodes[node].context, ..Node::new(Work::Nothing, &[to]) });
                nodes[node].next[slot] = split;
                placed.push((split, header, outer));
            }
        }
    }
    let mut number = Table::filled(NONE, nodes.len());
    placed.entries().for_each(|(block, &(node, ..))| number[node] = block);
    let renumber = |header: Option<Block>| header.map(|header| number[header]);
    let mut nests: Nests = placed
        .iter()
        .map(|&(_, header, outer)| Nest { header: renumber(header), end: NONE, outer: renumber(outer), pc: Pc(0) })
        .collect();
    Nest::find_ends(&mut nests);
    let take = |&(node, ..): &(Block, _, _)| {
        let mut node = std::mem::replace(&mut nodes[node], Node::new(Work::Nothing, &[]));
        node.next.iter_mut().for_each(|to| *to = number[*to]);
        node
    };
    (placed.iter().map(take).collect(), nests)
}
