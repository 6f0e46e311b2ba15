//! The answers that guest memory and the image policy gave a translation, and a memory that gives them again.
//!
//! What was never asked about counts as unmapped. A plan checks all that its translation relied on, so a module that is
//! made from too few answers is never wrong: it does not fit the real dispatch, which is then translated as usual.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::guest::stored::Bytes;
use crate::guest::{Dispatch, GuestMemory, Region, copy};
use crate::model::image::{Conversion, ImagePolicy, ImageUse};
use crate::model::{ADDRESS_MASK, HeapKey};
use crate::shader::plan::overlap;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Reads {
    /// Runs of bytes by their addresses. None meets the next.
    runs: BTreeMap<u64, Bytes>,
    /// The ends of each range that was not final.
    pending: BTreeSet<[u64; 2]>,
    /// By the start of each region, its end and its offset in its buffer.
    regions: BTreeMap<u64, [u64; 2]>,
    /// The words of each key that was not served, and why.
    unserved: Vec<([u32; 9], String)>,
    conversions: Vec<(Option<[u32; 8]>, ImageUse, Conversion)>,
    lacks_picked: bool,
    picks_only_unwritten: bool,
}

impl Reads {
    /// Whether its regions and runs are such as guest memory may have.
    pub fn is_sound(&self) -> bool {
        let is_region = |(&start, &[end, offset]): (&u64, &[u64; 2])| {
            start < end && end <= ADDRESS_MASK + 1 && (start | end | offset).is_multiple_of(4)
        };
        self.regions.iter().all(is_region) && self.runs.keys().all(|&start| start <= ADDRESS_MASK)
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.runs.iter().map(|(&start, Bytes(bytes))| start..start + bytes.len() as u64)
    }

    fn answer(&self, descriptor: Option<&[u32; 8]>, usage: ImageUse) -> Option<Conversion> {
        self.conversions.iter().find(|asked| asked.0.as_ref() == descriptor && asked.1 == usage).map(|asked| asked.2)
    }
}

impl GuestMemory for Reads {
    fn read(&self, address: u64, bytes: &mut [u8]) -> usize {
        let run = self.runs.range(..=address).next_back();
        let rest = run.and_then(|(start, Bytes(run))| run.get(usize::try_from(address - start).ok()?..));
        copy(bytes, rest.unwrap_or_default())
    }

    fn region(&self, address: u64) -> Option<Region> {
        let (&start, &[end, offset]) = self.regions.range(..=address).next_back()?;
        (address < end).then(|| Region::new(start..end, offset))
    }

    fn is_final(&self, range: Range<u64>) -> bool {
        !self.pending.iter().any(|&[start, end]| overlap(&(start..end), &range))
    }

    fn serves(&self, key: HeapKey) -> Result<(), String> {
        let words = key.to_words();
        self.unserved.iter().find(|unserved| unserved.0 == words).map_or(Ok(()), |unserved| Err(unserved.1.clone()))
    }

    fn lacks_picked(&self) -> bool {
        self.lacks_picked
    }
}

impl ImagePolicy for Reads {
    fn conversion(&self, descriptor: Option<&[u32; 8]>, usage: ImageUse) -> Conversion {
        self.answer(descriptor, usage).unwrap_or(Conversion::FORMAT)
    }

    fn picks_only_unwritten(&self) -> bool {
        self.picks_only_unwritten
    }
}

/// Passes each question on to a dispatch's own memory and policy, and notes the answer.
pub(super) struct Noting<'a> {
    dispatch: Dispatch<'a>,
    reads: RefCell<Reads>,
}

impl<'a> Noting<'a> {
    pub fn new(dispatch: Dispatch<'a>) -> Self {
        let (lacks_picked, picks_only_unwritten) = (dispatch.memory.lacks_picked(), dispatch.picks_only_unwritten());
        Self { dispatch, reads: Reads { lacks_picked, picks_only_unwritten, ..Reads::default() }.into() }
    }

    pub fn dispatch(&self) -> Dispatch<'_> {
        Dispatch::new(self.dispatch.entry, self.dispatch.arguments, self)
            .with_images(self)
            .with_values(self.dispatch.values)
    }

    pub fn finish(self) -> Reads {
        let mut reads = self.reads.into_inner();
        let mut joined: Vec<(u64, Bytes)> = Vec::new();
        for (start, Bytes(bytes)) in std::mem::take(&mut reads.runs) {
            match joined.last_mut() {
                Some((first, Bytes(run))) if start - *first <= run.len() as u64 => {
                    let known = run.len() - (start - *first) as usize;
                    run.extend_from_slice(bytes.get(known..).unwrap_or_default());
                }
                _ => joined.push((start, Bytes(bytes))),
            }
        }
        Reads { runs: joined.into_iter().collect(), ..reads }
    }
}

impl GuestMemory for Noting<'_> {
    fn read(&self, address: u64, bytes: &mut [u8]) -> usize {
        let count = self.dispatch.memory.read(address, bytes);
        let runs = &mut self.reads.borrow_mut().runs;
        if count > runs.get(&address).map_or(0, |run| run.0.len()) {
            runs.insert(address, Bytes(bytes[..count.min(bytes.len())].into()));
        }
        count
    }

    fn region(&self, address: u64) -> Option<Region> {
        self.dispatch.memory.region(address).inspect(|Region { range, buffer_offset }| {
            self.reads.borrow_mut().regions.insert(range.start, [range.end, *buffer_offset]);
        })
    }

    fn is_final(&self, range: Range<u64>) -> bool {
        let is_final = self.dispatch.memory.is_final(range.clone());
        self.reads.borrow_mut().pending.extend((!is_final).then_some([range.start, range.end]));
        is_final
    }

    fn serves(&self, key: HeapKey) -> Result<(), String> {
        self.dispatch.memory.serves(key).inspect_err(|why| {
            let mut reads = self.reads.borrow_mut();
            if reads.serves(key).is_ok() {
                reads.unserved.push((key.to_words(), why.clone()));
            }
        })
    }

    fn lacks_picked(&self) -> bool {
        self.reads.borrow().lacks_picked
    }
}

impl ImagePolicy for Noting<'_> {
    fn conversion(&self, descriptor: Option<&[u32; 8]>, usage: ImageUse) -> Conversion {
        let (answer, mut reads) = (self.dispatch.conversion(descriptor, usage), self.reads.borrow_mut());
        if reads.answer(descriptor, usage).is_none() {
            reads.conversions.push((descriptor.copied(), usage, answer));
        }
        answer
    }

    fn picks_only_unwritten(&self) -> bool {
        self.reads.borrow().picks_only_unwritten
    }
}
