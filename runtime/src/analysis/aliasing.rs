//! Finds the image accesses that may reach the same host image. `sharing` deals with all else that lies in the same
//! memory.
//!
//! A host does not order reads through a sampled view against stores. So a load of a written image must go through a
//! storage view, and a sample of one is filtered by the shader from such loads:
//!
//! ```text
//! %13 = Store 4x4 Image(Dispatch, ..)[%8, %12, 0] <- %0, 0, 0, 0 if %5
//! %14 = Load 4x4 Image(Dispatch, ..)[%8, %12, 0] if %5  // through a storage view
//! ```
//!
//! A descriptor that the dispatch decides has an *identity*: a planned value that all views of one image share. Two
//! accesses are apart if their identities differ, and the plan checks that for every dispatch. A descriptor that the
//! shader picks has no identity, and may be any image.

use rustc_hash::FxHashMap;

use super::lockstep::phases;
use super::precedence::{Point, Precedence};
use crate::Op;
use crate::ir::{Action, ImageOp, Ir, MemoryOp, Program, TRUE, ZERO};
use crate::model::{Ops, Pc, Value};
use crate::planning::{Planner, Preview, Route};

/// The most written images that others are told apart from. Any further one may be every image.
pub(super) const MAX_WRITTEN: usize = 32;

/// With more pairs of a read and a write than this, all are taken to be of different views.
const MAX_PAIRS: usize = 1 << 13;

#[derive(Default)]
pub(crate) struct Aliasing {
    /// Pairs of identities that differ, the written one first, sorted.
    apart: Vec<[Value; 2]>,
    /// The loads that need a storage view, sorted.
    storage_loads: Vec<Value>,
    /// The reads that meet no write, and have no storage view to do so through, sorted.
    undisturbed: Vec<Value>,
    /// The accesses that meet through different views, sorted.
    crossing: Vec<Value>,
    /// What the plan must check for this to hold.
    pub guards: Vec<(Value, u64)>,
    /// The routes that instructions need.
    pub routes: Vec<(Pc, Route)>,
}

/// An image that the shader writes.
struct Written {
    identity: Option<Value>,
    /// The list of its descriptor's words.
    descriptor: Value,
    first: Value,
    earliest: Point,
}

impl Aliasing {
    pub fn of(ir: &mut Ir, program: &Program, preview: &mut Preview<'_>) -> Self {
        let mut aliasing = Self::default();
        if ir.units.is_empty() {
            return aliasing;
        }
        let access = |value| ir.memory_op(value).and_then(|op| Some((value, *op, *ir.image_op(op)?)));
        let accesses: Vec<(Value, MemoryOp, ImageOp)> = program.live.non_arithmetic().filter_map(access).collect();
        let mut written: Vec<Written> = Vec::new();
        for &(first, op, image) in accesses.iter().filter(|access| access.1.writes()) {
            let is_known = |identity: Option<Value>| {
                let is_same = |list| identity.is_none() || ir.items::<8>(list) == ir.items(op.offset);
                written.iter().any(|earlier| earlier.identity == identity && is_same(earlier.descriptor))
            };
            let identity = image.identity.filter(|_| is_known(image.identity) || written.len() < MAX_WRITTEN);
            if !is_known(identity) {
                written.push(Written {
                    identity,
                    descriptor: op.offset,
                    first,
                    earliest: Precedence::earliest(ir, first),
                });
            }
        }
        if written.is_empty() {
            return aliasing;
        }
        let (order, trusts_picked) = (Precedence::of(ir, program), preview.trusts_picked());
        let mut guards = Vec::new();
        let mut planner = Planner { ir, preview, guards: &mut guards };
        for (value, op, image) in &accesses {
            let (mut is_met, mut route) = (false, None);
            let is_trusted = trusts_picked && image.identity.is_none() && image.filter.is_some();
            for write in written.iter().filter(|_| !is_trusted) {
                let Some(pair) = write.identity.zip(image.identity).map(<[Value; 2]>::from) else {
                    is_met = true;
                    if write.earliest <= order.horizon(planner.ir, *value) {
                        let is_comparable = write.identity.is_some() && write.first < *value;
                        let is_enough = is_comparable && route != Some(Route::ByTexels);
                        route = Some(if is_enough { Route::ByTexelsIfStored } else { Route::ByTexels });
                    }
                    continue;
                };
                let is_same = if pair[0] == pair[1] { TRUE } else { planner.op(Op::Eq, &pair) };
                if !planner.holds_now(is_same) {
                    planner.holds(is_same);
                    aliasing.apart.push(pair);
                    continue;
                }
                let has_route = planner.preview.routing.routes.has(op.pc, Route::ByTexels);
                let was_sample = has_route || image.filter.is_some();
                let meet = if was_sample { views_meet(&mut planner, [write.descriptor, op.offset]) } else { TRUE };
                // A module that filters by itself gives way once it need not.
                if planner.holds(meet) || image.filter.is_none() {
                    (is_met, route) = (true, Some(Route::ByTexels));
                }
            }
            if op.writes() {
                continue;
            } else if !image.storable {
                aliasing.routes.extend(route.map(|route| (op.pc, route)));
                aliasing.undisturbed.extend((!is_met).then_some(*value));
            } else if route.is_some() || op.access.coherent {
                aliasing.storage_loads.push(*value);
            }
        }
        aliasing.apart.sort_unstable();
        aliasing.apart.dedup();
        aliasing.find_crossings(ir, program, &accesses);
        Self { guards, ..aliasing }
    }

    /// Whether an access can see or disturb a write.
    pub fn may_meet(&self, write: &ImageOp, (access, other): (Value, &ImageOp)) -> bool {
        let pair = write.identity.zip(other.identity).map(<[Value; 2]>::from);
        self.undisturbed.binary_search(&access).is_err()
            && pair.is_none_or(|pair| self.apart.binary_search(&pair).is_err())
    }

    /// Finds the stores and the storage loads that meet through different views, with no barrier between. A host
    /// orders an invocation's own accesses only through one.
    fn find_crossings(&mut self, ir: &Ir, program: &Program, accesses: &[(Value, MemoryOp, ImageOp)]) {
        let is_atomic = |op: &MemoryOp| matches!(op.action, Action::Atomic(_));
        let view = |op: &MemoryOp, image: &ImageOp| {
            image.identity.filter(|_| !is_atomic(op)).map(|_| (ir.items::<8>(op.offset), image.view))
        };
        let reads = accesses.iter().filter(|(value, op, _)| is_atomic(op) || self.needs_storage(*value));
        let (reads, writes) =
            (Vec::from_iter(reads), Vec::from_iter(accesses.iter().filter(|access| access.1.writes())));
        if reads.len() * writes.len() > MAX_PAIRS {
            self.crossing = accesses.iter().map(|access| access.0).collect();
            return;
        }
        let members = if reads.is_empty() { Vec::new() } else { phases::members(ir, program) };
        let phases: FxHashMap<_, _> = members.iter().map(|member| (member.value, member.phases)).collect();
        for (store, store_op, written) in writes {
            let own = view(store_op, written);
            for (load, op, image) in &reads {
                let [before, after] = [store, load].map(|access| phases[access]);
                let may_follow = before.meet(after) && (store < load || before.are_cyclic(after));
                if may_follow && self.may_meet(written, (*load, image)) && (own.is_none() || own != view(op, image)) {
                    self.crossing.extend([*store, *load]);
                }
            }
        }
        self.crossing.sort_unstable();
        self.crossing.dedup();
    }

    pub fn meets_other_view(&self, access: Value) -> bool {
        self.crossing.binary_search(&access).is_ok()
    }

    pub fn needs_storage(&self, load: Value) -> bool {
        self.storage_loads.binary_search(&load).is_ok()
    }
}

/// Whether two bound descriptors of one address have a level and a slice in common. Those that build a chain of levels
/// have none, and keep the host's sampler.
fn views_meet(planner: &mut Planner<'_, '_>, lists: [Value; 2]) -> Value {
    if planner.ir.items::<8>(lists[0]) == planner.ir.items(lists[1]) {
        return TRUE;
    }
    let [Some(a), Some(b)] = lists.map(|list| planner.placement(list)) else { return TRUE };
    let levels = planner.op(Op::And, &[a.levels, b.levels]);
    let common = [[ZERO, levels], [a.slices[0], b.slices[1]], [b.slices[0], a.slices[1]]];
    let is_one_image = planner.is_one_image(&a, &b);
    common.into_iter().fold(is_one_image, |all, pair| {
        let one = planner.op(Op::ULt, &pair);
        planner.op(Op::And, &[all, one])
    })
}
