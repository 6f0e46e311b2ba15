//! Lowers accesses to guest memory: each tries the bindings of its candidates, and then the page table.
//!
//! An access *hits* a binding if it is aligned and lies inside. For a pointer `$2` that was traced to resource 0, where
//! the planned `$10` is the first offset that does not fit, and `$11` is the binding's padding in words:
//!
//! ```text
//! // before                                    // after
//! %3 = Load 1x4 Global[$2, %2, 0] if true      %3: b64 = pack %2, 0
//! %4: b32 = Element(0) %3                      %4: b32 = and %2, 3
//!                                              %5: b1 = eq %4, 0
//!                                              %6: b1 = ult %2, $10
//!                                              %7: b1 = and %5, %6
//!                                              %8: b32 = lshr %2, 2
//!                                              %9: b32 = add %8, $11
//!                                              %10 = Load 1x4 Resource(0)[0, %9, 0] if %7
//!                                              %11: b32 = Element(0) %10
//!                                              %12: b1 = not %7
//!                                              %13: b64 = add $2, %3
//!                                              %14 = Load 1x4 Paged[%13, 0, 4] if %12
//!                                              %15: b32 = Element(0) %14
//!                                              %16: b32 = select %7, %11, %15
//! ```
//!
//! A binding is *exact* if it holds a descriptor's whole range. An aligned access to one needs only the guest's own
//! range check and no page table, and a robust host makes even that check. An access whose offset has an upper
//! bound, such as that of a record whose index the guest checks, needs no check if the plan finds that much bound.

use rustc_hash::FxHashMap;

use super::{Lowering, access, can_be_wide, demand, holds, is_multiple, listed};
use crate::ir::expand::ranges::{fits, limit};
use crate::ir::{Action, Builder, FALSE, Ir, Kind, MemoryOp, Place, TRUE, ZERO, ZERO64};
use crate::model::{ADDRESS_MASK, Access, Cause, FaultKind, Ops, Value};
use crate::planning::{Preview, UNIFORM_ALIGNMENT};
use crate::shader::plan::ResourceId;
use crate::{Op, Type};

/// How deep in a sum its pointer is looked for.
const MAX_DEPTH: u32 = 6;

/// A candidate's binding, as planned values.
#[derive(Clone, Copy)]
pub(super) struct Bound {
    place: Place,
    base: Value,
    /// The extent of its descriptor, if it has one.
    extent: Option<Value>,
    size: Value,
    padding: Value,
    /// Whether its base is aligned to the access's element, for the guest and for the host.
    is_aligned: Value,
    /// Whether the plan demands that, and that the descriptor's whole range is bound. It is found when first needed.
    is_exact: Option<bool>,
    /// The same for what a wide access of an exact binding needs.
    allows_wide: Option<bool>,
}

/// By resource, and by the size and the count of an access's elements.
pub(super) type Bounds = FxHashMap<(ResourceId, u8, u8), Bound>;

impl Bound {
    /// The padding that an aligned access meets. It is a multiple of the access's unit, and below the host's alignment.
    fn padding(&self, lowering: &Lowering<'_, '_>, op: &MemoryOp) -> Value {
        let unit = if op.wide { op.access.bytes() } else { op.access.size.into() };
        let is_zero = matches!(self.place, Place::Resource(_)) && lowering.host.buffer_alignment.max(4) <= unit;
        if is_zero { ZERO } else { self.padding }
    }
}

/// Returns the results, and whether the access can leave its bindings.
pub(super) fn lower(
    builder: &mut Builder<'_>,
    (lowering, bounds): (&mut Lowering<'_, '_>, &mut Bounds),
    op: MemoryOp,
    candidates: &[ResourceId],
) -> ([Value; 4], bool) {
    let checked = op.window.is_some_and(|window| window.checked);
    if let &[resource] = candidates
        && checked
        && let Some(words) = from_row(builder, (lowering, bounds), op, resource)
    {
        return (words, false);
    }
    let zero = builder.constant(op.element_type(), 0);
    let (mut missed, mut escaped) = (op.when, TRUE);
    let mut hits = Vec::new();
    for &resource in candidates {
        let known = known_bound(builder, (lowering, bounds), &op, resource);
        if checked && let Some(results) = exactly_bound(builder, lowering, op, known) {
            return (results, false);
        }
        let bound = *known;
        let start = distance(builder, op.base, bound.base, MAX_DEPTH);
        let start = start.unwrap_or_else(|| builder.op(Op::Sub, &[op.base, bound.base]));
        let offset = builder.op(Op::Pack, &[op.offset, ZERO]);
        let offset = builder.op(Op::Add, &[start, offset]);
        let low = builder.op(Op::Low, &[offset]);
        let is_below = |builder: &mut Builder<'_>, limit| {
            let limit = builder.op(Op::Pack, &[limit, ZERO]);
            builder.op(Op::ULt, &[offset, limit])
        };
        let limit = limit(builder, op.access.bytes(), bound.size);
        if is_watched(lowering, &op, resource) {
            let is_inside = is_below(builder, limit);
            escaped = builder.select(is_inside, FALSE, escaped);
        } else if lowering.traces.confinement.assumed.contains(resource) {
            let room = listed::room(builder, lowering, resource, op.access.bytes());
            let is_clear = room.map_or(TRUE, |room| builder.op(Op::ULt, &[offset, room]));
            escaped = builder.select(is_clear, FALSE, escaped);
        }
        let [base_is_aligned, is_aligned] = alignment(builder, &op, &bound, low);
        let limit = builder.select(base_is_aligned, limit, ZERO);
        let mut hit = is_below(builder, limit);
        hit = builder.and(hit, is_aligned);
        if checked && bound.extent.is_none() {
            let in_range = fits(builder, op.offset, op.access.bytes(), op.extent);
            hit = builder.and(hit, in_range);
        }
        let wide = can_be_wide(builder, &op, low) && allows_wide(builder, lowering, &op, &bound, TRUE);
        // A lane that takes no part may read all the same, which keeps its mask off the path to the address.
        let when = if op.writes() { builder.and(missed, hit) } else { hit };
        let op = MemoryOp { place: bound.place, when, offset: low, wide, ..op };
        hits.push((hit, access(builder, op, bound.padding(lowering, &op))));
        missed = builder.select(hit, FALSE, missed);
    }
    let is_watched = candidates
        .iter()
        .any(|&resource| is_watched(lowering, &op, resource) || lowering.traces.confinement.assumed.contains(resource));
    let escaped = if is_watched { escaped } else { FALSE };
    if candidates.is_empty() && !lowering.host.device_addresses {
        if !op.writes() {
            return (from_copy(builder, lowering, op), true);
        }
        let cause = Cause::Host("this address cannot be traced, and the host has no device addresses".into());
        lowering.refusal.get_or_insert((op.pc, cause));
    }
    let mut results = untraced(builder, lowering, MemoryOp { when: missed, ..op }, escaped).unwrap_or([zero; 4]);
    for (hit, values) in hits.into_iter().rev() {
        results.iter_mut().zip(values).for_each(|(result, value)| *result = builder.select(hit, value, *result));
    }
    (results, true)
}

fn known_bound<'b>(
    builder: &mut Builder<'_>,
    (lowering, bounds): (&Lowering<'_, '_>, &'b mut Bounds),
    op: &MemoryOp,
    resource: ResourceId,
) -> &'b mut Bound {
    let entry = bounds.entry((resource, op.access.size, op.access.count));
    let known = entry.or_insert_with(|| bound(builder, lowering, op, resource));
    if !builder.ir[known.is_aligned].is_planned() {
        *known = bound(builder, lowering, op, resource);
    }
    known
}

/// Takes words of a constant bank from their row of 16 bytes, so that the loads of one row share its index and its check.
fn from_row(
    builder: &mut Builder<'_>,
    (lowering, bounds): (&mut Lowering<'_, '_>, &mut Bounds),
    op: MemoryOp,
    resource: ResourceId,
) -> Option<[Value; 4]> {
    let (ir, Access { size, count, aligns, .. }) = (&*builder.ir, op.access);
    let is_bank = op.window?.constant && lowering.preview.resources[resource].is_uniform;
    let sum = ir.operands_of(Op::Add, op.offset).and_then(|[a, b, _]| Some((a, ir.as_constant(b)?)));
    let (rows, rest) = sum.unwrap_or((op.offset, 0));
    let (first, count) = (rest as usize % 16 / 4, usize::from(count));
    if !is_bank || aligns || size != 4 || count > 2 || ir[rows].zeros < 4 || rest % 4 != 0 || first + count > 4 {
        return None;
    }
    let offset = builder.op_with(Op::Add, rows, rest & !15);
    let row = MemoryOp { offset, access: Access { count: 4, ..op.access }, ..op };
    let known = known_bound(builder, (lowering, bounds), &row, resource);
    let words = exactly_bound(builder, lowering, row, known)?;
    Some(std::array::from_fn(|index| if index < count { words[first + index] } else { ZERO }))
}

/// Lowers an aligned access with no range check of its own, if `confine` finds that its offset keeps it in the binding.
pub(super) fn lower_confined(
    builder: &mut Builder<'_>,
    lowering: &mut Lowering<'_, '_>,
    (op, resource): (MemoryOp, ResourceId),
    confine: impl FnOnce(&Ir, &mut Preview<'_>) -> bool,
) -> Option<[Value; 4]> {
    if op.window.is_some_and(|window| window.checked) || is_multiple(builder, op.offset, op.access.size.into()) != TRUE
    {
        return None;
    }
    let start = distance(builder, op.base, lowering.preview.resources[resource].base, MAX_DEPTH)?;
    let unit = if op.access.aligns { op.access.bytes().next_power_of_two() } else { op.access.size.into() };
    let bound = bound(builder, lowering, &op, resource);
    let may_serve = u32::from(builder.ir[start].zeros) >= unit.ilog2() && holds(builder, lowering, bound.is_aligned);
    if !(may_serve && confine(builder.ir, lowering.preview) && demand(builder, lowering, bound.is_aligned)) {
        return None;
    }
    let start = builder.op(Op::Low, &[start]);
    let op = MemoryOp { offset: builder.op(Op::Add, &[start, op.offset]), ..op };
    let whole = padded(op);
    let wide = can_be_wide(builder, &whole, op.offset) && {
        let has_room = if whole.access == op.access { TRUE } else { is_multiple(builder, bound.size, 16) };
        allows_wide(builder, lowering, &whole, &bound, has_room)
    };
    let op = if wide { MemoryOp { wide, ..whole } } else { op };
    // A robust host lets a lane that takes no part read anywhere.
    let when = if lowering.host.robust_buffers && !op.writes() { TRUE } else { op.when };
    Some(access(builder, MemoryOp { place: bound.place, when, ..op }, bound.padding(lowering, &op)))
}

/// What the binding, and the `offset` in it, must satisfy for the access to hit. One that would lose low bits misses.
fn alignment(builder: &mut Builder<'_>, op: &MemoryOp, bound: &Bound, offset: Value) -> [Value; 2] {
    let whole = op.access.bytes().next_power_of_two();
    if !op.access.aligns || op.access.count == 1 {
        return [bound.is_aligned, is_multiple(builder, offset, op.access.size.into())];
    }
    let start = builder.op(Op::Low, &[bound.base]);
    if is_multiple(builder, offset, whole) == TRUE {
        let is_aligned = is_multiple(builder, start, whole);
        return [builder.and(bound.is_aligned, is_aligned), TRUE];
    }
    let address = builder.op(Op::Add, &[start, offset]);
    [bound.is_aligned, is_multiple(builder, address, whole)]
}

/// Whether translation assumes, with no proof, that this access stays in the resource.
fn is_watched(lowering: &Lowering<'_, '_>, op: &MemoryOp, resource: ResourceId) -> bool {
    lowering.trusts_stores && op.writes() || lowering.assumed_apart.as_flattened().contains(&resource)
}

fn bound(builder: &mut Builder<'_>, lowering: &Lowering<'_, '_>, op: &MemoryOp, resource: ResourceId) -> Bound {
    let traced = &lowering.preview.resources[resource];
    let size = builder.ir.planned(Kind::ResourceSize(resource), Type::B32, [FALSE; 3]);
    let padding = builder.ir.planned(Kind::ResourcePadding(resource), Type::B32, [FALSE; 3]);
    let low = builder.op(Op::Low, &[traced.base]);
    let both = builder.or(low, padding);
    let is_aligned = is_multiple(builder, both, op.access.size.into());
    let place = if traced.is_uniform { Place::Constants(resource) } else { Place::Resource(resource) };
    Bound {
        place,
        base: traced.base,
        extent: traced.extent,
        size,
        padding,
        is_aligned,
        is_exact: None,
        allows_wide: None,
    }
}

/// The bytes of a resource that are bound, and whether its base is aligned for the access.
pub(super) fn bound_of(
    builder: &mut Builder<'_>,
    lowering: &Lowering<'_, '_>,
    op: &MemoryOp,
    resource: ResourceId,
) -> (Value, Value) {
    let Bound { size, is_aligned, .. } = bound(builder, lowering, op, resource);
    (size, is_aligned)
}

/// Whether the binding lets an aligned access be one wide host access, given that `also` holds.
fn allows_wide(
    builder: &mut Builder<'_>,
    lowering: &mut Lowering<'_, '_>,
    op: &MemoryOp,
    bound: &Bound,
    also: Value,
) -> bool {
    // A lane that misses reads the binding's first element.
    let has_one = fits(builder, ZERO, op.access.bytes(), bound.size);
    let is_aligned = is_multiple(builder, bound.padding, op.access.bytes());
    let condition = [has_one, is_aligned].into_iter().fold(also, |all, one| builder.and(all, one));
    demand(builder, lowering, condition)
}

/// Where a descriptor's whole range is bound, its range check is the only check, and nothing can miss.
fn exactly_bound(
    builder: &mut Builder<'_>,
    lowering: &mut Lowering<'_, '_>,
    op: MemoryOp,
    known: &mut Bound,
) -> Option<[Value; 4]> {
    let (bound, extent) = (&{ *known }, known.extent?);
    let is_aligned = is_multiple(builder, op.offset, op.access.size.into()) == TRUE;
    let demand_exact = || {
        let is_whole = builder.op(Op::Eq, &[bound.size, extent]);
        let is_exact = builder.and(is_whole, bound.is_aligned);
        demand(builder, lowering, is_exact)
    };
    if !is_aligned || !*known.is_exact.get_or_insert_with(demand_exact) {
        return None;
    }
    let zero = builder.constant(op.element_type(), 0);
    let whole = padded(op);
    let wide = can_be_wide(builder, &whole, op.offset)
        && *known.allows_wide.get_or_insert_with(|| {
            let none_straddles = is_multiple(builder, bound.size, whole.access.bytes());
            allows_wide(builder, lowering, &whole, bound, none_straddles)
        });
    let op = if wide { MemoryOp { wide, ..whole } } else { op };
    let (padding, left_to_host) = (bound.padding(lowering, &op), offset_for_host(builder, lowering, &op, bound));
    let (op, is_left_to_host) = (MemoryOp { offset: left_to_host.unwrap_or(op.offset), ..op }, left_to_host.is_some());
    let checked = |builder: &mut Builder<'_>, part: MemoryOp, start: u32| {
        let inside =
            if is_left_to_host { TRUE } else { fits(builder, op.offset, start + part.access.bytes(), bound.size) };
        let bias = builder.op_with(Op::Add, padding, start.into());
        let when = if op.writes() { builder.and(op.when, inside) } else { inside };
        let results = access(builder, MemoryOp { place: bound.place, when, ..part }, bias);
        std::array::from_fn(
            |n| if n < part.access.count.into() { builder.select(inside, results[n], zero) } else { zero },
        )
    };
    if op.wide {
        return Some(checked(builder, op, 0));
    }
    let mut results = [zero; 4];
    let size = u32::from(op.access.size);
    for (index, result) in results.iter_mut().enumerate().take(op.access.count.into()) {
        let [value, ..]: [Value; 4] = checked(builder, op.element(index, op.offset), size * index as u32);
        *result = value;
    }
    Some(results)
}

/// A load of three words as one of four, which a host can make at once.
fn padded(mut op: MemoryOp) -> MemoryOp {
    if op.action == Action::Load && op.access.count == 3 && !op.access.coherent {
        op.access.count = 4;
    }
    op
}

/// An offset for which a robust host's range check is the guest's: the binding ends where the range does, and nothing
/// wraps. Out of range, the host's atomics return anything, and the end of a uniform buffer is rounded to a row.
fn offset_for_host(
    builder: &mut Builder<'_>,
    lowering: &mut Lowering<'_, '_>,
    op: &MemoryOp,
    bound: &Bound,
) -> Option<Value> {
    if !lowering.host.robust_buffers || op.access.size != 4 || matches!(op.action, Action::Atomic(_)) {
        return None;
    }
    let (padding, is_uniform) = (bound.padding(lowering, op), matches!(bound.place, Place::Constants(_)));
    let (unit, most_padding, most) = match is_uniform {
        true => (16, UNIFORM_ALIGNMENT, lowering.host.uniform_bytes().into()),
        false => (4, if padding == ZERO { 0 } else { lowering.host.buffer_alignment.max(4) }, 1 << 32),
    };
    let last_offset = u64::checked_sub(most, (most_padding + op.access.bytes()).into())?;
    let may_wrap = builder.ir.possible_bits(op.offset) > last_offset;
    let end = builder.op(Op::Add, &[bound.size, padding]);
    let (ends_on_unit, has_one) = (is_multiple(builder, end, unit), fits(builder, ZERO, 4, bound.size));
    let mut condition = builder.and(ends_on_unit, has_one);
    if may_wrap {
        let is_short = builder.op_with(Op::ULt, bound.size, last_offset);
        condition = builder.and(condition, is_short);
    }
    // The range's end stands for every offset past it.
    let stop = |builder: &mut Builder<'_>| builder.op(Op::UMin, &[op.offset, bound.size]);
    demand(builder, lowering, condition).then(|| if may_wrap { stop(builder) } else { op.offset })
}

/// `sum - term`, if `term` is one of its terms.
fn distance(builder: &mut Builder<'_>, sum: Value, term: Value, depth: u32) -> Option<Value> {
    if sum == term {
        return Some(ZERO64);
    }
    let [a, b, _] = builder.ir.operands_of(Op::Add, sum).filter(|_| depth > 0)?;
    let (rest, other) =
        [(a, b), (b, a)].into_iter().find_map(|(x, y)| Some((distance(builder, x, term, depth - 1)?, y)))?;
    Some(builder.op(Op::Add, &[rest, other]))
}

/// The access through the page table, or `None` where it is a fault for want of one.
pub(super) fn untraced(
    builder: &mut Builder<'_>,
    lowering: &Lowering<'_, '_>,
    op: MemoryOp,
    escaped: Value,
) -> Option<[Value; 4]> {
    let paged = paged(builder, op, escaped);
    if !lowering.host.device_addresses {
        builder.fault(paged.when, FaultKind::OutsideBinding, op.pc, paged.base);
        return None;
    }
    Some(builder.memory(paged))
}

/// A load from the copy of guest memory that follows the page table, on a host with no device addresses. The copy
/// misses the shader's own writes, so a load from a buffer that it writes is a fault.
fn from_copy(builder: &mut Builder<'_>, lowering: &Lowering<'_, '_>, op: MemoryOp) -> [Value; 4] {
    let (paged, resources, mut is_stale) = (paged(builder, op, FALSE), &lowering.preview.resources, FALSE);
    let last = u64::from(op.access.bytes() - 1);
    for resource in resources.ids().filter(|&resource| resources[resource].usage.written) {
        let size = builder.ir.planned(Kind::ResourceSize(resource), Type::B32, [FALSE; 3]);
        let (size, first) =
            (builder.op(Op::Pack, &[size, ZERO]), builder.op_with(Op::Sub, resources[resource].base, last));
        let (distance, room) = (builder.op(Op::Sub, &[paged.base, first]), builder.op_with(Op::Add, size, last));
        let distance = builder.op_with(Op::And, distance, ADDRESS_MASK);
        let is_inside = builder.op(Op::ULt, &[distance, room]);
        is_stale = builder.or(is_stale, is_inside);
    }
    let when = builder.and(paged.when, is_stale);
    builder.fault(when, FaultKind::OutsideBinding, op.pc, paged.base);
    builder.memory(paged)
}

fn paged(builder: &mut Builder<'_>, op: MemoryOp, escaped: Value) -> MemoryOp {
    let offset = builder.op(Op::Pack, &[op.offset, ZERO]);
    let base = if op.access.aligns { builder.op_with(Op::And, op.base, op.access.base_mask()) } else { op.base };
    let address = builder.op(Op::Add, &[base, offset]);
    let mut bytes = builder.word(op.access.bytes());
    if op.window.is_some_and(|window| window.checked) {
        let end = builder.op(Op::UMax, &[op.extent, op.offset]);
        let room = builder.op(Op::Sub, &[end, op.offset]);
        let whole_elements = builder.op_with(Op::And, room, !u64::from(op.access.size - 1));
        bytes = builder.op(Op::UMin, &[whole_elements, bytes]);
    }
    let any = builder.op(Op::ULt, &[ZERO, bytes]);
    let when = builder.and(op.when, any);
    let one = builder.word(1);
    let offset = builder.select(escaped, one, ZERO);
    MemoryOp { place: Place::Paged, when, base: address, offset, extent: bytes, window: None, ..op }
}
