//! Generates `OUT_DIR/NAME.rs` and its reference page `NAME.md` from each folder `isa-spec/NAME` whose feature is on.
//!
//! Cargo runs this script after any edit under `isa-spec/`, so each instruction set keeps a hash of what it was
//! generated from, and is left alone while that stays the same.
//!
//! `OUT_DIR/specs.rs` holds the specs' text, so that the macros can extend them wherever this crate came from.

use std::collections::BTreeSet;
use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use wavelift_codegen::Spec;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn build() -> Result<()> {
    println!("cargo::rerun-if-changed=isa-spec");
    wavelift_primitives::source::export_version(&["src/custom", "src/maxwell", "src/rdna2"])?;
    let (specs, out_dir) = (Path::new("isa-spec"), PathBuf::from(env::var("OUT_DIR")?));
    let mut common = Spec::new();
    let prelude = quoted_files(common.read(&specs.join("common"))?);
    common.make_prelude();
    // The generator is part of this script.
    let generator = env::current_exe()?.metadata()?.modified()?;

    let mut built_in = String::new();
    let features = env::var("CARGO_CFG_FEATURE")?;
    for name in BTreeSet::from_iter(features.split_terminator(',')).into_iter().filter(|name| specs.join(name).is_dir())
    {
        let mut spec = common.clone();
        let files = quoted_files(spec.read(&specs.join(name))?);
        let mut inputs = DefaultHasher::new();
        (generator, &prelude, &files).hash(&mut inputs);
        generate(&spec, inputs.finish(), &out_dir.join(name))?;
        built_in += &format!("{name:?}: [{files}],\n");
    }
    let keys = format!("crate: $crate, prelude: [{prelude}], built_in: {{ {built_in} }}");
    let rule = format!("($($input:tt)*) => {{ $crate::__private::isa! {{ {keys}, $($input)* }} }};");
    let definition = format!("#[doc(hidden)]\n#[macro_export]\nmacro_rules! __isa_with_specs {{ {rule} }}\n");
    Ok(fs::write(out_dir.join("specs.rs"), definition)?)
}

/// A spec's files, as the macros take them.
fn quoted_files(spec: &Spec) -> String {
    spec.files().map(|(name, text)| format!("{name:?} = {text:?},\n")).collect()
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
    Ok(fs::write(stamp, inputs)?)
}

fn main() -> ExitCode {
    build().inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
