//! Proves two words equal by finding where each of their bits comes from.
//!
//! A shader that unpacks a primitive's indices and packs them again does so with masks, shifts and sums, which leave
//! each bit a constant or a copy of some bit of another value. Folding does not see through that.

use crate::ir::{Ir, Kind};
use crate::model::Value;
use crate::{Op, Type};

/// The most operations that are looked through.
const MAX_STEPS: u32 = 96;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Bit {
    Constant(bool),
    /// A bit of a value, and whether it is inverted.
    Of(Value, u8, bool),
}

const ZERO: Bit = Bit::Constant(false);

fn combine(op: Op, a: Bit, b: Bit) -> Option<Bit> {
    match (op, a, b) {
        (Op::Xor, Bit::Constant(a), Bit::Constant(b)) => Some(Bit::Constant(a != b)),
        (Op::Xor, Bit::Of(value, index, inverts), Bit::Constant(flips))
        | (Op::Xor, Bit::Constant(flips), Bit::Of(value, index, inverts)) => {
            Some(Bit::Of(value, index, inverts != flips))
        }
        (Op::And, ZERO, _) | (Op::And, _, ZERO) => Some(ZERO),
        (Op::And, Bit::Constant(true), other) | (Op::And, other, Bit::Constant(true)) => Some(other),
        (Op::Or, one @ Bit::Constant(true), _) | (Op::Or, _, one @ Bit::Constant(true)) => Some(one),
        // A sum has no carries if each of its columns has a zero.
        (Op::Or | Op::Add, ZERO, other) | (Op::Or | Op::Add, other, ZERO) => Some(other),
        _ => None,
    }
}

fn sources(ir: &Ir, value: Value, steps: &mut u32) -> [Bit; 32] {
    if let Some(bits) = ir.as_constant(value) {
        return std::array::from_fn(|index| Bit::Constant(bits >> index & 1 != 0));
    }
    *steps += 1;
    let derived = (*steps <= MAX_STEPS).then(|| derive(ir, value, steps)).flatten();
    derived.unwrap_or_else(|| std::array::from_fn(|index| Bit::Of(value, index as u8, false)))
}

fn derive(ir: &Ir, value: Value, steps: &mut u32) -> Option<[Bit; 32]> {
    let (Kind::Op(op), [a, b, _]) = (ir[value].kind, ir[value].operands) else { return None };
    let left = match (op, ir.as_constant(b)) {
        (Op::And | Op::Or | Op::Xor | Op::Add, _) => {
            let (mut bits, others) = (sources(ir, a, steps), sources(ir, b, steps));
            for (bit, other) in bits.iter_mut().zip(others) {
                *bit = combine(op, *bit, other)?;
            }
            return Some(bits);
        }
        (Op::Shl, Some(count)) => count as isize & 31,
        (Op::LShr, Some(count)) => -(count as isize & 31),
        (Op::Mul, Some(factor)) if factor.is_power_of_two() => factor.ilog2() as isize,
        _ => return None,
    };
    let bits = sources(ir, a, steps);
    Some(std::array::from_fn(|index| bits.get(index.wrapping_add_signed(-left)).copied().unwrap_or(ZERO)))
}

pub(super) fn are_same(ir: &Ir, a: Value, b: Value) -> bool {
    ir[a].ty == Type::B32
        && !ir[a].is_planned()
        && !ir[b].is_planned()
        && sources(ir, a, &mut 0) == sources(ir, b, &mut 0)
}
