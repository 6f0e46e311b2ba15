//! Writes the generated module: the ISA's type, its tables, and the lowered functions.
//!
//! The tables have the layout of `wavelift_runtime::isa::stub::Tables`, which does the decoding and the dispatch.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::{fs, io};

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};
use twox_hash::XxHash3_128;
use wavelift_primitives::{Effects, Type};

use crate::decoder::{Candidate, Node, Tree};
use crate::diagnostic::{Report, Source};
use crate::expand::Instruction;
use crate::lower::{Lowered, LoweredIsa, Syntax, number, variant};
use crate::model::{Global, Model};
use crate::pretty;
use crate::state::StateCode;

/// A checked spec.
pub(crate) struct Module<'a> {
    pub model: &'a Model,
    pub instructions: &'a [Instruction<'a>],
    pub tree: &'a Tree<'a>,
    pub program: &'a LoweredIsa,
    pub overrides: BTreeSet<&'a str>,
    pub sources: &'a [Source],
    /// The path of `wavelift-runtime`.
    pub runtime: TokenStream,
    /// The path of an extension's type.
    pub extension: Option<TokenStream>,
}

/// The generated code as text, in parts.
#[derive(Clone, Debug)]
pub(crate) struct Files {
    /// All but the functions and the closing brace of their module.
    head: String,
    /// The functions from each of the spec's files, under a name that suits a file and a module.
    parts: BTreeMap<String, String>,
}

impl Files {
    pub fn joined(&self) -> String {
        self.parts.values().fold(self.head.clone() + "\n", |code, part| code + part) + "}\n"
    }

    /// Writes `STEM.rs`, which includes each part from `STEM/`.
    ///
    /// In a debug build a part is also a module, and so a unit that the compiler reuses while its code stays the same.
    /// An optimised build has all in one, where any function can be inlined into any other.
    pub fn write(&self, stem: &Path) -> io::Result<()> {
        let name = stem.file_name().unwrap_or_default().to_string_lossy();
        match fs::remove_dir_all(stem) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => fs::create_dir_all(stem)?,
        }
        let mut includes = TokenStream::new();
        for (part, code) in &self.parts {
            let (path, module) = (format!("{name}/{part}.rs"), format_ident!("from_{part}"));
            fs::write(stem.with_file_name(&path), code)?;
            includes.extend(quote! {
                #[cfg(not(debug_assertions))]
                include!(#path);
                #[cfg(debug_assertions)]
                use #module::*;
                #[cfg(debug_assertions)]
                mod #module {
                    use super::*;
                    include!(#path);
                }
            });
        }
        let includes = pretty::statements(includes, 1, &mut |_| {});
        fs::write(stem.with_file_name(format!("{name}.rs")), format!("{}\n{includes}}}\n", self.head))
    }
}

impl Module<'_> {
    pub fn tokens(&self) -> TokenStream {
        self.around(self.program.functions.iter().flat_map(|function| function.tokens.clone()).collect())
    }

    pub fn files(&self) -> Files {
        let names: Vec<_> = self.sources.iter().map(|source| part_name(&source.name)).collect();
        let mut parts = BTreeMap::<_, String>::new();
        for function in &self.program.functions {
            parts.entry(names[function.file].clone()).or_default().push_str(&function.text);
        }
        let mut head = pretty::items(self.around(TokenStream::new()));
        head.truncate(head.len() - "}\n".len());
        Files { head, parts }
    }

    /// The whole module, with `functions` at its end.
    fn around(&self, functions: TokenStream) -> TokenStream {
        let (name, runtime) = (self.model.name.as_deref().unwrap_or_default(), &self.runtime);
        let (module, constant) = (format_ident!("{}_generated", name.to_snake_case()), format_ident!("{name}"));
        let public = match &self.extension {
            Some(ty) => quote! {
                /// An extension.
                pub const #constant: #ty = <#ty>::new(&super::TABLES);
            },
            None => interface(self.model, &StateCode::new(&self.program.state)),
        };
        let tables = self.tables();
        let fingerprint = number(self.fingerprint(&tables));
        quote! {
            #[allow(unused)]
            pub use #module::public::*;

            #[allow(unused, unused_comparisons, nonstandard_style, clippy::all, clippy::pedantic, rustdoc::all)]
            mod #module {
                use #runtime::isa::stub::*;

                pub mod public {
                    use #runtime as runtime;

                    #public
                }

                const FINGERPRINT: u128 = #fingerprint;
                #tables
                #functions
            }
        }
    }

    /// Leaves out the files' names, which differ from one checkout to the next.
    fn fingerprint(&self, tables: &TokenStream) -> u128 {
        let hash = |text: &str| XxHash3_128::oneshot(text.as_bytes());
        let texts = self.sources.iter().map(|source| hash(&source.text)).chain([hash(&tables.to_string())]);
        let hashes = texts.chain(self.program.functions.iter().map(|function| function.hash));
        XxHash3_128::oneshot(hashes.map(u128::to_le_bytes).collect::<Vec<_>>().as_flattened())
    }

    /// Each long table is a `static` of its own, which the compiler checks again only if it has changed.
    fn tables(&self) -> TokenStream {
        let Module { model, tree, program, overrides, .. } = self;
        let (name, per_lane) = (model.name.as_deref().unwrap_or_default(), model.branches_per_lane);
        let (launch, placed) = (optional(program.launch.as_ref()), index(tree.placed));
        let registers = model.files.iter().map(|file| {
            let ty = variant(if file.boolean { Type::Bool } else { Type::B32 });
            let (name, count) = (&*file.name, index(file.count));
            quote!(RegisterFile { name: #name, count: #count, ty: Type::#ty })
        });
        let aliases = model.globals.iter().filter_map(|(name, global)| match *global {
            Global::Register { file, index: offset } if *model.files[file].name != *name => {
                let register = index(model.files[file].first + offset);
                Some(quote!((#name, #register)))
            }
            _ => None,
        });
        let nodes = tree.nodes.iter().map(|node| {
            let row = match *node {
                Node::Switch { shift, width, first_child } => [shift as usize, width as usize, 0, first_child],
                Node::Leaf(ref forms) => [0, 0, forms.len(), forms.start],
            };
            let row = row.map(index);
            quote!(Node(#(#row),*))
        });
        let (forms, meanings, descriptors) = (self.forms(), self.meanings(), program.decoders.table(model));
        quote! {
            static TABLES: Tables = Tables {
                name: #name,
                fingerprint: FINGERPRINT,
                launch: #launch,
                descriptors: #descriptors,
                overrides: &[#(#overrides),*],
                branches_per_lane: #per_lane,
                registers: &[#(#registers,)*],
                aliases: &[#(#aliases,)*],
                placed: #placed,
                nodes: NODES,
                forms: FORMS,
                syntaxes: SYNTAXES,
                meanings: MEANINGS,
            };
            static NODES: &[Node] = &[#(#nodes,)*];
            #forms
            #meanings
        }
    }

    fn forms(&self) -> TokenStream {
        let (mut syntaxes, mut numbers) = (Vec::new(), HashMap::new());
        let row = |candidate: &Candidate| {
            let (instruction, form) = candidate.index;
            let (syntax, encoding) =
                (&self.program.instructions[instruction].forms[form], candidate.form.layout.encoding);
            let syntax = *numbers.entry((syntax, encoding)).or_insert_with(|| {
                let Syntax { measure, print, wrap } = syntax;
                let (encoding, wrap) = (index(encoding), optional(wrap.as_ref()));
                syntaxes.push(quote!(Syntax { encoding: #encoding, measure: #measure, print: #print, wrap: #wrap }));
                syntaxes.len() - 1
            });
            let (pattern, excluded) = (candidate.form.pattern, candidate.instruction.excluded);
            let row = [number(pattern.mask), number(pattern.bits), number(excluded), index(instruction), index(syntax)];
            quote!(Form(#(#row),*))
        };
        let forms: Vec<_> = self.tree.candidates.iter().map(row).collect();
        quote! {
            static FORMS: &[Form] = &[#(#forms,)*];
            static SYNTAXES: &[Syntax] = &[#(#syntaxes,)*];
        }
    }

    fn meanings(&self) -> TokenStream {
        let mut distinct = Vec::new();
        let row = |(instruction, lowered): (&Instruction, &Lowered)| {
            let position = distinct.iter().position(|known| *known == lowered.effects).unwrap_or_else(|| {
                distinct.push(lowered.effects);
                distinct.len() - 1
            });
            let (name, mnemonic) = (&instruction.name, instruction.name.to_lowercase());
            let (stub, effects) = (&lowered.stub, format_ident!("EFFECTS_{position}"));
            quote!(Meaning { name: #name, mnemonic: #mnemonic, stub: #stub, effects: #effects })
        };
        let meanings: Vec<_> = self.instructions.iter().zip(&self.program.instructions).map(row).collect();
        let effects = distinct.into_iter().enumerate().map(|(position, effects)| {
            let Effects { control, barrier, loads, stores, reads, writes } = effects;
            let (name, reads, writes) = (format_ident!("EFFECTS_{position}"), number(reads), number(writes));
            quote! {
                const #name: Effects = Effects {
                    control: #control, barrier: #barrier, loads: #loads, stores: #stores, reads: #reads, writes: #writes
                };
            }
        });
        quote! {
            static MEANINGS: &[Meaning] = &[#(#meanings,)*];
            #(#effects)*
        }
    }
}

/// The tokens of a path that the caller gave.
pub(crate) fn path(text: &str, report: &Report) -> TokenStream {
    text.parse().unwrap_or_else(|_| {
        report.error(report.start(), format!("`{text}` is not a Rust path"), "check the generator's arguments");
        TokenStream::new()
    })
}

/// A file's name and that of its folder, in lower-case ASCII.
fn part_name(path: &str) -> String {
    let path = Path::new(path).with_extension("");
    let words: Vec<_> = path.iter().map(|word| word.to_string_lossy()).collect();
    let name = words[words.len().saturating_sub(2)..].join("_").to_ascii_lowercase();
    name.replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}

fn index(value: impl Into<usize>) -> Literal {
    Literal::usize_unsuffixed(value.into())
}

fn optional(function: Option<&Ident>) -> TokenStream {
    function.map_or(quote!(None), |function| quote!(Some(#function)))
}

fn interface(model: &Model, state: &StateCode) -> TokenStream {
    let StateCode { types: state_types, field, initial, setter, getter } = state;
    let packers = model.descriptors.iter().map(crate::descriptor::packer);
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
            pub const #name: runtime::model::Register = runtime::model::Register(#number);
        })
    });
    quote! {
        #(#enums)*
        #state_types
        #(#packers)*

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

        impl runtime::isa::stub::Generated for #isa {
            const TABLES: &'static runtime::isa::stub::Tables = &super::TABLES;

            fn settings(&self) -> u32 { 0 #(| 1 << (#first_bits + self.#names as u32))* }

            #getter
        }
    }
}
