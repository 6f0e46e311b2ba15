//! Turns each entry into instructions, one for each member of its family, and each instruction into its forms.

use std::collections::HashMap;
use std::rc::Rc;

use crate::check;
use crate::diagnostic::{Report, Result, Span, suggest};
use crate::layout::{Definition, Encodings, FlatEncoding};
use crate::lower::{Bindings, Lowerer, Ty, Val};
use crate::model::{Entry, Global, Kind, Model, Operand, Pattern, Slot};
use crate::parse::each;
use crate::scope::Scope;
use crate::text::Text;

/// The runtime numbers forms with 16 bits.
const MOST_FORMS: usize = 1 << 16;

pub(crate) struct Instruction<'a> {
    pub name: String,
    pub entry: &'a Entry,
    pub bindings: Bindings,
    /// The setting values that it needs.
    pub only: Vec<&'a Text>,
    /// The setting values under which it does not exist.
    pub excluded: u32,
    /// The built-in instructions that it takes the place of.
    pub overrides: Vec<Text>,
    /// The type of each of the entry's operands.
    pub types: Vec<Ty>,
    pub forms: Vec<Form>,
}

/// An instruction in one encoding.
pub(crate) struct Form {
    pub layout: Rc<FlatEncoding>,
    pub opcode: u64,
    pub pattern: Pattern,
    /// The opcode that the entry wrote.
    pub span: Span,
    pub operands: Vec<Bound>,
}

/// An operand as one form holds it.
pub(crate) struct Bound {
    pub kind: Rc<Kind>,
    pub slot: Slot,
}

/// Why a form cannot hold an operand. It is an error only in an encoding that the entry names.
struct Misfit(Span, String, String);

pub(crate) fn expand<'a>(
    model: &'a Model,
    encodings: &Encodings,
    lowerer: &mut Lowerer<'a>,
    report: &Report,
) -> Vec<Instruction<'a>> {
    let mut expander = Expander { model, encodings, lowerer, report, changed: HashMap::new() };
    for slot in encodings.0.iter().flat_map(|layout| layout.slots.values()) {
        let Ok(kind) = expander.kind(&slot.kind) else { continue };
        for (name, _) in slot.arguments.iter().filter(|(name, _)| !kind.has_parameter(name)) {
            let help = suggest(name, kind.parameters.iter().map(|(name, _)| name));
            report.error(name.span, format!("{} has no parameter `{}`", kind.name.value, name.value), help);
        }
    }
    let (mut instructions, mut forms) = (Vec::new(), 0);
    for entry in &model.entries {
        for bindings in expander.members(entry).unwrap_or_default() {
            let Ok(Some(instruction)) = expander.instruction(entry, bindings) else { continue };
            forms += instruction.forms.len();
            if forms >= MOST_FORMS {
                report.error(
                    entry.name.span,
                    "too many instructions",
                    format!("a spec has fewer than {MOST_FORMS} forms"),
                );
                return instructions;
            }
            instructions.push(instruction);
        }
    }
    instructions
}

struct Expander<'a, 'b> {
    model: &'a Model,
    encodings: &'b Encodings,
    lowerer: &'b mut Lowerer<'a>,
    report: &'b Report<'b>,
    /// Layouts that instructions have changed, by a description of the change.
    changed: HashMap<String, Rc<FlatEncoding>>,
}

impl<'a> Expander<'a, '_> {
    fn members(&mut self, entry: &Entry) -> Result<Vec<Bindings>> {
        let mut members = vec![Bindings::new()];
        for variable in &entry.variables {
            if members.len() * variable.rows.len() >= MOST_FORMS {
                let help = format!("a spec has fewer than {MOST_FORMS} forms");
                return Err(self.report.error(entry.name.span, "this family is too large", help));
            }
            let mut longer = Vec::new();
            for member in &members {
                for (index, (key, values)) in variable.rows.iter().enumerate() {
                    let number = match &values[..] {
                        [value] if variable.names.len() == 1 => self.lowerer.number(value, member)?,
                        _ => index as i128,
                    };
                    let mut row = member.clone();
                    row.push((variable.names[0].clone(), Val::Key(key.value.clone(), number)));
                    for (name, value) in variable.names[1..].iter().zip(values) {
                        row.push((name.clone(), self.lowerer.constant(value, member)?));
                    }
                    longer.push(row);
                }
            }
            members = longer;
        }
        Ok(members)
    }

    /// Replaces each `{variable}` with its key.
    fn substitute(&self, template: &Text, entry: &Entry, bindings: &Bindings) -> Result<Text> {
        let mut name = template.to_string();
        for (variable, value) in bindings {
            if let Val::Key(key, _) = value {
                name = name.replace(&format!("{{{variable}}}"), key);
            }
        }
        match name.split_once('{').and_then(|(_, rest)| rest.split_once('}')) {
            Some((unknown, _)) => {
                let help = suggest(unknown, entry.variables.iter().map(|variable| &variable.names[0]));
                Err(self.report.error(template.span, format!("unknown `for` variable `{unknown}`"), help))
            }
            None => Ok(Text { value: name.into(), span: template.span }),
        }
    }

    fn needs(&mut self, entry: &'a Entry, bindings: &Bindings) -> Result<Vec<&'a Text>> {
        let needed = each(&entry.only, |(value, when)| {
            let applies = when.as_ref().map_or(Ok(true), |when| self.lowerer.condition(when, bindings))?;
            Ok(applies.then_some(value))
        })?;
        Ok(needed.into_iter().flatten().collect())
    }

    fn excluded(&self, only: &[&Text]) -> Result<u32> {
        let allowed = each(only, |name| match self.model.globals.get(name, Scope::Spec) {
            Some(&Global::SettingValue { setting, index }) => Ok((&self.model.settings[setting], index)),
            _ => {
                let values = self.model.settings.iter().flat_map(|setting| &setting.values).map(|value| &**value);
                Err(self.report.error(
                    name.span,
                    format!("unknown setting value `{}`", name.value),
                    suggest(name, values),
                ))
            }
        })?;
        let named = allowed.iter().fold(0, |bits, (setting, _)| bits | setting.mask());
        Ok(allowed.iter().fold(named, |bits, (setting, index)| bits & !(1 << (setting.first_bit + index))))
    }

    fn instruction(&mut self, entry: &'a Entry, bindings: Bindings) -> Result<Option<Instruction<'a>>> {
        let name = self.substitute(&entry.name, entry, &bindings)?.to_string();
        if let Some(condition) = &entry.condition
            && !self.lowerer.condition(condition, &bindings)?
        {
            return Ok(None);
        }
        let types = each(&entry.operands, |operand| self.lowerer.operand_type(&operand.ty, &bindings))?;
        each(&entry.without, |name| self.encodings.find(name, self.report))?;
        let overrides = each(&entry.overrides, |name| self.substitute(name, entry, &bindings))?;
        let only = self.needs(entry, &bindings)?;
        let excluded = self.excluded(&only)?;
        let mut instruction =
            Instruction { name, entry, bindings, only, excluded, overrides, types, forms: Vec::new() };
        for (encoding, code) in &entry.opcodes {
            let base = self.encodings.find(&self.substitute(encoding, entry, &instruction.bindings)?, self.report)?;
            let (opcode, span) = (self.lowerer.number(code, &instruction.bindings)?, code.origin.span);
            let form = self.form(&instruction, base, opcode, span)?;
            instruction.forms.push(form.map_err(|Misfit(span, message, help)| self.report.error(span, message, help))?);
            for (encoding, code) in &base.brings {
                let brought = self.encodings.find(encoding, self.report)?;
                if entry.without.iter().any(|name| brought.lineage.contains(&name.value)) {
                    continue;
                }
                let opcode = self.lowerer.number(code, &vec![("op".into(), Val::Int(opcode))])?;
                if let Ok(form) = self.form(&instruction, brought, opcode, span)?
                    && instruction.forms.iter().all(|earlier| earlier.pattern != form.pattern)
                {
                    instruction.forms.push(form);
                }
            }
        }
        Ok(Some(instruction))
    }

    /// The encoding with the instruction's own fields, values, checks and syntax.
    fn layout(&mut self, instruction: &Instruction, base: &Rc<FlatEncoding>) -> Result<Rc<FlatEncoding>> {
        let (entry, shape) = (instruction.entry, &instruction.entry.shape);
        let own_code =
            shape.pattern.is_some() || !shape.fields.is_empty() || shape.valid.is_some() || shape.print.is_some();
        if !own_code && shape.values.is_empty() {
            return Ok(base.clone());
        }
        let values =
            each(&shape.values, |(name, code)| Ok((name, self.lowerer.constant(code, &instruction.bindings)?)))?;
        let described: Vec<_> = values.iter().map(|(name, value)| (&name.value, value)).collect();
        let key = format!("{} {:?} {described:?}", base.id, own_code.then_some(entry.name.span));
        let id = self.encodings.0.len() + self.changed.len();
        let layout = self.changed.entry(key).or_insert_with(|| {
            let mut layout = FlatEncoding { id, ..FlatEncoding::clone(base) };
            layout.apply(shape);
            layout
                .names
                .extend(values.into_iter().map(|(name, value)| (name.to_string(), Definition::Constant(value))));
            check::fields(&layout, base.pattern.unwrap_or_default(), self.report);
            Rc::new(layout)
        });
        Ok(layout.clone())
    }

    fn form(
        &mut self,
        instruction: &Instruction,
        base: &Rc<FlatEncoding>,
        opcode: i128,
        span: Span,
    ) -> Result<std::result::Result<Form, Misfit>> {
        let (layout, encoding) = (self.layout(instruction, base)?, &base.name.value);
        let mut operands = Vec::new();
        for (operand, ty) in instruction.entry.operands.iter().zip(&instruction.types) {
            match self.bind(&layout, operand, ty)? {
                Ok(bound) => operands.push(bound),
                Err(misfit) => return Ok(Err(misfit)),
            }
        }
        let Some((fixed, field, taken)) = layout.opcode_field() else {
            let help = "an encoding that holds instructions has `match` and a field named `op`, or one named `prefix`";
            return Err(self.report.error(span, format!("{encoding} cannot hold an instruction"), help));
        };
        let Some(pattern) = u64::try_from(opcode).ok().and_then(|opcode| field.holding(opcode)) else {
            let message = format!("opcode {opcode:#x} of {} is too wide for {encoding}", instruction.name);
            let help = format!(
                "its field `op` has {} bits, so the largest is {:#x}",
                field.width(),
                u64::MAX >> (64 - field.width())
            );
            return Err(self.report.error(span, message, help));
        };
        if pattern.bits & taken != 0 {
            let message = format!("opcode {opcode:#x} of {} sets a bit that a field holds", instruction.name);
            return Err(self.report.error(span, message, "write zeros where fields lie on `prefix`"));
        }
        let pattern = Pattern { mask: pattern.mask & !taken, ..pattern };
        if !fixed.overlaps(pattern) {
            return Err(self.report.error(span, "this opcode contradicts `match`", "give each bit one value"));
        }
        Ok(Ok(Form { pattern: fixed.and(pattern), layout, opcode: opcode as u64, span, operands }))
    }

    fn kind(&self, name: &Text) -> Result<Rc<Kind>> {
        self.model.kinds.get(name, self.report.scope(name.span)).cloned().ok_or_else(|| {
            self.report.error(
                name.span,
                format!("unknown kind `{}`", name.value),
                suggest(name, self.model.kinds.names()),
            )
        })
    }

    fn bind(
        &mut self,
        layout: &FlatEncoding,
        operand: &Operand,
        ty: &Ty,
    ) -> Result<std::result::Result<Bound, Misfit>> {
        let (name, encoding) = (&operand.name, &layout.name.value);
        let slot = match layout.slots.get(&**name) {
            Some(slot) => slot.clone(),
            None if layout.names.contains_key(&**name) => {
                Slot::of_field(Text { value: "Number".into(), span: name.span }, name, self.report)?
            }
            None => {
                let help = suggest(name, layout.slots.keys().chain(layout.names.keys()));
                return Ok(Err(Misfit(name.span, format!("{encoding} has no operand `{}`", name.value), help)));
            }
        };
        let kind = self.kind(operand.kind.as_ref().unwrap_or(&slot.kind))?;
        let misfit = |span, problem: String, help: String| {
            let message = format!("`{}` of {encoding} has the kind {}, which {problem}", name.value, kind.name.value);
            Ok(Err(Misfit(span, message, help)))
        };
        if let Some(flag) = operand.flags.iter().find(|flag| !kind.has_parameter(flag)) {
            let help = suggest(flag, kind.parameters.iter().map(|(name, _)| name));
            return misfit(flag.span, format!("has no parameter `{}`", flag.value), help);
        }
        if operand.writes && kind.write.is_none() {
            return misfit(name.span, "cannot be written".into(), "drop `Out`, or give the kind a `write`".into());
        }
        if operand.reads && kind.read.is_none() {
            return misfit(name.span, "cannot be read".into(), "make it `Out`, or give the kind a `read`".into());
        }
        if !self.lowerer.fits(&kind, ty)? {
            return misfit(name.span, format!("does not fit `{ty}`"), "see the kind's `fit`".into());
        }
        Ok(Ok(Bound { kind, slot }))
    }
}
