//! The entry point for expressions, and the simple ones.

use std::rc::Rc;

use syn::{Expr, Lit};

use super::value::Group;
use super::{Atom, Lowerer, Ty, Val, habits};
use crate::diagnostic::Result;
use crate::parse::each;

/// Whether an expression's type comes from its surroundings, so that it is best lowered after its neighbour.
pub(super) fn is_flexible(expr: &Expr) -> bool {
    let block =
        |block: &syn::Block| matches!(block.stmts.last(), Some(syn::Stmt::Expr(last, None)) if is_flexible(last));
    match expr {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Int(number) => number.suffix().is_empty(),
            Lit::Float(number) => number.suffix().is_empty(),
            _ => false,
        },
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Unary(syn::ExprUnary { expr, .. }) => is_flexible(expr),
        Expr::Binary(binary) => {
            is_flexible(&binary.left)
                && (matches!(binary.op, syn::BinOp::Shl(_) | syn::BinOp::Shr(_)) || is_flexible(&binary.right))
        }
        Expr::If(choice) => {
            block(&choice.then_branch) && choice.else_branch.iter().all(|(_, other)| is_flexible(other))
        }
        Expr::Match(choice) => choice.arms.iter().all(|arm| is_flexible(&arm.body)),
        Expr::Block(inner) => block(&inner.block),
        _ => false,
    }
}

impl Lowerer<'_> {
    /// `hint` is the type that the context expects. It only settles bare numbers; the caller does the checking.
    pub(super) fn expr(&mut self, expr: &Expr, hint: Option<&Ty>) -> Result<Val> {
        match expr {
            Expr::Lit(literal) => self.literal(&literal.lit),
            Expr::Path(path) => self.path(&path.path, "name"),
            Expr::Paren(inner) => self.expr(&inner.expr, hint),
            Expr::Block(block) => self.block(&block.block.stmts, hint),
            Expr::If(choice) => self.conditional(choice, hint),
            Expr::Match(choice) => self.selection(choice, hint),
            Expr::ForLoop(repetition) => self.for_loop(repetition),
            Expr::Unary(unary) => self.unary(unary, hint),
            Expr::Binary(binary) => self.binary(binary, hint),
            Expr::Call(call) => self.call(call, hint),
            Expr::MethodCall(call) => self.method_call(call, hint),
            Expr::Macro(call) => self.print(&call.mac).map(|()| Val::UNIT),
            Expr::Index(place) => self.index(expr, place, hint),
            Expr::Array(array) => self.array(array, hint),
            Expr::Struct(literal) => self.struct_literal(literal),
            _ => self.compound(expr, hint),
        }
    }

    fn compound(&mut self, expr: &Expr, hint: Option<&Ty>) -> Result<Val> {
        let hints = hint.and_then(Ty::parts).map(|(_, hints)| hints).unwrap_or_default();
        match expr {
            Expr::Assign(assignment) => {
                let value = self.expr(&assignment.right, self.place_type(&assignment.left).as_ref())?;
                self.assign(&assignment.left, value, &assignment.right).map(|()| Val::UNIT)
            }
            Expr::Cast(cast) => {
                let ty = self.ty(&cast.ty)?;
                let value =
                    self.expr(&cast.expr, Some(&ty).filter(|ty| ty.bits() >= Some(32) && is_flexible(&cast.expr)))?;
                self.cast(value, &ty, cast)
            }
            Expr::Field(field) => {
                let whole = self.expr(&field.base, None)?;
                Ok(self.member(&whole, &field.member)?.1)
            }
            Expr::Tuple(tuple) => {
                let parts = each(tuple.elems.iter().enumerate(), |(index, part)| self.expr(part, hints.get(index)))?;
                Ok(Val::Group(Group::Tuple, parts))
            }
            Expr::Repeat(array) => Ok(match (self.expr(&array.expr, hints.first())?, self.length(&array.len)?) {
                (Val::Type(element), length) => Val::Type(Ty::Array(Rc::new(element), length)),
                (element, length) => Val::Group(Group::Array, vec![element; length]),
            }),
            _ => Err(self.error(expr, "bodies cannot use this part of Rust", habits::expression(expr))),
        }
    }

    pub(super) fn typed(&mut self, expr: &Expr, ty: &Ty) -> Result<Val> {
        let value = self.expr(expr, Some(ty))?;
        self.coerce(value, ty, expr)
    }

    pub(super) fn atom(&mut self, expr: &Expr, ty: &Ty) -> Result<Atom> {
        let value = self.expr(expr, Some(ty))?;
        self.scalar(value, ty, expr)
    }

    /// A scalar that is known by decode time.
    pub(super) fn early(&mut self, expr: &Expr, ty: &Ty) -> Result<Atom> {
        let atom = self.atom(expr, ty)?;
        if atom.is_run() { Err(self.too_late(expr, "decode")) } else { Ok(atom) }
    }

    pub(super) fn literal(&mut self, literal: &Lit) -> Result<Val> {
        let parsed = match literal {
            Lit::Bool(truth) => return Ok(Val::bool(truth.value)),
            Lit::Str(text) => return Ok(Val::Scalar(Ty::Str, Atom::Text(text.value().into()))),
            Lit::Int(number) => number.base10_parse().ok().map(Val::Int),
            Lit::Float(number) => number.base10_parse().ok().map(Val::Real),
            _ => None,
        };
        match (parsed, Ty::named(literal.suffix())) {
            (Some(number), Some(ty @ Ty::Float(_))) => self.cast(number, &ty, literal),
            (Some(number), Some(ty)) => self.coerce(number, &ty, literal),
            (Some(number), None) if literal.suffix().is_empty() => Ok(number),
            _ => {
                let help = habits::name(literal.suffix()).unwrap_or("use a number, a boolean or a string");
                Err(self.error(literal, "this literal is not supported", help))
            }
        }
    }

    fn array(&mut self, array: &syn::ExprArray, hint: Option<&Ty>) -> Result<Val> {
        let mut ty = if let Some(Ty::Array(element, _)) = hint { Some(Ty::clone(element)) } else { None };
        let mut elements = each(&array.elems, |element| {
            let value = self.expr(element, ty.as_ref())?;
            ty = value.ty().or(ty.take());
            Ok(value)
        })?;
        if let Some(ty) = elements.iter().find_map(Val::ty) {
            elements = each(elements.into_iter().zip(&array.elems), |(value, syntax)| self.coerce(value, &ty, syntax))?;
        }
        Ok(Val::Group(Group::Array, elements))
    }

    fn struct_literal(&mut self, literal: &syn::ExprStruct) -> Result<Val> {
        let named = self.path(&literal.path, "type")?;
        let Val::Type(ref ty @ Ty::Struct(ref definition)) = named else {
            return Err(self.mismatch(&literal.path, "a struct", &named));
        };
        let base = literal.rest.as_ref().map_or(Ok(ty.zero()), |rest| self.typed(rest, ty))?;
        let given = each(&literal.fields, |field| {
            let (index, _) = self.member(&base, &field.member)?;
            Ok((index, self.typed(&field.expr, &definition.fields[index].1)?))
        })?;
        if let Some(second) = (0..given.len()).find(|&at| given[..at].iter().any(|(index, _)| *index == given[at].0)) {
            return Err(self.error(&literal.fields[second].member, "this field is given twice", "give it once"));
        }
        let missing = (0..definition.fields.len()).find(|index| given.iter().all(|(known, _)| known != index));
        if let (Some(index), None) = (missing, literal.dot2_token) {
            let message = format!("the field `{}` is missing", definition.fields[index].0);
            return Err(self.error(&literal.path, message, "end the literal with `..` for zeros"));
        }
        let Val::Group(group, mut parts) = base else { return Ok(base) };
        given.into_iter().for_each(|(index, value)| parts[index] = value);
        Ok(Val::Group(group, parts))
    }
}
