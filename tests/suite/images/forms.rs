//! Every image opcode, with seeded fields and descriptors: each gives a valid module or a refusal, and runs alike on both
//! back ends.

use wavelift::job::Error;
use wavelift::rdna2::{Chip, disassemble};
use wavelift::{Cause, HostProfile};

use super::*;
use crate::harness::{WAVES, Wave, at_subgroup_sizes, descriptor, device, to_words};
use crate::random::Random;

/// The instructions that one program holds.
const BATCH: usize = 4;

/// The first word of each opcode that has a meaning.
fn opcodes() -> Vec<u32> {
    let first_words = (0..0x100).map(|op| 0xf000_0000 | (op & 0x7f) << 18 | op >> 7);
    let runs = |&word: &u32| {
        let text = disassemble(WAVES[0], Chip::Gfx1030, &[word | 0x100, 0]).next().unwrap().1;
        text.starts_with("image_") && !text.contains("bvh")
    };
    first_words.filter(runs).collect()
}

/// `v[16:31]` holds the lane's operands, and `v[4:7]` is stored over them after each instruction.
fn program(instructions: &[[u32; 2]], is_picked: bool) -> String {
    let offset = if is_picked { "s6" } else { "s7" };
    let mut text = format!(
        "s_load_dwordx8 s[8:15], s[4:5], {offset}\n s_load_dwordx4 s[16:19], s[4:5], {offset} offset:32\n v_lshlrev_b32 v1, 6, v0
        .irp n, 0, 1, 2, 3\n buffer_load_dwordx4 v[16+4*\\n:19+4*\\n], v1, s[0:3], 0 offen offset:16*\\n\n .endr\n"
    );
    for (index, [first, second]) in instructions.iter().enumerate() {
        text += &format!(
            ".long {first}, {second}\n buffer_store_dwordx4 v[4:7], v1, s[0:3], 0 offen offset:{}\n",
            16 * index
        );
    }
    text + "s_endpgm"
}

fn case(
    wave: Wave,
    is_picked: bool,
    instructions: &[[u32; 2]],
    texture: Texture,
    sampler: [u32; 4],
    operands: Vec<u32>,
) -> Case {
    let table = [&texture.words()[..], &sampler].concat();
    let texels = (0..texture.word_count()).map(|word| (((word % 64 + word / 64) % 32) as f32 / 32.0).to_bits());
    Case::assembly(wave, program(instructions, is_picked))
        .workgroup([32, 1, 1])
        .region("texels", texture.address, texels)
        .user_data(descriptor(Case::address(1), 2048))
        .region("lanes", Case::address(1), operands)
        .pointer("table", table)
}

#[test]
fn any_fields_and_descriptors_give_a_valid_module_or_a_refusal() {
    require!(Llvm, SpirvTools);
    let (random, mut translated) = (Random::new(6), 0);
    let opcodes = opcodes();
    assert_eq!(opcodes.len(), 128);
    for &opcode in &opcodes {
        let dim = random.below(8);
        // DMASK, UNORM, GLC, R128 and TFE, and then A16 and D16.
        let words =
            [opcode | dim << 3 | random.word() & 0x1_bf00, 16 | 4 << 8 | 2 << 16 | 4 << 21 | random.word() & 3 << 30];
        let kind = if random.one_in(4) { random.below(16) } else { 8 + dim };
        let format = random.pick(&[R32_UINT, R32_FLOAT, RGBA8_SINT, RG32_UINT, 133, 130, 181, 400]);
        let texture = Texture {
            levels: 1 + random.below(3),
            swizzle: random.below(0x1000),
            ..Texture::new(kind, format, [4, 4, 12])
        };
        let case = case(
            random.pick(&WAVES),
            random.one_in(2),
            &[words],
            texture,
            [(); 4].map(|()| random.word()),
            vec![0; 512],
        );
        let mut host = HostProfile::default();
        (host.spirv_minor, host.min_lod, host.subgroup_size) =
            (3 + random.below(4) as u8, random.one_in(2), random.pick(&[16, 32, 64]));
        match case.translate(&host) {
            Ok(_) => translated += 1,
            Err(Error::Shader(error)) => {
                assert!(matches!(error.cause(), Cause::Refused(why) if !why.contains("not known")), "{error}")
            }
            Err(error) => panic!("{error}"),
        }
        if let Err(Error::Shader(error)) = case.load().unwrap().interpret(100) {
            assert!(error.site().is_some(), "{error}");
        }
    }
    assert!(translated > opcodes.len() / 2, "{translated}");
}

/// The texels rise slowly, so hosts' roundings of weights and levels move a result only a little. A comparison or a
/// gather can jump, so a few may. Lavapipe takes long over each, so it checks every thirteenth unless
/// `WAVELIFT_ALL_FORMS` is set.
#[test]
fn samples_and_gathers_run_alike_on_both_back_ends() {
    require!(Llvm, Vulkan);
    at_subgroup_sizes(&[16], compare_samples_and_gathers);
}

fn compare_samples_and_gathers() {
    let random = Random::new(7);
    let step = if std::env::var_os("WAVELIFT_ALL_FORMS").is_some() { 1 } else { 13 };
    let is_filtered = |&word: &u32| {
        let text = disassemble(WAVES[0], Chip::Gfx1030, &[word | 0x100, 0]).next().unwrap().1;
        ["sample", "gather4", "get_lod"].iter().any(|name| text.contains(name))
    };
    let filtered = Vec::from_iter(opcodes().into_iter().filter(is_filtered).step_by(step));
    let texture = Texture { levels: 3, ..Texture::new(PLANE, R32_FLOAT, [8, 8, 1]) };
    for batch in filtered.chunks(BATCH) {
        let words =
            Vec::from_iter(batch.iter().map(|opcode| [opcode | 1 << 3 | 1 << 8, 16 | 4 << 8 | 2 << 16 | 4 << 21]));
        // As an offset, a bias, a reference, a slope of either width, a coordinate or a level, each word is in range.
        let operands = (0..512)
            .map(|_| (0.05 + random.below(700) as f32 / 1000.0).to_bits() & !0xffff | 0x2000 | random.below(0x1000));
        let case = case(Wave::Wave32, false, &words, texture, sampler([2; 3], 1, 1, 2), operands.collect());
        let job = case.load().unwrap();
        let [ours, hosts] = [job.interpret(1000), case.on_vulkan(&job).unwrap()]
            .map(|outcome| to_words(outcome.unwrap().region("lanes").unwrap()));
        for (index, words) in words.iter().enumerate() {
            let results = |words: &[u32]| {
                Vec::from_iter(
                    words.chunks(16).flat_map(|lane| &lane[4 * index..][..4]).map(|&bits| f32::from_bits(bits)),
                )
            };
            let differing =
                results(&ours).iter().zip(results(&hosts)).filter(|(a, b)| (*a - b).abs() > 0.06 || b.is_nan()).count();
            let text = disassemble(WAVES[0], Chip::Gfx1030, words).next().unwrap().1;
            assert!(differing <= 2, "`{text}` differs in {differing} values on {}", device());
        }
    }
}
