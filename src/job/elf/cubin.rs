//! Reads a kernel from a cubin, as ptxas lays it out. The file is untrusted.
//!
//! A kernel `K` is the sections whose names end in `.K`, and the constant banks that all kernels share. Its `.nv.info`
//! sections are lists of attributes: a format byte, a kind byte, and 16 bits that in format 4 count further bytes.

use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{LittleEndian as Le, elf};

use crate::maxwell::resources::MAX_BANK_BYTES;

type Header = elf::FileHeader64<Le>;

/// The most sections. Each may cover the whole file.
const MAX_SECTIONS: usize = 4096;
/// The most bytes in a name, and in all of a kernel's `.nv.info` sections. Many may share the same bytes of the file.
const MAX_NAME_BYTES: usize = 8 << 10;
const MAX_ATTRIBUTE_BYTES: usize = 1 << 20;

const SIZED_FORMAT: u8 = 4;
const MAX_THREADS: u8 = 0x05;
const PARAMETER_BANK: u8 = 0x0a;
const REQUIRED_THREADS: u8 = 0x10;
const MIN_STACK_SIZE: u8 = 0x12;
const PARAMETER: u8 = 0x17;
/// In `st_other`.
const ENTRY_SYMBOL: u8 = 0x10;

/// Why a cubin cannot be read.
#[derive(Debug, thiserror::Error)]
pub(in crate::job) enum Error {
    #[error("the cubin is malformed: {0}")]
    Malformed(String),
    #[error("the cubin cannot be loaded: {0}")]
    Unsupported(String),
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Self {
        Self::Malformed(error.to_string())
    }
}

/// One kernel of a cubin.
#[derive(Default)]
pub(in crate::job) struct Kernel<'a> {
    pub name: &'a str,
    pub code: &'a [u8],
    /// Each constant bank's number and bytes. Bank 0 is zeros, for the loader to fill.
    pub banks: Vec<(usize, &'a [u8])>,
    /// Each parameter's offset in bank 0 and its size, in order.
    pub parameters: Vec<(usize, usize)>,
    pub lds_bytes: u32,
    /// `None` if the kernel recurses.
    pub stack_bytes: Option<u32>,
    pub required_workgroup: Option<[u32; 3]>,
    pub max_lanes: Option<u32>,
}

impl<'a> Kernel<'a> {
    pub fn parse(file: &'a [u8], entry: Option<&str>) -> Result<Self, Error> {
        let header = Header::parse(file)?;
        header.endian()?;
        let (sections, version) = (header.sections(Le, file)?, header.e_flags(Le).0 & 0xff);
        if header.e_machine(Le) != elf::EM_CUDA {
            return Err(Error::Unsupported("it is an ELF file for another machine than CUDA's".into()));
        } else if !(50..=53).contains(&version) {
            return Err(Error::Unsupported(format!("it is for sm_{version}, and Maxwell is sm_50 to sm_53")));
        } else if sections.len() > MAX_SECTIONS {
            return Err(Error::Unsupported(format!("it has more than {MAX_SECTIONS} sections")));
        }
        let symbols = sections.symbols(Le, file, elf::SHT_SYMTAB)?;
        let entries = symbols.enumerate().filter(|(_, symbol)| symbol.st_other().0 & ENTRY_SYMBOL != 0);
        let entries =
            entries.take(MAX_SECTIONS).map(|(index, symbol)| Ok((index.0, text(symbols.symbol_name(Le, symbol)?)?)));
        let (symbol, name) = choose(&entries.collect::<Result<Vec<_>, Error>>()?, entry)?;

        let mut kernel = Self { name, stack_bytes: Some(0), ..Self::default() };
        let mut attribute_bytes = 0;
        for section in sections.iter() {
            let (whole, data) = (text(sections.section_name(Le, section)?)?, section.data(Le, file)?);
            let own = whole.strip_suffix(name).and_then(|kind| kind.strip_suffix('.'));
            let kind = own.unwrap_or(whole);
            let bank = |prefix| kind.strip_prefix(prefix).and_then(|number| number.parse::<usize>().ok());
            match kind {
                ".text" => kernel.code = data,
                ".nv.info" => {
                    attribute_bytes += data.len();
                    if attribute_bytes > MAX_ATTRIBUTE_BYTES {
                        return Err(Error::Unsupported(format!("its attributes pass {MAX_ATTRIBUTE_BYTES} bytes")));
                    }
                    kernel.read_attributes(data, symbol)?;
                }
                ".nv.shared" => {
                    // Dynamic LDS starts at the next multiple of the alignment.
                    let bytes = section.sh_size(Le).checked_next_multiple_of(section.sh_addralign(Le).max(1));
                    kernel.lds_bytes = bytes.and_then(|bytes| bytes.try_into().ok()).unwrap_or(u32::MAX);
                }
                _ if !data.is_empty()
                    && (matches!(kind, ".rel.text" | ".rela.text")
                        || bank(".rel.nv.constant").or(bank(".rela.nv.constant")).is_some()) =>
                {
                    let why = "global variables, textures and functions of other files are not linked";
                    return Err(Error::Unsupported(format!("`{whole}` holds relocations; {why}")));
                }
                _ => kernel.banks.extend(bank(".nv.constant").map(|bank| (bank, data))),
            }
        }
        kernel.banks.sort_by_key(|&(bank, _)| bank);
        let repeated = kernel.banks.windows(2).any(|pair| pair[0].0 == pair[1].0);
        if kernel.code.is_empty() || !kernel.code.len().is_multiple_of(8) {
            return Err(Error::Malformed(format!("`.text.{name}` is missing, or is not whole 64-bit words")));
        } else if repeated || kernel.banks.iter().any(|(bank, data)| *bank >= 18 || data.len() as u64 > MAX_BANK_BYTES)
        {
            return Err(Error::Malformed("a constant bank is repeated, past 17, or over 64 KiB".into()));
        }
        Ok(kernel)
    }

    fn read_attributes(&mut self, mut data: &[u8], symbol: usize) -> Result<(), Error> {
        let cut_short = || Error::Malformed("an attribute in `.nv.info` is cut short".into());
        let (mut parameters, mut start) = (Vec::new(), 0);
        while !data.is_empty() {
            let (&[format, kind, low, high], rest) = data.split_first_chunk().ok_or_else(cut_short)?;
            let size = if format == SIZED_FORMAT { u16::from_le_bytes([low, high]).into() } else { 0 };
            let (value, rest) = rest.split_at_checked(size).ok_or_else(cut_short)?;
            let words: Vec<_> = value.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
            match (kind, &words[..]) {
                (MAX_THREADS, &[x, y, z]) => self.max_lanes = Some(x.saturating_mul(y).saturating_mul(z)),
                (REQUIRED_THREADS, &[x, y, z]) => self.required_workgroup = Some([x, y, z]),
                (PARAMETER_BANK, &[_, place]) => start = place & 0xffff,
                (PARAMETER, &[_, place, flags]) => parameters.push((place & 0xffff, place >> 16, flags >> 18)),
                (MIN_STACK_SIZE, &[owner, bytes]) if owner as usize == symbol => {
                    self.stack_bytes = (bytes != u32::MAX).then_some(bytes);
                }
                _ => {}
            }
            data = rest;
        }
        parameters.sort_unstable();
        self.parameters.extend(parameters.iter().map(|&(_, offset, size)| ((start + offset) as usize, size as usize)));
        Ok(())
    }
}

fn text(name: &[u8]) -> Result<&str, Error> {
    if name.len() > MAX_NAME_BYTES {
        return Err(Error::Unsupported(format!("a name in it has more than {MAX_NAME_BYTES} bytes")));
    }
    str::from_utf8(name).map_err(|_| Error::Malformed("a name is not UTF-8".into()))
}

fn choose<'a>(kernels: &[(usize, &'a str)], entry: Option<&str>) -> Result<(usize, &'a str), Error> {
    let names = || kernels.iter().take(16).map(|(_, name)| format!("`{name}`")).collect::<Vec<_>>().join(", ");
    let problem = match (kernels, entry) {
        ([], _) => "it holds no kernel".into(),
        ([only], None) => return Ok(*only),
        (_, None) => format!("it holds several kernels, so give `entry`: {}", names()),
        (_, Some(entry)) => match kernels.iter().find(|(_, name)| *name == entry) {
            Some(&found) => return Ok(found),
            None => format!("it has no kernel `{entry}`, only {}", names()),
        },
    };
    Err(Error::Unsupported(problem))
}
