//! A launch state as named fields, for a [recipe](crate::cache::Recipe).
//!
//! A launch lists its fields once, and that list both writes and reads them. What its builder derives is left out, and is
//! derived again. A field that a stored launch lacks keeps the builder's default, and one that is unknown is refused.

use std::collections::BTreeMap;
use std::fmt::{self, Debug, Display};

use serde::de::{DeserializeOwned, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Guest;
use crate::isa::Extension;
use crate::model::{Cause, Error};

/// Makes launch states of those that a recipe holds. `wavelift::Extensions` does.
pub trait OpenLaunch: Sync {
    /// Builds it, and refuses what its builder would.
    #[doc(hidden)]
    fn open(&self, stored: &StoredLaunch) -> Result<Box<dyn Guest + Send + Sync>, Error>;
}

/// A launch state, by name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredLaunch {
    /// Its instruction set, and the kind of launch within that.
    pub kind: [String; 2],
    fields: BTreeMap<String, Bytes>,
}

impl StoredLaunch {
    /// Stores the fields that `visit` lists.
    pub fn new(kind: [&str; 2], visit: impl FnOnce(&mut Fields)) -> Self {
        let mut fields = Fields { stored: BTreeMap::new(), is_reading: false, problem: None };
        visit(&mut fields);
        Self { kind: kind.map(String::from), fields: fields.stored }
    }

    /// Overwrites the fields that `visit` lists.
    pub fn read(&self, visit: impl FnOnce(&mut Fields)) -> Result<(), Error> {
        let mut fields = Fields { stored: self.fields.clone(), is_reading: true, problem: None };
        visit(&mut fields);
        let unknown = fields.stored.keys().next().map(|name| format!("this release has no field {name:?}"));
        let refusal = |problem| Cause::Launch(format!("the stored launch state cannot be opened: {problem}")).into();
        fields.problem.or(unknown).map_or(Ok(()), |problem| Err(refusal(problem)))
    }
}

/// Writes fields, or reads them.
#[derive(Debug)]
pub struct Fields {
    stored: BTreeMap<String, Bytes>,
    is_reading: bool,
    problem: Option<String>,
}

impl Fields {
    /// One field, whose name no other has.
    pub fn field<T: Serialize + DeserializeOwned>(&mut self, name: &str, value: &mut T) {
        if !self.is_reading {
            let bytes = rmp_serde::to_vec_named(value).expect("plain data serializes to memory");
            let earlier = self.stored.insert(name.into(), Bytes(bytes));
            debug_assert!(earlier.is_none(), "two fields are named {name}");
        } else if let Some(Bytes(bytes)) = self.stored.remove(name) {
            match rmp_serde::from_slice(&bytes) {
                Ok(stored) => *value = stored,
                Err(error) => self.refuse(format!("`{name}`: {error}")),
            }
        }
    }

    /// One of `all`, by the name that `Debug` gives it.
    pub fn choice<T: Copy + Debug>(&mut self, name: &str, value: &mut T, all: &[T]) {
        let mut chosen = format!("{value:?}");
        self.field(name, &mut chosen);
        match all.iter().find(|one| format!("{one:?}") == chosen) {
            Some(&one) => *value = one,
            None => self.refuse(format!("this release has no {name} {chosen:?}")),
        }
    }

    /// A launch's extensions, which are found among those that are `offered` by their names.
    pub fn extensions<I: Copy>(&mut self, own: &mut Vec<Extension<I>>, offered: &[Extension<I>]) {
        let mut names = Vec::from_iter(own.iter().map(|extension| extension.name().to_owned()));
        self.field("extensions", &mut names);
        own.clear();
        for name in names {
            match offered.iter().find(|extension| extension.name() == name && !own.contains(extension)) {
                Some(&extension) => own.push(extension),
                None => self.refuse(format!("it needs the extension {name:?}")),
            }
        }
    }

    /// Makes reading fail.
    pub fn refuse(&mut self, problem: impl Display) {
        self.problem.get_or_insert_with(|| problem.to_string());
    }
}

/// Bytes that are stored in one piece, and not as a list of numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Bytes(pub Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Whole;
        impl Visitor<'_> for Whole {
            type Value = Bytes;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("bytes")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Bytes, E> {
                Ok(Bytes(bytes.into()))
            }
        }
        deserializer.deserialize_bytes(Whole)
    }
}
