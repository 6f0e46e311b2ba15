//! A job names the extensions that its code needs, and the program that loads it has them.

use wavelift_runtime::isa::Extension;

/// Those of the `offered` extensions that the job names.
pub(super) fn needed<I: Copy>(
    names: &Option<Vec<String>>,
    offered: &[Extension<I>],
) -> Result<Vec<Extension<I>>, String> {
    let mut found = Vec::new();
    for name in names.iter().flatten() {
        let before = found.len();
        found.extend(offered.iter().filter(|extension| extension.name().eq_ignore_ascii_case(name)));
        if found.len() == before {
            return Err(format!("it needs the extension {name:?}; the program that has it can use `Job::load_with`"));
        }
    }
    Ok(found)
}
