//! Lowers accesses to the spaces whose size is fixed: shared, private and persistent memory.
//!
//! Out of range, a load gives 0 and a store is dropped. In private memory that is also a fault. For 1,024 bytes of LDS,
//! and an offset that is known to be aligned:
//!
//! ```text
//! // before                                   // after
//! %2 = Load 1x4 Shared[0, %1, 0] if true      %2: b1 = ult %1, 0x3fd
//! %3: b32 = Element(0) %2                     %3: b32 = lshr %1, 2
//!                                             %4 = Load 1x4 Shared[0, %3, 0] if %2
//!                                             %5: b32 = Element(0) %4
//!                                             %6: b32 = select %2, %5, 0
//! ```
//!
//! There is no check if the comparisons on the way there bound the offset: see `limits`.
//! If the offset may be unaligned, a load reads two words and shifts them, a store has a second path that writes bytes,
//! and an atomic has a fault.

use super::{access, can_be_wide, is_multiple, load_word};
use crate::Op;
use crate::ir::expand::ranges::fits;
use crate::ir::{Action, Builder, FALSE, Ir, MemoryOp, Place, TRUE, ZERO, ZERO64};
use crate::model::{Access, FaultKind, Ops, PERSISTENT_BYTES, Space, Value};

/// `stays_below` says whether the offset is known to be at most a limit: in the lanes that take part, or in all.
pub(super) fn lower(
    builder: &mut Builder<'_>,
    mut op: MemoryOp,
    mut stays_below: impl FnMut(&Ir, u64, bool) -> bool,
) -> [Value; 4] {
    let (place, size) = match op.access.space {
        Space::Draw => return trusted(builder, op, Place::Draw),
        Space::Indices => return trusted(builder, op, Place::Indices),
        Space::Shared => (Place::Shared, builder.ir.shape().shared_bytes),
        Space::Private => (Place::Private, builder.ir.shape().private_bytes),
        _ => (Place::Persistent, PERSISTENT_BYTES),
    };
    op.place = place;
    let last = size.checked_sub(op.access.bytes()).map(u64::from);
    let holds_all = last.is_some_and(|last| builder.ir[op.offset].max <= last || stays_below(builder.ir, last, false));
    let holds_own = holds_all || op.when != TRUE && last.is_some_and(|last| stays_below(builder.ir, last, true));
    let (size, start) = (builder.word(size), op.offset);
    let has_room = |builder: &mut Builder<'_>, bytes| if holds_own { TRUE } else { fits(builder, start, bytes, size) };
    let element = u32::from(op.access.size);
    let aligned = is_multiple(builder, op.offset, element);
    if place == Place::Private {
        let inside = has_room(builder, op.access.bytes());
        let overruns = builder.select(inside, FALSE, op.when);
        builder.fault(overruns, FaultKind::ScratchOverrun, op.pc, ZERO64);
    }
    if op.action == Action::Load && holds_all == holds_own {
        // A lane that takes no part may read all the same, which spares a select.
        op.when = TRUE;
    }
    if can_be_wide(builder, &op, op.offset) && size != ZERO {
        let inside = has_room(builder, op.access.bytes());
        if inside == TRUE || is_multiple(builder, size, op.access.bytes()) == TRUE {
            let when = builder.and(op.when, inside);
            let results = access(builder, MemoryOp { when, wide: true, ..op }, ZERO);
            return results.map(|result| builder.select(inside, result, ZERO));
        }
    }
    let mut results = [ZERO; 4];
    for (index, result) in results.iter_mut().enumerate().take(op.access.count.into()) {
        let inside = has_room(builder, element * (index as u32 + 1));
        let offset =
            if index == 0 { op.offset } else { builder.op_with(Op::Add, op.offset, u64::from(element) * index as u64) };
        let part = MemoryOp { when: builder.and(op.when, inside), ..op.element(index, offset) };
        let value = match op.action {
            Action::Load if aligned != TRUE => load_unaligned(builder, part),
            Action::Load => access(builder, part, ZERO)[0],
            _ if aligned == TRUE => access(builder, part, ZERO)[0],
            Action::Store | Action::Atomic(_) => {
                let misaligned = builder.not(aligned);
                if op.action == Action::Store {
                    let when = builder.and(part.when, misaligned);
                    store_bytes(builder, MemoryOp { when, ..part });
                } else {
                    let (when, address) = (builder.and(op.when, misaligned), builder.op(Op::Pack, &[offset, ZERO]));
                    builder.fault(when, FaultKind::Misaligned, op.pc, address);
                }
                let when = builder.and(part.when, aligned);
                access(builder, MemoryOp { when, ..part }, ZERO)[0]
            }
        };
        let zero = builder.constant(op.element_type(), 0);
        *result = builder.select(inside, value, zero);
    }
    results
}

/// An access whose range was checked by the code that made it. One that takes no part gives zeros.
fn trusted(builder: &mut Builder<'_>, op: MemoryOp, place: Place) -> [Value; 4] {
    let offset = builder.op_with(Op::And, op.offset, (!(u32::from(op.access.size) - 1)).into());
    let results = access(builder, MemoryOp { place, offset, wide: can_be_wide(builder, &op, offset), ..op }, ZERO);
    if op.writes() { results } else { results.map(|result| builder.select(op.when, result, ZERO)) }
}

fn load_unaligned(builder: &mut Builder<'_>, op: MemoryOp) -> Value {
    let [low, high] = [0, op.access.size - 1].map(|byte| load_word(builder, op, byte));
    let shift = builder.op_with(Op::Shl, op.offset, 3);
    let joined = builder.op(Op::FunnelShr, &[high, low, shift]);
    builder.op_with(Op::And, joined, (1 << (8 * op.access.size)) - 1)
}

fn store_bytes(builder: &mut Builder<'_>, op: MemoryOp) {
    if op.when == FALSE {
        return;
    }
    // All operands come first, so that the stores can share one branch.
    let byte = |index: u8| MemoryOp {
        access: Access { size: 1, ..op.access },
        offset: builder.op_with(Op::Add, op.offset, index.into()),
        data: [builder.op_with(Op::LShr, op.data[0], 8 * u64::from(index)), ZERO, ZERO, ZERO],
        ..op
    };
    let bytes: Vec<_> = (0..op.access.size).map(byte).collect();
    for byte in bytes {
        access(builder, byte, ZERO);
    }
}
