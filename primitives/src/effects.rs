//! What the generator derives from a body, and the runtime reads.

use std::ops::BitOrAssign;

/// What an instruction may do besides compute, as derived from its body.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    /// It may branch, call or end the wave.
    pub control: bool,
    /// It may wait at a barrier.
    pub barrier: bool,
    /// It may read memory.
    pub loads: bool,
    /// It may write memory, or show the wave what others wrote.
    pub stores: bool,
    /// Bit `n` is set if it may read the `n`th register file.
    pub reads: u32,
    /// Bit `n` is set if it may write the `n`th register file.
    pub writes: u32,
}

impl BitOrAssign for Effects {
    fn bitor_assign(&mut self, other: Self) {
        self.control |= other.control;
        self.barrier |= other.barrier;
        self.loads |= other.loads;
        self.stores |= other.stores;
        self.reads |= other.reads;
        self.writes |= other.writes;
    }
}
