//! RDNA2, as Mesa's ACO compiles for it. Every launch comes from the registers that the driver would set.

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use wavelift::Assembly;
use wavelift::heap::HeapKey;
use wavelift::image::{DescriptorFormat, ImageShape, Number, SamplerUse};
use wavelift::rdna2::{GroupRegisters, HullLaunch, Launch, PixelLaunch, VertexLaunch, Wave};
use wavelift::vulkan::{DrawCall, DrawState};

use super::radv::{self, Buffers, Facts, Tables};
use super::{Guest, Stage};
use crate::race::description::Topology;
use crate::race::format::Format;
use crate::race::pipeline::{Image, Pipeline, Sampler, module_file};
use crate::race::resources::Resources;
use crate::race::samples::SAMPLES;
use crate::race::skip;
use crate::{Result, tool};

const COMPUTE_NUM_THREAD_X: u32 = 0xb81c;
const CB_SHADER_MASK: u32 = 0x2823c;
const SPI_PS_INPUT_CNTL_0: u32 = 0x28644;
const SPI_PS_INPUT_ENA: u32 = 0x286cc;
const SPI_PS_INPUT_ADDR: u32 = 0x286d0;
const SPI_PS_IN_CONTROL: u32 = 0x286d8;
const SPI_BARYC_CNTL: u32 = 0x286e0;
const SPI_SHADER_COL_FORMAT: u32 = 0x28714;
const DB_SHADER_CONTROL: u32 = 0x2880c;
const PA_CL_VS_OUT_CNTL: u32 = 0x2881c;
const VGT_SHADER_STAGES_EN: u32 = 0x28b54;
const VGT_LS_HS_CONFIG: u32 = 0x28b58;
const VGT_TF_PARAM: u32 = 0x28b6c;
const VGT_GS_OUT_PRIM_TYPE: u32 = 0x28a6c;

/// The file in a pipeline's folder that has its layout and its state.
pub const STATE: &str = "radv.state";

pub struct Rdna2 {
    wave: Wave,
    /// Whether every draw is NGG, with culling. Otherwise only those are that have further stages, and none culls.
    culls: bool,
}

fn lanes(wave: Wave) -> u32 {
    if wave == Wave::Wave32 { 32 } else { 64 }
}

/// The driver may choose another wave size than was asked for, so this reads its bit.
fn wave_at(register: u32, bit: u32) -> Wave {
    if register >> bit & 1 == 1 { Wave::Wave32 } else { Wave::Wave64 }
}

/// A descriptor's FORMAT. Those of one layout are numbered in a run.
fn format_code(format: Format) -> Result<u32> {
    let unorm = match (format.widths, format.number) {
        ([8, 8, 8, 8], Number::Srgb) => return Ok(130),
        ([11, 11, 10, 0], _) => return Ok(36),
        (_, Number::Srgb) => return Err(skip("race has sRGB only in four channels")),
        ([8, 0, 0, 0], _) => 1,
        ([16, 0, 0, 0], _) => 7,
        ([8, 8, 0, 0], _) => 14,
        ([16, 16, 0, 0], _) => 23,
        ([10, 10, 10, 2], _) => 50,
        ([8, 8, 8, 8], _) => 56,
        ([16, 16, 16, 16], _) => 65,
        // The runs of words start at their unsigned integers.
        _ => [20, 62, 72, 75][format.channels().count() - 1] - 4,
    };
    Ok(match format.number {
        Number::Snorm => unorm + 1,
        Number::Uint => unorm + 4,
        Number::Sint => unorm + 5,
        Number::Float => unorm + 6,
        _ => unorm,
    })
}

/// DST_SEL, by which missing channels are 0, or 1 for alpha.
fn selectors(format: Format) -> u32 {
    [0x204, 0x22c, 0x3ac, 0xfac][format.channels().count() - 1]
}

fn buffer(range: &Range<u64>, stride: u32, last: u32) -> [u32; 4] {
    let records = (range.end - range.start) as u32 / stride.max(1);
    [range.start as u32, (range.start >> 32) as u32 | stride << 16, records, last]
}

impl Buffers for Rdna2 {
    fn raw(&self, range: &Range<u64>) -> [u32; 4] {
        buffer(range, 0, 0x3101_6fac)
    }

    fn vertices(&self, range: &Range<u64>, stride: u32) -> [u32; 4] {
        buffer(range, stride, 0x1101_4fac)
    }

    fn texels(&self, range: &Range<u64>, format: Format) -> Result<[u32; 4]> {
        Ok(buffer(range, format.bytes() as u32, 1 << 24 | format_code(format)? << 12 | selectors(format)))
    }
}

impl Rdna2 {
    pub const CULLING: Self = Self { wave: Wave::Wave64, culls: true };

    pub const fn plain(wave: Wave) -> Self {
        Self { wave, culls: false }
    }

    pub fn lanes(&self) -> u32 {
        lanes(self.wave)
    }

    /// Runs the compiler in a folder. Its files start with `prefix`.
    pub fn run_aco(&self, folder: &Path, flags: &[&str], prefix: &str, modules: &[String]) -> Result {
        let mut command = Command::new("aco-compile");
        command.env_remove("VK_DRIVER_FILES").env_remove("LD_LIBRARY_PATH").current_dir(folder).args(flags);
        tool(command.args(["-w", &self.lanes().to_string(), "-o", prefix]).args(modules))
    }

    pub fn prefix(&self) -> String {
        if self.culls { "rdna2-ngg".into() } else { format!("rdna2-w{}", self.lanes()) }
    }

    fn compute(&self, pipeline: &Pipeline, facts: &Facts) -> Result<(Launch, String)> {
        let side = |axis: u32| facts.register(COMPUTE_NUM_THREAD_X + 4 * axis).map(|register| register & 0xffff);
        let (workgroup, scratch) = ([side(0)?, side(1)?, side(2)?], facts.get("scratch")? / self.lanes());
        let (rsrc1, rsrc2, wave, groups) = (facts.get("rsrc1")?, facts.get("rsrc2")?, self.lanes(), pipeline.groups());
        let launch = Launch::builder(self.wave, workgroup).program_resources(rsrc1, rsrc2).scratch(scratch).build()?;
        let job = format!(
            "isa: rdna2\nwave: {wave}\nrsrc1: {rsrc1:#x}\nrsrc2: {rsrc2:#x}\nscratch: {scratch}\n\
             workgroup: {workgroup:?}\ngroups: {groups:?}\n"
        );
        Ok((launch, job))
    }
}

fn group_registers(facts: &Facts) -> GroupRegisters {
    let (mut registers, word) = (GroupRegisters::default(), |address| facts.register(address).unwrap_or(0));
    (registers.vgt_gs_onchip_cntl, registers.ge_cntl) = (word(0x28a44), word(0x3096c));
    (registers.vgt_esgs_ring_itemsize, registers.vgt_primitiveid_en) = (word(0x28aac), word(0x28a84));
    (registers.ge_max_output_per_subgroup, registers.ge_ngg_subgrp_cntl) = (word(0x287fc), word(0x28b4c));
    (registers.vgt_gs_max_vert_out, registers.vgt_gs_instance_cnt) = (word(0x28b38), word(0x28b90));
    (registers.spi_vs_out_config, registers.spi_shader_idx_format) = (word(0x286c4), word(0x28708));
    registers.vgt_gs_out_prim_type = facts.register(VGT_GS_OUT_PRIM_TYPE).ok();
    registers
}

/// A mesh shader is a draw of a point for each group.
fn assembly(pipeline: &Pipeline, call: &DrawCall) -> Assembly {
    let mut state = DrawState::default();
    (state.topology, state.patch) = (pipeline.description.topology.host(), pipeline.patch());
    if pipeline.is_mesh() { Assembly::new(wavelift::Topology::Points) } else { state.assembly(call) }
}

fn hull(facts: &Facts, assembly: Assembly) -> Result<HullLaunch> {
    let stages = facts.register(VGT_SHADER_STAGES_EN)?;
    let wave = wave_at(stages, 21);
    let launch = HullLaunch::builder(wave, facts.register(VGT_LS_HS_CONFIG)?, facts.register(VGT_TF_PARAM)?);
    let launch = launch.stages(stages).assembly(assembly).program_resources(facts.get("rsrc1")?, facts.get("rsrc2")?);
    Ok(launch.scratch(facts.get("scratch")? / lanes(wave)).build()?)
}

fn is_ngg(facts: &Facts) -> Result<bool> {
    Ok(facts.register(VGT_SHADER_STAGES_EN)? >> 13 & 1 == 1)
}

fn vertex(pipeline: &Pipeline, facts: &Facts, assembly: Assembly) -> Result<VertexLaunch> {
    let stages = facts.register(VGT_SHADER_STAGES_EN)?;
    let wave = wave_at(stages, if is_ngg(facts)? { 22 } else { 23 });
    let launch = VertexLaunch::builder(wave)
        .stages(stages)
        .assembly(assembly)
        .group_registers(group_registers(facts))
        .layers(pipeline.description.layers.unwrap_or(1).try_into()?)
        .fetch_attributes(pipeline.fetches_attributes)
        .program_resources(facts.get("rsrc1")?, facts.get("rsrc2")?)
        .scratch(facts.get("scratch")? / lanes(wave))
        .output_control(facts.register(PA_CL_VS_OUT_CNTL)?);
    Ok(match pipeline.description.topology {
        Topology::Points if pipeline.description.mesh.is_some() => launch.point_size(1.0),
        _ if pipeline.description.mesh.is_some() => launch,
        Topology::Points => launch.point_size(1.0).list(1),
        Topology::Lines => launch.list(2),
        Topology::Triangles => launch.list(3),
        _ => launch,
    }
    .build()?)
}

fn pixel(pipeline: &Pipeline, facts: &Facts) -> Result<PixelLaunch> {
    let control = facts.register(SPI_PS_IN_CONTROL)?;
    // The inputs of primitives follow those of vertices.
    let inputs =
        (0..(control & 0x3f) + (control >> 9 & 0x1f)).map(|index| facts.register(SPI_PS_INPUT_CNTL_0 + 4 * index));
    let wave = wave_at(control, 15);
    let launch = PixelLaunch::builder(wave)
        .program_resources(facts.get("rsrc1")?, facts.get("rsrc2")?)
        .scratch(facts.get("scratch")? / lanes(wave))
        .input_enable(facts.register(SPI_PS_INPUT_ENA)?, facts.register(SPI_PS_INPUT_ADDR)?)
        .input_control(&inputs.collect::<Result<Vec<_>>>()?)
        .barycentric_control(facts.register(SPI_BARYC_CNTL)?)
        .colour_formats(facts.register(SPI_SHADER_COL_FORMAT)?)
        .shader_mask(facts.register(CB_SHADER_MASK)?)
        .depth_control(facts.register(DB_SHADER_CONTROL)?)
        .dual_source(pipeline.description.blend.is_some());
    let launch = match facts.register(VGT_GS_OUT_PRIM_TYPE)? {
        0 => launch.point_sprites(false),
        1 => launch.primitive(wavelift::Primitive::Line),
        _ => launch,
    };
    let targets = pipeline.colours.iter().enumerate().filter_map(|(number, format)| Some((number, (*format)?)));
    let is_short_normalised = |format: Format| {
        matches!(format.number, Number::Unorm | Number::Snorm | Number::Srgb)
            && format.channels().all(|bits| bits <= 10)
    };
    let normalised = targets.clone().map(|(number, format)| u8::from(is_short_normalised(format)) << number).sum();
    let launch = launch.normalised_targets(normalised);
    Ok(targets.fold(launch, |launch, (number, format)| launch.target_type(number, format.texels())).build()?)
}

impl Guest for Rdna2 {
    fn compile(&self, pipeline: &Pipeline) -> Result {
        let stages = pipeline.stages();
        let has_further_stages = stages.iter().any(|stage| !matches!(*stage, "comp" | "vert" | "frag"));
        let ngg = if self.culls { Some("-n") } else { has_further_stages.then_some("-N") };
        let flags = Vec::from_iter(["-l", "-s", STATE].into_iter().chain(ngg));
        fs::write(pipeline.folder.join(STATE), radv::state(pipeline))?;
        let modules = Vec::from_iter(stages.into_iter().map(module_file));
        self.run_aco(&pipeline.folder, &flags, &self.prefix(), &modules).map_err(|error| {
            // A compiler that is missing is no fault of the pipeline's.
            if error.to_string().starts_with("cannot run") { error } else { skip(error.to_string()) }
        })
    }

    fn descriptors(&self) -> Option<DescriptorFormat> {
        wavelift::Guest::descriptors(&PixelLaunch::builder(self.wave).build().ok()?)
    }

    fn image(&self, image: Image, format: Format, address: u64) -> Result<[u32; 8]> {
        let kind = match image.shape {
            ImageShape::Line => 8,
            ImageShape::Plane => 9,
            ImageShape::Volume => 10,
            ImageShape::Cube | ImageShape::CubeArray if !image.is_storage => 11,
            ImageShape::LineArray => 12,
            ImageShape::Multisampled => 14,
            ImageShape::MultisampledArray => 15,
            _ => 13,
        };
        let [last_x, last_y] = image.sides.map(|side| side - 1);
        // Samples are counted where levels would be, and need tiles: these are 64KB_R_X.
        let (last_level, tiling) = if image.is_multisampled() { (SAMPLES.ilog2(), 27) } else { (image.levels - 1, 0) };
        Ok([
            (address >> 8) as u32,
            (address >> 40) as u32 | format_code(format)? << 20 | last_x << 30,
            last_x >> 2 | last_y << 14 | 1 << 31,
            selectors(format) | last_level << 16 | tiling << 20 | kind << 28,
            image.slices - 1,
            last_level << 4,
            0,
            0,
        ])
    }

    fn sampler(&self, Sampler { filters, clamps, compares, bias }: Sampler, usage: SamplerUse) -> HeapKey {
        let first = if clamps { 0x92 } else { 0 } | if compares { 3 << 12 } else { 0 };
        let third = if filters { 0x850_0000 } else { 0x400_0000 } | bias as u32 & 0x3fff;
        HeapKey::Sampler([first, 0xfff << 12, third, 0], usage)
    }

    fn load(&self, pipeline: &Pipeline, resources: &mut Resources) -> Result<Vec<Stage>> {
        let (tables, mut stages) = (Tables::new(pipeline, resources, self)?, Vec::new());
        let assembly = assembly(pipeline, &resources.call);
        // A stage that is merged into the next has no files.
        let has = |stage| pipeline.stages().contains(&stage);
        let names = [
            ("cs", has("comp")),
            ("ms", has("mesh")),
            ("vs", has("vert") && !has("tesc") && !has("geom")),
            ("tcs", has("tesc")),
            ("tes", has("tese") && !has("geom")),
            ("gs", has("geom")),
            ("ps", has("frag")),
        ];
        let names = names.into_iter().filter_map(|(name, is_there)| is_there.then_some(name));
        for (name, entry) in names.zip((1..).map(|index| index << 28)) {
            let file = |ending| pipeline.folder.join(format!("{}.{name}.{ending}", self.prefix()));
            let facts = Facts::read(&file("launch"))?;
            resources.memory.map(entry, fs::read(file("code"))?)?;
            let rsrc2 = facts.get("rsrc2")?;
            let more = if pipeline.is_compute() { 0 } else { rsrc2 >> 27 & 1 };
            let count = (more << 5 | rsrc2 >> 1 & 31) as usize;
            let is_merged = name == "tcs" || !matches!(name, "cs" | "ps") && is_ngg(&facts)?;
            if name == "gs" && !is_merged {
                return Err(skip("the driver compiled the geometry shader without NGG"));
            }
            let mut arguments = tables.user_data(pipeline, &facts, count)?;
            arguments.extend(tables.rings().into_iter().filter(|_| is_merged));
            let (launch, job): (Box<dyn wavelift::Guest>, _) = match name {
                "cs" => self.compute(pipeline, &facts).map(|(launch, job)| (Box::new(launch) as _, Some(job)))?,
                "tcs" => (Box::new(hull(&facts, assembly)?), None),
                "ps" => (Box::new(pixel(pipeline, &facts)?), None),
                _ => (Box::new(vertex(pipeline, &facts, assembly)?), None),
            };
            let job = job.map(|job| format!("{job}user_data: {arguments:?}\n"));
            stages.push(Stage { launch, entry, arguments, job });
        }
        Ok(stages)
    }

    /// The code adds the first vertex and the first instance itself.
    fn call(&self, mut call: DrawCall) -> DrawCall {
        (call.first, call.vertex_offset, call.first_instance) = (0, 0, 0);
        call
    }
}
