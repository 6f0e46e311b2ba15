//! The variables of a stage's inputs and outputs, and the interface that they make.

mod feedback;
pub(super) mod group;
mod inputs;
mod outputs;
mod pixels;
mod primitives;
mod quads;

use std::collections::BTreeMap;

use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, Op as Spv, StorageClass};
use rustc_hash::FxHashMap;

use self::feedback::Captured;
use super::module::{Id, Module};
use crate::host::HostProfile;
use crate::ir::{Block, Ir, Kind, OutputOp, Place, Program};
use crate::model::image::TexelType;
use crate::model::stage::{
    DepthBound, Interpolation, MAX_PARAMETERS, PixelInterface, Reading, Role, Slot, Spot, Stage, StageInterface,
    StageOptions, VertexAttribute, VertexInput, VertexInterface,
};
use crate::model::{Cause, Input};

/// An execution mode, with its literal if it has one.
pub(super) type Mode = (ExecutionMode, Option<u32>);
/// The location of each parameter that has one.
type Locations = [Option<u32>; MAX_PARAMETERS];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Port {
    BuiltIn(BuiltIn, StorageClass),
    Input(u32),
    Output(u32),
    /// One of the patch's parameters, by its number.
    PatchOutput(u32),
    Captured(u8),
}

/// The variables of a stage's interface.
#[derive(Default)]
pub(super) struct Ports {
    variables: FxHashMap<Port, Id>,
    /// The passes have left each parameter with one way of being read.
    readings: [Option<Reading>; MAX_PARAMETERS],
    stage: Stage,
    /// Those of a pixel shader's inputs, and of any other's outputs.
    locations: Locations,
    /// Those of the inputs of a primitive's vertices, and those of a patch's own parameters.
    vertex_locations: Locations,
    patch_locations: Locations,
    /// A bit for each parameter that is read of a vertex, and for each of the patch's that is read or written.
    vertex_parameters_read: u32,
    patch_parameters: u32,
    /// The outputs that lie in private words: those with no location, and all of a geometry shader's until it emits.
    held: BTreeMap<Slot, Id>,
    /// Every output that a geometry shader stores.
    stored: Vec<Slot>,
    /// The word that counts the vertices that it has emitted.
    emitted: Option<Id>,
    captured: Vec<Captured>,
    /// Whether the host's own demotion may be used, which changes what a helper is while the shader runs.
    demotes: bool,
    /// No loop holds or follows this block.
    loops_end: Block,
    /// The components of the built-ins that share the stage's limit with its parameters.
    built_in_components: u32,
    /// A bit for each parameter that a mesh shader gives its primitives.
    pub per_primitive: u32,
    is_pixel: bool,
    shades_samples: bool,
    /// Whether the shader may discard its pixel before it ends.
    marks_discards: bool,
    /// The word that is not 0 once it has.
    discarded: Option<Id>,
    writes_memory: bool,
    vertex: VertexInterface,
    pixel: PixelInterface,
}

/// The locations that both stages have for parameters. The position takes one of the vertex shader's.
fn parameter_room(host: &HostProfile) -> u32 {
    host.max_vertex_outputs.saturating_sub(4).min(host.max_pixel_inputs) / 4
}

/// Each parameter keeps its number if the host has that location. The others that are `exported` take the free ones.
fn locations(exported: u32, host: &HostProfile) -> [Option<u32>; MAX_PARAMETERS] {
    let (room, is_exported) = (parameter_room(host), |number: u32| exported.unbounded_shr(number) & 1 != 0);
    let mut free = (0..room).filter(|&location| !is_exported(location));
    std::array::from_fn(|number| match number as u32 {
        number if number < room => Some(number),
        number if is_exported(number) => free.next(),
        _ => None,
    })
}

fn no_location(host: &HostProfile, number: usize) -> Cause {
    let room = parameter_room(host);
    Cause::Host(format!("it has {room} locations for parameters, and none is free for parameter {number}"))
}

/// Whether the host lets the stage write memory.
pub(super) fn can_store(stage: Stage, host: &HostProfile) -> bool {
    match stage.role() {
        Some(Role::Compute) => true,
        Some(Role::Pixel) => host.pixel_stores,
        _ => host.vertex_stores,
    }
}

/// An integer built-in that differs between the stage's invocations.
pub(super) fn varying_built_in(stage: Stage, module: &mut Module) -> BuiltIn {
    if stage.picks_invocations() {
        BuiltIn::LocalInvocationIndex
    } else if stage.has_input(Slot::VertexIndex, false) {
        BuiltIn::VertexIndex
    } else if stage.patch_lanes().is_some() {
        BuiltIn::InvocationId
    } else if !stage.has_quads() {
        BuiltIn::PrimitiveId
    } else {
        module.require(Capability::GroupNonUniform);
        BuiltIn::SubgroupLocalInvocationId
    }
}

fn components(built_in: BuiltIn) -> u32 {
    match built_in {
        BuiltIn::Position | BuiltIn::FragCoord => 4,
        BuiltIn::BaryCoordKHR | BuiltIn::BaryCoordNoPerspKHR => 3,
        // The interface counts these.
        BuiltIn::ClipDistance | BuiltIn::CullDistance => 0,
        BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner => 0,
        _ => 1,
    }
}

impl Ports {
    pub fn new(
        ir: &Ir,
        program: &Program,
        host: &HostProfile,
        attributes: Vec<VertexAttribute>,
        options: Option<&StageOptions>,
    ) -> Result<Self, Cause> {
        let stage = ir.stage();
        let mut ports = Self { stage, is_pixel: stage.interpolates(), ..Self::default() };
        ports.vertex.attributes = attributes;
        ports.shades_samples = stage.pixel_state().is_some_and(|state| state.per_sample);
        for value in program.live.non_arithmetic().filter(|_| !stage.picks_invocations()) {
            ports.shades_samples |= match ir[value].kind {
                Kind::Input(Input::Stage(Slot::Weight(how, _), _) | Input::Interpolated(_, how)) => {
                    how.spot == Spot::Sample
                }
                kind => kind == Kind::Input(Input::Stage(Slot::SampleIndex, None)),
            };
            ports.writes_memory |= ir.memory_op(value).is_some_and(|op| op.writes() && op.place != Place::Private);
            let (slot, reading) = match ir[value].kind {
                Kind::Input(Input::Stage(slot, _)) | Kind::InputAt(slot) if !ports.is_pixel => {
                    ports.note_input(slot, options);
                    continue;
                }
                Kind::InterpolateAt(slot, linear) => (slot, Reading::Interpolated { linear, spot: None }),
                Kind::Input(Input::Stage(Slot::Parameter(slot), Some(0))) => (slot, Reading::Flat),
                Kind::Input(Input::Stage(Slot::Parameter(slot), _)) => (slot, Reading::PerVertex),
                Kind::Input(Input::Interpolated(slot, Interpolation { linear, spot })) => {
                    (slot, Reading::Interpolated { linear, spot: Some(spot) })
                }
                Kind::Output(op) => {
                    ports.note_output(op);
                    continue;
                }
                _ => continue,
            };
            let known = ports.readings[usize::from(slot / 4)].get_or_insert(reading);
            *known = match reading {
                _ if *known == reading => reading,
                Reading::Interpolated { linear, .. } => Reading::Interpolated { linear, spot: None },
                _ => Reading::PerVertex,
            };
            ports.pixel.parameters |= 1 << (slot / 4);
        }
        ports.demotes &= host.demotes && !host.cuts_loops_short;
        if ports.is_pixel {
            let loops = program.body.reached().filter(|&(block, _)| program.body.is_loop(block));
            ports.loops_end = loops.map(|(header, _)| ir.nests()[header].end).max().unwrap_or_default();
            ports.locations = locations(stage.fed()[0], host);
        } else if !stage.picks_invocations() {
            ports.place_vertices(host, options)?;
        }
        // A vertex shader drops a parameter that has no location, which does no harm unless it is read.
        match (0..MAX_PARAMETERS).find(|&number| ports.readings[number].is_some() && ports.locations[number].is_none())
        {
            Some(number) => Err(no_location(host, number)),
            None => Ok(ports),
        }
    }

    fn note_input(&mut self, slot: Slot, options: Option<&StageOptions>) {
        let (number, VertexInterface { attributes, inputs, .. }) = (slot.word() / 4, &mut self.vertex);
        match slot {
            Slot::Parameter(_) => self.vertex_parameters_read |= 1 << number,
            Slot::Patch(_) => self.patch_parameters |= 1 << number,
            Slot::Attribute(_) if attributes.is_empty() => {
                let texels =
                    options.map_or(TexelType::Float, |options| options.attributes[usize::from(number)].texels());
                if let Err(place) = inputs.binary_search_by_key(&number.into(), |input| input.location) {
                    inputs.insert(place, VertexInput { location: number.into(), texels });
                }
            }
            _ => {}
        }
    }

    /// Gives locations to all that a stage before the rasteriser reads and writes.
    fn place_vertices(&mut self, host: &HostProfile, options: Option<&StageOptions>) -> Result<(), Cause> {
        let ([fed, fed_patch], is_control) = (self.stage.fed(), self.stage.patch_lanes().is_some());
        if let Some([parameters, patch_parameters]) = options.and_then(|options| options.exports) {
            // The lanes of a patch can share nothing but exports.
            self.vertex.parameters = parameters | if is_control { self.vertex.parameters } else { 0 };
            self.patch_parameters |= patch_parameters;
        }
        let distances = self.vertex.clip_distances + self.vertex.cull_distances;
        if distances > 8 && options.is_some_and(|options| options.planes != [0; 2]) {
            return Err(Cause::Launch(format!(
                "the clip planes and the shader's distances are {distances}, of 8 at most"
            )));
        }
        let exported = self.vertex.parameters;
        let only = |mask: u32| {
            let all = locations(mask, host);
            std::array::from_fn(|number| all[number].filter(|_| mask >> number & 1 != 0))
        };
        (self.locations, self.vertex_locations) = (only(exported), only(fed));
        self.patch_locations = match is_control {
            true => primitives::patch_locations(self.patch_parameters, &self.locations),
            false => primitives::patch_locations(fed_patch, &self.vertex_locations),
        };
        self.place_captures(options, parameter_room(host))?;
        let lacks_place = |number: &usize| {
            self.vertex_parameters_read >> number & 1 != 0 && self.vertex_locations[*number].is_none()
                || is_control && exported >> number & 1 != 0 && self.locations[*number].is_none()
        };
        (0..MAX_PARAMETERS).find(lacks_place).map_or(Ok(()), |number| Err(no_location(host, number)))
    }

    /// Notes what must be known before the first variable is declared.
    fn note_output(&mut self, op: OutputOp) {
        if let (OutputOp::Store(slot), true) = (op, self.stage.emits_vertices())
            && let Err(place) = self.stored.binary_search(&slot)
        {
            self.stored.insert(place, slot);
        }
        let has_second_source = self.stage.pixel_state().is_some_and(|state| state.dual_source);
        let VertexInterface { clip_distances, cull_distances, parameters, .. } = &mut self.vertex;
        match (op, op.slot()) {
            (_, Some(Slot::Clip(index))) => *clip_distances = (*clip_distances).max(index + 1),
            (_, Some(Slot::Cull(index))) => *cull_distances = (*cull_distances).max(index + 1),
            (OutputOp::Store(Slot::Parameter(word)), _) => *parameters |= 1 << (word / 4),
            (_, Some(Slot::Parameter(word))) if self.stage.patch_lanes().is_some() => *parameters |= 1 << (word / 4),
            (_, Some(Slot::Patch(word))) => self.patch_parameters |= 1 << (word / 4),
            (OutputOp::Store(Slot::Colour(word)), _) if word < 4 || !has_second_source => {
                self.pixel.channels[usize::from(word / 4)] |= 1 << (word % 4);
            }
            (OutputOp::Demote, _) => self.demotes = true,
            (OutputOp::Discard, _) => self.marks_discards = true,
            _ => {}
        }
    }

    /// The variable of a port. If it is new, `declare` gives its type and decorates it.
    fn variable(&mut self, module: &mut Module, port: Port, declare: impl FnOnce(&mut Module, Id) -> Id) -> Id {
        *self.variables.entry(port).or_insert_with(|| {
            let variable = module.id();
            let ty = declare(module, variable);
            let (class, decoration) = match port {
                Port::BuiltIn(built_in, class) => (class, Some((Decoration::BuiltIn, built_in as u32))),
                Port::Input(location) => (StorageClass::Input, Some((Decoration::Location, location))),
                Port::Output(_) | Port::PatchOutput(_) | Port::Captured(_) => (StorageClass::Output, None),
            };
            if let Port::BuiltIn(built_in, _) = port
                && (class == StorageClass::Input) == self.is_pixel
            {
                self.built_in_components += components(built_in);
            }
            module.variable(variable, class, ty);
            decoration.into_iter().for_each(|(decoration, literal)| module.decorate(variable, decoration, &[literal]));
            variable
        })
    }

    /// Built-ins count against the limit on parameters.
    fn check_room(&self, host: &HostProfile) -> Result<(), Cause> {
        let (used, limit, what) = match self.is_pixel {
            true => (self.pixel.parameters, host.max_pixel_inputs, "input"),
            false => (self.vertex.parameters, host.max_vertex_outputs, "output"),
        };
        let locations = self.locations.iter().zip(0..).filter(|(_, number)| used >> number & 1 != 0);
        let rows = locations
            .filter_map(|(location, _)| Some((*location)? + 1))
            .chain(self.captured.iter().map(|word| word.location + 1))
            .max()
            .unwrap_or(0);
        let distances = u32::from(self.vertex.clip_distances + self.vertex.cull_distances);
        match 4 * rows + self.built_in_components + distances {
            needed if needed > limit => Err(Cause::Host(format!(
                "this stage has {limit} {what} components there, and its parameters and built-ins take {needed}"
            ))),
            _ => Ok(()),
        }
    }

    /// The execution model and modes, and the interface. It refuses what the host lacks. `reports` says that the
    /// module may write a fault or a missing descriptor.
    pub fn finish(
        mut self,
        module: &Module,
        stage: Stage,
        host: &HostProfile,
        reports: bool,
    ) -> Result<(ExecutionModel, Vec<Mode>, StageInterface), Cause> {
        self.check_room(host)?;
        let Some(state) = stage.pixel_state() else { return self.finish_vertices(module, host) };
        let needs = [
            (Capability::SampleRateShading, host.sample_shading, "shading of each sample"),
            (Capability::InterpolationFunction, host.sample_shading, "interpolation functions"),
            (Capability::Geometry, host.pixel_layers, "layer or primitive id that a fragment shader can read"),
            (Capability::FragmentShaderPixelInterlockEXT, host.pixel_interlock, "fragment shader interlock"),
            (Capability::GroupNonUniformQuad, host.pixel_quads, "quad operations in fragment shaders"),
        ];
        if let Some((.., feature)) =
            needs.into_iter().find(|&(capability, is_there, _)| module.has(capability) && !is_there)
        {
            return Err(Cause::Host(format!("it has no {feature}")));
        }
        let pixel = &mut self.pixel;
        pixel.readings = self.readings;
        let changes_tests = pixel.discards || pixel.depth || pixel.stencil || pixel.sample_mask;
        // A host tests late for a shader with any side effect, unless it is told otherwise.
        let has_effects = self.writes_memory || reports;
        pixel.early_tests = state.early_tests || state.prefers_early_tests && has_effects && !changes_tests;
        pixel.per_sample = module.has(Capability::SampleRateShading);
        pixel.barycentrics = module.has(Capability::FragmentBarycentricKHR);
        let modes = [
            (true, ExecutionMode::OriginUpperLeft),
            (pixel.early_tests, ExecutionMode::EarlyFragmentTests),
            (pixel.depth, ExecutionMode::DepthReplacing),
            (pixel.depth && state.depth_bound == DepthBound::AtMost, ExecutionMode::DepthLess),
            (pixel.depth && state.depth_bound == DepthBound::AtLeast, ExecutionMode::DepthGreater),
            (state.ordered, ExecutionMode::PixelInterlockOrderedEXT),
            (pixel.stencil, ExecutionMode::StencilRefReplacingEXT),
        ];
        let modes = modes.into_iter().filter_map(|(is_set, mode)| is_set.then_some((mode, None))).collect();
        Ok((ExecutionModel::Fragment, modes, StageInterface::Pixel(self.pixel)))
    }
}

fn array(module: &mut Module, element: Id, length: u32) -> Id {
    let length = module.word(length);
    module.shared_type(Spv::TypeArray, &[element, length])
}
