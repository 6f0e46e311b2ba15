//! The YAML of a job file. This is the one file of the crate that knows the parser.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::path::PathBuf;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{DeserializeOwned, Error as _, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::Groups;

/// The parser's time grows with the tokens times the brackets left open, so both are limited.
pub(super) const MAX_BYTES: u64 = 256 << 10;
const MAX_BRACKETS: usize = 8192;
/// Each alias may repeat most of the file.
const MAX_ALIASES: usize = 128;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a job, with keys such as `isa` and `code`")]
pub(super) struct JobFile {
    pub isa: Word<Isa>,
    pub code: PathBuf,
    pub code_address: Option<u64>,
    pub float: Option<Word<Float>>,
    pub workgroup: [u32; 3],
    #[serde(default, deserialize_with = "groups")]
    groups: Option<Groups>,
    pub threads: Option<[u32; 3]>,
    #[serde(default, deserialize_with = "regions")]
    pub memory: Vec<(String, RegionEntry)>,
    pub extensions: Option<Vec<String>>,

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
    pub group_ids: Option<[bool; 3]>,
    pub local_ids: Option<u8>,
    pub tg_size: Option<bool>,
    pub scratch_offset: Option<bool>,
    pub trap_handler: Option<bool>,
    pub apertures: Option<bool>,
    pub gds: Option<PathBuf>,
    pub border_table: Option<u64>,

    #[serde(default, deserialize_with = "banks")]
    pub banks: Option<BTreeMap<usize, Bank>>,
    pub local: Option<u32>,
    pub lds_window: Option<u32>,
    pub local_window: Option<u32>,
    pub handle_bank: Option<u32>,
    pub linked_samplers: Option<bool>,
    pub storage_buffers: Option<StorageBuffers>,
    pub textures: Option<Bank>,
    pub samplers: Option<Bank>,
    pub code_segment: Option<u64>,
}

impl JobFile {
    pub fn groups(&self) -> Result<Groups, String> {
        let covering = |threads: [u32; 3]| [0, 1, 2].map(|axis| threads[axis].div_ceil(self.workgroup[axis].max(1)));
        match (self.groups, self.threads.map(covering)) {
            (Some(groups), None) => Ok(groups),
            (given, Some(counts)) if given.is_none_or(|given| given == Groups::Direct(counts)) => {
                Ok(Groups::Direct(counts))
            }
            (_, Some(counts)) => Err(format!("`threads` makes {counts:?} workgroups, and `groups` has others")),
            (None, None) => Err("missing field `groups`, or `threads` in its place".into()),
        }
    }
}

pub(super) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    let text = str::from_utf8(bytes).map_err(|error| format!("a job file is UTF-8 text ({error})"))?;
    if text.matches(['[', '{']).count() > MAX_BRACKETS {
        return Err(format!("a job file has at most {MAX_BRACKETS} brackets and braces"));
    }
    let words = text.split(|character: char| character.is_whitespace() || "[{,:".contains(character));
    let aliases = words.filter_map(|word| word.strip_prefix('*')?.chars().next()).filter(|&first| first != '*');
    if aliases.count() > MAX_ALIASES {
        return Err(format!("a job file has at most {MAX_ALIASES} aliases, such as `*name`"));
    }
    let text = text.trim_start_matches('\u{feff}');
    serde_yaml::from_str(text).map_err(|error| {
        let (message, line) = (error.to_string(), error.location().map(|location| location.line()));
        let explained = line.and_then(|line| {
            // A key that lost its space shows only on the next line.
            let stray = || stray_character(text, line).or_else(|| stray_character(text, line - 1));
            unknown_key(&message, line).or_else(|| Some(format!("{} ({message})", stray()?)))
        });
        explained.unwrap_or(message)
    })
}

/// The instruction set of a job of any kind.
pub(super) fn isa(bytes: &[u8]) -> Result<Isa, String> {
    #[derive(Deserialize)]
    #[serde(expecting = "a job, with keys such as `isa` and `draws`")]
    struct AnyJob {
        isa: Word<Isa>,
    }
    parse(bytes).map(|job: AnyJob| job.isa.0)
}

/// Whether a [`JobFile`] was refused for a key that marks a job of draws.
pub(super) fn is_about_draws(problem: &str) -> bool {
    problem.starts_with("unknown key `targets`") || problem.starts_with("unknown key `draws`")
}

/// Names what pasting or an editor left on the line of an error, which the parser's own message does not.
fn stray_character(text: &str, number: usize) -> Option<String> {
    let line = text.lines().nth(number.checked_sub(1)?)?.split('#').next()?;
    let problem = if line.starts_with("```") {
        "is a Markdown fence; remove it"
    } else if line.trim_start_matches(' ').starts_with('\t') {
        "is indented with a tab; use spaces"
    } else if line.contains(|character: char| character.is_whitespace() && !character.is_ascii()) {
        "has a no-break or other special space; use plain ones"
    } else {
        return None;
    };
    Some(format!("line {number} {problem}"))
}

/// Rewrites serde's "unknown field `a`, expected one of `b`, `c`", so that every map of a job is covered.
fn unknown_key(message: &str, line: usize) -> Option<String> {
    let (path, rest) = message.split_once("unknown field `")?;
    let (key, expected) = rest.rsplit_once("`, expected ")?;
    let (names, typed) = (expected.split('`').skip(1).step_by(2), key.to_lowercase());
    let nearest = names.clone().min_by_key(|name| strsim::osa_distance(&typed, name))?;
    let all = names.collect::<Vec<_>>().join(", ");
    Some(format!("{path}unknown key `{key}` at line {line}; did you mean `{nearest}`? The keys here are: {all}"))
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Isa {
    Gcn,
    Rdna2,
    Maxwell,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Float {
    Guest,
    Fast,
    Strict,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Chip {
    Gfx1030,
    Gfx1013,
    Ps4,
    Ps4Pro,
    Gfx700,
}

/// One of an enum's names, in any letter case.
#[derive(Clone, Copy)]
pub(super) struct Word<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Word<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct AnyCase<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for AnyCase<T> {
            type Value = T;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a name")
            }

            fn visit_str<E: serde::de::Error>(self, name: &str) -> Result<T, E> {
                T::deserialize(name.to_lowercase().into_deserializer())
            }
        }
        deserializer.deserialize_str(AnyCase(PhantomData)).map(Self)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a region, such as {address: 0x1000, size: 64}")]
pub(super) struct RegionEntry {
    pub address: u64,
    pub file: Option<PathBuf>,
    pub size: Option<u64>,
    /// Whether tiled images lie in it in linear form. Zeros are the same in any form.
    pub linear: Option<bool>,
    /// How many times as wide and as high the device's copies of its images are.
    pub scale: Option<f32>,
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

fn groups<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Groups>, D::Error> {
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
    deserializer.deserialize_any(Either).map(Some)
}

/// A repeated name is kept, for the check that refuses it.
pub(super) fn regions<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<(String, RegionEntry)>, D::Error> {
    deserializer.deserialize_map(Entries("regions", PhantomData))
}

#[cfg(feature = "vulkan")]
pub(super) fn targets<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Vec<(String, T)>, D::Error> {
    deserializer.deserialize_map(Entries("targets", PhantomData))
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a list in a bank, such as {bank: 0, offset: 0x110, count: 16}")]
pub(super) struct StorageBuffers {
    pub bank: u32,
    pub offset: u32,
    pub count: u32,
}

/// A constant bank, or a pool of descriptors.
pub(super) enum Bank {
    /// The region of this name.
    Region(String),
    Range(BankRange),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BankRange {
    pub address: u64,
    pub size: u64,
}

impl<'de> Deserialize<'de> for Bank {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;
        impl<'de> Visitor<'de> for Either {
            type Value = Bank;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a region's name, in quotes if it is a number, or {address: ADDRESS, size: BYTES}")
            }

            fn visit_str<E>(self, name: &str) -> Result<Bank, E> {
                Ok(Bank::Region(name.into()))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Bank, A::Error> {
                Deserialize::deserialize(MapAccessDeserializer::new(map)).map(Bank::Range)
            }
        }
        deserializer.deserialize_any(Either)
    }
}

pub(super) fn banks<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<BTreeMap<usize, Bank>>, D::Error> {
    let mut banks = BTreeMap::new();
    for (bank, name) in deserializer.deserialize_map(Entries("banks", PhantomData))? {
        if banks.insert(bank, name).is_some() {
            return Err(D::Error::custom(format!("`banks` gives bank {bank} twice")));
        }
    }
    Ok(Some(banks))
}

/// Reads a map of these things in order, where serde's own maps would silently drop a repeated key.
struct Entries<K, V>(&'static str, PhantomData<(K, V)>);

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Visitor<'de> for Entries<K, V> {
    type Value = Vec<(K, V)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a map of {}", self.0)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        const MAX_ENTRIES: usize = 4096;

        let mut entries = Vec::new();
        while let Some(entry) = map.next_entry()? {
            if entries.len() == MAX_ENTRIES {
                return Err(A::Error::custom(format!("a job has at most {MAX_ENTRIES} {}", self.0)));
            }
            entries.push(entry);
        }
        Ok(entries)
    }
}
