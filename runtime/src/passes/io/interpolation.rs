//! Chooses between the host's interpolation and arithmetic on the vertices' values. The two forms are equal:
//!
//! ```text
//! %0, %1, %2 = load_input Parameter(5) at 0, 1, 2
//! %i, %j = load_input Weight(1), Weight(2)          <=>    %x = interpolate Parameter(5)
//! %p = fma (fsub %1, %0), %i, %0
//! %x = fma (fsub %2, %0), %j, %p
//! ```
//!
//! [`recognise_interpolation`] goes to the right, for a guest that interpolates by these two fused multiply-adds and
//! asks for it. A host declares each parameter in one way only, so a *mixed* one, which is read in two ways, needs the
//! left form and real barycentrics. [`expand_interpolation`] goes to the left for those. On a host without
//! barycentrics, what remains of the left form is a missing input.

use super::arrivals::input_in;
use super::input_of;
use crate::Op;
use crate::ir::{Body, Builder, Ir, Kind, Program, Rewrite, ValueMap, rebuild};
use crate::model::stage::{Interpolation, Slot};
use crate::model::{Input, Ops, Value};

/// A bit for each parameter that is read in each way.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reads {
    /// With perspective, and with none.
    interpolated: [u32; 2],
    /// At the first vertex, and at the others.
    at_vertices: [u32; 2],
    has_weights: bool,
}

fn has(parameters: u32, word: u8) -> bool {
    parameters >> (word / 4) & 1 != 0
}

impl Reads {
    pub(super) fn of(ir: &Ir, program: &Program) -> Self {
        let mut reads = Self::default();
        for value in program.live.non_arithmetic() {
            if let Kind::InterpolateAt(word, linear) = ir[value].kind {
                reads.interpolated[usize::from(linear)] |= 1 << (word / 4);
            }
        }
        for input in program.live.non_arithmetic().filter_map(|value| input_of(ir, value)) {
            match input {
                Input::Interpolated(word, how) => reads.interpolated[usize::from(how.linear)] |= 1 << (word / 4),
                Input::Stage(Slot::Parameter(word), Some(vertex)) => {
                    reads.at_vertices[usize::from(vertex > 0)] |= 1 << (word / 4);
                }
                Input::Stage(Slot::Weight(..), _) => reads.has_weights = true,
                _ => {}
            }
        }
        reads
    }

    fn mixed(&self) -> u32 {
        let Self { interpolated: [perspective, linear], at_vertices: [first, others], .. } = *self;
        perspective & linear | (perspective | linear) & (first | others)
    }

    pub(super) fn need_barycentrics(&self) -> bool {
        self.mixed() | self.at_vertices[1] != 0 || self.has_weights
    }

    /// Whether only a host with barycentrics has this input. Of a mixed parameter, any other has one interpolation.
    pub(super) fn is_barycentric(&self, input: Input) -> bool {
        match input {
            Input::Interpolated(word, how) => how.linear && has(self.interpolated[0], word),
            Input::Stage(Slot::Parameter(word), Some(vertex)) => vertex > 0 || has(self.mixed(), word),
            _ => matches!(input, Input::Stage(Slot::Weight(..), _)),
        }
    }
}

/// With barycentrics, a mixed parameter stays as the guest wrote it.
pub(crate) fn recognise_interpolation(ir: &mut Ir, program: &Program, has_barycentrics: bool) -> Program {
    let recognise = |ir: &mut Ir, skipped| {
        let body = rebuild(
            ir,
            &program.body,
            &program.live,
            &mut Recognition { map: ValueMap::new(&program.live), body: &program.body, skipped },
        );
        Program::new(ir, body)
    };
    let recognised = recognise(ir, 0);
    match if has_barycentrics { Reads::of(ir, &recognised).mixed() } else { 0 } {
        0 => recognised,
        mixed => recognise(ir, mixed),
    }
}

/// For a host with barycentrics. The program comes back only if it has a mixed parameter.
pub(crate) fn expand_interpolation(ir: &mut Ir, program: &Program) -> Option<Program> {
    let mixed = Some(Reads::of(ir, program).mixed()).filter(|&mixed| mixed != 0)?;
    let body = rebuild(ir, &program.body, &program.live, &mut Expansion { map: ValueMap::new(&program.live), mixed });
    Some(Program::new(ir, body))
}

fn at_vertex(word: u8, vertex: u8) -> Input {
    Input::Stage(Slot::Parameter(word), Some(vertex))
}

/// The word, the interpolation and the sum so far, if `value` adds the share of this vertex.
fn step(
    ir: &Ir,
    value: Value,
    vertex: u8,
    input: impl Fn(Value) -> Option<Input>,
) -> Option<(u8, Interpolation, Value)> {
    // The shader may take these steps with its own instructions.
    let operands = |ops: &[Op], value| ops.iter().find_map(|&op| ir.operands_of(op, value));
    let [rise, weight, sum] = operands(&[Op::Fma, Op::IeeeFmaFtz, Op::IeeeFma], value)?;
    let [far, near, _] = operands(&[Op::FSub, Op::IeeeSub], rise)?.map(|operand| input_of(ir, operand));
    let (Input::Stage(Slot::Parameter(word), Some(0)), Input::Stage(Slot::Weight(how, weighed), _)) =
        (near?, input(weight)?)
    else {
        return None;
    };
    (far == Some(at_vertex(word, vertex)) && weighed == vertex).then_some((word, how, sum))
}

/// `input` says which input a weight is.
fn interpolated(ir: &Ir, value: Value, input: impl Fn(Value) -> Option<Input>) -> Option<(u8, Interpolation)> {
    let (word, how, sum) = step(ir, value, 2, &input)?;
    let (same_word, same_way, start) = step(ir, sum, 1, &input)?;
    ((same_word, same_way) == (word, how) && input_of(ir, start) == Some(at_vertex(word, 0))).then_some((word, how))
}

struct Recognition<'a> {
    map: ValueMap,
    body: &'a Body,
    /// A bit for each parameter that is left as it is.
    skipped: u32,
}

impl Rewrite for Recognition<'_> {
    fn map(&mut self) -> &mut ValueMap {
        &mut self.map
    }

    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        let input = |weight| input_in(builder.ir, self.body, builder.current(), weight);
        match interpolated(builder.ir, old, input).filter(|&(word, _)| !has(self.skipped, word)) {
            Some((word, how)) => self.map.set(old, builder.input(Input::Interpolated(word, how))),
            None => self.map.copy(builder, old),
        }
    }
}

struct Expansion {
    map: ValueMap,
    mixed: u32,
}

impl Rewrite for Expansion {
    fn map(&mut self) -> &mut ValueMap {
        &mut self.map
    }

    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        match input_of(builder.ir, old) {
            Some(Input::Interpolated(word, how)) if has(self.mixed, word) => {
                let first = builder.input(at_vertex(word, 0));
                let sum = (1..3).fold(first, |sum, vertex| {
                    let ends = [builder.input(at_vertex(word, vertex)), first];
                    let weight = builder.input(Input::Stage(Slot::Weight(how, vertex), None));
                    let rise = builder.op(Op::FSub, &ends);
                    builder.op(Op::Fma, &[rise, weight, sum])
                });
                self.map.set(old, sum);
            }
            _ => self.map.copy(builder, old),
        }
    }
}
