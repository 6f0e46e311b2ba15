//! What generated code is built on. Nothing else should use it.
//!
//! [`Tables`] decodes with a decision tree and dispatches to generated functions. Those hold decode-time values as
//! zero-extended `u64`s, and take one of three contexts: [`Fields`] if they only compute, [`Printer`] if they print,
//! and [`Stub`] if they use the machine. A stub keeps the conditions of the run-time `if`s that it is inside, and adds
//! them to every effect.
#![allow(missing_docs)]

mod computing;

use std::fmt::Write;
use std::ops::Deref;

use smallvec::SmallVec;

use super::{DecodeError, Instruction, Isa, MAX_INSTRUCTION_WORDS, Machine};
pub use super::{Effects, RegisterFile, Target};
use crate::model::Register;
use crate::model::image::DescriptorFormat;
pub use crate::model::image::UnitCall;
pub use crate::model::{Access, AtomicOp, FaultKind, Input, Location, Pc, Space, Value, Window};
pub use crate::{Op, Type};

/// What the code of `descriptors:` builds.
pub mod description {
    pub use crate::model::image::description::*;
}

/// A shift, a width, a count and a first index. With a width it indexes child nodes; without, it lists forms.
pub struct Node(pub u8, pub u8, pub u16, pub u32);

/// A mask, its bits, the setting values that rule the form out, and its meaning and syntax.
pub struct Form(pub u64, pub u64, pub u32, pub u16, pub u16);

pub struct Syntax {
    pub encoding: u16,
    /// The length in words, or 0 if the fields are invalid.
    pub measure: fn(&Fields) -> u64,
    pub print: fn(&mut Printer),
    pub wrap: Option<fn(&mut Stub)>,
}

pub struct Meaning {
    pub name: &'static str,
    pub mnemonic: &'static str,
    pub stub: fn(&mut Stub),
    pub effects: Effects,
}

pub struct Tables {
    pub name: &'static str,
    pub fingerprint: u128,
    pub branches_per_lane: bool,
    pub launch: Option<fn(&mut Stub)>,
    pub descriptors: Option<description::Decoders>,
    /// The names of the built-in instructions that an extension overrides.
    pub overrides: &'static [&'static str],
    pub registers: &'static [RegisterFile],
    /// Other names for registers of a file.
    pub aliases: &'static [(&'static str, u16)],
    /// How many forms, from the first, are tried before the tree.
    pub placed: u32,
    pub nodes: &'static [Node],
    pub forms: &'static [Form],
    pub syntaxes: &'static [Syntax],
    pub meanings: &'static [Meaning],
}

impl Instruction {
    /// The instruction, unless its words run past the end of `code`.
    #[inline]
    pub(crate) fn within(found: Option<Self>, code: &[u32]) -> Result<Self, DecodeError> {
        match found {
            Some(instruction) if usize::from(instruction.length) <= code.len() => Ok(instruction),
            None if !code.is_empty() => Err(DecodeError::Invalid),
            _ => Err(DecodeError::Truncated),
        }
    }
}

/// For each length from 1 up, the bits of the words that an instruction keeps.
const KEPT_WORDS: [[u32; MAX_INSTRUCTION_WORDS]; MAX_INSTRUCTION_WORDS] =
    [[!0, 0, 0, 0, 0], [!0, !0, 0, 0, 0], [!0, !0, !0, 0, 0], [!0, !0, !0, !0, 0], [!0; 5]];

impl Tables {
    /// The instruction that `code` starts with, if zeros follow it.
    #[inline(always)]
    pub(crate) fn find(&self, settings: u32, code: &[u32], pc: Pc) -> Option<Instruction> {
        let padded = || std::array::from_fn(|index| code.get(index).copied().unwrap_or(0));
        let words: [u32; MAX_INSTRUCTION_WORDS] = code.first_chunk().copied().unwrap_or_else(padded);
        let bits = u64::from(words[1]) << 32 | u64::from(words[0]);
        let mut node = &self.nodes[0];
        while let &Node(shift, width @ 1.., _, first) = node {
            node = &self.nodes[first as usize + (bits >> shift & ((1 << width) - 1)) as usize];
        }
        let mut fields = Fields { words, pc: pc.0 as u64, length: 0, encoding: 0, settings };
        let mut attempt = |(&Form(mask, fixed, excluded, _, syntax), id): (&Form, u32)| {
            if bits & mask != fixed || excluded & settings != 0 {
                return None;
            }
            let syntax = &self.syntaxes[usize::from(syntax)];
            fields.encoding = syntax.encoding;
            let length = (syntax.measure)(&fields) as usize;
            let kept = KEPT_WORDS.get(length.wrapping_sub(1))?;
            let words = std::array::from_fn(|index| fields.words[index] & kept[index]);
            Some(Instruction { words, id: id as u16, length: length as u8, extension: 0 })
        };
        if self.placed > 0
            && let found @ Some(_) = self.forms.iter().zip(0..self.placed).find_map(&mut attempt)
        {
            return found;
        }
        self.forms[node.3 as usize..][..node.2.into()].iter().zip(node.3..).find_map(attempt)
    }

    #[inline(always)]
    fn look_up(&self, settings: u32, instruction: &Instruction, pc: Pc) -> Option<(Fields, &Syntax, &Meaning)> {
        let &Form(.., meaning, syntax) = self.forms.get(usize::from(instruction.id))?;
        let (syntax, length) = (&self.syntaxes[usize::from(syntax)], instruction.length.into());
        let fields = Fields { words: instruction.words, pc: pc.0 as u64, length, encoding: syntax.encoding, settings };
        Some((fields, syntax, &self.meanings[usize::from(meaning)]))
    }

    pub(crate) fn disassemble(&self, settings: u32, instruction: &Instruction, pc: Pc, out: &mut String) {
        if let Some((fields, syntax, meaning)) = self.look_up(settings, instruction, pc) {
            (syntax.print)(&mut Printer {
                fields,
                name: meaning.name,
                mnemonic: meaning.mnemonic,
                separator: " ",
                out,
            });
        }
    }

    #[inline]
    pub(crate) fn effects(&self, instruction: &Instruction) -> Effects {
        let form = self.forms.get(usize::from(instruction.id));
        form.map(|form| self.meanings[usize::from(form.3)].effects).unwrap_or_default()
    }

    #[inline(always)]
    pub(crate) fn execute(&self, isa: &impl Generated, instruction: &Instruction, pc: Pc, machine: &mut dyn Machine) {
        let Some((fields, syntax, meaning)) = self.look_up(isa.settings(), instruction, pc) else {
            return machine.refuse("another instruction set decoded it");
        };
        syntax.wrap.unwrap_or(meaning.stub)(&mut Stub::new(fields, isa.state(), machine, meaning.stub));
    }
}

/// The type that a spec names.
pub trait Generated {
    const TABLES: &'static Tables;

    /// One bit for the chosen value of each setting.
    fn settings(&self) -> u32;

    /// The scalars of the spec's `state`, in order.
    fn state(&self) -> &[u32] {
        &[]
    }
}

impl<T: Generated> Isa for T {
    fn fingerprint(&self) -> u128 {
        T::TABLES.fingerprint ^ u128::from(self.settings())
    }

    fn registers(&self) -> &[RegisterFile] {
        T::TABLES.registers
    }

    fn alias(&self, register: Register) -> Option<&str> {
        T::TABLES.aliases.iter().find_map(|&(name, number)| (number == register.0).then_some(name))
    }

    fn branches_per_lane(&self) -> bool {
        T::TABLES.branches_per_lane
    }

    fn launch(&self, machine: &mut dyn Machine) {
        if let Some(body) = T::TABLES.launch {
            body(&mut Stub::new(Fields::of_settings(self.settings()), self.state(), machine, body));
        }
    }

    fn descriptors(&self) -> Option<DescriptorFormat> {
        Some(DescriptorFormat { decoders: T::TABLES.descriptors.as_ref()?, settings: self.settings() })
    }

    fn decode(&self, words: &[u32], pc: Pc) -> Result<Instruction, DecodeError> {
        Instruction::within(T::TABLES.find(self.settings(), words, pc), words)
    }

    fn disassemble(&self, instruction: &Instruction, pc: Pc, out: &mut String) {
        T::TABLES.disassemble(self.settings(), instruction, pc, out);
    }

    fn effects(&self, instruction: &Instruction) -> Effects {
        T::TABLES.effects(instruction)
    }

    fn execute(&self, instruction: &Instruction, pc: Pc, machine: &mut dyn Machine) {
        T::TABLES.execute(self, instruction, pc, machine);
    }
}

/// What is known at decode time.
pub struct Fields {
    pub words: [u32; MAX_INSTRUCTION_WORDS],
    pub pc: u64,
    pub length: u64,
    pub encoding: u16,
    /// One bit for the chosen value of each setting.
    pub settings: u32,
}

impl Fields {
    /// For code that belongs to no instruction.
    pub fn of_settings(settings: u32) -> Self {
        Self { words: Default::default(), pc: 0, length: 0, encoding: 0, settings }
    }

    /// Bits that lie in one word. Bit 32 is the lowest of the second.
    #[inline]
    pub fn bits(&self, first: usize, count: u32) -> u64 {
        u64::from(self.words[first / 32]) >> (first % 32) & ((1 << count) - 1)
    }

    #[inline]
    pub fn word(&self, index: u64) -> u64 {
        pick(&self.words, index).into()
    }
}

/// An element, or zero past the end.
#[inline]
pub fn pick<T: Copy + Default>(elements: &[T], index: u64) -> T {
    usize::try_from(index).ok().and_then(|index| elements.get(index)).copied().unwrap_or_default()
}

/// A primitive at decode time.
#[inline]
pub fn fold(op: Op, ty: Type, operands: [u64; 3]) -> u64 {
    crate::evaluate(op, ty, operands).unwrap_or(0)
}

pub struct Printer<'a> {
    fields: Fields,
    pub name: &'static str,
    pub mnemonic: &'static str,
    separator: &'static str,
    out: &'a mut String,
}

impl Deref for Printer<'_> {
    type Target = Fields;

    fn deref(&self) -> &Fields {
        &self.fields
    }
}

impl Printer<'_> {
    pub fn text(&mut self, text: &str) {
        self.out.push_str(text);
    }

    pub fn decimal(&mut self, number: i128) {
        _ = write!(self.out, "{number}");
    }

    pub fn hex(&mut self, number: u64) {
        _ = write!(self.out, "{number:x}");
    }

    /// As C's `%.Ne`.
    pub fn scientific(&mut self, number: f64, decimals: usize) {
        let (digits, exponent) = split_decimal(number, decimals);
        _ = write!(self.out, "{digits}e{exponent:+03}");
    }

    /// As C's `%.Ng`.
    pub fn general(&mut self, number: f64, significant: usize) {
        let (digits, exponent) = split_decimal(number, significant - 1);
        let decimals = usize::try_from(significant as i32 - 1 - exponent).ok().filter(|_| exponent >= -4);
        let digits = decimals.map_or(digits, |decimals| format!("{number:.decimals$}"));
        self.text(if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { &digits });
        if decimals.is_none() {
            _ = write!(self.out, "e{exponent:+03}");
        }
    }

    /// Prints an operand after its separator, or neither if the operand has no text.
    pub fn operand(&mut self, print: fn(&mut Printer)) {
        let before = self.out.len();
        self.out.push_str(self.separator);
        print(self);
        if self.out.len() == before + self.separator.len() {
            self.out.truncate(before);
        } else {
            self.separator = ", ";
        }
    }
}

/// A number's digits, with one before the point, and its power of ten.
fn split_decimal(number: f64, decimals: usize) -> (String, i32) {
    let text = format!("{number:.decimals$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.into(), exponent.parse().unwrap_or(0))
}

/// A run-time `if`.
#[derive(Clone, Copy)]
pub struct Fork {
    condition: Value,
    known: Option<bool>,
}

pub struct Stub<'a> {
    fields: Fields,
    state: &'a [u32],
    pub machine: &'a mut dyn Machine,
    pub body: fn(&mut Stub),
    pub skims: bool,
    /// The undecided conditions around the running code, and which arm of each it is in.
    conditions: SmallVec<[(Value, bool); 16]>,
    /// The spec's top-level values, once computed.
    pub cached: [Option<Value>; 8],
}

impl Deref for Stub<'_> {
    type Target = Fields;

    #[inline]
    fn deref(&self) -> &Fields {
        &self.fields
    }
}

impl<'a> Stub<'a> {
    /// Stands for a result of an arm that did not run.
    pub const UNUSED: Value = Value(0);

    #[inline]
    fn new(fields: Fields, state: &'a [u32], machine: &'a mut dyn Machine, body: fn(&mut Stub)) -> Self {
        Self { fields, state, skims: machine.skims(), machine, body, conditions: SmallVec::new(), cached: [None; 8] }
    }

    /// A word of the launch's state, or zero past its end.
    #[inline]
    pub fn state(&self, index: u64) -> u64 {
        pick(self.state, index).into()
    }

    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.machine.constant(ty, bits)
    }

    #[inline]
    pub fn op1(&mut self, op: Op, a: Value) -> Value {
        self.machine.apply(op, a, Self::UNUSED, Self::UNUSED)
    }

    #[inline]
    pub fn op2(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.machine.apply(op, a, b, Self::UNUSED)
    }

    /// [`op2`](Self::op2), with a second operand of 32 bits that is known.
    #[inline]
    pub fn op_word(&mut self, op: Op, a: Value, word: u64) -> Value {
        let b = self.constant(Type::B32, word);
        self.op2(op, a, b)
    }

    #[inline]
    pub fn op3(&mut self, op: Op, a: Value, b: Value, c: Value) -> Value {
        self.machine.apply(op, a, b, c)
    }

    #[inline]
    pub fn fork(&mut self, condition: Value) -> Fork {
        let known = self.machine.as_constant(condition).map(|bits| bits != 0);
        if known.is_none() {
            self.conditions.push((condition, true));
        }
        Fork { condition, known }
    }

    /// Whether to run an arm.
    #[inline]
    pub fn enter(&mut self, fork: Fork, arm: bool) -> bool {
        match (fork.known, self.conditions.last_mut()) {
            (None, Some((_, current))) => {
                *current = arm;
                true
            }
            (known, _) => known == Some(arm),
        }
    }

    /// Runs an arm that only gives a constant.
    #[inline]
    pub fn constant_arm(&mut self, fork: Fork, arm: bool, ty: Type, bits: u64) -> Value {
        if self.enter(fork, arm) { self.constant(ty, bits) } else { Self::UNUSED }
    }

    /// Ends an `if` that has no result.
    #[inline]
    pub fn leave(&mut self, fork: Fork) {
        if fork.known.is_none() {
            self.conditions.pop();
        }
    }

    /// Ends an `if` that has one result.
    #[inline]
    pub fn join(&mut self, fork: Fork, then: Value, otherwise: Value) -> Value {
        self.join_all(fork, [then], [otherwise])[0]
    }

    #[inline]
    pub fn join_all<const N: usize>(&mut self, fork: Fork, mut then: [Value; N], otherwise: [Value; N]) -> [Value; N] {
        match fork.known {
            Some(true) => {}
            Some(false) => then = otherwise,
            None => self.select_results(fork.condition, &mut then, &otherwise),
        }
        then
    }

    /// A whole `if` between two constants.
    #[inline]
    pub fn either(&mut self, condition: Value, ty: Type, then: u64, otherwise: u64) -> Value {
        if let Some(bits) = self.machine.as_constant(condition) {
            return self.constant(ty, if bits != 0 { then } else { otherwise });
        }
        let (then, otherwise) = (self.constant(ty, then), self.constant(ty, otherwise));
        self.op3(Op::Select, condition, then, otherwise)
    }

    /// An element, or zero past the end.
    #[inline]
    pub fn pick(&mut self, elements: &[Value], index: u64, ty: Type) -> Value {
        elements.get(index as usize).copied().unwrap_or_else(|| self.constant(ty, 0))
    }

    fn select_results(&mut self, condition: Value, then: &mut [Value], otherwise: &[Value]) {
        self.conditions.pop();
        for (result, &other) in then.iter_mut().zip(otherwise) {
            *result = self.op3(Op::Select, condition, *result, other);
        }
    }

    /// `when`, and every condition around the running code.
    fn guard(&mut self, mut when: Option<Value>) -> Value {
        for &(condition, arm) in &self.conditions {
            let holds = if arm { condition } else { self.machine.op(Op::Not, &[condition]) };
            when = Some(when.map_or(holds, |when| self.machine.op(Op::And, &[when, holds])));
        }
        when.unwrap_or_else(|| self.constant(Type::Bool, 1))
    }

    /// Reads register `first + index` of a run of `count`.
    #[inline]
    pub fn read(&mut self, first: u16, count: u64, index: u64, ty: Type) -> Value {
        if index < count { self.machine.read(Register(first + index as u16)) } else { self.constant(ty, 0) }
    }

    #[inline]
    pub fn write(&mut self, first: u16, count: u64, index: u64, mut value: Value) {
        if index < count {
            let register = Register(first + index as u16);
            if !self.conditions.is_empty() {
                let (when, old) = (self.guard(None), self.machine.read(register));
                value = self.op3(Op::Select, when, value, old);
            }
            self.machine.write(register, value);
        }
    }

    /// The part `start..end` of a run of `count` registers.
    fn narrow(first: u16, count: u64, start: u64, end: u64) -> Option<(Register, u16)> {
        let end = end.min(count);
        (start < end).then(|| (Register(first + start as u16), (end - start) as u16))
    }

    pub fn read_indexed(&mut self, first: u16, count: u64, start: u64, end: u64, index: Value, ty: Type) -> Value {
        match Self::narrow(first, count, start, end) {
            Some((first, count)) => self.machine.read_indexed(first, count, index),
            None => self.constant(ty, 0),
        }
    }

    pub fn write_indexed(&mut self, first: u16, count: u64, start: u64, end: u64, index: Value, value: Value) {
        if let Some((first, count)) = Self::narrow(first, count, start, end) {
            let when = self.guard(None);
            self.machine.write_indexed(first, count, index, when, value);
        }
    }

    pub fn location(&mut self, when: Value, base: Value, offset: Value, window: Option<Window>) -> Location {
        Location { when: self.guard(Some(when)), base, offset, window }
    }

    /// The first operand of an access says which lanes take part.
    pub fn unit(&mut self, call: UnitCall, operands: &mut [Value]) -> [Value; 4] {
        if call != UnitCall::ImageConversion {
            operands[0] = self.guard(Some(operands[0]));
        }
        self.machine.unit(call, operands)
    }

    pub fn barrier(&mut self) {
        let when = self.guard(None);
        self.machine.barrier(when);
    }

    pub fn branch(&mut self, target: Target) {
        let when = self.guard(None);
        self.machine.branch(when, target);
    }

    pub fn call(&mut self, target: Target) {
        if self.conditions.is_empty() { self.machine.call(target) } else { self.branch(target) }
    }

    pub fn push_token(&mut self, kind: u8, target: Pc) {
        if self.conditions.is_empty() {
            self.machine.push_token(kind, target);
        } else {
            self.refuse("its token depends on a run-time condition");
        }
    }

    pub fn pop_token(&mut self, kind: u8) {
        let when = self.guard(None);
        self.machine.pop_token(when, kind);
    }

    pub fn end(&mut self) {
        let when = self.guard(None);
        self.machine.end(when);
    }

    pub fn fault(&mut self, kind: FaultKind) {
        let when = self.guard(None);
        self.machine.fault(when, kind);
    }

    pub fn refuse(&mut self, reason: &'static str) {
        if self.conditions.is_empty() {
            self.machine.refuse(reason);
        } else {
            let when = self.guard(None);
            self.machine.refuse_when(when, reason);
        }
    }
}
