//! One guest dispatch with its expected results. It is written out as a job, so tests take the path that users do.

use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use wavelift::job::{Error, Job, Outcome};
use wavelift::vulkan::Device;
use wavelift::{HostProfile, Options, Shader};

use super::{Need, Wave, assemble_for, assert_mentions, assert_validation_is_clean, compile, compile_ptx, device};
use super::{lanes, run_job, to_bytes, to_words, validate};

const STEP_LIMIT: u64 = 20_000_000;

/// The two words of a pointer.
pub fn pointer(address: u64) -> [u32; 2] {
    [address as u32, (address >> 32) as u32]
}

/// A raw V# of `bytes` bytes.
pub fn descriptor(address: u64, bytes: u32) -> [u32; 4] {
    [address as u32, (address >> 32) as u32, bytes, 0x3101_6fac]
}

#[derive(Clone)]
enum Code {
    Assembly(String),
    OpenCl(String, Vec<&'static str>),
    Words(Vec<u32>),
    Ptx(String),
    Maxwell(Vec<u64>),
}

#[derive(Clone)]
struct Region {
    name: String,
    address: u64,
    initial: Vec<u32>,
    expected: Vec<u32>,
}

type Change<T> = Rc<dyn Fn(T) -> T>;

/// By default it is one workgroup of one wave. A region must come back unchanged unless more is expected of it.
#[derive(Clone)]
#[must_use]
pub struct Case {
    /// Whether AMD code is GFX7's.
    is_gcn: bool,
    wave: Wave,
    code: Code,
    workgroup: [u32; 3],
    groups: String,
    keys: Vec<String>,
    /// The items of `user_data`, or of `args`.
    inputs: Vec<String>,
    regions: Vec<Region>,
    has_linear_texels: bool,
    scale: Option<f32>,
    options: Vec<Change<Options>>,
    device: Vec<Change<Device>>,
}

impl Case {
    /// Raw code from assembly, in which the symbol `WAVE` is 32 or 64.
    pub fn assembly(wave: Wave, text: impl Into<String>) -> Self {
        Self::new(wave, Code::Assembly(text.into()))
    }

    /// Raw code. It needs no LLVM.
    pub fn words(wave: Wave, words: &[u32]) -> Self {
        Self::new(wave, Code::Words(words.into()))
    }

    /// A code object from OpenCL C, compiled with `-O2` and then `flags`.
    pub fn opencl(wave: Wave, source: impl Into<String>, flags: &[&'static str]) -> Self {
        Self::new(wave, Code::OpenCl(source.into(), flags.into()))
    }

    /// A Maxwell cubin from PTX.
    pub fn ptx(source: impl Into<String>) -> Self {
        Self::new(Wave::Wave32, Code::Ptx(source.into()))
    }

    /// Raw Maxwell code, with its scheduling words.
    pub fn maxwell(words: &[u64]) -> Self {
        Self::new(Wave::Wave32, Code::Maxwell(words.into()))
    }

    fn new(wave: Wave, code: Code) -> Self {
        let (workgroup, groups) = ([lanes(wave), 1, 1], "[1, 1, 1]".into());
        Self {
            is_gcn: false,
            wave,
            code,
            workgroup,
            groups,
            keys: vec![],
            inputs: vec![],
            regions: vec![],
            has_linear_texels: false,
            scale: None,
            options: vec![],
            device: vec![],
        }
    }

    /// Makes the code GFX7's, for waves of 64.
    pub fn gcn(self) -> Self {
        Self { is_gcn: true, ..self }
    }

    pub fn workgroup(self, workgroup: [u32; 3]) -> Self {
        Self { workgroup, ..self }
    }

    pub fn groups(self, counts: [u32; 3]) -> Self {
        Self { groups: format!("{counts:?}"), ..self }
    }

    pub fn indirect(self, address: u64) -> Self {
        Self { groups: format!("{{indirect: {address}}}"), ..self }
    }

    /// Adds any other key of a job, such as `lds`, `scratch`, `mode` or `float`.
    pub fn key(mut self, key: &str, value: impl std::fmt::Display) -> Self {
        self.keys.push(format!("{key}: {value}\n"));
        self
    }

    /// Appends words to raw code's user data, or `u32` arguments to a kernel's.
    pub fn user_data(mut self, words: impl IntoIterator<Item = u32>) -> Self {
        let kernel = matches!(self.code, Code::OpenCl(..) | Code::Ptx(_));
        self.inputs
            .extend(words.into_iter().map(|word| if kernel { format!("{{u32: {word}}}") } else { word.to_string() }));
        self
    }

    /// Appends a kernel argument as a job spells it, such as `f32: 2.5`.
    pub fn argument(mut self, entry: impl std::fmt::Display) -> Self {
        self.inputs.push(format!("{{{entry}}}"));
        self
    }

    /// Maps a region.
    pub fn region(mut self, name: &str, address: u64, words: impl IntoIterator<Item = u32>) -> Self {
        let initial: Vec<_> = words.into_iter().collect();
        self.regions.push(Region { name: name.into(), address, expected: initial.clone(), initial });
        self
    }

    /// Where [`Case::buffer`] and [`Case::pointer`] map the region that is `index`th of all.
    pub fn address(index: usize) -> u64 {
        (1 << 32) + ((index as u64) << 28)
    }

    /// Maps a region, and appends its V# to the user data.
    pub fn buffer(self, name: &str, words: impl IntoIterator<Item = u32>) -> Self {
        let (address, words) = (Self::address(self.regions.len()), Vec::from_iter(words));
        self.user_data(descriptor(address, 4 * words.len() as u32)).region(name, address, words)
    }

    /// Maps a region, and appends its address to the user data or the kernel's arguments.
    pub fn pointer(self, name: &str, words: impl IntoIterator<Item = u32>) -> Self {
        let address = Self::address(self.regions.len());
        match self.code {
            Code::OpenCl(..) | Code::Ptx(_) => self.argument(format!("ptr: {name}")),
            _ => self.user_data(pointer(address)),
        }
        .region(name, address, words)
    }

    /// Says what a whole region must hold afterwards.
    pub fn expect(mut self, name: &str, words: impl IntoIterator<Item = u32>) -> Self {
        self.regions.iter_mut().find(|region| region.name == name).expect(name).expected = words.into_iter().collect();
        self
    }

    /// Changes the options of translation.
    pub fn options(mut self, change: impl Fn(Options) -> Options + 'static) -> Self {
        self.options.push(Rc::new(change));
        self
    }

    /// Weakens the device's profile.
    pub fn profile(self, change: impl Fn(&mut HostProfile) + 'static) -> Self {
        self.device(move |device| {
            let mut profile = device.profile().clone();
            change(&mut profile);
            device.with_profile(profile).unwrap()
        })
    }

    /// Says that tiled images lie in its regions in linear form.
    pub fn linear_texels(self) -> Self {
        Self { has_linear_texels: true, ..self }
    }

    /// Scales the device's copy of every image.
    pub fn scale(self, scale: f32) -> Self {
        Self { scale: Some(scale), ..self }
    }

    /// Changes the device's settings.
    pub fn device(mut self, change: impl Fn(Device) -> Device + 'static) -> Self {
        self.device.push(Rc::new(change));
        self
    }

    /// Writes the job into `folder`, and returns the path of its file.
    #[track_caller]
    pub fn write(&self, folder: &Path) -> PathBuf {
        let (amd, processor) = if self.is_gcn { ("gcn", "gfx700") } else { ("rdna2", "gfx1030") };
        let raw = format!("wave: {}\nuser_data", lanes(self.wave));
        let (code, inputs) = match &self.code {
            Code::Assembly(text) => (to_bytes(assemble_for(processor, self.wave, text)), raw.as_str()),
            Code::Words(words) => (to_bytes(words.iter().copied()), raw.as_str()),
            Code::OpenCl(source, flags) => (compile(self.wave, source, flags), "args"),
            Code::Ptx(source) => (compile_ptx(source), "args"),
            Code::Maxwell(words) => (words.iter().flat_map(|word| word.to_le_bytes()).collect(), "# inputs"),
        };
        let isa = if matches!(self.code, Code::Ptx(_) | Code::Maxwell(_)) { "maxwell" } else { amd };
        fs::write(folder.join("code"), code).unwrap();
        let mut job = format!("isa: {isa}\ncode: code\nworkgroup: {:?}\ngroups: {}\n", self.workgroup, self.groups);
        job += &format!("{}{inputs}: [{}]\nmemory:\n", self.keys.concat(), self.inputs.join(", "));
        for Region { name, address, initial, .. } in &self.regions {
            fs::write(folder.join(format!("{name}.in")), to_bytes(initial.iter().copied())).unwrap();
            let form = if self.has_linear_texels { ", linear: true" } else { "" };
            let scale = self.scale.map_or(String::new(), |scale| format!(", scale: {scale}"));
            job += &format!("  {name}: {{address: {address:#x}, file: {name}.in{form}{scale}}}\n");
        }
        let path = folder.join("job.yaml");
        fs::write(&path, job).unwrap();
        path
    }

    /// Writes the job and loads it. Unless the code is words, this needs LLVM.
    #[track_caller]
    pub fn load(&self) -> Result<Job, Error> {
        Job::load(self.write(tempfile::tempdir().unwrap().path()))
    }

    /// The job, or `None` where this host cannot build it.
    #[track_caller]
    fn job(&self) -> Option<Job> {
        let buildable = match self.code {
            Code::Words(_) | Code::Maxwell(_) => true,
            Code::Ptx(_) => Need::Cuda.is_met(),
            _ => Need::Llvm.is_met(),
        };
        buildable.then(|| self.load().unwrap())
    }

    fn options_for(&self, job: &Job) -> Options {
        self.options.iter().fold(job.options().keep_ir(true), |options, change| change(options))
    }

    /// Translates for `host`, with the IR verified and the module validated. It needs LLVM and `spirv-val`.
    #[track_caller]
    pub fn translate(&self, host: &HostProfile) -> Result<Shader, Error> {
        let job = self.load()?;
        job.translate(host, &self.options_for(&job)).inspect(|shader| validate(shader, host))
    }

    /// Runs on the interpreter and on Vulkan, and compares every region. Returns the shaders that Vulkan ran.
    #[track_caller]
    pub fn check(&self) -> Vec<Shader> {
        let Some(job) = self.job() else { return Vec::new() };
        self.assert_right("the interpreter", job.interpret(STEP_LIMIT));
        self.on_vulkan(&job).map_or(Vec::new(), |result| self.assert_right("Vulkan", result).shaders().into())
    }

    /// Checks the case, and gives why it is packed where a subgroup holds a whole wave. Other hosts may get barriers.
    #[track_caller]
    pub fn check_obstacle(&self) -> Option<Option<wavelift::Obstacle>> {
        let mut host = HostProfile::default();
        host.subgroup_size = 64;
        let (ran, obstacle) = (self.check().pop()?, self.translate(&host).unwrap().report().packed);
        let has_barrier = ran.report().ir.as_ref().is_some_and(|ir| ir.contains("= Barrier"));
        assert!(obstacle.is_none() || ran.report().packed.is_some() || has_barrier, "{}", ran.report());
        Some(obstacle)
    }

    /// Runs on the interpreter alone.
    #[track_caller]
    pub fn check_interpreter(&self) {
        self.job().map(|job| self.assert_right("the interpreter", job.interpret(STEP_LIMIT)));
    }

    /// Runs on Vulkan alone.
    #[track_caller]
    pub fn check_vulkan(&self) -> Vec<Shader> {
        let result = self.job().and_then(|job| self.on_vulkan(&job));
        result.map_or(Vec::new(), |result| self.assert_right("Vulkan", result).shaders().into())
    }

    /// Asserts that both back ends refuse or fault, with a message that holds each of `parts`.
    #[track_caller]
    pub fn check_fails(&self, parts: &[&str]) {
        let Some(job) = self.job() else { return };
        for result in [Some(job.interpret(STEP_LIMIT)), self.on_vulkan(&job)].into_iter().flatten() {
            assert_mentions(result.map(drop).expect_err("the job must fail"), parts);
        }
    }

    /// Runs a loaded job with this case's options and profile, or gives `None` where there is no device.
    #[track_caller]
    pub fn on_vulkan(&self, job: &Job) -> Option<Result<Outcome, Error>> {
        let device = Need::Vulkan.is_met().then(device)?;
        let (device, options) =
            (self.device.iter().fold(device, |device, change| change(device)), self.options_for(job));
        // An invalid module may crash the driver, so it is validated first.
        let first = job.translate(device.profile(), &options).inspect(|shader| validate(shader, device.profile()));
        let result = run_job(job, &device, &options);
        for shader in result.iter().flat_map(Outcome::shaders) {
            if !first.as_ref().is_ok_and(|first| first.spirv() == shader.spirv()) {
                validate(shader, device.profile());
            }
        }
        assert_validation_is_clean();
        Some(result)
    }

    /// Describes the first word that is not as expected.
    pub fn difference(&self, outcome: &Outcome) -> Option<String> {
        self.regions.iter().find_map(|Region { name, expected, .. }| {
            let found = to_words(outcome.region(name).unwrap());
            assert_eq!(found.len(), expected.len(), "the words in `{name}`");
            let wrong: Vec<_> = (0..found.len()).filter(|&index| found[index] != expected[index]).collect();
            let &index = wrong.first()?;
            Some(format!("{name}[{index}] is {:#x}, not {:#x} ({} differ)", found[index], expected[index], wrong.len()))
        })
    }

    #[track_caller]
    fn assert_right(&self, back_end: &str, result: Result<Outcome, Error>) -> Outcome {
        let context = format!("{:?} on {back_end}", self.wave);
        match result.map(|outcome| (self.difference(&outcome), outcome)) {
            Ok((None, outcome)) => outcome,
            Ok((Some(difference), outcome)) => {
                let reports: String = outcome.shaders().iter().map(|shader| shader.report().to_string()).collect();
                panic!("{context}: {difference}\n{reports}")
            }
            Err(error) => panic!("{context}: {error}"),
        }
    }
}
