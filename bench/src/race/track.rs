//! Runs a pipeline on a device, as its source and as its translation.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::{Duration, Instant};

use rspirv::spirv::Capability;
use wavelift::heap::HeapKey;
use wavelift::image::{ImageShape, TexelType};
use wavelift::vulkan::ash::vk;
use wavelift::vulkan::{self, Batch, Clear, Device, DrawPipeline, DrawState, Memory, Pass, Target};
use wavelift::{Bindings, Cache, DrawShader, Groups, GuestMemory, HostProfile, Options, Shader};

use super::compare::{self, Output};
use super::format::Format;
use super::guest::{Guest, Stage};
use super::pipeline::{Image, Module, Pipeline, Store};
use super::resources::{self, Resources};
use super::{picture, rewrite, samples, skip};
use crate::Result;
use crate::native::{NativeAttribute, NativeBinding, NativeDraw, NativeInputs, NativePipeline};
use crate::timing::medians_by;

pub const DEPTH: vk::Format = vk::Format::D32_SFLOAT;
/// How often a run starts again with the descriptors that its shaders picked.
const MAX_RUNS: usize = 32;
/// In 256ths. A guest takes a cube's level of detail from differences across its faces, and a host may take it from
/// those of the direction. A host may also approximate the lengths from which it answers a query. Vulkan allows all that.
const BIASES: [i32; 4] = [-128, -32, 32, 128];
/// A guest projects a cube's direction itself, and its rounding may move a filter's weights by one of Vulkan's steps.
const FILTER_STEP: f32 = 1.0 / 256.0;
/// One step of a 16-bit depth buffer.
const DEPTH_TOLERANCE: f32 = 1.0 / 65536.0;

/// The time of the first compilation of each list of modules. The driver remembers them, so only that one is cold.
#[derive(Default)]
pub struct Compilations(HashMap<Vec<u32>, Duration>);

impl Compilations {
    fn time<T>(&mut self, modules: Vec<&[u32]>, compile: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
        let start = Instant::now();
        let (compiled, time) = (compile()?, start.elapsed());
        Ok((compiled, *self.0.entry(modules.concat()).or_insert(time)))
    }
}

enum Program {
    SourceDispatch(NativePipeline),
    SourceDraw(NativeDraw),
    Dispatch(vulkan::Pipeline),
    Draw(DrawPipeline),
}

/// The source or the translation, ready to record.
pub struct Runner {
    program: Program,
    pub compile_time: Duration,
    /// Each translated module, with the place of the guest's stage that it comes from.
    pub shaders: Vec<(usize, Shader)>,
    bindings: Vec<Bindings>,
}

/// How a translation matched its source.
pub struct Agreement {
    /// How many values the source changed in each output.
    pub written: BTreeMap<String, usize>,
    /// Whether that took the source's results under other levels of detail.
    pub has_slack: bool,
}

/// A pipeline with its resources and its targets.
pub struct Track<'a> {
    device: &'a Device,
    pipeline: &'a Pipeline,
    guest: &'a dyn Guest,
    resources: Resources,
    stages: Vec<Stage>,
    /// Each with its name and its format. Depths come last.
    targets: Vec<(String, Format, Target, Clear)>,
    pass: Option<Pass>,
    memory: Memory,
    picked: Vec<HeapKey>,
    /// The multisampled textures, with their guest addresses.
    attached: Vec<(u64, Target)>,
}

/// Translates a dispatch or a draw, and gives each module the place of its stage.
pub fn translate(
    stages: &[Stage],
    memory: &dyn GuestMemory,
    host: &HostProfile,
    options: &Options,
) -> Result<Vec<(usize, Shader)>> {
    if let [stage] = stages
        && !stage.launch.stage().is_drawn()
    {
        return Ok(vec![(0, wavelift::translate(&*stage.launch, &stage.on(memory), host, options)?)]);
    }
    let stages = Vec::from_iter(stages.iter().map(|stage| (&*stage.launch, stage.on(memory))));
    let shaders = Cache::off().translate_draw(&stages, host, options)?;
    Ok(shaders.into_iter().map(|DrawShader { stage, shader, .. }| (stage, shader)).collect())
}

/// Skips a pipeline that would be invalid on the device, or that would follow random pointers.
fn check_source(pipeline: &Pipeline, device: &Device) -> Result {
    if let Some(module) = pipeline.modules.iter().find(|module| !device.stages().contains(module.host_stage())) {
        return Err(skip(format!("the device has no {} shaders", module.stage)));
    }
    let host = device.profile();
    let offered = [
        (Capability::GeometryStreams, device.has_feedback()),
        (Capability::FragmentBarycentricKHR, host.barycentrics),
        (Capability::Float64, host.float64),
        (Capability::PhysicalStorageBufferAddresses, false),
    ];
    let is_used = |capability| pipeline.modules.iter().any(|it| it.reflection.capabilities.contains(capability));
    match offered.iter().find(|(capability, is_offered)| !is_offered && is_used(capability)) {
        Some((capability, _)) => Err(skip(format!("the source needs {capability:?}, and cannot run here"))),
        None => Ok(()),
    }
}

fn is_cube(store: Option<Store>) -> bool {
    matches!(
        store,
        Some(Store::Image(Image { shape: ImageShape::Cube | ImageShape::CubeArray, is_storage: false, .. }))
    )
}

fn cannot_take(error: vulkan::Error) -> Box<dyn std::error::Error> {
    skip(format!("the device cannot take the source: {error}"))
}

impl<'a> Track<'a> {
    pub fn new(device: &'a Device, pipeline: &'a Pipeline, guest: &'a dyn Guest) -> Result<Self> {
        check_source(pipeline, device)?;
        let mut resources = Resources::new(pipeline, guest)?;
        let stages = guest.load(pipeline, &mut resources)?;
        let mut memory = Memory::new(device, resources.memory.clone())?.with_images(guest.descriptors());
        let (targets, picked, mut attached): (_, _, Vec<_>) = Default::default();
        for (binding, elements) in pipeline.bindings.iter().zip(&resources.elements) {
            let Some(image) = binding.multisampled() else { continue };
            for element in elements {
                let target = samples::filled(device, &pipeline.folder, image, binding.format, attached.len() as u32)?;
                memory.attach(element.range.start, &target)?;
                attached.push((element.range.start, target));
            }
        }
        let mut track =
            Self { device, pipeline, guest, resources, stages, targets, pass: None, memory, picked, attached };
        if !pipeline.is_compute() {
            track.add_targets().map_err(cannot_take)?;
        }
        Ok(track)
    }

    fn add_targets(&mut self) -> std::result::Result<(), vulkan::Error> {
        let ([width, height], pipeline) = (self.pipeline.size(), self.pipeline);
        let size = [width, height, pipeline.description.layers.unwrap_or(1)];
        let mut add = |name, format: Format, host, clear| {
            let target = Target::new(self.device, host, size, pipeline.samples())?;
            self.targets.push((name, format, target.clone(), clear));
            Ok(target)
        };
        let colours = pipeline.colours.iter().enumerate().map(|(number, format)| {
            let zeros = |format: Format| match format.texels() {
                TexelType::Uint => Clear::Uint([0; 4]),
                TexelType::Sint => Clear::Sint([0; 4]),
                _ => Clear::Float([0.0; 4]),
            };
            format.map(|format| add(format!("target {number}"), format, format.host, zeros(format))).transpose()
        });
        let colours = colours.collect::<std::result::Result<Vec<_>, vulkan::Error>>()?;
        let depth = pipeline.has_depth().then(|| add("the depth".into(), Format::FLOAT, DEPTH, Clear::Depth(1.0, 0)));
        self.pass = Some(Pass::new(&Vec::from_iter(colours.iter().map(Option::as_ref)), depth.transpose()?.as_ref())?);
        Ok(())
    }

    fn state(&self) -> DrawState {
        let (description, mut state) = (&self.pipeline.description, DrawState::default());
        (state.topology, state.patch) = (description.topology.host(), self.pipeline.patch());
        state.cull = vk::CullModeFlags::from_raw(description.cull as u32);
        (state.depth_test, state.depth_write) = (description.depth.then_some(vk::CompareOp::LESS), description.depth);
        let (count, [width, height]) =
            (description.viewports.unwrap_or(1).min(64), self.pipeline.size().map(|side| side as f32));
        let share = vk::Viewport::default().width(width / count as f32).height(height).max_depth(1.0);
        state.viewports = (0..count).map(|index| share.x(share.width * index as f32)).collect();
        state.blends.extend(description.blend.map(|_| vk::PipelineColorBlendAttachmentState {
            blend_enable: vk::TRUE,
            src_color_blend_factor: vk::BlendFactor::ONE,
            dst_color_blend_factor: vk::BlendFactor::SRC1_COLOR,
            src_alpha_blend_factor: vk::BlendFactor::ONE,
            dst_alpha_blend_factor: vk::BlendFactor::SRC1_ALPHA,
            color_write_mask: vk::ColorComponentFlags::RGBA,
            ..Default::default()
        }));
        state
    }

    fn has_cube(&self) -> bool {
        self.pipeline.bindings.iter().any(|binding| is_cube(binding.store))
    }

    /// The samplers of cubes, and all queries, add `bias` 256ths to the level of detail.
    pub fn source(&self, bias: i32, compilations: &mut Compilations) -> Result<Runner> {
        let (pipeline, vertices) = (self.pipeline, &self.resources.vertices);
        let mut inputs = NativeInputs { constants: pipeline.constants.clone(), ..NativeInputs::default() };
        for (binding, elements) in pipeline.bindings.iter().zip(&self.resources.elements) {
            let biased = resources::sampler(binding, self.guest, if self.has_cube() { bias } else { 0 });
            let held = elements.iter().map(|element| match element.held {
                NativeBinding::Combined(image, _) if is_cube(binding.store) => NativeBinding::Combined(image, biased),
                NativeBinding::Texture(_) if binding.store.is_none() => NativeBinding::Texture(biased),
                ref held => held.clone(),
            });
            inputs.bindings.extend(held.map(|held| (binding.set, binding.number, held)));
        }
        inputs.attributes.extend(pipeline.attributes.iter().map(|attribute| NativeAttribute {
            location: attribute.location,
            format: attribute.format.host,
            bytes: vertices.start + u64::from(attribute.offset)..vertices.end,
            stride: pipeline.stride(),
            per_instance: false,
        }));
        let shifted = pipeline.modules.iter().map(|module| match bias {
            0 => Ok(module.spirv.clone()),
            _ => rewrite::shift_queried_levels(&module.spirv, bias as f32 / 256.0),
        });
        let shifted = shifted.collect::<Result<Vec<_>>>()?;
        let modules = Vec::from_iter(shifted.iter().map(Vec::as_slice));
        let stages = Vec::from_iter(pipeline.modules.iter().map(Module::host_stage).zip(modules.iter().copied()));
        let (program, compile_time) = compilations.time(modules.clone(), || {
            match &self.pass {
                None => NativePipeline::with_inputs(self.device, modules[0], inputs).map(Program::SourceDispatch),
                Some(pass) => NativeDraw::of_stages(pass, &stages, &self.state(), inputs).map(Program::SourceDraw),
            }
            .map_err(cannot_take)
        })?;
        Ok(Runner { program, compile_time, shaders: Vec::new(), bindings: Vec::new() })
    }

    pub fn translation(&self, options: &Options, compilations: &mut Compilations) -> Result<Runner> {
        if self.stages.is_empty() {
            return self.source(0, compilations);
        }
        let state = self.guest.state(self.pipeline, &self.resources, self.state())?;
        let shaders = translate(&self.stages, &self.memory, self.device.profile(), options)?;
        let modules = Vec::from_iter(shaders.iter().map(|(_, shader)| shader));
        let (program, compile_time) =
            compilations.time(modules.iter().map(|shader| shader.spirv()).collect(), || {
                Ok(match &self.pass {
                    None => Program::Dispatch(vulkan::Pipeline::new(self.device, modules[0])?),
                    Some(pass) => Program::Draw(pass.pipeline_of_stages(&modules, &state)?),
                })
            })?;
        let bindings =
            shaders.iter().map(|(stage, shader)| Ok(shader.plan().evaluate(&self.stages[*stage].on(&self.memory))?));
        let bindings = bindings.collect::<Result<_>>()?;
        Ok(Runner { program, compile_time, shaders, bindings })
    }

    fn record(&self, runner: &Runner, batch: &mut Batch<'_>) -> Result {
        self.targets.iter().try_for_each(|(.., target, clear)| batch.clear(target, *clear))?;
        let groups = self.pipeline.groups();
        Ok(match &runner.program {
            Program::SourceDispatch(program) => program.dispatch(batch, groups),
            Program::SourceDraw(program) if self.pipeline.is_mesh() => program.draw_mesh(batch, groups),
            Program::SourceDraw(program) => program.draw(batch, &self.resources.call),
            Program::Dispatch(program) => batch.dispatch(program, &runner.bindings[0], Groups::Direct(groups)),
            Program::Draw(program) => {
                batch.draw_stages(program, &Vec::from_iter(&runner.bindings), &self.guest.call(self.resources.call))
            }
        }?)
    }

    /// A copy of the first memory, in which shaders can pick what they have picked so far.
    fn fresh(&self) -> Result<Memory> {
        let mut memory = Memory::new(self.device, self.resources.memory.clone())?.with_images(self.guest.descriptors());
        self.attached.iter().try_for_each(|(address, target)| memory.attach(*address, target))?;
        self.picked.iter().try_for_each(|&key| memory.add_descriptor(key))?;
        Ok(memory)
    }

    /// Fails unless both leave the same results.
    pub fn compare(&mut self, source: &Runner, translation: &Runner, picture: Option<&Path>) -> Result<Agreement> {
        let mut expected = self.results(source).map_err(|error| super::within("the source", error))?;
        let (found, outliers) = (self.results(translation)?, self.pipeline.description.outliers);
        picture.iter().try_for_each(|file| picture::write(file, self.pipeline.size(), &[&expected, &found]))?;
        let mut verdict = compare::check(&expected, &[], &found, outliers);
        let queries = self.pipeline.modules.iter().any(|module| module.reflection.queries_levels);
        let has_slack = verdict.is_err() && !self.pipeline.is_compute() && (queries || self.has_cube());
        if has_slack {
            let biased = |bias| self.results(&self.source(bias, &mut Compilations::default())?);
            let others = BIASES.into_iter().map(biased).collect::<Result<Vec<_>>>()?;
            for colours in expected.iter_mut().filter(|output| self.has_cube() && output.tolerance > DEPTH_TOLERANCE) {
                colours.tolerance += FILTER_STEP;
            }
            verdict = compare::check(&expected, &others, &found, outliers);
        }
        verdict?;
        Ok(Agreement { written: expected.into_iter().map(|output| (output.name, output.changed)).collect(), has_slack })
    }

    /// Runs once on fresh memory, and again while the shaders pick descriptors that the heap lacks.
    fn results(&mut self, runner: &Runner) -> Result<Vec<Output>> {
        for _ in 0..MAX_RUNS {
            let mut memory = self.fresh()?;
            let mut batch = Batch::new(&mut memory)?;
            self.record(runner, &mut batch)?;
            let finished = batch.submit()?[0];
            if memory.missed().is_empty() {
                for (place, &(stage, _)) in runner.shaders.iter().enumerate() {
                    finished.check_stage(place, &*self.stages[stage].launch, &self.stages[stage].on(&memory))?;
                }
                return self.outputs(memory.download()?);
            }
            if let Some(key) = memory.missed().iter().find(|key| self.picked.contains(key)) {
                let why = memory.serves(*key).err().unwrap_or_else(|| "the heap has it".into());
                return Err(format!("the shaders miss {key:x?} again: {why}").into());
            }
            self.picked.extend(memory.missed());
        }
        Err(format!("the shaders still pick new descriptors after {MAX_RUNS} runs").into())
    }

    fn outputs(&self, memory: &dyn GuestMemory) -> Result<Vec<Output>> {
        let mut outputs = Vec::new();
        for (binding, elements) in self.pipeline.bindings.iter().zip(&self.resources.elements) {
            let Some(comparison) = binding.comparison() else { continue };
            for element in elements {
                let [before, after] = [&self.resources.memory, memory].map(|memory| {
                    let mut bytes = vec![0; (element.range.end - element.range.start) as usize];
                    memory.read(element.range.start, &mut bytes);
                    bytes
                });
                outputs.push(Output::new(
                    format!("binding {}.{}", binding.set, binding.number),
                    comparison,
                    &before,
                    after,
                ));
            }
        }
        for (name, format, target, clear) in &self.targets {
            let (before, is_exact) = match clear {
                // The samples of depths cannot be read.
                Clear::Depth(..) if self.pipeline.samples() > 1 => continue,
                Clear::Depth(depth, _) => (depth.to_le_bytes().into(), false),
                _ => (vec![0; format.bytes()], format.texels() != TexelType::Float),
            };
            let output = Output::new(name.clone(), (*format, is_exact), &before, target.read()?);
            let output = Output { width: Some(self.pipeline.size()[0] as usize), ..output };
            outputs.push(if matches!(clear, Clear::Depth(..)) {
                Output { tolerance: DEPTH_TOLERANCE, ..output }
            } else {
                output
            });
        }
        Ok(outputs)
    }

    /// Each one's median time, in microseconds.
    pub fn times(&self, runners: &[&Runner], rounds: u16) -> Result<Vec<f64>> {
        medians_by(&mut self.fresh()?, runners.len(), rounds, |index, batch| self.record(runners[index], batch))
    }
}
