//! Adds the fourth vertex of each rectangle, across its longest side, and makes two triangles of it.
//!
//! Both start with the first vertex, which so gives all flat values.

use rspirv::spirv::Op as Spv;

use super::sink::Sink;
use super::{Lane, Record};
use crate::spirv::Emitter;
use crate::spirv::module::Scalar::{Bool, F32, U32};
use crate::spirv::module::{Id, Module};

fn float(module: &mut Module, op: Spv, words: [Id; 2]) -> Id {
    let floats = words.map(|word| module.op(Spv::Bitcast, F32, &[word]));
    module.op(op, F32, &floats)
}

/// Whether the right angle is at the first of three positions, and else whether it is at the second.
fn right_angle(module: &mut Module, positions: &Record) -> [Id; 2] {
    let places = [0, 1, 2]
        .map(|corner| [0, 1].map(|axis| float(module, Spv::FDiv, [positions[corner][axis], positions[corner][3]])));
    let [first, second, third] = [[1, 2], [0, 2], [0, 1]].map(|[from, to]| {
        let squares = [0, 1].map(|axis| {
            let side = module.op(Spv::FSub, F32, &[places[from][axis], places[to][axis]]);
            module.op(Spv::FMul, F32, &[side, side])
        });
        module.op(Spv::FAdd, F32, &squares)
    });
    let [over_second, over_third, is_second] = [[first, second], [first, third], [second, third]]
        .map(|sides| module.op(Spv::FOrdGreaterThanEqual, Bool, &sides));
    [module.op(Spv::LogicalAnd, Bool, &[over_second, over_third]), is_second]
}

/// One of three words, by where the right angle is.
fn by_angle(module: &mut Module, [is_first, is_second]: [Id; 2], [first, second, third]: [Id; 3]) -> Id {
    let later = module.op(Spv::Select, U32, &[is_second, second, third]);
    module.op(Spv::Select, U32, &[is_first, first, later])
}

/// A word at the fourth vertex. Where it does not change along a side, it is copied, so that edges stay straight.
fn across(module: &mut Module, angle: [Id; 2], [a, b, c]: [Id; 3]) -> Id {
    let [corner, left, right] = [[a, b, c], [b, c, a], [c, a, b]].map(|words| by_angle(module, angle, words));
    let (step, start) = (float(module, Spv::FSub, [left, corner]), module.op(Spv::Bitcast, F32, &[right]));
    let sum = module.op(Spv::FAdd, F32, &[start, step]);
    [(left, right), (right, left)].into_iter().fold(module.op(Spv::Bitcast, U32, &[sum]), |word, (steady, other)| {
        let is_steady = module.op(Spv::IEqual, Bool, &[steady, corner]);
        module.op(Spv::Select, U32, &[is_steady, other, word])
    })
}

impl Emitter<'_, '_> {
    /// The new vertices follow those that were allocated.
    pub(super) fn complete_rectangles(&mut self, sink: &mut Sink<'_>, lanes: &[Lane], vertices: Id) {
        let (mut angles, mut fourths) = (Vec::new(), vec![Record::new(); lanes.len()]);
        for row in 0..lanes.first().map_or(0, |lane| lane.vertex.len()) {
            let given = self.exchange(lanes, row, 3);
            if row == 0 {
                angles.extend(given.iter().map(|positions| right_angle(&mut self.module, positions)));
            }
            for ((fourth, words), &angle) in fourths.iter_mut().zip(given).zip(&angles) {
                fourth.push(
                    [0, 1, 2, 3]
                        .map(|word| across(&mut self.module, angle, [0, 1, 2].map(|corner| words[corner][word]))),
                );
            }
        }
        for ((lane, fourth), angle) in lanes.iter().zip(fourths).zip(angles) {
            let (d, [a, b, c]) =
                (self.module.op(Spv::IAdd, U32, &[vertices, lane.index]), [0, 1, 2].map(|corner| lane.corners[corner]));
            sink.vertex(self, lane.is_used, d, &fourth);
            let first = self.module.op_with(Spv::IMul, U32, lane.index, 2);
            let second = self.module.op_with(Spv::IAdd, U32, first, 1);
            let [end, middle, last] =
                [[d, c, c], [d, c, d], [c, d, b]].map(|choices| by_angle(&mut self.module, angle, choices));
            sink.primitive(self, lane, first, &[a, b, end]);
            sink.primitive(self, lane, second, &[a, middle, last]);
        }
    }
}
