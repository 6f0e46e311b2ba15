//! The text of a case: a header and code, which people write, and the IR, which blessing writes.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_yaml::Mapping;
use wavelift::Pass;

const CODE_MARK: &str = "--- code\n";
const IR_MARK: &str = "--- ir\n";

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Guest {
    #[default]
    Compute,
    Vertex,
    Pixel,
    Maxwell,
    MaxwellControl,
    MaxwellPixel,
}

/// How many lines of the IR must hold some text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Count {
    Some,
    #[serde(untagged)]
    Exactly(usize),
}

type Claims = BTreeMap<String, Count>;

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CaseOptions {
    pub packed: bool,
    pub no_tracing: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Header {
    pub guest: Guest,
    pub launch: Mapping,
    pub host: Mapping,
    pub options: CaseOptions,
    fires: Claims,
    must_not_fire: Claims,
}

pub struct CaseFile {
    /// The outermost folder names it.
    pub pass: Pass,
    pub header: Header,
    pub code: String,
    pub ir: String,
    /// All that comes before the IR.
    written: String,
}

impl CaseFile {
    pub fn parse(path: &Path, text: &str) -> Result<Self, String> {
        let folder = path.iter().next().unwrap_or_default().to_string_lossy();
        let pass = folder.parse::<Pass>().map_err(|error| error.to_string())?;
        let text = String::from_iter(text.trim_start_matches('\u{feff}').lines().flat_map(|line| [line, "\n"]));
        let (written, ir) = text.split_once(IR_MARK).unwrap_or((&text, ""));
        let (header, code) = written.split_once(CODE_MARK).ok_or("it has no line `--- code`")?;
        let header: Header = serde_yaml::from_str(header).map_err(|error| error.to_string())?;
        if header.fires.is_empty() == header.must_not_fire.is_empty() {
            return Err("it needs claims under either `fires` or `must_not_fire`".into());
        }
        Ok(Self { pass, header, code: code.into(), ir: ir.into(), written: written.into() })
    }

    pub fn fires(&self) -> bool {
        !self.header.fires.is_empty()
    }

    pub fn claims(&self) -> &Claims {
        if self.fires() { &self.header.fires } else { &self.header.must_not_fire }
    }

    /// The file's text, with other IR.
    pub fn with_ir(&self, ir: &str) -> String {
        [&self.written, IR_MARK, ir].concat()
    }

    pub fn check_claims(&self, ir: &str) -> Result<(), String> {
        // Claims of what is absent would hold there by themselves.
        let first = ir.lines().next().unwrap_or_default();
        let never_ran = first.starts_with("refused") || first.ends_with("skipped");
        if never_ran && !self.claims().keys().any(|text| first.contains(text)) {
            return Err(format!("no claim expects `{first}`"));
        }
        for (text, &count) in self.claims() {
            let found = ir.lines().filter(|line| line.contains(text)).count();
            if count != Count::Exactly(found) && (count != Count::Some || found == 0) {
                return Err(format!("{found} lines hold `{text}`, and the case claims {count:?}\n{ir}"));
            }
        }
        Ok(())
    }

    pub fn check_ir(&self, ir: &str) -> Result<(), String> {
        let [expected, found] = [&self.ir, ir].map(|text| Vec::from_iter(text.lines().filter(|line| !line.is_empty())));
        let differs = |&index: &usize| expected.get(index) != found.get(index);
        let Some(index) = (0..expected.len().max(found.len())).find(differs) else { return Ok(()) };
        let [expected, found] = [expected, found].map(|lines| lines.get(index).copied().unwrap_or("the end"));
        Err(format!("the IR has changed; if that is right, run again with WAVELIFT_BLESS=1\n-{expected}\n+{found}"))
    }
}
