//! The control stacks that code runs under. Each has a number, its *context*, and a copy of the code of its own.
//!
//! Recursion would have no end of them. So once a call is met while it is open, it and the calls between become
//! *recursive*: such a call stays in the context of the function that makes it, and a return there has several targets.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::guest::refusal::{NESTED_CALLS, TOKENS};
use crate::isa::CALL_TOKEN;
use crate::model::ids::{IdRange, Table, id};
use crate::model::{Cause, Pc};

id! {
    /// A control stack. It is numbered after those that it extends.
    pub(crate) struct ContextId(u32);
}

impl ContextId {
    /// The entry point's stack, which is empty.
    pub const ROOT: Self = Self(0);
}

/// The top of a control stack: an open call, or another token.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Frame {
    pub caller: ContextId,
    pub link: Pc,
    pub kind: u8,
}

/// What has been learnt since a graph was begun.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Discovery {
    #[default]
    None,
    /// A return has a further target.
    Return,
    /// More calls are recursive, so the contexts of the graph are of no use.
    Recursion,
}

pub(crate) struct Contexts {
    /// Each with the number of frames on its stack.
    frames: Table<ContextId, (Frame, u32)>,
    numbers: FxHashMap<Frame, ContextId>,
    /// The links of the recursive calls.
    recursive: FxHashSet<Pc>,
    /// For a function's context, the recursive calls that are made in it.
    returns: FxHashMap<ContextId, Vec<Frame>>,
    pub(super) discovery: Discovery,
}

impl Contexts {
    pub(super) fn new() -> Self {
        let (numbers, recursive, returns, discovery) = Default::default();
        Self { frames: Table::filled((Frame::default(), 0), 1), numbers, recursive, returns, discovery }
    }

    pub fn all(&self) -> IdRange<ContextId> {
        self.frames.ids()
    }

    pub fn depth(&self, context: ContextId) -> u32 {
        self.frames[context].1
    }

    /// A context and those below it, down to the entry point's.
    pub fn outward(&self, context: ContextId) -> impl Iterator<Item = ContextId> {
        std::iter::successors(Some(context), |&inner| (inner != ContextId::ROOT).then(|| self.frames[inner].0.caller))
    }

    /// Whether `inner` is `outer` with any further frames.
    pub fn holds(&self, outer: ContextId, inner: ContextId) -> bool {
        self.outward(inner).find(|&context| context <= outer) == Some(outer)
    }

    /// The frames of a context, newest first, each with the context that it is the top of.
    pub(super) fn stack(&self, context: ContextId) -> impl Iterator<Item = (ContextId, Frame)> {
        self.outward(context)
            .filter(|&context| context != ContextId::ROOT)
            .map(|context| (context, self.frames[context].0))
    }

    pub(super) fn open_calls(&self, context: ContextId) -> impl Iterator<Item = Frame> {
        self.stack(context).map(|(_, frame)| frame).filter(|frame| frame.kind == CALL_TOKEN)
    }

    /// The context that the newest open call made.
    pub(super) fn function(&self, context: ContextId) -> ContextId {
        self.stack(context).find(|(_, frame)| frame.kind == CALL_TOKEN).map_or(ContextId::ROOT, |(context, _)| context)
    }

    /// The recursive calls that a return from this context may answer. They are numbered from 1.
    pub(super) fn recursive_calls(&self, function: ContextId) -> &[Frame] {
        self.returns.get(&function).map_or(&[], Vec::as_slice)
    }

    /// The most recursive calls in one context.
    pub(super) fn most_recursive_calls(&self) -> usize {
        self.returns.values().map(Vec::len).max().unwrap_or(0)
    }

    pub(super) fn links(&self) -> FxHashSet<Pc> {
        self.frames.iter().skip(1).map(|(frame, _)| frame.link).chain(self.recursive.iter().copied()).collect()
    }

    /// The context after a call or a token, and the call's number if it is recursive, or else 0.
    pub(super) fn push(&mut self, frame: Frame) -> Result<(ContextId, u32), Cause> {
        if frame.kind == CALL_TOKEN {
            let repeats = self.open_calls(frame.caller).position(|open| open.link == frame.link);
            if let Some(between) = repeats {
                let links: Vec<_> = self.open_calls(frame.caller).take(between + 1).map(|open| open.link).collect();
                self.recursive.extend(links);
                self.returns.clear();
                self.discovery = Discovery::Recursion;
                return Err(Cause::Recursion);
            } else if self.recursive.contains(&frame.link) {
                return Ok(self.recurse(frame));
            } else if self.open_calls(frame.caller).count() as u64 == NESTED_CALLS.most {
                return Err(NESTED_CALLS.into());
            }
        }
        let depth = self.depth(frame.caller) + 1;
        if u64::from(depth) > TOKENS.most {
            return Err(TOKENS.into());
        }
        let context = *self.numbers.entry(frame).or_insert_with(|| self.frames.push((frame, depth)));
        Ok((context, 0))
    }

    fn recurse(&mut self, frame: Frame) -> (ContextId, u32) {
        let function = self.function(frame.caller);
        let calls = self.returns.entry(function).or_default();
        let index = calls.iter().position(|&call| call == frame).unwrap_or_else(|| {
            self.discovery = self.discovery.max(Discovery::Return);
            calls.push(frame);
            calls.len() - 1
        });
        (function, index as u32 + 1)
    }
}
