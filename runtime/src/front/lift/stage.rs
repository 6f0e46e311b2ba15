//! Lifts a stage's inputs and outputs.

use super::Lifter;
use crate::guest::fixed_function::BareStage;
use crate::guest::{DrawValue, Guest};
use crate::host::HostProfile;
use crate::ir::{FALSE, Ir, Kind, MemoryOp, OutputOp, SubgroupOp, TRUE, ZERO};
use crate::isa::Machine;
use crate::model::stage::{
    CarriedClips, Idiom, Interpolation, NO_PARAMETER, NO_SHARED_BYTES, Slot, Spot, Stage, StageOp,
};
use crate::model::{Cause, Input, Ops, Space, Value};
use crate::{Op, Type};

impl BareStage for Lifter<'_, '_> {
    fn draw_value(&mut self, value: DrawValue) -> Value {
        self.builder.input(value.input())
    }

    fn bare_op(&mut self, when: Value, op: StageOp) -> Value {
        match self.stand_in {
            Some(own) if !matches!(op, StageOp::Recognise(..) | StageOp::JoinQuad(_)) => {
                let when = self.builder.resolve(when);
                self.in_lane(own, |lane| lane.operate(lane.writer.wrap(when), op).value)
            }
            _ if self.settings.scaling => self.scaled_op(when, op),
            _ => self.host_op(when, op),
        }
    }
}

impl Lifter<'_, '_> {
    /// Does an operation in the host's pixels.
    pub(super) fn host_op(&mut self, when: Value, op: StageOp) -> Value {
        match op {
            StageOp::LoadInput(slot, vertex) => self.load_input(when, slot, vertex),
            StageOp::Interpolate(word, how) => self.builder.input(Input::Interpolated(word, how)),
            StageOp::InterpolateAt(word, linear, [x, y]) => {
                self.builder.pure(Kind::InterpolateAt(word, linear), Type::B32, [x, y, FALSE])
            }
            StageOp::Derivative(axis, value) => self.builder.subgroup_op(SubgroupOp::Derivative(axis), value, FALSE),
            StageOp::Recognise(idiom, values) => {
                let is_seen = is_idiom(self.builder.ir, when, idiom, values);
                self.builder.word(is_seen.into())
            }
            StageOp::LoadOutput(slot, vertex) => {
                let is_own = |vertex: &Value| self.builder.ir[*vertex].kind == Kind::Input(OWN_VERTEX);
                match vertex.filter(|vertex| !is_own(vertex)).zip(self.builder.ir.stage().patch_lanes()) {
                    None => self.output(OutputOp::Load(slot), when, FALSE),
                    Some((vertex, vertices)) => {
                        let vertex = self.vertex_below(when, vertex, vertices);
                        self.output(OutputOp::LoadAt(slot), when, vertex)
                    }
                }
            }
            StageOp::StoreOutput(slot, None, word) => self.output(OutputOp::Store(slot), when, word),
            StageOp::Discard => match self.keeps {
                // Nothing comes after it, so it needs no flag.
                Some(keeps) => {
                    let stays = self.builder.not(when);
                    self.keeps = Some(self.builder.and(keeps, stays));
                    ZERO
                }
                None => self.output(OutputOp::Discard, when, FALSE),
            },
            StageOp::SetMeshCounts(counts) => {
                let [vertices, primitives] = counts.map(|count| self.builder.op_with(Op::UMin, count, 0xffff));
                let high = self.builder.op_with(Op::Shl, primitives, 16);
                let both = self.builder.or(vertices, high);
                self.output(OutputOp::Counts, when, both)
            }
            StageOp::HasLaunchTurn => {
                self.builder.ir.keeps_launch_order = true;
                self.builder.word(1)
            }
            StageOp::Demote => self.output(OutputOp::Demote, when, FALSE),
            // Masks compute every value in every lane, so only a lane-local pixel shader needs to know.
            StageOp::JoinQuad(true) if self.builder.ir.stage().has_quads() => {
                self.output(OutputOp::JoinQuad, when, FALSE)
            }
            StageOp::JoinQuad(_) => ZERO,
            StageOp::EmitVertex(stream) => self.output(OutputOp::EmitVertex(stream), when, FALSE),
            StageOp::EndPrimitive(stream) => self.output(OutputOp::EndPrimitive(stream), when, FALSE),
            _ => unreachable!("only a stage with no role has {op:?}, and `lift` refuses those"),
        }
    }
}

const OWN_VERTEX: Input = Input::Stage(Slot::InvocationIndex, None);

/// Whether `a` follows so from `b`, in the lanes where `when` holds.
fn is_idiom(ir: &Ir, when: Value, idiom: Idiom, values: [Value; 2]) -> bool {
    let [a, b] =
        values.map(|value| ir.operands_of(Op::Select, value).filter(|it| it[0] == when).map_or(value, |it| it[1]));
    let unflushed = |value| ir.operands_of(Op::Ftz, value).map_or(value, |[inner, ..]| inner);
    match idiom {
        Idiom::Reciprocal => ir.operands_of(Op::FDiv, unflushed(a)).is_some_and(|[one, divisor, _]| {
            ir.as_constant(one) == Some(1_f32.to_bits().into()) && unflushed(divisor) == b
        }),
        Idiom::Neighbour(axis) => {
            let index = ir.operands_of(Op::Shuffle, a).filter(|it| it[0] == b || it[0] == values[1]);
            index.and_then(|[_, index, _]| ir.operands_of(Op::Xor, index)).is_some_and(|[lane, distance, _]| {
                ir[lane].kind == Kind::Input(Input::LaneIndex) && ir.as_constant(distance) == Some(1 << axis)
            })
        }
    }
}

impl Lifter<'_, '_> {
    /// Whether each lane votes as the only one of its wave. The guest's hardware may group these stages' lanes as it likes.
    pub(super) fn votes_alone(&self) -> bool {
        let stage = self.builder.ir.stage();
        !stage.fills_waves() && !stage.has_quads()
    }

    pub(super) fn launch_value(&mut self, input: Input) -> Value {
        self.has_primitive |= input == Input::UNKNOWN_PRIMITIVE;
        let (ir, stage) = (&*self.builder.ir, self.guest_stage());
        match input {
            Input::LaneCount => self.builder.word(if ir.is_partial() { 1 } else { ir.shape().wave }),
            Input::GroupId(_) if !stage.picks_invocations() => ZERO,
            Input::LocalId(0) if !stage.picks_invocations() => self.builder.input(Input::LaneIndex),
            Input::WaveIndex if self.stand_in.is_some() => ZERO,
            Input::Stage(slot, None)
                if self.counts_pixels(slot) || self.options.is_some_and(|options| options.flips(ir.stage(), slot)) =>
            {
                self.operate(TRUE, Ok(StageOp::LoadInput(slot, None)))
            }
            _ => self.builder.input(input),
        }
    }

    /// Lifts an operation, or refuses the lanes that reach one which the stage does not have.
    pub(super) fn operate(&mut self, when: Value, op: Result<StageOp, &'static str>) -> Value {
        let needs_groups = matches!(op, Ok(StageOp::HasLaunchTurn)) && !self.builder.ir.stage().interpolates();
        match (op.and_then(|op| op.check(&self.guest_stage())), self.options) {
            (Ok(op), Some(options)) => options.operate(self, when, op),
            (Ok(op), None) => self.bare_op(when, op),
            (Err(reason), _) => {
                // Groups can run it, so the refusal must not wait until a lane gets here.
                if needs_groups {
                    self.refusal.get_or_insert((self.site.pc, Cause::Refused(reason)));
                }
                self.refuse_when(when, reason);
                ZERO
            }
        }
    }

    /// Refuses the lanes whose vertex is none of the first `count`, and keeps them from reading past those.
    fn vertex_below(&mut self, when: Value, vertex: Value, count: u32) -> Value {
        let exists = self.builder.op_with(Op::ULt, vertex, count.into());
        let is_past = self.builder.select(exists, FALSE, when);
        self.refuse_when(is_past, NO_PARAMETER);
        self.builder.op_with(Op::UMin, vertex, (count - 1).into())
    }

    fn load_input(&mut self, when: Value, slot: Slot, vertex: Option<Value>) -> Value {
        let stage = self.builder.ir.stage();
        let [fed, fed_patch] = stage.fed();
        let is_fed = match slot {
            // A pixel's defaults are the guest's own.
            Slot::Parameter(word) => stage.interpolates() || fed >> (word / 4) & 1 != 0,
            Slot::Patch(word) => fed_patch >> (word / 4) & 1 != 0,
            _ => true,
        };
        let vertex = vertex.map(|vertex| self.vertex_below(when, vertex, stage.input_vertices()));
        let input = match vertex.map(|vertex| (vertex, self.as_constant(vertex))) {
            _ if !is_fed => return ZERO,
            Some((_, None)) if stage.interpolates() => {
                self.refuse_when(when, NO_PARAMETER);
                return ZERO;
            }
            Some((vertex, None)) => return self.builder.pure(Kind::InputAt(slot), Type::B32, [vertex, FALSE, FALSE]),
            known => self.builder.input(Input::Stage(slot, known.and_then(|(_, number)| Some(number? as u8)))),
        };
        if !slot.is_boolean() {
            return input;
        }
        let one = self.builder.word(1);
        self.builder.select(input, one, ZERO)
    }

    fn output(&mut self, op: OutputOp, when: Value, word: Value) -> Value {
        // Groups leave their distances in a buffer, for the module that draws it.
        let carried = self.settings.carried_clips.filter(|_| self.builder.ir.stage().group_state().is_none());
        let op = match (op, carried) {
            (OutputOp::Store(Slot::Clip(index)), Some(clips)) => OutputOp::Store(Slot::Parameter(clips.word(index))),
            (OutputOp::Load(Slot::Clip(index)), Some(clips)) => OutputOp::Load(Slot::Parameter(clips.word(index))),
            _ => op,
        };
        let is_needed = |slot: &Slot| {
            !(matches!((op, slot), (OutputOp::Store(_), Slot::Clip(_))) && self.settings.carried_clips.is_some())
        };
        if let Some(feature) =
            op.slot().filter(is_needed).and_then(|slot| lacking(self.preview.host, slot, self.builder.ir.stage()))
        {
            self.refusal.get_or_insert((self.site.pc, Cause::Host(format!("it has no {feature}"))));
        }
        let when = self.builder.resolve(when);
        self.builder.output(op, when, word)
    }

    /// Starts the shader.
    pub(super) fn enter(&mut self, guest: &dyn Guest) {
        self.options.into_iter().for_each(|options| options.start(self));
        if let Some(clips) = self.settings.carried_clips.filter(|_| self.builder.ir.stage().interpolates()) {
            self.clip(clips);
        }
        guest.enter(self);
    }

    /// Discards the pixel if one of its distances is negative. It goes on as a helper.
    fn clip(&mut self, clips: CarriedClips) {
        let how = Interpolation { linear: false, spot: Spot::Centre };
        let is_clipped = (0..clips.count).fold(FALSE, |any, index| {
            let distance = self.builder.input(Input::Interpolated(clips.word(index), how));
            let is_outside = self.op(Op::FLt, &[distance, ZERO]);
            self.builder.or(any, is_outside)
        });
        self.output(OutputOp::Demote, is_clipped, FALSE);
    }

    /// Ends the shader.
    pub(super) fn leave(&mut self, guest: &dyn Guest) {
        self.keeps = self.builder.ir.stage().discards().then_some(TRUE);
        guest.leave(self);
        if let Some(options) = self.options.filter(|_| self.guest_stage().ends_vertex()) {
            options.finish_vertex(self, TRUE, 0);
        }
        if let Some(own) = self.stand_in.filter(|_| self.guest_stage().ends_vertex()) {
            self.in_lane(own, |lane| lane.finish_vertex());
        }
        if let Some(keeps) = self.keeps.take() {
            self.output(OutputOp::Keep, keeps, ZERO);
        }
    }

    /// Those of `lanes` whose writes to a space take place.
    pub(super) fn writing(&mut self, lanes: Value, space: Space) -> Value {
        match self.writers.filter(|_| !matches!(space, Space::Private | Space::Draw)) {
            Some(writers) => self.builder.and(lanes, self.registers.get(writers.0.into())),
            None => lanes,
        }
    }

    pub(super) fn access(&mut self, mut op: MemoryOp) -> [Value; 4] {
        op.when = self.in_case(op.when);
        if op.writes() {
            op.when = self.writing(op.when, op.access.space);
        }
        let ir = &*self.builder.ir;
        if op.access.space == Space::Shared
            && ir.stage().lacks_shared_memory(ir.shape().shared_bytes)
            && op.when != FALSE
        {
            self.refuse_when(op.when, NO_SHARED_BYTES);
            return self.builder.memory(MemoryOp { when: FALSE, ..op });
        }
        self.builder.memory(op)
    }
}

/// The feature that an output needs, if the host lacks it.
fn lacking(host: &HostProfile, slot: Slot, stage: Stage) -> Option<&'static str> {
    match slot {
        Slot::Layer if stage.emits_vertices() => None,
        Slot::Layer | Slot::Viewport if !host.vertex_layers => Some("layers and viewports that a vertex shader picks"),
        Slot::Captured(_) if !host.transform_feedback => Some("transform feedback"),
        Slot::Clip(_) if !host.clip_distances => Some("clip distances"),
        Slot::Cull(_) if !host.has_cull_distances() && stage.group_state().is_none() => Some("cull distances"),
        Slot::Stencil if !host.stencil_export => Some("stencil export"),
        Slot::Colour(4..) if !host.dual_source_blend && stage.pixel_state().is_some_and(|state| state.dual_source) => {
            Some("dual-source blending")
        }
        _ => None,
    }
}
