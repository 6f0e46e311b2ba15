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
//! resource 0. A bound is a constant plus a few planned words, each with a constant factor.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::Traces;
use crate::ir::{Block, Exit, FALSE, Ir, Kind, MemoryOp, Program, ZERO, consequences};
use crate::model::ids::Table;
use crate::model::{Pc, Space, Value};
use crate::planning::{Preview, Traced};
use crate::shader::plan::{ResourceId, ResourceSet};
use crate::{Op, Type};

/// How deep an address is taken apart.
const MAX_DEPTH: u32 = 8;
/// How many dominators are searched for a comparison.
const MAX_DOMINATORS: usize = 16;
/// These keep every sum far from wrapping.
const MAX_TERMS: usize = 4;
const MAX_FACTOR: u64 = 1 << 24;
const MAX_CONSTANT: u64 = 1 << 40;

/// No access is wider.
const ALIGNMENT: u64 = 16;

/// Planned words, each with its factor.
type Terms = SmallVec<[(Value, u64); 2]>;

/// The sum of `terms` and `constant`.
struct Bound {
    terms: Terms,
    constant: i64,
}

impl Bound {
    fn constant(bits: u64) -> Option<Self> {
        (bits < MAX_CONSTANT).then(|| Self { terms: Terms::new(), constant: bits as i64 })
    }

    fn word(ir: &Ir, word: Value, bias: i64) -> Self {
        match ir.as_constant(word) {
            Some(bits) => Self { terms: Terms::new(), constant: bits as i64 + bias },
            None => Self { terms: smallvec![(word, 1)], constant: bias },
        }
    }

    fn plus(mut self, other: Self) -> Option<Self> {
        self.terms.extend(other.terms);
        self.constant += other.constant;
        (self.terms.len() <= MAX_TERMS && self.constant.unsigned_abs() < MAX_CONSTANT).then_some(self)
    }

    fn times(mut self, factor: u64) -> Option<Self> {
        for term in &mut self.terms {
            term.1 = term.1.checked_mul(factor).filter(|&product| product <= MAX_FACTOR)?;
        }
        self.constant = self.constant.checked_mul(factor.try_into().ok()?)?;
        (self.constant.unsigned_abs() < MAX_CONSTANT).then_some(self)
    }
}

/// The default confines nothing.
#[derive(Default)]
pub(crate) struct Confinement {
    /// The resources that no access leaves.
    confined: ResourceSet,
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
            candidates.iter().for_each(|&resource| confinement.confined.remove(resource));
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
        let limits = Limits::at(ir, program, block, op.when);
        let start = limits.past(op.base, base, MAX_DEPTH)?.plus(limits.bound(op.offset, MAX_DEPTH)?)?;
        start.plus(Bound::constant(op.access.bytes().into())?).filter(fits)
    })
}

/// The comparisons with planned words that hold wherever an access takes place.
struct Limits<'a> {
    ir: &'a Ir,
    /// A value is at most a word plus a bias.
    known: SmallVec<[(Value, Value, i64); 4]>,
}

impl<'a> Limits<'a> {
    fn at(ir: &'a Ir, Program { body, .. }: &Program, block: Block, when: Value) -> Self {
        let above = |&own: &Block| (own != Block::ENTRY).then(|| body.blocks[own].dominator);
        let branches = std::iter::successors(Some(block), above).take(MAX_DOMINATORS).filter_map(|own| {
            let &[from] = &body.blocks[own].predecessors[..] else { return None };
            let Exit::Branch(condition, [taken, _]) = body.blocks[from].exit else { return None };
            Some((condition, taken == own))
        });
        let mut known = SmallVec::new();
        for (condition, holds) in branches.chain([(when, true)]) {
            consequences(ir, condition, holds, |term, holds| {
                let compared = ir.operands_of(Op::ULt, term).filter(|&[a, ..]| ir[a].ty == Type::B32);
                let limit = compared.map(|[a, b, _]| if holds { (a, b, -1) } else { (b, a, 0) });
                known.extend(limit.filter(|&(value, word, _)| ir[word].is_planned() && !ir[value].is_constant()));
                false
            });
        }
        Self { ir, known }
    }

    /// An upper bound of `sum - term`, if `term` is one of its terms.
    fn past(&self, sum: Value, term: Value, depth: u32) -> Option<Bound> {
        if sum == term {
            return Bound::constant(0);
        }
        let [a, b, _] = self.ir.operands_of(Op::Add, sum).filter(|_| depth > 0)?;
        [(a, b), (b, a)].into_iter().find_map(|(x, y)| self.past(x, term, depth - 1)?.plus(self.bound(y, depth - 1)?))
    }

    /// An upper bound of an unsigned value. A sum or a product that wraps only gets smaller.
    fn bound(&self, value: Value, depth: u32) -> Option<Bound> {
        let (ir, inst) = (self.ir, &self.ir[value]);
        if let Some(&(_, word, bias)) = self.known.iter().find(|known| known.0 == value) {
            return Some(Bound::word(ir, word, bias));
        } else if inst.is_planned() && inst.ty == Type::B32 {
            return Some(Bound::word(ir, value, 0));
        }
        let ([a, b, _], of) = (inst.operands, |operand| self.bound(operand, depth - 1));
        match (inst.kind, ir.as_constant(b)) {
            _ if depth == 0 => Bound::constant(inst.max),
            (Kind::Op(Op::Add | Op::Or), _) => of(a)?.plus(of(b)?),
            (Kind::Op(Op::Mul), Some(factor)) => of(a)?.times(factor),
            (Kind::Op(Op::Shl), Some(count)) => of(a)?.times(1 << (count % u64::from(inst.ty.bits()))),
            (Kind::Op(Op::Pack), Some(0)) => of(a),
            // A mask that only aligns.
            (Kind::Op(Op::And), Some(mask)) if mask >> (inst.ty.bits() - 1) != 0 => of(a),
            (Kind::Op(Op::UMin), _) if let Some(&word) = [a, b].iter().find(|&&own| ir[own].is_planned()) => of(word),
            _ => Bound::constant(inst.max),
        }
    }
}
