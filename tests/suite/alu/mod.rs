//! Runs every ALU opcode on Vulkan and on the interpreter, and compares the results.
//!
//! A shader holds a batch of instructions with random operand fields and modifiers. Each runs under a random EXEC, on
//! edge and random numbers. The wave size, the lowering and MODE change from batch to batch.
//! Stores are slow to compile, so exact results go into a checksum, and a batch whose checksum differs is split.
//! By default each opcode runs in one of its forms. `WAVELIFT_ALU_ROUNDS` runs them all that many times, and
//! `WAVELIFT_SEED` changes the first seed.

mod opcodes;
mod operands;

use std::collections::HashSet;
use std::fmt::Write;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;
use std::{env, fs};

use fastrand::Rng;
use opcodes::{Chip, Instance, Opcode};
use operands::{Kind, Tolerance};
use wavelift::{FloatMode, WaveLowering};

use wavelift::vulkan::Device;

use crate::carry::{Host, assemble_all, folder};
use crate::harness::{Case, WAVES, Wave, assemble, assemble_for, at_subgroup_sizes, to_bytes, to_words};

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
        let is_gcn = first.chip == Chip::Ps4Pro;
        let mode = [0x1c0, 0x3f0, any_mode, any_mode & !0x200][random.usize(..4)] & !(u32::from(is_gcn) << 23);
        let packed = first.sees_other_lanes() || random.u8(..3) == 0;
        Self {
            chip: first.chip,
            wave: if random.u8(..4) == 0 || is_gcn { Wave::Wave64 } else { Wave::Wave32 },
            lowering: match first.chip {
                _ if packed => WaveLowering::Packed,
                // Their buffer accesses drop low address bits, which may hide that lanes keep apart.
                Chip::Gfx1013 | Chip::Ps4Pro => WaveLowering::Auto,
                _ => WaveLowering::LaneLocal,
            },
            float,
            // Fast floats round as the host does.
            mode: if float == FloatMode::Fast { mode & !0xf } else { mode },
            late_mode: random.u8(..6) == 0,
        }
    }

    /// s[0:3] and s[4:7] describe the input and the output, s8 is MODE and s9 the workgroup.
    fn listing(self, instances: &[Instance]) -> String {
        let [bits, vcc, exec, launched, active, incoming] = match self.wave {
            Wave::Wave32 => ["b32", "vcc_lo", "exec_lo", "s60", "s62", "s64"],
            Wave::Wave64 => ["b64", "vcc", "exec", "s[60:61]", "s[62:63]", "s[64:65]"],
        };
        let (stride, integers) = (4 * operands::WORDS, Kind::Integer.first_register());
        let add = |register: &str| match self.chip {
            Chip::Ps4Pro => format!("v_add_i32 {register}, vcc"),
            _ => format!("v_add_nc_u32 {register}"),
        };
        let (add_to_lane, add_to_sum) = (add("v0"), add("v4"));
        let mut text = format!(
            "s_mov_b64 s[40:41], s[8:9]\n s_mul_i32 s42, s41, {LANES}\n {add_to_lane}, s42, v0
             s_mov_b32 s42, {stride}\n v_mul_lo_u32 v1, s42, v0
             s_mov_b32 s42, ({BATCH}+1)*{RECORD}\n v_mul_lo_u32 v2, s42, v0
             s_mul_i32 s42, s41, {stride}\n"
        );
        for word in (0..operands::WORDS).step_by(4) {
            let (range, offset) = (format!("[{0}:{0}+3]", operands::FIRST + word), 4 * word);
            writeln!(text, "buffer_load_dwordx4 v{range}, v1, s[0:3], 0 offen offset:{offset}").unwrap();
            writeln!(text, "s_add_i32 s43, s42, {offset}\n s_buffer_load_dwordx4 s{range}, s[0:3], s43").unwrap();
        }
        writeln!(
            text,
            "s_mov_{bits} {launched}, {exec}\n s_and_b32 m0, s[{integers}+7], 0x10001
             v_and_b32 v3, 3, v[{integers}+6]\n v_cmp_ne_u32 {active}, v3, 2
             v_cmp_lt_u32 {incoming}, v[{integers}+6], v[{integers}+7]"
        )
        .unwrap();
        text += "v_mov_b32 v4, 0\n";
        if self.late_mode {
            text += "s_setreg_b32 hwreg(HW_REG_MODE), s40\n";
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
                writeln!(text, "s_cselect_b32 s42, 1, 0\n v_mov_b32 v[{RESULT}+3], s42").unwrap();
            }
            if !opcode.is(&["mqsad_u32"]) {
                writeln!(text, "v_cndmask_b32 v[{RESULT}+2], 0, 1, {vcc}").unwrap();
            }
            let stored = match opcode.result() {
                _ if instances.len() == 1 => 4,
                _ if !self.may_differ(opcode) => 0,
                Kind::Double => 2,
                _ => 1,
            };
            for word in 0..4 {
                let (register, offset) = (format!("v[{RESULT}+{word}]"), RECORD * index + 4 * word);
                text += &if word < stored {
                    format!("buffer_store_dword {register}, v2, s[4:7], 0 offen offset:{offset}\n")
                } else {
                    format!("v_alignbit_b32 v4, v4, v4, 7\n {add_to_sum}, v4, {register}\n")
                };
            }
        }
        text + &format!("buffer_store_dword v4, v2, s[4:7], 0 offen offset:{RECORD}*{BATCH}\n s_endpgm")
    }

    /// Whether the result need not have the interpreter's bits.
    fn may_differ(self, opcode: &Opcode) -> bool {
        opcode.is_approximate() || self.float != FloatMode::Strict && opcode.result() != Kind::Integer
    }

    fn tolerance(self, opcode: &Opcode) -> Tolerance {
        let (fast, hosted) = (self.float == FloatMode::Fast, self.float != FloatMode::Strict);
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
        let absolute = loose.iter().find(|(parts, _)| hosted && opcode.is(parts)).map_or(0.0, |&(_, error)| error);
        Tolerance { any_nan: hosted, fast, places, absolute }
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

fn assemble_gcn(listing: &str) -> Vec<u32> {
    assemble_for("gfx700", Wave::Wave64, listing)
}

/// Runs instructions on both back ends, and describes the first difference of each that has one.
fn differences(host: &Host, setting: Setting, instances: &[Instance], input: &[u32]) -> Vec<String> {
    let code = match host {
        Host::Validated if setting.chip == Chip::Ps4Pro => assemble_gcn(&setting.listing(instances)),
        Host::Validated => assemble(setting.wave, &setting.listing(instances)),
        Host::Bare(_) => to_words(&fs::read(path_of(&setting.listing(instances))).unwrap()),
    };
    let options = move |options: wavelift::Options| options.float(setting.float).waves(setting.lowering);
    let case = Case::words(setting.wave, &code);
    let case = if setting.chip == Chip::Ps4Pro { case.gcn() } else { case }
        .workgroup([LANES, 1, 1])
        .groups([GROUPS, 1, 1])
        .key("chip", format!("{:?}", setting.chip).to_lowercase())
        .key("mode", if setting.late_mode { 0 } else { setting.mode })
        .buffer("in", input.iter().copied())
        .buffer("out", vec![0; (LANES * GROUPS) as usize * (BATCH + 1) * RECORD / 4])
        .user_data([setting.mode])
        .options(options);
    let job = case.load().unwrap();
    let on_vulkan = match host {
        Host::Validated => case.on_vulkan(&job).unwrap(),
        Host::Bare(device) => job.run(device, &options(job.options())),
    };
    let [expected, found] = [job.interpret(1 << 20), on_vulkan].map(|outcome| {
        let outcome =
            outcome.unwrap_or_else(|error| panic!("{error} ({setting:x?}) in\n{}", setting.listing(instances)));
        outcome.region("out").unwrap().as_chunks().0.iter().copied().map(u128::from_le_bytes).collect::<Vec<_>>()
    });
    let column = |index| expected.iter().copied().zip(found.iter().copied()).skip(index).step_by(BATCH + 1);

    let describe = |(index, Instance { opcode, text, .. }): (usize, &Instance)| {
        let kind = if setting.may_differ(opcode) { opcode.result() } else { Kind::Integer };
        let agree = |a: u128, b: u128| a >> 64 == b >> 64 && kind.agree(a as u64, b as u64, setting.tolerance(opcode));
        let (lane, (expected, found)) = column(index).enumerate().find(|&(_, (a, b))| !agree(a, b))?;
        let sources = sources(text, input, lane);
        Some(format!(
            "`{text}` of {sources:08x?} in lane {lane} gives {found:032x}, not {expected:032x} ({setting:x?})"
        ))
    };
    let mut described: Vec<_> = instances.iter().enumerate().filter_map(describe).collect();
    if column(BATCH).any(|(expected, found)| expected != found) {
        described = quarters(instances).flat_map(|part| differences(host, setting, part, input)).collect();
        assert!(!described.is_empty(), "only the whole batch differs ({setting:x?}):\n{}", setting.listing(instances));
    }
    described
}

/// Instructions that run as one shader.
struct Batch {
    seed: u64,
    setting: Setting,
    instances: Vec<Instance>,
    input: Vec<u32>,
}

/// The parts that a batch is split into.
fn quarters(instances: &[Instance]) -> impl Iterator<Item = &[Instance]> {
    instances.chunks(instances.len().div_ceil(4))
}

/// Whether (1 + 2^-23)^2 - (1 + 2^-22) leaves anything.
pub fn host_fuses() -> bool {
    let text = "buffer_load_dword v1, off, s[0:3], 0\n v_fma_f32 v1, v1, v1, 0xbf800002
                buffer_store_dword v1, off, s[0:3], 0\n s_endpgm";
    let case = Case::assembly(Wave::Wave32, text).workgroup([1, 1, 1]).buffer("x", [0x3f80_0001]);
    case.on_vulkan(&case.load().unwrap()).unwrap().unwrap().region("x") != Some(&[0; 4])
}

fn number_from(variable: &str) -> Option<u64> {
    env::var(variable).ok().map(|text| text.parse().expect(variable))
}

#[derive(Clone, Copy)]
enum Sweep {
    Integers,
    StrictFloats,
    GuestFloats { host_fuses: bool },
    FastFloats { host_fuses: bool },
}

impl Sweep {
    fn takes(self, opcode: &Opcode) -> bool {
        match self {
            Sweep::Integers => !opcode.uses_floats(),
            Sweep::StrictFloats | Sweep::GuestFloats { host_fuses: true } => opcode.uses_floats(),
            // Outside a division, the sum in v_div_fmas may overflow before it is scaled.
            Sweep::FastFloats { host_fuses: true } => opcode.uses_floats() && !opcode.is(&["div_fmas"]),
            Sweep::GuestFloats { host_fuses: false } | Sweep::FastFloats { host_fuses: false } => {
                opcode.uses_floats() && !opcode.is(&["fma", "dot2", "norm"])
            }
        }
    }

    fn batches(self, wanted: impl Fn(&Opcode) -> bool) -> Vec<Batch> {
        let float = match self {
            Sweep::StrictFloats => FloatMode::Strict,
            Sweep::GuestFloats { .. } => FloatMode::Guest,
            _ => FloatMode::Fast,
        };
        let mut opcodes: Vec<_> = opcodes::all().into_iter().filter(|opcode| self.takes(opcode)).collect();
        assert!(opcodes.len() > 500, "the decoder knows only {} of these forms", opcodes.len());
        opcodes.retain(wanted);
        let (first_seed, rounds) = (number_from("WAVELIFT_SEED").unwrap_or(0), number_from("WAVELIFT_ALU_ROUNDS"));
        let (mut batches, fast) = (Vec::new(), float == FloatMode::Fast);
        for seed in first_seed..first_seed + rounds.unwrap_or(1) {
            let (random, mut seen) = (&mut Rng::with_seed(seed), HashSet::new());
            let family = |opcode: &Opcode| (opcode.chip, opcode.sees_other_lanes());
            let mut order: Vec<_> = opcodes.iter().collect();
            random.shuffle(&mut order);
            order.retain(|opcode| rounds.is_some() || seen.insert(opcode.name()));
            order.sort_by_key(|opcode| family(opcode));
            for mut alike in order.chunk_by(|a, b| family(a) == family(b)) {
                while let Some(first) = alike.first() {
                    let setting = Setting::random(random, first, float);
                    // A driver's time grows faster than a shader, and packing makes several copies of each instruction.
                    let size =
                        if setting.lowering == WaveLowering::Packed && first.uses_floats() { BATCH / 4 } else { BATCH };
                    let instance = |opcode: &&Opcode| {
                        opcode.instance(random, setting.wave, float != FloatMode::Strict).expect(&opcode.mnemonic)
                    };
                    let instances = alike.split_off(..size.min(alike.len())).unwrap().iter().map(instance).collect();
                    let mut input = Vec::new();
                    (0..LANES * GROUPS).for_each(|_| operands::fill(random, fast, &mut input));
                    batches.push(Batch { seed, setting, instances, input });
                }
            }
        }
        batches
    }
}

fn assert_agree(host: &Host, batches: &[Batch]) {
    let mut found = Vec::new();
    for Batch { seed, setting, instances, input } in batches {
        found.extend(differences(host, *setting, instances, input).iter().map(|text| format!("seed {seed}: {text}")));
    }
    let count: usize = batches.iter().map(|batch| batch.instances.len()).sum();
    assert!(found.is_empty(), "{} of {count} instructions differ:\n{}", found.len(), found.join("\n"));
    assert!(count > 0, "no instruction ran");
    println!("{count} instructions agree");
}

#[test]
fn integer_opcodes_match_the_interpreter() {
    require!(Llvm, Vulkan);
    assert_agree(&Host::Validated, &Sweep::Integers.batches(|_| true));
}

#[test]
fn strict_float_opcodes_match_the_interpreter() {
    require!(Llvm, Vulkan);
    assert_agree(&Host::Validated, &Sweep::StrictFloats.batches(|_| true));
}

#[test]
fn default_float_opcodes_match_the_interpreter() {
    require!(Llvm, Vulkan);
    assert_agree(&Host::Validated, &Sweep::GuestFloats { host_fuses: host_fuses() }.batches(|_| true));
}

#[test]
fn fast_float_opcodes_match_the_interpreter() {
    require!(Llvm, Vulkan);
    assert_agree(&Host::Validated, &Sweep::FastFloats { host_fuses: host_fuses() }.batches(|_| true));
}

/// The subgroup's size matters to the opcodes that see other lanes. `LP_NATIVE_VECTOR_WIDTH` runs all of them so.
#[test]
fn a_sample_matches_with_subgroups_of_4_and_16() {
    require!(Llvm, Vulkan);
    at_subgroup_sizes(&[4, 16], || {
        let wanted =
            |opcode: &Opcode| opcode.is(&["lane", "mbcnt", "v_mov_b32_dpp", "v_add_nc_u32_dpp", "cmpx_lt_u", "_co_"]);
        assert_agree(&Host::Validated, &Sweep::Integers.batches(wanted));
    });
}

/// The sweeps of a folder, which are for a GPU.
const CARRIED: [Sweep; 4] = [
    Sweep::Integers,
    Sweep::StrictFloats,
    Sweep::GuestFloats { host_fuses: true },
    Sweep::FastFloats { host_fuses: true },
];

/// Assembles every batch into `WAVELIFT_FOLDER`, with all the parts that it may be split into.
#[test]
#[ignore = "a tool"]
fn write_folder() {
    let batches: Vec<_> = CARRIED.iter().flat_map(|sweep| sweep.batches(|_| true)).collect();
    for (wave, is_gcn) in WAVES.map(|wave| (wave, false)).into_iter().chain([(Wave::Wave64, true)]) {
        let mut listings = Vec::new();
        for batch in batches.iter().filter(|it| (it.setting.wave, it.setting.chip == Chip::Ps4Pro) == (wave, is_gcn)) {
            let mut pending = vec![&batch.instances[..]];
            while let Some(instances) = pending.pop() {
                listings.push(batch.setting.listing(instances));
                pending.extend(quarters(instances).filter(|_| instances.len() > 1));
            }
        }
        let codes =
            if is_gcn { listings.iter().map(|it| assemble_gcn(it)).collect() } else { assemble_all(wave, &listings) };
        for (listing, code) in listings.iter().zip(codes) {
            fs::write(path_of(listing), to_bytes(code)).unwrap();
        }
    }
}

/// Runs what `write_folder` assembled under the same settings. It needs only this binary and a device.
#[test]
#[ignore = "a tool"]
fn run_folder() {
    let host = Host::Bare(Device::builder().open().unwrap().into());
    assert_agree(&host, &Vec::from_iter(CARRIED.iter().flat_map(|sweep| sweep.batches(|_| true))));
}

fn path_of(listing: &str) -> PathBuf {
    folder().join(format!("{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(listing)))
}
