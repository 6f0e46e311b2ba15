//! Dead-code removal: the values that an effect or a branch depends on. Later passes copy and emit only those.
//!
//! One sweep from the end finds them, since a value's users come after it. Only a back edge needs a search.

use super::{Block, Body, Exit, Ir, Kind};
use crate::Class;
use crate::machine::Value;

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
    first: usize,
    flags: Vec<u8>,
    values: Vec<Value>,
    /// Where each block's values start among them, and where the last one's end.
    starts: Vec<u32>,
    non_arithmetic: Vec<Value>,
}

const LIVE: u8 = 1;
const USED: u8 = 2;

#[inline(always)]
fn mark(flags: &mut [u8], first: usize, value: Value) {
    if let Some(own) = flags.get_mut(value.index().wrapping_sub(first)) {
        *own = LIVE | USED;
    }
}

impl Live {
    pub fn of(ir: &Ir, body: &Body) -> Self {
        let first = body.blocks[0].values.start as usize;
        let mut flags = vec![0; ir.len() - first];
        body.effects.iter().for_each(|effect| flags[effect.index() - first] = LIVE);
        for data in &body.blocks {
            if let Exit::Branch(condition, _) = data.exit {
                mark(&mut flags, first, condition);
            }
        }
        let mut non_arithmetic = Vec::with_capacity(flags.len().min(256));
        let count = sweep(ir, body, &mut flags, first, &mut non_arithmetic);
        // They come last first, but for those that a back edge alone needs.
        non_arithmetic.reverse();
        non_arithmetic.sort();
        let mut values = vec![Value(0); count];
        let (mut starts, mut count) = (Vec::with_capacity(body.blocks.len() + 1), 0);
        for data in &body.blocks {
            starts.push(count as u32);
            if data.values.is_empty() {
                continue;
            }
            let own = data.values.start as usize - first..data.values.end as usize - first;
            count += gather(&flags[own], data.values.start, &mut values[count..]);
        }
        starts.push(count as u32);
        values.truncate(count);
        Self { first, flags, values, starts, non_arithmetic }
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
    pub fn values(&self, block: Block) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + use<'_> {
        self.run(block).iter().copied()
    }

    /// The same, as a slice.
    #[inline]
    pub fn run(&self, block: Block) -> &[Value] {
        &self.values[self.starts[block] as usize..self.starts[block + 1] as usize]
    }

    /// Every live value of the body, in order.
    pub fn all(&self) -> impl ExactSizeIterator<Item = Value> {
        self.values.iter().copied()
    }

    /// Those that are more than arithmetic: inputs, accesses, effects and what crosses lanes.
    pub fn non_arithmetic(&self) -> impl Iterator<Item = Value> + Clone {
        self.non_arithmetic.iter().copied()
    }

    /// The arena indices that the body's values lie in.
    pub fn span(&self) -> std::ops::Range<usize> {
        self.first..self.first + self.flags.len()
    }
}

/// Marks all that the marked values need, and returns at least their number.
#[inline(never)]
fn sweep(ir: &Ir, body: &Body, flags: &mut [u8], first: usize, non_arithmetic: &mut Vec<Value>) -> usize {
    let (insts, mut passed, mut count) = (&ir.insts[first..][..flags.len()], Vec::new(), 0);
    for index in (0..flags.len()).rev() {
        if flags[index] == 0 {
            continue;
        }
        let inst = &insts[index];
        if inst.is_planned() {
            flags[index] = 0;
            continue;
        }
        count += 1;
        if !matches!(inst.kind, Kind::Op(op) if op.class() != Class::Wave) {
            if inst.is_param() && !body.is_loop(inst.block as Block) {
                body.incoming(ir, Value((first + index) as u32)).for_each(|argument| mark(flags, first, argument));
                continue;
            } else if matches!(inst.kind, Kind::Param | Kind::Memory(_)) {
                count += search(ir, body, (flags, first), index, &mut passed, non_arithmetic);
                continue;
            } else if !matches!(inst.kind, Kind::Element(_)) {
                non_arithmetic.push(Value((first + index) as u32));
            }
        }
        let [a, b, c] = inst.operands;
        mark(flags, first, a);
        mark(flags, first, b);
        mark(flags, first, c);
    }
    count
}

/// Lists the live values of a run that starts at `start`, and returns their number.
#[inline(never)]
fn gather(flags: &[u8], start: u32, values: &mut [Value]) -> usize {
    let (mut count, mut value) = (0, Value(start));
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
    (flags, first): (&mut [u8], usize),
    sweep: usize,
    passed: &mut Vec<Value>,
    non_arithmetic: &mut Vec<Value>,
) -> usize {
    let (mut next, mut count) = (Some(Value((first + sweep) as u32)), 0);
    while let Some(value) = next {
        match ir[value].kind {
            Kind::Op(op) if op.class() != Class::Wave => {}
            Kind::Param | Kind::Element(_) => {}
            _ => non_arithmetic.push(value),
        }
        let mut need = |operand: Value| {
            let index = operand.index().wrapping_sub(first);
            let Some(own) = flags.get_mut(index) else { return };
            if index > sweep && *own == 0 {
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
