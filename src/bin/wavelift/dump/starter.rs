//! The text and the files of a starter job. A key takes the value that the user gave, or else the one that is assumed.

use std::fmt::Display;
use std::path::Path;

use super::name;
use crate::flags::{Dump, Isa};
use crate::{Result, write};

pub const JOB_FILE: &str = "job.yaml";
pub const SCHEMA_FILE: &str = "job.schema.json";
const CODE_FILE: &str = "code.bin";

/// The sections of a job: its own keys, its regions, those of its draw, and the maps within that.
pub const TOP: &str = "";
pub const MEMORY: &str = "memory";
pub const DRAW: &str = "draw";
pub const STATE: &str = "state";
const STAGES: [&str; 5] = ["vertex", "control", "evaluation", "geometry", "pixel"];

/// A key that a job may give in place of each of some others.
const REPLACES: [(&str, &[&str]); 9] = [
    ("rsrc2", &["lds", "mode", "group_ids", "local_ids"]),
    ("threads", &["groups"]),
    ("vgt_shader_stages_en", &["ngg", "passthrough"]),
    ("ngg", &["passthrough"]),
    ("pa_cl_vs_out_cntl", &["outputs"]),
    ("spi_ps_input_ena", &["inputs"]),
    ("spi_ps_input_cntl", &["attributes"]),
    ("spi_shader_col_format", &["exports"]),
    ("tessellation_mode", &["tessellation"]),
];

struct Line {
    section: &'static str,
    key: String,
    value: String,
    comment: String,
}

pub struct Starter {
    pub isa: Isa,
    /// The section of the dump's own keys.
    pub own: &'static str,
    /// The keys that the user gave. Each is `true` once it has a line.
    given: Vec<(String, String, bool)>,
    lines: Vec<Line>,
    assumed: Vec<String>,
    files: Vec<(String, Vec<u8>)>,
}

/// Words as a job lists them.
pub fn hex_list(words: &[u32]) -> String {
    let words = words.iter().map(|&word| if word == 0 { "0".into() } else { format!("{word:#x}") });
    format!("[{}]", Vec::from_iter(words).join(", "))
}

impl Starter {
    pub fn new(isa: Isa, flags: &Dump) -> Result<Self> {
        let (number, register) = (|it: u32| it.to_string(), |it: u32| format!("{it:#x}"));
        let named = [
            ("chip", flags.chip.as_ref().map(name)),
            ("wave", flags.wave.as_ref().map(name)),
            ("workgroup", flags.workgroup.map(|sizes| format!("{sizes:?}"))),
            ("user_data", flags.user_data.as_deref().map(hex_list)),
            ("lds", flags.lds_bytes.map(number)),
            (if isa == Isa::Maxwell { "local" } else { "scratch" }, flags.scratch_bytes.map(number)),
            ("rsrc1", flags.rsrc1.map(register)),
            ("rsrc2", flags.rsrc2.map(register)),
        ];
        let mut given: Vec<(String, String, bool)> = Vec::new();
        let named = named.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)));
        for (key, value) in named.chain(flags.key.iter().cloned()) {
            if given.iter().any(|earlier| earlier.0 == key) {
                return Err(format!("`{key}` is given twice").into());
            }
            given.push((key, value, false));
        }
        let mut job = Self { isa, own: TOP, given, lines: Vec::new(), assumed: Vec::new(), files: Vec::new() };
        job.put(TOP, "isa", name(&isa), "");
        Ok(job)
    }

    fn find(&self, key: &str) -> Option<usize> {
        self.given.iter().position(|given| given.0.strip_prefix("state.").unwrap_or(&given.0) == key)
    }

    pub fn is_given(&self, key: &str) -> bool {
        self.find(key).is_some()
    }

    /// Adds a line that the user has no say in.
    pub fn put(&mut self, section: &'static str, key: &str, value: impl Display, comment: &str) {
        self.lines.push(Line { section, key: key.into(), value: value.to_string(), comment: comment.into() });
    }

    /// Adds a line with the user's value, if there is one, and says whether the key needs no other.
    fn take(&mut self, section: &'static str, key: &str, comment: &str) -> bool {
        let Some(index) = self.find(key) else {
            return REPLACES.iter().any(|(other, keys)| keys.contains(&key) && self.is_given(other));
        };
        self.given[index].2 = true;
        let value = self.given[index].1.clone();
        self.put(section, key, value, comment);
        true
    }

    /// Adds a key that changes no module.
    pub fn suggest(&mut self, section: &'static str, key: &str, value: impl Display, comment: &str) {
        if !self.take(section, key, comment) {
            self.put(section, key, value, comment);
        }
    }

    /// Adds a key that translation depends on.
    pub fn assume(&mut self, section: &'static str, key: &str, value: impl Display, meaning: &str) {
        if !self.take(section, key, meaning) {
            self.remark(&format!("{key}: {value} ({meaning})"));
            self.put(section, key, value, &format!("assumed: {meaning}"));
        }
    }

    /// Notes an assumption that is no key's value.
    pub fn remark(&mut self, assumption: &str) {
        self.assumed.push(assumption.into());
    }

    pub fn add_file(&mut self, name: &str, bytes: Vec<u8>) {
        if self.files.iter().all(|file| file.0 != name) {
            self.files.push((name.into(), bytes));
        }
    }

    /// Gives a stage that the draw needs besides the dump's.
    pub fn stand_in(&mut self, stage: &'static str, file: &str, code: Vec<u8>) {
        self.put(stage, "code", file, "a stand-in that does nothing; put the game's own shader here");
        self.add_file(file, code);
    }

    /// Says which stage of a draw the dump is, or with `TOP` that it is dispatched.
    pub fn start(&mut self, own: &'static str) {
        self.own = own;
        self.put(own, "code", CODE_FILE, "the dump");
        if own == TOP {
            self.suggest(TOP, "groups", "[1, 1, 1]", "the workgroups to run");
        } else {
            self.put(DRAW, "colours", "[frame]", "the targets");
            self.suggest(DRAW, "count", 3, "the vertices to draw");
        }
    }

    /// Adds the code, and the given keys that have no line yet.
    pub fn finish(&mut self, code: Vec<u8>) {
        self.add_file(CODE_FILE, code);
        for (key, value, _) in std::mem::take(&mut self.given).into_iter().filter(|given| !given.2) {
            let (section, key) = key.strip_prefix("state.").map_or((self.own, &*key), |key| (STATE, key));
            self.put(if self.own == TOP { TOP } else { section }, key, value, "");
        }
    }

    pub fn assumed(&self) -> &[String] {
        &self.assumed
    }

    /// That of the dump among the job's stages.
    pub fn place(&self) -> usize {
        let place = STAGES.iter().position(|&stage| stage == self.own).unwrap_or(0);
        STAGES[..place].iter().filter(|&&stage| self.lines.iter().any(|line| line.section == stage)).count()
    }

    pub fn file_names(&self) -> impl Iterator<Item = &str> {
        [JOB_FILE].into_iter().chain(self.files.iter().map(|file| file.0.as_str()))
    }

    /// A section's lines, after `head` if there are any.
    fn section(&self, section: &str, head: &str, indent: usize) -> String {
        let lines =
            self.lines.iter().filter(|line| line.section == section).map(|Line { key, value, comment, .. }| {
                let pair = format!("{:indent$}{key}: {value}", "");
                if comment.is_empty() { pair + "\n" } else { format!("{pair:<39} # {comment}\n") }
            });
        let lines = String::from_iter(lines);
        if lines.is_empty() { lines } else { format!("{head}{lines}") }
    }

    fn text(&self) -> String {
        let mut text = format!(
            "# yaml-language-server: $schema={SCHEMA_FILE}\n\
             # A starter job. Replace what is assumed with what the emulator has, and add the memory that the shader uses.\n\
             # Then try `wavelift run {JOB_FILE} --out out`, or `translate`, `trace`, `check` and `graph`.\n"
        );
        text += &self.section(TOP, "", 0);
        text +=
            "memory:\n  # A region has a file, or a size of zeros.\n  # data: {address: 0x10000000, file: data.bin}\n";
        text += &self.section(MEMORY, "", 2);
        if self.own != TOP {
            text += "targets:\n  frame: {format: rgba8_unorm, size: [256, 256]}\ndraws:\n  -\n";
            text += &self.section(DRAW, "", 4);
            text.extend(STAGES.into_iter().chain([STATE]).map(|name| self.section(name, &format!("    {name}:\n"), 6)));
        }
        text
    }

    pub fn write(&self, folder: &Path) -> Result {
        self.files.iter().try_for_each(|(name, bytes)| write(&folder.join(name), bytes))?;
        write(&folder.join(JOB_FILE), self.text().as_bytes())
    }
}
