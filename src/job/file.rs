//! The YAML of a job file. This is the one file of the crate that knows the parser.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error as _, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::Groups;

/// The parser's time grows with the tokens times the brackets left open, so both are limited.
pub(super) const MAX_BYTES: u64 = 256 << 10;
const MAX_BRACKETS: usize = 8192;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a job, with keys such as `isa` and `code`")]
pub(super) struct JobFile {
    pub isa: Word<Isa>,
    pub code: PathBuf,
    pub code_address: Option<u64>,
    pub float: Option<Word<Float>>,
    pub workgroup: [u32; 3],
    #[serde(deserialize_with = "groups")]
    pub groups: Groups,
    #[serde(default, deserialize_with = "regions")]
    pub memory: Vec<(String, RegionEntry)>,

    pub entry: Option<String>,
    pub args: Option<Vec<ArgumentEntry>>,
    pub stack: Option<u32>,

    pub chip: Option<Word<Chip>>,
    pub wave: Option<u32>,
    pub user_data: Option<Vec<u32>>,
    pub lds: Option<u32>,
    pub scratch: Option<u32>,
    pub mode: Option<u32>,
    pub rsrc1: Option<u32>,
    pub rsrc2: Option<u32>,

    pub banks: Option<BTreeMap<usize, String>>,
    pub local: Option<u32>,
    pub lds_window: Option<u32>,
    pub local_window: Option<u32>,
}

pub(super) fn parse(bytes: &[u8]) -> Result<JobFile, String> {
    let text = str::from_utf8(bytes).map_err(|error| format!("a job file is UTF-8 text ({error})"))?;
    if text.matches(['[', '{']).count() > MAX_BRACKETS {
        return Err(format!("a job file has at most {MAX_BRACKETS} brackets and braces"));
    }
    serde_yaml::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| error.to_string())
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Isa {
    Rdna2,
    Maxwell,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Float {
    Fast,
    Strict,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Chip {
    Gfx1030,
    Gfx1013,
}

/// One of an enum's names, in any letter case.
#[derive(Clone, Copy)]
pub(super) struct Word<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Word<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct AnyCase<T>(std::marker::PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for AnyCase<T> {
            type Value = T;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a name")
            }

            fn visit_str<E: serde::de::Error>(self, name: &str) -> Result<T, E> {
                T::deserialize(name.to_lowercase().into_deserializer())
            }
        }
        deserializer.deserialize_str(AnyCase(std::marker::PhantomData)).map(Self)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a region, such as {address: 0x1000, size: 64}")]
pub(super) struct RegionEntry {
    pub address: u64,
    pub file: Option<PathBuf>,
    pub size: Option<u64>,
}

/// Exactly one of its values must be given.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an argument, such as {ptr: NAME} or {u32: 7}")]
pub(super) struct ArgumentEntry {
    pub ptr: Option<String>,
    pub offset: Option<i64>,
    pub u32: Option<u32>,
    pub i32: Option<i32>,
    pub u64: Option<u64>,
    pub i64: Option<i64>,
    pub f32: Option<f32>,
    pub f64: Option<f64>,
    pub bytes: Option<Vec<u8>>,
    pub lds: Option<u32>,
}

fn groups<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Groups, D::Error> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Indirect {
        indirect: u64,
    }

    struct Either;
    impl<'de> Visitor<'de> for Either {
        type Value = Groups;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("[x, y, z] or {indirect: ADDRESS}")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, counts: A) -> Result<Groups, A::Error> {
            Deserialize::deserialize(SeqAccessDeserializer::new(counts)).map(Groups::Direct)
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Groups, A::Error> {
            Indirect::deserialize(MapAccessDeserializer::new(map)).map(|map| Groups::Indirect(map.indirect))
        }
    }
    deserializer.deserialize_any(Either)
}

/// Keeps the regions in order, and keeps a repeated name for the check that refuses it.
fn regions<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<(String, RegionEntry)>, D::Error> {
    const MAX_REGIONS: usize = 4096;

    struct Entries;
    impl<'de> Visitor<'de> for Entries {
        type Value = Vec<(String, RegionEntry)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("regions by name")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut entries = Vec::new();
            while let Some(entry) = map.next_entry()? {
                if entries.len() == MAX_REGIONS {
                    return Err(A::Error::custom(format!("a job has at most {MAX_REGIONS} regions")));
                }
                entries.push(entry);
            }
            Ok(entries)
        }
    }
    deserializer.deserialize_map(Entries)
}
