//! The inputs and outputs of vertex and fragment shaders.

use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, GlslStd450Op as Glsl, Op as Spv};
use rspirv::spirv::{Scope, StorageClass};
use rustc_hash::FxHashMap;

use super::Emitter;
use super::memory::Memory;
use super::module::Scalar::{Bool, F32, U32};
use super::module::{Id, Module, Scalar};
use crate::error::Cause;
use crate::host::HostProfile;
use crate::image::TexelType;
use crate::ir::{Ir, Kind, OutputOp, Place, TRUE};
use crate::machine::{Input, Value};
use crate::passes::Program;
use crate::stage::{Interpolation, MAX_PARAMETERS, PixelInterface, Role, Slot, Spot, Stage};
use crate::stage::{StageInterface, VertexAttribute, VertexInterface};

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

    fn built_in(&mut self, module: &mut Module, built_in: BuiltIn, ty: Id, is_flat: bool) -> Id {
        self.variable(module, Port::BuiltIn(built_in, StorageClass::Input), |module, variable| {
            is_flat.then(|| module.decorate(variable, Decoration::Flat, &[]));
            ty
        })
    }

    fn parameter(&mut self, module: &mut Module, number: usize) -> (Id, Reading) {
        let (reading, location) = (self.readings[number].unwrap_or(Reading::Flat), self.locations[number].unwrap_or(0));
        let variable = self.variable(module, Port::Input(location), |module, variable| {
            let decorations = [
                (reading == Reading::Flat, Decoration::Flat),
                (reading == Reading::PerVertex, Decoration::PerVertexKHR),
                (matches!(reading, Reading::Interpolated(true, _)), Decoration::NoPerspective),
                (matches!(reading, Reading::Interpolated(_, Some(Spot::Centroid))), Decoration::Centroid),
                (matches!(reading, Reading::Interpolated(_, Some(Spot::Sample))), Decoration::Sample),
            ];
            decorations.into_iter().filter(|pair| pair.0).for_each(|pair| module.decorate(variable, pair.1, &[]));
            let quad = module.vector(F32, 4);
            if reading == Reading::PerVertex { array(module, quad, 3) } else { quad }
        });
        (variable, reading)
    }

    fn sample_index(&mut self, module: &mut Module) -> Id {
        module.require(Capability::SampleRateShading);
        let word = module.scalar(U32);
        let variable = self.built_in(module, BuiltIn::SampleId, word, true);
        module.typed(Spv::Load, word, &[variable])
    }

    /// One float of a vector that is declared at the pixel's centre, taken at a spot.
    fn at_spot(&mut self, module: &mut Module, (variable, ty): (Id, Id), spot: Spot, channel: u32) -> Id {
        let whole = match spot {
            Spot::Centre => module.typed(Spv::Load, ty, &[variable]),
            Spot::Centroid => module.glsl(Glsl::InterpolateAtCentroid, ty, &[variable]),
            Spot::Sample => {
                let sample = self.sample_index(module);
                module.glsl(Glsl::InterpolateAtSample, ty, &[variable, sample])
            }
        };
        (spot != Spot::Centre).then(|| module.require(Capability::InterpolationFunction));
        module.op(Spv::CompositeExtract, F32, &[whole, channel])
    }

    fn position(&mut self, module: &mut Module, axis: u8) -> Id {
        let ty = module.vector(F32, 4);
        let variable = self.built_in(module, BuiltIn::FragCoord, ty, false);
        element(module, variable, F32, &[axis.into()])
    }

    /// Moves a sample's position to the centre of its pixel. Each of its floats is linear on the screen.
    fn centre(&mut self, module: &mut Module, axis: u8) -> Id {
        let (float, own) = (module.scalar(F32), self.position(module, axis));
        let middle = |module: &mut Module, coordinate| {
            let corner = module.glsl(Glsl::Floor, float, &[coordinate]);
            module.op_with(Spv::FAdd, F32, corner, 0.5_f32.to_bits().into())
        };
        if axis < 2 {
            return middle(module, own);
        }
        [(0, Spv::DPdx), (1, Spv::DPdy)].into_iter().fold(own, |sum, (along, derivative)| {
            let coordinate = self.position(module, along);
            let ends = [middle(module, coordinate), coordinate];
            let terms = [module.op(Spv::FSub, F32, &ends), module.op(derivative, F32, &[own]), sum];
            module.glsl(Glsl::Fma, float, &terms)
        })
    }

    pub fn is_covered(&mut self, module: &mut Module) -> Id {
        let ty = module.scalar(Bool);
        let variable = self.built_in(module, BuiltIn::HelperInvocation, ty, false);
        let helps = module.typed(Spv::Load, ty, &[variable]);
        module.op(Spv::LogicalNot, Bool, &[helps])
    }

    fn interpolate(&mut self, module: &mut Module, word: u8, spot: Spot) -> Id {
        (spot == Spot::Sample).then(|| module.require(Capability::SampleRateShading));
        let ((variable, reading), ty) = (self.parameter(module, (word / 4).into()), module.vector(F32, 4));
        let is_declared_so = matches!(reading, Reading::Interpolated(_, Some(_)));
        self.at_spot(module, (variable, ty), if is_declared_so { Spot::Centre } else { spot }, (word % 4).into())
    }

    /// Loads or interpolates an input.
    pub fn load(&mut self, module: &mut Module, memory: &mut Memory<'_>, input: Input) -> Result<(Scalar, Id), Cause> {
        let unknown = || Err(Cause::Internal(format!("{input:?} reached the back end")));
        let (slot, vertex) = match input {
            Input::Stage(slot, vertex) => (slot, vertex.unwrap_or(0)),
            Input::Interpolated(word, how) => return Ok((F32, self.interpolate(module, word, how.spot))),
            _ => return unknown(),
        };
        let mut load = |module: &mut Module, built_in, scalar, is_flat| {
            let ty = module.scalar(scalar);
            let variable = self.built_in(module, built_in, ty, is_flat);
            (scalar, module.typed(Spv::Load, ty, &[variable]))
        };
        Ok(match slot {
            Slot::VertexIndex => (U32, memory.built_in(module, BuiltIn::VertexIndex, None)),
            Slot::InstanceIndex => load(module, BuiltIn::InstanceIndex, U32, false),
            Slot::FrontFacing => load(module, BuiltIn::FrontFacing, Bool, false),
            Slot::Covered => (Bool, self.is_covered(module)),
            Slot::Layer => {
                module.require(Capability::Geometry);
                load(module, BuiltIn::Layer, U32, true)
            }
            Slot::SampleIndex => (U32, self.sample_index(module)),
            Slot::SampleMask => {
                let word = module.scalar(U32);
                let ty = array(module, word, 1);
                let variable = self.built_in(module, BuiltIn::SampleMask, ty, true);
                (U32, element(module, variable, U32, &[0]))
            }
            Slot::Centre(axis) if self.shades_samples => (F32, self.centre(module, axis)),
            Slot::Position(axis) | Slot::Centre(axis) => (F32, self.position(module, axis)),
            Slot::Attribute(slot) => {
                let variable = self.variable(module, Port::Input((slot / 4).into()), |module, _| module.vector(U32, 4));
                (U32, element(module, variable, U32, &[(slot % 4).into()]))
            }
            Slot::Weight(Interpolation { linear, spot }, vertex) => {
                module.require(Capability::FragmentBarycentricKHR);
                let (ty, built_in) =
                    (module.vector(F32, 3), if linear { BuiltIn::BaryCoordNoPerspKHR } else { BuiltIn::BaryCoordKHR });
                let variable = self.built_in(module, built_in, ty, false);
                (F32, self.at_spot(module, (variable, ty), spot, vertex.into()))
            }
            Slot::Parameter(slot) => {
                let ((variable, reading), path) =
                    (self.parameter(module, (slot / 4).into()), [vertex, slot % 4].map(u32::from));
                (reading == Reading::PerVertex).then(|| module.require(Capability::FragmentBarycentricKHR));
                (F32, element(module, variable, F32, &path[usize::from(reading != Reading::PerVertex)..]))
            }
            _ => return unknown(),
        })
    }

    /// Points at a word of an output, and gives the type that it has there.
    fn output(&mut self, module: &mut Module, stage: Stage, output: Slot) -> (Id, Id) {
        let index = u32::from(output.word());
        let state = stage.pixel_state().unwrap_or_default();
        let (float, word, row) = (module.scalar(F32), module.scalar(U32), index / 4);
        let (vertex, pixel) = (&mut self.vertex, &mut self.pixel);
        let mut needs = |flag: &mut bool, capability| {
            *flag = true;
            module.require(capability);
        };
        let built_in = match output {
            Slot::Position(_) => Some(BuiltIn::Position),
            Slot::PointSize => Some(BuiltIn::PointSize).inspect(|_| vertex.point_size = true),
            Slot::Layer => {
                Some(BuiltIn::Layer).inspect(|_| needs(&mut vertex.layer, Capability::ShaderViewportIndexLayerEXT))
            }
            Slot::Viewport => Some(BuiltIn::ViewportIndex)
                .inspect(|_| needs(&mut vertex.viewport, Capability::ShaderViewportIndexLayerEXT)),
            Slot::Clip(_) => Some(BuiltIn::ClipDistance).inspect(|_| needs(&mut true, Capability::ClipDistance)),
            Slot::Cull(_) => Some(BuiltIn::CullDistance).inspect(|_| needs(&mut true, Capability::CullDistance)),
            Slot::Depth => Some(BuiltIn::FragDepth).inspect(|_| pixel.depth = true),
            Slot::Stencil => {
                Some(BuiltIn::FragStencilRefEXT).inspect(|_| needs(&mut pixel.stencil, Capability::StencilExportEXT))
            }
            Slot::SampleMask => Some(BuiltIn::SampleMask).inspect(|_| pixel.sample_mask = true),
            _ => None,
        };
        let is_second_source = matches!(output, Slot::Colour(_)) && state.dual_source && row == 1;
        let location = match output {
            Slot::Parameter(_) => self.locations[row as usize].unwrap_or(0),
            _ if is_second_source => 0,
            _ => row,
        };
        let channel = match output {
            Slot::Colour(_) => {
                let texels = state.targets[location as usize];
                pixel.targets[location as usize] = Some(texels);
                pixel.dual_source |= is_second_source;
                match texels {
                    TexelType::Float => float,
                    TexelType::Uint => word,
                    TexelType::Sint => module.shared_type(Spv::TypeInt, &[32, 1]),
                }
            }
            Slot::Layer | Slot::Viewport | Slot::Stencil | Slot::SampleMask => word,
            _ => float,
        };
        let (ty, within) = match output {
            Slot::Position(_) | Slot::Parameter(_) | Slot::Colour(_) => {
                (module.shared_type(Spv::TypeVector, &[channel, 4]), Some(index % 4))
            }
            Slot::Clip(_) => (array(module, channel, vertex.clip_distances.into()), Some(index)),
            Slot::Cull(_) => (array(module, channel, vertex.cull_distances.into()), Some(index)),
            Slot::SampleMask => (array(module, channel, 1), Some(0)),
            _ => (channel, None),
        };
        let port = built_in.map_or(Port::Output(row), |built_in| Port::BuiltIn(built_in, StorageClass::Output));
        let variable = self.variable(module, port, |module, variable| {
            built_in.is_none().then(|| module.decorate(variable, Decoration::Location, &[location]));
            is_second_source.then(|| module.decorate(variable, Decoration::Index, &[1]));
            // Two passes over the same vertices must agree on their depths, as they do on the guest.
            matches!(output, Slot::Position(_)).then(|| module.decorate(variable, Decoration::Invariant, &[]));
            ty
        });
        let Some(within) = within else { return (variable, channel) };
        let (pointer, within) = (module.pointer(StorageClass::Output, channel), module.word(within));
        (module.typed(Spv::AccessChain, pointer, &[variable, within]), channel)
    }

    fn has_place(&self, output: Slot) -> bool {
        !matches!(output, Slot::Parameter(word) if self.locations[usize::from(word / 4)].is_none())
    }

    fn discarded(&mut self, module: &mut Module) -> Id {
        *self.discarded.get_or_insert_with(|| module.zeroed_word())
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

    /// The execution model and modes, and the interface. It refuses what the host lacks.
    pub fn finish(
        mut self,
        module: &Module,
        stage: Stage,
        host: &HostProfile,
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
        pixel.early_tests = state.early_tests || state.prefers_early_tests && self.writes_memory && !changes_tests;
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

/// Loads a scalar from inside an input.
fn element(module: &mut Module, variable: Id, scalar: Scalar, path: &[u32]) -> Id {
    let ty = module.scalar(scalar);
    let operands = Vec::from_iter([variable].into_iter().chain(path.iter().map(|&index| module.word(index))));
    let pointer = module.pointer(StorageClass::Input, ty);
    let pointer = module.typed(Spv::AccessChain, pointer, &operands);
    module.typed(Spv::Load, ty, &[pointer])
}

impl Emitter<'_, '_> {
    /// The condition of a store or a discard. What a pixel's helpers store is dropped anyway.
    fn output_condition(&mut self, when: Value) -> Option<Id> {
        let is_covered = self.ir[when].kind == Kind::Input(Input::COVERED);
        self.condition(if is_covered { TRUE } else { when })
    }

    /// Makes stores that share a condition.
    pub(super) fn store_outputs(&mut self, when: Value, values: impl Iterator<Item = Value>) {
        let (ir, mut stores) = (self.ir, Vec::new());
        for value in values {
            let Kind::Output(OutputOp::Store(slot)) = ir[value].kind else { continue };
            if !self.ports.has_place(slot) {
                continue;
            }
            let (pointer, ty) = self.ports.output(&mut self.module, ir.stage(), slot);
            let scalar = if ty == self.module.scalar(F32) { F32 } else { U32 };
            let mut word = self.operand(ir[value].operands[1], scalar);
            if ty != self.module.scalar(scalar) {
                word = self.module.typed(Spv::Bitcast, ty, &[word]);
            }
            stores.push([pointer, word]);
        }
        let when = self.output_condition(when);
        self.module.when(when, |module| stores.iter().for_each(|store| module.statement(Spv::Store, store)));
    }

    pub(super) fn load_output(&mut self, slot: Slot) -> Result<Id, Cause> {
        if !self.ports.has_place(slot) {
            return Err(Cause::Host(format!(
                "it has no location for parameter {}, which is read back",
                slot.word() / 4
            )));
        }
        let (pointer, ty) = self.ports.output(&mut self.module, self.ir.stage(), slot);
        let held = self.module.typed(Spv::Load, ty, &[pointer]);
        Ok(if ty == self.module.scalar(U32) { held } else { self.module.op(Spv::Bitcast, U32, &[held]) })
    }

    pub(super) fn mark_discarded(&mut self, when: Value) {
        let (flag, one) = (self.ports.discarded(&mut self.module), self.module.word(1));
        let when = self.output_condition(when);
        self.module.when(when, |module| module.statement(Spv::Store, &[flag, one]));
    }

    /// Discards the pixel if it is marked, or unless `keeps` holds. Nothing follows it.
    pub(super) fn discard_unless(&mut self, keeps: Value) {
        let (mut keeps, module) = (self.output_condition(keeps), &mut self.module);
        if self.ports.marks_discards {
            let flag = self.ports.discarded(module);
            let mark = module.op(Spv::Load, U32, &[flag]);
            let is_clear = module.compare(Spv::IEqual, U32, mark, 0);
            keeps = Some(keeps.map_or(is_clear, |keeps| module.op(Spv::LogicalAnd, Bool, &[keeps, is_clear])));
        }
        let Some(keeps) = keeps else { return };
        let [discard, rest] = [module.id(), module.id()];
        module.split(keeps, [rest, discard], rest);
        module.open(discard);
        self.memory.discard(module, rest);
        module.open(rest);
        self.ports.pixel.discards = true;
    }

    /// A word from the lane of the quad that two bits of `pattern` name for each.
    pub(super) fn quad_exchange(&mut self, word: Id, pattern: u8) -> Id {
        let scope = self.module.word(Scope::Subgroup as u32);
        let quad_op = |module: &mut Module, op, number: u8| {
            let number = module.word(number.into());
            module.op(op, U32, &[scope, word, number])
        };
        let source = |lane: u8| pattern >> (2 * lane) & 3;
        if (0..4).all(|lane| source(lane) ^ lane == source(0)) {
            let direction = source(0).checked_sub(1);
            return direction
                .map_or(word, |direction| quad_op(&mut self.module, Spv::GroupNonUniformQuadSwap, direction));
        }
        let first = quad_op(&mut self.module, Spv::GroupNonUniformQuadBroadcast, source(0));
        (0..4).filter(|&read| read != source(0) && (1..4).any(|lane| source(lane) == read)).fold(
            first,
            |others, read| {
                let readers = (0..4).fold(0, |mask, lane| mask | u32::from(source(lane) == read) << lane);
                let (lane, readers) = (self.lane_in_quad(), self.module.word(readers));
                let module = &mut self.module;
                let shifted = module.op(Spv::ShiftRightLogical, U32, &[readers, lane]);
                let bit = module.op_with(Spv::BitwiseAnd, U32, shifted, 1);
                let operands = [
                    module.compare(Spv::INotEqual, U32, bit, 0),
                    quad_op(module, Spv::GroupNonUniformQuadBroadcast, read),
                    others,
                ];
                module.op(Spv::Select, U32, &operands)
            },
        )
    }

    /// The index of a lane that runs alone. It cannot tell which wave it is in, so any that fits its quad will do.
    pub(super) fn lane_in_quad(&mut self) -> Id {
        if !self.ir.stage().has_quads() || !self.memory.host.pixel_quads {
            return self.module.word(0);
        }
        self.module.require(Capability::GroupNonUniform);
        let invocation = self.memory.built_in(&mut self.module, BuiltIn::SubgroupLocalInvocationId, None);
        self.module.op_with(Spv::BitwiseAnd, U32, invocation, 3)
    }
}
