//! The lifter as a [`Machine`]: the IR that each call of an instruction's stub makes.

use super::{Lifter, bit_sources};
use crate::front::cfg::ContextId;
use crate::guest::refusal::SPLIT_WAIT;
use crate::host::FloatMode;
use crate::ir::{Action, Block, FALSE, Kind, MemoryOp, Place, TRUE, WindowKind, ZERO, ZERO64};
use crate::isa::{Machine, Target};
use crate::model::image::UnitCall;
use crate::model::stage::StageOp;
use crate::model::{
    ADDRESS_MASK, Access, AtomicOp, Cause, FaultKind, Input, Location, Ops, Pc, Register, Space, Value,
};
use crate::{Op, Type};

impl Lifter<'_, '_> {
    /// A vote of a guest whose lanes branch alone takes in only those that are here.
    #[inline(never)]
    pub(super) fn vote(&mut self, op: Op, holds: Value) -> Value {
        if op == Op::AnyLane && self.builder.ir[holds].is_planned() {
            return holds;
        } else if self.votes_alone() {
            let own = self.builder.word((op == Op::BallotLow).into());
            return if op == Op::AnyLane { holds } else { self.builder.select(holds, own, ZERO) };
        }
        let converged = self.builder.emit(Kind::Converged, Type::Bool, [FALSE; 3]);
        let votes = self.builder.and(converged, holds);
        self.builder.op(op, &[votes])
    }

    pub(super) fn wait(&mut self) {
        // A launch's own barriers come before any segment.
        if (!self.settings.resumable || self.builder.current() == Block::ENTRY)
            && self.builder.ir.stage().has_barriers()
        {
            self.builder.emit(Kind::Barrier, Type::Bool, [FALSE; 3]);
        }
    }

    fn set_target(&mut self, target: Target) {
        let Target::Address(address) = target else { return };
        self.jumps.push((self.site, self.builder.current(), address));
        if let Some(call) = self.moving.filter(|call| (ContextId::ROOT, call.site) == (self.site.context, self.site.pc))
        {
            let distance = self.builder.constant(Type::B64, call.callee.0 as u64 & ADDRESS_MASK);
            return self.registers.set(self.added.target, distance);
        }
        let entry = self.builder.input(Input::EntryAddress);
        let distance = self.builder.op(Op::Sub, &[address, entry]);
        let distance = self.builder.op_with(Op::And, distance, ADDRESS_MASK);
        let distance = self.specialize(distance);
        self.registers.set(self.added.target, distance);
    }

    fn memory_op(&self, action: Action, access: Access, at: Location, data: [Value; 4]) -> MemoryOp {
        let is_global = access.space == Space::Global;
        let window = at.window.filter(|_| is_global);
        let reported = |words: &[Value; 4]| words.iter().all(|&word| self.builder.ir[word].is_planned());
        MemoryOp {
            action,
            access,
            place: Place::Guest,
            window: window.map(|window| WindowKind {
                checked: window.checked,
                formatted: window.formatted,
                constant: window.constant,
            }),
            wide: false,
            pc: self.site.pc,
            when: self.builder.resolve(at.when),
            base: if is_global { at.base } else { ZERO64 },
            offset: at.offset,
            extent: window.map_or(ZERO, |window| window.extent),
            data,
            descriptor: window.map(|window| window.descriptor).filter(reported).unwrap_or([ZERO; 4]),
        }
    }

    /// The registers from `first` that `index` can reach, each with the test for it.
    fn indexed(&mut self, first: Register, count: u16, index: Value) -> Vec<(usize, Value)> {
        let reach = (0..count).take_while(|&number| u64::from(number) <= self.builder.ir[index].max);
        let reach: Vec<_> = reach.map(usize::from).collect();
        let tests =
            reach.into_iter().map(|n| (usize::from(first.0) + n, self.builder.op_with(Op::Eq, index, n as u64)));
        tests.filter(|&(register, test)| test != FALSE && register < self.added.first).collect()
    }
}

impl Ops for Lifter<'_, '_> {
    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.builder.constant(ty, bits)
    }

    fn as_constant(&self, value: Value) -> Option<u64> {
        self.builder.as_constant(value)
    }

    fn op(&mut self, op: Op, operands: &[Value]) -> Value {
        let operand = |index: usize| operands.get(index).copied().unwrap_or(FALSE);
        self.apply(op, operand(0), operand(1), operand(2))
    }

    fn apply(&mut self, op: Op, a: Value, b: Value, c: Value) -> Value {
        match op {
            Op::BallotLow | Op::BallotHigh | Op::AnyLane if self.builder.ir.per_lane() => self.vote(op, a),
            Op::Eq if self.has_primitive && bit_sources::are_same(self.builder.ir, a, b) => TRUE,
            _ => self.builder.apply(op, a, b, c),
        }
    }
}

impl Machine for Lifter<'_, '_> {
    fn strict_floats(&self) -> bool {
        self.settings.float == FloatMode::Strict
    }

    fn fast_floats(&self) -> bool {
        self.settings.float == FloatMode::Fast
    }

    fn tame_reciprocals(&self) -> bool {
        self.settings.tame_reciprocals
    }

    fn host_halves(&self) -> bool {
        self.preview.host.float16 && self.preview.host.singles.honours_zeros
    }

    fn host_fuses_halves(&self) -> bool {
        self.host_halves() && self.preview.host.fuses_halves && self.preview.host.orders_zeros
    }

    fn input(&mut self, input: Input) -> Value {
        self.launch_value(input)
    }

    fn read(&mut self, register: Register) -> Value {
        self.registers.get(register.0.into())
    }

    fn write(&mut self, register: Register, value: Value) {
        self.registers.set(register.0.into(), value);
    }

    fn read_indexed(&mut self, first: Register, count: u16, index: Value) -> Value {
        let tests = self.indexed(first, count, index);
        tests.into_iter().fold(ZERO, |others, (register, test)| match self.registers.get(register) {
            ZERO => others,
            value => self.builder.select(test, value, others),
        })
    }

    fn write_indexed(&mut self, first: Register, count: u16, index: Value, when: Value, value: Value) {
        for (register, test) in self.indexed(first, count, index) {
            let chosen = self.builder.and(when, test);
            self.registers.set(register, self.builder.select(chosen, value, self.registers.get(register)));
        }
    }

    fn specialize(&mut self, value: Value) -> Value {
        let inst = self.builder.ir[value];
        if inst.is_constant() || !inst.is_planned() {
            return value;
        }
        let Some(bits) = self.preview.value(self.builder.ir, value) else { return value };
        if !self.guards.iter().rev().take(16).any(|guard| guard.0 == value) {
            self.guards.push((value, bits));
        }
        self.builder.constant(inst.ty, bits)
    }

    fn load(&mut self, access: Access, at: Location) -> [Value; 4] {
        let op = self.memory_op(Action::Load, access, at, [ZERO; 4]);
        // What another workgroup wrote can be relied on only after a coherent load, an atomic or a fence.
        self.after_store |= access.coherent;
        self.load_in_plan(&op).unwrap_or_else(|| self.access(op))
    }

    fn store(&mut self, access: Access, at: Location, data: &[Value]) {
        let data = std::array::from_fn(|index| data.get(index).copied().unwrap_or(ZERO));
        self.note_write(access.space);
        self.access(self.memory_op(Action::Store, access, at, data));
    }

    fn atomic(&mut self, access: Access, at: Location, op: AtomicOp, [a, b]: [Value; 2]) -> Value {
        let zero = if access.size == 8 { ZERO64 } else { ZERO };
        let b = if self.builder.ir[b].ty == self.builder.ir[a].ty { b } else { zero };
        self.note_write(access.space);
        self.access(self.memory_op(Action::Atomic(op), access, at, [a, b, zero, zero]))[0]
    }

    fn unit(&mut self, call: UnitCall, operands: &[Value]) -> [Value; 4] {
        if self.cases.are_open() && call != UnitCall::ImageConversion {
            let when = self.in_case(operands[0]);
            return self.unit_call(call, &[&[when], &operands[1..]].concat());
        } else if self.writers.is_none() || !matches!(call, UnitCall::ImageStore | UnitCall::ImageAtomic) {
            return self.unit_call(call, operands);
        }
        let when = self.writing(operands[0], Space::Image);
        self.unit_call(call, &[&[when], &operands[1..]].concat())
    }

    fn stage_op(&mut self, when: Value, op: StageOp) -> Value {
        self.operate(when, Ok(op))
    }

    fn barrier(&mut self, when: Value) {
        self.synchronise(false);
        match (self.waits_on_edge, when) {
            (true, _) if self.condition == FALSE || self.condition == when => self.condition = when,
            (false, TRUE) => self.wait(),
            _ => self.refuse(SPLIT_WAIT),
        }
    }

    fn fence(&mut self) {
        self.synchronise(self.builder.ir.nests()[self.builder.current()].header.is_some());
        self.builder.emit(Kind::Fence, Type::Bool, [FALSE; 3]);
    }

    fn branch(&mut self, when: Value, target: Target) {
        self.condition = when;
        self.set_target(target);
    }

    fn call(&mut self, target: Target) {
        self.set_target(target);
    }

    fn push_token(&mut self, _: u8, _: Pc) {}

    fn pop_token(&mut self, when: Value, _: u8) {
        self.condition = when;
    }

    fn end(&mut self, when: Value) {
        self.condition = when;
    }

    fn fault(&mut self, when: Value, kind: FaultKind) {
        let when = self.in_case(when);
        self.builder.fault(when, kind, self.site.pc, ZERO64);
    }

    fn refuse(&mut self, reason: &'static str) {
        self.refuse_when(TRUE, reason);
    }

    fn refuse_when(&mut self, when: Value, reason: &'static str) {
        self.reach_refusal(when, self.site.pc, &Cause::Refused(reason));
    }
}
