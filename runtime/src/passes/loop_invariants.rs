//! Proves that a loop leaves a boolean unchanged, by assuming so and checking the back edge.
//!
//! A loop often narrows the execution mask and then restores it. The builder meets the header first, where that cannot
//! be seen yet, and would give the mask a parameter. So a pass *assumes* that each boolean keeps its entry value, and
//! builds the loop with that value. If the back edge then carries the same value, the assumption holds by induction:
//!
//! ```text
//! // without the assumption      // with it
//!     jump b2(true)                  jump b2()
//! loop b2(%1):                   loop b2():
//!     %3: b1 = and %1, %2            %3 = Store .. if %2
//!     %4 = Store .. if %3            jump b2()
//!     jump b2(%1)
//! ```
//!
//! Otherwise the assumption is *refuted*, and the pass builds the body again without it. This file keeps the refuted
//! assumptions from one round to the next.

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
