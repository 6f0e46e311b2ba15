//! Proofs about a program. None of them builds a new body.
//!
//! The examples in their headers are written as those of [`passes`](crate::passes) are.

mod aliasing;
pub(crate) mod branch_proof;
mod buffer_usage;
mod confinement;
pub(crate) mod decisions;
mod divergent_regions;
pub(crate) mod lane_index;
mod limits;
mod local_barriers;
mod lockstep;
mod polls;
mod precedence;
pub(crate) mod quads;
pub(crate) mod reductions;
mod rejoin;
mod scans;
mod settled_loads;
mod sharing;
mod trace;
mod uniformity;
pub(crate) mod voteless_regions;
pub(crate) mod waterfalls;

pub(crate) use self::buffer_usage::{BufferUsage, buffer_usage};
pub(crate) use self::confinement::Confinement;
pub(crate) use self::divergent_regions::voteless_tests;
pub(crate) use self::limits::highest_offset;
pub(crate) use self::local_barriers::local_barriers;
pub(crate) use self::lockstep::{LocalRanges, Lockstep, lockstep};
pub(crate) use self::polls::{Poll, expose_polls, polls};
pub(crate) use self::rejoin::early_rejoins;
pub(crate) use self::settled_loads::SettledLoads;
pub(crate) use self::sharing::{Sharing, sharing};
pub(crate) use self::trace::{Traces, trace};
pub(crate) use self::uniformity::{Level, Uniformity};
