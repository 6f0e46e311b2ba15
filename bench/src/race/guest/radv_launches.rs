//! The launches that RADV's registers give on both generations. It is compiled for each, against its `generation`.

use wavelift::image::Number;

use super::generation::{Launch, LaunchBuilder, PixelLaunch, PixelLaunchBuilder};
use crate::Result;
use crate::race::format::Format;
use crate::race::guest::radv::{Facts, SPI_PS_IN_CONTROL, VGT_GS_OUT_PRIM_TYPE};
use crate::race::pipeline::Pipeline;

const COMPUTE_NUM_THREAD_X: u32 = 0xb81c;
const CB_SHADER_MASK: u32 = 0x2823c;
const SPI_PS_INPUT_CNTL_0: u32 = 0x28644;
const SPI_PS_INPUT_ENA: u32 = 0x286cc;
const SPI_PS_INPUT_ADDR: u32 = 0x286d0;
const SPI_BARYC_CNTL: u32 = 0x286e0;
const SPI_SHADER_COL_FORMAT: u32 = 0x28714;
const DB_SHADER_CONTROL: u32 = 0x2880c;

/// A dispatch's launch, and the keys of a job that give the same.
pub fn compute(
    start: impl FnOnce([u32; 3]) -> LaunchBuilder,
    lanes: u32,
    pipeline: &Pipeline,
    facts: &Facts,
) -> Result<(Launch, String)> {
    let side = |axis: u32| facts.register(COMPUTE_NUM_THREAD_X + 4 * axis).map(|register| register & 0xffff);
    let (workgroup, scratch) = ([side(0)?, side(1)?, side(2)?], facts.get("scratch")? / lanes);
    let (rsrc1, rsrc2, groups) = (facts.get("rsrc1")?, facts.get("rsrc2")?, pipeline.groups());
    let launch = start(workgroup).program_resources(rsrc1, rsrc2).scratch(scratch).build()?;
    let job = format!(
        "wave: {lanes}\nrsrc1: {rsrc1:#x}\nrsrc2: {rsrc2:#x}\nscratch: {scratch}\nworkgroup: {workgroup:?}\ngroups: {groups:?}\n"
    );
    Ok((launch, job))
}

pub fn pixel(builder: PixelLaunchBuilder, lanes: u32, pipeline: &Pipeline, facts: &Facts) -> Result<PixelLaunch> {
    let control = facts.register(SPI_PS_IN_CONTROL)?;
    // The inputs of primitives follow those of vertices.
    let inputs =
        (0..(control & 0x3f) + (control >> 9 & 0x1f)).map(|index| facts.register(SPI_PS_INPUT_CNTL_0 + 4 * index));
    let launch = builder
        .program_resources(facts.get("rsrc1")?, facts.get("rsrc2")?)
        .scratch(facts.get("scratch")? / lanes)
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
