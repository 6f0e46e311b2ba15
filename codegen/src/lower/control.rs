//! Blocks, `if`, `match` and `for`. Every choice goes through [`Lowerer::branch`].

use syn::{Expr, Pat, Stmt};
use wavelift_primitives::{Op, Type};

use super::code::{Block, Merge};
use super::lines::first_token;
use super::operators::Comparison;
use super::value::Group;
use super::{At, Atom, LONGEST, Lowerer, Role, Ty, Val};
use crate::diagnostic::{Reported, Result, suggest};

/// One side of a choice: its code, and its value followed by those of the mutable locals.
struct Arm {
    block: Block,
    values: Vec<Val>,
}

impl Lowerer<'_> {
    fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let count = self.frame().variables.len();
        let result = self.keeping_line(lower);
        self.frame().variables.truncate(count);
        result
    }

    pub(super) fn block(&mut self, statements: &[Stmt], hint: Option<&Ty>) -> Result<Val> {
        self.scoped(|this| {
            let (mut value, mut failed) = (Val::UNIT, false);
            for (index, statement) in statements.iter().enumerate() {
                this.mark_statement(statement);
                let result = match statement {
                    // Later statements would only complain of the missing name.
                    Stmt::Local(local) => {
                        let first = this.frame().variables.len();
                        this.local(local)?;
                        this.check_hiding(local, first, &statements[index + 1..]);
                        Ok(())
                    }
                    Stmt::Expr(expr, None) if index + 1 == statements.len() => {
                        this.expr(expr, hint).map(|last| value = last)
                    }
                    Stmt::Expr(expr, _) => this.expr(expr, None).map(|value| this.check_discarded(expr, &value)),
                    Stmt::Macro(statement) => this.print(&statement.mac),
                    Stmt::Item(item) => Err(this.error(item, "items cannot be nested", "move it under `functions`")),
                };
                if result.is_err() {
                    failed = true;
                    this.assume_outputs_written();
                }
            }
            if failed { Err(Reported) } else { Ok(value) }
        })
    }

    /// Keeps a failed assignment from being reported again at each later read.
    fn assume_outputs_written(&mut self) {
        for variable in &mut self.frame().variables {
            if let Role::Output { readable } = &mut variable.role {
                *readable = true;
            }
        }
    }

    pub(super) fn typed_block(&mut self, statements: &[Stmt], ty: &Ty) -> Result<Val> {
        let value = self.block(statements, Some(ty))?;
        self.coerce(value, ty, &statements.last())
    }

    fn local(&mut self, local: &syn::Local) -> Result<()> {
        let Some(syn::LocalInit { expr, diverge: None, .. }) = &local.init else {
            return Err(self.error(local, "a variable needs a value", "write `let mut x = 0;`"));
        };
        match &local.pat {
            Pat::Type(typed) => {
                let ty = self.ty(&typed.ty)?;
                let value = self.typed(expr, &ty)?;
                self.bind(&typed.pat, value)
            }
            pattern => {
                let value = self.expr(expr, None)?;
                self.bind(pattern, value)
            }
        }
    }

    pub(super) fn bind(&mut self, pattern: &Pat, value: Val) -> Result<()> {
        match (pattern, value) {
            (Pat::Wild(_), _) => Ok(()),
            (Pat::Ident(name), value) if name.subpat.is_none() => {
                self.declare(
                    name.ident.to_string(),
                    value,
                    if name.mutability.is_some() { Role::Mutable } else { Role::Fixed },
                );
                Ok(())
            }
            (Pat::Tuple(syn::PatTuple { elems, .. }) | Pat::Slice(syn::PatSlice { elems, .. }), value) => match value {
                Val::Group(_, parts) if parts.len() == elems.len() => {
                    elems.iter().zip(parts).try_for_each(|(pattern, part)| self.bind(pattern, part))
                }
                _ => Err(self.mismatch(pattern, format_args!("{} values", elems.len()), &value)),
            },
            _ => Err(self.error(pattern, "this pattern is not supported here", "use a name, a tuple or an array")),
        }
    }

    pub(super) fn for_loop(&mut self, syntax: &syn::ExprForLoop) -> Result<Val> {
        let items = match &*syntax.expr {
            Expr::Range(range @ syn::ExprRange { start: Some(start), end: Some(end), limits, .. }) => {
                let (start, end) = (self.known_number(start)?, self.known_number(end)?);
                self.check_range(range, start, end);
                let end = end.saturating_add(matches!(limits, syn::RangeLimits::Closed(_)).into());
                if end.saturating_sub(start) > LONGEST as i128 {
                    return Err(self.error(
                        &syntax.expr,
                        "this loop is too long",
                        format!("it can have {LONGEST} turns"),
                    ));
                }
                (start..end).map(Val::Int).collect()
            }
            other => match self.expr(other, None)? {
                Val::Group(Group::Array, elements) => elements,
                value => return Err(self.mismatch(other, "a range or an array", &value)),
            },
        };
        for item in items {
            self.scoped(|this| {
                this.bind(&syntax.pat, item)?;
                this.block(&syntax.body.stmts, None)
            })?;
        }
        Ok(Val::UNIT)
    }

    pub(super) fn conditional(&mut self, syntax: &syn::ExprIf, hint: Option<&Ty>) -> Result<Val> {
        let condition = self.atom(&syntax.cond, &Ty::Bool)?;
        self.branch(&condition, hint, syntax, &mut |this, taken| match (&syntax.else_branch, taken) {
            (Some(_), true) => this.block(&syntax.then_branch.stmts, hint),
            (Some((_, otherwise)), false) => this.expr(otherwise, hint),
            (None, true) => this.typed_block(&syntax.then_branch.stmts, &Ty::UNIT),
            (None, false) => Ok(Val::UNIT),
        })
    }

    pub(super) fn selection(&mut self, syntax: &syn::ExprMatch, hint: Option<&Ty>) -> Result<Val> {
        let subject = self.expr(&syntax.expr, None)?;
        self.check_arms(syntax, &subject);
        self.arms(syntax, 0, &subject, hint)
    }

    /// Lowers the arms from `first` on, as a chain of choices.
    fn arms(&mut self, syntax: &syn::ExprMatch, first: usize, subject: &Val, hint: Option<&Ty>) -> Result<Val> {
        let Some(arm) = syntax.arms.get(first) else {
            let missing = if let Val::Key(key, _) = subject { format!("`{key}`") } else { "every value".into() };
            return Err(self.error(
                &syntax.expr,
                format!("this `match` does not cover {missing}"),
                "add an arm, or `_`",
            ));
        };
        let count = self.frame().variables.len();
        self.scoped(|this| {
            let mut matches = this.test(&arm.pat, subject)?;
            if first + 1 == syntax.arms.len() && matches.is_variable() && this.is_exhaustive(syntax, subject)? {
                matches = Atom::Const(1);
            }
            let bound = this.frame().variables.len();
            this.branch(&matches, hint, syntax, &mut |this, taken| {
                if taken {
                    return this.keeping_line(|this| {
                        this.mark_token(first_token(&arm.body));
                        this.expr(&arm.body, hint)
                    });
                }
                this.frame().variables[count..bound].iter_mut().for_each(|variable| variable.name.clear());
                this.arms(syntax, first + 1, subject, hint)
            })
        })
    }

    /// Whether the arms name every combination of a subject that is made of booleans and enums.
    fn is_exhaustive(&mut self, syntax: &syn::ExprMatch, subject: &Val) -> Result<bool> {
        let size = |ty: &Ty| match ty {
            Ty::Bool => 2,
            Ty::Enum(ty) => ty.variants.len() as u64,
            _ => u64::MAX,
        };
        let combinations = subject.scalars().iter().fold(1u64, |product, (ty, _)| product.saturating_mul(size(ty)));
        if combinations > LONGEST as u64 {
            return Ok(false);
        }
        for mut rest in 0..combinations {
            let sample = subject.map(&mut |ty, _| {
                let digit = rest % size(ty);
                rest /= size(ty);
                Atom::Const(digit)
            });
            let mut covered = false;
            for arm in syntax.arms.iter().filter(|arm| !matches!(arm.pat, Pat::Guard(_))) {
                covered |= self.scoped(|this| this.test(&arm.pat, &sample))? == Atom::Const(1);
            }
            if !covered {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether `name` is the key of `subject`, or `None` if either is no key.
    pub(super) fn is_key(&self, subject: &Val, name: &syn::Ident) -> Result<Option<bool>> {
        let (Val::Key(key, _), spelling) = (subject, name.to_string()) else { return Ok(None) };
        if self.keys.contains(spelling.as_str()) {
            return Ok(Some(**key == spelling));
        }
        if spelling.starts_with(char::is_uppercase)
            && self.variable(&spelling).is_none()
            && self.unhidden(&spelling).is_none()
        {
            return Err(self.error(name, format!("no family has the key `{name}`"), suggest(&spelling, &self.keys)));
        }
        Ok(None)
    }

    /// Whether `subject` matches. Lower-case names in the pattern are declared.
    fn test(&mut self, pattern: &Pat, subject: &Val) -> Result<Atom> {
        let expected = match pattern {
            Pat::Wild(_) => return Ok(Atom::Const(1)),
            Pat::Paren(inner) => return self.test(&inner.pat, subject),
            Pat::Guard(guarded) => {
                let matches = self.test(&guarded.pat, subject)?;
                return self.short_circuit(Op::And, &matches, &guarded.guard);
            }
            Pat::Or(cases) => {
                return cases.cases.iter().try_fold(Atom::Const(0), |any, case| {
                    let matches = self.test(case, subject)?;
                    Ok(self.body.op(Op::Or, Type::Bool, &[&any, &matches]))
                });
            }
            Pat::Tuple(tuple) => {
                let parts = match subject {
                    Val::Group(Group::Tuple, parts) if parts.len() == tuple.elems.len() => parts,
                    _ => return Err(self.mismatch(pattern, format_args!("{} values", tuple.elems.len()), subject)),
                };
                return tuple.elems.iter().zip(parts).try_fold(Atom::Const(1), |all, (pattern, part)| {
                    let matches = self.test(pattern, part)?;
                    Ok(self.body.op(Op::And, Type::Bool, &[&all, &matches]))
                });
            }
            Pat::Range(range) => {
                let upper =
                    if matches!(range.limits, syn::RangeLimits::Closed(_)) { Comparison::Le } else { Comparison::Lt };
                let mut inside = Atom::Const(1);
                for (bound, comparison) in [(&range.start, Comparison::Ge), (&range.end, upper)] {
                    let Some(bound) = bound else { continue };
                    let bound = self.expr(bound, None)?;
                    let holds = self.compare(comparison, subject.clone(), bound, pattern)?;
                    inside = self.body.op(Op::And, Type::Bool, &[&inside, &holds]);
                }
                return Ok(inside);
            }
            Pat::Ident(name) => {
                if let Some(matches) = self.is_key(subject, &name.ident)? {
                    return Ok(Atom::Const(matches.into()));
                }
                let spelling = name.ident.to_string();
                if !spelling.starts_with(char::is_uppercase) && Ty::named(&spelling).is_none() {
                    return self.bind(pattern, subject.clone()).map(|()| Atom::Const(1));
                }
                self.note_equality(subject, Some(&name.ident));
                self.name(&name.ident, "name")?
            }
            Pat::Lit(literal) => self.literal(&literal.lit)?,
            Pat::Path(path) => self.path(&path.path, "name")?,
            _ => return Err(self.error(pattern, "this pattern is not supported", "see docs/spec-language.md")),
        };
        self.compare(Comparison::Eq, subject.clone(), expected, pattern)
    }

    /// Gives two values one type.
    pub(super) fn reconcile(&mut self, a: Val, b: Val, hint: Option<&Ty>, at: At) -> Result<(Val, Val)> {
        if let (Val::Group(Group::Tuple, left), Val::Group(Group::Tuple, right)) = (&a, &b)
            && left.len() == right.len()
        {
            let hints = hint.and_then(Ty::parts).map(|(_, hints)| hints).unwrap_or_default();
            let pairs = left.iter().zip(right).enumerate();
            let pairs = pairs.map(|(index, (a, b))| self.reconcile(a.clone(), b.clone(), hints.get(index), at));
            let (left, right) = pairs.collect::<Result<_>>()?;
            return Ok((Val::Group(Group::Tuple, left), Val::Group(Group::Tuple, right)));
        }
        let telling = if matches!(b, Val::Int(..0)) { &b } else { &a };
        let concrete = [a.ty(), b.ty()].into_iter().flatten().min_by_key(|ty| *ty == Ty::Pc);
        let ty = concrete.or_else(|| telling.likely_type(hint)).ok_or_else(|| self.too_late(at, "build"))?;
        Ok((self.coerce(a, &ty, at)?, self.coerce(b, &ty, at)?))
    }

    fn mutable_values(&mut self) -> impl Iterator<Item = &mut Val> {
        self.frame()
            .variables
            .iter_mut()
            .filter(|variable| variable.role != Role::Fixed)
            .map(|variable| &mut variable.value)
    }

    /// Lowers `arm(true)` and `arm(false)`, or only one if the condition is known now.
    pub(super) fn branch(
        &mut self,
        condition: &Atom,
        hint: Option<&Ty>,
        at: At,
        arm: &mut dyn FnMut(&mut Self, bool) -> Result<Val>,
    ) -> Result<Val> {
        if let Atom::Const(bits) = condition {
            return arm(self, *bits != 0);
        }
        let (before, outer): (Vec<_>, _) =
            (self.mutable_values().map(|value| value.clone()).collect(), self.body.open_arm());
        let mut lower = |this: &mut Self, taken| {
            let value = arm(this, taken);
            let changed: Vec<_> =
                this.mutable_values().zip(&before).map(|(now, old)| std::mem::replace(now, old.clone())).collect();
            let block = this.body.open_arm();
            Ok(Arm { block, values: [value?].into_iter().chain(changed).collect() })
        };
        let arms = (lower(self, true), lower(self, false));
        self.body.block = outer;
        let (then, otherwise) = (arms.0?, arms.1?);

        let (mut merges, mut results) = (Vec::new(), Vec::new());
        for (index, (a, b)) in then.values.into_iter().zip(otherwise.values).enumerate() {
            if a == b {
                results.push(a);
                continue;
            }
            let written = self.body.steps;
            let (a, b) = self.reconcile(a, b, hint.filter(|_| index == 0), at)?;
            if self.body.steps != written {
                return Err(self.error(
                    at,
                    "type mismatch: one arm is a place and one an address",
                    "cast it with `as u64`",
                ));
            }
            if condition.is_run() && a.scalars().iter().any(|(ty, _)| **ty == Ty::Str) {
                return Err(self.too_late(at, "decode"));
            }
            let mut others = b.scalars().into_iter().map(|(_, atom)| atom);
            results.push(a.map(&mut |ty, a| match others.next().filter(|b| *b != a) {
                Some(b) => {
                    let into = self.body.fresh(condition.is_run() || a.is_run() || b.is_run());
                    merges.push(Merge { ty: ty.held_in(), from: [a.clone(), b.clone()], into: into.clone() });
                    into
                }
                None => a.clone(),
            }));
        }
        self.body.choose(condition, [then.block, otherwise.block], &merges);
        let mut results = results.into_iter();
        let value = results.next().unwrap_or(Val::UNIT);
        self.mutable_values().zip(results).for_each(|(variable, result)| *variable = result);
        Ok(value)
    }
}
