//! Names the files that people mistake for raw code.

use std::path::Path;

const SIGNATURES: [(&[u8], &str); 11] = [
    (b"\x03\x02\x23\x07", "a SPIR-V module, which is no guest's code"),
    (b"DXBC", "Direct3D bytecode, which is no guest's code"),
    (b"BC\xc0\xde", "LLVM bitcode; compile it first"),
    (b"DKSH", "a deko3d container; take out its code first"),
    (b"wlshader", "a shader that wavelift has translated"),
    (b"wlrecipe", "a recipe of wavelift's"),
    (b"wlcache\0", "a file of wavelift's cache"),
    (b"\x1f\x8b\x08\0", "a gzip file; unpack it first"),
    (b"\x1f\x8b\x08\x08", "a gzip file; unpack it first"),
    (b"PK\x03\x04", "a zip archive; unpack it first"),
    (b"\x28\xb5\x2f\xfd", "a Zstandard file; unpack it first"),
];

/// The file's text, if it is all text. No code is, since the instructions that end a shader hold bytes that text cannot.
fn text(bytes: &[u8]) -> Option<String> {
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&Vec::from_iter(rest.as_chunks().0.iter().copied().map(unit)))
            .ok()
            .filter(|it| it.is_ascii())
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes)?,
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes)?,
        _ => str::from_utf8(bytes).ok()?.trim_start_matches('\u{feff}').into(),
    };
    (!text.is_empty() && text.chars().all(|it| !it.is_control() || it.is_ascii_whitespace())).then_some(text)
}

fn kind_of_text(text: &str) -> &'static str {
    let words = || text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').filter(|word| !word.is_empty());
    let is_hex = |word: &&str| {
        word.len() > 1 && word.to_lowercase().trim_start_matches("0x").bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    if words().any(|word| word.starts_with("s_") || word.starts_with("v_") || ["EXIT", "MOV"].contains(&word)) {
        "assembly text; assemble it, or dump the shader's own bytes"
    } else if 2 * words().filter(is_hex).count() > words().count() {
        "hex text; turn it into bytes, with the lowest of each word first"
    } else if text.contains("#version") || text.contains("main(") {
        "a shader's source text; compile it for the guest first"
    } else if text.lines().any(|line| line.starts_with("isa:")) {
        "a job file"
    } else {
        "text"
    }
}

/// Refuses a file that is plainly no raw code, such as hex text, assembly or SPIR-V, and says what it is.
pub fn check_raw_code(file: &Path, bytes: &[u8]) -> Result<(), String> {
    let signed = SIGNATURES.iter().find(|(signature, _)| bytes.starts_with(signature)).map(|&(_, kind)| kind);
    match signed.or_else(|| text(bytes).map(|text| kind_of_text(&text))) {
        Some(kind) => Err(format!("{} has {} bytes that are not raw code but {kind}", file.display(), bytes.len())),
        None => Ok(()),
    }
}
