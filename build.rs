//! Generates `OUT_DIR/NAME.rs` and its reference page `OUT_DIR/NAME.md` from each folder `isa-spec/NAME`.
//!
//! `OUT_DIR/specs.rs` holds the specs' text, so that the macros can extend them wherever this crate came from.

use std::fmt::Write;
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use wavelift_codegen::Spec;

fn generate() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=isa-spec");
    wavelift_primitives::source::export_version(&["src/custom", "src/maxwell", "src/rdna2"])?;
    let out_dir = env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?;
    let mut specs = String::new();
    for entry in fs::read_dir("isa-spec")? {
        let entry = entry?;
        if entry.path().is_dir() {
            let mut spec = Spec::new();
            let generated = spec.read(&entry.path())?.generate("::wavelift_runtime")?;
            let stem = Path::new(&out_dir).join(entry.file_name());
            fs::write(stem.with_extension("rs"), generated.code)?;
            fs::write(stem.with_extension("md"), generated.reference)?;
            let files: Vec<_> = spec.files().map(|(name, text)| format!("{name:?} = {text:?}")).collect();
            writeln!(specs, "{:?}: [{}],", entry.file_name(), files.join(",\n"))?;
        }
    }
    let call = format!("$crate::__private::isa! {{ crate: $crate, built_in: {{ {specs} }}, $($input)* }}");
    let definition = format!("macro_rules! __isa_with_specs {{ ($($input:tt)*) => {{ {call} }}; }}");
    fs::write(Path::new(&out_dir).join("specs.rs"), format!("#[doc(hidden)]\n#[macro_export]\n{definition}\n"))?;
    Ok(())
}

fn main() -> ExitCode {
    generate().inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
