//! Maxwell, as Mesa's nouveau compiles for it, or as deko3d's compiler did.

mod banks;
mod compiled;
mod descriptors;
mod launch;
mod nouveau;
mod opengl;
mod uam;
mod units;

use std::fs;

use wavelift::heap::HeapKey;
use wavelift::image::{DescriptorFormat, SamplerUse};
use wavelift::maxwell::{Header, Launch};
use wavelift::vulkan::{DrawCall, DrawState, VertexStream};

use self::banks::Driver;
use self::compiled::Compiled;
use self::units::Units;
use super::{Guest, Stage};
use crate::Result;
use crate::race::format::Format;
use crate::race::pipeline::{Image, Pipeline, Sampler, UAM};
use crate::race::resources::Resources;
use crate::race::skip;

/// Code comes in groups of a scheduling word and three instructions.
const GROUP_BYTES: usize = 32;
/// Each stage has a code segment of its own, which holds only the driver's routines.
const SEGMENT_PAST_ENTRY: u64 = 1 << 24;

pub enum Maxwell {
    Nouveau,
    Uam,
}

impl Maxwell {
    fn read(&self, pipeline: &Pipeline) -> Result<(Units, Vec<Compiled>)> {
        let stages = pipeline.stages().into_iter();
        Ok(match self {
            Self::Nouveau => {
                let folder = pipeline.folder.join(nouveau::FOLDER);
                let units = serde_json::from_slice(&fs::read(folder.join(nouveau::UNITS))?)?;
                (units, stages.map(|stage| Compiled::of_nouveau(&folder, stage)).collect::<Result<_>>()?)
            }
            Self::Uam => {
                let units = Units::as_written(pipeline).ok_or("OpenGL cannot have the bindings of its source")?;
                let compiled = stages.map(|stage| Compiled::of_uam(&pipeline.folder.join(UAM), stage, &units));
                let compiled = compiled.collect::<Result<_>>()?;
                (units, compiled)
            }
        })
    }
}

/// The attributes that the first stage reads.
fn streams(pipeline: &Pipeline, first: &Compiled, resources: &Resources) -> Vec<VertexStream> {
    let streams = first.attributes(pipeline).into_iter().map(|(number, attribute)| {
        let bytes = resources.vertices.start + u64::from(attribute.offset)..resources.vertices.end;
        VertexStream::new(number, attribute.format.host, bytes, pipeline.stride())
    });
    streams.collect()
}

impl Guest for Maxwell {
    fn compile(&self, pipeline: &Pipeline) -> Result {
        match self {
            _ if pipeline.is_mesh() => Err(skip("Maxwell has no mesh shaders")),
            Self::Nouveau => nouveau::compile(pipeline),
            Self::Uam if pipeline.folder.join(UAM).exists() => Ok(()),
            Self::Uam => Err(skip(format!("it has no `{UAM}` folder"))),
        }
    }

    fn descriptors(&self) -> Option<DescriptorFormat> {
        wavelift::Guest::descriptors(&Launch::builder([1; 3]).build().ok()?)
    }

    fn image(&self, image: Image, format: Format, address: u64) -> Result<[u32; 8]> {
        descriptors::image(image, format, address)
    }

    fn sampler(&self, sampler: Sampler, usage: SamplerUse) -> HeapKey {
        HeapKey::WideSampler(descriptors::sampler(sampler), usage)
    }

    fn load(&self, pipeline: &Pipeline, resources: &mut Resources) -> Result<Vec<Stage>> {
        let (units, compiled) = self.read(pipeline)?;
        let (driver, mut stages) = (Driver::new(pipeline, &units, resources)?, Vec::new());
        let mut state = DrawState::default();
        (state.topology, state.patch) = (pipeline.description.topology.host(), pipeline.patch());
        state.attributes = streams(pipeline, &compiled[0], resources);
        let launches = launch::all(pipeline, &compiled, state.vertex_source(&resources.call))?;
        for (index, (compiled, (launch, job))) in compiled.iter().zip(launches).enumerate() {
            let (entry, header) = ((index as u64 + 1) << 28, if pipeline.is_compute() { 0 } else { Header::BYTES });
            let mut code = compiled.binary[header..].to_vec();
            code.resize(code.len().next_multiple_of(GROUP_BYTES), 0);
            resources.memory.map(entry, code)?;
            let segment = entry + SEGMENT_PAST_ENTRY;
            if let Some(library) = &compiled.library {
                let start = segment + u64::from(compiled.fact::<1>("library")?[0]);
                resources.memory.map(start, library.clone())?;
            }
            let banks = driver.banks(pipeline.modules[index].stage, compiled, resources)?;
            let job = job.map(|job| format!("{job}{}code_segment: {segment:#x}\n", driver.job_keys(&banks)));
            let attributes = state.attributes.drain(..).map(|stream| (stream.location as usize, stream.bytes));
            let arguments = driver.arguments(banks).code_segment(segment).attributes(attributes).to_words()?;
            stages.push(Stage { launch, entry, arguments, job });
        }
        Ok(stages)
    }

    fn call(&self, source: DrawCall) -> DrawCall {
        source
    }

    /// The hardware reads the attributes, and so does the host.
    fn state(&self, pipeline: &Pipeline, resources: &Resources, mut state: DrawState) -> Result<DrawState> {
        state.attributes = streams(pipeline, &self.read(pipeline)?.1[0], resources);
        Ok(state)
    }
}
