//! Dead-code removal: the values that an effect or a branch depends on. Later passes copy and emit only those.

use super::{BlockData, Body, Exit, Ir, Kind};
use crate::machine::Value;

/// The live values of a body. Floating values are not among them.
pub(crate) struct Live {
    first: usize,
    flags: Vec<u8>,
}

const LIVE: u8 = 1;
const USED: u8 = 2;

impl Live {
    pub fn of(ir: &Ir, body: &Body) -> Self {
        let first = body.blocks[0].values.start as usize;
        let mut live = Self { first, flags: vec![0; ir.len() - first] };
        let mut pending = Vec::new();
        for (_, data) in body.reached() {
            for value in data.values().filter(|&value| ir.has_effect(value)) {
                live.flags[value.index() - first] = LIVE;
                pending.push(value);
            }
            if let Exit::Branch(condition, _) = data.exit {
                live.mark(ir, condition, &mut pending);
            }
        }
        while let Some(value) = pending.pop() {
            if ir[value].kind == Kind::Param {
                body.incoming(ir, value).for_each(|argument| live.mark(ir, argument, &mut pending));
            } else {
                ir.for_each_operand(value, |operand| live.mark(ir, operand, &mut pending));
            }
        }
        live
    }

    #[inline]
    fn mark(&mut self, ir: &Ir, value: Value, pending: &mut Vec<Value>) {
        if !ir[value].is_floating() {
            let flags = &mut self.flags[value.index() - self.first];
            if *flags == 0 {
                pending.push(value);
            }
            *flags = LIVE | USED;
        }
    }

    #[inline]
    pub fn contains(&self, value: Value) -> bool {
        self.flags[value.index() - self.first] != 0
    }

    /// Whether a live value reads this one.
    pub fn is_used(&self, value: Value) -> bool {
        self.flags[value.index() - self.first] & USED != 0
    }

    /// A block's live values in order, parameters included.
    #[inline]
    pub fn values<'a>(&'a self, data: &BlockData) -> impl DoubleEndedIterator<Item = Value> + use<'a> {
        data.values().filter(|&value| self.contains(value))
    }

    /// Every live value of the body, in order.
    pub fn all(&self) -> impl Iterator<Item = Value> {
        let live = self.flags.iter().enumerate().filter(|(_, flags)| **flags != 0);
        live.map(|(index, _)| Value((self.first + index) as u32))
    }

    /// The arena indices that the body's values lie in.
    pub fn span(&self) -> std::ops::Range<usize> {
        self.first..self.first + self.flags.len()
    }
}
