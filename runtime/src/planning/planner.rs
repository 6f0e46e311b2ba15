//! Arithmetic on planned values, for conditions that the plan checks and the shader never reads.

use super::Preview;
use crate::ir::{FALSE, Ir, Kind, TRUE, ZERO};
use crate::model::image::{Placement, Specializer};
use crate::model::{Ops, Value};
use crate::{Op, Type, evaluate};

/// The first byte of some guest memory and its size: planned values of 64 bits.
pub(crate) type Span = [Value; 2];

pub(crate) struct Planner<'a, 'p> {
    pub ir: &'a mut Ir,
    pub preview: &'a mut Preview<'p>,
    pub guards: &'a mut Vec<(Value, u64)>,
}

impl Planner<'_, '_> {
    /// Whether a condition holds for the dispatch being translated. The plan demands the same of every other.
    pub fn holds(&mut self, condition: Value) -> bool {
        self.settle(condition) == TRUE
    }

    /// The same, with no demand.
    pub fn holds_now(&mut self, condition: Value) -> bool {
        self.preview.value(self.ir, condition) == Some(1)
    }

    /// That of a bound descriptor, unless the guest does not say where images lie.
    pub fn placement(&mut self, list: Value) -> Option<Placement> {
        let (format, words) = (self.preview.routing.format?, self.ir.items(list));
        format.place(self, words, ZERO)
    }

    pub fn overlap(&mut self, a: Span, b: Span) -> Value {
        let [starts_in_b, starts_in_a] = [(a, b), (b, a)].map(|([start, _], [first, size])| {
            let distance = self.op(Op::Sub, &[start, first]);
            self.op(Op::ULt, &[distance, size])
        });
        self.op(Op::Or, &[starts_in_b, starts_in_a])
    }

    /// Whether two descriptors are views of one host image.
    pub fn is_one_image(&mut self, a: &Placement, b: &Placement) -> Value {
        let same = [[a.address, b.address], [a.geometry, b.geometry]].map(|pair| self.op(Op::Eq, &pair));
        self.op(Op::And, &same)
    }
}

impl Ops for Planner<'_, '_> {
    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.ir.constant(ty, bits)
    }

    fn as_constant(&self, value: Value) -> Option<u64> {
        self.ir.as_constant(value)
    }

    fn op(&mut self, op: Op, given: &[Value]) -> Value {
        let operands: [Value; 3] = std::array::from_fn(|index| given.get(index).copied().unwrap_or(FALSE));
        let ty = self.ir[operands[op.typed_operand()]].ty;
        match (op, operands, operands.map(|operand| self.ir.as_constant(operand))) {
            (Op::Select, [TRUE, taken, _] | [FALSE, _, taken], _) => taken,
            (Op::And, [FALSE, ..] | [_, FALSE, _], _) => FALSE,
            (_, _, [Some(a), Some(b), Some(c)]) if let Some(bits) = evaluate(op, ty, [a, b, c]) => {
                self.ir.constant(op.result_type(ty), bits)
            }
            _ => self.ir.plan_only(Kind::Op(op), op.result_type(ty), operands),
        }
    }
}

impl Specializer for Planner<'_, '_> {
    fn settle(&mut self, value: Value) -> Value {
        match self.preview.value(self.ir, value) {
            Some(bits) if !self.ir[value].is_constant() => {
                self.guards.push((value, bits));
                self.ir.constant(self.ir[value].ty, bits)
            }
            _ => value,
        }
    }
}
