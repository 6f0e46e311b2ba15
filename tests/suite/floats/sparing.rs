//! Random chains of minima, maxima and their users, for a host that flushes in everything but those.
//!
//! No driver here behaves so. So each module also runs on a model of one, which knows only straight-line code.

use std::collections::HashMap;

use fastrand::Rng;
use rspirv::dr::{Instruction, Module, Operand, load_words};
use rspirv::spirv::{GlslStd450Op as Glsl, Op, StorageClass};
use wavelift::{Denormals, HostProfile};

use super::Format::F32;
use super::rdna2::{case, instructions};
use super::{FIRST_RESULT, LANES, RECORD, assert_agree, seeded};
use crate::harness::to_words;

const FIRST: [&str; 3] = ["v_min_f32 D, A, B", "v_max_f32 D, A, -B", "v_med3_f32 D, A, B, C"];
/// `X` is any operand.
const NEXT: [&str; 16] = [
    "v_min_f32 D, D, X",
    "v_max_f32 D, -|D|, X",
    "v_max_f32 D, D, D",
    "v_min_f32 D, 1.0, D",
    "v_mul_f32 D, D, X",
    "v_mul_f32 D, 1.0, D",
    "v_add_f32 D, 0, -D",
    "v_sub_f32 D, X, D",
    "v_fma_f32 D, X, X, D",
    "v_add_f32 D, D, X clamp",
    "v_floor_f32 D, D",
    "v_xor_b32 D, 0x80000000, D",
    "v_cmp_lt_f32 vcc_lo, D, X & v_cndmask_b32 D, D, X, vcc_lo",
    "v_max_f32 D, D, X & v_cmp_lt_f32 vcc_lo, 0, D & v_cndmask_b32 D, 0, 1.0, vcc_lo",
    "v_cmp_lt_u32 vcc_lo, A, B & v_cndmask_b32 D, D, X, vcc_lo",
    "v_mul_f32 v12, 2.0, D & v_max_f32 D, D, v12",
];

fn chain(random: &mut Rng) -> String {
    let mut text = format!("= {}", FIRST[random.usize(..FIRST.len())]);
    for _ in 0..random.usize(..4) {
        let next = NEXT[random.usize(..NEXT.len())];
        text = format!("{text} & {}", next.replace('X', ["A", "B", "C"][random.usize(..3)]));
    }
    text
}

fn flush(bits: u32) -> f32 {
    f32::from_bits(if bits & 0x7f80_0000 == 0 { bits & 1 << 31 } else { bits })
}

/// A result is flushed if it is below the normal range when rounded to all 24 bits.
fn fused(a: f32, b: f32, c: f32) -> u32 {
    let (result, doubled) = (a.mul_add(b, c), (2.0 * f64::from(a).mul_add(b.into(), c.into())) as f32);
    if doubled.abs() < 2.0 * f32::MIN_POSITIVE { result.to_bits() & 1 << 31 } else { result.to_bits() }
}

/// One word of an instruction's result. Like a driver, it drops a first factor that is the constant 1.
fn compute(inst: &Instruction, [a, b, c]: [u32; 3], starts_with_constant: bool) -> u32 {
    let ([x, y, z], rounded) = ([a, b, c].map(flush), |result: f32| flush(result.to_bits()).to_bits());
    let is_below = f32::from_bits(a).total_cmp(&f32::from_bits(b)).is_lt();
    let extreme = |first_wins: bool| if y.is_nan() || first_wins && !x.is_nan() { a } else { b };
    match inst.class.opcode {
        Op::Bitcast => a,
        Op::IAdd => a.wrapping_add(b),
        Op::IMul => a.wrapping_mul(b),
        Op::ShiftLeftLogical => a << b,
        Op::ShiftRightLogical => a >> b,
        Op::BitwiseAnd | Op::LogicalAnd => a & b,
        Op::BitwiseOr | Op::LogicalOr => a | b,
        Op::BitwiseXor => a ^ b,
        Op::IEqual => (a == b).into(),
        Op::ULessThan => (a < b).into(),
        Op::Select => [c, b][a as usize],
        Op::IsNan => x.is_nan().into(),
        Op::FOrdLessThan => (x < y).into(),
        Op::FOrdLessThanEqual => (x <= y).into(),
        Op::FNegate => a ^ 1 << 31,
        Op::FAdd => rounded(x + y),
        Op::FSub => rounded(x - y),
        Op::FMul if starts_with_constant && x == 1.0 => b,
        Op::FMul => fused(x, y, -0.0),
        Op::ExtInst => match Glsl::from_u32(inst.operands[1].unwrap_literal_ext_inst_integer()).unwrap() {
            Glsl::FAbs => a & !(1 << 31),
            Glsl::Floor => f32::from_bits(a).floor().to_bits(),
            Glsl::NMin => extreme(is_below),
            Glsl::NMax => extreme(!is_below),
            Glsl::Fma => fused(x, y, z),
            other => panic!("the model lacks {other:?}"),
        },
        other => panic!("the model lacks {other:?}"),
    }
}

/// Runs one invocation of a module that has one buffer, whose padding is 0.
fn run(module: &Module, lane: u32, buffer: &mut [u32]) {
    let globals: HashMap<_, _> =
        module.types_global_values.iter().map(|inst| (inst.result_id.unwrap(), inst)).collect();
    let (mut values, mut places) = (HashMap::<u32, Vec<u32>>::new(), HashMap::new());
    for (&id, inst) in globals.iter().filter(|(_, inst)| inst.class.opcode == Op::Constant) {
        values.insert(id, vec![inst.operands[0].unwrap_literal_bit32()]);
    }
    for inst in &module.functions[0].blocks[0].instructions {
        let ids = Vec::from_iter(inst.operands.iter().filter_map(Operand::id_ref_any));
        let width = match inst.result_type.map(|ty| globals[&ty]) {
            Some(ty) if ty.class.opcode == Op::TypeVector => ty.operands[1].unwrap_literal_bit32() as usize,
            _ => 1,
        };
        let result = match inst.class.opcode {
            Op::AccessChain => {
                let is_buffer = globals[&ids[0]].operands[0].unwrap_storage_class() == StorageClass::StorageBuffer;
                places.insert(inst.result_id.unwrap(), is_buffer.then(|| values[&ids[2]][0] as usize));
                continue;
            }
            Op::Load => match places.get(&ids[0]) {
                Some(&Some(index)) => buffer[index * width..][..width].to_vec(),
                Some(None) => vec![0],
                None => vec![lane, 0, 0],
            },
            Op::Store => {
                let data = &values[&ids[1]];
                buffer[places[&ids[0]].unwrap() * data.len()..][..data.len()].copy_from_slice(data);
                continue;
            }
            Op::Return => return,
            Op::CompositeConstruct => ids.iter().map(|id| values[id][0]).collect(),
            Op::CompositeExtract => vec![values[&ids[0]][inst.operands[1].unwrap_literal_bit32() as usize]],
            opcode => {
                let ids = &ids[usize::from(opcode == Op::ExtInst)..];
                let words = std::array::from_fn(|index| ids.get(index).map_or(0, |id| values[id][0]));
                vec![compute(inst, words, globals.contains_key(&ids[0]))]
            }
        };
        values.insert(inst.result_id.unwrap(), result);
    }
    panic!("the module has more than one block");
}

#[test]
fn a_flush_is_left_out_only_where_no_user_can_tell() {
    require!(Llvm, Vulkan);
    let (mut host, random) = (HostProfile::default(), &mut seeded());
    (host.singles.denormals, host.robust_buffers) = (Denormals::FlushedInArithmetic, true);
    for round in 0..4 {
        let chains = Vec::from_iter((FIRST_RESULT..RECORD).map(|_| chain(random)));
        let checked = instructions(F32, &[&chains.join(";")]);
        let case = case(F32, 0x1c0, &checked);
        assert_agree(&format!("F32-extremes-{round}"), &case, &checked);

        let expected = to_words(case.load().unwrap().interpret(1 << 20).unwrap().region("records").unwrap());
        let (module, mut found) = (load_words(case.translate(&host).unwrap().spirv()).unwrap(), expected.clone());
        for lane in (0..LANES).step_by(4) {
            let first = 2 * (RECORD * lane as usize + FIRST_RESULT);
            found[first..][..2 * checked.len()].fill(0xdead);
            run(&module, lane, &mut found);
            for ((text, _), index) in checked.iter().zip((first..).step_by(2)) {
                let [found, wanted] = [&found, &expected].map(|words| F32.with_one_nan(words[index].into()));
                assert_eq!(found, wanted, "`{text}` of {:x?}", &expected[first - 2 * FIRST_RESULT..][..6]);
            }
        }
    }
}
