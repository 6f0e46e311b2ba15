//! Writes the generated module: the ISA's type, its tables, and the lowered functions.
//!
//! The tables have the layout of `wavelift_runtime::stub::Tables`, which does the decoding and the dispatch.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use twox_hash::XxHash3_128;

use crate::decoder::{Node, Tree};
use crate::diagnostic::Source;
use crate::expand::Instruction;
use crate::lower::Program;
use crate::model::{Global, Model};
use crate::state::StateCode;

/// A checked spec.
pub(crate) struct Module<'a> {
    pub model: &'a Model,
    pub instructions: &'a [Instruction<'a>],
    pub tree: &'a Tree<'a>,
    pub program: &'a Program,
    pub overrides: BTreeSet<&'a str>,
}

impl Module<'_> {
    /// `runtime` is the path of that crate, and `extension` that of an extension's type.
    pub fn emit(&self, sources: &[Source], runtime: &str, extension: Option<&str>) -> String {
        let name = self.model.name.as_deref().unwrap_or_default();
        let module = format!("{}_generated", name.to_snake_case());
        let public = match extension {
            Some(ty) => format!("/// An extension.\npub const {name}: {ty} = <{ty}>::new(&super::TABLES);"),
            None => interface(self.model, &StateCode::new(&self.program.state)).to_string(),
        };
        let mut code = format!(
            "#[allow(unused)]\npub use {module}::public::*;\n\
             #[allow(unused, unused_comparisons, nonstandard_style, clippy::all, clippy::pedantic)]\nmod {module} {{\n\
             use {runtime}::stub::*;\npub mod public {{\nuse {runtime} as runtime;\n{public}\n}}\n\
             static TABLES: Tables = Tables {{\nname: {name:?},\nfingerprint: FINGERPRINT,\n"
        );
        tables(&mut code, self);
        code += &self.program.functions;
        let fingerprint = fingerprint(sources, &code);
        code + &format!("const FINGERPRINT: u128 = {fingerprint:#x};\n}}\n")
    }
}

fn optional(function: Option<&str>) -> String {
    function.map_or("None".into(), |function| format!("Some({function})"))
}

/// Leaves out the files' names, which differ from one checkout to the next.
fn fingerprint(sources: &[Source], code: &str) -> u128 {
    let texts = sources.iter().map(|source| source.text.as_str()).chain([code]);
    let hashes: Vec<_> = texts.map(|text| XxHash3_128::oneshot(text.as_bytes()).to_le_bytes()).collect();
    XxHash3_128::oneshot(hashes.as_flattened())
}

fn interface(model: &Model, state: &StateCode) -> TokenStream {
    let StateCode { types: state_types, field, initial, setter, getter } = state;
    let isa = format_ident!("{}", model.name.as_deref().unwrap_or_default());
    let names: Vec<_> = model.settings.iter().map(|setting| format_ident!("{}", &*setting.name)).collect();
    let types: Vec<_> =
        model.settings.iter().map(|setting| format_ident!("{}", setting.name.to_upper_camel_case())).collect();
    let first_bits = model.settings.iter().map(|setting| setting.first_bit as u32);
    let enums = model.settings.iter().zip(&types).map(|(setting, ty)| {
        let values: Vec<_> = setting.values.iter().map(|value| format_ident!("{}", &**value)).collect();
        let doc = format!("The values of the setting `{}`.", setting.name.value);
        quote! {
            #[doc = #doc]
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            #[allow(missing_docs)]
            pub enum #ty { #(#values),* }

            impl #ty {
                /// Every value.
                pub const ALL: &[Self] = &[#(Self::#values),*];
            }
        }
    });
    let registers = model.globals.iter().filter_map(|(name, global)| {
        let (number, doc) = match *global {
            Global::File(file) => (model.files[file].first, format!("The first register of `{name}`.")),
            Global::Register { file, index } => (model.files[file].first + index, format!("The register `{name}`.")),
            _ => return None,
        };
        let name = format_ident!("{}", name.to_shouty_snake_case());
        Some(quote! {
            #[doc = #doc]
            pub const #name: runtime::machine::Register = runtime::machine::Register(#number);
        })
    });
    quote! {
        #(#enums)*
        #state_types

        /// The instruction set, with its settings chosen.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct #isa { #field #(#names: #types),* }

        impl #isa {
            #(#registers)*

            /// Chooses the settings.
            pub const fn new(#(#names: #types),*) -> Self { Self { #initial #(#names),* } }

            #setter

            #(
                /// The value chosen for this setting.
                pub const fn #names(&self) -> #types { self.#names }
            )*
        }

        impl runtime::stub::Generated for #isa {
            const TABLES: &'static runtime::stub::Tables = &super::TABLES;

            fn settings(&self) -> u32 { 0 #(| 1 << (#first_bits + self.#names as u32))* }

            #getter
        }
    }
}

fn tables(code: &mut String, Module { model, instructions, tree, program, overrides }: &Module) {
    _ = writeln!(
        code,
        "launch: {},\noverrides: &{:?},",
        optional(program.launch.as_deref()),
        Vec::from_iter(overrides)
    );
    _ = write!(code, "branches_per_lane: {},\nregisters: &[\n", model.branches_per_lane);
    for file in &model.files {
        let ty = if file.boolean { "Bool" } else { "B32" };
        _ = writeln!(code, "RegisterFile {{ name: {:?}, count: {}, ty: Type::{ty} }},", file.name.value, file.count);
    }
    code.push_str("],\naliases: &[");
    for (name, global) in &model.globals {
        if let Global::Register { file, index } = *global
            && *model.files[file].name != **name
        {
            _ = write!(code, "({name:?}, {}),", model.files[file].first + index);
        }
    }
    _ = write!(code, "],\nplaced: {},\nnodes: &[\n", tree.placed);
    for node in &tree.nodes {
        _ = match node {
            Node::Switch { shift, width, first_child } => writeln!(code, "Node({shift}, {width}, 0, {first_child}),"),
            Node::Leaf(forms) => writeln!(code, "Node(0, 0, {}, {}),", forms.len(), forms.start),
        };
    }
    code.push_str("],\nforms: &[\n");
    let (mut rows, mut numbers) = (String::new(), HashMap::new());
    for candidate in &tree.candidates {
        let (instruction, form) = candidate.index;
        let (syntax, encoding) = (&program.instructions[instruction].forms[form], candidate.form.layout.encoding);
        let wrap = optional(syntax.wrap.as_deref());
        let row = format!(
            "Syntax {{ encoding: {encoding}, measure: {}, print: {}, wrap: {wrap} }},\n",
            syntax.measure, syntax.print
        );
        let next = numbers.len();
        let number = *numbers.entry(row).or_insert_with_key(|row| {
            rows.push_str(row);
            next
        });
        let (pattern, excluded) = (candidate.form.pattern, candidate.instruction.excluded);
        _ = writeln!(code, "Form({:#x}, {:#x}, {excluded:#x}, {instruction}, {number}),", pattern.mask, pattern.bits);
    }
    _ = write!(code, "],\nsyntaxes: &[\n{rows}],\nmeanings: &[\n");
    for (instruction, lowered) in instructions.iter().zip(&program.instructions) {
        _ = writeln!(
            code,
            "Meaning {{ name: {:?}, mnemonic: {:?}, stub: {}, effects: {:?} }},",
            instruction.name,
            instruction.name.to_lowercase(),
            lowered.stub,
            lowered.effects,
        );
    }
    code.push_str("],\n};\n");
}
