//! The passes that every shader takes first, so that later ones see plain values and booleans.

pub(super) mod lane_reads;
pub(super) mod masks;
pub(super) mod merge_writes;
pub(super) mod promote;
