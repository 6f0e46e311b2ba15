//! GCN, as Mesa's ACO compiles for Bonaire. Every launch comes from the registers that the driver would set.

#[allow(clippy::duplicate_mod)]
#[path = "radv_launches.rs"]
mod launches;

use std::ops::Range;

use wavelift::Assembly;
use wavelift::gcn::HardwareStage::{self, Es, Gs, Hs, Ls, Vs};
use wavelift::gcn::{self as generation, Chip, Launch, PixelLaunch, StageRegisters, VertexLaunch};
use wavelift::heap::HeapKey;
use wavelift::image::{DescriptorFormat, ImageShape, Number, SamplerUse};
use wavelift::vulkan::DrawCall;

use super::radv::{self, Buffers, Facts, Tables, buffer, selectors};
use super::{Guest, Stage};
use crate::Result;
use crate::race::format::Format;
use crate::race::pipeline::{Image, Pipeline, Sampler};
use crate::race::resources::Resources;
use crate::race::samples::SAMPLES;

const LANES: u32 = 64;
const CHIP: Chip = Chip::Gfx700;
/// The last word of a V# of 32-bit floats.
const FLOATS: u32 = 0x2_7fac;

pub struct Gcn;

/// A descriptor's DATA_FORMAT and NUM_FORMAT.
fn format_codes(format: Format) -> [u32; 2] {
    let layout = match format.widths {
        [8, 0, 0, 0] => 1,
        [16, 0, 0, 0] => 2,
        [8, 8, 0, 0] => 3,
        [16, 16, 0, 0] => 5,
        [11, 11, 10, 0] => 6,
        [10, 10, 10, 2] => 9,
        [8, 8, 8, 8] => 10,
        [16, 16, 16, 16] => 12,
        _ => [4, 11, 13, 14][format.channels().count() - 1],
    };
    let number = match format.number {
        Number::Unorm => 0,
        Number::Snorm => 1,
        Number::Uint => 4,
        Number::Sint => 5,
        Number::Srgb => 9,
        _ => 7,
    };
    [layout, number]
}

impl Buffers for Gcn {
    fn raw(&self, range: &Range<u64>) -> [u32; 4] {
        buffer(range, 0, FLOATS)
    }

    fn vertices(&self, range: &Range<u64>, stride: u32) -> [u32; 4] {
        buffer(range, stride, FLOATS)
    }

    fn texels(&self, range: &Range<u64>, format: Format) -> Result<[u32; 4]> {
        let [layout, number] = format_codes(format);
        Ok(buffer(range, format.bytes() as u32, layout << 15 | number << 12 | selectors(format)))
    }

    fn high_half(&self) -> u32 {
        0
    }

    fn points_to_grid(&self) -> bool {
        true
    }

    fn scratch(&self) -> [u32; 2] {
        [0, 1 << 31]
    }
}

/// `local` is what the compiler says of the first stage. The driver sets both step rates to 1.
fn stage_registers(local: &Facts) -> Result<StageRegisters> {
    let (mut registers, word) = (StageRegisters::default(), |address| local.register(address).unwrap_or(0));
    (registers.vgt_instance_step_rate_0, registers.vgt_instance_step_rate_1) = (1, 1);
    (registers.vgt_shader_stages_en, registers.vgt_primitiveid_en) = (word(radv::VGT_SHADER_STAGES_EN), word(0x28a84));
    (registers.vgt_ls_hs_config, registers.vgt_tf_param) = (word(radv::VGT_LS_HS_CONFIG), word(radv::VGT_TF_PARAM));
    (registers.spi_shader_pgm_rsrc2_ls, registers.vgt_gs_mode) = (local.get("rsrc2")?, word(0x28a40));
    (registers.vgt_esgs_ring_itemsize, registers.vgt_gsvs_ring_itemsize) = (word(0x28aac), word(0x28ab0));
    (registers.vgt_gs_vert_itemsize, registers.vgt_gs_max_vert_out) = (word(0x28b5c), word(0x28b38));
    (registers.vgt_gs_instance_cnt, registers.vgt_gs_out_prim_type) = (word(0x28b90), word(radv::VGT_GS_OUT_PRIM_TYPE));
    Ok(registers)
}

fn vertex(
    stage: HardwareStage,
    shared: (StageRegisters, Assembly),
    pipeline: &Pipeline,
    facts: &Facts,
) -> Result<VertexLaunch> {
    let launch = VertexLaunch::builder(stage)
        .chip(CHIP)
        .registers(shared.0)
        .assembly(shared.1)
        .layers(pipeline.description.layers.unwrap_or(1).try_into()?)
        .fetch_attributes(pipeline.fetches_attributes)
        .program_resources(facts.get("rsrc1")?, facts.get("rsrc2")?)
        .scratch(facts.get("scratch")? / LANES)
        .output_control(facts.register(radv::PA_CL_VS_OUT_CNTL)?);
    Ok(launch.build()?)
}

impl Guest for Gcn {
    fn compile(&self, pipeline: &Pipeline) -> Result {
        match pipeline.is_mesh() {
            true => Err(crate::race::skip("GCN has no mesh shaders")),
            false => radv::compile(pipeline, &["-f", "bonaire"], "gcn"),
        }
    }

    fn descriptors(&self) -> Option<DescriptorFormat> {
        wavelift::Guest::descriptors(&PixelLaunch::builder().chip(CHIP).build().ok()?)
    }

    fn image(&self, image: Image, format: Format, address: u64) -> Result<[u32; 8]> {
        let ([last_x, last_y], [layout, number]) = (image.sides.map(|side| side - 1), format_codes(format));
        // Samples are counted where levels would be, and need tiles.
        let (last_level, tiling) = if image.is_multisampled() { (SAMPLES.ilog2(), 14) } else { (image.levels - 1, 8) };
        let is_cube = matches!(image.shape, ImageShape::Cube | ImageShape::CubeArray) && !image.is_storage;
        Ok([
            (address >> 8) as u32,
            (address >> 40) as u32 | layout << 20 | number << 26,
            last_x | last_y << 14,
            selectors(format) | last_level << 16 | tiling << 20 | radv::image_kind(image) << 28,
            (if is_cube { image.slices / 6 } else { image.slices } - 1) | last_x << 13,
            (image.slices - 1) << 13,
            0,
            // The code clears the bits of a sampler's first word that this lacks.
            u32::MAX,
        ])
    }

    fn sampler(&self, sampler: Sampler, usage: SamplerUse) -> HeapKey {
        radv::sampler(sampler, usage)
    }

    fn load(&self, pipeline: &Pipeline, resources: &mut Resources) -> Result<Vec<Stage>> {
        let (tables, mut stages) = (Tables::new(pipeline, resources, self)?, Vec::new());
        let (assembly, mut registers) = (radv::assembly(pipeline, &resources.call), None);
        let has = |stage| pipeline.stages().contains(&stage);
        let last = if has("geom") { Es } else { Vs };
        let parts = [
            ("comp", "cs", None),
            ("vert", "vs", Some(if has("tesc") { Ls } else { last })),
            ("tesc", "tcs", Some(Hs)),
            ("tese", "tes", Some(last)),
            ("geom", "gs", Some(Gs)),
            ("geom", "copy", Some(Vs)),
            ("frag", "ps", None),
        ];
        for ((_, name, stage), entry) in
            parts.into_iter().filter(|part| has(part.0)).zip((1..).map(|index| index << 28))
        {
            let facts = radv::load(pipeline, resources, &format!("gcn.{name}"), entry)?;
            let arguments = tables.user_data(pipeline, &facts, (facts.get("rsrc2")? >> 1 & 31) as usize)?;
            let (launch, job): (Box<dyn wavelift::Guest>, _) = match stage {
                Some(stage) => {
                    let registers = *registers.get_or_insert(stage_registers(&facts)?);
                    (Box::new(vertex(stage, (registers, assembly), pipeline, &facts)?), None)
                }
                None if name == "ps" => {
                    (Box::new(launches::pixel(PixelLaunch::builder().chip(CHIP), LANES, pipeline, &facts)?), None)
                }
                None => {
                    let (launch, job) =
                        launches::compute(|workgroup| Launch::builder(workgroup).chip(CHIP), LANES, pipeline, &facts)?;
                    (Box::new(launch), Some(format!("isa: gcn\nchip: gfx700\n{job}user_data: {arguments:?}\n")))
                }
            };
            stages.push(Stage { launch, entry, arguments, job });
        }
        Ok(stages)
    }

    fn call(&self, source: DrawCall) -> DrawCall {
        radv::call(source)
    }
}
