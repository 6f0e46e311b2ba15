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
//! left form and real barycentrics. So does one with a [delicate](super::delicate) word, to be exact.
//! [`expand_interpolation`] goes to the left for mixed ones. On a host without barycentrics, what remains of the left
//! form is [supplied](super::supplies), or is a missing input.

use super::arrivals::input_in;
use super::delicate::delicate_words;
use super::input_of;
use crate::Op;
use crate::ir::{Body, Builder, Ir, Kind, Program, Rewrite, ValueMap, ZERO, rebuild};
use crate::model::stage::{Interpolation, MAX_PARAMETERS, Slot};
use crate::model::{Input, Ops, Value};

/// A bit for each word that is read in each way.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reads {
    /// With perspective, and with none.
    pub(super) interpolated: [u128; 2],
    /// At the first vertex, and at the others.
    pub(super) first: u128,
    pub(super) others: u128,
    has_weights: bool,
}

/// A bit for each parameter that has one of these words.
pub(super) fn rows(words: u128) -> u32 {
    (0..MAX_PARAMETERS).fold(0, |rows, row| rows | u32::from(words >> (4 * row) & 15 != 0) << row)
}

fn has(parameters: u32, word: u8) -> bool {
    parameters >> (word / 4) & 1 != 0
}

impl Reads {
    pub(super) fn of(ir: &Ir, program: &Program) -> Self {
        let mut reads = Self::default();
        for value in program.live.non_arithmetic() {
            if let Kind::InterpolateAt(word, linear) = ir[value].kind {
                reads.interpolated[usize::from(linear)] |= 1 << word;
            }
        }
        for input in program.live.non_arithmetic().filter_map(|value| input_of(ir, value)) {
            match input {
                Input::Interpolated(word, how) => reads.interpolated[usize::from(how.linear)] |= 1 << word,
                Input::Stage(Slot::Parameter(word), Some(0)) => reads.first |= 1 << word,
                Input::Stage(Slot::Parameter(word), Some(_)) => reads.others |= 1 << word,
                Input::Stage(Slot::Weight(..), _) => reads.has_weights = true,
                _ => {}
            }
        }
        reads
    }

    pub(super) fn mixed(&self) -> u32 {
        let [perspective, linear] = self.interpolated.map(rows);
        perspective & linear | (perspective | linear) & rows(self.first | self.others)
    }

    /// Whether it needs more of a primitive than its first vertex.
    pub(super) fn need_vertices(&self) -> bool {
        self.others != 0 || self.has_weights
    }

    /// The inputs that only a host with barycentrics has. Of a mixed parameter, any other has one interpolation.
    pub(super) fn barycentric(&self) -> Barycentric {
        Barycentric { linear: rows(self.interpolated[0]), first: self.mixed() }
    }
}

/// The weights, the values of the second and third vertices, and some other reads of parameters.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Barycentric {
    /// A bit for each parameter of which that takes in the reads with no perspective, and those of the first vertex.
    linear: u32,
    first: u32,
}

impl Barycentric {
    pub(super) fn contains(self, input: Input) -> bool {
        match input {
            Input::Interpolated(word, how) => how.linear && has(self.linear, word),
            Input::Stage(Slot::Parameter(word), Some(vertex)) => vertex > 0 || has(self.first, word),
            _ => matches!(input, Input::Stage(Slot::Weight(..), _)),
        }
    }
}

/// With barycentrics, a mixed or delicate parameter stays as the guest wrote it.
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
    match if has_barycentrics { Reads::of(ir, &recognised).mixed() | rows(delicate_words(ir, &recognised)) } else { 0 }
    {
        0 => recognised,
        skipped => recognise(ir, skipped),
    }
}

/// For a draw of points, whose one vertex has all the weight.
pub(crate) fn flatten_interpolation(ir: &mut Ir, program: &Program) -> Program {
    let body = rebuild(ir, &program.body, &program.live, &mut Flattening(ValueMap::new(&program.live)));
    Program::new(ir, body)
}

/// For a host with barycentrics. The program comes back only if it has a mixed parameter.
pub(crate) fn expand_interpolation(ir: &mut Ir, program: &Program) -> Option<Program> {
    let mixed = Some(Reads::of(ir, program).mixed()).filter(|&mixed| mixed != 0)?;
    let body = rebuild(ir, &program.body, &program.live, &mut Expansion { map: ValueMap::new(&program.live), mixed });
    Some(Program::new(ir, body))
}

pub(super) fn at_vertex(word: u8, vertex: u8) -> Input {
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

struct Flattening(ValueMap);

impl Rewrite for Flattening {
    const KEEPS_ARITHMETIC: bool = true;

    fn map(&mut self) -> &mut ValueMap {
        &mut self.0
    }

    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        match input_of(builder.ir, old) {
            Some(Input::Interpolated(word, _) | Input::Stage(Slot::Parameter(word), Some(_))) => {
                self.0.set(old, builder.input(at_vertex(word, 0)));
            }
            Some(Input::Stage(Slot::Weight(..), _)) => self.0.set(old, ZERO),
            _ => self.0.copy(builder, old),
        }
    }
}
