//! Finds reductions that a guest spells as shuffles, so that `pack` can use one subgroup operation for each.
//!
//! In a *butterfly*, each step combines a lane's value with that of the lane whose index differs in one bit. For four
//! lanes, where `%0` is the lane's index:
//!
//! ```text
//! // before                     // after
//! %2: b32 = xor %0, 1           %2: b32 = Subgroup(Reduce(Add, All)) %1
//! %3: b32 = shuffle %1, %2
//! %4: b32 = add %1, %3
//! %5: b32 = xor %0, 2
//! %6: b32 = shuffle %4, %5
//! %7: b32 = add %4, %6
//! ```
//!
//! Guests also use mirrors and other permutations, so the match is more general. A value's *space* is the set of `v`
//! such that each lane `l` holds the combination of the lanes `l ^ v`. It is {0} for `%1`, and {0, 1} for `%4`. A step
//! doubles the space if every lane reads a lane `l ^ d ^ v`, for one `d` outside the space and any `v` in it. The value
//! is a reduction once its space covers the subgroup.

use rustc_hash::FxHashMap;

use super::lane_index::lane_read;
use super::scans::scans;
use crate::ir::{Ir, Kind, Program, Reach};
use crate::model::Value;
use crate::{Op, Type};

/// A reduction of `source` by `op`.
#[derive(Clone, Copy)]
pub(crate) struct Reduction {
    pub op: Op,
    pub source: Value,
    pub reach: Reach,
}

#[derive(Clone, Copy)]
struct Butterfly {
    op: Op,
    source: Value,
    /// A bit for each pattern in the space.
    space: u64,
}

/// The word that leaves another as it is, if `op` can reduce.
pub(crate) fn identity(op: Op) -> Option<u32> {
    match op {
        Op::Add | Op::Or | Op::Xor | Op::UMax => Some(0),
        Op::And | Op::UMin => Some(u32::MAX),
        Op::SMin => Some(i32::MAX as u32),
        Op::SMax => Some(i32::MIN as u32),
        _ => None,
    }
}

/// The values that each reduce or scan a run of `width` lanes, where `width` divides the wave.
pub(crate) fn reductions(ir: &Ir, program: &Program, width: u32) -> FxHashMap<Value, Reduction> {
    let mut found: FxHashMap<Value, Butterfly> = FxHashMap::default();
    if !program.live.non_arithmetic().any(|value| ir.operands_of(Op::Shuffle, value).is_some()) {
        return FxHashMap::default();
    }
    for value in program.live.all() {
        if let Some(half) = joined_halves(ir, &found, value).filter(|_| width == 64) {
            found.insert(value, Butterfly { space: u64::MAX, ..half });
            continue;
        }
        let op = match ir[value].kind {
            Kind::Op(op) if identity(op).is_some() => op,
            _ => continue,
        };
        let [a, b, _] = ir[value].operands;
        let step = [(a, b), (b, a)].into_iter().find_map(|(own, other)| {
            let [_, index, _] = ir.operands_of(Op::Shuffle, other).filter(|&[read, ..]| read == own)?;
            let earlier = found.get(&own).copied().filter(|earlier| earlier.op == op);
            doubled(ir, earlier.unwrap_or(Butterfly { op, source: own, space: 1 }), index, width)
        });
        found.extend(step.filter(|_| ir[value].ty == Type::B32).map(|step| (value, step)));
    }
    let whole = found.into_iter().filter(|(_, butterfly)| butterfly.space.count_ones() == width);
    let whole = whole.map(|(value, Butterfly { op, source, .. })| (value, Reduction { op, source, reach: Reach::All }));
    whole.chain(scans(ir, program, width)).collect()
}

/// The reduction over each half of a 64-lane wave, if `value` joins the two by reading a fixed lane of each.
fn joined_halves(ir: &Ir, found: &FxHashMap<Value, Butterfly>, value: Value) -> Option<Butterfly> {
    // What is read, and from which half.
    let read = |value| {
        let [source, lane, _] = ir.operands_of(Op::Shuffle, value)?;
        Some((source, ir.as_constant(lane)? / 32 % 2))
    };
    let outer = read(value);
    let joined = &ir[outer.map_or(value, |(source, _)| source)];
    let [a, b, _] = joined.operands;
    let term = |term| read(term).or(outer.map(|(_, half)| (term, half)));
    let ((source, first), (other, second)) = (term(a)?, term(b)?);
    let half =
        found.get(&source).filter(|half| half.space == u64::from(u32::MAX) && joined.kind == Kind::Op(half.op))?;
    (source == other && first != second).then_some(*half)
}

/// The reduction after each lane has taken in that of the lane `index`.
fn doubled(ir: &Ir, reduction: Butterfly, index: Value, width: u32) -> Option<Butterfly> {
    let distance = |lane| Some(lane_read(ir, index, lane)? ^ lane);
    let first = distance(0).filter(|&first| first < width && reduction.space >> first & 1 == 0)?;
    let patterns = (0..width).filter(|pattern| reduction.space >> pattern & 1 != 0);
    let added = patterns.fold(0_u64, |added, pattern| added | 1 << (pattern ^ first));
    let is_regular = (1..ir.shape().wave).all(|lane| distance(lane).is_some_and(|distance| added >> distance & 1 != 0));
    is_regular.then_some(Butterfly { space: reduction.space | added, ..reduction })
}
