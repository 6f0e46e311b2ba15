//! Turns the values that indirect jumps may have into the targets of the next graph.

use rustc_hash::FxHashSet;

use super::formula::{Finding, Formulas};
use super::pointers::Pointers;
use super::targets::possible_values;
use super::{CallSite, Graph, MAX_WORK, Recovery, Work};
use crate::ir::{Block, Body, Ir};
use crate::isa::probe::{self, Control};
use crate::model::{Cause, Error, Pc, Value};
use crate::planning::Preview;

/// A guess at a function is dropped unless it can start, and decodes up to an instruction that moves control.
const TRIED_INSTRUCTIONS: usize = 1 << 13;
/// The most guesses of a jump that lead nowhere, and that the plan watches in case they come to.
const MAX_IDLE_GUESSES: usize = 64;

/// What has been found for one jump.
struct Found {
    formulas: Vec<(Value, Finding)>,
    targets: Vec<Pc>,
    /// Its target has no other formula.
    is_complete: bool,
    /// And each leads to code.
    is_sure: bool,
}

/// A reachable indirect jump, with its block and its target.
pub(crate) type Jump = (CallSite, Block, Value);

impl Recovery<'_> {
    /// The proposed targets of each indirect jump, in a fixed order.
    pub fn proposals(&self) -> Vec<((super::ContextId, Pc), &[Pc])> {
        let mut proposals: Vec<_> =
            self.targets.iter().map(|(site, pcs)| ((site.context, site.pc), &pcs[..])).collect();
        proposals.sort_unstable();
        proposals
    }

    /// Where a jump goes if it is a return, sorted.
    pub(super) fn expected_returns(&self, site: CallSite) -> Vec<Pc> {
        let control = self.code.find(site.pc).ok().and_then(|index| self.code.instructions[index].control);
        // Where lanes branch one by one, a return pops a token. A jump is taken for one only until more is known.
        let recursive = if self.isa.branches_per_lane() { &[] } else { self.contexts.recursive_calls(site.context) };
        let calls = self.contexts.open_calls(site.context).take(1).chain(recursive.iter().copied());
        let mut links: Vec<_> =
            calls.map(|call| call.link).filter(|_| matches!(control, Some(Control::Branch { .. }))).collect();
        links.sort_unstable();
        links
    }

    /// Proposes targets for the jumps of a lifted graph, and adds the steps that it takes to `work`.
    /// With `keep`, earlier proposals stay. Returns whether the graph must be built again.
    pub fn propose(
        &mut self,
        (ir, preview): (&mut Ir, &mut Preview<'_>),
        (graph, body, jumps): (&Graph, &Body, &[Jump]),
        work: &mut usize,
        keep: bool,
    ) -> Result<bool, Error> {
        let (mut formulas, mut lists) = (Formulas::new(ir, preview), Vec::with_capacity(jumps.len()));
        for &jump in jumps {
            lists.push(self.derive(&mut formulas, body, jump, work)?);
        }
        if lists.iter().any(|found| !found.is_sure) {
            let (mut pointers, links) = (Pointers::new(&mut formulas, body), self.contexts.links());
            for (&jump, found) in jumps.iter().zip(&mut lists).filter(|(_, found)| !found.is_sure) {
                self.guess(&mut pointers, jump, |pc| links.contains(&pc), found, work)?;
            }
        }
        let mut changed = false;
        for (&(site, _, target), found) in jumps.iter().zip(lists) {
            let (mut targets, expected) = (found.targets, self.expected_returns(site));
            let before = self.targets.remove(&site).or_else(|| (!expected.is_empty()).then(|| expected.clone()));
            targets.extend(expected.iter().filter(|_| !found.is_complete && !self.isa.branches_per_lane()));
            targets.extend(before.iter().flatten().filter(|_| keep));
            targets.sort_unstable();
            targets.dedup();
            changed |= before.as_ref() != Some(&targets);
            // The module is specialised on a planned target.
            if !changed && !formulas.ir[target].is_planned() {
                found.formulas.into_iter().for_each(|(formula, finding)| formulas.watch(formula, finding, &targets));
            }
            self.targets.insert(site, targets);
        }
        if self.callees_move {
            let moving = jumps.iter().find_map(|&jump| self.watch_moving(&mut formulas, jump));
            changed |= std::mem::replace(&mut self.code.moving, moving) != moving;
        }
        for (block, _) in body.reached() {
            if let Work::Refuse(_, Cause::NoCode { address }) = graph.nodes[block].work {
                formulas.await_code(formulas.place(address));
            }
        }
        self.guards = formulas.finish();
        Ok(changed)
    }

    fn derive(
        &mut self,
        formulas: &mut Formulas<'_, '_>,
        body: &Body,
        (site, block, target): Jump,
        work: &mut usize,
    ) -> Result<Found, Error> {
        let is_code = |pc| self.code.find(pc).is_ok() || self.dispatch.fetch(self.isa, pc).is_ok();
        let (found, is_complete) = possible_values(formulas, body, (site.pc, block, target), is_code, work);
        self.check_work(site, *work)?;
        let (mut targets, mut relative) = (Vec::with_capacity(found.len()), FxHashSet::default());
        for &(formula, finding) in &found {
            let pc = formulas.address(formula).map(|address| formulas.place(address));
            targets.extend(pc.filter(|&pc| finding == Finding::Derived || pc > site.pc && is_code(pc)));
            relative.extend(pc.filter(|_| formulas.origin(formula).entry));
        }
        // A table's index is often known only roughly. If some targets are code, those that are not are not meant.
        let count = targets.iter().filter(|&&pc| is_code(pc)).count();
        let is_sure = is_complete && count == targets.len() || formulas.ir[target].is_planned();
        targets.retain(|&pc| count == 0 || is_code(pc));
        // A pointer to data may share the target's register, on a path that never jumps.
        let may_be_data = |pc| !formulas.ir[target].is_planned() && !relative.contains(&pc);
        targets.iter().try_for_each(|&pc| self.code.explore(self.isa, self.dispatch, pc, may_be_data(pc)))?;
        Ok(Found { formulas: found, targets, is_complete, is_sure })
    }

    fn guess(
        &mut self,
        pointers: &mut Pointers<'_, '_, '_>,
        (site, _, target): Jump,
        is_link: impl Fn(Pc) -> bool,
        found: &mut Found,
        work: &mut usize,
    ) -> Result<(), Error> {
        let (mut candidates, expected) = (pointers.candidates(target), self.expected_returns(site));
        let is_return = candidates.iter().any(|&formula| {
            let address = pointers.formulas.address(formula).filter(|_| !self.isa.branches_per_lane());
            address.is_some_and(|address| expected.binary_search(&pointers.formulas.place(address)).is_ok())
        });
        if !is_return {
            candidates.extend(pointers.table_entries());
        }
        *work += std::mem::take(&mut pointers.steps) + candidates.len() / 8;
        self.check_work(site, *work)?;
        if is_return {
            return Ok(());
        }
        let (mut mapped, mut idle) = (Vec::new(), Vec::new());
        for formula in candidates {
            match pointers.formulas.address(formula) {
                Some(at) if pointers.is_mapped(formula) => mapped.push((pointers.formulas.place(at), formula)),
                _ => idle.extend(pointers.formulas.origin(formula).data.then_some(formula)),
            }
        }
        mapped.sort_unstable();
        let derived = found.targets.len();
        for alike in mapped.chunk_by(|a, b| a.0 == b.0) {
            let pc = alike[0].0;
            if !is_link(pc) && self.looks_like_code(pc, work) {
                self.code.explore(self.isa, self.dispatch, pc, true)?;
                found.targets.push(pc);
                found.formulas.extend(alike.iter().map(|guess| (guess.1, Finding::Guessed)));
            }
        }
        if found.targets.len() > derived {
            found.targets.retain(|&pc| self.code.find(pc).is_ok());
        }
        found.formulas.extend(idle.into_iter().take(MAX_IDLE_GUESSES).map(|formula| (formula, Finding::Guessed)));
        Ok(())
    }

    fn check_work(&self, site: CallSite, work: usize) -> Result<(), Error> {
        let cause = Cause::Limit { what: "steps to find jump targets", limit: MAX_WORK as u64 };
        if work > MAX_WORK { Err(self.dispatch.error_at(self.isa, site.pc, cause)) } else { Ok(()) }
    }

    fn looks_like_code(&self, mut pc: Pc, work: &mut usize) -> bool {
        // No function starts at the entry point, or where other code only falls through.
        if let Ok(index) = self.code.find(pc) {
            return index != 0 && self.code.instructions[index].leader;
        }
        let mut reader = self.dispatch.code_reader();
        for tried in 0..TRIED_INSTRUCTIONS.min(MAX_WORK.saturating_sub(*work)) {
            *work += 1;
            let Ok(instruction) = reader.fetch(self.isa, pc) else { break };
            if tried == 0 && probe::fails(self.isa, &instruction, pc) {
                break;
            } else if self.isa.effects(&instruction).control {
                return true;
            }
            pc.0 += 4 * i64::from(instruction.length);
        }
        false
    }
}
