//! Builds the graph of blocks, with a copy of each callee for each chain of calls.

use rustc_hash::FxHashMap;

use super::formula::TargetGuards;
use super::stack::{Discovery, Frame};
use super::{
    Barriers, Code, ContextId, Contexts, Graph, MAX_BLOCKS, MAX_INSTRUCTIONS, MAX_WORK, Node, Nodes, Selector, Work,
    dispatch, order, pauses, resume, schedule,
};
use crate::guest::refusal::{NO_TOKEN, RECURSION, TOKEN_OF_CALLER};
use crate::guest::{Dispatch, Guest};
use crate::ir::Block;
use crate::isa::probe::Control;
use crate::isa::{CALL_TOKEN, Isa};
use crate::model::{ADDRESS_MASK, Cause, Pc};

/// Up to this many targets are tested in turn. More are searched by halves.
const MAX_TESTS: usize = 4;

/// An indirect jump or call, in one chain of calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CallSite {
    pub context: ContextId,
    pub pc: Pc,
}

/// What recovery has learnt so far. It outlives each graph, since lifting one finds the targets for the next.
pub(crate) struct Recovery<'a> {
    pub(super) isa: &'a dyn Isa,
    pub(super) dispatch: &'a Dispatch<'a>,
    pub code: Code,
    pub contexts: Contexts,
    /// Sorted.
    pub(super) targets: FxHashMap<CallSite, Vec<Pc>>,
    pub guards: TargetGuards,
    /// Whether the launch may end a wave.
    skips_waves: bool,
    /// Whether to look for a [`MovingCall`](super::MovingCall).
    pub(super) callees_move: bool,
}

/// The graph while it grows.
struct PartialGraph {
    nodes: Nodes,
    blocks: FxHashMap<(ContextId, Pc), Block>,
    pending: Vec<Block>,
    instructions: usize,
    stop_at_barriers: bool,
}

impl PartialGraph {
    fn add(&mut self, context: ContextId, work: Work, next: &[Block]) -> Block {
        self.nodes.push(Node { context, ..Node::new(work, next) })
    }

    fn refuse(&mut self, site: CallSite, cause: Cause) -> Block {
        self.add(site.context, Work::Refuse(site.pc, cause), &[])
    }

    /// Tests for each of `targets`, which are places with their nodes, in the order of [`Work::Before`].
    fn search(&mut self, context: ContextId, targets: &[(Pc, Block)], miss: Block) -> Block {
        if targets.len() <= MAX_TESTS {
            let test = |otherwise, &(pc, block): &(Pc, Block)| self.add(context, Work::Match(pc), &[block, otherwise]);
            return targets.iter().rev().fold(miss, test);
        }
        let (low, high) = targets.split_at(targets.len() / 2);
        let halves = [self.search(context, low, miss), self.search(context, high, miss)];
        self.add(context, Work::Before(high[0].0), &halves)
    }
}

impl<'a> Recovery<'a> {
    pub fn new(guest: &'a dyn Guest, dispatch: &'a Dispatch<'a>) -> Result<Self, Cause> {
        let (isa, mut code) = (guest.isa(), Code::default());
        code.explore(isa, dispatch, Pc(0), false)?;
        code.near = code.instructions.len();
        let (targets, guards) = Default::default();
        Ok(Self {
            isa,
            dispatch,
            code,
            contexts: Contexts::new(),
            skips_waves: guest.may_skip_waves(),
            callees_move: guest.callees_move(),
            targets,
            guards,
        })
    }

    /// Builds the graph from what is known. The lanes are scheduled under each of the contexts in `scheduled`.
    pub fn graph(&mut self, barriers: Barriers<'_>, scheduled: &[ContextId]) -> Result<Graph, Cause> {
        let PartialGraph { mut nodes, blocks, instructions, .. } = self.settle(barriers != Barriers::AsWritten)?;
        if let Barriers::Joined { pauses: polls, .. } = barriers
            && !polls.is_empty()
        {
            let joins = self.isa.branches_per_lane().then_some(&blocks);
            pauses::add_pauses(&mut nodes, (&self.code, &self.contexts), polls, joins);
        }
        if !scheduled.is_empty() {
            schedule::schedule_lanes(&mut nodes, &self.code, &self.contexts, scheduled);
        }
        if let Barriers::Joined { budgeted, .. } = barriers {
            if budgeted {
                resume::pay_for_loops(&mut nodes, &self.code);
            }
            resume::join_barriers(&mut nodes, &self.code);
        }
        let mut graph = order::arrange(nodes, instructions);
        if self.isa.branches_per_lane() {
            graph.return_bits = usize::BITS - self.contexts.most_recursive_calls().leading_zeros();
        }
        // A header that only dispatches takes the pc of the next node that runs code.
        let mut pc = Pc(0);
        for (node, nest) in graph.nodes.iter().zip(graph.nests.iter_mut()).rev() {
            pc = node.first_pc(&self.code).unwrap_or(pc);
            nest.pc = pc;
        }
        Ok(graph)
    }

    /// Grows graphs until one finds no new recursive call.
    fn settle(&mut self, stop_at_barriers: bool) -> Result<PartialGraph, Cause> {
        let mut work = 0;
        while work <= MAX_WORK {
            let mut partial = PartialGraph {
                nodes: Nodes::with_capacity(32),
                blocks: FxHashMap::with_capacity_and_hasher(28, Default::default()),
                pending: Vec::with_capacity(16),
                instructions: 0,
                stop_at_barriers,
            };
            let result = self.grow(&mut partial);
            if std::mem::take(&mut self.contexts.discovery) == Discovery::None {
                return result.map(|()| partial);
            }
            work += partial.instructions + partial.nodes.len();
        }
        Err(Cause::Limit { what: "steps to find recursive calls", limit: MAX_WORK as u64 })
    }

    fn grow(&mut self, partial: &mut PartialGraph) -> Result<(), Cause> {
        partial.add(ContextId::ROOT, Work::Enter, &[]);
        let mut first = self.block(partial, ContextId::ROOT, Pc(0), Pc(0));
        if self.skips_waves {
            let end = partial.add(ContextId::ROOT, Work::End, &[]);
            first = partial.add(ContextId::ROOT, Work::Skip, &[end, first]);
        }
        partial.nodes[Block::ENTRY].next.push(first);
        while let Some(node) = partial.pending.pop().filter(|_| self.contexts.discovery != Discovery::Recursion) {
            let Node { work: Work::Run { instructions: ref range }, context, .. } = partial.nodes[node] else {
                continue;
            };
            partial.instructions += range.len();
            if partial.instructions > MAX_INSTRUCTIONS {
                return Err(Cause::Limit { what: "instructions with calls inlined", limit: MAX_INSTRUCTIONS as u64 });
            } else if partial.nodes.len() > MAX_BLOCKS {
                return Err(Cause::Limit { what: "blocks with calls inlined", limit: MAX_BLOCKS as u64 });
            }
            let last = self.code.instructions[range.end - 1];
            let (site, after) = (CallSite { context, pc: last.pc }, last.next_pc());
            let (taken, goes_on) = match last.control {
                None => (None, true),
                Some(Control::Push { kind, target }) => {
                    (Some(self.push(partial, site, Frame { caller: context, link: target, kind }, Some(after))), false)
                }
                Some(Control::Pop { kind, conditional }) => (Some(self.pop(partial, site, kind)), conditional),
                Some(Control::Wait { target }) => {
                    let next = self.block(partial, context, target, last.pc);
                    (Some(partial.add(context, Work::Wait, &[next])), true)
                }
                Some(Control::End { conditional }) => (Some(partial.add(context, Work::End, &[])), conditional),
                // Until the callee is known, go on as if it had returned, so that one round finds all calls of this depth.
                Some(Control::Call { target: None }) if !self.targets.contains_key(&site) => (None, true),
                Some(Control::Call { target }) => (
                    Some(self.push(partial, site, Frame { caller: context, link: after, kind: CALL_TOKEN }, target)),
                    false,
                ),
                Some(Control::Branch { target: Some(target), conditional }) => {
                    (Some(self.block(partial, context, target, last.pc)), conditional)
                }
                Some(Control::Branch { target: None, conditional }) => (Some(self.jump(partial, site)), conditional),
            };
            let fallthrough = goes_on.then(|| self.block(partial, context, after, last.pc));
            partial.nodes[node].next.extend(taken.into_iter().chain(fallthrough));
        }
        Ok(())
    }

    /// The node for the block at `pc`, which the instruction at `from` leads to.
    fn block(&self, partial: &mut PartialGraph, context: ContextId, pc: Pc, from: Pc) -> Block {
        if let Some(&node) = partial.blocks.get(&(context, pc)) {
            return node;
        }
        let start = match self.code.find(pc) {
            Ok(start) => start,
            Err(cause @ Cause::NoCode { .. }) => return partial.refuse(CallSite { context, pc: from }, cause),
            Err(cause) => return partial.refuse(CallSite { context, pc }, cause),
        };
        let pairs = self.code.instructions[start..].windows(2);
        let unbroken =
            pairs.take_while(|pair| !(pair[1].leader || pair[0].barrier && partial.stop_at_barriers)).count();
        let node = partial.add(context, Work::Run { instructions: start..start + unbroken + 1 }, &[]);
        partial.blocks.insert((context, pc), node);
        partial.pending.push(node);
        node
    }

    /// Whether the shader must keep the links of a function's recursive calls, because no register does.
    fn keeps_links(&self, function: ContextId) -> bool {
        self.isa.branches_per_lane() && !self.contexts.recursive_calls(function).is_empty()
    }

    /// Opens a call or pushes another token, and goes to `to`, or else to the site's proposed targets.
    fn push(&mut self, partial: &mut PartialGraph, site: CallSite, frame: Frame, to: Option<Pc>) -> Block {
        let (inner, number) = match self.contexts.push(frame) {
            Ok(pushed) => pushed,
            Err(cause) => return partial.refuse(site, cause),
        };
        if number != 0 {
            // No return may lead there yet, and the calls that follow are to be found now.
            self.block(partial, frame.caller, frame.link, site.pc);
        }
        let next = match to {
            Some(to) => self.block(partial, inner, to, site.pc),
            None => self.switch(partial, CallSite { context: inner, ..site }, &self.targets[&site], |_| inner),
        };
        if frame.kind != CALL_TOKEN || !self.keeps_links(inner) {
            return next;
        }
        let overflow = partial.refuse(site, RECURSION.into());
        partial.add(site.context, Work::Descend(number), &[overflow, next])
    }

    fn pop(&self, partial: &mut PartialGraph, site: CallSite, kind: u8) -> Block {
        let mut frames = self.contexts.stack(site.context);
        let own = match frames.find(|&(context, frame)| frame.kind == kind || self.keeps_links(context)) {
            Some((_, frame)) if frame.kind == kind => self.block(partial, frame.caller, frame.link, site.pc),
            Some(_) => partial.refuse(site, Cause::Refused(TOKEN_OF_CALLER)),
            None => partial.refuse(site, Cause::Refused(NO_TOKEN)),
        };
        let function = self.contexts.function(site.context);
        if kind != CALL_TOKEN || !self.keeps_links(function) {
            return own;
        }
        let calls = self.contexts.recursive_calls(function).iter();
        let links = calls.map(|call| self.block(partial, call.caller, call.link, site.pc));
        let (links, first) = (Vec::from_iter(std::iter::once(own).chain(links)), partial.nodes.len());
        let choice = dispatch(&mut partial.nodes, Selector::Entry, 0, &links);
        partial.nodes.iter_mut().skip(first).for_each(|node| node.context = site.context);
        partial.add(site.context, Work::Ascend, &[choice])
    }

    fn jump(&self, partial: &mut PartialGraph, site: CallSite) -> Block {
        let context_at = |target| {
            let mut calls = self.contexts.open_calls(site.context);
            calls.find(|frame| frame.link == target).map_or(site.context, |frame| frame.caller)
        };
        match self.targets.get(&site) {
            Some(targets) => self.switch(partial, site, targets, context_at),
            None => self.switch(partial, site, &self.expected_returns(site), context_at),
        }
    }

    fn switch(
        &self,
        partial: &mut PartialGraph,
        site: CallSite,
        targets: &[Pc],
        context_at: impl Fn(Pc) -> ContextId,
    ) -> Block {
        let miss = if targets.is_empty() { Work::Refuse(site.pc, Cause::UnknownTarget) } else { Work::Miss(site.pc) };
        let miss = partial.add(site.context, miss, &[]);
        let blocks =
            targets.iter().rev().map(|&target| (target, self.block(partial, context_at(target), target, site.pc)));
        let mut blocks: smallvec::SmallVec<[_; MAX_TESTS]> = blocks.collect();
        blocks.sort_unstable_by_key(|(pc, _)| pc.0 as u64 & ADDRESS_MASK);
        partial.search(site.context, &blocks, miss)
    }
}
