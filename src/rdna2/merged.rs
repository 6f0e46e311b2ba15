//! What the launches of groups share in filling a wave's registers.

use wavelift_runtime::guest::groups::{Operand, Term, Writer};
use wavelift_runtime::model::Input;

use super::isa::Rdna2;
use super::program::{CommonState, Start};

/// The unit of `LDS_SIZE` in `SPI_SHADER_PGM_RSRC2_GS` and `RSRC2_HS`.
pub(super) const LDS_GRANULE: u32 = 512;

pub(super) struct Registers<'w, 'a> {
    pub writer: Writer<'w>,
    program: &'a CommonState,
}

impl<'w, 'a> Registers<'w, 'a> {
    pub fn new(writer: Writer<'w>, program: &'a CommonState) -> Self {
        Self { writer, program }
    }

    pub fn sgpr(&self, index: u16, word: impl Operand<'w>) {
        let word = word.term(self.writer);
        self.writer.with(|machine| Start(machine).sgpr(index, word.value));
    }

    pub fn vgprs(&self, first: u16, words: impl IntoIterator<Item = Term<'w>>) {
        for (word, index) in words.into_iter().zip(first..) {
            self.writer.with(|machine| Start(machine).vgpr(index, word.value));
        }
    }

    /// Says where the ring that the wave's offsets stand for starts in the scratch.
    pub fn ring(&self, start: Term<'w>) {
        self.writer.with(|machine| machine.write(Rdna2::RING_START, start.value));
    }

    /// One of the arguments after the user data.
    pub fn extra(&self, index: u16) -> Term<'w> {
        self.writer.input(Input::Argument(self.program.user_data as u16 + index))
    }

    /// Fills in the user data, any scratch offset, MODE and EXEC.
    pub fn start(&self, sgprs: [u16; 2], active: Term<'w>) {
        self.writer.with(|machine| self.program.enter_graphics(&mut Start(machine), sgprs, active.value));
    }

    /// The same for a shader of two halves, with the two addresses that it has besides.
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
