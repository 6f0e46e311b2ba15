//! Finds the first word in which two runs of a job differ, and the instruction that wrote it.

use std::cell::Cell;
use std::fmt;
use std::ops::ControlFlow;

use serde::Serialize;
use wavelift_runtime::interpreter::WritableMemory;

use super::{Job, Outcome, TraceStep};
use crate::{AddressSpace, GuestMemory, Region, Site};

/// The lowest word that the interpreter and a device leave differently.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// Its guest address.
    pub address: u64,
    /// The job's region that holds it, unless the loader placed that.
    pub region: Option<String>,
    /// Its distance from the region's start, in bytes.
    pub offset: u64,
    /// What it held before the job ran.
    pub initial: u32,
    /// What the interpreter left there.
    pub interpreter: u32,
    /// What the device left there.
    pub device: u32,
    /// How many words differ in all.
    pub words: u64,
    /// The last instruction that wrote it on the interpreter.
    pub writer: Option<Writer>,
}

/// An instruction as one wave ran it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Writer {
    /// The instruction.
    pub site: Site,
    /// The workgroup's id.
    pub group: [u32; 3],
    /// The wave's index in it.
    pub wave: u32,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the first difference is at {:#x}", self.address)?;
        if let Some(name) = &self.region {
            write!(f, ", word {} of `{name}`", self.offset / 4)?;
        }
        writeln!(f, "; differing words in all: {}", self.words)?;
        for (name, word) in [("before", self.initial), ("interpreter", self.interpreter), ("device", self.device)] {
            writeln!(f, "  {name:<12}{word:#010x}  {:>11}  {:?}", word.cast_signed(), f32::from_bits(word))?;
        }
        match &self.writer {
            Some(Writer { site, group: [x, y, z], wave }) => {
                write!(f, "it was last written by group {x},{y},{z} wave {wave} at {site}")
            }
            None => write!(f, "the interpreter never writes it"),
        }
    }
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes)
}

impl Job {
    /// Compares what [`Job::interpret`] gave with what a device gave, in all of guest memory.
    ///
    /// If they differ, the job is interpreted again, for at most `step_limit` instructions, to find the writer.
    pub fn compare(&self, interpreted: &Outcome, on_device: &Outcome, step_limit: u64) -> Option<Difference> {
        let regions = interpreted.memory.iter().zip(on_device.memory.iter()).filter(|(a, b)| a != b);
        let mut differing = regions.flat_map(|((start, a), (_, b))| {
            words(a).zip(words(b)).zip((0..).step_by(4)).filter(|((a, b), _)| a != b).map(move |found| (start, found))
        });
        let (start, ((interpreter, device), offset)) = differing.next()?;
        let (address, mut initial) = (start + offset, [0; 4]);
        self.memory.read(address, &mut initial);
        Some(Difference {
            address,
            region: self
                .named
                .iter()
                .find(|named| named.address == start && named.size > 0)
                .map(|named| named.name.clone()),
            offset,
            initial: u32::from_le_bytes(initial),
            interpreter,
            device,
            words: 1 + differing.count() as u64,
            writer: self.last_writer(address, step_limit),
        })
    }

    fn last_writer(&self, word: u64, step_limit: u64) -> Option<Writer> {
        let (written, mut writer) = (Cell::new(false), None);
        let mut observer = |step: &TraceStep<'_>| {
            if written.take() {
                writer = Some(Writer { site: step.site(), group: step.group(), wave: step.wave() });
            }
            ControlFlow::Continue(())
        };
        let mut memory = Watched { memory: self.memory.clone(), word, written: &written };
        self.interpret_on(&mut memory, step_limit, Some(&mut observer)).ok()?;
        writer
    }
}

/// Memory that notes a write to any byte of one word.
struct Watched<'a> {
    memory: AddressSpace,
    word: u64,
    written: &'a Cell<bool>,
}

impl GuestMemory for Watched<'_> {
    fn read(&self, address: u64, bytes: &mut [u8]) -> usize {
        self.memory.read(address, bytes)
    }

    fn region(&self, address: u64) -> Option<Region> {
        self.memory.region(address)
    }

    fn holds_linear_texels(&self, address: u64) -> bool {
        self.memory.holds_linear_texels(address)
    }
}

impl WritableMemory for Watched<'_> {
    fn write(&mut self, address: u64, bytes: &[u8]) -> usize {
        if address < self.word + 4 && self.word < address + bytes.len() as u64 {
            self.written.set(true);
        }
        self.memory.write(address, bytes)
    }
}
