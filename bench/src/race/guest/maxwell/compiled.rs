//! What a compiler made of one stage, and where its driver would put each thing in the constant banks.

use std::collections::HashMap;
use std::fs;
use std::ops::Range;
use std::path::Path;

use wavelift::maxwell::Header;

use super::uam::Listing;
use super::units::{Class, Units};
use crate::Result;
use crate::race::pipeline::{Attribute, Pipeline};
use crate::timing::words;

/// Where the code finds a unit. Offsets are bytes in the driver's bank.
#[derive(Clone, Copy)]
pub enum Place {
    Bank(usize),
    /// A buffer's address.
    Pointer(usize),
    /// A buffer's address and its size.
    SizedPointer(usize),
    /// A texture's or an image's handle, and perhaps further facts of an image.
    Handle(usize, Option<usize>),
}

pub struct Compiled {
    /// The header, if it is drawn, and then the code.
    pub binary: Vec<u8>,
    /// The driver's routines, if it calls any. The fact `library` is their place in the code segment.
    pub library: Option<Vec<u8>>,
    /// The number and the first words of the driver's own bank.
    pub driver_bank: usize,
    pub driver_words: Vec<u32>,
    /// The same for the bank of the compiler's constants.
    pub constants: Option<(usize, Vec<u8>)>,
    pub places: Vec<(Class, u32, Place)>,
    /// The table of storage buffers.
    pub storage: Range<u32>,
    /// Where the first vertex, the first instance and the draw's number go, or the counts of workgroups.
    pub bases: usize,
    /// Where the places of samples go.
    pub samples: usize,
    /// The location that each vertex attribute is read from, unless that is its own number.
    inputs: Option<Vec<u32>>,
    facts: HashMap<String, Vec<u32>>,
}

fn read(file: &Path) -> Result<Vec<u8>> {
    Ok(fs::read(file).map_err(|error| format!("cannot read {}: {error}", file.display()))?)
}

pub fn number(text: &str) -> Option<u32> {
    text.strip_prefix("0x").map_or_else(|| text.parse().ok(), |digits| u32::from_str_radix(digits, 16).ok())
}

/// The first word of each line of `STAGE.txt`, and the rest.
fn lines(folder: &Path, stage: &str) -> Result<Vec<(String, Vec<String>)>> {
    let text = String::from_utf8(read(&folder.join(format!("{stage}.txt")))?)?;
    let lines = text.trim_start_matches('\u{feff}').lines().map(|line| line.split_whitespace().map(String::from));
    Ok(lines.filter_map(|mut words| Some((words.next()?, words.collect()))).collect())
}

impl Compiled {
    /// With no places, and the compiler's constants in the given bank.
    fn read(folder: &Path, stage: &str, driver_bank: usize, constants: usize) -> Result<Self> {
        let file = |ending: &str| folder.join(format!("{stage}.{ending}"));
        let bank = |bank: usize| Some(file(&format!("c{bank}.bin"))).filter(|it| it.exists()).map(|it| read(&it));
        let numbers = |(name, rest): (String, Vec<String>)| {
            Some((name, rest.iter().map(|it| number(it)).collect::<Option<_>>()?))
        };
        Ok(Self {
            binary: read(&file("bin"))?,
            library: file("lib.bin").exists().then(|| read(&file("lib.bin"))).transpose()?,
            driver_bank,
            driver_words: words(&bank(driver_bank).transpose()?.unwrap_or_default()),
            constants: bank(constants).transpose()?.map(|bytes| (constants, bytes)),
            places: Vec::new(),
            storage: 0..0,
            bases: 0,
            samples: 0,
            inputs: None,
            facts: lines(folder, stage)?.into_iter().filter_map(numbers).collect(),
        })
    }

    /// Reads what `nouveau-compile` wrote.
    pub fn of_nouveau(folder: &Path, stage: &str) -> Result<Self> {
        const IMAGE_HANDLES: usize = 0xa0;
        const IMAGE_FACTS: usize = 0x4a0;
        let (driver_bank, bases) = if stage == "comp" { (7, 0x10c) } else { (15, 0x1a0) };
        let (mut places, mut inputs) = (Vec::new(), Vec::new());
        for (name, rest) in lines(folder, stage)? {
            let [unit, kind, place] = &rest[..] else { continue };
            let Some((unit, place)) = number(unit).zip(number(place).map(|place| place as usize)) else { continue };
            let facts = place.checked_sub(IMAGE_HANDLES).map(|offset| IMAGE_FACTS + 16 * offset);
            match &*name {
                "uniform_buffer" if kind == "bank" => places.push((Class::UniformBuffer, unit, Place::Bank(place))),
                "uniform_buffer" => places.push((Class::UniformBuffer, unit, Place::SizedPointer(place))),
                "storage_buffer" => places.push((Class::StorageBuffer, unit, Place::SizedPointer(place))),
                "texture" => places.push((Class::Texture, unit, Place::Handle(place, None))),
                "image" => places.push((Class::Image, unit, Place::Handle(place, facts))),
                "input" => inputs.push(unit),
                _ => {}
            }
        }
        let (storage, inputs) = (0x2a0..0x3a0, Some(inputs));
        Ok(Self { places, storage, bases, samples: 0x1a0, inputs, ..Self::read(folder, stage, driver_bank, 0)? })
    }

    /// Reads what deko3d's compiler wrote. Its places follow from the units alone.
    pub fn of_uam(folder: &Path, stage: &str, units: &Units) -> Result<Self> {
        const DIRECT_IN_COMPUTE: usize = 6;
        let (first, bases) = match ["vert", "tesc", "tese", "geom", "frag"].iter().position(|&other| other == stage) {
            Some(index) => (0x10 + 0x1a0 * index, 0),
            None => (0xa0, 0xc),
        };
        let place = |&(class, unit, _): &(Class, u32, _)| {
            let index = unit as usize;
            let place = match class {
                Class::UniformBuffer if stage == "comp" && (DIRECT_IN_COMPUTE..16).contains(&index) => {
                    Place::Pointer(0x20 + 8 * index)
                }
                Class::UniformBuffer if index < 16 => Place::Bank(2 + index),
                Class::Texture if index < 32 => Place::Handle(first + 4 * index, None),
                Class::Image if index < 8 => Place::Handle(first + 0x80 + 4 * index, None),
                Class::StorageBuffer if index < 16 => Place::SizedPointer(first + 0xa0 + 16 * index),
                _ => return None,
            };
            Some((class, unit, place))
        };
        let (places, storage) = (units.0.iter().filter_map(place).collect(), first as u32 + 0xa0..first as u32 + 0x1a0);
        let mut own = Self { places, storage, bases, samples: 0x830, ..Self::read(folder, stage, 0, 1)? };
        let shades_pixels = stage == "frag" && own.fact("per_sample")? == [0];
        let code = own.binary.get_mut(if stage == "comp" { 0 } else { Header::BYTES }..).unwrap_or_default();
        let mut listing = Listing::new(code);
        listing.keep_component_indices();
        if shades_pixels {
            listing.select_whole_coverage();
        }
        own.constants.iter_mut().filter(|_| stage == "frag").for_each(|(_, bytes)| listing.set_y_direction(bytes));
        Ok(own)
    }

    /// The source's vertex attributes that it reads, each with its number in the code.
    pub fn attributes(&self, pipeline: &Pipeline) -> Vec<(u32, Attribute)> {
        let number = |location: u32| match &self.inputs {
            Some(inputs) => inputs.iter().position(|&other| other == location).map(|number| number as u32),
            None => Some(location),
        };
        pipeline.attributes.iter().filter_map(|&it| Some((number(it.location)?, it))).collect()
    }

    /// The numbers on a line of `STAGE.txt`.
    pub fn fact<const N: usize>(&self, name: &str) -> Result<[u32; N]> {
        let numbers = self.facts.get(name).and_then(|numbers| numbers[..].try_into().ok());
        Ok(numbers.ok_or_else(|| format!("the compiler gave no `{name}`"))?)
    }
}
