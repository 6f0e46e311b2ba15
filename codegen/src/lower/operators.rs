//! Unary and binary operators, in terms of primitives. Those on floats call the spec's own functions.

use quote::quote;
use syn::spanned::Spanned;
use syn::{BinOp, Expr, UnOp};
use wavelift_primitives::{Op, Type};

use super::expr::is_flexible;
use super::{At, Atom, Lowerer, Ty, Val, habits};
use crate::diagnostic::{Reported, Result, suggest};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    /// `Op::LShr` stands for `>>` of either sign.
    Primitive(Op),
    Div,
    Rem,
    Compare(Comparison),
    ShortCircuit(Op),
}

/// The operator, and whether it assigns.
fn classify(syntax: &BinOp) -> Option<(Operator, bool)> {
    Some(match syntax {
        BinOp::Add(_) => (Operator::Primitive(Op::Add), false),
        BinOp::AddAssign(_) => (Operator::Primitive(Op::Add), true),
        BinOp::Sub(_) => (Operator::Primitive(Op::Sub), false),
        BinOp::SubAssign(_) => (Operator::Primitive(Op::Sub), true),
        BinOp::Mul(_) => (Operator::Primitive(Op::Mul), false),
        BinOp::MulAssign(_) => (Operator::Primitive(Op::Mul), true),
        BinOp::BitAnd(_) => (Operator::Primitive(Op::And), false),
        BinOp::BitAndAssign(_) => (Operator::Primitive(Op::And), true),
        BinOp::BitOr(_) => (Operator::Primitive(Op::Or), false),
        BinOp::BitOrAssign(_) => (Operator::Primitive(Op::Or), true),
        BinOp::BitXor(_) => (Operator::Primitive(Op::Xor), false),
        BinOp::BitXorAssign(_) => (Operator::Primitive(Op::Xor), true),
        BinOp::Shl(_) => (Operator::Primitive(Op::Shl), false),
        BinOp::ShlAssign(_) => (Operator::Primitive(Op::Shl), true),
        BinOp::Shr(_) => (Operator::Primitive(Op::LShr), false),
        BinOp::ShrAssign(_) => (Operator::Primitive(Op::LShr), true),
        BinOp::Div(_) => (Operator::Div, false),
        BinOp::DivAssign(_) => (Operator::Div, true),
        BinOp::Rem(_) => (Operator::Rem, false),
        BinOp::RemAssign(_) => (Operator::Rem, true),
        BinOp::Eq(_) => (Operator::Compare(Comparison::Eq), false),
        BinOp::Ne(_) => (Operator::Compare(Comparison::Ne), false),
        BinOp::Lt(_) => (Operator::Compare(Comparison::Lt), false),
        BinOp::Le(_) => (Operator::Compare(Comparison::Le), false),
        BinOp::Gt(_) => (Operator::Compare(Comparison::Gt), false),
        BinOp::Ge(_) => (Operator::Compare(Comparison::Ge), false),
        BinOp::And(_) => (Operator::ShortCircuit(Op::And), false),
        BinOp::Or(_) => (Operator::ShortCircuit(Op::Or), false),
        _ => return None,
    })
}

/// Exact arithmetic on bare numbers.
fn fold(operator: Operator, a: i128, b: i128) -> Option<i128> {
    match operator {
        Operator::Primitive(Op::Add) => a.checked_add(b),
        Operator::Primitive(Op::Sub) => a.checked_sub(b),
        Operator::Primitive(Op::Mul) => a.checked_mul(b),
        Operator::Primitive(Op::And) => Some(a & b),
        Operator::Primitive(Op::Or) => Some(a | b),
        Operator::Primitive(Op::Xor) => Some(a ^ b),
        Operator::Primitive(Op::Shl) => a.checked_mul(2i128.checked_pow(b.try_into().ok()?)?),
        Operator::Primitive(Op::LShr) if a >= 0 => a.checked_shr(b.try_into().ok()?),
        Operator::Div => a.checked_div(b),
        Operator::Rem => a.checked_rem(b),
        _ => None,
    }
}

fn bare(value: &Val) -> Option<i128> {
    value.number().filter(|_| value.ty().is_none())
}

impl Lowerer<'_> {
    fn undefined(&self, at: At, value: &Val) -> Reported {
        let help = "convert it first, with `as` or `to_bits()`";
        self.error(at, format!("type mismatch: this operator is not defined on {}", value.describe()), help)
    }

    pub(super) fn unary(&mut self, syntax: &syn::ExprUnary, hint: Option<&Ty>) -> Result<Val> {
        let value = self.expr(&syntax.expr, hint)?;
        match (&syntax.op, &value) {
            (UnOp::Neg(_), Val::Int(number) | Val::Key(_, number)) => Ok(Val::Int(number.wrapping_neg())),
            (UnOp::Not(_), Val::Int(number) | Val::Key(_, number)) => Ok(Val::Int(!number)),
            (UnOp::Neg(_), Val::Real(number)) => Ok(Val::Real(-number)),
            (UnOp::Neg(_), Val::Scalar(Ty::Float(_), _)) => {
                self.call_with_values("float_neg", vec![value], syntax.op.span())
            }
            (UnOp::Neg(_), Val::Scalar(Ty::Int { .. }, _)) => {
                self.arithmetic(Operator::Primitive(Op::Sub), Val::Int(0), value, hint, syntax)
            }
            (UnOp::Not(_), Val::Scalar(ty @ (Ty::Bool | Ty::Int { .. }), atom)) => {
                let inverted = self.body.op(Op::Not, ty.held_in(), &[atom]);
                Ok(Val::Scalar(ty.clone(), if ty.is_signed() { inverted } else { self.body.normalize(ty, inverted) }))
            }
            (UnOp::Deref(_), _) => Err(self.error(syntax, "bodies cannot use this part of Rust", habits::REFERENCES)),
            _ => Err(self.undefined(syntax, &value)),
        }
    }

    pub(super) fn binary(&mut self, syntax: &syn::ExprBinary, hint: Option<&Ty>) -> Result<Val> {
        let (left, right) = (&*syntax.left, &*syntax.right);
        let (operator, assigns) = classify(&syntax.op).ok_or_else(|| self.undefined(syntax, &Val::UNIT))?;
        let hint = hint.filter(|_| !assigns && !matches!(operator, Operator::Compare(_)));
        let (a, b) = match operator {
            Operator::ShortCircuit(op) => {
                let first = self.atom(left, &Ty::Bool)?;
                return Ok(Val::Scalar(Ty::Bool, self.short_circuit(op, &first, right)?));
            }
            Operator::Primitive(Op::Shl | Op::LShr) => (self.expr(left, hint)?, self.expr(right, None)?),
            _ if is_flexible(left) && !is_flexible(right) => {
                let b = self.expr(right, hint)?;
                (self.expr(left, b.ty().as_ref().or(hint))?, b)
            }
            _ => {
                let a = self.expr(left, hint)?;
                if let (Operator::Compare(comparison @ (Comparison::Eq | Comparison::Ne)), Expr::Path(path)) =
                    (operator, right)
                    && let Some(name) = path.path.get_ident()
                    && let Some(same) = self.is_key(&a, name)?
                {
                    self.check_key(&a, name);
                    return Ok(Val::bool(same == (comparison == Comparison::Eq)));
                }
                let b = self.expr(right, a.ty().as_ref().or(hint))?;
                (a, b)
            }
        };
        if let Operator::Compare(Comparison::Eq | Comparison::Ne) = operator {
            for (value, other) in [(&a, right), (&b, left)] {
                self.note_equality(value, if let Expr::Path(path) = other { path.path.get_ident() } else { None });
            }
        }
        let value = match operator {
            Operator::Compare(comparison) => Val::Scalar(Ty::Bool, self.compare(comparison, a, b, syntax)?),
            _ => self.arithmetic(operator, a, b, hint, syntax)?,
        };
        if assigns { self.assign(left, value, syntax).map(|()| Val::UNIT) } else { Ok(value) }
    }

    /// `first && second` or `first || second`.
    pub(super) fn short_circuit(&mut self, op: Op, first: &Atom, second: &Expr) -> Result<Atom> {
        let value = self.branch(first, None, second, &mut |this, holds| {
            if holds == (op == Op::And) { this.typed(second, &Ty::Bool) } else { Ok(Val::bool(holds)) }
        })?;
        self.scalar(value, &Ty::Bool, second)
    }

    fn arithmetic(&mut self, operator: Operator, a: Val, b: Val, hint: Option<&Ty>, at: At) -> Result<Val> {
        let shifts = matches!(operator, Operator::Primitive(Op::Shl | Op::LShr));
        if let (Some(x), Some(y)) = (bare(&a), if shifts { b.number() } else { bare(&b) }) {
            match fold(operator, x, y) {
                Some(number) => return Ok(Val::Int(number)),
                None if shifts && matches!(hint, Some(Ty::Int { .. })) => {}
                None => return Err(self.error(at, "this has no value as a bare number", "give a type, as in `1u32`")),
            }
        }
        match (operator, &a, &b) {
            (Operator::Primitive(Op::Add), Val::Real(x), Val::Real(y)) => return Ok(Val::Real(x + y)),
            (Operator::Primitive(Op::Sub), Val::Real(x), Val::Real(y)) => return Ok(Val::Real(x - y)),
            (Operator::Primitive(Op::Mul), Val::Real(x), Val::Real(y)) => return Ok(Val::Real(x * y)),
            (Operator::Div, Val::Real(x), Val::Real(y)) => return Ok(Val::Real(x / y)),
            (Operator::Primitive(op @ (Op::Add | Op::Sub)), Val::Scalar(Ty::Pc, place), _) => {
                let distance =
                    self.cast(b.clone(), &Ty::U64, at).and_then(|distance| self.scalar(distance, &Ty::U64, at))?;
                if b.ty() == Some(Ty::Pc) {
                    return Err(self.mismatch(at, "an integer", &b));
                }
                return Ok(Val::Scalar(Ty::Pc, self.body.op(op, Type::B64, &[place, &distance])));
            }
            (Operator::Primitive(op), ..) if shifts => return self.shift(op, a, b, hint, at),
            _ => {}
        }
        let (a, b) = self.reconcile(a, b, hint, at)?;
        let (Val::Scalar(ty, x), Val::Scalar(_, y)) = (&a, &b) else { return Err(self.undefined(at, &a)) };
        let atom = match (operator, ty) {
            (Operator::Primitive(op @ (Op::Add | Op::Sub | Op::Mul)), Ty::Float(_)) => {
                return self.call_with_values(&format!("float_{}", op.name()), vec![a, b], at.span());
            }
            (Operator::Div, Ty::Float(_)) => return self.call_with_values("float_div", vec![a, b], at.span()),
            (Operator::Primitive(op @ (Op::And | Op::Or | Op::Xor)), Ty::Bool | Ty::Int { .. }) => {
                self.body.op(op, ty.held_in(), &[x, y])
            }
            (Operator::Primitive(op), Ty::Int { .. }) => {
                let wide = self.body.op(op, ty.held_in(), &[x, y]);
                self.body.normalize(ty, wide)
            }
            (Operator::Div | Operator::Rem, Ty::Int { signed: false, .. }) => match (x, y) {
                _ if x.is_run() || y.is_run() => return Err(self.too_late(at, "decode")),
                (&Atom::Const(x), &Atom::Const(y)) => {
                    Atom::Const(fold(operator, x.into(), y.into()).unwrap_or(0) as u64)
                }
                _ if operator == Operator::Div => self.body.decode(quote!(#x.checked_div(#y).unwrap_or(0))),
                _ => self.body.decode(quote!(#x.checked_rem(#y).unwrap_or(0))),
            },
            _ => return Err(self.undefined(at, &a)),
        };
        if matches!(operator, Operator::Div | Operator::Rem) {
            self.body.flow.derive(&atom, [x, y]);
        }
        Ok(Val::Scalar(ty.clone(), atom))
    }

    fn shift(&mut self, op: Op, value: Val, count: Val, hint: Option<&Ty>, at: At) -> Result<Val> {
        // A bare `!0` is all ones, not -1.
        let (ty, value) = self.settle(value, hint.filter(|ty| matches!(ty, Ty::Int { .. })).or(Some(&Ty::U32)), at)?;
        let (&Ty::Int { bits, signed }, Val::Scalar(_, atom)) = (&ty, &value) else {
            return Err(self.undefined(at, &value));
        };
        let mut count = self.count(count, at)?;
        if bits < 32 {
            count = self.body.op(Op::And, Type::B32, &[&count, &Atom::Const((bits - 1).into())]);
        }
        let moved = self.body.op(if op == Op::LShr && signed { Op::AShr } else { op }, ty.held_in(), &[atom, &count]);
        let moved = if op == Op::Shl { self.body.normalize(&ty, moved) } else { moved };
        Ok(Val::Scalar(ty, moved))
    }

    pub(super) fn compare(&mut self, comparison: Comparison, a: Val, b: Val, at: At) -> Result<Atom> {
        match comparison {
            Comparison::Gt => return self.compare(Comparison::Lt, b, a, at),
            Comparison::Ge => return self.compare(Comparison::Le, b, a, at),
            Comparison::Ne => return self.compare(Comparison::Eq, a, b, at).map(|same| self.body.not(&same)),
            _ => {}
        }
        let known = match (comparison, bare(&a).zip(bare(&b)), &a, &b) {
            (Comparison::Eq, _, Val::Type(_), _) | (Comparison::Eq, _, _, Val::Type(_)) => Some(
                a.as_type().zip(b.as_type()).map(|(a, b)| a == b).ok_or_else(|| self.mismatch(at, "two types", &b))?,
            ),
            (Comparison::Eq, _, Val::Key(..), Val::Scalar(_, Atom::Text(key)))
                if !self.keys.contains(&**key) && self.is_in_own_code() =>
            {
                return Err(self.error(at, format!("no family has the key `{key}`"), suggest(key, &self.keys)));
            }
            (Comparison::Eq, _, Val::Key(x, _), Val::Key(y, _) | Val::Scalar(_, Atom::Text(y))) => Some(x == y),
            (Comparison::Eq, _, Val::Scalar(_, Atom::Text(x)), Val::Scalar(_, Atom::Text(y))) => Some(x == y),
            (Comparison::Eq, Some((x, y)), ..) => Some(x == y),
            (Comparison::Lt, Some((x, y)), ..) => Some(x < y),
            (_, Some((x, y)), ..) => Some(x <= y),
            _ => None,
        };
        if let Some(known) = known {
            return Ok(Atom::Const(known.into()));
        }
        let (a, b) = self.reconcile(a, b, None, at)?;
        let (Val::Scalar(ty, x), Val::Scalar(_, y)) = (&a, &b) else { return Err(self.undefined(at, &a)) };
        let (held, less) = (ty.held_in(), if ty.is_signed() { Op::SLt } else { Op::ULt });
        Ok(match (comparison, ty) {
            (_, Ty::Float(_)) => {
                let name = match comparison {
                    Comparison::Eq => "float_eq",
                    Comparison::Lt => "float_lt",
                    _ => "float_le",
                };
                let result = self.call_with_values(name, vec![a, b], at.span())?;
                self.scalar(result, &Ty::Bool, at)?
            }
            (Comparison::Eq, Ty::Bool) => {
                let different = self.body.op(Op::Xor, held, &[x, y]);
                self.body.not(&different)
            }
            (Comparison::Eq, Ty::Int { .. } | Ty::Enum(_) | Ty::Pc) => self.body.op(Op::Eq, held, &[x, y]),
            (Comparison::Lt, Ty::Int { .. }) => self.body.op(less, held, &[x, y]),
            (Comparison::Le, Ty::Int { .. }) => {
                let greater = self.body.op(less, held, &[y, x]);
                self.body.not(&greater)
            }
            _ => return Err(self.undefined(at, &a)),
        })
    }
}
