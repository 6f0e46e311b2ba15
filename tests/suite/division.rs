//! Division as compilers build it from a reciprocal, against the CPU's.

use fastrand::Rng;
use wavelift::__private::runtime::guest::{Sealed, Shape};
use wavelift::__private::runtime::isa::{DecodeError, Effects, Instruction, Isa, RegisterFile};
use wavelift::__private::runtime::isa::{Machine, Target};
use wavelift::__private::runtime::model::image::UnitCall;
use wavelift::__private::runtime::model::stage::StageOp;
use wavelift::__private::runtime::model::{Access, AtomicOp, Input, Location, Ops, Pc, Register, Value};
use wavelift::__private::runtime::{Op, Type};
use wavelift::{FaultKind, Guest, GuestMemory};

use crate::harness::{Case, Wave, pointer, to_words};

const COUNT: u32 = 1024;

/// A host whose quotients are some places off, and that may split `fma`.
#[derive(Clone, Copy, Debug)]
struct Sloppiness {
    places: i32,
    splits: bool,
    strict: bool,
}

/// A guest, an ISA or a machine that computes as such a host does.
struct Sloppy<T>(T, Sloppiness);

macro_rules! forward {
    ($($name:ident($($argument:ident: $ty:ty),*) $(-> $result:ty)?;)*) => {$(
        fn $name(&mut self, $($argument: $ty),*) $(-> $result)? {
            self.0.$name($($argument),*)
        }
    )*};
}

impl Ops for Sloppy<&mut dyn Machine> {
    forward!(constant(ty: Type, bits: u64) -> Value;);

    fn as_constant(&self, value: Value) -> Option<u64> {
        self.0.as_constant(value)
    }

    fn op(&mut self, op: Op, operands: &[Value]) -> Value {
        let (op, operands) = match op {
            Op::FDiv => (Op::Add, [self.0.op(op, operands), self.0.constant(Type::B32, self.1.places as u64)]),
            Op::Fma if self.1.splits => (Op::FAdd, [self.0.op(Op::FMul, &operands[..2]), operands[2]]),
            _ => return self.0.op(op, operands),
        };
        self.0.op(op, &operands)
    }
}

impl Machine for Sloppy<&mut dyn Machine> {
    fn strict_floats(&self) -> bool {
        self.1.strict
    }

    fn tame_reciprocals(&self) -> bool {
        !self.1.splits || self.1.places <= 0
    }

    forward! {
        input(input: Input) -> Value;
        read(register: Register) -> Value;
        write(register: Register, value: Value);
        read_indexed(first: Register, count: u16, index: Value) -> Value;
        write_indexed(first: Register, count: u16, index: Value, when: Value, value: Value);
        specialize(value: Value) -> Value;
        load(access: Access, at: Location) -> [Value; 4];
        store(access: Access, at: Location, data: &[Value]);
        atomic(access: Access, at: Location, op: AtomicOp, operands: [Value; 2]) -> Value;
        stage_op(when: Value, op: StageOp) -> Value;
        unit(call: UnitCall, operands: &[Value]) -> [Value; 4];
        barrier(when: Value);
        fence();
        branch(when: Value, target: Target);
        call(target: Target);
        end(when: Value);
        fault(when: Value, kind: FaultKind);
        refuse(reason: &'static str);
        push_token(kind: u8, target: Pc);
        pop_token(when: Value, kind: u8);
    }
}

impl Isa for Sloppy<&dyn Guest> {
    fn fingerprint(&self) -> u128 {
        !self.0.isa().fingerprint()
    }

    fn registers(&self) -> &[RegisterFile] {
        self.0.isa().registers()
    }

    fn decode(&self, words: &[u32], pc: Pc) -> Result<Instruction, DecodeError> {
        self.0.isa().decode(words, pc)
    }

    fn disassemble(&self, instruction: &Instruction, pc: Pc, out: &mut String) {
        self.0.isa().disassemble(instruction, pc, out);
    }

    fn effects(&self, instruction: &Instruction) -> Effects {
        self.0.isa().effects(instruction)
    }

    fn execute(&self, instruction: &Instruction, pc: Pc, machine: &mut dyn Machine) {
        self.0.isa().execute(instruction, pc, &mut Sloppy(machine, self.1));
    }
}

impl Sealed for Sloppy<&dyn Guest> {}

impl Guest for Sloppy<&dyn Guest> {
    fn isa(&self) -> &dyn Isa {
        self
    }

    fn shape(&self) -> Shape {
        self.0.shape()
    }

    fn enter(&self, machine: &mut dyn Machine) {
        self.0.enter(machine);
    }

    fn identify(&self, state: &mut dyn std::hash::Hasher) {
        self.0.identify(state);
    }
}

/// A kernel that stores `quotient` of each pair of `ulong`s `a` and `b`.
fn kernel(quotient: &str, pairs: &[[u64; 2]], divide: impl Fn(u64, u64) -> u64) -> (Case, Vec<u32>) {
    let source = format!(
        "#pragma OPENCL EXTENSION cl_khr_fp64 : enable
         #define AS(type, x) __builtin_astype(x, type)
         uint with_plain_reciprocal(uint a, uint b) {{
             float wide = b, inverse;
             __asm(\"v_rcp_f32 %0, %1\" : \"=v\"(inverse) : \"v\"(wide));
             uint z = inverse * 4294966784.0f;
             z += (ulong)z * (-b * z) >> 32;
             uint q = (ulong)a * z >> 32, r = a - q * b;
             return q + (r >= b) + (r >= b && r - b >= b);
         }}
         kernel void divide(global const ulong *in, global ulong *out) {{
             uint i = __builtin_amdgcn_workgroup_id_x() * 64 + __builtin_amdgcn_workitem_id_x();
             ulong a = in[2 * i], b = in[2 * i + 1];
             out[i] = {quotient};
         }}"
    );
    let expected: Vec<_> = pairs.iter().flat_map(|&[a, b]| pointer(divide(a, b))).collect();
    let case = Case::opencl(Wave::Wave32, source, &["-cl-fp32-correctly-rounded-divide-sqrt"])
        .workgroup([64, 1, 1])
        .groups([COUNT / 64, 1, 1])
        .pointer("in", pairs.as_flattened().iter().copied().flat_map(pointer))
        .pointer("out", vec![0; expected.len()]);
    (case.expect("out", expected.clone()), expected)
}

/// Numbers of every size up to `width` bits, where the dividend is often at or just below a multiple.
fn integer_pairs(width: u32) -> Vec<[u64; 2]> {
    let (random, most) = (&mut Rng::with_seed(width.into()), u64::MAX >> (64 - width));
    let pair = |_| {
        let divisor = (random.u64(..=most) >> random.u32(..width)).max(1);
        let divisor =
            if random.u8(..4) == 0 { (most / divisor).saturating_add(random.u64(..2)).min(most) } else { divisor };
        let dividend = [most, random.u64(..=most)][random.usize(..2)];
        let multiple = dividend - dividend % divisor;
        [[dividend, multiple, multiple.saturating_sub(1)][random.usize(..3)], divisor]
    };
    (0..COUNT).map(pair).collect()
}

#[test]
fn integer_division_is_exact_with_a_sloppy_reciprocal() {
    require!(Llvm);
    const HOSTS: [(i32, bool, bool); 7] = [
        (-3, true, false),
        (0, true, false),
        (1, true, false),
        (1, false, false),
        (3, false, false),
        (-3, true, true),
        (3, true, true),
    ];
    let sequences = [
        (22, "(uint)(a & 0x3fffff) / (uint)(b & 0x3fffff)"),
        (32, "(uint)a / (uint)b"),
        (32, "with_plain_reciprocal(a, b)"),
        (64, "a / b"),
    ];
    for (width, quotient) in sequences {
        let (case, expected) = kernel(quotient, &integer_pairs(width), |a, b| a / b);
        case.check();
        let job = case.load().unwrap();
        let dispatch = job.dispatch();
        for (places, splits, strict) in HOSTS {
            let (guest, mut memory) =
                (Sloppy(job.guest(), Sloppiness { places, splits, strict }), job.memory().clone());
            wavelift::interpret(
                &guest,
                dispatch.entry,
                dispatch.arguments,
                [COUNT / 64, 1, 1],
                &mut memory,
                &mut [],
                1 << 20,
            )
            .unwrap();
            let mut found = vec![0; 4 * expected.len()];
            memory.read(Case::address(1), &mut found);
            let wrong = to_words(&found).iter().zip(&expected).filter(|(found, expected)| found != expected).count();
            assert_eq!(wrong, 0, "`{quotient}` with {:?}", guest.1);
        }
    }
}

/// Random bits, with exponents that often lie at either end.
fn float_pairs(width: u32, fraction_bits: u32) -> Vec<[u64; 2]> {
    let (random, largest) = (&mut Rng::with_seed(width.into()), (1 << (width - 1 - fraction_bits)) - 2);
    let mut number = || {
        let fields =
            [random.u64(..3), largest - random.u64(..3), largest / 2 + random.u64(..3), random.u64(..=largest)];
        random.u64(..2) << (width - 1) | fields[random.usize(..4)] << fraction_bits | random.u64(1..1 << fraction_bits)
    };
    (0..COUNT).map(|_| [number(), number()]).collect()
}

#[test]
fn strict_float_division_is_correctly_rounded() {
    let single = |a, b| (f32::from_bits(a as u32) / f32::from_bits(b as u32)).to_bits().into();
    let double = |a, b| (f64::from_bits(a) / f64::from_bits(b)).to_bits();
    for (case, _) in [
        kernel("AS(uint, AS(float, (uint)a) / AS(float, (uint)b))", &float_pairs(32, 23), single),
        kernel("AS(ulong, AS(double, a) / AS(double, b))", &float_pairs(64, 52), double),
    ] {
        case.key("float", "strict").check();
    }
}
