//! Emits a block's values.

use std::iter::Peekable;

use rspirv::spirv::{BuiltIn, Capability, GroupOperation, Op as Spv, Scope};
use smallvec::SmallVec;

use super::faults::are_due;
use super::memory::outlined::MAX_COPIES;
use super::memory::paging::Routine;
use super::module::{Id, Scalar};
use super::primitives::{scalar_of, shift_count};
use super::{Emitted, Emitter};
use crate::ir::{Action, Block, Kind, MemoryOp, OutputOp, Place, Reach, SubgroupOp, TRUE, UnitOp};
use crate::model::groups::DrawWord;
use crate::model::{Cause, Input, Value};
use crate::{Class, Op, Type};

impl Emitter<'_, '_> {
    #[inline]
    pub(super) fn define(&mut self, value: Value, scalar: Scalar, id: Id) {
        self.emitted[value] = Emitted { id, scalar, cast: 0 };
    }

    /// The value as `scalar`. A parameter or a cast is emitted at its first use, and serves the rest of that scope.
    #[inline(always)]
    pub(super) fn operand(&mut self, value: Value, scalar: Scalar) -> Id {
        match self.emitted[value] {
            Emitted { id: id @ 1.., scalar: own, .. } if own == scalar => id,
            Emitted { cast: id @ 1.., .. } => id,
            _ => self.materialise(value, scalar),
        }
    }

    #[inline(never)]
    fn materialise(&mut self, value: Value, scalar: Scalar) -> Id {
        if let Some(bits) = self.ir.as_constant(value) {
            let id = self.module.constant(scalar, bits);
            self.define(value, scalar, id);
            return id;
        }
        self.cached.push(value);
        if self.emitted[value].id == 0 {
            let ty = self.ir[value].ty;
            let id = self.parameter(value, ty);
            self.define(value, Scalar::bits_of(ty), id);
            return self.operand(value, scalar);
        }
        let cast = self.module.op(Spv::Bitcast, scalar, &[self.emitted[value].id]);
        self.emitted[value].cast = cast;
        cast
    }

    /// Forgets the parameters and casts that were emitted since `cached` had this length.
    pub(super) fn forget_cached(&mut self, length: usize) {
        for value in self.cached.drain(length..).rev() {
            let emitted = &mut self.emitted[value];
            *(if emitted.cast != 0 { &mut emitted.cast } else { &mut emitted.id }) = 0;
        }
    }

    fn parameter_word(&mut self, slot: u32) -> Id {
        let start = self.module.code.len();
        let word = self.parameters.load(&mut self.module, slot);
        if let Some(early) = self.early_loads.as_mut().filter(|_| self.parameters.is_buffered(slot)) {
            early.extend(self.module.code.drain(start..));
        }
        word
    }

    fn parameter(&mut self, value: Value, ty: Type) -> Id {
        let slot = self.plan.slot(value);
        let low = self.parameter_word(slot);
        match ty {
            Type::Bool => self.module.compare(Spv::INotEqual, Scalar::U32, low, 0),
            Type::B32 => low,
            Type::B64 => {
                let high = self.parameter_word(slot + 1);
                self.module.pack(low, high)
            }
        }
    }

    #[inline]
    pub(super) fn bits(&mut self, value: Value) -> Id {
        self.operand(value, Scalar::bits_of(self.ir[value].ty))
    }

    pub(super) fn condition(&mut self, when: Value) -> Option<Id> {
        (when != TRUE).then(|| self.bits(when))
    }

    pub(super) fn block(&mut self, block: Block) -> Result<(), Cause> {
        let (ir, program) = (self.ir, self.program);
        let mut values = program.live.values(block).peekable();
        let (mut results, mut faults) = ([0; 4], Vec::new());
        while let Some(value) = values.next() {
            if are_due(ir, &faults, value) {
                self.report(&mut faults);
            }
            let inst = &ir[value];
            if let Some(origins) = ir.origins().filter(|_| !inst.is_param()) {
                self.module.mark(origins.of(value));
            }
            let [a, b, _] = inst.operands;
            let id = match inst.kind {
                Kind::Param | Kind::List => continue,
                Kind::Find => {
                    let key = self.key(a, b);
                    self.memory.call(&mut self.module, Routine::Find, &key)
                }
                Kind::Fault(_) | Kind::Miss => {
                    faults.push(value);
                    continue;
                }
                Kind::Memory(index) if let Some(unit) = ir.unit_op(&ir.memory[index]) => {
                    results = match unit {
                        UnitOp::Image(image) => self.image_access(&ir.memory[index], image),
                        UnitOp::Ray(fields) => self.trace_ray(&ir.memory[index], *fields),
                    };
                    continue;
                }
                Kind::Op(Op::LaneBit) => self.lane_bit(a, b)?,
                Kind::Op(_) if self.floats.rare.defers(value) => continue,
                Kind::Op(op) if self.floats.runs.holds(value) => {
                    self.in_run(value, op)?;
                    continue;
                }
                Kind::Op(op) if let Some(plain) = self.floats.plain_single(ir, op, inst) => {
                    self.arithmetic(value, plain, &inst.operands);
                    continue;
                }
                Kind::Op(op) => {
                    self.primitive(value, op)?;
                    continue;
                }
                Kind::Memory(index) => {
                    let op = &ir.memory[index];
                    let is_plain_store = |op: &MemoryOp| {
                        op.action == Action::Store && !matches!(op.place, Place::Paged | Place::Unit(_))
                    };
                    if op.is_outlined() {
                        self.outlined_run(op, &mut values);
                    } else if is_plain_store(op) {
                        let shares_branch = |&v: &Value| {
                            ir.memory_op(v).is_some_and(|next| is_plain_store(next) && next.when == op.when)
                        };
                        let others = std::iter::from_fn(|| ir.memory_op(values.next_if(shares_branch)?));
                        self.stores(op.when, std::iter::once(op).chain(others));
                    } else {
                        let (when, offset) = (self.condition(op.when), self.bits(op.offset));
                        results = self.memory.load(&mut self.module, op, when, offset);
                    }
                    continue;
                }
                Kind::Element(element) => results[usize::from(element)],
                Kind::Input(input @ (Input::Stage(..) | Input::Interpolated(..))) => {
                    let (scalar, id) = self.ports.load(&mut self.module, &mut self.memory, input)?;
                    self.define(value, scalar, id);
                    continue;
                }
                Kind::InputAt(_) | Kind::InterpolateAt(..) | Kind::Subgroup(SubgroupOp::Derivative(_)) => {
                    let id = self.computed_input(inst.kind, [a, b]);
                    self.define(value, Scalar::F32, id);
                    continue;
                }
                Kind::Output(OutputOp::Load(slot)) => self.load_output(slot, None),
                Kind::Output(OutputOp::LoadAt(slot)) => self.load_output(slot, Some(b)),
                Kind::Output(OutputOp::Store(_)) => {
                    let is_alike = |next: &Value| {
                        matches!(ir[*next].kind, Kind::Output(OutputOp::Store(_))) && ir[*next].operands[0] == a
                    };
                    self.store_outputs(
                        a,
                        std::iter::once(value).chain(std::iter::from_fn(|| values.next_if(is_alike))),
                    );
                    continue;
                }
                Kind::Output(export @ (OutputOp::StoreOfLane(..) | OutputOp::Counts)) => {
                    self.keep_export(export, a, b);
                    continue;
                }
                Kind::Output(OutputOp::Discard) => {
                    self.mark_discarded(a);
                    continue;
                }
                Kind::Output(OutputOp::Keep) => {
                    self.discard_unless(a);
                    continue;
                }
                Kind::Output(op) => {
                    self.stage_effect(op, a, block);
                    continue;
                }
                Kind::Input(Input::LaneIndex) if !ir.stage().fills_waves() => self.lane_in_quad(),
                Kind::Input(input) => self.input(input)?,
                Kind::Subgroup(op) => self.subgroup_op(op, a, b),
                Kind::Rendezvous => self.rendezvous(a, b),
                Kind::AnyInGroup => self.any_in_group(a, b),
                Kind::Paused => self.some_wave_paused(),
                Kind::Spend => self.spend(block),
                Kind::Barrier if a == TRUE => {
                    self.memory.local_barrier(&mut self.module);
                    continue;
                }
                Kind::Barrier | Kind::WaveBarrier | Kind::Fence => {
                    self.barrier(inst.kind);
                    continue;
                }
                kind => return Err(Cause::Internal(format!("{kind:?} reached the back end"))),
            };
            self.define(value, Scalar::bits_of(inst.ty), id);
        }
        if !faults.is_empty() {
            self.report(&mut faults);
        }
        Ok(())
    }

    /// The commonest primitives, by a shorter way.
    #[inline(never)]
    fn arithmetic(&mut self, value: Value, op: Op, &[a, b, c]: &[Value; 3]) {
        let (a, b) = (self.operand(a, Scalar::F32), self.operand(b, Scalar::F32));
        let c = if op == Op::Fma { self.operand(c, Scalar::F32) } else { 0 };
        let id = self.module.precise(op, Scalar::F32, [a, b, c]);
        self.define(value, Scalar::F32, id);
    }

    #[inline(never)]
    pub(super) fn primitive(&mut self, value: Value, op: Op) -> Result<(), Cause> {
        if op == Op::Rarely {
            return self.rarely(value);
        } else if let Some(plain) = op.paired() {
            return self.pair_arithmetic(value, plain);
        } else if op.class() == Class::HostFloat && self.float_primitive(value, op) {
            return Ok(());
        }
        let operands = self.ir[value].operands;
        let ty = self.ir[operands[op.typed_operand()]].ty;
        let is_float = |value: Value| self.emitted[value].scalar.is_float() && !self.ir[value].is_planned();
        // A host may flush what passes through a float, so a select is one only if both arms are floats already.
        if op == Op::Select && is_float(operands[1]) && is_float(operands[2]) {
            let float = Scalar::float_of(ty);
            let ids = [self.bits(operands[0]), self.operand(operands[1], float), self.operand(operands[2], float)];
            let id = self.module.op(Spv::Select, float, &ids);
            self.define(value, float, id);
            return Ok(());
        }
        let (slots, mut ids) = (op.operands(), [0; 3]);
        for (index, &slot) in slots.iter().enumerate() {
            ids[index] = self.operand(operands[index], scalar_of(slot, ty));
        }
        if let Some((index, mask)) = shift_count(op, ty).filter(|&(index, mask)| self.ir[operands[index]].max > mask) {
            ids[index] = self.module.op_with(Spv::BitwiseAnd, Scalar::U32, ids[index], mask);
        }
        let id = match op {
            Op::FunnelShr if let Some(count) = self.ir.as_constant(operands[2]).filter(|_| ids[0] == ids[1]) => {
                Some(self.module.rotate_right(ids[0], count as u32))
            }
            Op::Floor | Op::Ceil | Op::Trunc | Op::RoundEven if ty.bits() > self.memory.host.widest_rounded_float => {
                Some(self.module.round_by_adding(op, ty, ids[0]))
            }
            _ => self.module.primitive(op, ty, &ids[..slots.len()]),
        };
        let id = id.ok_or_else(|| Cause::Internal(format!("{} reached the back end", op.name())))?;
        self.define(value, scalar_of(op.result(), ty), id);
        Ok(())
    }

    /// The guest's id of the workgroup.
    pub(super) fn group_id(&mut self, axis: u8) -> Id {
        if let Some(group) = self.group {
            return group[usize::from(axis)];
        }
        let own = self.memory.built_in(&mut self.module, BuiltIn::WorkgroupId, Some(axis.into()));
        let first = self.parameters.load(&mut self.module, axis.into());
        self.module.op(Spv::IAdd, Scalar::U32, &[first, own])
    }

    pub(super) fn draw_word(&mut self, word: DrawWord) -> Id {
        let (first, words) = self.draw_words;
        self.parameters.load(&mut self.module, first + (words & ((1 << word as u32) - 1)).count_ones())
    }

    fn input(&mut self, input: Input) -> Result<Id, Cause> {
        let (module, memory, wave) = (&mut self.module, &mut self.memory, self.ir.shape().wave);
        Ok(match input {
            Input::GroupId(axis) => self.group_id(axis),
            Input::Draw(word) => self.draw_word(word),
            Input::LocalId(axis) => memory.built_in(module, BuiltIn::LocalInvocationId, Some(axis.into())),
            Input::WaveIndex if self.packed => self.wave_index(),
            Input::WaveIndex | Input::LaneIndex => {
                let index = memory.built_in(module, BuiltIn::LocalInvocationIndex, None);
                module.op_with(
                    if input == Input::WaveIndex { Spv::UDiv } else { Spv::UMod },
                    Scalar::U32,
                    index,
                    wave.into(),
                )
            }
            _ => return Err(Cause::Internal(format!("{input:?} reached the back end"))),
        })
    }

    /// The bit of a mask that was made as a number, for a lane that runs alone.
    fn lane_bit(&mut self, low: Value, high: Value) -> Result<Id, Cause> {
        let lane = if self.ir.stage().fills_waves() { self.input(Input::LaneIndex)? } else { self.lane_in_quad() };
        let halves = [self.bits(low), self.bits(high)];
        let module = &mut self.module;
        let is_low = module.compare(Spv::ULessThan, Scalar::U32, lane, 32);
        let word = module.op(Spv::Select, Scalar::U32, &[is_low, halves[0], halves[1]]);
        let count = module.op_with(Spv::BitwiseAnd, Scalar::U32, lane, 31);
        let shifted = module.op(Spv::ShiftRightLogical, Scalar::U32, &[word, count]);
        let bit = module.op_with(Spv::BitwiseAnd, Scalar::U32, shifted, 1);
        Ok(module.compare(Spv::INotEqual, Scalar::U32, bit, 0))
    }

    fn subgroup_op(&mut self, op: SubgroupOp, a: Value, b: Value) -> Id {
        if !self.ir.stage().picks_invocations() {
            self.module.require(Capability::GroupNonUniform);
        }
        self.module.require(match op {
            SubgroupOp::Quad(_) => Capability::GroupNonUniformQuad,
            SubgroupOp::Invocation | SubgroupOp::Derivative(_) => Capability::GroupNonUniform,
            SubgroupOp::Ballot(_) | SubgroupOp::First => Capability::GroupNonUniformBallot,
            SubgroupOp::Any => Capability::GroupNonUniformVote,
            SubgroupOp::Shuffle | SubgroupOp::Across(_) => Capability::GroupNonUniformShuffle,
            SubgroupOp::Reduce(..) => Capability::GroupNonUniformArithmetic,
        });
        if op == SubgroupOp::Invocation {
            return self.memory.built_in(&mut self.module, BuiltIn::SubgroupLocalInvocationId, None);
        }
        let (scope, a) = (self.module.word(Scope::Subgroup as u32), self.bits(a));
        match op {
            SubgroupOp::Ballot(word) => {
                let quad = self.module.vector(Scalar::U32, 4);
                let ballot = self.module.typed(Spv::GroupNonUniformBallot, quad, &[scope, a]);
                self.module.op(Spv::CompositeExtract, Scalar::U32, &[ballot, word.into()])
            }
            SubgroupOp::Quad(pattern) => self.quad_exchange(a, pattern),
            SubgroupOp::Across(bits) => {
                let bits = self.module.word(bits.into());
                self.module.op(Spv::GroupNonUniformShuffleXor, Scalar::U32, &[scope, a, bits])
            }
            SubgroupOp::Any => self.module.op(Spv::GroupNonUniformAny, Scalar::Bool, &[scope, a]),
            SubgroupOp::First => self.module.op(Spv::GroupNonUniformBroadcastFirst, Scalar::U32, &[scope, a]),
            SubgroupOp::Reduce(op, reach) => {
                let opcode = match op {
                    Op::And => Spv::GroupNonUniformBitwiseAnd,
                    Op::Or => Spv::GroupNonUniformBitwiseOr,
                    Op::Xor => Spv::GroupNonUniformBitwiseXor,
                    Op::UMin => Spv::GroupNonUniformUMin,
                    Op::UMax => Spv::GroupNonUniformUMax,
                    Op::SMin => Spv::GroupNonUniformSMin,
                    Op::SMax => Spv::GroupNonUniformSMax,
                    _ => Spv::GroupNonUniformIAdd,
                };
                let operation = match reach {
                    Reach::All => GroupOperation::Reduce,
                    Reach::Inclusive => GroupOperation::InclusiveScan,
                    Reach::Exclusive => GroupOperation::ExclusiveScan,
                };
                self.module.op(opcode, Scalar::U32, &[scope, operation as u32, a])
            }
            SubgroupOp::Shuffle | SubgroupOp::Invocation | SubgroupOp::Derivative(_) => {
                let invocation = self.bits(b);
                self.module.op(Spv::GroupNonUniformShuffle, Scalar::U32, &[scope, a, invocation])
            }
        }
    }

    pub(super) fn barrier(&mut self, kind: Kind) {
        let host = self.memory.host;
        // Such a driver would count the barrier among the workgroup's. Its subgroups stay together without one.
        let would_widen = host.widens_mesh_barriers && self.ir.stage().group_state().is_some_and(|state| state.is_mesh);
        let wave = (self.packed && !host.lockstep_subgroups && !would_widen).then_some(Scope::Subgroup);
        let (execution, memory) = match kind {
            Kind::WaveBarrier => (wave, Scope::Subgroup),
            Kind::Fence => (wave, Scope::QueueFamily),
            _ => (Some(Scope::Workgroup), Scope::Workgroup),
        };
        self.memory.barrier(&mut self.module, execution, memory);
    }

    fn stored_words(&mut self, op: &MemoryOp) -> SmallVec<[Id; 4]> {
        op.data[..op.access.count.into()].iter().map(|&word| self.bits(word)).collect()
    }

    fn stores<'o>(&mut self, when: Value, ops: impl Iterator<Item = &'o MemoryOp>) {
        let ops: SmallVec<[_; 4]> = ops.map(|op| (op, self.bits(op.offset), self.stored_words(op))).collect();
        let when = self.condition(when);
        self.module.when(when, |module| {
            for (op, index, data) in &ops {
                module.mark(Some(op.pc));
                self.memory.store(module, op, *index, data);
            }
        });
    }

    /// Emits an access and the like ones that follow it in `values`, and defines their results.
    fn outlined_run(&mut self, op: &MemoryOp, values: &mut Peekable<impl Iterator<Item = Value>>) {
        let ir = self.ir;
        let (mut ops, mut elements) = (vec![op], Vec::<(Value, usize, u8)>::new());
        while let Some(&value) = values.peek() {
            let is_at_hand = |operand: &Value| elements.iter().all(|element| element.0 != *operand);
            match (ir[value].kind, ir.memory_op(value)) {
                (Kind::Element(element), _) => elements.push((value, ops.len() - 1, element)),
                (_, Some(next))
                    if ops.len() < MAX_COPIES && next.is_like(op) && next.operands().iter().all(is_at_hand) =>
                {
                    ops.push(next);
                }
                _ => break,
            }
            values.next();
        }
        let results = self.outlined(&ops);
        for (value, copy, element) in elements {
            let id = results[copy * results.len() / ops.len() + usize::from(element)];
            self.define(value, Scalar::bits_of(ir[value].ty), id);
        }
    }
}
