//! The disk cache.

use std::ffi::c_char;

use wavelift::{Cache, CacheStats};

use crate::abi::{Growing, WaveliftBytes, borrow, create, fill, free, give, items, text};
use crate::error::{Failure, WaveliftStatus, guard};

/// A folder of translations. Threads and processes may share it, and damage to it costs a retranslation at most.
pub struct WaveliftCache(pub Cache);

/// What a cache has done since it was made.
#[repr(C)]
pub struct WaveliftCacheStats {
    pub struct_size: u32,
    pub reserved: u32,
    /// Shaders that were read from the folder.
    pub hits: u64,
    /// Shaders that had to be translated.
    pub misses: u64,
    /// Files that were cut short, corrupt or unreadable.
    pub damaged: u64,
    /// Files that could not be written.
    pub failed_writes: u64,
}

// SAFETY: it is integers, with no padding.
unsafe impl Growing for WaveliftCacheStats {}

/// A cache in `folder`, which the first write creates. It stays within `max_bytes`; with 0 it is off.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_cache_new(
    folder: *const c_char,
    max_bytes: u64,
    out: *mut *mut WaveliftCache,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { create(out, || Ok(WaveliftCache(Cache::new(text(folder, "folder")?, max_bytes)))) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_cache_free(cache: *mut WaveliftCache) {
    // SAFETY: the caller keeps the header's rules.
    unsafe { free(cache) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_cache_stats(
    cache: *const WaveliftCache,
    out: *mut WaveliftCacheStats,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let CacheStats { hits, misses, damaged, failed_writes, .. } = borrow(cache, "cache")?.0.stats();
        fill(out, WaveliftCacheStats { struct_size: 0, reserved: 0, hits, misses, damaged, failed_writes })
    })
}

/// Keeps other data, such as a Vulkan pipeline cache, under a name of any bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_cache_store(
    cache: *const WaveliftCache,
    name: *const u8,
    name_size: usize,
    data: *const u8,
    size: usize,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let stored = borrow(cache, "cache")?.0.store(items(name, name_size, "name")?, items(data, size, "data")?);
        stored.map_err(|error| Failure::new(WaveliftStatus::Io, format!("the cache cannot be written: {error}")))
    })
}

/// Gives what was last stored under a name, or `WAVELIFT_STATUS_NOT_FOUND`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_cache_load(
    cache: *const WaveliftCache,
    name: *const u8,
    name_size: usize,
    out: *mut WaveliftBytes,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        give(out, || {
            let found = borrow(cache, "cache")?.0.load(items(name, name_size, "name")?);
            found.ok_or(Failure::quiet(WaveliftStatus::NotFound))
        })
    })
}
