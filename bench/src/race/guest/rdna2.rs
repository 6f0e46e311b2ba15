//! RDNA2, as Mesa's ACO compiles for it. Every launch comes from the registers that the driver would set.

#[path = "radv_launches.rs"]
mod launches;

use std::ops::Range;
use std::path::Path;

use wavelift::Assembly;
use wavelift::heap::HeapKey;
use wavelift::image::{DescriptorFormat, Number, SamplerUse};
use wavelift::rdna2::{self as generation, GroupRegisters, HullLaunch, Launch, PixelLaunch, VertexLaunch, Wave};
use wavelift::vulkan::DrawCall;

use super::radv::{self, Buffers, Facts, Tables, buffer, selectors};
use super::radv::{
    PA_CL_VS_OUT_CNTL, SPI_PS_IN_CONTROL, VGT_GS_OUT_PRIM_TYPE, VGT_LS_HS_CONFIG, VGT_SHADER_STAGES_EN, VGT_TF_PARAM,
};
use super::{Guest, Stage};
use crate::Result;
use crate::race::description::Topology;
use crate::race::format::Format;
use crate::race::pipeline::{Image, Pipeline, Sampler};
use crate::race::resources::Resources;
use crate::race::samples::SAMPLES;
use crate::race::skip;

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

impl Buffers for Rdna2 {
    fn high_half(&self) -> u32 {
        0x8000
    }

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
        radv::run_aco(folder, &[flags, &["-w", &self.lanes().to_string()]].concat(), prefix, modules)
    }

    pub fn prefix(&self) -> String {
        if self.culls { "rdna2-ngg".into() } else { format!("rdna2-w{}", self.lanes()) }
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

impl Guest for Rdna2 {
    fn compile(&self, pipeline: &Pipeline) -> Result {
        let stages = pipeline.stages();
        let has_further_stages = stages.iter().any(|stage| !matches!(*stage, "comp" | "vert" | "frag"));
        let ngg = if self.culls { Some("-n") } else { has_further_stages.then_some("-N") };
        let lanes = self.lanes().to_string();
        radv::compile(pipeline, &Vec::from_iter(["-w", &lanes].into_iter().chain(ngg)), &self.prefix())
    }

    fn descriptors(&self) -> Option<DescriptorFormat> {
        wavelift::Guest::descriptors(&PixelLaunch::builder(self.wave).build().ok()?)
    }

    fn image(&self, image: Image, format: Format, address: u64) -> Result<[u32; 8]> {
        let [last_x, last_y] = image.sides.map(|side| side - 1);
        // Samples are counted where levels would be, and need tiles: these are 64KB_R_X.
        let (last_level, tiling) = if image.is_multisampled() { (SAMPLES.ilog2(), 27) } else { (image.levels - 1, 0) };
        Ok([
            (address >> 8) as u32,
            (address >> 40) as u32 | format_code(format)? << 20 | last_x << 30,
            last_x >> 2 | last_y << 14 | 1 << 31,
            selectors(format) | last_level << 16 | tiling << 20 | radv::image_kind(image) << 28,
            image.slices - 1,
            last_level << 4,
            0,
            0,
        ])
    }

    fn sampler(&self, sampler: Sampler, usage: SamplerUse) -> HeapKey {
        radv::sampler(sampler, usage)
    }

    fn load(&self, pipeline: &Pipeline, resources: &mut Resources) -> Result<Vec<Stage>> {
        let (tables, mut stages) = (Tables::new(pipeline, resources, self)?, Vec::new());
        let assembly = radv::assembly(pipeline, &resources.call);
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
            let facts = radv::load(pipeline, resources, &format!("{}.{name}", self.prefix()), entry)?;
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
                "cs" => {
                    let start = |workgroup| Launch::builder(self.wave, workgroup);
                    let (launch, job) = launches::compute(start, self.lanes(), pipeline, &facts)?;
                    (Box::new(launch), Some(format!("isa: rdna2\n{job}")))
                }
                "tcs" => (Box::new(hull(&facts, assembly)?), None),
                "ps" => {
                    let wave = wave_at(facts.register(SPI_PS_IN_CONTROL)?, 15);
                    (Box::new(launches::pixel(PixelLaunch::builder(wave), lanes(wave), pipeline, &facts)?), None)
                }
                _ => (Box::new(vertex(pipeline, &facts, assembly)?), None),
            };
            let job = job.map(|job| format!("{job}user_data: {arguments:?}\n"));
            stages.push(Stage { launch, entry, arguments, job });
        }
        Ok(stages)
    }

    fn call(&self, source: DrawCall) -> DrawCall {
        radv::call(source)
    }
}
