//! The outside programs that tests use.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, thread};

use rspirv::binary::Disassemble;
use rspirv::spirv::{Capability, Op};
use wavelift::{HostProfile, Shader};

use super::{Wave, gpu, to_bytes, to_words};

/// Something that a host may lack.
#[derive(Clone, Copy)]
pub enum Need {
    /// LLVM 19's assembler, compiler and linker.
    Llvm,
    /// CUDA 12's `ptxas` and `nvdisasm`.
    Cuda,
    /// `spirv-val`.
    SpirvTools,
    /// `spirv-cross`.
    SpirvCross,
    /// A Vulkan device, the validation layer and `spirv-val`.
    Vulkan,
    /// glslang, and `tools/aco-compile.c` with Mesa's AMD driver.
    Aco,
    /// `tools/nouveau-compile.c`, with Mesa's nouveau driver.
    Nouveau,
    /// A `spirv-val` that knows the descriptor heap.
    Heap,
    /// The same as `Vulkan`, with ray queries.
    Rays,
}

impl Need {
    /// If not, the running test is listed as skipped.
    pub fn is_met(self) -> bool {
        static LLVM: LazyLock<Option<String>> =
            LazyLock::new(|| missing(&["llvm-mc-19", "llvm-objcopy-19", "clang-19", "ld.lld-19"]));
        static SPIRV_TOOLS: LazyLock<Option<String>> = LazyLock::new(|| missing(&["spirv-val"]));
        static CUDA: LazyLock<Option<String>> = LazyLock::new(|| missing(&["ptxas", "nvdisasm"]));
        static ACO: LazyLock<Option<String>> = LazyLock::new(|| missing(&["glslangValidator", "aco-compile"]));
        static HEAP: LazyLock<Option<String>> = LazyLock::new(|| {
            let version = Command::new("spirv-val").arg("--version").output().map(|output| output.stdout);
            let is_recent = version.is_ok_and(|version| {
                String::from_utf8_lossy(&version).trim_start_matches(|c: char| !c.is_ascii_digit()) >= "2026"
            });
            (!is_recent).then(|| "there is no spirv-val of 2026 or later".into())
        });
        let lack = match self {
            Need::SpirvCross => missing(&["spirv-cross"]),
            Need::Aco => ACO.clone(),
            Need::Nouveau => missing(&["nouveau-compile"]),
            Need::Heap => HEAP.clone(),
            Need::Rays if !Need::Vulkan.is_met() => return false,
            Need::Rays => (!gpu::device().profile().ray_queries).then(|| "the device has no ray queries".into()),
            Need::Cuda => CUDA.clone(),
            Need::Llvm => LLVM.clone(),
            Need::SpirvTools => SPIRV_TOOLS.clone(),
            Need::Vulkan => SPIRV_TOOLS.clone().or_else(gpu::lack),
        };
        lack.inspect(|why| skip(why)).is_none()
    }
}

fn missing(programs: &[&str]) -> Option<String> {
    let absent = programs.iter().find(|program| Command::new(program).arg("--version").output().is_err());
    absent.map(|program| format!("{program} is not installed"))
}

pub(super) fn test_name() -> String {
    thread::current().name().unwrap_or("a test").into()
}

/// Writes past the capture of output, so that passing tests show it.
pub(super) fn announce(line: &str) {
    io::stderr().write_all(format!("{line}\n").as_bytes()).unwrap();
}

/// Lists the running test as one that this host cannot run in full.
pub(super) fn skip(why: &str) {
    assert!(env::var("CI").as_deref() != Ok("true"), "CI skips no test, and {why}");
    let line = format!("{}: {why}", test_name());
    match env::var_os("WAVELIFT_SKIPPED") {
        Some(list) => {
            let mut list = OpenOptions::new().append(true).create(true).open(list).unwrap();
            list.write_all(format!("{line}\n").as_bytes()).unwrap();
        }
        None => announce(&format!("SKIPPED {line}")),
    }
}

#[track_caller]
pub fn succeed(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; is a `require!` missing?"));
    assert!(
        output.status.success(),
        "{command:?}:\n{}",
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
    );
}

/// Assembles gfx1030 text. The symbol `WAVE` is 32 or 64.
#[track_caller]
pub fn assemble(wave: Wave, text: &str) -> Vec<u32> {
    assemble_for("gfx1030", wave, text)
}

/// The same for any of LLVM's processors.
#[track_caller]
pub fn assemble_for(processor: &str, wave: Wave, text: &str) -> Vec<u32> {
    let folder = tempfile::tempdir().unwrap();
    let lanes = super::lanes(wave);
    fs::write(folder.path().join("code.s"), format!("{text}\n")).unwrap();
    succeed(
        Command::new("llvm-mc-19")
            .args(["-triple=amdgcn", &format!("-mcpu={processor}"), "-filetype=obj", "code.s", "-o", "code.o"])
            .args([format!("-mattr=+wavefrontsize{lanes}"), format!("--defsym=WAVE={lanes}")])
            .current_dir(&folder),
    );
    succeed(Command::new("llvm-objcopy-19").args(["-O", "binary", "-j", ".text", "code.o"]).current_dir(&folder));
    to_words(&fs::read(folder.path().join("code.o")).unwrap())
}

/// Compiles OpenCL C to a code object. The source may include `prelude.h` of `tests/kernels`.
#[track_caller]
pub fn compile(wave: Wave, source: &str, flags: &[&str]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("kernel.cl"), source).unwrap();
    succeed(
        Command::new("clang-19")
            .args(["-cl-std=CL1.2", "-O2", "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx1030", "-nogpulib"])
            .arg(if wave == Wave::Wave64 { "-mwavefrontsize64" } else { "-mno-wavefrontsize64" })
            .arg("-I")
            .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kernels"))
            .args(flags)
            .args(["kernel.cl", "-o", "kernel.hsaco"])
            .current_dir(&folder),
    );
    fs::read(folder.path().join("kernel.hsaco")).unwrap()
}

/// Compiles PTX to a cubin for SM 5.3.
#[track_caller]
pub fn compile_ptx(source: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("kernel.ptx"), source).unwrap();
    succeed(Command::new("ptxas").args(["-arch=sm_53", "kernel.ptx", "-o", "kernel.cubin"]).current_dir(&folder));
    fs::read(folder.path().join("kernel.cubin")).unwrap()
}

/// Compiles a GLSL compute shader to SPIR-V.
#[track_caller]
pub fn compile_glsl(source: &str) -> Vec<u32> {
    compile_glsl_stage("comp", source)
}

/// The same for the stage whose files end in `stage`, such as `vert` or `frag`.
#[track_caller]
pub fn compile_glsl_stage(stage: &str, source: &str) -> Vec<u32> {
    let (folder, input, output) = (tempfile::tempdir().unwrap(), format!("shader.{stage}"), format!("{stage}.spv"));
    fs::write(folder.path().join(&input), source).unwrap();
    succeed(Command::new("glslangValidator").args(["--target-env", "vulkan1.1", &input]).current_dir(&folder));
    succeed(Command::new("spirv-val").args(["--target-env", "vulkan1.1", &output]).current_dir(&folder));
    to_words(&fs::read(folder.path().join(output)).unwrap())
}

/// Compiles a compute module to RDNA2 with Mesa's ACO.
#[track_caller]
pub fn compile_with_aco(wave: Wave, spirv: &[u32]) -> Vec<u32> {
    let (folder, lanes) = (tempfile::tempdir().unwrap(), super::lanes(wave).to_string());
    fs::write(folder.path().join("shader.spv"), to_bytes(spirv.iter().copied())).unwrap();
    let mut command = Command::new("aco-compile");
    command.env_remove("VK_DRIVER_FILES").env_remove("LD_LIBRARY_PATH");
    succeed(command.args(["-w", &lanes, "-o", "shader", "shader.spv"]).current_dir(&folder));
    to_words(&fs::read(folder.path().join("shader.cs.bin")).unwrap())
}

/// Asserts that a module passes `spirv-val`, and declares no capability that `host` lacks.
#[track_caller]
pub fn validate(shader: &Shader, host: &HostProfile) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, to_bytes(shader.spirv().iter().copied())).unwrap();
    let target = ["vulkan1.1", "vulkan1.1spv1.4", "vulkan1.2", "vulkan1.3"][usize::from(host.spirv_minor) - 3];
    succeed(Command::new("spirv-val").args(["--target-env", target]).arg(file.path()));

    // They follow the header. rspirv cannot load a module that uses the descriptor heap.
    for &[_, capability] in
        shader.spirv()[5..].as_chunks().0.iter().take_while(|words| words[0] & 0xffff == Op::Capability as u32)
    {
        let capability = Capability::from_u32(capability).unwrap();
        let offered = match capability {
            Capability::PhysicalStorageBufferAddresses => host.device_addresses,
            Capability::Float64 => host.float64,
            Capability::Int64 => host.int64,
            Capability::Int64Atomics => host.buffer_atomics64 || host.shared_atomics64 || host.image_atomics64,
            Capability::Int64ImageEXT => host.image_atomics64,
            Capability::VulkanMemoryModel => host.memory_model,
            Capability::StorageImageReadWithoutFormat => host.storage_images && host.storage_reads,
            Capability::StorageImageWriteWithoutFormat => host.storage_images,
            Capability::StorageImageMultisample => host.multisampled_storage,
            Capability::ClipDistance => host.clip_distances,
            Capability::CullDistance => host.clip_distances && host.cull_distances,
            Capability::FragmentBarycentricKHR => host.barycentrics,
            Capability::Geometry => host.geometry || host.pixel_layers,
            Capability::TransformFeedback => host.transform_feedback,
            Capability::StorageBuffer8BitAccess | Capability::StorageBuffer16BitAccess => host.narrow_storage,
            Capability::WorkgroupMemoryExplicitLayoutKHR => host.explicit_layout,
            Capability::SignedZeroInfNanPreserve => host.preserves_special_floats || host.float16,
            Capability::Float16 => host.float16,
            Capability::DenormPreserve => host.float16 || host.singles.can_preserve || host.doubles.can_preserve,
            Capability::DenormFlushToZero => host.singles.can_flush || host.doubles.can_flush,
            Capability::RoundingModeRTE => {
                host.float16 || host.singles.rounds_to_nearest || host.doubles.rounds_to_nearest
            }
            Capability::RoundingModeRTZ => host.singles.rounds_toward_zero || host.doubles.rounds_toward_zero,
            Capability::MinLod => host.min_lod,
            Capability::RuntimeDescriptorArray => host.descriptor_indexing,
            Capability::DescriptorHeapEXT => host.descriptor_heap.is_some(),
            Capability::RayQueryKHR => host.ray_queries,
            _ => true,
        };
        assert!(offered, "the module declares {capability:?}, which the profile lacks");
    }
}

/// A module as text. It must not use the descriptor heap.
pub fn disassemble(shader: &Shader) -> String {
    rspirv::dr::load_words(shader.spirv()).unwrap().disassemble()
}

/// The `wavelift` command.
pub fn wavelift() -> Command {
    Command::new(env!("CARGO_BIN_EXE_wavelift"))
}
