//! Reads an AMDHSA code object, version 3 or later, as LLVM's AMDGPU guide lays it out. The file is untrusted.

use object::read::elf::{FileHeader, ProgramHeader, Rela, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{LittleEndian as Le, elf};
use serde::Deserialize;

use super::{Error, Family};

type Header = elf::FileHeader64<Le>;

/// The most memory that the segments may span.
const MAX_IMAGE_BYTES: u64 = 64 << 20;
/// The most segments, and the most sections. Each may cover the whole file.
const MAX_HEADERS: usize = 64;
const MAX_METADATA_DEPTH: usize = 16;
/// The most bytes in a kernel's symbol, which every other is compared with.
const MAX_NAME_BYTES: usize = 8 << 10;

const NT_AMDGPU_METADATA: u32 = 32;
const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_RELATIVE64: u32 = 13;

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "amdhsa.kernels")]
    kernels: Vec<Kernel>,
    #[serde(rename = "amdhsa.target")]
    target: Option<String>,
}

/// A kernel's metadata.
#[derive(Deserialize)]
pub(super) struct Kernel {
    #[serde(rename = ".name")]
    pub name: String,
    #[serde(rename = ".symbol")]
    symbol: String,
    #[serde(rename = ".args", default)]
    pub parameters: Vec<Parameter>,
    #[serde(rename = ".kernarg_segment_size")]
    pub kernarg_bytes: u32,
    #[serde(rename = ".reqd_workgroup_size")]
    pub required_workgroup: Option<[u32; 3]>,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_lanes: u32,
}

#[derive(Deserialize)]
pub(super) struct Parameter {
    #[serde(rename = ".offset")]
    pub offset: u32,
    #[serde(rename = ".size")]
    pub size: u32,
    #[serde(rename = ".value_kind")]
    pub kind: String,
    #[serde(rename = ".pointee_align")]
    pub pointee_alignment: Option<u32>,
}

/// The kernel descriptor, `NAME.kd`.
pub(super) struct Descriptor {
    pub lds_bytes: u32,
    pub scratch_bytes: u32,
    /// The first instruction's offset in the image.
    pub entry: u64,
    pub rsrc1: u32,
    pub rsrc2: u32,
    pub properties: u32,
}

/// A code object, with one of its kernels chosen.
pub(super) struct CodeObject<'a> {
    file: &'a [u8],
    sections: SectionTable<'a, Header>,
    symbols: SymbolTable<'a, Header>,
    /// The segments at their relative addresses.
    pub image: Vec<u8>,
    pub kernel: Kernel,
    pub descriptor: Descriptor,
}

fn malformed(why: impl ToString) -> Error {
    Error::Malformed(why.to_string())
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Self {
        malformed(error)
    }
}

impl<'a> CodeObject<'a> {
    pub fn parse<C>(file: &'a [u8], entry: Option<&str>, family: &Family<C>) -> Result<(Self, C), Error> {
        let header = Header::parse(file)?;
        header.endian()?;
        if header.e_machine(Le) != elf::EM_AMDGPU {
            return Err(Error::Unsupported("it is an ELF file for another machine than AMDGPU".into()));
        } else if header.e_type(Le) != elf::ET_DYN {
            return Err(Error::Unsupported("it is not linked; link it with `ld.lld -shared`".into()));
        }
        let (segments, sections) = (header.program_headers(Le, file)?, header.sections(Le, file)?);
        if segments.len().max(sections.len()) > MAX_HEADERS {
            return Err(Error::Unsupported(format!("it has more than {MAX_HEADERS} segments or sections")));
        }
        let Metadata { kernels, target } = metadata(segments, file)?;
        let processor = header.e_flags(Le).0 as u8;
        let Some(chip) = (family.chip)(processor) else {
            let target = target.unwrap_or_else(|| format!("processor {processor:#x}"));
            return Err(Error::Unsupported(format!("it is for {target}, not for {}", family.names)));
        };
        let kernel = choose(kernels, entry)?;
        if kernel.symbol.len() > MAX_NAME_BYTES {
            return Err(Error::Unsupported(format!("the kernel's name has more than {MAX_NAME_BYTES} bytes")));
        }
        let image = image(segments, file)?;

        let symbols = sections.symbols(Le, file, elf::SHT_DYNSYM)?;
        // Names are compared in place: a file could make each one as long as its whole string table.
        let names = sections.section(symbols.string_section())?.data(Le, file)?;
        let wanted = [kernel.symbol.as_bytes(), &[0]].concat();
        let symbol = symbols
            .iter()
            .find(|symbol| names.get(symbol.st_name(Le) as usize..).is_some_and(|name| name.starts_with(&wanted)));
        let address = symbol.ok_or_else(|| malformed(format!("it has no symbol `{}`", kernel.symbol)))?.st_value(Le);
        let descriptor =
            descriptor(&image, address).ok_or_else(|| malformed("the kernel lies outside its segments"))?;
        Ok((Self { file, sections, symbols, image, kernel, descriptor }, chip))
    }

    /// The image as it must be to lie at `base`.
    pub fn relocate(mut self, base: u64) -> Result<Vec<u8>, Error> {
        for section in self.sections.iter() {
            let Some((relocations, link)) = section.rela(Le, self.file)? else { continue };
            for relocation in relocations.iter().filter(|_| link == self.symbols.section()) {
                let target = match (relocation.r_type(Le, false).0, relocation.symbol(Le, false)) {
                    (R_AMDGPU_RELATIVE64, _) => 0,
                    (R_AMDGPU_ABS64, Some(index)) => match self.symbols.symbol(index)? {
                        symbol if symbol.is_undefined(Le) => {
                            let name = String::from_utf8_lossy(self.symbols.symbol_name(Le, symbol)?);
                            return Err(Error::Unsupported(format!("it needs the undefined symbol `{name}`")));
                        }
                        symbol => symbol.st_value(Le),
                    },
                    (other, _) => return Err(Error::Unsupported(format!("it has a relocation of type {other}"))),
                };
                let offset = usize::try_from(relocation.r_offset(Le)).ok();
                let place = offset.and_then(|offset| self.image.get_mut(offset..)?.first_chunk_mut());
                let value = base.wrapping_add(target).wrapping_add_signed(relocation.r_addend(Le));
                *place.ok_or_else(|| malformed("a relocation lies outside its segments"))? = value.to_le_bytes();
            }
        }
        Ok(self.image)
    }
}

fn metadata(segments: &[elf::ProgramHeader64<Le>], file: &[u8]) -> Result<Metadata, Error> {
    for segment in segments {
        for note in segment.notes(Le, file)?.into_iter().flatten() {
            let note = note?;
            if note.name() == b"AMDGPU" && note.n_type(Le).0 == NT_AMDGPU_METADATA {
                let mut reader = rmp_serde::Deserializer::from_read_ref(note.desc());
                reader.set_max_depth(MAX_METADATA_DEPTH);
                return Metadata::deserialize(&mut reader).map_err(|error| malformed(format!("its metadata: {error}")));
            }
        }
    }
    Err(Error::Unsupported("it has no AMDHSA metadata of version 3 or later".into()))
}

fn choose(mut kernels: Vec<Kernel>, entry: Option<&str>) -> Result<Kernel, Error> {
    let index = match entry {
        Some(entry) => kernels.iter().position(|kernel| kernel.name == entry),
        None => (kernels.len() == 1).then_some(0),
    };
    let names = || kernels.iter().map(|kernel| kernel.name.as_str()).collect::<Vec<_>>().join(", ");
    match (index, entry) {
        (Some(index), _) => Ok(kernels.swap_remove(index)),
        _ if kernels.is_empty() => Err(Error::Unsupported("it has no kernel".into())),
        (None, Some(entry)) => Err(Error::Mismatch(format!("there is no kernel `{entry}`; the file has {}", names()))),
        (None, None) => Err(Error::Mismatch(format!("`entry` must name one of the kernels {}", names()))),
    }
}

fn image(segments: &[elf::ProgramHeader64<Le>], file: &[u8]) -> Result<Vec<u8>, Error> {
    let mut image = Vec::new();
    for segment in segments.iter().filter(|segment| segment.p_type(Le) == elf::PT_LOAD) {
        let bytes = segment.data(Le, file).map_err(|_| malformed("a segment lies outside the file"))?;
        let end = segment.p_vaddr(Le).saturating_add(segment.p_memsz(Le).max(bytes.len() as u64));
        if end > MAX_IMAGE_BYTES {
            return Err(Error::Unsupported(format!("its segments span more than {MAX_IMAGE_BYTES} bytes")));
        }
        image.resize(image.len().max((end as usize).next_multiple_of(4)), 0);
        image[segment.p_vaddr(Le) as usize..][..bytes.len()].copy_from_slice(bytes);
    }
    Ok(image)
}

fn descriptor(image: &[u8], address: u64) -> Option<Descriptor> {
    let bytes: &[u8; 64] = image.get(usize::try_from(address).ok()?..)?.first_chunk()?;
    let word = |offset: usize| u32::from_le_bytes(bytes.as_chunks().0[offset / 4]);
    let entry = address.wrapping_add(u64::from(word(16)) | u64::from(word(20)) << 32);
    (entry < image.len() as u64).then(|| Descriptor {
        lds_bytes: word(0),
        scratch_bytes: word(4),
        entry,
        rsrc1: word(48),
        rsrc2: word(52),
        properties: word(56) & 0xffff,
    })
}
