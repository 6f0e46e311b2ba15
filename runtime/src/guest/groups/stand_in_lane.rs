//! What a lane of a [`StandIn`] does for each operation of the stage that it stands in for.

use std::ops::Range;

use super::StandIn;
use super::assemble::{Arguments, Vertex};
use super::feedback::Feedback;
use super::fetch::{RANGE_ARGUMENTS, fetch};
use super::stand_in::most_primitives;
use super::writer::{Term, Writer};
use crate::Op;
use crate::model::groups::{DrawWord, Outline, Row};
use crate::model::stage::{GeometryState, MAX_PARAMETERS, Slot, StageOp};
use crate::model::{Register, Space};

/// The words that a lane keeps. Its outputs follow.
#[derive(Clone, Copy)]
enum Kept {
    Exists,
    /// Its inputs.
    VertexIndex,
    InstanceIndex,
    BaseInstance,
    PrimitiveIndex,
    InvocationIndex,
    /// Where its own record lies in the ring, or that of its primitive's first corner.
    Ring,
    /// Its number among the lanes of all the batch's groups.
    Number,
    /// The number in the draw of a vertex's primitive, and which of its corners the vertex is.
    Primitive,
    Corner,
    /// How many vertices it has emitted, and how many of those are in the present strip.
    Emitted,
    Strip,
    /// A bit for each cull distance that was negative at the last vertex, and at both of the last two.
    CulledOnce,
    CulledTwice,
    Outputs,
}

/// The clip planes come on top of a shader's own eight distances.
const DISTANCES: u16 = 16;
const PARAMETERS: u16 = 7 + 2 * DISTANCES;

/// Those of a lane's registers that the guest's instructions may change. They are its last.
pub(crate) const CHANGING_REGISTERS: Range<usize> =
    Kept::Emitted as usize..Kept::Outputs as usize + PARAMETERS as usize + 4 * MAX_PARAMETERS;

fn place_of(slot: Slot) -> Option<u16> {
    let word = u16::from(slot.word());
    let place = match slot {
        Slot::Position(_) => word,
        Slot::PointSize => 4,
        Slot::Layer => 5,
        Slot::Viewport => 6,
        Slot::Clip(_) if word < DISTANCES => 7 + word,
        Slot::Cull(_) if word < DISTANCES => 7 + DISTANCES + word,
        Slot::Parameter(_) => PARAMETERS + word,
        _ => return None,
    };
    Some(Kept::Outputs as u16 + place)
}

pub(crate) struct Lane<'a, 'w> {
    pub stage: &'a StandIn<'a>,
    pub writer: Writer<'w>,
    /// The first of the machine's registers that it may use. They start as zeros.
    pub first: Register,
}

impl<'w> Lane<'_, 'w> {
    fn read(&self, place: u16) -> Term<'w> {
        self.writer.wrap(self.writer.with(|machine| machine.read(Register(self.first.0 + place))))
    }

    fn write(&self, when: Term<'w>, place: u16, word: Term<'w>) {
        let word = when.pick(word, self.read(place));
        self.writer.with(|machine| machine.write(Register(self.first.0 + place), word.value));
    }

    fn get(&self, kept: Kept) -> Term<'w> {
        self.read(kept as u16)
    }

    fn set(&self, when: Term<'w>, kept: Kept, word: Term<'w>) {
        self.write(when, kept as u16, word);
    }

    fn output(&self, slot: Option<Slot>) -> Term<'w> {
        slot.and_then(place_of).map_or(self.writer.word(0), |place| self.read(place))
    }

    fn store_record(&self, when: Term<'w>, offset: Term<'w>, rows: &[Row]) {
        let words = Vec::from_iter(rows.as_flattened().iter().map(|&slot| self.output(slot)));
        self.writer.store(Space::Draw, when, offset, &words);
    }

    /// Stores the outputs as this vertex of the batch.
    fn store_vertex(&self, when: Term<'w>, number: Term<'w>) {
        let rows = self.stage.outputs().map(|outputs| outputs.rows(false)).unwrap_or_default();
        self.store_record(when, self.writer.area(DrawWord::OutVertices) + number * (16 * rows.len() as u32), &rows);
    }

    fn record_bytes(&self) -> u32 {
        16 * self.stage.ring_rows.len() as u32
    }

    /// Finds the lane's vertex or primitive, and gives whether it has one.
    pub fn start(&self) -> Term<'w> {
        let (writer, feed, always) = (self.writer, &self.stage.feed, self.writer.flag(true));
        let (group, geometry) = (feed.assemble(writer), self.stage.geometry());
        let number = group.number * self.stage.lanes() + group.lane;
        let (exists, record) = match geometry {
            Some(_) => (group.primitive.below(group.primitives), group.primitive * feed.corners()),
            None => (group.lane.below(group.vertices), group.lane),
        };
        if let Vertex::Drawn([vertex, instance]) = group.vertex {
            self.set(always, Kept::VertexIndex, vertex);
            self.set(always, Kept::InstanceIndex, instance);
        }
        self.set(always, Kept::BaseInstance, Arguments::new(writer, self.stage.source.assembly).first_instance);
        self.set(always, Kept::PrimitiveIndex, group.primitive_id);
        self.set(always, Kept::InvocationIndex, group.copy);
        self.set(always, Kept::Exists, exists.pick(1, 0));
        self.set(always, Kept::Ring, group.own_ring + record * self.record_bytes());
        self.set(always, Kept::Number, number);
        let [primitive, corner] = group.lane.divide_small(feed.corners());
        self.set(always, Kept::Primitive, group.earlier + primitive);
        self.set(always, Kept::Corner, corner);
        let Some(outputs) = self.stage.outputs() else { return exists };
        if outputs.state.outline == Outline::Point {
            self.operate(always, StageOp::StoreOutput(Slot::PointSize, None, writer.word(1_f32.to_bits()).value));
        }
        // A geometry shader's primitives are unused until it makes them.
        let indices = match geometry {
            Some(state) => vec![writer.word(0); (most_primitives(state) * state.output.vertices()) as usize],
            None => vec![exists.pick(number + 1, 0)],
        };
        let offset = writer.area(DrawWord::OutIndices) + number * (4 * indices.len() as u32);
        writer.store(Space::Draw, group.lane.below(self.stage.lanes()), offset, &indices);
        exists
    }

    /// Hands on the vertex of a vertex shader that has ended.
    pub fn finish_vertex(&self) {
        let exists = self.get(Kept::Exists).is(1);
        match self.stage.outputs() {
            Some(_) => self.store_vertex(exists, self.get(Kept::Number)),
            None => self.store_record(exists, self.get(Kept::Ring), &self.stage.ring_rows),
        }
    }

    /// Does an operation that the guest's stage has.
    pub fn operate(&self, when: Term<'w>, op: StageOp) -> Term<'w> {
        let writer = self.writer;
        match (op, self.stage.geometry()) {
            (StageOp::LoadInput(slot, vertex), _) => {
                let word = vertex.map_or_else(|| self.input(slot), |at| self.of_corner(when, slot, writer.wrap(at)));
                return word.unwrap_or(writer.word(0));
            }
            (StageOp::LoadOutput(slot, _), _) => return self.output(Some(slot)),
            (StageOp::StoreOutput(Slot::Captured(number), _, word), _) => self.capture(when, number, writer.wrap(word)),
            (StageOp::StoreOutput(slot, _, word), _) => {
                place_of(slot).into_iter().for_each(|place| self.write(when, place, writer.wrap(word)));
            }
            (StageOp::EmitVertex(0), Some(state)) => self.emit(when, state),
            (StageOp::EndPrimitive(0), _) => self.set(when, Kept::Strip, writer.word(0)),
            // No other stream is drawn.
            _ => {}
        }
        writer.word(0)
    }

    fn capture(&self, when: Term<'w>, number: u8, word: Term<'w>) {
        let StandIn { guest, first_argument, feed, .. } = *self.stage;
        let Some(options) = guest.stage_options() else { return };
        let feedback = Feedback { writer: self.writer, options, first_argument, corners: feed.corners() };
        let place = [Kept::Primitive, Kept::Corner].map(|kept| self.get(kept));
        feedback.store(when & self.get(Kept::Exists).is(1), place, number, word);
    }

    fn input(&self, slot: Slot) -> Option<Term<'w>> {
        Some(self.get(match slot {
            Slot::VertexIndex => Kept::VertexIndex,
            Slot::InstanceIndex => Kept::InstanceIndex,
            Slot::BaseInstance => Kept::BaseInstance,
            Slot::PrimitiveIndex => Kept::PrimitiveIndex,
            Slot::InvocationIndex => Kept::InvocationIndex,
            Slot::Attribute(word) => {
                let layout = self.stage.source.attribute((word / 4).into())?;
                let argument = self.stage.first_argument + u16::from(word / 4) * RANGE_ARGUMENTS as u16;
                let indices = [Kept::VertexIndex, Kept::InstanceIndex, Kept::BaseInstance].map(|kept| self.get(kept));
                return fetch(self.writer, (layout, argument), indices, (word % 4).into());
            }
            _ => return None,
        }))
    }

    fn of_corner(&self, when: Term<'w>, slot: Slot, corner: Term<'w>) -> Option<Term<'w>> {
        let place = self.stage.ring_rows.as_flattened().iter().position(|&held| held == Some(slot))?;
        let record = self.get(Kept::Ring) + corner.at_most(self.stage.feed.corners() - 1) * self.record_bytes();
        Some(self.writer.load::<1>(Space::Draw, when, record + 4 * place as u32)[0])
    }

    /// Stores a vertex, and the primitive that it completes. That takes the place of its first vertex.
    fn emit(&self, when: Term<'w>, state: GeometryState) {
        let (most, corners) = (u32::from(state.max_vertices), state.output.vertices());
        let [lane, emitted, strip] = [Kept::Number, Kept::Emitted, Kept::Strip].map(|kept| self.get(kept));
        let (when, vertex) = (when & emitted.below(most), lane * most + emitted);
        self.store_vertex(when, vertex);
        self.set(when, Kept::Emitted, emitted + 1);
        self.set(when, Kept::Strip, strip + 1);

        let is_whole = !strip.below(corners - 1) & !self.is_culled(when, corners);
        // Every other triangle of a strip swaps its last two corners. Indices count from 1.
        let (first, swap) = (vertex + 2 - corners, if corners == 3 { strip & 1 } else { self.writer.word(0) });
        let indices = [first, first + 1 + swap, first + 2 - swap];
        let primitive = lane * most_primitives(state) + emitted - (corners - 1);
        let offset = self.writer.area(DrawWord::OutIndices) + primitive * (4 * corners);
        self.writer.store(Space::Draw, when & is_whole, offset, &indices[..corners as usize]);
    }

    /// Whether some cull distance is negative at all of the last so many vertices.
    fn is_culled(&self, when: Term<'w>, corners: u32) -> Term<'w> {
        if self.stage.culls == 0 {
            return self.writer.flag(false);
        }
        let negatives = (0..self.stage.culls).fold(self.writer.word(0), |bits, index| {
            bits | self.output(Some(Slot::Cull(index))).op(Op::FLt, 0).pick(1 << index, 0)
        });
        let common = [negatives, negatives & self.get(Kept::CulledOnce), negatives & self.get(Kept::CulledTwice)];
        self.set(when, Kept::CulledOnce, common[0]);
        self.set(when, Kept::CulledTwice, common[1]);
        !common[corners as usize - 1].is(0)
    }
}
