//! Finds a spec's files: those under a folder, and those that a file's `include` names.
//!
//! A file is read once, however many paths lead to it. A path that cannot be followed becomes a [`Mistake`], which is
//! reported with the spec's other errors.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use crate::Spec;
use crate::diagnostic::{Report, Source, Span};
use crate::text::Text;
use crate::yaml::{self, Node};

/// The most files in one chain of includes.
const DEEPEST: usize = 16;

/// An `include` that could not be followed.
#[derive(Clone, Debug)]
pub(crate) struct Mistake {
    pub span: Span,
    pub message: String,
    pub help: String,
}

/// A file whose `include` is being followed.
pub(crate) struct Link {
    identity: PathBuf,
    name: String,
    /// The path in it that is being followed.
    span: Span,
}

impl Spec {
    /// Adds a file or a folder, which the last file of `chain` includes.
    pub(crate) fn follow(&mut self, path: &Path, chain: &mut Vec<Link>) -> io::Result<()> {
        let named = |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", path.display()));
        if path.is_dir() {
            return contents(path).map_err(named)?.iter().try_for_each(|path| self.follow(path, chain));
        }
        let (identity, name) = (fs::canonicalize(path).map_err(named)?, path.display().to_string());
        if let Some(first) = chain.iter().position(|link| link.identity == identity) {
            let cycle: Vec<_> = chain[first..].iter().map(|link| link.name.as_str()).chain([name.as_str()]).collect();
            let message = format!("the includes form a cycle: {}", cycle.join(" -> "));
            self.refuse(chain[chain.len() - 1].span, message, "remove one; the files of a spec see each other's names");
        } else if chain.len() == DEEPEST {
            let message = format!("includes are nested more than {DEEPEST} files deep");
            self.refuse(chain[DEEPEST - 1].span, message, "list the files in one `include`");
        } else if self.on_disk.insert(identity.clone()) {
            self.sources.push(Source::new(&name, &fs::read_to_string(path).map_err(named)?));
            for target in self.includes() {
                chain.push(Link { identity: identity.clone(), name: name.clone(), span: target.span });
                if let Err(error) = self.follow(&beside(path, &target), chain) {
                    let help = "a path starts from the folder of the file that holds it";
                    self.refuse(target.span, format!("cannot include {error}"), help);
                }
                chain.pop();
            }
        }
        Ok(())
    }

    pub(crate) fn refuse(&mut self, span: Span, message: impl Into<String>, help: &str) {
        self.mistakes.push(Mistake { span, message: message.into(), help: help.into() });
    }

    /// The paths that the newest file includes. The parser reports whatever is malformed.
    pub(crate) fn includes(&self) -> Vec<Text> {
        let file = self.sources.len() - 1;
        if !self.sources[file].text.contains("include") {
            return Vec::new();
        }
        let Ok(Node::Map(_, sections)) = yaml::read(file, &Report::new(&self.sources, 0)) else { return Vec::new() };
        let is_include = |key: &Node| matches!(key, Node::Scalar(key) if &**key == "include");
        let paths = match sections.into_iter().find(|(key, _)| is_include(key)) {
            Some((_, Node::List(_, paths))) => paths,
            other => other.into_iter().map(|(_, path)| path).collect(),
        };
        paths.into_iter().filter_map(|path| if let Node::Scalar(path) = path { Some(path) } else { None }).collect()
    }
}

/// A folder's YAML files and folders, by name.
fn contents(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| {
        let extension = path.extension().unwrap_or_default();
        path.is_dir() || extension.eq_ignore_ascii_case("yaml") || extension.eq_ignore_ascii_case("yml")
    });
    paths.sort();
    Ok(paths)
}

/// `target` from the folder of `file`. Messages show the path, so each `..` that can be is resolved.
fn beside(file: &Path, target: &str) -> PathBuf {
    let mut path = file.parent().unwrap_or(file).to_owned();
    for part in Path::new(target).components() {
        match part {
            Component::ParentDir if path.file_name().is_some() && !path.is_symlink() => _ = path.pop(),
            Component::CurDir => {}
            part => path.push(part),
        }
    }
    if path.as_os_str().is_empty() { ".".into() } else { path }
}
