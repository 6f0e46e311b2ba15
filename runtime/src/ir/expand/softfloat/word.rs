//! Values with Rust's operators, so that code built from primitives reads as the arithmetic that it is.

use std::cell::RefCell;
use std::ops;

use crate::model::{Ops, Value};
use crate::{Op, Type};

/// Where [`Word`]s put their operations.
pub(crate) struct Builder<'a>(RefCell<&'a mut dyn Ops>);

/// The part of a builder that words hold on to, free of the borrow's own lifetime.
trait Sink {
    fn lend(&self, user: &mut dyn FnMut(&mut dyn Ops));
}

impl Sink for Builder<'_> {
    fn lend(&self, user: &mut dyn FnMut(&mut dyn Ops)) {
        user(*self.0.borrow_mut());
    }
}

impl<'a> Builder<'a> {
    pub fn new(ops: &'a mut dyn Ops) -> Self {
        Self(RefCell::new(ops))
    }

    pub fn word(&self, ty: Type, value: Value) -> Word<'_> {
        Word { sink: self, ty, value }
    }
}

/// A typed value. Arithmetic wraps, and `>>` fills with zeros.
#[derive(Clone, Copy)]
pub(crate) struct Word<'a> {
    sink: &'a dyn Sink,
    pub ty: Type,
    pub value: Value,
}

/// A word, or a number that takes the type which its place calls for.
pub(crate) trait Operand<'a> {
    fn beside(self, other: Word<'a>, ty: Type) -> Word<'a>;
}

impl<'a> Operand<'a> for Word<'a> {
    fn beside(self, _: Word<'a>, ty: Type) -> Word<'a> {
        debug_assert_eq!(self.ty, ty);
        self
    }
}

impl<'a> Operand<'a> for i64 {
    fn beside(self, other: Word<'a>, ty: Type) -> Word<'a> {
        other.constant(ty, self)
    }
}

macro_rules! methods {
    ($($name:ident $op:ident)*) => {$(
        pub fn $name(self, other: impl Operand<'a>) -> Self {
            self.binary(Op::$op, other.beside(self, self.ty))
        }
    )*};
}

impl<'a> Word<'a> {
    methods!(eq Eq ult ULt slt SLt umin UMin umax UMax smin SMin smax SMax);

    fn ask<T: Default>(self, question: impl Fn(&mut dyn Ops) -> T) -> T {
        let mut answer = T::default();
        self.sink.lend(&mut |ops| answer = question(ops));
        answer
    }

    /// The word that `make` builds in the same place as this one.
    pub fn build(self, ty: Type, make: impl Fn(&mut dyn Ops) -> Value) -> Self {
        Self { ty, value: self.ask(make), ..self }
    }

    pub fn constant(self, ty: Type, bits: i64) -> Self {
        self.build(ty, |ops| ops.constant(ty, bits as u64))
    }

    pub fn is_constant(self) -> bool {
        self.ask(|ops| ops.as_constant(self.value)).is_some()
    }

    /// Whether it is known to be `bits`.
    pub fn is(self, bits: i64) -> bool {
        self.ask(|ops| ops.as_constant(self.value)) == Some(bits as u64 & self.ty.ones())
    }

    pub fn unary(self, op: Op) -> Self {
        self.build(op.result_type(self.ty), |ops| ops.op(op, &[self.value]))
    }

    pub fn binary(self, op: Op, other: Self) -> Self {
        self.build(op.result_type(self.ty), |ops| ops.op(op, &[self.value, other.value]))
    }

    pub fn ternary(self, op: Op, second: Self, third: Self) -> Self {
        self.build(op.result_type(self.ty), |ops| ops.op(op, &[self.value, second.value, third.value]))
    }

    /// `yes` where this boolean holds, else `no`.
    pub fn select(self, yes: Self, no: impl Operand<'a>) -> Self {
        let no = no.beside(yes, yes.ty);
        self.build(yes.ty, |ops| ops.op(Op::Select, &[self.value, yes.value, no.value]))
    }

    /// `self`, but `other` where `condition` holds.
    pub fn unless(self, condition: Self, other: impl Operand<'a>) -> Self {
        condition.select(other.beside(self, self.ty), self)
    }

    /// `bits` where this boolean holds, else 0.
    pub fn then(self, ty: Type, bits: i64) -> Self {
        self.select(self.constant(ty, bits), 0)
    }

    /// Truncates, or extends with zeros.
    pub fn resize(self, ty: Type) -> Self {
        match (self.ty, ty) {
            (Type::B32, Type::B64) => self.binary(Op::Pack, self.constant(Type::B32, 0)),
            (Type::B64, Type::B32) => self.unary(Op::Low),
            _ => self,
        }
    }

    /// The index of the highest set bit, or all ones for zero.
    pub fn top_bit(self) -> Self {
        if self.ty == Type::B32 {
            return self.unary(Op::FindMsb);
        }
        // Or-ing leaves the all-ones of an empty high word negative.
        (self.unary(Op::High).top_bit() | 32).smax(self.unary(Op::Low).top_bit())
    }

    /// Sets bit 0 unless `exact` holds.
    pub fn sticky(self, exact: Self) -> Self {
        exact.select(self, self | 1)
    }

    /// Shifts right by less than the width, and sets bit 0 if a set bit is lost.
    pub fn shr_sticky(self, count: impl Operand<'a>) -> Self {
        let count = count.beside(self, Type::B32);
        let kept = self >> count;
        if count.is_constant() {
            // Lavapipe would make a 64-bit mask of two constant shifts, and abort on it with subgroups of 16.
            kept.sticky((self & ((self.constant(self.ty, 1) << count) - 1)).eq(0))
        } else {
            kept.sticky((kept << count).eq(self))
        }
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident $($ty:ident)?;)*) => {$(
        impl<'a, T: Operand<'a>> ops::$trait<T> for Word<'a> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(Op::$op, other.beside(self, [$(Type::$ty,)? self.ty][0]))
            }
        }
    )*};
}

operators! {
    Add add Add;
    Sub sub Sub;
    Mul mul Mul;
    BitAnd bitand And;
    BitOr bitor Or;
    BitXor bitxor Xor;
    Shl shl Shl B32;
    Shr shr LShr B32;
}

impl<'a> ops::Sub<Word<'a>> for i64 {
    type Output = Word<'a>;

    fn sub(self, other: Word<'a>) -> Word<'a> {
        other.constant(other.ty, self) - other
    }
}

impl ops::Not for Word<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Op::Not)
    }
}
