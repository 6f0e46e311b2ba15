//! `Options::debug_info`.

use std::collections::BTreeSet;

use rspirv::dr::{Instruction, load_words};
use rspirv::spirv::Op;
use wavelift::job::Job;
use wavelift::{HostProfile, Options, Shader, WaveLowering};

use crate::harness::{Case, Wave, validate};

fn translate(job: &Job, options: Options) -> Shader {
    let shader = job.translate(&HostProfile::default(), &options).unwrap();
    validate(&shader, &HostProfile::default());
    shader
}

fn source(shader: &Shader) -> String {
    let parts = load_words(shader.spirv()).unwrap().debug_string_source;
    let parts = parts.iter().filter(|part| part.class.opcode != Op::String);
    parts.map(|part| part.operands.last().unwrap().unwrap_literal_string()).collect()
}

/// Each instruction of the module's functions, with the source line that is in force there.
fn annotated(shader: &Shader) -> Vec<(Op, Option<String>)> {
    let (source, mut all) = (source(shader), Vec::new());
    let lines = Vec::from_iter(source.lines());
    for block in load_words(shader.spirv()).unwrap().functions.into_iter().flat_map(|function| function.blocks) {
        let mut line = None;
        for Instruction { class, operands, .. } in block.instructions {
            match class.opcode {
                Op::Line => line = Some(lines[operands[1].unwrap_literal_bit32() as usize - 1].to_owned()),
                Op::NoLine => line = None,
                op => all.push((op, line.clone())),
            }
        }
    }
    all
}

/// The source lines of the instructions that have this opcode.
fn lines_of(shader: &Shader, op: Op) -> Vec<String> {
    let lines = annotated(shader).into_iter().filter(|found| found.0 == op).map(|found| found.1.unwrap_or_default());
    Vec::from_iter(BTreeSet::from_iter(lines))
}

const LOOP: &str = "
    v_lshlrev_b32 v1, 2, v0
1:  v_bfrev_b32 v0, v0
    v_bcnt_u32_b32 v0, v0, v1
    s_sub_u32 s4, s4, 1
    s_cbranch_scc0 1b
    buffer_store_dword v0, v1, s[0:3], 0 offen
    s_endpgm";

#[test]
fn each_operation_names_its_guest_instruction_and_nothing_else_changes() {
    require!(Llvm, SpirvTools);
    let case = Case::assembly(Wave::Wave64, LOOP).buffer("out", [0; 64]).user_data([0]);
    let job = case.load().unwrap();
    for waves in [WaveLowering::LaneLocal, WaveLowering::Packed] {
        let [plain, shader] = [false, true].map(|on| translate(&job, job.options().waves(waves).debug_info(on)));
        assert_eq!(lines_of(&shader, Op::BitReverse), ["+0x0004  v_bfrev_b32_e32 v0, v0"]);
        assert_eq!(lines_of(&shader, Op::BitCount), ["+0x0008  v_bcnt_u32_b32 v0, v0, v1"]);
        assert_eq!(lines_of(&shader, Op::Store), ["+0x0018  buffer_store_dword v0, v1, s[0:3], 0 offen"]);
        assert!(
            lines_of(&shader, Op::BranchConditional).iter().any(|line| line.starts_with("+0x0014  s_cbranch_scc0"))
        );
        assert_eq!(source(&shader).lines().count(), 7);

        let operations = |shader| Vec::from_iter(annotated(shader).into_iter().map(|found| found.0));
        assert_eq!(operations(&plain), operations(&shader));
        assert!(source(&plain).is_empty() && annotated(&plain).iter().all(|found| found.1.is_none()));
    }
    let results = (0..64).map(|lane: u32| lane.count_ones() + 4 * lane);
    case.expect("out", results).options(|options| options.debug_info(true)).check_vulkan();
}

#[test]
fn lines_outlast_turning_branches_into_masks() {
    require!(SpirvTools);
    let job = crate::macros::example::job(crate::macros::example::launch(60).unwrap()).unwrap();
    let shader = translate(&job, job.options().waves(WaveLowering::Packed).debug_info(true));
    let lines = BTreeSet::from_iter(annotated(&shader).into_iter().filter_map(|found| found.1));
    assert!(lines_of(&shader, Op::ISub).contains(&"+0x000c  sub r2, r3, r1".into()));
    assert!(lines.contains("+0x0004  max r3, r1, r2") && lines.contains("+0x0014  put r0, r1"), "{lines:?}");
}

#[test]
fn any_text_of_any_length_stays_source_text() {
    require!(SpirvTools);
    let job = super::awkward_job();
    assert_eq!(source(&translate(&job, job.options().debug_info(true))), "+0x0000  a\"]; b -> c \\N &lt; é  z\n");

    // s_mov_b32 s0, s0; s_endpgm
    let job = Case::words(Wave::Wave32, &[vec![0xbe80_0300; 12_000], vec![0xbf81_0000]].concat()).load().unwrap();
    let source = source(&translate(&job, job.options().debug_info(true)));
    assert!(source.len() > 1 << 18 && source.lines().nth(12_000) == Some("+0xbb80  s_endpgm"));
}
