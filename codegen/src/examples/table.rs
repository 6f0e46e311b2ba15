//! Writes an example as the `Example` of `tests/suite/examples`.

use heck::ToUpperCamelCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::Example;
use super::assemble::{Cell, Trial, Word};
use crate::diagnostic::Report;
use crate::model::Model;

/// One row of the table. It expects the generated items of the instruction set to be in scope.
pub(super) fn row(model: &Model, example: &Example, trial: &Trial, report: &Report) -> TokenStream {
    let isa = format_ident!("{}", model.name.as_deref().unwrap_or_default());
    let settings = model.settings.iter().zip(&trial.settings).map(|(setting, &index)| {
        let ty = format_ident!("{}", setting.name.to_upper_camel_case());
        let value = format_ident!("{}", &*setting.values[index]);
        quote!(#ty::#value)
    });
    let (place, text) = (report.place(example.text.span), &*example.text);
    let words = [0, 32, 64, 96].map(|low| (trial.instruction >> low) as u32);
    let floats = trial.floats.iter().map(|mode| format_ident!("{}", mode.to_upper_camel_case()));
    let (start, end) = (trial.start.iter().map(word), trial.end.iter().map(word));
    quote! {
        Example {
            place: #place,
            isa: &#isa::new(#(#settings),*),
            text: #text,
            words: [#(#words),*],
            floats: &[#(FloatMode::#floats),*],
            start: &[#(#start),*],
            end: &[#(#end),*],
        },
    }
}

fn word(Word { name, cell, bits, mask, is_operand }: &Word) -> TokenStream {
    let cell = match cell {
        Cell::Register(number) => quote!(Register(#number)),
        Cell::Shared(address) => quote!(Shared(#address)),
        Cell::Global(address) => quote!(Global(#address)),
    };
    quote!(Word { name: #name, cell: Cell::#cell, bits: #bits, mask: #mask, is_operand: #is_operand })
}
