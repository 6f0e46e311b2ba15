//! The passes of the stages whose invocations the host makes: one for each lane, and none to spare.

mod helpers;
mod interpolation;
mod missing_inputs;
mod missing_lanes;
mod partial_wave;
mod quads;
mod unread_inputs;

pub(crate) use helpers::write_for_helpers;
pub(crate) use interpolation::{expand_interpolation, recognise_interpolation};
pub(crate) use missing_inputs::{MissingInputs, check_missing_inputs};
pub(crate) use partial_wave::{Group, partial_wave};
pub(crate) use quads::{needs_quad, quad_pattern, quads_stay_together};
pub(crate) use unread_inputs::drop_unread_input;

use crate::ir::{Ir, Kind};
use crate::machine::{Input, Value};
use crate::passes::Program;

fn input_of(ir: &Ir, value: Value) -> Option<Input> {
    if let Kind::Input(input) = ir[value].kind { Some(input) } else { None }
}

fn has_input(ir: &Ir, program: &Program, input: Input) -> bool {
    program.live.non_arithmetic().any(|value| input_of(ir, value) == Some(input))
}
