//! Shows an observer each instruction, with the registers that it really read and wrote.
//!
//! A read is noted with the value from before the instruction, and a write with the value after it.

use std::fmt;
use std::ops::{ControlFlow, Range};

use super::Workgroup;
use super::wave::{Step, Wave};
use crate::isa::{Instruction, Isa};
use crate::model::{Cause, Pc, Register, Site};

/// What is shown each step. A break ends the run with [`Cause::Forced`].
pub type Observer<'a> = &'a mut dyn FnMut(&TraceStep<'_>) -> ControlFlow<()>;

/// The registers of one step. The ranges are of `words`.
#[derive(Default)]
struct Log {
    reads: Vec<(Register, Range<usize>)>,
    writes: Vec<(Register, Range<usize>)>,
    words: Vec<u32>,
}

impl Log {
    fn keep(&mut self, lanes: &[u64]) -> Range<usize> {
        let (start, count) =
            (self.words.len(), if lanes.iter().all(|&lane| lane == lanes[0]) { 1 } else { lanes.len() });
        self.words.extend(lanes.iter().take(count).map(|&lane| lane as u32));
        start..self.words.len()
    }
}

pub(super) struct Tracer<'a> {
    observer: Observer<'a>,
    log: Log,
}

impl<'a> Tracer<'a> {
    pub fn new(observer: Observer<'a>) -> Self {
        Self { observer, log: Log::default() }
    }

    #[cold]
    pub fn note_read(&mut self, register: Register, lanes: &[u64]) {
        if !self.log.reads.iter().chain(&self.log.writes).any(|noted| noted.0 == register) {
            let words = self.log.keep(lanes);
            self.log.reads.push((register, words));
        }
    }

    #[cold]
    pub fn note_write(&mut self, register: Register) {
        if !self.log.writes.iter().any(|noted| noted.0 == register) {
            self.log.writes.push((register, 0..0));
        }
    }
}

impl Workgroup<'_> {
    pub(super) fn traced_step(&mut self, wave: &mut Wave, instruction: &Instruction, pc: Pc) -> Result<(), Cause> {
        let (isa, address) = (self.isa, self.dispatch().address_of(pc));
        let group = self.stage.picks_invocations().then_some(self.id);
        let lanes = wave.active() & u64::MAX >> (64 - self.shape.wave);
        if let Some(Tracer { log, .. }) = &mut self.tracer {
            log.reads.clear();
            log.writes.clear();
            log.words.clear();
        }
        let result = Step::run(self, wave, |step| isa.execute(instruction, pc, step));
        if let Some(Tracer { log, observer }) = &mut self.tracer {
            for index in 0..log.writes.len() {
                log.writes[index].1 = log.keep(wave.lanes_of(log.writes[index].0));
            }
            let step = TraceStep { isa, instruction, pc, address, group, wave: wave.index as u32, lanes, log };
            if observer(&step).is_break() {
                return result.and(Err(Cause::Forced("the trace was stopped here".into())));
            }
        }
        result
    }
}

/// One instruction that one wave ran on the interpreter.
///
/// It displays as the instruction on one line, and each register on a line of its own.
#[derive(Clone, Copy)]
pub struct TraceStep<'a> {
    isa: &'a dyn Isa,
    pub(crate) instruction: &'a Instruction,
    pc: Pc,
    address: u64,
    group: Option<[u32; 3]>,
    wave: u32,
    lanes: u64,
    log: &'a Log,
}

/// A register that an instruction read or wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RegisterUse<'a> {
    /// Its name in the spec, with its index if it is one of a file.
    pub name: String,
    /// Its value in each lane, or one value if all lanes agree.
    pub lanes: &'a [u32],
}

impl RegisterUse<'_> {
    /// Its value in one lane, or 0 past the wave's end.
    pub fn lane(&self, lane: usize) -> u32 {
        if let [all] = self.lanes { *all } else { self.lanes.get(lane).copied().unwrap_or(0) }
    }
}

impl<'a> TraceStep<'a> {
    /// The workgroup's id, or zeros in a stage that has none.
    pub fn group(&self) -> [u32; 3] {
        self.group.unwrap_or_default()
    }

    /// The wave's index in its workgroup.
    pub fn wave(&self) -> u32 {
        self.wave
    }

    /// One bit for each lane that is at the instruction. That is all of them unless lanes branch one by one.
    pub fn lanes(&self) -> u64 {
        self.lanes
    }

    /// The instruction's place and text.
    pub fn site(&self) -> Site {
        Site { address: self.address, offset: self.pc.0, instruction: Some(self.isa.line(self.instruction, self.pc)) }
    }

    /// The registers that it read, as they were before. A write to only some lanes reads its register too.
    pub fn reads(&self) -> impl Iterator<Item = RegisterUse<'a>> + use<'a> {
        self.uses(&self.log.reads)
    }

    /// The registers that it wrote, as they are afterwards.
    pub fn writes(&self) -> impl Iterator<Item = RegisterUse<'a>> + use<'a> {
        self.uses(&self.log.writes)
    }

    /// Displays the step with the values of one lane alone.
    pub fn display_lane(&self, lane: usize) -> impl fmt::Display {
        fmt::from_fn(move |f| self.write(f, Some(lane)))
    }

    fn uses(&self, noted: &'a [(Register, Range<usize>)]) -> impl Iterator<Item = RegisterUse<'a>> + use<'a> {
        let Self { isa, log, .. } = *self;
        noted.iter().filter_map(move |(register, words)| {
            let name = match (isa.alias(*register), isa.locate(*register)?) {
                (Some(alias), _) => alias.into(),
                (None, (file, _)) if file.count == 1 => file.name.into(),
                (None, (file, index)) => format!("{}[{index}]", file.name),
            };
            Some(RegisterUse { name, lanes: &log.words[words.clone()] })
        })
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, lane: Option<usize>) -> fmt::Result {
        let mut place = Vec::from_iter(self.group.map(|[x, y, z]| format!("group {x},{y},{z} wave {}", self.wave)));
        place.extend(self.isa.branches_per_lane().then(|| format!("lanes {:#010x}", self.lanes)));
        let gap = if place.is_empty() { "" } else { "  " };
        write!(f, "{}{gap}{}  {}", place.join(" "), self.pc, self.isa.line(self.instruction, self.pc))?;
        for (verb, register) in
            self.reads().map(|read| ("read ", read)).chain(self.writes().map(|write| ("wrote", write)))
        {
            write!(f, "\n    {verb} {} =", register.name)?;
            let chosen = lane.map(|lane| [register.lane(lane)]);
            chosen.as_ref().map_or(register.lanes, |one| one).iter().try_for_each(|word| write!(f, " {word:08x}"))?;
        }
        Ok(())
    }
}

impl fmt::Display for TraceStep<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, None)
    }
}
