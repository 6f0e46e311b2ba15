//! Operations that a host may lack, built from those that it has.

pub(crate) mod atomics;
pub(crate) mod ranges;
pub(crate) mod softfloat;
