//! Runs a stub with no values, to learn where it sends control and which registers it writes.

use crate::access::{Access, AtomicOp, Location};
use crate::error::FaultKind;
use crate::isa::{Instruction, Isa};
use crate::machine::{Input, Machine, Ops, Pc, Register, Target, UnitCall, Value};
use crate::{Op, Type};

const UNKNOWN: Value = Value(0);
const NEVER: Value = Value(1);
const ALWAYS: Value = Value(2);

/// Where an instruction sends control. A target of `None` is an address in a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Control {
    Branch { target: Option<Pc>, conditional: bool },
    Call { target: Option<Pc> },
    End { conditional: bool },
    Push { kind: u8, target: Pc },
    Pop { kind: u8, conditional: bool },
}

struct Probe<'a> {
    strict: bool,
    control: Option<Control>,
    written: &'a mut [bool],
}

pub(super) fn control(isa: &dyn Isa, instruction: &Instruction, pc: Pc) -> Option<Control> {
    let mut probe = Probe { strict: false, control: None, written: &mut [] };
    isa.execute(instruction, pc, &mut probe);
    probe.control
}

/// Sets the flag of each register that the instruction may write.
pub(crate) fn written_registers(isa: &dyn Isa, instruction: &Instruction, pc: Pc, strict: bool, written: &mut [bool]) {
    isa.execute(instruction, pc, &mut Probe { strict, control: None, written });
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

    fn input(&mut self, _: Input) -> Value {
        UNKNOWN
    }

    fn read(&mut self, _: Register) -> Value {
        UNKNOWN
    }

    fn write(&mut self, register: Register, _: Value) {
        if let Some(flag) = self.written.get_mut(usize::from(register.0)) {
            *flag = true;
        }
    }

    fn read_indexed(&mut self, _: Register, _: u16, _: Value) -> Value {
        UNKNOWN
    }

    fn write_indexed(&mut self, first: Register, count: u16, _: Value, _: Value, _: Value) {
        self.written.iter_mut().skip(first.0.into()).take(count.into()).for_each(|flag| *flag = true);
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

    fn barrier(&mut self) {}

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

    fn fault(&mut self, _: Value, _: FaultKind) {}

    fn refuse(&mut self, _: &'static str) {}
}
