//! Lifts a vertex or geometry shader as the compute shader that [stands in](StandIn) for it.

use super::Lifter;
use crate::guest::Guest;
use crate::guest::groups::{Lane, StandIn, write};
use crate::model::stage::Stage;
use crate::model::{Register, Value};

impl<'a> Lifter<'a, '_> {
    /// The stage that the guest's code was written for.
    pub(super) fn guest_stage(&self) -> Stage {
        self.stand_in.map_or(self.builder.ir.stage(), |own| own.guest().stage())
    }

    /// Its registers follow those that recovery adds.
    pub(super) fn in_lane<T>(&mut self, stage: &StandIn<'_>, work: impl FnOnce(Lane<'_, '_>) -> T) -> T {
        let first = Register(self.added.end() as u16);
        write(self, |writer| work(Lane { stage, writer, first }))
    }

    /// Starts a shader. A lane of a stand-in that has no vertex or primitive ends at once.
    pub(super) fn enter_any(&mut self, guest: &'a dyn Guest) {
        let Some(own) = guest.stand_in() else { return self.enter(guest) };
        let is_idle: Value = self.in_lane(own, |lane| (!lane.start()).value);
        self.stand_in = Some(own);
        self.enter(guest);
        self.condition = self.builder.or(self.condition, is_idle);
    }
}
