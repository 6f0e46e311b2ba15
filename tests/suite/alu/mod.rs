//! Runs every ALU opcode, in every form, on Vulkan and on the interpreter, and compares the results.
//!
//! A shader holds a batch of instructions with random operand fields and modifiers. Each runs under a random EXEC, on
//! edge and random numbers, and its results are stored. The wave size, the lowering and MODE change from batch to batch.
//! `WAVELIFT_ALU_ROUNDS` repeats the whole sweep, and `WAVELIFT_SEED` changes the first seed.

mod opcodes;
mod operands;

use std::fmt::Write;

use fastrand::Rng;
use opcodes::{Instance, Opcode};
use operands::{Kind, Tolerance};
use wavelift::rdna2::Chip;
use wavelift::{FloatMode, WaveLowering};

use crate::harness::{Case, Wave};

/// The SGPR and the VGPR that instructions write, and the SGPR that holds masks in the long forms.
const RESULT: u32 = 48;
const MASK: u32 = 106;

const BATCH: usize = 32;
/// Lanes in a workgroup, workgroups, and the bytes that a lane stores for one instruction.
const LANES: u32 = 64;
const GROUPS: u32 = 4;
const RECORD: usize = 16;

#[derive(Clone, Copy, Debug)]
struct Setting {
    chip: Chip,
    wave: Wave,
    lowering: WaveLowering,
    float: FloatMode,
    mode: u32,
    /// Whether the shader sets MODE from user data, so that translation cannot know it.
    late_mode: bool,
}

impl Setting {
    fn random(random: &mut Rng, first: &Opcode, float: FloatMode) -> Self {
        let any_mode = random.u32(..0x400) | u32::from(random.u8(..4) == 0) << 23;
        let mode = [0x1c0, 0x3f0, any_mode, any_mode & !0x200][random.usize(..4)];
        let packed = first.sees_other_lanes() || random.u8(..3) == 0;
        Self {
            chip: first.chip,
            wave: if random.u8(..3) == 0 { Wave::Wave64 } else { Wave::Wave32 },
            lowering: if packed { WaveLowering::Packed } else { WaveLowering::LaneLocal },
            float,
            // Fast floats round as the host does.
            mode: if float == FloatMode::Fast { mode & !0xf } else { mode },
            late_mode: random.u8(..6) == 0,
        }
    }

    /// s[0:1] and s[2:3] point to the input and the output, s4 is MODE and s5 the workgroup.
    fn listing(self, instances: &[Instance]) -> String {
        let [bits, vcc, exec, launched, active, incoming] = match self.wave {
            Wave::Wave32 => ["b32", "vcc_lo", "exec_lo", "s60", "s62", "s64"],
            Wave::Wave64 => ["b64", "vcc", "exec", "s[60:61]", "s[62:63]", "s[64:65]"],
        };
        let (stride, integers) = (4 * operands::WORDS, Kind::Integer.first_register());
        let mut text = format!(
            "s_mul_i32 s6, s5, {LANES}\n v_add_nc_u32 v0, s6, v0\n v_mul_lo_u32 v1, {stride}, v0\n v_mul_lo_u32 v2, {BATCH}*{RECORD}, v0
             s_mul_i32 s6, s5, {stride}\n"
        );
        for word in (0..operands::WORDS).step_by(4) {
            let (range, offset) = (format!("[{0}:{0}+3]", operands::FIRST + word), 4 * word);
            writeln!(text, "global_load_dwordx4 v{range}, v1, s[0:1] offset:{offset}").unwrap();
            writeln!(text, "s_load_dwordx4 s{range}, s[0:1], s6 offset:{offset}").unwrap();
        }
        writeln!(
            text,
            "s_mov_{bits} {launched}, {exec}\n s_and_b32 m0, s[{integers}+7], 0x10001
             v_and_b32 v3, 3, v[{integers}+6]\n v_cmp_ne_u32 {active}, v3, 2
             v_cmp_lt_u32 {incoming}, v[{integers}+6], v[{integers}+7]"
        )
        .unwrap();
        if self.late_mode {
            text += "s_setreg_b32 hwreg(HW_REG_MODE), s4\n";
        }
        for (index, Instance { opcode, words, text: assembly }) in instances.iter().enumerate() {
            let old = opcode.result().first_register();
            for word in 0..4 {
                writeln!(text, "v_mov_b32 v[{RESULT}+{word}], v[{old}+{word}]").unwrap();
            }
            let words = words.iter().map(|word| format!("{word:#x}")).collect::<Vec<_>>().join(", ");
            let mask = if opcode.is(&["cmpx", "exec"]) { exec } else { vcc };
            writeln!(
                text,
                "s_mov_b64 s[{RESULT}:{RESULT}+1], s[{integers}:{integers}+1]\n s_mov_{bits} {vcc}, {incoming}
                 s_mov_{bits} {exec}, {active}\n s_bitcmp1_b32 s[{integers}+6], 0
                 .long {words} // {assembly}
                 s_mov_{bits} {vcc}, {mask}\n s_mov_{bits} {exec}, {launched}"
            )
            .unwrap();
            if assembly.starts_with("s_") || opcode.is(&["v_read"]) {
                writeln!(text, "v_mov_b32 v{RESULT}, s{RESULT}\n v_mov_b32 v[{RESULT}+1], s[{RESULT}+1]").unwrap();
                writeln!(text, "s_cselect_b32 s6, 1, 0\n v_mov_b32 v[{RESULT}+3], s6").unwrap();
            }
            if !opcode.is(&["mqsad_u32"]) {
                writeln!(text, "v_cndmask_b32 v[{RESULT}+2], 0, 1, {vcc}").unwrap();
            }
            writeln!(text, "global_store_dwordx4 v2, v[{RESULT}:{RESULT}+3], s[2:3] offset:{index}*{RECORD}").unwrap();
        }
        text + "s_endpgm\n"
    }

    fn tolerance(self, opcode: &Opcode) -> Tolerance {
        let fast = self.float == FloatMode::Fast;
        let places = match opcode.result() {
            // Fast f16 sums round to f32 first.
            Kind::Half => u64::from(opcode.is_approximate() || fast && opcode.is(&["fma"])),
            // Vulkan allows exp2 an error of 3 + 2|x| places.
            _ if opcode.is(&["v_exp"]) => 260,
            Kind::Single if opcode.is_approximate() => 4,
            Kind::Double if opcode.is_approximate() => 1 << 29,
            _ => 0,
        };
        // Vulkan's absolute errors, times the largest omod.
        let loose = [(&["v_sin", "v_cos"][..], 2e-3), (&["v_log"], 2e-6)];
        let absolute = loose.iter().find(|(parts, _)| fast && opcode.is(parts)).map_or(0.0, |&(_, error)| error);
        Tolerance { fast, places, absolute }
    }
}

/// What the registers that an instruction names as its sources held in `lane`.
fn sources<'a>(assembly: &str, input: &'a [u32], lane: usize) -> Vec<&'a [u32]> {
    let held = |operand: &str| {
        let name = operand.trim_start_matches(['-', '|']).trim_start_matches("sext(");
        let digits =
            name.strip_prefix(['v', 's'])?.split(|c: char| !c.is_ascii_digit()).find(|part| !part.is_empty())?;
        let row = if name.starts_with('s') { lane / LANES as usize } else { lane };
        let words = input.chunks(operands::WORDS as usize).nth(row)?;
        let first = digits.parse::<usize>().ok()?.checked_sub(operands::FIRST as usize)?;
        words.get(first..=first + usize::from(name[1..].starts_with('[')))
    };
    assembly.split(", ").skip(1).filter_map(held).collect()
}

/// Runs one batch, and describes the first difference of each instruction that has one.
fn run_batch(seed: u64, opcodes: &[&Opcode], float: FloatMode) -> Vec<String> {
    let random = &mut Rng::with_seed(seed);
    let (setting, fast) = (Setting::random(random, opcodes[0], float), float == FloatMode::Fast);
    let instance = |opcode: &&Opcode| opcode.instance(random, setting.wave, fast).expect(&opcode.mnemonic);
    let instances: Vec<_> = opcodes.iter().map(instance).collect();
    let mut input = Vec::new();
    (0..LANES * GROUPS).for_each(|_| operands::fill(random, fast, &mut input));

    let case = Case::assembly(setting.wave, setting.listing(&instances))
        .workgroup([LANES, 1, 1])
        .groups([GROUPS, 1, 1])
        .key("chip", if setting.chip == Chip::Gfx1013 { "gfx1013" } else { "gfx1030" })
        .key("mode", if setting.late_mode { 0 } else { setting.mode })
        .pointer("in", input.iter().copied())
        .pointer("out", vec![0xcdcd_cdcd; (LANES * GROUPS) as usize * BATCH * RECORD / 4])
        .user_data([setting.mode])
        .options(move |options| options.float(float).waves(setting.lowering));
    let (job, listing) = (case.load().unwrap(), || setting.listing(&instances));
    let outcomes = [job.interpret(1 << 20), case.on_vulkan(&job).unwrap()]
        .map(|outcome| outcome.unwrap_or_else(|error| panic!("{error} ({setting:x?}) in\n{}", listing())));
    let [expected, found] = outcomes.each_ref().map(|outcome| outcome.region("out").unwrap());

    let mut differences = Vec::new();
    for (index, instance) in instances.iter().enumerate() {
        let records = |bytes: &[u8]| -> Vec<_> {
            bytes.as_chunks().0[index..].iter().step_by(BATCH).map(|&record| u128::from_le_bytes(record)).collect()
        };
        let (kind, tolerance) = (instance.opcode.result(), setting.tolerance(&instance.opcode));
        let agree = |a: u128, b: u128| a >> 64 == b >> 64 && kind.agree(a as u64, b as u64, tolerance);
        let pairs = records(expected).into_iter().zip(records(found));
        if let Some((lane, (expected, found))) = pairs.enumerate().find(|&(_, (a, b))| !agree(a, b)) {
            let (text, sources) = (&instance.text, sources(&instance.text, &input, lane));
            differences.push(format!(
                "`{text}` of {sources:08x?} in lane {lane} gives {found:032x}, not {expected:032x} ({setting:x?})"
            ));
        }
    }
    differences
}

fn number_from(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().expect(variable))
}

fn sweep(float: FloatMode, chosen: fn(&Opcode) -> bool) {
    require!(Llvm, Vulkan);
    let opcodes: Vec<_> = opcodes::all().into_iter().filter(chosen).collect();
    assert!(opcodes.len() > 500, "the decoder knows only {} of these opcodes", opcodes.len());
    let (first_seed, mut differences) = (number_from("WAVELIFT_SEED", 0), Vec::new());
    for seed in first_seed..first_seed + number_from("WAVELIFT_ALU_ROUNDS", 1) {
        let random = &mut Rng::with_seed(seed);
        let family = |opcode: &Opcode| (opcode.chip == Chip::Gfx1013, opcode.sees_other_lanes());
        let mut order: Vec<_> = opcodes.iter().collect();
        random.shuffle(&mut order);
        order.sort_by_key(|opcode| family(opcode));
        for batch in order.chunk_by(|a, b| family(a) == family(b)).flat_map(|alike| alike.chunks(BATCH)) {
            differences
                .extend(run_batch(random.u64(..), batch, float).iter().map(|text| format!("seed {seed}: {text}")));
        }
    }
    assert!(differences.is_empty(), "{} instructions differ:\n{}", differences.len(), differences.join("\n"));
}

#[test]
fn integer_opcodes_match_the_interpreter() {
    sweep(FloatMode::Fast, |opcode| !opcode.uses_floats());
}

#[test]
fn strict_float_opcodes_match_the_interpreter() {
    sweep(FloatMode::Strict, Opcode::uses_floats);
}

#[test]
fn fast_float_opcodes_match_the_interpreter() {
    sweep(FloatMode::Fast, Opcode::uses_floats);
}
