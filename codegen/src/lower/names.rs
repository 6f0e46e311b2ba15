//! Resolves names and types.

use std::rc::Rc;

use heck::ToUpperCamelCase;
use quote::quote;
use syn::spanned::Spanned;
use wavelift_primitives::{Op, Type};

use super::code::number;
use super::convert::wrap;
use super::value::{EnumType, StructType};
use super::{At, Atom, Lowerer, Role, Ty, Val, habits};
use crate::diagnostic::{Reported, Result, Span, suggest};
use crate::layout::{Definition, FlatEncoding};
use crate::model::{Field, Global};
use crate::parse::each;
use crate::scope::Scope;

/// The size of the runtime's cache of top-level values.
const MOST_CACHED_VALUES: usize = 8;

const PROPERTIES: &[&str] = &["BITS", "WORDS", "LEN", "SIGNED", "FLOAT", "MIN", "MAX", "Bits", "Signed", "Element"];

impl Lowerer<'_> {
    pub(super) fn ty(&mut self, syntax: &syn::Type) -> Result<Ty> {
        let value = self.generic_argument(syntax)?;
        value.as_type().ok_or_else(|| self.mismatch(syntax, "a type", &value))
    }

    /// Rust's grammar cannot tell a type from a named constant here, so this gives either.
    pub(super) fn generic_argument(&mut self, syntax: &syn::Type) -> Result<Val> {
        Ok(Val::Type(match syntax {
            syn::Type::Path(path) => return self.path(&path.path, "type"),
            syn::Type::Array(array) => Ty::Array(self.ty(&array.elem)?.into(), self.length(&array.len)?),
            syn::Type::Tuple(tuple) => Ty::Tuple(each(&tuple.elems, |part| self.ty(part))?),
            syn::Type::Paren(inner) => self.ty(&inner.elem)?,
            syn::Type::Reference(reference) if self.ty(&reference.elem)? == Ty::Str => Ty::Str,
            syn::Type::Reference(_) => {
                let help = "there are no references: take the value, and return a new one";
                return Err(self.error(syntax, "this type is not supported", help));
            }
            _ => return Err(self.error(syntax, "this type is not supported", "see docs/spec-language.md")),
        }))
    }

    pub(super) fn path(&mut self, path: &syn::Path, what: &str) -> Result<Val> {
        if let Some(segment) = path.segments.iter().find(|segment| !segment.arguments.is_none()) {
            self.name(&path.segments[0].ident, what)?;
            return Err(self.error(
                &segment.arguments,
                format!("`{}` takes no arguments", segment.ident),
                "remove them",
            ));
        }
        self.prefix(path, path.segments.len(), what)
    }

    /// The first `count` segments of a path.
    pub(super) fn prefix(&mut self, path: &syn::Path, count: usize, what: &str) -> Result<Val> {
        let first = self.name(&path.segments[0].ident, if count > 1 { "type" } else { what })?;
        path.segments.iter().take(count).skip(1).try_fold(first, |value, segment| {
            let ty = value.as_type().ok_or_else(|| self.mismatch(path, "a type", &value))?;
            self.property(&ty, &segment.ident)
        })
    }

    fn property(&mut self, ty: &Ty, ident: &syn::Ident) -> Result<Val> {
        let name = ident.to_string();
        if let Ty::Enum(definition) = ty {
            let index = definition.variants.iter().position(|variant| *variant == name);
            let unknown =
                || self.error(ident, format!("`{ty}` has no value `{name}`"), suggest(&name, &definition.variants));
            return Ok(Val::Scalar(ty.clone(), Atom::Const(index.ok_or_else(unknown)? as u64)));
        }
        let size = if *ty == Ty::Bool { Some(1) } else { ty.bits() };
        Ok(match (name.as_str(), ty, size) {
            ("BITS", _, Some(bits)) => Val::Int(bits.into()),
            ("WORDS", _, Some(bits)) => Val::Int(bits.div_ceil(32).into()),
            ("LEN", Ty::Array(_, length), _) => Val::Int(*length as i128),
            ("LEN", ..) => Val::Int(1),
            ("SIGNED", ..) => Val::bool(ty.is_signed()),
            ("FLOAT", ..) => Val::bool(matches!(ty, Ty::Float(_))),
            ("MIN" | "MAX", &Ty::Int { bits, signed }, _) => {
                let least = if signed { -1 << (bits - 1) } else { 0 };
                Val::Scalar(ty.clone(), wrap(least - i128::from(name == "MAX"), bits, signed))
            }
            ("Bits" | "Signed", _, Some(bits @ (8 | 16 | 32 | 64))) => {
                Val::Type(Ty::Int { bits, signed: name == "Signed" })
            }
            ("Element", Ty::Array(element, _), _) => Val::Type(Ty::clone(element)),
            ("Element", ..) => Val::Type(ty.clone()),
            _ => {
                let others = PROPERTIES.iter().filter(|property| **property != name);
                let help = habits::constant(ty, &name).unwrap_or_else(|| suggest(&name, others));
                return Err(self.error(ident, format!("`{ty}` has no `{name}`"), help));
            }
        })
    }

    /// The global of this name, unless a local or a field hides it.
    pub(super) fn unhidden(&self, name: &str) -> Option<&Global> {
        let hidden = self.variable(name).is_some() || self.forms.iter().any(|form| form.names.contains_key(name));
        self.model.globals.get(name, self.scope()).filter(|_| !hidden)
    }

    pub(super) fn name(&mut self, ident: &syn::Ident, what: &str) -> Result<Val> {
        let name = ident.to_string();
        if let Some((index, variable)) = self.variable(&name) {
            let (value, role) = (variable.value.clone(), variable.role);
            if role == (Role::Output { readable: false }) && self.frame().variables[index + 1].value == Val::bool(false)
            {
                return Err(self.error(ident, format!("`{name}` is read before it is written"), "declare it `InOut`"));
            }
            return Ok(value);
        }
        if let Some(ty) = Ty::named(&name) {
            return Ok(Val::Type(ty));
        }
        self.frame().call = Some(ident.span());
        if self.forms.iter().any(|form| form.names.contains_key(&name)) {
            let value = self.encoded(&name, ident)?;
            self.note_field(&name, ident, &value);
            return Ok(value);
        }
        match (self.model.globals.get(&name, self.scope()), name.as_str()) {
            (Some(global), _) => self.global(&name, global, ident),
            (None, "pc") => Ok(Val::Scalar(Ty::Pc, self.body.decode(quote!(x.pc)))),
            (None, "next_pc") => Ok(Val::Scalar(Ty::Pc, self.body.decode(quote!(x.pc.wrapping_add(4 * x.length))))),
            (None, "length") => Ok(Val::Scalar(Ty::U32, self.body.decode(quote!(x.length)))),
            _ => Err(self.unknown(&name, what, ident)),
        }
    }

    pub(super) fn unknown(&mut self, name: &str, what: &str, at: At) -> Reported {
        let mut defined = self.model.encodings.iter().flat_map(|encoding| encoding.shape.names());
        if self.unused_function && defined.any(|field| &**field == name) {
            // Nothing says which encoding it is meant for, so the rest of the function cannot be checked.
            return Reported;
        }
        let locals =
            self.frames.last().into_iter().flat_map(|frame| &frame.variables).map(|variable| variable.name.as_str());
        let mut known: Vec<&str> = locals.chain(self.model.globals.names()).collect();
        known.extend(self.forms.iter().flat_map(|form| form.names.keys().map(String::as_str)));
        known.extend(Ty::NAMES.iter().chain(&["pc", "next_pc", "length"]));
        let help = match self.forms.iter().find(|form| form.slots.contains_key(name)) {
            Some(form) => format!("{} has this operand: list it under `operands`", form.name.value),
            None => habits::name(name).map_or_else(|| suggest(name, known), String::from),
        };
        self.error(at, format!("unknown {what} `{name}`"), help)
    }

    /// A field or a value of the current encodings.
    pub(super) fn encoded(&mut self, name: &str, at: At) -> Result<Val> {
        self.depends_on(name);
        if let Some(form) = self.forms.iter().find(|form| !form.names.contains_key(name)).cloned() {
            let mut help = format!("give {0} a value of that name, or add `without: {0}`", form.name.value);
            if let Some(operand) = self.register_operand(name) {
                help = format!(
                    "it is a register's number, whose value is the operand `{operand}`; if you mean the number, {help}"
                );
            }
            return Err(self.error(at, format!("the form {} has no `{name}`", form.name.value), help));
        }
        if let [form] = &self.forms[..] {
            return self.definition(&form.clone(), name);
        }
        self.dispatch(name, &[], at, |this, _, form| {
            this.function(name, "of a form", &[], |this, _| {
                this.depends_on(name);
                this.mark(match &form.names[name] {
                    Definition::Field(field) => field.span,
                    Definition::Value(code) => code.origin.span,
                    Definition::Constant(_) => form.name.span,
                });
                this.definition(form, name)
            })
        })
    }

    fn definition(&mut self, form: &FlatEncoding, name: &str) -> Result<Val> {
        match &form.names[name] {
            Definition::Field(field) => Ok(self.field(field)),
            Definition::Constant(value) => Ok(value.clone()),
            Definition::Value(code) => {
                // An encoding may do as it likes with its own fields.
                let mentions = self.body.flow.mentions.len();
                let value = self.within(code, &[], |this, expr| this.expr(expr, None));
                self.body.flow.mentions.truncate(mentions);
                value
            }
        }
    }

    fn field(&mut self, field: &Field) -> Val {
        let (mut pieces, mut filled) = (Vec::new(), 0);
        for part in &field.parts {
            let mut start = part.start;
            while start < part.end {
                let width = (part.end - start).min(32 - start % 32);
                let [first, count, shift] = [start, width, filled].map(number);
                let piece = quote!(x.bits(#first, #count));
                pieces.push(if filled == 0 { piece } else { quote!(#piece << #shift) });
                (start, filled) = (start + width, filled + width);
            }
        }
        let mut atom = self.body.decode(quote!(#(#pieces)|*));
        let ty = match filled {
            1 if !field.signed => Ty::Bool,
            _ => Ty::Int { bits: if filled > 32 { 64 } else { 32 }, signed: field.signed },
        };
        if field.signed {
            let spare = Atom::Const((ty.held_in().bits() - filled).into());
            atom = self.body.op(Op::Shl, ty.held_in(), &[&atom, &spare]);
            atom = self.body.op(Op::AShr, ty.held_in(), &[&atom, &spare]);
        }
        Val::Scalar(ty, atom)
    }

    fn setting_type(&self, setting: usize) -> Ty {
        let setting = &self.model.settings[setting];
        let variants = setting.values.iter().map(|value| value.to_string()).collect();
        Ty::Enum(Rc::new(EnumType { name: setting.name.to_upper_camel_case(), variants }))
    }

    pub(super) fn global(&mut self, name: &str, global: &Global, at: At) -> Result<Val> {
        match *global {
            Global::File(_) => {
                Err(self.error(at, format!("`{name}` is a register file"), format!("write `{name}[index]`")))
            }
            Global::Register { file, index } => Ok(self.read_register(file, None, &Atom::Const(index.into()))),
            Global::State(field) => self.read_state(field),
            Global::Descriptor(index) => self.descriptor_fields(&self.model.descriptors[index]),
            Global::Number(number) => Ok(Val::Int(number.into())),
            Global::Setting(setting) if self.model.settings[setting].values.len() == 1 => {
                Ok(Val::Scalar(self.setting_type(setting), Atom::Const(0)))
            }
            Global::Setting(setting) => {
                let first = number(self.model.settings[setting].first_bit as u64);
                let atom = self.body.decode(quote!((x.settings >> #first).trailing_zeros() as u64));
                Ok(Val::Scalar(self.setting_type(setting), atom))
            }
            Global::SettingValue { setting, index } => {
                Ok(Val::Scalar(self.setting_type(setting), Atom::Const(index as u64)))
            }
            Global::Value(ref code) => {
                // What reads a value that some form replaces cannot be shared with that form.
                self.depends_on(name);
                let instance = self.function(name, format_args!("value {global:p}"), &[], |this, _| {
                    this.mark(code.origin.span);
                    let value = this.within(code, &[], |this, expr| this.expr(expr, None))?;
                    if let Val::Scalar(_, atom @ Atom::Run(_)) = &value {
                        let slot = number(this.cache_slot(code.origin.span)? as u64);
                        let code = std::mem::take(&mut this.body.block.code);
                        this.body.block.code = quote! {
                            if let Some(known) = x.cached[#slot] { return known }
                            #code
                            x.cached[#slot] = Some(#atom);
                        };
                        this.body.steps += 2;
                    }
                    Ok(value)
                })?;
                Ok(self.body.invoke(&instance, &[]))
            }
            _ => self.item(name, global),
        }
    }

    /// Where the stub keeps the top-level value that is written at `span`.
    fn cache_slot(&mut self, span: Span) -> Result<usize> {
        let slot = self.cached_values.iter().position(|&known| known == span).unwrap_or(self.cached_values.len());
        if slot == MOST_CACHED_VALUES {
            let help = format!("a spec may have {MOST_CACHED_VALUES} that are computed at run time");
            return Err(self.report.error(span, "too many top-level values", help));
        } else if slot == self.cached_values.len() {
            self.cached_values.push(span);
        }
        Ok(slot)
    }

    /// A constant or a type, which is the same wherever it is used.
    pub(super) fn item(&mut self, name: &str, global: &Global) -> Result<Val> {
        let key = format!("{name} {global:p}");
        if let Some(known) = self.globals.get(&key) {
            return known.clone();
        }
        let forms = std::mem::take(&mut self.forms);
        let value = match global {
            Global::Const(code) => self.within(code, &[], |this, item| {
                let ty = this.ty(&item.ty)?;
                this.at_build_time(&item.expr, |this| this.typed(&item.expr, &ty))
            }),
            Global::Alias(code) => self.within(code, &[], |this, item| this.ty(&item.ty).map(Val::Type)),
            Global::Enum(code) => self.within(code, &[], |this, item| {
                if let Some(variant) =
                    item.variants.iter().find(|variant| !variant.fields.is_empty() || variant.discriminant.is_some())
                {
                    return Err(this.error(variant, "an enum's values are bare names", "they are numbered from 0"));
                }
                let variants = item.variants.iter().map(|variant| variant.ident.to_string()).collect();
                Ok(Val::Type(Ty::Enum(Rc::new(EnumType { name: name.into(), variants }))))
            }),
            Global::Struct(code) => self.within(code, &[], |this, item| {
                let fields = each(item.fields.iter(), |field| match &field.ident {
                    Some(ident) => Ok((ident.to_string(), this.ty(&field.ty)?)),
                    None => Err(this.error(&field.span(), "a struct's fields have names", "use a tuple instead")),
                })?;
                Ok(Val::Type(Ty::Struct(Rc::new(StructType { name: name.into(), fields }))))
            }),
            _ => Ok(Val::UNIT),
        };
        self.forms = forms;
        self.globals.insert(key, value.clone());
        value
    }

    /// One of the prelude's types.
    pub(super) fn built_in_type(&mut self, name: &str) -> Result<Ty> {
        self.item(name, self.model.globals.get(name, Scope::Prelude).expect("the prelude defines it"))?
            .as_type()
            .ok_or(Reported)
    }

    pub(super) fn register_type(&self, file: usize) -> (Ty, Type) {
        if self.model.files[file].boolean { (Ty::Bool, Type::Bool) } else { (Ty::U32, Type::B32) }
    }
}
