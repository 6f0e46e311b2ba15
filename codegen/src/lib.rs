//! Turns an ISA spec into Rust: a decoder, a disassembler, effects and emission stubs.
//!
//! The stages are `parse` (YAML to a model that holds syn trees), `expand` (inheritance, families and forms), `check`
//! and `lower` (the encodings' and the bodies' rules), and `emit`. Each carries on past an error, so that one build
//! reports them all. `docs/spec-language.md` describes the language.

mod check;
mod decoder;
mod descriptor;
mod diagnostic;
mod emit;
mod examples;
mod expand;
mod extension;
mod include;
mod layout;
mod lower;
mod model;
mod parse;
mod pretty;
mod reference;
mod scope;
mod state;
mod text;
mod yaml;

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

pub use diagnostic::{Diagnostic, Errors};
use diagnostic::{Report, Source};
use proc_macro2::TokenStream;

/// The files that describe one instruction set.
#[derive(Clone, Debug, Default)]
pub struct Spec {
    sources: Vec<Source>,
    /// The files that follow the generator's own prelude.
    prelude: Vec<Source>,
    /// The canonical path of each file that was read.
    on_disk: HashSet<PathBuf>,
    mistakes: Vec<include::Mistake>,
    /// For an extension: how many sources are the built-in spec, and the path of the type to generate a constant of.
    extends: Option<(usize, String)>,
}

/// What a spec gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Generated {
    /// Rust items: the type that the spec names, which implements `Isa`, and an enum for each setting. For an
    /// extension, one constant.
    pub code: String,
    /// A Markdown page that lists every instruction and its status.
    pub reference: String,
    /// The entries' examples, as a Rust expression for the test that runs them.
    pub examples: String,
    files: emit::Files,
}

impl Generated {
    /// Writes the code as `STEM.rs`, which includes a file under `STEM/` for each of the spec's own.
    /// After an edit, that compiles faster than [`code`](Self::code) does.
    pub fn write(&self, stem: &Path) -> io::Result<()> {
        self.files.write(stem)
    }
}

impl Spec {
    /// A spec with no files.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds YAML text. Errors in it carry `name`. It lies in no folder, so it cannot `include`.
    pub fn add(&mut self, name: &str, yaml: &str) -> &mut Self {
        self.sources.push(Source::new(name, yaml));
        for target in self.includes() {
            self.refuse(target.span, "only a file can include others", "give the spec to `Spec::read`");
        }
        self
    }

    /// Adds a file, or every `.yaml` and `.yml` file under a folder, and all that they include.
    pub fn read(&mut self, path: &Path) -> io::Result<&mut Self> {
        self.follow(path, &mut Vec::new()).map(|()| self)
    }

    /// Makes the files so far part of the prelude, whose names a spec may also use for its own.
    pub fn make_prelude(&mut self) -> &mut Self {
        self.prelude.append(&mut self.sources);
        // The parser refuses any `include` there.
        self.mistakes.clear();
        self
    }

    /// Takes the files so far as a built-in spec, and those that follow as an extension of it. Code is generated for
    /// the extension's instructions alone, as a constant of the `Extension` type at the path `ty`.
    pub fn start_extension(&mut self, ty: &str) -> &mut Self {
        self.extends = Some((self.sources.len(), ty.into()));
        self
    }

    /// The name and the text of each file, in the order that they were added.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.sources.iter().map(|source| (source.name.as_str(), source.text.as_str()))
    }

    /// Checks the spec and generates its code, which reaches `wavelift-runtime` by the path `runtime`.
    pub fn generate(&self, runtime: &str) -> Result<Generated, Errors> {
        self.compile(runtime, false, |module, examples| {
            let files = module.files();
            Generated {
                code: files.joined(),
                reference: reference::page(module.model, module.instructions),
                examples,
                files,
            }
        })
    }

    /// The same code as tokens, for a procedural macro. It leaves `proc_macro2` forced to its fallback.
    /// Nothing would run the spec's examples, so they are errors.
    pub fn tokens(&self, runtime: &str) -> Result<TokenStream, Errors> {
        self.compile(runtime, true, |module, _| module.tokens())
    }

    fn compile<T>(&self, runtime: &str, keeps_tokens: bool, emit: fn(&emit::Module, String) -> T) -> Result<T, Errors> {
        // Inside a procedural macro, only this implementation of tokens knows where in a string each one lies.
        proc_macro2::fallback::force();
        let mut sources = self.sources.clone();
        let built_in = [
            Source::new("prelude.yaml", include_str!("prelude.yaml")),
            Source::new("descriptors.yaml", include_str!("descriptors.yaml")),
        ];
        sources.extend(built_in.into_iter().chain(self.prelude.clone()).map(|file| Source { prelude: true, ..file }));
        let report = Report::new(&sources, self.extends.as_ref().map_or(0, |(inherited, _)| *inherited));
        // A built-in spec comes with all of its files.
        for mistake in self.mistakes.iter().filter(|mistake| !report.is_inherited(mistake.span)) {
            report.error(mistake.span, &mistake.message, &mistake.help);
        }
        // Each use of what a missing file defines would be reported.
        if !report.is_empty() {
            return Err(report.into_errors());
        }
        let model = parse::parse(&sources, &report);
        // An item that did not parse is missing, and each use of it would be reported.
        if !model.complete {
            return Err(report.into_errors());
        }
        let encodings = layout::flatten(&model, &report);
        check::encodings(&encodings, &report);
        let mut lowerer = lower::Lowerer::new(&model, &report);
        let instructions = expand::expand(&model, &encodings, &mut lowerer, &report);
        let (built_in, instructions) =
            instructions.split_at(instructions.partition_point(|one| report.is_inherited(one.entry.name.span)));
        let overrides = extension::check(&model, built_in, instructions, &report);
        if keeps_tokens {
            examples::refuse(instructions, &report);
        }
        let examples = examples::table(&model, &encodings, instructions, &report).unwrap_or_default();
        let tree = decoder::Tree::new(instructions);
        check::opcodes(&model, &tree, &report);
        let runtime = emit::path(runtime, &report);
        let extension = self.extends.as_ref().map(|(_, ty)| emit::path(ty, &report));
        match lowerer.lower(instructions, keeps_tokens) {
            Some(program) if report.is_empty() => {
                let (model, tree, program, sources) = (&model, &tree, &program, &sources[..]);
                Ok(emit(
                    &emit::Module { model, instructions, tree, program, overrides, sources, runtime, extension },
                    examples,
                ))
            }
            _ => Err(report.into_errors()),
        }
    }
}
