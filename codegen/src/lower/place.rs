//! Registers, elements and fields: reading them, and assigning to them.

use proc_macro2::TokenStream;
use quote::quote;
use syn::Expr;
use wavelift_primitives::{Op, Type};

use super::code::variant;
use super::flow::Purpose;
use super::value::Group;
use super::{At, Atom, Lowerer, Role, Ty, Val};
use crate::diagnostic::{Result, suggest};
use crate::model::Global;

/// The part of a register file that an index counts from and can reach.
type Window = Option<(Atom, Atom)>;

fn single_name(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Path(path) => path.path.get_ident().map(syn::Ident::to_string),
        _ => None,
    }
}

impl Lowerer<'_> {
    /// `file` or `file[start..end]`.
    fn file_of<'e>(&self, expr: &'e Expr) -> Option<(usize, Option<&'e syn::ExprRange>)> {
        match expr {
            Expr::Index(syn::ExprIndex { expr, index, .. }) => match (self.file_of(expr)?, &**index) {
                ((file, None), Expr::Range(range)) => Some((file, Some(range))),
                _ => None,
            },
            _ => match self.unhidden(&single_name(expr)?)? {
                Global::File(file) => Some((*file, None)),
                _ => None,
            },
        }
    }

    /// The register that `expr` names, if it names one.
    fn register(&mut self, expr: &Expr) -> Result<Option<(usize, Window, Atom)>> {
        if let Some(&Global::Register { file, index }) = single_name(expr).and_then(|name| self.unhidden(&name)) {
            return Ok(Some((file, None, Atom::Const(index.into()))));
        }
        let Expr::Index(place) = expr else { return Ok(None) };
        let Some((file, range)) = self.file_of(&place.expr) else { return Ok(None) };
        let window = range.map(|range| self.window(file, range)).transpose()?;
        let index = self.expr(&place.index, Some(&Ty::U32))?;
        Ok(Some((file, window, self.count(index, &place.index)?)))
    }

    fn window(&mut self, file: usize, range: &syn::ExprRange) -> Result<(Atom, Atom)> {
        let mut bound = |bound: &Option<Box<Expr>>, default: u16| match bound {
            Some(bound) => self.early(bound, &Ty::U32),
            None => Ok(Atom::Const(default.into())),
        };
        let (start, end) = (bound(&range.start, 0)?, bound(&range.end, u16::MAX)?);
        let inclusive = Atom::Const(matches!(range.limits, syn::RangeLimits::Closed(_)).into());
        let end = self.body.op(Op::UMin, Type::B32, &[&end, &Atom::Const(self.model.files[file].count.into())]);
        Ok((start, self.body.op(Op::Add, Type::B32, &[&end, &inclusive])))
    }

    /// Whether an access takes the stub's method for a run-time index, and that method's leading arguments.
    fn register_access(&mut self, file: usize, window: Window, index: &Atom) -> (bool, TokenStream) {
        let bounds = window.iter().flat_map(|(start, end)| [start, end]);
        bounds.chain([index]).for_each(|atom| self.body.flow.used(atom, Purpose::Register));
        let file = &self.model.files[file];
        let [first, count] = [file.first, file.count].map(proc_macro2::Literal::u16_unsuffixed);
        if window.is_none() && !index.is_run() {
            return (false, quote!(#first, #count, #index));
        }
        let (start, end) = window.unwrap_or((Atom::Const(0), Atom::Const(file.count.into())));
        let index = self.body.materialize(Type::B32, index);
        (true, quote!(#first, #count, #start, #end, #index))
    }

    pub(super) fn read_register(&mut self, file: usize, window: Window, index: &Atom) -> Val {
        let ((ty, held), (indexed, access)) = (self.register_type(file), self.register_access(file, window, index));
        let (method, held) = (if indexed { quote!(read_indexed) } else { quote!(read) }, variant(held));
        self.body.uses.effects.reads |= 1 << file;
        Val::Scalar(ty, self.body.run(quote!(x.#method(#access, Type::#held))))
    }

    pub(super) fn index(&mut self, whole: &Expr, place: &syn::ExprIndex, hint: Option<&Ty>) -> Result<Val> {
        if let Some((file, window, index)) = self.register(whole)? {
            return Ok(self.read_register(file, window, &index));
        }
        let (array, index) = match self.state_array(&place.expr)? {
            Some(field) => {
                let index = self.expr(&place.index, Some(&Ty::U32))?;
                match self.count(index, &place.index)? {
                    index if index.is_run() => (self.read_state(field)?, index),
                    index => return self.state_element(field, &index),
                }
            }
            None => {
                let array = self.expr(&place.expr, None)?;
                let index = self.element_index(&array, place)?;
                (array, index)
            }
        };
        if let (Val::Group(_, elements), &Atom::Const(index)) = (&array, &index)
            && let Some(element) = elements.get(index as usize)
        {
            return Ok(element.clone());
        }
        let hint = hint.map(|element| Ty::Array(element.clone().into(), 1));
        let (Ty::Array(ty, _), Val::Group(_, elements)) = self.settle(array, hint.as_ref(), &place.expr)? else {
            unreachable!("`element_index` accepts only arrays")
        };
        if index.is_run() && ty.zero().scalars().iter().any(|(ty, _)| **ty == Ty::Str) {
            return Err(self.too_late(&place.index, "decode"));
        }
        let (rows, mut column): (Vec<_>, _) = (elements.iter().map(Val::scalars).collect(), 0);
        Ok(ty.zero().map(&mut |ty, zero| {
            column += 1;
            let choices = rows.iter().map(|row| row[column - 1].1);
            let element = if rows.is_empty() || !index.is_variable() {
                zero.clone()
            } else if !index.is_run() && !choices.clone().any(Atom::is_run) {
                self.body.decode(quote!(pick(&[#(#choices),*], #index)))
            } else if !index.is_run() {
                let choices: Vec<_> = choices.map(|choice| self.body.materialize(ty.held_in(), choice)).collect();
                let held = variant(ty.held_in());
                self.body.run(quote!(x.pick(&[#(#choices),*], #index, Type::#held)))
            } else {
                choices.enumerate().fold(zero.clone(), |rest, (position, choice)| {
                    let here = self.body.op(Op::Eq, Type::B32, &[&index, &Atom::Const(position as u64)]);
                    self.body.op(Op::Select, ty.held_in(), &[&here, choice, &rest])
                })
            };
            if element.is_variable() && !index.is_run() {
                self.body.flow.derive(&element, rows.iter().map(|row| row[column - 1].1).chain([&index]));
            }
            element
        }))
    }

    fn element_index(&mut self, array: &Val, place: &syn::ExprIndex) -> Result<Atom> {
        if !matches!(array, Val::Group(Group::Array, _)) {
            return Err(self.mismatch(&place.expr, "an array", array));
        }
        let index = self.expr(&place.index, Some(&Ty::U32))?;
        self.count(index, &place.index)
    }

    pub(super) fn member(&self, value: &Val, member: &syn::Member) -> Result<(usize, Val)> {
        let names: Vec<_> = match value {
            Val::Group(Group::Struct(ty), _) => ty.fields.iter().map(|(name, _)| name.clone()).collect(),
            Val::Group(Group::Tuple, parts) => (0..parts.len()).map(|index| index.to_string()).collect(),
            _ => return Err(self.mismatch(member, "a struct or a tuple", value)),
        };
        let name = quote::ToTokens::to_token_stream(member).to_string();
        match (names.iter().position(|known| *known == name), value) {
            (Some(index), Val::Group(_, parts)) => Ok((index, parts[index].clone())),
            _ => Err(self.error(member, format!("{} has no field `{name}`", value.describe()), suggest(&name, names))),
        }
    }

    /// The type that an assignment to `place` expects, found without generating code.
    pub(super) fn place_type(&self, place: &Expr) -> Option<Ty> {
        match place {
            Expr::Index(place) => match self.file_of(&place.expr) {
                Some((file, _)) => Some(self.register_type(file).0),
                None => self.place_type(&place.expr)?.parts()?.1.pop(),
            },
            Expr::Field(place) => match (self.place_type(&place.base)?, &place.member) {
                (Ty::Struct(ty), syn::Member::Named(name)) => {
                    ty.fields.iter().find(|field| *name == field.0).map(|field| field.1.clone())
                }
                (Ty::Tuple(parts), syn::Member::Unnamed(index)) => parts.get(index.index as usize).cloned(),
                _ => None,
            },
            _ => match (self.variable(&single_name(place)?), self.unhidden(&single_name(place)?)) {
                (Some((_, variable)), _) => variable.value.ty(),
                (_, Some(&Global::Register { file, .. })) => Some(self.register_type(file).0),
                _ => None,
            },
        }
    }

    /// What a place holds now. An output that is not yet written holds zeros.
    fn current(&mut self, place: &Expr) -> Result<Val> {
        match single_name(place).and_then(|name| self.variable(&name)) {
            Some((_, variable)) => Ok(variable.value.clone()),
            None => self.expr(place, None),
        }
    }

    /// `new` as a replacement for `old`. A bare number gives way to any type.
    fn replacement(&mut self, old: &Val, new: Val, at: At) -> Result<Val> {
        match old.ty() {
            Some(ty) => self.coerce(new, &ty, at),
            None => Ok(self.reconcile(old.clone(), new, None, at)?.1),
        }
    }

    /// `source` is the syntax of `value`.
    pub(super) fn assign(&mut self, place: &Expr, value: Val, source: At) -> Result<()> {
        if let Some((file, window, index)) = self.register(place)? {
            let (ty, held) = self.register_type(file);
            let atom = self.scalar(value, &ty, source)?;
            let atom = self.body.materialize(held, &atom);
            let (indexed, access) = self.register_access(file, window, &index);
            let method = if indexed { quote!(write_indexed) } else { quote!(write) };
            self.body.uses.effects.writes |= 1 << file;
            self.body.effect(quote!(x.#method(#access, #atom)));
            return Ok(());
        }
        match (place, value) {
            (Expr::Infer(_), _) => Ok(()),
            (Expr::Tuple(syn::ExprTuple { elems, .. }) | Expr::Array(syn::ExprArray { elems, .. }), value) => {
                match value {
                    Val::Group(_, parts) if parts.len() == elems.len() => {
                        elems.iter().zip(parts).try_for_each(|(place, part)| self.assign(place, part, source))
                    }
                    _ => Err(self.mismatch(source, format_args!("{} values", elems.len()), &value)),
                }
            }
            (Expr::Field(field), value) => {
                let mut whole = self.current(&field.base)?;
                let (index, old) = self.member(&whole, &field.member)?;
                if let Val::Group(_, parts) = &mut whole {
                    parts[index] = self.replacement(&old, value, source)?;
                }
                self.assign(&field.base, whole, source)
            }
            (Expr::Index(element), value) => {
                let array = self.current(&element.expr)?;
                let index = self.element_index(&array, element)?;
                let hint = value.ty().map(|ty| Ty::Array(ty.into(), 1));
                let (_, mut array) = self.settle(array, hint.as_ref(), source)?;
                let Val::Group(_, elements) = &mut array else { return Ok(()) };
                for (position, old) in elements.iter_mut().enumerate() {
                    let here = self.body.op(Op::Eq, Type::B32, &[&index, &Atom::Const(position as u64)]);
                    *old = self.branch(&here, None, source, &mut |this, here| {
                        if here { this.replacement(old, value.clone(), source) } else { Ok(old.clone()) }
                    })?;
                }
                self.assign(&element.expr, array, source)
            }
            (_, value) => self.assign_variable(place, value, source),
        }
    }

    fn assign_variable(&mut self, place: &Expr, value: Val, source: At) -> Result<()> {
        let found = single_name(place)
            .and_then(|name| self.variable(&name))
            .filter(|(_, variable)| variable.role != Role::Fixed);
        let Some((index, old, role)) = found.map(|(index, variable)| (index, variable.value.clone(), variable.role))
        else {
            self.expr(place, None)?;
            let mut help = "only registers, `let mut` variables and `Out` or `InOut` operands can".to_owned();
            if let Some(name) = single_name(place).filter(|name| self.variable(name).is_none())
                && let Some(operand) = self.register_operand(&name)
            {
                help = format!("it is a register's number: list the operand `{operand}: Out<..>`, and assign that");
            }
            return Err(self.error(place, "this cannot be assigned", help));
        };
        self.frame().variables[index].value = self.replacement(&old, value, source)?;
        if let Role::Output { .. } = role {
            self.frame().variables[index + 1].value = Val::bool(true);
        }
        Ok(())
    }
}
