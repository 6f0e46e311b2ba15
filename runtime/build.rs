//! Works out the version of the translator's source, for cache keys.

fn main() -> std::io::Result<()> {
    wavelift_primitives::source::export_version(&["src"])
}
