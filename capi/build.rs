//! Writes `OUT_DIR/extensions.rs`, which builds in the YAML that `WAVELIFT_RDNA2_YAML` and its like name.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let mut code = String::new();
    for isa in ["gcn", "maxwell", "rdna2"] {
        let upper = isa.to_uppercase();
        let variable = format!("WAVELIFT_{upper}_YAML");
        println!("cargo::rerun-if-env-changed={variable}");
        let mut extension = String::new();
        if let Some(path) = env::var_os(&variable).filter(|path| !path.is_empty()) {
            let path = path.to_str().filter(|path| Path::new(path).is_absolute() && !path.contains('\n'));
            let path = path.ok_or_else(|| format!("{variable} must be an absolute path, in one line of UTF-8"))?;
            println!("cargo::rerun-if-changed={path}");
            writeln!(code, "wavelift::isa! {{ name: {variable}, extends: {isa}, include: [{path:?}] }}")?;
            extension = variable;
        }
        writeln!(code, "pub const {upper}: &[wavelift::{isa}::Extension] = &[{extension}];")?;
    }
    // The default name is the path in the build folder, which an installed library does not have.
    if env::var("CARGO_CFG_TARGET_VENDOR")? == "apple" {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-install_name,@rpath/libwavelift_c.dylib");
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("extensions.rs"), code)?)
}
