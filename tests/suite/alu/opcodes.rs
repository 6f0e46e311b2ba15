//! Finds every ALU opcode and form by asking the decoder, and makes random instances of them.

use std::collections::HashSet;

use fastrand::Rng;
use wavelift::rdna2::Wave;
use wavelift::{gcn, rdna2};

use super::operands::{self, Kind};
use super::{MASK, RESULT};

/// What reads or changes state that the test's frame does not set or look at, or has no result.
const LEFT_OUT: &[&str] = &[
    "pc_b64",
    "s_call",
    "s_rfe",
    "etreg",
    "waitcnt",
    "subvector",
    "s_version",
    "interp",
    "v_illegal",
    "fork",
    "join",
    "vskip",
    "regrd",
    "_fed_",
];
const SEES_OTHER_LANES: &[&str] = &["lane", "mbcnt", "exec", "_dpp", "s_movrel"];
const APPROXIMATE: &[&str] = &["v_rcp", "v_rsq", "v_sqrt", "v_exp", "v_log", "v_sin", "v_cos"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Chip {
    Gfx1030,
    Gfx1013,
    Ps4Pro,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Encoding {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Vop1(Extension),
    Vop2(Extension),
    Vopc(Extension),
    Vop3,
    Vop3p,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Extension {
    None,
    Sdwa,
    Dpp16,
    Dpp8,
}

/// One opcode in one form.
#[derive(Clone, Debug)]
pub struct Opcode {
    encoding: Encoding,
    number: u32,
    pub chip: Chip,
    pub mnemonic: String,
}

/// An instruction with its operands chosen.
pub struct Instance {
    pub opcode: Opcode,
    pub words: Vec<u32>,
    pub text: String,
}

/// Every opcode of gfx1030, those that gfx1013 adds or changes, and those of the PS4 Pro with other names.
pub fn all() -> Vec<Opcode> {
    use Encoding::*;
    let mut encodings = vec![(Sop1, 256), (Sop2, 0x60), (Sopc, 128), (Sopk, 0x1d), (Vop3, 1024), (Vop3p, 128)];
    for extension in [Extension::None, Extension::Sdwa, Extension::Dpp16, Extension::Dpp8] {
        encodings.extend([(Vop1(extension), 256), (Vop2(extension), 0x3e), (Vopc(extension), 256)]);
    }
    let (random, mut found) = (&mut Rng::with_seed(0), Vec::new());
    let numbers = encodings.iter().flat_map(|&(encoding, count)| (0..count).map(move |number| (encoding, number)));
    let mut name = |(encoding, number), chip| {
        let mut opcode = Opcode { encoding, number, chip, mnemonic: String::new() };
        opcode.mnemonic = opcode.instance(random, Wave::Wave64, false)?.text.split(' ').next().unwrap().to_owned();
        Some(opcode).filter(|opcode| !opcode.is(LEFT_OUT))
    };
    for number in numbers.clone() {
        let [later, earlier] = [Chip::Gfx1030, Chip::Gfx1013].map(|chip| name(number, chip));
        let earlier = earlier.filter(|it| later.as_ref().is_none_or(|later| later.mnemonic != it.mnemonic));
        found.extend(later.into_iter().chain(earlier));
    }
    let known: HashSet<_> = found.iter().map(|opcode| opcode.name().to_owned()).collect();
    // The comparisons that signal have the others' bodies.
    let is_new = |opcode: &Opcode| !known.contains(opcode.name()) && (!opcode.is(&["v_cmps"]) || opcode.is(&["_lt_"]));
    found.extend(numbers.filter_map(|number| name(number, Chip::Ps4Pro)).filter(is_new));
    found
}

impl Opcode {
    /// Whether the mnemonic has one of these parts.
    pub fn is(&self, parts: &[&str]) -> bool {
        parts.iter().any(|part| self.mnemonic.contains(part))
    }

    /// The mnemonic without its form.
    pub fn name(&self) -> &str {
        let suffixes = ["_e32", "_e64", "_sdwa", "_dpp"];
        suffixes.iter().find_map(|suffix| self.mnemonic.strip_suffix(suffix)).unwrap_or(&self.mnemonic)
    }

    pub fn sees_other_lanes(&self) -> bool {
        self.is(SEES_OTHER_LANES)
    }

    pub fn is_approximate(&self) -> bool {
        self.is(APPROXIMATE)
    }

    pub fn uses_floats(&self) -> bool {
        self.kinds().any(|kind| kind != Kind::Integer)
    }

    /// The types that the mnemonic spells: the result's first, and the sources' last.
    fn kinds(&self) -> impl Iterator<Item = Kind> {
        self.mnemonic.split('_').filter_map(|part| match part.as_bytes() {
            b"f16" => Some(Kind::Half),
            b"f32" => Some(Kind::Single),
            b"f64" => Some(Kind::Double),
            [b'i' | b'u' | b'b', b'0'..=b'9', ..] | [b'u', b'b', ..] => Some(Kind::Integer),
            _ => None,
        })
    }

    pub fn result(&self) -> Kind {
        self.kinds().next().filter(|_| !self.is(&["v_cmp"])).unwrap_or(Kind::Integer)
    }

    fn source(&self, index: usize, mixed_half: bool) -> Kind {
        match index {
            _ if self.is(&["mix"]) => [Kind::Single, Kind::Half][usize::from(mixed_half)],
            1.. if self.is(&["ldexp", "class", "preop", "pk_u8"]) => Kind::Integer,
            2 if self.is(&["dot2_f32"]) => Kind::Single,
            _ => self.kinds().last().unwrap_or(Kind::Integer),
        }
    }

    /// A random instance, unless the opcode does not exist. With `fast`, no float operand is a denormal.
    pub fn instance(&self, random: &mut Rng, wave: Wave, fast: bool) -> Option<Instance> {
        // Later tries have fewer modifiers, which some opcodes forbid.
        (0..48).find_map(|attempt| {
            let words =
                Fields { opcode: self, random, typed: fast && self.uses_floats(), plain: attempt >= 16 }.encode();
            let (words, text) = match self.chip {
                Chip::Gfx1030 => rdna2::disassemble(wave, rdna2::Chip::Gfx1030, &words).next(),
                Chip::Gfx1013 => rdna2::disassemble(wave, rdna2::Chip::Gfx1013, &words).next(),
                Chip::Ps4Pro => gcn::disassemble(gcn::Chip::Ps4Pro, &words).next(),
            }?;
            let (words, opcode) = (words.to_vec(), self.clone());
            (!text.starts_with(".long")).then_some(Instance { opcode, words, text })
        })
    }
}

/// Chooses an instruction's fields.
struct Fields<'a> {
    opcode: &'a Opcode,
    random: &'a mut Rng,
    /// Whether each source must be read as the kind of number that it was made as.
    typed: bool,
    plain: bool,
}

impl Fields<'_> {
    /// Random modifier bits, which are more often clear than set.
    fn modifiers(&mut self, width: u32) -> u32 {
        if self.plain || self.random.bool() { 0 } else { self.random.u32(..1 << width) }
    }

    /// The number of an SGPR or a VGPR with operands for a source.
    fn register(&mut self, index: usize, mixed_half: bool) -> u32 {
        let any = !self.typed && self.random.u8(..8) == 0;
        let kind = if any { Kind::ALL[self.random.usize(..4)] } else { self.opcode.source(index, mixed_half) };
        let pair = self.opcode.mnemonic.is_empty() || self.opcode.is(&["64_", "_b64", "_i64", "_u64", "_f64", "qsad"]);
        operands::register(self.random, kind, pair)
    }

    fn scalar(&mut self, index: usize) -> u32 {
        match self.random.u8(..8) {
            _ if self.opcode.is(&["movrel"]) => self.register(index, false),
            0 if !self.typed => self.random.u32(128..=208),
            1 if !self.typed => 255,
            2 => self.random.u32(240..=248),
            _ => self.register(index, false),
        }
    }

    fn source(&mut self, index: usize) -> u32 {
        let one_value = self.opcode.is(&["permlane", "readlane"]) && index > 0 || self.opcode.is(&["writelane"]);
        match index {
            2 if self.opcode.is(&["cndmask", "_ci_", "v_addc", "v_subb"]) => MASK,
            _ if self.opcode.is(&["v_swap"]) => 256 + self.register(index, false),
            _ if one_value || self.random.u8(..5) == 0 => self.scalar(index),
            _ => 256 + self.register(index, false),
        }
    }

    fn encode(&mut self) -> Vec<u32> {
        let number = self.opcode.number;
        let mut words = match self.opcode.encoding {
            Encoding::Sop1 => vec![0x17d << 23 | RESULT << 16 | number << 8 | self.scalar(0)],
            Encoding::Sop2 => vec![2 << 30 | number << 23 | RESULT << 16 | self.scalar(1) << 8 | self.scalar(0)],
            Encoding::Sopc => vec![0x17e << 23 | number << 16 | self.scalar(1) << 8 | self.scalar(0)],
            Encoding::Sopk => vec![0xb << 28 | number << 23 | RESULT << 16 | self.random.u32(..1 << 16)],
            Encoding::Vop1(extension) => self.short(0x3f << 25 | RESULT << 17 | number << 9, extension),
            Encoding::Vop2(extension) => {
                let word = number << 25 | RESULT << 17 | self.register(1, false) << 9;
                self.short(word, extension)
            }
            Encoding::Vopc(extension) => {
                let word = 0x3e << 25 | number << 17 | self.register(1, false) << 9;
                self.short(word, extension)
            }
            Encoding::Vop3 => self.long(number),
            Encoding::Vop3p => self.packed(number),
        };
        words.push(operands::literal(self.random, self.opcode.source(1, false), self.typed));
        words
    }

    fn long(&mut self, number: u32) -> Vec<u32> {
        let carries = self.opcode.is(&["_co_", "div_scale", "64_u32", "64_i32"]) && !self.opcode.is(&["cvt"]);
        let is_gcn = self.opcode.chip == Chip::Ps4Pro;
        let carries = carries || is_gcn && (0x125..=0x12a).contains(&number);
        let middle = if carries { MASK } else { self.modifiers(4) << (3 + u32::from(is_gcn)) | self.modifiers(3) };
        let target = if number < 256 { MASK } else { RESULT };
        let sources = self.source(0) | self.source(1) << 9 | self.source(2) << 18;
        let head = match self.modifiers(1) {
            clamp if is_gcn => {
                0x34 << 26 | (number & 0x1ff) << 17 | number >> 9 << 16 | (clamp & !u32::from(carries)) << 11
            }
            clamp => 0x35 << 26 | number << 16 | clamp << 15,
        };
        vec![head | middle << 8 | target, sources | self.modifiers(2) << 27 | self.modifiers(3) << 29]
    }

    fn packed(&mut self, number: u32) -> Vec<u32> {
        let high = self.random.u32(..8);
        let sources = (0..3).fold(0, |word, index| {
            let typed = self.typed.then(|| 256 + self.register(index, high >> index & 1 == 1));
            word | typed.unwrap_or_else(|| self.source(index)) << (9 * index)
        });
        let modifiers = self.modifiers(1) << 7 | high >> 2 << 6 | self.modifiers(6);
        vec![0x198 << 23 | number << 16 | modifiers << 8 | RESULT, sources | (high & 3) << 27 | self.modifiers(3) << 29]
    }

    fn short(&mut self, word: u32, extension: Extension) -> Vec<u32> {
        let register = self.register(0, false);
        match extension {
            Extension::None => vec![word | self.source(0)],
            Extension::Sdwa => vec![word | 0xf9, register | self.sdwa()],
            Extension::Dpp8 => vec![word | self.random.u32(0xe9..=0xea), register | self.random.u32(..) << 8],
            Extension::Dpp16 => {
                let control = [0..0x100, 0x101..0x130, 0x140..0x142, 0x150..0x170][self.random.usize(..4)].clone();
                let options = self.random.u32(..4) << 18 | self.modifiers(4) << 20 | !self.modifiers(8) << 24;
                vec![word | 0xfa, register | self.random.u32(control) << 8 | options]
            }
        }
    }

    fn sdwa(&mut self) -> u32 {
        const DWORD: u32 = 6;
        let [first, second] = [0, 1].map(|index| {
            let select = match self.opcode.source(index, false) {
                Kind::Half if self.typed => self.random.u32(4..=DWORD),
                Kind::Single if self.typed => DWORD,
                _ => self.random.u32(..=DWORD),
            };
            select | self.modifiers(3) << 3 | (self.modifiers(2) / 3) << 7
        });
        let result = if matches!(self.opcode.encoding, Encoding::Vopc(_)) {
            MASK | self.modifiers(1) << 7
        } else {
            // A result that may differ must stay where the comparison looks for a float.
            let whole = self.opcode.is_approximate() || self.typed && self.opcode.result() != Kind::Integer;
            (if whole { DWORD } else { self.random.u32(..=DWORD) }) | self.random.u32(..3) << 3 | self.modifiers(3) << 5
        };
        result << 8 | first << 16 | second << 24
    }
}
