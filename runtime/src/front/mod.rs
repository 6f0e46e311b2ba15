//! The front end: from guest code to a graph of blocks, and from that to SSA.

pub(crate) mod cfg;
pub(crate) mod lift;
