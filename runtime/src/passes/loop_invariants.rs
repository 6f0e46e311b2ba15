//! Optimistic rebuilding: guess that loops leave their booleans unchanged, and start again without the wrong guesses.
//!
//! A loop that narrows the execution mask and restores it does leave it unchanged, but that shows only at its end.

use rustc_hash::FxHashSet;

use crate::ir::Block;

/// Rounds after which nothing is assumed.
const MAX_ROUNDS: usize = 4;

#[derive(Default)]
pub(super) struct LoopInvariants {
    wrong: FxHashSet<(Block, usize)>,
    wrong_before: usize,
    round: usize,
}

impl LoopInvariants {
    pub fn allows(&self, header: Block, variable: usize) -> bool {
        self.round < MAX_ROUNDS && !self.wrong.contains(&(header, variable))
    }

    pub fn refute(&mut self, header: Block, variable: usize) {
        self.wrong.insert((header, variable));
    }

    /// Whether an assumption of this round has turned out wrong.
    pub fn is_refuted(&self) -> bool {
        self.wrong.len() > self.wrong_before
    }

    /// Starts the round afresh.
    pub fn trust_the_rest(&mut self) {
        self.wrong_before = self.wrong.len();
    }

    pub fn next_round(&mut self) {
        self.trust_the_rest();
        self.round += 1;
    }
}
