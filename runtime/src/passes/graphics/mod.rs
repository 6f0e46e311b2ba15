//! The passes of vertex and pixel shaders, whose invocations the host makes: one for each lane, and none to spare.

mod absent;
mod interpolation;
mod quads;
mod spread;
mod withheld;

pub(crate) use interpolation::interpolate;
pub(crate) use quads::{needs_quad, quad_pattern, quads_stay_together};
pub(crate) use spread::{Group, spread};
