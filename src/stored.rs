//! Stores the built-in launch states for recipes, and builds them again.
//!
//! Recipes outlive releases. So a field keeps the name and the meaning that it was stored with, and a new field has a
//! default under which the launch is what it was before.

#![cfg_attr(
    not(all(feature = "gcn", feature = "maxwell", feature = "rdna2")),
    allow(dead_code, unused_imports, unused_macros)
)]

use std::hash::{Hash, Hasher};

pub(crate) use wavelift_runtime::guest::stored::{Fields, StoredLaunch};

use crate::{Cause, Error, Extensions, Guest, OpenLaunch};

/// What a launch state is built from.
pub(crate) trait Source: Sized {
    /// The names of its instruction set and of its kind.
    const KIND: [&'static str; 2];
    type Launch: Guest + Send + Sync + 'static;

    /// One with every default.
    fn blank() -> Self;

    /// Lists all that building does not derive.
    fn visit(&mut self, fields: &mut Fields, offered: &Extensions);

    fn launch(self) -> Result<Self::Launch, Error>;

    fn store(mut self) -> Option<StoredLaunch> {
        Some(StoredLaunch::new(Self::KIND, |fields| self.visit(fields, &Extensions::default())))
    }
}

/// Lists a struct's fields under their own names. It must name every other field after the `;`, so none is forgotten.
macro_rules! visit {
    ($fields:ident, $value:expr => $name:ident { $($field:ident)* $(; $($other:ident)*)? }) => {{
        let $name { $($field,)* $($($other: _,)*)? } = $value;
        $($fields.field(stringify!($field), $field);)*
    }};
}
pub(crate) use visit;

/// What a launch keeps only to be stored. It makes no two launches differ.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Unkeyed<T>(pub T);

impl<T> PartialEq for Unkeyed<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> Eq for Unkeyed<T> {}

impl<T> Hash for Unkeyed<T> {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

type Opened = Result<Box<dyn Guest + Send + Sync>, Error>;
type Opener = fn(&StoredLaunch, &Extensions) -> Option<Opened>;

fn open<S: Source>(stored: &StoredLaunch, offered: &Extensions) -> Option<Opened> {
    (stored.kind == S::KIND).then(|| -> Opened {
        let mut source = S::blank();
        stored.read(|fields| source.visit(fields, offered))?;
        Ok(Box::new(source.launch()?))
    })
}

const OPENERS: &[Opener] = &[
    #[cfg(feature = "gcn")]
    open::<crate::gcn::LaunchBuilder>,
    #[cfg(feature = "gcn")]
    open::<crate::gcn::VertexLaunchBuilder>,
    #[cfg(feature = "gcn")]
    open::<crate::gcn::PixelLaunchBuilder>,
    #[cfg(feature = "maxwell")]
    open::<crate::maxwell::LaunchBuilder>,
    #[cfg(feature = "maxwell")]
    open::<crate::maxwell::StageSource>,
    #[cfg(feature = "rdna2")]
    open::<crate::rdna2::LaunchBuilder>,
    #[cfg(feature = "rdna2")]
    open::<crate::rdna2::HullLaunchBuilder>,
    #[cfg(feature = "rdna2")]
    open::<crate::rdna2::VertexLaunchBuilder>,
    #[cfg(feature = "rdna2")]
    open::<crate::rdna2::PixelLaunchBuilder>,
];

impl OpenLaunch for Extensions {
    fn open(&self, stored: &StoredLaunch) -> Opened {
        OPENERS.iter().find_map(|open| open(stored, self)).unwrap_or_else(|| {
            let [isa, kind] = &stored.kind;
            Err(Cause::Launch(format!("this build of wavelift has no {kind:?} launch of {isa:?}")).into())
        })
    }
}
