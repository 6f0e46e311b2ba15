//! Finds prefix sums and their like that a guest spells as shuffles, so that `pack` can use one subgroup operation for
//! each.
//!
//! The pass follows values that are made from one *source* by one operation, and by shuffles and selects that only the
//! lane's index decides. For each lane it keeps the set of the source's lanes that the value combines. For four lanes,
//! where `%0` is the lane's index and `%1` the source:
//!
//! ```text
//! // before                         // the sets of lanes 0, 1, 2 and 3
//! %2: b32 = add %0, 0xffffffff
//! %3: b32 = shuffle %1, %2          {3} {0} {1} {2}
//! %4: b1 = eq %0, 0
//! %5: b32 = select %4, 0, %3        {} {0} {1} {2}
//! %6: b32 = add %1, %5              {0} {0,1} {1,2} {2,3}
//! ```
//!
//! One more such step, two lanes apart, gives each lane all lanes up to its own. That value becomes
//! `Subgroup(Reduce(Add, Inclusive)) %1`. If each set leaves out the lane itself, the scan is exclusive.

use rustc_hash::FxHashMap;

use super::lane_index::{in_lane, lane_read};
use super::reductions::{Reduction, identity};
use crate::ir::{Ir, Kind, Program, Reach};
use crate::model::Value;
use crate::{Op, Type};

/// The most values that are described at a time. A scan has a few dozen.
const MAX_PARTIALS: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Held {
    /// The combination of these lanes of the source.
    Lanes(u64),
    Constant(u32),
    Other,
}

#[derive(Clone)]
struct Partial {
    source: Value,
    /// `None` until two lanes are combined.
    op: Option<Op>,
    lanes: Vec<Held>,
}

struct Search<'a> {
    ir: &'a Ir,
    width: u32,
    partials: FxHashMap<Value, Partial>,
}

/// The values that each scan a run of `width` lanes, where `width` divides the wave.
pub(super) fn scans(ir: &Ir, program: &Program, width: u32) -> Vec<(Value, Reduction)> {
    let reads_neighbour = |value| {
        let index = ir.operands_of(Op::Shuffle, value).map(|[_, index, _]| index);
        index.is_some_and(|index| (1..4).all(|lane| lane_read(ir, index, lane) == Some(lane - 1)))
    };
    let Some(first) = program.live.non_arithmetic().find(|&value| reads_neighbour(value)) else { return Vec::new() };
    let (mut search, mut found) = (Search { ir, width, partials: FxHashMap::default() }, Vec::new());
    for value in program.live.all().filter(|&value| value >= first && ir[value].ty == Type::B32) {
        let Some(partial) = search.describe(value) else { continue };
        match search.as_scan(&partial) {
            Some(scan) => found.push((value, scan)),
            None if search.partials.len() == MAX_PARTIALS => search.partials.clear(),
            None => drop(search.partials.insert(value, partial)),
        }
    }
    found
}

impl Search<'_> {
    fn describe(&self, value: Value) -> Option<Partial> {
        let (Kind::Op(op), [a, b, c]) = (self.ir[value].kind, self.ir[value].operands) else { return None };
        let lanes = 0..self.ir.shape().wave;
        match op {
            Op::Shuffle => {
                let read = self.partials.get(&a).cloned().unwrap_or_else(|| self.source(a));
                let held = |lane: u32| {
                    let from = lane_read(self.ir, b, lane)?;
                    Some(if from / self.width == lane / self.width { read.lanes[from as usize] } else { Held::Other })
                };
                Some(Partial { lanes: lanes.map(held).collect::<Option<_>>()?, ..read })
            }
            Op::Select => {
                let [first, second] = self.pair(b, c, None)?;
                let arm = |lane| Some(if in_lane(self.ir, a, lane)? != 0 { &first } else { &second });
                let lanes = lanes.map(|lane| Some(arm(lane)?.lanes[lane as usize])).collect::<Option<_>>()?;
                Some(Partial { lanes, op: first.op.or(second.op), source: first.source })
            }
            _ => {
                let (neutral, [first, second]) = (Held::Constant(identity(op)?), self.pair(a, b, Some(op))?);
                let may_repeat = !matches!(op, Op::Add | Op::Xor);
                let combine = |(&x, &y)| match (x, y) {
                    (Held::Lanes(x), Held::Lanes(y)) if may_repeat || x & y == 0 => Held::Lanes(x | y),
                    (held, other) | (other, held) if other == neutral => held,
                    _ => Held::Other,
                };
                let lanes = first.lanes.iter().zip(&second.lanes).map(combine).collect();
                Some(Partial { lanes, op: Some(op), source: first.source })
            }
        }
    }

    fn source(&self, source: Value) -> Partial {
        Partial { source, op: None, lanes: (0..self.ir.shape().wave).map(|lane| Held::Lanes(1 << lane)).collect() }
    }

    /// Two operands in terms of one source, if no operation but `op`, or but one, has combined its lanes.
    fn pair(&self, a: Value, b: Value, op: Option<Op>) -> Option<[Partial; 2]> {
        let source = self.partials.get(&a.max(b)).or(self.partials.get(&a.min(b)))?.source;
        let describe = |value: Value| match self.ir.as_constant(value) {
            Some(bits) => Some(Partial {
                source,
                op: None,
                lanes: vec![Held::Constant(bits as u32); self.ir.shape().wave as usize],
            }),
            None if value == source => Some(self.source(source)),
            None => self.partials.get(&value).filter(|partial| partial.source == source).cloned(),
        };
        let pair = [describe(a)?, describe(b)?];
        let op = op.or(pair[0].op).or(pair[1].op);
        pair.iter().all(|partial| partial.op.is_none() || partial.op == op).then_some(pair)
    }

    fn as_scan(&self, Partial { source, op, lanes }: &Partial) -> Option<Reduction> {
        let op = (*op)?;
        let neutral = Held::Constant(identity(op)?);
        let expected = |lane: u32, reach| {
            let before = (1_u64 << lane) - (1 << (lane - lane % self.width));
            let set = before | u64::from(reach == Reach::Inclusive) << lane;
            if set == 0 { neutral } else { Held::Lanes(set) }
        };
        let fits = |&reach: &Reach| (0..).zip(lanes).all(|(lane, &held)| held == expected(lane, reach));
        [Reach::Inclusive, Reach::Exclusive].into_iter().find(fits).map(|reach| Reduction {
            op,
            source: *source,
            reach,
        })
    }
}
