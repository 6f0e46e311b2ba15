//! The instructions that control may reach, each decoded once. Data among them is never looked at.

use rustc_hash::FxHashMap;

use super::{MAX_INSTRUCTIONS, MovingCall};
use crate::guest::Dispatch;
use crate::isa::probe::Control;
use crate::isa::{Instruction, Isa, probe};
use crate::model::{Cause, Pc};

const PAGE_WORDS: usize = 32;

/// The page that holds an aligned pc, and its word there.
fn locate(pc: Pc) -> Option<(i64, usize)> {
    let word = pc.0 >> 2;
    (pc.0 & 3 == 0).then_some((word >> PAGE_WORDS.ilog2(), word as usize % PAGE_WORDS))
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Decoded {
    pub instruction: Instruction,
    pub pc: Pc,
    pub(super) control: Option<Control>,
    /// It always waits at a barrier.
    pub barrier: bool,
    /// Control may arrive here other than from the entry before this one in the list.
    pub(super) leader: bool,
    /// It was first reached from a guess at a code pointer, so it may be data.
    is_guess: bool,
}

impl Decoded {
    pub fn words(&self) -> &[u32] {
        &self.instruction.words[..self.instruction.length.into()]
    }

    /// Whether its barrier is a [`Work::Wait`](super::Work::Wait) of the graph.
    pub fn waits_on_edge(&self) -> bool {
        matches!(self.control, Some(Control::Wait { .. }))
    }

    pub fn next_pc(&self) -> Pc {
        Pc(self.pc.0 + 4 * i64::from(self.instruction.length))
    }
}

fn extent(run: &[Decoded]) -> (i64, u32) {
    (run[0].pc.0, (run[run.len() - 1].next_pc().0 - run[0].pc.0) as u32)
}

#[derive(Default)]
pub(crate) struct Code {
    /// In runs that follow the guest's order.
    pub instructions: Vec<Decoded>,
    /// How many of them direct branches reach from the entry point. Those come first.
    pub near: usize,
    /// If there is one, its callee is the rest.
    pub moving: Option<MovingCall>,
    /// For each page of code, the number of the instruction at each word, counted from 1.
    pages: Vec<[u32; PAGE_WORDS]>,
    page_indices: FxHashMap<i64, usize>,
    failures: FxHashMap<Pc, Cause>,
}

impl Code {
    /// Decodes all that can be reached from `start` by falling through and by direct branches and calls.
    pub(super) fn explore(
        &mut self,
        isa: &dyn Isa,
        dispatch: &Dispatch<'_>,
        start: Pc,
        is_guess: bool,
    ) -> Result<(), Cause> {
        let (mut pending, mut reader) = (smallvec::SmallVec::<[Pc; 16]>::from_slice(&[start]), dispatch.code_reader());
        let mut latest_page = None;
        self.instructions.reserve(512);
        self.pages.reserve(16);
        self.page_indices.reserve(14);
        while let Some(mut pc) = pending.pop() {
            let mut leader = true;
            loop {
                let slot = locate(pc).map(|(page, word)| {
                    let known = latest_page.filter(|&(latest, _)| latest == page);
                    (latest_page.insert(known.unwrap_or_else(|| (page, self.add_page(page)))).1, word)
                });
                if let Some(index) = slot.and_then(|(page, word)| self.pages[page][word].checked_sub(1)) {
                    self.instructions[index as usize].leader = true;
                    break;
                }
                let instruction = match reader.fetch(isa, pc) {
                    Ok(instruction) => instruction,
                    Err(cause) => {
                        self.failures.insert(pc, cause);
                        break;
                    }
                };
                if self.instructions.len() == MAX_INSTRUCTIONS {
                    return Err(Cause::Limit { what: "instructions", limit: MAX_INSTRUCTIONS as u64 });
                }
                let effects = isa.effects(&instruction);
                let control =
                    (effects.control || effects.barrier).then(|| probe::control(isa, &instruction, pc)).flatten();
                let barrier = effects.barrier && !matches!(control, Some(Control::Wait { .. }));
                let decoded = Decoded { instruction, pc, control, barrier, leader, is_guess };
                self.instructions.push(decoded);
                slot.into_iter().for_each(|(page, word)| self.pages[page][word] = self.instructions.len() as u32);
                (pc, leader) = (decoded.next_pc(), false);
                let (target, goes_on) = match control {
                    None => continue,
                    Some(Control::Branch { target, conditional }) => (target, conditional),
                    Some(Control::Call { target }) => (target, true),
                    Some(Control::Push { target, .. } | Control::Wait { target }) => (Some(target), true),
                    Some(Control::End { conditional } | Control::Pop { conditional, .. }) => (None, conditional),
                };
                pending.extend(target.into_iter().chain(goes_on.then_some(pc)));
                break;
            }
        }
        Ok(())
    }

    fn add_page(&mut self, page: i64) -> usize {
        *self.page_indices.entry(page).or_insert_with(|| {
            self.pages.push([0; PAGE_WORDS]);
            self.pages.len() - 1
        })
    }

    /// Each run of instructions that follow one another: its distance from the entry point, and its bytes.
    pub fn runs(&self) -> Vec<(i64, u32)> {
        let runs = self.instructions.chunk_by(|first, second| first.next_pc() == second.pc);
        runs.map(extent).collect()
    }

    /// The same, without what may be data.
    pub fn sure_runs(&self) -> Vec<(i64, u32)> {
        let runs = self.instructions.chunk_by(|a, b| a.next_pc() == b.pc && a.is_guess == b.is_guess);
        runs.filter(|run| !run[0].is_guess).map(extent).collect()
    }

    /// The instructions that must stay at their distance from the entry point.
    pub fn fixed(&self) -> &[Decoded] {
        &self.instructions[..self.moving.map_or(self.instructions.len(), |_| self.near)]
    }

    /// The runs of those, with each word that failed to decode.
    pub fn examined_runs(&self) -> Vec<(i64, u32)> {
        let failures = self.failures.iter().filter(|(_, cause)| !matches!(cause, Cause::NoCode { .. }));
        let mut failures: Vec<_> = failures.map(|(pc, _)| (pc.0, 4)).collect();
        failures.sort_unstable();
        let runs = self.fixed().chunk_by(|first, second| first.next_pc() == second.pc);
        runs.map(extent).chain(failures).collect()
    }

    /// The index of the instruction at an explored pc, or why there is none.
    pub(super) fn find(&self, pc: Pc) -> Result<usize, Cause> {
        let failure = || self.failures.get(&pc).cloned().unwrap_or(Cause::UnknownTarget);
        let number = locate(pc).and_then(|(page, word)| Some(self.pages[*self.page_indices.get(&page)?][word]));
        number.and_then(|number| (number as usize).checked_sub(1)).ok_or_else(failure)
    }
}
