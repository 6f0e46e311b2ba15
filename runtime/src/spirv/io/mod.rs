//! The variables of a stage's inputs and outputs, and the interface that they make.

mod inputs;
mod outputs;
mod quads;

use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, Op as Spv, StorageClass};
use rustc_hash::FxHashMap;

use super::module::{Id, Module};
use crate::host::HostProfile;
use crate::ir::{Ir, Kind, OutputOp, Place, Program};
use crate::model::stage::{
    Interpolation, MAX_PARAMETERS, PixelInterface, Role, Slot, Spot, Stage, StageInterface, VertexAttribute,
    VertexInterface,
};
use crate::model::{Cause, Input};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Port {
    BuiltIn(BuiltIn, StorageClass),
    Input(u32),
    Output(u32),
}

/// How a pixel shader reads a parameter. The passes have left each with one way.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    Flat,
    PerVertex,
    /// With whether it is linear, and its spot unless it is read at several.
    Interpolated(bool, Option<Spot>),
}

/// The variables of a stage's interface.
#[derive(Default)]
pub(super) struct Ports {
    variables: FxHashMap<Port, Id>,
    readings: [Option<Reading>; MAX_PARAMETERS],
    /// The location of each parameter that has one.
    locations: [Option<u32>; MAX_PARAMETERS],
    /// The components of the built-ins that share the stage's limit with its parameters.
    built_in_components: u32,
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
        _ => 1,
    }
}

impl Ports {
    pub fn new(
        ir: &Ir,
        program: &Program,
        host: &HostProfile,
        attributes: Vec<VertexAttribute>,
    ) -> Result<Self, Cause> {
        let mut ports = Self { is_pixel: ir.stage().interpolates(), ..Self::default() };
        ports.vertex.attributes = attributes;
        for value in program.live.non_arithmetic().filter(|_| ir.stage().is_drawn()) {
            ports.shades_samples |= match ir[value].kind {
                Kind::Input(Input::Stage(Slot::Weight(how, _), _) | Input::Interpolated(_, how)) => {
                    how.spot == Spot::Sample
                }
                kind => kind == Kind::Input(Input::Stage(Slot::SampleIndex, None)),
            };
            ports.writes_memory |= ir.memory_op(value).is_some_and(|op| op.writes() && op.place != Place::Private);
            let (slot, reading) = match ir[value].kind {
                Kind::Input(Input::Stage(Slot::Parameter(slot), Some(0))) => (slot, Reading::Flat),
                Kind::Input(Input::Stage(Slot::Parameter(slot), _)) => (slot, Reading::PerVertex),
                Kind::Input(Input::Interpolated(slot, Interpolation { linear, spot })) => {
                    (slot, Reading::Interpolated(linear, Some(spot)))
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
                Reading::Interpolated(linear, _) => Reading::Interpolated(linear, None),
                _ => Reading::PerVertex,
            };
            ports.pixel.parameters |= 1 << (slot / 4);
        }
        let exported = ir.stage().pixel_state().map_or(ports.vertex.parameters, |state| state.fed);
        ports.locations = locations(exported, host);
        // A vertex shader drops a parameter that has no location, which does no harm unless it is read.
        match (0..MAX_PARAMETERS).find(|&number| ports.readings[number].is_some() && ports.locations[number].is_none())
        {
            Some(number) => Err(Cause::Host(format!(
                "it has {} locations for parameters, and none is free for parameter {number}",
                parameter_room(host)
            ))),
            None => Ok(ports),
        }
    }

    /// Notes what must be known before the first variable is declared.
    fn note_output(&mut self, op: OutputOp) {
        let VertexInterface { clip_distances, cull_distances, parameters, .. } = &mut self.vertex;
        match (op, op.slot()) {
            (_, Some(Slot::Clip(index))) => *clip_distances = (*clip_distances).max(index + 1),
            (_, Some(Slot::Cull(index))) => *cull_distances = (*cull_distances).max(index + 1),
            (OutputOp::Store(Slot::Parameter(word)), _) => *parameters |= 1 << (word / 4),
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
                Port::Output(_) => (StorageClass::Output, None),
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
        let rows = locations.filter_map(|(location, _)| Some((*location)? + 1)).max().unwrap_or(0);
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
    ) -> Result<(ExecutionModel, Vec<ExecutionMode>, StageInterface), Cause> {
        self.check_room(host)?;
        let state = match (stage.role(), stage.pixel_state()) {
            (_, Some(state)) => state,
            (Some(Role::Vertex), _) => {
                return Ok((ExecutionModel::Vertex, Vec::new(), StageInterface::Vertex(self.vertex)));
            }
            _ => return Ok((ExecutionModel::GLCompute, Vec::new(), StageInterface::Compute)),
        };
        let needs = [
            (Capability::SampleRateShading, host.sample_shading, "shading of each sample"),
            (Capability::InterpolationFunction, host.sample_shading, "interpolation functions"),
            (Capability::Geometry, host.pixel_layers, "layer that a fragment shader can read"),
            (Capability::GroupNonUniformQuad, host.pixel_quads, "quad operations in fragment shaders"),
        ];
        if let Some((.., feature)) =
            needs.into_iter().find(|&(capability, is_there, _)| module.has(capability) && !is_there)
        {
            return Err(Cause::Host(format!("it has no {feature}")));
        }
        let pixel = &mut self.pixel;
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
            (pixel.stencil, ExecutionMode::StencilRefReplacingEXT),
        ];
        let modes = modes.into_iter().filter_map(|(is_set, mode)| is_set.then_some(mode)).collect();
        Ok((ExecutionModel::Fragment, modes, StageInterface::Pixel(self.pixel)))
    }
}

fn array(module: &mut Module, element: Id, length: u32) -> Id {
    let length = module.word(length);
    module.shared_type(Spv::TypeArray, &[element, length])
}
