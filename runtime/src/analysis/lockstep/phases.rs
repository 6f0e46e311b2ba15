//! Groups the accesses that a wave may make between one barrier and the next.
//!
//! Barriers cut blocks into *pieces*. A *phase* starts at the entry or at a barrier, and takes in every piece that it
//! reaches without passing another barrier. Only accesses that share a phase can rely on lockstep.
//!
//! ```text
//! // the IR                                   // phases
//! loop b2():
//!     %4 = Load 1x4 Shared[0, %2, 0] ..       the entry's, and that of %8
//!     %6: b1 = Barrier
//!     %7 = Store 1x4 Shared[0, %1, 0] ..      that of %6
//!     %8: b1 = Barrier
//!     jump b2()
//! ```
//!
//! Without `%8`, the phase of `%6` would come round the loop to the load. Such a pair is *cyclic*: its accesses may
//! belong to different trips, so a value of the loop need not be the same for both.

use crate::ir::{Block, Ir, Kind, Program};
use crate::model::ids::{Id, Table};
use crate::model::{Space, Value};

/// Sweeps after which every piece is taken to lie in every phase.
const MAX_SWEEPS: usize = 6;

/// Sets of phases. Past 64, phases share bits.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::analysis) struct Phases {
    all: u64,
    /// Those that may have come round a loop.
    looped: u64,
}

impl Phases {
    pub fn meet(self, other: Self) -> bool {
        self.all & other.all != 0
    }

    pub fn join(self, other: Self) -> Self {
        Self { all: self.all | other.all, looped: self.looped | other.looped }
    }

    /// Whether a phase may take a back edge between the two.
    pub fn are_cyclic(self, other: Self) -> bool {
        (self.looped | other.looped) & self.all & other.all != 0
    }
}

/// An access or a fence.
#[derive(Clone, Copy)]
pub(in crate::analysis) struct Member {
    /// Members of different groups share no phase.
    pub group: usize,
    pub value: Value,
    pub phases: Phases,
}

fn root(parents: &mut [usize], mut piece: usize) -> usize {
    while parents[piece] != piece {
        (parents[piece], piece) = (parents[parents[piece]], parents[parents[piece]]);
    }
    piece
}

/// The members, by group and then in order.
pub(in crate::analysis) fn members(ir: &Ir, Program { body, live }: &Program) -> Vec<Member> {
    // Each block's first piece has the block's number.
    let mut last_pieces: Table<Block, _> = (0..body.blocks.len()).collect();
    let mut phases = vec![Phases::default(); body.blocks.len()];
    phases[0].all = 1;
    let mut members = Vec::with_capacity(32);
    for value in live.non_arithmetic() {
        let Some(block) = ir[value].block() else { continue };
        match ir[value].kind {
            Kind::Barrier | Kind::Rendezvous => {
                last_pieces[block] = phases.len();
                phases.push(Phases { all: 1 << ((phases.len() + 1 - body.blocks.len()) % 64), looped: 0 });
            }
            Kind::Memory(index) if ir.memory[index].access.space == Space::Private => {}
            Kind::Memory(_) | Kind::Fence => {
                members.push(Member { group: last_pieces[block], value, phases: Phases::default() });
            }
            _ => {}
        }
    }
    let mut parents: Vec<_> = (0..phases.len()).collect();
    for sweep in 0..=MAX_SWEEPS {
        let mut is_settled = true;
        for (block, data) in body.blocks.entries() {
            let Phases { all, looped } = phases[last_pieces[block]];
            for &target in data.exit.successors() {
                let to = target.to_index();
                let (before, looped) = (phases[to], if target <= block { all } else { looped });
                phases[to] = Phases { all: before.all | all, looped: before.looped | looped };
                is_settled &= target > block || phases[to] == before;
                if sweep == 0 {
                    let joined = root(&mut parents, to);
                    parents[joined] = root(&mut parents, last_pieces[block]);
                }
            }
        }
        if is_settled {
            break;
        } else if sweep == MAX_SWEEPS {
            phases.fill(Phases { all: u64::MAX, looped: u64::MAX });
        }
    }
    for member in &mut members {
        (member.phases, member.group) = (phases[member.group], root(&mut parents, member.group));
    }
    members.sort_by_key(|member| member.group);
    members
}
