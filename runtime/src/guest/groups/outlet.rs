//! The vertex shader that draws what groups have left in buffers.
//!
//! Each group has a fixed part of three arrays: indices, the records of vertices, and those of primitives. Indices count
//! from 1, and 0 stands for a vertex out of view, which each corner of an unused primitive has. If primitives have no
//! records, the host's own indexed draw reads the indices, and so shades a shared vertex once.

use super::writer::{Term, Writer};
use crate::model::groups::{DrawWord, GroupOutputs, Row};
use crate::model::stage::Slot;
use crate::model::{Input, Space};

/// With a negative w, it is outside every plane.
const OUT_OF_VIEW: [f32; 4] = [2.0, 2.0, 2.0, -1.0];

pub(super) fn draw<'w>(writer: Writer<'w>, outputs: &GroupOutputs) {
    let (number, primitive_rows) = (writer.input(Input::Stage(Slot::VertexIndex, None)), outputs.rows(true));
    let index = match primitive_rows[..] {
        [] => number,
        _ => writer.load::<1>(Space::Draw, writer.flag(true), writer.area(DrawWord::OutIndices) + number * 4)[0],
    };
    let is_used = !index.is(0);
    // An unused corner reads a record too, since that is cheaper than a test of each word. Nothing sees what it finds.
    let copy = |rows: &[Row], area, record: Term<'w>| {
        for (row, offset) in rows.iter().zip((0..).step_by(16)) {
            let start = writer.area(area) + record * (16 * rows.len() as u32);
            let words: [_; 4] = writer.load(Space::Draw, writer.flag(true), start + offset);
            for (slot, word) in row.iter().zip(words) {
                match *slot {
                    Some(slot @ Slot::Position(axis)) => {
                        writer.export(slot, is_used.pick(word, OUT_OF_VIEW[usize::from(axis)].to_bits()));
                    }
                    Some(slot @ (Slot::Layer | Slot::Viewport)) => writer.export(slot, is_used.pick(word, 0)),
                    Some(slot) => writer.export(slot, word),
                    None => {}
                }
            }
        }
    };
    copy(&outputs.rows(false), DrawWord::OutVertices, index.beyond(1));
    copy(&primitive_rows, DrawWord::OutPrimitives, number.divide(outputs.state.outline.corners())[0]);
}
