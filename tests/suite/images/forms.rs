//! Every image opcode, with seeded fields and descriptors: each gives a valid module or a refusal, and runs alike on both
//! back ends.

use wavelift::job::Error;
use wavelift::rdna2::{Chip, disassemble};
use wavelift::{BindingKind, Cause, HostProfile};

use super::*;
use crate::harness::{WAVES, Wave, at_subgroup_sizes, descriptor, device, to_words};
use crate::random::Random;

/// The instructions that one program holds.
const BATCH: usize = 4;

/// The first word of each opcode that has a meaning.
fn opcodes() -> Vec<u32> {
    let first_words = (0..0x100).map(|op| 0xf000_0000 | (op & 0x7f) << 18 | op >> 7);
    first_words.filter(|&word| mnemonic(word).starts_with("image_") && !mnemonic(word).contains("bvh")).collect()
}

fn mnemonic(opcode: u32) -> String {
    let text = disassemble(WAVES[0], Chip::Gfx1030, &[opcode | 0x100, 0]).next().unwrap().1;
    text.split(' ').next().unwrap().into()
}

/// `v[16:31]` holds the lane's operands, and `v[4:7]` is stored over them after each instruction. The descriptors are
/// picked by the group's id, or lie at a fixed offset and are bound.
fn program(instructions: &[[u32; 2]], is_picked: bool) -> String {
    let offset = if is_picked { "s6" } else { "null" };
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
    let texels = (0..texture.word_count()).map(|word| (((word % 64 + word / 64) % 32) as f32 / 32.0 + 0.25).to_bits());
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

/// The first word of each opcode that samples, gathers or gives a level of detail, in the order of [`bias`].
fn filtering_opcodes() -> Vec<u32> {
    let filters = |&opcode: &u32| ["sample", "gather4", "get_lod"].iter().any(|part| mnemonic(opcode).contains(part));
    let mut opcodes = Vec::from_iter(opcodes().into_iter().filter(filters));
    opcodes.sort_by_key(|&opcode| bias(opcode));
    opcodes
}

/// The sampler's bias, in 256ths of a level, with which the operands' gradients pick a level inside the image.
fn bias(opcode: u32) -> i32 {
    match mnemonic(opcode) {
        name if name.ends_with("_g16") => -640,
        name if name.split('_').any(|part| part == "d" || part == "cd") => -384,
        _ => 0,
    }
}

#[test]
fn every_sample_and_gather_of_a_bound_image_runs_alike_on_both_back_ends() {
    require!(Llvm, Vulkan);
    let opcodes = filtering_opcodes();
    assert_eq!(opcodes.len(), 83);
    compare(&opcodes, false);
}

/// Lavapipe takes seconds to compile each of these, so it checks every thirteenth unless `WAVELIFT_ALL_FORMS` is set.
#[test]
fn samples_and_gathers_of_a_picked_image_run_alike_on_both_back_ends() {
    require!(Llvm, Vulkan);
    let step = if std::env::var_os("WAVELIFT_ALL_FORMS").is_some() { 1 } else { 13 };
    at_subgroup_sizes(&[16], || compare(&Vec::from_iter(filtering_opcodes().into_iter().step_by(step)), true));
}

/// Neighbouring texels differ by 1/32, and the sampler mirrors, so a wrong offset, level or position shows in most lanes.
/// The tolerances allow a host's level of detail to be 0.08 off. A comparison or a gather can jump, so one lane may differ.
fn compare(opcodes: &[u32], is_picked: bool) {
    let (random, mut failures) = (Random::new(7), Vec::new());
    let texture = Texture { levels: 3, ..Texture::new(PLANE, R32_FLOAT, [8, 8, 1]) };
    for batch in opcodes.chunk_by(|&a, &b| bias(a) == bias(b)).flat_map(|alike| alike.chunks(BATCH)) {
        let words =
            Vec::from_iter(batch.iter().map(|opcode| [opcode | 1 << 3 | 1 << 8, 16 | 4 << 8 | 2 << 16 | 4 << 21]));
        // As an offset, a bias, a reference, a slope of either width, a coordinate or a level, each word is in range.
        let operands = (0..512)
            .map(|_| (0.05 + random.below(700) as f32 / 1000.0).to_bits() & !0xffff | 0x2000 | random.below(0x1000));
        let mut sampler = sampler([1; 3], 1, 1, 2);
        sampler[2] |= bias(batch[0]) as u32 & 0x3fff;
        let case = case(Wave::Wave32, is_picked, &words, texture, sampler, operands.collect());
        let job = case.load().unwrap();
        let outcomes = [job.interpret(1000), case.on_vulkan(&job).unwrap()].map(Result::unwrap);
        let bindings = &outcomes[1].shaders()[0].interface().bindings;
        assert_eq!(bindings.iter().any(|binding| binding.kind == BindingKind::DescriptorTable), is_picked);
        let [ours, hosts] = outcomes.map(|outcome| to_words(outcome.region("lanes").unwrap()));
        for (index, &opcode) in batch.iter().enumerate() {
            let [ours, hosts] =
                [&ours, &hosts].map(|all| Vec::from_iter(all.chunks(16).map(|lane| &lane[4 * index..][..4])));
            let text = mnemonic(opcode);
            let compares = text.split('_').any(|part| part == "c");
            let tolerance = if compares { 0.09 } else { 0.03 };
            let is_near = |(&a, &b): (&u32, &u32)| (f32::from_bits(a) - f32::from_bits(b)).abs() <= tolerance;
            let differing = ours.iter().zip(&hosts).filter(|(a, b)| !a.iter().zip(**b).all(is_near)).count();
            if ours.iter().all(|lane| lane == &ours[0]) {
                failures.push(format!("`{text}` gives all lanes one value, which proves little"));
            } else if differing > usize::from(compares || text.contains("gather")) {
                failures.push(format!("`{text}` differs in {differing} lanes"));
            }
        }
    }
    assert!(failures.is_empty(), "on {}:\n{}", device(), failures.join("\n"));
}
