//! The recipes that a cache keeps, and building them all again.
//!
//! They lie in a folder of their own, so that no module pushes one out. Each is filed under the modules that it gave.
//! Another release or GPU gives other modules, so a rebuild files it again, and the emulator's next `keep` finds it there.

use std::error::Error;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::{io, thread};

use super::folder::Damaged;
use super::key::Key;
use super::{Cache, DrawShader, Recipe};
use crate::guest::stored::OpenLaunch;
use crate::host::HostProfile;
use crate::shader::{FormatError, Shader};

type Failure = Box<dyn Error + Send + Sync>;

/// How far a [rebuild](Cache::rebuild) has come.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The recipes in the cache.
    pub total: usize,
    /// Those that have been built, or have failed.
    pub done: usize,
    /// For each that failed, the name of its file and why.
    pub failures: Vec<String>,
}

impl Cache {
    /// Keeps a recipe for later runs, unless it has one that gives the same `shaders` and has the same state.
    /// A write that fails is no error; [`Cache::stats`] counts it.
    pub fn keep<'a>(&self, recipe: &Recipe, shaders: impl IntoIterator<Item = &'a Shader>) {
        _ = self.file(recipe.key(shaders), recipe);
    }

    /// The recipes that it keeps, in no particular order. Those that cannot be opened are left out.
    pub fn recipes(&self) -> impl Iterator<Item = Recipe> {
        self.recipe_keys().into_iter().filter_map(|key| self.recipe(key)?.ok())
    }

    /// Translates every recipe that it keeps for `host`, on so many threads or with 0 on one for each core.
    ///
    /// Those threads hand each recipe and its modules to `compile`. The calling thread tells `progress` at the start and
    /// after each one, and a break ends the rebuild once those under way are done. A recipe that fails stays in the cache.
    pub fn rebuild(
        &self,
        host: &HostProfile,
        extensions: &dyn OpenLaunch,
        threads: usize,
        compile: impl Fn(&Recipe, &[DrawShader]) -> Result<(), Box<dyn Error + Send + Sync>> + Sync,
        mut progress: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Progress {
        let (keys, next) = (self.recipe_keys(), AtomicUsize::new(0));
        let mut state = Progress { total: keys.len(), ..Progress::default() };
        if progress(&state).is_break() {
            return state;
        }
        let build = |key: Key| -> Result<(), Failure> {
            // Another process may have filed it elsewhere meanwhile.
            let Some(recipe) = self.recipe(key).transpose()? else { return Ok(()) };
            let modules = recipe.translate(self, host, extensions)?;
            let new = recipe.key(modules.iter().map(|module| &module.shader));
            if new != key && self.file(new, &recipe).is_ok() {
                self.0.recipes.iter().for_each(|folder| folder.remove(key));
            }
            compile(&recipe, &modules)
        };
        let threads = if threads == 0 { thread::available_parallelism().map_or(1, usize::from) } else { threads };
        let (sender, results) = mpsc::sync_channel(0);
        thread::scope(|scope| {
            for _ in 0..threads.min(keys.len()) {
                let (sender, keys, next, build) = (sender.clone(), &keys, &next, &build);
                scope.spawn(move || {
                    while let Some(&key) = keys.get(next.fetch_add(1, Relaxed))
                        && sender.send(build(key).err().map(|error| format!("{key}: {error}"))).is_ok()
                    {
                    }
                });
            }
            drop(sender);
            // The workers end when the receiver goes.
            for failure in results {
                state.done += 1;
                state.failures.extend(failure);
                if progress(&state).is_break() {
                    break;
                }
            }
        });
        state
    }

    fn recipe_keys(&self) -> Vec<Key> {
        self.0.recipes.iter().flat_map(|folder| folder.keys()).collect()
    }

    /// A damaged file is removed, since nothing can mend it.
    fn recipe(&self, key: Key) -> Option<Result<Recipe, FormatError>> {
        let folder = self.0.recipes.as_ref()?;
        Some(match folder.read(key)? {
            Ok(bytes) => Recipe::from_bytes(&bytes),
            Err(Damaged) => {
                self.0.damaged.fetch_add(1, Relaxed);
                folder.remove(key);
                Err(FormatError::Checksum)
            }
        })
    }

    fn file(&self, key: Key, recipe: &Recipe) -> io::Result<()> {
        let folder = self.0.recipes.as_ref().filter(|folder| !matches!(folder.read(key), Some(Ok(_))));
        let result = folder.map_or(Ok(()), |folder| folder.write(key, &recipe.to_bytes()));
        self.0.failed_writes.fetch_add(result.is_err().into(), Relaxed);
        result
    }
}
