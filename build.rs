//! Generates `OUT_DIR/NAME.rs` from each folder `isa-spec/NAME` whose feature is on. Its reference page goes to
//! `NAME.md`, and its examples to `NAME.examples.rs`, which only a test includes.
//!
//! Cargo runs this script after any edit under `isa-spec/`, so each instruction set keeps a hash of what it was
//! generated from, and is left alone while that stays the same.
//!
//! `OUT_DIR/specs.rs` holds the specs' text, so that the macros can extend them wherever this crate came from.

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use proc_macro2::TokenStream;
use quote::quote;
use wavelift_codegen::Spec;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn build() -> Result<()> {
    println!("cargo::rerun-if-changed=isa-spec");
    wavelift_primitives::source::export_version(&["src/amd", "src/custom", "src/gcn", "src/maxwell", "src/rdna2"])?;
    let (specs, out_dir) = (Path::new("isa-spec"), PathBuf::from(env::var("OUT_DIR")?));
    let mut common = Spec::new();
    let prelude = quoted_files(common.read(&specs.join("common"))?);
    // The generator is part of this script.
    let mut shared_inputs = DefaultHasher::new();
    (env::current_exe()?.metadata()?.modified()?, Vec::from_iter(common.files())).hash(&mut shared_inputs);
    common.make_prelude();

    let (features, mut built_in) = (env::var("CARGO_CFG_FEATURE")?, TokenStream::new());
    for name in features.split_terminator(',').filter(|name| specs.join(name).is_dir()) {
        let (mut spec, mut inputs) = (common.clone(), shared_inputs.clone());
        let files = quoted_files(spec.read(&specs.join(name))?);
        spec.files().for_each(|file| file.hash(&mut inputs));
        generate(&spec, inputs.finish(), &out_dir.join(name))?;
        built_in.extend(quote!(#name: #files,));
    }
    let definition = quote! {
        #[doc(hidden)]
        #[macro_export]
        macro_rules! __isa_with_specs {
            ($($input:tt)*) => {
                $crate::__private::isa! { crate: $crate, prelude: #prelude, built_in: { #built_in }, $($input)* }
            };
        }
    };
    Ok(fs::write(out_dir.join("specs.rs"), definition.to_string())?)
}

/// A spec's files, as the macros take them.
fn quoted_files(spec: &Spec) -> TokenStream {
    let files = spec.files().map(|(name, text)| quote!(#name = #text));
    quote!([#(#files),*])
}

/// Writes the files that start with `stem`, unless they came from the same `inputs`.
fn generate(spec: &Spec, inputs: u64, stem: &Path) -> Result<()> {
    let (stamp, inputs) = (stem.with_extension("inputs"), inputs.to_le_bytes());
    if fs::read(&stamp).is_ok_and(|known| known == inputs) {
        return Ok(());
    }
    let generated = spec.generate("::wavelift_runtime")?;
    // A build that is cut short must not leave new code under the old hash.
    fs::write(&stamp, [])?;
    generated.write(stem)?;
    fs::write(stem.with_extension("md"), generated.reference)?;
    fs::write(stem.with_extension("examples.rs"), generated.examples)?;
    Ok(fs::write(stamp, inputs)?)
}

fn main() -> ExitCode {
    build().inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
