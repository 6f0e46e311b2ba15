//! Emits the structured statements.
//!
//! A jump's arguments are *in flight* from where it is taken to where its target runs. Each merge on the way joins the
//! flights that meet there with phis, so the module is in SSA form throughout. Which jump was taken travels the same way.

use rspirv::spirv::Op as Spv;

use super::Emitter;
use super::module::{Id, Scalar};
use crate::error::Cause;
use crate::ir::{Block, Edge, Exit, FALSE};
use crate::machine::Value;
use crate::structure::Statement;

/// Stands for the number of the block that the jump goes to. No parameter has this id.
const DESTINATION: Value = FALSE;

/// Parameters with the ids of their arguments, sorted.
type Flight = Vec<(Value, Id)>;

/// Control leaves a SPIR-V block with this flight.
pub(super) struct Arrival {
    label: Id,
    flight: Flight,
}

impl Emitter<'_, '_> {
    /// Returns the flight at the end, or `None` if control does not get there.
    pub(super) fn statements(&mut self, statements: &[Statement], mut flight: Flight) -> Result<Option<Flight>, Cause> {
        for statement in statements {
            let next = match *statement {
                Statement::Run(block) => {
                    for &(param, id) in flight.iter().filter(|entry| self.ir[entry.0].block() == Some(block)) {
                        self.define(param, Scalar::bits_of(self.ir[param].ty), id);
                    }
                    self.block(block)?;
                    Some(Flight::new())
                }
                Statement::Take(from) => Some(self.take(from)),
                Statement::If(condition, [ref taken, ref other]) => {
                    let condition = self.operand(condition, Scalar::Bool);
                    self.branch(condition, [(taken, Flight::new()), (other, Flight::new())])?
                }
                Statement::Guard(block, ref body) => {
                    let condition = self.goes_to(&flight, block);
                    let (own, rest) = flight.into_iter().partition(|entry| self.ir[entry.0].block() == Some(block));
                    self.branch(condition, [(body, own), (&[], rest)])?
                }
                Statement::Loop(header, ref body) => self.the_loop(header, body, &flight)?,
                Statement::BreakUnless(header) => {
                    let condition = self.goes_to(&flight, header);
                    let (own, rest) = flight.into_iter().partition(|entry| self.ir[entry.0].block() == Some(header));
                    self.branch(condition, [(&[], own), (&[Statement::Break], rest)])?
                }
                Statement::Break => {
                    if let Some((merge, breaks)) = self.loops.last_mut() {
                        self.module.statement(Spv::Branch, &[*merge]);
                        breaks.push(Arrival { label: self.module.label, flight });
                    }
                    None
                }
                Statement::Return => {
                    self.module.statement(Spv::Return, &[]);
                    None
                }
            };
            let Some(next) = next else { return Ok(None) };
            flight = next;
            self.check_size()?;
        }
        Ok(Some(flight))
    }

    fn take(&mut self, from: Block) -> Flight {
        let (body, live) = (&self.program.body, &self.program.live);
        let Exit::Jump(to) = body.blocks[from].exit else { return Flight::new() };
        let mut flight = Flight::from_iter(self.tested[to].then(|| (DESTINATION, self.module.word(to as u32))));
        for (param, argument) in (Edge { body, live, from, to }).live_arguments() {
            flight.push((param, self.operand(argument, Scalar::bits_of(self.ir[param].ty))));
        }
        flight
    }

    fn goes_to(&mut self, flight: &Flight, block: Block) -> Id {
        self.module.compare(Spv::IEqual, Scalar::U32, flight[0].1, block as u64)
    }

    fn type_of(&mut self, key: Value) -> Id {
        self.module.scalar(if key == DESTINATION { Scalar::U32 } else { Scalar::bits_of(self.ir[key].ty) })
    }

    fn branch(&mut self, condition: Id, arms: [(&[Statement], Flight); 2]) -> Result<Option<Flight>, Cause> {
        let (header, labels, merge) = (self.module.label, [self.module.id(), self.module.id()], self.module.id());
        self.module.split(condition, labels, merge);
        let targets = self.module.code.len() - 2;
        let (mut arrivals, mut may_skip) = (Vec::new(), true);
        for (arm, (statements, flight)) in arms.into_iter().enumerate() {
            let (start, scope) = (self.module.code.len(), self.cached.len());
            self.module.open(labels[arm]);
            let is_empty_at = self.module.code.len();
            let flight = self.statements(statements, flight)?;
            self.forget_cached(scope);
            let Some(flight) = flight else { continue };
            if self.module.code.len() == is_empty_at && std::mem::take(&mut may_skip) {
                self.module.code.truncate(start);
                self.module.code[targets + arm] = merge;
                arrivals.push(Arrival { label: header, flight });
            } else {
                self.module.statement(Spv::Branch, &[merge]);
                arrivals.push(Arrival { label: self.module.label, flight });
            }
        }
        self.merge(merge, arrivals)
    }

    fn the_loop(&mut self, header: Block, body: &[Statement], flight: &Flight) -> Result<Option<Flight>, Cause> {
        let own = |flight: &Flight, emitter: &Self| -> Flight {
            flight.iter().copied().filter(|entry| emitter.ir[entry.0].block() == Some(header)).collect()
        };
        let entering = own(flight, self);
        let carried: Vec<_> = entering.iter().map(|&(param, id)| (self.type_of(param), id)).collect();
        let (the_loop, scope) = (self.module.open_loop(&carried), self.cached.len());
        self.loops.push((the_loop.merge, Vec::new()));
        let params = entering.iter().map(|entry| entry.0).zip(the_loop.phis.iter().copied());
        if let Some(flight) = self.statements(body, params.collect())? {
            self.module.feed_back(&the_loop, own(&flight, self).into_iter().map(|entry| entry.1));
            self.module.statement(Spv::Branch, &[the_loop.latch]);
        }
        self.forget_cached(scope);
        self.module.open(the_loop.latch);
        self.module.statement(Spv::Branch, &[the_loop.header]);
        let breaks = self.loops.pop().map(|(_, breaks)| breaks).unwrap_or_default();
        self.merge(the_loop.merge, breaks)
    }

    fn merge(&mut self, label: Id, mut arrivals: Vec<Arrival>) -> Result<Option<Flight>, Cause> {
        self.module.open(label);
        if arrivals.len() < 2 {
            if arrivals.is_empty() {
                self.module.statement(Spv::Unreachable, &[]);
            }
            return Ok(arrivals.pop().map(|arrival| arrival.flight));
        }
        if arrivals.len() > super::MAX_MERGED_EDGES {
            return Err(Cause::Limit { what: "exits from one loop", limit: super::MAX_MERGED_EDGES as u64 });
        }
        let mut keys: Vec<_> = arrivals.iter().flat_map(|arrival| &arrival.flight).map(|entry| entry.0).collect();
        keys.sort_unstable();
        keys.dedup();
        let (mut joined, mut operands) = (Flight::with_capacity(keys.len()), Vec::new());
        for key in keys {
            let ty = self.type_of(key);
            operands.clear();
            for Arrival { label, flight } in &arrivals {
                let found = flight.binary_search_by_key(&key, |entry| entry.0).ok();
                operands.extend([found.map_or_else(|| self.module.undefined(ty), |index| flight[index].1), *label]);
            }
            let is_same = operands.iter().step_by(2).all(|&id| id == operands[0]);
            joined.push((key, if is_same { operands[0] } else { self.module.typed(Spv::Phi, ty, &operands) }));
            self.check_size()?;
        }
        Ok(Some(joined))
    }
}
