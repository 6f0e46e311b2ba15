//! What the launches of groups share in filling a wave's registers.

use wavelift_runtime::guest::groups::{Operand, Term, Writer};
use wavelift_runtime::model::Input;

use super::Generation;
use super::program::{CommonState, Start};

pub(super) struct Registers<'w, 'a> {
    pub writer: Writer<'w>,
    pub program: &'a CommonState,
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
        self.writer.with(|machine| machine.write(Generation::RING_START, start.value));
    }

    /// One of the arguments after the user data.
    pub fn extra(&self, index: u16) -> Term<'w> {
        self.writer.input(Input::Argument(self.program.user_data as u16 + index))
    }

    /// Fills in the user data, any scratch offset, MODE and EXEC.
    pub fn start(&self, sgprs: [u16; 2], active: Term<'w>) {
        self.writer.with(|machine| self.program.enter_graphics(&mut Start(machine), sgprs, active.value));
    }

    /// The same with the user data from s0 on, and these words after it.
    pub fn start_with(&self, words: Vec<Term<'w>>, active: Term<'w>) {
        let first = self.program.user_data as u16;
        self.start([0, first + words.len() as u16], active);
        words.into_iter().zip(first..).for_each(|(word, index)| self.sgpr(index, word));
    }
}
