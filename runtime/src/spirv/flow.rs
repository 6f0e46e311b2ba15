//! Emits the structured statements.
//!
//! A jump's arguments are *in flight* from where it is taken to where its target runs. Each merge on the way joins the
//! flights that meet there with phis, so the module is in SSA form throughout. Which jump was taken travels the same way.

use rspirv::spirv::{Op as Spv, StorageClass};
use rustc_hash::FxHashMap;

use super::Emitter;
use super::module::{Id, Loop, Scalar};
use super::turns::Rota;
use crate::error::Cause;
use crate::ir::{Block, Edge, Exit, FALSE};
use crate::machine::Value;
use crate::structure::Statement;

/// Stands for the number of the block that the jump goes to. No parameter has this id.
const DESTINATION: Value = FALSE;

/// Parameters with the ids of their arguments, sorted.
type Flight = Vec<(Value, Id)>;

/// Control leaves a SPIR-V block with this flight.
struct Arrival {
    label: Id,
    flight: Flight,
}

/// An if that is being emitted.
struct OpenIf {
    header: Id,
    merge: Id,
    /// Where the branch's targets lie in the code.
    targets: usize,
    /// Where the current arm's label lies in the code.
    arm_start: usize,
    scope: usize,
    /// The flight that the second arm starts with.
    waiting: Flight,
    arrivals: Vec<Arrival>,
}

/// A loop that is being emitted.
struct OpenLoop {
    header: Block,
    labels: Loop,
    scope: usize,
    breaks: Vec<Arrival>,
    /// Set for the loop in which waves take turns.
    rota: Option<Rota>,
}

const LABEL_WORDS: usize = 2;

impl Emitter<'_, '_> {
    pub(super) fn statements(&mut self, statements: &[Statement]) -> Result<(), Cause> {
        let unbalanced = || Cause::Internal("the structured program is unbalanced".into());
        let (mut ifs, mut loops) = (Vec::new(), Vec::<OpenLoop>::new());
        // `None` where control does not get.
        let mut current = Some(Flight::new());
        let (mut rota, mut spilled) = (self.open_rota(), FxHashMap::default());
        for &statement in statements {
            current = match (statement, current) {
                (Statement::Else, flight) => {
                    let open = ifs.last_mut().ok_or_else(unbalanced)?;
                    self.close_arm(open, 0, flight);
                    Some(self.open_second_arm(open))
                }
                (Statement::EndIf, flight) => {
                    let mut open = ifs.pop().ok_or_else(unbalanced)?;
                    self.close_arm(&mut open, 1, flight);
                    self.merge(open.merge, open.arrivals)?
                }
                (Statement::EndLoop(exit), flight) => {
                    self.close_loop(loops.pop().ok_or_else(unbalanced)?, flight, exit)?
                }
                (Statement::MayReturn(header), flight) => flight.inspect(|_| self.return_if_spent(header)),
                (_, None) => return Err(unbalanced()),
                (Statement::Run(block), Some(flight)) => {
                    for (param, id) in self.split(flight, block).0 {
                        self.define(param, Scalar::bits_of(self.ir[param].ty), id);
                    }
                    self.block(block)?;
                    if let (Some(origins), Exit::Branch(condition, _)) =
                        (&self.ir.origins, self.program.body.blocks[block].exit)
                    {
                        self.module.mark(origins.of_branch(block, condition));
                    }
                    Some(Flight::new())
                }
                (Statement::Take(from), _) => Some(self.take(from)),
                (Statement::Aim(to), _) => Some(self.destination(to)),
                (Statement::Spill(value), flight) => {
                    let (variable, ty, id) = (self.module.id(), self.type_of(value), self.bits(value));
                    self.module.variable(variable, StorageClass::Private, ty);
                    self.module.statement(Spv::Store, &[variable, id]);
                    spilled.insert(value, variable);
                    flight
                }
                (Statement::Reload(value), flight) => {
                    let scalar = Scalar::bits_of(self.ir[value].ty);
                    let id = self.module.op(Spv::Load, scalar, &[*spilled.get(&value).ok_or_else(unbalanced)?]);
                    self.define(value, scalar, id);
                    flight
                }
                (Statement::If(condition), _) => {
                    let condition = self.operand(condition, Scalar::Bool);
                    ifs.push(self.open_if(condition, Flight::new()));
                    Some(Flight::new())
                }
                (Statement::Guard(block), Some(flight)) => {
                    let condition = self.module.compare(Spv::IEqual, Scalar::U32, flight[0].1, block as u64);
                    let (own, others) = self.split(flight, block);
                    ifs.push(self.open_if(condition, others));
                    Some(own)
                }
                (Statement::Loop(header), Some(flight)) => {
                    let entering = self.split(flight, header).0;
                    let carried: Vec<_> = entering.iter().map(|&(param, id)| (self.type_of(param), id)).collect();
                    self.heed_faults();
                    let mut rota = rota.take();
                    let labels = match &mut rota {
                        Some(rota) => self.begin_turn(rota, &carried),
                        None => self.module.open_loop(&carried),
                    };
                    let params = entering
                        .iter()
                        .zip(&labels.phis)
                        .map(|(&(key, _), &phi)| (key, self.carried(key, phi)))
                        .collect();
                    loops.push(OpenLoop { header, labels, scope: self.cached.len(), breaks: Vec::new(), rota });
                    Some(params)
                }
                (Statement::Break, Some(flight)) => {
                    let open = loops.last_mut().ok_or_else(unbalanced)?;
                    self.module.statement(Spv::Branch, &[open.labels.merge]);
                    open.breaks.push(Arrival { label: self.module.label, flight });
                    None
                }
                (Statement::Return, _) => {
                    self.module.statement(Spv::Return, &[]);
                    None
                }
            };
            self.check_size()?;
        }
        current.map_or(Ok(()), |_| Err(unbalanced()))
    }

    /// The part of a flight that is for this block, and the rest.
    fn split(&self, flight: Flight, block: Block) -> (Flight, Flight) {
        let is_own = |entry: &(Value, Id)| self.ir[entry.0].block() == Some(block);
        if flight.iter().all(is_own) { (flight, Flight::new()) } else { flight.into_iter().partition(is_own) }
    }

    /// The flight of a jump to this block, without its arguments.
    fn destination(&mut self, to: Block) -> Flight {
        Flight::from_iter(self.tested[to].then(|| (DESTINATION, self.module.word(to as u32))))
    }

    fn take(&mut self, from: Block) -> Flight {
        let (body, live) = (&self.program.body, &self.program.live);
        let Exit::Jump(to) = body.blocks[from].exit else { return Flight::new() };
        let mut flight = self.destination(to);
        flight.reserve(body.arguments(from).len());
        for (param, argument) in (Edge { body, live, from, to }).live_arguments() {
            flight.push((param, self.operand(argument, Scalar::bits_of(self.ir[param].ty))));
        }
        flight
    }

    fn type_of(&mut self, key: Value) -> Id {
        self.module.scalar(if key == DESTINATION { Scalar::U32 } else { Scalar::bits_of(self.ir[key].ty) })
    }

    /// What a loop's body reads for a phi. Mesa 22 bounds a word that comes round a loop by only one arm of a select,
    /// and then multiplies it in 24 bits. It cannot see through two reversals.
    fn carried(&mut self, key: Value, phi: Id) -> Id {
        if !self.memory.host.unrolls_wrongly || self.type_of(key) != self.module.scalar(Scalar::U32) {
            return phi;
        }
        let reversed = self.module.op(Spv::BitReverse, Scalar::U32, &[phi]);
        self.module.op(Spv::BitReverse, Scalar::U32, &[reversed])
    }

    /// Opens an if and its first arm.
    fn open_if(&mut self, condition: Id, waiting: Flight) -> OpenIf {
        let (header, labels, merge) = (self.module.label, [self.module.id(), self.module.id()], self.module.id());
        self.module.split(condition, labels, merge);
        let arm_start = self.module.code.len();
        self.module.open(labels[0]);
        OpenIf {
            header,
            merge,
            targets: arm_start - 2,
            arm_start,
            scope: self.cached.len(),
            waiting,
            arrivals: Vec::new(),
        }
    }

    fn open_second_arm(&mut self, open: &mut OpenIf) -> Flight {
        open.arm_start = self.module.code.len();
        self.module.open(self.module.code[open.targets + 1]);
        std::mem::take(&mut open.waiting)
    }

    fn close_arm(&mut self, open: &mut OpenIf, arm: usize, flight: Option<Flight>) {
        self.forget_cached(open.scope);
        let Some(flight) = flight else { return };
        // One empty arm needs no block: the branch can go straight to the merge.
        if self.module.code.len() == open.arm_start + LABEL_WORDS && self.module.code[open.targets] != open.merge {
            self.module.code.truncate(open.arm_start);
            self.module.code[open.targets + arm] = open.merge;
            open.arrivals.push(Arrival { label: open.header, flight });
        } else {
            self.module.statement(Spv::Branch, &[open.merge]);
            open.arrivals.push(Arrival { label: self.module.label, flight });
        }
    }

    /// Pays for a trip. An invocation that cannot pay breaks out to `exit` with zeros, or returns if there is none.
    fn keep_budget(&mut self, header: Block, merge: Id, exit: Option<Block>) -> Option<Arrival> {
        let is_spent = self.pay_for_trip(header)?;
        let [stop, go] = [self.module.id(), self.module.id()];
        self.module.split(is_spent, [stop, go], go);
        self.module.open(stop);
        self.memory.report_endless(&mut self.module, self.ir.nests[header].pc);
        // No barrier follows a loop that some lanes never leave, unless the shader is resumable.
        let arrival = exit.map(|to| {
            let mut flight = self.destination(to);
            let body = &self.program.body;
            let params = if to < body.blocks.len() { body.params(to) } else { &[] };
            for &param in params.iter().filter(|&&param| self.program.live.contains(param)) {
                flight.push((param, self.module.constant(Scalar::bits_of(self.ir[param].ty), 0)));
            }
            Arrival { label: stop, flight }
        });
        match arrival {
            Some(_) => self.module.statement(Spv::Branch, &[merge]),
            None => self.module.statement(Spv::Return, &[]),
        }
        self.module.open(go);
        arrival
    }

    fn close_loop(
        &mut self,
        open: OpenLoop,
        flight: Option<Flight>,
        exit: Option<Block>,
    ) -> Result<Option<Flight>, Cause> {
        let OpenLoop { header, labels, scope, mut breaks, rota } = open;
        if let Some(flight) = flight {
            breaks.extend(self.keep_budget(header, labels.merge, exit));
            let next = self.split(flight, header).0.into_iter().map(|entry| entry.1);
            match rota {
                Some(rota) => self.end_turn(&rota, next),
                None => self.module.feed_back(&labels, next),
            }
            self.module.statement(Spv::Branch, &[labels.latch]);
        }
        self.forget_cached(scope);
        self.module.open(labels.latch);
        self.module.statement(Spv::Branch, &[labels.header]);
        Ok(self.merge(labels.merge, breaks)?.inspect(|_| self.check_loop_ran(header)))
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
