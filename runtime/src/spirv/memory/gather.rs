//! Orders a block's values so that its loads through the page table lie side by side, and share one walk of it.
//!
//! A traced load goes through the page table only where it misses its binding. Left in place, that branch makes the
//! host wait for each load before it starts the next, and drivers inline a walk at each. So such a load waits, with all
//! that depends on it, until something has an effect:
//!
//! ```text
//! // before                                    // after
//! %3 = Load 1x4 Resource(0)[..] if %2          %3 = Load 1x4 Resource(0)[..] if %2
//! %6 = Load 1x4 Paged[..] if %5                %11 = Load 1x4 Resource(0)[..] if %10
//! %8: b32 = select %2, %4, %7                  %6 = Load 1x4 Paged[..] if %5
//! %11 = Load 1x4 Resource(0)[..] if %10        %14 = Load 1x4 Paged[..] if %13
//! %14 = Load 1x4 Paged[..] if %13              %8: b32 = select %2, %4, %7
//! ```
//!
//! These loads keep their order among themselves and against every effect, so the first fault stays the first.

use crate::ir::{Action, Ir, Kind, MemoryOp, Place, Program};
use crate::model::Value;
use crate::model::ids::SpanTable;

/// The most loads that share a walk, and the most words that they give. Those all stay in registers until it is over.
const MAX_LOADS: usize = 16;
const MAX_WORDS: usize = 32;
/// An untraced load takes the walk every time, and sharing it is slower. So in a shader with this few, each has its own.
const MAX_UNSHARED: usize = 16;

struct Schedule {
    order: Vec<Value>,
    /// The loads that wait, with their results.
    loads: Vec<Value>,
    /// What depends on those.
    users: Vec<Value>,
    is_waiting: SpanTable<bool>,
    count: usize,
    words: usize,
}

fn is_paged_load(op: &MemoryOp) -> bool {
    op.place == Place::Paged && op.action == Action::Load && !op.access.coherent
}

pub(crate) fn gather_paged_loads(ir: &Ir, Program { live, .. }: &mut Program) {
    let loads = live.non_arithmetic().filter(|&value| ir.memory_op(value).is_some_and(is_paged_load));
    let blocks = Vec::from_iter(loads.filter_map(|value| ir[value].block()));
    let mut schedule = None;
    for run in blocks.chunk_by(|a, b| a == b).filter(|run| run.len() > 1) {
        let schedule = schedule.get_or_insert_with(|| {
            let (order, loads, users) = Default::default();
            Schedule { order, loads, users, is_waiting: SpanTable::filled(false, live.span()), count: 0, words: 0 }
        });
        schedule.arrange(ir, live.run(run[0]), blocks.len() > MAX_UNSHARED);
        live.reorder(run[0], &schedule.order);
    }
}

impl Schedule {
    fn arrange(&mut self, ir: &Ir, values: &[Value], takes_untraced: bool) {
        self.order.clear();
        // The instruction of the latest load from a binding.
        let mut traced = None;
        for &value in values {
            let mut depends = false;
            ir.for_each_operand(value, |operand| depends |= self.is_waiting.get(operand) == Some(&true));
            let list = match ir.memory_op(value) {
                Some(op) if is_paged_load(op) && (takes_untraced || traced == Some(op.pc)) => {
                    let words = usize::from(op.access.count);
                    if depends || self.count == MAX_LOADS || self.words + words > MAX_WORDS {
                        self.release();
                    }
                    (self.count, self.words, depends) = (self.count + 1, self.words + words, true);
                    &mut self.loads
                }
                op if ir.has_effect(value) || op.is_some_and(|op| op.place == Place::Paged || op.access.coherent) => {
                    self.release();
                    depends = false;
                    &mut self.order
                }
                None if depends && is_paged_result(ir, value) => &mut self.loads,
                op => {
                    traced = op.map(|op| op.pc).or(traced);
                    if depends { &mut self.users } else { &mut self.order }
                }
            };
            list.push(value);
            self.is_waiting[value] = depends;
        }
        self.release();
    }

    fn release(&mut self) {
        for value in self.loads.drain(..).chain(self.users.drain(..)) {
            self.is_waiting[value] = false;
            self.order.push(value);
        }
        (self.count, self.words) = (0, 0);
    }
}

fn is_paged_result(ir: &Ir, value: Value) -> bool {
    matches!(ir[value].kind, Kind::Element(_)) && ir.memory_op(ir[value].operands[0]).is_some_and(is_paged_load)
}
