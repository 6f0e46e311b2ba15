//! The state that a warp of a graphics stage starts in, and the registers in which a pixel's outputs end.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use wavelift_runtime::Type;
use wavelift_runtime::guest::{Guest, Sealed, Shape};
use wavelift_runtime::isa::{Extended, Isa, Machine};
use wavelift_runtime::model::image::TexelType;
use wavelift_runtime::model::stage::{
    ControlState, EvaluationState, GeometryState, MAX_PARAMETERS, MAX_PATCH_VERTICES, MAX_TARGETS, PixelState,
    Primitive, Role, Slot, Stage, StageInterface, StageOp, StageOptions, VertexSource,
};
use wavelift_runtime::model::{Error, Register};

use super::attributes::{self as attribute, AttributeSet};
use super::isa::{Driver, Maxwell, MaxwellState, ProgramStage};
use super::launch::{LOCAL_WINDOW, SHARED_WINDOW};
use super::pipeline::Linked;
use super::resources::FIRST_ATTRIBUTE_ARGUMENT;
use super::{Header, PipelineState, Resources, StageSource};
use crate::stored::{Source as _, StoredLaunch, Unkeyed};

const WARP: u32 = 32;
const VIEWPORTS: u8 = 16;
/// The words of a patch that are its levels.
const LEVELS: u32 = 6;

/// All that is fixed about one graphics stage's shader besides its code.
#[derive(Clone, Debug, PartialEq)]
pub struct StageLaunch {
    isa: Extended<Maxwell>,
    /// What `isa` was given.
    spec: MaxwellState,
    shape: Shape,
    stage: Stage,
    options: StageOptions,
    /// Where a pixel's outputs come from.
    results: Vec<(Slot, Source)>,
    /// What stands in for the control shader that an evaluation shader lacks.
    relay: Option<PatchRelay>,
    /// For a vertex shader, where its vertices come from, or why no compute shader can stand in for it. It changes no
    /// module of this launch.
    source: Option<Result<VertexSource, &'static str>>,
    given: Unkeyed<Arc<StageSource>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Source {
    Register(u16),
    Constant(u32),
}

impl StageLaunch {
    /// Links a draw's stages, whose headers are in the pipeline's order, and gives a launch for each.
    ///
    /// It refuses a list that is no pipeline, and a state that the hardware cannot have.
    pub fn pipeline(headers: &[Header], state: &PipelineState) -> Result<Vec<Self>, Error> {
        state
            .link(headers)?
            .iter()
            .enumerate()
            .map(|(place, stage)| Self::new(stage, (headers, place), state))
            .collect()
    }

    /// The same stage, with its textures and storage buffers somewhere else.
    pub fn with_resources(mut self, resources: Resources) -> Result<Self, Error> {
        resources.fill(&mut self.spec)?;
        Arc::make_mut(&mut self.given.0).state.resources = resources;
        self.isa.base = self.isa.base.with_state(&self.spec);
        Ok(self)
    }

    /// As [`disassemble`](super::disassemble), with the launch's extensions.
    pub fn disassemble<'a>(&self, code: &'a [u64]) -> impl Iterator<Item = String> + use<'a> {
        super::listing(self.isa.clone(), code)
    }

    fn new(linked: &Linked, (headers, place): (&[Header], usize), state: &PipelineState) -> Result<Self, Error> {
        let control = headers.iter().find(|header| header.role() == Role::Control);
        let (header, role, fed) = (&linked.header, linked.header.role(), linked.input.exported);
        let first = state.program_a.filter(|_| role == Role::Vertex);
        let local_bytes = header.local_bytes().max(first.map_or(0, |first| first.header.local_bytes()));
        let is_tessellated = matches!(role, Role::Control | Role::Evaluation);
        let patch_words = control.filter(|_| is_tessellated).map_or(0, Header::patch_words);
        let patch_parameters = ((1_u64 << patch_words.saturating_sub(LEVELS).div_ceil(4)) - 1) as u32;
        let mut spec = MaxwellState {
            group_size: [WARP, 1, 1],
            local_bytes,
            shared_window: SHARED_WINDOW,
            local_window: LOCAL_WINDOW,
            feeds_rasteriser: linked.is_last,
            y_negate: state.y_negate,
            quads_as_triangles: state.quads_as_triangles,
            input_places: linked.input.places_of(linked.reads),
            output_places: linked.output.places_of(linked.writes),
            input_map: linked.reads.0,
            output_map: linked.writes.0,
            first_program_map: first.map_or_else(AttributeSet::default, |first| first.header.outputs()).0,
            second_program: first.map_or(0, |first| first.distance),
            patch_words,
            input_vertices: if is_tessellated { MAX_PATCH_VERTICES.into() } else { 1 },
            ..MaxwellState::default()
        };
        let stage;
        (spec.program_stage, stage) = match role {
            Role::Control => {
                let mut own = ControlState::default();
                (own.vertices, own.fed, spec.patch_vertices) = (header.threads() as u8, fed, header.threads());
                (ProgramStage::Control, Stage::Control(own))
            }
            Role::Evaluation => {
                let mut own = EvaluationState::default();
                (own.tessellation, own.fed, own.fed_patch) = (state.tessellation, fed, patch_parameters);
                (ProgramStage::Evaluation, Stage::Evaluation(own))
            }
            Role::Geometry => (ProgramStage::Geometry, Stage::Geometry(geometry_state(linked, state, &mut spec))),
            Role::Pixel => (ProgramStage::Pixel, Stage::Pixel(pixel_state(linked, state, &mut spec))),
            _ => (ProgramStage::Vertex, Stage::Vertex { attributes: false }),
        };
        let mut isa = Extended::new(Maxwell::new(Driver::Other));
        state.extensions.iter().for_each(|extension| isa.add(*extension));
        isa.check()?;
        let options = state.options_of(linked, if role == Role::Control { patch_parameters } else { 0 });
        stage.check(Some(&options))?;
        let launch = Self {
            isa,
            spec,
            shape: Shape { wave: WARP, workgroup: [WARP, 1, 1], shared_bytes: 0, private_bytes: local_bytes },
            stage,
            options,
            results: if role == Role::Pixel { pixel_results(header, state) } else { Vec::new() },
            relay: (role == Role::Evaluation && control.is_none()).then(|| PatchRelay::new(fed, state)),
            source: (role == Role::Vertex).then(|| vertex_source(headers, state)),
            given: Unkeyed(Arc::new(StageSource { headers: headers.into(), state: state.clone(), place })),
        };
        launch.with_resources(state.resources)
    }
}

fn vertex_source(headers: &[Header], state: &PipelineState) -> Result<VertexSource, &'static str> {
    match headers {
        [_, pixel] if pixel.role() == Role::Pixel && pixel.mode(attribute::PRIMITIVE_ID).is_some() => {
            Err("the pixel shader reads the primitive's id")
        }
        _ => state.vertex_source.clone().ok_or("the pipeline's state has no vertex source"),
    }
}

fn geometry_state(linked: &Linked, state: &PipelineState, spec: &mut MaxwellState) -> GeometryState {
    let (header, mut own) = (&linked.header, GeometryState::default());
    (own.input, own.fed, spec.input_vertices) = (state.primitive, linked.input.exported, state.primitive.vertices());
    if !header.passes_through() {
        own.output = header.output().unwrap_or_default();
        (own.max_vertices, own.invocations) = (header.max_vertices().max(1) as u16, header.threads().max(1) as u8);
        return own;
    }
    own.output = state.primitive.without_adjacency();
    spec.runs_per_viewport = linked.writes.contains(attribute::VIEWPORT_MASK);
    (spec.passed_map, spec.passed_vertices) = (linked.passed.0, own.output.vertices());
    spec.first_passed = (state.primitive == Primitive::LineAdjacency).into();
    spec.passed_step = if state.primitive == Primitive::TriangleAdjacency { 2 } else { 1 };
    own.max_vertices = own.output.vertices() as u16;
    own.invocations = if spec.runs_per_viewport { VIEWPORTS } else { 1 };
    own
}

fn pixel_state(linked: &Linked, state: &PipelineState, spec: &mut MaxwellState) -> PixelState {
    let (header, mut own) = (&linked.header, PixelState::default());
    for word in linked.reads.iter() {
        spec.input_modes[usize::from(word / 16)] |=
            header.mode(word).map_or(0, |mode| mode as u32) << (2 * (word % 16));
    }
    (spec.flat_shading, spec.two_sided, spec.sprites_rise) = (state.flat_shading, state.two_sided, state.sprites_rise);
    (spec.per_sample, spec.samples, spec.takes_ticket) =
        (state.per_sample, state.samples.into(), header.takes_ticket());
    (own.targets, own.dual_source, own.early_tests) = (state.targets, state.dual_source, state.early_tests);
    (own.fed, own.per_sample, own.ordered) = (linked.input.exported, state.per_sample, header.takes_ticket());
    own
}

/// Each target that is written takes four registers, even for the channels that it leaves out. Those are 0, or 1 for
/// alpha. The sample mask's register follows, and then the depth's.
fn pixel_results(header: &Header, state: &PipelineState) -> Vec<(Slot, Source)> {
    let (mut results, mut next) = (Vec::new(), 0);
    for colour in (0..MAX_TARGETS).filter(|&colour| header.channels(colour) != 0) {
        let targets = match colour {
            _ if state.dual_source => colour..2.min(colour + 1),
            _ if header.has_several_targets() => colour..colour + 1,
            0 => 0..state.target_count.into(),
            _ => 0..0,
        };
        for (target, channel) in targets.flat_map(|target| (0..4).map(move |channel| (target, channel))) {
            let one = if state.targets[target] == TexelType::Float { 1_f32.to_bits() } else { 1 };
            let source = match header.channels(colour) >> channel & 1 {
                0 => Source::Constant(if channel == 3 { one } else { 0 }),
                _ => Source::Register(next + u16::from(channel)),
            };
            results.push((Slot::Colour(4 * target as u8 + channel), source));
        }
        next += 4;
    }
    results.extend(header.writes_sample_mask().then_some((Slot::SampleMask, Source::Register(next))));
    results.extend(header.writes_depth().then_some((Slot::Depth, Source::Register(next + 1))));
    results
}

impl Sealed for StageLaunch {}

impl Guest for StageLaunch {
    fn isa(&self) -> &dyn Isa {
        &self.isa
    }

    fn shape(&self) -> Shape {
        self.shape
    }

    fn stage(&self) -> Stage {
        self.stage
    }

    fn stage_options(&self) -> Option<&StageOptions> {
        Some(&self.options)
    }

    fn vertex_source(&self) -> Option<Result<(&VertexSource, u16), &'static str>> {
        Some(self.source.as_ref()?.as_ref().map(|source| (source, FIRST_ATTRIBUTE_ARGUMENT as u16)).map_err(|why| *why))
    }

    fn stored(&self) -> Option<StoredLaunch> {
        StageSource::clone(&self.given.0).store()
    }

    fn writers(&self) -> Option<Register> {
        Some(Maxwell::ALIVE)
    }

    fn modules(&self, _: Option<&StageInterface>) -> Option<Vec<Box<dyn Guest + '_>>> {
        Some(vec![Box::new(self.relay.clone()?), Box::new(self.clone())])
    }

    fn identify(&self, mut state: &mut dyn Hasher) {
        let Self { isa, spec: _, shape, stage, options, results, relay, source: _, given: _ } = self;
        (env!("WAVELIFT_SOURCE_VERSION"), isa, shape, stage, options, results, relay).hash(&mut state);
    }

    fn enter(&self, machine: &mut dyn Machine) {
        self.isa.launch(machine);
    }

    fn leave(&self, machine: &mut dyn Machine) {
        let always = machine.constant(Type::Bool, 1);
        for &(slot, source) in &self.results {
            let word = match source {
                Source::Register(number) => machine.read(Register(Maxwell::R.0 + number)),
                Source::Constant(bits) => machine.constant(Type::B32, bits.into()),
            };
            machine.stage_op(always, StageOp::StoreOutput(slot, None, word));
        }
    }
}

/// A control shader that runs no code. It passes its patch on, with the levels that the state gives.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct PatchRelay {
    state: ControlState,
    levels: [u32; LEVELS as usize],
}

impl PatchRelay {
    fn new(fed: u32, pipeline: &PipelineState) -> Self {
        let mut state = ControlState::default();
        (state.vertices, state.fed) = (pipeline.patch_vertices, fed);
        Self { state, levels: pipeline.default_levels.map(f32::to_bits) }
    }
}

impl Sealed for PatchRelay {}

impl Guest for PatchRelay {
    fn isa(&self) -> &dyn Isa {
        static ISA: Maxwell = Maxwell::new(Driver::Other);
        &ISA
    }

    fn shape(&self) -> Shape {
        Shape { wave: WARP, workgroup: [WARP, 1, 1], ..Shape::default() }
    }

    fn stage(&self) -> Stage {
        Stage::Control(self.state)
    }

    fn identify(&self, mut state: &mut dyn Hasher) {
        (env!("WAVELIFT_SOURCE_VERSION"), self).hash(&mut state);
    }

    fn may_skip_waves(&self) -> bool {
        true
    }

    fn enter(&self, machine: &mut dyn Machine) {
        let always = machine.constant(Type::Bool, 1);
        let own = machine.stage_op(always, StageOp::LoadInput(Slot::InvocationIndex, None));
        let fed = (0..4 * MAX_PARAMETERS as u8).filter(|word| self.state.fed >> (word / 4) & 1 != 0);
        for slot in (0..4).map(Slot::Position).chain(fed.map(Slot::Parameter)) {
            let word = machine.stage_op(always, StageOp::LoadInput(slot, Some(own)));
            machine.stage_op(always, StageOp::StoreOutput(slot, None, word));
        }
        for (bits, level) in self.levels.into_iter().zip(0..) {
            let word = machine.constant(Type::B32, bits.into());
            machine.stage_op(always, StageOp::StoreOutput(Slot::TessLevel(level), None, word));
        }
        machine.end(always);
    }
}
