//! Turns a vertex shader's loads into vertex attributes, where the vertex's or the instance's index picks a record.
//!
//! The offset must be `stride * index`, plus a constant, plus a planned *start* such as a base vertex. The start moves
//! the beginning of the vertex buffer. A record that does not lie whole in that buffer is loaded through the page
//! table, so the result is always the guest's. That path is left out if the guest checks the index itself, and the plan
//! finds all of the records bound. Below, `%6` says that the record lies inside, and `%7` that it does not:
//!
//! ```text
//! // before                                     // after
//! %0: b32 = load_input VertexIndex              %10 = Load 1x4 Paged[%9, 0, 4] if %7
//! %1: b32 = shl %0, 3                           %11: b32 = Element(0) %10
//! %2 = Load 1x4 Global[$3, %1, $2] if true      %12: b32 = load_input Attribute(0)
//! %3: b32 = Element(0) %2                       %13: b32 = select %6, %12, %11
//! ```

use super::global::{bound_of, untraced};
use super::{Lowering, demand};
use crate::Op;
use crate::ir::expand::ranges::fits;
use crate::ir::{Builder, FALSE, Ir, Kind, MemoryOp, TRUE, ZERO, consequences};
use crate::model::stage::{Slot, VertexAttribute};
use crate::model::{Input, Ops, Usage, Value};
use crate::planning::Traced;
use crate::shader::FetchObstacle;
use crate::shader::plan::ResourceId;

/// The limits of every host.
const MAX_ATTRIBUTES: usize = 16;
const MAX_STRIDE: u32 = 2048;
/// The most terms of an offset.
const MAX_TERMS: usize = 16;

/// `stride * index + first + start`, modulo 2^32.
struct Record {
    index: Slot,
    stride: u32,
    first: u32,
    /// Planned.
    start: Value,
}

fn record(builder: &mut Builder<'_>, lowering: &mut Lowering<'_, '_>, offset: Value) -> Option<Record> {
    let (mut index, mut stride, mut first, mut start) = (None, 0_u32, 0_u32, ZERO);
    let mut pending = vec![(offset, 1_u32)];
    for _ in 0..MAX_TERMS {
        let Some((value, factor)) = pending.pop() else { break };
        let inst = builder.ir[value];
        let [a, b, c] = inst.operands;
        match (inst.kind, builder.as_constant(b)) {
            (Kind::Constant, _) => first = first.wrapping_add(factor.wrapping_mul(inst.max as u32)),
            _ if inst.is_planned() => {
                let term = builder.op_with(Op::Mul, value, factor.into());
                start = builder.op(Op::Add, &[start, term]);
            }
            (Kind::Input(Input::Stage(input @ (Slot::VertexIndex | Slot::InstanceIndex), None)), _)
                if *index.get_or_insert(input) == input =>
            {
                stride = stride.wrapping_add(factor);
            }
            // A word of a table may pick the vertex's index or the instance's.
            (Kind::Op(Op::Select), _) if builder.ir[a].is_planned() => {
                let choices = [(a, b), (builder.not(a), c)];
                let (_, picked) = choices.into_iter().find(|&(holds, _)| demand(builder, lowering, holds))?;
                pending.push((picked, factor));
            }
            (Kind::Op(Op::Add), _) => pending.extend([(a, factor), (b, factor)]),
            (Kind::Op(Op::Shl), Some(count)) => pending.push((a, factor << (count % 32))),
            (Kind::Op(Op::Mul), Some(by)) => pending.push((a, factor.wrapping_mul(by as u32))),
            _ => return None,
        }
    }
    (pending.is_empty() && builder.ir[start].is_planned()).then_some(Record { index: index?, stride, first, start })
}

/// Returns the results of a load, the vertex buffer's resource, and whether a record can lie outside that.
pub(super) fn lower(
    builder: &mut Builder<'_>,
    lowering: &mut Lowering<'_, '_>,
    op: MemoryOp,
) -> Result<([Value; 4], ResourceId, bool), FetchObstacle> {
    let require = |holds: bool, obstacle| if holds { Ok(()) } else { Err(obstacle) };
    require(lowering.attributes.is_some(), FetchObstacle::Writes)?;
    let is_bound = op.window.is_some() && [op.base, op.extent].iter().all(|&value| builder.ir[value].is_planned());
    require(is_bound, FetchObstacle::Descriptor)?;
    let Record { index, stride, first, start } = record(builder, lowering, op.offset).ok_or(FetchObstacle::Index)?;
    require(op.access.size == 4, FetchObstacle::Narrow)?;
    require(!op.access.coherent, FetchObstacle::Coherent)?;
    require(stride <= MAX_STRIDE, FetchObstacle::Stride)?;
    require(first.saturating_add(op.access.bytes()) <= stride, FetchObstacle::PastRecord)?;
    require((stride | first).is_multiple_of(4), FetchObstacle::Misaligned)?;
    let (moved, passed) = (builder.op(Op::Pack, &[start, ZERO]), builder.op(Op::UMin, &[start, op.extent]));
    let (base, extent) = (builder.op(Op::Add, &[op.base, moved]), builder.op(Op::Sub, &[op.extent, passed]));
    let resources = &mut lowering.preview.resources;
    let known = resources.find(|other| (other.base, other.extent) == (base, Some(extent)));
    let has_room = known.is_some() || resources.len() < lowering.traces.room;
    require(has_room && builder.ir.can_plan(), FetchObstacle::NoRoom)?;
    let resource = known.unwrap_or_else(|| {
        let usage = Usage { read: true, ..Usage::default() };
        resources.push(Traced {
            base,
            extent: Some(extent),
            descriptor: None,
            usage,
            is_uniform: false,
            is_listed: false,
        })
    });
    let (size, is_aligned) = bound_of(builder, lowering, &op, resource);
    require(demand(builder, lowering, is_aligned), FetchObstacle::Misaligned)?;
    let per_instance = index == Slot::InstanceIndex;
    let wanted = VertexAttribute {
        location: 0,
        resource: resource.into(),
        offset: first,
        stride,
        words: op.access.count,
        per_instance,
    };
    let first_slot =
        lowering.attributes.as_mut().and_then(|known| place(known, wanted)).ok_or(FetchObstacle::NoRoom)?;

    let (index, bytes, stride) = (builder.input(Input::Stage(index, None)), stride, builder.word(stride));
    // Whether `stride * count + more <= size`, in 64 bits.
    let ends_inside = |builder: &mut Builder<'_>, count, more| {
        let (overflow, offset) = (builder.op(Op::UMulHigh, &[count, stride]), builder.op(Op::Mul, &[count, stride]));
        let is_short = builder.op(Op::Eq, &[overflow, ZERO]);
        if more == 0 {
            let is_past = builder.op(Op::ULt, &[size, offset]);
            return builder.select(is_past, FALSE, is_short);
        }
        let has_room = fits(builder, offset, more, size);
        builder.and(is_short, has_room)
    };
    let all_are_bound = checked_records(builder.ir, op.when, index).is_some_and(|records| {
        let are_inside = ends_inside(builder, records, 0);
        demand(builder, lowering, are_inside)
    });
    let (mut is_inside, mut results) = (TRUE, [ZERO; 4]);
    if !all_are_bound {
        is_inside = ends_inside(builder, index, bytes);
        let when = builder.select(is_inside, FALSE, op.when);
        results = untraced(builder, lowering, MemoryOp { when, ..op }, FALSE).unwrap_or(results);
    }
    for (result, word) in results.iter_mut().zip(0..op.access.count) {
        let fetched = builder.input(Input::Stage(Slot::Attribute(first_slot + word), None));
        *result = builder.select(is_inside, fetched, *result);
    }
    Ok((results, resource, is_inside != TRUE))
}

/// A planned count that `index` is below wherever `when` holds.
fn checked_records(ir: &Ir, when: Value, index: Value) -> Option<Value> {
    let mut records = None;
    consequences(ir, when, true, |term, holds| {
        let compared = ir.operands_of(Op::ULt, term).filter(|&[a, b, _]| holds && a == index && ir[b].is_planned());
        records = compared.map(|[_, count, _]| count);
        records.is_some()
    });
    records
}

/// The slot of the first word, in an attribute that can grow to hold them all or in a new one.
fn place(attributes: &mut Vec<VertexAttribute>, wanted: VertexAttribute) -> Option<u8> {
    let end = wanted.offset + 4 * u32::from(wanted.words);
    let can_hold = |known: &VertexAttribute| {
        (known.resource, known.stride, known.per_instance) == (wanted.resource, wanted.stride, wanted.per_instance)
            && known.offset <= wanted.offset
            && end <= known.offset + 16
    };
    let location = attributes.iter().position(can_hold).unwrap_or(attributes.len());
    if location == attributes.len() && location < MAX_ATTRIBUTES {
        attributes.push(VertexAttribute { location: location as u32, ..wanted });
    }
    let attribute = attributes.get_mut(location)?;
    attribute.words = attribute.words.max(((end - attribute.offset) / 4) as u8);
    Some((4 * attribute.location + (wanted.offset - attribute.offset) / 4) as u8)
}
