//! The launch state that a driver would set for each stage.

use rspirv::spirv::ExecutionMode;
use wavelift::image::TexelType;
use wavelift::maxwell::{self, Header, Launch, PipelineState, StageLaunch};
use wavelift::{AttributeType, Guest, Primitive, VertexSource};

use super::compiled::Compiled;
use crate::Result;
use crate::race::pipeline::Pipeline;

/// A stage's launch, and the keys of a job file that give the same, if it is a dispatch.
type Described = (Box<dyn Guest>, Option<String>);

fn resources(compiled: &Compiled) -> maxwell::Resources {
    let bank = compiled.driver_bank as u32;
    maxwell::Resources::default().handle_bank(bank).storage_buffers(bank, compiled.storage.clone())
}

fn compute(pipeline: &Pipeline, compiled: &Compiled) -> Result<Described> {
    let (workgroup, [lds], [local]) = (compiled.fact("workgroup")?, compiled.fact("lds")?, compiled.fact("local")?);
    let launch = Launch::builder(workgroup).lds(lds).local(local).resources(resources(compiled)).build()?;
    let (groups, bank, storage) = (pipeline.groups(), compiled.driver_bank, &compiled.storage);
    let job = format!(
        "isa: maxwell\nworkgroup: {workgroup:?}\ngroups: {groups:?}\nlds: {lds}\nlocal: {local}\nhandle_bank: {bank}\n\
         storage_buffers: {{bank: {bank}, offset: {}, count: {}}}\n",
        storage.start,
        storage.len() / 16
    );
    Ok((Box::new(launch), Some(job)))
}

/// What a geometry shader is given.
fn primitive(pipeline: &Pipeline) -> Primitive {
    let primitives = [
        (ExecutionMode::InputPoints, Primitive::Point),
        (ExecutionMode::InputLines, Primitive::Line),
        (ExecutionMode::InputLinesAdjacency, Primitive::LineAdjacency),
        (ExecutionMode::InputTrianglesAdjacency, Primitive::TriangleAdjacency),
    ];
    let takes = |mode| pipeline.module("geom").is_some_and(|module| module.reflection.modes.contains_key(&mode));
    primitives.into_iter().find(|&(mode, _)| takes(mode)).map_or(Primitive::Triangle, |(_, primitive)| primitive)
}

fn state(pipeline: &Pipeline, compiled: &[Compiled]) -> Result<PipelineState> {
    let (mut state, [clip, cull]) = (PipelineState::default(), pipeline.distances());
    let below = |count: u32| !u8::MAX.unbounded_shl(count);
    let mut options = state.options.clone().distances(below(clip), below(clip.saturating_add(cull)) & !below(clip));
    for (number, attribute) in compiled[0].attributes(pipeline) {
        let ty = match attribute.format.texels() {
            TexelType::Uint => AttributeType::Uint,
            TexelType::Sint => AttributeType::Sint,
            _ => AttributeType::Float,
        };
        options = options.attribute(number as usize, ty);
    }
    state.options = options;
    (state.primitive, state.patch_vertices) = (primitive(pipeline), pipeline.patch().try_into()?);
    for (texels, format) in state.targets.iter_mut().zip(&pipeline.colours) {
        *texels = format.map_or(TexelType::Float, |format| format.texels());
    }
    (state.target_count, state.samples) = (pipeline.colours.len().try_into()?, pipeline.samples().try_into()?);
    state.dual_source = pipeline.description.blend.is_some();
    for (module, compiled) in pipeline.modules.iter().zip(compiled) {
        if module.stage == "tese" {
            state.tessellation = maxwell::tessellation_mode(compiled.fact::<1>("tessellation_mode")?[0])?;
            // The source runs on Vulkan, whose domain has its origin above, and not below as OpenGL's has.
            state.tessellation.clockwise ^= true;
        } else if module.stage == "frag" {
            (state.early_tests, state.per_sample) =
                (compiled.fact("early_tests")? != [0], compiled.fact("per_sample")? != [0]);
        }
    }
    Ok(state)
}

pub fn all(pipeline: &Pipeline, compiled: &[Compiled], source: VertexSource) -> Result<Vec<Described>> {
    if pipeline.is_compute() {
        return Ok(vec![compute(pipeline, &compiled[0])?]);
    }
    let header =
        |compiled: &Compiled| Ok(Header::parse(compiled.binary.get(..Header::BYTES).ok_or("a stage has no header")?)?);
    let headers = compiled.iter().map(header).collect::<Result<Vec<_>>>()?;
    let mut state = state(pipeline, compiled)?;
    state.vertex_source = Some(source);
    let launches = StageLaunch::pipeline(&headers, &state)?.into_iter().zip(compiled);
    launches.map(|(launch, compiled)| Ok((Box::new(launch.with_resources(resources(compiled))?) as _, None))).collect()
}
