//! Program headers, and an assembler for the few instructions that the tests of stages use. No public one exists.

use std::collections::BTreeMap;
use std::ops::Range;

use wavelift::Role;
use wavelift::maxwell::Header;

use crate::maxwell::{SCHEDULE, bundled, text};

const RZ: u64 = 255;
/// In place of an operand's lowest bit: a label, as a distance from the next instruction.
const LABEL: u32 = 64;

/// Each mnemonic's word, and the lowest bit of each operand. `.I` marks a form with an immediate, and `.C` one with a
/// constant, whose operands are a word's number and a bank. Registers that are left out at the end are RZ.
#[rustfmt::skip]
const FORMS: &[(&str, u64, &[u32])] = &[
    ("MOV32I", 0x0100_0000_0000_f000, &[0, 20]),
    ("MOV.C", 0x4c98_0780_0000_0000, &[0, 20, 34]),
    ("MOV", 0x5c98_0780_0000_0000, &[0, 20]),
    ("S2R", 0xf0c8 << 48, &[0, 20]),
    ("FADD", 0x5c58 << 48, &[0, 8, 20]),
    ("FMUL", 0x5c68 << 48, &[0, 8, 20]),
    ("FFMA", 0x5980 << 48, &[0, 8, 20, 39]),
    ("FSWZADD", 0x50f8 << 48, &[0, 8, 20, 28]),
    ("FSETP.LT", 0x5bb1_0380_0000_0007, &[3, 8, 20]),
    ("MUFU.RCP", 0x5080_0000_0040_0000, &[0, 8]),
    ("I2F", 0x5cb8_0000_0000_2a00, &[0, 20]),
    ("F2I", 0x5cb0_0180_0000_0a00, &[0, 20]),
    ("IADD.I", 0x3810 << 48, &[0, 8, 20]),
    ("IADD", 0x5c10 << 48, &[0, 8, 20]),
    ("SHL.I", 0x3848 << 48, &[0, 8, 20]),
    ("SHR.I", 0x3828 << 48, &[0, 8, 20]),
    ("LOP.AND.I", 0x3847 << 48, &[0, 8, 20]),
    ("IMNMX.I", 0x3820_0380_0000_0000, &[0, 8, 20]),
    ("ISETP.LT.I", 0x3662_0380_0000_0007, &[3, 8, 20]),
    ("ISETP.EQ.I", 0x3664_0380_0000_0007, &[3, 8, 20]),
    ("ISETP.EQ", 0x5b64_0380_0000_0007, &[3, 8, 20]),
    ("SHFL.BFLY", 0xef17_0000_f000_0000, &[0, 8, 20, 34]),
    ("SHFL.IDX", 0xef17_0000_3000_0000, &[0, 8, 20, 34]),
    ("VOTE.ANY", 0x50d9_e000_0000_0000, &[0, 39]),
    ("VOTE.VTG", 0x50e2_4321_1110_0000, &[]),
    ("LDC", 0xef94 << 48, &[0, 8, 20, 36]),
    ("LDG.E.CG", 0xeed4_6000_0000_0000, &[0, 8, 20]),
    ("STG.E", 0xeedc_2000_0000_0000, &[8, 20, 0]),
    ("RED.E.ADD", 0xebf9 << 48, &[8, 28, 0]),
    ("BRA.FCSM_TR", 0xe240_0000_0000_001c, &[LABEL]),
    ("BRA", 0xe240_0000_0000_000f, &[LABEL]),
    ("BRX", 0xe250_0000_0000_000f, &[8, LABEL]),
    ("SSY", 0xe290 << 48, &[LABEL]),
    ("SYNC", 0xf0f8_0000_0000_000f, &[]),
    ("CAL", 0xe260_0000_0000_0040, &[LABEL]),
    ("RET", 0xe320_0000_0000_000f, &[]),
    ("EXIT", 0xe300_0000_0000_000f, &[]),
    ("KIL", 0xe330_0000_0000_000f, &[]),
    ("SAM", 0xe370 << 48, &[]),
    ("RAM", 0xe380 << 48, &[]),
    ("ALD", 0xefd8 << 48, &[0, 8, 20, 39]),
    ("AST", 0xeff0 << 48, &[8, 20, 0, 39]),
    ("AL2P", 0xefa0_7000_0000_0000, &[0, 8, 20]),
    ("ISBERD", 0xefd0 << 48, &[0, 8]),
    ("IPA", 0xe043_8000_0000_0000, &[0, 8, 28, 20, 39]),
    ("PIXLD", 0xefe8_e000_0000_0000, &[0, 8, 20]),
    ("OUT", 0xf6e0 << 48, &[0, 8, 20]),
];

/// The bits that each modifier flips.
#[rustfmt::skip]
const MODIFIERS: &[(&str, u64)] = &[
    ("O", 1 << 32), ("P", 1 << 31), ("PHYS", 0), ("64", 1 << 47), ("128", 3 << 47),
    ("PASS", 1 << 54), ("CONSTANT", 3 << 54), ("SC", 2 << 54), ("OFFSET", 2 << 52), ("IDX", 1 << 38),
    ("COVMASK", 1 << 31), ("SAMPLE_OFFSET", 3 << 31), ("MY_INDEX", 5 << 31), ("EMIT", 1 << 39), ("CUT", 2 << 39),
];

fn number(text: &str) -> u64 {
    let parsed = match text.as_bytes() {
        b"RZ" => Some(RZ),
        b"PT" => Some(7),
        [b'R' | b'P', ..] => text[1..].parse().ok(),
        [b'0', b'x', ..] => u64::from_str_radix(&text[2..], 16).ok(),
        _ if text.contains('.') => text.parse().ok().map(|real: f32| real.to_bits().into()),
        _ => text.parse().ok(),
    };
    parsed.unwrap_or_else(|| panic!("`{text}` is no operand"))
}

/// An address in brackets is a register and an offset, and a constant is a word's number and a bank.
fn fields(operand: &str) -> Vec<u64> {
    match Vec::from_iter(operand.split(['[', ']', '+']).filter(|part| !part.is_empty() && *part != "a"))[..] {
        ["c", bank, offset] if !offset.starts_with('R') => vec![number(offset) / 4, number(bank)],
        ["c", bank, register] => vec![number(register), 0, number(bank)],
        [register, offset] => vec![number(register), number(offset)],
        [register] if operand.ends_with(']') && register.starts_with('R') => vec![number(register), 0],
        [offset] if operand.ends_with(']') => vec![RZ, number(offset)],
        _ => vec![number(operand)],
    }
}

/// Where the instruction with this number lies.
fn offset_of(index: usize) -> u64 {
    8 * (index + index / 3 + 1) as u64
}

fn encode(line: &str, offset: u64, labels: &BTreeMap<&str, u64>) -> u64 {
    let mut parts = line.split([' ', ',']).filter(|part| !part.is_empty()).peekable();
    let guard = parts.next_if(|part| part.starts_with('@')).map(|guard| guard[1..].to_owned());
    let guard = guard.map_or(7, |guard| number(guard.trim_start_matches('!')) | u64::from(guard.starts_with('!')) << 3);
    let name = parts.next().unwrap();
    let starts =
        |form: &&(&str, _, _)| name.strip_prefix(form.0).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    let &(form, word, places) = FORMS.iter().find(starts).unwrap_or_else(|| panic!("`{name}` is unknown"));
    let flipped = |modifier| MODIFIERS.iter().find(|known| known.0 == modifier).unwrap().1;
    let word = name[form.len()..].split('.').skip(1).map(flipped).fold(word, |word, bits| word ^ bits);
    let guard = if ["SSY", "CAL", "SAM", "RAM"].contains(&form) { 0 } else { guard };
    let mut operands = parts.flat_map(|part| labels.get(part).map_or_else(|| fields(part), |&target| vec![target]));
    let word = places.iter().fold(word | guard << 16, |word, &low| match operands.next().unwrap_or(RZ) {
        target if low == LABEL => word | (target.wrapping_sub(offset + 8) & 0xff_ffff) << 20,
        operand => word | operand << low,
    });
    assert!(text(word).contains(form.split('.').next().unwrap()), "`{line}` gives `{}`", text(word));
    word
}

/// Instructions are parted by `;` or by lines, and may have a `label:`. The label `start` is the first word.
pub fn assemble(source: &str) -> Vec<u64> {
    let (mut lines, mut labels) = (Vec::new(), BTreeMap::from([("start", 0)]));
    for line in source.split([';', '\n']).map(str::trim).filter(|line| !line.is_empty()) {
        let (label, line) = line.split_once(':').unwrap_or(("", line));
        labels.insert(label, offset_of(lines.len()));
        lines.push(line);
    }
    let words = lines.iter().enumerate().map(|(index, line)| encode(line, offset_of(index), &labels));
    bundled(&Vec::from_iter(words), SCHEDULE)
}

/// Where a label lies in the assembled code.
pub fn label(source: &str, name: &str) -> u32 {
    let mut lines = source.split([';', '\n']).map(str::trim).filter(|line| !line.is_empty());
    offset_of(lines.position(|line| line.split_once(':').is_some_and(|(label, _)| label == name)).unwrap()) as u32
}

pub const FLAT: u32 = 1;
pub const PERSPECTIVE: u32 = 2;
pub const LINEAR: u32 = 3;

/// A program header, laid out as NVIDIA's open-gpu-doc says.
#[derive(Clone, Copy)]
pub struct Sph(pub [u32; 20]);

impl Sph {
    /// A pixel shader writes one target, and any other stage its position.
    pub fn new(role: Role) -> Self {
        let stages = [Role::Vertex, Role::Control, Role::Evaluation, Role::Geometry, Role::Pixel];
        let header = Self([0; 20]).set(10, 1 + stages.iter().position(|&stage| stage == role).unwrap() as u32);
        let header = header.set(140, 0xff);
        if role == Role::Pixel { header.set(0, 2).set(14, 1).set(576, 15) } else { header.set(0, 1).writes(0x70..0x80) }
    }

    /// Flips the bits of a field that starts at this bit of the header.
    pub fn set(mut self, first: u32, value: u32) -> Self {
        self.0[first as usize / 32] ^= value << (first % 32);
        self
    }

    fn each(self, addresses: Range<u32>, field: impl Fn(u32) -> (u32, u32)) -> Self {
        addresses
            .step_by(4)
            .map(|address| field(address / 4))
            .fold(self, |header, (first, value)| header.set(first, value))
    }

    pub fn reads(self, addresses: Range<u32>) -> Self {
        self.each(addresses, |word| (160 + word, 1))
    }

    pub fn writes(self, addresses: Range<u32>) -> Self {
        self.each(addresses, |word| (400 + word, 1))
    }

    /// For a pixel's generic attributes, colours and texture coordinates.
    pub fn interpolates(self, addresses: Range<u32>, mode: u32) -> Self {
        self.each(
            addresses,
            |word| if word < 192 { (192 + 2 * (word - 32), mode) } else { (480 + 2 * (word - 192), mode) },
        )
    }

    /// A control shader's output vertices, and the words of its patch.
    pub fn patch(self, vertices: u32, words: u32) -> Self {
        self.set(88, vertices).set(56, words)
    }

    pub fn parse(self) -> Result<Header, wavelift::Error> {
        Header::parse(&self.0.map(u32::to_le_bytes).concat())
    }
}
