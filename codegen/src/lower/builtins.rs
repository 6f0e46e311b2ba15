//! The functions that reach the machine, and those that reinterpret bits.

use heck::ToUpperCamelCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::Expr;
use wavelift_primitives::Type;

use super::calls::Call;
use super::code::{number, truth};
use super::{At, Atom, Lowerer, Ty, Val};
use crate::diagnostic::Result;

pub(super) const BUILT_INS: &[&str] = &[
    "bitcast",
    "resize",
    "zero",
    "load",
    "store",
    "atomic",
    "image_conversion",
    "image_by_texels",
    "image_gaps",
    "note_buffer",
    "by_cases",
    "is_seen_outside",
    "leaves_open",
    "reserved_lds",
    "image_load",
    "image_store",
    "image_atomic",
    "image_sample",
    "image_gather",
    "trace_ray",
    "stage_operation",
    "is_known",
    "constant_or",
    "specialize",
    "barrier",
    "fence",
    "branch",
    "call",
    "end",
    "push_token",
    "pop_token",
    "position",
    "fault",
    "refuse",
    "strict_floats",
    "fast_floats",
    "tame_reciprocals",
    "host_halves",
    "host_fuses_halves",
    "lane_index",
    "wave_index",
    "lane_exists",
    "group_id",
    "local_id",
    "argument",
    "word",
    "body",
    "mnemonic",
    "spelled_name",
    "operands",
    "has_operand",
    "has_form",
];

/// A value of one of the prelude's enums, as the runtime's enum of the same name.
fn runtime_enum(ty: &Ty, atom: &Atom) -> TokenStream {
    let Ty::Enum(ty) = ty else { unreachable!("the prelude declares it as an enum") };
    let path = |variant: &String| {
        let (name, variant) = (format_ident!("{}", ty.name), format_ident!("{variant}"));
        quote!(#name::#variant)
    };
    if let Atom::Const(index) = atom {
        return path(&ty.variants[*index as usize]);
    }
    let (paths, count) = (ty.variants.iter().map(path), ty.variants.len());
    quote!([#(#paths),*][#atom as usize % #count])
}

impl Lowerer<'_> {
    fn arguments<'s, const N: usize>(&self, call: &Call<'s>) -> Result<[&'s Expr; N]> {
        self.arity(call.name, call.arguments.len(), N)?;
        Ok(std::array::from_fn(|index| call.arguments[index]))
    }

    /// The type in the turbofish, or else the one that the context expects.
    fn result_type(&self, call: &Call) -> Result<Ty> {
        let ty = call.generics.first().map_or(call.hint.cloned(), Val::as_type);
        ty.ok_or_else(|| self.error(call.name, "this needs a type", format!("write `{}::<u32>(..)`", call.name)))
    }

    fn sized(&self, ty: &Ty, at: At) -> Result<u32> {
        ty.bits().ok_or_else(|| self.mismatch(at, "a number or an array of numbers", &ty.zero()))
    }

    /// `bitcast`, `from_bits` and `resize`.
    pub(super) fn reinterpret(&mut self, call: &Call) -> Result<Val> {
        let ([argument], to) = (self.arguments(call)?, self.result_type(call)?);
        let bits = self.sized(&to, call.name)?;
        let hint = Ty::unsigned(if [8, 16, 64].contains(&bits) { bits } else { 32 });
        let value = self.expr(argument, Some(&hint))?;
        let (from, value) = self.settle(value, Some(&hint), argument)?;
        if self.sized(&from, argument)? != bits && call.name != "resize" {
            let message = format!("type mismatch: `{from}` and `{to}` differ in size");
            return Err(self.error(argument, message, "`resize::<T>(x)` drops or adds high bits"));
        }
        Ok(self.body.resize(&value, &to))
    }

    pub(super) fn built_in(&mut self, name: &str, call: &Call) -> Result<Val> {
        match name {
            "bitcast" | "resize" => return self.reinterpret(call),
            "load" => return self.load(call),
            "store" => self.store(call)?,
            "atomic" => return self.atomic(call),
            "image_conversion" | "image_by_texels" | "image_load" | "image_store" | "image_atomic" | "image_sample"
            | "image_gaps" | "by_cases" | "note_buffer" | "is_seen_outside" | "reserved_lds" | "image_gather"
            | "trace_ray" | "stage_operation" | "leaves_open" => {
                return self.unit_call(name, call);
            }
            "is_known" => return self.is_known(call),
            "constant_or" => return self.constant_or(call),
            "push_token" | "pop_token" => self.token(name, call)?,
            "mnemonic" | "spelled_name" | "operands" | "has_operand" | "has_form" => {
                return self.syntax_built_in(name, call);
            }
            "specialize" | "branch" | "call" | "fault" | "refuse" | "group_id" | "local_id" | "argument" | "word" => {
                let [argument] = self.arguments(call)?;
                return self.with_one_argument(name, argument);
            }
            _ => {
                let [] = self.arguments(call)?;
                return self.without_arguments(name, call);
            }
        }
        Ok(Val::UNIT)
    }

    fn is_known(&mut self, call: &Call) -> Result<Val> {
        let [argument] = self.arguments(call)?;
        let value = self.expr(argument, None)?;
        let unsure = value.scalars().into_iter().map(|(_, atom)| atom).filter(|atom| atom.is_run());
        let tests: Vec<_> = unsure.map(|atom| quote!(x.machine.as_constant(#atom).is_some())).collect();
        if tests.is_empty() {
            return Ok(Val::bool(true));
        }
        self.body.uses.machine = true;
        Ok(Val::Scalar(Ty::Bool, self.body.decode(quote!((#(#tests)&&*) as u64))))
    }

    fn constant_or(&mut self, call: &Call) -> Result<Val> {
        let [word, otherwise] = self.arguments(call)?;
        let [word, fallback] = [word, otherwise].map(|argument| {
            let value = self.expr(argument, Some(&Ty::U32))?;
            self.scalar(value, &Ty::U32, argument)
        });
        let (word, fallback) = (word?, fallback?);
        if fallback.is_run() {
            return Err(self.error(otherwise, "this is known only at run time", "give a value that decoding decides"));
        } else if !word.is_run() {
            return Ok(Val::Scalar(Ty::U32, word));
        }
        self.body.uses.machine = true;
        Ok(Val::Scalar(Ty::U32, self.body.decode(quote!(x.machine.as_constant(#word).unwrap_or(#fallback)))))
    }

    /// A call of the texture or ray unit or of the stage, which takes the scalars of its arguments in order.
    fn unit_call(&mut self, name: &str, call: &Call) -> Result<Val> {
        let array = |ty: Ty, length| Ty::Array(ty.into(), length);
        let (texels, words) = (self.built_in_type("Texels")?, array(Ty::U32, 4));
        let (parameters, result) = match name {
            "image_conversion" => (
                vec![array(Ty::U32, self.model.image_words() as usize), self.built_in_type("ImageUse")?],
                Some(Ty::U32),
            ),
            "image_by_texels" => (vec![texels], Some(Ty::U32)),
            "image_gaps" => (vec![texels, self.built_in_type("Filtering")?], Some(Ty::U32)),
            "reserved_lds" => (vec![Ty::Bool], Some(Ty::U32)),
            "note_buffer" => (vec![Ty::Bool, Ty::U64, Ty::U32], None),
            "is_seen_outside" => (vec![Ty::Bool, Ty::U64, Ty::U32, Ty::U32], Some(Ty::U32)),
            "leaves_open" => (vec![Ty::Bool, Ty::U32, Ty::U32], Some(Ty::U32)),
            "by_cases" => (vec![Ty::Bool, Ty::U32], Some(Ty::U32)),
            "image_load" => (vec![texels], Some(words)),
            "image_store" => (vec![texels, words], None),
            "image_atomic" => {
                (vec![texels, self.built_in_type("AtomicOp")?, Ty::Bool, Ty::U64, Ty::U64], Some(Ty::U64))
            }
            "trace_ray" => (vec![self.built_in_type("Ray")?, array(self.built_in_type("HitField")?, 4)], Some(words)),
            "stage_operation" => {
                let operation = self.built_in_type("StageOperation")?;
                (vec![Ty::Bool, operation, Ty::U32, Ty::U32, Ty::Bool, Ty::U32, Ty::U32], Some(Ty::U32))
            }
            _ => (vec![texels, self.built_in_type("Filtering")?], Some(words)),
        };
        self.arity(call.name, call.arguments.len(), parameters.len())?;
        let arguments = call.arguments.iter().zip(&parameters).map(|(argument, ty)| self.typed(argument, ty));
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        let scalars = arguments.iter().flat_map(Val::scalars);
        let operands: Vec<_> = scalars.map(|(ty, atom)| self.body.materialize(ty.held_in(), atom)).collect();
        self.body.uses.effects.loads |= !matches!(
            name,
            "image_conversion"
                | "image_by_texels"
                | "image_gaps"
                | "note_buffer"
                | "by_cases"
                | "is_seen_outside"
                | "leaves_open"
                | "reserved_lds"
                | "image_store"
                | "stage_operation"
        );
        self.body.uses.effects.stores |= matches!(name, "image_store" | "image_atomic");
        let result = result.map_or(Val::UNIT, |ty| ty.assemble(&mut |_| self.body.fresh(true)));
        let results = result.scalars().into_iter().map(|(_, atom)| atom);
        let unit = format_ident!("{}", name.to_upper_camel_case());
        self.body.effect(quote!(let [#(#results,)* ..] = x.unit(UnitCall::#unit, &mut [#(#operands),*])));
        Ok(result)
    }

    /// `push_token(kind, place)` and `pop_token(kind)`.
    fn token(&mut self, name: &str, call: &Call) -> Result<()> {
        self.arity(call.name, call.arguments.len(), if name == "push_token" { 2 } else { 1 })?;
        if !self.model.branches_per_lane {
            return Err(self.error(call.name, "this spec has no control stack", "it comes with `branches: per_lane`"));
        }
        let kind = self.early(call.arguments[0], &Ty::U32)?;
        let statement = match call.arguments.get(1).map(|&place| (place, self.expr(place, None))) {
            None => quote!(x.pop_token(#kind as u8)),
            Some((_, Ok(Val::Scalar(Ty::Pc, offset)))) if !offset.is_run() => {
                quote!(x.push_token(#kind as u8, Pc(#offset as i64)))
            }
            Some((place, other)) => return Err(self.mismatch(place, "a place that is known at decode time", &other?)),
        };
        self.body.uses.effects.control = true;
        self.body.effect(statement);
        Ok(())
    }

    fn without_arguments(&mut self, name: &str, call: &Call) -> Result<Val> {
        match name {
            "zero" => return Ok(self.result_type(call)?.zero()),
            "position" => return Ok(Val::Scalar(Ty::U64, self.body.decode(quote!(x.pc)))),
            "strict_floats" | "fast_floats" | "tame_reciprocals" | "host_halves" | "host_fuses_halves" => {
                self.body.uses.machine = true;
                let method = format_ident!("{name}");
                return Ok(Val::Scalar(Ty::Bool, self.body.decode(quote!(x.machine.#method() as u64))));
            }
            "barrier" => {
                self.body.uses.effects.barrier = true;
                self.body.effect(quote!(x.barrier()));
            }
            "fence" => {
                self.body.uses.effects.stores = true;
                self.body.effect(quote!(x.machine.fence()));
            }
            "end" => {
                self.body.uses.effects.control = true;
                self.body.effect(quote!(x.end()));
            }
            "body" if self.body.wraps => self.body.effect(quote!((x.body)(x))),
            "body" => {
                return Err(self.error(
                    call.name,
                    "there is no body to run here",
                    "it belongs in an encoding's `does`",
                ));
            }
            _ => {
                let input = format_ident!("{}", name.to_upper_camel_case());
                let input = self.body.run(quote!(x.machine.input(Input::#input)));
                return Ok(Val::Scalar(if name == "lane_exists" { Ty::Bool } else { Ty::U32 }, input));
            }
        }
        Ok(Val::UNIT)
    }

    fn with_one_argument(&mut self, name: &str, argument: &Expr) -> Result<Val> {
        match name {
            "specialize" => {
                let value = self.expr(argument, None)?;
                return Ok(value.map(&mut |_, atom| match atom {
                    Atom::Run(_) => self.body.run(quote!(x.machine.specialize(#atom))),
                    known => known.clone(),
                }));
            }
            "branch" | "call" => {
                let target = match self.expr(argument, Some(&Ty::U64))? {
                    Val::Scalar(Ty::Pc, offset) if !offset.is_run() => quote!(Target::Direct(Pc(#offset as i64))),
                    address => {
                        let address = self.scalar(address, &Ty::U64, argument)?;
                        let address = self.body.materialize(Type::B64, &address);
                        quote!(Target::Address(#address))
                    }
                };
                self.body.uses.effects.control = true;
                let method = format_ident!("{name}");
                self.body.effect(quote!(x.#method(#target)));
            }
            "fault" => {
                let ty = self.built_in_type("FaultKind")?;
                let kind = runtime_enum(&ty, &self.early(argument, &ty)?);
                self.body.effect(quote!(x.fault(#kind)));
            }
            "refuse" => {
                let reason = self.early(argument, &Ty::Str)?;
                self.body.effect(quote!(x.refuse(#reason)));
            }
            "word" => {
                let index = self.early(argument, &Ty::U32)?;
                return Ok(Val::Scalar(Ty::U32, self.body.decode(quote!(x.word(#index)))));
            }
            _ => {
                let (index, input) = (self.early(argument, &Ty::U32)?, format_ident!("{}", name.to_upper_camel_case()));
                let most = number(if name == "argument" { u16::MAX } else { 2 });
                let value = self.body.run(quote!(x.machine.input(Input::#input(#index.min(#most) as _))));
                return Ok(Val::Scalar(Ty::U32, value));
            }
        }
        Ok(Val::UNIT)
    }

    /// The first two arguments of a memory method: its `Access` and its `Location`.
    fn access(&mut self, at: &Expr, size: u32, count: u32) -> Result<TokenStream> {
        let ty = self.built_in_type("Location")?;
        let location = self.typed(at, &ty)?;
        let scalars = location.scalars();
        let [space, when, base, offset, scalar, coherent, aligns, windowed, checked, formatted, constant, window @ ..] =
            &scalars[..]
        else {
            unreachable!("the prelude declares these fields")
        };
        if [space, scalar, coherent, aligns, windowed, checked, formatted, constant]
            .iter()
            .any(|(_, atom)| atom.is_run())
        {
            let message = "a location's space and flags must be known at decode time";
            return Err(self.error(at, message, "choose between two accesses with `if`"));
        }
        let mut values = |scalars: &[(&Ty, &Atom)]| -> Vec<_> {
            scalars.iter().map(|(ty, atom)| self.body.materialize(ty.held_in(), atom)).collect()
        };
        let place = values(&[*when, *base, *offset]);
        let window = if *windowed.1 == Atom::Const(0) {
            quote!(None)
        } else {
            let values = values(window);
            let (extent, descriptor) = (&values[0], &values[1..]);
            let [windowed, checked, formatted, constant] =
                [windowed, checked, formatted, constant].map(|flag| truth(flag.1));
            quote!((#windowed).then_some(Window {
                constant: #constant, extent: #extent, checked: #checked, formatted: #formatted,
                descriptor: [#(#descriptor),*]
            }))
        };
        let location = self.body.run(quote!(x.location(#(#place,)* #window)));
        let (space, [size, count]) = (runtime_enum(space.0, space.1), [size, count].map(number));
        let [scalar, coherent, aligns] = [scalar, coherent, aligns].map(|flag| truth(flag.1));
        Ok(quote! {
            Access { space: #space, size: #size, count: #count, scalar: #scalar, coherent: #coherent, aligns: #aligns },
            #location
        })
    }

    /// The elements in which a type moves: their size in bytes, and how many.
    fn elements(&self, ty: &Ty, at: At) -> Result<(u32, u32)> {
        match self.sized(ty, at)? {
            bits @ (8 | 16) => Ok((bits / 8, 1)),
            bits @ (32 | 64 | 96 | 128) => Ok((4, bits / 32)),
            _ => Err(self.error(at, format!("one access cannot move a `{ty}`"), "it moves 1, 2, 4, 8, 12 or 16 bytes")),
        }
    }

    fn load(&mut self, call: &Call) -> Result<Val> {
        let ([at], ty) = (self.arguments(call)?, self.result_type(call)?);
        let (size, count) = self.elements(&ty, call.name)?;
        let access = self.access(at, size, count)?;
        let raw = Ty::Array(Ty::unsigned(size * 8).into(), count as usize).assemble(&mut |_| self.body.fresh(true));
        self.body.uses.effects.loads = true;
        let words = raw.scalars().into_iter().map(|(_, atom)| atom);
        self.body.effect(quote!(let [#(#words,)* ..] = x.machine.load(#access)));
        Ok(self.body.resize(&raw, &ty))
    }

    fn store(&mut self, call: &Call) -> Result<()> {
        let ([at, data], given) = (self.arguments(call)?, call.generics.first().and_then(Val::as_type));
        let value = match &given {
            Some(ty) => self.typed(data, ty)?,
            None => self.expr(data, None)?,
        };
        let (ty, value) = self.settle(value, None, data)?;
        let (size, count) = self.elements(&ty, data)?;
        let words = self.body.resize(&value, &Ty::Array(Ty::U32.into(), count as usize));
        let words: Vec<_> = words.scalars().iter().map(|(_, atom)| self.body.materialize(Type::B32, atom)).collect();
        let access = self.access(at, size, count)?;
        self.body.uses.effects.stores = true;
        self.body.effect(quote!(x.machine.store(#access, &[#(#words),*])));
        Ok(())
    }

    fn atomic(&mut self, call: &Call) -> Result<Val> {
        let ([at, operation, first, second], operations) = (self.arguments(call)?, self.built_in_type("AtomicOp")?);
        let operation = runtime_enum(&operations, &self.early(operation, &operations)?);
        let hint = call.generics.first().and_then(Val::as_type).or(call.hint.cloned());
        let (a, b) = (self.expr(first, hint.as_ref())?, self.expr(second, hint.as_ref())?);
        let (a, b) = self.reconcile(a, b, hint.as_ref(), second)?;
        let (Val::Scalar(ty, a), Val::Scalar(_, b), Some(bits @ (32 | 64))) = (&a, &b, a.ty().and_then(|ty| ty.bits()))
        else {
            return Err(self.mismatch(first, "a number of 32 or 64 bits", &a));
        };
        let (a, b) = (self.body.materialize(ty.held_in(), a), self.body.materialize(ty.held_in(), b));
        let access = self.access(at, bits / 8, 1)?;
        self.body.uses.effects.loads = true;
        self.body.uses.effects.stores = true;
        Ok(Val::Scalar(ty.clone(), self.body.run(quote!(x.machine.atomic(#access, #operation, [#a, #b])))))
    }
}
