//! A folder of checksummed files within a size limit, shared between processes without a lock.
//!
//! A file is the [stored header](crate::shader::stored), its own key and its contents. It is written under a temporary name
//! and then renamed, so a reader sees all of it or none. Nothing is synced: after a power cut the checksum fails.
//!
//! A read renews a file's time of modification, and the oldest go first, abandoned temporary files among them.
//! A process clears an eighth of the limit at a time, and looks again once it has written that much.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use super::key::Key;
use crate::shader::stored::{seal, unseal};

const KIND: &[u8; 8] = b"wlcache\0";
const EXTENSION: &str = "wlc";
const MAX_FILE_BYTES: u64 = 1 << 30;
/// A file counts as whole blocks of this size.
const BLOCK: u64 = 4096;

/// A file is there, and cannot be used.
pub(super) struct Damaged;

#[derive(Debug)]
pub(super) struct Folder {
    path: PathBuf,
    max_bytes: u64,
    /// How much may be written before the folder is measured again.
    room: Mutex<u64>,
}

impl Folder {
    pub fn new(path: PathBuf, max_bytes: u64) -> Self {
        // The caller may change its working directory later.
        Self { path: std::path::absolute(&path).unwrap_or(path), max_bytes, room: Mutex::new(0) }
    }

    fn file(&self, key: Key) -> PathBuf {
        self.path.join(format!("{key}.{EXTENSION}"))
    }

    /// `None` if there is no such file.
    pub fn read(&self, key: Key) -> Option<Result<Vec<u8>, Damaged>> {
        let path = self.file(key);
        let metadata = fs::metadata(&path).ok()?;
        // Opening a pipe might never end.
        if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
            return Some(Err(Damaged));
        }
        let mut bytes = Vec::new();
        match File::open(&path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)) {
            Ok(_) => {}
            Err(error) => return (error.kind() != ErrorKind::NotFound).then_some(Err(Damaged)),
        }
        let contents = unseal(KIND, &bytes).ok().and_then(|body| body.strip_prefix(&key.0.to_le_bytes()));
        if contents.is_some() {
            // A folder that is read-only still serves.
            _ = File::options().write(true).open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        }
        Some(contents.map(Vec::from).ok_or(Damaged))
    }

    pub fn write(&self, key: Key, contents: &[u8]) -> io::Result<()> {
        static WRITES: AtomicU64 = AtomicU64::new(0);

        let bytes = seal(KIND, &[&key.0.to_le_bytes(), contents].concat());
        let (size, limit) = (in_blocks(bytes.len() as u64), self.max_bytes.min(MAX_FILE_BYTES));
        if size > limit {
            let problem = format!("{size} bytes are over the cache's limit of {limit}");
            return Err(io::Error::new(ErrorKind::FileTooLarge, problem));
        }
        fs::create_dir_all(&self.path)?;
        let mut room = self.room.lock().unwrap_or_else(PoisonError::into_inner);
        if size > *room {
            let wanted = size.max(self.max_bytes / 8);
            self.shrink_to(self.max_bytes - wanted)?;
            *room = wanted;
        }
        *room -= size;
        drop(room);

        let temporary =
            self.path.join(format!("{key}.{}-{}.{EXTENSION}", std::process::id(), WRITES.fetch_add(1, Relaxed)));
        let written = create(&temporary, &bytes).and_then(|()| fs::rename(&temporary, self.file(key)));
        written.inspect_err(|_| drop(fs::remove_file(&temporary)))
    }

    /// Those of its files, in order.
    pub fn keys(&self) -> Vec<Key> {
        let key = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok().filter(|name| is_ours(name))?;
            u128::from_str_radix(name.rsplit_once('.')?.0, 16).ok().map(Key)
        };
        let mut keys = Vec::from_iter(fs::read_dir(&self.path).into_iter().flatten().flatten().filter_map(key));
        keys.sort_unstable_by_key(|key| key.0);
        keys
    }

    pub fn remove(&self, key: Key) {
        _ = fs::remove_file(self.file(key));
    }

    /// Removes the oldest files until at most `bytes` are left. Files of other names are neither counted nor touched.
    fn shrink_to(&self, bytes: u64) -> io::Result<()> {
        let entries =
            fs::read_dir(&self.path)?.flatten().filter(|entry| entry.file_name().to_str().is_some_and(is_ours));
        let mut files: Vec<_> = entries
            .filter_map(|entry| {
                let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
                Some((metadata.modified().ok()?, in_blocks(metadata.len()), entry.path()))
            })
            .collect();
        files.sort_unstable();
        let mut used = files.iter().fold(0u64, |used, file| used.saturating_add(file.1));
        for (_, size, path) in files {
            // Another process may have removed it first.
            if used > bytes && fs::remove_file(path).err().is_none_or(|error| error.kind() == ErrorKind::NotFound) {
                used = used.saturating_sub(size);
            }
        }
        if used > bytes { Err(io::Error::other("old files of the cache cannot be removed")) } else { Ok(()) }
    }
}

fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::create_new(path)?;
    file.write_all(bytes)?;
    // The file system's own clock may be coarser than the one that reads use.
    _ = file.set_modified(SystemTime::now());
    Ok(())
}

fn in_blocks(bytes: u64) -> u64 {
    bytes.max(1).next_multiple_of(BLOCK)
}

fn is_ours(name: &str) -> bool {
    let (key, _) = name.split_once('.').unwrap_or_default();
    key.len() == 32 && key.bytes().all(|byte| byte.is_ascii_hexdigit()) && name.rsplit('.').next() == Some(EXTENSION)
}
