//! Bare dumps: `wavelift init`, and `translate` and `graph` with `--isa`.
//!
//! All three write the same starter job. The last two load it from a temporary folder, and take the dump's own stage.

mod amd;
mod maxwell;
mod starter;

use std::fs;
use std::io::Write;
use std::path::Path;

use clap::ValueEnum;
use serde_json::json;
use wavelift::job;
use wavelift::{Cache, Dispatch, Guest, HostProfile, Layout, Options, Shader, control_flow_graph};

use self::starter::{JOB_FILE, Starter};
use crate::disasm::{header_stage, list_code, read_code};
use crate::flags::{Chip, Disasm, Dump, Init, Isa, StageName, Translate, Wave};
use crate::folder::Verdict;
use crate::output::Output;
use crate::{Loaded, Result, bytes, explain, report_cache, warn_of_no_effect, words, write};

/// `s_endpgm`, in both of AMD's generations.
const END_PROGRAM: u32 = 0xbf81_0000;
/// `s_setpc_b64`, without its register.
const SET_PC: u32 = 0xbe80_2000;
/// Maxwell's `EXIT`.
const EXIT: u64 = 0xe300_0000_0007_000f;

/// A dump's instructions, as `disasm` prints them.
struct Listing(Vec<String>);

impl Listing {
    fn new(file: &Path, code: &[u8], isa: Isa, chip: Option<Chip>) -> Result<Self> {
        let (request, mut text) = (Disasm { file: file.into(), isa, wave: Wave::Wave64, chip }, Vec::new());
        list_code(&request, code, &mut text)?;
        let text = String::from_utf8(text)?;
        let lines = text.lines().map(|line| line.split("//").next().unwrap_or_default().trim());
        Ok(Self(
            lines.take_while(|&line| line != "s_code_end").filter(|line| !line.is_empty()).map(String::from).collect(),
        ))
    }

    /// Whether an instruction holds one of these.
    fn has(&self, parts: &[&str]) -> bool {
        self.0.iter().any(|line| parts.iter().any(|part| line.contains(part)))
    }

    /// How many instructions come before the first word that is none.
    fn decoded(&self) -> usize {
        self.0.iter().position(|line| line.starts_with(".long")).unwrap_or(usize::MAX)
    }

    /// What follows `start` in each instruction that holds it.
    fn after<'a>(&'a self, start: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter_map(move |line| Some(line.split_once(start)?.1))
    }
}

/// The number that a text starts with.
fn leading(text: &str, radix: u32) -> Option<u32> {
    u32::from_str_radix(text.split(|it: char| !it.is_digit(radix)).next()?, radix).ok()
}

fn name(value: &impl ValueEnum) -> String {
    value.to_possible_value().map(|it| it.get_name().to_owned()).unwrap_or_default()
}

/// Refuses bytes in which no shader of this instruction set ends, and says what they seem to be.
fn check_isa(file: &Path, code: &[u8], isa: Isa) -> Result {
    let words = words(code);
    let is_exit = |pair: &[u32; 2]| pair[1] >> 20 == (EXIT >> 52) as u32;
    let (has_end, has_exit) = (words.contains(&END_PROGRAM), words.as_chunks().0.iter().any(is_exit));
    let has_own_end = match isa {
        Isa::Maxwell => has_exit,
        _ => has_end || words.iter().any(|word| word & !0x7f == SET_PC),
    };
    let problem = match isa {
        Isa::Rdna2 if code.windows(7).any(|bytes| bytes == b"OrbShdr") => "is a PlayStation 4 shader; give `--isa gcn`",
        _ if has_own_end => return Ok(()),
        _ if code.is_empty() => "is empty",
        _ if code.iter().all(|&byte| byte == 0) => "is all zeros; it may have been dumped before the guest wrote it",
        Isa::Maxwell if has_end => "has no `EXIT`, but AMD's `s_endpgm`; give `--isa rdna2` or `--isa gcn`",
        _ if has_exit => "has no `s_endpgm`, but Maxwell's `EXIT`; give `--isa maxwell`",
        _ if words.iter().any(|word| [END_PROGRAM, (EXIT >> 32) as u32].contains(&word.swap_bytes())) => {
            "has the highest byte of each word first; a dump has the lowest first, as guest memory does"
        }
        _ => "has no instruction that ends a shader; it is cut short, or is no code of this instruction set",
    };
    Err(format!("{} {problem}", file.display()).into())
}

fn starter(file: &Path, flags: &Dump, stage: Option<StageName>) -> Result<Starter> {
    let isa = flags.isa.ok_or("a bare dump needs --isa")?;
    let code = read_code(file, isa)?;
    check_isa(file, &code, isa)?;
    let (mut listing, mut job) = (Listing::new(file, &code, isa, flags.chip)?, Starter::new(isa, flags)?);
    if isa != Isa::Maxwell && !flags.bank.is_empty() {
        return Err("--bank is for Maxwell".into());
    } else if isa != Isa::Maxwell {
        let [mut chip, other] =
            if isa == Isa::Gcn { [Chip::Ps4, Chip::Ps4Pro] } else { [Chip::Gfx1030, Chip::Gfx1013] };
        if flags.chip.is_none() {
            let [first, second] = [chip, other].map(|chip| Listing::new(file, &code, isa, Some(chip)));
            let [first, second] = [first?, second?];
            (chip, listing) = if second.decoded() > first.decoded() { (other, second) } else { (chip, first) };
        }
        job.assume(starter::TOP, "chip", name(&chip), "by which instructions the code has");
        amd::describe(&mut job, &listing, flags, stage)?;
    } else if flags.fetch_shader.is_some() || flags.user_sgprs.is_some() {
        return Err("--fetch-shader and --user-sgprs are for RDNA2 and GCN".into());
    } else {
        let found = header_stage(&code);
        let own = found
            .as_ref()
            .map_or(StageName::Compute, |name| StageName::from_str(name, true).unwrap_or(StageName::Compute));
        match (stage.filter(|&stage| stage != own).map(StageName::name), found) {
            (Some(stage), Ok(own)) => {
                return Err(format!("{} has the header of a {own} shader, not of a {stage} one", file.display()).into());
            }
            (Some(stage), Err(why)) => {
                let path = file.display();
                return Err(format!("a {stage} shader starts with a header of 80 bytes, and in {path} {why}").into());
            }
            (None, Err(_)) if stage.is_none() => job.remark("stage: compute, since the dump has no program header"),
            (None, _) => {}
        }
        maxwell::describe(&mut job, &listing, &flags.bank, own)?;
    }
    job.finish(code);
    Ok(job)
}

/// Loads a starter job from where it was written. A problem with it is one with the flags.
fn load(job: &Starter, folder: &Path) -> Result<Loaded> {
    job.write(folder)?;
    Loaded::load(&folder.join(JOB_FILE), &Cache::off()).map_err(|error| match error {
        job::Error::Invalid { problem, .. } => format!("the launch state is refused: {problem}").into(),
        error => error.into(),
    })
}

pub fn init(flags: &Init, out: &mut Output) -> Result {
    let (job, path) = (starter(&flags.file, &flags.dump, flags.stage)?, flags.out.join(JOB_FILE));
    if let Some(taken) = job.file_names().map(|name| flags.out.join(name)).find(|path| path.exists()) {
        return Err(format!("{} exists already; give --out another folder", taken.display()).into());
    }
    load(&job, tempfile::tempdir()?.path())?;
    fs::create_dir_all(&flags.out).map_err(|error| format!("cannot create {}: {error}", flags.out.display()))?;
    job.write(&flags.out)?;
    write(&flags.out.join(starter::SCHEMA_FILE), job::schema().as_bytes())?;
    Ok(writeln!(out, "wrote {}; its comments say what was assumed, and what to fill in", path.display())?)
}

/// A dump, loaded as its starter job.
pub struct Bare {
    job: Loaded,
    /// The place of the dump among the draw's stages.
    place: usize,
    assumed: Vec<String>,
}

impl Bare {
    /// Prints what it assumes, on standard error.
    pub fn new(file: &Path, flags: &Dump, stage: Option<StageName>) -> Result<Self> {
        let starter = starter(file, flags, stage)?;
        starter.assumed().iter().for_each(|line| eprintln!("assumed {line}"));
        let job = load(&starter, tempfile::tempdir()?.path())?;
        Ok(Self { job, place: starter.place(), assumed: starter.assumed().into() })
    }

    fn stages(&self) -> Result<Vec<(&dyn Guest, Dispatch<'_>)>> {
        Ok(match &self.job {
            Loaded::Dispatch(job) => vec![(job.guest(), job.dispatch())],
            Loaded::Draws(job) => job.stages(1)?,
        })
    }

    pub fn graph(&self) -> Result<String> {
        let (guest, dispatch) = self.stages()?[self.place];
        Ok(control_flow_graph(guest, &dispatch)?)
    }

    /// A stage that can stand alone does, so that all of its inputs count as fed.
    fn translate(
        &self,
        cache: &Cache,
        host: &HostProfile,
        options: Options,
    ) -> std::result::Result<Vec<Shader>, job::Error> {
        let stages = self.stages().map_err(|error| job::Error::Missing(error.to_string()))?;
        let (guest, dispatch) = stages[self.place];
        if guest.grouped().is_none() {
            let layout = guest.stage().role().map(Layout::of).unwrap_or_default();
            return Ok(vec![cache.translate(guest, &dispatch, host, &options.layout(layout))?]);
        }
        let modules = cache.translate_draw(&stages, host, &options).map_err(|refusal| refusal.error)?;
        Ok(modules.into_iter().filter(|module| module.stage == self.place).map(|module| module.shader).collect())
    }
}

pub fn translate(flags: &Translate, out: &mut Output) -> Result {
    let (bare, cache) = (Bare::new(&flags.job, &flags.dump, flags.stage)?, flags.translation.cache());
    let is_known = flags.dump.user_data.is_some()
        || !flags.dump.bank.is_empty()
        || flags.dump.key.iter().any(|(key, _)| key == "user_data");
    let options = flags.translation.apply(Options::default().specialise(is_known));
    let shaders = bare.translate(&cache, &flags.profile.apply(HostProfile::default()), options)?;
    report_cache(&cache);
    warn_of_no_effect(&shaders);
    if shaders.iter().all(Shader::has_no_effect) && !is_known {
        eprintln!("note: an assumption above may be wrong, such as which registers the shader starts with");
    }
    let mut written = Vec::new();
    for shader in &shaders {
        if shaders.len() > 1 && flags.translation.explains() && !flags.translation.json {
            writeln!(out, "{} module:", shader.name())?;
        }
        explain(shader.report(), &flags.translation, out)?;
        let Some(path) = &flags.output else { continue };
        let path =
            if shaders.len() == 1 { path.clone() } else { path.with_extension(format!("{}.spv", shader.name())) };
        write(&path, &bytes(shader.spirv()))?;
        written.push(path.display().to_string());
    }
    if flags.translation.json {
        let mut document = json!(Verdict::of(&shaders));
        (document["assumed"], document["written"]) = (json!(bare.assumed), json!(written));
        return Ok(out.json(&document)?);
    }
    Ok(written.iter().try_for_each(|path| writeln!(out, "wrote {path}"))?)
}
