//! Types, and values together with the stage at which each part of them is known.

use std::fmt;
use std::rc::Rc;

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, TokenStreamExt, format_ident};
use wavelift_primitives::Type;

use super::code::hexadecimal;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Ty {
    Bool,
    Int {
        bits: u32,
        signed: bool,
    },
    Float(u32),
    Str,
    /// A place in the code: a byte offset from the entry point.
    Pc,
    /// The type of a parameter that takes a `for` variable.
    Key,
    Enum(Rc<EnumType>),
    Array(Rc<Ty>, usize),
    Tuple(Vec<Ty>),
    Struct(Rc<StructType>),
}

#[derive(Debug, PartialEq)]
pub(crate) struct EnumType {
    pub name: String,
    pub variants: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct StructType {
    pub name: String,
    pub fields: Vec<(String, Ty)>,
}

impl Ty {
    pub const UNIT: Ty = Ty::Tuple(Vec::new());
    pub const U32: Ty = Ty::unsigned(32);
    pub const U64: Ty = Ty::unsigned(64);
    pub const I32: Ty = Ty::Int { bits: 32, signed: true };
    pub const NAMES: &[&str] = &["bool", "u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64", "f16", "f32", "f64"];

    pub const fn unsigned(bits: u32) -> Ty {
        Ty::Int { bits, signed: false }
    }

    pub fn named(name: &str) -> Option<Ty> {
        match (name, name.split_at_checked(1)?) {
            ("bool", _) => Some(Ty::Bool),
            ("str", _) => Some(Ty::Str),
            ("Key", _) => Some(Ty::Key),
            ("Pc", _) => Some(Ty::Pc),
            (_, (sign @ ("u" | "i"), bits @ ("8" | "16" | "32" | "64"))) => {
                Some(Ty::Int { bits: bits.parse().ok()?, signed: sign == "i" })
            }
            (_, ("f", bits @ ("16" | "32" | "64"))) => Some(Ty::Float(bits.parse().ok()?)),
            _ => None,
        }
    }

    /// The size of a number or of an array of numbers.
    pub fn bits(&self) -> Option<u32> {
        match self {
            Ty::Int { bits, .. } | Ty::Float(bits) => Some(*bits),
            Ty::Array(element, length) => element.bits()?.checked_mul(*length as u32),
            _ => None,
        }
    }

    /// What holds a scalar of this type. Narrow integers are extended to 32 bits by their sign.
    pub fn held_in(&self) -> Type {
        match self {
            Ty::Bool => Type::Bool,
            Ty::Int { bits: 64, .. } | Ty::Float(64) | Ty::Pc => Type::B64,
            _ => Type::B32,
        }
    }

    pub fn is_signed(&self) -> bool {
        matches!(self, Ty::Int { signed: true, .. })
    }

    /// The shape and the parts of a compound type.
    pub fn parts(&self) -> Option<(Group, Vec<Ty>)> {
        match self {
            Ty::Array(element, length) => Some((Group::Array, vec![Ty::clone(element); *length])),
            Ty::Tuple(parts) => Some((Group::Tuple, parts.clone())),
            Ty::Struct(ty) => Some((Group::Struct(ty.clone()), ty.fields.iter().map(|(_, ty)| ty.clone()).collect())),
            _ => None,
        }
    }

    /// A value of this type, from its scalars in order.
    pub fn assemble(&self, scalar: &mut impl FnMut(&Ty) -> Atom) -> Val {
        match self.parts() {
            Some((group, parts)) => Val::Group(group, parts.iter().map(|part| part.assemble(scalar)).collect()),
            None => Val::Scalar(self.clone(), scalar(self)),
        }
    }

    pub fn zero(&self) -> Val {
        self.assemble(&mut |ty| if *ty == Ty::Str { Atom::Text("".into()) } else { Atom::Const(0) })
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ty::Bool => f.write_str("bool"),
            Ty::Int { bits, signed } => write!(f, "{}{bits}", if *signed { 'i' } else { 'u' }),
            Ty::Float(bits) => write!(f, "f{bits}"),
            Ty::Str => f.write_str("&str"),
            Ty::Pc => f.write_str("Pc"),
            Ty::Key => f.write_str("Key"),
            Ty::Enum(ty) => f.write_str(&ty.name),
            Ty::Struct(ty) => f.write_str(&ty.name),
            Ty::Array(element, length) => write!(f, "[{element}; {length}]"),
            Ty::Tuple(parts) => write!(f, "({})", parts.iter().map(Ty::to_string).collect::<Vec<_>>().join(", ")),
        }
    }
}

/// A scalar's bits, or the generated variable that holds them.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Atom {
    Const(u64),
    Text(Rc<str>),
    /// A `u64` or a `&str`.
    Decode(u32),
    /// A `Value`.
    Run(u32),
}

impl Atom {
    pub fn is_run(&self) -> bool {
        matches!(self, Atom::Run(_))
    }

    pub fn is_variable(&self) -> bool {
        matches!(self, Atom::Decode(_) | Atom::Run(_))
    }

    /// How many variables of its function come before the one with this name.
    pub fn position(name: &str) -> Option<usize> {
        name.strip_prefix('v')?.parse::<usize>().ok()?.checked_sub(1)
    }
}

impl ToTokens for Atom {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        match *self {
            Atom::Const(small @ ..=64) => tokens.append(Literal::u64_suffixed(small)),
            Atom::Const(bits) => tokens.append(hexadecimal(bits.into(), "_u64")),
            Atom::Text(ref text) => tokens.append(Literal::string(text)),
            Atom::Decode(number) | Atom::Run(number) => tokens.append(format_ident!("v{number}")),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Group {
    Array,
    Tuple,
    Struct(Rc<StructType>),
}

/// A value in a body. Compound values exist only here: generated code holds their scalars.
#[derive(Clone, PartialEq)]
pub(crate) enum Val {
    Scalar(Ty, Atom),
    Group(Group, Vec<Val>),
    /// A number that has no type yet.
    Int(i128),
    Real(f64),
    /// A `for` variable's key and number.
    Key(Rc<str>, i128),
    Type(Ty),
}

impl Val {
    pub const UNIT: Val = Val::Group(Group::Tuple, Vec::new());

    pub fn bool(value: bool) -> Val {
        Val::Scalar(Ty::Bool, Atom::Const(value.into()))
    }

    /// Its type, unless part of it is a bare number or a type.
    pub fn ty(&self) -> Option<Ty> {
        match self {
            Val::Scalar(ty, _) => Some(ty.clone()),
            Val::Group(Group::Array, parts) => {
                Some(Ty::Array(parts.first().map_or(Some(Ty::U32), Val::ty)?.into(), parts.len()))
            }
            Val::Group(Group::Tuple, parts) => parts.iter().map(Val::ty).collect::<Option<_>>().map(Ty::Tuple),
            Val::Group(Group::Struct(ty), _) => Some(Ty::Struct(ty.clone())),
            _ => None,
        }
    }

    /// Its type, with bare numbers taking theirs from `hint` where that suits them.
    pub fn likely_type(&self, hint: Option<&Ty>) -> Option<Ty> {
        match (self, hint) {
            (Val::Int(_) | Val::Key(..), Some(ty @ Ty::Int { .. })) | (Val::Real(_), Some(ty @ Ty::Float(_))) => {
                Some(ty.clone())
            }
            (Val::Int(number) | Val::Key(_, number), _) => Some(if *number < 0 { Ty::I32 } else { Ty::U32 }),
            (Val::Real(_), _) => Some(Ty::Float(32)),
            (Val::Group(Group::Array, parts), _) if !parts.is_empty() => {
                let hint = hint.and_then(Ty::parts).and_then(|(_, hints)| hints.into_iter().next());
                let telling = parts.iter().find(|part| matches!(part, Val::Int(..0))).unwrap_or(&parts[0]);
                Some(Ty::Array(telling.likely_type(hint.as_ref())?.into(), parts.len()))
            }
            (Val::Group(Group::Tuple, parts), _) => {
                let hints = hint.and_then(Ty::parts).map(|(_, hints)| hints).unwrap_or_default();
                let types = parts.iter().enumerate().map(|(index, part)| part.likely_type(hints.get(index)));
                types.collect::<Option<_>>().map(Ty::Tuple)
            }
            _ => self.ty(),
        }
    }

    /// Its value as a build-time number.
    pub fn number(&self) -> Option<i128> {
        match *self {
            Val::Int(number) | Val::Key(_, number) => Some(number),
            Val::Scalar(Ty::Int { bits: 64, signed: true }, Atom::Const(bits)) => Some((bits as i64).into()),
            Val::Scalar(Ty::Int { signed: true, .. }, Atom::Const(bits)) => Some((bits as i32).into()),
            Val::Scalar(Ty::Int { .. }, Atom::Const(bits)) => Some(bits.into()),
            _ => None,
        }
    }

    /// The type that it is, or that its key spells.
    pub fn as_type(&self) -> Option<Ty> {
        match self {
            Val::Type(ty) => Some(ty.clone()),
            Val::Key(key, _) => Ty::named(&key.trim_start_matches('_').to_lowercase().replacen('b', "u", 1)),
            Val::Group(Group::Tuple, parts) => parts.iter().map(Val::as_type).collect::<Option<_>>().map(Ty::Tuple),
            _ => None,
        }
    }

    pub fn scalars(&self) -> Vec<(&Ty, &Atom)> {
        match self {
            Val::Scalar(ty, atom) => vec![(ty, atom)],
            Val::Group(_, parts) => parts.iter().flat_map(Val::scalars).collect(),
            _ => Vec::new(),
        }
    }

    pub fn map(&self, change: &mut impl FnMut(&Ty, &Atom) -> Atom) -> Val {
        match self {
            Val::Scalar(ty, atom) => Val::Scalar(ty.clone(), change(ty, atom)),
            Val::Group(group, parts) => Val::Group(group.clone(), parts.iter().map(|part| part.map(change)).collect()),
            other => other.clone(),
        }
    }

    /// What it is, for a message.
    pub fn describe(&self) -> String {
        match (self, self.likely_type(None)) {
            (Val::Int(_) | Val::Key(..), _) => "an integer".into(),
            (Val::Real(_), _) => "a float".into(),
            (_, Some(ty)) => format!("`{ty}`"),
            (_, None) => "a type".into(),
        }
    }
}

/// Short and unambiguous, since it keys the tables of what is already lowered.
impl fmt::Debug for Val {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Val::Scalar(ty, atom) => write!(f, "{atom:?}:{ty}"),
            Val::Group(Group::Struct(ty), parts) => write!(f, "{}{parts:?}", ty.name),
            Val::Group(group, parts) => write!(f, "{group:?}{parts:?}"),
            Val::Int(number) => write!(f, "{number}"),
            Val::Real(number) => write!(f, "{number:?}"),
            Val::Key(key, number) => write!(f, "{key:?}={number}"),
            Val::Type(ty) => write!(f, "{ty}"),
        }
    }
}
