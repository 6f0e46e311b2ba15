//! Turns a case into a job, and translates it.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use rspirv::binary::Disassemble;
use serde_yaml::{Mapping, Value};
use wavelift::job::{Drawing, Error, Job};
use wavelift::maxwell::{PipelineState, StageLaunch};
use wavelift::{AddressSpace, Dispatch, HostProfile, Options, Pass, Role, Shader, WaveLowering};

use super::FOLDER;
use super::file::{CaseFile, CaseOptions, Guest};
use crate::harness::{Wave, assemble, to_bytes, validate};
use crate::maxwell;
use crate::maxwell::stages::assembler::{PERSPECTIVE, Sph, assemble as assemble_stage};

/// The vertex shader that feeds a pixel case.
const FEEDER: &str = "exp pos0 v0, v0, v0, v0 done\n exp param0 v0, v0, v0, v0\n exp param1 v0, v0, v0, v0\n s_endpgm";

/// The IR after the case's pass, or why the shader is refused. The module must pass `spirv-val`.
pub fn ir_of(case: &CaseFile) -> Result<String, String> {
    let (folder, host) = (tempfile::tempdir().unwrap(), host(&case.header.host)?);
    if matches!(case.header.guest, Guest::MaxwellControl | Guest::MaxwellPixel) {
        return Ok(ir_of_maxwell_stage(case, &host));
    }
    let path = folder.path().join("job.yaml");
    fs::write(&path, serde_yaml::to_string(&job(case)).unwrap()).unwrap();
    fs::write(folder.path().join("code.bin"), code(case)?).unwrap();
    if case.header.guest == Guest::Pixel {
        static WORDS: LazyLock<Vec<u32>> = LazyLock::new(|| assemble(Wave::Wave32, FEEDER));
        fs::write(folder.path().join("feeder.bin"), to_bytes(WORDS.clone())).unwrap();
    }
    match translate(case, &path, &host) {
        Ok(shader) => {
            validate(&shader, &host);
            Ok(if case.pass == Pass::Emit { disassembly(&shader) } else { shader.report().ir.clone().unwrap() })
        }
        Err(error) => error.shader().map(|refusal| format!("refused: {refusal}\n")).ok_or(error.to_string()),
    }
}

/// Every stage of its pipeline reads and writes the position and two generic vectors. A patch has three vertices.
fn ir_of_maxwell_stage(case: &CaseFile, host: &HostProfile) -> String {
    let stage = |role| Sph::new(role).reads(0x70..0xa0).writes(0x80..0xa0);
    let pixel = Sph::new(Role::Pixel).interpolates(0x80..0xa0, PERSPECTIVE);
    let headers = [stage(Role::Vertex), stage(Role::Control).patch(3, 16), stage(Role::Evaluation), pixel];
    let launches =
        StageLaunch::pipeline(&headers.map(|header| header.parse().unwrap()), &PipelineState::default()).unwrap();
    let mut memory = AddressSpace::new();
    memory.map(0, assemble_stage(&case.code).iter().flat_map(|word| word.to_le_bytes()).collect()).unwrap();
    let launch = &launches[if case.header.guest == Guest::MaxwellControl { 1 } else { 3 }];
    let options = Options::default().ir_after(case.pass);
    let shader = wavelift::translate(launch, &Dispatch::new(0, &[], &memory), host, &options).unwrap();
    validate(&shader, host);
    shader.report().ir.clone().unwrap()
}

fn disassembly(shader: &Shader) -> String {
    let module = rspirv::dr::load_words(shader.spirv()).unwrap();
    rspirv::dr::Module { header: None, ..module }.disassemble() + "\n"
}

fn translate(case: &CaseFile, job: &Path, host: &HostProfile) -> Result<Shader, Error> {
    let options = |options: Options| {
        let CaseOptions { packed, no_tracing } = case.header.options;
        let waves = if packed { WaveLowering::Packed } else { WaveLowering::Auto };
        options.waves(waves).tracing(!no_tracing).ir_after(case.pass)
    };
    if matches!(case.header.guest, Guest::Compute | Guest::Maxwell) {
        return Job::load(job).and_then(|job| job.translate(host, &options(job.options())));
    }
    let drawing = Drawing::load(job)?;
    let mut modules = drawing.translate(host, &options(drawing.options()))?.remove(0);
    Ok(modules.pop().unwrap())
}

fn template(name: &str) -> Mapping {
    serde_yaml::from_str(&fs::read_to_string(Path::new(FOLDER).join(name)).unwrap()).unwrap()
}

/// The guest's template, with the case's `launch` keys in place of its own.
fn job(case: &CaseFile) -> Mapping {
    let launched = |defaults: Mapping| Mapping::from_iter(defaults.into_iter().chain(case.header.launch.clone()));
    let stage = match case.header.guest {
        Guest::Compute => return launched(template("compute.yaml")),
        Guest::Maxwell => return launched(template("maxwell.yaml")),
        Guest::Vertex => "vertex",
        _ => "pixel",
    };
    let (compute, mut job) = (template("compute.yaml"), template("draw.yaml"));
    let shader = ["code", "wave", "user_data"].map(|key| (key.into(), compute[key].clone()));
    job.insert("memory".into(), compute["memory"].clone());
    job["draws"][0][stage] = launched(Mapping::from_iter(shader)).into();
    job
}

fn code(case: &CaseFile) -> Result<Vec<u8>, String> {
    if case.header.guest != Guest::Maxwell {
        let is_wide = case.header.launch.get("wave").is_some_and(|lanes| lanes == 64);
        return Ok(to_bytes(assemble(if is_wide { Wave::Wave64 } else { Wave::Wave32 }, &case.code)));
    }
    // No assembler is public. So a line is a word and its text, and the disassembler checks that they agree.
    let parse = |line: &'_ str| {
        let (digits, text) = line.trim().split_once(' ').unwrap_or((line, ""));
        let word = u64::from_str_radix(digits, 16).map_err(|_| format!("`{line}` starts with no hex word"))?;
        Ok((word, text.trim().to_owned()))
    };
    let lines = case.code.lines().filter(|line| !line.trim().is_empty());
    let (words, texts): (Vec<_>, Vec<_>) = lines.map(parse).collect::<Result<_, String>>()?;
    let words = maxwell::bundled(&words, maxwell::SCHEDULE);
    let instructions = wavelift::maxwell::disassemble(&words).enumerate().filter(|(index, _)| index % 4 != 0);
    match instructions.zip(texts).find(|((_, found), text)| found.trim().trim_end_matches(" ;") != text) {
        Some(((index, found), text)) => Err(format!("{:016x} is `{found}`, not `{text}`", words[index])),
        None => Ok(words.iter().flat_map(|word| word.to_le_bytes()).collect()),
    }
}

fn host(settings: &Mapping) -> Result<HostProfile, String> {
    let mut host = HostProfile::default();
    for (field, value) in settings {
        let [field, value] = [field, value].map(|text| match text {
            Value::Bool(flag) => flag.to_string(),
            Value::Number(number) => number.to_string(),
            _ => text.as_str().unwrap_or_default().to_owned(),
        });
        host.set(&field, &value).map_err(|error| error.to_string())?;
    }
    Ok(host)
}
