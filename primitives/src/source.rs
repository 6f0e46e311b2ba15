//! For build scripts: a version that changes whenever a crate's source does, and so can be part of a cache key.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Gives the crate being built `WAVELIFT_SOURCE_VERSION`, a hash of the Rust files under `folders`.
pub fn export_version(folders: &[&str]) -> io::Result<()> {
    let mut state = DefaultHasher::new();
    for folder in folders {
        println!("cargo::rerun-if-changed={folder}");
        hash_folder(folder.as_ref(), &mut state)?;
    }
    println!("cargo::rustc-env=WAVELIFT_SOURCE_VERSION={:016x}", state.finish());
    Ok(())
}

/// A checkout with CRLF line ends hashes the same.
fn hash_folder(folder: &Path, state: &mut DefaultHasher) -> io::Result<()> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<PathBuf>>>()?;
    paths.sort();
    for path in paths {
        if path.is_dir() {
            hash_folder(&path, state)?;
        } else if path.is_file() && path.extension().is_some_and(|extension| extension == "rs") {
            state.write(fs::read_to_string(path)?.replace("\r\n", "\n").as_bytes());
            state.write_u8(0xff);
        }
    }
    Ok(())
}
