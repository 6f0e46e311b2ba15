//! Decides when a function that was lowered for some forms holds for others.
//!
//! Each instruction that gives `values` or `fields` has forms of its own, but most code reads none of what it changed.
//! So a function notes the names that it reads, and serves any forms that define those names in the same way.

use std::collections::HashMap;
use std::rc::Rc;

use super::Lowerer;
use super::function::Instance;
use crate::layout::{Definition, FlatEncoding};
use crate::model::{Model, Shape};
use crate::text::Text;

impl Shape {
    /// The names of its fields and values.
    pub(super) fn names(&self) -> impl Iterator<Item = &Text> {
        self.fields.iter().map(|field| &field.0).chain(self.values.iter().map(|value| &value.0))
    }
}

/// A set of [`FieldNames`].
#[derive(Clone, Default)]
pub(super) struct FieldSet(Vec<u64>);

impl FieldSet {
    fn insert(&mut self, index: usize) {
        self.0.resize(self.0.len().max(index / 64 + 1), 0);
        self.0[index / 64] |= 1 << (index % 64);
    }

    fn contains(&self, index: usize) -> bool {
        self.0.get(index / 64).is_some_and(|word| word >> (index % 64) & 1 != 0)
    }

    pub fn add(&mut self, other: &Self) {
        if !other.0.is_empty() {
            self.0.resize(self.0.len().max(other.0.len()), 0);
            self.0.iter_mut().zip(&other.0).for_each(|(word, more)| *word |= more);
        }
    }
}

/// The name of every field and value of every encoding and entry.
pub(super) struct FieldNames<'a> {
    sorted: Vec<&'a str>,
    /// Those that hide something else of the same name where they are defined.
    hiding: FieldSet,
    /// Those that any code has read.
    read: FieldSet,
}

impl<'a> FieldNames<'a> {
    pub fn new(model: &'a Model) -> Self {
        let encodings = model.encodings.iter().map(|encoding| &encoding.shape);
        let shapes = encodings.chain(model.entries.iter().map(|entry| &entry.shape));
        let mut sorted: Vec<_> = shapes.flat_map(|shape| shape.names()).map(|name| &**name).collect();
        sorted.sort_unstable();
        sorted.dedup();
        let mut hiding = FieldSet::default();
        for (index, name) in sorted.iter().enumerate() {
            if model.globals.contains(name) || ["pc", "next_pc", "length"].contains(name) {
                hiding.insert(index);
            }
        }
        Self { sorted, hiding, read: FieldSet::default() }
    }

    pub fn is_read(&self, name: &str) -> bool {
        self.sorted.binary_search(&name).is_ok_and(|index| self.read.contains(index))
    }
}

/// An instance, the forms that it was lowered for, and the names whose meaning it depends on.
struct Lowering<'a> {
    instance: Rc<Instance>,
    forms: Vec<Rc<FlatEncoding>>,
    names: Vec<&'a str>,
}

/// The lowerings of each function, by its name and the shape of its arguments.
#[derive(Default)]
pub(super) struct Instances<'a>(HashMap<String, Vec<Lowering<'a>>>);

fn is_same(a: Option<&Definition>, b: Option<&Definition>) -> bool {
    match (a, b) {
        (Some(Definition::Field(a)), Some(Definition::Field(b))) => (&a.parts, a.signed) == (&b.parts, b.signed),
        (Some(Definition::Value(a)), Some(Definition::Value(b))) => Rc::ptr_eq(&a.syntax, &b.syntax),
        (Some(Definition::Constant(a)), Some(Definition::Constant(b))) => a == b,
        (a, b) => a.is_none() && b.is_none(),
    }
}

impl Lowering<'_> {
    fn serves(&self, forms: &[Rc<FlatEncoding>]) -> bool {
        // Code for several forms branches on the encoding.
        let agree = |(old, new): (&Rc<FlatEncoding>, &Rc<FlatEncoding>)| {
            old.id == new.id
                || (forms.len() == 1 || old.encoding == new.encoding)
                    && self.names.iter().all(|name| is_same(old.names.get(*name), new.names.get(*name)))
        };
        self.names.is_empty() || self.forms.len() == forms.len() && self.forms.iter().zip(forms).all(agree)
    }
}

impl Lowerer<'_> {
    /// Notes that the current function depends on what the forms say of `name`.
    pub(super) fn depends_on(&mut self, name: &str) {
        if let Ok(index) = self.field_names.sorted.binary_search(&name) {
            self.body.uses.fields.insert(index);
            self.field_names.read.insert(index);
        }
    }

    pub(super) fn known_instance(&self, key: &str) -> Option<Rc<Instance>> {
        // The latest is the likeliest.
        let lowering = self.instances.0.get(key)?.iter().rfind(|lowering| lowering.serves(&self.forms))?;
        Some(lowering.instance.clone())
    }

    pub(super) fn keep_instance(&mut self, key: String, instance: Rc<Instance>) {
        let (FieldNames { sorted, hiding, .. }, read) = (&self.field_names, &instance.uses.fields);
        let mut names = Vec::new();
        if !read.0.is_empty() {
            let indices = (0..sorted.len()).filter(|index| read.contains(*index) || hiding.contains(*index));
            names.extend(indices.map(|index| sorted[index]));
        }
        self.instances.0.entry(key).or_default().push(Lowering { instance, forms: self.forms.clone(), names });
    }
}
