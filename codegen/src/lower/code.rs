//! Writes Rust: statements, primitives at the earliest stage that their operands allow, and whole functions.
//!
//! Every generated function calls its context `x`.

use std::fmt::{Display, Write};
use std::rc::Rc;

use heck::ToSnakeCase;
use wavelift_primitives::{Class, Effects, Op, Type, evaluate};

use super::print::Facts;
use super::{Atom, Lowerer, Ty, Val};
use crate::diagnostic::Result;

/// A function of this many lines costs no more to run than to skip.
const SKIPPED_LINES: usize = 4;

/// What a function needs and does.
#[derive(Clone, Copy, Default)]
pub(super) struct Uses {
    pub machine: bool,
    pub printer: bool,
    /// It reads fields, so it holds only for the current encodings.
    pub fields: bool,
    pub effects: Effects,
}

impl Uses {
    pub fn add(&mut self, other: Uses) {
        self.machine |= other.machine;
        self.printer |= other.printer;
        self.fields |= other.fields;
        self.effects |= other.effects;
    }
}

/// The function being written.
#[derive(Default)]
pub(super) struct Body {
    pub text: String,
    variables: u32,
    pub uses: Uses,
    pub facts: Option<Rc<Facts>>,
    /// It is an encoding's `does`.
    pub wraps: bool,
    /// It is named in a table, so it is emitted even if empty.
    pub in_table: bool,
}

/// A lowered function.
pub(super) struct Instance {
    /// `None` if it does nothing, and its result is known.
    pub name: Option<Rc<str>>,
    pub result: Val,
    pub uses: Uses,
}

/// A build-time value of a type with few values selects an instance. Other scalars are passed to it.
fn is_passed(ty: &Ty, atom: &Atom) -> bool {
    match ty {
        Ty::Bool => atom.is_variable(),
        Ty::Enum(ty) => atom.is_variable() || ty.variants.len() > 4,
        _ => true,
    }
}

fn rust_type(ty: &Ty, atom: &Atom) -> &'static str {
    match (ty, atom) {
        (_, Atom::Run(_)) => "Value",
        (Ty::Str, _) => "&'static str",
        _ => "u64",
    }
}

pub(super) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Body {
    pub fn fresh(&mut self, run: bool) -> Atom {
        self.variables += 1;
        if run { Atom::Run(self.variables) } else { Atom::Decode(self.variables) }
    }

    pub fn line(&mut self, line: impl Display) {
        _ = writeln!(self.text, "{line}");
    }

    /// A statement that uses the machine.
    pub fn effect(&mut self, call: impl Display) {
        self.uses.machine = true;
        self.line(format_args!("{call};"));
    }

    pub fn decode(&mut self, expression: impl Display) -> Atom {
        let atom = self.fresh(false);
        self.line(format_args!("let {atom} = {expression};"));
        atom
    }

    pub fn run(&mut self, expression: impl Display) -> Atom {
        let atom = self.fresh(true);
        self.effect(format_args!("let {atom} = {expression}"));
        atom
    }

    /// Hands a value to the machine, if it is not there yet.
    pub fn materialize(&mut self, ty: Type, atom: &Atom) -> Atom {
        if atom.is_run() { atom.clone() } else { self.run(format_args!("x.constant(Type::{ty:?}, {atom})")) }
    }

    pub fn not(&mut self, condition: &Atom) -> Atom {
        self.op(Op::Not, Type::Bool, &[condition])
    }

    /// Applies a primitive. `ty` is the type of its typed operand.
    pub fn op(&mut self, op: Op, ty: Type, operands: &[&Atom]) -> Atom {
        let ones = Atom::Const(ty.ones());
        match (op, operands) {
            (Op::Or | Op::Xor | Op::Add, [Atom::Const(0), same])
            | (Op::Or | Op::Xor | Op::Add | Op::Sub | Op::Shl | Op::LShr | Op::AShr, [same, Atom::Const(0)])
            | (Op::Select, [Atom::Const(1), same, _] | [Atom::Const(0), _, same]) => return Atom::clone(same),
            (Op::And, [all, same] | [same, all]) if **all == ones => return Atom::clone(same),
            _ => {}
        }
        if op.class() == Class::Integer && !operands.iter().any(|operand| operand.is_run()) {
            return self.early_op(op, ty, operands);
        }
        let slots = op.operands().iter().zip(operands);
        let values: Vec<_> =
            slots.map(|(slot, operand)| self.materialize(slot.fixed().unwrap_or(ty), operand)).collect();
        self.run(format_args!("x.op{}(Op::{op:?}, {})", values.len(), list(&values)))
    }

    fn early_op(&mut self, op: Op, ty: Type, operands: &[&Atom]) -> Atom {
        let [a, b, c] = std::array::from_fn(|index| operands.get(index).copied().unwrap_or(&Atom::Const(0)));
        if let (&Atom::Const(a), &Atom::Const(b), &Atom::Const(c)) = (a, b, c)
            && let Some(bits) = evaluate(op, ty, [a, b, c])
        {
            return Atom::Const(bits);
        }
        let (ones, count) = (ty.ones(), ty.bits() - 1);
        self.decode(match op {
            Op::And => format!("{a} & {b}"),
            Op::Or => format!("{a} | {b}"),
            Op::Xor => format!("{a} ^ {b}"),
            Op::Not => format!("{a} ^ {ones:#x}"),
            Op::Eq => format!("({a} == {b}) as u64"),
            Op::ULt => format!("({a} < {b}) as u64"),
            Op::Select => format!("if {a} != 0 {{ {b} }} else {{ {c} }}"),
            Op::Add => format!("{a}.wrapping_add({b}) & {ones:#x}"),
            Op::Sub => format!("{a}.wrapping_sub({b}) & {ones:#x}"),
            Op::Mul => format!("{a}.wrapping_mul({b}) & {ones:#x}"),
            Op::Shl => format!("{a} << ({b} & {count}) & {ones:#x}"),
            Op::LShr => format!("{a} >> ({b} & {count})"),
            Op::AShr if ty == Type::B32 => format!("({a} as i32 >> ({b} & 31)) as u32 as u64"),
            Op::SignExtend => format!("{a} as i32 as u64"),
            Op::Pack => format!("{b} << 32 | {a}"),
            Op::Low => format!("{a} as u32 as u64"),
            Op::High => format!("{a} >> 32"),
            _ => format!("fold(Op::{op:?}, Type::{ty:?}, [{a}, {b}, {c}])"),
        })
    }

    /// Calls a function with the arguments that it was lowered for.
    pub fn invoke(&mut self, instance: &Instance, arguments: &[Val]) -> Val {
        self.uses.add(instance.uses);
        let Some(name) = &instance.name else { return instance.result.clone() };
        let scalars = arguments.iter().flat_map(Val::scalars).filter(|(ty, atom)| is_passed(ty, atom));
        let call = format!("{name}(x, {})", list(scalars.map(|(_, atom)| atom)));
        let mut results = Vec::new();
        let value = instance.result.map(&mut |_, atom| {
            if !atom.is_variable() {
                return atom.clone();
            }
            results.push(self.fresh(atom.is_run()));
            results[results.len() - 1].clone()
        });
        self.line(format_args!("let ({}) = {call};", list(results)));
        value
    }
}

impl Lowerer<'_> {
    /// Lowers a function for the shape of `arguments`, unless `key` has been lowered so before.
    pub(super) fn function(
        &mut self,
        name: &str,
        key: impl Display,
        arguments: &[Val],
        lower: impl FnOnce(&mut Self, Vec<Val>) -> Result<Val>,
    ) -> Result<Rc<Instance>> {
        let (mut body, mut signature) = (Body::default(), String::new());
        let mut parameter = |ty: &Ty, atom: &Atom| {
            if !is_passed(ty, atom) {
                return atom.clone();
            }
            let parameter = body.fresh(atom.is_run());
            _ = write!(signature, ", {parameter}: {}", rust_type(ty, atom));
            parameter
        };
        let parameters: Vec<_> = arguments.iter().map(|argument| argument.map(&mut parameter)).collect();
        let general = format!("{name} {key} {parameters:?}");
        let particular = self.forms.iter().fold(general.clone() + " in", |key, form| key + " " + &form.id.to_string());
        if let Some(known) = self.instances.get(&general).or_else(|| self.instances.get(&particular)) {
            return known.clone();
        }
        let outer = std::mem::replace(&mut self.body, body);
        let result = lower(self, parameters);
        let body = std::mem::replace(&mut self.body, outer);
        let key = if body.uses.fields { particular } else { general };
        let instance = result.map(|result| Rc::new(self.finish(name, &signature, body, &result)));
        self.instances.insert(key, instance.clone());
        instance
    }

    fn finish(&mut self, name: &str, signature: &str, body: Body, result: &Val) -> Instance {
        let returned: Vec<_> = result.scalars().into_iter().filter(|(_, atom)| atom.is_variable()).collect();
        let shape = result.map(&mut |_, atom| match atom {
            Atom::Decode(_) => Atom::Decode(0),
            Atom::Run(_) => Atom::Run(0),
            known => known.clone(),
        });
        if body.text.is_empty() && returned.is_empty() && !body.in_table {
            return Instance { name: None, result: shape, uses: body.uses };
        }
        let context = match body.uses {
            Uses { machine: true, .. } => "&mut Stub",
            Uses { printer: true, .. } => "&mut Printer",
            _ => "&Fields",
        };
        let (types, atoms) =
            (list(returned.iter().map(|(ty, atom)| rust_type(ty, atom))), list(returned.iter().map(|(_, atom)| atom)));
        // A machine that skims knows nothing of a word, so a function that only makes words need not run for it.
        let Effects { control, writes, .. } = body.uses.effects;
        let only_makes_words = returned.iter().all(|(ty, atom)| atom.is_run() && !matches!(ty, Ty::Bool));
        let is_worth_skipping = body.uses.machine && body.text.lines().nth(SKIPPED_LINES).is_some();
        let skip = match is_worth_skipping && only_makes_words && !control && writes == 0 && !body.wraps {
            true => format!("if x.skims {{ return ({}); }}\n", list(returned.iter().map(|_| "Stub::UNUSED"))),
            false => String::new(),
        };
        let text = format!("(x: {context}{signature}) -> ({types}) {{\n{skip}{}({atoms})\n}}", body.text);
        let number = self.emitted.len();
        let name = self.emitted.entry(text).or_insert_with_key(|text| {
            let plain: String = name.chars().filter(char::is_ascii).collect();
            let name = format!("f{number}_{}", plain.to_snake_case());
            _ = writeln!(self.functions, "fn {name}{text}");
            name.into()
        });
        Instance { name: Some(name.clone()), result: shape, uses: body.uses }
    }
}
