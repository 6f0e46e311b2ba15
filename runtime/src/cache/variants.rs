//! The translations that an emulator has made, found by a shader's address.
//!
//! A lookup hashes the address, compares launch states and options, and evaluates plans until one holds. It never reads
//! the code, so the emulator says when code changes. No lock is held while the caller's code runs.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, PoisonError, RwLock, RwLockWriteGuard, Weak};

use rustc_hash::FxHashMap;

use super::Cache;
use crate::guest::{Dispatch, Guest};
use crate::host::{HostProfile, Options};
use crate::model::{Cause, Error};
use crate::shader::Shader;
use crate::shader::plan::{Bindings, Mismatch, overlap};

/// The most variants at one address. A further one replaces the oldest.
const MAX_VARIANTS: usize = 64;
/// Code is indexed by blocks of 64 KiB.
const BLOCK_SHIFT: u32 = 16;

/// A launch state, or a type of the caller's that holds one, such as an enum of several kinds.
pub trait AsGuest {
    /// The launch state.
    fn as_guest(&self) -> &dyn Guest;
}

impl<G: Guest> AsGuest for G {
    fn as_guest(&self) -> &dyn Guest {
        self
    }
}

/// A table of translated shaders that threads share. `G` is the launch state, and `T` is whatever the caller makes of
/// a shader, such as a pipeline.
pub struct Variants<G, T> {
    host: HostProfile,
    cache: Cache,
    table: RwLock<Table<G, T>>,
}

/// One translation.
#[derive(Debug)]
pub struct Variant<G, T> {
    launch: G,
    /// Those that a lookup compares.
    options: Options,
    translated_with: Options,
    shader: Shader,
    compiled: T,
}

impl<G, T> Variant<G, T> {
    /// The launch state that it was translated for.
    pub fn launch(&self) -> &G {
        &self.launch
    }

    /// The options that it was translated with: those of its lookup, or [more general ones](Mismatch::next_options).
    pub fn translated_with(&self) -> &Options {
        &self.translated_with
    }

    /// The shader.
    pub fn shader(&self) -> &Shader {
        &self.shader
    }

    /// What the caller made of the shader.
    pub fn compiled(&self) -> &T {
        &self.compiled
    }
}

/// The variants at one address, oldest first.
type List<G, T> = Arc<[Arc<Variant<G, T>>]>;

struct Table<G, T> {
    lists: FxHashMap<u64, List<G, T>>,
    /// Each block that holds code of a variant, with the variant's entry address.
    blocks: BTreeSet<(u64, u64)>,
    /// For each translation under way, a token that lives as long, and what has been invalidated since it began.
    under_way: Vec<(Weak<()>, Vec<Range<u64>>)>,
}

fn blocks_of(shader: &Shader, entry: u64) -> impl Iterator<Item = (u64, u64)> {
    let blocks = shader.code_ranges(entry).flat_map(|code| code.start >> BLOCK_SHIFT..=code.end >> BLOCK_SHIFT);
    blocks.map(move |block| (block, entry))
}

impl<G, T> Table<G, T> {
    /// Changes the variants at an address. Returns the old list, which is to be dropped outside the lock.
    fn edit(&mut self, entry: u64, change: impl FnOnce(&mut Vec<Arc<Variant<G, T>>>)) -> List<G, T> {
        let old = self.lists.remove(&entry).unwrap_or_default();
        old.iter().flat_map(|variant| blocks_of(&variant.shader, entry)).for_each(|key| _ = self.blocks.remove(&key));
        let mut new = old.to_vec();
        change(&mut new);
        self.blocks.extend(new.iter().flat_map(|variant| blocks_of(&variant.shader, entry)));
        self.lists.extend((!new.is_empty()).then(|| (entry, new.into())));
        old
    }
}

impl<G, T> Variants<G, T> {
    /// An empty table, which translates for `host` through `cache`.
    pub fn new(host: HostProfile, cache: Cache) -> Self {
        let table = Table { lists: FxHashMap::default(), blocks: BTreeSet::new(), under_way: Vec::new() };
        Self { host, cache, table: RwLock::new(table) }
    }

    /// Forgets each variant that has [code](Shader::code_ranges) in `range`, and returns how many there were.
    /// Call it once the range has been overwritten or unmapped. Variants that the caller holds stay usable.
    pub fn invalidate(&self, range: Range<u64>) -> usize {
        if range.is_empty() {
            return 0;
        }
        let (mut forgotten, mut old_lists) = (0, Vec::new());
        let mut table = self.write();
        table.under_way.retain(|(token, _)| token.strong_count() > 0);
        table.under_way.iter_mut().for_each(|(_, invalidated)| invalidated.push(range.clone()));
        let keys = (range.start >> BLOCK_SHIFT, 0)..=((range.end - 1) >> BLOCK_SHIFT, u64::MAX);
        let entries: BTreeSet<_> = table.blocks.range(keys).map(|&(_, entry)| entry).collect();
        for entry in entries {
            let is_hit = |variant: &Arc<Variant<G, T>>| has_code_in(&variant.shader, entry, &range);
            let hits = table.lists[&entry].iter().filter(|variant| is_hit(variant)).count();
            old_lists.extend((hits > 0).then(|| table.edit(entry, |list| list.retain(|variant| !is_hit(variant)))));
            forgotten += hits;
        }
        drop(table);
        forgotten
    }

    /// How many variants it holds.
    pub fn len(&self) -> usize {
        self.table.read().unwrap_or_else(PoisonError::into_inner).lists.values().map(|list| list.len()).sum()
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn write(&self) -> RwLockWriteGuard<'_, Table<G, T>> {
        self.table.write().unwrap_or_else(PoisonError::into_inner)
    }
}

fn has_code_in(shader: &Shader, entry: u64, range: &Range<u64>) -> bool {
    shader.code_ranges(entry).any(|code| overlap(&code, range))
}

impl<G: AsGuest + Clone + PartialEq, T> Variants<G, T> {
    /// The variant that serves a dispatch, with its plan evaluated into `bindings`.
    ///
    /// It reads no code, and allocates nothing once `bindings` has grown to the size of the plans at this address.
    pub fn find(
        &self,
        launch: &G,
        options: &Options,
        dispatch: &Dispatch<'_>,
        bindings: &mut Bindings,
    ) -> Option<Arc<Variant<G, T>>> {
        let list = self.table.read().unwrap_or_else(PoisonError::into_inner).lists.get(&dispatch.entry)?.clone();
        let mut alike = list.iter().filter(|variant| variant.launch == *launch && variant.options == *options);
        alike.find(|variant| variant.shader.plan.run_into(dispatch, bindings).is_ok()).cloned()
    }

    /// Why the newest variant with this address, launch state and options does not serve a dispatch. It is `None` if
    /// that one does, or if there is none.
    pub fn mismatch(&self, launch: &G, options: &Options, dispatch: &Dispatch<'_>) -> Option<Mismatch> {
        let list = self.table.read().unwrap_or_else(PoisonError::into_inner).lists.get(&dispatch.entry)?.clone();
        let newest = list.iter().rfind(|variant| variant.launch == *launch && variant.options == *options)?;
        newest.shader.plan.evaluate(dispatch).err()
    }

    /// As [`find`](Self::find), but where there is no such variant it translates one, has `compile` make something of
    /// it, and keeps both. One whose code is invalidated meanwhile is returned but not kept. Nor is a refusal.
    pub fn find_or_translate<E: From<Error>>(
        &self,
        launch: &G,
        options: &Options,
        dispatch: &Dispatch<'_>,
        bindings: &mut Bindings,
        compile: impl FnOnce(&Shader) -> Result<T, E>,
    ) -> Result<Arc<Variant<G, T>>, E> {
        if let Some(known) = self.find(launch, options, dispatch, bindings) {
            return Ok(known);
        }
        let (entry, token) = (dispatch.entry, Arc::new(()));
        self.write().under_way.push((Arc::downgrade(&token), Vec::new()));
        let list =
            self.table.read().unwrap_or_else(PoisonError::into_inner).lists.get(&entry).cloned().unwrap_or_default();
        let alike = list.iter().filter(|variant| variant.launch == *launch && variant.options == *options);
        let mismatches = Vec::from_iter(alike.filter_map(|it| it.shader.plan.evaluate_into(dispatch, bindings).err()));
        let translate = |options| self.cache.translate(launch.as_guest(), dispatch, &self.host, options);
        let general = Mismatch::next_options(&mismatches, options);
        // A host may lack what only the more general module needs.
        let (shader, translated_with) = match (general != *options).then(|| translate(&general)) {
            Some(Ok(shader)) => (shader, general.clone()),
            _ => (translate(options)?, options.clone()),
        };
        let changed = |_| Error::from(Cause::Launch("guest memory changed while the shader was translated".into()));
        shader.plan.evaluate_into(dispatch, bindings).map_err(changed)?;
        let variant = Variant {
            launch: launch.clone(),
            options: options.clone(),
            translated_with,
            compiled: compile(&shader)?,
            shader,
        };
        let variant = Arc::new(variant);

        let mut table = self.write();
        let is_stale = (table.under_way.iter())
            .filter(|(own, _)| own.as_ptr() == Arc::as_ptr(&token))
            .any(|(_, ranges)| ranges.iter().any(|range| has_code_in(&variant.shader, entry, range)));
        drop(token);
        table.under_way.retain(|(token, _)| token.strong_count() > 0);
        // Another thread may have made the same variant meanwhile.
        let is_twin = |other: &&Arc<Variant<G, T>>| {
            other.launch == *launch
                && other.options == *options
                && other.shader.plan == variant.shader.plan
                && other.shader.spirv == variant.shader.spirv
        };
        let twin = table.lists.get(&entry).and_then(|list| list.iter().find(is_twin)).cloned();
        let _old_list = (twin.is_none() && !is_stale).then(|| {
            table.edit(entry, |list| {
                list.drain(..list.len().saturating_sub(MAX_VARIANTS - 1));
                list.push(variant.clone());
            })
        });
        drop(table);
        Ok(twin.unwrap_or(variant))
    }
}

impl<G, T> fmt::Debug for Variants<G, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Variants").field("len", &self.len()).finish_non_exhaustive()
    }
}
