//! The registers of a wave whose shader is two stages merged.

use wavelift_runtime::guest::groups::Term;
use wavelift_runtime::model::Input;

use super::wave::Registers;

impl<'w> Registers<'w, '_> {
    /// As `start`, with the two addresses that it has besides.
    pub fn start_merged(&self, active: Term<'w>) {
        self.start([8, 5], active);
        [0, 1, 6, 7].into_iter().zip(0..).for_each(|(sgpr, index)| self.sgpr(sgpr, self.extra(index)));
    }

    /// How many of a group's first so many lanes are this wave's.
    pub fn share(&self, lanes: Term<'w>) -> Term<'w> {
        let width = self.program.shape.wave;
        lanes.beyond(self.writer.input(Input::WaveIndex) * width).at_most(width)
    }
}
