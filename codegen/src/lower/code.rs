//! Writes the statements of a function: primitives at the earliest stage that their operands allow, and choices.
//!
//! Every generated function calls its context `x`.

use std::fmt::Debug;
use std::rc::Rc;

use proc_macro2::{Delimiter, Group, Ident, Literal, Punct, Spacing, Span, TokenStream};
use quote::{ToTokens, TokenStreamExt, quote};
use wavelift_primitives::{Class, Effects, Op, Type, evaluate};

use super::Atom;
use super::flow::{Flow, Purpose, Summary};
use super::lines::Line;
use super::print::Facts;
use super::reuse::FieldSet;

/// What a choice adds to [`Body::steps`].
const STEPS_OF_A_CHOICE: usize = 4;

/// What a function needs and does.
#[derive(Clone, Default)]
pub(super) struct Uses {
    pub machine: bool,
    pub printer: bool,
    pub fields: FieldSet,
    pub effects: Effects,
}

impl Uses {
    pub fn add(&mut self, other: &Uses) {
        self.machine |= other.machine;
        self.printer |= other.printer;
        self.fields.add(&other.fields);
        self.effects |= other.effects;
    }
}

/// Statements in a row.
#[derive(Default)]
pub(super) struct Block {
    pub code: TokenStream,
    /// The line of YAML that the last comment names.
    named: Option<Rc<Line>>,
}

/// The function being written.
#[derive(Default)]
pub(super) struct Body {
    pub block: Block,
    /// About how much work its statements are.
    pub steps: usize,
    variables: u32,
    /// The line that defines it, and the line being lowered.
    pub home: Option<Rc<Line>>,
    pub line: Option<Rc<Line>>,
    pub uses: Uses,
    pub flow: Flow,
    pub facts: Option<Rc<Facts>>,
    /// It is an encoding's `does`.
    pub wraps: bool,
    /// It is named in a table, so it is emitted even if empty.
    pub in_table: bool,
}

/// A scalar on which the arms of a choice differ.
pub(super) struct Merge {
    pub ty: Type,
    pub from: [Atom; 2],
    pub into: Atom,
}

/// The name of a variant of an enum that the runtime has too.
pub(crate) fn variant(value: impl Debug) -> Ident {
    Ident::new(&format!("{value:?}"), Span::call_site())
}

/// A number that takes its type from its place. A large one is in hexadecimal.
pub(crate) fn number(value: impl Into<u128>) -> Literal {
    match value.into() {
        small @ ..=64 => Literal::u128_unsuffixed(small),
        large => hexadecimal(large, ""),
    }
}

pub(super) fn hexadecimal(value: u128, suffix: &str) -> Literal {
    format!("{value:#x}{suffix}").parse().expect("this is a literal")
}

/// A decode-time `bool`.
pub(super) fn truth(atom: &Atom) -> TokenStream {
    match atom {
        Atom::Const(bits) => (*bits != 0).into_token_stream(),
        _ => quote!(#atom != 0),
    }
}

/// One item alone, and any other number as a tuple.
pub(super) fn tuple(items: &[impl ToTokens]) -> TokenStream {
    match items {
        [only] => only.to_token_stream(),
        _ => quote!((#(#items),*)),
    }
}

/// A block of `code` that ends in `value`. Unlike `quote!`, it does not copy the code.
pub(super) fn braces(mut code: TokenStream, value: TokenStream) -> Group {
    code.extend(value);
    Group::new(Delimiter::Brace, code)
}

impl Body {
    pub fn fresh(&mut self, run: bool) -> Atom {
        self.variables += 1;
        if run { Atom::Run(self.variables) } else { Atom::Decode(self.variables) }
    }

    /// What the function does with its `parameters` and with raw fields, so far.
    pub fn summary(&self, parameters: usize) -> Summary {
        self.flow.summary(self.variables, parameters)
    }

    pub fn comes_from(&mut self, line: Rc<Line>) {
        if self.home.is_none() {
            (self.home, self.block.named) = (Some(line.clone()), Some(line.clone()));
        }
        self.line = Some(line);
    }

    /// Adds whole statements, after a comment if they start a new line of YAML.
    pub fn write(&mut self, statements: TokenStream) {
        if let Some(line) = &self.line
            && !self.block.named.as_ref().is_some_and(|named| Rc::ptr_eq(named, line))
        {
            line.comment.to_tokens(&mut self.block.code);
            self.block.named = Some(line.clone());
        }
        self.block.code.extend(statements);
    }

    pub fn statement(&mut self, statement: TokenStream) {
        self.steps += 1;
        self.write(statement);
        self.block.code.append(Punct::new(';', Spacing::Alone));
    }

    /// A statement that uses the machine.
    pub fn effect(&mut self, statement: TokenStream) {
        self.uses.machine = true;
        self.statement(statement);
    }

    fn bind(&mut self, pattern: impl ToTokens, expression: TokenStream) {
        self.write(quote!(let #pattern =));
        self.statement(expression);
    }

    pub fn decode(&mut self, expression: TokenStream) -> Atom {
        let atom = self.fresh(false);
        self.bind(&atom, expression);
        atom
    }

    pub fn run(&mut self, expression: TokenStream) -> Atom {
        let atom = self.fresh(true);
        self.uses.machine = true;
        self.bind(&atom, expression);
        atom
    }

    /// Hands a value to the machine, if it is not there yet.
    pub fn materialize(&mut self, ty: Type, atom: &Atom) -> Atom {
        if atom.is_run() {
            return atom.clone();
        }
        let ty = variant(ty);
        let value = self.run(quote!(x.constant(Type::#ty, #atom)));
        self.flow.derive(&value, [atom]);
        value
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
        let is_early = op.class() == Class::Integer && !operands.iter().any(|operand| operand.is_run());
        if let [compared, Atom::Const(_)] | [Atom::Const(_), compared] = operands
            && (op == Op::ULt || is_early && matches!(op, Op::Eq | Op::SLt))
        {
            self.flow.used(compared, Purpose::Compared);
        }
        let result = if is_early { self.early_op(op, ty, operands) } else { self.run_op(op, ty, operands) };
        self.flow.derive(&result, operands.iter().copied());
        result
    }

    fn run_op(&mut self, op: Op, ty: Type, operands: &[&Atom]) -> Atom {
        let (name, type_of) = (variant(op), |index: usize| op.operands()[index].fixed().unwrap_or(ty));
        if let [a @ Atom::Run(_), word] = operands
            && !word.is_run()
            && type_of(1) == Type::B32
        {
            self.steps += 1;
            return self.run(quote!(x.op_word(Op::#name, #a, #word)));
        }
        let values: Vec<_> = operands.iter().zip(0..).map(|(atom, at)| self.materialize(type_of(at), atom)).collect();
        self.run(match &values[..] {
            [a] => quote!(x.op1(Op::#name, #a)),
            [a, b] => quote!(x.op2(Op::#name, #a, #b)),
            _ => quote!(x.op3(Op::#name, #(#values),*)),
        })
    }

    fn early_op(&mut self, op: Op, ty: Type, operands: &[&Atom]) -> Atom {
        let [a, b, c] = std::array::from_fn(|index| operands.get(index).copied().unwrap_or(&Atom::Const(0)));
        if let (&Atom::Const(a), &Atom::Const(b), &Atom::Const(c)) = (a, b, c)
            && let Some(bits) = evaluate(op, ty, [a, b, c])
        {
            return Atom::Const(bits);
        }
        let (ones, most) = (Atom::Const(ty.ones()), u64::from(ty.bits() - 1));
        let count = || match b {
            Atom::Const(count) => Atom::Const(count & most).into_token_stream(),
            _ => quote!((#b & #most)),
        };
        self.decode(match op {
            Op::And => quote!(#a & #b),
            Op::Or => quote!(#a | #b),
            Op::Xor => quote!(#a ^ #b),
            Op::Not => quote!(#a ^ #ones),
            Op::Eq => quote!((#a == #b) as u64),
            Op::ULt => quote!((#a < #b) as u64),
            Op::Select => quote!(if #a != 0 { #b } else { #c }),
            Op::Add => quote!(#a.wrapping_add(#b) & #ones),
            Op::Sub => quote!(#a.wrapping_sub(#b) & #ones),
            Op::Mul => quote!(#a.wrapping_mul(#b) & #ones),
            Op::Shl | Op::LShr | Op::AShr if op != Op::AShr || ty == Type::B32 => match (op, count()) {
                (Op::Shl, count) => quote!(#a << #count & #ones),
                (Op::LShr, count) => quote!(#a >> #count),
                (_, count) => quote!((#a as i32 >> #count) as u32 as u64),
            },
            Op::SignExtend => quote!(#a as i32 as u64),
            Op::Pack => quote!(#b << 32 | #a),
            Op::Low => quote!(#a as u32 as u64),
            Op::High => quote!(#a >> 32),
            _ => {
                let (op, ty) = (variant(op), variant(ty));
                quote!(fold(Op::#op, Type::#ty, [#a, #b, #c]))
            }
        })
    }

    /// Starts a block for an arm of a choice, and returns the block that was being written.
    pub fn open_arm(&mut self) -> Block {
        std::mem::replace(&mut self.block, Block { code: TokenStream::new(), named: self.line.clone() })
    }

    /// Writes an `if` whose arms are already lowered.
    pub fn choose(&mut self, condition: &Atom, arms: [Block; 2], merges: &[Merge]) {
        if merges.is_empty() && arms.iter().all(|arm| arm.code.is_empty()) {
            return;
        }
        let line = self.line.as_ref().map(Rc::as_ptr);
        let names_other_lines = arms.iter().any(|arm| arm.named.as_ref().map(Rc::as_ptr) != line);
        merges.iter().for_each(|merge| self.flow.derive(&merge.into, merge.from.iter().chain([condition])));
        let steps = self.steps;
        if condition.is_run() {
            self.fork(condition, arms, merges);
        } else {
            self.early_choice(condition, arms, merges);
        }
        self.steps = self.steps.max(steps + STEPS_OF_A_CHOICE);
        if names_other_lines {
            self.block.named = None;
        }
    }

    /// An arm's code, and its results at the stage of the merges.
    fn close_arm(&mut self, arm: Block, side: usize, merges: &[Merge]) -> (TokenStream, Vec<Atom>) {
        let outer = std::mem::replace(&mut self.block, arm);
        let result = |Merge { ty, from, into }: &Merge| {
            if into.is_run() { self.materialize(*ty, &from[side]) } else { from[side].clone() }
        };
        let results = merges.iter().map(result).collect();
        (std::mem::replace(&mut self.block, outer).code, results)
    }

    fn early_choice(&mut self, condition: &Atom, [then, otherwise]: [Block; 2], merges: &[Merge]) {
        let ((then, a), (otherwise, b)) = (self.close_arm(then, 0, merges), self.close_arm(otherwise, 1, merges));
        self.steps += STEPS_OF_A_CHOICE;
        if merges.is_empty() {
            let otherwise = (!otherwise.is_empty()).then(|| braces(otherwise, quote!())).into_iter();
            let then = braces(then, quote!());
            return self.write(quote!(if #condition != 0 #then #(else #otherwise)*));
        }
        let results: Vec<_> = merges.iter().map(|merge| &merge.into).collect();
        let (then, otherwise) = (braces(then, tuple(&a)), braces(otherwise, tuple(&b)));
        self.bind(tuple(&results), quote!(if #condition != 0 #then else #otherwise));
    }

    /// A choice on a run-time value. The usual numbers of results, none and one, have shorter forms.
    fn fork(&mut self, condition: &Atom, arms: [Block; 2], merges: &[Merge]) {
        let is_constant =
            |side: usize| arms[side].code.is_empty() && matches!(merges, [only] if !only.from[side].is_run());
        let constants = [is_constant(0), is_constant(1)];
        self.uses.machine = true;
        if let ([true, true], [Merge { ty, from: [a, b], into }]) = (constants, merges) {
            let ty = variant(ty);
            self.steps += STEPS_OF_A_CHOICE;
            return self.bind(into, quote!(x.either(#condition, Type::#ty, #a, #b)));
        }
        let fork = self.run(quote!(x.fork(#condition)));
        let mut values = Vec::new();
        for (side, (arm, name)) in arms.into_iter().zip([quote!(then), quote!(otherwise)]).enumerate() {
            let taken = side == 0;
            if constants[side] {
                let (ty, bits) = (variant(merges[0].ty), &merges[0].from[side]);
                self.steps += 2;
                self.bind(&name, quote!(x.constant_arm(#fork, #taken, Type::#ty, #bits)));
                values.push(name);
                continue;
            }
            let (code, results) = self.close_arm(arm, side, merges);
            let (value, unused) = match &results[..] {
                [] => (quote!(), None),
                [only] => (quote!(#only), Some(quote!(Stub::UNUSED))),
                _ => (quote!([#(#results),*]), Some(number(results.len() as u64)).map(|n| quote!([Stub::UNUSED; #n]))),
            };
            if code.is_empty() {
                values.push(value);
                continue;
            }
            let block = braces(code, value);
            self.steps += 1;
            match unused {
                Some(unused) => self.bind(&name, quote!(if x.enter(#fork, #taken) #block else { #unused })),
                None => self.write(quote!(if x.enter(#fork, #taken) #block)),
            }
            values.push(name);
        }
        let results = merges.iter().map(|merge| &merge.into);
        match merges {
            [] => self.statement(quote!(x.leave(#fork))),
            [only] => self.bind(&only.into, quote!(x.join(#fork, #(#values),*))),
            _ => self.bind(quote!([#(#results),*]), quote!(x.join_all(#fork, #(#values),*))),
        }
    }
}
