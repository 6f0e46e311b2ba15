//! Proves that an address lies outside a range, under a condition that the plan checks.
//!
//! An address that is a planned pointer plus offsets lies only so far from that pointer. The offsets' own bounds say how
//! far, or the range check under which the guest makes the access:
//!
//! ```text
//! %2: b32 = add %1, 4
//! %3: b1 = ult $5, %2
//! %4: b1 = not %3                      the access's condition
//! %5: b64 = pack %1, 0
//! %6: b64 = add %5, $4                 at most $5 past $4, or nearly 4 GiB past it if %2 has wrapped
//! ```

use smallvec::SmallVec;

use super::Lifter;
use crate::ir::{Ir, TRUE, ZERO, consequences};
use crate::isa::Machine;
use crate::model::{Ops, Value};
use crate::{Op, Type};

/// How deep a sum is taken apart.
const MAX_DEPTH: u32 = 4;
/// Constants count as at least this much either way, so that the accesses through one pointer share a guard.
const MIN_MARGIN: u64 = 1 << 12;
/// Terms below this, and a pointer below `MAX_POINTER`, make no sum that wraps.
const MAX_TERM: u64 = 1 << 56;
const MAX_POINTER: u64 = 1 << 63;

fn add_terms(ir: &Ir, sum: Value, depth: u32, terms: &mut SmallVec<[Value; 4]>) {
    let is_split = |&[_, b, _]: &[Value; 3]| depth > 0 && (!ir[sum].is_planned() || ir[b].is_constant());
    match ir.operands_of(Op::Add, sum).filter(is_split) {
        Some([a, b, _]) => [a, b].into_iter().for_each(|term| add_terms(ir, term, depth - 1, terms)),
        None => terms.push(sum),
    }
}

/// A planned word that `offset` plus a small constant does not exceed `when` this holds, and that constant.
fn checked_limit(ir: &Ir, when: Value, offset: Value) -> Option<(Value, u64)> {
    let [word, ZERO, _] = ir.operands_of(Op::Pack, offset)? else { return None };
    let mut found = None;
    consequences(ir, when, true, |term, holds| {
        let sides = ir.operands_of(Op::ULt, term).map(|[a, b, _]| if holds { (a, b) } else { (b, a) });
        let sides = sides.filter(|&(_, limit)| ir[limit].is_planned() && ir[limit].ty == Type::B32);
        found = sides.and_then(|(checked, limit)| Some((limit, ir.lead(checked, word)?)));
        found.is_some()
    });
    found
}

impl Lifter<'_, '_> {
    /// Whether `address` misses the `bytes` from `start` wherever `when` holds. The range must end by 4 GiB.
    pub(super) fn is_seen_outside(&mut self, [when, address, start, bytes]: [Value; 4]) -> Option<bool> {
        let (start, ir, mut terms) = (self.as_constant(start)?, &*self.builder.ir, SmallVec::new());
        let end = Some(start + ir.as_constant(bytes)?).filter(|&end| end <= 1 << 32)?;
        add_terms(ir, address, MAX_DEPTH, &mut terms);
        let constant = terms.iter().filter_map(|&term| ir.as_constant(term)).fold(0, u64::wrapping_add);
        let (pointers, offsets): (Vec<_>, Vec<_>) =
            terms.into_iter().filter(|&term| !ir[term].is_constant()).partition(|&term| ir[term].is_planned());
        let constant = (constant as i64).unsigned_abs();
        if pointers.is_empty() || constant >= MAX_TERM || offsets.iter().any(|&term| ir[term].max >= MAX_TERM) {
            return None;
        }
        let most: u64 = offsets.iter().map(|&term| ir[term].max).sum();
        let limit = if let [offset] = offsets[..] { checked_limit(ir, when, offset) } else { None };
        let margin = (constant + limit.map_or(0, |(_, lead)| lead)).next_power_of_two().max(MIN_MARGIN);

        let builder = &mut self.builder;
        let pointer = pointers.into_iter().reduce(|sum, term| builder.op(Op::Add, &[sum, term]))?;
        let span = match limit {
            Some((limit, _)) => builder.op(Op::Pack, &[limit, ZERO]),
            None => builder.constant(Type::B64, most),
        };
        let last = builder.op(Op::Add, &[pointer, span]);
        let [is_tiny, is_before_end, is_plain] =
            [margin, end + margin, MAX_POINTER].map(|bits| builder.op_with(Op::ULt, pointer, bits));
        // An offset whose check has wrapped takes a pointer that is not tiny past 4 GiB.
        let (is_short, is_large) = (builder.op_with(Op::ULt, last, start.saturating_sub(margin)), builder.not(is_tiny));
        let is_below = builder.and(is_short, is_large);
        let is_outside = builder.select(is_before_end, is_below, is_plain);
        Some(self.specialize(is_outside) == TRUE)
    }
}
