//! `wavelift disasm`.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use crate::Result;
use crate::flags::{Disasm, Isa};

const MAX_BYTES: u64 = 256 << 20;

/// Reads a file that must be raw code.
pub fn read_code(file: &Path, isa: Isa) -> Result<Vec<u8>> {
    let (path, mut bytes) = (file.display(), Vec::new());
    File::open(file)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot read {path}: {error}"))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(format!("{path} is over the limit of {MAX_BYTES} bytes").into());
    } else if bytes.starts_with(b"\x7fELF") {
        let section = if matches!(isa, Isa::Maxwell) { ".text.KERNEL" } else { ".text" };
        let command = format!("llvm-objcopy -O binary -j {section}");
        return Err(format!("{path} is an ELF file; name it in a job, or take out its code with `{command}`").into());
    }
    wavelift::job::check_raw_code(file, &bytes)?;
    Ok(bytes)
}

/// The stage of the Maxwell program header that a dump starts with, or why it has none.
#[cfg_attr(not(feature = "maxwell"), allow(unused_variables))]
pub fn header_stage(bytes: &[u8]) -> Result<&'static str> {
    #[cfg(feature = "maxwell")]
    return Ok(wavelift::maxwell::Header::parse(bytes)?.role().name());
    #[cfg(not(feature = "maxwell"))]
    Err("this build lacks the cargo feature `maxwell`".into())
}

pub fn disasm(flags: &Disasm, out: &mut impl Write) -> Result {
    list_code(flags, &read_code(&flags.file, flags.isa)?, out)
}

#[cfg_attr(not(any(feature = "gcn", feature = "maxwell", feature = "rdna2")), allow(unused_variables))]
pub fn list_code(flags: &Disasm, bytes: &[u8], out: &mut impl Write) -> Result {
    match flags.isa {
        #[cfg(feature = "gcn")]
        Isa::Gcn => gcn(flags, bytes, out),
        #[cfg(feature = "rdna2")]
        Isa::Rdna2 => rdna2(flags, bytes, out),
        #[cfg(feature = "maxwell")]
        Isa::Maxwell => maxwell(flags, bytes, out),
        #[cfg(not(all(feature = "gcn", feature = "maxwell", feature = "rdna2")))]
        isa => {
            let feature = format!("{isa:?}").to_lowercase();
            Err(format!("--isa {feature} needs the cargo feature `{feature}`, which this build lacks").into())
        }
    }
}

#[cfg(feature = "maxwell")]
fn maxwell(flags: &Disasm, bytes: &[u8], out: &mut impl Write) -> Result {
    let (words, []) = bytes.as_chunks() else {
        return Err(
            format!("code is whole 64-bit words, and {} has {} bytes", flags.file.display(), bytes.len()).into()
        );
    };
    let stage = header_stage(bytes).ok();
    stage.iter().try_for_each(|stage| writeln!(out, "// the code of a {stage} shader, after its header"))?;
    let words = &words[stage.map_or(0, |_| wavelift::maxwell::Header::BYTES / 8)..];
    let code: Vec<_> = words.iter().map(|&word| u64::from_le_bytes(word)).collect();
    for (index, (text, word)) in wavelift::maxwell::disassemble(&code).zip(&code).enumerate() {
        writeln!(out, "{text:<60} // {:06x}: {word:016x}", 8 * index)?;
    }
    Ok(())
}

#[cfg(feature = "rdna2")]
fn rdna2(flags: &Disasm, bytes: &[u8], out: &mut impl Write) -> Result {
    use wavelift::rdna2;

    use crate::flags::{Chip, Wave};

    let wave = match flags.wave {
        Wave::Wave32 => rdna2::Wave::Wave32,
        Wave::Wave64 => rdna2::Wave::Wave64,
    };
    let chip = match flags.chip {
        Some(Chip::Gfx1030) | None => rdna2::Chip::Gfx1030,
        Some(Chip::Gfx1013) => rdna2::Chip::Gfx1013,
        Some(_) => return Err("RDNA2's --chip is gfx1030 or gfx1013".into()),
    };
    list(rdna2::disassemble(wave, chip, &whole_words(flags, bytes)?), out)
}

/// A dump from a PS4 is listed only as far as its record says that code goes.
#[cfg(feature = "gcn")]
fn gcn(flags: &Disasm, bytes: &[u8], out: &mut impl Write) -> Result {
    use wavelift::gcn;

    use crate::flags::{Chip, Wave};

    let chip = match (flags.chip, flags.wave) {
        (_, Wave::Wave32) => return Err("GCN's --wave is 64".into()),
        (Some(Chip::Ps4), _) => gcn::Chip::Ps4,
        (Some(Chip::Ps4Pro) | None, _) => gcn::Chip::Ps4Pro,
        (Some(Chip::Gfx700), _) => gcn::Chip::Gfx700,
        (Some(_), _) => return Err("GCN's --chip is ps4, ps4pro or gfx700".into()),
    };
    let record = gcn::ShaderRecord::parse(bytes);
    if let Some(gcn::ShaderRecord { hash, code_bytes, .. }) = record {
        writeln!(out, "// shader {hash:#018x}, with {code_bytes} bytes of code")?;
    }
    let code = record.and_then(|record| bytes.get(..record.code_bytes as usize)).unwrap_or(bytes);
    list(gcn::disassemble(chip, &whole_words(flags, code)?), out)
}

#[cfg(any(feature = "gcn", feature = "rdna2"))]
fn whole_words(flags: &Disasm, bytes: &[u8]) -> Result<Vec<u32>> {
    if !bytes.len().is_multiple_of(4) {
        return Err(
            format!("code is whole 32-bit words, and {} has {} bytes", flags.file.display(), bytes.len()).into()
        );
    }
    Ok(crate::words(bytes))
}

#[cfg(any(feature = "gcn", feature = "rdna2"))]
fn list<'a>(instructions: impl Iterator<Item = (&'a [u32], String)>, out: &mut impl Write) -> Result {
    let mut offset = 0;
    for (words, text) in instructions {
        write!(out, "{text:<60} // {offset:06x}:")?;
        words.iter().try_for_each(|word| write!(out, " {word:08x}"))?;
        writeln!(out)?;
        offset += size_of_val(words);
    }
    Ok(())
}
