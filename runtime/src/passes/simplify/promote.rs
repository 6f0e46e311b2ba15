//! Turns words of private memory into SSA values, as mem2reg does.
//!
//! A word is *promoted* if every access that may touch it moves whole words at a constant offset. An access with any
//! other offset *pins* all words within that offset's bounds, and they stay in memory. Each promoted word is one more
//! variable that the builder carries along edges, so it gets a block parameter wherever its values differ.
//!
//! ```text
//! // before                                          // after
//! %2 = Store 1x4 Private[0, 8, 0] <- %0 if true      %2: b32 = mul %0, %1
//! %3 = Load 1x4 Private[0, 8, 0] if true
//! %4: b32 = Element(0) %3
//! %5: b32 = mul %4, %1
//! ```
//!
//! A store under a mask becomes a select between its data and the word's old value.

use std::ops::Range;

use crate::Op;
use crate::ir::{Action, Block, Builder, Edge, Ir, MemoryOp, Program, Rewrite, ValueMap, ZERO, rebuild};
use crate::model::{Ops, Space, Value};

/// Every edge carries every promoted word, so their number is kept near that of a register file.
const MAX_WORDS: usize = 512;

struct Promotion {
    map: ValueMap,
    /// The promoted words' indices, sorted.
    words: Vec<u64>,
    contents: Vec<Value>,
}

/// Returns `None` if there is nothing to do.
pub(crate) fn promote_private(ir: &mut Ir, program: &Program) -> Option<Program> {
    let total = u64::from(ir.shape().private_bytes / 4);
    if total == 0 {
        return None;
    }
    let accesses = program.live.non_arithmetic().filter_map(|value| ir.memory_op(value));
    let (mut words, mut pinned) = (Vec::new(), Vec::new());
    for op in accesses.filter(|op| op.access.space == Space::Private) {
        match whole_words(ir, op) {
            Some(range) => words.extend(range.filter(|&word| word < total)),
            None => pinned.push(reach(ir, op)),
        }
    }
    words.sort_unstable();
    words.dedup();
    words.truncate(4 * MAX_WORDS);
    words.retain(|word| !pinned.iter().any(|range| range.contains(word)));
    words.truncate(MAX_WORDS);
    if words.is_empty() {
        return None;
    }
    let mut pass = Promotion { map: ValueMap::new(&program.live), contents: vec![ZERO; words.len()], words };
    let body = rebuild(ir, &program.body, &program.live, &mut pass);
    Some(Program::new(ir, body))
}

fn whole_words(ir: &Ir, op: &MemoryOp) -> Option<Range<u64>> {
    let is_plain = op.access.space == Space::Private && op.access.size == 4 && !matches!(op.action, Action::Atomic(_));
    let offset = ir.as_constant(op.offset).filter(|offset| is_plain && offset % 4 == 0)?;
    Some(offset / 4..offset / 4 + u64::from(op.access.count))
}

/// The words that an access may touch.
fn reach(ir: &Ir, op: &MemoryOp) -> Range<u64> {
    let least = match ir.operands_of(Op::Add, op.offset) {
        Some([a, b, _]) if ir[a].max + ir[b].max <= u32::MAX.into() => ir.as_constant(b),
        _ => ir.as_constant(op.offset),
    };
    least.unwrap_or(0) / 4..(ir[op.offset].max + u64::from(op.access.bytes())).div_ceil(4)
}

impl Rewrite for Promotion {
    const FOLDS_QUADS: bool = true;

    fn map(&mut self) -> &mut ValueMap {
        &mut self.map
    }

    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        let Some((op, words)) = builder.ir.memory_op(old).and_then(|op| Some((*op, whole_words(builder.ir, op)?)))
        else {
            return self.map.copy(builder, old);
        };
        let op = op.map(|operand| self.map.get(builder, operand));
        for (element, word) in words.enumerate() {
            self.map.results[element] = match self.words.binary_search(&word) {
                Ok(slot) if op.action == Action::Load => builder.op(Op::Assume, &[op.when, self.contents[slot]]),
                Ok(slot) => {
                    self.contents[slot] = builder.select(op.when, op.data[element], self.contents[slot]);
                    ZERO
                }
                Err(_) => {
                    let offset = builder.word(4 * word as u32);
                    builder.memory(op.element(element, offset))[0]
                }
            };
        }
    }

    fn arguments(&mut self, builder: &mut Builder<'_>, edge: Edge<'_>, defs: &mut Vec<Value>) {
        self.map.push_arguments(builder, edge, defs);
        self.state(defs);
    }

    fn state(&self, defs: &mut Vec<Value>) {
        defs.extend(&self.contents);
    }

    fn parameters(&mut self, builder: &mut Builder<'_>, _: Block, params: &[Value], defs: &[Value]) {
        self.contents.copy_from_slice(self.map.bind(builder, params, defs));
    }
}
