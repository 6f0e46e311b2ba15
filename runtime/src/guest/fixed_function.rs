//! Applies [`StageOptions`] between a guest and its stage, for the lifter and the interpreter alike.
//!
//! Each of the guest's operations becomes some of the stage's own. What needs a whole vertex waits until that is handed
//! on, and reads its outputs back.

use super::DrawValue;
use crate::model::stage::{AttributeType, Comparison, Slot, StageOp, StageOptions};
use crate::model::{Ops, Value};
use crate::{Op, Type};

/// A stage as it is with no options.
pub(crate) trait BareStage: Ops {
    fn bare_op(&mut self, when: Value, op: StageOp) -> Value;

    fn draw_value(&mut self, value: DrawValue) -> Value;

    fn real(&mut self, value: f32) -> Value {
        self.constant(Type::B32, value.to_bits().into())
    }

    fn put(&mut self, when: Value, slot: Slot, word: Value) {
        self.bare_op(when, StageOp::StoreOutput(slot, None, word));
    }
}

impl StageOptions {
    /// Stores what the shader may not store itself.
    pub(crate) fn start(&self, stage: &mut impl BareStage) {
        let always = stage.constant(Type::Bool, 1);
        if let Some(size) = self.point_size {
            let size = stage.real(f32::from_bits(size));
            stage.put(always, Slot::PointSize, size);
        }
        for slot in (0..8).filter(|_| self.distances.is_some()).filter_map(|index| self.place_of(Slot::Clip(index))) {
            let zero = stage.real(0.0);
            stage.put(always, slot, zero);
        }
    }

    /// The output that stands for one of the guest's, if any does.
    fn place_of(&self, slot: Slot) -> Option<Slot> {
        let own = match (slot, self.distances) {
            (Slot::Clip(index), Some(masks)) => distance_among(masks, index)?,
            _ => slot,
        };
        // The planes take the first distances.
        let [clipping, culling] = self.planes.map(|mask| mask.count_ones() as u8);
        Some(match own {
            Slot::Clip(index) => Slot::Clip(clipping + index),
            Slot::Cull(index) => Slot::Cull(culling + index),
            _ => own,
        })
    }

    /// Does an operation that the stage has.
    pub(crate) fn operate(&self, stage: &mut impl BareStage, when: Value, op: StageOp) -> Value {
        let nothing = stage.real(0.0);
        match op {
            StageOp::LoadInput(Slot::Attribute(word), None) => {
                let conversion = match self.attributes.get(usize::from(word / 4)) {
                    Some(AttributeType::UnsignedScaled) => Some(Op::U32ToF32),
                    Some(AttributeType::SignedScaled) => Some(Op::I32ToF32),
                    Some(AttributeType::Absent) => return nothing,
                    _ => None,
                };
                let given = stage.bare_op(when, op);
                conversion.map_or(given, |conversion| stage.op(conversion, &[given]))
            }
            StageOp::LoadInput(Slot::Position(1) | Slot::Centre(1), None) if let Some(height) = self.flipped_height => {
                let ends = [stage.real(f32::from_bits(height)), stage.bare_op(when, op)];
                stage.op(Op::FSub, &ends)
            }
            StageOp::StoreOutput(Slot::PointSize, ..) if self.point_size.is_some() => nothing,
            StageOp::StoreOutput(slot @ (Slot::Clip(_) | Slot::Cull(_)), vertex, word) => self
                .place_of(slot)
                .map_or(nothing, |slot| stage.bare_op(when, StageOp::StoreOutput(slot, vertex, word))),
            StageOp::LoadOutput(slot, vertex) => {
                self.place_of(slot).map_or(nothing, |slot| stage.bare_op(when, StageOp::LoadOutput(slot, vertex)))
            }
            StageOp::StoreOutput(Slot::Colour(3), _, alpha) if let Some((comparison, reference)) = self.alpha_test => {
                let reference = stage.real(f32::from_bits(reference));
                let passes = compare(stage, comparison, alpha, reference);
                let fails = stage.op(Op::Not, &[passes]);
                let discards = stage.op(Op::And, &[when, fails]);
                stage.bare_op(discards, StageOp::Discard);
                stage.bare_op(when, op)
            }
            StageOp::EmitVertex(stream) => {
                let position = self.finish_vertex(stage, when, stream);
                stage.bare_op(when, op);
                // The next vertex may keep some of this one's position.
                position
                    .into_iter()
                    .flatten()
                    .zip(0..)
                    .for_each(|(word, axis)| stage.put(when, Slot::Position(axis), word));
                nothing
            }
            _ => stage.bare_op(when, op),
        }
    }

    /// Comes before a vertex is handed on. If that changes its position, it returns the guest's.
    pub(crate) fn finish_vertex(&self, stage: &mut impl BareStage, when: Value, stream: u8) -> Option<[Value; 4]> {
        for (capture, number) in self.captures().zip(0..).filter(|(capture, _)| capture.stream == stream) {
            let word = self.operate(stage, when, StageOp::LoadOutput(capture.source, None));
            stage.put(when, Slot::Captured(number), word);
        }
        let moves = self.symmetric_depth || self.flip_y || self.window.is_some() || self.clip_disable;
        if !moves && self.planes == [0; 2] {
            return None;
        }
        let given = [0, 1, 2, 3].map(|axis| stage.bare_op(when, StageOp::LoadOutput(Slot::Position(axis), None)));
        for (plane, slot) in (0..8).filter_map(|plane| Some((plane, distance_among(self.planes, plane)?))) {
            let distance = given.into_iter().zip(0..).fold(stage.real(0.0), |sum, (word, axis)| {
                let factor = stage.draw_value(DrawValue::Plane(plane, axis));
                stage.op(Op::Fma, &[word, factor, sum])
            });
            stage.put(when, slot, distance);
        }
        if !moves {
            return None;
        }
        let [x, y, z, w] = given;
        let mut position = [x, y, z];
        for (axis, size) in position.iter_mut().zip(self.window.into_iter().flatten()) {
            let terms = [*axis, stage.real(2.0 / f32::from_bits(size)), stage.op(Op::FNeg, &[w])];
            *axis = stage.op(Op::Fma, &terms);
        }
        if self.flip_y {
            position[1] = stage.op(Op::FNeg, &[position[1]]);
        }
        for (word, axis) in position.iter_mut().zip(0..2).filter(|_| self.clip_disable) {
            let shift = stage.draw_value(DrawValue::ViewportShift(axis));
            let terms = [*word, stage.draw_value(DrawValue::ViewportFactor(axis)), stage.op(Op::FMul, &[w, shift])];
            *word = stage.op(Op::Fma, &terms);
        }
        if self.symmetric_depth {
            let factors = [stage.op(Op::FAdd, &[z, w]), stage.real(0.5)];
            position[2] = stage.op(Op::FMul, &factors);
        }
        position.into_iter().zip(0..).for_each(|(word, axis)| stage.put(when, Slot::Position(axis), word));
        Some(given)
    }
}

/// The place of one of eight distances among those that clip, or else among those that cull.
fn distance_among([clip, cull]: [u8; 2], index: u8) -> Option<Slot> {
    let rank = |mask: u8| (mask >> index & 1 != 0).then(|| (mask & ((1 << index) - 1)).count_ones() as u8);
    rank(clip).map(Slot::Clip).or(rank(cull).map(Slot::Cull))
}

fn compare(ops: &mut impl Ops, comparison: Comparison, value: Value, reference: Value) -> Value {
    match comparison {
        Comparison::Never | Comparison::Always => ops.constant(Type::Bool, (comparison == Comparison::Always).into()),
        Comparison::Less => ops.op(Op::FLt, &[value, reference]),
        Comparison::Equal => ops.op(Op::FEq, &[value, reference]),
        Comparison::LessOrEqual => ops.op(Op::FLe, &[value, reference]),
        Comparison::Greater => ops.op(Op::FLt, &[reference, value]),
        Comparison::GreaterOrEqual => ops.op(Op::FLe, &[reference, value]),
        Comparison::NotEqual => {
            let is_equal = ops.op(Op::FEq, &[value, reference]);
            ops.op(Op::Not, &[is_equal])
        }
    }
}
