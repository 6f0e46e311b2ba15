//! Finds reductions that a guest spells as a butterfly of shuffles, so that one subgroup operation can stand for them.
//!
//! Say that each lane `l` holds the reduction over the lanes `l ^ v`, for every `v` in a space of bit patterns. If it
//! combines that with the value of a lane in `l ^ d ^ space`, for one `d` outside the space, the space doubles.

use rustc_hash::FxHashMap;

use super::Program;
use super::pack::in_lane;
use crate::ir::{Ir, Kind};
use crate::machine::Value;
use crate::{Op, Type};

/// A reduction of `source` by `op`.
#[derive(Clone, Copy)]
pub(super) struct Reduction {
    pub op: Op,
    pub source: Value,
    /// A bit for each pattern in the space.
    space: u64,
}

/// The values that each reduce a run of `width` lanes, where `width` divides the wave.
pub(super) fn reductions(ir: &Ir, program: &Program, width: u32) -> FxHashMap<Value, Reduction> {
    let mut found: FxHashMap<Value, Reduction> = FxHashMap::default();
    for value in program.live.all() {
        use Op::{Add, And, Or, SMax, SMin, UMax, UMin, Xor};
        let Kind::Op(op @ (Add | And | Or | Xor | UMin | UMax | SMin | SMax)) = ir[value].kind else { continue };
        let [a, b, _] = ir[value].operands;
        let step = [(a, b), (b, a)].into_iter().find_map(|(own, other)| {
            let [_, index, _] = ir.operands_of(Op::Shuffle, other).filter(|&[read, ..]| read == own)?;
            let earlier = found.get(&own).copied().filter(|earlier| earlier.op == op);
            doubled(ir, earlier.unwrap_or(Reduction { op, source: own, space: 1 }), index, width)
        });
        found.extend(step.filter(|_| ir[value].ty == Type::B32).map(|step| (value, step)));
    }
    found.retain(|_, reduction| reduction.space.count_ones() == width);
    found
}

/// The reduction after each lane has taken in that of the lane `index`.
fn doubled(ir: &Ir, reduction: Reduction, index: Value, width: u32) -> Option<Reduction> {
    let wave = ir.shape.wave;
    let distance = |lane| Some((in_lane(ir, index, lane)? as u32 % wave) ^ lane);
    let first = distance(0).filter(|&first| first < width && reduction.space >> first & 1 == 0)?;
    let patterns = (0..width).filter(|pattern| reduction.space >> pattern & 1 != 0);
    let added = patterns.fold(0_u64, |added, pattern| added | 1 << (pattern ^ first));
    let is_regular = (1..wave).all(|lane| distance(lane).is_some_and(|distance| added >> distance & 1 != 0));
    is_regular.then_some(Reduction { space: reduction.space | added, ..reduction })
}
