//! A pipeline's `draw.yaml`, as it is written.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::Path;
use std::{fs, io};

use serde::Deserialize;
use serde_yaml::{Mapping, Value};
use wavelift::vulkan::ash::vk;

use super::format::Format;
use crate::Result;

pub const FILE: &str = "draw.yaml";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Description {
    pub groups: Option<[u32; 3]>,
    pub topology: Topology,
    pub count: Option<u32>,
    /// A mesh of the stock, in place of `count` random vertices.
    pub mesh: Option<String>,
    pub instances: Option<u32>,
    pub first_vertex: u32,
    pub first_instance: u32,
    pub attributes: Option<Vec<Format>>,
    pub colours: Option<Vec<Option<Format>>>,
    pub depth: bool,
    pub size: Option<Size>,
    pub layers: Option<u32>,
    pub samples: Option<u32>,
    pub sample_shading: bool,
    pub viewports: Option<u32>,
    pub blend: Option<Blend>,
    pub constants: Vec<Word>,
    /// The share of the values that the source changed which may differ.
    pub outliers: Option<f64>,
    #[serde(skip)]
    pub bindings: BTreeMap<(u32, u32), Entry>,
    /// The vertices of each patch.
    pub patch: Option<u32>,
    pub cull: Cull,
    pub clip_distances: Option<u32>,
    /// They follow the clip distances.
    pub cull_distances: Option<u32>,
    pub front_end: FrontEnd,
}

/// The faces that are not drawn, in Vulkan's order. Those in front run counter-clockwise.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cull {
    #[default]
    None,
    Front,
    Back,
}

/// Which of its two front ends nouveau is to use.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FrontEnd {
    #[default]
    Nir,
    Tgsi,
}

/// What is said of one binding.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Entry {
    pub kind: Option<Kind>,
    #[serde(rename = "type")]
    pub glsl_type: String,
    pub format: Option<Format>,
    pub count: Option<u32>,
    pub size: Option<Size>,
    pub bytes: Option<u32>,
    pub levels: Option<u32>,
    /// Whether its sampler clamps to the edge.
    pub clamp: bool,
    pub fill: Option<Fill>,
    /// The last of every so many of a buffer's words has random bits, whatever its fill.
    pub words_every: Option<NonZero<usize>>,
    /// What a buffer starts with, before its fill.
    pub words: Vec<Word>,
    /// The name of its contents in the stock, in place of a size and a fill.
    pub stock: Option<String>,
    pub compare: Option<Compare>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    UniformBuffer,
    StorageBuffer,
    Texture,
    Image,
    Sampler,
    Handles,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fill {
    Reals,
    Words,
    Zeros,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Compare {
    Exact,
    Close,
    None,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Blend {
    DualSource,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topology {
    Points,
    Lines,
    LineStrip,
    #[default]
    Triangles,
    TriangleStrip,
    TriangleFan,
    LinesAdjacency,
    LineStripAdjacency,
    TrianglesAdjacency,
    TriangleStripAdjacency,
    Patches,
}

impl Topology {
    /// The variants are in Vulkan's order.
    pub fn host(self) -> vk::PrimitiveTopology {
        vk::PrimitiveTopology::from_raw(self as i32)
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged, expecting = "a size is one side, or a width and a height")]
pub enum Size {
    Square(u32),
    Oblong([u32; 2]),
}

impl Size {
    pub fn sides(self) -> [u32; 2] {
        match self {
            Self::Square(side) => [side; 2],
            Self::Oblong(sides) => sides,
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged, expecting = "a word is an integer of 32 bits or a float")]
pub enum Word {
    Unsigned(u32),
    Signed(i32),
    Float(f32),
}

impl Word {
    pub fn bits(self) -> u32 {
        match self {
            Self::Unsigned(word) => word,
            Self::Signed(word) => word as u32,
            Self::Float(value) => value.to_bits(),
        }
    }
}

/// Replaces the values of `base` with those of `changes`, key by key at every depth.
fn overlay(base: &mut Value, changes: Value) {
    match (base, changes) {
        (Value::Mapping(base), Value::Mapping(changes)) => {
            changes.into_iter().for_each(|(key, value)| overlay(base.entry(key).or_insert(Value::Null), value));
        }
        (base, changes) => *base = changes,
    }
}

/// Puts a binding's key in quotes, since YAML would read `1.10` as the float 1.1.
fn quote_places(text: &str) -> String {
    let mut quoted = String::new();
    for piece in text.split_inclusive(':') {
        let before = piece.strip_suffix(':').unwrap_or_default();
        let (rest, key) = before.split_at(before.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').len());
        let is_key = !key.is_empty() && rest.ends_with([' ', '{', ',']);
        quoted += &if is_key { format!("{rest}\"{key}\":") } else { piece.into() };
    }
    quoted
}

fn place(key: &str) -> Result<(u32, u32)> {
    let (set, number) = key.split_once('.').unwrap_or(("0", key));
    let place = set.parse().ok().zip(number.parse().ok());
    Ok(place.ok_or_else(|| format!("a binding is NUMBER or SET.NUMBER, not `{key}`"))?)
}

impl Description {
    /// A folder with no such file takes every default. With `is_full`, the keys under `full` replace the others.
    pub fn read(folder: &Path, is_full: bool) -> Result<Self> {
        let text = match fs::read_to_string(folder.join(FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            text => text?,
        };
        Ok(Self::parse(&text, is_full).map_err(|error| format!("{FILE}: {error}"))?)
    }

    fn parse(text: &str, is_full: bool) -> Result<Self> {
        let keys: Option<Mapping> = serde_yaml::from_str(&quote_places(text.trim_start_matches('\u{feff}')))?;
        let mut keys = Value::Mapping(keys.unwrap_or_default());
        let take = |keys: &mut Value, key: &str| keys.as_mapping_mut()?.remove(key).filter(|value| !value.is_null());
        if let Some(full) = take(&mut keys, "full").filter(|_| is_full) {
            overlay(&mut keys, full);
        }
        let entries = take(&mut keys, "bindings").map(serde_yaml::from_value::<BTreeMap<String, Entry>>).transpose()?;
        let bindings = entries.into_iter().flatten().map(|(key, entry)| Ok((place(&key)?, entry)));
        Ok(Self { bindings: bindings.collect::<Result<_>>()?, ..serde_yaml::from_value(keys)? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn binding_ten_is_not_binding_one() {
        let text = "\u{feff}bindings:\r\n  1.1: {bytes: 4}\r\n\r\n  1.10: {bytes: 8}\r\n  3: {}\r\n";
        let bindings = Description::parse(text, false).unwrap().bindings;
        let found = Vec::from_iter(bindings.iter().map(|(&place, entry)| (place, entry.bytes)));
        assert_eq!(found, [((0, 3), None), ((1, 1), Some(4)), ((1, 10), Some(8))]);
    }

    #[test]
    fn the_full_size_replaces_only_the_keys_that_it_has() {
        let text = "count: 3\nbindings: {0: {bytes: 4, clamp: true}}\nfull: {count: 6, bindings: {0: {bytes: 8}}}";
        for (is_full, expected) in [(false, (3, 4)), (true, (6, 8))] {
            let Description { count, bindings, .. } = Description::parse(text, is_full).unwrap();
            assert_eq!(count.zip(bindings[&(0, 0)].bytes), Some(expected));
            assert!(bindings[&(0, 0)].clamp);
        }
    }
}
