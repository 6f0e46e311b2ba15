//! Emits the structured statements.
//!
//! A jump's arguments are *pending* from where it is taken to where its target runs. Each merge on the way joins the
//! arguments that meet there with phis, so the module is in SSA form throughout. Which jump was taken travels the same way.

use rspirv::spirv::{Op as Spv, StorageClass};
use rustc_hash::FxHashMap;

use super::Emitter;
use super::module::{Id, Loop, Scalar};
use super::multiplex::WaveLoop;
use super::structure::Statement;
use crate::ir::{Block, Edge, Exit, FALSE};
use crate::model::{Cause, Value};

/// Stands for the number of the block that the jump goes to. No parameter has this id.
const DESTINATION: Value = FALSE;

/// Parameters with the ids of their arguments, sorted.
type Pending = Vec<(Value, Id)>;

/// Control leaves a SPIR-V block with these pending arguments.
struct Arrival {
    label: Id,
    pending: Pending,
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
    /// What is pending where the second arm starts.
    waiting: Pending,
    arrivals: Vec<Arrival>,
}

/// A loop that is being emitted.
struct OpenLoop {
    header: Block,
    labels: Loop,
    scope: usize,
    breaks: Vec<Arrival>,
    /// Set for the loop that multiplexes waves.
    wave_loop: Option<WaveLoop>,
}

const LABEL_WORDS: usize = 2;

impl Emitter<'_, '_> {
    pub(super) fn statements(&mut self, statements: &[Statement]) -> Result<(), Cause> {
        let unbalanced = || Cause::Internal("the structured program is unbalanced".into());
        let (mut ifs, mut loops) = (Vec::new(), Vec::<OpenLoop>::new());
        // `None` where control does not get.
        let mut current = Some(Pending::new());
        let (mut wave_loop, mut spilled) = (self.open_wave_loop(), FxHashMap::default());
        for &statement in statements {
            current = match (statement, current) {
                (Statement::Else, pending) => {
                    let open = ifs.last_mut().ok_or_else(unbalanced)?;
                    self.close_arm(open, 0, pending);
                    Some(self.open_second_arm(open))
                }
                (Statement::EndIf, pending) => {
                    let mut open = ifs.pop().ok_or_else(unbalanced)?;
                    self.close_arm(&mut open, 1, pending);
                    self.merge(open.merge, open.arrivals)?
                }
                (Statement::EndLoop(exit), pending) => {
                    self.close_loop(loops.pop().ok_or_else(unbalanced)?, pending, exit)?
                }
                (Statement::MayReturn(header), pending) => pending.inspect(|_| self.return_if_spent(header)),
                (_, None) => return Err(unbalanced()),
                (Statement::Run(block), Some(pending)) => {
                    for (param, id) in self.split(pending, block).0 {
                        self.define(param, Scalar::bits_of(self.ir[param].ty), id);
                    }
                    self.block(block)?;
                    if let (Some(origins), Exit::Branch(condition, _)) =
                        (self.ir.origins(), self.program.body.blocks[block].exit)
                    {
                        self.module.mark(origins.of_branch(block, condition));
                    }
                    Some(Pending::new())
                }
                (Statement::Take(from), _) => Some(self.take(from)),
                (Statement::Goto(to), _) => Some(self.destination(to)),
                (Statement::Spill(value), pending) => {
                    let (variable, ty, id) = (self.module.id(), self.type_of(value), self.bits(value));
                    self.module.variable(variable, StorageClass::Private, ty);
                    self.module.statement(Spv::Store, &[variable, id]);
                    spilled.insert(value, variable);
                    pending
                }
                (Statement::Reload(value), pending) => {
                    let scalar = Scalar::bits_of(self.ir[value].ty);
                    let id = self.module.op(Spv::Load, scalar, &[*spilled.get(&value).ok_or_else(unbalanced)?]);
                    self.define(value, scalar, id);
                    pending
                }
                (Statement::If(condition), _) => {
                    let condition = self.operand(condition, Scalar::Bool);
                    ifs.push(self.open_if(condition, Pending::new()));
                    Some(Pending::new())
                }
                (Statement::Guard(block), Some(pending)) => {
                    let condition =
                        self.module.compare(Spv::IEqual, Scalar::U32, pending[0].1, u32::from(block).into());
                    let (own, others) = self.split(pending, block);
                    ifs.push(self.open_if(condition, others));
                    Some(own)
                }
                (Statement::Loop(header), Some(pending)) => {
                    let entering = self.split(pending, header).0;
                    let carried: Vec<_> = entering.iter().map(|&(param, id)| (self.type_of(param), id)).collect();
                    self.heed_faults();
                    let mut wave_loop = wave_loop.take();
                    let labels = match &mut wave_loop {
                        Some(wave_loop) => self.begin_wave(wave_loop, &carried),
                        None => self.module.open_loop(&carried),
                    };
                    let params = entering
                        .iter()
                        .zip(&labels.phis)
                        .map(|(&(key, _), &phi)| (key, self.carried(key, phi)))
                        .collect();
                    loops.push(OpenLoop { header, labels, scope: self.cached.len(), breaks: Vec::new(), wave_loop });
                    Some(params)
                }
                (Statement::Break, Some(pending)) => {
                    let open = loops.last_mut().ok_or_else(unbalanced)?;
                    self.module.statement(Spv::Branch, &[open.labels.merge]);
                    open.breaks.push(Arrival { label: self.module.label, pending });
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

    /// The pending arguments that are for this block, and the rest.
    fn split(&self, pending: Pending, block: Block) -> (Pending, Pending) {
        let is_own = |entry: &(Value, Id)| self.ir[entry.0].block() == Some(block);
        if pending.iter().all(is_own) { (pending, Pending::new()) } else { pending.into_iter().partition(is_own) }
    }

    /// What a jump to this block leaves pending, besides its arguments.
    fn destination(&mut self, to: Block) -> Pending {
        Pending::from_iter(self.tested[to].then(|| (DESTINATION, self.module.word(to.into()))))
    }

    fn take(&mut self, from: Block) -> Pending {
        let (body, live) = (&self.program.body, &self.program.live);
        let Exit::Jump(to) = body.blocks[from].exit else { return Pending::new() };
        let mut pending = self.destination(to);
        pending.reserve(body.arguments(from).len());
        for (param, argument) in (Edge { body, live, from, to }).live_arguments() {
            pending.push((param, self.operand(argument, Scalar::bits_of(self.ir[param].ty))));
        }
        pending
    }

    fn type_of(&mut self, key: Value) -> Id {
        self.module.scalar(if key == DESTINATION { Scalar::U32 } else { Scalar::bits_of(self.ir[key].ty) })
    }

    /// What a loop's body reads for a phi. Mesa 22 bounds a word that comes round a loop by only one arm of a select,
    /// and then multiplies it in 24 bits. It cannot see through two reversals.
    fn carried(&mut self, key: Value, phi: Id) -> Id {
        if !self.memory.host.misjudges_ranges || self.type_of(key) != self.module.scalar(Scalar::U32) {
            return phi;
        }
        let reversed = self.module.op(Spv::BitReverse, Scalar::U32, &[phi]);
        self.module.op(Spv::BitReverse, Scalar::U32, &[reversed])
    }

    /// Opens an if and its first arm.
    fn open_if(&mut self, condition: Id, waiting: Pending) -> OpenIf {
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

    fn open_second_arm(&mut self, open: &mut OpenIf) -> Pending {
        open.arm_start = self.module.code.len();
        self.module.open(self.module.code[open.targets + 1]);
        std::mem::take(&mut open.waiting)
    }

    fn close_arm(&mut self, open: &mut OpenIf, arm: usize, pending: Option<Pending>) {
        self.forget_cached(open.scope);
        let Some(pending) = pending else { return };
        // One empty arm needs no block: the branch can go straight to the merge.
        if self.module.code.len() == open.arm_start + LABEL_WORDS && self.module.code[open.targets] != open.merge {
            self.module.code.truncate(open.arm_start);
            self.module.code[open.targets + arm] = open.merge;
            open.arrivals.push(Arrival { label: open.header, pending });
        } else {
            self.module.statement(Spv::Branch, &[open.merge]);
            open.arrivals.push(Arrival { label: self.module.label, pending });
        }
    }

    /// Pays for a trip. An invocation that cannot pay breaks out to `exit` with zeros, or returns if there is none.
    fn keep_budget(&mut self, header: Block, merge: Id, exit: Option<Block>) -> Option<Arrival> {
        let is_spent = self.pay_for_trip(header)?;
        let [stop, go] = [self.module.id(), self.module.id()];
        self.module.split(is_spent, [stop, go], go);
        self.module.open(stop);
        self.memory.report_endless(&mut self.module, self.ir.nests()[header].pc);
        // No barrier follows a loop that some lanes never leave, unless the shader is resumable.
        let arrival = exit.map(|to| {
            let mut pending = self.destination(to);
            let body = &self.program.body;
            let params = if to < body.blocks.next_id() { body.params(to) } else { &[] };
            for &param in params.iter().filter(|&&param| self.program.live.contains(param)) {
                pending.push((param, self.module.constant(Scalar::bits_of(self.ir[param].ty), 0)));
            }
            Arrival { label: stop, pending }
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
        pending: Option<Pending>,
        exit: Option<Block>,
    ) -> Result<Option<Pending>, Cause> {
        let OpenLoop { header, labels, scope, mut breaks, wave_loop } = open;
        if let Some(pending) = pending {
            breaks.extend(self.keep_budget(header, labels.merge, exit));
            let next = self.split(pending, header).0.into_iter().map(|entry| entry.1);
            match wave_loop {
                Some(wave_loop) => self.end_wave(&wave_loop, next),
                None => self.module.feed_back(&labels, next),
            }
            self.module.statement(Spv::Branch, &[labels.latch]);
        }
        self.forget_cached(scope);
        self.module.open(labels.latch);
        self.module.statement(Spv::Branch, &[labels.header]);
        Ok(self.merge(labels.merge, breaks)?.inspect(|_| self.check_loop_ran(header)))
    }

    fn merge(&mut self, label: Id, mut arrivals: Vec<Arrival>) -> Result<Option<Pending>, Cause> {
        self.module.open(label);
        if arrivals.len() < 2 {
            if arrivals.is_empty() {
                self.module.statement(Spv::Unreachable, &[]);
            }
            return Ok(arrivals.pop().map(|arrival| arrival.pending));
        }
        if arrivals.len() > super::MAX_MERGED_EDGES {
            return Err(Cause::Limit { what: "exits from one loop", limit: super::MAX_MERGED_EDGES as u64 });
        }
        let mut keys: Vec<_> = arrivals.iter().flat_map(|arrival| &arrival.pending).map(|entry| entry.0).collect();
        keys.sort_unstable();
        keys.dedup();
        let (mut joined, mut operands) = (Pending::with_capacity(keys.len()), Vec::new());
        for key in keys {
            let ty = self.type_of(key);
            operands.clear();
            for Arrival { label, pending } in &arrivals {
                let found = pending.binary_search_by_key(&key, |entry| entry.0).ok();
                operands.extend([found.map_or_else(|| self.module.undefined(ty), |index| pending[index].1), *label]);
            }
            let is_same = operands.iter().step_by(2).all(|&id| id == operands[0]);
            joined.push((key, if is_same { operands[0] } else { self.module.typed(Spv::Phi, ty, &operands) }));
            self.check_size()?;
        }
        Ok(Some(joined))
    }
}
