//! Checks a spec without compiling what it generates: `check FOLDER_OR_FILE...`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

fn check() -> Result<usize, String> {
    let mut spec = wavelift_codegen::Spec::new();
    let common = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("isa-spec").join("common");
    spec.read(&common).map_err(|error| format!("error: {error}\n"))?.make_prelude();
    for path in std::env::args_os().skip(1) {
        spec.read(&PathBuf::from(path)).map_err(|error| format!("error: {error}\n"))?;
    }
    Ok(spec.generate("wavelift_runtime").map_err(|errors| errors.to_string())?.code.lines().count())
}

fn main() -> ExitCode {
    match check() {
        Ok(lines) => {
            println!("the spec is sound, and generates {lines} lines");
            ExitCode::SUCCESS
        }
        Err(errors) => {
            eprint!("{errors}");
            ExitCode::FAILURE
        }
    }
}
