//! Finds the accesses that may rely on a wave's lanes running in lockstep.
//!
//! A guest instruction completes for all lanes before the next starts, so lanes can talk through memory with no
//! barrier. Here each lane reads the word that its neighbour wrote:
//!
//! ```text
//! %1: b32 = shl %0, 2
//! %2 = Store 1x4 Shared[0, %1, 0] <- %0 if true  // in lockstep
//! %3: b32 = add %1, 4
//! %4 = Load 1x4 Shared[0, %3, 0] if true  // in lockstep
//! ```
//!
//! Such a shader cannot be lane-local, and memory lowering puts a `WaveBarrier` between the two. A pair of accesses is
//! cleared if any of these holds:
//!
//! - A barrier lies on every path between them: see `phases`.
//! - Neither writes, or both are atomics that commute and whose results are unused.
//! - They reach different spaces, or buffers or images that are apart.
//! - Their addresses show that no lane touches another's bytes or texel: see `linear`, `bitwise` and `enumerated`.

mod bitwise;
mod enumerated;
mod linear;
mod local_ranges;
pub(super) mod phases;
mod trips;

use self::bitwise::Bitwise;
use self::enumerated::{Apart, Enumerated, Pitch};
use self::linear::Sums;
pub(crate) use self::local_ranges::LocalRanges;
use self::phases::Member;
use super::{Traces, Uniformity};
use crate::ir::{Action, FALSE, Ir, Kind, MemoryOp, Program};
use crate::model::{AtomicOp, Pc, Space, Value};
use crate::shader::plan::{ResourceId, ResourceSet};
use crate::{Op, Type};

/// The most pairs that are compared between two barriers. Past it, every access there is taken to conflict.
const MAX_PAIRS: usize = 1 << 12;

#[derive(Default)]
pub(crate) struct Lockstep {
    /// The accesses that must keep their order across lanes, sorted.
    pub ordered: Vec<Value>,
    /// Pairs of them, in the order that they were found.
    pub pairs: Vec<[Pc; 2]>,
    /// The ranges that planned values were taken to lie in.
    pitches: Vec<Pitch>,
    /// Pairs of resources that were taken to be apart.
    pub disjoint: Vec<[ResourceId; 2]>,
    /// Whether the shader reads by an atomic, or by a coherent load of what may change, and so can synchronise at all.
    /// If not, its fences do nothing.
    pub needs_fences: bool,
}

impl Lockstep {
    /// Planned booleans that the plan must find to hold.
    pub fn guards(&self, ir: &mut Ir) -> Vec<(Value, u64)> {
        let tests =
            self.pitches.iter().flat_map(|(pitch, range)| [(*pitch, *range.start(), 0), (*pitch, range.end() + 1, 1)]);
        let guards = tests.map(|(pitch, limit, is_below)| {
            let limit = ir.constant(Type::B32, limit.into());
            (ir.plan_only(Kind::Op(Op::ULt), Type::Bool, [pitch, limit, FALSE]), is_below)
        });
        guards.collect()
    }
}

/// The bits of a planned value in the dispatch being translated, if a guard may rely on them.
type Preview<'p> = &'p mut dyn FnMut(Value) -> Option<u64>;

struct Analysis<'a, 'p, U, F> {
    ir: &'a Ir,
    program: &'a Program,
    uniformity: U,
    traces: &'a Traces,
    are_apart: F,
    preview: Preview<'p>,
    /// They are set up when first needed.
    addresses: Option<(Sums<'a>, Bitwise<'a>, Enumerated<'a>)>,
    result: Lockstep,
}

/// `are_apart` says whether two resources may be taken not to overlap. Many programs never need their `uniformity`.
pub(crate) fn lockstep<'a>(
    ir: &'a Ir,
    program: &'a Program,
    (uniformity, traces): (impl Fn() -> &'a Uniformity, &'a Traces),
    are_apart: impl FnMut(ResourceId, ResourceId) -> bool,
    preview: Preview<'_>,
) -> Lockstep {
    let result = Lockstep::default();
    let mut analysis = Analysis { ir, program, uniformity, traces, are_apart, preview, addresses: None, result };
    analysis.result.needs_fences = analysis.synchronises();
    phases::members(ir, program).chunk_by(|a, b| a.group == b.group).for_each(|group| analysis.check(group));
    let mut result = analysis.result;
    result.ordered.sort_unstable();
    result.ordered.dedup();
    result.disjoint.sort_unstable();
    result.disjoint.dedup();
    result
}

impl<'a, U: Fn() -> &'a Uniformity, F: FnMut(ResourceId, ResourceId) -> bool> Analysis<'a, '_, U, F> {
    /// Whether some read can see a write that the shader makes meanwhile, or may wait for one from outside it.
    fn synchronises(&mut self) -> bool {
        let (ir, traces, live) = (self.ir, self.traces, &self.program.live);
        let accesses = || live.non_arithmetic().filter_map(|value| Some((value, ir.memory_op(value)?)));
        let (mut read, mut written) = (ResourceSet::default(), ResourceSet::default());
        for (value, op) in accesses().filter(|&(value, _)| live.is_used(value)) {
            if !op.access.coherent && !op.writes() {
                continue;
            }
            let may_wait = ir.is_in_loop(value) && !ir.is_in_loop(op.offset);
            if op.writes() || op.access.space != Space::Global || may_wait || traces.of(value).is_empty() {
                return true;
            }
            traces.of(value).iter().for_each(|&resource| read.insert(resource));
        }
        if read.iter().next().is_none() {
            return false;
        }
        for (value, op) in
            accesses().filter(|(_, op)| op.writes() && matches!(op.access.space, Space::Global | Space::Image))
        {
            if op.access.space == Space::Image || traces.of(value).is_empty() {
                return true;
            }
            traces.of(value).iter().for_each(|&resource| written.insert(resource));
        }
        let pairs = || read.iter().flat_map(|x| written.iter().map(move |y| [x.min(y), x.max(y)]));
        let are_apart = pairs().all(|[x, y]| x != y && (self.are_apart)(x, y));
        self.result.disjoint.extend(pairs().filter(|_| are_apart));
        !are_apart
    }

    fn check(&mut self, group: &[Member]) {
        let ir = self.ir;
        let accesses = group.iter().filter_map(|member| Some((member, ir.memory_op(member.value)?)));
        let (writes, count) = (accesses.clone().filter(|(_, op)| op.writes()), accesses.clone().count());
        // One lane may publish, or wait for, what other lanes write or read anywhere.
        let synchronises =
            self.result.needs_fences && (count < group.len() || accesses.clone().any(|(_, op)| op.access.coherent));
        if synchronises && count > 1 || writes.clone().count() * count > MAX_PAIRS {
            self.result.ordered.extend(accesses.clone().map(|access| access.0.value));
            let mut pcs = accesses.map(|access| access.1.pc);
            self.result.pairs.push([(); 2].map(|()| pcs.next().unwrap_or_default()));
            return;
        }
        for (write, store) in writes {
            for (other, op) in accesses.clone().filter(|(other, _)| write.phases.meet(other.phases)) {
                let is_cyclic = write.phases.are_cyclic(other.phases);
                let repeats = other.value == write.value && is_cyclic && ir.is_in_loop(write.value);
                let is_new_pair = !op.writes() || other.value > write.value || repeats;
                if is_new_pair && self.conflict((write.value, store), (other.value, op), is_cyclic) {
                    self.result.ordered.extend([write.value, other.value]);
                    self.result.pairs.push([store.pc.min(op.pc), store.pc.max(op.pc)]);
                }
            }
        }
    }

    fn addresses(&mut self) -> &mut (Sums<'a>, Bitwise<'a>, Enumerated<'a>) {
        self.addresses.get_or_insert_with(|| {
            let (ir, program, uniformity) = (self.ir, self.program, (self.uniformity)());
            (
                Sums::new(ir, program, uniformity),
                Bitwise::new(ir, program, uniformity),
                Enumerated::new(ir, program, uniformity),
            )
        })
    }

    fn are_listed_apart(&mut self, accesses: [(Value, &MemoryOp); 2], is_cyclic: bool) -> bool {
        let (pitch, range) = match self.addresses().2.keep_apart(accesses, is_cyclic) {
            Some(Apart::With(pitch)) => pitch,
            apart => return apart.is_some(),
        };
        let fits = (self.preview)(pitch).is_some_and(|bits| range.contains(&(bits as u32)));
        match self.result.pitches.iter_mut().find(|known| known.0 == pitch) {
            _ if !fits => {}
            Some((_, known)) => *known = *known.start().max(range.start())..=*known.end().min(range.end()),
            None => self.result.pitches.push((pitch, range)),
        }
        fits
    }

    fn conflict(&mut self, a: (Value, &MemoryOp), b: (Value, &MemoryOp), is_cyclic: bool) -> bool {
        use AtomicOp::{Add, And, Or, SMax, SMin, Sub, UMax, UMin, Xor};
        let commute = matches!(a.1.action, Action::Atomic(Add | Sub | And | Or | Xor | SMin | SMax | UMin | UMax))
            && (a.1.action, a.1.access.size) == (b.1.action, b.1.access.size)
            && !self.program.live.is_used(a.0)
            && !self.program.live.is_used(b.0);
        if a.1.access.space != b.1.access.space || commute || self.traces.unwritten.binary_search(&b.0).is_ok() {
            return false;
        }
        if a.1.access.space == Space::Image {
            let images = self.ir.image_op(a.1).zip(self.ir.image_op(b.1));
            return images.is_some_and(|(write, other)| self.traces.images.may_meet(write, (b.0, other)))
                && !self.addresses().0.keep_to_own_texel([a.1, b.1], is_cyclic)
                && !self.are_listed_apart([a, b], is_cyclic);
        }
        let (these, those) = match a.1.access.space {
            Space::Global => (self.traces.of(a.0), self.traces.of(b.0)),
            _ => Default::default(),
        };
        let pairs = || these.iter().flat_map(|&x| those.iter().map(move |&y| [x.min(y), x.max(y)]));
        if pairs().next().is_some() && pairs().all(|[x, y]| x != y && (self.are_apart)(x, y)) {
            self.result.disjoint.extend(pairs());
            return false;
        }
        let (ir, (sums, bitwise, _)) = (self.ir, self.addresses());
        sums.may_meet([a.1, b.1], is_cyclic)
            && !bitwise.keep_apart([a, b], |value| !is_cyclic || !ir.is_in_loop(value))
            && !self.are_listed_apart([a, b], is_cyclic)
    }
}
