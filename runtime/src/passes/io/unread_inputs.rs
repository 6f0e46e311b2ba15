//! Drops a costly input that shares a register with something else, where the shader never looks at its bits.
//!
//! A sample's index makes the host shade each sample, and no host gives a vertex its primitive's index.
//!
//! ```text
//! %s = load_input SampleIndex
//! %r = or (shl (and %s, 15), 8), (shl %layer, 16)    =>    %r = shl %layer, 16
//! store_output Colour(0) <- (lshr %r, 16)                    store_output Colour(0) <- (lshr %r, 16)
//! ```

use super::{has_input, input_of};
use crate::ir::{Builder, Ir, Kind, Program, Rewrite, ValueMap, ZERO, rebuild};
use crate::model::ids::SpanTable;
use crate::model::stage::Slot;
use crate::model::{Input, Value};
use crate::{Op, Type};

/// Sweeps after which the input is taken to be read.
const MAX_SWEEPS: usize = 16;

/// The program with 0 for an input, if it has that input and nothing depends on it.
pub(crate) fn drop_unread_input(ir: &mut Ir, program: &Program, slot: Slot) -> Option<Program> {
    let input = Input::Stage(slot, None);
    if !has_input(ir, program, input) || is_read(ir, program, input) {
        return None;
    }
    let body = rebuild(ir, &program.body, &program.live, &mut Zeroing { map: ValueMap::new(&program.live), input });
    Some(Program::new(ir, body))
}

/// Follows the input's bits through masks, shifts and copies, until they are all gone or something else takes one.
fn is_read(ir: &Ir, Program { body, live }: &Program, input: Input) -> bool {
    let mut masks = SpanTable::filled(0_u32, live.span());
    for _ in 0..MAX_SWEEPS {
        let mut is_settled = true;
        for value in live.all() {
            let of = |from: Value| masks.get(from).copied().unwrap_or(0);
            let (inst, mut any) = (&ir[value], 0);
            if inst.is_param() {
                body.incoming(ir, value).for_each(|argument| any |= of(argument));
            } else {
                ir.for_each_operand(value, |operand| any |= of(operand));
            }
            let constant = |index: usize| ir.as_constant(inst.operands[index]).map(|bits| bits as u32);
            let mask = match inst.kind {
                _ if input_of(ir, value) == Some(input) => u32::MAX,
                _ if any == 0 => 0,
                _ if inst.ty != Type::B32 => return true,
                Kind::Param | Kind::Op(Op::Or | Op::Xor | Op::Not | Op::Select | Op::Assume) => any,
                Kind::Op(Op::And) => any & constant(0).or(constant(1)).unwrap_or(u32::MAX),
                Kind::Op(Op::Shl) if let Some(count) = constant(1) => any.wrapping_shl(count),
                Kind::Op(Op::LShr) if let Some(count) = constant(1) => any.wrapping_shr(count),
                Kind::Op(Op::AShr) if let Some(count) = constant(1) => (any as i32).wrapping_shr(count) as u32,
                _ => return true,
            };
            is_settled &= std::mem::replace(&mut masks[value], mask) == mask;
        }
        if is_settled {
            return false;
        }
    }
    true
}

struct Zeroing {
    map: ValueMap,
    input: Input,
}

impl Rewrite for Zeroing {
    fn map(&mut self) -> &mut ValueMap {
        &mut self.map
    }

    fn value(&mut self, builder: &mut Builder<'_>, old: Value) {
        if input_of(builder.ir, old) == Some(self.input) {
            self.map.set(old, ZERO);
        } else {
            self.map.copy(builder, old);
        }
    }
}
