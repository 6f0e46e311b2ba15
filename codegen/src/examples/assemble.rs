//! Works out one example's instruction, and the words that it starts and must end with.

use std::ops::Range;
use std::rc::Rc;

use super::{Assignment, Bits, Example, FieldValue, Place, literal};
use crate::diagnostic::{Report, Result, suggest};
use crate::expand::{Form, Instruction};
use crate::layout::Definition;
use crate::lower::Ty;
use crate::model::{Field, Global, Meaning, Model};
use crate::parse::each;
use crate::scope::Scope;
use crate::text::Text;

/// The addresses that the test maps.
const GLOBAL: Range<u32> = 0x1000..0x1100;
const SHARED: Range<u32> = 0..0x100;

/// By default an example runs in the first, and also in the second if an operand is a float.
const FLOAT_MODES: [&str; 3] = ["guest", "strict", "fast"];

/// Something that holds a word.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cell {
    Register(u16),
    Shared(u32),
    Global(u32),
}

/// The bits under `mask` of a cell.
#[derive(Clone)]
pub(super) struct Word {
    /// What the example calls it.
    pub name: String,
    pub cell: Cell,
    pub bits: u32,
    pub mask: u32,
    /// Whether it belongs to an operand.
    pub is_operand: bool,
}

/// An example, ready to run.
pub(super) struct Trial {
    pub instruction: u128,
    /// The index of each setting's value.
    pub settings: Vec<usize>,
    pub floats: Vec<String>,
    /// A later word replaces an earlier one in the same cell.
    pub start: Vec<Word>,
    pub end: Vec<Word>,
}

pub(super) fn assemble(model: &Model, instruction: &Instruction, example: &Example, report: &Report) -> Result<Trial> {
    let form = form(instruction, example, report)?;
    let mut assembler = Assembler { model, instruction, form, report, bits: form.pattern.bits.into() };
    assembler.set_fields(example)?;
    let given = each(model.example_setup.given.iter().chain(&example.given), |value| assembler.start(value));
    let end = each(&example.gives, |value| assembler.words(value));
    let (given, end) = (given?.concat(), end?.concat());

    let refuse = |message: &str, help: &str| Err(report.error(example.text.span, message, help));
    if assembler.bits as u64 & form.pattern.mask != form.pattern.bits {
        return refuse("this example's fields change its opcode", "choose another encoding with `form`");
    } else if end.is_empty() && !example.given.is_empty() {
        return refuse("this example expects no result", "add `gives`, or drop `given` to check only the text");
    } else if !end.is_empty() && matches!(instruction.entry.meaning, Meaning::Refused(_)) {
        return refuse("a refused instruction has no result", "keep only the example's text");
    }
    // A result must not be right before the instruction runs. Registers are cleared between examples, and memory is not.
    let is_result = |word: &Word| instruction.entry.operands.iter().any(|one| *one.name == word.name && !one.reads);
    let unwritten = end.iter().filter_map(|word| match word.cell {
        Cell::Register(_) => is_result(word).then(|| Word { bits: word.bits ^ word.mask, ..word.clone() }),
        _ => Some(Word { bits: 0, ..word.clone() }),
    });
    Ok(Trial {
        instruction: assembler.bits,
        settings: settings(model, instruction, example, report)?,
        floats: floats(instruction, example, report)?,
        start: unwritten.chain(given).collect(),
        end,
    })
}

fn form<'a>(instruction: &'a Instruction, example: &Example, report: &Report) -> Result<&'a Form> {
    let Some(name) = &example.form else { return Ok(&instruction.forms[0]) };
    instruction.forms.iter().find(|form| form.layout.name.value == name.value).ok_or_else(|| {
        let help = suggest(name, instruction.forms.iter().map(|form| &*form.layout.name));
        report.error(name.span, format!("{} has no form `{}`", instruction.name, name.value), help)
    })
}

/// For each setting, the value that the example names, or else the first under which the instruction exists.
fn settings(model: &Model, instruction: &Instruction, example: &Example, report: &Report) -> Result<Vec<usize>> {
    let exists = |setting: usize, index| instruction.excluded >> (model.settings[setting].first_bit + index) & 1 == 0;
    let values =
        |setting: usize| (0..model.settings[setting].values.len()).filter(move |&index| exists(setting, index));
    let mut chosen: Vec<_> = (0..model.settings.len()).map(|setting| values(setting).next().unwrap_or(0)).collect();
    each(&example.with, |name| match model.globals.get(name, Scope::Spec) {
        Some(&Global::SettingValue { setting, index }) if exists(setting, index) => {
            chosen[setting] = index;
            Ok(())
        }
        _ => {
            let all = model.settings.iter().enumerate();
            let help = suggest(name, all.flat_map(|(at, setting)| values(at).map(|index| &*setting.values[index])));
            Err(report.error(name.span, format!("{} does not exist with `{}`", instruction.name, name.value), help))
        }
    })?;
    Ok(chosen)
}

fn floats(instruction: &Instruction, example: &Example, report: &Report) -> Result<Vec<String>> {
    if example.floats.is_empty() {
        let modes = if instruction.types.iter().any(literal::has_floats) { 2 } else { 1 };
        return Ok(FLOAT_MODES[..modes].iter().map(|&mode| mode.into()).collect());
    }
    each(&example.floats, |mode| match FLOAT_MODES.contains(&&**mode) {
        true => Ok(mode.to_string()),
        false => {
            Err(report.error(mode.span, format!("unknown float mode `{}`", mode.value), suggest(mode, FLOAT_MODES)))
        }
    })
}

struct Assembler<'a> {
    model: &'a Model,
    instruction: &'a Instruction<'a>,
    form: &'a Form,
    report: &'a Report<'a>,
    /// The instruction so far.
    bits: u128,
}

impl<'a> Assembler<'a> {
    /// The items of the setup that are for this form. Those for an encoding come after those for what it extends.
    fn inherited<T>(&self, items: &'a [(Text, T)]) -> impl Iterator<Item = &'a T> + use<'a, T> {
        let of = move |encoding: &'a Rc<str>| {
            items.iter().filter(move |(name, _)| name.value == *encoding).map(|(_, item)| item)
        };
        self.form.layout.lineage.iter().flat_map(of)
    }

    fn place(&self, operand: &str) -> Option<&'a Place> {
        self.inherited(&self.model.example_setup.places).filter(|place| &*place.operand == operand).last()
    }

    fn operand_type(&self, name: &str) -> Option<&'a Ty> {
        let index = self.instruction.entry.operands.iter().position(|operand| &*operand.name == name)?;
        Some(&self.instruction.types[index])
    }

    fn field(&self, name: &str) -> Option<&'a Field> {
        match self.form.layout.names.get(name)? {
            Definition::Field(field) => Some(field),
            _ => None,
        }
    }

    fn set_fields(&mut self, example: &'a Example) -> Result<()> {
        let places = self.instruction.entry.operands.iter().filter_map(|operand| self.place(&operand.name));
        let usual = self.inherited(&self.model.example_setup.fields).chain(places.flat_map(|place| &place.fields));
        let values: Vec<_> = usual.chain(&example.fields).collect();
        each(values, |FieldValue { bits: Bits { name, literal }, value }| {
            let field = literal.as_ref().or(self.field(name)).ok_or_else(|| {
                let (layout, example) = (&self.form.layout, self.report.place(example.text.span));
                let help = suggest(name, layout.fields().map(|(name, _)| name));
                let message =
                    format!("{} has no field `{}` for the example at {example}", layout.name.value, name.value);
                self.report.error(name.span, message, help)
            })?;
            self.set(field, literal::field_bits(value, field.width(), self.report)?);
            Ok(())
        })
        .map(drop)
    }

    fn set(&mut self, field: &Field, value: u64) {
        for (index, position) in field.positions().enumerate() {
            self.bits = self.bits & !(1 << position) | (u128::from(value) >> index & 1) << position;
        }
    }

    /// The words that `given` starts with. An operand that lies in the instruction has none.
    fn start(&mut self, given: &Assignment) -> Result<Vec<Word>> {
        let in_instruction = self.operand_type(&given.name).and_then(|ty| match self.place(&given.name) {
            Some(place) => Some((ty, place.holder.literal.as_ref().or(self.field(&place.holder.name))?)),
            None if self.form.layout.slots.contains_key(&*given.name) => None,
            None => Some((ty, self.field(&given.name)?)),
        });
        let (Some((ty, field)), [value]) = (in_instruction, &given.values[..]) else { return self.words(given) };
        let bits = match ty {
            Ty::Int { .. } => literal::field_bits(value, field.width(), self.report)?,
            _ => literal::bits(value, ty, self.report)?,
        };
        self.set(field, bits);
        Ok(Vec::new())
    }

    /// The words of an operand, or of registers or memory from the one named on.
    fn words(&self, Assignment { name, values }: &Assignment) -> Result<Vec<Word>> {
        let ty = self.operand_type(name);
        let holder = match (ty, self.place(name)) {
            (None, _) => name,
            (Some(_), Some(Place { holder: Bits { name, literal: None }, .. })) => name,
            (Some(_), _) => {
                let message =
                    format!("no register holds `{}` in examples of {}", name.value, self.form.layout.name.value);
                return Err(self.report.error(name.span, message, "give it one under `example_setup`"));
            }
        };
        let (cells, boolean) = self.cells(holder)?;
        let element = match ty {
            Some(Ty::Array(element, length)) if *length == values.len() => element,
            Some(ty) if values.len() == 1 => ty,
            None if !values.is_empty() => {
                if boolean {
                    &Ty::Bool
                } else {
                    &Ty::U32
                }
            }
            _ => {
                let message = format!("`{}` does not take {} values", name.value, values.len());
                return Err(self.report.error(name.span, message, "give one, or one for each element of an array"));
            }
        };
        let width = element.bits().unwrap_or(32) as usize;
        let elements = each(values, |value| literal::bits(value, element, self.report))?;
        let bytes: Vec<u8> = elements.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(width / 8)).collect();
        if bytes.len().div_ceil(4) > cells.len() {
            return Err(self.report.error(name.span, "this runs past the last register or word", "start it lower"));
        }
        let word = |(bytes, cell): (&[u8], Cell)| Word {
            name: name.to_string(),
            cell,
            bits: bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)),
            mask: if *element == Ty::Bool { 1 } else { u32::MAX >> (32 - 8 * bytes.len()) },
            is_operand: ty.is_some(),
        };
        Ok(bytes.chunks(4).zip(cells).map(word).collect())
    }

    /// The cells from `name` or `name[index]` to the end of its file or its memory, and whether they hold booleans.
    fn cells(&self, text: &Text) -> Result<(Vec<Cell>, bool)> {
        let indexed = text.strip_suffix(']').and_then(|text| text.split_once('['));
        let (name, index) = indexed.map_or((&**text, None), |(name, index)| (name, Some(literal::integer(index))));
        let index = index.map(|index| index.and_then(|index| u32::try_from(index).ok()).unwrap_or(u32::MAX));
        let registers = |file: usize, index: u32| {
            let file = &self.model.files[file];
            let cells = (index..file.count.into()).map(|index| Cell::Register(file.first + index as u16));
            (cells.collect(), file.boolean, format!("`{}` has {} registers", file.name.value, file.count))
        };
        let memory = |range: Range<u32>, cell: fn(u32) -> Cell, address| {
            let cells = range.clone().step_by(4).skip_while(|&other| other != address).map(cell);
            (cells.collect(), false, format!("an address is a multiple of 4 in {:#x}..{:#x}", range.start, range.end))
        };
        let (cells, boolean, help): (Vec<_>, _, _) = match (self.model.globals.get(name, Scope::Spec), name, index) {
            (Some(&Global::Register { file, index }), _, None) => registers(file, index.into()),
            (Some(&Global::File(file)), _, Some(index)) => registers(file, index),
            (Some(Global::File(_)), _, None) => (Vec::new(), false, format!("write `\"{name}[index]\"`")),
            (_, "global", Some(address)) => memory(GLOBAL, Cell::Global, address),
            (_, "shared", Some(address)) => memory(SHARED, Cell::Shared, address),
            _ => {
                let is_register = |global: &Global| matches!(global, Global::Register { .. } | Global::File(_));
                let registers = self.model.globals.iter().filter(|(_, global)| is_register(global));
                let operands = self.instruction.entry.operands.iter().map(|operand| &*operand.name);
                let known = operands.chain(registers.map(|(name, _)| name)).chain(["global", "shared"]);
                (Vec::new(), false, suggest(name, known))
            }
        };
        if cells.is_empty() {
            let message = format!("`{}` is no operand, register or word of memory", text.value);
            return Err(self.report.error(text.span, message, help));
        }
        Ok((cells, boolean))
    }
}
