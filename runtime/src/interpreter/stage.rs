//! Runs one wave of any stage on given inputs, or one workgroup of a stage that has them.

use super::memory::WritableMemory;
use super::values::MAX_LANES;
use super::{Observer, StageIo, Workgroup, own_code};
use crate::Type;
use crate::guest::{Dispatch, DrawValues, Guest};
use crate::model::stage::{Interpolation, NO_PARAMETER, Slot, Spot, StageOp};
use crate::model::{Cause, Error, Input, Ops, PERSISTENT_BYTES, Value};
use crate::shader::plan::OwnCode;

/// Interprets the waves of one shader, each on the inputs that it is given.
pub struct StageInterpreter<'a> {
    guest: &'a dyn Guest,
    entry: u64,
    arguments: &'a [u32],
    values: &'a DrawValues,
    /// Found by the first run.
    code: Option<OwnCode>,
    persistent: Vec<u8>,
    steps: u64,
    step_limit: u64,
}

impl<'a> StageInterpreter<'a> {
    /// For the code at `entry`. All of its runs together take at most `step_limit` instructions, and share persistent
    /// memory, which starts as zeros.
    pub fn new(guest: &'a dyn Guest, entry: u64, arguments: &'a [u32], step_limit: u64) -> Self {
        let persistent = vec![0; PERSISTENT_BYTES as usize];
        Self { guest, entry, arguments, values: &DrawValues::DEFAULT, code: None, persistent, steps: 0, step_limit }
    }

    /// Gives it the draw's clip planes and viewports. It runs at the guest's resolution, whatever the scale.
    #[must_use]
    pub fn with_values(self, values: &'a DrawValues) -> Self {
        Self { values, ..self }
    }

    /// Runs the lanes of `io` until they end. An observer is shown each instruction once it has run or failed.
    ///
    /// They are a whole workgroup where the stage [picks its invocations](crate::model::stage::Stage::picks_invocations), one
    /// patch for a control shader, and otherwise one wave or the first part of one. Pixels come in quads: left and right above, then the two below.
    pub fn run(
        &mut self,
        io: &mut dyn StageIo,
        memory: &mut dyn WritableMemory,
        observer: Option<Observer<'_>>,
    ) -> Result<(), Error> {
        let Self { guest, entry, arguments, steps, step_limit, .. } = *self;
        guest.shape().check()?;
        guest.stage().check(guest.stage_options())?;
        check_lanes(guest, io.lanes())?;
        let code = self.code.get_or_insert_with(|| own_code(guest, &Dispatch::new(entry, arguments, memory))).clone();
        let observer = observer.map(|observer| observer as Observer<'_>);
        let mut group = Workgroup::new(guest, (entry, code), arguments, (memory, &mut self.persistent), observer);
        (group.id, group.lanes, group.steps, group.step_limit) = (io.group(), io.lanes(), steps, step_limit);
        group.io = Some(io);
        group.draw_values = self.values;
        let result = group.run(guest, &mut group.waves());
        self.steps = group.steps;
        result
    }
}

fn check_lanes(guest: &dyn Guest, given: usize) -> Result<(), Cause> {
    let (stage, shape) = (guest.stage(), guest.shape());
    let (fits, wanted) = if stage.picks_invocations() {
        (given == shape.lanes() as usize, format!("its workgroup's {} lanes", shape.lanes()))
    } else if let Some(lanes) = stage.patch_lanes() {
        (given == lanes as usize, format!("its patch's {lanes} lanes"))
    } else if stage.has_quads() {
        (
            (1..=shape.wave as usize).contains(&given) && given.is_multiple_of(4),
            format!("1 to {} whole quads", shape.wave / 4),
        )
    } else {
        ((1..=shape.wave as usize).contains(&given), format!("1 to {} lanes", shape.wave))
    };
    if fits {
        return Ok(());
    }
    Err(Cause::Launch(format!("a {} shader runs on {wanted}, and {given} lanes are given", stage.name())))
}

impl Workgroup<'_> {
    /// An input of a wave's lanes. It is 0 in those that do not exist.
    pub(super) fn stage_input(&mut self, wave: usize, input: Input) -> Value {
        let (first, lanes, io) = (wave * self.values.width(), self.lanes, self.io.as_deref());
        let is_boolean = matches!(input, Input::Stage(slot, _) if slot.is_boolean());
        self.values.each_lane(if is_boolean { Type::Bool } else { Type::B32 }, |_, lane| {
            let word = match (io.filter(|_| first + lane < lanes), input) {
                (Some(io), Input::Stage(slot, vertex)) => io.load_input(first + lane, slot, vertex.map(u32::from)),
                (Some(io), Input::Interpolated(word, how)) => io.interpolate(first + lane, word, how).to_bits(),
                _ => 0,
            };
            if is_boolean { word.min(1) } else { word }.into()
        })
    }

    /// Does an operation in each lane that exists and takes part.
    pub(super) fn stage_op(&mut self, wave: usize, when: Value, op: StageOp) -> Result<Value, Cause> {
        let Self { values, stage, io, .. } = self;
        let Some(io) = io.as_deref_mut().filter(|_| !matches!(op, StageOp::Recognise(..))) else {
            return Ok(values.constant(Type::B32, 0));
        };
        let (first, takes_part, mut row) = (wave * values.width(), values.ballot(when), [0; MAX_LANES]);
        // Of the lanes that store to one word at once, the hardware may let any win. Here it is one that changes it.
        let shared = match op {
            StageOp::StoreOutput(slot, ..) if slot.is_of_patch() => Some(io.load_output(first, slot, None)),
            _ => None,
        };
        for own in (0..values.width().min(self.lanes - first)).filter(|own| takes_part >> own & 1 != 0) {
            let (lane, word) = (first + own, |value| values.lane(value, own) as u32);
            match op {
                StageOp::LoadInput(_, Some(vertex)) if word(vertex) >= stage.input_vertices() => {
                    return Err(Cause::Refused(NO_PARAMETER));
                }
                StageOp::LoadInput(Slot::InvocationIndex, _) if stage.patch_lanes().is_some() => row[own] = lane as u64,
                StageOp::LoadInput(slot, vertex) => {
                    let input = io.load_input(lane, slot, vertex.map(word));
                    row[own] = if slot.is_boolean() { input.min(1) } else { input }.into();
                }
                StageOp::Interpolate(index, how) => row[own] = io.interpolate(lane, index, how).to_bits().into(),
                StageOp::InterpolateAt(index, linear, offset) => {
                    let offset = offset.map(|distance| f32::from_bits(word(distance)));
                    row[own] = interpolate_at(io, lane, index, linear, offset).to_bits().into();
                }
                StageOp::Derivative(axis, value) => {
                    row[own] =
                        difference(own, axis, |lane| f32::from_bits(values.lane(value, lane) as u32)).to_bits().into();
                }
                StageOp::LoadOutput(slot, Some(vertex)) if let Some(lanes) = stage.patch_lanes() => {
                    let writer =
                        Some(word(vertex)).filter(|&writer| writer < lanes).ok_or(Cause::Refused(NO_PARAMETER))?;
                    row[own] = io.load_output(writer as usize, slot, None).into();
                }
                StageOp::LoadOutput(slot, vertex) => row[own] = io.load_output(lane, slot, vertex.map(word)).into(),
                StageOp::StoreOutput(.., data) if shared == Some(word(data)) => {}
                StageOp::StoreOutput(slot, vertex, data) => {
                    io.store_output(lane, slot, vertex.map(word), word(data))?
                }
                StageOp::Discard | StageOp::Demote => io.discard(lane),
                StageOp::EmitVertex(stream) => io.emit_vertex(lane, stream)?,
                StageOp::EndPrimitive(stream) => io.end_primitive(lane, stream),
                StageOp::SetMeshCounts([vertices, primitives]) => io.set_mesh_counts(word(vertices), word(primitives)),
                StageOp::JoinQuad(_) | StageOp::HasLaunchTurn | StageOp::Recognise(..) => {}
            }
        }
        Ok(values.row(Type::B32, &row))
    }
}

/// How much a float rises across a lane's quad, along an axis.
fn difference(lane: usize, axis: u8, in_lane: impl Fn(usize) -> f32) -> f32 {
    in_lane(lane | 1 << axis) - in_lane(lane & !(1 << axis))
}

/// A parameter that is divided by w is linear on the screen, so the quad gives its slopes.
fn interpolate_at(io: &dyn StageIo, lane: usize, word: u8, linear: bool, [x, y]: [f32; 2]) -> f32 {
    let weight = |lane| if linear { 1.0 } else { f32::from_bits(io.load_input(lane, Slot::Centre(3), None)) };
    let weighted = |lane| weight(lane) * io.interpolate(lane, word, Interpolation { linear, spot: Spot::Centre });
    let moved =
        |plane: &dyn Fn(usize) -> f32| plane(lane) + x * difference(lane, 0, plane) + y * difference(lane, 1, plane);
    moved(&weighted) / moved(&weight)
}
