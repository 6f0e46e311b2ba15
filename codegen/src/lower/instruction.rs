//! Builds each instruction's functions from its entry, its encodings and its operands' kinds.
//!
//! An instruction has one stub for all of its forms. The stub reaches operands and fields through functions that
//! branch on the form, and that are shared by all instructions with the same forms.

use std::rc::Rc;

use proc_macro2::Ident;
use quote::quote;
use wavelift_primitives::{Effects, Op, Type};

use super::code::number;
use super::function::{Function, Instance};
use super::print::Facts;
use super::slips::words;
use super::{At, Atom, Lowerer, Role, Ty, Val};
use crate::descriptor::Decoders;
use crate::diagnostic::Result;
use crate::expand::{Form, Instruction};
use crate::layout::FlatEncoding;
use crate::model::{Kind, Meaning};
use crate::parse::each;
use crate::text::{Statements, Text};

/// The generated functions, and which of them each instruction uses.
pub(crate) struct LoweredIsa {
    pub functions: Vec<Function>,
    pub launch: Option<Ident>,
    pub state: Ty,
    pub decoders: Decoders,
    pub instructions: Vec<Lowered>,
}

pub(crate) struct Lowered {
    pub stub: Ident,
    pub effects: Effects,
    pub forms: Vec<Syntax>,
}

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Syntax {
    pub measure: Ident,
    pub print: Ident,
    pub wrap: Option<Ident>,
}

/// One of the pieces of code in a kind.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Duty {
    Valid,
    Trailing,
    Print,
    Read,
    Write,
}

impl Duty {
    fn code(self, kind: &Kind) -> Option<&Statements> {
        match self {
            Duty::Valid => &kind.valid,
            Duty::Trailing => &kind.trailing,
            Duty::Print => &kind.print,
            Duty::Read => &kind.read,
            Duty::Write => &kind.write,
        }
        .as_ref()
    }
}

/// When a piece of code runs, which decides what it may use.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Decoding,
    Printing,
    Running,
}

fn table_name(instance: &Instance) -> Ident {
    instance.name.clone().expect("functions in tables are always emitted")
}

/// Part of the key of an instance.
fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Everything about an operand that its code can depend on, other than the layout.
fn describe(instruction: &Instruction, form: &Form, index: usize) -> String {
    let (operand, kind) = (&instruction.entry.operands[index], &form.operands[index].kind);
    let flags = list(operand.flags.iter().map(|flag| &flag.value));
    format!("{}: {:p}<{}> {flags}", operand.name.value, *kind, instruction.types[index])
}

impl Lowerer<'_> {
    /// Returns `None` if an instruction has errors. Functions have their text, and on request their tokens too.
    pub fn lower(mut self, instructions: &[Instruction], keeps_tokens: bool) -> Option<LoweredIsa> {
        self.functions.keeps_tokens = keeps_tokens;
        self.find_operand_fields(instructions);
        let mut sound = Vec::new();
        let lowered = each(instructions, |instruction| {
            self.subject = Some(Text { value: instruction.name.as_str().into(), span: instruction.entry.name.span });
            self.instruction(instruction).inspect(|_| sound.push(instruction))
        });
        self.subject = None;
        sound.into_iter().for_each(|instruction| self.check_changes(instruction));
        let launch = self.model.launch.as_ref().filter(|code| self.report.is_own(code.origin.span));
        let launch = launch.map(|code| self.launch(code)).transpose();
        let (state, decoders) = (self.state_type(), self.decoders());
        let functions = std::mem::take(&mut self.functions.emitted);
        self.check_placements();
        self.check_unused();
        Some(LoweredIsa {
            functions,
            launch: launch.ok()?,
            state: state.ok()?,
            decoders: decoders.ok()?,
            instructions: lowered.ok()?,
        })
    }

    fn launch(&mut self, code: &Statements) -> Result<Ident> {
        let instance = self.function("launch", "of a wave", &[], |this, _| {
            this.for_table(Phase::Running);
            this.piece(code, &[], &Ty::UNIT, Phase::Running)
        })?;
        if (Effects { reads: 0, writes: 0, ..instance.uses.effects }) != Effects::default() {
            let message = "`launch` reaches memory, waits or branches";
            return Err(self.report.error(code.origin.span, message, "it can only compute and set registers"));
        }
        Ok(table_name(&instance))
    }

    fn in_forms<T>(&mut self, forms: Vec<Rc<FlatEncoding>>, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.forms, forms);
        let result = lower(self);
        self.forms = outer;
        result
    }

    fn instruction(&mut self, instruction: &Instruction) -> Result<Lowered> {
        let layouts = instruction.forms.iter().map(|form| form.layout.clone()).collect();
        let stub = self.in_forms(layouts, |this| {
            this.function(&instruction.name, format_args!("{:p}", instruction), &[], |this, _| this.stub(instruction))
        });
        let mut uses = stub.as_ref().map(|stub| stub.uses.clone()).unwrap_or_default();
        let forms = each(&instruction.forms, |form| {
            self.in_forms(vec![form.layout.clone()], |this| {
                let wrap = form.layout.does.as_ref().map(|code| this.wrapper(&form.layout, code)).transpose()?;
                wrap.iter().for_each(|wrap| uses.add(&wrap.uses));
                let operands = list((0..form.operands.len()).map(|index| describe(instruction, form, index)));
                let key = format!(
                    "{} {operands} {}",
                    form.layout.id,
                    list(instruction.forms.iter().map(|form| form.layout.encoding))
                );
                let name = &form.layout.name.value;
                let measure =
                    this.function(&format!("measure_{name}"), &key, &[], |this, _| this.measure(instruction, form));
                let print =
                    this.function(&format!("print_{name}"), &key, &[], |this, _| this.syntax(instruction, form));
                Ok(Syntax {
                    measure: table_name(&*measure?),
                    print: table_name(&*print?),
                    wrap: wrap.as_deref().map(table_name),
                })
            })
        });
        Ok(Lowered { stub: table_name(&*stub?), effects: uses.effects, forms: forms? })
    }

    /// Lowers a piece of code of type `ty` into the current function.
    fn piece(&mut self, code: &Statements, bindings: &[(String, Val)], ty: &Ty, phase: Phase) -> Result<Val> {
        self.within(code, bindings, |this, statements| {
            let value = this.typed_block(statements, ty)?;
            this.check_phase(phase, &statements.first())?;
            Ok(value)
        })
    }

    fn check_phase(&mut self, phase: Phase, at: At) -> Result<()> {
        if self.body.uses.machine && phase != Phase::Running {
            return Err(self.too_late(at, "decode"));
        }
        if self.body.uses.printer && phase != Phase::Printing {
            return Err(self.error(at, "this code prints", "only `print` code may"));
        }
        Ok(())
    }

    /// Fixes the current function's signature, so that a table can hold it.
    fn for_table(&mut self, phase: Phase) {
        self.body.in_table = true;
        self.body.uses.machine |= phase == Phase::Running;
        self.body.uses.printer |= phase == Phase::Printing;
    }

    fn wrapper(&mut self, layout: &FlatEncoding, code: &Statements) -> Result<Rc<Instance>> {
        self.function(&format!("wrap_{}", layout.name.value), layout.id, &[], |this, _| {
            this.for_table(Phase::Running);
            this.body.wraps = true;
            let value = this.piece(code, &[], &Ty::UNIT, Phase::Running)?;
            this.check_raw_fields(None, &[], &this.body.summary(0).mentions);
            Ok(value)
        })
    }

    /// One duty of one operand in one form, or `None` if its kind has no such code.
    fn operand(
        &mut self,
        instruction: &Instruction,
        form: &Form,
        index: usize,
        duty: Duty,
        arguments: &[Val],
    ) -> Option<Result<Rc<Instance>>> {
        let (operand, bound, ty) =
            (&instruction.entry.operands[index], &form.operands[index], &instruction.types[index]);
        let code = duty.code(&bound.kind)?;
        // The text of a slot decides its arguments, given the same fields.
        let slot = bound.slot.arguments.first().map_or("", |(_, argument)| &argument.origin);
        let key = format!("{slot} {}", describe(instruction, form, index));
        Some(self.function(&format!("{duty:?}_{}", operand.name.value), key, arguments, |this, mut arguments| {
            this.mark(code.origin.span);
            let generic = [("T".to_string(), Val::Type(ty.clone()))];
            let mut bindings = generic.to_vec();
            for (name, syntax) in bound.kind.parameters.iter().filter(|(name, _)| code.origin.mentions(name)) {
                let ty = this.within(syntax, &generic, Self::ty)?;
                let value = match bound.slot.arguments.iter().find(|(given, _)| **given == **name) {
                    _ if let Some(flag) = operand.flags.iter().find(|flag| ***flag == **name) => {
                        if ty != Ty::Bool {
                            let message = format!("the parameter `{name}` has the type `{ty}`");
                            return Err(this.report.error(flag.span, message, "an attribute sets only a `bool`"));
                        }
                        Val::bool(true)
                    }
                    Some((_, argument)) => {
                        this.within(argument, &generic, |this, expr| match this.expr(expr, Some(&ty))? {
                            // A field suits a parameter of any integer type.
                            field @ Val::Scalar(Ty::Bool | Ty::Int { .. }, _) if matches!(ty, Ty::Int { .. }) => {
                                this.cast(field, &ty, expr)
                            }
                            value => this.coerce(value, &ty, expr),
                        })?
                    }
                    None => ty.zero(),
                };
                bindings.push((name.clone(), value));
            }
            bindings.extend(arguments.pop().map(|value| ("value".into(), value)));
            let value = match duty {
                Duty::Valid => this.piece(code, &bindings, &Ty::Bool, Phase::Decoding),
                Duty::Trailing => this.piece(code, &bindings, &Ty::U32, Phase::Decoding),
                Duty::Read => this.piece(code, &bindings, ty, Phase::Running),
                Duty::Write => this.piece(code, &bindings, &Ty::UNIT, Phase::Running),
                Duty::Print => {
                    this.for_table(Phase::Printing);
                    this.piece(code, &bindings, &Ty::UNIT, Phase::Printing)
                }
            };
            // A kind's work is to turn fields into a value.
            this.body.flow.mentions.clear();
            value
        }))
    }

    fn facts(&mut self, instruction: &Instruction, printers: Vec<Ident>) {
        self.body.facts = Some(Rc::new(Facts {
            operands: instruction.entry.operands.iter().map(|operand| operand.name.value.clone()).collect(),
            forms: instruction.forms.iter().flat_map(|form| form.layout.lineage.iter().cloned()).collect(),
            printers,
        }));
    }

    /// The function that gives a form's length in words, or 0 if its fields are invalid.
    fn measure(&mut self, instruction: &Instruction, form: &Form) -> Result<Val> {
        self.mark(form.layout.name.span);
        self.for_table(Phase::Decoding);
        self.facts(instruction, Vec::new());
        let mut checks = each(&form.layout.valid, |code| self.piece(code, &[], &Ty::Bool, Phase::Decoding))?;
        let words =
            form.layout.words.as_ref().map(|code| self.piece(code, &[], &Ty::U32, Phase::Decoding)).transpose()?;
        let mut trailing = Vec::new();
        for index in 0..form.operands.len() {
            for (duty, results) in [(Duty::Valid, &mut checks), (Duty::Trailing, &mut trailing)] {
                if let Some(instance) = self.operand(instruction, form, index, duty, &[]) {
                    results.push(self.body.invoke(&*instance?, &[]));
                }
            }
        }
        let mut combine = |op, ty, start, values: &[Val]| {
            values.iter().flat_map(Val::scalars).fold(start, |all, (_, atom)| self.body.op(op, ty, &[&all, atom]))
        };
        let valid = combine(Op::And, Type::Bool, Atom::Const(1), &checks);
        let words = words.map_or(Atom::Const(1), |words| combine(Op::Add, Type::B32, Atom::Const(0), &[words]));
        let trailing = trailing.iter().flat_map(Val::scalars).map(|(_, atom)| atom);
        Ok(Val::Scalar(Ty::U32, self.body.decode(quote!(#valid * (#words + 0u64 #(.max(#trailing))*)))))
    }

    fn syntax(&mut self, instruction: &Instruction, form: &Form) -> Result<Val> {
        self.mark(form.layout.name.span);
        self.for_table(Phase::Printing);
        let printers: Vec<_> = (0..form.operands.len())
            .filter_map(|index| self.operand(instruction, form, index, Duty::Print, &[]))
            .collect();
        self.facts(instruction, each(printers, |printer| Ok(table_name(&*printer?)))?);
        match &form.layout.print {
            Some(code) => return self.piece(code, &[], &Ty::UNIT, Phase::Printing),
            None => self.print_usually(),
        }
        Ok(Val::UNIT)
    }

    /// Calls whichever function `lower` gives for the instruction's actual form.
    pub(super) fn dispatch(
        &mut self,
        name: &str,
        arguments: &[Val],
        at: At,
        mut lower: impl FnMut(&mut Self, usize, &Rc<FlatEncoding>) -> Result<Rc<Instance>>,
    ) -> Result<Val> {
        let mut cases: Vec<(Rc<Instance>, Vec<usize>)> = Vec::new();
        each(self.forms.clone().into_iter().enumerate(), |(index, form)| {
            let instance = self.in_forms(vec![form.clone()], |this| lower(this, index, &form))?;
            // Forms that give the same code need not have read the same names for it.
            self.body.uses.fields.add(&instance.uses.fields);
            match cases.iter_mut().find(|(known, _)| known.name == instance.name && known.result == instance.result) {
                Some((_, encodings)) => encodings.push(form.encoding),
                None => cases.push((instance, vec![form.encoding])),
            }
            Ok(())
        })?;
        let instance = match &cases[..] {
            [(only, _)] => only.clone(),
            _ => {
                let key = list(
                    cases.iter().map(|(case, encodings)| format!("{:?} {:?} {encodings:?}", case.name, case.result)),
                );
                self.function(name, key, arguments, |this, arguments| this.cases(&cases, &arguments, at))?
            }
        };
        Ok(self.body.invoke(&instance, arguments))
    }

    fn cases(&mut self, cases: &[(Rc<Instance>, Vec<usize>)], arguments: &[Val], at: At) -> Result<Val> {
        let ((instance, encodings), rest) = (&cases[0], &cases[1..]);
        let applies = match rest {
            [] => Atom::Const(1),
            _ => {
                let encodings = encodings.iter().map(|encoding| number(*encoding as u64));
                self.body.decode(quote!(matches!(x.encoding, #(#encodings)|*) as u64))
            }
        };
        self.branch(&applies, None, at, &mut |this, applies| {
            if applies { Ok(this.body.invoke(instance, arguments)) } else { this.cases(rest, arguments, at) }
        })
    }

    fn access_operand(
        &mut self,
        instruction: &Instruction,
        index: usize,
        duty: Duty,
        arguments: &[Val],
        at: At,
    ) -> Result<Val> {
        let name = format!("{duty:?}_{}", instruction.entry.operands[index].name.value);
        self.dispatch(&name, arguments, at, |this, form, _| {
            this.operand(instruction, &instruction.forms[form], index, duty, arguments)
                .expect("expansion checks each kind's duties")
        })
    }

    fn stub(&mut self, instruction: &Instruction) -> Result<Val> {
        self.mark(instruction.entry.name.span);
        self.for_table(Phase::Running);
        let code = match &instruction.entry.meaning {
            Meaning::Does(code) => code,
            Meaning::Refused(reason) => {
                let reason = reason.trim();
                self.body.effect(quote!(x.refuse(#reason)));
                return Ok(Val::UNIT);
            }
        };
        self.within(code, &instruction.bindings, |this, statements| {
            let (at, mut outputs) = (&statements.first(), Vec::new());
            for (index, operand) in instruction.entry.operands.iter().enumerate() {
                this.mark(operand.name.span);
                let value = match operand.reads && code.origin.mentions(&operand.name) {
                    true => this.access_operand(instruction, index, Duty::Read, &[], at)?,
                    false => instruction.types[index].zero(),
                };
                this.note_operand(operand, &value);
                if operand.writes {
                    outputs.push((index, operand, this.frame().variables.len()));
                    this.declare(&*operand.name, value, Role::Output { readable: operand.reads });
                    this.declare("", Val::bool(false), Role::Mutable);
                } else {
                    this.declare(&*operand.name, value, Role::Fixed);
                }
            }
            this.typed_block(statements, &Ty::UNIT)?;
            this.check_phase(Phase::Running, at)?;
            let (named, mentions) =
                (statements.iter().flat_map(words).collect::<Vec<_>>(), this.body.summary(0).mentions);
            this.check_raw_fields(Some(instruction), &named, &mentions);
            this.check_operands(instruction, &named, &mentions);
            each(outputs, |(index, operand, variable)| {
                this.mark(operand.name.span);
                let [value, written] =
                    [variable, variable + 1].map(|variable| this.frame().variables[variable].value.clone());
                let written = this.scalar(written, &Ty::Bool, at)?;
                if written == Atom::Const(0) {
                    let message = format!("{} never writes its output `{}`", instruction.name, operand.name.value);
                    return Err(this.report.error(
                        operand.name.span,
                        message,
                        "assign it in `does`, or make it an input",
                    ));
                }
                this.branch(&written, None, at, &mut |this, written| {
                    if !written {
                        return Ok(Val::UNIT);
                    }
                    let value = value.map(&mut |ty, atom| this.body.materialize(ty.held_in(), atom));
                    this.access_operand(instruction, index, Duty::Write, &[value], at)
                })
            })?;
            Ok(Val::UNIT)
        })
    }
}
