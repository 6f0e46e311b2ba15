//! Works out the version of this crate's source.

#[path = "src/source.rs"]
mod source;

fn main() -> std::io::Result<()> {
    source::export_version(&["src"])
}
