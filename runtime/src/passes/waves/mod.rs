//! The passes that map a wave's lanes to the host's invocations.

pub(super) mod early_ends;
pub(super) mod helpers;
pub(super) mod lane_local;
pub(super) mod linearise;
mod missing_lanes;
pub(super) mod order_lanes;
pub(super) mod pack;
pub(super) mod partial_wave;
pub(super) mod patch_barriers;
pub(super) mod waterfalls;
