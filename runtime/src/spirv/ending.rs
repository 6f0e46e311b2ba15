//! What an invocation does after the guest's code, so that no fault goes unseen.
//!
//! A host drops what a pixel's helpers write, so the rest of their quad makes their reports for them.
//!
//! Lavapipe 22 counts the trips of all loops together, and past its limit runs each loop once. A short loop at the end
//! shows whether that has happened.
//!
//! Both need the invocation, so a pixel that is discarded waits until they are done.

use rspirv::spirv::{Capability, Op as Spv, Scope, StorageClass};

use super::Emitter;
use super::memory::paging::Routine;
use super::memory::{Memory, Storage, relaxed};
use super::module::Scalar::{Bool, U32, U64};
use super::module::{Id, Module};
use crate::analysis::quads::needs_quad;
use crate::ir::{Block, Ir, Kind, Place, Program};
use crate::model::{BindingKind, FaultKind, Pc};

/// Too many for a driver to peel off.
const PROBE_TRIPS: u64 = 4;

#[derive(Default)]
pub(super) struct Ending {
    /// Whether what a helper meets could matter to another pixel, or to memory.
    pub relays: bool,
    /// For each routine that reports, private words with the arguments of its first call. The first is 0 until then.
    reports: Vec<(Routine, Vec<Id>)>,
    /// A private word that is not 0 in a pixel that is to be discarded.
    discarded: Option<Id>,
}

impl Ending {
    pub fn new(ir: &Ir, Program { live, .. }: &Program, has_quads: bool, has_budget: bool) -> Self {
        let may_fault = |value| {
            matches!(ir[value].kind, Kind::Fault(_) | Kind::Miss)
                || ir.memory_op(value).is_some_and(|op| op.place == Place::Paged)
        };
        let is_seen = |value| {
            matches!(ir[value].kind, Kind::Subgroup(_))
                || needs_quad(ir, value)
                || ir.memory_op(value).is_some_and(|op| op.writes() && op.place != Place::Private)
        };
        let relays = ir.stage().has_quads()
            && has_quads
            && (has_budget || live.non_arithmetic().any(may_fault))
            && live.non_arithmetic().any(is_seen);
        Self { relays, ..Self::default() }
    }
}

fn private_word(module: &mut Module) -> Id {
    let (variable, word) = (module.id(), module.scalar(U32));
    module.variable(variable, StorageClass::Private, word);
    variable
}

/// The first row of words in the quad that does not start with 0, if there is one. An invocation prefers its own.
fn from_quad(module: &mut Module, own: &[Id]) -> Vec<Id> {
    module.require(Capability::GroupNonUniformQuad);
    let scope = module.scope(Scope::Subgroup);
    [0, 1].into_iter().fold(own.to_vec(), |row, direction| {
        let (direction, is_empty) = (module.word(direction), module.compare(Spv::IEqual, U32, row[0], 0));
        let choose = |word| {
            let theirs = module.op(Spv::GroupNonUniformQuadSwap, U32, &[scope, word, direction]);
            module.op(Spv::Select, U32, &[is_empty, theirs, word])
        };
        row.into_iter().map(choose).collect()
    })
}

impl Memory<'_> {
    /// Starts a routine that reports, by keeping its arguments for the quad.
    pub(super) fn keep_for_quad(&mut self, module: &mut Module, routine: Routine, arguments: &[Id]) {
        let words = match (routine, arguments) {
            // In lavapipe 22 a helper reads zeros from the page table, so its reports are false.
            _ if !self.ending.relays || self.host.cuts_loops_short => return,
            (Routine::Report, &[kind, pc, address]) => {
                [&[kind][..], &module.halves(pc, [0, 1]), &module.halves(address, [0, 1])].concat()
            }
            (Routine::Miss, key) => key.to_vec(),
            _ => return,
        };
        let homes = Vec::from_iter(words.iter().map(|_| private_word(module)));
        let earlier = module.op(Spv::Load, U32, &[homes[0]]);
        let is_first = module.compare(Spv::IEqual, U32, earlier, 0);
        module.when(Some(is_first), |module| {
            homes.iter().zip(words).for_each(|(&home, word)| module.statement(Spv::Store, &[home, word]));
        });
        self.ending.reports.push((routine, homes));
    }

    /// Makes a report again, for whichever invocation of the quad has one. Making it twice changes nothing.
    fn relay(&mut self, module: &mut Module, routine: Routine, homes: &[Id]) {
        let own = Vec::from_iter(homes.iter().map(|&home| module.op(Spv::Load, U32, &[home])));
        let first = from_quad(module, &own[..1])[0];
        let has_report = module.compare(Spv::INotEqual, U32, first, 0);
        module.when(Some(has_report), |module| {
            let mut arguments = from_quad(module, &own);
            if let (Routine::Report, &[kind, a, b, c, d]) = (routine, &arguments[..]) {
                arguments = vec![kind, module.pack(a, b), module.pack(c, d)];
            }
            self.call(module, routine, &arguments);
        });
    }

    /// Reports a fault if the driver no longer lets a loop go round. It replaces the kind of an earlier fault, which a
    /// lookup that was cut short may have caused.
    fn probe_loops(&mut self, module: &mut Module, pc: Pc) {
        let kind = self.word_at(module, Storage::Buffer(BindingKind::Faults), 0);
        // The driver cannot know the count, so it cannot unroll the loop.
        let unknown = relaxed(module, Spv::AtomicLoad, kind, &[]);
        let unknown = module.op_with(Spv::ShiftRightLogical, U32, unknown, 31);
        let count = module.op_with(Spv::IAdd, U32, unknown, PROBE_TRIPS);
        let start = (module.scalar(U32), module.word(0));
        let [trips] = module.repeat([start], |module, [trips]| {
            let trips = module.op_with(Spv::IAdd, U32, trips, 1);
            ([trips], module.op(Spv::ULessThan, Bool, &[trips, count]))
        });
        let is_cut = module.compare(Spv::ULessThan, U32, trips, PROBE_TRIPS);
        module.when(Some(is_cut), |module| {
            let code = module.word(FaultKind::LoopsCut as u32);
            let [pc, address] = [pc.0 as u64, 0].map(|bits| module.constant(U64, bits));
            self.call(module, Routine::Report, &[code, pc, address]);
            relaxed(module, Spv::AtomicExchange, kind, &[code]);
        });
    }

    /// Ends the block by discarding the pixel, now or once the guest's function has returned. In that case control goes
    /// on to `rest`, since a driver would nest a run of returns.
    pub(super) fn discard(&mut self, module: &mut Module, rest: Id) {
        if !self.ending.relays && !self.host.cuts_loops_short {
            return module.statement(Spv::Kill, &[]);
        }
        let (flag, one) = (*self.ending.discarded.get_or_insert_with(|| private_word(module)), module.word(1));
        module.statement(Spv::Store, &[flag, one]);
        module.statement(Spv::Branch, &[rest]);
    }
}

impl Emitter<'_, '_> {
    /// Comes after the loop of `header`, so that the fault names it if it was cut short.
    pub(super) fn check_loop_ran(&mut self, header: Block) {
        let nest = &self.ir.nests()[header];
        if self.memory.host.cuts_loops_short && nest.outer.is_none() {
            self.memory.probe_loops(&mut self.module, nest.pc);
        }
    }

    /// The entry point: `guest` itself, unless something has to follow it.
    pub(super) fn entry_point(&mut self, guest: Id) -> Id {
        let Self { module, memory, .. } = self;
        let probes = memory.host.cuts_loops_short && module.has_loops;
        if !probes && memory.ending.reports.is_empty() && memory.ending.discarded.is_none() {
            return guest;
        }
        let Ending { reports, discarded, .. } = std::mem::take(&mut memory.ending);
        let (void, zero) = (module.shared_type(Spv::TypeVoid, &[]), module.word(0));
        let (suspended, main, _) = module.open_function(void, &[]);
        for &home in reports.iter().flat_map(|report| &report.1).chain(&discarded) {
            module.statement(Spv::Store, &[home, zero]);
        }
        module.typed(Spv::FunctionCall, void, &[guest]);
        reports.iter().for_each(|(routine, homes)| memory.relay(module, *routine, homes));
        if probes {
            memory.probe_loops(module, Pc(0));
        }
        if let Some(flag) = discarded {
            let flag = module.op(Spv::Load, U32, &[flag]);
            let (is_discarded, [discard, rest]) =
                (module.compare(Spv::INotEqual, U32, flag, 0), [module.id(), module.id()]);
            module.split(is_discarded, [discard, rest], rest);
            module.open(discard);
            module.statement(Spv::Kill, &[]);
            module.open(rest);
        }
        module.statement(Spv::Return, &[]);
        module.close_function(suspended);
        main
    }
}
