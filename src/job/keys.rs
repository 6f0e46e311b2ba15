//! What every instruction set's loader does with a job's keys.

use std::path::Path;

use super::file::{ArgumentEntry, JobFile};
use super::{Argument, JobMemory};

/// Refuses the first key that is present.
pub(super) fn forbid(keys: &[(&str, bool)], why: &str) -> Result<(), String> {
    keys.iter().find(|(_, present)| *present).map_or(Ok(()), |(key, _)| Err(format!("`{key}` {why}")))
}

macro_rules! keys {
    ($job:ident: $($key:ident)*) => { &[$((stringify!($key), $job.$key.is_some())),*] };
}
pub(super) use keys;

pub(super) fn check_words(file: &Path, code: &[u8]) -> Result<(), String> {
    super::check_raw_code(file, code)?;
    if code.is_empty() || !code.len().is_multiple_of(4) {
        return Err(format!("raw code is one or more 32-bit words, and {} has {} bytes", file.display(), code.len()));
    }
    Ok(())
}

/// The job's `args`.
pub(super) fn arguments(job: &JobFile, layout: &JobMemory) -> Result<Vec<Argument>, String> {
    let numbered = (1..).zip(job.args.iter().flatten());
    numbered
        .map(|(number, entry)| argument(entry, layout).map_err(|problem| format!("argument {number} {problem}")))
        .collect()
}

fn argument(entry: &ArgumentEntry, layout: &JobMemory) -> Result<Argument, String> {
    let pointer = match (&entry.ptr, entry.offset) {
        (None, None) => None,
        (None, Some(_)) => return Err("has an `offset` but no `ptr`".into()),
        (Some(name), offset) => {
            let region = layout.named.iter().find(|region| region.name == *name);
            let region = region.ok_or_else(|| format!("points to `{name}`, which is no region of `memory`"))?;
            Some(region.address.wrapping_add_signed(offset.unwrap_or(0)))
        }
    };
    let narrow = [entry.u32, entry.i32.map(i32::cast_unsigned), entry.f32.map(f32::to_bits)];
    let wide = [pointer, entry.u64, entry.i64.map(i64::cast_unsigned), entry.f64.map(f64::to_bits)];
    let values = narrow.into_iter().flatten().map(|value| value.to_le_bytes().to_vec());
    let values = values.chain(wide.into_iter().flatten().map(|value| value.to_le_bytes().to_vec()));
    let mut given = values.chain(entry.bytes.clone()).map(Argument::Value).chain(entry.lds.map(Argument::Lds));
    match (given.next(), given.next()) {
        (Some(argument), None) => Ok(argument),
        _ => Err("needs exactly one of `ptr`, `u32`, `i32`, `u64`, `i64`, `f32`, `f64`, `bytes` and `lds`".into()),
    }
}
