//! Finds pipelines, and keeps what compiling makes of them.
//!
//! A prepared folder holds one folder for each pipeline, with its description, its modules and each guest's files. In
//! place of the last, `GUEST.skipped` or `GUEST.failed` may say why there are none.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::guest::GuestName;
use super::pipeline::{Pipeline, compile_sources, is_pipeline};
use super::{Skip, samples, skip};
use crate::Result;

pub struct Source {
    /// The folder's name, after its parent's if another has the same.
    pub name: String,
    long_name: String,
    folder: PathBuf,
}

/// Every pipeline in or under some folders, in order.
pub fn find(folders: &[PathBuf]) -> Result<Vec<Source>> {
    let mut found = Vec::<Source>::new();
    for root in folders {
        let root = root.canonicalize().map_err(|error| format!("cannot read {}: {error}", root.display()))?;
        let walked = WalkDir::new(&root).follow_links(true).sort_by_file_name().into_iter();
        let mut paths = walked.map(|entry| Ok(entry?.into_path())).collect::<Result<Vec<_>>>()?;
        paths.retain(|path| is_pipeline(path));
        if paths.is_empty() {
            return Err(format!("{} holds no pipeline: no folder there has a `shader.STAGE`", root.display()).into());
        }
        for folder in paths {
            let [name, parent] = [Some(&*folder), folder.parent()]
                .map(|path| path.and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned());
            if found.iter().all(|other| other.folder != folder) {
                found.push(Source { long_name: format!("{parent}-{name}"), name, folder });
            }
        }
    }
    let names = Vec::from_iter(found.iter().map(|source| source.name.clone()));
    for source in found
        .iter_mut()
        .filter(|source| names.iter().filter(|&name| *name == source.name).count() > 1)
        .collect::<Vec<_>>()
    {
        source.name.clone_from(&source.long_name);
    }
    match (1..found.len()).find(|&index| found[..index].iter().any(|other| other.name == found[index].name)) {
        Some(index) => Err(format!("two pipelines are named {}", found[index].name).into()),
        None => Ok(found),
    }
}

impl Source {
    /// Compiles it into its own folder under `root`. What goes wrong for a guest is kept there, for [`Source::load`].
    pub fn prepare(&self, root: &Path, guests: &[GuestName]) -> Result {
        let folder = root.join(&self.name);
        if folder.canonicalize().is_ok_and(|folder| folder == self.folder) {
            return Err(format!("{} cannot be prepared into itself", folder.display()).into());
        }
        fs::create_dir_all(&folder)?;
        let pipeline = compile_sources(&self.folder, &folder).and_then(|()| Pipeline::load(&folder, false));
        if pipeline.iter().flat_map(|it| &it.bindings).any(|binding| binding.multisampled().is_some()) {
            samples::compile(&folder)?;
        }
        for guest in guests {
            let note = |ending| folder.join(format!("{}.{ending}", guest.name()));
            for stale in ["skipped", "failed"].map(note).iter().filter(|note| note.exists()) {
                fs::remove_file(stale)?;
            }
            let keep = |error: &(dyn std::error::Error + 'static)| {
                fs::write(note(if error.is::<Skip>() { "skipped" } else { "failed" }), error.to_string())
            };
            match (guest.guest(), &pipeline) {
                (Err(error), _) => keep(&*error)?,
                (_, Err(error)) => keep(&**error)?,
                (Ok(guest), Ok(pipeline)) => guest.compile(pipeline).or_else(|error| keep(&*error))?,
            }
        }
        Ok(())
    }

    /// Reads what was prepared for a guest.
    pub fn load(&self, root: &Path, guest: GuestName, is_full: bool) -> Result<Pipeline> {
        guest.guest()?;
        let folder = [&self.long_name, &self.name].map(|name| root.join(name)).into_iter().find(|it| it.exists());
        let folder = folder.ok_or_else(|| format!("it was not prepared in {}", root.display()))?;
        let note = |ending| fs::read_to_string(folder.join(format!("{}.{ending}", guest.name())));
        match (note("skipped"), note("failed")) {
            (Ok(reason), _) => Err(skip(reason)),
            (_, Ok(reason)) => Err(reason.into()),
            _ => Pipeline::load(&folder, is_full),
        }
    }
}
