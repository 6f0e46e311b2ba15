//! Runs a stub with no values, to learn where it sends control and which registers it writes.

use super::{Instruction, Isa, Machine, Target};
use crate::model::image::UnitCall;
use crate::model::stage::StageOp;
use crate::model::{Access, AtomicOp, FaultKind, Input, Location, Ops, Pc, Register, Value};
use crate::{Op, Type};

const UNKNOWN: Value = Value(0);
const NEVER: Value = Value(1);
const ALWAYS: Value = Value(2);

/// Where an instruction sends control. A target of `None` is an address in a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Control {
    Branch {
        target: Option<Pc>,
        conditional: bool,
    },
    Call {
        target: Option<Pc>,
    },
    End {
        conditional: bool,
    },
    Push {
        kind: u8,
        target: Pc,
    },
    Pop {
        kind: u8,
        conditional: bool,
    },
    /// Under a condition, it waits at a barrier and then goes to the target.
    Wait {
        target: Pc,
    },
}

/// A bit for each register.
#[derive(Clone, Default)]
pub(crate) struct RegisterSet(Vec<u64>);

impl RegisterSet {
    pub fn insert(&mut self, register: usize) {
        if register / 64 >= self.0.len() {
            self.0.resize(register / 64 + 8, 0);
        }
        self.0[register / 64] |= 1 << (register % 64);
    }

    pub fn add(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(own, theirs)| *own |= theirs);
    }

    #[inline]
    pub fn contains(&self, register: usize) -> bool {
        self.0.get(register / 64).is_some_and(|word| word >> (register % 64) & 1 != 0)
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().zip((0..).step_by(64)).flat_map(|(&word, first)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(move |rest| first + rest.trailing_zeros() as usize)
        })
    }
}

struct Probe<'a> {
    reasons: Vec<&'static str>,
    strict: bool,
    skims: bool,
    /// It faults or is refused, whatever its operands.
    fails: bool,
    control: Option<Control>,
    may_wait: bool,
    reads_own_address: bool,
    written: &'a mut RegisterSet,
}

pub(crate) fn control(isa: &dyn Isa, instruction: &Instruction, pc: Pc) -> Option<Control> {
    let mut written = RegisterSet::default();
    let mut probe = Probe::new(false, &mut written);
    isa.execute(instruction, pc, &mut probe);
    match probe.control {
        None if probe.may_wait => Some(Control::Wait { target: Pc(pc.0 + 4 * i64::from(instruction.length)) }),
        Some(Control::Branch { target: Some(target), conditional: true }) if probe.may_wait => {
            Some(Control::Wait { target })
        }
        control => control,
    }
}

/// Adds each register that the instruction may write.
pub(crate) fn written_registers(
    isa: &dyn Isa,
    instruction: &Instruction,
    pc: Pc,
    strict: bool,
    written: &mut RegisterSet,
) {
    isa.execute(instruction, pc, &mut Probe::new(strict, written));
}

/// Whether the instruction always faults or is refused.
pub(crate) fn fails(isa: &dyn Isa, instruction: &Instruction, pc: Pc) -> bool {
    let mut written = RegisterSet::default();
    let mut probe = Probe::new(false, &mut written);
    isa.execute(instruction, pc, &mut probe);
    probe.fails
}

/// Whether what the instruction does may depend on where it lies.
pub(crate) fn reads_own_address(isa: &dyn Isa, instruction: &Instruction, pc: Pc) -> bool {
    let mut written = RegisterSet::default();
    let mut probe = Probe { skims: false, ..Probe::new(false, &mut written) };
    isa.execute(instruction, pc, &mut probe);
    probe.reads_own_address
}

/// The reasons for which the instruction may be refused.
pub(crate) fn reasons(isa: &dyn Isa, instruction: &Instruction, pc: Pc) -> Vec<&'static str> {
    let mut written = RegisterSet::default();
    let mut probe = Probe { skims: false, ..Probe::new(false, &mut written) };
    for strict in [false, true] {
        probe.strict = strict;
        isa.execute(instruction, pc, &mut probe);
    }
    probe.reasons
}

impl<'a> Probe<'a> {
    fn new(strict: bool, written: &'a mut RegisterSet) -> Self {
        let (fails, may_wait, reads_own_address) = (false, false, false);
        Self { reasons: Vec::new(), strict, skims: true, fails, control: None, may_wait, reads_own_address, written }
    }
}

fn direct(target: Target) -> Option<Pc> {
    match target {
        Target::Direct(pc) => Some(pc),
        Target::Address(_) => None,
    }
}

impl Ops for Probe<'_> {
    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        if ty == Type::Bool { [NEVER, ALWAYS][bits as usize & 1] } else { UNKNOWN }
    }

    fn as_constant(&self, value: Value) -> Option<u64> {
        (value != UNKNOWN).then_some((value == ALWAYS).into())
    }

    fn op(&mut self, op: Op, operands: &[Value]) -> Value {
        match (op, operands) {
            (Op::Not, [NEVER]) | (Op::And, [ALWAYS, ALWAYS]) => ALWAYS,
            (Op::Not, [ALWAYS]) | (Op::And, [NEVER, _] | [_, NEVER]) => NEVER,
            _ => UNKNOWN,
        }
    }
}

impl Machine for Probe<'_> {
    fn strict_floats(&self) -> bool {
        self.strict
    }

    fn skims(&self) -> bool {
        self.skims
    }

    fn input(&mut self, input: Input) -> Value {
        self.reads_own_address |= input == Input::EntryAddress;
        UNKNOWN
    }

    fn read(&mut self, _: Register) -> Value {
        UNKNOWN
    }

    fn write(&mut self, register: Register, _: Value) {
        self.written.insert(register.0.into());
    }

    fn read_indexed(&mut self, _: Register, _: u16, _: Value) -> Value {
        UNKNOWN
    }

    fn write_indexed(&mut self, first: Register, count: u16, _: Value, _: Value, _: Value) {
        (first.0.into()..).take(count.into()).for_each(|register| self.written.insert(register));
    }

    fn specialize(&mut self, value: Value) -> Value {
        value
    }

    fn load(&mut self, _: Access, _: Location) -> [Value; 4] {
        [UNKNOWN; 4]
    }

    fn store(&mut self, _: Access, _: Location, _: &[Value]) {}

    fn atomic(&mut self, _: Access, _: Location, _: AtomicOp, _: [Value; 2]) -> Value {
        UNKNOWN
    }

    fn unit(&mut self, _: UnitCall, _: &[Value]) -> [Value; 4] {
        [UNKNOWN; 4]
    }

    fn stage_op(&mut self, _: Value, _: StageOp) -> Value {
        UNKNOWN
    }

    fn barrier(&mut self, when: Value) {
        self.may_wait |= when == UNKNOWN;
    }

    fn fence(&mut self) {}

    fn branch(&mut self, when: Value, target: Target) {
        if when != NEVER {
            self.control = Some(Control::Branch { target: direct(target), conditional: when != ALWAYS });
        }
    }

    fn call(&mut self, target: Target) {
        self.control = Some(Control::Call { target: direct(target) });
    }

    fn push_token(&mut self, kind: u8, target: Pc) {
        self.control = Some(Control::Push { kind, target });
    }

    fn pop_token(&mut self, when: Value, kind: u8) {
        if when != NEVER {
            self.control = Some(Control::Pop { kind, conditional: when != ALWAYS });
        }
    }

    fn end(&mut self, when: Value) {
        if when != NEVER {
            self.control = Some(Control::End { conditional: when != ALWAYS });
        }
    }

    fn fault(&mut self, when: Value, _: FaultKind) {
        self.fails |= when == ALWAYS;
    }

    fn refuse(&mut self, reason: &'static str) {
        self.refuse_when(ALWAYS, reason);
    }

    fn refuse_when(&mut self, when: Value, reason: &'static str) {
        self.fails |= when == ALWAYS;
        self.reasons.push(reason);
    }
}
