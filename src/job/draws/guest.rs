//! What an instruction set adds to a job of draws: the keys of its shaders, and the stages that they describe.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};

use super::Stage;
use super::file::DrawEntry;
use super::format::Format;
use super::options::DrawOptions;
use crate::job::file::{Chip, Word};
use crate::job::{Extensions, JobMemory, MAX_CODE_BYTES, layout};
use crate::vulkan::{DrawCall, DrawState};

/// Each type is that of the draw's key of its name.
pub(super) trait DrawKeys: Sized {
    type Vertex: DeserializeOwned;
    type Control: DeserializeOwned;
    type Evaluation: DeserializeOwned;
    type Geometry: DeserializeOwned;
    type Mesh: DeserializeOwned;
    type Pixel: DeserializeOwned;
    /// What the stages share.
    type State: DeserializeOwned;

    /// Places the code, and returns the stages in the pipeline's order.
    fn stages(entry: &DrawEntry<Self>, setup: &mut Setup, loader: &mut Loader<'_>) -> Result<Vec<Stage>, String>;
}

/// The type of a key that an instruction set does not have.
pub(super) enum Lacking {}

impl<'de> Deserialize<'de> for Lacking {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // The parser adds the key's path to an error that comes from inside its value.
        struct Refuse;
        impl serde::de::Visitor<'_> for Refuse {
            type Value = ();

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("nothing, since this key is not supported for the job's `isa`")
            }
        }
        deserializer.deserialize_any(Refuse)?;
        Err(D::Error::custom("the key is not supported"))
    }
}

/// What a draw's other keys say.
pub(super) struct Setup {
    pub options: DrawOptions,
    pub state: DrawState,
    pub call: DrawCall,
    /// The buffers of transform feedback.
    pub feedback: Vec<Range<u64>>,
    /// Those of the colour targets.
    pub formats: Vec<Option<Format>>,
    pub samples: u32,
    pub layers: u32,
    /// Whether blending takes a second source.
    pub dual_source: bool,
}

/// What the draws of a job share.
pub(super) struct Loader<'a> {
    pub chip: Option<Word<Chip>>,
    /// The extensions that the job names, and those that are offered.
    pub extensions: (&'a Option<Vec<String>>, &'a Extensions),
    pub layout: JobMemory,
    pub folder: &'a Path,
    /// Where each file of code went, by the address that was asked for.
    pub placed: HashMap<(PathBuf, Option<u64>), u64>,
    pub code_bytes: u64,
    /// Those of the draw that is being loaded.
    pub warnings: Vec<String>,
}

impl Loader<'_> {
    /// Maps a file of code once `prepare` has checked or padded it. Without an address, it starts `lead` bytes into a
    /// page. Draws that name one file share its one copy.
    pub fn place(
        &mut self,
        (file, address): (&Path, Option<u64>),
        lead: u64,
        prepare: impl FnOnce(&mut Vec<u8>) -> Result<(), String>,
    ) -> Result<u64, String> {
        if let Some(&start) = self.placed.get(&(file.into(), address)) {
            return Ok(start);
        }
        let mut code = layout::read(&self.folder.join(file), MAX_CODE_BYTES)?;
        self.code_bytes += code.len() as u64;
        if self.code_bytes > MAX_CODE_BYTES {
            return Err(format!("the shaders pass the limit of {MAX_CODE_BYTES} bytes of code"));
        } else if code.starts_with(b"\x7fELF") {
            return Err(format!("{} is an ELF file, and a draw takes raw instruction words", file.display()));
        }
        crate::job::check_raw_code(file, &code)?;
        prepare(&mut code)?;
        let start = address.unwrap_or_else(|| self.layout.find_room(code.len()) + lead);
        self.layout.place(&format!("the code of {}", file.display()), Some(start), code)?;
        self.placed.insert((file.into(), address), start);
        Ok(start)
    }
}
