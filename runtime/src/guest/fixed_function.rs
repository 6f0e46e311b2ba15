//! Applies [`StageOptions`] between a guest and its stage, for the lifter and the interpreter alike.
//!
//! Each of the guest's operations becomes some of the stage's own. What needs a whole vertex waits until that is handed
//! on, and reads its outputs back.

use crate::model::stage::{AttributeType, Comparison, Slot, StageOp, StageOptions};
use crate::model::{Ops, Value};
use crate::{Op, Type};

/// A stage as it is with no options.
pub(crate) trait BareStage: Ops {
    fn bare_op(&mut self, when: Value, op: StageOp) -> Value;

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
        let (Slot::Clip(index), Some([clip, cull])) = (slot, self.distances) else { return Some(slot) };
        let rank = |mask: u8| (mask >> index & 1 != 0).then(|| (mask & ((1 << index) - 1)).count_ones() as u8);
        rank(clip).map(Slot::Clip).or(rank(cull).map(Slot::Cull))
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
            StageOp::StoreOutput(slot @ Slot::Clip(_), vertex, word) => self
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
        if !(self.symmetric_depth || self.flip_y || self.window.is_some()) {
            return None;
        }
        let given = [0, 1, 2, 3].map(|axis| stage.bare_op(when, StageOp::LoadOutput(Slot::Position(axis), None)));
        let [x, y, z, w] = given;
        let mut position = [x, y, z];
        for (axis, size) in position.iter_mut().zip(self.window.into_iter().flatten()) {
            let terms = [*axis, stage.real(2.0 / f32::from_bits(size)), stage.op(Op::FNeg, &[w])];
            *axis = stage.op(Op::Fma, &terms);
        }
        if self.flip_y {
            position[1] = stage.op(Op::FNeg, &[position[1]]);
        }
        if self.symmetric_depth {
            let factors = [stage.op(Op::FAdd, &[z, w]), stage.real(0.5)];
            position[2] = stage.op(Op::FMul, &factors);
        }
        position.into_iter().zip(0..).for_each(|(word, axis)| stage.put(when, Slot::Position(axis), word));
        Some(given)
    }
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
