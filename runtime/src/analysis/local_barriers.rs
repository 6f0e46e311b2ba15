//! Finds the barriers that need to order only LDS, in a shader whose other barriers order buffers and images too.
//!
//! Many shaders write their results last. No write comes before an earlier barrier, and the last barrier is enough to
//! keep the reads ahead of the writes:
//!
//! ```text
//! %2 = Load 1x4 Global[%1, 0, 0] if true
//! %4: b1 = Barrier                            // orders only LDS
//! %7: b1 = Barrier
//! %9 = Store 1x4 Global[%8, 0, 0] ..
//! ```

use super::precedence::Precedence;
use crate::ir::{Ir, Kind, Program};
use crate::model::ids::Table;
use crate::model::{Space, Value};

/// They are sorted. The shader must not synchronise through memory.
pub(crate) fn local_barriers(ir: &Ir, Program { body, live }: &Program) -> Vec<Value> {
    let is_barrier = |value: Value| ir[value].kind == Kind::Barrier;
    if live.non_arithmetic().filter(|&value| is_barrier(value)).nth(1).is_none() {
        return Vec::new();
    }
    let is_write = |value: Value| {
        ir.memory_op(value).is_some_and(|op| op.writes() && !matches!(op.access.space, Space::Shared | Space::Private))
    };
    let events = live.non_arithmetic().filter(|&value| is_barrier(value) || is_write(value));
    let events = Vec::from_iter(events.filter_map(|value| Some((ir[value].block()?, value))));
    let writes = events.iter().filter(|event| is_write(event.1));
    let Some(first_write) = writes.map(|event| Precedence::earliest(ir, event.1)).min() else { return Vec::new() };

    // Whether a write may follow the end of each block, with no barrier between.
    let mut leads_to_write = Table::filled(false, body.blocks.len());
    let (mut has_events, mut pending) = (leads_to_write.clone(), Vec::new());
    for &(block, value) in &events {
        pending.extend((!std::mem::replace(&mut has_events[block], true) && is_write(value)).then_some(block));
    }
    while let Some(block) = pending.pop() {
        for &from in &body.blocks[block].predecessors {
            pending.extend((!std::mem::replace(&mut leads_to_write[from], true) && !has_events[from]).then_some(from));
        }
    }
    let early = events.iter().enumerate().take_while(|&(_, &point)| point < first_write);
    let local = early.filter(|&(index, &(block, _))| match events.get(index + 1) {
        Some(&(own, next)) if own == block => is_barrier(next),
        _ => !leads_to_write[block],
    });
    local.map(|(_, event)| event.1).collect()
}
