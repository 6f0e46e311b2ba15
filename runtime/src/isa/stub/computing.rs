//! Runs generated code that only computes, where there is no wave.

use super::{Access, AtomicOp, FaultKind, Fields, Input, Location, Op, Pc, Stub, Target, Type, UnitCall, Value};
use crate::isa::Machine;
use crate::model::image::placement::Specializer;
use crate::model::stage::StageOp;
use crate::model::{Ops, Register};

impl Stub<'_> {
    /// Runs code that the generator has checked to use primitives and `specialize` alone.
    pub fn compute<T>(settings: u32, ops: &mut dyn Specializer, code: impl FnOnce(&mut Stub) -> T) -> T {
        code(&mut Stub::new(Fields::of_settings(settings), &[], &mut Computing(ops), |_| {}))
    }
}

struct Computing<'a>(&'a mut dyn Specializer);

impl Ops for Computing<'_> {
    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.0.constant(ty, bits)
    }

    fn as_constant(&self, value: Value) -> Option<u64> {
        self.0.as_constant(value)
    }

    fn op(&mut self, op: Op, operands: &[Value]) -> Value {
        self.0.op(op, operands)
    }
}

macro_rules! unused {
    ($(fn $name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        $(fn $name(&mut self, $(_: $parameter),*) $(-> $result)? {
            unreachable!("the generator refuses a placement that uses the machine")
        })*
    };
}

impl Machine for Computing<'_> {
    fn strict_floats(&self) -> bool {
        true
    }

    fn specialize(&mut self, value: Value) -> Value {
        self.0.settle(value)
    }

    unused! {
        fn input(Input) -> Value;
        fn read(Register) -> Value;
        fn write(Register, Value);
        fn read_indexed(Register, u16, Value) -> Value;
        fn write_indexed(Register, u16, Value, Value, Value);
        fn load(Access, Location) -> [Value; 4];
        fn store(Access, Location, &[Value]);
        fn atomic(Access, Location, AtomicOp, [Value; 2]) -> Value;
        fn unit(UnitCall, &[Value]) -> [Value; 4];
        fn stage_op(Value, StageOp) -> Value;
        fn barrier(Value);
        fn fence();
        fn branch(Value, Target);
        fn call(Target);
        fn push_token(u8, Pc);
        fn pop_token(Value, u8);
        fn end(Value);
        fn fault(Value, FaultKind);
        fn refuse(&'static str);
    }
}
