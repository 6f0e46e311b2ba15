//! Which definition a name stands for.
//!
//! Code sees the names of its own scope, and then those of the scopes under it. So a spec may use a name that the
//! prelude has, and an extension one that its spec has, while the code under it goes on seeing its own definition. A
//! name that the prelude or a built-in spec gains thus breaks nothing that is built on it.

use std::collections::BTreeMap;

use crate::diagnostic::{Report, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Scope {
    Prelude,
    Spec,
    Extension,
}

impl Report<'_> {
    pub fn scope(&self, span: Span) -> Scope {
        if self.is_prelude(span) {
            Scope::Prelude
        } else if self.is_extension() && self.is_own(span) {
            Scope::Extension
        } else {
            Scope::Spec
        }
    }
}

/// The definitions of one namespace. A name has at most one in each scope.
pub(crate) struct Names<T>(BTreeMap<String, [Option<T>; 3]>);

impl<T> Default for Names<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Names<T> {
    pub fn insert(&mut self, name: &str, scope: Scope, definition: T) {
        self.0.entry(name.into()).or_default()[scope as usize] = Some(definition);
    }

    /// What `name` stands for in code of this scope.
    pub fn get(&self, name: &str, scope: Scope) -> Option<&T> {
        self.0.get(name)?[..=scope as usize].iter().flatten().next_back()
    }

    /// Whether any scope defines it.
    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Every definition of every scope.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.0.iter().flat_map(|(name, scopes)| scopes.iter().flatten().map(move |found| (name.as_str(), found)))
    }
}
