//! Rewrites of the IR. Each is one file with one entry point, and `pipeline` runs them in order.
//!
//! The examples in their headers are written as `wavelift translate JOB --ir-after PASS` prints the IR, without the pcs
//! and without the lines that play no part. `%n` is a value of the shader, and `$n` a planned value, which the host
//! works out for each dispatch. A global access shows its base, offset and extent in brackets, and after `if` the lanes
//! that make it. `tests/passes/` has whole examples.

mod io;
mod loop_invariants;
mod memory;
mod simplify;
mod waves;

pub(crate) use self::io::copies::write_supplies;
pub(crate) use self::io::delicate::delicate_words;
pub(crate) use self::io::interpolation::{expand_interpolation, flatten_interpolation, recognise_interpolation};
pub(crate) use self::io::missing_inputs::{MissingInputs, check_missing_inputs};
pub(crate) use self::io::supplies::read_supplies;
pub(crate) use self::io::unread_inputs::drop_unread_input;
pub(crate) use self::io::wave_memory::{replicate_shared, split_shared, wave_accesses};
pub(crate) use self::io::whole_waves::{can_run_whole_waves, run_whole_waves};
pub(crate) use self::memory::{Lowering, lower_memory};
pub(crate) use self::simplify::lane_reads::simplify_lane_reads;
pub(crate) use self::simplify::masks::recover_masks;
pub(crate) use self::simplify::merge_writes::merge_writes;
pub(crate) use self::simplify::promote::promote_private;
pub(crate) use self::waves::early_ends::keep_ended_waves;
pub(crate) use self::waves::helpers::write_for_helpers;
pub(crate) use self::waves::lane_local::{lane_local, lane_local_regardless};
pub(crate) use self::waves::linearise::linearise;
pub(crate) use self::waves::order_lanes::{Barriers, order_lanes};
pub(crate) use self::waves::pack::{pack, private_stride};
pub(crate) use self::waves::partial_wave::{Group, UnknownLane, partial_wave};
pub(crate) use self::waves::patch_barriers::add_patch_barriers;
pub(crate) use self::waves::waterfalls::undo_waterfalls;
