//! Merges two masked writes of one value to one register.
//!
//! A compiler may set a register in both arms of a divergent `if`, so that a value which all lanes share seems to vary.
//! If it counts the trips of a loop, the loop's barriers then seem to be split.
//!
//! ```text
//! // before                                // after
//!     %2: b1 = any_lane %1                     %2: b1 = any_lane %1
//!     branch %2, b3, b2                        branch %2, b3, b2
//! block b2():                              block b2():
//!     jump b4(%0)                              jump b4()
//! block b3():                              block b3():
//!     %3: b32 = select %1, 0x40, %0            jump b4()
//!     jump b4(%3)                          block b4():
//! block b4(%4):                                jump b5(0x40)
//!     %5: b32 = select %1, %4, 0x40
//!     jump b5(%5)
//! ```
//!
//! A select is a *write* of either arm over the other. So is a parameter such as `%4`, where a write meets the value
//! that it wrote over: the edge that skips the write is taken only if its mask is empty. A write of `x` under one mask,
//! over a write of `x` under another, is one write under both. The two need only be equal in their own lanes, so each is
//! computed afresh as its lanes see it. That finds `n + 1` in both arms, though the second reads the first's result.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{Block, Body, Builder, Exit, FALSE, Ir, Kind, Program, Rewrite, ValueMap, implies, rebuild};
use crate::model::{Ops, Value};
use crate::{Class, Op, Type};

/// How many operations deep a written value is computed afresh.
const MAX_DEPTH: u32 = 3;
/// How many writes under other masks an operand is read through.
const MAX_WRITES: usize = 8;

/// A value is `new` where `mask` equals `holds`, and elsewhere `under`. Only `under` belongs to the old body.
#[derive(Clone, Copy)]
struct Write {
    mask: Value,
    holds: bool,
    new: Value,
    under: Value,
}

type Writes = SmallVec<[Write; 4]>;

impl Write {
    fn lanes(&self, builder: &mut Builder<'_>) -> Value {
        if self.holds { self.mask } else { builder.not(self.mask) }
    }
}

struct Merger<'a> {
    map: ValueMap,
    body: &'a Body,
    /// By old value, the writes that are not plain from its operands.
    writes: FxHashMap<Value, Writes>,
    /// By new parameter, the lanes that its region writes and what the others keep.
    kept: FxHashMap<Value, [Value; 2]>,
    has_merged: bool,
}

/// Returns `None` if nothing merges. Only a shader with a barrier in a loop gains enough to be worth a look.
pub(crate) fn merge_writes(ir: &mut Ir, Program { body, live }: &Program) -> Option<Program> {
    let loops_round_barrier =
        live.non_arithmetic().any(|value| ir[value].kind == Kind::Barrier && ir.is_in_loop(value));
    if ir.per_lane() || !loops_round_barrier || !live.all().any(|value| may_merge(ir, body, value)) {
        return None;
    }
    let (writes, kept) = Default::default();
    let mut pass = Merger { map: ValueMap::new(live), body, writes, kept, has_merged: false };
    let body = rebuild(ir, body, live, &mut pass);
    pass.has_merged.then(|| Program::new(ir, body))
}

/// Both ways to read a select of words: whether its condition holds in the written lanes, what they get, and the rest.
fn arms(ir: &Ir, value: Value) -> impl Iterator<Item = (Value, bool, Value, Value)> + use<> {
    let select = ir.operands_of(Op::Select, value).filter(|_| ir[value].ty == Type::B32);
    select.into_iter().flat_map(|[mask, a, b]| [(mask, true, a, b), (mask, false, b, a)])
}

fn look_alike(ir: &Ir, a: Value, b: Value) -> bool {
    let shares_operand = || ir[a].operands.iter().any(|operand| *operand != FALSE && ir[b].operands.contains(operand));
    a == b || ir[a].kind == ir[b].kind && is_arithmetic(ir, a) && shares_operand()
}

fn is_arithmetic(ir: &Ir, value: Value) -> bool {
    matches!(ir[value].kind, Kind::Op(op) if op.class() == Class::Integer && op != Op::Select)
        && !ir[value].is_planned()
}

fn may_merge(ir: &Ir, body: &Body, value: Value) -> bool {
    arms(ir, value).any(|(_, _, new, under)| {
        let earlier = skipped_region(ir, body, under).map_or(under, |(_, written, _)| written);
        arms(ir, earlier).any(|(_, _, other, _)| look_alike(ir, new, other))
    })
}

/// For a parameter after a masked region: the lanes that want the region, what it gives, and what skipping it gives.
fn skipped_region(ir: &Ir, body: &Body, param: Value) -> Option<(Value, Value, Value)> {
    let join = ir[param].block().filter(|&block| ir[param].is_param() && !ir.is_header(block))?;
    let (from, fork) = (&body.blocks[join].predecessors, body.blocks[join].dominator);
    let Exit::Branch(condition, [_, skip]) = body.blocks[fork].exit else { return None };
    let [lanes, ..] = ir.operands_of(Op::AnyLane, condition).filter(|_| join < ir.nests()[fork].end)?;
    let index = from.iter().position(|&block| block == skip).filter(|_| from.len() == 2)?;
    let argument = |index| body.incoming(ir, param).nth(index);
    let skipped = argument(index).filter(|&value| ir[value].block() != Some(skip))?;
    Some((lanes, argument(1 - index)?, skipped))
}

impl Merger<'_> {
    /// The ways to read an old value as a write, whose masks the current block may use.
    fn writes_of(&self, builder: &Builder<'_>, old: Value) -> Writes {
        let new = |value| self.map.get(builder, value);
        let plain = arms(builder.ir, old).map(|(mask, holds, value, under)| Write {
            mask: new(mask),
            holds,
            new: new(value),
            under,
        });
        let found = self.writes.get(&old).into_iter().flatten().copied();
        plain.chain(found).filter(|write| builder.is_available(write.mask)).collect()
    }

    /// A value of the current block that equals `value` in `lanes`.
    fn as_seen(&self, builder: &mut Builder<'_>, mut value: Value, lanes: Value, depth: u32) -> Option<Value> {
        for _ in 0..MAX_WRITES {
            value = builder.op(Op::Assume, &[lanes, value]);
            match self.kept.get(&value) {
                Some(&[written, kept]) if builder.is_available(written) && builder.and(written, lanes) == FALSE => {
                    value = kept;
                }
                _ => break,
            }
        }
        let (Kind::Op(op), mut operands) = (builder.ir[value].kind, builder.ir[value].operands) else {
            return builder.is_available(value).then_some(value);
        };
        if depth == 0 || !is_arithmetic(builder.ir, value) {
            return builder.is_available(value).then_some(value);
        }
        for operand in &mut operands[..op.operands().len()] {
            *operand = self.as_seen(builder, *operand, lanes, depth - 1)?;
        }
        Some(builder.op(op, &operands))
    }

    fn merge(&mut self, builder: &mut Builder<'_>, old: Value) {
        for later in self.writes_of(builder, old) {
            for earlier in self.writes_of(builder, later.under) {
                if !look_alike(builder.ir, later.new, earlier.new) {
                    continue;
                }
                let lanes = [later, earlier].map(|write| write.lanes(builder));
                let Some(new) = self.as_seen(builder, later.new, lanes[0], MAX_DEPTH) else { continue };
                if self.as_seen(builder, earlier.new, lanes[1], MAX_DEPTH) == Some(new) {
                    let (mask, under) = (builder.or(lanes[0], lanes[1]), earlier.under);
                    self.map.set(old, builder.select(mask, new, self.map.get(builder, under)));
                    self.writes.entry(old).or_default().push(Write { mask, holds: true, new, under });
                    self.has_merged = true;
                    return;
                }
            }
        }
    }

    /// Notes the write that a parameter stands for, if it does.
    fn look_into_region(&mut self, builder: &mut Builder<'_>, param: Value) {
        let Some((wanted, written, skipped)) = skipped_region(builder.ir, self.body, param) else { return };
        let Some(write) = self.writes_of(builder, written).into_iter().find(|write| write.under == skipped) else {
            return;
        };
        let (lanes, wanted) = (write.lanes(builder), self.map.get(builder, wanted));
        if implies(builder.ir, lanes, |term| term == wanted) {
            let new = self.map.get(builder, param);
            if builder.ir[new].block() == Some(builder.current()) {
                self.kept.insert(new, [lanes, self.map.get(builder, skipped)]);
            }
            self.writes.entry(param).or_default().push(write);
            self.merge(builder, param);
        }
    }
}

impl Rewrite for Merger<'_> {
    const KEEPS_ARITHMETIC: bool = true;

    fn map(&mut self) -> &mut ValueMap {
        &mut self.map
    }

    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        self.map.copy(builder, old);
        if builder.ir[old].kind == Kind::Op(Op::Select) {
            self.merge(builder, old);
        }
    }

    fn parameters(&mut self, builder: &mut Builder<'_>, _: Block, params: &[Value], defs: &[Value]) {
        self.map.bind(builder, params, defs);
        params.iter().for_each(|&param| self.look_into_region(builder, param));
    }
}
