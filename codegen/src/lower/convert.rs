//! Coercions, casts and changes of size.

use quote::quote;
use wavelift_primitives::{Op, Type, evaluate};

use super::code::Body;
use super::{At, Atom, Lowerer, Ty, Val, habits};
use crate::diagnostic::Result;

/// The bits that hold `number` in an integer type, wrapped.
pub(super) fn wrap(number: i128, bits: u32, signed: bool) -> Atom {
    let spare = 128 - bits;
    let extended = if signed { (number << spare >> spare) as u64 } else { ((number as u128) << spare >> spare) as u64 };
    Atom::Const(if bits == 64 { extended } else { extended & Type::B32.ones() })
}

impl Body {
    /// Restores the high bits of a narrow value after arithmetic.
    pub fn normalize(&mut self, ty: &Ty, atom: Atom) -> Atom {
        match ty.bits() {
            Some(bits @ ..32) if ty.is_signed() => {
                let spare = Atom::Const((32 - bits).into());
                let high = self.op(Op::Shl, Type::B32, &[&atom, &spare]);
                self.op(Op::AShr, Type::B32, &[&high, &spare])
            }
            Some(bits @ ..32) => self.op(Op::And, Type::B32, &[&atom, &Atom::Const((1 << bits) - 1)]),
            _ => atom,
        }
    }

    /// Changes a number's width as `as` does. A float counts as an unsigned integer.
    pub fn recast(&mut self, from: &Ty, atom: &Atom, to: &Ty) -> Atom {
        let (from_bits, to_bits) = (from.bits().unwrap_or(from.held_in().bits()), to.bits().unwrap_or(64));
        match (from.held_in(), to.held_in()) {
            (Type::Bool, held) if atom.is_run() => self.op(Op::Select, held, &[atom, &Atom::Const(1), &Atom::Const(0)]),
            (Type::Bool, _) | (Type::B64, Type::B64) => atom.clone(),
            (Type::B64, _) => {
                let low = self.op(Op::Low, Type::B64, &[atom]);
                self.normalize(to, low)
            }
            (_, Type::B64) if from.is_signed() => self.op(Op::SignExtend, Type::B32, &[atom]),
            (_, Type::B64) => self.op(Op::Pack, Type::B32, &[atom, &Atom::Const(0)]),
            _ if from_bits <= to_bits && from.is_signed() == to.is_signed() => atom.clone(),
            _ if from_bits < to_bits && to.is_signed() => atom.clone(),
            _ => self.normalize(to, atom.clone()),
        }
    }

    /// The bits of a number or an array, cut or padded with zeros to fill `to`.
    pub fn resize(&mut self, value: &Val, to: &Ty) -> Val {
        let scalars = value.scalars();
        let (mut position, width) = (0, scalars.first().and_then(|(ty, _)| ty.bits()).unwrap_or(32));
        to.assemble(&mut |part| {
            let bits = part.bits().unwrap_or(32);
            let (first, shift) = ((position / width) as usize, position % width);
            position += bits;
            let pieces = &scalars[first.min(scalars.len())..(position.div_ceil(width) as usize).min(scalars.len())];
            match pieces {
                [] => Atom::Const(0),
                [(ty, atom)] if bits <= width => {
                    let mut half = (Ty::clone(ty), Atom::clone(atom));
                    if shift >= 32 {
                        half = (Ty::U32, self.op(Op::High, Type::B64, &[atom]));
                    }
                    let moved = self.op(Op::LShr, half.0.held_in(), &[&half.1, &Atom::Const((shift % 32).into())]);
                    let from = if shift == 0 { half.0 } else { Ty::unsigned(half.0.held_in().bits()) };
                    self.recast(&from, &moved, part)
                }
                _ => {
                    let (low, high) = pieces.split_at(pieces.len().min(32 / width as usize));
                    let (low, high) = (self.concatenate(low, width), self.concatenate(high, width));
                    match part {
                        _ if bits == 64 => self.op(Op::Pack, Type::B32, &[&low, &high]),
                        Ty::Int { signed: true, .. } => self.normalize(part, low),
                        _ => low,
                    }
                }
            }
        })
    }

    /// Joins narrow values into a word, the first lowest.
    fn concatenate(&mut self, pieces: &[(&Ty, &Atom)], width: u32) -> Atom {
        pieces.iter().enumerate().fold(Atom::Const(0), |word, (index, (ty, atom))| {
            let piece = self.recast(ty, atom, &Ty::unsigned(width));
            let moved = self.op(Op::Shl, Type::B32, &[&piece, &Atom::Const(index as u64 * u64::from(width))]);
            self.op(Op::Or, Type::B32, &[&word, &moved])
        })
    }

    /// The guest address of a place in the code.
    pub fn address(&mut self, offset: &Atom) -> Atom {
        let entry = self.run(quote!(x.machine.input(Input::EntryAddress)));
        self.op(Op::Add, Type::B64, &[&entry, offset])
    }
}

fn real(number: f64, bits: u32) -> Atom {
    let single = (number as f32).to_bits().into();
    Atom::Const(match bits {
        64 => number.to_bits(),
        32 => single,
        _ => evaluate(Op::F32ToF16, Type::B32, [single, 0, 0]).unwrap_or_default(),
    })
}

impl Lowerer<'_> {
    /// Gives bare numbers the type `ty`, and checks that everything else has it.
    pub(super) fn coerce(&mut self, value: Val, ty: &Ty, at: At) -> Result<Val> {
        let atom = match (&value, ty) {
            (Val::Scalar(found, _), _) if found == ty => return Ok(value),
            (Val::Key(..), Ty::Key) => return Ok(value),
            (Val::Scalar(Ty::Pc, offset), &Ty::U64) => self.body.address(offset),
            // Negative numbers fit unsigned types, since `!0xff` is one.
            (Val::Int(number) | Val::Key(_, number), &Ty::Int { bits, signed }) => {
                if !(-1 << bits..1 << bits).contains(number) {
                    return Err(self.error(at, format!("{number:#x} does not fit in `{ty}`"), "use a wider type"));
                }
                wrap(*number, bits, signed)
            }
            (Val::Real(number), &Ty::Float(bits)) => real(*number, bits),
            (Val::Group(group, parts), _) => {
                let Some((_, types)) = ty.parts().filter(|(shape, types)| shape == group && types.len() == parts.len())
                else {
                    return Err(self.mismatch(at, format_args!("`{ty}`"), &value));
                };
                let parts = parts.iter().zip(&types).map(|(part, ty)| self.coerce(part.clone(), ty, at));
                return Ok(Val::Group(group.clone(), parts.collect::<Result<_>>()?));
            }
            _ => return Err(self.mismatch(at, format_args!("`{ty}`"), &value)),
        };
        Ok(Val::Scalar(ty.clone(), atom))
    }

    /// Gives bare numbers a type: the hinted one if it suits them.
    pub(super) fn settle(&mut self, value: Val, hint: Option<&Ty>, at: At) -> Result<(Ty, Val)> {
        let ty = value.likely_type(hint).ok_or_else(|| self.mismatch(at, "a value", &value))?;
        let value = self.coerce(value, &ty, at)?;
        Ok((ty, value))
    }

    pub(super) fn scalar(&mut self, value: Val, ty: &Ty, at: At) -> Result<Atom> {
        match self.coerce(value, ty, at)? {
            Val::Scalar(_, atom) => Ok(atom),
            other => Err(self.mismatch(at, "a single value", &other)),
        }
    }

    /// An integer of any type, as 32 bits: a shift count or an index.
    pub(super) fn count(&mut self, value: Val, at: At) -> Result<Atom> {
        match value {
            Val::Scalar(ty @ Ty::Int { .. }, atom) => Ok(self.body.recast(&ty, &atom, &Ty::U32)),
            other => self.scalar(other, &Ty::U32, at),
        }
    }

    pub(super) fn cast(&mut self, value: Val, to: &Ty, at: At) -> Result<Val> {
        let atom = match (&value, to) {
            (Val::Scalar(from, _), _) if from == to => return Ok(value),
            (Val::Int(number) | Val::Key(_, number), &Ty::Int { bits, signed }) => wrap(*number, bits, signed),
            (Val::Int(number) | Val::Key(_, number), &Ty::Float(bits)) => real(*number as f64, bits),
            (Val::Real(number), &Ty::Float(bits)) => real(*number, bits),
            (Val::Scalar(Ty::Pc, offset), Ty::Int { .. }) => {
                let address = self.body.address(offset);
                self.body.recast(&Ty::U64, &address, to)
            }
            (Val::Scalar(from @ (Ty::Bool | Ty::Int { .. } | Ty::Enum(_)), atom), Ty::Int { .. }) => {
                self.body.recast(from, atom, to)
            }
            _ => {
                let help = habits::cast(value.likely_type(None).as_ref(), to);
                return Err(self.error(at, format!("type mismatch: cannot cast {} to `{to}`", value.describe()), help));
            }
        };
        Ok(Val::Scalar(to.clone(), atom))
    }
}
