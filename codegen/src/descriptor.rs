//! Emits the Rust side of `descriptors:`: the runtime's `Decoders`, and a struct that packs each descriptor's fields.
//!
//! A lowered function returns its scalars as a tuple. The code here names them, so the runtime's descriptions must
//! agree with `descriptors.yaml` in every field and type, or else fail to compile.

use heck::ToUpperCamelCase;
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use crate::lower::{Group, Ty, Val};
use crate::model::{Descriptor, Model};

/// The lowered code of a spec's descriptors.
#[derive(Default)]
pub(crate) struct Decoders {
    pub image: Option<Decoder>,
    pub sampler: Option<Decoder>,
    pub placement: Option<Decoder>,
    pub size: Option<Decoder>,
}

pub(crate) struct Decoder {
    /// `None` if the result is the same for all words.
    pub function: Option<Ident>,
    pub words: usize,
    /// Whether the function takes each word, and then the level.
    pub takes: Vec<bool>,
    pub result: Val,
}

impl Decoders {
    /// An `Option` of the runtime's type of the same name.
    pub fn table(&self, model: &Model) -> TokenStream {
        if self.image.is_none() && self.sampler.is_none() {
            return quote!(None);
        }
        let optional = |code: Option<TokenStream>| code.map_or(quote!(None), |code| quote!(Some(#code)));
        let [image, sampler] = [&self.image, &self.sampler].map(|decoder| {
            optional(decoder.as_ref().map(|decoder| {
                let words = decoder.words().map(|word| quote!(#word.into()));
                let body = decoder.call(quote!(&Fields::of_settings(settings)), words);
                quote!(|settings, words| #body)
            }))
        });
        let [placement, size] = [&self.placement, &self.size].map(|decoder| {
            optional(decoder.as_ref().map(|decoder| {
                let body = decoder.call(quote!(x), decoder.words().chain([quote!(level)]));
                quote!(|settings, ops, words, level| Stub::compute(settings, ops, |x| #body))
            }))
        });
        let [image_words, sampler_words] = [model.image_words(), model.sampler_words()].map(Literal::u32_unsuffixed);
        quote! {
            Some(description::Decoders {
                widths: description::Widths { image: #image_words, sampler: #sampler_words },
                image: #image,
                sampler: #sampler,
                placement: #placement,
                size: #size,
            })
        }
    }
}

impl Decoder {
    fn words(&self) -> impl Iterator<Item = TokenStream> {
        (0..self.words).map(Literal::usize_unsuffixed).map(|index| quote!(words[#index]))
    }

    /// A block that calls the function and builds its description.
    fn call(&self, context: TokenStream, arguments: impl Iterator<Item = TokenStream>) -> TokenStream {
        let mut results = Vec::new();
        let description = build(&self.result, &mut results);
        let taken = arguments.zip(&self.takes).filter_map(|(argument, &is_taken)| is_taken.then_some(argument));
        let (function, arguments) = (self.function.iter(), quote!(#context #(, #taken)*));
        let results = quote!((#(#results),*));
        quote!({ #(let #results = #function(#arguments);)* #description })
    }
}

/// A value as Rust. Each scalar that the function returns takes the next name in `results`.
fn build(value: &Val, results: &mut Vec<Ident>) -> TokenStream {
    let (ty, atom) = match value {
        Val::Scalar(ty, atom) => (ty, atom),
        Val::Group(group, parts) => {
            let parts = parts.iter().map(|part| build(part, results));
            let Group::Struct(ty) = group else { return quote!([#(#parts),*]) };
            let (name, fields) = (format_ident!("{}", ty.name), ty.fields.iter().map(|one| format_ident!("{}", one.0)));
            return quote!(description::#name { #(#fields: #parts),* });
        }
        _ => unreachable!("a description has a type"),
    };
    let held = if atom.is_variable() {
        let name = format_ident!("r{}", results.len());
        results.push(name.clone());
        quote!(#name)
    } else {
        quote!(#atom)
    };
    match ty {
        _ if atom.is_run() => held,
        Ty::Str => held,
        Ty::Bool => quote!(#held != 0),
        Ty::Enum(ty) => {
            let (name, values) = (format_ident!("{}", ty.name), ty.variants.iter().map(|one| format_ident!("{one}")));
            quote!([#(description::#name::#values),*][#held as usize])
        }
        integer => {
            let integer = format_ident!("{integer}");
            quote!(#held as #integer)
        }
    }
}

/// The struct that holds a descriptor's fields, for code that makes descriptors.
pub(crate) fn packer(descriptor: &Descriptor) -> TokenStream {
    let name = format_ident!("{}", descriptor.name.to_upper_camel_case());
    let doc = format!("The fields of `{}`.", descriptor.name.value);
    let fields = Vec::from_iter(descriptor.fields.iter().map(|(field, _)| format_ident!("{}", &**field)));
    let words = (0..descriptor.words).map(|word| {
        let placed = descriptor.fields.iter().zip(&fields).filter_map(|((_, bits), field)| {
            let mask = u32::MAX >> (32 - bits.len());
            match bits.start.checked_sub(32 * word) {
                Some(low) => (low < 32).then(|| quote!((self.#field & #mask) << #low)),
                None => (bits.end > 32 * word).then(|| {
                    let passed = 32 * word - bits.start;
                    quote!((self.#field & #mask) >> #passed)
                }),
            }
        });
        quote!(0 #(| #placed)*)
    });
    let count = Literal::u32_unsuffixed(descriptor.words);
    quote! {
        #[doc = #doc]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[allow(missing_docs)]
        pub struct #name { #(pub #fields: u32),* }

        impl #name {
            /// The descriptor. Bits past a field's width are dropped.
            pub const fn to_words(self) -> [u32; #count] { [#(#words),*] }
        }
    }
}
