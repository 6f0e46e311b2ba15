//! Keeps waves going that wait for each other through memory.

use super::{Translator, Unit};
use crate::passes::{self, Uniformity};
use crate::report::Obstacle;

impl Translator<'_> {
    /// Finds the polls, and makes them see other waves' writes. Returns false if the shader must be lifted again, with
    /// pauses, because the host may not run those waves meanwhile.
    pub(super) fn heed_polls(&mut self, Unit { ir, program, .. }: &mut Unit<'_>, uniformity: &mut Uniformity) -> bool {
        if !self.settings.resumable {
            self.polls = passes::polls(ir, program, uniformity);
            if !self.polls.is_empty() && (!self.host.concurrent_subgroups || self.turns() > 1) {
                self.recovery.polls = self.polls.drain(..).map(|poll| poll.pc).collect();
                (self.settings.resumable, self.obstacle) = (true, Obstacle::Poll);
                return false;
            }
        }
        if self.has_fixed_poll() {
            passes::expose_polls(ir, program, &self.polls);
            *uniformity = Uniformity::of(ir, program);
        }
        true
    }

    /// If so, each wave needs a subgroup of its own.
    pub(super) fn has_fixed_poll(&self) -> bool {
        self.polls.iter().any(|poll| poll.is_fixed)
    }
}
