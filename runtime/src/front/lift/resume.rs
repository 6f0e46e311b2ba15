//! Lifts the nodes at which resumable waves meet.

use std::ops::Range;

use super::Lifter;
use crate::front::cfg::{ENDED, Holds, Selector};
use crate::ir::{FALSE, Kind};
use crate::model::Value;
use crate::{Op, Type};

impl Lifter<'_, '_> {
    fn stopped_in(&mut self, places: Range<u32>) -> Value {
        let place = self.registers.get(self.added.selector(Selector::Resume));
        let past_first = self.builder.op_with(Op::Sub, place, places.start.into());
        self.builder.op_with(Op::ULt, past_first, (places.end - places.start).into())
    }

    pub(super) fn rendezvous(&mut self, first_pause: Option<u32>) {
        let place = self.registers.get(self.added.selector(Selector::Resume));
        let has_ended = self.builder.op_with(Op::Eq, place, ENDED.into());
        let pauses = first_pause.map_or(FALSE, |first| self.stopped_in(first..ENDED));
        self.condition = self.builder.emit(Kind::Rendezvous, Type::Bool, [has_ended, pauses, FALSE]);
    }

    pub(super) fn test_holds(&mut self, Holds { barriers, joins }: &Holds) {
        let at_barrier = self.stopped_in(barriers.clone());
        let is_closed = self.builder.emit(Kind::Paused, Type::Bool, [FALSE; 3]);
        self.condition = self.builder.and(at_barrier, is_closed);
        for (join, deeper) in joins {
            let [is_here, is_deeper] = [*join..join + 1, deeper.clone()].map(|places| self.stopped_in(places));
            let some_are_deeper = self.vote(Op::AnyLane, is_deeper);
            let waits = self.builder.and(is_here, some_are_deeper);
            self.condition = self.builder.or(self.condition, waits);
        }
    }
}
