//! Reads the sections of each file into one [`Model`].

mod descriptors;
mod examples;
mod generations;
mod snippets;

use std::collections::HashMap;
use std::rc::Rc;

use syn::Expr;
use syn::spanned::Spanned;

use self::generations::Generations;
use crate::diagnostic::{Report, Reported, Result, Source, Span, suggest};
use crate::model::{Encoding, Entry, Global, Kind, Meaning, Model, RegisterFile, Setting, Shape, Variable};
use crate::scope::Scope;
use crate::text::{Code, Statements, Text};
use crate::yaml::{self, Node};

const SECTIONS: &[&str] = &[
    "name",
    "include",
    "generations",
    "generation",
    "branches",
    "settings",
    "registers",
    "state",
    "descriptors",
    "launch",
    "values",
    "functions",
    "kinds",
    "encodings",
    "instructions",
    "example_setup",
];
const KIND_KEYS: &[&str] = &["parameters", "fit", "valid", "trailing", "print", "read", "write"];
const ENCODING_KEYS: &[&str] = &[
    "extends",
    "match",
    "carved_from",
    "fields",
    "values",
    "operands",
    "brings",
    "words",
    "valid",
    "print",
    "does",
    "generations",
];
const INSTRUCTION_KEYS: &[&str] = &[
    "for",
    "where",
    "encoding",
    "overrides",
    "without",
    "only",
    "operands",
    "does",
    "refused",
    "values",
    "fields",
    "match",
    "valid",
    "print",
    "generations",
    "examples",
];

/// The sizes of the runtime's bit sets.
const MOST_SETTING_VALUES: usize = 32;
const MOST_FILES: usize = 32;

/// Parses every source. The prelude comes last.
pub(crate) fn parse(sources: &[Source], report: &Report) -> Model {
    let mut parser = Parser {
        report,
        model: Model::default(),
        defined: HashMap::new(),
        aliases: Vec::new(),
        generations: Generations::default(),
    };
    let roots: Vec<_> = (0..sources.len()).map(|file| yaml::read(file, report)).collect();
    let files: Vec<_> =
        roots.iter().map(|root| parser.record(root.as_ref().map_err(|error| *error)?, SECTIONS)).collect();
    let mut complete = files.iter().all(Result::is_ok);
    // The generation decides how the other sections are read.
    let (first, others): (Vec<_>, Vec<_>) =
        files.into_iter().flatten().flat_map(|file| file.0).partition(|(section, _)| section.starts_with("generation"));
    complete &= each(first, |(section, node)| parser.section(section, node)).is_ok();
    let has_generations = !parser.generations.all.is_empty() || parser.generations.chosen.is_some();
    if has_generations && !(complete && parser.define_generations().is_ok()) {
        return Model::default();
    }
    complete &= each(others, |(section, node)| parser.section(section, node)).is_ok();
    parser.descriptor_widths();
    for (name, place) in std::mem::take(&mut parser.aliases) {
        complete &= parser.alias(&name, &place).is_ok();
    }
    if complete && parser.model.name.is_none() {
        report.error(report.start(), "the spec has no name", "add `name: MyIsa` to one of its files");
    }
    Model { complete, ..parser.model }
}

/// Runs `step` on every item, also after one has failed.
pub(crate) fn each<T, U>(items: impl IntoIterator<Item = T>, step: impl FnMut(T) -> Result<U>) -> Result<Vec<U>> {
    items.into_iter().map(step).collect::<Vec<_>>().into_iter().collect()
}

/// A map whose keys are known.
struct Record<'n>(Vec<(&'n Text, &'n Node)>);

impl<'n> Record<'n> {
    fn get(&self, key: &str) -> Option<&'n Node> {
        self.0.iter().find(|(name, _)| &*name.value == key).map(|(_, node)| *node)
    }

    fn optional<T>(&self, key: &str, read: impl FnOnce(&'n Node) -> Result<T>) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    fn or_empty<T>(&self, key: &str, read: impl FnOnce(&'n Node) -> Result<Vec<T>>) -> Result<Vec<T>> {
        Ok(self.optional(key, read)?.unwrap_or_default())
    }
}

struct Parser<'a> {
    report: &'a Report<'a>,
    model: Model,
    /// Where each name of each namespace and scope was defined.
    defined: HashMap<(&'static str, Scope, Rc<str>), Span>,
    /// Register aliases, which wait until every file is known.
    aliases: Vec<(Text, Code<syn::ExprIndex>)>,
    generations: Generations,
}

impl Parser<'_> {
    fn scalar<'n>(&self, node: &'n Node) -> Result<&'n Text> {
        match node {
            Node::Scalar(text) => Ok(text),
            Node::Null(span) => Err(self.report.error(*span, "a value is missing", "give one, or remove the key")),
            _ => Err(self.report.error(node.span(), "expected text", "put code that starts with a bracket in quotes")),
        }
    }

    fn map<'n>(&self, node: &'n Node) -> Result<Vec<(&'n Text, &'n Node)>> {
        let entries = match node {
            Node::Map(_, entries) => each(entries, |(key, value)| Ok((self.scalar(key)?, value)))?,
            Node::Null(_) => Vec::new(),
            _ => return Err(self.report.error(node.span(), "expected a map", "write it as `{key: value}`")),
        };
        let mut seen = HashMap::new();
        for (key, _) in &entries {
            if let Some(first) = seen.insert(&key.value, key.span) {
                let help = format!("the first is at {}", self.report.place(first));
                self.report.error(key.span, format!("the key `{}` appears twice", key.value), help);
            }
        }
        Ok(entries)
    }

    fn record<'n>(&self, node: &'n Node, keys: &[&str]) -> Result<Record<'n>> {
        let entries = self.map(node)?;
        each(entries.iter().filter(|(key, _)| !keys.contains(&&*key.value)), |(key, _)| -> Result<()> {
            Err(self.report.error(key.span, format!("unknown key `{}`", key.value), suggest(key, keys)))
        })?;
        Ok(Record(entries))
    }

    /// A list of scalars, or one alone.
    fn list(&self, node: &Node) -> Result<Vec<Text>> {
        match node {
            Node::List(_, items) => each(items, |item| self.scalar(item).cloned()),
            _ => Ok(vec![self.scalar(node)?.clone()]),
        }
    }

    fn statements(&self, record: &Record, key: &str) -> Result<Option<Statements>> {
        record.optional(key, |node| match node {
            Node::Null(span) => Ok(Text { value: "".into(), span: *span }.code(Vec::new())),
            _ => self.scalar(node)?.statements(self.report),
        })
    }

    fn expressions(&self, node: &Node) -> Result<Vec<(Text, Code<Expr>)>> {
        each(self.map(node)?, |(name, value)| Ok((name.clone(), self.scalar(value)?.expression(self.report)?)))
    }

    /// Checks a name that becomes part of the generated code.
    fn identifier(&self, name: &Text) -> Result<()> {
        let plain = name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
        if plain && syn::parse_str::<syn::Ident>(name).is_ok() {
            return Ok(());
        }
        let help = "use ASCII letters, digits and `_`, and no Rust keyword";
        Err(self.report.error(name.span, format!("`{}` cannot be a name", name.value), help))
    }

    /// Claims a name in the scope of its file, and returns that scope.
    fn define(&mut self, namespace: &'static str, name: &Text) -> Result<Scope> {
        // An extension's encodings lie among the spec's, and may extend them by name.
        let scope = if namespace == "encoding" { Scope::Spec } else { self.report.scope(name.span) };
        let Some(&first) = self.defined.get(&(namespace, scope, name.value.clone())) else {
            self.defined.insert((namespace, scope, name.value.clone()), name.span);
            return Ok(scope);
        };
        let help = format!("the first is at {}", self.report.place(first));
        Err(self.report.error(name.span, format!("the {namespace} `{}` is defined twice", name.value), help))
    }

    fn global(&mut self, name: &Text, global: Global) -> Result<()> {
        self.identifier(name)?;
        let scope = self.define("name", name)?;
        self.model.globals.insert(name, scope, global);
        Ok(())
    }

    fn limit(&self, count: usize, most: usize, what: &str, at: &Text) -> Result<()> {
        if count <= most {
            return Ok(());
        }
        Err(self.report.error(at.span, format!("too many {what}"), format!("a spec may have {most}")))
    }

    /// Whether an extension says this.
    fn is_added(&self, text: &Text) -> bool {
        self.report.is_extension() && self.report.is_own(text.span)
    }

    fn section(&mut self, section: &Text, node: &Node) -> Result<()> {
        match &**section {
            "include" if self.report.is_prelude(section.span) => {
                Err(self.report.error(section.span, "the prelude cannot include", "put the file in its folder"))
            }
            // The files that it names are among the sources already.
            "include" => self.list(node).map(drop),
            // An extension has a name of its own.
            "name" if self.report.is_inherited(section.span) => Ok(()),
            "branches" | "settings" | "state" | "descriptors" | "launch" | "generations" | "generation"
                if self.is_added(section) =>
            {
                let message = format!("an extension cannot have `{}`", section.value);
                Err(self.report.error(section.span, message, "it takes that from the instruction set that it extends"))
            }
            "generations" => {
                self.define("key", section)?;
                self.generations.all = self.list(node)?;
                Ok(())
            }
            "generation" => {
                self.define("key", section)?;
                self.generations.chosen = Some(self.scalar(node)?.clone());
                Ok(())
            }
            "launch" => {
                self.define("key", section)?;
                self.model.launch = Some(self.scalar(node)?.statements(self.report)?);
                Ok(())
            }
            "name" => {
                let name = self.scalar(node)?;
                self.identifier(name)?;
                self.define("key", section)?;
                self.model.name = Some(name.clone());
                Ok(())
            }
            "branches" => {
                let (choice, choices) = (self.scalar(node)?, ["per_wave", "per_lane"]);
                self.define("key", section)?;
                self.model.branches_per_lane = &**choice == "per_lane";
                let unknown = || self.report.error(choice.span, "unknown way to branch", suggest(choice, choices));
                choices.contains(&&**choice).then_some(()).ok_or_else(unknown)
            }
            "example_setup" => self.example_setup(node),
            "functions" => self.items(self.scalar(node)?),
            section => each(self.map(node)?, |(name, node)| self.definition(section, name, node)).map(drop),
        }
    }

    fn definition(&mut self, section: &str, name: &Text, node: &Node) -> Result<()> {
        match section {
            "settings" => self.setting(name, node),
            "registers" => self.register(name, self.scalar(node)?),
            "state" => {
                let ty = self.scalar(node)?.parse_with(<syn::Type as syn::parse::Parse>::parse, self.report)?;
                self.global(name, Global::State(self.model.state.len()))?;
                self.model.state.push((name.clone(), ty));
                Ok(())
            }
            "descriptors" => self.descriptor(name, node),
            "values" => self.global(name, Global::Value(self.scalar(node)?.expression(self.report)?)),
            "kinds" => self.kind(name, node),
            "encodings" => {
                if let Some(encoding) =
                    self.in_generation(node, ENCODING_KEYS, &[], |keys| self.encoding(name, keys))?
                {
                    self.define("encoding", name)?;
                    self.model.encodings.push(encoding);
                }
                Ok(())
            }
            _ => {
                // Nothing refers to an instruction, so checking can go on without it.
                let entry = self.in_generation(node, INSTRUCTION_KEYS, &["name"], |keys| self.entry(name, keys));
                self.model.entries.extend(entry.ok().flatten());
                Ok(())
            }
        }
    }

    fn setting(&mut self, name: &Text, node: &Node) -> Result<()> {
        let (values, setting) = (self.list(node)?, self.model.settings.len());
        let first_bit = self.model.settings.iter().map(|setting| setting.values.len()).sum();
        if values.is_empty() {
            return Err(self.report.error(name.span, "this setting has no values", "list at least one"));
        }
        self.limit(first_bit + values.len(), MOST_SETTING_VALUES, "setting values", name)?;
        self.global(name, Global::Setting(setting))?;
        each(values.iter().enumerate(), |(index, value)| self.global(value, Global::SettingValue { setting, index }))?;
        self.model.settings.push(Setting { name: name.clone(), values, first_bit });
        Ok(())
    }

    fn register(&mut self, name: &Text, text: &Text) -> Result<()> {
        let code = text.expression(self.report)?;
        let (element, count) = match &*code.syntax {
            Expr::Index(place) => {
                self.aliases.push((name.clone(), text.code(place.clone())));
                return Ok(());
            }
            _ if self.is_added(name) => {
                let help = "it can give another name to one that exists, as in `file[3]`";
                return Err(self.report.error(name.span, "an extension cannot add a register", help));
            }
            Expr::Repeat(array) => (&*array.expr, Some(self.number::<u16>(text, &array.len)?)),
            single => (single, None),
        };
        let element = &text[element.span().byte_range()];
        if !["u32", "bool"].contains(&element) {
            let help = "write `u32`, `bool`, `[u32; 64]` or `file[3]`";
            return Err(self.report.error(text.span, format!("a register cannot hold `{element}`"), help));
        }
        let file = self.model.files.len();
        let first = self.model.files.last().map_or(0, |last| last.first + last.count);
        self.limit(file + 1, MOST_FILES, "register files", name)?;
        self.limit(usize::from(first) + usize::from(count.unwrap_or(1)), u16::MAX.into(), "registers", name)?;
        self.global(name, if count.is_some() { Global::File(file) } else { Global::Register { file, index: 0 } })?;
        let boolean = element == "bool";
        self.model.files.push(RegisterFile { name: name.clone(), first, count: count.unwrap_or(1), boolean });
        Ok(())
    }

    fn alias(&mut self, name: &Text, place: &Code<syn::ExprIndex>) -> Result<()> {
        let (target, files) = (self.piece(&place.origin, &place.syntax.expr), &self.model.files);
        let Some(file) = files.iter().position(|file| file.name.value == target.value) else {
            let help = suggest(&target, files.iter().map(|file| &*file.name));
            return Err(self.report.error(target.span, format!("unknown register file `{}`", target.value), help));
        };
        let index = self.number(&place.origin, &place.syntax.index)?;
        if index >= files[file].count {
            let help = format!("`{}` has {} registers", target.value, files[file].count);
            return Err(self.report.error(place.origin.span, "this register does not exist", help));
        }
        self.global(name, Global::Register { file, index })
    }

    fn items(&mut self, text: &Text) -> Result<()> {
        let file = text.parse_with(<syn::File as syn::parse::Parse>::parse, self.report)?;
        let items = Rc::into_inner(file.syntax).map(|file| file.items).unwrap_or_default();
        let item = |item: syn::Item| match item {
            syn::Item::Fn(function) => {
                let name = self.piece(text, &function.sig.ident);
                let scope = self.define("function", &name)?;
                self.model.functions.insert(&name, scope, text.code(function));
                Ok(())
            }
            syn::Item::Const(item) => self.global(&self.piece(text, &item.ident), Global::Const(text.code(item))),
            syn::Item::Struct(item) => self.global(&self.piece(text, &item.ident), Global::Struct(text.code(item))),
            syn::Item::Enum(item) => self.global(&self.piece(text, &item.ident), Global::Enum(text.code(item))),
            syn::Item::Type(item) => self.global(&self.piece(text, &item.ident), Global::Alias(text.code(item))),
            other => Err(self.unexpected(text, &other, "`fn`, `const`, `struct`, `enum` or `type`")),
        };
        each(items, item).map(drop)
    }

    fn kind(&mut self, name: &Text, node: &Node) -> Result<()> {
        let record = self.record(node, KIND_KEYS)?;
        let kind = Kind {
            name: name.clone(),
            parameters: record.or_empty("parameters", |node| self.parameters(self.scalar(node)?))?,
            fit: self.statements(&record, "fit")?,
            valid: self.statements(&record, "valid")?,
            trailing: self.statements(&record, "trailing")?,
            print: self.statements(&record, "print")?,
            read: self.statements(&record, "read")?,
            write: self.statements(&record, "write")?,
        };
        let scope = self.define("kind", name)?;
        self.model.kinds.insert(name, scope, Rc::new(kind));
        Ok(())
    }

    fn shape(&self, record: &Record) -> Result<Shape> {
        let mut slots = Vec::new();
        let field = |(name, node): (&Text, &Node)| {
            let (field, slot) = self.field(name, node)?;
            slots.extend(slot.map(|slot| (name.clone(), slot)));
            Ok((name.clone(), field))
        };
        let fields = record.or_empty("fields", |node| each(self.map(node)?, field))?;
        Ok(Shape {
            pattern: record.optional("match", |node| self.pattern(node))?,
            fields,
            slots,
            values: record.or_empty("values", |node| self.expressions(node))?,
            valid: self.statements(record, "valid")?,
            print: self.statements(record, "print")?,
        })
    }

    fn encoding(&self, name: &Text, record: &Record) -> Result<Encoding> {
        let mut shape = self.shape(record)?;
        let slot = |(name, node): (&Text, &Node)| Ok((name.clone(), self.slot(self.scalar(node)?)?));
        shape.slots.extend(record.or_empty("operands", |node| each(self.map(node)?, slot))?);
        Ok(Encoding {
            name: name.clone(),
            extends: record.optional("extends", |node| self.scalar(node).cloned())?,
            carved_from: record.or_empty("carved_from", |node| self.list(node))?,
            shape,
            brings: record.or_empty("brings", |node| self.expressions(node))?,
            words: self.statements(record, "words")?,
            does: self.statements(record, "does")?,
        })
    }

    fn variable(&self, names: &Text, node: &Node) -> Result<Variable> {
        let names: Vec<String> = names.split(',').map(|name| name.trim().into()).collect();
        let row = |(key, node): (&Text, &Node)| {
            let (values, expected) = (self.list(node)?, (names.len() - 1).max(1));
            if values.len() != expected {
                let message = format!("this row has {} values, not {expected}", values.len());
                return Err(self.report.error(key.span, message, "give one value for each name after the first"));
            }
            Ok((key.clone(), each(values, |value| value.expression(self.report))?))
        };
        let rows = match node {
            Node::List(..) if names.len() == 1 => self.list(node)?.into_iter().map(|key| (key, Vec::new())).collect(),
            _ => each(self.map(node)?, row)?,
        };
        Ok(Variable { names, rows })
    }

    /// Setting values, or a map from each to the condition under which a family's member needs it.
    fn needs(&self, node: &Node) -> Result<Vec<(Text, Option<Code<Expr>>)>> {
        Ok(match node {
            Node::Map(..) => self.expressions(node)?.into_iter().map(|(value, when)| (value, Some(when))).collect(),
            _ => self.list(node)?.into_iter().map(|value| (value, None)).collect(),
        })
    }

    fn entry(&self, name: &Text, record: &Record) -> Result<Entry> {
        let name = record.optional("name", |node| self.scalar(node))?.unwrap_or(name);
        let incomplete =
            |what: &str, help| -> Reported { self.report.error(name.span, format!("{} {what}", name.value), help) };
        let opcodes = record.or_empty("encoding", |node| self.expressions(node))?;
        if opcodes.is_empty() {
            return Err(incomplete("has no encoding", "add `encoding: {NAME: opcode}`"));
        }
        let operands = record.or_empty("operands", |node| self.operands(self.scalar(node)?));
        let meaning = match (self.statements(record, "does")?, record.get("refused")) {
            (Some(body), None) => Meaning::Does(body),
            (None, Some(reason)) => Meaning::Refused(self.scalar(reason)?.clone()),
            _ => return Err(incomplete("needs either `does` or `refused`", "an empty `does:` means no effect")),
        };
        Ok(Entry {
            name: name.clone(),
            variables: record
                .or_empty("for", |node| each(self.map(node)?, |(names, rows)| self.variable(names, rows)))?,
            condition: record.optional("where", |node| self.scalar(node)?.expression(self.report))?,
            opcodes,
            overrides: record.or_empty("overrides", |node| self.list(node))?,
            without: record.or_empty("without", |node| self.list(node))?,
            only: record.or_empty("only", |node| self.needs(node))?,
            operands: operands?,
            shape: self.shape(record)?,
            meaning,
            examples: record.or_empty("examples", |node| self.examples(node))?,
        })
    }
}
