//! Traces global accesses to the pointers and descriptors that the dispatch supplies.
//!
//! Each of those becomes a *resource*: a range of guest memory that the host binds as a buffer. The search goes back
//! from an address through sums, selects, parameters and spills, until it meets planned values. The resources that it
//! finds are the access's *candidates*:
//!
//! ```text
//! %4: b32 = select %3, $0, $2
//! %5: b32 = select %3, $1, $3
//! %6: b64 = pack %4, %5
//! %7 = Load 1x4 Global[%6, %2, 0] if true  // traced to [0, 1]
//! ```
//!
//! Here resource 0 starts at `pack $0, $1`, and resource 1 at `pack $2, $3`. A wrong candidate costs only speed: the
//! lowered access checks its address against each binding, and goes through the page table if none holds it. So the
//! search may guess, and it looks at the dispatch being translated to tell a pointer from a 64-bit offset.

mod unbound;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Confinement;
use super::aliasing::Aliasing;
use crate::ir::{Action, FALSE, Ir, Kind, MemoryOp, Program, TRUE, ZERO};
use crate::model::{ADDRESS_MASK, Input, Space, Usage, Value};
use crate::planning::{Preview, Traced};
use crate::shader::plan::ResourceId;
use crate::{Op, Type};

/// The most buffers that one access is checked against.
const MAX_CANDIDATES: usize = 4;
/// Every host has room for these beside the parameters. Further constants lie in storage buffers.
const MAX_UNIFORM_BUFFERS: usize = 11;
/// More constants than this lie in a storage buffer, since few hosts have so large a uniform one.
const MAX_CONSTANT_BYTES: u64 = 1 << 16;
/// The most values that one search visits.
const MAX_VISITS: usize = 128;
/// How many loads and operations a guess at a loaded pointer goes through.
const MAX_GUESS_DEPTH: u32 = 6;

#[derive(Default)]
pub(crate) struct Traces {
    /// The candidate resources of each global access. One that is missing is untraced.
    candidates: FxHashMap<Value, SmallVec<[ResourceId; MAX_CANDIDATES]>>,
    pub images: Aliasing,
    pub confinement: Confinement,
    /// Guards that hold while the buffers that are unmapped now stay so, and those of `unwritten`.
    pub unmapped: Vec<(Value, u64)>,
    /// The untraced loads of ranges that the shader does not write, sorted.
    pub unwritten: Vec<Value>,
    /// The most resources that the shader may have.
    pub room: usize,
}

impl Traces {
    pub fn of(&self, access: Value) -> &[ResourceId] {
        self.candidates.get(&access).map_or(&[], |resources| resources)
    }
}

/// An address on its way back to its source.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Whole(Value),
    Halves(Value, Value),
}

/// Fills `preview.resources`, with at most `max_resources`.
pub(crate) fn trace(ir: &mut Ir, program: &Program, preview: &mut Preview<'_>, max_resources: usize) -> Traces {
    preview.resources.clear();
    let candidates = FxHashMap::with_capacity_and_hasher(program.live.non_arithmetic().count(), Default::default());
    let (images, (confinement, unmapped)) = (Aliasing::of(ir, program, preview), Default::default());
    let mut traces = Traces { candidates, images, confinement, unmapped, unwritten: Vec::new(), room: max_resources };
    let (mut roots, mut spilled) = (FxHashMap::default(), None);
    let writes = |value| ir.memory_op(value).is_some_and(|op| op.writes() && op.access.space != Space::Private);
    let only_reads = !program.live.non_arithmetic().any(writes);
    // Loads leave room for the descriptors that are yet to be written through.
    let stores = program.live.non_arithmetic().filter_map(|value| ir.memory_op(value)).filter(|op| op.writes());
    let mut awaited: SmallVec<[_; 4]> = stores.filter_map(|op| unbound::checked_range(ir, op)).collect();
    awaited.sort_unstable();
    awaited.dedup();
    awaited.truncate(max_resources / 2);
    for value in program.live.non_arithmetic() {
        let Some(&op) = ir.memory_op(value).filter(|op| op.access.space == Space::Global) else { continue };
        awaited.retain(|range| *range != [op.base, op.extent]);
        let is_whole_window = op.window.is_some() && ir[op.base].is_planned() && ir[op.extent].is_planned();
        let bases = match is_whole_window {
            true => std::slice::from_ref(&op.base),
            false => roots.entry(op.base).or_insert_with(|| {
                let spilled = spilled.get_or_insert_with(|| spilled_words(ir, program));
                find_roots(ir, program, preview, spilled, op.base)
            }),
        };
        for &base in bases {
            let listed = preview.buffers.iter().find(|buffer| buffer[0] == base && op.window.is_none());
            let (extent, is_listed) =
                (is_whole_window.then_some(op.extent).or(listed.map(|it| it[1])), listed.is_some());
            let is_bank = op.window.is_some_and(|window| window.constant)
                && extent.and_then(|size| preview.value(ir, size)).is_none_or(|size| size <= MAX_CONSTANT_BYTES);
            let descriptor = Some(op.descriptor).filter(|&words| is_whole_window && words != [ZERO; 4]);
            let is_table = only_reads
                && op.access.scalar
                && !is_listed
                && extent.is_some_and(|size| preview.fits_uniform(ir, size));
            let resources = &mut preview.resources;
            let same = |other: &Traced| (other.base, other.extent, other.descriptor) == (base, extent, descriptor);
            let index = resources.find(same).unwrap_or(resources.next_id());
            if index == resources.next_id() {
                if resources.len() + awaited.len() >= max_resources {
                    traces.unwritten.extend((is_whole_window && !op.writes() && max_resources > 0).then_some(value));
                    continue;
                }
                let is_uniform = resources.iter().filter(|other| other.is_uniform).count() < MAX_UNIFORM_BUFFERS;
                resources.push(Traced { base, extent, descriptor, usage: Usage::default(), is_uniform, is_listed });
            }
            let is_constant = is_table || is_bank;
            resources[index].is_uniform &= is_constant && !op.writes() && !op.access.coherent;
            let usage = &mut resources[index].usage;
            usage.read |= op.action != Action::Store;
            usage.written |= op.writes();
            usage.atomic |= matches!(op.action, Action::Atomic(_));
            usage.formatted |= op.window.is_some_and(|window| window.formatted);
            traces.candidates.entry(value).or_default().push(index);
        }
    }
    if !traces.unwritten.is_empty() {
        traces.unwritten = unbound::unwritten(ir, program, preview, traces.unwritten, &mut traces.unmapped);
    }
    for resource in preview.resources.ids() {
        if let Some(extent) = preview.resources[resource].extent
            && preview.value(ir, extent) != Some(0)
            && preview.size(ir, resource) == 0
        {
            traces.unmapped.push((ir.planned(Kind::ResourceSize(resource), Type::B32, [FALSE; 3]), 0));
        }
    }
    traces
}

/// What a value is if the shader has not changed the words that it was loaded from.
fn guess(ir: &mut Ir, preview: &mut Preview<'_>, value: Value, depth: u32) -> Option<Value> {
    let inst = ir[value];
    let [a, b, _] = inst.operands;
    match inst.kind {
        _ if inst.is_planned() => Some(value),
        _ if depth == 0 || !ir.can_plan() => None,
        Kind::Op(Op::And | Op::Pack) => {
            let operands = [guess(ir, preview, a, depth - 1)?, guess(ir, preview, b, depth - 1)?, FALSE];
            Some(ir.planned(inst.kind, inst.ty, operands))
        }
        Kind::Op(Op::Add) if inst.ty == Type::B64 && ir[b].is_constant() => {
            let pointer = guess(ir, preview, a, depth - 1)?;
            Some(ir.planned(inst.kind, inst.ty, [pointer, b, FALSE]))
        }
        Kind::Element(index) => {
            let is_word = |op: &&MemoryOp| op.access.space == Space::Global && op.access.size == 4 && !op.writes();
            let op = *ir.memory_op(a).filter(is_word).filter(|op| op.access.scalar || ir.per_lane())?;
            let (offset, base) = (ir.as_constant(op.offset)?, guess(ir, preview, op.base, depth - 1)?);
            let offset = ir.constant(Type::B64, offset + 4 * u64::from(index));
            let address = ir.planned(Kind::Op(Op::Add), Type::B64, [base, offset, FALSE]);
            let word = ir.planned(Kind::PlanLoad { after_store: false }, Type::B32, [TRUE, address, FALSE]);
            preview.value(ir, word).map(|_| word)
        }
        _ => None,
    }
}

/// Every word that is stored locally, in order.
fn spilled_words(ir: &Ir, program: &Program) -> Vec<Value> {
    let stores =
        program.live.non_arithmetic().filter_map(|value| ir.memory_op(value)).filter(|op| is_spill(op, Action::Store));
    stores.flat_map(|op| &op.data[..op.access.count.into()]).copied().collect()
}

fn is_spill(op: &MemoryOp, action: Action) -> bool {
    op.action == action && op.access.size == 4 && matches!(op.access.space, Space::Shared | Space::Private)
}

/// The planned pointers that `address` may be an offset from.
fn find_roots(
    ir: &mut Ir,
    program: &Program,
    preview: &mut Preview<'_>,
    spilled: &[Value],
    address: Value,
) -> Vec<Value> {
    let (mut worklist, mut roots) = (vec![Source::Whole(address)], Vec::new());
    // A high word of 0 marks a widened index, unless that is all there is to the address.
    let unshifted = ir.operands_of(Op::Add, address).filter(|terms| ir.as_constant(terms[1]).is_some());
    let is_narrow =
        ir.operands_of(Op::Pack, unshifted.map_or(address, |terms| terms[0])).is_some_and(|halves| halves[1] == ZERO);
    let mut is_guesswork = is_narrow;
    let mut next = 0;
    while let Some(&source) = worklist.get(next) {
        next += 1;
        let mut follow = |source| {
            if worklist.len() < MAX_VISITS && !worklist.contains(&source) {
                worklist.push(source);
            }
        };
        match source {
            Source::Whole(value) => {
                let [a, b, c] = ir[value].operands;
                match ir[value].kind {
                    Kind::Op(Op::Add) => [a, b].map(Source::Whole).into_iter().for_each(follow),
                    Kind::Op(Op::Select) if !ir[value].is_planned() => {
                        [b, c].map(Source::Whole).into_iter().for_each(follow)
                    }
                    _ if ir[value].is_planned() => roots.extend((is_narrow || may_point(ir, value)).then_some(value)),
                    Kind::Op(Op::Pack) => follow(Source::Halves(a, b)),
                    Kind::Op(Op::And | Op::Or) => follow(Source::Whole(a)),
                    Kind::Param => program.body.incoming(ir, value).map(Source::Whole).for_each(follow),
                    _ => {}
                }
            }
            Source::Halves(_, ZERO) if !is_narrow => {}
            Source::Halves(low, high) => {
                if let Some([whole, ..]) = ir.operands_of(Op::High, high) {
                    follow(Source::Whole(whole));
                } else if let Some(high) = guess(ir, preview, high, MAX_GUESS_DEPTH)
                    && let Some(low) = guess(ir, preview, low, MAX_GUESS_DEPTH)
                {
                    follow(Source::Whole(ir.planned_pair(low, high)));
                } else if matches!(ir[high].kind, Kind::Element(_))
                    && ir.memory_op(ir[high].operands[0]).is_some_and(|op| is_spill(op, Action::Load))
                {
                    is_guesswork = true;
                    let pairs = spilled.windows(2).take(8 * MAX_VISITS).filter(|pair| may_be_high(ir, pair[1]));
                    pairs.for_each(|pair| follow(Source::Halves(pair[0], pair[1])));
                } else {
                    follow_halves(ir, program, [low, high], follow);
                }
            }
        }
    }
    let mut is_mapped = |&root: &Value| {
        preview.value(ir, root).is_some_and(|bits| preview.dispatch.memory.region(bits & ADDRESS_MASK).is_some())
    };
    let mapped: Vec<_> = roots.iter().copied().filter(|root| is_mapped(root)).collect();
    if is_guesswork || !mapped.is_empty() {
        roots = mapped;
    } else {
        roots.retain(|&root| ir.as_constant(root).is_none());
    }
    roots.truncate(MAX_CANDIDATES);
    roots
}

fn may_be_high(ir: &Ir, word: Value) -> bool {
    let is_source = matches!(ir[word].kind, Kind::Op(Op::High | Op::Select) | Kind::Param);
    word != ZERO && (is_source || ir[word].is_planned())
}

/// Whether a planned term has the shape of a pointer, and not of a widened index.
fn may_point(ir: &Ir, term: Value) -> bool {
    match ir[term].kind {
        Kind::Op(Op::Pack) => {
            let high = ir[term].operands[1];
            high != ZERO && ir.operands_of(Op::AShr, high).is_none()
        }
        Kind::Op(Op::And | Op::Or | Op::Select) | Kind::Input(Input::EntryAddress) | Kind::Constant => true,
        _ => false,
    }
}

/// Steps back through the later of two halves, and through both where they are chosen together.
fn follow_halves(ir: &Ir, program: &Program, halves: [Value; 2], mut follow: impl FnMut(Source)) {
    let sources = |half: Value| -> SmallVec<[Value; 4]> {
        let [a, b, c] = ir[half].operands;
        match ir[half].kind {
            _ if ir[half].is_planned() => SmallVec::new(),
            Kind::Op(Op::Select) => [b, c][..].into(),
            Kind::Op(Op::Add | Op::AddWithCarry | Op::And | Op::Or) => {
                [a, b].into_iter().filter(|&term| ir.as_constant(term).is_none()).collect()
            }
            Kind::Param => program.body.incoming(ir, half).take(MAX_VISITS).collect(),
            _ => SmallVec::new(),
        }
    };
    let [low, high] = halves.map(|half| &ir[half]);
    let together = match (low.kind, high.kind) {
        (Kind::Op(Op::Select), Kind::Op(Op::Select)) => low.operands[0] == high.operands[0],
        (Kind::Param, Kind::Param) => low.block() == high.block(),
        _ => false,
    };
    let [lows, highs] = halves.map(sources);
    if together && !lows.is_empty() && !highs.is_empty() {
        lows.into_iter().zip(highs).for_each(|(low, high)| follow(Source::Halves(low, high)));
    } else if highs.is_empty() || !lows.is_empty() && halves[0] > halves[1] {
        lows.into_iter().for_each(|low| follow(Source::Halves(low, halves[1])));
    } else {
        highs.into_iter().for_each(|high| follow(Source::Halves(halves[0], high)));
    }
}
