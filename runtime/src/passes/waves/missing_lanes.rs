//! Finds what the *missing* lanes of a partial wave hold: those that have no invocation.
//!
//! They start inactive, so masked writes pass them by and most of their values stay as the launch left them. A loop's
//! parameters start from their entry values, and sweeps repeat until no parameter changes.
//!
//! ```text
//! %e = LaneExists           Known(false)
//! %v = load_input ...       Junk
//! %s = select %e, %v, 0     Known(0)
//! %t = add %s, LaneIndex    Computed
//! ```

use crate::analysis::lane_index::in_lane;
use crate::analysis::quads::quad_pattern;
use crate::analysis::{Level, Uniformity};
use crate::ir::{FALSE, Ir, Kind, Program, TRUE, ZERO};
use crate::model::ids::SpanTable;
use crate::model::{Input, Value};
use crate::{Op, Type};

/// Sweeps after which nothing is taken to be known of a parameter.
const MAX_SWEEPS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Held {
    /// Whatever the hardware left in the registers. Any value will do.
    Junk,
    /// This uniform value.
    Known(Value),
    /// Something that depends on the lane, or on the path taken.
    Computed,
}

use Held::{Computed, Junk, Known};

pub(super) struct MissingLanes<'a> {
    uniformity: &'a Uniformity,
    held: SpanTable<Held>,
    /// The lowest lane that may be missing.
    least: u32,
}

impl<'a> MissingLanes<'a> {
    pub fn of(ir: &Ir, Program { body, live }: &Program, uniformity: &'a Uniformity, least: u32) -> Self {
        let mut missing = Self { uniformity, held: SpanTable::filled(Junk, live.span()), least };
        // A mask that a loop keeps empty is uniform, and folding does not see that it is false.
        let is_logic = |value: Value| {
            ir[value].ty == Type::Bool && matches!(ir[value].kind, Kind::Param | Kind::Op(Op::And | Op::Or))
        };
        for sweep in 0..=MAX_SWEEPS {
            let mut is_settled = true;
            for value in live.all().filter(|&value| uniformity.get(value) == Level::Lane || is_logic(value)) {
                let before = missing.held[value];
                let held = match ir[value].kind {
                    Kind::Param if sweep == MAX_SWEEPS => Computed,
                    Kind::Param => {
                        body.incoming(ir, value).fold(before, |all, argument| match (all, missing.get(argument)) {
                            (_, Known(uniform)) if !ir[uniform].is_planned() && (sweep > 0 || argument < value) => {
                                Computed
                            }
                            _ if sweep == 0 && argument > value => all,
                            (Junk, held) | (held, Junk) => held,
                            (all, held) => {
                                if all == held {
                                    all
                                } else {
                                    Computed
                                }
                            }
                        })
                    }
                    _ => missing.compute(ir, value),
                };
                is_settled &= held == before || !ir[value].is_param();
                missing.held[value] = held;
            }
            if is_settled && sweep > 0 {
                break;
            }
        }
        missing
    }

    pub fn get(&self, value: Value) -> Held {
        match self.held.get(value) {
            Some(&held) if held == Known(FALSE) || self.uniformity.get(value) == Level::Lane => held,
            _ => Known(value),
        }
    }

    fn compute(&self, ir: &Ir, value: Value) -> Held {
        let inst = &ir[value];
        let operands @ [a, b, c] = inst.operands.map(|operand| self.get(operand));
        match (inst.kind, a, b) {
            (Kind::Input(Input::LaneExists | Input::COVERED), ..) => Known(FALSE),
            // A quad exists whole or not at all.
            (Kind::Op(Op::Shuffle), ..)
                if a != Computed && self.least != 1 && quad_pattern(ir, inst.operands[1]).is_some() =>
            {
                a
            }
            (Kind::Input(Input::LaneIndex) | Kind::Op(Op::Shuffle), ..) => Computed,
            (Kind::Input(_) | Kind::InputAt(_) | Kind::InterpolateAt(..) | Kind::Output(_), ..) => Junk,
            (Kind::Memory(index), ..) if self.get(ir.memory[index].when) == Known(FALSE) => Junk,
            (Kind::Memory(_), ..) => Computed,
            (Kind::Op(Op::Select), Known(TRUE), _) => b,
            (Kind::Op(Op::Select), Known(FALSE), _) => c,
            (Kind::Op(Op::Select), _, Known(FALSE)) if c == b => b,
            (Kind::Op(Op::And), Known(FALSE), _) | (Kind::Op(Op::And), _, Known(FALSE)) => Known(FALSE),
            (Kind::Op(Op::Or), Known(TRUE), _) | (Kind::Op(Op::Or), _, Known(TRUE)) => Known(TRUE),
            (Kind::Op(Op::And), Known(TRUE), other) | (Kind::Op(Op::And), other, Known(TRUE)) => other,
            (Kind::Op(Op::Or | Op::Xor), Known(FALSE), other) | (Kind::Op(Op::Or | Op::Xor), other, Known(FALSE)) => {
                other
            }
            (Kind::Op(Op::Not), Known(FALSE), _) => Known(TRUE),
            (Kind::Op(Op::Not), Known(TRUE), _) | (Kind::Op(Op::Xor), Known(TRUE), Known(TRUE)) => Known(FALSE),
            (Kind::Op(Op::Or), Known(ZERO), other) => other,
            (Kind::Op(Op::Eq), Known(x), Known(y)) if x == y => Known(TRUE),
            _ if operands.contains(&Junk) && !operands.contains(&Computed) => Junk,
            _ if inst.ty == Type::Bool => self.by_lane(ir, value).map_or(Computed, |holds| Known(Value(holds.into()))),
            _ => Computed,
        }
    }

    /// A boolean that only the lane's index decides, if it is the same in all that may be missing.
    fn by_lane(&self, ir: &Ir, value: Value) -> Option<bool> {
        let first = in_lane(ir, value, self.least)?;
        (self.least + 1..ir.shape().wave).all(|lane| in_lane(ir, value, lane) == Some(first)).then_some(first != 0)
    }
}
