//! The passes of vertex and pixel shaders, whose invocations the host makes: one for each lane, and none to spare.

mod absent;
mod helpers;
mod interpolation;
mod quads;
mod spread;
mod unread;
mod withheld;

pub(crate) use helpers::write_for_helpers;
pub(crate) use interpolation::interpolate;
pub(crate) use quads::{needs_quad, quad_pattern, quads_stay_together};
pub(crate) use spread::{Group, spread};
pub(crate) use unread::{has_input, without_unread};
pub(crate) use withheld::withhold_primitive;
