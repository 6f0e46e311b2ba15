//! Checks bodies and turns them into Rust, in one pass of partial evaluation.
//!
//! Each expression evaluates to a [`Val`]. What is known at build time is folded. Anything else appends a `let` to the
//! function being written, and yields that variable with its stage. Loops are unrolled, so a mutable local is only a
//! name for its current value, and an `if` merges the locals that its arms changed. No stage is ever declared.
//!
//! A shared function is lowered once for each shape of its arguments, and again where the fields that it reads
//! differ. Functions that come out with the same code are emitted once.

mod builtins;
mod calls;
mod code;
mod control;
mod convert;
mod descriptors;
mod expr;
mod flow;
mod function;
mod habits;
mod instruction;
mod lines;
mod names;
mod operators;
mod place;
mod print;
mod raw;
mod reuse;
mod slips;
mod state;
mod value;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use syn::Expr;
use syn::spanned::Spanned;

use self::code::Body;
pub(crate) use self::code::{number, variant};
use self::function::Functions;
pub(crate) use self::instruction::{Lowered, LoweredIsa, Syntax};
use self::lines::{Line, Lines};
use self::reuse::{FieldNames, Instances};
use self::value::Atom;
pub(crate) use self::value::{Group, Ty, Val};
use crate::diagnostic::{Report, Reported, Result, Span};
use crate::layout::FlatEncoding;
use crate::model::{Kind, Model};
use crate::scope::Scope;
use crate::text::{Code, Text};

/// Names with their build-time values.
pub(crate) type Bindings = Vec<(String, Val)>;

/// The syntax that an error points at.
type At<'s> = &'s dyn Spanned;

/// The longest array, and the most turns of a loop.
const LONGEST: usize = 1024;

/// How often one definition may be entered while it is lowered. A generic function may call itself on other types.
const MOST_NESTED: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Fixed,
    Mutable,
    /// An operand to be written. The next variable says whether it has been assigned.
    Output {
        readable: bool,
    },
}

struct Variable {
    name: String,
    value: Val,
    role: Role,
}

/// One piece of source being lowered, with its locals.
struct Frame {
    origin: Text,
    /// The address of its syntax, to notice recursion.
    identity: usize,
    variables: Vec<Variable>,
    /// The latest call that it made, where errors inside the prelude or an extended spec are shown.
    call: Option<proc_macro2::Span>,
    /// The line of its file for each of its own lines, once one is needed.
    lines: Option<Rc<[Rc<Line>]>>,
}

pub(crate) struct Lowerer<'a> {
    model: &'a Model,
    report: &'a Report<'a>,
    /// Every key of every family.
    keys: HashSet<&'a str>,
    frames: Vec<Frame>,
    body: Body,
    /// The encodings that the current code must work in.
    forms: Vec<Rc<FlatEncoding>>,
    /// The instruction being lowered, for messages.
    subject: Option<Text>,
    /// A function that nothing calls is being checked.
    unused_function: bool,
    /// Constants and types, by their names and the addresses of their definitions.
    globals: HashMap<String, Result<Val>>,
    /// The top-level value in each slot of the stub's cache.
    cached_values: Vec<Span>,
    instances: Instances<'a>,
    /// The instances that have errors, each with the ids of its forms.
    failed: HashSet<(String, Vec<usize>)>,
    /// The addresses of the functions that have been called.
    called: HashSet<usize>,
    functions: Functions,
    lines: Lines,
    field_names: FieldNames<'a>,
    operand_fields: HashSet<String>,
    /// By the id of a layout.
    readers: HashMap<usize, Rc<raw::Readers>>,
    /// By the name of a kind.
    register_parameters: HashMap<Span, Vec<String>>,
}

impl<'a> Lowerer<'a> {
    pub fn new(model: &'a Model, report: &'a Report<'a>) -> Self {
        let rows = model.entries.iter().flat_map(|entry| &entry.variables).flat_map(|variable| &variable.rows);
        Self {
            model,
            report,
            keys: rows.map(|(key, _)| &**key).collect(),
            frames: Vec::new(),
            body: Body::default(),
            forms: Vec::new(),
            subject: None,
            unused_function: false,
            globals: HashMap::new(),
            cached_values: Vec::new(),
            instances: Instances::default(),
            failed: HashSet::new(),
            called: HashSet::new(),
            functions: Functions::default(),
            lines: Lines::default(),
            field_names: FieldNames::new(model),
            operand_fields: HashSet::new(),
            readers: HashMap::new(),
            register_parameters: HashMap::new(),
        }
    }

    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("code is lowered inside a frame")
    }

    /// The scope of the code being lowered.
    fn scope(&self) -> Scope {
        self.frames.last().map_or(Scope::Extension, |frame| self.report.scope(frame.origin.span))
    }

    fn variable(&self, name: &str) -> Option<(usize, &Variable)> {
        self.frames.last()?.variables.iter().enumerate().rfind(|(_, variable)| variable.name == name)
    }

    fn declare(&mut self, name: impl Into<String>, value: Val, role: Role) {
        self.frame().variables.push(Variable { name: name.into(), value, role });
    }

    fn error(&self, at: At, message: impl Into<String>, help: impl Into<String>) -> Reported {
        let depth = self.frames.iter().rposition(|frame| self.report.is_own(frame.origin.span));
        let frame = &self.frames[depth.unwrap_or(self.frames.len() - 1)];
        let syntax =
            if depth.is_some_and(|depth| depth + 1 < self.frames.len()) { frame.call } else { Some(at.span()) };
        let mut span = syntax.map_or(frame.origin.span, |syntax| frame.origin.locate(syntax.byte_range(), self.report));
        let mut help = help.into();
        match &self.subject {
            Some(subject) if self.report.is_inherited(span) => {
                help += &format!(" (found at {})", self.report.place(span));
                span = subject.span;
            }
            Some(subject) if self.frames.len() > 1 => help += &format!(" (found while checking {})", subject.value),
            _ => {}
        }
        self.report.error(span, message, help)
    }

    fn mismatch(&self, at: At, expected: impl std::fmt::Display, found: &Val) -> Reported {
        let expected = expected.to_string();
        let help = match (expected.as_str(), found) {
            ("`bool`", Val::Int(_) | Val::Scalar(Ty::Int { .. }, _)) => "compare it, as in `a != 0`",
            ("`f16`" | "`f32`" | "`f64`", Val::Int(_)) => "a float has a point, as in `1.0`",
            _ => "convert integers with `as`, and take the bits of a value with `bitcast::<T>(x)`",
        };
        self.error(at, format!("type mismatch: expected {expected}, found {}", found.describe()), help)
    }

    /// Lowers part of `code`, which sees only `bindings` as locals.
    fn within<S, T>(
        &mut self,
        code: &Code<S>,
        bindings: &[(String, Val)],
        lower: impl FnOnce(&mut Self, &S) -> Result<T>,
    ) -> Result<T> {
        let identity = Rc::as_ptr(&code.syntax).addr();
        if self.frames.iter().filter(|frame| frame.identity == identity).count() >= MOST_NESTED {
            let call = self.frame().call.unwrap_or_else(proc_macro2::Span::call_site);
            return Err(self.error(&call, "this is defined in terms of itself", "use a `for` loop, not recursion"));
        }
        let variables = bindings.iter().cloned().map(|(name, value)| Variable { name, value, role: Role::Fixed });
        self.frames.push(Frame {
            origin: code.origin.clone(),
            identity,
            variables: variables.collect(),
            call: None,
            lines: None,
        });
        let result = self.keeping_line(|this| lower(this, &code.syntax));
        self.frames.pop();
        result
    }

    /// Evaluates something that must be known now.
    fn at_build_time(&mut self, at: At, lower: impl FnOnce(&mut Self) -> Result<Val>) -> Result<Val> {
        let outer = std::mem::take(&mut self.body);
        let value = lower(self);
        self.body = outer;
        match value? {
            value if value.scalars().iter().any(|(_, atom)| atom.is_variable()) => Err(self.too_late(at, "build")),
            value => Ok(value),
        }
    }

    fn too_late(&self, at: At, stage: &str) -> Reported {
        let allowed = if stage == "build" { "literals, constants and `for` variables" } else { "fields and settings" };
        self.error(at, format!("this must be known at {stage} time"), format!("it can depend only on {allowed}"))
    }

    fn known_number(&mut self, expr: &Expr) -> Result<i128> {
        let value = self.expr(expr, None)?;
        match value {
            Val::Scalar(Ty::Int { .. }, Atom::Decode(_) | Atom::Run(_)) => Err(self.too_late(expr, "build")),
            _ => value.number().ok_or_else(|| self.mismatch(expr, "an integer", &value)),
        }
    }

    fn length(&mut self, expr: &Expr) -> Result<usize> {
        let length = usize::try_from(self.known_number(expr)?).ok().filter(|length| *length <= LONGEST);
        length.ok_or_else(|| self.error(expr, "this length is out of range", format!("it can be 0 to {LONGEST}")))
    }

    pub fn constant(&mut self, code: &Code<Expr>, bindings: &Bindings) -> Result<Val> {
        self.within(code, bindings, |this, expr| this.at_build_time(expr, |this| this.expr(expr, None)))
    }

    pub fn number(&mut self, code: &Code<Expr>, bindings: &Bindings) -> Result<i128> {
        self.within(code, bindings, Self::known_number)
    }

    pub fn condition(&mut self, code: &Code<Expr>, bindings: &Bindings) -> Result<bool> {
        let value =
            self.within(code, bindings, |this, expr| this.at_build_time(expr, |this| this.typed(expr, &Ty::Bool)));
        Ok(value? == Val::bool(true))
    }

    pub fn operand_type(&mut self, code: &Code<syn::Type>, bindings: &Bindings) -> Result<Ty> {
        self.within(code, bindings, Self::ty)
    }

    pub fn fits(&mut self, kind: &Kind, ty: &Ty) -> Result<bool> {
        let Some(fit) = &kind.fit else { return Ok(true) };
        let value = self.within(fit, &[("T".into(), Val::Type(ty.clone()))], |this, statements| {
            this.at_build_time(&statements.last(), |this| this.typed_block(statements, &Ty::Bool))
        });
        Ok(value? == Val::bool(true))
    }
}
