//! A spec as it is written: nothing is inherited, expanded or typed yet.

use std::ops::Range;
use std::rc::Rc;

use syn::Expr;

use crate::diagnostic::Span;
use crate::examples::{Example, Setup};
use crate::scope::Names;
use crate::text::{Code, Statements, Text};

#[derive(Default)]
pub(crate) struct Model {
    /// False if something that others may refer to did not parse.
    pub complete: bool,
    pub name: Option<Text>,
    pub branches_per_lane: bool,
    pub launch: Option<Statements>,
    pub settings: Vec<Setting>,
    pub files: Vec<RegisterFile>,
    /// The fields of the launch's state, with their types.
    pub state: Vec<(Text, Code<syn::Type>)>,
    pub descriptors: Vec<Descriptor>,
    /// Everything that a body can name, other than fields and locals.
    pub globals: Names<Global>,
    pub functions: Names<Code<syn::ItemFn>>,
    pub kinds: Names<Rc<Kind>>,
    pub encodings: Vec<Encoding>,
    pub entries: Vec<Entry>,
    pub example_setup: Setup,
}

impl Model {
    /// Whether some choice of settings has none of these values.
    pub fn allows_avoiding(&self, excluded: u32) -> bool {
        self.settings.iter().all(|setting| setting.mask() & !excluded != 0)
    }

    /// The words in an image's descriptor. The runtime has the same default.
    pub fn image_words(&self) -> u32 {
        self.descriptors.iter().find(|descriptor| descriptor.image.is_some()).map_or(8, |descriptor| descriptor.words)
    }

    /// The same for a sampler's.
    pub fn sampler_words(&self) -> u32 {
        self.descriptors.iter().find(|descriptor| descriptor.sampler.is_some()).map_or(4, |descriptor| descriptor.words)
    }
}

/// The layout of a descriptor, and the code that tells a host what it means.
pub(crate) struct Descriptor {
    pub name: Text,
    pub words: u32,
    pub fields: Vec<(Text, Range<u32>)>,
    pub image: Option<Statements>,
    pub placement: Option<Statements>,
    pub size: Option<Statements>,
    pub sampler: Option<Statements>,
}

/// A choice that is made when the ISA is instantiated. Each value of each setting has a bit of its own.
pub(crate) struct Setting {
    pub name: Text,
    pub values: Vec<Text>,
    pub first_bit: usize,
}

impl Setting {
    pub fn mask(&self) -> u32 {
        (((1u64 << self.values.len()) - 1) << self.first_bit) as u32
    }
}

pub(crate) struct RegisterFile {
    pub name: Text,
    pub first: u16,
    pub count: u16,
    pub boolean: bool,
}

#[derive(Clone)]
pub(crate) enum Global {
    /// An index into the register files.
    File(usize),
    Register {
        file: usize,
        index: u16,
    },
    /// An index into the fields of the state.
    State(usize),
    /// An index into the descriptors.
    Descriptor(usize),
    /// A constant that the generator defines.
    Number(u32),
    Setting(usize),
    SettingValue {
        setting: usize,
        index: usize,
    },
    /// A top-level value.
    Value(Code<Expr>),
    Const(Code<syn::ItemConst>),
    Struct(Code<syn::ItemStruct>),
    Enum(Code<syn::ItemEnum>),
    Alias(Code<syn::ItemType>),
}

pub(crate) struct Kind {
    pub name: Text,
    pub parameters: Vec<(String, Code<syn::Type>)>,
    pub fit: Option<Statements>,
    pub valid: Option<Statements>,
    pub trailing: Option<Statements>,
    pub print: Option<Statements>,
    pub read: Option<Statements>,
    pub write: Option<Statements>,
}

impl Kind {
    pub fn has_parameter(&self, name: &str) -> bool {
        self.parameters.iter().any(|(parameter, _)| parameter == name)
    }
}

/// Fixed bits among an instruction's first 64.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Pattern {
    pub mask: u64,
    pub bits: u64,
}

impl Pattern {
    pub fn overlaps(self, other: Self) -> bool {
        (self.bits ^ other.bits) & self.mask & other.mask == 0
    }

    /// The words that match both.
    pub fn and(self, other: Self) -> Self {
        Self { mask: self.mask | other.mask, bits: self.bits | other.bits }
    }

    /// Whether every word that matches `other` matches this.
    pub fn covers(self, other: Self) -> bool {
        self.mask & !other.mask == 0 && self.overlaps(other)
    }
}

#[derive(Clone)]
pub(crate) struct Field {
    /// Its bits, lowest part first.
    pub parts: Vec<Range<u32>>,
    pub signed: bool,
    pub span: Span,
}

impl Field {
    pub fn width(&self) -> u32 {
        self.parts.iter().map(|part| part.end - part.start).sum()
    }

    pub fn positions(&self) -> impl Iterator<Item = u32> {
        self.parts.iter().cloned().flatten()
    }

    pub fn mask(&self) -> u128 {
        self.positions().fold(0, |mask, position| mask | 1 << position)
    }

    /// The words in which the field holds `value`, unless it does not fit or the field lies past bit 63.
    pub fn holding(&self, value: u64) -> Option<Pattern> {
        let mask = u64::try_from(self.mask()).ok().filter(|_| u128::from(value) >> self.width() == 0)?;
        let bits =
            self.positions().enumerate().fold(0, |bits, (index, position)| bits | (value >> index & 1) << position);
        Some(Pattern { mask, bits })
    }
}

/// An operand that an encoding offers.
#[derive(Clone)]
pub(crate) struct Slot {
    pub kind: Text,
    pub arguments: Vec<(Text, Code<Expr>)>,
}

/// The keys that encodings and instructions share.
#[derive(Clone, Default)]
pub(crate) struct Shape {
    pub pattern: Option<Pattern>,
    /// `None` drops an inherited field.
    pub fields: Vec<(Text, Option<Field>)>,
    pub slots: Vec<(Text, Slot)>,
    pub values: Vec<(Text, Code<Expr>)>,
    pub valid: Option<Statements>,
    pub print: Option<Statements>,
}

pub(crate) struct Encoding {
    pub name: Text,
    pub extends: Option<Text>,
    pub carved_from: Vec<Text>,
    pub shape: Shape,
    pub brings: Vec<(Text, Code<Expr>)>,
    pub words: Option<Statements>,
    pub does: Option<Statements>,
}

/// One dimension of a family: the first name takes a row's key, and the others its values.
pub(crate) struct Variable {
    pub names: Vec<String>,
    pub rows: Vec<(Text, Vec<Code<Expr>>)>,
}

pub(crate) struct Operand {
    pub name: Text,
    pub reads: bool,
    pub writes: bool,
    pub kind: Option<Text>,
    pub flags: Vec<Text>,
    pub ty: Code<syn::Type>,
}

pub(crate) enum Meaning {
    Does(Statements),
    Refused(Text),
}

/// An instruction, or a family of them.
pub(crate) struct Entry {
    pub name: Text,
    pub variables: Vec<Variable>,
    pub condition: Option<Code<Expr>>,
    pub opcodes: Vec<(Text, Code<Expr>)>,
    pub overrides: Vec<Text>,
    pub without: Vec<Text>,
    /// Each setting value that it needs, with the condition on the members that do.
    pub only: Vec<(Text, Option<Code<Expr>>)>,
    pub operands: Vec<Operand>,
    pub shape: Shape,
    pub meaning: Meaning,
    pub examples: Vec<Example>,
}
