//! `wavelift disasm`.

use std::fs::File;
use std::io::{Read, Write};

use crate::Result;
use crate::flags::{Disasm, Isa};

const MAX_BYTES: u64 = 256 << 20;

#[cfg_attr(not(any(feature = "maxwell", feature = "rdna2")), allow(unused_variables))]
pub fn disasm(flags: &Disasm, out: &mut impl Write) -> Result {
    let (path, mut bytes) = (flags.file.display(), Vec::new());
    File::open(&flags.file)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot read {path}: {error}"))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(format!("{path} is over the limit of {MAX_BYTES} bytes").into());
    } else if bytes.starts_with(b"\x7fELF") {
        let section = if matches!(flags.isa, Isa::Maxwell) { ".text.KERNEL" } else { ".text" };
        let command = format!("llvm-objcopy -O binary -j {section}");
        return Err(format!("{path} is an ELF file; take out its code with `{command}`").into());
    }
    match flags.isa {
        #[cfg(feature = "rdna2")]
        Isa::Rdna2 => rdna2(flags, &bytes, out),
        #[cfg(feature = "maxwell")]
        Isa::Maxwell => maxwell(flags, &bytes, out),
        #[cfg(not(all(feature = "maxwell", feature = "rdna2")))]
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

    let path = flags.file.display();
    if !bytes.len().is_multiple_of(4) {
        return Err(format!("code is whole 32-bit words, and {path} has {} bytes", bytes.len()).into());
    }
    let wave = match flags.wave {
        Wave::Wave32 => rdna2::Wave::Wave32,
        Wave::Wave64 => rdna2::Wave::Wave64,
    };
    let chip = match flags.chip {
        Chip::Gfx1030 => rdna2::Chip::Gfx1030,
        Chip::Gfx1013 => rdna2::Chip::Gfx1013,
    };
    let (code, mut offset) = (crate::words(bytes), 0);
    for (words, text) in rdna2::disassemble(wave, chip, &code) {
        write!(out, "{text:<60} // {offset:06x}:")?;
        words.iter().try_for_each(|word| write!(out, " {word:08x}"))?;
        writeln!(out)?;
        offset += size_of_val(words);
    }
    Ok(())
}
