//! Recognises operations among the four lanes of a quad. A pixel shader can run lane-local in spite of them, if a quad's
//! lanes always reach them together.
//!
//! ```text
//! %r = shuffle %v, (xor LaneIndex, 1)    =>    %r = Quad(0b10_11_00_01) %v
//! ```

use std::cell::LazyCell;

use super::Uniformity;
use super::lane_index::lane_read;
use crate::Class;
use crate::ir::{Ir, Kind, OutputOp, Program, SubgroupOp};
use crate::model::stage::Slot;
use crate::model::{Input, Space, Value};

/// The most values that are visited to show that a quad's lanes agree.
const MAX_STEPS: u32 = 64;

/// Two bits for the lane that each of a quad's lanes reads, if a shuffle by `index` does the same in every quad.
pub(crate) fn quad_pattern(ir: &Ir, index: Value) -> Option<u8> {
    let source = |lane| lane_read(ir, index, lane);
    let pattern =
        (0..4).try_fold(0, |pattern, lane| Some(pattern | source(lane).filter(|&read| read < 4)? << (2 * lane)))?;
    let is_regular = (4..ir.shape().wave).all(|lane| source(lane) == Some(lane & !3 | pattern >> (2 * (lane % 4)) & 3));
    is_regular.then_some(pattern as u8)
}

/// Whether a value is an exchange within a quad, or a sample that takes its gradients from one.
pub(crate) fn needs_quad(ir: &Ir, value: Value) -> bool {
    let filter = ir.memory_op(value).and_then(|op| ir.image_op(op)?.filter);
    filter.is_some_and(|filter| filter.from_quad)
        || matches!(ir[value].kind, Kind::Subgroup(SubgroupOp::Quad(_) | SubgroupOp::Derivative(_)))
}

/// Whether all that the values depend on is planned, or is an input of the primitive. A quad lies in one primitive.
pub(crate) fn are_same_in_quad(ir: &Ir, mut pending: Vec<Value>) -> bool {
    let mut steps = 0..MAX_STEPS;
    while let Some(value) = pending.pop() {
        let follows_operands = match (ir[value].kind, ir.memory_op(value)) {
            _ if ir[value].is_planned() => continue,
            (Kind::Input(Input::Stage(Slot::Parameter(_), Some(_))), _) => continue,
            (_, Some(op)) => op.access.space == Space::Global && !op.writes() && !op.access.coherent,
            (Kind::Op(op), _) => op.class() != Class::Wave,
            (kind, _) => matches!(kind, Kind::Element(_)),
        };
        if !follows_operands || steps.next().is_none() {
            return false;
        }
        ir.for_each_operand(value, |operand| pending.push(operand));
    }
    true
}

/// The operations on a quad that its lanes may not all reach.
///
/// Where the guest's own lanes branch one by one, it promises no more of a parted quad than a host does, unless it joins it.
pub(crate) fn parted_quads(ir: &Ir, program: &Program) -> impl Iterator<Item = Value> {
    let uniformity = LazyCell::new(|| Uniformity::of(ir, program));
    let needs_all =
        |&value: &Value| ir[value].kind == Kind::Output(OutputOp::JoinQuad) || !ir.per_lane() && needs_quad(ir, value);
    let operations = program.live.non_arithmetic().filter(needs_all);
    operations.filter(move |&value| ir[value].block().is_some_and(|block| !uniformity.is_common(block)))
}
