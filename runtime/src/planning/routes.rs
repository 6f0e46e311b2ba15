//! The image instructions that a host's views cannot serve, because the dispatch writes what they reach another way.

use rustc_hash::FxHashSet;

use crate::model::image::DescriptorFormat;
use crate::model::image::description::Widths;
use crate::model::{Pc, Value};

/// After this many rounds, every instruction takes the route that some still need.
const MAX_ROUNDS: u32 = 4;

/// What an instruction does in place of using a view as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Route {
    /// It loads raw texels through a storage view, and decodes and filters them itself.
    ByTexels,
    /// The same, if it picks one of the bound images that earlier instructions write.
    ByTexelsIfStored,
    /// It reaches raw texels in guest memory, if its image is addressable.
    InMemory,
}

/// They start empty, and the shader is lifted again whenever a pass adds to them.
#[derive(Clone, Default)]
pub(crate) struct Routes {
    /// With no pc, a route is every instruction's.
    taken: FxHashSet<(Option<Pc>, Route)>,
    rounds: u32,
}

impl Routes {
    pub fn has(&self, pc: Pc, route: Route) -> bool {
        !self.taken.is_empty() && [Some(pc), None].iter().any(|&pc| self.taken.contains(&(pc, route)))
    }

    /// Returns whether any of them is new.
    pub fn add(&mut self, wanted: impl IntoIterator<Item = (Pc, Route)>) -> bool {
        let new = Vec::from_iter(wanted.into_iter().filter(|&(pc, route)| !self.has(pc, route)));
        self.rounds += u32::from(!new.is_empty());
        let is_exact = self.rounds < MAX_ROUNDS;
        self.taken.extend(new.iter().map(|&(pc, route)| (is_exact.then_some(pc), route)));
        !new.is_empty()
    }
}

/// The routes of one lifting, and what it has found out about the bound images.
#[derive(Default)]
pub(crate) struct Routing {
    pub routes: Routes,
    pub format: Option<DescriptorFormat>,
    /// The identities of those that are written.
    pub stored: Vec<Value>,
    /// The first byte and the size of each that is reached in guest memory.
    pub in_memory: Vec<[Value; 2]>,
}

impl Routing {
    pub fn new(routes: Routes, format: Option<DescriptorFormat>) -> Self {
        Self { routes, format, ..Self::default() }
    }

    /// Whether the guest says where its images lie.
    pub fn places_images(&self) -> bool {
        self.format.is_some_and(|format| format.decoders.placement.is_some())
    }

    pub fn widths(&self) -> Widths {
        Widths::of(self.format)
    }
}
