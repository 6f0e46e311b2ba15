//! Puts barriers between the accesses by which lanes talk, so that the shader can still run lane-local.
//!
//! A workgroup's barrier orders two accesses as surely as a wave's lockstep does. A compiler drops the barriers of a
//! workgroup that is one wave, and a store through a bare pointer may hit what another lane has yet to load.
//!
//! ```text
//! // before                                         // after
//! %2 = Store 1x4 Shared[0, %1, 0] <- %0 if true     %2 = Store 1x4 Shared[0, %1, 0] <- %0 if true
//! %4 = Load 1x4 Shared[0, %3, 0] if true            %4: b1 = Barrier
//!                                                   %5 = Load 1x4 Shared[0, %3, 0] if true
//! ```
//!
//! A barrier goes in the last block before an access that the whole workgroup reaches. Nothing is proved here: the
//! caller looks for conflicts again, and packs the shader if any is left.

use crate::Type;
use crate::analysis::Uniformity;
use crate::ir::{Block, Builder, Edge, FALSE, Ir, Kind, Program, Rewrite, ValueMap, rebuild};
use crate::model::Value;

/// How many dominators are searched for one that the whole workgroup enters.
const MAX_DEPTH: usize = 64;
/// Stands for the end of a block.
const END: Value = Value(u32::MAX);

/// Before a value of a block, or at its [`END`].
type Place = (Block, Value);

/// The barriers that a shader may be given.
#[derive(Clone, Copy)]
pub(crate) struct Barriers {
    pub most: usize,
    pub in_loops: bool,
}

struct Placer {
    map: ValueMap,
    /// Sorted.
    places: Vec<Place>,
    /// The accesses that a barrier follows at once.
    followed: Vec<Value>,
}

/// `None` if some conflict lies within code that only part of the workgroup runs.
pub(crate) fn order_lanes(
    ir: &mut Ir,
    program: &Program,
    uniformity: &Uniformity,
    conflicts: &[[Value; 2]],
    allowed: Barriers,
) -> Option<Program> {
    let blocks = &program.body.blocks;
    let at = |access: Value| Some((ir[access].block()?, access));
    let before = |access: Value| {
        let own = ir[access].block()?;
        let mut above = std::iter::successors(Some(own), |&block| Some(blocks[block].dominator)).take(MAX_DEPTH);
        let has_room =
            |&block: &Block| uniformity.is_common(block) && (allowed.in_loops || ir.nests()[block].header.is_none());
        above.find(has_room).map(|block| (block, if block == own { access } else { END }))
    };
    // Each is a place for a barrier, and the place after which one that dominates it would serve as well.
    let mut wanted = Vec::new();
    for &[first, second] in conflicts {
        let (place, after) = (before(second)?, at(first)?);
        wanted.extend((first != second).then_some((place, after)));
        if first != second && place <= after {
            return None;
        } else if ir.is_in_loop(first) && ir.nests()[place.0].header.is_some() {
            let place = before(first)?;
            wanted.extend(ir.nests()[place.0].header.map(|header| (place, (header, FALSE))));
        }
    }
    wanted.sort_unstable();
    let mut places = Vec::<Place>::new();
    for (place, after) in wanted {
        let serves = |&known: &Place| {
            let mut above = std::iter::successors(Some(place.0), |&block| Some(blocks[block].dominator));
            known > after && above.by_ref().take(MAX_DEPTH).any(|block| block == known.0)
        };
        if !places.iter().rev().any(serves) {
            places.push(Some(place).filter(|_| places.len() < allowed.most)?);
        }
    }
    // Lavapipe is slow to compile a barrier that follows a long computation.
    let mut followed = Vec::new();
    places.retain(|&(block, value)| {
        let earlier =
            conflicts.as_flattened().iter().filter(|&&access| access < value && ir[access].block() == Some(block));
        earlier.max().map(|&latest| followed.push(latest)).is_none()
    });
    let mut placer = Placer { map: ValueMap::new(&program.live), places, followed };
    let body = rebuild(ir, &program.body, &program.live, &mut placer);
    Some(Program::new(ir, body))
}

impl Placer {
    fn reach(&self, builder: &mut Builder<'_>, value: Value) {
        if self.places.binary_search(&(builder.current(), value)).is_ok() {
            builder.emit(Kind::Barrier, Type::Bool, [FALSE; 3]);
        }
    }
}

impl Rewrite for Placer {
    const KEEPS_ARITHMETIC: bool = true;

    fn map(&mut self) -> &mut ValueMap {
        &mut self.map
    }

    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        self.reach(builder, old);
        self.map.copy(builder, old);
        if self.followed.contains(&old) {
            builder.emit(Kind::Barrier, Type::Bool, [FALSE; 3]);
        }
    }

    fn arguments(&mut self, builder: &mut Builder<'_>, edge: Edge<'_>, defs: &mut Vec<Value>) {
        self.reach(builder, END);
        self.map.push_arguments(builder, edge, defs);
    }

    fn condition(&mut self, builder: &mut Builder<'_>, old: Value) -> Value {
        self.reach(builder, END);
        self.map.get(builder, old)
    }
}
