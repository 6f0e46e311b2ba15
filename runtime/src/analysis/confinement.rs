//! Proves that accesses stay inside their resource's binding, given conditions that the plan checks.
//!
//! A resource is *confined* if that holds for all of its accesses. Only then do two bindings that are apart show that
//! their accesses never meet, or that a store misses the words which the plan loads. An access is confined by its
//! descriptor's range check, if the whole range is bound. Otherwise its offset needs an upper bound that the host can
//! work out:
//!
//! ```text
//! %4: b1 = ult %3, $3
//! %5: b32 = shl %3, 2
//! %6 = Store 1x4 Global[$4, %5, 0] <- %0 if %4  // traced to [0]
//! ```
//!
//! Wherever the store takes place, `%3` is at most `$3 - 1`. So the plan checks that `($3 - 1) * 4 + 4` bytes fit into
//! resource 0. `limits` finds the bounds.

use rustc_hash::FxHashMap;

use super::Traces;
use super::limits::{Bound, Limits, MAX_DEPTH, Terms};
use crate::ir::{Block, FALSE, Ir, Kind, MemoryOp, Program, ZERO};
use crate::model::ids::Table;
use crate::model::{Pc, Space, Value};
use crate::planning::{Preview, Traced};
use crate::shader::plan::{ResourceId, ResourceSet};
use crate::{Op, Type};

/// No access is wider.
const ALIGNMENT: u64 = 16;

/// The default confines nothing.
#[derive(Default)]
pub(crate) struct Confinement {
    /// The resources that no access leaves.
    confined: ResourceSet,
    /// Those that the guest's driver lists, and that some access is not proved to stay in. The shader checks that each
    /// access keeps clear of the resources which it is taken to be apart from.
    pub assumed: ResourceSet,
    /// Those whose base must be a multiple of [`ALIGNMENT`], since accesses round their address down.
    aligned: ResourceSet,
    /// What the sizes of bindings must be at least: for a resource and some terms, the largest constant beside them.
    needs: FxHashMap<(ResourceId, Terms), i64>,
    /// The instructions whose writes may go anywhere.
    pub unconfined_writes: Vec<Pc>,
}

impl Confinement {
    pub fn of(ir: &Ir, program: &Program, traces: &Traces, preview: &mut Preview<'_>) -> Self {
        let sizes = Table::from_iter(preview.resources.ids().map(|resource| preview.size(ir, resource)));
        let mut confinement = Self { confined: ResourceSet::ALL, ..Self::default() };
        for value in program.live.non_arithmetic() {
            let Some(op) = ir.memory_op(value).filter(|op| op.access.space == Space::Global) else { continue };
            let candidates = traces.of(value);
            if let &[resource] = candidates
                && confinement.confine(ir, program, value, preview, (resource, sizes[resource]))
            {
                continue;
            }
            for &resource in candidates {
                let is_alone = confinement.confined.contains(resource) || confinement.assumed.contains(resource);
                confinement.confined.remove(resource);
                match is_alone && candidates.len() == 1 && preview.resources[resource].is_listed {
                    true => confinement.assumed.insert(resource),
                    false => confinement.assumed.remove(resource),
                }
            }
            confinement.unconfined_writes.extend(op.writes().then_some(op.pc));
        }
        confinement
    }

    /// Whether an access stays inside a resource, whose binding now has `size` bytes. If so, `guards` will check that.
    pub fn confine(
        &mut self,
        ir: &Ir,
        program: &Program,
        access: Value,
        preview: &mut Preview<'_>,
        (resource, size): (ResourceId, u64),
    ) -> bool {
        let (Some(op), block) = (ir.memory_op(access), ir[access].block().unwrap_or(Block::ENTRY)) else {
            return false;
        };
        let Some(end) = end_of(ir, program, (block, op), preview, resource, size) else { return false };
        let known = self.needs.entry((resource, end.terms)).or_insert(end.constant);
        *known = end.constant.max(*known);
        if op.access.aligns {
            self.aligned.insert(resource);
        }
        true
    }

    /// The resources that no access leaves.
    pub fn confined(&self) -> ResourceSet {
        self.confined
    }

    /// Whether a resource is confined, or assumed to be.
    pub fn keeps_to_itself(&self, resource: ResourceId) -> bool {
        self.confined.contains(resource) || self.assumed.contains(resource)
    }

    /// The planned conditions under which the confined accesses of some resources are so.
    pub fn guards(
        &self,
        ir: &mut Ir,
        resources: &Table<ResourceId, Traced>,
        is_relied_on: impl Fn(ResourceId) -> bool,
    ) -> Vec<(Value, u64)> {
        let mut needs = Vec::from_iter(self.needs.iter().filter(|((resource, _), _)| is_relied_on(*resource)));
        needs.sort_unstable();
        let guard = |(&(resource, ref terms), &constant): (&(ResourceId, Terms), &i64)| {
            let size = ir.planned(Kind::ResourceSize(resource), Type::B32, [FALSE; 3]);
            if let (&[(word, 1)], 0) = (&terms[..], constant) {
                return (ir.planned(Kind::Op(Op::ULt), Type::Bool, [size, word, FALSE]), 0);
            }
            let start = ir.constant(Type::B64, constant as u64);
            let end = terms.iter().fold(start, |sum, &(word, factor)| {
                let (long, factor) = (ir.planned_pair(word, ZERO), ir.constant(Type::B64, factor));
                let product = ir.planned(Kind::Op(Op::Mul), Type::B64, [long, factor, FALSE]);
                ir.planned(Kind::Op(Op::Add), Type::B64, [sum, product, FALSE])
            });
            let size = ir.planned_pair(size, ZERO);
            (ir.planned(Kind::Op(Op::SLt), Type::Bool, [size, end, FALSE]), 0)
        };
        let mut guards = Vec::from_iter(needs.into_iter().map(guard));
        for (_, traced) in resources.entries().filter(|&(own, _)| self.aligned.contains(own) && is_relied_on(own)) {
            let low_bits = ir.constant(Type::B64, ALIGNMENT - 1);
            guards.push((ir.planned(Kind::Op(Op::And), Type::B64, [traced.base, low_bits, FALSE]), 0));
        }
        guards
    }
}

/// How far from its resource's base an access can reach, if that is within `size` for the dispatch being translated.
fn end_of(
    ir: &Ir,
    program: &Program,
    (block, op): (Block, &MemoryOp),
    preview: &mut Preview<'_>,
    resource: ResourceId,
    size: u64,
) -> Option<Bound> {
    let Traced { base, extent, .. } = preview.resources[resource];
    if op.access.aligns && !preview.value(ir, base)?.is_multiple_of(ALIGNMENT) {
        return None;
    }
    let mut fits = |end: &Bound| {
        let mut terms = end.terms.iter().map(|&(word, factor)| Some((preview.value(ir, word)? * factor) as i64));
        terms.try_fold(end.constant, |sum, term| Some(sum + term?)).is_some_and(|end| end <= size as i64)
    };
    let is_checked = op.window.is_some_and(|window| window.checked) && op.base == base && extent == Some(op.extent);
    is_checked.then(|| Bound::word(ir, op.extent, 0)).filter(&mut fits).or_else(|| {
        let limits = Limits::at(ir, &program.body, block, op.when);
        let start = limits.past(op.base, base, MAX_DEPTH)?.plus(limits.bound(op.offset, MAX_DEPTH)?)?;
        start.plus(Bound::constant(op.access.bytes().into())?).filter(fits)
    })
}
