//! Draws a scene on Vulkan, with its GLSL or with the translations of its RDNA2 code.

use std::path::Path;

use wavelift::image::{Conversion, ImagePolicy, ImageUse, TexelType};
use wavelift::rdna2::{ExportFormat, PixelAttribute, PixelLaunch, VertexLaunch, VertexOutputs, Wave};
use wavelift::vulkan::ash::vk;
use wavelift::vulkan::{Batch, Clear, Device, DrawCall, DrawPipeline, DrawState, Memory, Pass, Target};
use wavelift::{Bindings, Dispatch, Guest, HostProfile, Layout, Options, Shader};

use super::driver::{Driver, Inputs};
use super::picture::Picture;
use super::{Result, Scene, WAVES};
use crate::native::NativeDraw;

const BACKGROUND: [f32; 4] = [0.2, 0.25, 0.33, 1.0];
const STAGES: [&str; 2] = ["vs", "ps"];

/// Which shaders draw a scene.
#[derive(Clone, Copy, Debug)]
pub enum Way {
    Glsl,
    /// With `attributes`, Vulkan fetches the vertices.
    Translated {
        wave: u32,
        attributes: bool,
    },
}

/// The host's views convert and swizzle, as in an emulator whose cache has them.
struct HostViews;

impl ImagePolicy for HostViews {
    fn conversion(&self, _: Option<&[u32; 8]>, _: ImageUse) -> Conversion {
        Conversion::NONE
    }
}

/// A scene's memory and targets.
pub struct Studio<'a> {
    pub memory: Memory,
    pub scene: &'a Scene,
    pub folder: &'a Path,
    host: HostProfile,
    size: [u32; 2],
    driver: Driver,
    targets: Targets,
    shadow_map: Option<Targets>,
}

#[derive(Clone)]
struct Targets {
    pass: Pass,
    /// The depth is the last.
    cleared: Vec<(Target, Clear)>,
}

/// One translated shader of a draw.
struct Stage {
    shader: Shader,
    launch: Box<dyn Guest>,
    code: u64,
    user_data: Vec<u32>,
    bindings: Bindings,
}

enum Pipeline {
    Native(Box<NativeDraw>),
    Translated(Box<DrawPipeline>),
}

/// A draw that is ready to record.
pub struct Draw {
    /// The vertex shader and the pixel shader, if they are translated.
    stages: Vec<Stage>,
    pipeline: Pipeline,
    targets: Targets,
    call: DrawCall,
    /// The draw of the shadow map that it samples.
    shadow: Option<Box<Draw>>,
}

fn code_address(wave: u32, stage: usize) -> u64 {
    u64::from(wave) << 20 | (stage as u64) << 16
}

impl Targets {
    fn new(device: &Device, [width, height]: [u32; 2], (colours, integers): (usize, usize)) -> Result<Self> {
        let kinds = [
            vec![(vk::Format::R8G8B8A8_UNORM, Clear::Float(BACKGROUND)); colours],
            vec![(vk::Format::R32G32B32A32_UINT, Clear::Uint([0; 4])); integers],
            vec![(vk::Format::D32_SFLOAT, Clear::Depth(1.0, 0))],
        ];
        let target = |(format, clear)| Ok((Target::new(device, format, [width, height, 1], 1)?, clear));
        let cleared = kinds.concat().into_iter().map(target).collect::<Result<Vec<_>>>()?;
        let mut attached = Vec::from_iter(cleared.iter().map(|(target, _)| Some(target)));
        let depth = attached.pop().flatten();
        Ok(Self { pass: Pass::new(&attached, depth)?, cleared })
    }
}

impl Draw {
    /// Its translated shaders, and then those of its shadow map.
    pub fn shaders(&self) -> impl Iterator<Item = &Shader> {
        self.stages.iter().chain(self.shadow.iter().flat_map(|draw| &draw.stages)).map(|stage| &stage.shader)
    }

    /// Clears the targets and draws.
    pub fn record(&self, batch: &mut Batch<'_>) -> Result {
        self.targets.cleared.iter().try_for_each(|(target, value)| batch.clear(target, *value))?;
        let pixel = self.stages.get(1).map(|stage| &stage.bindings);
        Ok(match &self.pipeline {
            Pipeline::Native(native) => native.draw(batch, &self.call),
            Pipeline::Translated(pipeline) => batch.draw(pipeline, &self.stages[0].bindings, pixel, &self.call),
        }?)
    }
}

impl<'a> Studio<'a> {
    /// The scene must have been [compiled](Scene::compile) into `folder`.
    pub fn new(device: &Device, scene: &'a Scene, folder: &'a Path, size: [u32; 2]) -> Result<Self> {
        let mut driver = Driver::new(&(scene.content)(), size)?;
        for (wave, stage) in WAVES.into_iter().flat_map(|wave| [(wave, 0), (wave, 1)]) {
            driver.memory.map(code_address(wave, stage), scene.code(folder, wave, STAGES[stage])?)?;
        }
        let descriptors = PixelLaunch::builder(Wave::Wave32).build()?.descriptors();
        let memory = Memory::new(device, driver.memory.clone())?.with_images(descriptors);
        let shadow_map =
            driver.shadow.as_ref().map(|&(.., side)| Targets::new(device, [side; 2], (0, 0))).transpose()?;
        let (targets, host) = (Targets::new(device, size, scene.targets)?, device.profile().clone());
        Ok(Self { memory, host, scene, folder, size, driver, targets, shadow_map })
    }

    pub fn prepare(&self, way: Way, options: &Options) -> Result<Draw> {
        let first_pass = self.driver.shadow.as_ref().zip(self.shadow_map.as_ref());
        let shadow = first_pass.map(|((inputs, ..), targets)| self.pass(way, options, inputs, targets)).transpose()?;
        Ok(Draw { shadow: shadow.map(Box::new), ..self.pass(way, options, &self.driver.inputs, &self.targets)? })
    }

    /// A pass that draws only depth has no pixel shader.
    fn pass(&self, way: Way, options: &Options, inputs: &Inputs, targets: &Targets) -> Result<Draw> {
        let (has_pixels, mut call, mut stages) = (targets.cleared.len() > 1, self.driver.call, Vec::new());
        let mut state = DrawState::default();
        (state.depth_test, state.depth_write) = (Some(vk::CompareOp::LESS), true);
        let pipeline = if let Way::Translated { wave, attributes } = way {
            (call.vertex_offset, call.first_instance) = (0, 0);
            let size = if wave == 32 { Wave::Wave32 } else { Wave::Wave64 };
            let launch = self.vertex_launch(size, inputs, attributes)?;
            let layout = options.clone().layout(Layout::vertex());
            stages.push(self.translate(Box::new(launch), code_address(wave, 0), &inputs.vertex_data, &layout)?);
            if has_pixels {
                let (launch, layout) = (self.pixel_launch(size, inputs)?, options.clone().layout(Layout::pixel()));
                stages.push(self.translate(Box::new(launch), code_address(wave, 1), &inputs.pixel_data, &layout)?);
            }
            let pixel = stages.get(1).map(|stage| &stage.shader);
            Pipeline::Translated(Box::new(targets.pass.pipeline(&stages[0].shader, pixel, &state)?))
        } else {
            let (vertex, pixel) = (self.scene.spirv(self.folder, "vert")?, self.scene.spirv(self.folder, "frag")?);
            let pixel = has_pixels.then_some(&pixel[..]);
            Pipeline::Native(Box::new(NativeDraw::new(&targets.pass, &vertex, pixel, &state, inputs.native.clone())?))
        };
        Ok(Draw { stages, pipeline, targets: targets.clone(), call, shadow: None })
    }

    fn vertex_launch(&self, wave: Wave, inputs: &Inputs, attributes: bool) -> Result<VertexLaunch> {
        let (mut outputs, (clipping, culling)) = (VertexOutputs::default(), self.scene.distances);
        (outputs.clip_distances, outputs.cull_distances) = ((1 << clipping) - 1, ((1 << culling) - 1) << clipping);
        let builder = VertexLaunch::builder(wave).user_data(inputs.vertex_data.len());
        Ok(builder.outputs(outputs).fetch_attributes(attributes).build()?)
    }

    fn pixel_launch(&self, wave: Wave, inputs: &Inputs) -> Result<PixelLaunch> {
        let Scene { parameters: (count, flat), targets: (colours, integers), writes_depth, .. } = *self.scene;
        let attribute = |number| match PixelAttribute::parameter(number as u8) {
            attribute if Some(number) == flat => attribute.flat(),
            attribute => attribute,
        };
        let builder = PixelLaunch::builder(wave)
            .user_data(inputs.pixel_data.len())
            .input_enable(self.scene.inputs, self.scene.inputs)
            .integer_facing(true)
            .attributes(&Vec::from_iter((0..count).map(attribute)))
            .colours(&[vec![ExportFormat::Float16; colours], vec![ExportFormat::Rgba32; integers]].concat())
            .depth_control(writes_depth.into());
        let targets = colours..colours + integers;
        Ok(targets.fold(builder, |builder, target| builder.target_type(target, TexelType::Uint)).build()?)
    }

    fn dispatch<'b>(&'b self, code: u64, user_data: &'b [u32]) -> Dispatch<'b> {
        Dispatch::new(code, user_data, &self.driver.memory).with_images(&HostViews)
    }

    fn translate(&self, launch: Box<dyn Guest>, code: u64, user_data: &[u32], options: &Options) -> Result<Stage> {
        let dispatch = self.dispatch(code, user_data);
        let shader = wavelift::translate(&*launch, &dispatch, &self.host, options)?;
        Ok(Stage { bindings: shader.plan().evaluate(&dispatch)?, shader, launch, code, user_data: user_data.to_vec() })
    }

    /// Draws again while the shaders pick descriptors that the heap lacks, and then fails on any fault.
    fn run(&mut self, draw: &Draw, store: Option<(u64, u32)>) -> Result {
        let mut batch = Batch::new(&mut self.memory)?;
        draw.record(&mut batch)?;
        if let Some((address, side)) = store {
            batch.store(&draw.targets.cleared[0].0, address, 4 * side, 0)?;
        }
        let (finished, missed) = (batch.submit()?[0], self.memory.missed().to_vec());
        if !missed.is_empty() {
            missed.into_iter().try_for_each(|key| self.memory.add_descriptor(key))?;
            return self.run(draw, store);
        }
        for (Stage { launch, code, user_data, .. }, is_pixel) in draw.stages.iter().zip([false, true]) {
            let (launch, dispatch) = (&**launch, &self.dispatch(*code, user_data));
            if is_pixel { finished.check_pixel(launch, dispatch) } else { finished.check(launch, dispatch) }?;
        }
        Ok(())
    }

    pub fn picture(&mut self, draw: &Draw) -> Result<Picture> {
        if let Some(shadow) = &draw.shadow {
            self.run(shadow, self.driver.shadow.as_ref().map(|&(_, address, side)| (address, side)))?;
        }
        self.run(draw, None)?;
        let mut colours =
            draw.targets.cleared.iter().map(|(target, _)| Ok(target.read()?)).collect::<Result<Vec<_>>>()?;
        let (depth, integers) = (colours.pop().unwrap_or_default(), colours.split_off(self.scene.targets.0));
        Ok(Picture { size: self.size, colours, integers, depth })
    }
}
