//! Runs one wave of any stage on given inputs, or one workgroup of a stage that has them.

use super::memory::WritableMemory;
use super::values::MAX_LANES;
use super::{Observer, StageIo, Workgroup, own_code};
use crate::Type;
use crate::guest::{Dispatch, Guest};
use crate::model::stage::{NO_PARAMETER, StageOp};
use crate::model::{Cause, Error, Input, PERSISTENT_BYTES, Value};
use crate::shader::plan::OwnCode;

/// Interprets the waves of one shader, each on the inputs that it is given.
pub struct StageInterpreter<'a> {
    guest: &'a dyn Guest,
    entry: u64,
    arguments: &'a [u32],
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
        Self { guest, entry, arguments, code: None, persistent, steps: 0, step_limit }
    }

    /// Runs the lanes of `io` until they end. An observer is shown each instruction once it has run or failed.
    ///
    /// They are a whole workgroup where the stage [picks its invocations](crate::model::stage::Stage::picks_invocations), and
    /// otherwise one wave or the first part of one. Pixels come in quads: left and right above, then the two below.
    pub fn run(
        &mut self,
        io: &mut dyn StageIo,
        memory: &mut dyn WritableMemory,
        observer: Option<Observer<'_>>,
    ) -> Result<(), Error> {
        let Self { guest, entry, arguments, steps, step_limit, .. } = *self;
        guest.shape().check()?;
        check_lanes(guest, io.lanes())?;
        let code = self.code.get_or_insert_with(|| own_code(guest, &Dispatch::new(entry, arguments, memory))).clone();
        let observer = observer.map(|observer| observer as Observer<'_>);
        let mut group = Workgroup::new(guest, (entry, code), arguments, (memory, &mut self.persistent), observer);
        (group.id, group.lanes, group.steps, group.step_limit) = (io.group(), io.lanes(), steps, step_limit);
        group.io = Some(io);
        let result = group.run(guest, &mut group.waves());
        self.steps = group.steps;
        result
    }
}

fn check_lanes(guest: &dyn Guest, given: usize) -> Result<(), Cause> {
    let (stage, shape) = (guest.stage(), guest.shape());
    let (fits, wanted) = if stage.picks_invocations() {
        (given == shape.lanes() as usize, format!("its workgroup's {} lanes", shape.lanes()))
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
    pub(super) fn stage_op(
        &mut self,
        wave: usize,
        when: Value,
        op: Result<StageOp, &'static str>,
    ) -> Result<Value, Cause> {
        let Self { values, stage, io, .. } = self;
        let (first, takes_part, mut row) = (wave * values.width(), values.ballot(when), [0; MAX_LANES]);
        for own in (0..values.width().min(self.lanes - first)).filter(|own| takes_part >> own & 1 != 0) {
            let op = op.and_then(|op| op.check(stage)).map_err(Cause::Refused)?;
            let (lane, word) = (first + own, |value| values.lane(value, own) as u32);
            let io = io.as_deref_mut().expect("a dispatch has no operation that passes the check");
            match op {
                StageOp::LoadInput(_, Some(vertex)) if word(vertex) >= stage.input_vertices() => {
                    return Err(Cause::Refused(NO_PARAMETER));
                }
                StageOp::LoadInput(slot, vertex) => {
                    let input = io.load_input(lane, slot, vertex.map(word));
                    row[own] = if slot.is_boolean() { input.min(1) } else { input }.into();
                }
                StageOp::Interpolate(index, how) => row[own] = io.interpolate(lane, index, how).to_bits().into(),
                StageOp::LoadOutput(slot, vertex) => row[own] = io.load_output(lane, slot, vertex.map(word)).into(),
                StageOp::StoreOutput(slot, vertex, data) => {
                    io.store_output(lane, slot, vertex.map(word), word(data))?
                }
                StageOp::Discard => io.discard(lane),
                StageOp::EmitVertex(stream) => io.emit_vertex(lane, stream)?,
                StageOp::EndPrimitive(stream) => io.end_primitive(lane, stream),
                StageOp::SetMeshCounts([vertices, primitives]) => io.set_mesh_counts(word(vertices), word(primitives)),
            }
        }
        Ok(values.row(Type::B32, &row))
    }
}
