//! What the fuzz targets share. `docs/hardening.md` says how to run them.

pub mod groups;
mod maxwell_stage;
pub mod shader;

use std::alloc::System;
use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use cap::Cap;
use tempfile::TempDir;
use wavelift::job::{self, Job};
use wavelift::{Cause, Error};

const MAX_HEAP_BYTES: usize = 2 << 30;

/// Past its limit, an allocation that the library does not check aborts, and so is a finding.
#[global_allocator]
static HEAP: Cap<System> = Cap::new(System, MAX_HEAP_BYTES);

/// Runs `work` with room for only `bytes` more on the heap.
pub fn with_heap<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    HEAP.set_limit(HEAP.allocated() + bytes).unwrap();
    let result = work();
    HEAP.set_limit(MAX_HEAP_BYTES).unwrap();
    result
}

/// Writes a file in this process's scratch folder.
pub fn scratch_file(name: &str, bytes: &[u8]) -> PathBuf {
    let path = scratch_folder().join(name);
    fs::write(&path, bytes).unwrap();
    path
}

pub fn scratch_folder() -> PathBuf {
    static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::with_prefix("wavelift-fuzz").unwrap());
    FOLDER.path().into()
}

/// An error must print, and must not be the library's own fault.
pub fn check_error(error: &Error) {
    assert!(!matches!(error.cause(), Cause::Internal(_)), "{error}");
    assert!(!error.to_string().is_empty());
}

/// Runs the first few instructions of a job, if it loaded.
pub fn start(job: Result<Job, job::Error>) {
    match job.and_then(|job| job.interpret(16)) {
        Ok(outcome) => assert!(outcome.regions().all(|(name, _)| !name.is_empty())),
        Err(job::Error::Shader(error)) => check_error(&error),
        Err(error) => assert!(!error.to_string().is_empty()),
    }
}

pub fn to_words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

pub fn to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
