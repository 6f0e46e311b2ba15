//! Instructions that an emulator adds to a generated instruction set, or overrides in it.
//!
//! An extension has tables and stubs for its own instructions alone. The generator has checked them against the whole
//! spec, so where both match a word, either the extension overrides that instruction or one pattern lies inside the
//! other, and the one with more fixed bits wins as it does within a spec. Two extensions are made apart from each
//! other, so [`Extended::check`] refuses any word that both match.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use super::stub::{Form, Generated, Meaning, Tables};
use super::{DecodeError, Effects, Instruction, Isa, Machine, RegisterFile};
use crate::model::image::DescriptorFormat;
use crate::model::{Cause, Error, Pc, Register};

/// Instructions to add to the instruction set `I`, or to override in it. The macros make one.
#[derive(Clone, Copy)]
pub struct Extension<I>(&'static Tables, PhantomData<I>);

impl<I> Extension<I> {
    #[doc(hidden)]
    pub const fn new(tables: &'static Tables) -> Self {
        Self(tables, PhantomData)
    }

    /// The name that it was given.
    pub fn name(&self) -> &'static str {
        self.0.name
    }
}

impl<I> fmt::Debug for Extension<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl<I> PartialEq for Extension<I> {
    fn eq(&self, other: &Self) -> bool {
        self.0.fingerprint == other.0.fingerprint
    }
}

impl<I> Eq for Extension<I> {}

impl<I> Hash for Extension<I> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.fingerprint.hash(state);
    }
}

/// An instruction set with any number of extensions.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Extended<I> {
    /// The built-in instruction set.
    pub base: I,
    /// The extensions. [`Extended::check`] must accept them.
    pub extensions: Vec<Extension<I>>,
}

impl Tables {
    fn meaning(&self, form: &Form) -> &Meaning {
        &self.meanings[usize::from(form.3)]
    }

    fn forms_under(&self, settings: u32) -> impl Iterator<Item = &Form> {
        self.forms.iter().filter(move |form| form.2 & settings == 0)
    }
}

impl<I: Generated> Extended<I> {
    /// The instruction set as it is built in.
    pub fn new(base: I) -> Self {
        Self { base, extensions: Vec::new() }
    }

    /// Adds an extension, unless it is there already.
    pub fn add(&mut self, extension: Extension<I>) {
        if !self.extensions.contains(&extension) {
            self.extensions.push(extension);
        }
    }

    /// Refuses extensions that match the same words.
    pub fn check(&self) -> Result<(), Error> {
        if self.extensions.len() > u8::MAX.into() {
            return Err(Cause::Launch(format!("a launch has at most {} extensions", u8::MAX)).into());
        }
        let settings = self.base.settings();
        for (index, &Extension(later, _)) in self.extensions.iter().enumerate() {
            for &Extension(earlier, _) in &self.extensions[..index] {
                let mut pairs =
                    earlier.forms_under(settings).flat_map(|a| later.forms_under(settings).map(move |b| (a, b)));
                if let Some((a, b)) = pairs.find(|(a, b)| (a.1 ^ b.1) & a.0 & b.0 == 0) {
                    let [first, second] = [(earlier, a), (later, b)]
                        .map(|(tables, form)| format!("`{}` of {}", tables.meaning(form).mnemonic, tables.name));
                    return Err(Cause::Launch(format!("{first} and {second} both match {:#010x}", a.1 | b.1)).into());
                }
            }
        }
        Ok(())
    }

    fn tables(&self, instruction: &Instruction) -> &'static Tables {
        let index = usize::from(instruction.extension).checked_sub(1);
        index.and_then(|index| self.extensions.get(index)).map_or(I::TABLES, |extension| extension.0)
    }
}

#[inline(never)]
fn find_added(tables: &Tables, settings: u32, words: &[u32], pc: Pc) -> Option<Instruction> {
    tables.find(settings, words, pc)
}

/// Whether a built-in instruction keeps a word that an extension's instruction matches too.
fn stays(base: &Tables, built_in: &Instruction, extension: &Tables, added: &Instruction) -> bool {
    let (old, new) = (&base.forms[usize::from(built_in.id)], &extension.forms[usize::from(added.id)]);
    let is_placed = u32::from(built_in.id) < base.placed;
    is_placed || (old.0.count_ones() > new.0.count_ones() && !extension.overrides.contains(&base.meaning(old).name))
}

impl<I: Generated> Isa for Extended<I> {
    fn fingerprint(&self) -> u128 {
        // Each step is one-to-one, and the order counts.
        self.extensions
            .iter()
            .fold(self.base.fingerprint(), |all, extension| all.rotate_left(1) ^ extension.0.fingerprint)
    }

    fn descriptors(&self) -> Option<DescriptorFormat> {
        self.base.descriptors()
    }

    fn registers(&self) -> &[RegisterFile] {
        self.base.registers()
    }

    fn alias(&self, register: Register) -> Option<&str> {
        self.base.alias(register)
    }

    fn branches_per_lane(&self) -> bool {
        self.base.branches_per_lane()
    }

    fn launch(&self, machine: &mut dyn Machine) {
        self.base.launch(machine);
    }

    fn decode(&self, words: &[u32], pc: Pc) -> Result<Instruction, DecodeError> {
        let settings = self.base.settings();
        let mut found = I::TABLES.find(settings, words, pc);
        for (&Extension(tables, _), extension) in self.extensions.iter().zip(1..=u8::MAX) {
            if let Some(added) = find_added(tables, settings, words, pc) {
                if !found.is_some_and(|built_in| stays(I::TABLES, &built_in, tables, &added)) {
                    found = Some(Instruction { extension, ..added });
                }
                break;
            }
        }
        Instruction::within(found, words)
    }

    fn disassemble(&self, instruction: &Instruction, pc: Pc, out: &mut String) {
        self.tables(instruction).disassemble(self.base.settings(), instruction, pc, out);
    }

    fn effects(&self, instruction: &Instruction) -> Effects {
        self.tables(instruction).effects(instruction)
    }

    fn execute(&self, instruction: &Instruction, pc: Pc, machine: &mut dyn Machine) {
        self.tables(instruction).execute(&self.base, instruction, pc, machine);
    }
}
