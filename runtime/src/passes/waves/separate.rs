//! Puts a barrier between accesses that may rely on lockstep, so that the shader can still run lane-local.
//!
//! A kernel that reads through one bare pointer and writes through another may overwrite what a neighbouring lane has
//! yet to read. A workgroup's barrier orders the two as surely as a wave does:
//!
//! ```text
//! // before                                    // after
//! %3 = Load 1x4 Global[%2, 0, 0] if true       %3 = Load 1x4 Global[%2, 0, 0] if true
//! %6 = Store 1x4 Global[%5, 0, 0] ..           %6: b1 = Barrier
//!                                              %7 = Store 1x4 Global[%5, 0, 0] ..
//! ```
//!
//! A barrier goes only where the whole workgroup passes once, so it costs little. The caller runs `lockstep` again, and
//! drops the result if some pair is left.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Type;
use crate::analysis::Uniformity;
use crate::ir::{Block, Builder, Edge, FALSE, Ir, Kind, Program, Rewrite, ValueMap, rebuild};
use crate::model::{Pc, Value};

/// The most barriers that a shader is given.
const MAX_BARRIERS: usize = 4;

/// Where a barrier goes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Spot {
    Before(Value),
    EndOf(Block),
}

struct Separator {
    map: ValueMap,
    spots: Vec<Spot>,
}

/// `pairs` are the instructions that conflict. Returns `None` if there is no room for a barrier between some of them.
pub(crate) fn separate_accesses(
    ir: &mut Ir,
    Program { body, live }: &Program,
    uniformity: &Uniformity,
    pairs: &[[Pc; 2]],
) -> Option<Program> {
    let mut rivals = FxHashMap::<Pc, FxHashSet<Pc>>::default();
    for &[a, b] in pairs {
        rivals.entry(a).or_default().insert(b);
        rivals.entry(b).or_default().insert(a);
    }
    // The block of each instruction that has come since the latest new barrier.
    let (mut unfinished, mut spots) = (FxHashMap::<Pc, Block>::default(), Vec::new());
    for access in live.non_arithmetic() {
        let Some((pc, rivals)) = ir.memory_op(access).and_then(|op| rivals.get_key_value(&op.pc)) else { continue };
        let own = ir[access].block()?;
        if let Some(&latest) = rivals.iter().filter_map(|rival| unfinished.get(rival)).max() {
            let above =
                std::iter::successors(Some(own), |&block| (block > latest).then(|| body.blocks[block].dominator));
            let is_passed_once = |&block: &Block| uniformity.is_common(block) && ir.nests()[block].header.is_none();
            let block = above.take_while(|&block| block >= latest).find(is_passed_once)?;
            spots.push(if block == own { Spot::Before(access) } else { Spot::EndOf(block) });
            unfinished.retain(|_, earlier| *earlier > block);
        }
        unfinished.insert(*pc, own);
        if spots.len() > MAX_BARRIERS {
            return None;
        }
    }
    if spots.is_empty() {
        return None;
    }
    let body = rebuild(ir, body, live, &mut Separator { map: ValueMap::new(live), spots });
    Some(Program::new(ir, body))
}

impl Separator {
    fn pass(&self, builder: &mut Builder<'_>, spot: Spot) {
        if self.spots.contains(&spot) {
            builder.emit(Kind::Barrier, Type::Bool, [FALSE; 3]);
        }
    }
}

impl Rewrite for Separator {
    const KEEPS_ARITHMETIC: bool = true;

    fn map(&mut self) -> &mut ValueMap {
        &mut self.map
    }

    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        self.pass(builder, Spot::Before(old));
        self.map.copy(builder, old);
    }

    fn arguments(&mut self, builder: &mut Builder<'_>, edge: Edge<'_>, defs: &mut Vec<Value>) {
        self.pass(builder, Spot::EndOf(edge.from));
        self.map.push_arguments(builder, edge, defs);
    }

    fn condition(&mut self, builder: &mut Builder<'_>, old: Value) -> Value {
        self.pass(builder, Spot::EndOf(builder.current()));
        self.map.get(builder, old)
    }
}
