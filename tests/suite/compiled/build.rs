//! Compiles a batch of kernels for a guest and for the host, and writes a job and its expected output for each.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::expressions::edgy_bits;
use super::generate::Kernel;
use crate::harness::succeed;
use crate::random::Random;

#[derive(Clone, Copy)]
pub enum Guest {
    Gcn,
    Rdna2,
    Maxwell,
}

/// A seed's remainder by this picks its compiler options.
pub const VARIANTS: u64 = 10;
const CLANG_LEVELS: [&str; 5] = ["-O2", "-O1", "-O3", "-Os", "-O0"];
const PTXAS_LEVELS: [&str; VARIANTS as usize] = ["-O3", "-O3", "-O3", "-O2", "-O3", "-O1", "-O0", "-O3", "-O3", "-O1"];

impl Guest {
    pub fn name(self) -> &'static str {
        match self {
            Self::Gcn => "gcn",
            Self::Rdna2 => "rdna2",
            Self::Maxwell => "maxwell",
        }
    }

    /// Compiles `kernels.c` to `code`.
    fn compile(self, folder: &Path, variant: usize) {
        let mut clang = compiler("clang-19", folder);
        clang.args(["-x", "cl", "-cl-std=CL1.2", "-cl-no-stdinc", "-cl-fp32-correctly-rounded-divide-sqrt"]);
        clang.args([CLANG_LEVELS[variant % 5], "kernels.c"]);
        match self {
            Self::Gcn => {
                clang.args(["-target", "amdgcn-amd-amdhsa", "-mcpu=gfx700", "-nogpulib", "-o", "code"]);
                succeed(clang.arg(["-mcode-object-version=5", "-mcode-object-version=4"][variant / 5]));
            }
            Self::Rdna2 => {
                clang.args(["-target", "amdgcn-amd-amdhsa", "-mcpu=gfx1030", "-nogpulib", "-o", "code"]);
                succeed(clang.arg(["-mno-wavefrontsize64", "-mwavefrontsize64"][variant / 5]));
            }
            Self::Maxwell => {
                let chip = ["sm_53", "sm_50", "sm_52"][variant % 3];
                // A switch's table of values would be a global variable, which the loader does not link.
                clang.args(["-target", "nvptx64-nvidia-cuda", &format!("-march={chip}"), "-fno-jump-tables"]);
                succeed(clang.args(["-S", "-o", "kernels.ptx"]));
                let options = ["-arch", chip, PTXAS_LEVELS[variant], "--fmad=false", "kernels.ptx", "-o", "code"];
                succeed(Command::new("ptxas").args(options).current_dir(folder));
            }
        }
    }
}

fn compiler(program: &str, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.args(["-w", "-ffp-contract=off", "-fno-strict-aliasing", "-I"]).current_dir(folder);
    command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kernels/random"));
    command
}

/// 512 bytes: integers, and in a quarter of them floats of moderate size.
fn input() -> Vec<u8> {
    let random = Random::new(1);
    let number = || f64::from(random.word() as i32) / f64::from(1 << random.below(31));
    let word = |index: u32| match index % 8 {
        0 => number().to_bits(),
        1 => u64::from((number() as f32).to_bits()) << 32 | u64::from((number() as f32).to_bits()),
        2..=4 => edgy_bits(&random) << 32 | edgy_bits(&random) & 0xffff_ffff,
        _ => edgy_bits(&random),
    };
    (0..64).map(word).flat_map(u64::to_le_bytes).collect()
}

/// Writes `SEED.expected` and, last of all, `SEED.yaml` for each seed. They must all pick the same options.
pub fn build(guest: Guest, seeds: &[u64], folder: &Path) {
    let kernels: Vec<_> = seeds.iter().copied().map(Kernel::new).collect();
    let write = |name: &str, text: String| fs::write(folder.join(name), text).unwrap();
    let sources: String = kernels.iter().map(|kernel| &*kernel.source).collect();
    let run = |Kernel { seed, lanes, .. }: &Kernel| format!("run(k{seed}, {lanes}, \"{seed}.expected\")");
    let runs = Vec::from_iter(kernels.iter().map(run)).join(" | ");
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("in.bin"), input()).unwrap();
    write("kernels.c", format!("#include \"common.h\"\n{sources}"));
    write("main.c", format!("#include \"kernels.c\"\nint main(void) {{ return {runs}; }}\n"));
    succeed(compiler("cc", folder).args(["main.c", "-o", "host", "-lm"]));
    succeed(Command::new(folder.join("host")).current_dir(folder));
    fs::remove_file(folder.join("host")).unwrap();
    guest.compile(folder, (seeds[0] % VARIANTS) as usize);

    for Kernel { seed, lanes, fuses, has_calls, .. } in kernels {
        let stack = if has_calls { "stack: 4096\n" } else { "" };
        let (isa, float, bytes) = (guest.name(), if fuses { "float: strict\n" } else { "" }, 8 * lanes);
        let job = format!(
            "isa: {isa}\ncode: code\nentry: k{seed}\n{float}{stack}workgroup: [{lanes}, 1, 1]\ngroups: [1, 1, 1]\n\
             memory:\n  in: {{address: 0x1ffffff00, file: in.bin}}\n  out: {{address: 0x300000000, size: {bytes}}}\n\
             args: [{{ptr: in}}, {{ptr: out}}]\n"
        );
        write(&format!("{seed}.yaml"), job);
    }
}
