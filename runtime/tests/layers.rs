//! Each folder of `src` is a layer, and imports only the layers under it.

use std::fs;
use std::path::{Path, PathBuf};

/// From the bottom up.
#[rustfmt::skip]
const LAYERS: [&str; 15] = [
    "model", "isa", "guest", "host", "shader", "ir", "planning", "front", "analysis", "passes", "spirv", "pipeline",
    "interpreter", "cache", "vulkan",
];
/// What the crate's root passes on from `wavelift-primitives`, which lies under every layer.
const PRIMITIVES: [&str; 4] = ["Class", "Op", "Type", "evaluate"];

/// The items of the crate's root that a file names. `depth` counts the modules from the root down to the file's own.
fn imports(text: &str, depth: usize) -> Vec<String> {
    let code: String = text.lines().flat_map(|line| [line.split("//").next().unwrap_or_default(), " "]).collect();
    let name = |path: &str| path.trim().split(|c: char| !c.is_alphanumeric() && c != '_').next().map(String::from);
    let mut names = Vec::new();
    for root in ["crate::".to_owned(), "super::".repeat(depth)] {
        for path in code.split(&root).skip(1) {
            match path.strip_prefix('{').and_then(|group| group.split(';').next()) {
                Some(group) => names.extend(group.split(',').filter_map(name).filter(|name| !name.is_empty())),
                None => names.extend(name(path)),
            }
        }
    }
    names
}

/// The imports of a layer's file that are neither under that layer nor in it.
fn upward_imports(layer: usize, text: &str, depth: usize) -> Vec<String> {
    let is_allowed = |name: &String| LAYERS[..=layer].iter().chain(&PRIMITIVES).any(|allowed| allowed == name);
    imports(text, depth).into_iter().filter(|name| !is_allowed(name)).collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

fn check(layer: usize, folder: &Path, depth: usize, faults: &mut Vec<String>) {
    for path in entries(folder) {
        if path.is_dir() {
            check(layer, &path, depth + 1, faults);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let depth = depth + usize::from(!path.ends_with("mod.rs"));
            let names = upward_imports(layer, &fs::read_to_string(&path).unwrap(), depth);
            faults.extend(names.iter().map(|name| format!("{} imports `{name}`", path.display())));
        }
    }
}

#[test]
fn a_layer_imports_only_those_under_it() {
    let mut faults = Vec::new();
    for path in entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).filter(|path| !path.ends_with("lib.rs")) {
        match LAYERS.iter().position(|layer| path.ends_with(layer)) {
            Some(layer) => check(layer, &path, 1, &mut faults),
            None => faults.push(format!("{} is no layer", path.display())),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn an_upward_import_is_found_however_it_is_written() {
    let text = "use crate::model::Pc; use crate::{Op,\n passes::pack}; // crate::cache
        fn f() { crate::translate(); super::super::spirv::emit(); super::Ir }";
    let ir = LAYERS.iter().position(|&layer| layer == "ir").unwrap();
    assert_eq!(upward_imports(ir, text, 2), ["passes", "translate", "spirv"]);
}
