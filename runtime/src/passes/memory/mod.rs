//! Lowers the guest's accesses to aligned, in-range accesses of host memory.
//!
//! A guest's access names a space and counts bytes, and may be unaligned or out of range. A lowered one names a
//! [`Place`](crate::ir::Place) and counts elements, and its checks are ordinary values:
//!
//! ```text
//! // before                                   // after
//! %1: b32 = shl %0, 2                         %1 = Load 1x4 Shared[0, %0, 0] if true
//! %2 = Load 1x4 Shared[0, %1, 0] if true
//! ```
//!
//! This one needs no check, since the bounds of `%1` show it aligned and in range. `local`, `global`, `attributes` and
//! `image` each lower one kind of access. A lowering may *demand* a planned condition that holds for the dispatch being
//! translated, and the plan then checks it for every other. This file also puts a `WaveBarrier` between the accesses
//! that `lockstep` found to conflict.

mod attributes;
mod global;
mod image;
mod listed;
mod local;

use crate::analysis::{Confinement, Level, LocalRanges, Lockstep, Sharing, Traces, Uniformity, highest_offset};
use crate::host::HostProfile;
use crate::ir::{
    Action, Block, Builder, FALSE, Ir, Kind, MemoryId, MemoryOp, Program, Rewrite, TRUE, ValueMap, ZERO, rebuild,
};
use crate::model::ids::Table;
use crate::model::stage::VertexAttribute;
use crate::model::{Cause, Input, Ops, Pc, Space, Value};
use crate::planning::Preview;
use crate::shader::plan::ResourceId;
use crate::shader::{AccessPath, AccessReport};
use crate::{Op, Type};

/// How deep an offset's terms are scaled one by one.
const MAX_TERMS: u32 = 4;

/// What lowering is given, and what it adds to.
pub(crate) struct Lowering<'a, 'p> {
    pub host: &'a HostProfile,
    pub traces: &'a Traces,
    pub lockstep: &'a Lockstep,
    pub sharing: &'a Sharing,
    pub preview: &'a mut Preview<'p>,
    pub guards: &'a mut Vec<(Value, u64)>,
    /// The plan loads words that the shader may have written, assuming that stores stay in their buffers.
    pub trusts_stores: bool,
    /// The barriers that need to order only LDS, sorted.
    pub local_barriers: &'a [Value],
    /// That of the program, if waves are packed and some pass has asked for it.
    pub uniformity: Option<&'a Uniformity>,
    /// Pairs of resources whose accesses are assumed to stay in their buffers, and so apart.
    pub assumed_apart: &'a [[ResourceId; 2]],
    pub accesses: Vec<AccessReport>,
    /// Set if loads may become vertex attributes.
    pub attributes: Option<Vec<VertexAttribute>>,
    /// The first access that the host has no way to make.
    pub refusal: Option<(Pc, Cause)>,
}

/// The kinds of ordered access that some lanes may have made while others have not.
#[derive(Clone, Copy, Default)]
struct Unfinished {
    reads: bool,
    writes: bool,
}

struct Pass<'l, 'a, 'p> {
    map: ValueMap,
    lowering: &'l mut Lowering<'a, 'p>,
    program: &'l Program,
    /// At the end of each block, as far as it has been lowered.
    unfinished: Table<Block, Option<Unfinished>>,
    bounds: global::Bounds,
    local_ranges: LocalRanges,
    /// What the plan must check for the accesses that have no other path because their offsets are bounded.
    records: Confinement,
}

pub(crate) fn lower_memory(ir: &mut Ir, program: &Program, lowering: &mut Lowering<'_, '_>) -> Program {
    let images = &lowering.traces.images;
    lowering.guards.extend(images.guards.iter().chain(&lowering.traces.unmapped));
    let unfinished = Table::filled(None, program.body.blocks.len());
    let (bounds, local_ranges, records) = Default::default();
    let mut pass =
        Pass { map: ValueMap::new(&program.live), lowering, program, unfinished, bounds, local_ranges, records };
    let body = rebuild(ir, &program.body, &program.live, &mut pass);
    let records = pass.records;
    lowering.guards.extend(records.guards(ir, &lowering.preview.resources, |_| true));
    Program::new(ir, body)
}

/// Whether `condition` holds for the dispatch being translated.
fn holds(builder: &Builder<'_>, lowering: &mut Lowering<'_, '_>, condition: Value) -> bool {
    builder.ir[condition].is_planned() && lowering.preview.value(builder.ir, condition) == Some(1)
}

/// The same. If it does, the plan will demand it of every dispatch.
fn demand(builder: &Builder<'_>, lowering: &mut Lowering<'_, '_>, condition: Value) -> bool {
    let holds = holds(builder, lowering, condition);
    lowering.guards.extend((holds && condition != TRUE).then_some((condition, 1)));
    holds
}

fn is_multiple(builder: &mut Builder<'_>, value: Value, power_of_two: u32) -> Value {
    if u32::from(builder.ir[value].zeros) >= power_of_two.ilog2() {
        return TRUE;
    }
    let rest = builder.op_with(Op::And, value, (power_of_two - 1).into());
    builder.op(Op::Eq, &[rest, ZERO])
}

/// Whether the whole access is one the host may have a wide form of, at an offset that is a multiple of its size.
fn can_be_wide(builder: &Builder<'_>, op: &MemoryOp, offset: Value) -> bool {
    matches!(op.access.count, 2 | 4) && u32::from(builder.ir[offset].zeros) >= op.access.bytes().ilog2()
}

/// Makes an access at `op.offset + bias`. Where it takes place, the sum does not wrap, and both are aligned.
///
/// A narrow load reads its whole word, so it needs nothing of the host.
fn access(builder: &mut Builder<'_>, mut op: MemoryOp, bias: Value) -> [Value; 4] {
    (op.base, op.extent, op.window, op.descriptor) = (crate::ir::ZERO64, ZERO, None, [ZERO; 4]);
    if op.action != Action::Load || op.access.size >= 4 {
        let unit = if op.wide { op.access.bytes() } else { op.access.size.into() };
        op.offset = scale_down(builder, op.offset, unit.ilog2() as u8, MAX_TERMS);
        if bias != ZERO {
            let bias = scale_down(builder, bias, unit.ilog2() as u8, MAX_TERMS);
            op.offset = builder.op(Op::Add, &[op.offset, bias]);
        }
        return builder.memory(op);
    }
    op.offset = builder.op(Op::Add, &[op.offset, bias]);
    let word = load_word(builder, op, 0);
    let shift = builder.op_with(Op::Shl, op.offset, 3);
    let shift = builder.op_with(Op::And, shift, 24);
    let shifted = builder.op(Op::LShr, &[word, shift]);
    [builder.op_with(Op::And, shifted, (1 << (8 * op.access.size)) - 1), ZERO, ZERO, ZERO]
}

/// Loads the word that holds byte `index` of an access.
fn load_word(builder: &mut Builder<'_>, mut op: MemoryOp, index: u8) -> Value {
    (op.offset, op.access.size) = (builder.op_with(Op::Add, op.offset, index.into()), 4);
    access(builder, op, ZERO)[0]
}

/// `bytes >> shift`, term by term, so that the host compiler still sees a base and a constant offset.
fn scale_down(builder: &mut Builder<'_>, bytes: Value, shift: u8, depth: u32) -> Value {
    let ir = &*builder.ir;
    let [a, b, _] = ir[bytes].operands;
    let is_exact = |max: Option<u64>| max.is_some_and(|max| max <= u32::MAX.into());
    match ir[bytes].kind {
        _ if depth == 0 || shift == 0 || ir[bytes].is_planned() => {}
        Kind::Op(op @ (Op::Add | Op::Or))
            if ir[a].zeros.min(ir[b].zeros) >= shift && is_exact(ir[a].max.checked_add(ir[b].max)) =>
        {
            let terms = [a, b].map(|term| scale_down(builder, term, shift, depth - 1));
            return builder.op(op, &terms);
        }
        Kind::Op(Op::Shl)
            if let Some(count) = ir.as_constant(b)
                && count >= shift.into()
                && is_exact(ir[a].max.checked_mul(1 << count)) =>
        {
            return builder.op_with(Op::Shl, a, count - u64::from(shift));
        }
        _ => {}
    }
    builder.op_with(Op::LShr, bytes, shift.into())
}

impl Pass<'_, '_, '_> {
    fn lower(&mut self, builder: &mut Builder<'_>, old: Value, index: MemoryId) {
        let mut op = builder.ir.memory[index].map(|operand| self.map.get(builder, operand));
        // A host drops the writes of a pixel's helpers, and their atomics would never end a loop.
        if builder.ir.stage().has_quads() && op.writes() && op.access.space != Space::Private {
            let covered = builder.input(Input::COVERED);
            op.when = builder.and(op.when, covered);
        }
        // No invocation waits for the store, and nothing changes under the load.
        op.access.coherent &= matches!(op.action, Action::Atomic(_)) || self.lowering.lockstep.signals.keeps(old);
        // A lowered load is taken to be uniform only if it is scalar. Packing then makes it once, and exchanges nothing.
        op.access.scalar |= op.access.space == Space::Shared
            && self.lowering.uniformity.is_some_and(|levels| levels.get(old) != Level::Lane);
        if self.lowering.lockstep.signals.needs_own_fence(old) {
            builder.emit(Kind::Fence, Type::Bool, [FALSE; 3]);
        }
        if self.lowering.lockstep.ordered.binary_search(&old).is_ok() {
            self.order(builder, &op);
        }
        image::watch(builder, self.lowering.sharing, old, &op);
        self.map.results = match op.access.space {
            Space::Global => self.lower_global(builder, old, op),
            Space::Image => image::lower(builder, self.lowering, old, op),
            _ => local::lower(builder, op, |ir, last, is_masked| {
                let body = &self.program.body;
                let is_inside = |highest| highest <= last;
                highest_offset(ir, body, old, is_masked).is_some_and(is_inside)
                    || self.local_ranges.highest_offset(ir, body, old, is_masked).is_some_and(is_inside)
            }),
        };
    }

    /// Lowers an access to guest memory, and reports its path.
    fn lower_global(&mut self, builder: &mut Builder<'_>, old: Value, op: MemoryOp) -> [Value; 4] {
        let may_fetch = builder.ir.stage().fetches_attributes() && op.action == Action::Load;
        let fetched = may_fetch.then(|| attributes::lower(builder, self.lowering, op));
        let candidates = self.lowering.traces.of(old);
        let (results, resources, falls_back) = if let Some(Ok((results, resource, falls_back))) = fetched {
            (results, vec![resource.into()], falls_back)
        } else if let &[resource] = candidates
            && let Some(results) = global::lower_confined(builder, self.lowering, (op, resource), |ir, preview| {
                let size = preview.size(ir, resource);
                self.records.confine(ir, self.program, old, preview, (resource, size))
            })
        {
            (results, vec![resource.into()], false)
        } else {
            let (results, falls_back) = global::lower(builder, (self.lowering, &mut self.bounds), op, candidates);
            (results, candidates.iter().map(|&resource| resource.into()).collect(), falls_back)
        };
        let path = match (resources.is_empty(), falls_back) {
            (true, _) => AccessPath::Untraced,
            (_, true) => AccessPath::Traced,
            (_, false) => AccessPath::Proved,
        };
        self.lowering.accesses.push(AccessReport {
            offset: op.pc.0,
            writes: op.writes(),
            path,
            resources,
            attribute: matches!(fetched, Some(Ok(_))),
            fetch_obstacle: fetched.and_then(Result::err),
        });
        results
    }

    fn unfinished(&mut self, block: Block) -> &mut Unfinished {
        let body = &self.program.body;
        let inherited = self.unfinished[block].unwrap_or_else(|| {
            // Blocks with no ordered access were not visited, and pass on what they were given.
            let (mut above, mut steps) = (block, 0);
            while let &[only] = &body.blocks[above].predecessors[..]
                && steps < 8
            {
                if let Some(state) = self.unfinished[only] {
                    return state;
                }
                (above, steps) = (only, steps + 1);
            }
            Unfinished { reads: above != Block::ENTRY, writes: above != Block::ENTRY }
        });
        self.unfinished[block].insert(inherited)
    }

    /// Lets all lanes finish the earlier accesses that this one may conflict with.
    fn order(&mut self, builder: &mut Builder<'_>, op: &MemoryOp) {
        let state = self.unfinished(builder.current());
        if state.writes || state.reads && op.writes() {
            builder.emit(Kind::WaveBarrier, Type::Bool, [FALSE; 3]);
            *state = Unfinished::default();
        }
        *(if op.writes() { &mut state.writes } else { &mut state.reads }) = true;
    }
}

impl Rewrite for Pass<'_, '_, '_> {
    const KEEPS_ARITHMETIC: bool = true;

    fn map(&mut self) -> &mut ValueMap {
        &mut self.map
    }

    fn parameters(&mut self, builder: &mut Builder<'_>, block: Block, params: &[Value], defs: &[Value]) {
        for (&old, &new) in params.iter().zip(defs) {
            if builder.ir[new].block() == Some(block) {
                builder.ir.inherit_bounds(new, old);
            }
        }
        self.map.bind(builder, params, defs);
    }

    #[inline(always)]
    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        match builder.ir[old].kind {
            Kind::Memory(index) => return self.lower(builder, old, index),
            Kind::Fence if !self.lowering.lockstep.signals.keeps(old) => return,
            Kind::Barrier | Kind::Fence => self.unfinished[builder.current()] = Some(Unfinished::default()),
            _ => {}
        }
        if self.lowering.local_barriers.binary_search(&old).is_ok() {
            builder.remake(old, [TRUE, FALSE, FALSE]);
        } else {
            self.map.copy(builder, old);
        }
    }
}
