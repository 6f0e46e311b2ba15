//! Generates `OUT_DIR/NAME.rs` and its reference page `OUT_DIR/NAME.md` from each folder `isa-spec/NAME`.

use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use wavelift_codegen::Spec;

fn generate() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=isa-spec");
    wavelift_primitives::source::export_version(&["src/maxwell", "src/rdna2"])?;
    let out_dir = env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?;
    for entry in fs::read_dir("isa-spec")? {
        let entry = entry?;
        if entry.path().is_dir() {
            let generated = Spec::new().read(&entry.path())?.generate("::wavelift_runtime")?;
            let stem = Path::new(&out_dir).join(entry.file_name());
            fs::write(stem.with_extension("rs"), generated.code)?;
            fs::write(stem.with_extension("md"), generated.reference)?;
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    generate().inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
