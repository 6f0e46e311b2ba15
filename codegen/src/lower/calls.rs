//! Calls of shared functions and of primitives.

use syn::spanned::Spanned;
use syn::{Expr, GenericArgument, GenericParam};
use wavelift_primitives::{Op, Slot, Type};

use super::builtins::BUILT_INS;
use super::expr::is_flexible;
use super::{At, Atom, Bindings, Lowerer, Ty, Val, habits};
use crate::diagnostic::{Reported, Result, suggest};
use crate::model::Global;
use crate::parse::each;
use crate::scope::Scope;
use crate::text::Code;

/// A call as written. A method's receiver is its first argument.
pub(super) struct Call<'s> {
    pub name: &'s syn::Ident,
    pub generics: Vec<Val>,
    pub arguments: Vec<&'s Expr>,
    pub hint: Option<&'s Ty>,
}

type Function = Code<syn::ItemFn>;

/// A function's generic parameters, with what is known of each so far.
struct Generics(Vec<(String, Option<Val>)>);

impl Generics {
    fn new(function: &Function, given: Vec<Val>) -> Self {
        let names = function.syntax.sig.generics.params.iter().map(|parameter| match parameter {
            GenericParam::Type(parameter) => parameter.ident.to_string(),
            GenericParam::Const(parameter) => parameter.ident.to_string(),
            GenericParam::Lifetime(parameter) => parameter.lifetime.to_string(),
        });
        Self(names.zip(given.into_iter().map(Some).chain(std::iter::repeat(None))).collect())
    }

    fn open(&mut self, path: &syn::Path) -> Option<&mut Option<Val>> {
        self.0.iter_mut().find(|(name, value)| value.is_none() && path.is_ident(name)).map(|(_, value)| value)
    }

    /// Learns from a parameter of type `syntax` being given a `ty`.
    fn unify(&mut self, syntax: &syn::Type, ty: &Ty) {
        match (syntax, ty) {
            (syn::Type::Path(path), _) => {
                self.open(&path.path).into_iter().for_each(|open| *open = Some(Val::Type(ty.clone())))
            }
            (syn::Type::Array(array), Ty::Array(element, length)) => {
                self.unify(&array.elem, element);
                if let Expr::Path(path) = &array.len {
                    self.open(&path.path).into_iter().for_each(|open| *open = Some(Val::Int(*length as i128)));
                }
            }
            (syn::Type::Tuple(tuple), Ty::Tuple(parts)) => {
                tuple.elems.iter().zip(parts).for_each(|(syntax, ty)| self.unify(syntax, ty))
            }
            _ => {}
        }
    }

    fn known(&self) -> Bindings {
        self.0.iter().filter_map(|(name, value)| Some((name.clone(), value.clone()?))).collect()
    }
}

fn parameters(function: &Function) -> Vec<&syn::PatType> {
    let inputs = function.syntax.sig.inputs.iter();
    inputs.filter_map(|input| if let syn::FnArg::Typed(typed) = input { Some(typed) } else { None }).collect()
}

/// The type that a bare number takes in a slot of fixed width, and that such a result has.
fn slot_type(slot: Slot) -> Option<Ty> {
    Some(match slot.fixed()? {
        Type::Bool => Ty::Bool,
        held if matches!(slot, Slot::F32 | Slot::F64) => Ty::Float(held.bits()),
        held => Ty::unsigned(held.bits()),
    })
}

fn address(function: &Function) -> usize {
    std::ptr::from_ref(function).addr()
}

impl<'a> Lowerer<'a> {
    /// The shared function of this name. The prelude too calls a spec's own version of one that is `#[replaceable]`.
    fn shared_function(&self, name: &str) -> Option<&'a Function> {
        let function = self.model.functions.get(name, self.scope())?;
        let is_replaceable = self.scope() == Scope::Prelude
            && function.syntax.attrs.iter().any(|attribute| attribute.path().is_ident("replaceable"));
        if is_replaceable { self.model.functions.get(name, Scope::Spec) } else { Some(function) }
    }

    fn turbofish(&mut self, arguments: Option<&syn::AngleBracketedGenericArguments>) -> Result<Vec<Val>> {
        each(arguments.iter().flat_map(|arguments| &arguments.args), |argument| match argument {
            GenericArgument::Type(ty) => self.generic_argument(ty),
            GenericArgument::Const(expr) => self.expr(expr, None),
            _ => Err(self.error(argument, "expected a type or a constant", "see docs/spec-language.md")),
        })
    }

    pub(super) fn call(&mut self, syntax: &syn::ExprCall, hint: Option<&Ty>) -> Result<Val> {
        let Expr::Path(syn::ExprPath { path, .. }) = &*syntax.func else {
            return Err(self.error(&syntax.func, "only named functions can be called", "define it under `functions`"));
        };
        let (count, arguments) = (path.segments.len(), syntax.args.iter().collect());
        let last = &path.segments[count - 1];
        if count > 1 {
            if last.ident != "from_bits" {
                let name = last.ident.to_string();
                let help = habits::function(&name).unwrap_or_else(|| match self.is_function(&name) {
                    true => format!("functions stand alone: write `{name}(..)`"),
                    false => "did you mean `from_bits`?".into(),
                });
                return Err(self.error(&last.ident, format!("types have no function `{name}`"), help));
            }
            let generics = vec![self.prefix(path, count - 1, "type")?];
            return self.reinterpret(&Call { name: &last.ident, generics, arguments, hint });
        }
        let generics = match &last.arguments {
            syn::PathArguments::AngleBracketed(generics) => self.turbofish(Some(generics))?,
            _ => Vec::new(),
        };
        self.resolve(Call { name: &last.ident, generics, arguments, hint })
    }

    pub(super) fn method_call(&mut self, syntax: &syn::ExprMethodCall, hint: Option<&Ty>) -> Result<Val> {
        let generics = self.turbofish(syntax.turbofish.as_ref())?;
        let arguments = [&*syntax.receiver].into_iter().chain(&syntax.args).collect();
        self.resolve(Call { name: &syntax.method, generics, arguments, hint })
    }

    fn is_function(&self, name: &str) -> bool {
        self.model.functions.contains(name) || Op::ALL.iter().any(|op| op.name() == name) || BUILT_INS.contains(&name)
    }

    fn resolve(&mut self, call: Call) -> Result<Val> {
        let name = call.name.to_string();
        if let Some(function) = self.shared_function(&name) {
            self.call_function(function, call)
        } else if let Some(&op) = Op::ALL.iter().find(|op| op.name() == name) {
            self.primitive(op, &call)
        } else if BUILT_INS.contains(&name.as_str()) {
            self.built_in(&name, &call)
        } else if name == "raw_field" {
            self.raw_field(&call)
        } else if let Some(help) = habits::function(&name) {
            Err(self.error(call.name, format!("unknown function `{name}`"), help))
        } else {
            let known = self.model.functions.names().chain(Op::ALL.iter().map(|op| op.name()));
            Err(self.error(
                call.name,
                format!("unknown function `{name}`"),
                suggest(&name, known.chain(BUILT_INS.iter().copied())),
            ))
        }
    }

    pub(super) fn arity(&self, name: &syn::Ident, given: usize, expected: usize) -> Result<()> {
        if given == expected {
            return Ok(());
        }
        Err(self.error(name, format!("`{name}` takes {expected} arguments, not {given}"), "see its definition"))
    }

    /// The type of a parameter, once every generic parameter in it is known.
    fn parameter_type(&mut self, function: &Function, generics: &Generics, syntax: &syn::Type) -> Result<Option<Ty>> {
        let mut open = generics.0.iter().filter(|(_, value)| value.is_none()).peekable();
        if open.peek().is_some() {
            let text =
                crate::text::Text { value: function.origin[syntax.span().byte_range()].into(), ..Default::default() };
            if open.any(|(name, _)| text.mentions(name)) {
                return Ok(None);
            }
        }
        self.within(function, &generics.known(), |this, _| this.ty(syntax)).map(Some)
    }

    fn call_function(&mut self, function: &Function, call: Call) -> Result<Val> {
        let (parameters, given) = (parameters(function), call.generics.len());
        self.arity(call.name, call.arguments.len(), parameters.len())?;
        let mut generics = Generics::new(function, call.generics);
        if given > generics.0.len()
            || generics.known().iter().any(|(_, value)| value.scalars().iter().any(|(_, atom)| atom.is_variable()))
        {
            let help = format!("`{}` takes {} types or build-time values", call.name, generics.0.len());
            return Err(self.error(call.name, "these generic arguments do not fit", help));
        }
        let mut order: Vec<_> = (0..parameters.len()).collect();
        order.sort_by_key(|&index| is_flexible(call.arguments[index]));
        let mut values = vec![Val::UNIT; parameters.len()];
        each(order, |index| {
            self.frame().call = Some(call.name.span());
            let hint = self.parameter_type(function, &generics, &parameters[index].ty)?;
            values[index] = self.expr(call.arguments[index], hint.as_ref())?;
            values[index].ty().inspect(|ty| generics.unify(&parameters[index].ty, ty));
            Ok(())
        })?;
        if let (syn::ReturnType::Type(_, result), Some(hint)) = (&function.syntax.sig.output, call.hint) {
            generics.unify(result, hint);
        }
        let sites: Vec<At> = call.arguments.iter().map(|argument| *argument as At).collect();
        self.apply(function, generics, values, &sites, call.name.span())
    }

    /// Calls a function that an operator stands for.
    pub(super) fn call_with_values(&mut self, name: &str, values: Vec<Val>, span: proc_macro2::Span) -> Result<Val> {
        let function = self.shared_function(name).ok_or_else(|| {
            self.error(&span, format!("this needs the function `{name}`"), "define it under `functions`")
        })?;
        self.arity(&syn::Ident::new(name, span), values.len(), parameters(function).len())?;
        let sites = vec![&span as At; values.len()];
        self.apply(function, Generics::new(function, Vec::new()), values, &sites, span)
    }

    fn apply(
        &mut self,
        function: &Function,
        mut generics: Generics,
        values: Vec<Val>,
        sites: &[At],
        span: proc_macro2::Span,
    ) -> Result<Val> {
        let (parameters, name) = (parameters(function), function.syntax.sig.ident.to_string());
        for (parameter, value) in parameters.iter().zip(&values) {
            value.likely_type(None).inspect(|ty| generics.unify(&parameter.ty, ty));
        }
        if let Some((open, _)) = generics.0.iter().find(|(_, value)| value.is_none()) {
            return Err(self.error(
                &span,
                format!("cannot tell what `{open}` is"),
                format!("write `{name}::<..>(..)`"),
            ));
        }
        if let Some(help) = habits::of_floats(&name)
            && values.iter().any(|value| matches!(value, Val::Real(_) | Val::Scalar(Ty::Float(_), _)))
            && self.report.is_prelude(function.origin.span)
        {
            return Err(self.error(&span, format!("`{name}` takes integers"), help));
        }
        self.frame().call = Some(span);
        let bindings = generics.known();
        let types =
            self.within(function, &bindings, |this, _| each(&parameters, |parameter| this.ty(&parameter.ty)))?;
        let values =
            each(values.into_iter().zip(types).zip(sites), |((value, ty), site)| self.coerce(value, &ty, *site))?;
        self.called.insert(address(function));
        if function.syntax.sig.constness.is_some() {
            return self.function_body(function, &bindings, values);
        }
        let lower = |this: &mut Self, values| this.function_body(function, &bindings, values);
        let instance = self.function(&name, format_args!("{function:p} {bindings:?}"), &values, lower)?;
        Ok(self.body.invoke(&instance, &values))
    }

    fn function_body(&mut self, function: &Function, generics: &Bindings, values: Vec<Val>) -> Result<Val> {
        self.within(function, generics, |this, item| {
            if item.sig.constness.is_none() {
                this.mark_token(item.sig.ident.span());
            }
            let result = match &item.sig.output {
                syn::ReturnType::Default => Some(Ty::UNIT),
                syn::ReturnType::Type(_, ty) if matches!(**ty, syn::Type::Infer(_)) => None,
                syn::ReturnType::Type(_, ty) => Some(this.ty(ty)?),
            };
            parameters(function)
                .into_iter()
                .zip(values)
                .try_for_each(|(parameter, value)| this.bind(&parameter.pat, value))?;
            match result {
                Some(ty) => this.typed_block(&item.block.stmts, &ty),
                None => this.block(&item.block.stmts, None),
            }
        })
    }

    /// Checks what nothing has used, as far as that needs no caller.
    pub(super) fn check_unused(&mut self) {
        self.unused_function = true;
        for (name, global) in self.model.globals.iter() {
            _ = match global {
                Global::Value(code) => self.within(code, &[], |this, expr| this.expr(expr, None)),
                _ => self.item(name, global),
            };
        }
        let report = self.report;
        for (_, function) in self.model.functions.iter().filter(|(_, code)| !report.is_inherited(code.origin.span)) {
            let signature = &function.syntax.sig;
            if self.called.contains(&address(function))
                || signature.constness.is_some()
                || !signature.generics.params.is_empty()
            {
                continue;
            }
            let types =
                self.within(function, &[], |this, _| each(parameters(function), |parameter| this.ty(&parameter.ty)));
            if let Some(types) = types.ok().filter(|types| !types.contains(&Ty::Key)) {
                let values = types.iter().map(|ty| ty.assemble(&mut |_| self.body.fresh(false))).collect();
                _ = self.function_body(function, &Vec::new(), values);
            }
        }
    }

    fn primitive(&mut self, op: Op, call: &Call) -> Result<Val> {
        self.arity(call.name, call.arguments.len(), op.operands().len())?;
        // The type that the slots of no fixed width share.
        let (mut shared, hint) = (None, call.hint.filter(|_| op.result().fixed().is_none()));
        let mut order: Vec<_> = op.operands().iter().zip(&call.arguments).enumerate().collect();
        order.sort_by_key(|(_, (_, argument))| is_flexible(argument));
        let mut values = vec![Val::UNIT; order.len()];
        each(order, |(index, (slot, argument))| {
            values[index] = self.expr(argument, slot_type(*slot).as_ref().or(shared.as_ref()).or(hint))?;
            if slot.fixed().is_none() && shared.is_none() {
                shared = values[index].ty();
            }
            Ok(())
        })?;
        let open = values.iter().zip(op.operands()).find(|(_, slot)| slot.fixed().is_none());
        let shared = shared.or_else(|| open?.0.likely_type(hint)).unwrap_or(Ty::U32);
        let operands = values.into_iter().zip(op.operands()).zip(&call.arguments);
        let atoms = operands.map(|((value, slot), at)| self.primitive_operand(value, *slot, &shared, at));
        let atoms = atoms.collect::<Result<Vec<_>>>()?;
        let held = op.operands().get(op.typed_operand()).and_then(|slot| slot.fixed()).unwrap_or(shared.held_in());
        let atom = self.body.op(op, held, &atoms.iter().collect::<Vec<_>>());
        Ok(match slot_type(op.result()) {
            Some(ty) => Val::Scalar(ty, atom),
            None if matches!(op, Op::Select | Op::Assume) => Val::Scalar(shared, atom),
            None => Val::Scalar(shared.clone(), self.body.normalize(&shared, atom)),
        })
    }

    fn primitive_operand(&mut self, value: Val, slot: Slot, shared: &Ty, at: At) -> Result<Atom> {
        let is_number = |ty: &Ty| matches!(ty, Ty::Bool | Ty::Int { .. } | Ty::Float(_) | Ty::Enum(_));
        let wrong = |this: &Self, expected| -> Reported { this.mismatch(at, expected, &value) };
        match (slot_type(slot), &value) {
            (Some(fixed), Val::Scalar(ty, atom)) if is_number(ty) && ty.held_in() == fixed.held_in() => {
                Ok(atom.clone())
            }
            (Some(fixed), _) => self.scalar(value, &fixed, at),
            _ if slot == Slot::Int && !matches!(shared, Ty::Int { .. }) => Err(wrong(self, "an integer")),
            _ if slot == Slot::Float && !matches!(shared, Ty::Float(32 | 64)) => Err(wrong(self, "`f32` or `f64`")),
            _ if !is_number(shared) => Err(wrong(self, "a number or a boolean")),
            _ => self.scalar(value, shared, at),
        }
    }
}
