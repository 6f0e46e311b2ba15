//! Writes the generated module: the ISA's type, its tables, and the lowered functions.
//!
//! The tables have the layout of `wavelift_runtime::stub::Tables`, which does the decoding and the dispatch.

use std::collections::HashMap;
use std::fmt::Write;

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use crate::decoder::{Node, Tree};
use crate::expand::Instruction;
use crate::lower::{Effects, Program};
use crate::model::{Global, Model};

pub(crate) fn emit(
    model: &Model,
    instructions: &[Instruction],
    tree: &Tree,
    program: &Program,
    runtime: &str,
) -> String {
    let module = format!("{}_generated", model.name.as_deref().unwrap_or_default().to_snake_case());
    let mut code = format!("pub use self::{module}::public::*;\n");
    _ = writeln!(
        code,
        "#[allow(unused, unused_comparisons, non_snake_case, clippy::all, clippy::pedantic)]\nmod {module} {{"
    );
    _ = writeln!(
        code,
        "use {runtime}::stub::*;\npub mod public {{\nuse {runtime} as runtime;\n{}\n}}",
        interface(model)
    );
    tables(&mut code, model, instructions, tree, program);
    code + &program.functions + "}\n"
}

fn interface(model: &Model) -> TokenStream {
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
    let per_lane = model.branches_per_lane;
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

        /// The instruction set, with its settings chosen.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct #isa { #(#names: #types),* }

        impl #isa {
            #(#registers)*

            /// Chooses the settings.
            pub const fn new(#(#names: #types),*) -> Self { Self { #(#names),* } }

            #(
                /// The value chosen for this setting.
                pub const fn #names(&self) -> #types { self.#names }
            )*

            const fn chosen_settings(&self) -> u32 { 0 #(| 1 << (#first_bits + self.#names as u32))* }
        }

        impl runtime::isa::Isa for #isa {
            fn registers(&self) -> &[runtime::isa::RegisterFile] { super::TABLES.registers }

            fn branches_per_lane(&self) -> bool { #per_lane }

            fn decode(&self, words: &[u32], pc: runtime::machine::Pc)
                -> ::core::result::Result<runtime::isa::Instruction, runtime::isa::DecodeError>
            {
                super::TABLES.decode(self.chosen_settings(), words, pc)
            }

            fn disassemble(&self, instruction: &runtime::isa::Instruction, pc: runtime::machine::Pc, out: &mut String) {
                super::TABLES.disassemble(self.chosen_settings(), instruction, pc, out)
            }

            fn effects(&self, instruction: &runtime::isa::Instruction) -> runtime::isa::Effects {
                super::TABLES.effects(instruction)
            }

            fn execute(
                &self,
                instruction: &runtime::isa::Instruction,
                pc: runtime::machine::Pc,
                machine: &mut dyn runtime::machine::Machine,
            ) {
                super::TABLES.execute(self.chosen_settings(), instruction, pc, machine)
            }
        }
    }
}

fn tables(code: &mut String, model: &Model, instructions: &[Instruction], tree: &Tree, program: &Program) {
    code.push_str("static TABLES: Tables = Tables {\nregisters: &[\n");
    for file in &model.files {
        let ty = if file.boolean { "Bool" } else { "B32" };
        _ = writeln!(code, "RegisterFile {{ name: {:?}, count: {}, ty: Type::{ty} }},", file.name.value, file.count);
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
        let wrap = syntax.wrap.as_ref().map_or("None".into(), |wrap| format!("Some({wrap})"));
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
        let Effects { control, barrier, loads, stores, reads, writes } = lowered.effects;
        _ = writeln!(
            code,
            "Meaning {{ name: {:?}, mnemonic: {:?}, stub: {}, effects: Effects {{ control: {control}, barrier: {barrier}, \
             loads: {loads}, stores: {stores}, reads: {reads:#x}, writes: {writes:#x} }} }},",
            instruction.name,
            instruction.name.to_lowercase(),
            lowered.stub,
        );
    }
    code.push_str("],\n};\n");
}
