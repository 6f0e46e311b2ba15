//! Straight-line code for a [`Machine`], written with Rust's operators.

use std::cell::RefCell;
use std::ops;

use crate::isa::Machine;
use crate::model::groups::DrawWord;
use crate::model::stage::{Slot, StageOp};
use crate::model::{Access, AtomicOp, Input, Location, Space, Value};
use crate::{Op, Type};

/// Hides the lifetime of the machine's borrow.
trait Lender {
    fn lend(&self, work: &mut dyn FnMut(&mut dyn Machine));
}

impl Lender for RefCell<&mut dyn Machine> {
    fn lend(&self, work: &mut dyn FnMut(&mut dyn Machine)) {
        work(&mut **self.borrow_mut());
    }
}

/// A machine that terms share.
#[derive(Clone, Copy)]
pub struct Writer<'w>(&'w dyn Lender);

/// A word or a boolean in each lane.
#[derive(Clone, Copy)]
pub struct Term<'w> {
    writer: Writer<'w>,
    /// The machine's own handle.
    pub value: Value,
}

/// Lends a machine to `code`.
pub fn write<T>(machine: &mut dyn Machine, code: impl FnOnce(Writer<'_>) -> T) -> T {
    code(Writer(&RefCell::new(machine)))
}

/// A term, or a constant word.
pub trait Operand<'w>: Copy {
    /// The same as a term.
    fn term(self, writer: Writer<'w>) -> Term<'w>;
}

impl<'w> Operand<'w> for Term<'w> {
    fn term(self, _: Writer<'w>) -> Term<'w> {
        self
    }
}

impl<'w> Operand<'w> for u32 {
    fn term(self, writer: Writer<'w>) -> Term<'w> {
        writer.word(self)
    }
}

fn words(space: Space, count: usize) -> Access {
    Access { space, size: 4, count: count as u8, scalar: false, coherent: false, aligns: false }
}

impl<'w> Writer<'w> {
    /// Calls the machine itself.
    pub fn with<T>(self, work: impl FnOnce(&mut dyn Machine) -> T) -> T {
        let (mut work, mut result) = (Some(work), None);
        self.0.lend(&mut |machine| result = work.take().map(|work| work(machine)));
        result.expect("a lender calls once")
    }

    /// The term of a value that the machine made.
    pub fn wrap(self, value: Value) -> Term<'w> {
        Term { writer: self, value }
    }

    /// A constant word.
    pub fn word(self, bits: u32) -> Term<'w> {
        self.wrap(self.with(|machine| machine.constant(Type::B32, bits.into())))
    }

    /// A constant boolean.
    pub fn flag(self, holds: bool) -> Term<'w> {
        self.wrap(self.with(|machine| machine.constant(Type::Bool, holds.into())))
    }

    /// A launch value.
    pub fn input(self, input: Input) -> Term<'w> {
        self.wrap(self.with(|machine| machine.input(input)))
    }

    pub(super) fn given(self, word: DrawWord) -> Term<'w> {
        self.input(Input::Draw(word))
    }

    /// Where an area of the scratch starts. The mask shows translation that it is aligned.
    pub(super) fn area(self, word: DrawWord) -> Term<'w> {
        self.given(word) & !15
    }

    /// Works on the stage's inputs and outputs in the lanes where `when` holds.
    pub fn stage_op(self, when: Term<'w>, op: StageOp) -> Term<'w> {
        self.wrap(self.with(|machine| machine.stage_op(when.value, op)))
    }

    /// Stores one of every lane's own outputs.
    pub fn export(self, slot: Slot, word: Term<'w>) {
        self.stage_op(self.flag(true), StageOp::StoreOutput(slot, None, word.value));
    }

    fn location(self, when: Term<'w>, offset: Term<'w>) -> Location {
        let base = self.with(|machine| machine.constant(Type::B64, 0));
        Location { when: when.value, base, offset: offset.value, window: None }
    }

    /// Loads up to four words. They are unspecified where `when` is false.
    pub fn load<const N: usize>(self, space: Space, when: Term<'w>, offset: Term<'w>) -> [Term<'w>; N] {
        let at = self.location(when, offset);
        let loaded = self.with(|machine| machine.load(words(space, N), at));
        std::array::from_fn(|index| self.wrap(loaded[index]))
    }

    /// Loads up to four words at an offset that the whole workgroup shares.
    pub fn load_once<const N: usize>(self, space: Space, offset: impl Operand<'w>) -> [Term<'w>; N] {
        let at = self.location(self.flag(true), offset.term(self));
        let loaded = self.with(|machine| machine.load(Access { scalar: true, ..words(space, N) }, at));
        std::array::from_fn(|index| self.wrap(loaded[index]))
    }

    /// Stores any number of words.
    pub fn store(self, space: Space, when: Term<'w>, offset: impl Operand<'w>, data: &[Term<'w>]) {
        for (row, start) in data.chunks(4).zip((0..).step_by(16)) {
            let (at, row) =
                (self.location(when, offset.term(self) + start), Vec::from_iter(row.iter().map(|it| it.value)));
            self.with(|machine| machine.store(words(space, row.len()), at, &row));
        }
    }

    /// Updates a word of shared memory, and gives what it held.
    pub(super) fn update(self, op: AtomicOp, when: Term<'w>, offset: Term<'w>, operand: Term<'w>) -> Term<'w> {
        let at = self.location(when, offset);
        self.wrap(self.with(|machine| machine.atomic(words(Space::Shared, 1), at, op, [operand.value; 2])))
    }

    pub(super) fn barrier(self) {
        let always = self.flag(true).value;
        self.with(|machine| machine.barrier(always));
    }
}

impl<'w> Term<'w> {
    /// Applies a primitive of two operands.
    pub fn op(self, op: Op, other: impl Operand<'w>) -> Self {
        let operands = [self.value, other.term(self.writer).value];
        self.writer.wrap(self.writer.with(|machine| machine.op(op, &operands)))
    }

    /// Applies a primitive of one.
    pub fn unary(self, op: Op) -> Self {
        self.writer.wrap(self.writer.with(|machine| machine.op(op, &[self.value])))
    }

    /// Whether the two words are the same.
    pub fn is(self, other: impl Operand<'w>) -> Self {
        self.op(Op::Eq, other)
    }

    /// Whether it is the smaller, with no sign.
    pub fn below(self, other: impl Operand<'w>) -> Self {
        self.op(Op::ULt, other)
    }

    /// The smaller of two.
    pub fn at_most(self, other: impl Operand<'w>) -> Self {
        self.op(Op::UMin, other)
    }

    /// The difference, or 0 if the other is larger.
    pub fn beyond(self, other: impl Operand<'w>) -> Self {
        self.op(Op::UMax, other) - other
    }

    /// The first where this boolean holds, and else the second.
    pub fn pick(self, then: impl Operand<'w>, otherwise: impl Operand<'w>) -> Self {
        let operands = [self.value, then.term(self.writer).value, otherwise.term(self.writer).value];
        self.writer.wrap(self.writer.with(|machine| machine.op(Op::Select, &operands)))
    }

    /// The quotient and the remainder, given `u32::MAX / divisor`. Its product falls short by 1 at most.
    pub(super) fn divide_by(self, divisor: impl Operand<'w>, reciprocal: impl Operand<'w>) -> [Self; 2] {
        let quotient = self.op(Op::UMulHigh, reciprocal);
        let rest = self - quotient * divisor;
        let is_right = rest.below(divisor);
        [is_right.pick(quotient, quotient + 1), is_right.pick(rest, rest - divisor)]
    }

    /// The quotient and the remainder.
    pub fn divide(self, divisor: u32) -> [Self; 2] {
        if divisor.is_power_of_two() {
            return [self >> divisor.ilog2(), self & (divisor - 1)];
        }
        self.divide_by(divisor, u32::MAX / divisor)
    }

    /// The same more cheaply, for a number and a divisor of at most 1,024.
    pub fn divide_small(self, divisor: u32) -> [Self; 2] {
        if divisor.is_power_of_two() {
            return self.divide(divisor);
        }
        let quotient = (self * (1_u32 << 22).div_ceil(divisor)) >> 22;
        [quotient, self - quotient * divisor]
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident),*) => {$(
        impl<'w, T: Operand<'w>> ops::$name<T> for Term<'w> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.op(Op::$op, other)
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Sub, Mul mul Mul, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Shl shl Shl, Shr shr LShr);

impl ops::Not for Term<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Op::Not)
    }
}
