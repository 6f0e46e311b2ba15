//! One wave's registers, and the [`Machine`] that runs a stub on them.

use super::Workgroup;
use super::memory::Element;
use super::paths::Paths;
use super::values::MAX_LANES;
use crate::guest::fixed_function::BareStage;
use crate::guest::{DrawValue, Guest};
use crate::ir::expand::atomics;
use crate::isa::{CALL_TOKEN, Isa, Machine, Target};
use crate::model::image::UnitCall;
use crate::model::image::access::Operands;
use crate::model::stage::{NO_SHARED_BYTES, StageOp};
use crate::model::{
    ADDRESS_MASK, Access, AtomicOp, Cause, FaultKind, Input, Location, Ops, Pc, Register, Space, Value,
};
use crate::{Op, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Running,
    AtBarrier,
    /// It runs its last instruction again once it [has its turn](Wave::has_turn).
    AwaitsTurn,
    Ended,
}

struct Held {
    ty: Type,
    /// The value of every lane, or `None` if they are in `lanes`.
    uniform: Option<u64>,
    lanes: Vec<u64>,
}

pub(super) struct Wave {
    pub index: usize,
    pub state: State,
    /// Whether each wave before it has ended, or waits at a barrier.
    pub has_turn: bool,
    /// The next instruction.
    pub pc: Pc,
    /// The last instruction that ran.
    pub previous: Option<Pc>,
    registers: Vec<Held>,
    /// Unless lanes branch one by one, all of them are always active.
    paths: Paths,
    per_lane: bool,
}

impl Wave {
    pub fn new(isa: &dyn Isa, index: usize) -> Self {
        let types = isa.registers().iter().flat_map(|file| std::iter::repeat_n(file.ty, file.count.into()));
        let registers = types.map(|ty| Held { ty, uniform: Some(0), lanes: Vec::new() }).collect();
        let (paths, per_lane) = (Paths::default(), isa.branches_per_lane());
        Self { index, state: State::Ended, has_turn: false, pc: Pc(0), previous: None, registers, paths, per_lane }
    }

    pub fn restart(&mut self) {
        (self.state, self.pc, self.previous) = (State::Running, Pc(0), None);
        self.registers.iter_mut().for_each(|register| register.uniform = Some(0));
        self.paths.restart(u64::MAX);
    }

    /// The lanes that are at the wave's pc.
    pub fn active(&self) -> u64 {
        self.paths.active
    }

    /// A register's value in each lane, or its one value.
    pub fn lanes_of(&self, register: Register) -> &[u64] {
        let held = &self.registers[usize::from(register.0)];
        held.uniform.as_ref().map_or(&held.lanes, std::slice::from_ref)
    }

    /// Where lanes branch one by one, makes those active that are among the workgroup's first `lanes`.
    pub fn drop_missing_lanes(&mut self, lanes: usize, width: usize) {
        if self.per_lane {
            self.paths.restart(u64::MAX >> (64 - (lanes - self.index * width).min(width)));
        }
    }
}

/// A wave while one stub runs.
pub(super) struct Step<'a, 'b> {
    group: &'a mut Workgroup<'b>,
    wave: &'a mut Wave,
    /// The first thing that went wrong. Memory is left alone after it.
    outcome: Result<(), Cause>,
}

impl<'a, 'b> Step<'a, 'b> {
    pub fn run(group: &'a mut Workgroup<'b>, wave: &'a mut Wave, stub: impl FnOnce(&mut Self)) -> Result<(), Cause> {
        group.values.clear(wave.paths.active);
        let mut step = Self { group, wave, outcome: Ok(()) };
        stub(&mut step);
        if step.wave.paths.active == 0 {
            match step.wave.paths.resume() {
                Some(pc) => step.wave.pc = pc,
                None => step.wave.state = State::Ended,
            }
        }
        step.outcome
    }

    fn fail(&mut self, cause: Cause) {
        if self.outcome.is_ok() {
            self.outcome = Err(cause);
        }
    }

    pub fn enter(&mut self, guest: &dyn Guest) {
        self.group.options.into_iter().for_each(|options| options.start(self));
        guest.enter(self);
    }

    pub fn leave(&mut self, guest: &dyn Guest) {
        guest.leave(self);
        if let Some(options) = self.group.options.filter(|_| self.group.stage.ends_vertex()) {
            let always = self.constant(Type::Bool, 1);
            options.finish_vertex(self, always, 0);
        }
    }

    fn operate(&mut self, when: Value, op: Result<StageOp, &'static str>) -> Value {
        match (op.and_then(|op| op.check(&self.group.stage)), self.group.options) {
            (Ok(StageOp::JoinQuad(joins)), _) => {
                self.wave.paths.join_quads(joins);
                self.constant(Type::B32, 0)
            }
            (Ok(StageOp::HasLaunchTurn), _) => {
                if let Some(own) = self.wave.previous.filter(|_| !self.wave.has_turn) {
                    (self.wave.state, self.wave.pc) = (State::AwaitsTurn, own);
                }
                self.constant(Type::B32, self.wave.has_turn.into())
            }
            (Ok(op), Some(options)) => options.operate(self, when, op),
            (Ok(op), None) => self.bare_op(when, op),
            (Err(reason), _) => {
                let exists = self.input(Input::LaneExists);
                let reached = self.op(Op::And, &[when, exists]);
                self.refuse_when(reached, reason);
                self.constant(Type::B32, 0)
            }
        }
    }

    /// Those of `lanes` whose writes to a space take place.
    fn writing(&mut self, lanes: Value, space: Space) -> Value {
        let Some(writers) = self.group.writers.filter(|_| space != Space::Private) else { return lanes };
        let writers = self.read(writers);
        self.op(Op::And, &[lanes, writers])
    }

    fn steer(&mut self, change: impl FnOnce(&mut Paths) -> Result<(), Cause>) {
        if let Err(cause) = change(&mut self.wave.paths) {
            self.fail(cause);
        }
    }

    /// A value that is the same in every active lane.
    fn scalar(&self, value: Value) -> u64 {
        self.group.values.lane(value, self.wave.paths.active.trailing_zeros() as usize)
    }

    fn place(&self, target: Target, lane: usize) -> Pc {
        match target {
            Target::Direct(pc) => pc,
            Target::Address(address) => {
                let address = self.group.values.lane(address, lane);
                Pc((address & ADDRESS_MASK) as i64 - (self.group.entry & ADDRESS_MASK) as i64)
            }
        }
    }

    /// Sends each of `lanes` to its own target.
    fn scatter(&mut self, mut lanes: u64, target: Target) {
        while lanes != 0 {
            let pc = self.place(target, lanes.trailing_zeros() as usize);
            let alike = (0..MAX_LANES).filter(|&lane| lanes >> lane & 1 != 0 && self.place(target, lane) == pc);
            let alike = alike.fold(0, |mask, lane| mask | 1 << lane);
            self.steer(|paths| paths.branch(alike, pc));
            lanes &= !alike;
        }
    }

    fn indexed(&self, first: Register, count: u16, index: Value) -> Option<Register> {
        let index = self.scalar(index);
        (index < count.into()).then(|| Register(first.0 + index as u16))
    }

    /// Visits each element of each lane that takes part, in lane order, with its lane and its index.
    fn each_element(
        &mut self,
        access: Access,
        at: Location,
        mut visit: impl FnMut(&mut Workgroup, Element, usize, usize) -> Result<(), Cause>,
    ) {
        let mut lanes = self.group.values.ballot(at.when);
        if access.space == Space::Shared
            && lanes != 0
            && self.group.stage.lacks_shared_memory(self.group.shape.shared_bytes)
        {
            return self.fail(Cause::Refused(NO_SHARED_BYTES));
        } else if access.scalar {
            lanes &= lanes.wrapping_neg();
        }
        while lanes != 0 && self.outcome.is_ok() {
            let lane = lanes.trailing_zeros() as usize;
            lanes &= lanes - 1;
            self.outcome = (0..access.count.into()).try_for_each(|index| {
                let element = self.group.memory.locate(&self.group.values, access, &at, [self.wave.index, lane, index]);
                visit(self.group, element, lane, index)
            });
        }
    }
}

impl BareStage for Step<'_, '_> {
    fn draw_value(&mut self, value: DrawValue) -> Value {
        self.input(value.input())
    }

    fn bare_op(&mut self, when: Value, op: StageOp) -> Value {
        self.outcome.clone().and_then(|()| self.group.stage_op(self.wave.index, when, op)).unwrap_or_else(|cause| {
            self.fail(cause);
            self.constant(Type::B32, 0)
        })
    }
}

impl Ops for Step<'_, '_> {
    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.group.values.constant(ty, bits)
    }

    fn as_constant(&self, value: Value) -> Option<u64> {
        self.group.values.as_constant(value)
    }

    fn op(&mut self, op: Op, operands: &[Value]) -> Value {
        self.group.values.op(op, operands)
    }
}

impl Machine for Step<'_, '_> {
    fn strict_floats(&self) -> bool {
        true
    }

    fn input(&mut self, input: Input) -> Value {
        let &mut Workgroup { ref mut values, shape, entry, id, stage, lanes, .. } = self.group;
        let first = self.wave.index * values.width();
        match input {
            Input::Argument(index) => {
                let word = self.group.dispatch().argument(index);
                self.constant(Type::B32, word.into())
            }
            Input::EntryAddress => values.constant(Type::B64, entry),
            Input::GroupId(_) if !stage.picks_invocations() => values.constant(Type::B32, 0),
            Input::LocalId(0) if !stage.picks_invocations() => self.input(Input::LaneIndex),
            Input::GroupId(axis) => values.constant(Type::B32, id[usize::from(axis)].into()),
            Input::WaveIndex => values.constant(Type::B32, self.wave.index as u64),
            Input::LaneIndex => values.each_lane(Type::B32, |_, lane| lane as u64),
            Input::LocalId(axis) => {
                let stride: u32 = shape.workgroup[..axis.into()].iter().product();
                let size = shape.workgroup[usize::from(axis)];
                values.each_lane(Type::B32, |_, lane| ((first + lane).min(lanes - 1) as u32 / stride % size).into())
            }
            Input::LaneCount => values.constant(Type::B32, lanes.min(values.width()) as u64),
            Input::Stage(slot, None) if self.group.options.is_some_and(|options| options.flips(stage, slot)) => {
                let always = self.constant(Type::Bool, 1);
                self.operate(always, Ok(StageOp::LoadInput(slot, None)))
            }
            Input::Stage(..) | Input::Interpolated(..) => self.group.stage_input(self.wave.index, input),
            Input::Draw(_) => values.constant(Type::B32, 0),
            Input::LaneExists => values.each_lane(Type::Bool, |_, lane| (first + lane < lanes).into()),
        }
    }

    fn read(&mut self, register: Register) -> Value {
        if let Some(tracer) = &mut self.group.tracer {
            tracer.note_read(register, self.wave.lanes_of(register));
        }
        let held = &self.wave.registers[usize::from(register.0)];
        match held.uniform {
            Some(bits) => self.group.values.constant(held.ty, bits),
            None => self.group.values.row(held.ty, &held.lanes),
        }
    }

    fn write(&mut self, register: Register, value: Value) {
        if let Some(tracer) = &mut self.group.tracer {
            tracer.note_write(register);
        }
        let (held, values) = (&mut self.wave.registers[usize::from(register.0)], &self.group.values);
        if !values.all_active() {
            if let Some(bits) = held.uniform.take() {
                held.lanes.clear();
                held.lanes.resize(values.width(), bits);
            }
            return values.merge(value, &mut held.lanes);
        }
        held.uniform = values.as_constant(value);
        if held.uniform.is_none() {
            held.lanes.resize(values.width(), 0);
            values.copy_to(value, &mut held.lanes);
        }
    }

    fn read_indexed(&mut self, first: Register, count: u16, index: Value) -> Value {
        match self.indexed(first, count, index) {
            Some(register) => self.read(register),
            None => self.constant(self.wave.registers[usize::from(first.0)].ty, 0),
        }
    }

    fn write_indexed(&mut self, first: Register, count: u16, index: Value, when: Value, value: Value) {
        if let Some(register) = self.indexed(first, count, index) {
            let old = self.read(register);
            let merged = self.op(Op::Select, &[when, value, old]);
            self.write(register, merged);
        }
    }

    fn specialize(&mut self, value: Value) -> Value {
        value
    }

    fn load(&mut self, access: Access, at: Location) -> [Value; 4] {
        let mut rows = [[0; MAX_LANES]; 4];
        self.each_element(access, at, |group, element, lane, index| {
            group.memory.read(element).map(|bits| rows[index][if access.scalar { 0 } else { lane }] = bits)
        });
        std::array::from_fn(|index| {
            if access.scalar || index >= access.count.into() {
                self.constant(Type::B32, rows[index][0])
            } else {
                self.group.values.row(Type::B32, &rows[index])
            }
        })
    }

    fn store(&mut self, access: Access, at: Location, data: &[Value]) {
        let at = Location { when: self.writing(at.when, access.space), ..at };
        self.each_element(access, at, |group, element, lane, index| {
            group.memory.write(element, group.values.lane(data[index], lane))
        });
    }

    fn atomic(&mut self, access: Access, at: Location, op: AtomicOp, operands: [Value; 2]) -> Value {
        let ty = if access.size == 8 { Type::B64 } else { Type::B32 };
        let (mut olds, at) = ([0; MAX_LANES], Location { when: self.writing(at.when, access.space), ..at });
        self.each_element(access, at, |Workgroup { values, memory, .. }, element, lane, _| {
            element.check_alignment()?;
            olds[lane] = memory.read(element)?;
            let old = values.constant(ty, olds[lane]);
            let operands = operands.map(|operand| values.constant(ty, values.lane(operand, lane)));
            let new = atomics::update(values, op, ty, old, operands);
            memory.write(element, values.lane(new, 0))
        });
        self.group.values.row(ty, &olds)
    }

    fn unit(&mut self, call: UnitCall, operands: &[Value]) -> [Value; 4] {
        if call == UnitCall::StageOperation {
            let operands = &mut Operands::without_descriptors(operands);
            let (when, arguments) = (operands.one(), operands.take());
            return [self.operate(when, StageOp::decode(arguments, |value| self.as_constant(value))); 4];
        }
        let mut operands = std::borrow::Cow::Borrowed(operands);
        if matches!(call, UnitCall::ImageStore | UnitCall::ImageAtomic) {
            operands.to_mut()[0] = self.writing(operands[0], Space::Image);
        }
        self.outcome.clone().and_then(|()| self.group.unit_call(call, &operands)).unwrap_or_else(|cause| {
            self.fail(cause);
            [self.constant(if call == UnitCall::ImageAtomic { Type::B64 } else { Type::B32 }, 0); 4]
        })
    }

    fn stage_op(&mut self, when: Value, op: StageOp) -> Value {
        self.operate(when, Ok(op))
    }

    fn barrier(&mut self, when: Value) {
        if self.group.values.ballot(when) != 0 {
            self.wave.state = State::AtBarrier;
        }
    }

    fn fence(&mut self) {}

    fn branch(&mut self, when: Value, target: Target) {
        if self.wave.per_lane {
            self.scatter(self.group.values.ballot(when), target);
        } else if self.scalar(when) != 0 {
            self.call(target);
        }
    }

    fn call(&mut self, target: Target) {
        if self.wave.per_lane {
            self.push_token(CALL_TOKEN, self.wave.pc);
            self.scatter(self.wave.paths.active, target);
        } else {
            self.wave.pc = self.place(target, 0);
        }
    }

    fn push_token(&mut self, kind: u8, target: Pc) {
        self.steer(|paths| paths.push_token(kind, target));
    }

    fn pop_token(&mut self, when: Value, kind: u8) {
        let lanes = self.group.values.ballot(when);
        self.steer(|paths| paths.pop_token(lanes, kind));
    }

    fn end(&mut self, when: Value) {
        if self.wave.per_lane {
            self.wave.paths.active &= !self.group.values.ballot(when);
        } else if self.scalar(when) != 0 {
            self.wave.state = State::Ended;
        }
    }

    fn fault(&mut self, when: Value, kind: FaultKind) {
        if self.group.values.ballot(when) != 0 {
            self.fail(Cause::Fault { kind, address: None });
        }
    }

    fn refuse(&mut self, reason: &'static str) {
        self.fail(Cause::Refused(reason));
    }

    fn refuse_when(&mut self, when: Value, reason: &'static str) {
        if self.group.values.ballot(when) != 0 {
            self.fail(Cause::Refused(reason));
        }
    }
}
