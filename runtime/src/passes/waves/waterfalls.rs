//! Undoes [waterfall loops](crate::analysis::waterfalls): each lane reads its own value, so one trip serves all.
//!
//! ```text
//! // before                                        // after
//! loop b2(%4, %5):                                 %2 = Load 1x4 Global[$2, %1, 0] if true
//!     %8: b32 = shuffle %1, %7                     %3: b32 = Element(0) %2
//!     %9: b1 = eq %8, %1
//!     %10: b1 = and %4, %9
//!     %11 = Load 1x4 Global[$2, %8, 0] if true
//!     %12: b32 = Element(0) %11
//!     %13: b32 = select %10, %12, %5
//!     ...
//! ```
//!
//! The matches fold to true, and the back edge goes with them. The wave's own loads become each active lane's. Where
//! the lanes of a quad may now sample different images, a host need not find gradients, so the shader works them out.

use std::cell::OnceCell;

use crate::Op;
use crate::analysis::Uniformity;
use crate::analysis::waterfalls::{Waterfall, waterfalls};
use crate::ir::{
    Address, Builder, FilterOp, ImageOp, Ir, Kind, MemoryOp, Program, Rewrite, TRUE, UnitOp, ValueMap, ZERO, rebuild,
};
use crate::model::{Input, Ops, Value};

struct OneTrip<'a> {
    map: ValueMap,
    /// In the order of their headers.
    waterfalls: &'a [Waterfall],
}

/// Returns `None` if there is none. `uniformity` is that of the program, and is filled if it is needed.
pub(crate) fn undo_waterfalls(ir: &mut Ir, program: &Program, uniformity: &OnceCell<Uniformity>) -> Option<Program> {
    if ir.per_lane() {
        return None;
    }
    let found = waterfalls(ir, program, || uniformity.get_or_init(|| Uniformity::of(ir, program)));
    if found.is_empty() {
        return None;
    }
    // The builder meets a header before it learns that the back edge has gone, so a second copy drops the parameters.
    let undone = copy(ir, program, &found);
    Some(copy(ir, &undone, &[]))
}

fn copy(ir: &mut Ir, Program { body, live }: &Program, waterfalls: &[Waterfall]) -> Program {
    let body = rebuild(ir, body, live, &mut OneTrip { map: ValueMap::new(live), waterfalls });
    Program::new(ir, body)
}

/// The same access, with the gradients that it took from its quad as operands.
fn with_gradients(builder: &mut Builder<'_>, op: MemoryOp) -> MemoryOp {
    let Some(&image @ ImageOp { filter: Some(filter @ FilterOp { from_quad: true, .. }), .. }) =
        builder.ir.image_op(&op)
    else {
        return op;
    };
    let (mut address, lane) = (Address::of(builder.ir, &op), builder.input(Input::LaneIndex));
    let bias = std::mem::replace(&mut address.level, ZERO);
    let (first, scale) = (builder.op_with(Op::And, lane, !3), (bias != ZERO).then(|| builder.op(Op::Exp2, &[bias])));
    for axis in 0..image.view.shape.axes() {
        let [origin, across, below] = [0, 1, 2].map(|corner| {
            let lane = builder.op_with(Op::Or, first, corner);
            builder.op(Op::Shuffle, &[address.position[axis], lane])
        });
        for (index, neighbour) in [(axis, across), (3 + axis, below)] {
            let step = builder.op(Op::FSub, &[neighbour, origin]);
            address.slopes[index] = scale.map_or(step, |scale| builder.op(Op::FMul, &[step, scale]));
        }
    }
    let filter = Some(FilterOp { from_quad: false, has_slopes: true, ..filter });
    let place = builder.ir.add_unit_op(UnitOp::Image(ImageOp { filter, ..image }));
    MemoryOp { place, base: address.list(builder), ..op }
}

impl<'a> OneTrip<'a> {
    /// The waterfall that holds the builder's block.
    fn around(&self, builder: &Builder<'_>) -> Option<&'a Waterfall> {
        let header = builder.ir.nests()[builder.current()].header?;
        self.waterfalls.get(self.waterfalls.binary_search_by_key(&header, |waterfall| waterfall.header).ok()?)
    }
}

impl Rewrite for OneTrip<'_> {
    const KEEPS_ARITHMETIC: bool = true;

    fn map(&mut self) -> &mut ValueMap {
        &mut self.map
    }

    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        let Some(waterfall) = self.around(builder).filter(|waterfall| waterfall.moving.contains(&old)) else {
            return self.map.copy(builder, old);
        };
        let active = self.map.get(builder, waterfall.active);
        match builder.ir[old].kind {
            Kind::Op(Op::Shuffle) if let Some(&(_, own)) = waterfall.reads.iter().find(|read| read.0 == old) => {
                self.map.set(old, self.map.get(builder, own));
            }
            Kind::Memory(index) => {
                let written = builder.ir.memory[index];
                let mut op = written.map(|operand| self.map.get(builder, operand));
                (op.when, op.access.scalar) = (builder.and(op.when, active), false);
                let is_picked = [written.offset, written.extent].iter().any(|words| waterfall.moving.contains(words));
                if is_picked && !waterfall.serves_quads {
                    op = with_gradients(builder, op);
                }
                self.map.results = builder.memory(op);
            }
            Kind::Fault(_) => {
                let [when, address, pc] = builder.ir[old].operands.map(|operand| self.map.get(builder, operand));
                let when = builder.and(when, active);
                builder.remake(old, [when, address, pc]);
            }
            _ => self.map.copy(builder, old),
        }
    }

    fn condition(&mut self, builder: &mut Builder<'_>, old: Value) -> Value {
        let is_futile =
            self.around(builder).is_some_and(|waterfall| waterfall.futile_skips.contains(&builder.current()));
        if is_futile { TRUE } else { self.map.get(builder, old) }
    }
}
