//! Emits the Rust side of `state:`: a struct with the same fields, and the method that hands it to the instruction set.
//!
//! The spec's own structs and enums that the state holds become Rust types of the same names.

use std::collections::BTreeMap;

use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};
use wavelift_primitives::Type;

use crate::lower::Ty;

/// What the state adds to each part of an instruction set's interface. All are empty for a spec that has none.
#[derive(Default)]
pub(crate) struct StateCode {
    pub types: TokenStream,
    /// The field that holds the words, and its value in `new`.
    pub field: TokenStream,
    pub initial: TokenStream,
    pub setter: TokenStream,
    /// The method of the runtime's `Generated`.
    pub getter: TokenStream,
}

impl StateCode {
    pub fn new(state: &Ty) -> Self {
        let (mut types, mut words) = (BTreeMap::new(), Vec::new());
        flatten(state, quote!(state), &mut words);
        if words.is_empty() {
            return Self::default();
        }
        let (name, count) = (rust_type(state, &mut types), Literal::usize_unsuffixed(words.len()));
        Self {
            types: types.into_values().collect(),
            field: quote!(__state: [u32; #count],),
            initial: quote!(__state: [0; #count],),
            setter: quote! {
                /// The same instruction set, whose instructions read this state. Without any, they read zeros.
                #[must_use]
                pub const fn with_state(mut self, state: &#name) -> Self {
                    self.__state = [#(#words),*];
                    self
                }
            },
            getter: quote! {
                fn state(&self) -> &[u32] { &self.__state }
            },
        }
    }
}

/// Spells a type in Rust, and adds the definitions that this needs to `types`.
fn rust_type(ty: &Ty, types: &mut BTreeMap<String, TokenStream>) -> TokenStream {
    let definition = match ty {
        Ty::Array(element, length) => {
            let (element, length) = (rust_type(element, types), Literal::usize_unsuffixed(*length));
            return quote!([#element; #length]);
        }
        Ty::Tuple(parts) => {
            let parts = parts.iter().map(|part| rust_type(part, types));
            return quote!((#(#parts,)*));
        }
        Ty::Enum(ty) => {
            let (name, values) = (format_ident!("{}", ty.name), ty.variants.iter().map(|one| format_ident!("{one}")));
            Some(quote! {
                #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
                pub enum #name { #[default] #(#values),* }
            })
        }
        Ty::Struct(ty) => {
            let name = format_ident!("{}", ty.name);
            let fields = Vec::from_iter(ty.fields.iter().map(|(field, _)| format_ident!("{field}")));
            let field_types = Vec::from_iter(ty.fields.iter().map(|(_, ty)| rust_type(ty, types)));
            let zeros = ty.fields.iter().map(|(_, ty)| zero(ty));
            Some(quote! {
                #[derive(Clone, Copy, Debug, PartialEq)]
                pub struct #name { #(pub #fields: #field_types),* }

                impl Default for #name {
                    fn default() -> Self { Self { #(#fields: #zeros),* } }
                }
            })
        }
        _ => None,
    };
    let name = ty.to_string();
    if let Some(definition) = definition {
        let doc = "Launch state, as the spec declares it. By default it is all zeros.";
        types.insert(name.clone(), quote!(#[doc = #doc] #[allow(missing_docs)] #definition));
    }
    let name = format_ident!("{name}");
    quote!(#name)
}

/// `Default` stops at arrays of 32.
fn zero(ty: &Ty) -> TokenStream {
    match ty {
        Ty::Array(element, _) => {
            let element = zero(element);
            quote!([#element; _])
        }
        Ty::Tuple(parts) => {
            let parts = parts.iter().map(zero);
            quote!((#(#parts,)*))
        }
        _ => quote!(Default::default()),
    }
}

/// Appends the words of the value at `place`, in the order that stubs read them.
fn flatten(ty: &Ty, place: TokenStream, words: &mut Vec<TokenStream>) {
    match ty {
        Ty::Array(element, length) => {
            (0..*length).map(Literal::usize_unsuffixed).for_each(|at| flatten(element, quote!(#place[#at]), words));
        }
        Ty::Tuple(parts) => {
            let indices = (0..).map(syn::Index::from);
            parts.iter().zip(indices).for_each(|(part, index)| flatten(part, quote!(#place.#index), words));
        }
        Ty::Struct(ty) => {
            let fields = ty.fields.iter().map(|(name, ty)| (format_ident!("{name}"), ty));
            fields.for_each(|(name, ty)| flatten(ty, quote!(#place.#name), words));
        }
        _ => {
            let bits = if let Ty::Float(_) = ty { quote!(#place.to_bits()) } else { place };
            words.push(quote!(#bits as u32));
            words.extend((ty.held_in() == Type::B64).then(|| quote!((#bits >> 32) as u32)));
        }
    }
}
