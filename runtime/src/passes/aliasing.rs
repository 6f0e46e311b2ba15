//! Which image accesses may reach the same image.
//!
//! Two descriptors that the dispatch decides are told apart by their identities, and the plan checks that for every
//! dispatch. One that the shader picks may be any image. A host's sampled view is not ordered after its stores, so a
//! load that may follow a write to its image goes through a storage view.

use super::Program;
use crate::error::Cause;
use crate::ir::{FALSE, ImageOp, Ir, Kind, MemoryOp};
use crate::machine::{Pc, Value};
use crate::plan::Preview;
use crate::{Op, Type};

/// The most written images that others are told apart from. Any further one may be every image.
const MAX_WRITTEN: usize = 32;

#[derive(Default)]
pub(crate) struct Aliasing {
    /// Pairs of identities that differ, the written one first, sorted.
    apart: Vec<[Value; 2]>,
    /// The loads that need a storage view, sorted.
    storage_loads: Vec<Value>,
    /// What the plan must check for this to hold.
    pub guards: Vec<(Value, u64)>,
    /// A sample that would miss an earlier store.
    pub refusal: Option<(Pc, Cause)>,
}

impl Aliasing {
    pub fn of(ir: &mut Ir, program: &Program, preview: &mut Preview<'_>) -> Self {
        let mut aliasing = Self::default();
        if ir.units.is_empty() {
            return aliasing;
        }
        let access = |value| ir.memory_op(value).and_then(|op| Some((value, *op, *ir.image_op(op)?)));
        let accesses: Vec<(Value, MemoryOp, ImageOp)> = program.live.notable().filter_map(access).collect();
        // Each written image, with its first write.
        let mut written: Vec<(Option<Value>, Value, &MemoryOp)> = Vec::new();
        for (value, op, image) in accesses.iter().filter(|access| access.1.writes()) {
            let is_known = |identity| written.iter().any(|earlier| earlier.0 == identity);
            let identity = image.identity.filter(|_| is_known(image.identity) || written.len() < MAX_WRITTEN);
            if !is_known(identity) {
                written.push((identity, *value, op));
            }
        }
        for (value, op, image) in &accesses {
            let mut needs_storage = false;
            for &(identity, write, store) in &written {
                if image.filter.is_some() {
                    if write < *value && identity.is_some() && store.offset == op.offset {
                        let cause = Cause::Host("it cannot sample what the same dispatch has stored".into());
                        aliasing.refusal.get_or_insert((op.pc, cause));
                    }
                    continue;
                }
                let pair = identity.zip(image.identity).map(<[Value; 2]>::from);
                if let Some([a, b]) = pair.filter(|&[a, b]| preview.value(ir, a) != preview.value(ir, b)) {
                    aliasing.apart.push([a, b]);
                } else {
                    needs_storage |= pair.is_some() || write < *value || share_a_loop(ir, write, *value);
                }
            }
            if !op.writes() && image.storable && (needs_storage || op.access.coherent && !written.is_empty()) {
                aliasing.storage_loads.push(*value);
            }
        }
        aliasing.apart.sort_unstable();
        aliasing.apart.dedup();
        let are_equal = |&[a, b]: &[Value; 2]| (ir.float(Kind::Op(Op::Eq), Type::Bool, [a, b, FALSE]), 0);
        aliasing.guards = aliasing.apart.iter().map(are_equal).collect();
        aliasing
    }

    /// Whether an access can see or disturb a write.
    pub fn may_meet(&self, write: &ImageOp, other: &ImageOp) -> bool {
        let pair = write.identity.zip(other.identity).map(<[Value; 2]>::from);
        other.filter.is_none() && pair.is_none_or(|pair| self.apart.binary_search(&pair).is_err())
    }

    pub fn needs_storage(&self, load: Value) -> bool {
        self.storage_loads.binary_search(&load).is_ok()
    }
}

/// Whether a loop holds both `later` and `earlier`, so that the first can come before the second.
fn share_a_loop(ir: &Ir, later: Value, earlier: Value) -> bool {
    let [Some(later), Some(earlier)] = [later, earlier].map(|value| ir[value].block()) else { return true };
    std::iter::successors(ir.nests[later].header, |&header| ir.nests[header].outer).any(|header| header <= earlier)
}
