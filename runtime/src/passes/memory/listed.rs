//! How far an access may go from a buffer that the guest's driver lists with a size.
//!
//! Nothing checks such a size, and shaders do go past it. Translation still takes two such buffers to be apart if their
//! listed bytes are. That is right as long as each access stays in its buffer's *room*: from its start to the start of the
//! next buffer that it was taken to be apart from. No two rooms of such a pair overlap. An access that leaves its room is
//! made, and reported. It has missed its binding by then, so the check lies on the path through the page table.

use super::Lowering;
use crate::ir::{Builder, FALSE, Kind, ZERO, ZERO64};
use crate::model::{ADDRESS_MASK, Ops, Value};
use crate::shader::plan::ResourceId;
use crate::{Op, Type};

/// The first offset at which an access of `bytes` leaves the resource's room, unless nothing relies on that.
pub(super) fn room(
    builder: &mut Builder<'_>,
    lowering: &Lowering<'_, '_>,
    own: ResourceId,
    bytes: u32,
) -> Option<Value> {
    let resources = &lowering.preview.resources;
    let others = lowering.lockstep.disjoint.iter().filter(|pair| pair.contains(&own));
    let mut least = None;
    for &other in others.flatten().filter(|&&other| other != own) {
        let [ahead, behind] = [[other, own], [own, other]].map(|pair| {
            let distance = builder.op(Op::Sub, &pair.map(|resource| resources[resource].base));
            builder.op_with(Op::And, distance, ADDRESS_MASK)
        });
        // An empty buffer may start inside the other.
        let size = builder.ir.planned(Kind::ResourceSize(other), Type::B32, [FALSE; 3]);
        let size = builder.op(Op::Pack, &[size, ZERO]);
        let is_inside = builder.op(Op::ULt, &[behind, size]);
        let distance = builder.select(is_inside, ZERO64, ahead);
        least = Some(least.map_or(distance, |least| {
            let is_less = builder.op(Op::ULt, &[distance, least]);
            builder.select(is_less, distance, least)
        }));
    }
    let (least, spare) = (least?, u64::from(bytes - 1));
    let (is_short, room) = (builder.op_with(Op::ULt, least, spare), builder.op_with(Op::Sub, least, spare));
    Some(builder.select(is_short, ZERO64, room))
}
