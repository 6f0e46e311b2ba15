//! The passes of the stages whose invocations the host makes: one for each lane, and none to spare.

mod arrivals;
pub(super) mod copies;
pub(super) mod delicate;
pub(super) mod interpolation;
pub(super) mod missing_inputs;
pub(super) mod supplies;
pub(super) mod unread_inputs;
pub(super) mod wave_memory;
pub(super) mod whole_waves;

use crate::ir::{Ir, Kind, Program};
use crate::model::{Input, Value};

/// A vertex shader lacks its primitive's vertices just as it lacks that primitive's index.
fn input_of(ir: &Ir, value: Value) -> Option<Input> {
    match ir[value].kind {
        Kind::Input(Input::UNKNOWN_PRIMITIVE) => Some(Input::Stage(crate::model::stage::Slot::PrimitiveIndex, None)),
        Kind::Input(input) => Some(input),
        _ => None,
    }
}

fn has_input(ir: &Ir, program: &Program, input: Input) -> bool {
    program.live.non_arithmetic().any(|value| input_of(ir, value) == Some(input))
}
