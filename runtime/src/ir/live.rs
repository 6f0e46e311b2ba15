//! Dead-code removal: the values that an effect or a branch depends on. Later passes copy and emit only those.
//!
//! One sweep from the end finds them, since a value's users come after it. Only a back edge needs a search.

use super::{Block, Body, Exit, Ir, Kind};
use crate::Class;
use crate::model::Value;
use crate::model::ids::{Id, IdRange, SpanTable, Spanned};

/// A body with its live values.
#[derive(Default)]
pub(crate) struct Program {
    pub body: Body,
    pub live: Live,
}

impl Program {
    pub fn new(ir: &Ir, body: Body) -> Self {
        Self { live: Live::of(ir, &body), body }
    }
}

/// The live values of a body. Planned values are not among them.
#[derive(Default)]
pub(crate) struct Live {
    flags: SpanTable<u8>,
    values: Vec<Value>,
    /// Where each block's values start among them, and where the last one's end.
    starts: Vec<u32>,
    non_arithmetic: Vec<Value>,
}

const LIVE: u8 = 1;
const USED: u8 = 2;

type Flags<'a> = Spanned<&'a mut [u8]>;

#[inline(always)]
fn mark(flags: &mut Flags<'_>, value: Value) {
    if let Some(own) = flags.get_mut(value) {
        *own = LIVE | USED;
    }
}

impl Live {
    pub fn of(ir: &Ir, body: &Body) -> Self {
        let span = IdRange::new(body.blocks[Block::ENTRY].values.start, ir.insts.next_id());
        let mut flags = SpanTable::filled(0, span.clone());
        body.effects.iter().for_each(|&effect| flags[effect] = LIVE);
        for data in body.blocks.iter() {
            if let Exit::Branch(condition, _) = data.exit {
                mark(&mut flags.borrowed(), condition);
            }
        }
        let mut non_arithmetic = Vec::with_capacity(span.len().min(256));
        let count = sweep(ir, body, &mut flags, &mut non_arithmetic);
        // They come last first, but for those that a back edge alone needs.
        non_arithmetic.reverse();
        non_arithmetic.sort();
        let mut values = vec![Value(0); count];
        let (mut starts, mut count) = (Vec::with_capacity(body.blocks.len() + 1), 0);
        for data in body.blocks.iter() {
            starts.push(count as u32);
            if data.values.is_empty() {
                continue;
            }
            count += gather(flags.part(data.values()), data.values.start, &mut values[count..]);
        }
        starts.push(count as u32);
        values.truncate(count);
        Self { flags, values, starts, non_arithmetic }
    }

    #[inline]
    pub fn contains(&self, value: Value) -> bool {
        self.flags[value] != 0
    }

    /// Whether a live value reads this one.
    pub fn is_used(&self, value: Value) -> bool {
        self.flags[value] & USED != 0
    }

    /// A block's live values in order, parameters included.
    #[inline]
    pub fn values(&self, block: Block) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + use<'_> {
        self.run(block).iter().copied()
    }

    /// The same, as a slice.
    #[inline]
    pub fn run(&self, block: Block) -> &[Value] {
        &self.values[self.starts[block.to_index()] as usize..self.starts[block.to_index() + 1] as usize]
    }

    /// Puts a block's values in another order, for the back end. No pass may follow.
    pub fn reorder(&mut self, block: Block, values: &[Value]) {
        self.values[self.starts[block.to_index()] as usize..][..values.len()].copy_from_slice(values);
    }

    /// Every live value of the body, in order.
    pub fn all(&self) -> impl ExactSizeIterator<Item = Value> {
        self.values.iter().copied()
    }

    /// Those that are more than arithmetic: inputs, accesses, effects and what crosses lanes.
    pub fn non_arithmetic(&self) -> impl Iterator<Item = Value> + Clone {
        self.non_arithmetic.iter().copied()
    }

    /// The part of the arena that the body's values lie in.
    pub fn span(&self) -> IdRange<Value> {
        self.flags.span()
    }
}

/// Marks all that the marked values need, and returns at least their number.
#[inline(never)]
fn sweep(ir: &Ir, body: &Body, flags: &mut SpanTable<u8>, non_arithmetic: &mut Vec<Value>) -> usize {
    let flags = &mut flags.borrowed();
    let insts = &ir.insts.as_slice()[flags.span().start.index()..][..flags.items().len()];
    let (mut passed, mut count) = (Vec::new(), 0);
    for index in (0..insts.len()).rev() {
        if flags.items()[index] == 0 {
            continue;
        }
        let inst = &insts[index];
        if inst.is_planned() {
            flags.items()[index] = 0;
            continue;
        }
        count += 1;
        if !matches!(inst.kind, Kind::Op(op) if op.class() != Class::Wave) {
            if inst.is_param() && !body.is_loop(inst.own_block()) {
                body.incoming(ir, flags.value_at(index)).for_each(|argument| mark(flags, argument));
                continue;
            } else if matches!(inst.kind, Kind::Param | Kind::Memory(_)) {
                count += search(ir, body, flags.value_at(index), flags.borrowed(), &mut passed, non_arithmetic);
                continue;
            } else if !matches!(inst.kind, Kind::Element(_)) {
                non_arithmetic.push(flags.value_at(index));
            }
        }
        let [a, b, c] = inst.operands;
        mark(flags, a);
        mark(flags, b);
        mark(flags, c);
    }
    count
}

/// Lists the live values of a run that starts at `start`, and returns their number.
#[inline(never)]
fn gather(flags: &[u8], start: Value, values: &mut [Value]) -> usize {
    let (mut count, mut value) = (0, start);
    for &flags in flags {
        if flags != 0 {
            values[count] = value;
            count += 1;
        }
        value.0 += 1;
    }
    count
}

/// Marks what the value at `sweep` needs, and follows those that the sweep has passed. Returns how many it followed.
#[inline(never)]
fn search(
    ir: &Ir,
    body: &Body,
    sweep: Value,
    mut flags: Flags<'_>,
    passed: &mut Vec<Value>,
    non_arithmetic: &mut Vec<Value>,
) -> usize {
    let (mut next, mut count) = (Some(sweep), 0);
    while let Some(value) = next {
        match ir[value].kind {
            Kind::Op(op) if op.class() != Class::Wave => {}
            Kind::Param | Kind::Element(_) => {}
            _ => non_arithmetic.push(value),
        }
        let mut need = |operand: Value| {
            let Some(own) = flags.get_mut(operand) else { return };
            if operand > sweep && *own == 0 {
                if ir[operand].is_planned() {
                    return;
                }
                passed.push(operand);
                count += 1;
            }
            *own = LIVE | USED;
        };
        if ir[value].is_param() {
            body.incoming(ir, value).for_each(&mut need);
        } else {
            ir.for_each_operand(value, need);
        }
        next = passed.pop();
    }
    count
}
