//! The disk cache of translations.
//!
//! Code has no length, so a lookup first decodes all that direct branches reach. That code, by its distance from the
//! entry point, goes into the key with everything else that translation is given. A key has numbered variants. One
//! serves a dispatch if:
//!
//! - its plan evaluates, which checks the specialised bits and each call through a pointer that the dispatch decides;
//! - the code that it reached through indirect jumps is still there, word for word;
//! - where a jump may miss its targets, as one through a table may, control-flow recovery finds the same targets again.
//!   A table may lie anywhere and hold addresses, so comparing its bytes in place would prove too little.

mod clips;
mod draw;
mod folder;
mod groups;
mod key;
mod link;
mod reads;
mod rebuild;
mod recipe;
mod relay;
mod stand_ins;
mod variants;

use std::cell::OnceCell;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};

pub use self::draw::{DrawError, DrawShader};
use self::folder::{Damaged, Folder};
use self::key::Key;
pub use self::rebuild::Progress;
pub use self::recipe::{Recipe, RecipeStage};
pub use self::variants::{AsGuest, Variant, Variants};
use crate::front::cfg::Decoded;
use crate::guest::{Dispatch, Guest};
use crate::host::{HostProfile, Options};
use crate::model::{Error, Pc};
use crate::pipeline::Context;
use crate::shader::Shader;
use crate::shader::plan::Mismatch;
use crate::shader::stored::{decode, encode};

/// The most variants of one key. A further one replaces an earlier one.
const MAX_VARIANTS: u32 = 32;
const SLOT_LOCKS: u32 = 32;

/// A folder of translations, and of other data that is costly to make again. The default is [off](Cache::off).
///
/// Threads and processes may share the folder. Whatever goes wrong with it costs a retranslation at most.
/// Clones share their statistics.
#[derive(Clone, Debug, Default)]
pub struct Cache(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    folder: Option<Folder>,
    recipes: Option<Folder>,
    /// One is held while a variant of its keys takes a slot.
    slot_locks: [Mutex<()>; SLOT_LOCKS as usize],
    hits: AtomicU64,
    misses: AtomicU64,
    damaged: AtomicU64,
    failed_writes: AtomicU64,
}

/// What a [`Cache`] has done since it was made. One that is off counts nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheStats {
    /// Shaders that were read from the folder.
    pub hits: u64,
    /// Shaders that had to be translated.
    pub misses: u64,
    /// Files that were cut short, corrupt or unreadable.
    pub damaged: u64,
    /// Files that could not be written, as on a full disk.
    pub failed_writes: u64,
}

/// One stored translation.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    /// Each run of code that is not in the key, with its distance from the entry point.
    far_code: Vec<(i64, Vec<u32>)>,
    /// What recovery found, if a jump may miss its targets.
    targets: Option<Key>,
    shader: Shader,
}

impl Cache {
    /// A size limit that suits one game: 1 GiB.
    pub const DEFAULT_MAX_BYTES: u64 = 1 << 30;

    /// A cache in `folder`, which the first write creates. The least recently used files go, to keep it within
    /// `max_bytes`. [Recipes](Cache::keep) may take as much again. With a limit of 0 it is off.
    pub fn new(folder: impl Into<PathBuf>, max_bytes: u64) -> Self {
        let path: PathBuf = folder.into();
        let [recipes, folder] =
            [path.join("recipes"), path].map(|path| (max_bytes > 0).then(|| Folder::new(path, max_bytes)));
        Self(Arc::new(Shared { folder, recipes, ..Shared::default() }))
    }

    /// A cache that reads and writes nothing.
    pub fn off() -> Self {
        Self::default()
    }

    /// Does what [`translate`](crate::translate()) does, with a stored shader if one serves `dispatch`.
    /// A refusal is not stored.
    ///
    /// For a shader whose strides or null descriptors keep changing, it takes [more general options](Mismatch::next_options).
    pub fn translate(
        &self,
        guest: &dyn Guest,
        dispatch: &Dispatch<'_>,
        host: &HostProfile,
        options: &Options,
    ) -> Result<Shader, Error> {
        let start = || Context::new(guest, dispatch, host, options);
        let mut cx = start()?;
        if self.0.folder.is_none() {
            return cx.translate();
        }
        // The list of obstacles changes no module, so it is not stored.
        let key = Key::of_shader(guest, host, &options.clone().list_obstacles(false), &cx.recovery.code.instructions);
        let found = OnceCell::new();
        let recover = || {
            let mut cx = start().ok()?;
            cx.recover().ok().map(|()| Key::of_targets(&cx.recovery))
        };
        let targets = || *found.get_or_init(recover);

        let (mut vacant, mut mismatches) = (MAX_VARIANTS, Vec::new());
        for number in 0..MAX_VARIANTS {
            let parse = |bytes: Vec<u8>| decode::<Entry>(&bytes).map_err(|_| Damaged);
            let Some(variant) = self.read(key.variant(number), parse) else {
                vacant = number;
                break;
            };
            let holds = || variant.shader.plan.evaluate(dispatch).map_err(|why| mismatches.push(why)).is_ok();
            if variant.has_code(dispatch).then(holds) == Some(true)
                && (variant.targets.is_none() || variant.targets == targets())
            {
                self.0.hits.fetch_add(1, Relaxed);
                let has_obstacles = options.list_obstacles && variant.shader.report.packed.is_some();
                return if has_obstacles { cx.translate() } else { Ok(variant.shader) };
            }
        }

        let general = Mismatch::next_options(&mismatches, options);
        if general != *options
            && let Ok(shader) = self.translate(guest, dispatch, host, &general)
        {
            return Ok(shader);
        }
        self.0.misses.fetch_add(1, Relaxed);
        let shader = cx.translate()?;
        let targets = match cx.may_miss.then(targets) {
            Some(None) => return Ok(shader),
            targets => targets.flatten(),
        };
        let code = &cx.recovery.code;
        let mut variant = Entry { far_code: runs(&code.fixed()[code.near..]), targets, shader };
        let obstacles = std::mem::take(&mut variant.shader.report.obstacles);
        let bytes = encode(&variant);
        variant.shader.report.obstacles = obstacles;
        // The failure is counted, and the caller has its shader.
        _ = self.add_variant(key, vacant, &bytes);
        Ok(variant.shader)
    }

    /// Writes to the first free slot from `first` on. Another thread may have taken that one during the translation.
    fn add_variant(&self, key: Key, first: u32, bytes: &[u8]) -> io::Result<()> {
        let _held = self.0.slot_locks[key.below(SLOT_LOCKS) as usize].lock().unwrap_or_else(PoisonError::into_inner);
        let is_free = |&slot: &Key| match self.0.folder.as_ref().and_then(|folder| folder.read(slot)) {
            Some(Ok(other)) => other == bytes || decode::<Entry>(&other).is_err(),
            _ => true,
        };
        let free = (first..MAX_VARIANTS).map(|number| key.variant(number)).find(is_free);
        self.write(free.unwrap_or_else(|| key.variant(Key::of_blob(bytes).below(MAX_VARIANTS))), bytes)
    }

    /// The bytes last [stored](Cache::store) under `name`, unless they were evicted or damaged.
    pub fn load(&self, name: &[u8]) -> Option<Vec<u8>> {
        self.read(Key::of_blob(name), Ok)
    }

    /// Keeps `bytes` under `name`, within the size limit. A cache that is off drops them.
    pub fn store(&self, name: &[u8], bytes: &[u8]) -> io::Result<()> {
        self.write(Key::of_blob(name), bytes)
    }

    /// What this cache and its clones have done.
    pub fn stats(&self) -> CacheStats {
        let Shared { hits, misses, damaged, failed_writes, .. } = &*self.0;
        let [hits, misses, damaged, failed_writes] = [hits, misses, damaged, failed_writes].map(|n| n.load(Relaxed));
        CacheStats { hits, misses, damaged, failed_writes }
    }

    fn read<T>(&self, key: Key, parse: impl FnOnce(Vec<u8>) -> Result<T, Damaged>) -> Option<T> {
        let result = self.0.folder.as_ref()?.read(key)?.and_then(parse);
        self.0.damaged.fetch_add(result.is_err().into(), Relaxed);
        result.ok()
    }

    fn write(&self, key: Key, bytes: &[u8]) -> io::Result<()> {
        let result = self.0.folder.as_ref().map_or(Ok(()), |folder| folder.write(key, bytes));
        self.0.failed_writes.fetch_add(result.is_err().into(), Relaxed);
        result
    }
}

impl Entry {
    fn has_code(&self, dispatch: &Dispatch<'_>) -> bool {
        let is_there = |(offset, words): &(i64, Vec<u32>)| {
            let mut bytes = vec![[0; 4]; words.len()];
            dispatch.memory.read(dispatch.address_of(Pc(*offset)), bytes.as_flattened_mut()) == 4 * words.len()
                && bytes.into_iter().map(u32::from_le_bytes).eq(words.iter().copied())
        };
        self.far_code.iter().all(is_there)
    }
}

/// Joins instructions that follow one another.
fn runs(code: &[Decoded]) -> Vec<(i64, Vec<u32>)> {
    let runs = code.chunk_by(|first, second| first.next_pc() == second.pc);
    runs.map(|run| (run[0].pc.0, run.iter().flat_map(Decoded::words).copied().collect())).collect()
}
