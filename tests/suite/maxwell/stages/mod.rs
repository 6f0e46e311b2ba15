//! Assembled graphics stages, for what games have and no public compiler makes. Each expected picture is worked out
//! from the geometry. Compiled pipelines are compared with their source by `wavelift-bench race`.

pub mod assembler;
mod headers;
mod pixels;
mod primitives;
mod stand_ins;
mod vertices;

use std::ops::Range;

use wavelift::interpreter::{Invocations, StageInterpreter};
use wavelift::maxwell::{self, PipelineState, StageLaunch};
use wavelift::vulkan::ash::vk;
use wavelift::vulkan::{Batch, Clear, DrawCall, DrawState, Memory, Pass, Target};
use wavelift::{AddressSpace, Cache, Dispatch, FloatMode, Guest, HostProfile, Options, Role, Shader, WaveLowering};

use self::assembler::{FLAT, LINEAR, PERSPECTIVE, Sph, assemble};
use crate::harness::{assert_mentions, assert_validation_is_clean, device, to_bytes, to_words, validate};

const SIDE: u32 = 8;
const FLOATS: vk::Format = vk::Format::R32G32B32A32_SFLOAT;
/// Banks 0 and 1 both lie here.
const BANK: u64 = 0x10_0000;
const DATA: u64 = 0x20_0000;
const DATA_WORDS: usize = 128;

/// Leaves a triangle over the whole target in R0 to R3, and in R4 to R7 each corner's x and y in pixels, 0.5 and 1.
const CORNERS: &str = "
    ALD R8, a[0x2fc]; LOP.AND.I R9, R8, 1; SHR.I R10, R8, 1; I2F R9, R9; I2F R10, R10
    MOV32I R11, 4.0; MOV32I R12, -1.0; FFMA R0, R9, R11, R12; FFMA R1, R10, R11, R12; MOV32I R2, 0.5; MOV32I R3, 1.0
    MOV32I R11, 16.0; FMUL R4, R9, R11; FMUL R5, R10, R11; MOV R6, R2; MOV R7, R3\n";
const STORES: &str = "AST.128 a[0x70], R0; AST.128 a[0x80], R4; EXIT";
/// Leaves w in R20.
const FIND_W: &str = "IPA.PASS R20, a[0x7c]; MUFU.RCP R20, R20\n";

/// Shows the vector at an address, with perspective.
fn show(address: u32) -> String {
    let loads = (0..4).map(|channel| format!("IPA R{channel}, a[{:#x}], R20\n", address + 4 * channel));
    format!("{FIND_W}{}EXIT", String::from_iter(loads))
}

fn vertex_header() -> Sph {
    Sph::new(Role::Vertex).writes(0x80..0x90)
}

fn pixel_header() -> Sph {
    Sph::new(Role::Pixel).interpolates(0x80..0x90, PERSPECTIVE)
}

type Failure = Box<dyn std::error::Error>;

/// One draw to targets of [`SIDE`] pixels, which start as zeros, with a depth of 1.
#[derive(Clone)]
struct Draw {
    /// In the pipeline's order. Stage n's code lies at `entry(n)`.
    stages: Vec<(Sph, String)>,
    /// More code, with its address.
    other_code: Option<(u64, String)>,
    pipeline: PipelineState,
    /// It starts with the address of [`DATA`].
    bank: Vec<u32>,
    data: Vec<u32>,
    targets: usize,
    layers: u32,
    samples: u32,
    feedback: Vec<Range<u64>>,
    state: DrawState,
    call: DrawCall,
    host: HostProfile,
    options: Options,
}

struct Drawn {
    shaders: Vec<Shader>,
    colours: Vec<Target>,
    depth: Target,
    data: Vec<u32>,
}

fn entry(stage: usize) -> u64 {
    0x1_0000 * (stage as u64 + 1)
}

impl Draw {
    /// For the interpreter.
    fn without_device() -> Self {
        let (mut bank, mut state) = (vec![0; 0x200], DrawState::default());
        (bank[0], state.depth_test, state.depth_write) = (DATA as u32, Some(vk::CompareOp::ALWAYS), true);
        Self {
            stages: vec![(vertex_header(), format!("{CORNERS}{STORES}")), (pixel_header(), show(0x80))],
            other_code: None,
            pipeline: PipelineState::default(),
            bank,
            data: vec![0; DATA_WORDS],
            targets: 1,
            layers: 1,
            samples: 1,
            feedback: Vec::new(),
            state,
            call: DrawCall::new(3),
            host: HostProfile::default(),
            options: Options::default().keep_ir(true),
        }
    }

    fn new() -> Self {
        Self { host: device().profile().clone(), ..Self::without_device() }
    }

    /// As it comes; with no idiom and no demotion; and in waves that a subgroup fills, and that a quad does.
    fn variants() -> [Self; 4] {
        let [plain, mut general, mut subgroups, mut quads] = [(); 4].map(|()| Self::new());
        (general.options, general.host.demotes) = (general.options.float(FloatMode::Strict), false);
        subgroups.options = subgroups.options.waves(WaveLowering::Packed);
        (quads.options, quads.host.pixel_subgroup_size) = (subgroups.options.clone(), 0);
        [plain, general, subgroups, quads]
    }

    /// Replaces the stage that the header names, or adds it.
    fn stage(mut self, header: Sph, source: &str) -> Self {
        let role = |header: Sph| header.parse().unwrap().role();
        match self.stages.binary_search_by_key(&role(header), |stage| role(stage.0)) {
            Ok(place) => self.stages[place] = (header, source.into()),
            Err(place) => self.stages.insert(place, (header, source.into())),
        }
        self
    }

    fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    fn load(&self) -> Result<(Vec<StageLaunch>, Vec<u32>, AddressSpace), Failure> {
        let mut memory = AddressSpace::new();
        let sources = self.stages.iter().enumerate().map(|(index, stage)| (entry(index), stage.1.clone()));
        for (address, source) in sources.chain(self.other_code.clone()) {
            memory.map(address, assemble(&source).iter().flat_map(|word| word.to_le_bytes()).collect())?;
        }
        memory.map(BANK, to_bytes(self.bank.iter().copied()))?;
        memory.map(DATA, to_bytes(self.data.iter().copied()))?;
        let headers = self.stages.iter().map(|stage| stage.0.parse()).collect::<Result<Vec<_>, _>>()?;
        let banks = [0, 1].map(|bank| (bank, BANK..BANK + 4 * self.bank.len() as u64));
        let attributes = self.state.attributes.iter().map(|it| (it.location as usize, it.bytes.clone()));
        let arguments = maxwell::Arguments::default().banks(banks).attributes(attributes);
        let arguments = arguments.feedback(self.feedback.iter().cloned().enumerate()).to_words()?;
        Ok((StageLaunch::pipeline(&headers, &self.pipeline)?, arguments, memory))
    }

    /// Runs one wave of a stage, and returns the data.
    fn interpret(&self, stage: usize, lanes: &mut Invocations) -> Vec<u32> {
        let (launches, arguments, mut memory) = self.load().unwrap();
        StageInterpreter::new(&launches[stage], entry(stage), &arguments, 10_000)
            .run(lanes, &mut memory, None)
            .unwrap();
        to_words(memory.iter().last().unwrap().1)
    }

    fn try_run(&self) -> Result<Drawn, Failure> {
        let (launches, arguments, guest) = self.load()?;
        let stages = launches.iter().enumerate();
        let stages = Vec::from_iter(
            stages.map(|(index, it)| (it as &dyn Guest, Dispatch::new(entry(index), &arguments, &guest))),
        );
        let modules = Cache::off().translate_draw(&stages, &self.host, &self.options)?;
        let shaders = Vec::from_iter(modules.iter().map(|module| module.shader.clone()));
        for shader in &shaders {
            validate(shader, &self.host);
            assert_eq!(Shader::from_bytes(&shader.to_bytes()).as_ref(), Ok(shader));
        }
        let bindings = Vec::from_iter(modules.iter().map(|it| it.shader.plan().evaluate(&stages[it.stage].1).unwrap()));

        let target = |format| Target::new(&device(), format, [SIDE, SIDE, self.layers], self.samples).unwrap();
        let (colours, depth) =
            (Vec::from_iter((0..self.targets).map(|_| target(FLOATS))), target(vk::Format::D32_SFLOAT));
        let pass = Pass::new(&Vec::from_iter(colours.iter().map(Some)), Some(&depth))?;
        let pipeline = pass.pipeline_of_stages(&Vec::from_iter(&shaders), &self.state)?;
        let mut memory = Memory::new(&device(), guest.clone())?;
        let mut batch = Batch::new(&mut memory)?;
        batch.clear(&depth, Clear::Depth(1.0, 0))?;
        match self.feedback[..] {
            [] => batch.draw_stages(&pipeline, &Vec::from_iter(&bindings), &self.call)?,
            _ if !self.host.transform_feedback => {
                batch.draw_stages(&pipeline, &Vec::from_iter(&bindings), &self.call)?
            }
            _ => batch.draw_with_feedback(&pipeline, &Vec::from_iter(&bindings), &self.call, &self.feedback)?,
        }
        let finished = batch.submit()?;
        assert_validation_is_clean();
        for (place, module) in modules.iter().enumerate() {
            finished[0].check_stage(place, stages[module.stage].0, &stages[module.stage].1)?;
        }
        let data = to_words(memory.download()?.iter().last().unwrap().1);
        Ok(Drawn { shaders, colours, depth, data })
    }

    #[track_caller]
    fn run(&self) -> Drawn {
        self.try_run().unwrap_or_else(|error| panic!("{error}"))
    }

    #[track_caller]
    fn assert_fails(&self, mentions: &[&str]) {
        assert_mentions(self.try_run().err().expect("it ran"), mentions);
    }
}

fn reals(words: &[u32]) -> Vec<f32> {
    words.iter().map(|&word| f32::from_bits(word)).collect()
}

impl Drawn {
    /// Compares a target with a function of each pixel's centre. Rows count on through the layers.
    #[track_caller]
    fn assert_target_shows(&self, target: usize, expected: impl Fn(f32, f32) -> [f32; 4]) {
        for (found, index) in reals(&to_words(&self.colours[target].read().unwrap())).chunks(4).zip(0..) {
            let (x, y) = ((index % SIDE) as f32 + 0.5, (index / SIDE) as f32 + 0.5);
            let wanted = expected(x, y);
            let is_near = found.iter().zip(wanted).all(|(found, wanted)| (found - wanted).abs() < 2e-3);
            let report = self.last().report();
            assert!(
                is_near,
                "at {x}, {y}: {found:?}, not {wanted:?}\n{report}\n{}",
                report.ir.as_deref().unwrap_or("")
            );
        }
    }

    #[track_caller]
    fn assert_shows(&self, expected: impl Fn(f32, f32) -> [f32; 4]) {
        self.assert_target_shows(0, expected);
    }

    fn depths(&self) -> Vec<f32> {
        reals(&to_words(&self.depth.read().unwrap()))
    }

    fn last(&self) -> &Shader {
        self.shaders.last().unwrap()
    }
}
