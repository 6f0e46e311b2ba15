//! Analyses and rewrites of the IR. Each is one file with one entry point, and `pipeline` runs them in order.
//!
//! The examples in their headers are written as `wavelift translate JOB --ir-after PASS` prints the IR, without the pcs
//! and without the lines that play no part. `%n` is a value of the shader, and `$n` a planned value, which the host
//! works out for each dispatch. A global access shows its base, offset and extent in brackets, and after `if` the lanes
//! that make it. `tests/passes/` has whole examples.

mod aliasing;
mod branch_proof;
mod buffer_usage;
mod confinement;
pub(crate) mod graphics;
mod lane_local;
mod linearise;
mod lockstep;
mod loop_invariants;
mod masks;
mod memory;
mod pack;
mod planner;
mod polls;
mod precedence;
mod promote;
mod reductions;
mod rejoin;
mod scans;
mod sharing;
mod trace;
mod uniformity;
mod voteless_regions;

pub(crate) use buffer_usage::{BufferUsage, buffer_usage};
pub(crate) use confinement::Confinement;
pub(crate) use lane_local::lane_local;
pub(crate) use linearise::linearise;
pub(crate) use lockstep::{Lockstep, lockstep};
pub(crate) use masks::recover_masks;
pub(crate) use memory::{Lowering, fits, lower_memory};
pub(crate) use pack::{pack, private_stride};
pub(crate) use polls::{Poll, expose_polls, polls};
pub(crate) use promote::promote_private;
pub(crate) use rejoin::early_rejoins;
pub(crate) use sharing::{Sharing, sharing};
pub(crate) use trace::{Traces, trace};
pub(crate) use uniformity::{Level, Uniformity};

pub(crate) use crate::ir::Program;
