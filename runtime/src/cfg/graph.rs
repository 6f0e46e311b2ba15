//! Builds the graph of blocks, with a copy of each callee for each chain of calls.

use rustc_hash::FxHashMap;

use super::probe::Control;
use super::{Barriers, Code, Coverage, Graph, MAX_BLOCKS, MAX_CALL_DEPTH, MAX_INSTRUCTIONS, Node, Work, order, resume};
use crate::error::Cause;
use crate::guest::Dispatch;
use crate::isa::Isa;
use crate::machine::{CALL_TOKEN, Pc};

/// How often one call may be open at once. Recursion is unrolled this far, in case constants end it.
const MAX_RECURSION: usize = 8;
/// The most tokens on the control stack.
const MAX_TOKENS: usize = 512;

/// An indirect jump or call, in one chain of calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CallSite {
    pub context: u32,
    pub pc: Pc,
}

/// The top of a control stack: an open call, or another token. Context 0 is the entry point's, and has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Frame {
    caller: u32,
    link: Pc,
    kind: u8,
}

/// What recovery has learnt so far. It outlives each graph, since lifting one finds the targets for the next.
pub(crate) struct Recovery<'a> {
    isa: &'a dyn Isa,
    dispatch: &'a Dispatch<'a>,
    pub code: Code,
    frames: Vec<Frame>,
    contexts: FxHashMap<Frame, u32>,
    targets: FxHashMap<CallSite, Vec<Pc>>,
    /// Some targets come from a table of unknown length, and may not be meant at all.
    scanned: bool,
}

/// The graph while it grows.
struct Growth {
    nodes: Vec<Node>,
    blocks: FxHashMap<(u32, Pc), usize>,
    pending: Vec<usize>,
    stop_at_barriers: bool,
}

impl Growth {
    fn add(&mut self, work: Work, next: &[usize]) -> usize {
        self.nodes.push(Node::new(work, next));
        self.nodes.len() - 1
    }
}

impl<'a> Recovery<'a> {
    pub fn new(isa: &'a dyn Isa, dispatch: &'a Dispatch<'a>) -> Result<Self, Cause> {
        let mut code = Code::default();
        code.explore(isa, dispatch, Pc(0))?;
        let frames = vec![Frame::default()];
        Ok(Self {
            isa,
            dispatch,
            code,
            frames,
            contexts: FxHashMap::default(),
            targets: FxHashMap::default(),
            scanned: false,
        })
    }

    /// The proposed targets of each indirect jump, in a fixed order.
    pub fn proposals(&self) -> Vec<((u32, Pc), &[Pc])> {
        let mut proposals: Vec<_> =
            self.targets.iter().map(|(site, pcs)| ((site.context, site.pc), &pcs[..])).collect();
        proposals.sort_unstable();
        proposals
    }

    fn open_calls(&self, context: u32) -> impl Iterator<Item = Frame> {
        self.stack(context).filter(|frame| frame.kind == CALL_TOKEN)
    }

    fn context(&mut self, frame: Frame) -> u32 {
        *self.contexts.entry(frame).or_insert_with(|| {
            self.frames.push(frame);
            self.frames.len() as u32 - 1
        })
    }

    fn stack(&self, context: u32) -> impl Iterator<Item = Frame> {
        let frame = |context: u32| (context != 0).then(|| self.frames[context as usize]);
        std::iter::successors(frame(context), move |open| frame(open.caller))
    }

    /// Where a jump goes if it is a return.
    fn expected_return(&self, site: CallSite) -> Option<Pc> {
        let index = self.code.find(site.pc).ok()?;
        let is_jump = matches!(self.code.instructions[index].control, Some(Control::Branch { .. }));
        self.open_calls(site.context).next().filter(|_| is_jump).map(|frame| frame.link)
    }

    /// Proposes the addresses that a site may go to.
    /// With `keep`, earlier proposals stay. Returns whether the graph must be built again.
    pub fn propose(
        &mut self,
        site: CallSite,
        addresses: &[u64],
        coverage: Coverage,
        keep: bool,
    ) -> Result<bool, Cause> {
        let entry = self.dispatch.address_of(Pc(0)) as i64;
        let mut found: Vec<_> = addresses.iter().map(|&address| Pc(address as i64 - entry)).collect();
        for &pc in &found {
            self.code.explore(self.isa, self.dispatch, pc)?;
        }
        if coverage == Coverage::Scanned {
            found.truncate(found.iter().take_while(|&&pc| pc > site.pc && self.code.find(pc).is_ok()).count());
            self.scanned |= !found.is_empty();
        }
        // A table's index is often known only roughly. If some targets are code, those that are not are not meant.
        if found.iter().any(|&pc| self.code.find(pc).is_ok()) {
            found.retain(|&pc| self.code.find(pc).is_ok());
        }
        let expected = self.expected_return(site);
        let before = self.targets.get(&site).cloned().or_else(|| Some(vec![expected?]));
        found.extend(expected.filter(|_| coverage != Coverage::Complete));
        found.extend(before.iter().flatten().filter(|_| keep));
        found.sort_unstable();
        found.dedup();
        let changed = before.as_ref() != Some(&found);
        self.targets.insert(site, found);
        Ok(changed)
    }

    /// Builds the graph from what is known.
    pub fn graph(&mut self, barriers: Barriers) -> Result<Graph, Cause> {
        let blocks = FxHashMap::with_capacity_and_hasher(28, Default::default());
        let mut growth = Growth {
            nodes: Vec::with_capacity(32),
            blocks,
            pending: Vec::with_capacity(16),
            stop_at_barriers: barriers != Barriers::AsWritten,
        };
        growth.add(Work::Enter, &[]);
        let first = self.block(&mut growth, 0, Pc(0), Pc(0));
        growth.nodes[0].next.push(first);
        let mut instructions = 0;
        while let Some(node) = growth.pending.pop() {
            let Work::Run { instructions: ref range, context } = growth.nodes[node].work else { continue };
            instructions += range.len();
            if instructions > MAX_INSTRUCTIONS {
                return Err(Cause::Limit { what: "instructions with calls inlined", limit: MAX_INSTRUCTIONS as u64 });
            } else if growth.nodes.len() > MAX_BLOCKS {
                return Err(Cause::Limit { what: "blocks with calls inlined", limit: MAX_BLOCKS as u64 });
            }
            let last = self.code.instructions[range.end - 1];
            let (site, after) = (CallSite { context, pc: last.pc }, last.next_pc());
            let (taken, goes_on) = match last.control {
                None => (None, true),
                Some(Control::Push { kind, target }) => {
                    (Some(self.push(&mut growth, site, Frame { caller: context, link: target, kind }, after)), false)
                }
                Some(Control::Pop { kind, conditional }) => (Some(self.pop(&mut growth, site, kind)), conditional),
                Some(Control::Wait { target }) => {
                    let next = self.block(&mut growth, context, target, last.pc);
                    (Some(growth.add(Work::Wait, &[next])), true)
                }
                Some(Control::End { conditional }) => (Some(growth.add(Work::End, &[])), conditional),
                Some(Control::Call { target }) => (Some(self.call(&mut growth, site, target, after)), false),
                Some(Control::Branch { target: Some(target), conditional }) => {
                    (Some(self.block(&mut growth, context, target, last.pc)), conditional)
                }
                Some(Control::Branch { target: None, conditional }) => {
                    (Some(self.jump(&mut growth, site)), conditional)
                }
            };
            let fallthrough = goes_on.then(|| self.block(&mut growth, context, after, last.pc));
            growth.nodes[node].next.extend(taken.into_iter().chain(fallthrough));
        }
        // Where a guessed target leads nowhere, only a shader that goes there is at fault.
        for node in growth.nodes.iter_mut().filter(|_| self.scanned) {
            if let Work::Refuse(pc, _) = node.work {
                node.work = Work::Miss(pc);
            }
        }
        if let Barriers::Joined { budgeted } = barriers {
            if budgeted {
                resume::pay_for_loops(&mut growth.nodes, &self.code);
            }
            resume::join_barriers(&mut growth.nodes, &self.code);
        }
        let mut graph = order::arrange(growth.nodes, instructions);
        // A header that only dispatches takes the pc of the next node that runs code.
        let mut pc = Pc(0);
        for (node, nest) in graph.nodes.iter().zip(&mut graph.nests).rev() {
            pc = node.first_pc(&self.code).unwrap_or(pc);
            nest.pc = pc;
        }
        Ok(graph)
    }

    /// The node for the block at `pc`, which the instruction at `from` leads to.
    fn block(&self, growth: &mut Growth, context: u32, pc: Pc, from: Pc) -> usize {
        if let Some(&node) = growth.blocks.get(&(context, pc)) {
            return node;
        }
        let start = match self.code.find(pc) {
            Ok(start) => start,
            Err(cause @ Cause::NoCode { .. }) => return growth.add(Work::Refuse(from, cause), &[]),
            Err(cause) => return growth.add(Work::Refuse(pc, cause), &[]),
        };
        let pairs = self.code.instructions[start..].windows(2);
        let unbroken = pairs.take_while(|pair| !(pair[1].leader || pair[0].barrier && growth.stop_at_barriers)).count();
        let node = growth.add(Work::Run { instructions: start..start + unbroken + 1, context }, &[]);
        growth.blocks.insert((context, pc), node);
        growth.pending.push(node);
        node
    }

    fn call(&mut self, growth: &mut Growth, site: CallSite, target: Option<Pc>, link: Pc) -> usize {
        let repeats = self.open_calls(site.context).filter(|frame| frame.link == link).count();
        let too_deep = self.open_calls(site.context).count() == MAX_CALL_DEPTH;
        if repeats == MAX_RECURSION || too_deep {
            let limit = Cause::Limit { what: "nested calls", limit: MAX_CALL_DEPTH as u64 };
            return growth.add(Work::Refuse(site.pc, if repeats > 0 { Cause::Recursion } else { limit }), &[]);
        }
        let inner = self.context(Frame { caller: site.context, link, kind: CALL_TOKEN });
        match (target, self.targets.get(&site)) {
            (Some(target), _) => self.block(growth, inner, target, site.pc),
            (None, Some(targets)) => self.switch(growth, site, targets, |_| inner),
            // Until the callee is known, go on as if it had returned, so that one round finds all calls of this depth.
            (None, None) => self.block(growth, site.context, link, site.pc),
        }
    }

    fn push(&mut self, growth: &mut Growth, site: CallSite, token: Frame, after: Pc) -> usize {
        if self.stack(site.context).nth(MAX_TOKENS - 1).is_some() {
            let limit = Cause::Limit { what: "tokens on the control stack", limit: MAX_TOKENS as u64 };
            return growth.add(Work::Refuse(site.pc, limit), &[]);
        }
        let inner = self.context(token);
        self.block(growth, inner, after, site.pc)
    }

    fn pop(&self, growth: &mut Growth, site: CallSite, kind: u8) -> usize {
        let Some(token) = self.stack(site.context).find(|frame| frame.kind == kind) else {
            return growth
                .add(Work::Refuse(site.pc, Cause::Refused("the control stack has no token of its kind")), &[]);
        };
        self.block(growth, token.caller, token.link, site.pc)
    }

    fn jump(&self, growth: &mut Growth, site: CallSite) -> usize {
        let expected = self.expected_return(site);
        let context_at = |target| {
            self.open_calls(site.context).find(|frame| frame.link == target).map_or(site.context, |frame| frame.caller)
        };
        self.switch(growth, site, self.targets.get(&site).map_or(expected.as_slice(), Vec::as_slice), context_at)
    }

    fn switch(&self, growth: &mut Growth, site: CallSite, targets: &[Pc], context_at: impl Fn(Pc) -> u32) -> usize {
        let miss = if targets.is_empty() { Work::Refuse(site.pc, Cause::UnknownTarget) } else { Work::Miss(site.pc) };
        let miss = growth.add(miss, &[]);
        targets.iter().rev().fold(miss, |otherwise, &target| {
            let block = self.block(growth, context_at(target), target, site.pc);
            growth.add(Work::Match(target), &[block, otherwise])
        })
    }
}
