//! Random C expressions. Each has exactly the type that is asked for, no effect, and a defined value.

use crate::random::Random;

/// A type of `common.h`, by its name there.
#[derive(Clone, Copy, PartialEq)]
pub struct Type(&'static str);

pub const U32: Type = Type("u32");
pub const U64: Type = Type("u64");

const PAIR_OPERATIONS: [&str; 8] =
    ["pair_add", "pair_sub", "pair_mul", "pair_shift", "pair_scale", "half_add", "half_mul", "half_less"];

impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0)
    }
}

impl Type {
    fn bits(self) -> u32 {
        self.0[1..].parse().unwrap()
    }

    fn is_float(self) -> bool {
        self.0.starts_with('f')
    }

    /// The unsigned type in which its arithmetic wraps, with no promotion to `int`.
    fn wrapping(self) -> Self {
        if self.bits() == 64 { U64 } else { U32 }
    }
}

/// What an expression may read and do.
#[derive(Clone)]
pub struct Scope<'a> {
    pub random: &'a Random,
    pub variables: Vec<(Type, String)>,
    /// The counters of the loops around it, which are the same in all lanes that are still there.
    pub counters: Vec<String>,
    /// The element type of `array`.
    pub element: Type,
    pub has_lds: bool,
    /// Whether it may divide, take roots and fuse, which needs a host that fuses or strict floats.
    pub fuses: bool,
    /// Whether it must be the same in the whole workgroup. Compilers then use the scalar unit.
    pub uniform: bool,
}

pub fn integer_type(random: &Random) -> Type {
    Type(random.pick(&["i8", "u8", "i16", "u16", "i32", "i32", "u32", "u32", "i64", "i64", "u64", "u64"]))
}

pub fn any_type(random: &Random) -> Type {
    if random.one_in(5) { Type(random.pick(&["f32", "f32", "f64"])) } else { integer_type(random) }
}

/// Small numbers, those around powers of two, and any bits.
pub fn edgy_bits(random: &Random) -> u64 {
    let near = |number: u64| number.wrapping_add(random.below(3).into()).wrapping_sub(1);
    match random.below(6) {
        0 => random.below(12).into(),
        1 => u64::from(random.below(70)).wrapping_neg(),
        2 => near(1 << random.pick(&[7, 8, 15, 16, 24, 31, 32, 63])),
        3 => near(1 << random.below(64)),
        _ => (u64::from(random.word()) << 32 | u64::from(random.word())) >> (random.below(3) * random.below(32)),
    }
}

impl Scope<'_> {
    pub fn as_uniform(&self) -> Self {
        Self { uniform: true, ..self.clone() }
    }

    pub fn value(&self, ty: Type, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1).filter(|_| !self.random.one_in(7)) else { return self.leaf(ty) };
        let text = match self.random.below(16) {
            0 => return self.as_uniform().value(ty, depth + 1),
            1 | 2 => format!("{} ? {} : {}", self.condition(depth), self.value(ty, depth), self.value(ty, depth)),
            3 | 4 => {
                let from = any_type(self.random);
                return converted(&self.value(from, depth), from, ty);
            }
            5 => return self.load(ty, &self.value(U32, depth)),
            _ if ty.is_float() => self.float(ty, depth),
            _ => self.integer(ty, depth),
        };
        format!("({ty})({text})")
    }

    pub fn condition(&self, depth: u32) -> String {
        let (ty, below) = (any_type(self.random), depth.saturating_sub(1));
        let relation = self.random.pick(&["<", "<=", ">", ">=", "==", "!="]);
        match self.random.below(8) {
            0 | 1 if depth > 0 => {
                let join = self.random.pick(&["&&", "||", "&", "|", "^", "&& !"]);
                format!("({} {join} {})", self.condition(below), self.condition(below))
            }
            2 => format!("(({} >> {} & 1) != 0)", self.value(U32, depth), self.random.below(6)),
            // Few bits of each side, so that they are often equal.
            3 | 4 if !ty.is_float() => {
                let mask = (0..2).fold(0u64, |mask, _| mask | 1 << self.random.below(ty.bits()));
                let side = || format!("({ty})({} & {mask:#x}ul)", self.value(ty, below));
                format!("({} {relation} {})", side(), side())
            }
            _ => format!("({} {relation} {})", self.value(ty, depth), self.operand(ty, below)),
        }
    }

    fn operand(&self, ty: Type, depth: u32) -> String {
        if self.random.one_in(3) { self.constant(ty) } else { self.value(ty, depth) }
    }

    fn constant(&self, ty: Type) -> String {
        if ty.is_float() {
            let power = self.random.pick(&[0, 0, -1, -4, -10, 12, 30]);
            format!("({ty}){}0x{:x}p{power}f", self.random.pick(&["", "-"]), self.random.below(20))
        } else {
            format!("({ty}){:#x}ul", edgy_bits(self.random))
        }
    }

    fn leaf(&self, ty: Type) -> String {
        if !self.counters.is_empty() && self.random.one_in(6) {
            format!("({ty}){}", self.random.pick(&self.counters))
        } else if self.uniform {
            self.load(ty, &format!("{}u", self.random.below(512)))
        } else {
            // The better of two tries, so that most values keep their type.
            let tries = [(); 2].map(|()| self.random.pick(&self.variables));
            let (from, name) = tries.iter().find(|(from, _)| *from == ty).unwrap_or(&tries[0]);
            converted(name, *from, ty)
        }
    }

    fn load(&self, ty: Type, index: &str) -> String {
        let from = if self.random.one_in(2) { ty } else { integer_type(self.random) };
        let (text, from) = match self.random.below(if self.uniform { 3 } else { 7 }) {
            0 if self.random.one_in(2) => (format!("table[{index} % 16]"), U32),
            3 | 4 => (format!("array[{index} % 8]"), self.element),
            5 if self.has_lds => (format!("SHARED({from}, {index})"), from),
            6 => (format!("OWN({from}, {index})"), from),
            _ => (format!("INPUT({from}, {index})"), from),
        };
        converted(&text, from, ty)
    }

    fn integer(&self, ty: Type, depth: u32) -> String {
        let (random, wide, bits) = (self.random, ty.wrapping(), ty.bits());
        let (a, b) = (self.value(ty, depth), self.operand(ty, depth));
        match random.below(21) {
            0..=5 => format!("({wide}){a} {} ({wide}){b}", random.pick(&["+", "+", "-", "-", "*"])),
            6..=8 => match random.pick(&["&", "|", "^", "& ~", "| ~", "^ ~"]) {
                "| ~" => format!("or_not_{ty}({a}, {b})"),
                operator => format!("{a} {operator} {b}"),
            },
            9 => format!("({wide}){a} << ({b} & {})", bits - 1),
            10 => format!("{a} >> ({b} & {})", bits - 1),
            11 => format!("{a} >> {} & {:#x}ul", random.below(bits), u64::MAX >> (63 - random.below(bits))),
            12 => format!("{}_{ty}({a}, {b})", random.pick(&["div", "rem"])),
            13 | 14 => format!("{}_{ty}({a}, {b})", random.pick(&["min", "max", "distance", "rotate"])),
            15 => format!("{}_{ty}({a}, {b})", random.pick(&["add_or_keep", "sub_or_zero", "mul_or_keep"])),
            16 => format!("{}_{ty}({a})", random.pick(&["abs", "count", "leading", "trailing", "swap"])),
            17 => {
                let (half, whole) = random.pick(&[("i32", "i64"), ("u32", "u64"), ("i16", "i32"), ("u16", "u32")]);
                format!("({whole})({half}){a} * ({half}){b} >> {}", random.pick(&["0", &half[1..]]))
            }
            18 => format!("{}({wide}){a} - ({wide}){b} + ({wide}){}", random.pick(&["", "-"]), self.leaf(ty)),
            19 => format!("{}({a}, {b})", random.pick(&PAIR_OPERATIONS)),
            _ => format!("({wide}){a} {} {}", random.pick(&["+", "-"]), self.condition(depth)),
        }
    }

    fn float(&self, ty: Type, depth: u32) -> String {
        let (a, b) = (self.value(ty, depth), self.operand(ty, depth));
        let suffix = if ty.bits() == 32 { "f" } else { "" };
        match self.random.below(if self.fuses { 10 } else { 6 }) {
            0..=3 => format!("{a} {} {b}", self.random.pick(&["+", "-", "*", "* -"])),
            4 | 5 => {
                format!("__builtin_{}{suffix}({a})", self.random.pick(&["fabs", "floor", "ceil", "trunc", "rint"]))
            }
            6 | 7 => format!("{a} / {b}"),
            8 => format!("__builtin_sqrt{suffix}({a})"),
            _ => format!("__builtin_fma{suffix}({a}, {b}, {})", self.leaf(ty)),
        }
    }
}

fn converted(text: &str, from: Type, to: Type) -> String {
    match (from.is_float(), to.is_float()) {
        (true, false) => format!("from_{from}_{to}({text})"),
        (false, true) if from == U32 => format!("({to})HIDDEN_FROM_PTXAS({text})"),
        _ => format!("({to}){text}"),
    }
}
