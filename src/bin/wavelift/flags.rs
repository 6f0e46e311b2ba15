//! The command line.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use wavelift::{Cache, FloatMode, HostProfile, LdsPlacement, NamedHost, Options, Pass, WaveLowering};

/// Ends an endless loop in seconds.
pub const LOOP_BUDGET: u32 = 1 << 28;
const STEP_LIMIT: u64 = 20_000_000;

/// Translates guest GPU shaders to SPIR-V and runs them on Vulkan.
#[derive(Parser)]
#[command(name = "wavelift", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Runs a job, and writes each memory region and render target as it stands afterwards
    Run(Run),
    /// Writes a job's SPIR-V modules, or those of a bare dump or of every job in a folder; needs no Vulkan device
    Translate(Translate),
    /// Runs a job on the interpreter and on Vulkan, with strict floats, and shows the first difference
    Check(Check),
    /// Prints each instruction that the interpreter runs, with its registers
    Trace(Trace),
    /// Writes the control-flow graph of a job or a bare dump for Graphviz
    Graph(Graph),
    /// Prints raw instruction words in the vendor's syntax
    Disasm(Disasm),
    /// Writes a starter job for a bare dump, with a comment on each key
    Init(Init),
    /// Prints the JSON schema of job files, for an editor
    Schema,
}

impl Command {
    pub fn wants_json(&self) -> bool {
        match self {
            Self::Run(Run { translation, .. })
            | Self::Translate(Translate { translation, .. })
            | Self::Check(Check { translation, .. }) => translation.json,
            Self::Trace(_) | Self::Graph(_) | Self::Disasm(_) | Self::Init(_) | Self::Schema => false,
        }
    }
}

#[derive(Args)]
pub struct Run {
    /// The job file
    pub job: PathBuf,
    /// The folder for NAME.bin of each region, and NAME.bin and NAME.png of each target
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// Where to run
    #[arg(long, value_enum, ignore_case = true, default_value = "auto")]
    pub backend: Backend,
    /// Prints a region afterwards, as hex (the default), u32, i32 or f32
    #[arg(long, value_name = "NAME[:TYPE]", value_parser = printed, conflicts_with = "json")]
    pub print: Vec<(String, Format)>,
    #[command(flatten)]
    pub execution: Execution,
    #[command(flatten)]
    pub translation: Translation,
    #[command(flatten)]
    pub profile: Profile,
}

#[derive(Args)]
pub struct Execution {
    /// Takes a Vulkan device whose name contains this
    #[arg(long, value_name = "TEXT")]
    pub device: Option<String>,
    /// Turns on the Vulkan validation layer, and fails if it has a message
    #[arg(long)]
    pub validate: bool,
    /// The most instructions that the interpreter runs, over all waves
    #[arg(long, value_name = "N", default_value_t = STEP_LIMIT)]
    pub step_limit: u64,
}

#[derive(Args)]
pub struct Check {
    /// The job file
    pub job: PathBuf,
    #[command(flatten)]
    pub execution: Execution,
    #[command(flatten)]
    pub translation: Translation,
    #[command(flatten)]
    pub profile: Profile,
}

#[derive(Args)]
pub struct Trace {
    /// The job file
    pub job: PathBuf,
    /// Shows one workgroup, and stops after it
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = group)]
    pub group: Option<[u32; 3]>,
    /// Shows the wave with this index in its workgroup
    #[arg(long, value_name = "N")]
    pub wave: Option<u32>,
    /// Shows the values of one lane of the wave, and only the instructions that it is at
    #[arg(long, value_name = "N")]
    pub lane: Option<u32>,
    #[command(flatten)]
    pub pick: Pick,
    /// Follows the vertex at this place in the draw [default: 0]
    #[arg(long, value_name = "N", conflicts_with = "pixel")]
    pub vertex: Option<u32>,
    /// Follows this pixel through the draw's pixel shader
    #[arg(long, value_name = "X,Y", value_parser = pixel)]
    pub pixel: Option<[u32; 2]>,
    /// The instance of the vertex, or of the pixel's triangle
    #[arg(long, value_name = "N")]
    pub instance: Option<u32>,
    /// The pixel's triangle, from 0 in its instance [default: the one that is seen]
    #[arg(long, value_name = "N", requires = "pixel")]
    pub triangle: Option<u32>,
    /// The most instructions that the interpreter runs, over all waves
    #[arg(long, value_name = "N", default_value_t = STEP_LIMIT)]
    pub step_limit: u64,
}

fn group(text: &str) -> Result<[u32; 3], &'static str> {
    let ids: Result<Vec<u32>, _> = text.split(',').map(|id| id.trim().parse()).collect();
    let ids = ids.ok().filter(|ids| ids.len() <= 3).ok_or("it is one to three numbers, as in 4,0,1")?;
    Ok(std::array::from_fn(|axis| ids.get(axis).copied().unwrap_or(0)))
}

fn pixel(text: &str) -> Result<[u32; 2], &'static str> {
    let place = text.split_once(',').and_then(|(x, y)| Some([x.trim().parse().ok()?, y.trim().parse().ok()?]));
    place.ok_or("it is a column and a row, as in 320,200")
}

/// One shader of a job that draws.
#[derive(Args)]
pub struct Pick {
    /// The draw, from 1, in a job that draws [default: 1]
    #[arg(long, value_name = "N")]
    pub draw: Option<usize>,
    /// The draw's stage, or that of a bare dump
    #[arg(long, value_enum, ignore_case = true)]
    pub stage: Option<StageName>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum StageName {
    Compute,
    Vertex,
    Control,
    Evaluation,
    Geometry,
    Mesh,
    Pixel,
}

impl StageName {
    pub fn name(self) -> &'static str {
        match self {
            Self::Compute => "compute",
            Self::Mesh => "mesh",
            Self::Vertex => "vertex",
            Self::Control => "control",
            Self::Evaluation => "evaluation",
            Self::Geometry => "geometry",
            Self::Pixel => "pixel",
        }
    }
}

#[derive(Args)]
pub struct Graph {
    /// The job file, or with --isa a bare dump
    pub job: PathBuf,
    #[command(flatten)]
    pub pick: Pick,
    /// The file to write, in place of standard output
    #[arg(short, long, value_name = "OUT.dot")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub dump: Dump,
}

#[derive(Args)]
#[command(mut_arg("isa", |isa| isa.required(true)))]
pub struct Init {
    /// A shader's code, as an emulator dumps it
    pub file: PathBuf,
    /// The folder for job.yaml and its files
    #[arg(short, long, value_name = "DIR")]
    pub out: PathBuf,
    /// The dump's stage [default: what its code or its header shows]
    #[arg(long, value_enum, ignore_case = true)]
    pub stage: Option<StageName>,
    #[command(flatten)]
    pub dump: Dump,
}

/// The launch state of a shader that has no job file.
#[derive(Args)]
#[command(next_help_heading = "A bare dump (what is not given is assumed, and printed)")]
pub struct Dump {
    /// Says that the file is a shader's code, in this instruction set
    #[arg(long, value_enum, ignore_case = true)]
    pub isa: Option<Isa>,
    /// The chip
    #[arg(long, value_enum, ignore_case = true, requires = "isa")]
    pub chip: Option<Chip>,
    /// Lanes in a wave
    #[arg(long, value_enum, requires = "isa")]
    pub wave: Option<Wave>,
    /// Lanes in a workgroup
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = workgroup, requires = "isa")]
    pub workgroup: Option<[u32; 3]>,
    /// The words of user data, in decimal or 0x hex; translation then specialises on their descriptors
    #[arg(long, value_name = "WORD", value_delimiter = ',', value_parser = word, requires = "isa")]
    pub user_data: Option<Vec<u32>>,
    /// How many words of user data there are, if their values are not known
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=32), requires = "isa", conflicts_with = "user_data")]
    pub user_sgprs: Option<u32>,
    /// Bytes of LDS for each workgroup
    #[arg(long, value_name = "BYTES", value_parser = word, requires = "isa")]
    pub lds_bytes: Option<u32>,
    /// Bytes of scratch, or of Maxwell's local memory, for each lane
    #[arg(long, value_name = "BYTES", value_parser = word, requires = "isa")]
    pub scratch_bytes: Option<u32>,
    /// The stage's PGM_RSRC1
    #[arg(long, value_name = "WORD", value_parser = word, requires_all = ["isa", "rsrc2"])]
    pub rsrc1: Option<u32>,
    /// The stage's PGM_RSRC2
    #[arg(long, value_name = "WORD", value_parser = word, requires = "rsrc1")]
    pub rsrc2: Option<u32>,
    /// The code of the fetch shader that a vertex shader calls
    #[arg(long, value_name = "FILE", requires = "isa")]
    pub fetch_shader: Option<PathBuf>,
    /// The contents of one of Maxwell's constant banks, which hold its jump tables too
    #[arg(long, value_name = "N=FILE", value_parser = bank, requires = "isa")]
    pub bank: Vec<(u32, PathBuf)>,
    /// Sets any other key of the shader as a job spells it, as in 'exports=[float16]' or state.early_tests=true
    #[arg(long, value_name = "KEY=VALUE", value_parser = key, requires = "isa")]
    pub key: Vec<(String, String)>,
}

fn word(text: &str) -> Result<u32, &'static str> {
    let text = text.trim().to_lowercase();
    let number = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u32::from_str_radix(digits, 16));
    number.map_err(|_| "it is a number of 32 bits, in decimal or after 0x")
}

fn bank(text: &str) -> Result<(u32, PathBuf), &'static str> {
    let (number, file) = text.split_once('=').ok_or("it is a bank's number and a file, as in 1=constants.bin")?;
    Ok((word(number)?, file.into()))
}

fn workgroup(text: &str) -> Result<[u32; 3], &'static str> {
    let (sizes, given) = (group(text)?, text.split(',').count());
    Ok(std::array::from_fn(|axis| if axis < given { sizes[axis] } else { 1 }))
}

fn key(text: &str) -> Result<(String, String), &'static str> {
    let is_name =
        |key: &str| !key.is_empty() && key.trim().chars().all(|it| it.is_ascii_alphanumeric() || "_.".contains(it));
    let pair = text.split_once('=').filter(|(key, value)| is_name(key) && !value.contains(char::is_control));
    pair.map(|(key, value)| (key.trim().to_lowercase(), value.trim().into())).ok_or("it is one line, as in mode=0xf0")
}

#[derive(Args)]
pub struct Translate {
    /// The job file, a folder with job files at any depth, or with --isa a bare dump
    pub job: PathBuf,
    /// The SPIR-V file to write, as OUT.1.vertex.spv and so on for draws; for a folder of jobs, the folder to write to. Without it, no module is written
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// How many jobs of a folder to translate at once [default: one for each core]
    #[arg(short = 'j', long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// The stage of a bare dump [default: what its code or its header shows]
    #[arg(long, value_enum, ignore_case = true, requires = "isa")]
    pub stage: Option<StageName>,
    #[command(flatten)]
    pub dump: Dump,
    #[command(flatten)]
    pub translation: Translation,
    #[command(flatten)]
    pub profile: Profile,
}

#[derive(Args)]
pub struct Disasm {
    /// Little-endian instruction words
    pub file: PathBuf,
    /// The instruction set
    #[arg(long, value_enum, ignore_case = true)]
    pub isa: Isa,
    /// Lanes in a wave
    #[arg(long, value_enum, default_value = "64")]
    pub wave: Wave,
    /// The chip. The default is gfx1030 for RDNA2, and ps4pro for GCN
    #[arg(long, value_enum, ignore_case = true)]
    pub chip: Option<Chip>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Backend {
    /// Vulkan, or the interpreter where there is no device or its driver cuts a loop short
    Auto,
    /// Vulkan, or fail
    Vulkan,
    /// The interpreter
    Interp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Isa {
    Gcn,
    Rdna2,
    Maxwell,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Wave {
    #[value(name = "32")]
    Wave32,
    #[value(name = "64")]
    Wave64,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Chip {
    Gfx1030,
    Gfx1013,
    Ps4,
    #[value(name = "ps4pro")]
    Ps4Pro,
    Gfx700,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Hex,
    U32,
    I32,
    F32,
}

fn printed(text: &str) -> Result<(String, Format), String> {
    let (name, format) = text.split_once(':').unwrap_or((text, "hex"));
    Ok((name.into(), Format::from_str(format, true).map_err(|_| "the type is hex, u32, i32 or f32")?))
}

#[derive(Args)]
#[command(next_help_heading = "Translation")]
pub struct Translation {
    /// Where LDS goes
    #[arg(long, value_enum, ignore_case = true, default_value = "auto")]
    lds: Lds,
    /// How guest lanes map to host invocations
    #[arg(long, value_enum, ignore_case = true, default_value = "auto")]
    waves: Waves,
    /// Overrides the job's float mode
    #[arg(long, value_enum, ignore_case = true)]
    float: Option<Float>,
    /// Sends every access through the page table
    #[arg(long)]
    no_tracing: bool,
    /// Takes each buffer's stride as a parameter, so that the module serves any
    #[arg(long)]
    open_strides: bool,
    /// The same for null descriptors of buffers, and for strides too
    #[arg(long)]
    open_nulls: bool,
    /// Lets images and targets have another size on the host, as a job with a `scale` does
    #[arg(long)]
    scaling: bool,
    /// Assumes that accesses stay in the buffers that they were traced to; `run` starts again if one does not
    #[arg(long, overrides_with = "no_assumptions")]
    optimistic: bool,
    /// Undoes an earlier --optimistic
    #[arg(long)]
    no_assumptions: bool,
    /// About how many operations an invocation may spend in loops, or 0 for no limit [default: 268435456 to run, 0 to translate]
    #[arg(long, value_name = "N")]
    loop_budget: Option<u32>,
    /// Verifies the IR and prints it
    #[arg(long)]
    ir: bool,
    /// Prints the IR after this pass, with what the pass did and found
    #[arg(long, value_name = "PASS", conflicts_with = "ir", ignore_case = true, value_parser = pass_parser())]
    ir_after: Option<Pass>,
    /// Prints the time that each pass took
    #[arg(long, conflicts_with = "json")]
    time_passes: bool,
    /// Prints which paths translation took, and why
    #[arg(long)]
    pub report: bool,
    /// Prints the report, or the failure, as one JSON document and nothing else
    #[arg(long)]
    pub json: bool,
    /// Puts the guest's disassembly in the module, and ties the SPIR-V to it with OpLine
    #[arg(long)]
    debug_info: bool,
    /// Keeps translations and pipelines in this folder; without it, nothing is cached
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// The most bytes in the cache; 0 turns it off
    #[arg(long, value_name = "BYTES", requires = "cache", default_value_t = Cache::DEFAULT_MAX_BYTES)]
    cache_limit: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Lds {
    Auto,
    Shared,
    Buffer,
}

#[derive(Clone, Copy, ValueEnum)]
enum Waves {
    Auto,
    Packed,
    LaneLocal,
}

#[derive(Clone, Copy, ValueEnum)]
enum Float {
    Guest,
    Fast,
    Strict,
}

impl Translation {
    pub fn cache(&self) -> Cache {
        self.cache.as_ref().map_or_else(Cache::off, |folder| Cache::new(folder, self.cache_limit))
    }

    pub fn apply(&self, options: Options) -> Options {
        let options = match self.float {
            None => options,
            Some(Float::Guest) => options.float(FloatMode::Guest),
            Some(Float::Fast) => options.float(FloatMode::Fast),
            Some(Float::Strict) => options.float(FloatMode::Strict),
        };
        let options =
            self.loop_budget.into_iter().fold(options, |options, n| options.loop_budget((n > 0).then_some(n)));
        let lds = match self.lds {
            Lds::Auto => LdsPlacement::Auto,
            Lds::Shared => LdsPlacement::Shared,
            Lds::Buffer => LdsPlacement::Buffer,
        };
        let waves = match self.waves {
            Waves::Auto => WaveLowering::Auto,
            Waves::Packed => WaveLowering::Packed,
            Waves::LaneLocal => WaveLowering::LaneLocal,
        };
        let options = options.debug_info(self.debug_info).open_strides(self.open_strides).open_nulls(self.open_nulls);
        let options = if self.scaling { options.scaling(true) } else { options };
        let options = options.lds(lds).waves(waves).tracing(!self.no_tracing).optimistic(self.optimistic);
        self.ir_after
            .into_iter()
            .fold(options.keep_ir(self.ir).time_passes(self.time_passes).list_obstacles(self.report), Options::ir_after)
    }

    /// Whether anything is printed of each shader.
    pub fn explains(&self) -> bool {
        self.report || self.ir || self.ir_after.is_some() || self.time_passes
    }
}

fn pass_parser() -> impl TypedValueParser<Value = Pass> {
    PossibleValuesParser::new(Pass::ALL.iter().map(|pass| pass.name())).try_map(|name| name.parse::<Pass>())
}

#[derive(Args)]
#[command(next_help_heading = "Host profile (`run` can only weaken the device's)")]
pub struct Profile {
    /// Invocations in a subgroup
    #[arg(long, value_name = "N", value_parser = power_of_two::<128>)]
    subgroup: Option<u32>,
    /// The version of SPIR-V to write, from 1.3 to 1.6
    #[arg(long, value_name = "1.N", value_parser = spirv_minor)]
    spirv_version: Option<u8>,
    /// The most invocations in a workgroup
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(128..))]
    max_invocations: Option<u32>,
    /// The most bytes of workgroup memory
    #[arg(long, value_name = "BYTES")]
    max_shared: Option<u32>,
    /// The most storage buffers that a shader binds
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(4..))]
    max_buffers: Option<u32>,
    /// The most bytes in one binding
    #[arg(long, value_name = "BYTES", value_parser = clap::value_parser!(u32).range(1 << 17..))]
    max_buffer_range: Option<u32>,
    /// What a binding's offset must be a multiple of
    #[arg(long, value_name = "BYTES", value_parser = power_of_two::<256>)]
    buffer_alignment: Option<u32>,
    /// Features that the host lacks
    #[arg(long, value_enum, ignore_case = true, value_name = "FEATURE", value_delimiter = ',')]
    without: Vec<Feature>,
    /// Starts from the profile of radv, nvidia, anv, turnip or moltenvk, or sets a field of HostProfile after the other options, as in anv,max_buffers=31
    #[arg(long, value_name = "NAME|FIELD=VALUE", value_delimiter = ',', value_parser = host_setting)]
    host: Vec<HostSetting>,
}

#[derive(Clone)]
enum HostSetting {
    Name(NamedHost),
    Field(String, String),
}

#[derive(Clone, Copy, ValueEnum)]
enum Feature {
    DeviceAddresses,
    Float64,
    BufferAtomics64,
    SharedAtomics64,
    NarrowStorage,
    ExplicitLayout,
    SpecialFloats,
    SpecialDoubles,
    Float16,
    FloatControls,
    DescriptorHeap,
    MinLod,
    Barycentrics,
    PixelSubgroups,
    Reconvergence,
    Int64,
    MemoryModel,
    SubgroupSizeControl,
    SubgroupOperations,
    VertexStores,
    PixelStores,
    ImageAtomics64,
    UnformattedReads,
    UnformattedWrites,
    ClipDistances,
    CullDistances,
}

fn power_of_two<const MOST: u32>(text: &str) -> Result<u32, String> {
    let number = text.parse().ok().filter(|number: &u32| number.is_power_of_two() && (4..=MOST).contains(number));
    number.ok_or_else(|| format!("it must be a power of two from 4 to {MOST}"))
}

fn host_setting(text: &str) -> Result<HostSetting, String> {
    let Some((field, value)) = text.split_once('=') else {
        let named = text.trim().parse().map(HostSetting::Name);
        return named.map_err(|error| format!("{error}; or give a field and its value, as in max_images=16"));
    };
    let (field, value) = (field.trim(), value.trim());
    HostProfile::default().set(field, value).map_err(|error| error.to_string())?;
    Ok(HostSetting::Field(field.into(), value.into()))
}

fn spirv_minor(text: &str) -> Result<u8, &'static str> {
    (3..=6).find(|minor| text == format!("1.{minor}")).ok_or("it must be 1.3, 1.4, 1.5 or 1.6")
}

impl Profile {
    pub fn apply(&self, mut host: HostProfile) -> HostProfile {
        for setting in &self.host {
            if let HostSetting::Name(named) = setting {
                host = named.profile();
            }
        }
        host.spirv_minor = self.spirv_version.unwrap_or(host.spirv_minor);
        for (field, value) in [
            (&mut host.subgroup_size, self.subgroup),
            (&mut host.max_invocations, self.max_invocations),
            (&mut host.max_shared_bytes, self.max_shared),
            (&mut host.max_buffers, self.max_buffers),
            (&mut host.max_buffer_range, self.max_buffer_range),
            (&mut host.buffer_alignment, self.buffer_alignment),
        ] {
            *field = value.unwrap_or(*field);
        }
        for feature in &self.without {
            *match feature {
                Feature::DeviceAddresses => &mut host.device_addresses,
                Feature::Float64 => &mut host.float64,
                Feature::BufferAtomics64 => &mut host.buffer_atomics64,
                Feature::SharedAtomics64 => &mut host.shared_atomics64,
                Feature::NarrowStorage => &mut host.narrow_storage,
                Feature::ExplicitLayout => &mut host.explicit_layout,
                Feature::SpecialFloats => &mut host.preserves_special_floats,
                Feature::SpecialDoubles => {
                    host.drops_special_doubles = true;
                    continue;
                }
                Feature::Float16 => &mut host.float16,
                Feature::FloatControls => {
                    (host.singles, host.doubles) = Default::default();
                    &mut host.float16
                }
                Feature::Int64 => &mut host.int64,
                Feature::MemoryModel => {
                    host.descriptor_heap = None;
                    &mut host.memory_model
                }
                Feature::SubgroupSizeControl => {
                    (host.varying_subgroups, host.subgroup_size) = (true, self.subgroup.unwrap_or(4));
                    continue;
                }
                Feature::SubgroupOperations => &mut host.subgroup_operations,
                Feature::VertexStores => &mut host.vertex_stores,
                Feature::PixelStores => &mut host.pixel_stores,
                Feature::ImageAtomics64 => &mut host.image_atomics64,
                Feature::UnformattedReads => &mut host.storage_reads,
                Feature::UnformattedWrites => &mut host.storage_images,
                Feature::ClipDistances => &mut host.clip_distances,
                Feature::CullDistances => &mut host.cull_distances,
                Feature::MinLod => &mut host.min_lod,
                Feature::Barycentrics => &mut host.barycentrics,
                Feature::PixelSubgroups => {
                    host.pixel_subgroup_size = 0;
                    continue;
                }
                Feature::Reconvergence => {
                    host.pixel_subgroup_size = 0;
                    &mut host.uniform_control_flow
                }
                Feature::DescriptorHeap => {
                    host.descriptor_heap = None;
                    continue;
                }
            } = false;
        }
        for setting in &self.host {
            if let HostSetting::Field(field, value) = setting {
                host.set(field, value).expect("`host_setting` has tried it");
            }
        }
        host
    }
}
