//! Leaves interpolation to the host wherever the shader does it in the usual way.
//!
//! The guest computes `V0 + (V1 - V0) * I + (V2 - V0) * J` itself. Where I and J are the launch's own, that becomes one
//! input. A host declares each parameter in one way only, so one that is also read in another way stays as the guest
//! wrote it, and needs real barycentrics. Without those, see `withheld`.

use super::withheld::withhold;
use crate::Op;
use crate::error::{Cause, FaultKind};
use crate::ir::{Builder, Ir, Kind, Rewrite, ValueMap, rebuild};
use crate::machine::{Input, Pc, Value};
use crate::passes::Program;
use crate::stage::{Interpolation, StageInput};

struct Recognition {
    map: ValueMap,
    /// A bit for each parameter that is left as it is.
    skipped: u32,
}

/// A bit for each parameter that is read in each way.
#[derive(Default)]
struct Reads {
    /// With perspective, and with none.
    interpolated: [u32; 2],
    /// At the first vertex, and at the others.
    at_vertices: [u32; 2],
    has_weights: bool,
}

impl Reads {
    fn of(ir: &Ir, program: &Program) -> Self {
        let mut reads = Self::default();
        for input in program.live.notable().filter_map(|value| stage_input(ir, value)) {
            match input {
                StageInput::Interpolated(slot, how) => reads.interpolated[usize::from(how.linear)] |= 1 << (slot / 4),
                StageInput::Vertex(slot, vertex) => reads.at_vertices[usize::from(vertex > 0)] |= 1 << (slot / 4),
                StageInput::Weight(..) => reads.has_weights = true,
                _ => {}
            }
        }
        reads
    }
}

pub(super) fn stage_input(ir: &Ir, value: Value) -> Option<StageInput> {
    match ir[value].kind {
        Kind::Input(Input::Stage(input)) => Some(input),
        _ => None,
    }
}

pub(crate) fn interpolate(ir: &mut Ir, program: &Program, has_barycentrics: bool) -> Result<Program, (Pc, Cause)> {
    let recognise = |ir: &mut Ir, skipped| {
        let body =
            rebuild(ir, &program.body, &program.live, &mut Recognition { map: ValueMap::new(&program.live), skipped });
        Program::new(ir, body)
    };
    let recognised = recognise(ir, 0);
    let Reads { interpolated: [perspective, linear], at_vertices: [first, others], has_weights } =
        Reads::of(ir, &recognised);
    let mixed = perspective & linear | (perspective | linear) & (first | others);
    if has_barycentrics {
        return Ok(if mixed == 0 { recognised } else { recognise(ir, mixed) });
    } else if mixed | others == 0 && !has_weights {
        return Ok(recognised);
    }
    let withheld = withhold(ir, &recognised, FaultKind::Barycentrics, |input| match input {
        StageInput::Interpolated(slot, how) => how.linear && perspective >> (slot / 4) & 1 != 0,
        StageInput::Vertex(slot, vertex) => vertex > 0 || mixed >> (slot / 4) & 1 != 0,
        input => matches!(input, StageInput::Weight(..)),
    });
    let reason = "it has no barycentrics, and the shader interpolates in a way of its own";
    withheld.map_err(|pc| (pc, Cause::Host(reason.into())))
}

/// The slot, the interpolation and the sum so far, if `value` adds the share of this vertex.
fn step(ir: &Ir, value: Value, vertex: u8) -> Option<(u8, Interpolation, Value)> {
    // The shader may take these steps with its own instructions.
    let operands = |ops: &[Op], value| ops.iter().find_map(|&op| ir.operands_of(op, value));
    let [slope, weight, sum] = operands(&[Op::Fma, Op::IeeeFmaFtz, Op::IeeeFma], value)?;
    let [far, near, _] = operands(&[Op::FSub, Op::IeeeSub], slope)?.map(|operand| stage_input(ir, operand));
    let (StageInput::Vertex(slot, 0), StageInput::Weight(how, weighed)) = (near?, stage_input(ir, weight)?) else {
        return None;
    };
    (far == Some(StageInput::Vertex(slot, vertex)) && weighed == vertex).then_some((slot, how, sum))
}

fn interpolated(ir: &Ir, value: Value) -> Option<(u8, Interpolation)> {
    let (slot, how, sum) = step(ir, value, 2)?;
    let (same_slot, same_way, start) = step(ir, sum, 1)?;
    ((same_slot, same_way) == (slot, how) && stage_input(ir, start) == Some(StageInput::Vertex(slot, 0)))
        .then_some((slot, how))
}

impl Rewrite for Recognition {
    fn map(&mut self) -> &mut ValueMap {
        &mut self.map
    }

    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        match interpolated(builder.ir, old).filter(|(slot, _)| self.skipped >> (slot / 4) & 1 == 0) {
            Some((slot, how)) => self.map.set(old, builder.input(Input::Stage(StageInput::Interpolated(slot, how)))),
            None => self.map.copy(builder, old),
        }
    }
}
